/* The System V calling convention: where each parameter and result goes, and how a variadic
 * function finds its arguments.
 *
 * A C value of up to 16 bytes is cut into two eightbytes, each with a class that names its kind of
 * register. It travels in registers only if all that it needs are free, and else on the stack.
 * In a CGEN_LOWERED signature each scalar inside a value is placed by itself, as LLVM does. */
#include "ir/assignment.h"
#include "ir/variadic.h"
#include "targets/x86_64/x86_64.h"

enum {
    EIGHTBYTE = 8,
    LARGEST_IN_REGISTERS = 16,
    INTEGER_ARGUMENTS = 6,
    FLOAT_ARGUMENTS = 8
};

typedef enum abi_class {
    CLASS_NONE, /* padding */
    CLASS_INTEGER,
    CLASS_SSE,
    CLASS_SSE_UP, /* the upper half of the register before it */
    CLASS_X87,
    CLASS_X87_UP,
    CLASS_MEMORY /* in the first eightbyte, it stands for the whole value */
} abi_class;

typedef struct eightbytes {
    uint8_t of[2]; /* abi_class */
} eightbytes;

static const eightbytes in_memory = {{CLASS_MEMORY, CLASS_MEMORY}};

static bool is_x87(abi_class value) {
    return value == CLASS_X87 || value == CLASS_X87_UP;
}

static abi_class merge_class(abi_class left, abi_class right) {
    if (left == right || right == CLASS_NONE) {
        return left;
    }
    if (left == CLASS_NONE) {
        return right;
    }
    if (left == CLASS_MEMORY || right == CLASS_MEMORY) {
        return CLASS_MEMORY;
    }
    if (left == CLASS_INTEGER || right == CLASS_INTEGER) {
        return CLASS_INTEGER;
    }
    return is_x87(left) || is_x87(right) ? CLASS_MEMORY : CLASS_SSE;
}

static eightbytes merge(eightbytes left, eightbytes right) {
    return (eightbytes){
        {merge_class(left.of[0], right.of[0]), merge_class(left.of[1], right.of[1])}};
}

/* The psABI's clean-up once all members of an aggregate are merged. */
static eightbytes settle(eightbytes classes) {
    if (classes.of[0] == CLASS_MEMORY || classes.of[1] == CLASS_MEMORY ||
        (classes.of[1] == CLASS_X87_UP && classes.of[0] != CLASS_X87)) {
        return in_memory;
    }
    if (classes.of[1] == CLASS_SSE_UP && classes.of[0] != CLASS_SSE) {
        classes.of[1] = CLASS_SSE;
    }
    return classes;
}

static bool has_fields_or_elements(const ir_type *type) {
    return type->kind == CGEN_KIND_ARRAY || type->kind == CGEN_KIND_STRUCT ||
           type->kind == CGEN_KIND_UNION;
}

/* The psABI is silent on vectors below 8 bytes, and on those of one float. This is GCC's way. */
static abi_class vector_class(const cgen_context *context, const ir_type *type) {
    bool has_floats = ir_type_of(context, type->element)->kind == CGEN_KIND_FLOAT;
    if (has_floats) {
        return type->count == 1 ? CLASS_MEMORY : CLASS_SSE;
    }
    return type->size < EIGHTBYTE ? CLASS_INTEGER : CLASS_SSE;
}

/* A scalar or a vector, `offset` bytes into a value of up to 16. */
static eightbytes classify_leaf(const cgen_context *context, const ir_type *type, uint64_t offset) {
    abi_class first = CLASS_INTEGER;
    if (type->kind == CGEN_KIND_FLOAT) {
        first = type->type_class == IR_F80 ? CLASS_X87 : CLASS_SSE;
    } else if (type->kind == CGEN_KIND_VECTOR) {
        first = vector_class(context, type);
    }
    if (first == CLASS_MEMORY || offset % type->alignment != 0) {
        return in_memory;
    }
    eightbytes classes = {{CLASS_NONE, CLASS_NONE}};
    classes.of[offset / EIGHTBYTE] = first;
    if (type->size > EIGHTBYTE) {
        classes.of[1] = first == CLASS_SSE   ? CLASS_SSE_UP
                        : first == CLASS_X87 ? CLASS_X87_UP
                                             : first;
    }
    return classes;
}

