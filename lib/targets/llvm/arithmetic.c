/* Values, and the operations that only compute. Integers may have any width. */
#include "targets/llvm/llvm.h"

#include <float.h>

LLVMTypeRef llvm_type(const llvm_writer *out, ir_type_id type) {
    switch (type) {
    case IR_VOID:
        return LLVMVoidTypeInContext(out->llvm);
    case IR_POINTER:
        return LLVMPointerTypeInContext(out->llvm, 0);
    case IR_F16:
        return LLVMHalfTypeInContext(out->llvm);
    case IR_F32:
        return LLVMFloatTypeInContext(out->llvm);
    case IR_F64:
        return LLVMDoubleTypeInContext(out->llvm);
    case IR_F80:
        return LLVMX86FP80TypeInContext(out->llvm);
    case IR_F128:
        return LLVMFP128TypeInContext(out->llvm);
    default:
        return llvm_integer(out, llvm_layout(out, type)->bits);
    }
}

static LLVMValueRef constant(const llvm_writer *out, const ir_instruction *it) {
    uint64_t bits = llvm_layout(out, it->type)->bits;
    LLVMValueRef value =
        it->opcode == IR_CONST
            ? llvm_number(out, bits, ir_constant_bits(it))
            : LLVMConstIntOfArbitraryPrecision(llvm_integer(out, bits), (unsigned)(bits + 63) / 64,
                                               &out->function->words[it->a]);
    return (it->type == IR_POINTER ? LLVMConstIntToPtr
                                   : LLVMConstBitCast)(value, llvm_type(out, it->type));
}

/* Constants and addresses are made on first use. */
LLVMValueRef llvm_value(llvm_writer *out, ir_ref ref) {
    const ir_instruction *it = &out->function->instructions[ref];
    if (!out->values[ref]) {
        out->values[ref] =
            it->opcode == IR_SYMBOL ? llvm_address(out, it->a, (int32_t)it->b) : constant(out, it);
    }
    return out->values[ref];
}

LLVMValueRef llvm_intrinsic(const llvm_writer *out, const char *name, LLVMTypeRef first,
                            LLVMTypeRef second, LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef forms[] = {first, second};
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(out->module, LLVMLookupIntrinsicID(name, strlen(name)), forms,
                                    (size_t)(first != NULL) + (second != NULL));
    return LLVMBuildCall2(out->builder, LLVMGlobalGetValueType(callee), callee, arguments, count,
                          "");
}

static const uint8_t opcodes[IR_OPCODE_COUNT] = {
    [IR_ADD] = LLVMAdd,
    [IR_SUB] = LLVMSub,
    [IR_MUL] = LLVMMul,
    [IR_SDIV] = LLVMSDiv,
    [IR_UDIV] = LLVMUDiv,
    [IR_SREM] = LLVMSRem,
    [IR_UREM] = LLVMURem,
    [IR_AND] = LLVMAnd,
    [IR_OR] = LLVMOr,
    [IR_XOR] = LLVMXor,
    [IR_SHL] = LLVMShl,
    [IR_LSHR] = LLVMLShr,
    [IR_ASHR] = LLVMAShr,
    [IR_FADD] = LLVMFAdd,
    [IR_FSUB] = LLVMFSub,
    [IR_FMUL] = LLVMFMul,
    [IR_FDIV] = LLVMFDiv,
    [IR_FREM] = LLVMFRem,
    [IR_TRUNC] = LLVMTrunc,
    [IR_ZEXT] = LLVMZExt,
    [IR_SEXT] = LLVMSExt,
    [IR_INT_TO_FLOAT] = LLVMSIToFP,
    [IR_UINT_TO_FLOAT] = LLVMUIToFP,
    [IR_FLOAT_TO_INT_UNCHECKED] = LLVMFPToSI,
    [IR_FLOAT_TO_UINT_UNCHECKED] = LLVMFPToUI,
    [IR_PTR_TO_INT] = LLVMPtrToInt,
    [IR_INT_TO_PTR] = LLVMIntToPtr,
    [IR_BITCAST] = LLVMBitCast,
};

