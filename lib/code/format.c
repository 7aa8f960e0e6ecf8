/* The relocations of plain data, which every format has. */
#include "code/format.h"

#include "support/bits.h"
#include "support/little_endian.h"

bool code_apply_absolute_64(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    store_little_endian(field, target, 8);
    return true;
}

bool code_apply_absolute_32(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    if (target > UINT32_MAX) {
        return false;
    }
    store_little_endian(field, target, 4);
    return true;
}

bool code_apply_relative_64(uint8_t *field, uint64_t target, uint64_t place) {
    store_little_endian(field, target - place, 8);
    return true;
}

bool code_apply_relative_32(uint8_t *field, uint64_t target, uint64_t place) {
    if (!fits_signed((int64_t)(target - place), 32)) {
        return false;
    }
    store_little_endian(field, target - place, 4);
    return true;
}

bool code_apply_absolute_wrapping(uint8_t *field, uint64_t target, uint64_t place) {
    return code_apply_absolute_32(field, (uint32_t)target, place);
}

bool code_apply_relative_wrapping(uint8_t *field, uint64_t target, uint64_t place) {
    return code_apply_absolute_wrapping(field, target - place, 0);
}

uint32_t code_wrap_attributes(uint8_t *bytes, const char *vendor, const void *tags, uint32_t size) {
    const uint8_t file_tag = 1;
    size_t vendor_size = strlen(vendor) + 1;
    uint32_t file_size = 1 + 4 + size;
    *bytes = 'A';
    uint8_t *at = store_little_endian(bytes + 1, 4 + vendor_size + file_size, 4);
    memcpy(at, vendor, vendor_size);
    at[vendor_size] = file_tag;
    at = store_little_endian(at + vendor_size + 1, file_size, 4);
    memcpy(at, tags, size);
    return (uint32_t)(at - bytes) + size;
}
