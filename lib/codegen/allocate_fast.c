/* One forward pass that gives every operand a location.
 *
 * - A pinned value is in its home register for its whole interval.
 * - Any other global value lives in its slot, which each definition writes at once. A register
 *   only caches it, until the region ends.
 * - A local value lives in a register, and is "dirty" until pressure or a call spills it.
 * So every region starts in the same state, and no edge needs moves. */
#include "codegen/allocate_fast.h"

#include "codegen/intervals.h"
#include "codegen/moves.h"

/* Each operand of a record causes at most three moves, and each register two more. */
enum {
    MOVES_PER_OPERAND = 3,
    SPARE_RECORDS = 2 * MAX_REGISTERS + MOVES_PER_OPERAND * (RECORD_USES + 1) + 1
};

typedef struct allocator {
    record *out, *limit;
    interval *intervals;
    const uint8_t *traits;
    uint32_t position;
    register_set occupied, pinned, dirty;
    register_set usable; /* at no cost: not preserved, or saved already */
    register_file file;
    machine_function *function;
    spill_slots *slots;
    vreg owners[MAX_REGISTERS];
} allocator;

static inline ir_type_id type_of(const allocator *state, vreg value) {
    return state->traits[value] & VREG_TYPE_MASK;
}

static inline register_set bank_of(const allocator *state, vreg value) {
    return register_bank(&state->file, state->traits[value]);
}

static inline bool lives_in_slot(const interval *life) {
    return (life->flags & (INTERVAL_GLOBAL | INTERVAL_PINNED)) == INTERVAL_GLOBAL;
}

static inline void emit_move(allocator *state, vreg value, location to, location from) {
    *state->out++ = move_record(type_of(state, value), to, from);
}

static inline location slot_of(allocator *state, vreg value) {
    interval *life = &state->intervals[value];
    if (!is_slot(life->slot)) {
        life->slot =
            spill_slots_take(state->slots, type_of(state, value), state->position, life->end);
    }
    return life->slot;
}

static inline void occupy(allocator *state, uint32_t number, vreg value) {
    state->owners[number] = value;
    state->occupied |= register_bit(number);
    state->intervals[value].current = (uint8_t)number;
    state->intervals[value].flags |= INTERVAL_IN_REGISTER;
}

static inline void vacate(allocator *state, interval *life) {
    register_set others = ~register_bit(life->current);
    life->flags &= (uint8_t)~INTERVAL_IN_REGISTER;
    state->occupied &= others;
    state->pinned &= others;
    state->dirty &= others;
}

static inline void vacate_if_done(allocator *state, interval *life) {
    if (life->end <= state->position && (life->flags & INTERVAL_IN_REGISTER)) {
        vacate(state, life);
    }
}

static void write_back(allocator *state, uint32_t number) {
    if (state->dirty & register_bit(number)) {
        vreg value = state->owners[number];
        emit_move(state, value, slot_of(state, value), number);
        state->dirty &= ~register_bit(number);
    }
}

static void spill(allocator *state, uint32_t number) {
    write_back(state, number);
    vacate(state, &state->intervals[state->owners[number]]);
}

static uint32_t longest_lived(const allocator *state, register_set among) {
    uint32_t best = lowest_bit(among);
    for (; among; among &= among - 1) {
        uint32_t number = lowest_bit(among);
        best =
            state->intervals[state->owners[number]].end > state->intervals[state->owners[best]].end
                ? number
                : best;
    }
    return best;
}

/* Frees one of the `allowed` registers, none of which is both free and usable. */
static NEVER_INLINE uint32_t make_room(allocator *state, register_set allowed) {
    register_set cached = allowed & state->occupied & ~state->pinned & ~state->dirty;
    register_set unsaved = allowed & ~state->occupied;
    if (!cached && unsaved) {
        state->usable |= register_bit(lowest_bit(unsaved));
        return lowest_bit(unsaved);
    }
    uint32_t victim = longest_lived(state, cached ? cached : allowed & ~state->pinned);
    spill(state, victim);
    return victim;
}

