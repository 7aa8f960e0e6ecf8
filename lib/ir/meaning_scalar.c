/* The meaning of operations on one integer or float. Functions with wide temporaries are kept out
 * of line, so that the usual operations do not pay for their frames. */
#include "ir/meaning.h"

enum {
    EXACT_WORDS = 2 * WIDE_MAX_WORDS + 1
};

/* An operation that is defined by the exact result of another. */
typedef struct exact_form {
    uint8_t opcode;
    bool is_signed;
    enum {
        NOT_EXACT,
        HIGH_HALF,
        SATURATED,
        OVERFLOW_FLAG
    } use;
} exact_form;

static exact_form exact_form_of(ir_opcode opcode) {
    static const exact_form forms[] = {
        [IR_SMULH] = {IR_MUL, true, HIGH_HALF},
        [IR_UMULH] = {IR_MUL, false, HIGH_HALF},
        [IR_SADD_SAT] = {IR_ADD, true, SATURATED},
        [IR_UADD_SAT] = {IR_ADD, false, SATURATED},
        [IR_SSUB_SAT] = {IR_SUB, true, SATURATED},
        [IR_USUB_SAT] = {IR_SUB, false, SATURATED},
        [IR_SMUL_SAT] = {IR_MUL, true, SATURATED},
        [IR_UMUL_SAT] = {IR_MUL, false, SATURATED},
        [IR_SSHL_SAT] = {IR_SHL, true, SATURATED},
        [IR_USHL_SAT] = {IR_SHL, false, SATURATED},
        [IR_SADD_OVERFLOWS] = {IR_ADD, true, OVERFLOW_FLAG},
        [IR_UADD_OVERFLOWS] = {IR_ADD, false, OVERFLOW_FLAG},
        [IR_SSUB_OVERFLOWS] = {IR_SUB, true, OVERFLOW_FLAG},
        [IR_USUB_OVERFLOWS] = {IR_SUB, false, OVERFLOW_FLAG},
        [IR_SMUL_OVERFLOWS] = {IR_MUL, true, OVERFLOW_FLAG},
        [IR_UMUL_OVERFLOWS] = {IR_MUL, false, OVERFLOW_FLAG},
        [IR_SSHL_OVERFLOWS] = {IR_SHL, true, OVERFLOW_FLAG},
        [IR_USHL_OVERFLOWS] = {IR_SHL, false, OVERFLOW_FLAG},
    };
    return opcode < COUNT_OF(forms) ? forms[opcode] : (exact_form){0};
}

/* The result as a signed integer of `2 * bits + 1` bits, where it cannot overflow. A shift by the
 * width stands for all longer ones. */
static void compute_exactly(exact_form form, uint64_t *exact, const uint64_t *left,
                            const uint64_t *right, uint32_t bits) {
    uint32_t exact_bits = 2 * bits + 1;
    uint64_t other[EXACT_WORDS];
    if (form.opcode == IR_MUL) {
        uint64_t *second = other + wide_word_count(bits);
        bool is_negative = wide_magnitude(other, left, bits, form.is_signed) !=
                           wide_magnitude(second, right, bits, form.is_signed);
        wide_multiply(exact, exact_bits, other, second, bits);
        if (is_negative) {
            wide_negate(exact, exact, exact_bits);
        }
        return;
    }
    wide_resize(exact, exact_bits, left, bits, form.is_signed);
    if (form.opcode == IR_SHL) {
        wide_shift_left(exact, exact, wide_clamp(right, bits, bits), exact_bits);
        return;
    }
    wide_resize(other, exact_bits, right, bits, form.is_signed);
    (form.opcode == IR_ADD ? wide_add : wide_subtract)(exact, exact, other, exact_bits);
}

static NEVER_INLINE void use_exact_result(exact_form form, uint64_t *result, const uint64_t *left,
                                          const uint64_t *right, uint32_t bits) {
    uint32_t exact_bits = 2 * bits + 1;
    uint64_t exact[EXACT_WORDS];
    compute_exactly(form, exact, left, right, bits);
    if (form.use != OVERFLOW_FLAG) {
        wide_extract(result, exact, form.use == HIGH_HALF ? bits : 0, bits);
    }
    bool is_negative = wide_is_negative(exact, exact_bits);
    if (is_negative && form.is_signed) {
        wide_not(exact, exact, exact_bits);
    }
    bool overflows = wide_length(exact, exact_bits) > bits - form.is_signed;
    if (form.use == OVERFLOW_FLAG) {
        *result = overflows;
    } else if (form.use == SATURATED && overflows) {
        wide_limit(result, bits, form.is_signed, !is_negative);
    }
}

