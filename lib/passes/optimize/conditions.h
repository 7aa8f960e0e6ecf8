/* What the branches on the way to a block say of a comparison there. */
#ifndef PASSES_OPTIMIZE_CONDITIONS_H
#define PASSES_OPTIMIZE_CONDITIONS_H

#include "passes/optimize/graph.h"

typedef enum verdict {
    VERDICT_OPEN,
    VERDICT_FALSE,
    VERDICT_TRUE
} verdict;

/* The values from `low` to `low + span`, which may wrap round. */
typedef struct value_range {
    uint64_t low, span;
    bool is_empty;
} value_range;

/* A comparison of integers of up to 64 bits, or of pointers. */
typedef struct condition {
    ir_ref left, right; /* `right` is 0 for `constant` */
    uint32_t predicate;
    uint64_t constant;
} condition;

/* The bits of such a value, set. */
static inline uint64_t condition_mask(const graph *self, ir_ref value) {
    ir_type_id type = graph_type(self, value);
    return graph_mask(type == IR_POINTER ? ir_word_type(self->context) : type);
}

/* The values that compare so with `constant`. */
value_range range_where(uint32_t predicate, uint64_t constant, uint64_t mask);
bool range_holds(value_range outer, value_range inner, uint64_t mask);

static ALWAYS_INLINE condition condition_comparing(graph *self, ir_ref left, ir_ref right,
                                                   uint32_t predicate) {
    condition made = {graph_resolve(self, left), graph_resolve(self, right), predicate, 0};
    made.right = graph_constant(self, made.right, &made.constant) ? 0 : made.right;
    return made;
}

/* That the u1 `value` is true. */
condition condition_of(graph *self, ir_ref value);

/* By its operands alone. */
verdict condition_by_itself(const graph *self, const condition *asked);
/* By the terminators that lead to `block`, or along `edge`. The analysis may be from before edges
 * were cut, or blocks were copied. */
verdict condition_in_block(graph *self, const condition *asked, uint32_t block);
verdict condition_on_edge(graph *self, const condition *asked, uint32_t edge);

/* Which of the edges of `block`, which ends in a BRANCH or SWITCH, is taken for `constant`. */
uint32_t condition_edge_for(graph *self, uint32_t block, uint64_t constant);

#endif
