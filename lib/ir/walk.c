/* The walk keeps a list of the aggregates that it is inside, and reuses the links. */
#include "ir/walk.h"

typedef struct ir_walk_frame {
    struct ir_walk_frame *outer;
    ir_member aggregate;
    uint64_t next;
} ir_walk_frame;

static bool enter_member(ir_walk *walk) {
    ir_walk_frame *frame = walk->spare;
    if (frame) {
        walk->spare = frame->outer;
    } else {
        frame = ARENA_ARRAY(&walk->context->scratch, ir_walk_frame, 1);
        if (!frame) {
            return false;
        }
    }
    *frame = (ir_walk_frame){.outer = walk->frame, .aggregate = walk->member};
    walk->frame = frame;
    return true;
}

bool ir_walk_next(ir_walk *walk, bool enter) {
    if (enter && !enter_member(walk)) {
        return false;
    }
    while (walk->frame) {
        ir_walk_frame *frame = walk->frame;
        if (frame->next < ir_type_of(walk->context, frame->aggregate.type)->count) {
            walk->member = ir_type_member(walk->context, frame->aggregate.type, frame->next++);
            walk->member.offset += frame->aggregate.offset;
            return true;
        }
        walk->frame = frame->outer;
        frame->outer = walk->spare;
        walk->spare = frame;
    }
    return false;
}
