/* The shape that the loop passes work on. */
#ifndef PASSES_OPTIMIZE_LOOPS_H
#define PASSES_OPTIMIZE_LOOPS_H

#include "passes/optimize/passes.h"

typedef struct loop_shape {
    uint32_t header;
    uint32_t entry, back; /* the only edge in and the only one back, or 0 if there are more */
    uint32_t latches;     /* the nearest block that dominates all the edges back */
} loop_shape;

loop_shape loop_shape_of(const graph *self, uint32_t header);

/* Analyses the graph, after giving each loop that can have one a single edge in, from a block
 * that goes nowhere else. */
void loop_make_preheaders(graph *self);
/* The terminator of that block, or 0 if there is none. */
ir_ref loop_preheader_end(const graph *self, const loop_shape *loop);

static inline bool loop_is_invariant(const graph *self, uint32_t header, ir_ref value) {
    return !graph_loop_holds(self, header, graph_block_of(self, value));
}

/* Whether an edge goes from `block` out of the loop. */
bool loop_is_left_from(const graph *self, uint32_t header, uint32_t block);

#endif
