/* Finds factors by long division, a bit for each shift that is tried. */
#include "support/magic.h"

#include <stdbool.h>

/* The low 64 bits of 2^exponent / divisor, rounded down, and what is left. */
typedef struct reciprocal {
    uint64_t quotient, remainder;
} reciprocal;

static reciprocal with_next_exponent(reciprocal it, uint64_t divisor) {
    bool fits = it.remainder >= divisor - it.remainder;
    return (reciprocal){2 * it.quotient + fits, 2 * it.remainder - (fits ? divisor : 0)};
}

/* The divisor is no power of two, so the quotient is always rounded up. */
magic find_magic(uint64_t divisor, uint32_t bits, uint32_t precision) {
    uint64_t half = UINT64_C(1) << (bits - 1);
    reciprocal it = {half / divisor, half % divisor};
    for (uint32_t shift = 0;; shift++) {
        it = with_next_exponent(it, divisor);
        uint32_t slack = bits + shift - precision;
        if (slack >= 64 || divisor - it.remainder < UINT64_C(1) << slack) {
            return (magic){it.quotient + 1, shift};
        }
    }
}
