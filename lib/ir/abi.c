/* Caches how each signature is passed, and finds the ones that no pass has to rewrite. */
#include "ir/context.h"

/* Whether `part` is a whole value of `type`, as it stands. */
static bool is_whole_value(const cgen_context *context, const ir_part *part, ir_type_id type) {
    return part->kind == IR_PART_VALUE && part->type == ir_type_of(context, type)->value_type;
}

static bool is_direct_param(const cgen_context *context, const ir_part *part, ir_member param) {
    if (param.offset & CGEN_BY_ADDRESS) {
        return part->kind == IR_PART_COPY && part->size == ir_type_of(context, param.type)->size;
    }
    return is_whole_value(context, part, param.type);
}

static bool is_direct_result(const cgen_context *context, const ir_type *signature,
                             const ir_abi *abi) {
    if (signature->element == IR_VOID) {
        return true; /* its only part can be the CGEN_RESULT_ADDRESS, handed back */
    }
    return abi->result_count == 1 && is_whole_value(context, abi->results, signature->element);
}

static bool is_direct(const cgen_context *context, const ir_type *signature, const ir_abi *abi) {
    if (abi->param_count != signature->count) {
        return false;
    }
    for (uint32_t i = 0; i < abi->param_count; i++) {
        const ir_part *part = &abi->params[i];
        if (part->param != i || !is_direct_param(context, part, signature->members[i])) {
            return false;
        }
    }
    return is_direct_result(context, signature, abi);
}

static bool is_soft_float(const cgen_context *context, ir_type_id type) {
    return IR_CLASS_BIT(ir_type_of(context, type)->type_class) & ir_soft_floats(&context->target);
}

/* Where only singles have registers, a double can be passed in two of them. */
static bool is_word(const cgen_context *context, const ir_part *part) {
    return is_whole_value(context, part, ir_word_type(context)) ||
           (ir_word_type(context) == IR_U32 && is_whole_value(context, part, IR_F32));
}

/* How many of the `count` parts a `type` takes if it is whole or in words, else 0. */
static uint32_t word_parts(const cgen_context *context, const ir_part *parts, uint32_t count,
                           ir_type_id type) {
    const ir_type *layout = ir_type_of(context, type);
    bool is_soft = is_soft_float(context, type);
    ir_type_id whole = !is_soft ? type : type == IR_F32 ? IR_U32 : IR_U64;
    if (count > 0 && is_whole_value(context, parts, whole)) {
        return 1;
    }

    bool is_pair = count > 1 && (is_soft || ir_is_integer_kind(layout)) &&
                   layout->bits == 16U * context->target.layout.pointer_size;
    return is_pair && is_word(context, &parts[0]) && is_word(context, &parts[1]) ? 2 : 0;
}

static bool has_soft_floats(const cgen_context *context, const ir_type *signature) {
    bool found = is_soft_float(context, signature->element);
    for (uint32_t i = 0; i < signature->count; i++) {
        found |= is_soft_float(context, signature->members[i].type);
    }
    return found;
}

static bool is_in_words(const cgen_context *context, const ir_type *signature, const ir_abi *abi) {
    uint32_t next = 0;
    for (uint32_t i = 0; i < signature->count; i++) {
        ir_member param = signature->members[i];
        uint32_t taken =
            next < abi->param_count && abi->params[next].param == i
                ? word_parts(context, &abi->params[next], abi->param_count - next, param.type)
                : 0;
        if (taken == 0 || (param.offset & CGEN_BY_ADDRESS)) {
            return false;
        }
        next += taken;
    }
    uint32_t results = word_parts(context, abi->results, abi->result_count, signature->element);
    return next == abi->param_count && results == abi->result_count &&
           (results != 0 || signature->element == IR_VOID);
}

uint32_t ir_first_part(const ir_abi *abi, uint32_t param) {
    uint32_t low = ir_has_hidden_result(abi);
    uint32_t high = abi->param_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (abi->params[middle].param < param) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const ir_abi *ir_signature_abi(cgen_context *context, ir_type_id signature) {
    ir_type *type = context->types.items[signature];
    if (LIKELY(type->abi)) {
        return type->abi;
    }
    if (type->kind != CGEN_KIND_SIGNATURE) {
        /* A constructor that failed gave void; its error comes first and stands. */
        error_set(&context->error, CGEN_ERROR_INTERNAL, "%s is not a signature",
                  ir_type_describe(context, signature).text);
        return NULL;
    }
    ir_abi *abi = ir_may_grow(context) ? ARENA_ZEROED(&context->storage, ir_abi, 1) : NULL;
    if (!abi || !context->target.convention->classify(context, type, &context->storage, abi)) {
        return NULL;
    }
    abi->is_direct = is_direct(context, type, abi);
    abi->is_in_words =
        !abi->is_direct && !context->target.keeps_integers && is_in_words(context, type, abi);
    type->abi = abi;
    abi->has_soft_floats = abi->is_in_words && has_soft_floats(context, type);
    return abi;
}
