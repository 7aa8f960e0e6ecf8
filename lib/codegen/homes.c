/* Gives homes to webs, the most used first. One that only links two neighbouring records needs
 * none: the first register of each bank is left for those, and for reloads.
 *
 * A home that calls destroy is allowed, at the price of a reload after each. A web that finds no
 * home for its whole life lives in its slot, and is split: it may still get one in each loop that
 * uses it. */
#include "codegen/homes.h"

#include "support/sort.h"

enum {
    MAX_SPLIT_LEVELS = 3,
    /* However seldom a call runs, what is saved around it takes room. */
    CALL_SIZE_COST = ENTRY_FREQUENCY / 4,
    COLD_CALL_SIZE_COST = ENTRY_FREQUENCY / 16
};

/* Running totals before each position, so that a segment's share is one subtraction. */
typedef struct totals {
    frequency calls;
    uint32_t joins;
    uint32_t demands; /* other records that fix or clobber registers */
} totals;

typedef struct web_facts {
    totals crossed;
    /* Through moves and ties, and any links between: what it is made from, and made into. */
    vreg sources[2], sink;
    uint32_t own_demands;    /* records that demand nothing but its own presence in a register */
    vreg rival;              /* one whose register a tie keeps it from sharing */
    bool is_beside_clobbers; /* a result that must be in some register that its record spares */
    bool is_link;            /* from one record to the next */
} web_facts;

/* The blocks from a header through the last that goes back to it. Loop 0 is none. */
typedef struct loop {
    uint32_t start, end; /* points */
    uint32_t header, parent;
    frequency uses; /* by `user` */
    vreg user;
} loop;

typedef struct planner {
    home_plan *plan;
    const machine_function *function;
    const flow *graph;
    const webs *all;
    const register_file *file;
    arena *scratch;
    totals *before;
    uint32_t *joins; /* their blocks, in order */
    bool *is_sealed; /* by block: a computed goto leads there, so nothing can be resident */
    loop *loops;
    uint32_t *block_loops;
    ranked *used_loops;
    segment *cuts; /* room for the part of any web that lies in a loop */
    web_facts *facts;
    occupancy wishes;      /* of records, and of the values that records want in a register */
    register_set spared;   /* the first of each bank */
    register_set demanded; /* by any record but a call */
    frequency prologue_runs;
} planner;

/* All or part of a web, as a list that starts at `first` in `segments`. */
typedef struct piece {
    const segment *segments;
    uint32_t first;
    vreg value;
} piece;

/* The calls that a piece is live across, and the joins at whose start it is live. */
static ALWAYS_INLINE totals measure(const planner *work, piece part) {
    totals sum = {0};
    for (uint32_t index = part.first; index; index = part.segments[index].next) {
        const segment *one = &part.segments[index];
        const totals *first = &work->before[(one->start + 1) / 2];
        sum.calls += work->before[(one->end + 1) / 2].calls - first->calls;
        sum.demands += work->before[(one->end + 1) / 2].demands - first->demands;
        sum.joins += work->before[one->end / 2 + 1].joins - first->joins;
    }
    return sum;
}

/* Those of `among` that `map` leaves free throughout the piece. */
static register_set free_during(const occupancy *map, piece part, register_set among) {
    for (uint32_t index = part.first; among && index; index = part.segments[index].next) {
        among &= ~occupancy_read(map, among, part.segments[index].start, part.segments[index].end);
    }
    return among;
}

static void claim(occupancy *map, piece part, uint32_t number) {
    for (uint32_t index = part.first; index; index = part.segments[index].next) {
        occupancy_claim(map, number, part.segments[index].start, part.segments[index].end);
    }
}

