/* RISC-V instructions as 32-bit words: each is a pattern, or-ed with the fields of its operands. */
#ifndef TARGETS_RISCV_INSTRUCTIONS_H
#define TARGETS_RISCV_INSTRUCTIONS_H

#include "support/bits.h"
#include "targets/riscv/riscv.h"

#define RISCV_PATTERN(opcode, funct3, funct7) ((opcode) | (funct3) << 12 | (funct7) << 25)

enum riscv_pattern {
    RISCV_OPCODE_MASK = 0x7F,

    /* With the logarithm of the size as funct3. */
    RISCV_LOAD = 0x03,
    RISCV_STORE = 0x23,
    RISCV_ATOMIC = 0x2F,
    RISCV_FLOAT_ACCESS = 0x04, /* or-ed into a load or a store */
    RISCV_UNSIGNED_LOAD = 4 << 12,

    RISCV_ADDI = 0x13,
    RISCV_SLLI = RISCV_PATTERN(RISCV_ADDI, 1, 0),
    RISCV_SLTI = RISCV_PATTERN(RISCV_ADDI, 2, 0),
    RISCV_SLTIU = RISCV_PATTERN(RISCV_ADDI, 3, 0),
    RISCV_XORI = RISCV_PATTERN(RISCV_ADDI, 4, 0),
    RISCV_SRLI = RISCV_PATTERN(RISCV_ADDI, 5, 0),
    RISCV_SRAI = RISCV_PATTERN(RISCV_ADDI, 5, 0x20),
    RISCV_ORI = RISCV_PATTERN(RISCV_ADDI, 6, 0),
    RISCV_ANDI = RISCV_PATTERN(RISCV_ADDI, 7, 0),
    RISCV_ON_REGISTERS = 0x20, /* what sets these apart from the forms above */
    RISCV_ADD = RISCV_ADDI | RISCV_ON_REGISTERS,
    RISCV_SUB = RISCV_PATTERN(RISCV_ADD, 0, 0x20),
    RISCV_SLL = RISCV_SLLI | RISCV_ON_REGISTERS,
    RISCV_SLT = RISCV_SLTI | RISCV_ON_REGISTERS,
    RISCV_SLTU = RISCV_SLTIU | RISCV_ON_REGISTERS,
    RISCV_XOR = RISCV_XORI | RISCV_ON_REGISTERS,
    RISCV_SRL = RISCV_SRLI | RISCV_ON_REGISTERS,
    RISCV_SRA = RISCV_SRAI | RISCV_ON_REGISTERS,
    RISCV_OR = RISCV_ORI | RISCV_ON_REGISTERS,
    RISCV_AND = RISCV_ANDI | RISCV_ON_REGISTERS,
    RISCV_MUL = RISCV_PATTERN(RISCV_ADD, 0, 1),
    RISCV_MULH = RISCV_PATTERN(RISCV_ADD, 1, 1),
    RISCV_MULHU = RISCV_PATTERN(RISCV_ADD, 3, 1),
    RISCV_DIV = RISCV_PATTERN(RISCV_ADD, 4, 1),
    RISCV_DIVU = RISCV_PATTERN(RISCV_ADD, 5, 1),
    RISCV_REM = RISCV_PATTERN(RISCV_ADD, 6, 1),
    RISCV_REMU = RISCV_PATTERN(RISCV_ADD, 7, 1),
    RISCV_W = 0x08, /* on RV64: works on 32 bits, and sign-extends the result */

    RISCV_LUI = 0x37,
    RISCV_AUIPC = 0x17,
    RISCV_BRANCH_OPCODE = 0x63, /* with a riscv_condition as funct3 */
    RISCV_JALR = 0x67,
    RISCV_JAL = 0x6F,
    RISCV_FLOAT = 0x53, /* see riscv_float_pattern() */
    RISCV_FMADD = 0x43,

    RISCV_FENCE_R_RW = 0x0230000F,
    RISCV_FENCE_RW_W = 0x0310000F,
    RISCV_FENCE_RW_RW = 0x0330000F,
    RISCV_MSTATUS = 0x300 << 20,
    RISCV_MSTATUS_MIE = 8,
    RISCV_CSRRS = RISCV_PATTERN(0x73, 2, 0),
    RISCV_CSRRCI = RISCV_PATTERN(0x73, 7, 0)
};

#define RISCV_FENCE_TSO UINT32_C(0x8330000F)
#define RISCV_UNIMP UINT32_C(0xC0001073)

