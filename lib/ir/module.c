/* A module's life, and its table of symbols. Every named symbol is in `symbol_table`, except an
 * import of a helper whose name a local symbol has taken: that one is in `helpers`. */
#include "ir/builder.h"
#include "ir/debug.h"
#include "ir/handle.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

bool ir_module_may_change(const cgen_module *module, const char *call) {
    return ir_module_is_ready(module) &&
           (module->open_marks == 0 ||
            error_set(&module->context->error, CGEN_ERROR_STRUCTURE,
                      "%s: the module cannot change while it is being compiled or printed", call));
}

bool ir_module_may_be_freed(const cgen_module *module, const char *call) {
    return (module->open_marks == 0 && module->open_callbacks == 0) ||
           error_set(&module->context->error, CGEN_ERROR_STRUCTURE,
                     "%s: a module is still being compiled, evaluated or printed", call);
}

static void destroy(cgen_module *module) {
    const heap *memory = &module->context->memory;
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        heap_free(memory, module->symbols.items[i].function);
    }
    string_table_free(memory, &module->symbol_table);
    string_table_free(memory, &module->file_table);
    string_table_free(memory, &module->group_names);
    string_table_free(memory, &module->helpers);
    heap_free(memory, module->symbols.items);
    heap_free(memory, module->locations.items);
    heap_free(memory, (void *)module->files.items);
    heap_free(memory, module->initializers.items);
    if (module->debug) {
        ir_debug_free(module);
    }
    arena_free(&module->storage);
    heap_free(memory, module);
}

cgen_module *cgen_module_new(cgen_context *context, const char *name) {
    if (!ir_context_is_ready(context)) {
        return NULL;
    }
    const heap *memory = &context->memory;
    cgen_module *module = heap_allocate(memory, sizeof *module);
    if (!module) {
        return NULL;
    }
    *module = (cgen_module){.context = context, .storage = {.memory = memory}};
    module->name = arena_copy_string(&module->storage, name ? name : "");
    if (!module->name || !VECTOR_PUSH(memory, &module->symbols, (ir_symbol){0}) ||
        !VECTOR_PUSH(memory, &module->locations, (ir_location){0})) {
        destroy(module);
        return NULL;
    }
    module->symbol_base = ir_new_stamp(context);
    module->file_base = ir_new_stamp(context);
    module->next = context->modules;
    if (module->next) {
        module->next->previous = module;
    }
    context->modules = module;
    return module;
}

void cgen_module_free(cgen_module *module) {
    if (!module || !ir_module_may_be_freed(module, __func__)) {
        return;
    }
    ir_abandon_builders(module);
    *(module->previous ? &module->previous->next : &module->context->modules) = module->next;
    if (module->next) {
        module->next->previous = module->previous;
    }
    destroy(module);
}

cgen_context *cgen_module_context(const cgen_module *module) {
    return module ? module->context : NULL;
}

/* Adds a symbol, and enters it in `table` unless the name's bytes are NULL. */
static uint32_t add_symbol(cgen_module *module, string_table *table, string_key name,
                           ir_symbol_kind kind) {
    const heap *memory = &module->context->memory;
    if (!ir_may_grow(module->context) || !VECTOR_RESERVE(memory, &module->symbols, 1)) {
        return 0;
    }
    uint32_t symbol = module->symbols.count;
    if (name.bytes) {
        name.bytes = arena_copy(&module->storage, name.bytes, (size_t)name.length + 1);
        string_entry *entry = name.bytes ? string_table_add(memory, table, name) : NULL;
        if (!entry) {
            return 0;
        }
        entry->value.index = symbol;
    }
    module->symbols.items[module->symbols.count++] =
        (ir_symbol){.name = name.bytes, .name_length = name.length, .kind = (uint8_t)kind};
    return symbol;
}

static uint32_t find_symbol(const string_table *table, string_key name) {
    const string_entry *entry = string_table_find(table, name);
    return entry ? entry->value.index : 0;
}

uint32_t ir_add_symbol(cgen_module *module, const char *name, ir_symbol_kind kind) {
    string_key key = name ? string_key_of_text(name) : (string_key){0};
    return add_symbol(module, &module->symbol_table, key, kind);
}

uint32_t ir_find_symbol(const cgen_module *module, const char *name) {
    return find_symbol(&module->symbol_table, string_key_of_text(name));
}

cgen_symbol cgen_module_find(cgen_module *module, const char *name) {
    bool may_search = ir_module_is_ready(module) && name;
    uint32_t symbol = may_search ? ir_find_symbol(module, name) : 0;
    return ir_symbol_handle(module, symbol);
}

uint32_t ir_helper_symbol(cgen_module *module, const char *name) {
    string_key key = string_key_of_text(name);
    uint32_t own = find_symbol(&module->symbol_table, key);
    if (!own) {
        return add_symbol(module, &module->symbol_table, key, IR_SYMBOL_FUNCTION);
    }
    const ir_symbol *symbol = &module->symbols.items[own];
    if (symbol->state == IR_DECLARED || (symbol->flags & (CGEN_EXPORT | CGEN_HIDDEN | CGEN_WEAK))) {
        /* An import that was declared as plain data may still be the function. */
        if (symbol->kind == IR_SYMBOL_FUNCTION ||
            (symbol->state == IR_DECLARED && !(symbol->flags & CGEN_THREAD_LOCAL))) {
            return own;
        }
        error_set(&module->context->error, CGEN_ERROR_SYMBOL,
                  "cgen_compile: the code needs the standard function \"%s\", but the module has "
                  "data of that name",
                  name);
        return 0;
    }
    uint32_t import = find_symbol(&module->helpers, key);
    return import ? import : add_symbol(module, &module->helpers, key, IR_SYMBOL_FUNCTION);
}

ir_module_mark ir_module_save(cgen_module *module) {
    module->open_marks++;
    return (ir_module_mark){module->symbols.count, module->locations.count,
                            module->debug ? module->debug->scopes.count : 0,
                            arena_save(&module->storage)};
}

/* Symbols go newest first, so a helper's import goes before the local symbol of its name. */
static void forget_name(cgen_module *module, const ir_symbol *symbol) {
    string_key key = string_key_of(symbol->name, symbol->name_length);
    string_table *table =
        find_symbol(&module->helpers, key) ? &module->helpers : &module->symbol_table;
    string_table_remove(table, string_table_find(table, key));
}

void ir_module_truncate(cgen_module *module, ir_module_mark mark) {
    while (module->symbols.count > mark.symbol_count) {
        const ir_symbol *symbol = &module->symbols.items[--module->symbols.count];
        if (symbol->name) {
            forget_name(module, symbol);
        }
        heap_free(&module->context->memory, symbol->function);
    }
    module->locations.count = mark.location_count;
    if (module->debug) {
        module->debug->scopes.count = mark.scope_count;
    }
    arena_restore(&module->storage, mark.storage);
    module->open_marks--;
}

ir_symbol_text ir_symbol_describe(const cgen_module *module, uint32_t symbol) {
    ir_symbol_text name;
    text_writer writer = text_into(name.text, sizeof name.text);
    const ir_symbol *record =
        symbol < module->symbols.count ? &module->symbols.items[symbol] : NULL;
    if (record && record->name) {
        text_escape(&writer, record->name, record->name_length);
    } else {
        text_format(&writer, "#%" PRIu32, symbol);
    }
    text_terminate(&writer);
    return name;
}
