/* Steps from which a machine's `describe` builds its ir_target. Each needs the layout. */
#ifndef TARGETS_DESCRIPTION_H
#define TARGETS_DESCRIPTION_H

#include "ir/target.h"

/* u32, and u64 if that is the word. */
static inline ir_class_set target_words(const ir_target *target) {
    return IR_CLASS_BIT(IR_U32) | (target->layout.pointer_size == 8 ? IR_CLASS_BIT(IR_U64) : 0);
}

/* The integers from u8 up to the word. */
static inline ir_class_set target_sized(const ir_target *target) {
    return IR_CLASS_BIT(IR_U8) | IR_CLASS_BIT(IR_U16) | target_words(target);
}

/* Makes `classes` those on which selection takes each of `opcodes`, which end with IR_NONE. */
void target_set_native(ir_target *target, ir_class_set classes, const uint8_t *opcodes);

#define TARGET_SET_NATIVE(target, classes, ...)                                                    \
    target_set_native(target, classes, (const uint8_t[]){__VA_ARGS__, IR_NONE})

/* Puts pointers and the integers up to the word in registers, with what every target must take.
 * Also products, divisions, minima, maxima, ABS, and atomic loads and stores at every size, and
 * rotations and high products of words. A machine then takes away those that it lacks. */
void target_add_integers(ir_target *target);
/* Puts `floats` in registers, with SELECT, FADD, FSUB, FMUL, FNEG, FABS, FCOMPARE, and conversions
 * to and from signed and unsigned integers that fit. */
void target_add_floats(ir_target *target, ir_class_set floats);
/* CMPXCHG and exchanges of `integers` and pointers, and the other updates up to `last`. */
void target_add_atomics(ir_target *target, ir_class_set integers, cgen_rmw last);

#endif
