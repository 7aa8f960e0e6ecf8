/* Block layout by greedy chaining: the most frequent edge whose ends are still free becomes a fall-
 * through. The last edge of a cycle is left over, which rotates loops to test at the bottom. */
#include "codegen/layout.h"

#include "codegen/dead_ends.h"
#include "support/sort.h"

enum {
    MAX_REPEATED_RECORDS = 16,
    /* Edges are weighed in sixteenths. With nothing else known, the source's order wins. */
    PLAIN_EDGE = 16,
    ORIGINAL_EDGE = 18,
    JUMP_BACK_EDGE = 20,
    COLD_RATIO = 64,
    ALIGNED_RUNS = 4 * ENTRY_FREQUENCY
};

typedef struct layout_block {
    uint32_t body, body_end; /* its records, without labels and a last plain jump */
    uint32_t destination;    /* where going to it really leads, if it is empty or has a twin */
    uint32_t successor;      /* where it goes on or jumps to; 0 if it ends otherwise */
    uint32_t label;
    uint32_t next, other_end; /* in its chain; `other_end` is kept at the chain's two ends */
    bool has_previous, is_placed;
} layout_block;

typedef struct layout {
    machine_function *function;
    const record *records;
    const heap *memory;
    flow graph;
    layout_block *blocks;
    record_list *ordered;
    uint32_t prologue; /* the block that makes the frame; those before it stay before it */
} layout;

static void trim_blocks(layout *work) {
    for (uint32_t index = 0; index < work->graph.block_count; index++) {
        layout_block *block = &work->blocks[index];
        *block = (layout_block){.body = work->graph.blocks[index].first,
                                .body_end = work->graph.blocks[index + 1].first,
                                .destination = index,
                                .other_end = index};
        const record *last = &work->records[block->body_end - 1];
        if (last->form == FORM_JUMP) {
            block->successor = work->graph.label_blocks[last->target];
            block->body_end--;
        } else if (!(last->flags & RECORD_ENDS)) {
            block->successor = index + 1;
        }
        for (; block->body < block->body_end && work->records[block->body].form == FORM_LABEL;
             block->body++) {
            block->label = block->label ? block->label : work->records[block->body].target;
        }
        if (block->body < block->body_end && work->records[block->body].form == FORM_PROLOGUE) {
            work->prologue = index;
        }
    }
}

/* The trap after a call that does not return is a block of its own, and goes with the call's. */
static void merge_dead_ends(layout *work, arena *scratch) {
    const uint32_t never_returns = RECORD_CALL | RECORD_ENDS;
    dead_ends seen = {work->function, scratch, work->graph.block_count, NULL};
    for (uint32_t index = work->prologue + 1; index < seen.block_count; index++) {
        layout_block *block = &work->blocks[index];
        if (block->successor) {
            continue;
        }
        const record *last = &work->records[block->body_end - 1];
        if ((last->flags & never_returns) == never_returns && last->form != FORM_TAIL_CALL) {
            block->destination = dead_end_twin(&seen, index, &work->records[block->body], last);
            block[1].destination = block->destination + 1;
        }
    }
}

/* Going backward resolves runs of empty blocks, and leaves an empty cycle one block to stay in. */
static void skip_empty_blocks(layout *work) {
    for (uint32_t index = work->graph.block_count; index-- > 1;) {
        layout_block *block = &work->blocks[index];
        if (block->body == block->body_end && !flow_is_header(&work->graph, index)) {
            block->destination = work->blocks[block->successor].destination;
        }
    }
}

/* An empty block that jumps back is resolved before its target, so it may take a second step. */
static uint32_t resolve(const layout *work, uint32_t block) {
    return work->blocks[work->blocks[block].destination].destination;
}

/* Whether a jump to the block is better replaced by a copy of it. */
static bool is_repeated(const layout *work, uint32_t index) {
    const layout_block *block = &work->blocks[index];
    uint32_t size = block->body_end - block->body;
    uint32_t last = size ? work->records[block->body_end - 1].form : FORM_NOTHING;
    const frame *shape = &work->function->frame;
    bool has_epilogue = index >= work->prologue && (shape->has_calls || shape->saved ||
                                                    shape->locals_size || shape->spills_size);
    return last == FORM_GOTO ? size <= MAX_REPEATED_RECORDS
                             : last == FORM_RETURN && size <= 2 && !has_epilogue;
}

