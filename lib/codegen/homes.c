/* Gives homes to the webs that outlast a join or a call, the most used first.
 *
 * A home that calls destroy is allowed, at the price of a reload after each. A web that finds no
 * home for its whole life lives in its slot, and is split: it may still get one in each loop that
 * uses it. */
#include "codegen/homes.h"

#include "support/sort.h"

enum {
    MAX_SPLIT_LEVELS = 3
};

/* Running totals before each position, so that a segment's share is one subtraction. */
typedef struct totals {
    frequency calls;
    uint32_t joins;
} totals;

/* The blocks from a header through the last that goes back to it. Loop 0 is none. */
typedef struct loop {
    uint32_t start, end; /* points */
    uint32_t header, parent;
    frequency uses; /* by `user` */
    vreg user, resident;
} loop;

typedef struct planner {
    home_plan *plan;
    const machine_function *function;
    const flow *graph;
    const webs *all;
    const register_file *file;
    const heap *memory;
    totals *before;
    uint32_t *joins; /* their blocks, in order */
    bool *is_sealed; /* by block: a computed goto leads there, so nothing can be resident */
    loop *loops;
    uint32_t *block_loops;
    ranked *used_loops;
    vreg *partners; /* by web: one that a move or a tie connects it with */
} planner;

/* Part of a web: its segments from `first` on, cut to the points `start` through `end`. */
typedef struct piece {
    vreg value;
    uint32_t first;
    uint32_t start, end;
} piece;

static inline uint64_t points_in_word(uint32_t word, uint32_t start, uint32_t end) {
    return (word == start / 64 ? UINT64_MAX << start % 64 : UINT64_MAX) &
           (word == end / 64 ? low_mask(end % 64 + 1) : UINT64_MAX);
}

register_set homes_in_use(const home_plan *plan, register_set among, uint32_t start, uint32_t end) {
    register_set vacant = among & plan->taken;
    for (uint32_t word = start / 64; word <= end / 64 && vacant; word++) {
        uint64_t points = points_in_word(word, start, end);
        const uint64_t *busy = &plan->busy[(size_t)word * plan->register_count];
        for (register_set left = vacant; left; left &= left - 1) {
            vacant &= ~((register_set)((busy[lowest_bit(left)] & points) != 0) << lowest_bit(left));
        }
    }
    return among & plan->taken & ~vacant;
}

/* Steps `*index` to the piece's next segment, and gives it as cut; false after the last. */
static inline bool next_part(const planner *work, const piece *part, uint32_t *index,
                             segment *cut) {
    const segment *segments = work->all->segments.items;
    while (segments[*index].end < part->start) {
        *index = segments[*index].next;
    }
    *cut = (segment){max_u32(segments[*index].start, part->start),
                     min_u32(segments[*index].end, part->end), 0};
    bool exists = *index != 0 && cut->start <= cut->end;
    *index = segments[*index].next;
    return exists;
}

/* The calls that a piece is live across, and the joins at whose start it is live. */
static totals measure(const planner *work, const piece *part) {
    totals sum = {0};
    segment cut;
    for (uint32_t index = part->first; next_part(work, part, &index, &cut);) {
        const totals *first = &work->before[(cut.start + 1) / 2];
        sum.calls += work->before[(cut.end + 1) / 2].calls - first->calls;
        sum.joins += work->before[cut.end / 2 + 1].joins - first->joins;
    }
    return sum;
}

static register_set vacant_homes(const planner *work, const piece *part) {
    register_set vacant = register_bank(work->file, work->function->traits.items[part->value]) &
                          ~work->file->temporaries;
    segment cut;
    for (uint32_t index = part->first; vacant && next_part(work, part, &index, &cut);) {
        vacant &= ~homes_in_use(work->plan, vacant, cut.start, cut.end);
    }
    return vacant;
}

static void move_in(planner *work, const piece *part, uint32_t home) {
    home_plan *plan = work->plan;
    plan->taken |= register_bit(home);
    segment cut;
    for (uint32_t index = part->first; next_part(work, part, &index, &cut);) {
        for (uint32_t word = cut.start / 64; word <= cut.end / 64; word++) {
            plan->busy[(size_t)word * plan->register_count + home] |=
                points_in_word(word, cut.start, cut.end);
        }
        for (uint32_t join = work->before[(cut.start + 1) / 2].joins;
             join < work->before[cut.end / 2 + 1].joins; join++) {
            uint32_t block = work->joins[join];
            if (work->is_sealed[block]) {
                plan->intervals[part->value].flags |= INTERVAL_WRITES_THROUGH;
            } else if (VECTOR_PUSH(work->memory, &plan->residents,
                                   (resident){part->value, plan->first_residents[block], home})) {
                plan->first_residents[block] = plan->residents.count - 1;
            }
        }
    }
}

