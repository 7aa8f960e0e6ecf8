/* What the files of the DWARF writer share: one compilation unit, in the 32-bit format.
 *
 * Strings stand in the entries themselves, and every relocation refers to a section. Scopes, types
 * and variables are numbered as in ir/debug.h. */
#ifndef CODEGEN_DWARF_WRITER_H
#define CODEGEN_DWARF_WRITER_H

#include "codegen/dwarf/constants.h"
#include "codegen/dwarf/dwarf.h"
#include "ir/debug.h"

typedef enum dwarf_table {
    DWARF_INFO,
    DWARF_ABBREVIATIONS,
    DWARF_LINES,
    DWARF_RANGES,
    DWARF_TABLE_COUNT
} dwarf_table;

enum {
    DWARF_VERSION = 5,
    MAX_ABBREVIATION_SIZE = 64
};

/* A field of .debug_info that is filled in later, from a type or a symbol. */
typedef struct dwarf_patch {
    uint32_t offset, target;
} dwarf_patch;

typedef struct dwarf_span {
    uint32_t section, start, end;
} dwarf_span;

/* A run of a function's code within one scope. */
typedef struct dwarf_range {
    uint32_t start, end, next;
} dwarf_range;

/* All but `abstract_entry` is of the scope's own function, and zero until that is written. */
typedef struct dwarf_scope {
    uint32_t abstract_entry; /* of a function that was inlined somewhere, or 0 */
    uint32_t shown;          /* the nearest scope that gets an entry, or 0 if not yet known */
    ir_debug_list children, ranges; /* among the scopes that are shown and have code */
    uint32_t next;
} dwarf_scope;

struct dwarf_writer {
    cgen_module *module;
    const ir_debug *debug;
    code_builder *code;
    const heap *memory;
    uint32_t address_size;
    uint32_t sections[DWARF_TABLE_COUNT];

    /* The entry that is being written. */
    uint32_t entry_offset, abbreviation_size;
    uint8_t abbreviation[MAX_ABBREVIATION_SIZE];
    string_table abbreviations;
    arena storage;

    uint32_t *type_entries;   /* their offsets */
    const dwarf_slot **homes; /* by variable; valid while its function is written */
    uint32_t unit_ranges;     /* the offset of the unit's DW_AT_ranges */
    VECTOR(dwarf_patch) type_patches, address_patches;
    VECTOR(dwarf_span) spans;
    VECTOR(dwarf_scope) scopes;
    VECTOR(dwarf_range) ranges; /* of the current function; range 0 is none */
};

/* writer.c: bytes */

uint32_t dwarf_offset(const dwarf_writer *out, dwarf_table table);
void dwarf_put_bytes(dwarf_writer *out, dwarf_table table, const void *bytes, size_t size);
void dwarf_put(dwarf_writer *out, dwarf_table table, uint64_t value, uint32_t size);
void dwarf_put_unsigned(dwarf_writer *out, dwarf_table table, uint64_t value);
void dwarf_put_signed(dwarf_writer *out, dwarf_table table, int64_t value);
void dwarf_put_text(dwarf_writer *out, dwarf_table table, const char *text);
void dwarf_put_address(dwarf_writer *out, dwarf_table table, uint32_t section, uint32_t offset);
/* Overwrites what was put earlier. */
void dwarf_set(const dwarf_writer *out, dwarf_table table, uint32_t offset, uint64_t value,
               uint32_t size);
/* Makes the four bytes at `field` of .debug_info an offset in `table`. */
void dwarf_refer(dwarf_writer *out, uint32_t field, dwarf_table table, uint32_t offset);

/* writer.c: entries. Their abbreviations are made from the attributes that they turn out to have.
 */

void dwarf_begin(dwarf_writer *out, dwarf_tag tag, bool has_children);
/* The caller puts the value. */
void dwarf_attribute(dwarf_writer *out, dwarf_name name, dwarf_form form);
void dwarf_number(dwarf_writer *out, dwarf_name name, uint64_t value);
/* Nothing if `text` is NULL. */
void dwarf_text(dwarf_writer *out, dwarf_name name, const char *text);
void dwarf_flag(dwarf_writer *out, dwarf_name name, bool is_set);
/* Nothing for void. */
void dwarf_type(dwarf_writer *out, uint32_t type);
void dwarf_declaration(dwarf_writer *out, const ir_declaration *declared);
void dwarf_end(dwarf_writer *out);
void dwarf_end_children(dwarf_writer *out);

/* The number that the line table gives to a file of the module. Number 0 is the unit's own, so
 * that one and the module's first change places. */
static inline uint32_t dwarf_file_number(const dwarf_writer *out, uint32_t file) {
    return file == out->debug->file ? 0 : file == 0 ? out->debug->file : file;
}

/* types.c */
void dwarf_write_types(dwarf_writer *out);

/* lines.c */
void dwarf_start_lines(dwarf_writer *out);
void dwarf_write_lines(dwarf_writer *out, const dwarf_function *function, uint32_t scope);

/* variables.c */
void dwarf_write_variables(dwarf_writer *out, uint32_t scope);
void dwarf_place_data(dwarf_writer *out);

/* scopes.c */
void dwarf_write_function(dwarf_writer *out, const dwarf_function *function, uint32_t scope);

#endif
