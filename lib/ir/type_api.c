/* The calls of cgen/types.h: they check their arguments, and leave the rest to ir/type.c. */
#include "ir/handle.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LANES = 65535,
    MAX_FIELDS = 1 << 24,
    MAX_PARAMS = 65535,
    MAX_PASSED_BYTES = 1 << 30 /* keeps every stack offset of a call within 31 bits */
};

/* A call that makes a type from a list of others. */
typedef struct composite_request {
    const char *call;
    ir_composite composite;
    const ir_member *inherited; /* the first `composite.count` members, already checked */
    const cgen_type *types;     /* the rest */
    const uint64_t *offsets;    /* or attributes; may be NULL */
    size_t count;
} composite_request;

static const cgen_type no_type = {0};

/* The handle of what a constructor gave. Its errors are made to name the call. */
static cgen_type made(cgen_context *context, const char *call, ir_type_id type) {
    if (LIKELY(!ir_failed(context))) {
        return ir_type_handle(context, type);
    }
    cgen_error cause = context->error;
    error_clear(&context->error);
    error_set(&context->error, cause.code, "%s: %s", call, cause.message);
    return no_type;
}

static cgen_type built_in(const cgen_context *context, ir_type_id type) {
    return ir_context_is_ready(context) ? ir_type_handle(context, type) : no_type;
}

/* The record of `handle`, or NULL if the call may not go ahead. */
static const ir_type *look_up(cgen_context *context, const char *call, cgen_type handle,
                              ir_type_id *id) {
    bool is_valid = ir_context_is_ready(context) && ir_check_type(context, call, handle, id);
    return is_valid ? ir_type_of(context, *id) : NULL;
}

static bool wrong_type(cgen_context *context, const char *call, ir_type_id type,
                       const char *fault) {
    return error_set(&context->error, CGEN_ERROR_TYPE, "%s: %s %s", call,
                     ir_type_describe(context, type).text, fault);
}

/* Like look_up(), for a type that is to be part of another. */
static bool check_inner(cgen_context *context, const char *call, cgen_type handle, ir_type_id *id) {
    const ir_type *type = look_up(context, call, handle, id);
    return type && (type->kind != CGEN_KIND_SIGNATURE ||
                    wrong_type(context, call, *id, "is a signature, which has no values"));
}

cgen_type cgen_void(cgen_context *context) {
    return built_in(context, IR_VOID);
}

cgen_type cgen_bool(cgen_context *context) {
    return built_in(context, IR_U1);
}

cgen_type cgen_ptr(cgen_context *context) {
    return built_in(context, IR_POINTER);
}

cgen_type cgen_usize(cgen_context *context) {
    return context ? built_in(context, ir_word_type(context)) : no_type;
}

static cgen_type integer(cgen_context *context, const char *call, uint32_t bits, bool is_signed) {
    if (!ir_context_is_ready(context)) {
        return no_type;
    }
    if (bits == 0 || bits > CGEN_MAX_INTEGER_BITS) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: an integer has 1 to %d bits, not %" PRIu32, call, CGEN_MAX_INTEGER_BITS,
                  bits);
        return no_type;
    }
    return made(context, call, ir_integer_type(context, bits, is_signed));
}

cgen_type cgen_uint(cgen_context *context, uint32_t bits) {
    return integer(context, __func__, bits, false);
}

cgen_type cgen_int(cgen_context *context, uint32_t bits) {
    return integer(context, __func__, bits, true);
}

cgen_type cgen_float(cgen_context *context, uint32_t bits) {
    if (!ir_context_is_ready(context)) {
        return no_type;
    }
    for (ir_type_id type = IR_F16; type <= IR_F128; type++) {
        if (ir_type_of(context, type)->bits == bits) {
            return ir_type_handle(context, type);
        }
    }
    error_set(&context->error, CGEN_ERROR_ARGUMENT,
              "%s: a float has 16, 32, 64, 80 or 128 bits, not %" PRIu32, __func__, bits);
    return no_type;
}

cgen_type cgen_array(cgen_context *context, cgen_type element, uint64_t count) {
    ir_type_id id;
    if (!check_inner(context, __func__, element, &id)) {
        return no_type;
    }
    return made(context, __func__, ir_array_type(context, id, count));
}

cgen_type cgen_vector(cgen_context *context, cgen_type lane, uint32_t count) {
    ir_type_id id;
    const ir_type *type = look_up(context, __func__, lane, &id);
    if (!type) {
        return no_type;
    }
    if (type->type_class == IR_VOID || type->type_class > IR_CLASS_OTHER_INTEGER) {
        wrong_type(context, __func__, id, "cannot be a lane: use an integer, float or pointer");
        return no_type;
    }
    if (count == 0 || count > MAX_LANES) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: a vector has 1 to %d lanes, not %" PRIu32, __func__, MAX_LANES, count);
        return no_type;
    }
    return made(context, __func__, ir_vector_type(context, id, count));
}

