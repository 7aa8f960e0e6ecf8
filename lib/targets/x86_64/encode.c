/* The encoders of x86-64's plain records, and its branches. */
#include "codegen/literals.h"
#include "targets/x86_64/assemble.h"
#include "targets/x86_64/vector.h"

#include <string.h>

uint8_t *x86_put_registers(uint8_t *code, uint32_t opcode, uint32_t reg, uint32_t rm) {
    return x86_inline_registers(code, opcode, reg, rm);
}

uint8_t *x86_put_memory(uint8_t *code, uint32_t opcode, uint32_t reg, x86_memory memory) {
    return x86_inline_memory(code, opcode, reg, memory);
}

static NEVER_INLINE uint8_t *put_float_move(const emitter *emit, uint8_t *code, ir_type_id type,
                                            location to, location from) {
    return is_slot(to)
               ? x86_put_location(emit, code, x86_store_opcode(type), from, to)
               : x86_put_location(emit, code, is_slot(from) ? x86_load_opcode(type) : X86_MOVAPS,
                                  to, from);
}

/* Slots hold whole registers, so that any narrower read of one is right. */
uint8_t *x86_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from) {
    if (UNLIKELY(to == from || type > IR_POINTER)) {
        return to == from ? code : put_float_move(emit, code, type, to, from);
    }
    if (!is_slot(to | from)) {
        return x86_inline_registers(code, X86_MOV_FROM_RM | X86_WIDE, to, from);
    }
    /* A slot's location is above any register's. */
    uint32_t opcode = (X86_MOV_FROM_RM - 2U * is_slot(to)) | X86_WIDE;
    return x86_inline_memory(code, opcode, min_u32(to, from),
                             x86_in_area(emit, AREA_SPILLS, slot_offset(max_u32(to, from))));
}

static uint8_t *encode_move(emitter *emit, uint8_t *code, const record *item) {
    return x86_put_move(emit, code, item->type, item->result, item->uses[0]);
}

static inline uint32_t immediate_size(uint32_t opcode) {
    switch (opcode & ~(uint32_t)(X86_WIDE | X86_BYTE_REGISTER | X86_BYTE_RM | X86_LOCK | X86_66)) {
    case X86_ALU_IMMEDIATE:
    case X86_MOV_IMMEDIATE:
    case X86_IMUL_IMMEDIATE:
    case X86_GROUP_3:
        return opcode & X86_66 ? 2 : 4;
    default:
        return 1;
    }
}

static inline uint8_t *put_immediate(uint8_t *code, const record *item, uint32_t size) {
    put_32(code, (uint32_t)item->immediate);
    return code + size;
}

static NEVER_INLINE uint8_t *put_relative_operand(emitter *emit, uint8_t *code, const record *item,
                                                  uint32_t opcode, uint32_t reg,
                                                  uint32_t trailing) {
    code = x86_put_opcode(code, opcode, x86_rex_for_reg(opcode, reg));
    *code++ = x86_modrm(0, reg, X86_RBP);
    if ((item->mode & X86_BASE_MASK) == X86_LITERAL) {
        uint64_t bits = (uint64_t)item->target << 32 | (uint32_t)item->offset;
        emit_branch(emit, code, X86_LITERAL_DISTANCE, 0,
                    emit_literal(emit, bits, item->type == IR_F32 ? 4 : 8));
        return code;
    }
    uint32_t kind =
        item->form == X86_ADDRESS_BY_TABLE ? X86_RELOCATION_REX_GOTPCRELX : X86_RELOCATION_PC32;
    emit_relocation(emit, code, kind, item->target, item->offset - 4 - (int32_t)trailing);
    return put_32(code, 0);
}

