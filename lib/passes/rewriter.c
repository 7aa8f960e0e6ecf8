/* The sweep of rewriter.h. Phis get their inputs last, when every block and value exists. */
#include "passes/rewriter.h"

#include "analysis/finish.h"
#include "ir/builder_append.h"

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

typedef struct rewriter_block {
    uint32_t end;        /* the new block that its terminator went into */
    uint32_t noted_from; /* one more than the last old block whose inputs to it were noted */
    bool has_odd_phis;   /* live ones that are not of a register class */
    bool feeds_odd_phis;
} rewriter_block;

enum {
    NEEDS_CARE = IR_USES_END /* the sweep may not copy it by itself */
};

static const uint8_t shapes[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    IR_USES_OF(a, b, c) | (IR_FIELD_##a != IR_FIELD_VALUE || ((effects) & IR_TERMINATOR) ||        \
                           IR_##opcode == IR_SHUFFLE) *                                            \
                              NEEDS_CARE,
#include "ir/operations.def"
#undef OPERATION
};

static bool must_run(const ir_instruction *instruction) {
    return ir_has_effect(instruction->opcode, IR_EFFECT) ||
           (instruction->opcode == IR_LOAD && instruction->c & IR_VOLATILE);
}

static void lose_use(rewriter *sweep, ir_ref value, ir_ref user) {
    sweep->values[value] += value < user && sweep->source->use_counts[value] != IR_MANY_USES;
}

static NEVER_INLINE void bury(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    uint32_t shape = shapes[instruction->opcode];
    const ir_ref fields[] = {instruction->a, instruction->b, instruction->c};
    sweep->states[old] = REWRITER_DEAD;
    for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
        if (shape & IR_USES_A << i) {
            lose_use(sweep, fields[i], old);
        }
    }
    ir_span list = shape & IR_USES_LIST ? ir_list(sweep->source, instruction) : (ir_span){0};
    for (uint32_t i = 0; i < list.count; i++) {
        lose_use(sweep, list.items[i], old);
    }
}

/* Until the sweep, `values` counts the uses that dead instructions make. A cycle stays. */
static void find_dead(rewriter *sweep) {
    const ir_function *source = sweep->source;
    const uint16_t *use_counts = source->use_counts;
    ir_ref *lost = sweep->values;
    for (ir_ref old = source->instruction_count - 1; old > 0; old--) {
        if (use_counts[old] == lost[old] && !must_run(&source->instructions[old])) {
            bury(sweep, old);
        }
        lost[old] = 0;
    }
    lost[0] = 0;
}

static inline bool is_in_registers(const rewriter *sweep, ir_type_id type) {
    return ir_type_is_in(type, sweep->context->target.register_classes | IR_CLASS_BIT(IR_VOID));
}

static inline bool is_odd_phi(const rewriter *sweep, ir_ref phi) {
    return rewriter_is_live(sweep, phi) && !is_in_registers(sweep, rewriter_old(sweep, phi)->type);
}

