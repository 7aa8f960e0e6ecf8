/* Giving one record's operands their locations: the part of register allocation that both tiers
 * share. It keeps track of what is in each register, and loads, spills and moves as needed.
 *
 * A tier decides what happens between records. Before each one it makes `end` of each operand's
 * interval say whether the value dies there, and its flags say where it would like to be. */
#ifndef CODEGEN_PLACEMENT_H
#define CODEGEN_PLACEMENT_H

#include "codegen/moves.h"
#include "codegen/spill_slots.h"

enum interval_flag {
    /* Each definition also writes the slot, so that a register only ever caches the value. */
    INTERVAL_WRITES_THROUGH = 1 << 0,
    INTERVAL_HAS_HOME = 1 << 1,    /* each definition goes to the register `home` */
    INTERVAL_HINTED = 1 << 2,      /* it is put in `home` whenever that is free */
    INTERVAL_IN_REGISTER = 1 << 3, /* it is in `current` */
    INTERVAL_CROSSES_CALL = 1 << 4
};

/* A virtual register. A position is a record's index. */
typedef struct interval {
    uint32_t start, end;
    uint32_t weight; /* its appearances, with those that run often counting for more */
    union {
        uint32_t loop; /* for the fast tier, while it finds the intervals */
        location slot; /* from then on: its spill slot, if is_slot() */
    };
    uint8_t flags, home, current;
} interval;

static inline void interval_hint(interval *life, uint32_t wanted) {
    life->flags |= INTERVAL_HINTED;
    life->home = (uint8_t)wanted;
}

/* The first and last position at which a value is live. */
typedef struct extent {
    uint32_t first, last;
} extent;

typedef struct placement {
    record *out, *limit;
    interval *intervals;
    const uint8_t *traits;
    uint32_t position;
    register_set occupied;
    register_set dirty;   /* newer than their slots */
    register_set pinned;  /* never evicted */
    register_set pinning; /* all, if a value stays in its home; none, if it may be evicted */
    register_set usable;  /* at no cost: not preserved, or saved already */
    register_set avoided; /* wanted soon by others */
    register_file file;
    machine_function *function;
    const extent *extents; /* by virtual register, where `end` is not the last position; or NULL */
    spill_slots *slots;
    record_list *output;
    vreg owners[MAX_REGISTERS];
} placement;

/* False when memory is out. */
bool placement_start(placement *state, machine_function *function, interval *intervals,
                     spill_slots *slots, record_list *output);
void placement_finish(placement *state);
bool placement_grow(placement *state, uint64_t count);

/* Makes room for all that `item` can cause. Each operand causes at most three moves. */
static inline bool placement_reserve(placement *state, const record *item) {
    uint32_t extra = item->flags & RECORD_LISTED ? 3 * item->list.count : 0;
    return LIKELY(state->limit - state->out >= (ptrdiff_t)extra) || placement_grow(state, extra);
}

void placement_assign_slot(placement *state, vreg value);
uint32_t placement_make_room(placement *state, register_set allowed);
uint32_t placement_reload(placement *state, vreg value, const record *user);
void placement_evict(placement *state, uint32_t number, register_set locked);
void placement_store_directly(placement *state, const record *move);
/* Orders `moves`, with a spare register from outside `locked`, or a slot, for any cycle. */
void placement_move_all(placement *state, parallel_move *moves, register_set locked);
/* Puts the live `value` in its home, from wherever it is. */
void placement_go_home(placement *state, vreg value);

/* A listed record takes two steps, between which its results' intervals may change. */
void place_listed(placement *state, const record *item);
void place_listed_results(placement *state, const record *item);

static inline ir_type_id placement_type(const placement *state, vreg value) {
    return state->traits[value] & VREG_TYPE_MASK;
}

static inline register_set placement_bank(const placement *state, vreg value) {
    return register_bank(&state->file, state->traits[value]);
}

