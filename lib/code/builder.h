/* Assembling a cgen_code: sections of bytes, symbols and relocations.
 * A failure is recorded in the heap's error, and later calls do no harm. */
#ifndef CODE_BUILDER_H
#define CODE_BUILDER_H

#include "code/code.h"

/* A symbol while code is assembled. All zeros is an anonymous import. */
typedef struct code_draft_symbol {
    const char *name; /* borrowed until code_finish() */
    uint64_t offset, size;
    uint32_t name_length;
    uint32_t section;
    uint32_t index; /* in the finished code */
    uint16_t flags; /* as in code_symbol */
    uint8_t kind;   /* cgen_symbol_kind */
    uint8_t uses;   /* found by code_finish() */
    bool is_defined;
} code_draft_symbol;

typedef struct code_builder {
    const heap *memory;
    cgen_code result;
    VECTOR(code_draft_symbol) symbols;
    code_unwinding unwinding;
    bool is_debugged;              /* frames are described even if nothing unwinds by DWARF */
    uint32_t frames_section;       /* or CODE_NONE */
    uint32_t long_entries_section; /* for what does not fit in an unwind index; or CODE_NONE */
} code_builder;

/* `memory` has an error to report into, and outlives the builder. */
void code_builder_start(code_builder *code, const heap *memory, const code_target *target);
/* Frees whatever the builder holds, finished or not. */
void code_builder_end(code_builder *code);

/* Makes sure that symbols 0 to `count - 1` exist. False when memory is out. */
bool code_reserve_symbols(code_builder *code, uint32_t count);
/* These give the new index, or CODE_NONE on failure. `symbol` and `group` may be CODE_NONE. */
uint32_t code_add_group(code_builder *code, const char *name, uint32_t symbol);
uint32_t code_add_section(code_builder *code, const char *name, cgen_section_kind kind,
                          uint32_t group);

/* Says that the empty `section` will hold about `size` bytes, to save copying as it grows. */
bool code_reserve_bytes(code_builder *code, uint32_t section, uint64_t size);

/* Makes room for `size` more bytes in `section`, from its next multiple of `alignment`, and sets
 * `*offset` to where they start. Padding in code is the format's filler. The bytes are not
 * cleared, and the pointer lasts until the section grows again. NULL on failure. */
uint8_t *code_append(code_builder *code, uint32_t section, uint64_t size, uint32_t alignment,
                     uint64_t *offset);
/* Likewise for a section of zeros, which stores no bytes. */
bool code_append_zeros(code_builder *code, uint32_t section, uint64_t size, uint32_t alignment,
                       uint64_t *offset);

/* Says that the bytes of a section of code from `start` to `end` are not instructions. */
void code_mark_data(code_builder *code, uint32_t section, uint64_t start, uint64_t end);

/* `kind` indexes the target's relocation table. Symbols are numbered as in the IR module.
 * Relocations keep their order, and may be added before their bytes are written. */
static inline void code_add_relocation(code_builder *code, uint32_t section, uint64_t offset,
                                       uint32_t kind, uint32_t symbol, int64_t addend) {
    (void)VECTOR_PUSH(code->memory, &code->result.sections.items[section].relocations,
                      (code_relocation){addend, (uint32_t)offset, symbol, kind});
}

/* Likewise for a section of unwind tables or DWARF, whose relocations all refer to sections: the
 * module may still gain symbols, so none can be made for them before code_finish(). */
static inline void code_add_section_relocation(code_builder *code, uint32_t section,
                                               uint64_t offset, uint32_t kind, uint32_t target,
                                               uint64_t target_offset) {
    code_add_relocation(code, section, offset, kind, target, (int64_t)target_offset);
}

/* Gives `symbol` its place. */
static inline void code_define_symbol(code_builder *code, uint32_t symbol, uint32_t section,
                                      uint64_t offset, uint64_t size) {
    if (LIKELY(symbol < code->symbols.count) || code_reserve_symbols(code, symbol + 1)) {
        code_draft_symbol *draft = &code->symbols.items[symbol];
        draft->is_defined = true;
        draft->section = section;
        draft->offset = offset;
        draft->size = size;
    }
}

/* Fills in the references that stay within a section, drops the symbols that nothing needs, and
 * gives the finished code. Every symbol that a relocation names must exist by now.
 * NULL on failure, an earlier one included. */
cgen_code *code_finish(code_builder *code);

/* Makes room for `size` more bytes of names. False on failure. */
bool code_reserve_names(code_builder *code, uint64_t size);

#endif
