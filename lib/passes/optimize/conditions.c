/* Decides comparisons by ranges, and by climbing a few dominators. */
#include "passes/optimize/conditions.h"

#include "ir/builder_algebra.h"

enum {
    MAX_CLIMB = 12,
    MAX_SEARCHED_CASES = 256
};

value_range range_where(uint32_t predicate, uint64_t constant, uint64_t mask) {
    uint64_t least = predicate >= CGEN_ULT ? 0 : mask / 2 + 1, rank = (constant - least) & mask;
    switch (predicate) {
    case CGEN_EQ:
        return (value_range){constant, 0, false};
    case CGEN_NE:
        return (value_range){(constant + 1) & mask, mask - 1, false};
    case CGEN_SLT:
    case CGEN_ULT:
        return (value_range){least, rank - 1, rank == 0};
    case CGEN_SLE:
    case CGEN_ULE:
        return (value_range){least, rank, false};
    case CGEN_SGT:
    case CGEN_UGT:
        return (value_range){(constant + 1) & mask, mask - rank - 1, rank == mask};
    default:
        return (value_range){constant, mask - rank, false};
    }
}

bool range_holds(value_range outer, value_range inner, uint64_t mask) {
    uint64_t start = (inner.low - outer.low) & mask;
    return !outer.is_empty && !inner.is_empty &&
           (outer.span == mask || (start <= outer.span && inner.span <= outer.span - start));
}

static verdict by_range(const condition *asked, value_range known, uint64_t mask) {
    if (range_holds(range_where(asked->predicate, asked->constant, mask), known, mask)) {
        return VERDICT_TRUE;
    }
    return range_holds(range_where(asked->predicate ^ 1, asked->constant, mask), known, mask)
               ? VERDICT_FALSE
               : VERDICT_OPEN;
}

condition condition_of(graph *self, ir_ref value) {
    value = graph_resolve(self, value);
    const ir_instruction *it = graph_at(self, value);
    return it->opcode == IR_COMPARE && graph_type(self, it->a) <= IR_POINTER
               ? condition_comparing(self, it->a, it->b, it->c)
               : (condition){value, 0, CGEN_NE, 0};
}

/* The ways in which two values can be ordered, as signed and as unsigned, are five: equal, and
 * each combination of less and greater. */
static const uint8_t orders[] = {
    [CGEN_EQ] = 0x01,  [CGEN_NE] = 0x1E,  [CGEN_SLT] = 0x06, [CGEN_SGE] = 0x19, [CGEN_SGT] = 0x18,
    [CGEN_SLE] = 0x07, [CGEN_ULT] = 0x0A, [CGEN_UGE] = 0x15, [CGEN_UGT] = 0x14, [CGEN_ULE] = 0x0B};

static verdict by_orders(const condition *asked, uint32_t known) {
    return (known & ~orders[asked->predicate]) == 0  ? VERDICT_TRUE
           : (known & orders[asked->predicate]) == 0 ? VERDICT_FALSE
                                                     : VERDICT_OPEN;
}

static bool is_never_null(const graph *self, const ir_instruction *pointer) {
    return pointer->opcode == IR_SLOT ||
           (pointer->opcode == IR_SYMBOL && pointer->b == 0 &&
            !(self->builder.module->symbols.items[pointer->a].flags & CGEN_WEAK));
}

verdict condition_by_itself(const graph *self, const condition *asked) {
    if (asked->right) {
        return asked->left == asked->right ? by_orders(asked, orders[CGEN_EQ]) : VERDICT_OPEN;
    }
    const ir_instruction *left = graph_at(self, asked->left);
    uint64_t mask = condition_mask(self, asked->left),
             ones = ~self->nodes[asked->left].zeros & mask;
    value_range known = {0, ones, false};
    if (left->opcode == IR_CONST) {
        known = (value_range){ones, 0, false};
    } else if (is_never_null(self, left)) {
        known = range_where(CGEN_NE, 0, mask);
    } else if (asked->predicate <= CGEN_NE) {
        return asked->constant & ~ones ? by_orders(asked, orders[CGEN_NE]) : VERDICT_OPEN;
    } else if (left->opcode == IR_SEXT && graph_is_integer(graph_type(self, left->a))) {
        ir_type_id source = graph_type(self, left->a);
        known = (value_range){-graph_sign_bit(source) & mask, graph_mask(source), false};
    }
    return by_range(asked, known, mask);
}

