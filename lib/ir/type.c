/* Lays out types and interns them.
 *
 * The commonest scalars are built in, at fixed ids. Any other type is looked up by its key: what
 * tells it from other types, with its members. Layout is found from the members' own records, so
 * nothing here descends into a type. */
#include "ir/handle.h"
#include "ir/homogeneous.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The signed twins of IR_U1 to IR_U64 follow the value types, in the same order. */
    SIGNED_DISTANCE = IR_F128 + 1 - IR_U1,
    BUILT_IN_COUNT = IR_U64 + SIGNED_DISTANCE + 1
};

/* Compared as bytes, so it is zeroed first. */
typedef struct type_key {
    uint64_t count, size;
    uint32_t kind, element, alignment, flags, fixed_count;
    uint32_t bits;
    ir_member members[];
} type_key;

static void set_bits(ir_type *type, uint64_t bits) {
    type->is_castable = true;
    type->bits = bits;
    type->is_dense = bits == type->size * 8;
}

/* Gives `type` the bits and the layout of an integer. */
static void lay_out_integer(const ir_layout *layout, uint64_t bits, ir_type *type) {
    uint64_t bytes = (bits + 7) / 8;
    if (bits > 64) {
        type->alignment = bits == 128 ? layout->u128_alignment : layout->wide_integer_alignment;
        type->size = align_up(bytes, type->alignment);
    } else {
        uint32_t container = (uint32_t)next_power_of_two(bytes);
        type->alignment = container == 8 ? layout->u64_alignment : container;
        type->size = bits ? container : 0;
    }
    set_bits(type, bits);
}

static void lay_out_built_in(const ir_layout *layout, ir_class id, ir_type *type) {
    static const uint8_t widths[] = {[IR_U1] = 1,   [IR_U8] = 8,    [IR_U16] = 16, [IR_U32] = 32,
                                     [IR_U64] = 64, [IR_F16] = 16,  [IR_F32] = 32, [IR_F64] = 64,
                                     [IR_F80] = 80, [IR_F128] = 128};
    *type = (ir_type){.type_class = (uint8_t)id, .value_type = id};
    if (id == IR_POINTER) {
        type->kind = CGEN_KIND_POINTER;
        type->size = type->alignment = layout->pointer_size;
        type->bits = type->size * 8;
    } else if (id >= IR_F80) {
        type->kind = CGEN_KIND_FLOAT;
        type->size = 16;
        type->alignment = id == IR_F80 ? layout->f80_alignment : layout->f128_alignment;
        set_bits(type, widths[id]);
    } else {
        cgen_kind number = id >= IR_F16 ? CGEN_KIND_FLOAT : CGEN_KIND_UINT;
        type->kind = (uint8_t)(id == IR_VOID ? CGEN_KIND_VOID : number);
        lay_out_integer(layout, widths[id], type);
    }
}

bool ir_types_start(cgen_context *context) {
    ir_type *types = ARENA_ARRAY(&context->storage, ir_type, BUILT_IN_COUNT);
    if (!types ||
        !VECTOR_RESERVE(&context->memory, &context->types, (uint64_t)2 * BUILT_IN_COUNT)) {
        return false;
    }
    for (uint32_t id = 0; id < BUILT_IN_COUNT; id++) {
        if (id <= IR_F128) {
            lay_out_built_in(&context->target.layout, (ir_class)id, &types[id]);
        } else {
            types[id] = types[id - SIGNED_DISTANCE];
            types[id].kind = CGEN_KIND_INT;
        }
        types[id].homogeneous = ir_find_homogeneous(context, &types[id]);
        context->types.items[id] = &types[id];
    }
    ir_types_reset(context);
    return true;
}

void ir_types_reset(cgen_context *context) {
    context->types.count = BUILT_IN_COUNT;
    context->type_base = ir_new_stamp(context);
    string_table_free(&context->memory, &context->type_table);
}

static ir_type_id too_large(cgen_context *context) {
    error_set(&context->error, CGEN_ERROR_LIMIT, "a type may take at most %" PRIu64 " bytes",
              ir_max_object_size(context));
    return IR_VOID;
}

static bool is_within_limits(cgen_context *context, const ir_type *type) {
    if (type->size > ir_max_object_size(context)) {
        too_large(context);
        return false;
    }
    if (type->depth > IR_MAX_TYPE_DEPTH && type->kind != CGEN_KIND_SIGNATURE) {
        return error_set(&context->error, CGEN_ERROR_LIMIT, "types may be nested at most %d deep",
                         IR_MAX_TYPE_DEPTH);
    }
    if (context->types.count == IR_MAX_TYPES) {
        return error_set(&context->error, CGEN_ERROR_LIMIT, "a context holds at most %d types",
                         IR_MAX_TYPES);
    }
    return true;
}