/* An aggregate whose members are being classified. */
typedef struct open_aggregate {
    struct open_aggregate *outer;
    uint32_t key[2]; /* its type and its offset */
    uint64_t next;
    eightbytes classes;
} open_aggregate;

/* Unions can hold one type exponentially often, so each is classified once at each offset. */
typedef struct classifier {
    cgen_context *context;
    open_aggregate *open;
    string_table unions;
} classifier;

/* Merges the member into the open aggregate, or opens it. False when memory is out. */
static bool add_member(classifier *state, ir_type_id id, uint64_t offset) {
    const ir_type *type = ir_type_of(state->context, id);
    open_aggregate *outer = state->open;
    if (type->size == 0) {
        return true;
    }
    if (!has_fields_or_elements(type)) {
        outer->classes = merge(outer->classes, classify_leaf(state->context, type, offset));
        return true;
    }
    open_aggregate inner = {.outer = outer, .key = {id, (uint32_t)offset}};
    const string_entry *known =
        string_table_find(&state->unions, string_key_of(inner.key, sizeof inner.key));
    if (known) {
        outer->classes = merge(outer->classes, ((open_aggregate *)known->value.pointer)->classes);
        return true;
    }
    state->open = arena_copy(&state->context->scratch, &inner, sizeof inner);
    return state->open != NULL;
}

static bool close_aggregate(classifier *state) {
    open_aggregate *inner = state->open;
    inner->classes = settle(inner->classes);
    state->open = inner->outer;
    state->open->classes = merge(state->open->classes, inner->classes);
    if (ir_type_of(state->context, inner->key[0])->kind != CGEN_KIND_UNION) {
        return true;
    }
    string_entry *entry = string_table_add(&state->context->memory, &state->unions,
                                           string_key_of(inner->key, sizeof inner->key));
    if (entry) {
        entry->value.pointer = inner;
    }
    return entry != NULL;
}

static eightbytes classify_value(cgen_context *context, ir_type_id type) {
    if (ir_type_of(context, type)->size > LARGEST_IN_REGISTERS) {
        return in_memory;
    }
    arena_mark mark = arena_save(&context->scratch);
    open_aggregate whole = {0};
    classifier state = {.context = context, .open = &whole};
    bool is_sound = add_member(&state, type, 0);
    while (is_sound && state.open != &whole) {
        open_aggregate *open = state.open;
        if (open->next == ir_type_of(context, open->key[0])->count) {
            is_sound = close_aggregate(&state);
        } else {
            ir_member member = ir_type_member(context, open->key[0], open->next++);
            is_sound = add_member(&state, member.type, open->key[1] + member.offset);
        }
    }
    string_table_free(&context->memory, &state.unions);
    arena_restore(&context->scratch, mark);
    return whole.classes;
}

/* The parts of one direction of a call, as they are assigned. */
typedef struct assignment {
    ir_assignment made;
    const uint8_t *integer_order;
    uint32_t integer_limit, float_limit, x87_limit;
    uint32_t integers, floats, x87s; /* registers taken */
} assignment;

static bool is_float_part(const ir_part *part) {
    return part->type >= IR_F16;
}

/* Gives `part` the next register of its kind; false if there is none. */
static bool add_in_register(assignment *state, ir_part part) {
    if (part.type == IR_F80 && state->x87s < state->x87_limit) {
        part.location = X86_ST0 + state->x87s++;
    } else if (part.type != IR_F80 && is_float_part(&part) && state->floats < state->float_limit) {
        part.location = X86_XMM0 + state->floats++;
    } else if (!is_float_part(&part) && state->integers < state->integer_limit) {
        part.location = state->integer_order[state->integers++];
    } else {
        return false;
    }
    ir_assign_register(&state->made, part, part.location);
    return true;
}

