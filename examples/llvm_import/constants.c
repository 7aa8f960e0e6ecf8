/* Constants as operands. Undef and poison are zero. A constant that belongs to no block is kept for
 * the rest of the function; one that may take instructions is made again at each use. */
#include "importer.h"

#include <string.h>

const uint64_t *constant_words(importer *in, LLVMValueRef constant, const type_info *info) {
    size_t count = (info->bits + 63) / 64;
    uint64_t *words = allocate(in, &in->scratch, count * sizeof *words);
    if (info->kind == LLVMDoubleTypeKind) {
        LLVMBool is_inexact = 0;
        double number = LLVMConstRealGetDouble(constant, &is_inexact);
        return memcpy(words, &number, sizeof number);
    }
    LLVMTypeRef integer = info->source;
    if (info->kind != LLVMIntegerTypeKind) {
        integer = LLVMIntTypeInContext(LLVMGetTypeContext(integer), info->bits);
        constant = LLVMConstBitCast(constant, integer);
    }
    if (count == 1) {
        words[0] = LLVMConstIntGetZExtValue(constant);
        return words;
    }
    /* The C API reads no more than 64 bits, but it folds shifts. */
    LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetTypeContext(integer));
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef rest =
            LLVMBuildLShr(in->folder, constant, LLVMConstInt(integer, i * 64, false), "");
        words[i] = LLVMConstIntGetZExtValue(LLVMConstTrunc(rest, word));
    }
    return words;
}

static cgen_value keep(importer *in, LLVMValueRef constant, cgen_value value) {
    define_value(in, constant, value);
    return value;
}

static cgen_value from_members(importer *in, LLVMValueRef constant, type_info *info) {
    cgen_value *members = scratch_values(in, info->count);
    for (unsigned i = 0; i < info->count; i++) {
        members[i] = value_of(in, LLVMGetAggregateElement(constant, i));
    }
    return cgen_aggregate(in->builder, value_type(in, info), members, info->count);
}

static cgen_value from_number(importer *in, LLVMValueRef constant) {
    type_info *info = type_of(in, constant);
    if (is_vector(info)) {
        return from_members(in, constant, info);
    }
    cgen_type type = value_type(in, info);
    if (info->kind == LLVMIntegerTypeKind && info->bits <= 64) {
        return keep(in, constant,
                    cgen_const_uint(in->builder, type, LLVMConstIntGetZExtValue(constant)));
    }
    const uint64_t *words = constant_words(in, constant, info);
    return keep(in, constant, cgen_const_bits(in->builder, type, words, (info->bits + 63) / 64));
}

static cgen_value from_raw_data(importer *in, LLVMValueRef constant) {
    type_info *info = type_of(in, constant);
    cgen_type type = value_type(in, info);
    if (!info->has_same_image) {
        return from_members(in, constant, info);
    }
    size_t size = 0;
    const char *bytes = LLVMGetRawDataValues(constant, &size);
    return keep(in, constant, cgen_const_bytes(in->builder, type, bytes, size));
}

cgen_value import_constant(importer *in, LLVMValueRef constant) {
    switch (LLVMGetValueKind(constant)) {
    case LLVMConstantIntValueKind:
    case LLVMConstantFPValueKind:
        return from_number(in, constant);
    case LLVMConstantPointerNullValueKind:
    case LLVMConstantAggregateZeroValueKind:
    case LLVMUndefValueValueKind:
    case LLVMPoisonValueValueKind:
        return keep(in, constant,
                    cgen_const_zero(in->builder, value_type(in, type_of(in, constant))));
    case LLVMFunctionValueKind:
    case LLVMGlobalVariableValueKind:
    case LLVMGlobalAliasValueKind: {
        const global_info *global = global_of(in, constant);
        cgen_value address = cgen_address(in->builder, global->symbol);
        return global->is_thread_local ? address : keep(in, constant, address);
    }
    case LLVMBlockAddressValueKind:
        return cgen_address(in->builder, label_of(in, LLVMGetBlockAddressBasicBlock(constant)));
    case LLVMConstantExprValueKind:
        return import_expression(in, constant);
    case LLVMConstantDataArrayValueKind:
    case LLVMConstantDataVectorValueKind:
        return from_raw_data(in, constant);
    case LLVMConstantArrayValueKind:
    case LLVMConstantStructValueKind:
    case LLVMConstantVectorValueKind:
        return from_members(in, constant, type_of(in, constant));
    default:
        if (is_function_wrapper(constant)) {
            return operand(in, constant, 0);
        }
        /* An instruction has no value if cgen failed on it. */
        finish_item(in);
        refuse_value(in, "the operand", constant);
    }
}

bool is_function_wrapper(LLVMValueRef value) {
    /* The C API has no kind for them, and reports them as instructions. */
    return LLVMGetValueKind(value) == LLVMInstructionValueKind && LLVMIsConstant(value);
}
