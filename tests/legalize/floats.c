/* Every float operation, conversion and atomic, in every format. */
#include "legalize/trial.h"

#include "ir/context.h"

static const uint32_t formats[] = {16, 32, 64, 80, 128};

static void add_operations(suite *s, uint32_t bits) {
    cgen_type type = cgen_float(s->context, bits);
    for (cgen_op op = CGEN_OP_FADD; op <= CGEN_OP_COPYSIGN; op++) {
        /* A remainder can take a step for each power of two in the format's range. */
        uint32_t samples = op == CGEN_OP_FREM && bits > 64 ? 40 : 600;
        cgen_builder *b = trial_begin(s, samples, "operation %d on f%u", op, bits);
        cgen_value left = trial_input(s, type);
        cgen_value result = cgen_binary(b, op, left, trial_input(s, type), 0);
        (op == CGEN_OP_COPYSIGN ? trial_output : trial_computed)(s, type, result);
        trial_end(s);
    }
    for (cgen_op op = CGEN_OP_FNEG; op <= CGEN_OP_ROUND_EVEN; op++) {
        cgen_builder *b = trial_begin(s, 300, "operation %d on f%u", op, bits);
        cgen_value result = cgen_unary(b, op, trial_input(s, type), 0);
        (op <= CGEN_OP_FABS ? trial_output : trial_computed)(s, type, result);
        trial_end(s);
    }
}

static void add_fused(suite *s, uint32_t bits) {
    cgen_type type = cgen_float(s->context, bits);
    cgen_builder *b = trial_begin(s, 600, "fma on f%u", bits);
    cgen_value left = trial_input(s, type);
    cgen_value right = trial_input(s, type);
    trial_computed(s, type, cgen_fma(b, left, right, trial_input(s, type), 0));
    /* Only the product's rounding error is left. */
    cgen_value product = cgen_binary(b, CGEN_OP_FMUL, left, right, 0);
    trial_computed(s, type, cgen_fma(b, left, right, cgen_unary(b, CGEN_OP_FNEG, product, 0), 0));
    trial_end(s);
}

static void add_comparisons(suite *s, uint32_t bits) {
    cgen_type type = cgen_float(s->context, bits);
    cgen_type flag = cgen_bool(s->context);
    cgen_builder *b = trial_begin(s, 200, "comparisons on f%u", bits);
    cgen_value left = trial_input(s, type);
    cgen_value mirror = cgen_unary(b, CGEN_OP_FABS, left, 0);
    cgen_value takes_mirror = trial_input(s, flag);
    cgen_value right = cgen_select(b, takes_mirror, mirror, trial_input(s, type));
    trial_output(s, type, right);
    for (cgen_predicate predicate = CGEN_FEQ; predicate <= CGEN_FUNORDERED; predicate++) {
        trial_output(s, flag, cgen_compare(b, predicate, left, right));
    }
    for (cgen_op op = CGEN_OP_FMIN; op <= CGEN_OP_FMAXIMUM; op++) {
        trial_computed(s, type, cgen_binary(b, op, left, right, 0));
        trial_computed(s, type, cgen_binary(b, op, right, left, 0));
    }
    trial_computed(s, type, cgen_binary(b, CGEN_OP_FSUB, left, right, 0));
    trial_end(s);
}

/* Where floats have no registers, a function with only such operations skips legalize. */
static void add_single_calls(suite *s, uint32_t bits) {
    cgen_type type = cgen_float(s->context, bits);
    cgen_type flag = cgen_bool(s->context);
    cgen_builder *b = trial_begin(s, 100, "single calls on f%u", bits);
    cgen_value left = trial_input(s, type);
    cgen_value takes_left = trial_input(s, flag);
    cgen_value right = cgen_select(b, takes_left, left, trial_input(s, type));
    for (cgen_predicate predicate = CGEN_FEQ; predicate <= CGEN_FUNORDERED; predicate++) {
        if ((predicate & ~1U) != CGEN_FLT_OR_GT) {
            trial_output(s, flag, cgen_compare(b, predicate, left, right));
        }
    }
    cgen_type same_bits = cgen_uint(s->context, bits);
    trial_output(s, same_bits, cgen_bitcast(b, same_bits, right));
    trial_output(s, type, cgen_bitcast(b, type, trial_input(s, same_bits)));
    static const uint32_t widths[] = {3, 8, 32, 33, 64};
    for (size_t i = 0; i < 2 * COUNT_OF(widths); i++) {
        bool is_signed = i % 2;
        cgen_type integer = cgen_uint(s->context, widths[i / 2]);
        cgen_op to_float = is_signed ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_UINT_TO_FLOAT;
        cgen_value value = trial_input(s, integer);
        trial_output(s, type, cgen_convert(b, to_float, type, value, 0));
        /* Half of it still fits after rounding. */
        value = cgen_binary(b, is_signed ? CGEN_OP_ASHR : CGEN_OP_LSHR, value,
                            cgen_const_int(b, integer, 1), 0);
        trial_output(s, integer,
                     cgen_convert(b, is_signed ? CGEN_OP_FLOAT_TO_INT : CGEN_OP_FLOAT_TO_UINT,
                                  integer, cgen_convert(b, to_float, type, value, 0),
                                  CGEN_UNCHECKED));
    }
    trial_end(s);
    b = trial_begin(s, 100, "f%u to the other of f32 and f64", bits);
    cgen_type other = cgen_float(s->context, 32 + 64 - bits);
    trial_computed(s, other,
                   cgen_convert(b, CGEN_OP_FLOAT_CONVERT, other, trial_input(s, type), 0));
    trial_end(s);
}

