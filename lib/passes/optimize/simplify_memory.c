/* Load forwarding. Each plain load or store leaves a fact. A later load finds one that dominates
 * it, and searches back through the states of memory for a write that could have ended it. */
#include "passes/optimize/simplify.h"

enum {
    MAX_FACTS_TRIED = 6,
    MAX_STATES_SEARCHED = 48,
    MAX_LOOP_BLOCKS = 200
};

void simplify_start_memory(simplifier *work) {
    graph *self = work->self;
    work->fact_mask = work->value_mask / 2;
    work->latest_facts = GRAPH_ARRAY(self, uint32_t, work->fact_mask + UINT64_C(1));
    GRAPH_PUSH(self, &work->states, (memory_state){0});
    GRAPH_PUSH(self, &work->facts, (memory_fact){0});
}

static bool comes_earlier(const graph *self, uint32_t edge) {
    const graph_edge *it = graph_edge_at(self, edge);
    return graph_block_at(self, it->from)->position < graph_block_at(self, it->to)->position;
}

static uint32_t state_along(const graph *self, uint32_t edge) {
    return graph_block_at(self, graph_edge_at(self, edge)->from)->mark;
}

/* A cycle that is no loop cannot be searched. That shows as a meeting at block 0. */
void simplify_enter_memory(simplifier *work) {
    graph *self = work->self;
    memory_state meeting = {.previous = work->block};
    uint32_t common = UINT32_MAX;
    bool differs = false;
    for (uint32_t edge = graph_block_at(self, work->block)->incoming; edge;
         edge = graph_edge_at(self, edge)->next) {
        if (comes_earlier(self, edge)) {
            uint32_t state = state_along(self, edge);
            meeting.barrier = max_u32(meeting.barrier, work->states.items[state].barrier);
            differs |= common != UINT32_MAX && common != state;
            common = state;
        } else {
            differs = true;
            meeting.previous = graph_is_back_edge(self, edge) ? meeting.previous : 0;
        }
    }
    work->state = differs ? GRAPH_PUSH(self, &work->states, meeting) : work->block ? common : 0;
}

void simplify_forget_memory(simplifier *work) {
    memory_state unknown = {.barrier = work->states.count};
    work->state = GRAPH_PUSH(work->self, &work->states, unknown);
}

static bool loop_may_write(simplifier *work, uint32_t header, const location *place) {
    graph *self = work->self;
    const graph_block *loop = graph_block_at(self, header);
    if (loop->loop_end - loop->position > MAX_LOOP_BLOCKS) {
        return true;
    }
    if (!work->loops) {
        work->loops = GRAPH_ARRAY(self, loop_writes *, self->blocks.count);
    }
    if (!work->loops[header]) {
        work->loops[header] = GRAPH_ARRAY(self, loop_writes, 1);
        memory_find_loop_writes(self, header, work->loops[header]);
    }
    const loop_writes *writes = work->loops[header];
    bool may = writes->count > MEMORY_MAX_LOOP_WRITES ||
               (writes->has_barrier && place->origin < ORIGIN_PRIVATE);
    for (uint32_t i = 0; !may && i < writes->count; i++) {
        may = memory_may_write(self, writes->stores[i], place);
    }
    return may;
}

typedef struct search {
    uint32_t since, count;
    uint32_t states[MAX_STATES_SEARCHED];
} search;

/* False if the search has grown too long. */
static ALWAYS_INLINE bool reach(simplifier *work, search *found, uint32_t state) {
    if (state <= found->since || work->states.items[state].search == work->searches) {
        return true;
    }
    if (found->count == MAX_STATES_SEARCHED) {
        return false;
    }
    work->states.items[state].search = work->searches;
    found->states[found->count++] = state;
    return true;
}

static bool search_meeting(simplifier *work, search *found, uint32_t block, const location *place) {
    graph *self = work->self;
    const graph_block *it = graph_block_at(self, block);
    if (block == 0 || it->incoming_count > MAX_STATES_SEARCHED ||
        (it->loop_end && loop_may_write(work, block, place))) {
        return false;
    }
    for (uint32_t edge = it->incoming; edge; edge = graph_edge_at(self, edge)->next) {
        if (comes_earlier(self, edge) && !reach(work, found, state_along(self, edge))) {
            return false;
        }
    }
    return true;
}

/* For what the current access touches, by its `tags`. Every way back from the current state leads
 * to the state `since`. */
static NEVER_INLINE bool is_unchanged(simplifier *work, uint32_t tags, uint32_t since) {
    location place;
    memory_locate_access(work->self, work->position, &place);
    place.tags = tags;
    if (work->states.items[work->state].barrier > since && place.origin < ORIGIN_PRIVATE) {
        return false;
    }
    search found;
    found.since = since;
    found.count = 0;
    work->searches++;
    bool is_sure = reach(work, &found, work->state);
    for (uint32_t i = 0; is_sure && i < found.count; i++) {
        memory_state state = work->states.items[found.states[i]];
        is_sure = state.write ? !memory_may_write(work->self, state.write, &place) &&
                                    reach(work, &found, state.previous)
                              : search_meeting(work, &found, state.previous, &place);
    }
    return is_sure;
}

