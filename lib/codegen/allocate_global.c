/* The optimizing tier's allocator: liveness, coalescing and a plan of homes, then one forward pass.
 *
 * Between joins, values go wherever placement puts them, and a block with one predecessor starts
 * from that predecessor's state. So a spill or a reload stays on the path that caused it. Each
 * edge into a join gets the moves that bring the state back to the plan. */
#include "codegen/allocate.h"
#include "codegen/homes.h"

enum {
    AVOIDANCE_POINTS = 48
};

typedef struct snapshot {
    register_set occupied, dirty;
    vreg owners[]; /* of the occupied registers, in order */
} snapshot;

typedef struct allocator {
    placement state;
    flow graph;
    webs all;
    home_plan plan;
    arena *scratch;
    const snapshot **snapshots; /* by block */
    uint32_t *detours;          /* by block: the label that the current table has for it */
} allocator;

/* Makes `here` the interval's segment. Its `start` is the point after which it needs the next. */
static inline void enter_segment(interval *life, const segment *here) {
    /* One that ends after a record lasts to the end of its block, or is an unused result. */
    life->start = here->end;
    life->end = here->end / 2 + (here->end % 2 & (here->start != here->end));
}

/* Moves to the web's segment that holds `point` or comes after it. */
static void next_segment(allocator *work, vreg value, uint32_t point) {
    const segment *segments = work->all.segments.items;
    uint32_t *current = &work->all.items[value].segments;
    while (segments[*current].end < point) {
        *current = segments[*current].next;
    }
    enter_segment(&work->state.intervals[value], &segments[*current]);
}

static inline void advance(allocator *work, vreg value, uint32_t point) {
    if (UNLIKELY(work->state.intervals[value].start < point)) {
        next_segment(work, value, point);
    }
}

/* Whether `value` is live at the start of the current block. */
static inline bool is_live_in(allocator *work, vreg value) {
    uint32_t point = 2 * work->state.position;
    advance(work, value, point);
    return work->all.segments.items[work->all.items[value].segments].start <= point;
}

static void advance_listed(allocator *work, const record *item, bool are_results) {
    const operand *first = work->state.function->operands.items + item->list.first;
    for (const operand *part = first; part < first + item->list.count; part++) {
        if ((part->role != OPERAND_USE) == are_results) {
            advance(work, part->value, 2 * work->state.position + are_results);
        }
    }
}

/* Steers a value with no home of its own away from the homes that are about to be needed. */
static inline void avoid_homes(allocator *work, vreg value) {
    placement *state = &work->state;
    const interval *life = &state->intervals[value];
    if (life->flags & INTERVAL_HAS_HOME) {
        return;
    }
    uint32_t start = 2 * state->position + 1;
    uint32_t end = max_u32(start, min_u32(2 * life->end, start + AVOIDANCE_POINTS));
    register_set vacant = placement_bank(state, value) & ~state->occupied;
    register_set wanted = occupancy_read(&work->plan.homes, vacant, start, end);
    state->avoided = wanted & vacant & -vacant ? wanted : 0;
}

static void allocate_record(allocator *work, record *item) {
    placement *state = &work->state;
    if (item->form == FORM_LABEL) {
        *state->out++ = *item;
        return;
    }
    if (item->form == FORM_NOTHING) {
        return;
    }
    if (item->flags & RECORD_LISTED) {
        advance_listed(work, item, false);
        place_listed(state, item);
        advance_listed(work, item, true);
        place_listed_results(state, item);
        return;
    }
    advance(work, item->uses[0], 2 * state->position);
    advance(work, item->uses[1], 2 * state->position);
    if (item->uses[2] | item->uses[3]) {
        advance(work, item->uses[2], 2 * state->position);
        advance(work, item->uses[3], 2 * state->position);
    }
    if (item->form == FORM_MOVE && lives_in_slot(&state->intervals[item->result])) {
        advance(work, item->result, 2 * state->position + 1);
        placement_store_directly(state, item);
    } else {
        placing it = place_uses(state, item);
        if (item->result) {
            advance(work, item->result, 2 * state->position + 1);
            avoid_homes(work, item->result);
        }
        place_result(state, &it);
    }
}

