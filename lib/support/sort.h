/* Sorting indices by weight, stably and without calling back. */
#ifndef SUPPORT_SORT_H
#define SUPPORT_SORT_H

#include "support/bits.h"

typedef struct ranked {
    uint32_t key, item;
} ranked;

/* The key keeps the order of weights, and their leading 24 bits. */
static inline ranked rank(uint64_t weight, uint32_t item) {
    uint32_t dropped = weight >> 24 ? highest_bit(weight) - 23 : 0;
    return (ranked){dropped << 24 | (uint32_t)(weight >> dropped), item};
}

/* Sorts `count` items, the heaviest first. `items` has room for twice as many; the result is
 * somewhere in it. */
ranked *sort_ranked(ranked *items, uint32_t count);

#endif
