/* The encoders of RISC-V's records, except those of the frame. */
#include "codegen/literals.h"
#include "targets/riscv/assemble.h"

enum {
    C_MV = 0x8002,
    C_J = 0xA001,
    C_BEQZ = 0xC001,
    OPPOSITE_BRANCH = 1 << 12
};

uint8_t *riscv_put_constant(const emitter *emit, uint8_t *code, uint32_t result, int32_t constant) {
    uint32_t high = riscv_high((uint32_t)constant);
    if (!high) {
        return riscv_put_immediate(emit, code, RISCV_ADDI, result, RISCV_ZERO, constant);
    }
    code = riscv_put(emit, code, RISCV_LUI | riscv_rd(result) | high);
    /* Just below 2^31 the high part is negative, and the sum has to wrap. */
    uint32_t add = emit->features & RISCV_64 ? RISCV_ADDI | RISCV_W : RISCV_ADDI;
    return high == (uint32_t)constant
               ? code
               : riscv_put_immediate(emit, code, add, result, result, constant);
}

static inline uint32_t access_word(uint32_t pattern, uint32_t value, uint32_t base,
                                   int32_t offset) {
    return pattern | riscv_rs1(base) |
           (riscv_is_store(pattern) ? riscv_rs2(value) | riscv_low_s((uint32_t)offset)
                                    : riscv_rd(value) | riscv_low_i((uint32_t)offset));
}

static NEVER_INLINE uint8_t *put_far_access(const emitter *emit, uint8_t *code, uint32_t pattern,
                                            uint32_t value, uint32_t base, int32_t offset) {
    code = riscv_put(emit, code, RISCV_LUI | riscv_rd(RISCV_T6) | riscv_high((uint32_t)offset));
    code = riscv_put_registers(emit, code, RISCV_ADD, RISCV_T6, RISCV_T6, base);
    return riscv_put(emit, code, access_word(pattern, value, RISCV_T6, offset));
}

/* Accesses are the commonest instructions, so they are not put together only to be taken apart. */
uint8_t *riscv_put_access(const emitter *emit, uint8_t *code, uint32_t pattern, uint32_t value,
                          uint32_t base, int32_t offset) {
    if (UNLIKELY(!fits_signed(offset, 12))) {
        return put_far_access(emit, code, pattern, value, base, offset);
    }
    if (pattern == RISCV_ADDI || !(emit->features & RISCV_C)) {
        return riscv_put(emit, code, access_word(pattern, value, base, offset));
    }
    uint32_t half =
        riscv_compress_access(pattern, riscv_hardware[value] & 31U, riscv_hardware[base],
                              (uint32_t)offset, emit->features & RISCV_64);
    return half ? put_16(code, half) : put_32(code, access_word(pattern, value, base, offset));
}

uint8_t *riscv_put_relative(emitter *emit, uint8_t *code, uint32_t pattern, uint32_t value,
                            uint32_t base, pending_relocation relocation) {
    emit_relocation(emit, code, relocation.kind, relocation.symbol, relocation.addend);
    return put_32(put_32(code, RISCV_AUIPC | riscv_rd(base)), access_word(pattern, value, base, 0));
}

static inline uint8_t *put_in_area(const emitter *emit, uint8_t *code, uint32_t pattern,
                                   uint32_t value, uint32_t area, int32_t offset) {
    return riscv_put_access(emit, code, pattern, value, emit->areas[area].base,
                            emit->areas[area].offset + offset);
}

static inline uint8_t *put_spill(const emitter *emit, uint8_t *code, uint32_t pattern,
                                 ir_type_id type, uint32_t number, location slot) {
    return put_in_area(emit, code, riscv_whole_access(emit, pattern, number, type), number,
                       AREA_SPILLS, slot_offset(slot));
}

static uint8_t *put_copy(const emitter *emit, uint8_t *code, ir_type_id type, uint32_t to,
                         uint32_t from) {
    if (to < RISCV_FA5 && from && (emit->features & RISCV_C)) {
        return put_16(code, C_MV | riscv_rd(to) | riscv_rs2(from) >> 18); /* the commonest of all */
    }
    if (to < RISCV_FA5) {
        return riscv_put_immediate(emit, code, RISCV_ADDI, to, from, 0);
    }
    return riscv_put_registers(emit, code,
                               riscv_float_pattern(RISCV_FSIGN, RISCV_SIGN_COPY, type == IR_F64),
                               to, from, from);
}

