/* Moving lanes: any shuffle from the instructions that the target has, and changes of lane size.
 * A pattern names a source for each lane of one register, counting through two registers. */
#include "passes/legalize/simd.h"

#include <string.h>

enum {
    NO_LANE = 0xFE,
    PICK_IN_PLACE = 0xE4
};

/* Whether the bytes of `from` move in whole lanes of `size`, and if so their pattern. */
static bool as_lanes(const uint8_t *from, uint32_t size, uint8_t *lanes) {
    uint32_t shift = lowest_bit(size);
    memset(lanes, ANY_LANE, SIMD_BYTES);
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        uint8_t *lane = &lanes[i >> shift];
        if (from[i] == ANY_LANE) {
            continue;
        }
        if (((from[i] ^ i) & (size - 1)) || (*lane != ANY_LANE && *lane != from[i] >> shift)) {
            return false;
        }
        *lane = (uint8_t)(from[i] >> shift);
    }
    return true;
}

/* Where `operation` takes lane `i` of `count` from. */
static uint32_t source_lane(uint32_t operation, uint32_t count, uint32_t immediate, uint32_t i) {
    uint32_t picked = immediate >> i % 4 * 2 & 3;
    switch (operation) {
    case SIMD_INTERLEAVE_LOW:
    case SIMD_INTERLEAVE_HIGH:
        return i / 2 + i % 2 * count + (operation == SIMD_INTERLEAVE_HIGH ? count / 2 : 0);
    case SIMD_EVENS:
    case SIMD_ODDS:
        return 2 * i + (operation == SIMD_ODDS);
    case SIMD_TRANSPOSE_EVENS:
    case SIMD_TRANSPOSE_ODDS:
        return i / 2 * 2 + i % 2 * count + (operation == SIMD_TRANSPOSE_ODDS);
    case SIMD_REPLACE_FIRST:
        return i ? i : count;
    case SIMD_PICK_PAIRS:
        return picked + i / 2 * count;
    case SIMD_PICK_LOW:
        return i < 4 ? picked : i;
    case SIMD_PICK_HIGH:
        return i < 4 ? i : 4 + picked;
    case SIMD_SLIDE:
        return i + immediate;
    case SIMD_SLIDE_DOWN:
        return i + immediate < count ? i + immediate : NO_LANE;
    case SIMD_DUPLICATE:
        return immediate;
    default:
        return i ^ ((count << (operation - SIMD_REVERSE_IN_2)) / 8 - 1);
    }
}

/* The only immediate with which `operation` could give `lanes`, some of which matter. */
static uint32_t likely_immediate(uint32_t operation, uint32_t count, const uint8_t *lanes) {
    uint32_t first = 0;
    while (lanes[first] == ANY_LANE) {
        first++;
    }
    uint32_t picks = 0;
    switch (operation) {
    case SIMD_PICK_PAIRS:
    case SIMD_PICK_LOW:
    case SIMD_PICK_HIGH:
        lanes += operation == SIMD_PICK_HIGH ? 4 : 0;
        for (uint32_t i = 0; i < 4; i++) {
            picks |= (lanes[i] == ANY_LANE ? i : lanes[i] & 3U) << 2 * i;
        }
        return picks;
    case SIMD_SLIDE:
    case SIMD_SLIDE_DOWN:
        return (lanes[first] - first) & (count - 1);
    default:
        return operation == SIMD_DUPLICATE ? lanes[first] & (count - 1) : 0;
    }
}

