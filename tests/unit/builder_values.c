/* What the builder makes: its algebra and its expansions keep their meaning under the evaluator,
 * constants have the right form, and only functions with work for a pass ask for it. */
#include "ir/handle.h"
#include "ir/meaning.h"
#include "ir/verify.h"
#include "support/fixture.h"
#include "support/random.h"
#include "support/test.h"

#include <cgen/eval.h>

#include <math.h>
#include <string.h>

/* One function at a time, in a module with an evaluator. */
typedef struct bench {
    fixture f;
    cgen_context *context;
    cgen_evaluator *evaluator;
    cgen_symbol symbol;
    cgen_builder *b;
    cgen_value x, y; /* the parameters */
    const ir_function *function;
    uint64_t result;
} bench;

static int set_up(void **state) {
    bench *t = test_calloc(1, sizeof *t);
    t->f = fixture_new("x86_64-linux");
    t->context = t->f.context;
    t->evaluator = cgen_evaluator_new(t->f.module, NULL);
    *state = t;
    return 0;
}

static int tear_down(void **state) {
    bench *t = *state;
    cgen_evaluator_free(t->evaluator);
    fixture_free(&t->f);
    test_free(t);
    return 0;
}

static cgen_type uint_of(const bench *t, uint32_t bits) {
    return cgen_uint(t->context, bits);
}

static void begin(bench *t, cgen_type result, cgen_type operands) {
    cgen_type signature =
        cgen_signature(t->context, result, (cgen_type[]){operands, operands}, 2, 0);
    t->symbol = cgen_declare_function(t->f.module, NULL, signature, 0);
    t->b = cgen_function_begin(t->f.module, t->symbol);
    t->x = cgen_param(t->b, 0);
    t->y = cgen_param(t->b, 1);
}

/* Returns `value`, verifies, and gives the number of instructions besides leaves and the return. */
static uint32_t end(bench *t, cgen_value value) {
    cgen_ret(t->b, value);
    cgen_function_end(t->b);
    assert_no_error(t->context);
    t->function =
        t->f.module->symbols.items[ir_check_symbol(t->f.module, "end", t->symbol)].function;
    bool is_legal = !(t->function->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT));
    (is_legal ? ir_verify_legal : ir_verify)(t->f.module, t->function);
    assert_no_error(t->context);
    return t->function->instruction_count - ir_leaf_count(t->function) - 1;
}

static cgen_eval_status run(bench *t, cgen_symbol function, uint64_t x, uint64_t y) {
    t->result = 0;
    return cgen_eval(t->evaluator, function, (uint64_t[]){x, y}, 2, &t->result);
}

static uint64_t result_of(bench *t, uint64_t x, uint64_t y) {
    assert_int_equal(run(t, t->symbol, x, y), CGEN_EVAL_OK);
    return t->result;
}

/* `value`, where the builder cannot see what it is. */
static cgen_value opaque(const bench *t, cgen_value value) {
    cgen_variable variable = cgen_variable_new(t->b, cgen_value_type(t->b, value));
    cgen_set(t->b, variable, value);
    return cgen_get(t->b, variable);
}

static const uint32_t widths[] = {1, 5, 8, 32, 64, 128};

static cgen_type random_type(const bench *t, test_random *random) {
    return uint_of(t, widths[random_below(random, COUNT_OF(widths))]);
}

static cgen_value resized(const bench *t, cgen_type type, cgen_value value, bool is_signed) {
    if (cgen_type_bits(t->context, type) <
        cgen_type_bits(t->context, cgen_value_type(t->b, value))) {
        return cgen_trunc(t->b, type, value);
    }
    return (is_signed ? cgen_sext : cgen_zext)(t->b, type, value);
}

static cgen_value random_constant(const bench *t, cgen_type type, test_random *random) {
    uint64_t words[2] = {0};
    uint64_t bit = random_below(random, cgen_type_bits(t->context, type));
    words[bit / 64] = UINT64_C(1) << bit % 64;
    uint64_t choice = random_below(random, 6);
    if (choice < 2) {
        return cgen_const_bits(t->b, type, words, 2);
    }
    return cgen_const_int(t->b, type,
                          choice == 2 ? (int64_t)random_edgy(random) : (int64_t)choice - 4);
}

