/* Generates helper functions that do IEEE arithmetic of any format in integers, for targets whose
 * hardware and libraries lack an operation.
 *
 * Each unpacks its operands into a sign, an exponent and an integer significand, computes the
 * result exactly or with a sticky lowest bit, and rounds once in pack(). The significand's type is
 * as wide as the operation needs; lower-int deals with that. */
#include "support/soft_float.h"
#include "passes/legalize/legalize.h"

#include <stdio.h>

const float_format *legal_float_format(ir_type_id type) {
    static const float_format formats[] = {{16, 11, 5, "f16"},
                                           {32, 24, 8, "f"},
                                           {64, 53, 11, ""},
                                           {80, 64, 15, "l"},
                                           {128, 113, 15, "f128"}};
    return &formats[type - IR_F16];
}

/* Unless it is a NaN or infinite, its magnitude is `significand * 2^exponent`. */
typedef struct number {
    ir_ref sign, is_nan, is_infinite; /* u1 */
    ir_ref exponent;                  /* u32, read as signed */
    ir_ref significand;
} number;

enum {
    EXTRA_BITS = 2, /* kept below a result until it is rounded: half, and sticky */
    BELOW_ALL_EXPONENTS = -(1 << 20)
};

static ir_ref both(ir_builder *builder, ir_ref left, ir_ref right) {
    return ir_binary(builder, IR_AND, left, right);
}

static ir_ref either(ir_builder *builder, ir_ref left, ir_ref right) {
    return ir_binary(builder, IR_OR, left, right);
}

static ir_ref is_zero(ir_builder *builder, ir_ref value) {
    return pass_compare_with(builder, CGEN_EQ, value, 0);
}

/* `value`, zero-extended or cut to the type of `model`. */
static ir_ref like(ir_builder *builder, ir_ref model, ir_ref value) {
    return ir_resize(builder, ir_value_type(builder, model), value, false);
}

static ir_ref to_width(ir_builder *builder, uint32_t bits, ir_ref value) {
    return ir_resize(builder, ir_integer_type(builder->context, bits, false), value, false);
}

/* `condition ? constant : value` */
static ir_ref constant_if(ir_builder *builder, ir_ref condition, int64_t constant, ir_ref value) {
    ir_ref chosen = ir_const_signed(builder, ir_value_type(builder, value), constant);
    return ir_select(builder, condition, chosen, value);
}

static ir_ref shift(ir_builder *builder, ir_opcode opcode, ir_ref value, ir_ref count) {
    return ir_binary(builder, opcode, value, like(builder, value, count));
}

/* Sets the lowest bit if `is_inexact`. */
static ir_ref with_sticky(ir_builder *builder, ir_ref value, ir_ref is_inexact) {
    return either(builder, value, like(builder, value, is_inexact));
}

/* Shifts right by any u32, and sets the lowest bit if a one is lost. */
static ir_ref shift_right_sticky(ir_builder *builder, ir_ref value, ir_ref count) {
    count = pass_binary_with(builder, IR_UMIN, count, width_of(builder, value) - 1);
    ir_ref kept = shift(builder, IR_LSHR, value, count);
    return with_sticky(builder, kept,
                       ir_compare(builder, CGEN_NE, shift(builder, IR_SHL, kept, count), value));
}

/* A width of at least `bits`, and of whole words where that saves masking. */
static uint32_t working_width(uint32_t bits) {
    return bits > 256 ? bits : (uint32_t)align_up(bits, 32);
}

/* Where the exponent field starts. Only f80 stores its leading one. */
static uint32_t exponent_position(const float_format *format) {
    return format->bits - 1 - format->exponent_bits;
}

static bool stores_leading_one(const float_format *format) {
    return exponent_position(format) == format->precision;
}

static int64_t top_exponent(const float_format *format) {
    return (INT64_C(1) << format->exponent_bits) - 1;
}

static ir_ref bits_param(ir_builder *builder, uint32_t index) {
    const ir_type *signature = ir_type_of(builder->context, builder->signature);
    return ir_emit(builder, IR_PARAM, signature->members[index].type, index, 0, 0);
}

