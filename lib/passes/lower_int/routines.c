/* The bodies of the generated routines (routines.h). They compute on integers of a few words, and
 * leave it to the pass to lower those as well as the target can. */
#include "passes/lower_int/routines.h"

#include <stdio.h>

enum {
    MAX_PARAMETERS = 6,
    LONG_TURN = 8
};

/* A routine being built. */
typedef struct routine {
    pass_manager *manager;
    ir_builder *builder;
    ir_opcode opcode;
    ir_type_id word, double_word;
    uint32_t word_bits;
    uint32_t size; /* in words, if the routine has only one */
    ir_ref zero, one;
    ir_ref parameters[MAX_PARAMETERS];
} routine;

static ir_ref constant(const routine *body, uint64_t value) {
    return ir_const(body->builder, body->word, value);
}

static ir_ref binary(const routine *body, ir_opcode opcode, ir_ref left, ir_ref right) {
    return ir_binary(body->builder, opcode, left, right);
}

static ir_ref element(const routine *body, ir_ref array, ir_ref index) {
    return ir_emit(body->builder, IR_PTR_INDEX, IR_POINTER, array, index, body->word_bits / 8);
}

static ir_ref load_at(const routine *body, ir_ref address) {
    return ir_load(body->builder, body->word, address, ir_aligned(body->word_bits / 8));
}

static void store_at(const routine *body, ir_ref address, ir_ref word) {
    ir_store(body->builder, address, word, ir_aligned(body->word_bits / 8));
}

static ir_ref load(const routine *body, ir_ref array, ir_ref index) {
    return load_at(body, element(body, array, index));
}

static void store(const routine *body, ir_ref array, ir_ref index, ir_ref word) {
    store_at(body, element(body, array, index), word);
}

static void clear(const routine *body, ir_ref array, ir_ref count) {
    ir_ref size = binary(body, IR_SHL, count, constant(body, lowest_bit(body->word_bits / 8)));
    ir_block_memory(body->builder, IR_MEMSET, array, ir_const(body->builder, IR_U8, 0), size,
                    ir_aligned(body->word_bits / 8));
}

/* Returns `word`, or nothing if that is 0. */
static void finish(const routine *body, ir_ref word) {
    uint32_t list = word ? ir_emit_list(body->builder, &word, 1) : 0;
    ir_terminate(body->builder, IR_RETURN, 0, list, 0, NULL, 0);
}

/* Opens a block that runs if `condition` holds, and gives the block that comes after. */
static uint32_t begin_if(const routine *body, ir_ref condition) {
    uint32_t inside = ir_new_block(body->builder);
    uint32_t after = ir_new_block(body->builder);
    ir_branch(body->builder, condition, inside, after);
    ir_set_block(body->builder, inside);
    return after;
}

static void end_if(const routine *body, uint32_t after) {
    ir_jump(body->builder, after);
    ir_set_block(body->builder, after);
}

/* `index`, or if `from_top` the index as far from the top of `count` words. */
static ir_ref position(const routine *body, ir_ref index, ir_ref count, bool from_top) {
    return from_top ? binary(body, IR_ADD, ir_unary(body->builder, IR_NOT, index), count) : index;
}

static ir_ref widen(const routine *body, ir_ref word) {
    return ir_resize(body->builder, body->double_word, word, false);
}

/* `wide` with `word` ORed in as word `index`. */
static ir_ref put_word(const routine *body, ir_ref wide, uint32_t index, ir_ref word) {
    ir_type_id type = ir_value_type(body->builder, wide);
    ir_ref placed = ir_resize(body->builder, type, word, false);
    placed = binary(body, IR_SHL, placed, ir_const(body->builder, type, index * body->word_bits));
    return binary(body, IR_OR, wide, placed);
}

static ir_ref take_word(const routine *body, ir_ref wide, uint32_t index) {
    ir_type_id type = ir_value_type(body->builder, wide);
    wide = binary(body, IR_LSHR, wide, ir_const(body->builder, type, index * body->word_bits));
    return ir_resize(body->builder, body->word, wide, false);
}

/* `left * right + addend`, in two words. */
static ir_ref multiply_add(const routine *body, ir_ref left, ir_ref right, ir_ref addend) {
    ir_ref wide_left = widen(body, left);
    ir_ref product = binary(body, IR_MUL, wide_left, widen(body, right));
    return binary(body, IR_ADD, product, widen(body, addend));
}

