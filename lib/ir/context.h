/* The context: a target, the sticky error, the type table and reusable scratch memory. */
#ifndef IR_CONTEXT_H
#define IR_CONTEXT_H

#include "ir/target.h"

#include <cgen/context.h>

struct cgen_context {
    cgen_error error;
    heap memory;   /* reports into `error` */
    arena scratch; /* for work that ends before the API call does: save and restore around it */
    arena storage; /* for what lives until a reset */

    ir_target target;
    uint64_t features;                         /* bit i is the target's feature i */
    const struct target_entry *registry_entry; /* opaque below lib/targets */

    VECTOR(ir_type *) types;
};

/* The pointer stays valid until the context is reset. */
static inline const ir_type *ir_type_of(const cgen_context *context, ir_type_id type) {
    return context->types.items[type];
}

static inline bool ir_failed(const cgen_context *context) {
    return context->error.code != CGEN_OK;
}

/* The integer that is as wide as a pointer. */
static inline ir_type_id ir_word_type(const cgen_context *context) {
    return context->target.layout.pointer_size == 8 ? IR_U64 : IR_U32;
}

#endif
