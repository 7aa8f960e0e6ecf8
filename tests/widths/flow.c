/* Values that pass through selects, phis, variables and switches, and random chains of operations,
 * in which each step relies on what is known of the one before. */
#include "widths/widths.h"

#include "support/bits.h"

enum {
    ROUNDS = 3,
    MANY_ROUNDS = 33,
    CASE_COUNT = 4
};

static cgen_value build_select(const check *c, site at) {
    cgen_value is_odd = cgen_trunc(at.builder, cgen_bool(c->rig->context), at.left);
    return cgen_select(at.builder, is_odd, at.right, at.left);
}

static cgen_value build_merge(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_block before = cgen_current_block(b);
    cgen_block odd = cgen_block_new(b);
    cgen_block after = cgen_block_new(b);
    cgen_branch(b, cgen_trunc(b, cgen_bool(c->rig->context), at.left), odd, after, 0);
    cgen_set_block(b, odd);
    /* This needs the left operand extended, in a block that does not dominate its later uses. */
    cgen_trap_if(b, cgen_compare(b, CGEN_EQ, at.left, cgen_const_zero(b, check_type(c))));
    cgen_jump(b, after);
    cgen_set_block(b, after);
    cgen_value merged = cgen_phi(b, check_type(c));
    cgen_phi_input(b, merged, odd, at.right);
    cgen_phi_input(b, merged, before, at.left);
    return merged;
}

static outcome expect_select(const check *c, sample s) {
    (void)c;
    mpz_set(s.result, mpz_odd_p(s.left) ? s.right : s.left);
    return DEFINED;
}

/* Phis that feed one another: (x, y, z) becomes (y, x, k - z + x), from (left, right, 1).
 * k is their sum, which must last through the loop although the body is done with it early. */
static cgen_value build_phi_loop(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type u32 = cgen_uint(c->rig->context, 32);
    cgen_block before = cgen_current_block(b);
    cgen_value sum = cgen_add(b, at.left, at.right, 0);
    cgen_block loop = cgen_block_new(b);
    cgen_block after = cgen_block_new(b);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_value phis[4];
    for (size_t i = 0; i < COUNT_OF(phis); i++) {
        phis[i] = cgen_phi(b, i < 3 ? check_type(c) : u32);
    }
    cgen_value one = cgen_const_uint(b, u32, 1);
    cgen_value third = cgen_add(b, cgen_sub(b, sum, phis[2], 0), phis[0], 0);
    cgen_value firsts[] = {at.left, at.right, cgen_const_uint(b, check_type(c), 1), one};
    cgen_value nexts[] = {phis[1], phis[0], third, cgen_add(b, phis[3], one, 0)};
    for (size_t i = 0; i < COUNT_OF(phis); i++) {
        cgen_phi_input(b, phis[i], before, firsts[i]);
        cgen_phi_input(b, phis[i], loop, nexts[i]);
    }
    cgen_branch(b, cgen_compare(b, CGEN_ULE, phis[3], cgen_const_uint(b, u32, ROUNDS)), loop, after,
                0);
    cgen_set_block(b, after);
    return cgen_binary(b, CGEN_OP_XOR, phis[1], phis[2], 0);
}

/* The same steps on variables, whose values must not change when they are set again. */
static cgen_value build_variables(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_variable never_set = cgen_variable_new(b, check_type(c));
    cgen_value one = cgen_const_uint(b, check_type(c), 1);
    cgen_value values[] = {at.left, at.right, cgen_add(b, cgen_get(b, never_set), one, 0)};
    cgen_value sum = cgen_add(b, at.left, at.right, 0);
    cgen_variable variables[COUNT_OF(values)];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        variables[i] = cgen_variable_new(b, check_type(c));
        cgen_set(b, variables[i], values[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            values[i] = cgen_get(b, variables[i]);
        }
        cgen_set(b, variables[0], values[1]);
        cgen_set(b, variables[1], values[0]);
        cgen_set(b, variables[2], cgen_add(b, cgen_sub(b, sum, values[2], 0), values[0], 0));
    }
    cgen_value second = cgen_get(b, variables[1]);
    return cgen_binary(b, CGEN_OP_XOR, second, cgen_get(b, variables[2]), 0);
}

static outcome expect_rounds(const check *c, sample s) {
    (void)c;
    mpz_set_ui(s.result, 1);
    for (int round = 0; round < ROUNDS; round++) {
        mpz_sub(s.result, round % 2 ? s.right : s.left, s.result);
        mpz_add(s.result, s.result, s.left);
        mpz_add(s.result, s.result, s.right);
    }
    mpz_xor(s.result, s.result, ROUNDS % 2 ? s.left : s.right);
    return DEFINED;
}

/* A phi whose uses all stand in its block, so that a wide one can stay in the slot of its input.
 * The code picks what follows `x - right`: 0, nothing; 1, another use of x; 2, a further block that
 * makes the input, after steps that take slots of their own. */
