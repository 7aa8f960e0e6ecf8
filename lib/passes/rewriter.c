/* The sweep of rewriter.h. Phis get their inputs last, when every block and value exists. */
#include "passes/rewriter.h"

#include "analysis/finish.h"

/* The pieces of one input of the old `phi`, which arrive by entry `edge` of the predecessors. */
typedef struct rewriter_input {
    ir_ref phi;
    uint32_t edge;
    uint32_t index; /* of the piece */
    ir_ref value;
} rewriter_input;

/* What visit() made of a phi whose users have since been given other pieces. */
typedef struct rewriter_phi {
    ir_ref phi, made;
} rewriter_phi;

/* Values of `edge_sources`, besides blocks. */
#define EDGE_UNSEEN UINT32_MAX
#define EDGE_DIRECT (UINT32_MAX - 1) /* it will leave the block in which the terminator ends */

static bool must_run(const ir_instruction *instruction) {
    return ir_has_effect(instruction->opcode, IR_EFFECT) ||
           (instruction->opcode == IR_LOAD && instruction->c & IR_VOLATILE);
}

typedef struct live_search {
    uint8_t *is_live;
    ir_ref *behind; /* live values that the backward scan has passed, and must go back to */
    uint32_t behind_count;
    ir_ref position;
} live_search;

static inline void mark_live(live_search *search, ir_ref value) {
    if (!search->is_live[value]) {
        search->is_live[value] = 1;
        if (value > search->position) {
            search->behind[search->behind_count++] = value;
        }
    }
}

static inline void mark_operands(live_search *search, const ir_function *source, ir_ref user) {
    const ir_instruction *instruction = &source->instructions[user];
    const ir_operation *operation = &ir_operations[instruction->opcode];
    if (operation->a == IR_FIELD_VALUE) {
        mark_live(search, instruction->a);
    }
    if (operation->b == IR_FIELD_VALUE) {
        mark_live(search, instruction->b);
    } else if (operation->b == IR_FIELD_LIST) {
        ir_span list = ir_list(source, instruction);
        for (uint32_t i = 0; i < list.count; i++) {
            mark_live(search, list.items[i]);
        }
    }
    if (operation->c == IR_FIELD_VALUE) {
        mark_live(search, instruction->c);
    }
}

/* Until the sweep, `values` serves as the stack. Each value is pushed at most once. */
static void find_live(rewriter *sweep) {
    const ir_function *source = sweep->source;
    live_search search = {.is_live = sweep->is_live, .behind = sweep->values};
    for (ir_ref old = source->instruction_count; old-- > ir_leaf_count(source);) {
        if (!search.is_live[old] && !must_run(&source->instructions[old])) {
            continue;
        }
        search.is_live[old] = 1;
        search.position = old;
        mark_operands(&search, source, old);
        while (search.behind_count > 0) {
            ir_ref next = search.behind[--search.behind_count];
            search.behind[search.behind_count] = 0;
            mark_operands(&search, source, next);
        }
    }
}

static void release(rewriter *sweep) {
    const heap *memory = &sweep->context->memory;
    heap_free(memory, sweep->groups.items);
    heap_free(memory, sweep->phis.items);
    heap_free(memory, sweep->inputs.items);
    if (sweep->builder) {
        ir_builder_release(sweep->builder);
    }
    arena_restore(&sweep->context->scratch, sweep->scratch);
}

bool rewriter_start(rewriter *sweep, pass_manager *manager, const ir_function *source) {
    cgen_context *context = manager->module->context;
    arena *scratch = &context->scratch;
    *sweep = (rewriter){
        .manager = manager, .context = context, .source = source, .scratch = arena_save(scratch)};
    uint32_t edge_count = source->blocks[source->block_count].first_predecessor;
    sweep->values = ARENA_ZEROED(scratch, ir_ref, source->instruction_count);
    sweep->is_live = ARENA_ZEROED(scratch, uint8_t, source->instruction_count);
    sweep->edge_sources = ARENA_ARRAY(scratch, uint32_t, edge_count);
    sweep->builder = ir_builder_acquire(manager->module, source->symbol, source->signature);
    if (!sweep->values || !sweep->is_live || !sweep->edge_sources || !sweep->builder) {
        release(sweep);
        return false;
    }
    sweep->builder->flags |= source->flags & IR_FUNCTION_PARTS;
    for (uint32_t edge = 0; edge < edge_count; edge++) {
        sweep->edge_sources[edge] = EDGE_UNSEEN;
    }
    for (uint32_t block = 1; block < source->block_count; block++) {
        ir_new_block(sweep->builder);
    }
    find_live(sweep);
    return true;
}

