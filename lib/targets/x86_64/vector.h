/* The entries of x86-64's table of vector instructions, and the records made from them.
 *
 * An entry is an opcode word and the fields below. An X86_VECTOR record has the opcode word in
 * `detail`, the rest of the entry in `immediate`, and the instruction's own immediate in `variant`.
 * uses[0] is its first source, if it has two or shifts by an immediate; r/m is the other. */
#ifndef TARGETS_X86_64_VECTOR_H
#define TARGETS_X86_64_VECTOR_H

#include "ir/simd.h"
#include "targets/x86_64/forms.h"

/* Up to X86_VECTOR_UNARY, r/m may be in memory. */
typedef enum x86_vector_layout {
    X86_VECTOR_BINARY,
    X86_VECTOR_COMMUTES,
    X86_VECTOR_SWAPPED, /* the first operand is r/m */
    X86_VECTOR_UNARY,
    X86_VECTOR_OF_REGISTER,
    X86_VECTOR_TO_RM,    /* the result is r/m, and the source is in the reg field */
    X86_VECTOR_BY_DIGIT, /* the constant is in the reg field */
    X86_VECTOR_FUSED     /* made as an X86_FUSED_MULTIPLY_ADD */
} x86_vector_layout;

enum x86_vector_field {
    X86_CONSTANT_SHIFT = 16, /* a byte: a digit, or an immediate that is part of the operation */
    X86_LAYOUT_SHIFT = 24,
    X86_TAKES_IMMEDIATE = 1 << 27,
    X86_NEEDS_SSE4_1 = 1 << 28,
    X86_NEEDS_AVX = 1 << 29,
    X86_NEEDS_FMA = 1 << 30
};

static inline x86_vector_layout x86_layout_of(uint32_t entry) {
    return (x86_vector_layout)(entry >> X86_LAYOUT_SHIFT & 7);
}

extern const uint32_t x86_vector_instructions[SIMD_OPERATION_COUNT][SIMD_SIZE_COUNT];

void x86_select_simd(selector *select, const ir_instruction *instruction, vreg result);
/* Any WIDE_CONST. Those of vectors often have equal halves, or only ones. */
void x86_select_vector_constant(selector *select, const ir_instruction *instruction, vreg result);
uint8_t *x86_encode_vector(emitter *emit, uint8_t *code, const record *item);

#endif
