/* Reverse postorder, by a depth-first search with its own stack. What is searched last ends up
 * first, so successors are searched from the last to the first. */
#include "analysis/flow.h"

typedef struct search_frame {
    const uint32_t *first, *next; /* the successors from `first` up to `next` are still to come */
    uint32_t block;
} search_frame;

static ALWAYS_INLINE search_frame frame_of(const ir_builder *builder, uint32_t block) {
    ir_span targets = flow_targets(builder, block);
    const uint32_t *first = targets.items + builder->blocks.items[block].layout_shift;
    return (search_frame){first, first + targets.count, block};
}

/* Fills in nodes downwards from `node`, and gives the last one made, which is the entry. */
static flow_node *search(flow_graph *graph, search_frame *stack, flow_node *node) {
    const ir_builder *builder = graph->builder;
    flow_node **node_of = graph->node_of;
    search_frame *top = stack;
    search_frame frame = frame_of(builder, 0);
    top->block = 0;
    for (;;) {
        while (frame.next != frame.first) {
            uint32_t target = *--frame.next;
            if (!node_of[target]) {
                node_of[target] = node; /* marks it as seen, until it gets its own */
                *++top = frame;
                frame = frame_of(builder, target);
            }
        }
        node_of[frame.block] = --node;
        *node = (flow_node){.span = 1, .block = frame.block, .search_parent = top->block};
        if (top == stack) {
            return node;
        }
        frame = *top--;
    }
}

bool flow_order_blocks(flow_graph *graph, const ir_builder *builder) {
    uint32_t count = builder->blocks.count;
    arena *scratch = &builder->context->scratch;
    flow_node *nodes = ARENA_ARRAY(scratch, flow_node, count);
    flow_node **node_of = ARENA_ZEROED(scratch, flow_node *, count);
    search_frame *stack = ARENA_ARRAY(scratch, search_frame, count);
    if (!nodes || !node_of || !stack) {
        return false;
    }
    *graph = (flow_graph){
        .builder = builder, .scratch = scratch, .end = nodes + count, .node_of = node_of};
    node_of[0] = graph->end;
    graph->nodes = search(graph, stack, graph->end);
    graph->node_count = (uint32_t)(graph->end - graph->nodes);
    for (uint32_t block = 0; graph->node_count < count && block < count; block++) {
        node_of[block] = node_of[block] ? node_of[block] : &graph->unreachable;
    }
    return true;
}
