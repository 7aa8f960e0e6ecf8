/* A module: its symbols, with the finished functions and the data that define them. */
#ifndef IR_MODULE_H
#define IR_MODULE_H

#include "ir/function.h"

#include <cgen/hints.h>
#include <cgen/module.h>

typedef enum ir_symbol_kind {
    IR_SYMBOL_FUNCTION,
    IR_SYMBOL_DATA,
    IR_SYMBOL_LABEL
} ir_symbol_kind;

typedef enum ir_symbol_state {
    IR_DECLARED, /* an import, unless it is defined later */
    IR_BUILDING,
    IR_FAILED, /* its function did not pass; the module does not compile */
    IR_DEFINED,
    IR_ALIAS
} ir_symbol_state;

/* `target + addend`, less `base` if there is one, stored in data. */
typedef struct ir_data_reference {
    struct ir_data_reference *next;        /* in no particular order; no two overlap */
    struct ir_data_reference *children[2]; /* the search tree that finds overlaps */
    uint64_t offset;
    int64_t addend;
    uint32_t target, base;
    uint32_t size;
} ir_data_reference;

typedef struct ir_symbol {
    const char *name;             /* NULL when anonymous */
    const char *section, *comdat; /* or NULL. Interned: equal names are equal pointers. */
    uint32_t name_length;
    uint32_t flags;     /* the public flags, those of hints.h too */
    uint32_t alignment; /* never 0 for defined data; 0 for a function's default */
    ir_type_id signature;
    uint8_t kind, state;
    uint16_t no_alias; /* bit i: cgen_set_no_alias() named parameter i; later ones are not kept */
    uint32_t target;   /* an alias's target; a label's function */
    uint64_t size;     /* of data; an alias's offset */
    ir_function *function; /* a heap block, which the module frees */
    const uint8_t *bytes;  /* NULL for zeros */
    ir_data_reference
        *references; /* the list's head and the tree's root; zeros may have some too */
} ir_symbol;

/* Whether compiled code sees `symbol` as an import. */
static inline bool ir_is_import(const ir_symbol *symbol) {
    return symbol->state == IR_DECLARED ||
           (symbol->state == IR_DEFINED && (symbol->flags & CGEN_EVAL_ONLY));
}

typedef struct ir_location {
    uint32_t file, line, column;
    uint32_t scope; /* see ir/debug.h; 0 in a module without debug information */
} ir_location;

typedef struct ir_initializer {
    uint32_t function, priority;
    bool is_destructor;
} ir_initializer;

struct cgen_module {
    cgen_context *context;
    const char *name;
    arena storage;
    VECTOR(ir_symbol) symbols;     /* symbol 0 is unused */
    VECTOR(ir_location) locations; /* location 0 is none */
    VECTOR(const char *) files;    /* from 0 */
    VECTOR(ir_initializer) initializers;
    struct ir_debug *debug; /* NULL until cgen_debug_unit() */

    uint64_t symbol_base, file_base; /* see ir/handle.h */
    string_table symbol_table;       /* from a name to its symbol */
    string_table file_table;
    string_table group_names; /* of sections and comdats */
    string_table helpers;     /* imports whose name a local symbol has taken */
    uint32_t open_marks;      /* compiles and printers at work; the API may not change it then */
    uint32_t open_callbacks;  /* of its evaluators */
    struct cgen_builder *open_builders;
    cgen_module *previous, *next; /* in the context's list */
};

/* Whether an API call may go ahead. */
static inline bool ir_module_is_ready(const cgen_module *module) {
    return LIKELY(module && !ir_failed(module->context));
}

/* The same for a call that changes the module, which a callback of a compilation may not do. */
bool ir_module_may_change(const cgen_module *module, const char *call);

/* False with an error while a compilation or an evaluation is waiting for a callback. */
bool ir_module_may_be_freed(const cgen_module *module, const char *call);

/* A symbol's name for messages: escaped, and cut to fit. An anonymous symbol gets its number. */
typedef struct ir_symbol_text {
    char text[160];
} ir_symbol_text;

ir_symbol_text ir_symbol_describe(const cgen_module *module, uint32_t symbol);

/* One of the references of `data` that overlaps the bytes from `start` up to `end`, or NULL. */
const ir_data_reference *ir_reference_within(ir_symbol *data, uint64_t start, uint64_t end);

/* Symbols, locations and scopes that a compilation adds come after the module's own, and
 * ir_module_truncate() takes them away again before cgen_compile() returns, so that the module is
 * left as it was. */
typedef struct ir_module_mark {
    uint32_t symbol_count, location_count, scope_count;
    arena_mark storage;
} ir_module_mark;

ir_module_mark ir_module_save(cgen_module *module);
void ir_module_truncate(cgen_module *module, ir_module_mark mark);

/* Adds a declared symbol, or gives 0 with an error. It may move `symbols`. `name` may be NULL,
 * and is not yet taken. */
uint32_t ir_add_symbol(cgen_module *module, const char *name, ir_symbol_kind kind);
/* The symbol called `name`, or 0. */
uint32_t ir_find_symbol(const cgen_module *module, const char *name);
/* The symbol to call for the standard helper `name`, such as memcpy: the module's own if that is
 * an import or exported, else a new import. A local symbol of that name is never it. 0 on failure.
 */
uint32_t ir_helper_symbol(cgen_module *module, const char *name);

#endif
