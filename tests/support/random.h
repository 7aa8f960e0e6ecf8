/* Seeded random numbers (SplitMix64): equal seeds give equal sequences on every host. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Start one as `test_random random = {SEED}`. */
typedef struct test_random {
    uint64_t state;
} test_random;

uint64_t random_next(test_random *random);

/* A number below `bound`, which is not zero. */
uint64_t random_below(test_random *random, uint64_t bound);

/* A word that is often near zero or a power of two, or a run of ones, where arithmetic breaks. */
uint64_t random_edgy(test_random *random);

void random_bytes(test_random *random, void *bytes, size_t size);

#endif
