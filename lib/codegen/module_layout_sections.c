/* Chooses the section of each symbol.
 *
 * Sections are made when first used, so their order follows the module's. A named section takes its
 * kind from its name where linkers do the same, and otherwise from all that is put in it. */
#include "codegen/module_layout.h"

#include <stdio.h>
#include <string.h>

static const char *const usual_names[LAYOUT_KIND_COUNT] = {
    [CGEN_SECTION_CODE] = ".text",
    [CGEN_SECTION_READ_ONLY] = ".rodata",
    [CGEN_SECTION_RELOCATED] = ".data.rel.ro",
    [CGEN_SECTION_DATA] = ".data",
    [CGEN_SECTION_ZERO] = ".bss",
    [CGEN_SECTION_THREAD_DATA] = ".tdata",
    [CGEN_SECTION_THREAD_ZERO] = ".tbss",
    [CGEN_SECTION_CONSTRUCTORS] = ".init_array",
    [CGEN_SECTION_DESTRUCTORS] = ".fini_array",
};

bool module_layout_start(module_layout *layout, cgen_module *module, code_builder *code) {
    *layout = (module_layout){.module = module, .code = code, .keys = {.memory = code->memory}};
    for (uint32_t kind = 0; kind < LAYOUT_KIND_COUNT; kind++) {
        layout->usual_sections[kind] = CODE_NONE;
    }
    return code_reserve_symbols(code, module->symbols.count);
}

void module_layout_end(module_layout *layout) {
    string_table_free(layout->code->memory, &layout->other_sections);
    string_table_free(layout->code->memory, &layout->groups);
    arena_free(&layout->keys);
}

/* Enters `index`, a new section or group, under `key`. Gives it back, or CODE_NONE on failure. */
static uint32_t remember(const module_layout *layout, string_table *table, string_key key,
                         uint32_t index) {
    string_entry *entry =
        index == CODE_NONE ? NULL : string_table_add(layout->code->memory, table, key);
    if (!entry) {
        return CODE_NONE;
    }
    entry->value.index = index;
    return index;
}

static uint32_t find_group(module_layout *layout, const char *name) {
    string_key key = string_key_of_text(name);
    const string_entry *entry = string_table_find(&layout->groups, key);
    if (entry) {
        return entry->value.index;
    }
    uint32_t symbol = ir_find_symbol(layout->module, name);
    bool is_defined = symbol && !ir_is_import(&layout->module->symbols.items[symbol]);
    return remember(layout, &layout->groups, key,
                    code_add_group(layout->code, name, is_defined ? symbol : CODE_NONE));
}

/* The section called `name` in the group `comdat`, which may be NULL. A new one gets `kind`. */
static uint32_t find_section(module_layout *layout, const char *name, const char *comdat,
                             cgen_section_kind kind) {
    uint32_t group = comdat ? find_group(layout, comdat) : CODE_NONE;
    size_t length = strlen(name);
    arena_mark mark = arena_save(&layout->keys);
    char *bytes = arena_allocate(&layout->keys, sizeof group + length + 1);
    if (!bytes || (comdat && group == CODE_NONE)) {
        return CODE_NONE;
    }
    memcpy(bytes, &group, sizeof group);
    memcpy(bytes + sizeof group, name, length + 1);
    string_key key = string_key_of(bytes, sizeof group + length);
    const string_entry *entry = string_table_find(&layout->other_sections, key);
    if (entry) {
        arena_restore(&layout->keys, mark);
        return entry->value.index;
    }
    return remember(layout, &layout->other_sections, key,
                    code_add_section(layout->code, name, kind, group));
}

/* Generous, since pages that are never written cost nothing. */
static uint64_t estimate_text_size(const cgen_module *module) {
    const uint64_t bytes_per_instruction = 5;
    uint64_t size = 0;
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const ir_symbol *symbol = &module->symbols.items[i];
        if (symbol->function && !symbol->section && !symbol->comdat) {
            size += symbol->function->instruction_count * bytes_per_instruction;
        }
    }
    return size;
}

static NEVER_INLINE uint32_t add_usual_section(const module_layout *layout,
                                               cgen_section_kind kind) {
    uint32_t section = code_add_section(layout->code, usual_names[kind], kind, CODE_NONE);
    if (section != CODE_NONE && kind == CGEN_SECTION_CODE &&
        !code_reserve_bytes(layout->code, section, estimate_text_size(layout->module))) {
        return CODE_NONE;
    }
    return section;
}

static uint32_t usual_section(module_layout *layout, cgen_section_kind kind) {
    if (UNLIKELY(layout->usual_sections[kind] == CODE_NONE)) {
        layout->usual_sections[kind] = add_usual_section(layout, kind);
    }
    return layout->usual_sections[kind];
}

static bool holds_pointer(const ir_symbol *data) {
    for (const ir_data_reference *next = data->references; next; next = next->next) {
        if (!next->base) {
            return true;
        }
    }
    return false;
}

static bool is_all_zeros(const ir_symbol *data) {
    if (data->references) {
        return false;
    }
    for (uint64_t i = 0; data->bytes && i < data->size; i++) {
        if (data->bytes[i]) {
            return false;
        }
    }
    return true;
}

