/* The blocks, edges and phis of graph.h, and their analysis. */
#include "passes/optimize/graph.h"

#include "analysis/flow.h"

uint32_t graph_new_block(graph *self) {
    GRAPH_KEEP(self, blocks, (graph_block){0});
    self->needs |= NEEDS_ORDER;
    return self->blocks.count - 1;
}

static void attach(graph *self, uint32_t edge, uint32_t target) {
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
        self, block, old.to, self->builder->origins[graph_block_at(self, old.from)->last].location);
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
        graph_spend(self, 1);
        self->builder->origins[at].block = to;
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
    const graph_block *next = graph_block_at(self, successor);
    if (next->incoming_count != 1 || next->is_pinned || next->phis || next == it) {
        return false;
    }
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

/* The analyses read a builder's blocks. Each edge keeps its number there. */
static void describe_flow(graph *self) {
    ir_builder *builder = self->builder;
    builder->blocks.count = builder->successors.count = 0;
    graph_require(self, IR_RESERVE(builder, blocks, self->blocks.count) &&
                            IR_RESERVE(builder, successors, self->edges.count));
    builder->blocks.count = self->blocks.count;
    builder->successors.count = self->edges.count;
    for (uint32_t block = 0; block < self->blocks.count; block++) {
        ir_draft_block *draft = &builder->blocks.items[block];
        draft->first_successor = graph_block_at(self, block)->first_edge;
        draft->successor_count = graph_block_at(self, block)->edge_count;
        draft->layout_shift = 0;
    }
    for (uint32_t edge = 0; edge < self->edges.count; edge++) {
        builder->successors.items[edge] = graph_edge_at(self, edge)->to;
    }
}

static void take_analysis(graph *self, const flow_graph *flow) {
    uint32_t loop = 0;
    self->has_loops = self->is_irreducible = false;
    for (uint32_t position = 0; position < flow->node_count; position++) {
        const flow_node *node = flow->order[position];
        graph_block *block = graph_block_at(self, node->block);
        self->order.items[position] = node->block;
        block->position = position;
        block->was_copied = false;
        block->dominator = node->dominator->block;
        block->number = node->number;
        block->span = node->span;
        block->loop_end = node->loop_size ? position + node->loop_size : 0;
        block->loop_depth = (uint16_t)min_u32(node->loop_depth, UINT16_MAX);
        if (!flow->has_cycles) {
            block->loop = 0;
            continue;
        }
        while (loop && graph_block_at(self, loop)->loop_end <= position) {
            loop = graph_block_at(self, loop)->outer_loop;
        }
        block->outer_loop = loop;
        block->loop = loop = node->loop_size ? node->block : loop;
        self->has_loops |= loop != 0;
        for (const flow_edge *edge = node->incoming; edge && edge->source >= node;
             edge = edge->next) {
            self->is_irreducible |= !flow_dominates(node, edge->source);
        }
    }
    self->order.count = flow->node_count;
}

void graph_analyse(graph *self) {
    if (!(self->needs & NEEDS_ANALYSIS)) {
        return;
    }
    arena_mark mark = arena_save(&self->context->scratch);
    flow_graph flow;
    describe_flow(self);
    self->order.count = 0;
    graph_require(self, flow_order_blocks(&flow, self->builder) && flow_find_dominators(&flow) &&
                            flow_group_loops(&flow) &&
                            VECTOR_RESERVE(&self->context->memory, &self->order, flow.node_count));
    take_analysis(self, &flow);
    for (uint32_t block = 0; flow.node_count < self->blocks.count && block < self->blocks.count;
         block++) {
        if (graph_block_at(self, block)->last && flow.node_of[block] == &flow.unreachable) {
            graph_remove_block(self, block);
        }
    }
    arena_restore(&self->context->scratch, mark);
    self->needs &= ~(uint32_t)(NEEDS_ANALYSIS | NEEDS_ORDER);
}
