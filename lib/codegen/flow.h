/* The flow graph of a list of records, with an estimate of how often each part runs.
 *
 * A block starts at a label that is gone to, or after a record that may leave. Apart from loops,
 * edges lead forward, as they do in selection's output. */
#ifndef CODEGEN_FLOW_H
#define CODEGEN_FLOW_H

#include "codegen/record.h"

/* The entry runs ENTRY_FREQUENCY times. Integers keep the estimates the same on every host. */
typedef uint64_t frequency;
enum {
    ENTRY_FREQUENCY = 1 << 14
};

/* Each range ends where the next block's begins; a sentinel follows the last block. */
typedef struct flow_block {
    frequency runs;
    uint32_t first; /* a position */
    uint32_t first_edge, first_predecessor;
    uint32_t depth;
    bool is_cold; /* it cannot avoid a trap, a cold call, or a call that does not return */
} flow_block;

typedef struct flow_edge {
    frequency runs;
    uint32_t from, to;
} flow_edge;

typedef struct flow {
    flow_block *blocks;
    flow_edge *edges;       /* by source; of a branch's two, the taken one is first */
    uint32_t *predecessors; /* ascending for each block */
    uint32_t *label_blocks;
    uint32_t block_count, edge_count;
} flow;

/* False when memory is out. */
bool flow_build(flow *graph, const machine_function *function, const record *records,
                uint32_t count, arena *scratch);

static inline uint32_t flow_predecessor_count(const flow *graph, uint32_t block) {
    return graph->blocks[block + 1].first_predecessor - graph->blocks[block].first_predecessor;
}

/* The last block that goes to `block`; 0 if none does. It is not before `block` in a loop. */
static inline uint32_t flow_last_predecessor(const flow *graph, uint32_t block) {
    return flow_predecessor_count(graph, block)
               ? graph->predecessors[graph->blocks[block + 1].first_predecessor - 1]
               : 0;
}

static inline bool flow_is_header(const flow *graph, uint32_t block) {
    return block != 0 && flow_last_predecessor(graph, block) >= block;
}

#endif
