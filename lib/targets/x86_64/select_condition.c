/* x86-64 selection of everything that goes through the flags. The instruction that sets them and
 * the one that reads them are one record, or else records of one selector between which nothing
 * comes but the allocator's moves, which leave the flags alone. */
#include "codegen/match.h"
#include "targets/x86_64/select.h"

/* What the form that acts on the test leaves room for. */
typedef enum test_room {
    ROOM_FOR_ALL,
    ROOM_BUT_NO_SYMBOL, /* a branch has its label in `target` */
    ROOM_FOR_REGISTERS  /* a choice has its values in the other uses */
} test_room;

static const uint8_t integer_conditions[] = {
    [CGEN_EQ] = X86_E,  [CGEN_NE] = X86_NE,  [CGEN_SLT] = X86_L, [CGEN_SGE] = X86_GE,
    [CGEN_SGT] = X86_G, [CGEN_SLE] = X86_LE, [CGEN_ULT] = X86_B, [CGEN_UGE] = X86_AE,
    [CGEN_UGT] = X86_A, [CGEN_ULE] = X86_BE,
};

/* The condition that means the same with the operands exchanged. */
static const uint8_t mirrored[] = {
    [X86_E] = X86_E,   [X86_NE] = X86_NE, [X86_L] = X86_G,   [X86_GE] = X86_LE, [X86_G] = X86_L,
    [X86_LE] = X86_GE, [X86_B] = X86_A,   [X86_AE] = X86_BE, [X86_A] = X86_B,   [X86_BE] = X86_AE,
};

/* An unordered comparison sets ZF, PF and CF, so only "above" and "above or equal" are false for
 * it. The tests for less exchange their operands. */
static const uint8_t float_conditions[] = {
    [CGEN_FEQ] = X86_E_AND_NP, [CGEN_FLT] = X86_A,  [CGEN_FLE] = X86_AE,
    [CGEN_FGT] = X86_A,        [CGEN_FGE] = X86_AE, [CGEN_FLT_OR_GT] = X86_NE,
    [CGEN_FORDERED] = X86_NP,
};

static bool exchanges_floats(uint32_t predicate) {
    return (predicate & ~1U) == CGEN_FLT || (predicate & ~1U) == CGEN_FLE;
}

static x86_condition float_condition(uint32_t predicate) {
    return float_conditions[predicate & ~1U] ^ (predicate & 1);
}

static bool can_fuse_operand(const selector *select, ir_ref value, test_room room) {
    if (room == ROOM_FOR_REGISTERS || !select_can_fuse_load(select, value)) {
        return false;
    }
    const ir_instruction *pointer = select_at(select, select_at(select, value)->a);
    return room == ROOM_FOR_ALL || pointer->opcode != IR_SYMBOL;
}

static void test_operand(selector *select, ir_ref value, test_room room, x86_flag_test *test) {
    if (can_fuse_operand(select, value, room)) {
        (room == ROOM_FOR_ALL ? select_address : x86_address_for_branch)(
            select, select_at(select, value)->a, &test->rm);
    } else {
        test->rm = x86_direct(select_use(select, value));
    }
}

static void against_immediate(ir_type_id type, int32_t immediate, x86_flag_test *test) {
    test->kind = immediate == 0 ? X86_AGAINST_ITSELF : X86_AGAINST_IMMEDIATE;
    test->opcode = x86_alu_immediate_opcode(type, immediate);
    test->immediate = immediate;
}

static bool is_extension(const selector *select, ir_ref value) {
    const ir_instruction *instruction = select_at(select, value);
    return (instruction->opcode == IR_ZEXT || instruction->opcode == IR_SEXT) &&
           select_can_fuse(select, value) && select_at(select, instruction->a)->type != IR_U1;
}

/* Whether `masked` is zero: one test instruction, on the low byte if that holds the mask. */
static void test_mask(selector *select, const ir_instruction *masked, test_room room,
                      x86_flag_test *test) {
    ir_ref value = masked->a;
    ir_type_id type = masked->type;
    if (!x86_immediate(select, masked->b, &test->immediate)) {
        test->reg = select_use(select, masked->b);
        test->opcode = x86_sized(X86_TEST, type);
    } else {
        if (test->immediate >= 0 && test->immediate <= UINT8_MAX) {
            type = IR_U8;
            value = is_extension(select, value) ? select_at(select, value)->a : value;
        }
        test->kind = X86_AGAINST_IMMEDIATE;
        test->opcode = x86_sized(X86_GROUP_3, type);
    }
    test_operand(select, value, room, test);
}

