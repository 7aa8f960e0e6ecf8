/* Making aggregates and vectors, and reading and replacing their members. */
#include "ir/meaning.h"
#include "passes/legalize/legalize.h"

#include <string.h>

/* The index of the first leaf at or after `offset`. */
static uint32_t first_leaf_from(const shape *whole, uint64_t offset) {
    uint32_t index = 0;
    while (index < whole->count && whole->leaves[index].offset < offset) {
        index++;
    }
    return index;
}

/* Where `member` stands in the one piece of a packed type or a short array. */
static uint32_t member_position(const ir_type *whole, ir_member member) {
    return (uint32_t)(ir_is_packed_kind(whole) ? member.offset : 8 * member.offset);
}

held legal_extract(legalizer *pass, const held *whole, uint64_t index) {
    const ir_type *type = type_of(pass, whole->shape->type);
    if (type->kind == CGEN_KIND_VOID) {
        return *whole; /* memory ran out */
    }
    ir_member member = ir_type_member(pass->context, whole->shape->type, index);
    held value = legal_in_pieces(pass, member.type);
    if (value.shape->count == 0) {
        return value;
    }
    if (whole->how != HELD_IN_PIECES) {
        value.how = whole->how;
        value.image = whole->image.address == 0 ? whole->image
                                                : legal_member_place(pass, whole->image, member);
        return legal_settle(pass, &value);
    }
    if (legal_is_leaf(pass, type)) {
        bit_field all = {.width = (uint32_t)type->bits, .piece = whole->pieces[0]};
        ir_ref bits = legal_gather(pass, &all, 1, member_position(type, member),
                                   (uint32_t)type_of(pass, member.type)->bits);
        value.pieces[0] = legal_from_bits(pass, legal_piece_type(pass, member.type), bits);
    } else {
        memcpy(value.pieces, &whole->pieces[first_leaf_from(whole->shape, member.offset)],
               value.shape->count * sizeof(ir_ref));
    }
    return value;
}

/* Replaces a member of `whole`, which is in pieces or owned. */
static void replace_member(legalizer *pass, held *whole, uint64_t index, const held *value) {
    const ir_type *type = type_of(pass, whole->shape->type);
    if (value->shape->count == 0 || whole->shape->count == 0) {
        return;
    }
    ir_member member = ir_type_member(pass->context, whole->shape->type, index);
    if (whole->how != HELD_IN_PIECES) {
        legal_store(pass, legal_member_place(pass, whole->image, member), value);
    } else if (legal_is_leaf(pass, type)) {
        whole->pieces[0] = legal_deposit(pass, whole->pieces[0], member_position(type, member),
                                         legal_to_bits(pass, value->pieces[0]));
    } else {
        memcpy(&whole->pieces[first_leaf_from(whole->shape, member.offset)], value->pieces,
               value->shape->count * sizeof(ir_ref));
    }
}

held legal_insert(legalizer *pass, const held *whole, uint64_t index, const held *member) {
    held result = whole->how == HELD_IN_PIECES ? *whole : legal_own(pass, whole);
    result.packed = NULL;
    replace_member(pass, &result, index, member);
    return result;
}

/* A packed struct or a short array, from its members. */
static ir_ref join_members(legalizer *pass, ir_type_id id, ir_span members) {
    const ir_type *type = type_of(pass, id);
    bit_field *fields = ARENA_ARRAY(&pass->context->scratch, bit_field, members.count);
    uint32_t count = 0;
    for (uint32_t i = 0; fields && i < members.count; i++) {
        ir_member member = ir_type_member(pass->context, id, i);
        uint32_t width = (uint32_t)type_of(pass, member.type)->bits;
        if (width != 0) {
            fields[count++] = (bit_field){member_position(type, member), width, false,
                                          rewriter_value(&pass->sweep, members.items[i])};
        }
    }
    return fields ? legal_gather(pass, fields, count, 0, (uint32_t)type->bits) : 0;
}

held legal_aggregate(legalizer *pass, const ir_instruction *aggregate) {
    ir_span members = ir_list(pass->sweep.source, aggregate);
    held result = legal_in_pieces(pass, aggregate->type);
    if (legal_is_leaf(pass, type_of(pass, aggregate->type))) {
        result.pieces[0] = join_members(pass, aggregate->type, members);
        return result;
    }
    if (result.shape->in_memory) {
        result = legal_new_slot(pass, aggregate->type, 0);
    }
    for (uint32_t i = 0; i < members.count; i++) {
        held member = legal_hold(pass, members.items[i]);
        replace_member(pass, &result, i, &member);
    }
    return result;
}

static ir_ref leaf_constant(legalizer *pass, ir_type_id leaf, const uint8_t *bytes) {
    ir_type_id piece_type = legal_piece_type(pass, leaf);
    const ir_type *type = type_of(pass, piece_type);
    uint32_t count = (uint32_t)meaning_word_count(type);
    uint64_t *words = ARENA_ARRAY(&pass->context->scratch, uint64_t, count);
    if (!words || ir_failed(pass->context)) {
        return 0;
    }
    meaning_load(pass->context, type, words, bytes, type_of(pass, leaf)->size);
    return ir_const_words(pass->builder, piece_type, words, count);
}

held legal_constant(legalizer *pass, const ir_instruction *constant) {
    const ir_type *type = type_of(pass, constant->type);
    held value = legal_in_pieces(pass, constant->type);
    if (constant->opcode == IR_ZERO || value.shape->count == 0) {
        return legal_in_memory(pass, constant->type, (place){0}, HELD_SHARED);
    }
    if (constant->opcode == IR_CONST) {
        value.pieces[0] = ir_const(pass->builder, legal_piece_type(pass, constant->type),
                                   ir_constant_bits(constant));
        return value;
    }
    const uint64_t *words = &pass->sweep.source->words[constant->a];
    if (constant->opcode == IR_WIDE_CONST) {
        value.pieces[0] = ir_const_words(pass->builder, legal_piece_type(pass, constant->type),
                                         words, (uint32_t)meaning_word_count(type));
    } else if (value.shape->in_memory) {
        value.how = HELD_SHARED;
        value.image.address = pass_constant_data(pass->builder, words, type->size, type->alignment);
        value.image.flags = ir_aligned(type->alignment);
    } else {
        for (uint32_t i = 0; i < value.shape->count; i++) {
            ir_member leaf = value.shape->leaves[i];
            value.pieces[i] = leaf_constant(pass, leaf.type, (const uint8_t *)words + leaf.offset);
        }
    }
    return value;
}