typedef enum riscv_condition {
    RISCV_EQ,
    RISCV_NE,
    RISCV_LT = 4,
    RISCV_GE,
    RISCV_LTU,
    RISCV_GEU
} riscv_condition;

/* The top five bits of an atomic instruction. */
typedef enum riscv_atomic {
    RISCV_AMOADD = 0x00,
    RISCV_AMOSWAP = 0x01,
    RISCV_LR = 0x02,
    RISCV_SC = 0x03,
    RISCV_AMOXOR = 0x04,
    RISCV_AMOOR = 0x08,
    RISCV_AMOAND = 0x0C,
    RISCV_AMOMIN = 0x10,
    RISCV_AMOMAX = 0x14,
    RISCV_AMOMINU = 0x18,
    RISCV_AMOMAXU = 0x1C
} riscv_atomic;

enum {
    RISCV_RELEASE = 1 << 25,
    RISCV_ACQUIRE = 1 << 26
};

static inline uint32_t riscv_sized(uint32_t pattern, uint32_t size) {
    return pattern | lowest_bit(size) << 12;
}

static inline uint32_t riscv_atomic_pattern(riscv_atomic operation, uint32_t size) {
    return riscv_sized(RISCV_ATOMIC | (uint32_t)operation << 27, size);
}

/* The top five bits of a float instruction. */
typedef enum riscv_float {
    RISCV_FADD = 0x00,
    RISCV_FSUB = 0x01,
    RISCV_FMUL = 0x02,
    RISCV_FDIV = 0x03,
    RISCV_FSIGN = 0x04,
    RISCV_FEXTREME = 0x05,
    RISCV_FCONVERT = 0x08,
    RISCV_FSQRT = 0x0B,
    RISCV_FCOMPARE = 0x14,
    RISCV_FTO_INTEGER = 0x18,
    RISCV_FFROM_INTEGER = 0x1A,
    RISCV_FTO_BITS = 0x1C,
    RISCV_FFROM_BITS = 0x1E
} riscv_float;

/* Its funct3: a rounding mode, or a choice among operations. */
enum {
    RISCV_EXACT = 0,
    RISCV_TOWARD_ZERO = 1,
    RISCV_DYNAMIC = 7,
    RISCV_SIGN_COPY = 0,
    RISCV_SIGN_NEGATE = 1,
    RISCV_SIGN_XOR = 2,
    RISCV_FMIN = 0,
    RISCV_FMAX = 1,
    RISCV_FLE = 0,
    RISCV_FLT = 1,
    RISCV_FEQ = 2
};

static inline uint32_t riscv_float_pattern(riscv_float operation, uint32_t funct3, bool is_double) {
    return RISCV_FLOAT | funct3 << 12 | (uint32_t)is_double << 25 | (uint32_t)operation << 27;
}

static inline uint32_t riscv_rd(uint32_t number) {
    return (riscv_hardware[number] & 31U) << 7;
}

static inline uint32_t riscv_rs1(uint32_t number) {
    return (riscv_hardware[number] & 31U) << 15;
}

static inline uint32_t riscv_rs2(uint32_t number) {
    return (riscv_hardware[number] & 31U) << 20;
}

/* Bits `high` to `low` of `value`, moved so that `low` is at bit `to`. */
static inline uint32_t riscv_bits(uint32_t value, uint32_t high, uint32_t low, uint32_t to) {
    return (value >> low & ((UINT32_C(2) << (high - low)) - 1)) << to;
}

/* An immediate is split into a high part and twelve low bits, which are read as signed. */
static inline uint32_t riscv_high(uint32_t value) {
    return (value + 0x800) & ~UINT32_C(0xFFF);
}

static inline uint32_t riscv_low_i(uint32_t value) {
    return value << 20;
}

static inline uint32_t riscv_low_s(uint32_t value) {
    return riscv_bits(value, 11, 5, 25) | riscv_bits(value, 4, 0, 7);
}

static inline bool riscv_is_store(uint32_t pattern) {
    return (pattern & RISCV_OPCODE_MASK & ~(uint32_t)RISCV_FLOAT_ACCESS) == RISCV_STORE;
}

/* The 16-bit form of `word`, or 0. Branches have their own; see riscv_write_branch(). */
uint32_t riscv_compress(uint32_t word, bool is_64);
/* Likewise for the load or store `access`, from the hardware's numbers of its registers. */
uint32_t riscv_compress_access(uint32_t access, uint32_t value, uint32_t base, uint32_t offset,
                               bool is_64);

#endif