/* How many words there are up to the highest that is not zero. */
static ir_ref significant_length(const routine *body, ir_ref array, ir_ref count) {
    ir_ref length = pass_variable(body->builder, count);
    pass_loop loop = pass_loop_begin(body->builder, body->zero, count);
    ir_ref index = position(body, loop.index, count, true);
    ir_ref is_zero = ir_compare(body->builder, CGEN_EQ, load(body, array, index), body->zero);
    uint32_t shorter = ir_new_block(body->builder);
    ir_branch(body->builder, is_zero, shorter, loop.exit);
    ir_set_block(body->builder, shorter);
    pass_set(body->builder, length, index);
    pass_loop_end(body->builder, loop);
    return pass_get(body->builder, length);
}

static ir_ref word_after(const routine *body, ir_ref address, int64_t distance) {
    return ir_offset(body->builder, address, distance * (body->word_bits / 8));
}

/* Builds what a loop does to the `step` words from `index` on. */
typedef void turn_builder(const routine *body, ir_ref index, uint32_t step, const ir_ref *state);

/* Goes from `start` up to `end`, by `most` words while there are as many, and then by one. */
static void for_words(const routine *body, ir_ref start, ir_ref end, uint32_t most,
                      turn_builder *turn, const ir_ref *state) {
    for (uint32_t step = most; step; step = step > 1) {
        pass_loop loop = pass_loop_begin_steps(body->builder, start, end, step);
        turn(body, loop.index, step, state);
        pass_loop_end(body->builder, loop);
        start = loop.index;
    }
}

static uint32_t words_in_turn(const routine *body) {
    return body->manager->options->level > 0 && body->word_bits == 64 ? LONG_TURN : 1;
}

static void combine_words(const routine *body, ir_ref index, uint32_t step, const ir_ref *arrays) {
    ir_ref firsts[3];
    for (uint32_t i = 0; i < COUNT_OF(firsts); i++) {
        firsts[i] = element(body, arrays[i], index);
    }
    for (uint32_t i = 0; i < step; i++) {
        ir_ref word = load_at(body, word_after(body, firsts[1], i));
        word = binary(body, body->opcode, word, load_at(body, word_after(body, firsts[2], i)));
        store_at(body, word_after(body, firsts[0], i), word);
    }
}

static void build_bitwise(const routine *body) {
    for_words(body, body->zero, body->parameters[3], words_in_turn(body), combine_words,
              body->parameters);
    finish(body, 0);
}

static void build_map(const routine *body) {
    const ir_ref *parameters = body->parameters;
    pass_loop loop = pass_loop_begin(body->builder, body->zero, parameters[3]);
    ir_ref word = load(body, parameters[1],
                       position(body, loop.index, parameters[3], body->opcode != IR_NOT));
    if (body->opcode != IR_SHUFFLE) {
        word = ir_unary(body->builder, body->opcode, word);
    }
    store(body, parameters[0], loop.index, word);
    pass_loop_end(body->builder, loop);
    finish(body, 0);
}

/* A turn is one sum. Its lowest word carries if the variable `*carry` is not zero, and its highest
 * catches the next carry. */
static void add_words(const routine *body, ir_ref index, uint32_t step, const ir_ref *carry) {
    ir_builder *builder = body->builder;
    ir_type_id type = ir_integer_type(builder->context, (step + 2) * body->word_bits, false);
    ir_ref operands[] = {pass_get(builder, *carry), constant(body, UINT64_MAX)};
    if (body->opcode == IR_SUB) {
        operands[1] = operands[0];
        operands[0] = body->zero;
    }
    for (uint32_t side = 0; side < 2; side++) {
        ir_ref first = element(body, body->parameters[1 + side], index);
        operands[side] = ir_resize(builder, type, operands[side], false);
        for (uint32_t i = 0; i < step; i++) {
            ir_ref word = load_at(body, word_after(body, first, i));
            operands[side] = put_word(body, operands[side], i + 1, word);
        }
    }
    ir_ref sum = binary(body, body->opcode, operands[0], operands[1]);
    ir_ref first = element(body, body->parameters[0], index);
    for (uint32_t i = 0; i < step; i++) {
        ir_ref word = take_word(body, sum, i + 1);
        store_at(body, word_after(body, first, i), word);
    }
    pass_set(builder, *carry, take_word(body, sum, step + 1));
}

