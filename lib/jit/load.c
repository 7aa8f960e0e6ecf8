/* cgen_jit_load(): places the sections of some code, binds its symbols, and starts the unit.
 * Until its last step nothing else can see the unit, so a failure only has to free it. */
#include "jit/jit.h"

#include "code/unwind.h"
#include "support/options.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Thread-local sections make a block of their own. Its image lies among the constants. */
    THREAD_BLOCK = JIT_AREA_COUNT,
    REGION_COUNT
};

typedef struct loader {
    const cgen_code *code;
    const heap *memory;
    cgen_unit *unit;
    cgen_placement *placements; /* at first, an address is an offset in its region */
    code_binding *bindings;
    jit_extent extents[REGION_COUNT];
    uint64_t image_offset, image_size;
    jit_addresses addresses;
    jit_thread_module *thread_module;
    uint32_t frames; /* the section for the unwinder, or CODE_NONE */
} loader;

static uint32_t region_of(const code_section *section) {
    switch (section->kind) {
    case CGEN_SECTION_CODE:
    case CGEN_SECTION_STUBS:
        return JIT_CODE;
    case CGEN_SECTION_DATA:
    case CGEN_SECTION_ZERO:
        return JIT_DATA;
    case CGEN_SECTION_THREAD_DATA:
    case CGEN_SECTION_THREAD_ZERO:
        return THREAD_BLOCK;
    default:
        return JIT_CONSTANTS;
    }
}

/* Gives the offset of `size` more bytes. The total sticks at a size that nothing can map. */
static uint64_t extend(jit_extent *extent, uint64_t size, uint64_t alignment) {
    uint64_t offset = align_up(extent->size, alignment);
    extent->size = offset + size < CODE_MAX_ZEROS ? offset + size : CODE_MAX_ZEROS;
    extent->alignment = alignment > extent->alignment ? alignment : extent->alignment;
    return offset;
}

/* A debugger reads its own copy of these, but needs an address near the code for unwind tables. */
static bool is_left_out(const loader *load, uint32_t index) {
    cgen_section_kind kind = load->code->sections.items[index].kind;
    return kind == CGEN_SECTION_DEBUG ||
           (kind == CGEN_SECTION_UNWIND && index != load->frames && !JIT_HAS_EXCEPTION_INDEX &&
            !(load->unit->jit->flags & CGEN_JIT_GDB));
}

static void measure_sections(loader *load, bool are_zeros) {
    for (uint32_t i = 0; i < load->code->sections.count; i++) {
        const code_section *section = &load->code->sections.items[i];
        if (code_is_zeros(section->kind) == are_zeros && !is_left_out(load, i)) {
            uint64_t size = i == load->frames ? jit_frames_table_size(section) : section->size;
            uint32_t least_alignment = region_of(section) == JIT_CODE ? CODE_UNWOUND_ALIGNMENT : 1;
            /* A byte for an empty section gives its symbols addresses of their own. */
            load->placements[i].address =
                extend(&load->extents[region_of(section)], size ? size : 1,
                       max_u32(section->alignment, least_alignment));
        }
    }
}

/* Zeros come last: they need no image, and may then pass the reach of an instruction. */
static void measure(loader *load) {
    measure_sections(load, false);
    load->image_size = load->extents[THREAD_BLOCK].size;
    load->image_offset = extend(&load->extents[JIT_CONSTANTS], load->image_size, 1);
    measure_sections(load, true);
    uint64_t room = JIT_HAS_EXCEPTION_INDEX ? jit_exception_index_room(load->code) : 0;
    if (load->extents[JIT_CODE].size < room) {
        load->extents[JIT_CODE].size = room;
    }
}

static bool allocate(loader *load) {
    cgen_jit *jit = load->unit->jit;
    jit_lock(jit);
    bool succeeded = jit_memory_allocate(&jit->memory, load->memory, load->extents,
                                         &load->unit->allocation, &load->addresses);
    if (succeeded && load->extents[THREAD_BLOCK].size) {
        load->thread_module = load->unit->thread_modules = jit_thread_module_new(
            jit, load->memory, load->addresses.run[JIT_CONSTANTS] + load->image_offset,
            (size_t)load->image_size, load->extents[THREAD_BLOCK]);
        succeeded = load->thread_module != NULL;
    }
    jit_unlock(jit);
    return succeeded;
}

static void place_sections(const loader *load) {
    const jit_addresses *addresses = &load->addresses;
    for (uint32_t i = 0; i < load->code->sections.count; i++) {
        const code_section *section = &load->code->sections.items[i];
        cgen_placement *placement = &load->placements[i];
        uint32_t region = region_of(section);
        bool is_zeros = code_is_zeros(section->kind);
        if (is_left_out(load, i)) {
            *placement = (cgen_placement){0};
        } else if (region == THREAD_BLOCK) {
            uint8_t *image = addresses->write[JIT_CONSTANTS] + load->image_offset;
            placement->memory = is_zeros ? NULL : image + placement->address;
        } else {
            /* Fresh pages are zero already, and cost nothing until the program uses them. */
            placement->memory = is_zeros && addresses->is_data_zero
                                    ? NULL
                                    : addresses->write[region] + placement->address;
            placement->address += (uintptr_t)addresses->run[region];
        }
    }
}

