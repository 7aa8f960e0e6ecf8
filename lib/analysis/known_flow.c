/* The flow graph of a rewrite that has changed no edge, taken from the function that it rewrote. */
#include "analysis/flow.h"

bool flow_is_that_of(const ir_builder *builder, const ir_function *source) {
    if (builder->blocks.count != source->block_count) {
        return false;
    }
    for (uint32_t block = 0; block < source->block_count; block++) {
        ir_span made = flow_targets(builder, block), known = ir_successors(source, block);
        if (made.count != known.count) {
            return false;
        }
        for (uint32_t i = 0; i < made.count; i++) {
            if (made.items[i] != known.items[i]) {
                return false;
            }
        }
    }
    return true;
}

bool flow_take_over(flow_graph *graph, const ir_builder *builder, const ir_function *source) {
    uint32_t count = source->block_count;
    arena *scratch = &builder->context->scratch;
    flow_node *nodes = ARENA_ARRAY(scratch, flow_node, count);
    flow_node **order = ARENA_ARRAY(scratch, flow_node *, count);
    if (!nodes || !order) {
        return false;
    }
    for (uint32_t block = 0; block < count; block++) {
        nodes[block] = (flow_node){.span = 1,
                                   .dominator = &nodes[source->blocks[block].dominator],
                                   .predecessor_count = ir_predecessors(source, block).count,
                                   .block = block,
                                   .position = block};
        order[block] = &nodes[block];
    }
    *graph = (flow_graph){.builder = builder,
                          .scratch = scratch,
                          .nodes = nodes,
                          .end = nodes + count,
                          .node_of = order,
                          .order = order,
                          .node_count = count,
                          .edge_count = source->blocks[count].first_predecessor};
    flow_number_tree(graph);
    return true;
}
