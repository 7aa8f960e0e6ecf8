/* If-conversion: a branch whose two ways meet again after a little harmless work becomes selects.
 * Two branches in a row that together test for one range become one. */
#include "passes/optimize/conditions.h"
#include "passes/optimize/copy.h"
#include "passes/optimize/passes.h"

enum {
    MAX_MERGED = 64,
    MAX_ARM_COST = 2,
    MAX_COST = 4
};

/* One way from a branch to where both meet. */
typedef struct arm {
    uint32_t block; /* on the way, or 0 */
    uint32_t edge;  /* into the meeting */
    uint32_t cost;
} arm;

static bool is_cheap(const graph *self, const ir_instruction *it) {
    return graph_is_harmless(it) && it->type <= IR_POINTER && it->opcode != IR_THREAD_LOCAL &&
           (graph_is_native(self, it->opcode, it->type) || it->opcode == IR_PTR_OFFSET ||
            it->opcode == IR_PTR_INDEX) &&
           graph_type(self, it->a) <= IR_POINTER;
}

static arm find_arm(const graph *self, uint32_t edge) {
    uint32_t block = graph_edge_at(self, edge)->to, cost = 0;
    const graph_block *it = graph_block_at(self, block);
    if (it->incoming_count != 1 || it->is_pinned || it->phis ||
        graph_opcode(self, it->last) != IR_JUMP) {
        return (arm){0, edge, 0};
    }
    for (ir_ref at = it->first; at != it->last; at = self->nodes[at].next) {
        if (++cost > MAX_ARM_COST || !is_cheap(self, graph_at(self, at))) {
            return (arm){0, edge, 0};
        }
    }
    return (arm){block, it->first_edge, cost};
}

static bool is_worth_converting(graph *self, const arm arms[2]) {
    uint32_t cost = arms[0].cost + arms[1].cost;
    for (uint32_t at = graph_edge_at(self, arms[0].edge)->inputs; at && cost <= MAX_COST;
         at = self->inputs.items[at].next_of_edge) {
        const graph_input *input = &self->inputs.items[at];
        if (graph_input_is_live(self, input) &&
            graph_resolve(self, input->value) != graph_input_on(self, input->phi, arms[1].edge)) {
            ir_type_id type = graph_type(self, input->phi);
            cost += graph_is_native(self, IR_SELECT, type) && type <= IR_F64
                        ? type > IR_POINTER ? MAX_COST : 1
                        : MAX_COST + 1;
        }
    }
    return cost <= MAX_COST;
}

static void hoist_body(graph *self, uint32_t block, ir_ref position) {
    const graph_block *it = graph_block_at(self, block);
    while (it->first != it->last) {
        ir_ref moved = it->first;
        graph_unlink(self, moved);
        graph_insert(self, moved, position);
    }
}

/* A long block is left for pruning to merge. That goes forward, and so moves it only once. */
static bool is_short(const graph *self, uint32_t block) {
    uint32_t length = graph_block_at(self, block)->edge_count;
    for (ir_ref at = graph_block_at(self, block)->first; at && length <= MAX_MERGED;
         at = self->nodes[at].next) {
        length++;
    }
    return length <= MAX_MERGED;
}

static void convert(graph *self, uint32_t block, const arm arms[2]) {
    ir_ref branch = graph_block_at(self, block)->last;
    uint32_t meeting = graph_edge_at(self, arms[0].edge)->to,
             kept = graph_block_at(self, block)->first_edge;
    for (int side = 0; side < 2; side++) {
        if (arms[side].block) {
            hoist_body(self, arms[side].block, branch);
        }
    }
    for (uint32_t at = graph_edge_at(self, arms[0].edge)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        graph_input *input = &self->inputs.items[at];
        ir_ref other =
            graph_input_is_live(self, input) ? graph_input_on(self, input->phi, arms[1].edge) : 0;
        if (other && other != graph_resolve(self, input->value)) {
            input->value =
                graph_emit(self, branch,
                           (ir_instruction){IR_SELECT, graph_type(self, input->phi),
                                            graph_at(self, branch)->a, input->value, other});
            self->nodes[input->value].uses = 1;
        }
    }
    graph_keep_only_edge(self, kept);
    if (arms[1].block) {
        graph_remove_block(self, arms[1].block);
    }
    /* The merged block may be an arm of a branch further up. */
    if (arms[0].block) {
        graph_absorb_successor(self, block);
    }
    if (graph_block_at(self, meeting)->incoming_count == 1 &&
        copy_cost(self, meeting, MAX_ARM_COST) <= MAX_ARM_COST) {
        graph_remove_plain_phis(self, meeting);
        if (is_short(self, meeting)) {
            graph_absorb_successor(self, block);
        }
    }
}

