/* Jump threading: an edge that decides the branch of the small block that it goes to gets a copy
 * of that block, without the branch. Headers of loops are left alone, so loops stay natural. */
#include "ir/meaning.h"
#include "passes/optimize/conditions.h"
#include "passes/optimize/copy.h"
#include "passes/optimize/passes.h"

enum {
    MAX_COST = 6,
    BLOCK_BUDGET = 18,
    MAX_DEPTH = 3
};

/* What `value` is in the target of `edge` when control comes along that, as far as that is a value
 * from before the edge or a constant; else 0. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static ir_ref value_on(graph *self, ir_ref value, uint32_t edge, uint32_t depth) {
    const ir_instruction it = *graph_at(self, value);
    if (graph_block_of(self, value) != graph_edge_at(self, edge)->to) {
        return value;
    }
    if (it.opcode == IR_PHI) {
        return graph_input_on(self, value, edge);
    }
    bool is_cast = it.opcode == IR_ZEXT || it.opcode == IR_SEXT || it.opcode == IR_TRUNC;
    uint64_t left, right = 0, result;
    if (!depth || !graph_is_integer(it.type) ||
        (!is_cast &&
         (it.opcode < IR_ADD || it.opcode > IR_ASHR || !graph_constant(self, it.b, &right))) ||
        !graph_constant(self, value_on(self, it.a, edge, depth - 1), &left)) {
        return 0;
    }
    uint32_t bits = graph_bits(self, graph_type(self, it.a));
    if (is_cast) {
        return graph_const(self, it.type,
                           it.opcode == IR_SEXT ? (uint64_t)sign_extend(left, bits) : left);
    }
    return meaning_narrow(it.opcode, &result, left, right, bits)
               ? graph_const(self, it.type, result)
               : 0;
}

/* The way out of its target that control takes after `edge`, or 0. */
static uint32_t way_after(graph *self, uint32_t edge, const condition *test) {
    uint32_t block = graph_edge_at(self, edge)->to;
    ir_ref left = value_on(self, test->left, edge, MAX_DEPTH);
    ir_ref right = value_on(self, test->right, edge, MAX_DEPTH);
    uint64_t constant;
    if (!left || (test->right && !right)) {
        return 0;
    }
    if (graph_terminator(self, block)->opcode == IR_SWITCH) {
        return graph_constant(self, left, &constant) ? condition_edge_for(self, block, constant)
                                                     : 0;
    }
    condition asked = right ? condition_comparing(self, left, right, test->predicate)
                            : (condition){left, 0, test->predicate, test->constant};
    verdict found = condition_by_itself(self, &asked);
    /* The block's own terminator is one of those that test a value from before it. */
    if (!found && self->nodes[left].tests > (left == test->left)) {
        found = condition_on_edge(self, &asked, edge);
    }
    return found ? condition_edge_for(self, block, found == VERDICT_TRUE) : 0;
}

/* A comparison that reaches a branch only through a phi is better branched on where it is. */
static bool brings_comparison(graph *self, uint32_t edge, const condition *test) {
    uint32_t block = graph_edge_at(self, edge)->to;
    const graph_block *it = graph_block_at(self, block);
    if (graph_opcode(self, test->left) != IR_PHI || graph_block_of(self, test->left) != block ||
        graph_opcode(self, it->last) != IR_BRANCH || test->right ||
        graph_block_at(self, graph_edge_at(self, edge)->from)->edge_count != 1) {
        return false;
    }
    const ir_instruction *input = graph_at(self, graph_input_on(self, test->left, edge));
    input = input->opcode == IR_ZEXT ? graph_at(self, input->a) : input;
    return input->type == IR_U1;
}

/* What is rarely taken from the block is rarely taken from its predecessor. */
static void pass_on_odds(graph *self, uint32_t edge, uint32_t way) {
    const graph_block *from = graph_block_at(self, graph_edge_at(self, edge)->from);
    const graph_block *to = graph_block_at(self, graph_edge_at(self, edge)->to);
    ir_instruction *earlier = graph_at(self, from->last);
    const ir_instruction *later = graph_at(self, to->last);
    if (earlier->opcode == IR_BRANCH && later->opcode == IR_BRANCH &&
        later->c == (way == to->first_edge ? IR_ODDS_RARELY : IR_ODDS_USUALLY)) {
        earlier->c = edge == from->first_edge ? IR_ODDS_RARELY : IR_ODDS_USUALLY;
    }
}

static bool may_depend_on_edge(const graph *self, ir_ref value, uint32_t block) {
    return graph_block_of(self, value) == block ? graph_opcode(self, value) <= IR_SEXT
                                                : self->nodes[value].tests > 1;
}

static void thread_block(copier *batch, uint32_t block) {
    graph *self = batch->self;
    const ir_instruction terminator = *graph_terminator(self, block);
    condition test = terminator.opcode == IR_BRANCH ? condition_of(self, terminator.a)
                                                    : (condition){.left = terminator.a};
    if (!may_depend_on_edge(self, test.left, block)) {
        return;
    }
    uint32_t cost = copy_cost(self, block, MAX_COST), budget = BLOCK_BUDGET;
    if (cost > MAX_COST) {
        return;
    }
    /* A comparison that nothing else uses goes with the branch. */
    cost -= cost && graph_block_of(self, terminator.a) == block &&
            self->nodes[terminator.a].uses == 1 && graph_opcode(self, terminator.a) != IR_PHI;
    for (uint32_t edge = graph_block_at(self, block)->incoming, next; edge && cost <= budget;
         edge = next) {
        next = graph_edge_at(self, edge)->next;
        uint32_t way = way_after(self, edge, &test);
        if (way) {
            pass_on_odds(self, edge, way);
        } else if (cost || graph_block_at(self, block)->incoming_count == 1 ||
                   !brings_comparison(self, edge, &test)) {
            continue;
        }
        copy_target(batch, edge, way);
        budget -= cost;
    }
}

void optimize_thread(graph *self) {
    graph_prune(self);
    graph_analyse_roughly(self);
    copier batch = {.self = self, .knows_uses = true};
    for (uint32_t position = 1; position < self->order.count; position++) {
        uint32_t block = self->order.items[position];
        const graph_block *it = graph_block_at(self, block);
        if (it->incoming_count > 1 && it->edge_count > 1 && !it->loop_end && !it->is_pinned &&
            graph_opcode(self, it->last) != IR_GOTO) {
            thread_block(&batch, block);
        }
    }
    copy_finish(&batch);
}
