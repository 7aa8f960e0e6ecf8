/* A unit's life once its memory is filled: starting it, finding its symbols, and freeing it. */
#include "jit/jit.h"

#include <string.h>

enum {
    MOST_UNINDEXED = 8
};

cgen_unit *jit_unit_new(cgen_jit *jit, const heap *memory, uint32_t symbol_count,
                        size_t name_size) {
    uint64_t size = sizeof(cgen_unit) + (uint64_t)symbol_count * sizeof(jit_symbol) + name_size;
    if (size > SIZE_MAX) {
        error_set(memory->error, CGEN_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    cgen_unit *unit = heap_allocate(memory, (size_t)size);
    if (unit) {
        *unit = (cgen_unit){.jit = jit, .reference_count = 1, .symbol_count = symbol_count};
    }
    return unit;
}

static bool index_symbols(cgen_unit *unit, const heap *memory) {
    if (unit->symbol_count <= MOST_UNINDEXED) {
        return true;
    }
    if (!string_table_reserve(memory, &unit->index, unit->symbol_count)) {
        return false;
    }
    for (uint32_t i = 0; i < unit->symbol_count; i++) {
        string_table_add(memory, &unit->index, unit->symbols[i].key)->value.index = i;
    }
    return true;
}

/* A weak import may have left the pointer null. */
static void call_initializer(const jit_initializers *list, size_t index) {
    cgen_function function;
    memcpy((void *)&function, list->pointers + index * sizeof function, sizeof function);
    if (function) {
        function();
    }
}

static void run_constructors(const cgen_unit *unit) {
    for (uint32_t i = 0; i < unit->initializers.count; i++) {
        const jit_initializers *list = &unit->initializers.items[i];
        for (size_t j = 0; !list->are_destructors && j < list->count; j++) {
            call_initializer(list, j);
        }
    }
}

static void run_destructors(const cgen_unit *unit) {
    for (uint32_t i = unit->initializers.count; i > 0; i--) {
        const jit_initializers *list = &unit->initializers.items[i - 1];
        for (size_t j = list->count; list->are_destructors && j > 0; j--) {
            call_initializer(list, j - 1);
        }
    }
}

bool jit_unit_start(cgen_unit *unit, const heap *memory, bool should_publish, const char *call) {
    if (!index_symbols(unit, memory)) {
        return false;
    }
    cgen_jit *jit = unit->jit;
    jit_lock(jit);
    bool is_listed = !should_publish || jit_publish(unit, memory, call);
    if (is_listed) {
        cgen_unit *older = jit->newest;
        unit->is_listed = true;
        atomic_store_explicit(&unit->older, older, memory_order_relaxed);
        atomic_store_explicit(&jit->newest, unit, memory_order_release);
        if (older) {
            older->newer = unit;
        }
    }
    jit_unlock(jit);
    if (is_listed) {
        run_constructors(unit);
        atomic_store_explicit(&unit->is_ready, true, memory_order_release);
    }
    return is_listed;
}

/* Drops one reference. After the last, the unit leaves the JIT's list and joins `dying`. */
static void release(cgen_unit *unit, cgen_unit **dying) {
    if (--unit->reference_count > 0) {
        return;
    }
    if (unit->is_listed) {
        cgen_unit *older = unit->older;
        atomic_store_explicit(unit->newer ? &unit->newer->older : &unit->jit->newest, older,
                              memory_order_release);
        if (older) {
            older->newer = unit->newer;
        }
    }
    unit->next_dying = *dying;
    *dying = unit;
}

static void destroy(cgen_unit *unit, cgen_unit **dying) {
    cgen_jit *jit = unit->jit;
    const heap memory = {jit->allocator, NULL};
    if (unit->is_ready && unit->initializers.count) {
        jit_unlock(jit);
        run_destructors(unit);
        jit_lock(jit);
    }
    for (uint32_t i = 0; i < unit->providers.count; i++) {
        release(unit->providers.items[i], dying);
    }
    if (unit->debug_entry) {
        jit_debugger_remove(jit->debugger, unit->debug_entry);
        heap_free(&memory, unit->debug_entry);
    }
    jit_thread_modules_free(&jit->threads, &memory, unit->thread_modules);
    jit_memory_release(&jit->memory, &memory, &unit->allocation);
    string_table_free(&memory, &unit->index);
    heap_free(&memory, (void *)unit->providers.items);
    heap_free(&memory, unit->initializers.items);
    heap_free(&memory, unit);
}

void cgen_unit_free(cgen_unit *unit) {
    if (!unit) {
        return;
    }
    cgen_jit *jit = unit->jit;
    cgen_unit *dying = NULL;
    jit_lock(jit);
    jit_withdraw(unit);
    release(unit, &dying);
    while (dying) {
        cgen_unit *next = dying;
        dying = next->next_dying;
        destroy(next, &dying);
    }
    jit_unlock(jit);
}

static const jit_symbol *find_symbol(const cgen_unit *unit, const char *name) {
    if (!unit || !name) {
        return NULL;
    }
    if (unit->symbol_count > MOST_UNINDEXED) {
        const string_entry *entry = string_table_find(&unit->index, string_key_of_text(name));
        return entry ? &unit->symbols[entry->value.index] : NULL;
    }
    for (uint32_t i = 0; i < unit->symbol_count; i++) {
        if (strcmp(unit->symbols[i].key.bytes, name) == 0) {
            return &unit->symbols[i];
        }
    }
    return NULL;
}

cgen_function jit_function_address(const jit_symbol *symbol) {
    return symbol && symbol->is_function ? (cgen_function)(uintptr_t)symbol->binding.address : NULL;
}

void *jit_data_address(const jit_symbol *symbol) {
    if (!symbol || symbol->is_function) {
        return NULL;
    }
    const jit_thread_index index = {(jit_thread_module *)(uintptr_t)symbol->binding.thread_module,
                                    (uintptr_t)symbol->binding.address};
    return index.module ? jit_thread_address(&index) : (void *)index.offset;
}

cgen_function cgen_unit_function(const cgen_unit *unit, const char *name) {
    return jit_function_address(find_symbol(unit, name));
}

void *cgen_unit_data(const cgen_unit *unit, const char *name) {
    return jit_data_address(find_symbol(unit, name));
}
