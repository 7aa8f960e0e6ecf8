/* When optimizing: a read-modify-write whose old value is only tested becomes one locked
 * instruction, and the test reads its flags.
 *
 * That moves the access down to the test, so nothing between them may touch memory, and the test
 * must be one that is always made. */
#include "codegen/match.h"
#include "targets/x86_64/select.h"

enum {
    MAX_DISTANCE = 8
};

/* `value` if it is a read-modify-write that can be made at the current instruction, else NULL. */
static const ir_instruction *match_update(const selector *select, ir_ref value) {
    const ir_instruction *update = match_operation(select, value, IR_ATOMIC_RMW);
    if (!update || select->current - value > MAX_DISTANCE) {
        return NULL;
    }
    for (const ir_instruction *next = update + 1; next < select_at(select, select->current);
         next++) {
        if (ir_has_effect(next->opcode, IR_EFFECT | IR_READS | IR_READS_VARIABLE)) {
            return NULL;
        }
    }
    return update;
}

/* Likewise for either operand of `both`; `*other` gets the other one. */
static const ir_instruction *match_either(const selector *select, const ir_instruction *both,
                                          ir_ref *other) {
    const ir_instruction *update = match_update(select, both->a);
    *other = update ? both->b : both->a;
    return update ? update : match_update(select, both->b);
}

static bool are_equal(const selector *select, ir_ref one, ir_ref other) {
    int64_t constant;
    return one == other ||
           (select_constant(select, one, &constant) && match_constant(select, other, constant));
}

/* Whether `one` is NOT or NEG of `other`, as `opcode` says. */
static bool is_inverse(const selector *select, ir_opcode opcode, ir_ref one, ir_ref other) {
    const ir_instruction *inverse = select_at(select, one);
    int64_t constant;
    if (select_constant(select, other, &constant)) {
        return match_constant(select, one, (int64_t)(~(uint64_t)constant + (opcode == IR_NEG)));
    }
    return inverse->opcode == opcode && inverse->a == other;
}

/* `opcode` takes its operand in a register; the encoder derives the form with an immediate. */
static void make_update(selector *select, const ir_instruction *update, uint32_t opcode,
                        x86_flag_test *test) {
    select->output.traits.items[update - select->instructions] = VREG_ALREADY_DEFINED;
    test->opcode = opcode | X86_LOCK;
    test->kind = test->reg ? 0 : X86_AGAINST_IMMEDIATE;
    x86_address_for_branch(select, update->a, &test->rm);
}

static bool make_arithmetic(selector *select, const ir_instruction *update, uint32_t operation,
                            ir_ref change, x86_flag_test *test) {
    test->reg = x86_immediate(select, change, &test->immediate) ? 0 : select_use(select, change);
    make_update(select, update, x86_sized(X86_ALU_TO_RM + 8 * operation, update->type), test);
    return true;
}

/* The flags of a subtraction are those of a comparison with what it takes away. */
static bool match_old_value(selector *select, const ir_instruction *compare, x86_flag_test *test) {
    ir_ref other;
    const ir_instruction *update = match_either(select, compare, &other);
    if (!update || (other != compare->b && compare->c > CGEN_NE)) {
        return false;
    }
    cgen_rmw operation = ir_access_rmw(update->c);
    if (operation == CGEN_RMW_ADD
            ? is_inverse(select, IR_NEG, other, update->b)
            : operation == CGEN_RMW_SUB && are_equal(select, other, update->b)) {
        return make_arithmetic(select, update, X86_SUB, other, test);
    }
    return operation == CGEN_RMW_XOR && compare->c <= CGEN_NE &&
           are_equal(select, other, update->b) &&
           make_arithmetic(select, update, X86_XOR, other, test);
}

/* The new value, computed again from the old one, against zero. */
static bool match_new_value(selector *select, const ir_instruction *compare, x86_flag_test *test) {
    const ir_instruction *fresh = select_at(select, compare->a);
    uint32_t operation = x86_alu_of(fresh->opcode);
    int64_t bound = compare->c == CGEN_SGT || compare->c == CGEN_SLE ? -1 : 0;
    ir_ref change;
    const ir_instruction *update = operation != X86_CMP && select_can_fuse(select, compare->a) &&
                                           compare->c <= CGEN_SLE &&
                                           match_constant(select, compare->b, bound)
                                       ? match_either(select, fresh, &change)
                                       : NULL;
    if (!update) {
        return false;
    }
    /* Taking a constant away is usually written as adding its negation. */
    bool is_negated = operation == X86_ADD && ir_access_rmw(update->c) == CGEN_RMW_SUB &&
                      is_inverse(select, IR_NEG, change, update->b);
    if (!is_negated &&
        (x86_alu_of_update(ir_access_rmw(update->c)) != operation ||
         !are_equal(select, change, update->b) || (operation == X86_SUB && change != fresh->b))) {
        return false;
    }
    if (compare->c > CGEN_NE) {
        test->condition = compare->c == CGEN_SLT || compare->c == CGEN_SLE ? X86_S : X86_NS;
    }
    return make_arithmetic(select, update, operation, change, test);
}

