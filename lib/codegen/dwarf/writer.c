/* The bytes of DWARF's tables, and entries with their abbreviations. */
#include "codegen/dwarf/writer.h"

#include "support/leb128.h"
#include "support/little_endian.h"

enum {
    /* An entry's code has its room before it is known. From here on, all take two bytes. */
    FIRST_ABBREVIATION_CODE = 128
};

static code_section *section_of(const dwarf_writer *out, dwarf_table table) {
    return &out->code->result.sections.items[out->sections[table]];
}

uint32_t dwarf_offset(const dwarf_writer *out, dwarf_table table) {
    return (uint32_t)section_of(out, table)->size;
}

void dwarf_put_bytes(dwarf_writer *out, dwarf_table table, const void *bytes, size_t size) {
    uint64_t offset;
    uint8_t *room = code_append(out->code, out->sections[table], size, 1, &offset);
    if (room) {
        memcpy(room, bytes, size);
    }
}

void dwarf_put(dwarf_writer *out, dwarf_table table, uint64_t value, uint32_t size) {
    uint8_t bytes[sizeof value];
    store_little_endian(bytes, value, sizeof value);
    dwarf_put_bytes(out, table, bytes, size);
}

void dwarf_put_unsigned(dwarf_writer *out, dwarf_table table, uint64_t value) {
    uint8_t bytes[MAX_LEB128_SIZE];
    dwarf_put_bytes(out, table, bytes, (size_t)(store_uleb128(bytes, value) - bytes));
}

void dwarf_put_signed(dwarf_writer *out, dwarf_table table, int64_t value) {
    uint8_t bytes[MAX_LEB128_SIZE];
    dwarf_put_bytes(out, table, bytes, (size_t)(store_sleb128(bytes, value) - bytes));
}

void dwarf_put_text(dwarf_writer *out, dwarf_table table, const char *text) {
    dwarf_put_bytes(out, table, text, strlen(text) + 1);
}

void dwarf_put_address(dwarf_writer *out, dwarf_table table, uint32_t section, uint32_t offset) {
    code_add_section_relocation(out->code, out->sections[table], dwarf_offset(out, table),
                                out->code->result.target.format->pointer_relocation, section,
                                offset);
    dwarf_put(out, table, 0, out->address_size);
}

void dwarf_set(const dwarf_writer *out, dwarf_table table, uint32_t offset, uint64_t value,
               uint32_t size) {
    if (!ir_failed(out->module->context)) {
        store_little_endian(section_of(out, table)->bytes + offset, value, size);
    }
}

void dwarf_refer(dwarf_writer *out, uint32_t field, dwarf_table table, uint32_t offset) {
    code_add_section_relocation(out->code, out->sections[DWARF_INFO], field,
                                code_offset_relocation(out->code->result.target.format),
                                out->sections[table], offset);
}

static void abbreviate(dwarf_writer *out, uint32_t first, uint32_t second) {
    uint8_t *end = store_uleb128(out->abbreviation + out->abbreviation_size, first);
    out->abbreviation_size = (uint32_t)(store_uleb128(end, second) - out->abbreviation);
}

void dwarf_begin(dwarf_writer *out, dwarf_tag tag, bool has_children) {
    out->entry_offset = dwarf_offset(out, DWARF_INFO);
    out->abbreviation_size = 0;
    abbreviate(out, tag, has_children);
    dwarf_put(out, DWARF_INFO, 0, 2);
}

void dwarf_attribute(dwarf_writer *out, dwarf_name name, dwarf_form form) {
    abbreviate(out, name, form);
}

void dwarf_number(dwarf_writer *out, dwarf_name name, uint64_t value) {
    dwarf_attribute(out, name, DW_FORM_UDATA);
    dwarf_put_unsigned(out, DWARF_INFO, value);
}

void dwarf_text(dwarf_writer *out, dwarf_name name, const char *text) {
    if (text) {
        dwarf_attribute(out, name, DW_FORM_STRING);
        dwarf_put_text(out, DWARF_INFO, text);
    }
}

void dwarf_flag(dwarf_writer *out, dwarf_name name, bool is_set) {
    if (is_set) {
        dwarf_attribute(out, name, DW_FORM_FLAG_PRESENT);
    }
}

void dwarf_type(dwarf_writer *out, uint32_t type) {
    if (!type) {
        return;
    }
    if (!out->type_entries[type]) {
        dwarf_patch later = {dwarf_offset(out, DWARF_INFO), type};
        (void)VECTOR_PUSH(out->memory, &out->type_patches, later);
    }
    dwarf_attribute(out, DW_AT_TYPE, DW_FORM_REF4);
    dwarf_put(out, DWARF_INFO, out->type_entries[type], 4);
}

void dwarf_declaration(dwarf_writer *out, const ir_declaration *declared) {
    dwarf_text(out, DW_AT_NAME, declared->name);
    dwarf_type(out, declared->type);
    if (declared->line) {
        dwarf_number(out, DW_AT_DECL_FILE, dwarf_file_number(out, declared->file));
        dwarf_number(out, DW_AT_DECL_LINE, declared->line);
    }
}

/* 0 when memory is out. */
static uint32_t abbreviation_code(dwarf_writer *out) {
    string_key key = string_key_of(out->abbreviation, out->abbreviation_size);
    string_entry *entry = string_table_find(&out->abbreviations, key);
    if (entry) {
        return entry->value.index;
    }
    key.bytes = arena_copy(&out->storage, key.bytes, key.length);
    entry = key.bytes ? string_table_add(out->memory, &out->abbreviations, key) : NULL;
    if (!entry) {
        return 0;
    }
    entry->value.index = FIRST_ABBREVIATION_CODE + out->abbreviations.count - 1;
    dwarf_put_unsigned(out, DWARF_ABBREVIATIONS, entry->value.index);
    dwarf_put_bytes(out, DWARF_ABBREVIATIONS, key.bytes, key.length);
    return entry->value.index;
}

void dwarf_end(dwarf_writer *out) {
    abbreviate(out, 0, 0);
    uint32_t code = abbreviation_code(out);
    dwarf_set(out, DWARF_INFO, out->entry_offset, (code & 0x7F) | 0x80 | code >> 7 << 8, 2);
}

void dwarf_end_children(dwarf_writer *out) {
    dwarf_put(out, DWARF_INFO, 0, 1);
}
