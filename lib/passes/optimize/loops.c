/* Preheaders, and rotation: a loop that tests at its top gets a copy of the test before it, and so
 * comes to test at its bottom. */
#include "passes/optimize/loops.h"

#include "passes/optimize/copy.h"

enum {
    MAX_ROTATED_COST = 10
};

loop_shape loop_shape_of(const graph *self, uint32_t header) {
    loop_shape found = {.header = header};
    uint32_t entries = 0, backs = 0;
    for (uint32_t edge = graph_block_at(self, header)->incoming; edge;
         edge = graph_edge_at(self, edge)->next) {
        uint32_t from = graph_edge_at(self, edge)->from;
        if (!graph_loop_holds(self, header, from)) {
            found.entry = entries++ ? 0 : edge;
            continue;
        }
        found.back = backs ? 0 : edge;
        found.latches = backs++ ? found.latches : from;
        while (!graph_dominates(self, found.latches, from)) {
            found.latches = graph_block_at(self, found.latches)->dominator;
        }
    }
    return found;
}

ir_ref loop_preheader_end(const graph *self, const loop_shape *loop) {
    ir_ref last = graph_block_at(self, graph_edge_at(self, loop->entry)->from)->last;
    return loop->entry && graph_opcode(self, last) == IR_JUMP ? last : 0;
}

bool loop_is_left_from(const graph *self, uint32_t header, uint32_t block) {
    for (uint32_t i = 0; i < graph_block_at(self, block)->edge_count; i++) {
        if (!graph_loop_holds(self, header, graph_successor(self, block, i))) {
            return true;
        }
    }
    return false;
}

/* Sends all the edges into the loop through one new block. The mark of each phi is its twin there.
 */
static void join_entries(graph *self, uint32_t header) {
    uint32_t block = graph_new_block(self), edge = graph_block_at(self, header)->incoming;
    uint32_t onward = graph_jump(self, block, header, 0);
    for (ir_ref phi = graph_block_at(self, header)->phis; phi; phi = self->nodes[phi].next) {
        if (!self->nodes[phi].replacement) {
            ir_ref twin = graph_new_phi(self, block, graph_type(self, phi));
            self->nodes[phi].mark = twin;
            graph_add_input(self, phi, onward, twin);
        }
    }
    for (uint32_t next; edge; edge = next) {
        const graph_edge old = *graph_edge_at(self, edge);
        next = old.next;
        if (graph_loop_holds(self, header, old.from)) {
            continue;
        }
        graph_edge_at(self, edge)->inputs = 0;
        graph_redirect(self, edge, block);
        for (uint32_t at = old.inputs; at; at = self->inputs.items[at].next_of_edge) {
            const graph_input input = self->inputs.items[at];
            self->inputs.items[at].value = 0;
            if (graph_input_is_live(self, &input)) {
                graph_add_input(self, self->nodes[input.phi].mark, edge, input.value);
            }
        }
    }
}

static void add_preheaders(graph *self, bool splits_edges) {
    for (uint32_t position = 1; self->has_loops && position < self->order.count; position++) {
        uint32_t header = self->order.items[position];
        if (!graph_block_at(self, header)->loop_end || graph_block_at(self, header)->is_pinned) {
            continue;
        }
        loop_shape loop = loop_shape_of(self, header);
        if (!loop.entry) {
            join_entries(self, header);
        } else if (splits_edges && !loop_preheader_end(self, &loop)) {
            graph_split_edge(self, loop.entry);
        }
    }
}

void loop_make_preheaders(graph *self) {
    graph_analyse(self);
    add_preheaders(self, true);
    graph_analyse(self);
}

/* The edge by which a loop that should be rotated goes on from its header, or 0. */
static uint32_t way_into_body(const graph *self, const loop_shape *loop) {
    const graph_block *top = graph_block_at(self, loop->header);
    if (graph_opcode(self, top->last) != IR_BRANCH ||
        !loop_is_left_from(self, loop->header, loop->header) ||
        (loop->back &&
         loop_is_left_from(self, loop->header, graph_edge_at(self, loop->back)->from)) ||
        copy_cost(self, loop->header, MAX_ROTATED_COST) > MAX_ROTATED_COST) {
        return 0;
    }
    uint32_t way = !graph_loop_holds(self, loop->header, graph_successor(self, loop->header, 0));
    return graph_successor(self, loop->header, way) == loop->header ? 0 : top->first_edge + way;
}

void optimize_rotate(graph *self) {
    graph_tidy(self);
    graph_analyse(self);
    add_preheaders(self, false);
    graph_analyse(self);
    VECTOR(uint32_t) ways = {0};
    for (uint32_t position = 1; position < self->order.count; position++) {
        uint32_t header = self->order.items[position];
        if (!graph_block_at(self, header)->loop_end || graph_block_at(self, header)->is_pinned) {
            continue;
        }
        loop_shape loop = loop_shape_of(self, header);
        uint32_t way = way_into_body(self, &loop);
        if (way || !loop_preheader_end(self, &loop)) {
            GRAPH_PUSH(self, &ways, way);
            GRAPH_PUSH(self, &ways, loop.entry);
        }
    }
    /* Inner and later loops come first: a copy then never adds an edge into a loop that waits. Each
     * gets its preheader now, while the graph has to be analysed again anyway. */
    copier batch = {.self = self};
    while (ways.count) {
        uint32_t entry = ways.items[--ways.count], way = ways.items[--ways.count];
        if (!way) {
            graph_split_edge(self, entry);
            continue;
        }
        /* An inner loop that starts at once must not come to share its header with this one. */
        const graph_block *body = graph_block_at(self, graph_edge_at(self, way)->to);
        if (body->loop_end) {
            graph_split_edge(self, way);
        }
        uint32_t index = way - graph_block_at(self, graph_edge_at(self, way)->from)->first_edge;
        copy_target(&batch, entry, 0);
        graph_split_edge(self,
                         graph_block_at(self, graph_edge_at(self, entry)->to)->first_edge + index);
    }
    copy_finish(&batch);
}
