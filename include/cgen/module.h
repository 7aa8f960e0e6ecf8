/** @file
 * Modules and their symbols: functions, data, aliases and labels.
 *
 * A symbol is declared, then defined at most once. One that is never defined is an import.
 * A defined symbol is local unless a flag says otherwise. Names are any bytes but NUL, and are
 * unique in their module; a NULL name makes an anonymous local symbol.
 */
#ifndef CGEN_MODULE_H
#define CGEN_MODULE_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Other modules can see the symbol. */
#define CGEN_EXPORT (1ULL << 8)
/** Exported to the static link, but not from the executable or shared library. */
#define CGEN_HIDDEN (1ULL << 9)
/** Exported, and yields to a definition that is not weak. A weak import may stay null. */
#define CGEN_WEAK (1ULL << 10)
/** Data only: each thread has its own copy. */
#define CGEN_THREAD_LOCAL (1ULL << 11)
/** Data only: never written after relocation. */
#define CGEN_READ_ONLY (1ULL << 12)
/** Functions and calls: may return more than once, as `setjmp` does. */
#define CGEN_RETURNS_TWICE (1ULL << 13)
/** Functions only: the body is for the evaluator, and is not compiled. To compiled code, the
 * function is an import. */
#define CGEN_EVAL_ONLY (1ULL << 14)

/** Makes an empty module. It lives until cgen_module_free(), or as long as its context. */
CGEN_API cgen_module *cgen_module_new(cgen_context *context, const char *name);
/** Frees the module with its builders. Code compiled from it stays valid. */
CGEN_API void cgen_module_free(cgen_module *module);
/** The context that owns `module`. */
CGEN_API cgen_context *cgen_module_context(const cgen_module *module);
/** The symbol called `name`, or an invalid handle, which is not an error. */
CGEN_API cgen_symbol cgen_module_find(cgen_module *module, const char *name);
/** Names a source file, for cgen_set_location(). */
CGEN_API cgen_file cgen_source_file(cgen_module *module, const char *path);

/** Declares a function; cgen_function_begin() defines it. Flags: #CGEN_EXPORT, #CGEN_HIDDEN,
 * #CGEN_WEAK, #CGEN_RETURNS_TWICE, #CGEN_EVAL_ONLY, cgen_align() and those of hints.h. */
CGEN_API cgen_symbol cgen_declare_function(cgen_module *module, const char *name,
                                           cgen_type signature, uint64_t flags);
/** Declares data; cgen_define_data() defines it. Flags: #CGEN_EXPORT, #CGEN_HIDDEN, #CGEN_WEAK,
 * #CGEN_THREAD_LOCAL, #CGEN_READ_ONLY and cgen_align(). Without an alignment, data gets the
 * smallest power of two that covers its size, up to 16. */
CGEN_API cgen_symbol cgen_declare_data(cgen_module *module, const char *name, uint64_t flags);
/** Declares the address of a block of `function`, for cgen_goto(). cgen_bind_label() defines it,
 * so data can refer to it before the function is built. */
CGEN_API cgen_symbol cgen_declare_label(cgen_module *module, cgen_symbol function);

/** The name of `symbol`, or NULL if it is anonymous. The module owns the string. */
CGEN_API const char *cgen_symbol_name(cgen_module *module, cgen_symbol symbol);
/** The signature of a function. For data or a label, an invalid handle, which is not an error. */
CGEN_API cgen_type cgen_symbol_signature(cgen_module *module, cgen_symbol symbol);
/** Whether `symbol` has its definition, or a builder is at work on it. */
CGEN_API bool cgen_symbol_is_defined(cgen_module *module, cgen_symbol symbol);

/** Defines `data` as `size` bytes. NULL `bytes` means zeros. Those take no room in an object,
 * unless the data is read-only, holds an address or is in a named section. */
CGEN_API void cgen_define_data(cgen_module *module, cgen_symbol data, const void *bytes,
                               uint64_t size);
/** Defines the function or data `alias` as the address `offset` bytes into `target`, which this
 * module must define by the time that it is compiled. */
CGEN_API void cgen_define_alias(cgen_module *module, cgen_symbol alias, cgen_symbol target,
                                uint64_t offset);
/** Declares and defines anonymous read-only data: `size` bytes of `text`, then a NUL. */
CGEN_API cgen_symbol cgen_string(cgen_module *module, const char *text, size_t size);

/** Puts the pointer `target + addend` at `offset` in defined `data`. Cycles are allowed. */
CGEN_API void cgen_data_pointer(cgen_module *module, cgen_symbol data, uint64_t offset,
                                cgen_symbol target, int64_t addend);
/** Puts `target - base + addend` at `offset` in defined `data`, as a signed integer of `size`
 * bytes: 4, or a pointer's size. `base` must end up in the section of `data` or of `target`. */
CGEN_API void cgen_data_difference(cgen_module *module, cgen_symbol data, uint64_t offset,
                                   uint32_t size, cgen_symbol target, cgen_symbol base,
                                   int64_t addend);

/** Places a function or data in the named section. */
CGEN_API void cgen_set_section(cgen_module *module, cgen_symbol symbol, const char *section);
/** Places a function or data in the named group, of which a link keeps one copy. */
CGEN_API void cgen_set_comdat(cgen_module *module, cgen_symbol symbol, const char *group);
/** Runs `function` when the code is loaded, with unspecified arguments. Its parameters and result
 * are scalars of at most 8 bytes. Priorities go from 0, the first, to 65535, which
 * is that of an ordinary constructor. */
CGEN_API void cgen_add_constructor(cgen_module *module, cgen_symbol function, uint32_t priority);
/** Runs `function` when the code is unloaded, in the opposite order to constructors. */
CGEN_API void cgen_add_destructor(cgen_module *module, cgen_symbol function, uint32_t priority);

#ifdef __cplusplus
}
#endif

#endif
