/* The driver of instruction selection, and how IR values become virtual registers. */
#include "codegen/select_internal.h"

#include <string.h>

enum {
    FIRST_RECORD_CAPACITY = 24,
    MAX_FUSION_DISTANCE = 8,
    MAX_OPTIMIZED_FUSION_DISTANCE = 80
};

const bool select_looks_through[IR_OPCODE_COUNT] = {
    [IR_CONST] = true,      [IR_WIDE_CONST] = true, [IR_SYMBOL] = true,
    [IR_SLOT] = true,       [IR_GET] = true,        [IR_TRUNC] = true,
    [IR_PTR_TO_INT] = true, [IR_INT_TO_PTR] = true, [IR_ZEXT] = true,
};

static size_t records_made(const selector *select) {
    return (size_t)(select->ceiling - select->cursor);
}

static bool resize_buffer(selector *select, size_t capacity) {
    record *floor = heap_allocate(&select->context->memory, capacity * sizeof *floor);
    if (!floor) {
        return false;
    }
    size_t count = select->floor ? records_made(select) : 0;
    if (count) {
        memcpy(floor + capacity - count, select->cursor, count * sizeof *floor);
    }
    heap_free(&select->context->memory, select->floor);
    select->floor = floor;
    select->ceiling = floor + capacity;
    select->cursor = select->ceiling - count;
    return true;
}

record *select_grow(selector *select) {
    if (ir_failed(select->context) || !resize_buffer(select, 2 * records_made(select))) {
        return &select->overflow;
    }
    return --select->cursor;
}

record *select_listed(selector *select, uint32_t form, ir_type_id type, register_set clobbers) {
    record *item = select_emit(select, form, type, 0);
    item->flags = RECORD_LISTED;
    item->list.first = select->first_operand;
    item->list.count = select->output.operands.count - select->first_operand;
    item->list.clobbers[0] = (uint32_t)clobbers;
    item->list.clobbers[1] = (uint32_t)(clobbers >> 32);
    select->first_operand = select->output.operands.count;
    return item;
}

void select_move(selector *select, vreg result, vreg value) {
    record *item = select_emit(select, FORM_MOVE,
                               select->output.traits.items[result] & VREG_TYPE_MASK, result);
    item->flags = RECORD_TIED;
    item->uses[0] = value;
}

/* A leaf is cheap to make, so each use makes its own rather than holding a register. */
static bool is_remade(const selector *select, const ir_instruction *instruction) {
    return instruction->opcode == IR_SLOT ? select_slot_is_direct(select, instruction)
                                          : ir_has_effect(instruction->opcode, IR_CONSTANT) ||
                                                instruction->opcode == IR_SYMBOL;
}

vreg select_use_through(selector *select, ir_ref value) {
    value = select_same_register(select, value);
    const ir_instruction *instruction = select_at(select, value);
    if (instruction->opcode == IR_GET) {
        return select_own_register(select,
                                   select->current <= instruction->b ? instruction->a : value);
    }
    if (!is_remade(select, instruction)) {
        return select_own_register(select, value);
    }
    if (select->hoist_blocks && select->hoist_blocks[select->block].destination) {
        return select_hoisted(select, value);
    }
    vreg result = select_temporary(select, instruction->type);
    select->machine->selectors[instruction->opcode](select, instruction, result);
    return result;
}

void select_assign(selector *select, vreg result, ir_ref value) {
    const ir_instruction *instruction = select_at(select, value);
    if (is_remade(select, instruction)) {
        select->machine->selectors[instruction->opcode](select, instruction, result);
        return;
    }
    vreg source = select_use(select, value);
    if (source != result) {
        select_move(select, result, source);
    }
}

