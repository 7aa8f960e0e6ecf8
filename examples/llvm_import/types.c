/* LLVM's types: their layout, which is always LLVM's own, and the cgen types of their values. */
#include "importer.h"

#include <stdio.h>

static _Noreturn void refuse_type(importer *in, LLVMTypeRef type) {
    char name[200];
    char *text = LLVMPrintTypeToString(type);
    snprintf(name, sizeof name, "%s", text);
    LLVMDisposeMessage(text);
    refuse(in, "the type `%s`", name);
}

static void describe_fields(importer *in, type_info *info) {
    info->count = LLVMCountStructElementTypes(info->source);
    info->fields = allocate(in, &in->lasting, info->count * sizeof *info->fields);
    for (unsigned i = 0; i < info->count; i++) {
        info->fields[i] = (field_info){info_of(in, LLVMStructGetTypeAtIndex(info->source, i)),
                                       LLVMOffsetOfElement(in->layout, info->source, i)};
    }
}

type_info *describe_type(importer *in, LLVMTypeRef type) {
    type_info *info = allocate_zeroed(in, &in->lasting, sizeof *info);
    info->source = type;
    info->kind = LLVMGetTypeKind(type);
    switch (info->kind) {
    case LLVMVoidTypeKind:
        break;
    case LLVMScalableVectorTypeKind:
    case LLVMTargetExtTypeKind:
        refuse_type(in, type);
    case LLVMArrayTypeKind:
    case LLVMVectorTypeKind:
        info->element = info_of(in, LLVMGetElementType(type));
        info->count = is_vector(info) ? LLVMGetVectorSize(type) : LLVMGetArrayLength2(type);
        break;
    default:
        if (!LLVMTypeIsSized(type)) {
            refuse_type(in, type);
        }
        if (info->kind == LLVMStructTypeKind) {
            describe_fields(in, info);
        } else {
            info->bits = (uint32_t)LLVMSizeOfTypeInBits(in->layout, type);
        }
    }
    info->size = info->kind == LLVMVoidTypeKind ? 0 : LLVMABISizeOfType(in->layout, type);
    map_add(in, &in->types, type)->pointer = info;
    return info;
}

field_info member_of(const type_info *info, uint64_t index) {
    return info->element ? (field_info){info->element, index * info->element->size}
                         : info->fields[index];
}

cgen_type shaped_like(importer *in, const type_info *shape, cgen_type lane) {
    return is_vector(shape) ? cgen_vector(in->context, lane, (uint32_t)shape->count) : lane;
}

/* Whether `member` can be moved as part of a whole, which may also write its padding. */
static bool fits_in_whole(importer *in, type_info *member) {
    uint64_t size = cgen_type_size(in->context, value_type(in, member));
    return member->has_same_image && size == member->size;
}

static cgen_type integer_type(importer *in, type_info *info) {
    if (info->bits > CGEN_MAX_INTEGER_BITS) {
        refuse_type(in, info->source);
    }
    cgen_type type = cgen_uint(in->context, info->bits);
    if (cgen_type_size(in->context, type) != (info->bits + 7) / 8) {
        info->access_flags = CGEN_EXACT_BYTES;
    }
    return type;
}

static cgen_type struct_type(importer *in, type_info *info) {
    cgen_type *fields = allocate(in, &in->scratch, info->count * sizeof *fields);
    uint64_t *offsets = allocate(in, &in->scratch, info->count * sizeof *offsets);
    for (size_t i = 0; i < info->count; i++) {
        fields[i] = value_type(in, info->fields[i].type);
        offsets[i] = info->fields[i].offset;
        info->has_same_image &= fits_in_whole(in, info->fields[i].type);
    }
    if (!info->has_same_image) {
        return cgen_struct(in->context, fields, info->count);
    }
    return cgen_struct_at(in->context, fields, offsets, info->count, info->size,
                          LLVMABIAlignmentOfType(in->layout, info->source));
}

static cgen_type vector_type(importer *in, type_info *info) {
    cgen_type type = shaped_like(in, info, value_type(in, info->element));
    info->has_same_image = !has_packed_lanes(info) && fits_in_whole(in, info->element) &&
                           cgen_type_size(in->context, type) == info->count * info->element->size;
    return type;
}

static cgen_type convert_type(importer *in, type_info *info) {
    switch (info->kind) {
    case LLVMVoidTypeKind:
        return cgen_void(in->context);
    case LLVMIntegerTypeKind:
        return integer_type(in, info);
    case LLVMHalfTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
        return cgen_float(in->context, info->bits);
    case LLVMPointerTypeKind:
        if (info->source != in->source_pointer) {
            refuse_type(in, info->source);
        }
        return in->pointer;
    case LLVMStructTypeKind:
        return struct_type(in, info);
    case LLVMArrayTypeKind:
        info->has_same_image = fits_in_whole(in, info->element);
        return cgen_array(in->context, info->element->type, info->count);
    case LLVMVectorTypeKind:
        return vector_type(in, info);
    default:
        refuse_type(in, info->source);
    }
}

cgen_type make_value_type(importer *in, type_info *info) {
    info->has_same_image = true;
    info->type = convert_type(in, info);
    return info->type;
}
