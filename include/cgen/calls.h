/** @file
 * Calls, and the inside of variadic functions.
 *
 * A call to a function without a result gives a void value. Call flags: #CGEN_TAIL_CALL, and
 * #CGEN_RETURNS_TWICE, which a call also inherits from the declaration of its callee.
 */
#ifndef CGEN_CALLS_H
#define CGEN_CALLS_H

#include <cgen/base.h>
#include <cgen/module.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Call flag: a guaranteed tail call. It returns the callee's result, whose type must be the
 * function's own, and so ends the block. The function's frame is gone before the callee starts:
 * no argument may point into it, except as a #CGEN_BY_ADDRESS argument, which is copied.
 * If the target cannot do this, cgen_compile() fails with #CGEN_ERROR_UNSUPPORTED and the reason.
 */
#define CGEN_TAIL_CALL (1ULL << 24)

/** Calls `function` with one argument for each of its parameters. */
CGEN_API cgen_value cgen_call(cgen_builder *builder, cgen_symbol function,
                              const cgen_value *arguments, size_t count, uint64_t flags);
/** Calls the variadic `function` with `count` arguments in all. `extra_types` has a type for each
 * one beyond its parameters. */
CGEN_API cgen_value cgen_call_variadic(cgen_builder *builder, cgen_symbol function,
                                       const cgen_value *arguments, size_t count,
                                       const cgen_type *extra_types, uint64_t flags);
/** Calls the code at the pointer `callee` as `signature` says; see cgen_signature_extend() for
 * variadic calls. The call is direct when `callee` comes from cgen_address(). */
CGEN_API cgen_value cgen_call_indirect(cgen_builder *builder, cgen_type signature,
                                       cgen_value callee, const cgen_value *arguments, size_t count,
                                       uint64_t flags);

/** In a variadic function, starts the cgen_va_list() at `list` on the extra arguments.
 * A list needs no clean-up. */
CGEN_API void cgen_va_start(cgen_builder *builder, cgen_value list);
/** Takes the next argument, a `type`, from the list at `list`. */
CGEN_API cgen_value cgen_va_arg(cgen_builder *builder, cgen_type type, cgen_value list);
/** Copies the list at `source` to `destination`. */
CGEN_API void cgen_va_copy(cgen_builder *builder, cgen_value destination, cgen_value source);

/** An address in the frame of the running function: its frame pointer, where it has one. */
CGEN_API cgen_value cgen_frame_address(cgen_builder *builder);
/** The address that the running function will return to. */
CGEN_API cgen_value cgen_return_address(cgen_builder *builder);

#ifdef __cplusplus
}
#endif

#endif
