/* AAPCS64: where each parameter and result goes, and how a variadic function finds its arguments.
 *
 * A C value takes up to four float registers if it is homogeneous, else up to two integer ones, and
 * a larger one is passed by reference. A value that does not fit goes wholly on the stack, and
 * closes its bank. In a CGEN_LOWERED signature each scalar is placed by itself, as LLVM does, but
 * an array of equal ones stays together. */
#include "ir/assignment.h"
#include "ir/homogeneous.h"
#include "ir/variadic.h"
#include "targets/aarch64/aarch64.h"

enum {
    WORD = 8,
    QUADWORD = 16,
    MOST_MEMBERS = 4
};

/* A value as equal parts for one bank. The last integer one may be short. */
typedef struct cut_value {
    const ir_type *type;
    ir_type_id float_type; /* IR_VOID for integer registers */
    uint32_t count, step;
} cut_value;

static cut_value cut_into_words(const ir_type *type) {
    return (cut_value){type, IR_VOID, (uint32_t)(align_up(type->size, WORD) / WORD), WORD};
}

static bool is_by_reference(const ir_type *type) {
    return type->size > QUADWORD && ir_homogeneous_of(type, MOST_MEMBERS).count == 0;
}

static cut_value cut_c_value(const ir_type *type) {
    ir_homogeneous members = ir_homogeneous_of(type, MOST_MEMBERS);
    return members.count ? (cut_value){type, members.type, members.count, members.size}
                         : cut_into_words(type);
}

/* LLVM widens a short vector to one register, and splits a long one into several. */
static cut_value cut_leaf(const ir_type *type) {
    if (type->kind != CGEN_KIND_VECTOR) {
        return type->kind == CGEN_KIND_FLOAT ? cut_c_value(type) : cut_into_words(type);
    }
    return type->size <= WORD
               ? (cut_value){type, IR_F64, 1, WORD}
               : (cut_value){type, IR_F128, (uint32_t)(type->size / QUADWORD), QUADWORD};
}

static ir_part part_of(const cut_value *value, uint64_t start, uint32_t index) {
    uint32_t offset = index * value->step;
    uint32_t size = min_u32((uint32_t)value->type->size - offset, value->step);
    return value->float_type ? (ir_part){.type = (uint8_t)value->float_type,
                                         .offset = (uint32_t)start + offset,
                                         .size = size}
                             : ir_integer_part(value->type, start + offset, size);
}

/* What counts of a composite is its members' alignment, and not any that it adds itself. */
static uint32_t argument_alignment(const cgen_context *context, const ir_type *type) {
    uint32_t alignment = type->alignment;
    if (type->kind == CGEN_KIND_STRUCT) {
        uint32_t most = 1;
        for (uint64_t i = 0; i < type->count; i++) {
            most = max_u32(most, ir_type_of(context, type->members[i].type)->alignment);
        }
        alignment = min_u32(alignment, most);
    }
    return alignment >= QUADWORD ? QUADWORD : WORD;
}

/* The parts of one direction of a call, as they are assigned. */
typedef struct assignment {
    ir_assignment made;
    uint32_t integers, floats; /* registers taken */
    bool is_in_block;
} assignment;

static uint32_t *taken_in_bank(assignment *state, const cut_value *value) {
    return value->float_type ? &state->floats : &state->integers;
}

/* Whether `count` registers are left for `value`. If not, no later value gets any of them. */
static bool has_room(assignment *state, const cut_value *value, uint64_t count) {
    uint32_t *taken = taken_in_bank(state, value);
    bool fits = *taken + count <= A64_ARGUMENT_REGISTERS;
    *taken = fits ? *taken : A64_ARGUMENT_REGISTERS;
    return fits;
}

/* Gives each part a register while there are any, and then the stack. */
static void assign_parts(assignment *state, const cut_value *value, uint64_t start,
                         uint32_t alignment) {
    uint32_t *taken = taken_in_bank(state, value);
    for (uint32_t i = 0; i < value->count && !ir_failed(state->made.context); i++) {
        ir_part part = part_of(value, start, i);
        if (*taken < A64_ARGUMENT_REGISTERS) {
            ir_assign_register(&state->made, part,
                               (value->float_type ? A64_V0 : A64_X0) + (*taken)++);
        } else {
            ir_assign_stack(&state->made, part, value->step, i == 0 ? alignment : value->step);
        }
    }
}