static void add_residents(planner *work, piece part, uint32_t home) {
    home_plan *plan = work->plan;
    for (uint32_t index = part.first; index; index = part.segments[index].next) {
        const segment *one = &part.segments[index];
        for (uint32_t join = work->before[(one->start + 1) / 2].joins,
                      end = work->before[one->end / 2 + 1].joins;
             join < end; join++) {
            uint32_t block = work->joins[join];
            if (work->is_sealed[block]) {
                plan->intervals[part.value].flags |= INTERVAL_WRITES_THROUGH;
                continue;
            }
            resident *added = ARENA_ARRAY(work->scratch, resident, 1);
            if (added) {
                *added = (resident){plan->residents[block], part.value, home};
                plan->residents[block] = added;
            }
        }
    }
}

static ALWAYS_INLINE void move_in(planner *work, piece part, const totals *crossed, uint32_t home) {
    work->plan->taken |= register_bit(home);
    claim(&work->plan->homes, part, home);
    if (crossed->joins) {
        add_residents(work, part, home);
    }
}

static inline register_set wish_of(const planner *work, vreg value, uint32_t kinds) {
    const interval *life = &work->plan->intervals[value];
    return (register_set)((life->flags & kinds) != 0) << life->home;
}

static inline register_set narrowed(register_set among, register_set preferred) {
    return among & preferred ? among & preferred : among;
}

static uint32_t pick(const planner *work, piece part, register_set among) {
    vreg value = part.value;
    const web_facts *facts = &work->facts[value];
    register_set of_sink = wish_of(work, facts->sink, INTERVAL_HAS_HOME);
    among = narrowed(among, ~wish_of(work, facts->rival, INTERVAL_HAS_HOME));
    among = narrowed(among, wish_of(work, facts->sources[0], INTERVAL_HAS_HOME) |
                                wish_of(work, facts->sources[1], INTERVAL_HAS_HOME) | of_sink |
                                wish_of(work, value, INTERVAL_HINTED));
    among = narrowed(among, of_sink);
    among = narrowed(among, wish_of(work, facts->sources[0], INTERVAL_HINTED));
    if (among & (among - 1)) {
        among = narrowed(among, free_during(&work->wishes, part, among));
    }
    return lowest_bit(among);
}

/* The cheapest vacant home, if that costs less than `cost`. */
static uint32_t choose(const planner *work, piece part, const totals *crossed,
                       frequency cost_if_destroyed, frequency cost) {
    register_set kept = crossed->joins ? work->file->temporaries : work->spared;
    register_set wish = wish_of(work, part.value, INTERVAL_HINTED);
    register_set demanded = crossed->demands ? work->demanded : 0;
    uint32_t own = work->facts[part.value].own_demands;
    kept = (kept & ~wish) | (demanded & ~(own > 1 && crossed->demands <= own ? wish : 0));
    register_set vacant =
        free_during(&work->plan->homes, part,
                    register_bank(work->file, work->function->traits.items[part.value]) & ~kept);
    register_set preserved = work->file->preserved;
    register_set unsaved = work->file->saving_is_free ? preserved : 0;
    const struct {
        register_set among;
        frequency cost;
    } options[] = {
        {vacant & (~preserved | (cost_if_destroyed ? 0 : unsaved)), cost_if_destroyed},
        {vacant & preserved & (work->plan->taken | unsaved), 0},
        {vacant & preserved, 2 * work->prologue_runs - 1},
    };
    register_set best = 0;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].among && options[i].cost < cost) {
            best = options[i].among;
            cost = options[i].cost;
        }
    }
    return best ? pick(work, part, best) : NO_REGISTER;
}