/* C compares its narrow types as int; this compares them as they are, and often in memory. */
static ir_ref narrow_comparison(const selector *select, ir_ref value, int32_t *immediate,
                                x86_condition *condition) {
    if (!is_extension(select, value)) {
        return value;
    }
    const ir_instruction *extension = select_at(select, value);
    uint32_t bits = select_bits(select, select_at(select, extension->a)->type);
    if (extension->opcode == IR_SEXT) {
        return fits_signed(*immediate, bits) ? extension->a : value;
    }
    if (*immediate < 0 || (uint64_t)*immediate > low_mask(bits)) {
        return value;
    }
    static const uint8_t as_unsigned[] = {X86_B, X86_AE, X86_BE, X86_A};
    *condition = *condition >= X86_L ? as_unsigned[*condition - X86_L] : *condition;
    *immediate = (int32_t)sign_extend((uint64_t)*immediate, bits);
    return extension->a;
}

static void test_against_constant(selector *select, const ir_instruction *compare,
                                  int32_t immediate, test_room room, x86_flag_test *test) {
    const ir_instruction *left = select_at(select, compare->a);
    if (immediate == 0 && compare->c <= CGEN_NE && left->opcode == IR_AND &&
        select_can_fuse(select, compare->a)) {
        test_mask(select, left, room, test);
        return;
    }
    ir_ref value = narrow_comparison(select, compare->a, &immediate, &test->condition);
    against_immediate(select_at(select, value)->type, immediate, test);
    test_operand(select, value, room, test);
}

static void test_integers(selector *select, const ir_instruction *compare, test_room room,
                          x86_flag_test *test) {
    ir_type_id type = select_at(select, compare->a)->type;
    test->condition = integer_conditions[compare->c];
    if (select->optimizes && room != ROOM_FOR_REGISTERS &&
        x86_match_locked(select, compare, test)) {
        return;
    }
    if (type == IR_U1 && test->condition >= X86_L) {
        /* A set bit is -1, so the signed order is the reverse of the unsigned one. */
        static const uint8_t reversed[] = {X86_A, X86_BE, X86_AE, X86_B};
        test->condition = reversed[test->condition - X86_L];
    }
    int32_t immediate;
    if (x86_immediate(select, compare->b, &immediate)) {
        test_against_constant(select, compare, immediate, room, test);
        return;
    }
    bool swaps = can_fuse_operand(select, compare->a, room);
    test->condition = swaps ? mirrored[test->condition] : test->condition;
    test->opcode = x86_sized(X86_ALU_FROM_RM + 8 * X86_CMP, type);
    test->reg = select_use(select, swaps ? compare->b : compare->a);
    test_operand(select, swaps ? compare->a : compare->b, room, test);
}

static void test_floats(selector *select, const ir_instruction *compare, test_room room,
                        x86_flag_test *test) {
    bool swaps = exchanges_floats(compare->c);
    test->condition = float_condition(compare->c);
    test->opcode = X86_UCOMISS | (select_at(select, compare->a)->type == IR_F64 ? X86_66 : 0);
    test->reg = select_use(select, swaps ? compare->b : compare->a);
    test_operand(select, swaps ? compare->a : compare->b, room, test);
}

static void test_overflow(selector *select, const ir_instruction *check, x86_flag_test *test) {
    ir_type_id type = select_at(select, check->a)->type;
    bool is_difference = check->opcode == IR_SSUB_OVERFLOWS || check->opcode == IR_USUB_OVERFLOWS;
    test->condition =
        check->opcode == IR_UADD_OVERFLOWS || check->opcode == IR_USUB_OVERFLOWS ? X86_B : X86_O;
    test->kind = is_difference ? 0 : X86_BY_OPERATION;
    test->opcode = check->opcode == IR_SMUL_OVERFLOWS
                       ? x86_whole(X86_IMUL, type)
                       : x86_sized(X86_ALU_FROM_RM + 8 * (is_difference ? X86_CMP : X86_ADD), type);
    test->reg = select_use(select, check->a);
    test->rm = x86_direct(select_use(select, check->b));
}

