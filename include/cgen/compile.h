/** @file
 * Compiling a module, and controlling the passes that do it.
 */
#ifndef CGEN_COMPILE_H
#define CGEN_COMPILE_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One run of a pass on one function. Valid only during the callback that receives it. */
typedef struct cgen_pass_run cgen_pass_run;

/** Called after each run of a pass. It may call only the `cgen_pass_run_` functions. An attempt
 * to change or free the module, or to free or reset its context, is refused with an error. */
typedef void (*cgen_pass_callback)(void *user, const cgen_pass_run *run);

/** Compile flag: verify the IR before the first pass and after each one, and prove each
 * register allocation. */
#define CGEN_COMPILE_CHECK (1ULL << 0)
/** Compile flag: time the passes, for cgen_pass_nanoseconds(). */
#define CGEN_COMPILE_TIME (1ULL << 1)
/** Compile flag: leave out the unwind tables that Linux targets have by default. */
#define CGEN_COMPILE_NO_UNWIND_TABLES (1ULL << 2)
/** Compile flag: keep a frame pointer in each function that has a frame, for profilers that walk
 * the chain. x86-64 keeps one at level 0 in any case. */
#define CGEN_COMPILE_FRAME_POINTERS (1ULL << 3)

/** Options for cgen_compile(). */
typedef struct cgen_compile_options {
    size_t size;                   /**< `sizeof(cgen_compile_options)`. */
    uint64_t flags;                /**< The compile flags above. */
    uint64_t level;                /**< 0, the fast tier, or 2, which also runs the optimizer. */
    cgen_pass_callback after_pass; /**< May be NULL. */
    void *user;                    /**< Passed to `after_pass`. */
    /** How many threads may compile, the caller's included; 0 means 1, and at most 64 are used. The
     * bytes do not depend on it. Above 1, the context's allocator must be thread-safe. At
     * level 0, which is faster so, or with `after_pass` or #CGEN_COMPILE_TIME, there is only one.
     */
    uint64_t threads;
} cgen_compile_options;

/** Compiles `module`, which stays as it was and has no open builder. Equal calls give equal
 * bytes. Returns NULL on failure; free the result with cgen_code_free(). */
CGEN_API cgen_code *cgen_compile(cgen_module *module, const cgen_compile_options *options);

/** The name of pass `index` of the pipeline, or NULL past the last. The string is static. */
CGEN_API const char *cgen_pass_name(const cgen_context *context, size_t index);
/** Whether pass `index` may be switched off. */
CGEN_API bool cgen_pass_is_optional(const cgen_context *context, size_t index);
/** Switches an optional pass on or off, at every level, for the context's later compiles. */
CGEN_API void cgen_pass_enable(cgen_context *context, const char *name, bool enabled);
/** The time that pass `index` took in the last compile with #CGEN_COMPILE_TIME. */
CGEN_API uint64_t cgen_pass_nanoseconds(const cgen_context *context, size_t index);

/** The name of the pass that ran. The string is static. */
CGEN_API const char *cgen_pass_run_name(const cgen_pass_run *run);
/** The name of the function that it ran on; empty for an anonymous one. */
CGEN_API const char *cgen_pass_run_function(const cgen_pass_run *run);
/** Prints the function as the pass left it. Returns whether it succeeded. */
CGEN_API bool cgen_pass_run_print(const cgen_pass_run *run, cgen_write_callback write, void *user);

#ifdef __cplusplus
}
#endif

#endif