static NEVER_INLINE void multiply(uint64_t *result, const uint64_t *left, const uint64_t *right,
                                  uint32_t bits) {
    uint64_t product[WIDE_MAX_WORDS];
    wide_multiply(product, bits, left, right, bits);
    wide_copy(result, product, bits);
}

static NEVER_INLINE meaning_fault divide(ir_opcode opcode, uint64_t *result, const uint64_t *left,
                                         const uint64_t *right, uint32_t bits) {
    bool is_signed = opcode == IR_SDIV || opcode == IR_SREM;
    bool is_quotient = opcode == IR_SDIV || opcode == IR_UDIV;
    if (wide_is_zero(right, bits)) {
        return MEANING_DIVISION_BY_ZERO;
    }
    if (is_signed && wide_trailing_zeros(left, bits) == bits - 1 &&
        wide_popcount(right, bits) == bits) {
        return MEANING_DIVISION_OVERFLOW;
    }
    uint64_t divisor[WIDE_MAX_WORDS];
    bool is_negative = wide_magnitude(divisor, right, bits, is_signed) && is_quotient;
    is_negative ^= wide_magnitude(result, left, bits, is_signed);
    wide_divide(is_quotient ? result : NULL, is_quotient ? NULL : result, result, divisor, bits);
    if (is_negative) {
        wide_negate(result, result, bits);
    }
    return MEANING_OK;
}

static meaning_fault shift(ir_opcode opcode, uint32_t flags, uint64_t *result, const uint64_t *left,
                           const uint64_t *right, uint32_t bits) {
    if (flags & IR_UNCHECKED && wide_clamp(right, bits, bits) == bits) {
        return MEANING_SHIFT_RANGE;
    }
    uint32_t count = (uint32_t)right[0] & meaning_shift_mask(bits);
    if (opcode == IR_SHL) {
        wide_shift_left(result, left, count, bits);
    } else {
        wide_shift_right(result, left, count, bits, opcode == IR_ASHR);
    }
    return MEANING_OK;
}

static NEVER_INLINE void rotate(bool is_left, uint64_t *result, const uint64_t *left,
                                const uint64_t *right, uint32_t bits) {
    uint64_t other[WIDE_MAX_WORDS];
    uint32_t count = wide_clamp(right, bits, bits);
    if (count == bits) {
        wide_set(other, bits, bits);
        wide_divide(NULL, other, right, other, bits);
        count = (uint32_t)other[0];
    }
    count = is_left ? count : bits - count;
    wide_shift_right(other, left, bits - count, bits, false);
    wide_shift_left(result, left, count, bits);
    wide_add(result, result, other, bits);
}

static void combine_bits(ir_opcode opcode, uint64_t *result, const uint64_t *left,
                         const uint64_t *right, uint32_t bits) {
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        meaning_narrow(opcode, &result[i], left[i], right[i], 64);
    }
}

static void pick_extreme(ir_opcode opcode, uint64_t *result, const uint64_t *left,
                         const uint64_t *right, uint32_t bits) {
    bool is_less = wide_compare(left, right, bits, opcode == IR_MIN || opcode == IR_MAX) < 0;
    wide_copy(result, is_less == (opcode == IR_MIN || opcode == IR_UMIN) ? left : right, bits);
}

static void integer_unary(ir_opcode opcode, uint64_t *result, const uint64_t *value,
                          uint32_t bits) {
    switch (opcode) {
    case IR_NEG:
        wide_negate(result, value, bits);
        break;
    case IR_NOT:
        wide_not(result, value, bits);
        break;
    case IR_ABS:
        wide_magnitude(result, value, bits, true);
        break;
    case IR_CLZ:
        wide_set(result, bits - wide_length(value, bits), bits);
        break;
    case IR_CTZ:
        wide_set(result, wide_trailing_zeros(value, bits), bits);
        break;
    case IR_POPCOUNT:
        wide_set(result, wide_popcount(value, bits), bits);
        break;
    default:
        wide_reverse(result, value, opcode == IR_BYTE_SWAP ? 8 : 1, bits);
    }
}

static NEVER_INLINE bool keeps_promises(ir_opcode opcode, uint32_t flags, const uint64_t *left,
                                        const uint64_t *right, uint32_t bits) {
    uint64_t found[WIDE_MAX_WORDS];
    if (opcode == IR_SDIV || opcode == IR_UDIV) {
        return divide(opcode == IR_SDIV ? IR_SREM : IR_UREM, found, left, right, bits) !=
                   MEANING_OK ||
               wide_is_zero(found, bits);
    }
    static const uint8_t tests[][2] = {{IR_SADD_OVERFLOWS, IR_UADD_OVERFLOWS},
                                       {IR_SSUB_OVERFLOWS, IR_USUB_OVERFLOWS},
                                       {IR_SMUL_OVERFLOWS, IR_UMUL_OVERFLOWS},
                                       {IR_SSHL_OVERFLOWS, IR_USHL_OVERFLOWS}};
    for (int kind = 0; kind < 2; kind++) {
        if (flags & (kind ? IR_NO_UNSIGNED_OVERFLOW : IR_NO_SIGNED_OVERFLOW)) {
            use_exact_result(exact_form_of(tests[min_u32(opcode - IR_ADD, 3)][kind]), found, left,
                             right, bits);
            if (found[0] & 1) {
                return false;
            }
        }
    }
    return true;
}

