/* What the files of the x86-64 target share: registers, features and relocations. */
#ifndef TARGETS_X86_64_H
#define TARGETS_X86_64_H

#include "targets/registry.h"

/* The low four bits are the hardware's number. */
typedef enum x86_register {
    X86_RAX,
    X86_RCX,
    X86_RDX,
    X86_RBX,
    X86_RSP,
    X86_RBP,
    X86_RSI,
    X86_RDI,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_XMM0,
    X86_XMM15 = X86_XMM0 + 15,
    X86_ST0, /* only ever the location of an f80 result */
    X86_ST1
} x86_register;

typedef enum x86_feature {
    X86_CX16 = 1 << 0,
    X86_POPCNT = 1 << 1,
    X86_LZCNT = 1 << 2,
    X86_BMI = 1 << 3,
    X86_BMI2 = 1 << 4,
    X86_SSE4_1 = 1 << 5,
    X86_FMA = 1 << 6,
    X86_AVX = 1 << 7
} x86_feature;

/* In each 32-bit field that counts from the program counter, the addend makes up for the
 * distance to the end of the instruction, as in ELF. */
typedef enum x86_relocation {
    X86_RELOCATION_64,
    X86_RELOCATION_32,
    X86_RELOCATION_DTPOFF64,
    X86_RELOCATION_PC32,
    X86_RELOCATION_PC64,
    X86_RELOCATION_PLT32,
    X86_RELOCATION_REX_GOTPCRELX, /* mov symbol@GOTPCREL(%rip), %reg */
    X86_RELOCATION_TLSGD,         /* the psABI's 16-byte sequence, which calls __tls_get_addr */
    X86_RELOCATION_COUNT
} x86_relocation;

extern const target_entry x86_64_linux;
extern const ir_convention x86_system_v;
extern const struct code_format x86_elf_format;
extern const struct machine x86_machine;

#endif