/* A free register for `value`, outside `locked`. */
static inline uint32_t take_register(allocator *state, vreg value, register_set locked) {
    const interval *life = &state->intervals[value];
    register_set allowed = bank_of(state, value) & ~locked;
    register_set vacant = allowed & state->usable & ~state->occupied;
    if (UNLIKELY(!vacant)) {
        return make_room(state, allowed);
    }
    return (life->flags & INTERVAL_HINTED) && (vacant & register_bit(life->home))
               ? life->home
               : lowest_bit(vacant);
}

/* Gets the owner of register `number` out of it, into a free register outside `locked` if it
 * would otherwise have to be stored. */
static void evict(allocator *state, uint32_t number, register_set locked) {
    vreg value = state->owners[number];
    register_set vacant = bank_of(state, value) & state->usable & ~state->occupied & ~locked;
    if (!vacant || !(state->dirty & register_bit(number))) {
        spill(state, number);
        return;
    }
    vacate(state, &state->intervals[value]);
    occupy(state, lowest_bit(vacant), value);
    state->dirty |= register_bit(lowest_bit(vacant));
    emit_move(state, value, lowest_bit(vacant), number);
}

/* Puts the pinned `value`, which is in no register, in charge of its home. */
static inline void move_in(allocator *state, vreg value, register_set locked) {
    uint32_t home = state->intervals[value].home;
    if (state->occupied & register_bit(home)) {
        evict(state, home, locked);
    }
    occupy(state, home, value);
    state->pinned |= register_bit(home);
    state->usable |= register_bit(home);
}

static NEVER_INLINE uint32_t reload(allocator *state, vreg value, register_set locked) {
    uint32_t number = take_register(state, value, locked);
    emit_move(state, value, number, slot_of(state, value));
    occupy(state, number, value);
    return number;
}

/* Takes note that `value` has just been written to register `number`, which it does not own yet. */
static inline void settle(allocator *state, vreg value, uint32_t number) {
    interval *life = &state->intervals[value];
    if (life->end <= state->position) {
        return;
    }
    occupy(state, number, value);
    if (lives_in_slot(life)) {
        emit_move(state, value, slot_of(state, value), number);
    } else {
        state->dirty |= register_bit(number);
    }
}

static inline register_set bit_if_register(location where) {
    return is_slot(where) ? 0 : register_bit(where);
}

static register_set registers_in_use(const allocator *state, const record *item) {
    register_set set = 0;
    for (uint32_t i = 0; i < RECORD_USES; i++) {
        const interval *life = &state->intervals[item->uses[i]];
        set |= life->flags & INTERVAL_IN_REGISTER ? register_bit(life->current) : 0;
    }
    return set;
}

/* Finds use `index`, and adds its register to `*read`. */
static ALWAYS_INLINE location place_use(allocator *state, const record *item, uint32_t index,
                                        bool slot_will_do, register_set *read) {
    vreg value = item->uses[index];
    const interval *life = &state->intervals[value];
    if (UNLIKELY(!(life->flags & INTERVAL_IN_REGISTER))) {
        if (slot_will_do) {
            return slot_of(state, value);
        }
        reload(state, value, registers_in_use(state, item));
    }
    *read |= register_bit(life->current);
    return life->current;
}

/* The registers that the result of `placed` must not be in. */
static inline register_set forbidden_for_result(const record *placed, register_set read) {
    if (placed->flags & RECORD_EARLY) {
        return read;
    }
    return placed->flags & RECORD_TIED ? read & ~bit_if_register(placed->uses[0]) : 0;
}

static inline void swap_uses(record *placed) {
    location first = placed->uses[0];
    placed->uses[0] = placed->uses[1];
    placed->uses[1] = first;
}

static inline bool is_vacant(const allocator *state, location where) {
    return !is_slot(where) && !(state->occupied & register_bit(where));
}

static inline bool can_swap(const record *placed) {
    return (placed->flags & RECORD_COMMUTES) &&
           (!is_slot(placed->uses[0]) || (placed->flags & RECORD_USE_IN_SLOT));
}

static inline void define_pinned(allocator *state, record *placed, vreg value, register_set read) {
    uint32_t home = state->intervals[value].home;
    move_in(state, value, read);
    if (placed->uses[1] == home && can_swap(placed)) {
        swap_uses(placed);
    }
    bool is_indirect = forbidden_for_result(placed, read) & register_bit(home);
    placed->result = is_indirect ? take_register(state, value, read) : home;
    *state->out++ = *placed;
    if (is_indirect) {
        emit_move(state, value, home, placed->result);
    }
    vacate_if_done(state, &state->intervals[value]);
}

