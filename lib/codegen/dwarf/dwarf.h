/* DWARF 5 for a module that has debug information. It is written as the functions are placed. */
#ifndef CODEGEN_DWARF_DWARF_H
#define CODEGEN_DWARF_DWARF_H

#include "code/builder.h"
#include "ir/module.h"

typedef struct dwarf_writer dwarf_writer;

/* From `position` on, a function's code is that of `location`. */
typedef struct dwarf_row {
    uint32_t position;
    uint32_t branches; /* the finisher's own */
    uint32_t location;
} dwarf_row;

/* A slot that holds variables. It is at `offset` in the locals, rounded down to `alignment`. */
typedef struct dwarf_slot {
    uint32_t variable;
    int32_t offset;
    uint32_t alignment;
} dwarf_slot;

typedef struct dwarf_function {
    uint32_t symbol;
    uint32_t section, start, size;
    const dwarf_row *rows; /* by ascending position */
    const dwarf_slot *slots;
    uint32_t row_count, slot_count;
    uint32_t locals_base; /* a register, by the target's number */
    int32_t locals_offset;
} dwarf_function;

/* Failures are recorded in the context's error, and later calls do no harm. */

/* NULL when memory is out. */
dwarf_writer *dwarf_new(cgen_module *module, code_builder *code);
void dwarf_add_function(dwarf_writer *out, const dwarf_function *function);
/* Once all data is placed. */
void dwarf_finish(dwarf_writer *out);
void dwarf_free(dwarf_writer *out);

#endif
