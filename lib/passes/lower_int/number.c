/* Numbers (number.h): moving between their forms and widths, and operations on each bit alone. */
#include "passes/lower_int/number.h"

#include "passes/lower_int/routines.h"

number number_from_register(lowering *pass, ir_ref value, uint32_t bits, extension how) {
    number result = number_blank(pass, bits);
    bool is_signed = how == EXTENDED_SIGN;
    result.words[0] = ir_resize(pass->builder, number_word_type(pass, &result), value, is_signed);
    result.extended = extension_for(is_signed);
    return result;
}

number number_from_word(lowering *pass, ir_ref word, uint32_t bits) {
    number whole = number_from_register(pass, word, word_width(pass, word), EXTENDED_NONE);
    number result = number_resize(pass, whole, bits, false);
    result.extended |= EXTENDED_ZERO;
    return result;
}

number number_from_slot(lowering *pass, ir_ref slot, uint32_t bits) {
    number result = number_blank(pass, bits);
    if (!number_is_split(&result)) {
        result.address = slot;
        return result;
    }
    for (uint32_t i = 0; i < result.count; i++) {
        result.words[i] = slot_load(pass, slot, i);
    }
    return result;
}

number number_constant(lowering *pass, uint64_t value, uint32_t bits) {
    number result = number_from_word(pass, pass_word(pass->builder, value), bits);
    if (bits > 64 || value >> (bits - 1) == 0) {
        result.extended = EXTENDED_BOTH;
    }
    return result;
}

ir_ref *number_room(lowering *pass, number *value) {
    if (number_is_split(value)) {
        return value->words;
    }
    ir_ref *room = ARENA_ARRAY(&pass->sweep.context->scratch, ir_ref, value->count);
    return value->held = room ? room : pass->overflow;
}

/* Gives the unrolled `value` words that it shares with no other number. */
static ir_ref *own_words(lowering *pass, number *value) {
    if (number_is_split(value)) {
        return value->words;
    }
    number source = *value;
    ir_ref *words = number_room(pass, value);
    for (uint32_t i = 0; i < source.count; i++) {
        words[i] = number_word(pass, &source, i);
    }
    value->address = 0;
    return words;
}

const ir_ref *number_words(lowering *pass, number *value) {
    return value->held ? value->held : own_words(pass, value);
}

static ir_ref extended_top(lowering *pass, const number *value, extension how) {
    ir_ref top = number_word(pass, value, value->count - 1U);
    if (number_is_extended(pass, value, how)) {
        return top;
    }
    return word_extend(pass, top, number_top_bits(pass, value), how == EXTENDED_SIGN);
}

number number_extend(lowering *pass, number value, extension how) {
    if (!number_is_extended(pass, &value, how) && number_is_unrolled(pass, &value)) {
        ir_ref *words = own_words(pass, &value);
        words[value.count - 1] = extended_top(pass, &value, how);
        value.extended = how;
    }
    return value;
}

void number_write(lowering *pass, const number *value, ir_ref slot) {
    if (value->address) {
        slot_copy(pass, slot, value->address, value->count);
        return;
    }
    bool is_short = !number_is_split(value) && !value->held;
    uint32_t length = is_short ? MAX_SPLIT_WORDS : value->count;
    ir_ref fill = value->words[MAX_SPLIT_WORDS];
    while (is_short && length > 0 && value->words[length - 1] == fill) {
        length--;
    }
    for (uint32_t i = 0; i < length; i++) {
        slot_store(pass, slot, i, number_word(pass, value, i));
    }
    slot_fill(pass, slot, length, value->count - length, fill);
}

ir_ref number_address(lowering *pass, const number *value, extension how) {
    number ready = number_extend(pass, *value, how);
    bool needs_extension = !number_is_extended(pass, &ready, how);
    ir_ref slot = ready.address;
    if (!slot || (needs_extension && ready.is_borrowed)) {
        slot = slot_temporary(pass, ready.count);
        number_write(pass, &ready, slot);
    }
    if (needs_extension) {
        slot_store(pass, slot, ready.count - 1U, extended_top(pass, &ready, how));
    }
    return slot;
}

uint32_t number_length(const lowering *pass, const number *value) {
    const ir_ref *words = value->held ? value->held : value->words;
    uint32_t length = value->held ? value->count : min_u32(value->count, MAX_SPLIT_WORDS + 1);
    if (value->address || !word_is(pass, words[length - 1], 0)) {
        return value->count;
    }
    while (length > 1 && word_is(pass, words[length - 1], 0)) {
        length--;
    }
    return length;
}

ir_ref number_is_negative(lowering *pass, const number *value) {
    ir_ref top = number_word(pass, value, value->count - 1U);
    if (!number_is_extended(pass, value, EXTENDED_SIGN)) {
        top = word_immediate(pass, IR_SHL, top, number_spare_bits(pass, value));
    }
    return word_test(pass, CGEN_SLT, top, 0);
}

static number cut(lowering *pass, number value, uint32_t bits) {
    number result = number_blank(pass, bits);
    if (!number_is_split(&result)) {
        /* Extending this in place would damage the wider number. */
        value.is_borrowed = true;
        value.extended = value.address || value.held ? EXTENDED_NONE : value.extended;
        value.bits = bits;
        value.count = result.count;
        return value;
    }
    for (uint32_t i = 0; i < result.count; i++) {
        result.words[i] = number_word(pass, &value, i);
    }
    result.words[0] =
        ir_resize(pass->builder, number_word_type(pass, &result), result.words[0], false);
    return result;
}

