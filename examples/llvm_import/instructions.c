/* The dispatch on an instruction or constant expression, and those that only compute. */
#include "importer.h"

static const uint8_t operations[] = {
    [LLVMAdd] = CGEN_OP_ADD,
    [LLVMSub] = CGEN_OP_SUB,
    [LLVMMul] = CGEN_OP_MUL,
    [LLVMUDiv] = CGEN_OP_UDIV,
    [LLVMSDiv] = CGEN_OP_SDIV,
    [LLVMURem] = CGEN_OP_UREM,
    [LLVMSRem] = CGEN_OP_SREM,
    [LLVMAnd] = CGEN_OP_AND,
    [LLVMOr] = CGEN_OP_OR,
    [LLVMXor] = CGEN_OP_XOR,
    [LLVMShl] = CGEN_OP_SHL,
    [LLVMLShr] = CGEN_OP_LSHR,
    [LLVMAShr] = CGEN_OP_ASHR,
    [LLVMFAdd] = CGEN_OP_FADD,
    [LLVMFSub] = CGEN_OP_FSUB,
    [LLVMFMul] = CGEN_OP_FMUL,
    [LLVMFDiv] = CGEN_OP_FDIV,
    [LLVMFRem] = CGEN_OP_FREM,
    [LLVMTrunc] = CGEN_OP_TRUNC,
    [LLVMZExt] = CGEN_OP_ZEXT,
    [LLVMSExt] = CGEN_OP_SEXT,
    [LLVMFPToUI] = CGEN_OP_FLOAT_TO_UINT,
    [LLVMFPToSI] = CGEN_OP_FLOAT_TO_INT,
    [LLVMUIToFP] = CGEN_OP_UINT_TO_FLOAT,
    [LLVMSIToFP] = CGEN_OP_INT_TO_FLOAT,
    [LLVMFPTrunc] = CGEN_OP_FLOAT_CONVERT,
    [LLVMFPExt] = CGEN_OP_FLOAT_CONVERT,
    [LLVMPtrToInt] = CGEN_OP_PTR_TO_INT,
    [LLVMPtrToAddr] = CGEN_OP_PTR_TO_INT,
    [LLVMIntToPtr] = CGEN_OP_INT_TO_PTR,
};

/* LLVM numbers its integer and float predicates apart. */
static const uint8_t predicates[] = {
    [LLVMIntEQ] = CGEN_EQ,          [LLVMIntNE] = CGEN_NE,
    [LLVMIntUGT] = CGEN_UGT,        [LLVMIntUGE] = CGEN_UGE,
    [LLVMIntULT] = CGEN_ULT,        [LLVMIntULE] = CGEN_ULE,
    [LLVMIntSGT] = CGEN_SGT,        [LLVMIntSGE] = CGEN_SGE,
    [LLVMIntSLT] = CGEN_SLT,        [LLVMIntSLE] = CGEN_SLE,
    [LLVMRealOEQ] = CGEN_FEQ,       [LLVMRealUNE] = CGEN_FNE,
    [LLVMRealOGT] = CGEN_FGT,       [LLVMRealULE] = CGEN_FNOT_GT,
    [LLVMRealOGE] = CGEN_FGE,       [LLVMRealULT] = CGEN_FNOT_GE,
    [LLVMRealOLT] = CGEN_FLT,       [LLVMRealUGE] = CGEN_FNOT_LT,
    [LLVMRealOLE] = CGEN_FLE,       [LLVMRealUGT] = CGEN_FNOT_LE,
    [LLVMRealONE] = CGEN_FLT_OR_GT, [LLVMRealUEQ] = CGEN_FNOT_LT_OR_GT,
    [LLVMRealORD] = CGEN_FORDERED,  [LLVMRealUNO] = CGEN_FUNORDERED,
};

/* Operands are fetched in separate statements throughout. Fetching one may call the builder, and
 * the output must not depend on the order in which a C compiler evaluates arguments. */
static cgen_value import_binary(importer *in, LLVMValueRef value, LLVMOpcode opcode,
                                uint64_t flags) {
    cgen_value left = operand(in, value, 0);
    cgen_value right = operand(in, value, 1);
    if (in->hints.are_wanted && opcode == LLVMOr && is_constant_sum(value)) {
        return cgen_add(in->builder, left, right,
                        CGEN_NO_SIGNED_OVERFLOW | CGEN_NO_UNSIGNED_OVERFLOW);
    }
    flags |= in->hints.are_wanted || opcode == LLVMSDiv ? arithmetic_hints(value, opcode) : 0;
    return cgen_binary(in->builder, operations[opcode], left, right, flags);
}

/* Out of range, a shift or a conversion gives poison, which is harmless until it is used. In
 * registers an unchecked one is just as harmless. A wider one may work in memory, and is checked.
 */
