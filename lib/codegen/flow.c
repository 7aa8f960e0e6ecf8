/* Finds blocks and edges, then spreads the entry's frequency over them in one forward sweep. */
#include "codegen/flow.h"

enum {
    LOOP_TRIPS = 16,
    MAX_WEIGHED_DEPTH = 6,
    CERTAIN = 1024, /* a likelihood */
    COLD_LIKELIHOOD = 2,
    EXIT_LIKELIHOOD = CERTAIN / LOOP_TRIPS
};

/* Gives an upper bound on the number of edges. */
static uint64_t find_blocks(flow *graph, const machine_function *function, const record *records,
                            uint32_t count) {
    const uint32_t leaving = RECORD_BRANCH | RECORD_TABLE | RECORD_ENDS;
    uint64_t edges = 0;
    uint32_t depth = 0;
    flow_block *block = graph->blocks;
    *block = (flow_block){0};
    for (const record *item = records; item < records + count; item++) {
        if (item->form == FORM_LABEL) {
            uint32_t position = (uint32_t)(item - records);
            depth = (uint32_t)item->immediate;
            if (position == block->first) {
                block->depth = depth;
            } else if (function->label_uses.items[item->target]) {
                *++block = (flow_block){.first = position, .depth = depth};
            }
            graph->label_blocks[item->target] = (uint32_t)(block - graph->blocks);
        } else if (item->flags & (leaving | RECORD_COLD)) {
            block->is_cold |=
                item->form == FORM_TRAP || (item->flags & RECORD_COLD) ||
                (item->flags & (RECORD_CALL | RECORD_ENDS)) == (RECORD_CALL | RECORD_ENDS);
            edges += item->flags & RECORD_TABLE ? function->tables.items[item->target].count : 0;
            if (item->flags & leaving) {
                *++block = (flow_block){.first = (uint32_t)(item + 1 - records), .depth = depth};
            }
        }
    }
    graph->block_count = (uint32_t)(block - graph->blocks);
    return edges + 2 * (uint64_t)graph->block_count;
}

/* `first_predecessor` counts them for now, and `newest` keeps out a second edge to one block. */
static ALWAYS_INLINE void add_edge(flow *graph, uint32_t from, uint32_t to, uint32_t *newest) {
    if (newest[to] != from + 1) {
        newest[to] = from + 1;
        graph->edges[graph->edge_count++] = (flow_edge){0, from, to};
        graph->blocks[to].first_predecessor++;
    }
}

static void find_edges(flow *graph, const machine_function *function, const record *records,
                       uint32_t *newest) {
    graph->edge_count = 0;
    for (uint32_t block = 0; block < graph->block_count; block++) {
        const record *last = &records[graph->blocks[block + 1].first - 1];
        graph->blocks[block].first_edge = graph->edge_count;
        if (last->flags & RECORD_BRANCH) {
            add_edge(graph, block, graph->label_blocks[last->target], newest);
        } else if (last->flags & RECORD_TABLE) {
            const jump_table *table = &function->tables.items[last->target];
            for (uint32_t i = 0; i < table->count; i++) {
                add_edge(graph, block,
                         graph->label_blocks[function->table_labels.items[table->first + i]],
                         newest);
            }
        }
        if (!(last->flags & RECORD_ENDS)) {
            add_edge(graph, block, block + 1, newest);
        }
    }
    graph->blocks[graph->block_count].first_edge = graph->edge_count;
    for (uint32_t block = 1; block <= graph->block_count; block++) {
        graph->blocks[block].first_predecessor += graph->blocks[block - 1].first_predecessor;
    }
    for (uint32_t edge = graph->edge_count; edge-- > 0;) {
        graph->predecessors[--graph->blocks[graph->edges[edge].to].first_predecessor] =
            graph->edges[edge].from;
    }
}

/* A block is as cold as all its successors, and one that only leaves a loop is outside it. */
static void look_ahead(flow *graph) {
    for (uint32_t index = graph->block_count; index-- > 0;) {
        flow_block *block = &graph->blocks[index];
        uint32_t count = block[1].first_edge - block->first_edge;
        bool leads_to_cold = count != 0;
        for (const flow_edge *edge = &graph->edges[block->first_edge];
             edge < &graph->edges[block[1].first_edge]; edge++) {
            leads_to_cold &= edge->to > index && graph->blocks[edge->to].is_cold;
        }
        block->is_cold |= leads_to_cold;
        if (count == 1) {
            block->depth =
                min_u32(block->depth, graph->blocks[graph->edges[block->first_edge].to].depth);
        }
    }
}

