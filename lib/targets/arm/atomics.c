/* Arm's atomics, from selection to encoding.
 *
 * A barrier goes before an access that releases, and after one that acquires. Each loop of ldrex
 * and strex is one record, so no spill can come between the two and cancel the reservation. */
#include "targets/arm/select.h"

static void barrier_if(selector *select, bool is_needed) {
    if (is_needed) {
        select_emit(select, ARM_BARRIER, IR_VOID, 0);
    }
}

void arm_select_fence(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    barrier_if(select, select_ordering(instruction) > CGEN_RELAXED);
}

void arm_select_atomic_load(selector *select, const ir_instruction *instruction, vreg result) {
    select_load(select, instruction, result);
    barrier_if(select, select_acquires(instruction));
}

/* The barrier after a seq_cst store keeps a later seq_cst load from passing it. */
void arm_select_atomic_store(selector *select, const ir_instruction *instruction, vreg result) {
    barrier_if(select, select_releases(instruction));
    select_store(select, instruction, result);
    barrier_if(select, select_acquires(instruction));
}

static void add_use(selector *select, vreg value) {
    select_operand(select, value, OPERAND_USE, PLACE_REGISTER);
}

static void add_result(selector *select, vreg result, ir_type_id type) {
    select_operand(select, select_result_or_temporary(select, result, type), OPERAND_EARLY_RESULT,
                   PLACE_REGISTER);
}

static bool is_signed_extreme(uint32_t operation) {
    return operation == CGEN_RMW_MAX || operation == CGEN_RMW_MIN;
}

void arm_select_atomic_rmw(selector *select, const ir_instruction *instruction, vreg result) {
    cgen_rmw operation = ir_access_rmw(instruction->c);
    add_use(select, select_use(select, instruction->a));
    add_use(select, operation >= CGEN_RMW_MAX
                        ? select_extended(select, instruction->b, is_signed_extreme(operation))
                        : select_use(select, instruction->b));
    add_result(select, result, instruction->type);
    if (operation != CGEN_RMW_XCHG) {
        add_result(select, 0, IR_U32);
    }
    barrier_if(select, select_releases(instruction));
    select_listed(select, ARM_ATOMIC_UPDATE, instruction->type, 0)->variant = (uint8_t)operation;
    barrier_if(select, select_acquires(instruction));
}

void arm_select_cmpxchg(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_ref *values = ir_list(select->function, instruction).items;
    add_use(select, select_use(select, instruction->a));
    add_use(select, select_extended(select, values[0], false));
    add_use(select, select_use(select, values[1]));
    add_result(select, result, instruction->type);
    barrier_if(select, select_releases(instruction));
    select_listed(select, ARM_COMPARE_EXCHANGE, instruction->type, 0)->mode = 1;
    barrier_if(select, select_acquires(instruction));
}

/* On ARMv7-A ldrexd alone is atomic, so a load writes nothing. An exchange needs more registers
 * than the fast tier keeps free, unless it names them. */
void arm_select_cmpxchg_words(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    static const uint8_t use_registers[] = {2, 3, 4, 5};
    bool exchanges = !(instruction->c & IR_ONLY_READS);
    const ir_ref *values = ir_list(select->function, instruction).items;
    select_fixed(select, select_use(select, instruction->a), OPERAND_USE, exchanges ? 6 : 2);
    for (uint32_t i = 0; exchanges && i < COUNT_OF(use_registers); i++) {
        select_fixed(select, select_use(select, values[i]), OPERAND_USE, use_registers[i]);
    }
    for (uint32_t i = 0; i < 2; i++) {
        select_fixed(select,
                     select_result_or_temporary(select, select_many_result(select, i), IR_U32),
                     OPERAND_EARLY_RESULT, ARM_R0 + i);
    }
    barrier_if(select, exchanges && select_releases(instruction));
    select_listed(select, exchanges ? ARM_COMPARE_EXCHANGE : ARM_LOAD_EXCLUSIVE, IR_U32, 0)->mode =
        2;
    barrier_if(select, select_acquires(instruction));
}

/* A microcontroller has no inner shareable domain. */
uint8_t *arm_encode_barrier(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    return thumb_wide(code, emit->features & ARM_MICROCONTROLLER ? THUMB_DMB_SY : THUMB_DMB_ISH);
}

