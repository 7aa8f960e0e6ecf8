/* Finds the blocks of allocated records that end in a call that does not return, and equal an
 * earlier one. Inlining leaves many, since each copy of a check brings its own. */
#ifndef CODEGEN_DEAD_ENDS_H
#define CODEGEN_DEAD_ENDS_H

#include "codegen/flow.h"

enum {
    DEAD_END_BUCKETS = 256
};

/* The latest dead end with each hash. It starts zeroed. */
typedef struct dead_ends {
    const record *first[DEAD_END_BUCKETS];
    uint32_t blocks[DEAD_END_BUCKETS];
} dead_ends;

/* An earlier block that does exactly what the records from `first` through the call `last` do. If
 * none is known, it takes note of `block`, which holds them, and gives that. Source locations
 * count, so a debugger still tells the calls apart. */
uint32_t dead_end_twin(dead_ends *seen, const machine_function *function, uint32_t block,
                       const record *first, const record *last);

#endif