static code_binding own_binding(const loader *load, const code_symbol *symbol) {
    return code_own_binding(symbol, load->placements,
                            symbol->flags & CGEN_THREAD_LOCAL ? (uintptr_t)load->thread_module : 0);
}

static bool is_named_definition(const code_symbol *symbol) {
    return symbol->name && symbol->section != CODE_NONE;
}

static cgen_unit *new_unit(cgen_jit *jit, const heap *memory, const cgen_code *code) {
    uint32_t count = 0;
    size_t name_size = 0;
    for (uint32_t i = 0; i < code->listed_count; i++) {
        if (is_named_definition(&code->symbols[i])) {
            count++;
            name_size += code->symbols[i].name_length + 1;
        }
    }
    return jit_unit_new(jit, memory, count, name_size);
}

/* Whether defined symbol `index` was bound to another unit's definition. */
static bool has_yielded(const loader *load, uint32_t index) {
    code_binding own = own_binding(load, &load->code->symbols[index]);
    return own.address != load->bindings[index].address ||
           own.thread_module != load->bindings[index].thread_module;
}

static void copy_symbols(const loader *load) {
    const cgen_code *code = load->code;
    jit_symbol *next = load->unit->symbols;
    char *name = (char *)(next + load->unit->symbol_count);
    for (uint32_t i = 0; i < code->listed_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        if (!is_named_definition(symbol)) {
            continue;
        }
        memcpy(name, code_name(code, symbol->name), symbol->name_length + 1);
        *next++ = (jit_symbol){
            .key = string_key_of(name, symbol->name_length),
            .binding = load->bindings[i],
            .unit = load->unit,
            .is_function = symbol->kind == CGEN_SYMBOL_FUNCTION,
            .is_exported = i >= code->local_count && !has_yielded(load, i),
            .is_weak = jit_may_yield(code, symbol),
        };
        name += symbol->name_length + 1;
    }
}

static int compare_initializers(const void *left, const void *right) {
    const jit_initializers *first = left, *second = right;
    if (first->priority != second->priority) {
        return first->priority < second->priority ? -1 : 1;
    }
    return (first->section > second->section) - (first->section < second->section);
}

/* Whether a linker would drop the section, because another copy of its group came first. */
static bool is_duplicate(const loader *load, const code_section *section) {
    uint32_t symbol =
        section->group == CODE_NONE ? CODE_NONE : load->code->groups.items[section->group].symbol;
    return symbol != CODE_NONE && has_yielded(load, symbol);
}

static bool list_initializers(const loader *load) {
    cgen_unit *unit = load->unit;
    for (uint32_t i = 0; i < load->code->sections.count; i++) {
        const code_section *section = &load->code->sections.items[i];
        if (!code_is_initializers(section->kind) || is_duplicate(load, section)) {
            continue;
        }
        jit_initializers list = {(const uint8_t *)(uintptr_t)load->placements[i].address,
                                 (size_t)(section->size / sizeof(cgen_function)), section->priority,
                                 i, section->kind == CGEN_SECTION_DESTRUCTORS};
        if (!VECTOR_PUSH(load->memory, &unit->initializers, list)) {
            return false;
        }
    }
    if (unit->initializers.count > 1) {
        qsort(unit->initializers.items, unit->initializers.count, sizeof(jit_initializers),
              compare_initializers);
    }
    return true;
}

static uint32_t find_frames(cgen_jit *jit, const cgen_code *code) {
    for (uint32_t i = 0; i < code->sections.count; i++) {
        const code_section *section = &code->sections.items[i];
        if (section->kind == CGEN_SECTION_UNWIND &&
            strcmp(code_name(code, section->name), ".eh_frame") == 0) {
            return jit_unwinder_find(jit, code) ? i : CODE_NONE;
        }
    }
    return CODE_NONE;
}

static bool tell_debugger(const loader *load) {
    cgen_jit *jit = load->unit->jit;
    if (!jit->debugger) {
        jit_debugger *made = jit_debugger_new(load->memory, load->code), *none = NULL;
        if (!made) {
            return false;
        }
        if (!atomic_compare_exchange_strong(&jit->debugger, &none, made)) {
            jit_debugger_free(made, load->memory);
        }
    }
    load->unit->debug_entry = jit_debug_entry_new(load->memory, load->code, load->placements);
    if (load->unit->debug_entry) {
        jit_lock(jit);
        jit_debugger_add(jit->debugger, load->unit->debug_entry);
        jit_unlock(jit);
    }
    return load->unit->debug_entry != NULL;
}

