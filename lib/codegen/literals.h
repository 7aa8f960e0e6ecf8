/* Literal pools: constants that code loads relative to the program counter.
 *
 * An encoder asks for a literal's label and gives that to emit_branch(). The pool goes after the
 * function and its tables or, on a machine that loads only backward, before the function. There a
 * word that an earlier function of the section has placed is used again while it is near. */
#ifndef CODEGEN_LITERALS_H
#define CODEGEN_LITERALS_H

#include "codegen/emit.h"

/* As the symbol of a literal or a relocation: the addend is a label of the current function. */
#define EMIT_OWN_LABEL UINT32_MAX

/* The label of `size` bytes, 4 or 8, that hold `bits`. They are aligned to 4. */
uint32_t emit_literal(emitter *emit, uint64_t bits, uint32_t size);
/* The label of four bytes with a relocation of `kind`. */
uint32_t emit_symbol_literal(emitter *emit, uint32_t kind, uint32_t symbol, int32_t addend);
/* A label for the function `symbol` if it is the current one, or starts at most `reach` bytes
 * before the current pool in the same section, and no link can replace it. Else 0. */
uint32_t emit_earlier_function(emitter *emit, uint32_t symbol, uint32_t reach);

/* For the finisher. */

/* Gives the pool's labels their marks; a pool that follows goes at `end`. False with an error. */
bool literals_place(emitter *emit, uint32_t alignment, code_mark end);
/* Writes a pool that precedes. The function must be appended next. False with an error. */
bool literals_write_before(emitter *emit);
/* Writes a pool that follows to `out`, which is at `offset` in the section. */
void literals_write_after(emitter *emit, uint8_t *out, uint32_t offset);

#endif