static inline void define_result(allocator *state, record *placed, vreg value, register_set read) {
    interval *life = &state->intervals[value];
    if (life->flags & INTERVAL_IN_REGISTER) {
        vacate(state, life);
    }
    if (life->flags & INTERVAL_PINNED) {
        define_pinned(state, placed, value, read);
        return;
    }
    if ((placed->flags & RECORD_RESULT_IN_SLOT) && lives_in_slot(life)) {
        placed->result = slot_of(state, value);
        *state->out++ = *placed;
        return;
    }
    if (can_swap(placed) && !is_vacant(state, placed->uses[0]) &&
        is_vacant(state, placed->uses[1])) {
        swap_uses(placed);
    }
    bool stays = (placed->flags & RECORD_TIED) && is_vacant(state, placed->uses[0]);
    placed->result =
        stays ? placed->uses[0] : take_register(state, value, forbidden_for_result(placed, read));
    *state->out++ = *placed;
    settle(state, value, placed->result);
}

/* A move to a value that lives in its slot is one store. */
static void store_directly(allocator *state, const record *item) {
    register_set read = 0;
    location from = place_use(state, item, 0, false, &read);
    vacate_if_done(state, &state->intervals[item->uses[0]]);
    if (state->intervals[item->result].flags & INTERVAL_IN_REGISTER) {
        vacate(state, &state->intervals[item->result]);
    }
    if (is_vacant(state, from)) {
        settle(state, item->result, from);
    } else {
        emit_move(state, item->result, slot_of(state, item->result), from);
    }
}

static inline void allocate_plain(allocator *state, const record *item) {
    interval *intervals = state->intervals;
    record placed = *item;
    register_set read = 0;
    if (item->uses[1]) {
        placed.uses[1] = place_use(state, item, 1, item->flags & RECORD_USE_IN_SLOT, &read);
    }
    if (item->uses[0]) {
        placed.uses[0] = place_use(state, item, 0, item->flags & RECORD_TIED, &read);
    }
    if (item->uses[2] | item->uses[3]) {
        placed.uses[2] = item->uses[2] ? place_use(state, item, 2, false, &read) : 0;
        placed.uses[3] = item->uses[3] ? place_use(state, item, 3, false, &read) : 0;
        vacate_if_done(state, &intervals[item->uses[2]]);
        vacate_if_done(state, &intervals[item->uses[3]]);
    }
    vacate_if_done(state, &intervals[item->uses[0]]);
    vacate_if_done(state, &intervals[item->uses[1]]);
    if (item->result) {
        define_result(state, &placed, item->result, read);
    } else {
        *state->out++ = placed;
    }
}

/* The operands of a listed record, and the registers that they claim. */
typedef struct listing {
    operand *first, *end;
    register_set fixed_uses;
    register_set written; /* clobbers and fixed results */
    register_set locked;  /* those, and what the other operands have been given */
} listing;

static inline location where_is(allocator *state, vreg value) {
    const interval *life = &state->intervals[value];
    return life->flags & INTERVAL_IN_REGISTER ? life->current : slot_of(state, value);
}

/* Gets what is still needed after a call out of the registers that it destroys. They keep their
 * values until then, and serve as sources for the arguments. */
static inline void save_across_call(allocator *state) {
    for (register_set left = state->dirty & ~state->file.preserved; left; left &= left - 1) {
        if (state->intervals[state->owners[lowest_bit(left)]].end > state->position) {
            write_back(state, lowest_bit(left));
        }
    }
}

/* Whether the owner of the claimed register `number` has to leave it before the record. */
static bool is_in_the_way(const allocator *state, const listing *list, uint32_t number) {
    vreg value = state->owners[number];
    bool is_fixed_here = false;
    for (const operand *part = list->first; part < list->end; part++) {
        if (part->value == value && part->role == OPERAND_USE && part->place != PLACE_FIXED) {
            return true;
        }
        is_fixed_here |= part->value == value && part->role == OPERAND_USE && part->fixed == number;
    }
    return state->intervals[value].end > state->position &&
           (!is_fixed_here || (list->written & register_bit(number)));
}

