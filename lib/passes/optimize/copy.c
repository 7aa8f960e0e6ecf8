/* Each copied value that leaves its block becomes a variable, which the original and the copies
 * write. Whatever names it in another block reads it at that block's start. */
#include "passes/optimize/copy.h"

#include "passes/optimize/ssa.h"

enum {
    CALL_COST = 4
};

uint32_t copy_cost(const graph *self, uint32_t block, uint32_t limit) {
    const graph_block *it = graph_block_at(self, block);
    uint32_t cost = 0, seen = 0;
    for (ir_ref at = it->first; at != it->last && cost <= limit; at = self->nodes[at].next) {
        ir_opcode opcode = graph_opcode(self, at);
        cost += opcode >= IR_MEMCPY ? CALL_COST : !graph_is_free(opcode) || ++seen > limit + 2;
        if (graph_type(self, at) > IR_F128) {
            const ir_type *type = ir_type_of(self->context, graph_type(self, at));
            cost +=
                ir_is_integer_kind(type) ? (uint32_t)type->bits / 64 : 0; /* one for each word */
        }
    }
    return cost;
}

void copy_mark_phis(graph *self, uint32_t edge) {
    for (uint32_t at = graph_edge_at(self, edge)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        const graph_input *input = &self->inputs.items[at];
        graph_spend(self, 4);
        if (graph_input_is_live(self, input)) {
            ir_ref value = self->nodes[input->phi].mark = graph_resolve(self, input->value);
            self->nodes[value].flags |= NODE_LEAVES_BLOCK;
        }
    }
}

void copy_body(graph *self, uint32_t original, uint32_t block) {
    const graph_block *it = graph_block_at(self, original);
    for (ir_ref at = it->first; at != it->last; at = self->nodes[at].next) {
        ir_ref copy = graph_clone(self, at, block);
        graph_append(self, block, copy);
        self->nodes[at].mark = copy;
    }
}

void copy_clear_marks(graph *self, uint32_t block) {
    const ir_ref lists[] = {graph_block_at(self, block)->phis, graph_block_at(self, block)->first};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (ir_ref at = lists[i]; at; at = self->nodes[at].next) {
            self->nodes[at].mark = 0;
        }
    }
}

static void note_copies(copier *batch, ir_ref first, uint32_t block) {
    graph *self = batch->self;
    for (ir_ref at = first; at; at = self->nodes[at].next) {
        if (batch->knows_uses ? self->nodes[at].flags & NODE_LEAVES_BLOCK
                              : graph_type(self, at) != IR_VOID) {
            GRAPH_PUSH(self, &batch->values, (copied_value){at, self->nodes[at].mark, block});
        }
        self->nodes[at].mark = 0;
    }
}

void copy_target(copier *batch, uint32_t edge, uint32_t only) {
    graph *self = batch->self;
    if (!batch->first_copy) {
        graph_clear_marks(self);
        batch->first_copy = self->blocks.count;
    }
    uint32_t original = graph_edge_at(self, edge)->to, block = graph_new_block(self);
    graph_block *source = graph_block_at(self, original);
    source->was_copied = true;
    graph_block_at(self, block)->dominator = graph_edge_at(self, edge)->from;
    copy_mark_phis(self, edge);
    copy_body(self, original, block);
    if (only) {
        /* A test that only served the branch would keep the copy from being tidied away. */
        ir_ref test = graph_at(self, source->last)->a;
        if (graph_opcode(self, test) == IR_COMPARE && self->nodes[test].uses == 1 &&
            self->nodes[test].next == source->last &&
            !(self->nodes[test].flags & NODE_LEAVES_BLOCK)) {
            graph_block *made = graph_block_at(self, block);
            made->last = self->nodes[made->last].previous;
        }
        uint32_t location = self->builder.origins[source->last].location;
        graph_clone_inputs(self, graph_jump(self, block, graph_edge_at(self, only)->to, location),
                           only);
    } else {
        graph_append(self, block, graph_clone(self, source->last, block));
        for (uint32_t way = source->first_edge, end = way + source->edge_count; way < end; way++) {
            graph_clone_inputs(self, graph_new_edge(self, block, graph_edge_at(self, way)->to),
                               way);
        }
    }
    note_copies(batch, source->phis, block);
    note_copies(batch, source->first, block);
    graph_redirect(self, edge, block);
    self->needs |= NEEDS_TOUCHING_UP;
}

