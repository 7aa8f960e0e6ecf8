/* Whether a target takes an instruction as it stands, and if not, which pass has work. The
 * builder's notes and the passes both go by these functions. */
#ifndef IR_LEGALITY_H
#define IR_LEGALITY_H

#include "ir/function.h"

/* Whether `type` is the one value type of a class in `classes`. */
static inline bool ir_type_is_in(ir_type_id type, ir_class_set classes) {
    return type < IR_CLASS_OTHER_INTEGER && (classes >> type & 1);
}

/* The type whose class is looked up in ir_target.native:
 * - the operands', for comparisons and overflow tests, and the value's, for SWITCH and atomics;
 * - the float's, between floats and integers; the narrower one, for FLOAT_CONVERT and BITCAST
 *   (which is native only between a float and an integer), unless the other is f80 or f128;
 * - else the result's. */
ir_type_id ir_deciding_type(const ir_instruction *instructions, const ir_instruction *instruction);

/* The C library's name for the float operation `opcode` on a double: FREM, SQRT, FMA or a rounding.
 */
const char *ir_libm_name(ir_opcode opcode);

/* 0 if instruction selection takes `instruction`, else IR_NEEDS_LEGALIZE or IR_NEEDS_LOWER_INT.
 * - Lower-int: any instruction whose only fault is an integer that is not in a register class, or
 *   exact bytes, or an access less aligned than the target allows; any integer operation that the
 *   target lacks, except the saturating forms.
 * - Legalize: the rest. That includes atomics that are not native as they stand, conversions
 *   between floats and integers that are not native, VA_ARG, and calls whose ABI is not direct.
 *   It leaves only what is native or lower-int's. A CMPXCHG of exactly two words is lower-int's.
 * The instruction may be one that is about to be made. A RETURN goes by its function's ABI, and
 * gives 0 here. */
uint32_t ir_work_for(cgen_context *context, const ir_instruction *instructions,
                     const ir_instruction *instruction);

#endif
