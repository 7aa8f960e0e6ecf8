/* What operations compute, through the folder and through the evaluator. */
#include "ir/handle.h"
#include "ir/meaning.h"
#include "support/evaluation.h"
#include "support/random.h"

#include <fenv.h>

/* Builds an operation on parameters or constants. */
typedef cgen_value (*computation)(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                                  const void *detail);

static bool is_folded(const evaluation *e) {
    const ir_function *function =
        e->module->symbols.items[ir_check_symbol(e->module, "test", e->function)].function;
    return function->instruction_count == ir_leaf_count(function) + 1;
}

/* Checks the words of `compute` on up to three u128 inputs, at run time and then folded. */
static void check_both_ways(evaluation *e, computation compute, const void *detail,
                            const uint64_t inputs[6], const uint64_t expected[2]) {
    cgen_type u128 = cgen_uint(e->context, 128);
    for (int folds = 0; folds < 2; folds++) {
        cgen_builder *b = evaluation_begin(e, u128, (cgen_type[]){u128, u128, u128}, 3);
        cgen_value values[3];
        for (size_t i = 0; i < 3; i++) {
            values[i] = folds ? cgen_const_bits(b, u128, inputs + 2 * i, 2) : cgen_param(b, i);
        }
        cgen_value result = compute(e, b, values, detail);
        uint64_t bits = cgen_type_bits(e->context, cgen_value_type(b, result));
        evaluation_end(
            b, cgen_zext(b, u128, cgen_bitcast(b, cgen_uint(e->context, (uint32_t)bits), result)));
        evaluation_run(e, inputs, 6);
        assert_memory_equal(cgen_eval_result(e->evaluator, NULL), expected, 2 * sizeof *expected);
        assert_int_equal(is_folded(e), folds);
    }
}

/* The low bits of a u128 as `type`. */
static cgen_value take(evaluation *e, cgen_builder *b, cgen_type type, cgen_value wide) {
    uint32_t bits = (uint32_t)cgen_type_bits(e->context, type);
    return cgen_bitcast(b, type, cgen_trunc(b, cgen_uint(e->context, bits), wide));
}

/* A type, its members' values, and the logical bits that they make. */
typedef struct cast_example {
    cgen_type type;
    uint64_t members[8];
    uint64_t bits[2];
    size_t chosen; /* the member to extract */
} cast_example;

static cgen_value gather(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                         const void *detail) {
    const cast_example *example = detail;
    cgen_value members[8];
    size_t count = (size_t)cgen_type_count(e->context, example->type);
    for (size_t i = 0; i < count; i++) {
        cgen_value wide = cgen_const_uint(b, cgen_uint(e->context, 128), example->members[i]);
        members[i] =
            take(e, b, cgen_type_member(e->context, example->type, i), i ? wide : inputs[0]);
    }
    return cgen_aggregate(b, example->type, members, count);
}

static cgen_value cut(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                      const void *detail) {
    const cast_example *example = detail;
    return cgen_extract(b, take(e, b, example->type, inputs[0]), example->chosen);
}

static cgen_type array_of(const evaluation *e, uint64_t count, int bits) {
    return cgen_array(e->context,
                      bits < 0 ? cgen_int(e->context, (uint32_t)-bits)
                               : cgen_uint(e->context, (uint32_t)bits),
                      count);
}

