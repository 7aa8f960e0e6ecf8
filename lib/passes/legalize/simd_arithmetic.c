/* Operations on vector registers: the target's own instructions, and recipes for those it lacks.
 * No recipe leads back to itself, so their nesting is bounded by the table. */
#include "passes/legalize/simd.h"

#include "support/little_endian.h"
#include "support/magic.h"

bool simd_has(const legalizer *pass, uint32_t operation, uint32_t size) {
    uint32_t entry = pass->target->simd[operation][lowest_bit(size)];
    return entry != 0 && !(entry & pass->target->simd_lacks);
}

static uint32_t register_count(uint32_t operation) {
    if (operation < SIMD_BLEND) {
        return operand_count(operation);
    }
    return operation == SIMD_BLEND ? 3 : operation < SIMD_FIRST_UNARY ? 2 : 1;
}

static ir_type_id result_type(uint32_t operation, uint32_t size) {
    switch (operation) {
    case SIMD_TO_FLOAT:
        return size == 8 ? IR_F64 : IR_F32;
    case SIMD_TO_INTEGER:
    case SIMD_EXTRACT:
        return size == 8 ? IR_U64 : IR_U32;
    default:
        return operation == SIMD_SIGN_BITS ? IR_U32 : IR_F128;
    }
}

ir_ref simd_emit(legalizer *pass, uint32_t operation, uint32_t size, const ir_ref operands[3],
                 uint32_t immediate) {
    uint32_t count = register_count(operation);
    if (!simd_has(pass, operation, size) || !operands[0] || !operands[count / 2] ||
        !operands[count - 1]) {
        return 0;
    }
    return ir_emit(pass->builder, IR_SIMD, result_type(operation, size),
                   ir_simd_name(operation, lowest_bit(size)),
                   ir_emit_list(pass->builder, operands, count), immediate);
}

const ir_instruction *simd_match(const legalizer *pass, ir_ref chunk, uint32_t operation) {
    const ir_instruction *it = ir_at(pass->builder, chunk);
    return it->opcode == IR_SIMD && ir_simd_operation_of(it) == operation ? it : NULL;
}

ir_ref simd_operand(const legalizer *pass, const ir_instruction *instruction, uint32_t index) {
    return pass->builder->lists.items[instruction->b + 1 + index];
}

/* The two words of `chunk` if it is a constant, else NULL. */
static const uint64_t *constant_words(const legalizer *pass, ir_ref chunk) {
    const ir_instruction *it = ir_at(pass->builder, chunk);
    return it->opcode == IR_WIDE_CONST ? &pass->builder->words.items[it->a] : NULL;
}

static bool is_constant(const legalizer *pass, ir_ref chunk, uint64_t low, uint64_t high) {
    const uint64_t *words = constant_words(pass, chunk);
    return words && words[0] == low && words[1] == high;
}

/* Equal constants are mostly one leaf, so that a loop keeps them in one register. */
static ir_ref shared_constant(legalizer *pass, uint64_t low, uint64_t high) {
    uint64_t hash = (low * 3 + high) * UINT64_C(0x9E3779B97F4A7C15);
    ir_ref *known = &pass->constants[hash >> (64 - CONSTANT_CACHE_BITS)];
    if (!is_constant(pass, *known, low, high)) {
        *known = ir_const_words(pass->builder, IR_F128, (const uint64_t[]){low, high}, 2);
    }
    return *known;
}

ir_ref simd_constant(legalizer *pass, const uint8_t bytes[SIMD_BYTES]) {
    return shared_constant(pass, load_little_endian(bytes, 8), load_little_endian(bytes + 8, 8));
}

ir_ref simd_repeated(legalizer *pass, uint32_t size, uint64_t bits) {
    uint64_t word = (bits & low_mask(8 * size)) * (UINT64_MAX / low_mask(8 * size));
    return shared_constant(pass, word, word);
}

bool simd_read_constant(const legalizer *pass, ir_ref chunk, uint8_t bytes[SIMD_BYTES]) {
    const uint64_t *words = constant_words(pass, chunk);
    if (words) {
        store_little_endian(store_little_endian(bytes, words[0], 8), words[1], 8);
    }
    return words != NULL;
}

