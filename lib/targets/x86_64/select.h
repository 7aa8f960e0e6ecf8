/* What the files of x86-64's instruction selection share. */
#ifndef TARGETS_X86_64_SELECT_H
#define TARGETS_X86_64_SELECT_H

#include "codegen/select.h"
#include "targets/x86_64/forms.h"

/* The r/m operand `value`, which may stay in its spill slot. */
static inline address x86_direct(vreg value) {
    return (address){.base_kind = X86_DIRECT, .base = value};
}

/* A record of one instruction on `rm`. */
static inline record *x86_emit(selector *select, uint32_t form, ir_type_id type, vreg result,
                               uint32_t opcode, const address *rm) {
    record *item = select_emit(select, form, type, result);
    item->detail = (uint16_t)opcode;
    item->mode =
        (uint8_t)(rm->base_kind | (rm->index ? X86_INDEXED : 0) | rm->shift << X86_SCALE_SHIFT);
    item->flags = rm->base_kind == X86_DIRECT ? RECORD_USE_IN_SLOT : 0;
    *(rm->base_kind == BASE_SYMBOL || rm->base_kind == X86_LITERAL ? &item->target
                                                                   : &item->uses[1]) = rm->base;
    item->uses[2] = rm->index;
    item->offset = rm->offset;
    return item;
}

/* `value` as an r/m operand: the memory that it is loaded from if that is possible, and if an
 * access of `type` stays within the load. */
static inline void x86_operand(selector *select, ir_ref value, ir_type_id type, address *rm) {
    if (select_can_fuse_load(select, value) && select_at(select, value)->type >= type) {
        select_address(select, select_at(select, value)->a, rm);
    } else {
        *rm = x86_direct(select_use(select, value));
    }
}

/* Whether `value` is a constant that an instruction of its own size can hold. */
static inline bool x86_immediate(const selector *select, ir_ref value, int32_t *immediate) {
    int64_t constant;
    if (!select_constant(select, value, &constant) || !fits_signed(constant, 32)) {
        return false;
    }
    *immediate =
        select_at(select, value)->type == IR_U1 ? (int32_t)constant & 1 : (int32_t)constant;
    return true;
}

/* The shortest of add, cmp and the like, for `immediate` on exactly the bytes of `type`. */
static inline uint32_t x86_alu_immediate_opcode(ir_type_id type, int32_t immediate) {
    return x86_sized(
        type > IR_U8 && fits_signed(immediate, 8) ? X86_ALU_IMMEDIATE_8 : X86_ALU_IMMEDIATE, type);
}

/* The type in which arithmetic on `type` is done. */
static inline ir_type_id x86_promoted(ir_type_id type) {
    return type < IR_U32 ? IR_U32 : type;
}

/* result = value; op result, rm */
record *x86_binary(selector *select, ir_type_id type, vreg result, uint32_t opcode, vreg value,
                   const address *rm);
/* `instruction` as `opcode`, with a load as its second operand where that is possible. */
void x86_two_operands(selector *select, const ir_instruction *instruction, vreg result,
                      uint32_t opcode);
/* result = value; op /digit result, immediate */
void x86_in_place(selector *select, ir_type_id type, vreg result, uint32_t opcode, uint32_t digit,
                  vreg value, int32_t immediate);
void x86_alu_immediate(selector *select, ir_type_id type, vreg result, uint32_t operation,
                       vreg value, int32_t immediate);
/* False, having made nothing, if one lea cannot multiply by `factor`. */
bool x86_multiply_by_lea(selector *select, ir_type_id type, vreg result, ir_ref value,
                         int64_t factor);
/* mul or div of rax by `right`; `mode` is an x86_preparation. Either half of the outcome may be 0,
 * for unused. */
record *x86_on_accumulator(selector *select, ir_type_id type, uint32_t digit, vreg left, vreg right,
                           vreg low, vreg high, uint32_t mode);
/* result = `condition` after comparing left with right ? if_true : if_false */
void x86_choose(selector *select, ir_type_id type, vreg result, x86_condition condition, vreg left,
                vreg right, vreg if_true, vreg if_false);

