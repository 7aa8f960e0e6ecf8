/* Conversions between floats and integers of any width.
 *
 * An integer is first widened to 32, 64 or 128 bits. Unsigned and saturating forms are built
 * without branches on the signed instructions where those exist. The rest call a standard helper,
 * or a generated one. */
#include "passes/legalize/legalize.h"

static uint32_t widest_register_integer(const legalizer *pass) {
    return in_registers(pass, IR_U64) ? 64 : 32;
}

/* The width in which instructions and standard helpers take an integer of `bits`. */
static uint32_t standard_width(uint32_t bits) {
    return bits <= 32 ? 32 : (uint32_t)next_power_of_two(bits);
}

static bool has_standard_helper(const legalizer *pass, ir_type_id float_type, uint32_t bits) {
    return has_helpers(pass, float_type) && bits <= 16U * pass->target->layout.pointer_size;
}

static ir_ref arithmetic(legalizer *pass, ir_opcode opcode, ir_type_id type, ir_ref a, ir_ref b) {
    return legal_float_arithmetic(pass, (scalar_operation){opcode, type, type, a, b, 0});
}

static ir_ref signed_to_float(legalizer *pass, ir_type_id type, ir_ref value) {
    return ir_emit(pass->builder, IR_INT_TO_FLOAT, type, value, 0, 0);
}

/* For an integer that fills the widest register, so that the signed form sees a wrong sign. */
static ir_ref full_unsigned_to_float(legalizer *pass, ir_type_id type, ir_ref value) {
    ir_builder *builder = pass->builder;
    uint32_t bits = width_of(builder, value);
    if (legal_float_format(type)->precision >= bits) {
        ir_ref half = signed_to_float(pass, type, pass_binary_with(builder, IR_LSHR, value, 1));
        ir_ref odd = signed_to_float(pass, type, pass_binary_with(builder, IR_AND, value, 1));
        return arithmetic(pass, IR_FADD, type, arithmetic(pass, IR_FADD, type, half, half), odd);
    }
    /* A large value is halved, keeping the lost bit as a sticky one, and doubled afterwards. */
    ir_ref is_large = pass_binary_with(builder, IR_LSHR, value, bits - 1);
    ir_ref sticky = ir_binary(builder, IR_AND, value, is_large);
    ir_ref small = ir_binary(builder, IR_OR, ir_binary(builder, IR_LSHR, value, is_large), sticky);
    ir_ref scale = signed_to_float(pass, type, pass_binary_with(builder, IR_ADD, is_large, 1));
    return arithmetic(pass, IR_FMUL, type, signed_to_float(pass, type, small), scale);
}

static ir_ref integer_to_float(legalizer *pass, scalar_operation operation) {
    ir_builder *builder = pass->builder;
    ir_type_id type = operation.type;
    bool is_signed = operation.opcode == IR_INT_TO_FLOAT;
    uint32_t bits = width_of(builder, operation.a);
    uint32_t widest = widest_register_integer(pass);
    bool is_inline = bits <= widest && is_native(pass, IR_INT_TO_FLOAT, type);
    bool through_signed = is_inline && !is_native(pass, operation.opcode, type);
    if (bits <= 128) {
        bool needs_sign_bit = through_signed && bits < widest;
        operation.operand_type = unsigned_type(pass, standard_width(bits + needs_sign_bit));
        operation.a = ir_resize(builder, operation.operand_type, operation.a, is_signed);
    }
    if (through_signed) {
        return bits < widest ? signed_to_float(pass, type, operation.a)
                             : full_unsigned_to_float(pass, type, operation.a);
    }
    if (is_inline) {
        return ir_emit(builder, operation.opcode, type, operation.a, 0, 0);
    }
    return legal_call_float_helper(pass, has_standard_helper(pass, type, bits), operation);
}

ir_ref legal_integer_to_float(legalizer *pass, scalar_operation operation) {
    ir_ref result = legal_try_native(pass, operation);
    if (result || operation.type != IR_F16) {
        return result ? result : integer_to_float(pass, operation);
    }
    /* An integer that an f32 has to round is infinite as an f16 either way. */
    operation.type = IR_F32;
    return legal_float_convert(pass, IR_F16, IR_F32, integer_to_float(pass, operation));
}

/* The piece for 2^`exponent` or its negative; infinity if that is out of range. */
static ir_ref power_of_two(legalizer *pass, ir_type_id type, uint32_t exponent, bool is_negative) {
    const float_format *format = legal_float_format(type);
    uint32_t top = (1U << format->exponent_bits) - 1;
    uint64_t head =
        (uint64_t)is_negative << format->exponent_bits | min_u32(top / 2 + exponent, top);
    uint32_t position = format->bits - 1 - format->exponent_bits;
    uint64_t words[2] = {type == IR_F80 ? UINT64_C(1) << 63 : 0};
    words[position / 64] |= head << position % 64;
    return ir_const_words(pass->builder, legal_piece_type(pass, type), words, 2);
}

/* The instruction that converts a float that is known to fit, or NONE. */
static ir_opcode fitting_opcode(const legalizer *pass, ir_type_id type, bool is_signed) {
    ir_opcode unchecked = is_signed ? IR_FLOAT_TO_INT_UNCHECKED : IR_FLOAT_TO_UINT_UNCHECKED;
    ir_opcode saturating = is_signed ? IR_FLOAT_TO_INT : IR_FLOAT_TO_UINT;
    return is_native(pass, unchecked, type)    ? unchecked
           : is_native(pass, saturating, type) ? saturating
                                               : IR_NONE;
}