static void place_free_uses(allocator *state, listing *list) {
    for (register_set left = state->occupied & list->locked; left; left &= left - 1) {
        if (is_in_the_way(state, list, lowest_bit(left))) {
            evict(state, lowest_bit(left), list->locked);
        }
    }
    for (operand *part = list->first; part < list->end; part++) {
        const interval *life = &state->intervals[part->value];
        if (part->role == OPERAND_USE && part->place == PLACE_REGISTER) {
            part->where = life->flags & INTERVAL_IN_REGISTER
                              ? life->current
                              : reload(state, part->value, list->locked);
            list->locked |= register_bit(part->where);
        }
    }
}

/* Chooses the registers of results that the record leaves free. They are apart from every use. */
static void place_free_results(allocator *state, listing *list) {
    for (operand *part = list->first; part < list->end; part++) {
        if (part->role == OPERAND_USE || part->place != PLACE_REGISTER) {
            continue;
        }
        const interval *source =
            part->role == OPERAND_TIED_RESULT ? &state->intervals[part[-1].value] : NULL;
        bool stays = source && (source->flags & INTERVAL_IN_REGISTER) &&
                     source->end <= state->position &&
                     !(list->locked & register_bit(source->current));
        for (const operand *other = list->first; stays && other < list->end; other++) {
            stays = other == part - 1 || other->value != part[-1].value;
        }
        if (stays) {
            part->where = source->current;
        } else {
            part->where = take_register(state, part->value, list->locked);
            if (source) {
                emit_move(state, part->value, part->where, where_is(state, part[-1].value));
            }
        }
        list->locked |= register_bit(part->where);
    }
}

static void finish_parallel_move(allocator *state, parallel_move *moves, register_set locked) {
    state->out = parallel_move_drain(moves, state->out);
    while (UNLIKELY(moves->pending)) {
        uint32_t held = lowest_bit(moves->pending);
        ir_type_id type = parallel_move_held_type(moves, held);
        register_set vacant =
            register_bank(&state->file, type) & state->usable & ~state->occupied & ~locked;
        location spare =
            vacant ? lowest_bit(vacant)
                   : spill_slots_take(state->slots, type, state->position, state->position);
        *state->out++ = parallel_move_break(moves, held, spare);
        state->out = parallel_move_drain(moves, state->out);
    }
}

static inline void place_other_uses(allocator *state, const listing *list) {
    parallel_move moves;
    moves.pending = 0;
    for (operand *part = list->first; part < list->end; part++) {
        const interval *life = &state->intervals[part->value];
        if (part->place == PLACE_FIXED) {
            part->where = part->fixed;
            if (part->role == OPERAND_USE) {
                parallel_move_add(&moves, type_of(state, part->value), part->fixed,
                                  where_is(state, part->value));
            }
        } else if (part->place == PLACE_ANYWHERE) {
            part->where = where_is(state, part->value);
        } else if (part->place == PLACE_SLOT) {
            part->where = slot_of(state, part->value);
            if (life->flags & INTERVAL_IN_REGISTER) {
                write_back(state, life->current);
            }
        }
    }
    if (moves.pending) {
        finish_parallel_move(state, &moves, list->locked);
    }
}

/* Results first settle where the record left them; the pinned ones then go home one by one. */
static inline void take_results(allocator *state, const listing *list) {
    bool any_pinned = false;
    for (const operand *part = list->first; part < list->end; part++) {
        if (part->role != OPERAND_USE && part->place != PLACE_SLOT) {
            settle(state, part->value, part->where);
            any_pinned |= (state->intervals[part->value].flags & INTERVAL_PINNED) != 0;
        }
    }
    for (const operand *part = list->first; any_pinned && part < list->end; part++) {
        interval *life = &state->intervals[part->value];
        if (part->role == OPERAND_USE || !(life->flags & INTERVAL_PINNED)) {
            continue;
        }
        location from = where_is(state, part->value);
        if (!is_slot(from)) {
            vacate(state, life);
        }
        move_in(state, part->value, bit_if_register(from));
        if (from != life->home) {
            emit_move(state, part->value, life->home, from);
        }
    }
}

