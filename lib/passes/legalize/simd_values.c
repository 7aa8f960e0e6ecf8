/* Packed vectors: making them from pieces, constants and memory, and taking them apart again. */
#include "passes/legalize/simd.h"

#include "support/little_endian.h"

bool legal_has_simd_lanes(const legalizer *pass, const ir_type *vector) {
    ir_type_id lane = type_of(pass, vector->element)->value_type;
    return pass->target->simd && (lane <= IR_POINTER || lane == IR_F32 || lane == IR_F64);
}

bool legal_is_packed(const legalizer *pass, ir_type_id type) {
    const ir_type *vector = type_of(pass, type);
    return vector->kind == CGEN_KIND_VECTOR && legal_has_simd_lanes(pass, vector) &&
           vector->count >= 2 && vector->count <= MAX_PACKED_LANES &&
           vector->size <= (uint64_t)MAX_CHUNKS * SIMD_BYTES;
}

static bool is_mask(const legalizer *pass, ir_type_id type) {
    return type_of(pass, type)->element == IR_U1;
}

packed simd_empty(const legalizer *pass, ir_type_id type) {
    const ir_type *vector = type_of(pass, type);
    uint32_t lanes = (uint32_t)next_power_of_two(vector->count);
    uint64_t size = is_mask(pass, type) ? max_u32(SIMD_BYTES / lanes, 1) : vector->size / lanes;
    return (packed){.size = (uint8_t)size, .lanes = (uint8_t)lanes};
}

static ir_type_id integer_of_size(uint32_t size) {
    return IR_U8 + lowest_bit(size);
}

/* An integer whose low `size` bytes are those of `chunk` from `start` on. */
static ir_ref extract_bytes(legalizer *pass, ir_ref chunk, uint32_t start, uint32_t size) {
    uint8_t bytes[SIMD_BYTES];
    if (simd_read_constant(pass, chunk, bytes)) {
        return ir_const(pass->builder, IR_U64, load_little_endian(bytes + start, size));
    }
    const ir_instruction *source = simd_match(pass, chunk, SIMD_FROM_INTEGER);
    if (source && start + size <= 1U << ir_simd_size_log(source)) {
        return pass_binary_with(pass->builder, IR_LSHR, simd_operand(pass, source, 0), 8 * start);
    }
    uint32_t unit = size == 1 && !simd_has(pass, SIMD_EXTRACT, 1) ? 2 : size;
    if (start == 0 || !simd_has(pass, SIMD_EXTRACT, unit)) {
        chunk = simd_bring_forward(pass, chunk, start, size);
        return simd_apply(pass, SIMD_TO_INTEGER, max_u32(size, 4), chunk, 0);
    }
    ir_ref bits = simd_apply(pass, SIMD_EXTRACT, unit, chunk, start / unit);
    return pass_binary_with(pass->builder, IR_LSHR, bits, 8 * (start % unit));
}

ir_ref simd_extract(legalizer *pass, const packed *vector, ir_type_id lane, uint32_t index) {
    if (vector->splat) {
        return vector->splat;
    }
    uint32_t size = vector->size;
    uint32_t start = index * size % SIMD_BYTES;
    ir_ref chunk = vector->chunks[index * size / SIMD_BYTES];
    if (is_float_type(lane)) {
        return simd_apply(pass, SIMD_TO_FLOAT, size, simd_bring_forward(pass, chunk, start, size),
                          0);
    }
    ir_ref bits = extract_bytes(pass, chunk, start, size);
    bits = ir_resize(pass->builder, lane == IR_POINTER ? IR_U64 : lane, bits, false);
    return legal_from_bits(pass, lane, bits);
}

/* Any piece as an integer of `size` bytes. Only a u1 can be narrower. */
static ir_ref lane_bits(legalizer *pass, uint32_t size, ir_ref piece) {
    return ir_resize(pass->builder, integer_of_size(size), legal_to_bits(pass, piece), true);
}

