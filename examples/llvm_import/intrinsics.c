/* Finding an intrinsic's row, and the intrinsics for hints, memory, frames and traps. */
#include "intrinsics.h"

#include <string.h>

enum {
    JUMP_BUFFER_SIZE = 512 /* holds the jmp_buf of every C library that we know */
};

cgen_value unary_intrinsic(importer *in, LLVMValueRef call, const intrinsic *row) {
    return cgen_unary(in->builder, row->op, operand(in, call, 0), 0);
}

cgen_value binary_intrinsic(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_value left = operand(in, call, 0);
    return cgen_binary(in->builder, row->op, left, operand(in, call, 1), 0);
}

static cgen_value ignored(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)in, (void)call, (void)row;
    return (cgen_value){0};
}

static cgen_value first_argument(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return operand(in, call, 0);
}

static cgen_value zero(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return cgen_const_zero(in->builder, value_type(in, type_of(in, call)));
}

/* The size is unknown: 0 as a lower bound, or all ones as an upper bound. */
static cgen_value object_size(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return cgen_const_int(in->builder, value_type(in, type_of(in, call)),
                          immediate(call, 1) ? 0 : -1);
}

static cgen_value is_constant(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    LLVMValueRef value = LLVMGetOperand(call, 0);
    return cgen_const_uint(in->builder, in->boolean,
                           LLVMIsAConstantInt(value) || LLVMIsAConstantFP(value));
}

static uint64_t argument_alignment(const importer *in, LLVMValueRef call, unsigned index) {
    LLVMAttributeRef attribute =
        LLVMGetCallSiteEnumAttribute(call, index + 1, in->attribute_kinds[ATTRIBUTE_ALIGN]);
    return attribute ? LLVMGetEnumAttributeValue(attribute) : 1;
}

/* The three take a destination, a source or a byte, a size and whether they are volatile. */
static cgen_value block_memory(importer *in, LLVMValueRef call, uint64_t source_alignment,
                               void (*emit)(cgen_builder *, cgen_value, cgen_value, cgen_value,
                                            uint64_t)) {
    cgen_value destination = operand(in, call, 0);
    cgen_value source = operand(in, call, 1);
    cgen_value size = pointer_wide(in, LLVMGetOperand(call, 2), CGEN_OP_ZEXT);
    uint64_t flags = alignment_flags(in, argument_alignment(in, call, 0) | source_alignment);
    emit(in->builder, destination, source, size, flags | (immediate(call, 3) ? CGEN_VOLATILE : 0));
    return (cgen_value){0};
}

static cgen_value copy_memory(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return block_memory(in, call, argument_alignment(in, call, 1), cgen_memcpy);
}

static cgen_value move_memory(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return block_memory(in, call, argument_alignment(in, call, 1), cgen_memmove);
}

static cgen_value set_memory(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return block_memory(in, call, 0, cgen_memset);
}

/* A table's address plus the 32-bit entry that it has at an offset. */
static cgen_value load_relative(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_builder *builder = in->builder;
    cgen_value table = operand(in, call, 0);
    cgen_value offset = pointer_wide(in, LLVMGetOperand(call, 1), CGEN_OP_SEXT);
    cgen_value entry = cgen_load(builder, cgen_uint(in->context, 32),
                                 cgen_ptr_index(builder, table, offset, 1), 0);
    return cgen_ptr_index(builder, table, cgen_sext(builder, in->usize, entry), 1);
}

static cgen_value mask_pointer(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    type_info *info = type_of(in, call);
    cgen_value bits = cgen_convert(in->builder, CGEN_OP_PTR_TO_INT,
                                   shaped_like(in, info, in->usize), operand(in, call, 0), 0);
    bits = cgen_binary(in->builder, CGEN_OP_AND, bits, operand(in, call, 1), 0);
    return cgen_convert(in->builder, CGEN_OP_INT_TO_PTR, value_type(in, info), bits, 0);
}

static cgen_value start_list(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_va_start(in->builder, operand(in, call, 0));
    return (cgen_value){0};
}

static cgen_value copy_list(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value destination = operand(in, call, 0);
    cgen_va_copy(in->builder, destination, operand(in, call, 1));
    return (cgen_value){0};
}

static cgen_value save_stack(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)call, (void)row;
    return cgen_stack_save(in->builder);
}

static cgen_value restore_stack(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_stack_restore(in->builder, operand(in, call, 0));
    return (cgen_value){0};
}

/* LLVM allows null for the frames of callers. */
static cgen_value frame_address(importer *in, LLVMValueRef call, const intrinsic *row) {
    return immediate(call, 0) ? zero(in, call, row) : cgen_frame_address(in->builder);
}

static cgen_value return_address(importer *in, LLVMValueRef call, const intrinsic *row) {
    return immediate(call, 0) ? zero(in, call, row) : cgen_return_address(in->builder);
}

