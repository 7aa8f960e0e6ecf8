/* The stack slots that hold values, and their reuse, without which a frame would grow by a whole
 * aggregate for each instruction that makes one.
 *
 * A slot is taken again once the sweep has passed the last use of all that lies in it. The sweep
 * follows dominance, so a value that a later instruction puts there is never live at an earlier
 * one. That is not true of variables and phis, whose slots are their own. */
#include "passes/legalize/legalize.h"

enum {
    /* Smaller ones may become registers, which sharing would prevent. */
    SMALLEST_REUSED_SLOT = 64
};

static bool fits(const legalizer *pass, ir_ref slot, uint32_t size, uint32_t alignment) {
    const ir_instruction *leaf = ir_at(pass->builder, slot);
    return leaf->a >= size && leaf->a / 2 < size && leaf->b >= alignment;
}

/* A slot that finds no place among the reused ones is only never taken again. */
static ir_ref take_slot(legalizer *pass, uint32_t size, uint32_t alignment) {
    reused_slot *vacancy = NULL;
    for (reused_slot *it = pass->slots; it < pass->slots + REUSED_SLOT_COUNT; it++) {
        bool is_idle = it->last_use < pass->current;
        if (is_idle && it->slot && fits(pass, it->slot, size, alignment)) {
            it->last_use = pass->current;
            return it->slot;
        }
        bool is_useless = !it->slot || it->last_use == REWRITER_OUTLIVES_BLOCK;
        vacancy = is_useless || (is_idle && !vacancy) ? it : vacancy;
    }
    ir_ref slot = ir_slot(pass->builder, size, alignment);
    if (vacancy) {
        *vacancy = (reused_slot){slot, pass->current};
    }
    return slot;
}

ir_ref legal_slot(legalizer *pass, uint32_t size, uint32_t alignment) {
    /* A second return would find a reused slot changed. */
    bool may_reuse = pass->current && size >= SMALLEST_REUSED_SLOT &&
                     !(pass->sweep.source->flags & IR_HAS_RETURNS_TWICE) &&
                     rewriter_find_lifetimes(&pass->sweep);
    return may_reuse ? take_slot(pass, size, alignment) : ir_slot(pass->builder, size, alignment);
}

void legal_keep_slot(legalizer *pass, ir_ref address, ir_ref old) {
    if (!pass->sweep.lifetimes) {
        return;
    }
    while (ir_at(pass->builder, address)->opcode == IR_PTR_OFFSET) {
        address = ir_at(pass->builder, address)->a;
    }
    /* A choice between addresses may lie in any slot that is in use. */
    bool is_choice = ir_at(pass->builder, address)->opcode == IR_SELECT;
    for (reused_slot *it = pass->slots; it < pass->slots + REUSED_SLOT_COUNT; it++) {
        if (it->slot && (it->slot == address || (is_choice && it->last_use >= old))) {
            it->last_use = max_u32(it->last_use, pass->sweep.lifetimes[old].last_use);
        }
    }
}