static meaning_fault integer(ir_opcode opcode, uint32_t flags, uint64_t *result,
                             const uint64_t *left, const uint64_t *right, uint32_t bits) {
    if (UNLIKELY(flags & IR_PROMISES) && !keeps_promises(opcode, flags, left, right, bits)) {
        return MEANING_INEXACT;
    }
    if (bits <= 64 && meaning_narrow(opcode, result, *left, *right, bits)) {
        return MEANING_OK;
    }
    switch (opcode) {
    case IR_ADD:
        wide_add(result, left, right, bits);
        break;
    case IR_SUB:
        wide_subtract(result, left, right, bits);
        break;
    case IR_MUL:
        multiply(result, left, right, bits);
        break;
    case IR_SDIV:
    case IR_UDIV:
    case IR_SREM:
    case IR_UREM:
        return divide(opcode, result, left, right, bits);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        combine_bits(opcode, result, left, right, bits);
        break;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return shift(opcode, flags, result, left, right, bits);
    case IR_ROTL:
    case IR_ROTR:
        rotate(opcode == IR_ROTL, result, left, right, bits);
        break;
    case IR_MIN:
    case IR_MAX:
    case IR_UMIN:
    case IR_UMAX:
        pick_extreme(opcode, result, left, right, bits);
        break;
    default:
        if (exact_form_of(opcode).use != NOT_EXACT) {
            use_exact_result(exact_form_of(opcode), result, left, right, bits);
        } else {
            integer_unary(opcode, result, left, bits);
        }
    }
    return MEANING_OK;
}

/* These keep every other bit, even of a NaN. */
static void set_sign(uint64_t *result, const uint64_t *value, bool is_negative, uint32_t format) {
    wide_copy(result, value, format);
    if (wide_is_negative(result, format) != is_negative) {
        wide_flip_bit(result, format - 1);
    }
}

static void floating(ir_opcode opcode, uint64_t *result, const uint64_t *const operands[3],
                     uint32_t format) {
    const uint64_t *left = operands[0];
    const uint64_t *right = operands[1];
    switch (opcode) {
    case IR_FADD:
        soft_add(result, left, right, format);
        break;
    case IR_FSUB:
        soft_subtract(result, left, right, format);
        break;
    case IR_FMUL:
        soft_multiply(result, left, right, format);
        break;
    case IR_FDIV:
        soft_divide(result, left, right, format);
        break;
    case IR_FREM:
        soft_remainder(result, left, right, format);
        break;
    case IR_FMIN:
    case IR_FMAX:
    case IR_FMINIMUM:
    case IR_FMAXIMUM:
        soft_extreme(result, left, right, opcode == IR_FMAX || opcode == IR_FMAXIMUM,
                     opcode == IR_FMINIMUM || opcode == IR_FMAXIMUM, format);
        break;
    case IR_COPYSIGN:
        set_sign(result, left, wide_is_negative(right, format), format);
        break;
    case IR_FNEG:
    case IR_FABS:
        set_sign(result, left, opcode == IR_FNEG && !wide_is_negative(left, format), format);
        break;
    case IR_SQRT:
        soft_sqrt(result, left, format);
        break;
    case IR_FMA:
        soft_fma(result, left, right, operands[2], format);
        break;
    default:
        soft_round(result, left,
                   opcode == IR_FLOOR    ? SOFT_DOWN
                   : opcode == IR_CEIL   ? SOFT_UP
                   : opcode == IR_FTRUNC ? SOFT_TOWARD_ZERO
                   : opcode == IR_ROUND  ? SOFT_NEAREST_AWAY
                                         : SOFT_NEAREST_EVEN,
                   format);
    }
}

/* A wide comparison is a narrow one of its outcome with a tie. */
static bool integer_test(cgen_predicate predicate, const uint64_t *left, const uint64_t *right,
                         uint32_t bits) {
    bool is_signed = predicate >= CGEN_SLT && predicate <= CGEN_SLE;
    int outcome = wide_compare(left, right, bits, is_signed) + 1;
    return meaning_narrow_test(predicate, (uint64_t)outcome, 1, 64);
}

