/* The arithmetic and the comparisons, and what GMP makes of them. */
#include "widths/widths.h"

static cgen_value build_plain(const check *c, site at) {
    cgen_op op = (cgen_op)c->operation->code;
    return has_trait(c, IS_UNARY)
               ? cgen_unary(at.builder, op, at.left, c->operation->flags)
               : cgen_binary(at.builder, op, at.left, at.right, c->operation->flags);
}

static bool prepare_test(check *c, test_random *random) {
    (void)random;
    c->result_bits = 1;
    return true;
}

static bool prepare_bytes(check *c, test_random *random) {
    (void)random;
    return c->width % 8 == 0;
}

/* `count`, or `limit` if that is less. */
static unsigned long at_most(const mpz_t count, unsigned long limit) {
    return mpz_cmp_ui(count, limit) < 0 ? mpz_get_ui(count) : limit;
}

/* The result in unbounded integers, from operands read by the operation's sign. */
static void compute_exactly(const check *c, sample s) {
    mpz_t right;
    mpz_init(right);
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    interpret(right, s.right, c->width, has_trait(c, IS_SIGNED));
    switch (c->operation->code) {
    case CGEN_OP_ADD:
    case CGEN_OP_SADD_SAT:
    case CGEN_OP_UADD_SAT:
    case CGEN_OP_SADD_OVERFLOWS:
    case CGEN_OP_UADD_OVERFLOWS:
        mpz_add(s.result, s.result, right);
        break;
    case CGEN_OP_SUB:
    case CGEN_OP_SSUB_SAT:
    case CGEN_OP_USUB_SAT:
    case CGEN_OP_SSUB_OVERFLOWS:
    case CGEN_OP_USUB_OVERFLOWS:
        mpz_sub(s.result, s.result, right);
        break;
    case CGEN_OP_NEG:
        mpz_neg(s.result, s.result);
        break;
    default:
        if (has_trait(c, TAKES_COUNT)) {
            mpz_mul_2exp(s.result, s.result, at_most(s.right, c->width));
        } else {
            mpz_mul(s.result, s.result, right);
        }
        break;
    }
    mpz_clear(right);
}

static outcome expect_wrapped(const check *c, sample s) {
    compute_exactly(c, s);
    bool traps = c->operation->flags && !fits(s.result, c->width, has_trait(c, IS_SIGNED));
    return traps ? TRAPS : DEFINED;
}

static outcome expect_saturated(const check *c, sample s) {
    compute_exactly(c, s);
    clamp(s.result, c->width, has_trait(c, IS_SIGNED));
    return DEFINED;
}

static outcome expect_overflow(const check *c, sample s) {
    compute_exactly(c, s);
    mpz_set_ui(s.result, !fits(s.result, c->width, has_trait(c, IS_SIGNED)));
    return DEFINED;
}

static outcome expect_high_half(const check *c, sample s) {
    compute_exactly(c, s);
    mpz_fdiv_q_2exp(s.result, s.result, c->width);
    return DEFINED;
}

static outcome expect_division(const check *c, sample s) {
    outcome invalid = c->operation->flags ? TRAPS : UNDEFINED;
    if (mpz_sgn(s.right) == 0) {
        return invalid;
    }
    mpz_t right;
    mpz_t remainder;
    mpz_inits(right, remainder, NULL);
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    interpret(right, s.right, c->width, has_trait(c, IS_SIGNED));
    mpz_tdiv_qr(s.result, remainder, s.result, right);
    bool is_valid = fits(s.result, c->width, has_trait(c, IS_SIGNED));
    if (c->operation->code == CGEN_OP_SREM || c->operation->code == CGEN_OP_UREM) {
        mpz_swap(s.result, remainder);
    }
    mpz_clears(right, remainder, NULL);
    return is_valid ? DEFINED : invalid;
}

static outcome expect_bitwise(const check *c, sample s) {
    int code = c->operation->code;
    (code == CGEN_OP_AND  ? mpz_and
     : code == CGEN_OP_OR ? mpz_ior
                          : mpz_xor)(s.result, s.left, s.right);
    return DEFINED;
}

static outcome expect_shift(const check *c, sample s) {
    if (c->operation->flags & CGEN_UNCHECKED && mpz_cmp_ui(s.right, c->width) >= 0) {
        return UNDEFINED;
    }
    unsigned long modulus = 1;
    while (modulus < c->width) {
        modulus *= 2;
    }
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    (c->operation->code == CGEN_OP_SHL ? mpz_mul_2exp : mpz_fdiv_q_2exp)(
        s.result, s.result, mpz_fdiv_ui(s.right, modulus));
    return DEFINED;
}

