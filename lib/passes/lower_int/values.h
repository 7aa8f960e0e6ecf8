/* The numbers that the old function's integers have become, and the control flow that they take
 * part in. */
#ifndef PASSES_LOWER_INT_VALUES_H
#define PASSES_LOWER_INT_VALUES_H

#include "passes/lower_int/number.h"

static inline uint32_t value_bits(const lowering *pass, ir_ref old) {
    return (uint32_t)ir_type_of(pass->sweep.context, rewriter_old(&pass->sweep, old)->type)->bits;
}

static inline bool value_is_in_register(const lowering *pass, ir_ref old) {
    return ir_type_is_in(rewriter_old(&pass->sweep, old)->type, pass->target->register_classes);
}

/* Whether the next instruction is an `opcode`, and is the only one to use `old`. */
static inline bool value_feeds_next(const lowering *pass, ir_ref old, ir_opcode opcode) {
    const ir_instruction *next = rewriter_old(&pass->sweep, old + 1);
    return next->opcode == opcode && next->a == old && pass->sweep.source->use_counts[old] == 1;
}

/* values.c */

/* The integer `old`, extended as asked if it is split. An extension is made once and shared. */
number value_get(lowering *pass, ir_ref old, extension how);
/* Makes `value` the result of `old`. A stored number becomes held, or gets a slot of its own. */
void value_define(lowering *pass, ir_ref old, number value);
/* Whether every use of the LOAD or GET `old` comes before memory can change. */
bool value_can_borrow(lowering *pass, ir_ref old);
/* Like value_define(), but leaves a stored number where it is. */
void value_bind(lowering *pass, ir_ref old, number value);
void values_begin_instruction(lowering *pass, ir_ref old);
/* Lets go of the slots whose last user was `old`. */
void values_end_instruction(lowering *pass, ir_ref old);

/* Word `index` of the constant `old`, with zeros for spare bits. */
uint64_t value_constant_word(const lowering *pass, ir_ref old, uint32_t index);

/* Each of these lowers `old`, whose integer is not of a register class. */
void value_lower_constant(lowering *pass, ir_ref old);
void value_lower_variable(lowering *pass, ir_ref old);
void value_lower_get(lowering *pass, ir_ref old);
void value_lower_set(lowering *pass, ir_ref old);
void value_lower_phi(lowering *pass, ir_ref old);

/* The rewriter's hooks. */
void value_after_phi(rewriter *sweep, ir_ref phi);
ir_span value_phi_input(rewriter *sweep, ir_ref phi, ir_ref input);

/* control.c */

/* The operands of the COMPARE `old`, extended for it. */
void control_compare_operands(lowering *pass, ir_ref old, number *left, number *right);
/* Whether `old` is a COMPARE that the BRANCH after it makes word by word. */
bool control_is_fused_compare(const lowering *pass, ir_ref old);
void control_lower_branch(lowering *pass, ir_ref compare);

/* calls.c */

void calls_lower_call(lowering *pass, ir_ref old);
/* These two are for a function that has `own_abi`. */
void calls_lower_param(lowering *pass, ir_ref old);
void calls_lower_return(lowering *pass, ir_ref old);

/* floats.c */

/* An operation that computes, and takes or gives a soft float. */
void floats_lower(lowering *pass, ir_ref old);

/* switch.c */

void control_lower_switch(lowering *pass, ir_ref old);

#endif
