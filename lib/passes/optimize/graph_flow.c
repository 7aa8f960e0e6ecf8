/* The blocks, edges and phis of graph.h, and their analysis. */
#include "passes/optimize/graph.h"

#include "analysis/flow.h"

uint32_t graph_new_block(graph *self) {
    GRAPH_KEEP(self, blocks, (graph_block){0});
    self->needs |= NEEDS_ORDER;
    return self->blocks.count - 1;
}

static ALWAYS_INLINE void attach(graph *self, uint32_t edge, uint32_t target) {
    graph_block *block = graph_block_at(self, target);
    graph_edge *it = graph_edge_at(self, edge);
    it->to = target;
    it->previous = 0;
    it->next = block->incoming;
    graph_edge_at(self, block->incoming)->previous = edge;
    block->incoming = edge;
    block->incoming_count++;
    self->needs |= NEEDS_ANALYSIS | NEEDS_PRUNING | NEEDS_TIDYING;
}

static void detach(graph *self, uint32_t edge) {
    graph_edge *it = graph_edge_at(self, edge);
    graph_block *block = graph_block_at(self, it->to);
    *(it->previous ? &graph_edge_at(self, it->previous)->next : &block->incoming) = it->next;
    graph_edge_at(self, it->next)->previous = it->previous;
    block->incoming_count--;
    it->to = 0;
    self->needs |= NEEDS_ANALYSIS | NEEDS_PRUNING | NEEDS_TIDYING;
}

uint32_t graph_new_edge(graph *self, uint32_t from, uint32_t to) {
    uint32_t edge = self->edges.count;
    GRAPH_KEEP(self, edges, (graph_edge){.from = from});
    graph_block *source = graph_block_at(self, from);
    source->first_edge = edge - source->edge_count++;
    attach(self, edge, to);
    return edge;
}

uint32_t graph_jump(graph *self, uint32_t block, uint32_t target, uint32_t location) {
    graph_append(
        self, block,
        graph_make(self, (ir_instruction){.opcode = IR_JUMP}, (ir_origin){block, location}));
    return graph_new_edge(self, block, target);
}

void graph_redirect(graph *self, uint32_t edge, uint32_t target) {
    graph_edge *it = graph_edge_at(self, edge);
    for (; it->inputs; it->inputs = self->inputs.items[it->inputs].next_of_edge) {
        self->inputs.items[it->inputs].value = 0;
    }
    detach(self, edge);
    if (target) {
        attach(self, edge, target);
    }
}

void graph_move_inputs(graph *self, uint32_t edge, uint32_t old) {
    uint32_t first = graph_edge_at(self, old)->inputs;
    for (uint32_t at = first; at; at = self->inputs.items[at].next_of_edge) {
        self->nodes[self->inputs.items[at].value].flags |= NODE_LEAVES_BLOCK;
        self->inputs.items[at].edge = edge;
    }
    graph_edge_at(self, edge)->inputs = first;
    graph_edge_at(self, old)->inputs = 0;
}

uint32_t graph_split_edge(graph *self, uint32_t edge) {
    uint32_t block = graph_new_block(self);
    graph_edge old = *graph_edge_at(self, edge);
    uint32_t onward = graph_jump(
        self, block, old.to, self->builder.origins[graph_block_at(self, old.from)->last].location);
    graph_move_inputs(self, onward, edge);
    graph_redirect(self, edge, block);
    return block;
}

void graph_keep_only_edge(graph *self, uint32_t edge) {
    graph_block *block = graph_block_at(self, graph_edge_at(self, edge)->from);
    for (uint32_t i = 0; i < block->edge_count; i++) {
        if (block->first_edge + i != edge) {
            graph_redirect(self, block->first_edge + i, 0);
        }
    }
    block->first_edge = edge;
    block->edge_count = 1;
    *graph_at(self, block->last) = (ir_instruction){.opcode = IR_JUMP};
}

void graph_end_block(graph *self, uint32_t block, ir_instruction terminator) {
    graph_block *it = graph_block_at(self, block);
    for (; it->edge_count; it->edge_count--) {
        graph_redirect(self, it->first_edge + it->edge_count - 1, 0);
    }
    *graph_at(self, it->last) = terminator;
    self->needs |= NEEDS_PRUNING;
}

void graph_remove_block(graph *self, uint32_t block) {
    graph_block *it = graph_block_at(self, block);
    graph_end_block(self, block, (ir_instruction){.opcode = IR_UNREACHABLE});
    it->first = it->last = it->phis = 0;
}

void graph_move_tail(graph *self, uint32_t from, ir_ref first, uint32_t to) {
    graph_block *source = graph_block_at(self, from), *target = graph_block_at(self, to);
    for (ir_ref at = first; at; at = self->nodes[at].next) {
        self->builder.origins[at].block = to;
        graph_spend(self, 1);
    }
    graph_spend(self, source->edge_count);
    for (uint32_t i = 0; i < source->edge_count; i++) {
        graph_edge_at(self, source->first_edge + i)->from = to;
    }
    ir_ref before = self->nodes[first].previous, last = source->last;
    *(before ? &self->nodes[before].next : &source->first) = 0;
    source->last = before;
    graph_append(self, to, first);
    target->last = last;
    target->is_settled &= source->is_settled;
    target->first_edge = source->first_edge;
    target->edge_count = source->edge_count;
    source->edge_count = 0;
}

