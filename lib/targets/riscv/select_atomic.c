/* RISC-V selection of atomics, by the psABI's mapping. With the A extension, words have AMOs and
 * loops of lr and sc, and legalize builds smaller sizes on those. Without it the one core masks
 * interrupts around plain accesses, which takes machine mode. */
#include "ir/meaning.h"
#include "targets/riscv/select.h"

static void fence_if(selector *select, bool is_needed, uint32_t pattern) {
    if (is_needed) {
        riscv_registers(select, pattern, 0, 0, 0);
    }
}

void riscv_select_fence(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    static const uint32_t fences[] = {[CGEN_ACQUIRE] = RISCV_FENCE_R_RW,
                                      [CGEN_RELEASE] = RISCV_FENCE_RW_W,
                                      [CGEN_ACQ_REL] = RISCV_FENCE_TSO,
                                      [CGEN_SEQ_CST] = RISCV_FENCE_RW_RW};
    uint32_t pattern = fences[select_ordering(instruction)];
    fence_if(select, pattern != 0, pattern);
}

void riscv_select_atomic_load(selector *select, const ir_instruction *instruction, vreg result) {
    fence_if(select, select_ordering(instruction) == CGEN_SEQ_CST, RISCV_FENCE_RW_RW);
    select_load(select, instruction, result);
    fence_if(select, select_acquires(instruction), RISCV_FENCE_R_RW);
}

void riscv_select_atomic_store(selector *select, const ir_instruction *instruction, vreg result) {
    fence_if(select, select_releases(instruction), RISCV_FENCE_RW_W);
    riscv_select_store(select, instruction, result);
    fence_if(select, select_ordering(instruction) == CGEN_SEQ_CST, RISCV_FENCE_RW_RW);
}

/* Masks interrupts, and loads `old`. Gives the former mstatus. */
static vreg begin_masked(selector *select, ir_type_id type, vreg old, const address *place) {
    vreg status = riscv_registers(select, RISCV_CSRRCI | RISCV_MSTATUS | RISCV_MSTATUS_MIE << 15,
                                  riscv_temporary(select), 0, 0);
    riscv_load(select, type, old, place);
    return status;
}

/* Interrupts come back only if they were on. */
static void end_masked(selector *select, vreg status) {
    vreg enabled =
        riscv_immediate(select, RISCV_ANDI, riscv_temporary(select), status, RISCV_MSTATUS_MIE);
    riscv_registers(select, RISCV_CSRRS | RISCV_MSTATUS, 0, enabled, 0);
}

static void update_masked(selector *select, const ir_instruction *instruction, vreg old,
                          vreg pointer, vreg value) {
    cgen_rmw operation = ir_access_rmw(instruction->c);
    address place = {.base_kind = BASE_REGISTER, .base = pointer};
    vreg status = begin_masked(select, instruction->type, old, &place);
    if (operation != CGEN_RMW_XCHG) {
        vreg updated = riscv_temporary(select);
        riscv_binary(select, meaning_rmw_opcode(operation), select->word, updated, old, value);
        value = updated;
    }
    riscv_store(select, instruction->type, value, &place);
    end_masked(select, status);
}

static record *retry_loop(selector *select, uint32_t form, const ir_instruction *instruction,
                          vreg old, vreg pointer, vreg value) {
    uint32_t size = riscv_size_of(select, instruction->type);
    uint32_t load = riscv_atomic_pattern(RISCV_LR, size) |
                    (select_acquires(instruction) ? RISCV_ACQUIRE : 0) |
                    (select_ordering(instruction) == CGEN_SEQ_CST ? RISCV_RELEASE : 0);
    record *item = riscv_emit(select, form, load, old, pointer, value);
    item->immediate = (int32_t)(riscv_atomic_pattern(RISCV_SC, size) |
                                (select_releases(instruction) ? RISCV_RELEASE : 0));
    item->flags = RECORD_EARLY;
    return item;
}

void riscv_select_atomic_rmw(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint8_t operations[] = {
        [CGEN_RMW_XCHG] = RISCV_AMOSWAP, [CGEN_RMW_ADD] = RISCV_AMOADD,
        [CGEN_RMW_SUB] = RISCV_AMOADD,   [CGEN_RMW_AND] = RISCV_AMOAND,
        [CGEN_RMW_OR] = RISCV_AMOOR,     [CGEN_RMW_XOR] = RISCV_AMOXOR,
        [CGEN_RMW_MAX] = RISCV_AMOMAX,   [CGEN_RMW_MIN] = RISCV_AMOMIN,
        [CGEN_RMW_UMAX] = RISCV_AMOMAXU, [CGEN_RMW_UMIN] = RISCV_AMOMINU};
    cgen_rmw operation = ir_access_rmw(instruction->c);
    ir_type_id type = instruction->type;
    vreg pointer = select_use(select, instruction->a);
    vreg value = riscv_use(select, instruction->b);
    if (!(select->features & RISCV_A)) {
        update_masked(select, instruction, select_result_or_temporary(select, result, type),
                      pointer, value);
        return;
    }
    if (operation == CGEN_RMW_NAND) {
        retry_loop(select, RISCV_NAND_LOOP, instruction,
                   select_result_or_temporary(select, result, type), pointer, value);
        return;
    }
    if (operation == CGEN_RMW_SUB) {
        value = riscv_registers(select, RISCV_SUB, riscv_temporary(select), 0, value);
    }
    uint32_t pattern = riscv_atomic_pattern(operations[operation], riscv_size_of(select, type)) |
                       (select_acquires(instruction) ? RISCV_ACQUIRE : 0) |
                       (select_releases(instruction) ? RISCV_RELEASE : 0);
    riscv_registers(select, pattern, result, pointer, value);
}

void riscv_select_cmpxchg(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_ref *values = ir_list(select->function, instruction).items;
    ir_type_id type = instruction->type;
    vreg pointer = select_use(select, instruction->a);
    vreg expected =
        riscv_is_zero(select, values[0]) ? 0 : select_promoted(select, values[0], false);
    vreg desired = riscv_use(select, values[1]);
    vreg old = select_result_or_temporary(select, result, type);
    if (select->features & RISCV_A) {
        retry_loop(select, RISCV_EXCHANGE_LOOP, instruction, old, pointer, expected)->uses[2] =
            desired;
        return;
    }
    vreg status =
        begin_masked(select, type, old, &(address){.base_kind = BASE_REGISTER, .base = pointer});
    record *store =
        riscv_emit(select, RISCV_GUARD, riscv_sized(RISCV_STORE, riscv_size_of(select, type)), 0,
                   old, expected);
    store->variant = RISCV_EQ;
    store->uses[2] = pointer;
    store->uses[3] = desired;
    end_masked(select, status);
}
