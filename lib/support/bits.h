/* Bit arithmetic on host words, and hints for the host compiler. */
#ifndef SUPPORT_BITS_H
#define SUPPORT_BITS_H

#include <stdbool.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The low `bits` (1 to 64) bits set. */
static inline uint64_t low_mask(uint32_t bits) {
    return UINT64_MAX >> (64 - bits);
}

/* The low `bits` (1 to 64) bits of `value`, read as signed. */
static inline int64_t sign_extend(uint64_t value, uint32_t bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline bool fits_signed(int64_t value, uint32_t bits) {
    return sign_extend((uint64_t)value, bits) == value;
}

static inline bool is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

/* The index of the lowest set bit; `value` is not zero. */
static inline uint32_t lowest_bit(uint64_t value) {
    return (uint32_t)__builtin_ctzll(value);
}

/* The index of the highest set bit; `value` is not zero. */
static inline uint32_t highest_bit(uint64_t value) {
    return 63 - (uint32_t)__builtin_clzll(value);
}

/* The least power of two that is at least `value`. */
static inline uint64_t next_power_of_two(uint64_t value) {
    return value <= 1 ? 1 : UINT64_C(2) << highest_bit(value - 1);
}

static inline uint32_t min_u32(uint32_t left, uint32_t right) {
    return left < right ? left : right;
}

static inline uint32_t max_u32(uint32_t left, uint32_t right) {
    return left > right ? left : right;
}

#endif
