/* Xtensa selection of whatever depends on a condition. There are no flags, and only some chips can
 * put a comparison in a register, so most conditions are a branch: to a label, or over one
 * instruction. */
#include "targets/xtensa/select.h"

/* See forms.h. `opcode ^ 1` is the opposite. */
typedef struct test {
    uint8_t opcode, float_comparison;
    vreg left, right;
    int32_t constant;
} test;

static test comparison_test(selector *select, comparison compared) {
    select_reduce_comparison(select, &compared);
    uint32_t opposite = compared.predicate & 1;
    bool is_unsigned = compared.predicate >= CGEN_ULT;
    /* Branches come in pairs for equality, signed order and unsigned order. */
    uint32_t which = (is_unsigned ? 4 : compared.predicate & 2) + opposite;
    if (!compared.right) {
        if (compared.constant == is_unsigned) {
            return (test){XT_BEQZ + (is_unsigned ? opposite : which), .left = compared.left};
        }
        if (xtensa_branch_takes(compared.constant, is_unsigned)) {
            return (test){XT_BEQI + which, .left = compared.left,
                          .constant = (int32_t)compared.constant};
        }
        compared.right = select_word_constant(select, IR_U32, compared.constant);
    }
    return (test){XT_BEQ + which, .left = compared.left, .right = compared.right};
}

static test bit_test(selector *select, xtensa_opcode opcode, ir_ref value, uint32_t bit) {
    return (test){opcode, .left = select_use(select, value), .constant = (int32_t)bit};
}

/* Whether the AND `masked` is zero. One extended operand keeps the spare bits out of it. */
static test mask_test(selector *select, const ir_instruction *masked) {
    const ir_instruction *mask = select_at(select, masked->b);
    if (mask->opcode == IR_CONST && is_power_of_two(mask->a)) {
        return bit_test(select, XT_BBCI, masked->a, lowest_bit(mask->a));
    }
    vreg left = select_use(select, masked->a);
    return (test){XT_BNONE, .left = left, .right = select_promoted(select, masked->b, false)};
}

static test integer_test(selector *select, const ir_instruction *compare) {
    int64_t constant = 1;
    select_constant(select, compare->b, &constant);
    ir_type_id type = select_at(select, compare->a)->type;
    const ir_instruction *masked = match_operation(select, compare->a, IR_AND);
    if (constant == 0 && compare->c <= CGEN_NE && masked) {
        test is_zero = mask_test(select, masked);
        is_zero.opcode ^= compare->c;
        return is_zero;
    }
    /* The sign of a narrow integer needs no extension. */
    if (type < IR_U32 && ((constant == 0 && (compare->c & ~1U) == CGEN_SLT) ||
                          (constant == -1 && (compare->c & ~1U) == CGEN_SGT))) {
        bool wants_negative = compare->c == CGEN_SLT || compare->c == CGEN_SLE;
        return bit_test(select, XT_BBCI + wants_negative, compare->a,
                        select_bits(select, type) - 1);
    }
    comparison compared;
    select_comparison(select, compare, &compared);
    return comparison_test(select, compared);
}

static test float_test(selector *select, const ir_instruction *compare) {
    /* For each pair of predicates, the first. */
    static const struct {
        uint8_t comparison, branch;
        bool swaps;
    } rows[] = {{XT_OEQ_S, XT_BT, false}, {XT_OLT_S, XT_BT, false}, {XT_OLE_S, XT_BT, false},
                {XT_OLT_S, XT_BT, true},  {XT_OLE_S, XT_BT, true},  {XT_UEQ_S, XT_BF, false},
                {XT_UN_S, XT_BF, false}};
    uint32_t row = (compare->c - CGEN_FEQ) / 2;
    vreg left = select_use(select, rows[row].swaps ? compare->b : compare->a);
    vreg right = select_use(select, rows[row].swaps ? compare->a : compare->b);
    return (test){rows[row].branch ^ (compare->c & 1), rows[row].comparison, left, right, 0};
}

static test own_test(selector *select, const ir_instruction *compare) {
    return (compare->opcode == IR_COMPARE ? integer_test : float_test)(select, compare);
}

/* Comparing again costs less than keeping the outcome, so each user in the block does. */
static test condition_test(selector *select, ir_ref condition) {
    const ir_instruction *source = select_at(select, condition);
    if (condition >= select->block_first) {
        if (source->opcode == IR_COMPARE || source->opcode == IR_FCOMPARE) {
            return own_test(select, source);
        }
        if (source->opcode == IR_TRUNC) {
            return bit_test(select, XT_BBSI, source->a, 0);
        }
        if (source->opcode == IR_NOT) {
            return (test){XT_BEQZ, .left = select_use(select, source->a)};
        }
    }
    return (test){XT_BNEZ, .left = select_use(select, condition)};
}

