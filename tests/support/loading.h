/* Loading the modules of support/linkage.h into a JIT, and watching the process's mappings. */
#ifndef TESTS_SUPPORT_LOADING_H
#define TESTS_SUPPORT_LOADING_H

#include "support/linkage.h"

/* A cmocka setup and teardown, whose state is a cgen_jit. */
int jit_setup(void **state);
int jit_teardown(void **state);

#define JIT_TEST(name, setup) cmocka_unit_test_setup_teardown(name, setup, jit_teardown)

/* Compiles and loads the module, which must succeed, and frees the fixture. */
cgen_unit *load_fixture(cgen_jit *jit, fixture *f, uint64_t flags);
/* Calls the linkage_function `name`. */
uint64_t unit_call(const cgen_unit *unit, const char *name);

typedef struct mappings {
    size_t count;
    size_t writable_code_count; /* those both writable and executable */
    char permissions[5];        /* of the one that holds the address asked about, such as "r-xs" */
} mappings;

mappings read_mappings(uintptr_t address);

#endif
