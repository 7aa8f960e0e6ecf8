/* Float arithmetic and comparisons. Each takes the first way that the target has: an instruction,
 * a few other instructions, a library's function, or a generated helper. */
#include "ir/meaning.h"
#include "passes/legalize/legalize.h"

#include <stdio.h>

ir_ref legal_try_native(legalizer *pass, scalar_operation operation) {
    ir_builder *builder = pass->builder;
    ir_instruction made = {operation.opcode, operation.type, operation.a, operation.b, operation.c};
    if (!in_registers(pass, operation.operand_type) ||
        ir_work_for(pass->context, builder->instructions.items, &made) != 0) {
        return 0;
    }
    return ir_emit(builder, operation.opcode, operation.type, made.a, made.b, made.c);
}

static ir_ref call_with_floats(legalizer *pass, ir_ref callee, scalar_operation operation) {
    ir_type_id type = operation.operand_type;
    return legal_call_scalars(pass, callee, operation.type, (const ir_type_id[]){type, type, type},
                              (const ir_ref[]){operation.a, operation.b, operation.c},
                              operand_count(operation.opcode));
}

static ir_ref call_with_bits(legalizer *pass, ir_ref callee, scalar_operation operation) {
    ir_type_id piece_type = legal_piece_type(pass, operation.type);
    uint32_t *operands[] = {&operation.a, &operation.b, &operation.c};
    for (uint32_t i = 0; i < operand_count(operation.opcode); i++) {
        *operands[i] = legal_to_bits(pass, *operands[i]);
    }
    operation.type = unsigned_type(pass, type_of(pass, operation.type)->bits);
    operation.operand_type = unsigned_type(pass, type_of(pass, operation.operand_type)->bits);
    return legal_from_bits(pass, piece_type, call_with_floats(pass, callee, operation));
}

ir_ref legal_call_float_helper(legalizer *pass, bool is_standard, scalar_operation operation) {
    if (!is_standard) {
        ir_ref callee = pass_generated_float_helper(&pass->sweep, operation.opcode, operation.type,
                                                    operation.operand_type);
        return call_with_bits(pass, callee, operation);
    }
    ir_ref callee = pass_standard_float_helper(pass->builder, operation.opcode, operation.type,
                                               operation.operand_type, operation.c);
    return pass->target->helpers_take_integers ? call_with_bits(pass, callee, operation)
                                               : call_with_floats(pass, callee, operation);
}

static ir_ref convert_directly(legalizer *pass, ir_type_id to, ir_type_id from, ir_ref piece) {
    scalar_operation operation = {IR_FLOAT_CONVERT, to, from, piece, 0, 0};
    ir_ref result = legal_try_native(pass, operation);
    bool is_standard = has_helpers(pass, to) && has_helpers(pass, from);
    return result ? result : legal_call_float_helper(pass, is_standard, operation);
}

ir_ref legal_float_convert(legalizer *pass, ir_type_id to, ir_type_id from, ir_ref piece) {
    /* Widening in two steps is exact. Narrowing in two would round twice. */
    if (from == IR_F16 && to != IR_F32) {
        piece = convert_directly(pass, IR_F32, IR_F16, piece);
        from = IR_F32;
    }
    return convert_directly(pass, to, from, piece);
}

static ir_ref call_comparison(legalizer *pass, cgen_predicate predicate,
                              scalar_operation operation) {
    operation.type = IR_U32;
    operation.c = predicate;
    return pass_float_test(pass->builder, predicate,
                           legal_call_float_helper(pass, true, operation));
}

static ir_ref compare_by_standard_helpers(legalizer *pass, scalar_operation operation) {
    if ((operation.c & ~1U) != CGEN_FLT_OR_GT) {
        return call_comparison(pass, operation.c, operation);
    }
    uint32_t opposite = operation.c & 1;
    ir_ref less = call_comparison(pass, CGEN_FLT ^ opposite, operation);
    ir_ref greater = call_comparison(pass, CGEN_FGT ^ opposite, operation);
    return ir_binary(pass->builder, opposite ? IR_AND : IR_OR, less, greater);
}

static ir_ref compare_by_generated_helper(legalizer *pass, scalar_operation operation) {
    int64_t accepted = 0;
    for (soft_order order = SOFT_LESS; order <= SOFT_UNORDERED; order++) {
        accepted |= meaning_float_test(operation.c, order) << order;
    }
    operation.type = IR_U8;
    ir_ref order = legal_call_float_helper(pass, false, operation);
    return pass_compare_with(pass->builder, CGEN_NE,
                             pass_binary_with(pass->builder, IR_AND, order, accepted), 0);
}

/* The same operation on f32. */
static scalar_operation widen_halves(legalizer *pass, scalar_operation operation) {
    operation.operand_type = IR_F32;
    operation.a = legal_float_convert(pass, IR_F32, IR_F16, operation.a);
    if (operand_count(operation.opcode) > 1) {
        operation.b = legal_float_convert(pass, IR_F32, IR_F16, operation.b);
    }
    return operation;
}

