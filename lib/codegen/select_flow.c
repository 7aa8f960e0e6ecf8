/* Shared selection of jumps, branches and phis.
 *
 * A phi is a register that each incoming edge assigns. An edge's moves go after the branch, on a
 * path of their own. They may go before it instead when the edge leads forward, because the phi's
 * block then does not dominate the branch, so nothing can still want its old value. A function's
 * only computed goto gets paths of its own too, by binding the labels to them. Several gotos
 * cannot: they move before they go, and if one leads backward, all edges assign a shadow of the
 * phi. */
#include "codegen/select_internal.h"

enum {
    MAX_HOISTED_MOVES = 2,
    MAX_SPLIT_CONDITIONS = 8
};

uint32_t select_new_label(selector *select) {
    machine_function *output = &select->output;
    return VECTOR_PUSH(&select->context->memory, &output->label_uses, 0)
               ? output->label_uses.count - 1
               : 0;
}

void select_place_label(selector *select, uint32_t label) {
    record *item = select_emit(select, FORM_LABEL, IR_VOID, 0);
    item->target = label;
    item->immediate = select->function->blocks[select->block].loop_depth;
}

void select_jump_to(selector *select, uint32_t label) {
    record *item = select_emit(select, FORM_JUMP, IR_VOID, 0);
    item->flags = RECORD_ENDS;
    select_target(select, item, label);
}

static bool has_shadows(const selector *select, uint32_t block) {
    if (LIKELY(!select->has_many_gotos) ||
        !(select->function->blocks[block].flags & IR_BLOCK_GOTO_TARGET)) {
        return false;
    }
    ir_span predecessors = ir_predecessors(select->function, block);
    return predecessors.items[predecessors.count - 1] >= block;
}

static vreg shadow_of(selector *select, ir_ref phi) {
    if (!select->shadows) {
        select->shadows =
            ARENA_ZEROED(&select->context->scratch, vreg, select->function->instruction_count);
    }
    if (select->shadows && !select->shadows[phi]) {
        select->shadows[phi] =
            select_temporary(select, select_at(select, phi)->type | VREG_REASSIGNED);
    }
    return select->shadows ? select->shadows[phi] : 0;
}

void select_phi(selector *select, const ir_instruction *instruction, vreg result) {
    (void)instruction;
    if (has_shadows(select, select->block)) {
        select_move(select, result, shadow_of(select, result));
    }
}

/* The uses of a phi in a later block have all been selected; those of an earlier one have not. */
static inline bool is_live(const selector *select, uint32_t block, ir_ref phi) {
    return block > select->block ? select->output.traits.items[phi] != 0
                                 : select->function->use_counts[phi] != 0;
}

static inline uint32_t count_moves(const selector *select, uint32_t block) {
    uint32_t count = 0;
    for (ir_ref phi = select->function->blocks[block].first;
         select_at(select, phi)->opcode == IR_PHI && count <= MAX_HOISTED_MOVES; phi++) {
        count += is_live(select, block, phi);
    }
    return count;
}

bool select_edge_has_moves(const selector *select, uint32_t block) {
    return count_moves(select, block) != 0;
}

bool select_edge_starts_phis(const selector *select, uint32_t block) {
    ir_span predecessors = ir_predecessors(select->function, block);
    return block > select->block && predecessors.items[predecessors.count - 1] > block &&
           select_edge_has_moves(select, block);
}

static ir_ref phi_input(const selector *select, ir_ref phi, uint32_t index) {
    return ir_list(select->function, select_at(select, phi)).items[index];
}

/* The moves of an edge happen at once. So an input that is an earlier phi of the same block, and
 * is assigned first, is saved beforehand. Gives the saved copies by phi, or NULL if none is needed.
 */
static vreg *save_overwritten(selector *select, uint32_t block, ir_ref first, ir_ref end,
                              uint32_t index) {
    vreg *saved = NULL;
    for (ir_ref phi = first; phi < end; phi++) {
        ir_ref source = select_same_register(select, phi_input(select, phi, index));
        if (source >= first && source < phi && is_live(select, block, phi)) {
            saved = saved ? saved : ARENA_ZEROED(&select->context->scratch, vreg, end - first);
            if (!saved) {
                return NULL;
            }
            saved[phi - first] = select_temporary(select, select_at(select, phi)->type);
            select_move(select, saved[phi - first], select_own_register(select, source));
        }
    }
    return saved;
}

