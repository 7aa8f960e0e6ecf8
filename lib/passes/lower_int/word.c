/* Operations on one register: the target's own where it has them, else built from the few that
 * every target has, or a call to a standard helper. */
#include "passes/lower_int/lowering.h"

ir_ref word_binary(lowering *pass, ir_opcode opcode, ir_ref left, ir_ref right) {
    /* The builder sees to a zero on the right, and puts it there if it can. */
    if (!ir_has_effect(opcode, IR_COMMUTES) && word_is(pass, left, 0)) {
        return opcode == IR_SUB ? ir_unary(pass->builder, IR_NEG, right) : left;
    }
    return ir_binary(pass->builder, opcode, left, right);
}

ir_ref word_immediate(lowering *pass, ir_opcode opcode, ir_ref left, uint64_t right) {
    if (right == 0 && opcode != IR_AND) {
        return left;
    }
    return word_binary(pass, opcode, left, word_constant(pass, left, right));
}

ir_ref word_test(lowering *pass, cgen_predicate predicate, ir_ref left, uint64_t right) {
    return ir_compare(pass->builder, predicate, left, word_constant(pass, left, right));
}

ir_ref word_compare(lowering *pass, cgen_predicate predicate, ir_ref left, ir_ref right) {
    /* Nothing is below zero. The odd predicates are the opposites of the strict ones. */
    if (predicate >= CGEN_ULT && word_is(pass, predicate >= CGEN_UGT ? left : right, 0)) {
        return ir_const(pass->builder, IR_U1, predicate & 1);
    }
    return ir_compare(pass->builder, predicate, left, right);
}

ir_ref word_sign(lowering *pass, ir_ref word) {
    return word_immediate(pass, IR_ASHR, word, word_width(pass, word) - 1);
}

ir_ref word_extend(lowering *pass, ir_ref word, uint32_t bits, bool is_signed) {
    uint32_t spare = word_width(pass, word) - bits;
    if (bits == 8 || bits == 16 || bits == 32) {
        ir_type_id type = ir_value_type(pass->builder, word);
        ir_type_id narrow = bits == 8 ? IR_U8 : bits == 16 ? IR_U16 : IR_U32;
        ir_ref cut = ir_resize(pass->builder, narrow, word, false);
        return ir_resize(pass->builder, type, cut, is_signed);
    }
    if (!is_signed) {
        return word_immediate(pass, IR_AND, word, low_mask(bits));
    }
    return word_immediate(pass, IR_ASHR, word_immediate(pass, IR_SHL, word, spare), spare);
}

static bool has_on(const lowering *pass, ir_opcode opcode, ir_ref word) {
    return lowering_has(pass, opcode, ir_value_type(pass->builder, word));
}

static const char *helper_name(ir_opcode opcode, uint32_t bits) {
    static const char names[][3][10] = {
        {"__mulsi3", "__muldi3", "__multi3"},    {"__divsi3", "__divdi3", "__divti3"},
        {"__udivsi3", "__udivdi3", "__udivti3"}, {"__modsi3", "__moddi3", "__modti3"},
        {"__umodsi3", "__umoddi3", "__umodti3"},
    };
    _Static_assert(IR_SDIV == IR_MUL + 1 && IR_UDIV == IR_MUL + 2 && IR_SREM == IR_MUL + 3 &&
                       IR_UREM == IR_MUL + 4,
                   "the names follow the operation table");
    return names[opcode - IR_MUL][bits / 64];
}

void word_call_helper(lowering *pass, ir_opcode opcode, const ir_ref *operands, uint32_t count,
                      ir_ref *results) {
    cgen_context *context = pass->sweep.context;
    uint32_t bits = count * pass->word_bits;
    ir_type_id type = ir_integer_type(context, bits, false);
    ir_type_id signature = ir_signature_type(context, type, (ir_type_id[]){type, type}, 2);
    ir_ref callee = pass_standard_helper(pass->builder, helper_name(opcode, bits));
    pass_call_words(pass->builder, signature, callee, operands, results, 0);
}

/* `left - left / right * right`, for a target that has no remainder but divides. */
static ir_ref remainder_by_division(lowering *pass, ir_opcode division, ir_ref left, ir_ref right) {
    ir_ref quotient = ir_binary(pass->builder, division, left, right);
    return word_binary(pass, IR_SUB, left, ir_binary(pass->builder, IR_MUL, quotient, right));
}