/* Adds all of `parts` in registers, or none. */
static bool add_in_registers(assignment *state, const ir_part *parts, uint32_t count) {
    uint32_t integers = state->integers;
    uint32_t floats = state->floats;
    uint32_t part_count = state->made.parts.count;
    for (uint32_t i = 0; i < count; i++) {
        if (!add_in_register(state, parts[i])) {
            state->integers = integers;
            state->floats = floats;
            state->made.parts.count = part_count;
            return false;
        }
    }
    return true;
}

static ir_part sse_part(uint64_t offset, uint64_t size) {
    uint8_t type = size <= 4 ? IR_F32 : size <= EIGHTBYTE ? IR_F64 : IR_F128;
    return (ir_part){.type = type, .offset = (uint32_t)offset, .size = (uint32_t)size};
}

static ir_part x87_part(uint64_t offset) {
    return (ir_part){.type = IR_F80, .offset = (uint32_t)offset, .size = 2 * EIGHTBYTE};
}

/* The register parts of a value that is not of class memory. Gives their number. */
static uint32_t cut_value(const ir_type *type, eightbytes classes, ir_part parts[2]) {
    uint32_t count = 0;
    for (uint64_t offset = 0; offset < type->size; offset += EIGHTBYTE) {
        uint64_t size = min_u32((uint32_t)(type->size - offset), EIGHTBYTE);
        abi_class value = classes.of[offset / EIGHTBYTE];
        if (value == CLASS_INTEGER) {
            parts[count++] = ir_integer_part(type, offset, size);
        } else if (value == CLASS_SSE) {
            parts[count++] = sse_part(offset, classes.of[1] == CLASS_SSE_UP ? type->size : size);
        } else if (value == CLASS_X87) {
            parts[count++] = x87_part(offset);
        }
    }
    return count;
}

/* False if it is a result that does not fit the registers. */
static bool assign_c_value(assignment *state, ir_member param, bool is_result) {
    const ir_type *type = ir_type_of(state->made.context, param.type);
    eightbytes classes = classify_value(state->made.context, param.type);
    ir_part parts[2];
    bool is_memory = classes.of[0] == CLASS_MEMORY;
    uint32_t count = is_memory ? 0 : cut_value(type, classes, parts);
    if (!is_memory && add_in_registers(state, parts, count)) {
        return true;
    }
    if (is_result) {
        return false;
    }
    uint32_t alignment = max_u32(type->alignment, ir_stated_alignment(param.offset));
    if (is_memory || has_fields_or_elements(type)) {
        ir_assign_copy(&state->made, type->size, alignment);
        return true;
    }
    for (uint32_t i = 0; i < count; i++) {
        ir_assign_stack(&state->made, parts[i], parts[i].size, i == 0 ? alignment : EIGHTBYTE);
    }
    return true;
}

static bool assign_lowered_part(assignment *state, ir_part part, uint32_t slot, bool is_result) {
    if (add_in_register(state, part)) {
        return true;
    }
    if (!is_result) {
        ir_assign_stack(&state->made, part, slot, slot);
    }
    return !is_result;
}

/* LLVM returns vectors in up to four registers, an f16 only in the first three, and other floats
 * only in the first two. A later f32 or f64 goes on the x87 stack. */
static bool assign_late_float_result(assignment *state, ir_member leaf, const ir_type *type) {
    if (type->type_class == IR_F16) {
        return state->floats < 3 && add_in_register(state, sse_part(leaf.offset, type->size));
    }
    ir_part part = x87_part(leaf.offset);
    part.size = (uint32_t)type->size;
    return type->type_class != IR_F128 && add_in_register(state, part);
}

/* LLVM widens a short vector to one register, and splits a long one into several. A single lane
 * is a scalar, unless it is an f16. It splits a wide integer into words. */
