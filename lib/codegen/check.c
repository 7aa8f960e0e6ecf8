/* Proves an allocation by forward data flow over the allocated records, to a fixed point.
 *
 * In both lists, moves, labels and jumps are only passed through; all other records must pair up.
 * A move before allocation gives a value another name, and one after it gives it another location.
 * The two kinds commute, so it does not matter how they interleave. */
#include "codegen/check.h"

#include "codegen/check_facts.h"

#include <string.h>

typedef struct path {
    fact_set facts;
    uint32_t original; /* the position that it has reached before allocation */
} path;

typedef struct landing {
    path merged;
    uint32_t original, allocated; /* where the label is; 0 if that list lacks it */
    bool is_reached, has_changed;
} landing;

typedef struct checker {
    const machine_function *before, *after;
    const record_list *allocated;
    const register_file *file;
    register_set only_fixed; /* never allocated, yet some operand asks for them by name */
    const heap *memory;
    landing *landings; /* by label */
    path here, branch;
    uint32_t position;
    bool is_unsettled;
    allocation_fault fault;
} checker;

bool check_remember(machine_function *copy, const machine_function *function, arena *scratch) {
    *copy = *function;
    copy->records = arena_copy(scratch, function->records, function->record_count * sizeof(record));
    copy->traits.items = arena_copy(scratch, function->traits.items, function->traits.count);
    copy->operands.items =
        arena_copy(scratch, function->operands.items, function->operands.count * sizeof(operand));
    copy->table_labels.items = arena_copy(scratch, function->table_labels.items,
                                          function->table_labels.count * sizeof(uint32_t));
    return copy->records && copy->traits.items && copy->operands.items && copy->table_labels.items;
}

static void require(checker *work, bool holds, const char *reason) {
    if (!holds && !work->fault.reason) {
        work->fault = (allocation_fault){reason, work->position};
    }
}

static ir_type_id type_of(const checker *work, vreg value) {
    return work->before->traits.items[value] & VREG_TYPE_MASK;
}

static register_set as_set(location where) {
    return where < MAX_REGISTERS ? (register_set)1 << where : 0;
}

static register_set bank_of(const checker *work, ir_type_id type) {
    return type <= IR_POINTER ? work->file->integers : work->file->floats;
}

static void require_place(checker *work, ir_type_id type, location where, bool may_be_slot) {
    if (!is_slot(where)) {
        require(work, (as_set(where) & (bank_of(work, type) | work->only_fixed)) != 0,
                "a register of the wrong kind");
        return;
    }
    int64_t size = work->after->frame.spills_size;
    int64_t start = slot_offset(where) + (work->file->areas_grow_down ? size : 0);
    require(work, may_be_slot, "a slot where a register is needed");
    require(work, start >= 0 && start + work->file->slot_sizes[type] <= size,
            "a slot outside the frame");
}

/* Forgets what `registers` hold, and the `size` bytes at `slot`. */
static void destroy(checker *work, register_set registers, location slot, int32_t size) {
    fact_set *facts = &work->here.facts;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < facts->count; i++) {
        fact item = facts->items[i];
        int32_t distance = slot_offset(item.where) - slot_offset(slot);
        bool is_lost = is_slot(item.where)
                           ? is_slot(slot) && distance < size &&
                                 -distance < work->file->slot_sizes[type_of(work, item.value)]
                           : (as_set(item.where) & registers) != 0;
        facts->items[kept] = item;
        kept += !is_lost;
    }
    facts->count = kept;
}

static void require_saved(checker *work, register_set written) {
    const register_file *file = work->file;
    require(
        work,
        !(written & (file->integers | file->floats) & file->preserved & ~work->after->frame.saved),
        "a preserved register is written but not saved");
}

static void overwrite(checker *work, ir_type_id type, location where) {
    require_saved(work, as_set(where));
    destroy(work, as_set(where), where, work->file->slot_sizes[type]);
}

static void define(checker *work, vreg value, location where) {
    overwrite(work, type_of(work, value), where);
    facts_forget_value(&work->here.facts, value);
    facts_add(work->memory, &work->here.facts, value, where);
}

static void require_value(checker *work, vreg value, location where) {
    require(work, facts_hold(&work->here.facts, value, where),
            "an operand does not hold its value");
}

/* An integer move takes the whole register; a float move only its own type. */
static void run_move(checker *work, const record *move) {
    require_place(work, move->type, move->result, true);
    require_place(work, move->type, move->uses[0], !is_slot(move->result));
    if (move->result == move->uses[0]) {
        return;
    }
    overwrite(work, move->type, move->result);
    fact_set *facts = &work->here.facts;
    for (uint32_t i = 0; i < facts->count; i++) {
        fact item = facts->items[i];
        if (item.where == move->uses[0] &&
            type_of(work, item.value) <= max_u32(move->type, IR_POINTER)) {
            facts_add(work->memory, facts, item.value, move->result);
        }
    }
}

