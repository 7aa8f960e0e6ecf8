/* The IR's operations on packed vectors. What gives false here, or leaves a chunk 0, is done lane
 * by lane instead. */
#include "passes/legalize/simd.h"

#include "support/little_endian.h"

static ir_type_id lane_of(const legalizer *pass, ir_ref old) {
    return type_of(pass, old_type(pass, old))->element;
}

/* Whether the lanes of the old vector are there without any work. */
static bool has_pieces(const legalizer *pass, ir_ref old) {
    const packed *known = simd_find(pass, old);
    return known ? known->has_pieces : type_of(pass, old_type(pass, old))->count <= MAX_PIECES;
}

/* The lane size in which two vectors meet: for masks, that of one that has been made already. */
static uint32_t common_size(const legalizer *pass, ir_ref first, ir_ref second) {
    const packed *known = simd_find(pass, simd_find(pass, first) ? first : second);
    return known ? known->size : simd_empty(pass, old_type(pass, first)).size;
}

static void apply_to_all(legalizer *pass, packed *vector, uint32_t operation, const packed *right) {
    for (uint32_t i = 0; i < chunk_count(vector); i++) {
        ir_ref *chunk = &vector->chunks[i];
        *chunk = operation == IR_MUL
                     ? simd_multiply(pass, vector->size, *chunk, right->chunks[i])
                     : simd_apply(pass, operation, vector->size, *chunk, right->chunks[i]);
    }
    vector->splat = 0;
}

static void apply_with(legalizer *pass, packed *vector, uint32_t operation, ir_ref right) {
    for (uint32_t i = 0; i < chunk_count(vector); i++) {
        vector->chunks[i] = simd_apply(pass, operation, vector->size, vector->chunks[i], right);
    }
    vector->splat = 0;
}

static void shift_all(legalizer *pass, packed *vector, ir_opcode opcode, uint32_t count) {
    for (uint32_t i = 0; i < chunk_count(vector); i++) {
        vector->chunks[i] = simd_shift(pass, opcode, vector->size, vector->chunks[i], count);
    }
    vector->splat = 0;
}

/* Makes each constant count 2 to that power. */
static void raise_counts(legalizer *pass, packed *counts) {
    uint32_t size = counts->size;
    for (uint32_t i = 0; i < chunk_count(counts); i++) {
        uint8_t bytes[SIMD_BYTES] = {0};
        bool is_constant = simd_read_constant(pass, counts->chunks[i], bytes);
        for (uint8_t *lane = bytes; lane < bytes + SIMD_BYTES; lane += size) {
            store_little_endian(lane, UINT64_C(1) << *lane % (8 * size), size);
        }
        counts->chunks[i] = is_constant ? simd_constant(pass, bytes) : 0;
    }
}

static bool shift(legalizer *pass, packed *vector, ir_opcode opcode, packed *counts) {
    uint32_t size = vector->size;
    uint32_t last = 8 * size - 1;
    const ir_instruction *count = ir_at(pass->builder, counts->splat);
    if (count->opcode == IR_CONST) {
        shift_all(pass, vector, opcode, count->a & last);
        return true;
    }
    if (opcode > IR_ASHR) {
        return false;
    }
    uint32_t all = SIMD_SHL_ALL + (opcode - IR_SHL);
    uint32_t each = opcode == IR_ASHR ? SIMD_SHIFT_EACH_SIGNED : SIMD_SHIFT_EACH;
    if (counts->splat && simd_has(pass, all, size)) {
        ir_ref masked = pass_binary_with(pass->builder, IR_AND, counts->splat, last);
        apply_with(pass, vector, all, simd_from_piece(pass, size, masked));
    } else if (simd_has(pass, each, size)) {
        apply_with(pass, counts, IR_AND, simd_repeated(pass, size, last));
        if (opcode != IR_SHL) {
            apply_with(pass, counts, IR_NEG, 0);
        }
        apply_to_all(pass, vector, each, counts);
    } else {
        raise_counts(pass, counts);
        apply_to_all(pass, vector, IR_MUL, counts);
        return opcode == IR_SHL;
    }
    return true;
}

static bool divide(legalizer *pass, packed *vector, ir_opcode opcode, const packed *divisors) {
    const ir_instruction *constant = ir_at(pass->builder, divisors->splat);
    uint64_t divisor = constant->opcode == IR_CONST ? ir_constant_bits(constant) : 0;
    for (uint32_t i = 0; divisor && i < chunk_count(vector); i++) {
        vector->chunks[i] = simd_divide(pass, opcode, vector->size, vector->chunks[i], divisor);
    }
    return divisor != 0;
}

