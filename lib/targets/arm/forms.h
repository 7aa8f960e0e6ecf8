/* The records of the Arm target: what selection puts in their fields, and encoders read. */
#ifndef TARGETS_ARM_FORMS_H
#define TARGETS_ARM_FORMS_H

#include "targets/arm/thumb.h"

/* A form that is marked RECORD_TIED may still have three operands. The mark then only asks the
 * allocator for the registers that a 16-bit form needs. */
typedef enum arm_form {
    /* result = uses[0] `detail` uses[1], shifted by `mode`. `detail` is a thumb_operation. */
    ARM_OPERATE = FIRST_TARGET_FORM,
    ARM_OPERATE_ALONE,     /* likewise, as a move or a complement of uses[0] */
    ARM_OPERATE_IMMEDIATE, /* result = uses[0] `detail` `immediate` */
    ARM_ADD_CONSTANT,      /* result = uses[0] + any `immediate` */
    ARM_CONSTANT,          /* result = `immediate`, an integer or the bits of an f32 */

    /* `immediate` is the instruction, without its registers. */
    ARM_UNARY,
    ARM_COMPUTE,
    ARM_INSERT,        /* tied: a field of uses[0] is cleared, or set from uses[1] */
    ARM_LONG_MULTIPLY, /* listed: two uses, then the low and the high result */
    ARM_FLOAT,         /* on uses[1], or on uses[0] and uses[1] */
    ARM_FLOAT_FUSED,   /* tied: uses[0] + uses[1] * uses[2] */
    ARM_TRANSFER,      /* between a core register and a single */

    /* The place is `offset` from uses[1], or from the frame area `mode`; or it is uses[1] plus
     * uses[2] shifted left by `variant`. `detail` is a thumb_access. A store's value is uses[0]. */
    ARM_ACCESS,
    ARM_ACCESS_INDEXED,
    ARM_FRAME_ADDRESS,

    ARM_SYMBOL, /* result = symbol `target` + `offset` */
    /* result = the address of a literal with relocation `variant` of symbol `target` */
    ARM_LITERAL_ADDRESS,
    ARM_DOUBLE_LITERAL, /* result = the f64 whose halves are `immediate` and, above it, `offset` */

    /* These begin with a test (see arm_test_kind), and act if condition `variant` holds. */
    ARM_BRANCH,
    ARM_TRAP_IF,
    ARM_CHOOSE, /* result = uses[2] or else uses[3]; the halves of `offset` are their arm_choice */

    ARM_JUMP_TABLE, /* by the index uses[0]; the result is a temporary */
    /* Listed. For each word: a use, its tied result, and a use unless that bit of `mode` is set.
     * In its place is then that byte of `offset`, signed. `detail` is THUMB_ADD or THUMB_SUB. */
    ARM_CARRY_CHAIN,
    /* Listed. It calls symbol `target`, or else register `mode`. If `variant` is set, `offset`
     * and `immediate` are the arm_carriers() of its arguments and of its results. FORM_TAIL_CALL
     * has the same fields. */
    ARM_CALL,
    ARM_ALLOCA, /* tied: uses[0] bytes, aligned to `immediate` */
    ARM_STACK_RESTORE,

    ARM_BARRIER,
    /* Listed: the address, the operand, the old value, and a temporary. `variant` is a cgen_rmw. */
    ARM_ATOMIC_UPDATE,
    /* Listed: the address, then `mode` words each of the expected, the desired and the old value.*/
    ARM_COMPARE_EXCHANGE,
    ARM_LOAD_EXCLUSIVE, /* listed: the address and two results */
    ARM_SYSTEM,         /* the ir_opcode `detail`, on the special register `immediate` */
    ARM_FORM_COUNT
} arm_form;

/* In the `mode` of ARM_ACCESS, beside an address_base: it may become half of an ldrd or strd. */
enum {
    ARM_MAY_PAIR = 1 << 7
};

/* The high byte of a test's `detail`. For integers the low byte is THUMB_CMP, _CMN or _TST. */
typedef enum arm_test_kind {
    ARM_TEST_REGISTERS = 0 << 8, /* uses[0] against uses[1], shifted by `mode` */
    ARM_TEST_IMMEDIATE = 1 << 8, /* uses[0] against `immediate` */
    ARM_TEST_FLOATS = 2 << 8,    /* `immediate` is the instruction, on uses[0] and uses[1] */
    /* The same, but it then makes "unordered" look like "equal". */
    ARM_TEST_FLOATS_DIFFER = 3 << 8,
    ARM_TEST_MASK = 3 << 8
} arm_test_kind;

/* One side of an ARM_CHOOSE: 0 for its register, or this and a byte. */
enum {
    ARM_CHOICE_CONSTANT = 1 << 8
};

/* The instructions that refer to a label, each family from its longest kind to its shortest. Their
 * data is a condition, plus 16 times a register. */
typedef enum arm_branch_kind {
    ARM_JUMP_FAR,
    ARM_JUMP_WIDE,
    ARM_JUMP_SHORT,
    ARM_IF_FAR,
    ARM_IF_LONG,
    ARM_IF_WIDE,
    ARM_IF_SHORT,
    ARM_ZERO_LONG, /* these compare a low register with zero first */
    ARM_ZERO_WIDE,
    ARM_ZERO_SHORT,
    ARM_ZERO_FUSED,
    ARM_ADR_FAR, /* these go forward, to a label that is aligned to 4 */
    ARM_ADR_WIDE,
    ARM_ADR_SHORT,
    ARM_HIGH_ADR_FAR,
    ARM_HIGH_ADR_WIDE,
    ARM_VLDR_FAR,
    ARM_VLDR_LONG,
    ARM_VLDR_NEAR,
    ARM_BRANCH_KIND_COUNT
} arm_branch_kind;

static inline uint32_t arm_branch_data(uint32_t condition, uint32_t number) {
    return condition | number << 4;
}

extern const encode_function arm_encoders[ARM_FORM_COUNT];
extern const branch_kind arm_branch_kinds[ARM_BRANCH_KIND_COUNT];
void arm_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);

/* What the files of encoders share. */

static inline uint8_t *arm_put_slot(const emitter *emit, uint8_t *code, uint32_t access,
                                    uint32_t number, location slot) {
    return thumb_memory(code, access, number, emit->areas[AREA_SPILLS].base,
                        emit->areas[AREA_SPILLS].offset + slot_offset(slot));
}

/* At most one side is a slot. */
uint8_t *arm_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from);

record_encoder arm_encode_entry, arm_encode_return, arm_encode_tail_call, arm_encode_call,
    arm_encode_alloca, arm_encode_stack_restore;
record_encoder arm_encode_jump, arm_encode_branch, arm_encode_trap_if, arm_encode_choose,
    arm_encode_jump_table, arm_encode_literal_address, arm_encode_double_literal;
record_encoder arm_encode_barrier, arm_encode_atomic_update, arm_encode_compare_exchange,
    arm_encode_load_exclusive, arm_encode_system;

#endif
