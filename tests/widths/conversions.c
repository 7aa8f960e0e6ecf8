/* Conversions between widths, and to and from floats. A check's parameter is the other width. */
#include "widths/widths.h"

#include "support/bits.h"

static bool prepare_resize(check *c, test_random *random) {
    c->result_bits = draw_width(c->width, random);
    return true;
}

static bool prepare_narrowing(check *c, test_random *random) {
    c->result_bits = 1 + (uint32_t)random_below(random, c->width);
    return true;
}

static bool prepare_other_width(check *c, test_random *random) {
    c->parameter = draw_width(c->width, random);
    return true;
}

static cgen_value resize(const check *c, site at, cgen_value value, uint32_t from, uint32_t to) {
    cgen_op extension = has_trait(c, IS_SIGNED) ? CGEN_OP_SEXT : CGEN_OP_ZEXT;
    return cgen_convert(at.builder, to <= from ? CGEN_OP_TRUNC : extension,
                        cgen_uint(c->rig->context, to), value, c->operation->flags);
}

static cgen_value build_resize(const check *c, site at) {
    return resize(c, at, at.left, c->width, c->result_bits);
}

static outcome expect_resize(const check *c, sample s) {
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    bool traps = c->operation->flags && !fits(s.result, c->result_bits, has_trait(c, IS_SIGNED));
    return traps ? TRAPS : DEFINED;
}

/* The operation at another width, where some of the words are known to be zeros or signs. */
static cgen_value build_elsewhere(const check *c, site at) {
    cgen_value left = resize(c, at, at.left, c->width, c->parameter);
    cgen_value right = resize(c, at, at.right, c->width, c->parameter);
    cgen_value result = cgen_binary(at.builder, (cgen_op)c->operation->code, left, right, 0);
    return resize(c, at, result, c->parameter, c->width);
}

static outcome expect_elsewhere(const check *c, sample s) {
    bool is_signed = has_trait(c, IS_SIGNED);
    uint32_t kept = min_u32(c->width, c->parameter);
    mpz_t right;
    mpz_init(right);
    interpret(s.result, s.left, kept, is_signed);
    interpret(right, s.right, kept, is_signed);
    bool divides = c->operation->code == CGEN_OP_UDIV;
    bool is_defined = !divides || mpz_sgn(right) != 0;
    if (is_defined) {
        (divides                             ? mpz_tdiv_q
         : c->operation->code == CGEN_OP_MUL ? mpz_mul
                                             : mpz_sub)(s.result, s.result, right);
    }
    interpret(s.result, s.result, c->parameter, is_signed);
    mpz_clear(right);
    return is_defined ? DEFINED : UNDEFINED;
}

static bool prepare_widening(check *c, test_random *random) {
    (void)random;
    c->result_bits = min_u32(2 * c->width, CGEN_MAX_INTEGER_BITS);
    return true;
}

static cgen_value build_full_product(const check *c, site at) {
    cgen_value left = build_resize(c, at);
    return cgen_mul(at.builder, left, resize(c, at, at.right, c->width, c->result_bits), 0);
}

static outcome expect_full_product(const check *c, sample s) {
    mpz_t right;
    mpz_init(right);
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    interpret(right, s.right, c->width, has_trait(c, IS_SIGNED));
    mpz_mul(s.result, s.result, right);
    mpz_clear(right);
    return DEFINED;
}

/* Several operations whose high bits nobody reads: ~(left * right - left), cut. */
static cgen_value build_low_part(const check *c, site at) {
    cgen_value difference =
        cgen_sub(at.builder, cgen_mul(at.builder, at.left, at.right, 0), at.left, 0);
    at.left = cgen_unary(at.builder, CGEN_OP_NOT, difference, 0);
    return build_resize(c, at);
}

static outcome expect_low_part(const check *c, sample s) {
    (void)c;
    mpz_mul(s.result, s.left, s.right);
    mpz_sub(s.result, s.result, s.left);
    mpz_com(s.result, s.result);
    return DEFINED;
}

/* A shift by the parameter and a cut, as legalize takes a field. */
static bool prepare_field(check *c, test_random *random) {
    c->parameter = (uint32_t)random_below(random, c->width);
    c->parameter -= random_below(random, 2) ? c->parameter % 32 : 0;
    uint32_t rest = c->width - c->parameter;
    uint64_t kind = random_below(random, 3);
    c->result_bits =
        kind == 0 ? rest : 1 + (uint32_t)random_below(random, kind == 1 ? rest : c->width);
    return true;
}