static uint32_t likelihood_taken(const flow *graph, const flow_edge *edges, const record *last) {
    static const uint16_t stated[] = {[IR_ODDS_UNKNOWN] = CERTAIN / 2,
                                      [IR_ODDS_RARELY] = 8,
                                      [IR_ODDS_SELDOM] = CERTAIN * 5 / 16,
                                      [IR_ODDS_USUALLY] = CERTAIN - 8,
                                      [IR_ODDS_OFTEN] = CERTAIN * 11 / 16};
    const flow_block *taken = &graph->blocks[edges[0].to];
    const flow_block *other = &graph->blocks[edges[1].to];
    uint32_t depth = graph->blocks[edges[0].from].depth;
    ir_odds odds = record_odds(last);
    if (taken->is_cold != other->is_cold) {
        return taken->is_cold ? COLD_LIKELIHOOD : CERTAIN - COLD_LIKELIHOOD;
    }
    if ((taken->depth < depth) != (other->depth < depth) && odds != IR_ODDS_RARELY &&
        odds != IR_ODDS_USUALLY) {
        return taken->depth < depth ? EXIT_LIKELIHOOD : CERTAIN - EXIT_LIKELIHOOD;
    }
    return stated[odds];
}

static void share_among_edges(flow *graph, const flow_block *block, const record *last) {
    flow_edge *edges = &graph->edges[block->first_edge];
    uint32_t count = block[1].first_edge - block->first_edge;
    if (count == 2 && (last->flags & RECORD_BRANCH)) {
        edges[0].runs = block->runs * likelihood_taken(graph, edges, last) / CERTAIN;
        edges[1].runs = block->runs - edges[0].runs;
        return;
    }
    frequency share = count > 1 ? block->runs / count : block->runs;
    for (uint32_t i = 0; i < count; i++) {
        edges[i].runs =
            count > 1 && graph->blocks[edges[i].to].is_cold ? share / LOOP_TRIPS : share;
    }
}

/* A loop's exits could add up to more than came in, so no block outruns its loop's header. */
static void estimate(flow *graph, const record *records) {
    frequency ceilings[MAX_WEIGHED_DEPTH + 1];
    for (uint32_t depth = 0; depth <= MAX_WEIGHED_DEPTH; depth++) {
        ceilings[depth] = ENTRY_FREQUENCY;
    }
    graph->blocks[0].runs = ENTRY_FREQUENCY;
    for (uint32_t index = 0; index < graph->block_count; index++) {
        flow_block *block = &graph->blocks[index];
        uint32_t depth = min_u32(block->depth, MAX_WEIGHED_DEPTH);
        if (flow_is_header(graph, index) && depth != 0 && depth == block->depth) {
            ceilings[depth] =
                LOOP_TRIPS *
                (block->runs < ceilings[depth - 1] ? block->runs : ceilings[depth - 1]);
            block->runs = ceilings[depth];
        }
        block->runs = block->runs < ceilings[depth] ? block->runs : ceilings[depth];
        block->runs += block->runs == 0;
        share_among_edges(graph, block, &records[block[1].first - 1]);
        for (const flow_edge *edge = &graph->edges[block->first_edge];
             edge < &graph->edges[block[1].first_edge]; edge++) {
            graph->blocks[edge->to].runs += edge->to > index ? edge->runs : 0;
        }
    }
}

static ALWAYS_INLINE bool build(flow *graph, const machine_function *function,
                                const record *records, uint32_t count, arena *scratch) {
    graph->blocks = ARENA_ARRAY(scratch, flow_block, (uint64_t)count + 1);
    graph->label_blocks = ARENA_ARRAY(scratch, uint32_t, function->label_uses.count);
    if (!graph->blocks || !graph->label_blocks) {
        return false;
    }
    uint64_t most_edges = find_blocks(graph, function, records, count);
    graph->edges = ARENA_ARRAY(scratch, flow_edge, most_edges);
    graph->predecessors = ARENA_ARRAY(scratch, uint32_t, most_edges);
    uint32_t *newest = ARENA_ZEROED(scratch, uint32_t, graph->block_count);
    if (!graph->edges || !graph->predecessors || !newest) {
        return false;
    }
    find_edges(graph, function, records, newest);
    look_ahead(graph);
    estimate(graph, records);
    return true;
}

/* It is built apart, where no store can seem to change its counts. */
bool flow_build(flow *graph, const machine_function *function, const record *records,
                uint32_t count, arena *scratch) {
    flow built = {0};
    bool succeeded = build(&built, function, records, count, scratch);
    *graph = built;
    return succeeded;
}
