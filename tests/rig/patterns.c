/* Random expressions, made mostly of what instruction selection fuses: shifts, masks, extensions,
 * products, choices, joined conditions, and indexed or adjacent accesses. Each row must compute
 * what the evaluator does. usage: rig_patterns [ROWS [FUNCTIONS [SEED]]] */
#include "rig/rig.h"

#include "support/bits.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    INPUTS = 32, /* words, of which a function gets ROUNDS sets */
    ROUNDS = 6,
    STATEMENTS = 16,
    PARAMETERS = 3,
    RESULT_SIZE = 16,
    DEPTH = 3
};

static uint32_t function_count = 200;
static uint64_t first_seed = 1;

typedef struct maker {
    test_random random;
    cgen_context *context;
    cgen_builder *b;
} maker;

static uint32_t pick(maker *m, size_t bound) {
    return (uint32_t)random_below(&m->random, bound);
}

static uint32_t pick_width(maker *m) {
    static const uint32_t widths[] = {8, 16, 32, 32, 64, 64};
    return widths[pick(m, COUNT_OF(widths))];
}

static cgen_value number(const maker *m, uint32_t bits, uint64_t value) {
    return cgen_const_uint(m->b, cgen_uint(m->context, bits), value & low_mask(bits));
}

static cgen_value with(const maker *m, cgen_op op, uint32_t bits, cgen_value value,
                       uint64_t right) {
    return cgen_binary(m->b, op, value, number(m, bits, right), 0);
}

static cgen_value resized(maker *m, cgen_value value, uint32_t from, uint32_t to) {
    cgen_op op = from > to ? CGEN_OP_TRUNC : pick(m, 2) ? CGEN_OP_ZEXT : CGEN_OP_SEXT;
    return from == to ? value : cgen_convert(m->b, op, cgen_uint(m->context, to), value, 0);
}

static cgen_value constant(maker *m, uint32_t bits) {
    uint64_t small = (uint64_t)pick(m, 3) - 1;
    return number(m, bits, pick(m, 2) ? small : random_edgy(&m->random));
}