static void assign_reference(assignment *state) {
    ir_part part = {.kind = IR_PART_REFERENCE, .type = IR_POINTER, .size = WORD};
    if (state->integers < A64_ARGUMENT_REGISTERS) {
        ir_assign_register(&state->made, part, A64_X0 + state->integers++);
    } else {
        ir_assign_stack(&state->made, part, WORD, WORD);
    }
}

/* False if it is a result that does not fit the registers. */
static bool assign_c_value(assignment *state, ir_member param, bool is_result) {
    const ir_type *type = ir_type_of(state->made.context, param.type);
    if (is_by_reference(type)) {
        if (!is_result) {
            assign_reference(state);
        }
        return !is_result;
    }
    cut_value value = cut_c_value(type);
    uint32_t alignment = argument_alignment(state->made.context, type);
    if (!value.float_type && value.count == 2 && alignment == QUADWORD) {
        state->integers += state->integers % 2;
    }
    if (!has_room(state, &value, value.count) && value.float_type && value.count > 1) {
        ir_assign_copy(&state->made, type->size, alignment);
    } else {
        assign_parts(state, &value, 0, alignment);
    }
    return true;
}

static bool assign_lowered_leaf(void *convention, ir_member leaf, bool is_result) {
    assignment *state = convention;
    cut_value value = cut_leaf(ir_type_of(state->made.context, leaf.type));
    if (is_result && !has_room(state, &value, value.count)) {
        return false;
    }
    bool is_split = !value.float_type && value.count > 1 && !is_result && !state->is_in_block;
    state->integers += is_split ? state->integers % 2 : 0;
    assign_parts(state, &value, leaf.offset, is_split ? QUADWORD : value.step);
    return true;
}

/* The leaves of an array, as far as they are of one type. */
typedef struct block {
    const cgen_context *context;
    ir_type_id type;
    uint64_t count;
} block;

static bool add_to_block(void *found, ir_member leaf, bool is_result) {
    (void)is_result;
    block *run = found;
    ir_type_id type =
        leaf.type == IR_POINTER ? IR_U64 : ir_type_of(run->context, leaf.type)->value_type;
    run->type = run->count++ ? run->type : type;
    return run->type == type;
}

/* Whether the argument `id` needs adjacent registers, and if so whether `*fits` in them. */
static bool is_block(assignment *state, ir_type_id id, bool *fits) {
    cgen_context *context = state->made.context;
    block run = {.context = context};
    if (ir_type_of(context, id)->kind != CGEN_KIND_ARRAY ||
        !ir_assign_leaves(context, id, false, add_to_block, &run) || run.count == 0) {
        return false;
    }
    cut_value leaf = cut_leaf(ir_type_of(context, run.type));
    if (!leaf.float_type && leaf.type->size < WORD) {
        return false;
    }
    *fits = has_room(state, &leaf, run.count * leaf.count);
    return true;
}

static bool assign_lowered_value(assignment *state, ir_member param, bool is_result) {
    const ir_type *whole = ir_type_of(state->made.context, param.type);
    uint32_t alignment = ir_stated_alignment(param.offset);
    alignment = alignment ? alignment : whole->alignment;
    if (param.offset & CGEN_BY_ADDRESS) {
        ir_assign_copy(&state->made, whole->size, alignment);
        /* LLVM gives even an empty object a slot. */
        state->made.stack_size += whole->size == 0 ? WORD : 0;
        return true;
    }
    bool fits = true;
    state->is_in_block = !is_result && is_block(state, param.type, &fits);
    if (!fits) {
        ir_assign_copy(&state->made, whole->size, min_u32(alignment, QUADWORD));
        return true;
    }
    return ir_assign_leaves(state->made.context, param.type, is_result, assign_lowered_leaf, state);
}