/* The operands of a step: those of the recipe, the results of earlier steps, and constants. */
enum {
    A,
    B,
    T0,
    T1,
    T2,
    T3,
    T4,
    T5,
    T6,
    MAX_STEPS = 8,
    ZEROS = T0 + MAX_STEPS,
    ONES,
    SIGNS,
    LOW_HALVES,
    FLOAT_65536
};

/* Immediates of SIMD_PICK_LOW on lanes of four bytes. */
enum {
    PICK_0_2 = 0xE8,
    PICK_0_2_1_3 = 0xD8,
    PICK_1_0_3_2 = 0xB1,
    PICK_1_1_3_3 = 0xF5
};

typedef struct step {
    uint8_t operation;
    uint8_t left, right; /* the latter may be an immediate */
    uint8_t size;        /* 0 for the recipe's */
} step;

typedef struct recipe {
    uint8_t operation;
    uint8_t sizes; /* or-ed */
    step steps[MAX_STEPS];
} recipe;

enum {
    ALL = 1 | 2 | 4 | 8
};

/* clang-format off */
static const recipe recipes[] = {
    {IR_NEG, ALL, {{IR_SUB, ZEROS, A, 0}}},
    {IR_NOT, ALL, {{IR_XOR, A, ONES, 0}}},
    {IR_ABS, ALL, {{SIMD_GREATER, ZEROS, A, 0}, {IR_XOR, A, T0, 0}, {IR_SUB, T1, T0, 0}}},
    {IR_MIN, ALL, {{SIMD_GREATER, A, B, 0}, {IR_XOR, A, B, 0}, {IR_AND, T0, T1, 0}, {IR_XOR, T2, A, 0}}},
    {IR_MAX, ALL, {{SIMD_GREATER, A, B, 0}, {IR_XOR, A, B, 0}, {IR_AND, T0, T1, 0}, {IR_XOR, T2, B, 0}}},
    {IR_UMIN, ALL, {{SIMD_ABOVE, A, B, 0}, {IR_XOR, A, B, 0}, {IR_AND, T0, T1, 0}, {IR_XOR, T2, A, 0}}},
    {IR_UMAX, ALL, {{SIMD_ABOVE, A, B, 0}, {IR_XOR, A, B, 0}, {IR_AND, T0, T1, 0}, {IR_XOR, T2, B, 0}}},
    {IR_UADD_SAT, ALL, {{IR_ADD, A, B, 0}, {SIMD_ABOVE, A, T0, 0}, {IR_OR, T1, T0, 0}}},
    {IR_USUB_SAT, ALL, {{SIMD_ABOVE, A, B, 0}, {IR_SUB, A, B, 0}, {IR_AND, T0, T1, 0}}},
    {IR_MUL, 1, {{IR_MUL, A, B, 2}, {IR_AND, T0, LOW_HALVES, 2}, {SIMD_LSHR_BY, A, 8, 2},
                 {SIMD_AND_NOT, LOW_HALVES, B, 2}, {IR_MUL, T2, T3, 2}, {IR_OR, T1, T4, 0}}},
    {IR_MUL, 4, {{SIMD_MUL_HALVES, A, B, 8}, {SIMD_PICK_LOW, A, PICK_1_1_3_3, 0},
                 {SIMD_PICK_LOW, B, PICK_1_1_3_3, 0}, {SIMD_MUL_HALVES, T1, T2, 8},
                 {SIMD_PICK_LOW, T0, PICK_0_2, 0}, {SIMD_PICK_LOW, T3, PICK_0_2, 0},
                 {SIMD_INTERLEAVE_LOW, T4, T5, 0}}},
    {IR_MUL, 8, {{SIMD_MUL_HALVES, A, B, 0}, {SIMD_LSHR_BY, A, 32, 0}, {SIMD_MUL_HALVES, T1, B, 0},
                 {SIMD_LSHR_BY, B, 32, 0}, {SIMD_MUL_HALVES, T3, A, 0}, {IR_ADD, T2, T4, 0},
                 {SIMD_SHL_BY, T5, 32, 0}, {IR_ADD, T0, T6, 0}}},
    {IR_UMULH, ALL, {{SIMD_UMUL_LOW, A, B, 0}, {SIMD_UMUL_HIGH, A, B, 0}, {SIMD_ODDS, T0, T1, 0}}},
    {IR_SMULH, ALL, {{SIMD_SMUL_LOW, A, B, 0}, {SIMD_SMUL_HIGH, A, B, 0}, {SIMD_ODDS, T0, T1, 0}}},
    {IR_UMULH, 4, {{SIMD_MUL_HALVES, A, B, 8}, {SIMD_PICK_LOW, A, PICK_1_1_3_3, 0},
                   {SIMD_PICK_LOW, B, PICK_1_1_3_3, 0}, {SIMD_MUL_HALVES, T1, T2, 8},
                   {SIMD_ODDS, T0, T3, 0}, {SIMD_PICK_LOW, T4, PICK_0_2_1_3, 0}}},
    {IR_UMULH, 1, {{SIMD_LSHR_BY, A, 8, 2}, {SIMD_LSHR_BY, B, 8, 2}, {IR_MUL, T0, T1, 2},
                   {SIMD_AND_NOT, LOW_HALVES, T2, 2}, {IR_AND, A, LOW_HALVES, 2},
                   {SIMD_SHL_BY, B, 8, 2}, {IR_UMULH, T4, T5, 2}, {IR_OR, T3, T6, 0}}},
    /* A negative factor counts too much by 2^N. */
    {IR_SMULH, 1 | 4, {{IR_UMULH, A, B, 0}, {SIMD_GREATER, ZEROS, A, 0}, {IR_AND, T1, B, 0},
                       {SIMD_GREATER, ZEROS, B, 0}, {IR_AND, T3, A, 0}, {IR_ADD, T2, T4, 0},
                       {IR_SUB, T0, T5, 0}}},
    {IR_POPCOUNT, 2, {{IR_POPCOUNT, A, A, 1}, {SIMD_ADD_PAIRS, T0, T0, 1}}},
    {IR_POPCOUNT, 4, {{IR_POPCOUNT, A, A, 2}, {SIMD_ADD_PAIRS, T0, T0, 2}}},
    {IR_POPCOUNT, 8, {{IR_POPCOUNT, A, A, 4}, {SIMD_ADD_PAIRS, T0, T0, 4}}},
    {SIMD_ABOVE, ALL, {{IR_XOR, A, SIGNS, 0}, {IR_XOR, B, SIGNS, 0}, {SIMD_GREATER, T0, T1, 0}}},
    {SIMD_EQUAL, 8, {{SIMD_EQUAL, A, B, 4}, {SIMD_PICK_LOW, T0, PICK_1_0_3_2, 4}, {IR_AND, T0, T1, 0}}},
    /* The sign of b - a, corrected where that overflows. */
    {SIMD_GREATER, 8, {{IR_SUB, B, A, 0}, {IR_XOR, A, B, 0}, {IR_XOR, T0, B, 0}, {IR_AND, T1, T2, 0},
                       {IR_XOR, T3, T0, 0}, {SIMD_ASHR_BY, T4, 31, 4},
                       {SIMD_PICK_LOW, T5, PICK_1_1_3_3, 4}}},
    {IR_FNEG, ALL, {{IR_XOR, A, SIGNS, 0}}},
    {IR_FABS, ALL, {{SIMD_AND_NOT, SIGNS, A, 0}}},
    {IR_COPYSIGN, ALL, {{SIMD_AND_NOT, SIGNS, A, 0}, {IR_AND, B, SIGNS, 0}, {IR_OR, T0, T1, 0}}},
    {IR_FMIN, ALL, {{SIMD_FMIN_QUIET, A, A, 0}, {SIMD_FMIN_QUIET, B, B, 0}, {SIMD_FMIN_QUIET, T0, T1, 0}}},
    {IR_FMAX, ALL, {{SIMD_FMAX_QUIET, A, A, 0}, {SIMD_FMAX_QUIET, B, B, 0}, {SIMD_FMAX_QUIET, T0, T1, 0}}},
    {SIMD_FORDERED, ALL, {{SIMD_FEQUAL, A, A, 0}, {SIMD_FEQUAL, B, B, 0}, {IR_AND, T0, T1, 0}}},
    {SIMD_FLESS_OR_GREATER, ALL, {{SIMD_FLESS, A, B, 0}, {SIMD_FLESS, B, A, 0}, {IR_OR, T0, T1, 0}}},
    /* Both halves convert exactly, so only their sum rounds. */
    {IR_UINT_TO_FLOAT, 4, {{SIMD_LSHR_BY, A, 16, 0}, {IR_INT_TO_FLOAT, T0, T0, 0},
                           {IR_FMUL, T1, FLOAT_65536, 0}, {IR_AND, A, LOW_HALVES, 0},
                           {IR_INT_TO_FLOAT, T3, T3, 0}, {IR_FADD, T2, T4, 0}}},
    {SIMD_EVENS, 1, {{SIMD_SHL_BY, A, 8, 2}, {SIMD_SHL_BY, B, 8, 2}, {SIMD_ODDS, T0, T1, 0}}},
    {SIMD_EVENS, 2, {{SIMD_SHL_BY, A, 16, 4}, {SIMD_SHL_BY, B, 16, 4}, {SIMD_ODDS, T0, T1, 0}}},
    {SIMD_ODDS, 1, {{SIMD_ASHR_BY, A, 8, 2}, {SIMD_ASHR_BY, B, 8, 2}, {SIMD_PACK, T0, T1, 0}}},
    {SIMD_ODDS, 2, {{SIMD_ASHR_BY, A, 16, 4}, {SIMD_ASHR_BY, B, 16, 4}, {SIMD_PACK, T0, T1, 0}}},
    {SIMD_ZEXT_LOW, ALL, {{SIMD_INTERLEAVE_LOW, A, ZEROS, 0}}},
    {SIMD_ZEXT_HIGH, ALL, {{SIMD_INTERLEAVE_HIGH, A, ZEROS, 0}}},
    {SIMD_SEXT_LOW, ALL, {{SIMD_GREATER, ZEROS, A, 0}, {SIMD_INTERLEAVE_LOW, A, T0, 0}}},
    {SIMD_SEXT_HIGH, ALL, {{SIMD_GREATER, ZEROS, A, 0}, {SIMD_INTERLEAVE_HIGH, A, T0, 0}}},
};
/* clang-format on */