/* A parameter that is cut down leaves rubbish in the spare bits. */
static cgen_value leaf(maker *m, uint32_t bits) {
    if (pick(m, 3)) {
        return resized(m, cgen_param(m->b, 2 + pick(m, PARAMETERS)), 64, bits);
    }
    cgen_value place = cgen_ptr_offset(m->b, cgen_param(m->b, 0), (int64_t)pick(m, 4) * (bits / 8));
    return cgen_load(m->b, cgen_uint(m->context, bits), place, 0);
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH bounds it. */
static cgen_value expression(maker *m, uint32_t bits, uint32_t depth);

static cgen_value operand(maker *m, uint32_t bits, uint32_t depth) {
    return pick(m, 3) ? expression(m, bits, depth) : constant(m, bits);
}

static cgen_value float_operand(maker *m, uint32_t bits) {
    cgen_value value = pick(m, 4) ? leaf(m, bits) : number(m, bits, 0);
    return cgen_bitcast(m->b, cgen_float(m->context, bits), value);
}

static cgen_value condition(maker *m, uint32_t depth) {
    uint32_t kind = depth ? pick(m, 12) : 3;
    uint32_t below = depth - (depth > 0);
    uint32_t bits = pick_width(m);
    if (kind < 2) {
        cgen_value first = condition(m, below);
        return cgen_binary(m->b, kind ? CGEN_OP_AND : CGEN_OP_OR, first, condition(m, below), 0);
    }
    if (kind == 2) {
        return cgen_unary(m->b, CGEN_OP_NOT, condition(m, below), 0);
    }
    if (kind == 4) {
        cgen_value first = float_operand(m, max_u32(bits, 32));
        cgen_value second = float_operand(m, max_u32(bits, 32));
        return cgen_compare(m->b, CGEN_FEQ + pick(m, CGEN_FUNORDERED + 1 - CGEN_FEQ), first,
                            second);
    }
    cgen_value left = expression(m, bits, below);
    cgen_value right = operand(m, bits, below);
    switch (kind) {
    case 5:
        return resized(m, left, bits, 1);
    case 6:
        return cgen_binary(m->b, CGEN_OP_SADD_OVERFLOWS + pick(m, 6), left, right, 0);
    case 7:
        left = cgen_binary(m->b, CGEN_OP_AND, left, right, 0);
        return cgen_compare(m->b, pick(m, 2), left, number(m, bits, 0));
    default:
        return cgen_compare(m->b, pick(m, CGEN_ULE + 1), left, right);
    }
}

/* An element of the inputs, by an index that may be negative until it is extended. */
static cgen_value element(maker *m, uint32_t bits, cgen_value index, uint32_t index_bits) {
    uint32_t word = (uint32_t)cgen_type_bits(m->context, cgen_usize(m->context));
    index = with(m, CGEN_OP_AND, index_bits, index, 3);
    if (index_bits < word && pick(m, 2)) {
        index = cgen_sext(m->b, cgen_usize(m->context), with(m, CGEN_OP_SUB, index_bits, index, 2));
    } else {
        index = resized(m, index, index_bits, word);
    }
    cgen_value base = cgen_ptr_offset(m->b, cgen_param(m->b, 0), 96);
    cgen_value place =
        cgen_ptr_index(m->b, base, index, (uint64_t)(bits / 8) * (pick(m, 2) ? 1 : 1 + pick(m, 4)));
    return cgen_load(m->b, cgen_uint(m->context, bits), place, 0);
}

static cgen_value with_field(maker *m, uint32_t bits, cgen_value base, cgen_value field) {
    uint32_t position = pick(m, bits);
    uint64_t mask = low_mask(1 + pick(m, bits - position));
    field = pick(m, 2)
                ? with(m, CGEN_OP_SHL, bits, with(m, CGEN_OP_AND, bits, field, mask), position)
                : with(m, CGEN_OP_AND, bits, with(m, CGEN_OP_SHL, bits, field, position),
                       mask << position);
    base = with(m, CGEN_OP_AND, bits, base, ~(mask << position));
    return cgen_binary(m->b, CGEN_OP_OR, base, field, 0);
}

static cgen_value expression(maker *m, uint32_t bits, uint32_t depth) {
    static const cgen_op binaries[] = {CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_SUB, CGEN_OP_MUL,
                                       CGEN_OP_AND, CGEN_OP_OR,  CGEN_OP_XOR, CGEN_OP_SHL,
                                       CGEN_OP_MIN, CGEN_OP_UMAX};
    if (depth == 0 || pick(m, 6) == 0) {
        return leaf(m, bits);
    }
    uint32_t kind = pick(m, 16);
    uint32_t other = pick_width(m);
    if (kind == 0) {
        return resized(m, condition(m, depth - 1), 1, bits);
    }
    cgen_value left =
        kind == 4 ? operand(m, bits, depth - 1) : expression(m, kind < 4 ? other : bits, depth - 1);
    switch (kind) {
    case 1:
    case 2:
        return resized(m, left, other, bits);
    case 3:
        return element(m, bits, left, other);
    case 4: {
        cgen_value right = operand(m, bits, depth - 1);
        return cgen_select(m->b, condition(m, depth - 1), left, right);
    }
    case 5:
    case 6:
    case 7: {
        /* A count of the whole width is masked to nothing. */
        uint32_t count = pick(m, 2) ? 1 + pick(m, 4) : 1 + pick(m, bits);
        return with(m, CGEN_OP_SHL + pick(m, 8) % 5, bits, left, count);
    }
    case 8:
        return with(m, CGEN_OP_AND, bits, left, low_mask(1 + pick(m, bits)));
    case 9:
        return cgen_unary(m->b, CGEN_OP_NEG + pick(m, 3), left, 0);
    case 10:
        return with_field(m, bits, left, expression(m, bits, depth - 1));
    default: {
        cgen_value right = operand(m, bits, depth - 1);
        return cgen_binary(m->b, binaries[pick(m, COUNT_OF(binaries))], left, right, 0);
    }
    }
}
/* NOLINTEND(misc-no-recursion) */

static void store(const maker *m, cgen_value result, int64_t offset, cgen_value value) {
    cgen_store(m->b, cgen_value_type(m->b, value), cgen_ptr_offset(m->b, result, offset), value, 0);
}

static void statement(maker *m, cgen_value result) {
    uint32_t bits = pick_width(m);
    uint32_t kind = pick(m, 8);
    if (kind < 3) {
        cgen_block blocks[] = {cgen_block_new(m->b), cgen_block_new(m->b)};
        uint32_t side = pick(m, 2);
        cgen_branch(m->b, condition(m, DEPTH - 1), blocks[side], blocks[!side], 0);
        cgen_set_block(m->b, blocks[0]);
        store(m, result, 0, constant(m, bits));
        cgen_jump(m->b, blocks[1]);
        cgen_set_block(m->b, blocks[1]);
    } else if (kind == 3) {
        cgen_value first = leaf(m, bits);
        cgen_value second = leaf(m, bits);
        int64_t offset = pick(m, 2) ? bits / 8 : 0;
        store(m, result, offset, first);
        store(m, result, bits / 8 - offset, second);
    } else {
        store(m, result, 0, resized(m, expression(m, bits, DEPTH), bits, 64));
    }
}

/* void (inputs, results, u64, u64, u64) */
static cgen_symbol add_function(const rig *r, maker *m) {
    cgen_type pointer = cgen_ptr(r->context), u64 = cgen_uint(r->context, 64);
    const cgen_type params[2 + PARAMETERS] = {pointer, pointer, u64, u64, u64};
    cgen_type signature =
        cgen_signature(r->context, cgen_void(r->context), params, COUNT_OF(params), 0);
    cgen_symbol function = cgen_declare_function(r->module, NULL, signature, 0);
    m->b = cgen_function_begin(r->module, function);
    for (int64_t i = 0; i < STATEMENTS; i++) {
        statement(m, cgen_ptr_offset(m->b, cgen_param(m->b, 1), i * RESULT_SIZE));
    }
    rig_end(m->b);
    return function;
}

static const uint8_t *run_functions(rig *r, uint32_t count, uint64_t seed) {
    maker m = {.random = {seed}, .context = r->context};
    uint64_t words[ROUNDS][INPUTS];
    for (size_t i = 0; i < (size_t)ROUNDS * INPUTS; i++) {
        words[i / INPUTS][i % INPUTS] = i % 5 ? random_edgy(&m.random) : random_next(&m.random);
    }
    cgen_symbol inputs = rig_data(r, words, sizeof words);
    cgen_builder *b = rig_begin(r);
    int64_t offset = 0;
    for (uint32_t i = 0; i < count; i++) {
        cgen_symbol function = add_function(r, &m);
        for (int64_t round = 0; round < ROUNDS;
             round++, offset += (int64_t)STATEMENTS * RESULT_SIZE) {
            cgen_value set = cgen_ptr_offset(b, cgen_address(b, inputs), round * INPUTS * 8);
            cgen_value arguments[2 + PARAMETERS] = {
                set, cgen_ptr_offset(b, cgen_address(b, r->output), offset)};
            for (uint32_t j = 2; j < COUNT_OF(arguments); j++) {
                cgen_value place = cgen_ptr_offset(b, set, (int64_t)pick(&m, INPUTS) * 8);
                arguments[j] = cgen_load(b, cgen_uint(r->context, 64), place, CGEN_VOLATILE);
            }
            cgen_call(b, function, arguments, COUNT_OF(arguments), 0);
        }
    }
    rig_end(b);
    return rig_run(r, (size_t)offset);
}

static void agrees_with_the_evaluator(void **state) {
    enum {
        FUNCTION_SIZE = ROUNDS * STATEMENTS * RESULT_SIZE,
        BATCH = 200
    };
    const rig_row *row = *state;
    rig_row judge = {.name = "evaluator",
                     .target = row->target,
                     .run = rig_run_evaluator,
                     .adjust = row->adjust};
    uint64_t seed = first_seed;
    uint32_t total = function_count / (row->thinning ? 4 : 1);
    for (uint32_t done = 0; done < total; done += BATCH, seed++) {
        uint32_t count = min_u32(total - done, BATCH);
        rig sides[] = {rig_new(&judge), rig_new(row)};
        const uint8_t *expected = run_functions(&sides[0], count, seed);
        const uint8_t *found = run_functions(&sides[1], count, seed);
        for (size_t at = 0; at < (size_t)count * FUNCTION_SIZE; at += RESULT_SIZE) {
            if (memcmp(expected + at, found + at, RESULT_SIZE) != 0) {
                fail_msg("seed %llu, function %zu: statement %zu differs", (unsigned long long)seed,
                         at / FUNCTION_SIZE, at / RESULT_SIZE % STATEMENTS);
            }
        }
        rig_free(&sides[0]);
        rig_free(&sides[1]);
    }
}

static bool selects_instructions(const rig_row *row) {
    return !row->lacks_floats && (row->run == rig_run_jit || row->run == rig_run_program);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_evaluator)};
    function_count = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : function_count;
    first_seed = argc > 3 ? strtoull(argv[3], NULL, 10) : first_seed;
    return rig_run_tests_where(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*",
                               selects_instructions) != 0;
}