static outcome expect_rotate(const check *c, sample s) {
    unsigned long count = mpz_fdiv_ui(s.right, c->width);
    mpz_mul_2exp(s.result, s.left, c->width);
    mpz_ior(s.result, s.result, s.left);
    mpz_fdiv_q_2exp(s.result, s.result,
                    c->operation->code == CGEN_OP_ROTR ? count : c->width - count);
    return DEFINED;
}

static int order_of(const check *c, sample s) {
    bool is_left_negative = has_trait(c, IS_SIGNED) && mpz_tstbit(s.left, c->width - 1);
    bool is_right_negative = has_trait(c, IS_SIGNED) && mpz_tstbit(s.right, c->width - 1);
    return is_left_negative == is_right_negative ? mpz_cmp(s.left, s.right)
                                                 : is_right_negative - is_left_negative;
}

static outcome expect_extreme(const check *c, sample s) {
    bool is_minimum = c->operation->code == CGEN_OP_MIN || c->operation->code == CGEN_OP_UMIN;
    mpz_set(s.result, (order_of(c, s) < 0) == is_minimum ? s.left : s.right);
    return DEFINED;
}

static outcome expect_unary(const check *c, sample s) {
    bool is_zero = mpz_sgn(s.left) == 0;
    switch (c->operation->code) {
    case CGEN_OP_NOT:
        mpz_com(s.result, s.left);
        break;
    case CGEN_OP_ABS:
        interpret(s.result, s.left, c->width, true);
        mpz_abs(s.result, s.result);
        break;
    case CGEN_OP_CLZ:
        mpz_set_ui(s.result, c->width - (is_zero ? 0 : mpz_sizeinbase(s.left, 2)));
        break;
    case CGEN_OP_CTZ:
        mpz_set_ui(s.result, is_zero ? c->width : mpz_scan1(s.left, 0));
        break;
    default:
        mpz_set_ui(s.result, mpz_popcount(s.left));
        break;
    }
    return DEFINED;
}

static outcome expect_reversal(const check *c, sample s) {
    uint32_t group = c->operation->code == CGEN_OP_BYTE_SWAP ? 8 : 1;
    mpz_set_ui(s.result, 0);
    for (mp_bitcnt_t bit = mpz_scan1(s.left, 0); bit < c->width; bit = mpz_scan1(s.left, bit + 1)) {
        mpz_setbit(s.result, c->width - group - bit / group * group + bit % group);
    }
    return DEFINED;
}

static cgen_value build_compare(const check *c, site at) {
    return cgen_compare(at.builder, (cgen_predicate)c->operation->code, at.left, at.right);
}

/* The same through a branch, which a target may fuse with the comparison. */
static cgen_value build_branch(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type boolean = cgen_bool(c->rig->context);
    cgen_block before = cgen_current_block(b);
    cgen_block taken = cgen_block_new(b);
    cgen_block after = cgen_block_new(b);
    cgen_branch(b, build_compare(c, at), taken, after, 0);
    cgen_set_block(b, taken);
    cgen_jump(b, after);
    cgen_set_block(b, after);
    cgen_value result = cgen_phi(b, boolean);
    cgen_phi_input(b, result, taken, cgen_const_uint(b, boolean, 1));
    cgen_phi_input(b, result, before, cgen_const_uint(b, boolean, 0));
    return result;
}

static outcome expect_compare(const check *c, sample s) {
    int order = order_of(c, s);
    const bool holds[] = {
        [CGEN_EQ] = order == 0,  [CGEN_NE] = order != 0,  [CGEN_SLT] = order < 0,
        [CGEN_SGE] = order >= 0, [CGEN_SGT] = order > 0,  [CGEN_SLE] = order <= 0,
        [CGEN_ULT] = order < 0,  [CGEN_UGE] = order >= 0, [CGEN_UGT] = order > 0,
        [CGEN_ULE] = order <= 0,
    };
    mpz_set_ui(s.result, holds[c->operation->code]);
    return DEFINED;
}

