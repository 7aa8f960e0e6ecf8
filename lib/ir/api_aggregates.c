/* Aggregates and vectors as values. */
#include "ir/api_call.h"

#include <cgen/aggregates.h>

bool api_check_member(const api_call *call, ir_type_id type, uint64_t index) {
    const ir_type *layout = api_layout(call, type);
    if (layout->type_class != IR_CLASS_VECTOR && layout->type_class != IR_CLASS_AGGREGATE) {
        return api_fail(call, CGEN_ERROR_TYPE, "%s has no members", api_describe(call, type).text);
    }
    if (index >= layout->count) {
        return api_fail(call, CGEN_ERROR_ARGUMENT, "%s has no member %llu",
                        api_describe(call, type).text, (unsigned long long)index);
    }
    return api_is_ok(call);
}

/* The type of member `index` of the value `whole`, or void after a failure. */
static ir_type_id member_type(const api_call *call, ir_ref whole, uint64_t index) {
    ir_type_id type = ir_value_type(call->builder, whole);
    if (!api_check_member(call, type, index)) {
        return IR_VOID;
    }
    if (index > UINT32_MAX) {
        api_fail(call, CGEN_ERROR_LIMIT, "the index of a value's member must be below 2^32");
        return IR_VOID;
    }
    return api_layout(call, ir_type_member(call->builder->context, type, index).type)->value_type;
}

cgen_value cgen_aggregate(cgen_builder *builder, cgen_type type, const cgen_value *members,
                          size_t count) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id whole = api_layout(&call, api_type(&call, type))->value_type;
    uint32_t list = api_list(&call, members, count, "members");
    return api_result(&call, api_emit(&call, (ir_instruction){IR_AGGREGATE, whole, 0, list, 0}));
}

cgen_value cgen_extract(cgen_builder *builder, cgen_value aggregate, uint64_t index) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_ref whole = api_value(&call, aggregate);
    ir_type_id type = member_type(&call, whole, index);
    if (type == IR_VOID) {
        return api_result(&call, 0);
    }
    return api_result(&call, ir_emit(call.builder, IR_EXTRACT, type, whole, (uint32_t)index, 0));
}

cgen_value cgen_insert(cgen_builder *builder, cgen_value aggregate, uint64_t index,
                       cgen_value member) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_ref whole = api_value(&call, aggregate);
    ir_ref part = api_typed_value(&call, member, member_type(&call, whole, index), "the member");
    if (!part) {
        return api_result(&call, whole);
    }
    ir_type_id type = ir_value_type(call.builder, whole);
    return api_result(&call, ir_emit(call.builder, IR_INSERT, type, whole, part, (uint32_t)index));
}

static ir_type_id lane_type(const api_call *call, ir_ref vector) {
    return ir_lane_of(call->builder->context, ir_value_type(call->builder, vector))->value_type;
}

cgen_value cgen_extract_lane(cgen_builder *builder, cgen_value vector, cgen_value index) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_ref whole = api_value(&call, vector);
    const ir_instruction made = {IR_EXTRACT_LANE, lane_type(&call, whole), whole,
                                 api_value(&call, index), 0};
    return api_result(&call, api_emit(&call, made));
}

cgen_value cgen_insert_lane(cgen_builder *builder, cgen_value vector, cgen_value index,
                            cgen_value lane) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_ref whole = api_value(&call, vector), place = api_value(&call, index);
    const ir_instruction made = {IR_INSERT_LANE, ir_value_type(call.builder, whole), whole, place,
                                 api_value(&call, lane)};
    return api_result(&call, api_emit(&call, made));
}

cgen_value cgen_splat(cgen_builder *builder, cgen_type type, cgen_value lane) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id vector = api_layout(&call, api_type(&call, type))->value_type;
    return api_result(
        &call, api_emit(&call, (ir_instruction){IR_SPLAT, vector, api_value(&call, lane), 0, 0}));
}

cgen_value cgen_shuffle(cgen_builder *builder, cgen_value first, cgen_value second,
                        const uint32_t *indices, size_t count) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_builder *open = call.builder;
    ir_ref a = api_value(&call, first), b = api_value(&call, second);
    ir_type_id source = ir_value_type(open, a);
    if (api_layout(&call, source)->kind != CGEN_KIND_VECTOR) {
        api_fail(&call, CGEN_ERROR_TYPE, "%s is not a vector", api_describe(&call, source).text);
    } else if (count == 0 || count > UINT16_MAX) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "a vector has 1 to 65535 lanes, not %zu", count);
    }
    if (!api_check_array(&call, indices, count, "indices") || !IR_RESERVE(open, words, count)) {
        return (cgen_value){0};
    }
    uint32_t start = open->words.count;
    for (size_t i = 0; i < count; i++) {
        open->words.items[open->words.count++] = indices[i];
    }
    ir_type_id type = ir_vector_type(open->context, lane_type(&call, a), (uint32_t)count);
    return api_result(&call, api_emit(&call, (ir_instruction){IR_SHUFFLE, type, a, b, start}));
}

cgen_value cgen_reduce(cgen_builder *builder, cgen_op op, cgen_value vector, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__) || !api_check_flags(&call, flags, 0)) {
        return (cgen_value){0};
    }
    ir_ref whole = api_value(&call, vector);
    const ir_instruction made = {IR_REDUCE, lane_type(&call, whole), whole, 0, api_opcode(op)};
    return api_result(&call, api_emit(&call, made));
}
