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

/* The C library's name for `opcode` on a double: FREM, SQRT, FMA or a rounding. */
const char *ir_libm_name(ir_opcode opcode);

enum {
    IR_SOFT_FLOAT_WORK = IR_NEEDS_LOWER_INT | IR_HAS_SOFT_FLOATS
};

/* 0 if instruction selection takes `instruction`, else the pass that has work.
 * - Lower-int: any instruction whose only fault is an integer that is not in a register class, or
 *   exact bytes, or an access less aligned than the target allows; any integer operation that the
 *   target lacks, except the saturating forms.
 * - Either, which is IR_SOFT_FLOAT_WORK: moving an f32 or f64 that is in no register class,
 *   changing its sign, and what is one call on its bits.
 * - Legalize: the rest. That includes atomics that are not native as they stand, conversions
 *   between floats and integers that are not native, VA_ARG, and calls whose ABI is not direct,
 *   unless it is in words and they are not tail calls.
 *   It leaves only what is native or lower-int's. A CMPXCHG of exactly two words is lower-int's.
 * The instruction may be one that is about to be made. A RETURN goes by its function's ABI, and
 * gives 0 here. */
uint32_t ir_work_for(cgen_context *context, const ir_instruction *instructions,
                     const ir_instruction *instruction);

static inline uint32_t ir_work_for_abi(const ir_abi *abi) {
    if (abi->is_direct) {
        return 0;
    }
    return !abi->is_in_words      ? IR_NEEDS_LEGALIZE
           : abi->has_soft_floats ? IR_SOFT_FLOAT_WORK
                                  : IR_NEEDS_LOWER_INT;
}

/* What the flags of a LOAD or STORE call for. */
static inline uint32_t ir_work_for_access(const cgen_context *context,
                                          const ir_instruction *instructions,
                                          const ir_instruction *access) {
    const ir_instruction *value = access->opcode == IR_LOAD ? access : &instructions[access->b];
    bool is_misaligned =
        !context->target.has_unaligned_access &&
        ir_access_alignment(access->c) < ir_type_of(context, value->type)->alignment;
    return is_misaligned || (access->c & IR_EXACT_BYTES) ? IR_NEEDS_LOWER_INT : 0;
}

/* What decides about an operation, besides the types of its values. */
typedef enum ir_criterion {
    IR_BY_TYPES_ALONE,
    IR_BY_NATIVE_INTEGER, /* plain integer arithmetic, the commonest case of the next */
    IR_BY_NATIVE,
    IR_BY_ACCESS,
    IR_BY_ATOMICS,
    IR_BY_ABI,
    IR_NEVER_LEGAL
} ir_criterion;

extern const uint8_t ir_criteria[IR_OPCODE_COUNT];

/* The common cases in which ir_work_for() gives 0, for operands that are known to be of register
 * classes. Errs towards false. */
static ALWAYS_INLINE bool ir_is_plainly_legal(const cgen_context *context,
                                              const ir_instruction *instructions,
                                              const ir_instruction *instruction) {
    ir_criterion decides = ir_criteria[instruction->opcode];
    ir_class_set classes = context->target.register_classes | IR_CLASS_BIT(IR_VOID);
    if (decides == IR_BY_NATIVE_INTEGER) {
        classes = context->target.native[instruction->opcode];
    } else if (decides != IR_BY_TYPES_ALONE &&
               (decides != IR_BY_ACCESS ||
                ir_work_for_access(context, instructions, instruction))) {
        return false;
    }
    return ir_type_is_in(instruction->type, classes);
}

/* The integer type that one plain access with `flags` can move `size` bytes as, or void. */
static inline ir_type_id ir_integer_for_block(const cgen_context *context, uint64_t size,
                                              uint32_t flags) {
    const ir_target *target = &context->target;
    bool fits = is_power_of_two(size) && size <= target->layout.pointer_size &&
                (size <= ir_access_alignment(flags) || target->has_unaligned_access);
    return fits && !(flags & IR_VOLATILE) ? IR_U8 + lowest_bit(size) : IR_VOID;
}

#endif
