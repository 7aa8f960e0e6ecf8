/* The entries of source types. */
#include "codegen/dwarf/writer.h"

#include <cgen/types.h>

static const struct {
    uint8_t tag, encoding; /* a DW_ATE_ number */
} kinds[] = {
    [CGEN_DEBUG_BOOLEAN] = {DW_TAG_BASE_TYPE, 0x02},
    [CGEN_DEBUG_SIGNED] = {DW_TAG_BASE_TYPE, 0x05},
    [CGEN_DEBUG_UNSIGNED] = {DW_TAG_BASE_TYPE, 0x07},
    [CGEN_DEBUG_SIGNED_CHARACTER] = {DW_TAG_BASE_TYPE, 0x06},
    [CGEN_DEBUG_UNSIGNED_CHARACTER] = {DW_TAG_BASE_TYPE, 0x08},
    [CGEN_DEBUG_UNICODE] = {DW_TAG_BASE_TYPE, 0x10},
    [CGEN_DEBUG_FLOAT] = {DW_TAG_BASE_TYPE, 0x04},
    [CGEN_DEBUG_COMPLEX] = {DW_TAG_BASE_TYPE, 0x03},
    [CGEN_DEBUG_POINTER] = {DW_TAG_POINTER_TYPE, 0},
    [CGEN_DEBUG_REFERENCE] = {DW_TAG_REFERENCE_TYPE, 0},
    [CGEN_DEBUG_ALIAS] = {DW_TAG_TYPEDEF, 0},
    [CGEN_DEBUG_CONST] = {DW_TAG_CONST_TYPE, 0},
    [CGEN_DEBUG_VOLATILE] = {DW_TAG_VOLATILE_TYPE, 0},
    [CGEN_DEBUG_ARRAY] = {DW_TAG_ARRAY_TYPE, 0},
    [CGEN_DEBUG_VECTOR] = {DW_TAG_ARRAY_TYPE, 0},
    [CGEN_DEBUG_STRUCT] = {DW_TAG_STRUCTURE_TYPE, 0},
    [CGEN_DEBUG_UNION] = {DW_TAG_UNION_TYPE, 0},
    [CGEN_DEBUG_ENUM] = {DW_TAG_ENUMERATION_TYPE, 0},
    [CGEN_DEBUG_FUNCTION] = {DW_TAG_SUBROUTINE_TYPE, 0},
};

static void write_member(dwarf_writer *out, uint32_t owner_kind, const ir_debug_member *member) {
    dwarf_tag tag = owner_kind == CGEN_DEBUG_ENUM       ? DW_TAG_ENUMERATOR
                    : owner_kind == CGEN_DEBUG_FUNCTION ? DW_TAG_FORMAL_PARAMETER
                                                        : DW_TAG_MEMBER;
    dwarf_begin(out, tag, false);
    dwarf_text(out, DW_AT_NAME, member->name);
    dwarf_type(out, member->type);
    if (tag == DW_TAG_ENUMERATOR) {
        dwarf_attribute(out, DW_AT_CONST_VALUE, DW_FORM_SDATA);
        dwarf_put_signed(out, DWARF_INFO, member->value);
    } else if (tag == DW_TAG_MEMBER && member->bits) {
        dwarf_number(out, DW_AT_BIT_SIZE, member->bits);
        dwarf_number(out, DW_AT_DATA_BIT_OFFSET, member->bit_offset);
    } else if (tag == DW_TAG_MEMBER) {
        dwarf_number(out, DW_AT_DATA_MEMBER_LOCATION, member->bit_offset / 8);
    }
    dwarf_end(out);
}

static bool is_array(const ir_debug_type *type) {
    return kinds[type->kind].tag == DW_TAG_ARRAY_TYPE;
}

static void write_children(dwarf_writer *out, const ir_debug_type *type) {
    const ir_debug_member *members = out->debug->members.items;
    for (uint32_t i = type->members.first; i; i = members[i].next) {
        write_member(out, type->kind, &members[i]);
    }
    if (is_array(type)) {
        dwarf_begin(out, DW_TAG_SUBRANGE_TYPE, false);
        if (!(type->flags & CGEN_DEBUG_INCOMPLETE)) {
            dwarf_number(out, DW_AT_COUNT, type->count);
        }
        dwarf_end(out);
    } else if (type->flags & CGEN_VARIADIC) {
        dwarf_begin(out, DW_TAG_UNSPECIFIED_PARAMETERS, false);
        dwarf_end(out);
    }
    dwarf_end_children(out);
}

static void write_size(dwarf_writer *out, const ir_debug_type *type) {
    if (type->kind <= CGEN_DEBUG_COMPLEX) {
        dwarf_number(out, DW_AT_ENCODING, kinds[type->kind].encoding);
        dwarf_number(out, DW_AT_BYTE_SIZE, type->bytes);
        if (type->bits && type->bits != type->bytes * 8) {
            dwarf_number(out, DW_AT_BIT_SIZE, type->bits);
            dwarf_number(out, DW_AT_DATA_BIT_OFFSET, 0);
        }
    } else if (type->kind <= CGEN_DEBUG_REFERENCE) {
        dwarf_number(out, DW_AT_BYTE_SIZE, out->address_size);
    } else if (type->kind >= CGEN_DEBUG_STRUCT && type->kind <= CGEN_DEBUG_ENUM) {
        if (type->flags & CGEN_DEBUG_INCOMPLETE) {
            dwarf_flag(out, DW_AT_DECLARATION, true);
        } else {
            dwarf_number(out, DW_AT_BYTE_SIZE, type->bytes);
        }
    }
}

static void write_type(dwarf_writer *out, const ir_debug_type *type) {
    bool has_children = type->members.first || is_array(type) || type->flags & CGEN_VARIADIC;
    bool has_base = type->kind > CGEN_DEBUG_COMPLEX && type->kind != CGEN_DEBUG_STRUCT &&
                    type->kind != CGEN_DEBUG_UNION;
    dwarf_begin(out, kinds[type->kind].tag, has_children);
    dwarf_text(out, DW_AT_NAME, type->name);
    dwarf_type(out, has_base ? type->base : 0);
    write_size(out, type);
    dwarf_flag(out, DW_AT_GNU_VECTOR, type->kind == CGEN_DEBUG_VECTOR);
    dwarf_flag(out, DW_AT_PROTOTYPED, type->kind == CGEN_DEBUG_FUNCTION);
    dwarf_end(out);
    if (has_children) {
        write_children(out, type);
    }
}

void dwarf_write_types(dwarf_writer *out) {
    for (uint32_t type = 1; type < out->debug->types.count; type++) {
        out->type_entries[type] = dwarf_offset(out, DWARF_INFO);
        write_type(out, &out->debug->types.items[type]);
    }
    for (uint32_t i = 0; i < out->type_patches.count; i++) {
        const dwarf_patch *patch = &out->type_patches.items[i];
        dwarf_set(out, DWARF_INFO, patch->offset, out->type_entries[patch->target], 4);
    }
}
