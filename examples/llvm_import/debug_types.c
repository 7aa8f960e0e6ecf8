/* Source types. A type is made after the chain of types that it is based on, and gets its members
 * later, so cycles need no care and nothing recurses. */
#include "debug.h"

#include <stdlib.h>
#include <string.h>

enum dwarf_tag {
    DW_TAG_ARRAY_TYPE = 0x01,
    DW_TAG_CLASS_TYPE = 0x02,
    DW_TAG_ENUMERATION_TYPE = 0x04,
    DW_TAG_MEMBER = 0x0D,
    DW_TAG_POINTER_TYPE = 0x0F,
    DW_TAG_REFERENCE_TYPE = 0x10,
    DW_TAG_STRUCTURE_TYPE = 0x13,
    DW_TAG_SUBROUTINE_TYPE = 0x15,
    DW_TAG_TYPEDEF = 0x16,
    DW_TAG_UNION_TYPE = 0x17,
    DW_TAG_INHERITANCE = 0x1C,
    DW_TAG_PTR_TO_MEMBER_TYPE = 0x1F,
    DW_TAG_BASE_TYPE = 0x24,
    DW_TAG_CONST_TYPE = 0x26,
    DW_TAG_ENUMERATOR = 0x28,
    DW_TAG_VOLATILE_TYPE = 0x35,
    DW_TAG_UNSPECIFIED_TYPE = 0x3B,
    DW_TAG_RVALUE_REFERENCE_TYPE = 0x42
};

enum operand_index {
    TYPE_NAME = 2,
    TYPE_BASE = 5, /* of a function type: the list of its result and parameters */
    TYPE_ELEMENTS = 6
};

/* A type with any other tag, such as `restrict`, stands for its base. */
static const struct {
    uint16_t tag;
    cgen_debug_kind kind;
} kinds[] = {
    {DW_TAG_BASE_TYPE, CGEN_DEBUG_UNSIGNED},
    {DW_TAG_POINTER_TYPE, CGEN_DEBUG_POINTER},
    {DW_TAG_TYPEDEF, CGEN_DEBUG_ALIAS},
    {DW_TAG_CONST_TYPE, CGEN_DEBUG_CONST},
    {DW_TAG_VOLATILE_TYPE, CGEN_DEBUG_VOLATILE},
    {DW_TAG_ARRAY_TYPE, CGEN_DEBUG_ARRAY},
    {DW_TAG_STRUCTURE_TYPE, CGEN_DEBUG_STRUCT},
    {DW_TAG_CLASS_TYPE, CGEN_DEBUG_STRUCT},
    {DW_TAG_UNION_TYPE, CGEN_DEBUG_UNION},
    {DW_TAG_ENUMERATION_TYPE, CGEN_DEBUG_ENUM},
    {DW_TAG_SUBROUTINE_TYPE, CGEN_DEBUG_FUNCTION},
    {DW_TAG_REFERENCE_TYPE, CGEN_DEBUG_REFERENCE},
    {DW_TAG_RVALUE_REFERENCE_TYPE, CGEN_DEBUG_REFERENCE},
    {DW_TAG_PTR_TO_MEMBER_TYPE, CGEN_DEBUG_UNSIGNED},
    {DW_TAG_UNSPECIFIED_TYPE, CGEN_DEBUG_POINTER},
};

static cgen_debug_kind number_kind(importer *in, LLVMMetadataRef type) {
    static const struct {
        const char *prefix;
        cgen_debug_kind kind;
    } encodings[] = {{"boolean", CGEN_DEBUG_BOOLEAN},
                     {"signed_char", CGEN_DEBUG_SIGNED_CHARACTER},
                     {"unsigned_char", CGEN_DEBUG_UNSIGNED_CHARACTER},
                     {"signed", CGEN_DEBUG_SIGNED},
                     {"float", CGEN_DEBUG_FLOAT},
                     {"complex_float", CGEN_DEBUG_COMPLEX},
                     {"UTF", CGEN_DEBUG_UNICODE}};
    const char *encoding = node_field(in, type, "encoding: DW_ATE_");
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if (strncmp(encoding, encodings[i].prefix, strlen(encodings[i].prefix)) == 0) {
            return encodings[i].kind;
        }
    }
    return CGEN_DEBUG_UNSIGNED;
}

static bool is_type(LLVMMetadataRef node) {
    LLVMMetadataKind kind = node ? LLVMGetMetadataKind(node) : LLVMMDStringMetadataKind;
    return kind >= LLVMDIBasicTypeMetadataKind && kind <= LLVMDISubroutineTypeMetadataKind;
}

static LLVMMetadataRef base_of(importer *in, LLVMMetadataRef type) {
    LLVMMetadataRef base = node_operand(in, type, TYPE_BASE);
    return LLVMGetDINodeTag(type) == DW_TAG_SUBROUTINE_TYPE ? node_operand(in, base, 0) : base;
}

static cgen_debug_type known_type(const importer *in, LLVMMetadataRef type) {
    const map_entry *entry = type ? find_node(in, type) : NULL;
    return (cgen_debug_type){entry ? entry->id : 0};
}

/* One array for each dimension, from the innermost. A length that is no constant is unknown. */
static cgen_debug_type make_array(importer *in, LLVMMetadataRef type, cgen_debug_type element) {
    node_list ranges = node_operands(in, node_operand(in, type, TYPE_ELEMENTS));
    bool is_vector = LLVMDITypeGetFlags(type) & LLVMDIFlagVector;
    while (element.id && ranges.count-- > 0) {
        const char *count = node_field(in, ranges.items[ranges.count], "count: ");
        bool is_known = *count >= '0' && *count <= '9';
        cgen_debug_type_info info = {.size = sizeof info,
                                     .flags = is_known ? 0 : CGEN_DEBUG_INCOMPLETE,
                                     .kind = is_vector && is_known ? CGEN_DEBUG_VECTOR
                                                                   : CGEN_DEBUG_ARRAY,
                                     .base = element,
                                     .count = is_known ? strtoull(count, NULL, 10) : 0};
        element = cgen_debug_type_new(in->module, &info);
    }
    return element;
}

