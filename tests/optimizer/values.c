/* Value numbering, constants, known bits, algebra and division. */
#include "optimizer/trial.h"

#include "support/random.h"

static cgen_value repeats_product(trial *t) {
    choice some = begin_if(t, test(t, CGEN_UGT, t->x, 5), 0);
    observe(t, apply(t, CGEN_OP_MUL, t->x, t->y));
    if (t->variant) {
        observe(t, apply(t, CGEN_OP_MUL, t->y, t->x));
    }
    end_if(t, &some);
    return t->variant ? t->x : apply(t, CGEN_OP_MUL, t->x, t->y);
}

static cgen_value branches_on_constant(trial *t) {
    cgen_variable known = variable(t, number(t, 6));
    choice never =
        begin_if(t, test(t, CGEN_NE, apply_to(t, CGEN_OP_MUL, cgen_get(t->b, known), 7), 42), 0);
    cgen_set(t->b, known, observe(t, t->x));
    end_if(t, &never);
    return cgen_get(t->b, known);
}

static cgen_value masks_again(trial *t) {
    return apply_to(t, CGEN_OP_AND, apply_to(t, CGEN_OP_LSHR, t->x, (int64_t)t->variant), 255);
}

static cgen_value rotates(trial *t) {
    cgen_value up = apply_to(t, CGEN_OP_SHL, t->x, 7);
    return apply(t, CGEN_OP_OR, up, apply_to(t, CGEN_OP_LSHR, t->x, (int64_t)t->variant));
}

static cgen_value tests_again(trial *t) {
    choice outer = begin_if(t, test(t, CGEN_ULT, t->x, 6), 0);
    observe(t, t->y);
    choice inner = begin_if(t, test(t, CGEN_SLT, t->x, (int64_t)t->variant), 0);
    observe(t, t->x);
    end_if(t, &inner);
    end_if(t, &outer);
    return t->y;
}

static cgen_value checks_range(trial *t) {
    cgen_trap_if(t->b,
                 test(t, CGEN_EQ, apply_to(t, CGEN_OP_AND, t->x, (int64_t)t->variant), 0x12345));
    return t->y;
}

static cgen_value divides(trial *t) {
    return apply(t, CGEN_OP_SDIV, t->x,
                 t->variant ? number(t, 7)
                            : apply_to(t, CGEN_OP_ADD, apply_to(t, CGEN_OP_SREM, t->y, 4), 9));
}

enum {
    ODD_WIDTHS = 15
};

/* What an odd width extends to may be on either side of a constant that it can hold. */
static cgen_value tests_odd_extensions(trial *t) {
    cgen_variable sum = variable(t, t->y);
    for (uint32_t bits = 17; bits < 17 + ODD_WIDTHS; bits++) {
        cgen_value odd = cgen_trunc(t->b, cgen_uint(t->f.context, bits), t->x);
        cgen_value wide = cgen_sext(t->b, t->u64, odd);
        mix(t, sum, cgen_zext(t->b, t->u32, test(t, CGEN_SGT, wide, 40000)));
        mix(t, sum, cgen_zext(t->b, t->u32, test(t, CGEN_SLT, wide, -40000)));
    }
    return cgen_get(t->b, sum);
}

static cgen_value divides_exactly(trial *t) {
    cgen_value multiple = apply_to(t, CGEN_OP_MUL, apply_to(t, CGEN_OP_ASHR, t->x, 8), 24);
    return cgen_binary(t->b, CGEN_OP_SDIV, multiple, number(t, -12), t->variant);
}

/* The variant is the first of the two operations. */
static cgen_value divides_twice(trial *t) {
    cgen_value divisor = apply_to(t, CGEN_OP_OR, apply_to(t, CGEN_OP_AND, t->y, ~INT64_C(1)), 2);
    cgen_value first = observe(t, apply(t, (cgen_op)t->variant, t->x, divisor));
    return apply(t, CGEN_OP_XOR, first,
                 apply(t, t->variant == CGEN_OP_SDIV ? CGEN_OP_SREM : CGEN_OP_SDIV, t->x, divisor));
}

static cgen_value adds_opposite(trial *t) {
    cgen_type real = cgen_float(t->f.context, 32);
    cgen_value x = cgen_convert(t->b, CGEN_OP_INT_TO_FLOAT, real, t->x, 0);
    cgen_value part = apply(t, CGEN_OP_FDIV, x, cgen_const_float(t->b, real, (double)t->variant));
    return cgen_bitcast(t->b, t->u32,
                        apply(t, CGEN_OP_FADD, cgen_unary(t->b, CGEN_OP_FNEG, part, 0), x));
}

/* The variant is the operation that joins a square and a half. */
static cgen_value tests_sign_of_square(trial *t) {
    cgen_type real = cgen_float(t->f.context, 32);
    cgen_value x = cgen_bitcast(t->b, real, t->x);
    cgen_value joined = apply(t, (cgen_op)t->variant, apply(t, CGEN_OP_FMUL, x, x),
                              cgen_const_float(t->b, real, 0.5));
    return cgen_zext(t->b, t->u32,
                     cgen_compare(t->b, CGEN_FLT, joined, cgen_const_zero(t->b, real)));
}

static cgen_value tests_remainder(trial *t) {
    return cgen_zext(t->b, t->u32,
                     test(t, CGEN_EQ, apply_to(t, CGEN_OP_SREM, t->x, 4), (int64_t)t->variant));
}

