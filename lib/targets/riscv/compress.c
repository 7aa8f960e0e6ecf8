/* The C extension, as a rewrite of single instructions. It chooses as assemblers do. */
#include "targets/riscv/instructions.h"

enum {
    HARDWARE_RA = 1,
    HARDWARE_SP = 2,

    C_ADDI4SPN = 0x0000,
    C_ADDI = 0x0001,
    C_ADDIW = 0x2001,
    C_LI = 0x4001,
    C_LUI = 0x6001, /* on sp it is c.addi16sp */
    C_SRLI = 0x8001,
    C_SRAI = 0x8401,
    C_ANDI = 0x8801,
    C_SUB = 0x8C01,
    C_XOR = 0x8C21,
    C_OR = 0x8C41,
    C_AND = 0x8C61,
    C_SUBW = 0x9C01,
    C_ADDW = 0x9C21,
    C_SLLI = 0x0002,
    C_MV = 0x8002,  /* without a source it is c.jr */
    C_ADD = 0x9002, /* and this c.jalr */
    C_STORE = 0x8000,
    C_FROM_STACK = 0x0002
};

static inline uint32_t rd_of(uint32_t word) {
    return riscv_bits(word, 11, 7, 0);
}

static inline uint32_t rs1_of(uint32_t word) {
    return riscv_bits(word, 19, 15, 0);
}

static inline uint32_t rs2_of(uint32_t word) {
    return riscv_bits(word, 24, 20, 0);
}

/* Three bits name x8 to x15. */
static inline bool is_short(uint32_t number) {
    return number >> 3 == 1;
}

static inline uint32_t six_bits(uint32_t value) {
    return riscv_bits(value, 5, 5, 12) | riscv_bits(value, 4, 0, 2);
}

static uint32_t compress_stack_sum(uint32_t rd, int32_t immediate) {
    uint32_t bits = (uint32_t)immediate;
    if (rd == HARDWARE_SP && bits % 16 == 0 && fits_signed(immediate, 10)) {
        return C_LUI | rd << 7 | riscv_bits(bits, 9, 9, 12) | riscv_bits(bits, 4, 4, 6) |
               riscv_bits(bits, 6, 6, 5) | riscv_bits(bits, 8, 7, 3) | riscv_bits(bits, 5, 5, 2);
    }
    if (is_short(rd) && bits % 4 == 0 && bits < 1024) {
        return C_ADDI4SPN | riscv_bits(bits, 5, 4, 11) | riscv_bits(bits, 9, 6, 7) |
               riscv_bits(bits, 2, 2, 6) | riscv_bits(bits, 3, 3, 5) | (rd & 7) << 2;
    }
    return 0;
}

static inline uint32_t compress_addi(uint32_t rd, uint32_t rs1, int32_t immediate) {
    if (immediate == 0 && rs1) {
        return C_MV | rd << 7 | rs1 << 2;
    }
    if (fits_signed(immediate, 6) && (rs1 == 0 || rs1 == rd)) {
        return (rs1 ? C_ADDI : C_LI) | rd << 7 | six_bits((uint32_t)immediate);
    }
    return rs1 == HARDWARE_SP ? compress_stack_sum(rd, immediate) : 0;
}

static uint32_t compress_immediate(uint32_t word) {
    uint32_t rd = rd_of(word);
    int32_t immediate = (int32_t)word >> 20;
    uint32_t pattern = word & RISCV_PATTERN(RISCV_OPCODE_MASK, 7, 0);
    if (pattern == RISCV_ADDI) {
        return rd ? compress_addi(rd, rs1_of(word), immediate) : 0;
    }
    if (rd != rs1_of(word) || !rd) {
        return 0;
    }
    uint32_t low = six_bits((uint32_t)immediate);
    switch (pattern) {
    case RISCV_ADDI | RISCV_W:
        return fits_signed(immediate, 6) ? C_ADDIW | rd << 7 | low : 0;
    case RISCV_SLLI:
        return low ? C_SLLI | rd << 7 | low : 0;
    case RISCV_SRLI:
        return is_short(rd) && low ? (word >> 30 ? C_SRAI : C_SRLI) | (rd & 7) << 7 | low : 0;
    case RISCV_ANDI:
        return is_short(rd) && fits_signed(immediate, 6) ? C_ANDI | (rd & 7) << 7 | low : 0;
    default:
        return 0;
    }
}

