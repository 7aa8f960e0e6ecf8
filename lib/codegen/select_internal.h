/* What the files of shared selection need from each other, and targets do not. */
#ifndef CODEGEN_SELECT_INTERNAL_H
#define CODEGEN_SELECT_INTERNAL_H

#include "codegen/select.h"

/* The variables, promoted slots among them, that some path reads before any assignment. */
typedef struct unset_variables {
    ir_ref *by_block; /* the first slot whose register must exist from that block on; or NULL */
    ir_ref *next;     /* by leaf: the next of its list */
    ir_ref zeroed;    /* the first that has to start as zero */
} unset_variables;

/* Points `select->instructions` at a copy in which each slot that never escapes is a VARIABLE,
 * and field b of each GET is the last instruction at which the variable still holds its value. */
bool promote_variables(selector *select, unset_variables *unset);

typedef struct hoisted_leaf {
    const struct hoist_block *destination;
    const struct hoisted_leaf *next;
    uint64_t bits; /* of a constant that a target wants, which has no `leaf` */
    ir_ref leaf;
    vreg value;
} hoisted_leaf;

typedef struct hoist_block {
    struct hoist_block *destination; /* where this block's leaves are made, or NULL for here */
    hoisted_leaf *leaves;            /* those that later blocks want made here */
} hoist_block;

/* Sets `hoist_blocks`. False when memory is out. */
bool select_plan_hoisting(selector *select);
/* The register in which the current block's `destination` is to make `leaf`. */
vreg select_hoisted(selector *select, ir_ref leaf);
/* Makes what later blocks want of the current one. */
void select_make_hoisted(selector *select);

/* Gives each slot that is in use its place in the frame. */
bool select_place_slots(selector *select);
/* Computes the addresses of the slots that are more aligned than the stack. */
void select_aligned_slots(selector *select);

static inline bool select_slot_is_direct(const selector *select, const ir_instruction *slot) {
    return slot->b <= select->registers->stack_alignment;
}

/* Whether the register of `instruction` is extended already, as the whole word would be. */
static inline bool select_is_extended(const selector *select, const ir_instruction *instruction,
                                      bool is_signed) {
    ir_opcode opcode = instruction->opcode;
    if (instruction->type == select->word || instruction->type >= IR_POINTER || opcode == IR_ZEXT) {
        return true;
    }
    if (instruction->type == IR_U1 || instruction->type == select->signed_type) {
        return is_signed == (instruction->type != IR_U1);
    }
    if (opcode == (is_signed ? IR_SEXT : IR_LOAD)) {
        return true;
    }
    /* A machine that computes on whole registers clears all that a positive mask leaves out. */
    int64_t mask = 0;
    if (opcode == IR_AND && instruction->type < IR_U32 && select->machine->binary) {
        return select_constant(select, instruction->b, &mask) && mask >= 0;
    }
    if (!select->machine->zero_extends_u32 || instruction->type != IR_U32 || opcode < IR_ADD ||
        opcode > IR_BIT_REVERSE) {
        return false;
    }
    /* A result that cannot be negative is extended both ways. */
    return !is_signed || ((opcode == IR_AND || opcode == IR_LSHR) &&
                          select_constant(select, instruction->b, &mask) && mask > 0 &&
                          (opcode == IR_AND || mask < 32));
}

static inline bool select_needs_no_code(const selector *select, const ir_instruction *conversion) {
    switch (conversion->opcode) {
    case IR_TRUNC:
        return conversion->type != IR_U1 && conversion->type != select->signed_type;
    case IR_ZEXT:
        return select_is_extended(select, select_at(select, conversion->a), false);
    default:
        return conversion->opcode == IR_PTR_TO_INT || conversion->opcode == IR_INT_TO_PTR;
    }
}

/* Looks through the conversions that need no code, to the value whose register they share. */
static inline ir_ref select_same_register(const selector *select, ir_ref value) {
    while (select_needs_no_code(select, select_at(select, value))) {
        value = select_at(select, value)->a;
    }
    return value;
}

/* Makes a u1, or a value of the `signed_type`, from the low bits of `value`. */
void select_narrow(selector *select, ir_type_id type, vreg result, vreg value);

/* The FORM_ENTRY record, and the parameters. */
void select_parameters(selector *select);
/* Calls memcpy, memmove or memset. */
void select_memory_call(selector *select, ir_opcode opcode, vreg destination, vreg source,
                        vreg size);
/* Copies `size` bytes between disjoint places. It may call memcpy. */
void select_copy(selector *select, const address *destination, const address *source, uint32_t size,
                 uint32_t alignment);

/* For a function with labels or computed gotos. */
bool select_prepare_labels(selector *select);
void select_jump_to(selector *select, uint32_t label);
/* Whether going to `block` assigns any phi. */
bool select_edge_has_moves(const selector *select, uint32_t block);
/* Whether the edge leads forward to phis that a later block assigns too. Its moves must then be
 * made even if it is never taken, since a live interval starts at an assignment. */
bool select_edge_starts_phis(const selector *select, uint32_t block);
/* Assigns the phis of `block`, and goes there. `is_last` says that no record of the current block
 * follows, so that control may fall through. */
void select_edge(selector *select, uint32_t block, bool is_last);
/* Starts a table with room for `count` labels, which the caller fills in, or gives NULL. */
uint32_t *select_new_table(selector *select, uint32_t count, bool is_written);
/* Lets `item` go to the labels of the newest table. */
void select_use_table(selector *select, record *item);

#endif