ir_ref legal_float_compare(legalizer *pass, cgen_predicate predicate, ir_type_id type, ir_ref left,
                           ir_ref right) {
    scalar_operation operation = {IR_FCOMPARE, IR_U1, type, left, right, predicate};
    if (type == IR_F16 && !is_native(pass, IR_FCOMPARE, type) &&
        is_native(pass, IR_FLOAT_CONVERT, type)) {
        operation = widen_halves(pass, operation);
    }
    ir_ref result = legal_try_native(pass, operation);
    if (result) {
        return result;
    }
    return operation.operand_type != IR_F16 && has_helpers(pass, operation.operand_type)
               ? compare_by_standard_helpers(pass, operation)
               : compare_by_generated_helper(pass, operation);
}

static ir_ref change_sign(legalizer *pass, scalar_operation operation) {
    ir_builder *builder = pass->builder;
    ir_ref bits = legal_to_bits(pass, operation.a);
    ir_ref sign = top_bit(builder, ir_value_type(builder, bits));
    if (operation.opcode == IR_FNEG) {
        bits = ir_binary(builder, IR_XOR, bits, sign);
    } else {
        bits = ir_binary(builder, IR_AND, bits, ir_unary(builder, IR_NOT, sign));
    }
    if (operation.opcode == IR_COPYSIGN) {
        sign = ir_binary(builder, IR_AND, legal_to_bits(pass, operation.b), sign);
        bits = ir_binary(builder, IR_OR, bits, sign);
    }
    return legal_from_bits(pass, legal_piece_type(pass, operation.type), bits);
}

/* Libm's fmin and fmax need not order the zeros, so these are always done in line. */
static ir_ref choose_extreme(legalizer *pass, scalar_operation operation) {
    ir_builder *builder = pass->builder;
    ir_type_id type = operation.type;
    ir_ref a = operation.a;
    ir_ref b = operation.b;
    bool is_least = operation.opcode == IR_FMIN || operation.opcode == IR_FMINIMUM;
    bool nan_wins = operation.opcode == IR_FMINIMUM || operation.opcode == IR_FMAXIMUM;
    ir_ref takes_a = legal_float_compare(pass, is_least ? CGEN_FLT : CGEN_FGT, type, a, b);
    ir_ref is_tie = legal_float_compare(pass, CGEN_FEQ, type, a, b);
    ir_ref wins_tie =
        pass_compare_with(builder, is_least ? CGEN_SLT : CGEN_SGE, legal_to_bits(pass, a), 0);
    takes_a = ir_binary(builder, IR_OR, takes_a, ir_binary(builder, IR_AND, is_tie, wins_tie));
    ir_ref tested = nan_wins ? a : b;
    ir_ref is_nan = legal_float_compare(pass, CGEN_FUNORDERED, type, tested, tested);
    return legal_select(pass, ir_binary(builder, IR_OR, takes_a, is_nan), a, b);
}

static ir_ref compute_out_of_line(legalizer *pass, scalar_operation operation) {
    if (operation.opcode <= IR_FDIV) {
        return legal_call_float_helper(pass, has_helpers(pass, operation.type), operation);
    }
    if (!ir_type_is_in(operation.type, pass->target->libm_floats)) {
        return legal_call_float_helper(pass, false, operation);
    }
    char name[16];
    snprintf(name, sizeof name, "%s%s", ir_libm_name(operation.opcode),
             legal_float_format(operation.type)->suffix);
    return call_with_floats(pass, pass_standard_helper(pass->builder, name), operation);
}

/* An f32 has over twice the precision of an f16, so rounding to it first changes no sum, product,
 * quotient or root. That does not hold for a fused multiply-add. */
static ir_ref compute_halves(legalizer *pass, scalar_operation operation) {
    if (operation.opcode == IR_FMA) {
        return legal_call_float_helper(pass, false, operation);
    }
    operation = widen_halves(pass, operation);
    operation.type = IR_F32;
    ir_ref wide = legal_try_native(pass, operation);
    return legal_float_convert(pass, IR_F16, IR_F32,
                               wide ? wide : compute_out_of_line(pass, operation));
}

ir_ref legal_float_arithmetic(legalizer *pass, scalar_operation operation) {
    ir_ref result = legal_try_native(pass, operation);
    if (result) {
        return result;
    }
    switch (operation.opcode) {
    case IR_FNEG:
    case IR_FABS:
    case IR_COPYSIGN:
        return change_sign(pass, operation);
    case IR_FMIN:
    case IR_FMAX:
    case IR_FMINIMUM:
    case IR_FMAXIMUM:
        return choose_extreme(pass, operation);
    default:
        return operation.type == IR_F16 ? compute_halves(pass, operation)
                                        : compute_out_of_line(pass, operation);
    }
}
