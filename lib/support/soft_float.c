/* Every format is unpacked to one form, worked on exactly or with a sticky lowest bit, and
 * rounded once, by pack(). 256 bits hold the product of two significands of the widest format. */
#include "support/soft_float.h"

#include <stddef.h>

enum {
    WORK_BITS = 256,
    WORK_WORDS = WORK_BITS / 64,
    X87 = 80
};

typedef enum category {
    ZERO,
    FINITE,
    INFINITE,
    NOT_A_NUMBER
} category;

/* A FINITE number is `significand * 2^exponent`. */
typedef struct number {
    category category;
    bool is_negative;
    int32_t exponent;
    uint64_t significand[WORK_WORDS];
} number;

typedef struct layout {
    uint32_t precision;     /* with the leading one */
    uint32_t fraction_bits; /* those that are stored */
    uint32_t exponent_bits;
    int32_t least_exponent; /* of the lowest bit of a subnormal */
} layout;

static layout layout_of(uint32_t format) {
    uint32_t exponent_bits = format == 16 ? 5 : format == 32 ? 8 : format == 64 ? 11 : 15;
    uint32_t fraction_bits = format - 1 - exponent_bits;
    uint32_t precision = fraction_bits + (format != X87);
    return (layout){precision, fraction_bits, exponent_bits,
                    3 - (1 << (exponent_bits - 1)) - (int32_t)precision};
}

static number special(category kind, bool is_negative) {
    return (number){.category = kind, .is_negative = is_negative};
}

static uint32_t length_of(const number *value) {
    return wide_length(value->significand, WORK_BITS);
}

static number unpack(const uint64_t *encoding, uint32_t format) {
    layout shape = layout_of(format);
    number value = special(FINITE, wide_is_negative(encoding, format));
    uint64_t biased;
    wide_extract(&biased, encoding, shape.fraction_bits, shape.exponent_bits);
    wide_extract(value.significand, encoding, 0, shape.fraction_bits);
    if (biased != 0 && format != X87) {
        wide_flip_bit(value.significand, shape.precision - 1);
    }
    value.exponent = shape.least_exponent + (biased ? (int32_t)biased - 1 : 0);
    if (biased != 0 && !wide_bit(value.significand, shape.precision - 1)) {
        value.category = NOT_A_NUMBER;
    } else if (biased == low_mask(shape.exponent_bits)) {
        bool has_payload = wide_trailing_zeros(value.significand, WORK_BITS) < shape.precision - 1;
        value.category = has_payload ? NOT_A_NUMBER : INFINITE;
    } else if (length_of(&value) == 0) {
        value.category = ZERO;
    }
    return value;
}

/* Gives `value` the exponent `exponent`. Bits that fall off are remembered in the lowest one. */
static void rescale(number *value, int32_t exponent) {
    if (exponent <= value->exponent) {
        wide_shift_left(value->significand, value->significand,
                        (uint32_t)(value->exponent - exponent), WORK_BITS);
    } else {
        uint32_t count = (uint32_t)(exponent - value->exponent);
        bool is_inexact = wide_trailing_zeros(value->significand, WORK_BITS) < count;
        wide_shift_right(value->significand, value->significand, count, WORK_BITS, false);
        value->significand[0] |= is_inexact;
    }
    value->exponent = exponent;
}

/* The exponent just above the highest bit. */
static int32_t top_of(const number *value) {
    return value->exponent + (int32_t)length_of(value);
}