/* Whether the builder makes the operation a constant, a shift or a mask. */
static bool is_simplified(const lowering *pass, ir_opcode opcode, ir_ref right) {
    uint64_t bits;
    return opcode != IR_SDIV && opcode != IR_SREM && word_is_constant(pass, right, &bits) &&
           (is_power_of_two(bits) || (bits == 0 && opcode == IR_MUL));
}

ir_ref word_product(lowering *pass, ir_opcode opcode, ir_ref left, ir_ref right) {
    ir_builder *builder = pass->builder;
    if (has_on(pass, opcode, left) || is_simplified(pass, opcode, right)) {
        return ir_binary(builder, opcode, left, right);
    }
    ir_opcode division = opcode == IR_SREM ? IR_SDIV : opcode == IR_UREM ? IR_UDIV : opcode;
    if (has_on(pass, division, left) && has_on(pass, IR_MUL, left)) {
        return remainder_by_division(pass, division, left, right);
    }
    ir_ref operands[2];
    ir_ref result;
    operands[0] = ir_resize(builder, pass->word_type, left, division == IR_SDIV);
    operands[1] = ir_resize(builder, pass->word_type, right, division == IR_SDIV);
    if (lowering_has(pass, opcode, pass->word_type)) {
        result = ir_binary(builder, opcode, operands[0], operands[1]);
    } else {
        word_call_helper(pass, opcode, operands, 1, &result);
    }
    return ir_resize(builder, ir_value_type(builder, left), result, false);
}

/* `left * right + addend` */
static ir_ref multiply_add(lowering *pass, ir_ref left, ir_ref right, ir_ref addend) {
    return word_binary(pass, IR_ADD, word_product(pass, IR_MUL, left, right), addend);
}

static ir_ref multiply_high_by_halves(lowering *pass, ir_ref left, ir_ref right) {
    uint32_t half = word_width(pass, left) / 2;
    ir_ref left_low = word_extend(pass, left, half, false);
    ir_ref left_high = word_immediate(pass, IR_LSHR, left, half);
    ir_ref right_low = word_extend(pass, right, half, false);
    ir_ref right_high = word_immediate(pass, IR_LSHR, right, half);
    ir_ref lowest = word_product(pass, IR_MUL, left_low, right_low);
    ir_ref first =
        multiply_add(pass, left_high, right_low, word_immediate(pass, IR_LSHR, lowest, half));
    ir_ref second = multiply_add(pass, left_low, right_high, word_extend(pass, first, half, false));
    ir_ref high =
        multiply_add(pass, left_high, right_high, word_immediate(pass, IR_LSHR, first, half));
    return word_binary(pass, IR_ADD, high, word_immediate(pass, IR_LSHR, second, half));
}

ir_ref word_multiply_high(lowering *pass, ir_ref left, ir_ref right, bool is_signed) {
    ir_builder *builder = pass->builder;
    ir_opcode opcode = is_signed ? IR_SMULH : IR_UMULH;
    if (has_on(pass, opcode, left)) {
        return ir_binary(builder, opcode, left, right);
    }
    if (word_width(pass, left) < pass->word_bits) {
        ir_ref wide_left = ir_resize(builder, IR_U64, left, is_signed);
        ir_ref wide_right = ir_resize(builder, IR_U64, right, is_signed);
        ir_ref product = word_product(pass, IR_MUL, wide_left, wide_right);
        return ir_resize(builder, IR_U32, word_immediate(pass, IR_LSHR, product, 32), false);
    }
    ir_ref high = has_on(pass, IR_UMULH, left) ? ir_binary(builder, IR_UMULH, left, right)
                                               : multiply_high_by_halves(pass, left, right);
    if (is_signed) {
        /* Read as unsigned, a negative operand adds the other one to the high half. */
        high = word_binary(pass, IR_SUB, high,
                           word_binary(pass, IR_AND, word_sign(pass, left), right));
        high = word_binary(pass, IR_SUB, high,
                           word_binary(pass, IR_AND, word_sign(pass, right), left));
    }
    return high;
}

/* The lower of each pair of groups of `group` bits: 0x55..., 0x33..., 0x0F... and so on. */
static uint64_t even_groups(uint32_t group) {
    return UINT64_MAX / ((UINT64_C(1) << group) + 1);
}

