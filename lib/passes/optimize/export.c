/* Writes the graph out as a finished function, in one sweep over the analysed blocks.
 *
 * The mark of a value is its number in the function, and field b of a phi is its list there. Leaves
 * are numbered as they are met, and the room that unused ones leave is filled with blanks. */
#include "passes/optimize/graph.h"

#include "ir/function_memory.h"
#include "ir/legality.h"

#include <string.h>

/* The arrays are scratch memory, as long as the graph could need. */
typedef struct exporter {
    graph *self;
    ir_function draft;
    ir_instruction *instructions;
    uint16_t *use_counts;
    ir_block *blocks;
    uint32_t *successors, *predecessors, *lists;
    uint32_t leaf_count;
    uint32_t missing_inputs;
    bool is_unsound;
} exporter;

/* A function has one input for each predecessor, so a second edge from it that brings others needs
 * a block of its own. Gives whether any did. If not, the mark of each block is the number of its
 * predecessors. */
static bool split_second_edges(graph *self) {
    uint32_t count = self->blocks.count;
    uint32_t *first_edges = GRAPH_ARRAY(self, uint32_t, count); /* from the latest source */
    for (uint32_t block = 0; block < count; block++) {
        graph_block_at(self, block)->mark = graph_block_at(self, block)->incoming_count;
    }
    for (uint32_t edge = 1, end = self->edges.count; edge < end; edge++) {
        const graph_edge it = *graph_edge_at(self, edge);
        uint32_t first = first_edges[it.to];
        if (LIKELY((graph_edge_at(self, first)->from != it.from) | !first | !it.to)) {
            first_edges[it.to] = edge;
        } else if (graph_edges_agree(self, first, edge)) {
            graph_block_at(self, it.to)->mark--;
        } else {
            graph_split_edge(self, edge);
        }
    }
    return self->blocks.count != count;
}

static void *draft_array(graph *self, uint64_t count, size_t size) {
    void *array = arena_allocate(&self->context->scratch, count * size);
    graph_require(self, array && count <= UINT32_MAX);
    return array;
}

static uint32_t way_count(const graph *self, const graph_block *block) {
    const ir_instruction *terminator = graph_at(self, block->last);
    return UNLIKELY(terminator->opcode == IR_SWITCH) ? self->builder.lists.items[terminator->c]
                                                     : block->edge_count;
}

/* Everything of the blocks but where their instructions start. The mark of each becomes the next
 * place among its predecessors. Gives the room that the lists of all phis take. */
static uint64_t start_blocks(exporter *work) {
    graph *self = work->self;
    ir_block *out = work->blocks = draft_array(self, self->order.count + UINT64_C(1), sizeof *out);
    uint64_t successors = 0, phi_lists = 0;
    uint32_t predecessors = 0;
    for (uint32_t position = 0; position < self->order.count; position++) {
        graph_block *block = graph_block_at(self, self->order.items[position]);
        *out++ = (ir_block){.first_successor = (uint32_t)successors,
                            .first_predecessor = predecessors,
                            .dominator = graph_block_at(self, block->dominator)->position,
                            .loop_end = block->loop_end,
                            .loop_depth = block->loop_depth};
        for (ir_ref phi = block->phis; phi; phi = self->nodes[phi].next) {
            if (!self->nodes[phi].replacement) {
                graph_at(self, phi)->b = (uint32_t)phi_lists + 1;
                phi_lists += block->mark + 1;
                work->missing_inputs += block->mark;
            }
        }
        successors += way_count(self, block);
        predecessors += block->mark;
        block->mark = out[-1].first_predecessor;
    }
    *out = (ir_block){.first_successor = (uint32_t)successors, .first_predecessor = predecessors};
    work->successors = draft_array(self, successors, sizeof(uint32_t));
    work->predecessors = GRAPH_ARRAY(self, uint32_t, predecessors);
    return phi_lists;
}

