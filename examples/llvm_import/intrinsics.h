/* LLVM's intrinsics. Each is a table row, in the file of its kind. */
#ifndef INTRINSICS_H
#define INTRINSICS_H

#include "importer.h"

typedef struct intrinsic {
    const char *name; /* without "llvm." and the suffixes that name types; NULL ends a table */
    /* Gives no value if the call has none. */
    cgen_value (*import)(importer *in, LLVMValueRef call, const struct intrinsic *row);
    /* For the handlers that several rows share. */
    cgen_op op;
    int variant;
} intrinsic;

extern const intrinsic general_intrinsics[], integer_intrinsics[], float_intrinsics[],
    vector_intrinsics[];

/* Refuses an intrinsic that has no row. */
const intrinsic *find_intrinsic(importer *in, LLVMValueRef function);

/* Handlers for an intrinsic that is the row's operation. */
cgen_value unary_intrinsic(importer *in, LLVMValueRef call, const intrinsic *row);
cgen_value binary_intrinsic(importer *in, LLVMValueRef call, const intrinsic *row);

/* An argument that LLVM requires to be an integer constant. */
static inline uint64_t immediate(LLVMValueRef call, unsigned index) {
    return LLVMConstIntGetZExtValue(LLVMGetOperand(call, index));
}

#endif
