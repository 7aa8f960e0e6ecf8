/* Finds the blocks of allocated records that end in a call that does not return, and equal an
 * earlier one. Inlining leaves many, since each copy of a check brings its own. */
#ifndef CODEGEN_DEAD_ENDS_H
#define CODEGEN_DEAD_ENDS_H

#include "codegen/flow.h"

typedef struct dead_end {
    const record *first;
    uint32_t block;
} dead_end;

/* Start it with only `known` unset. */
typedef struct dead_ends {
    const machine_function *function;
    arena *scratch;
    uint32_t block_count;
    dead_end *known; /* by hash; one that finds no room near its place is lost */
} dead_ends;

/* An earlier block that does exactly what the records from `first` through the call `last` do. If
 * none is known, it takes note of `block`, which holds them, and gives that. Source locations
 * count, so a debugger still tells the calls apart. */
uint32_t dead_end_twin(dead_ends *seen, uint32_t block, const record *first, const record *last);

#endif
