/* The meaning of float operations against MPFR, in every format, and the encodings against the
 * host's C. */
#include "ir/meaning.h"
#include "support/random.h"
#include "support/test.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <string.h>

enum {
    ROUNDS = 6000
};

typedef struct format {
    uint32_t bits, precision, exponent_bits;
} format;

static const format formats[] = {
    {16, 11, 5}, {32, 24, 8}, {64, 53, 11}, {80, 64, 15}, {128, 113, 15}};

static long bias_of(const format *f) {
    return (1L << (f->exponent_bits - 1)) - 1;
}

static uint32_t fraction_bits(const format *f) {
    return f->bits - 1 - f->exponent_bits;
}

/* Exponents crowd at both ends and around `near`, where operands interact. */
static uint64_t pick(test_random *random, uint64_t *value, const format *f, uint64_t near) {
    uint64_t spread = random_below(random, 2) ? 3 : 2 * f->precision + 9;
    const uint64_t centres[] = {0, (uint64_t)bias_of(f), near, near, random_next(random)};
    uint64_t exponent = centres[random_below(random, COUNT_OF(centres))];
    exponent = (exponent + random_below(random, spread) - spread / 2) & low_mask(f->exponent_bits);
    value[0] = random_below(random, 8) ? random_edgy(random) : 0;
    value[1] = value[0] ? random_edgy(random) : 0;
    if (f->bits == 80) {
        value[0] = (value[0] & INT64_MAX) | (uint64_t)(exponent != 0) << 63;
    }
    uint64_t top = exponent | random_below(random, 2) << f->exponent_bits;
    wide_deposit(value, &top, fraction_bits(f), f->exponent_bits + 1);
    wide_trim(value, f->bits);
    return exponent;
}

/* Initialises `result`. */
static void decode(mpfr_t result, const uint64_t *value, const format *f) {
    mpz_t bits;
    mpz_t exponent;
    mpz_inits(bits, exponent, NULL);
    mpz_import(bits, wide_word_count(f->bits), -1, sizeof *value, 0, 0, value);
    mpz_clrbit(bits, f->bits - 1);
    mpz_fdiv_q_2exp(exponent, bits, fraction_bits(f));
    long biased = mpz_get_si(exponent);
    assert_true(f->bits != 80 || mpz_tstbit(bits, 63) == (biased != 0));
    mpz_fdiv_r_2exp(bits, bits, f->precision - 1);
    mpfr_init2(result, f->precision);
    if (biased <= 2 * bias_of(f)) {
        (biased ? mpz_setbit : mpz_clrbit)(bits, f->precision - 1);
        mpfr_set_z_2exp(result, bits, (biased ? biased : 1) - bias_of(f) - (long)f->precision + 1,
                        MPFR_RNDN);
    } else if (mpz_sgn(bits) == 0) {
        mpfr_set_inf(result, 1);
    }
    mpfr_setsign(result, result, wide_is_negative(value, f->bits), MPFR_RNDN);
    mpz_clears(bits, exponent, NULL);
}

/* Brings `expected`, which was rounded to the precision as `ternary` says, into the format's range,
 * and compares. Clears `expected`. */
