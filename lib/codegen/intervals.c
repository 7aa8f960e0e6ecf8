/* One backward sweep for live intervals, then a linear scan that pins the heaviest.
 *
 * A loop is just the stretch from a label to the last branch back to it. Where two overlap without
 * nesting, the earlier one is stretched to the later one's end, so irreducible flow needs no more.
 */
#include "codegen/intervals.h"

enum {
    WEIGHT_BITS_PER_LOOP = 3,
    MAX_WEIGHTED_DEPTH = 5,
    /* Saving and restoring one more preserved register costs as much as a spill and a reload. */
    MIN_WEIGHT_FOR_SAVING = 3
};

/* Loop 0 is the whole function, and is never closed. */
typedef struct loop {
    uint32_t end;
    uint32_t parent;
    uint32_t outermost; /* once closed: toward the outermost closed loop around it */
    uint32_t headers;   /* those yet to be passed */
    bool is_closed;
} loop;

typedef struct candidate {
    vreg value;
    uint32_t position;
} candidate;

typedef struct sweep {
    machine_function *function;
    interval *intervals;
    loop *loops;
    uint32_t *label_ends;  /* by label: the end of its loop, PASSED, or 0 */
    candidate *candidates; /* each definition of a register that wants a home, the last first */
    uint32_t loop_count, candidate_count;
    uint32_t innermost, depth, weight;
    uint32_t next_label, next_call, next_barrier; /* positions */
    register_set unpinnable;
} sweep;

static const uint32_t PASSED = UINT32_MAX;

static void set_depth(sweep *work, uint32_t depth) {
    work->depth = depth;
    work->weight = UINT32_C(1) << (WEIGHT_BITS_PER_LOOP * min_u32(depth, MAX_WEIGHTED_DEPTH));
}

static void open_loop(sweep *work, uint32_t end, uint32_t headers) {
    if (work->loops[work->innermost].end != end) {
        uint32_t opened = work->loop_count++;
        work->loops[opened] = (loop){.end = end, .parent = work->innermost, .outermost = opened};
        work->innermost = opened;
        set_depth(work, work->depth + 1);
    }
    work->loops[work->innermost].headers += headers;
}

static inline void note_branch(sweep *work, uint32_t label, uint32_t position) {
    if (work->label_ends[label] == 0) {
        work->label_ends[label] = position + 1;
        open_loop(work, position + 1, 1);
    }
}

/* Closes the loop that ends at or around `end` and those inside it, and reopens them as one if
 * any has a header further up. */
static void pass_header(sweep *work, uint32_t end) {
    uint32_t headers = 0;
    loop *closed;
    do {
        closed = &work->loops[work->innermost];
        closed->is_closed = true;
        headers += closed->headers;
        work->innermost = closed->parent;
        set_depth(work, work->depth - 1);
    } while (closed->end < end);
    if (headers > 1) {
        open_loop(work, closed->end, headers - 1);
        closed->parent = work->innermost;
    }
}

static inline void note_label(sweep *work, uint32_t label, uint32_t position) {
    if (work->label_ends[label]) {
        pass_header(work, work->label_ends[label]);
    }
    work->label_ends[label] = PASSED;
    work->next_label = work->next_barrier = position;
}

/* The outermost closed loop around the closed loop `inner`. */
static uint32_t outermost_closed(loop *loops, uint32_t inner) {
    uint32_t outer = inner;
    while (loops[loops[loops[outer].outermost].parent].is_closed) {
        outer = loops[loops[outer].outermost].parent;
    }
    outer = loops[outer].outermost;
    while (loops[inner].outermost != outer) {
        uint32_t next = loops[loops[inner].outermost].parent;
        loops[inner].outermost = outer;
        inner = next;
    }
    return outer;
}

static inline interval *note_use(sweep *work, vreg value, uint32_t position) {
    interval *life = &work->intervals[value];
    if (life->end == 0) {
        life->end = position;
        life->loop = work->innermost;
    }
    life->start = position;
    life->weight += work->weight;
    return life;
}