/* clang-format off */
#define FLAGGED(op, suffix, flags, expect, traits) \
    {#op suffix, NULL, build_plain, expect, (traits) | IS_CLOSED | FOLDS, CGEN_OP_##op, flags}
#define PLAIN(op, expect, traits) FLAGGED(op, "", 0, expect, traits)
#define TRAPPING(op, traits) \
    FLAGGED(op, " trapping signed", CGEN_TRAP_SIGNED, expect_wrapped, (traits) | IS_SIGNED), \
    FLAGGED(op, " trapping unsigned", CGEN_TRAP_UNSIGNED, expect_wrapped, traits)
#define DIVISION(op, traits) \
    PLAIN(op, expect_division, traits), \
    FLAGGED(op, " trapping", CGEN_TRAP_INVALID, expect_division, traits)
#define SHIFT(op, traits) \
    PLAIN(op, expect_shift, (traits) | TAKES_COUNT), \
    FLAGGED(op, " unchecked", CGEN_UNCHECKED, expect_shift, (traits) | TAKES_COUNT)
#define BOUNDED(op, traits) \
    PLAIN(op##_SAT, expect_saturated, traits), \
    {#op "_OVERFLOWS", prepare_test, build_plain, expect_overflow, (traits) | FOLDS, \
     CGEN_OP_##op##_OVERFLOWS, 0}
#define COMPARISON(test, traits) \
    {#test, prepare_test, build_compare, expect_compare, (traits) | FOLDS, CGEN_##test, 0}, \
    {"branch " #test, prepare_test, build_branch, expect_compare, traits, CGEN_##test, 0}

const operation arithmetic_operations[] = {
    PLAIN(ADD, expect_wrapped, 0), TRAPPING(ADD, 0),
    PLAIN(SUB, expect_wrapped, 0), TRAPPING(SUB, 0),
    PLAIN(MUL, expect_wrapped, 0), TRAPPING(MUL, 0),
    PLAIN(NEG, expect_wrapped, IS_UNARY), TRAPPING(NEG, IS_UNARY),
    DIVISION(SDIV, IS_SIGNED), DIVISION(UDIV, 0), DIVISION(SREM, IS_SIGNED), DIVISION(UREM, 0),
    PLAIN(AND, expect_bitwise, 0), PLAIN(OR, expect_bitwise, 0), PLAIN(XOR, expect_bitwise, 0),
    SHIFT(SHL, 0), TRAPPING(SHL, TAKES_COUNT), SHIFT(LSHR, 0), SHIFT(ASHR, IS_SIGNED),
    PLAIN(ROTL, expect_rotate, TAKES_COUNT), PLAIN(ROTR, expect_rotate, TAKES_COUNT),
    PLAIN(MIN, expect_extreme, IS_SIGNED), PLAIN(MAX, expect_extreme, IS_SIGNED),
    PLAIN(UMIN, expect_extreme, 0), PLAIN(UMAX, expect_extreme, 0),
    PLAIN(SMULH, expect_high_half, IS_SIGNED), PLAIN(UMULH, expect_high_half, 0),
    BOUNDED(SADD, IS_SIGNED), BOUNDED(UADD, 0), BOUNDED(SSUB, IS_SIGNED), BOUNDED(USUB, 0),
    BOUNDED(SMUL, IS_SIGNED), BOUNDED(UMUL, 0),
    BOUNDED(SSHL, IS_SIGNED | TAKES_COUNT), BOUNDED(USHL, TAKES_COUNT),
    PLAIN(NOT, expect_unary, IS_UNARY), PLAIN(ABS, expect_unary, IS_UNARY),
    PLAIN(CLZ, expect_unary, IS_UNARY), PLAIN(CTZ, expect_unary, IS_UNARY),
    PLAIN(POPCOUNT, expect_unary, IS_UNARY), PLAIN(BIT_REVERSE, expect_reversal, IS_UNARY),
    {"BYTE_SWAP", prepare_bytes, build_plain, expect_reversal, IS_UNARY | IS_CLOSED | FOLDS,
     CGEN_OP_BYTE_SWAP, 0},
    COMPARISON(EQ, 0), COMPARISON(NE, 0),
    COMPARISON(SLT, IS_SIGNED), COMPARISON(SGE, IS_SIGNED),
    COMPARISON(SGT, IS_SIGNED), COMPARISON(SLE, IS_SIGNED),
    COMPARISON(ULT, 0), COMPARISON(UGE, 0), COMPARISON(UGT, 0), COMPARISON(ULE, 0),
    {0},
};
/* clang-format on */
