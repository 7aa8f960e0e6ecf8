/* Marks the calls that may take their caller's place, and gives each its own return. Selection has
 * the last word, since that depends on where the arguments go. */
#include "passes/optimize/passes.h"

/* Whether some callee might look into the frame. The graph was pruned, so its counts hold. */
static bool shows_frame(const graph *self) {
    for (uint32_t i = 0; i < self->slots.count; i++) {
        const graph_node *slot = &self->nodes[self->slots.items[i]];
        if (graph_opcode(self, self->slots.items[i]) == IR_SLOT && slot->uses &&
            !(slot->flags & NODE_IS_PRIVATE)) {
            return true;
        }
    }
    return self->program->functions[self->builder.symbol].is_pinned_to_frame;
}

/* `value` is what is returned after the block, or 0. Gives whether its last act is such a call. */
static bool mark_call(graph *self, uint32_t block, ir_ref value) {
    ir_ref call = self->nodes[graph_block_at(self, block)->last].previous;
    ir_instruction *it = graph_at(self, call);
    if (it->opcode != IR_CALL || (value && value != call) || ir_call_flags(it) & IR_CALL_TAIL) {
        return false;
    }
    it->c |= IR_CALL_SIBLING;
    return true;
}

static void visit_return(graph *self, uint32_t block) {
    const graph_block *it = graph_block_at(self, block);
    ir_span values = graph_list(self, graph_at(self, it->last));
    ir_ref value = values.count ? graph_resolve(self, values.items[0]) : 0;
    if (it->first != it->last) {
        mark_call(self, block, value);
        return;
    }
    for (uint32_t edge = it->incoming, next; edge; edge = next) {
        uint32_t from = graph_edge_at(self, edge)->from;
        next = graph_edge_at(self, edge)->next;
        ir_ref own = value && graph_block_of(self, value) == block
                         ? graph_input_on(self, value, edge)
                         : value;
        if (graph_terminator(self, from)->opcode == IR_JUMP && mark_call(self, from, own)) {
            uint32_t list = ir_emit_list(&self->builder, &own, own != 0);
            graph_require(self, !ir_failed(self->context));
            graph_end_block(self, from, (ir_instruction){IR_RETURN, IR_VOID, 0, list, 0});
        }
    }
}

void optimize_sibling_calls(graph *self) {
    if (shows_frame(self)) {
        return;
    }
    for (uint32_t block = 0; block < self->blocks.count; block++) {
        if (graph_terminator(self, block)->opcode == IR_RETURN) {
            visit_return(self, block);
        }
    }
}
