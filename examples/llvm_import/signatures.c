/* Signatures, from function types, calling conventions and parameter attributes. The front end that
 * made the module has applied the C ABI already, so every signature is CGEN_LOWERED. */
#include "importer.h"

#include <string.h>

/* By attribute_role. */
static const char *const attribute_names[] = {"",
                                              "signext",
                                              "byval",
                                              "sret",
                                              "align",
                                              "alignstack",
                                              "returns_twice",
                                              "naked",
                                              "nounwind",
                                              "alwaysinline",
                                              "inlinehint",
                                              "noinline",
                                              "cold",
                                              "noreturn",
                                              "willreturn",
                                              "memory",
                                              "noalias",
                                              "inreg",
                                              "nest",
                                              "inalloca",
                                              "preallocated",
                                              "swiftself",
                                              "swifterror",
                                              "swiftasync"};

/* Other names for the C convention of some targets. */
static const struct {
    unsigned convention;
    const char *target;
} c_conventions[] = {{LLVMCCallConv, ""},
                     {LLVMX8664SysVCallConv, "x86_64-linux"},
                     {LLVMARMAAPCSVFPCallConv, "arm-linux"}};

/* A function or a call: LLVM has separate accessors for their attributes. */
typedef struct attribute_owner {
    LLVMValueRef value;
    unsigned (*count)(LLVMValueRef, LLVMAttributeIndex);
    void (*get)(LLVMValueRef, LLVMAttributeIndex, LLVMAttributeRef *);
} attribute_owner;

typedef struct parameter {
    cgen_type type;
    uint64_t attributes;
} parameter;

void learn_attributes(importer *in) {
    in->attribute_roles = allocate_zeroed(in, &in->lasting, LLVMGetLastEnumAttributeKind() + 1);
    for (size_t role = ATTRIBUTE_HINT + 1; role < COUNT_OF(attribute_names); role++) {
        const char *name = attribute_names[role];
        unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
        in->attribute_roles[kind] = (uint8_t)role;
        if (role < ATTRIBUTE_FIRST_REFUSED) {
            in->attribute_kinds[role] = kind;
        }
    }
}

/* Any convention that only trades speed can be C's, as long as both sides are compiled here. */
static void check_convention(importer *in, unsigned convention, bool is_private) {
    bool is_tuning = convention == LLVMFastCallConv || convention == LLVMColdCallConv ||
                     convention == LLVMPreserveMostCallConv ||
                     convention == LLVMPreserveAllCallConv;
    if (convention == LLVMCCallConv || (is_tuning && is_private)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(c_conventions); i++) {
        if (convention == c_conventions[i].convention && target_is(in, c_conventions[i].target)) {
            return;
        }
    }
    refuse(in, "the calling convention `cc %u`%s", convention,
           is_tuning ? " on a function that is not local" : "");
}

static parameter by_value(importer *in, LLVMTypeRef type, uint64_t alignment) {
    alignment = alignment ? alignment : LLVMABIAlignmentOfType(in->layout, type);
    return (parameter){cgen_array(in->context, in->byte, info_of(in, type)->size),
                       CGEN_BY_ADDRESS | alignment_flags(in, alignment)};
}

/* Arm's conventions align an aggregate of floats on the stack as its C struct was. */
static uint64_t stack_alignment(importer *in, LLVMAttributeRef attribute, LLVMTypeRef type) {
    uint64_t alignment = LLVMGetEnumAttributeValue(attribute);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (alignment == LLVMABIAlignmentOfType(in->layout, type)) {
        return 0;
    }
    if (kind != LLVMArrayTypeKind && kind != LLVMStructTypeKind) {
        refuse(in, "the attribute `alignstack` on a parameter that is no aggregate");
    }
    return alignment_flags(in, alignment);
}

