/* Stack memory, addresses, loads, stores and atomics. Every offset is LLVM's own. */
#include "importer.h"

static const uint8_t orderings[] = {
    [LLVMAtomicOrderingUnordered] = CGEN_UNORDERED,
    [LLVMAtomicOrderingMonotonic] = CGEN_RELAXED,
    [LLVMAtomicOrderingAcquire] = CGEN_ACQUIRE,
    [LLVMAtomicOrderingRelease] = CGEN_RELEASE,
    [LLVMAtomicOrderingAcquireRelease] = CGEN_ACQ_REL,
    [LLVMAtomicOrderingSequentiallyConsistent] = CGEN_SEQ_CST,
};

static const uint8_t updates[] = {
    [LLVMAtomicRMWBinOpXchg] = CGEN_RMW_XCHG,
    [LLVMAtomicRMWBinOpAdd] = CGEN_RMW_ADD,
    [LLVMAtomicRMWBinOpSub] = CGEN_RMW_SUB,
    [LLVMAtomicRMWBinOpAnd] = CGEN_RMW_AND,
    [LLVMAtomicRMWBinOpNand] = CGEN_RMW_NAND,
    [LLVMAtomicRMWBinOpOr] = CGEN_RMW_OR,
    [LLVMAtomicRMWBinOpXor] = CGEN_RMW_XOR,
    [LLVMAtomicRMWBinOpMax] = CGEN_RMW_MAX,
    [LLVMAtomicRMWBinOpMin] = CGEN_RMW_MIN,
    [LLVMAtomicRMWBinOpUMax] = CGEN_RMW_UMAX,
    [LLVMAtomicRMWBinOpUMin] = CGEN_RMW_UMIN,
    [LLVMAtomicRMWBinOpFAdd] = CGEN_RMW_FADD,
    [LLVMAtomicRMWBinOpFSub] = CGEN_RMW_FSUB,
    [LLVMAtomicRMWBinOpFMax] = CGEN_RMW_FMAX,
    [LLVMAtomicRMWBinOpFMin] = CGEN_RMW_FMIN,
    [LLVMAtomicRMWBinOpUIncWrap] = CGEN_RMW_UINC_WRAP,
    [LLVMAtomicRMWBinOpUDecWrap] = CGEN_RMW_UDEC_WRAP,
    [LLVMAtomicRMWBinOpUSubCond] = CGEN_RMW_USUB_COND,
    [LLVMAtomicRMWBinOpUSubSat] = CGEN_RMW_USUB_SAT,
    [LLVMAtomicRMWBinOpFMaximum] = CGEN_RMW_FMAXIMUM,
    [LLVMAtomicRMWBinOpFMinimum] = CGEN_RMW_FMINIMUM,
};

cgen_value import_alloca(importer *in, LLVMValueRef alloca) {
    uint64_t size = info_of(in, LLVMGetAllocatedType(alloca))->size;
    uint64_t flags = alignment_flags(in, LLVMGetAlignment(alloca));
    LLVMValueRef count = LLVMGetOperand(alloca, 0);
    uint64_t total = 0;
    if (in->is_in_entry_block && LLVMIsAConstantInt(count) &&
        !__builtin_mul_overflow(size, LLVMConstIntGetZExtValue(count), &total)) {
        return cgen_slot_bytes(in->builder, total, flags);
    }
    cgen_value elements = pointer_wide(in, count, CGEN_OP_ZEXT);
    cgen_value bytes =
        cgen_mul(in->builder, elements, cgen_const_uint(in->builder, in->usize, size), 0);
    return cgen_alloca(in->builder, bytes, flags);
}

/* A walk over the indices of a getelementptr, which sums the constant ones. */
typedef struct index_walk {
    LLVMValueRef gep;
    const type_info *type; /* what the last index chose; its size is that index's scale */
    unsigned next, end;
    uint64_t offset;
} index_walk;

static inline index_walk start_walk(importer *in, LLVMValueRef gep) {
    return (index_walk){gep, info_of(in, LLVMGetGEPSourceElementType(gep)), 1,
                        (unsigned)LLVMGetNumOperands(gep), 0};
}

