/* Addresses, the stack, and accesses. No address is `inbounds`, since cgen's wrap. */
#include "targets/llvm/llvm.h"

LLVMValueRef llvm_new_slot(const llvm_writer *out, uint64_t size, uint32_t alignment) {
    LLVMTypeRef bytes = LLVMArrayType2(llvm_integer(out, 8), size ? size : 1);
    LLVMValueRef slot = LLVMBuildAlloca(out->entry_builder, bytes, "");
    LLVMSetAlignment(slot, alignment);
    return slot;
}

/* The empty assembly writes only there and keeps no copy of the address, so LLVM can still forward
 * and drop stores. */
void llvm_settle(const llvm_writer *out, LLVMValueRef memory) {
    enum {
        WRITES_ARGUMENTS = 2, /* the upper of the two bits for that kind of place */
        CAPTURES_NOTHING = 0
    };
    static const char constraint[] = "=*m";
    if (!out->job->options->level) {
        return;
    }
    LLVMTypeRef pointer = LLVMTypeOf(memory);
    LLVMTypeRef type = LLVMFunctionType(llvm_type(out, IR_VOID), &pointer, 1, false);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraint, sizeof constraint - 1, false,
                                            false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(out->builder, type, nothing, &memory, 1, "");
    llvm_mark_bytes(out, call, 1, "elementtype", 1);
    LLVMAddCallSiteAttribute(call, 1, llvm_attribute(out, "captures", CAPTURES_NOTHING));
    const LLVMAttributeRef effects[] = {llvm_attribute(out, "memory", WRITES_ARGUMENTS),
                                        llvm_attribute(out, "nounwind", 0),
                                        llvm_attribute(out, "willreturn", 0)};
    for (size_t i = 0; i < COUNT_OF(effects); i++) {
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, effects[i]);
    }
}

static LLVMValueRef advance(const llvm_writer *out, LLVMValueRef address, LLVMValueRef index,
                            uint64_t scale) {
    LLVMTypeRef byte = llvm_integer(out, 8);
    return LLVMBuildGEP2(out->builder, scale == 1 ? byte : LLVMArrayType2(byte, scale), address,
                         &index, 1, "");
}

static LLVMValueRef offset_by(const llvm_writer *out, LLVMValueRef address, int64_t bytes) {
    uint64_t bits = llvm_layout(out, IR_POINTER)->bits;
    return bytes ? advance(out, address, llvm_number(out, bits, (uint64_t)bytes), 1) : address;
}

static LLVMMetadataRef tag_type(const llvm_writer *out, uint32_t number, LLVMMetadataRef parent) {
    const char name[] = {(char)('a' + number / 16), (char)('a' + number % 16)};
    LLVMMetadataRef fields[] = {LLVMMDStringInContext2(out->llvm, name, sizeof name), parent,
                                LLVMValueAsMetadata(llvm_number(out, 64, 0))};
    return LLVMMDNodeInContext2(out->llvm, fields, parent ? COUNT_OF(fields) : 1);
}

/* Alias tags become a tree of scalar types: each member below its type. */
static LLVMValueRef tag_for(llvm_writer *out, uint32_t type, uint32_t member) {
    if (!out->tags[type][member]) {
        LLVMMetadataRef node = tag_type(out, type, tag_type(out, 0, NULL));
        node = member ? tag_type(out, member, node) : node;
        LLVMMetadataRef fields[] = {node, node, LLVMValueAsMetadata(llvm_number(out, 64, 0))};
        out->tags[type][member] = LLVMMetadataAsValue(
            out->llvm, LLVMMDNodeInContext2(out->llvm, fields, COUNT_OF(fields)));
    }
    return out->tags[type][member];
}

static LLVMAtomicOrdering ordering_of(cgen_ordering ordering) {
    static const uint8_t orderings[] = {LLVMAtomicOrderingNotAtomic,
                                        LLVMAtomicOrderingUnordered,
                                        LLVMAtomicOrderingMonotonic,
                                        LLVMAtomicOrderingAcquire,
                                        LLVMAtomicOrderingRelease,
                                        LLVMAtomicOrderingAcquireRelease,
                                        LLVMAtomicOrderingSequentiallyConsistent};
    return orderings[ordering];
}

/* Finishes a load or a store. Around setjmp, only volatile accesses keep a slot up to date. */
static LLVMValueRef describe(llvm_writer *out, LLVMValueRef access, uint32_t flags) {
    LLVMSetAlignment(access, ir_access_alignment(flags));
    LLVMSetVolatile(access, flags & IR_VOLATILE || out->function->flags & IR_HAS_RETURNS_TWICE);
    if (ir_access_ordering(flags)) {
        LLVMSetOrdering(access, ordering_of(ir_access_ordering(flags)));
        LLVMSetAtomicSingleThread(access, (flags & IR_SINGLE_THREAD) != 0);
    } else if (flags & IR_TYPE_TAG) {
        LLVMSetMetadata(access, LLVMGetMDKindIDInContext(out->llvm, "tbaa", 4),
                        tag_for(out, flags >> IR_TYPE_TAG_SHIFT,
                                (flags & IR_MEMBER_TAG) >> IR_MEMBER_TAG_SHIFT));
    }
    return access;
}

