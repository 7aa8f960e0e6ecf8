/* The names that a JIT's units share.
 *
 * Under one name there is at most one strong symbol. Weak ones stay behind it, since a weak
 * definition that came first keeps its users, and takes over again if the strong one goes. */
#include "jit/jit.h"

#include <string.h>

static jit_symbol *first_of(const cgen_jit *jit, string_key key) {
    const string_entry *entry = string_table_find(&jit->names, key);
    return entry ? entry->value.pointer : NULL;
}

const jit_symbol *jit_find_published(const cgen_jit *jit, string_key key) {
    const jit_symbol *found = NULL;
    for (const jit_symbol *next = first_of(jit, key); next; next = next->shadowed) {
        if (next->unit->is_ready && (!found || found->is_weak)) {
            found = next;
        }
    }
    return found;
}

static bool is_taken(const cgen_jit *jit, const jit_symbol *symbol) {
    if (symbol->is_weak) {
        return false;
    }
    const jit_symbol *other = first_of(jit, symbol->key);
    while (other && other->is_weak) {
        other = other->shadowed;
    }
    return other != NULL;
}

/* The table has room. */
static void enter_names(cgen_unit *unit, const heap *memory) {
    string_table *names = &unit->jit->names;
    for (jit_symbol *symbol = unit->symbols; symbol < unit->symbols + unit->symbol_count;
         symbol++) {
        if (symbol->is_exported) {
            string_entry *entry = string_table_find(names, symbol->key);
            symbol->shadowed = entry ? entry->value.pointer : NULL;
            entry = entry ? entry : string_table_add(memory, names, symbol->key);
            entry->key = symbol->key;
            entry->value.pointer = symbol;
        }
    }
}

bool jit_publish(cgen_unit *unit, const heap *memory, const char *call) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < unit->symbol_count; i++) {
        const jit_symbol *symbol = &unit->symbols[i];
        if (symbol->is_exported && is_taken(unit->jit, symbol)) {
            return error_set(memory->error, CGEN_ERROR_SYMBOL,
                             "%s: \"%s\" is already defined or published", call,
                             code_describe(symbol->key.bytes).text);
        }
        count += symbol->is_exported;
    }
    if (unit->jit->needs_names || !string_table_reserve(memory, &unit->jit->names, count)) {
        return error_set(memory->error, CGEN_ERROR_MEMORY, "out of memory");
    }
    enter_names(unit, memory);
    unit->is_published = true;
    return true;
}

static void remove_name(string_table *names, const jit_symbol *symbol) {
    string_entry *entry = string_table_find(names, symbol->key);
    jit_symbol *first = entry->value.pointer, **link = &first;
    while (*link != symbol) {
        link = &(*link)->shadowed;
    }
    *link = symbol->shadowed;
    if (first) {
        entry->key = first->key; /* the table borrows its keys */
        entry->value.pointer = first;
    } else {
        string_table_remove(names, entry);
    }
}

void jit_withdraw(cgen_unit *unit) {
    bool has_names = unit->is_published && !unit->jit->needs_names;
    unit->is_published = false;
    for (uint32_t i = 0; has_names && i < unit->symbol_count; i++) {
        if (unit->symbols[i].is_exported) {
            remove_name(&unit->jit->names, &unit->symbols[i]);
        }
    }
}

bool jit_rebuild_names(cgen_jit *jit) {
    const heap memory = {jit->allocator, NULL};
    uint64_t count = 0;
    cgen_unit *oldest = NULL;
    for (cgen_unit *unit = jit->newest; unit; unit = unit->older) {
        /* The thread that was running its constructors does not exist in this process. */
        unit->is_published &= unit->is_ready;
        count += unit->is_published ? unit->symbol_count : 0;
        oldest = unit;
    }
    if (count > UINT32_MAX || !string_table_reserve(&memory, &jit->names, (uint32_t)count)) {
        return false;
    }
    for (cgen_unit *unit = oldest; unit; unit = unit->newer) {
        if (unit->is_published) {
            enter_names(unit, &memory);
        }
    }
    return true;
}

static bool define(cgen_jit *jit, const char *call, const char *name, uintptr_t address,
                   bool is_function, cgen_error *error) {
    error_clear(error);
    if (!jit || !name) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the %s is NULL", call,
                         jit ? "name" : "JIT");
    }
    size_t length = strlen(name);
    if (length >= CODE_MAX_CONTENTS) {
        return error_set(error, CGEN_ERROR_LIMIT, "%s: the name takes 2 GiB or more", call);
    }
    const heap memory = {jit->allocator, error};
    cgen_unit *unit = jit_unit_new(jit, &memory, 1, length + 1);
    if (!unit) {
        return false;
    }
    unit->symbols[0] = (jit_symbol){
        .key = string_key_of(memcpy(&unit->symbols[1], name, length + 1), length),
        .binding = {.address = address},
        .unit = unit,
        .is_function = is_function,
        .is_exported = true,
    };
    if (!jit_unit_start(unit, &memory, true, call)) {
        cgen_unit_free(unit);
        return false;
    }
    return true;
}

bool cgen_jit_define_function(cgen_jit *jit, const char *name, cgen_function function,
                              cgen_error *error) {
    return define(jit, __func__, name, (uintptr_t)function, true, error);
}

bool cgen_jit_define_data(cgen_jit *jit, const char *name, const void *data, cgen_error *error) {
    return define(jit, __func__, name, (uintptr_t)data, false, error);
}

/* Copies the symbol, since its unit may go as soon as the lock does. */
static const jit_symbol *look_up(cgen_jit *jit, const char *name, jit_symbol *copy) {
    if (!jit || !name) {
        return NULL;
    }
    string_key key = string_key_of_text(name);
    jit_lock(jit);
    const jit_symbol *symbol = jit_find_published(jit, key);
    if (symbol) {
        *copy = *symbol;
    }
    jit_unlock(jit);
    return symbol ? copy : NULL;
}

cgen_function cgen_jit_function(cgen_jit *jit, const char *name) {
    jit_symbol copy;
    return jit_function_address(look_up(jit, name, &copy));
}

void *cgen_jit_data(cgen_jit *jit, const char *name) {
    jit_symbol copy;
    return jit_data_address(look_up(jit, name, &copy));
}