static cgen_value random_step(const bench *t, test_random *random, cgen_value value,
                              cgen_value constant) {
    bool swaps = random_below(random, 3) == 0;
    cgen_value left = swaps ? constant : value, right = swaps ? value : constant;
    switch (random_below(random, 8)) {
    case 0:
    case 1:
        return cgen_compare(t->b, (cgen_predicate)random_below(random, swaps ? CGEN_FEQ : 2), left,
                            right);
    case 2:
    case 3:
        return resized(t, random_type(t, random), value, swaps);
    case 4:
        return cgen_unary(t->b, CGEN_OP_NOT, value, 0);
    default:
        return cgen_binary(t->b, (cgen_op)(CGEN_OP_ADD + random_below(random, CGEN_OP_UMAX)), left,
                           right, 0);
    }
}

static cgen_symbol build_chain(bench *t, uint64_t seed, bool may_fold) {
    test_random random = {seed};
    begin(t, uint_of(t, 64), uint_of(t, 64));
    cgen_value value = resized(t, random_type(t, &random), t->x, true);
    for (uint32_t step = 0; step < 3; step++) {
        cgen_value constant = random_constant(t, cgen_value_type(t->b, value), &random);
        value = random_step(t, &random, may_fold ? value : opaque(t, value),
                            may_fold ? constant : opaque(t, constant));
    }
    value = resized(t, uint_of(t, 128), may_fold ? value : opaque(t, value), false);
    cgen_value high =
        cgen_binary(t->b, CGEN_OP_LSHR, value, cgen_const_int(t->b, uint_of(t, 128), 63), 0);
    end(t, cgen_trunc(t->b, uint_of(t, 64), cgen_add(t->b, value, high, 0)));
    return t->symbol;
}

static void algebra_keeps_the_meaning(void **state) {
    bench *t = *state;
    test_random random = {1};
    for (uint64_t seed = 0; seed < 8000; seed++) {
        cgen_symbol plain = build_chain(t, seed, false), folded = build_chain(t, seed, true);
        for (uint32_t i = 0; i < 6; i++) {
            uint64_t x = random_edgy(&random);
            cgen_eval_status status = run(t, plain, x, 0);
            uint64_t expected = t->result;
            /* An unused division by zero need not be reported. */
            if (status == CGEN_EVAL_OK) {
                assert_int_equal(run(t, folded, x, 0), CGEN_EVAL_OK);
                assert_int_equal(t->result, expected);
            }
        }
    }
}

static void float_predicates_mirror_and_negate(void **state) {
    bench *t = *state;
    cgen_type f64 = cgen_float(t->context, 64);
    const double samples[] = {0.5, 1, 2, NAN};
    for (cgen_predicate predicate = CGEN_FEQ; predicate <= CGEN_FUNORDERED; predicate++) {
        begin(t, cgen_bool(t->context), f64);
        cgen_value one = cgen_const_float(t->b, f64, 1);
        cgen_value folded =
            cgen_unary(t->b, CGEN_OP_NOT, cgen_compare(t->b, predicate, one, t->x), 0);
        end(t, cgen_binary(t->b, CGEN_OP_XOR, folded,
                           cgen_compare(t->b, predicate, opaque(t, one), t->x), 0));
        for (size_t i = 0; i < COUNT_OF(samples); i++) {
            uint64_t bits;
            memcpy(&bits, &samples[i], sizeof bits);
            assert_int_equal(result_of(t, bits, 0), 1);
        }
    }
}

