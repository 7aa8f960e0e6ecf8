/* Wide integers and the meaning of integer operations, against GMP. */
#include "ir/meaning.h"
#include "support/random.h"
#include "support/test.h"

#include <gmp.h>
#include <string.h>

/* Numbers that GMP computes with, kept between cases. */
typedef struct reference {
    uint32_t bits;
    mpz_t unsigned_left, unsigned_right, signed_left, signed_right, exact, other;
} reference;

static void to_gmp(mpz_t result, const uint64_t *words, uint32_t bits, bool is_signed) {
    mpz_import(result, wide_word_count(bits), -1, sizeof *words, 0, 0, words);
    if (is_signed && wide_is_negative(words, bits)) {
        mpz_cdiv_r_2exp(result, result, bits);
    }
}

/* Clamps `exact` to the range of the type, and says whether it had to. */
static bool clamp(reference *r, bool is_signed) {
    bool is_negative = mpz_sgn(r->exact) < 0;
    mpz_set_si(r->other, is_negative ? -(long)is_signed : 1);
    mpz_mul_2exp(r->other, r->other, r->bits - is_signed);
    mpz_sub_ui(r->other, r->other, !is_negative);
    bool is_outside =
        is_negative ? mpz_cmp(r->exact, r->other) < 0 : mpz_cmp(r->exact, r->other) > 0;
    if (is_outside) {
        mpz_set(r->exact, r->other);
    }
    return is_outside;
}

static unsigned long count_up_to(const mpz_t count, unsigned long limit) {
    return mpz_cmp_ui(count, limit) < 0 ? mpz_get_ui(count) : limit;
}

/* The saturating forms, and the overflow tests, each come as add, sub, mul and shl, in pairs. */
static void expect_checked(reference *r, uint32_t form, bool is_flag) {
    bool is_signed = form % 2 == 0;
    mpz_srcptr left = is_signed ? r->signed_left : r->unsigned_left;
    mpz_srcptr right = is_signed ? r->signed_right : r->unsigned_right;
    if (form / 2 == 3) {
        mpz_mul_2exp(r->exact, left, count_up_to(r->unsigned_right, 2UL * r->bits));
    } else {
        (form / 2 == 0 ? mpz_add : form / 2 == 1 ? mpz_sub : mpz_mul)(r->exact, left, right);
    }
    bool overflows = clamp(r, is_signed);
    if (is_flag) {
        mpz_set_ui(r->exact, overflows);
    }
}

static meaning_fault expect_division(reference *r, ir_opcode opcode) {
    bool is_signed = opcode == IR_SDIV || opcode == IR_SREM;
    mpz_srcptr left = is_signed ? r->signed_left : r->unsigned_left;
    mpz_srcptr right = is_signed ? r->signed_right : r->unsigned_right;
    if (mpz_sgn(right) == 0) {
        return MEANING_DIVISION_BY_ZERO;
    }
    mpz_tdiv_q(r->exact, left, right);
    if (clamp(r, is_signed)) {
        return MEANING_DIVISION_OVERFLOW;
    }
    if (opcode == IR_SREM || opcode == IR_UREM) {
        mpz_tdiv_r(r->exact, left, right);
    }
    return MEANING_OK;
}

static void expect_shift(reference *r, ir_opcode opcode) {
    unsigned long modulus = 1;
    while (modulus < r->bits) {
        modulus *= 2;
    }
    bool rotates = opcode == IR_ROTL || opcode == IR_ROTR;
    unsigned long count = mpz_fdiv_ui(r->unsigned_right, rotates ? r->bits : modulus);
    if (opcode == IR_LSHR || opcode == IR_ASHR) {
        mpz_fdiv_q_2exp(r->exact, opcode == IR_ASHR ? r->signed_left : r->unsigned_left, count);
        return;
    }
    mpz_mul_2exp(r->exact, r->unsigned_left, opcode == IR_ROTR ? r->bits - count : count);
    if (rotates) {
        mpz_fdiv_q_2exp(r->other, r->exact, r->bits);
        mpz_ior(r->exact, r->exact, r->other);
    }
}

