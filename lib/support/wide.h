/* Integers of 1 to 65535 bits, as arrays of 64-bit words with the lowest first.
 *
 * Operands and results have `bits` bits unless said otherwise, and the spare bits of their top
 * word are zero. Arithmetic wraps. A result may be the same array as an operand, except where
 * noted. Nothing here allocates. */
#ifndef SUPPORT_WIDE_H
#define SUPPORT_WIDE_H

#include "support/bits.h"

enum {
    WIDE_MAX_WORDS = 1024
};

static inline uint32_t wide_word_count(uint32_t bits) {
    return (bits + 63) / 64;
}

static inline bool wide_bit(const uint64_t *value, uint32_t index) {
    return (value[index / 64] >> index % 64 & 1) != 0;
}

static inline void wide_flip_bit(uint64_t *value, uint32_t index) {
    value[index / 64] ^= UINT64_C(1) << index % 64;
}

static inline bool wide_is_negative(const uint64_t *value, uint32_t bits) {
    return wide_bit(value, bits - 1);
}

/* Clears the spare bits. */
static inline void wide_trim(uint64_t *value, uint32_t bits) {
    value[(bits - 1) / 64] &= low_mask((bits - 1) % 64 + 1);
}

/* The low word of the product; `*high` receives the other. */
static inline uint64_t wide_multiply_words(uint64_t left, uint64_t right, uint64_t *high) {
    uint64_t lowest = (left & UINT32_MAX) * (right & UINT32_MAX);
    uint64_t first = (left >> 32) * (right & UINT32_MAX) + (lowest >> 32);
    uint64_t second = (left & UINT32_MAX) * (right >> 32) + (first & UINT32_MAX);
    *high = (left >> 32) * (right >> 32) + (first >> 32) + (second >> 32);
    return left * right;
}

/* `value`, zero-extended or cut. */
void wide_set(uint64_t *result, uint64_t value, uint32_t bits);
void wide_copy(uint64_t *result, const uint64_t *value, uint32_t bits);
/* `value` of `from_bits` bits, cut or extended to `bits`. */
void wide_resize(uint64_t *result, uint32_t bits, const uint64_t *value, uint32_t from_bits,
                 bool is_signed);
/* The least or the greatest value. */
void wide_limit(uint64_t *result, uint32_t bits, bool is_signed, bool is_greatest);

/* The number of bits up to the highest one; 0 for zero. */
uint32_t wide_length(const uint64_t *value, uint32_t bits);
/* `bits` for zero. */
uint32_t wide_trailing_zeros(const uint64_t *value, uint32_t bits);
uint32_t wide_popcount(const uint64_t *value, uint32_t bits);
/* Negative, zero or positive, as `left` is below, equal to or above `right`. */
int wide_compare(const uint64_t *left, const uint64_t *right, uint32_t bits, bool is_signed);
/* The unsigned `value`, or `limit` if that is less. */
uint32_t wide_clamp(const uint64_t *value, uint32_t bits, uint32_t limit);

static inline bool wide_is_zero(const uint64_t *value, uint32_t bits) {
    return wide_length(value, bits) == 0;
}

void wide_not(uint64_t *result, const uint64_t *value, uint32_t bits);
void wide_negate(uint64_t *result, const uint64_t *value, uint32_t bits);
/* The absolute value, read as unsigned. Gives whether `value` is signed and negative. */
bool wide_magnitude(uint64_t *result, const uint64_t *value, uint32_t bits, bool is_signed);
/* Adds one word in place. */
void wide_add_word(uint64_t *value, uint64_t addend, uint32_t bits);
void wide_add(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t bits);
void wide_subtract(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t bits);
/* The unsigned product, at `result_bits`: up to twice `bits`. `result` is not an operand. */
void wide_multiply(uint64_t *result, uint32_t result_bits, const uint64_t *left,
                   const uint64_t *right, uint32_t bits);
/* Unsigned; `divisor` is not zero. Either result may be NULL. */
void wide_divide(uint64_t *quotient, uint64_t *remainder, const uint64_t *dividend,
                 const uint64_t *divisor, uint32_t bits);

/* A count of `bits` or more shifts everything out. */
void wide_shift_left(uint64_t *result, const uint64_t *value, uint32_t count, uint32_t bits);
void wide_shift_right(uint64_t *result, const uint64_t *value, uint32_t count, uint32_t bits,
                      bool is_signed);
/* Reverses the order of the groups of `group` bits, 1 or 8. `result` is `value` only if that is one
 * word. */
void wide_reverse(uint64_t *result, const uint64_t *value, uint32_t group, uint32_t bits);

/* Takes `bits` bits from bit `offset` of `source`, which has that many. */
void wide_extract(uint64_t *result, const uint64_t *source, uint32_t offset, uint32_t bits);
/* Replaces `bits` bits from bit `offset` of `target`, which is not `field`. */
void wide_deposit(uint64_t *target, const uint64_t *field, uint32_t offset, uint32_t bits);

/* Reads an integer of `size` bytes, and cuts it to `bits`. */
void wide_from_bytes(uint64_t *result, uint32_t bits, const uint8_t *bytes, uint32_t size,
                     bool is_big_endian);
/* Writes `value`, extended to `size` bytes. */
void wide_to_bytes(uint8_t *bytes, uint32_t size, bool is_big_endian, const uint64_t *value,
                   uint32_t bits, bool is_signed);

#endif