static record *emit_test(selector *select, xtensa_form form, vreg result, test when) {
    record *item = select_emit(select, form, IR_U32, result);
    item->variant = when.opcode;
    item->mode = when.float_comparison;
    item->uses[2] = when.left;
    item->uses[3] = when.right;
    item->immediate = when.constant;
    return item;
}

static void branch_on(selector *select, test when, uint32_t label) {
    select_target(select, emit_test(select, XTENSA_BRANCH, 0, when), label);
}

void xtensa_branch(selector *select, ir_ref condition, bool when, uint32_t label) {
    test holds = condition_test(select, condition);
    holds.opcode ^= !when;
    branch_on(select, holds, label);
}

void xtensa_branch_constant(selector *select, cgen_predicate predicate, vreg value,
                            uint64_t constant, uint32_t label) {
    comparison compared = {predicate, IR_U32, value, 0, sign_extend(constant, 32)};
    branch_on(select, comparison_test(select, compared), label);
}

void xtensa_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label) {
    vreg bits = select_word_constant(select, IR_U32, (int64_t)mask);
    branch_on(select, (test){XT_BBS, .left = bits, .right = index}, label);
}

record *xtensa_jump_table(selector *select, vreg index) {
    return xtensa_emit(select, XTENSA_TABLE, 0, select_temporary(select, IR_POINTER), index, 0);
}

/* result = start; if the test holds, `opcode` with `constant`. */
static record *change_if(selector *select, vreg result, vreg start, test when, xtensa_opcode opcode,
                         int32_t constant) {
    record *item = emit_test(select, XTENSA_CONDITIONAL, result, when);
    item->flags = start ? RECORD_TIED : RECORD_EARLY;
    item->uses[0] = start;
    item->detail = (uint16_t)opcode;
    item->offset = constant;
    return item;
}

void xtensa_step_if(selector *select, vreg result, vreg value, ir_ref condition, int32_t step) {
    change_if(select, result, value, condition_test(select, condition), XT_ADDI_N, step);
}

void xtensa_select_compare(selector *select, const ir_instruction *instruction, vreg result) {
    test holds = own_test(select, instruction);
    if (holds.opcode == XT_BEQZ) {
        vreg zeros = xtensa_registers(select, XT_NSAU, 0, holds.left, 0);
        xtensa_immediate(select, XT_SRLI, result, zeros, 5);
    } else if (holds.opcode == XT_BNEZ) {
        select_with_constant(select, IR_UMIN, IR_U32, result, holds.left, 1);
    } else if (holds.opcode == XT_BLTZ || holds.opcode == XT_BBSI) {
        uint32_t bit = holds.opcode == XT_BLTZ ? 31 : (uint32_t)holds.constant;
        xtensa_immediate(select, XT_EXTUI, result, holds.left, xtensa_field(bit, 1));
    } else if ((holds.opcode == XT_BLT || holds.opcode == XT_BLTU) &&
               (select->features & XTENSA_SALT)) {
        xtensa_registers(select, holds.opcode == XT_BLT ? XT_SALT : XT_SALTU, result, holds.left,
                         holds.right);
    } else {
        change_if(select, result, 0, holds, XT_MOVI, 1);
    }
}

/* Whether `value` is an integer that MOVI holds. */
static bool is_small(const selector *select, ir_ref value, int32_t *small) {
    ir_type_id type = select_at(select, value)->type;
    int64_t constant;
    if (type == IR_F32 || !select_constant(select, value, &constant)) {
        return false;
    }
    *small = (int32_t)(type == IR_U1 ? constant & 1 : constant);
    return fits_signed(constant, 12);
}

void xtensa_select_select(selector *select, const ir_instruction *instruction, vreg result) {
    test holds = condition_test(select, instruction->a);
    ir_ref chosen = instruction->b;
    ir_ref start = instruction->c;
    bool is_move = holds.opcode >= XT_BEQZ && instruction->type != IR_F32;
    /* A constant is the cheapest start for a move, and the cheapest thing to branch over. */
    if (select_at(select, is_move ? chosen : start)->opcode == IR_CONST) {
        chosen = instruction->c;
        start = instruction->b;
        holds.opcode ^= 1;
    }
    int32_t small = 0;
    int32_t first = 0;
    vreg value = !is_move && is_small(select, chosen, &small) ? 0 : select_use(select, chosen);
    vreg from = !value && is_small(select, start, &first) ? 0 : select_use(select, start);
    if (is_move) {
        xtensa_tied(select, XT_MOVEQZ + (holds.opcode - XT_BEQZ), result, from, value, holds.left);
        return;
    }
    xtensa_opcode opcode = !value ? XT_MOVI : instruction->type == IR_F32 ? XT_MOV_S : XT_MOV_N;
    record *item = change_if(select, result, from, holds, opcode, small);
    item->uses[1] = value;
    item->target = (uint32_t)first;
}

void xtensa_select_trap_if(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    change_if(select, 0, 0, condition_test(select, instruction->a), XT_ILL, 0);
}