ir_ref simd_from_piece(legalizer *pass, uint32_t size, ir_ref piece) {
    if (is_float_type(ir_value_type(pass->builder, piece))) {
        return simd_apply(pass, SIMD_FROM_FLOAT, size, piece, 0);
    }
    piece = lane_bits(pass, size, piece);
    size = max_u32(size, 4);
    piece = ir_resize(pass->builder, integer_of_size(size), piece, false);
    return simd_apply(pass, SIMD_FROM_INTEGER, size, piece, 0);
}

/* 0 unless all `count` pieces are constants. */
static ir_ref constant_chunk(legalizer *pass, uint32_t size, const ir_ref *pieces, uint32_t count) {
    uint8_t bytes[SIMD_BYTES];
    for (uint32_t i = 0; i < SIMD_BYTES / size; i++) {
        const ir_instruction *piece = ir_at(pass->builder, pieces[i % count]);
        if (piece->opcode != IR_CONST) {
            return 0;
        }
        uint64_t bits = ir_constant_bits(piece);
        store_little_endian(&bytes[(size_t)i * size], piece->type == IR_U1 ? -bits : bits, size);
    }
    return simd_constant(pass, bytes);
}

/* Makes each two bytes one u16, for a target that cannot insert a byte. */
static void join_bytes(legalizer *pass, ir_ref *lanes, uint32_t count) {
    for (uint32_t i = 0; i < count; i += 2) {
        bit_field fields[] = {{0, 8, true, lanes[i]}, {8, 8, true, lanes[i + 1]}};
        lanes[i / 2] = legal_gather(pass, fields, 2, 0, 16);
    }
}

static ir_ref build_chunk(legalizer *pass, uint32_t size, const ir_ref *pieces, uint32_t count) {
    ir_ref chunk = constant_chunk(pass, size, pieces, count);
    if (chunk) {
        return chunk;
    }
    ir_ref lanes[SIMD_BYTES] = {0};
    memcpy(lanes, pieces, count * sizeof *lanes);
    if (size == 1 && !simd_has(pass, SIMD_INSERT, 1)) {
        join_bytes(pass, lanes, count);
        size = 2;
        count /= 2;
    }
    if (simd_has(pass, SIMD_INSERT, size) && !is_float_type(ir_value_type(pass->builder, *lanes))) {
        chunk = simd_from_piece(pass, size, lanes[0]);
        for (uint32_t i = 1; i < count; i++) {
            const ir_ref operands[] = {chunk, lane_bits(pass, size, lanes[i]), 0};
            chunk = simd_emit(pass, SIMD_INSERT, size, operands, i);
        }
        return chunk;
    }
    for (uint32_t i = 0; i < count; i++) {
        lanes[i] = simd_from_piece(pass, size, lanes[i]);
    }
    for (; count > 1; count /= 2, size *= 2) {
        for (uint32_t i = 0; i < count; i += 2) {
            lanes[i / 2] = simd_apply(pass, SIMD_INTERLEAVE_LOW, size, lanes[i], lanes[i + 1]);
        }
    }
    return lanes[0];
}

void simd_splat(legalizer *pass, packed *vector, ir_ref piece) {
    ir_ref chunk = constant_chunk(pass, vector->size, &piece, 1);
    if (!chunk) {
        uint8_t from[SIMD_BYTES];
        for (uint32_t i = 0; i < SIMD_BYTES; i++) {
            from[i] = i < packed_bytes(vector) ? (uint8_t)(i % vector->size) : ANY_LANE;
        }
        chunk = simd_from_piece(pass, vector->size, piece);
        chunk = simd_permute(pass, chunk, chunk, from);
    }
    for (uint32_t i = 0; i < chunk_count(vector); i++) {
        vector->chunks[i] = chunk;
    }
    vector->splat = piece;
}

void simd_build(legalizer *pass, packed *vector, const ir_ref *pieces, uint32_t count) {
    ir_ref padded[MAX_PACKED_LANES] = {0};
    bool is_splat = true;
    for (uint32_t i = 0; i < vector->lanes; i++) {
        padded[i] = pieces[min_u32(i, count - 1)];
        is_splat = is_splat && ir_same_value(pass->builder, pieces[0], padded[i]);
    }
    if (is_splat) {
        simd_splat(pass, vector, pieces[0]);
        return;
    }
    uint32_t each = vector->lanes / chunk_count(vector);
    for (size_t i = 0; i < chunk_count(vector); i++) {
        vector->chunks[i] = build_chunk(pass, vector->size, padded + i * each, each);
    }
}

