/* Branches on integers that are not in a register class. */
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
    ir_ref holds = word_compare(pass, predicate, left, right);
    if (word_is(pass, holds, 0)) {
        return;
    }
    uint32_t next = ir_new_block(pass->builder);
    ir_branch(pass->builder, holds, target, next);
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