static ir_ref step_operand(legalizer *pass, const ir_ref *values, uint32_t name, uint32_t size) {
    if (name < ZEROS) {
        return values[name];
    }
    const uint64_t constants[] = {0, UINT64_MAX, UINT64_C(1) << (8 * size - 1), low_mask(4 * size),
                                  0x47800000};
    return simd_repeated(pass, size, constants[name - ZEROS]);
}

// NOLINTNEXTLINE(misc-no-recursion)
static ir_ref follow(legalizer *pass, const step *steps, uint32_t size, ir_ref left, ir_ref right) {
    ir_ref values[ZEROS] = {left, right};
    ir_ref result = left;
    for (uint32_t i = 0; result && i < MAX_STEPS && steps[i].operation; i++) {
        step next = steps[i];
        uint32_t lane = next.size ? next.size : size;
        ir_ref first = step_operand(pass, values, next.left, lane);
        uint32_t second = next.operation >= SIMD_FIRST_BY_IMMEDIATE
                              ? next.right
                              : step_operand(pass, values, next.right, lane);
        result = values[T0 + i] = simd_apply(pass, next.operation, lane, first, second);
    }
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion)
ir_ref simd_apply(legalizer *pass, uint32_t operation, uint32_t size, ir_ref left, uint32_t right) {
    if (!left || simd_has(pass, operation, size)) {
        return simd_emit(pass, operation, size, (const ir_ref[]){left, right, 0},
                         operation >= SIMD_FIRST_BY_IMMEDIATE ? right : 0);
    }
    ir_ref result = 0;
    for (const recipe *next = recipes; !result && next < recipes + COUNT_OF(recipes); next++) {
        if (next->operation == operation && (next->sizes & size)) {
            result = follow(pass, next->steps, size, left, right);
        }
    }
    return result;
}

