/* Initializers and aliases: constants that the linker, not code, has to work out. */
#include "importer.h"

#include <string.h>

/* `target - base + addend`. Each of the two is a global, a block address or NULL. */
typedef struct link_value {
    LLVMValueRef target, base;
    uint64_t addend;
} link_value;

typedef struct relocation {
    link_value value;
    uint64_t offset;
    uint32_t size;
    struct relocation *next;
} relocation;

/* An initializer in the making. */
typedef struct data_image {
    uint8_t *bytes;
    relocation *first;
    relocation **end;
} data_image;

static link_value evaluate(importer *in, LLVMValueRef constant);

static _Noreturn void refuse_initializer(importer *in, LLVMValueRef constant) {
    refuse_value(in, "the initializer", constant);
}

static link_value add_values(importer *in, LLVMValueRef sum, link_value left, link_value right) {
    if ((left.target && right.target) || (left.base && right.base)) {
        refuse_initializer(in, sum);
    }
    link_value result = {left.target ? left.target : right.target,
                         left.base ? left.base : right.base, left.addend + right.addend};
    return result.target == result.base ? (link_value){.addend = result.addend} : result;
}

static link_value evaluate_expression(importer *in, LLVMValueRef expression) {
    LLVMValueRef first = LLVMGetOperand(expression, 0);
    link_value value = evaluate(in, first);
    switch (LLVMGetConstOpcode(expression)) {
    case LLVMGetElementPtr:
        value.addend += constant_offset(in, expression);
        return value;
    case LLVMIntToPtr:
        if (type_of(in, first)->bits >= in->pointer_bits) {
            return value;
        }
        if (value.target || value.base) {
            refuse_initializer(in, expression);
        }
        return (link_value){.addend = value.addend & ~(UINT64_MAX << type_of(in, first)->bits)};
    case LLVMPtrToInt:
    case LLVMPtrToAddr:
    case LLVMTrunc:
    case LLVMBitCast:
        return value;
    case LLVMAdd:
        return add_values(in, expression, value, evaluate(in, LLVMGetOperand(expression, 1)));
    case LLVMSub: {
        link_value right = evaluate(in, LLVMGetOperand(expression, 1));
        return add_values(in, expression, value,
                          (link_value){right.base, right.target, -right.addend});
    }
    default:
        refuse_initializer(in, expression);
    }
}

static link_value evaluate(importer *in, LLVMValueRef constant) {
    switch (LLVMGetValueKind(constant)) {
    case LLVMFunctionValueKind:
    case LLVMGlobalVariableValueKind:
    case LLVMGlobalAliasValueKind:
    case LLVMBlockAddressValueKind:
        return (link_value){.target = constant};
    case LLVMConstantPointerNullValueKind:
    case LLVMUndefValueValueKind:
    case LLVMPoisonValueValueKind:
        return (link_value){0};
    case LLVMConstantIntValueKind:
        return (link_value){.addend = constant_words(in, constant, type_of(in, constant))[0]};
    case LLVMConstantExprValueKind:
        return evaluate_expression(in, constant);
    default:
        if (!is_function_wrapper(constant)) {
            refuse_initializer(in, constant);
        }
        return evaluate(in, LLVMGetOperand(constant, 0));
    }
}

/* Puts the low `count` bits of `words` at bit `position` of the zeroed `bytes`. */
static void put_bits(uint8_t *bytes, uint64_t position, const uint64_t *words, uint32_t count) {
    uint32_t step = (position | count) % 8 ? 1 : 8;
    for (uint32_t i = 0; i < count; i += step) {
        uint64_t piece = (words[i / 64] >> (i % 64)) & ((1U << step) - 1);
        bytes[(position + i) / 8] |= (uint8_t)(piece << ((position + i) % 8));
    }
}

static void put_address(importer *in, data_image *image, uint64_t offset, LLVMValueRef constant,
                        const type_info *info) {
    link_value value = evaluate(in, constant);
    if (!value.target && !value.base && info->bits <= 64) {
        put_bits(image->bytes, offset * 8, &value.addend, info->bits);
        return;
    }
    bool fits = value.base ? info->bits == 32 || info->bits == in->pointer_bits
                           : info->bits >= in->pointer_bits;
    if (!value.target || !fits) {
        refuse_initializer(in, constant);
    }
    if (info->bits == 32) {
        value.addend = (uint64_t)(int32_t)value.addend;
    }
    relocation *added = allocate(in, &in->scratch, sizeof *added);
    *added = (relocation){value, offset, info->bits / 8, NULL};
    *image->end = added;
    image->end = &added->next;
}