/* The result at index 0, else parameter `index` - 1. */
static parameter import_parameter(importer *in, const attribute_owner *owner, unsigned index,
                                  LLVMTypeRef type) {
    type_info *info = info_of(in, type);
    parameter result = {value_type(in, info), 0};
    unsigned count = owner->count(owner->value, index);
    if (count == 0) {
        return result;
    }
    LLVMAttributeRef *attributes = allocate(in, &in->scratch, count * sizeof(LLVMAttributeRef));
    owner->get(owner->value, index, attributes);
    LLVMTypeRef copied = NULL;
    uint64_t alignment = 0;
    for (unsigned i = 0; i < count && !LLVMIsStringAttribute(attributes[i]); i++) {
        unsigned role = in->attribute_roles[LLVMGetEnumAttributeKind(attributes[i])];
        if (role == ATTRIBUTE_SIGN_EXTEND && info->kind == LLVMIntegerTypeKind) {
            result.type = cgen_int(in->context, info->bits);
        } else if (role == ATTRIBUTE_BY_VALUE) {
            copied = LLVMGetTypeAttributeValue(attributes[i]);
        } else if (role == ATTRIBUTE_ALIGN) {
            alignment = LLVMGetEnumAttributeValue(attributes[i]);
        } else if (role == ATTRIBUTE_RESULT_ADDRESS) {
            result.attributes = CGEN_RESULT_ADDRESS;
        } else if (role == ATTRIBUTE_ALIGN_STACK && index != LLVMAttributeReturnIndex) {
            result.attributes |= stack_alignment(in, attributes[i], type);
        } else if (role >= ATTRIBUTE_FIRST_REFUSED) {
            refuse(in, "the attribute `%s`", attribute_names[role]);
        }
    }
    return copied ? by_value(in, copied, alignment) : result;
}

/* `types` has the `count` parameters of `function_type`, and any variadic arguments after them. */
static cgen_type import_signature(importer *in, const attribute_owner *owner,
                                  LLVMTypeRef function_type, const LLVMTypeRef *types,
                                  unsigned count) {
    cgen_type *params = allocate(in, &in->scratch, count * sizeof *params);
    uint64_t *attributes = allocate(in, &in->scratch, count * sizeof *attributes);
    unsigned fixed = LLVMCountParamTypes(function_type);
    for (unsigned i = 0; i < count; i++) {
        parameter param = import_parameter(in, owner, i + 1, types[i]);
        if (i >= fixed && param.attributes & CGEN_BY_ADDRESS && passes_extra_by_pointer(in)) {
            param = (parameter){cgen_ptr(in->context), 0};
        }
        params[i] = param.type;
        attributes[i] = param.attributes;
    }
    cgen_type result =
        import_parameter(in, owner, LLVMAttributeReturnIndex, LLVMGetReturnType(function_type))
            .type;
    uint64_t flags = CGEN_LOWERED | (LLVMIsFunctionVarArg(function_type) ? CGEN_VARIADIC : 0);
    cgen_type signature =
        cgen_signature_with(in->context, result, params, attributes, fixed, flags);
    return count == fixed ? signature
                          : cgen_signature_extend(in->context, signature, params + fixed,
                                                  attributes + fixed, count - fixed);
}

cgen_type function_signature(importer *in, LLVMValueRef function) {
    LLVMLinkage linkage = LLVMGetLinkage(function);
    check_convention(in, LLVMGetFunctionCallConv(function),
                     linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage);
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    unsigned count = LLVMCountParamTypes(type);
    LLVMTypeRef *types = allocate(in, &in->scratch, count * sizeof(LLVMTypeRef));
    LLVMGetParamTypes(type, types);
    attribute_owner owner = {function, LLVMGetAttributeCountAtIndex, LLVMGetAttributesAtIndex};
    return import_signature(in, &owner, type, types, count);
}

cgen_type call_signature(importer *in, LLVMValueRef call, unsigned count) {
    check_convention(in, LLVMGetInstructionCallConv(call), true);
    LLVMTypeRef *types = allocate(in, &in->scratch, count * sizeof(LLVMTypeRef));
    for (unsigned i = 0; i < count; i++) {
        types[i] = LLVMTypeOf(LLVMGetOperand(call, i));
    }
    attribute_owner owner = {call, LLVMGetCallSiteAttributeCount, LLVMGetCallSiteAttributes};
    return import_signature(in, &owner, LLVMGetCalledFunctionType(call), types, count);
}
