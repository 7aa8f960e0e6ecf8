/* Finds what each import of a unit stands for, in the order that cgen_jit_load() documents. */
#include "jit/jit.h"

#include <dlfcn.h>
#include <string.h>

typedef enum outcome {
    FOUND,
    ABSENT,
    FAILED /* with an error */
} outcome;

typedef struct importer {
    cgen_unit *unit;
    const heap *memory;
    const cgen_code *code;
    const cgen_jit_load_options *options;
} importer;

static bool hold(const importer *load, cgen_unit *provider) {
    cgen_unit *unit = load->unit;
    if (unit->providers.count && unit->providers.items[unit->providers.count - 1] == provider) {
        return true;
    }
    if (!VECTOR_PUSH(load->memory, &unit->providers, provider)) {
        return false;
    }
    provider->reference_count++;
    return true;
}

static outcome find_published(const importer *load, const code_symbol *symbol,
                              code_binding *binding) {
    cgen_jit *jit = load->unit->jit;
    string_key key = string_key_of(code_name(load->code, symbol->name), symbol->name_length);
    jit_lock(jit);
    const jit_symbol *found = jit_find_published(jit, key);
    outcome result = !found ? ABSENT : hold(load, found->unit) ? FOUND : FAILED;
    if (result == FOUND) {
        *binding = found->binding;
    }
    jit_unlock(jit);
    return result;
}

static outcome find_import(const importer *load, const code_symbol *symbol, code_binding *binding) {
    const char *name = code_name(load->code, symbol->name);
    *binding = (code_binding){0};
    /* The system's own would not know the modules of units. */
    if (strcmp(name, "__tls_get_addr") == 0) {
        binding->address = (uintptr_t)jit_thread_address;
        return FOUND;
    }
    const cgen_jit_load_options *options = load->options;
    if (options->resolve && options->resolve(options->user, name, &binding->address)) {
        return FOUND;
    }
    outcome published = find_published(load, symbol, binding);
    if (published != ABSENT) {
        return published;
    }
    binding->address = (uintptr_t)jit_standard_helper(name);
    if (!binding->address && !(load->unit->jit->flags & CGEN_JIT_NO_PROCESS_SYMBOLS)) {
        binding->address = (uintptr_t)dlsym(RTLD_DEFAULT, name);
    }
    return binding->address ? FOUND : ABSENT;
}

/* The process gives thread-local data by its address in this thread; that becomes a module and an
 * offset here. False with an error if the symbol and its binding disagree. */
static bool match_thread_locality(const importer *load, const code_symbol *symbol,
                                  code_binding *binding) {
    bool is_thread_local = symbol->flags & CGEN_THREAD_LOCAL;
    if (is_thread_local == (binding->thread_module != 0)) {
        return true;
    }
    jit_thread_index index;
    if (is_thread_local && jit_thread_find_in_process(load->memory, (uintptr_t)binding->address,
                                                      &load->unit->thread_modules, &index)) {
        *binding = (code_binding){index.offset, (uintptr_t)index.module};
        return true;
    }
    return error_set(load->memory->error, CGEN_ERROR_SYMBOL,
                     "cgen_jit_load: \"%s\" is %sthread-local here, but its definition is%s",
                     code_describe(code_name(load->code, symbol->name)).text,
                     is_thread_local ? "" : "not ", is_thread_local ? " not" : "");
}

bool jit_bind_imports(cgen_unit *unit, const heap *memory, const cgen_code *code,
                      const cgen_jit_load_options *options, code_binding *bindings) {
    const importer load = {unit, memory, code, options};
    bool is_complete = true;
    for (uint32_t i = code->local_count; i < code->listed_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        bool is_import = symbol->section == CODE_NONE;
        if (!is_import && !jit_may_yield(code, symbol)) {
            continue;
        }
        outcome result = is_import ? find_import(&load, symbol, &bindings[i])
                                   : find_published(&load, symbol, &bindings[i]);
        if (result == FAILED ||
            (result == FOUND && !match_thread_locality(&load, symbol, &bindings[i]))) {
            return false;
        }
        if (result == ABSENT && is_import && !(symbol->flags & CGEN_WEAK)) {
            code_report_unresolved(memory->error, "cgen_jit_load", code_name(code, symbol->name));
            is_complete = false;
        }
    }
    return is_complete;
}