/* The variant says whether both are constants. */
static cgen_value picks_float(trial *t) {
    cgen_type real = cgen_float(t->f.context, 32);
    cgen_value other = t->variant ? cgen_const_float(t->b, real, -1.5)
                                  : cgen_convert(t->b, CGEN_OP_INT_TO_FLOAT, real, t->y, 0);
    return cgen_bitcast(
        t->b, t->u32,
        cgen_select(t->b, test(t, CGEN_UGT, t->x, 5), cgen_const_float(t->b, real, 0.75), other));
}

static cgen_value indexes_next(trial *t) {
    cgen_value index =
        cgen_trunc(t->b, t->u32, cgen_sext(t->b, t->u64, apply_to(t, CGEN_OP_ASHR, t->x, 29)));
    return load(t, word_at(t, t->p, cgen_add(t->b, index, number(t, 5), t->variant)), 0, PLAIN);
}

void values_are_simplified(void **state) {
    (void)state;
    static const trial_case cases[] = {
        {repeats_product, 1, "simplify", "mul", 1},
        {repeats_product, 0, NULL, "mul", 2},
        {branches_on_constant, 0, "simplify", "return u32 6", 1},
        {masks_again, 24, "simplify", "and", 0},
        {masks_again, 23, NULL, "and", 1},
        {rotates, 25, "simplify", "rotr", 1},
        {rotates, 24, NULL, "rotr", 0},
        {tests_again, 6, "simplify", "branch", 1},
        {tests_again, 5, NULL, "branch", 2},
        {checks_range, 0xFFFF, "simplify", "trap_if", 0},
        {checks_range, 0xFFFFF, NULL, "trap_if", 1},
        {divides, 1, "simplify", "div", 0},
        {divides, 0, NULL, "div", 1},
        {tests_odd_extensions, 0, NULL, "compare", 2 * ODD_WIDTHS},
        {divides_exactly, CGEN_NO_REMAINDER, NULL, "sub", 0},
        {divides_exactly, 0, NULL, "sub", 1},
        {divides_twice, CGEN_OP_SDIV, "simplify", "rem", 0},
        {divides_twice, CGEN_OP_SREM, "simplify", "rem", 0},
        {divides_twice, CGEN_OP_UREM, NULL, "rem", 1},
        {tests_sign_of_square, CGEN_OP_FADD, "simplify", "fcompare", 0},
        {tests_sign_of_square, CGEN_OP_FSUB, NULL, "fcompare", 1},
        {adds_opposite, 8, "simplify", "fneg", 0},
        {adds_opposite, 8, "simplify", "fdiv", 0},
        {adds_opposite, 10, NULL, "fdiv", 1},
        {tests_remainder, 0, "simplify", "= and", 1},
        {tests_remainder, 0, NULL, "shr", 0},
        {tests_remainder, 1, NULL, "shr", 2},
        {picks_float, 1, "simplify", "f32 = select", 0},
        {picks_float, 0, NULL, "f32 = select", 1},
        {indexes_next, CGEN_NO_SIGNED_OVERFLOW, "simplify", "add", 0},
        {indexes_next, 0, NULL, "add", 1},
    };
    TRIAL_CHECK(cases);
}

/* Numerators just beside a multiple of the divisor are where a reciprocal goes wrong. */
static cgen_value divides_at_random(trial *t) {
    static const cgen_op operations[] = {CGEN_OP_SDIV, CGEN_OP_UDIV, CGEN_OP_SREM, CGEN_OP_UREM};
    test_random random = {t->variant};
    cgen_variable sum = variable(t, t->y);
    for (int i = 0; i < 32; i++) {
        uint32_t bits = 8U << random_below(&random, 4);
        cgen_type type = cgen_uint(t->f.context, bits);
        uint64_t mask = UINT64_MAX >> (64 - bits);
        uint64_t divisor =
            (i % 2 ? random_edgy(&random) : random_next(&random) >> random_below(&random, 64)) &
            mask;
        divisor = divisor == 0 || divisor == mask ? 7 : divisor;
        uint64_t near = (mask >> random_below(&random, 2)) / divisor * divisor - 6;
        cgen_value value = cgen_load(t->b, type, t->p, cgen_align(4));
        cgen_value small =
            cgen_convert(t->b, bits < 32 ? CGEN_OP_TRUNC : CGEN_OP_SEXT, type, t->x, 0);
        value = i % 4 == 0   ? value
                : i % 4 == 1 ? small
                             : apply_to(t, CGEN_OP_ADD, small, (int64_t)near);
        value = i % 5 ? value : apply_to(t, CGEN_OP_LSHR, value, (int64_t)random_below(&random, 4));
        cgen_value result =
            apply_to(t, operations[random_below(&random, 4)], value, (int64_t)divisor);
        cgen_store(t->b, type, cgen_ptr_offset(t->b, t->q, INT64_C(8) * i), result, cgen_align(4));
        mix(t, sum, load(t, t->q, 2 * i, PLAIN));
    }
    return cgen_get(t->b, sum);
}

void divisions_by_constants_are_exact(void **state) {
    for (uint64_t seed = 0; seed < 40 * *(unsigned long *)*state; seed++) {
        trial t;
        trial_build(&t, cgen_context_new("native", NULL), divides_at_random, seed);
        trial_compare(&t);
        trial_free(&t);
    }
}