static uint8_t *encode_move(emitter *emit, uint8_t *code, const record *item) {
    if (is_slot(item->result)) {
        return put_spill(emit, code, RISCV_STORE, item->type, item->uses[0], item->result);
    }
    if (is_slot(item->uses[0])) {
        return put_spill(emit, code, RISCV_LOAD, item->type, item->result, item->uses[0]);
    }
    return put_copy(emit, code, item->type, item->result, item->uses[0]);
}

static uint8_t *encode_registers(emitter *emit, uint8_t *code, const record *item) {
    return riscv_put_registers(emit, code, riscv_pattern_of(item) | riscv_rs2(item->uses[2]) << 7,
                               item->result, item->uses[0], item->uses[1]);
}

static uint8_t *encode_immediate(emitter *emit, uint8_t *code, const record *item) {
    return riscv_put_immediate(emit, code, riscv_pattern_of(item), item->result, item->uses[0],
                               item->immediate);
}

/* Only zero is ever put straight in a slot. */
static uint8_t *encode_constant(emitter *emit, uint8_t *code, const record *item) {
    return is_slot(item->result)
               ? put_spill(emit, code, RISCV_STORE, item->type, RISCV_ZERO, item->result)
               : riscv_put_constant(emit, code, item->result, item->immediate);
}

static uint8_t *encode_literal(emitter *emit, uint8_t *code, const record *item) {
    uint32_t label =
        emit_literal(emit, (uint64_t)item->target << 32 | (uint32_t)item->immediate, 8);
    emit_branch(emit, code, RISCV_AT_LABEL, riscv_pattern_of(item) | riscv_rd(item->result), label);
    return code;
}

/* RV64 counts from the program counter. RV32 has absolute addresses, which reach everything. */
static uint8_t *put_on_symbol(emitter *emit, uint8_t *code, const record *item, uint32_t value) {
    uint32_t pattern = riscv_pattern_of(item);
    bool is_store = riscv_is_store(pattern);
    uint32_t base = is_store || value >= RISCV_FA5 ? RISCV_T6 : value;
    if (emit->features & RISCV_64) {
        pending_relocation relocation = {.kind = is_store ? RISCV_RELOCATION_RELATIVE_S
                                                          : RISCV_RELOCATION_RELATIVE_I,
                                         .symbol = item->target,
                                         .addend = item->immediate};
        return riscv_put_relative(emit, code, pattern, value, base, relocation);
    }
    emit_relocation(emit, code, RISCV_RELOCATION_HIGH, item->target, item->immediate);
    code = put_32(code, RISCV_LUI | riscv_rd(base));
    emit_relocation(emit, code, is_store ? RISCV_RELOCATION_LOW_S : RISCV_RELOCATION_LOW_I,
                    item->target, item->immediate);
    return put_32(code, access_word(pattern, value, base, 0));
}

static uint8_t *encode_access(emitter *emit, uint8_t *code, const record *item) {
    uint32_t value = item->result | item->uses[1];
    if (item->mode == BASE_REGISTER) {
        return riscv_put_access(emit, code, riscv_pattern_of(item), value, item->uses[0],
                                item->immediate);
    }
    return item->mode == BASE_SYMBOL ? put_on_symbol(emit, code, item, value)
                                     : put_in_area(emit, code, riscv_pattern_of(item), value,
                                                   item->mode, item->immediate);
}

static uint8_t *encode_from_got(emitter *emit, uint8_t *code, const record *item) {
    pending_relocation relocation = {.kind = RISCV_RELOCATION_GOT, .symbol = item->target};
    return riscv_put_relative(emit, code, riscv_sized(RISCV_LOAD, 8), item->result, item->result,
                              relocation);
}

static uint8_t *encode_thread_offset(emitter *emit, uint8_t *code, const record *item) {
    emit_relocation(emit, code, RISCV_RELOCATION_THREAD_HIGH, item->target, 0);
    code = put_32(code, RISCV_LUI | riscv_rd(item->result));
    code = riscv_put_registers(emit, code, RISCV_ADD, item->result, item->result, RISCV_TP);
    emit_relocation(emit, code, RISCV_RELOCATION_THREAD_LOW, item->target, 0);
    return put_32(code, access_word(RISCV_ADDI, item->result, item->result, 0));
}

