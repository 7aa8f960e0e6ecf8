/* The __atomic_* functions that +atomic-calls needs, for a machine with one core. Include it once,
 * after defining `uint32_t lock(void)` and `void unlock(uint32_t)`, which mask interrupts. */
#ifndef TESTS_RIG_PROGRAM_ATOMIC_LIBRARY_H
#define TESTS_RIG_PROGRAM_ATOMIC_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

/* The C names differ, since the real ones are the compiler's built-ins. */
#define DEFINE(result, name, size, ...)                                                            \
    result library_##name##_##size(__VA_ARGS__) __asm__("__atomic_" #name "_" #size);              \
    result library_##name##_##size(__VA_ARGS__)

#define UPDATE(type, size, name, updated)                                                          \
    DEFINE(type, name, size, volatile type *cell, type value) {                                    \
        uint32_t status = lock();                                                                  \
        type old = *cell;                                                                          \
        *cell = (type)(updated);                                                                   \
        unlock(status);                                                                            \
        return old;                                                                                \
    }

#define LIBRARY(type, size)                                                                        \
    UPDATE(type, size, store, value)                                                               \
    UPDATE(type, size, exchange, value)                                                            \
    UPDATE(type, size, fetch_add, old + value)                                                     \
    UPDATE(type, size, fetch_sub, old - value)                                                     \
    UPDATE(type, size, fetch_and, old &value)                                                      \
    UPDATE(type, size, fetch_or, old | value)                                                      \
    UPDATE(type, size, fetch_xor, old ^ value)                                                     \
    UPDATE(type, size, fetch_nand, ~(old & value))                                                 \
    DEFINE(type, load, size, volatile type *cell) {                                                \
        return library_fetch_or_##size(cell, 0);                                                   \
    }                                                                                              \
    DEFINE(bool, compare_exchange, size, volatile type *cell, type *expected, type desired) {      \
        uint32_t status = lock();                                                                  \
        type old = *cell;                                                                          \
        bool is_equal = old == *expected;                                                          \
        *cell = is_equal ? desired : old;                                                          \
        unlock(status);                                                                            \
        *expected = old;                                                                           \
        return is_equal;                                                                           \
    }

LIBRARY(uint8_t, 1)
LIBRARY(uint16_t, 2)
LIBRARY(uint32_t, 4)
LIBRARY(uint64_t, 8)

#endif
