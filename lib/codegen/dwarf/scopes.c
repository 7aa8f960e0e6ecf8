/* The entries of a function, with its blocks and inlined calls.
 *
 * A walk over the function's rows finds which code is in which scope, and builds the tree of those
 * that have any. A block without variables gets no entry: its code counts as its parent's. */
#include "codegen/dwarf/writer.h"

#include "support/leb128.h"

#include <string.h>

enum {
    DW_INL_INLINED = 1
};

static const ir_scope *described(const dwarf_writer *out, uint32_t scope) {
    return &out->debug->scopes.items[scope];
}

static dwarf_scope *state_of(const dwarf_writer *out, uint32_t scope) {
    return &out->scopes.items[scope];
}

/* A parent comes before its children, so each new scope finds its answer in one step. */
static bool meet_new_scopes(dwarf_writer *out) {
    for (uint32_t scope = out->scopes.count; scope < out->debug->scopes.count; scope++) {
        const ir_scope *source = described(out, scope);
        bool is_shown = source->kind != IR_SCOPE_BLOCK || source->variables.first;
        dwarf_scope state = {.shown = is_shown ? scope : state_of(out, source->parent)->shown};
        if (!VECTOR_PUSH(out->memory, &out->scopes, state)) {
            return false;
        }
    }
    return true;
}

static uint32_t shown_parent(const dwarf_writer *out, uint32_t scope) {
    return state_of(out, described(out, scope)->parent)->shown;
}

static void write_names(dwarf_writer *out, const ir_scope *function) {
    const ir_symbol *symbol = &out->module->symbols.items[function->symbol];
    ir_declaration declared = function->declared;
    declared.name = declared.name ? declared.name : symbol->name;
    dwarf_declaration(out, &declared);
    dwarf_flag(out, DW_AT_PROTOTYPED, true);
    dwarf_flag(out, DW_AT_EXTERNAL, symbol->flags & CODE_VISIBLE_FLAGS);
    /* For any other, gdb would show the symbol in place of the name. */
    if (symbol->name &&
        (strncmp(symbol->name, "_Z", 2) == 0 || strncmp(symbol->name, "_R", 2) == 0)) {
        dwarf_text(out, DW_AT_LINKAGE_NAME, symbol->name);
    }
}

static void write_abstract_function(dwarf_writer *out, uint32_t scope) {
    if (!state_of(out, scope)->abstract_entry) {
        state_of(out, scope)->abstract_entry = dwarf_offset(out, DWARF_INFO);
        dwarf_begin(out, DW_TAG_SUBPROGRAM, false);
        write_names(out, described(out, scope));
        dwarf_number(out, DW_AT_INLINE, DW_INL_INLINED);
        dwarf_end(out);
    }
}

static void enter(dwarf_writer *out, uint32_t scope, uint32_t position) {
    dwarf_scope *state = state_of(out, scope);
    if (!VECTOR_PUSH(out->memory, &out->ranges, (dwarf_range){position, position, 0})) {
        return;
    }
    if (state->ranges.last) {
        out->ranges.items[state->ranges.last].next = out->ranges.count - 1;
    } else {
        state->ranges.first = out->ranges.count - 1;
        ir_debug_list *siblings = &state_of(out, shown_parent(out, scope))->children;
        *(siblings->last ? &state_of(out, siblings->last)->next : &siblings->first) = scope;
        siblings->last = scope;
    }
    state->ranges.last = out->ranges.count - 1;
    if (described(out, scope)->kind == IR_SCOPE_INLINED) {
        write_abstract_function(out, described(out, scope)->callee);
    }
}

/* Ends and starts ranges on both sides, up to the scope that holds `from` and `to`. */
static void move(dwarf_writer *out, uint32_t from, uint32_t to, uint32_t position) {
    while (from != to) {
        if (described(out, from)->depth >= described(out, to)->depth) {
            out->ranges.items[state_of(out, from)->ranges.last].end = position;
            from = shown_parent(out, from);
        } else {
            enter(out, to, position);
            to = shown_parent(out, to);
        }
    }
}

static bool find_ranges(dwarf_writer *out, const dwarf_function *function, uint32_t root) {
    out->ranges.count = 0;
    if (!meet_new_scopes(out) || !VECTOR_PUSH(out->memory, &out->ranges, (dwarf_range){0})) {
        return false;
    }
    uint32_t current = root;
    for (const dwarf_row *row = function->rows; row < function->rows + function->row_count; row++) {
        uint32_t scope = out->module->locations.items[row->location].scope;
        scope =
            described(out, scope)->symbol == function->symbol ? state_of(out, scope)->shown : root;
        move(out, current, scope, row->position);
        current = scope;
    }
    move(out, current, root, function->size);
    return !ir_failed(out->module->context);
}

static void write_extent(dwarf_writer *out, const dwarf_function *function, dwarf_range range) {
    dwarf_attribute(out, DW_AT_LOW_PC, DW_FORM_ADDR);
    dwarf_put_address(out, DWARF_INFO, function->section, function->start + range.start);
    dwarf_number(out, DW_AT_HIGH_PC, range.end - range.start);
}

