/* The context: a target, the sticky error, the type table and reusable scratch memory. */
#ifndef IR_CONTEXT_H
#define IR_CONTEXT_H

#include "ir/target.h"
#include "support/string_table.h"

#include <cgen/context.h>

struct cgen_context {
    cgen_error error;
    heap memory;   /* reports into `error` */
    arena scratch; /* for work that ends before the API call does: save and restore around it */
    arena storage; /* for what lives until a reset */

    ir_target target;
    uint64_t features;                         /* bit i is the target's feature i */
    const struct target_entry *registry_entry; /* opaque below lib/targets; NULL if set-up failed */
    const cgen_back_end *back_end; /* likewise; NULL if cgen generates the code itself */

    VECTOR(ir_type *) types;
    string_table type_table; /* from a type's description to its id */
    uint64_t type_base;      /* see ir/handle.h */
    uint64_t last_stamp;

    /* Counts the errors that were cleared. A builder that sees it change was open while an error
     * stood, so it may have skipped calls, and its function has failed. */
    uint64_t error_epoch;

    bool is_frozen; /* a worker's view, which shares its tables: see passes/crew.h */

    cgen_module *modules;
    struct ir_builder *idle_builders; /* a free list, kept by ir/builder.c */
    struct pass_settings *passes;     /* one heap block, or NULL for the defaults */
    const char *target_name;
    arena_mark kept_storage; /* what a reset keeps: the target's name and the built-in types */
};

/* The pointer stays valid until the context is reset. */
static inline const ir_type *ir_type_of(const cgen_context *context, ir_type_id type) {
    return context->types.items[type];
}

/* Whether `signature` has a CGEN_BY_ADDRESS parameter. */
static inline bool ir_takes_by_address(const cgen_context *context, ir_type_id signature) {
    const ir_type *type = ir_type_of(context, signature);
    uint64_t attributes = 0;
    for (uint64_t i = 0; i < type->count; i++) {
        attributes |= type->members[i].offset;
    }
    return (attributes & CGEN_BY_ADDRESS) != 0;
}

static inline bool ir_failed(const cgen_context *context) {
    return context->error.code != CGEN_OK;
}

/* Whether a type, the ABI of one, or a symbol may be added. */
static inline bool ir_may_grow(cgen_context *context) {
    return LIKELY(!context->is_frozen) ||
           error_set(&context->error, CGEN_ERROR_INTERNAL, "a frozen view cannot grow");
}

/* Whether an API call may go ahead. */
static inline bool ir_context_is_ready(const cgen_context *context) {
    return LIKELY(context && !ir_failed(context));
}

/* The largest size of a type or of data. Its bits can be counted in 64 bits, on any target. */
static inline uint64_t ir_max_object_size(const cgen_context *context) {
    return context->target.layout.pointer_size == 8 ? UINT64_C(1) << 48 : INT32_MAX;
}

/* The integer that is as wide as a pointer. */
static inline ir_type_id ir_word_type(const cgen_context *context) {
    return context->target.layout.pointer_size == 8 ? IR_U64 : IR_U32;
}

#endif
