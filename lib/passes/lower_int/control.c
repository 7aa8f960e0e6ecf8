/* Branches and switches on integers that are not in a register class. */
#include "passes/lower_int/values.h"

void control_compare_operands(lowering *pass, ir_ref old, number *left, number *right) {
    const ir_instruction *compare = rewriter_old(&pass->sweep, old);
    *left = value_get(pass, compare->a, EXTENDED_NONE);
    *right = value_get(pass, compare->b, EXTENDED_NONE);
    extension how = number_compare_extension(pass, (cgen_predicate)compare->c, left, right);
    *left = value_get(pass, compare->a, how);
    *right = value_get(pass, compare->b, how);
}

/* Without flags, turning each compare into a value costs more than a branch on it does. */
bool control_is_fused_compare(const lowering *pass, ir_ref old) {
    const ir_instruction *compare = rewriter_old(&pass->sweep, old);
    return compare->opcode == IR_COMPARE && pass->target->chain_words == 0 &&
           value_feeds_next(pass, old, IR_BRANCH) &&
           number_blank(pass, value_bits(pass, compare->a)).count == 2;
}

/* Goes to `target` if the test holds, else on in a new block. */
static void leave_if(lowering *pass, cgen_predicate predicate, ir_ref left, ir_ref right,
                     uint32_t target) {
    uint32_t next = ir_new_block(pass->builder);
    ir_branch(pass->builder, ir_compare(pass->builder, predicate, left, right), target, next);
    ir_set_block(pass->builder, next);
}

/* Whether number_compare() needs just one test. */
static bool is_one_test(const lowering *pass, cgen_predicate predicate, const number *right) {
    if (predicate <= CGEN_NE) {
        return word_is(pass, right->words[0], 0) && word_is(pass, right->words[1], 0);
    }
    return word_is(pass, right->words[0], predicate_idle_word(pass, predicate));
}

void control_lower_branch(lowering *pass, ir_ref compare) {
    rewriter *sweep = &pass->sweep;
    cgen_predicate predicate = (cgen_predicate)rewriter_old(sweep, compare)->c;
    number left;
    number right;
    control_compare_operands(pass, compare, &left, &right);
    if (is_one_test(pass, predicate, &right)) {
        rewriter_terminate(sweep, IR_BRANCH, number_compare(pass, predicate, left, right), 0,
                           rewriter_old(sweep, compare + 1)->c);
        return;
    }
    ir_span successors = ir_successors(sweep->source, sweep->block);
    uint32_t if_true = rewriter_edge(sweep, successors.items[0]);
    uint32_t if_false = rewriter_edge(sweep, successors.items[1]);
    /* The odd predicates are the opposites of the strict ones, and of equality. */
    uint32_t if_strict = predicate & 1 ? if_false : if_true;
    uint32_t otherwise = predicate & 1 ? if_true : if_false;
    if (predicate > CGEN_NE) {
        leave_if(pass, (cgen_predicate)(predicate & ~1U), left.words[1], right.words[1], if_strict);
    }
    leave_if(pass, CGEN_NE, left.words[1], right.words[1], otherwise);
    ir_ref low =
        ir_compare(pass->builder, predicate_unsigned(predicate), left.words[0], right.words[0]);
    ir_branch(pass->builder, low, if_true, if_false);
}

/* Whether each case is its lowest word, extended. */
static bool cases_fit_word(lowering *pass, ir_span cases, bool is_signed) {
    for (uint32_t i = 0; i < cases.count; i++) {
        number value = value_get(pass, cases.items[i], extension_for(is_signed));
        uint64_t low;
        if (value.address || !word_is_constant(pass, value.words[0], &low)) {
            return false;
        }
        bool is_negative = is_signed && low >> (pass->word_bits - 1) != 0;
        for (uint32_t word = 1; word < min_u32(value.count, MAX_SPLIT_WORDS + 1); word++) {
            if (!word_is(pass, value.words[word], is_negative ? low_mask(pass->word_bits) : 0)) {
                return false;
            }
        }
    }
    return true;
}

/* Goes to `target` unless `value` is its lowest word, extended. */
static void leave_unless_word(lowering *pass, number value, bool is_signed, uint32_t target) {
    uint32_t bits = value.bits - pass->word_bits;
    number expected = number_constant(pass, 0, bits);
    if (is_signed) {
        ir_ref sign = word_sign(pass, number_word(pass, &value, 0));
        expected = number_from_register(pass, sign, pass->word_bits, EXTENDED_NONE);
        expected = number_resize(pass, expected, bits, true);
    }
    number high = number_extract(pass, value, pass->word_bits, bits);
    ir_ref differs = number_compare(pass, CGEN_NE, high, expected);
    leave_if(pass, CGEN_NE, differs, ir_const(pass->builder, IR_U1, 0), target);
}

/* The place in `cases` of the one that equals `value`, from 1; else 0. `keys` receives them all. */
static ir_ref find_case(lowering *pass, number value, ir_span cases, ir_ref *keys) {
    ir_ref found = pass_word(pass->builder, 0);
    for (uint32_t i = 0; i < cases.count; i++) {
        ir_ref matches =
            number_compare(pass, CGEN_EQ, value, value_get(pass, cases.items[i], EXTENDED_ZERO));
        keys[i] = pass_word(pass->builder, i + 1);
        found = ir_select(pass->builder, matches, keys[i], found);
        slots_end_instruction(pass);
    }
    return found;
}

void control_lower_switch(lowering *pass, ir_ref old) {
    rewriter *sweep = &pass->sweep;
    const ir_instruction *instruction = rewriter_old(sweep, old);
    ir_span cases = ir_list(sweep->source, instruction);
    ir_ref *keys = ARENA_ARRAY(&sweep->context->scratch, ir_ref, cases.count);
    uint32_t *targets = ARENA_ARRAY(&sweep->context->scratch, uint32_t, cases.count + 1);
    if (!keys || !targets) {
        return;
    }
    number value = value_get(pass, instruction->a, EXTENDED_ZERO);
    bool is_signed = !cases_fit_word(pass, cases, false);
    if (is_signed && !cases_fit_word(pass, cases, true)) {
        ir_ref found = find_case(pass, value, cases, keys);
        rewriter_terminate(sweep, IR_SWITCH, found, ir_emit_list(pass->builder, keys, cases.count),
                           0);
        return;
    }
    ir_span successors = ir_successors(sweep->source, sweep->block);
    uint32_t otherwise = successors.items[0];
    ir_ref key = number_word(pass, &value, 0);
    if (value.count > 1) {
        otherwise = rewriter_edge(sweep, otherwise);
        leave_unless_word(pass, value, is_signed, otherwise);
    }
    targets[0] = otherwise;
    for (uint32_t i = 0; i < cases.count; i++) {
        uint32_t target = successors.items[i + 1];
        targets[i + 1] = target == successors.items[0] ? otherwise : target;
        keys[i] = value_get(pass, cases.items[i], EXTENDED_ZERO).words[0];
    }
    ir_terminate(pass->builder, IR_SWITCH, key, ir_emit_list(pass->builder, keys, cases.count), 0,
                 targets, successors.count);
}
