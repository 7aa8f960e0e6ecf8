/* What back ends share: following aliases, and the checks that laying out machine code would make.
 */
#include "targets/back_end.h"
#include "codegen/module_layout.h"

#include <stdlib.h>

static bool refuse(const back_end_job *job, cgen_error_code code, uint32_t symbol,
                   const char *fault) {
    return error_set(&job->module->context->error, code, "cgen_compile: \"%s\" %s",
                     ir_symbol_describe(job->module, symbol).text, fault);
}

void back_end_refuse(const back_end_job *job, uint32_t symbol, const char *fault) {
    refuse(job, CGEN_ERROR_TARGET, symbol, fault);
}

void back_end_check_use(const back_end_job *job, uint32_t symbol) {
    const ir_symbol *used = &job->module->symbols.items[symbol];
    if (ir_is_import(used) && !used->name) {
        refuse(job, CGEN_ERROR_STRUCTURE, symbol, "is used but never defined");
    }
}

/* Places `alias` and those that it leads through, each once. `path` has room for all symbols. */
static bool place_alias(const back_end_job *job, uint32_t alias, uint32_t *path) {
    const ir_symbol *symbols = job->module->symbols.items;
    uint32_t length = 0;
    for (uint32_t at = alias; !job->places[at].base; at = symbols[at].target) {
        if (length == job->place_count) {
            return refuse(job, CGEN_ERROR_STRUCTURE, alias, "is an alias that leads into a cycle");
        }
        path[length++] = at;
    }
    while (length > 0) {
        uint32_t at = path[--length];
        back_end_place place = job->places[symbols[at].target];
        const ir_symbol *base = &symbols[place.base];
        if (base->kind == IR_SYMBOL_DATA && symbols[at].size > base->size - place.offset) {
            return refuse(job, CGEN_ERROR_STRUCTURE, at, "lies past the end of its target");
        }
        place.offset += symbols[at].size;
        job->places[at] = place;
    }
    return true;
}

static bool is_object_table(const char *section) {
    static const char stems[][14] = {".group",  ".rel",    ".rela",        ".shstrtab",
                                     ".strtab", ".symtab", ".symtab_shndx"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (code_has_stem(section, stems[i])) {
            return true;
        }
    }
    return false;
}

/* `firsts` leads from the name of a section to the first symbol in it. To an assembler, a section's
 * name is a symbol too. */
static bool place_in_section(const back_end_job *job, uint32_t symbol, string_table *firsts) {
    const cgen_module *module = job->module;
    const char *section = module->symbols.items[symbol].section;
    uint32_t namesake = ir_find_symbol(module, section);
    if (namesake && !back_end_is_local(&module->symbols.items[namesake])) {
        return refuse(job, CGEN_ERROR_TARGET, namesake, "has the name of a section");
    }
    if (is_object_table(section)) {
        return refuse(job, CGEN_ERROR_TARGET, symbol, "is in a section that ELF keeps for itself");
    }
    string_key key = string_key_of_text(section);
    string_entry *first = string_table_find(firsts, key);
    if (!first) {
        first = string_table_add(&module->context->memory, firsts, key);
        if (!first) {
            return false;
        }
        first->value.index = symbol;
        job->places[symbol].section_kind = module_layout_first_kind(&module->symbols.items[symbol]);
    }
    job->places[symbol].first_in_section = first->value.index;
    return module_layout_admit(module, symbol, section,
                               &job->places[first->value.index].section_kind,
                               &module->context->error);
}

bool back_end_place_symbols(back_end_job *job) {
    uint32_t count = job->place_count = job->module->symbols.count;
    job->places = ARENA_ZEROED(&job->storage, back_end_place, count);
    uint32_t *path = ARENA_ARRAY(&job->storage, uint32_t, count);
    if (!job->places || !path) {
        return false;
    }
    for (uint32_t i = 1; i < count; i++) {
        job->places[i].base = job->module->symbols.items[i].state == IR_ALIAS ? 0 : i;
    }
    string_table firsts = {0};
    bool is_placed = true;
    for (uint32_t i = 1; is_placed && i < count; i++) {
        const ir_symbol *it = &job->module->symbols.items[i];
        bool has_section = it->section && it->state == IR_DEFINED && !ir_is_import(it);
        is_placed = has_section ? place_in_section(job, i, &firsts) : place_alias(job, i, path);
    }
    string_table_free(&job->module->context->memory, &firsts);
    return is_placed;
}

void back_end_note_function(const back_end_job *job, const ir_function *function) {
    if (function->symbol < job->place_count) {
        job->places[function->symbol].is_generated = true;
    }
    for (uint32_t i = 0; i < function->label_count; i++) {
        job->places[function->labels[i].symbol].is_generated = true;
    }
}

bool back_end_check_labels(const back_end_job *job) {
    for (uint32_t i = 1; i < job->place_count; i++) {
        const ir_symbol *label = &job->module->symbols.items[i];
        if (label->kind == IR_SYMBOL_LABEL && !job->places[i].is_generated &&
            job->places[label->target].is_generated) {
            return refuse(job, CGEN_ERROR_STRUCTURE, label->target,
                          "has a label that was never bound");
        }
    }
    return true;
}

static int compare_offsets(const void *left, const void *right) {
    const ir_data_reference *first = left, *second = right;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

const ir_data_reference *back_end_references(back_end_job *job, uint32_t data, uint32_t *count) {
    const ir_data_reference *first = job->module->symbols.items[data].references;
    uint32_t total = 0;
    for (const ir_data_reference *next = first; next; next = next->next) {
        total++;
    }
    ir_data_reference *sorted = ARENA_ARRAY(&job->storage, ir_data_reference, total);
    *count = 0;
    if (sorted) {
        for (const ir_data_reference *next = first; next; next = next->next) {
            sorted[(*count)++] = *next;
        }
        qsort(sorted, total, sizeof *sorted, compare_offsets);
    }
    return sorted;
}
