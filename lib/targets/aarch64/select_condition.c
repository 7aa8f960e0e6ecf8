/* AArch64 selection of everything that goes through the flags. The instructions that set them and
 * the one that reads them are always one record. */
#include "targets/aarch64/select.h"

/* How to set the flags, and which of their states means true. */
typedef struct flag_test {
    uint32_t word;
    vreg left, right;
    nzcv_condition condition;
} flag_test;

enum {
    CCMP_LARGEST = 31
};

static uint32_t comparison_with_zero(ir_type_id type) {
    return a64_sized(A64_ADD_IMMEDIATE | A64_SUBTRACTS | A64_SETS_FLAGS | A64_ZR, type);
}

/* Adding a number sets the flags as taking its negative does, except for zero and the least one. */
static flag_test test_of(selector *select, const comparison *operands) {
    flag_test test = {a64_sized(A64_CMP, operands->type), operands->left, operands->right,
                      nzcv_of(operands->predicate)};
    uint32_t sum = test.right ? 0 : a64_add_immediate(operands->constant);
    if (sum) {
        test.word = a64_sized((sum ^ A64_SUBTRACTS) | A64_SETS_FLAGS | A64_ZR, operands->type);
    } else if (!test.right) {
        test.right = select_word_constant(select, operands->type, operands->constant);
    }
    return test;
}

static inline bool asks_for_zero(const selector *select, const ir_instruction *compare) {
    return compare->c <= CGEN_NE && match_constant(select, compare->b, 0);
}

/* Whether `masked` is zero. A constant's spare bits are clear, so it serves any type. */
static bool test_mask(selector *select, const ir_instruction *masked, flag_test *test) {
    const ir_instruction *mask = select_at(select, masked->b);
    bool is_known = mask->opcode == IR_CONST;
    if (!is_known && masked->type < IR_U32) {
        return false;
    }
    test->word =
        is_known ? a64_logical_immediate(A64_TST, masked->type, ir_constant_bits(mask)) : 0;
    test->left = select_use(select, masked->a);
    test->right = test->word ? 0 : select_use(select, masked->b);
    test->word = test->word ? test->word : a64_sized(A64_TST, masked->type);
    return true;
}

static flag_test test_integers(selector *select, const ir_instruction *compare) {
    flag_test test = {.condition = nzcv_of((cgen_predicate)compare->c)};
    const ir_instruction *masked = match_operation(select, compare->a, IR_AND);
    if (masked && asks_for_zero(select, compare) && test_mask(select, masked, &test)) {
        return test;
    }
    const ir_instruction *right = select_at(select, compare->b);
    if (right->opcode == IR_CONST || right->type < IR_U32) {
        comparison operands;
        select_comparison(select, compare, &operands);
        return test_of(select, &operands);
    }
    a64_operand second = a64_match_addend(select, compare->b);
    a64_operand first = second.fields ? second : a64_match_addend(select, compare->a);
    bool swaps = !second.fields && first.fields;
    test.condition = swaps ? nzcv_mirrored(test.condition) : test.condition;
    test.word = a64_sized(A64_CMP, right->type) | first.fields;
    test.left = select_use(select, swaps ? compare->b : compare->a);
    test.right = select_use(select, swaps ? first.value : second.value);
    return test;
}

static flag_test test_floats(selector *select, const ir_instruction *compare) {
    flag_test test = {.condition = nzcv_of((cgen_predicate)compare->c)};
    /* The conditions that compare twice have no form for zero. */
    bool is_zero = match_constant(select, compare->b, 0) && test.condition < NZCV_MI_OR_GT;
    test.word = a64_float(is_zero ? A64_FCMP_ZERO : A64_FCMP, select_at(select, compare->a)->type);
    test.left = select_use(select, compare->a);
    test.right = is_zero ? 0 : select_use(select, compare->b);
    return test;
}

/* Narrow operands move to the top of a word, where they overflow as a word does. */
static flag_test test_sum(selector *select, const ir_instruction *check) {
    ir_type_id type = select_at(select, check->a)->type;
    uint32_t spare = a64_width(type) - select_bits(select, type);
    bool adds = check->opcode <= IR_UADD_OVERFLOWS;
    flag_test test = {.word = a64_sized(adds ? A64_CMP ^ A64_SUBTRACTS : A64_CMP, type) |
                              a64_shifted(SHIFT_LEFT, spare),
                      .left = select_use(select, check->a),
                      .condition = check->opcode == IR_UADD_OVERFLOWS   ? NZCV_HS
                                   : check->opcode == IR_USUB_OVERFLOWS ? NZCV_LO
                                                                        : NZCV_VS};
    test.left =
        spare ? select_with_constant(select, IR_SHL, IR_U32, 0, test.left, spare) : test.left;
    test.right = select_use(select, check->b);
    return test;
}