static void swap_bytes(legalizer *pass, packed *vector) {
    uint8_t from[SIMD_BYTES];
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        from[i] = (uint8_t)(i ^ (vector->size - 1U));
    }
    for (uint32_t i = 0; i < chunk_count(vector); i++) {
        vector->chunks[i] = simd_permute(pass, vector->chunks[i], vector->chunks[i], from);
    }
}

static bool arithmetic(legalizer *pass, const ir_instruction *it, packed *result) {
    ir_opcode opcode = it->opcode;
    bool is_logic = (opcode >= IR_AND && opcode <= IR_XOR) || opcode == IR_NOT;
    if (lane_of(pass, it->a) == IR_U1 && !is_logic) {
        return false;
    }
    uint32_t size = common_size(pass, it->a, it->b);
    *result = simd_hold(pass, it->a, size);
    result->splat = 0;
    packed right = it->b ? simd_hold(pass, it->b, size) : *result;
    if (opcode >= IR_SHL && opcode <= IR_ROTR) {
        return shift(pass, result, opcode, &right);
    }
    if (opcode >= IR_SDIV && opcode <= IR_UREM) {
        return divide(pass, result, opcode, &right);
    }
    if (opcode == IR_FMA) {
        packed addend = simd_hold(pass, it->c, 0);
        for (uint32_t i = 0; i < chunk_count(result); i++) {
            const ir_ref operands[] = {result->chunks[i], right.chunks[i], addend.chunks[i]};
            result->chunks[i] = simd_emit(pass, IR_FMA, size, operands, 0);
        }
    } else if (opcode == IR_BYTE_SWAP) {
        swap_bytes(pass, result);
    } else if (opcode == IR_BIT_REVERSE) {
        swap_bytes(pass, result);
        for (uint32_t i = 0; i < chunk_count(result); i++) {
            result->chunks[i] = simd_apply(pass, opcode, 1, result->chunks[i], 0);
        }
    } else {
        apply_to_all(pass, result, opcode, &right);
    }
    return true;
}

static bool compare(legalizer *pass, const ir_instruction *it, packed *result) {
    /* By half the predicate; an odd one is the opposite. */
    static const struct {
        uint8_t operation;
        bool swaps;
    } tests[] = {{SIMD_EQUAL, false},
                 {SIMD_GREATER, true},
                 {SIMD_GREATER, false},
                 {SIMD_ABOVE, true},
                 {SIMD_ABOVE, false},
                 {SIMD_FEQUAL, false},
                 {SIMD_FLESS, false},
                 {SIMD_FLESS_EQUAL, false},
                 {SIMD_FLESS, true},
                 {SIMD_FLESS_EQUAL, true},
                 {SIMD_FLESS_OR_GREATER, false},
                 {SIMD_FORDERED, false}};
    if (lane_of(pass, it->a) == IR_U1) {
        return false;
    }
    bool swaps = tests[it->c / 2].swaps;
    *result = simd_hold(pass, swaps ? it->b : it->a, 0);
    packed right = simd_hold(pass, swaps ? it->a : it->b, 0);
    apply_to_all(pass, result, tests[it->c / 2].operation, &right);
    if (it->c % 2) {
        apply_with(pass, result, IR_NOT, 0);
    }
    return true;
}

static bool choose(legalizer *pass, const ir_instruction *it, packed *result) {
    bool is_whole = old_type(pass, it->a) == IR_U1;
    bool of_masks = !is_whole && lane_of(pass, it->b) == IR_U1;
    uint32_t size = common_size(pass, of_masks ? it->a : it->b, it->c);
    *result = simd_hold(pass, it->b, size);
    packed other = simd_hold(pass, it->c, size);
    packed mask = is_whole ? other : simd_hold(pass, it->a, size);
    for (uint32_t i = 0; i < chunk_count(result); i++) {
        ir_ref *chunk = &result->chunks[i];
        *chunk = is_whole ? legal_select(pass, rewriter_value(&pass->sweep, it->a), *chunk,
                                         other.chunks[i])
                          : simd_blend(pass, mask.chunks[i], *chunk, other.chunks[i]);
    }
    result->splat = 0;
    return true;
}