/* Puts `value`, extended to a whole register, in `result`. */
static void extend_into(selector *select, vreg result, ir_ref value, bool is_signed) {
    const machine *target = select->machine;
    const ir_instruction *instruction = select_at(select, value);
    int64_t constant;
    if (select_constant(select, value, &constant)) {
        uint64_t bits = is_signed ? (uint64_t)constant : ir_constant_bits(instruction);
        target->constant(select, select->word, result,
                         bits & low_mask(select_bits(select, select->word)));
        return;
    }
    if (select_is_extended(select, instruction, is_signed)) {
        select_move(select, result, select_use(select, value));
    } else if (instruction->type == IR_U1) {
        target->operate(select, IR_NEG, result, select_use(select, value), 0);
    } else {
        target->extend(select, instruction->type, result, select_low_bits(select, value),
                       is_signed);
    }
}

vreg select_extended(selector *select, ir_ref value, bool is_signed) {
    if (select_is_extended(select, select_at(select, value), is_signed)) {
        return select_use(select, value);
    }
    vreg result = select_temporary(select, select->word);
    extend_into(select, result, value, is_signed);
    return result;
}

vreg select_many_result(const selector *select, uint32_t index) {
    for (ir_ref value = select->current + 1; select_at(select, value)->opcode == IR_RESULT;
         value++) {
        if (select_at(select, value)->b == index && select->output.traits.items[value]) {
            return value;
        }
    }
    return 0;
}

bool select_load_can_move(const selector *select, ir_ref load) {
    const ir_instruction *instruction = select_at(select, load);
    if (!select_can_fuse(select, load) || (instruction->c & IR_VOLATILE) ||
        instruction->type == IR_U1 ||
        select->current - load >
            (select->optimizes ? MAX_OPTIMIZED_FUSION_DISTANCE : MAX_FUSION_DISTANCE)) {
        return false;
    }
    for (ir_ref between = load + 1; between < select->current; between++) {
        if (ir_has_effect(select_at(select, between)->opcode, IR_EFFECT)) {
            return false;
        }
    }
    return true;
}

bool select_binds_locally(const selector *select, uint32_t symbol) {
    const ir_symbol *entry = &select->module->symbols.items[symbol];
    bool is_replaceable = (entry->flags & CGEN_WEAK) ||
                          (entry->flags & (CGEN_EXPORT | CGEN_HIDDEN)) == CGEN_EXPORT ||
                          (entry->comdat && entry->flags & CGEN_HIDDEN);
    return !ir_is_import(entry) && !is_replaceable;
}

void select_nothing(selector *select, const ir_instruction *instruction, vreg result) {
    (void)select;
    (void)instruction;
    (void)result;
}

void select_const(selector *select, const ir_instruction *instruction, vreg result) {
    select->machine->constant(select, instruction->type, result, ir_constant_bits(instruction));
}

void select_get(selector *select, const ir_instruction *instruction, vreg result) {
    select_move(select, result, select_own_register(select, instruction->a));
}

void select_set(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    select_assign(select, select_own_register(select, instruction->a), instruction->b);
}

/* The producer defines the register; marking it only makes sure that it is selected. */
void select_result(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    select->output.traits.items[instruction->a] |= IR_U1;
}

void select_narrow(selector *select, ir_type_id type, vreg result, vreg value) {
    if (type == IR_U1) {
        select->machine->operate(select, IR_AND, result, value, 1);
    } else {
        select->machine->extend(select, type, result, value, true);
    }
}

/* Other truncations use their operand's register. */
void select_trunc(selector *select, const ir_instruction *instruction, vreg result) {
    select_narrow(select, instruction->type, result, select_use(select, instruction->a));
}

/* An extension always fills the whole register, which select_is_extended() relies on. */
void select_extension(selector *select, const ir_instruction *instruction, vreg result) {
    extend_into(select, result, instruction->a, instruction->opcode == IR_SEXT);
}

/* Puts the records made since there were `before` in program order. */
static inline void end_sequence(selector *select, size_t before) {
    for (record *low = select->cursor, *high = select->ceiling - before; high - low > 1; low++) {
        record moved = *low;
        *low = *--high;
        *high = moved;
    }
}