static void bitcasts(void **state) {
    evaluation *e = *state;
    cgen_context *c = e->context;
    cgen_type header[] = {cgen_uint(c, 4), cgen_int(c, 13), cgen_bool(c), cgen_uint(c, 22)};
    cgen_type flagged[] = {cgen_bool(c), cgen_float(c, 16)};
    cast_example examples[] = {
        {array_of(e, 2, 8), {0x34, 0x12}, {0x1234}, 0},
        {array_of(e, 3, 8), {0x11, 0x22, 0x33}, {0x332211}, 0},
        {array_of(e, 2, 5), {3, 17}, {0x223}, 0},
        {array_of(e, 2, -5), {31, 2}, {0x05F}, 0},
        {array_of(e, 3, -4), {7, 15, 8}, {0x8F7}, 0},
        {cgen_vector(c, cgen_int(c, 4), 3), {7, 15, 8}, {0x8F7}, 0},
        {array_of(e, 8, 1), {1, 0, 1, 1}, {0x0D}, 0},
        {cgen_array(c, array_of(e, 2, 3), 2), {021, 043}, {0x8D1}, 0},
        {cgen_array(c, cgen_vector(c, cgen_uint(c, 2), 3), 2), {021, 043}, {0x8D1}, 0},
        {array_of(e, 2, 24), {0xABCDEF, 0x123456}, {0x123456ABCDEF}, 0},
        {array_of(e, 2, 40), {0x0102030405, 0xF1F2F3F4F5}, {0xF3F4F50102030405, 0xF1F2}, 0},
        {cgen_packed_struct(c, header, 4), {9, 8190, 1, 0x12345}, {0x048D17FFE9}, 0},
        {cgen_packed_struct(c, flagged, 2), {1, 0xC000}, {0x18001}, 0},
        {cgen_array(c, cgen_float(c, 32), 2), {0x3FC00000, 0x80000000}, {0x800000003FC00000}, 0}};
    for (cast_example *x = examples; x < examples + COUNT_OF(examples); x++) {
        check_both_ways(e, gather, x, (uint64_t[6]){x->members[0]}, x->bits);
        for (; x->chosen < cgen_type_count(c, x->type); x->chosen++) {
            check_both_ways(e, cut, x, (uint64_t[6]){x->bits[0], x->bits[1]},
                            (uint64_t[2]){x->members[x->chosen]});
        }
    }
}

static cgen_value regroup(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                          const void *detail) {
    cgen_value lanes = take(e, b, cgen_vector(e->context, cgen_uint(e->context, 5), 4), inputs[0]);
    return cgen_extract(b, cgen_bitcast(b, array_of(e, 5, 4), lanes), *(const size_t *)detail);
}

static cgen_value one(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                      const void *detail) {
    return cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, cgen_float(e->context, *(const uint32_t *)detail),
                        inputs[0], 0);
}

static void bitcasts_between_images_and_of_floats(void **state) {
    static const uint64_t nibbles[] = {1, 4, 12, 8, 15};
    for (size_t i = 0; i < COUNT_OF(nibbles); i++) {
        check_both_ways(*state, regroup, &i, (uint64_t[6]){1 | 2 << 5 | 3 << 10 | 31 << 15},
                        (uint64_t[2]){nibbles[i]});
    }
    check_both_ways(*state, one, &(uint32_t){80}, (uint64_t[6]){1},
                    (uint64_t[]){UINT64_C(1) << 63, 0x3FFF});
    check_both_ways(*state, one, &(uint32_t){128}, (uint64_t[6]){1},
                    (uint64_t[]){0, UINT64_C(0x3FFF) << 48});
}

static cgen_value on_lanes(evaluation *e, cgen_builder *b, const cgen_value *inputs,
                           const void *detail) {
    cgen_type lane = cgen_uint(e->context, 12);
    cgen_type type = cgen_vector(e->context, lane, 3);
    cgen_value x = take(e, b, type, inputs[0]);
    cgen_value y = take(e, b, type, inputs[1]);
    switch (*(const size_t *)detail) {
    case 0:
        return cgen_add(b, x, y, 0);
    case 1:
        return cgen_select(b, cgen_compare(b, CGEN_SLT, x, y), x, y);
    case 2:
        return cgen_shuffle(b, x, y, (uint32_t[]){5, 0, 3, 2}, 4);
    case 3:
        return cgen_reduce(b, CGEN_OP_XOR, x, 0);
    case 4:
        return cgen_sext(b, cgen_vector(e->context, cgen_uint(e->context, 20), 3), x);
    case 5:
        return cgen_splat(b, type, cgen_extract_lane(b, x, inputs[2]));
    case 6:
        return cgen_insert_lane(b, x, inputs[2], cgen_const_uint(b, lane, 0xABC));
    default: /* no lane has this index */
        return cgen_insert(b, cgen_insert_lane(b, x, inputs[0], cgen_const_uint(b, lane, 1)), 0,
                           cgen_extract_lane(b, x, inputs[0]));
    }
}

static void vectors(void **state) {
    static const uint64_t expected[][2] = {{0x000802003}, {0xFFF800001},       {0xFFF002001001},
                                           {0x7FE},       {0xFFFFFFF80000001}, {0x800800800},
                                           {0xFFFABC001}, {0xFFF800000}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        check_both_ways(*state, on_lanes, &i, (uint64_t[6]){0xFFF800001, 0, 0x001002002, 0, 1},
                        expected[i]);
    }
}

