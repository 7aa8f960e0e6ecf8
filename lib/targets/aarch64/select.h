/* What the files of AArch64's instruction selection share. */
#ifndef TARGETS_AARCH64_SELECT_H
#define TARGETS_AARCH64_SELECT_H

#include "codegen/match.h"
#include "codegen/select_word.h"
#include "targets/aarch64/forms.h"

/* A record whose template is `word`. */
static inline record *a64_record(selector *select, uint32_t form, ir_type_id type, vreg result,
                                 uint32_t word, vreg first, vreg second) {
    record *item = select_emit(select, form, type, result);
    item->immediate = (int32_t)word;
    item->uses[0] = first;
    item->uses[1] = second;
    return item;
}

/* One instruction. */
static inline record *a64_emit(selector *select, vreg result, uint32_t word, vreg rn, vreg rm) {
    return a64_record(select, A64_PLAIN, IR_VOID, result, word, rn, rm);
}

/* Likewise into a new register of `type`, which it gives. */
vreg a64_compute(selector *select, ir_type_id type, uint32_t word, vreg rn, vreg rm);
/* One instruction that also reads its destination, which starts as `start`. */
record *a64_emit_tied(selector *select, ir_type_id type, vreg result, uint32_t word, vreg start,
                      vreg rn, vreg rm);

/* A value as Rm of a sum, with the fields that shift or extend it; 0 if it stands as it is. */
typedef struct a64_operand {
    ir_ref value;
    uint32_t fields;
} a64_operand;

a64_operand a64_match_addend(const selector *select, ir_ref value);
/* The u32 of which the index `value` is the extension, if it is best to use that; else 0. */
ir_ref a64_short_index(const selector *select, ir_ref value);

/* result = `condition` after comparing left with right, or with 0 ? left : `word`'s function of
 * `other`. */
void a64_choose(selector *select, ir_type_id type, vreg result, uint32_t word,
                nzcv_condition condition, vreg left, vreg right, vreg other);
/* Whether the ZEXT or SEXT `instruction` could be made straight from the flags, and was. */
bool a64_extend_condition(selector *select, const ir_instruction *instruction, vreg result);
/* The load `instruction`, with `word` as A64_LOADS or A64_LOADS_SIGNED. */
void a64_load_as(selector *select, const ir_instruction *instruction, uint32_t word, vreg result);

/* The machine's hooks. */
void a64_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);
void a64_load_address(selector *select, vreg result, const address *place);
void a64_load(selector *select, ir_type_id type, vreg result, const address *place);
void a64_store(selector *select, ir_type_id type, vreg value, const address *place);
void a64_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
void a64_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                vreg right);
bool a64_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                         vreg left, int64_t constant);
void a64_branch(selector *select, ir_ref condition, bool when, uint32_t label);
void a64_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label);
void a64_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label);
record *a64_jump_table(selector *select, vreg index);
record *a64_call(selector *select, const call_site *site);
bool a64_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset);

instruction_selector a64_select_sum, a64_select_multiply, a64_select_logic, a64_select_shift,
    a64_select_absolute, a64_select_bit_count, a64_select_reversal, a64_select_carry_chain,
    a64_select_extension, a64_select_ptr_index;
instruction_selector a64_select_condition, a64_select_select, a64_select_trap_if;
instruction_selector a64_select_wide_const, a64_select_float, a64_select_copysign, a64_select_fma,
    a64_select_float_convert, a64_select_int_to_float, a64_select_float_to_int, a64_select_bitcast;
instruction_selector a64_select_simd;
instruction_selector a64_select_symbol, a64_select_thread_local, a64_select_load, a64_select_store,
    a64_select_alloca, a64_select_stack, a64_select_va_start;
instruction_selector a64_select_atomic_load, a64_select_atomic_store, a64_select_atomic_rmw,
    a64_select_cmpxchg, a64_select_cmpxchg_words, a64_select_fence;

#endif