static uint64_t range_flags(importer *in, LLVMValueRef value) {
    return lane_of(type_of(in, value))->bits <= 2 * in->pointer_bits ? CGEN_UNCHECKED : 0;
}

static cgen_value import_conversion(importer *in, LLVMValueRef value, LLVMOpcode opcode,
                                    uint64_t flags) {
    cgen_type type = value_type(in, type_of(in, value));
    return cgen_convert(in->builder, operations[opcode], type, operand(in, value, 0), flags);
}

static cgen_value import_bitcast(importer *in, LLVMValueRef cast) {
    LLVMValueRef source = LLVMGetOperand(cast, 0);
    cgen_value value = value_of(in, source);
    type_info *from = type_of(in, source);
    type_info *to = type_of(in, cast);
    if (from == to) {
        return value;
    }
    if (lane_of(to)->kind != LLVMPointerTypeKind) {
        return cgen_bitcast(in->builder, value_type(in, to), value);
    }
    /* Between a pointer and a vector of one. */
    return is_vector(to) ? cgen_splat(in->builder, value_type(in, to), value)
                         : cgen_extract(in->builder, value, 0);
}

static cgen_value import_compare(importer *in, LLVMValueRef compare, unsigned predicate) {
    cgen_value left = operand(in, compare, 0);
    cgen_value right = operand(in, compare, 1);
    return cgen_compare(in->builder, predicates[predicate], left, right);
}

static cgen_value import_float_compare(importer *in, LLVMValueRef compare) {
    LLVMRealPredicate predicate = LLVMGetFCmpPredicate(compare);
    if (predicate == LLVMRealPredicateFalse || predicate == LLVMRealPredicateTrue) {
        return cgen_const_uint(in->builder, value_type(in, type_of(in, compare)),
                               predicate == LLVMRealPredicateTrue);
    }
    return import_compare(in, compare, predicate);
}

static cgen_value import_select(importer *in, LLVMValueRef select) {
    cgen_value condition = operand(in, select, 0);
    cgen_value if_true = operand(in, select, 1);
    return cgen_select(in->builder, condition, if_true, operand(in, select, 2));
}

/* Whether operand `position` is a constant that names a lane of operand 0. */
static bool is_fixed_lane(importer *in, LLVMValueRef instruction, unsigned position,
                          uint64_t *lane) {
    LLVMValueRef index = LLVMGetOperand(instruction, position);
    if (!LLVMIsAConstantInt(index) || type_of(in, index)->bits > 64) {
        return false;
    }
    *lane = LLVMConstIntGetZExtValue(index);
    return *lane < type_of(in, LLVMGetOperand(instruction, 0))->count;
}

static cgen_value import_extract_element(importer *in, LLVMValueRef instruction) {
    cgen_value vector = operand(in, instruction, 0);
    uint64_t lane = 0;
    return is_fixed_lane(in, instruction, 1, &lane)
               ? cgen_extract(in->builder, vector, lane)
               : cgen_extract_lane(in->builder, vector, operand(in, instruction, 1));
}

static cgen_value import_insert_element(importer *in, LLVMValueRef instruction) {
    cgen_value vector = operand(in, instruction, 0);
    cgen_value element = operand(in, instruction, 1);
    uint64_t lane = 0;
    return is_fixed_lane(in, instruction, 2, &lane)
               ? cgen_insert(in->builder, vector, lane, element)
               : cgen_insert_lane(in->builder, vector, operand(in, instruction, 2), element);
}

static cgen_value import_shuffle(importer *in, LLVMValueRef shuffle) {
    if (!LLVMIsAShuffleVectorInst(shuffle)) {
        refuse_value(in, "the constant", shuffle);
    }
    unsigned count = LLVMGetNumMaskElements(shuffle);
    uint32_t *indices = allocate(in, &in->scratch, count * sizeof *indices);
    for (unsigned i = 0; i < count; i++) {
        int index = LLVMGetMaskValue(shuffle, i);
        indices[i] = index < 0 ? 0 : (uint32_t)index;
    }
    cgen_value first = operand(in, shuffle, 0);
    return cgen_shuffle(in->builder, first, operand(in, shuffle, 1), indices, count);
}

static cgen_value import_extract_value(importer *in, LLVMValueRef extract) {
    if (map_holds(&in->values, map_probe(&in->values, extract))) {
        return (cgen_value){0}; /* pair_result() has defined it */
    }
    cgen_value value = operand(in, extract, 0);
    const unsigned *indices = LLVMGetIndices(extract);
    for (unsigned i = 0, count = LLVMGetNumIndices(extract); i < count; i++) {
        value = cgen_extract(in->builder, value, indices[i]);
    }
    return value;
}

static cgen_value insert_at(importer *in, cgen_value aggregate, const unsigned *indices,
                            unsigned count, cgen_value member) {
    if (count > 1) {
        member = insert_at(in, cgen_extract(in->builder, aggregate, indices[0]), indices + 1,
                           count - 1, member);
    }
    return cgen_insert(in->builder, aggregate, indices[0], member);
}

