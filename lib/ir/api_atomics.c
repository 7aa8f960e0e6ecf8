/* Atomic operations. A compare-exchange works on the integer bits of its type; the others keep
 * their type, for legalize to deal with. */
#include "ir/api_call.h"

#define ATOMIC_FLAGS (CGEN_VOLATILE | CGEN_SINGLE_THREAD | IR_ALIGN_MASK)

/* The ordering as access flags. `rules` is the operation whose orderings are allowed. */
static uint32_t ordering_flags(const api_call *call, ir_opcode rules, cgen_ordering ordering,
                               const char *role) {
    static const char *const names[] = {"unknown", "unordered", "relaxed", "acquire",
                                        "release", "acq_rel",   "seq_cst"};
    if (!ir_ordering_is_legal(rules, ordering)) {
        api_fail(call, CGEN_ERROR_ARGUMENT, "%s %u (%s) is not allowed here", role,
                 (unsigned)ordering, names[(uint32_t)ordering < COUNT_OF(names) ? ordering : 0]);
        return 0;
    }
    return (uint32_t)ordering << IR_ORDERING_SHIFT;
}

/* Checks the type and the alignment against the target, and gives the access flags. */
static uint32_t access_flags(const api_call *call, ir_type_id type, uint64_t flags) {
    const ir_type *layout = api_layout(call, type);
    unsigned limit = call->builder->context->target.max_atomic_size;
    uint32_t stated = ir_stated_alignment(flags);
    if (!ir_is_atomic_type(layout)) {
        api_fail(call, CGEN_ERROR_TYPE, "%s cannot be atomic", api_describe(call, type).text);
    } else if (layout->size > limit || !is_power_of_two(layout->size)) {
        api_fail(call, CGEN_ERROR_UNSUPPORTED,
                 "%s takes %u bytes, and the target's widest atomic access is %u%s",
                 api_describe(call, type).text, (unsigned)layout->size, limit,
                 layout->size == 2 * (uint64_t)limit && limit < 16
                     ? "; where the target has it, +atomic-calls or +cx16 doubles that"
                     : "");
    } else if (stated && stated < layout->size) {
        api_fail(call, CGEN_ERROR_ARGUMENT, "the alignment %u is below the %u bytes of %s",
                 (unsigned)stated, (unsigned)layout->size, api_describe(call, type).text);
    }
    if (!api_is_ok(call)) {
        return 0;
    }
    /* The natural alignment of an atomic access is its size, whatever the type's own. */
    return api_access_flags(call, type, stated ? flags : flags | cgen_align(layout->size));
}

typedef struct atomic_request {
    const char *name;
    ir_opcode opcode;
    cgen_type type;
    cgen_value pointer, operand;
    cgen_ordering ordering;
    cgen_rmw operation;
    uint64_t flags;
} atomic_request;

/* A load, a store or a read-modify-write. */
static cgen_value access_atomically(cgen_builder *shell, const atomic_request *request) {
    api_call call;
    if (!api_start_in_block(&call, shell, request->name) ||
        !api_check_flags(&call, request->flags, ATOMIC_FLAGS)) {
        return (cgen_value){0};
    }
    if ((uint32_t)request->operation >= IR_RMW_COUNT) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "operation %u is unknown",
                 (unsigned)request->operation);
    }
    ir_type_id type = api_type(&call, request->type);
    ir_instruction made = {.opcode = request->opcode, .a = api_pointer(&call, request->pointer)};
    made.c = access_flags(&call, type, request->flags);
    made.c |= ordering_flags(&call, request->opcode, request->ordering, "the ordering");
    made.c |= (uint32_t)request->operation << IR_RMW_SHIFT;
    if (request->opcode != IR_ATOMIC_LOAD) {
        made.b = api_typed_value(&call, request->operand, type, "the operand");
    }
    if (request->opcode != IR_ATOMIC_STORE) {
        made.type = api_layout(&call, type)->value_type;
    }
    return api_result(&call, api_emit(&call, made));
}

cgen_value cgen_atomic_load(cgen_builder *builder, cgen_type type, cgen_value pointer,
                            cgen_ordering ordering, uint64_t flags) {
    return access_atomically(
        builder,
        &(atomic_request){__func__, IR_ATOMIC_LOAD, type, pointer, {0}, ordering, 0, flags});
}