/* What `mask` is the complement of, or 0. */
static ir_ref complemented(const legalizer *pass, ir_ref mask) {
    const ir_instruction *flip = simd_match(pass, mask, IR_XOR);
    if (!flip || !is_constant(pass, simd_operand(pass, flip, 1), UINT64_MAX, UINT64_MAX)) {
        flip = simd_match(pass, mask, IR_NOT);
    }
    return flip ? simd_operand(pass, flip, 0) : 0;
}

ir_ref simd_blend(legalizer *pass, ir_ref mask, ir_ref if_set, ir_ref if_clear) {
    ir_ref opposite = complemented(pass, mask);
    const ir_ref operands[] = {opposite ? opposite : mask, opposite ? if_clear : if_set,
                               opposite ? if_set : if_clear};
    if (is_constant(pass, operands[2], 0, 0)) {
        return simd_apply(pass, IR_AND, 1, operands[0], operands[1]);
    }
    if (is_constant(pass, operands[1], 0, 0)) {
        return simd_apply(pass, SIMD_AND_NOT, 1, operands[0], operands[2]);
    }
    if (is_constant(pass, operands[1], UINT64_MAX, UINT64_MAX)) {
        return simd_apply(pass, IR_OR, 1, operands[0], operands[2]);
    }
    if (simd_has(pass, SIMD_BLEND, 1)) {
        return simd_emit(pass, SIMD_BLEND, 1, operands, 0);
    }
    ir_ref taken = simd_apply(pass, IR_AND, 1, operands[1], operands[0]);
    return simd_apply(pass, IR_OR, 1, taken,
                      simd_apply(pass, SIMD_AND_NOT, 1, operands[0], operands[2]));
}

