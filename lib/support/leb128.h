/* DWARF's variable-length integers. Each call gives the address after what it wrote. */
#ifndef SUPPORT_LEB128_H
#define SUPPORT_LEB128_H

#include <stdint.h>

enum {
    MAX_LEB128_SIZE = 10
};

static inline uint8_t *store_uleb128(uint8_t *bytes, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *bytes++ = (uint8_t)(value | 0x80);
    }
    *bytes = (uint8_t)value;
    return bytes + 1;
}

static inline uint8_t *store_sleb128(uint8_t *bytes, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7) {
        *bytes++ = (uint8_t)(value | 0x80);
    }
    *bytes = (uint8_t)(value & 0x7F);
    return bytes + 1;
}

#endif
