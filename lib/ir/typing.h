/* The typing rules of the IR, written once for the API and the verifier. A check gives NULL when
 * all is well, and else a static phrase that states the broken rule. */
#ifndef IR_TYPING_H
#define IR_TYPING_H

#include "ir/function.h"

/* What an instruction's fields refer to, in a builder or in a finished function. */
typedef struct ir_typing_scope {
    cgen_context *context;
    const ir_instruction *instructions;
    const uint32_t *lists;
    const uint64_t *words;
    ir_type_id signature;
    uint32_t flags; /* ir_function_flag */
} ir_typing_scope;

/* Checks the types, numbers and access flags of any instruction, special ones included. Its
 * opcode, type, operands, list and words must be in range; symbols are not looked at. */
const char *ir_typing_fault(const ir_typing_scope *scope, const ir_instruction *instruction);

/* A vector's lane, or any other type itself. */
static inline const ir_type *ir_lane_of(const cgen_context *context, ir_type_id type) {
    const ir_type *whole = ir_type_of(context, type);
    return whole->kind == CGEN_KIND_VECTOR ? ir_type_of(context, whole->element) : whole;
}

/* Whether `type` can be atomic on a target that is wide enough. */
static inline bool ir_is_atomic_type(const ir_type *type) {
    return ir_is_bits_kind(type) && type->bits != 0 && type->value_type != IR_F80;
}

/* `lane`, or a vector of as many `lane`s as `shape` has. */
ir_type_id ir_type_shaped_like(cgen_context *context, ir_type_id lane, ir_type_id shape);

/* The type of the IR value of parameter `index`: a pointer for CGEN_BY_ADDRESS. */
static inline ir_type_id ir_param_type(const cgen_context *context, const ir_type *signature,
                                       uint32_t index) {
    const ir_member *param = &signature->members[index];
    return param->offset & CGEN_BY_ADDRESS ? IR_POINTER
                                           : ir_type_of(context, param->type)->value_type;
}

/* Whether an atomic operation or FENCE may have `ordering`. */
bool ir_ordering_is_legal(ir_opcode opcode, uint32_t ordering);

#endif