/* The number that `bits` encode, with a significand of at least `width` bits. */
static number unpack(ir_builder *builder, const float_format *format, ir_ref bits, uint32_t width) {
    uint32_t fraction_bits = format->precision - 1;
    ir_ref field = pass_binary_with(builder, IR_LSHR, bits, exponent_position(format));
    field = pass_binary_with(builder, IR_AND, to_width(builder, 32, field), top_exponent(format));
    ir_ref is_top = pass_compare_with(builder, CGEN_EQ, field, top_exponent(format));
    ir_ref is_normal = pass_compare_with(builder, CGEN_NE, field, 0);
    ir_ref fraction = to_width(builder, fraction_bits, bits);
    ir_ref leading = is_normal;

    number result = {.sign = pass_compare_with(builder, CGEN_SLT, bits, 0)};
    result.is_infinite = both(builder, is_top, is_zero(builder, fraction));
    result.is_nan = ir_binary(builder, IR_XOR, is_top, result.is_infinite);
    if (stores_leading_one(format)) {
        leading = to_width(builder, 1, pass_binary_with(builder, IR_LSHR, bits, fraction_bits));
        ir_ref is_malformed = both(builder, is_normal, ir_unary(builder, IR_NOT, leading));
        result.is_nan = either(builder, result.is_nan, is_malformed);
    }
    fraction = to_width(builder, working_width(width), fraction);
    leading = pass_binary_with(builder, IR_SHL, like(builder, fraction, leading), fraction_bits);
    result.significand = either(builder, fraction, leading);
    result.exponent =
        pass_binary_with(builder, IR_SUB, pass_binary_with(builder, IR_UMAX, field, 1),
                         top_exponent(format) / 2 + fraction_bits);
    return result;
}

/* The same number, with the highest one of its significand moved up to bit `top`. */
static number normalize(ir_builder *builder, number value, uint32_t top) {
    ir_ref zeros = to_width(builder, 32, ir_unary(builder, IR_CLZ, value.significand));
    ir_ref count =
        pass_binary_with(builder, IR_SUB, zeros, width_of(builder, value.significand) - 1 - top);
    value.significand = shift(builder, IR_SHL, value.significand, count);
    value.exponent = ir_binary(builder, IR_SUB, value.exponent, count);
    return value;
}

/* What to add to `value` so that dropping its extra bits rounds it to nearest, ties to even. */
static ir_ref increment_to_even(ir_builder *builder, ir_ref value) {
    ir_ref kept = pass_binary_with(builder, IR_LSHR, value, EXTRA_BITS);
    return pass_binary_with(builder, IR_ADD, pass_binary_with(builder, IR_AND, kept, 1), 1);
}

static ir_ref drop_extra_bits(ir_builder *builder, ir_ref value, ir_ref increment) {
    return pass_binary_with(builder, IR_LSHR, ir_binary(builder, IR_ADD, value, increment),
                            EXTRA_BITS);
}

/* `bits` with `field` put in at `position`, where it has only zeros. */
static ir_ref with_field(ir_builder *builder, ir_ref bits, ir_ref field, uint32_t position) {
    return either(builder, bits,
                  pass_binary_with(builder, IR_SHL, like(builder, bits, field), position));
}

/* Rounds and encodes. The significand's type has 3 bits more than the precision. If it is inexact,
 * its value has at least 2 more. */
