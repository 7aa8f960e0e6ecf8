/* Dominators. One sweep in reverse postorder meets each node's earlier predecessors in the tree
 * built so far, which is exact unless the graph is irreducible. For such a graph, and for one
 * whose climbs take more than linear time, Lengauer and Tarjan's algorithm starts afresh. */
#include "analysis/flow.h"

enum {
    CLIMBS_PER_EDGE = 16
};

/* The nearest common dominator of the sources of `edge` and those after it. Latest first is the
 * order in which a chain of early exits costs one climb each. */
static ALWAYS_INLINE flow_node *meet(const flow_edge *edge, int64_t *budget) {
    flow_node *common = edge->source;
    for (edge = edge->next; edge && *budget > 0; edge = edge->next) {
        flow_node *other = edge->source;
        for (; common != other; --*budget) {
            if (common > other) {
                common = common->dominator;
            } else {
                other = other->dominator;
            }
        }
    }
    return common;
}

/* Lists the edges, and gives false if the budget for finding dominators on the way ran out. The
 * `cursor` of a node is the block of its latest predecessor, plus 1. */
static bool sweep(flow_graph *graph, flow_edge *edges) {
    const ir_builder *builder = graph->builder;
    flow_node *const *node_of = graph->node_of;
    int64_t budget = ((int64_t)builder->successors.count + 1) * CLIMBS_PER_EDGE;
    flow_edge *edge = edges;
    for (flow_node *node = graph->nodes, *end = graph->end; node != end; node++) {
        node->dominator = node->incoming ? meet(node->incoming, &budget) : node;
        ir_span targets = flow_targets(builder, node->block);
        for (uint32_t i = 0; i < targets.count; i++) {
            flow_node *target = node_of[targets.items[i]];
            if (UNLIKELY(target->cursor == node->block + 1)) {
                continue;
            }
            target->cursor = node->block + 1;
            *edge = (flow_edge){node, target->incoming};
            target->incoming = edge++;
            target->predecessor_count++;
            if (target <= node) {
                graph->has_cycles = true;
            }
        }
    }
    graph->edge_count = (uint32_t)(edge - edges);
    return budget > 0;
}

void flow_number_tree(const flow_graph *graph) {
    flow_node *entry = graph->nodes;
    for (flow_node *node = graph->end - 1; node != entry; node--) {
        node->number = node->dominator->span;
        node->dominator->span += node->span;
    }
    for (flow_node *node = entry + 1; node != graph->end; node++) {
        node->number += node->dominator->number;
    }
}

static bool is_reducible(const flow_graph *graph) {
    for (const flow_node *node = graph->nodes; node != graph->end; node++) {
        for (const flow_edge *edge = node->incoming; edge && edge->source >= node;
             edge = edge->next) {
            if (!flow_dominates(node, edge->source)) {
                return false;
            }
        }
    }
    return true;
}

/* A node in the order in which the depth-first search found it. Links are such numbers. */
typedef struct vertex {
    flow_node *node;
    uint32_t semidominator, dominator;
    uint32_t ancestor, least; /* the forest, with path compression */
    uint32_t bucket, next_in_bucket;
} vertex;

/* The vertex with the least semidominator on the path up from `start`, among those that are
 * linked into the forest already: the ones from `linked` on. */
static uint32_t evaluate(vertex *all, uint32_t *path, uint32_t start, uint32_t linked) {
    uint32_t length = 0;
    for (uint32_t at = start; at >= linked && all[at].ancestor >= linked; at = all[at].ancestor) {
        path[length++] = at;
    }
    while (length) {
        vertex *below = &all[path[--length]];
        const vertex *above = &all[below->ancestor];
        if (all[above->least].semidominator < all[below->least].semidominator) {
            below->least = above->least;
        }
        below->ancestor = above->ancestor;
    }
    return all[start].least;
}

static void find_semidominators(vertex *all, uint32_t *path, uint32_t count) {
    for (uint32_t at = count - 1; at > 0; at--) {
        vertex *current = &all[at];
        for (const flow_edge *edge = current->node->incoming; edge; edge = edge->next) {
            uint32_t least = evaluate(all, path, edge->source->number, at + 1);
            current->semidominator = min_u32(current->semidominator, all[least].semidominator);
        }
        current->next_in_bucket = all[current->semidominator].bucket;
        all[current->semidominator].bucket = at;
        uint32_t parent = current->ancestor;
        for (uint32_t held = all[parent].bucket; held; held = all[held].next_in_bucket) {
            uint32_t least = evaluate(all, path, held, at);
            all[held].dominator = all[least].semidominator < parent ? least : parent;
        }
        all[parent].bucket = 0;
    }
}

static bool lengauer_tarjan(const flow_graph *graph) {
    vertex *all = ARENA_ARRAY(graph->scratch, vertex, graph->node_count);
    uint32_t *path = ARENA_ARRAY(graph->scratch, uint32_t, graph->node_count);
    if (!all || !path) {
        return false;
    }
    /* Numbering the search tree recovers the order in which the search found the nodes. */
    for (flow_node *node = graph->nodes; node != graph->end; node++) {
        node->dominator = graph->node_of[node->search_parent];
        node->span = 1;
    }
    flow_number_tree(graph);
    for (flow_node *node = graph->nodes; node != graph->end; node++) {
        all[node->number] = (vertex){.node = node,
                                     .semidominator = node->number,
                                     .ancestor = node->dominator->number,
                                     .least = node->number};
        node->span = 1;
    }
    find_semidominators(all, path, graph->node_count);
    for (vertex *current = all + 1; current != all + graph->node_count; current++) {
        if (current->dominator != current->semidominator) {
            current->dominator = all[current->dominator].dominator;
        }
        current->node->dominator = all[current->dominator].node;
    }
    flow_number_tree(graph);
    return true;
}

bool flow_find_dominators(flow_graph *graph) {
    flow_edge *edges = ARENA_ARRAY(graph->scratch, flow_edge, graph->builder->successors.count);
    if (!edges) {
        return false;
    }
    if (sweep(graph, edges)) {
        flow_number_tree(graph);
        if (!graph->has_cycles || is_reducible(graph)) {
            return true;
        }
    }
    return lengauer_tarjan(graph);
}