cgen_type cgen_va_list(cgen_context *context) {
    if (!ir_context_is_ready(context)) {
        return no_type;
    }
    return made(context, __func__, context->target.convention->va_list_type(context));
}

static bool check_offsets(cgen_context *context, const char *call, const ir_composite *composite) {
    uint64_t end = 0;
    for (uint32_t i = 0; i < composite->count; i++) {
        ir_member field = composite->members[i];
        uint64_t size = ir_type_of(context, field.type)->size;
        if (field.offset < end || size > composite->size || field.offset > composite->size - size) {
            return error_set(&context->error, CGEN_ERROR_ARGUMENT,
                             "%s: field %" PRIu32 " (%s at offset %" PRIu64 ") %s", call, i,
                             ir_type_describe(context, field.type).text, field.offset,
                             field.offset < end ? "begins before the previous one ends"
                                                : "ends past the struct's size");
        }
        end = field.offset + size;
    }
    return true;
}

static bool check_packed(cgen_context *context, const char *call, const ir_composite *composite) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < composite->count; i++) {
        ir_type_id id = composite->members[i].type;
        const ir_type *field = ir_type_of(context, id);
        if (!field->is_castable || (field->depth > 0 && !ir_is_packed_kind(field))) {
            return wrong_type(context, call, id,
                              "cannot be packed: use void, an integer, a float or a packed type");
        }
        if (composite->kind == CGEN_KIND_PACKED_STRUCT || i == 0) {
            bits += field->bits;
        } else if (field->bits != bits) {
            return error_set(&context->error, CGEN_ERROR_TYPE,
                             "%s: field %" PRIu32 " (%s) has %" PRIu64
                             " bits, but field 0 has %" PRIu64,
                             call, i, ir_type_describe(context, id).text, field->bits, bits);
        }
    }
    return bits <= CGEN_MAX_INTEGER_BITS ||
           error_set(&context->error, CGEN_ERROR_LIMIT,
                     "%s: a packed type has at most %d bits, not %" PRIu64, call,
                     CGEN_MAX_INTEGER_BITS, bits);
}

static bool check_param(cgen_context *context, const char *call, const ir_composite *signature,
                        uint32_t index) {
    ir_member param = signature->members[index];
    uint64_t allowed =
        param.offset & CGEN_BY_ADDRESS ? CGEN_BY_ADDRESS | IR_ALIGN_MASK : CGEN_RESULT_ADDRESS;
    cgen_kind kind = ir_type_of(context, param.type)->kind;
    if (signature->flags & CGEN_LOWERED && (kind == CGEN_KIND_ARRAY || kind == CGEN_KIND_STRUCT)) {
        allowed |= IR_ALIGN_MASK;
    }
    if (!ir_check_flags(context, call, param.offset, allowed)) {
        return false;
    }
    if (param.type == IR_VOID) {
        return wrong_type(context, call, param.type, "cannot be a parameter");
    }
    bool may_be_result = index == 0 && signature->fixed_count > 0 && param.type == IR_POINTER &&
                         signature->result == IR_VOID;
    return may_be_result || !(param.offset & CGEN_RESULT_ADDRESS) ||
           error_set(&context->error, CGEN_ERROR_ARGUMENT,
                     "%s: CGEN_RESULT_ADDRESS is only for a first parameter that is a pointer, "
                     "with a void result",
                     call);
}

static bool check_params(cgen_context *context, const char *call, const ir_composite *signature) {
    uint64_t passed = ir_type_of(context, signature->result)->size;
    for (uint32_t i = 0; i < signature->count && passed <= MAX_PASSED_BYTES; i++) {
        if (!check_param(context, call, signature, i)) {
            return false;
        }
        const ir_member *param = &signature->members[i];
        const ir_type *type = ir_type_of(context, param->type);
        passed += type->size + max_u32(type->alignment, ir_stated_alignment(param->offset));
    }
    return passed <= MAX_PASSED_BYTES ||
           error_set(&context->error, CGEN_ERROR_LIMIT,
                     "%s: the parameters and the result may take at most %d bytes", call,
                     MAX_PASSED_BYTES);
}

