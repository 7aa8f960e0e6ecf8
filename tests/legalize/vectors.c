/* Vector operations, on vectors short enough for registers and on those that need loops. */
#include "legalize/trial.h"

enum {
    MAX_LANES = 70
};

typedef struct vector_kind {
    cgen_type type, lane;
    uint32_t count;
} vector_kind;

static cgen_type shaped_like(suite *s, cgen_type lane, vector_kind vector) {
    return cgen_vector(s->context, lane, vector.count);
}

static cgen_value random_index(suite *s, vector_kind vector) {
    static const uint32_t widths[] = {1, 3, 8, 32, 64, 100};
    cgen_builder *b = s->builder;
    cgen_type type = cgen_uint(s->context, widths[suite_pick(s, COUNT_OF(widths))]);
    if (suite_pick(s, 3) == 0) {
        return cgen_const_uint(b, type, suite_pick(s, vector.count + 2));
    }
    return trial_input(s, type);
}

static cgen_value random_vector(suite *s, cgen_type type) {
    uint32_t choice = suite_pick(s, 8);
    return choice == 0   ? cgen_const_zero(s->builder, type)
           : choice == 1 ? trial_constant(s, type)
                         : trial_input(s, type);
}

static void add_movements(suite *s, vector_kind vector) {
    cgen_builder *b = s->builder;
    cgen_value first = random_vector(s, vector.type);
    cgen_value second = random_vector(s, vector.type);
    cgen_value lane = trial_input(s, vector.lane);
    trial_output(s, vector.lane, cgen_extract_lane(b, first, random_index(s, vector)));
    trial_output(s, vector.type, cgen_insert_lane(b, first, random_index(s, vector), lane));
    trial_output(s, vector.type, cgen_splat(b, vector.type, lane));
    cgen_value mask = random_vector(s, shaped_like(s, cgen_bool(s->context), vector));
    trial_output(s, vector.type, cgen_select(b, mask, first, second));

    uint32_t indices[MAX_LANES];
    uint32_t count = 1 + suite_pick(s, MAX_LANES);
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = suite_pick(s, 2 * vector.count);
    }
    trial_output(s, cgen_vector(s->context, vector.lane, count),
                 cgen_shuffle(b, first, second, indices, count));
}

/* The operand's only use runs twice, so it must not be changed in place. */
static void add_repeated_use(suite *s, vector_kind vector) {
    cgen_builder *b = s->builder;
    cgen_variable is_second = cgen_variable_new(b, cgen_bool(s->context));
    cgen_value operand = trial_input(s, vector.type);
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    trial_output(s, vector.type, cgen_unary(b, CGEN_OP_NOT, operand, 0));
    cgen_value is_done = cgen_get(b, is_second);
    cgen_set(b, is_second, cgen_const_int(b, cgen_bool(s->context), 1));
    cgen_branch(b, is_done, done, loop, 0);
    cgen_set_block(b, done);
}

static void add_integer_work(suite *s, vector_kind vector) {
    static const cgen_op combiners[] = {CGEN_OP_ADD, CGEN_OP_MUL,  CGEN_OP_AND,
                                        CGEN_OP_OR,  CGEN_OP_XOR,  CGEN_OP_MIN,
                                        CGEN_OP_MAX, CGEN_OP_UMIN, CGEN_OP_UMAX};
    cgen_builder *b = s->builder;
    cgen_type flags = shaped_like(s, cgen_bool(s->context), vector);
    cgen_value left = trial_input(s, vector.type);
    cgen_value right = random_vector(s, vector.type);
    cgen_op op = CGEN_OP_AND + suite_pick(s, CGEN_OP_USHL_SAT - CGEN_OP_AND + 1);
    cgen_value sum = cgen_add(b, left, right, 0);
    trial_output(s, vector.type, cgen_binary(b, op, sum, right, 0));
    trial_output(s, vector.type,
                 cgen_binary(b, CGEN_OP_SADD_SAT + suite_pick(s, 8), left, right, 0));
    cgen_value divisor = cgen_binary(b, CGEN_OP_OR, right, cgen_const_int(b, vector.type, 1), 0);
    trial_output(s, vector.type, cgen_binary(b, CGEN_OP_UREM, left, divisor, 0));
    trial_output(s, vector.type, cgen_unary(b, CGEN_OP_NEG + suite_pick(s, 6), left, 0));
    trial_output(s, flags,
                 cgen_binary(b, CGEN_OP_SADD_OVERFLOWS + suite_pick(s, 8), left, right, 0));
    trial_output(s, flags, cgen_compare(b, suite_pick(s, CGEN_FEQ), left, right));
    trial_output(s, vector.lane,
                 cgen_reduce(b, combiners[suite_pick(s, COUNT_OF(combiners))], left, 0));
    cgen_type wide = shaped_like(s, cgen_int(s->context, 100), vector);
    trial_output(s, wide, cgen_sext(b, wide, left));
    cgen_type floats = shaped_like(s, cgen_float(s->context, 16U << suite_pick(s, 3)), vector);
    trial_output(s, floats, cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, floats, left, 0));
    add_repeated_use(s, vector);
}

