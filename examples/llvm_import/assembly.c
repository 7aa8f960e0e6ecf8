/* The inline assembly that needs no assembler: empty text, and a lone system call. */
#include "importer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    SYSTEM_CALL_WORDS = 7 /* the number, then the arguments */
};

/* Linux's system calls as Zig's library writes them. It has some even when it links libc. */
static const struct system_call {
    const char *target, *text, *result;
    const char *words[SYSTEM_CALL_WORDS];
} system_calls[] = {
    {"x86_64-linux",
     "syscall",
     "={rax}",
     {",{rax}", ",{rdi}", ",{rsi}", ",{rdx}", ",{r10}", ",{r8}", ",{r9}"}},
    {"aarch64-linux",
     "svc #0",
     "={x0}",
     {",{x8}", ",{x0}", ",{x1}", ",{x2}", ",{x3}", ",{x4}", ",{x5}"}},
};

bool is_blank_assembly(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (!isspace((unsigned char)text[i])) {
            return false;
        }
    }
    return true;
}

/* Puts the input that is tied to an output of type `to` in that type. */
static cgen_value pass_through(importer *in, LLVMValueRef call, LLVMValueRef input, type_info *to) {
    cgen_value value = value_of(in, input);
    type_info *from = type_of(in, input);
    if (from == to) {
        return value;
    }
    if (from->kind == LLVMPointerTypeKind) {
        return cgen_convert(in->builder, CGEN_OP_PTR_TO_INT, value_type(in, to), value, 0);
    }
    if (to->kind == LLVMPointerTypeKind) {
        return cgen_convert(in->builder, CGEN_OP_INT_TO_PTR, in->pointer, value, 0);
    }
    if (from->kind == LLVMIntegerTypeKind && to->kind == LLVMIntegerTypeKind) {
        cgen_op resize = to->bits < from->bits ? CGEN_OP_TRUNC : CGEN_OP_ZEXT;
        return cgen_convert(in->builder, resize, value_type(in, to), value, 0);
    }
    if (!from->bits || from->bits != to->bits) {
        refuse_value(in, "the inline assembly", call);
    }
    return cgen_bitcast(in->builder, value_type(in, to), value);
}

/* Gives each of the `count` results of empty assembly the input that is tied to it, or NULL.
 * Constraints are outputs ("=r"), outputs through an argument ("=*m"), inputs ("r", or the number
 * of an output) and clobbers ("~{memory}"). */
static LLVMValueRef *tied_inputs(importer *in, LLVMValueRef call, size_t count) {
    size_t length = 0;
    const char *text = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(call), &length);
    LLVMValueRef *inputs = allocate_zeroed(in, &in->scratch, count * sizeof(LLVMValueRef));
    size_t *result_of = allocate(in, &in->scratch, length * sizeof *result_of);
    size_t outputs = 0;
    size_t results = 0;
    unsigned argument = 0;
    for (size_t at = 0; at < length; at += strcspn(text + at, ",") + 1) {
        if (text[at] == '=') {
            bool is_indirect = text[at + 1] == '*';
            result_of[outputs++] = is_indirect ? count : results++;
            argument += is_indirect;
        } else if (isdigit((unsigned char)text[at])) {
            size_t output = strtoul(text + at, NULL, 10);
            if (output >= outputs || result_of[output] >= count) {
                refuse_value(in, "the inline assembly", call);
            }
            inputs[result_of[output]] = LLVMGetOperand(call, argument++);
        } else if (text[at] != '~') {
            argument++;
        }
    }
    return inputs;
}

/* Empty assembly hides values, or memory, from an optimizer. */
static cgen_value import_empty_assembly(importer *in, LLVMValueRef call, LLVMValueRef assembly) {
    if (LLVMGetInlineAsmHasSideEffects(assembly)) {
        cgen_fence(in->builder, CGEN_SEQ_CST, CGEN_SINGLE_THREAD);
    }
    type_info *info = type_of(in, call);
    if (info->kind == LLVMVoidTypeKind) {
        return (cgen_value){0};
    }
    bool has_many = info->kind == LLVMStructTypeKind;
    size_t count = has_many ? info->count : 1;
    LLVMValueRef *inputs = tied_inputs(in, call, count);
    cgen_value *results = scratch_values(in, count);
    for (size_t i = 0; i < count; i++) {
        type_info *type = has_many ? info->fields[i].type : info;
        results[i] = inputs[i] ? pass_through(in, call, inputs[i], type)
                               : cgen_const_zero(in->builder, value_type(in, type));
    }
    return has_many ? cgen_aggregate(in->builder, value_type(in, info), results, count)
                    : results[0];
}

static bool skip_prefix(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    bool is_there = strncmp(*text, prefix, length) == 0;
    *text += is_there ? length : 0;
    return is_there;
}

static bool is_system_call(importer *in, LLVMValueRef call, const struct system_call *form) {
    size_t length = 0;
    LLVMValueRef assembly = LLVMGetCalledValue(call);
    const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
    unsigned count = LLVMGetNumArgOperands(call);
    bool matches = target_is(in, form->target) && count <= SYSTEM_CALL_WORDS &&
                   strcmp(LLVMGetInlineAsmAsmString(assembly, &length), form->text) == 0 &&
                   LLVMTypeOf(call) == in->source_usize && skip_prefix(&constraints, form->result);
    for (unsigned i = 0; matches && i < count; i++) {
        matches = skip_prefix(&constraints, form->words[i]);
    }
    return matches && count > 0;
}

/* libc's syscall() gives -1 and sets errno, where the kernel gives minus the error. */
static cgen_value import_system_call(importer *in, LLVMValueRef call) {
    cgen_builder *builder = in->builder;
    cgen_type types[SYSTEM_CALL_WORDS];
    cgen_value words[SYSTEM_CALL_WORDS];
    unsigned count = LLVMGetNumArgOperands(call);
    for (unsigned i = 0; i < count; i++) {
        types[i] = in->usize;
        words[i] = pass_through(in, call, LLVMGetOperand(call, i), type_of(in, call));
    }
    cgen_type error_type = cgen_int(in->context, 32);
    cgen_value error = call_library(in, "__errno_location", in->pointer, NULL, NULL, 0, 0);
    cgen_value earlier_error = cgen_load(builder, error_type, error, 0);
    cgen_type signature = cgen_signature(in->context, in->usize, types, 1, CGEN_VARIADIC);
    cgen_value function = library_function(in, "syscall", signature);
    signature = cgen_signature_extend(in->context, signature, types + 1, NULL, count - 1);
    cgen_value result = cgen_call_indirect(builder, signature, function, words, count, 0);
    cgen_value code = cgen_sext(builder, in->usize, cgen_load(builder, error_type, error, 0));
    cgen_store(builder, error_type, error, earlier_error, 0);
    cgen_value has_failed =
        cgen_compare(builder, CGEN_EQ, result, cgen_const_int(builder, in->usize, -1));
    return cgen_select(builder, has_failed, cgen_unary(builder, CGEN_OP_NEG, code, 0), result);
}

cgen_value import_assembly(importer *in, LLVMValueRef call, LLVMValueRef assembly) {
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    if (is_blank_assembly(text, length)) {
        return import_empty_assembly(in, call, assembly);
    }
    for (size_t i = 0; i < COUNT_OF(system_calls); i++) {
        if (is_system_call(in, call, &system_calls[i])) {
            return import_system_call(in, call);
        }
    }
    refuse_value(in, "the inline assembly", call);
}
