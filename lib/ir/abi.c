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
    ir_abi *abi = ARENA_ZEROED(&context->storage, ir_abi, 1);
    if (!abi || !context->target.convention->classify(context, type, &context->storage, abi)) {
        return NULL;
    }
    abi->is_direct = is_direct(context, type, abi);
    type->abi = abi;
    return abi;
}