/* The address of a result in memory has a register of its own, and is not handed back. */
static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    bool (*assign)(assignment *, ir_member, bool) =
        signature->flags & CGEN_LOWERED ? assign_lowered_value : assign_c_value;
    assignment results = {.made.context = context};
    assignment params = {.made.context = context};
    ir_part address = {.type = IR_POINTER, .size = WORD};
    if (!assign(&results, (ir_member){.type = signature->element}, true)) {
        results.made.parts.count = 0;
        address.kind = IR_PART_RESULT;
        ir_assign_register(&params.made, address, A64_X8);
    }
    for (; params.made.param < signature->count && !ir_failed(context); params.made.param++) {
        ir_member param = signature->members[params.made.param];
        if (param.offset & CGEN_RESULT_ADDRESS) {
            ir_assign_register(&params.made, address, A64_X8);
        } else {
            assign(&params, param, false);
        }
    }
    abi->integer_registers = (uint8_t)params.integers;
    abi->float_registers = (uint8_t)params.floats;
    return ir_assignment_finish(&params.made, &results.made, storage, abi);
}

static ir_type_id va_list_type(cgen_context *context) {
    static const ir_type_id fields[] = {IR_POINTER, IR_POINTER, IR_POINTER, IR_U32, IR_U32};
    return ir_struct_type(context, fields, COUNT_OF(fields));
}

/* Members that were saved a whole register apart are brought together in a slot. */
static ir_ref gather_members(ir_builder *builder, const cut_value *value, ir_ref saved) {
    if (!value->float_type || value->count == 1 || value->step == A64_SAVED_FLOAT_SIZE) {
        return saved;
    }
    ir_ref slot = ir_slot(builder, (uint32_t)value->type->size, WORD);
    uint32_t flags = ir_aligned(value->step);
    for (int64_t i = 0; i < value->count; i++) {
        ir_ref member = ir_offset(builder, saved, i * A64_SAVED_FLOAT_SIZE);
        member = ir_load(builder, value->float_type, member, flags);
        ir_store(builder, ir_offset(builder, slot, i * value->step), member, flags);
    }
    return slot;
}

static ir_ref next_value(ir_builder *builder, const ir_type *type, ir_ref list) {
    cut_value value = cut_c_value(type);
    bool is_float = value.float_type != IR_VOID;
    uint32_t alignment = argument_alignment(builder->context, type);
    ir_ref zero = ir_const(builder, IR_U32, 0);
    ir_ref field =
        ir_offset(builder, list, is_float ? A64_LIST_FLOAT_OFFSET : A64_LIST_INTEGER_OFFSET);
    ir_ref offset = ir_load(builder, IR_U32, field, ir_aligned(4));
    if (!is_float && alignment == QUADWORD) {
        ir_ref odd = ir_binary(builder, IR_AND, offset, ir_const(builder, IR_U32, WORD));
        offset = ir_binary(builder, IR_ADD, offset, odd);
    }
    uint32_t size = value.count * (is_float ? A64_SAVED_FLOAT_SIZE : A64_SAVED_INTEGER_SIZE);
    ir_ref next = ir_binary(builder, IR_ADD, offset, ir_const(builder, IR_U32, size));
    ir_store(builder, field, ir_binary(builder, IR_MIN, next, zero), ir_aligned(4));

    uint32_t stack = ir_new_block(builder);
    ir_leave_unless(builder, ir_compare(builder, CGEN_SLE, next, zero), stack);
    ir_ref top = ir_offset(builder, list, is_float ? A64_LIST_FLOAT_TOP : A64_LIST_INTEGER_TOP);
    top = ir_load(builder, IR_POINTER, top, ir_aligned(WORD));
    ir_ref saved = ir_emit(builder, IR_PTR_INDEX, IR_POINTER, top,
                           ir_resize(builder, IR_U64, offset, true), 1);
    _Static_assert(A64_LIST_STACK == 0, "the list's address is that of this field");
    return ir_saved_or_on_stack(builder, gather_members(builder, &value, saved), stack, list,
                                type->size, alignment);
}

static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    if (is_by_reference(type)) {
        ir_ref reference = next_value(builder, ir_type_of(builder->context, IR_POINTER), list);
        return ir_load(builder, IR_POINTER, reference, ir_aligned(WORD));
    }
    return type->size ? next_value(builder, type, list) : list;
}

const ir_convention a64_convention = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};
