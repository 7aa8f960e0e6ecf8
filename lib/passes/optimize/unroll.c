/* Unrolls small loops that run a fixed number of times, in full. Copies of the body go before it,
 * and the original becomes the last turn, so what follows the loop needs no change. */
#include "ir/meaning.h"
#include "passes/optimize/conditions.h"
#include "passes/optimize/copy.h"
#include "passes/optimize/loops.h"

enum {
    MAX_TURNS = 32,
    MAX_BLOCKS = 32,
    MAX_UNROLLED_COST = 240,
    MAX_FUNCTION_SIZE = 20000
};

/* How often the loop runs, or 0 if that is unknown or too often. */
static uint32_t count_turns(graph *self, const loop_shape *loop, uint32_t latch) {
    condition test = condition_of(self, graph_terminator(self, latch)->a);
    const ir_instruction tested = *graph_at(self, test.left);
    ir_ref phi = tested.opcode == IR_ADD ? graph_resolve(self, tested.a) : test.left;
    if (test.right || graph_opcode(self, phi) != IR_PHI ||
        graph_block_of(self, phi) != loop->header || !graph_is_integer(tested.type)) {
        return 0;
    }
    ir_ref next = graph_input_on(self, phi, loop->back);
    const ir_instruction step = *graph_at(self, next);
    uint64_t value, amount, following;
    if (step.opcode < IR_ADD || step.opcode > IR_ASHR || graph_resolve(self, step.a) != phi ||
        (test.left != phi && test.left != next) ||
        !graph_constant(self, graph_resolve(self, step.b), &amount) ||
        !graph_constant(self, graph_input_on(self, phi, loop->entry), &value)) {
        return 0;
    }
    uint32_t bits = graph_bits(self, tested.type);
    uint32_t goes_on = test.predicate ^ (loop->back != graph_block_at(self, latch)->first_edge);
    for (uint32_t turns = 1;
         turns <= MAX_TURNS && meaning_narrow(step.opcode, &following, value, amount, bits);
         turns++) {
        if (!meaning_narrow_test(goes_on, test.left == phi ? value : following, test.constant,
                                 bits)) {
            return turns;
        }
        value = following;
    }
    return 0;
}

/* That of one turn, or more than the most if the loop cannot be unrolled. */
static uint32_t cost_of_turn(const graph *self, uint32_t header, uint32_t latch) {
    const graph_block *top = graph_block_at(self, header);
    uint32_t cost = 0;
    for (uint32_t position = top->position; position < top->loop_end; position++) {
        uint32_t block = self->order.items[position];
        const graph_block *it = graph_block_at(self, block);
        if (it->loop != header || it->is_pinned ||
            (block != latch && loop_is_left_from(self, header, block))) {
            return MAX_UNROLLED_COST + 1;
        }
        cost +=
            copy_cost(self, block, MAX_UNROLLED_COST) + (block != latch ? 2 * it->edge_count : 0);
    }
    /* The counter and its test fold away. */
    return cost > 2 ? cost - 2 : 1;
}

/* Copies one turn. `entry` goes to the header, and so does the edge that this gives. The mark of a
 * block is its copy. */
static uint32_t copy_turn(graph *self, const loop_shape *loop, uint32_t entry) {
    uint32_t first = graph_block_at(self, loop->header)->position,
             end = graph_block_at(self, loop->header)->loop_end;
    uint32_t latch = graph_edge_at(self, loop->back)->from, onward = 0;
    for (uint32_t position = first; position < end; position++) {
        uint32_t copy = graph_new_block(self);
        graph_block *it = graph_block_at(self, self->order.items[position]);
        it->mark = copy;
        for (ir_ref phi = position == first ? 0 : it->phis; phi; phi = self->nodes[phi].next) {
            ir_ref twin = graph_new_phi(self, copy, graph_type(self, phi));
            self->nodes[phi].mark = twin;
        }
    }
    copy_mark_phis(self, entry);
    graph_redirect(self, entry, graph_block_at(self, loop->header)->mark);
    for (uint32_t position = first; position < end; position++) {
        uint32_t block = self->order.items[position];
        const graph_block it = *graph_block_at(self, block);
        copy_body(self, block, it.mark);
        if (block == latch) {
            onward =
                graph_jump(self, it.mark, loop->header, self->builder.origins[it.last].location);
            graph_clone_inputs(self, onward, loop->back);
            continue;
        }
        graph_append(self, it.mark, graph_clone(self, it.last, it.mark));
        for (uint32_t way = it.first_edge; way < it.first_edge + it.edge_count; way++) {
            uint32_t edge = graph_new_edge(
                self, it.mark, graph_block_at(self, graph_edge_at(self, way)->to)->mark);
            for (uint32_t at = graph_edge_at(self, way)->inputs; at;
                 at = self->inputs.items[at].next_of_edge) {
                const graph_input input = self->inputs.items[at];
                if (graph_input_is_live(self, &input)) {
                    graph_add_input(self, self->nodes[input.phi].mark, edge,
                                    graph_marked_or_itself(self, input.value));
                }
            }
        }
    }
    return onward;
}

typedef struct plan {
    loop_shape loop;
    uint32_t turns;
} plan;

static bool make_plan(graph *self, uint32_t header, plan *made) {
    const graph_block *top = graph_block_at(self, header);
    made->loop = loop_shape_of(self, header);
    uint32_t latch = graph_edge_at(self, made->loop.back)->from;
    if (top->loop_end - top->position > MAX_BLOCKS || !made->loop.entry || !made->loop.back ||
        graph_terminator(self, latch)->opcode != IR_BRANCH ||
        !loop_is_left_from(self, header, latch)) {
        return false;
    }
    made->turns = count_turns(self, &made->loop, latch);
    uint32_t cost = made->turns ? made->turns * cost_of_turn(self, header, latch) : UINT32_MAX;
    if (cost > MAX_UNROLLED_COST / optimize_thrift(self) || self->size > MAX_FUNCTION_SIZE) {
        return false;
    }
    self->size += cost;
    self->fuel += INT64_C(400) * cost;
    return true;
}

static void unroll(graph *self, const plan *chosen) {
    const loop_shape *loop = &chosen->loop;
    for (uint32_t turn = 1, entry = loop->entry; turn < chosen->turns; turn++) {
        entry = copy_turn(self, loop, entry);
    }
    const graph_block *top = graph_block_at(self, loop->header);
    for (uint32_t position = top->position; position < top->loop_end; position++) {
        copy_clear_marks(self, self->order.items[position]);
    }
    uint32_t first = graph_block_at(self, graph_edge_at(self, loop->back)->from)->first_edge;
    graph_keep_only_edge(self, first + (loop->back == first));
    self->needs |= NEEDS_SIMPLIFYING;
}

void optimize_unroll(graph *self) {
    graph_tidy(self);
    graph_analyse(self);
    VECTOR(plan) plans = {0};
    for (uint32_t position = 1; position < self->order.count && !self->is_irreducible; position++) {
        plan made;
        if (graph_block_at(self, self->order.items[position])->loop_end &&
            make_plan(self, self->order.items[position], &made)) {
            GRAPH_PUSH(self, &plans, made);
        }
    }
    if (plans.count) {
        graph_clear_marks(self);
    }
    for (uint32_t i = 0; i < plans.count; i++) {
        unroll(self, &plans.items[i]);
    }
}
