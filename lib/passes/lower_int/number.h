/* Integers of any width as legal IR, and every operation on them.
 *
 * A number has one of four forms.
 * - Split, up to MAX_SPLIT_WORDS words: one value for each. A single word of up to 32 bits is a
 *   u32 even on a 64-bit target.
 * - Stored, when it is wider: the address of its words. Operations call routines (routines.h).
 * - Short, also when it is wider: MAX_SPLIT_WORDS values, and one more that is all zeros or all
 *   ones and stands for the rest. It is stored only when an operation needs that.
 * - Held, if it is wider but unrolled: one value for each word, in an array that never changes
 *   once it is filled.
 *
 * The bits of the top word beyond the width are spare, and hold anything unless `extended` says
 * otherwise. Each operation extends just the operands whose spare bits it would see.
 *
 * Operands have equal widths unless said otherwise. Nothing here adds a block. */
#ifndef PASSES_LOWER_INT_NUMBER_H
#define PASSES_LOWER_INT_NUMBER_H

#include "passes/lower_int/lowering.h"

/* What spare bits hold; a set. */
typedef enum extension {
    EXTENDED_NONE = 0,
    EXTENDED_ZERO = 1,
    EXTENDED_SIGN = 2,
    EXTENDED_BOTH = 3
} extension;

typedef struct number {
    uint32_t bits;
    uint16_t count;   /* of words */
    uint8_t extended; /* none for a number in its own slot, which is extended in place at will */
    bool is_borrowed; /* stored in memory that must not be written */
    ir_ref address;   /* 0 unless it is stored */
    ir_ref words[MAX_SPLIT_WORDS + 1];
    ir_ref *held; /* NULL unless it is held */
} number;

static inline extension extension_for(bool is_signed) {
    return is_signed ? EXTENDED_SIGN : EXTENDED_ZERO;
}

static inline bool number_is_split(const number *value) {
    return value->count <= MAX_SPLIT_WORDS;
}

/* Whether sums, logic, choices and shifts go word by word, and make no call.
 * Machines with short words are those on which size matters most. */
static inline bool number_is_unrolled(const lowering *pass, const number *value) {
    return number_is_split(value) || (value->count <= MAX_UNROLLED_WORDS && pass->word_bits == 64 &&
                                      pass->sweep.manager->options->level > 0);
}

/* A number whose words are yet to be filled in. */
static inline number number_blank(const lowering *pass, uint32_t bits) {
    return (number){.bits = bits,
                    .count = (uint16_t)(((bits - 1) >> lowest_bit(pass->word_bits)) + 1)};
}

static inline uint32_t number_word_bits(const lowering *pass, const number *value) {
    return value->bits <= 32 ? 32 : pass->word_bits;
}

static inline ir_type_id number_word_type(const lowering *pass, const number *value) {
    return value->bits <= 32 ? IR_U32 : pass->word_type;
}

static inline uint32_t number_spare_bits(const lowering *pass, const number *value) {
    return value->count * number_word_bits(pass, value) - value->bits;
}

/* How many bits of the top word count. */
static inline uint32_t number_top_bits(const lowering *pass, const number *value) {
    return number_word_bits(pass, value) - number_spare_bits(pass, value);
}

static inline bool number_is_extended(const lowering *pass, const number *value, extension how) {
    return (value->extended & how) == how || number_spare_bits(pass, value) == 0;
}

/* Word `index`, with the spare bits as they are. */
static inline ir_ref number_word(lowering *pass, const number *value, uint32_t index) {
    return value->address ? slot_load(pass, value->address, index)
           : value->held  ? value->held[index]
                          : value->words[min_u32(index, MAX_SPLIT_WORDS)];
}

/* number.c: forms, widths and bitwise operations. */

/* The number of `bits` bits in `value`, which is of a register class and exactly that wide. */
number number_from_register(lowering *pass, ir_ref value, uint32_t bits, extension how);
/* A number of `bits` bits from the unsigned `word`, whose value fits. */
number number_from_word(lowering *pass, ir_ref word, uint32_t bits);
/* The number in a slot, which it takes over if it is not split. */
number number_from_slot(lowering *pass, ir_ref slot, uint32_t bits);
/* `value`, which fits in a word and in `bits`. */
number number_constant(lowering *pass, uint64_t value, uint32_t bits);
/* Where to put the words of a blank, unrolled number. */
ir_ref *number_room(lowering *pass, number *value);
/* The words of an unrolled number, which is split or held from then on. */
const ir_ref *number_words(lowering *pass, number *value);
/* Extends an unrolled number; others stay as they are. */
number number_extend(lowering *pass, number value, extension how);
/* The address of the words, to be read at once: a later call may extend them another way. */
ir_ref number_address(lowering *pass, const number *value, extension how);
/* Writes the words to `slot`. */
void number_write(lowering *pass, const number *value, ir_ref slot);
/* How many words there are below those that are known to be zero; at least one. */
uint32_t number_length(const lowering *pass, const number *value);
/* A u1. */
ir_ref number_is_negative(lowering *pass, const number *value);

