/* The encoders of x86-64's records with fixed or many operands: division, carry chains, atomics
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

/* Moves leave the flags alone, so they can stand within the chain. */
uint8_t *x86_encode_carry_chain(emitter *emit, uint8_t *code, const record *item) {
    const int32_t constants[] = {
        [X86_CHAIN_ZEROS] = 0, [X86_CHAIN_ONES] = -1, [X86_CHAIN_IMMEDIATE] = item->immediate};
    const operand *first = emit_operands(emit, item);
    const operand *end = first + item->list.count - (item->mode != 0);
    location base = item->mode ? end->where : 0;
    uint32_t operation = item->variant;
    const operand *word = first;
    for (uint32_t i = 0; word < end; i++) {
        uint32_t source =
            item->detail >> X86_CHAIN_SOURCE_BITS * i & low_mask(X86_CHAIN_SOURCE_BITS);
        uint32_t opcode = (X86_ALU_FROM_RM + 8 * operation) | X86_WIDE;
        uint32_t reg = word[1].where;
        if (source == X86_CHAIN_MEMORY && is_slot(base)) {
            base = (item->mode == X86_CHAIN_BASE_IN_LAST ? end[-1] : first[1]).where;
            code = x86_put_move(emit, code, IR_U64, base, end->where);
        } else if (item->mode == X86_CHAIN_BASE_IN_LAST && reg == base) {
            code = put_32(x86_put_short(code, 0xB8, reg), 0);
        }
        if (source == X86_CHAIN_MEMORY) {
            code = x86_put_memory(code, opcode, reg, x86_at(base, item->offset + 8 * (int32_t)i));
        } else if (source == X86_CHAIN_OPERAND) {
            code = x86_put_location(emit, code, opcode, reg, word[2].where);
        } else {
            code = x86_put_alu_immediate(code, operation, reg, constants[source]);
        }
        word += source == X86_CHAIN_OPERAND ? 3 : 2;
        operation = item->variant == X86_ADD ? X86_ADC : X86_SBB;
    }
    return code;
}

uint8_t *x86_encode_compare_chain(emitter *emit, uint8_t *code, const record *item) {
    const operand *next = emit_operands(emit, item);
    const operand *bases[2] = {NULL, NULL};
    uint32_t result = next[item->list.count - 1].where;
    uint32_t left = result;
    for (uint32_t kinds = item->target, i = 0; kinds; kinds >>= 2, i++) {
        bool is_right = i % 2;
        uint32_t operation = i == 1 ? X86_CMP : X86_SBB;
        uint32_t opcode = (is_right ? X86_ALU_FROM_RM + 8 * operation : X86_MOV_FROM_RM) | X86_WIDE;
        left = is_right ? left : result;
        if ((kinds & 3) == X86_COMPARED_MEMORY) {
            bases[is_right] = bases[is_right] ? bases[is_right] : next++;
            int32_t offset = (is_right ? item->immediate : item->offset) + (int32_t)(i / 2 * 8);
            code = x86_put_memory(code, opcode, left, x86_at(bases[is_right]->where, offset));
        } else if ((kinds & 3) == X86_COMPARED_ZERO) {
            code = x86_put_alu_immediate(code, operation, left, 0);
        } else if (i == 0 && !is_slot(next->where)) {
            left = next++->where;
        } else {
            code = x86_put_location(emit, code, opcode, left, next++->where);
        }
    }
    return x86_put_set(code, item->variant, result);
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
