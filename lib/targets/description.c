/* What the descriptions of machines have in common. */
#include "targets/description.h"

void target_set_native(ir_target *target, ir_class_set classes, const uint8_t *opcodes) {
    for (; *opcodes != IR_NONE; opcodes++) {
        target->native[*opcodes] = classes;
    }
}

void target_add_integers(ir_target *target) {
    ir_class_set sized = target_sized(target);
    ir_class_set integers = IR_CLASS_BIT(IR_U1) | sized;
    ir_class_set pointers = IR_CLASS_BIT(IR_POINTER);
    target->register_classes = integers | pointers;
    TARGET_SET_NATIVE(target, integers | pointers, IR_SELECT, IR_COMPARE);
    TARGET_SET_NATIVE(target, integers, IR_AND, IR_OR, IR_XOR, IR_NOT, IR_TRUNC, IR_ZEXT, IR_SEXT,
                      IR_PTR_TO_INT, IR_SWITCH);
    TARGET_SET_NATIVE(target, sized, IR_ADD, IR_SUB, IR_NEG, IR_SHL, IR_LSHR, IR_ASHR, IR_MUL,
                      IR_SDIV, IR_UDIV, IR_SREM, IR_UREM, IR_MIN, IR_MAX, IR_UMIN, IR_UMAX, IR_ABS);
    TARGET_SET_NATIVE(target, target_words(target), IR_ROTL, IR_ROTR, IR_SMULH, IR_UMULH);
    TARGET_SET_NATIVE(target, sized | pointers, IR_ATOMIC_LOAD, IR_ATOMIC_STORE);
    target->native[IR_INT_TO_PTR] = pointers;
}

void target_add_floats(ir_target *target, ir_class_set floats) {
    target->register_classes |= floats;
    target->native[IR_SELECT] |= floats;
    TARGET_SET_NATIVE(target, floats, IR_FADD, IR_FSUB, IR_FMUL, IR_FNEG, IR_FABS, IR_FCOMPARE,
                      IR_INT_TO_FLOAT, IR_UINT_TO_FLOAT, IR_FLOAT_TO_INT_UNCHECKED,
                      IR_FLOAT_TO_UINT_UNCHECKED);
}

void target_add_atomics(ir_target *target, ir_class_set integers, cgen_rmw last) {
    target->native[IR_CMPXCHG] = target->native[IR_ATOMIC_RMW] = target->native_rmw[CGEN_RMW_XCHG] =
        integers | IR_CLASS_BIT(IR_POINTER);
    for (cgen_rmw operation = CGEN_RMW_ADD; operation <= last; operation++) {
        target->native_rmw[operation] = integers;
    }
}