static inline interval *note_definition(sweep *work, vreg value, uint32_t position) {
    interval *life = note_use(work, value, position);
    if (life->end <= min_u32(work->next_label, work->next_call)) {
        return life;
    }
    if (work->loops[life->loop].is_closed) {
        life->loop = outermost_closed(work->loops, life->loop);
        life->end = max_u32(life->end, work->loops[life->loop].end);
    }
    life->flags |= (life->end > work->next_label ? INTERVAL_WRITES_THROUGH : 0) |
                   (life->end > work->next_call ? INTERVAL_CROSSES_CALL : 0);
    work->candidates[work->candidate_count++] = (candidate){value, position};
    return life;
}

/* When all that happens to a result is a move, and nothing in between can see the move's
 * destination, the record can define the destination itself. */
static inline void absorb_move(sweep *work, record *item) {
    const interval *life = &work->intervals[item->result];
    record *move = &work->function->records[life->end];
    /* A life that is stretched over a loop may end past the last record. */
    if (life->start == life->end && move->form == FORM_MOVE && life->end < work->next_barrier &&
        work->intervals[move->result].start == life->end &&
        !(work->function->traits.items[item->result] & VREG_REASSIGNED)) {
        item->result = move->result;
        *move = (record){.form = FORM_NOTHING};
    }
}

static inline void note_plain(sweep *work, record *item, uint32_t position) {
    if (item->result) {
        absorb_move(work, item);
        const interval *life = note_definition(work, item->result, position);
        if ((item->flags & RECORD_TIED) && (life->flags & INTERVAL_HINTED) &&
            work->intervals[item->uses[0]].end == 0) {
            interval_hint(&work->intervals[item->uses[0]], life->home);
        }
    }
    if (item->uses[0]) {
        note_use(work, item->uses[0], position);
    }
    if (item->uses[1]) {
        note_use(work, item->uses[1], position);
    }
    if (item->uses[2] | item->uses[3]) {
        note_use(work, item->uses[2], position);
        note_use(work, item->uses[3], position);
    }
}

static void note_listed(sweep *work, const record *item, uint32_t position) {
    const operand *operands = work->function->operands.items;
    register_set taken = record_clobbers(item);
    for (uint32_t i = item->list.first; i < item->list.first + item->list.count; i++) {
        const operand *part = &operands[i];
        interval *life = part->role == OPERAND_USE ? note_use(work, part->value, position)
                                                   : note_definition(work, part->value, position);
        if (part->place == PLACE_FIXED) {
            interval_hint(life, part->fixed);
            taken |= register_bit(part->fixed);
        } else if (part->place == PLACE_SLOT) {
            work->function->traits.items[part->value] |= VREG_IN_MEMORY;
        }
    }
    if (item->flags & RECORD_CALL) {
        /* Nothing outlives a call that does not return, whatever the intervals say. */
        work->next_call = item->flags & RECORD_ENDS ? work->next_call : position;
        work->next_barrier = position;
    } else if (item->form >= FIRST_TARGET_FORM) {
        work->unpinnable |= taken;
    }
}

static void note_table(sweep *work, const jump_table *table, uint32_t position) {
    for (uint32_t i = 0; i < table->count; i++) {
        note_branch(work, work->function->table_labels.items[table->first + i], position);
    }
}

static void sweep_records(sweep *work) {
    machine_function *function = work->function;
    for (uint32_t position = function->record_count; position-- > 0;) {
        record *item = &function->records[position];
        if (item->form == FORM_LABEL) {
            if (function->label_uses.items[item->target]) {
                note_label(work, item->target, position);
            }
            continue;
        }
        if (item->flags & (RECORD_BRANCH | RECORD_TABLE)) {
            work->next_barrier = position;
            if (item->flags & RECORD_BRANCH) {
                note_branch(work, item->target, position);
            } else {
                note_table(work, &function->tables.items[item->target], position);
            }
        }
        if (item->flags & RECORD_LISTED) {
            note_listed(work, item, position);
        } else {
            note_plain(work, item, position);
        }
    }
}

typedef struct pinning {
    interval *holders[MAX_REGISTERS];
    uint32_t ends[MAX_REGISTERS];
    uint8_t unpinned_flags[MAX_REGISTERS];
    register_set held, ever_held;
} pinning;

