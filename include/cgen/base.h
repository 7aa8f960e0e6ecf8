/** @file
 * What every other header needs: the version, errors, handles and the allocator.
 *
 * These rules hold for the whole API.
 * - Strings and arrays passed in are copied.
 * - The first error sticks to its context. Later calls do nothing and return NULL, zero or an
 *   invalid handle, until cgen_context_clear_error(). One check covers any number of calls.
 *   Freeing, resetting, cgen_context_target() and cgen_type_name() still work.
 * - NULL is accepted for every object: the call fails, or does nothing.
 * - An option struct begins with its own size. Zero it, then set `size`; NULL means the defaults.
 * - A `flags` argument takes the bits that its function lists. Any other bit is an error.
 *   The flags for types, symbols and instructions all differ, so a misplaced one is refused.
 * - A callback must return: no exception or `longjmp` may leave it.
 * - An enum may gain values, and a struct that begins with its size may gain fields at its end.
 * - The library never aborts, exits, prints or jumps out, and has no mutable globals.
 */
#ifndef CGEN_BASE_H
#define CGEN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Marks a function that the library exports. */
#if defined(__GNUC__)
#define CGEN_API __attribute__((visibility("default")))
#else
#define CGEN_API
#endif

#define CGEN_VERSION_MAJOR 0 /**< The major version of these headers. */
#define CGEN_VERSION_MINOR 1 /**< The minor version of these headers. */
#define CGEN_VERSION_PATCH 0 /**< The patch level of these headers. */

/** The version of the library in use, such as "0.1.0". The string is static. */
CGEN_API const char *cgen_version(void);

/** The kind of a failure. */
typedef enum cgen_error_code {
    CGEN_OK = 0,                /**< No error. */
    CGEN_ERROR_MEMORY = 1,      /**< The allocator returned NULL. */
    CGEN_ERROR_ARGUMENT = 2,    /**< An argument is out of range, or a flag is unknown. */
    CGEN_ERROR_HANDLE = 3,      /**< A handle is invalid, stale, or belongs to another owner. */
    CGEN_ERROR_TYPE = 4,        /**< An operand has the wrong type. */
    CGEN_ERROR_STRUCTURE = 5,   /**< A function or module is ill-formed. */
    CGEN_ERROR_TARGET = 6,      /**< A target or feature is unknown, or not the one needed. */
    CGEN_ERROR_UNSUPPORTED = 7, /**< The target cannot do what was asked. */
    CGEN_ERROR_LIMIT = 8,       /**< A stated limit was passed. */
    CGEN_ERROR_SYMBOL = 9,      /**< A symbol is unresolved, duplicated or out of reach. */
    CGEN_ERROR_SYSTEM = 10,     /**< The operating system refused a request. */
    CGEN_ERROR_INTERNAL = 11    /**< A self-check failed: a bug in cgen. */
} cgen_error_code;

/** A failure. The message names the call, the function being built and the types involved. */
typedef struct cgen_error {
    cgen_error_code code; /**< #CGEN_OK when nothing failed. */
    char message[508];    /**< Always terminated, but not always UTF-8; empty for #CGEN_OK. */
} cgen_error;

/** A source of memory. It must be thread-safe if what it allocates is shared between threads. */
typedef struct cgen_allocator {
    /** Like `realloc`, except that size 0 always frees. Blocks are aligned as `malloc` aligns. */
    void *(*reallocate)(void *user, void *block, size_t size);
    void *user; /**< Passed to `reallocate`. */
} cgen_allocator;

/** Receives output in pieces. Returns false to stop the writer, which then fails. */
typedef bool (*cgen_write_callback)(void *user, const void *bytes, size_t size);

/** One target, its types and its modules. One thread uses it at a time. */
typedef struct cgen_context cgen_context;
/** Symbols, functions and data that are compiled together. Owned by its context. */
typedef struct cgen_module cgen_module;
/** A function under construction. Owned by its module. */
typedef struct cgen_builder cgen_builder;
/** Compiled code. Immutable, shareable between threads, and independent of its context. */
typedef struct cgen_code cgen_code;

/** A type of one context. Equal types have equal ids. */
typedef struct cgen_type {
    uint64_t id; /**< Zero is invalid. */
} cgen_type;

/** A function, data object, alias or label of one module. */
typedef struct cgen_symbol {
    uint64_t id; /**< Zero is invalid. */
} cgen_symbol;

/** A source file of one module. */
typedef struct cgen_file {
    uint64_t id; /**< Zero is invalid. */
} cgen_file;

/** An SSA value of one builder. */
typedef struct cgen_value {
    uint64_t id; /**< Zero is invalid. */
} cgen_value;

/** A basic block of one builder. */
typedef struct cgen_block {
    uint64_t id; /**< Zero is invalid. */
} cgen_block;

/** A mutable variable of one builder. */
typedef struct cgen_variable {
    uint64_t id; /**< Zero is invalid. */
} cgen_variable;

/** The flag bits that state an alignment of `bytes`, for memory accesses, slots and symbols.
 * Zero states the natural alignment. Anything else that is not a power of two up to 2^29 gives
 * bits that every call refuses. */
CGEN_API uint64_t cgen_align(uint64_t bytes);

#ifdef __cplusplus
}
#endif

#endif