static inline bool lives_in_slot(const interval *life) {
    return (life->flags & (INTERVAL_WRITES_THROUGH | INTERVAL_HAS_HOME)) == INTERVAL_WRITES_THROUGH;
}

static inline void placement_move(placement *state, vreg value, location to, location from) {
    write_move(state->out++, placement_type(state, value), to, from);
}

static inline location placement_slot(placement *state, vreg value) {
    if (!is_slot(state->intervals[value].slot)) {
        placement_assign_slot(state, value);
    }
    return state->intervals[value].slot;
}

static inline location placement_where(placement *state, vreg value) {
    const interval *life = &state->intervals[value];
    return life->flags & INTERVAL_IN_REGISTER ? life->current : placement_slot(state, value);
}

static inline void placement_occupy(placement *state, uint32_t number, vreg value) {
    state->owners[number] = value;
    state->occupied |= register_bit(number);
    state->intervals[value].current = (uint8_t)number;
    state->intervals[value].flags |= INTERVAL_IN_REGISTER;
}

static inline void placement_vacate(placement *state, interval *life) {
    register_set others = ~register_bit(life->current);
    life->flags &= (uint8_t)~INTERVAL_IN_REGISTER;
    state->occupied &= others;
    state->pinned &= others;
    state->dirty &= others;
}

static inline interval *placement_owner(const placement *state, uint32_t number) {
    return &state->intervals[state->owners[number]];
}

static inline void vacate_if_done(placement *state, interval *life) {
    if (life->end <= state->position && (life->flags & INTERVAL_IN_REGISTER)) {
        placement_vacate(state, life);
    }
}

/* A free register for `value`, outside `locked`. */
static inline uint32_t take_register(placement *state, vreg value, register_set locked) {
    const interval *life = &state->intervals[value];
    register_set allowed = placement_bank(state, value) & ~locked;
    register_set vacant = allowed & state->usable & ~state->occupied;
    if (UNLIKELY(!vacant)) {
        return placement_make_room(state, allowed);
    }
    if ((life->flags & INTERVAL_HINTED) && (vacant & register_bit(life->home))) {
        return life->home;
    }
    return lowest_bit(vacant & ~state->avoided ? vacant & ~state->avoided : vacant);
}

/* Takes note that `value`, which is in no register, has just been written to register `number`. */
static inline void settle(placement *state, vreg value, uint32_t number) {
    const interval *life = &state->intervals[value];
    if (life->end <= state->position) {
        return;
    }
    placement_occupy(state, number, value);
    if (life->flags & INTERVAL_WRITES_THROUGH) {
        placement_move(state, value, placement_slot(state, value), number);
    } else {
        state->dirty |= register_bit(number);
    }
}

static inline void clear_home(placement *state, uint32_t home, register_set locked) {
    if (state->occupied & register_bit(home)) {
        placement_evict(state, home, locked);
    }
    state->usable |= register_bit(home);
}

static inline void pin_if_occupied(placement *state, uint32_t home) {
    state->pinned |= state->occupied & state->pinning & register_bit(home);
}

static inline register_set bit_if_register(location where) {
    return is_slot(where) ? 0 : register_bit(where);
}

/* Finds use `index`, and adds its register to `*read`. */
static ALWAYS_INLINE location place_use(placement *state, const record *item, uint32_t index,
                                        bool slot_will_do, register_set *read) {
    vreg value = item->uses[index];
    const interval *life = &state->intervals[value];
    if (UNLIKELY(!(life->flags & INTERVAL_IN_REGISTER))) {
        if (slot_will_do) {
            return placement_slot(state, value);
        }
        placement_reload(state, value, item);
    }
    *read |= register_bit(life->current);
    return life->current;
}

/* A plain record on its way. Its locations stay apart until it is appended: copying a record just
 * after writing its fields would stall the processor. */
typedef struct placing {
    const record *item;
    location first, second, third, fourth; /* of the uses */
    register_set read;
} placing;