static void write_ranges(dwarf_writer *out, const dwarf_function *function, ir_debug_list list) {
    const dwarf_range *ranges = out->ranges.items;
    if (list.first == list.last) {
        write_extent(out, function, ranges[list.first]);
        return;
    }
    dwarf_attribute(out, DW_AT_RANGES, DW_FORM_SEC_OFFSET);
    dwarf_refer(out, dwarf_offset(out, DWARF_INFO), DWARF_RANGES, dwarf_offset(out, DWARF_RANGES));
    dwarf_put(out, DWARF_INFO, 0, 4);
    dwarf_put(out, DWARF_RANGES, DW_RLE_BASE_ADDRESS, 1);
    dwarf_put_address(out, DWARF_RANGES, function->section, function->start);
    for (uint32_t i = list.first; i; i = ranges[i].next) {
        dwarf_put(out, DWARF_RANGES, DW_RLE_OFFSET_PAIR, 1);
        dwarf_put_unsigned(out, DWARF_RANGES, ranges[i].start);
        dwarf_put_unsigned(out, DWARF_RANGES, ranges[i].end);
    }
    dwarf_put(out, DWARF_RANGES, DW_RLE_END_OF_LIST, 1);
}

static bool is_variadic_function(const dwarf_writer *out, uint32_t scope) {
    const ir_scope *source = described(out, scope);
    ir_type_id signature = out->module->symbols.items[source->symbol].signature;
    return source->kind == IR_SCOPE_FUNCTION &&
           ir_type_of(out->module->context, signature)->flags & CGEN_VARIADIC;
}

static bool has_children(const dwarf_writer *out, uint32_t scope) {
    return described(out, scope)->variables.first || state_of(out, scope)->children.first ||
           is_variadic_function(out, scope);
}

static void write_inner_scope(dwarf_writer *out, const dwarf_function *function, uint32_t scope) {
    const ir_scope *source = described(out, scope);
    bool is_inlined = source->kind == IR_SCOPE_INLINED;
    dwarf_begin(out, is_inlined ? DW_TAG_INLINED_SUBROUTINE : DW_TAG_LEXICAL_BLOCK,
                has_children(out, scope));
    write_ranges(out, function, state_of(out, scope)->ranges);
    if (is_inlined) {
        const ir_location *call = &out->module->locations.items[source->call];
        dwarf_attribute(out, DW_AT_ABSTRACT_ORIGIN, DW_FORM_REF4);
        dwarf_put(out, DWARF_INFO, state_of(out, source->callee)->abstract_entry, 4);
        dwarf_number(out, DW_AT_CALL_FILE, dwarf_file_number(out, call->file));
        dwarf_number(out, DW_AT_CALL_LINE, call->line);
        dwarf_number(out, DW_AT_CALL_COLUMN, call->column);
    }
    dwarf_end(out);
}

static void write_frame_base(dwarf_writer *out, const dwarf_function *function) {
    const uint16_t *numbers = out->code->result.target.format->frames->dwarf_numbers;
    uint8_t expression[1 + 2 * MAX_LEB128_SIZE] = {DW_OP_BREGX};
    uint8_t *end = store_uleb128(expression + 1, numbers[function->locals_base]);
    size_t size = (size_t)(store_sleb128(end, function->locals_offset) - expression);
    dwarf_attribute(out, DW_AT_FRAME_BASE, DW_FORM_EXPRLOC);
    dwarf_put_unsigned(out, DWARF_INFO, size);
    dwarf_put_bytes(out, DWARF_INFO, expression, size);
}

/* Writes all that is within `root`, depth first. */
static void write_tree(dwarf_writer *out, const dwarf_function *function, uint32_t root) {
    for (uint32_t scope = root;; write_inner_scope(out, function, scope)) {
        dwarf_write_variables(out, scope);
        if (is_variadic_function(out, scope)) {
            dwarf_begin(out, DW_TAG_UNSPECIFIED_PARAMETERS, false);
            dwarf_end(out);
        }
        if (state_of(out, scope)->children.first) {
            scope = state_of(out, scope)->children.first;
            continue;
        }
        for (;; scope = shown_parent(out, scope)) {
            if (has_children(out, scope)) {
                dwarf_end_children(out);
            }
            if (scope == root) {
                return;
            }
            if (state_of(out, scope)->next) {
                break;
            }
        }
        scope = state_of(out, scope)->next;
    }
}

static void set_homes(const dwarf_writer *out, const dwarf_function *function, bool are_valid) {
    for (uint32_t i = 0; i < function->slot_count; i++) {
        for (uint32_t variable = function->slots[i].variable; variable;
             variable = out->debug->variables.items[variable].in_same_slot) {
            out->homes[variable] = are_valid ? &function->slots[i] : NULL;
        }
    }
}

void dwarf_write_function(dwarf_writer *out, const dwarf_function *function, uint32_t scope) {
    if (!find_ranges(out, function, scope)) {
        return;
    }
    dwarf_begin(out, DW_TAG_SUBPROGRAM, has_children(out, scope));
    write_names(out, described(out, scope));
    write_extent(out, function, (dwarf_range){.end = function->size});
    if (function->slot_count) {
        write_frame_base(out, function);
    }
    dwarf_end(out);
    set_homes(out, function, true);
    write_tree(out, function, scope);
    set_homes(out, function, false);
}