/* An integer that was widened is in the signed range, whatever its sign was. */
static bool to_float(legalizer *pass, packed *vector, uint32_t size, bool is_signed) {
    uint32_t from = vector->size;
    ir_opcode extension = is_signed ? IR_SEXT : IR_ZEXT;
    if (size == 8 && from < 4U + is_signed && simd_has(pass, SIMD_INT_TO_DOUBLE, 4)) {
        simd_resize(pass, vector, 4, extension);
        simd_widen(pass, vector, SIMD_INT_TO_DOUBLE, 0);
    } else {
        simd_resize(pass, vector, size, extension);
        apply_with(pass, vector, is_signed || from < size ? IR_INT_TO_FLOAT : IR_UINT_TO_FLOAT, 0);
    }
    return from <= size;
}

static bool to_integer(legalizer *pass, packed *vector, uint32_t size, ir_opcode opcode) {
    uint32_t from = vector->size;
    bool is_signed = opcode == IR_FLOAT_TO_INT_UNCHECKED;
    if (size > from || (size < from && !ir_has_effect(opcode, IR_PRECONDITION))) {
        return false;
    }
    if (from == 8 && size < 4U + is_signed && simd_has(pass, SIMD_DOUBLE_TO_INT, 4)) {
        simd_narrow(pass, vector, SIMD_DOUBLE_TO_INT);
    } else {
        apply_with(pass, vector, size < from ? IR_FLOAT_TO_INT_UNCHECKED : opcode, 0);
    }
    simd_resize(pass, vector, size, IR_ZEXT);
    return true;
}

static bool convert(legalizer *pass, const ir_instruction *it, packed *result) {
    ir_opcode opcode = it->opcode;
    uint32_t size = result->size;
    bool from_mask = lane_of(pass, it->a) == IR_U1;
    bool to_mask = type_of(pass, it->type)->element == IR_U1;
    if (opcode > IR_SEXT && (from_mask || to_mask)) {
        return false;
    }
    *result = simd_hold(pass, it->a, size);
    result->splat = 0;
    if (to_mask || (from_mask && opcode == IR_ZEXT)) {
        apply_with(pass, result, IR_AND, simd_repeated(pass, result->size, 1));
    }
    if (to_mask) {
        apply_with(pass, result, IR_NEG, 0);
    } else if (opcode == IR_FLOAT_CONVERT && size == 8) {
        simd_widen(pass, result, SIMD_FLOAT_TO_DOUBLE, 0);
    } else if (opcode == IR_FLOAT_CONVERT) {
        simd_narrow(pass, result, SIMD_DOUBLE_TO_FLOAT);
    } else if (opcode == IR_INT_TO_FLOAT || opcode == IR_UINT_TO_FLOAT) {
        return to_float(pass, result, size, opcode == IR_INT_TO_FLOAT);
    } else if (ir_operations[opcode].rule == IR_RULE_FLOAT_TO_INTEGER) {
        return to_integer(pass, result, size, opcode);
    } else {
        simd_resize(pass, result, size, opcode == IR_SEXT ? IR_SEXT : IR_ZEXT);
    }
    return true;
}

static bool shuffle(legalizer *pass, const ir_instruction *it, packed *result) {
    const uint64_t *indices = &pass->sweep.source->words[it->c];
    uint32_t count = (uint32_t)type_of(pass, it->type)->count;
    uint32_t same = 1;
    while (same < count && indices[same] == indices[0]) {
        same++;
    }
    uint32_t each = (uint32_t)type_of(pass, old_type(pass, it->a))->count;
    ir_ref source = indices[0] < each ? it->a : it->b;
    if (same == count && has_pieces(pass, source)) {
        simd_splat(pass, result, legal_hold(pass, source).pieces[indices[0] % each]);
        return true;
    }
    result->size = (uint8_t)common_size(pass, it->a, it->b);
    bool moves_flags =
        lane_of(pass, it->a) == IR_U1 && has_pieces(pass, it->a) && has_pieces(pass, it->b);
    if (moves_flags || chunk_count(result) > MAX_CHUNKS) {
        return false;
    }
    packed sources[2];
    sources[0] = simd_hold(pass, it->a, result->size);
    sources[1] = simd_hold(pass, it->b, result->size);
    simd_shuffle(pass, result, sources, each, indices, count);
    return true;
}