/* Branches. */

const branch_kind riscv_branch_kinds[RISCV_BRANCH_KIND_COUNT] = {
    [RISCV_FAR_JUMP] = {-(1 << 30), 1 << 30, 8, RISCV_JUMP},
    [RISCV_JUMP] = {-(1 << 20), (1 << 20) - 2, 4, RISCV_JUMP},
    [RISCV_SHORT_FAR_JUMP] = {-(1 << 30), 1 << 30, 8, RISCV_SHORT_JUMP},
    [RISCV_SHORT_JUMP] = {-(1 << 20), (1 << 20) - 2, 4, RISCV_COMPRESSED_JUMP},
    [RISCV_COMPRESSED_JUMP] = {-2048, 2046, 2, RISCV_COMPRESSED_JUMP},
    [RISCV_FAR_BRANCH] = {-(1 << 30), 1 << 30, 12, RISCV_LONG_BRANCH},
    [RISCV_LONG_BRANCH] = {-RISCV_JUMP_REACH, RISCV_JUMP_REACH, 8, RISCV_PLAIN_BRANCH},
    [RISCV_PLAIN_BRANCH] = {-4096, 4094, 4, RISCV_PLAIN_BRANCH},
    [RISCV_SHORT_FAR_BRANCH] = {-(1 << 30), 1 << 30, 10, RISCV_SHORT_LONG_BRANCH},
    [RISCV_SHORT_LONG_BRANCH] = {-RISCV_JUMP_REACH, RISCV_JUMP_REACH, 6, RISCV_SHORT_BRANCH},
    [RISCV_SHORT_BRANCH] = {-4096, 4094, 4, RISCV_COMPRESSED_BRANCH},
    [RISCV_COMPRESSED_BRANCH] = {-256, 254, 2, RISCV_COMPRESSED_BRANCH},
    [RISCV_AT_LABEL] = {-(1 << 30), 1 << 30, 8, RISCV_AT_LABEL},
    [RISCV_NEAR_CALL] = {-(1 << 20), (1 << 20) - 2, 4, RISCV_NEAR_CALL},
};

static inline uint32_t branch_word(uint32_t condition, uint32_t left, uint32_t right) {
    return RISCV_BRANCH_OPCODE | condition << 12 | riscv_rs1(left) | riscv_rs2(right);
}

static inline bool is_compressible(const emitter *emit, uint32_t condition, uint32_t left,
                                   uint32_t right) {
    return (emit->features & RISCV_C) && condition <= RISCV_NE && right == RISCV_ZERO &&
           riscv_hardware[left] >> 3 == 1;
}

static uint8_t *put_branch(uint8_t *code, bool is_compressed, uint32_t word, uint32_t distance) {
    if (is_compressed) {
        return put_16(code, C_BEQZ | riscv_bits(word, 12, 12, 13) | riscv_bits(word, 17, 15, 7) |
                                riscv_bits(distance, 8, 8, 12) | riscv_bits(distance, 4, 3, 10) |
                                riscv_bits(distance, 7, 6, 5) | riscv_bits(distance, 2, 1, 3) |
                                riscv_bits(distance, 5, 5, 2));
    }
    return put_32(code, word | riscv_bits(distance, 12, 12, 31) | riscv_bits(distance, 10, 5, 25) |
                            riscv_bits(distance, 4, 1, 8) | riscv_bits(distance, 11, 11, 7));
}

static void put_through_scratch(uint8_t *code, uint32_t pattern, uint32_t distance) {
    code = put_32(code, RISCV_AUIPC | riscv_rd(RISCV_T6) | riscv_high(distance));
    put_32(code, pattern | riscv_rs1(RISCV_T6) | riscv_low_i(distance));
}

static void put_jal(uint8_t *code, uint32_t word, uint32_t distance) {
    put_32(code, word | riscv_bits(distance, 20, 20, 31) | riscv_bits(distance, 10, 1, 21) |
                     riscv_bits(distance, 11, 11, 20) | riscv_bits(distance, 19, 12, 12));
}