/* result = `value` is negative ? if_true : if_false. It is a u64, unless `type` is u32. */
void x86_choose_by_sign(selector *select, ir_type_id type, vreg result, vreg value, vreg if_true,
                        vreg if_false);

void x86_constant(selector *select, ir_type_id type, vreg result, uint64_t bits);
vreg x86_scale_index(selector *select, ir_ref index, uint32_t factor);
void x86_load_address(selector *select, vreg result, const address *place);
void x86_load(selector *select, ir_type_id type, vreg result, const address *place);
void x86_store(selector *select, ir_type_id type, vreg value, const address *place);
void x86_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
void x86_operate(selector *select, ir_opcode opcode, vreg result, vreg value, int64_t constant);
void x86_branch(selector *select, ir_ref condition, bool when, uint32_t label);
void x86_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label);
void x86_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label);
record *x86_jump_table(selector *select, vreg index);
record *x86_call(selector *select, const call_site *site);
bool x86_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset);
/* select_address() for a record that may be a branch, whose `target` is a label and no symbol. */
void x86_address_for_branch(selector *select, ir_ref pointer, address *place);

/* How to set the flags, and which of their states means true. */
typedef struct x86_flag_test {
    address rm;
    vreg reg;
    uint32_t opcode;
    uint32_t kind; /* the X86_TEST_MASK bits of the mode */
    int32_t immediate;
    x86_condition condition;
} x86_flag_test;

/* Whether a locked instruction can set the flags for `compare`, whose condition is in `test`. If
 * so, the test has to be made. */
bool x86_match_locked(selector *select, const ir_instruction *compare, x86_flag_test *test);
/* Likewise for whether the AND `masked` is not zero. */
bool x86_match_locked_bit(selector *select, const ir_instruction *masked, x86_flag_test *test);
/* Makes such an AND if it gives 0 or 1. */
bool x86_select_locked_bit(selector *select, const ir_instruction *masked, vreg result);

/* Makes the chain of a COMPARE_WORDS, and gives the state of the flags that means true. */
x86_condition x86_compare_words(selector *select, const ir_instruction *compare);
/* Makes the ADD or SUB `sum` if one of its terms is a comparison that the carry flag can hold. */
bool x86_select_carry_term(selector *select, const ir_instruction *sum, vreg result);

/* op [pointer], change; `lock` is X86_LOCK or 0. */
void x86_update_memory(selector *select, ir_ref pointer, uint32_t operation, ir_ref change,
                       uint32_t lock);
/* The x86_alu of an IR operation that has one, else X86_CMP. */
uint32_t x86_alu_of(ir_opcode opcode);
uint32_t x86_alu_of_update(cgen_rmw operation);
/* Makes the SELECT `choice` if it takes the lesser or the greater of two floats. */
bool x86_select_float_extreme(selector *select, const ir_instruction *choice, vreg result);
/* A listed x87 record on `count` uses of type `source`; `operation` is up to two instructions. */
record *x86_x87(selector *select, ir_type_id type, vreg result, ir_type_id source, const vreg *uses,
                uint32_t count, uint32_t operation);

instruction_selector x86_select_alu, x86_select_multiply, x86_select_high_multiply,
    x86_select_divide, x86_select_shift, x86_select_negate, x86_select_extreme, x86_select_absolute,
    x86_select_bit_count, x86_select_byte_swap, x86_select_extension;
instruction_selector x86_select_carry_chain, x86_select_or;
instruction_selector x86_select_condition, x86_select_unsigned_product_overflows, x86_select_select,
    x86_select_trap_if;
instruction_selector x86_select_wide_const, x86_select_float_binary, x86_select_float_sign,
    x86_select_float_unary, x86_select_fma, x86_select_float_convert, x86_select_int_to_float,
    x86_select_uint_to_float, x86_select_float_to_int, x86_select_float_to_uint, x86_select_bitcast;
instruction_selector x86_select_symbol, x86_select_thread_local, x86_select_ptr_index,
    x86_select_store, x86_select_alloca, x86_select_stack, x86_select_va_start;
instruction_selector x86_select_atomic_store, x86_select_atomic_rmw, x86_select_cmpxchg,
    x86_select_cmpxchg_words, x86_select_fence;

#endif