static uint32_t displace_lighter(const pinning *pins, const interval *life, register_set among) {
    uint32_t lightest = NO_REGISTER;
    for (uint32_t least = life->weight; among; among &= among - 1) {
        uint32_t weight = pins->holders[lowest_bit(among)]->weight;
        lightest = weight < least ? lowest_bit(among) : lightest;
        least = min_u32(weight, least);
    }
    if (lightest != NO_REGISTER) {
        pins->holders[lightest]->flags = pins->unpinned_flags[lightest];
    }
    return lightest;
}

/* Of the `allowed` registers, a free one, or else one whose holder is lighter than `life`. */
static uint32_t choose_home(pinning *pins, const interval *life, register_set allowed,
                            register_set preferred, register_set preserved) {
    register_set still_held = 0;
    for (register_set left = pins->held & allowed; left; left &= left - 1) {
        still_held |= left & -left & -(register_set)(pins->ends[lowest_bit(left)] > life->start);
    }
    pins->held = (pins->held & ~allowed) | still_held;
    register_set vacant = allowed & ~still_held;
    if (life->weight < MIN_WEIGHT_FOR_SAVING) {
        vacant &= pins->ever_held | ~preserved;
    }
    if (!vacant) {
        return displace_lighter(pins, life, still_held);
    }
    vacant = vacant & preferred ? vacant & preferred : vacant;
    return lowest_bit(vacant & ~preserved ? vacant & ~preserved : vacant);
}

static register_set preferred_home(const sweep *work, const interval *life) {
    const record *first = &work->function->records[life->start];
    if ((first->flags & RECORD_TIED) &&
        (work->intervals[first->uses[0]].flags & INTERVAL_HAS_HOME)) {
        return register_bit(work->intervals[first->uses[0]].home);
    }
    return life->flags & INTERVAL_HINTED ? register_bit(life->home) : 0;
}

static void pin_intervals(const sweep *work, const register_file *file) {
    pinning pins;
    pins.held = 0;
    pins.ever_held = file->saving_is_free ? file->preserved : 0;
    register_set pinnable = ~(file->scratch | work->unpinnable);
    for (uint32_t i = work->candidate_count; i-- > 0;) {
        interval *life = &work->intervals[work->candidates[i].value];
        uint32_t traits = work->function->traits.items[work->candidates[i].value];
        if (life->start != work->candidates[i].position || (traits & VREG_IN_MEMORY)) {
            continue;
        }
        register_set allowed = register_bank(file, traits) & pinnable;
        allowed &= life->flags & INTERVAL_CROSSES_CALL ? file->preserved : allowed;
        uint32_t home =
            choose_home(&pins, life, allowed, preferred_home(work, life), file->preserved);
        if (home != NO_REGISTER) {
            pins.unpinned_flags[home] = life->flags & INTERVAL_WRITES_THROUGH;
            life->flags = (life->flags & ~INTERVAL_WRITES_THROUGH) | INTERVAL_HAS_HOME;
            life->home = (uint8_t)home;
            pins.holders[home] = life;
            pins.ends[home] = life->end;
            pins.held |= register_bit(home);
            pins.ever_held |= register_bit(home);
        }
    }
}

interval *find_intervals(machine_function *function, const register_file *file, arena *scratch) {
    sweep work = {
        .function = function,
        .intervals = ARENA_ZEROED(scratch, interval, function->traits.count),
        .loops = ARENA_ARRAY(scratch, loop, 2 * (uint64_t)function->label_uses.count + 1),
        .label_ends = ARENA_ZEROED(scratch, uint32_t, function->label_uses.count),
        .candidates = ARENA_ARRAY(scratch, candidate,
                                  (uint64_t)function->record_count + function->operands.count),
        .loop_count = 1,
        .weight = 1,
        .next_label = UINT32_MAX,
        .next_call = UINT32_MAX,
        .next_barrier = UINT32_MAX,
    };
    if (!work.intervals || !work.loops || !work.label_ends || !work.candidates) {
        return NULL;
    }
    work.loops[0] = (loop){0};
    sweep_records(&work);
    pin_intervals(&work, file);
    return work.intervals;
}
