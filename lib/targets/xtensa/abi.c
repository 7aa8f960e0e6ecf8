/* The calling convention, which the windowed and call0 ABIs share as their callee sees it.
 *
 * As in GCC, every C value is a run of words, floats and aggregates too. Arguments take a2 to a7,
 * starting at a register that suits their alignment. One that does not fit goes wholly on the
 * stack, and so do all after it. A result of up to four words comes back in a2 to a5. In a
 * CGEN_LOWERED signature each scalar and each lane is placed by itself, as LLVM does. */
#include "ir/assignment.h"
#include "ir/builder.h"
#include "targets/xtensa/xtensa.h"

enum {
    WORD = 4,
    RESULT_WORDS = 4,
    STACK_ALIGNMENT = 16,
    LARGEST_IN_WORDS = 16 /* a larger value goes to the stack as one copy */
};

typedef struct assignment {
    ir_assignment parts;
    uint32_t next, limit; /* registers, from a2 on */
} assignment;

static uint32_t argument_alignment(uint32_t alignment) {
    return min_u32(max_u32(alignment, WORD), STACK_ALIGNMENT);
}

/* Gives each word of `type`, which lies at `offset`, the next register or else the next word of the
 * stack, the first of them at `alignment`. False if it is a result that does not fit. */
static bool assign_words(assignment *state, const ir_type *type, uint64_t offset,
                         uint32_t alignment) {
    for (uint64_t at = 0; at < type->size && !ir_failed(state->parts.context); at += WORD) {
        ir_part part =
            ir_integer_part(type, offset + at, type->size - at < WORD ? type->size - at : WORD);
        if (state->next < state->limit) {
            ir_assign_register(&state->parts, part, XTENSA_A2 + state->next++);
        } else if (state->limit == RESULT_WORDS) {
            return false;
        } else {
            ir_assign_stack(&state->parts, part, WORD, at == 0 ? alignment : WORD);
        }
    }
    return true;
}

static void assign_c_argument(assignment *state, ir_member param) {
    const ir_type *type = ir_type_of(state->parts.context, param.type);
    uint32_t alignment =
        argument_alignment(max_u32(type->alignment, ir_stated_alignment(param.offset)));
    uint64_t first = align_up(state->next, alignment / WORD);
    /* Once the stack is in use, even an empty value aligns it. */
    bool fits =
        first * WORD + type->size <= (uint64_t)state->limit * WORD && !state->parts.stack_size;
    state->next = fits ? (uint32_t)first : state->limit;
    if (!fits) {
        state->parts.stack_size = align_up(state->parts.stack_size, alignment);
    }
    if (fits || type->size <= LARGEST_IN_WORDS) {
        assign_words(state, type, 0, alignment);
    } else {
        ir_assign_copy(&state->parts, type->size, alignment);
    }
}

/* LLVM starts a value that is aligned to 8 at an even register, and one aligned to 16 only at a2.
 * Its words then go on from the registers to the stack. Results are packed. */
static bool assign_lowered_leaf(void *convention, ir_member leaf, bool is_result) {
    assignment *state = convention;
    const cgen_context *context = state->parts.context;
    const ir_type *type = ir_type_of(context, leaf.type);
    if (!is_result && (type->alignment == 2 * WORD || type->alignment == STACK_ALIGNMENT)) {
        state->next = type->alignment == 2 * WORD || state->next == 0
                          ? (uint32_t)align_up(state->next, 2)
                          : state->limit;
    }
    if (type->kind != CGEN_KIND_VECTOR) {
        return assign_words(state, type, leaf.offset, type->alignment);
    }
    bool fits = true;
    for (uint64_t i = 0; fits && i < type->count; i++) {
        ir_member lane = ir_type_member(context, leaf.type, i);
        fits = assign_words(state, ir_type_of(context, lane.type), leaf.offset + lane.offset,
                            i == 0 ? type->alignment : WORD);
    }
    return fits;
}

static void assign_lowered_argument(assignment *state, ir_member param) {
    cgen_context *context = state->parts.context;
    if (!(param.offset & CGEN_BY_ADDRESS)) {
        ir_assign_leaves(context, param.type, false, assign_lowered_leaf, state);
        return;
    }
    const ir_type *type = ir_type_of(context, param.type);
    uint32_t stated = ir_stated_alignment(param.offset);
    ir_part copy = {.kind = IR_PART_COPY, .type = IR_POINTER, .size = (uint32_t)type->size};
    ir_assign_stack(&state->parts, copy, type->size ? type->size : WORD,
                    stated ? stated : type->alignment);
    state->next = state->limit;
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    bool is_lowered = signature->flags & CGEN_LOWERED;
    assignment results = {{.context = context}, .limit = RESULT_WORDS};
    assignment params = {{.context = context}, .limit = XTENSA_ARGUMENT_WORDS};
    bool fits =
        is_lowered
            ? ir_assign_leaves(context, signature->element, true, assign_lowered_leaf, &results)
            : assign_words(&results, ir_type_of(context, signature->element), 0, WORD);
    if (!fits) {
        ir_part address = {.kind = IR_PART_RESULT, .type = IR_POINTER, .size = WORD};
        ir_assign_register(&params.parts, address, XTENSA_A2 + params.next++);
        results.parts.parts.count = 0;
    }
    for (; params.parts.param < signature->count && !ir_failed(context); params.parts.param++) {
        (is_lowered ? assign_lowered_argument
                    : assign_c_argument)(&params, signature->members[params.parts.param]);
    }
    abi->integer_registers = (uint8_t)params.next;
    return ir_assignment_finish(&params.parts, &results.parts, storage, abi);
}

static ir_type_id va_list_type(cgen_context *context) {
    static const ir_type_id fields[] = {IR_POINTER, IR_POINTER, IR_U32};
    return ir_struct_type(context, fields, COUNT_OF(fields));
}

static ir_ref with_constant(ir_builder *builder, ir_opcode opcode, ir_ref value,
                            uint64_t constant) {
    return ir_binary(builder, opcode, value, ir_const(builder, IR_U32, constant));
}

/* An argument that would end past the registers starts at XTENSA_STACK_INDEX or later. */
static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    uint32_t alignment = argument_alignment(type->alignment);
    uint64_t size = align_up(type->size, WORD);
    ir_ref field = ir_offset(builder, list, XTENSA_LIST_INDEX);
    ir_ref index = ir_load(builder, IR_U32, field, ir_aligned(WORD));
    if (alignment > WORD) {
        index = with_constant(builder, IR_ADD, index, alignment - 1);
        index = with_constant(builder, IR_AND, index, -alignment);
    }
    ir_ref end = with_constant(builder, IR_ADD, index, size);
    ir_ref is_saved =
        ir_compare(builder, CGEN_ULE, end, ir_const(builder, IR_U32, WORD * XTENSA_ARGUMENT_WORDS));
    index = ir_select(builder, is_saved, index,
                      with_constant(builder, IR_UMAX, index, XTENSA_STACK_INDEX));
    ir_store(builder, field, with_constant(builder, IR_ADD, index, size), ir_aligned(WORD));
    ir_ref saved = ir_offset(builder, list, XTENSA_LIST_REGISTERS);
    ir_ref area =
        ir_load(builder, IR_POINTER, ir_select(builder, is_saved, saved, list), ir_aligned(WORD));
    return ir_emit(builder, IR_PTR_INDEX, IR_POINTER, area, index, 1);
}

const ir_convention xtensa_convention = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};
