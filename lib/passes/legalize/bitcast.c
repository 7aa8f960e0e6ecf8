/* Casts on logical bits. Where both types lay their bits out alike, the cast is a plain copy or
 * nothing. Other small values are cut and joined with shifts, and large ones by a loop. */
#include "passes/legalize/legalize.h"

enum {
    MOST_PIECES_TO_SHIFT = 4 /* with more, a copy through memory is shorter */
};

/* A castable value in memory, as a run of scalars. Only a vector can leave a gap among them. */
typedef struct scalar_run {
    ir_type_id scalar;
    const ir_type *padded_vector; /* the vector that leaves gaps, or NULL */
    place start;
} scalar_run;

static scalar_run scalars_of(const legalizer *pass, ir_type_id type) {
    scalar_run run = {.scalar = type};
    const ir_type *outer = type_of(pass, type);
    while (!ir_is_bits_kind(outer)) {
        run.scalar = outer->element;
        if (outer->size != outer->count * type_of(pass, run.scalar)->size) {
            run.padded_vector = outer;
        }
        outer = type_of(pass, run.scalar);
    }
    return run;
}

/* Whether the first bytes of a little-endian image are the logical bits, in order. */
static bool starts_with_its_bits(const legalizer *pass, const ir_type *type) {
    return type->is_dense || (ir_is_bits_kind(type) && type->bits % 8 == 0) ||
           (type->kind == CGEN_KIND_VECTOR && type_of(pass, type->element)->is_dense);
}

static bool is_plain_copy(const legalizer *pass, ir_type_id to, ir_type_id from) {
    if (!pass->target->layout.is_big_endian) {
        return starts_with_its_bits(pass, type_of(pass, to)) &&
               starts_with_its_bits(pass, type_of(pass, from));
    }
    return type_of(pass, to)->is_dense && type_of(pass, from)->is_dense &&
           type_of(pass, scalars_of(pass, to).scalar)->size ==
               type_of(pass, scalars_of(pass, from).scalar)->size;
}

static held copy_plainly(legalizer *pass, ir_type_id to, const held *value) {
    place image = legal_image(pass, value);
    const ir_type *from = type_of(pass, value->shape->type);
    if (type_of(pass, to)->size <= from->size) {
        return legal_in_memory(pass, to, image,
                               value->how == HELD_IN_PIECES ? HELD_OWNED : value->how);
    }
    held result = legal_new_slot(pass, to, 0);
    legal_copy_bytes(pass, IR_MEMCPY, result.image, image, from->bits / 8);
    return result;
}

static held shift_pieces(legalizer *pass, ir_type_id to, const held *value) {
    bit_field fields[MAX_PIECES];
    uint64_t position = 0;
    for (uint32_t i = 0; i < value->shape->count; i++) {
        uint32_t width = (uint32_t)type_of(pass, value->shape->leaves[i].type)->bits;
        fields[i] = (bit_field){position, width, false, value->pieces[i]};
        position += width;
    }
    held result = legal_in_pieces(pass, to);
    position = 0;
    for (uint32_t i = 0; i < result.shape->count; i++) {
        ir_type_id leaf = result.shape->leaves[i].type;
        ir_type_id piece_type = legal_piece_type(pass, leaf);
        uint32_t width = (uint32_t)type_of(pass, leaf)->bits;
        if (i < value->shape->count && fields[i].position == position &&
            ir_value_type(pass->builder, value->pieces[i]) == piece_type) {
            result.pieces[i] = value->pieces[i];
        } else {
            ir_ref bits = legal_gather(pass, fields, value->shape->count, position, width);
            result.pieces[i] = legal_from_bits(pass, piece_type, bits);
        }
        position += width;
    }
    return result;
}

static place scalar_place(legalizer *pass, const scalar_run *run, ir_ref index) {
    ir_builder *builder = pass->builder;
    place start = run->start;
    if (run->padded_vector) {
        int64_t lanes = (int64_t)run->padded_vector->count;
        start = legal_element_place(pass, start, run->padded_vector->value_type,
                                    pass_binary_with(builder, IR_UDIV, index, lanes));
        index = pass_binary_with(builder, IR_UREM, index, lanes);
    }
    return legal_element_place(pass, start, run->scalar, index);
}

/* One bit of one scalar. */
typedef struct bit_cursor {
    ir_ref byte;   /* the address of the byte that holds it */
    ir_ref shift;  /* its place in that byte */
    ir_ref to_end; /* the bits from it to the end of the byte or of the scalar */
} bit_cursor;

static bit_cursor locate_bit(legalizer *pass, const scalar_run *run, ir_ref scalar, ir_ref bit) {
    ir_builder *builder = pass->builder;
    const ir_type *type = type_of(pass, run->scalar);
    ir_ref byte = pass_binary_with(builder, IR_LSHR, bit, 3);
    if (pass->target->layout.is_big_endian) {
        byte = ir_binary(builder, IR_SUB, pass_word(builder, type->size - 1), byte);
    }
    bit_cursor cursor = {.byte = ir_emit(builder, IR_PTR_INDEX, IR_POINTER, scalar, byte, 1)};
    cursor.shift = pass_binary_with(builder, IR_AND, bit, 7);
    ir_ref in_byte = ir_binary(builder, IR_SUB, pass_word(builder, 8), cursor.shift);
    ir_ref in_scalar = ir_binary(builder, IR_SUB, pass_word(builder, type->bits), bit);
    cursor.to_end = ir_binary(builder, IR_UMIN, in_byte, in_scalar);
    return cursor;
}