static void check(const char *what, const uint64_t *result, const format *f, mpfr_t expected,
                  int ternary) {
    mpfr_exp_t least = mpfr_get_emin();
    mpfr_exp_t greatest = mpfr_get_emax();
    mpfr_set_emin(3 - bias_of(f) - (long)f->precision);
    mpfr_set_emax(bias_of(f) + 1);
    mpfr_subnormalize(expected, mpfr_check_range(expected, ternary, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(least);
    mpfr_set_emax(greatest);
    mpfr_t actual;
    decode(actual, result, f);
    bool is_right = mpfr_nan_p(expected) ? mpfr_nan_p(actual)
                                         : mpfr_equal_p(actual, expected) &&
                                               !mpfr_signbit(actual) == !mpfr_signbit(expected);
    if (!is_right) {
        mpfr_printf("%Ra, not %Ra\n", actual, expected);
        fail_msg("%s is wrong for f%u", what, f->bits);
    }
    mpfr_clears(actual, expected, (mpfr_ptr)NULL);
}

static int expect(ir_opcode opcode, mpfr_t result, mpfr_t x, mpfr_t y, mpfr_t z) {
    static int (*const binary[IR_OPCODE_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [IR_FADD] = mpfr_add,         [IR_FSUB] = mpfr_sub,     [IR_FMUL] = mpfr_mul,
        [IR_FDIV] = mpfr_div,         [IR_FREM] = mpfr_fmod,    [IR_FMIN] = mpfr_min,
        [IR_FMAX] = mpfr_max,         [IR_FMINIMUM] = mpfr_min, [IR_FMAXIMUM] = mpfr_max,
        [IR_COPYSIGN] = mpfr_copysign};
    static int (*const unary[IR_OPCODE_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [IR_FNEG] = mpfr_neg,         [IR_FABS] = mpfr_abs,
        [IR_SQRT] = mpfr_sqrt,        [IR_FLOOR] = mpfr_rint_floor,
        [IR_CEIL] = mpfr_rint_ceil,   [IR_FTRUNC] = mpfr_rint_trunc,
        [IR_ROUND] = mpfr_rint_round, [IR_ROUND_EVEN] = mpfr_rint_roundeven};
    if ((opcode == IR_FMINIMUM || opcode == IR_FMAXIMUM) && mpfr_unordered_p(x, y)) {
        mpfr_set_nan(result);
        return 0;
    }
    return binary[opcode]  ? binary[opcode](result, x, y, MPFR_RNDN)
           : unary[opcode] ? unary[opcode](result, x, MPFR_RNDN)
                           : mpfr_fma(result, x, y, z, MPFR_RNDN);
}

static void check_comparisons(const uint64_t *const operands[3], const format *f, mpfr_t x,
                              mpfr_t y) {
    const int expected[] = {mpfr_equal_p(x, y),        mpfr_less_p(x, y),
                            mpfr_lessequal_p(x, y),    mpfr_greater_p(x, y),
                            mpfr_greaterequal_p(x, y), mpfr_lessgreater_p(x, y),
                            !mpfr_unordered_p(x, y)};
    for (uint32_t i = 0; i < 2 * COUNT_OF(expected); i++) {
        uint64_t result;
        meaning_scalar(IR_FCOMPARE, CGEN_FEQ + i, &result, 1, operands, f->bits);
        assert_int_equal(result, (expected[i / 2] != 0) != i % 2);
    }
}

static void check_operations(test_random *random, const format *f) {
    uint64_t values[3][2];
    uint64_t result[2];
    pick(random, values[1], f, pick(random, values[0], f, 0));
    pick(random, values[2], f, 0);
    if (random_below(random, 3) == 0) {
        /* An addend that cancels the product leaves the bits that only a fused operation has. */
        soft_multiply(values[2], values[0], values[1], f->bits);
        wide_flip_bit(values[2], f->bits - 1);
    }
    const uint64_t *const operands[3] = {values[0], values[1], values[2]};
    mpfr_t inputs[3];
    for (int i = 0; i < 3; i++) {
        decode(inputs[i], values[i], f);
    }
    for (ir_opcode opcode = IR_FADD; opcode <= IR_FMA; opcode++) {
        mpfr_t expected;
        mpfr_init2(expected, f->precision);
        int ternary = expect(opcode, expected, inputs[0], inputs[1], inputs[2]);
        meaning_scalar(opcode, 0, result, f->bits, operands, f->bits);
        check(ir_opcode_name(opcode), result, f, expected, ternary);
    }
    check_comparisons(operands, f, inputs[0], inputs[1]);
    mpfr_clears(inputs[0], inputs[1], inputs[2], (mpfr_ptr)NULL);
}

static void arithmetic(void **state) {
    (void)state;
    test_random random = {1};
    for (size_t i = 0; i < ROUNDS * COUNT_OF(formats); i++) {
        check_operations(&random, &formats[i % COUNT_OF(formats)]);
    }
}

static void between_formats(void **state) {
    (void)state;
    test_random random = {2};
    for (int i = 0; i < 10 * ROUNDS; i++) {
        const format *from = &formats[i % 5];
        const format *to = &formats[i / 5 % 5];
        uint64_t value[2];
        uint64_t result[2];
        pick(&random, value, from,
             (uint64_t)(bias_of(from) + (i % 2 ? bias_of(to) : -bias_of(to))));
        soft_convert(result, to->bits, value, from->bits);
        mpfr_t input;
        mpfr_t expected;
        decode(input, value, from);
        mpfr_init2(expected, to->precision);
        check("float_convert", result, to, expected, mpfr_set(expected, input, MPFR_RNDN));
        mpfr_clear(input);
    }
}

static uint32_t pick_width(test_random *random) {
    return 1 + (uint32_t)random_below(random, random_below(random, 100) ? 400 : 65535);
}

static void from_integers(void **state) {
    (void)state;
    test_random random = {3};
    for (int i = 0; i < 10 * ROUNDS; i++) {
        const format *f = &formats[i % 5];
        uint32_t bits = pick_width(&random);
        uint64_t value[WIDE_MAX_WORDS];
        uint64_t result[2];
        for (uint32_t j = 0; j < wide_word_count(bits); j++) {
            value[j] = random_below(&random, 2) ? random_edgy(&random) : 0;
        }
        wide_trim(value, bits);
        soft_from_integer(result, f->bits, value, bits, i % 2);
        mpz_t integer;
        mpz_init(integer);
        mpz_import(integer, wide_word_count(bits), -1, sizeof *value, 0, 0, value);
        if (i % 2 && wide_is_negative(value, bits)) {
            mpz_cdiv_r_2exp(integer, integer, bits);
        }
        mpfr_t expected;
        mpfr_init2(expected, f->precision);
        check("int_to_float", result, f, expected, mpfr_set_z(expected, integer, MPFR_RNDN));
        mpz_clear(integer);
    }
}

/* The saturated integer, and whether the value was in range. */
static bool expect_integer(mpz_t expected, mpfr_t value, uint32_t bits, bool is_signed) {
    mpfr_trunc(value, value);
    bool is_low = mpfr_cmp_si_2exp(value, -(long)is_signed, (long)bits - 1) < 0;
    if (is_low || mpfr_cmp_ui_2exp(value, 1, (long)bits - is_signed) >= 0) {
        mpz_set_si(expected, is_low ? -(long)is_signed : 1);
        mpz_mul_2exp(expected, expected, bits - is_signed);
        mpz_sub_ui(expected, expected, !is_low);
        return false;
    }
    mpfr_get_z(expected, value, MPFR_RNDZ);
    return true;
}

static void to_integers(void **state) {
    (void)state;
    test_random random = {4};
    for (int i = 0; i < 10 * ROUNDS; i++) {
        const format *f = &formats[i % 5];
        uint32_t bits = pick_width(&random);
        uint64_t value[2];
        uint64_t result[WIDE_MAX_WORDS];
        pick(&random, value, f, (uint64_t)bias_of(f) + bits - 1);
        bool fits = soft_to_integer(result, bits, i % 2, value, f->bits);
        mpfr_t input;
        mpz_t expected;
        mpz_t actual;
        decode(input, value, f);
        mpz_inits(expected, actual, NULL);
        assert_int_equal(fits, !mpfr_nan_p(input) && expect_integer(expected, input, bits, i % 2));
        mpz_fdiv_r_2exp(expected, expected, bits);
        mpz_import(actual, wide_word_count(bits), -1, sizeof *result, 0, 0, result);
        assert_int_equal(mpz_cmp(actual, expected), 0);
        mpz_clears(expected, actual, NULL);
        mpfr_clear(input);
    }
}

static void encodings_are_the_hosts(void **state) {
    (void)state;
    const uint32_t long_bits = LDBL_MANT_DIG == 64 ? 80 : LDBL_MANT_DIG == 113 ? 128 : 64;
    test_random random = {5};
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits[2];
        uint64_t result[2];
        double value;
        pick(&random, bits, &formats[2], 1023 - 127);
        memcpy(&value, bits, sizeof value);
        if (!isnan(value)) {
            soft_convert(result, 32, bits, 64);
            assert_memory_equal(result, &(float){(float)value}, sizeof(float));
            soft_convert(result, long_bits, bits, 64);
            assert_memory_equal(result, &(long double){value}, long_bits / 8);
        }
    }
}

static void nans_are_canonical(void **state) {
    (void)state;
    const uint64_t signalling = 0xFF800123;
    const uint64_t unnormal[2] = {1, 0x3FFF};
    uint64_t result[2];
    soft_add(result, &signalling, &signalling, 32);
    assert_int_equal(result[0], 0x7FC00000);
    soft_convert(result, 80, &signalling, 32);
    assert_memory_equal(result, ((uint64_t[]){0xC000000000000000, 0x7FFF}), sizeof result);
    assert_int_equal(soft_compare(unnormal, unnormal, 80), SOFT_UNORDERED);
    meaning_scalar(IR_FNEG, 0, result, 32, (const uint64_t *[3]){&signalling, &signalling}, 32);
    assert_int_equal(result[0], 0x7F800123);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(between_formats),
        cmocka_unit_test(from_integers),
        cmocka_unit_test(to_integers),
        cmocka_unit_test(encodings_are_the_hosts),
        cmocka_unit_test(nans_are_canonical),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mpfr_free_cache();
    return failures;
}