static cgen_value import_insert_value(importer *in, LLVMValueRef insert) {
    cgen_value aggregate = operand(in, insert, 0);
    return insert_at(in, aggregate, LLVMGetIndices(insert), LLVMGetNumIndices(insert),
                     operand(in, insert, 1));
}

cgen_value pair_result(importer *in, LLVMValueRef instruction, cgen_value first,
                       cgen_value second) {
    const cgen_value parts[] = {first, second};
    bool is_used_whole = false;
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAExtractValueInst(user)) {
            define_value(in, user, parts[LLVMGetIndices(user)[0]]);
        } else {
            is_used_whole = true;
        }
    }
    return is_used_whole
               ? cgen_aggregate(in->builder, value_type(in, type_of(in, instruction)), parts, 2)
               : (cgen_value){0};
}

cgen_value pointer_wide(importer *in, LLVMValueRef value, cgen_op extension) {
    cgen_value integer = value_of(in, value);
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type == in->source_usize) {
        return integer;
    }
    type_info *info = info_of(in, type);
    return cgen_convert(in->builder,
                        lane_of(info)->bits < in->pointer_bits ? extension : CGEN_OP_TRUNC,
                        shaped_like(in, info, in->usize), integer, 0);
}

/* Gives no value for an instruction that has none. */
static ALWAYS_INLINE cgen_value import_operation(importer *in, LLVMValueRef value,
                                                 LLVMOpcode opcode) {
    switch (opcode) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFDiv:
    case LLVMFRem:
        return import_binary(in, value, opcode, 0);
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return import_binary(in, value, opcode, range_flags(in, value));
    case LLVMFNeg:
        return cgen_unary(in->builder, CGEN_OP_FNEG, operand(in, value, 0), 0);
    case LLVMZExt:
        /* clang leaves an unused one, to 64 bits, beside each `?:` that becomes a select. */
        return LLVMGetFirstUse(value) ? import_conversion(in, value, opcode, 0) : (cgen_value){0};
    case LLVMTrunc:
    case LLVMSExt:
    case LLVMUIToFP:
    case LLVMSIToFP:
    case LLVMFPTrunc:
    case LLVMFPExt:
    case LLVMPtrToInt:
    case LLVMPtrToAddr:
    case LLVMIntToPtr:
        return import_conversion(in, value, opcode, 0);
    case LLVMFPToUI:
    case LLVMFPToSI:
        return import_conversion(in, value, opcode, range_flags(in, value));
    case LLVMBitCast:
        return import_bitcast(in, value);
    case LLVMICmp:
        return import_compare(in, value, LLVMGetICmpPredicate(value));
    case LLVMFCmp:
        return import_float_compare(in, value);
    case LLVMSelect:
        return import_select(in, value);
    case LLVMFreeze:
        return operand(in, value, 0);
    case LLVMPHI:
        return import_phi(in, value);
    case LLVMCall:
        return import_call(in, value);
    case LLVMVAArg:
        return import_va_arg(in, value);
    case LLVMAlloca:
        return import_alloca(in, value);
    case LLVMGetElementPtr:
        return import_address(in, value);
    case LLVMLoad:
        return import_load(in, value);
    case LLVMStore:
        import_store(in, value);
        return (cgen_value){0};
    case LLVMFence:
        import_fence(in, value);
        return (cgen_value){0};
    case LLVMAtomicRMW:
        return import_atomicrmw(in, value);
    case LLVMAtomicCmpXchg:
        return import_cmpxchg(in, value);
    case LLVMExtractElement:
        return import_extract_element(in, value);
    case LLVMInsertElement:
        return import_insert_element(in, value);
    case LLVMShuffleVector:
        return import_shuffle(in, value);
    case LLVMExtractValue:
        return import_extract_value(in, value);
    case LLVMInsertValue:
        return import_insert_value(in, value);
    default:
        refuse_value(in, "the operation", value);
    }
}

cgen_value import_expression(importer *in, LLVMValueRef expression) {
    return import_operation(in, expression, LLVMGetConstOpcode(expression));
}

/* Instructions mostly lie in memory in their order, about three cache lines apart, and far more of
 * them than a cache holds. A prefetch of anything else does no harm. */
static inline void prefetch_after(LLVMValueRef instruction) {
#pragma GCC unroll 3
    for (uintptr_t line = 0; line < 3; line++) {
        __builtin_prefetch((const void *)((uintptr_t)instruction + 2048 + line * 64));
    }
}

void import_instructions(importer *in, LLVMValueRef first, LLVMValueRef terminator) {
    for (LLVMValueRef each = first; each != terminator; each = LLVMGetNextInstruction(each)) {
        prefetch_after(each);
        cgen_value value = import_operation(in, each, LLVMGetInstructionOpcode(each));
        if (value.id) {
            define_value(in, each, value);
        }
    }
}
