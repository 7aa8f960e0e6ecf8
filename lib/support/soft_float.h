/* IEEE 754 arithmetic in integers, so that no result depends on the host's floats.
 *
 * A format is named by its width: 16, 32, 64, 80 (x87) or 128. A value is its encoding, as a wide
 * integer (wide.h) of that width. Results are rounded to nearest, ties to even, and may share
 * their array with an operand. Every computed NaN is the positive quiet one without a payload.
 * An x87 encoding that lacks its leading one is a NaN, as it is to the hardware. */
#ifndef SUPPORT_SOFT_FLOAT_H
#define SUPPORT_SOFT_FLOAT_H

#include "support/wide.h"

typedef enum soft_order {
    SOFT_LESS,
    SOFT_EQUAL,
    SOFT_GREATER,
    SOFT_UNORDERED
} soft_order;

typedef enum soft_rounding {
    SOFT_DOWN,
    SOFT_UP,
    SOFT_TOWARD_ZERO,
    SOFT_NEAREST_AWAY,
    SOFT_NEAREST_EVEN
} soft_rounding;

void soft_add(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format);
void soft_subtract(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format);
void soft_multiply(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format);
void soft_divide(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format);
/* As C's fmod. */
void soft_remainder(uint64_t *result, const uint64_t *left, const uint64_t *right, uint32_t format);
void soft_fma(uint64_t *result, const uint64_t *left, const uint64_t *right, const uint64_t *addend,
              uint32_t format);
void soft_sqrt(uint64_t *result, const uint64_t *value, uint32_t format);
/* Rounds to a whole number. */
void soft_round(uint64_t *result, const uint64_t *value, soft_rounding rounding, uint32_t format);
/* The lesser or the greater, with -0 below +0. A lone NaN loses unless `nan_wins`. */
void soft_extreme(uint64_t *result, const uint64_t *left, const uint64_t *right, bool is_maximum,
                  bool nan_wins, uint32_t format);
soft_order soft_compare(const uint64_t *left, const uint64_t *right, uint32_t format);

void soft_convert(uint64_t *result, uint32_t format, const uint64_t *value, uint32_t from_format);
void soft_from_integer(uint64_t *result, uint32_t format, const uint64_t *value, uint32_t bits,
                       bool is_signed);
/* Rounds toward zero. Out of range it gives the nearest limit, or 0 for a NaN, and false. */
bool soft_to_integer(uint64_t *result, uint32_t bits, bool is_signed, const uint64_t *value,
                     uint32_t format);

#endif