meaning_fault meaning_scalar(ir_opcode opcode, uint32_t detail, uint64_t *result,
                             uint32_t result_bits, const uint64_t *const operands[3],
                             uint32_t bits) {
    const uint64_t *left = operands[0];
    switch (ir_operations[opcode].rule) {
    case IR_RULE_INTEGER:
    case IR_RULE_OVERFLOW:
        return integer(opcode, detail, result, left, operands[1], bits);
    case IR_RULE_FLOAT:
        floating(opcode, result, operands, bits);
        break;
    case IR_RULE_COMPARE:
        *result = integer_test((cgen_predicate)detail, left, operands[1], bits);
        break;
    case IR_RULE_FLOAT_COMPARE:
        *result = meaning_float_test((cgen_predicate)detail, soft_compare(left, operands[1], bits));
        break;
    case IR_RULE_FLOAT_TO_FLOAT:
        soft_convert(result, result_bits, left, bits);
        break;
    case IR_RULE_INTEGER_TO_FLOAT:
        soft_from_integer(result, result_bits, left, bits, opcode == IR_INT_TO_FLOAT);
        break;
    case IR_RULE_FLOAT_TO_INTEGER: {
        bool is_signed = opcode == IR_FLOAT_TO_INT || opcode == IR_FLOAT_TO_INT_UNCHECKED;
        bool fits = soft_to_integer(result, result_bits, is_signed, left, bits);
        return !fits && ir_has_effect(opcode, IR_PRECONDITION) ? MEANING_CONVERSION_RANGE
                                                               : MEANING_OK;
    }
    default:
        wide_resize(result, result_bits, left, bits, opcode == IR_SEXT);
    }
    return MEANING_OK;
}

/* The rules that no single operation has. */
static void conditional_rmw(cgen_rmw operation, uint64_t *value, const uint64_t *operand,
                            uint32_t bits) {
    int order = wide_compare(value, operand, bits, false);
    if (operation == CGEN_RMW_UINC_WRAP) {
        if (order >= 0) {
            wide_set(value, 0, bits);
        } else {
            wide_add_word(value, 1, bits);
        }
    } else if (operation == CGEN_RMW_USUB_COND) {
        if (order >= 0) {
            wide_subtract(value, value, operand, bits);
        }
    } else if (operation == CGEN_RMW_XCHG || order > 0 || wide_is_zero(value, bits)) {
        wide_copy(value, operand, bits);
    } else {
        /* The complement of the negation is one less. */
        wide_negate(value, value, bits);
        wide_not(value, value, bits);
    }
}

ir_opcode meaning_rmw_opcode(cgen_rmw operation) {
    static const uint8_t opcodes[IR_RMW_COUNT] = {
        [CGEN_RMW_ADD] = IR_ADD,
        [CGEN_RMW_SUB] = IR_SUB,
        [CGEN_RMW_AND] = IR_AND,
        [CGEN_RMW_OR] = IR_OR,
        [CGEN_RMW_XOR] = IR_XOR,
        [CGEN_RMW_NAND] = IR_AND,
        [CGEN_RMW_MAX] = IR_MAX,
        [CGEN_RMW_MIN] = IR_MIN,
        [CGEN_RMW_UMAX] = IR_UMAX,
        [CGEN_RMW_UMIN] = IR_UMIN,
        [CGEN_RMW_USUB_SAT] = IR_USUB_SAT,
        [CGEN_RMW_FADD] = IR_FADD,
        [CGEN_RMW_FSUB] = IR_FSUB,
        [CGEN_RMW_FMAX] = IR_FMAX,
        [CGEN_RMW_FMIN] = IR_FMIN,
        [CGEN_RMW_FMAXIMUM] = IR_FMAXIMUM,
        [CGEN_RMW_FMINIMUM] = IR_FMINIMUM,
        [CGEN_RMW_FMAXIMUM_NUMBER] = IR_FMAX,
        [CGEN_RMW_FMINIMUM_NUMBER] = IR_FMIN,
    };
    return (ir_opcode)opcodes[operation];
}

void meaning_rmw(cgen_rmw operation, uint64_t *value, const uint64_t *operand, uint32_t bits) {
    ir_opcode opcode = meaning_rmw_opcode(operation);
    if (opcode == IR_NONE) {
        conditional_rmw(operation, value, operand, bits);
        return;
    }
    meaning_scalar(opcode, 0, value, bits, (const uint64_t *[3]){value, operand}, bits);
    if (operation == CGEN_RMW_NAND) {
        wide_not(value, value, bits);
    }
}

uint64_t meaning_scalar_cost(ir_opcode opcode, uint32_t bits) {
    uint64_t words = wide_word_count(bits);
    bool is_quadratic = opcode == IR_MUL || exact_form_of(opcode).opcode == IR_MUL ||
                        opcode == IR_SDIV || opcode == IR_UDIV || opcode == IR_SREM ||
                        opcode == IR_UREM;
    return is_quadratic ? words * words : words;
}