static void build_add(const routine *body) {
    uint32_t room = max_u32(body->builder->context->target.chain_words, 3) - 2;
    ir_ref carry = pass_variable(body->builder, body->zero);
    for_words(body, body->zero, body->parameters[3], min_u32(room, max_u32(words_in_turn(body), 4)),
              add_words, &carry);
    finish(body, 0);
}

/* The variables with which one word of a product is summed. */
enum {
    COLUMN_TOTAL, /* three words */
    COLUMN_RIGHT  /* the address of the right factor, which falls as that of the left rises */
};

/* `total` plus `count` products, of the words from `left` up and those from `right` down. */
static ir_ref add_products(const routine *body, ir_ref total, ir_ref left, ir_ref right,
                           uint32_t count) {
    ir_type_id type = ir_value_type(body->builder, total);
    for (int64_t i = 0; i < count; i++) {
        ir_ref factor = load_at(body, word_after(body, left, i));
        ir_ref other = load_at(body, word_after(body, right, -i));
        ir_ref product = multiply_add(body, factor, other, body->zero);
        total = binary(body, IR_ADD, total, ir_resize(body->builder, type, product, false));
    }
    return total;
}

static void sum_products(const routine *body, ir_ref index, uint32_t step, const ir_ref *column) {
    ir_builder *builder = body->builder;
    ir_ref left = element(body, body->parameters[1], index);
    ir_ref right = pass_get(builder, column[COLUMN_RIGHT]);
    ir_ref total = pass_get(builder, column[COLUMN_TOTAL]);
    pass_set(builder, column[COLUMN_TOTAL], add_products(body, total, left, right, step));
    pass_set(builder, column[COLUMN_RIGHT], word_after(body, right, -(int64_t)step));
}

static void build_sized_multiply(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref total = body->zero;
    for (uint32_t column = 0; column < body->size; column++) {
        uint32_t bits = min_u32(body->size - column, 3) * body->word_bits;
        total = ir_resize(builder, ir_integer_type(builder->context, bits, false), total, false);
        total = add_products(body, total, body->parameters[1],
                             word_after(body, body->parameters[2], column), column + 1);
        ir_ref word = ir_resize(builder, body->word, total, false);
        store_at(body, word_after(body, body->parameters[0], column), word);
        total = pass_binary_with(builder, IR_LSHR, total, body->word_bits);
    }
    finish(body, 0);
}

/* Column by column. Words that are zero at the top of either operand take no time. */
static void build_multiply(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref right = body->parameters[2];
    ir_ref count = body->parameters[3];
    ir_ref left_length = significant_length(body, body->parameters[1], count);
    ir_ref right_length = significant_length(body, right, count);
    ir_type_id type = ir_integer_type(builder->context, 3 * body->word_bits, false);
    ir_ref column[] = {[COLUMN_TOTAL] = pass_variable(builder, ir_const(builder, type, 0)), 0};

    pass_loop columns = pass_loop_begin(builder, body->zero, count);
    ir_ref height = binary(body, IR_ADD, columns.index, body->one);
    ir_ref right_count = binary(body, IR_UMIN, height, right_length);
    ir_ref start = binary(body, IR_SUB, height, right_count);
    column[COLUMN_RIGHT] =
        pass_variable(builder, word_after(body, element(body, right, right_count), -1));
    ir_ref end = binary(body, IR_UMIN, height, left_length);
    for_words(body, start, end, builder->context->target.chain_words > 2 ? 4 : 1, sum_products,
              column);
    ir_ref total = pass_get(builder, column[COLUMN_TOTAL]);
    store(body, body->parameters[0], columns.index, take_word(body, total, 0));
    pass_set(builder, column[COLUMN_TOTAL],
             pass_binary_with(builder, IR_LSHR, total, body->word_bits));
    pass_loop_end(builder, columns);
    finish(body, 0);
}

static void scale_words(const routine *body, ir_ref index, uint32_t step, const ir_ref *carry) {
    ir_ref source = element(body, body->parameters[1], index);
    ir_ref result = element(body, body->parameters[0], index);
    ir_ref high = pass_get(body->builder, *carry);
    for (uint32_t i = 0; i < step; i++) {
        ir_ref word = load_at(body, word_after(body, source, i));
        ir_ref product = multiply_add(body, word, body->parameters[2], high);
        ir_ref low = take_word(body, product, 0);
        high = take_word(body, product, 1);
        store_at(body, word_after(body, result, i), low);
    }
    pass_set(body->builder, *carry, high);
}

