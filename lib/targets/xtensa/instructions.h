/* Single Xtensa instructions. Every byte of a function goes through xtensa_put(). */
#ifndef TARGETS_XTENSA_INSTRUCTIONS_H
#define TARGETS_XTENSA_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum xtensa_opcode {
#define INSTRUCTION(name, bits, layout, text) XT_##name,
#include "targets/xtensa/instructions.def"
#undef INSTRUCTION
    XT_OPCODE_COUNT
} xtensa_opcode;

/* Where the operands x, y and z go. R, S and T are the fields at bits 12, 8 and 4. A distance is in
 * bytes from the instruction's first byte, and is always z. */
typedef enum xtensa_layout {
    /* A register, a base, and an offset of 8 bits in units of `1 << layout` bytes. */
    LAYOUT_BYTES,
    LAYOUT_HALVES,
    LAYOUT_WORDS,
    LAYOUT_WORDS_NARROW,
    LAYOUT_NONE,
    LAYOUT_R,
    LAYOUT_S,
    LAYOUT_RS,
    LAYOUT_RT,
    LAYOUT_TS,
    LAYOUT_RST,
    LAYOUT_SPECIAL, /* y is a special register */
    LAYOUT_MOVI,    /* z is the constant */
    LAYOUT_MOVI_NARROW,
    LAYOUT_ADDI_NARROW,
    LAYOUT_ADDMI,
    LAYOUT_SEXT,
    LAYOUT_EXTUI, /* z is an xtensa_field() */
    LAYOUT_SSAI,
    LAYOUT_SLLI,
    LAYOUT_SRAI,
    LAYOUT_SRLI,
    LAYOUT_ENTRY,
    LAYOUT_L32R,
    LAYOUT_JUMP,
    LAYOUT_CALL,
    LAYOUT_BRANCH,
    LAYOUT_BRANCH_SIGNED, /* y is a constant that xtensa_branch_takes() */
    LAYOUT_BRANCH_UNSIGNED,
    LAYOUT_BRANCH_BIT,
    LAYOUT_BRANCH_BOOLEAN,
    LAYOUT_BRANCH_ZERO,
    LAYOUT_BRANCH_NARROW
} xtensa_layout;

enum xtensa_special_register {
    XT_SCOMPARE1 = 12,
    XT_PS = 230
};

/* An instruction's bits, with its layout in the top byte. */
extern const uint32_t xtensa_instructions[XT_OPCODE_COUNT];

static inline xtensa_layout xtensa_layout_of(xtensa_opcode opcode) {
    return (xtensa_layout)(xtensa_instructions[opcode] >> 24);
}

static inline uint32_t xtensa_size_of(xtensa_opcode opcode) {
    return xtensa_instructions[opcode] & 8 ? 2 : 3;
}

/* For EXTUI: `width`, up to 16, bits from `position` on. */
static inline int32_t xtensa_field(uint32_t position, uint32_t width) {
    return (int32_t)(position | width << 8);
}

/* Whether the branches on a constant have a form for `constant`. */
bool xtensa_branch_takes(int64_t constant, bool is_unsigned);

/* Writes one instruction on the hardware's register numbers, and gives its end. The operands are in
 * the assembler's order and must fit. A narrow instruction overwrites the byte after it. */
uint8_t *xtensa_put(uint8_t *code, xtensa_opcode opcode, uint32_t x, uint32_t y, int32_t z);

#endif
