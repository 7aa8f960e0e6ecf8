/* Puts operands in the fields of an instruction. */
#include "targets/xtensa/instructions.h"

#include "support/bits.h"

const uint32_t xtensa_instructions[XT_OPCODE_COUNT] = {
#define INSTRUCTION(name, bits, layout, text) (bits) | (uint32_t)LAYOUT_##layout << 24,
#include "targets/xtensa/instructions.def"
#undef INSTRUCTION
};

enum {
    R = 12,
    S = 8,
    T = 4,
    CONSTANT_COUNT = 16,
    BRANCH_ORIGIN = 4 /* branches count from this far past their first byte */
};

/* CONSTANT_COUNT if there is none. */
static uint32_t constant_index(int64_t constant, bool is_unsigned) {
    static const int32_t constants[2][CONSTANT_COUNT] = {
        {-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256},
        {32768, 65536, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256}};
    uint32_t index = constant >= 2 && constant <= 8 ? (uint32_t)constant : 0;
    while (index < CONSTANT_COUNT && constants[is_unsigned][index] != constant) {
        index++;
    }
    return index;
}

bool xtensa_branch_takes(int64_t constant, bool is_unsigned) {
    return constant_index(constant, is_unsigned) < CONSTANT_COUNT;
}

/* A number whose low four bits go at `low`, and its higher ones, within `mask`, at `high`. */
static inline uint32_t split(uint32_t value, uint32_t low, uint32_t mask, uint32_t high) {
    return (value & 15) << low | (value >> 4 & mask) << high;
}

/* Bits above the instruction's 24 may be set. */
static inline uint32_t fields(xtensa_layout layout, uint32_t x, uint32_t y, uint32_t z) {
    switch (layout) {
    case LAYOUT_BYTES:
    case LAYOUT_HALVES:
    case LAYOUT_WORDS:
        return x << T | y << S | z >> layout << 16;
    case LAYOUT_WORDS_NARROW:
        return x << T | y << S | z >> 2 << R;
    case LAYOUT_NONE:
        return 0;
    case LAYOUT_R:
        return x << R;
    case LAYOUT_S:
        return x << S;
    case LAYOUT_RS:
        return x << R | y << S;
    case LAYOUT_RT:
        return x << R | y << T;
    case LAYOUT_TS:
    case LAYOUT_SPECIAL:
        return x << T | y << S;
    case LAYOUT_RST:
        return x << R | y << S | z << T;
    case LAYOUT_MOVI:
        return x << T | (z >> 8 & 15) << S | z << 16;
    case LAYOUT_MOVI_NARROW:
        return x << S | split(z, R, 7, T);
    case LAYOUT_ADDI_NARROW: /* 0 stands for -1 */
        return x << R | y << S | (z == UINT32_MAX ? 0 : z) << T;
    case LAYOUT_ADDMI:
        return x << T | y << S | z >> 8 << 16;
    case LAYOUT_SEXT:
        return x << R | y << S | (z - 7) << T;
    case LAYOUT_EXTUI:
        return x << R | y << T | split(z, S, 1, 16) | ((z >> 8) - 1) << 20;
    case LAYOUT_SSAI:
        return split(x, S, 1, T);
    case LAYOUT_SLLI:
        return x << R | y << S | split(32 - z, T, 1, 20);
    case LAYOUT_SRAI:
    case LAYOUT_SRLI:
        return x << R | y << T | split(z, S, 1, 20);
    case LAYOUT_ENTRY:
        return x << S | y >> 3 << 12;
    case LAYOUT_L32R: /* words from the first aligned address at or after it */
        return x << T | z >> 2 << 8;
    case LAYOUT_JUMP:
        return (z - BRANCH_ORIGIN) << 6;
    case LAYOUT_CALL: /* words from the first aligned address after it */
        return (z - 1) >> 2 << 6;
    case LAYOUT_BRANCH:
    case LAYOUT_BRANCH_BIT:
        return x << S | split(y, T, 1, R) | (z - BRANCH_ORIGIN) << 16;
    case LAYOUT_BRANCH_SIGNED:
    case LAYOUT_BRANCH_UNSIGNED:
        return x << S | constant_index((int32_t)y, layout == LAYOUT_BRANCH_UNSIGNED) << R |
               (z - BRANCH_ORIGIN) << 16;
    case LAYOUT_BRANCH_BOOLEAN:
        return x << S | (z - BRANCH_ORIGIN) << 16;
    case LAYOUT_BRANCH_ZERO:
        return x << S | (z - BRANCH_ORIGIN) << 12;
    case LAYOUT_BRANCH_NARROW:
        return x << S | split(z - BRANCH_ORIGIN, R, 3, T);
    }
    return 0;
}

uint8_t *xtensa_put(uint8_t *code, xtensa_opcode opcode, uint32_t x, uint32_t y, int32_t z) {
    uint8_t *end = code + xtensa_size_of(opcode);
    uint32_t word =
        xtensa_instructions[opcode] | fields(xtensa_layout_of(opcode), x, y, (uint32_t)z);
    code[0] = (uint8_t)word;
    code[1] = (uint8_t)(word >> 8);
    code[2] = (uint8_t)(word >> 16);
    return end;
}