static const snapshot *take_snapshot(const allocator *work) {
    const placement *state = &work->state;
    uint32_t count = 0;
    for (register_set left = state->occupied; left; left &= left - 1) {
        count++;
    }
    snapshot *taken = arena_allocate(work->scratch, sizeof *taken + count * sizeof(vreg));
    if (taken) {
        taken->occupied = state->occupied;
        taken->dirty = state->dirty;
        count = 0;
        for (register_set left = state->occupied; left; left &= left - 1) {
            taken->owners[count++] = state->owners[lowest_bit(left)];
        }
    }
    return taken;
}

static void enter_block(allocator *work, uint32_t block) {
    placement *state = &work->state;
    const snapshot *inherited = work->snapshots[block];
    bool continues = block != 0 && !work->plan.is_join[block] && !inherited &&
                     flow_predecessor_count(&work->graph, block) == 1;
    for (register_set left = state->occupied; left; left &= left - 1) {
        if (!continues || !is_live_in(work, state->owners[lowest_bit(left)])) {
            placement_vacate(state, placement_owner(state, lowest_bit(left)));
        }
    }
    const vreg *owner = inherited ? inherited->owners : NULL;
    for (register_set left = inherited ? inherited->occupied : 0; left; left &= left - 1, owner++) {
        if (is_live_in(work, *owner)) {
            placement_occupy(state, lowest_bit(left), *owner);
            state->dirty |= inherited->dirty & register_bit(lowest_bit(left));
        }
    }
    for (const resident *one = work->plan.residents[block]; one; one = one->next) {
        interval *life = &state->intervals[one->value];
        advance(work, one->value, 2 * state->position);
        placement_occupy(state, one->home, one->value);
        interval_hint(life, one->home);
        state->dirty |= life->flags & INTERVAL_WRITES_THROUGH ? 0 : register_bit(one->home);
    }
}

/* The moves that take the present state to the plan of the join `block`. Gives the registers that
 * the plan fills. */
static register_set moves_into(allocator *work, uint32_t block, parallel_move *moves) {
    register_set filled = 0;
    moves->pending = 0;
    for (const resident *one = work->plan.residents[block]; one; one = one->next) {
        parallel_move_add(moves, placement_type(&work->state, one->value), one->home,
                          placement_where(&work->state, one->value));
        filled |= register_bit(one->home);
    }
    return filled;
}

static record label_record(const allocator *work, uint32_t label, uint32_t block) {
    return (record){
        .form = FORM_LABEL, .target = label, .immediate = (int32_t)work->graph.blocks[block].depth};
}

static record jump_record(machine_function *function, uint32_t label) {
    function->label_uses.items[label]++;
    return (record){.form = FORM_JUMP, .flags = RECORD_BRANCH | RECORD_ENDS, .target = label};
}

static uint32_t new_label(const allocator *work) {
    machine_function *function = work->state.function;
    return VECTOR_PUSH(work->scratch->memory, &function->label_uses, 0)
               ? function->label_uses.count - 1
               : 0;
}

/* Where a branch or a table has to go instead of `label`: to the label itself, or to a new stub
 * that makes the edge's moves. The state does not change. */
static uint32_t detour_to(allocator *work, uint32_t label, uint32_t *resume) {
    placement *state = &work->state;
    uint32_t block = work->graph.label_blocks[label];
    if (!work->plan.residents[block]) {
        return label;
    }
    parallel_move moves;
    register_set filled = moves_into(work, block, &moves);
    if (!moves.pending || !placement_grow(state, 4)) {
        return label;
    }
    if (resume) {
        *resume = new_label(work);
        *state->out++ = jump_record(state->function, *resume);
    }
    uint32_t stub = new_label(work);
    *state->out++ = label_record(work, stub, block);
    placement_move_all(state, &moves, filled);
    *state->out++ = jump_record(state->function, label);
    return stub;
}

static void retarget(machine_function *function, uint32_t *label, uint32_t replacement) {
    function->label_uses.items[*label]--;
    function->label_uses.items[replacement]++;
    *label = replacement;
}

static void leave_by_table(allocator *work, uint32_t block, const jump_table *table) {
    machine_function *function = work->state.function;
    for (uint32_t edge = work->graph.blocks[block].first_edge;
         edge < work->graph.blocks[block + 1].first_edge; edge++) {
        work->detours[work->graph.edges[edge].to] = 0;
    }
    for (uint32_t i = 0; i < table->count; i++) {
        uint32_t *label = &function->table_labels.items[table->first + i];
        uint32_t *detour = &work->detours[work->graph.label_blocks[*label]];
        *detour = *detour ? *detour : detour_to(work, *label, NULL);
        retarget(function, label, *detour);
    }
}

