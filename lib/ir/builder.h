/* The internal builder, under the public API and every pass. It checks nothing, folds constants,
 * and notes which passes the function will need.
 *
 * When memory runs out, or a limit is passed, the context's error is set and calls give 0 and do
 * no harm. Callers need no checks: ir_finish() (analysis/finish.h) then fails. */
#ifndef IR_BUILDER_H
#define IR_BUILDER_H

#include "ir/module.h"

#include <cgen/arithmetic.h>

enum {
    IR_LEAF_CACHE_BITS = 8
};

/* Where an instruction was made. Leaves count as part of block 0, which dominates everything. */
typedef struct ir_origin {
    uint32_t block, location;
} ir_origin;

/* Instructions made in one visit to a block. The leaves and phis among them are listed apart. */
typedef struct ir_run {
    ir_ref first, end;
    uint32_t next; /* in `runs`, or 0 */
} ir_run;

typedef struct ir_draft_block {
    ir_run run;                 /* the first; its `first` is 0 until the block is entered */
    uint32_t last_run;          /* in `runs`, or 0 if the block was never resumed */
    ir_ref first_phi, last_phi; /* in a phi, c is the next one, and a its latest input */
    ir_ref terminator;
    uint32_t first_successor, successor_count;
    /* 1 for a switch, whose default is stored again after its cases, since it is laid out last. */
    uint32_t layout_shift;
} ir_draft_block;

typedef struct ir_draft_input {
    uint32_t predecessor;
    ir_ref value;
    uint32_t previous; /* of the same phi, plus 1; or 0 */
} ir_draft_input;

typedef struct ir_builder {
    cgen_context *context;
    cgen_module *module;
    VECTOR(ir_instruction) instructions; /* in the order made; leaves are mixed in */
    VECTOR(uint32_t) lists;
    VECTOR(uint64_t) words;
    uint32_t block;    /* the current one */
    uint32_t location; /* given to the instructions that follow */
    uint32_t flags;    /* ir_function_flag; a pass sets IR_FUNCTION_PARTS itself */
    /* The IR_NEEDS_ flags that an instruction could still add. A pass clears those that it never
     * causes, and once none is left instructions are not examined. */
    uint32_t possible_work;
    uint32_t symbol;
    ir_type_id signature;

    /* The rest is private to the builder, the API and ir_finish(). */
    uint32_t limit; /* `instructions` may be filled up to here; 0 in a terminated block */
    uint32_t leaf_count, phi_count;
    ir_origin *origins; /* one for each instruction */
    ir_ref *leaves;     /* has the capacity of `instructions` */
    VECTOR(ir_draft_block) blocks;
    VECTOR(ir_run) runs;
    VECTOR(uint32_t) successors;
    VECTOR(ir_draft_input) inputs;
    VECTOR(ir_label) labels;
    VECTOR(ir_ref) bypassed; /* pure instructions that the algebra looked through: often dead */
    uint64_t value_base, block_base, variable_base; /* of the API's handles */
    bool has_failed; /* a call failed or was skipped, so clearing the error does not help */
    bool has_goto;
    bool has_odd_leaves; /* some leaf's type is not in a register class */
    struct ir_builder *next_idle;
    /* Recent constants and symbols. Entries are checked when read, so they are never cleared. */
    ir_ref leaf_cache[1 << IR_LEAF_CACHE_BITS];
} ir_builder;

/* Takes a builder from the context's pool, with block 0 current. NULL when memory is out.
 * Give it back with ir_builder_release(), finished or not. */
ir_builder *ir_builder_acquire(cgen_module *module, uint32_t symbol, ir_type_id signature);
void ir_builder_release(ir_builder *builder);
/* Frees the context's idle builders. */
void ir_builder_free_pool(cgen_context *context);
/* Does cgen_function_abandon() for each open builder of `module`. */
void ir_abandon_builders(cgen_module *module);