/* A product fits if its high half only extends the low one. */
static flag_test test_product(selector *select, const ir_instruction *check) {
    ir_type_id type = select_at(select, check->a)->type;
    bool is_signed = check->opcode == IR_SMUL_OVERFLOWS;
    vreg left = select_use(select, check->a);
    vreg right = select_use(select, check->b);
    if (type == IR_U32) {
        vreg whole =
            a64_compute(select, IR_U64, a64_long_multiply(is_signed) | a64_ra(A64_ZR), left, right);
        return (flag_test){A64_CMP | A64_WIDE | A64_EXTENDED | a64_extending(IR_U32, is_signed),
                           whole, whole, NZCV_NE};
    }
    vreg high = select_temporary(select, type);
    a64_binary(select, is_signed ? IR_SMULH : IR_UMULH, type, high, left, right);
    if (!is_signed) {
        return (flag_test){comparison_with_zero(type), high, 0, NZCV_NE};
    }
    vreg low = select_temporary(select, type);
    a64_binary(select, IR_MUL, type, low, left, right);
    return (flag_test){A64_CMP | A64_WIDE | a64_shifted(SHIFT_RIGHT_SIGNED, 63), high, low,
                       NZCV_NE};
}

static inline bool sets_flags(const ir_instruction *source) {
    return source->opcode == IR_COMPARE || source->opcode == IR_FCOMPARE ||
           (source->opcode >= IR_SADD_OVERFLOWS && source->opcode <= IR_UMUL_OVERFLOWS);
}

static flag_test test_instruction(selector *select, const ir_instruction *source) {
    return source->opcode == IR_COMPARE          ? test_integers(select, source)
           : source->opcode == IR_FCOMPARE       ? test_floats(select, source)
           : source->opcode <= IR_USUB_OVERFLOWS ? test_sum(select, source)
                                                 : test_product(select, source);
}

static flag_test test_condition(selector *select, ir_ref condition) {
    const ir_instruction *source = select_at(select, condition);
    if (sets_flags(source) && select_can_fuse(select, condition)) {
        return test_instruction(select, source);
    }
    return (flag_test){comparison_with_zero(IR_U32), select_use(select, condition), 0, NZCV_NE};
}

static record *emit_test(selector *select, uint32_t form, vreg result, uint32_t word,
                         const flag_test *test) {
    record *item = a64_record(select, form, IR_VOID, result, word, test->left, test->right);
    item->offset = (int32_t)test->word;
    item->variant = (uint8_t)test->condition;
    return item;
}

/* Flags under which the integer `condition` holds. */
static uint32_t flags_for(nzcv_condition condition) {
    enum {
        C = 2,
        Z = 4,
        N = 8
    };
    static const uint8_t flags[NZCV_LE + 1] = {
        [NZCV_EQ] = Z, [NZCV_HS] = C, [NZCV_HI] = C, [NZCV_LT] = N, [NZCV_LE] = Z};
    return flags[condition];
}

/* A record of `form` on the AND or the OR of two conditions, if a ccmp can make the second. */
static record *emit_two_tests(selector *select, uint32_t form, const ir_instruction *source) {
    bool swaps = !match_operation(select, source->b, IR_COMPARE);
    ir_ref earlier = swaps ? source->b : source->a;
    const ir_instruction *later =
        match_operation(select, swaps ? source->a : source->b, IR_COMPARE);
    const ir_instruction *floats = match_operation(select, earlier, IR_FCOMPARE);
    if (!later || (floats && nzcv_of((cgen_predicate)floats->c) >= NZCV_MI_OR_GT)) {
        return NULL;
    }
    flag_test first = test_condition(select, earlier);
    comparison second;
    select_comparison(select, later, &second);
    uint32_t word = A64_CCMP;
    if (!second.right && second.constant >= -CCMP_LARGEST && second.constant <= CCMP_LARGEST) {
        int32_t number = (int32_t)second.constant;
        word = (number < 0 ? A64_CCMN : A64_CCMP) | A64_CCMP_IMMEDIATE |
               a64_rm((uint32_t)(number < 0 ? -number : number));
    } else if (!second.right) {
        second.right = select_word_constant(select, second.type, second.constant);
    }
    /* Where the first test settles the answer, the ccmp only sets flags that give it. */
    bool is_and = source->opcode == IR_AND;
    word |=
        a64_condition(first.condition ^ !is_and) | flags_for(nzcv_of(second.predicate) ^ is_and);
    first.condition = nzcv_of(second.predicate);
    record *item = emit_test(select, form, 0, a64_sized(word, second.type), &first);
    item->uses[2] = second.left;
    item->uses[3] = second.right;
    return item;
}

