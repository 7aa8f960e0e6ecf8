/* What the calling conventions share: collecting the parts of one direction of a call.
 * A failure is recorded in the context, and later calls do no harm. */
#ifndef IR_ASSIGNMENT_H
#define IR_ASSIGNMENT_H

#include "ir/context.h"

typedef struct ir_assignment {
    cgen_context *context;
    VECTOR(ir_part) parts;
    uint64_t stack_size;
    uint32_t stack_alignment;
    uint32_t param; /* being assigned */
} ir_assignment;

static inline void ir_assign_register(ir_assignment *state, ir_part part, uint32_t number) {
    part.param = state->param;
    part.location = (uint8_t)number;
    (void)VECTOR_PUSH(&state->context->memory, &state->parts, part);
}

/* Gives `part` the next `size` bytes of the stack. Size and alignment are rounded up to words. */
void ir_assign_stack(ir_assignment *state, ir_part part, uint64_t size, uint32_t alignment);
/* Likewise for an IR_PART_COPY of a whole value. */
void ir_assign_copy(ir_assignment *state, uint64_t size, uint32_t alignment);

/* For an integer register: `size` bytes of a `type`, which decides how a part that is all of it
 * is typed. An integer below four bytes is extended by its sign. */
ir_part ir_integer_part(const ir_type *type, uint64_t offset, uint64_t size);

/* Assigns a scalar, a vector, a union or a packed type. False if a result does not fit. */
typedef bool ir_leaf_assigner(void *convention, ir_member leaf, bool is_result);

/* For CGEN_LOWERED: calls `assign` on everything in the arrays and structs of `type`, in order.
 * False if it is a result that does not fit the registers. */
bool ir_assign_leaves(cgen_context *context, ir_type_id type, bool is_result,
                      ir_leaf_assigner *assign, void *convention);

/* Fills in the parts and the stack's size, and frees both assignments. False with an error. */
bool ir_assignment_finish(ir_assignment *params, ir_assignment *results, arena *storage,
                          ir_abi *abi);

#endif