/* Takes `way` through the original's moves, labels and jumps, up to another record or `stop`. */
static void follow(checker *work, path *way, uint32_t stop) {
    for (uint32_t steps = 0; way->original != stop && steps < work->before->record_count; steps++) {
        const record *item = &work->before->records[way->original];
        if (item->form == FORM_MOVE) {
            facts_alias(work->memory, &way->facts, item->result, item->uses[0]);
        } else if (item->form != FORM_NOTHING && item->form != FORM_LABEL &&
                   item->form != FORM_JUMP) {
            return;
        }
        way->original =
            item->form == FORM_JUMP ? work->landings[item->target].original : way->original + 1;
    }
}

static void arrive(checker *work, path *way, uint32_t label) {
    landing *there = &work->landings[label];
    require(work, there->allocated != 0, "a label is missing");
    if (there->original) {
        follow(work, way, there->original);
        require(work, way->original == there->original, "control goes to the wrong label");
    }
    if (there->is_reached) {
        require(work, way->original == there->merged.original, "two paths share a detour");
        there->has_changed |= facts_meet(work->memory, &there->merged.facts, &way->facts);
    } else {
        facts_copy(work->memory, &there->merged.facts, &way->facts);
        there->merged.original = way->original;
        there->is_reached = there->has_changed = true;
    }
    work->is_unsettled |= there->has_changed && there->allocated < work->position;
}

static void take_branch(checker *work, uint32_t original_label, uint32_t label) {
    facts_copy(work->memory, &work->branch.facts, &work->here.facts);
    work->branch.original = work->landings[original_label].original;
    arrive(work, &work->branch, label);
}

static void take_branches(checker *work, const record *original, const record *item) {
    if (original->flags & RECORD_BRANCH) {
        take_branch(work, original->target, item->target);
    } else if (original->flags & RECORD_TABLE) {
        const jump_table *table = &work->before->tables.items[original->target];
        for (uint32_t i = table->first; i < table->first + table->count; i++) {
            uint32_t wanted = work->before->table_labels.items[i];
            uint32_t label = work->after->table_labels.items[i];
            require(work, item->form != FORM_GOTO || label == wanted, "a goto's edge is split");
            take_branch(work, wanted, label);
        }
    }
}

static void run_plain(checker *work, const record *original, const record *item) {
    const fact_set *facts = &work->here.facts;
    bool is_swapped =
        (item->flags & RECORD_COMMUTES) && !(facts_hold(facts, original->uses[0], item->uses[0]) &&
                                             facts_hold(facts, original->uses[1], item->uses[1]));
    bool is_tied = item->flags & RECORD_TIED;
    bool is_apart = (item->flags & RECORD_EARLY) || (is_tied && item->result != item->uses[0]);
    for (uint32_t i = 0; i < RECORD_USES; i++) {
        vreg value = original->uses[i < 2 ? i ^ is_swapped : i];
        if (value) {
            require_value(work, value, item->uses[i]);
            require_place(work, type_of(work, value), item->uses[i],
                          i == 0 ? is_tied : i == 1 && (item->flags & RECORD_USE_IN_SLOT));
            require(work, !original->result || !is_apart || item->uses[i] != item->result,
                    "a result overwrites a use too early");
        }
    }
    if (original->result) {
        require_place(work, type_of(work, original->result), item->result,
                      item->flags & RECORD_RESULT_IN_SLOT);
        define(work, original->result, item->result);
    }
}

/* `claimed` is what the record fixes or clobbers. */
static void require_operand(checker *work, const operand *wanted, location where,
                            register_set claimed) {
    if (wanted->place == PLACE_FIXED) {
        require(work, where == wanted->fixed, "an operand is not in its fixed register");
    } else {
        require_place(work, type_of(work, wanted->value), where, wanted->place != PLACE_REGISTER);
        require(work, wanted->place != PLACE_SLOT || is_slot(where), "an operand is not in a slot");
        require(work, !(as_set(where) & claimed), "an operand is in a claimed register");
    }
    if (wanted->role == OPERAND_USE) {
        require_value(work, wanted->value, where);
    } else if (wanted->role == OPERAND_TIED_RESULT) {
        require_value(work, wanted[-1].value, where);
    }
}

/* Whether result `index` keeps clear of the other operands. */
static bool is_apart(const operand *operands, uint32_t count, uint32_t index) {
    const operand *result = &operands[index];
    for (const operand *other = operands; other < operands + count; other++) {
        bool may_share =
            other == result || (other->role == OPERAND_USE &&
                                (result->role == OPERAND_RESULT ||
                                 (result->role == OPERAND_TIED_RESULT && other == result - 1)));
        if (other->where == result->where && !may_share) {
            return false;
        }
    }
    return true;
}