static void populate_arithmetic(suite *s) {
    add_single_calls(s, 32);
    add_single_calls(s, 64);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        add_operations(s, formats[i]);
        add_fused(s, formats[i]);
        add_comparisons(s, formats[i]);
    }
}

void test_float_arithmetic(void **state) {
    suite_check(*state, populate_arithmetic);
}

/* The unchecked form gets only what the saturating one shows to be in range. */
static void add_to_integer(suite *s, cgen_type from, cgen_type to, cgen_op op) {
    cgen_builder *b = s->builder;
    cgen_value value = trial_input(s, from);
    cgen_value saturated = cgen_convert(b, op, to, value, 0);
    trial_output(s, to, saturated);
    int64_t top = (int64_t)cgen_type_bits(s->context, to) - 1;
    cgen_value least =
        cgen_binary(b, CGEN_OP_SHL, cgen_const_int(b, to, op == CGEN_OP_FLOAT_TO_INT),
                    cgen_const_int(b, to, top), 0);
    cgen_value zero = cgen_const_zero(b, from);
    cgen_value limits[] = {least, cgen_unary(b, CGEN_OP_NOT, least, 0), cgen_const_int(b, to, 0)};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        value = cgen_select(b, cgen_compare(b, CGEN_EQ, saturated, limits[i]), zero, value);
    }
    trial_output(s, to, cgen_convert(b, op, to, value, CGEN_UNCHECKED));
}

static void add_integer_conversions(suite *s, uint32_t format, uint32_t width) {
    cgen_type type = cgen_float(s->context, format);
    cgen_type integer = cgen_uint(s->context, width);
    cgen_builder *b = trial_begin(s, width > 1000 ? 8 : 120, "f%u and u%u", format, width);
    cgen_value value = trial_input(s, integer);
    trial_output(s, type, cgen_convert(b, CGEN_OP_INT_TO_FLOAT, type, value, 0));
    trial_output(s, type, cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, type, value, 0));
    add_to_integer(s, type, integer, CGEN_OP_FLOAT_TO_INT);
    add_to_integer(s, type, integer, CGEN_OP_FLOAT_TO_UINT);
    trial_end(s);
}

static void populate_conversions(suite *s) {
    static const uint32_t widths[] = {1,  2,  8,  13,  16,  17,  31,  32,  33,   63,
                                      64, 65, 96, 127, 128, 129, 200, 257, 1100, 65535};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        cgen_builder *b = trial_begin(s, 1000, "from f%u", formats[i]);
        cgen_value value = trial_input(s, cgen_float(s->context, formats[i]));
        for (size_t j = 0; j < COUNT_OF(formats); j++) {
            cgen_type to = cgen_float(s->context, formats[j]);
            trial_computed(s, to, cgen_convert(b, CGEN_OP_FLOAT_CONVERT, to, value, 0));
        }
        trial_end(s);
        for (size_t j = 0; j < COUNT_OF(widths); j++) {
            if (!suite_skips(s)) {
                add_integer_conversions(s, formats[i], widths[j]);
            }
        }
    }
}

void test_float_conversions(void **state) {
    suite_check(*state, populate_conversions);
}

/* On the second of two floats, so that an f16 shares its word with a neighbour. */
static void add_atomics(suite *s, uint32_t bits) {
    cgen_type type = cgen_float(s->context, bits);
    cgen_type pair = cgen_array(s->context, type, 2);
    cgen_builder *b = trial_begin(s, 60, "atomics on f%u", bits);
    cgen_value slot = cgen_slot(b, pair, cgen_align(16));
    cgen_value address = cgen_ptr_member(b, pair, slot, 1);
    for (cgen_rmw op = CGEN_RMW_FADD; op <= CGEN_RMW_FMINIMUM_NUMBER; op++) {
        cgen_store(b, pair, slot, trial_input(s, pair), 0);
        cgen_value operand = trial_input(s, type);
        trial_output(s, type, cgen_atomicrmw(b, op, type, address, operand, CGEN_ACQ_REL, 0));
        trial_computed(s, pair, cgen_load(b, pair, slot, 0));
    }
    cgen_value first = trial_input(s, type);
    cgen_value second = trial_input(s, type);
    cgen_atomic_store(b, type, address, first, CGEN_UNORDERED, 0);
    trial_output(s, type, cgen_atomicrmw(b, CGEN_RMW_XCHG, type, address, second, CGEN_RELAXED, 0));
    cgen_value expected = cgen_select(b, trial_input(s, cgen_bool(s->context)), first, second);
    cgen_value succeeded;
    trial_output(
        s, type,
        cgen_cmpxchg(b, type, address, expected, first, CGEN_SEQ_CST, CGEN_RELAXED, &succeeded, 0));
    trial_output(s, cgen_bool(s->context), succeeded);
    trial_output(s, type, cgen_atomic_load(b, type, address, CGEN_UNORDERED, 0));
    trial_end(s);
}

static void populate_atomics(suite *s) {
    for (uint32_t bits = 16; bits <= 8U * s->context->target.max_atomic_size; bits *= 2) {
        add_atomics(s, bits);
    }
}

void test_float_atomics(void **state) {
    suite_check(*state, populate_atomics);
}