static void stores_extend_in_the_targets_byte_order(void **state) {
    evaluation *e = *state;
    cgen_type i13 = cgen_int(e->context, 13);
    cgen_type u24 = cgen_uint(e->context, 24);
    cgen_type pair = cgen_vector(e->context, cgen_int(e->context, 4), 2);
    cgen_type bytes = array_of(e, 8, 8);
    cgen_builder *b = evaluation_begin(e, bytes, &i13, 1);
    cgen_value slot = cgen_slot(b, e->u64, 0);
    cgen_memset(b, slot, cgen_const_uint(b, e->u8, 0xAA), cgen_const_uint(b, e->word, 8), 0);
    cgen_store(b, i13, cgen_ptr_offset(b, slot, 4), cgen_param(b, 0), 0);
    cgen_store(b, pair, cgen_ptr_offset(b, slot, 6), cgen_const_int(b, pair, -8), 0);
    cgen_store(b, u24, slot, cgen_const_uint(b, u24, 0x010203), CGEN_EXACT_BYTES);
    evaluation_end(b, cgen_load(b, bytes, slot, 0));
    evaluation_run(e, &(uint64_t){UINT64_MAX - 1}, 1);
    assert_memory_equal(
        cgen_eval_result(e->evaluator, NULL),
        e->is_big_endian ? "\1\2\3\xAA\xFF\xFE\xF8\xF8" : "\3\2\1\xAA\xFE\xFF\xF8\xF8", 8);

    b = evaluation_begin(e, i13, NULL, 0);
    cgen_symbol dirty = evaluation_data(e, "\x55\x55", 2, 0);
    evaluation_end(b, cgen_load(b, i13, cgen_address(b, dirty), 0));
    assert_int_equal(evaluation_run(e, NULL, 0), 0x1555 - 0x2000);
}

static void atomics_use_their_own_bits(void **state) {
    evaluation *e = *state;
    cgen_type u4 = cgen_uint(e->context, 4);
    cgen_symbol cell = evaluation_data(e, "\x0F", 1, 0);
    cgen_builder *b = evaluation_begin(e, e->u8, &u4, 1);
    cgen_value address = cgen_address(b, cell);
    cgen_value old =
        cgen_atomicrmw(b, CGEN_RMW_ADD, u4, address, cgen_const_uint(b, u4, 1), CGEN_SEQ_CST, 0);
    cgen_fence(b, CGEN_SEQ_CST, 0);
    cgen_cmpxchg(b, u4, address, cgen_param(b, 0), old, CGEN_SEQ_CST, CGEN_RELAXED, NULL, 0);
    evaluation_end(b, cgen_atomic_load(b, e->u8, address, CGEN_ACQUIRE, 0));
    assert_int_equal(evaluation_run(e, &(uint64_t){0}, 1), 15);
    assert_int_equal(evaluation_run(e, &(uint64_t){1}, 1), 0);
}

/* A float with few bits below its exponent's, so that ties and cancellation are common. */
static uint64_t pick_float(test_random *random, uint32_t format) {
    uint64_t bits = random_edgy(random);
    if (random_below(random, 2)) {
        bits = (bits & ~(UINT64_C(0x7C) << (format - 8))) ^ UINT64_C(0x40) << (format - 8);
    }
    return bits & low_mask(format);
}

static void check_float_step(evaluation *e, uint32_t format, cgen_op op, ir_opcode opcode,
                             uint32_t result_bits) {
    cgen_type from =
        op == CGEN_OP_INT_TO_FLOAT ? cgen_uint(e->context, format) : cgen_float(e->context, format);
    cgen_type to = op == CGEN_OP_FLOAT_TO_INT ? cgen_uint(e->context, result_bits)
                                              : cgen_float(e->context, result_bits);
    cgen_builder *b = evaluation_begin(e, to, (cgen_type[]){from, from}, 2);
    cgen_value x = cgen_param(b, 0);
    evaluation_end(b, op >= CGEN_OP_TRUNC  ? cgen_convert(b, op, to, x, 0)
                      : op == CGEN_OP_SQRT ? cgen_unary(b, op, x, 0)
                                           : cgen_binary(b, op, x, cgen_param(b, 1), 0));
    test_random random = {op};
    for (int i = 0; i < 2000; i++) {
        uint64_t inputs[] = {pick_float(&random, format), pick_float(&random, format)};
        uint64_t expected;
        meaning_scalar(opcode, 0, &expected, result_bits, (const uint64_t *[3]){inputs, inputs + 1},
                       format);
        assert_int_equal(evaluation_run(e, inputs, 2), expected);
    }
}

