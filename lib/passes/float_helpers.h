/* The functions that do float operations for a target that lacks them. Each takes the operands of
 * its operation, and gives its result. */
#ifndef PASSES_FLOAT_HELPERS_H
#define PASSES_FLOAT_HELPERS_H

#include "passes/rewriter.h"

/* The address of the standard helper for FADD to FDIV, an FCOMPARE by `predicate`, or a conversion
 * whose integer has 32, 64 or 128 bits and fits. Comparisons give a u32; see pass_float_test(). */
ir_ref pass_standard_float_helper(ir_builder *builder, ir_opcode opcode, ir_type_id result,
                                  ir_type_id operand, cgen_predicate predicate);

/* The u1 for `predicate`, from the `order` that its standard helper gave. CGEN_FLT_OR_GT and its
 * opposite have no helper. */
ir_ref pass_float_test(ir_builder *builder, cgen_predicate predicate, ir_ref order);

/* The address of a generated function that does `opcode` on the bits of an `operand`, giving those
 * of a `result`. Conversions to integers saturate. FCOMPARE gives the u8 `1 << soft_order`. */
ir_ref pass_generated_float_helper(rewriter *sweep, ir_opcode opcode, ir_type_id result,
                                   ir_type_id operand);

#endif
