/* Many random programs in one module, run by the evaluator and by a row of the rig. */
#ifndef TESTS_FUZZ_BATCH_H
#define TESTS_FUZZ_BATCH_H

#include "fuzz/generator.h"
#include "rig/rig.h"

typedef struct batch {
    const rig_row *row;
    uint64_t first_seed;
    uint32_t count;
    bool is_for_debugging;   /* with source locations and frame pointers */
    uint64_t skipped_passes; /* bit i switches pass i off, if it is optional */
    bool is_compiled_again;  /* unchecked and on threads, which must give the same bytes */
    const part_list *omitted;
} batch;

typedef enum outcome {
    OUTCOME_AGREES,
    OUTCOME_NOT_BUILT,
    OUTCOME_NOT_EVALUATED,
    OUTCOME_NOT_RUN, /* the compiler or its code failed, crashed or hung */
    OUTCOME_DIFFERS
} outcome;

typedef struct trial {
    outcome outcome;
    uint32_t culprit; /* the first program that differs */
    uint64_t function_count;
    part_list made;
} trial;

/* A rig whose entry runs the programs. Only `function_count` and `made` of `notes` are set. */
rig batch_build(const batch *programs, trial *notes);

/* Runs the batch in a child process, so that any failure is only an outcome. If `explains`, the
 * child prints the module and what went wrong, and with $RIG_KEEP leaves there the object and the
 * IR after each pass. */
void batch_try(const batch *programs, bool explains, trial *result);

#endif