static bool assign_lowered_leaf(void *convention, ir_member leaf, bool is_result) {
    assignment *state = convention;
    const ir_type *type = ir_type_of(state->made.context, leaf.type);
    if (type->kind == CGEN_KIND_VECTOR && type->count == 1 && type->element != IR_F16) {
        type = ir_type_of(state->made.context, type->element);
    }
    if (type->type_class == IR_F80) {
        return assign_lowered_part(state, x87_part(leaf.offset), 2 * EIGHTBYTE, is_result);
    }
    bool is_vector = type->kind == CGEN_KIND_VECTOR;
    bool is_sse = is_vector || type->kind == CGEN_KIND_FLOAT;
    if (is_result && type->kind == CGEN_KIND_FLOAT && state->floats >= 2) {
        return assign_late_float_result(state, leaf, type);
    }
    uint32_t step = is_vector || type->type_class == IR_F128 ? 2 * EIGHTBYTE : EIGHTBYTE;
    for (uint64_t at = 0; at < type->size && !ir_failed(state->made.context); at += step) {
        uint64_t size = type->size - at < step ? type->size - at : step;
        ir_part part = is_sse ? sse_part(leaf.offset + at, size)
                              : ir_integer_part(type, leaf.offset + at, size);
        if (!assign_lowered_part(state, part, step, is_result)) {
            return false;
        }
    }
    return true;
}

static bool assign_lowered_value(assignment *state, ir_member param, bool is_result) {
    cgen_context *context = state->made.context;
    const ir_type *whole = ir_type_of(context, param.type);
    if (param.offset & CGEN_BY_ADDRESS) {
        uint32_t stated = ir_stated_alignment(param.offset);
        ir_assign_copy(&state->made, whole->size, stated ? stated : whole->alignment);
        /* LLVM gives even an empty object a slot. */
        state->made.stack_size += whole->size == 0 ? EIGHTBYTE : 0;
        return true;
    }
    /* Only an argument that is an i128 itself keeps its words together, as in C. */
    if (!is_result && ir_is_integer_kind(whole) && whole->bits == 128) {
        return assign_c_value(state, param, false);
    }
    return ir_assign_leaves(context, param.type, is_result, assign_lowered_leaf, state);
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    static const uint8_t argument_order[] = {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9};
    static const uint8_t result_order[] = {X86_RAX, X86_RDX, X86_RCX};
    bool (*assign)(assignment *, ir_member, bool) =
        signature->flags & CGEN_LOWERED ? assign_lowered_value : assign_c_value;
    assignment results = {.made.context = context,
                          .integer_order = result_order,
                          .integer_limit = COUNT_OF(result_order),
                          .float_limit = 4,
                          .x87_limit = 2};
    assignment params = {.made.context = context,
                         .integer_order = argument_order,
                         .integer_limit = INTEGER_ARGUMENTS,
                         .float_limit = FLOAT_ARGUMENTS};

    ir_part address = {.kind = IR_PART_RESULT, .type = IR_POINTER, .size = EIGHTBYTE};
    bool is_hidden = !assign(&results, (ir_member){.type = signature->element}, true);
    if (is_hidden) {
        add_in_register(&params, address);
    }
    if (is_hidden || (signature->count && signature->members[0].offset & CGEN_RESULT_ADDRESS)) {
        results.made.parts.count = results.integers = 0;
        add_in_register(&results, address);
    }
    for (; params.made.param < signature->count && !ir_failed(context); params.made.param++) {
        assign(&params, signature->members[params.made.param], false);
    }

    abi->integer_registers = (uint8_t)params.integers;
    abi->float_registers = (uint8_t)params.floats;
    return ir_assignment_finish(&params.made, &results.made, storage, abi);
}

/* The fields of a va_list, and the layout of the area where the prologue saves the registers. */
enum {
    LIST_INTEGER_OFFSET = 0,
    LIST_FLOAT_OFFSET = 4,
    LIST_STACK_AREA = 8,
    LIST_SAVE_AREA = 16,
    SAVED_FLOAT_SIZE = 16,
    SAVED_INTEGERS_END = INTEGER_ARGUMENTS * EIGHTBYTE,
    SAVED_FLOATS_END = SAVED_INTEGERS_END + FLOAT_ARGUMENTS * SAVED_FLOAT_SIZE
};