static uint8_t *put_retry(uint8_t *code, const uint8_t *again) {
    code = thumb_operate_immediate(code, THUMB_CMP, ARM_PC, ARM_IP, 0);
    return thumb_short_branch(code, NZCV_NE, again - code);
}

/* ldrex zero-extends, so a narrow signed value is extended again before it is compared. */
static uint8_t *put_update(uint8_t *code, const record *item, uint32_t to, uint32_t old,
                           uint32_t value) {
    static const uint8_t steps[] = {[CGEN_RMW_ADD] = THUMB_ADD, [CGEN_RMW_SUB] = THUMB_SUB,
                                    [CGEN_RMW_AND] = THUMB_AND, [CGEN_RMW_OR] = THUMB_ORR,
                                    [CGEN_RMW_XOR] = THUMB_EOR, [CGEN_RMW_NAND] = THUMB_AND,
                                    [CGEN_RMW_MAX] = NZCV_LT,   [CGEN_RMW_MIN] = NZCV_GT,
                                    [CGEN_RMW_UMAX] = NZCV_LO,  [CGEN_RMW_UMIN] = NZCV_HI};
    uint32_t step = steps[item->variant];
    if (item->variant < CGEN_RMW_MAX) {
        code = thumb_operate(code, step, to, old, value, 0);
        return item->variant == CGEN_RMW_NAND ? thumb_operate(code, THUMB_ORN, to, ARM_PC, to, 0)
                                              : code;
    }
    code = is_signed_extreme(item->variant) && item->type < IR_U32
               ? thumb_unary(code, item->type == IR_U8 ? THUMB_SXTB : THUMB_SXTH, to, old)
               : thumb_move(code, to, old);
    code = thumb_operate(code, THUMB_CMP, ARM_PC, to, value, 0);
    return thumb_move(thumb_if(code, step), to, value);
}

uint8_t *arm_encode_atomic_update(emitter *emit, uint8_t *code, const record *item) {
    const operand *parts = emit_operands(emit, item);
    uint32_t access = thumb_access_of(item->type);
    uint32_t stored = parts[item->variant == CGEN_RMW_XCHG ? 1 : 3].where;
    const uint8_t *again = code;
    code = thumb_exclusive(code, access | THUMB_LOADS, parts[2].where, 0, parts[0].where);
    if (item->variant != CGEN_RMW_XCHG) {
        code = put_update(code, item, stored, parts[2].where, parts[1].where);
    }
    return put_retry(thumb_exclusive(code, access, stored, 0, parts[0].where), again);
}

/* Both ways out pass the clrex, which only a mismatch needs. */
uint8_t *arm_encode_compare_exchange(emitter *emit, uint8_t *code, const record *item) {
    const operand *expected = emit_operands(emit, item) + 1;
    const operand *desired = expected + item->mode;
    const operand *old = desired + item->mode;
    uint32_t base = expected[-1].where;
    uint32_t last = item->mode - 1U;
    uint32_t access = last ? THUMB_DOUBLE : thumb_access_of(item->type);
    const uint8_t *again = code;
    code = thumb_exclusive(code, access | THUMB_LOADS, old[0].where, old[last].where, base);
    for (uint32_t i = 0; i <= last; i++) {
        code = i ? thumb_if(code, NZCV_EQ) : code;
        code = thumb_operate(code, THUMB_CMP, ARM_PC, old[i].where, expected[i].where, 0);
    }
    uint8_t *mismatch = code;
    code = thumb_exclusive(code + 2, access, desired[0].where, desired[last].where, base);
    code = put_retry(code, again);
    thumb_short_branch(mismatch, NZCV_NE, code - mismatch);
    return thumb_wide(code, THUMB_CLREX);
}

uint8_t *arm_encode_load_exclusive(emitter *emit, uint8_t *code, const record *item) {
    const operand *parts = emit_operands(emit, item);
    code = thumb_exclusive(code, THUMB_DOUBLE | THUMB_LOADS, parts[1].where, parts[2].where,
                           parts[0].where);
    return thumb_wide(code, THUMB_CLREX);
}