/* Matches an instruction that gives a u1 from the flags, if there is room for it. */
static bool match_test(selector *select, const ir_instruction *source, test_room room,
                       x86_flag_test *test) {
    switch (source->opcode) {
    case IR_COMPARE:
        test_integers(select, source, room, test);
        return true;
    case IR_COMPARE_WORDS:
        if (room == ROOM_FOR_REGISTERS) {
            return false;
        }
        test->condition = x86_compare_words(select, source);
        test->kind = X86_BY_OPERATION;
        return true;
    case IR_FCOMPARE:
        if (select_at(select, source->a)->type == IR_F80) {
            return false;
        }
        test_floats(select, source, room, test);
        return true;
    case IR_SADD_OVERFLOWS:
    case IR_UADD_OVERFLOWS:
    case IR_SSUB_OVERFLOWS:
    case IR_USUB_OVERFLOWS:
    case IR_SMUL_OVERFLOWS:
        if (room == ROOM_FOR_REGISTERS) {
            return false;
        }
        test_overflow(select, source, test);
        return true;
    default:
        return false;
    }
}

static void test_register(selector *select, ir_ref condition, x86_flag_test *test) {
    test->rm = x86_direct(select_use(select, condition));
    test->condition = X86_NE;
    against_immediate(IR_U8, 0, test);
}

static void test_condition(selector *select, ir_ref condition, test_room room,
                           x86_flag_test *test) {
    *test = (x86_flag_test){0};
    if (!select_can_fuse(select, condition) ||
        !match_test(select, select_at(select, condition), room, test)) {
        test_register(select, condition, test);
    }
}

static record *emit_test(selector *select, uint32_t form, ir_type_id type, vreg result,
                         const x86_flag_test *test) {
    bool operates = test->kind == X86_BY_OPERATION && test->opcode;
    result = operates ? select_result_or_temporary(select, result, IR_U64) : result;
    record *item =
        x86_emit(select, form, operates ? IR_U64 : type, result, test->opcode, &test->rm);
    item->flags |= operates ? RECORD_TIED | RECORD_COMMUTES : 0;
    item->mode |= (uint8_t)test->kind;
    item->variant = (uint8_t)test->condition;
    item->uses[0] = test->reg;
    item->immediate = test->immediate;
    return item;
}

static void emit_branch_on(selector *select, const x86_flag_test *test, uint32_t label) {
    select_target(select, emit_test(select, X86_BRANCH, IR_VOID, 0, test), label);
}

void x86_branch(selector *select, ir_ref condition, bool when, uint32_t label) {
    x86_flag_test test;
    test_condition(select, condition, ROOM_BUT_NO_SYMBOL, &test);
    test.condition ^= !when;
    emit_branch_on(select, &test, label);
}

void x86_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label) {
    x86_flag_test test = {.rm = x86_direct(value), .condition = integer_conditions[predicate]};
    if (fits_signed((int64_t)constant, 32)) {
        against_immediate(IR_U64, (int32_t)constant, &test);
    } else {
        test.reg = select_constant_register(select, IR_U64, constant);
        test.opcode = (X86_ALU_TO_RM + 8 * X86_CMP) | X86_WIDE;
    }
    emit_branch_on(select, &test, label);
}

void x86_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label) {
    x86_flag_test test = {.rm = x86_direct(select_constant_register(select, IR_U64, mask)),
                          .reg = index,
                          .opcode = X86_BT | X86_WIDE,
                          .condition = X86_B};
    emit_branch_on(select, &test, label);
}

record *x86_jump_table(selector *select, vreg index) {
    select_operand(select, index, OPERAND_USE, PLACE_REGISTER);
    select_operand(select, select_temporary(select, IR_POINTER), OPERAND_EARLY_RESULT,
                   PLACE_REGISTER);
    select_operand(select, select_temporary(select, IR_POINTER), OPERAND_EARLY_RESULT,
                   PLACE_REGISTER);
    return select_listed(select, X86_JUMP_TABLE, IR_POINTER, 0);
}