static void identities_make_no_instruction(void **state) {
    bench *t = *state;
    cgen_type u64 = uint_of(t, 64), ptr = cgen_ptr(t->context);
    begin(t, u64, u64);
    cgen_value zero = cgen_const_int(t->b, u64, 0), one = cgen_const_int(t->b, u64, 1);
    assert_int_equal(cgen_const_uint(t->b, cgen_int(t->context, 64), 1).id, one.id);
    cgen_value value = cgen_mul(t->b, one, cgen_add(t->b, zero, t->x, 0), 0);
    value = cgen_binary(t->b, CGEN_OP_AND, value, cgen_sub(t->b, zero, one, 0), 0);
    value = cgen_select(t->b, cgen_compare(t->b, CGEN_ULT, zero, one), value, t->y);
    assert_int_equal(end(t, cgen_bitcast(t->b, u64, cgen_zext(t->b, u64, value))), 0);
    assert_int_equal(result_of(t, 7, 9), 7);

    begin(t, ptr, ptr);
    value = cgen_ptr_offset(t->b, cgen_address(t->b, t->symbol), 8);
    assert_int_equal(end(t, cgen_ptr_index(t->b, value, cgen_const_int(t->b, u64, -3), 4)), 0);
    assert_int_equal(result_of(t, 0, 0), cgen_eval_address(t->evaluator, t->symbol) - 4);
}

static void addresses_take_any_offset_and_scale(void **state) {
    bench *t = *state;
    static const uint64_t amounts[] = {
        0, 1, INT32_MAX, UINT64_C(1) << 31, UINT64_C(3) << 40, UINT64_MAX};
    cgen_type u64 = uint_of(t, 64);
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        begin(t, u64, u64);
        cgen_value pointer = cgen_convert(t->b, CGEN_OP_INT_TO_PTR, cgen_ptr(t->context),
                                          cgen_trunc(t->b, uint_of(t, 8), t->x), 0);
        pointer =
            cgen_ptr_offset(t->b, cgen_ptr_offset(t->b, pointer, INT32_MAX), (int64_t)amounts[i]);
        pointer = cgen_ptr_index(t->b, pointer, t->y, amounts[i]);
        pointer = cgen_ptr_index(t->b, pointer, cgen_const_int(t->b, u64, -2), amounts[i]);
        end(t, cgen_trunc(t->b, u64,
                          cgen_convert(t->b, CGEN_OP_PTR_TO_INT, uint_of(t, 100), pointer, 0)));
        assert_int_equal(result_of(t, 0x1F0, 7), UINT64_C(0xF0) + INT32_MAX + 6 * amounts[i]);
    }
}

static bool should_trap(cgen_op op, uint64_t flags, int64_t x, int64_t y) {
    int64_t count = y & 15;
    bool is_signed = flags == CGEN_TRAP_SIGNED || op == CGEN_OP_SDIV || op == CGEN_OP_SREM;
    x = is_signed ? sign_extend((uint64_t)x, 4) : x;
    y = is_signed ? sign_extend((uint64_t)y, 4) : y;
    if (flags == CGEN_TRAP_INVALID) {
        return y == 0 || (x == -8 && y == -1);
    }
    const int64_t exact[] = {[CGEN_OP_ADD] = x + y, [CGEN_OP_SUB] = x - y,
                             [CGEN_OP_MUL] = x * y, [CGEN_OP_SHL] = x * (1 << count),
                             [CGEN_OP_NEG] = -x,    [CGEN_OP_TRUNC] = x * 4};
    return is_signed ? !fits_signed(exact[op], 4) : exact[op] < 0 || exact[op] > 15;
}

/* The operands are u4, or the second lane of a vector. A truncation is to two bits. */
static void check_trap(bench *t, cgen_op op, uint64_t flags, bool is_vector) {
    begin(t, uint_of(t, 4), uint_of(t, 4));
    cgen_value x = t->x, y = t->y;
    cgen_type narrow = uint_of(t, 2);
    if (is_vector) {
        cgen_type lanes = cgen_vector(t->context, uint_of(t, 4), 2);
        x = cgen_insert(t->b, cgen_const_int(t->b, lanes, op == CGEN_OP_SUB), 1, x);
        y = cgen_insert(t->b, cgen_const_int(t->b, lanes, 1), 1, y);
        narrow = cgen_vector(t->context, narrow, 2);
    }
    if (op == CGEN_OP_TRUNC) {
        cgen_convert(t->b, op, narrow, x, flags);
    } else if (op == CGEN_OP_NEG) {
        cgen_unary(t->b, op, x, flags);
    } else {
        cgen_binary(t->b, op, x, y, flags);
    }
    end(t, t->x);
    for (uint32_t both = 0; both < 256; both++) {
        assert_int_equal(run(t, t->symbol, both / 16, both % 16),
                         should_trap(op, flags, both / 16, both % 16) ? CGEN_EVAL_TRAP
                                                                      : CGEN_EVAL_OK);
    }
}

