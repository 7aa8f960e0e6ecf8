/* Takes one shape through the library, on a thread with a stack of 256 KiB. */
#ifndef TESTS_LIMITS_TRIAL_H
#define TESTS_LIMITS_TRIAL_H

#include "limits/shapes.h"

typedef struct trial {
    const shape *kind;
    uint32_t size;
    const char *target;
    uint64_t level;
    uint64_t flags; /* for cgen_compile() */
    bool runs;      /* also evaluate it, and run it in the JIT, which needs the target "native" */

    /* The outcome. Time and memory are those of building, compiling and writing the object. */
    cgen_error error;
    double milliseconds; /* of the thread's CPU time */
    size_t peak_bytes, leaked_bytes;
    uint64_t evaluated, returned;
} trial;

void trial_run(trial *t);

#endif