void cgen_atomic_store(cgen_builder *builder, cgen_type type, cgen_value pointer, cgen_value value,
                       cgen_ordering ordering, uint64_t flags) {
    access_atomically(builder, &(atomic_request){__func__, IR_ATOMIC_STORE, type, pointer, value,
                                                 ordering, 0, flags});
}

cgen_value cgen_atomicrmw(cgen_builder *builder, cgen_rmw operation, cgen_type type,
                          cgen_value pointer, cgen_value operand, cgen_ordering ordering,
                          uint64_t flags) {
    return access_atomically(builder, &(atomic_request){__func__, IR_ATOMIC_RMW, type, pointer,
                                                        operand, ordering, operation, flags});
}

/* The weakest ordering that covers both outcomes of a compare-exchange. */
static uint32_t merged_ordering(const api_call *call, cgen_ordering success,
                                cgen_ordering failure) {
    /* A failure is a load that is at least relaxed. */
    ordering_flags(call, IR_CMPXCHG, success, "the success ordering");
    ordering_flags(call, IR_CMPXCHG, failure, "the failure ordering");
    ordering_flags(call, IR_ATOMIC_LOAD, failure, "the failure ordering");
    bool needs_both = success == CGEN_RELEASE && failure == CGEN_ACQUIRE;
    return (needs_both ? CGEN_ACQ_REL : max_u32(success, failure)) << IR_ORDERING_SHIFT;
}

/* Reads the bits of `value` as a `type`, to or from an integer. */
static ir_ref reinterpret(ir_builder *builder, ir_type_id type, ir_ref value) {
    ir_opcode opcode = ir_value_type(builder, value) == IR_POINTER ? IR_PTR_TO_INT : IR_BITCAST;
    return ir_emit(builder, type == IR_POINTER ? IR_INT_TO_PTR : opcode, type, value, 0, 0);
}

cgen_value cgen_cmpxchg(cgen_builder *builder, cgen_type type, cgen_value pointer,
                        cgen_value expected, cgen_value desired, cgen_ordering success,
                        cgen_ordering failure, cgen_value *succeeded, uint64_t flags) {
    api_call call;
    if (succeeded) {
        *succeeded = (cgen_value){0};
    }
    if (!api_start_in_block(&call, builder, __func__) ||
        !api_check_flags(&call, flags, ATOMIC_FLAGS | CGEN_MAY_FAIL)) {
        return (cgen_value){0};
    }
    ir_builder *open = call.builder;
    ir_type_id named = api_type(&call, type);
    ir_ref address = api_pointer(&call, pointer);
    uint32_t access = access_flags(&call, named, flags);
    access |= merged_ordering(&call, success, failure);
    ir_ref values[2];
    values[0] = api_typed_value(&call, expected, named, "the expected value");
    values[1] = api_typed_value(&call, desired, named, "the desired value");
    if (!api_is_ok(&call)) {
        return (cgen_value){0};
    }
    const ir_type *layout = api_layout(&call, named);
    ir_type_id integer = ir_integer_type(open->context, (uint32_t)layout->bits, false);
    values[0] = reinterpret(open, integer, values[0]);
    values[1] = reinterpret(open, integer, values[1]);
    ir_ref old = ir_emit(open, IR_CMPXCHG, integer, address, ir_emit_list(open, values, 2), access);
    if (succeeded) {
        *succeeded = api_result(&call, ir_compare(open, CGEN_EQ, old, values[0]));
    }
    return api_result(&call, reinterpret(open, layout->value_type, old));
}

void cgen_fence(cgen_builder *builder, cgen_ordering ordering, uint64_t flags) {
    api_call call;
    if (api_start_in_block(&call, builder, __func__) &&
        api_check_flags(&call, flags, CGEN_SINGLE_THREAD)) {
        uint32_t access = ordering_flags(&call, IR_FENCE, ordering, "the ordering");
        ir_emit(call.builder, IR_FENCE, IR_VOID, 0, 0, access | (flags ? IR_SINGLE_THREAD : 0));
    }
}
