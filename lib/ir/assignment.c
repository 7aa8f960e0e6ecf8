/* Collects the parts that a calling convention assigns, within the limits on their size. */
#include "ir/assignment.h"

#include "ir/walk.h"

enum {
    MAX_LOWERED_MEMBERS = 1 << 16,
    MAX_LOWERED_BYTES = 8 * MAX_LOWERED_MEMBERS,
    MAX_STACK_BYTES = 1 << 30
};

void ir_assign_stack(ir_assignment *state, ir_part part, uint64_t size, uint32_t alignment) {
    uint32_t word = state->context->target.layout.pointer_size;
    alignment = max_u32(alignment, word);
    uint64_t offset = align_up(state->stack_size, alignment);
    if (size > MAX_STACK_BYTES || offset + size > MAX_STACK_BYTES) {
        error_set(&state->context->error, CGEN_ERROR_LIMIT,
                  "the arguments of one call take more than %d bytes of stack", MAX_STACK_BYTES);
        return;
    }
    part.stack_offset = (uint32_t)offset;
    state->stack_size = offset + align_up(size, word);
    state->stack_alignment = max_u32(state->stack_alignment, alignment);
    ir_assign_register(state, part, IR_ON_STACK);
}

void ir_assign_copy(ir_assignment *state, uint64_t size, uint32_t alignment) {
    ir_part part = {.kind = IR_PART_COPY, .type = IR_POINTER, .size = (uint32_t)size};
    ir_assign_stack(state, part, size, alignment);
}

ir_part ir_integer_part(const ir_type *type, uint64_t offset, uint64_t size) {
    ir_part part = {.offset = (uint32_t)offset, .size = (uint32_t)size};
    part.type = IR_U8 + highest_bit(next_power_of_two(size));
    if (type->kind == CGEN_KIND_POINTER) {
        part.type = IR_POINTER;
    } else if (type->kind == CGEN_KIND_UINT && type->bits == 1) {
        part.type = IR_U1;
    }
    if (size < 4 && ir_is_integer_kind(type)) {
        part.extension = type->kind == CGEN_KIND_INT ? IR_EXTEND_SIGN : IR_EXTEND_ZERO;
    }
    return part;
}

bool ir_assign_leaves(cgen_context *context, ir_type_id type, bool is_result,
                      ir_leaf_assigner *assign, void *convention) {
    uint64_t size = ir_type_of(context, type)->size;
    if (is_result && size > MAX_LOWERED_MEMBERS) {
        return false;
    }
    ir_walk walk;
    ir_walk_start(&walk, context, type);
    bool fits = true;
    bool enter = false;
    uint32_t members = 0;
    do {
        if (members++ > MAX_LOWERED_MEMBERS || size > MAX_LOWERED_BYTES) {
            error_set(&context->error, CGEN_ERROR_LIMIT,
                      "CGEN_LOWERED: %s is too large to pass member by member, at over %d members "
                      "or %d bytes: use CGEN_BY_ADDRESS",
                      ir_type_describe(context, type).text, MAX_LOWERED_MEMBERS, MAX_LOWERED_BYTES);
            break;
        }
        const ir_type *member = ir_type_of(context, walk.member.type);
        enter = member->size != 0 &&
                (member->kind == CGEN_KIND_ARRAY || member->kind == CGEN_KIND_STRUCT);
        fits = enter || member->size == 0 || assign(convention, walk.member, is_result);
    } while (fits && !ir_failed(context) && ir_walk_next(&walk, enter));
    return fits;
}

static const ir_part *keep_parts(ir_assignment *state, arena *storage, uint32_t *count) {
    *count = state->parts.count;
    const ir_part *parts =
        *count ? arena_copy(storage, state->parts.items, *count * sizeof(ir_part)) : NULL;
    heap_free(&state->context->memory, state->parts.items);
    return parts;
}

bool ir_assignment_finish(ir_assignment *params, ir_assignment *results, arena *storage,
                          ir_abi *abi) {
    abi->results = keep_parts(results, storage, &abi->result_count);
    abi->params = keep_parts(params, storage, &abi->param_count);
    abi->stack_size = (uint32_t)params->stack_size;
    abi->stack_alignment =
        max_u32(params->stack_alignment, params->context->target.layout.pointer_size);
    return !ir_failed(params->context);
}