static bool check_members(cgen_context *context, const char *call, const ir_composite *composite) {
    switch (composite->kind) {
    case CGEN_KIND_SIGNATURE:
        return check_params(context, call, composite);
    case CGEN_KIND_PACKED_STRUCT:
    case CGEN_KIND_PACKED_UNION:
        return check_packed(context, call, composite);
    default:
        return composite->alignment == 0 || check_offsets(context, call, composite);
    }
}

/* Fills in the members of the request's composite, in scratch memory. */
static bool gather_members(cgen_context *context, composite_request *request) {
    ir_composite *composite = &request->composite;
    bool is_signature = composite->kind == CGEN_KIND_SIGNATURE;
    uint32_t most = is_signature ? MAX_PARAMS : MAX_FIELDS;
    if (request->count > most - composite->count) {
        return error_set(&context->error, CGEN_ERROR_LIMIT,
                         "%s: there may be at most %" PRIu32 " %s", request->call, most,
                         is_signature ? "parameters" : "fields");
    }
    if (request->count > 0 && !request->types) {
        return error_set(&context->error, CGEN_ERROR_ARGUMENT, "%s: the array of types is NULL",
                         request->call);
    }
    composite->members =
        ARENA_ARRAY(&context->scratch, ir_member, composite->count + request->count);
    if (!composite->members) {
        return false;
    }
    if (request->inherited) {
        memcpy(composite->members, request->inherited, composite->count * sizeof(ir_member));
    }
    for (size_t i = 0; i < request->count; i++) {
        ir_member *member = &composite->members[composite->count++];
        member->offset = request->offsets ? request->offsets[i] : 0;
        if (!check_inner(context, request->call, request->types[i], &member->type)) {
            return false;
        }
    }
    return true;
}

static cgen_type make_composite(cgen_context *context, composite_request *request) {
    if (!ir_context_is_ready(context)) {
        return no_type;
    }
    arena_mark mark = arena_save(&context->scratch);
    cgen_type type = no_type;
    if (gather_members(context, request) &&
        check_members(context, request->call, &request->composite)) {
        type = made(context, request->call, ir_composite_type(context, &request->composite));
    }
    arena_restore(&context->scratch, mark);
    return type;
}

static cgen_type make_record(cgen_context *context, const char *call, cgen_kind kind,
                             const cgen_type *fields, size_t count) {
    composite_request request = {call, {.kind = kind}, .types = fields, .count = count};
    return make_composite(context, &request);
}

cgen_type cgen_struct(cgen_context *context, const cgen_type *fields, size_t count) {
    return make_record(context, __func__, CGEN_KIND_STRUCT, fields, count);
}

cgen_type cgen_union(cgen_context *context, const cgen_type *fields, size_t count) {
    return make_record(context, __func__, CGEN_KIND_UNION, fields, count);
}

cgen_type cgen_packed_struct(cgen_context *context, const cgen_type *fields, size_t count) {
    return make_record(context, __func__, CGEN_KIND_PACKED_STRUCT, fields, count);
}

cgen_type cgen_packed_union(cgen_context *context, const cgen_type *fields, size_t count) {
    return make_record(context, __func__, CGEN_KIND_PACKED_UNION, fields, count);
}

cgen_type cgen_struct_at(cgen_context *context, const cgen_type *fields, const uint64_t *offsets,
                         size_t count, uint64_t size, uint64_t alignment) {
    if (!ir_context_is_ready(context)) {
        return no_type;
    }
    if (alignment == 0 || !ir_flags_are_valid(cgen_align(alignment), IR_ALIGN_MASK)) {
        ir_bad_flags(context, __func__, IR_ALIGN_MASK, IR_ALIGN_MASK);
    } else if (size % alignment != 0) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: the size %" PRIu64 " is not a multiple of the alignment %" PRIu64, __func__,
                  size, alignment);
    } else if (count > 0 && !offsets) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT, "%s: the array of offsets is NULL",
                  __func__);
    }
    composite_request request = {
        __func__,
        {.kind = CGEN_KIND_STRUCT, .size = size, .alignment = (uint32_t)alignment},
        .types = fields,
        .offsets = offsets,
        .count = count};
    return make_composite(context, &request);
}

static cgen_type make_signature(cgen_context *context, composite_request *request, cgen_type result,
                                uint64_t flags) {
    ir_composite *signature = &request->composite;
    if (!check_inner(context, request->call, result, &signature->result) ||
        !ir_check_flags(context, request->call, flags & ~CGEN_CONVENTION_MASK,
                        CGEN_VARIADIC | CGEN_LOWERED)) {
        return no_type;
    }
    if ((flags & CGEN_CONVENTION_MASK) != CGEN_CONVENTION_C) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: calling convention %" PRIu64 " is unknown", request->call,
                  (uint64_t)(flags & CGEN_CONVENTION_MASK));
        return no_type;
    }
    signature->kind = CGEN_KIND_SIGNATURE;
    signature->flags = (uint32_t)flags;
    signature->fixed_count = (uint32_t)request->count;
    return make_composite(context, request);
}