static ir_ref pack(ir_builder *builder, const float_format *format, number value) {
    uint32_t width = width_of(builder, value.significand);
    uint32_t fraction_bits = format->precision - 1;
    ir_ref is_nothing = is_zero(builder, value.significand);
    value = normalize(builder, value, width - 1);

    /* One below the exponent field, as the leading one is added to it later. */
    ir_ref field =
        pass_binary_with(builder, IR_ADD, value.exponent, width - 2 + top_exponent(format) / 2);
    ir_ref underflow = pass_binary_with(builder, IR_MAX, ir_unary(builder, IR_NEG, field), 0);
    ir_ref count =
        pass_binary_with(builder, IR_ADD, underflow, width - format->precision - EXTRA_BITS);
    ir_ref rounded = shift_right_sticky(builder, value.significand, count);
    rounded = drop_extra_bits(builder, rounded, increment_to_even(builder, rounded));
    ir_ref leading = pass_binary_with(builder, IR_LSHR, rounded, fraction_bits);
    field = ir_binary(builder, IR_ADD, field, underflow);
    field = ir_binary(builder, IR_ADD, field, to_width(builder, 32, leading));
    field = constant_if(builder, is_nothing, 0, field);

    ir_ref is_top = pass_compare_with(builder, CGEN_SGE, field, top_exponent(format));
    is_top = either(builder, is_top, either(builder, value.is_infinite, value.is_nan));
    field = constant_if(builder, is_top, top_exponent(format), field);
    ir_ref fraction = to_width(builder, fraction_bits, constant_if(builder, is_top, 0, rounded));
    ir_ref bits = to_width(builder, format->bits, fraction);
    bits = with_field(builder, bits, value.is_nan, fraction_bits - 1);
    if (stores_leading_one(format)) {
        bits =
            with_field(builder, bits, pass_compare_with(builder, CGEN_NE, field, 0), fraction_bits);
    }
    bits = with_field(builder, bits, field, exponent_position(format));
    return with_field(builder, bits, value.sign, format->bits - 1);
}

/* Exact, if the significands' type holds it. */
static number multiply(ir_builder *builder, number x, number y) {
    number product = {.significand = ir_binary(builder, IR_MUL, x.significand, y.significand)};
    product.sign = ir_binary(builder, IR_XOR, x.sign, y.sign);
    product.exponent = ir_binary(builder, IR_ADD, x.exponent, y.exponent);
    product.is_infinite = either(builder, x.is_infinite, y.is_infinite);
    ir_ref is_invalid = both(builder, product.is_infinite, is_zero(builder, product.significand));
    product.is_nan = either(builder, is_invalid, either(builder, x.is_nan, y.is_nan));
    return product;
}

/* Prepares a term of a sum, with one free bit on top for the carry. */
static number as_term(ir_builder *builder, number value) {
    value = normalize(builder, value, width_of(builder, value.significand) - 2);
    value.exponent = constant_if(builder, is_zero(builder, value.significand), BELOW_ALL_EXPONENTS,
                                 value.exponent);
    return value;
}

static ir_ref significand_at(ir_builder *builder, number value, ir_ref exponent) {
    return shift_right_sticky(builder, value.significand,
                              ir_binary(builder, IR_SUB, exponent, value.exponent));
}

/* The significands' type has 4 bits more than either value. */
static number add(ir_builder *builder, number x, number y) {
    x = as_term(builder, x);
    y = as_term(builder, y);
    number sum = {.exponent = ir_binary(builder, IR_MAX, x.exponent, y.exponent)};
    ir_ref left = significand_at(builder, x, sum.exponent);
    ir_ref right = significand_at(builder, y, sum.exponent);
    ir_ref subtracts = ir_binary(builder, IR_XOR, x.sign, y.sign);
    ir_ref difference = ir_unary(builder, IR_ABS, ir_binary(builder, IR_SUB, left, right));
    sum.significand =
        ir_select(builder, subtracts, difference, ir_binary(builder, IR_ADD, left, right));

    sum.sign = ir_select(builder, ir_compare(builder, CGEN_ULT, left, right), y.sign, x.sign);
    ir_ref sign_of_zero = both(builder, x.sign, y.sign);
    sum.sign = ir_select(builder, is_zero(builder, sum.significand), sign_of_zero, sum.sign);
    sum.sign = ir_select(builder, x.is_infinite, x.sign, sum.sign);
    sum.sign = ir_select(builder, y.is_infinite, y.sign, sum.sign);
    sum.is_infinite = either(builder, x.is_infinite, y.is_infinite);
    ir_ref is_invalid = both(builder, subtracts, both(builder, x.is_infinite, y.is_infinite));
    sum.is_nan = either(builder, is_invalid, either(builder, x.is_nan, y.is_nan));
    return sum;
}