/* The result is short if it is not split. */
static number widen_split(lowering *pass, number value, uint32_t bits, bool is_signed) {
    number result = number_blank(pass, bits);
    value = number_extend(pass, value, extension_for(is_signed));
    for (uint32_t i = 0; i < value.count; i++) {
        result.words[i] =
            ir_resize(pass->builder, number_word_type(pass, &result), value.words[i], is_signed);
    }
    if (result.count > value.count) {
        ir_ref fill = word_above(pass, result.words[value.count - 1], is_signed);
        for (uint32_t i = value.count; i <= MAX_SPLIT_WORDS; i++) {
            result.words[i] = fill;
        }
    }
    result.extended = is_signed ? EXTENDED_SIGN : EXTENDED_BOTH;
    return result;
}

static number widen_held(lowering *pass, number value, number result, bool is_signed) {
    value = number_extend(pass, value, extension_for(is_signed));
    ir_ref *words = number_room(pass, &result);
    for (uint32_t i = 0; i < result.count; i++) {
        words[i] = i < value.count    ? number_word(pass, &value, i)
                   : i == value.count ? word_above(pass, words[i - 1], is_signed)
                                      : words[i - 1];
    }
    result.extended = is_signed ? EXTENDED_SIGN : EXTENDED_BOTH;
    return result;
}

number number_change_width(lowering *pass, number value, uint32_t bits, bool is_signed) {
    if (bits < value.bits) {
        return cut(pass, value, bits);
    }
    if (number_is_split(&value)) {
        return widen_split(pass, value, bits, is_signed);
    }
    number result = number_blank(pass, bits);
    uint16_t count = result.count;
    if (!value.address && !value.held && value.extended & extension_for(is_signed)) {
        value.bits = bits;
        value.count = count;
        return value;
    }
    if (number_is_unrolled(pass, &result)) {
        return widen_held(pass, value, result, is_signed);
    }
    ir_ref slot = slot_temporary(pass, count);
    ir_ref top = extended_top(pass, &value, extension_for(is_signed));
    number_write(pass, &value, slot);
    if (number_spare_bits(pass, &value) != 0) {
        slot_store(pass, slot, value.count - 1U, top);
    }
    if (count > value.count) {
        slot_fill(pass, slot, value.count, count - value.count, word_above(pass, top, is_signed));
    }
    return number_from_slot(pass, slot, bits);
}

number number_select(lowering *pass, ir_ref condition, number if_true, number if_false) {
    number result = number_blank(pass, if_true.bits);
    if (!number_is_unrolled(pass, &result)) {
        ir_ref first = number_address(pass, &if_true, EXTENDED_NONE);
        ir_ref second = number_address(pass, &if_false, EXTENDED_NONE);
        result.address = slot_temporary(pass, result.count);
        slot_copy(pass, result.address, ir_select(pass->builder, condition, first, second),
                  result.count);
        return result;
    }
    const ir_ref *first = number_words(pass, &if_true);
    const ir_ref *second = number_words(pass, &if_false);
    ir_ref *words = number_room(pass, &result);
    for (uint32_t i = 0; i < result.count; i++) {
        words[i] = ir_select(pass->builder, condition, first[i], second[i]);
    }
    result.extended = if_true.extended & if_false.extended;
    return result;
}

number number_call_binary(lowering *pass, ir_opcode opcode, const number *left,
                          const number *right) {
    ir_ref arguments[4];
    arguments[1] = number_address(pass, left, EXTENDED_NONE);
    arguments[2] = number_address(pass, right, EXTENDED_NONE);
    arguments[0] = slot_temporary(pass, left->count);
    arguments[3] = pass_word(pass->builder, left->count);
    routine_call(pass->sweep.manager, pass->builder, opcode, arguments);
    return number_from_slot(pass, arguments[0], left->bits);
}

number number_bitwise(lowering *pass, ir_opcode opcode, number left, number right) {
    if (!number_is_unrolled(pass, &left)) {
        return number_call_binary(pass, opcode, &left, &right);
    }
    number result = number_blank(pass, left.bits);
    ir_ref *words = number_room(pass, &result);
    for (uint32_t i = 0; i < result.count; i++) {
        ir_ref word = number_word(pass, &left, i);
        words[i] = word_binary(pass, opcode, word, number_word(pass, &right, i));
    }
    result.extended = left.extended & right.extended;
    if (opcode == IR_AND) {
        bool clears_sign = left.extended == EXTENDED_BOTH || right.extended == EXTENDED_BOTH;
        result.extended |=
            clears_sign ? EXTENDED_BOTH : (left.extended | right.extended) & EXTENDED_ZERO;
    }
    return result;
}

number number_not(lowering *pass, number value) {
    if (!number_is_unrolled(pass, &value)) {
        return number_call_binary(pass, IR_NOT, &value, &value);
    }
    ir_ref *words = own_words(pass, &value);
    for (uint32_t i = 0; i < value.count; i++) {
        words[i] = ir_unary(pass->builder, IR_NOT, words[i]);
    }
    value.extended &= EXTENDED_SIGN;
    return value;
}
