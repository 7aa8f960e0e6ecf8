/* One operation on a scalar or a lane: sends floats on, and expands saturating arithmetic. */
#include "passes/legalize/legalize.h"

/* The wrapping result, or the limit where the matching overflow test says so. */
static ir_ref saturate(ir_builder *builder, scalar_operation operation) {
    static const struct {
        uint8_t wrapping, test;
        bool is_signed;
    } forms[] = {{IR_ADD, IR_SADD_OVERFLOWS, true}, {IR_ADD, IR_UADD_OVERFLOWS, false},
                 {IR_SUB, IR_SSUB_OVERFLOWS, true}, {IR_SUB, IR_USUB_OVERFLOWS, false},
                 {IR_MUL, IR_SMUL_OVERFLOWS, true}, {IR_MUL, IR_UMUL_OVERFLOWS, false},
                 {IR_SHL, IR_SSHL_OVERFLOWS, true}, {IR_SHL, IR_USHL_OVERFLOWS, false}};
    uint32_t row = operation.opcode - IR_SADD_SAT;
    ir_ref a = operation.a;
    ir_ref b = operation.b;
    ir_ref limit = ir_const_signed(builder, operation.type, forms[row].wrapping == IR_SUB ? 0 : -1);
    if (forms[row].is_signed) {
        ir_ref sign = forms[row].wrapping == IR_MUL ? ir_binary(builder, IR_XOR, a, b) : a;
        sign = pass_binary_with(builder, IR_ASHR, sign, (int64_t)width_of(builder, a) - 1);
        limit = ir_binary(builder, IR_XOR, sign,
                          ir_unary(builder, IR_NOT, top_bit(builder, operation.type)));
    }
    ir_ref wrapped = ir_binary(builder, forms[row].wrapping, a, b);
    return ir_select(builder, ir_binary(builder, forms[row].test, a, b), limit, wrapped);
}

ir_ref legal_scalar(legalizer *pass, scalar_operation operation) {
    ir_opcode opcode = operation.opcode;
    switch (ir_operations[opcode].rule) {
    case IR_RULE_SELECT:
        return legal_select(pass, operation.a, operation.b, operation.c);
    case IR_RULE_FLOAT:
        return legal_float_arithmetic(pass, operation);
    case IR_RULE_FLOAT_COMPARE:
        return legal_float_compare(pass, operation.c, operation.operand_type, operation.a,
                                   operation.b);
    case IR_RULE_FLOAT_TO_FLOAT:
        return legal_float_convert(pass, operation.type, operation.operand_type, operation.a);
    case IR_RULE_INTEGER_TO_FLOAT:
        return legal_integer_to_float(pass, operation);
    case IR_RULE_FLOAT_TO_INTEGER:
        return legal_float_to_integer(pass, operation);
    default:
        break;
    }
    if (opcode >= IR_SADD_SAT && opcode <= IR_USHL_SAT &&
        !is_native(pass, opcode, operation.type)) {
        return saturate(pass->builder, operation);
    }
    return ir_emit(pass->builder, opcode, operation.type, operation.a, operation.b, operation.c);
}