static ir_ref odd_groups_lowered(lowering *pass, ir_ref word, uint32_t group) {
    return word_immediate(pass, IR_AND, word_immediate(pass, IR_LSHR, word, group),
                          even_groups(group));
}

static ir_ref count_ones(lowering *pass, ir_ref word) {
    if (has_on(pass, IR_POPCOUNT, word)) {
        return ir_unary(pass->builder, IR_POPCOUNT, word);
    }
    uint32_t width = word_width(pass, word);
    ir_ref sums = word_binary(pass, IR_SUB, word, odd_groups_lowered(pass, word, 1));
    ir_ref odd_pairs = odd_groups_lowered(pass, sums, 2);
    sums = word_binary(pass, IR_ADD, word_immediate(pass, IR_AND, sums, even_groups(2)), odd_pairs);
    sums = word_binary(pass, IR_ADD, sums, word_immediate(pass, IR_LSHR, sums, 4));
    sums = word_immediate(pass, IR_AND, sums, even_groups(4));
    if (has_on(pass, IR_MUL, word)) {
        sums = word_product(pass, IR_MUL, sums, word_constant(pass, sums, UINT64_MAX / 0xFF));
        return word_immediate(pass, IR_LSHR, sums, width - 8);
    }
    for (uint32_t step = 8; step < width; step *= 2) {
        sums = word_binary(pass, IR_ADD, sums, word_immediate(pass, IR_LSHR, sums, step));
    }
    return word_immediate(pass, IR_AND, sums, 0x7F);
}

static ir_ref count_leading_zeros(lowering *pass, ir_ref word) {
    for (uint32_t step = 1; step < word_width(pass, word); step *= 2) {
        word = word_binary(pass, IR_OR, word, word_immediate(pass, IR_LSHR, word, step));
    }
    return count_ones(pass, ir_unary(pass->builder, IR_NOT, word));
}

static ir_ref count_trailing_zeros(lowering *pass, ir_ref word) {
    ir_builder *builder = pass->builder;
    if (has_on(pass, IR_CLZ, word) && has_on(pass, IR_BIT_REVERSE, word)) {
        return ir_unary(builder, IR_CLZ, ir_unary(builder, IR_BIT_REVERSE, word));
    }
    ir_ref less = word_immediate(pass, IR_SUB, word, 1);
    ir_ref trailing = word_binary(pass, IR_AND, less, ir_unary(builder, IR_NOT, word));
    if (has_on(pass, IR_POPCOUNT, word) || !has_on(pass, IR_CLZ, word)) {
        return count_ones(pass, trailing);
    }
    ir_ref others = ir_unary(builder, IR_CLZ, trailing);
    return word_binary(pass, IR_SUB, word_constant(pass, word, word_width(pass, word)), others);
}

ir_ref word_count_bits(lowering *pass, ir_opcode opcode, ir_ref word) {
    if (has_on(pass, opcode, word)) {
        return ir_unary(pass->builder, opcode, word);
    }
    return opcode == IR_CLZ   ? count_leading_zeros(pass, word)
           : opcode == IR_CTZ ? count_trailing_zeros(pass, word)
                              : count_ones(pass, word);
}

/* Exchanges neighbouring groups of `group` bits. */
static ir_ref swap_groups(lowering *pass, ir_ref word, uint32_t group) {
    bool is_halves = group * 2 == word_width(pass, word);
    if (is_halves && has_on(pass, IR_ROTR, word)) {
        return ir_binary(pass->builder, IR_ROTR, word, word_constant(pass, word, group));
    }
    ir_ref lowered = is_halves ? word_immediate(pass, IR_LSHR, word, group)
                               : odd_groups_lowered(pass, word, group);
    ir_ref even = is_halves ? word : word_immediate(pass, IR_AND, word, even_groups(group));
    return word_binary(pass, IR_OR, word_immediate(pass, IR_SHL, even, group), lowered);
}

ir_ref word_reverse(lowering *pass, ir_opcode opcode, ir_ref word) {
    if (has_on(pass, opcode, word)) {
        return ir_unary(pass->builder, opcode, word);
    }
    uint32_t width = word_width(pass, word);
    for (uint32_t group = opcode == IR_BIT_REVERSE ? 1 : 8; group < width; group *= 2) {
        if (group == 8 && has_on(pass, IR_BYTE_SWAP, word)) {
            return ir_unary(pass->builder, IR_BYTE_SWAP, word);
        }
        word = swap_groups(pass, word, group);
    }
    return word;
}