/* The next index that is not a plain constant, or NULL. */
static ALWAYS_INLINE LLVMValueRef next_variable_index(index_walk *walk) {
    while (walk->next < walk->end) {
        bool is_first = walk->next == 1;
        LLVMValueRef index = LLVMGetOperand(walk->gep, walk->next++);
        if (!is_first && !walk->type->element) {
            index = LLVMIsAConstantInt(index) ? index : LLVMGetAggregateElement(index, 0);
            const field_info *field = &walk->type->fields[LLVMConstIntGetZExtValue(index)];
            walk->offset += field->offset;
            walk->type = field->type;
            continue;
        }
        walk->type = is_first ? walk->type : walk->type->element;
        if (!LLVMIsAConstantInt(index)) {
            return index;
        }
        /* Of a wider constant, this gives the low 64 bits. */
        walk->offset += (uint64_t)LLVMConstIntGetSExtValue(index) * walk->type->size;
    }
    return NULL;
}

uint64_t constant_offset(importer *in, LLVMValueRef gep) {
    index_walk walk = start_walk(in, gep);
    if (next_variable_index(&walk)) {
        refuse_value(in, "the initializer", gep);
    }
    return walk.offset;
}

/* A getelementptr on vectors is integer arithmetic; its scalar operands stand for every lane. */
static cgen_value import_vector_address(importer *in, LLVMValueRef gep) {
    cgen_builder *builder = in->builder;
    type_info *info = type_of(in, gep);
    cgen_type pointers = value_type(in, info);
    cgen_type integers = shaped_like(in, info, in->usize);
    cgen_value base = operand(in, gep, 0);
    if (!is_vector(type_of(in, LLVMGetOperand(gep, 0)))) {
        base = cgen_splat(builder, pointers, base);
    }
    cgen_value sum = cgen_convert(builder, CGEN_OP_PTR_TO_INT, integers, base, 0);
    index_walk walk = start_walk(in, gep);
    for (LLVMValueRef index; (index = next_variable_index(&walk));) {
        cgen_value steps = pointer_wide(in, index, CGEN_OP_SEXT);
        if (!is_vector(type_of(in, index))) {
            steps = cgen_splat(builder, integers, steps);
        }
        cgen_value scale = cgen_const_uint(builder, integers, walk.type->size);
        sum = cgen_add(builder, sum, cgen_mul(builder, steps, scale, 0), 0);
    }
    sum = cgen_add(builder, sum, cgen_const_uint(builder, integers, walk.offset), 0);
    return cgen_convert(builder, CGEN_OP_INT_TO_PTR, pointers, sum, 0);
}

cgen_value import_address(importer *in, LLVMValueRef gep) {
    if (LLVMTypeOf(gep) != in->source_pointer) {
        return import_vector_address(in, gep);
    }
    cgen_value address = operand(in, gep, 0);
    index_walk walk = start_walk(in, gep);
    for (LLVMValueRef index; (index = next_variable_index(&walk));) {
        address = cgen_ptr_index(in->builder, address, pointer_wide(in, index, CGEN_OP_SEXT),
                                 walk.type->size);
    }
    return walk.offset ? cgen_ptr_offset(in->builder, address, (int64_t)walk.offset) : address;
}

/* Where an access goes, and how. */
typedef struct place {
    cgen_value pointer;
    uint64_t alignment;
    uint64_t flags; /* but for the alignment */
} place;

static inline place place_of(importer *in, LLVMValueRef access, unsigned position) {
    cgen_value pointer = operand(in, access, position);
    return (place){pointer, LLVMGetAlignment(access), LLVMGetVolatile(access) ? CGEN_VOLATILE : 0};
}

static inline uint64_t flags_of(const importer *in, place at) {
    return at.flags | in->alignment_flags[__builtin_ctzll(at.alignment)];
}

static place member_place(importer *in, place whole, uint64_t offset) {
    /* Only the lowest set bit of an alignment counts. */
    return (place){cgen_ptr_offset(in->builder, whole.pointer, (int64_t)offset),
                   whole.alignment | offset, whole.flags};
}

/* The integer whose bytes a vector with packed lanes has in memory. */
static cgen_type packed_type(importer *in, const type_info *vector) {
    uint64_t bits = vector->count * vector->element->bits;
    return cgen_uint(in->context, bits < UINT32_MAX ? (uint32_t)bits : UINT32_MAX);
}

static cgen_value load_in_parts(importer *in, type_info *info, place from);
static void store_in_parts(importer *in, type_info *info, place to, cgen_value value);

static inline cgen_value load_value(importer *in, type_info *info, place from) {
    cgen_type type = value_type(in, info);
    return info->has_same_image
               ? cgen_load(in->builder, type, from.pointer, flags_of(in, from) | info->access_flags)
               : load_in_parts(in, info, from);
}

