/* Pieces as integers: turning them into bits and back, and cutting and joining those bits. */
#include "passes/legalize/legalize.h"

ir_type_id legal_piece_type(const legalizer *pass, ir_type_id leaf) {
    const ir_type *type = type_of(pass, leaf);
    if (ir_is_integer_kind(type) || in_registers(pass, leaf)) {
        return type->value_type;
    }
    return unsigned_type(pass, type->bits);
}

static bool casts_in_registers(const legalizer *pass, ir_type_id float_type) {
    return is_native(pass, IR_BITCAST, float_type) &&
           in_registers(pass, unsigned_type(pass, type_of(pass, float_type)->bits));
}

/* Casts between a register float and the integer of its width. */
static ir_ref cast_float(legalizer *pass, ir_type_id float_type, ir_type_id to, ir_ref value) {
    ir_builder *builder = pass->builder;
    if (casts_in_registers(pass, float_type) ||
        ir_has_effect(ir_at(builder, value)->opcode, IR_CONSTANT)) {
        return ir_emit(builder, IR_BITCAST, to, value, 0, 0);
    }
    const ir_type *layout = type_of(pass, float_type);
    ir_ref slot = ir_slot(builder, (uint32_t)layout->size, (uint32_t)layout->size);
    ir_store(builder, slot, value, ir_aligned(layout->size));
    return ir_load(builder, to, slot, ir_aligned(layout->size));
}

ir_ref legal_to_bits(legalizer *pass, ir_ref piece) {
    ir_type_id type = ir_value_type(pass->builder, piece);
    if (type == IR_POINTER) {
        return ir_emit(pass->builder, IR_PTR_TO_INT, ir_word_type(pass->context), piece, 0, 0);
    }
    if (is_float_type(type)) {
        return cast_float(pass, type, unsigned_type(pass, type_of(pass, type)->bits), piece);
    }
    return piece;
}

ir_ref legal_from_bits(legalizer *pass, ir_type_id piece_type, ir_ref bits) {
    if (piece_type == IR_POINTER) {
        return ir_emit(pass->builder, IR_INT_TO_PTR, IR_POINTER, bits, 0, 0);
    }
    return is_float_type(piece_type) ? cast_float(pass, piece_type, piece_type, bits) : bits;
}

static ir_ref select_by_branch(ir_builder *builder, ir_ref condition, ir_ref if_true,
                               ir_ref if_false) {
    uint32_t before = builder->block;
    uint32_t taken = ir_new_block(builder);
    uint32_t after = ir_new_block(builder);
    ir_branch(builder, condition, taken, after);
    ir_set_block(builder, taken);
    ir_jump(builder, after);
    ir_set_block(builder, after);
    ir_ref phi = ir_phi(builder, ir_value_type(builder, if_true));
    ir_phi_input(builder, phi, taken, if_true);
    ir_phi_input(builder, phi, before, if_false);
    return phi;
}

ir_ref legal_select(legalizer *pass, ir_ref condition, ir_ref if_true, ir_ref if_false) {
    ir_type_id type = ir_value_type(pass->builder, if_true);
    if (!is_float_type(type) || is_native(pass, IR_SELECT, type)) {
        return ir_select(pass->builder, condition, if_true, if_false);
    }
    if (!casts_in_registers(pass, type)) {
        return select_by_branch(pass->builder, condition, if_true, if_false);
    }
    if_true = legal_to_bits(pass, if_true);
    if_false = legal_to_bits(pass, if_false);
    return legal_from_bits(pass, type, ir_select(pass->builder, condition, if_true, if_false));
}

ir_ref legal_gather(legalizer *pass, bit_field *fields, uint32_t count, uint64_t position,
                    uint32_t width) {
    ir_builder *builder = pass->builder;
    ir_type_id type = unsigned_type(pass, width);
    ir_ref result = 0;
    for (bit_field *field = fields; field < fields + count; field++) {
        if (field->position >= position + width || field->position + field->width <= position) {
            continue;
        }
        /* Kept in the field, which later calls may cut again. */
        field->piece = ir_resize(builder, unsigned_type(pass, field->width),
                                 legal_to_bits(pass, field->piece), field->is_signed);
        ir_ref bits = field->piece;
        if (field->position < position) {
            bits = pass_binary_with(builder, IR_LSHR, bits, (int64_t)(position - field->position));
        }
        bits = ir_resize(builder, type, bits, false);
        if (field->position > position) {
            bits = pass_binary_with(builder, IR_SHL, bits, (int64_t)(field->position - position));
        }
        result = result ? ir_binary(builder, IR_OR, result, bits) : bits;
    }
    return result ? result : ir_const(builder, type, 0);
}

ir_ref legal_deposit(legalizer *pass, ir_ref whole, uint32_t position, ir_ref bits) {
    ir_builder *builder = pass->builder;
    ir_type_id type = ir_value_type(builder, whole);
    ir_ref ones = ir_const_signed(builder, ir_value_type(builder, bits), -1);
    ir_ref mask =
        pass_binary_with(builder, IR_SHL, ir_resize(builder, type, ones, false), position);
    ir_ref kept = ir_binary(builder, IR_AND, whole, ir_unary(builder, IR_NOT, mask));
    bits = pass_binary_with(builder, IR_SHL, ir_resize(builder, type, bits, false), position);
    return ir_binary(builder, IR_OR, kept, bits);
}