static ALWAYS_INLINE uint32_t *facts_about(const simplifier *work, memory_start start) {
    uint32_t hash = (start.base * 40503U + (uint32_t)start.offset) * UINT32_C(0x9E3779B1);
    return &work->latest_facts[(hash >> 9 ^ hash >> 20) & work->fact_mask];
}

/* The latest fact, of any type, about where the current access starts; or NULL. */
static ALWAYS_INLINE const memory_fact *find_fact(const simplifier *work, memory_start start) {
    uint32_t at = *facts_about(work, start);
    for (uint32_t tried = 0; at && tried < MAX_FACTS_TRIED; tried++) {
        const memory_fact *fact = &work->facts.items[at];
        if (fact->base == start.base && fact->offset == start.offset &&
            graph_dominates(work->self, fact->block, work->block)) {
            return fact;
        }
        at = fact->next;
    }
    return NULL;
}

static ALWAYS_INLINE bool still_holds(simplifier *work, const memory_fact *fact, uint32_t tags) {
    return work->state <= fact->state || is_unchanged(work, tags, fact->state);
}

static ALWAYS_INLINE void add_fact(simplifier *work, memory_start start, ir_ref value) {
    uint32_t *latest = facts_about(work, start);
    memory_fact fact = {start.base, value, start.offset, work->block, work->state, *latest};
    *latest = GRAPH_PUSH(work->self, &work->facts, fact);
}

static ir_ref reinterpret(simplifier *work, ir_ref value, ir_type_id type) {
    graph *self = work->self;
    ir_type_id held = graph_type(self, value);
    if (held == type) {
        return value;
    }
    bool can = memory_is_plain(held) && memory_is_plain(type) &&
               graph_bits(self, held) >= graph_bits(self, type) &&
               !self->context->target.layout.is_big_endian;
    /* Loading again is cheaper than moving between the kinds of register. */
    can =
        can && ((held > IR_POINTER) == (type > IR_POINTER) || graph_opcode(self, value) != IR_LOAD);
    return can ? graph_adopt(self, work->position, memory_extract(self, value, 0, type)) : 0;
}

ir_ref simplify_load(simplifier *work) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, work->position);
    if (it.c & IR_VOLATILE) {
        return 0;
    }
    memory_start start = memory_start_of(self, it.a);
    ir_ref value = start.base & MEMORY_SYMBOL ? memory_read_constant(self, work->position) : 0;
    const memory_fact *fact = value ? NULL : find_fact(work, start);
    if (fact && still_holds(work, fact, it.c & IR_ALIAS_TAGS)) {
        value = reinterpret(work, fact->value, it.type);
    }
    if (!value) {
        add_fact(work, start, work->position);
    }
    return value;
}

static void advance(simplifier *work, bool is_barrier) {
    uint32_t barrier = is_barrier ? work->states.count : work->states.items[work->state].barrier;
    memory_state state = {work->position, work->state, barrier, 0};
    work->state = GRAPH_PUSH(work->self, &work->states, state);
}

static bool simplify_store(simplifier *work) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, work->position);
    if (it.c & IR_VOLATILE) {
        advance(work, false);
        return true;
    }
    memory_start start = memory_start_of(self, it.a);
    const memory_fact *fact = find_fact(work, start);
    ir_opcode source = graph_opcode(self, it.b);
    /* Memory may be reused for another type, so a store with other tags can have come between. */
    if (fact && fact->value == it.b && (source == IR_LOAD || source == IR_CONST) &&
        memory_is_plain(graph_type(self, it.b)) && still_holds(work, fact, 0)) {
        return false;
    }
    advance(work, false);
    add_fact(work, start, it.b);
    return true;
}

/* Turns a copy or fill of one integer into a store, and gives false if it is of no bytes. */
static bool shrink_block(simplifier *work) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, work->position);
    ir_ref source = graph_list(self, &it).items[0];
    uint64_t size, byte = 0;
    if (it.c & IR_VOLATILE || !graph_constant(self, graph_list(self, &it).items[1], &size)) {
        return true;
    }
    ir_type_id type = ir_integer_for_block(self->context, size, it.c);
    if (type == IR_VOID || (it.opcode == IR_MEMSET && !graph_constant(self, source, &byte))) {
        return size != 0;
    }

    ir_ref value =
        it.opcode == IR_MEMSET
            ? graph_const(self, type, byte * UINT64_C(0x0101010101010101))
            : graph_emit(self, work->position, (ir_instruction){IR_LOAD, type, source, 0, it.c});
    self->nodes[value].uses++;
    *graph_at(self, work->position) = (ir_instruction){IR_STORE, IR_VOID, it.a, value, it.c};
    self->needs |= NEEDS_PRUNING;
    return true;
}

bool simplify_write(simplifier *work) {
    graph *self = work->self;
    ir_opcode opcode = graph_opcode(self, work->position);
    if (opcode >= IR_MEMCPY && opcode <= IR_MEMSET && !shrink_block(work)) {
        return false;
    }
    const ir_instruction *it = graph_at(self, work->position);
    if (it->opcode == IR_STORE) {
        return simplify_store(work);
    }
    memory_writing writing = memory_writing_of(self, it);
    if (writing != WRITES_NOTHING) {
        advance(work, writing == WRITES_ALL_BUT_PRIVATE);
    }
    return true;
}
