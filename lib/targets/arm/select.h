/* What the files of Arm's instruction selection share. */
#ifndef TARGETS_ARM_SELECT_H
#define TARGETS_ARM_SELECT_H

#include "codegen/match.h"
#include "codegen/select_word.h"
#include "targets/arm/forms.h"

/* A record whose `immediate` is its instruction. */
static inline record *arm_emit(selector *select, uint32_t form, ir_type_id type, vreg result,
                               uint32_t opcode, vreg left, vreg right) {
    record *item = select_emit(select, form, type, result);
    item->immediate = (int32_t)opcode;
    item->uses[0] = left;
    item->uses[1] = right;
    return item;
}

/* result = left `operation` right, with a thumb_shift() on the latter. */
void arm_operate(selector *select, uint32_t operation, vreg result, vreg left, vreg right,
                 uint32_t shift);
/* result = `condition` after comparing left with right ? left : right */
void arm_choose(selector *select, vreg result, nzcv_condition condition, vreg left, vreg right);
/* Calls a function that takes up to two words, and gives one. */
void arm_call_helper(selector *select, const char *name, vreg result, vreg first, vreg second);
void arm_float_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);

/* The steps of the machine. */
void arm_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);
void arm_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
void arm_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                vreg right);
bool arm_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                         vreg left, int64_t constant);
void arm_load_address(selector *select, vreg result, const address *place);
void arm_load(selector *select, ir_type_id type, vreg result, const address *place);
void arm_load_signed(selector *select, ir_type_id type, vreg result, const address *place);
void arm_store(selector *select, ir_type_id type, vreg value, const address *place);
void arm_branch(selector *select, ir_ref condition, bool when, uint32_t label);
void arm_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label);
void arm_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label);
record *arm_jump_table(selector *select, vreg index);
record *arm_call(selector *select, const call_site *site);

instruction_selector arm_select_sum, arm_select_logic, arm_select_right_shift,
    arm_select_high_multiply, arm_select_absolute, arm_select_bits, arm_select_carry_chain;
instruction_selector arm_select_condition, arm_select_select, arm_select_trap_if;
instruction_selector arm_select_float, arm_select_fma, arm_select_int_to_float,
    arm_select_float_to_int, arm_select_bitcast;
instruction_selector arm_select_load, arm_select_store, arm_select_ptr_index, arm_select_symbol,
    arm_select_thread_local, arm_select_alloca, arm_select_stack, arm_select_va_start;
instruction_selector arm_select_fence, arm_select_atomic_load, arm_select_atomic_store,
    arm_select_atomic_rmw, arm_select_cmpxchg, arm_select_cmpxchg_words;

/* READ_REGISTER, WRITE_REGISTER and WAIT. */
instruction_selector arm_select_system;

#endif
