/* Copies a finished function into the graph: as the whole of it, or in the place of a call. */
#include "passes/optimize/program.h"

#include "ir/debug.h"

enum {
    FUEL_PER_INSTRUCTION = 400,
    FUEL_PER_FUNCTION = 20000,
    SIZE_PER_LEAF = 8
};

typedef struct importer {
    graph *self;
    const ir_function *source;
    ir_ref *values;
    uint32_t *ways;         /* by block, while a terminator is copied: the edge to it */
    uint32_t entry, second; /* where blocks 0 and 1 go; the others follow that one */
    uint32_t first_word;
    ir_ref call;   /* that is being replaced, or 0 */
    uint32_t exit; /* the block where its returns go on */
    ir_ref result;
    uint32_t source_location, location; /* the latest that was translated */
    bool notes_calls, has_one_return;
} importer;

static ALWAYS_INLINE uint32_t block_for(const importer *work, uint32_t block) {
    return block ? work->second + block - 1 : work->entry;
}

static uint32_t location_of(importer *work, ir_ref value) {
    const uint32_t *locations = work->source->locations;
    if (UNLIKELY(locations && locations[value] != work->source_location)) {
        const ir_builder *builder = &work->self->builder;
        work->source_location = work->location = locations[value];
        if (work->call) {
            work->location = ir_inlined_location(builder->module, locations[value],
                                                 builder->origins[work->call].location);
        }
    }
    return work->location;
}

/* The callee owns a copy of an argument that is passed by address. */
static ir_ref import_argument(const importer *work, uint32_t index) {
    graph *self = work->self;
    ir_ref argument =
        graph_resolve(self, graph_list(self, graph_at(self, work->call)).items[index]);
    ir_member declared = ir_type_of(self->context, work->source->signature)->members[index];
    if (!(declared.offset & CGEN_BY_ADDRESS)) {
        return argument;
    }
    const ir_type *type = ir_type_of(self->context, declared.type);
    ir_builder *builder = &self->builder;
    ir_ref slot = ir_slot(builder, (uint32_t)type->size,
                          max_u32(type->alignment, ir_stated_alignment(declared.offset)));
    ir_block_memory(builder, IR_MEMCPY, slot, argument,
                    ir_const(builder, ir_word_type(self->context), type->size), ir_aligned(1));
    return graph_adopt(self, work->call, slot);
}

static ir_ref import_parameter(const importer *work, ir_instruction it) {
    graph *self = work->self;
    if (work->call) {
        return import_argument(work, it.a);
    }
    ir_ref made = graph_make_leaf(self, it);
    uint32_t no_alias = self->builder.module->symbols.items[work->source->symbol].no_alias;
    if (it.a < 32 && no_alias >> it.a & 1) {
        self->nodes[made].flags |= NODE_IS_NO_ALIAS;
        graph_note_slot(self, made);
    }
    return made;
}

static ir_ref import_leaf(const importer *work, ir_instruction it) {
    graph *self = work->self;
    if (it.opcode == IR_CONST || it.opcode == IR_SYMBOL || it.opcode == IR_ZERO) {
        return graph_leaf(self, it);
    }
    if (it.opcode == IR_PARAM) {
        return import_parameter(work, it);
    }
    if (it.opcode == IR_WIDE_CONST || it.opcode == IR_IMAGE) {
        it.a += work->first_word;
        return graph_make_leaf(self, it);
    }
    it.c = work->call ? 0 : it.c;
    ir_ref made = graph_make_leaf(self, it);
    graph_note_slot(self, made);
    if (work->call && it.opcode == IR_VARIABLE) {
        ir_ref zero = graph_zero(self, it.type);
        graph_emit(self, work->call, (ir_instruction){IR_SET, IR_VOID, made, zero, 0});
    }
    return made;
}

static ALWAYS_INLINE void import_further_operands(const importer *work, ir_ref made) {
    graph *self = work->self;
    ir_instruction *it = graph_at(self, made);
    if (ir_operations[it->opcode].b != IR_FIELD_LIST) {
        it->c = work->values[it->c];
        return;
    }
    ir_span values = ir_list(work->source, it);
    it->b = graph_new_list(self, values.count);
    uint32_t *items = &self->builder.lists.items[it->b + 1];
    for (uint32_t i = 0; i < values.count; i++) {
        items[i] = work->values[values.items[i]];
    }
    if (it->opcode == IR_CALL) {
        it->c &= ~(uint32_t)IR_CALL_SIBLING;
    }
}

static ALWAYS_INLINE void import_call(const importer *work, ir_ref old, ir_ref made) {
    const ir_instruction *instructions = work->source->instructions;
    if (instructions[instructions[old].a].opcode == IR_SYMBOL) {
        work->self->nodes[made].flags = NODE_WAS_DIRECT;
        if (work->notes_calls) {
            graph_note_call(work->self, made);
            pass_prefetch(NULL,
                          work->self->program->functions[instructions[instructions[old].a].a].body);
        }
    }
}

