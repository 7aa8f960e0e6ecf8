/* What a front end has said of its source: types, scopes and variables. Item 0 of each is none.
 *
 * Instructions reach this only through their locations, each of which has a scope, and through
 * field c of a SLOT, which is a variable that lives there. */
#ifndef IR_DEBUG_H
#define IR_DEBUG_H

#include "ir/module.h"

#include <cgen/debug.h>

/* A list that runs through the `next` of its items, in the order in which they were added. */
typedef struct ir_debug_list {
    uint32_t first, last;
} ir_debug_list;

typedef struct ir_debug_type {
    const char *name;
    uint64_t bytes, bits, count;
    uint32_t kind, flags; /* the public ones */
    uint32_t base;
    ir_debug_list members;
} ir_debug_type;

typedef struct ir_debug_member {
    const char *name;
    uint64_t bit_offset, bits;
    int64_t value;
    uint32_t type, next;
} ir_debug_member;

typedef struct ir_declaration {
    const char *name;
    uint32_t type;
    uint32_t file, line;
} ir_declaration;

typedef enum ir_scope_kind {
    IR_SCOPE_FUNCTION,
    IR_SCOPE_BLOCK,
    IR_SCOPE_INLINED
} ir_scope_kind;

typedef struct ir_scope {
    ir_scope_kind kind;
    uint32_t parent, depth;
    uint32_t symbol; /* of the function at its root, or 0 */
    uint32_t frame;  /* the nearest scope, from itself outward, that is no block */
    ir_debug_list variables;
    ir_declaration declared; /* of a function; with no name if only its symbol is known */
    uint32_t callee, call;   /* of an inlined call: a function's scope, and a location */
    /* For ir_inlined_location(): the latest copy of this frame; and of a copy, which frame it is of
     * and the location at which that was inlined. */
    uint32_t copy, original, site;
} ir_scope;

typedef struct ir_debug_variable {
    ir_declaration declared;
    uint32_t scope, next;
    uint32_t data;         /* its symbol, unless it is local */
    uint32_t in_same_slot; /* another variable */
    bool is_parameter;
    bool is_indirect; /* the slot holds its address */
} ir_debug_variable;

typedef struct ir_debug {
    const char *directory, *producer;
    uint32_t file, language;
    uint64_t type_base, scope_base; /* see ir/handle.h */
    VECTOR(ir_debug_type) types;
    VECTOR(ir_debug_member) members;
    VECTOR(ir_scope) scopes; /* the variables of scope 0 are the globals */
    VECTOR(ir_debug_variable) variables;
    VECTOR(uint32_t) function_scopes; /* by symbol, as far as any has one */
} ir_debug;

void ir_debug_free(cgen_module *module);

/* These give 0 when memory is out. */
uint32_t ir_add_location(cgen_module *module, ir_location location);
/* Fills in what follows from the scope's kind and parent. */
uint32_t ir_add_scope(cgen_module *module, ir_scope scope);
/* The outermost scope of the function `symbol`, which is made on first use. */
uint32_t ir_function_scope(cgen_module *module, uint32_t symbol);

/* The location that an instruction at `callee_location` has once its function is inlined at
 * `call_location`. Without debug information that is `callee_location`. What this adds to the
 * module lasts until the compilation ends. */
uint32_t ir_inlined_location(cgen_module *module, uint32_t callee_location, uint32_t call_location);

#endif
