/* AArch64 selection of atomics, by the mapping of Arm's atomics ABI. A result that nothing uses
 * still gets a register: a read into the zero register is not ordered by a later barrier. */
#include "targets/aarch64/select.h"

/* The a64_ordering of `instruction`. */
static uint32_t ordering_of(const ir_instruction *instruction) {
    return (select_acquires(instruction) ? A64_ACQUIRES : 0) |
           (select_releases(instruction) ? A64_RELEASES : 0);
}

void a64_select_atomic_load(selector *select, const ir_instruction *instruction, vreg result) {
    if (!ordering_of(instruction)) {
        a64_select_load(select, instruction, result);
        return;
    }
    vreg pointer = select_use(select, instruction->a);
    a64_emit(select, select_result_or_temporary(select, result, instruction->type),
             a64_accessing(A64_LDAR, instruction->type), pointer, 0);
}

void a64_select_atomic_store(selector *select, const ir_instruction *instruction, vreg result) {
    if (!ordering_of(instruction)) {
        a64_select_store(select, instruction, result);
        return;
    }
    vreg pointer = select_use(select, instruction->a);
    vreg value = select_use(select, instruction->b);
    a64_emit(select, 0, a64_accessing(A64_STLR, select_at(select, instruction->b)->type), pointer,
             0)
        ->uses[3] = value;
}

static record *emit_loop(selector *select, uint32_t form, const ir_instruction *instruction,
                         vreg result, vreg value) {
    vreg pointer = select_use(select, instruction->a);
    record *item = a64_record(select, form, instruction->type, result, 0, pointer, value);
    item->flags = RECORD_EARLY;
    item->mode = (uint8_t)ordering_of(instruction);
    return item;
}

static void update_by_lse(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint32_t words[] = {[CGEN_RMW_XCHG] = A64_SWP,    [CGEN_RMW_ADD] = A64_LDADD,
                                     [CGEN_RMW_SUB] = A64_LDADD,   [CGEN_RMW_AND] = A64_LDCLR,
                                     [CGEN_RMW_OR] = A64_LDSET,    [CGEN_RMW_XOR] = A64_LDEOR,
                                     [CGEN_RMW_MAX] = A64_LDSMAX,  [CGEN_RMW_MIN] = A64_LDSMIN,
                                     [CGEN_RMW_UMAX] = A64_LDUMAX, [CGEN_RMW_UMIN] = A64_LDUMIN};
    cgen_rmw operation = ir_access_rmw(instruction->c);
    vreg value = select_use(select, instruction->b);
    if (operation == CGEN_RMW_SUB || operation == CGEN_RMW_AND) {
        uint32_t opposite = operation == CGEN_RMW_SUB ? A64_SUB : A64_ORR | A64_INVERTED;
        value = a64_compute(select, instruction->type,
                            a64_sized(opposite, instruction->type) | a64_rn(A64_ZR), 0, value);
    }
    uint32_t ordering = ordering_of(instruction);
    uint32_t word = words[operation] | (ordering & A64_ACQUIRES ? A64_UPDATE_ACQUIRES : 0) |
                    (ordering & A64_RELEASES ? A64_UPDATE_RELEASES : 0);
    a64_emit(select, result, a64_accessing(word, instruction->type),
             select_use(select, instruction->a), value);
}

void a64_select_atomic_rmw(selector *select, const ir_instruction *instruction, vreg result) {
    cgen_rmw operation = ir_access_rmw(instruction->c);
    result = select_result_or_temporary(select, result, instruction->type);
    if ((select->features & A64_LSE) && operation != CGEN_RMW_NAND) {
        update_by_lse(select, instruction, result);
        return;
    }
    vreg value = operation >= CGEN_RMW_MAX
                     ? select_promoted(select, instruction->b, operation <= CGEN_RMW_MIN)
                     : select_use(select, instruction->b);
    emit_loop(select, A64_UPDATE_LOOP, instruction, result, value)->variant = (uint8_t)operation;
}

void a64_select_cmpxchg(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_ref *values = ir_list(select->function, instruction).items;
    ir_type_id type = instruction->type;
    vreg expected = select_use(select, values[0]);
    vreg desired = select_use(select, values[1]);
    result = select_result_or_temporary(select, result, type);
    if (select->features & A64_LSE) {
        uint32_t word = a64_accessing(a64_ordered_swap(A64_CAS, ordering_of(instruction)), type);
        a64_emit_tied(select, type, result, word, expected, select_use(select, instruction->a),
                      desired)
            ->mode = true;
    } else {
        emit_loop(select, A64_EXCHANGE_LOOP, instruction, result, expected)->uses[2] = desired;
    }
}

/* A casp takes two pairs that start at even registers, and replaces the first. */
void a64_select_cmpxchg_words(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    const ir_ref *values = ir_list(select->function, instruction).items;
    bool has_lse = select->features & A64_LSE;
    operand_place place = has_lse ? PLACE_FIXED : PLACE_REGISTER;
    select_operand(select, select_use(select, instruction->a), OPERAND_USE, PLACE_REGISTER);
    for (uint32_t i = 0; i < 4; i++) {
        select_add_operand(select, select_use(select, values[i]), OPERAND_USE, place,
                           has_lse ? A64_X0 + i : NO_REGISTER);
    }
    for (uint32_t i = 0; i < 2; i++) {
        select_add_operand(
            select, select_result_or_temporary(select, select_many_result(select, i), IR_U64),
            has_lse ? OPERAND_RESULT : OPERAND_EARLY_RESULT, place,
            has_lse ? A64_X0 + i : NO_REGISTER);
    }
    if (!has_lse) {
        select_operand(select, select_temporary(select, IR_U32), OPERAND_EARLY_RESULT, place);
    }
    select_listed(select, A64_EXCHANGE_PAIR, IR_U64, 0)->mode = (uint8_t)ordering_of(instruction);
}

void a64_select_fence(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    uint32_t ordering = ordering_of(instruction);
    if (ordering) {
        a64_emit(select, 0, ordering == A64_ACQUIRES ? A64_DMB_ISHLD : A64_DMB_ISH, 0, 0);
    }
}
