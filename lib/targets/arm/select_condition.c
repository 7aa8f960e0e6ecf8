/* Arm selection of everything that goes through the flags. The instruction that sets them and the
 * ones that read them are always one record. */
#include "targets/arm/select.h"

/* How to set the flags, as in a record, and which of their states means true. */
typedef struct flag_test {
    vreg left, right;
    uint32_t detail, shift, immediate;
    nzcv_condition condition;
} flag_test;

/* Adding a number sets the flags as taking its negative does, except for zero and the least one.
 * Those two are immediates themselves. */
static void against_constant(selector *select, uint32_t operation, uint32_t constant,
                             flag_test *test) {
    if (thumb_is_immediate(constant)) {
        test->detail = ARM_TEST_IMMEDIATE | operation;
        test->immediate = constant;
    } else if (operation != THUMB_TST && thumb_is_immediate(0 - constant)) {
        test->detail = ARM_TEST_IMMEDIATE | (operation == THUMB_CMP ? THUMB_CMN : THUMB_CMP);
        test->immediate = 0 - constant;
    } else {
        test->detail = operation;
        test->right = select_word_constant(select, IR_U32, constant);
    }
}

/* The spare bits of `right` do not matter, unless it is a constant: then they are clear. */
static void test_words(selector *select, uint32_t operation, ir_ref left, ir_ref right,
                       flag_test *test) {
    test->left = select_use(select, left);
    if (select_at(select, right)->opcode == IR_CONST) {
        against_constant(select, operation, select_at(select, right)->a, test);
        return;
    }
    shifted_value shift;
    if (match_shifted(select, right, SHIFT_ROTATE_RIGHT, &shift)) {
        test->shift = thumb_shift(shift.kind, shift.count);
        right = shift.value;
    }
    test->detail = operation;
    test->right = select_use(select, right);
}

static void test_integers(selector *select, const ir_instruction *compare, flag_test *test) {
    test->condition = nzcv_of((cgen_predicate)compare->c);
    const ir_instruction *masked = match_operation(select, compare->a, IR_AND);
    int64_t constant;
    if (masked && compare->c <= CGEN_NE && select_constant(select, compare->b, &constant) &&
        constant == 0 &&
        (masked->type == IR_U32 || select_constant(select, masked->b, &constant))) {
        test_words(select, THUMB_TST, masked->a, masked->b, test);
    } else if (select_at(select, compare->a)->type >= IR_U32) {
        test_words(select, THUMB_CMP, compare->a, compare->b, test);
    } else {
        comparison narrow;
        select_comparison(select, compare, &narrow);
        test->left = narrow.left;
        test->right = narrow.right;
        test->detail = THUMB_CMP;
        if (!narrow.right) {
            against_constant(select, THUMB_CMP, (uint32_t)narrow.constant, test);
        }
    }
}

static void test_floats(selector *select, const ir_instruction *compare, flag_test *test) {
    const ir_instruction *right = select_at(select, compare->b);
    bool is_zero = right->opcode == IR_CONST && ir_constant_bits(right) == 0;
    nzcv_condition condition = nzcv_of((cgen_predicate)compare->c);
    test->left = select_use(select, compare->a);
    test->right = is_zero ? 0 : select_use(select, compare->b);
    test->immediate = (is_zero ? VFP_CMP_ZERO : VFP_CMP) | (right->type == IR_F64 ? VFP_DOUBLE : 0);
    test->detail = condition < NZCV_MI_OR_GT ? ARM_TEST_FLOATS : ARM_TEST_FLOATS_DIFFER;
    test->condition = condition < NZCV_MI_OR_GT    ? condition
                      : condition == NZCV_MI_OR_GT ? NZCV_NE
                                                   : NZCV_EQ;
}

/* Matches an instruction that gives a u1 from the flags. */
static bool match_test(selector *select, const ir_instruction *source, flag_test *test) {
    switch (source->opcode) {
    case IR_COMPARE:
        test_integers(select, source, test);
        return true;
    case IR_FCOMPARE:
        test_floats(select, source, test);
        return true;
    case IR_SADD_OVERFLOWS:
    case IR_UADD_OVERFLOWS:
        test->condition = source->opcode == IR_SADD_OVERFLOWS ? NZCV_VS : NZCV_HS;
        test_words(select, THUMB_CMN, source->a, source->b, test);
        return true;
    case IR_SSUB_OVERFLOWS:
    case IR_USUB_OVERFLOWS:
        test->condition = source->opcode == IR_SSUB_OVERFLOWS ? NZCV_VS : NZCV_LO;
        test_words(select, THUMB_CMP, source->a, source->b, test);
        return true;
    default:
        return false;
    }
}