static uint32_t weigh_edges(const layout *work, ranked *edges) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < work->graph.edge_count; index++) {
        const flow_edge *edge = &work->graph.edges[index];
        const flow_block *from = &work->graph.blocks[edge->from];
        const flow_block *to = &work->graph.blocks[resolve(work, edge->to)];
        const record *last = &work->records[from[1].first - 1];
        if (work->blocks[edge->from].destination != edge->from || (last->flags & RECORD_TABLE) ||
            (from->is_cold && !to->is_cold) || (edge->runs * COLD_RATIO < from->runs)) {
            continue;
        }
        bool is_only_way = from[1].first_edge - from->first_edge == 1;
        uint32_t weight =
            to <= from && is_only_way ? JUMP_BACK_EDGE
            : edge->to == edge->from + 1 && (edge->to == resolve(work, edge->to) || is_only_way)
                ? ORIGINAL_EDGE
                : PLAIN_EDGE;
        edges[count++] = rank(edge->runs * weight, index);
    }
    return count;
}

static void chain(layout *work, uint32_t from, uint32_t to) {
    layout_block *tail = &work->blocks[from];
    layout_block *head = &work->blocks[to];
    if (tail->next || head->has_previous || tail->other_end == to || to == work->prologue) {
        return;
    }
    uint32_t first = tail->other_end;
    uint32_t last = head->other_end;
    tail->next = to;
    head->has_previous = true;
    work->blocks[first].other_end = last;
    work->blocks[last].other_end = first;
}

static uint32_t label_of(layout *work, uint32_t index) {
    layout_block *block = &work->blocks[index];
    if (!block->label && VECTOR_PUSH(work->memory, &work->function->label_uses, 1)) {
        block->label = work->function->label_uses.count - 1;
    }
    return block->label;
}

/* Room for `count` more records, or NULL. */
static inline record *make_room(const layout *work, uint32_t count) {
    return VECTOR_RESERVE(work->memory, work->ordered, count)
               ? work->ordered->items + work->ordered->count
               : NULL;
}

static ALWAYS_INLINE void append(layout *work, uint8_t form, uint8_t variant, uint16_t flags,
                                 uint32_t target) {
    record *out = make_room(work, 1);
    if (out) {
        *out = (record){.form = form, .variant = variant, .flags = flags, .target = target};
        work->ordered->count++;
    }
}

static ALWAYS_INLINE void append_body(layout *work, uint32_t index) {
    const layout_block *block = &work->blocks[index];
    record *out = make_room(work, block->body_end - block->body);
    if (!out) {
        return;
    }
    const record *end = &work->records[block->body_end];
    for (const record *item = &work->records[block->body]; item < end; item++) {
        *out = *item;
        out += item->form != FORM_LABEL;
    }
    work->ordered->count = (uint32_t)(out - work->ordered->items);
}

/* Ends block `index`, whose body has been appended, before the block `following`. */
static void append_exit(layout *work, uint32_t index, uint32_t following) {
    uint32_t successor = work->blocks[index].successor;
    if (!successor || !work->ordered->count) {
        return;
    }
    successor = resolve(work, successor);
    record *last = &work->ordered->items[work->ordered->count - 1];
    if ((work->records[work->graph.blocks[index + 1].first - 1].flags &
         (RECORD_BRANCH | RECORD_ENDS)) == RECORD_BRANCH) {
        uint32_t taken = resolve(work, work->graph.label_blocks[last->target]);
        const flow_edge *edges = &work->graph.edges[work->graph.blocks[index].first_edge];
        if (successor != following && taken != successor &&
            (taken == following || edges[1].runs > edges[0].runs)) {
            uint32_t swapped = taken;
            taken = successor;
            successor = swapped;
            last->variant ^= 1;
        }
        last->target = work->blocks[taken].label;
    }
    if (successor == following) {
        return;
    }
    if (is_repeated(work, successor)) {
        append_body(work, successor);
    } else {
        append(work, FORM_JUMP, 0, RECORD_BRANCH | RECORD_ENDS, work->blocks[successor].label);
    }
}

static void list_chain(layout *work, uint32_t first, uint32_t *order, uint32_t *count) {
    uint32_t index = first;
    do {
        work->blocks[index].is_placed = true;
        order[(*count)++] = index;
        index = work->blocks[index].next;
    } while (index);
}