static bool insert(legalizer *pass, const ir_instruction *it, packed *result) {
    if (has_pieces(pass, it->a)) {
        return false;
    }
    *result = simd_hold(pass, it->a, 0);
    result->splat = 0;
    uint32_t size = result->size;
    uint32_t start = it->c * size % SIMD_BYTES;
    ir_ref *chunk = &result->chunks[it->c * size / SIMD_BYTES];
    ir_ref piece = rewriter_value(&pass->sweep, it->b);
    ir_type_id lane = old_type(pass, it->b);
    if (lane >= IR_U8 && lane <= IR_POINTER && simd_has(pass, SIMD_INSERT, size)) {
        *chunk =
            simd_emit(pass, SIMD_INSERT, size, (const ir_ref[]){*chunk, piece, 0}, start / size);
        return true;
    }
    uint8_t from[SIMD_BYTES];
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        from[i] = i >= packed_bytes(result)
                      ? ANY_LANE
                      : (uint8_t)(i - start < size ? SIMD_BYTES + i - start : i);
    }
    *chunk = simd_permute(pass, *chunk, simd_from_piece(pass, size, piece), from);
    return true;
}

/* The lanes of a mask as the low bits of a u64, above which is anything. */
static ir_ref mask_bits(legalizer *pass, packed mask) {
    ir_builder *builder = pass->builder;
    if (chunk_count(&mask) > 1 || !simd_has(pass, SIMD_SIGN_BITS, mask.size)) {
        simd_resize(pass, &mask, 1, IR_NONE);
    }
    bool is_native = simd_has(pass, SIMD_SIGN_BITS, mask.size);
    if (!is_native) {
        /* Each byte keeps its own bit, and a product sums eight of them. */
        apply_with(pass, &mask, IR_AND, simd_repeated(pass, 8, UINT64_C(0x8040201008040201)));
    }
    packed words = mask;
    words.size = 8;
    ir_ref result = ir_const(builder, IR_U64, 0);
    for (uint32_t i = 0; i < mask.lanes; i += is_native ? SIMD_BYTES : 8) {
        ir_ref bits;
        if (is_native) {
            bits = simd_apply(pass, SIMD_SIGN_BITS, mask.size, mask.chunks[i / SIMD_BYTES], 0);
            bits = ir_resize(builder, IR_U64, bits, false);
        } else {
            bits = simd_extract(pass, &words, IR_U64, i / 8);
            bits = pass_binary_with(builder, IR_MUL, bits, INT64_C(0x0101010101010101));
            bits = pass_binary_with(builder, IR_LSHR, bits, 56);
        }
        result = ir_binary(builder, IR_OR, pass_binary_with(builder, IR_SHL, bits, i), result);
    }
    return result;
}

/* Integer lanes may be combined in any order, so each step halves them. */
static ir_ref reduce(legalizer *pass, const ir_instruction *it) {
    if (is_float_type(it->type) || !is_power_of_two(type_of(pass, old_type(pass, it->a))->count) ||
        (it->type == IR_U1 && it->c != IR_AND && it->c != IR_OR)) {
        return 0;
    }
    packed vector = simd_hold(pass, it->a, 0);
    ir_ref total = vector.chunks[0];
    for (uint32_t i = 1; i < chunk_count(&vector); i++) {
        total = simd_apply(pass, it->c, vector.size, total, vector.chunks[i]);
    }
    uint32_t bytes = min_u32(packed_bytes(&vector), SIMD_BYTES);
    vector =
        (packed){.size = vector.size, .lanes = (uint8_t)(bytes / vector.size), .chunks = {total}};
    if (it->type == IR_U1) {
        int64_t all = (int64_t)low_mask(vector.lanes);
        ir_ref bits = pass_binary_with(pass->builder, IR_AND, mask_bits(pass, vector), all);
        return it->c == IR_AND ? pass_compare_with(pass->builder, CGEN_EQ, bits, all)
                               : pass_compare_with(pass->builder, CGEN_NE, bits, 0);
    }
    for (bytes /= 2; bytes >= vector.size; bytes /= 2) {
        ir_ref upper = simd_bring_forward(pass, total, bytes, bytes);
        total = simd_apply(pass, it->c, vector.size, upper, total);
    }
    vector.chunks[0] = total;
    return total ? simd_extract(pass, &vector, it->type, 0) : 0;
}