static bool is_small_constant(const legalizer *pass, ir_ref chunk) {
    const uint64_t *words = constant_words(pass, chunk);
    return words && (words[0] | words[1]) >> 32 == 0;
}

/* Whether both lanes of 8 bytes are known to be below 2^32. */
static bool has_small_lanes(const legalizer *pass, ir_ref chunk) {
    const ir_instruction *it = ir_at(pass->builder, chunk);
    if (it->opcode != IR_SIMD) {
        return is_small_constant(pass, chunk);
    }
    switch (ir_simd_operation_of(it)) {
    case IR_AND:
        return is_small_constant(pass, simd_operand(pass, it, 1));
    case SIMD_LSHR_BY:
        return it->c >= 32;
    case SIMD_ZEXT_LOW:
    case SIMD_ZEXT_HIGH:
        return ir_simd_size_log(it) == 2;
    case SIMD_INTERLEAVE_LOW:
    case SIMD_INTERLEAVE_HIGH:
        return ir_simd_size_log(it) == 2 && is_constant(pass, simd_operand(pass, it, 1), 0, 0);
    default:
        return false;
    }
}

ir_ref simd_multiply(legalizer *pass, uint32_t size, ir_ref left, ir_ref right) {
    bool is_of_halves = size == 8 && has_small_lanes(pass, left) && has_small_lanes(pass, right);
    return simd_apply(pass, is_of_halves ? SIMD_MUL_HALVES : IR_MUL, size, left, right);
}

/* Bytes can be shifted in pairs, and cleared of what comes from their neighbour. */
static ir_ref shift_in_zeros(legalizer *pass, uint32_t operation, uint32_t size, ir_ref chunk,
                             uint32_t count) {
    if (size > 1 || simd_has(pass, operation, size)) {
        return simd_apply(pass, operation, size, chunk, count);
    }
    ir_ref kept =
        simd_repeated(pass, 1, operation == SIMD_SHL_BY ? 0xFFU << count : 0xFFU >> count);
    return simd_apply(pass, IR_AND, 1, simd_apply(pass, operation, 2, chunk, count), kept);
}