/* `operation` if it gives `lanes`, with the registers in either order. They may be the same. */
static ir_ref try_operation(legalizer *pass, uint32_t operation, uint32_t size,
                            const ir_ref sources[2], const uint8_t *lanes) {
    uint32_t count = SIMD_BYTES / size;
    uint32_t immediate = likely_immediate(operation, count, lanes);
    uint32_t ignored = sources[0] == sources[1] ? count : 0;
    for (uint32_t swap = 0; swap < 2; swap++) {
        uint32_t i = 0;
        while (i < count && (lanes[i] == ANY_LANE || ((source_lane(operation, count, immediate, i) ^
                                                       lanes[i] ^ swap * count) &
                                                      ~ignored) == 0)) {
            i++;
        }
        if (i == count) {
            const ir_ref operands[] = {sources[swap], sources[!swap], 0};
            return simd_has(pass, operation, size)
                       ? simd_emit(pass, operation, size, operands, immediate)
                       : simd_apply(pass, operation, size, operands[0], operands[1]);
        }
    }
    return 0;
}

static ir_ref by_one_instruction(legalizer *pass, const ir_ref sources[2], const uint8_t *from) {
    /* Those that need no copy of their operand come first. */
    static const uint8_t operations[] = {
        SIMD_DUPLICATE,       SIMD_PICK_LOW,       SIMD_PICK_HIGH,      SIMD_REVERSE_IN_2,
        SIMD_REVERSE_IN_4,    SIMD_REVERSE_IN_8,   SIMD_INTERLEAVE_LOW, SIMD_INTERLEAVE_HIGH,
        SIMD_EVENS,           SIMD_ODDS,           SIMD_SLIDE_DOWN,     SIMD_REPLACE_FIRST,
        SIMD_TRANSPOSE_EVENS, SIMD_TRANSPOSE_ODDS, SIMD_PICK_PAIRS,     SIMD_SLIDE};
    uint8_t lanes[SIMD_SIZE_COUNT][SIMD_BYTES];
    uint32_t sizes = 0;
    while (sizes < SIMD_SIZE_COUNT && as_lanes(from, 1U << sizes, lanes[sizes])) {
        sizes++;
    }
    ir_ref result = 0;
    for (uint32_t i = 0; !result && i < COUNT_OF(operations); i++) {
        for (uint32_t log = sizes; !result && log-- > 0;) {
            if (simd_has(pass, operations[i], 1U << log)) {
                result = try_operation(pass, operations[i], 1U << log, sources, lanes[log]);
            }
        }
    }
    return result;
}

static ir_ref by_derived_pack(legalizer *pass, const ir_ref sources[2], const uint8_t *from) {
    uint8_t lanes[SIMD_BYTES];
    uint32_t size = as_lanes(from, 2, lanes) ? 2 : 1;
    const uint8_t *pattern = size == 2 ? lanes : from;
    ir_ref evens = try_operation(pass, SIMD_EVENS, size, sources, pattern);
    return evens ? evens : try_operation(pass, SIMD_ODDS, size, sources, pattern);
}

static ir_ref pick(legalizer *pass, uint32_t operation, uint32_t size, ir_ref chunk,
                   const uint8_t *lanes) {
    uint32_t immediate = likely_immediate(operation, SIMD_BYTES / size, lanes);
    return immediate == PICK_IN_PLACE ? chunk : simd_apply(pass, operation, size, chunk, immediate);
}

/* Lanes of two bytes: brings each half the two pairs that it needs, and then orders it. */
static ir_ref by_halves(legalizer *pass, ir_ref chunk, const uint8_t *from) {
    uint8_t lanes[SIMD_BYTES];
    uint8_t pairs[] = {ANY_LANE, ANY_LANE, ANY_LANE, ANY_LANE};
    if (!as_lanes(from, 2, lanes)) {
        return 0;
    }
    for (uint32_t i = 0; i < 8; i++) {
        if (lanes[i] == ANY_LANE) {
            continue;
        }
        uint8_t pair = lanes[i] / 2;
        uint32_t home = i / 4 * 2 + pair % 2U;
        home ^= pairs[home] != ANY_LANE && pairs[home] != pair;
        if (pairs[home] != ANY_LANE && pairs[home] != pair) {
            return 0;
        }
        pairs[home] = pair;
        lanes[i] = (uint8_t)(2 * home + lanes[i] % 2U);
    }
    chunk = pick(pass, SIMD_PICK_LOW, 4, chunk, pairs);
    return pick(pass, SIMD_PICK_HIGH, 2, pick(pass, SIMD_PICK_LOW, 2, chunk, lanes), lanes);
}

