/* Shifts, rotates, bit counts and reversals of numbers (number.h). */
#include "passes/lower_int/number.h"
#include "passes/lower_int/routines.h"

#include <string.h>

enum {
    MOST_WORDS_TO_SELECT = 3 /* with more, a shift moves them quicker through memory */
};

/* The extension that a shift needs of its operand, and leaves in its result. */
static extension shift_extension(ir_opcode opcode) {
    return opcode == IR_SHL ? EXTENDED_NONE : extension_for(opcode == IR_ASHR);
}

/* Words are shifted toward one end. Counting from that end makes both directions alike. */
static uint32_t from_leading_end(ir_opcode opcode, const number *value, uint32_t index) {
    return opcode == IR_SHL ? value->count - 1U - index : index;
}

/* The word that a shift of the extended `value` brings in. */
static ir_ref shift_fill(lowering *pass, ir_opcode opcode, const number *value) {
    if (opcode != IR_ASHR) {
        return ir_const(pass->builder, number_word_type(pass, value), 0);
    }
    return word_sign(pass, number_word(pass, value, value->count - 1U));
}

/* `word` shifted by `amount`, modulo its width, with bits brought in from `neighbour`. */
static ir_ref funnel(lowering *pass, ir_opcode opcode, ir_ref word, ir_ref neighbour,
                     ir_ref amount) {
    ir_opcode toward = opcode == IR_SHL ? IR_SHL : IR_LSHR;
    ir_opcode away = opcode == IR_SHL ? IR_LSHR : IR_SHL;
    uint32_t width = word_width(pass, word);
    ir_ref kept = word_binary(pass, toward, word, amount);
    uint64_t constant;
    if (word_is_constant(pass, amount, &constant)) {
        return constant % width == 0
                   ? kept
                   : word_binary(pass, IR_OR, kept,
                                 word_immediate(pass, away, neighbour, width - constant % width));
    }
    return word_binary(pass, IR_OR, kept,
                       pass_shifted_out(pass->builder, toward, neighbour, amount));
}

/* Shifts the extended `value` by `skipped` words, then by `amount` modulo a word's width. The low
 * words come first while all fit in registers, since a sum would need them first. Else the leading
 * ones do, which lets each step overwrite its own word. */
static number shift_words(lowering *pass, ir_opcode opcode, const number *value, uint32_t skipped,
                          ir_ref amount) {
    number result = number_blank(pass, value->bits);
    ir_ref *words = number_room(pass, &result);
    ir_ref fill = skipped > 0 ? shift_fill(pass, opcode, value) : 0;
    ir_ref sources[MAX_UNROLLED_WORDS]; /* from the leading end */
    memset(sources, 0, value->count * sizeof *sources);
    for (uint32_t step = 0; step < value->count; step++) {
        uint32_t i = number_is_split(value) ? from_leading_end(opcode, value, step) : step;
        uint32_t source = i + skipped;
        for (uint32_t next = source; next < min_u32(source + 2, value->count); next++) {
            sources[next] = sources[next]
                                ? sources[next]
                                : number_word(pass, value, from_leading_end(opcode, value, next));
        }
        words[from_leading_end(opcode, value, i)] =
            source >= value->count ? fill
            : source + 1 == value->count
                ? word_binary(pass, opcode, sources[source], amount)
                : funnel(pass, opcode, sources[source], sources[source + 1], amount);
    }
    result.extended = shift_extension(opcode);
    return result;
}

static number shift_stored(lowering *pass, ir_opcode opcode, const number *value, ir_ref amount) {
    number ready =
        number_from_slot(pass, number_address(pass, value, shift_extension(opcode)), value->bits);
    ir_ref arguments[5];
    arguments[0] = slot_temporary(pass, value->count);
    arguments[1] = ready.address;
    arguments[2] = amount;
    arguments[3] = shift_fill(pass, opcode, &ready);
    arguments[4] = pass_word(pass->builder, value->count);
    routine_call(pass->sweep.manager, pass->builder, opcode == IR_SHL ? IR_SHL : IR_LSHR,
                 arguments);
    return number_from_slot(pass, arguments[0], value->bits);
}

number number_shift_by(lowering *pass, ir_opcode opcode, number value, uint32_t amount) {
    if (amount == 0) {
        return value;
    }
    if (!number_is_unrolled(pass, &value)) {
        return shift_stored(pass, opcode, &value, pass_word(pass->builder, amount));
    }
    uint32_t width = number_word_bits(pass, &value);
    value = number_extend(pass, value, shift_extension(opcode));
    number result =
        shift_words(pass, opcode, &value, amount / width,
                    ir_const(pass->builder, number_word_type(pass, &value), amount % width));
    result.extended |= opcode == IR_LSHR ? EXTENDED_SIGN : EXTENDED_NONE;
    return result;
}