/* An instruction on the record's r/m operand, which `trailing` bytes of immediate will follow. */
static uint8_t *put_operand(emitter *emit, uint8_t *code, const record *item, uint32_t opcode,
                            uint32_t reg, uint32_t trailing) {
    uint32_t base = item->mode & X86_BASE_MASK;
    x86_memory memory;
    if (base == BASE_REGISTER) {
        memory = x86_at(item->uses[1], item->offset);
    } else if (base == X86_DIRECT) {
        if (!is_slot(item->uses[1])) {
            return x86_inline_registers(code, opcode, reg, item->uses[1]);
        }
        memory = x86_in_area(emit, AREA_SPILLS, slot_offset(item->uses[1]));
    } else if (base >= BASE_SYMBOL) {
        return put_relative_operand(emit, code, item, opcode, reg, trailing);
    } else {
        memory = x86_in_area(emit, base, item->offset);
    }
    if (LIKELY(!(item->mode & X86_INDEXED))) {
        return x86_inline_memory(code, opcode, reg, memory);
    }
    memory.index = (uint8_t)item->uses[2];
    memory.shift = item->mode >> X86_SCALE_SHIFT & 3;
    return x86_put_memory(code, opcode, reg, memory);
}

static inline uint8_t *put_operand_and_immediate(emitter *emit, uint8_t *code, const record *item,
                                                 uint32_t opcode, uint32_t reg) {
    uint32_t size = immediate_size(opcode);
    return put_immediate(put_operand(emit, code, item, opcode, reg, size), item, size);
}

static uint8_t *encode_constant(emitter *emit, uint8_t *code, const record *item) {
    uint32_t low = (uint32_t)item->offset;
    uint32_t high = (uint32_t)item->immediate;
    if (is_slot(item->result) || (high == UINT32_MAX && item->offset < 0)) {
        return put_32(x86_put_location(emit, code, X86_MOV_IMMEDIATE | X86_WIDE, 0, item->result),
                      low);
    }
    if (high != 0) {
        return put_32(put_32(x86_put_short(code, 0xB8 | X86_WIDE, item->result), low), high);
    }
    if (low != 0) {
        return put_32(x86_put_short(code, 0xB8, item->result), low);
    }
    uint32_t clear = item->type > IR_POINTER ? X86_XORPS : X86_ALU_FROM_RM + 8 * X86_XOR;
    return x86_inline_registers(code, clear, item->result, item->result);
}

static uint8_t *encode_unary(emitter *emit, uint8_t *code, const record *item) {
    return put_operand(emit, code, item, item->detail, item->result, 0);
}

/* The copy that a tied record starts with. The operation ignores the bits above its size. */
static inline uint8_t *put_tie(const emitter *emit, uint8_t *code, const record *item) {
    if (item->result == item->uses[0]) {
        return code;
    }
    if (item->type <= IR_U32) {
        return x86_put_location(emit, code, X86_MOV_FROM_RM, item->result, item->uses[0]);
    }
    return x86_put_move(emit, code, item->type, item->result, item->uses[0]);
}

static uint8_t *put_binary(emitter *emit, uint8_t *code, const record *item) {
    return put_operand(emit, put_tie(emit, code, item), item, item->detail, item->result, 0);
}

static inline bool needs_copy_of_register(const record *item) {
    return item->result != item->uses[0] && !is_slot(item->uses[0]);
}

static uint8_t *encode_binary(emitter *emit, uint8_t *code, const record *item) {
    bool is_sum = (item->detail & ~X86_WIDE) == X86_ALU_FROM_RM + 8 * X86_ADD;
    if (is_sum && item->mode == X86_DIRECT && needs_copy_of_register(item) &&
        !is_slot(item->uses[1])) {
        x86_memory sum = {(uint8_t)item->uses[0], (uint8_t)item->uses[1], 0, 0};
        return x86_put_memory(code, X86_LEA | (item->detail & X86_WIDE), item->result, sum);
    }
    return put_binary(emit, code, item);
}