static number divide(ir_builder *builder, uint32_t precision, number x, number y) {
    x = normalize(builder, x, 2 * precision + 1);
    y = normalize(builder, y, precision - 1);
    ir_ref by_zero = is_zero(builder, y.significand);
    ir_ref divisor = with_sticky(builder, y.significand, by_zero);
    ir_ref whole = ir_binary(builder, IR_UDIV, x.significand, divisor);
    ir_ref is_inexact =
        ir_compare(builder, CGEN_NE, ir_binary(builder, IR_MUL, whole, divisor), x.significand);

    number quotient = {.sign = ir_binary(builder, IR_XOR, x.sign, y.sign)};
    quotient.significand =
        constant_if(builder, y.is_infinite, 0, with_sticky(builder, whole, is_inexact));
    quotient.exponent = ir_binary(builder, IR_SUB, x.exponent, y.exponent);
    quotient.is_infinite = either(builder, x.is_infinite, by_zero);
    ir_ref is_invalid = both(builder, by_zero, is_zero(builder, x.significand));
    is_invalid = either(builder, is_invalid, both(builder, x.is_infinite, y.is_infinite));
    quotient.is_nan = either(builder, is_invalid, either(builder, x.is_nan, y.is_nan));
    return quotient;
}

/* `value - amount`, unless that is negative. */
static ir_ref reduce(ir_builder *builder, ir_ref value, ir_ref amount) {
    return ir_binary(builder, IR_UMIN, value, ir_binary(builder, IR_SUB, value, amount));
}

/* Long division, one bit for each step between the exponents. */
static number take_remainder(ir_builder *builder, uint32_t precision, number x, number y) {
    x = normalize(builder, x, precision - 1);
    y = normalize(builder, y, precision - 1);
    ir_ref steps = ir_binary(builder, IR_SUB, x.exponent, y.exponent);
    ir_ref is_smaller = pass_compare_with(builder, CGEN_SLT, steps, 0);
    steps = constant_if(builder, is_smaller, 0, steps);
    ir_ref rest = pass_variable(builder, reduce(builder, x.significand, y.significand));
    pass_loop loop = pass_loop_begin(builder, ir_const(builder, IR_U32, 0), steps);
    ir_ref doubled = pass_binary_with(builder, IR_SHL, pass_get(builder, rest), 1);
    pass_set(builder, rest, reduce(builder, doubled, y.significand));
    pass_loop_end(builder, loop);

    ir_ref is_invalid = either(builder, x.is_infinite, is_zero(builder, y.significand));
    x.is_nan = either(builder, is_invalid, either(builder, x.is_nan, y.is_nan));
    x.significand = ir_select(builder, is_smaller, x.significand, pass_get(builder, rest));
    x.exponent = ir_binary(builder, IR_MIN, x.exponent, y.exponent);
    return x;
}

/* The schoolbook square root, one bit for each step. The significand's width is even. */
static number square_root(ir_builder *builder, number x) {
    ir_type_id type = ir_value_type(builder, x.significand);
    uint32_t width = width_of(builder, x.significand);
    ir_ref is_negative =
        both(builder, x.sign, pass_compare_with(builder, CGEN_NE, x.significand, 0));
    x = normalize(builder, x, width - 2);
    ir_ref is_odd = pass_binary_with(builder, IR_AND, x.exponent, 1);
    ir_ref rest = pass_variable(builder, shift(builder, IR_SHL, x.significand, is_odd));
    ir_ref root = pass_variable(builder, ir_const(builder, type, 0));
    ir_ref bit =
        pass_variable(builder, pass_binary_with(builder, IR_LSHR, top_bit(builder, type), 1));

    ir_ref first = ir_const(builder, IR_U32, 0);
    pass_loop loop = pass_loop_begin(builder, first, ir_const(builder, IR_U32, width / 2));
    ir_ref old_rest = pass_get(builder, rest);
    ir_ref old_root = pass_get(builder, root);
    ir_ref old_bit = pass_get(builder, bit);
    ir_ref trial = either(builder, old_root, old_bit);
    ir_ref new_bit =
        constant_if(builder, ir_compare(builder, CGEN_ULT, old_rest, trial), 0, old_bit);
    pass_set(builder, rest, reduce(builder, old_rest, trial));
    pass_set(builder, root,
             either(builder, pass_binary_with(builder, IR_LSHR, old_root, 1), new_bit));
    pass_set(builder, bit, pass_binary_with(builder, IR_LSHR, old_bit, 2));
    pass_loop_end(builder, loop);

    ir_ref is_inexact = pass_compare_with(builder, CGEN_NE, pass_get(builder, rest), 0);
    x.significand = with_sticky(builder, pass_get(builder, root), is_inexact);
    x.exponent = pass_binary_with(builder, IR_ASHR, x.exponent, 1);
    x.is_nan = either(builder, x.is_nan, is_negative);
    return x;
}

