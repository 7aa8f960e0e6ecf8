/* The target `c`: legal IR as one C11 source file.
 *
 * - Inside a function a pointer is an unsigned integer, and a u1 is a u8 that holds 0 or 1. Memory
 *   is reached through memcpy. So arithmetic wraps, and no access has a type.
 * - The address of a label is the number of its symbol, and a computed goto is a switch.
 * - No symbol goes by its own name, to which the compiler might give a meaning: see names.c.
 * - The file's own names are a letter and digits, start with `cg_`, or have no small letter. */
#ifndef TARGETS_C_C_H
#define TARGETS_C_C_H

#include "ir/legality.h"
#include "targets/back_end.h"

typedef VECTOR(char) c_text;

typedef struct c_symbol {
    ir_type_id signature; /* of its first call, if it was declared without one */
    bool is_used;         /* so it is declared */
    bool is_referenced;   /* from outside its own code */
    bool returns_twice;
    bool is_named_in_assembly;
    bool stays_writable; /* though the module calls it read-only */
} c_symbol;

/* What the top of the file must prepare for: a warning that cannot be avoided, or a definition. */
enum c_oddity {
    C_RETURNS_TWICE = 1 << 0,
    C_EARLY_CONSTRUCTOR = 1 << 1,
    C_NO_PROTOTYPE = 1 << 2,
    C_OWN_NAME = 1 << 3,
    C_AGGREGATES = 1 << 4,
    C_EMPTY_PARAMETER = 1 << 5,
    C_ALLOCA = 1 << 6
};

typedef struct c_writer {
    back_end_job *job;
    cgen_context *context;
    const cgen_module *module;
    c_text *text; /* where c_print() writes: one of the next three, or the file */
    c_text declarations, definitions, patches;
    VECTOR(c_symbol) symbols;
    VECTOR(bool) used_types;
    uint32_t oddities;
    uint32_t argument_alignment; /* the most that any call needs */
    bool defines_block_helper;   /* such as memcpy, which then cannot serve for loads and stores */

    const ir_function *function;
    const ir_instruction *instruction;
    uint32_t file; /* one more than that of the latest #line */
} c_writer;

extern const cgen_back_end c_back_end;

/* Whether a new object of `size` bytes starts as zeros. If not, CG_SETTLE makes its bytes known. */
static inline bool c_clears(const c_writer *out, uint64_t size) {
    return size <= BACK_END_CLEARED_SLOT_SIZE && !out->defines_block_helper;
}

/* Writes `format`. These take an argument:
 *   %u uint32_t   %U uint64_t   %s text   %v value   %n symbol's name   %p symbol's address
 *   %f function, to be called   %a alignment
 *   %t type of a value   %T type as a function declares it
 * These speak of the current instruction:
 *   $a $b $c operands   $A $B the first two as signed   $x $y the same, at least as wide as an int
 *   $r its variable   $t its type   $m its width less one   $w the integer that holds a pointer */
void c_print(c_writer *out, const char *format, ...);
/* Any bytes, as a string literal. */
void c_print_string(c_writer *out, const void *bytes, uint64_t size);

static inline const ir_symbol *c_symbol_at(const c_writer *out, uint32_t symbol) {
    return &out->module->symbols.items[symbol];
}

/* What is noted of `symbol`. The pointer lasts until the next call. */
c_symbol *c_notes(c_writer *out, uint32_t symbol);

/* names.c */

/* Whether `symbol` is the exported `main`, whose prototype C dictates. */
bool c_is_main(const c_writer *out, uint32_t symbol);
bool c_is_static(const c_writer *out, uint32_t symbol);
/* How many of the first bytes of `name` can be part of an identifier. */
size_t c_identifier_length(const char *name);
/* Gives `text`, the name or the section of `symbol`, if an assembler can take it. Else refuses. */
const char *c_checked_text(const c_writer *out, uint32_t symbol, const char *text);
/* Ends the declarator of a `symbol` that the linker sees. */
void c_write_label(c_writer *out, uint32_t symbol);
/* For compilers without assembler labels. */
void c_write_plain_names(c_writer *out);

/* calls.c */

enum {
    /* The convention of `list(destination, type)`, which stands for va_arg. */
    C_CONVENTION_FETCH = CGEN_CONVENTION_MASK
};

extern const ir_convention c_convention;

/* Signature `id` as `R name(T a0, ...)`, or for symbol 0 the type of a pointer to such a function.
 */
void c_print_prototype(c_writer *out, ir_type_id id, uint32_t symbol);
void c_write_entry(c_writer *out);
void c_write_param(c_writer *out);
void c_write_call(c_writer *out);
void c_write_return(c_writer *out);

/* types.c, function.c and symbols.c */

void c_write_types(c_writer *out);
void c_write_function(c_writer *out, const ir_function *function);
void c_write_symbols(c_writer *out);

#endif