/* Tells the unwinder, gdb and perf of the code before any of it runs. */
static bool announce(const loader *load) {
    cgen_jit *jit = load->unit->jit;
    if (load->frames != CODE_NONE) {
        jit_lock(jit);
        jit_frames_add(load->addresses.frames, &jit->unwinder, load->code, load->placements,
                       load->frames);
        jit_unlock(jit);
    }
    if (JIT_HAS_EXCEPTION_INDEX && load->addresses.exceptions && load->extents[JIT_CODE].size) {
        jit_lock(jit);
        jit_exception_index_add(load->addresses.exceptions, load->code, load->placements,
                                load->addresses.run[JIT_CODE],
                                (size_t)load->extents[JIT_CODE].size);
        jit_unlock(jit);
    }
    return (!(jit->flags & CGEN_JIT_GDB) || tell_debugger(load)) &&
           (!(jit->flags & CGEN_JIT_PERF_MAP) ||
            jit_write_perf_map(load->memory, load->code, load->placements));
}

static bool fill_unit(loader *load, const cgen_jit_load_options *options) {
    const cgen_code *code = load->code;
    load->frames = find_frames(load->unit->jit, code);
    measure(load);
    if (!allocate(load)) {
        return false;
    }
    place_sections(load);
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        if (code->symbols[i].section != CODE_NONE) {
            load->bindings[i] = own_binding(load, &code->symbols[i]);
        }
    }
    if (!jit_bind_imports(load->unit, load->memory, code, options, load->bindings) ||
        !code_link(code, load->placements, load->bindings, "cgen_jit_load", load->memory->error)) {
        return false;
    }
    if (!jit_memory_seal(&load->unit->allocation, load->memory->error)) {
        return false;
    }
    if (code->target.format->needs_cache_flush) {
        char *start = (char *)load->addresses.run[JIT_CODE];
        __builtin___clear_cache(start, start + load->extents[JIT_CODE].size);
    }
    copy_symbols(load);
    return list_initializers(load) && announce(load);
}

static cgen_unit *load_unit(cgen_jit *jit, const cgen_code *code,
                            const cgen_jit_load_options *options, cgen_error *error) {
    const heap memory = {jit->allocator, error};
    loader load = {.code = code, .memory = &memory, .unit = new_unit(jit, &memory, code)};
    /* Each is smaller than what the code holds for it, so the sum cannot overflow. */
    size_t size =
        code->symbol_count * sizeof(code_binding) + code->sections.count * sizeof(cgen_placement);
    load.bindings = load.unit ? heap_allocate(&memory, size) : NULL;
    load.placements = load.bindings ? (cgen_placement *)(load.bindings + code->symbol_count) : NULL;
    bool is_filled = load.bindings && fill_unit(&load, options);
    heap_free(&memory, load.bindings);
    if (!is_filled || !jit_unit_start(load.unit, &memory, options->flags & CGEN_JIT_LOAD_PUBLISH,
                                      "cgen_jit_load")) {
        cgen_unit_free(load.unit);
        return NULL;
    }
    return load.unit;
}

static bool check_arguments(const cgen_jit *jit, const cgen_code *code, cgen_error *error) {
    if (!jit || !code) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "cgen_jit_load: the %s is NULL",
                         jit ? "code" : "JIT");
    }
    const code_target *target = &code->target;
    if (!code_check_sections(code, "cgen_jit_load", error)) {
        return false;
    }
    if (!target->detect_host) {
        return error_set(error, CGEN_ERROR_TARGET,
                         "cgen_jit_load: the code is for %s, which is not this machine",
                         target->name);
    }
    if (target->features && target->features & ~target->detect_host()) {
        return error_set(error, CGEN_ERROR_TARGET,
                         "cgen_jit_load: the code uses features of %s that this machine lacks",
                         target->name);
    }
    return true;
}

cgen_unit *cgen_jit_load(cgen_jit *jit, const cgen_code *code, const cgen_jit_load_options *options,
                         cgen_error *error) {
    /* A resolver or a constructor may pass the caller's `error` to another call. */
    cgen_error own;
    error_clear(&own);
    cgen_jit_load_options chosen;
    bool is_valid = check_arguments(jit, code, &own) &&
                    options_read(&chosen, sizeof chosen, options, &own, __func__) &&
                    code_check_flags(chosen.flags, CGEN_JIT_LOAD_PUBLISH, __func__, &own);
    cgen_unit *unit = is_valid ? load_unit(jit, code, &chosen, &own) : NULL;
    error_clear(error);
    if (!unit) {
        error_set(error, own.code, "%s", own.message);
    }
    return unit;
}
