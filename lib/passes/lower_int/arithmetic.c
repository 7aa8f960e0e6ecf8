/* Sums, comparisons, products and quotients of numbers (number.h). */
#include "passes/lower_int/number.h"
#include "passes/lower_int/routines.h"

#include <string.h>

static uint32_t list_words(lowering *pass, const ir_ref *left, const ir_ref *right,
                           uint32_t count) {
    ir_ref operands[2 * MAX_UNROLLED_WORDS];
    memcpy(operands, left, count * sizeof *left);
    memcpy(operands + count, right, count * sizeof *right);
    return ir_emit_list(pass->builder, operands, 2 * count);
}

/* One ADD_WORDS or SUB_WORDS, of two words or more. `result` may be an operand. */
static void emit_chain(lowering *pass, ir_opcode opcode, ir_ref *result, const ir_ref *left,
                       const ir_ref *right, uint32_t count) {
    uint32_t list = list_words(pass, left, right, count);
    ir_opcode chain_opcode = opcode == IR_ADD ? IR_ADD_WORDS : IR_SUB_WORDS;
    ir_ref chain = ir_emit(pass->builder, chain_opcode, IR_VOID, 0, list, 0);
    for (uint32_t i = 0; i < count; i++) {
        result[i] = ir_emit(pass->builder, IR_RESULT, pass->word_type, chain, i, 0);
    }
}

/* How many of the `remaining` words of a sum its next chain takes, after the `carry` or 0. */
static uint32_t link_length(const lowering *pass, ir_ref carry, uint32_t remaining) {
    uint32_t room = min_u32(pass->target->chain_words, MAX_UNROLLED_WORDS) - (carry != 0);
    return remaining <= room ? remaining : room - 1;
}

/* Flags do not outlive a chain. So each but the last ends in a word of zeros that catches the
 * carry, and each but the first starts with a word that carries again if that one is not zero.
 * This makes the next chain of a sum, and gives its carry. */
static ir_ref add_link(lowering *pass, ir_opcode opcode, ir_ref *result, const ir_ref *left,
                       const ir_ref *right, uint32_t remaining, ir_ref carry) {
    uint32_t start = carry != 0;
    uint32_t taken = link_length(pass, carry, remaining);
    ir_ref zero = pass_word(pass->builder, 0);
    ir_ref sum[MAX_UNROLLED_WORDS + 1];
    ir_ref other[MAX_UNROLLED_WORDS + 1];
    sum[0] = opcode == IR_ADD ? carry : zero;
    other[0] = opcode == IR_ADD ? pass_word(pass->builder, UINT64_MAX) : carry;
    memcpy(sum + start, left, taken * sizeof *left);
    memcpy(other + start, right, taken * sizeof *right);
    sum[start + taken] = other[start + taken] = zero;
    emit_chain(pass, opcode, sum, sum, other, start + taken + (taken < remaining));
    memcpy(result, sum + start, taken * sizeof *sum);
    return sum[start + taken];
}

static void add_by_chains(lowering *pass, ir_opcode opcode, ir_ref *result, const ir_ref *left,
                          const ir_ref *right, uint32_t count) {
    if (link_length(pass, 0, count) == count) {
        emit_chain(pass, opcode, result, left, right, count);
        return;
    }
    ir_ref carry = 0;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        taken = link_length(pass, carry, count - done);
        carry =
            add_link(pass, opcode, result + done, left + done, right + done, count - done, carry);
    }
}

/* `left` plus or minus `right`. Unless `carries` is NULL, the u1 carry is ORed into it. */
static ir_ref add_noting_carry(lowering *pass, ir_opcode opcode, ir_ref left, ir_ref right,
                               ir_ref *carries) {
    ir_ref sum = word_binary(pass, opcode, left, right);
    if (!carries || word_is(pass, right, 0) || (opcode == IR_ADD && word_is(pass, left, 0))) {
        return sum;
    }
    ir_ref carry = opcode == IR_SUB ? ir_compare(pass->builder, CGEN_ULT, left, right)
                                    : ir_compare(pass->builder, CGEN_ULT, sum, left);
    *carries = *carries ? ir_binary(pass->builder, IR_OR, *carries, carry) : carry;
    return sum;
}

