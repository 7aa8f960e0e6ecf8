/* Calls, of functions and of intrinsics. */
#include "intrinsics.h"

cgen_value call_library(importer *in, const char *name, cgen_type result, const cgen_type *types,
                        const cgen_value *arguments, size_t count, uint64_t flags) {
    cgen_type signature = cgen_signature(in->context, result, types, count, 0);
    return cgen_call_indirect(in->builder, signature, library_function(in, name, signature),
                              arguments, count, flags);
}

/* The call ends its block, and so stands for the `ret` that follows too. */
static cgen_value import_tail_call(importer *in, LLVMValueRef call, LLVMValueRef callee,
                                   const cgen_value *arguments, unsigned count) {
    /* Such a call hands on the extra arguments as they came, which the API cannot say. */
    if (LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call))) {
        refuse(in, "a variadic `musttail` call");
    }
    cgen_type signature = call_signature(in, call, count);
    in->made_return = LLVMGetNextInstruction(call);
    return cgen_call_indirect(in->builder, signature, value_of(in, callee), arguments, count,
                              CGEN_TAIL_CALL);
}

/* `function` is NULL if the callee is computed. */
static cgen_value import_real_call(importer *in, LLVMValueRef call, LLVMValueRef callee,
                                   const global_info *function) {
    if (LLVMGetNumOperandBundles(call)) {
        refuse_value(in, "the operand bundle of", call);
    }
    unsigned count = LLVMGetNumArgOperands(call);
    cgen_value *arguments = scratch_values(in, count);
    for (unsigned i = 0; i < count; i++) {
        arguments[i] = operand(in, call, i);
    }
    if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail) {
        return import_tail_call(in, call, callee, arguments, count);
    }
    if (function && function->plain_call_type == LLVMGetCalledFunctionType(call)) {
        cgen_value differs =
            function->compares_bytes ? compare_bytes_inline(in, call, arguments) : (cgen_value){0};
        return differs.id ? differs
                          : cgen_call(in->builder,
                                      function->stand_in.id ? function->stand_in : function->symbol,
                                      arguments, count, 0);
    }
    uint64_t flags = function ? function->call_flags : 0;
    if (LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                     in->attribute_kinds[ATTRIBUTE_RETURNS_TWICE])) {
        flags = CGEN_RETURNS_TWICE;
    }
    copy_extra_arguments(in, call, arguments, count);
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
