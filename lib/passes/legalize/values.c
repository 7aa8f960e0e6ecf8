/* How values are held (see legalize.h), and their moves between pieces and memory. */
#include "ir/walk.h"
#include "passes/legalize/simd.h"

#include <string.h>

enum {
    MAX_SHAPE_STEPS = 4 * MAX_PIECES /* bounds the work for a type with many empty members */
};

/* Such an array has the same bits in memory as one integer, so it is moved and cast as one. */
static bool is_short_narrow_array(const legalizer *pass, const ir_type *type) {
    const ir_layout *layout = &pass->target->layout;
    if (!type->is_dense || layout->is_big_endian || type->size > 2U * layout->pointer_size) {
        return false;
    }
    while (type->kind == CGEN_KIND_ARRAY) {
        type = type_of(pass, type->element);
    }
    return ir_is_integer_kind(type) && type->size < layout->pointer_size;
}

bool legal_is_leaf(const legalizer *pass, const ir_type *type) {
    return type->size != 0 && (ir_is_bits_kind(type) || is_short_narrow_array(pass, type));
}

/* Lists the leaves of `type`, or gives false if it belongs in memory. Every member of a type that
 * passes would pass too. */
static bool find_leaves(const legalizer *pass, ir_type_id type, ir_member *leaves,
                        uint32_t *count) {
    ir_walk walk;
    ir_walk_start(&walk, pass->context, type);
    bool enter = false;
    uint32_t steps = 0;
    do {
        const ir_type *member = type_of(pass, walk.member.type);
        bool is_leaf = legal_is_leaf(pass, member);
        enter = !is_leaf && member->size != 0;
        if (++steps > MAX_SHAPE_STEPS || (is_leaf && *count == MAX_PIECES) ||
            (enter && (member->kind == CGEN_KIND_UNION || member->count > MAX_PIECES))) {
            return false;
        }
        if (is_leaf) {
            leaves[(*count)++] = walk.member;
        }
    } while (ir_walk_next(&walk, enter));
    return true;
}

const shape *legal_shape(legalizer *pass, ir_type_id type) {
    static const shape failed = {.type = IR_VOID};
    const shape **cached = &pass->shapes[type % SHAPE_CACHE_SIZE];
    if (*cached && (*cached)->type == type) {
        return *cached;
    }
    arena *scratch = &pass->context->scratch;
    ir_member leaves[MAX_PIECES];
    shape made = {.type = type};
    made.in_memory = !find_leaves(pass, type, leaves, &made.count);
    if (made.in_memory) {
        made.count = 1;
    } else {
        made.leaves = arena_copy(scratch, leaves, made.count * sizeof *leaves);
    }
    *cached = made.in_memory || made.leaves ? arena_copy(scratch, &made, sizeof made) : NULL;
    return *cached ? *cached : &failed;
}

held legal_in_pieces(legalizer *pass, ir_type_id type) {
    return (held){.shape = legal_shape(pass, type_of(pass, type)->value_type)};
}

held legal_scalar_value(legalizer *pass, ir_type_id type, ir_ref piece) {
    held value = legal_in_pieces(pass, type);
    value.pieces[0] = piece;
    return value;
}

held legal_in_memory(legalizer *pass, ir_type_id type, place image, holding how) {
    held value = legal_in_pieces(pass, type);
    value.how = how;
    value.image = image;
    return value;
}

held legal_new_slot(legalizer *pass, ir_type_id type, uint32_t least_alignment) {
    const ir_type *layout = type_of(pass, type);
    if (layout->size > INT32_MAX) {
        error_set(&pass->context->error, CGEN_ERROR_LIMIT,
                  "function %s: a value of type %s is too large for the stack",
                  ir_symbol_describe(pass->builder->module, pass->builder->symbol).text,
                  ir_type_describe(pass->context, type).text);
    }
    uint32_t alignment = max_u32(layout->alignment, max_u32(least_alignment, 1));
    ir_ref slot = legal_slot(pass, (uint32_t)layout->size, alignment);
    return legal_in_memory(pass, type, (place){slot, ir_aligned(alignment)}, HELD_OWNED);
}

static bool has_padded_lanes(const legalizer *pass, const ir_type *type) {
    if (type->kind != CGEN_KIND_VECTOR) {
        return false;
    }
    const ir_type *lane = type_of(pass, type->element);
    return lane->kind == CGEN_KIND_UINT && !lane->is_dense;
}