/* Floats always round to nearest, so rint is roundeven, which few libraries have. */
static const char *const intrinsics[IR_OPCODE_COUNT] = {
    [IR_ROTL] = "llvm.fshl",
    [IR_ROTR] = "llvm.fshr",
    [IR_MIN] = "llvm.smin",
    [IR_MAX] = "llvm.smax",
    [IR_UMIN] = "llvm.umin",
    [IR_UMAX] = "llvm.umax",
    [IR_SADD_SAT] = "llvm.sadd.sat",
    [IR_UADD_SAT] = "llvm.uadd.sat",
    [IR_SSUB_SAT] = "llvm.ssub.sat",
    [IR_USUB_SAT] = "llvm.usub.sat",
    [IR_SADD_OVERFLOWS] = "llvm.sadd.with.overflow",
    [IR_UADD_OVERFLOWS] = "llvm.uadd.with.overflow",
    [IR_SSUB_OVERFLOWS] = "llvm.ssub.with.overflow",
    [IR_USUB_OVERFLOWS] = "llvm.usub.with.overflow",
    [IR_SMUL_OVERFLOWS] = "llvm.smul.with.overflow",
    [IR_UMUL_OVERFLOWS] = "llvm.umul.with.overflow",
    [IR_ABS] = "llvm.abs",
    [IR_CLZ] = "llvm.ctlz",
    [IR_CTZ] = "llvm.cttz",
    [IR_POPCOUNT] = "llvm.ctpop",
    [IR_BYTE_SWAP] = "llvm.bswap",
    [IR_BIT_REVERSE] = "llvm.bitreverse",
    [IR_FMIN] = "llvm.minimumnum",
    [IR_FMAX] = "llvm.maximumnum",
    [IR_FMINIMUM] = "llvm.minimum",
    [IR_FMAXIMUM] = "llvm.maximum",
    [IR_COPYSIGN] = "llvm.copysign",
    [IR_FABS] = "llvm.fabs",
    [IR_SQRT] = "llvm.sqrt",
    [IR_FLOOR] = "llvm.floor",
    [IR_CEIL] = "llvm.ceil",
    [IR_FTRUNC] = "llvm.trunc",
    [IR_ROUND] = "llvm.round",
    [IR_ROUND_EVEN] = "llvm.rint",
    [IR_FMA] = "llvm.fma",
    [IR_FLOAT_TO_INT] = "llvm.fptosi.sat",
    [IR_FLOAT_TO_UINT] = "llvm.fptoui.sat",
};

static const uint8_t predicates[] = {
    LLVMIntEQ,   LLVMIntNE,   LLVMIntSLT,  LLVMIntSGE,  LLVMIntSGT,  LLVMIntSLE,
    LLVMIntULT,  LLVMIntUGE,  LLVMIntUGT,  LLVMIntULE,  LLVMRealOEQ, LLVMRealUNE,
    LLVMRealOLT, LLVMRealUGE, LLVMRealOLE, LLVMRealUGT, LLVMRealOGT, LLVMRealULE,
    LLVMRealOGE, LLVMRealULT, LLVMRealONE, LLVMRealUEQ, LLVMRealORD, LLVMRealUNO};

static uint32_t width_of(LLVMValueRef value) {
    return LLVMGetIntTypeWidth(LLVMTypeOf(value));
}

/* The builder may have folded the operation. */
static LLVMValueRef with_promises(LLVMValueRef value, uint32_t flags) {
    if (flags & IR_PROMISES && LLVMIsAInstruction(value)) {
        if (flags & IR_NO_SIGNED_OVERFLOW) {
            LLVMSetNSW(value, true);
        }
        if (flags & IR_NO_UNSIGNED_OVERFLOW) {
            LLVMSetNUW(value, true);
        }
        if (flags & IR_NO_REMAINDER) {
            LLVMSetExact(value, true);
        }
    }
    return value;
}

