/* Checks the inputs of phis, and puts them in the order of their block's predecessors. */
#include "analysis/finisher.h"

#include <inttypes.h>
#include <string.h>

/* Whether `value` is the same as the one that was renumbered to `earlier`. */
static bool repeats(const finisher *self, ir_ref earlier, ir_ref value) {
    const ir_builder *builder = self->builder;
    if (earlier < builder->leaf_count) {
        return ir_same_value(builder, builder->leaves[earlier], value);
    }
    const flow_node *home = self->graph.node_of[builder->origins[value].block];
    return home != &self->graph.unreachable && self->renamed[value] == earlier;
}

/* Each predecessor of `node` has it as its visitor, and its own place in `inputs` as its cursor.
 * `inputs` starts as zeros. */
static bool gather_inputs(const finisher *self, const flow_node *node, ir_ref phi, ir_ref *inputs) {
    const ir_builder *builder = self->builder;
    const renamer with = renamer_of(self);
    for (uint32_t link = ir_at(builder, phi)->a; link;) {
        const ir_draft_input *input = &builder->inputs.items[link - 1];
        const flow_node *source = with.node_of[input->predecessor];
        ir_ref value = input->value;
        link = input->previous;
        if (UNLIKELY(source->visitor != node)) {
            if (source == &self->graph.unreachable) {
                continue;
            }
            return finish_fail(builder, phi,
                               "a phi in block %" PRIu32 " has an input from block %" PRIu32
                               ", which is not a predecessor",
                               node->block, source->block);
        }
        if (UNLIKELY(inputs[source->cursor])) {
            if (repeats(self, inputs[source->cursor], value)) {
                continue;
            }
            return finish_fail(builder, phi,
                               "a phi in block %" PRIu32
                               " has two different inputs from block %" PRIu32,
                               node->block, source->block);
        }
        if (!finish_use(with, source->number, &value)) {
            return finish_fail_dominance(builder, phi, value, source->block);
        }
        inputs[source->cursor] = value;
    }
    return true;
}

static bool write_phi(finisher *self, const flow_node *node, ir_ref phi) {
    uint32_t count = node->predecessor_count, list = self->list_count;
    /* Only a phi that lacks inputs can overrun the lists; it is gathered to say which. */
    uint32_t *inputs = count < self->list_capacity - list
                           ? &self->out.lists[list + 1]
                           : ARENA_ARRAY(self->graph.scratch, uint32_t, count);
    if (!inputs) {
        return false;
    }
    inputs[0] = inputs[count - 1] = 0;
    if (count > 2) {
        memset(inputs, 0, count * sizeof *inputs);
    }
    if (!gather_inputs(self, node, phi, inputs)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (UNLIKELY(!inputs[i])) {
            uint32_t position = ir_predecessors(self->function, node->position).items[i];
            return finish_fail(self->builder, phi,
                               "a phi in block %" PRIu32
                               " has no input from its predecessor, block %" PRIu32,
                               node->block, self->graph.order[position]->block);
        }
    }
    self->out.lists[list] = count;
    self->list_count += count + 1;
    self->out.instructions[self->renamed[phi]] =
        (ir_instruction){IR_PHI, ir_value_type(self->builder, phi), 0, list, 0};
    return true;
}

bool finish_write_phis(finisher *self) {
    const ir_builder *builder = self->builder;
    const flow_graph *graph = &self->graph;
    if (builder->blocks.items[0].first_phi) {
        return finish_fail(builder, builder->blocks.items[0].first_phi,
                           "block 0 has a phi, but no predecessors");
    }
    for (const flow_node *node = graph->nodes; node != graph->end; node++) {
        ir_ref phi = builder->blocks.items[node->block].first_phi;
        if (!phi) {
            continue;
        }
        ir_span sources = ir_predecessors(self->function, node->position);
        for (uint32_t i = 0; i < sources.count; i++) {
            graph->order[sources.items[i]]->visitor = node;
            graph->order[sources.items[i]]->cursor = i;
        }
        for (; phi; phi = ir_at(builder, phi)->c) {
            if (!write_phi(self, node, phi)) {
                return false;
            }
        }
    }
    return true;
}
