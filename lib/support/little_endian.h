/* Loading and storing integers least significant byte first, at any alignment, on any host. */
#ifndef SUPPORT_LITTLE_ENDIAN_H
#define SUPPORT_LITTLE_ENDIAN_H

#include <stdint.h>
#include <string.h>

/* Stores the low `size` (1 to 8) bytes of `value`, and gives the address after them. */
static inline uint8_t *store_little_endian(uint8_t *bytes, uint64_t value, uint32_t size) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    memcpy(bytes, &value, size);
    return bytes + size;
}

static inline uint64_t load_little_endian(const uint8_t *bytes, uint32_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

#endif