static bool try_selects(graph *self, uint32_t block) {
    uint32_t first = graph_block_at(self, block)->first_edge,
             odds = graph_terminator(self, block)->c;
    const arm arms[] = {find_arm(self, first), find_arm(self, first + 1)};
    if (graph_edge_at(self, arms[0].edge)->to != graph_edge_at(self, arms[1].edge)->to ||
        odds == IR_ODDS_RARELY || odds == IR_ODDS_USUALLY || !is_worth_converting(self, arms)) {
        return false;
    }
    convert(self, block, arms);
    return true;
}

/* The values that are in both ranges, unless they are none or fall apart. */
static value_range intersect(value_range one, value_range other, uint64_t mask) {
    uint64_t other_start = (other.low - one.low) & mask, one_start = (one.low - other.low) & mask;
    bool holds_other = other_start <= one.span, holds_one = one_start <= other.span;
    if (one.is_empty || other.is_empty || (holds_other == holds_one && other_start != 0)) {
        return (value_range){.is_empty = true};
    }
    uint64_t left = holds_other ? one.span - other_start : other.span - one_start;
    value_range later = holds_other ? other : one;
    return (value_range){later.low, left < later.span ? left : later.span, false};
}

/* The way `onward` out of `block` leads to a lone test of the same value, one of whose ways is the
 * same as the block's other. That test then covers both, and the block just goes there. */
static bool try_range(graph *self, uint32_t block, uint32_t onward) {
    uint32_t first = graph_block_at(self, block)->first_edge;
    const graph_block *next = graph_block_at(self, graph_successor(self, block, onward));
    ir_ref test = next->first;
    if (next->incoming_count != 1 || graph_opcode(self, test) != IR_COMPARE ||
        self->nodes[test].next != next->last || graph_opcode(self, next->last) != IR_BRANCH ||
        graph_at(self, next->last)->a != test || next->phis || next->is_pinned) {
        return false;
    }
    condition outer = condition_of(self, graph_terminator(self, block)->a),
              inner = condition_of(self, test);
    ir_type_id type = graph_type(self, inner.left);
    uint32_t shared = graph_edges_agree(self, first + !onward, next->first_edge + 1);
    if (outer.left != inner.left || outer.right || inner.right || type < IR_U8 || type > IR_U64 ||
        (!shared && !graph_edges_agree(self, first + !onward, next->first_edge))) {
        return false;
    }
    uint64_t mask = graph_mask(type);
    value_range both =
        intersect(range_where(outer.predicate ^ onward, outer.constant, mask),
                  range_where(inner.predicate ^ !shared, inner.constant, mask), mask);
    if (both.is_empty) {
        return false;
    }
    ir_ref start = graph_const(self, type, -both.low), span = graph_const(self, type, both.span);
    ir_ref distance = graph_emit(self, test, (ir_instruction){IR_ADD, type, inner.left, start, 0});
    test = graph_emit(
        self, test,
        (ir_instruction){IR_COMPARE, IR_U1, distance, span, shared ? CGEN_ULE : CGEN_UGT});
    graph_at(self, next->last)->a = test;
    graph_keep_only_edge(self, first + onward);
    graph_absorb_successor(self, block);
    return true;
}

void optimize_if_convert(graph *self) {
    graph_tidy(self);
    uint32_t before = self->needs;
    for (uint32_t position = self->order.count; position-- > 0;) {
        uint32_t block = self->order.items[position];
        if (graph_terminator(self, block)->opcode == IR_SWITCH && switch_to_table(self, block)) {
            self->needs |= NEEDS_TOUCHING_UP;
        }
        if (graph_terminator(self, block)->opcode == IR_BRANCH &&
            (try_range(self, block, 0) || try_range(self, block, 1) || try_selects(self, block))) {
            self->needs |= NEEDS_TOUCHING_UP;
        }
    }
    graph_close_gaps(self, before);
}
