/* The less common paths of placing operands: pressure, and listed records. */
#include "codegen/placement.h"

enum {
    /* Beyond its operands' moves, a record can cause three for each register. */
    SPARE_RECORDS = 3 * (MAX_REGISTERS + RECORD_USES + 2),
    EVICTION_LOOKAHEAD = 16
};

bool placement_grow(placement *state, uint64_t count) {
    record_list *output = state->output;
    output->count = state->out ? (uint32_t)(state->out - output->items) : 0;
    if (!VECTOR_RESERVE(state->slots->memory, output, count + SPARE_RECORDS)) {
        return false;
    }
    state->out = output->items + output->count;
    state->limit = output->items + output->capacity - SPARE_RECORDS;
    return true;
}

bool placement_start(placement *state, machine_function *function, interval *intervals,
                     spill_slots *slots, record_list *output) {
    state->out = NULL;
    state->intervals = intervals;
    state->traits = function->traits.items;
    state->position = 0;
    state->occupied = state->dirty = state->pinned = state->pinning = state->avoided = 0;
    state->usable = slots->file->saving_is_free ? ~(register_set)0 : ~slots->file->preserved;
    state->file = *slots->file;
    state->function = function;
    state->extents = NULL;
    state->slots = slots;
    state->output = output;
    spill_slots_reset(slots, &function->frame);
    return intervals && placement_grow(state, function->record_count + MAX_REGISTERS);
}

void placement_finish(placement *state) {
    state->output->count = (uint32_t)(state->out - state->output->items);
    state->function->frame.saved = state->usable & state->file.preserved;
}

void placement_assign_slot(placement *state, vreg value) {
    interval *life = &state->intervals[value];
    extent span = state->extents ? state->extents[value] : (extent){state->position, life->end};
    life->slot =
        spill_slots_take(state->slots, placement_type(state, value), span.first, span.last);
}

static void write_back(placement *state, uint32_t number) {
    vreg value = state->owners[number];
    if ((state->dirty & ~state->pinned & register_bit(number)) &&
        state->intervals[value].end >= state->position) {
        placement_move(state, value, placement_slot(state, value), number);
        state->dirty &= ~register_bit(number);
    }
}

static void spill(placement *state, uint32_t number) {
    write_back(state, number);
    placement_vacate(state, placement_owner(state, number));
}

static inline register_set register_of(const placement *state, vreg value) {
    const interval *life = &state->intervals[value];
    return (register_set)((life->flags & INTERVAL_IN_REGISTER) != 0) << life->current;
}

static ALWAYS_INLINE register_set registers_used_by(const placement *state, const record *item) {
    register_set set = register_of(state, item->uses[0]) | register_of(state, item->uses[1]);
    if (UNLIKELY(item->uses[2] | item->uses[3])) {
        set |= register_of(state, item->uses[2]) | register_of(state, item->uses[3]);
    }
    return set;
}

/* Those of `among` whose values the coming records use last, or not at all. */
static register_set needed_last(const placement *state, register_set among) {
    uint32_t end = min_u32(state->position + EVICTION_LOOKAHEAD, state->function->record_count);
    for (uint32_t position = state->position + 1; position < end && (among & (among - 1));
         position++) {
        const record *item = &state->function->records[position];
        if (item->flags & (RECORD_CALL | RECORD_ENDS)) {
            break;
        }
        register_set rest =
            among & ~(item->flags & RECORD_LISTED ? 0 : registers_used_by(state, item));
        among = rest ? rest : among;
    }
    return among;
}

static uint32_t lightest(const placement *state, register_set among) {
    uint32_t best = lowest_bit(among);
    for (; among; among &= among - 1) {
        best =
            placement_owner(state, lowest_bit(among))->weight < placement_owner(state, best)->weight
                ? lowest_bit(among)
                : best;
    }
    return best;
}

/* Frees one of the `allowed` registers, none of which is both free and usable. */
uint32_t placement_make_room(placement *state, register_set allowed) {
    register_set victims = needed_last(state, allowed & state->occupied & ~state->pinned);
    register_set clean = victims & ~state->dirty;
    register_set unsaved = allowed & ~state->occupied;
    if (!clean && unsaved) {
        state->usable |= register_bit(lowest_bit(unsaved));
        return lowest_bit(unsaved);
    }
    uint32_t victim = lightest(state, clean ? clean : victims);
    spill(state, victim);
    return victim;
}

/* Gets the owner out of register `number`: into a free register outside `locked` if it would
 * otherwise have to be stored. A pin that is asked to leave has ended. */