static void expect_unary(reference *r, ir_opcode opcode) {
    bool is_zero = mpz_sgn(r->unsigned_left) == 0;
    mpz_set_ui(r->exact, 0);
    switch (opcode) {
    case IR_NEG:
    case IR_NOT:
    case IR_ABS:
        (opcode == IR_NEG   ? mpz_neg
         : opcode == IR_NOT ? mpz_com
                            : mpz_abs)(r->exact, r->signed_left);
        break;
    case IR_CLZ:
        mpz_set_ui(r->exact, r->bits - (is_zero ? 0 : mpz_sizeinbase(r->unsigned_left, 2)));
        break;
    case IR_CTZ:
        mpz_set_ui(r->exact, is_zero ? r->bits : mpz_scan1(r->unsigned_left, 0));
        break;
    case IR_POPCOUNT:
        mpz_set_ui(r->exact, mpz_popcount(r->unsigned_left));
        break;
    default:
        for (uint32_t i = 0; i < r->bits; i++) {
            if (mpz_tstbit(r->unsigned_left, i)) {
                mpz_setbit(r->exact, (r->bits - 1 - i) ^ (opcode == IR_BYTE_SWAP ? 7 : 0));
            }
        }
    }
}

static meaning_fault expect(reference *r, ir_opcode opcode) {
    static void (*const plain[IR_OPCODE_COUNT])(mpz_ptr, mpz_srcptr, mpz_srcptr) = {
        [IR_ADD] = mpz_add, [IR_SUB] = mpz_sub, [IR_MUL] = mpz_mul,   [IR_AND] = mpz_and,
        [IR_OR] = mpz_ior,  [IR_XOR] = mpz_xor, [IR_SMULH] = mpz_mul, [IR_UMULH] = mpz_mul};
    bool is_signed = opcode == IR_SMULH || opcode == IR_MIN || opcode == IR_MAX;
    mpz_srcptr left = is_signed ? r->signed_left : r->unsigned_left;
    mpz_srcptr right = is_signed ? r->signed_right : r->unsigned_right;
    if (plain[opcode]) {
        plain[opcode](r->exact, left, right);
        mpz_fdiv_q_2exp(r->exact, r->exact, opcode >= IR_SMULH ? r->bits : 0);
    } else if (opcode <= IR_UREM) {
        return expect_division(r, opcode);
    } else if (opcode <= IR_ROTR) {
        expect_shift(r, opcode);
    } else if (opcode <= IR_UMAX) {
        bool wants_less = opcode == IR_MIN || opcode == IR_UMIN;
        mpz_set(r->exact, (mpz_cmp(left, right) < 0) == wants_less ? left : right);
    } else if (opcode <= IR_USHL_OVERFLOWS) {
        expect_checked(r, (opcode - IR_SADD_SAT) % 8, opcode >= IR_SADD_OVERFLOWS);
    } else {
        expect_unary(r, opcode);
    }
    return MEANING_OK;
}

static void check_comparisons(const reference *r, const uint64_t *const operands[3]) {
    int with_sign = mpz_cmp(r->signed_left, r->signed_right);
    int without = mpz_cmp(r->unsigned_left, r->unsigned_right);
    const bool expected[] = {without == 0,  without != 0,   with_sign < 0, with_sign >= 0,
                             with_sign > 0, with_sign <= 0, without < 0,   without >= 0,
                             without > 0,   without <= 0};
    for (uint32_t predicate = CGEN_EQ; predicate <= CGEN_ULE; predicate++) {
        uint64_t result;
        meaning_scalar(IR_COMPARE, predicate, &result, 1, operands, r->bits);
        assert_int_equal(result, expected[predicate]);
    }
}

static void check_pair(const uint64_t *left, const uint64_t *right, uint32_t bits) {
    reference r = {.bits = bits};
    mpz_inits(r.unsigned_left, r.unsigned_right, r.signed_left, r.signed_right, r.exact, r.other,
              NULL);
    to_gmp(r.unsigned_left, left, bits, false);
    to_gmp(r.unsigned_right, right, bits, false);
    to_gmp(r.signed_left, left, bits, true);
    to_gmp(r.signed_right, right, bits, true);
    const uint64_t *const operands[3] = {left, right};
    for (ir_opcode opcode = IR_ADD; opcode <= IR_BIT_REVERSE; opcode++) {
        if (opcode == IR_BYTE_SWAP && bits % 8 != 0) {
            continue;
        }
        uint32_t result_bits = ir_operations[opcode].rule == IR_RULE_OVERFLOW ? 1 : bits;
        uint64_t result[WIDE_MAX_WORDS];
        meaning_fault fault = meaning_scalar(opcode, 0, result, result_bits, operands, bits);
        assert_int_equal(fault, expect(&r, opcode));
        if (fault == MEANING_OK) {
            mpz_fdiv_r_2exp(r.exact, r.exact, result_bits);
            to_gmp(r.other, result, result_bits, false);
            if (mpz_cmp(r.exact, r.other) != 0) {
                gmp_printf("%Zx, %Zx\n", r.unsigned_left, r.unsigned_right);
                fail_msg("%s is wrong at %u bits", ir_opcode_name(opcode), bits);
            }
        }
    }
    check_comparisons(&r, operands);
    mpz_clears(r.unsigned_left, r.unsigned_right, r.signed_left, r.signed_right, r.exact, r.other,
               NULL);
}

