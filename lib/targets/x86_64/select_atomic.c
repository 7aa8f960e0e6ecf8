/* x86-64 selection of atomics. Loads and stores are ordered already, except a store before a load,
 * and every locked instruction is a full barrier; so only seq_cst stores and fences cost more. */
#include "targets/x86_64/select.h"

/* xchg or xadd: the register goes in with the operand and comes out with the old value. */
static void exchange(selector *select, const ir_instruction *instruction, vreg result,
                     uint32_t opcode, vreg value) {
    ir_type_id type = select_at(select, instruction->b)->type;
    address place;
    select_address(select, instruction->a, &place);
    x86_binary(select, type, select_result_or_temporary(select, result, type),
               x86_sized(opcode, type), value, &place);
}

void x86_select_atomic_store(selector *select, const ir_instruction *instruction, vreg result) {
    if (ir_access_ordering(instruction->c) == CGEN_SEQ_CST &&
        !(instruction->c & IR_SINGLE_THREAD)) {
        exchange(select, instruction, 0, X86_XCHG, select_use(select, instruction->b));
    } else {
        x86_select_store(select, instruction, result);
    }
}

static void retry_loop(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    select_operand(select, select_use(select, instruction->a), OPERAND_USE, PLACE_REGISTER);
    select_operand(select, select_use(select, instruction->b), OPERAND_USE, PLACE_REGISTER);
    select_fixed(select, select_result_or_temporary(select, result, type), OPERAND_EARLY_RESULT,
                 X86_RAX);
    select_operand(select, select_temporary(select, type), OPERAND_EARLY_RESULT, PLACE_REGISTER);
    select_listed(select, X86_ATOMIC_LOOP, type, 0)->variant =
        (uint8_t)ir_access_rmw(instruction->c);
}

uint32_t x86_alu_of_update(cgen_rmw operation) {
    static const uint8_t operations[] = {[CGEN_RMW_XCHG] = X86_CMP, [CGEN_RMW_ADD] = X86_ADD,
                                         [CGEN_RMW_SUB] = X86_SUB,  [CGEN_RMW_AND] = X86_AND,
                                         [CGEN_RMW_OR] = X86_OR,    [CGEN_RMW_XOR] = X86_XOR};
    return operation < COUNT_OF(operations) ? operations[operation] : X86_CMP;
}

/* An operation with the same outcome for `constant`, which needs no retry loop; or `operation`. */
static cgen_rmw without_loop(cgen_rmw operation, uint64_t constant, uint32_t bits) {
    if ((operation == CGEN_RMW_AND && constant == 0) ||
        (operation == CGEN_RMW_OR && constant == low_mask(bits))) {
        return CGEN_RMW_XCHG;
    }
    bool adds = (operation == CGEN_RMW_OR && constant == 0) ||
                (operation == CGEN_RMW_XOR && (constant & low_mask(bits - 1)) == 0);
    return adds ? CGEN_RMW_ADD : operation;
}

void x86_select_atomic_rmw(selector *select, const ir_instruction *instruction, vreg result) {
    cgen_rmw operation = ir_access_rmw(instruction->c);
    const ir_instruction *change = select_at(select, instruction->b);
    if (select->optimizes && result && change->opcode == IR_CONST) {
        operation =
            without_loop(operation, ir_constant_bits(change), select_bits(select, change->type));
    }
    if (operation == CGEN_RMW_XCHG) {
        exchange(select, instruction, result, X86_XCHG, select_use(select, instruction->b));
    } else if (!result && operation <= CGEN_RMW_XOR) {
        x86_update_memory(select, instruction->a, x86_alu_of_update(operation), instruction->b,
                          X86_LOCK);
    } else if (operation == CGEN_RMW_ADD) {
        exchange(select, instruction, result, X86_XADD | X86_LOCK,
                 select_use(select, instruction->b));
    } else if (operation == CGEN_RMW_SUB) {
        vreg negated = select_temporary(select, IR_U64);
        x86_operate(select, IR_NEG, negated, select_use(select, instruction->b), 0);
        exchange(select, instruction, result, X86_XADD | X86_LOCK, negated);
    } else {
        retry_loop(select, instruction, result);
    }
}

void x86_select_cmpxchg(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_ref *values = ir_list(select->function, instruction).items;
    ir_type_id type = instruction->type;
    select_operand(select, select_use(select, instruction->a), OPERAND_USE, PLACE_REGISTER);
    select_operand(select, select_use(select, values[1]), OPERAND_USE, PLACE_REGISTER);
    select_fixed(select, select_use(select, values[0]), OPERAND_USE, X86_RAX);
    select_fixed(select, select_result_or_temporary(select, result, type), OPERAND_RESULT, X86_RAX);
    select_listed(select, X86_ATOMIC, type, 0)->detail =
        (uint16_t)(x86_sized(X86_CMPXCHG, type) | X86_LOCK);
}

void x86_select_cmpxchg_words(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    static const uint8_t registers[] = {X86_RAX, X86_RDX, X86_RBX, X86_RCX};
    const ir_ref *values = ir_list(select->function, instruction).items;
    select_operand(select, select_use(select, instruction->a), OPERAND_USE, PLACE_REGISTER);
    for (uint32_t i = 0; i < COUNT_OF(registers); i++) {
        select_fixed(select, select_use(select, values[i]), OPERAND_USE, registers[i]);
    }
    for (uint32_t i = 0; i < 2; i++) {
        select_fixed(select,
                     select_result_or_temporary(select, select_many_result(select, i), IR_U64),
                     OPERAND_RESULT, registers[i]);
    }
    select_listed(select, X86_ATOMIC, IR_U64, 0)->detail = X86_CMPXCHG16B | X86_LOCK;
}

/* A locked instruction that changes nothing is faster than mfence. */
void x86_select_fence(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    if (ir_access_ordering(instruction->c) == CGEN_SEQ_CST &&
        !(instruction->c & IR_SINGLE_THREAD)) {
        address red_zone = {.base_kind = AREA_OUTGOING, .offset = -64};
        x86_emit(select, X86_IMMEDIATE_TO_MEMORY, IR_U32, 0, X86_ALU_IMMEDIATE_8 | X86_LOCK,
                 &red_zone)
            ->variant = X86_OR;
    }
}
