/* Assembling a cgen_code: sections of bytes, symbols and relocations.
 * A failure is recorded in the heap's error, and later calls do no harm. */
#ifndef CODE_BUILDER_H
#define CODE_BUILDER_H

#include "support/heap.h"

typedef struct code_builder code_builder;

/* Makes room for `size` more bytes in `section`, from its next multiple of `alignment`, and sets
 * `*offset` to where they start. Padding in code is the format's filler. The bytes are not
 * cleared, and the pointer lasts until the section grows again. NULL when memory is out. */
uint8_t *code_append(code_builder *code, uint32_t section, uint64_t size, uint32_t alignment,
                     uint64_t *offset);

/* `kind` indexes the target's relocation table. Symbols are numbered as in the IR module. */
void code_add_relocation(code_builder *code, uint32_t section, uint64_t offset, uint32_t kind,
                         uint32_t symbol, int64_t addend);

/* Gives `symbol` its place. */
void code_define_symbol(code_builder *code, uint32_t symbol, uint32_t section, uint64_t offset,
                        uint64_t size);

#endif