bool graph_absorb_successor(graph *self, uint32_t block) {
    graph_block *it = graph_block_at(self, block);
    if (it->edge_count != 1 || graph_opcode(self, it->last) != IR_JUMP) {
        return false;
    }
    uint32_t successor = graph_successor(self, block, 0);
    graph_block *next = graph_block_at(self, successor);
    if (next->incoming_count != 1 || next->is_pinned || next->phis || next == it) {
        return false;
    }
    next->dominator = block;
    graph_redirect(self, it->first_edge, 0);
    it->last = self->nodes[it->last].previous;
    graph_move_tail(self, successor, next->first, block);
    return true;
}

ir_ref graph_new_phi(graph *self, uint32_t block, ir_type_id type) {
    ir_ref phi = graph_make(self, (ir_instruction){IR_PHI, type, 0, 0, 0}, (ir_origin){block, 0});
    self->nodes[phi].next = graph_block_at(self, block)->phis;
    graph_block_at(self, block)->phis = phi;
    return phi;
}

void graph_add_input(graph *self, ir_ref phi, uint32_t edge, ir_ref value) {
    uint32_t *of_phi = &graph_at(self, phi)->a, *of_edge = &graph_edge_at(self, edge)->inputs;
    GRAPH_KEEP(self, inputs, (graph_input){phi, value, edge, *of_phi, *of_edge});
    *of_phi = *of_edge = self->inputs.count - 1;
}

void graph_clone_inputs(graph *self, uint32_t edge, uint32_t model) {
    for (uint32_t at = graph_edge_at(self, model)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        graph_input input = self->inputs.items[at];
        graph_spend(self, 1);
        if (graph_input_is_live(self, &input)) {
            graph_add_input(self, input.phi, edge, graph_marked_or_itself(self, input.value));
        }
    }
}

bool graph_edges_agree(graph *self, uint32_t one, uint32_t other) {
    if (graph_edge_at(self, one)->to != graph_edge_at(self, other)->to) {
        return false;
    }
    for (uint32_t at = graph_edge_at(self, one)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        const graph_input *input = &self->inputs.items[at];
        if (graph_input_is_live(self, input) &&
            graph_resolve(self, input->value) != graph_input_on(self, input->phi, other)) {
            return false;
        }
    }
    return true;
}

ir_ref graph_input_on(graph *self, ir_ref phi, uint32_t edge) {
    const graph_input *inputs = self->inputs.items;
    const graph_input *input = &inputs[graph_edge_at(self, edge)->inputs];
    /* It is in two lists, of which either may be long. */
    for (const graph_input *own = &inputs[graph_at(self, phi)->a]; input->phi != phi;
         own = &inputs[own->next_of_phi]) {
        graph_spend(self, 1);
        input = own->edge == edge && own->value ? own : &inputs[input->next_of_edge];
    }
    return graph_resolve(self, input->value);
}

/* The only value that `phi` has besides itself, or 0. Unlinks the dropped inputs that it meets. */
static ir_ref sole_value(graph *self, ir_ref phi) {
    ir_ref sole = 0;
    for (uint32_t *link = &graph_at(self, phi)->a; *link;) {
        graph_input *input = &self->inputs.items[*link];
        if (!input->value) {
            *link = input->next_of_phi;
            continue;
        }
        ir_ref value = graph_resolve(self, input->value);
        if (value != phi && value != sole) {
            if (sole) {
                return 0;
            }
            sole = value;
        }
        link = &input->next_of_phi;
    }
    return sole;
}

bool graph_remove_plain_phis(graph *self, uint32_t block) {
    bool has_removed = false;
    for (ir_ref *link = &graph_block_at(self, block)->phis; *link;) {
        graph_node *phi = &self->nodes[*link];
        ir_ref value = phi->replacement ? 0 : sole_value(self, *link);
        if (value) {
            graph_replace(self, *link, value);
            has_removed = true;
            graph_block_at(self, block)->is_settled = false;
        }
        if (phi->replacement) {
            *link = phi->next;
        } else {
            link = &phi->next;
        }
    }
    return has_removed;
}

/* The analyses read a builder's blocks. Each edge keeps its number there, but those of a switch are
 * listed again, with the default last as a builder has it. */