static void add_by_compares(lowering *pass, ir_opcode opcode, ir_ref *result, const ir_ref *left,
                            const ir_ref *right, uint32_t count) {
    ir_ref carry = 0;
    for (uint32_t i = 0; i < count; i++) {
        ir_ref next = 0;
        ir_ref *wanted = i + 1 < count ? &next : NULL;
        ir_ref sum = add_noting_carry(pass, opcode, left[i], right[i], wanted);
        if (carry) {
            ir_ref one = ir_resize(pass->builder, pass->word_type, carry, false);
            sum = add_noting_carry(pass, opcode, sum, one, wanted);
        }
        result[i] = sum;
        carry = next;
    }
}

static bool are_constant(const lowering *pass, const ir_ref *words, uint32_t count) {
    uint64_t bits;
    while (count > 0 && word_is_constant(pass, words[count - 1], &bits)) {
        count--;
    }
    return count == 0;
}

/* `result` may be an operand. */
static void add_words(lowering *pass, ir_opcode opcode, ir_ref *result, const ir_ref *left,
                      const ir_ref *right, uint32_t count) {
    for (; count > 1 && (word_is(pass, *right, 0) || (opcode == IR_ADD && word_is(pass, *left, 0)));
         count--) {
        *result++ = word_binary(pass, opcode, *left++, *right++);
    }
    /* The builder folds compares, but not chains. */
    bool folds = are_constant(pass, left, count) && are_constant(pass, right, count);
    /* Between two carries, a chain needs room for one more word. */
    if (count == 1 || folds || pass->target->chain_words < min_u32(count, 3)) {
        add_by_compares(pass, opcode, result, left, right, count);
    } else {
        add_by_chains(pass, opcode, result, left, right, count);
    }
}

/* Without a carry flag, more than a split number's words take too much room. */
static bool carries_inline(const lowering *pass, const number *value) {
    return number_is_split(value) ||
           (number_is_unrolled(pass, value) && pass->target->chain_words > 2);
}

number number_add(lowering *pass, ir_opcode opcode, number left, number right) {
    if (!carries_inline(pass, &left)) {
        return number_call_binary(pass, opcode, &left, &right);
    }
    number result = number_blank(pass, left.bits);
    const ir_ref *first = number_words(pass, &left);
    const ir_ref *second = number_words(pass, &right);
    add_words(pass, opcode, number_room(pass, &result), first, second, result.count);
    /* Operands with a clear sign bit cannot reach the spare bits. */
    if ((left.extended & right.extended) == EXTENDED_BOTH) {
        result.extended = extension_for(opcode == IR_SUB);
    }
    return result;
}

number number_negate(lowering *pass, number value) {
    return number_add(pass, IR_SUB, number_constant(pass, 0, value.bits), value);
}

number number_negate_if(lowering *pass, ir_ref condition, number value) {
    if (word_is(pass, condition, 0)) {
        return value;
    }
    if (!number_is_split(&value)) {
        return number_select(pass, condition, number_negate(pass, value), value);
    }
    number mask = number_blank(pass, value.bits);
    mask.words[0] = ir_resize(pass->builder, number_word_type(pass, &mask), condition, true);
    for (uint32_t i = 1; i < mask.count; i++) {
        mask.words[i] = mask.words[0];
    }
    return number_add(pass, IR_SUB, number_bitwise(pass, IR_XOR, value, mask), mask);
}

static bool extends_freely(const lowering *pass, const number *value, extension how) {
    return number_is_extended(pass, value, how) ||
           (number_is_split(value) && are_constant(pass, &value->words[value->count - 1], 1));
}