void placement_evict(placement *state, uint32_t number, register_set locked) {
    vreg value = state->owners[number];
    register_set vacant = placement_bank(state, value) & state->usable & ~state->occupied & ~locked;
    if (!vacant || !(state->dirty & ~state->pinned & register_bit(number))) {
        spill(state, number);
        return;
    }
    uint32_t refuge = take_register(state, value, ~vacant);
    placement_vacate(state, &state->intervals[value]);
    placement_occupy(state, refuge, value);
    state->dirty |= register_bit(refuge);
    placement_move(state, value, refuge, number);
}

static uint32_t reload(placement *state, vreg value, register_set locked) {
    uint32_t number = take_register(state, value, locked);
    placement_move(state, value, number, placement_slot(state, value));
    placement_occupy(state, number, value);
    return number;
}

uint32_t placement_reload(placement *state, vreg value, const record *user) {
    return reload(state, value, registers_used_by(state, user));
}

/* A move to a value that lives in its slot is one store. */
void placement_store_directly(placement *state, const record *move) {
    register_set read = 0;
    location from = place_use(state, move, 0, false, &read);
    vacate_if_done(state, &state->intervals[move->uses[0]]);
    if (state->intervals[move->result].flags & INTERVAL_IN_REGISTER) {
        placement_vacate(state, &state->intervals[move->result]);
    }
    if (is_vacant(state, from)) {
        settle(state, move->result, from);
    } else {
        placement_move(state, move->result, placement_slot(state, move->result), from);
    }
}

void placement_move_all(placement *state, parallel_move *moves, register_set locked) {
    state->out = parallel_move_drain(moves, state->out);
    while (UNLIKELY(moves->pending)) {
        uint32_t held = lowest_bit(moves->pending);
        ir_type_id type = parallel_move_held_type(moves, held);
        register_set vacant =
            register_bank(&state->file, type) & state->usable & ~state->occupied & ~locked;
        location spare =
            vacant ? lowest_bit(vacant)
                   : spill_slots_take(state->slots, type, state->position, state->position);
        parallel_move_break(moves, held, spare, state->out++);
        state->out = parallel_move_drain(moves, state->out);
    }
}

void placement_go_home(placement *state, vreg value) {
    interval *life = &state->intervals[value];
    location from = placement_where(state, value);
    if (from != life->home) {
        bool is_dirty = state->dirty & bit_if_register(from);
        if (!is_slot(from)) {
            placement_vacate(state, life);
        }
        clear_home(state, life->home, bit_if_register(from));
        placement_move(state, value, life->home, from);
        placement_occupy(state, life->home, value);
        state->dirty |= is_dirty ? register_bit(life->home) : 0;
    }
    pin_if_occupied(state, life->home);
}

/* The operands of a listed record, and the registers that they claim. */
typedef struct listing {
    operand *first, *end;
    register_set written; /* clobbers and fixed results */
    register_set locked;  /* those, and what the other operands have been given */
} listing;

/* Gets what is still needed after a call out of the registers that it destroys. They keep their
 * values until then, and serve as sources for the arguments. */
static inline void save_across_call(placement *state) {
    for (register_set left = state->occupied & ~state->file.preserved; left; left &= left - 1) {
        const interval *life = placement_owner(state, lowest_bit(left));
        if (life->end <= state->position) {
            continue;
        }
        if ((life->flags & INTERVAL_HAS_HOME) &&
            (state->file.preserved & ~state->occupied & register_bit(life->home))) {
            placement_go_home(state, state->owners[lowest_bit(left)]);
        } else {
            write_back(state, lowest_bit(left));
        }
    }
}