static void assign_phis(selector *select, uint32_t block) {
    const ir_function *function = select->function;
    ir_ref first = function->blocks[block].first;
    ir_ref end = first;
    while (select_at(select, end)->opcode == IR_PHI) {
        end++;
    }
    if (end == first) {
        return;
    }
    uint32_t index = ir_predecessor_index(function, block, select->block);
    bool is_shadowed = has_shadows(select, block);
    const vreg *saved = block <= select->block && !is_shadowed
                            ? save_overwritten(select, block, first, end, index)
                            : NULL;
    for (ir_ref phi = first; phi < end; phi++) {
        if (!is_live(select, block, phi)) {
            continue;
        }
        vreg destination = is_shadowed ? shadow_of(select, phi) : select_own_register(select, phi);
        select->output.traits.items[destination] |= VREG_REASSIGNED;
        if (saved && saved[phi - first]) {
            select_move(select, destination, saved[phi - first]);
        } else {
            select_assign(select, destination, phi_input(select, phi, index));
        }
    }
}

static void go_to(selector *select, uint32_t block, bool is_last) {
    uint32_t label = select->destinations[block];
    if (!is_last || label != select->next_label) {
        select_jump_to(select, label);
    }
}

void select_edge(selector *select, uint32_t block, bool is_last) {
    assign_phis(select, block);
    go_to(select, block, is_last);
}

void select_jump(selector *select, const ir_instruction *instruction, vreg result) {
    (void)instruction;
    (void)result;
    select_edge(select, ir_successors(select->function, select->block).items[0], true);
}

/* Makes the moves toward `block` before the branch if that is safe and cheap. Gives whether any
 * are left to make after it. */
static inline bool hoist_moves(selector *select, uint32_t block) {
    uint32_t count = count_moves(select, block);
    const ir_block *blocks = select->function->blocks;
    if (count == 0) {
        return false;
    }
    if (count > MAX_HOISTED_MOVES || block <= select->block ||
        blocks[block].loop_depth < blocks[select->block].loop_depth) {
        return true;
    }
    assign_phis(select, block);
    return false;
}

/* Goes to `label` if `condition` equals `when`; with no condition, places the label. */
typedef struct test_step {
    ir_ref condition;
    uint32_t label;
    bool when;
    ir_odds odds; /* of going there */
} test_step;

static inline void branch_by(selector *select, const test_step *step) {
    select->machine->branch(select, step->condition, step->when, step->label);
    if (step->odds != IR_ODDS_UNKNOWN && select->cursor != select->ceiling) {
        select->cursor->flags |= (uint16_t)(step->odds << RECORD_ODDS_SHIFT);
    }
}

static inline bool is_compound(const selector *select, ir_ref condition) {
    const ir_instruction *instruction = select_at(select, condition);
    return (instruction->opcode == IR_AND || instruction->opcode == IR_OR) &&
           select_can_fuse(select, condition);
}

/* A branch on each part is cheaper than making the parts in registers and combining them. */
static NEVER_INLINE void branch_by_parts(selector *select, test_step whole) {
    test_step stack[2 * MAX_SPLIT_CONDITIONS + 1] = {whole};
    for (uint32_t depth = 1, splits = 0; depth;) {
        test_step step = stack[--depth];
        if (!step.condition) {
            select_place_label(select, step.label);
            continue;
        }
        if (splits == MAX_SPLIT_CONDITIONS || !is_compound(select, step.condition)) {
            branch_by(select, &step);
            continue;
        }
        splits++;
        const ir_instruction *both = select_at(select, step.condition);
        test_step first = {both->a, step.label, both->opcode == IR_OR, step.odds};
        if (first.when != step.when) {
            first.label = select_new_label(select);
            first.odds = ir_opposite_odds(step.odds);
            stack[depth++] = (test_step){.label = first.label};
        }
        first.odds = first.odds == IR_ODDS_RARELY ? IR_ODDS_RARELY : IR_ODDS_SELDOM;
        step.condition = both->b;
        stack[depth++] = step;
        stack[depth++] = first;
    }
}