static bool is_variadic(importer *in, LLVMMetadataRef function_type) {
    node_list types = node_operands(in, node_operand(in, function_type, TYPE_BASE));
    return types.count > 1 && !types.items[types.count - 1];
}

static cgen_debug_type make_type(importer *in, LLVMMetadataRef type, cgen_debug_type base) {
    size_t row = 0;
    while (row < COUNT_OF(kinds) && kinds[row].tag != LLVMGetDINodeTag(type)) {
        row++;
    }
    if (row == COUNT_OF(kinds) || kinds[row].kind == CGEN_DEBUG_ARRAY) {
        return row == COUNT_OF(kinds) ? base : make_array(in, type, base);
    }
    cgen_debug_type_info info = {.size = sizeof info,
                                 .kind = kinds[row].kind,
                                 .name = node_text(in, type, TYPE_NAME),
                                 .base = base,
                                 .bytes = (LLVMDITypeGetSizeInBits(type) + 7) / 8};
    if (info.kind == CGEN_DEBUG_UNSIGNED) {
        info.kind = number_kind(in, type);
        info.name = info.name ? info.name : "?";
        info.bits = strtoull(node_field(in, type, "dataSize: "), NULL, 10);
    } else if (info.kind == CGEN_DEBUG_ALIAS && !info.name) {
        return base;
    } else if (info.kind == CGEN_DEBUG_FUNCTION) {
        info.flags = is_variadic(in, type) ? CGEN_VARIADIC : 0;
    } else if (info.kind >= CGEN_DEBUG_STRUCT && LLVMDITypeGetFlags(type) & LLVMDIFlagFwdDecl) {
        info.flags = CGEN_DEBUG_INCOMPLETE;
        return cgen_debug_type_new(in->module, &info);
    }
    if (info.kind >= CGEN_DEBUG_STRUCT) {
        in->debug->unfilled = push_node(in, type, in->debug->unfilled);
    }
    return cgen_debug_type_new(in->module, &info);
}

/* A type counts as void until it is made, which ends a chain that is a cycle. */
static cgen_debug_type make_chain(importer *in, LLVMMetadataRef type) {
    pending_node *chain = NULL;
    for (; is_type(type) && !find_node(in, type); type = base_of(in, type)) {
        keep_node(in, type, 0);
        chain = push_node(in, type, chain);
    }
    cgen_debug_type made = known_type(in, is_type(type) ? type : NULL);
    for (; chain; chain = chain->next) {
        made = make_type(in, chain->node, made);
        keep_node(in, chain->node, made.id);
    }
    return made;
}

/* A base class becomes a field without a name. Methods and static members are left out. */
static void add_element(importer *in, cgen_debug_type owner, LLVMMetadataRef element) {
    cgen_debug_member_info info = {.size = sizeof info};
    uint16_t tag = LLVMGetDINodeTag(element);
    if (tag == DW_TAG_ENUMERATOR) {
        info.name = node_text(in, element, 0);
        info.value = (int64_t)strtoull(node_field(in, element, "value: "), NULL, 10);
    } else if ((tag == DW_TAG_MEMBER || tag == DW_TAG_INHERITANCE) &&
               !(LLVMDITypeGetFlags(element) & (LLVMDIFlagStaticMember | LLVMDIFlagVirtual))) {
        bool is_bit_field = LLVMDITypeGetFlags(element) & LLVMDIFlagBitField;
        info.name = node_text(in, element, TYPE_NAME);
        info.type = make_chain(in, node_operand(in, element, TYPE_BASE));
        info.bit_offset = LLVMDITypeGetOffsetInBits(element);
        info.bits = is_bit_field || info.bit_offset % 8 ? LLVMDITypeGetSizeInBits(element) : 0;
    }
    if (tag == DW_TAG_ENUMERATOR ? info.name != NULL : info.type.id != 0) {
        cgen_debug_member(in->module, owner, &info);
    }
}

static void add_members(importer *in, LLVMMetadataRef type) {
    cgen_debug_type owner = known_type(in, type);
    bool is_function = LLVMGetDINodeTag(type) == DW_TAG_SUBROUTINE_TYPE;
    node_list members =
        node_operands(in, node_operand(in, type, is_function ? TYPE_BASE : TYPE_ELEMENTS));
    for (size_t i = is_function; i < members.count; i++) {
        cgen_debug_member_info parameter = {sizeof parameter,
                                            .type = is_function ? make_chain(in, members.items[i])
                                                                : (cgen_debug_type){0}};
        if (parameter.type.id) {
            cgen_debug_member(in->module, owner, &parameter);
        } else if (!is_function && members.items[i]) {
            add_element(in, owner, members.items[i]);
        }
    }
}

cgen_debug_type import_debug_type(importer *in, LLVMMetadataRef type) {
    cgen_debug_type made = make_chain(in, type);
    while (in->debug->unfilled) {
        LLVMMetadataRef owner = in->debug->unfilled->node;
        in->debug->unfilled = in->debug->unfilled->next;
        add_members(in, owner);
    }
    return made;
}

cgen_debug_type import_result_type(importer *in, LLVMMetadataRef type) {
    return import_debug_type(in, is_type(type) ? base_of(in, type) : NULL);
}