extension number_compare_extension(const lowering *pass, cgen_predicate predicate,
                                   const number *left, const number *right) {
    /* Sign extension keeps the unsigned order too. */
    return extension_for(
        predicate_is_signed(predicate) ||
        (extends_freely(pass, left, EXTENDED_SIGN) && extends_freely(pass, right, EXTENDED_SIGN)));
}

static ir_ref compare_stored(lowering *pass, cgen_predicate predicate, const number *left,
                             const number *right) {
    ir_builder *builder = pass->builder;
    ir_ref arguments[3];
    arguments[0] = number_address(pass, left, EXTENDED_ZERO);
    arguments[1] = number_address(pass, right, EXTENDED_ZERO);
    arguments[2] = pass_word(pass->builder, left->count);
    ir_ref order = routine_call(pass->sweep.manager, builder, IR_COMPARE, arguments);
    if (predicate >= CGEN_ULT) {
        return word_test(pass, (cgen_predicate)(predicate - CGEN_ULT + CGEN_SLT), order, 0);
    }
    ir_ref holds = word_test(pass, predicate, order, 0);
    if (predicate_is_signed(predicate)) {
        /* The signed order is the opposite when the signs differ. */
        holds = ir_binary(builder, IR_XOR, holds, number_is_negative(pass, left));
        holds = ir_binary(builder, IR_XOR, holds, number_is_negative(pass, right));
    }
    return holds;
}

/* The operands of a comparison. */
typedef struct compared {
    const ir_ref *left, *right;
    uint32_t count;
} compared;

static ir_ref compare_equal(lowering *pass, cgen_predicate predicate, compared words) {
    ir_ref differences = word_binary(pass, IR_XOR, words.left[0], words.right[0]);
    for (uint32_t i = 1; i < words.count; i++) {
        ir_ref difference = word_binary(pass, IR_XOR, words.left[i], words.right[i]);
        differences = word_binary(pass, IR_OR, differences, difference);
    }
    return word_test(pass, predicate, differences, 0);
}

/* An order, by the word above the others in their difference. */
static ir_ref compare_by_chains(lowering *pass, cgen_predicate predicate, compared words) {
    cgen_predicate order = predicate_unsigned(predicate);
    bool swaps = order == CGEN_UGT || order == CGEN_ULE;
    const ir_ref *operands[] = {swaps ? words.right : words.left, swaps ? words.left : words.right};
    uint32_t count = words.count;
    bool is_strict = order == CGEN_ULT || order == CGEN_UGT;
    if (lowering_has(pass, IR_COMPARE_WORDS, pass->word_type)) {
        uint32_t list = list_words(pass, operands[0], operands[1], count);
        uint32_t less = order == predicate ? CGEN_ULT : CGEN_SLT;
        return ir_emit(pass->builder, IR_COMPARE_WORDS, IR_U1, 0, list, less + !is_strict);
    }
    ir_ref sides[2][MAX_UNROLLED_WORDS + 1];
    for (uint32_t side = 0; side < 2; side++) {
        memcpy(sides[side], operands[side], count * sizeof(ir_ref));
        sides[side][count] = word_above(pass, sides[side][count - 1], order != predicate);
    }
    add_by_chains(pass, IR_SUB, sides[0], sides[0], sides[1], count + 1);
    return word_test(pass, is_strict ? CGEN_NE : CGEN_EQ, sides[0][count], 0);
}

/* `left == right ? lower : here` */
static ir_ref break_tie(lowering *pass, ir_ref left, ir_ref right, ir_ref here, ir_ref lower) {
    ir_builder *builder = pass->builder;
    uint64_t known;
    if (!word_is_constant(pass, here, &known)) {
        return ir_select(builder, ir_compare(builder, CGEN_EQ, left, right), lower, here);
    }
    ir_ref test = ir_compare(builder, known ? CGEN_NE : CGEN_EQ, left, right);
    return ir_binary(builder, known ? IR_OR : IR_AND, test, lower);
}

