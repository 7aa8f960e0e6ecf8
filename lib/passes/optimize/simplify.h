/* The simplify pass, as its files see one another.
 *
 * A rule is given an instruction whose operands are simplified already, with any constant on the
 * right. It gives an equal value, or 0. What it builds with simplify_emit() is simplified in turn.
 * Rules only ever make an instruction cheaper, so they end; the depth is bounded besides. */
#ifndef PASSES_OPTIMIZE_SIMPLIFY_H
#define PASSES_OPTIMIZE_SIMPLIFY_H

#include "passes/optimize/memory.h"
#include "passes/optimize/passes.h"

/* A state of memory: after a write, or where several states meet. State 0 is that at the entry. */
typedef struct memory_state {
    ir_ref write;      /* or 0 for a meeting */
    uint32_t previous; /* the state before the write, or the block of the meeting */
    uint32_t barrier;  /* the latest state on any way here that may have changed all memory */
    uint32_t search;   /* the latest to have come by */
} memory_state;

/* A value that memory held in some state. */
typedef struct memory_fact {
    uint32_t base;
    ir_ref value;
    int64_t offset;
    uint32_t block, state;
    uint32_t next; /* with the same hash */
} memory_fact;

typedef struct simplifier {
    graph *self;
    ir_ref position; /* the instruction being visited; new ones go before it */
    uint32_t block, depth;
    ir_ref *values; /* open addressing */
    uint32_t value_mask, value_shift, value_room;

    uint32_t state; /* the current one; a block's mark is that at its end */
    uint32_t searches;
    VECTOR(memory_state) states;
    VECTOR(memory_fact) facts; /* fact 0 is none */
    uint32_t *latest_facts;    /* by hash */
    uint32_t fact_mask;
    loop_writes **loops; /* by header, found on demand */
} simplifier;

ir_ref simplify_emit(simplifier *work, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
                     uint32_t c);
/* An equal instruction that dominates the current one, or 0. */
ir_ref simplify_find(const simplifier *work, ir_instruction it);
/* Shorthands whose result has the type of `left`. */
ir_ref simplify_binary(simplifier *work, ir_opcode opcode, ir_ref left, ir_ref right);
ir_ref simplify_with_constant(simplifier *work, ir_opcode opcode, ir_ref left, uint64_t right);
ir_ref simplify_unary(simplifier *work, ir_opcode opcode, ir_ref left);
/* The integer `value` at the width of `type`. */
ir_ref simplify_resize(simplifier *work, ir_type_id type, ir_ref value, ir_opcode extension);

/* Whether `value` is an `opcode` whose second operand is a constant. */
static inline bool simplify_match(const graph *self, ir_ref value, ir_opcode opcode, ir_ref *left,
                                  uint64_t *right) {
    const ir_instruction *it = graph_at(self, value);
    *left = it->a;
    return it->opcode == opcode && graph_constant(self, it->b, right);
}

static inline bool simplify_has_one_use(const graph *self, ir_ref value) {
    return self->nodes[value].uses <= 1;
}

typedef ir_ref simplify_rule(simplifier *work, ir_instruction it);

/* For integers from 8 to 64 bits, and for u1 where that takes the operation. */
simplify_rule simplify_add, simplify_subtract, simplify_multiply, simplify_divide, simplify_and,
    simplify_or, simplify_shift, simplify_not, simplify_negate, simplify_bytes, simplify_truncate,
    simplify_extend;
/* For any type. */
simplify_rule simplify_compare, simplify_select, simplify_offset, simplify_index, simplify_convert,
    simplify_extract, simplify_float_sum, simplify_float_divide, simplify_float_compare;

/* The bits that an instruction with an integer result is known to leave zero. */
uint64_t simplify_zeros(const graph *self, ir_instruction it);

void simplify_start_memory(simplifier *work);
void simplify_enter_memory(simplifier *work);
/* Passes over a block that is not visited. */
void simplify_forget_memory(simplifier *work);
/* An equal value for the LOAD being visited, or 0. */
ir_ref simplify_load(simplifier *work);
/* Takes note of the instruction being visited, which may write. False if it changes nothing. */
bool simplify_write(simplifier *work);

#endif