static NEVER_INLINE void allocate_listed(allocator *state, const record *item) {
    operand *first = item->list.count ? &state->function->operands.items[item->list.first] : NULL;
    listing list = {.first = first,
                    .end = first ? first + item->list.count : NULL,
                    .written = record_clobbers(item)};
    for (const operand *part = list.first; part < list.end; part++) {
        if (part->place == PLACE_FIXED) {
            *(part->role == OPERAND_USE ? &list.fixed_uses : &list.written) |=
                register_bit(part->fixed);
        }
    }
    list.locked = list.fixed_uses | list.written;
    if (item->flags & RECORD_CALL) {
        list.written |= ~state->file.preserved;
        if (!(item->flags & RECORD_ENDS)) {
            save_across_call(state);
        }
    } else if (item->form >= FIRST_TARGET_FORM) {
        place_free_uses(state, &list);
        place_free_results(state, &list);
    }
    state->usable |= list.locked;
    place_other_uses(state, &list);
    *state->out++ = *item;
    for (const operand *part = list.first; part < list.end; part++) {
        vacate_if_done(state, &state->intervals[part->value]);
    }
    /* A pin in these registers has either ended, or is not disturbed on any path that needs it. */
    for (register_set left = state->occupied & list.written; left; left &= left - 1) {
        interval *life = &state->intervals[state->owners[lowest_bit(left)]];
        if (!(state->pinned & register_bit(life->current)) || life->end <= state->position) {
            vacate(state, life);
        }
    }
    take_results(state, &list);
}

static inline void start_region(allocator *state) {
    for (register_set left = state->occupied; left; left &= left - 1) {
        interval *life = &state->intervals[state->owners[lowest_bit(left)]];
        if (!(life->flags & INTERVAL_PINNED) || life->end <= state->position) {
            vacate(state, life);
        }
    }
}

/* Gives a value its home without writing to it. */
static void start_unset(allocator *state, vreg value) {
    const interval *life = &state->intervals[value];
    if (life->flags & INTERVAL_PINNED) {
        move_in(state, value, 0);
    } else if (life->flags & INTERVAL_GLOBAL) {
        slot_of(state, value);
    }
}

static NEVER_INLINE bool reserve_output(allocator *state, record_list *allocated, uint64_t count) {
    allocated->count = state->out ? (uint32_t)(state->out - allocated->items) : 0;
    if (!VECTOR_RESERVE(state->slots->memory, allocated, count + SPARE_RECORDS)) {
        return false;
    }
    state->out = allocated->items + allocated->count;
    state->limit = allocated->items + allocated->capacity - SPARE_RECORDS;
    return true;
}

static inline void allocate_record(allocator *state, const record *item) {
    if (item->form == FORM_LABEL) {
        if (state->function->label_uses.items[item->target]) {
            start_region(state);
            *state->out++ = *item;
        }
    } else if (item->form == FORM_NOTHING) {
        if (item->result) {
            start_unset(state, item->result);
        }
    } else if (item->form == FORM_MOVE && lives_in_slot(&state->intervals[item->result])) {
        store_directly(state, item);
    } else {
        allocate_plain(state, item);
    }
}

bool allocate_fast(machine_function *function, spill_slots *slots, arena *scratch,
                   record_list *allocated) {
    const register_file *file = slots->file;
    allocator state = {.intervals = find_intervals(function, file, scratch),
                       .traits = function->traits.items,
                       .usable = ~file->preserved,
                       .file = *file,
                       .function = function,
                       .slots = slots};
    spill_slots_reset(slots, &function->frame);
    if (!state.intervals || !reserve_output(&state, allocated, function->record_count)) {
        return false;
    }
    const record *item = function->records;
    for (; state.position < function->record_count; state.position++, item++) {
        uint32_t extra = item->flags & RECORD_LISTED ? MOVES_PER_OPERAND * item->list.count : 0;
        if (UNLIKELY(state.limit - state.out < (ptrdiff_t)extra) &&
            !reserve_output(&state, allocated, extra)) {
            return false;
        }
        if (item->flags & RECORD_LISTED) {
            allocate_listed(&state, item);
        } else {
            allocate_record(&state, item);
        }
    }
    allocated->count = (uint32_t)(state.out - allocated->items);
    function->frame.saved = state.usable & file->preserved;
    return true;
}