/* Memory is never touched beyond the last lane, so a chunk may take several accesses: one for each
 * bit of `bytes`, the largest first. This gives where the one of `size` starts. */
static uint32_t access_offset(uint32_t bytes, uint32_t size) {
    return bytes & ~(2 * size - 1);
}

static uint32_t bytes_in_chunk(const legalizer *pass, ir_type_id type, const packed *vector,
                               uint32_t index) {
    uint32_t total = (uint32_t)type_of(pass, type)->count * vector->size;
    return min_u32(total - min_u32(total, index * SIMD_BYTES), SIMD_BYTES);
}

static place place_at(legalizer *pass, place whole, uint32_t offset) {
    whole.flags &= ~(uint32_t)IR_SIGNED;
    return legal_member_place(pass, whole, (ir_member){offset, IR_U8});
}

static ir_ref load_chunk(legalizer *pass, place from, uint32_t start, uint32_t bytes) {
    static const uint8_t types[] = {IR_U8, IR_U16, IR_F32, IR_F64, IR_F128};
    ir_ref chunk = bytes ? 0 : simd_repeated(pass, 1, 0);
    for (uint32_t left = bytes; left; left &= left - 1) {
        uint32_t size = left & -left;
        place at = place_at(pass, from, start + access_offset(bytes, size));
        ir_ref part = ir_load(pass->builder, types[lowest_bit(size)], at.address, at.flags);
        part = size < SIMD_BYTES ? simd_from_piece(pass, size, part) : part;
        chunk = chunk ? simd_apply(pass, SIMD_INTERLEAVE_LOW, size, part, chunk) : part;
    }
    return chunk;
}

packed simd_load(legalizer *pass, ir_type_id type, place from) {
    packed vector = simd_empty(pass, type);
    vector.size = is_mask(pass, type) ? 1 : vector.size;
    if (from.address == 0) {
        simd_splat(pass, &vector, ir_const(pass->builder, type_of(pass, type)->element, 0));
        return vector;
    }
    for (uint32_t i = 0; i < chunk_count(&vector); i++) {
        ir_ref chunk =
            load_chunk(pass, from, i * SIMD_BYTES, bytes_in_chunk(pass, type, &vector, i));
        if (is_mask(pass, type)) {
            chunk = simd_apply(pass, IR_AND, 1, chunk, simd_repeated(pass, 1, 1));
            chunk = simd_apply(pass, IR_NEG, 1, chunk, 0);
        }
        vector.chunks[i] = chunk;
    }
    return vector;
}

/* The `size` bytes of `chunk` from `start` on, in the kind of register that is nearest. */
static ir_ref part_of_chunk(legalizer *pass, ir_ref chunk, uint32_t start, uint32_t size) {
    if (size == SIMD_BYTES) {
        return chunk;
    }
    const ir_instruction *source = simd_match(pass, chunk, SIMD_FROM_FLOAT);
    if (source && start == 0 && 1U << ir_simd_size_log(source) == size) {
        return simd_operand(pass, source, 0);
    }
    if (size >= 4 && ir_at(pass->builder, chunk)->opcode != IR_WIDE_CONST) {
        return simd_apply(pass, SIMD_TO_FLOAT, size, simd_bring_forward(pass, chunk, start, size),
                          0);
    }
    return lane_bits(pass, size, extract_bytes(pass, chunk, start, size));
}

