/* The bodies of the generated routines (routines.h). They compute on integers of a few words, and
 * leave it to the pass to lower those as well as the target can. */
#include "passes/lower_int/routines.h"

#include <stdio.h>

enum {
    MAX_PARAMETERS = 6
};

/* A routine being built. */
typedef struct routine {
    pass_manager *manager;
    ir_builder *builder;
    ir_opcode opcode;
    ir_type_id word, double_word;
    uint32_t word_bits;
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

static void build_map(const routine *body) {
    const ir_ref *parameters = body->parameters;
    bool is_binary = body->opcode == IR_AND || body->opcode == IR_OR || body->opcode == IR_XOR;
    pass_loop loop = pass_loop_begin(body->builder, body->zero, parameters[3]);
    bool reverses = !is_binary && body->opcode != IR_NOT;
    ir_ref word = load(body, parameters[1], position(body, loop.index, parameters[3], reverses));
    if (is_binary) {
        word = binary(body, body->opcode, word, load(body, parameters[2], loop.index));
    } else if (body->opcode != IR_SHUFFLE) {
        word = ir_unary(body->builder, body->opcode, word);
    }
    store(body, parameters[0], loop.index, word);
    pass_loop_end(body->builder, loop);
    finish(body, 0);
}

/* Adds or subtracts `step` words at a time for as long as that many are left. The two variables
 * carry the index and the carry from one call to the next. */
static void add_in_steps(const routine *body, uint32_t step, ir_ref next, ir_ref carry) {
    ir_builder *builder = body->builder;
    ir_type_id type = ir_integer_type(builder->context, (step + 1) * body->word_bits, false);
    uint32_t header = ir_new_block(builder);
    end_if(body, header);
    ir_ref index = pass_get(body->builder, next);
    ir_ref end = binary(body, IR_ADD, index, constant(body, step));
    uint32_t after = begin_if(body, ir_compare(builder, CGEN_ULE, end, body->parameters[3]));
    ir_ref operands[2];
    for (uint32_t side = 0; side < 2; side++) {
        ir_ref first = element(body, body->parameters[1 + side], index);
        operands[side] = ir_const(builder, type, 0);
        for (uint32_t i = 0; i < step; i++) {
            ir_ref word = load_at(body, ir_offset(builder, first, i * body->word_bits / 8));
            operands[side] = put_word(body, operands[side], i, word);
        }
    }
    ir_ref sum = binary(body, body->opcode, operands[0], operands[1]);
    sum = binary(body, body->opcode, sum,
                 ir_resize(builder, type, pass_get(body->builder, carry), false));
    ir_ref first = element(body, body->parameters[0], index);
    for (uint32_t i = 0; i < step; i++) {
        ir_ref word = take_word(body, sum, i);
        store_at(body, ir_offset(builder, first, i * body->word_bits / 8), word);
    }
    ir_ref top = take_word(body, sum, step);
    pass_set(body->builder, carry, body->opcode == IR_SUB ? ir_unary(builder, IR_NEG, top) : top);
    pass_set(body->builder, next, end);
    ir_jump(builder, header);
    ir_set_block(builder, after);
}

/* The result may be an operand. */
static void build_add(const routine *body) {
    uint32_t chain_words = min_u32(body->builder->context->target.chain_words, 4);
    ir_ref next = pass_variable(body->builder, body->zero);
    ir_ref carry = pass_variable(body->builder, body->zero);
    if (chain_words > 2) {
        add_in_steps(body, chain_words - 1, next, carry);
    }
    add_in_steps(body, 1, next, carry);
    finish(body, 0);
}

static void build_multiply(const routine *body) {
    ir_builder *builder = body->builder;
    ir_ref left = body->parameters[1];
    ir_ref right = body->parameters[2];
    ir_ref count = body->parameters[3];
    clear(body, body->parameters[0], count);
    ir_ref left_length = significant_length(body, left, count);
    pass_loop rows = pass_loop_begin(builder, body->zero, significant_length(body, right, count));
    ir_ref factor = load(body, right, rows.index);
    ir_ref row = element(body, body->parameters[0], rows.index);
    ir_ref room = binary(body, IR_SUB, count, rows.index);
    ir_ref length = binary(body, IR_UMIN, room, left_length);
    ir_ref carry = pass_variable(body->builder, body->zero);

    pass_loop columns = pass_loop_begin(builder, body->zero, length);
    ir_ref word = load(body, left, columns.index);
    ir_ref sum = multiply_add(body, word, factor, load(body, row, columns.index));
    sum = binary(body, IR_ADD, sum, widen(body, pass_get(body->builder, carry)));
    store(body, row, columns.index, take_word(body, sum, 0));
    pass_set(body->builder, carry, take_word(body, sum, 1));
    pass_loop_end(builder, columns);

    uint32_t after = begin_if(body, ir_compare(builder, CGEN_ULT, length, room));
    store(body, row, length, pass_get(body->builder, carry));
    end_if(body, after);
    pass_loop_end(builder, rows);
    finish(body, 0);
}

/* The bits that a shift of `word` by `amount`, modulo its width, pushes into the next word. */
static ir_ref shifted_out(const routine *body, ir_opcode opcode, ir_ref word, ir_ref amount) {
    ir_opcode away = opcode == IR_SHL ? IR_LSHR : IR_SHL;
    word = binary(body, away, word, body->one);
    return binary(body, away, word, ir_unary(body->builder, IR_NOT, amount));
}

/* By less than a word, the result may be the operand. */
static void build_shift(const routine *body) {
    ir_ref result = body->parameters[0];
    ir_ref amount = body->parameters[2];
    ir_ref fill = body->parameters[3];
    ir_ref count = body->parameters[4];
    bool from_top = body->opcode == IR_LSHR;
    ir_ref skipped = binary(body, IR_LSHR, amount, constant(body, lowest_bit(body->word_bits)));
    skipped = binary(body, IR_UMIN, skipped, count);
    pass_loop loop = pass_loop_begin(body->builder, body->zero, skipped);
    store(body, result, position(body, loop.index, count, from_top), fill);
    pass_loop_end(body->builder, loop);

    ir_ref distance = from_top ? skipped : ir_unary(body->builder, IR_NEG, skipped);
    ir_ref source = element(body, body->parameters[1], distance);
    ir_ref pushed = pass_variable(body->builder, shifted_out(body, body->opcode, fill, amount));
    loop = pass_loop_begin(body->builder, skipped, count);
    ir_ref index = position(body, loop.index, count, from_top);
    ir_ref word = load(body, source, index);
    ir_ref kept = binary(body, body->opcode, word, amount);
    store(body, result, index, binary(body, IR_OR, kept, pass_get(body->builder, pushed)));
    pass_set(body->builder, pushed, shifted_out(body, body->opcode, word, amount));
    pass_loop_end(body->builder, loop);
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
    store(body, remainder, count, shifted_out(body, IR_SHL, left_top, amount));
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

ir_ref routine_call(pass_manager *manager, ir_builder *builder, ir_opcode opcode,
                    const ir_ref *arguments) {
    cgen_context *context = builder->context;
    routine_kind kind = kind_of(opcode);
    routine body = {.manager = manager, .opcode = opcode, .word = ir_word_type(context)};
    uint32_t count = kind.pointer_count + kind.word_count;
    ir_type_id types[MAX_PARAMETERS];
    for (uint32_t i = 0; i < count; i++) {
        types[i] = i < kind.pointer_count ? IR_POINTER : body.word;
    }
    ir_type_id signature =
        ir_signature_type(context, kind.has_result ? body.word : IR_VOID, types, count);

    char name[32];
    snprintf(name, sizeof name, "wide_%s", ir_opcode_name(opcode));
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
        kind.build(&body);
        pass_helper_end(body.builder);
    }
    ir_ref callee = pass_symbol_address(builder, symbol);
    ir_ref result = 0;
    pass_call_words(builder, signature, callee, arguments, &result);
    return result;
}