/* Rounds a FINITE value to a multiple of 2^exponent. */
static void round_at(number *value, int32_t exponent, soft_rounding rounding) {
    rescale(value, exponent - 2);
    uint32_t quarters = value->significand[0] & 3;
    bool is_odd = wide_bit(value->significand, 2);
    bool goes_away = false;
    if (rounding == SOFT_NEAREST_EVEN || rounding == SOFT_NEAREST_AWAY) {
        goes_away = quarters > 2 || (quarters == 2 && (is_odd || rounding == SOFT_NEAREST_AWAY));
    } else if (rounding != SOFT_TOWARD_ZERO) {
        goes_away = quarters != 0 && value->is_negative == (rounding == SOFT_DOWN);
    }
    wide_shift_right(value->significand, value->significand, 2, WORK_BITS, false);
    wide_add_word(value->significand, goes_away, WORK_BITS);
    value->exponent = exponent;
    value->category = length_of(value) ? FINITE : ZERO;
}

/* Rounds a FINITE value to the format, and gives its biased exponent, which may be too large. */
static uint64_t round_to_format(number *value, const layout *shape) {
    int32_t exponent = top_of(value) - (int32_t)shape->precision;
    round_at(value, exponent > shape->least_exponent ? exponent : shape->least_exponent,
             SOFT_NEAREST_EVEN);
    if (length_of(value) > shape->precision) {
        rescale(value, value->exponent + 1);
    }
    bool is_normal = wide_bit(value->significand, shape->precision - 1);
    return is_normal ? (uint64_t)(value->exponent - shape->least_exponent) + 1 : 0;
}

static void pack(uint64_t *encoding, number value, uint32_t format) {
    layout shape = layout_of(format);
    uint64_t greatest = low_mask(shape.exponent_bits);
    uint64_t biased = value.category == ZERO ? 0 : greatest;
    if (value.category == FINITE) {
        biased = round_to_format(&value, &shape);
    }
    if (biased >= greatest) {
        biased = greatest;
        bool is_nan = value.category == NOT_A_NUMBER;
        value.is_negative = value.is_negative && !is_nan;
        wide_set(value.significand, is_nan ? 3 : 2, WORK_BITS);
        wide_shift_left(value.significand, value.significand, shape.precision - 2, WORK_BITS);
    }
    uint64_t top = biased | (uint64_t)value.is_negative << shape.exponent_bits;
    wide_deposit(value.significand, &top, shape.fraction_bits, shape.exponent_bits + 1);
    wide_copy(encoding, value.significand, format);
}

static bool either_is(const number *left, const number *right, category kind) {
    return left->category == kind || right->category == kind;
}

/* Gives two FINITE values one exponent, with a bit to spare above the greater. The lesser loses
 * bits only when it is so much smaller that they cannot come near the rounding position. */
static void align(number *left, number *right) {
    int32_t top = top_of(left) > top_of(right) ? top_of(left) : top_of(right);
    rescale(left, top - (WORK_BITS - 2));
    rescale(right, top - (WORK_BITS - 2));
}

static number add(number left, number right) {
    bool signs_differ = left.is_negative != right.is_negative;
    if (either_is(&left, &right, NOT_A_NUMBER)) {
        return special(NOT_A_NUMBER, false);
    }
    if (left.category != right.category) {
        return left.category > right.category ? left : right;
    }
    if (left.category != FINITE) {
        return signs_differ ? special(left.category == ZERO ? ZERO : NOT_A_NUMBER, false) : left;
    }
    align(&left, &right);
    (signs_differ ? wide_subtract : wide_add)(left.significand, left.significand, right.significand,
                                              WORK_BITS);
    left.is_negative ^= wide_magnitude(left.significand, left.significand, WORK_BITS, true);
    return length_of(&left) ? left : special(ZERO, false);
}

static number multiply(number left, number right) {
    number product = special(left.category > right.category ? left.category : right.category,
                             left.is_negative != right.is_negative);
    if (product.category != NOT_A_NUMBER && either_is(&left, &right, ZERO)) {
        product.category = product.category == INFINITE ? NOT_A_NUMBER : ZERO;
    } else if (product.category == FINITE) {
        wide_multiply(product.significand, WORK_BITS, left.significand, right.significand, 128);
        product.exponent = left.exponent + right.exponent;
    }
    return product;
}