/* Deals with the edges of `block`, whose last record has just been placed. */
static void leave_block(allocator *work, uint32_t block, const record *last,
                        uint32_t placed_index) {
    placement *state = &work->state;
    const snapshot *taken = NULL;
    for (uint32_t edge = work->graph.blocks[block].first_edge;
         edge < work->graph.blocks[block + 1].first_edge; edge++) {
        uint32_t to = work->graph.edges[edge].to;
        if (!work->plan.is_join[to] && to != block + 1) {
            work->snapshots[to] = taken = taken ? taken : take_snapshot(work);
        }
    }
    if (last->flags & RECORD_TABLE) {
        leave_by_table(work, block, &state->function->tables.items[last->target]);
    } else if ((last->flags & (RECORD_BRANCH | RECORD_ENDS)) == RECORD_BRANCH) {
        uint32_t resume = 0;
        uint32_t detour = detour_to(work, last->target, &resume);
        retarget(state->function, &state->output->items[placed_index].target, detour);
        if (resume) {
            *state->out++ = label_record(work, resume, block + 1);
        }
    }
}

static ALWAYS_INLINE void flow_into(allocator *work, uint32_t block) {
    if (!work->plan.residents[block]) {
        return;
    }
    parallel_move moves;
    register_set filled = moves_into(work, block, &moves);
    if (moves.pending && placement_grow(&work->state, 1)) {
        placement_move_all(&work->state, &moves, filled);
    }
}

static bool allocate_block(allocator *work, uint32_t block) {
    placement *state = &work->state;
    record *records = state->function->records;
    uint32_t end = work->graph.blocks[block + 1].first;
    const record *last = &records[end - 1];
    enter_block(work, block);
    for (record *item = &records[state->position]; item <= last; item++, state->position++) {
        if (item->form == FORM_JUMP) {
            flow_into(work, work->graph.label_blocks[item->target]);
        }
        if (!placement_reserve(state, item)) {
            return false;
        }
        allocate_record(work, item);
    }
    /* A result of the last record is a temporary, so no move follows that record. */
    leave_block(work, block, last, (uint32_t)(state->out - state->output->items) - 1);
    if (!(last->flags & RECORD_ENDS)) {
        flow_into(work, block + 1);
    }
    return work->scratch->memory->error->code == CGEN_OK;
}

/* Starts each web at its first segment, and gives their extents. */
static extent *start_webs(const webs *all, interval *intervals, uint32_t count, arena *scratch) {
    extent *extents = ARENA_ARRAY(scratch, extent, count);
    for (vreg value = 1; extents && value < count; value++) {
        const web *life = &all->items[value];
        enter_segment(&intervals[value], &all->segments.items[life->segments]);
        extents[value] = (extent){all->segments.items[life->segments].start / 2,
                                  all->segments.items[life->last].end / 2 + 1};
    }
    return extents;
}

static bool place_all(allocator *work, machine_function *function, spill_slots *slots,
                      record_list *allocated) {
    if (!placement_start(&work->state, function, work->plan.intervals, slots, allocated)) {
        return false;
    }
    work->state.extents =
        start_webs(&work->all, work->plan.intervals, function->traits.count, work->scratch);
    work->state.usable |= work->plan.taken;
    work->state.intervals[0].start = UINT32_MAX;
    work->snapshots = ARENA_ZEROED(work->scratch, const snapshot *, work->graph.block_count);
    work->detours = ARENA_ARRAY(work->scratch, uint32_t, work->graph.block_count);
    bool succeeded = work->state.extents && work->snapshots && work->detours;
    for (uint32_t block = 0; succeeded && block < work->graph.block_count; block++) {
        succeeded = allocate_block(work, block);
    }
    placement_finish(&work->state);
    return succeeded;
}

bool allocate_global(machine_function *function, const flow *graph, spill_slots *slots,
                     arena *scratch, record_list *allocated) {
    allocator work = {.graph = *graph, .scratch = scratch};
    if (!find_liveness(&work.all, function, &work.graph, scratch)) {
        return allocate_fast(function, slots, scratch, allocated);
    }
    return coalesce_webs(&work.all, function, &work.graph, scratch) &&
           plan_homes(&work.plan, function, &work.graph, &work.all, slots->file, scratch) &&
           place_all(&work, function, slots, allocated);
}
