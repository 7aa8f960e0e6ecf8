/* The line table: one sequence for each function, so that a linker can drop any of them. */
#include "codegen/dwarf/writer.h"

#include "support/leb128.h"

enum line_opcode {
    DW_LNS_EXTENDED = 0,
    DW_LNS_ADVANCE_PC = 2,
    DW_LNS_ADVANCE_LINE = 3,
    DW_LNS_SET_FILE = 4,
    DW_LNS_SET_COLUMN = 5,
    DW_LNS_SET_PROLOGUE_END = 10,
    FIRST_SPECIAL = 13,
    DW_LNE_END_SEQUENCE = 1,
    DW_LNE_SET_ADDRESS = 2
};

enum {
    LINE_BASE = -5,
    LINE_RANGE = 14,
    MAX_SPECIAL_ADVANCE = (UINT8_MAX - FIRST_SPECIAL + 1) / LINE_RANGE - 1,
    MAX_OPERATION_SIZE = 1 + MAX_LEB128_SIZE,
    MAX_ROW_SIZE = 4 * MAX_OPERATION_SIZE + 1,
    DW_LNCT_PATH = 1,
    DW_LNCT_DIRECTORY_INDEX = 2
};

static void put_file(dwarf_writer *out, uint32_t file) {
    dwarf_put_text(out, DWARF_LINES, out->module->files.items[file]);
    dwarf_put_unsigned(out, DWARF_LINES, 0);
}

void dwarf_start_lines(dwarf_writer *out) {
    /* Addresses count bytes, an instruction is one operation, and every row is a statement. */
    static const uint8_t machine[] = {1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, FIRST_SPECIAL};
    static const uint8_t operand_counts[FIRST_SPECIAL - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    static const uint8_t directory_format[] = {1, DW_LNCT_PATH, DW_FORM_STRING};
    static const uint8_t file_format[] = {2, DW_LNCT_PATH, DW_FORM_STRING, DW_LNCT_DIRECTORY_INDEX,
                                          DW_FORM_UDATA};
    const ir_debug *debug = out->debug;
    dwarf_put(out, DWARF_LINES, out->address_size, 2);
    uint32_t length = dwarf_offset(out, DWARF_LINES);
    dwarf_put(out, DWARF_LINES, 0, 4);
    dwarf_put_bytes(out, DWARF_LINES, machine, sizeof machine);
    dwarf_put_bytes(out, DWARF_LINES, operand_counts, sizeof operand_counts);
    dwarf_put_bytes(out, DWARF_LINES, directory_format, sizeof directory_format);
    dwarf_put_unsigned(out, DWARF_LINES, 1);
    dwarf_put_text(out, DWARF_LINES, debug->directory ? debug->directory : "");
    dwarf_put_bytes(out, DWARF_LINES, file_format, sizeof file_format);
    dwarf_put_unsigned(out, DWARF_LINES, out->module->files.count);
    for (uint32_t file = 0; file < out->module->files.count; file++) {
        put_file(out, dwarf_file_number(out, file));
    }
    dwarf_set(out, DWARF_LINES, length, dwarf_offset(out, DWARF_LINES) - length - 4, 4);
}

/* The registers of the reader's state machine. */
typedef struct line_state {
    uint32_t position;
    ir_location place;
} line_state;

static uint8_t *store_operation(uint8_t *at, uint8_t opcode, uint32_t operand) {
    *at = opcode;
    return store_uleb128(at + 1, operand);
}

static void put_operation(dwarf_writer *out, uint8_t opcode, uint32_t operand) {
    uint8_t bytes[MAX_OPERATION_SIZE];
    dwarf_put_bytes(out, DWARF_LINES, bytes,
                    (size_t)(store_operation(bytes, opcode, operand) - bytes));
}

static void put_extended(dwarf_writer *out, uint8_t opcode, uint32_t operand_size) {
    put_operation(out, DW_LNS_EXTENDED, 1 + operand_size);
    dwarf_put(out, DWARF_LINES, opcode, 1);
}

static void put_row(dwarf_writer *out, line_state *state, line_state next) {
    uint8_t row[MAX_ROW_SIZE], *at = row;
    if (next.place.file != state->place.file) {
        at = store_operation(at, DW_LNS_SET_FILE, dwarf_file_number(out, next.place.file));
    }
    if (next.place.column != state->place.column) {
        at = store_operation(at, DW_LNS_SET_COLUMN, next.place.column);
    }
    int64_t lines = (int64_t)next.place.line - state->place.line;
    if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
        *at++ = DW_LNS_ADVANCE_LINE;
        at = store_sleb128(at, lines);
        lines = 0;
    }
    uint32_t bytes = next.position - state->position;
    if (bytes > MAX_SPECIAL_ADVANCE) {
        at = store_operation(at, DW_LNS_ADVANCE_PC, bytes);
        bytes = 0;
    }
    *at++ = (uint8_t)(FIRST_SPECIAL + bytes * LINE_RANGE + (uint32_t)(lines - LINE_BASE));
    dwarf_put_bytes(out, DWARF_LINES, row, (size_t)(at - row));
    *state = next;
}

void dwarf_write_lines(dwarf_writer *out, const dwarf_function *function, uint32_t scope) {
    const ir_location *locations = out->module->locations.items;
    const ir_declaration *declared = &out->debug->scopes.items[scope].declared;
    ir_location opening = {.file = declared->file, .line = declared->line};
    if (!opening.line && function->row_count) {
        opening = locations[function->rows[0].location];
    }
    if (!opening.line) {
        return;
    }
    line_state state = {.place = {.file = UINT32_MAX, .line = 1}};
    put_extended(out, DW_LNE_SET_ADDRESS, out->address_size);
    dwarf_put_address(out, DWARF_LINES, function->section, function->start);
    put_row(out, &state, (line_state){0, opening});
    for (uint32_t i = 0; i < function->row_count; i++) {
        if (i == 0) {
            dwarf_put(out, DWARF_LINES, DW_LNS_SET_PROLOGUE_END, 1);
        }
        put_row(out, &state,
                (line_state){function->rows[i].position, locations[function->rows[i].location]});
    }
    put_operation(out, DW_LNS_ADVANCE_PC, function->size - state.position);
    put_extended(out, DW_LNE_END_SEQUENCE, 0);
}
