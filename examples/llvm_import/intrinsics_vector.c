/* The intrinsics that only vectors have: reductions, rearrangements and masked accesses. */
#include "intrinsics.h"

static cgen_value reduce(importer *in, LLVMValueRef call, const intrinsic *row) {
    return cgen_reduce(in->builder, row->op, operand(in, call, 0), 0);
}

/* Rounding depends on the order, in which the start value comes first. */
static cgen_value reduce_from_start(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_builder *builder = in->builder;
    cgen_value start = operand(in, call, 0);
    cgen_value vector = operand(in, call, 1);
    cgen_value first = cgen_binary(builder, row->op, start, cgen_extract(builder, vector, 0), 0);
    return cgen_reduce(builder, row->op, cgen_insert(builder, vector, 0, first), 0);
}

/* `count` lanes of `first`, then of `second`, from lane `start` on and `step` apart. */
static cgen_value pick_lanes(importer *in, cgen_value first, cgen_value second, uint64_t count,
                             uint64_t start, int64_t step) {
    uint32_t *indices = allocate(in, &in->scratch, count * sizeof *indices);
    for (uint64_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)(start + i * (uint64_t)step);
    }
    return cgen_shuffle(in->builder, first, second, indices, count);
}

static cgen_value reverse(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value vector = operand(in, call, 0);
    uint64_t count = type_of(in, call)->count;
    return pick_lanes(in, vector, vector, count, count - 1, -1);
}

static cgen_value extract_part(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value vector = operand(in, call, 0);
    return pick_lanes(in, vector, vector, type_of(in, call)->count, immediate(call, 1), 1);
}

static cgen_value insert_part(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value vector = operand(in, call, 0);
    cgen_value part = operand(in, call, 1);
    for (uint64_t i = 0; i < type_of(in, LLVMGetOperand(call, 1))->count; i++) {
        vector = cgen_insert(in->builder, vector, immediate(call, 2) + i,
                             cgen_extract(in->builder, part, i));
    }
    return vector;
}

static cgen_value deinterleave(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value vector = operand(in, call, 0);
    uint64_t count = type_of(in, LLVMGetOperand(call, 0))->count / 2;
    cgen_value even = pick_lanes(in, vector, vector, count, 0, 2);
    return pair_result(in, call, even, pick_lanes(in, vector, vector, count, 1, 2));
}

static cgen_value interleave(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    uint32_t count = (uint32_t)type_of(in, call)->count;
    uint32_t *indices = allocate(in, &in->scratch, count * sizeof *indices);
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = i / 2 + (i % 2 ? count / 2 : 0);
    }
    cgen_value first = operand(in, call, 0);
    return cgen_shuffle(in->builder, first, operand(in, call, 1), indices, count);
}

/* The index of the first lane that is not zero, or the number of lanes. */
static cgen_value first_set_lane(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_builder *builder = in->builder;
    type_info *info = type_of(in, LLVMGetOperand(call, 0));
    cgen_value zeros = cgen_const_zero(builder, value_type(in, info));
    cgen_value is_set = cgen_compare(builder, CGEN_NE, operand(in, call, 0), zeros);
    cgen_value bits = cgen_bitcast(builder, cgen_uint(in->context, (uint32_t)info->count), is_set);
    type_info *result = type_of(in, call);
    return cgen_convert(builder, result->bits < info->count ? CGEN_OP_TRUNC : CGEN_OP_ZEXT,
                        value_type(in, result), cgen_unary(builder, CGEN_OP_CTZ, bits, 0), 0);
}

static cgen_value last_active_lane(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value vector = operand(in, call, 0);
    cgen_value mask = operand(in, call, 1);
    cgen_value result = operand(in, call, 2);
    for (uint64_t i = 0; i < type_of(in, LLVMGetOperand(call, 0))->count; i++) {
        cgen_value is_active = cgen_extract(in->builder, mask, i);
        result = cgen_select(in->builder, is_active, cgen_extract(in->builder, vector, i), result);
    }
    return result;
}

/* Lane i says whether `base + i`, which does not wrap, is below `end`. */
static cgen_value active_lane_mask(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_builder *builder = in->builder;
    type_info *info = type_of(in, call);
    cgen_type index = value_type(in, type_of(in, LLVMGetOperand(call, 0)));
    cgen_value base = operand(in, call, 0);
    cgen_value left = cgen_binary(builder, CGEN_OP_USUB_SAT, operand(in, call, 1), base, 0);
    cgen_value *lanes = scratch_values(in, info->count);
    for (uint64_t i = 0; i < info->count; i++) {
        lanes[i] = cgen_compare(builder, CGEN_UGT, left, cgen_const_uint(builder, index, i));
    }
    return cgen_aggregate(builder, value_type(in, info), lanes, info->count);
}

/* Where the lanes of a masked access are. */
typedef enum lane_spacing {
    CONSECUTIVE,
    COMPRESSED, /* only the active lanes take room */
    SCATTERED   /* each has its own pointer */
} lane_spacing;

