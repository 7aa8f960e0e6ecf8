/* Seeded random numbers. */
#include "support/random.h"

uint64_t random_next(test_random *random) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = random->state;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

uint64_t random_below(test_random *random, uint64_t bound) {
    return random_next(random) % bound;
}

uint64_t random_edgy(test_random *random) {
    uint64_t shift = random_below(random, 64);
    uint64_t nudge = random_below(random, 5) - 2;
    switch (random_below(random, 6)) {
    case 0:
        return nudge;
    case 1:
        return (UINT64_C(1) << shift) + nudge;
    case 2:
        return (UINT64_MAX << shift) + nudge;
    case 3:
        return random_next(random) >> shift;
    default:
        return random_next(random);
    }
}

void random_bytes(test_random *random, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)random_next(random);
    }
}
