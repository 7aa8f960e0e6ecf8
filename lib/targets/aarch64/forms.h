/* The records of AArch64. Most carry a template in `immediate`, and the encoder only adds the
 * registers. An absent operand adds nothing, so a template may hold a register of its own. */
#ifndef TARGETS_AARCH64_FORMS_H
#define TARGETS_AARCH64_FORMS_H

#include "codegen/machine.h"
#include "codegen/nzcv.h"
#include "ir/simd.h"
#include "targets/aarch64/instructions.h"

typedef enum a64_form {
    /* One instruction. Rd is the result or uses[3]; Rn, Rm and Ra are uses[0] to uses[2]. */
    A64_PLAIN = FIRST_TARGET_FORM,
    /* Tied, with uses[1] as Rn and uses[2] as Rm. With `mode`, Rd and Rm change places. */
    A64_TIED,
    A64_CONSTANT, /* the bits are `immediate`, then `offset` */

    /* These have an address: `mode` is its a64_address_mode, its base is uses[0] or the symbol
     * `target`, and `offset` is added. */
    A64_ADDRESS,
    A64_ACCESS, /* loads the result or stores uses[1] */
    A64_ADDRESS_BY_TABLE,

    /* These first set the flags by the template `offset` on uses[0] and uses[1], and then act on
     * the condition `variant`. */
    A64_CHOOSE,  /* by `immediate`, between uses[2] and uses[3] */
    A64_BRANCH,  /* `immediate`, unless it is 0, is a ccmp on uses[2] and uses[3] */
    A64_TRAP_IF, /* likewise */

    A64_BRANCH_ON_ZERO, /* cbz or tbz on uses[0]; a `variant` of 1 is the opposite */
    A64_JUMP_TABLE,
    A64_CARRY_CHAIN, /* listed: the two operands and the result of each word */

    /* `mode` is an a64_ordering. The address is the first use. */
    A64_UPDATE_LOOP,   /* `variant` is the cgen_rmw, and uses[1] its operand */
    A64_EXCHANGE_LOOP, /* expects uses[1] and writes uses[2] */
    A64_EXCHANGE_PAIR, /* listed: after the address two expected, two desired and two results */

    A64_CALL,         /* of the symbol `target`, or if that is 0 of x9 */
    A64_THREAD_LOCAL, /* `target`, with the symbol __tls_get_addr in `immediate` */
    A64_ALLOCA,       /* uses[0] bytes, aligned to `immediate` */
    A64_FORM_COUNT
} a64_form;

enum a64_address_mode {
    A64_BASE_MASK = 7, /* a frame_area or an address_base */
    A64_ALONE = 1 << 3 /* the access must not become half of a pair */
};

enum a64_ordering {
    A64_ACQUIRES = 1 << 0,
    A64_RELEASES = 1 << 1
};

typedef enum a64_branch_kind {
    A64_KIND_JUMP,
    A64_KIND_CONDITION, /* b.cond and cbz */
    A64_KIND_BIT,
    A64_KIND_TABLE, /* the label's address, in IP0 */
    /* The far twins of the last three. */
    A64_KIND_FAR_CONDITION,
    A64_KIND_FAR_BIT,
    A64_KIND_FAR_TABLE,
    A64_KIND_COUNT
} a64_branch_kind;

/* The compare-and-swap `word` with the bits for an a64_ordering. */
static inline uint32_t a64_ordered_swap(uint32_t word, uint32_t ordering) {
    return word | (ordering & A64_ACQUIRES ? A64_CAS_ACQUIRES : 0) |
           (ordering & A64_RELEASES ? A64_ORDERED : 0);
}

extern const uint32_t a64_vector_instructions[SIMD_OPERATION_COUNT][SIMD_SIZE_COUNT];
/* The template of one of those. */
uint32_t a64_vector_template(uint32_t operation, uint32_t size_log, uint32_t immediate);

extern const encode_function a64_encoders[A64_FORM_COUNT];
extern const branch_kind a64_branch_kinds[A64_KIND_COUNT];
void a64_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);

#endif