void select_branch(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    const uint32_t *successors = ir_successors(select->function, select->block).items;
    int64_t constant = 1;
    if (successors[0] == successors[1] || select_constant(select, instruction->a, &constant)) {
        if (successors[0] != successors[1] &&
            select_edge_starts_phis(select, successors[constant != 0])) {
            assign_phis(select, successors[constant != 0]);
        }
        select_edge(select, successors[constant == 0], true);
        return;
    }
    /* Branch to one side, and continue to the other, which is the next block if either is. */
    uint32_t taken = select->destinations[successors[0]] == select->next_label;
    bool taken_has_moves = hoist_moves(select, successors[taken]);
    if (taken_has_moves && !select_edge_has_moves(select, successors[!taken])) {
        taken = !taken;
        taken_has_moves = false;
    }
    uint32_t label =
        taken_has_moves ? select_new_label(select) : select->destinations[successors[taken]];
    test_step step = {instruction->a, label, taken == 0,
                      taken ? ir_opposite_odds(instruction->c) : instruction->c};
    if (UNLIKELY(is_compound(select, instruction->a))) {
        branch_by_parts(select, step);
    } else {
        branch_by(select, &step);
    }
    select_edge(select, successors[!taken], !taken_has_moves);
    if (taken_has_moves) {
        select_place_label(select, label);
        select_edge(select, successors[taken], true);
    }
}

uint32_t *select_new_table(selector *select, uint32_t count, bool is_written) {
    machine_function *output = &select->output;
    const heap *memory = &select->context->memory;
    jump_table table = {output->table_labels.count, count,
                        is_written ? select_new_label(select) : 0};
    if (!VECTOR_RESERVE(memory, &output->table_labels, count + 1) ||
        !VECTOR_PUSH(memory, &output->tables, table)) {
        return NULL;
    }
    output->table_labels.count += count;
    return &output->table_labels.items[table.first];
}

void select_use_table(selector *select, record *item) {
    machine_function *output = &select->output;
    item->flags |= RECORD_TABLE | RECORD_ENDS;
    item->target = output->tables.count - 1;
    const jump_table *table = &output->tables.items[item->target];
    for (uint32_t i = 0; i < table->count; i++) {
        output->label_uses.items[output->table_labels.items[table->first + i]]++;
    }
}

bool select_prepare_labels(selector *select) {
    const ir_function *function = select->function;
    uint32_t gotos = 0;
    select->output.addressed_labels = arena_copy(&select->context->scratch, select->destinations,
                                                 function->block_count * sizeof(uint32_t));
    for (uint32_t block = 0; block < function->block_count; block++) {
        gotos += select_at(select, ir_terminator(function, block))->opcode == IR_GOTO;
    }
    select->has_many_gotos = gotos > 1;
    return select->output.addressed_labels != NULL;
}

void select_goto(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span successors = ir_successors(select->function, select->block);
    uint32_t *addressed = select->output.addressed_labels;
    uint32_t *landings = ARENA_ARRAY(&select->context->scratch, uint32_t, successors.count);
    uint32_t *labels = select_new_table(select, successors.count, false);
    uint32_t landing_count = 0;
    if (!labels || !landings) {
        return;
    }
    for (uint32_t i = 0; i < successors.count; i++) {
        uint32_t block = successors.items[i];
        if (select->has_many_gotos || ir_predecessors(select->function, block).count == 1) {
            assign_phis(select, block);
        } else if (addressed[block] == block) {
            addressed[block] = select_new_label(select);
            landings[landing_count++] = block;
        }
        labels[i] = addressed[block];
    }
    vreg destination = select_use(select, instruction->a);
    record *item = select_emit(select, FORM_GOTO, IR_POINTER, 0);
    item->uses[0] = destination;
    select_use_table(select, item);
    for (uint32_t i = 0; i < landing_count; i++) {
        select_place_label(select, addressed[landings[i]]);
        select_edge(select, landings[i], i + 1 == landing_count);
    }
}

/* Reaching `unreachable` traps too: it costs one instruction, and never runs on into other code. */
void select_trap(selector *select, const ir_instruction *instruction, vreg result) {
    (void)instruction;
    (void)result;
    select_emit(select, FORM_TRAP, IR_VOID, 0)->flags = RECORD_ENDS;
}