/* A select does not pass on the poison of the side that it leaves. */
static LLVMValueRef shift(const llvm_writer *out, const ir_instruction *it, LLVMValueRef value,
                          LLVMValueRef count) {
    LLVMBuilderRef b = out->builder;
    uint32_t bits = width_of(value);
    if (it->c & IR_UNCHECKED) {
        return with_promises(LLVMBuildBinOp(b, opcodes[it->opcode], value, count, ""), it->c);
    }
    count = LLVMBuildAnd(b, count, llvm_number(out, bits, next_power_of_two(bits) - 1), "");
    LLVMValueRef moved = LLVMBuildBinOp(b, opcodes[it->opcode], value, count, "");
    if (is_power_of_two(bits)) {
        return moved;
    }
    LLVMValueRef last = llvm_number(out, bits, bits - 1);
    LLVMValueRef fill =
        it->opcode == IR_ASHR ? LLVMBuildAShr(b, value, last, "") : llvm_number(out, bits, 0);
    return LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntULE, count, last, ""), moved, fill, "");
}

static LLVMValueRef shift_overflows(const llvm_writer *out, bool is_signed, LLVMValueRef value,
                                    LLVMValueRef count) {
    LLVMBuilderRef b = out->builder;
    uint32_t bits = width_of(value);
    LLVMValueRef fits = LLVMBuildICmp(b, LLVMIntULE, count, llvm_number(out, bits, bits - 1), "");
    LLVMValueRef back = LLVMBuildBinOp(b, is_signed ? LLVMAShr : LLVMLShr,
                                       LLVMBuildShl(b, value, count, ""), count, "");
    back = LLVMBuildSelect(b, fits, back, llvm_number(out, bits, 0), "");
    return LLVMBuildICmp(b, LLVMIntNE, back, value, "");
}

static LLVMValueRef resize(const llvm_writer *out, LLVMValueRef value, uint64_t bits,
                           bool is_signed) {
    return LLVMBuildIntCast2(out->builder, value, llvm_integer(out, bits), is_signed, "");
}

static LLVMValueRef high_product(const llvm_writer *out, bool is_signed, LLVMValueRef left,
                                 LLVMValueRef right) {
    uint64_t bits = width_of(left);
    LLVMValueRef product = LLVMBuildMul(out->builder, resize(out, left, 2 * bits, is_signed),
                                        resize(out, right, 2 * bits, is_signed), "");
    product = LLVMBuildLShr(out->builder, product, llvm_number(out, 2 * bits, bits), "");
    return resize(out, product, bits, false);
}

/* LLVM swaps only an even number of bytes. */
static LLVMValueRef swap_bytes(const llvm_writer *out, LLVMValueRef value) {
    uint64_t bits = width_of(value), even = align_up(bits, 16);
    value = resize(out, value, even, false);
    value = llvm_intrinsic(out, intrinsics[IR_BYTE_SWAP], LLVMTypeOf(value), NULL, &value, 1);
    value = LLVMBuildLShr(out->builder, value, llvm_number(out, even, even - bits), "");
    return resize(out, value, bits, false);
}

/* LLVM 22 may count a loop in a float, whose start it takes from a double. It must not see the
 * integers that a double cannot hold, and that an f80 or an f128 can. */
static LLVMValueRef hide_from_loops(const llvm_writer *out, const ir_instruction *conversion,
                                    LLVMValueRef integer) {
    static const char constraints[] = "=r,0";
    if (!out->job->options->level || conversion->type < IR_F80 ||
        width_of(integer) <= DBL_MANT_DIG) {
        return integer;
    }
    integer = resize(out, integer, 64, conversion->opcode == IR_INT_TO_FLOAT);
    LLVMTypeRef word = LLVMTypeOf(integer), type = LLVMFunctionType(word, &word, 1, false);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraints, sizeof constraints - 1, false,
                                            false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(out->builder, type, nothing, &integer, 1, "");
}

