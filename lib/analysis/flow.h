/* The flow graph of a builder's blocks, as ir_finish() analyses it. All of it lives in the
 * context's scratch memory. Each step takes near-linear time and no recursion. */
#ifndef ANALYSIS_FLOW_H
#define ANALYSIS_FLOW_H

#include "ir/builder.h"

typedef struct flow_edge {
    struct flow_node *source;
    struct flow_edge *next;
} flow_edge;

/* A reachable block. Nodes lie in reverse postorder, so their addresses can be compared. */
typedef struct flow_node {
    /* The nodes that this one dominates are those whose `number` is in [number, number + span). */
    uint32_t number, span;
    struct flow_node *dominator; /* the immediate one; itself for the entry */
    flow_edge *incoming;         /* from distinct sources, the latest node first */
    uint32_t predecessor_count;
    uint32_t block;         /* the builder's number */
    uint32_t search_parent; /* the block from which the depth-first search reached this one */
    uint32_t position;      /* the finished function's number */
    uint32_t loop_size;     /* for the header of a natural loop, its blocks; else 0 */
    uint32_t loop_depth;
    /* For ir_finish(): the node that last listed this one, and a place in that list. */
    const struct flow_node *visitor;
    uint32_t cursor;
    uint32_t last_predecessor; /* the latest position in its own list, plus 1 */
} flow_node;

typedef struct flow_graph {
    const ir_builder *builder;
    arena *scratch;
    flow_node *nodes, *end;
    flow_node **node_of;   /* for each of the builder's blocks; `&unreachable` if it has none */
    flow_node **order;     /* by position */
    flow_node unreachable; /* dominates nothing */
    uint32_t node_count, edge_count;
    bool has_cycles;
} flow_graph;

static inline bool flow_dominates(const flow_node *above, const flow_node *below) {
    return below->number - above->number < above->span;
}

static inline ir_span flow_targets(const ir_builder *builder, uint32_t block) {
    const ir_draft_block *draft = &builder->blocks.items[block];
    return (ir_span){&builder->successors.items[draft->first_successor], draft->successor_count};
}

/* The steps, in this order. Each gives false when memory is out. */

/* Makes the nodes. Where the flow allows, a block's successors come in their own order: true
 * before false, and the cases of a switch before its default. */
bool flow_order_blocks(flow_graph *graph, const ir_builder *builder);
/* Finds the edges and the dominators. */
bool flow_find_dominators(flow_graph *graph);
/* Finds the natural loops, and gives positions that keep each one contiguous. */
bool flow_group_loops(flow_graph *graph);

/* Numbers the tree of `dominator` links in preorder, later siblings first. Spans start at 1. */
void flow_number_tree(const flow_graph *graph);

/* Whether each of the builder's blocks has the successors of the same block of `source`. */
bool flow_is_that_of(const ir_builder *builder, const ir_function *source);
/* If so, this replaces the steps. The nodes get no edges or loops: those are in `source`. */
bool flow_take_over(flow_graph *graph, const ir_builder *builder, const ir_function *source);

#endif
