/* Verifies the flow graph. Dominators and loops are found again here, from the edges alone and
 * with no code of lib/analysis, and compared with what the blocks state. */
#include "ir/verifier.h"

static const uint32_t no_block = UINT32_MAX;

/* What the checks learn of one block. Links are block indices. */
typedef struct flow_node {
    uint32_t preorder, postorder; /* of a depth-first search; preorder is 0 until it is reached */
    uint32_t parent, next_successor;
    uint32_t semidominator;  /* a preorder number */
    uint32_t ancestor, best; /* Lengauer and Tarjan's forest */
    uint32_t bucket, next_in_bucket;
    uint32_t dominator;
    uint32_t loop;      /* the header of the innermost loop around it, its own aside */
    uint32_t outermost; /* leads to the header of the outermost loop found so far */
    uint32_t loop_size; /* in blocks; 0 unless it is a header */
} flow_node;

typedef struct flow {
    verifier *checker;
    const ir_function *function;
    flow_node *nodes;
    uint32_t *by_preorder; /* from 1 */
    uint32_t *stack;
} flow;

static bool require(verifier *self, uint32_t block, bool condition, const char *fault) {
    self->block = block;
    return verifier_require(self, condition, fault);
}

static bool check_ranges(verifier *self) {
    const ir_function *function = self->function;
    const ir_block *blocks = function->blocks;
    if (!require(self, 0, function->block_count > 0, "there is no entry block") ||
        !require(self, 0, blocks[0].first > 0, "instruction 0 is not a leaf") ||
        !require(self, 0, blocks[function->block_count].first == function->instruction_count,
                 "the blocks do not end with the instructions")) {
        return false;
    }
    for (uint32_t i = 0; i < function->block_count; i++) {
        bool ascends = blocks[i].first < blocks[i + 1].first &&
                       blocks[i].first_successor <= blocks[i + 1].first_successor &&
                       blocks[i].first_predecessor <= blocks[i + 1].first_predecessor;
        if (!require(self, i, ascends, "its instructions or edges end before they begin")) {
            return false;
        }
    }
    return true;
}

/* Visiting the blocks in order meets each one's predecessors in the order that it must list. */
static bool check_edges(verifier *self, uint32_t *matched) {
    const ir_function *function = self->function;
    for (uint32_t block = 0; block < function->block_count; block++) {
        ir_span successors = ir_successors(function, block);
        for (uint32_t i = 0; i < successors.count; i++) {
            uint32_t target = successors.items[i];
            if (!require(self, block, target > 0 && target < function->block_count,
                         "a successor is the entry, or is not a block")) {
                return false;
            }
            ir_span listed = ir_predecessors(function, target);
            uint32_t next = matched[target];
            if (next > 0 && listed.items[next - 1] == block) {
                continue;
            }
            if (!require(self, target, next < listed.count && listed.items[next] == block,
                         "its predecessors lack one, or do not ascend")) {
                return false;
            }
            matched[target]++;
        }
    }
    for (uint32_t block = 0; block < function->block_count; block++) {
        ir_span listed = ir_predecessors(function, block);
        if (!require(self, block, matched[block] == listed.count,
                     "a predecessor does not go to it") ||
            !require(self, block, block == 0 || (listed.count > 0 && listed.items[0] < block),
                     "no earlier block goes to it")) {
            return false;
        }
    }
    return true;
}

/* Every block has an earlier predecessor, so this reaches them all. */
static void search_depth_first(const flow *graph) {
    uint32_t entered = 0;
    uint32_t left = 0;
    graph->nodes[0].parent = no_block;
    for (uint32_t block = 0; block != no_block;) {
        flow_node *node = &graph->nodes[block];
        if (!node->preorder) {
            node->preorder = node->semidominator = ++entered;
            node->ancestor = node->bucket = node->loop = no_block;
            node->best = node->outermost = graph->by_preorder[entered] = block;
        }
        ir_span successors = ir_successors(graph->function, block);
        if (node->next_successor == successors.count) {
            node->postorder = left++;
            block = node->parent;
            continue;
        }
        uint32_t target = successors.items[node->next_successor++];
        if (!graph->nodes[target].preorder) {
            graph->nodes[target].parent = block;
            block = target;
        }
    }
}

/* The block with the least semidominator on the forest's path to `block`. Shortens the path. */
static uint32_t best_on_path(const flow *graph, uint32_t block) {
    flow_node *nodes = graph->nodes;
    uint32_t height = 0;
    for (uint32_t at = block;
         nodes[at].ancestor != no_block && nodes[nodes[at].ancestor].ancestor != no_block;
         at = nodes[at].ancestor) {
        graph->stack[height++] = at;
    }
    while (height > 0) {
        flow_node *node = &nodes[graph->stack[--height]];
        const flow_node *above = &nodes[node->ancestor];
        if (nodes[above->best].semidominator < nodes[node->best].semidominator) {
            node->best = above->best;
        }
        node->ancestor = above->ancestor;
    }
    return nodes[block].best;
}