/* An access of exact bytes goes in pieces whose sizes are powers of two. This gives the size of the
 * one at `at`, or 0 at the end. */
static uint64_t piece_size(const ir_type *type, uint32_t flags, uint64_t at) {
    if (!(flags & IR_EXACT_BYTES)) {
        return type->size - at;
    }
    uint64_t left = (type->bits + 7) / 8 - at;
    return left ? UINT64_C(1) << min_u32(highest_bit(left), 3) : 0;
}

static uint32_t piece_flags(uint32_t flags, uint64_t at) {
    return (flags & ~(UINT32_C(31) << IR_ALIGNMENT_SHIFT)) |
           ir_aligned(ir_access_alignment(flags) | at);
}

static LLVMValueRef load(llvm_writer *out, ir_type_id id, LLVMValueRef address, uint32_t flags) {
    LLVMBuilderRef b = out->builder;
    const ir_type *type = llvm_layout(out, id);
    if (!ir_is_integer_kind(type)) {
        return describe(out, LLVMBuildLoad2(b, llvm_type(out, id), address, ""), flags);
    }
    LLVMValueRef value = NULL;
    for (uint64_t at = 0, size; (size = piece_size(type, flags, at)) != 0; at += size) {
        LLVMValueRef piece = LLVMBuildLoad2(b, llvm_integer(out, 8 * size),
                                            offset_by(out, address, (int64_t)at), "");
        describe(out, piece, piece_flags(flags, at));
        /* LLVM 22 would join the pieces wrongly, since together they are wider than their value. */
        if (at && type->bits % 8) {
            piece = LLVMBuildFreeze(b, piece, "");
        }
        piece = LLVMBuildIntCast2(b, piece, llvm_type(out, id), false, "");
        value =
            at ? LLVMBuildOr(b, value,
                             LLVMBuildShl(b, piece, llvm_number(out, type->bits, 8 * at), ""), "")
               : piece;
    }
    return value;
}

static void store(llvm_writer *out, LLVMValueRef address, ir_ref stored, uint32_t flags) {
    LLVMBuilderRef b = out->builder;
    const ir_type *type = llvm_layout(out, out->function->instructions[stored].type);
    LLVMValueRef value = llvm_value(out, stored);
    if (!ir_is_integer_kind(type)) {
        describe(out, LLVMBuildStore(b, value, address), flags);
        return;
    }
    value = LLVMBuildIntCast2(b, value, llvm_integer(out, 8 * type->size), (flags & IR_SIGNED) != 0,
                              "");
    for (uint64_t at = 0, size; (size = piece_size(type, flags, at)) != 0; at += size) {
        LLVMValueRef piece =
            at ? LLVMBuildLShr(b, value, llvm_number(out, 8 * type->size, 8 * at), "") : value;
        piece = LLVMBuildIntCast2(b, piece, llvm_integer(out, 8 * size), false, "");
        describe(out, LLVMBuildStore(b, piece, offset_by(out, address, (int64_t)at)),
                 piece_flags(flags, at));
    }
}

static void move_block(llvm_writer *out, const ir_instruction *it, LLVMValueRef address) {
    const ir_ref *list = ir_list(out->function, it).items;
    LLVMValueRef source = llvm_value(out, list[0]), size = llvm_value(out, list[1]);
    unsigned alignment = ir_access_alignment(it->c);
    LLVMValueRef call = it->opcode == IR_MEMSET
                            ? LLVMBuildMemSet(out->builder, address, source, size, alignment)
                            : (it->opcode == IR_MEMCPY ? LLVMBuildMemCpy : LLVMBuildMemMove)(
                                  out->builder, address, alignment, source, alignment, size);
    LLVMSetOperand(call, 3, llvm_number(out, 1, (it->c & IR_VOLATILE) != 0));
}

static LLVMValueRef update(llvm_writer *out, const ir_instruction *it, LLVMValueRef address) {
    static const uint8_t operations[] = {
        LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpSub,
        LLVMAtomicRMWBinOpAnd,  LLVMAtomicRMWBinOpOr,  LLVMAtomicRMWBinOpXor,
        LLVMAtomicRMWBinOpNand, LLVMAtomicRMWBinOpMax, LLVMAtomicRMWBinOpMin,
        LLVMAtomicRMWBinOpUMax, LLVMAtomicRMWBinOpUMin};
    LLVMValueRef made = LLVMBuildAtomicRMW(
        out->builder, operations[ir_access_rmw(it->c)], address, llvm_value(out, it->b),
        ordering_of(ir_access_ordering(it->c)), (it->c & IR_SINGLE_THREAD) != 0);
    /* Or LLVM would turn one that changes nothing into a load. */
    LLVMSetVolatile(made, it->c & IR_VOLATILE || LLVMIsConstant(llvm_value(out, it->b)));
    return made;
}

