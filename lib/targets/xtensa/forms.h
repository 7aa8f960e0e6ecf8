/* The records that Xtensa's selection hands to its encoders. `detail` is an xtensa_opcode. */
#ifndef TARGETS_XTENSA_FORMS_H
#define TARGETS_XTENSA_FORMS_H

#include "codegen/machine.h"
#include "targets/xtensa/instructions.h"
#include "targets/xtensa/xtensa.h"

/* A *place* is an address_base in `mode`, then uses[1] or the symbol `target`, and any `offset`.
 *
 * A *test* is the branch `variant` on uses[2], and on uses[3] or `immediate`. If `mode` is not 0,
 * it is a float comparison of the two uses, and the branch is on its outcome. */
typedef enum xtensa_form {
    XTENSA_REGISTERS = FIRST_TARGET_FORM, /* detail result, uses[0], uses[1] */
    XTENSA_IMMEDIATE,                     /* detail result, uses[0], immediate */
    XTENSA_TIED,                          /* detail result, uses[1], uses[2] */
    /* SAR is set by `mode`, from uses[2] or `immediate`; then as XTENSA_REGISTERS. */
    XTENSA_SHIFT,
    XTENSA_BYTE_SWAP,
    XTENSA_CONSTANT, /* `immediate`, in either bank */
    XTENSA_ADDRESS,  /* of a place */
    XTENSA_LOAD,
    XTENSA_STORE, /* uses[0] to a place */
    XTENSA_THREAD_LOCAL,
    XTENSA_BRANCH, /* if a test holds */
    /* The result starts as uses[0], or unless it is tied as the small constant `target`. If a test
     * holds, then: detail result, uses[1] or else the result, offset. */
    XTENSA_CONDITIONAL,
    XTENSA_TABLE,
    XTENSA_CALL, /* to the symbol `target`, or else to XTENSA_CALLEE */
    XTENSA_ALLOCA,
    XTENSA_STACK_RESTORE,
    XTENSA_RETURN_REGISTER, /* a0 as it was at entry */
    /* Expects uses[2] at address uses[1], and puts uses[0] there. */
    XTENSA_COMPARE_EXCHANGE,
    /* Listed: the address, the operand, the old value and a temporary. */
    XTENSA_ATOMIC_UPDATE,
    XTENSA_SYSTEM, /* WAITI, RSR to the result, or WSR of uses[0], on the register `immediate` */
    XTENSA_FORM_COUNT
} xtensa_form;

enum {
    XTENSA_CALLEE = XTENSA_A9,
    /* How far back a function shares literals with others, and calls them directly. With a function
     * and a pool that are within XTENSA_SURE_REACH, L32R and CALL then reach. */
    XTENSA_LITERAL_SHARING = 128 << 10,
    XTENSA_CALL_SHARING = 384 << 10,
    XTENSA_SURE_REACH = 48 << 10
};

static inline xtensa_opcode xtensa_load_opcode(ir_type_id type) {
    return type == IR_F32 ? XT_LSI : type >= IR_U32 ? XT_L32I : type == IR_U16 ? XT_L16UI : XT_L8UI;
}

static inline xtensa_opcode xtensa_store_opcode(ir_type_id type) {
    return type == IR_F32 ? XT_SSI : type >= IR_U32 ? XT_S32I : type == IR_U16 ? XT_S16I : XT_S8I;
}

extern const encode_function xtensa_encoders[XTENSA_FORM_COUNT];
extern const branch_kind xtensa_branch_kinds[];
void xtensa_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);

#endif
