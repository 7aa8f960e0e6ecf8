/* The RISC-V psABI's calling conventions: ilp32, ilp32f, ilp32d and lp64d.
 *
 * The integer convention passes up to two words in registers, then on the stack, and anything
 * larger by reference. With hardware floats, a named float, or a struct that flattens to one float,
 * two floats or a float and an integer, takes registers of those kinds if enough are free.
 * A result goes as a first parameter would. In a CGEN_LOWERED signature each scalar inside a value
 * is placed by itself, as LLVM does; but a vector, or a member of over two words, stays in words.
 */
#include "ir/assignment.h"
#include "ir/variadic.h"
#include "ir/walk.h"
#include "targets/riscv/riscv.h"

enum {
    RESULT_REGISTERS = 2,
    MAX_FLAT_FIELDS = 2,
    MAX_FLATTENED_MEMBERS = 1 << 16
};

typedef struct assignment {
    ir_assignment parts;
    uint32_t word, float_size;
    uint32_t limit;            /* of each kind of register */
    uint32_t integers, floats; /* registers taken */
    bool is_named, is_lowered;
} assignment;

static const ir_type *type_of(const assignment *state, ir_type_id type) {
    return ir_type_of(state->parts.context, type);
}

static bool is_hard_float(const assignment *state, const ir_type *type) {
    return state->is_named && type->kind == CGEN_KIND_FLOAT && type->size <= state->float_size;
}

/* An f16 travels as an f32 whose upper half is all ones. */
static void add_float(assignment *state, ir_member leaf) {
    uint32_t size = (uint32_t)type_of(state, leaf.type)->size;
    ir_part part = {.type = size == 8 ? IR_F64 : IR_F32,
                    .extension = size == 2 ? IR_EXTEND_ONES : IR_EXTEND_NONE,
                    .offset = (uint32_t)leaf.offset,
                    .size = size};
    ir_assign_register(&state->parts, part, riscv_argument(RISCV_FA0, state->floats++));
}

static void add_word(assignment *state, ir_part part, uint32_t alignment) {
    if (state->integers < state->limit) {
        ir_assign_register(&state->parts, part, riscv_argument(RISCV_A0, state->integers++));
    } else {
        ir_assign_stack(&state->parts, part, state->word, alignment);
    }
}

static void add_pointer(assignment *state, ir_part_kind kind) {
    add_word(state, (ir_part){.kind = (uint8_t)kind, .type = IR_POINTER, .size = state->word}, 1);
}

/* Whatever its sign, an integer of four bytes is sign-extended. LLVM promises that only for one
 * with `signext`, which is the signed type. */
static ir_part scalar_part(const assignment *state, const ir_type *type, uint64_t offset,
                           uint64_t size) {
    ir_part part = ir_integer_part(type, offset, size);
    if (size < state->word && size == 4 &&
        (type->kind == CGEN_KIND_INT || (type->kind == CGEN_KIND_UINT && !state->is_lowered))) {
        part.extension = IR_EXTEND_SIGN;
    }
    return part;
}

/* The integer convention, for a value that does not go by reference. */
static void add_words(assignment *state, ir_member value) {
    const ir_type *type = type_of(state, value.type);
    uint32_t alignment = min_u32(type->alignment, 2 * state->word);
    if (!state->is_named && alignment > state->word) {
        state->integers += state->integers % 2;
    }
    for (uint64_t at = 0; at < type->size && !ir_failed(state->parts.context); at += state->word) {
        uint64_t size = type->size - at < state->word ? type->size - at : state->word;
        add_word(state, scalar_part(state, type, value.offset + at, size), at ? 1 : alignment);
    }
}