/* A lane that is off goes to a spare slot, so a masked access needs no branches. */
typedef struct masked_access {
    lane_spacing spacing;
    const type_info *vector;
    cgen_type lane;
    cgen_value address, mask, spare;
    uint64_t flags;
} masked_access;

/* The address is operand `position`, and the mask follows it. */
static masked_access start_access(importer *in, LLVMValueRef call, unsigned position,
                                  const type_info *vector, lane_spacing spacing) {
    if (spacing != SCATTERED && has_packed_lanes(vector)) {
        refuse_value(in, "the lane type of", call);
    }
    masked_access access = {spacing, vector, .lane = value_type(in, vector->element)};
    access.address = operand(in, call, position);
    access.mask = operand(in, call, position + 1);
    access.spare = cgen_slot(in->builder, access.lane, 0);
    access.flags = alignment_flags(in, 1) | vector->element->access_flags;
    return access;
}

/* Lanes must be taken in order. */
static cgen_value lane_address(importer *in, masked_access *access, uint64_t lane) {
    cgen_builder *builder = in->builder;
    uint64_t size = access->vector->element->size;
    cgen_value is_active = cgen_extract(builder, access->mask, lane);
    cgen_value address = access->address;
    if (access->spacing == CONSECUTIVE) {
        address = cgen_ptr_offset(builder, address, (int64_t)(lane * size));
    } else if (access->spacing == SCATTERED) {
        address = cgen_extract(builder, address, lane);
    } else {
        access->address =
            cgen_ptr_index(builder, address, cgen_zext(builder, in->usize, is_active), size);
    }
    return cgen_select(builder, is_active, address, access->spare);
}

static cgen_value masked_load(importer *in, LLVMValueRef call, const intrinsic *row) {
    type_info *info = type_of(in, call);
    masked_access access = start_access(in, call, 0, info, (lane_spacing)row->variant);
    cgen_value *lanes = scratch_values(in, info->count);
    for (uint64_t i = 0; i < info->count; i++) {
        lanes[i] = cgen_load(in->builder, access.lane, lane_address(in, &access, i), access.flags);
    }
    cgen_value loaded = cgen_aggregate(in->builder, value_type(in, info), lanes, info->count);
    return cgen_select(in->builder, access.mask, loaded, operand(in, call, 2));
}

static cgen_value masked_store(importer *in, LLVMValueRef call, const intrinsic *row) {
    const type_info *info = type_of(in, LLVMGetOperand(call, 0));
    cgen_value vector = operand(in, call, 0);
    masked_access access = start_access(in, call, 1, info, (lane_spacing)row->variant);
    for (uint64_t i = 0; i < info->count; i++) {
        cgen_value address = lane_address(in, &access, i);
        cgen_store(in->builder, access.lane, address, cgen_extract(in->builder, vector, i),
                   access.flags);
    }
    return (cgen_value){0};
}

const intrinsic vector_intrinsics[] = {
    {"vector.reduce.add", reduce, .op = CGEN_OP_ADD},
    {"vector.reduce.mul", reduce, .op = CGEN_OP_MUL},
    {"vector.reduce.and", reduce, .op = CGEN_OP_AND},
    {"vector.reduce.or", reduce, .op = CGEN_OP_OR},
    {"vector.reduce.xor", reduce, .op = CGEN_OP_XOR},
    {"vector.reduce.smin", reduce, .op = CGEN_OP_MIN},
    {"vector.reduce.smax", reduce, .op = CGEN_OP_MAX},
    {"vector.reduce.umin", reduce, .op = CGEN_OP_UMIN},
    {"vector.reduce.umax", reduce, .op = CGEN_OP_UMAX},
    {"vector.reduce.fmin", reduce, .op = CGEN_OP_FMIN},
    {"vector.reduce.fmax", reduce, .op = CGEN_OP_FMAX},
    {"vector.reduce.fminimum", reduce, .op = CGEN_OP_FMINIMUM},
    {"vector.reduce.fmaximum", reduce, .op = CGEN_OP_FMAXIMUM},
    {"vector.reduce.fadd", reduce_from_start, .op = CGEN_OP_FADD},
    {"vector.reduce.fmul", reduce_from_start, .op = CGEN_OP_FMUL},
    {.name = "vector.reverse", reverse},
    {.name = "vector.extract", extract_part},
    {.name = "vector.insert", insert_part},
    {.name = "vector.interleave2", interleave},
    {.name = "vector.deinterleave2", deinterleave},
    {.name = "experimental.cttz.elts", first_set_lane},
    {.name = "experimental.vector.extract.last.active", last_active_lane},
    {.name = "get.active.lane.mask", active_lane_mask},
    {"masked.load", masked_load, .variant = CONSECUTIVE},
    {"masked.expandload", masked_load, .variant = COMPRESSED},
    {"masked.gather", masked_load, .variant = SCATTERED},
    {"masked.store", masked_store, .variant = CONSECUTIVE},
    {"masked.compressstore", masked_store, .variant = COMPRESSED},
    {"masked.scatter", masked_store, .variant = SCATTERED},
    {0},
};