void x86_select_condition(selector *select, const ir_instruction *instruction, vreg result) {
    enum {
        FUCOMIP_AND_POP = (int32_t)0xD8DDE9DF
    };
    x86_flag_test test = {0};
    if (match_test(select, instruction, ROOM_FOR_ALL, &test)) {
        emit_test(select, X86_SET, IR_U1, result, &test);
        return;
    }
    /* The x87 compares the operand that was pushed last with the other. */
    bool swaps = exchanges_floats(instruction->c);
    vreg uses[2];
    uses[!swaps] = select_use(select, instruction->a);
    uses[swaps] = select_use(select, instruction->b);
    x86_x87(select, IR_U1, result, IR_F80, uses, 2, (uint32_t)FUCOMIP_AND_POP)->variant =
        (uint8_t)float_condition(instruction->c);
}

bool x86_select_locked_bit(selector *select, const ir_instruction *masked, vreg result) {
    x86_flag_test test = {0};
    int64_t mask;
    if (!select_constant(select, masked->b, &mask) || mask != 1 ||
        !x86_match_locked_bit(select, masked, &test)) {
        return false;
    }
    emit_test(select, X86_SET, IR_U1, result, &test);
    return true;
}

static void emit_choice(selector *select, ir_type_id type, vreg result, const x86_flag_test *test,
                        vreg if_true, vreg if_false) {
    record *item = emit_test(select, X86_CHOOSE, type, result, test);
    item->uses[2] = if_true;
    item->uses[3] = if_false;
}

void x86_choose(selector *select, ir_type_id type, vreg result, x86_condition condition, vreg left,
                vreg right, vreg if_true, vreg if_false) {
    x86_flag_test test = {.rm = x86_direct(right),
                          .reg = left,
                          .opcode = x86_sized(X86_ALU_FROM_RM + 8 * X86_CMP, type),
                          .condition = condition};
    emit_choice(select, type, result, &test, if_true, if_false);
}

void x86_choose_by_sign(selector *select, ir_type_id type, vreg result, vreg value, vreg if_true,
                        vreg if_false) {
    x86_flag_test test = {.rm = x86_direct(value), .condition = X86_S};
    against_immediate(type == IR_U32 ? IR_U32 : IR_U64, 0, &test);
    emit_choice(select, type, result, &test, if_true, if_false);
}

/* Sets the flags for the records that follow, by the COMPARE or COMPARE_WORDS `compare`. */
static x86_condition set_flags(selector *select, const ir_instruction *compare) {
    if (compare->opcode == IR_COMPARE_WORDS) {
        return x86_compare_words(select, compare);
    }
    x86_flag_test test = {0};
    match_test(select, compare, ROOM_FOR_REGISTERS, &test);
    emit_test(select, X86_SET_FLAGS, IR_VOID, 0, &test);
    return test.condition;
}

/* Whether the carry flag holds the outcome of `compare`, whose operands this may exchange. */
static bool is_carry_test(const selector *select, ir_instruction *compare) {
    if (compare->opcode == IR_COMPARE && compare->c >= CGEN_UGT &&
        select_at(select, compare->b)->opcode != IR_CONST) {
        *compare = (ir_instruction){IR_COMPARE, IR_U1, compare->b, compare->a,
                                    compare->c - CGEN_UGT + CGEN_ULT};
    }
    return (compare->opcode == IR_COMPARE || compare->opcode == IR_COMPARE_WORDS) &&
           ((compare->c & ~1U) == CGEN_ULT ||
            (compare->c <= CGEN_NE && match_constant(select, compare->b, 0)));
}

