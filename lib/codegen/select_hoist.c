/* When optimizing, a constant or an address that a loop needs in a register is made once, before
 * the loop. That holds for the outermost loops without calls, which are disjoint. If the register
 * is spilled after all, loading it costs no more than making it anew. */
#include "codegen/select_internal.h"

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

vreg select_hoisted(selector *select, ir_ref leaf) {
    hoist_block *destination = select->hoist_blocks[select->block].destination;
    hoisted_leaf *item = select->newest_hoisted[leaf];
    if (!item || item->destination != destination) {
        item = ARENA_ARRAY(&select->context->scratch, hoisted_leaf, 1);
        if (!item) {
            return 0;
        }
        *item = (hoisted_leaf){destination, destination->leaves, leaf,
                               select_temporary(select, select_at(select, leaf)->type)};
        select->newest_hoisted[leaf] = destination->leaves = item;
    }
    return item->value;
}
