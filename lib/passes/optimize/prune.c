/* The tidying that passes leave to their successors: dead instructions go, then the blocks that
 * only pass control on, then the jumps to blocks that have no other way in. */
#include "passes/optimize/program.h"

enum {
    MAX_BYPASSED_EDGES = 32,
    MAX_ROUNDS = 2
};

typedef struct marker {
    graph *self;
    ir_ref *top; /* of the stack of live values whose operands are still to be marked */
    uint32_t block;
} marker;

static ALWAYS_INLINE void mark_use(void *state, ir_ref operand) {
    marker *work = state;
    graph_node *node = &work->self->nodes[operand];
    node->flags |= graph_block_of(work->self, operand) != work->block ? NODE_LEAVES_BLOCK : 0;
    node->uses++;
    if (UNLIKELY(node->mark) && node->uses == 1) {
        *work->top++ = operand;
    }
}

static ALWAYS_INLINE void mark_inputs(marker *work, ir_ref phi) {
    graph *self = work->self;
    for (uint32_t at = graph_at(self, phi)->a; at; at = self->inputs.items[at].next_of_phi) {
        graph_input *input = &self->inputs.items[at];
        work->block = graph_edge_at(self, input->edge)->from;
        mark_use(work, graph_operand(self, &input->value, -1));
    }
}

static ALWAYS_INLINE bool is_needed(const graph *self, ir_ref value) {
    const ir_instruction *it = graph_at(self, value);
    if (LIKELY(self->nodes[value].uses | graph_shapes[it->opcode].must_run)) {
        return true;
    }
    return it->opcode == IR_CALL ? !(program_call_traits(self, it) & TRAIT_REMOVABLE)
                                 : it->opcode == IR_LOAD && it->c & IR_VOLATILE;
}

/* Users mostly come after their operands, so one backward sweep finds nearly all that is live. A
 * value that it passes over is marked, and stacked if an edge back to a phi turns out to need it.
 * Gives those values, linked through their marks up to UINT32_MAX. */
static NEVER_INLINE ir_ref find_live(graph *self, ir_ref *stack) {
    marker work = {self, stack, 0};
    ir_ref passed = UINT32_MAX;
    for (uint32_t position = self->order.count; position-- > 0;) {
        uint32_t block = self->order.items[position];
        work.block = block;
        for (ir_ref at = graph_block_at(self, block)->last; at; at = self->nodes[at].previous) {
            if (is_needed(self, at)) {
                graph_see_operands(self, at, &work, mark_use);
            } else {
                self->nodes[at].mark = passed;
                passed = at;
            }
        }
        for (ir_ref phi = graph_block_at(self, block)->phis; phi; phi = self->nodes[phi].next) {
            if (self->nodes[phi].uses) {
                mark_inputs(&work, phi);
            } else {
                self->nodes[phi].mark = UINT32_MAX;
            }
        }
    }
    while (work.top != stack) {
        ir_ref value = *--work.top;
        work.block = graph_block_of(self, value);
        if (graph_opcode(self, value) == IR_PHI) {
            mark_inputs(&work, value);
        } else {
            graph_see_operands(self, value, &work, mark_use);
        }
    }
    return passed;
}

static void remove_dead_phis(graph *self, graph_block *block) {
    for (ir_ref *link = &block->phis; *link;) {
        graph_node *phi = &self->nodes[*link];
        if (phi->uses) {
            link = &phi->next;
            continue;
        }
        for (uint32_t at = graph_at(self, *link)->a; at; at = self->inputs.items[at].next_of_phi) {
            self->inputs.items[at].value = 0;
        }
        *link = phi->next;
    }
}

static void remove_plain_phis(graph *self) {
    for (uint32_t position = 1; position < self->order.count; position++) {
        uint32_t block = self->order.items[position];
        if (graph_block_at(self, block)->phis && graph_remove_plain_phis(self, block)) {
            self->needs |= NEEDS_TOUCHING_UP;
        }
    }
}

static void remove_dead_values(graph *self) {
#pragma GCC unroll 4
    for (graph_node *node = self->nodes, *end = node + self->node_count; node != end; node++) {
        node->uses = node->mark = 0;
        node->flags &= (uint16_t)~NODE_LEAVES_BLOCK;
    }
    ir_ref *stack = ARENA_ARRAY(&self->context->scratch, ir_ref, self->node_count);
    graph_require(self, stack != NULL);
    for (ir_ref at = find_live(self, stack); at != UINT32_MAX; at = self->nodes[at].mark) {
        if (!self->nodes[at].uses) {
            graph_unlink(self, at);
        }
    }
    for (uint32_t position = 1; position < self->order.count; position++) {
        remove_dead_phis(self, graph_block_at(self, self->order.items[position]));
    }
}

