/* A finished function: immutable SSA in flat arrays, in one allocation.
 *
 * - Leaves come first. Then come the blocks' instructions, in block order: phis first, and one
 *   terminator last. Except in a phi, an operand's index is below its user's.
 * - Block 0 is the entry and has no predecessors. Every block is reachable. The order is a reverse
 *   postorder in which each natural loop is contiguous, from its header on.
 * - A block's predecessors are distinct and ascend. Its successors may repeat. */
#ifndef IR_FUNCTION_H
#define IR_FUNCTION_H

#include "ir/context.h"

enum ir_block_flag {
    IR_BLOCK_HAS_LABEL = 1 << 0,  /* its address is taken */
    IR_BLOCK_GOTO_TARGET = 1 << 1 /* a GOTO goes to it, by an edge that cannot be split */
};

/* Each range ends where the next block's begins; a sentinel follows the last block. */
typedef struct ir_block {
    ir_ref first;
    uint32_t first_successor, first_predecessor;
    uint32_t dominator;  /* the immediate one; 0 for the entry */
    uint32_t loop_end;   /* for the header of a natural loop, the block past its last; else 0 */
    uint16_t loop_depth; /* saturating */
    uint16_t flags;
} ir_block;

typedef struct ir_label {
    uint32_t symbol;
    uint32_t block; /* 0 if the block was unreachable: the address is then never gone to */
} ir_label;

enum ir_function_flag {
    /* PARAM and RETURN speak of the parts of the ABI. Never set when the ABI is direct. */
    IR_FUNCTION_PARTS = 1 << 0,
    /* The rest is what the function holds, noted while it was built. */
    IR_NEEDS_LEGALIZE = 1 << 1,
    IR_NEEDS_LOWER_INT = 1 << 2,
    IR_HAS_SLOTS = 1 << 3,
    IR_HAS_VARIABLES = 1 << 4,
    IR_HAS_RETURNS_TWICE = 1 << 5,
    /* Beside IR_NEEDS_LOWER_INT: work on floats, which legalize does instead if it runs. */
    IR_HAS_SOFT_FLOATS = 1 << 6
};

enum {
    IR_MANY_USES = 65535
};

typedef struct ir_function {
    const ir_instruction *instructions;
    const uint16_t *use_counts; /* saturating at IR_MANY_USES */
    const uint32_t *locations;  /* indices into the module's locations, or NULL when none has one */
    const ir_block *blocks;
    const uint32_t *successors, *predecessors;
    const uint32_t *lists; /* lists[0] is 0, so list 0 is empty */
    const uint64_t *words;
    const ir_label *labels;
    uint32_t instruction_count, block_count, label_count;
    uint32_t list_count, word_count; /* the lengths of `lists` and `words`, which may have gaps */
    uint32_t symbol;
    ir_type_id signature;
    uint32_t flags;
} ir_function;

/* A run of values or of blocks. */
typedef struct ir_span {
    const uint32_t *items;
    uint32_t count;
} ir_span;

static inline uint32_t ir_leaf_count(const ir_function *function) {
    return function->blocks[0].first;
}

static inline ir_span ir_list(const ir_function *function, const ir_instruction *instruction) {
    return (ir_span){&function->lists[instruction->b + 1], function->lists[instruction->b]};
}

static inline ir_ref ir_terminator(const ir_function *function, uint32_t block) {
    return function->blocks[block + 1].first - 1;
}

static inline ir_span ir_successors(const ir_function *function, uint32_t block) {
    uint32_t first = function->blocks[block].first_successor;
    return (ir_span){&function->successors[first],
                     function->blocks[block + 1].first_successor - first};
}

static inline ir_span ir_predecessors(const ir_function *function, uint32_t block) {
    uint32_t first = function->blocks[block].first_predecessor;
    return (ir_span){&function->predecessors[first],
                     function->blocks[block + 1].first_predecessor - first};
}

/* Which input of the phis of `block` comes from `predecessor`. */
static inline uint32_t ir_predecessor_index(const ir_function *function, uint32_t block,
                                            uint32_t predecessor) {
    ir_span all = ir_predecessors(function, block);
    uint32_t low = 0;
    for (uint32_t left = all.count; left > 1; left -= left / 2) {
        low += all.items[low + left / 2] <= predecessor ? left / 2 : 0;
    }
    return low;
}

#endif
