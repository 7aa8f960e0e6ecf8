/** @file
 * The target `llvm`, from the optional library libcgen-llvm (`pkg-config cgen-llvm`).
 */
#ifndef CGEN_LLVM_H
#define CGEN_LLVM_H

#include <cgen/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The target `llvm`, for the `back_end` of #cgen_context_options. It is static.
 *
 * LLVM allocates by itself, and ends the process if its memory runs out. */
CGEN_API const cgen_back_end *cgen_llvm_back_end(void);

#ifdef __cplusplus
}
#endif

#endif