/* A record of `form` that acts if `condition` holds. */
static record *emit_tests(selector *select, uint32_t form, ir_ref condition) {
    const ir_instruction *source = select_at(select, condition);
    bool is_pair =
        (source->opcode == IR_AND || source->opcode == IR_OR) && select_can_fuse(select, condition);
    record *item = is_pair ? emit_two_tests(select, form, source) : NULL;
    if (item) {
        return item;
    }
    flag_test test = test_condition(select, condition);
    return emit_test(select, form, 0, 0, &test);
}

static record *emit_on_zero(selector *select, uint32_t word, vreg value, bool if_nonzero) {
    record *item = a64_record(select, A64_BRANCH_ON_ZERO, IR_VOID, 0, word, value, 0);
    item->variant = if_nonzero;
    return item;
}

/* A cbz or a tbz that branches if `compare` holds, or NULL. */
static record *emit_without_flags(selector *select, const ir_instruction *compare) {
    ir_type_id type = select_at(select, compare->a)->type;
    int64_t constant;
    if (!select_constant(select, compare->b, &constant)) {
        return NULL;
    }
    bool below =
        (constant == 0 && compare->c == CGEN_SLT) || (constant == -1 && compare->c == CGEN_SLE);
    if (below || (constant == 0 && compare->c == CGEN_SGE) ||
        (constant == -1 && compare->c == CGEN_SGT)) {
        return emit_on_zero(select, a64_test_bit(select_bits(select, type) - 1),
                            select_use(select, compare->a), below);
    }
    if (constant != 0 || compare->c > CGEN_NE) {
        return NULL;
    }
    const ir_instruction *masked = match_operation(select, compare->a, IR_AND);
    if (!masked) {
        return emit_on_zero(select, a64_sized(A64_CBZ, type),
                            select_promoted(select, compare->a, false), compare->c == CGEN_NE);
    }
    const ir_instruction *mask = select_at(select, masked->b);
    return mask->opcode == IR_CONST && is_power_of_two(ir_constant_bits(mask))
               ? emit_on_zero(select, a64_test_bit(lowest_bit(ir_constant_bits(mask))),
                              select_use(select, masked->a), compare->c == CGEN_NE)
               : NULL;
}

static record *emit_branch_if(selector *select, ir_ref condition) {
    const ir_instruction *source = select_at(select, condition);
    bool can_fuse = select_can_fuse(select, condition);
    record *item = NULL;
    if (can_fuse && source->opcode == IR_COMPARE) {
        item = emit_without_flags(select, source);
    } else if (can_fuse && (source->opcode == IR_AND || source->opcode == IR_OR)) {
        item = emit_two_tests(select, A64_BRANCH, source);
    } else if (can_fuse && source->opcode == IR_TRUNC) {
        item = emit_on_zero(select, a64_test_bit(0), select_use(select, source->a), true);
    }
    if (item) {
        return item;
    }
    return can_fuse && sets_flags(source)
               ? emit_tests(select, A64_BRANCH, condition)
               : emit_on_zero(select, A64_CBZ, select_use(select, condition), true);
}

void a64_branch(selector *select, ir_ref condition, bool when, uint32_t label) {
    const ir_instruction *opposite = match_operation(select, condition, IR_NOT);
    record *item = emit_branch_if(select, opposite ? opposite->a : condition);
    item->variant ^= when == (opposite != NULL);
    select_target(select, item, label);
}

void a64_branch_constant(selector *select, cgen_predicate predicate, vreg value, uint64_t constant,
                         uint32_t label) {
    if (predicate == CGEN_EQ && constant == 0) {
        select_target(select, emit_on_zero(select, A64_CBZ | A64_WIDE, value, false), label);
        return;
    }
    flag_test test = test_of(select, &(comparison){predicate, IR_U64, value, 0, (int64_t)constant});
    select_target(select, emit_test(select, A64_BRANCH, 0, 0, &test), label);
}