/* The mark of an original is its variable. */
typedef struct repair {
    graph *self;
    ssa_solver solver;
    uint32_t block;
} repair;

static ALWAYS_INLINE ir_ref read_value(void *state, ir_ref value) {
    repair *work = state;
    value = graph_resolve(work->self, value);
    uint32_t variable = work->self->nodes[value].mark;
    return UNLIKELY(variable) && graph_block_of(work->self, value) != work->block
               ? ssa_read(&work->solver, variable, work->block, 0)
               : value;
}

static void read_in_block(repair *work) {
    graph *self = work->self;
    const graph_block *it = graph_block_at(self, work->block);
    for (ir_ref at = it->first; at; at = self->nodes[at].next) {
        if (UNLIKELY(graph_uses_marked(self, at))) {
            graph_map_operands(self, at, work, read_value);
        }
    }
    for (uint32_t edge = it->first_edge; edge < it->first_edge + it->edge_count; edge++) {
        for (uint32_t at = graph_edge_at(self, edge)->inputs; at;
             at = self->inputs.items[at].next_of_edge) {
            graph_input *input = &self->inputs.items[at];
            input->value = graph_input_is_live(self, input) ? read_value(work, input->value) : 0;
        }
    }
}

/* Whether only the blocks in `is_after` lead to `block`, but for edges back. */
static bool is_led_to(const graph *self, const bool *is_after, uint32_t block) {
    const graph_block *it = graph_block_at(self, block);
    for (uint32_t edge = it->incoming; edge; edge = graph_edge_at(self, edge)->next) {
        uint32_t from = graph_edge_at(self, edge)->from;
        if (!is_after[from] && graph_block_at(self, from)->position < it->position) {
            return false;
        }
    }
    return true;
}

/* A value can be named only where every path has passed its block, or a copy of that. */
static void read_after_copies(repair *work, const copier *batch) {
    graph *self = work->self;
    bool *is_after = GRAPH_ARRAY(self, bool, self->blocks.count);
    for (uint32_t i = 0; i < batch->values.count; i++) {
        is_after[graph_block_of(self, batch->values.items[i].original)] = true;
    }
    for (uint32_t position = 1; position < self->order.count; position++) {
        uint32_t block = work->block = self->order.items[position];
        if (is_after[graph_block_at(self, block)->dominator] || is_after[block] ||
            block >= batch->first_copy || is_led_to(self, is_after, block)) {
            is_after[block] = true;
            read_in_block(work);
        }
    }
}

static void write_value(repair *work, const copied_value *value, uint32_t block, ir_ref content) {
    if (graph_block_at(work->self, block)->last) {
        ssa_write(&work->solver, work->self->nodes[value->original].mark, block, content);
    }
}

void copy_finish(copier *batch) {
    graph *self = batch->self;
    if (!batch->values.count) {
        return;
    }
    graph_analyse(self);
    repair work = {self, ssa_start(self), 0};
    copied_value *first = batch->values.items, *end = first + batch->values.count;
    VECTOR(const copied_value *) originals = {0};
    for (const copied_value *value = first; value != end; value++) {
        if (!self->nodes[value->original].mark) {
            self->nodes[value->original].mark =
                ssa_new_variable(&work.solver, graph_type(self, value->original));
            GRAPH_PUSH(self, &originals, value);
        }
    }
    read_after_copies(&work, batch);
    for (copied_value *value = first; value != end; value++) {
        work.block = value->block;
        value->copy = graph_block_at(self, value->block)->last ? read_value(&work, value->copy) : 0;
    }
    for (uint32_t i = 0; i < originals.count; i++) {
        const copied_value *value = originals.items[i];
        write_value(&work, value, graph_block_of(self, value->original), value->original);
    }
    for (const copied_value *value = first; value != end; value++) {
        write_value(&work, value, value->block, value->copy);
    }
    ssa_solve(&work.solver);
}
