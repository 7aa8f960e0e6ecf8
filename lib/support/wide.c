/* Wide integers by the schoolbook methods. Nothing is wider than 64 bits, as hosts may be 32-bit.
 * Only division needs room of its own, so only it is bound to WIDE_MAX_WORDS. */
#include "support/wide.h"

#include <string.h>

/* Word `index` of `value` extended for ever with `fill`, which is all zeros or all ones. */
static uint64_t extended_word(const uint64_t *value, uint32_t bits, uint32_t index, uint64_t fill) {
    if (index < bits / 64) {
        return value[index];
    }
    return index < wide_word_count(bits) ? value[index] | fill << bits % 64 : fill;
}

static uint64_t sign_fill(const uint64_t *value, uint32_t bits, bool is_signed) {
    return is_signed && wide_is_negative(value, bits) ? UINT64_MAX : 0;
}

/* The word that starts at bit `shift` (below 64) of the pair. */
static uint64_t funnel(uint64_t high, uint64_t low, uint32_t shift) {
    return low >> shift | high << 1 << (63 - shift);
}

void wide_set(uint64_t *result, uint64_t value, uint32_t bits) {
    wide_resize(result, bits, &value, 64, false);
}

void wide_copy(uint64_t *result, const uint64_t *value, uint32_t bits) {
    memmove(result, value, wide_word_count(bits) * sizeof *value);
}

void wide_resize(uint64_t *result, uint32_t bits, const uint64_t *value, uint32_t from_bits,
                 bool is_signed) {
    uint64_t fill = sign_fill(value, from_bits, is_signed);
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        result[i] = extended_word(value, from_bits, i, fill);
    }
    wide_trim(result, bits);
}

void wide_limit(uint64_t *result, uint32_t bits, bool is_signed, bool is_greatest) {
    memset(result, is_greatest ? 0xFF : 0, wide_word_count(bits) * sizeof *result);
    wide_trim(result, bits);
    if (is_signed) {
        wide_flip_bit(result, bits - 1);
    }
}

uint32_t wide_length(const uint64_t *value, uint32_t bits) {
    for (uint32_t i = wide_word_count(bits); i-- > 0;) {
        if (value[i]) {
            return i * 64 + highest_bit(value[i]) + 1;
        }
    }
    return 0;
}

uint32_t wide_trailing_zeros(const uint64_t *value, uint32_t bits) {
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        if (value[i]) {
            return i * 64 + lowest_bit(value[i]);
        }
    }
    return bits;
}

uint32_t wide_popcount(const uint64_t *value, uint32_t bits) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        count += (uint32_t)__builtin_popcountll(value[i]);
    }
    return count;
}

int wide_compare(const uint64_t *left, const uint64_t *right, uint32_t bits, bool is_signed) {
    if (is_signed && wide_is_negative(left, bits) != wide_is_negative(right, bits)) {
        return wide_is_negative(left, bits) ? -1 : 1;
    }
    for (uint32_t i = wide_word_count(bits); i-- > 0;) {
        if (left[i] != right[i]) {
            return left[i] < right[i] ? -1 : 1;
        }
    }
    return 0;
}

uint32_t wide_clamp(const uint64_t *value, uint32_t bits, uint32_t limit) {
    return wide_length(value, bits) > 32 ? limit : min_u32((uint32_t)value[0], limit);
}

void wide_not(uint64_t *result, const uint64_t *value, uint32_t bits) {
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        result[i] = ~value[i];
    }
    wide_trim(result, bits);
}

void wide_negate(uint64_t *result, const uint64_t *value, uint32_t bits) {
    wide_not(result, value, bits);
    wide_add_word(result, 1, bits);
}

bool wide_magnitude(uint64_t *result, const uint64_t *value, uint32_t bits, bool is_signed) {
    bool is_negative = is_signed && wide_is_negative(value, bits);
    (is_negative ? wide_negate : wide_copy)(result, value, bits);
    return is_negative;
}

void wide_add_word(uint64_t *value, uint64_t addend, uint32_t bits) {
    for (uint32_t i = 0; addend && i < wide_word_count(bits); i++) {
        value[i] += addend;
        addend = value[i] < addend;
    }
    wide_trim(value, bits);
}