static uint32_t edge_to(const rewriter *sweep, uint32_t successor) {
    return sweep->source->blocks[successor].first_predecessor +
           ir_predecessor_index(sweep->source, successor, sweep->block);
}

static inline bool has_phis(const ir_function *source, uint32_t block) {
    return source->instructions[source->blocks[block].first].opcode == IR_PHI;
}

static void note_phi_inputs(rewriter *sweep, const rewriter_hooks *hooks, uint32_t successor) {
    const ir_function *source = sweep->source;
    const ir_block *block = &source->blocks[successor];
    uint32_t edge = edge_to(sweep, successor);
    if (sweep->edge_sources[edge] != EDGE_UNSEEN) {
        return;
    }
    sweep->edge_sources[edge] = EDGE_DIRECT;
    for (ir_ref phi = block->first; source->instructions[phi].opcode == IR_PHI; phi++) {
        if (!sweep->is_live[phi] || ir_failed(sweep->context)) {
            continue;
        }
        ir_ref input =
            ir_list(source, &source->instructions[phi]).items[edge - block->first_predecessor];
        ir_span pieces =
            hooks->phi_input ? hooks->phi_input(sweep, phi, input) : rewriter_pieces(sweep, input);
        for (uint32_t i = 0; i < pieces.count; i++) {
            (void)VECTOR_PUSH(&sweep->context->memory, &sweep->inputs,
                              (rewriter_input){phi, edge, i, pieces.items[i]});
        }
    }
}

static inline void take_location(rewriter *sweep, ir_ref old) {
    if (sweep->source->locations) {
        sweep->builder->location = sweep->source->locations[old];
    }
}

static ALWAYS_INLINE void visit_range(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first,
                                      ir_ref end) {
    const uint8_t *is_live = sweep->is_live;
    const cgen_context *context = sweep->context;
    for (ir_ref old = first; old < end; old++) {
        if (is_live[old] && !ir_failed(context)) {
            take_location(sweep, old);
            hooks->visit(sweep, old);
        }
    }
}

static void call_after_phis(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first,
                            ir_ref end) {
    for (ir_ref phi = first; phi < end && !ir_failed(sweep->context); phi++) {
        if (sweep->is_live[phi]) {
            ir_ref made = sweep->values[phi];
            hooks->after_phi(sweep, phi);
            if (sweep->values[phi] != made) {
                (void)VECTOR_PUSH(&sweep->context->memory, &sweep->phis, (rewriter_phi){phi, made});
            }
        }
    }
}

/* Gives the instruction after the phis that start at `first`. */
static ir_ref visit_phis(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first) {
    ir_ref end = first;
    while (rewriter_old(sweep, end)->opcode == IR_PHI) {
        end++;
    }
    visit_range(sweep, hooks, first, end);
    if (hooks->after_phi) {
        call_after_phis(sweep, hooks, first, end);
    }
    return end;
}

/* For a block with a successor that has phis. Only such edges have their sources noted. */
static void visit_terminator_and_edges(rewriter *sweep, const rewriter_hooks *hooks,
                                       ir_ref terminator) {
    ir_span successors = ir_successors(sweep->source, sweep->block);
    take_location(sweep, terminator);
    for (uint32_t i = 0; i < successors.count; i++) {
        if (has_phis(sweep->source, successors.items[i])) {
            note_phi_inputs(sweep, hooks, successors.items[i]);
        }
    }
    visit_range(sweep, hooks, terminator, terminator + 1);
    for (uint32_t i = 0; i < successors.count; i++) {
        if (has_phis(sweep->source, successors.items[i])) {
            uint32_t *from = &sweep->edge_sources[edge_to(sweep, successors.items[i])];
            *from = *from == EDGE_DIRECT ? sweep->builder->block : *from;
        }
    }
}