void a64_branch_bit(selector *select, vreg index, uint64_t mask, uint32_t label) {
    vreg bits = a64_compute(select, IR_U64, A64_LSRV | A64_WIDE,
                            select_word_constant(select, IR_U64, (int64_t)mask), index);
    select_target(select, emit_on_zero(select, a64_test_bit(0), bits, true), label);
}

record *a64_jump_table(selector *select, vreg index) {
    return a64_record(select, A64_JUMP_TABLE, IR_VOID, 0, 0, index, 0);
}

void a64_select_trap_if(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    emit_tests(select, A64_TRAP_IF, instruction->a);
}

/* result = whether `source` holds, as the 1 of A64_CSINC or the ones of A64_CSINV. */
static void set_from_flags(selector *select, const ir_instruction *source, uint32_t word,
                           vreg result) {
    flag_test test = test_instruction(select, source);
    test.condition ^= 1;
    emit_test(select, A64_CHOOSE, result, word | a64_fields(0, A64_ZR, A64_ZR), &test);
}

void a64_select_condition(selector *select, const ir_instruction *instruction, vreg result) {
    set_from_flags(select, instruction, A64_CSINC, result);
}

bool a64_extend_condition(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *source = select_at(select, instruction->a);
    if (!sets_flags(source) || !select_can_fuse(select, instruction->a)) {
        return false;
    }
    set_from_flags(select, source,
                   instruction->opcode == IR_SEXT ? A64_CSINV | A64_WIDE : A64_CSINC, result);
    return true;
}

static void emit_choice(selector *select, vreg result, uint32_t word, const flag_test *test,
                        vreg if_true, vreg if_false) {
    word |= a64_fields(0, if_true ? 0 : A64_ZR, if_false ? 0 : A64_ZR);
    record *item = emit_test(select, A64_CHOOSE, result, word, test);
    item->uses[2] = if_true;
    item->uses[3] = if_false;
}

void a64_choose(selector *select, ir_type_id type, vreg result, uint32_t word,
                nzcv_condition condition, vreg left, vreg right, vreg other) {
    flag_test test = {right ? a64_sized(A64_CMP, type) : comparison_with_zero(type), left, right,
                      condition};
    emit_choice(select, result, a64_sized(word, type), &test, left, other);
}

/* The conditional select that makes the integer `*value` from its Rm, which it leaves there. The
 * zero register is value 0. */
static uint32_t match_alternative(const selector *select, ir_ref *value) {
    const ir_instruction *source = select_at(select, *value);
    uint32_t word = A64_CSEL;
    if (source->opcode == IR_CONST) {
        word = ir_constant_bits(source) == 1        ? A64_CSINC
               : match_constant(select, *value, -1) ? A64_CSINV
                                                    : A64_CSEL;
        *value = word != A64_CSEL || ir_constant_bits(source) == 0 ? 0 : *value;
    } else if (source->type != IR_U1 && select_can_fuse(select, *value)) {
        word = source->opcode == IR_NEG                                           ? A64_CSNEG
               : source->opcode == IR_NOT                                         ? A64_CSINV
               : source->opcode == IR_ADD && match_constant(select, source->b, 1) ? A64_CSINC
                                                                                  : A64_CSEL;
        *value = word != A64_CSEL ? source->a : *value;
    }
    return word;
}

void a64_select_select(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    flag_test test = test_condition(select, instruction->a);
    ir_ref kept = instruction->b;
    ir_ref changed = instruction->c;
    uint32_t word = a64_float(A64_FCSEL, type == IR_F64 ? type : IR_F32);
    if (type <= IR_POINTER) {
        ir_ref other = kept;
        uint32_t swapped = match_alternative(select, &other);
        word = match_alternative(select, &changed);
        if (word == A64_CSEL && swapped != A64_CSEL) {
            word = swapped;
            kept = instruction->c;
            changed = other;
            test.condition ^= 1;
        }
        word = a64_sized(word, type);
        kept = match_constant(select, kept, 0) ? 0 : kept;
    }
    vreg if_true = kept ? select_use(select, kept) : 0;
    vreg if_false = changed ? select_use(select, changed) : 0;
    emit_choice(select, result, word, &test, if_true, if_false);
}