static uint32_t pick(const planner *work, vreg value, register_set among) {
    const interval *life = &work->plan->intervals[value];
    const interval *partner = &work->plan->intervals[work->partners[value]];
    if ((partner->flags & INTERVAL_HAS_HOME) && (among & register_bit(partner->home))) {
        return partner->home;
    }
    if ((life->flags & INTERVAL_HINTED) && (among & register_bit(life->home))) {
        return life->home;
    }
    /* Records ask for the scratch registers by name, so those come last. */
    return lowest_bit(among & ~work->file->scratch ? among & ~work->file->scratch : among);
}

/* The cheapest vacant home, if that costs less than `*cost`, which it then updates. */
static uint32_t choose(const planner *work, const piece *part, frequency cost_if_destroyed,
                       frequency cost) {
    register_set vacant = vacant_homes(work, part);
    register_set preserved = work->file->preserved;
    const struct {
        register_set among;
        frequency cost;
    } options[] = {
        {vacant & ~preserved, cost_if_destroyed},
        {vacant & preserved & work->plan->taken, 0},
        {vacant & preserved, work->file->saving_is_free ? 0 : 2 * ENTRY_FREQUENCY - 1},
    };
    register_set best = 0;
    for (uint32_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].among && options[i].cost < cost) {
            best = options[i].among;
            cost = options[i].cost;
        }
    }
    return best ? pick(work, part->value, best) : NO_REGISTER;
}

/* Lists the loops in which `value` is read, the outer ones before those inside them. */
static uint32_t weigh_loops(planner *work, vreg value) {
    const webs *all = work->all;
    uint32_t count = 0;
    vreg member = value;
    do {
        for (uint32_t i = all->first_points[member]; i < all->first_points[member + 1]; i++) {
            uint32_t block = all->position_blocks[all->points[i] / 2];
            bool is_read = all->points[i] % 2 == 0 &&
                           work->function->records[all->points[i] / 2].form != FORM_NOTHING;
            uint32_t index = is_read ? work->block_loops[block] : 0;
            for (uint32_t level = 0; index && level < MAX_SPLIT_LEVELS;
                 level++, index = work->loops[index].parent) {
                loop *around = &work->loops[index];
                if (around->user != value) {
                    around->user = value;
                    around->uses = 0;
                    work->used_loops[count++] = (ranked){~index, index};
                }
                around->uses += work->graph->blocks[block].runs;
            }
        }
        member = all->items[member].next_member;
    } while (member != value);
    return count;
}

static void split_at_loops(planner *work, vreg value) {
    uint32_t count = weigh_loops(work, value);
    const ranked *order = sort_ranked(work->used_loops, count);
    piece part = {.value = value, .first = work->all->items[value].segments};
    uint32_t housed_until = 0;
    for (uint32_t i = 0; i < count; i++) {
        const loop *around = &work->loops[order[i].item];
        part.start = around->start;
        part.end = around->end;
        while (work->all->segments.items[part.first].end < part.start) {
            part.first = work->all->segments.items[part.first].next;
        }
        frequency entries = work->graph->blocks[around->header].runs / 8;
        if (part.start < housed_until || around->uses <= entries) {
            continue;
        }
        totals crossed = measure(work, &part);
        uint32_t home = crossed.joins ? choose(work, &part, crossed.calls, around->uses - entries)
                                      : NO_REGISTER;
        if (home != NO_REGISTER) {
            move_in(work, &part, home);
            housed_until = part.end;
        }
    }
}

static piece whole_web(const planner *work, vreg value) {
    return (piece){value, work->all->items[value].segments, 0, UINT32_MAX - 2};
}

static void house(planner *work, vreg value) {
    const web *life = &work->all->items[value];
    interval *result = &work->plan->intervals[value];
    piece part = whole_web(work, value);
    totals crossed = measure(work, &part);
    frequency stores = life->writes < crossed.calls ? life->writes : crossed.calls;
    /* Without a join, a web stays in any register until a call on its own path spills it. */
    frequency homeless = crossed.joins
                             ? life->reads + life->writes
                             : stores + (life->reads < crossed.calls ? life->reads : crossed.calls);
    uint32_t home =
        choose(work, &part, crossed.joins ? crossed.calls + stores : homeless, homeless);
    if (home != NO_REGISTER) {
        bool is_destroyed = crossed.calls && !(work->file->preserved & register_bit(home));
        result->flags =
            INTERVAL_HAS_HOME | INTERVAL_HINTED |
            (is_destroyed && life->writes <= crossed.calls ? INTERVAL_WRITES_THROUGH : 0);
        result->home = (uint8_t)home;
        move_in(work, &part, home);
    } else if (crossed.joins) {
        result->flags |= INTERVAL_WRITES_THROUGH;
        split_at_loops(work, value);
    }
}

static bool goes_by_address(const planner *work, uint32_t block) {
    const flow *graph = work->graph;
    for (uint32_t i = graph->blocks[block].first_predecessor;
         i < graph->blocks[block + 1].first_predecessor; i++) {
        if (work->function->records[graph->blocks[graph->predecessors[i] + 1].first - 1].form ==
            FORM_GOTO) {
            return true;
        }
    }
    return false;
}