static void start(exporter *work) {
    graph *self = work->self;
    uint64_t phi_lists = start_blocks(work);
    work->lists = draft_array(self, phi_lists + 1 + self->builder.lists.count, sizeof(uint32_t));
    memset(work->lists, 0, (size_t)(phi_lists + 1) * sizeof(uint32_t));
    work->instructions = draft_array(self, self->node_count, sizeof(ir_instruction));
    work->use_counts = GRAPH_ARRAY(self, uint16_t, self->node_count);
    work->instructions[work->leaf_count++] = (ir_instruction){0};
    work->draft = (ir_function){.instructions = work->instructions,
                                .use_counts = work->use_counts,
                                .blocks = work->blocks,
                                .successors = work->successors,
                                .predecessors = work->predecessors,
                                .lists = work->lists,
                                .words = self->builder.words.items,
                                .instruction_count = self->leaf_count,
                                .block_count = self->order.count,
                                .list_count = (uint32_t)phi_lists + 1,
                                .word_count = self->builder.words.count,
                                .symbol = self->builder.symbol,
                                .signature = self->builder.signature,
                                .flags = self->builder.flags & IR_FUNCTION_PARTS};
    graph_clear_marks(self);
}

static NEVER_INLINE ir_ref copy_leaf(exporter *work, ir_ref leaf) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, leaf);
    if (!graph_is_leaf(self, leaf)) {
        work->is_unsound = true;
        return 0;
    }
    work->instructions[work->leaf_count] = *it;
    work->draft.flags |= it->opcode == IR_SLOT       ? IR_HAS_SLOTS
                         : it->opcode == IR_VARIABLE ? IR_HAS_VARIABLES
                                                     : 0;
    if (UNLIKELY(!ir_type_is_in(it->type, self->context->target.register_classes))) {
        work->draft.flags |=
            ir_work_for(self->context, work->instructions, &work->instructions[work->leaf_count]);
    }
    return self->nodes[leaf].mark = work->leaf_count++;
}

/* Counts a use of `value` in `block`, and gives its number. */
static ALWAYS_INLINE ir_ref use(exporter *work, const graph *self, ir_ref value, uint32_t block) {
    ir_ref copy = self->nodes[value].mark;
    if (UNLIKELY(copy < (value != 0))) {
        copy = copy_leaf(work, value);
    }
    if (UNLIKELY(!graph_dominates(self, graph_block_of(self, value), block))) {
        work->is_unsound = true;
    }
    if (LIKELY(work->use_counts[copy] != IR_MANY_USES)) {
        work->use_counts[copy]++;
    }
    return copy;
}

static void copy_further_operands(exporter *work, ir_instruction *it, uint32_t block) {
    graph *self = work->self;
    if (ir_operations[it->opcode].b != IR_FIELD_LIST) {
        it->c = use(work, self, graph_resolve(self, it->c), block);
        return;
    }
    ir_span values = graph_list(self, it);
    uint32_t *list = &work->lists[work->draft.list_count];
    it->b = values.count ? work->draft.list_count : 0;
    work->draft.list_count += values.count + (values.count != 0);
    *list++ = values.count;
    for (uint32_t i = 0; i < values.count; i++) {
        list[i] = use(work, self, graph_resolve(self, values.items[i]), block);
    }
}

static void copy_instructions(exporter *work, graph *self, uint32_t block) {
    const graph_block *source = graph_block_at(self, block);
    ir_ref next = work->draft.instruction_count;
    for (ir_ref phi = source->phis; phi; phi = self->nodes[phi].next) {
        if (!self->nodes[phi].replacement) {
            const ir_instruction *it = graph_at(self, phi);
            work->lists[it->b] = ir_predecessors(&work->draft, source->position).count;
            work->instructions[next] = (ir_instruction){IR_PHI, it->type, 0, it->b, 0};
            self->nodes[phi].mark = next++;
        }
    }
    for (ir_ref at = source->first; at; at = self->nodes[at].next) {
        ir_instruction *it = graph_at(self, at), *copy = &work->instructions[next];
        const graph_shape shape = graph_shapes[it->opcode];
        ir_ref a = graph_operand(self, &it->a, shape.a), b = graph_operand(self, &it->b, shape.b);
        *copy = *it;
        copy->a ^= a ^ use(work, self, a, block);
        copy->b ^= b ^ use(work, self, b, block);
        if (shape.has_more) {
            copy_further_operands(work, copy, block);
        }
        self->nodes[at].mark = next++;
    }
    work->draft.instruction_count = next;
}