/* Whether the owner of the claimed register `number` has to leave it before the record. */
static bool is_in_the_way(const placement *state, const listing *list, uint32_t number) {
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

static void place_free_uses(placement *state, listing *list) {
    for (register_set left = state->occupied & list->locked; left; left &= left - 1) {
        if (is_in_the_way(state, list, lowest_bit(left))) {
            placement_evict(state, lowest_bit(left), list->locked);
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

/* Whether the tied result `part` can take over the register of the operand before it. */
static bool takes_over(const placement *state, const listing *list, const operand *part) {
    const interval *source = &state->intervals[part[-1].value];
    for (const operand *other = list->first; other < list->end; other++) {
        if (other != part - 1 && other->role == OPERAND_USE && other->value == part[-1].value) {
            return false;
        }
    }
    return (source->flags & INTERVAL_IN_REGISTER) && source->end <= state->position &&
           !(list->locked & register_bit(source->current));
}

/* Chooses the registers of results that the record leaves free. They are apart from every use. */
static void place_free_results(placement *state, listing *list) {
    for (operand *part = list->first; part < list->end; part++) {
        if (part->role == OPERAND_USE || part->place != PLACE_REGISTER) {
            continue;
        }
        bool is_tied = part->role == OPERAND_TIED_RESULT;
        if (is_tied && takes_over(state, list, part)) {
            part->where = state->intervals[part[-1].value].current;
        } else {
            part->where = take_register(state, part->value, list->locked);
            if (is_tied) {
                placement_move(state, part[-1].value, part->where,
                               placement_where(state, part[-1].value));
            }
        }
        list->locked |= register_bit(part->where);
    }
}

/* Places the operands that are left, and notes the fixed registers. Gives the registers that
 * the record reads. */
static ALWAYS_INLINE register_set place_other_uses(placement *state, listing *list) {
    parallel_move moves;
    moves.pending = 0;
    register_set read = 0;
    for (operand *part = list->first; part < list->end; part++) {
        const interval *life = &state->intervals[part->value];
        if (LIKELY(part->place == PLACE_FIXED)) {
            part->where = part->fixed;
            list->locked |= register_bit(part->fixed);
            if (part->role != OPERAND_USE) {
                list->written |= register_bit(part->fixed);
                continue;
            }
            parallel_move_add(&moves, placement_type(state, part->value), part->fixed,
                              placement_where(state, part->value));
        } else if (part->place == PLACE_ANYWHERE) {
            part->where = placement_where(state, part->value);
        } else if (part->place == PLACE_SLOT) {
            part->where = placement_slot(state, part->value);
            if (part->role == OPERAND_USE && (life->flags & INTERVAL_IN_REGISTER)) {
                write_back(state, life->current);
            }
        }
        read |= (register_set)((life->flags & INTERVAL_IN_REGISTER) != 0) << life->current;
    }
    state->usable |= list->locked;
    if (moves.pending) {
        placement_move_all(state, &moves, list->locked);
    }
    return read;
}

static inline listing list_operands(const placement *state, const record *item) {
    operand *first = state->function->operands.items + item->list.first;
    return (listing){first, first + item->list.count, record_clobbers(item), record_clobbers(item)};
}

/* Calls, the entry and returns have no such operands. */
static NEVER_INLINE void place_free_operands(placement *state, listing *list) {
    for (const operand *part = list->first; part < list->end; part++) {
        if (part->place == PLACE_FIXED) {
            *(part->role == OPERAND_USE ? &list->locked : &list->written) |=
                register_bit(part->fixed);
        }
    }
    list->locked |= list->written;
    place_free_uses(state, list);
    place_free_results(state, list);
}

void place_listed(placement *state, const record *item) {
    listing list = list_operands(state, item);
    if (item->flags & RECORD_CALL) {
        list.written |= ~state->file.preserved;
        if (!(item->flags & RECORD_ENDS)) {
            save_across_call(state);
        }
    } else if (item->form >= FIRST_TARGET_FORM) {
        listing claimed = list;
        place_free_operands(state, &claimed);
        list = claimed;
    }
    register_set touched = place_other_uses(state, &list) | list.written;
    *state->out++ = *item;
    /* A pin in a written register has either ended, or is not disturbed on any path that needs it.
     */
    register_set lost = list.written & ~state->pinned;
    for (register_set left = state->occupied & touched; left; left &= left - 1) {
        interval *life = placement_owner(state, lowest_bit(left));
        if ((life->end <= state->position) | ((lost & left & -left) != 0)) {
            placement_vacate(state, life);
        }
    }
}

/* Results first settle where the record left them; those with homes then go there one by one. */
void place_listed_results(placement *state, const record *item) {
    listing list = list_operands(state, item);
    uint32_t flags = 0;
    for (const operand *part = list.first; part < list.end; part++) {
        interval *life = &state->intervals[part->value];
        if (part->role == OPERAND_USE) {
            continue;
        }
        if (life->flags & INTERVAL_IN_REGISTER) {
            placement_vacate(state, life);
        }
        if (part->place != PLACE_SLOT) {
            settle(state, part->value, part->where);
        }
        flags |= life->flags;
    }
    for (const operand *part = list.first; (flags & INTERVAL_HAS_HOME) && part < list.end; part++) {
        const interval *life = &state->intervals[part->value];
        if (part->role != OPERAND_USE && (life->flags & INTERVAL_HAS_HOME) &&
            life->end > state->position) {
            placement_go_home(state, part->value);
        }
    }
}