static inline void store_value(importer *in, type_info *info, place to, cgen_value value) {
    cgen_type type = value_type(in, info);
    if (info->has_same_image) {
        cgen_store(in->builder, type, to.pointer, value, flags_of(in, to) | info->access_flags);
    } else {
        store_in_parts(in, info, to, value);
    }
}

static cgen_value load_in_parts(importer *in, type_info *info, place from) {
    if (is_vector(info) && has_packed_lanes(info)) {
        cgen_value bits = cgen_load(in->builder, packed_type(in, info), from.pointer,
                                    flags_of(in, from) | CGEN_EXACT_BYTES);
        return cgen_bitcast(in->builder, info->type, bits);
    }
    cgen_value *members = scratch_values(in, info->count);
    for (size_t i = 0; i < info->count; i++) {
        field_info member = member_of(info, i);
        members[i] = load_value(in, member.type, member_place(in, from, member.offset));
    }
    return cgen_aggregate(in->builder, info->type, members, info->count);
}

static void store_in_parts(importer *in, type_info *info, place to, cgen_value value) {
    if (is_vector(info) && has_packed_lanes(info)) {
        cgen_type packed = packed_type(in, info);
        cgen_store(in->builder, packed, to.pointer, cgen_bitcast(in->builder, packed, value),
                   flags_of(in, to) | CGEN_EXACT_BYTES);
        return;
    }
    for (size_t i = 0; i < info->count; i++) {
        field_info member = member_of(info, i);
        cgen_value part = cgen_extract(in->builder, value, i);
        store_value(in, member.type, member_place(in, to, member.offset), part);
    }
}

static uint64_t scope_flags(LLVMValueRef atomic) {
    return LLVMIsAtomicSingleThread(atomic) ? CGEN_SINGLE_THREAD : 0;
}

cgen_value import_load(importer *in, LLVMValueRef load) {
    type_info *info = type_of(in, load);
    place from = place_of(in, load, 0);
    LLVMAtomicOrdering ordering = LLVMGetOrdering(load);
    if (ordering == LLVMAtomicOrderingNotAtomic) {
        from.flags |= in->hints.are_wanted ? access_hints(in, load) : 0;
        return load_value(in, info, from);
    }
    return cgen_atomic_load(in->builder, value_type(in, info), from.pointer, orderings[ordering],
                            flags_of(in, from) | scope_flags(load));
}

void import_store(importer *in, LLVMValueRef store) {
    LLVMValueRef stored = LLVMGetOperand(store, 0);
    type_info *info = type_of(in, stored);
    cgen_value value = value_of(in, stored);
    place to = place_of(in, store, 1);
    LLVMAtomicOrdering ordering = LLVMGetOrdering(store);
    if (ordering == LLVMAtomicOrderingNotAtomic) {
        to.flags |= in->hints.are_wanted ? access_hints(in, store) : 0;
        store_value(in, info, to, value);
    } else {
        cgen_atomic_store(in->builder, value_type(in, info), to.pointer, value, orderings[ordering],
                          flags_of(in, to) | scope_flags(store));
    }
}

cgen_value import_atomicrmw(importer *in, LLVMValueRef rmw) {
    place at = place_of(in, rmw, 0);
    cgen_type type = value_type(in, type_of(in, rmw));
    return cgen_atomicrmw(in->builder, updates[LLVMGetAtomicRMWBinOp(rmw)], type, at.pointer,
                          operand(in, rmw, 1), orderings[LLVMGetOrdering(rmw)],
                          flags_of(in, at) | scope_flags(rmw));
}

cgen_value import_cmpxchg(importer *in, LLVMValueRef cmpxchg) {
    place at = place_of(in, cmpxchg, 0);
    cgen_value expected = operand(in, cmpxchg, 1);
    cgen_value desired = operand(in, cmpxchg, 2);
    uint64_t flags =
        flags_of(in, at) | scope_flags(cmpxchg) | (LLVMGetWeak(cmpxchg) ? CGEN_MAY_FAIL : 0);
    cgen_value succeeded = {0};
    cgen_value old = cgen_cmpxchg(
        in->builder, value_type(in, type_of(in, LLVMGetOperand(cmpxchg, 1))), at.pointer, expected,
        desired, orderings[LLVMGetCmpXchgSuccessOrdering(cmpxchg)],
        orderings[LLVMGetCmpXchgFailureOrdering(cmpxchg)], &succeeded, flags);
    return pair_result(in, cmpxchg, old, succeeded);
}

void import_fence(importer *in, LLVMValueRef fence) {
    cgen_fence(in->builder, orderings[LLVMGetOrdering(fence)], scope_flags(fence));
}
