/* Vector operations that simd.h does not take, lane by lane: in straight code for vectors that are
 * held in pieces, and in a loop for those in memory. Which of the two depends on the number of
 * lanes alone. */
#include "passes/legalize/simd.h"

static ir_type_id lane_type(const legalizer *pass, ir_type_id vector) {
    return type_of(pass, vector)->element;
}

static pass_loop loop_over_lanes(legalizer *pass, uint32_t first, ir_type_id vector) {
    ir_ref start = pass_word(pass->builder, first);
    return pass_loop_begin(pass->builder, start,
                           pass_word(pass->builder, type_of(pass, vector)->count));
}

static ir_ref load_lane(legalizer *pass, ir_type_id lane, place vector, ir_ref index) {
    return legal_load_leaf(pass, lane, legal_element_place(pass, vector, lane, index));
}

static void store_lane(legalizer *pass, ir_type_id lane, place vector, ir_ref index, ir_ref piece) {
    legal_store_leaf(pass, lane, legal_element_place(pass, vector, lane, index), piece);
}

/* Does as many lanes of arithmetic in memory as fill vector registers, and gives their number. */
static uint32_t loop_over_chunks(legalizer *pass, const ir_instruction *instruction, place result,
                                 const place *operands) {
    const ir_type *vector = type_of(pass, instruction->type);
    ir_opcode opcode = instruction->opcode;
    ir_rule rule = ir_operations[opcode].rule;
    uint32_t count = operand_count(opcode);
    if (!legal_has_simd_lanes(pass, vector) || vector->element == IR_U1 || count > 2 ||
        (rule != IR_RULE_INTEGER && rule != IR_RULE_FLOAT)) {
        return 0;
    }
    uint32_t size = (uint32_t)type_of(pass, vector->element)->size;
    uint32_t chunks = (uint32_t)vector->count * size / SIMD_BYTES;
    ir_ref values[2] = {simd_repeated(pass, 1, 0)};
    if (!simd_apply(pass, opcode, size, values[0], values[0])) {
        return 0;
    }
    ir_ref first = pass_word(pass->builder, 0);
    pass_loop loop = pass_loop_begin(pass->builder, first, pass_word(pass->builder, chunks));
    for (uint32_t i = 0; i < count; i++) {
        values[i] = load_lane(pass, IR_F128, operands[i], loop.index);
    }
    store_lane(pass, IR_F128, result, loop.index,
               simd_apply(pass, opcode, size, values[0], values[1]));
    pass_loop_end(pass->builder, loop);
    return chunks * SIMD_BYTES / size;
}

held legal_lanewise(legalizer *pass, const ir_instruction *instruction) {
    const ir_ref olds[] = {instruction->a, instruction->b, instruction->c};
    uint32_t count = operand_count(instruction->opcode);
    held result = legal_in_pieces(pass, instruction->type);
    scalar_operation operation = {instruction->opcode,
                                  lane_type(pass, instruction->type),
                                  lane_type(pass, old_type(pass, instruction->a)),
                                  0,
                                  0,
                                  instruction->c};
    uint32_t *lanes[] = {&operation.a, &operation.b, &operation.c};
    held operands[3];
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = legal_hold(pass, olds[i]);
    }
    if (!result.shape->in_memory) {
        for (uint32_t lane = 0; lane < result.shape->count; lane++) {
            for (uint32_t i = 0; i < count; i++) {
                *lanes[i] = operands[i].pieces[lane];
            }
            result.pieces[lane] = legal_scalar(pass, operation);
        }
        return result;
    }
    place images[3];
    for (uint32_t i = 0; i < count; i++) {
        images[i] = legal_image(pass, &operands[i]);
    }
    bool reuses = operands[0].how == HELD_OWNED && operands[0].shape->type == instruction->type;
    result = reuses ? operands[0] : legal_new_slot(pass, instruction->type, 0);
    uint32_t done = loop_over_chunks(pass, instruction, result.image, images);
    if (done == type_of(pass, instruction->type)->count) {
        return result;
    }
    pass_loop loop = loop_over_lanes(pass, done, instruction->type);
    for (uint32_t i = 0; i < count; i++) {
        *lanes[i] =
            load_lane(pass, lane_type(pass, old_type(pass, olds[i])), images[i], loop.index);
    }
    store_lane(pass, operation.type, result.image, loop.index, legal_scalar(pass, operation));
    pass_loop_end(pass->builder, loop);
    return result;
}

/* A lane index of any width, made safe. */
typedef struct lane_index {
    ir_ref exists;
    ir_ref word; /* the index, or 0 if there is no such lane */
} lane_index;

static lane_index check_index(legalizer *pass, const ir_instruction *access) {
    ir_builder *builder = pass->builder;
    ir_type_id word = ir_word_type(pass->context);
    ir_ref index = rewriter_value(&pass->sweep, access->b);
    if (width_of(builder, index) < type_of(pass, word)->bits) {
        index = ir_resize(builder, word, index, false);
    }
    int64_t count = (int64_t)type_of(pass, old_type(pass, access->a))->count;
    lane_index result = {.exists = pass_compare_with(builder, CGEN_ULT, index, count)};
    index = ir_resize(builder, word, index, false);
    result.word = ir_select(builder, result.exists, index, pass_word(builder, 0));
    return result;
}

static bool is_known_lane(const legalizer *pass, lane_index index) {
    const ir_instruction *exists = ir_at(pass->builder, index.exists);
    return exists->opcode == IR_CONST && exists->a == 1 &&
           ir_at(pass->builder, index.word)->opcode == IR_CONST;
}