static number divide(number left, number right, uint32_t precision) {
    number quotient = special(FINITE, left.is_negative != right.is_negative);
    if (either_is(&left, &right, NOT_A_NUMBER) ||
        (left.category == right.category && left.category != FINITE)) {
        quotient.category = NOT_A_NUMBER;
    } else if (left.category != right.category) {
        quotient.category = left.category > right.category ? INFINITE : ZERO;
    } else {
        rescale(&left, top_of(&left) - (int32_t)(2 * precision + 3));
        wide_divide(quotient.significand, left.significand, left.significand, right.significand,
                    WORK_BITS);
        quotient.significand[0] |= length_of(&left) != 0;
        quotient.exponent = left.exponent - right.exponent;
    }
    return quotient;
}

/* Orders the absolute values of two numbers that are not NaNs. */
static int compare_magnitudes(number left, number right) {
    if (left.category != FINITE || right.category != FINITE) {
        return (int)left.category - (int)right.category;
    }
    align(&left, &right);
    return wide_compare(left.significand, right.significand, WORK_BITS, false);
}

/* Orders two numbers that are not NaNs, with -0 below +0. */
static int compare_signed(number left, number right) {
    int order = left.is_negative != right.is_negative ? 1 : compare_magnitudes(left, right);
    return left.is_negative ? -order : order;
}

static number remainder_of(number left, number right) {
    if (left.category >= INFINITE || right.category == NOT_A_NUMBER || right.category == ZERO) {
        return special(NOT_A_NUMBER, false);
    }
    if (compare_magnitudes(left, right) < 0) {
        return left;
    }
    /* Of two unpacked values, the greater never has the lesser exponent. */
    do {
        uint32_t step = min_u32((uint32_t)(left.exponent - right.exponent), WORK_BITS / 2);
        rescale(&left, left.exponent - (int32_t)step);
        wide_divide(NULL, left.significand, left.significand, right.significand, WORK_BITS);
    } while (left.exponent > right.exponent);
    return length_of(&left) ? left : special(ZERO, left.is_negative);
}

/* Newton's method on integers, which descends from above to the floor of the root. */
static number square_root(number value, uint32_t precision) {
    if (value.is_negative && value.category != ZERO) {
        return special(NOT_A_NUMBER, false);
    }
    if (value.category != FINITE) {
        return value;
    }
    int32_t exponent = top_of(&value) - (int32_t)(2 * precision + 6);
    rescale(&value, exponent - (exponent & 1));
    number root = {FINITE, false, value.exponent / 2, {0}};
    uint64_t next[WORK_WORDS] = {0};
    wide_flip_bit(next, (length_of(&value) + 1) / 2);
    do {
        wide_copy(root.significand, next, WORK_BITS);
        wide_divide(next, NULL, value.significand, root.significand, WORK_BITS);
        wide_add(next, next, root.significand, WORK_BITS);
        wide_shift_right(next, next, 1, WORK_BITS, false);
    } while (wide_compare(next, root.significand, WORK_BITS, false) < 0);
    wide_multiply(next, WORK_BITS, root.significand, root.significand, 128);
    root.significand[0] |= wide_compare(next, value.significand, WORK_BITS, false) != 0;
    return root;
}

static number round_to_whole(number value, soft_rounding rounding) {
    if (value.category == FINITE && value.exponent < 0) {
        round_at(&value, 0, rounding);
    }
    return value;
}

void soft_add(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format) {
    pack(result, add(unpack(left, format), unpack(right, format)), format);
}

void soft_subtract(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format) {
    number negated = unpack(right, format);
    negated.is_negative = !negated.is_negative;
    pack(result, add(unpack(left, format), negated), format);
}

void soft_multiply(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format) {
    pack(result, multiply(unpack(left, format), unpack(right, format)), format);
}

void soft_divide(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format) {
    uint32_t precision = layout_of(format).precision;
    pack(result, divide(unpack(left, format), unpack(right, format), precision), format);
}