static void put_jump(uint8_t *code, uint32_t size, uint32_t distance) {
    if (size == 2) {
        put_16(code, C_J | riscv_bits(distance, 11, 11, 12) | riscv_bits(distance, 4, 4, 11) |
                         riscv_bits(distance, 9, 8, 9) | riscv_bits(distance, 10, 10, 8) |
                         riscv_bits(distance, 6, 6, 7) | riscv_bits(distance, 7, 7, 6) |
                         riscv_bits(distance, 3, 1, 3) | riscv_bits(distance, 5, 5, 2));
    } else if (size == 4) {
        put_jal(code, RISCV_JAL, distance);
    } else {
        put_through_scratch(code, RISCV_JALR, distance);
    }
}

void riscv_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance) {
    uint32_t size = riscv_branch_kinds[kind].size;
    if (kind < RISCV_FAR_BRANCH) {
        put_jump(code, size, (uint32_t)distance);
    } else if (kind == RISCV_NEAR_CALL) {
        put_jal(code, data, (uint32_t)distance);
    } else if (size <= 4) {
        put_branch(code, size == 2, data, (uint32_t)distance);
    } else if (kind == RISCV_AT_LABEL) {
        put_through_scratch(code, data, (uint32_t)distance);
    } else {
        uint32_t skip = size % 4 ? 2 : 4;
        put_jump(put_branch(code, skip == 2, data ^ OPPOSITE_BRANCH, size), size - skip,
                 (uint32_t)distance - skip);
    }
}

uint8_t *riscv_put_local_branch(const emitter *emit, uint8_t *code, riscv_condition condition,
                                uint32_t left, uint32_t right, const uint8_t *destination) {
    return put_branch(code, is_compressible(emit, condition, left, right),
                      branch_word(condition, left, right), (uint32_t)(destination - code));
}

static uint8_t *encode_jump(emitter *emit, uint8_t *code, const record *item) {
    uint32_t far = emit->features & RISCV_C ? RISCV_SHORT_FAR_JUMP : RISCV_FAR_JUMP;
    emit_branch(emit, code, far + !emit->is_far, 0, item->target);
    return code;
}

static uint8_t *encode_branch(emitter *emit, uint8_t *code, const record *item) {
    uint32_t far = is_compressible(emit, item->variant, item->uses[0], item->uses[1])
                       ? RISCV_SHORT_FAR_BRANCH
                       : RISCV_FAR_BRANCH;
    emit_branch(emit, code, far + !emit->is_far,
                branch_word(item->variant, item->uses[0], item->uses[1]), item->target);
    return code;
}

/* The branch of a record's own test, or with `invert` the opposite. A forward one is written
 * twice: to learn its size, and once its destination is known. */
static uint8_t *put_test(const emitter *emit, uint8_t *code, const record *item, bool invert,
                         const uint8_t *destination) {
    return riscv_put_local_branch(emit, code, item->variant ^ invert, item->uses[0], item->uses[1],
                                  destination);
}

static uint8_t *encode_choose(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = item->result;
    bool keeps_false = result == item->uses[3];
    uint32_t kept = item->uses[2 + keeps_false];
    bool is_tested = result != kept && (result == item->uses[0] || result == item->uses[1]);
    if (result != kept && !is_tested) {
        code = put_copy(emit, code, item->type, result, kept);
    }
    uint8_t *end = put_copy(emit, put_test(emit, code, item, keeps_false, code), item->type, result,
                            item->uses[3 - keeps_false]);
    if (!is_tested) {
        put_test(emit, code, item, keeps_false, end);
        return end;
    }
    uint32_t jump_size = emit->features & RISCV_C ? 2 : 4;
    put_test(emit, code, item, false, end + jump_size);
    uint8_t *after = put_copy(emit, end + jump_size, item->type, result, kept);
    put_jump(end, jump_size, (uint32_t)(after - end));
    return after;
}

/* The compressed trap is all zeros, which riscv_compress() cannot give. */
static uint8_t *encode_trap(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    return emit->features & RISCV_C ? put_16(code, 0) : put_32(code, RISCV_UNIMP);
}

static uint8_t *encode_guard(emitter *emit, uint8_t *code, const record *item) {
    uint32_t pattern = riscv_pattern_of(item);
    uint8_t *end = put_test(emit, code, item, true, code);
    end = pattern == RISCV_UNIMP
              ? encode_trap(emit, end, item)
              : riscv_put_registers(emit, end, pattern, RISCV_ZERO, item->uses[2], item->uses[3]);
    put_test(emit, code, item, true, end);
    return end;
}