static void build_multiply_by_word(const routine *body) {
    ir_ref carry = pass_variable(body->builder, body->zero);
    for_words(body, body->zero, body->parameters[3], words_in_turn(body), scale_words, &carry);
    finish(body, 0);
}

/* The word of a shift's result that the neighbours `lower` and `upper` make. */
static ir_ref funnel(const routine *body, ir_ref lower, ir_ref upper) {
    bool is_left = body->opcode == IR_SHL;
    ir_ref amount = body->parameters[2];
    ir_ref kept = binary(body, body->opcode, is_left ? upper : lower, amount);
    return binary(body, IR_OR, kept,
                  pass_shifted_out(body->builder, body->opcode, is_left ? lower : upper, amount));
}

enum {
    SHIFT_RESULT,
    SHIFT_SOURCE,
    SHIFT_LOWER /* a variable with the word before */
};

static void shift_words(const routine *body, ir_ref index, uint32_t step, const ir_ref *shift) {
    ir_ref source = element(body, shift[SHIFT_SOURCE], index);
    ir_ref result = element(body, shift[SHIFT_RESULT], index);
    ir_ref lower = pass_get(body->builder, shift[SHIFT_LOWER]);
    for (uint32_t i = 0; i < step; i++) {
        ir_ref upper = load_at(body, word_after(body, source, i));
        ir_ref word = funnel(body, lower, upper);
        store_at(body, word_after(body, result, i), word);
        lower = upper;
    }
    pass_set(body->builder, shift[SHIFT_LOWER], lower);
}

/* The words that stay are read upward, with the fill below them or above. So by less than a word,
 * the result may be the operand. */
static void build_shift(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref fill = body->parameters[3];
    ir_ref count = body->parameters[4];
    bool is_left = body->opcode == IR_SHL;
    ir_ref skipped =
        pass_binary_with(builder, IR_LSHR, body->parameters[2], lowest_bit(body->word_bits));
    skipped = binary(body, IR_UMIN, skipped, count);
    ir_ref staying = binary(body, IR_SUB, count, skipped);
    ir_ref result = body->parameters[0];
    ir_ref filled = is_left ? result : element(body, result, staying);
    pass_loop loop = pass_loop_begin(builder, body->zero, skipped);
    store(body, filled, loop.index, fill);
    pass_loop_end(builder, loop);

    uint32_t after = begin_if(body, ir_compare(builder, CGEN_NE, staying, body->zero));
    ir_ref source = is_left ? body->parameters[1] : element(body, body->parameters[1], skipped);
    result = is_left ? element(body, result, skipped) : word_after(body, result, -1);
    ir_ref lower = pass_variable(builder, is_left ? fill : load_at(body, source));
    for_words(body, is_left ? body->zero : body->one, staying, words_in_turn(body), shift_words,
              (ir_ref[]){[SHIFT_RESULT] = result, [SHIFT_SOURCE] = source, [SHIFT_LOWER] = lower});
    if (!is_left) {
        store(body, result, staying, funnel(body, pass_get(builder, lower), fill));
    }
    end_if(body, after);
    finish(body, 0);
}

static void build_compare(const routine *body) {
    ir_builder *builder = body->builder;
    pass_loop loop = pass_loop_begin(builder, body->zero, body->parameters[2]);
    ir_ref index = position(body, loop.index, body->parameters[2], true);
    ir_ref left = load(body, body->parameters[0], index);
    ir_ref right = load(body, body->parameters[1], index);
    uint32_t after = begin_if(body, ir_compare(builder, CGEN_NE, left, right));
    ir_ref is_less = ir_compare(builder, CGEN_ULT, left, right);
    finish(body, ir_select(builder, is_less, constant(body, UINT64_MAX), body->one));
    ir_set_block(builder, after);
    pass_loop_end(builder, loop);
    finish(body, body->zero);
}