/* The scalars of `type`, if they are at most two, and each suits a register of its kind. */
static uint32_t flatten(const assignment *state, ir_type_id type,
                        ir_member fields[MAX_FLAT_FIELDS]) {
    ir_walk walk;
    ir_walk_start(&walk, state->parts.context, type);
    uint32_t count = 0;
    uint32_t members = 0;
    bool enter;
    do {
        const ir_type *member = type_of(state, walk.member.type);
        enter = member->size != 0 &&
                (member->kind == CGEN_KIND_ARRAY || member->kind == CGEN_KIND_STRUCT);
        if (++members > MAX_FLATTENED_MEMBERS || walk.member.offset > INT32_MAX) {
            return 0;
        }
        if (enter || member->size == 0) {
            continue;
        }
        bool is_integer = (ir_is_integer_kind(member) || ir_is_packed_kind(member)) &&
                          member->size <= state->word;
        if (count == MAX_FLAT_FIELDS || (!is_integer && !is_hard_float(state, member))) {
            return 0;
        }
        fields[count++] = walk.member;
    } while (ir_walk_next(&walk, enter));
    return count;
}

/* The hardware float convention. False, having assigned nothing, if it does not apply. */
static bool add_flattened(assignment *state, ir_type_id type) {
    ir_member fields[MAX_FLAT_FIELDS];
    uint32_t count = state->float_size ? flatten(state, type, fields) : 0;
    uint32_t floats = 0;
    for (uint32_t i = 0; i < count; i++) {
        floats += type_of(state, fields[i].type)->kind == CGEN_KIND_FLOAT;
    }
    if (floats == 0 || state->floats + floats > state->limit ||
        state->integers + count - floats > state->limit) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        const ir_type *field = type_of(state, fields[i].type);
        if (field->kind == CGEN_KIND_FLOAT) {
            add_float(state, fields[i]);
        } else {
            add_word(state, ir_integer_part(field, fields[i].offset, field->size), 1);
        }
    }
    return true;
}

/* LLVM returns at most two parts in registers. */
static bool add_lowered_leaf(void *convention, ir_member leaf, bool is_result) {
    assignment *state = convention;
    if (is_hard_float(state, type_of(state, leaf.type)) && state->floats < state->limit) {
        add_float(state, leaf);
    } else {
        add_words(state, leaf);
    }
    return !is_result || state->parts.parts.count <= RESULT_REGISTERS;
}

/* False if the value goes by reference. */
static bool add_value(assignment *state, ir_member param, bool is_result) {
    const ir_type *type = type_of(state, param.type);
    if (state->is_lowered && (param.offset & CGEN_BY_ADDRESS)) {
        return false;
    }
    if (state->is_lowered && (type->kind == CGEN_KIND_ARRAY || type->kind == CGEN_KIND_STRUCT)) {
        return ir_assign_leaves(state->parts.context, param.type, is_result, add_lowered_leaf,
                                state);
    }
    if (type->size == 0 || add_flattened(state, param.type)) {
        return true;
    }
    if (type->size > UINT64_C(2) * state->word) {
        return false;
    }
    add_words(state, (ir_member){.type = param.type});
    return true;
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    assignment params = {.parts = {.context = context},
                         .word = context->target.layout.pointer_size,
                         .float_size = riscv_abi_float_size(context->features),
                         .limit = RISCV_ARGUMENT_REGISTERS,
                         .is_named = true,
                         .is_lowered = (signature->flags & CGEN_LOWERED) != 0};
    assignment results = params;
    results.limit = RESULT_REGISTERS;
    if (!add_value(&results, (ir_member){.type = signature->element}, true)) {
        results.parts.parts.count = 0;
        add_pointer(&params, IR_PART_RESULT);
    }
    for (uint32_t i = 0; i < signature->count && !ir_failed(context); i++) {
        params.parts.param = i;
        params.is_named = i < signature->fixed_count;
        if (!add_value(&params, signature->members[i], false)) {
            add_pointer(&params, IR_PART_REFERENCE);
        }
    }
    abi->integer_registers = (uint8_t)params.integers;
    abi->float_registers = (uint8_t)params.floats;
    return ir_assignment_finish(&params.parts, &results.parts, storage, abi);
}

static ir_type_id va_list_type(cgen_context *context) {
    (void)context;
    return IR_POINTER;
}

static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    uint32_t word = builder->context->target.layout.pointer_size;
    if (type->size > UINT64_C(2) * word) {
        return ir_load(builder, IR_POINTER, ir_next_on_stack(builder, list, word, word),
                       ir_aligned(word));
    }
    return ir_next_on_stack(builder, list, type->size,
                            type->size ? min_u32(type->alignment, 2 * word) : word);
}

const ir_convention riscv_convention = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};