/* Adds `right`, or with `invert` all ones its complement and one. */
static void add_with(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t bits,
                     uint64_t invert) {
    uint64_t carry = invert & 1;
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        uint64_t partial = (right[i] ^ invert) + carry;
        carry = partial < carry;
        result[i] = left[i] + partial;
        carry += result[i] < partial;
    }
    wide_trim(result, bits);
}

void wide_add(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t bits) {
    add_with(result, left, right, bits, 0);
}

void wide_subtract(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t bits) {
    add_with(result, left, right, bits, UINT64_MAX);
}

void wide_multiply(uint64_t *result, uint32_t result_bits, const uint64_t *left,
                   const uint64_t *right, uint32_t bits) {
    uint32_t count = wide_word_count(result_bits);
    uint32_t left_count = min_u32(wide_word_count(wide_length(left, bits)), count);
    uint32_t right_count = wide_word_count(wide_length(right, bits));
    memset(result, 0, count * sizeof *result);
    for (uint32_t i = 0; i < left_count; i++) {
        uint32_t row = min_u32(right_count, count - i);
        uint64_t carry = 0;
        for (uint32_t j = 0; j < row; j++) {
            uint64_t high;
            uint64_t low = wide_multiply_words(left[i], right[j], &high) + carry;
            result[i + j] += low;
            carry = high + (low < carry) + (result[i + j] < low);
        }
        if (i + row < count) {
            result[i + row] = carry;
        }
    }
    wide_trim(result, result_bits);
}

/* Cuts `value << shift` into `count` digits of 32 bits. */
static void to_digits(uint32_t *digits, uint32_t count, const uint64_t *value, uint32_t bits,
                      uint32_t shift) {
    uint64_t pair = 0;
    for (uint32_t i = 0; i < count; i++) {
        pair = pair >> 32 | extended_word(value, bits, i / 2, 0) >> i % 2 * 32 << 32;
        digits[i] = (uint32_t)(pair >> (32 - shift));
    }
}

static void from_digits(uint64_t *result, uint32_t bits, const uint32_t *digits, uint32_t count) {
    wide_set(result, 0, bits);
    for (uint32_t i = 0; i < min_u32(count, 2 * wide_word_count(bits)); i++) {
        result[i / 2] |= (uint64_t)digits[i] << i % 2 * 32;
    }
}

/* One step of Knuth's algorithm D: divides `count + 1` digits by `count`, whose top bit is set.
 * It leaves the remainder in the low digits, and the quotient digit in the top one. */
static void divide_step(uint32_t *digits, const uint32_t *divisor, uint32_t count) {
    uint64_t guess = ((uint64_t)digits[count] << 32 | digits[count - 1]) / divisor[count - 1];
    guess = guess > UINT32_MAX ? UINT32_MAX : guess;
    uint64_t borrow = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t product = guess * divisor[i] + borrow;
        borrow = (product >> 32) + (digits[i] < (uint32_t)product);
        digits[i] -= (uint32_t)product;
    }
    /* The guess is at most two too large. */
    for (int64_t top = (int64_t)digits[count] - (int64_t)borrow; top < 0; guess--) {
        uint64_t sum = 0;
        for (uint32_t i = 0; i < count; i++) {
            sum = (sum >> 32) + digits[i] + divisor[i];
            digits[i] = (uint32_t)sum;
        }
        top += (int64_t)(sum >> 32);
    }
    digits[count] = (uint32_t)guess;
}

