/* Natural loops, and the final order of blocks. Inner loops are found first, by walking back from
 * their latches; each then counts as one node, its header, so every edge is walked once. */
#include "analysis/flow.h"

typedef struct membership {
    flow_node *header;      /* of the innermost loop around the node, its own loop aside; or NULL */
    flow_node *outermost;   /* a shortcut along the chain of headers; or NULL */
    uint32_t next_position; /* for a header, while blocks are placed */
} membership;

typedef struct loop_finder {
    const flow_node *nodes;
    membership *members;
    flow_node **pending;
} loop_finder;

static ALWAYS_INLINE membership *member_of(const loop_finder *finder, const flow_node *node) {
    return &finder->members[node - finder->nodes];
}

/* The header of the outermost loop found so far around `node`, or `node` itself. */
static ALWAYS_INLINE flow_node *representative(const loop_finder *finder, flow_node *node) {
    for (membership *member = member_of(finder, node); member->outermost;
         member = member_of(finder, node)) {
        flow_node *further = member_of(finder, member->outermost)->outermost;
        member->outermost = further ? further : member->outermost;
        node = member->outermost;
    }
    return node;
}

/* Takes `source` into the loop of `header`, unless it is in already. */
static ALWAYS_INLINE flow_node **absorb(const loop_finder *finder, flow_node **top,
                                        flow_node *header, flow_node *source) {
    flow_node *node = representative(finder, source);
    if (node != header) {
        member_of(finder, node)->header = member_of(finder, node)->outermost = header;
        header->loop_size += max_u32(node->loop_size, 1);
        *top++ = node;
    }
    return top;
}

static void find_loop(const loop_finder *finder, flow_node *header) {
    flow_node **top = finder->pending;
    for (const flow_edge *edge = header->incoming; edge && edge->source >= header;
         edge = edge->next) {
        if (flow_dominates(header, edge->source)) {
            header->loop_size = max_u32(header->loop_size, 1);
            top = absorb(finder, top, header, edge->source);
        }
    }
    while (top != finder->pending) {
        for (const flow_edge *edge = (*--top)->incoming; edge; edge = edge->next) {
            top = absorb(finder, top, header, edge->source);
        }
    }
}

/* Each node takes the next place in its loop, and a header keeps room for all of its own. */
static void place_nodes(const flow_graph *graph, const loop_finder *finder) {
    uint32_t next_outside = 0;
    membership *member = finder->members;
    for (flow_node *node = graph->nodes; node != graph->end; node++, member++) {
        uint32_t *next = &next_outside;
        if (member->header) {
            next = &member_of(finder, member->header)->next_position;
            node->loop_depth = member->header->loop_depth;
        }
        uint32_t position = (*next)++;
        node->position = position;
        graph->order[position] = node;
        if (node->loop_size) {
            *next = position + node->loop_size;
            member->next_position = position + 1;
            node->loop_depth++;
        }
    }
}

bool flow_group_loops(flow_graph *graph) {
    graph->order = ARENA_ARRAY(graph->scratch, flow_node *, graph->node_count);
    if (!graph->order) {
        return false;
    }
    if (!graph->has_cycles) {
        for (uint32_t i = 0; i < graph->node_count; i++) {
            graph->nodes[i].position = i;
            graph->order[i] = &graph->nodes[i];
        }
        return true;
    }
    /* `order` is free until the nodes are placed. */
    const loop_finder finder = {
        graph->nodes, ARENA_ZEROED(graph->scratch, membership, graph->node_count), graph->order};
    if (!finder.members) {
        return false;
    }
    for (flow_node *node = graph->end - 1; node != graph->nodes; node--) {
        if (node->incoming->source >= node) {
            find_loop(&finder, node);
        }
    }
    place_nodes(graph, &finder);
    return true;
}