static void sweep_block(rewriter *sweep, const rewriter_hooks *hooks) {
    const ir_function *source = sweep->source;
    ir_ref first = source->blocks[sweep->block].first;
    ir_ref terminator = ir_terminator(source, sweep->block);
    ir_span successors = ir_successors(source, sweep->block);
    bool feeds_phis = false;
    for (uint32_t i = 0; i < successors.count; i++) {
        feeds_phis |= has_phis(source, successors.items[i]);
    }
    if (has_phis(source, sweep->block)) {
        first = visit_phis(sweep, hooks, first);
    }
    visit_range(sweep, hooks, first, terminator + !feeds_phis);
    if (feeds_phis) {
        visit_terminator_and_edges(sweep, hooks, terminator);
    }
}

static void connect_phis(rewriter *sweep) {
    for (uint32_t i = 0; i < sweep->phis.count; i++) {
        sweep->values[sweep->phis.items[i].phi] = sweep->phis.items[i].made;
    }
    for (uint32_t i = 0; i < sweep->inputs.count; i++) {
        const rewriter_input *input = &sweep->inputs.items[i];
        ir_ref phi = rewriter_pieces(sweep, input->phi).items[input->index];
        if (ir_at(sweep->builder, phi)->opcode == IR_PHI) {
            ir_phi_input(sweep->builder, phi, sweep->edge_sources[input->edge], input->value);
        }
    }
}

static void bind_labels(rewriter *sweep) {
    for (uint32_t i = 0; i < sweep->source->label_count; i++) {
        ir_label label = sweep->source->labels[i];
        if (label.block == 0) {
            label.block = ir_new_block(sweep->builder);
            ir_set_block(sweep->builder, label.block);
            ir_terminate(sweep->builder, IR_UNREACHABLE, 0, 0, 0, NULL, 0);
        }
        ir_bind_label(sweep->builder, label.symbol, label.block);
    }
}

ir_function *rewriter_finish(rewriter *sweep, const rewriter_hooks *hooks) {
    visit_range(sweep, hooks, 1, ir_leaf_count(sweep->source));
    sweep_block(sweep, hooks);
    while (++sweep->block < sweep->source->block_count && !ir_failed(sweep->context)) {
        ir_set_block(sweep->builder, sweep->block);
        sweep_block(sweep, hooks);
    }
    ir_function *result = NULL;
    if (!ir_failed(sweep->context)) {
        connect_phis(sweep);
        bind_labels(sweep);
        result = ir_finish(sweep->builder);
    }
    release(sweep);
    return result;
}

/* Gives `old` room for `count` pieces, for the caller to fill in. NULL when memory is out. */
static ir_ref *new_pieces(rewriter *sweep, ir_ref old, uint32_t count) {
    if (count == 1) {
        return &sweep->values[old];
    }
    ir_ref *pieces = ARENA_ARRAY(&sweep->context->scratch, ir_ref, count);
    if (!pieces ||
        !VECTOR_PUSH(&sweep->context->memory, &sweep->groups, (ir_span){pieces, count})) {
        return NULL;
    }
    sweep->values[old] = REWRITER_GROUP | (sweep->groups.count - 1);
    return pieces;
}

void rewriter_set_pieces(rewriter *sweep, ir_ref old, const ir_ref *pieces, uint32_t count) {
    ir_ref *kept = new_pieces(sweep, old, count);
    for (uint32_t i = 0; kept && i < count; i++) {
        kept[i] = pieces[i];
    }
}

static uint32_t copy_list(rewriter *sweep, const ir_instruction *instruction) {
    ir_span list = ir_list(sweep->source, instruction);
    arena *scratch = &sweep->context->scratch;
    arena_mark mark = arena_save(scratch);
    ir_ref *values = ARENA_ARRAY(scratch, ir_ref, list.count);
    if (!values) {
        return 0;
    }
    for (uint32_t i = 0; i < list.count; i++) {
        values[i] = sweep->values[list.items[i]];
    }
    uint32_t result = ir_emit_list(sweep->builder, values, list.count);
    arena_restore(scratch, mark);
    return result;
}

/* Copies the words that a WIDE_CONST, an IMAGE or a SHUFFLE has from `start` on. */
static uint32_t copy_words(rewriter *sweep, const ir_instruction *instruction, uint32_t start) {
    const ir_type *type = ir_type_of(sweep->context, instruction->type);
    uint64_t size = instruction->opcode == IR_IMAGE     ? type->size
                    : instruction->opcode == IR_SHUFFLE ? type->count * 8
                                                        : align_up(type->bits, 64) / 8;
    return ir_emit_words(sweep->builder, &sweep->source->words[start], size);
}