/* Chains keep the order of their earliest blocks, so loops stay together. */
static uint32_t order_chains(layout *work, uint32_t *order, uint32_t *heads) {
    uint32_t blocks = work->graph.block_count;
    for (uint32_t head = 0; head < blocks; head++) {
        for (uint32_t index = head; !work->blocks[head].has_previous;
             index = work->blocks[index].next) {
            heads[index] = head;
            if (!work->blocks[index].next) {
                break;
            }
        }
    }
    uint32_t count = 0;
    for (uint32_t index = 0; index <= work->prologue; index++) {
        if (!work->blocks[index].is_placed && work->blocks[index].destination == index) {
            list_chain(work, heads[index], order, &count);
        }
    }
    for (uint32_t takes_cold = 0; takes_cold < 2; takes_cold++) {
        for (uint32_t index = 0; index < blocks; index++) {
            const flow_block *block = &work->graph.blocks[index];
            bool is_cold =
                block->is_cold || (block->depth == 0 && block->runs * COLD_RATIO < ENTRY_FREQUENCY);
            if (!work->blocks[index].is_placed && work->blocks[index].destination == index &&
                is_cold == takes_cold) {
                list_chain(work, heads[index], order, &count);
            }
        }
    }
    return count;
}

/* Every old label is placed, at its block's destination: tables and addresses refer to them. */
static void append_labels(layout *work, uint32_t index, const uint32_t *aliases,
                          const uint32_t *next_alias, bool is_aligned) {
    if (index != 0) {
        append(work, FORM_LABEL, is_aligned, 0, work->blocks[index].label);
    }
    for (uint32_t alias = aliases[index]; alias; alias = next_alias[alias]) {
        const record *first = &work->records[work->graph.blocks[alias].first];
        if (first->form == FORM_LABEL) {
            append(work, FORM_LABEL, first->variant, 0, first->target);
        }
    }
}

/* The top of a loop: the hot block that a later one goes back to, and is not fallen into often. */
static void mark_loop_tops(const layout *work, const uint32_t *places, bool *is_top) {
    for (const flow_edge *edge = work->graph.edges;
         edge < work->graph.edges + work->graph.edge_count; edge++) {
        uint32_t to = resolve(work, edge->to);
        const flow_block *top = &work->graph.blocks[to];
        is_top[to] |= work->blocks[edge->from].destination == edge->from &&
                      places[to] <= places[edge->from] && edge->runs >= ALIGNED_RUNS &&
                      edge->runs * 2 > top->runs;
    }
}

bool lay_out_blocks(machine_function *function, const record_list *allocated, arena *scratch,
                    record_list *ordered) {
    layout work = {.function = function,
                   .records = allocated->items,
                   .memory = scratch->memory,
                   .ordered = ordered};
    if (!flow_build(&work.graph, function, allocated->items, allocated->count, scratch)) {
        return false;
    }
    uint32_t blocks = work.graph.block_count;
    work.blocks = ARENA_ARRAY(scratch, layout_block, blocks);
    ranked *edges = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)work.graph.edge_count);
    uint32_t *order = ARENA_ARRAY(scratch, uint32_t, blocks + 1);
    uint32_t *places = ARENA_ARRAY(scratch, uint32_t, blocks);
    uint32_t *aliases = ARENA_ZEROED(scratch, uint32_t, 2 * (uint64_t)blocks);
    bool *is_top = ARENA_ZEROED(scratch, bool, blocks);
    ordered->count = 0;
    if (!work.blocks || !edges || !order || !places || !aliases || !is_top ||
        !VECTOR_RESERVE(work.memory, ordered, allocated->count)) {
        return false;
    }
    trim_blocks(&work);
    merge_dead_ends(&work, scratch);
    skip_empty_blocks(&work);
    uint32_t edge_count = weigh_edges(&work, edges);
    edges = sort_ranked(edges, edge_count);
    for (uint32_t i = 0; i < edge_count; i++) {
        const flow_edge *edge = &work.graph.edges[edges[i].item];
        chain(&work, edge->from, resolve(&work, edge->to));
    }
    uint32_t count = order_chains(&work, order, places);
    order[count] = 0;
    for (uint32_t i = 0; i < count; i++) {
        places[order[i]] = i;
        label_of(&work, order[i]);
    }
    for (uint32_t index = 1; index < blocks; index++) {
        if (work.blocks[index].destination != index) {
            aliases[blocks + index] = aliases[resolve(&work, index)];
            aliases[resolve(&work, index)] = index;
        }
    }
    mark_loop_tops(&work, places, is_top);
    for (uint32_t i = 0; i < count; i++) {
        append_labels(&work, order[i], aliases, aliases + blocks, is_top[order[i]]);
        append_body(&work, order[i]);
        append_exit(&work, order[i], order[i + 1]);
    }
    return work.memory->error->code == CGEN_OK;
}
