/* How cases print their results. The C compiler builds this file for both sides of a comparison. */
#include "cases/show.h"

#include <inttypes.h>
#include <stdio.h>

void show(uint64_t value) {
    printf("%" PRIx64 "\n", value);
}

void show_float(double value) {
    printf("%a\n", value == value ? value : __builtin_nan(""));
}

void show_bytes(const void *bytes, int count) {
    for (int i = 0; i < count; i++) {
        printf("%02x", ((const unsigned char *)bytes)[i]);
    }
    puts("");
}
