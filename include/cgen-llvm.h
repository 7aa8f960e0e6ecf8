/** @file
 * The target `llvm`, from the optional library libcgen-llvm (`pkg-config cgen-llvm`).
 */
#ifndef CGEN_LLVM_H
#define CGEN_LLVM_H

#include <cgen/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Lets a context that is made with `options` name the target `llvm`. A `size` of 0 is filled in,
 * so the options may be all zeros. Does nothing if they are NULL, or too small to be this
 * version's.
 *
 * LLVM allocates by itself, and ends the process if its memory runs out. */
CGEN_API void cgen_llvm_register(cgen_context_options *options);

#ifdef __cplusplus
}
#endif

#endif