static ir_type_id va_list_type(cgen_context *context) {
    static const ir_type_id fields[] = {IR_U32, IR_U32, IR_POINTER, IR_POINTER};
    return ir_struct_type(context, fields, COUNT_OF(fields));
}

static ir_ref take_saved_register(ir_builder *builder, const ir_part *part, ir_ref list) {
    bool is_float = is_float_part(part);
    ir_ref field = ir_offset(builder, list, is_float ? LIST_FLOAT_OFFSET : LIST_INTEGER_OFFSET);
    ir_ref offset = ir_load(builder, IR_U32, field, ir_aligned(4));
    ir_ref step = ir_const(builder, IR_U32, is_float ? SAVED_FLOAT_SIZE : EIGHTBYTE);
    ir_store(builder, field, ir_binary(builder, IR_ADD, offset, step), ir_aligned(4));
    ir_ref area = ir_load(builder, IR_POINTER, ir_offset(builder, list, LIST_SAVE_AREA),
                          ir_aligned(EIGHTBYTE));
    return ir_emit(builder, IR_PTR_INDEX, IR_POINTER, area,
                   ir_resize(builder, IR_U64, offset, false), 1);
}

/* A value in one register is used where it was saved. Two are brought together in a slot. */
static ir_ref take_from_registers(ir_builder *builder, const ir_type *type, const ir_part *parts,
                                  uint32_t count, ir_ref list) {
    if (parts[0].size == type->size) {
        return take_saved_register(builder, &parts[0], list);
    }
    ir_ref slot = ir_slot(builder, LARGEST_IN_REGISTERS, max_u32(type->alignment, EIGHTBYTE));
    for (uint32_t i = 0; i < count; i++) {
        ir_ref saved = take_saved_register(builder, &parts[i], list);
        ir_store(builder, ir_offset(builder, slot, parts[i].offset),
                 ir_load(builder, IR_U64, saved, ir_aligned(EIGHTBYTE)), ir_aligned(EIGHTBYTE));
    }
    return slot;
}

/* Goes on in a new block if the offset in `field` is at most `last`, else to `otherwise`. */
static void require_offset(ir_builder *builder, ir_ref field, uint32_t last, uint32_t otherwise) {
    ir_ref offset = ir_load(builder, IR_U32, field, ir_aligned(4));
    ir_leave_unless(builder, ir_compare(builder, CGEN_ULE, offset, ir_const(builder, IR_U32, last)),
                    otherwise);
}

static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    eightbytes classes = classify_value(builder->context, id);
    ir_ref field = ir_offset(builder, list, LIST_STACK_AREA);
    if (classes.of[0] == CLASS_MEMORY || classes.of[0] == CLASS_X87) {
        return ir_next_on_stack(builder, field, type->size, type->alignment);
    }
    ir_part parts[2];
    uint32_t count = cut_value(type, classes, parts);
    if (count == 0) {
        return ir_slot(builder, (uint32_t)type->size, type->alignment);
    }
    uint32_t floats = is_float_part(&parts[0]) + (count == 2 && is_float_part(&parts[1]));
    uint32_t stack = ir_new_block(builder);
    if (floats < count) {
        require_offset(builder, ir_offset(builder, list, LIST_INTEGER_OFFSET),
                       SAVED_INTEGERS_END - (count - floats) * EIGHTBYTE, stack);
    }
    if (floats > 0) {
        require_offset(builder, ir_offset(builder, list, LIST_FLOAT_OFFSET),
                       SAVED_FLOATS_END - floats * SAVED_FLOAT_SIZE, stack);
    }
    return ir_saved_or_on_stack(builder, take_from_registers(builder, type, parts, count, list),
                                stack, field, type->size, type->alignment);
}

const ir_convention x86_system_v = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};