/* The u1 that says whether a shift by `amount` includes a move by `step` words. */
static ir_ref moves_by(lowering *pass, ir_ref amount, uint32_t step) {
    ir_ref bit = word_immediate(pass, IR_AND, amount, step * pass->word_bits);
    return word_test(pass, CGEN_NE, bit, 0);
}

/* Shifts the extended, unrolled `value` by the whole words in `amount`: it is stored beside enough
 * fill for any count, and loaded from further along. */
static number move_through_memory(lowering *pass, ir_opcode opcode, number value, ir_ref amount) {
    uint32_t most = (uint32_t)next_power_of_two(value.count) - 1;
    ir_ref slot = slot_temporary(pass, value.count + most);
    ir_ref fill = shift_fill(pass, opcode, &value);
    bool fills_by_vectors = pass->target->simd && word_is(pass, fill, 0);
    if (fills_by_vectors) {
        slot_fill(pass, slot, opcode == IR_SHL ? 0 : value.count, most, fill);
    }
    for (uint32_t i = 0; i < value.count + most; i++) {
        uint32_t index = opcode == IR_SHL ? i - most : i;
        if (index < value.count || !fills_by_vectors) {
            slot_store(pass, slot, i,
                       index < value.count ? number_word(pass, &value, index) : fill);
        }
    }
    ir_ref start = word_immediate(pass, IR_LSHR, amount, lowest_bit(pass->word_bits));
    start = word_immediate(pass, IR_AND, start, most);
    start = word_immediate(pass, IR_XOR, start, opcode == IR_SHL ? most : 0);
    start = ir_emit(pass->builder, IR_PTR_INDEX, IR_POINTER, slot, start, pass->word_size);
    return number_from_slot(pass, start, value.bits);
}

number number_shift(lowering *pass, ir_opcode opcode, number value, ir_ref amount, bool is_masked) {
    uint64_t mask = next_power_of_two(value.bits) - 1;
    uint64_t constant;
    if (word_is_constant(pass, amount, &constant) || mask == 0) {
        return number_shift_by(pass, opcode, value, (uint32_t)(constant & mask));
    }
    /* From a word up, the steps below look only at the bits that the mask keeps. */
    if (!is_masked && (mask < 31 || !number_is_unrolled(pass, &value))) {
        amount = word_immediate(pass, IR_AND, amount, mask);
    }
    if (!number_is_unrolled(pass, &value)) {
        return shift_stored(pass, opcode, &value, amount);
    }
    value = number_extend(pass, value, shift_extension(opcode));
    if (value.count > MOST_WORDS_TO_SELECT) {
        value = move_through_memory(pass, opcode, value, amount);
        return shift_words(pass, opcode, &value, 0, amount);
    }
    number result = shift_words(pass, opcode, &value, 0, amount);
    ir_ref fill = value.count > 1 ? shift_fill(pass, opcode, &value) : 0;
    for (uint32_t step = 1; step < value.count; step *= 2) {
        ir_ref moves = moves_by(pass, amount, step);
        for (uint32_t i = 0; i < value.count; i++) {
            ir_ref *word = &result.words[from_leading_end(opcode, &value, i)];
            ir_ref moved = i + step < value.count
                               ? result.words[from_leading_end(opcode, &value, i + step)]
                               : fill;
            *word = ir_select(pass->builder, moves, moved, *word);
        }
    }
    return result;
}

static number rotate_two_words(lowering *pass, ir_opcode toward, number value, ir_ref amount) {
    ir_ref low, high;
    uint64_t constant;
    if (word_is_constant(pass, amount, &constant)) {
        bool swaps = constant & pass->word_bits;
        low = value.words[swaps];
        high = value.words[!swaps];
        amount = word_constant(pass, amount, constant % pass->word_bits);
    } else {
        ir_ref swaps = moves_by(pass, amount, 1);
        low = ir_select(pass->builder, swaps, value.words[1], value.words[0]);
        high = ir_select(pass->builder, swaps, value.words[0], value.words[1]);
    }
    value.words[0] = funnel(pass, toward, low, high, amount);
    value.words[1] = funnel(pass, toward, high, low, amount);
    value.extended = EXTENDED_NONE;
    return value;
}

number number_rotate(lowering *pass, ir_opcode opcode, number value, ir_ref amount) {
    ir_opcode toward = opcode == IR_ROTL ? IR_SHL : IR_LSHR;
    ir_opcode away = opcode == IR_ROTL ? IR_LSHR : IR_SHL;
    ir_opcode opposite = opcode == IR_ROTL ? IR_ROTR : IR_ROTL;
    if (value.bits == 2 * pass->word_bits) {
        return rotate_two_words(pass, toward, value, amount);
    }
    /* The distance back is the whole width when `amount` is zero. Its mask then makes it either
     * zero or a shift of everything out, and both are right. */
    uint32_t width = is_power_of_two(value.bits) ? 0 : value.bits;
    ir_ref back = word_binary(pass, IR_SUB, word_constant(pass, amount, width), amount);
    if (value.bits == number_word_bits(pass, &value) &&
        lowering_has(pass, opposite, number_word_type(pass, &value))) {
        value.words[0] = ir_binary(pass->builder, opposite, value.words[0], back);
        value.extended = EXTENDED_NONE;
        return value;
    }
    value = number_extend(pass, value, EXTENDED_ZERO);
    number first = number_shift(pass, toward, value, amount, width != 0);
    number second = number_shift(pass, away, value, back, width != 0);
    return number_bitwise(pass, IR_OR, first, second);
}

