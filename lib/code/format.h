/* A target's object format, as data: all that lib/code and lib/jit know of a machine.
 * Every target is little-endian. */
#ifndef CODE_FORMAT_H
#define CODE_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* Whose address a relocation puts in its field. */
typedef enum code_reference {
    CODE_TO_SYMBOL,
    /* The symbol's or, when that is out of reach, that of a stub. So the addend may only make up
     * for where the processor counts from. */
    CODE_TO_CALLEE,
    CODE_TO_GOT_ENTRY, /* that of a word which holds the symbol's address */
    CODE_TO_TLS_PAIR   /* that of two words for __tls_get_addr: a module and an offset */
} code_reference;

typedef struct code_relocation_type {
    const char *name;
    uint32_t elf_type;
    code_reference reference;
    /* The field depends only on `target - place`, so within a section it is known at once. */
    bool is_relative;
    /* The linker must see the symbol itself, and not its section plus an offset. This is implied
     * by a reference to a GOT entry or a TLS pair. */
    bool needs_symbol;
    /* If not 0, a RELA object gets a second relocation of this ELF type, `partner_offset` bytes on,
     * whose symbol is the place of the first. `apply` does the work of both. */
    uint8_t partner_type, partner_offset;
    /* Makes the field at address `place` refer to `target`, which includes the addend.
     * Returns false, and writes nothing, if `target` is out of reach. */
    bool (*apply)(uint8_t *field, uint64_t target, uint64_t place);
    /* For REL formats: puts the addend in the field. NULL if `apply` at place 0 does just that. */
    bool (*store_addend)(uint8_t *field, int64_t addend);
} code_relocation_type;

/* The first two fields of a row, from a name in <elf.h>. */
#define CODE_RELOCATION(type) .name = #type, .elf_type = (type)

/* The `apply` of a field of data: `target` or `target - place`, in eight bytes or in four. */
bool code_apply_absolute_64(uint8_t *field, uint64_t target, uint64_t place);
bool code_apply_relative_64(uint8_t *field, uint64_t target, uint64_t place);
bool code_apply_absolute_32(uint8_t *field, uint64_t target, uint64_t place);
bool code_apply_relative_32(uint8_t *field, uint64_t target, uint64_t place);
/* The last two for a 32-bit machine, where addresses wrap and so nothing is out of reach. */
bool code_apply_absolute_wrapping(uint8_t *field, uint64_t target, uint64_t place);
bool code_apply_relative_wrapping(uint8_t *field, uint64_t target, uint64_t place);

struct code_builder;
struct frame_description;

/* What DWARF says of a machine's registers and of a frame at a function's first instruction. */
typedef struct code_frames {
    /* By the target's own number, for each register that frame notes or frame areas name. */
    const uint16_t *dwarf_numbers;
    uint8_t stack_pointer, return_column; /* DWARF numbers */
    uint8_t pushed_by_call; /* the size of the return address, if a call puts it on the stack */
    /* For CODE_UNWINDS_BY_INDEX: adds a function to the target's own tables. False on failure. */
    bool (*add_to_index)(struct code_builder *code, const struct frame_description *function);
} code_frames;

/* Which tables let a running program walk its own stack. */
typedef enum code_unwinding {
    CODE_UNWINDS_NOT,
    CODE_UNWINDS_BY_DWARF, /* .eh_frame */
    CODE_UNWINDS_BY_INDEX  /* a section for each section of code, which linkers sort with it */
} code_unwinding;

enum {
    CODE_MAX_ATTRIBUTES_SIZE = 128
};

typedef struct code_format {
    uint16_t elf_machine;
    uint8_t pointer_size;                     /* 8 means ELF64, and 4 ELF32 */
    bool has_addends;                         /* RELA rather than REL */
    uint32_t (*elf_flags)(uint64_t features); /* NULL means 0 */
    /* The section of build attributes, or NULL; and what writes it and gives its size. */
    const char *attributes_name;
    uint32_t (*write_attributes)(uint64_t features, uint8_t bytes[CODE_MAX_ATTRIBUTES_SIZE]);
    /* If not 0, the symbol `$` and this letter starts instructions, and `$d` data among them. */
    char mapping_letter;
    uint8_t function_bit; /* set in the address of a function or a stub, and so in its offset */

    /* Padding in code: the byte at offset i is filler[i % 4]. It should trap. */
    uint8_t filler[4];
    bool needs_cache_flush; /* instruction fetch does not see stores by itself */

    const code_relocation_type *relocations;
    /* The rows for data: a pointer, and `target - place` in four bytes and in a pointer's size. */
    uint8_t pointer_relocation, relative_32_relocation, relative_pointer_relocation;
    uint8_t absolute_32_relocation; /* for offsets in DWARF; needed only where pointers are wider */
    /* A pointer-sized offset in its thread-local block, for DWARF; 0 if there is no such row. */
    uint8_t thread_offset_relocation;
    uint16_t thread_offset_bias; /* what that row takes off, so that the addend has to have it */
    const code_frames *frames;

    /* A stub jumps to any address, and keeps every register that a call may pass. */
    uint8_t stub_size; /* a power of two, and also its alignment */
    void (*write_stub)(uint8_t *stub, uint64_t target);
} code_format;

/* For `write_attributes`: the section with one vendor's `size` bytes of tags for the whole file. */
uint32_t code_wrap_attributes(uint8_t *bytes, const char *vendor, const void *tags, uint32_t size);

/* The row for a 32-bit offset into a section of DWARF. */
static inline uint32_t code_offset_relocation(const code_format *format) {
    return format->pointer_size == 4 ? format->pointer_relocation : format->absolute_32_relocation;
}

#endif