static cgen_section_kind natural_kind(const ir_symbol *symbol) {
    if (symbol->kind == IR_SYMBOL_FUNCTION) {
        return CGEN_SECTION_CODE;
    }
    bool is_zeros = !symbol->bytes && !symbol->references;
    if (symbol->flags & CGEN_THREAD_LOCAL) {
        return is_zeros ? CGEN_SECTION_THREAD_ZERO : CGEN_SECTION_THREAD_DATA;
    }
    if (symbol->flags & CGEN_READ_ONLY) {
        return holds_pointer(symbol) ? CGEN_SECTION_RELOCATED : CGEN_SECTION_READ_ONLY;
    }
    return is_zeros ? CGEN_SECTION_ZERO : CGEN_SECTION_DATA;
}

/* The kind of a section called `name`, when its first symbol is of `kind`. */
static cgen_section_kind kind_by_name(const char *name, cgen_section_kind kind) {
    for (cgen_section_kind fixed = CGEN_SECTION_ZERO; fixed <= CGEN_SECTION_DESTRUCTORS; fixed++) {
        if (code_has_stem(name, usual_names[fixed])) {
            return fixed;
        }
    }
    if (code_has_stem(name, ".sbss") || code_has_stem(name, ".noinit")) {
        return CGEN_SECTION_ZERO;
    }
    if (code_is_zeros(kind)) {
        return kind == CGEN_SECTION_ZERO ? CGEN_SECTION_DATA : CGEN_SECTION_THREAD_DATA;
    }
    return kind;
}

/* Widens `*kind` so that the section can also hold `symbol`, or says why it cannot. */
static const char *admit(cgen_section_kind *kind, const ir_symbol *symbol, uint32_t pointer_size) {
    cgen_section_kind wanted = natural_kind(symbol);
    if (code_is_thread_local(*kind) != code_is_thread_local(wanted)) {
        return "thread-local data needs a section of its own";
    }
    if (code_is_zeros(*kind)) {
        return wanted != CGEN_SECTION_CODE && is_all_zeros(symbol) ? NULL : "it holds only zeros";
    }
    if (code_is_initializers(*kind)) {
        return wanted != CGEN_SECTION_CODE && symbol->size % pointer_size == 0
                   ? NULL
                   : "it holds only pointers";
    }
    if (code_is_thread_local(wanted)) {
        return NULL;
    }
    wanted = wanted == CGEN_SECTION_ZERO ? CGEN_SECTION_DATA : wanted;
    /* From READ_ONLY to DATA, each kind allows what the one before it does. */
    cgen_section_kind widest = wanted > *kind ? wanted : *kind;
    bool has_code = *kind == CGEN_SECTION_CODE || wanted == CGEN_SECTION_CODE;
    if (has_code && widest > CGEN_SECTION_READ_ONLY) {
        return "code cannot share a section with writable data or pointers";
    }
    *kind = has_code ? CGEN_SECTION_CODE : widest;
    return NULL;
}

cgen_section_kind module_layout_first_kind(const ir_symbol *symbol) {
    return kind_by_name(symbol->section, natural_kind(symbol));
}

bool module_layout_admit(const cgen_module *module, uint32_t symbol, const char *name,
                         cgen_section_kind *kind, cgen_error *error) {
    const char *fault =
        admit(kind, &module->symbols.items[symbol], module->context->target.layout.pointer_size);
    return !fault ||
           error_set(error, CGEN_ERROR_STRUCTURE,
                     "cgen_compile: \"%s\" cannot go in section \"%s\": %s",
                     ir_symbol_describe(module, symbol).text, code_describe(name).text, fault);
}

static uint32_t section_by_name(module_layout *layout, const char *name, const char *comdat,
                                cgen_section_kind kind) {
    kind = kind_by_name(name, kind);
    uint32_t index = find_section(layout, name, comdat, kind);
    if (index != CODE_NONE && code_is_initializers(kind)) {
        layout->code->result.sections.items[index].priority = code_priority_by_name(name);
    }
    return index;
}

static uint32_t named_section(module_layout *layout, uint32_t index, const char *name) {
    const ir_symbol *symbol = &layout->module->symbols.items[index];
    cgen_section_kind kind = natural_kind(symbol);
    if (!symbol->comdat && strcmp(name, usual_names[kind]) == 0) {
        return usual_section(layout, kind);
    }
    uint32_t section = section_by_name(layout, name, symbol->comdat, kind);
    if (section == CODE_NONE) {
        return CODE_NONE;
    }
    cgen_section_kind *so_far = &layout->code->result.sections.items[section].kind;
    return module_layout_admit(layout->module, index, name, so_far, layout->code->memory->error)
               ? section
               : CODE_NONE;
}

uint32_t module_layout_section(module_layout *layout, uint32_t symbol) {
    const ir_symbol *placed = &layout->module->symbols.items[symbol];
    if (LIKELY(!placed->section && !placed->comdat)) {
        return usual_section(layout, natural_kind(placed));
    }
    return named_section(layout, symbol,
                         placed->section ? placed->section : usual_names[natural_kind(placed)]);
}

uint32_t module_layout_initializer_section(module_layout *layout, const ir_initializer *initializer,
                                           const char *comdat) {
    cgen_section_kind kind =
        initializer->is_destructor ? CGEN_SECTION_DESTRUCTORS : CGEN_SECTION_CONSTRUCTORS;
    char name[32];
    (void)snprintf(name, sizeof name, "%s.%05u", usual_names[kind], initializer->priority);
    bool is_ordinary = initializer->priority == CODE_DEFAULT_PRIORITY;
    return section_by_name(layout, is_ordinary ? usual_names[kind] : name, comdat, kind);
}
