/* The bytes of single x86-64 instructions, for the encoders. */
#ifndef TARGETS_X86_64_ASSEMBLE_H
#define TARGETS_X86_64_ASSEMBLE_H

#include "codegen/emit.h"
#include "targets/x86_64/forms.h"

/* An r/m operand in memory. An index of X86_RSP is none, as in the hardware. */
typedef struct x86_memory {
    uint8_t base, index, shift;
    int32_t offset;
} x86_memory;

static inline x86_memory x86_at(uint32_t base, int32_t offset) {
    return (x86_memory){(uint8_t)base, X86_RSP, 0, offset};
}

static inline x86_memory x86_in_area(const emitter *emit, frame_area area, int32_t offset) {
    return x86_at(emit->areas[area].base, emit->areas[area].offset + offset);
}

static inline bool x86_is_float_register(uint32_t number) {
    return number >= X86_XMM0;
}

/* Prefixes and opcode. `rex` holds the R, X and B bits, or 0x40 to force the prefix. */
static ALWAYS_INLINE uint8_t *x86_put_opcode(uint8_t *code, uint32_t opcode, uint32_t rex) {
    if (UNLIKELY(opcode & (X86_LOCK | X86_F2))) {
        static const uint8_t prefixes[] = {0, 0x66, 0xF3, 0xF2};
        *code = prefixes[opcode >> 10 & 3];
        code += *code != 0;
        *code = 0xF0;
        code += opcode >> 15 & 1;
    }
    rex |= opcode >> 9 & 8;
    *code = (uint8_t)(0x40 | rex);
    code += rex != 0;
    *code = 0x0F;
    code += (opcode & X86_0F3A) != 0;
    if (UNLIKELY(opcode & X86_0F38)) {
        *code++ = opcode & X86_0F ? 0x3A : 0x38;
    }
    *code = (uint8_t)opcode;
    return code + 1;
}

/* Without a REX prefix, byte registers 4 to 7 would be ah, ch, dh and bh. */
static inline uint32_t x86_rex_for_reg(uint32_t opcode, uint32_t reg) {
    return (reg >> 1 & 4) | ((opcode & X86_BYTE_REGISTER) && reg >= X86_RSP ? 0x40 : 0);
}

static inline uint8_t x86_modrm(uint32_t mod, uint32_t reg, uint32_t rm) {
    return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static ALWAYS_INLINE uint8_t *x86_inline_registers(uint8_t *code, uint32_t opcode, uint32_t reg,
                                                   uint32_t rm) {
    uint32_t rex = x86_rex_for_reg(opcode, reg) | (rm >> 3 & 1) |
                   ((opcode & X86_BYTE_RM) && rm >= X86_RSP ? 0x40 : 0);
    code = x86_put_opcode(code, opcode, rex);
    *code = x86_modrm(3, reg, rm);
    return code + 1;
}

static ALWAYS_INLINE uint8_t *x86_inline_memory(uint8_t *code, uint32_t opcode, uint32_t reg,
                                                x86_memory memory) {
    code = x86_put_opcode(
        code, opcode, x86_rex_for_reg(opcode, reg) | (memory.index >> 2 & 2) | memory.base >> 3);
    bool has_offset = memory.offset != 0 || (memory.base & 7) == X86_RBP;
    bool is_far = !fits_signed(memory.offset, 8);
    bool has_sib = memory.index != X86_RSP || (memory.base & 7) == X86_RSP;
    code[0] = x86_modrm((uint32_t)has_offset + is_far, reg, has_sib ? X86_RSP : memory.base);
    code[1] = x86_modrm(memory.shift, memory.index, memory.base);
    code += 1 + has_sib;
    put_32(code, (uint32_t)memory.offset);
    return code + (is_far ? 4 : has_offset);
}

/* The same out of line, for all but the most frequent records. */
uint8_t *x86_put_registers(uint8_t *code, uint32_t opcode, uint32_t reg, uint32_t rm);
uint8_t *x86_put_memory(uint8_t *code, uint32_t opcode, uint32_t reg, x86_memory memory);

/* An instruction whose r/m operand is a register or a spill slot. */
static inline uint8_t *x86_put_location(const emitter *emit, uint8_t *code, uint32_t opcode,
                                        uint32_t reg, location where) {
    if (is_slot(where)) {
        return x86_put_memory(code, opcode, reg,
                              x86_in_area(emit, AREA_SPILLS, slot_offset(where)));
    }
    return x86_put_registers(code, opcode, reg, where);
}

/* An instruction whose reg field is `digit`, part of the opcode. */
static inline uint32_t x86_with_digit(uint32_t opcode) {
    return opcode & ~(uint32_t)X86_BYTE_REGISTER;
}

/* add, and, cmp and the like on a 64-bit register. */
static inline uint8_t *x86_put_alu_immediate(uint8_t *code, uint32_t operation, uint32_t rm,
                                             int32_t value) {
    bool is_short = fits_signed(value, 8);
    code = x86_put_registers(code, (is_short ? X86_ALU_IMMEDIATE_8 : X86_ALU_IMMEDIATE) | X86_WIDE,
                             operation, rm);
    put_32(code, (uint32_t)value);
    return code + (is_short ? 1 : 4);
}

/* An opcode with a register in its low bits, such as push. */
static inline uint8_t *x86_put_short(uint8_t *code, uint32_t opcode, uint32_t reg) {
    return x86_put_opcode(code, opcode + (reg & 7), reg >> 3);
}

/* A short jump within one record, over what follows up to x86_land(). */
static inline uint8_t *x86_put_skip(uint8_t *code, x86_condition condition) {
    *code = (uint8_t)(condition == X86_ALWAYS ? 0xEB : 0x70 + condition);
    return code + 2;
}

static inline uint8_t *x86_land(uint8_t *after_skip, uint8_t *code) {
    after_skip[-1] = (uint8_t)(code - after_skip);
    return code;
}

/* A short jump back to `start`, within one record. */
static inline uint8_t *x86_put_repeat(uint8_t *code, x86_condition condition,
                                      const uint8_t *start) {
    code = x86_put_skip(code, condition);
    code[-1] = (uint8_t)(start - code);
    return code;
}

/* Copies a value of `type`; nothing if the two are the same. */
uint8_t *x86_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from);
/* Makes a whole register 0 or 1. */
uint8_t *x86_put_set(uint8_t *code, x86_condition condition, uint32_t reg);

/* The encoders that are not in encode.c. */
uint8_t *x86_encode_entry(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_return(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_tail_call(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_call(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_thread_local(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_alloca(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_stack_restore(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_on_operand(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_multiply_add(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_double_shift(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_atomic(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_atomic_loop(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_x87(emitter *emit, uint8_t *code, const record *item);
uint8_t *x86_encode_x87_access(emitter *emit, uint8_t *code, const record *item);

/* Pushes a slot that holds `type` on the x87 stack, and pops into one. */
uint8_t *x86_put_x87_push(const emitter *emit, uint8_t *code, ir_type_id type, location slot);
uint8_t *x86_put_x87_pop(const emitter *emit, uint8_t *code, ir_type_id type, location slot);

#endif
