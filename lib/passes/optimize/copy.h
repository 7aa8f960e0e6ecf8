/* Gives single edges a copy of their target to themselves, and repairs SSA form after a batch.
 *
 * The graph is tidied and analysed before the first copy. A copy is not copied again, and no
 * value has a mark between copies. */
#ifndef PASSES_OPTIMIZE_COPY_H
#define PASSES_OPTIMIZE_COPY_H

#include "passes/optimize/graph.h"

/* In `block`, `copy` stands for `original`. */
typedef struct copied_value {
    ir_ref original, copy;
    uint32_t block;
} copied_value;

/* Start one as `copier batch = {.self = self}`. */
typedef struct copier {
    graph *self;
    VECTOR(copied_value) values; /* those that are used outside their block */
    bool knows_uses;             /* the graph was pruned, and not only tidied */
    uint32_t first_copy;         /* a block, or 0 */
} copier;

/* The instructions that a copy would add, or more than `limit` if they are more. */
uint32_t copy_cost(const graph *self, uint32_t block, uint32_t limit);
/* The copy jumps along the edge `only` of the original, or has all its ways if that is 0. */
void copy_target(copier *batch, uint32_t edge, uint32_t only);
void copy_finish(copier *batch);

/* These mark each original with its copy. */
void copy_mark_phis(graph *self, uint32_t edge);
void copy_body(graph *self, uint32_t original, uint32_t block);
void copy_clear_marks(graph *self, uint32_t block);

#endif