ir_ref simd_shift(legalizer *pass, ir_opcode opcode, uint32_t size, ir_ref chunk, uint32_t count) {
    uint32_t bits = 8 * size;
    if (count == 0) {
        return chunk;
    }
    if (opcode == IR_ROTL || opcode == IR_ROTR) {
        count = opcode == IR_ROTL ? count : bits - count;
        ir_ref high = shift_in_zeros(pass, SIMD_SHL_BY, size, chunk, count);
        return simd_apply(pass, IR_OR, size, high,
                          shift_in_zeros(pass, SIMD_LSHR_BY, size, chunk, bits - count));
    }
    if (opcode == IR_ASHR && simd_has(pass, SIMD_ASHR_BY, size)) {
        return simd_apply(pass, SIMD_ASHR_BY, size, chunk, count);
    }
    chunk = shift_in_zeros(pass, opcode == IR_SHL ? SIMD_SHL_BY : SIMD_LSHR_BY, size, chunk, count);
    if (opcode != IR_ASHR) {
        return chunk;
    }
    ir_ref sign = simd_repeated(pass, size, UINT64_C(1) << (bits - 1 - count));
    return simd_apply(pass, IR_SUB, size, simd_apply(pass, IR_XOR, size, chunk, sign), sign);
}

static ir_ref divide_unsigned(legalizer *pass, uint32_t size, ir_ref chunk, uint64_t divisor) {
    if (is_power_of_two(divisor)) {
        return simd_shift(pass, IR_LSHR, size, chunk, lowest_bit(divisor));
    }
    magic by = find_magic(divisor, 8 * size, 8 * size);
    ir_ref high = simd_apply(pass, IR_UMULH, size, chunk, simd_repeated(pass, size, by.factor));
    if (by.shift <= highest_bit(divisor)) {
        return simd_shift(pass, IR_LSHR, size, high, by.shift);
    }
    ir_ref half = simd_shift(pass, IR_LSHR, size, simd_apply(pass, IR_SUB, size, chunk, high), 1);
    return simd_shift(pass, IR_LSHR, size, simd_apply(pass, IR_ADD, size, half, high),
                      by.shift - 1);
}

static ir_ref divide_signed(legalizer *pass, uint32_t size, ir_ref chunk, uint64_t magnitude) {
    uint32_t bits = 8 * size;
    ir_ref sign = simd_shift(pass, IR_ASHR, size, chunk, bits - 1);
    if (is_power_of_two(magnitude)) {
        ir_ref bias =
            simd_apply(pass, IR_AND, size, sign, simd_repeated(pass, size, magnitude - 1));
        return simd_shift(pass, IR_ASHR, size, simd_apply(pass, IR_ADD, size, bias, chunk),
                          lowest_bit(magnitude));
    }
    magic by = find_magic(magnitude, bits, bits - 1);
    ir_ref high = simd_apply(pass, IR_SMULH, size, chunk, simd_repeated(pass, size, by.factor));
    if (by.factor >> (bits - 1) & 1) {
        high = simd_apply(pass, IR_ADD, size, high, chunk);
    }
    return simd_apply(pass, IR_SUB, size, simd_shift(pass, IR_ASHR, size, high, by.shift), sign);
}

ir_ref simd_divide(legalizer *pass, ir_opcode opcode, uint32_t size, ir_ref chunk,
                   uint64_t divisor) {
    bool is_signed = opcode == IR_SDIV || opcode == IR_SREM;
    bool is_negative = is_signed && divisor >> (8 * size - 1);
    uint64_t magnitude = is_negative ? -divisor & low_mask(8 * size) : divisor;
    if (opcode == IR_UREM && is_power_of_two(divisor)) {
        return simd_apply(pass, IR_AND, size, chunk, simd_repeated(pass, size, divisor - 1));
    }
    ir_ref quotient = (is_signed ? divide_signed : divide_unsigned)(pass, size, chunk, magnitude);
    if (opcode == IR_SDIV || opcode == IR_UDIV) {
        return is_negative ? simd_apply(pass, IR_NEG, size, quotient, 0) : quotient;
    }
    ir_ref product =
        is_power_of_two(magnitude)
            ? simd_shift(pass, IR_SHL, size, quotient, lowest_bit(magnitude))
            : simd_apply(pass, IR_MUL, size, quotient, simd_repeated(pass, size, magnitude));
    return simd_apply(pass, IR_SUB, size, chunk, product);
}
