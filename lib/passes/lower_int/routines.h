/* Generated functions that compute on numbers in memory, so that code size does not grow with the
 * width. A compilation makes each at most once, as IR that goes through the pipeline in turn.
 *
 * Each is named by an opcode. `count` is the number of words in each operand, at least one.
 *
 *   ADD SUB MUL AND OR XOR     (result, left, right, count)
 *   UMULH                      (result, value, word, count): the whole product by one word
 *   NOT BYTE_SWAP BIT_REVERSE  (result, value, unused, count)
 *   SHUFFLE                    the same; it reverses the order of the words
 *   SHL LSHR                   (result, value, amount, fill, count), by any amount
 *   UDIV                       (quotient, remainder, left, right, scratch, count); the remainder
 *                              needs one word more. A zero divisor gives a zero quotient.
 *   COMPARE                    (left, right, count), unsigned, gives -1, 0 or 1
 *   CLZ CTZ POPCOUNT           (value, count) gives a word
 *
 * The result of ADD, SUB, AND, OR and XOR may be an operand; others do not overlap them. */
#ifndef PASSES_LOWER_INT_ROUTINES_H
#define PASSES_LOWER_INT_ROUTINES_H

#include "passes/emit.h"

/* With a `size`, which only MUL takes, the routine is written out for that count of words. */
ir_ref routine_call_sized(pass_manager *manager, ir_builder *builder, ir_opcode opcode,
                          uint32_t size, const ir_ref *arguments);

static inline ir_ref routine_call(pass_manager *manager, ir_builder *builder, ir_opcode opcode,
                                  const ir_ref *arguments) {
    return routine_call_sized(manager, builder, opcode, 0, arguments);
}

#endif
