/* What the files of the AArch64 target share: registers, features and relocations. */
#ifndef TARGETS_AARCH64_H
#define TARGETS_AARCH64_H

#include "targets/registry.h"

/* The low five bits are the hardware's number. */
typedef enum a64_register {
    A64_X0 = 0,
    A64_X8 = 8,   /* the address of a result in memory */
    A64_X9 = 9,   /* the callee of an indirect call */
    A64_IP0 = 16, /* these two belong to the encoders, within one record */
    A64_IP1 = 17,
    A64_X19 = 19,
    A64_X28 = 28,
    A64_FP = 29,
    A64_LR = 30,
    A64_SP = 31, /* which of the two it is depends on the instruction */
    A64_ZR = 31,
    A64_V0 = 32
} a64_register;

enum {
    A64_ARGUMENT_REGISTERS = 8, /* of each bank */
    A64_SAVED_INTEGER_SIZE = 8, /* in the area that va_start fills */
    A64_SAVED_FLOAT_SIZE = 16
};

/* The fields of a va_list. Each offset counts up to 0 from below its top. */
enum {
    A64_LIST_STACK = 0,
    A64_LIST_INTEGER_TOP = 8,
    A64_LIST_FLOAT_TOP = 16,
    A64_LIST_INTEGER_OFFSET = 24,
    A64_LIST_FLOAT_OFFSET = 28
};

typedef enum a64_feature {
    A64_LSE = 1 << 0
} a64_feature;

typedef enum a64_relocation {
    A64_RELOCATION_64,
    A64_RELOCATION_32,
    A64_RELOCATION_RELATIVE_64,
    A64_RELOCATION_RELATIVE_32,
    A64_RELOCATION_CALL,
    A64_RELOCATION_JUMP,
    A64_RELOCATION_PAGE,
    A64_RELOCATION_ADD,
    A64_RELOCATION_ACCESS, /* five rows, by the logarithm of the size */
    A64_RELOCATION_GOT_PAGE = A64_RELOCATION_ACCESS + 5,
    A64_RELOCATION_GOT_LOAD,
    /* One for each of the first five instructions that find a thread-local, in their order. */
    A64_RELOCATION_TLS_PAGE,
    A64_RELOCATION_TLS_LOAD,
    A64_RELOCATION_TLS_ADD,
    A64_RELOCATION_TLS_CALL,
    A64_RELOCATION_TLS_HELPER,
    A64_RELOCATION_COUNT
} a64_relocation;

extern const target_entry aarch64_linux;
extern const ir_convention a64_convention;
extern const struct code_format a64_elf_format;

#endif
