/* Places instructions for selection, in one backward sweep.
 *
 * A value sinks to the block that needs it, within its loop. A comparison is repeated before each
 * branch or select that tests it, so that it stays in the flags. Branches get a guess at their
 * odds.
 *
 * The mark of an instruction is the nearest block that dominates its users so far, plus 1. */
#include "passes/optimize/memory.h"
#include "passes/optimize/passes.h"

enum {
    MAX_CLIMB = 6
};

typedef struct placer {
    graph *self;
    uint32_t block; /* of the user */
} placer;

/* The nearest block that dominates both `one` and `other`, or else `home`, which does. */
static NEVER_INLINE uint32_t common_block(const graph *self, uint32_t one, uint32_t other,
                                          uint32_t home) {
    for (uint32_t step = 0; one != home && !graph_dominates(self, one, other); step++) {
        one = step < MAX_CLIMB ? graph_block_at(self, one)->dominator : home;
    }
    return one;
}

static ALWAYS_INLINE void note_use(void *state, ir_ref operand) {
    const placer *work = state;
    graph_node *node = &work->self->nodes[operand];
    uint32_t home = graph_block_of(work->self, operand), before = node->mark;
    node->mark = node->flags & NODE_IS_LEAF ? 0 : work->block + 1;
    /* It has an earlier user, and is from another block: one test, as only that is seldom true. */
    if (UNLIKELY(min_u32(before, home ^ work->block))) {
        node->mark = before == home + 1
                         ? before
                         : common_block(work->self, work->block, before - 1, home) + 1;
    }
}

static bool has_one_variable_operand(const graph *self, const ir_instruction *it) {
    return ir_operations[it->opcode].b != IR_FIELD_VALUE || graph_opcode(self, it->b) == IR_CONST;
}

/* The block that `value`, which is in `block`, should be in. */
static ALWAYS_INLINE uint32_t best_block(const graph *self, ir_ref value, uint32_t block,
                                         bool is_written) {
    uint32_t target = self->nodes[value].mark - 1;
    const ir_instruction *it = graph_at(self, value);
    if (!self->nodes[value].mark || target == block ||
        graph_block_at(self, target)->loop != graph_block_at(self, block)->loop ||
        self->is_irreducible) {
        return block;
    }
    const graph_block *there = graph_block_at(self, target);
    if (it->opcode == IR_LOAD) {
        bool is_next = there->incoming_count == 1 && there->dominator == block;
        return is_next && !is_written && !(it->c & IR_VOLATILE) ? target : block;
    }
    return graph_is_harmless(it) &&
                   (there->incoming_count == 1 || has_one_variable_operand(self, it))
               ? target
               : block;
}

static void repeat_comparison(graph *self, ir_ref user) {
    ir_ref test = graph_resolve(self, graph_at(self, user)->a);
    const ir_instruction it = *graph_at(self, test);
    if ((it.opcode == IR_COMPARE || it.opcode == IR_FCOMPARE) &&
        graph_is_native(self, it.opcode, graph_type(self, it.a)) &&
        (self->nodes[test].uses > 1 || graph_block_of(self, test) != graph_block_of(self, user))) {
        ir_ref copy = graph_emit(self, user, it);
        graph_at(self, user)->a = copy;
        self->nodes[copy].uses = 1;
        self->nodes[test].uses--;
    }
}

/* Equality is rare, and so are negative numbers. A test of some bits may go either way. */
static ir_odds guess_odds(const graph *self, const ir_instruction *test) {
    uint64_t constant;
    if (test->opcode != IR_COMPARE) {
        return IR_ODDS_UNKNOWN;
    }
    bool is_special = graph_constant(self, test->b, &constant) && constant == 0 &&
                      graph_opcode(self, test->a) != IR_AND;
    if (test->c <= CGEN_NE && (is_special || graph_type(self, test->a) == IR_POINTER)) {
        return test->c == CGEN_EQ ? IR_ODDS_SELDOM : IR_ODDS_OFTEN;
    }
    if (!is_special || test->c > CGEN_SLE) {
        return IR_ODDS_UNKNOWN;
    }
    return test->c == CGEN_SLT || test->c == CGEN_SLE ? IR_ODDS_SELDOM : IR_ODDS_OFTEN;
}