static NEVER_INLINE void copy_generally(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    ir_opcode opcode = instruction->opcode;
    const ir_operation *operation = &ir_operations[opcode];
    if (opcode == IR_PHI) {
        sweep->values[old] = ir_phi(sweep->builder, instruction->type);
        return;
    }
    uint32_t a = operation->a == IR_FIELD_VALUE ? sweep->values[instruction->a] : instruction->a;
    uint32_t b = operation->b == IR_FIELD_VALUE  ? sweep->values[instruction->b]
                 : operation->b == IR_FIELD_LIST ? copy_list(sweep, instruction)
                                                 : instruction->b;
    uint32_t c = operation->c == IR_FIELD_VALUE ? sweep->values[instruction->c] : instruction->c;
    if (opcode == IR_WIDE_CONST || opcode == IR_IMAGE) {
        a = copy_words(sweep, instruction, a);
    } else if (opcode == IR_SHUFFLE) {
        c = copy_words(sweep, instruction, c);
    }
    if (operation->effects & IR_TERMINATOR) {
        rewriter_terminate(sweep, opcode, a, b, c);
    } else {
        sweep->values[old] = ir_emit(sweep->builder, opcode, instruction->type, a, b, c);
    }
}

void rewriter_copy(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    const ir_operation *operation = &ir_operations[instruction->opcode];
    if (operation->a != IR_FIELD_VALUE || operation->b == IR_FIELD_LIST ||
        operation->c == IR_FIELD_VALUE || operation->effects & IR_TERMINATOR ||
        instruction->opcode == IR_SHUFFLE) {
        copy_generally(sweep, old);
        return;
    }
    ir_ref *values = sweep->values;
    uint32_t b = operation->b == IR_FIELD_VALUE ? values[instruction->b] : instruction->b;
    values[old] = ir_emit(sweep->builder, instruction->opcode, instruction->type,
                          values[instruction->a], b, instruction->c);
}

void rewriter_split(rewriter *sweep, ir_ref old, const ir_type_id *types, uint32_t count) {
    bool is_phi = rewriter_old(sweep, old)->opcode == IR_PHI;
    ir_ref *pieces = new_pieces(sweep, old, count);
    for (uint32_t i = 0; pieces && i < count; i++) {
        pieces[i] = is_phi ? ir_phi(sweep->builder, types[i])
                           : ir_emit(sweep->builder, IR_VARIABLE, types[i], 0, 0, 0);
    }
}

void rewriter_copy_pieces(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    ir_builder *builder = sweep->builder;
    ir_span a = rewriter_pieces(sweep, instruction->a);
    ir_span b = rewriter_pieces(sweep, instruction->b);
    ir_span c = rewriter_pieces(sweep, instruction->c);
    if (instruction->opcode == IR_SET) {
        for (uint32_t i = 0; i < a.count; i++) {
            ir_emit(builder, IR_SET, IR_VOID, a.items[i], b.items[i], 0);
        }
        return;
    }
    bool is_get = instruction->opcode == IR_GET;
    uint32_t count = is_get ? a.count : b.count;
    ir_ref *pieces = new_pieces(sweep, old, count);
    for (uint32_t i = 0; pieces && i < count; i++) {
        pieces[i] =
            is_get ? ir_emit(builder, IR_GET, ir_value_type(builder, a.items[i]), a.items[i], 0, 0)
                   : ir_select(builder, a.items[0], b.items[i], c.items[i]);
    }
}

void rewriter_terminate(rewriter *sweep, ir_opcode opcode, uint32_t a, uint32_t b, uint32_t c) {
    ir_span successors = ir_successors(sweep->source, sweep->block);
    ir_terminate(sweep->builder, opcode, a, b, c, successors.items, successors.count);
}

uint32_t rewriter_edge(rewriter *sweep, uint32_t successor) {
    if (!has_phis(sweep->source, successor)) {
        return successor;
    }
    uint32_t *from = &sweep->edge_sources[edge_to(sweep, successor)];
    if (*from == EDGE_DIRECT) {
        uint32_t current = sweep->builder->block;
        *from = ir_new_block(sweep->builder);
        ir_set_block(sweep->builder, *from);
        ir_jump(sweep->builder, successor);
        ir_set_block(sweep->builder, current);
    }
    return *from;
}
