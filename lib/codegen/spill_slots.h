/* Spill slots, shared between values whose lives do not overlap. Lives are asked for in the order
 * of their starts. */
#ifndef CODEGEN_SPILL_SLOTS_H
#define CODEGEN_SPILL_SLOTS_H

#include "codegen/machine.h"

enum {
    NEAR_SLOTS = 12,
    SLOT_SIZE_COUNT = 3
};

typedef struct spill_slot {
    uint32_t busy_until;
    location where;
} spill_slot;

typedef struct spill_slots {
    const heap *memory;
    const register_file *file;
    frame *frame;
    /* By size. The first NEAR_SLOTS, which have the shortest offsets, are tried in order; the rest
     * are a heap with the earliest to come free on top. */
    VECTOR(spill_slot) pools[SLOT_SIZE_COUNT];
} spill_slots;

void spill_slots_reset(spill_slots *slots, frame *shape);
void spill_slots_free(spill_slots *slots);

/* A slot for a value of `type` from position `start` through `end`. */
location spill_slots_take(spill_slots *slots, ir_type_id type, uint32_t start, uint32_t end);

#endif