static inline bool must_run(const ir_instruction *instruction) {
    return ir_has_effect(instruction->opcode, IR_EFFECT) ||
           (instruction->opcode == IR_LOAD && (instruction->c & IR_VOLATILE));
}

static ALWAYS_INLINE void select_instructions(selector *select, ir_ref first, ir_ref last) {
    const select_function *selectors = select->machine->selectors;
    for (ir_ref value = last; value >= first; value--) {
        const ir_instruction *instruction = select_at(select, value);
        uint32_t traits = select->output.traits.items[value];
        if (traits ? (traits & VREG_ALREADY_DEFINED) != 0 : !must_run(instruction)) {
            continue;
        }
        size_t before = records_made(select);
        select->current = value;
        selectors[instruction->opcode](select, instruction, traits ? value : 0);
        end_sequence(select, before);
    }
}

/* Likewise, with a FORM_LOCATION before each run of records that have one location. */
static NEVER_INLINE void select_with_locations(selector *select, ir_ref first, ir_ref last) {
    const uint32_t *locations = select->function->locations;
    while (last >= first) {
        ir_ref start = last;
        while (start > first && locations[start - 1] == locations[last]) {
            start--;
        }
        size_t before = records_made(select);
        select_instructions(select, start, last);
        size_t count = records_made(select) - before;
        /* A marker would keep a lone jump from being threaded. */
        bool is_lone_jump = count == 1 && select->cursor->form == FORM_JUMP;
        if (locations[last] && count && (!is_lone_jump || select->output.follows_source)) {
            select_emit(select, FORM_LOCATION, IR_VOID, 0)->target = locations[last];
        }
        last = start - 1;
    }
}

/* Drops a block that only passes control on, so that its predecessors go straight there. */
static bool bypass_block(selector *select, uint32_t block, size_t before) {
    size_t count = records_made(select) - before;
    if (select->output.label_uses.items[block] || select->function->blocks[block].flags ||
        count > 1) {
        return false;
    }
    if (count == 0) {
        select->destinations[block] = select->next_label;
        return true;
    }
    if (select->cursor->form != FORM_JUMP) {
        return false;
    }
    select->destinations[block] = select->cursor->target;
    /* An earlier block keeps the use, lest it be bypassed in turn before anything else goes there.
     */
    select->output.label_uses.items[select->cursor->target] -= select->cursor->target > block;
    select->cursor++;
    return true;
}

static ALWAYS_INLINE void select_range(selector *select, ir_ref first, ir_ref last) {
    if (UNLIKELY(select->function->locations) && select->module->debug) {
        select_with_locations(select, first, last);
    } else {
        select_instructions(select, first, last);
    }
}

/* Selects the current block's terminator, and before it what later loops want made. */
static NEVER_INLINE void select_with_hoisted(selector *select, ir_ref terminator) {
    select_range(select, terminator, terminator);
    size_t before = records_made(select);
    select_make_hoisted(select);
    end_sequence(select, before);
}

static void select_block(selector *select, uint32_t block) {
    const ir_function *function = select->function;
    size_t before = records_made(select);
    select->block = block;
    select->block_first = function->blocks[block].first;
    ir_ref last = ir_terminator(function, block);
    if (select->hoist_blocks && select->hoist_blocks[block].leaves) {
        select_with_hoisted(select, last--);
    }
    select_range(select, select->block_first, last);
    if (select->optimizes && select->uses_locals) {
        select->uses_locals = false;
        select_emit(select, FORM_NOTHING, IR_VOID, 0);
    }
    if (block != 0 && !bypass_block(select, block, before)) {
        select->output.label_uses.items[block] +=
            function->blocks[block].flags & IR_BLOCK_HAS_LABEL;
        select_place_label(select, block);
        select->next_label = block;
    }
}