static LLVMValueRef exchange(const llvm_writer *out, uint32_t flags, LLVMValueRef address,
                             LLVMValueRef expected, LLVMValueRef desired) {
    cgen_ordering success = ir_access_ordering(flags);
    LLVMValueRef made = LLVMBuildAtomicCmpXchg(
        out->builder, address, expected, desired, ordering_of(success),
        ordering_of(back_end_failure_ordering(success)), (flags & IR_SINGLE_THREAD) != 0);
    LLVMSetVolatile(made, (flags & IR_VOLATILE) != 0);
    return LLVMBuildExtractValue(out->builder, made, 0, "");
}

static LLVMValueRef join_words(llvm_writer *out, const ir_ref *words, uint64_t bits) {
    LLVMBuilderRef b = out->builder;
    LLVMTypeRef both = llvm_integer(out, 2 * bits);
    LLVMValueRef high = LLVMBuildShl(b, LLVMBuildZExt(b, llvm_value(out, words[1]), both, ""),
                                     llvm_number(out, 2 * bits, bits), "");
    return LLVMBuildOr(b, high, LLVMBuildZExt(b, llvm_value(out, words[0]), both, ""), "");
}

static void exchange_words(llvm_writer *out, ir_ref ref, LLVMValueRef address) {
    const ir_instruction *it = &out->function->instructions[ref];
    const ir_ref *words = ir_list(out->function, it).items;
    uint64_t bits = llvm_layout(out, IR_POINTER)->bits;
    LLVMValueRef expected = join_words(out, words, bits);
    LLVMValueRef found = exchange(out, it->c, address, expected, join_words(out, words + 2, bits));
    for (it++; it->opcode == IR_RESULT; it++) {
        LLVMValueRef word =
            LLVMBuildLShr(out->builder, found, llvm_number(out, 2 * bits, it->b * bits), "");
        out->values[++ref] = LLVMBuildTrunc(out->builder, word, llvm_integer(out, bits), "");
    }
}

bool llvm_access(llvm_writer *out, ir_ref ref) {
    const ir_instruction *it = &out->function->instructions[ref];
    LLVMValueRef a = ir_operations[it->opcode].a == IR_FIELD_VALUE ? llvm_value(out, it->a) : NULL;
    LLVMTypeRef pointer = llvm_type(out, IR_POINTER);
    LLVMValueRef *result = &out->values[ref];
    switch (it->opcode) {
    case IR_GET:
        *result = load(out, it->type, a, ir_aligned(LLVMGetAlignment(a)));
        return true;
    case IR_SET:
        store(out, a, it->b, ir_aligned(LLVMGetAlignment(a)));
        return true;
    case IR_PTR_OFFSET:
        *result = offset_by(out, a, (int32_t)it->b);
        return true;
    case IR_PTR_INDEX:
        *result = advance(out, a, llvm_value(out, it->b), it->c);
        return true;
    case IR_THREAD_LOCAL: {
        back_end_place place = back_end_address_of(out->job, it->a);
        a = llvm_global(out, place.base, NULL);
        a = llvm_intrinsic(out, "llvm.threadlocal.address", pointer, NULL, &a, 1);
        *result = offset_by(out, a, (int64_t)place.offset);
        return true;
    }
    case IR_ALLOCA:
        *result = LLVMBuildArrayAlloca(out->builder, llvm_integer(out, 8), a, "");
        LLVMSetAlignment(*result, it->b);
        llvm_settle(out, *result);
        (void)VECTOR_PUSH(&out->context->memory, &out->allocas, *result);
        return true;
    case IR_STACK_SAVE:
        *result = llvm_intrinsic(out, "llvm.stacksave", pointer, NULL, NULL, 0);
        return true;
    case IR_STACK_RESTORE:
    case IR_VA_START:
        llvm_intrinsic(out, it->opcode == IR_VA_START ? "llvm.va_start" : "llvm.stackrestore",
                       pointer, NULL, &a, 1);
        return true;
    case IR_FRAME_ADDRESS:
    case IR_RETURN_ADDRESS:
        a = llvm_number(out, 32, 0);
        *result = it->opcode == IR_FRAME_ADDRESS
                      ? llvm_intrinsic(out, "llvm.frameaddress", pointer, NULL, &a, 1)
                      : llvm_intrinsic(out, "llvm.returnaddress", NULL, NULL, &a, 1);
        return true;
    case IR_LOAD:
    case IR_ATOMIC_LOAD:
        *result = load(out, it->type, a, it->c);
        return true;
    case IR_STORE:
    case IR_ATOMIC_STORE:
        store(out, a, it->b, it->c);
        return true;
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        move_block(out, it, a);
        return true;
    case IR_ATOMIC_RMW:
        *result = update(out, it, a);
        return true;
    case IR_CMPXCHG: {
        const ir_ref *list = ir_list(out->function, it).items;
        *result = exchange(out, it->c, a, llvm_value(out, list[0]), llvm_value(out, list[1]));
        return true;
    }
    case IR_CMPXCHG_WORDS:
        exchange_words(out, ref, a);
        return true;
    case IR_FENCE:
        LLVMBuildFence(out->builder, ordering_of(ir_access_ordering(it->c)),
                       (it->c & IR_SINGLE_THREAD) != 0, "");
        return true;
    default:
        return false;
    }
}
