/* What the files of RISC-V's instruction selection share. */
#ifndef TARGETS_RISCV_SELECT_H
#define TARGETS_RISCV_SELECT_H

#include "codegen/select_word.h"
#include "targets/riscv/forms.h"

static inline record *riscv_emit(selector *select, uint32_t form, uint32_t pattern, vreg result,
                                 vreg left, vreg right) {
    record *item = select_emit(select, form, IR_VOID, result);
    item->offset = (int32_t)pattern;
    item->uses[0] = left;
    item->uses[1] = right;
    return item;
}

/* These two give `result`. */
static inline vreg riscv_registers(selector *select, uint32_t pattern, vreg result, vreg left,
                                   vreg right) {
    riscv_emit(select, RISCV_REGISTERS, pattern, result, left, right);
    return result;
}

static inline vreg riscv_immediate(selector *select, uint32_t pattern, vreg result, vreg left,
                                   int64_t immediate) {
    riscv_emit(select, RISCV_IMMEDIATE, pattern, result, left, 0)->immediate = (int32_t)immediate;
    return result;
}

static inline vreg riscv_temporary(selector *select) {
    return select_temporary(select, select->word);
}

/* Whether `value` is a constant of all zeros. */
static inline bool riscv_is_zero(const selector *select, ir_ref value) {
    const ir_instruction *instruction = select_at(select, value);
    return instruction->opcode == IR_CONST && !ir_constant_bits(instruction);
}

/* As select_use(), but an integer zero is x0. */
static inline vreg riscv_use(selector *select, ir_ref value) {
    return riscv_is_zero(select, value) && select_at(select, value)->type <= IR_POINTER
               ? 0
               : select_use(select, value);
}

static inline uint32_t riscv_size_of(const selector *select, ir_type_id type) {
    return type <= IR_U64       ? 1U << (type - IR_U8)
           : type == IR_POINTER ? riscv_word_size(select->features)
                                : 2U << (type - IR_F16);
}

/* Makes the record of a load, a store of `value`, or an addi. */
void riscv_access(selector *select, uint32_t pattern, vreg result, vreg value,
                  const address *place);
/* Loads the eight bytes `bits` from the literal pool. */
void riscv_load_literal(selector *select, ir_type_id type, vreg result, uint64_t bits);
/* Puts 0 or 1 in `result` for the IR_FCOMPARE, or for its opposite if the predicate is odd. */
void riscv_compare_floats(selector *select, const ir_instruction *compare, vreg result);
/* result = left `condition` right ? if_true : if_false */
void riscv_choose(selector *select, ir_type_id type, vreg result, riscv_condition condition,
                  const vreg uses[RECORD_USES]);

/* The steps of codegen/machine.h. */
void riscv_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);
void riscv_load_address(selector *select, vreg result, const address *place);
void riscv_load(selector *select, ir_type_id type, vreg result, const address *place);
void riscv_load_signed(selector *select, ir_type_id type, vreg result, const address *place);
void riscv_store(selector *select, ir_type_id type, vreg value, const address *place);
void riscv_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
void riscv_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                  vreg right);
bool riscv_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                           vreg left, int64_t constant);
void riscv_branch(selector *select, ir_ref condition, bool when, uint32_t label);
void riscv_branch_constant(selector *select, cgen_predicate predicate, vreg value,
                           uint64_t constant, uint32_t label);
void riscv_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label);
record *riscv_jump_table(selector *select, vreg index);
record *riscv_call(selector *select, const call_site *site);
bool riscv_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset);

instruction_selector riscv_select_field, riscv_select_subtract, riscv_select_ptr_index,
    riscv_select_absolute, riscv_select_rotate, riscv_select_compare, riscv_select_select,
    riscv_select_trap_if;
instruction_selector riscv_select_float, riscv_select_fcompare, riscv_select_float_convert,
    riscv_select_int_to_float, riscv_select_float_to_int, riscv_select_bitcast;
instruction_selector riscv_select_symbol, riscv_select_thread_local, riscv_select_store,
    riscv_select_alloca, riscv_select_stack, riscv_select_va_start;
instruction_selector riscv_select_atomic_load, riscv_select_atomic_store, riscv_select_atomic_rmw,
    riscv_select_cmpxchg, riscv_select_fence;

/* READ_REGISTER, WRITE_REGISTER and WAIT. */
instruction_selector riscv_select_system;

#endif
