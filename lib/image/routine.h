/* Shorthand for the routines that an image gains. They are built with the public calls, whose
 * errors stick to the context, so nothing here checks for one. */
#ifndef IMAGE_ROUTINE_H
#define IMAGE_ROUTINE_H

#include "image/image.h"

#include <cgen/cgen.h>

typedef struct routine {
    cgen_context *context;
    cgen_module *module;
    cgen_builder *builder;
    cgen_type word, pointer, nothing;
} routine;

routine routine_for(cgen_module *module);
/* Starts an exported function. Its parameters are the valid ones among `types`. */
cgen_symbol routine_begin(routine *self, const char *name, uint64_t flags, cgen_type result,
                          const cgen_type types[5]);
/* Returns `value`, or nothing if it is invalid, and ends the function. */
void routine_end(const routine *self, cgen_value value);

cgen_value routine_word(const routine *self, int64_t value);
/* `value` and a constant of its type. */
cgen_value routine_with(const routine *self, cgen_op op, cgen_value value, int64_t constant);
cgen_value routine_test(const routine *self, cgen_predicate test, cgen_value value,
                        int64_t constant);

/* Enters a block that runs if `condition` holds, and gives the one for otherwise. */
cgen_block routine_if(const routine *self, cgen_value condition);
/* Ends the current block by going on in `block`. */
void routine_join(const routine *self, cgen_block block);

typedef struct routine_loop {
    cgen_variable counter;
    cgen_value index, next; /* this round's, and the next one's */
    cgen_block head, done;
} routine_loop;

/* Runs what comes before routine_loop_end() for each word from `first`, by `step`, until `end`. */
routine_loop routine_loop_begin(const routine *self, cgen_value first, cgen_value end,
                                int64_t step);
void routine_loop_end(const routine *self, routine_loop loop);

/* Accesses at an address that is a word. */
cgen_value routine_load(const routine *self, cgen_type type, cgen_value address);
void routine_store(const routine *self, cgen_value address, cgen_value value);

#endif
