/* Freeing finished code, and listing its parts. */
#include "code/code.h"
#include "support/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

text_excerpt code_describe(const char *name) {
    name = name ? name : "(anonymous)";
    return text_excerpt_of(name, strlen(name));
}

bool code_check_flags(uint64_t flags, uint64_t allowed, const char *call, cgen_error *error) {
    return !(flags & ~allowed) || error_set(error, CGEN_ERROR_ARGUMENT,
                                            "%s: unknown flags 0x%" PRIx64, call, flags & ~allowed);
}

uint32_t code_priority_by_name(const char *name) {
    const char *suffix = strchr(name + 1, '.');
    char *end = NULL;
    unsigned long priority = suffix ? strtoul(suffix + 1, &end, 10) : 0;
    return suffix && end != suffix + 1 && *end == '\0' && priority < CODE_DEFAULT_PRIORITY
               ? (uint32_t)priority
               : CODE_DEFAULT_PRIORITY;
}

bool code_check_sections(const cgen_code *code, const char *call, cgen_error *error) {
    return code->target.format ||
           error_set(error, CGEN_ERROR_TARGET,
                     "%s: this code of the target %s can only be written to a file", call,
                     code->target.name);
}

void code_free_parts(const cgen_code *code) {
    const heap memory = {code->allocator, NULL};
    for (uint32_t i = 0; i < code->sections.count; i++) {
        heap_free(&memory, code->sections.items[i].bytes);
        heap_free(&memory, code->sections.items[i].relocations.items);
        heap_free(&memory, code->sections.items[i].data_bounds.items);
    }
    heap_free(&memory, code->sections.items);
    heap_free(&memory, code->groups.items);
    heap_free(&memory, code->names.items);
    heap_free(&memory, code->file.items);
    heap_free(&memory, code->symbols);
}

void cgen_code_free(cgen_code *code) {
    if (code) {
        const heap memory = {code->allocator, NULL};
        code_free_parts(code);
        heap_free(&memory, code);
    }
}

size_t cgen_code_section_count(const cgen_code *code) {
    return code ? code->sections.count : 0;
}

size_t cgen_code_symbol_count(const cgen_code *code) {
    return code ? code->symbol_count : 0;
}

bool cgen_code_section(const cgen_code *code, size_t index, cgen_section_info *info) {
    if (index >= cgen_code_section_count(code)) {
        return false;
    }
    const code_section *section = &code->sections.items[index];
    const cgen_section_info whole = {
        .name = code_name(code, section->name),
        .comdat = section->group == CODE_NONE
                      ? NULL
                      : code_name(code, code->groups.items[section->group].name),
        .bytes = section->bytes,
        .length = section->size,
        .alignment = section->alignment,
        .relocation_count = section->relocations.count,
        .kind = section->kind,
        .priority = section->priority,
    };
    return options_write(info, &whole, sizeof whole);
}

bool cgen_code_symbol(const cgen_code *code, size_t index, cgen_symbol_info *info) {
    if (index >= cgen_code_symbol_count(code)) {
        return false;
    }
    const code_symbol *symbol = &code->symbols[index];
    bool is_defined = symbol->section != CODE_NONE;
    const cgen_symbol_info whole = {
        .name = code_name(code, symbol->name),
        .section = is_defined ? symbol->section : 0,
        .offset = symbol->offset,
        .length = symbol->size,
        .flags = symbol->flags,
        .kind = (cgen_symbol_kind)symbol->kind,
        .is_defined = is_defined,
    };
    return options_write(info, &whole, sizeof whole);
}

bool cgen_code_relocation(const cgen_code *code, size_t section, size_t index,
                          cgen_relocation_info *info) {
    if (section >= cgen_code_section_count(code) ||
        index >= code->sections.items[section].relocations.count) {
        return false;
    }
    const code_relocation *relocation = &code->sections.items[section].relocations.items[index];
    const code_relocation_type *type = &code->target.format->relocations[relocation->kind];
    const cgen_relocation_info whole = {
        .name = type->name,
        .offset = relocation->offset,
        .addend = relocation->addend,
        .symbol = relocation->symbol,
        .elf_type = type->elf_type,
    };
    return options_write(info, &whole, sizeof whole);
}