static void floats_ignore_the_hosts_environment(void **state) {
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    for (uint32_t format = 32; format <= 64; format += 32) {
        check_float_step(*state, format, CGEN_OP_FADD, IR_FADD, format);
        check_float_step(*state, format, CGEN_OP_FSUB, IR_FSUB, format);
        check_float_step(*state, format, CGEN_OP_FMUL, IR_FMUL, format);
        check_float_step(*state, format, CGEN_OP_FDIV, IR_FDIV, format);
        check_float_step(*state, format, CGEN_OP_SQRT, IR_SQRT, format);
        check_float_step(*state, format, CGEN_OP_FLOAT_CONVERT, IR_FLOAT_CONVERT, 96 - format);
        check_float_step(*state, format, CGEN_OP_FLOAT_TO_INT, IR_FLOAT_TO_INT, format - 3);
        check_float_step(*state, format, CGEN_OP_INT_TO_FLOAT, IR_INT_TO_FLOAT, 96 - format);
    }
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

enum {
    PLACES = 3,
    PHIS = 4,
    MOST_VALUES = 40
};

/* One step of a random loop body, on values that are numbered as they are made. */
typedef struct statement {
    enum {
        READ,
        WRITE,
        SUBTRACT
    } kind;
    uint32_t place, left, right;
} statement;

typedef struct program {
    statement body[MOST_VALUES - PHIS];
    uint32_t next[PHIS]; /* each phi's input from the loop */
    uint32_t bits;
} program;

static program random_program(test_random *random) {
    program made = {.bits = random_below(random, 4) ? 64 : 100};
    for (uint32_t i = 0; i < COUNT_OF(made.body); i++) {
        uint32_t reach = random_below(random, 2) ? 1 : PHIS + i;
        made.body[i] = (statement){random_below(random, 3), (uint32_t)random_below(random, PLACES),
                                   PHIS + i - 1 - (uint32_t)random_below(random, reach),
                                   (uint32_t)random_below(random, PHIS + i)};
    }
    for (uint32_t i = 0; i < PHIS; i++) {
        made.next[i] = (uint32_t)random_below(random, random_below(random, 2) ? PHIS : MOST_VALUES);
    }
    return made;
}

static uint64_t model(const program *p, int rounds) {
    uint64_t places[PLACES] = {0};
    uint64_t values[MOST_VALUES];
    uint64_t next[PHIS] = {1, 10, 100, 1000};
    while (rounds-- > 0) {
        for (uint32_t i = 0; i < PHIS; i++) {
            values[i] = next[i];
        }
        for (uint32_t i = PHIS; i < MOST_VALUES; i++) {
            const statement *s = &p->body[i - PHIS];
            places[s->place] = s->kind == WRITE ? values[s->left] : places[s->place];
            values[i] = s->kind == READ    ? places[s->place]
                        : s->kind == WRITE ? values[s->right]
                                           : values[s->left] - values[s->right];
        }
        for (uint32_t i = 0; i < PHIS; i++) {
            next[i] = values[p->next[i]];
        }
    }
    return places[0] - places[1] - places[2] - values[0] - next[1];
}

/* Place 0 is a slot, and the others are variables. */
static void build_body(cgen_builder *b, const program *p, cgen_type type, cgen_value slot,
                       const cgen_variable *variables, cgen_value *values) {
    for (uint32_t i = PHIS; i < MOST_VALUES; i++) {
        const statement *s = &p->body[i - PHIS];
        values[i] = values[s->right];
        if (s->kind == READ) {
            values[i] = s->place ? cgen_get(b, variables[s->place]) : cgen_load(b, type, slot, 0);
        } else if (s->kind == SUBTRACT) {
            values[i] = cgen_sub(b, values[s->left], values[s->right], 0);
        } else if (s->place) {
            cgen_set(b, variables[s->place], values[s->left]);
        } else {
            cgen_store(b, type, slot, values[s->left], 0);
        }
    }
}

static void build_program(evaluation *e, const program *p) {
    cgen_type type = cgen_uint(e->context, p->bits);
    cgen_builder *b = evaluation_begin(e, type, &e->u32, 1);
    cgen_variable variables[] = {cgen_variable_new(b, e->u32), cgen_variable_new(b, type),
                                 cgen_variable_new(b, type)};
    cgen_value slot = cgen_slot(b, type, 0);
    cgen_block entry = cgen_current_block(b);
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_value values[MOST_VALUES];
    cgen_store(b, type, slot, cgen_const_zero(b, type), 0);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    for (uint32_t i = 0, start = 1; i < PHIS; i++, start *= 10) {
        values[i] = cgen_phi(b, type);
        cgen_phi_input(b, values[i], entry, cgen_const_uint(b, type, start));
    }
    build_body(b, p, type, slot, variables, values);
    for (uint32_t i = 0; i < PHIS; i++) {
        cgen_phi_input(b, values[i], loop, values[p->next[i]]);
    }
    cgen_set(b, variables[0],
             cgen_add(b, cgen_get(b, variables[0]), cgen_const_uint(b, e->u32, 1), 0));
    cgen_branch(b, cgen_compare(b, CGEN_UGE, cgen_get(b, variables[0]), cgen_param(b, 0)), done,
                loop, 0);
    cgen_set_block(b, done);
    cgen_value result = cgen_sub(b, cgen_load(b, type, slot, 0), cgen_get(b, variables[1]), 0);
    result = cgen_sub(b, cgen_sub(b, result, cgen_get(b, variables[2]), 0), values[0], 0);
    evaluation_end(b, cgen_sub(b, result, values[p->next[1]], 0));
}

/* Values share registers with variables, and phis are moved in parallel. */
static void variables_and_phis_follow_a_model(void **state) {
    test_random random = {1};
    for (int i = 0; i < 1500; i++) {
        program p = random_program(&random);
        build_program(*state, &p);
        assert_int_equal(evaluation_run(*state, &(uint64_t){5}, 1), model(&p, 5));
    }
}

static void switches(void **state) {
    evaluation *e = *state;
    static const uint64_t cases[] = {3, 200, 1, 2, 77};
    for (uint32_t bits = 8; bits <= 72; bits += 64) {
        cgen_type type = cgen_uint(e->context, bits);
        cgen_builder *b = evaluation_begin(e, e->u32, &type, 1);
        cgen_block entry = cgen_current_block(b);
        cgen_block join = cgen_block_new(b);
        cgen_block targets[] = {cgen_block_new(b), cgen_block_new(b), join, join,
                                cgen_block_new(b)};
        cgen_value constants[COUNT_OF(cases)];
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            constants[i] = cgen_const_uint(b, type, cases[i]);
        }
        cgen_switch(b, cgen_param(b, 0), targets[4], constants, targets, 4, 0);
        cgen_set_block(b, join);
        cgen_value phi = cgen_phi(b, e->u32);
        cgen_ret(b, phi);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            bool is_direct = targets[i].id == join.id;
            cgen_phi_input(b, phi, is_direct ? entry : targets[i],
                           cgen_const_uint(b, e->u32, is_direct ? 1 : cases[i]));
            if (!is_direct) {
                cgen_set_block(b, targets[i]);
                cgen_jump(b, join);
            }
        }
        cgen_function_end(b);
        for (uint64_t i = 0; i < 256; i++) {
            assert_int_equal(evaluation_run(e, (uint64_t[]){i, 0}, bits / 64 + 1),
                             i == 3 || i == 200 ? i
                             : i == 1 || i == 2 ? 1
                                                : 77);
        }
    }
    assert_int_equal(evaluation_run(e, (uint64_t[]){3, 1}, 2), 77);
}

int main(void) {
    struct CMUnitTest tests[] = {
        EVALUATION_TEST(bitcasts),
        EVALUATION_TEST(bitcasts_between_images_and_of_floats),
        EVALUATION_TEST(vectors),
        EVALUATION_TEST(stores_extend_in_the_targets_byte_order),
        EVALUATION_TEST(atomics_use_their_own_bits),
        EVALUATION_TEST(floats_ignore_the_hosts_environment),
        EVALUATION_TEST(variables_and_phis_follow_a_model),
        EVALUATION_TEST(switches),
    };
    return evaluation_run_tests(tests, COUNT_OF(tests));
}