static held extract_lane(legalizer *pass, const ir_instruction *access) {
    held vector = legal_hold(pass, access->a);
    lane_index index = check_index(pass, access);
    if (is_known_lane(pass, index)) {
        return legal_extract(pass, &vector, ir_at(pass->builder, index.word)->a);
    }
    ir_ref lane = load_lane(pass, access->type, legal_image(pass, &vector), index.word);
    ir_ref zero = ir_const(pass->builder, legal_piece_type(pass, access->type), 0);
    return legal_scalar_value(pass, access->type, legal_select(pass, index.exists, lane, zero));
}

static held insert_lane(legalizer *pass, const ir_instruction *access) {
    held vector = legal_hold(pass, access->a);
    held value = legal_hold(pass, access->c);
    lane_index index = check_index(pass, access);
    if (is_known_lane(pass, index)) {
        return legal_insert(pass, &vector, ir_at(pass->builder, index.word)->a, &value);
    }
    ir_type_id lane = lane_type(pass, access->type);
    held result = legal_own(pass, &vector);
    ir_ref old = load_lane(pass, lane, result.image, index.word);
    store_lane(pass, lane, result.image, index.word,
               legal_select(pass, index.exists, value.pieces[0], old));
    return result;
}

static held splat(legalizer *pass, const ir_instruction *instruction) {
    ir_ref piece = rewriter_value(&pass->sweep, instruction->a);
    held result = legal_in_pieces(pass, instruction->type);
    if (!result.shape->in_memory) {
        for (uint32_t lane = 0; lane < result.shape->count; lane++) {
            result.pieces[lane] = piece;
        }
        return result;
    }
    result = legal_new_slot(pass, instruction->type, 0);
    pass_loop loop = loop_over_lanes(pass, 0, instruction->type);
    store_lane(pass, lane_type(pass, instruction->type), result.image, loop.index, piece);
    pass_loop_end(pass->builder, loop);
    return result;
}

/* The `count` indices of a shuffle, as constant u32 data. */
static place index_table(legalizer *pass, const uint64_t *indices, uint32_t count) {
    uint8_t *bytes = ARENA_ARRAY(&pass->context->scratch, uint8_t, 4 * count);
    if (!bytes) {
        return (place){0};
    }
    uint32_t flip = pass->target->layout.is_big_endian ? 3 : 0;
    for (uint32_t i = 0; i < 4 * count; i++) {
        bytes[i ^ flip] = (uint8_t)(indices[i / 4] >> i % 4 * 8);
    }
    return (place){pass_constant_data(pass->builder, bytes, 4 * count, 4), ir_aligned(4)};
}

static held shuffle(legalizer *pass, const ir_instruction *instruction) {
    ir_builder *builder = pass->builder;
    const uint64_t *indices = &pass->sweep.source->words[instruction->c];
    const held sources[] = {legal_hold(pass, instruction->a), legal_hold(pass, instruction->b)};
    uint32_t each = (uint32_t)type_of(pass, old_type(pass, instruction->a))->count;
    held result = legal_in_pieces(pass, instruction->type);
    if (!result.shape->in_memory) {
        for (uint32_t i = 0; i < result.shape->count; i++) {
            uint32_t index = (uint32_t)indices[i];
            result.pieces[i] = legal_extract(pass, &sources[index / each], index % each).pieces[0];
        }
        return result;
    }
    ir_type_id lane = lane_type(pass, instruction->type);
    place table = index_table(pass, indices, (uint32_t)type_of(pass, instruction->type)->count);
    place from = legal_image(pass, &sources[0]);
    ir_ref second = legal_image(pass, &sources[1]).address;
    result = legal_new_slot(pass, instruction->type, 0);
    pass_loop loop = loop_over_lanes(pass, 0, instruction->type);
    ir_ref index = load_lane(pass, IR_U32, table, loop.index);
    index = ir_resize(builder, ir_word_type(pass->context), index, false);
    ir_ref is_second = pass_compare_with(builder, CGEN_UGE, index, each);
    index = ir_select(builder, is_second, pass_binary_with(builder, IR_SUB, index, each), index);
    from.address = ir_select(builder, is_second, second, from.address);
    store_lane(pass, lane, result.image, loop.index, load_lane(pass, lane, from, index));
    pass_loop_end(builder, loop);
    return result;
}

static held reduce(legalizer *pass, const ir_instruction *instruction) {
    ir_type_id lane = instruction->type;
    held vector = legal_hold(pass, instruction->a);
    scalar_operation step = {instruction->c, lane, lane, vector.pieces[0], 0, 0};
    if (vector.how == HELD_IN_PIECES) {
        for (uint32_t i = 1; i < vector.shape->count; i++) {
            step.b = vector.pieces[i];
            step.a = legal_scalar(pass, step);
        }
        return legal_scalar_value(pass, lane, step.a);
    }
    place image = legal_image(pass, &vector);
    ir_ref total = pass_variable(pass->builder, legal_load_leaf(pass, lane, image));
    pass_loop loop = loop_over_lanes(pass, 1, vector.shape->type);
    step.a = pass_get(pass->builder, total);
    step.b = load_lane(pass, lane, image, loop.index);
    pass_set(pass->builder, total, legal_scalar(pass, step));
    pass_loop_end(pass->builder, loop);
    return legal_scalar_value(pass, lane, pass_get(pass->builder, total));
}

held legal_vector_operation(legalizer *pass, const ir_instruction *instruction) {
    switch (instruction->opcode) {
    case IR_EXTRACT_LANE:
        return extract_lane(pass, instruction);
    case IR_INSERT_LANE:
        return insert_lane(pass, instruction);
    case IR_SPLAT:
        return splat(pass, instruction);
    case IR_SHUFFLE:
        return shuffle(pass, instruction);
    default:
        return reduce(pass, instruction);
    }
}