/* Not cgen_trap(), since LLVM's block goes on. */
static cgen_value trap(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)call, (void)row;
    cgen_trap_if(in->builder, cgen_const_uint(in->builder, in->boolean, 1));
    return (cgen_value){0};
}

static cgen_value clear_cache(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    const cgen_type types[] = {in->pointer, in->pointer};
    cgen_value range[2];
    range[0] = operand(in, call, 0);
    range[1] = operand(in, call, 1);
    return call_library(in, "__clear_cache", cgen_void(in->context), types, range, 2, 0);
}

/* __builtin_setjmp has a buffer of five words, whose second is the back end's. It gets the address
 * of a buffer for the C library's setjmp. */
static cgen_value jump_buffer_word(importer *in, LLVMValueRef call) {
    return cgen_ptr_offset(in->builder, operand(in, call, 0), in->pointer_bits / 8);
}

static cgen_value set_jump(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value buffer = cgen_slot_bytes(in->builder, JUMP_BUFFER_SIZE, 0);
    cgen_store(in->builder, in->pointer, jump_buffer_word(in, call), buffer, 0);
    return call_library(in, "_setjmp", cgen_int(in->context, 32), &in->pointer, &buffer, 1,
                        CGEN_RETURNS_TWICE);
}

static cgen_value long_jump(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    const cgen_type types[] = {in->pointer, cgen_int(in->context, 32)};
    cgen_value arguments[2];
    arguments[0] = cgen_load(in->builder, in->pointer, jump_buffer_word(in, call), 0);
    arguments[1] = cgen_const_int(in->builder, types[1], 1);
    return call_library(in, "_longjmp", cgen_void(in->context), types, arguments, 2, 0);
}

const intrinsic general_intrinsics[] = {
    {.name = "lifetime.start", ignored},
    {.name = "lifetime.end", ignored},
    {.name = "assume", ignored},
    {.name = "experimental.noalias.scope.decl", ignored},
    {.name = "invariant.start", zero},
    {.name = "invariant.end", ignored},
    {.name = "var.annotation", ignored},
    {.name = "codeview.annotation", ignored},
    {.name = "donothing", ignored},
    {.name = "sideeffect", ignored},
    {.name = "fake.use", ignored},
    {.name = "pseudoprobe", ignored},
    {.name = "prefetch", ignored},
    {.name = "x86.sse2.pause", ignored},
    {.name = "eh.unwind.init", ignored},
    {.name = "expect", first_argument},
    {.name = "expect.with.probability", first_argument},
    {.name = "annotation", first_argument},
    {.name = "ptr.annotation", first_argument},
    {.name = "launder.invariant.group", first_argument},
    {.name = "strip.invariant.group", first_argument},
    {.name = "arithmetic.fence", first_argument},
    {.name = "threadlocal.address", first_argument},
    {.name = "objectsize", object_size},
    {.name = "is.constant", is_constant},
    {.name = "memcpy", copy_memory},
    {.name = "memcpy.inline", copy_memory},
    {.name = "memmove", move_memory},
    {.name = "memset", set_memory},
    {.name = "memset.inline", set_memory},
    {.name = "load.relative", load_relative},
    {.name = "ptrmask", mask_pointer},
    {.name = "va_start", start_list},
    {.name = "va_copy", copy_list},
    {.name = "va_end", ignored},
    {.name = "stacksave", save_stack},
    {.name = "stackrestore", restore_stack},
    {.name = "frameaddress", frame_address},
    {.name = "returnaddress", return_address},
    {.name = "trap", trap},
    {.name = "debugtrap", trap},
    {.name = "ubsantrap", trap},
    {.name = "clear_cache", clear_cache},
    {.name = "eh.sjlj.setjmp", set_jump},
    {.name = "eh.sjlj.longjmp", long_jump},
    {0},
};

/* A prefix is not enough: llvm.memset.pattern is no llvm.memset. */
static bool is_row_of(const intrinsic *row, const char *name, unsigned id) {
    const size_t prefix = sizeof "llvm." - 1;
    if (row->name[0] != name[prefix]) {
        return false;
    }
    size_t length = strlen(row->name);
    return strncmp(name + prefix, row->name, length) == 0 &&
           LLVMLookupIntrinsicID(name, prefix + length) == id;
}

const intrinsic *find_intrinsic(importer *in, LLVMValueRef function) {
    static const intrinsic *const tables[] = {general_intrinsics, integer_intrinsics,
                                              float_intrinsics, vector_intrinsics};
    size_t length = 0;
    const char *name = LLVMGetValueName2(function, &length);
    unsigned id = LLVMGetIntrinsicID(function);
    for (size_t i = 0; id && i < COUNT_OF(tables); i++) {
        for (const intrinsic *row = tables[i]; row->name; row++) {
            if (is_row_of(row, name, id)) {
                return row;
            }
        }
    }
    refuse(in, "the intrinsic `%s`", name);
}
