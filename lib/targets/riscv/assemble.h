/* Writing RISC-V instructions, compressed where the target allows it. */
#ifndef TARGETS_RISCV_ASSEMBLE_H
#define TARGETS_RISCV_ASSEMBLE_H

#include "codegen/emit.h"
#include "targets/riscv/forms.h"

static inline uint8_t *riscv_put(const emitter *emit, uint8_t *code, uint32_t word) {
    uint32_t half = emit->features & RISCV_C ? riscv_compress(word, emit->features & RISCV_64) : 0;
    return half ? put_16(code, half) : put_32(code, word);
}

static inline uint8_t *riscv_put_registers(const emitter *emit, uint8_t *code, uint32_t pattern,
                                           uint32_t result, uint32_t left, uint32_t right) {
    return riscv_put(emit, code, pattern | riscv_rd(result) | riscv_rs1(left) | riscv_rs2(right));
}

static inline uint8_t *riscv_put_immediate(const emitter *emit, uint8_t *code, uint32_t pattern,
                                           uint32_t result, uint32_t left, int32_t immediate) {
    return riscv_put(emit, code,
                     pattern | riscv_rd(result) | riscv_rs1(left) |
                         riscv_low_i((uint32_t)immediate));
}

/* A load or a store of all of register `number`, which holds a `type` if it is a float's. */
static inline uint32_t riscv_whole_access(const emitter *emit, uint32_t pattern, uint32_t number,
                                          ir_type_id type) {
    return number >= RISCV_FA5 ? riscv_sized(pattern | RISCV_FLOAT_ACCESS, type == IR_F64 ? 8 : 4)
                               : riscv_sized(pattern, riscv_word_size(emit->features));
}

uint8_t *riscv_put_constant(const emitter *emit, uint8_t *code, uint32_t result, int32_t constant);
/* A load, a store or an addi of register `value`. An offset beyond twelve bits takes t6. */
uint8_t *riscv_put_access(const emitter *emit, uint8_t *code, uint32_t pattern, uint32_t value,
                          uint32_t base, int32_t offset);
/* An auipc into `base`, and `pattern` on `value` from there, for the relocation to complete. */
uint8_t *riscv_put_relative(emitter *emit, uint8_t *code, uint32_t pattern, uint32_t value,
                            uint32_t base, pending_relocation relocation);
/* A conditional branch to `destination`, which is within the same record. */
uint8_t *riscv_put_local_branch(const emitter *emit, uint8_t *code, riscv_condition condition,
                                uint32_t left, uint32_t right, const uint8_t *destination);

record_encoder riscv_encode_entry, riscv_encode_return, riscv_encode_tail_call, riscv_encode_call,
    riscv_encode_thread_call, riscv_encode_alloca;

#endif