static void fill_key(const ir_type *type, type_key *key) {
    key->count = type->count;
    key->size = type->size;
    key->kind = type->kind;
    key->element = type->element;
    key->alignment = type->alignment;
    key->flags = type->flags;
    key->fixed_count = type->fixed_count;
    key->bits = ir_is_integer_kind(type) ? (uint32_t)type->bits : 0;
    for (uint64_t i = 0; type->members && i < type->count; i++) {
        key->members[i].offset = type->members[i].offset;
        key->members[i].type = type->members[i].type;
    }
}

/* Enters a copy of `type`, whose members then live in `key`. */
static ir_type_id add_type(cgen_context *context, const ir_type *type, const type_key *key,
                           string_key name) {
    if (!ir_may_grow(context) || !is_within_limits(context, type) ||
        !VECTOR_RESERVE(&context->memory, &context->types, 1)) {
        return IR_VOID;
    }
    ir_type *copy = arena_copy(&context->storage, type, sizeof *type);
    string_entry *entry =
        copy ? string_table_add(&context->memory, &context->type_table, name) : NULL;
    if (!entry) {
        return IR_VOID;
    }
    ir_type_id id = context->types.count++;
    copy->members = type->members ? key->members : NULL;
    copy->value_type = type->value_type ? type->value_type : id;
    copy->homogeneous = ir_find_homogeneous(context, copy);
    context->types.items[id] = copy;
    entry->value.index = id;
    return id;
}

/* The id of `type`, whose `value_type` is 0 if that is the type itself. */
static ir_type_id intern(cgen_context *context, const ir_type *type) {
    arena_mark mark = arena_save(&context->storage);
    uint64_t size = sizeof(type_key) + (type->members ? type->count * sizeof(ir_member) : 0);
    type_key *key = arena_allocate_zeroed(&context->storage, size);
    if (!key) {
        return IR_VOID;
    }
    fill_key(type, key);
    string_key name = string_key_of(key, (size_t)size);
    const string_entry *known = string_table_find(&context->type_table, name);
    ir_type_id id = known ? known->value.index : add_type(context, type, key, name);
    if (known || id == IR_VOID) {
        arena_restore(&context->storage, mark);
    }
    return id;
}

static NEVER_INLINE ir_type_id other_integer_type(cgen_context *context, uint32_t bits,
                                                  bool is_signed) {
    ir_type type = {.kind = CGEN_KIND_UINT, .type_class = IR_CLASS_OTHER_INTEGER};
    lay_out_integer(&context->target.layout, bits, &type);
    ir_type_id unsigned_type = intern(context, &type);
    if (!is_signed || unsigned_type == IR_VOID) {
        return unsigned_type;
    }
    type.kind = CGEN_KIND_INT;
    type.value_type = unsigned_type;
    return intern(context, &type);
}

ir_type_id ir_integer_type(cgen_context *context, uint32_t bits, bool is_signed) {
    static const uint8_t built_in[] = {
        [1] = IR_U1, [8] = IR_U8, [16] = IR_U16, [32] = IR_U32, [64] = IR_U64};
    if (bits < COUNT_OF(built_in) && built_in[bits]) {
        return built_in[bits] + (is_signed ? SIGNED_DISTANCE : 0);
    }
    return other_integer_type(context, bits, is_signed);
}

/* What arrays and vectors have in common; `size` is given. */
static void describe_sequence(const cgen_context *context, ir_type *type) {
    const ir_type *element = ir_type_of(context, type->element);
    type->depth = (uint16_t)(element->depth + 1);
    if (element->is_castable) {
        set_bits(type, element->bits * type->count);
    }
}

ir_type_id ir_array_type(cgen_context *context, ir_type_id element, uint64_t count) {
    const ir_type *each = ir_type_of(context, element);
    ir_type type = {.kind = CGEN_KIND_ARRAY,
                    .type_class = IR_CLASS_AGGREGATE,
                    .element = element,
                    .alignment = each->alignment,
                    .count = count};
    if (__builtin_mul_overflow(each->size, count, &type.size)) {
        return too_large(context);
    }
    describe_sequence(context, &type);
    return intern(context, &type);
}

static ir_type_id vector_type(cgen_context *context, ir_type_id lane, uint32_t count,
                              ir_type_id value_type) {
    uint64_t size = next_power_of_two(ir_type_of(context, lane)->size * count);
    uint32_t most = context->target.layout.max_vector_alignment;
    ir_type type = {.kind = CGEN_KIND_VECTOR,
                    .type_class = IR_CLASS_VECTOR,
                    .value_type = value_type,
                    .element = lane,
                    .alignment = size < most ? (uint32_t)size : most,
                    .size = size,
                    .count = count};
    describe_sequence(context, &type);
    return intern(context, &type);
}

