/* The factors that turn division by a constant into multiplication (Granlund and Montgomery, 1994).
 */
#ifndef SUPPORT_MAGIC_H
#define SUPPORT_MAGIC_H

#include <stdint.h>

typedef struct magic {
    uint64_t factor;
    uint32_t shift; /* beyond the width */
} magic;

/* The least shift that is exact for magnitudes up to 2^precision. At one more than the divisor's
 * highest bit, the factor has a further, unstated bit. */
magic find_magic(uint64_t divisor, uint32_t bits, uint32_t precision);

#endif
