/* What Xtensa's encoders share. Registers here have the hardware's numbers, and any function may
 * use SCRATCH. A function that takes the emitter may leave an instruction to the finisher, so a
 * branch that is measured in the buffer must not span it. */
#ifndef TARGETS_XTENSA_ENCODE_H
#define TARGETS_XTENSA_ENCODE_H

#include "codegen/literals.h"
#include "targets/xtensa/forms.h"

enum {
    A0,
    SP,
    A2,
    SCRATCH = 8
};

static inline uint32_t hardware(location number) {
    return (number ^ 8) & 15;
}

static inline bool is_windowed(const emitter *emit) {
    return !(emit->features & XTENSA_CALL0);
}

/* reg = `value`, plus the address of `symbol` by the relocation `kind` if that is not 0. */
uint8_t *xtensa_literal(emitter *emit, uint8_t *code, uint32_t reg, xtensa_relocation kind,
                        uint32_t symbol, int32_t value);
/* Calls `symbol`. */
uint8_t *xtensa_call_symbol(emitter *emit, uint8_t *code, uint32_t symbol);
/* reg = base + offset. `reg` is written once, so it may be the stack pointer. */
uint8_t *xtensa_add(emitter *emit, uint8_t *code, uint32_t reg, uint32_t base, int32_t offset);
/* A load or a store at any offset. */
uint8_t *xtensa_access(emitter *emit, uint8_t *code, xtensa_opcode opcode, uint32_t reg,
                       uint32_t base, int32_t offset);
/* Between allocated locations. */
uint8_t *xtensa_move(emitter *emit, uint8_t *code, location to, location from);
/* reg = `value`, of at most 12 bits. */
uint8_t *xtensa_small_constant(uint8_t *code, uint32_t reg, int32_t value);

record_encoder xtensa_encode_jump, xtensa_encode_branch, xtensa_encode_conditional,
    xtensa_encode_table;
record_encoder xtensa_encode_entry, xtensa_encode_return, xtensa_encode_tail_call,
    xtensa_encode_call, xtensa_encode_alloca, xtensa_encode_stack_restore,
    xtensa_encode_return_register, xtensa_encode_system;

#endif