static uint32_t short_operation(uint32_t pattern) {
    switch (pattern) {
    case RISCV_SUB:
        return C_SUB;
    case RISCV_XOR:
        return C_XOR;
    case RISCV_OR:
        return C_OR;
    case RISCV_AND:
        return C_AND;
    case RISCV_SUB | RISCV_W:
        return C_SUBW;
    case RISCV_ADD | RISCV_W:
        return C_ADDW;
    default:
        return 0;
    }
}

static uint32_t compress_registers(uint32_t word) {
    uint32_t pattern = word & RISCV_PATTERN(RISCV_OPCODE_MASK, 7U, 0x7FU);
    uint32_t rd = rd_of(word);
    bool commutes = (pattern & ~(uint32_t)RISCV_W) != RISCV_SUB;
    bool swaps = commutes && (rs2_of(word) == 0 || (rs2_of(word) == rd && rs1_of(word) != 0));
    uint32_t left = swaps ? rs2_of(word) : rs1_of(word);
    uint32_t right = swaps ? rs1_of(word) : rs2_of(word);
    if (pattern == RISCV_ADD) {
        return rd && right && (left == 0 || left == rd)
                   ? (left ? C_ADD : C_MV) | rd << 7 | right << 2
                   : 0;
    }
    uint32_t operation =
        left == rd && is_short(rd) && is_short(right) ? short_operation(pattern) : 0;
    return operation ? operation | (rd & 7) << 7 | (right & 7) << 2 : 0;
}

uint32_t riscv_compress_access(uint32_t access, uint32_t value, uint32_t base, uint32_t offset,
                               bool is_64) {
    uint32_t width = riscv_bits(access, 14, 12, 0);
    bool is_float = access & RISCV_FLOAT_ACCESS;
    if ((width != 2 && width != 3) || (width == 2 && is_float && is_64)) {
        return 0;
    }
    bool is_store = access & (RISCV_STORE ^ RISCV_LOAD);
    uint32_t kind = is_float ? (width == 3 ? 1 : 3) : width;
    uint32_t pattern = kind << 13 | (is_store ? C_STORE : 0);
    if (offset & low_mask(width)) {
        return 0;
    }
    if (base == HARDWARE_SP && offset >> width < 64 && (value || is_store || is_float)) {
        /* The bits above the sixth take the place of the low ones, which are zero. */
        uint32_t folded = (offset | offset >> 6) & 0x3F;
        return pattern | C_FROM_STACK |
               (is_store ? folded << 7 | value << 2 : six_bits(folded) | value << 7);
    }
    if (!is_short(base) || !is_short(value) || offset >> width >= 32) {
        return 0;
    }
    return pattern | riscv_bits(offset, 5, 3, 10) | (base & 7) << 7 | riscv_bits(offset, 2, 2, 6) |
           riscv_bits(offset, 7, 6, 5) | (value & 7) << 2;
}

uint32_t riscv_compress(uint32_t word, bool is_64) {
    uint32_t rd = rd_of(word);
    switch (word & RISCV_OPCODE_MASK) {
    case RISCV_LOAD:
    case RISCV_LOAD | RISCV_FLOAT_ACCESS:
        return riscv_compress_access(word, rd, rs1_of(word), word >> 20, is_64);
    case RISCV_STORE:
    case RISCV_STORE | RISCV_FLOAT_ACCESS:
        return riscv_compress_access(word, rs2_of(word), rs1_of(word),
                                     riscv_bits(word, 31, 25, 5) | rd, is_64);
    case RISCV_ADDI:
    case RISCV_ADDI | RISCV_W:
        return compress_immediate(word);
    case RISCV_ADD:
    case RISCV_ADD | RISCV_W:
        return compress_registers(word);
    case RISCV_LUI:
        return rd && rd != HARDWARE_SP && word >> 12 && fits_signed((int32_t)word >> 12, 6)
                   ? C_LUI | rd << 7 | six_bits(word >> 12)
                   : 0;
    case RISCV_JALR:
        return word >> 20 == 0 && rs1_of(word) && rd <= HARDWARE_RA
                   ? (rd ? C_ADD : C_MV) | rs1_of(word) << 7
                   : 0;
    default:
        return 0;
    }
}
