/* The intrinsics on integers, and on vectors of them. */
#include "intrinsics.h"

static cgen_value with_overflow(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_value left = operand(in, call, 0);
    cgen_value right = operand(in, call, 1);
    cgen_value result = cgen_binary(in->builder, row->op, left, right, 0);
    return pair_result(in, call, result,
                       cgen_binary(in->builder, (cgen_op)row->variant, left, right, 0));
}

/* Zig's saturating product is a fixed-point one without a fraction. */
static cgen_value fixed_point(importer *in, LLVMValueRef call, const intrinsic *row) {
    if (immediate(call, 2)) {
        refuse(in, "`llvm.%s` with a scale", row->name);
    }
    return binary_intrinsic(in, call, row);
}

/* Shifts the first two operands as one, and gives the half that the bits move toward. */
static cgen_value funnel_shift(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_builder *builder = in->builder;
    bool is_left = row->op == CGEN_OP_ROTL;
    cgen_value kept = operand(in, call, is_left ? 0 : 1);
    cgen_value count = operand(in, call, 2);
    if (LLVMGetOperand(call, 0) == LLVMGetOperand(call, 1)) {
        return cgen_binary(builder, row->op, kept, count, 0);
    }
    type_info *info = type_of(in, call);
    uint32_t bits = lane_of(info)->bits;
    if (bits == 1) {
        return kept;
    }
    cgen_type type = value_type(in, info);
    cgen_value last = cgen_const_uint(builder, type, bits - 1);
    count = bits & (bits - 1)
                ? cgen_binary(builder, CGEN_OP_UREM, count, cgen_const_uint(builder, type, bits), 0)
                : cgen_binary(builder, CGEN_OP_AND, count, last, 0);
    cgen_op forward = is_left ? CGEN_OP_SHL : CGEN_OP_LSHR;
    cgen_op backward = is_left ? CGEN_OP_LSHR : CGEN_OP_SHL;
    kept = cgen_binary(builder, forward, kept, count, CGEN_UNCHECKED);
    /* In two steps, since one would be the whole width when the count is zero. */
    cgen_value entering = operand(in, call, is_left ? 1 : 0);
    entering = cgen_binary(builder, backward, entering, cgen_const_uint(builder, type, 1), 0);
    entering =
        cgen_binary(builder, backward, entering, cgen_sub(builder, last, count, 0), CGEN_UNCHECKED);
    return cgen_binary(builder, CGEN_OP_OR, kept, entering, 0);
}

static cgen_value three_way(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_predicate less = (cgen_predicate)row->variant;
    cgen_builder *builder = in->builder;
    cgen_type type = value_type(in, type_of(in, call));
    cgen_value first = operand(in, call, 0);
    cgen_value second = operand(in, call, 1);
    cgen_value above = cgen_zext(builder, type, cgen_compare(builder, less, second, first));
    cgen_value below = cgen_zext(builder, type, cgen_compare(builder, less, first, second));
    return cgen_sub(builder, above, below, 0);
}

const intrinsic integer_intrinsics[] = {
    {"sadd.with.overflow", with_overflow, CGEN_OP_ADD, CGEN_OP_SADD_OVERFLOWS},
    {"uadd.with.overflow", with_overflow, CGEN_OP_ADD, CGEN_OP_UADD_OVERFLOWS},
    {"ssub.with.overflow", with_overflow, CGEN_OP_SUB, CGEN_OP_SSUB_OVERFLOWS},
    {"usub.with.overflow", with_overflow, CGEN_OP_SUB, CGEN_OP_USUB_OVERFLOWS},
    {"smul.with.overflow", with_overflow, CGEN_OP_MUL, CGEN_OP_SMUL_OVERFLOWS},
    {"umul.with.overflow", with_overflow, CGEN_OP_MUL, CGEN_OP_UMUL_OVERFLOWS},
    {"sadd.sat", binary_intrinsic, .op = CGEN_OP_SADD_SAT},
    {"uadd.sat", binary_intrinsic, .op = CGEN_OP_UADD_SAT},
    {"ssub.sat", binary_intrinsic, .op = CGEN_OP_SSUB_SAT},
    {"usub.sat", binary_intrinsic, .op = CGEN_OP_USUB_SAT},
    {"sshl.sat", binary_intrinsic, .op = CGEN_OP_SSHL_SAT},
    {"ushl.sat", binary_intrinsic, .op = CGEN_OP_USHL_SAT},
    {"smul.fix", fixed_point, .op = CGEN_OP_MUL},
    {"umul.fix", fixed_point, .op = CGEN_OP_MUL},
    {"smul.fix.sat", fixed_point, .op = CGEN_OP_SMUL_SAT},
    {"umul.fix.sat", fixed_point, .op = CGEN_OP_UMUL_SAT},
    {"smin", binary_intrinsic, .op = CGEN_OP_MIN},
    {"smax", binary_intrinsic, .op = CGEN_OP_MAX},
    {"umin", binary_intrinsic, .op = CGEN_OP_UMIN},
    {"umax", binary_intrinsic, .op = CGEN_OP_UMAX},
    {"abs", unary_intrinsic, .op = CGEN_OP_ABS},
    {"ctlz", unary_intrinsic, .op = CGEN_OP_CLZ},
    {"cttz", unary_intrinsic, .op = CGEN_OP_CTZ},
    {"ctpop", unary_intrinsic, .op = CGEN_OP_POPCOUNT},
    {"bswap", unary_intrinsic, .op = CGEN_OP_BYTE_SWAP},
    {"bitreverse", unary_intrinsic, .op = CGEN_OP_BIT_REVERSE},
    {"fshl", funnel_shift, .op = CGEN_OP_ROTL},
    {"fshr", funnel_shift, .op = CGEN_OP_ROTR},
    {"scmp", three_way, .variant = CGEN_SLT},
    {"ucmp", three_way, .variant = CGEN_ULT},
    {0},
};