/* Valid until the next instruction is made. */
static inline const ir_instruction *ir_at(const ir_builder *builder, ir_ref value) {
    return &builder->instructions.items[value];
}

static inline ir_type_id ir_value_type(const ir_builder *builder, ir_ref value) {
    return builder->instructions.items[value].type;
}

/* Makes any instruction but a phi or a terminator, or gives an equal value that folding found.
 * Folding puts a constant operand on the right of a commuting operation or a comparison. */
ir_ref ir_emit(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
               uint32_t c);
/* Stores values for a LIST field. */
uint32_t ir_emit_list(ir_builder *builder, const ir_ref *values, uint32_t count);
/* Stores `size` bytes in `words`, padded with zeros, and gives where they start. */
uint32_t ir_emit_words(ir_builder *builder, const void *bytes, uint64_t size);

/* A scalar or packed constant of any width from its bits, zero-extended or cut. */
ir_ref ir_const(ir_builder *builder, ir_type_id type, uint64_t bits);
ir_ref ir_const_words(ir_builder *builder, ir_type_id type, const uint64_t *words, uint32_t count);
/* An integer constant of any width, sign-extended or cut. */
ir_ref ir_const_signed(ir_builder *builder, ir_type_id type, int64_t value);
/* The zero of any type. That of void is value 0. */
ir_ref ir_zero(ir_builder *builder, ir_type_id type);
/* Whether two values are one instruction, or leaves that are equal. */
bool ir_same_value(const ir_builder *builder, ir_ref left, ir_ref right);

/* Shorthands for ir_emit() that work out the result's type. */
ir_ref ir_unary(ir_builder *builder, ir_opcode opcode, ir_ref value);
ir_ref ir_binary(ir_builder *builder, ir_opcode opcode, ir_ref left, ir_ref right);
ir_ref ir_compare(ir_builder *builder, cgen_predicate predicate, ir_ref left, ir_ref right);
ir_ref ir_select(ir_builder *builder, ir_ref condition, ir_ref if_true, ir_ref if_false);
/* The integer `value` at the width of `type`: itself, cut, or extended. */
ir_ref ir_resize(ir_builder *builder, ir_type_id type, ir_ref value, bool is_signed);
ir_ref ir_slot(ir_builder *builder, uint32_t size, uint32_t alignment);
ir_ref ir_offset(ir_builder *builder, ir_ref pointer, int64_t bytes);
/* `type` may be signed, and `flags` includes the alignment. */
ir_ref ir_load(ir_builder *builder, ir_type_id type, ir_ref pointer, uint32_t flags);
void ir_store(ir_builder *builder, ir_ref pointer, ir_ref value, uint32_t flags);
/* MEMCPY, MEMMOVE or MEMSET. */
void ir_block_memory(ir_builder *builder, ir_opcode opcode, ir_ref destination, ir_ref source,
                     ir_ref size, uint32_t flags);
ir_ref ir_call(ir_builder *builder, ir_type_id signature, ir_ref callee, const ir_ref *arguments,
               uint32_t count, uint32_t call_flags);

uint32_t ir_new_block(ir_builder *builder);
void ir_set_block(ir_builder *builder, uint32_t block);
void ir_bind_label(ir_builder *builder, uint32_t symbol, uint32_t block);
/* The phi goes to the start of the current block, whatever that holds already. */
ir_ref ir_phi(ir_builder *builder, ir_type_id type);
/* An input from a block that turns out to be unreachable is dropped. */
void ir_phi_input(ir_builder *builder, ir_ref phi, uint32_t predecessor, ir_ref value);
/* Ends the current block. Terminators are never folded, so the flow graph is as it was built. */
void ir_terminate(ir_builder *builder, ir_opcode opcode, uint32_t a, uint32_t b, uint32_t c,
                  const uint32_t *successors, uint32_t count);
void ir_jump(ir_builder *builder, uint32_t target);
void ir_branch(ir_builder *builder, ir_ref condition, uint32_t if_true, uint32_t if_false);

#endif