static verdict by_switch(graph *self, const condition *asked, const ir_instruction *terminator,
                         uint32_t way) {
    ir_span cases = graph_list(self, terminator);
    const uint32_t *ways = &self->builder.lists.items[terminator->c + 1];
    if (ways[0] == way || cases.count > MAX_SEARCHED_CASES) {
        return VERDICT_OPEN;
    }
    verdict agreed = VERDICT_OPEN;
    for (uint32_t i = 0; i < cases.count; i++) {
        if (ways[i + 1] == way) {
            value_range known = {ir_constant_bits(graph_at(self, cases.items[i])), 0, false};
            verdict one = by_range(asked, known, condition_mask(self, asked->left));
            if (agreed && one != agreed) {
                return VERDICT_OPEN;
            }
            agreed = one;
        }
    }
    return agreed;
}

static ALWAYS_INLINE verdict by_edge(graph *self, const condition *asked, uint32_t edge) {
    const graph_block *from = graph_block_at(self, graph_edge_at(self, edge)->from);
    const ir_instruction *terminator = graph_at(self, from->last);
    uint32_t way = edge - from->first_edge;
    if (terminator->opcode != IR_BRANCH) {
        bool applies =
            terminator->opcode == IR_SWITCH && terminator->a == asked->left && !asked->right;
        return applies ? by_switch(self, asked, terminator, way) : VERDICT_OPEN;
    }
    const ir_instruction *test = graph_at(self, terminator->a);
    if (terminator->a != asked->left && test->a != asked->left && test->b != asked->left) {
        return VERDICT_OPEN;
    }
    condition known = condition_of(self, terminator->a);
    known.predicate ^= way;
    if (known.left == asked->left && known.right == asked->right) {
        uint64_t mask = condition_mask(self, asked->left);
        return known.right
                   ? by_orders(asked, orders[known.predicate])
                   : by_range(asked, range_where(known.predicate, known.constant, mask), mask);
    }
    return known.left == asked->right && known.right == asked->left
               ? by_orders(asked, orders[ir_mirrored(known.predicate)])
               : VERDICT_OPEN;
}

verdict condition_in_block(graph *self, const condition *asked, uint32_t block) {
    uint32_t home = graph_block_of(self, asked->left);
    for (uint32_t step = 0; step < MAX_CLIMB && block != home && block != 0; step++) {
        const graph_block *it = graph_block_at(self, block);
        verdict found = it->incoming_count == 1 && !it->was_copied
                            ? by_edge(self, asked, it->incoming)
                            : VERDICT_OPEN;
        if (found) {
            return found;
        }
        block = it->dominator;
    }
    return VERDICT_OPEN;
}

verdict condition_on_edge(graph *self, const condition *asked, uint32_t edge) {
    verdict found = by_edge(self, asked, edge);
    return found ? found : condition_in_block(self, asked, graph_edge_at(self, edge)->from);
}

uint32_t condition_edge_for(graph *self, uint32_t block, uint64_t constant) {
    const ir_instruction *terminator = graph_terminator(self, block);
    uint32_t first = graph_block_at(self, block)->first_edge;
    if (terminator->opcode == IR_BRANCH) {
        return first + (constant == 0);
    }
    ir_span cases = graph_list(self, terminator);
    uint32_t index = cases.count;
    graph_spend(self, cases.count);
    while (index && ir_constant_bits(graph_at(self, cases.items[index - 1])) != constant) {
        index--;
    }
    return first + self->builder.lists.items[terminator->c + 1 + index];
}