static uint8_t *encode_immediate(emitter *emit, uint8_t *code, const record *item) {
    uint32_t opcode = item->detail & ~X86_WIDE;
    if ((opcode == X86_ALU_IMMEDIATE || opcode == X86_ALU_IMMEDIATE_8) &&
        item->variant == X86_ADD && needs_copy_of_register(item)) {
        return x86_put_memory(code, X86_LEA | (item->detail & X86_WIDE), item->result,
                              x86_at(item->uses[0], item->immediate));
    }
    if (opcode == X86_SHIFT_ONCE && item->variant == X86_SHL && needs_copy_of_register(item)) {
        x86_memory doubled = {(uint8_t)item->uses[0], (uint8_t)item->uses[0], 0, 0};
        return x86_put_memory(code, X86_LEA | (item->detail & X86_WIDE), item->result, doubled);
    }
    code = x86_put_registers(put_tie(emit, code, item), x86_with_digit(item->detail), item->variant,
                             item->result);
    bool has_none = opcode == X86_GROUP_3 || opcode == X86_SHIFT_ONCE;
    return put_immediate(code, item, has_none ? 0 : immediate_size(opcode));
}

static uint8_t *encode_unary_immediate(emitter *emit, uint8_t *code, const record *item) {
    return put_operand_and_immediate(emit, code, item, item->detail, item->result);
}

static uint8_t *encode_to_memory(emitter *emit, uint8_t *code, const record *item) {
    return put_operand(emit, code, item, item->detail, item->uses[0], 0);
}

static uint8_t *encode_immediate_to_memory(emitter *emit, uint8_t *code, const record *item) {
    return put_operand_and_immediate(emit, code, item, x86_with_digit(item->detail), item->variant);
}

static uint8_t *encode_from_float(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return x86_put_registers(code, item->detail, item->uses[0], item->result);
}

/* The conversion keeps the register's upper part, and would wait for whatever wrote it last. */
static uint8_t *encode_float_from_integer(emitter *emit, uint8_t *code, const record *item) {
    return encode_unary(emit, x86_put_registers(code, X86_XORPS, item->result, item->result), item);
}

static uint8_t *encode_byte_swap(emitter *emit, uint8_t *code, const record *item) {
    return x86_put_short(put_tie(emit, code, item), x86_whole(X86_0F | 0xC8, item->type),
                         item->result);
}

static uint8_t *put_vex(uint8_t *code, uint32_t opcode, uint32_t reg, uint32_t source,
                        uint32_t rm) {
    code[0] = 0xC4;
    code[1] = (uint8_t)((~reg & 8) << 4 | 0x40 | (~rm & 8) << 2 | (opcode >> 8 & 3));
    code[2] = (uint8_t)((opcode & X86_WIDE ? 0x80 : 0) | (~source & 15) << 3 | (opcode >> 10 & 3));
    code[3] = (uint8_t)opcode;
    code[4] = x86_modrm(3, reg, rm);
    return code + 5;
}

static uint8_t *encode_vex(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return put_vex(code, item->detail, item->result, item->uses[0], item->uses[1]);
}

static uint8_t *encode_fused_multiply_add(emitter *emit, uint8_t *code, const record *item) {
    return put_vex(put_tie(emit, code, item), item->detail, item->result, item->uses[2],
                   item->uses[1]);
}

static uint8_t *encode_bit_scan(emitter *emit, uint8_t *code, const record *item) {
    uint8_t *skip = x86_put_skip(encode_unary(emit, code, item), X86_NE);
    return x86_land(skip, put_immediate(x86_put_short(skip, 0xB8, item->result), item, 4));
}

/* The opcode word is that of the form with a register, which has the digit in its middle bits. */
static uint8_t *put_locked_immediate(emitter *emit, uint8_t *code, const record *item) {
    uint32_t opcode = item->detail & X86_0F             ? X86_BIT_IMMEDIATE
                      : item->detail & X86_BYTE_RM      ? X86_ALU_IMMEDIATE - 1
                      : fits_signed(item->immediate, 8) ? X86_ALU_IMMEDIATE_8
                                                        : X86_ALU_IMMEDIATE;
    return put_operand_and_immediate(emit, code, item,
                                     opcode | (item->detail & (X86_LOCK | X86_WIDE | X86_66)),
                                     item->detail >> 3 & 7);
}