void soft_remainder(uint64_t *result, const uint64_t *left, const uint64_t *right,
                    uint32_t format) {
    pack(result, remainder_of(unpack(left, format), unpack(right, format)), format);
}

void soft_fma(uint64_t *result, const uint64_t *left, const uint64_t *right, const uint64_t *addend,
              uint32_t format) {
    number product = multiply(unpack(left, format), unpack(right, format));
    pack(result, add(product, unpack(addend, format)), format);
}

void soft_sqrt(uint64_t *result, const uint64_t *value, uint32_t format) {
    pack(result, square_root(unpack(value, format), layout_of(format).precision), format);
}

void soft_round(uint64_t *result, const uint64_t *value, soft_rounding rounding, uint32_t format) {
    pack(result, round_to_whole(unpack(value, format), rounding), format);
}

void soft_extreme(uint64_t *result, const uint64_t *left, const uint64_t *right, bool is_maximum,
                  bool nan_wins, uint32_t format) {
    number first = unpack(left, format);
    number second = unpack(right, format);
    bool takes_first = either_is(&first, &second, NOT_A_NUMBER)
                           ? (first.category == NOT_A_NUMBER) == nan_wins
                           : (compare_signed(first, second) > 0) == is_maximum;
    pack(result, takes_first ? first : second, format);
}

soft_order soft_compare(const uint64_t *left, const uint64_t *right, uint32_t format) {
    number first = unpack(left, format);
    number second = unpack(right, format);
    if (either_is(&first, &second, NOT_A_NUMBER)) {
        return SOFT_UNORDERED;
    }
    bool are_zeros = first.category == ZERO && second.category == ZERO;
    int order = are_zeros ? 0 : compare_signed(first, second);
    return order < 0 ? SOFT_LESS : order > 0 ? SOFT_GREATER : SOFT_EQUAL;
}

void soft_convert(uint64_t *result, uint32_t format, const uint64_t *value, uint32_t from_format) {
    pack(result, unpack(value, from_format), format);
}

void soft_from_integer(uint64_t *result, uint32_t format, const uint64_t *value, uint32_t bits,
                       bool is_signed) {
    uint64_t magnitude[WIDE_MAX_WORDS];
    number converted = special(ZERO, wide_magnitude(magnitude, value, bits, is_signed));
    uint32_t length = wide_length(magnitude, bits);
    if (length != 0) {
        uint32_t dropped = length - min_u32(length, WORK_BITS);
        wide_extract(converted.significand, magnitude, dropped, length - dropped);
        converted.significand[0] |= wide_trailing_zeros(magnitude, bits) < dropped;
        converted.exponent = (int32_t)dropped;
        converted.category = FINITE;
    }
    pack(result, converted, format);
}

/* Whether a FINITE whole number is in the range of an integer type. */
static bool fits_integer(const number *whole, uint32_t bits, bool is_signed) {
    uint32_t length = (uint32_t)top_of(whole);
    if (!is_signed) {
        return !whole->is_negative && length <= bits;
    }
    return length < bits || (length == bits && whole->is_negative &&
                             wide_popcount(whole->significand, WORK_BITS) == 1);
}

bool soft_to_integer(uint64_t *result, uint32_t bits, bool is_signed, const uint64_t *value,
                     uint32_t format) {
    number whole = round_to_whole(unpack(value, format), SOFT_TOWARD_ZERO);
    if (whole.category == ZERO || whole.category == NOT_A_NUMBER) {
        wide_set(result, 0, bits);
        return whole.category == ZERO;
    }
    if (whole.category == INFINITE || !fits_integer(&whole, bits, is_signed)) {
        wide_limit(result, bits, is_signed, !whole.is_negative);
        return false;
    }
    wide_resize(result, bits, whole.significand, WORK_BITS, false);
    wide_shift_left(result, result, (uint32_t)whole.exponent, bits);
    if (whole.is_negative) {
        wide_negate(result, result, bits);
    }
    return true;
}