/* One bit, by its number if that is constant, or else by the value that gives the number. */
typedef struct bit_choice {
    ir_ref index;
    int32_t number;
} bit_choice;

/* Whether `mask` has exactly one bit set, or with `is_inverted` exactly one clear. */
static bool match_mask(const selector *select, ir_ref mask, bool is_inverted, bit_choice *bit) {
    const ir_instruction *made = select_at(select, mask);
    if (made->opcode == IR_CONST) {
        uint64_t bits =
            ir_constant_bits(made) ^ (is_inverted ? low_mask(select_bits(select, made->type)) : 0);
        *bit = (bit_choice){0, bits ? (int32_t)lowest_bit(bits) : 0};
        return is_power_of_two(bits);
    }
    if (is_inverted && made->opcode == IR_NOT) {
        made = select_at(select, made->a);
        is_inverted = false;
    }
    *bit = (bit_choice){made->b, 0};
    return made->opcode == (is_inverted ? IR_ROTL : IR_SHL) &&
           match_constant(select, made->a, is_inverted ? -2 : 1);
}

/* The update and the bit that the AND `masked` picks from its old value, in place or shifted. */
static const ir_instruction *match_picked_bit(const selector *select, const ir_instruction *masked,
                                              bit_choice *bit) {
    const ir_instruction *shift = match_operation(select, masked->a, IR_LSHR);
    if (shift && match_constant(select, masked->b, 1)) {
        const ir_instruction *count = select_at(select, shift->b);
        *bit = count->opcode == IR_CONST ? (bit_choice){0, (int32_t)count->a}
                                         : (bit_choice){shift->b, 0};
        return match_update(select, shift->a);
    }
    ir_ref mask;
    const ir_instruction *update = match_either(select, masked, &mask);
    return update && match_mask(select, mask, false, bit) ? update : NULL;
}

bool x86_match_locked_bit(selector *select, const ir_instruction *masked, x86_flag_test *test) {
    static const uint16_t opcodes[] = {
        [X86_OR] = X86_BTS, [X86_AND] = X86_BTR, [X86_XOR] = X86_BTC};
    bit_choice picked;
    bit_choice changed;
    const ir_instruction *update = match_picked_bit(select, masked, &picked);
    uint32_t operation = update ? x86_alu_of_update(ir_access_rmw(update->c)) : X86_CMP;
    if (operation >= COUNT_OF(opcodes) || !opcodes[operation] || update->type == IR_U8 ||
        !match_mask(select, update->b, operation == X86_AND, &changed) ||
        picked.index != changed.index || picked.number != changed.number) {
        return false;
    }
    test->immediate = picked.number;
    if (picked.index) { /* unmasked, it would reach outside the word */
        vreg index = select_use(select, picked.index);
        test->reg = select_temporary(select, IR_U32);
        x86_operate(select, IR_AND, test->reg, index, select_bits(select, update->type) - 1);
    }
    test->condition = X86_B;
    make_update(select, update, x86_sized(opcodes[operation], update->type), test);
    return true;
}

/* Whether a compare-exchange found what it expected is in the zero flag. Its old value may be used
 * as well, so this takes it only where nothing can have read that yet: no instruction stands
 * between, and no phi has been assigned ahead of the branch. */
static bool match_exchange(selector *select, const ir_instruction *compare, x86_flag_test *test) {
    const ir_instruction *exchange = select_at(select, compare->a);
    const ir_instruction *user = select_at(select, select->current);
    if (exchange->opcode != IR_CMPXCHG || compare != exchange + 1 || compare->c > CGEN_NE ||
        ir_list(select->function, exchange).items[0] != compare->b || user > compare + 1 ||
        (user != compare && select->cursor != select->ceiling &&
         select->cursor->form != FORM_LABEL)) {
        return false;
    }
    x86_select_cmpxchg(select, exchange, select_own_register(select, compare->a));
    select->output.traits.items[compare->a] |= VREG_ALREADY_DEFINED;
    test->kind = X86_BY_OPERATION;
    return true;
}

bool x86_match_locked(selector *select, const ir_instruction *compare, x86_flag_test *test) {
    const ir_instruction *user = select_at(select, select->current);
    if (user != compare && select_at(select, user->a) != compare) {
        return false;
    }
    const ir_instruction *masked = match_operation(select, compare->a, IR_AND);
    if (masked && compare->c <= CGEN_NE && match_constant(select, compare->b, 0) &&
        x86_match_locked_bit(select, masked, test)) {
        test->condition ^= compare->c == CGEN_EQ;
        return true;
    }
    return match_exchange(select, compare, test) || match_old_value(select, compare, test) ||
           match_new_value(select, compare, test);
}