static void build_count_bits(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref count = body->parameters[1];
    ir_ref total = pass_variable(body->builder, body->zero);
    pass_loop loop = pass_loop_begin(builder, body->zero, count);
    ir_ref word =
        load(body, body->parameters[0], position(body, loop.index, count, body->opcode == IR_CLZ));
    ir_ref found = ir_unary(builder, body->opcode, word);
    pass_set(body->builder, total, binary(body, IR_ADD, pass_get(body->builder, total), found));
    if (body->opcode != IR_POPCOUNT) {
        uint32_t further = ir_new_block(builder);
        ir_branch(builder, ir_compare(builder, CGEN_EQ, word, body->zero), further, loop.exit);
        ir_set_block(builder, further);
    }
    pass_loop_end(builder, loop);
    finish(body, pass_get(body->builder, total));
}

/* The divisor of a long division, shifted until its top bit is set. */
typedef struct divisor {
    ir_ref words, length;
    ir_ref top, second;  /* its two highest words; `second` is zero if there is only one */
    ir_ref second_index; /* or zero likewise */
} divisor;

/* Step D3 of Knuth's algorithm D (TAOCP 4.3.1): the next word of the quotient, or one more.
 * `window` is the part of the remainder that is being divided, one word longer than the divisor. */
static ir_ref estimate_digit(const routine *body, const divisor *by, ir_ref window) {
    ir_builder *builder = body->builder;
    ir_ref highest = load(body, window, by->length);
    ir_ref leading = widen(body, load(body, window, binary(body, IR_SUB, by->length, body->one)));
    leading = put_word(body, leading, 1, highest);
    ir_ref third = widen(body, load(body, window, by->second_index));
    ir_ref top = widen(body, by->top);
    ir_ref digit = take_word(body, binary(body, IR_UDIV, leading, top), 0);
    ir_ref is_largest = ir_compare(builder, CGEN_UGE, highest, by->top);
    digit = ir_select(builder, is_largest, constant(body, UINT64_MAX), digit);
    for (uint32_t round = 0; round < 2; round++) {
        ir_ref rest = binary(body, IR_SUB, leading, multiply_add(body, digit, by->top, body->zero));
        ir_ref is_short = ir_compare(builder, CGEN_EQ, take_word(body, rest, 1), body->zero);
        ir_ref available = put_word(body, third, 1, take_word(body, rest, 0));
        ir_ref needed = multiply_add(body, digit, by->second, body->zero);
        ir_ref is_over = ir_compare(builder, CGEN_UGT, needed, available);
        is_over = binary(body, IR_AND, is_over, is_short);
        digit = binary(body, IR_SUB, digit, ir_resize(builder, body->word, is_over, false));
    }
    return digit;
}

/* Steps D4 to D6: takes `digit` times the divisor from `window`, and stores the true digit. */
static void subtract_multiple(const routine *body, const divisor *by, ir_ref window, ir_ref digit,
                              ir_ref digit_address) {
    ir_builder *builder = body->builder;
    ir_ref carry = pass_variable(body->builder, body->zero);
    pass_loop loop = pass_loop_begin(builder, body->zero, by->length);
    /* w - p is ~(~w + p), whose high word is the product's with the borrow added in. */
    ir_ref inverse = ir_unary(builder, IR_NOT, load(body, window, loop.index));
    ir_ref sum = multiply_add(body, load(body, by->words, loop.index), digit, inverse);
    sum = binary(body, IR_ADD, sum, widen(body, pass_get(body->builder, carry)));
    store(body, window, loop.index, ir_unary(builder, IR_NOT, take_word(body, sum, 0)));
    pass_set(body->builder, carry, take_word(body, sum, 1));
    pass_loop_end(builder, loop);

    ir_ref highest = load(body, window, by->length);
    store(body, window, by->length, body->zero);
    store_at(body, digit_address, digit);
    uint32_t after =
        begin_if(body, ir_compare(builder, CGEN_ULT, highest, pass_get(body->builder, carry)));
    store_at(body, digit_address, binary(body, IR_SUB, digit, body->one));
    routine_call(body->manager, builder, IR_ADD, (ir_ref[]){window, window, by->words, by->length});
    end_if(body, after);
}

static void call_shift(const routine *body, ir_opcode opcode, ir_ref result, ir_ref value,
                       ir_ref amount, ir_ref count) {
    routine_call(body->manager, body->builder, opcode,
                 (ir_ref[]){result, value, amount, body->zero, count});
}