static bool has_inputs(const graph *self, uint32_t edge) {
    uint32_t at = graph_edge_at(self, edge)->inputs;
    while (at && !self->inputs.items[at].value) {
        at = self->inputs.items[at].next_of_edge;
    }
    return at != 0;
}

static bool is_preheader(const graph *self, uint32_t block) {
    uint32_t target = graph_successor(self, block, 0);
    return graph_block_at(self, target)->loop_end && !graph_loop_holds(self, target, block);
}

/* A join is kept where it saves repeating its moves, or gives a loop a single way in or back. */
static bool can_bypass(const graph *self, uint32_t block) {
    const graph_block *it = graph_block_at(self, block);
    if (!it->last || it->first != it->last || graph_opcode(self, it->last) != IR_JUMP ||
        it->is_pinned || it->loop_end) {
        return false;
    }
    uint32_t target = graph_successor(self, block, 0);
    if (target == block || (self->keeps_preheaders && is_preheader(self, block))) {
        return false;
    }
    if (it->incoming_count == 1 && !it->phis) {
        return true;
    }
    for (ir_ref phi = it->phis; phi; phi = self->nodes[phi].next) {
        if (self->nodes[phi].flags & NODE_LEAVES_BLOCK) {
            return false;
        }
    }
    return !graph_block_at(self, target)->loop_end && it->incoming_count <= MAX_BYPASSED_EDGES &&
           (it->phis || !has_inputs(self, it->first_edge));
}

static void bypass(graph *self, uint32_t block) {
    const graph_block *it = graph_block_at(self, block);
    const graph_edge onward = *graph_edge_at(self, it->first_edge);
    while (it->incoming) {
        uint32_t edge = it->incoming;
        for (uint32_t at = graph_edge_at(self, edge)->inputs; at;
             at = self->inputs.items[at].next_of_edge) {
            self->nodes[self->inputs.items[at].phi].mark = self->inputs.items[at].value;
        }
        graph_redirect(self, edge, onward.to);
        for (uint32_t at = onward.inputs; at; at = self->inputs.items[at].next_of_edge) {
            graph_input input = self->inputs.items[at];
            graph_spend(self, 1);
            if (graph_input_is_live(self, &input)) {
                input.value = graph_resolve(self, input.value);
                bool is_own = graph_block_of(self, input.value) == block;
                graph_add_input(self, input.phi, edge,
                                is_own ? self->nodes[input.value].mark : input.value);
            }
        }
    }
    graph_remove_block(self, block);
}

static ALWAYS_INLINE bool has_sole_successor(const graph *self, uint32_t block) {
    const graph_block *next = graph_block_at(self, graph_successor(self, block, 0));
    return ((graph_block_at(self, block)->edge_count ^ 1) | (next->incoming_count ^ 1)) == 0;
}

/* Gives whether a branch went, which may leave more that is dead. */
static bool remove_needless_blocks(graph *self, bool knows_uses) {
    bool has_dropped_branch = false;
    uint32_t before = self->needs;
    for (uint32_t position = self->order.count; position-- > 0;) {
        uint32_t block = self->order.items[position];
        const graph_block *it = graph_block_at(self, block);
        const graph_edge *ways = graph_edge_at(self, it->first_edge);
        /* Tests are joined by arithmetic where only their conjunction is predictable. */
        if (UNLIKELY(((it->edge_count ^ 2) | (ways[0].to ^ ways[it->edge_count == 2].to)) == 0) &&
            graph_edges_agree(self, it->first_edge, it->first_edge + 1)) {
            graph_keep_only_edge(self, it->first_edge);
            has_dropped_branch = true;
        }
        if (it->first == it->last && block && (knows_uses || !it->phis) &&
            can_bypass(self, block)) {
            bypass(self, block);
        }
    }
    for (uint32_t position = 0; position < self->order.count; position++) {
        uint32_t block = self->order.items[position];
        while (UNLIKELY(has_sole_successor(self, block)) && graph_absorb_successor(self, block)) {
        }
    }
    graph_close_gaps(self, before);
    self->needs &= ~(uint32_t)NEEDS_TIDYING;
    return has_dropped_branch;
}

static void prepare(graph *self) {
    graph_analyse_roughly(self);
    remove_plain_phis(self);
}

void graph_tidy(graph *self) {
    if (self->needs & NEEDS_TIDYING) {
        prepare(self);
        remove_needless_blocks(self, false);
    }
}

void graph_prune(graph *self) {
    for (uint32_t round = 0; round < MAX_ROUNDS && self->needs & NEEDS_PRUNING; round++) {
        prepare(self);
        remove_dead_values(self);
        if (self->blocks.count == 1 || !remove_needless_blocks(self, true)) {
            break;
        }
    }
    self->needs &= ~(uint32_t)NEEDS_PRUNING;
}
