/* Finds factors by long division, one bit at a time. */
#include "support/magic.h"

#include <stdbool.h>

/* The low 64 bits of 2^exponent / divisor, rounded up, for a divisor that is no power of two.
 * `*excess` is by how much its product with the divisor passes 2^exponent. */
static uint64_t reciprocal(uint64_t divisor, uint32_t exponent, uint64_t *excess) {
    uint64_t quotient = 0, remainder = 1;
    for (uint32_t i = 0; i < exponent; i++) {
        bool fits = remainder >= divisor - remainder;
        remainder = 2 * remainder - (fits ? divisor : 0);
        quotient = 2 * quotient + fits;
    }
    *excess = divisor - remainder;
    return quotient + 1;
}

magic find_magic(uint64_t divisor, uint32_t bits, uint32_t precision) {
    for (magic found = {0};; found.shift++) {
        uint64_t excess;
        uint32_t slack = bits + found.shift - precision;
        found.factor = reciprocal(divisor, bits + found.shift, &excess);
        if (slack >= 64 || excess < UINT64_C(1) << slack) {
            return found;
        }
    }
}