static void build_divide(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref quotient = body->parameters[0];
    ir_ref remainder = body->parameters[1];
    ir_ref left = body->parameters[2];
    ir_ref right = body->parameters[3];
    ir_ref count = body->parameters[5];
    clear(body, quotient, count);
    divisor by = {.words = body->parameters[4], .length = significant_length(body, right, count)};
    uint32_t after = begin_if(body, ir_compare(builder, CGEN_NE, by.length, body->zero));

    ir_ref top_index = binary(body, IR_SUB, by.length, body->one);
    ir_ref amount = ir_unary(builder, IR_CLZ, load(body, right, top_index));
    call_shift(body, IR_SHL, by.words, right, amount, by.length);
    call_shift(body, IR_SHL, remainder, left, amount, count);
    ir_ref left_top = load(body, left, binary(body, IR_SUB, count, body->one));
    store(body, remainder, count, pass_shifted_out(builder, IR_SHL, left_top, amount));
    ir_ref has_second = ir_compare(builder, CGEN_NE, top_index, body->zero);
    by.second_index =
        ir_select(builder, has_second, binary(body, IR_SUB, top_index, body->one), body->zero);
    by.top = load(body, by.words, top_index);
    by.second = ir_select(builder, has_second, load(body, by.words, by.second_index), body->zero);

    ir_ref left_length = significant_length(body, left, count);
    pass_loop loop = pass_loop_begin(builder, top_index, left_length);
    ir_ref place = position(body, loop.index, left_length, true);
    ir_ref window = element(body, remainder, place);
    ir_ref digit = estimate_digit(body, &by, window);
    subtract_multiple(body, &by, window, digit, element(body, quotient, place));
    pass_loop_end(builder, loop);

    call_shift(body, IR_LSHR, remainder, remainder, amount, by.length);
    end_if(body, after);
    finish(body, 0);
}

typedef struct routine_kind {
    void (*build)(const routine *body);
    uint8_t pointer_count, word_count; /* of the parameters, in that order */
    bool has_result;
} routine_kind;

static routine_kind kind_of(ir_opcode opcode) {
    switch (opcode) {
    case IR_ADD:
    case IR_SUB:
        return (routine_kind){build_add, 3, 1, false};
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return (routine_kind){build_bitwise, 3, 1, false};
    case IR_UMULH:
        return (routine_kind){build_multiply_by_word, 2, 2, false};
    case IR_MUL:
        return (routine_kind){build_multiply, 3, 1, false};
    case IR_SHL:
    case IR_LSHR:
        return (routine_kind){build_shift, 2, 3, false};
    case IR_UDIV:
        return (routine_kind){build_divide, 5, 1, false};
    case IR_COMPARE:
        return (routine_kind){build_compare, 2, 1, true};
    case IR_CLZ:
    case IR_CTZ:
    case IR_POPCOUNT:
        return (routine_kind){build_count_bits, 1, 1, true};
    default:
        return (routine_kind){build_map, 3, 1, false};
    }
}

ir_ref routine_call_sized(pass_manager *manager, ir_builder *builder, ir_opcode opcode,
                          uint32_t size, const ir_ref *arguments) {
    cgen_context *context = builder->context;
    routine_kind kind = kind_of(opcode);
    routine body = {
        .manager = manager, .opcode = opcode, .word = ir_word_type(context), .size = size};
    uint32_t count = kind.pointer_count + kind.word_count;
    ir_type_id types[MAX_PARAMETERS];
    for (uint32_t i = 0; i < count; i++) {
        types[i] = i < kind.pointer_count ? IR_POINTER : body.word;
    }
    ir_type_id signature =
        ir_signature_type(context, kind.has_result ? body.word : IR_VOID, types, count);

    char name[32];
    snprintf(name, sizeof name, size ? "wide_%s_%u" : "wide_%s", ir_opcode_name(opcode),
             (unsigned)size);
    uint32_t symbol = 0;
    body.builder = pass_helper_begin(manager, name, signature, &symbol);
    if (body.builder) {
        body.word_bits = 8U * context->target.layout.pointer_size;
        body.double_word = ir_integer_type(context, 2 * body.word_bits, false);
        body.zero = constant(&body, 0);
        body.one = constant(&body, 1);
        for (uint32_t i = 0; i < count; i++) {
            body.parameters[i] = ir_emit(body.builder, IR_PARAM, types[i], i, 0, 0);
        }
        (size ? build_sized_multiply : kind.build)(&body);
        pass_helper_end(body.builder);
    }
    ir_ref callee = pass_symbol_address(builder, symbol);
    ir_ref result = 0;
    pass_call_words(builder, signature, callee, arguments, &result, 0);
    return result;
}
