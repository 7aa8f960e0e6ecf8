/* Operations on numbers (number.h) that are written once for every width, in terms of others. */
#include "passes/lower_int/number.h"

static number rotate(lowering *pass, ir_opcode opcode, number value, number count) {
    if (value.bits == 1) {
        return value;
    }
    if (!is_power_of_two(value.bits)) {
        count = number_divide(pass, IR_UREM, count, number_constant(pass, value.bits, value.bits));
    }
    return number_rotate(pass, opcode, value, number_word(pass, &count, 0));
}

/* `left` if `predicate` holds of the two, else `right`. */
static number choose(lowering *pass, ir_opcode opcode, cgen_predicate predicate, number left,
                     number right) {
    extension how = number_compare_extension(pass, predicate, &left, &right);
    left = number_extend(pass, left, how);
    right = number_extend(pass, right, how);
    if (left.count == 1 && lowering_has(pass, opcode, number_word_type(pass, &left))) {
        left.words[0] = ir_binary(pass->builder, opcode, left.words[0], right.words[0]);
        left.extended &= right.extended;
        return left;
    }
    return number_select(pass, number_compare(pass, predicate, left, right), left, right);
}

/* Read as unsigned, a negative `factor` has added `other` to the high half of their product. */
static number correct_for_sign(lowering *pass, number high, const number *factor, number other) {
    ir_ref is_negative = number_is_negative(pass, factor);
    number zero = number_constant(pass, 0, other.bits);
    return number_add(pass, IR_SUB, high, number_select(pass, is_negative, other, zero));
}

/* The high half of the product. `*low`, unless NULL, receives the other. */
static number multiply_fully(lowering *pass, number left, number right, bool is_signed,
                             number *low) {
    uint32_t bits = left.bits;
    if (bits == number_word_bits(pass, &left)) {
        if (low) {
            *low = number_multiply(pass, left, right);
        }
        ir_ref high = word_multiply_high(pass, left.words[0], right.words[0], is_signed);
        return number_from_register(pass, high, bits, EXTENDED_NONE);
    }
    /* Words of zeros cost nothing to multiply, but words of sign bits do. */
    bool extends_sign = is_signed && left.count == 1;
    number wide_left = number_resize(pass, left, 2 * bits, extends_sign);
    number wide_right = number_resize(pass, right, 2 * bits, extends_sign);
    number product = number_multiply(pass, wide_left, wide_right);
    if (low) {
        *low = number_resize(pass, product, bits, false);
    }
    if (!extends_sign && number_is_split(&product)) {
        product.extended = EXTENDED_ZERO;
    }
    number high = number_extract(pass, product, bits, bits);
    if (is_signed && !extends_sign) {
        high = correct_for_sign(pass, high, &left, right);
        high = correct_for_sign(pass, high, &right, left);
    }
    return high;
}

number number_derived(lowering *pass, ir_opcode opcode, number left, number right) {
    switch (opcode) {
    case IR_ROTL:
    case IR_ROTR:
        return rotate(pass, opcode, left, right);
    case IR_MIN:
        return choose(pass, opcode, CGEN_SLT, left, right);
    case IR_MAX:
        return choose(pass, opcode, CGEN_SGT, left, right);
    case IR_UMIN:
        return choose(pass, opcode, CGEN_ULT, left, right);
    case IR_UMAX:
        return choose(pass, opcode, CGEN_UGT, left, right);
    default:
        return multiply_fully(pass, left, right, opcode == IR_SMULH, NULL);
    }
}

static ir_ref is_nonzero(lowering *pass, number value) {
    return number_compare(pass, CGEN_NE, value, number_constant(pass, 0, value.bits));
}

/* A sum overflows when its sign differs from both operands'; a difference when the left operand's
 * differs from the other two. */
static ir_ref sign_overflows(lowering *pass, ir_opcode opcode, number left, number right) {
    number result = number_add(pass, opcode, left, right);
    uint32_t top = left.count - 1U;
    ir_ref odd_one = number_word(pass, opcode == IR_ADD ? &result : &left, top);
    ir_ref first = number_word(pass, opcode == IR_ADD ? &left : &result, top);
    ir_ref second = number_word(pass, &right, top);
    first = word_binary(pass, IR_XOR, odd_one, first);
    second = word_binary(pass, IR_XOR, odd_one, second);
    ir_ref both = word_binary(pass, IR_AND, first, second);
    both = word_immediate(pass, IR_SHL, both, number_spare_bits(pass, &left));
    return word_test(pass, CGEN_SLT, both, 0);
}

static ir_ref signed_product_overflows(lowering *pass, number left, number right) {
    number low;
    number high = multiply_fully(pass, left, right, true, &low);
    return number_compare(pass, CGEN_NE, high, number_shift_by(pass, IR_ASHR, low, low.bits - 1));
}

/* `back` is the right shift that undoes a left shift that loses nothing. */
static ir_ref shift_overflows(lowering *pass, ir_opcode back, number value, number count) {
    count = number_extend(pass, count, EXTENDED_ZERO);
    ir_ref is_far =
        number_compare(pass, CGEN_UGE, count, number_constant(pass, value.bits, value.bits));
    /* What a far shift gives does not matter. */
    ir_ref amount = number_word(pass, &count, 0);
    number shifted = number_shift(pass, IR_SHL, value, amount, true);
    number restored = number_shift(pass, back, shifted, amount, true);
    ir_ref loses_bits = number_compare(pass, CGEN_NE, restored, value);
    return ir_select(pass->builder, is_far, is_nonzero(pass, value), loses_bits);
}

ir_ref number_overflows(lowering *pass, ir_opcode opcode, number left, number right) {
    switch (opcode) {
    case IR_SADD_OVERFLOWS:
        return sign_overflows(pass, IR_ADD, left, right);
    case IR_SSUB_OVERFLOWS:
        return sign_overflows(pass, IR_SUB, left, right);
    case IR_UADD_OVERFLOWS:
        return number_compare(pass, CGEN_ULT, number_not(pass, right), left);
    case IR_USUB_OVERFLOWS:
        return number_compare(pass, CGEN_ULT, left, right);
    case IR_SMUL_OVERFLOWS:
        return signed_product_overflows(pass, left, right);
    case IR_UMUL_OVERFLOWS:
        return is_nonzero(pass, multiply_fully(pass, left, right, false, NULL));
    default:
        return shift_overflows(pass, opcode == IR_SSHL_OVERFLOWS ? IR_ASHR : IR_LSHR, left, right);
    }
}
