/* The fast tier's allocator: intervals, then one forward pass.
 *
 * - A pinned value is in its home register for its whole interval.
 * - Any other value that spans regions lives in its slot, and a register only caches it until the
 *   region ends.
 * - The rest live in registers until pressure or a call spills them.
 * So every region starts in the same state, and no edge needs moves. */
#include "codegen/allocate.h"
#include "codegen/intervals.h"

static inline void start_region(placement *state) {
    for (register_set left = state->occupied; left; left &= left - 1) {
        interval *life = placement_owner(state, lowest_bit(left));
        if (!(life->flags & INTERVAL_HAS_HOME) || life->end <= state->position) {
            placement_vacate(state, life);
        }
    }
}

/* Gives a value its place without writing to it. */
static void start_unset(placement *state, vreg value) {
    const interval *life = &state->intervals[value];
    if (life->flags & INTERVAL_HAS_HOME) {
        clear_home(state, life->home, 0);
        placement_occupy(state, life->home, value);
        pin_if_occupied(state, life->home);
    } else if (life->flags & INTERVAL_WRITES_THROUGH) {
        placement_slot(state, value);
    }
}

static inline void allocate_record(placement *state, const record *item) {
    if (item->flags & RECORD_LISTED) {
        place_listed(state, item);
        place_listed_results(state, item);
    } else if (item->form == FORM_LABEL) {
        if (state->function->label_uses.items[item->target]) {
            start_region(state);
            *state->out++ = *item;
        }
    } else if (item->form == FORM_NOTHING) {
        if (item->result) {
            start_unset(state, item->result);
        }
    } else if (item->form == FORM_MOVE && lives_in_slot(&state->intervals[item->result])) {
        placement_store_directly(state, item);
    } else {
        placing it = place_uses(state, item);
        place_result(state, &it);
    }
}

bool allocate_fast(machine_function *function, spill_slots *slots, arena *scratch,
                   record_list *allocated) {
    placement state;
    if (!placement_start(&state, function, find_intervals(function, slots->file, scratch), slots,
                         allocated)) {
        return false;
    }
    state.pinning = ~(register_set)0;
    for (const record *item = function->records; state.position < function->record_count;
         state.position++, item++) {
        if (!placement_reserve(&state, item)) {
            return false;
        }
        allocate_record(&state, item);
    }
    placement_finish(&state);
    return true;
}