void simd_store(legalizer *pass, ir_type_id type, place to, const packed *vector) {
    packed stored = *vector;
    if (is_mask(pass, type)) {
        simd_resize(pass, &stored, 1, IR_NONE);
    }
    for (uint32_t i = 0; i < chunk_count(&stored); i++) {
        ir_ref chunk = stored.chunks[i];
        if (is_mask(pass, type) && !(to.flags & IR_SIGNED)) {
            chunk = simd_apply(pass, IR_AND, 1, chunk, simd_repeated(pass, 1, 1));
        }
        uint32_t bytes = bytes_in_chunk(pass, type, &stored, i);
        for (uint32_t left = bytes; left; left &= left - 1) {
            uint32_t start = access_offset(bytes, left & -left);
            ir_ref part = part_of_chunk(pass, chunk, start, left & -left);
            place at = place_at(pass, to, i * SIMD_BYTES + start);
            ir_store(pass->builder, at.address, part, at.flags);
        }
    }
}

static void pack_image(legalizer *pass, packed *vector, const ir_instruction *image) {
    const uint8_t *bytes = (const uint8_t *)&pass->sweep.source->words[image->a];
    ir_type_id lane = type_of(pass, image->type)->element;
    uint32_t size = (uint32_t)type_of(pass, lane)->size;
    ir_ref pieces[MAX_PACKED_LANES] = {0};
    uint32_t count = (uint32_t)type_of(pass, image->type)->count;
    for (size_t i = 0; i < count; i++) {
        pieces[i] = ir_const(pass->builder, lane, load_little_endian(bytes + i * size, size));
    }
    simd_build(pass, vector, pieces, count);
}

packed simd_hold(legalizer *pass, ir_ref old, uint32_t size) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    const packed *known = simd_find(pass, old);
    packed vector = known ? *known : simd_empty(pass, instruction->type);
    size = size && is_mask(pass, instruction->type) ? size : vector.size;
    vector.has_pieces = false;
    if (known) {
        simd_resize(pass, &vector, size, IR_NONE);
        return vector;
    }
    vector.size = (uint8_t)size;
    if (instruction->opcode == IR_ZERO) {
        ir_type_id lane = type_of(pass, instruction->type)->element;
        simd_splat(pass, &vector, ir_const(pass->builder, lane, 0));
    } else if (instruction->opcode == IR_IMAGE) {
        pack_image(pass, &vector, instruction);
    } else if (!ir_failed(pass->context)) {
        ir_span pieces = rewriter_pieces(&pass->sweep, old);
        simd_build(pass, &vector, pieces.items, pieces.count);
    }
    return vector;
}

void simd_define(legalizer *pass, ir_ref old, const packed *vector) {
    arena *scratch = &pass->context->scratch;
    if (!pass->packed) {
        pass->packed = ARENA_ZEROED(scratch, const packed *, pass->sweep.source->instruction_count);
    }
    if (pass->packed) {
        pass->packed[old] = arena_copy(scratch, vector, sizeof *vector);
    }
}

held legal_unpack(legalizer *pass, ir_type_id type, const packed *vector) {
    held value = legal_in_pieces(pass, type);
    if (value.shape->in_memory) {
        value = legal_new_slot(pass, type, 0);
        simd_store(pass, type, value.image, vector);
        return value;
    }
    for (uint32_t i = 0; i < value.shape->count; i++) {
        value.pieces[i] = simd_extract(pass, vector, type_of(pass, type)->element, i);
    }
    value.packed = vector;
    return value;
}

/* Pieces are packed where they are made, lest a loop do it each time round; if nothing uses the
 * result, that costs no code. The links of a long chain of insertions leave it to the last. */
void legal_define_vector(legalizer *pass, ir_ref old, const held *value) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    packed vector = simd_empty(pass, instruction->type);
    if (ir_failed(pass->context)) {
        return;
    }
    if (value->how != HELD_IN_PIECES) {
        vector = simd_load(pass, instruction->type, value->image);
        simd_define(pass, old, &vector);
        return;
    }
    rewriter_set_pieces(&pass->sweep, old, value->pieces, value->shape->count);
    if (instruction->opcode != IR_INSERT || pass->sweep.source->use_counts[old] != 1 ||
        instruction->c + 1 == value->shape->count) {
        simd_build(pass, &vector, value->pieces, value->shape->count);
        vector.has_pieces = true;
        simd_define(pass, old, &vector);
    }
}