/* Cuts or extends `value` to another width. */
number number_change_width(lowering *pass, number value, uint32_t bits, bool is_signed);

static inline number number_resize(lowering *pass, number value, uint32_t bits, bool is_signed) {
    return bits == value.bits ? value : number_change_width(pass, value, bits, is_signed);
}

number number_select(lowering *pass, ir_ref condition, number if_true, number if_false);
/* AND, OR or XOR. */
number number_bitwise(lowering *pass, ir_opcode opcode, number left, number right);
number number_not(lowering *pass, number value);
/* Calls the routine for `opcode`, whose operands are a result, two addresses and a word count. */
number number_call_binary(lowering *pass, ir_opcode opcode, const number *left,
                          const number *right);

/* arithmetic.c */

/* ADD or SUB. */
number number_add(lowering *pass, ir_opcode opcode, number left, number right);
number number_negate(lowering *pass, number value);
/* `condition ? -value : value` */
number number_negate_if(lowering *pass, ir_ref condition, number value);
/* The extension that comparing the two takes least work with. */
extension number_compare_extension(const lowering *pass, cgen_predicate predicate,
                                   const number *left, const number *right);
ir_ref number_compare(lowering *pass, cgen_predicate predicate, number left, number right);
number number_multiply(lowering *pass, number left, number right);
/* SDIV, UDIV, SREM or UREM. */
number number_divide(lowering *pass, ir_opcode opcode, number left, number right);

static inline bool predicate_is_signed(cgen_predicate predicate) {
    return predicate >= CGEN_SLT && predicate <= CGEN_SLE;
}

/* The same test on unsigned integers. */
static inline cgen_predicate predicate_unsigned(cgen_predicate predicate) {
    return predicate_is_signed(predicate) ? (cgen_predicate)(predicate - CGEN_SLT + CGEN_ULT)
                                          : predicate;
}

/* Nothing is below zeros or above ones, so an order never depends on low words of its right
 * operand that hold this. */
static inline uint64_t predicate_idle_word(const lowering *pass, cgen_predicate predicate) {
    cgen_predicate test = predicate_unsigned(predicate);
    return test == CGEN_ULT || test == CGEN_UGE ? 0 : low_mask(pass->word_bits);
}

/* bits.c: shifts, counts and reversals. */

/* SHL, LSHR or ASHR by any constant. */
number number_shift_by(lowering *pass, ir_opcode opcode, number value, uint32_t amount);
/* The same by a word of the number's word type, which is masked as the IR defines. */
number number_shift(lowering *pass, ir_opcode opcode, number value, ir_ref amount, bool is_masked);
/* ROTL or ROTR by a word, of which the width's next power of two leaves less than the width. */
number number_rotate(lowering *pass, ir_opcode opcode, number value, ir_ref amount);
/* The `bits` bits from `offset` up, all of which lie within `value`. */
number number_extract(lowering *pass, number value, uint32_t offset, uint32_t bits);
/* CLZ, CTZ or POPCOUNT. */
number number_count_bits(lowering *pass, ir_opcode opcode, number value);
/* BYTE_SWAP or BIT_REVERSE. */
number number_reverse(lowering *pass, ir_opcode opcode, number value);

/* derived.c: operations that are built from the others, whatever the form. */

/* A rotate by any count, a minimum or maximum, SMULH or UMULH. */
number number_derived(lowering *pass, ir_opcode opcode, number left, number right);
/* Any of the overflow tests, as a u1. */
ir_ref number_overflows(lowering *pass, ir_opcode opcode, number left, number right);

/* access.c: the user's memory. */

typedef struct memory_access {
    ir_ref address;
    uint32_t size;  /* in bytes */
    uint32_t flags; /* those of the LOAD or STORE */
} memory_access;

/* Whether the memory is laid out as a stored number is, so that one could borrow it. */
bool access_matches_slot(const lowering *pass, memory_access access, const number *value);
number number_load(lowering *pass, memory_access access, uint32_t bits);
void number_store(lowering *pass, memory_access access, number value);
/* Between a float or a pointer and the number with the same bits. */
ir_ref number_to_bits_of(lowering *pass, ir_type_id type, number value);
number number_from_bits_of(lowering *pass, ir_ref value, uint32_t bits);

#endif
