/* What the files of the 32-bit Arm target share: registers, features and relocations. */
#ifndef TARGETS_ARM_H
#define TARGETS_ARM_H

#include "code/unwind.h"
#include "targets/registry.h"

/* The low five bits are the hardware's number. A double register goes by the number of its lower
 * single one. Where there are doubles, only even numbers are allocated, so no two values overlap.
 */
typedef enum arm_register {
    ARM_R0,
    ARM_R3 = 3,
    ARM_R4,
    ARM_R7 = 7, /* the frame pointer, in a function with alloca */
    ARM_R11 = 11,
    ARM_IP, /* never allocated: any encoder may use it */
    ARM_SP,
    ARM_LR,
    ARM_PC,
    ARM_S0 = 32,
    ARM_S16 = ARM_S0 + 16,
    ARM_S31 = ARM_S0 + 31
} arm_register;

enum {
    ARM_ARGUMENT_REGISTERS = 4,
    ARM_EVEN_SINGLES = 0x55555555
};

typedef enum arm_feature {
    ARM_LONG_CALLS = 1 << 0,
    ARM_DIVIDE = 1 << 1,
    ARM_FUSED = 1 << 2,
    /* These have no name, and follow from the target's. */
    ARM_SINGLES = 1 << 8,
    ARM_DOUBLES = 1 << 9,
    ARM_MICROCONTROLLER = 1 << 10
} arm_feature;

typedef enum arm_relocation {
    ARM_RELOCATION_ABS32,
    ARM_RELOCATION_REL32,
    ARM_RELOCATION_CALL,
    ARM_RELOCATION_JUMP,
    ARM_RELOCATION_MOVW, /* each MOVT follows its MOVW */
    ARM_RELOCATION_MOVT,
    ARM_RELOCATION_MOVW_RELATIVE,
    ARM_RELOCATION_MOVT_RELATIVE,
    ARM_RELOCATION_GOT,
    ARM_RELOCATION_TLS_PAIR,
    ARM_RELOCATION_TLS_FIXED,  /* from the thread pointer */
    ARM_RELOCATION_TLS_OFFSET, /* from the start of the module's block */
    ARM_RELOCATION_PREL31,
    ARM_RELOCATION_COUNT
} arm_relocation;

/* The convention puts some floats in odd single registers, which cannot be allocated beside
 * doubles. Such a part names a free double register instead, its carrier, and the record that
 * passes it moves it across. When none is free, the part keeps its number and goes through a slot.
 *
 * Nibble n of this result is 0, or one more than the double that carries single 2n + 1. */
uint32_t arm_carriers(const ir_part *parts, uint32_t count);

bool arm_add_to_index(code_builder *code, const frame_description *function);

extern const target_entry arm_linux, arm_cortex_m3, arm_cortex_m4;
extern const struct ir_system arm_system;
extern const ir_convention arm_convention;
extern const code_format arm_elf_format;

#endif