bool legal_is_borrowed(legalizer *pass, ir_ref old) {
    const ir_instruction *read = rewriter_old(&pass->sweep, old);
    bool is_load = read->opcode == IR_LOAD && !(read->c & IR_VOLATILE);
    if ((!is_load && read->opcode != IR_GET) || pass->sweep.source->use_counts[old] != 1) {
        return false;
    }
    const ir_type *type = type_of(pass, read->type);
    bool in_memory = legal_shape(pass, read->type)->in_memory;
    const ir_instruction *user = read + 1;
    if (legal_is_packed(pass, read->type) &&
        (!is_load || user->type == IR_VOID || legal_is_packed(pass, user->type))) {
        return false;
    }
    switch (user->opcode) {
    case IR_EXTRACT:
    case IR_EXTRACT_LANE:
    case IR_BITCAST:
        return user->a == old && (in_memory || (is_load && !legal_is_leaf(pass, type)));
    case IR_STORE:
    case IR_SET:
        return user->b == old && in_memory && !has_padded_lanes(pass, type);
    default:
        return false;
    }
}

static place natural_place(const legalizer *pass, ir_type_id type, ir_ref address) {
    return (place){address, ir_aligned(type_of(pass, type)->alignment)};
}

held legal_hold(legalizer *pass, ir_ref old) {
    const ir_function *source = pass->sweep.source;
    const ir_instruction *instruction = &source->instructions[old];
    const packed *vector = simd_find(pass, old);
    if (vector && !vector->has_pieces) {
        return legal_unpack(pass, instruction->type, vector);
    }
    held value = legal_in_pieces(pass, instruction->type);
    value.packed = vector;
    if (legal_is_borrowed(pass, old)) {
        value.how = HELD_BORROWED;
        value.image =
            natural_place(pass, instruction->type, rewriter_value(&pass->sweep, instruction->a));
        if (instruction->opcode == IR_LOAD) {
            value.image.flags = instruction->c;
        }
    } else if (value.shape->in_memory) {
        /* In another block, the one use might run again without the definition. */
        bool is_last_use = pass->owns_slot[old] && source->use_counts[old] == 1 &&
                           old >= source->blocks[pass->sweep.block].first;
        value.how = is_last_use ? HELD_OWNED : HELD_SHARED;
        value.image = natural_place(pass, instruction->type, rewriter_value(&pass->sweep, old));
    } else if (value.shape->count > 0) {
        ir_span pieces = rewriter_pieces(&pass->sweep, old);
        memcpy(value.pieces, pieces.items, pieces.count * sizeof(ir_ref));
    }
    return value;
}

void legal_define(legalizer *pass, ir_ref old, const held *value) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    if (legal_is_packed(pass, instruction->type) &&
        !ir_has_effect(instruction->opcode, IR_CONSTANT)) {
        legal_define_vector(pass, old, value);
        return;
    }
    held settled = legal_settle(pass, value);
    if (settled.how == HELD_IN_PIECES) {
        rewriter_set_pieces(&pass->sweep, old, settled.pieces, settled.shape->count);
    } else {
        rewriter_set(&pass->sweep, old, settled.image.address);
        legal_keep_slot(pass, settled.image.address, old);
        pass->owns_slot[old] = settled.how == HELD_OWNED;
    }
}

uint32_t legal_sign_flag(const legalizer *pass, ir_type_id type) {
    return type_of(pass, type)->value_type != type ? IR_SIGNED : 0;
}

/* The flags of an access that lies some multiple of `step` bytes from one with `flags`. */
static uint32_t flags_at_multiple(uint32_t flags, uint64_t step) {
    uint32_t alignment = ir_aligned(step | ir_access_alignment(flags));
    return (flags & (IR_VOLATILE | IR_SIGNED | IR_EXACT_BYTES)) | alignment;
}

place legal_member_place(legalizer *pass, place whole, ir_member member) {
    return (place){ir_offset(pass->builder, whole.address, (int64_t)member.offset),
                   flags_at_multiple(whole.flags, member.offset) |
                       legal_sign_flag(pass, member.type)};
}

place legal_element_place(legalizer *pass, place first, ir_type_id element, ir_ref index) {
    uint32_t size = (uint32_t)type_of(pass, element)->size;
    return (place){ir_emit(pass->builder, IR_PTR_INDEX, IR_POINTER, first.address, index, size),
                   flags_at_multiple(first.flags, size) | legal_sign_flag(pass, element)};
}

/* The piece of a short array may be an integer whose container is larger than the array. */
static uint32_t leaf_flags(const legalizer *pass, ir_type_id leaf, ir_type_id piece_type,
                           uint32_t flags) {
    bool is_short = type_of(pass, leaf)->size < type_of(pass, piece_type)->size;
    return flags | (is_short ? IR_EXACT_BYTES : 0);
}

