/* The compilation unit: its types and globals first, then each function as it is placed. */
#include "codegen/dwarf/writer.h"

enum {
    DW_UT_COMPILE = 1
};

static bool add_sections(dwarf_writer *out) {
    static const char *const names[DWARF_TABLE_COUNT] = {[DWARF_INFO] = ".debug_info",
                                                         [DWARF_ABBREVIATIONS] = ".debug_abbrev",
                                                         [DWARF_LINES] = ".debug_line",
                                                         [DWARF_RANGES] = ".debug_rnglists"};
    for (dwarf_table table = 0; table < DWARF_TABLE_COUNT; table++) {
        out->sections[table] =
            code_add_section(out->code, names[table], CGEN_SECTION_DEBUG, CODE_NONE);
        if (table != DWARF_ABBREVIATIONS && out->sections[table] != CODE_NONE) {
            dwarf_put(out, table, 0, 4); /* its length */
            dwarf_put(out, table, DWARF_VERSION, 2);
        }
    }
    return !ir_failed(out->module->context);
}

/* Puts a field for an offset in another table, and gives where it is. */
static uint32_t put_offset_field(dwarf_writer *out) {
    uint32_t field = dwarf_offset(out, DWARF_INFO);
    dwarf_put(out, DWARF_INFO, 0, 4);
    return field;
}

static void start_unit(dwarf_writer *out) {
    const ir_debug *debug = out->debug;
    dwarf_put(out, DWARF_RANGES, out->address_size, 6); /* with no segments and no offset table */
    dwarf_put(out, DWARF_INFO, DW_UT_COMPILE | out->address_size << 8, 2);
    dwarf_refer(out, put_offset_field(out), DWARF_ABBREVIATIONS, 0);
    dwarf_begin(out, DW_TAG_COMPILE_UNIT, true);
    dwarf_text(out, DW_AT_PRODUCER, debug->producer ? debug->producer : "cgen");
    dwarf_number(out, DW_AT_LANGUAGE, debug->language);
    dwarf_text(out, DW_AT_NAME, out->module->files.items[debug->file]);
    dwarf_text(out, DW_AT_COMP_DIR, debug->directory);
    dwarf_attribute(out, DW_AT_STMT_LIST, DW_FORM_SEC_OFFSET);
    dwarf_refer(out, put_offset_field(out), DWARF_LINES, 0);
    dwarf_attribute(out, DW_AT_LOW_PC, DW_FORM_ADDR);
    dwarf_put(out, DWARF_INFO, 0, out->address_size);
    dwarf_attribute(out, DW_AT_RANGES, DW_FORM_SEC_OFFSET);
    out->unit_ranges = put_offset_field(out);
    dwarf_end(out);
}

dwarf_writer *dwarf_new(cgen_module *module, code_builder *code) {
    dwarf_writer *out = heap_allocate(code->memory, sizeof *out);
    if (!out) {
        return NULL;
    }
    *out = (dwarf_writer){.module = module,
                          .debug = module->debug,
                          .code = code,
                          .memory = code->memory,
                          .address_size = code->result.target.format->pointer_size,
                          .storage = {.memory = code->memory}};
    out->type_entries = ARENA_ZEROED(&out->storage, uint32_t, out->debug->types.count);
    out->homes = ARENA_ZEROED(&out->storage, const dwarf_slot *, out->debug->variables.count);
    if (!add_sections(out)) {
        dwarf_free(out);
        return NULL;
    }
    start_unit(out);
    dwarf_start_lines(out);
    dwarf_write_types(out);
    dwarf_write_variables(out, 0);
    return out;
}

static void add_span(dwarf_writer *out, const dwarf_function *function) {
    dwarf_span span = {function->section, function->start, function->start + function->size};
    if (out->spans.count && out->spans.items[out->spans.count - 1].section == span.section) {
        out->spans.items[out->spans.count - 1].end = span.end;
    } else {
        (void)VECTOR_PUSH(out->memory, &out->spans, span);
    }
}

void dwarf_add_function(dwarf_writer *out, const dwarf_function *function) {
    const ir_debug *debug = out->debug;
    uint32_t scope = function->symbol < debug->function_scopes.count
                         ? debug->function_scopes.items[function->symbol]
                         : 0;
    /* Without a scope it has no source, and a debugger steps over it. */
    if (scope) {
        add_span(out, function);
        dwarf_write_lines(out, function, scope);
        dwarf_write_function(out, function, scope);
    }
}

void dwarf_finish(dwarf_writer *out) {
    dwarf_place_data(out);
    dwarf_refer(out, out->unit_ranges, DWARF_RANGES, dwarf_offset(out, DWARF_RANGES));
    for (uint32_t i = 0; i < out->spans.count; i++) {
        const dwarf_span *span = &out->spans.items[i];
        dwarf_put(out, DWARF_RANGES, DW_RLE_START_LENGTH, 1);
        dwarf_put_address(out, DWARF_RANGES, span->section, span->start);
        dwarf_put_unsigned(out, DWARF_RANGES, span->end - span->start);
    }
    dwarf_put(out, DWARF_RANGES, DW_RLE_END_OF_LIST, 1);
    dwarf_end_children(out);
    dwarf_put(out, DWARF_ABBREVIATIONS, 0, 1);
    for (dwarf_table table = 0; table < DWARF_TABLE_COUNT; table++) {
        if (table != DWARF_ABBREVIATIONS) {
            dwarf_set(out, table, 0, dwarf_offset(out, table) - 4, 4);
        }
    }
}

void dwarf_free(dwarf_writer *out) {
    const heap *memory = out->memory;
    string_table_free(memory, &out->abbreviations);
    arena_free(&out->storage);
    heap_free(memory, out->type_patches.items);
    heap_free(memory, out->address_patches.items);
    heap_free(memory, out->spans.items);
    heap_free(memory, out->scopes.items);
    heap_free(memory, out->ranges.items);
    heap_free(memory, out);
}
