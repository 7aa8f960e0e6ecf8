/* Read-modify-writes whose old value is only tested, which a target may do by flags. */
#include "show.h"

#include <stdint.h>

#define UPDATE(operation, change) __atomic_fetch_##operation(place, change, __ATOMIC_ACQ_REL)

#define EXCHANGE(seen, fresh)                                                                      \
    __atomic_compare_exchange_n(place, &(seen), fresh, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

#define TESTS_OF(type, bits)                                                                       \
    __attribute__((noinline)) static unsigned tests_##bits(type *place, type value, unsigned n) {  \
        type bit = (type)((uint##bits##_t)1 << n % (bits));                                        \
        show(UPDATE(sub, value) == value);                                                         \
        show(UPDATE(sub, value) < value);                                                          \
        show(UPDATE(add, -1) == 1);                                                                \
        show((type)((uint64_t)UPDATE(add, value) + (uint64_t)value) < 0);                          \
        show((type)((uint64_t)UPDATE(add, value) + (uint64_t)value) == 0);                         \
        show(__atomic_sub_fetch(place, 3, __ATOMIC_ACQ_REL) < 0);                                  \
        type seen = value;                                                                         \
        show(EXCHANGE(seen, bit));                                                                 \
        show(EXCHANGE(seen, value) ? 7 : seen);                                                    \
        for (seen = bit; !EXCHANGE(seen, (type)(seen ^ value));) {                                 \
            show(seen);                                                                            \
        }                                                                                          \
        show((UPDATE(and, value) & value) == 0);                                                   \
        show((UPDATE(xor, value) ^ value) != 0);                                                   \
        show((UPDATE(or, bit) & bit) != 0);                                                        \
        show((UPDATE(xor, 16) & 16) == 0);                                                         \
        show((UPDATE(and, (type)~bit) & bit) != 0);                                                \
        show((UPDATE(or, 4) >> 2 & 1));                                                            \
        show((UPDATE(or, 2) & 4) != 0);                                                            \
        show(UPDATE(add, 100) == -100);                                                            \
        show((UPDATE(xor, INT##bits##_MIN) & 3));                                                  \
        type old = UPDATE(sub, 1);                                                                 \
        if ((n & 1) & (old == 1)) { /* the update is made even if its test is not */               \
            show(n);                                                                               \
        }                                                                                          \
        if (UPDATE(sub, 1) == 1) {                                                                 \
            show(~n);                                                                              \
        }                                                                                          \
        return (unsigned)UPDATE(or, 0);                                                            \
    }

TESTS_OF(int8_t, 8)
TESTS_OF(int16_t, 16)
TESTS_OF(int32_t, 32)

int main(void) {
    static const int32_t values[] = {0, 1, 2, 3, -1, -2, 20, INT8_MIN, INT16_MAX, INT32_MIN};
    for (unsigned i = 0; i < 100; i++) {
        int32_t word = values[i / 10];
        int16_t half = (int16_t)word;
        int8_t byte = (int8_t)word;
        show(tests_8(&byte, (int8_t)values[i % 10], i));
        show(tests_16(&half, (int16_t)values[i % 10], i));
        show(tests_32(&word, values[i % 10], i));
    }
    return 0;
}