ir_type_id ir_vector_type(cgen_context *context, ir_type_id lane, uint32_t count) {
    ir_type_id value_lane = ir_type_of(context, lane)->value_type;
    ir_type_id value_type = vector_type(context, value_lane, count, 0);
    if (lane == value_lane || value_type == IR_VOID) {
        return value_type;
    }
    return vector_type(context, lane, count, value_type);
}

/* Lays out a struct or union as C does. An explicit layout is only compared with that. */
static void lay_out_fields(const cgen_context *context, const ir_composite *composite,
                           ir_type *type) {
    bool is_explicit = composite->alignment != 0;
    bool has_moved_field = false;
    uint64_t end = 0;
    type->alignment = 1;
    for (uint32_t i = 0; i < composite->count && end <= ir_max_object_size(context); i++) {
        ir_member *member = &composite->members[i];
        const ir_type *field = ir_type_of(context, member->type);
        uint64_t offset = type->kind == CGEN_KIND_UNION ? 0 : align_up(end, field->alignment);
        member->offset = is_explicit ? member->offset : offset;
        has_moved_field |= member->offset != offset;
        end = end > offset + field->size ? end : offset + field->size;
        type->alignment = max_u32(type->alignment, field->alignment);
    }
    type->size = align_up(end, type->alignment);
    if (is_explicit) {
        type->has_explicit_layout = has_moved_field || type->size != composite->size ||
                                    type->alignment != composite->alignment;
        type->size = composite->size;
        type->alignment = composite->alignment;
    }
}

static void lay_out_packed(const cgen_context *context, const ir_composite *composite,
                           ir_type *type) {
    uint64_t end = 0;
    for (uint32_t i = 0; i < composite->count; i++) {
        ir_member *member = &composite->members[i];
        member->offset = type->kind == CGEN_KIND_PACKED_UNION ? 0 : end;
        end = member->offset + ir_type_of(context, member->type)->bits;
    }
    lay_out_integer(&context->target.layout, end, type);
}

ir_type_id ir_composite_type(cgen_context *context, const ir_composite *composite) {
    ir_type type = {.kind = (uint8_t)composite->kind,
                    .type_class = IR_CLASS_AGGREGATE,
                    .element = composite->result,
                    .alignment = 1,
                    .count = composite->count,
                    .members = composite->members,
                    .flags = composite->flags,
                    .fixed_count = composite->fixed_count};
    uint32_t deepest = ir_type_of(context, composite->result)->depth;
    for (uint32_t i = 0; i < composite->count; i++) {
        deepest = max_u32(deepest, ir_type_of(context, composite->members[i].type)->depth);
    }
    type.depth = (uint16_t)(deepest + 1);
    if (ir_is_packed_kind(&type)) {
        lay_out_packed(context, composite, &type);
    } else if (type.kind != CGEN_KIND_SIGNATURE) {
        lay_out_fields(context, composite, &type);
    }
    return intern(context, &type);
}

static ir_type_id composite_of(cgen_context *context, ir_composite composite,
                               const ir_type_id *members) {
    arena_mark mark = arena_save(&context->scratch);
    composite.members = ARENA_ARRAY(&context->scratch, ir_member, composite.count);
    if (!composite.members) {
        return IR_VOID;
    }
    for (uint32_t i = 0; i < composite.count; i++) {
        composite.members[i] = (ir_member){.type = members[i]};
    }
    ir_type_id id = ir_composite_type(context, &composite);
    arena_restore(&context->scratch, mark);
    return id;
}

ir_type_id ir_struct_type(cgen_context *context, const ir_type_id *fields, uint32_t count) {
    return composite_of(context, (ir_composite){.kind = CGEN_KIND_STRUCT, .count = count}, fields);
}

ir_type_id ir_signature_type(cgen_context *context, ir_type_id result, const ir_type_id *params,
                             uint32_t count) {
    ir_composite signature = {
        .kind = CGEN_KIND_SIGNATURE, .count = count, .result = result, .fixed_count = count};
    return composite_of(context, signature, params);
}

ir_member ir_type_member(const cgen_context *context, ir_type_id type, uint64_t index) {
    const ir_type *whole = ir_type_of(context, type);
    if (whole->members) {
        return whole->members[index];
    }
    return (ir_member){index * ir_type_of(context, whole->element)->size, whole->element};
}
