/* Compares what an encoder wrote with what llvm-mc makes of the same instructions as text. Cases
 * are collected, and the assembler runs once for all. Call it within folder_enter(). */
#ifndef TESTS_ENCODERS_COMPARISON_H
#define TESTS_ENCODERS_COMPARISON_H

#include "support/command.h"

#include <stdint.h>
#include <stdio.h>

typedef struct comparison {
    FILE *text, *bytes;
    unsigned count;
} comparison;

typedef enum comparison_kind {
    SAME_BYTES,
    SAME_DISASSEMBLY /* for a machine on which an instruction has several encodings */
} comparison_kind;

/* `directives` open the assembler's input, such as ".syntax unified". */
comparison comparison_begin(const char *directives);

/* The bytes from `start` to `end` must be the assembly text, which may have several lines and
 * numeric labels. Each case starts at address 0 of a section of its own. */
void comparison_add(comparison *cases, const uint8_t *start, const uint8_t *end, const char *format,
                    ...) TEST_PRINTF(4);

/* Fails the test, showing the first cases that differ. `options` are llvm-mc's. */
void comparison_end(comparison *cases, comparison_kind kind, const char *options);

#endif