void wide_divide(uint64_t *quotient, uint64_t *remainder, const uint64_t *dividend,
                 const uint64_t *divisor, uint32_t bits) {
    uint32_t digits[2 * WIDE_MAX_WORDS + 1];
    uint32_t divisor_digits[2 * WIDE_MAX_WORDS];
    uint32_t length = wide_length(divisor, bits);
    uint32_t divisor_count = (length + 31) / 32;
    uint32_t shift = divisor_count * 32 - length;
    uint32_t count = (max_u32(wide_length(dividend, bits), length) + 31) / 32 + 1;
    to_digits(digits, count, dividend, bits, shift);
    to_digits(divisor_digits, divisor_count, divisor, bits, shift);
    for (uint32_t i = count - divisor_count; i-- > 0;) {
        divide_step(digits + i, divisor_digits, divisor_count);
    }
    if (quotient) {
        from_digits(quotient, bits, digits + divisor_count, count - divisor_count);
    }
    if (remainder) {
        from_digits(remainder, bits, digits, divisor_count);
        wide_shift_right(remainder, remainder, shift, wide_word_count(bits) * 64, false);
    }
}

void wide_shift_left(uint64_t *result, const uint64_t *value, uint32_t count, uint32_t bits) {
    uint32_t skipped = count / 64;
    for (uint32_t i = wide_word_count(bits); i-- > 0;) {
        uint64_t high = i >= skipped ? value[i - skipped] : 0;
        uint64_t low = i > skipped ? value[i - skipped - 1] : 0;
        result[i] = high << count % 64 | low >> 1 >> (63 - count % 64);
    }
    wide_trim(result, bits);
}

/* `bits` bits from bit `offset` of the extended `value`. */
static void take_bits(uint64_t *result, uint32_t bits, const uint64_t *value, uint32_t value_bits,
                      uint32_t offset, uint64_t fill) {
    uint64_t low = extended_word(value, value_bits, offset / 64, fill);
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        uint64_t high = extended_word(value, value_bits, offset / 64 + i + 1, fill);
        result[i] = funnel(high, low, offset % 64);
        low = high;
    }
    wide_trim(result, bits);
}

void wide_shift_right(uint64_t *result, const uint64_t *value, uint32_t count, uint32_t bits,
                      bool is_signed) {
    take_bits(result, bits, value, bits, count, sign_fill(value, bits, is_signed));
}

void wide_extract(uint64_t *result, const uint64_t *source, uint32_t offset, uint32_t bits) {
    take_bits(result, bits, source, offset + bits, offset, 0);
}

void wide_deposit(uint64_t *target, const uint64_t *field, uint32_t offset, uint32_t bits) {
    uint32_t shift = offset % 64;
    target += offset / 64;
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        uint32_t count = min_u32(bits - i * 64, 64);
        uint64_t mask = low_mask(count);
        target[i] = (target[i] & ~(mask << shift)) | field[i] << shift;
        if (shift + count > 64) {
            target[i + 1] = (target[i + 1] & ~(mask >> (64 - shift))) | field[i] >> (64 - shift);
        }
    }
}

void wide_reverse(uint64_t *result, const uint64_t *value, uint32_t group, uint32_t bits) {
    static const uint64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F};
    uint32_t count = wide_word_count(bits);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = __builtin_bswap64(value[count - 1 - i]);
        for (uint32_t level = 0; group == 1 && level < COUNT_OF(masks); level++) {
            word = (word & masks[level]) << (1U << level) | (word >> (1U << level) & masks[level]);
        }
        result[i] = word;
    }
    wide_extract(result, result, count * 64 - bits, bits);
}

void wide_from_bytes(uint64_t *result, uint32_t bits, const uint8_t *bytes, uint32_t size,
                     bool is_big_endian) {
    for (uint32_t index = 0; index < wide_word_count(bits); index++) {
        uint64_t word = 0;
        for (uint32_t i = min_u32(size, index * 8 + 8); i-- > index * 8;) {
            word = word << 8 | bytes[is_big_endian ? size - 1 - i : i];
        }
        result[index] = word;
    }
    wide_trim(result, bits);
}

void wide_to_bytes(uint8_t *bytes, uint32_t size, bool is_big_endian, const uint64_t *value,
                   uint32_t bits, bool is_signed) {
    uint64_t fill = sign_fill(value, bits, is_signed);
    uint64_t word = 0;
    for (uint32_t i = 0; i < size; i++) {
        word = i % 8 ? word >> 8 : extended_word(value, bits, i / 8, fill);
        bytes[is_big_endian ? size - 1 - i : i] = (uint8_t)word;
    }
}