static void integer_traps_are_exact(void **state) {
    static const cgen_op wrapping[] = {CGEN_OP_ADD, CGEN_OP_SUB, CGEN_OP_MUL,
                                       CGEN_OP_SHL, CGEN_OP_NEG, CGEN_OP_TRUNC};
    for (int is_vector = 0; is_vector < 2; is_vector++) {
        for (size_t i = 0; i < COUNT_OF(wrapping); i++) {
            check_trap(*state, wrapping[i], CGEN_TRAP_SIGNED, is_vector);
            check_trap(*state, wrapping[i], CGEN_TRAP_UNSIGNED, is_vector);
        }
        for (cgen_op op = CGEN_OP_SDIV; op <= CGEN_OP_UREM; op++) {
            check_trap(*state, op, CGEN_TRAP_INVALID, is_vector);
        }
    }
}

/* Tries the f16 values on both sides of every multiple of 1/4 of a power of two, NaNs included. */
static void float_conversion_traps_are_exact(void **state) {
    bench *t = *state;
    for (uint32_t both = 2; both < 40; both++) {
        uint32_t bits = both / 2;
        bool is_signed = both % 2;
        begin(t, uint_of(t, bits), cgen_float(t->context, 16));
        end(t, cgen_convert(t->b, is_signed ? CGEN_OP_FLOAT_TO_INT : CGEN_OP_FLOAT_TO_UINT,
                            uint_of(t, bits), t->x, CGEN_TRAP_INVALID));
        for (uint64_t sample = 0; sample < 256 * 12; sample++) {
            uint64_t near = sample % 12, expected = 0;
            uint64_t x = (sample / 12 * 256 + (near < 9 ? 1U << near : 10 - near)) & UINT16_MAX;
            bool fits = soft_to_integer(&expected, bits, is_signed, &x, 16);
            assert_int_equal(run(t, t->symbol, x, 0), fits ? CGEN_EVAL_OK : CGEN_EVAL_TRAP);
            assert_true(!fits || t->result == expected);
        }
    }
}

static void bit_fields_touch_only_their_bits(void **state) {
    bench *t = *state;
    cgen_type u40 = uint_of(t, 40), f16 = cgen_float(t->context, 16);
    for (uint32_t offset = 0; offset <= 24; offset += 3) {
        begin(t, u40, u40);
        cgen_value host = cgen_slot(t->b, u40, 0), other = cgen_slot(t->b, u40, 0);
        cgen_store(t->b, u40, host, t->x, 0);
        cgen_store(t->b, u40, other, t->y, 0);
        cgen_store_bits(t->b, u40, host, offset,
                        cgen_load_bits(t->b, f16, u40, other, 24 - offset, 0), 0);
        end(t, cgen_load(t->b, u40, host, 0));
        const uint64_t x = 0xA5A5A5A5A5, y = 0x123456789B, mask = UINT64_C(0xFFFF) << offset;
        assert_int_equal(result_of(t, x, y), (x & ~mask) | (y >> (24 - offset) << offset & mask));
    }
}

static void cmpxchg_compares_bits(void **state) {
    bench *t = *state;
    cgen_type f32 = cgen_float(t->context, 32);
    begin(t, cgen_bool(t->context), f32);
    cgen_value slot = cgen_slot(t->b, f32, 0), succeeded;
    cgen_store(t->b, f32, slot, t->x, 0);
    cgen_cmpxchg(t->b, f32, slot, t->y, t->x, CGEN_RELEASE, CGEN_ACQUIRE, &succeeded,
                 CGEN_MAY_FAIL);
    end(t, succeeded);
    assert_int_equal(result_of(t, 0x7FC00000, 0x7FC00000), 1);
    assert_int_equal(result_of(t, 0x80000000, 0), 0);
    const ir_instruction *exchange = t->function->instructions;
    while (exchange->opcode != IR_CMPXCHG) {
        exchange++;
    }
    assert_int_equal(ir_access_ordering(exchange->c), CGEN_ACQ_REL);
}

