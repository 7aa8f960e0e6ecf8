/* Encodes arithmetic, constants, memory accesses and atomics. */
#include "targets/xtensa/encode.h"

enum {
    NARROW_OFFSET_LIMIT = 64,
    ALL_INTERRUPT_LEVELS = 15
};

uint8_t *xtensa_small_constant(uint8_t *code, uint32_t reg, int32_t value) {
    return xtensa_put(code, value >= -32 && value < 96 ? XT_MOVI_N : XT_MOVI, reg, 0, value);
}

static uint8_t *constant(emitter *emit, uint8_t *code, uint32_t reg, int32_t value) {
    return fits_signed(value, 12) ? xtensa_small_constant(code, reg, value)
                                  : xtensa_literal(emit, code, reg, XTENSA_RELOCATION_32, 0, value);
}

uint8_t *xtensa_add(emitter *emit, uint8_t *code, uint32_t reg, uint32_t base, int32_t offset) {
    if (offset == 0) {
        return reg == base ? code : xtensa_put(code, XT_MOV_N, reg, base, 0);
    }
    int64_t low = sign_extend((uint64_t)offset, 8);
    int64_t high = offset - low;
    if (low == 0 && fits_signed(high, 16)) {
        return xtensa_put(code, XT_ADDMI, reg, base, offset);
    }
    if (!fits_signed(high, 16) || (high != 0 && fits_signed(offset, 12))) {
        return xtensa_put(constant(emit, code, SCRATCH, offset), XT_ADD_N, reg, base, SCRATCH);
    }
    if (high != 0) {
        code = xtensa_put(code, XT_ADDMI, SCRATCH, base, (int32_t)high);
        base = SCRATCH;
    }
    return xtensa_put(code, low >= -1 && low <= 15 ? XT_ADDI_N : XT_ADDI, reg, base, (int32_t)low);
}

/* The part of `offset` that the access `opcode` can hold, if its base takes the rest. */
static inline int32_t near_part(xtensa_opcode opcode, int32_t offset) {
    int32_t unit = 1 << xtensa_layout_of(opcode);
    if ((offset & (unit - 1)) || (offset < 0 && offset >= INT8_MIN)) {
        return 0;
    }
    return offset & (256 * unit - 1);
}

static inline uint8_t *access_near(uint8_t *code, xtensa_opcode opcode, uint32_t reg, uint32_t base,
                                   int32_t offset) {
    bool is_narrow = (opcode == XT_L32I || opcode == XT_S32I) && offset < NARROW_OFFSET_LIMIT;
    return xtensa_put(code, opcode + is_narrow, reg, base, offset);
}

uint8_t *xtensa_access(emitter *emit, uint8_t *code, xtensa_opcode opcode, uint32_t reg,
                       uint32_t base, int32_t offset) {
    int32_t near = near_part(opcode, offset);
    if (UNLIKELY(near != offset)) {
        code = xtensa_add(emit, code, SCRATCH, base, offset - near);
        base = SCRATCH;
    }
    return access_near(code, opcode, reg, base, near);
}

uint8_t *xtensa_move(emitter *emit, uint8_t *code, location to, location from) {
    if (!is_slot(to) && !is_slot(from)) {
        return to == from ? code
                          : xtensa_put(code, to < XTENSA_FIRST_FLOAT ? XT_MOV_N : XT_MOV_S,
                                       hardware(to), hardware(from), 0);
    }
    location reg = is_slot(to) ? from : to;
    ir_type_id type = reg < XTENSA_FIRST_FLOAT ? IR_U32 : IR_F32;
    return xtensa_access(emit, code,
                         is_slot(to) ? xtensa_store_opcode(type) : xtensa_load_opcode(type),
                         hardware(reg), hardware(emit->areas[AREA_SPILLS].base),
                         emit->areas[AREA_SPILLS].offset + slot_offset(is_slot(to) ? to : from));
}

static uint8_t *encode_move(emitter *emit, uint8_t *code, const record *item) {
    return xtensa_move(emit, code, item->result, item->uses[0]);
}

static uint8_t *encode_registers(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return xtensa_put(code, item->detail, hardware(item->result), hardware(item->uses[0]),
                      (int32_t)hardware(item->uses[1]));
}

static uint8_t *encode_immediate(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return xtensa_put(code, item->detail, hardware(item->result), hardware(item->uses[0]),
                      item->immediate);
}

static uint8_t *encode_tied(emitter *emit, uint8_t *code, const record *item) {
    return xtensa_put(encode_move(emit, code, item), item->detail, hardware(item->result),
                      hardware(item->uses[1]), (int32_t)hardware(item->uses[2]));
}