static void select_entry(selector *select, const unset_variables *unset) {
    size_t before = records_made(select);
    select_parameters(select);
    if (select->function->flags & IR_HAS_SLOTS) {
        select_aligned_slots(select);
    }
    for (ir_ref variable = unset->zeroed; variable; variable = unset->next[variable]) {
        select->machine->constant(select, select_at(select, variable)->type,
                                  select_own_register(select, variable), 0);
    }
    end_sequence(select, before);
}

static bool begin_function(selector *select, const ir_function *function) {
    machine_function *output = &select->output;
    const heap *memory = &select->context->memory;
    select->function = function;
    select->instructions = function->instructions;
    select->abi = ir_signature_abi(select->context, function->signature);
    select->destinations = ARENA_ARRAY(&select->context->scratch, uint32_t, function->block_count);
    select->next_label = 0;
    select->first_operand = 0;
    select->shadows = NULL;
    select->result_address = 0;
    output->addressed_labels = NULL;
    select->slots_size = 0;
    select->uses_locals = output->defers_prologue = false;
    select->cursor = select->ceiling;
    output->traits.count = output->operands.count = output->label_uses.count = 0;
    output->tables.count = output->table_labels.count = 0;
    output->frame = (frame){.locals_alignment = 1,
                            .spills_alignment = 1,
                            .outgoing_alignment = 1,
                            .reserved = select->always_reserved,
                            .keeps_slots = (function->flags & IR_HAS_RETURNS_TWICE) != 0};
    size_t capacity = FIRST_RECORD_CAPACITY + (size_t)function->instruction_count * 3 / 2;
    bool has_room = select->floor && (size_t)(select->ceiling - select->floor) >= capacity * 2 / 3;
    if (!select->abi || !select->destinations || (!has_room && !resize_buffer(select, capacity)) ||
        !VECTOR_RESERVE(memory, &output->traits, 2 * (uint64_t)function->instruction_count) ||
        !VECTOR_RESERVE(memory, &output->operands, 1) ||
        !VECTOR_RESERVE(memory, &output->label_uses, function->block_count)) {
        return false;
    }
    output->traits.count = function->instruction_count;
    output->label_uses.count = function->block_count;
    memset(output->traits.items, 0, function->instruction_count);
    memset(output->label_uses.items, 0, function->block_count * sizeof(uint32_t));
    uint32_t block_flags = 0;
    for (uint32_t block = 0; block < function->block_count; block++) {
        select->destinations[block] = block;
        block_flags |= function->blocks[block].flags;
    }
    select->has_many_gotos = false;
    return !block_flags || select_prepare_labels(select);
}

bool select_records(selector *select, const ir_function *function) {
    unset_variables unset = {0};
    if (!begin_function(select, function) ||
        ((function->flags & (IR_HAS_SLOTS | IR_HAS_VARIABLES)) &&
         !promote_variables(select, &unset)) ||
        ((function->flags & IR_HAS_SLOTS) && !select_place_slots(select)) ||
        (select->optimizes && !select_plan_hoisting(select))) {
        return false;
    }
    for (uint32_t block = function->block_count; block-- > 0 && !ir_failed(select->context);) {
        select_block(select, block);
        for (ir_ref slot = unset.by_block ? unset.by_block[block] : 0; slot;
             slot = unset.next[slot]) {
            select_emit(select, FORM_NOTHING, IR_VOID, select_own_register(select, slot));
        }
    }
    select_entry(select, &unset);
    select->output.records = select->cursor;
    select->output.record_count = (uint32_t)records_made(select);
    return !ir_failed(select->context);
}

void selector_free(selector *select) {
    const heap *memory = &select->context->memory;
    heap_free(memory, select->floor);
    heap_free(memory, select->output.traits.items);
    heap_free(memory, select->output.operands.items);
    heap_free(memory, select->output.label_uses.items);
    heap_free(memory, select->output.tables.items);
    heap_free(memory, select->output.table_labels.items);
}
