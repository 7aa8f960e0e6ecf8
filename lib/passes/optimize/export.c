/* Copies the graph into a builder, and finishes that.
 *
 * Blocks are copied as a search finds them, which puts each after its dominators. The mark of a
 * value or a block is its number in the copy. */
#include "passes/optimize/graph.h"

#include "analysis/finish.h"
#include "ir/legality.h"

typedef struct exporter {
    graph *self;
    ir_builder *out;
    uint32_t *found, found_count;
    uint32_t *edge_sources; /* by edge: the block of the copy that its inputs come from, plus 1 */
    uint32_t *last_sources; /* by block: the latest block with an edge to it, plus 1 */
} exporter;

static ALWAYS_INLINE void make_room(const exporter *work) {
    if (!ir_has_leaf_room(work->out) && !ir_make_room(work->out)) {
        graph_give_up(work->self);
    }
}

static NEVER_INLINE ir_ref copy_leaf(const exporter *work, ir_ref leaf) {
    const ir_instruction *it = graph_at(work->self, leaf);
    ir_builder *out = work->out;
    make_room(work);
    out->has_odd_leaves |= !ir_type_is_in(it->type, out->context->target.register_classes);
    out->flags |= it->opcode == IR_SLOT       ? IR_HAS_SLOTS
                  : it->opcode == IR_VARIABLE ? IR_HAS_VARIABLES
                                              : 0;
    ir_ref copy = ir_append_leaf(out, it->opcode, it->type, it->a, it->b);
    out->instructions.items[copy].c = it->c;
    return work->self->nodes[leaf].mark = copy;
}

static ALWAYS_INLINE ir_ref copy_of(const exporter *work, ir_ref value) {
    value = graph_resolve(work->self, value);
    ir_ref copy = work->self->nodes[value].mark;
    return copy || !value ? copy : copy_leaf(work, value);
}

static uint32_t copy_list(const exporter *work, const ir_instruction *it) {
    ir_span values = graph_list(work->self, it);
    ir_builder *out = work->out;
    if (!IR_RESERVE(out, lists, (uint64_t)values.count + 1)) {
        graph_give_up(work->self);
    }
    uint32_t list = out->lists.count;
    out->lists.count += values.count + 1;
    out->lists.items[list] = values.count;
    for (uint32_t i = 0; i < values.count; i++) {
        out->lists.items[list + 1 + i] = copy_of(work, values.items[i]);
    }
    return list;
}

static ALWAYS_INLINE ir_instruction with_copied_operands(const exporter *work, ir_ref value) {
    ir_instruction it = *graph_at(work->self, value);
    const ir_operation operation = ir_operations[it.opcode];
    if (operation.a == IR_FIELD_VALUE) {
        it.a = copy_of(work, it.a);
    }
    if (operation.b == IR_FIELD_VALUE) {
        it.b = copy_of(work, it.b);
        it.c = UNLIKELY(operation.c == IR_FIELD_VALUE) ? copy_of(work, it.c) : it.c;
    } else if (operation.b == IR_FIELD_LIST) {
        it.b = copy_list(work, graph_at(work->self, value));
    }
    work->out->location = work->self->builder->origins[value].location;
    return it;
}

static ALWAYS_INLINE ir_ref copy_instruction(const exporter *work, ir_ref value) {
    ir_instruction it = with_copied_operands(work, value);
    make_room(work);
    return ir_append(work->out, it.opcode, it.type, it.a, it.b, it.c);
}

/* The block of the copy that `edge` goes to. A second edge between two blocks needs a block of its
 * own if it has inputs. */
static uint32_t follow(exporter *work, uint32_t edge) {
    graph *self = work->self;
    uint32_t target = graph_edge_at(self, edge)->to, source = work->out->block;
    graph_block *block = graph_block_at(self, target);
    if (!block->mark) {
        block->mark = ir_new_block(work->out);
        work->found[work->found_count++] = target;
        if (!block->mark) {
            graph_give_up(self);
        }
    }
    if (!block->phis || work->last_sources[target] != source + 1) {
        work->edge_sources[edge] = work->last_sources[target] = source + 1;
        return block->mark;
    }
    uint32_t detour = ir_new_block(work->out);
    if (!detour) {
        graph_give_up(self);
    }
    work->edge_sources[edge] = detour + 1;
    ir_set_block(work->out, detour);
    ir_jump(work->out, block->mark);
    ir_set_block(work->out, source);
    return detour;
}

