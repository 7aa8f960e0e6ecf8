/* Identities that the builder applies as it goes, and cheap tests for when none can apply. */
#ifndef IR_BUILDER_ALGEBRA_H
#define IR_BUILDER_ALGEBRA_H

#include "ir/builder.h"

/* Gives a value equal to `instruction`, or gives 0 and perhaps rewrites it into a better form. */
ir_ref ir_simplify(ir_builder *builder, ir_instruction *instruction);

/* The predicate that gives the same answer with the operands swapped. */
uint32_t ir_mirrored(uint32_t predicate);

/* True for every constant, and for no other value but value 0. */
static ALWAYS_INLINE bool ir_is_constant(const ir_instruction *value) {
    return value->opcode <= IR_IMAGE;
}

/* These four are for operands of a register class, and err towards true. */

static ALWAYS_INLINE bool ir_binary_may_simplify(ir_opcode opcode, const ir_instruction *left,
                                                 const ir_instruction *right) {
    if (ir_is_constant(left)) {
        return true;
    }
    if (!ir_is_constant(right)) {
        return false;
    }
    uint32_t low = right->a;
    switch (opcode) {
    case IR_MUL:
    case IR_SDIV:
    case IR_UDIV:
    case IR_UREM:
        return (low & (low - 1)) == 0;
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return low == 0 || (right->type == IR_U1) || (low & 0xFF) == 0xFF;
    default:
        return low == 0;
    }
}

static ALWAYS_INLINE bool ir_compare_may_simplify(const ir_builder *builder,
                                                  const ir_instruction *left) {
    return ir_is_constant(left) || left->type == IR_U1 ||
           (left->opcode == IR_ZEXT && ir_value_type(builder, left->a) == IR_U1);
}

static ALWAYS_INLINE bool ir_resize_may_simplify(const ir_instruction *value) {
    return ir_is_constant(value) || value->opcode == IR_ZEXT || value->opcode == IR_SEXT;
}

static ALWAYS_INLINE bool ir_offset_may_simplify(const ir_instruction *pointer) {
    return pointer->opcode <= IR_SYMBOL || pointer->opcode == IR_PTR_OFFSET;
}

/* For operands of any type. It is also true of all that the builder treats specially, so an
 * instruction of which it is false need only be appended. */
static ALWAYS_INLINE bool ir_may_simplify(const ir_builder *builder, ir_opcode opcode, uint32_t a,
                                          uint32_t b, uint32_t c) {
    switch (opcode) {
    case IR_GET:
    case IR_SET:
    case IR_RESULT:
    case IR_ADD_WORDS:
    case IR_SUB_WORDS:
    case IR_LOAD:
    case IR_STORE:
        return false;
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_UMULH: {
        const ir_instruction *right = ir_at(builder, b);
        return (ir_is_constant(right) && right->type > IR_U64) ||
               ir_binary_may_simplify(opcode, ir_at(builder, a), right);
    }
    case IR_CALL:
        return (c & IR_CALL_RETURNS_TWICE) != 0;
    case IR_SELECT:
        return ir_is_constant(ir_at(builder, a));
    case IR_COMPARE:
        return ir_compare_may_simplify(builder, ir_at(builder, a));
    case IR_TRUNC:
    case IR_ZEXT:
    case IR_SEXT:
        return ir_resize_may_simplify(ir_at(builder, a));
    case IR_PTR_OFFSET:
        return b == 0 || ir_offset_may_simplify(ir_at(builder, a));
    case IR_PTR_INDEX:
        return ir_is_constant(ir_at(builder, b));
    default:
        return true;
    }
}

#endif