static void constants_of_every_kind_are_leaves(void **state) {
    bench *t = *state;
    cgen_type f80 = cgen_float(t->context, 80), i13 = cgen_int(t->context, 13);
    const cgen_type types[] = {uint_of(t, 1),
                               i13,
                               uint_of(t, 200),
                               cgen_ptr(t->context),
                               cgen_float(t->context, 16),
                               f80,
                               cgen_float(t->context, 128),
                               cgen_array(t->context, i13, 3),
                               cgen_packed_struct(t->context, (cgen_type[]){f80, i13}, 2)};
    static const uint8_t bytes[32] = {1};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        cgen_type type = types[i / 2];
        begin(t, type, uint_of(t, 8));
        size_t size = (size_t)cgen_type_size(t->context, type);
        assert_int_equal(
            end(t, i % 2 ? cgen_const_bytes(t->b, type, bytes, size) : cgen_const_zero(t->b, type)),
            0);
        assert_int_equal(result_of(t, 0, 0), i % 2);
    }
    cgen_type lanes = cgen_vector(t->context, cgen_float(t->context, 16), 5000);
    begin(t, lanes, uint_of(t, 8));
    assert_int_equal(end(t, cgen_const_float(t->b, lanes, 1.0 + 3.0 / 2048)), 0);
    assert_int_equal(result_of(t, 0, 0), 0x3C023C023C023C02);
}

static uint32_t needs(bench *t, cgen_value result) {
    end(t, result);
    uint32_t flags = t->function->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT);
    begin(t, uint_of(t, 64), uint_of(t, 64));
    return flags;
}

static void only_real_work_asks_for_a_pass(void **state) {
    bench *t = *state;
    cgen_type u64 = uint_of(t, 64), u24 = uint_of(t, 24), pair = cgen_array(t->context, u64, 2);
    begin(t, u64, u64);
    cgen_value slot = cgen_slot(t->b, pair, 0);
    cgen_memcpy(t->b, slot, slot, t->x, 0);
    cgen_store(t->b, cgen_int(t->context, 8), slot, cgen_trunc(t->b, uint_of(t, 8), t->x),
               CGEN_EXACT_BYTES);
    cgen_variable_new(t->b, pair);
    cgen_value folded = cgen_zext(t->b, u64, cgen_const_int(t->b, u24, -1));
    cgen_block next = cgen_block_new(t->b);
    cgen_switch(t->b, t->x, next, &folded, &next, 1, 0);
    cgen_set_block(t->b, next);
    assert_int_equal(needs(t, cgen_call(t->b, t->symbol, (cgen_value[]){t->x, folded}, 2, 0)), 0);

    cgen_store(t->b, u24, cgen_slot(t->b, u24, 0), cgen_const_int(t->b, u24, 1), 0);
    assert_int_equal(needs(t, t->x), IR_NEEDS_LOWER_INT);
    cgen_get(t->b, cgen_variable_new(t->b, pair));
    assert_int_equal(needs(t, t->x), IR_NEEDS_LEGALIZE);
    assert_int_equal(needs(t, cgen_binary(t->b, CGEN_OP_SMUL_SAT, t->x, t->y, 0)),
                     IR_NEEDS_LEGALIZE);
    cgen_function_abandon(t->b);
    begin(t, u64, pair);
    assert_int_equal(needs(t, cgen_const_int(t->b, u64, 0)), IR_NEEDS_LEGALIZE);

    t->context->target.has_unaligned_access = false;
    assert_int_equal(needs(t, cgen_load(t->b, u64, cgen_slot(t->b, u64, 0), 0)), 0);
    assert_int_equal(needs(t, cgen_load(t->b, u64, cgen_slot(t->b, u64, 0), cgen_align(4))),
                     IR_NEEDS_LOWER_INT);
}