/* Selection folds an index into an access only within a block. In a loop the base is usually in a
 * register anyway, so nothing is lost by computing the address again. */
static void repeat_address(graph *self, ir_ref access) {
    ir_ref pointer = graph_resolve(self, graph_at(self, access)->a);
    const ir_instruction it = *graph_at(self, pointer);
    uint32_t block = graph_block_of(self, access), loop = graph_block_at(self, block)->loop;
    if (it.opcode == IR_PTR_INDEX && loop && graph_block_of(self, pointer) != block &&
        graph_block_at(self, graph_block_of(self, pointer))->loop == loop &&
        is_power_of_two(it.c) && self->program->manager->index_scales & it.c &&
        !graph_loop_holds(self, loop, graph_block_of(self, it.a)) &&
        graph_opcode(self, it.a) != IR_SYMBOL) {
        pointer = graph_emit(self, access, it);
        graph_at(self, access)->a = pointer;
    }
}

static void prepare(graph *self, ir_ref at) {
    ir_instruction *it = graph_at(self, at);
    if (it->opcode == IR_CALL) {
        it->c |= program_call_traits(self, it) & TRAIT_COLD ? IR_CALL_COLD : 0;
        return;
    }
    if (it->opcode == IR_BRANCH && it->c == IR_ODDS_UNKNOWN) {
        it->c = guess_odds(self, graph_at(self, it->a));
    }
    repeat_comparison(self, at);
}

static bool is_removable(const ir_instruction *it) {
    return graph_is_harmless(it) || (it->opcode == IR_LOAD && !(it->c & IR_VOLATILE));
}

static void visit_block(graph *self, uint32_t block) {
    const graph_block *it = graph_block_at(self, block);
    placer work = {self, block};
    for (uint32_t edge = it->first_edge; edge < it->first_edge + it->edge_count; edge++) {
        for (uint32_t at = graph_edge_at(self, edge)->inputs; at;
             at = self->inputs.items[at].next_of_edge) {
            if (graph_input_is_live(self, &self->inputs.items[at])) {
                note_use(&work, graph_resolve(self, self->inputs.items[at].value));
            }
        }
    }
    bool is_written = false;
    for (ir_ref at = it->last, previous; at; at = previous) {
        ir_opcode opcode = graph_opcode(self, at);
        if (opcode == IR_BRANCH || opcode == IR_SELECT || opcode == IR_TRAP_IF ||
            opcode == IR_CALL) {
            prepare(self, at);
        } else if (it->loop && (opcode == IR_LOAD || opcode == IR_STORE)) {
            repeat_address(self, at);
        }
        previous = self->nodes[at].previous;
        work.block = block;
        /* Most instructions have an effect, or are needed where they are. */
        uint32_t mark = self->nodes[at].mark, can_go = graph_shapes[opcode].must_run - 1U;
        if (UNLIKELY((mark ^ (block + 1)) & can_go)) {
            if (!mark && is_removable(graph_at(self, at))) {
                graph_unlink(self, at);
                continue;
            }
            work.block = best_block(self, at, block, is_written);
            if (work.block != block) {
                graph_unlink(self, at);
                graph_insert(self, at, graph_block_at(self, work.block)->first);
            }
        }
        is_written |= (opcode >= IR_ALLOCA) & (opcode != IR_LOAD) & (opcode < IR_JUMP);
        graph_see_operands(self, at, &work, note_use);
    }
}

void optimize_place(graph *self) {
    graph_analyse(self);
    graph_clear_marks(self);
    for (uint32_t position = self->order.count; position-- > 0;) {
        visit_block(self, self->order.items[position]);
    }
}