/* Sets the flags for a conditional form. */
static inline uint8_t *put_test(emitter *emit, uint8_t *code, const record *item) {
    uint32_t opcode = item->detail;
    switch (item->mode & X86_TEST_MASK) {
    case X86_AGAINST_ITSELF:
        if ((item->mode & X86_BASE_MASK) == X86_DIRECT && !is_slot(item->uses[1])) {
            uint32_t size = opcode & (X86_WIDE | X86_66 | X86_BYTE_REGISTER | X86_BYTE_RM);
            return x86_put_registers(code, (X86_TEST - (opcode & X86_BYTE_RM ? 1 : 0)) | size,
                                     item->uses[1], item->uses[1]);
        }
        return put_operand_and_immediate(emit, code, item, x86_with_digit(opcode), X86_CMP);
    case X86_AGAINST_IMMEDIATE:
        if (UNLIKELY(opcode & X86_LOCK)) {
            return put_locked_immediate(emit, code, item);
        }
        return put_operand_and_immediate(emit, code, item, x86_with_digit(opcode),
                                         (opcode & 0xFE) == 0xF6 ? X86_TEST_IMMEDIATE : X86_CMP);
    case X86_BY_OPERATION:
        return opcode ? put_binary(emit, code, item) : code;
    default:
        return put_operand(emit, code, item, opcode, item->uses[0], 0);
    }
}

static uint8_t *encode_set_flags(emitter *emit, uint8_t *code, const record *item) {
    return put_test(emit, code, item);
}

/* A short jump that is taken on `condition`, which may be one of the two that need the parity. */
static uint8_t *put_any_skip(uint8_t *code, x86_condition condition) {
    if (condition == X86_E_AND_NP) {
        uint8_t *unordered = x86_put_skip(code, X86_P);
        return x86_land(unordered, x86_put_skip(unordered, X86_E));
    }
    if (condition == X86_NE_OR_P) {
        uint8_t *unordered = x86_put_skip(code, X86_P);
        uint8_t *equal = x86_put_skip(unordered, X86_E);
        return x86_land(equal, x86_put_skip(x86_land(unordered, equal), X86_ALWAYS));
    }
    return x86_put_skip(code, condition);
}

static uint8_t *encode_branch(emitter *emit, uint8_t *code, const record *item) {
    code = put_test(emit, code, item);
    if (LIKELY(item->variant < X86_E_AND_NP)) {
        emit_branch(emit, code, X86_NEAR_BRANCH, item->variant, item->target);
    } else if (item->variant == X86_E_AND_NP) {
        emit_branch(emit, code, X86_NEAR_IF_EQUAL, X86_E, item->target);
    } else {
        emit_branch(emit, code, X86_NEAR_BRANCH, X86_NE, item->target);
        emit_branch(emit, code, X86_NEAR_BRANCH, X86_P, item->target);
    }
    return code;
}

uint8_t *x86_put_set(uint8_t *code, x86_condition condition, uint32_t reg) {
    bool needs_parity = condition >= X86_E_AND_NP;
    code = x86_put_registers(code, X86_SETCC + (needs_parity ? X86_E + (condition & 1) : condition),
                             0, reg);
    if (needs_parity) {
        uint8_t *ordered = x86_put_skip(code, X86_NP);
        code = x86_land(
            ordered, x86_put_registers(
                         ordered, X86_SETCC + (condition == X86_NE_OR_P ? X86_P : X86_NP), 0, reg));
    }
    return x86_put_registers(code, X86_MOVZX_8, reg, reg);
}

static uint8_t *encode_set(emitter *emit, uint8_t *code, const record *item) {
    return x86_put_set(put_test(emit, code, item), item->variant, item->result);
}