/* Lists the loops in which `value` is read, the outer ones before those inside them. */
static uint32_t weigh_loops(planner *work, vreg value) {
    const webs *all = work->all;
    uint32_t count = 0;
    vreg member = value;
    do {
        for (uint32_t i = all->items[member].appearances; i; i = all->appearances[i].next) {
            uint32_t point = all->appearances[i].point;
            uint32_t block = all->position_blocks[point / 2];
            bool is_read =
                point % 2 == 0 && work->function->records[point / 2].form != FORM_NOTHING;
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

/* The part of a web, from its segment `first` on, that lies in the loop. */
static piece cut_to_loop(const planner *work, vreg value, uint32_t first, const loop *around) {
    const segment *segments = work->all->segments.items;
    uint32_t count = 0;
    for (const segment *one = &segments[first]; one->start <= around->end;
         one = &segments[one->next]) {
        work->cuts[count].next = count + 1;
        work->cuts[++count] =
            (segment){max_u32(one->start, around->start), min_u32(one->end, around->end), 0};
    }
    return (piece){work->cuts, count != 0, value};
}

static void split_at_loops(planner *work, vreg value) {
    uint32_t count = weigh_loops(work, value);
    const ranked *order = sort_ranked(work->used_loops, count);
    uint32_t first = work->all->items[value].segments;
    uint32_t housed_until = 0;
    for (uint32_t i = 0; i < count; i++) {
        const loop *around = &work->loops[order[i].item];
        while (work->all->segments.items[first].end < around->start) {
            first = work->all->segments.items[first].next;
        }
        frequency entries = work->graph->blocks[around->header].runs / 8;
        if (around->start < housed_until || around->uses <= entries) {
            continue;
        }
        piece part = cut_to_loop(work, value, first, around);
        totals crossed = measure(work, part);
        uint32_t home = crossed.joins
                            ? choose(work, part, &crossed, crossed.calls, around->uses - entries)
                            : NO_REGISTER;
        if (home != NO_REGISTER) {
            move_in(work, part, &crossed, home);
            housed_until = around->end;
        }
    }
}

static piece whole_web(const planner *work, vreg value) {
    return (piece){work->all->segments.items, work->all->items[value].segments, value};
}

static void house(planner *work, vreg value) {
    const web *life = &work->all->items[value];
    interval *result = &work->plan->intervals[value];
    piece part = whole_web(work, value);
    totals crossed = work->facts[value].crossed;
    frequency stores = life->writes < crossed.calls ? life->writes : crossed.calls;
    /* Without a join, a web stays in any register until a call on its own path spills it. */
    bool awaits_call = crossed.calls && !crossed.joins;
    frequency homeless = awaits_call
                             ? stores + (life->reads < crossed.calls ? life->reads : crossed.calls)
                             : life->reads + life->writes;
    uint32_t home =
        choose(work, part, &crossed, awaits_call ? homeless : crossed.calls + stores, homeless);
    if (home != NO_REGISTER) {
        bool is_destroyed = crossed.calls && !(work->file->preserved & register_bit(home));
        result->flags =
            INTERVAL_HAS_HOME | INTERVAL_HINTED |
            (is_destroyed && life->writes <= crossed.calls ? INTERVAL_WRITES_THROUGH : 0);
        result->home = (uint8_t)home;
        move_in(work, part, &crossed, home);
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

static register_set demands_of(const machine_function *function, const record *item) {
    const operand *operands = function->operands.items + item->list.first;
    register_set demanded = record_clobbers(item);
    for (const operand *part = operands; part < operands + item->list.count; part++) {
        demanded |= part->place == PLACE_FIXED ? register_bit(part->fixed) : 0;
    }
    return demanded;
}

static void note_clobbers(planner *work, const record *item) {
    const operand *operands = work->function->operands.items + item->list.first;
    for (const operand *part = operands; part < operands + item->list.count; part++) {
        work->facts[part->value].is_beside_clobbers |=
            part->role != OPERAND_USE && part->place == PLACE_REGISTER;
    }
}

static inline void count_record(planner *work, const record *item, const flow_block *block,
                                totals *sum) {
    if ((item->flags & (RECORD_CALL | RECORD_ENDS)) == RECORD_CALL) {
        sum->calls += block->runs + (block->is_cold ? COLD_CALL_SIZE_COST : CALL_SIZE_COST);
    } else if ((item->flags & (RECORD_LISTED | RECORD_CALL)) == RECORD_LISTED &&
               item->form >= FIRST_TARGET_FORM) {
        register_set demanded = demands_of(work->function, item);
        work->demanded |= demanded;
        sum->demands += demanded != 0;
        if (record_clobbers(item)) {
            note_clobbers(work, item);
        }
    } else if (item->form == FORM_ENTRY || item->form == FORM_PROLOGUE) {
        work->prologue_runs = block->runs;
    }
}

static void survey_blocks(planner *work) {
    const flow *graph = work->graph;
    const record *records = work->function->records;
    totals sum = {0};
    uint32_t loop_count = 1;
    uint32_t innermost = 0;
    for (uint32_t block = 0; block < graph->block_count; block++) {
        uint32_t first = graph->blocks[block].first;
        bool is_join = flow_predecessor_count(graph, block) > 1 || flow_is_header(graph, block);
        work->plan->is_join[block] = is_join;
        work->is_sealed[block] =
            is_join && work->function->tables.count && goes_by_address(work, block);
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
        work->joins[sum.joins] = block;
        uint32_t joins = sum.joins + is_join;
        totals *before = &work->before[first];
        for (const record *item = &records[first], *end = &records[graph->blocks[block + 1].first];
             item < end; item++) {
            *before++ = sum;
            sum.joins = joins;
            if ((item->flags & RECORD_LISTED) | (item->form == FORM_PROLOGUE)) {
                count_record(work, item, &graph->blocks[block], &sum);
            }
        }
    }
    work->before[work->function->record_count] = sum;
}

static ALWAYS_INLINE void note_kinship(web_facts *facts, vreg result, vreg source) {
    vreg sink = facts[result].is_link ? facts[result].sink : result;
    if (sink == source) {
        return;
    }
    facts[source].sink = facts[source].sink ? facts[source].sink : sink;
    if (!facts[source].is_link) {
        facts[sink].sources[facts[sink].sources[0] != 0] = source;
    }
}

static void note_fixed(planner *work, const record *item, uint32_t position) {
    const operand *operands = work->function->operands.items + item->list.first;
    register_set demanded = demands_of(work->function, item);
    for (const operand *part = operands; part < operands + item->list.count; part++) {
        if (part->place == PLACE_FIXED) {
            interval_hint(&work->plan->intervals[part->value], part->fixed);
            work->facts[part->value].own_demands += demanded == register_bit(part->fixed) &&
                                                    !(item->flags & RECORD_CALL) &&
                                                    item->form >= FIRST_TARGET_FORM;
        } else if (part->role == OPERAND_TIED_RESULT) {
            note_kinship(work->facts, part->value, part[-1].value);
        }
    }
    register_set allocatable = work->file->integers | work->file->floats;
    for (register_set left = demanded & allocatable; left; left &= left - 1) {
        occupancy_claim(&work->wishes, lowest_bit(left), 2 * position, 2 * position);
    }
}

static void note_tie(planner *work, const record *item) {
    interval *intervals = work->plan->intervals;
    web_facts *facts = work->facts;
    if (item->flags & RECORD_SPLITS) {
        facts[item->result].sources[0] = item->uses[0];
        return;
    }
    note_kinship(facts, item->result, item->uses[0]);
    if ((intervals[item->result].flags & ~intervals[item->uses[0]].flags) & INTERVAL_HINTED) {
        interval_hint(&intervals[item->uses[0]], intervals[item->result].home);
    }
    if (item->flags & RECORD_COMMUTES) {
        note_kinship(facts, item->result, item->uses[1]);
    } else if (item->uses[1]) {
        facts[item->result].rival = item->uses[1];
        facts[item->uses[1]].rival = item->result;
    }
}

/* Notes where records would like their operands. Going backward, a wish passes from a result to
 * the value that it is made from. */
static void note_wishes(planner *work) {
    for (uint32_t position = work->function->record_count; position-- > 0;) {
        const record *item = &work->function->records[position];
        if (item->flags & RECORD_LISTED) {
            note_fixed(work, item, position);
        } else if (item->flags & RECORD_TIED) {
            note_tie(work, item);
        }
    }
}

/* Steers each web without a home toward the home of what is made from it. */
static void pass_homes_back(planner *work) {
    interval *intervals = work->plan->intervals;
    for (vreg value = work->function->traits.count; value-- > 1;) {
        const interval *sink = &intervals[work->facts[value].sink];
        if ((sink->flags & ~intervals[value].flags) & INTERVAL_HAS_HOME) {
            interval_hint(&intervals[value], sink->home);
        }
    }
}

static void claim_wish(planner *work, vreg value) {
    register_set wish =
        wish_of(work, value, INTERVAL_HINTED) & (work->file->integers | work->file->floats);
    if (wish && !work->facts[value].crossed.calls) {
        claim(&work->wishes, whole_web(work, value), lowest_bit(wish));
    }
}

static uint32_t list_candidates(planner *work, ranked *candidates) {
    const webs *all = work->all;
    uint32_t count = 0;
    for (vreg value = 1, end = work->function->traits.count; value < end; value++) {
        const web *life = &all->items[value];
        const segment *first = &all->segments.items[life->segments];
        bool exists = life->segments != 0;
        bool is_link = !first->next & (first->end - first->start <= 1) & first->start % 2 &
                       !work->facts[value].is_beside_clobbers;
        candidates[count] = rank(life->reads + life->writes, value);
        work->plan->intervals[value].weight = candidates[count].key;
        work->facts[value].is_link = exists & is_link;
        count += exists & !is_link;
    }
    for (const ranked *one = candidates; one < candidates + count; one++) {
        work->facts[one->item].crossed = measure(work, whole_web(work, one->item));
        work->facts[one->item].crossed.demands += work->facts[one->item].is_beside_clobbers;
    }
    return count;
}

bool plan_homes(home_plan *plan, const machine_function *function, const flow *graph,
                const webs *all, const register_file *file, arena *scratch) {
    uint32_t blocks = graph->block_count;
    *plan = (home_plan){
        .intervals = ARENA_ZEROED(scratch, interval, function->traits.count),
        .is_join = ARENA_ARRAY(scratch, bool, blocks),
        .residents = ARENA_ZEROED(scratch, const resident *, blocks),
    };
    occupancy_start(&plan->homes, 2 * function->record_count + 1, file->integers | file->floats,
                    scratch);
    planner work = {
        .plan = plan,
        .function = function,
        .graph = graph,
        .all = all,
        .file = file,
        .scratch = scratch,
        .before = ARENA_ARRAY(scratch, totals, (uint64_t)function->record_count + 1),
        .joins = ARENA_ARRAY(scratch, uint32_t, blocks),
        .is_sealed = ARENA_ARRAY(scratch, bool, blocks),
        .loops = ARENA_ARRAY(scratch, loop, (uint64_t)blocks + 1),
        .block_loops = ARENA_ARRAY(scratch, uint32_t, blocks),
        .used_loops = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)blocks),
        .cuts = ARENA_ARRAY(scratch, segment, all->segments.count),
        .facts = ARENA_ZEROED(scratch, web_facts, function->traits.count),
        .spared = (file->integers & -file->integers) | (file->floats & -file->floats),
    };
    occupancy_start(&work.wishes, 2 * function->record_count + 1, file->integers | file->floats,
                    scratch);
    ranked *candidates = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)function->traits.count);
    if (scratch->memory->error->code != CGEN_OK) {
        return false;
    }
    survey_blocks(&work);
    uint32_t count = list_candidates(&work, candidates);
    note_wishes(&work);
    for (uint32_t i = 0; i < count; i++) {
        claim_wish(&work, candidates[i].item);
    }
    candidates = sort_ranked(candidates, count);
    for (uint32_t i = 0; i < count; i++) {
        house(&work, candidates[i].item);
    }
    pass_homes_back(&work);
    return scratch->memory->error->code == CGEN_OK;
}