static ir_ref by_pairs(legalizer *pass, ir_ref chunk, const uint8_t *from) {
    ir_ref result = by_one_instruction(pass, (const ir_ref[]){chunk, chunk}, from);
    return result ? result : by_halves(pass, chunk, from);
}

/* Bytes that stay in pairs but change places there, or that come from one half and fill pairs. */
static ir_ref by_bytes(legalizer *pass, ir_ref chunk, const uint8_t *from) {
    uint8_t swapped[SIMD_BYTES];
    uint8_t doubled[SIMD_BYTES];
    uint32_t halves = 0;
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        swapped[i ^ 1] = from[i];
        doubled[i] = from[i] == ANY_LANE ? ANY_LANE : (uint8_t)(from[i] % 8U * 2 + i % 2);
        halves |= from[i] == ANY_LANE ? 0 : 1U << from[i] / 8;
    }
    ir_ref result = by_halves(pass, chunk, swapped);
    if (result || halves == 3) {
        return result ? simd_shift(pass, IR_ROTL, 2, result, 8) : 0;
    }
    uint32_t interleave = halves == 1 ? SIMD_INTERLEAVE_LOW : SIMD_INTERLEAVE_HIGH;
    return by_pairs(pass, simd_apply(pass, interleave, 1, chunk, chunk), doubled);
}

static ir_ref look_up(legalizer *pass, ir_ref chunk, const uint8_t *from) {
    return simd_apply(pass, SIMD_LOOK_UP, 1, chunk, simd_constant(pass, from));
}

static ir_ref permute_one(legalizer *pass, ir_ref chunk, const uint8_t *from) {
    const ir_ref sources[] = {chunk, chunk};
    uint32_t same = 0;
    while (same < SIMD_BYTES && (from[same] == ANY_LANE || from[same] == same)) {
        same++;
    }
    ir_ref result = same == SIMD_BYTES ? chunk : by_one_instruction(pass, sources, from);
    if (result || simd_has(pass, SIMD_LOOK_UP, 1)) {
        return result ? result : look_up(pass, chunk, from);
    }
    result = by_halves(pass, chunk, from);
    result = result ? result : by_derived_pack(pass, sources, from);
    return result ? result : by_bytes(pass, chunk, from);
}

ir_ref simd_permute(legalizer *pass, ir_ref first, ir_ref second, const uint8_t from[SIMD_BYTES]) {
    const ir_ref sources[] = {first, second};
    uint8_t parts[2][SIMD_BYTES];
    uint8_t is_second[SIMD_BYTES] = {0};
    uint32_t used = 0;
    memset(parts, ANY_LANE, sizeof parts);
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        if (from[i] != ANY_LANE) {
            uint32_t side = from[i] >= SIMD_BYTES && first != second;
            parts[side][i] = from[i] % SIMD_BYTES;
            is_second[i] = side ? UINT8_MAX : 0;
            used |= 1U << side;
        }
    }
    if (used != 3) {
        return permute_one(pass, sources[used / 2], parts[used / 2]);
    }
    ir_ref result = by_one_instruction(pass, sources, from);
    result = result ? result : by_derived_pack(pass, sources, from);
    if (result) {
        return result;
    }
    first = permute_one(pass, first, parts[0]);
    second = permute_one(pass, second, parts[1]);
    return first && second ? simd_blend(pass, simd_constant(pass, is_second), second, first) : 0;
}

ir_ref simd_bring_forward(legalizer *pass, ir_ref chunk, uint32_t start, uint32_t count) {
    uint8_t from[SIMD_BYTES];
    for (uint32_t i = 0; i < SIMD_BYTES; i++) {
        from[i] = i < count ? (uint8_t)(start + i) : ANY_LANE;
    }
    return permute_one(pass, chunk, from);
}