static ir_ref compare_order(lowering *pass, cgen_predicate predicate, compared words) {
    while (words.count > 1 && word_is(pass, *words.right, predicate_idle_word(pass, predicate))) {
        words = (compared){words.left + 1, words.right + 1, words.count - 1};
    }
    if (words.count > 1 && pass->target->chain_words > 2) {
        return compare_by_chains(pass, predicate, words);
    }
    ir_ref holds = 0;
    for (uint32_t i = 0; i < words.count; i++) {
        cgen_predicate test = i + 1 == words.count ? predicate : predicate_unsigned(predicate);
        ir_ref here = word_compare(pass, test, words.left[i], words.right[i]);
        holds = holds ? break_tie(pass, words.left[i], words.right[i], here, holds) : here;
    }
    return holds;
}

ir_ref number_compare(lowering *pass, cgen_predicate predicate, number left, number right) {
    /* The routine stops at the first difference, and so seldom has to load much. */
    if (!carries_inline(pass, &left) || (left.address && right.address)) {
        return compare_stored(pass, predicate, &left, &right);
    }
    extension how = number_compare_extension(pass, predicate, &left, &right);
    left = number_extend(pass, left, how);
    right = number_extend(pass, right, how);
    if (left.count == 1) {
        return ir_compare(pass->builder, predicate, left.words[0], right.words[0]);
    }
    compared words = {.left = number_words(pass, &left), .count = left.count};
    words.right = number_words(pass, &right);
    return predicate <= CGEN_NE ? compare_equal(pass, predicate, words)
                                : compare_order(pass, predicate, words);
}

/* Whether a number of two words is its low word, sign-extended. */
static bool is_signed_word(const lowering *pass, const number *value) {
    uint64_t low;
    if (word_is_constant(pass, value->words[0], &low)) {
        bool is_negative = low >> (pass->word_bits - 1) != 0;
        return word_is(pass, value->words[1], is_negative ? low_mask(pass->word_bits) : 0);
    }
    const ir_instruction *high = ir_at(pass->builder, value->words[1]);
    return high->opcode == IR_ASHR && high->a == value->words[0] &&
           word_is(pass, high->b, pass->word_bits - 1);
}

/* Both words of a product, next to each other so that a target can make them in one go. */
static void multiply_words(lowering *pass, ir_ref product[2], ir_ref left, ir_ref right,
                           bool is_signed) {
    product[0] = word_product(pass, IR_MUL, left, right);
    product[1] = !is_signed && word_is(pass, right, 1)
                     ? pass_word(pass->builder, 0)
                     : word_multiply_high(pass, left, right, is_signed);
}

/* Adds the product of two words to the first `length` words of `sum`, at most three. */
static void add_product(lowering *pass, ir_ref sum[3], uint32_t length, ir_ref left, ir_ref right) {
    if (length == 1) {
        sum[0] = word_binary(pass, IR_ADD, sum[0], word_product(pass, IR_MUL, left, right));
        return;
    }
    ir_ref zero = pass_word(pass->builder, 0);
    ir_ref product[3] = {zero, zero, zero};
    multiply_words(pass, product, left, right, false);
    if (length <= pass->target->chain_words && !word_is(pass, sum[1], 0)) {
        add_words(pass, IR_ADD, sum, sum, product, length);
        return;
    }
    /* A product has room for one more word, which saves looking for a carry. */
    add_words(pass, IR_ADD, product, product, (ir_ref[]){sum[0], zero}, 2);
    sum[0] = product[0];
    add_words(pass, IR_ADD, sum + 1, sum + 1, product + 1, length - 1);
}