static ir_ref load_byte(ir_builder *builder, ir_ref address) {
    return ir_resize(builder, ir_word_type(builder->context), ir_load(builder, IR_U8, address, 0),
                     false);
}

/* Moves as many bits as lie in one byte on both sides into zeros, and gives their number. */
static ir_ref move_bits(ir_builder *builder, bit_cursor to, bit_cursor from) {
    ir_ref count = ir_binary(builder, IR_UMIN, to.to_end, from.to_end);
    ir_ref mask = ir_binary(builder, IR_SHL, pass_word(builder, 1), count);
    mask = pass_binary_with(builder, IR_SUB, mask, 1);
    ir_ref bits = ir_binary(builder, IR_LSHR, load_byte(builder, from.byte), from.shift);
    bits = ir_binary(builder, IR_SHL, ir_binary(builder, IR_AND, bits, mask), to.shift);
    bits = ir_binary(builder, IR_OR, bits, load_byte(builder, to.byte));
    ir_store(builder, to.byte, ir_resize(builder, IR_U8, bits, false), 0);
    return count;
}

/* Fills the scalar at `target` from the source, whose next scalar and bit are in two variables. */
static void fill_scalar(legalizer *pass, const scalar_run *to, ir_ref target,
                        const scalar_run *from, ir_ref from_index, ir_ref from_bit) {
    ir_builder *builder = pass->builder;
    ir_ref to_bit = pass_variable(builder, pass_word(builder, 0));
    uint32_t step = ir_new_block(builder);
    uint32_t done = ir_new_block(builder);
    ir_jump(builder, step);
    ir_set_block(builder, step);
    ir_ref index = pass_get(builder, from_index);
    ir_ref taken = pass_get(builder, from_bit);
    ir_ref filled = pass_get(builder, to_bit);
    bit_cursor source = locate_bit(pass, from, scalar_place(pass, from, index).address, taken);
    ir_ref count = move_bits(builder, locate_bit(pass, to, target, filled), source);

    taken = ir_binary(builder, IR_ADD, taken, count);
    ir_ref is_spent =
        pass_compare_with(builder, CGEN_EQ, taken, (int64_t)type_of(pass, from->scalar)->bits);
    pass_set(builder, from_bit, ir_select(builder, is_spent, pass_word(builder, 0), taken));
    ir_ref advance = ir_resize(builder, ir_word_type(pass->context), is_spent, false);
    pass_set(builder, from_index, ir_binary(builder, IR_ADD, index, advance));
    filled = ir_binary(builder, IR_ADD, filled, count);
    pass_set(builder, to_bit, filled);
    int64_t width = (int64_t)type_of(pass, to->scalar)->bits;
    ir_branch(builder, pass_compare_with(builder, CGEN_ULT, filled, width), step, done);
    ir_set_block(builder, done);
}

static held copy_bit_by_bit(legalizer *pass, ir_type_id type, const held *value) {
    ir_builder *builder = pass->builder;
    held result = legal_new_slot(pass, type, 0);
    scalar_run from = scalars_of(pass, value->shape->type);
    scalar_run to = scalars_of(pass, type);
    from.start = legal_image(pass, value);
    to.start = result.image;
    legal_clear_bytes(pass, result.image, type_of(pass, type)->size);

    ir_ref zero = pass_word(builder, 0);
    ir_ref from_index = pass_variable(builder, zero);
    ir_ref from_bit = pass_variable(builder, zero);
    uint64_t count = type_of(pass, type)->bits / type_of(pass, to.scalar)->bits;
    pass_loop loop = pass_loop_begin(builder, zero, pass_word(builder, count));
    place target = scalar_place(pass, &to, loop.index);
    fill_scalar(pass, &to, target.address, &from, from_index, from_bit);
    if (target.flags & IR_SIGNED && !type_of(pass, to.scalar)->is_dense) {
        legal_store_leaf(pass, to.scalar, target, legal_load_leaf(pass, to.scalar, target));
    }
    pass_loop_end(builder, loop);
    return result;
}

held legal_bitcast(legalizer *pass, ir_type_id type, const held *value) {
    const shape *from = value->shape;
    const shape *to = legal_shape(pass, type);
    bool is_in_pieces = value->how == HELD_IN_PIECES;
    if (to->count == 0 || from->count == 0 || (!is_in_pieces && value->image.address == 0)) {
        return legal_in_memory(pass, type, (place){0}, HELD_SHARED);
    }
    bool is_small = !from->in_memory && !to->in_memory;
    bool shifts_little =
        from->count == to->count || max_u32(from->count, to->count) <= MOST_PIECES_TO_SHIFT;
    if (!(is_small && is_in_pieces && shifts_little) && is_plain_copy(pass, type, from->type)) {
        return copy_plainly(pass, type, value);
    }
    if (!is_small) {
        return copy_bit_by_bit(pass, type, value);
    }
    held settled = legal_settle(pass, value);
    return shift_pieces(pass, type, &settled);
}