/* Moves leave the flags alone, so the result may share a register with any use. */
static uint8_t *encode_choose(emitter *emit, uint8_t *code, const record *item) {
    code = put_test(emit, code, item);
    bool holds_true = item->result == item->uses[2];
    x86_condition condition = item->variant ^ holds_true;
    uint32_t other = item->uses[2 + holds_true];
    code = x86_put_move(emit, code, item->type, item->result, item->uses[3 - holds_true]);
    if (item->type <= IR_POINTER && condition < X86_E_AND_NP) {
        return x86_put_registers(code, x86_whole(X86_CMOV + condition, item->type), item->result,
                                 other);
    }
    uint8_t *skip = put_any_skip(code, condition ^ 1);
    return x86_land(skip, x86_put_move(emit, skip, item->type, item->result, other));
}

static uint8_t *encode_trap(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    (void)item;
    return put_16(code, 0x0B0F); /* ud2 */
}

static uint8_t *encode_trap_if(emitter *emit, uint8_t *code, const record *item) {
    uint8_t *skip = put_any_skip(put_test(emit, code, item), item->variant ^ 1);
    return x86_land(skip, encode_trap(emit, skip, item));
}

static uint8_t *encode_jump(emitter *emit, uint8_t *code, const record *item) {
    emit_branch(emit, code, X86_NEAR_JUMP, 0, item->target);
    return code;
}

static uint8_t *encode_goto(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return x86_put_registers(code, X86_GROUP_5, 4, item->uses[0]);
}

/* The operands are the index, a temporary for the table and one for the entry. */
static uint8_t *encode_jump_table(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    uint32_t table = operands[1].where;
    uint32_t entry = operands[2].where;
    emit_branch(emit, code, X86_LABEL_ADDRESS, table, emit_table_label(emit, item));
    code = x86_put_memory(code, X86_MOVSXD, entry,
                          (x86_memory){(uint8_t)table, (uint8_t)operands[0].where, 2, 0});
    code = x86_put_registers(code, (X86_ALU_FROM_RM + 8 * X86_ADD) | X86_WIDE, entry, table);
    return x86_put_registers(code, X86_GROUP_5, 4, entry);
}

const encode_function x86_encoders[X86_FORM_COUNT] = {
    [FORM_ENTRY] = x86_encode_entry,
    [FORM_RETURN] = x86_encode_return,
    [FORM_TAIL_CALL] = x86_encode_tail_call,
    [FORM_MOVE] = encode_move,
    [FORM_JUMP] = encode_jump,
    [FORM_GOTO] = encode_goto,
    [FORM_TRAP] = encode_trap,
    [X86_CONSTANT] = encode_constant,
    [X86_UNARY] = encode_unary,
    [X86_BINARY] = encode_binary,
    [X86_IMMEDIATE] = encode_immediate,
    [X86_UNARY_IMMEDIATE] = encode_unary_immediate,
    [X86_TO_MEMORY] = encode_to_memory,
    [X86_IMMEDIATE_TO_MEMORY] = encode_immediate_to_memory,
    [X86_FROM_FLOAT] = encode_from_float,
    [X86_FLOAT_FROM_INTEGER] = encode_float_from_integer,
    [X86_BYTE_SWAP] = encode_byte_swap,
    [X86_VEX] = encode_vex,
    [X86_FUSED_MULTIPLY_ADD] = encode_fused_multiply_add,
    [X86_VECTOR] = x86_encode_vector,
    [X86_BIT_SCAN] = encode_bit_scan,
    [X86_ADDRESS_BY_TABLE] = encode_unary,
    [X86_SET_FLAGS] = encode_set_flags,
    [X86_BRANCH] = encode_branch,
    [X86_SET] = encode_set,
    [X86_CHOOSE] = encode_choose,
    [X86_TRAP_IF] = encode_trap_if,
    [X86_ALLOCA] = x86_encode_alloca,
    [X86_STACK_RESTORE] = x86_encode_stack_restore,
    [X86_JUMP_TABLE] = encode_jump_table,
    [X86_CALL] = x86_encode_call,
    [X86_THREAD_LOCAL] = x86_encode_thread_local,
    [X86_ON_OPERAND] = x86_encode_on_operand,
    [X86_MULTIPLY_ADD] = x86_encode_multiply_add,
    [X86_DOUBLE_SHIFT] = x86_encode_double_shift,
    [X86_ATOMIC] = x86_encode_atomic,
    [X86_ATOMIC_LOOP] = x86_encode_atomic_loop,
    [X86_X87] = x86_encode_x87,
    [X86_X87_ACCESS] = x86_encode_x87_access,
};

