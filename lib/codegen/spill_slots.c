/* Hands out spill slots, in logarithmic time however many are in use. */
#include "codegen/spill_slots.h"

void spill_slots_reset(spill_slots *slots, frame *shape) {
    slots->frame = shape;
    for (uint32_t i = 0; i < SLOT_SIZE_COUNT; i++) {
        slots->pools[i].count = 0;
    }
}

void spill_slots_free(spill_slots *slots) {
    for (uint32_t i = 0; i < SLOT_SIZE_COUNT; i++) {
        heap_free(slots->memory, slots->pools[i].items);
    }
}

static void replace_top(spill_slot *far, uint32_t count, spill_slot slot) {
    uint32_t hole = 0;
    for (uint32_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && far[child + 1].busy_until < far[child].busy_until;
        if (far[child].busy_until >= slot.busy_until) {
            break;
        }
        far[hole] = far[child];
        hole = child;
    }
    far[hole] = slot;
}

static void raise_last(spill_slot *far, uint32_t count) {
    spill_slot slot = far[count - 1];
    uint32_t hole = count - 1;
    for (; hole > 0 && far[(hole - 1) / 2].busy_until > slot.busy_until; hole = (hole - 1) / 2) {
        far[hole] = far[(hole - 1) / 2];
    }
    far[hole] = slot;
}

location spill_slots_take(spill_slots *slots, ir_type_id type, uint32_t start, uint32_t end) {
    uint32_t size = slots->file->slot_sizes[type];
    uint32_t pool = lowest_bit(size / 4);
    spill_slot *items = slots->pools[pool].items;
    uint32_t count = slots->pools[pool].count;
    frame *shape = slots->frame;
    end = shape->keeps_slots ? UINT32_MAX : end;
    for (uint32_t i = 0; i < min_u32(count, NEAR_SLOTS); i++) {
        if (items[i].busy_until < start) {
            items[i].busy_until = end;
            return items[i].where;
        }
    }
    if (count > NEAR_SLOTS && items[NEAR_SLOTS].busy_until < start) {
        location where = items[NEAR_SLOTS].where;
        replace_top(items + NEAR_SLOTS, count - NEAR_SLOTS, (spill_slot){end, where});
        return where;
    }
    uint32_t alignment = min_u32(size, slots->file->stack_alignment);
    shape->spills_alignment = max_u32(shape->spills_alignment, alignment);
    spill_slot slot = {end, slot_location(area_take(&shape->spills_size, size, alignment,
                                                    slots->file->areas_grow_down))};
    if (VECTOR_PUSH(slots->memory, &slots->pools[pool], slot) && count >= NEAR_SLOTS) {
        raise_last(slots->pools[pool].items + NEAR_SLOTS, count + 1 - NEAR_SLOTS);
    }
    return slot.where;
}