static number round_to_whole(ir_builder *builder, ir_opcode opcode, number x) {
    ir_ref count = pass_binary_with(builder, IR_MAX, ir_unary(builder, IR_NEG, x.exponent), 0);
    ir_ref value = pass_binary_with(builder, IR_SHL, x.significand, EXTRA_BITS);
    value = shift_right_sticky(builder, value, count);
    ir_ref increment = ir_const(builder, ir_value_type(builder, value), opcode == IR_ROUND ? 2 : 0);
    if (opcode == IR_ROUND_EVEN) {
        increment = increment_to_even(builder, value);
    } else if (opcode == IR_FLOOR || opcode == IR_CEIL) {
        ir_ref goes_outward = opcode == IR_FLOOR ? x.sign : ir_unary(builder, IR_NOT, x.sign);
        increment = constant_if(builder, goes_outward, 3, increment);
    }
    x.significand = drop_extra_bits(builder, value, increment);
    x.exponent = ir_binary(builder, IR_ADD, x.exponent, count);
    return x;
}

static ir_ref arithmetic(ir_builder *builder, ir_opcode opcode, const float_format *format) {
    uint32_t precision = format->precision;
    bool is_double_width =
        opcode == IR_FMUL || opcode == IR_FDIV || opcode == IR_FMA || opcode == IR_SQRT;
    uint32_t width = (is_double_width ? 2 * precision : precision) + 4;
    number operands[3] = {0};
    for (uint32_t i = 0; i < ir_type_of(builder->context, builder->signature)->count; i++) {
        operands[i] = unpack(builder, format, bits_param(builder, i), width);
    }
    number x = operands[0];
    number y = operands[1];
    switch (opcode) {
    case IR_FSUB:
        y.sign = ir_unary(builder, IR_NOT, y.sign);
        return pack(builder, format, add(builder, x, y));
    case IR_FADD:
        return pack(builder, format, add(builder, x, y));
    case IR_FMUL:
        return pack(builder, format, multiply(builder, x, y));
    case IR_FMA:
        return pack(builder, format, add(builder, multiply(builder, x, y), operands[2]));
    case IR_FDIV:
        return pack(builder, format, divide(builder, precision, x, y));
    case IR_FREM:
        return pack(builder, format, take_remainder(builder, precision, x, y));
    case IR_SQRT:
        return pack(builder, format, square_root(builder, x));
    default:
        return pack(builder, format, round_to_whole(builder, opcode, x));
    }
}

static ir_ref compare(ir_builder *builder, const float_format *format) {
    ir_ref keys[2];
    ir_ref is_unordered = ir_const(builder, IR_U1, 0);
    for (uint32_t i = 0; i < 2; i++) {
        ir_ref bits = bits_param(builder, i);
        number value = unpack(builder, format, bits, format->precision);
        ir_ref magnitude = like(builder, bits, to_width(builder, format->bits - 1, bits));
        keys[i] = ir_select(builder, value.sign, ir_unary(builder, IR_NEG, magnitude), magnitude);
        is_unordered = either(builder, is_unordered, value.is_nan);
    }
    ir_ref order = ir_const(builder, IR_U8, 1 << SOFT_GREATER);
    order = constant_if(builder, ir_compare(builder, CGEN_SLT, keys[0], keys[1]), 1 << SOFT_LESS,
                        order);
    order = constant_if(builder, ir_compare(builder, CGEN_EQ, keys[0], keys[1]), 1 << SOFT_EQUAL,
                        order);
    return constant_if(builder, is_unordered, 1 << SOFT_UNORDERED, order);
}

static ir_ref convert(ir_builder *builder, const float_format *to, const float_format *from) {
    uint32_t width = max_u32(to->precision + 3, from->precision);
    return pack(builder, to, unpack(builder, from, bits_param(builder, 0), width));
}