static void pick(test_random *random, uint64_t *value, uint32_t bits) {
    uint32_t length = random_below(random, 2) ? bits : 1 + (uint32_t)random_below(random, bits);
    for (uint32_t i = 0; i < wide_word_count(length); i++) {
        value[i] = random_edgy(random);
    }
    wide_trim(value, length);
    wide_resize(value, bits, value, length, random_below(random, 2));
    if (random_below(random, 8) == 0) {
        wide_limit(value, bits, random_below(random, 2), random_below(random, 2));
    } else if (random_below(random, 8) == 0) {
        wide_set(value, random_below(random, bits + 2), bits);
    }
}

static void small_widths_exhaustively(void **state) {
    (void)state;
    for (uint32_t bits = 1; bits <= 6; bits++) {
        for (uint64_t pair = 0; pair >> 2 * bits == 0; pair++) {
            check_pair(&(uint64_t){pair >> bits}, &(uint64_t){pair & low_mask(bits)}, bits);
        }
    }
}

static void all_widths_at_random(void **state) {
    (void)state;
    test_random random = {1};
    for (uint32_t bits = 7; bits < 2 * 65535; bits += bits < 260 ? 1 : bits / 2) {
        uint32_t width = min_u32(bits, 65535);
        for (int i = 0; i < (bits < 2000 ? 150 : 6); i++) {
            uint64_t left[WIDE_MAX_WORDS];
            uint64_t right[WIDE_MAX_WORDS];
            pick(&random, left, width);
            pick(&random, right, width);
            check_pair(left, right, width);
        }
    }
}

static void fields_keep_their_neighbours(void **state) {
    (void)state;
    test_random random = {2};
    for (int round = 0; round < 2000; round++) {
        uint32_t bits = 1 + (uint32_t)random_below(&random, 200);
        uint32_t offset = (uint32_t)random_below(&random, 321 - bits);
        uint64_t before[5];
        uint64_t after[5];
        uint64_t field[4];
        uint64_t taken[4];
        random_bytes(&random, before, sizeof before);
        pick(&random, field, bits);
        memcpy(after, before, sizeof after);
        wide_deposit(after, field, offset, bits);
        for (uint32_t i = 0; i < 320; i++) {
            assert_int_equal(wide_bit(after, i),
                             i - offset < bits ? wide_bit(field, i - offset) : wide_bit(before, i));
        }
        wide_extract(taken, after, offset, bits);
        assert_memory_equal(taken, field, wide_word_count(bits) * sizeof *field);
    }
}

static void atomic_rules(void **state) {
    (void)state;
    static const uint8_t inputs[][2] = {{0xF0, 0x3C}, {5, 5}, {0, 5}, {3, 5}, {9, 5}};
    static const uint8_t expected[][5] = {{0x3C, 5, 5, 5, 5},
                                          {0x2C, 10, 5, 8, 14},
                                          {0xB4, 0, 0xFB, 0xFE, 4},
                                          {0x30, 5, 0, 1, 1},
                                          {0xFC, 5, 5, 7, 13},
                                          {0xCC, 0, 5, 6, 12},
                                          {0xCF, 0xFA, 0xFF, 0xFE, 0xFE},
                                          {0x3C, 5, 5, 5, 9},
                                          {0xF0, 5, 0, 3, 5},
                                          {0xF0, 5, 5, 5, 9},
                                          {0x3C, 5, 0, 3, 5},
                                          {0, 0, 1, 4, 0},
                                          {0x3C, 4, 5, 2, 5},
                                          {0xB4, 0, 0, 3, 4},
                                          {0xB4, 0, 0, 0, 4}};
    for (cgen_rmw rule = CGEN_RMW_XCHG; rule <= CGEN_RMW_USUB_SAT; rule++) {
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            uint64_t value = inputs[i][0];
            meaning_rmw(rule, &value, &(uint64_t){inputs[i][1]}, 8);
            assert_int_equal(value, expected[rule][i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_widths_exhaustively),
        cmocka_unit_test(all_widths_at_random),
        cmocka_unit_test(fields_keep_their_neighbours),
        cmocka_unit_test(atomic_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
