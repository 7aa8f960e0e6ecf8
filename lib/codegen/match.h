/* Patterns of IR that many machines do in one instruction. Matching makes no record, and looks
 * only through instructions that can be fused into the current one.
 *
 * Counts and fields lie within the width of the value's own type. In a narrower type than the
 * register's, the spare bits may hold anything, so a right shift there is a bit field. */
#ifndef CODEGEN_MATCH_H
#define CODEGEN_MATCH_H

#include "codegen/select.h"

/* The instruction of `value` if it is an `opcode` that can be fused, else NULL. */
static inline const ir_instruction *match_operation(const selector *select, ir_ref value,
                                                    ir_opcode opcode) {
    const ir_instruction *instruction = select_at(select, value);
    return instruction->opcode == opcode && select_can_fuse(select, value) ? instruction : NULL;
}

/* Whether `value` is the constant `wanted`, once that is sign-extended. */
static inline bool match_constant(const selector *select, ir_ref value, int64_t wanted) {
    int64_t constant = 0;
    return select_constant(select, value, &constant) && constant == wanted;
}

typedef enum shift_kind {
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_RIGHT_SIGNED,
    SHIFT_ROTATE_RIGHT
} shift_kind;

typedef struct shifted_value {
    ir_ref value;
    uint8_t kind;  /* shift_kind */
    uint8_t count; /* at least 1 */
} shifted_value;

/* Whether `instruction` is a shift or a rotation by a constant. */
bool match_shift(const selector *select, const ir_instruction *instruction, shifted_value *shift);

/* Whether the operand `value` is one, of a kind up to `last`, that can be fused. */
static inline bool match_shifted(const selector *select, ir_ref value, shift_kind last,
                                 shifted_value *shift) {
    const ir_instruction *instruction = select_at(select, value);
    return instruction->opcode >= IR_SHL && instruction->opcode <= IR_ROTR &&
           select_can_fuse(select, value) && match_shift(select, instruction, shift) &&
           shift->kind <= last;
}

typedef struct field_match {
    ir_ref value;
    uint8_t position, width;
    bool is_signed;
} field_match;

/* Whether `instruction` gives `width` bits of `value` from `position` on, extended: any right shift
 * by a constant, or a mask of low bits, with what shift or mask comes before it. */
bool match_extraction(const selector *select, const ir_instruction *instruction,
                      field_match *field);
/* Whether `instruction` gives the low `width` bits of `value` at `position`, and zeros around them:
 * a left shift by a constant, a mask of adjacent bits, or both. */
bool match_deposit(const selector *select, const ir_instruction *instruction, field_match *field);
/* Whether the OR `instruction` gives `*base` with such a field put in the place of its own bits. */
bool match_insertion(const selector *select, const ir_instruction *instruction, ir_ref *base,
                     field_match *field);

typedef struct product_match {
    ir_ref left, right;
    ir_ref addend;
} product_match;

/* Whether the ADD or SUB `instruction` adds a product to `addend`, or takes one from it. */
bool match_multiply_add(const selector *select, const ir_instruction *instruction,
                        product_match *product);

/* If the instruction before the current SMULH or UMULH is the low half of the same product, and is
 * used, this gives its register, which the caller must then define. Else it gives 0. */
vreg match_low_product(selector *select, const ir_instruction *high);

#endif