static void put_packed_lanes(importer *in, uint8_t *bytes, LLVMValueRef vector,
                             const type_info *info) {
    for (unsigned i = 0; i < info->count; i++) {
        LLVMValueRef lane = LLVMGetAggregateElement(vector, i);
        if (LLVMIsAConstantExpr(lane)) {
            refuse_initializer(in, vector);
        }
        if (!LLVMIsUndef(lane)) {
            put_bits(bytes, (uint64_t)i * info->element->bits,
                     constant_words(in, lane, info->element), info->element->bits);
        }
    }
}

static bool is_blank(LLVMValueRef constant) {
    return LLVMIsNull(constant) || LLVMIsUndef(constant);
}

static void put_constant(importer *in, data_image *image, uint64_t offset, LLVMValueRef constant,
                         const type_info *info) {
    if (is_blank(constant)) {
        return;
    }
    if (info->bits) {
        if (LLVMIsAConstantInt(constant) || LLVMIsAConstantFP(constant)) {
            put_bits(image->bytes, offset * 8, constant_words(in, constant, info), info->bits);
        } else {
            put_address(in, image, offset, constant, info);
        }
    } else if (LLVMIsAConstantDataSequential(constant)) {
        size_t size = 0;
        const char *bytes = LLVMGetRawDataValues(constant, &size);
        memcpy(image->bytes + offset, bytes, size);
    } else if (LLVMIsAConstantExpr(constant)) {
        refuse_initializer(in, constant);
    } else if (is_vector(info) && has_packed_lanes(info)) {
        put_packed_lanes(in, image->bytes + offset, constant, info);
    } else {
        for (unsigned i = 0; i < info->count; i++) {
            field_info member = member_of(info, i);
            put_constant(in, image, offset + member.offset, LLVMGetAggregateElement(constant, i),
                         member.type);
        }
    }
}

static cgen_symbol symbol_of(importer *in, LLVMValueRef address) {
    return LLVMIsABlockAddress(address) ? label_of(in, LLVMGetBlockAddressBasicBlock(address))
                                        : global_of(in, address)->symbol;
}

static void add_relocations(importer *in, cgen_symbol data, const relocation *first) {
    for (const relocation *each = first; each; each = each->next) {
        const link_value *value = &each->value;
        cgen_symbol target = symbol_of(in, value->target);
        if (value->base) {
            cgen_data_difference(in->module, data, each->offset, each->size, target,
                                 symbol_of(in, value->base), (int64_t)value->addend);
        } else {
            cgen_data_pointer(in->module, data, each->offset, target, (int64_t)value->addend);
        }
    }
}

void define_data(importer *in, LLVMValueRef variable) {
    cgen_symbol data = global_of(in, variable)->symbol;
    LLVMValueRef initializer = LLVMGetInitializer(variable);
    if (LLVMIsAConstantDataArray(initializer)) {
        size_t size = 0;
        const char *bytes = LLVMGetRawDataValues(initializer, &size);
        cgen_define_data(in->module, data, bytes, size);
        return;
    }
    const type_info *info = type_of(in, initializer);
    if (is_blank(initializer)) {
        cgen_define_data(in->module, data, NULL, info->size);
        return;
    }
    if (info->size > PTRDIFF_MAX) {
        out_of_memory(in);
    }
    data_image image = {allocate_zeroed(in, &in->scratch, info->size), NULL, &image.first};
    put_constant(in, &image, 0, initializer, info);
    cgen_define_data(in->module, data, image.bytes, info->size);
    add_relocations(in, data, image.first);
}

void define_alias(importer *in, LLVMValueRef alias) {
    LLVMValueRef aliasee = LLVMAliasGetAliasee(alias);
    link_value value = evaluate(in, aliasee);
    /* An offset may be negative from another alias, but not from the object. */
    while (value.target && !value.base && LLVMIsAGlobalAlias(value.target)) {
        uint64_t addend = value.addend;
        value = evaluate(in, LLVMAliasGetAliasee(value.target));
        value.addend += addend;
    }
    if (!value.target || value.base) {
        refuse_value(in, "an alias of", aliasee);
    }
    cgen_define_alias(in->module, global_of(in, alias)->symbol, symbol_of(in, value.target),
                      value.addend);
}
