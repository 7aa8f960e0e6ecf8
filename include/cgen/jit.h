/** @file
 * Running compiled code in this process.
 *
 * Any number of threads may load, look up and free on one JIT while others run its code, so these
 * calls report into the caller's own `error`, which may be NULL. They clear it first. No mapping is
 * ever both writable and executable. After `fork`, parent and child each have a JIT of their own.
 */
#ifndef CGEN_JIT_H
#define CGEN_JIT_H

#include <cgen/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Executable memory, and the names that its units share. */
typedef struct cgen_jit cgen_jit;
/** One loaded copy of some code, with data of its own. Owned by its JIT. */
typedef struct cgen_unit cgen_unit;

/** Any function. Cast it to the function's real type before calling it. */
typedef void (*cgen_function)(void);

/** JIT flag: imports never come from the process's own symbols. */
#define CGEN_JIT_NO_PROCESS_SYMBOLS (1ULL << 0)
/** JIT flag: gdb sees the symbols, frames and debug information of units. It needs `/proc`. */
#define CGEN_JIT_GDB (1ULL << 1)
/** JIT flag: each load appends its named functions to `/tmp/perf-PID.map`, for `perf report`. */
#define CGEN_JIT_PERF_MAP (1ULL << 2)

/** Options for cgen_jit_new(). */
typedef struct cgen_jit_options {
    size_t size;              /**< `sizeof(cgen_jit_options)`. */
    uint64_t flags;           /**< The JIT flags above. */
    cgen_allocator allocator; /**< For bookkeeping. All zeros means the C library's. */
} cgen_jit_options;

/** Makes a JIT, or returns NULL. Free it with cgen_jit_free(). */
CGEN_API cgen_jit *cgen_jit_new(const cgen_jit_options *options, cgen_error *error);
/** Frees the JIT and its units, the newest first. No other thread may be using either. */
CGEN_API void cgen_jit_free(cgen_jit *jit);

/** Lets later loads import `function`, even a null one, as `name`. Fails if the name has a strong
 * definition. */
CGEN_API bool cgen_jit_define_function(cgen_jit *jit, const char *name, cgen_function function,
                                       cgen_error *error);
/** Like cgen_jit_define_function(), for data. */
CGEN_API bool cgen_jit_define_data(cgen_jit *jit, const char *name, const void *data,
                                   cgen_error *error);

/** Load flag: later loads may import the unit's exported, hidden and weak symbols. */
#define CGEN_JIT_LOAD_PUBLISH (1ULL << 0)

/** Options for cgen_jit_load(). */
typedef struct cgen_jit_load_options {
    size_t size;    /**< `sizeof(cgen_jit_load_options)`. */
    uint64_t flags; /**< #CGEN_JIT_LOAD_PUBLISH. */
    cgen_resolve_callback
        resolve; /**< Asked first for each import. It may use the JIT. May be NULL. */
    void *user;  /**< Passed to `resolve`. */
} cgen_jit_load_options;

/** Loads `code`, which must be for this machine, and runs its constructors. The unit does not
 * need `code` afterwards, and lives until cgen_unit_free() or cgen_jit_free().
 *
 * An import comes from the first of these that has it: the resolver, defined names, published
 * units, the standard helpers that compiled code calls (such as `memcpy`), and the process. It may
 * be any distance away. A weak import that none has is null. A weak or comdat definition yields
 * to a defined or published name.
 *
 * Returns NULL, having changed nothing, if imports are unresolved (the error names them) or if a
 * name to publish is taken. */
CGEN_API cgen_unit *cgen_jit_load(cgen_jit *jit, const cgen_code *code,
                                  const cgen_jit_load_options *options, cgen_error *error);

/** Withdraws the unit's published names and gives it up. Once no unit imports from it, its
 * destructors run and its memory is reused; no thread may then be running its code. */
CGEN_API void cgen_unit_free(cgen_unit *unit);

/** The function that `unit` defines as `name`, or NULL. It may be a local one, but level 2 leaves
 * out those that nothing refers to any more. */
CGEN_API cgen_function cgen_unit_function(const cgen_unit *unit, const char *name);
/** The data that `unit` defines as `name`, even local data, or NULL. Thread-local data is the
 * calling thread's copy, or NULL when memory is out. */
CGEN_API void *cgen_unit_data(const cgen_unit *unit, const char *name);

/** The function that is defined or published as `name`, or NULL. Valid while its unit is. */
CGEN_API cgen_function cgen_jit_function(cgen_jit *jit, const char *name);
/** The data that is defined or published as `name`, or NULL. Valid while its unit is. */
CGEN_API void *cgen_jit_data(cgen_jit *jit, const char *name);

/** A function with one address that passes each call on to its current target. Owned by its JIT. */
typedef struct cgen_replaceable cgen_replaceable;

/** Gives a target to `replaceable`, which was called without one, or NULL on failure. It runs on
 * the calling thread while other callers wait. It may use the JIT, but must return, and must not
 * call `replaceable`. */
typedef cgen_function (*cgen_replaceable_callback)(void *user, cgen_replaceable *replaceable);

/** Options for cgen_replaceable_new(). */
typedef struct cgen_replaceable_options {
    size_t size;    /**< `sizeof(cgen_replaceable_options)`. */
    uint64_t flags; /**< None are defined. */
    /** What a call goes to when there is no target and `compile` gives none. If this is NULL too,
     * the call traps. */
    cgen_function function;
    cgen_replaceable_callback
        compile; /**< Asked on each call until there is a target. May be NULL. */
    void *user;  /**< Passed to `compile`. */
} cgen_replaceable_options;

/** Makes a replaceable function, which later loads can import as `name` unless that is NULL.
 * Without `compile`, its first target is `function`. `signature` is not variadic, and is of
 * `context`, a context for this machine that is needed only during the call.
 *
 * Returns NULL on failure, with the error in the context. */
CGEN_API cgen_replaceable *cgen_replaceable_new(cgen_jit *jit, cgen_context *context,
                                                const char *name, cgen_type signature,
                                                const cgen_replaceable_options *options);
/** The address to call. It never changes. */
CGEN_API cgen_function cgen_replaceable_function(const cgen_replaceable *replaceable);
/** Atomically sends later calls to `function`, or for NULL back to the `compile` callback. Returns
 * the earlier target, or NULL. Calls that have begun go on in that one, so free its unit only once
 * they have returned. A target does not keep its unit alive. */
CGEN_API cgen_function cgen_replaceable_set(cgen_replaceable *replaceable, cgen_function function);
/** Withdraws its name and gives it up, as cgen_unit_free() does: units that import it can still
 * call it. */
CGEN_API void cgen_replaceable_free(cgen_replaceable *replaceable);

#ifdef __cplusplus
}
#endif

#endif
