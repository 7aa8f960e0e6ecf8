/* Calls: of functions, of intrinsics, and of the inline assembly that holds no instruction. */
#include "importer.h"
#include "intrinsics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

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
static cgen_value import_assembly(importer *in, LLVMValueRef call, LLVMValueRef assembly) {
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    if (!is_blank_assembly(text, length)) {
        refuse_value(in, "the inline assembly", call);
    }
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

cgen_value call_library(importer *in, const char *name, cgen_type result, const cgen_type *types,
                        const cgen_value *arguments, size_t count, uint64_t flags) {
    cgen_type signature = cgen_signature(in->context, result, types, count, 0);
    return cgen_call_indirect(in->builder, signature, library_function(in, name, signature),
                              arguments, count, flags);
}

/* `function` is NULL if the callee is computed. */
static cgen_value import_real_call(importer *in, LLVMValueRef call, LLVMValueRef callee,
                                   const global_info *function) {
    if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail) {
        refuse(in, "a `musttail` call");
    }
    if (LLVMGetNumOperandBundles(call)) {
        refuse_value(in, "the operand bundle of", call);
    }
    unsigned count = LLVMGetNumArgOperands(call);
    cgen_value *arguments = scratch_values(in, count);
    for (unsigned i = 0; i < count; i++) {
        arguments[i] = operand(in, call, i);
    }
    if (function && function->plain_call_type == LLVMGetCalledFunctionType(call)) {
        return cgen_call(in->builder, function->symbol, arguments, count, 0);
    }
    uint64_t flags = function ? function->call_flags : 0;
    if (LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                     in->attribute_kinds[ATTRIBUTE_RETURNS_TWICE])) {
        flags = CGEN_RETURNS_TWICE;
    }
    cgen_type signature = call_signature(in, call, count);
    return cgen_call_indirect(in->builder, signature, value_of(in, callee), arguments, count,
                              flags);
}

cgen_value import_call(importer *in, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    const map_entry *entry = map_probe(&in->globals, callee);
    bool is_declared = map_holds(&in->globals, entry);
    if (!is_declared && !LLVMIsAFunction(callee)) {
        return LLVMIsAInlineAsm(callee) ? import_assembly(in, call, callee)
                                        : import_real_call(in, call, callee, NULL);
    }
    const global_info *function = is_declared ? entry->pointer : declare_global(in, callee);
    return function->intrinsic ? function->intrinsic->import(in, call, function->intrinsic)
                               : import_real_call(in, call, callee, function);
}