/* A distance counts from the instruction's first byte, and the hardware's from its end. */
const branch_kind x86_branch_kinds[] = {
    [X86_SHORT_JUMP] = {INT8_MIN + 2, INT8_MAX + 2, 2, X86_SHORT_JUMP},
    [X86_NEAR_JUMP] = {INT32_MIN, INT32_MAX, 5, X86_SHORT_JUMP},
    [X86_SHORT_BRANCH] = {INT8_MIN + 2, INT8_MAX + 2, 2, X86_SHORT_BRANCH},
    [X86_NEAR_BRANCH] = {INT32_MIN, INT32_MAX, 6, X86_SHORT_BRANCH},
    [X86_SHORT_IF_EQUAL] = {INT8_MIN + 4, INT8_MAX + 4, 4, X86_SHORT_IF_EQUAL},
    [X86_NEAR_IF_EQUAL] = {INT32_MIN, INT32_MAX, 8, X86_SHORT_IF_EQUAL},
    [X86_LABEL_ADDRESS] = {INT32_MIN, INT32_MAX, 7, X86_LABEL_ADDRESS},
    [X86_LITERAL_DISTANCE] = {INT32_MIN, INT32_MAX, 4, X86_LITERAL_DISTANCE},
    [X86_PADDING] = {0, 15, 15, X86_PADDING},
};

/* The recommended no-ops of one to eight bytes. */
static void put_padding(uint8_t *code, uint32_t size) {
    static const uint8_t nops[][8] = {{0x90},
                                      {0x66, 0x90},
                                      {0x0F, 0x1F, 0x00},
                                      {0x0F, 0x1F, 0x40},
                                      {0x0F, 0x1F, 0x44},
                                      {0x66, 0x0F, 0x1F, 0x44},
                                      {0x0F, 0x1F, 0x80},
                                      {0x0F, 0x1F, 0x84}};
    for (uint32_t step; size; size -= step, code += step) {
        step = min_u32(size, COUNT_OF(nops));
        memcpy(code, nops[step - 1], step);
    }
}

void x86_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance) {
    uint32_t from_end = (uint32_t)distance - x86_branch_kinds[kind].size;
    if (UNLIKELY(kind == X86_SHORT_IF_EQUAL || kind == X86_NEAR_IF_EQUAL)) {
        code = x86_put_skip(code, X86_P);
        x86_land(code, code + x86_branch_kinds[kind].size - 2);
        kind = kind == X86_SHORT_IF_EQUAL ? X86_SHORT_BRANCH : X86_NEAR_BRANCH;
    }
    switch (kind) {
    case X86_SHORT_JUMP:
        put_16(code, 0xEB | from_end << 8);
        break;
    case X86_SHORT_BRANCH:
        put_16(code, (0x70 + data) | from_end << 8);
        break;
    case X86_NEAR_JUMP:
        *code = 0xE9;
        put_32(code + 1, from_end);
        break;
    case X86_NEAR_BRANCH:
        put_32(put_16(code, 0x0F | (0x80 + data) << 8), from_end);
        break;
    case X86_LITERAL_DISTANCE:
        put_32(code, from_end);
        break;
    case X86_PADDING:
        put_padding(code, (uint32_t)distance);
        break;
    default:
        code = x86_put_opcode(code, X86_LEA | X86_WIDE, x86_rex_for_reg(0, data));
        *code = x86_modrm(0, data, X86_RBP);
        put_32(code + 1, from_end);
    }
}