static void copy_edge(exporter *work, graph *self, const graph_edge *edge, uint32_t position) {
    graph_block *target = graph_block_at(self, edge->to);
    uint32_t index = target->mark - work->blocks[target->position].first_predecessor;
    if (index && work->predecessors[target->mark - 1] == position) {
        return;
    }
    work->predecessors[target->mark++] = position;
    for (uint32_t at = edge->inputs; at; at = self->inputs.items[at].next_of_edge) {
        const graph_input *input = &self->inputs.items[at];
        if (graph_input_is_live(self, input)) {
            ir_ref *place = &work->lists[graph_at(self, input->phi)->b + 1 + index];
            work->missing_inputs--;
            work->is_unsound |= *place != 0;
            *place = use(work, self, graph_resolve(self, input->value), edge->from);
        }
    }
}

static void copy_ways(exporter *work, graph *self, const graph_block *block) {
    const graph_edge *edges = graph_edge_at(self, block->first_edge);
    uint32_t *successors = &work->successors[work->blocks[block->position].first_successor];
    for (uint32_t i = 0; i < block->edge_count; i++) {
        successors[i] = graph_block_at(self, edges[i].to)->position;
        copy_edge(work, self, &edges[i], block->position);
    }
    ir_instruction *terminator = &work->instructions[work->draft.instruction_count - 1];
    if (UNLIKELY(terminator->opcode == IR_SWITCH)) {
        const uint32_t *ways = &self->builder.lists.items[terminator->c];
        for (uint32_t i = 0; i < ways[0]; i++) {
            successors[i] = graph_block_at(self, edges[ways[i + 1]].to)->position;
        }
        terminator->c = 0;
    }
    for (uint32_t i = 0; UNLIKELY(terminator->opcode == IR_GOTO) && i < block->edge_count; i++) {
        work->blocks[successors[i]].flags |= IR_BLOCK_GOTO_TARGET;
    }
}

static void copy_labels(exporter *work) {
    graph *self = work->self;
    ir_label *labels = draft_array(self, self->builder.labels.count, sizeof *labels);
    for (uint32_t i = 0; i < self->builder.labels.count; i++) {
        const graph_block *block = graph_block_at(self, self->builder.labels.items[i].block);
        labels[i] =
            (ir_label){self->builder.labels.items[i].symbol, block->last ? block->position : 0};
        work->blocks[labels[i].block].flags |= labels[i].block ? IR_BLOCK_HAS_LABEL : 0;
    }
    work->draft.labels = labels;
    work->draft.label_count = self->builder.labels.count;
}

static void copy_locations(exporter *work) {
    graph *self = work->self;
    uint32_t *locations = GRAPH_ARRAY(self, uint32_t, work->draft.instruction_count);
    for (ir_ref value = 1; value < self->node_count; value++) {
        if (self->nodes[value].mark >= self->leaf_count && self->builder.origins[value].location) {
            locations[self->nodes[value].mark] = self->builder.origins[value].location;
            work->draft.locations = locations;
        }
    }
}

static bool is_plainly_legal(const cgen_context *context, const ir_instruction *instructions,
                             const ir_instruction *it) {
    const graph_shape *shape = &graph_shapes[it->opcode];
    ir_class_set classes = context->target.register_classes | IR_CLASS_BIT(IR_VOID);
    return !shape->has_more &&
           ir_type_is_in(instructions[it->a & (uint32_t)shape->a].type, classes) &&
           ir_type_is_in(instructions[it->b & (uint32_t)shape->b].type, classes) &&
           ir_is_plainly_legal(context, instructions, it);
}

