/* Division by constants, as multiplication (Granlund and Montgomery, 1994). */
#include "passes/optimize/simplify.h"

#include "support/magic.h"

static bool is_widened(const graph *self, ir_type_id type) {
    return type == IR_U32 && graph_is_native(self, IR_MUL, IR_U64);
}

/* The high half of a product, shifted right. */
static ir_ref high_product(simplifier *work, ir_ref value, magic by, bool is_signed) {
    ir_opcode shift = is_signed ? IR_ASHR : IR_LSHR;
    if (is_widened(work->self, graph_type(work->self, value))) {
        ir_ref wide = simplify_resize(work, IR_U64, value, is_signed ? IR_SEXT : IR_ZEXT);
        wide = simplify_with_constant(work, IR_MUL, wide, by.factor & UINT32_MAX);
        return simplify_resize(work, IR_U32,
                               simplify_with_constant(work, shift, wide, 32 + by.shift), IR_ZEXT);
    }
    ir_ref high = simplify_with_constant(work, is_signed ? IR_SMULH : IR_UMULH, value, by.factor);
    if (is_signed && (by.factor & graph_sign_bit(graph_type(work->self, value)))) {
        high = simplify_binary(work, IR_ADD, high, value);
    }
    return simplify_with_constant(work, shift, high, by.shift);
}

static ir_ref divide_unsigned(simplifier *work, ir_ref value, uint64_t divisor) {
    graph *self = work->self;
    uint32_t bits = graph_bits(self, graph_type(self, value));
    magic by = find_magic(divisor, bits, highest_bit(graph_ones(self, value) | 1) + 1);
    if (by.shift <= highest_bit(divisor)) {
        return high_product(work, value, by, false);
    }
    ir_ref high = high_product(work, value, (magic){by.factor, 0}, false);
    ir_ref half =
        simplify_with_constant(work, IR_LSHR, simplify_binary(work, IR_SUB, value, high), 1);
    return simplify_with_constant(work, IR_LSHR, simplify_binary(work, IR_ADD, half, high),
                                  by.shift - 1);
}

static ir_ref divide_signed(simplifier *work, ir_ref value, uint64_t magnitude) {
    uint32_t bits = graph_bits(work->self, graph_type(work->self, value));
    if (is_power_of_two(magnitude)) {
        uint32_t shift = lowest_bit(magnitude);
        ir_ref sign = shift == 1 ? value : simplify_with_constant(work, IR_ASHR, value, bits - 1);
        ir_ref bias = simplify_with_constant(work, IR_LSHR, sign, bits - shift);
        return simplify_with_constant(work, IR_ASHR, simplify_binary(work, IR_ADD, value, bias),
                                      shift);
    }
    ir_ref floor = high_product(work, value, find_magic(magnitude, bits, bits - 1), true);
    return simplify_binary(work, IR_SUB, floor,
                           simplify_with_constant(work, IR_ASHR, value, bits - 1));
}

/* An odd number has an inverse modulo 2^64, and each step doubles the bits of it that are right. */
static ir_ref divide_exactly(simplifier *work, ir_ref value, uint64_t magnitude, bool is_signed) {
    uint64_t odd = magnitude >> lowest_bit(magnitude), inverse = odd;
    while (odd * inverse != 1) {
        inverse *= 2 - odd * inverse;
    }
    value =
        simplify_with_constant(work, is_signed ? IR_ASHR : IR_LSHR, value, lowest_bit(magnitude));
    return simplify_with_constant(work, IR_MUL, value, inverse);
}

static ir_ref quotient_of(simplifier *work, ir_instruction it, uint64_t magnitude, bool is_signed) {
    graph *self = work->self;
    bool is_power = is_power_of_two(magnitude);
    if (magnitude == 1) {
        return it.a;
    }
    if ((is_power && !is_signed) || it.c & IR_NO_REMAINDER) {
        return divide_exactly(work, it.a, magnitude, is_signed);
    }
    ir_type_id type = is_power ? it.type : max_u32(it.type, IR_U32);
    if (!is_power && !is_widened(self, type) &&
        !graph_is_native(self, is_signed ? IR_SMULH : IR_UMULH, type)) {
        return 0;
    }
    ir_ref value = simplify_resize(work, type, it.a, is_signed ? IR_SEXT : IR_ZEXT);
    return simplify_resize(work, it.type,
                           (is_signed ? divide_signed : divide_unsigned)(work, value, magnitude),
                           IR_ZEXT);
}

/* A remainder costs only a product once the quotient is known, whichever of them comes first. */
static ir_ref share_division(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    bool is_remainder = it.opcode >= IR_SREM;
    ir_opcode partner =
        is_remainder ? it.opcode - (IR_SREM - IR_SDIV) : it.opcode + (IR_SREM - IR_SDIV);
    ir_ref earlier = simplify_find(work, (ir_instruction){partner, it.type, it.a, it.b, 0});
    if (!earlier) {
        return 0;
    }
    if (is_remainder) {
        return simplify_binary(work, IR_SUB, it.a, simplify_binary(work, IR_MUL, earlier, it.b));
    }
    ir_ref quotient =
        graph_emit(self, earlier, (ir_instruction){it.opcode, it.type, it.a, it.b, 0});
    ir_ref product =
        graph_emit(self, earlier, (ir_instruction){IR_MUL, it.type, quotient, it.b, 0});
    *graph_at(self, earlier) = (ir_instruction){IR_SUB, it.type, it.a, product, 0};
    return quotient;
}

ir_ref simplify_divide(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    bool is_signed = it.opcode == IR_SDIV || it.opcode == IR_SREM;
    bool is_remainder = it.opcode == IR_SREM || it.opcode == IR_UREM;
    if (is_signed && graph_is_never_negative(self, it.a) && graph_is_never_negative(self, it.b)) {
        return simplify_emit(work, is_remainder ? IR_UREM : IR_UDIV, it.type, it.a, it.b, it.c);
    }
    uint64_t divisor;
    if (!graph_constant(self, it.b, &divisor) || divisor == 0) {
        return share_division(work, it);
    }
    if (it.opcode == IR_UREM && is_power_of_two(divisor)) {
        return simplify_with_constant(work, IR_AND, it.a, divisor - 1);
    }
    bool is_negative = is_signed && (divisor & graph_sign_bit(it.type));
    uint64_t magnitude = (is_negative ? -divisor : divisor) & graph_mask(it.type);
    ir_ref quotient = quotient_of(work, it, magnitude, is_signed);
    if (!quotient || !is_remainder) {
        return quotient && is_negative ? simplify_unary(work, IR_NEG, quotient) : quotient;
    }
    return simplify_binary(work, IR_SUB, it.a,
                           simplify_with_constant(work, IR_MUL, quotient, magnitude));
}