bool x86_select_carry_term(selector *select, const ir_instruction *sum, vreg result) {
    bool swaps = sum->opcode == IR_ADD && select_at(select, sum->b)->opcode != IR_ZEXT;
    const ir_instruction *term = match_operation(select, swaps ? sum->a : sum->b, IR_ZEXT);
    if (!term || !select_can_fuse(select, term->a)) {
        return false;
    }
    ir_instruction compare = *select_at(select, term->a);
    if (!is_carry_test(select, &compare)) {
        return false;
    }
    vreg value = select_use(select, swaps ? sum->b : sum->a);
    if (compare.c <= CGEN_NE) { /* only zero is below one */
        x86_flag_test test = {.rm = x86_direct(select_use(select, compare.a))};
        against_immediate(select_at(select, compare.a)->type, 1, &test);
        emit_test(select, X86_SET_FLAGS, IR_VOID, 0, &test);
    } else {
        set_flags(select, &compare);
    }
    /* The odd predicates hold without a carry, and 1 - carry is -(-1 + carry). */
    bool is_opposite = compare.c & 1;
    x86_alu_immediate(select, sum->type, result,
                      (sum->opcode == IR_ADD) != is_opposite ? X86_ADC : X86_SBB, value,
                      -is_opposite);
    return true;
}

static bool is_choice_by(const ir_instruction *choice, ir_ref condition) {
    return choice->opcode == IR_SELECT && choice->a == condition && choice->type <= IR_POINTER;
}

/* Whether the SELECT `choice` had better start from its true value, and move in the false one. */
static bool starts_true(const selector *select, const ir_instruction *choice) {
    return select_at(select, choice->b)->opcode == IR_PHI ||
           (select_can_fuse(select, choice->b) && select_at(select, choice->c)->opcode != IR_PHI);
}

/* The `count` SELECTs that end with the current one, by one test. */
static void select_choices(selector *select, ir_ref condition, uint32_t count) {
    vreg values[X86_CHAIN_WORDS][2] = {0};
    ir_ref first = select->current + 1 - count;
    for (uint32_t i = count; i-- > 0;) {
        const ir_instruction *choice = select_at(select, first + i);
        if (select->output.traits.items[first + i]) {
            select->output.traits.items[first + i] |= VREG_ALREADY_DEFINED;
            /* The words of a small constant are mostly one and the same. */
            bool has_next = i + 1 < count && values[i + 1][0];
            values[i][0] = has_next && choice->c == choice[1].c ? values[i + 1][0]
                                                                : select_use(select, choice->c);
            values[i][1] = has_next && choice->b == choice[1].b ? values[i + 1][1]
                                                                : select_use(select, choice->b);
        }
    }
    const ir_instruction *source = select_at(select, condition);
    x86_flag_test test = {0};
    if ((source->opcode == IR_COMPARE || source->opcode == IR_COMPARE_WORDS) &&
        condition >= select->block_first && select->function->use_counts[condition] == count) {
        test.condition = set_flags(select, source);
    } else {
        test_register(select, condition, &test);
        emit_test(select, X86_SET_FLAGS, IR_VOID, 0, &test);
    }
    for (uint32_t i = 0; i < count; i++) {
        const ir_instruction *choice = select_at(select, first + i);
        bool swaps = starts_true(select, choice);
        address other = x86_direct(values[i][!swaps]);
        if (other.base) {
            x86_binary(select, choice->type, first + i,
                       x86_whole(X86_CMOV + (test.condition ^ swaps), choice->type),
                       values[i][swaps], &other);
        }
    }
}

void x86_select_select(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t count = 0;
    while (count < X86_CHAIN_WORDS && is_choice_by(instruction - count, instruction->a)) {
        count++;
    }
    if (count > 1 || (count && select_at(select, instruction->a)->opcode == IR_COMPARE_WORDS)) {
        select_choices(select, instruction->a, count);
        return;
    }
    if (x86_select_float_extreme(select, instruction, result)) {
        return;
    }
    x86_flag_test test;
    test_condition(select, instruction->a, ROOM_FOR_REGISTERS, &test);
    vreg if_true = select_use(select, instruction->b);
    vreg if_false = select_use(select, instruction->c);
    emit_choice(select, instruction->type, result, &test, if_true, if_false);
}

void x86_select_trap_if(selector *select, const ir_instruction *instruction, vreg result) {
    x86_flag_test test;
    test_condition(select, instruction->a, ROOM_FOR_ALL, &test);
    emit_test(select, X86_TRAP_IF, IR_VOID, result, &test);
}