static ir_ref from_integer(ir_builder *builder, const float_format *format, bool is_signed) {
    ir_ref value = bits_param(builder, 0);
    ir_ref no = ir_const(builder, IR_U1, 0);
    number exact = {no, no, no, ir_const(builder, IR_U32, 0), 0};
    if (is_signed) {
        exact.sign = pass_compare_with(builder, CGEN_SLT, value, 0);
        value = ir_unary(builder, IR_ABS, value);
    }
    uint32_t width = max_u32(width_of(builder, value), format->precision + 3);
    exact.significand = to_width(builder, working_width(width), value);
    return pack(builder, format, exact);
}

static ir_ref to_integer(ir_builder *builder, const float_format *format, ir_type_id type,
                         bool is_signed) {
    uint32_t bits = (uint32_t)ir_type_of(builder->context, type)->bits;
    number x =
        unpack(builder, format, bits_param(builder, 0), max_u32(bits, format->precision + 1));
    ir_ref up = pass_binary_with(builder, IR_MAX, x.exponent, 0);
    ir_ref down = ir_binary(builder, IR_SUB, up, x.exponent);
    down = pass_binary_with(builder, IR_UMIN, down, format->precision);
    ir_ref value = shift(builder, IR_SHL, shift(builder, IR_LSHR, x.significand, down), up);
    value = ir_resize(builder, type, value, false);

    int64_t largest_exponent = (int64_t)bits - is_signed - format->precision;
    ir_ref overflows = pass_compare_with(builder, CGEN_SGT, x.exponent, largest_exponent);
    overflows = either(builder, overflows, x.is_infinite);
    if (!is_signed) {
        value = constant_if(builder, overflows, -1, value);
        return constant_if(builder, either(builder, x.sign, x.is_nan), 0, value);
    }
    ir_ref least = top_bit(builder, type);
    ir_ref limit = ir_select(builder, x.sign, least, ir_unary(builder, IR_NOT, least));
    value = ir_select(builder, x.sign, ir_unary(builder, IR_NEG, value), value);
    return constant_if(builder, x.is_nan, 0, ir_select(builder, overflows, limit, value));
}

static ir_ref helper_body(ir_builder *builder, ir_opcode opcode, ir_type_id result,
                          ir_type_id operand) {
    switch (ir_operations[opcode].rule) {
    case IR_RULE_FLOAT_COMPARE:
        return compare(builder, legal_float_format(operand));
    case IR_RULE_FLOAT_TO_FLOAT:
        return convert(builder, legal_float_format(result), legal_float_format(operand));
    case IR_RULE_INTEGER_TO_FLOAT:
        return from_integer(builder, legal_float_format(result), opcode == IR_INT_TO_FLOAT);
    case IR_RULE_FLOAT_TO_INTEGER:
        return to_integer(builder, legal_float_format(operand), result, opcode == IR_FLOAT_TO_INT);
    default:
        return arithmetic(builder, opcode, legal_float_format(operand));
    }
}

ir_ref pass_generated_float_helper(rewriter *sweep, ir_opcode opcode, ir_type_id result,
                                   ir_type_id operand) {
    cgen_context *context = sweep->context;
    uint32_t result_bits = (uint32_t)ir_type_of(context, result)->bits;
    uint32_t operand_bits = (uint32_t)ir_type_of(context, operand)->bits;
    char name[48];
    snprintf(name, sizeof name, "%s.%u.%u", ir_opcode_name(opcode), (unsigned)operand_bits,
             (unsigned)result_bits);
    ir_type_id param = ir_integer_type(context, operand_bits, false);
    ir_type_id signature =
        ir_signature_type(context, ir_integer_type(context, result_bits, false),
                          (const ir_type_id[]){param, param, param}, operand_count(opcode));
    uint32_t symbol;
    ir_builder *helper = pass_helper_begin(sweep->manager, name, signature, &symbol);
    if (helper) {
        ir_ref value = helper_body(helper, opcode, result, operand);
        ir_terminate(helper, IR_RETURN, 0, ir_emit_list(helper, &value, 1), 0, NULL, 0);
        pass_helper_end(helper);
    }
    return pass_symbol_address(sweep->builder, symbol);
}
