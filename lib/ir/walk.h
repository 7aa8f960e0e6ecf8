/* Walks the members of a type in order, to any depth, without recursion. */
#ifndef IR_WALK_H
#define IR_WALK_H

#include "ir/context.h"

typedef struct ir_walk {
    const cgen_context *context;
    ir_member member; /* the current one, with its offset in bytes from the start of the whole */
    uint32_t depth;
    struct {
        ir_member aggregate;
        uint64_t next;
    } entered[IR_MAX_TYPE_DEPTH];
} ir_walk;

/* Starts with the whole of `type` current. */
static inline void ir_walk_start(ir_walk *walk, const cgen_context *context, ir_type_id type) {
    walk->context = context;
    walk->member = (ir_member){.type = type};
    walk->depth = 0;
}

/* Goes on to the next member, or with `enter` to the first one inside the current, which is not a
 * packed type. False at the end. */
static inline bool ir_walk_next(ir_walk *walk, bool enter) {
    if (enter) {
        walk->entered[walk->depth].aggregate = walk->member;
        walk->entered[walk->depth++].next = 0;
    }
    for (; walk->depth > 0; walk->depth--) {
        ir_member aggregate = walk->entered[walk->depth - 1].aggregate;
        uint64_t index = walk->entered[walk->depth - 1].next++;
        if (index < ir_type_of(walk->context, aggregate.type)->count) {
            walk->member = ir_type_member(walk->context, aggregate.type, index);
            walk->member.offset += aggregate.offset;
            return true;
        }
    }
    return false;
}

#endif
