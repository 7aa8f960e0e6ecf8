/* The checker of the calling convention test, compiled for the target. It needs no C library.
 * See ../abi.h. */
#include "driver.h"

enum {
    BUFFER_SIZE = 4096
};

_Alignas(VALUE_ALIGNMENT) unsigned char given[BUFFER_SIZE], seen[BUFFER_SIZE];
extern unsigned char rig_output[];

/* cgen's rig_main() calls it twice for each case. */
void check_call(unsigned number, void (*caller)(void), const unsigned char *mask, unsigned size);

void check_call(unsigned number, void (*caller)(void), const unsigned char *mask, unsigned size) {
    static unsigned state = 1;
    for (unsigned i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        given[i] = state >> 24 & mask[i];
        seen[i] = ~given[i];
    }
    caller();
    rig_output[number] = VERDICT_PASSED;
    for (unsigned i = size; i-- > 0;) {
        if ((given[i] ^ seen[i]) & mask[i]) {
            rig_output[number] = i / VALUE_ALIGNMENT;
        }
    }
}