ir_ref legal_load_leaf(legalizer *pass, ir_type_id leaf, place from) {
    ir_type_id type = legal_piece_type(pass, leaf);
    return ir_load(pass->builder, type, from.address, leaf_flags(pass, leaf, type, from.flags));
}

void legal_store_leaf(legalizer *pass, ir_type_id leaf, place to, ir_ref piece) {
    ir_type_id type = ir_value_type(pass->builder, piece);
    ir_store(pass->builder, to.address, piece, leaf_flags(pass, leaf, type, to.flags));
}

void legal_copy_bytes(legalizer *pass, ir_opcode opcode, place to, place from, uint64_t size) {
    uint32_t alignment = min_u32(ir_access_alignment(to.flags), ir_access_alignment(from.flags));
    ir_block_memory(pass->builder, opcode, to.address, from.address, pass_word(pass->builder, size),
                    ir_aligned(alignment) | ((to.flags | from.flags) & IR_VOLATILE));
}

void legal_clear_bytes(legalizer *pass, place to, uint64_t size) {
    legal_copy_bytes(pass, IR_MEMSET, to, (place){ir_const(pass->builder, IR_U8, 0), to.flags},
                     size);
}

/* The image of a vector does not know the sign by which a store must extend its lanes. */
static void store_lanes(legalizer *pass, const ir_type *vector, place to, place from) {
    ir_ref first = pass_word(pass->builder, 0);
    pass_loop loop = pass_loop_begin(pass->builder, first, pass_word(pass->builder, vector->count));
    ir_type_id lane = vector->element;
    ir_ref piece = legal_load_leaf(pass, lane, legal_element_place(pass, from, lane, loop.index));
    legal_store_leaf(pass, lane, legal_element_place(pass, to, lane, loop.index), piece);
    pass_loop_end(pass->builder, loop);
}

static void copy_image(legalizer *pass, place to, const held *value) {
    uint64_t size = type_of(pass, value->shape->type)->size;
    if (value->image.address == 0) {
        legal_clear_bytes(pass, to, size);
    } else {
        ir_opcode opcode = value->how == HELD_BORROWED ? IR_MEMMOVE : IR_MEMCPY;
        legal_copy_bytes(pass, opcode, to, value->image, size);
    }
}

void legal_store(legalizer *pass, place to, const held *value) {
    const ir_type *type = type_of(pass, value->shape->type);
    if (value->packed) {
        simd_store(pass, value->shape->type, to, value->packed);
    } else if (value->how == HELD_IN_PIECES) {
        for (uint32_t i = 0; i < value->shape->count; i++) {
            ir_member leaf = value->shape->leaves[i];
            legal_store_leaf(pass, leaf.type, legal_member_place(pass, to, leaf), value->pieces[i]);
        }
    } else if (value->image.address != 0 && has_padded_lanes(pass, type)) {
        store_lanes(pass, type, to, value->image);
    } else {
        copy_image(pass, to, value);
    }
}

static held copy_to_new_slot(legalizer *pass, const held *value) {
    held copy = legal_new_slot(pass, value->shape->type, 0);
    if (value->how == HELD_IN_PIECES) {
        legal_store(pass, copy.image, value);
    } else {
        held source = *value;
        source.how = HELD_SHARED; /* a new slot overlaps nothing */
        copy_image(pass, copy.image, &source);
    }
    return copy;
}

static held load_pieces(legalizer *pass, const held *value) {
    held loaded = {.shape = value->shape};
    for (uint32_t i = 0; i < value->shape->count; i++) {
        ir_member leaf = value->shape->leaves[i];
        loaded.pieces[i] =
            value->image.address == 0
                ? ir_const(pass->builder, legal_piece_type(pass, leaf.type), 0)
                : legal_load_leaf(pass, leaf.type, legal_member_place(pass, value->image, leaf));
    }
    return loaded;
}

held legal_settle(legalizer *pass, const held *value) {
    if (value->how == HELD_IN_PIECES) {
        return *value;
    }
    if (!value->shape->in_memory) {
        return load_pieces(pass, value);
    }
    bool is_aligned =
        ir_access_alignment(value->image.flags) >= type_of(pass, value->shape->type)->alignment;
    bool can_stay = value->image.address == 0 || (value->how != HELD_BORROWED && is_aligned);
    return can_stay ? *value : copy_to_new_slot(pass, value);
}

place legal_image(legalizer *pass, const held *value) {
    bool has_image = value->how != HELD_IN_PIECES && value->image.address != 0;
    return has_image ? value->image : copy_to_new_slot(pass, value).image;
}

held legal_own(legalizer *pass, const held *value) {
    return value->how == HELD_OWNED ? *value : copy_to_new_slot(pass, value);
}