/* Gives the bytes of `vector` the largest lanes, and gives its type then. It may have one lane. */
static ir_type_id view_as_words(legalizer *pass, packed *vector) {
    uint32_t bytes = packed_bytes(vector);
    vector->size = (uint8_t)min_u32(bytes, 8);
    vector->lanes = (uint8_t)(bytes / vector->size);
    vector->splat = 0;
    return ir_vector_type(pass->context, unsigned_type(pass, 8U * vector->size), vector->lanes);
}

static bool has_packed_bits(const legalizer *pass, ir_type_id type) {
    const ir_type *vector = type_of(pass, type);
    return legal_is_packed(pass, type) && vector->element != IR_U1 &&
           is_power_of_two(vector->count);
}

/* Each lane gets the part of `bits` that holds its own bit, and tests that. */
static void spread_bits(legalizer *pass, packed *mask, ir_ref bits) {
    uint32_t size = mask->size;
    ir_ref source = simd_from_piece(pass, 8, ir_resize(pass->builder, IR_U64, bits, false));
    for (uint32_t chunk = 0; chunk < chunk_count(mask); chunk++) {
        uint8_t from[SIMD_BYTES];
        uint8_t weights[SIMD_BYTES];
        for (uint32_t i = 0; i < SIMD_BYTES; i++) {
            uint32_t lane = (chunk * SIMD_BYTES + i) / size;
            from[i] = (uint8_t)(lane / 8 + i % size);
            weights[i] = i % size ? 0 : (uint8_t)(1U << lane % 8);
        }
        ir_ref own = simd_constant(pass, weights);
        ir_ref kept = simd_apply(pass, IR_AND, size, simd_permute(pass, source, source, from), own);
        mask->chunks[chunk] = simd_apply(pass, SIMD_EQUAL, size, kept, own);
    }
}

/* A short mask keeps its flags too, for users that only move them. */
static void cast_to_mask(legalizer *pass, ir_ref old, const ir_instruction *it) {
    held value = legal_hold(pass, it->a);
    packed mask = simd_empty(pass, it->type);
    spread_bits(pass, &mask, value.pieces[0]);
    mask.has_pieces = mask.lanes <= MAX_PIECES;
    if (mask.has_pieces) {
        value = legal_bitcast(pass, it->type, &value);
        rewriter_set_pieces(&pass->sweep, old, value.pieces, value.shape->count);
    }
    simd_define(pass, old, &mask);
}

/* Where only one side is packed, the rest of the cast works on words rather than on its lanes. */
static bool bitcast(legalizer *pass, ir_ref old, const ir_instruction *it) {
    ir_type_id from = old_type(pass, it->a);
    if (legal_is_borrowed(pass, it->a)) {
        return false;
    }
    if (legal_is_packed(pass, it->type) && lane_of(pass, old) == IR_U1 &&
        ir_is_integer_kind(type_of(pass, from))) {
        cast_to_mask(pass, old, it);
        return true;
    }
    held value;
    packed vector;
    if (has_packed_bits(pass, it->type)) {
        packed result = simd_empty(pass, it->type);
        vector = result;
        if (has_packed_bits(pass, from)) {
            vector = simd_hold(pass, it->a, 0);
        } else {
            ir_type_id words = view_as_words(pass, &vector);
            value = legal_hold(pass, it->a);
            value = legal_bitcast(pass, words, &value);
            if (value.how == HELD_IN_PIECES) {
                simd_build(pass, &vector, value.pieces, vector.lanes);
            } else {
                vector = simd_load(pass, it->type, value.image);
            }
        }
        memcpy(result.chunks, vector.chunks, sizeof result.chunks);
        simd_define(pass, old, &result);
        return true;
    }
    bool is_mask = legal_is_packed(pass, from) && lane_of(pass, it->a) == IR_U1;
    if (is_mask ? has_pieces(pass, it->a) : !has_packed_bits(pass, from)) {
        return false;
    }
    vector = simd_hold(pass, it->a, 0);
    if (has_packed_bits(pass, from)) {
        value = legal_unpack(pass, view_as_words(pass, &vector), &vector);
    } else {
        ir_type_id bits = unsigned_type(pass, type_of(pass, from)->count);
        value = legal_scalar_value(pass, bits,
                                   ir_resize(pass->builder, bits, mask_bits(pass, vector), false));
    }
    value = legal_bitcast(pass, it->type, &value);
    legal_define(pass, old, &value);
    return true;
}