static void add_float_work(suite *s, vector_kind vector) {
    static const cgen_op combiners[] = {CGEN_OP_FADD, CGEN_OP_FMUL, CGEN_OP_FMIN, CGEN_OP_FMAXIMUM};
    cgen_builder *b = s->builder;
    cgen_value left = trial_input(s, vector.type);
    cgen_value right = random_vector(s, vector.type);
    cgen_op op = combiners[suite_pick(s, COUNT_OF(combiners))];
    trial_computed(s, vector.type, cgen_binary(b, op, left, right, 0));
    trial_computed(s, vector.lane, cgen_reduce(b, op, left, 0));
    trial_computed(s, vector.type, cgen_fma(b, left, right, left, 0));
    trial_computed(s, vector.type, cgen_unary(b, CGEN_OP_FNEG + suite_pick(s, 8), left, 0));
    trial_output(s, shaped_like(s, cgen_bool(s->context), vector),
                 cgen_compare(b, CGEN_FEQ + suite_pick(s, 14), left, right));
    cgen_type integers = shaped_like(s, cgen_int(s->context, 1 + suite_pick(s, 70)), vector);
    trial_output(s, integers, cgen_convert(b, CGEN_OP_FLOAT_TO_INT, integers, left, 0));
    cgen_type floats = shaped_like(s, cgen_float(s->context, 16U << suite_pick(s, 3)), vector);
    trial_computed(s, floats, cgen_convert(b, CGEN_OP_FLOAT_CONVERT, floats, left, 0));
}

static void add_pointer_work(suite *s, vector_kind vector) {
    cgen_builder *b = s->builder;
    cgen_type words = shaped_like(s, cgen_usize(s->context), vector);
    cgen_value left = cgen_convert(b, CGEN_OP_INT_TO_PTR, vector.type, trial_input(s, words), 0);
    trial_output(s, words, cgen_convert(b, CGEN_OP_PTR_TO_INT, words, left, 0));
    trial_output(s, shaped_like(s, cgen_bool(s->context), vector),
                 cgen_compare(b, CGEN_ULT, left, trial_input(s, vector.type)));
}

static void populate(suite *s) {
    static const uint32_t counts[] = {1, 2, 3, 4, 8, 32, 33, MAX_LANES};
    cgen_context *context = s->context;
    const cgen_type lanes[] = {
        cgen_bool(context),       cgen_int(context, 5),    cgen_uint(context, 8),
        cgen_int(context, 16),    cgen_int(context, 24),   cgen_uint(context, 32),
        cgen_int(context, 64),    cgen_int(context, 100),  cgen_float(context, 16),
        cgen_float(context, 32),  cgen_float(context, 64), cgen_float(context, 80),
        cgen_float(context, 128), cgen_ptr(context)};
    for (size_t i = 0; i < COUNT_OF(lanes) * COUNT_OF(counts) && !suite_is_full(s); i++) {
        if (i > 0 && suite_skips(s)) {
            continue;
        }
        vector_kind vector = {.lane = lanes[i / COUNT_OF(counts)],
                              .count = counts[i % COUNT_OF(counts)]};
        vector.type = shaped_like(s, vector.lane, vector);
        char name[64];
        trial_begin(s, 8, "%s", cgen_type_name(context, vector.type, name, sizeof name));
        add_movements(s, vector);
        cgen_kind kind = cgen_type_kind(context, vector.lane);
        (kind == CGEN_KIND_FLOAT     ? add_float_work
         : kind == CGEN_KIND_POINTER ? add_pointer_work
                                     : add_integer_work)(s, vector);
        trial_end(s);
    }
}

void test_vectors(void **state) {
    suite_check(*state, populate);
}
