/* The encoders of x86-64's records with fixed or many operands: products, division, atomics
 * and the x87. */
#include "targets/x86_64/assemble.h"

uint8_t *x86_encode_on_operand(emitter *emit, uint8_t *code, const record *item) {
    if (item->mode == X86_CLEAR_RDX) {
        code = x86_put_registers(code, X86_ALU_FROM_RM + 8 * X86_XOR, X86_RDX, X86_RDX);
    } else if (item->mode == X86_SIGN_TO_RDX) {
        code = x86_put_opcode(code, x86_whole(0x99, item->type), 0);
    }
    location where = emit_operands(emit, item)[item->list.count - 1].where;
    if (item->mode == X86_THROUGH_OPERAND) {
        return x86_put_memory(code, item->detail, item->variant, x86_at(where, item->offset));
    }
    code = x86_put_location(emit, code, x86_with_digit(item->detail), item->variant, where);
    return item->mode == X86_SET_ON_OVERFLOW ? x86_put_set(code, X86_O, X86_RAX) : code;
}

/* The sum's words are the results that come before the product's two operands. */
uint8_t *x86_encode_multiply_add(emitter *emit, uint8_t *code, const record *item) {
    static const uint16_t opcodes[] = {(X86_ALU_FROM_RM + 8 * X86_ADD) | X86_WIDE,
                                       (X86_ALU_FROM_RM + 8 * X86_ADC) | X86_WIDE};
    const operand *first = emit_operands(emit, item);
    uint32_t sum[3] = {0};
    uint32_t count = 0;
    for (const operand *part = first; part < first + item->list.count; part++) {
        if (part->role == OPERAND_EARLY_RESULT) {
            code = x86_put_registers(code, X86_ALU_FROM_RM + 8 * X86_XOR, part->where, part->where);
        }
        if (part->role != OPERAND_USE) {
            sum[count++] = part->where;
        }
    }
    code = x86_encode_on_operand(emit, code, item);
    code = x86_put_registers(code, opcodes[0], sum[0], X86_RAX);
    code = x86_put_registers(code, opcodes[1], sum[1], X86_RDX);
    return count == 3 ? x86_put_alu_immediate(code, X86_ADC, sum[2], 0) : code;
}

uint8_t *x86_encode_double_shift(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    return x86_put_registers(code, item->detail, operands[1].where, operands[3].where);
}

uint8_t *x86_encode_atomic(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    uint32_t reg = item->detail == (X86_CMPXCHG16B | X86_LOCK) ? 1 : operands[1].where;
    return x86_put_memory(code, item->detail, reg, x86_at(operands[0].where, 0));
}

/* Computes the new value in `fresh` from the old one in rax. */
static uint8_t *put_update(uint8_t *code, const record *item, uint32_t fresh, uint32_t value) {
    static const uint8_t keeps_old[] = {[CGEN_RMW_MAX] = X86_G,
                                        [CGEN_RMW_MIN] = X86_LE,
                                        [CGEN_RMW_UMAX] = X86_A,
                                        [CGEN_RMW_UMIN] = X86_BE};
    static const uint8_t operations[] = {[CGEN_RMW_AND] = X86_AND,
                                         [CGEN_RMW_OR] = X86_OR,
                                         [CGEN_RMW_XOR] = X86_XOR,
                                         [CGEN_RMW_NAND] = X86_AND};
    code = x86_put_registers(code, x86_whole(X86_MOV_FROM_RM, item->type), fresh, value);
    if (item->variant >= CGEN_RMW_MAX) {
        code = x86_put_registers(code, x86_sized(X86_ALU_FROM_RM + 8 * X86_CMP, item->type),
                                 X86_RAX, value);
        return x86_put_registers(code, x86_whole(X86_CMOV + keeps_old[item->variant], item->type),
                                 fresh, X86_RAX);
    }
    code = x86_put_registers(
        code, x86_whole(X86_ALU_FROM_RM + 8U * operations[item->variant], item->type), fresh,
        X86_RAX);
    return item->variant == CGEN_RMW_NAND
               ? x86_put_registers(code, x86_whole(X86_GROUP_3, item->type), X86_NOT, fresh)
               : code;
}