/* One word of the result at a time, so that few values are alive. */
static number multiply_by_columns(lowering *pass, const number *left, const number *right) {
    number result = number_blank(pass, left->bits);
    ir_ref *words = number_room(pass, &result);
    ir_ref zero = pass_word(pass->builder, 0);
    ir_ref sum[3] = {zero, zero, zero};
    uint32_t left_length = number_length(pass, left), right_length = number_length(pass, right);
    for (uint32_t column = 0; column < result.count; column++) {
        for (uint32_t i = column < left_length ? 0 : column + 1 - left_length;
             i <= column && i < right_length; i++) {
            ir_ref factor = number_word(pass, left, column - i);
            ir_ref other = number_word(pass, right, i);
            if (!word_is(pass, factor, 0) && !word_is(pass, other, 0)) {
                add_product(pass, sum, min_u32(result.count - column, 3), factor, other);
            }
        }
        words[column] = sum[0];
        sum[0] = sum[1];
        sum[1] = sum[2];
        sum[2] = zero;
    }
    return result;
}

/* Whether the product is worth writing out, which depends on how long each step is. */
static bool multiplies_inline(const lowering *pass, const number *left, const number *right) {
    if (!carries_inline(pass, left) || !lowering_has(pass, IR_MUL, pass->word_type)) {
        return false;
    }
    uint32_t steps = 0;
    for (uint32_t row = 0; row < number_length(pass, right); row++) {
        steps += min_u32(number_length(pass, left), left->count - row);
    }
    if (!lowering_has(pass, IR_UMULH, pass->word_type)) {
        return steps <= 4;
    }
    return steps <= (pass->target->chain_words >= 2 ? MAX_SPLIT_WORDS * MAX_SPLIT_WORDS : 10);
}

static number multiply_by_routine(lowering *pass, const number *left, const number *right) {
    bool swaps = number_length(pass, left) == 1;
    bool is_row = swaps || number_length(pass, right) == 1;
    if (!is_row && (number_is_split(left) || !carries_inline(pass, left) ||
                    !lowering_has(pass, IR_UMULH, pass->word_type))) {
        return number_call_binary(pass, IR_MUL, left, right);
    }
    ir_ref arguments[4];
    arguments[1] = number_address(pass, swaps ? right : left, EXTENDED_NONE);
    arguments[2] = is_row ? number_word(pass, swaps ? left : right, 0)
                          : number_address(pass, right, EXTENDED_NONE);
    arguments[0] = slot_temporary(pass, left->count);
    arguments[3] = pass_word(pass->builder, left->count);
    routine_call_sized(pass->sweep.manager, pass->builder, is_row ? IR_UMULH : IR_MUL,
                       is_row ? 0 : left->count, arguments);
    return number_from_slot(pass, arguments[0], left->bits);
}

/* Calls the standard helper on the low two words of each. */
static number call_two_word_helper(lowering *pass, ir_opcode opcode, const number *left,
                                   const number *right) {
    number result = number_blank(pass, 2 * pass->word_bits);
    ir_ref operands[4];
    for (uint32_t i = 0; i < COUNT_OF(operands); i++) {
        operands[i] = number_word(pass, i < 2 ? left : right, i % 2);
    }
    word_call_helper(pass, opcode, operands, 2, result.words);
    return number_resize(pass, result, left->bits, false);
}

number number_multiply(lowering *pass, number left, number right) {
    number result = number_blank(pass, left.bits);
    if (result.count == 1) {
        result.words[0] = word_product(pass, IR_MUL, left.words[0], right.words[0]);
        return result;
    }
    if (!multiplies_inline(pass, &left, &right)) {
        return result.count > 2 ? multiply_by_routine(pass, &left, &right)
                                : call_two_word_helper(pass, IR_MUL, &left, &right);
    }
    if (result.count == 2 && is_signed_word(pass, &left) && is_signed_word(pass, &right)) {
        multiply_words(pass, result.words, left.words[0], right.words[0], true);
        return result;
    }
    return multiply_by_columns(pass, &left, &right);
}

/* Whether `value` is the constant 2^`*exponent`, and positive even if it is read as signed. */
static bool is_constant_power(const lowering *pass, const number *value, uint32_t *exponent) {
    uint32_t top = number_length(pass, value) - 1;
    uint64_t bits;
    const ir_ref *words = value->held ? value->held : value->words;
    if (value->address || (!value->held && top >= MAX_SPLIT_WORDS) ||
        !word_is_constant(pass, words[top], &bits) || !is_power_of_two(bits)) {
        return false;
    }
    for (uint32_t i = 0; i < top; i++) {
        if (!word_is(pass, words[i], 0)) {
            return false;
        }
    }
    *exponent = top * pass->word_bits + lowest_bit(bits);
    return *exponent < value->bits - 1;
}

