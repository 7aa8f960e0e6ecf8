/* What the files of the Xtensa target share: registers, features and relocations. */
#ifndef TARGETS_XTENSA_H
#define TARGETS_XTENSA_H

#include "targets/registry.h"

/* The hardware's number with bit 3 flipped, so that a9 to a15, which a windowed call destroys, come
 * first. An ABI names the callee's registers; a windowed caller has the same ones 8 higher. */
typedef enum xtensa_register {
    XTENSA_A8, /* never allocated: any encoder may use it */
    XTENSA_A9,
    XTENSA_A10,
    XTENSA_A11,
    XTENSA_A12,
    XTENSA_A13,
    XTENSA_A14,
    XTENSA_A15,
    XTENSA_A0,
    XTENSA_SP,
    XTENSA_A2,
    XTENSA_A3,
    XTENSA_A4,
    XTENSA_A5,
    XTENSA_A6,
    XTENSA_A7,
    XTENSA_FIRST_FLOAT,
    XTENSA_LAST_FLOAT = XTENSA_FIRST_FLOAT + 15
} xtensa_register;

enum {
    XTENSA_WINDOW = 8,
    XTENSA_ARGUMENT_WORDS = 6,
    /* A va_list is the stack arguments' address less XTENSA_STACK_INDEX, the saved registers'
     * address, and an index in bytes into one or the other. */
    XTENSA_LIST_STACK = 0,
    XTENSA_LIST_REGISTERS = 4,
    XTENSA_LIST_INDEX = 8,
    XTENSA_STACK_INDEX = 32
};

typedef enum xtensa_feature {
    XTENSA_CALL0 = 1 << 0,
    XTENSA_MUL32_HIGH = 1 << 1,
    XTENSA_PSRAM = 1 << 2,
    XTENSA_ATOMIC_CALLS = 1 << 3,
    XTENSA_FP = 1 << 4,
    XTENSA_S32C1I = 1 << 5,
    XTENSA_SALT = 1 << 6
} xtensa_feature;

/* Only a function that moves its stack pointer has one. */
static inline xtensa_register xtensa_frame_pointer(uint64_t features) {
    return features & XTENSA_CALL0 ? XTENSA_A15 : XTENSA_A7;
}

/* No instruction has a relocation: whatever the link decides is in a literal. */
typedef enum xtensa_relocation {
    XTENSA_RELOCATION_32,
    XTENSA_RELOCATION_32_PCREL,
    XTENSA_RELOCATION_TLS_TPOFF,
    XTENSA_RELOCATION_COUNT
} xtensa_relocation;

extern const target_entry xtensa_esp32, xtensa_esp32s2, xtensa_esp32s3;
extern const struct ir_system xtensa_system;
extern const ir_convention xtensa_convention;
extern const struct code_format xtensa_elf_format;

#endif
