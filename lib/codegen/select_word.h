/* Selection that load/store machines share. They compute on whole registers, or on 32 bits of
 * them, so narrower operands are extended wherever their spare bits could reach the result.
 *
 * A target that uses this fills in `binary`, `binary_constant` and `load_signed` of its machine.
 * It may wrap any selector here to catch its own cases first. */
#ifndef CODEGEN_SELECT_WORD_H
#define CODEGEN_SELECT_WORD_H

#include "codegen/select.h"

/* The type in which an integer or a pointer is computed: u32 or the word. */
static inline ir_type_id select_computed_type(const selector *select, ir_type_id type) {
    return type <= IR_U32 ? IR_U32 : select->word;
}

/* A register that holds the integer `value`, with the right bits up to its computed type. */
static inline vreg select_promoted(selector *select, ir_ref value, bool is_signed) {
    return select_at(select, value)->type < IR_U32 ? select_extended(select, value, is_signed)
                                                   : select_use(select, value);
}

/* A new register of the integer `type` that holds `constant`. */
vreg select_word_constant(selector *select, ir_type_id type, int64_t constant);
/* result = left `opcode` constant, in the computed `type`. A constant that no instruction holds
 * gets a register. A `result` of 0 asks for a temporary. Gives the result. */
vreg select_with_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                          vreg left, int64_t constant);
/* Serves as the machine's `operate`. */
void select_word_operate(selector *select, ir_opcode opcode, vreg result, vreg value,
                         int64_t constant);

/* left `predicate` right, on integers that are right up to the computed `type`. */
typedef struct comparison {
    cgen_predicate predicate;
    ir_type_id type;
    vreg left, right; /* `right` is 0 for the constant */
    int64_t constant; /* sign-extended from `type` */
} comparison;

/* The operands of the IR_COMPARE `compare`. */
void select_comparison(selector *select, const ir_instruction *compare, comparison *test);
/* The u1 `condition` as a comparison: its own IR_COMPARE if that can be fused, else `!= 0`. */
void select_condition(selector *select, ir_ref condition, comparison *test);
/* For machines without flags: leaves only EQ, NE, SLT, SGE, ULT and UGE, by stepping the constant
 * or exchanging the operands. */
void select_reduce_comparison(selector *select, comparison *test);

/* Brings the offset of a BASE_REGISTER `place` to a multiple of `unit` from `lowest` to `highest`,
 * by adding the rest to the base. Offsets in the frame are final only in the encoder, which needs
 * a register of its own for those that are out of reach. */
void select_reach(selector *select, address *place, int32_t lowest, int32_t highest, int32_t unit);

/* ADD, SUB, MUL, AND, OR, XOR, the divisions, the three shifts, MIN, MAX, UMIN and UMAX at every
 * width; rotations and high products from 32 bits up. */
void select_word_binary(selector *select, const ir_instruction *instruction, vreg result);
/* NEG and NOT. The latter is an XOR with a constant. */
void select_word_negate(selector *select, const ir_instruction *instruction, vreg result);
/* ZEXT and SEXT, as part of a load where that is possible. */
void select_word_extension(selector *select, const ir_instruction *instruction, vreg result);
void select_word_ptr_index(selector *select, const ir_instruction *instruction, vreg result);

/* For a va_list that is a pointer: the prologue puts those of the `registers` for arguments that
 * the named ones leave just below the arguments on the stack. */
void select_word_va_start(selector *select, ir_ref list, uint32_t registers);

/* What other threads can see of the ordering of an atomic or a fence. */
static inline cgen_ordering select_ordering(const ir_instruction *atomic) {
    return atomic->c & IR_SINGLE_THREAD ? CGEN_RELAXED : ir_access_ordering(atomic->c);
}

static inline bool select_acquires(const ir_instruction *atomic) {
    return select_ordering(atomic) >= CGEN_ACQUIRE && select_ordering(atomic) != CGEN_RELEASE;
}

static inline bool select_releases(const ir_instruction *atomic) {
    return select_ordering(atomic) >= CGEN_RELEASE;
}

/* The rows to follow SHARED_SELECTORS: those for which no machine has cases of its own. */
#define WORD_SELECTORS                                                                             \
    [IR_SDIV] = select_word_binary, [IR_UDIV] = select_word_binary,                                \
    [IR_SREM] = select_word_binary, [IR_UREM] = select_word_binary, [IR_MIN] = select_word_binary, \
    [IR_MAX] = select_word_binary, [IR_UMIN] = select_word_binary, [IR_UMAX] = select_word_binary, \
    [IR_NEG] = select_word_negate, [IR_NOT] = select_word_negate

#endif
