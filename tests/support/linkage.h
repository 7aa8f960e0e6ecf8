/* Modules for the tests of objects, relocation and the JIT. Their functions take no arguments and
 * return a u64. */
#ifndef TESTS_SUPPORT_LINKAGE_H
#define TESTS_SUPPORT_LINKAGE_H

#include "support/fixture.h"

typedef uint64_t linkage_function(void);

/* Declares a function, which is an import unless it is then defined. */
cgen_symbol linkage_declare(const fixture *f, const char *name, uint64_t flags);
/* Defines a function that returns `value`. */
cgen_symbol linkage_constant(const fixture *f, const char *name, uint64_t flags, uint64_t value);
/* Defines an exported function that returns what `callee` does, plus `addend`. */
cgen_symbol linkage_caller(const fixture *f, const char *name, cgen_symbol callee, uint64_t addend);
/* Defines an exported function that returns the address of `symbol`. */
cgen_symbol linkage_address(const fixture *f, const char *name, cgen_symbol symbol);
/* Defines an anonymous function that calls the import `host_note` with `note`. */
cgen_symbol linkage_noter(const fixture *f, uint64_t note);
/* Defines data that holds the u64 `value`. */
cgen_symbol linkage_word(const fixture *f, const char *name, uint64_t flags, uint64_t value);

/* Compiles the module, and frees the fixture. */
cgen_code *linkage_compile(fixture *f);
/* The symbol called `name`, which must exist. */
cgen_symbol_info linkage_find(const cgen_code *code, const char *name);

/* Adds every kind of symbol and data, and the function `sample_check`, which tests them once for
 * each thread, and returns 0 or the line in linkage.c of the check that failed. It imports:
 *
 *     uint64_t host_function(void);       which returns 11
 *     void host_note(uint64_t);           which constructors call with 1 to 4, and destructors 5 to
 * 8 uint64_t host_data[2];              {12, 13} _Thread_local uint64_t host_thread; 14
 */
void linkage_add_sample(const fixture *f);

#endif
