/* Applies the relocations of finished code, for cgen_code_relocate() and the JIT.
 * Each GOT entry and stub has had its place since code_finish(), so this is one sweep. */
#include "code/link.h"

#include "support/little_endian.h"
#include "support/options.h"

#include <stdio.h>

static void fill_tables(const cgen_code *code, const cgen_placement *placements,
                        const code_binding *bindings) {
    const code_format *format = code->target.format;
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        if (symbol->got_entry != CODE_NONE) {
            uint8_t *entry = (uint8_t *)placements[code->got_section].memory + symbol->got_entry;
            if (symbol->flags & CGEN_THREAD_LOCAL) {
                entry = store_little_endian(entry, bindings[i].thread_module, format->pointer_size);
            }
            store_little_endian(entry, bindings[i].address, format->pointer_size);
        }
        if (symbol->stub != CODE_NONE) {
            format->write_stub((uint8_t *)placements[code->stubs_section].memory + symbol->stub,
                               bindings[i].address);
        }
    }
}

static bool apply(const cgen_code *code, const cgen_placement *placements, uint32_t section,
                  const code_relocation *relocation, uint64_t target) {
    const code_relocation_type *type = &code->target.format->relocations[relocation->kind];
    const code_symbol *symbol = &code->symbols[relocation->symbol];
    uint8_t *field = (uint8_t *)placements[section].memory + relocation->offset;
    uint64_t place = placements[section].address + relocation->offset;
    uint64_t addend = (uint64_t)relocation->addend;
    if (type->reference == CODE_TO_GOT_ENTRY || type->reference == CODE_TO_TLS_PAIR) {
        target = placements[code->got_section].address + symbol->got_entry;
    }
    return type->apply(field, target + addend, place) ||
           (type->reference == CODE_TO_CALLEE &&
            type->apply(field,
                        placements[code->stubs_section].address + symbol->stub +
                            code->target.format->function_bit + addend,
                        place));
}

static bool report_out_of_reach(const cgen_code *code, const code_section *section,
                                const code_relocation *relocation, const char *call,
                                cgen_error *error) {
    const char *name = code_name(code, code->symbols[relocation->symbol].name);
    return error_set(error, CGEN_ERROR_SYMBOL, "%s: \"%s\" is out of reach of %s at \"%s\"+%u",
                     call, code_describe(name).text,
                     code->target.format->relocations[relocation->kind].name,
                     code_describe(code_name(code, section->name)).text, relocation->offset);
}

bool code_link(const cgen_code *code, const cgen_placement *placements,
               const code_binding *bindings, const char *call, cgen_error *error) {
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        const code_section *section = &code->sections.items[i];
        if (!placements[i].memory) {
            continue;
        }
        if (section->bytes) {
            memcpy(placements[i].memory, section->bytes, (size_t)section->size);
        } else {
            memset(placements[i].memory, 0, (size_t)section->size);
        }
        for (uint32_t j = 0; j < section->relocations.count; j++) {
            const code_relocation *relocation = &section->relocations.items[j];
            if (!apply(code, placements, i, relocation, bindings[relocation->symbol].address)) {
                return report_out_of_reach(code, section, relocation, call, error);
            }
        }
    }
    fill_tables(code, placements, bindings);
    return true;
}

void code_report_unresolved(cgen_error *error, const char *call, const char *name) {
    static const char more[] = ", ...";
    text_excerpt excerpt = code_describe(name);
    if (!error || error->code != CGEN_ERROR_SYMBOL) {
        error_set(error, CGEN_ERROR_SYMBOL, "%s: unresolved symbol \"%s\"", call, excerpt.text);
        return;
    }
    size_t used = strlen(error->message), room = sizeof error->message - used;
    if (strcmp(error->message + used - strlen(more), more) == 0) {
        return;
    }
    bool fits = strlen(", \"\"") + strlen(excerpt.text) + sizeof more <= room;
    (void)snprintf(error->message + used, room, fits ? ", \"%s\"" : "%s",
                   fits ? excerpt.text : more);
}

static bool check_placements(const cgen_code *code, const cgen_placement *placements, size_t count,
                             cgen_error *error) {
    if (count != code->sections.count || (count && !placements)) {
        return error_set(error, CGEN_ERROR_ARGUMENT,
                         "cgen_code_relocate: %zu placements for %u sections",
                         placements ? count : 0, code->sections.count);
    }
    uint64_t last_address = low_mask(code->target.format->pointer_size * 8U);
    for (uint32_t i = 0; i < count; i++) {
        const code_section *section = &code->sections.items[i];
        uint64_t address = placements[i].address;
        const char *fault = NULL;
        if (!placements[i].memory && section->size && !code_is_zeros(section->kind) &&
            section->kind != CGEN_SECTION_DEBUG) {
            fault = "has no memory";
        } else if (address % section->alignment) {
            fault = "is not aligned";
        } else if (address > last_address ||
                   (section->size && section->size - 1 > last_address - address)) {
            fault = "passes the end of the address space";
        }
        if (fault) {
            return error_set(error, CGEN_ERROR_ARGUMENT,
                             "cgen_code_relocate: section %u (\"%s\") %s", i,
                             code_describe(code_name(code, section->name)).text, fault);
        }
    }
    return true;
}

static bool bind_symbols(const cgen_code *code, const cgen_placement *placements,
                         const cgen_relocate_options *options, code_binding *bindings,
                         cgen_error *error) {
    bool is_complete = true;
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        if (symbol->section != CODE_NONE) {
            bindings[i] = code_own_binding(symbol, placements, options->thread_module);
            continue;
        }
        const char *name = code_name(code, symbol->name);
        uint64_t address = 0;
        bool is_found = options->resolve && options->resolve(options->user, name, &address);
        bindings[i] =
            is_found ? (code_binding){address, options->thread_module} : (code_binding){0};
        if (!is_found && !(symbol->flags & CGEN_WEAK)) {
            code_report_unresolved(error, "cgen_code_relocate", name);
            is_complete = false;
        }
    }
    return is_complete;
}

bool cgen_code_relocate(const cgen_code *code, const cgen_placement *placements, size_t count,
                        const cgen_relocate_options *options, cgen_error *error) {
    error_clear(error);
    if (!code) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the code is NULL", __func__);
    }
    cgen_relocate_options chosen;
    if (!options_read(&chosen, sizeof chosen, options, error, __func__) ||
        !code_check_flags(chosen.flags, 0, __func__, error) ||
        !code_check_sections(code, __func__, error) ||
        !check_placements(code, placements, count, error)) {
        return false;
    }
    const heap memory = {code->allocator, error};
    code_binding *bindings = heap_allocate(&memory, code->symbol_count * sizeof *bindings);
    bool succeeded = bindings && bind_symbols(code, placements, &chosen, bindings, error) &&
                     code_link(code, placements, bindings, __func__, error);
    heap_free(&memory, bindings);
    return succeeded;
}
