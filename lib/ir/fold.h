/* Constant folding: pure operations on constants, by their meaning (meaning.h). */
#ifndef IR_FOLD_H
#define IR_FOLD_H

#include "ir/builder.h"

/* The constant that the instruction computes. Every value operand, in its list too, is a constant.
 * Gives 0 for an operation that is not pure, one that breaks a precondition, and one on aggregates
 * so large that copies of them would cost more than the instruction. */
ir_ref ir_fold(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
               uint32_t c);

#endif
