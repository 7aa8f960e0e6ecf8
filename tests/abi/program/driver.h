/* What the calling convention test and its driver agree on. */
#ifndef TESTS_ABI_PROGRAM_DRIVER_H
#define TESTS_ABI_PROGRAM_DRIVER_H

enum {
    VALUE_ALIGNMENT = 64, /* of each value in the buffers */
    /* A call's verdict is this, or the offset of a wrong value over VALUE_ALIGNMENT. */
    VERDICT_PASSED = 0xFF
};

#endif