/* What only few functions have: locations, and the words of shuffles. */
static void import_extras(importer *work, ir_ref old, ir_ref end, ir_ref made) {
    for (; old < end; old++, made++) {
        ir_instruction *it = graph_at(work->self, made);
        it->c += it->opcode == IR_SHUFFLE ? work->first_word : 0;
        work->self->builder.origins[made].location = location_of(work, old);
    }
}

/* Appends the instructions from `start` up to `end`, which are at least one and no phis. */
static void import_run(importer *work, ir_ref start, ir_ref end, uint32_t block) {
    graph *self = work->self;
    const ir_function *source = work->source;
    ir_ref *values = work->values, first = self->node_count, made = first;
    const ir_origin origin = {block, work->location};
    for (ir_ref old = start; old < end; old++, made++) {
        const ir_instruction *it = &source->instructions[old];
        const graph_shape *shape = &graph_shapes[it->opcode];
        ir_ref a = it->a & (uint32_t)shape->a, b = it->b & (uint32_t)shape->b;
        ir_instruction *copy = graph_at(self, made);
        *copy = *it;
        copy->a ^= a ^ values[a];
        copy->b ^= b ^ values[b];
        self->builder.origins[made] = origin;
        self->nodes[made] =
            (graph_node){.next = made + 1, .previous = made - 1, .uses = source->use_counts[old]};
        /* A void value may be named as a member, but is no reason to keep anything. */
        values[old] = it->type == IR_VOID ? 0 : made;
        if (shape->has_more) {
            import_further_operands(work, made);
            if (it->opcode == IR_CALL) {
                import_call(work, old, made);
            }
        }
    }
    self->node_count = self->builder.instructions.count = made;
    self->nodes[made - 1].next = 0;
    graph_append(self, block, first);
    graph_block_at(self, block)->last = made - 1;
    if (UNLIKELY(source->locations || source->word_count)) {
        import_extras(work, start, end, first);
    }
}

static void import_return(importer *work, ir_ref old, uint32_t block) {
    graph *self = work->self;
    ir_span values = ir_list(work->source, &work->source->instructions[old]);
    ir_ref value = values.count ? work->values[values.items[0]] : 0;
    if (work->has_one_return) {
        work->result = value;
        return;
    }
    uint32_t edge = graph_jump(self, block, work->exit, location_of(work, old));
    if (value) {
        graph_add_input(self, work->result, edge, value);
    }
}

static void import_many_ways(const importer *work, uint32_t block, ir_span targets) {
    graph *self = work->self;
    uint32_t first = self->edges.count, list = graph_new_list(self, targets.count);
    for (uint32_t i = 0; i < targets.count; i++) {
        uint32_t *edge = &work->ways[targets.items[i]];
        if (*edge < first) {
            *edge = graph_new_edge(self, block, block_for(work, targets.items[i]));
        }
        self->builder.lists.items[list + 1 + i] = *edge - first;
    }
    ir_instruction *terminator = graph_terminator(self, block);
    terminator->c = terminator->opcode == IR_SWITCH ? list : 0;
}

static void import_block(importer *work, uint32_t old) {
    graph *self = work->self;
    const ir_function *source = work->source;
    uint32_t block = block_for(work, old);
    ir_ref at = source->blocks[old].first, last = ir_terminator(source, old);
    for (; source->instructions[at].opcode == IR_PHI; at++) {
        ir_ref phi = work->values[at] = graph_new_phi(self, block, source->instructions[at].type);
        self->nodes[phi].uses = source->use_counts[at];
    }
    ir_opcode ending = source->instructions[last].opcode;
    bool goes_on = work->call && ending == IR_RETURN;
    if (at < last + !goes_on) {
        import_run(work, at, last + !goes_on, block);
    }
    ir_span targets = ir_successors(source, old);
    if (goes_on) {
        import_return(work, last, block);
    } else if (ending == IR_SWITCH || ending == IR_GOTO) {
        import_many_ways(work, block, targets);
    } else {
        for (uint32_t i = 0; i < targets.count; i++) {
            graph_new_edge(self, block, block_for(work, targets.items[i]));
        }
    }
}

static void import_inputs(const importer *work, uint32_t old) {
    graph *self = work->self;
    const ir_function *source = work->source;
    for (uint32_t edge = graph_block_at(self, block_for(work, old))->incoming; edge;
         edge = graph_edge_at(self, edge)->next) {
        uint32_t from = graph_edge_at(self, edge)->from;
        uint32_t index =
            ir_predecessor_index(source, old, from == work->entry ? 0 : from - work->second + 1);
        for (ir_ref phi = source->blocks[old].first; source->instructions[phi].opcode == IR_PHI;
             phi++) {
            ir_ref value = ir_list(source, &source->instructions[phi]).items[index];
            graph_add_input(self, work->values[phi], edge, work->values[value]);
        }
    }
}