static uint8_t *encode_shift(emitter *emit, uint8_t *code, const record *item) {
    uint32_t count = item->mode == XT_SSAI ? (uint32_t)item->immediate : hardware(item->uses[2]);
    return encode_registers(emit, xtensa_put(code, item->mode, count, 0, 0), item);
}

static uint8_t *encode_byte_swap(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    uint32_t value = hardware(item->uses[0]);
    code = xtensa_put(code, XT_SSAI, 8, 0, 0);
    code = xtensa_put(code, XT_SRAI, SCRATCH, value, 16);
    code = xtensa_put(code, XT_SRC, SCRATCH, SCRATCH, (int32_t)value);
    code = xtensa_put(code, XT_SRC, SCRATCH, SCRATCH, SCRATCH);
    return xtensa_put(code, XT_SRC, hardware(item->result), value, SCRATCH);
}

static uint8_t *encode_constant(emitter *emit, uint8_t *code, const record *item) {
    if (item->type != IR_F32) {
        return constant(emit, code, hardware(item->result), item->immediate);
    }
    code = constant(emit, code, SCRATCH, item->immediate);
    return xtensa_put(code, XT_WFR, hardware(item->result), SCRATCH, 0);
}

/* For a place that is not based on a symbol. */
static inline uint32_t base_of(const emitter *emit, const record *item) {
    return hardware(item->mode == BASE_REGISTER ? item->uses[1] : emit->areas[item->mode].base);
}

static inline int32_t offset_of(const emitter *emit, const record *item) {
    return item->offset + (item->mode == BASE_REGISTER ? 0 : emit->areas[item->mode].offset);
}

static uint8_t *encode_address(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = hardware(item->result);
    return item->mode == BASE_SYMBOL
               ? xtensa_literal(emit, code, result, XTENSA_RELOCATION_32, item->target,
                                item->offset)
               : xtensa_add(emit, code, result, base_of(emit, item), offset_of(emit, item));
}

static bool is_access(const record *item) {
    return item->form == XTENSA_LOAD || item->form == XTENSA_STORE;
}

/* The fields of one object share its literal. */
static int32_t literal_addend(const record *access) {
    return access->offset - near_part(access->detail, access->offset);
}

static bool keeps_scratch(const emitter *emit, const record *item) {
    switch (item->form) {
    case FORM_LOCATION:
    case XTENSA_REGISTERS:
    case XTENSA_IMMEDIATE:
    case XTENSA_SHIFT:
        return true;
    case XTENSA_CONSTANT:
        return item->type != IR_F32;
    case XTENSA_BRANCH:
        return !emit->is_far;
    case FORM_MOVE:
        return !is_slot(item->result) && !is_slot(item->uses[0]);
    case XTENSA_ADDRESS:
        return item->mode == BASE_SYMBOL || fits_signed(offset_of(emit, item), 8);
    default:
        return is_access(item) && item->mode != BASE_SYMBOL &&
               near_part(item->detail, offset_of(emit, item)) == offset_of(emit, item);
    }
}

/* Whether an earlier access has left this one's literal in SCRATCH. The search ends at the previous
 * access of any symbol, so all searches together are linear. */
static bool has_literal(const emitter *emit, const record *access) {
    const record *item = access - 1;
    while (keeps_scratch(emit, item)) {
        item--;
    }
    return is_access(item) && item->mode == BASE_SYMBOL && item->target == access->target &&
           literal_addend(item) == literal_addend(access);
}

static uint8_t *encode_access(emitter *emit, uint8_t *code, const record *item) {
    uint32_t reg = hardware(item->form == XTENSA_LOAD ? item->result : item->uses[0]);
    if (item->mode != BASE_SYMBOL) {
        return xtensa_access(emit, code, item->detail, reg, base_of(emit, item),
                             offset_of(emit, item));
    }
    int32_t addend = literal_addend(item);
    if (!has_literal(emit, item)) {
        code = xtensa_literal(emit, code, SCRATCH, XTENSA_RELOCATION_32, item->target, addend);
    }
    return access_near(code, item->detail, reg, SCRATCH, item->offset - addend);
}

static uint8_t *encode_thread_local(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = hardware(item->result);
    code = xtensa_literal(emit, code, result, XTENSA_RELOCATION_TLS_TPOFF, item->target, 0);
    code = xtensa_put(code, XT_RUR_THREADPTR, SCRATCH, 0, 0);
    return xtensa_put(code, XT_ADD_N, result, result, SCRATCH);
}

static uint8_t *encode_goto(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return xtensa_put(code, XT_JX, hardware(item->uses[0]), 0, 0);
}

static uint8_t *encode_trap(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    (void)item;
    return xtensa_put(code, XT_ILL, 0, 0, 0);
}

