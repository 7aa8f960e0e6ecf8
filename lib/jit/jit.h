/* What the files of the JIT share.
 *
 * One lock guards a JIT's memory, names, units and threads. It is never held while a resolver,
 * constructor or destructor runs, so those may use the JIT.
 *
 * A fork can catch another thread with the lock held. The child then rebuilds what it can from
 * the lists whose links are _Atomic: each change to one of those is a single store. */
#ifndef JIT_JIT_H
#define JIT_JIT_H

#include "code/link.h"
#include "jit/debugger.h"
#include "jit/memory.h"
#include "jit/reservation.h"
#include "jit/thread_local.h"
#include "support/string_table.h"

#include <cgen/jit.h>

#include <stdatomic.h>

/* A named symbol that a unit defines. */
typedef struct jit_symbol {
    string_key key;
    code_binding binding; /* its `thread_module` points at a jit_thread_module, or is zero */
    cgen_unit *unit;
    struct jit_symbol *shadowed; /* the next that is published under the same name */
    bool is_function;
    bool is_exported; /* and did not yield */
    bool is_weak;     /* or in a comdat group */
} jit_symbol;

/* One section of constructors or destructors. */
typedef struct jit_initializers {
    const uint8_t *pointers;
    size_t count;
    uint32_t priority, section;
    bool are_destructors;
} jit_initializers;

/* A name from cgen_jit_define_*() is a published unit too, with one symbol and no memory. */
struct cgen_unit {
    cgen_jit *jit;
    cgen_unit *_Atomic older;
    cgen_unit *newer;
    cgen_unit *next_dying;
    size_t reference_count; /* one until cgen_unit_free(), and one for each entry in `providers` */
    bool is_listed, is_published;
    atomic_bool is_ready; /* its constructors have run, so others may see its names */

    jit_allocation allocation;
    jit_debug_entry *debug_entry;
    jit_thread_module *thread_modules;     /* its own, and those of the process that it uses */
    VECTOR(cgen_unit *) providers;         /* the units that it imports from */
    VECTOR(jit_initializers) initializers; /* by rising priority */
    string_table index;                    /* of `symbols`; empty if they are few */
    uint32_t symbol_count;
    jit_symbol symbols[]; /* then their names */
};

struct cgen_jit {
    cgen_allocator allocator;
    uint64_t flags;
    struct jit_process_page *process; /* holds the lock */
    /* The lock is held; unlike the lock, a child inherits this. On some hosts, exchanging less than
     * a word takes libatomic. */
    atomic_uint is_busy;
    jit_memory memory;
    jit_threads threads;
    jit_unwinder unwinder;
    jit_reservations reservations;
    jit_debugger *_Atomic debugger; /* made by the first load that needs it */
    string_table names;             /* to the newest jit_symbol that is published under each */
    bool needs_names;               /* a fork tore the table, and it is still to be rebuilt */
    cgen_unit *_Atomic newest;
};

void jit_lock(cgen_jit *jit);
void jit_unlock(cgen_jit *jit);

/* unit.c */

/* A unit that nothing refers to yet, with room for its symbols and `name_size` bytes of names. */
cgen_unit *jit_unit_new(cgen_jit *jit, const heap *memory, uint32_t symbol_count, size_t name_size);
/* Indexes the unit's symbols, lists it, publishes it if asked, and runs its constructors.
 * False, with an error that names `call`, if nothing was changed. */
bool jit_unit_start(cgen_unit *unit, const heap *memory, bool should_publish, const char *call);
/* The address for the calling thread, or NULL if `symbol` is NULL or of the other kind. */
void *jit_data_address(const jit_symbol *symbol);
cgen_function jit_function_address(const jit_symbol *symbol);

/* names.c: the caller holds the lock. */

/* All or nothing. False, with an error that names `call`, if a name is taken. */
bool jit_publish(cgen_unit *unit, const heap *memory, const char *call);
void jit_withdraw(cgen_unit *unit);
/* The symbol that an import of `key` gets from the ready units, or NULL. */
const jit_symbol *jit_find_published(const cgen_jit *jit, string_key key);
/* Makes the table anew from the list of units. False when memory is out. */
bool jit_rebuild_names(cgen_jit *jit);

/* imports.c */

/* Fills in `bindings` for the imports of `code`, and for weak definitions that yield, and makes
 * `unit` hold their providers. False with an error. */
bool jit_bind_imports(cgen_unit *unit, const heap *memory, const cgen_code *code,
                      const cgen_jit_load_options *options, code_binding *bindings);

/* Whether another definition may take the place of defined `symbol`. */
static inline bool jit_may_yield(const cgen_code *code, const code_symbol *symbol) {
    return symbol->flags & CGEN_WEAK || (symbol->flags & CODE_VISIBLE_FLAGS &&
                                         code->sections.items[symbol->section].group != CODE_NONE);
}

/* perf_map.c: false with an error. */
bool jit_write_perf_map(const heap *memory, const cgen_code *code,
                        const cgen_placement *placements);

/* helpers.c: the standard helper called `name`, or NULL. */
cgen_function jit_standard_helper(const char *name);

#endif