number number_extract(lowering *pass, number value, uint32_t offset, uint32_t bits) {
    uint32_t width = number_word_bits(pass, &value);
    uint32_t first = offset / width;
    uint32_t count = (offset + bits - 1) / width - first + 1;
    if (count <= MAX_SPLIT_WORDS) {
        /* Whole words need no extension, and whatever is spare in them lands above `bits`. */
        number window = number_blank(pass, count * width);
        for (uint32_t i = 0; i < count; i++) {
            window.words[i] = number_word(pass, &value, first + i);
        }
        bool ends_at_top = offset + bits == (first + count) * width ||
                           (offset + bits == value.bits && value.extended & EXTENDED_ZERO);
        value = number_shift_by(pass, IR_LSHR, window, offset % width);
        value = number_resize(pass, value, bits, false);
        value.extended = ends_at_top ? EXTENDED_ZERO : EXTENDED_NONE;
        return value;
    }
    return number_resize(pass, number_shift_by(pass, IR_LSHR, value, offset), bits, false);
}

static ir_ref count_ones_of_words(lowering *pass, const number *value) {
    ir_ref total = word_count_bits(pass, IR_POPCOUNT, value->words[0]);
    for (uint32_t i = 1; i < value->count; i++) {
        total =
            word_binary(pass, IR_ADD, total, word_count_bits(pass, IR_POPCOUNT, value->words[i]));
    }
    return total;
}

/* Selects the word where the zeros end, so that only one is counted. */
static ir_ref count_zeros_of_words(lowering *pass, ir_opcode opcode, const number *value) {
    ir_opcode direction = opcode == IR_CLZ ? IR_SHL : IR_LSHR;
    uint32_t last = value->count - 1U;
    ir_ref chosen = value->words[from_leading_end(direction, value, last)];
    ir_ref passed = word_constant(pass, chosen, last * pass->word_bits);
    for (uint32_t i = last; i-- > 0;) {
        ir_ref word = value->words[from_leading_end(direction, value, i)];
        ir_ref is_zero = word_test(pass, CGEN_EQ, word, 0);
        chosen = ir_select(pass->builder, is_zero, chosen, word);
        passed = ir_select(pass->builder, is_zero, passed,
                           pass_word(pass->builder, i * pass->word_bits));
    }
    return word_binary(pass, IR_ADD, word_count_bits(pass, opcode, chosen), passed);
}

number number_count_bits(lowering *pass, ir_opcode opcode, number value) {
    uint32_t spare = number_spare_bits(pass, &value);
    ir_ref total;
    if (!number_is_split(&value)) {
        ir_ref arguments[2];
        arguments[0] = number_address(pass, &value, EXTENDED_ZERO);
        arguments[1] = pass_word(pass->builder, value.count);
        total = routine_call(pass->sweep.manager, pass->builder, opcode, arguments);
        if (opcode == IR_CTZ && spare != 0) {
            ir_ref fits = word_test(pass, CGEN_ULT, total, value.bits);
            total = ir_select(pass->builder, fits, total, pass_word(pass->builder, value.bits));
        }
    } else if (opcode == IR_CTZ) {
        /* A one in the lowest spare bit stops the count at the width. */
        uint64_t stop = spare != 0 ? UINT64_C(1) << number_top_bits(pass, &value) : 0;
        ir_ref *top = &value.words[value.count - 1];
        *top = word_immediate(pass, IR_OR, *top, stop);
        total = count_zeros_of_words(pass, opcode, &value);
    } else {
        value = number_extend(pass, value, EXTENDED_ZERO);
        total = opcode == IR_CLZ ? count_zeros_of_words(pass, opcode, &value)
                                 : count_ones_of_words(pass, &value);
    }
    total = word_immediate(pass, IR_SUB, total, opcode == IR_CLZ ? spare : 0);
    return number_from_word(pass, total, value.bits);
}

number number_reverse(lowering *pass, ir_opcode opcode, number value) {
    uint32_t spare = number_spare_bits(pass, &value);
    number whole = number_blank(pass, value.bits + spare);
    if (number_is_split(&value)) {
        for (uint32_t i = 0; i < value.count; i++) {
            whole.words[value.count - 1 - i] = word_reverse(pass, opcode, value.words[i]);
        }
    } else {
        whole.address = number_call_binary(pass, opcode, &value, &value).address;
    }
    return number_extract(pass, whole, spare, value.bits);
}
