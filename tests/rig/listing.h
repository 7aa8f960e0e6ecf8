/* Checks which instructions a target chooses, where running the code cannot tell: atomics, barriers
 * and the absence of waste. An outside disassembler reads them. */
#ifndef TESTS_RIG_LISTING_H
#define TESTS_RIG_LISTING_H

#include "rig/rig.h"

enum {
    MAX_LISTINGS = 400
};

/* Functions `TYPE fN(void *, TYPE)`, each with the mnemonics that it must have. Start it with only
 * its rig set. */
typedef struct sheet {
    rig rig;
    cgen_builder *b;
    const char *expected[MAX_LISTINGS];
    size_t count;
} sheet;

/* How to read a target's code. The patterns are awk's, on a line of disassembly. */
typedef struct listing_reader {
    const char *objdump; /* takes GNU objdump's options */
    const char *ignored; /* moves and frames */
    const char *last;    /* a return; it is not listed, nor is anything after it */
    const char *shown;   /* an awk expression for a listed instruction, such as "$1" */
} listing_reader;

/* Opens the next function in `s->b`. `expected`, such as "add, adc", must outlive the sheet. */
void sheet_begin(sheet *s, cgen_type type, const char *expected);
void sheet_end(const sheet *s, cgen_value result);
/* Compiles to module.o, fails the test if any function differs, and frees the rig. */
void sheet_check(sheet *s, const listing_reader *reader);

#endif
