/* The state of one run of lower-int, and its lowest layer: stack slots and operations on words.
 *
 * The pass has three layers, each written in terms of the one below:
 * - lower_int.c, values.c, calls.c, control.c, floats.c and switch.c take the old function apart;
 * - number.h computes on integers of any width;
 * - this one computes on single registers, and expands what the target lacks there. */
#ifndef PASSES_LOWER_INT_LOWERING_H
#define PASSES_LOWER_INT_LOWERING_H

#include "ir/legality.h"
#include "passes/emit.h"
#include "passes/rewriter.h"

enum {
    SLOT_LIST_CAPACITY = 32,
    MAX_SPLIT_WORDS = 8,
    MAX_UNROLLED_WORDS = 16
};

/* A slot that does not fit in a list is only never reused. */
typedef struct slot_list {
    ir_ref items[SLOT_LIST_CAPACITY];
    uint32_t count;
} slot_list;

typedef struct lowering {
    rewriter sweep;
    ir_builder *builder;
    const ir_target *target;
    ir_type_id word_type;
    uint32_t word_bits, word_size;
    const ir_abi *own_abi; /* the function's, if it is being put into parts form */

    struct lowered_value **values; /* for each old integer that is not in a register class */
    ir_ref next_write;             /* what next_write() last found */
    uint8_t *kept_words;  /* for each old value, see kept_bits(); NULL until arithmetic asks */
    ir_ref lowered_early; /* an old instruction that its operand's visit has dealt with */
    ir_ref edge_address;  /* what value_phi_input() last gave for a stored phi */

    slot_list temporaries; /* taken by the instruction being lowered */
    slot_list idle_slots;
    bool takes_new_slots;                  /* for this instruction, rather than idle ones */
    ir_ref transfer_slots[IR_CLASS_COUNT]; /* for moving bits to and from each float class */
    ir_ref overflow[MAX_UNROLLED_WORDS];   /* holds words when memory is out */
} lowering;

static inline bool lowering_has(const lowering *pass, ir_opcode opcode, ir_type_id type) {
    return ir_type_is_in(type, pass->target->native[opcode]);
}

/* slots.c */

/* A slot for `count` words that nothing else will ever use. */
ir_ref slot_permanent(lowering *pass, uint32_t count);
/* A slot for `count` words, until slots_end_instruction(). */
ir_ref slot_temporary(lowering *pass, uint32_t count);
/* Keeps a temporary beyond its instruction. False if `slot` is not one. */
bool slot_keep(lowering *pass, ir_ref slot);
void slot_release(lowering *pass, ir_ref slot);
void slots_end_instruction(lowering *pass);

/* Words in a slot lie lowest first, each in the target's byte order. */
ir_ref slot_load(lowering *pass, ir_ref slot, uint32_t index);
void slot_store(lowering *pass, ir_ref slot, uint32_t index, ir_ref word);
void slot_copy(lowering *pass, ir_ref destination, ir_ref source, uint32_t count);
/* Sets `count` words from `first` on to `fill`, which is all zeros or all ones. */
void slot_fill(lowering *pass, ir_ref slot, uint32_t first, uint32_t count, ir_ref fill);

/* word.c. A word is a u32, or a u64 where that is a register class. */

static inline uint32_t word_width(const lowering *pass, ir_ref word) {
    return ir_value_type(pass->builder, word) == IR_U64 ? 64 : 32;
}

/* A constant of the type of `like`. */
static inline ir_ref word_constant(lowering *pass, ir_ref like, uint64_t bits) {
    return ir_const(pass->builder, ir_value_type(pass->builder, like), bits);
}

static inline bool word_is_constant(const lowering *pass, ir_ref word, uint64_t *bits) {
    const ir_instruction *instruction = ir_at(pass->builder, word);
    *bits = ir_constant_bits(instruction);
    return instruction->opcode == IR_CONST;
}

static inline bool word_is(const lowering *pass, ir_ref word, uint64_t bits) {
    uint64_t found;
    return word_is_constant(pass, word, &found) && found == bits;
}

/* ADD, SUB, AND, OR, XOR or a shift, which every target has. Zero operands cost nothing. */
ir_ref word_binary(lowering *pass, ir_opcode opcode, ir_ref left, ir_ref right);
ir_ref word_immediate(lowering *pass, ir_opcode opcode, ir_ref left, uint64_t right);
ir_ref word_test(lowering *pass, cgen_predicate predicate, ir_ref left, uint64_t right);
ir_ref word_compare(lowering *pass, cgen_predicate predicate, ir_ref left, ir_ref right);
/* The top bit, copied to all. */
ir_ref word_sign(lowering *pass, ir_ref word);
/* The word that continues `top` upward. */
static inline ir_ref word_above(lowering *pass, ir_ref top, bool is_signed) {
    return is_signed ? word_sign(pass, top) : word_constant(pass, top, 0);
}
/* The low `bits` bits, fewer than all, extended to the whole word. */
ir_ref word_extend(lowering *pass, ir_ref word, uint32_t bits, bool is_signed);
/* MUL, a division or a remainder. */
ir_ref word_product(lowering *pass, ir_opcode opcode, ir_ref left, ir_ref right);
ir_ref word_multiply_high(lowering *pass, ir_ref left, ir_ref right, bool is_signed);
/* CLZ, CTZ or POPCOUNT. */
ir_ref word_count_bits(lowering *pass, ir_opcode opcode, ir_ref word);
/* BYTE_SWAP or BIT_REVERSE. */
ir_ref word_reverse(lowering *pass, ir_opcode opcode, ir_ref word);
/* Calls the standard helper for MUL, a division or a remainder on integers of `count` words, one
 * or two. `operands` has the words of the left, then those of the right. */
void word_call_helper(lowering *pass, ir_opcode opcode, const ir_ref *operands, uint32_t count,
                      ir_ref *results);

#endif