/* A failed cmpxchg leaves the current value in rax, so the loop loads only once. */
uint8_t *x86_encode_atomic_loop(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    x86_memory place = x86_at(operands[0].where, 0);
    uint32_t fresh = operands[3].where;
    uint8_t *again = x86_put_memory(code, x86_load_opcode(item->type), X86_RAX, place);
    code = put_update(again, item, fresh, operands[1].where);
    code = x86_put_memory(code, x86_sized(X86_CMPXCHG, item->type) | X86_LOCK, fresh, place);
    return x86_put_repeat(code, X86_NE, again);
}

typedef struct x87_access {
    uint8_t opcode, push_digit, pop_digit;
} x87_access;

static const x87_access x87_accesses[] = {[IR_U64] = {0xDF, 5, 7},
                                          [IR_F32] = {0xD9, 0, 3},
                                          [IR_F64] = {0xDD, 0, 3},
                                          [IR_F80] = {0xDB, 5, 7}};

uint8_t *x86_put_x87_push(const emitter *emit, uint8_t *code, ir_type_id type, location slot) {
    return x86_put_location(emit, code, x87_accesses[type].opcode, x87_accesses[type].push_digit,
                            slot);
}

uint8_t *x86_put_x87_pop(const emitter *emit, uint8_t *code, ir_type_id type, location slot) {
    return x86_put_location(emit, code, x87_accesses[type].opcode, x87_accesses[type].pop_digit,
                            slot);
}

uint8_t *x86_encode_x87_access(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    const x87_access *access = &x87_accesses[IR_F80];
    x86_memory place = x86_at(operands[0].where, 0);
    if (operands[1].role == OPERAND_USE) {
        return x86_put_memory(x86_put_x87_push(emit, code, IR_F80, operands[1].where),
                              access->opcode, access->pop_digit, place);
    }
    return x86_put_x87_pop(emit, x86_put_memory(code, access->opcode, access->push_digit, place),
                           IR_F80, operands[1].where);
}

/* Rounds toward zero for one store. The control words are kept in the red zone. */
static uint8_t *put_truncating_pop(const emitter *emit, uint8_t *code, location slot) {
    enum {
        CONTROL_WORD = 0xD9,
        LOAD = 5,
        STORE = 7,
        TOWARD_ZERO = 0x0F7F
    };
    x86_memory original = x86_at(X86_RSP, -2);
    x86_memory truncating = x86_at(X86_RSP, -4);
    code = x86_put_memory(code, CONTROL_WORD, STORE, original);
    code = put_16(x86_put_memory(code, X86_MOV_IMMEDIATE | X86_66, 0, truncating), TOWARD_ZERO);
    code =
        x86_put_x87_pop(emit, x86_put_memory(code, CONTROL_WORD, LOAD, truncating), IR_U64, slot);
    return x86_put_memory(code, CONTROL_WORD, LOAD, original);
}

/* The uses are of type `mode`, and the last operand is the result. A u1 comes from the flags, by
 * the condition in `variant`. */
uint8_t *x86_encode_x87(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    uint32_t last = item->list.count - 1;
    for (uint32_t i = 0; i < last; i++) {
        code = x86_put_x87_push(emit, code, item->mode, operands[i].where);
    }
    for (uint32_t words = (uint32_t)item->immediate; words; words >>= 16) {
        code = put_16(code, words);
    }
    if (item->type == IR_U1) {
        return x86_put_set(code, item->variant, operands[last].where);
    }
    return item->type == IR_U64 ? put_truncating_pop(emit, code, operands[last].where)
                                : x86_put_x87_pop(emit, code, item->type, operands[last].where);
}