static void find_odd_phis(rewriter *sweep) {
    const ir_function *source = sweep->source;
    for (uint32_t block = 1; block < source->block_count; block++) {
        ir_ref phi = source->blocks[block].first;
        while (source->instructions[phi].opcode == IR_PHI && !is_odd_phi(sweep, phi)) {
            phi++;
        }
        if (source->instructions[phi].opcode == IR_PHI) {
            sweep->blocks[block].has_odd_phis = true;
            ir_span predecessors = ir_predecessors(source, block);
            for (uint32_t i = 0; i < predecessors.count; i++) {
                sweep->blocks[predecessors.items[i]].feeds_odd_phis = true;
            }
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
    sweep->states = ARENA_ZEROED(scratch, uint8_t, source->instruction_count);
    sweep->blocks = ARENA_ZEROED(scratch, rewriter_block, source->block_count);
    sweep->detours = ARENA_ZEROED(scratch, uint32_t, edge_count);
    sweep->builder = ir_builder_acquire(manager->module, source->symbol, source->signature);
    if (!sweep->values || !sweep->states || !sweep->blocks || !sweep->detours || !sweep->builder ||
        !IR_RESERVE(sweep->builder, blocks, source->block_count)) {
        release(sweep);
        return false;
    }
    sweep->builder->flags |= source->flags & IR_FUNCTION_PARTS;
    for (uint32_t block = 1; block < source->block_count; block++) {
        ir_append_block(sweep->builder);
    }
    find_dead(sweep);
    find_odd_phis(sweep);
    return true;
}

static void note_use(rewriter *sweep, ir_ref value, ir_ref user, ir_ref block_start) {
    rewriter_lifetime *life = &sweep->lifetimes[value];
    bool is_by_phi = rewriter_old(sweep, user)->opcode == IR_PHI;
    life->last_use =
        value < block_start || is_by_phi ? REWRITER_OUTLIVES_BLOCK : max_u32(life->last_use, user);
    life->feeds_phi |= is_by_phi;
}

static void note_uses(rewriter *sweep, ir_ref user, ir_ref block_start) {
    const ir_instruction *instruction = rewriter_old(sweep, user);
    uint32_t shape = shapes[instruction->opcode];
    const ir_ref fields[] = {instruction->a, instruction->b, instruction->c};
    for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
        if (shape & IR_USES_A << i) {
            note_use(sweep, fields[i], user, block_start);
        }
    }
    ir_span list = shape & IR_USES_LIST ? ir_list(sweep->source, instruction) : (ir_span){0};
    for (uint32_t i = 0; i < list.count; i++) {
        note_use(sweep, list.items[i], user, block_start);
    }
}

bool rewriter_find_lifetimes(rewriter *sweep) {
    const ir_function *source = sweep->source;
    if (sweep->lifetimes) {
        return true;
    }
    sweep->lifetimes =
        ARENA_ZEROED(&sweep->context->scratch, rewriter_lifetime, source->instruction_count);
    for (uint32_t block = 0; sweep->lifetimes && block < source->block_count; block++) {
        ir_ref first = source->blocks[block].first;
        for (ir_ref user = first; user < source->blocks[block + 1].first; user++) {
            if (rewriter_is_live(sweep, user)) {
                note_uses(sweep, user, first);
            }
        }
    }
    return sweep->lifetimes != NULL;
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
    rewriter_block *state = &sweep->blocks[successor];
    if (!state->has_odd_phis || state->noted_from == sweep->block + 1) {
        return;
    }
    state->noted_from = sweep->block + 1;
    uint32_t edge = edge_to(sweep, successor);
    for (ir_ref phi = block->first; source->instructions[phi].opcode == IR_PHI; phi++) {
        if (!is_odd_phi(sweep, phi) || ir_failed(sweep->context)) {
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

static NEVER_INLINE void visit(rewriter *sweep, const rewriter_hooks *hooks, ir_ref old) {
    if (!ir_failed(sweep->context)) {
        hooks->visit(sweep, old);
    }
}

static inline void note_copy(rewriter *sweep, ir_ref old, ir_ref made) {
    sweep->values[old] = made;
    sweep->states[old] = REWRITER_COPIED;
}

static void sweep_leaves(rewriter *sweep, const rewriter_hooks *hooks) {
    for (ir_ref old = 1; old < ir_leaf_count(sweep->source); old++) {
        const ir_instruction *leaf = rewriter_old(sweep, old);
        if (!rewriter_is_live(sweep, old)) {
            continue;
        }
        if ((leaf->opcode == IR_CONST || leaf->opcode == IR_SYMBOL) &&
            is_in_registers(sweep, leaf->type) && ir_has_leaf_room(sweep->builder)) {
            note_copy(sweep, old,
                      ir_share_leaf(sweep->builder, leaf->opcode, leaf->type, leaf->a, leaf->b));
        } else {
            take_location(sweep, old);
            visit(sweep, hooks, old);
        }
    }
}

/* Most instructions come through here. What was folded when it was first made, and still has the
 * same kind of operands, cannot fold any further. */
static ALWAYS_INLINE void sweep_body(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first,
                                     ir_ref end) {
    const ir_instruction *instructions = sweep->source->instructions;
    ir_builder *builder = sweep->builder;
    uint8_t *states = sweep->states;
    ir_ref *values = sweep->values;
    for (size_t old = first; old < end; old++) {
        const ir_instruction *it = &instructions[old];
        if (states[old] == REWRITER_DEAD) {
            continue;
        }
        take_location(sweep, (ir_ref)old);
        uint32_t shape = shapes[it->opcode];
        if (shape <= (IR_USES_A | IR_USES_B) && states[it->a] == REWRITER_COPIED &&
            (shape == IR_USES_A || states[it->b] == REWRITER_COPIED) &&
            ir_is_plainly_legal(sweep->context, instructions, it) && ir_finds_room(builder)) {
            values[old] = ir_append(builder, it->opcode, it->type, values[it->a],
                                    shape == IR_USES_A ? it->b : values[it->b], it->c);
            states[old] = REWRITER_COPIED;
        } else {
            visit(sweep, hooks, (ir_ref)old);
        }
    }
}

static void call_after_phis(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first,
                            ir_ref end) {
    for (ir_ref phi = first; phi < end && !ir_failed(sweep->context); phi++) {
        if (is_odd_phi(sweep, phi)) {
            ir_ref made = sweep->values[phi];
            hooks->after_phi(sweep, phi);
            if (sweep->values[phi] != made) {
                (void)VECTOR_PUSH(&sweep->context->memory, &sweep->phis, (rewriter_phi){phi, made});
            }
        }
    }
}

/* Gives the instruction after the phis that start at `first`. */
static ir_ref sweep_phis(rewriter *sweep, const rewriter_hooks *hooks, ir_ref first) {
    ir_ref phi = first;
    for (; rewriter_old(sweep, phi)->opcode == IR_PHI; phi++) {
        take_location(sweep, phi);
        if (is_odd_phi(sweep, phi)) {
            visit(sweep, hooks, phi);
        } else if (rewriter_is_live(sweep, phi) && ir_finds_room(sweep->builder)) {
            note_copy(sweep, phi, ir_append_phi(sweep->builder, rewriter_old(sweep, phi)->type));
        }
    }
    if (hooks->after_phi && sweep->blocks[sweep->block].has_odd_phis) {
        call_after_phis(sweep, hooks, first, phi);
    }
    return phi;
}

static inline void sweep_terminator(rewriter *sweep, const rewriter_hooks *hooks, ir_ref old) {
    const ir_instruction *it = rewriter_old(sweep, old);
    ir_builder *builder = sweep->builder;
    ir_span successors = ir_successors(sweep->source, sweep->block);
    take_location(sweep, old);
    if (sweep->blocks[sweep->block].feeds_odd_phis) {
        for (uint32_t i = 0; i < successors.count; i++) {
            note_phi_inputs(sweep, hooks, successors.items[i]);
        }
    }
    bool is_plain = it->opcode == IR_JUMP ||
                    (it->opcode == IR_BRANCH && sweep->states[it->a] == REWRITER_COPIED);
    if (is_plain && ir_finds_room(builder) && IR_RESERVE(builder, successors, 2)) {
        uint32_t *place = ir_append_terminator(builder, it->opcode, sweep->values[it->a], 0, it->c,
                                               successors.count);
        place[0] = successors.items[0];
        place[1] = successors.items[successors.count - 1];
    } else {
        visit(sweep, hooks, old);
    }
    sweep->blocks[sweep->block].end = builder->block;
}

static void sweep_blocks(rewriter *sweep, const rewriter_hooks *hooks) {
    const ir_function *source = sweep->source;
    for (;;) {
        ir_ref first = source->blocks[sweep->block].first;
        ir_ref terminator = ir_terminator(source, sweep->block);
        if (has_phis(source, sweep->block)) {
            first = sweep_phis(sweep, hooks, first);
        }
        sweep_body(sweep, hooks, first, terminator);
        sweep_terminator(sweep, hooks, terminator);
        if (++sweep->block == source->block_count || ir_failed(sweep->context)) {
            return;
        }
        ir_enter_block(sweep->builder, sweep->block);
    }
}

/* The new block from which entry `edge` of the predecessors comes. */
static inline uint32_t edge_source(const rewriter *sweep, uint32_t edge) {
    return sweep->detours[edge] ? sweep->detours[edge]
                                : sweep->blocks[sweep->source->predecessors[edge]].end;
}

static void connect_copied_phis(rewriter *sweep, const ir_block *block) {
    ir_builder *builder = sweep->builder;
    for (ir_ref phi = block->first; rewriter_old(sweep, phi)->opcode == IR_PHI; phi++) {
        ir_span inputs = ir_list(sweep->source, rewriter_old(sweep, phi));
        if (sweep->states[phi] != REWRITER_COPIED || !IR_RESERVE(builder, inputs, inputs.count)) {
            continue;
        }
        for (uint32_t i = 0; i < inputs.count; i++) {
            ir_append_input(builder, sweep->values[phi],
                            edge_source(sweep, block->first_predecessor + i),
                            sweep->values[inputs.items[i]]);
        }
    }
}

static void connect_phis(rewriter *sweep) {
    for (uint32_t block = 1; block < sweep->source->block_count; block++) {
        connect_copied_phis(sweep, &sweep->source->blocks[block]);
    }
    for (uint32_t i = 0; i < sweep->phis.count; i++) {
        sweep->values[sweep->phis.items[i].phi] = sweep->phis.items[i].made;
    }
    for (uint32_t i = 0; i < sweep->inputs.count; i++) {
        const rewriter_input *input = &sweep->inputs.items[i];
        ir_ref phi = rewriter_pieces(sweep, input->phi).items[input->index];
        if (ir_at(sweep->builder, phi)->opcode == IR_PHI) {
            ir_phi_input(sweep->builder, phi, edge_source(sweep, input->edge), input->value);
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
    sweep_leaves(sweep, hooks);
    sweep_blocks(sweep, hooks);
    ir_function *result = NULL;
    if (!ir_failed(sweep->context)) {
        connect_phis(sweep);
        bind_labels(sweep);
        result = ir_finish_rewrite(sweep->builder, sweep->source);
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
    ir_builder *builder = sweep->builder;
    if (list.count == 0 || !IR_RESERVE(builder, lists, (uint64_t)list.count + 1)) {
        return 0;
    }
    uint32_t result = builder->lists.count;
    uint32_t *place = &builder->lists.items[result];
    builder->lists.count += list.count + 1;
    *place++ = list.count;
    for (uint32_t i = 0; i < list.count; i++) {
        place[i] = sweep->values[list.items[i]];
    }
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
    const ir_instruction *it = rewriter_old(sweep, old);
    uint32_t shape = shapes[it->opcode];
    ir_ref *values = sweep->values;
    if (shape & (IR_USES_C | NEEDS_CARE)) {
        copy_generally(sweep, old);
    } else {
        uint32_t b = shape & IR_USES_LIST ? copy_list(sweep, it)
                     : shape & IR_USES_B  ? values[it->b]
                                          : it->b;
        values[old] = ir_emit(sweep->builder, it->opcode, it->type, values[it->a], b, it->c);
    }
    if (ir_at(sweep->builder, values[old])->opcode == it->opcode &&
        is_in_registers(sweep, it->type)) {
        sweep->states[old] = REWRITER_COPIED;
    }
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
    uint32_t *from = &sweep->detours[edge_to(sweep, successor)];
    if (*from == 0) {
        uint32_t current = sweep->builder->block;
        *from = ir_new_block(sweep->builder);
        ir_set_block(sweep->builder, *from);
        ir_jump(sweep->builder, successor);
        ir_set_block(sweep->builder, current);
    }
    return *from;
}