/* Byte i is byte `offsets[i]` of `chunks[i]`. One more of those is worked in at a time. */
static ir_ref gather(legalizer *pass, const ir_ref *chunks, const uint8_t *offsets,
                     uint32_t count) {
    uint8_t from[SIMD_BYTES];
    memset(from, ANY_LANE, sizeof from);
    ir_ref result = chunks[0];
    for (uint32_t i = 0; i < count; i++) {
        from[i] = chunks[i] == result ? offsets[i] : ANY_LANE;
    }
    for (uint32_t next = 1; next < count && result; next++) {
        if (from[next] != ANY_LANE) {
            continue;
        }
        for (uint32_t i = next; i < count; i++) {
            from[i] = chunks[i] == chunks[next] ? offsets[i] + SIMD_BYTES : from[i];
        }
        result = simd_permute(pass, result, chunks[next], from);
        for (uint32_t i = 0; i < count; i++) {
            from[i] = from[i] == ANY_LANE ? ANY_LANE : (uint8_t)i;
        }
    }
    return result ? permute_one(pass, result, from) : 0;
}

void simd_shuffle(legalizer *pass, packed *result, const packed sources[2], uint32_t each,
                  const uint64_t *indices, uint32_t count) {
    uint32_t size = result->size;
    for (uint32_t chunk = 0; chunk < chunk_count(result); chunk++) {
        ir_ref chunks[SIMD_BYTES] = {sources->chunks[0]};
        uint8_t offsets[SIMD_BYTES] = {0};
        uint32_t i = 0;
        for (; i < SIMD_BYTES && chunk * SIMD_BYTES + i < count * size; i++) {
            uint32_t index = (uint32_t)indices[(chunk * SIMD_BYTES + i) / size];
            uint32_t byte = index % each * size + i % size;
            chunks[i] = sources[index / each].chunks[byte / SIMD_BYTES];
            offsets[i] = byte % SIMD_BYTES;
        }
        result->chunks[chunk] = gather(pass, chunks, offsets, i);
    }
}

void simd_widen(legalizer *pass, packed *vector, uint32_t low, uint32_t high) {
    packed wider = {.size = 2 * vector->size, .lanes = vector->lanes};
    for (uint32_t i = 0; i < chunk_count(&wider); i++) {
        ir_ref chunk = vector->chunks[i / 2];
        if (i % 2 && !high) {
            chunk = simd_bring_forward(pass, chunk, SIMD_BYTES / 2, SIMD_BYTES / 2);
        }
        wider.chunks[i] = simd_apply(pass, i % 2 && high ? high : low, vector->size, chunk, chunk);
    }
    *vector = wider;
}

void simd_narrow(legalizer *pass, packed *vector, uint32_t operation) {
    packed narrower = {.size = vector->size / 2, .lanes = vector->lanes};
    bool has_pairs = chunk_count(vector) > 1;
    for (size_t i = 0; i < chunk_count(&narrower); i++) {
        ir_ref second = vector->chunks[2 * i + has_pairs];
        ir_ref result = simd_apply(pass, operation, narrower.size, vector->chunks[2 * i], second);
        if (has_pairs && operation >= SIMD_FIRST_UNARY) {
            second = simd_apply(pass, operation, narrower.size, second, 0);
            result = simd_apply(pass, SIMD_INTERLEAVE_LOW, 8, result, second);
        }
        narrower.chunks[i] = result;
    }
    *vector = narrower;
}

void simd_resize(legalizer *pass, packed *vector, uint32_t size, ir_opcode extension) {
    uint32_t low = extension == IR_NONE   ? SIMD_INTERLEAVE_LOW
                   : extension == IR_ZEXT ? SIMD_ZEXT_LOW
                                          : SIMD_SEXT_LOW;
    while (vector->size < size) {
        simd_widen(pass, vector, low, low + 1);
    }
    while (vector->size > size) {
        simd_narrow(pass, vector, extension == IR_NONE ? SIMD_PACK : SIMD_EVENS);
    }
}
