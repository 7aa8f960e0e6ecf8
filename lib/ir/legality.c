/* Sorts instructions into those that a target takes, lower-int's work and legalize's. */
#include "ir/legality.h"

#include <cgen/arithmetic.h>

static bool is_float(ir_type_id type) {
    return type >= IR_F16 && type <= IR_F128;
}

ir_type_id ir_deciding_type(const ir_instruction *instructions, const ir_instruction *instruction) {
    ir_type_id result = instruction->type;
    switch (ir_operations[instruction->opcode].rule) {
    case IR_RULE_OVERFLOW:
    case IR_RULE_COMPARE:
    case IR_RULE_FLOAT_COMPARE:
    case IR_RULE_FLOAT_TO_INTEGER:
        return instructions[instruction->a].type;
    case IR_RULE_FLOAT_TO_FLOAT: {
        ir_type_id source = instructions[instruction->a].type;
        ir_type_id wider = max_u32(source, result);
        return wider >= IR_F80 ? wider : min_u32(source, result);
    }
    case IR_RULE_BITCAST:
        return is_float(result) ? result : instructions[instruction->a].type;
    default:
        break;
    }
    if (instruction->opcode == IR_SWITCH) {
        return instructions[instruction->a].type;
    }
    return instruction->opcode == IR_ATOMIC_STORE ? instructions[instruction->b].type : result;
}

const char *ir_libm_name(ir_opcode opcode) {
    /* Floats always round to nearest, so rint is roundeven, which few libraries have. */
    static const char names[][6] = {[0] = "fmod",
                                    [IR_SQRT - IR_FREM] = "sqrt",
                                    [IR_FLOOR - IR_FREM] = "floor",
                                    [IR_CEIL - IR_FREM] = "ceil",
                                    [IR_FTRUNC - IR_FREM] = "trunc",
                                    [IR_ROUND - IR_FREM] = "round",
                                    [IR_ROUND_EVEN - IR_FREM] = "rint",
                                    [IR_FMA - IR_FREM] = "fma"};
    return names[opcode - IR_FREM];
}

static inline uint32_t class_bit(const cgen_context *context, ir_type_id type) {
    return UINT32_C(1) << ir_type_of(context, type)->type_class;
}

/* The values of a list share a type with another operand, or are checked through an ABI. */
static inline uint32_t work_for_values(const cgen_context *context,
                                       const ir_instruction *instructions,
                                       const ir_instruction *instruction) {
    const uint32_t integers = (IR_CLASS_BIT(IR_POINTER) - 1) | IR_CLASS_BIT(IR_CLASS_OTHER_INTEGER);
    const ir_operation *operation = &ir_operations[instruction->opcode];
    uint32_t classes = class_bit(context, instruction->type);
    if (operation->a == IR_FIELD_VALUE) {
        classes |= class_bit(context, instructions[instruction->a].type);
    }
    if (operation->b == IR_FIELD_VALUE) {
        classes |= class_bit(context, instructions[instruction->b].type);
    }
    classes &= ~(uint32_t)(context->target.register_classes | IR_CLASS_BIT(IR_VOID));
    if (!(classes & ~integers)) {
        return classes ? IR_NEEDS_LOWER_INT : 0;
    }
    return classes & ~(integers | ir_soft_floats(&context->target)) ? IR_NEEDS_LEGALIZE
                                                                    : IR_SOFT_FLOAT_WORK;
}

static NEVER_INLINE uint32_t work_for_call(cgen_context *context, const ir_instruction *call) {
    if (ir_call_flags(call) & IR_CALL_PARTS) {
        return 0;
    }
    const ir_abi *abi = ir_signature_abi(context, ir_call_signature(call));
    uint32_t work = abi ? ir_work_for_abi(abi) : IR_NEEDS_LEGALIZE;
    return work && (ir_call_flags(call) & IR_CALL_TAIL_FLAGS) ? IR_NEEDS_LEGALIZE : work;
}

static NEVER_INLINE uint32_t work_for_atomic(const cgen_context *context,
                                             const ir_instruction *instructions,
                                             const ir_instruction *atomic) {
    const ir_target *target = &context->target;
    ir_type_id type = ir_deciding_type(instructions, atomic);
    ir_class_set native = atomic->opcode == IR_ATOMIC_RMW
                              ? target->native_rmw[ir_access_rmw(atomic->c)]
                              : target->native[atomic->opcode];
    if (ir_type_is_in(type, native & target->register_classes)) {
        return 0;
    }
    const ir_type *layout = ir_type_of(context, type);
    bool is_two_words =
        layout->kind == CGEN_KIND_UINT && layout->bits == 16U * target->layout.pointer_size;
    return atomic->opcode == IR_CMPXCHG && is_two_words && !target->calls_atomics
               ? IR_NEEDS_LOWER_INT
               : IR_NEEDS_LEGALIZE;
}

static bool saturates(ir_opcode opcode) {
    return opcode >= IR_SADD_SAT && opcode <= IR_USHL_SAT;
}

