/* The stack slots that hold wide numbers, and their reuse. */
#include "passes/lower_int/lowering.h"

static void list_add(slot_list *list, ir_ref slot) {
    if (list->count < SLOT_LIST_CAPACITY) {
        list->items[list->count++] = slot;
    }
}

static ir_ref list_take(slot_list *list, uint32_t index) {
    ir_ref slot = list->items[index];
    list->items[index] = list->items[--list->count];
    return slot;
}

ir_ref slot_permanent(lowering *pass, uint32_t count) {
    return ir_slot(pass->builder, count * pass->word_size, pass->word_size);
}

ir_ref slot_temporary(lowering *pass, uint32_t count) {
    slot_list *idle = &pass->idle_slots;
    uint32_t best = idle->count;
    uint32_t best_size = UINT32_MAX;
    for (uint32_t i = 0; i < idle->count && !pass->takes_new_slots; i++) {
        uint32_t size = ir_at(pass->builder, idle->items[i])->a;
        if (size >= count * pass->word_size && size < best_size) {
            best = i;
            best_size = size;
        }
    }
    ir_ref slot = best < idle->count ? list_take(idle, best) : slot_permanent(pass, count);
    list_add(&pass->temporaries, slot);
    return slot;
}

bool slot_keep(lowering *pass, ir_ref slot) {
    for (uint32_t i = 0; i < pass->temporaries.count; i++) {
        if (pass->temporaries.items[i] == slot) {
            list_take(&pass->temporaries, i);
            return true;
        }
    }
    return false;
}

void slot_release(lowering *pass, ir_ref slot) {
    list_add(&pass->idle_slots, slot);
}

void slots_end_instruction(lowering *pass) {
    while (pass->temporaries.count > 0) {
        slot_release(pass, list_take(&pass->temporaries, 0));
    }
}

static ir_ref word_address(lowering *pass, ir_ref slot, uint32_t index) {
    return ir_offset(pass->builder, slot, index * pass->word_size);
}

ir_ref slot_load(lowering *pass, ir_ref slot, uint32_t index) {
    return ir_load(pass->builder, pass->word_type, word_address(pass, slot, index),
                   ir_aligned(pass->word_size));
}

void slot_store(lowering *pass, ir_ref slot, uint32_t index, ir_ref word) {
    ir_store(pass->builder, word_address(pass, slot, index), word, ir_aligned(pass->word_size));
}

void slot_copy(lowering *pass, ir_ref destination, ir_ref source, uint32_t count) {
    ir_block_memory(pass->builder, IR_MEMCPY, destination, source,
                    pass_word(pass->builder, count * pass->word_size), ir_aligned(pass->word_size));
}

void slot_fill(lowering *pass, ir_ref slot, uint32_t first, uint32_t count, ir_ref fill) {
    if (count == 1) {
        slot_store(pass, slot, first, fill);
    } else if (count > 1) {
        ir_ref byte = ir_resize(pass->builder, IR_U8, fill, false);
        ir_ref address = word_address(pass, slot, first);
        ir_block_memory(pass->builder, IR_MEMSET, address, byte,
                        pass_word(pass->builder, count * pass->word_size),
                        ir_aligned(pass->word_size));
    }
}
