/** @file
 * Contexts, and the targets that they compile for.
 */
#ifndef CGEN_CONTEXT_H
#define CGEN_CONTEXT_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A target that another library supplies, as cgen_llvm_back_end() does. */
typedef struct cgen_back_end cgen_back_end;

/** Options for cgen_context_new(). */
typedef struct cgen_context_options {
    size_t size;                   /**< `sizeof(cgen_context_options)`. */
    cgen_allocator allocator;      /**< All zeros means the C library's. */
    const cgen_back_end *back_end; /**< One more target that the context may name, or NULL. */
} cgen_context_options;

/** Makes a context for `target`: `NAME[,+feature][,-feature]`, where NAME is "native", a name
 * from cgen_target_name(), or a usual triple. Free it with cgen_context_free().
 *
 * Returns NULL only when memory is out. An unknown target is an error that lists the known ones,
 * and that cannot be cleared. */
CGEN_API cgen_context *cgen_context_new(const char *target, const cgen_context_options *options);

/** Frees the context with its modules and builders. Code that it compiled stays valid. */
CGEN_API void cgen_context_free(cgen_context *context);

/** Frees every module, forgets every type and clears the error, but keeps the scratch memory
 * and what cgen_pass_enable() has set. Earlier handles become stale. */
CGEN_API void cgen_context_reset(cgen_context *context);

/** The first error, or one whose code is #CGEN_OK. Never NULL; a NULL context is out of memory.
 * The context owns it. */
CGEN_API const cgen_error *cgen_context_error(const cgen_context *context);

/** Lets the context work again. A function in which a call failed, or was skipped because of the
 * error, stays failed: end it with cgen_function_abandon(). Any other such call has had no
 * effect, and may be made again. */
CGEN_API void cgen_context_clear_error(cgen_context *context);

/** The context's target in full, such as "x86_64-linux,+popcnt", or NULL if it was refused.
 * The context owns the string. */
CGEN_API const char *cgen_context_target(const cgen_context *context);

/** The name of known target `index`, or NULL past the last. The string is static. */
CGEN_API const char *cgen_target_name(size_t index);

/** The name of feature `index` of known target `target`, or NULL past the last. Static. */
CGEN_API const char *cgen_target_feature(const char *target, size_t index);

#ifdef __cplusplus
}
#endif

#endif
