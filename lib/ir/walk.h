/* Walks the members of a type in order, to any depth, without recursion.
 * It allocates from the context's scratch arena, which the caller restores. */
#ifndef IR_WALK_H
#define IR_WALK_H

#include "ir/context.h"

typedef struct ir_walk {
    cgen_context *context;
    ir_member member; /* the current one, with its offset in bytes from the start of the whole */
    struct ir_walk_frame *frame, *spare;
} ir_walk;

/* Starts with the whole of `type` current. */
static inline ir_walk ir_walk_start(cgen_context *context, ir_type_id type) {
    return (ir_walk){.context = context, .member = {.type = type}};
}

/* Goes on to the next member, or with `enter` to the first one inside the current, which is not a
 * packed type. False at the end, and when memory is out. */
bool ir_walk_next(ir_walk *walk, bool enter);

#endif