static cgen_value build_accumulator(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type u32 = cgen_uint(c->rig->context, 32);
    cgen_value one = cgen_const_uint(b, u32, 1);
    cgen_block before = cgen_current_block(b);
    cgen_block loop = cgen_block_new(b);
    cgen_block after = cgen_block_new(b);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_value x = cgen_phi(b, check_type(c));
    cgen_value round = cgen_phi(b, u32);
    cgen_value next = cgen_sub(b, x, at.right, 0);
    cgen_value result = c->operation->code == 1 ? cgen_binary(b, CGEN_OP_XOR, next, x, 0) : next;
    if (c->operation->code == 2) {
        cgen_value doubled = cgen_add(b, next, next, 0);
        cgen_value sum = cgen_add(b, cgen_add(b, doubled, next, 0), x, 0);
        cgen_block odd = cgen_block_new(b);
        cgen_block latch = cgen_block_new(b);
        cgen_branch(b, cgen_trunc(b, cgen_bool(c->rig->context), round), odd, latch, 0);
        cgen_set_block(b, odd);
        cgen_trap_if(b, cgen_compare(b, CGEN_EQ, round, cgen_const_zero(b, u32)));
        cgen_jump(b, latch);
        cgen_set_block(b, latch);
        result = next = cgen_add(b, sum, at.left, 0);
    }
    cgen_phi_input(b, x, before, at.left);
    cgen_phi_input(b, x, cgen_current_block(b), next);
    cgen_phi_input(b, round, before, one);
    cgen_phi_input(b, round, cgen_current_block(b), cgen_add(b, round, one, 0));
    /* Too many rounds to unroll. */
    cgen_value limit = cgen_const_uint(b, u32, MANY_ROUNDS);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, round, limit), loop, after, 0);
    cgen_set_block(b, after);
    return result;
}

static outcome expect_accumulator(const check *c, sample s) {
    mpz_t x;
    mpz_init(x);
    mpz_set(s.result, s.left);
    for (int round = 0; round < MANY_ROUNDS; round++) {
        mpz_set(x, s.result);
        mpz_sub(s.result, x, s.right);
        if (c->operation->code == 2) {
            mpz_addmul_ui(x, s.result, 3);
            mpz_add(s.result, x, s.left);
        }
    }
    if (c->operation->code == 1) {
        mpz_xor(s.result, s.result, x);
    }
    mpz_clear(x);
    return DEFINED;
}

/* The parameter has an unsigned predicate or an equality, then whether the comparison is with zero,
 * then whether it is subtracted. */
static bool prepare_count(check *c, test_random *random) {
    static const uint8_t predicates[] = {CGEN_EQ, CGEN_NE, CGEN_ULT, CGEN_UGE, CGEN_UGT, CGEN_ULE};
    c->parameter = predicates[random_below(random, COUNT_OF(predicates))];
    c->parameter |= (uint32_t)random_below(random, 4) << 4;
    return c->width > 1;
}

static cgen_value build_count(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_value other = c->parameter & 16 ? cgen_const_zero(b, check_type(c)) : at.right;
    cgen_value holds = cgen_compare(b, (cgen_predicate)(c->parameter & 15), at.left, other);
    cgen_type type = cgen_uint(c->rig->context, min_u32(c->width, 64));
    cgen_value low = c->width > 64 ? cgen_trunc(b, type, at.right) : at.right;
    cgen_value sum = cgen_binary(b, c->parameter & 32 ? CGEN_OP_SUB : CGEN_OP_ADD, low,
                                 cgen_zext(b, type, holds), 0);
    return c->width > 64 ? cgen_zext(b, check_type(c), sum) : sum;
}

static outcome expect_count(const check *c, sample s) {
    int order = c->parameter & 16 ? mpz_sgn(s.left) : mpz_cmp(s.left, s.right);
    uint32_t strict = c->parameter & 14;
    bool holds = strict == CGEN_EQ ? order == 0 : strict == CGEN_ULT ? order < 0 : order > 0;
    (c->parameter & 32 ? mpz_sub_ui : mpz_add_ui)(s.result, s.right, holds ^ (c->parameter & 1));
    mpz_fdiv_r_2exp(s.result, s.result, 64);
    return DEFINED;
}

/* The code picks cases that are small, small and negative, or large. They are values that operands
 * often have, and distinct from three bits up. */
static void case_value(mpz_t value, const check *c, size_t index) {
    static const long small[][CASE_COUNT] = {{0, 1, 2, 3}, {0, 1, -1, -2}, {0, 1, -1, 0}};
    mpz_set_si(value, small[c->operation->code][index]);
    if (index > 0 && mpz_sgn(value) == 0) {
        mpz_setbit(value, c->width - 1);
    }
    mpz_fdiv_r_2exp(value, value, c->width);
}

static bool prepare_switch(check *c, test_random *random) {
    (void)random;
    c->result_bits = 8;
    c->parameter = c->width < 3 ? 2 : CASE_COUNT;
    return true;
}

