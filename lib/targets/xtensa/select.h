/* What the files of Xtensa's instruction selection share. */
#ifndef TARGETS_XTENSA_SELECT_H
#define TARGETS_XTENSA_SELECT_H

#include "codegen/match.h"
#include "codegen/select_word.h"
#include "targets/xtensa/forms.h"

static inline record *xtensa_emit(selector *select, xtensa_form form, xtensa_opcode opcode,
                                  vreg result, vreg left, vreg right) {
    record *item = select_emit(select, form, IR_U32, result);
    item->detail = (uint16_t)opcode;
    item->uses[0] = left;
    item->uses[1] = right;
    return item;
}

/* These two take 0 for a new integer register, and give the result. */
static inline vreg xtensa_registers(selector *select, xtensa_opcode opcode, vreg result, vreg left,
                                    vreg right) {
    result = select_result_or_temporary(select, result, IR_U32);
    xtensa_emit(select, XTENSA_REGISTERS, opcode, result, left, right);
    return result;
}

static inline vreg xtensa_immediate(selector *select, xtensa_opcode opcode, vreg result, vreg value,
                                    int32_t immediate) {
    result = select_result_or_temporary(select, result, IR_U32);
    xtensa_emit(select, XTENSA_IMMEDIATE, opcode, result, value, 0)->immediate = immediate;
    return result;
}

/* result = start; opcode result, left, right */
static inline record *xtensa_tied(selector *select, xtensa_opcode opcode, vreg result, vreg start,
                                  vreg left, vreg right) {
    record *item = xtensa_emit(select, XTENSA_TIED, opcode, result, start, left);
    item->uses[2] = right;
    item->flags = RECORD_TIED;
    return item;
}

/* result = the low word of high:low, shifted right by `count`, from 0 to 31. */
void xtensa_funnel(selector *select, vreg result, vreg high, vreg low, uint32_t count);
/* result = value + `step` if the u1 `condition` holds, else value. `step` is 1 or -1. */
void xtensa_step_if(selector *select, vreg result, vreg value, ir_ref condition, int32_t step);

void xtensa_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);
void xtensa_load_address(selector *select, vreg result, const address *place);
void xtensa_load(selector *select, ir_type_id type, vreg result, const address *place);
void xtensa_load_signed(selector *select, ir_type_id type, vreg result, const address *place);
void xtensa_store(selector *select, ir_type_id type, vreg value, const address *place);
void xtensa_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
void xtensa_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                   vreg right);
bool xtensa_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                            vreg left, int64_t constant);
void xtensa_branch(selector *select, ir_ref condition, bool when, uint32_t label);
void xtensa_branch_constant(selector *select, cgen_predicate predicate, vreg value,
                            uint64_t constant, uint32_t label);
void xtensa_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label);
record *xtensa_jump_table(selector *select, vreg index);
record *xtensa_call(selector *select, const call_site *site);
const char *xtensa_tail_call_fault(const selector *select, const call_site *site);
bool xtensa_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset);

instruction_selector xtensa_select_sum, xtensa_select_field, xtensa_select_or, xtensa_select_unary,
    xtensa_select_ptr_index, xtensa_select_float, xtensa_select_conversion;
instruction_selector xtensa_select_compare, xtensa_select_select, xtensa_select_trap_if;
instruction_selector xtensa_select_symbol, xtensa_select_thread_local, xtensa_select_access,
    xtensa_select_alloca, xtensa_select_stack, xtensa_select_return_address, xtensa_select_va_start,
    xtensa_select_atomic;

/* READ_REGISTER, WRITE_REGISTER and WAIT. */
instruction_selector xtensa_select_system;

#endif