static void survey_blocks(planner *work) {
    const flow *graph = work->graph;
    totals sum = {0};
    uint32_t loop_count = 1;
    uint32_t innermost = 0;
    for (uint32_t block = 0; block < graph->block_count; block++) {
        uint32_t first = graph->blocks[block].first;
        bool is_join = flow_predecessor_count(graph, block) > 1 || flow_is_header(graph, block);
        work->plan->is_join[block] = is_join;
        work->is_sealed[block] = is_join && goes_by_address(work, block);
        while (innermost && work->loops[innermost].end < 2 * first) {
            innermost = work->loops[innermost].parent;
        }
        if (flow_is_header(graph, block)) {
            uint32_t end = 2 * graph->blocks[flow_last_predecessor(graph, block) + 1].first - 1;
            work->loops[loop_count] =
                (loop){.start = 2 * first, .end = end, .header = block, .parent = innermost};
            innermost = loop_count++;
        }
        work->block_loops[block] = innermost;
        for (uint32_t position = first; position < graph->blocks[block + 1].first; position++) {
            work->before[position] = sum;
            sum.calls += (work->function->records[position].flags & (RECORD_CALL | RECORD_ENDS)) ==
                                 RECORD_CALL
                             ? graph->blocks[block].runs
                             : 0;
            if (is_join && position == first) {
                work->joins[sum.joins++] = block;
            }
        }
    }
    work->before[work->function->record_count] = sum;
}

/* Notes where records would like their operands. Going backward, a wish passes from a result to
 * the value that it is made from. */
static void note_wishes(planner *work) {
    const machine_function *function = work->function;
    interval *intervals = work->plan->intervals;
    for (const record *item = function->records + function->record_count;
         item-- > function->records;) {
        if (item->flags & RECORD_LISTED) {
            const operand *operands = function->operands.items + item->list.first;
            for (const operand *part = operands; part < operands + item->list.count; part++) {
                if (part->place == PLACE_FIXED &&
                    !(intervals[part->value].flags & INTERVAL_HAS_HOME)) {
                    interval_hint(&intervals[part->value], part->fixed);
                }
            }
        } else if ((item->flags & RECORD_TIED) && item->result != item->uses[0]) {
            work->partners[item->result] = item->uses[0];
            work->partners[item->uses[0]] = item->result;
            if ((intervals[item->result].flags & INTERVAL_HINTED) &&
                !(intervals[item->uses[0]].flags & INTERVAL_HAS_HOME)) {
                interval_hint(&intervals[item->uses[0]], intervals[item->result].home);
            }
        }
    }
}

static uint32_t list_candidates(planner *work, ranked *candidates) {
    uint32_t count = 0;
    for (vreg value = 1; value < work->function->traits.count; value++) {
        const web *life = &work->all->items[value];
        if (!life->segments) {
            continue;
        }
        ranked entry = rank(life->reads + life->writes, value);
        work->plan->intervals[value].weight = entry.key;
        piece part = whole_web(work, value);
        totals crossed = measure(work, &part);
        if (crossed.joins || crossed.calls) {
            candidates[count++] = entry;
        }
    }
    return count;
}

bool plan_homes(home_plan *plan, const machine_function *function, const flow *graph,
                const webs *all, const register_file *file, arena *scratch) {
    uint32_t blocks = graph->block_count;
    uint32_t register_count = highest_bit(file->integers | file->floats) + 1;
    *plan = (home_plan){
        .intervals = ARENA_ZEROED(scratch, interval, function->traits.count),
        .is_join = ARENA_ARRAY(scratch, bool, blocks),
        .first_residents = ARENA_ZEROED(scratch, uint32_t, blocks),
        .busy = ARENA_ZEROED(scratch, uint64_t,
                             ((uint64_t)function->record_count / 32 + 1) * register_count),
        .register_count = register_count,
    };
    planner work = {
        .plan = plan,
        .function = function,
        .graph = graph,
        .all = all,
        .file = file,
        .memory = scratch->memory,
        .before = ARENA_ARRAY(scratch, totals, (uint64_t)function->record_count + 1),
        .joins = ARENA_ARRAY(scratch, uint32_t, blocks),
        .is_sealed = ARENA_ARRAY(scratch, bool, blocks),
        .loops = ARENA_ARRAY(scratch, loop, (uint64_t)blocks + 1),
        .block_loops = ARENA_ARRAY(scratch, uint32_t, blocks),
        .used_loops = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)blocks),
        .partners = ARENA_ZEROED(scratch, vreg, function->traits.count),
    };
    ranked *candidates = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)function->traits.count);
    if (!VECTOR_PUSH(work.memory, &plan->residents, (resident){0}) ||
        work.memory->error->code != CGEN_OK) {
        return false;
    }
    survey_blocks(&work);
    note_wishes(&work);
    uint32_t count = list_candidates(&work, candidates);
    candidates = sort_ranked(candidates, count);
    for (uint32_t i = 0; i < count; i++) {
        house(&work, candidates[i].item);
    }
    note_wishes(&work);
    return work.memory->error->code == CGEN_OK;
}