static cgen_value build_field(const check *c, site at) {
    cgen_value offset = cgen_const_uint(at.builder, check_type(c), c->parameter);
    at.left = cgen_binary(at.builder, (cgen_op)c->operation->code, at.left, offset, 0);
    return build_resize(c, at);
}

static outcome expect_field(const check *c, sample s) {
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    mpz_fdiv_q_2exp(s.result, s.result, c->parameter);
    return DEFINED;
}

typedef struct float_format {
    uint32_t bits;
    uint32_t precision;  /* with the leading one */
    uint32_t field_bits; /* of the significand as stored */
    long bias;
} float_format;

static float_format format_of(const check *c) {
    switch (c->operation->code) {
    case 16:
        return (float_format){16, 11, 10, 15};
    case 32:
        return (float_format){32, 24, 23, 127};
    case 64:
        return (float_format){64, 53, 52, 1023};
    case 80:
        return (float_format){80, 64, 64, 16383};
    default:
        return (float_format){128, 113, 112, 16383};
    }
}

/* Makes `significand`, with its leading one if the float has one, into the float's bits. */
static void pack_float(mpz_t significand, float_format format, long exponent, bool is_negative) {
    mpz_t top;
    mpz_init_set_ui(top, (unsigned long)exponent);
    mpz_mul_2exp(top, top, format.field_bits);
    mpz_fdiv_r_2exp(significand, significand, format.field_bits);
    mpz_ior(significand, significand, top);
    if (is_negative) {
        mpz_setbit(significand, format.bits - 1);
    }
    mpz_clear(top);
}

static bool prepare_to_float(check *c, test_random *random) {
    (void)random;
    c->result_bits = format_of(c).bits;
    return !c->rig->row->lacks_floats;
}

static cgen_value build_to_float(const check *c, site at) {
    cgen_context *context = c->rig->context;
    cgen_op op = has_trait(c, IS_SIGNED) ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_UINT_TO_FLOAT;
    cgen_value value =
        cgen_convert(at.builder, op, cgen_float(context, c->result_bits), at.left, 0);
    return cgen_bitcast(at.builder, cgen_uint(context, c->result_bits), value);
}

static outcome expect_to_float(const check *c, sample s) {
    float_format format = format_of(c);
    interpret(s.result, s.left, c->width, has_trait(c, IS_SIGNED));
    int sign = mpz_sgn(s.result);
    if (sign == 0) {
        return DEFINED;
    }
    mpz_abs(s.result, s.result);
    size_t length = mpz_sizeinbase(s.result, 2);
    /* Now `length` bits are below those that are kept. */
    mpz_mul_2exp(s.result, s.result, format.precision);
    bool rounds_up = mpz_tstbit(s.result, length - 1) &&
                     (mpz_scan1(s.result, 0) < length - 1 || mpz_tstbit(s.result, length));
    mpz_fdiv_q_2exp(s.result, s.result, length);
    mpz_add_ui(s.result, s.result, rounds_up);
    long exponent = (long)length - 1 + mpz_tstbit(s.result, format.precision);
    if (exponent > format.bias || mpz_tstbit(s.result, format.precision)) {
        mpz_set_ui(s.result, 0);
        mpz_setbit(s.result, format.precision - 1);
    }
    pack_float(s.result, format,
               format.bias + (exponent > format.bias ? format.bias + 1 : exponent), sign < 0);
    return DEFINED;
}

static bool prepare_from_float(check *c, test_random *random) {
    (void)random;
    c->operand_bits = format_of(c).bits;
    return !c->rig->row->lacks_floats;
}

void draw_float(mpz_t bits, const check *c, test_random *random) {
    float_format format = format_of(c);
    long infinite = 2 * format.bias + 1;
    uint64_t kind = random_below(random, 8);
    long power = kind < 4 ? (long)c->width - (long)random_below(random, 3)
                          : (long)random_below(random, c->width + 4) - 2;
    long exponent = kind == 7             ? (long)random_below(random, 2) * infinite
                    : power > format.bias ? infinite - 1
                                          : format.bias + power;
    draw_value(bits, format.precision - 1, random);
    if (exponent != 0) {
        mpz_setbit(bits, format.precision - 1);
    }
    pack_float(bits, format, exponent, random_below(random, 2));
}