static packed hold_for_phi(legalizer *pass, ir_ref old) {
    return simd_hold(pass, old, simd_empty(pass, old_type(pass, old)).size);
}

ir_span simd_phi_input(legalizer *pass, ir_ref input) {
    packed vector = hold_for_phi(pass, input);
    uint32_t count = chunk_count(&vector);
    const ir_ref *chunks =
        arena_copy(&pass->context->scratch, vector.chunks, count * sizeof(ir_ref));
    return (ir_span){chunks, chunks ? count : 0};
}

/* The pieces of a phi or a variable are its chunks. */
static void split(legalizer *pass, ir_ref old, packed *result) {
    ir_type_id types[MAX_CHUNKS];
    for (uint32_t i = 0; i < MAX_CHUNKS; i++) {
        types[i] = IR_F128;
    }
    if (rewriter_old(&pass->sweep, old)->opcode == IR_GET) {
        rewriter_copy_pieces(&pass->sweep, old);
    } else {
        rewriter_split(&pass->sweep, old, types, chunk_count(result));
    }
    ir_span pieces = rewriter_pieces(&pass->sweep, old);
    memcpy(result->chunks, pieces.items, pieces.count * sizeof(ir_ref));
}

/* `result` starts empty. */
static bool make_vector(legalizer *pass, ir_ref old, const ir_instruction *it, packed *result) {
    switch (it->opcode) {
    case IR_PHI:
    case IR_VARIABLE:
    case IR_GET:
        split(pass, old, result);
        return true;
    case IR_SPLAT:
        simd_splat(pass, result, rewriter_value(&pass->sweep, it->a));
        return true;
    case IR_INSERT:
        return insert(pass, it, result);
    case IR_SELECT:
        return choose(pass, it, result);
    default:
        break;
    }
    ir_rule rule = ir_operations[it->opcode].rule;
    if ((rule == IR_RULE_SPECIAL && it->opcode != IR_SHUFFLE) || rule == IR_RULE_OVERFLOW ||
        !legal_is_packed(pass, old_type(pass, it->a))) {
        return false;
    }
    switch (rule) {
    case IR_RULE_SPECIAL:
        return shuffle(pass, it, result);
    case IR_RULE_INTEGER:
    case IR_RULE_FLOAT:
        return arithmetic(pass, it, result);
    case IR_RULE_COMPARE:
    case IR_RULE_FLOAT_COMPARE:
        return compare(pass, it, result);
    default:
        return convert(pass, it, result);
    }
}

static bool assign(legalizer *pass, const ir_instruction *it) {
    if (it->opcode == IR_STORE) {
        packed vector = simd_hold(pass, it->b, 1);
        simd_store(pass, old_type(pass, it->b), (place){rewriter_value(&pass->sweep, it->a), it->c},
                   &vector);
        return true;
    }
    packed vector = hold_for_phi(pass, it->b);
    ir_span variables = rewriter_pieces(&pass->sweep, it->a);
    for (uint32_t i = 0; i < variables.count; i++) {
        pass_set(pass->builder, variables.items[i], vector.chunks[i]);
    }
    return true;
}

static bool make_scalar(legalizer *pass, ir_ref old, const ir_instruction *it) {
    if (!simd_find(pass, it->a) || has_pieces(pass, it->a)) {
        return false;
    }
    ir_ref piece = it->opcode == IR_REDUCE
                       ? reduce(pass, it)
                       : simd_extract(pass, simd_find(pass, it->a), it->type, it->b);
    rewriter_set(&pass->sweep, old, piece);
    return piece != 0;
}

bool simd_rewrite(legalizer *pass, ir_ref old) {
    const ir_instruction *it = rewriter_old(&pass->sweep, old);
    switch (it->opcode) {
    case IR_STORE:
    case IR_SET:
        return legal_is_packed(pass, old_type(pass, it->b)) && assign(pass, it);
    case IR_EXTRACT:
    case IR_REDUCE:
        return make_scalar(pass, old, it);
    case IR_BITCAST:
        return bitcast(pass, old, it);
    default:
        break;
    }
    if (!legal_is_packed(pass, it->type)) {
        return false;
    }
    packed result = simd_empty(pass, it->type);
    bool is_made = make_vector(pass, old, it, &result);
    for (uint32_t i = 0; is_made && i < chunk_count(&result); i++) {
        is_made = result.chunks[i] != 0;
    }
    if (is_made) {
        simd_define(pass, old, &result);
    }
    return is_made;
}