/* Gives the number of the case. Case 0 shares the default's edge, which leads straight to a phi. */
static cgen_value build_switch(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type u8 = cgen_uint(c->rig->context, 8);
    cgen_block before = cgen_current_block(b);
    cgen_block after = cgen_block_new(b);
    cgen_value cases[CASE_COUNT];
    cgen_block targets[CASE_COUNT];
    mpz_t value;
    mpz_init(value);
    for (size_t i = 0; i < c->parameter; i++) {
        case_value(value, c, i);
        cases[i] = build_constant(b, c->width, value);
        targets[i] = i == 0 ? after : cgen_block_new(b);
    }
    mpz_clear(value);
    cgen_switch(b, at.left, after, cases, targets, c->parameter, 0);
    for (size_t i = 1; i < c->parameter; i++) {
        cgen_set_block(b, targets[i]);
        cgen_jump(b, after);
    }
    cgen_set_block(b, after);
    cgen_value taken = cgen_phi(b, u8);
    for (size_t i = 0; i < c->parameter; i++) {
        cgen_phi_input(b, taken, i == 0 ? before : targets[i], cgen_const_uint(b, u8, i));
    }
    return taken;
}

static outcome expect_switch(const check *c, sample s) {
    size_t taken = 0;
    for (size_t i = 1; i < c->parameter; i++) {
        case_value(s.result, c, i);
        taken = mpz_cmp(s.result, s.left) == 0 ? i : taken;
    }
    mpz_set_ui(s.result, taken);
    return DEFINED;
}

/* Step `index` as a check of its own. */
static check step_check(const check *chain, size_t index) {
    check c = *chain;
    c.operation = chain->steps[index].operation;
    c.parameter = chain->steps[index].parameter;
    return c;
}

static bool prepare_chain(check *c, test_random *random) {
    size_t count = 0;
    while (operation_at(count)) {
        count++;
    }
    for (uint32_t i = 0; i < MAX_STEPS;) {
        check trial = *c;
        trial.operation = operation_at(random_below(random, count));
        /* Flags bring preconditions and traps, which few operands would get past. */
        if (has_trait(&trial, IS_CLOSED) && !trial.operation->flags &&
            (!trial.operation->prepare || trial.operation->prepare(&trial, random))) {
            uint32_t other = (uint32_t)random_below(random, i + 2);
            bool is_left = random_below(random, 3) != 0;
            c->steps[i] = (step){trial.operation, is_left ? i + 1 : other, is_left ? other : i + 1,
                                 trial.parameter};
            i++;
        }
    }
    return true;
}

/* Sums every step's result, since later steps lose most bits of earlier ones. */
static cgen_value build_chain(const check *c, site at) {
    cgen_value values[MAX_STEPS + 2] = {at.left, at.right};
    cgen_value total = cgen_const_zero(at.builder, check_type(c));
    for (size_t i = 0; i < MAX_STEPS; i++) {
        check part = step_check(c, i);
        at.left = values[c->steps[i].left];
        at.right = values[c->steps[i].right];
        values[i + 2] = part.operation->build(&part, at);
        total = cgen_add(at.builder, total, values[i + 2], 0);
    }
    return total;
}

static outcome expect_chain(const check *c, sample s) {
    mpz_t values[MAX_STEPS + 2];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        mpz_init_set(values[i], i == 0 ? s.left : s.right);
    }
    outcome result = DEFINED;
    mpz_set_ui(s.result, 0);
    for (size_t i = 0; i < MAX_STEPS && result == DEFINED; i++) {
        check part = step_check(c, i);
        sample inner = {values[c->steps[i].left], values[c->steps[i].right], values[i + 2], NULL};
        result = part.operation->expect(&part, inner);
        mpz_fdiv_r_2exp(inner.result, inner.result, c->width);
        mpz_add(s.result, s.result, inner.result);
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        mpz_clear(values[i]);
    }
    return result;
}

/* clang-format off */
#define CHAIN {"chain", prepare_chain, build_chain, expect_chain, 0, 0, 0}

const operation flow_operations[] = {
    {"select", NULL, build_select, expect_select, IS_CLOSED | FOLDS, 0, 0},
    {"phi", NULL, build_merge, expect_select, IS_CLOSED, 0, 0},
    {"phis in a loop", NULL, build_phi_loop, expect_rounds, IS_CLOSED, 0, 0},
    {"phi updated in place", NULL, build_accumulator, expect_accumulator, 0, 0, 0},
    {"phi used after its update", NULL, build_accumulator, expect_accumulator, 0, 1, 0},
    {"phi updated in a later block", NULL, build_accumulator, expect_accumulator, 0, 2, 0},
    {"comparison counted", prepare_count, build_count, expect_count, IS_CLOSED, 0, 0},
    {"variables", NULL, build_variables, expect_rounds, IS_CLOSED, 0, 0},
    {"switch on small cases", prepare_switch, build_switch, expect_switch, IS_UNARY, 0, 0},
    {"switch on negative cases", prepare_switch, build_switch, expect_switch, IS_UNARY, 1, 0},
    {"switch on large cases", prepare_switch, build_switch, expect_switch, IS_UNARY, 2, 0},
    CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN, CHAIN,
    {0},
};
/* clang-format on */