/* Whether lower-int/floats.c does `instruction`, which takes or gives a soft float. */
static bool is_one_step_on_bits(const cgen_context *context, const ir_instruction *instructions,
                                const ir_instruction *instruction, ir_type_id type) {
    const ir_target *target = &context->target;
    ir_opcode opcode = instruction->opcode;
    ir_type_id other =
        instruction->type == type ? instructions[instruction->a].type : instruction->type;
    const ir_type *integer = ir_type_of(context, other);
    ir_class_set helped = target->helper_floats & ir_soft_floats(target);
    bool has_helpers = ir_type_is_in(type, helped);
    switch (ir_operations[opcode].rule) {
    case IR_RULE_SELECT:
        return true;
    case IR_RULE_BITCAST:
        return integer->kind == CGEN_KIND_UINT;
    case IR_RULE_FLOAT:
        if (opcode == IR_FREM || opcode >= IR_SQRT) {
            return !ir_type_is_in(type, target->libm_floats);
        }
        return opcode >= IR_FNEG || (opcode <= IR_FDIV && has_helpers);
    case IR_RULE_FLOAT_COMPARE:
        return has_helpers && (instruction->c & ~1U) != CGEN_FLT_OR_GT;
    case IR_RULE_FLOAT_TO_FLOAT:
        return has_helpers && ir_type_is_in(other, helped);
    case IR_RULE_INTEGER_TO_FLOAT:
        return has_helpers && integer->bits <= 64;
    case IR_RULE_FLOAT_TO_INTEGER:
        return has_helpers && integer->bits <= 64 && ir_has_effect(opcode, IR_PRECONDITION);
    default:
        return false;
    }
}

/* `work` is what the types of the operands and the result call for. */
static NEVER_INLINE uint32_t work_for_computation(const cgen_context *context,
                                                  const ir_instruction *instructions,
                                                  const ir_instruction *instruction,
                                                  uint32_t work) {
    ir_opcode opcode = instruction->opcode;
    ir_type_id type = ir_deciding_type(instructions, instruction);
    if (!work && ir_type_is_in(type, context->target.native[opcode])) {
        return 0;
    }
    if (work == IR_SOFT_FLOAT_WORK) {
        return is_one_step_on_bits(context, instructions, instruction, type) ? work
                                                                             : IR_NEEDS_LEGALIZE;
    }
    switch (ir_operations[opcode].rule) {
    case IR_RULE_SELECT:
        return is_float(type) ? IR_NEEDS_LEGALIZE : work;
    case IR_RULE_SPECIAL:
    case IR_RULE_INTEGER:
    case IR_RULE_OVERFLOW:
        return saturates(opcode) ? IR_NEEDS_LEGALIZE : IR_NEEDS_LOWER_INT;
    default:
        return IR_NEEDS_LEGALIZE;
    }
}

const uint8_t ir_criteria[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    IR_##opcode == IR_CALL                                      ? IR_BY_ABI                        \
    : IR_##opcode == IR_VA_ARG                                  ? IR_NEVER_LEGAL                   \
    : IR_##opcode == IR_LOAD || IR_##opcode == IR_STORE         ? IR_BY_ACCESS                     \
    : IR_##opcode >= IR_ATOMIC_LOAD &&IR_##opcode <= IR_CMPXCHG ? IR_BY_ATOMICS                    \
    : IR_##opcode >= IR_ADD &&IR_##opcode <= IR_UMULH           ? IR_BY_NATIVE_INTEGER             \
    : IR_##opcode == IR_SWITCH                                  ? IR_BY_NATIVE                     \
    : IR_RULE_##rule == IR_RULE_SPECIAL || IR_RULE_##rule == IR_RULE_COMPARE ||                    \
            IR_RULE_##rule == IR_RULE_NARROW || IR_RULE_##rule == IR_RULE_WIDEN ||                 \
            IR_##opcode == IR_PTR_TO_INT || IR_##opcode == IR_INT_TO_PTR                           \
        ? IR_BY_TYPES_ALONE                                                                        \
        : IR_BY_NATIVE,
#include "ir/operations.def"
#undef OPERATION
};

uint32_t ir_work_for(cgen_context *context, const ir_instruction *instructions,
                     const ir_instruction *instruction) {
    ir_opcode opcode = instruction->opcode;
    ir_criterion decides = ir_criteria[opcode];
    if (decides == IR_BY_ABI) {
        return work_for_call(context, instruction);
    }
    /* The operands of plain arithmetic have its own type. */
    if (decides == IR_BY_NATIVE_INTEGER && instruction->type < IR_POINTER) {
        ir_class_set legal = context->target.native[opcode] & context->target.register_classes;
        return ir_type_is_in(instruction->type, legal) ? 0 : IR_NEEDS_LOWER_INT;
    }
    uint32_t work = work_for_values(context, instructions, instruction);
    if (decides == IR_BY_TYPES_ALONE || work == IR_NEEDS_LEGALIZE) {
        return work;
    }
    switch (decides) {
    case IR_BY_NATIVE_INTEGER:
        return ir_type_is_in(instruction->type, context->target.native[opcode])
                   ? work
                   : IR_NEEDS_LOWER_INT;
    case IR_BY_ACCESS:
        return work | ir_work_for_access(context, instructions, instruction);
    case IR_BY_ATOMICS:
        return work_for_atomic(context, instructions, instruction);
    case IR_BY_NATIVE:
        return work_for_computation(context, instructions, instruction, work);
    default:
        return IR_NEEDS_LEGALIZE;
    }
}
