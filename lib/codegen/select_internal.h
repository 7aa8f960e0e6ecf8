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

/* Gives each slot that is in use its place in the frame. */
bool select_place_slots(selector *select);
/* Computes the addresses of the slots that are more aligned than the stack. */
void select_aligned_slots(selector *select);

static inline bool select_slot_is_direct(const selector *select, const ir_instruction *slot) {
    return slot->b <= select->registers->stack_alignment;
}

/* Looks through the conversions that need no code, to the value whose register they share. */
static inline ir_ref select_same_register(const selector *select, ir_ref value) {
    const ir_instruction *instruction = select_at(select, value);
    while (instruction->opcode == IR_PTR_TO_INT || instruction->opcode == IR_INT_TO_PTR ||
           (instruction->opcode == IR_TRUNC && instruction->type != IR_U1 &&
            instruction->type != select->signed_type)) {
        value = instruction->a;
        instruction = select_at(select, value);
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
uint32_t select_new_label(selector *select);
void select_place_label(selector *select, uint32_t label);
void select_jump_to(selector *select, uint32_t label);
/* Whether going to `block` assigns any phi. */
bool select_edge_has_moves(const selector *select, uint32_t block);
/* Assigns the phis of `block`, and goes there. `is_last` says that no record of the current block
 * follows, so that control may fall through. */
void select_edge(selector *select, uint32_t block, bool is_last);
/* Starts a table with room for `count` labels, which the caller fills in, or gives NULL. */
uint32_t *select_new_table(selector *select, uint32_t count, bool is_written);
/* Lets `item` go to the labels of the newest table. */
void select_use_table(selector *select, record *item);

#endif