static void test_condition(selector *select, ir_ref condition, flag_test *test) {
    *test = (flag_test){0};
    if (!select_can_fuse(select, condition) ||
        !match_test(select, select_at(select, condition), test)) {
        *test = (flag_test){.left = select_use(select, condition),
                            .detail = ARM_TEST_IMMEDIATE | THUMB_CMP,
                            .condition = NZCV_NE};
    }
}

static record *emit_test(selector *select, uint32_t form, ir_type_id type, vreg result,
                         const flag_test *test) {
    record *item = arm_emit(select, form, type, result, test->immediate, test->left, test->right);
    item->detail = (uint16_t)test->detail;
    item->mode = (uint8_t)test->shift;
    item->variant = (uint8_t)test->condition;
    return item;
}

static void branch_on(selector *select, const flag_test *test, uint32_t label) {
    select_target(select, emit_test(select, ARM_BRANCH, IR_VOID, 0, test), label);
}

void arm_branch(selector *select, ir_ref condition, bool when, uint32_t label) {
    flag_test test;
    test_condition(select, condition, &test);
    test.condition ^= !when;
    branch_on(select, &test, label);
}

void arm_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label) {
    flag_test test = {.left = value, .condition = nzcv_of(predicate)};
    against_constant(select, THUMB_CMP, (uint32_t)constant, &test);
    branch_on(select, &test, label);
}

void arm_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label) {
    flag_test test = {.left = select_temporary(select, IR_U32), .condition = NZCV_NE};
    arm_binary(select, IR_SHL, IR_U32, test.left, select_word_constant(select, IR_U32, 1), index);
    against_constant(select, THUMB_TST, (uint32_t)mask, &test);
    branch_on(select, &test, label);
}

record *arm_jump_table(selector *select, vreg index) {
    vreg table = select_temporary(select, IR_POINTER);
    record *item = arm_emit(select, ARM_JUMP_TABLE, IR_POINTER, table, 0, index, 0);
    item->flags = RECORD_EARLY;
    return item;
}

void arm_select_trap_if(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    flag_test test;
    test_condition(select, instruction->a, &test);
    emit_test(select, ARM_TRAP_IF, IR_VOID, 0, &test);
}

void arm_select_condition(selector *select, const ir_instruction *instruction, vreg result) {
    flag_test test = {0};
    match_test(select, instruction, &test);
    emit_test(select, ARM_CHOOSE, IR_U1, result, &test)->offset =
        (ARM_CHOICE_CONSTANT | 1) | ARM_CHOICE_CONSTANT << 16;
}

void arm_choose(selector *select, vreg result, nzcv_condition condition, vreg left, vreg right) {
    flag_test test = {.left = left, .right = right, .detail = THUMB_CMP, .condition = condition};
    record *item = emit_test(select, ARM_CHOOSE, IR_U32, result, &test);
    item->uses[2] = left;
    item->uses[3] = right;
}

void arm_select_select(selector *select, const ir_instruction *instruction, vreg result) {
    flag_test test;
    test_condition(select, instruction->a, &test);
    vreg values[2] = {0, 0};
    uint32_t choices = 0;
    for (uint32_t side = 0; side < 2; side++) {
        ir_ref value = side ? instruction->c : instruction->b;
        const ir_instruction *source = select_at(select, value);
        if (source->opcode == IR_CONST && source->type <= IR_POINTER && source->a <= 0xFF) {
            choices |= (ARM_CHOICE_CONSTANT | source->a) << 16 * side;
        } else {
            values[side] = select_use(select, value);
        }
    }
    record *item = emit_test(select, ARM_CHOOSE, instruction->type, result, &test);
    item->uses[2] = values[0];
    item->uses[3] = values[1];
    item->offset = (int32_t)choices;
}