cgen_type cgen_signature(cgen_context *context, cgen_type result, const cgen_type *params,
                         size_t count, uint64_t flags) {
    composite_request request = {.call = __func__, .types = params, .count = count};
    return make_signature(context, &request, result, flags);
}

cgen_type cgen_signature_with(cgen_context *context, cgen_type result, const cgen_type *params,
                              const uint64_t *attributes, size_t count, uint64_t flags) {
    composite_request request = {
        .call = __func__, .types = params, .offsets = attributes, .count = count};
    return make_signature(context, &request, result, flags);
}

cgen_type cgen_signature_extend(cgen_context *context, cgen_type variadic, const cgen_type *extras,
                                const uint64_t *attributes, size_t count) {
    ir_type_id id;
    const ir_type *base = look_up(context, __func__, variadic, &id);
    if (!base) {
        return no_type;
    }
    if (!(base->flags & CGEN_VARIADIC)) {
        wrong_type(context, __func__, id, "is not a variadic signature");
        return no_type;
    }
    composite_request request = {.call = __func__,
                                 .composite = {.kind = CGEN_KIND_SIGNATURE,
                                               .count = (uint32_t)base->count,
                                               .result = base->element,
                                               .flags = base->flags,
                                               .fixed_count = base->fixed_count},
                                 .inherited = base->members,
                                 .types = extras,
                                 .offsets = attributes,
                                 .count = count};
    return make_composite(context, &request);
}

/* The record of `handle`, or one of zeros if the call may not go ahead. */
static const ir_type *query(cgen_context *context, const char *call, cgen_type handle) {
    static const ir_type invalid = {.kind = CGEN_KIND_INVALID};
    ir_type_id id;
    const ir_type *type = look_up(context, call, handle, &id);
    return type ? type : &invalid;
}

cgen_kind cgen_type_kind(cgen_context *context, cgen_type type) {
    return (cgen_kind)query(context, __func__, type)->kind;
}

uint64_t cgen_type_size(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->size;
}

uint64_t cgen_type_alignment(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->alignment;
}

uint64_t cgen_type_bits(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->bits;
}

uint64_t cgen_type_count(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->count;
}

uint64_t cgen_type_flags(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->flags;
}

uint64_t cgen_type_fixed_count(cgen_context *context, cgen_type type) {
    return query(context, __func__, type)->fixed_count;
}

/* Sets `*id` to a type that has a member `index`. */
static bool check_index(cgen_context *context, const char *call, cgen_type handle, uint64_t index,
                        ir_type_id *id) {
    const ir_type *type = look_up(context, call, handle, id);
    return type && (index < type->count ||
                    error_set(&context->error, CGEN_ERROR_ARGUMENT, "%s: %s has no member %" PRIu64,
                              call, ir_type_describe(context, *id).text, index));
}

cgen_type cgen_type_member(cgen_context *context, cgen_type type, uint64_t index) {
    ir_type_id id;
    if (!check_index(context, __func__, type, index, &id)) {
        return no_type;
    }
    return ir_type_handle(context, ir_type_member(context, id, index).type);
}

uint64_t cgen_type_offset(cgen_context *context, cgen_type type, uint64_t index) {
    ir_type_id id;
    if (!check_index(context, __func__, type, index, &id)) {
        return 0;
    }
    if (ir_type_of(context, id)->kind == CGEN_KIND_SIGNATURE) {
        wrong_type(context, __func__, id, "is a signature, whose parameters have no offsets");
        return 0;
    }
    return ir_type_member(context, id, index).offset;
}

uint64_t cgen_type_attributes(cgen_context *context, cgen_type signature, uint64_t index) {
    ir_type_id id;
    if (!check_index(context, __func__, signature, index, &id)) {
        return 0;
    }
    if (ir_type_of(context, id)->kind != CGEN_KIND_SIGNATURE) {
        wrong_type(context, __func__, id, "is not a signature");
        return 0;
    }
    return ir_type_member(context, id, index).offset;
}

cgen_type cgen_type_result(cgen_context *context, cgen_type signature) {
    ir_type_id id;
    const ir_type *type = look_up(context, __func__, signature, &id);
    if (!type) {
        return no_type;
    }
    if (type->kind != CGEN_KIND_SIGNATURE) {
        wrong_type(context, __func__, id, "is not a signature");
        return no_type;
    }
    return ir_type_handle(context, type->element);
}
