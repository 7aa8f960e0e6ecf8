/* The records of RISC-V. Most carry the pattern of an instruction, so that one encoder serves a
 * whole format. A pattern may name registers of its own, where the record has none.
 *
 * On RV64 a u32 is always sign-extended in its register, as the instructions leave it. */
#ifndef TARGETS_RISCV_FORMS_H
#define TARGETS_RISCV_FORMS_H

#include "codegen/machine.h"
#include "targets/riscv/instructions.h"

enum riscv_form {
    RISCV_REGISTERS = FIRST_TARGET_FORM, /* result, uses[0] to uses[2] */
    RISCV_IMMEDIATE,                     /* result, uses[0], immediate */
    RISCV_CONSTANT,                      /* result = immediate */
    RISCV_LITERAL, /* loads the eight bytes of `immediate` and, above those, `target` */
    /* A load, an addi, or a store of uses[1]. `mode` is the kind of base, which may be uses[0] or
     * the symbol `target`; `immediate` is any offset. */
    RISCV_ACCESS,
    RISCV_FROM_GOT, /* result = the address of symbol `target` */
    /* The next three test uses[0] and uses[1] by the riscv_condition in `variant`. */
    RISCV_BRANCH,
    RISCV_CHOOSE, /* result = test ? uses[2] : uses[3] */
    RISCV_GUARD,  /* if the test holds, the instruction on uses[2] and uses[3] */
    /* result = what was at uses[0]; uses[1] is the expected value or the operand of a nand, and
     * uses[2] the desired value. The pattern is the lr; `immediate` is the sc. */
    RISCV_EXCHANGE_LOOP,
    RISCV_NAND_LOOP,
    RISCV_JUMP_TABLE,    /* listed: the index, and a temporary */
    RISCV_CALL,          /* listed: symbol `target`, or else register `mode` */
    RISCV_THREAD_CALL,   /* listed: calls symbol `immediate` for the address of `target` */
    RISCV_THREAD_OFFSET, /* result = tp + the offset of symbol `target` */
    RISCV_ALLOCA,        /* uses[0] bytes, aligned to `immediate` */
    RISCV_FORM_COUNT
};

static inline uint32_t riscv_pattern_of(const record *item) {
    return (uint32_t)item->offset;
}

/* Each FAR, LONG or plain kind shrinks to the next. A SHORT chain ends in a compressed form. */
typedef enum riscv_branch_kind {
    RISCV_FAR_JUMP,
    RISCV_JUMP,
    RISCV_SHORT_FAR_JUMP,
    RISCV_SHORT_JUMP,
    RISCV_COMPRESSED_JUMP,
    RISCV_FAR_BRANCH,
    RISCV_LONG_BRANCH,
    RISCV_PLAIN_BRANCH,
    RISCV_SHORT_FAR_BRANCH,
    RISCV_SHORT_LONG_BRANCH,
    RISCV_SHORT_BRANCH,
    RISCV_COMPRESSED_BRANCH,
    RISCV_AT_LABEL, /* an auipc into t6, and a load or an addi from there */
    RISCV_NEAR_CALL,
    RISCV_BRANCH_KIND_COUNT
} riscv_branch_kind;

enum {
    RISCV_JUMP_REACH = (1 << 20) - 8,
    RISCV_SURE_REACH = 1 << 17
};

extern const encode_function riscv_encoders[RISCV_FORM_COUNT];
extern const branch_kind riscv_branch_kinds[RISCV_BRANCH_KIND_COUNT];
/* The `data` is the instruction, without the distance; for a jump it is unused. */
void riscv_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);

#endif