static void copy_terminator(exporter *work, const graph_block *block) {
    graph *self = work->self;
    uint32_t two[2];
    uint32_t count = block->edge_count;
    uint32_t *targets = count <= 2 ? two : GRAPH_ARRAY(self, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        targets[i] = follow(work, block->first_edge + i);
    }
    ir_instruction it = with_copied_operands(work, block->last);
    if (it.opcode == IR_SWITCH) {
        const uint32_t *ways = &self->builder->lists.items[it.c], *distinct = targets;
        count = ways[0];
        targets = GRAPH_ARRAY(self, uint32_t, count);
        for (uint32_t i = 0; i < count; i++) {
            targets[i] = distinct[ways[i + 1]];
        }
        it.c = 0;
    }
    ir_terminate(work->out, it.opcode, it.a, it.b, it.c, targets, count);
}

static void copy_block(exporter *work, const graph_block *block) {
    graph *self = work->self;
    ir_set_block(work->out, block->mark);
    for (ir_ref phi = block->phis; phi; phi = self->nodes[phi].next) {
        if (!self->nodes[phi].replacement) {
            make_room(work);
            work->out->location = self->builder->origins[phi].location;
            self->nodes[phi].mark = ir_append_phi(work->out, graph_type(self, phi));
        }
    }
    for (ir_ref at = block->first; at != block->last; at = self->nodes[at].next) {
        self->nodes[at].mark = copy_instruction(work, at);
    }
    copy_terminator(work, block);
}

static void copy_inputs(const exporter *work) {
    const graph *self = work->self;
    for (uint32_t at = 1; at < self->inputs.count; at++) {
        const graph_input *input = &self->inputs.items[at];
        if (graph_input_is_live(self, input) && work->edge_sources[input->edge]) {
            ir_phi_input(work->out, self->nodes[input->phi].mark,
                         work->edge_sources[input->edge] - 1, copy_of(work, input->value));
        }
    }
}

static void copy_labels(const exporter *work) {
    const ir_builder *source = work->self->builder;
    for (uint32_t i = 0; i < source->labels.count; i++) {
        ir_label label = source->labels.items[i];
        uint32_t block = graph_block_at(work->self, label.block)->mark;
        if (!block) {
            block = ir_new_block(work->out);
            ir_set_block(work->out, block);
            ir_terminate(work->out, IR_UNREACHABLE, 0, 0, 0, NULL, 0);
        }
        ir_bind_label(work->out, label.symbol, block);
    }
}

/* Only a function that once held work for the later passes can hold any now. */
static void note_work(ir_builder *out) {
    for (ir_ref value = 1; value < out->instructions.count; value++) {
        if (!ir_has_effect(ir_at(out, value)->opcode, IR_LEAF)) {
            out->flags |= ir_work_for(out->context, out->instructions.items, ir_at(out, value));
        }
    }
}

ir_function *graph_export(graph *self) {
    const ir_builder *source = self->builder;
    uint32_t block_count = self->blocks.count;
    uint32_t *memory = GRAPH_ARRAY(self, uint32_t, UINT64_C(2) * block_count + self->edges.count);
    self->exported = ir_builder_acquire(source->module, source->symbol, source->signature);
    if (!self->exported) {
        return NULL;
    }
    exporter work = {
        self, self->exported, memory, 1, memory + (size_t)2 * block_count, memory + block_count};
    work.out->flags = source->flags & IR_FUNCTION_PARTS;
    ir_emit_words(work.out, source->words.items, source->words.count * sizeof(uint64_t));
    graph_clear_marks(self);
    for (uint32_t block = 0; block < block_count; block++) {
        graph_block_at(self, block)->mark = 0;
    }
    for (uint32_t i = 0; i < work.found_count && !ir_failed(self->context); i++) {
        copy_block(&work, graph_block_at(self, work.found[i]));
    }
    ir_function *function = NULL;
    if (!ir_failed(self->context)) {
        copy_inputs(&work);
        copy_labels(&work);
        if (source->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT)) {
            note_work(work.out);
        }
        function = ir_finish(work.out);
    }
    ir_builder_release(work.out);
    self->exported = NULL;
    return function;
}