static void run_listed(checker *work, const record *item) {
    const operand *wanted = work->before->operands.items + item->list.first;
    const operand *placed = work->after->operands.items + item->list.first;
    register_set claimed = record_clobbers(item);
    for (uint32_t i = 0; i < item->list.count; i++) {
        claimed |= wanted[i].place == PLACE_FIXED ? as_set(wanted[i].fixed) : 0;
    }
    for (uint32_t i = 0; i < item->list.count; i++) {
        require_operand(work, &wanted[i], placed[i].where, claimed);
        require(work, wanted[i].role == OPERAND_USE || is_apart(placed, item->list.count, i),
                "a result shares its place with another operand");
    }
    require_saved(work, record_clobbers(item));
    destroy(work, record_clobbers(item) | (item->flags & RECORD_CALL ? ~work->file->preserved : 0),
            0, 0);
    for (uint32_t i = 0; i < item->list.count; i++) {
        if (wanted[i].role != OPERAND_USE) {
            define(work, wanted[i].value, placed[i].where);
        }
    }
}

static bool is_same_operation(const record *original, const record *item) {
    record unplaced = *item;
    unplaced.result = original->result;
    unplaced.target = item->flags & RECORD_BRANCH ? original->target : item->target;
    if (!(item->flags & RECORD_LISTED)) {
        memcpy(unplaced.uses, original->uses, sizeof unplaced.uses);
    }
    return memcmp(&unplaced, original, sizeof unplaced) == 0;
}

static void run_paired(checker *work, const record *item) {
    follow(work, &work->here, UINT32_MAX);
    const record *original = &work->before->records[work->here.original++];
    require(work, is_same_operation(original, item), "a record is lost, added or changed");
    if (work->fault.reason) {
        return;
    }
    if (item->flags & RECORD_LISTED) {
        run_listed(work, item);
    } else {
        run_plain(work, original, item);
    }
    take_branches(work, original, item);
}

/* Gives whether there is anything new to follow from this label on. */
static bool pass_label(checker *work, uint32_t label, bool is_running) {
    landing *there = &work->landings[label];
    if (is_running) {
        arrive(work, &work->here, label);
    }
    bool has_changed = there->has_changed;
    if (has_changed) {
        facts_copy(work->memory, &work->here.facts, &there->merged.facts);
        work->here.original = there->merged.original;
        there->has_changed = false;
    }
    return has_changed;
}

static void sweep(checker *work, bool is_running) {
    work->is_unsettled = false;
    for (work->position = 0; work->position < work->allocated->count && !work->fault.reason;
         work->position++) {
        const record *item = &work->allocated->items[work->position];
        if (item->form == FORM_LABEL) {
            is_running = pass_label(work, item->target, is_running);
        } else if (is_running) {
            if (item->form == FORM_MOVE) {
                run_move(work, item);
            } else if (item->form == FORM_JUMP) {
                arrive(work, &work->here, item->target);
            } else {
                run_paired(work, item);
            }
            is_running = !(item->flags & RECORD_ENDS);
        }
    }
    work->position--;
    require(work, !is_running, "control runs off the end");
}

/* Finds the fixed registers, the labels, and the variables that may be read before they are set. */
static void survey(checker *work) {
    for (uint32_t i = 0; i < work->before->operands.count; i++) {
        const operand *part = &work->before->operands.items[i];
        work->only_fixed |= part->place == PLACE_FIXED ? register_bit(part->fixed) : 0;
    }
    work->only_fixed &= ~(work->file->integers | work->file->floats);
    for (uint32_t position = 0; position < work->before->record_count; position++) {
        const record *item = &work->before->records[position];
        if (item->form == FORM_LABEL) {
            work->landings[item->target].original = position;
        } else if (item->form == FORM_NOTHING && item->result) {
            facts_add(work->memory, &work->here.facts, item->result, EVERYWHERE);
        }
    }
    for (uint32_t position = 0; position < work->allocated->count; position++) {
        const record *item = &work->allocated->items[position];
        if (item->form == FORM_LABEL) {
            work->landings[item->target].allocated = position;
        }
    }
}

allocation_fault check_allocation(const machine_function *before, const machine_function *after,
                                  const record_list *allocated, const register_file *file,
                                  arena *scratch) {
    checker work = {.before = before,
                    .after = after,
                    .allocated = allocated,
                    .file = file,
                    .memory = scratch->memory,
                    .landings = ARENA_ZEROED(scratch, landing, after->label_uses.count)};
    if (!work.landings) {
        return work.fault;
    }
    survey(&work);
    sweep(&work, true);
    while (work.is_unsettled && !work.fault.reason) {
        sweep(&work, false);
    }
    for (uint32_t label = 0; label < after->label_uses.count; label++) {
        heap_free(work.memory, work.landings[label].merged.facts.items);
    }
    heap_free(work.memory, work.here.facts.items);
    heap_free(work.memory, work.branch.facts.items);
    return work.fault;
}