static bool converts_inline(const legalizer *pass, ir_type_id type, uint32_t bits) {
    return bits <= widest_register_integer(pass) && fitting_opcode(pass, type, true) != IR_NONE &&
           is_native(pass, IR_INT_TO_FLOAT, type);
}

/* A value whose top bit is set is moved into the signed range first, which is exact. */
static ir_ref float_to_full_unsigned(legalizer *pass, ir_type_id to, ir_type_id from,
                                     ir_ref value) {
    ir_builder *builder = pass->builder;
    uint32_t top = (uint32_t)type_of(pass, to)->bits - 1;
    ir_ref is_large =
        legal_float_compare(pass, CGEN_FGE, from, value, power_of_two(pass, from, top, false));
    ir_ref bias = pass_binary_with(builder, IR_SHL, ir_resize(builder, to, is_large, false), top);
    ir_ref moved = arithmetic(pass, IR_FADD, from, value, signed_to_float(pass, from, bias));
    ir_ref result = ir_emit(builder, fitting_opcode(pass, from, true), to, moved, 0, 0);
    return ir_binary(builder, IR_XOR, result, bias);
}

/* Converts a float that is known to fit, in line or by a standard helper. */
static ir_ref convert_fitting(legalizer *pass, scalar_operation operation, bool is_signed) {
    ir_builder *builder = pass->builder;
    ir_type_id from = operation.operand_type;
    ir_type_id to = operation.type;
    uint32_t bits = (uint32_t)type_of(pass, to)->bits;
    operation.type = unsigned_type(pass, standard_width(bits));
    ir_opcode opcode = fitting_opcode(pass, from, is_signed);
    ir_ref result;
    if (!converts_inline(pass, from, bits)) {
        result = legal_call_float_helper(pass, true, operation);
    } else if (opcode != IR_NONE) {
        result = ir_emit(builder, opcode, operation.type, operation.a, 0, 0);
    } else if (bits < widest_register_integer(pass)) {
        result = ir_emit(builder, fitting_opcode(pass, from, true),
                         unsigned_type(pass, standard_width(bits + 1)), operation.a, 0, 0);
    } else {
        result = float_to_full_unsigned(pass, to, from, operation.a);
    }
    return ir_resize(builder, to, result, false);
}

/* Zero is converted in place of a NaN or a value out of range, and the limits are put in after. */
static ir_ref convert_saturating(legalizer *pass, scalar_operation operation, bool is_signed) {
    ir_builder *builder = pass->builder;
    ir_type_id from = operation.operand_type;
    ir_ref value = operation.a;
    uint32_t magnitude_bits = (uint32_t)type_of(pass, operation.type)->bits - is_signed;
    ir_ref zero = ir_const(builder, from, 0);
    ir_ref high = power_of_two(pass, from, magnitude_bits, false);
    ir_ref low = is_signed ? power_of_two(pass, from, magnitude_bits, true) : zero;
    ir_ref is_above = legal_float_compare(pass, CGEN_FGE, from, value, high);
    ir_ref is_not_below = legal_float_compare(pass, CGEN_FGT, from, value, low);
    ir_ref fits = ir_binary(builder, IR_XOR, is_not_below, is_above);
    operation.a = legal_select(pass, fits, value, zero);
    ir_ref result = convert_fitting(pass, operation, is_signed);

    ir_ref least =
        is_signed ? top_bit(builder, operation.type) : ir_const(builder, operation.type, 0);
    if (is_signed) {
        ir_ref is_below = legal_float_compare(pass, CGEN_FLE, from, value, low);
        result = ir_select(builder, is_below, least, result);
    }
    return ir_select(builder, is_above, ir_unary(builder, IR_NOT, least), result);
}

ir_ref legal_float_to_integer(legalizer *pass, scalar_operation operation) {
    ir_ref result = legal_try_native(pass, operation);
    if (result) {
        return result;
    }
    if (operation.operand_type == IR_F16) {
        operation.a = legal_float_convert(pass, IR_F32, IR_F16, operation.a);
        operation.operand_type = IR_F32;
    }
    ir_opcode opcode = operation.opcode;
    ir_type_id from = operation.operand_type;
    bool is_signed = opcode == IR_FLOAT_TO_INT || opcode == IR_FLOAT_TO_INT_UNCHECKED;
    uint32_t bits = (uint32_t)type_of(pass, operation.type)->bits;
    if (converts_inline(pass, from, bits) || has_standard_helper(pass, from, bits)) {
        if (ir_has_effect(opcode, IR_PRECONDITION)) {
            return convert_fitting(pass, operation, is_signed);
        }
        /* Where each comparison would be a call too, the generated helper is shorter. */
        if (is_native(pass, IR_FCOMPARE, from)) {
            return convert_saturating(pass, operation, is_signed);
        }
    }
    operation.opcode = is_signed ? IR_FLOAT_TO_INT : IR_FLOAT_TO_UINT;
    return legal_call_float_helper(pass, false, operation);
}
