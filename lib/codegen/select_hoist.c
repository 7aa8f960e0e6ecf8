/* When optimizing, a constant or an address that a loop needs in a register is made once, before
 * the loop. That holds for the outermost loops without calls, which are disjoint. If the register
 * is spilled after all, loading it costs no more than making it anew. */
#include "codegen/select_internal.h"

enum {
    MAX_CONSTANTS_COMPARED = 16
};

static bool has_call(const selector *select, uint32_t block) {
    for (ir_ref value = select->function->blocks[block].first;
         value < ir_terminator(select->function, block); value++) {
        if (select_at(select, value)->opcode == IR_CALL) {
            return true;
        }
    }
    return false;
}

static uint32_t block_before_loop(const ir_block *blocks, uint32_t header) {
    uint32_t block = blocks[header].dominator;
    while (blocks[block].loop_depth >= blocks[header].loop_depth) {
        block = blocks[block].dominator;
    }
    return block;
}

bool select_plan_hoisting(selector *select) {
    const ir_function *function = select->function;
    const ir_block *blocks = function->blocks;
    arena *scratch = &select->context->scratch;
    select->hoist_blocks = ARENA_ZEROED(scratch, hoist_block, function->block_count);
    select->newest_hoisted = ARENA_ZEROED(scratch, hoisted_leaf *, ir_leaf_count(function));
    if (!select->hoist_blocks || !select->newest_hoisted) {
        return false;
    }
    uint32_t clear_until = 0; /* there is no call from the current block up to this one */
    for (uint32_t block = 1; block < function->block_count; block++) {
        uint32_t end = blocks[block].loop_end;
        clear_until = max_u32(clear_until, block);
        while (clear_until < end && !has_call(select, clear_until)) {
            clear_until++;
        }
        if (end && clear_until >= end) {
            uint32_t before = block_before_loop(blocks, block);
            for (; block < end; block++) {
                select->hoist_blocks[block].destination = &select->hoist_blocks[before];
            }
            block--;
        }
    }
    return true;
}

static hoisted_leaf *add_hoisted(selector *select, hoisted_leaf item, ir_type_id type) {
    hoist_block *destination = select->hoist_blocks[select->block].destination;
    item.destination = destination;
    item.next = destination->leaves;
    item.value = select_temporary(select, type);
    hoisted_leaf *kept = arena_copy(&select->context->scratch, &item, sizeof item);
    destination->leaves = kept ? kept : destination->leaves;
    return kept;
}

vreg select_hoisted(selector *select, ir_ref leaf) {
    hoisted_leaf **item = &select->newest_hoisted[leaf];
    if (!*item || (*item)->destination != select->hoist_blocks[select->block].destination) {
        *item = add_hoisted(select, (hoisted_leaf){.leaf = leaf}, select_at(select, leaf)->type);
    }
    return *item ? (*item)->value : 0;
}

vreg select_constant_register(selector *select, ir_type_id type, uint64_t bits) {
    if (!select->hoist_blocks || !select->hoist_blocks[select->block].destination) {
        vreg value = select_temporary(select, type);
        select->machine->constant(select, type, value, bits);
        return value;
    }
    const hoisted_leaf *item = select->hoist_blocks[select->block].destination->leaves;
    for (uint32_t i = 0; item && i < MAX_CONSTANTS_COMPARED; i++, item = item->next) {
        if (!item->leaf && item->bits == bits && select->output.traits.items[item->value] == type) {
            return item->value;
        }
    }
    item = add_hoisted(select, (hoisted_leaf){.bits = bits}, type);
    return item ? item->value : 0;
}

void select_make_hoisted(selector *select) {
    for (const hoisted_leaf *item = select->hoist_blocks[select->block].leaves; item;
         item = item->next) {
        if (item->leaf) {
            select_assign(select, item->value, item->leaf);
        } else {
            select->machine->constant(select, select->output.traits.items[item->value], item->value,
                                      item->bits);
        }
    }
}