static void use_counts_saturate(void **state) {
    bench *t = *state;
    begin(t, uint_of(t, 32), uint_of(t, 32));
    cgen_value sum = t->y;
    for (uint32_t i = 0; i < IR_MANY_USES + 2; i++) {
        sum = cgen_add(t->b, sum, t->x, 0);
    }
    sum = cgen_trunc(t->b, uint_of(t, 32), cgen_zext(t->b, uint_of(t, 64), sum));
    cgen_trunc(t->b, uint_of(t, 32), cgen_zext(t->b, uint_of(t, 64), t->x));
    end(t, sum);
    assert_int_equal(t->function->use_counts[1], IR_MANY_USES);
    assert_int_equal(t->function->use_counts[2], 1);
}

static void folded_tests_leave_one_use(void **state) {
    bench *t = *state;
    cgen_type u64 = uint_of(t, 64);
    begin(t, cgen_bool(t->context), u64);
    cgen_value test = cgen_unary(t->b, CGEN_OP_NOT, cgen_compare(t->b, CGEN_ULT, t->x, t->y), 0);
    test = cgen_sext(t->b, u64, cgen_zext(t->b, uint_of(t, 32), test));
    end(t, cgen_compare(t->b, CGEN_NE, test, cgen_const_int(t->b, u64, 0)));
    const ir_instruction *last = &t->function->instructions[ir_terminator(t->function, 0)];
    ir_ref result = ir_list(t->function, last).items[0];
    assert_int_equal(t->function->instructions[result].c, CGEN_UGE);
    assert_int_equal(t->function->use_counts[result], 1);
    assert_int_equal(t->function->use_counts[1], 1);
}

static void folded_values_can_be_read(void **state) {
    bench *t = *state;
    cgen_type u8 = uint_of(t, 8);
    begin(t, u8, u8);
    uint64_t bits = 0;
    cgen_value sum = cgen_add(t->b, cgen_const_int(t->b, u8, -3), cgen_const_int(t->b, u8, 1), 0);
    assert_true(cgen_value_is_constant(t->b, sum, &bits));
    assert_int_equal(bits, 0xFE);
    assert_true(cgen_value_is_constant(t->b, sum, NULL));
    assert_false(cgen_value_is_constant(t->b, t->x, &bits));
    assert_false(cgen_value_is_constant(t->b, cgen_const_int(t->b, uint_of(t, 65), 1), &bits));
    assert_no_error(t->context);
    assert_false(cgen_value_is_constant(t->b, (cgen_value){0}, &bits));
    assert_non_null(strstr(cgen_context_error(t->context)->message, "cgen_value_is_constant"));
    cgen_context_clear_error(t->context);
    cgen_function_abandon(t->b);
}

/* The most negative divisor has one bit too, but is no shift. */
static void exact_divisions_by_a_bit_keep_their_sign(void **state) {
    bench *t = *state;
    cgen_type u8 = uint_of(t, 8);
    for (int divisor = 1; divisor <= 128; divisor *= 2) {
        begin(t, u8, u8);
        end(t, cgen_binary(t->b, CGEN_OP_SDIV, t->x, cgen_const_int(t->b, u8, divisor),
                           CGEN_NO_REMAINDER));
        assert_int_equal(result_of(t, 0x80, 0), (uint8_t)(-128 / (int8_t)divisor));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(algebra_keeps_the_meaning),
                                       TEST(float_predicates_mirror_and_negate),
                                       TEST(identities_make_no_instruction),
                                       TEST(addresses_take_any_offset_and_scale),
                                       TEST(integer_traps_are_exact),
                                       TEST(float_conversion_traps_are_exact),
                                       TEST(bit_fields_touch_only_their_bits),
                                       TEST(cmpxchg_compares_bits),
                                       TEST(constants_of_every_kind_are_leaves),
                                       TEST(only_real_work_asks_for_a_pass),
                                       TEST(use_counts_saturate),
                                       TEST(folded_tests_leave_one_use),
                                       TEST(folded_values_can_be_read),
                                       TEST(exact_divisions_by_a_bit_keep_their_sign)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
