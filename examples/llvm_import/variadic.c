/* Variadic arguments. Only for Xtensa does clang leave reading them to the `va_arg` instruction,
 * and there its callers and callees disagree on what is not a scalar. */
#include "importer.h"

#include <string.h>

static bool is_for_xtensa(const importer *in) {
    return strncmp(LLVMGetTarget(in->source), "xtensa", strlen("xtensa")) == 0;
}

/* Espressif's compilers follow GCC. */
bool passes_extra_by_pointer(const importer *in) {
    return is_for_xtensa(in) && !strstr(LLVMGetTarget(in->source), "-esp");
}

void copy_extra_arguments(importer *in, LLVMValueRef call, cgen_value *arguments, unsigned count) {
    for (unsigned i = LLVMCountParamTypes(LLVMGetCalledFunctionType(call)); i < count; i++) {
        LLVMAttributeRef copied =
            LLVMGetCallSiteEnumAttribute(call, i + 1, in->attribute_kinds[ATTRIBUTE_BY_VALUE]);
        if (!copied || !passes_extra_by_pointer(in)) {
            continue;
        }
        LLVMAttributeRef aligned =
            LLVMGetCallSiteEnumAttribute(call, i + 1, in->attribute_kinds[ATTRIBUTE_ALIGN]);
        LLVMTypeRef type = LLVMGetTypeAttributeValue(copied);
        uint64_t size = info_of(in, type)->size;
        uint64_t flags = alignment_flags(in, aligned ? LLVMGetEnumAttributeValue(aligned)
                                                     : LLVMABIAlignmentOfType(in->layout, type));
        cgen_value copy = cgen_slot_bytes(in->builder, size, flags);
        cgen_memcpy(in->builder, copy, arguments[i], cgen_const_uint(in->builder, in->usize, size),
                    flags);
        arguments[i] = copy;
    }
}

/* LLVM passes each lane in a word of its own, and aligns only vectors of up to 16 bytes. */
cgen_value import_va_arg(importer *in, LLVMValueRef instruction) {
    type_info *type = type_of(in, instruction);
    if (is_vector(type) && (type->element->bits < 32 || type->size > 16) && is_for_xtensa(in)) {
        refuse_value(in, "on Xtensa, the vector of", instruction);
    }
    return cgen_va_arg(in->builder, value_type(in, type), operand(in, instruction, 0));
}