static LLVMValueRef compute_by_table(const llvm_writer *out, const ir_instruction *it,
                                     LLVMValueRef *operands, unsigned count) {
    LLVMTypeRef type = llvm_type(out, it->type), from = LLVMTypeOf(operands[0]);
    const char *name = intrinsics[it->opcode];
    ir_rule rule = ir_operations[it->opcode].rule;
    if (!name && count == 2) {
        return with_promises(
            LLVMBuildBinOp(out->builder, opcodes[it->opcode], operands[0], operands[1], ""), it->c);
    }
    if (!name) {
        LLVMValueRef cast = LLVMBuildCast(out->builder, opcodes[it->opcode], operands[0], type, "");
        return rule == IR_RULE_FLOAT_TO_INTEGER ? LLVMBuildFreeze(out->builder, cast, "") : cast;
    }
    if (rule == IR_RULE_FLOAT_TO_INTEGER) {
        return llvm_intrinsic(out, name, type, from, operands, count);
    }
    LLVMValueRef result = llvm_intrinsic(out, name, from, NULL, operands, count);
    return rule == IR_RULE_OVERFLOW ? LLVMBuildExtractValue(out->builder, result, 1, "") : result;
}

LLVMValueRef llvm_compute(llvm_writer *out, const ir_instruction *it) {
    const ir_operation *operation = &ir_operations[it->opcode];
    if (operation->rule == IR_RULE_SPECIAL) {
        return NULL;
    }
    LLVMBuilderRef b = out->builder;
    unsigned count = 1 + (operation->b == IR_FIELD_VALUE) + (operation->c == IR_FIELD_VALUE);
    LLVMValueRef x = llvm_value(out, it->a), y = count > 1 ? llvm_value(out, it->b) : NULL;
    LLVMValueRef operands[] = {x, y, count > 2 ? llvm_value(out, it->c) : NULL};
    switch (it->opcode) {
    case IR_SELECT:
        return LLVMBuildSelect(b, x, y, operands[2], "");
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return shift(out, it, x, y);
    case IR_ROTL:
    case IR_ROTR:
        return compute_by_table(out, it, (LLVMValueRef[]){x, x, y}, 3);
    case IR_SMULH:
    case IR_UMULH:
        return high_product(out, it->opcode == IR_SMULH, x, y);
    case IR_SSHL_OVERFLOWS:
    case IR_USHL_OVERFLOWS:
        return shift_overflows(out, it->opcode == IR_SSHL_OVERFLOWS, x, y);
    case IR_SREM:
        /* LLVM 22 finds no possible value for this on one bit. */
        return it->type == IR_U1 ? llvm_number(out, 1, 0) : compute_by_table(out, it, operands, 2);
    case IR_INT_TO_FLOAT:
    case IR_UINT_TO_FLOAT:
        return compute_by_table(out, it, (LLVMValueRef[]){hide_from_loops(out, it, x)}, 1);
    case IR_NEG:
        return LLVMBuildNeg(b, x, "");
    case IR_NOT:
        return LLVMBuildNot(b, x, "");
    case IR_ABS:
    case IR_CLZ:
    case IR_CTZ:
        /* The flag would make poison of the least integer, or of zero. */
        return compute_by_table(out, it, (LLVMValueRef[]){x, llvm_number(out, 1, 0)}, 2);
    case IR_BYTE_SWAP:
        return swap_bytes(out, x);
    case IR_FNEG:
        return LLVMBuildFNeg(b, x, "");
    case IR_COMPARE:
        return LLVMBuildICmp(b, predicates[it->c], x, y, "");
    case IR_FCOMPARE:
        return LLVMBuildFCmp(b, predicates[it->c], x, y, "");
    case IR_FLOAT_CONVERT:
        return LLVMBuildFPCast(b, x, llvm_type(out, it->type), "");
    default:
        return opcodes[it->opcode] || intrinsics[it->opcode]
                   ? compute_by_table(out, it, operands, count)
                   : NULL;
    }
}