static number divide_by_routine(lowering *pass, ir_opcode opcode, const number *left,
                                const number *right) {
    ir_ref arguments[6];
    arguments[2] = number_address(pass, left, EXTENDED_ZERO);
    arguments[3] = number_address(pass, right, EXTENDED_ZERO);
    arguments[0] = slot_temporary(pass, left->count);
    arguments[1] = slot_temporary(pass, left->count + 1U);
    arguments[4] = slot_temporary(pass, left->count);
    arguments[5] = pass_word(pass->builder, left->count);
    routine_call(pass->sweep.manager, pass->builder, IR_UDIV, arguments);
    return number_from_slot(pass, arguments[opcode == IR_UDIV ? 0 : 1], left->bits);
}

/* UDIV or UREM on numbers of several words, or by a constant power of two. */
static number divide_unsigned(lowering *pass, ir_opcode opcode, number left, number right) {
    uint32_t exponent;
    right = number_extend(pass, right, EXTENDED_ZERO);
    if (is_constant_power(pass, &right, &exponent)) {
        if (opcode == IR_UDIV) {
            return number_shift_by(pass, IR_LSHR, left, exponent);
        }
        return exponent == 0 ? number_constant(pass, 0, left.bits)
                             : number_resize(pass, number_resize(pass, left, exponent, false),
                                             left.bits, false);
    }
    left = number_extend(pass, left, EXTENDED_ZERO);
    uint32_t length = max_u32(number_length(pass, &left), number_length(pass, &right));
    if (length == 1) {
        ir_ref word = number_word(pass, &left, 0);
        word = word_product(pass, opcode, word, number_word(pass, &right, 0));
        return number_from_word(pass, word, left.bits);
    }
    number result = length == 2 ? call_two_word_helper(pass, opcode, &left, &right)
                                : divide_by_routine(pass, opcode, &left, &right);
    result.extended |= number_is_split(&result) ? EXTENDED_ZERO : EXTENDED_NONE;
    return result;
}

static number divide_magnitudes(lowering *pass, ir_opcode opcode, number left, number right) {
    ir_ref negates = number_is_negative(pass, &left);
    ir_ref is_right_negative = number_is_negative(pass, &right);
    left = number_negate_if(pass, negates, left);
    right = number_negate_if(pass, is_right_negative, right);
    if (opcode == IR_SDIV) {
        negates = word_binary(pass, IR_XOR, negates, is_right_negative);
    }
    number magnitude = divide_unsigned(pass, opcode == IR_SDIV ? IR_UDIV : IR_UREM, left, right);
    return number_negate_if(pass, negates, magnitude);
}

number number_divide(lowering *pass, ir_opcode opcode, number left, number right) {
    bool is_signed = opcode == IR_SDIV || opcode == IR_SREM;
    uint32_t exponent;
    if (left.count > 1 && !is_signed) {
        return divide_unsigned(pass, opcode, left, right);
    }
    bool lacks_division = left.count > 1 || !lowering_has(pass, IR_SDIV, pass->word_type);
    if (left.count > 2 ||
        (is_signed && lacks_division && is_constant_power(pass, &right, &exponent))) {
        return divide_magnitudes(pass, opcode, left, right);
    }
    extension how = extension_for(is_signed);
    left = number_extend(pass, left, how);
    right = number_extend(pass, right, how);
    number result = left;
    if (left.count == 1) {
        result.words[0] = word_product(pass, opcode, left.words[0], right.words[0]);
    } else {
        result = call_two_word_helper(pass, opcode, &left, &right);
    }
    result.extended = how;
    return result;
}