/* Makes the leaves, and the blocks but the first. */
static void start(importer *work) {
    graph *self = work->self;
    const ir_function *source = work->source;
    pass_prefetch(work->call ? source : NULL, NULL);
    self->fuel += FUEL_PER_INSTRUCTION * ((int64_t)source->instruction_count + source->list_count);
    self->builder.flags |= source->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT);
    work->values = ARENA_ARRAY(&self->context->scratch, ir_ref, source->instruction_count);
    work->ways = GRAPH_ARRAY(self, uint32_t, source->block_count);
    if (source->word_count) {
        work->first_word =
            ir_emit_words(&self->builder, source->words, source->word_count * sizeof(uint64_t));
    }
    graph_require(self, work->values && !ir_failed(self->context));
    work->values[0] = 0;
    for (ir_ref leaf = 1; leaf < ir_leaf_count(source); leaf++) {
        if (source->use_counts[leaf]) {
            work->values[leaf] = import_leaf(work, source->instructions[leaf]);
            self->nodes[work->values[leaf]].uses += source->use_counts[leaf];
        }
    }
    work->second = self->blocks.count;
    uint32_t depth = graph_block_at(self, work->entry)->loop_depth;
    for (uint32_t old = 1; old < source->block_count; old++) {
        graph_block *block = graph_block_at(self, graph_new_block(self));
        block->is_pinned = source->blocks[old].flags != 0;
        block->loop_depth = (uint16_t)min_u32(depth + source->blocks[old].loop_depth, UINT16_MAX);
    }
}

static void import_blocks(importer *work) {
    const ir_function *source = work->source;
    graph_reserve_nodes(work->self, source->instruction_count - ir_leaf_count(source));
    for (uint32_t old = 0; old < source->block_count; old++) {
        import_block(work, old);
    }
    for (uint32_t old = 1; old < source->block_count; old++) {
        if (graph_block_at(work->self, block_for(work, old))->phis) {
            import_inputs(work, old);
        }
    }
}

void graph_import(graph *self, const ir_function *function) {
    importer work = {.self = self, .source = function, .notes_calls = true};
    arena_mark mark = arena_save(&self->context->scratch);
    const program_function *own = &self->program->functions[function->symbol];
    graph_start(self, ir_leaf_count(function) + own->hosted_size / SIZE_PER_LEAF);
    self->fuel = FUEL_PER_FUNCTION;
    self->size = own->size;
    start(&work);
    import_blocks(&work);
    for (uint32_t i = 0; i < function->label_count; i++) {
        const ir_label *label = &function->labels[i];
        ir_bind_label(&self->builder, label->symbol,
                      label->block ? block_for(&work, label->block) : graph_new_block(self));
    }
    arena_restore(&self->context->scratch, mark);
}

/* Control goes on in the block of the only return, else in a new one. */
static void choose_exit(importer *work) {
    graph *self = work->self;
    const ir_function *source = work->source;
    uint32_t count = 0;
    for (uint32_t old = 0; old < source->block_count; old++) {
        if (source->instructions[ir_terminator(source, old)].opcode == IR_RETURN) {
            work->exit = block_for(work, old);
            count++;
        }
    }
    work->has_one_return = count == 1;
    if (count != 1) {
        ir_type_id type = graph_type(self, work->call);
        work->exit = graph_new_block(self);
        graph_block_at(self, work->exit)->loop_depth =
            graph_block_at(self, work->entry)->loop_depth;
        work->result = type == IR_VOID ? 0 : graph_new_phi(self, work->exit, type);
    }
}

void graph_inline(graph *self, ir_ref call, const ir_function *callee, bool notes_calls) {
    importer work = {.self = self,
                     .source = callee,
                     .entry = graph_block_of(self, call),
                     .call = call,
                     .location = self->builder.origins[call].location,
                     .notes_calls = notes_calls};
    arena_mark mark = arena_save(&self->context->scratch);
    start(&work);
    choose_exit(&work);

    /* What follows the call is set aside, while the callee's entry goes on from before it. */
    graph_block *entry = graph_block_at(self, work.entry);
    const graph_block tail = *entry;
    entry->last = self->nodes[call].previous;
    entry->edge_count = 0;
    *(entry->last ? &self->nodes[entry->last].next : &entry->first) = 0;
    import_blocks(&work);

    graph_block *exit = graph_block_at(self, work.exit);
    graph_append(self, work.exit, self->nodes[call].next);
    exit->last = tail.last;
    exit->first_edge = tail.first_edge;
    exit->edge_count = tail.edge_count;
    for (ir_ref at = self->nodes[call].next; at && work.exit != work.entry;
         at = self->nodes[at].next) {
        graph_spend(self, 1);
        self->builder.origins[at].block = work.exit;
    }
    for (uint32_t i = 0; work.exit != work.entry && i < tail.edge_count; i++) {
        graph_edge_at(self, tail.first_edge + i)->from = work.exit;
    }
    graph_replace(self, call, work.result);
    self->needs |= NEEDS_SIMPLIFYING | NEEDS_PRUNING |
                   (callee->block_count > 1 || !work.has_one_return ? NEEDS_ANALYSIS : 0);
    arena_restore(&self->context->scratch, mark);
}
