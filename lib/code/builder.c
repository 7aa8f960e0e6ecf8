/* Growing the sections, groups and names of code under construction. */
#include "code/builder.h"

#include <string.h>

enum {
    FIRST_SECTION_CAPACITY = 64,
    FIRST_NAMES_CAPACITY = 128
};

void code_builder_start(code_builder *code, const heap *memory, const code_target *target) {
    *code = (code_builder){
        .memory = memory,
        .result = {.allocator = memory->allocator,
                   .target = *target,
                   .got_section = CODE_NONE,
                   .stubs_section = CODE_NONE},
        .frames_section = CODE_NONE,
        .long_entries_section = CODE_NONE,
    };
}

void code_builder_end(code_builder *code) {
    code_free_parts(&code->result);
    heap_free(code->memory, code->symbols.items);
}

bool code_reserve_symbols(code_builder *code, uint32_t count) {
    if (count <= code->symbols.count) {
        return true;
    }
    uint32_t extra = count - code->symbols.count;
    if (!VECTOR_RESERVE(code->memory, &code->symbols, extra)) {
        return false;
    }
    memset(&code->symbols.items[code->symbols.count], 0, extra * sizeof(code_draft_symbol));
    code->symbols.count = count;
    return true;
}

bool code_reserve_names(code_builder *code, uint64_t size) {
    cgen_code *result = &code->result;
    if (result->names.count + size >= CODE_MAX_CONTENTS) {
        return error_set(code->memory->error, CGEN_ERROR_LIMIT,
                         "cgen_compile: the names of the module take 2 GiB or more");
    }
    uint64_t room =
        result->names.count || size >= FIRST_NAMES_CAPACITY ? size + 1 : FIRST_NAMES_CAPACITY;
    if (!VECTOR_RESERVE(code->memory, &result->names, room)) {
        return false;
    }
    if (result->names.count == 0) {
        result->names.items[result->names.count++] = '\0';
    }
    return true;
}

/* Stores `prefix` and `name` as one string, and gives where `name` starts, or 0 on failure. */
static uint32_t add_name(code_builder *code, const char *prefix, const char *name) {
    size_t prefix_length = strlen(prefix), size = strlen(name) + 1;
    if (!code_reserve_names(code, (uint64_t)prefix_length + size)) {
        return 0;
    }
    cgen_code *result = &code->result;
    uint32_t start = result->names.count + (uint32_t)prefix_length;
    memcpy(&result->names.items[result->names.count], prefix, prefix_length + 1);
    memcpy(&result->names.items[start], name, size);
    result->names.count = start + (uint32_t)size;
    return start;
}

uint32_t code_add_group(code_builder *code, const char *name, uint32_t symbol) {
    code_group group = {add_name(code, "", name), symbol, CODE_NONE};
    if (!group.name || !VECTOR_PUSH(code->memory, &code->result.groups, group)) {
        return CODE_NONE;
    }
    return code->result.groups.count - 1;
}

uint32_t code_add_section(code_builder *code, const char *name, cgen_section_kind kind,
                          uint32_t group) {
    cgen_code *result = &code->result;
    code_section section = {
        .name = add_name(code, code_relocation_prefix(result->target.format), name),
        .group = group,
        .next_in_group = group == CODE_NONE ? CODE_NONE : result->groups.items[group].first_section,
        .linked = CODE_NONE,
        .alignment = 1,
        .kind = kind,
    };
    if (!section.name || !VECTOR_PUSH(code->memory, &result->sections, section)) {
        return CODE_NONE;
    }
    if (group != CODE_NONE) {
        result->groups.items[group].first_section = result->sections.count - 1;
    }
    return result->sections.count - 1;
}

static bool check_size(const code_builder *code, const code_section *section, uint64_t start,
                       uint64_t size, uint64_t limit) {
    if (start <= limit && size <= limit - start) {
        return true;
    }
    return error_set(code->memory->error, CGEN_ERROR_LIMIT,
                     "cgen_compile: section \"%s\" would pass its limit of %llu bytes",
                     code_describe(code_name(&code->result, section->name)).text,
                     (unsigned long long)limit);
}

static NEVER_INLINE bool grow(const code_builder *code, code_section *section, uint64_t start,
                              uint64_t size) {
    if (!check_size(code, section, start, size, CODE_MAX_CONTENTS)) {
        return false;
    }
    uint64_t capacity = section->capacity ? section->capacity * 2 : FIRST_SECTION_CAPACITY;
    if (capacity <= start + size || capacity > CODE_MAX_CONTENTS) {
        capacity = capacity > CODE_MAX_CONTENTS ? CODE_MAX_CONTENTS + 1 : start + size + 1;
    }
    uint8_t *bytes = heap_resize(code->memory, section->bytes, (size_t)capacity);
    if (!bytes) {
        return false;
    }
    section->bytes = bytes;
    section->capacity = capacity;
    return true;
}

bool code_reserve_bytes(code_builder *code, uint32_t section, uint64_t size) {
    code_section *grown = &code->result.sections.items[section];
    return grow(code, grown, 0, size < CODE_MAX_CONTENTS ? size : CODE_MAX_CONTENTS);
}

static void pad(const code_builder *code, const code_section *section, uint64_t end) {
    if (section->kind != CGEN_SECTION_CODE) {
        memset(section->bytes + section->size, 0, (size_t)(end - section->size));
        return;
    }
    const uint8_t *filler = code->result.target.format->filler;
    uint8_t *bytes = section->bytes;
    for (uint64_t at = section->size; at < end; at++) {
        bytes[at] = filler[at % 4];
    }
}

uint8_t *code_append(code_builder *code, uint32_t section, uint64_t size, uint32_t alignment,
                     uint64_t *offset) {
    code_section *grown = &code->result.sections.items[section];
    uint64_t start = align_up(grown->size, alignment);
    /* The capacity stays above the size, so that even an empty section has bytes to point at. */
    if (UNLIKELY(size >= grown->capacity || start >= grown->capacity - size) &&
        !grow(code, grown, start, size)) {
        return NULL;
    }
    if (start != grown->size) {
        pad(code, grown, start);
    }
    grown->size = start + size;
    grown->alignment = max_u32(grown->alignment, alignment);
    *offset = start;
    return grown->bytes + start;
}

bool code_append_zeros(code_builder *code, uint32_t section, uint64_t size, uint32_t alignment,
                       uint64_t *offset) {
    code_section *grown = &code->result.sections.items[section];
    uint64_t start = align_up(grown->size, alignment);
    uint64_t limit = code->result.target.format->pointer_size == 8 ? CODE_MAX_ZEROS : UINT32_MAX;
    if (!check_size(code, grown, start, size, limit)) {
        return false;
    }
    grown->size = start + size;
    grown->alignment = max_u32(grown->alignment, alignment);
    *offset = start;
    return true;
}

void code_mark_data(code_builder *code, uint32_t section, uint64_t start, uint64_t end) {
    code_section *marked = &code->result.sections.items[section];
    if (code->result.target.format->mapping_letter &&
        VECTOR_RESERVE(code->memory, &marked->data_bounds, 2)) {
        marked->data_bounds.items[marked->data_bounds.count++] = (uint32_t)start;
        marked->data_bounds.items[marked->data_bounds.count++] = (uint32_t)end;
    }
}