static void describe_flow(graph *self) {
    ir_builder *builder = &self->builder;
    uint32_t edge_count = self->edges.count, block_count = self->blocks.count;
    builder->blocks.count = builder->successors.count = 0;
    graph_require(self, IR_RESERVE(builder, blocks, block_count) &&
                            IR_RESERVE(builder, successors, UINT64_C(2) * edge_count));
    uint32_t *successors = builder->successors.items;
    for (uint32_t edge = 0; edge < edge_count; edge++) {
        successors[edge] = graph_edge_at(self, edge)->to;
    }
    ir_draft_block *draft = builder->blocks.items;
    for (const graph_block *block = self->blocks.items, *end = block + block_count; block != end;
         block++, draft++) {
        uint32_t count = block->edge_count;
        draft->first_successor = block->first_edge;
        draft->successor_count = count;
        draft->layout_shift = 0;
        if (UNLIKELY(graph_opcode(self, block->last) == IR_SWITCH)) {
            draft->first_successor = edge_count;
            for (uint32_t i = 1; i <= count; i++) {
                successors[edge_count++] = successors[block->first_edge + (i < count ? i : 0)];
            }
        }
    }
    builder->blocks.count = block_count;
    builder->successors.count = edge_count;
}

/* Of a flow with cycles. */
static void take_loops(graph *self, const flow_graph *flow) {
    uint32_t *outer_loops = ARENA_ARRAY(flow->scratch, uint32_t, flow->node_count);
    uint32_t loop = 0, end = UINT32_MAX, depth = 0;
    graph_require(self, outer_loops != NULL);
    for (uint32_t position = 1; position < flow->node_count; position++) {
        const flow_node *node = flow->order[position];
        graph_block *block = graph_block_at(self, node->block);
        while (end <= position) {
            loop = outer_loops[--depth];
            end = loop ? graph_block_at(self, loop)->loop_end : UINT32_MAX;
        }
        if (node->incoming->source >= node) {
            for (const flow_edge *edge = node->incoming; edge->source >= node; edge = edge->next) {
                self->is_irreducible |= !flow_dominates(node, edge->source);
            }
            if (node->loop_size) {
                outer_loops[depth++] = loop;
                loop = node->block;
                end = block->loop_end = position + node->loop_size;
                self->has_loops = true;
            }
        }
        block->loop = loop;
        block->loop_depth = (uint16_t)min_u32(depth, UINT16_MAX);
    }
}

static void take_analysis(graph *self, const flow_graph *flow) {
    uint32_t count = self->order.count = flow->node_count;
    self->has_loops = self->is_irreducible = false;
    for (uint32_t position = 0; position < count; position++) {
        const flow_node *node = flow->order[position];
        graph_block *block = graph_block_at(self, node->block);
        self->order.items[position] = node->block;
        block->position = position;
        block->was_copied = false;
        block->dominator = node->dominator->block;
        block->number = node->number;
        block->span = node->span;
        block->loop_end = block->loop = block->loop_depth = 0;
    }
    if (flow->has_cycles) {
        take_loops(self, flow);
    }
}

void graph_close_gaps(graph *self, uint32_t before) {
    if (!(self->needs & NEEDS_ANALYSIS)) {
        return;
    }
    /* A cycle with two ways in may have become a loop. */
    if (!(before & NEEDS_ANALYSIS) && !self->is_irreducible) {
        self->needs &= ~(uint32_t)NEEDS_ANALYSIS;
    }
    uint32_t *order = self->order.items, count = 0, old_count = self->order.count;
    uint32_t *positions = ARENA_ARRAY(&self->context->scratch, uint32_t, old_count + UINT64_C(1));
    graph_require(self, positions != NULL);
    for (uint32_t old = 0; old < old_count; old++) {
        graph_block *block = graph_block_at(self, order[old]);
        const graph_block *dominator = graph_block_at(self, block->dominator);
        block->dominator = dominator->last ? block->dominator : dominator->dominator;
        block->position = positions[old] = count;
        order[count] = order[old];
        count += block->last != 0;
    }
    positions[old_count] = count;
    self->order.count = count;
    for (uint32_t position = 1; self->has_loops && position < count; position++) {
        graph_block *block = graph_block_at(self, order[position]);
        block->loop_end = positions[block->loop_end];
    }
}

void graph_analyse(graph *self) {
    if (!(self->needs & NEEDS_ANALYSIS)) {
        return;
    }
    arena_mark mark = arena_save(&self->context->scratch);
    flow_graph flow;
    describe_flow(self);
    self->order.count = 0;
    graph_require(self, flow_order_blocks(&flow, &self->builder) && flow_find_dominators(&flow) &&
                            flow_group_loops(&flow) &&
                            VECTOR_RESERVE(&self->context->memory, &self->order, flow.node_count));
    take_analysis(self, &flow);
    for (uint32_t block = 0, count = self->blocks.count; flow.node_count < count && block < count;
         block++) {
        if (UNLIKELY((graph_block_at(self, block)->last != 0) &
                     (flow.node_of[block] == &flow.unreachable))) {
            graph_remove_block(self, block);
        }
    }
    arena_restore(&self->context->scratch, mark);
    self->needs &= ~(uint32_t)(NEEDS_ANALYSIS | NEEDS_ORDER);
}
