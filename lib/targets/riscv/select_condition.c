/* RISC-V selection of comparisons, and of the branches and choices that test two registers. */
#include "targets/riscv/select.h"

#include <string.h>

typedef struct register_test {
    riscv_condition condition;
    vreg left, right; /* 0 is x0 */
} register_test;

static register_test in_registers(selector *select, comparison *test) {
    static const uint8_t conditions[] = {[CGEN_EQ] = RISCV_EQ,   [CGEN_NE] = RISCV_NE,
                                         [CGEN_SLT] = RISCV_LT,  [CGEN_SGE] = RISCV_GE,
                                         [CGEN_ULT] = RISCV_LTU, [CGEN_UGE] = RISCV_GEU};
    select_reduce_comparison(select, test);
    riscv_condition condition = conditions[test->predicate];
    if (test->right || test->constant == 0) {
        return (register_test){condition, test->left, test->right};
    }
    if (test->constant == 1 && condition >= RISCV_LTU) {
        return (register_test){condition == RISCV_LTU ? RISCV_EQ : RISCV_NE, test->left, 0};
    }
    if (test->constant == 1 && condition >= RISCV_LT) {
        return (register_test){condition ^ 1, 0, test->left}; /* x < 1 is 0 >= x */
    }
    return (register_test){condition, test->left,
                           select_word_constant(select, test->type, test->constant)};
}

/* A mask of one high bit needs no constant: a shift moves that bit to the sign. */
static bool test_single_bit(selector *select, const ir_instruction *compare, register_test *test) {
    const ir_instruction *masked = select_at(select, compare->a);
    if (masked->opcode != IR_AND || compare->c > CGEN_NE || !riscv_is_zero(select, compare->b) ||
        !select_can_fuse(select, compare->a)) {
        return false;
    }
    const ir_instruction *mask = select_at(select, masked->b);
    uint64_t bit = ir_constant_bits(mask);
    if (mask->opcode != IR_CONST || !is_power_of_two(bit) || fits_signed((int64_t)bit, 12)) {
        return false;
    }
    vreg value = select_low_bits(select, masked->a);
    uint32_t count = select_bits(select, select->word) - 1 - lowest_bit(bit);
    *test = (register_test){
        compare->c == CGEN_NE ? RISCV_LT : RISCV_GE,
        riscv_immediate(select, RISCV_SLLI, riscv_temporary(select), value, count), 0};
    return true;
}

static register_test test_condition(selector *select, ir_ref condition) {
    const ir_instruction *source = select_at(select, condition);
    register_test test;
    if (source->opcode == IR_FCOMPARE && select_can_fuse(select, condition)) {
        test = (register_test){source->c & 1 ? RISCV_EQ : RISCV_NE, riscv_temporary(select), 0};
        riscv_compare_floats(select, source, test.left);
        return test;
    }
    if (source->opcode == IR_COMPARE && select_can_fuse(select, condition) &&
        test_single_bit(select, source, &test)) {
        return test;
    }
    comparison compared;
    select_condition(select, condition, &compared);
    return in_registers(select, &compared);
}

static record *emit_test(selector *select, uint32_t form, uint32_t pattern, register_test test) {
    record *item = riscv_emit(select, form, pattern, 0, test.left, test.right);
    item->variant = (uint8_t)test.condition;
    return item;
}

void riscv_branch(selector *select, ir_ref condition, bool when, uint32_t label) {
    register_test test = test_condition(select, condition);
    test.condition ^= !when;
    select_target(select, emit_test(select, RISCV_BRANCH, 0, test), label);
}

void riscv_branch_constant(selector *select, cgen_predicate predicate, vreg value,
                           uint64_t constant, uint32_t label) {
    comparison compared = {predicate, select->word, value, 0,
                           sign_extend(constant, select_bits(select, select->word))};
    select_target(select, emit_test(select, RISCV_BRANCH, 0, in_registers(select, &compared)),
                  label);
}

void riscv_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label) {
    vreg bits = select_word_constant(select, select->word, (int64_t)mask);
    bits = riscv_registers(select, RISCV_SRL, riscv_temporary(select), bits, index);
    bits = riscv_immediate(select, RISCV_ANDI, riscv_temporary(select), bits, 1);
    select_target(select, emit_test(select, RISCV_BRANCH, 0, (register_test){RISCV_NE, bits, 0}),
                  label);
}

record *riscv_jump_table(selector *select, vreg index) {
    select_operand(select, index, OPERAND_USE, PLACE_REGISTER);
    select_operand(select, riscv_temporary(select), OPERAND_EARLY_RESULT, PLACE_REGISTER);
    return select_listed(select, RISCV_JUMP_TABLE, IR_POINTER, 0);
}

void riscv_choose(selector *select, ir_type_id type, vreg result, riscv_condition condition,
                  const vreg uses[RECORD_USES]) {
    record *item = select_emit(select, RISCV_CHOOSE, type, result);
    item->variant = (uint8_t)condition;
    memcpy(item->uses, uses, sizeof item->uses);
}

void riscv_select_select(selector *select, const ir_instruction *instruction, vreg result) {
    register_test test = test_condition(select, instruction->a);
    vreg if_true = riscv_use(select, instruction->b);
    vreg if_false = riscv_use(select, instruction->c);
    riscv_choose(select, instruction->type, result, test.condition,
                 (const vreg[]){test.left, test.right, if_true, if_false});
}

void riscv_select_trap_if(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    emit_test(select, RISCV_GUARD, RISCV_UNIMP, test_condition(select, instruction->a));
}

static void set_if_equal(selector *select, const comparison *test, vreg result) {
    vreg difference = test->left;
    if (test->right) {
        difference =
            riscv_registers(select, RISCV_XOR, riscv_temporary(select), test->left, test->right);
    } else if (test->constant) {
        difference = select_with_constant(
            select, IR_ADD, test->type, 0, test->left,
            sign_extend(0 - (uint64_t)test->constant, select_bits(select, test->type)));
    }
    if (test->predicate == CGEN_EQ) {
        riscv_immediate(select, RISCV_SLTIU, result, difference, 1);
    } else {
        riscv_registers(select, RISCV_SLTU, result, 0, difference);
    }
}

void riscv_select_compare(selector *select, const ir_instruction *instruction, vreg result) {
    comparison compared;
    select_comparison(select, instruction, &compared);
    select_reduce_comparison(select, &compared);
    if (compared.predicate == CGEN_UGE && !compared.right && compared.constant == 1) {
        compared = (comparison){CGEN_NE, compared.type, compared.left, 0, 0};
    }
    if (compared.predicate <= CGEN_NE) {
        set_if_equal(select, &compared, result);
        return;
    }
    uint32_t pattern = compared.predicate >= CGEN_ULT ? RISCV_SLTIU : RISCV_SLTI;
    bool is_opposite = compared.predicate & 1;
    vreg less;
    if (!compared.right && fits_signed(compared.constant, 12) &&
        !(is_opposite && compared.constant == 1)) {
        less = riscv_immediate(select, pattern, is_opposite ? riscv_temporary(select) : result,
                               compared.left, compared.constant);
    } else {
        register_test test = in_registers(select, &compared);
        is_opposite = test.condition & 1;
        less =
            riscv_registers(select, pattern | RISCV_ON_REGISTERS,
                            is_opposite ? riscv_temporary(select) : result, test.left, test.right);
    }
    if (is_opposite) {
        riscv_immediate(select, RISCV_XORI, result, less, 1);
    }
}