/* Lengauer and Tarjan's algorithm, with path compression. */
static void find_dominators(const flow *graph) {
    flow_node *nodes = graph->nodes;
    for (uint32_t number = graph->function->block_count; number > 1; number--) {
        uint32_t block = graph->by_preorder[number];
        flow_node *node = &nodes[block];
        ir_span predecessors = ir_predecessors(graph->function, block);
        for (uint32_t i = 0; i < predecessors.count; i++) {
            uint32_t best = best_on_path(graph, predecessors.items[i]);
            node->semidominator = min_u32(node->semidominator, nodes[best].semidominator);
        }
        flow_node *semidominator = &nodes[graph->by_preorder[node->semidominator]];
        node->next_in_bucket = semidominator->bucket;
        semidominator->bucket = block;
        node->ancestor = node->parent;
        for (uint32_t at = nodes[node->parent].bucket; at != no_block;
             at = nodes[at].next_in_bucket) {
            uint32_t best = best_on_path(graph, at);
            bool is_deferred = nodes[best].semidominator < nodes[at].semidominator;
            nodes[at].dominator = is_deferred ? best : node->parent;
        }
        nodes[node->parent].bucket = no_block;
    }
    for (uint32_t number = 2; number <= graph->function->block_count; number++) {
        flow_node *node = &nodes[graph->by_preorder[number]];
        if (node->dominator != graph->by_preorder[node->semidominator]) {
            node->dominator = nodes[node->dominator].dominator;
        }
    }
}

/* A dominator comes before the blocks that it dominates, so two sweeps number the tree. */
static void number_dominator_tree(const flow *graph, dominated_range *ranges) {
    uint32_t count = graph->function->block_count;
    for (uint32_t block = count - 1; block > 0; block--) {
        dominated_range *above = &ranges[graph->nodes[block].dominator];
        ranges[block].first = above->count + 1; /* from its dominator's, for now */
        above->count += ++ranges[block].count;
    }
    ranges[0].count++;
    for (uint32_t block = 1; block < count; block++) {
        ranges[block].first += ranges[graph->nodes[block].dominator].first;
    }
}

/* Where every cycle is a natural loop, only the edges to headers go back in a reverse postorder. */
static bool check_order(const flow *graph) {
    uint32_t misplaced = 0;
    for (uint32_t block = 1; block < graph->function->block_count; block++) {
        ir_span predecessors = ir_predecessors(graph->function, block);
        for (uint32_t i = 0; i < predecessors.count; i++) {
            uint32_t source = predecessors.items[i];
            if (verifier_dominates(graph->checker, block, source)) {
                continue;
            }
            if (graph->nodes[source].postorder < graph->nodes[block].postorder) {
                return true; /* a cycle with two entries, which has several valid orders */
            }
            misplaced = source > block ? block : misplaced;
        }
    }
    return require(graph->checker, misplaced, misplaced == 0,
                   "it comes before a predecessor, but heads no loop");
}

static uint32_t outermost_loop(flow_node *nodes, uint32_t block) {
    while (nodes[block].outermost != block) {
        block = nodes[block].outermost = nodes[nodes[block].outermost].outermost;
    }
    return block;
}

/* Walks back from the edges that return to `header`, taking each inner loop as one block. */
static bool check_loop(const flow *graph, uint32_t header) {
    flow_node *nodes = graph->nodes;
    uint32_t end = graph->function->blocks[header].loop_end;
    bool is_inside = true;
    uint32_t height = 0;
    graph->stack[height++] = header;
    while (height > 0) {
        ir_span predecessors = ir_predecessors(graph->function, graph->stack[--height]);
        for (uint32_t i = 0; i < predecessors.count; i++) {
            if (!verifier_dominates(graph->checker, header, predecessors.items[i])) {
                continue;
            }
            nodes[header].loop_size = max_u32(nodes[header].loop_size, 1);
            uint32_t member = outermost_loop(nodes, predecessors.items[i]);
            if (member != header) {
                uint32_t size = max_u32(nodes[member].loop_size, 1);
                is_inside &= member + size <= end;
                nodes[header].loop_size += size;
                nodes[member].loop = nodes[member].outermost = header;
                graph->stack[height++] = member;
            }
        }
    }
    uint32_t size = nodes[header].loop_size;
    return require(graph->checker, header, is_inside && end == (size ? header + size : 0),
                   "its loop's end is wrong, or the loop is not contiguous");
}

static bool check_loops(const flow *graph) {
    const ir_block *blocks = graph->function->blocks;
    for (uint32_t block = graph->function->block_count; block-- > 0;) {
        if (!check_loop(graph, block)) {
            return false;
        }
    }
    for (uint32_t block = 0; block < graph->function->block_count; block++) {
        const flow_node *node = &graph->nodes[block];
        uint32_t around = node->loop == no_block ? 0 : blocks[node->loop].loop_depth;
        uint32_t depth = min_u32(around + (node->loop_size > 0), UINT16_MAX);
        if (!require(graph->checker, block, blocks[block].loop_depth == depth,
                     "its loop depth is wrong")) {
            return false;
        }
    }
    return true;
}

bool verifier_check_flow(verifier *self) {
    if (!check_ranges(self)) {
        return false;
    }
    arena *scratch = &self->context->scratch;
    uint32_t count = self->function->block_count;
    flow graph = {.checker = self, .function = self->function};
    graph.nodes = ARENA_ZEROED(scratch, flow_node, count);
    graph.by_preorder = ARENA_ARRAY(scratch, uint32_t, count + 1);
    graph.stack = ARENA_ZEROED(scratch, uint32_t, count);
    self->dominated = ARENA_ZEROED(scratch, dominated_range, count);
    if (!graph.nodes || !graph.by_preorder || !graph.stack || !self->dominated ||
        !check_edges(self, graph.stack)) {
        return false;
    }
    search_depth_first(&graph);
    find_dominators(&graph);
    for (uint32_t block = 0; block < count; block++) {
        if (!require(self, block,
                     self->function->blocks[block].dominator == graph.nodes[block].dominator,
                     "its immediate dominator is wrong")) {
            return false;
        }
    }
    number_dominator_tree(&graph, self->dominated);
    return check_order(&graph) && check_loops(&graph);
}