/* The first step for a plain record: finds its uses, and frees the registers of those that die. */
static ALWAYS_INLINE placing place_uses(placement *state, const record *item) {
    interval *intervals = state->intervals;
    placing it = {.item = item};
    if (item->uses[1]) {
        it.second = place_use(state, item, 1, item->flags & RECORD_USE_IN_SLOT, &it.read);
    }
    if (item->uses[0]) {
        it.first = place_use(state, item, 0, item->flags & RECORD_TIED, &it.read);
    }
    if (item->uses[2] | item->uses[3]) {
        it.third = item->uses[2] ? place_use(state, item, 2, false, &it.read) : 0;
        it.fourth = item->uses[3] ? place_use(state, item, 3, false, &it.read) : 0;
        vacate_if_done(state, &intervals[item->uses[2]]);
        vacate_if_done(state, &intervals[item->uses[3]]);
    }
    vacate_if_done(state, &intervals[item->uses[0]]);
    vacate_if_done(state, &intervals[item->uses[1]]);
    return it;
}

/* The registers that the result must not be in. */
static ALWAYS_INLINE register_set forbidden_for_result(const placing *it) {
    if (it->item->flags & RECORD_EARLY) {
        return it->read;
    }
    return it->item->flags & RECORD_TIED ? it->read & ~bit_if_register(it->first) : 0;
}

static ALWAYS_INLINE void swap_uses(placing *it) {
    location first = it->first;
    it->first = it->second;
    it->second = first;
}

static inline bool is_vacant(const placement *state, location where) {
    return !is_slot(where) && !(state->occupied & register_bit(where));
}

static ALWAYS_INLINE bool can_swap(const placing *it) {
    return (it->item->flags & RECORD_COMMUTES) &&
           (!is_slot(it->first) || (it->item->flags & RECORD_USE_IN_SLOT));
}

/* A move onto itself is dropped. */
static ALWAYS_INLINE void append_placed(placement *state, const placing *it, location result) {
    record *out = state->out;
    state->out += (it->item->form != FORM_MOVE) | (result != it->first);
    *out = *it->item;
    out->result = result;
    out->uses[0] = it->first;
    out->uses[1] = it->second;
    out->uses[2] = it->third;
    out->uses[3] = it->fourth;
}

static ALWAYS_INLINE void define_at_home(placement *state, placing *it, vreg value) {
    uint32_t home = state->intervals[value].home;
    clear_home(state, home, it->read);
    if (it->second == home && can_swap(it)) {
        swap_uses(it);
    }
    bool is_indirect = forbidden_for_result(it) & register_bit(home);
    location result = is_indirect ? take_register(state, value, it->read) : home;
    append_placed(state, it, result);
    if (is_indirect) {
        placement_move(state, value, home, result);
    }
    settle(state, value, home);
    pin_if_occupied(state, home);
}

/* The second step: chooses where the result goes, and appends the record. */
static ALWAYS_INLINE void place_result(placement *state, placing *it) {
    vreg value = it->item->result;
    uint32_t flags = it->item->flags;
    interval *life = &state->intervals[value];
    if (!value) {
        append_placed(state, it, 0);
        return;
    }
    if (life->flags & INTERVAL_IN_REGISTER) {
        placement_vacate(state, life);
    }
    if (life->flags & INTERVAL_HAS_HOME) {
        define_at_home(state, it, value);
        return;
    }
    if ((flags & RECORD_RESULT_IN_SLOT) && lives_in_slot(life)) {
        append_placed(state, it, placement_slot(state, value));
        return;
    }
    if (can_swap(it) && !is_vacant(state, it->first) && is_vacant(state, it->second)) {
        swap_uses(it);
    }
    bool stays = (flags & RECORD_TIED) && is_vacant(state, it->first);
    location result = stays ? it->first : take_register(state, value, forbidden_for_result(it));
    append_placed(state, it, result);
    settle(state, value, result);
}

#endif
