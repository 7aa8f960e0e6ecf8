/* The finisher: encodes allocated records, shortens branches, and places the function with its
 * jump tables. This is what it offers to a target's encoders.
 *
 * Encoders write to a buffer that leaves out every instruction that refers to a label. Those are
 * noted with emit_branch(), sized once all labels are known, and written during the final copy. */
#ifndef CODEGEN_EMIT_H
#define CODEGEN_EMIT_H

#include "code/unwind.h"
#include "codegen/dwarf/dwarf.h"
#include "codegen/machine.h"
#include "ir/module.h"

enum {
    MAX_RECORD_SIZE = 512
};

/* A place in the buffer, and how many branches come before it. */
typedef struct code_mark {
    uint32_t position, branches;
} code_mark;

typedef struct branch {
    uint32_t position;
    uint32_t shift; /* the size of the branches before it */
    uint32_t label, data;
    uint32_t kind;
} branch;

typedef struct pending_relocation {
    code_mark mark;
    uint32_t kind, symbol;
    int32_t addend;
} pending_relocation;

/* See codegen/literals.h. One of size 0 only stands for a place. */
typedef struct literal {
    uint64_t bits; /* or the addend */
    uint32_t symbol;
    uint32_t offset; /* in the section, if it is there already */
    uint8_t kind, size;
} literal;

typedef struct known_literal {
    literal placed; /* by an earlier function, in `section` */
    uint32_t section;
    uint32_t index; /* where the current function may have it; checked when read */
} known_literal;

typedef struct literal_pool {
    VECTOR(literal) literals; /* their labels follow the function's own */
    uint32_t size;            /* of those that are yet to be written */
    uint32_t cache_shift;
    known_literal *cache;
} literal_pool;

struct emitter {
    const machine *machine;
    cgen_module *module;
    const heap *memory;
    uint64_t features;
    const machine_function *function;
    const frame *frame;
    const ir_abi *abi;
    /* Set when a branch was out of reach and the function is being encoded again. */
    bool is_far;

    /* For the FORM_ENTRY encoder to fill in: where each area is, and how much stack it took. */
    struct {
        uint32_t base;
        int32_t offset;
    } areas[AREA_COUNT];
    uint32_t frame_size;
    /* For encoders: a record that has been encoded together with the one before it. */
    const record *joined;

    VECTOR(uint8_t) buffer;
    VECTOR(branch) branches;
    VECTOR(pending_relocation) relocations;
    VECTOR(frame_note) notes;
    VECTOR(dwarf_row) rows;
    code_mark *labels;
    uint32_t branch_bytes;
    bool has_padding;
    literal_pool pool;

    /* The function, where it goes, and a local symbol for its start once one is needed. */
    code_builder *code;
    uint32_t symbol, section, anchor;
};

static inline void emit_place_area(emitter *emit, frame_area area, uint32_t base, int32_t offset) {
    emit->areas[area].base = base;
    emit->areas[area].offset = offset;
}

static inline code_mark emit_mark(const emitter *emit, const uint8_t *code) {
    return (code_mark){(uint32_t)(code - emit->buffer.items), emit->branches.count};
}

/* Notes an instruction of `kind`, the longest that may be needed, that belongs at `code`. */
static inline void emit_branch(emitter *emit, const uint8_t *code, uint32_t kind, uint32_t data,
                               uint32_t label) {
    branch item = {emit_mark(emit, code).position, emit->branch_bytes, label, data, kind};
    emit->branch_bytes += emit->machine->branch_kinds[kind].size;
    (void)VECTOR_PUSH(emit->memory, &emit->branches, item);
}

static inline void emit_relocation(emitter *emit, const uint8_t *code, uint32_t kind,
                                   uint32_t symbol, int32_t addend) {
    pending_relocation item = {emit_mark(emit, code), kind, symbol, addend};
    (void)VECTOR_PUSH(emit->memory, &emit->relocations, item);
}

/* Describing the frame, for unwinders and debuggers (see code/unwind.h). Each note holds from
 * `code` on, so it follows the instruction that makes it true. Registers have the target's own
 * numbers. Notes go by address, not by flow: an epilogue, which other code may follow, goes between
 * emit_frame_remember() and, after its last instruction, emit_frame_recall(). */

static inline void emit_frame_note(emitter *emit, const uint8_t *code, frame_change change,
                                   uint32_t number, int32_t offset) {
    code_mark mark = emit_mark(emit, code);
    frame_note note = {mark.position, mark.branches, (uint16_t)change, (uint16_t)number, offset};
    (void)VECTOR_PUSH(emit->memory, &emit->notes, note);
}

/* The CFA is now register `base` plus `offset`, which is not negative. */
static inline void emit_frame_base(emitter *emit, const uint8_t *code, uint32_t base,
                                   int32_t offset) {
    emit_frame_note(emit, code, FRAME_BASE, base, offset);
}

/* The caller's value of register `number` is now at the CFA plus `offset`. */
static inline void emit_frame_saved(emitter *emit, const uint8_t *code, uint32_t number,
                                    int32_t offset) {
    emit_frame_note(emit, code, FRAME_SAVED, number, offset);
}

/* It is back in the register. Needed only where a signal could overwrite the saved copy. */
static inline void emit_frame_restored(emitter *emit, const uint8_t *code, uint32_t number) {
    emit_frame_note(emit, code, FRAME_RESTORED, number, 0);
}

static inline void emit_frame_remember(emitter *emit, const uint8_t *code) {
    emit_frame_note(emit, code, FRAME_REMEMBER, 0, 0);
}

static inline void emit_frame_recall(emitter *emit, const uint8_t *code) {
    emit_frame_note(emit, code, FRAME_RECALL, 0, 0);
}

static inline const operand *emit_operands(const emitter *emit, const record *listed) {
    return emit->function->operands.items + listed->list.first;
}

/* The label at which the table of a RECORD_TABLE will be. */
static inline uint32_t emit_table_label(const emitter *emit, const record *item) {
    return emit->function->tables.items[item->target].label;
}

/* Little-endian, whatever the host. */
static inline uint8_t *put_16(uint8_t *code, uint32_t value) {
    code[0] = (uint8_t)value;
    code[1] = (uint8_t)(value >> 8);
    return code + 2;
}

static inline uint8_t *put_32(uint8_t *code, uint32_t value) {
    return put_16(put_16(code, value), value >> 16);
}

/* Appends `source`, whose records are `allocated`, to `section`, and defines its symbol and its
 * labels. False with an error. */
bool emit_function(emitter *emit, const ir_function *source, const record_list *allocated,
                   code_builder *code, uint32_t section, uint32_t alignment);
/* Adds a relocation at `offset` in the section, once the labels have their final places. */
void emit_publish_relocation(emitter *emit, uint64_t offset, uint32_t kind, uint32_t symbol,
                             int32_t addend);
void emitter_free(emitter *emit);

#endif