/* Only a function that once held work for the later passes can hold any now, but for its ABI. */
static void note_work(exporter *work) {
    graph *self = work->self;
    ir_function *draft = &work->draft;
    if (self->builder.flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT)) {
        for (ir_ref value = self->leaf_count; value < draft->instruction_count; value++) {
            const ir_instruction *it = &draft->instructions[value];
            if (!is_plainly_legal(self->context, draft->instructions, it)) {
                draft->flags |= ir_work_for(self->context, draft->instructions, it);
            }
        }
    }
    const ir_abi *abi = ir_signature_abi(self->context, draft->signature);
    graph_require(self, abi && !ir_failed(self->context));
    draft->flags |= draft->flags & IR_FUNCTION_PARTS ? 0 : ir_work_for_abi(abi);
}

static void copy_array(void *to, const void *from, uint64_t count, size_t item_size) {
    if (count) {
        memcpy(to, from, (size_t)count * item_size);
    }
}

/* One heap block that holds all of `draft`, or NULL. */
static ir_function *pack(const heap *memory, const ir_function *draft) {
    const ir_block *end = &draft->blocks[draft->block_count];
    const ir_function_room room = {.instructions = draft->instruction_count,
                                   .blocks = draft->block_count,
                                   .successors = end->first_successor,
                                   .predecessors = end->first_predecessor,
                                   .lists = draft->list_count,
                                   .words = draft->word_count,
                                   .labels = draft->label_count,
                                   .has_locations = draft->locations != NULL};
    ir_function_arrays out;
    ir_function *function = ir_function_allocate(memory, *draft, room, &out);
    if (!function) {
        return NULL;
    }
    copy_array(out.words, draft->words, room.words, sizeof(uint64_t));
    copy_array(out.instructions, draft->instructions, room.instructions, sizeof(ir_instruction));
    copy_array(out.blocks, draft->blocks, room.blocks + 1, sizeof(ir_block));
    copy_array(out.successors, draft->successors, room.successors, sizeof(uint32_t));
    copy_array(out.predecessors, draft->predecessors, room.predecessors, sizeof(uint32_t));
    copy_array(out.lists, draft->lists, room.lists, sizeof(uint32_t));
    copy_array(out.labels, draft->labels, room.labels, sizeof(ir_label));
    copy_array(out.locations, draft->locations, out.locations ? room.instructions : 0,
               sizeof(uint32_t));
    copy_array(out.use_counts, draft->use_counts, room.instructions, sizeof(uint16_t));
    return function;
}

ir_function *graph_export(graph *self) {
    do {
        graph_analyse(self);
    } while (split_second_edges(self));
    exporter work = {.self = self};
    start(&work);
    for (uint32_t position = 0; position < self->order.count; position++) {
        uint32_t block = self->order.items[position];
        work.blocks[position].first = work.draft.instruction_count;
        copy_instructions(&work, self, block);
        copy_ways(&work, self, graph_block_at(self, block));
    }
    work.blocks[self->order.count].first = work.draft.instruction_count;
    if (work.is_unsound || work.missing_inputs) {
        error_set(&self->context->error, CGEN_ERROR_INTERNAL,
                  "cgen_compile: the optimizer left function %s with a value out of reach",
                  ir_symbol_describe(self->builder.module, self->builder.symbol).text);
        return NULL;
    }
    while (work.leaf_count < self->leaf_count) {
        work.instructions[work.leaf_count++] = (ir_instruction){.opcode = IR_CONST, .type = IR_U1};
    }
    copy_labels(&work);
    if (self->builder.module->locations.count > 1) {
        copy_locations(&work);
    }
    note_work(&work);
    return pack(&self->context->memory, &work.draft);
}

static NEVER_INLINE ir_function *try_export(graph *copy, const graph *original) {
    if (setjmp(copy->escape)) {
        return NULL;
    }
    graph_duplicate(copy, original);
    return graph_export(copy);
}

ir_function *graph_show(const graph *self) {
    graph copy = {.program = self->program};
    if (!graph_open(&copy, self->builder.module, self->builder.symbol, self->builder.signature)) {
        return NULL;
    }
    ir_function *function = try_export(&copy, self);
    graph_close(&copy);
    graph_free(&copy);
    return function;
}