/* Without S32C1I: masks interrupts, keeping the old state in SCRATCH, and loads `old`. */
static uint8_t *begin_masked(uint8_t *code, ir_type_id type, uint32_t old, uint32_t pointer) {
    code = xtensa_put(code, XT_RSIL, SCRATCH, ALL_INTERRUPT_LEVELS, 0);
    return access_near(code, xtensa_load_opcode(type), old, pointer, 0);
}

static uint8_t *end_masked(uint8_t *code) {
    return xtensa_put(xtensa_put(code, XT_WSR, SCRATCH, XT_PS, 0), XT_RSYNC, 0, 0, 0);
}

static uint8_t *encode_compare_exchange(emitter *emit, uint8_t *code, const record *item) {
    uint32_t old = hardware(item->result);
    uint32_t pointer = hardware(item->uses[1]);
    uint32_t expected = hardware(item->uses[2]);
    if (emit->features & XTENSA_S32C1I) {
        code = xtensa_put(encode_move(emit, code, item), XT_WSR, expected, XT_SCOMPARE1, 0);
        return xtensa_put(code, XT_S32C1I, old, pointer, 0);
    }
    uint8_t *skip = begin_masked(code, item->type, old, pointer);
    uint8_t *done = access_near(skip + xtensa_size_of(XT_BNE), xtensa_store_opcode(item->type),
                                hardware(item->uses[0]), pointer, 0);
    xtensa_put(skip, XT_BNE, old, expected, (int32_t)(done - skip));
    return end_masked(done);
}

/* updated = old `detail` operand; an exchange is a move of the operand. */
static uint8_t *update(uint8_t *code, const record *item, uint32_t updated, uint32_t old,
                       uint32_t change) {
    return xtensa_put(code, item->detail, updated, item->detail == XT_MOV_N ? change : old,
                      (int32_t)change);
}

static uint8_t *encode_atomic_update(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    uint32_t pointer = hardware(operands[0].where);
    uint32_t change = hardware(operands[1].where);
    uint32_t old = hardware(operands[2].where);
    if (!(emit->features & XTENSA_S32C1I)) {
        uint32_t updated = hardware(operands[3].where);
        code = update(begin_masked(code, item->type, old, pointer), item, updated, old, change);
        return end_masked(access_near(code, xtensa_store_opcode(item->type), updated, pointer, 0));
    }
    /* S32C1I leaves what it found in its register, which is the guess for the next try. */
    uint8_t *retry = access_near(code, XT_L32I, old, pointer, 0);
    code = xtensa_put(retry, XT_MOV_N, SCRATCH, old, 0);
    code = xtensa_put(code, XT_WSR, SCRATCH, XT_SCOMPARE1, 0);
    code = xtensa_put(update(code, item, old, SCRATCH, change), XT_S32C1I, old, pointer, 0);
    return xtensa_put(code, XT_BNE, old, SCRATCH, (int32_t)(retry - code));
}

const encode_function xtensa_encoders[XTENSA_FORM_COUNT] = {
    [FORM_ENTRY] = xtensa_encode_entry,
    [FORM_RETURN] = xtensa_encode_return,
    [FORM_TAIL_CALL] = xtensa_encode_tail_call,
    [FORM_MOVE] = encode_move,
    [FORM_JUMP] = xtensa_encode_jump,
    [FORM_GOTO] = encode_goto,
    [FORM_TRAP] = encode_trap,
    [XTENSA_REGISTERS] = encode_registers,
    [XTENSA_IMMEDIATE] = encode_immediate,
    [XTENSA_TIED] = encode_tied,
    [XTENSA_SHIFT] = encode_shift,
    [XTENSA_BYTE_SWAP] = encode_byte_swap,
    [XTENSA_CONSTANT] = encode_constant,
    [XTENSA_ADDRESS] = encode_address,
    [XTENSA_LOAD] = encode_access,
    [XTENSA_STORE] = encode_access,
    [XTENSA_THREAD_LOCAL] = encode_thread_local,
    [XTENSA_BRANCH] = xtensa_encode_branch,
    [XTENSA_CONDITIONAL] = xtensa_encode_conditional,
    [XTENSA_TABLE] = xtensa_encode_table,
    [XTENSA_CALL] = xtensa_encode_call,
    [XTENSA_ALLOCA] = xtensa_encode_alloca,
    [XTENSA_STACK_RESTORE] = xtensa_encode_stack_restore,
    [XTENSA_RETURN_REGISTER] = xtensa_encode_return_register,
    [XTENSA_COMPARE_EXCHANGE] = encode_compare_exchange,
    [XTENSA_ATOMIC_UPDATE] = encode_atomic_update,
    [XTENSA_SYSTEM] = xtensa_encode_system,
};
