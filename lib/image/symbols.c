/* Decides what each name stands for: a code's symbol, else the caller's address, else a mark, else
 * a generated helper. Helpers may need helpers, so they are added in rounds. */
#include "image/image.h"

#include <cgen/compile.h>

const image_definition *image_find(const image *link, const char *name) {
    const string_entry *entry = string_table_find(&link->definitions, string_key_of_text(name));
    return entry ? entry->value.pointer : NULL;
}

const char *image_mark_name(const image *link, uint32_t mark) {
    static const char names[MARK_COUNT][20] = {
        [BOOT_RESET] = "_start",
        [BOOT_EXIT] = "_exit",
        [BOOT_PUTCHAR] = "putchar",
        [MARK_CONSTRUCTORS] = "__init_array_start",
        [MARK_CONSTRUCTORS_END] = "__init_array_end",
        [MARK_DESTRUCTORS] = "__fini_array_start",
        [MARK_DESTRUCTORS_END] = "__fini_array_end",
        [MARK_TEMPLATE] = "__tls_start",
        [MARK_TEMPLATE_END] = "__tls_end",
        [MARK_REGIONS] = "__cgen_regions",
        [MARK_HEAP] = "__heap_start",
        [MARK_HEAP_END] = "__heap_end",
    };
    if (mark == BOOT_OWN) {
        return link->boot->own_routine;
    }
    return mark != BOOT_PUTCHAR || link->plan.is_emulated ? names[mark] : NULL;
}

static bool define(image *link, const char *name, image_definition definition) {
    image_definition *copy = arena_copy(&link->storage, &definition, sizeof definition);
    string_entry *entry =
        copy ? string_table_add(&link->memory, &link->definitions, string_key_of_text(name)) : NULL;
    if (entry) {
        entry->value.pointer = copy;
    }
    return entry;
}

static bool add_definition(image *link, const image_unit *unit, uint32_t index) {
    const code_symbol *symbol = &unit->code->symbols[index];
    const char *name = code_name(unit->code, symbol->name);
    const string_entry *entry = string_table_find(&link->definitions, string_key_of_text(name));
    if (!entry) {
        return define(link, name, (image_definition){.unit = unit, .symbol = index});
    }
    image_definition *earlier = entry->value.pointer;
    if (symbol->flags & CGEN_WEAK) {
        return true;
    }
    if (!earlier->unit || !(earlier->unit->code->symbols[earlier->symbol].flags & CGEN_WEAK)) {
        return error_set(link->memory.error, CGEN_ERROR_SYMBOL,
                         IMAGE_CALL ": duplicate symbol \"%s\"", code_describe(name).text);
    }
    *earlier = (image_definition){.unit = unit, .symbol = index};
    return true;
}

/* Frees `owned` if it fails, or leaves it to the unit. */
static image_unit *new_unit(image *link, const cgen_code *code, cgen_code *owned) {
    arena *storage = &link->storage;
    image_unit unit = {
        .code = code,
        .owned = owned,
        .is_repeated = ARENA_ZEROED(storage, bool, code->groups.count),
        .pieces = ARENA_ZEROED(storage, image_piece *, code->sections.count),
        .placements = ARENA_ZEROED(storage, cgen_placement, code->sections.count),
        .bindings = ARENA_ZEROED(storage, code_binding, code->symbol_count),
    };
    image_unit *made = unit.is_repeated && unit.pieces && unit.placements && unit.bindings
                           ? arena_copy(storage, &unit, sizeof unit)
                           : NULL;
    if (!made) {
        cgen_code_free(owned);
        return NULL;
    }
    *link->last_unit = made;
    link->last_unit = &made->next;
    return made;
}

static bool enter(image *link, image_unit *unit) {
    const cgen_code *code = unit->code;
    for (uint32_t i = 0; i < code->groups.count; i++) {
        string_key key = string_key_of_text(code_name(code, code->groups.items[i].name));
        unit->is_repeated[i] = string_table_find(&link->groups, key);
        if (!unit->is_repeated[i] && !string_table_add(&link->memory, &link->groups, key)) {
            return false;
        }
    }
    for (uint32_t i = code->local_count; i < code->listed_count; i++) {
        uint32_t section = code->symbols[i].section;
        if (section != CODE_NONE && !image_leaves_out(unit, section) &&
            !add_definition(link, unit, i)) {
            return false;
        }
    }
    return true;
}

bool image_add_code(image *link, const cgen_code *code) {
    image_unit *unit = new_unit(link, code, NULL);
    return unit && enter(link, unit);
}

static bool report_context(const image *link) {
    const cgen_error *cause = cgen_context_error(link->context);
    return error_set(link->memory.error, cause->code, IMAGE_CALL ": %s", cause->message);
}

static bool add_module(image *link, cgen_module *module, bool is_start) {
    cgen_code *code =
        cgen_compile(module, &(cgen_compile_options){sizeof(cgen_compile_options), .level = 2});
    if (!code) {
        return report_context(link);
    }
    image_unit *unit = new_unit(link, code, code);
    if (unit) {
        unit->is_start = is_start;
    }
    return unit && enter(link, unit);
}

/* MARK_COUNT if there is none. */
static uint32_t find_mark(const image *link, const char *name) {
    for (uint32_t mark = 0; mark < MARK_COUNT; mark++) {
        const char *own = image_mark_name(link, mark);
        if (own && strcmp(own, name) == 0) {
            return mark;
        }
    }
    return MARK_COUNT;
}

/* Sets `*has_helpers` if it adds one to `helpers`. */
static bool supply(image *link, const char *name, cgen_module *helpers, bool *has_helpers) {
    uint64_t address = 0;
    if (image_find(link, name) || cgen_module_find(helpers, name).id) {
        return true;
    }
    uint32_t mark = find_mark(link, name);
    bool is_replaceable = mark < BOOT_ROUTINE_COUNT || mark == MARK_COUNT;
    if (is_replaceable && link->options.resolve &&
        link->options.resolve(link->options.user, name, &address)) {
        return address <= UINT32_MAX
                   ? define(link, name, (image_definition){.address = address})
                   : error_set(link->memory.error, CGEN_ERROR_SYMBOL,
                               IMAGE_CALL ": \"%s\" is past the end of the address space",
                               code_describe(name).text);
    }
    if (mark < MARK_COUNT) {
        return define(link, name, (image_definition){.mark = &link->marks[mark]});
    }
    *has_helpers |= image_build_helper(link, helpers, name);
    return true;
}

bool image_complete(image *link) {
    /* So that a float operation in a helper is generated, and does not call that helper. */
    link->context->target.helper_floats = 0;
    cgen_module *module = cgen_module_new(link->context, "start");
    image_build_start(link, module);
    if (!add_module(link, module, true)) {
        return false;
    }
    for (const image_unit *unit = link->units; unit;) {
        image_unit **first_new = link->last_unit;
        bool has_helpers = false;
        module = cgen_module_new(link->context, "helpers");
        for (; module && unit; unit = unit->next) {
            const cgen_code *code = unit->code;
            for (uint32_t i = code->local_count; i < code->listed_count; i++) {
                if (code->symbols[i].section == CODE_NONE &&
                    !supply(link, code_name(code, code->symbols[i].name), module, &has_helpers)) {
                    return false;
                }
            }
        }
        if (ir_failed(link->context)) {
            return report_context(link);
        }
        if (has_helpers && !add_module(link, module, false)) {
            return false;
        }
        unit = *first_new;
    }
    return true;
}
