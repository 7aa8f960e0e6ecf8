/* Finds the slots that can live in registers, and prepares variables for selection.
 *
 * A slot is promoted when every use of its address is a plain load or store of one type. The
 * allocators take a register to be live from its first definition in layout order, which holds
 * when that definition dominates every access; the other variables are reported as unset. */
#include "codegen/select_internal.h"

typedef struct variable_facts {
    uint32_t accesses;
    ir_type_id type;
    uint32_t first_block;
    ir_ref last_get; /* heads a list, through field c, of the GETs that no SET has outdated */
    bool is_seen, is_unset;
} variable_facts;

/* Block d dominates block b exactly when b's number is within d's subtree. */
typedef struct subtree {
    uint32_t number, size, next_child;
} subtree;

typedef struct promotion {
    const ir_function *function;
    ir_instruction *instructions;
    variable_facts *facts; /* by leaf */
    subtree *subtrees;
} promotion;

static void count_accesses(const ir_function *function, variable_facts *facts) {
    const ir_instruction *instructions = function->instructions;
    for (ir_ref value = ir_leaf_count(function); value < function->instruction_count; value++) {
        const ir_instruction *access = &instructions[value];
        if ((access->opcode != IR_LOAD && access->opcode != IR_STORE) ||
            instructions[access->a].opcode != IR_SLOT || (access->c & IR_VOLATILE)) {
            continue;
        }
        variable_facts *slot = &facts[access->a];
        ir_type_id type = access->opcode == IR_LOAD ? access->type : instructions[access->b].type;
        slot->type = slot->accesses ? slot->type : type;
        slot->accesses += slot->type == type;
    }
}

static void keep_named_slots(const ir_function *function, variable_facts *facts) {
    for (ir_ref leaf = 1; leaf < ir_leaf_count(function); leaf++) {
        facts[leaf].accesses = function->instructions[leaf].c ? 0 : facts[leaf].accesses;
    }
}

static bool is_promoted(const ir_function *function, const variable_facts *facts, ir_ref leaf) {
    uint32_t uses = function->use_counts[leaf];
    return facts[leaf].accesses == uses && uses != 0 && uses != IR_MANY_USES;
}

static void number_subtrees(const ir_function *function, subtree *subtrees) {
    for (uint32_t block = function->block_count; block-- > 1;) {
        subtrees[function->blocks[block].dominator].size += ++subtrees[block].size;
    }
    subtrees[0].size++;
    subtrees[0].next_child = 1;
    for (uint32_t block = 1; block < function->block_count; block++) {
        subtree *parent = &subtrees[function->blocks[block].dominator];
        subtrees[block].number = parent->next_child;
        subtrees[block].next_child = parent->next_child + 1;
        parent->next_child += subtrees[block].size;
    }
}

static void note_access(promotion *work, uint32_t block, ir_ref value, ir_ref block_last) {
    ir_instruction *access = &work->instructions[value];
    variable_facts *variable = &work->facts[access->a];
    bool is_write = access->opcode == IR_SET || access->opcode == IR_STORE;
    if (!variable->is_seen) {
        variable->is_seen = true;
        variable->is_unset = !is_write;
        variable->first_block = block;
    }
    const subtree *first = &work->subtrees[variable->first_block];
    variable->is_unset |= work->subtrees[block].number - first->number >= first->size;
    access->opcode = is_write ? IR_SET : IR_GET;
    if (!is_write) {
        access->b = block_last;
        access->c = variable->last_get;
        variable->last_get = value;
        return;
    }
    for (ir_ref get = variable->last_get; get >= work->function->blocks[block].first;
         get = work->instructions[get].c) {
        work->instructions[get].b = value;
    }
    variable->last_get = 0;
}

static void rewrite_accesses(promotion *work) {
    const ir_function *function = work->function;
    for (uint32_t block = 0; block < function->block_count; block++) {
        ir_ref last = ir_terminator(function, block);
        for (ir_ref value = function->blocks[block].first; value < last; value++) {
            const ir_instruction *access = &work->instructions[value];
            bool is_access = access->opcode == IR_LOAD || access->opcode == IR_STORE ||
                             access->opcode == IR_GET || access->opcode == IR_SET;
            if (is_access && work->instructions[access->a].opcode == IR_VARIABLE) {
                note_access(work, block, value, last);
            }
        }
    }
}

/* For each block, the start of the outermost cycle around it, or the block itself. */
static uint32_t *find_cycle_starts(const ir_function *function, arena *scratch) {
    uint32_t *starts = ARENA_ARRAY(scratch, uint32_t, function->block_count);
    uint32_t start = 0;
    uint32_t end = 0;
    for (uint32_t block = 0; starts && block < function->block_count; block++) {
        ir_span predecessors = ir_predecessors(function, block);
        start = block > end ? block : start;
        end = predecessors.count ? max_u32(end, predecessors.items[predecessors.count - 1]) : end;
        starts[block] = start;
    }
    return starts;
}

static bool list_unset(selector *select, const promotion *work, unset_variables *unset) {
    const ir_function *function = work->function;
    arena *scratch = &select->context->scratch;
    const uint32_t *cycle_starts = find_cycle_starts(function, scratch);
    unset->by_block = ARENA_ZEROED(scratch, ir_ref, function->block_count);
    unset->next = ARENA_ARRAY(scratch, ir_ref, ir_leaf_count(function));
    if (!cycle_starts || !unset->by_block || !unset->next) {
        return false;
    }
    for (ir_ref leaf = 1; leaf < ir_leaf_count(function); leaf++) {
        const variable_facts *variable = &work->facts[leaf];
        if (variable->is_seen) {
            select->output.traits.items[leaf] = VREG_REASSIGNED;
        }
        if (variable->is_unset) {
            bool is_slot = function->instructions[leaf].opcode == IR_SLOT;
            ir_ref *list =
                is_slot ? &unset->by_block[cycle_starts[variable->first_block]] : &unset->zeroed;
            unset->next[leaf] = *list;
            *list = leaf;
        }
    }
    return true;
}

bool promote_variables(selector *select, unset_variables *unset) {
    const ir_function *function = select->function;
    arena *scratch = &select->context->scratch;
    promotion work = {.function = function,
                      .facts = ARENA_ZEROED(scratch, variable_facts, ir_leaf_count(function))};
    if (!work.facts) {
        return false;
    }
    if ((function->flags & (IR_HAS_SLOTS | IR_HAS_RETURNS_TWICE)) == IR_HAS_SLOTS) {
        count_accesses(function, work.facts);
    }
    if (UNLIKELY(select->output.follows_source)) {
        keep_named_slots(function, work.facts);
    }
    bool has_variables = function->flags & IR_HAS_VARIABLES;
    for (ir_ref leaf = 1; leaf < ir_leaf_count(function) && !has_variables; leaf++) {
        has_variables = is_promoted(function, work.facts, leaf);
    }
    if (!has_variables) {
        return true;
    }
    work.instructions = arena_copy(scratch, function->instructions,
                                   function->instruction_count * sizeof(ir_instruction));
    work.subtrees = ARENA_ZEROED(scratch, subtree, function->block_count);
    if (!work.instructions || !work.subtrees) {
        return false;
    }
    for (ir_ref leaf = 1; leaf < ir_leaf_count(function); leaf++) {
        if (is_promoted(function, work.facts, leaf)) {
            work.instructions[leaf] =
                (ir_instruction){.opcode = IR_VARIABLE, .type = work.facts[leaf].type};
        }
    }
    number_subtrees(function, work.subtrees);
    rewrite_accesses(&work);
    select->instructions = work.instructions;
    return list_unset(select, &work, unset);
}
