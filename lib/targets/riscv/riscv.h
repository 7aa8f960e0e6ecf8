/* What the files of the RISC-V targets share: registers, features and relocations. */
#ifndef TARGETS_RISCV_H
#define TARGETS_RISCV_H

#include "targets/registry.h"

/* In the order of preference: first those that compressed instructions can name, and of the
 * argument registers those that calls need least. Number 0 is x0, so that an absent operand of a
 * record reads as zero, and an absent result is thrown away. */
typedef enum riscv_register {
    RISCV_ZERO,
    RISCV_A5,
    RISCV_A4,
    RISCV_A3,
    RISCV_A2,
    RISCV_A1,
    RISCV_A0,
    RISCV_A6,
    RISCV_A7,
    RISCV_T0,
    RISCV_T1,
    RISCV_T5 = RISCV_T0 + 5,
    RISCV_S0,
    RISCV_S11 = RISCV_S0 + 11,
    RISCV_T6, /* never allocated: the encoders' own */
    RISCV_RA,
    RISCV_SP,
    RISCV_GP,
    RISCV_TP,
    RISCV_FA5,
    RISCV_FA0 = RISCV_FA5 + 5,
    RISCV_FA6,
    RISCV_FA7,
    RISCV_FT0,
    RISCV_FS0 = RISCV_FT0 + 12,
    RISCV_FS11 = RISCV_FS0 + 11,
    RISCV_REGISTER_COUNT
} riscv_register;

enum {
    RISCV_ARGUMENT_REGISTERS = 8,
    RISCV_STACK_ALIGNMENT = 16
};

/* Argument register `index`, where `first` is a0 or fa0. */
static inline uint32_t riscv_argument(uint32_t first, uint32_t index) {
    return index <= 5 ? first - index : first + index - 5;
}

/* By riscv_register: x0 to x31, then f0 to f31 from 32. This is DWARF's numbering too. */
extern const uint16_t riscv_hardware[RISCV_REGISTER_COUNT];

typedef enum riscv_feature {
    RISCV_M = 1 << 0,
    RISCV_A = 1 << 1,
    RISCV_F = 1 << 2,
    RISCV_D = 1 << 3,
    RISCV_C = 1 << 4,
    RISCV_ATOMIC_CALLS = 1 << 5,
    RISCV_ILP32 = 1 << 6,
    RISCV_ILP32F = 1 << 7,
    RISCV_ILP32D = 1 << 8,
    /* It has no name, so it comes with the target. RV64 means Linux, and RV32 a bare machine. */
    RISCV_64 = 1 << 16
} riscv_feature;

static inline uint32_t riscv_word_size(uint64_t features) {
    return features & RISCV_64 ? 8 : 4;
}

/* The size of a float register, or 0. An ABI brings the extension that it needs, and D brings F;
 * but where F is a default, taking it away takes D too. */
static inline uint32_t riscv_float_size(uint64_t features) {
    if ((features & (RISCV_64 | RISCV_F)) == RISCV_64) {
        return 0;
    }
    return features & (RISCV_D | RISCV_ILP32D) ? 8 : features & (RISCV_F | RISCV_ILP32F) ? 4 : 0;
}

/* How much of a float register the calling convention uses. */
static inline uint32_t riscv_abi_float_size(uint64_t features) {
    return features & RISCV_ILP32 ? 0 : features & RISCV_ILP32F ? 4 : riscv_float_size(features);
}

/* Those that count from the program counter cover an auipc and the instruction after it. */
typedef enum riscv_relocation {
    RISCV_RELOCATION_32,
    RISCV_RELOCATION_64,
    RISCV_RELOCATION_WRAPPING_32, /* relative, where all addresses have 32 bits */
    RISCV_RELOCATION_RELATIVE_32,
    RISCV_RELOCATION_RELATIVE_64,
    RISCV_RELOCATION_WRAPPING_CALL,
    RISCV_RELOCATION_CALL,
    RISCV_RELOCATION_RELATIVE_I,
    RISCV_RELOCATION_RELATIVE_S,
    RISCV_RELOCATION_GOT,
    RISCV_RELOCATION_TLS_PAIR,
    RISCV_RELOCATION_HIGH,
    RISCV_RELOCATION_LOW_I,
    RISCV_RELOCATION_LOW_S,
    RISCV_RELOCATION_THREAD_HIGH,
    RISCV_RELOCATION_THREAD_LOW,
    RISCV_RELOCATION_THREAD_32,
    RISCV_RELOCATION_THREAD_64,
    RISCV_RELOCATION_COUNT
} riscv_relocation;

extern const target_entry riscv64_linux, riscv32_none, riscv_esp32c3;
extern const struct ir_system riscv_system;
extern const ir_convention riscv_convention;
extern const struct code_format riscv_elf32_format, riscv_elf64_format;
extern const struct machine riscv_machine;

#endif