static uint8_t *encode_goto(emitter *emit, uint8_t *code, const record *item) {
    return riscv_put_immediate(emit, code, RISCV_JALR, RISCV_ZERO, item->uses[0], 0);
}

static uint8_t *encode_jump_table(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    uint32_t entry = operands[1].where;
    emit_branch(emit, code, RISCV_AT_LABEL, RISCV_ADDI | riscv_rd(RISCV_T6),
                emit_table_label(emit, item));
    code = riscv_put_immediate(emit, code, RISCV_SLLI, entry, operands[0].where, 2);
    code = riscv_put_registers(emit, code, RISCV_ADD, entry, entry, RISCV_T6);
    code = riscv_put_immediate(emit, code, riscv_sized(RISCV_LOAD, 4), entry, entry, 0);
    code = riscv_put_registers(emit, code, RISCV_ADD, entry, entry, RISCV_T6);
    return riscv_put_immediate(emit, code, RISCV_JALR, RISCV_ZERO, entry, 0);
}

/* Loops of lr and sc. They make progress only as long as they hold nothing but a few integer
 * instructions and forward branches, which is why each is one record. */

static uint8_t *put_reserving_load(const emitter *emit, uint8_t *code, const record *item) {
    return riscv_put_registers(emit, code, riscv_pattern_of(item), item->result, item->uses[0],
                               RISCV_ZERO);
}

static uint8_t *put_store_or_retry(const emitter *emit, uint8_t *code, const record *item,
                                   uint32_t value, const uint8_t *again) {
    code =
        riscv_put_registers(emit, code, (uint32_t)item->immediate, RISCV_T6, item->uses[0], value);
    return riscv_put_local_branch(emit, code, RISCV_NE, RISCV_T6, RISCV_ZERO, again);
}

static uint8_t *encode_exchange_loop(emitter *emit, uint8_t *code, const record *item) {
    uint8_t *test = put_reserving_load(emit, code, item);
    uint8_t *end = riscv_put_local_branch(emit, test, RISCV_NE, item->result, item->uses[1], test);
    end = put_store_or_retry(emit, end, item, item->uses[2], code);
    riscv_put_local_branch(emit, test, RISCV_NE, item->result, item->uses[1], end);
    return end;
}

static uint8_t *encode_nand_loop(emitter *emit, uint8_t *code, const record *item) {
    uint8_t *end = put_reserving_load(emit, code, item);
    end = riscv_put_registers(emit, end, RISCV_AND, RISCV_T6, item->result, item->uses[1]);
    end = riscv_put_immediate(emit, end, RISCV_XORI, RISCV_T6, RISCV_T6, -1);
    return put_store_or_retry(emit, end, item, RISCV_T6, code);
}

const encode_function riscv_encoders[RISCV_FORM_COUNT] = {
    [FORM_ENTRY] = riscv_encode_entry,
    [FORM_RETURN] = riscv_encode_return,
    [FORM_TAIL_CALL] = riscv_encode_tail_call,
    [FORM_MOVE] = encode_move,
    [FORM_JUMP] = encode_jump,
    [FORM_GOTO] = encode_goto,
    [FORM_TRAP] = encode_trap,
    [RISCV_REGISTERS] = encode_registers,
    [RISCV_IMMEDIATE] = encode_immediate,
    [RISCV_CONSTANT] = encode_constant,
    [RISCV_LITERAL] = encode_literal,
    [RISCV_ACCESS] = encode_access,
    [RISCV_FROM_GOT] = encode_from_got,
    [RISCV_BRANCH] = encode_branch,
    [RISCV_CHOOSE] = encode_choose,
    [RISCV_GUARD] = encode_guard,
    [RISCV_EXCHANGE_LOOP] = encode_exchange_loop,
    [RISCV_NAND_LOOP] = encode_nand_loop,
    [RISCV_JUMP_TABLE] = encode_jump_table,
    [RISCV_CALL] = riscv_encode_call,
    [RISCV_THREAD_CALL] = riscv_encode_thread_call,
    [RISCV_THREAD_OFFSET] = encode_thread_offset,
    [RISCV_ALLOCA] = riscv_encode_alloca,
};