static cgen_value build_from_float(const check *c, site at) {
    cgen_op op = has_trait(c, IS_SIGNED) ? CGEN_OP_FLOAT_TO_INT : CGEN_OP_FLOAT_TO_UINT;
    cgen_value value =
        cgen_bitcast(at.builder, cgen_float(c->rig->context, c->operand_bits), at.left);
    return cgen_convert(at.builder, op, check_type(c), value, c->operation->flags);
}

static outcome expect_from_float(const check *c, sample s) {
    float_format format = format_of(c);
    long infinite = 2 * format.bias + 1;
    mpz_fdiv_q_2exp(s.result, s.left, format.field_bits);
    long exponent = (long)mpz_get_ui(s.result) & infinite;
    mpz_fdiv_r_2exp(s.result, s.left, format.precision - 1);
    bool is_nan = exponent == infinite && mpz_sgn(s.result) != 0;
    /* A subnormal gives zero with or without the leading one, and infinity is out of any range. */
    mpz_setbit(s.result, format.precision - 1);
    mpz_mul_2exp(s.result, s.result,
                 (unsigned long)exponent + (exponent == infinite ? c->width : 0));
    mpz_fdiv_q_2exp(s.result, s.result, (unsigned long)format.bias + format.precision - 1);
    mpz_mul_si(s.result, s.result, is_nan ? 0 : mpz_tstbit(s.left, format.bits - 1) ? -1 : 1);
    if (c->operation->flags && (is_nan || !fits(s.result, c->width, has_trait(c, IS_SIGNED)))) {
        return c->operation->flags & CGEN_UNCHECKED ? UNDEFINED : TRAPS;
    }
    clamp(s.result, c->width, has_trait(c, IS_SIGNED));
    return DEFINED;
}

/* clang-format off */
#define BOTH_SIGNS(name, prepare, build, expect, traits, code, flags) \
    {"unsigned " name, prepare, build, expect, (traits) | FOLDS, code, flags}, \
    {"signed " name, prepare, build, expect, (traits) | FOLDS | IS_SIGNED, code, flags}
#define FROM_FLOAT(bits, suffix, flags) \
    BOTH_SIGNS("from f" #bits suffix, prepare_from_float, build_from_float, expect_from_float, \
               IS_UNARY | TAKES_FLOAT, bits, flags)
#define FLOAT(bits) \
    BOTH_SIGNS("to f" #bits, prepare_to_float, build_to_float, expect_to_float, IS_UNARY, bits, 0), \
    FROM_FLOAT(bits, "", 0), FROM_FLOAT(bits, " unchecked", CGEN_UNCHECKED), \
    FROM_FLOAT(bits, " trapping", CGEN_TRAP_INVALID)
#define ELSEWHERE(op, traits) \
    {#op " at another width", prepare_other_width, build_elsewhere, expect_elsewhere, \
     (traits) | IS_CLOSED | FOLDS, CGEN_OP_##op, 0}

const operation conversion_operations[] = {
    BOTH_SIGNS("resize", prepare_resize, build_resize, expect_resize, IS_UNARY, 0, 0),
    {"TRUNC trapping unsigned", prepare_narrowing, build_resize, expect_resize, IS_UNARY | FOLDS, 0,
     CGEN_TRAP_UNSIGNED},
    {"TRUNC trapping signed", prepare_narrowing, build_resize, expect_resize,
     IS_UNARY | FOLDS | IS_SIGNED, 0, CGEN_TRAP_SIGNED},
    BOTH_SIGNS("full product", prepare_widening, build_full_product, expect_full_product, 0, 0, 0),
    {"low part", prepare_narrowing, build_low_part, expect_low_part, FOLDS, 0, 0},
    {"LSHR and TRUNC", prepare_field, build_field, expect_field, IS_UNARY | FOLDS, CGEN_OP_LSHR, 0},
    {"ASHR and TRUNC", prepare_field, build_field, expect_field, IS_UNARY | FOLDS | IS_SIGNED,
     CGEN_OP_ASHR, 0},
    ELSEWHERE(SUB, 0), ELSEWHERE(SUB, IS_SIGNED), ELSEWHERE(MUL, 0), ELSEWHERE(MUL, IS_SIGNED),
    ELSEWHERE(UDIV, 0),
    FLOAT(16), FLOAT(32), FLOAT(64), FLOAT(80), FLOAT(128),
    {0},
};
/* clang-format on */
