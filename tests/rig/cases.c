/* Kinds of fault in integers, bit casts and atomics that other code generators have had. Each runs
 * on every row of the rig twice: on constants, and on values that are cut at run time from wider
 * ones whose upper bits are set. */
#include "rig/rig.h"

#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_RESULTS = 512
};

typedef struct scene {
    rig rig;
    cgen_builder *b;
    bool uses_constants;
    const char *name; /* of the case that is being built */
    struct {
        const char *name;
        bool uses_constants;
        uint64_t value;
    } expected[MAX_RESULTS];
    size_t count;
} scene;

static cgen_type u(const scene *s, uint32_t bits) {
    return cgen_uint(s->rig.context, bits);
}

static cgen_type i(const scene *s, uint32_t bits) {
    return cgen_int(s->rig.context, bits);
}

static cgen_value operand(scene *s, uint32_t bits, uint64_t value) {
    if (s->uses_constants) {
        return cgen_const_uint(s->b, u(s, bits), value);
    }
    cgen_value slot = cgen_slot(s->b, u(s, 64), 0);
    cgen_value dirty = cgen_const_uint(s->b, u(s, 64), value | ~low_mask(bits));
    cgen_store(s->b, u(s, 64), slot, dirty, CGEN_VOLATILE);
    return cgen_trunc(s->b, u(s, bits), cgen_load(s->b, u(s, 64), slot, CGEN_VOLATILE));
}

/* Eight bytes of memory, each of them `byte`. */
static cgen_value filled_memory(scene *s, uint8_t byte) {
    uint8_t bytes[8];
    memset(bytes, byte, sizeof bytes);
    return cgen_address(s->b, rig_data(&s->rig, bytes, sizeof bytes));
}

/* Memory of ones that holds `value` as a `type`. */
static cgen_value memory_holding(scene *s, cgen_type type, uint64_t value) {
    cgen_value memory = filled_memory(s, 0xFF);
    uint32_t bits = (uint32_t)cgen_type_bits(s->rig.context, type);
    cgen_store(s->b, type, memory, operand(s, bits, value), 0);
    return memory;
}

static void expect(scene *s, cgen_value value, uint64_t expected) {
    assert_true(s->count < MAX_RESULTS);
    cgen_value output = cgen_address(s->b, s->rig.output);
    cgen_value place = cgen_ptr_offset(s->b, output, (int64_t)(8 * s->count));
    cgen_store(s->b, u(s, 64), place, cgen_zext(s->b, u(s, 64), value), 0);
    s->expected[s->count].name = s->name;
    s->expected[s->count].uses_constants = s->uses_constants;
    s->expected[s->count++].value = expected;
}

static void expect_signed(scene *s, cgen_value value, int64_t expected) {
    expect(s, cgen_sext(s->b, u(s, 64), value), (uint64_t)expected);
}

static void expect_stored(scene *s, cgen_type type, cgen_value memory, uint64_t expected) {
    expect(s, cgen_load(s->b, type, memory, 0), expected);
}

static cgen_value update(scene *s, cgen_rmw operation, cgen_type type, cgen_value memory,
                         cgen_value value) {
    return cgen_atomicrmw(s->b, operation, type, memory, value, CGEN_SEQ_CST, 0);
}

static void narrow_difference_is_compared_unsigned(scene *s) {
    cgen_value one = operand(s, 4, 1);
    cgen_value difference = cgen_sub(s->b, one, operand(s, 4, 14), 0);
    expect(s, cgen_compare(s->b, CGEN_ULT, difference, operand(s, 4, 4)), 1);
}

static void unsigned_result_is_not_sign_extended(scene *s) {
    if (s->rig.row->run == rig_run_simulated) {
        /* It cannot return in parts. */
        expect(s, operand(s, 33, UINT64_MAX), 0x1FFFFFFFF);
        return;
    }
    cgen_builder *caller = s->b;
    cgen_type signature = cgen_signature(s->rig.context, u(s, 33), NULL, 0, 0);
    cgen_symbol ones = cgen_declare_function(s->rig.module, NULL, signature, 0);
    s->b = cgen_function_begin(s->rig.module, ones);
    cgen_ret(s->b, operand(s, 33, UINT64_MAX));
    cgen_function_end(s->b);
    s->b = caller;
    expect(s, cgen_call(s->b, ones, NULL, 0, 0), 0x1FFFFFFFF);
}

static void load_ignores_spare_bits(scene *s) {
    expect_stored(s, u(s, 4), memory_holding(s, u(s, 8), 0xA5), 5);
    expect_signed(s, cgen_load(s->b, i(s, 4), memory_holding(s, u(s, 8), 0x0E), 0), -2);
}

static void reloaded_sum_keeps_its_sign(scene *s) {
    cgen_value slot = cgen_slot(s->b, i(s, 32), 0);
    cgen_value left = operand(s, 32, (uint64_t)-3000);
    cgen_store(s->b, i(s, 32), slot, cgen_add(s->b, left, operand(s, 32, 1000), 0), 0);
    expect_signed(s, cgen_load(s->b, i(s, 32), slot, 0), -2000);
}

static void packed_flags_leave_rubbish_behind(scene *s) {
    cgen_type flag = u(s, 1);
    cgen_type flags = cgen_packed_struct(s->rig.context, (cgen_type[]){flag, flag, flag}, 3);
    cgen_value slot = cgen_slot(s->b, flags, 0);
    cgen_store(s->b, u(s, 8), slot, operand(s, 8, 0xAA), 0);
    for (uint32_t bit = 0; bit < 3; bit++) {
        cgen_store_bits(s->b, u(s, 8), slot, bit, operand(s, 1, bit != 1), 0);
    }
    expect(s, cgen_bitcast(s->b, u(s, 3), cgen_load(s->b, flags, slot, 0)), 5);
}

static cgen_value pair(scene *s, cgen_type type, cgen_value first, cgen_value second) {
    return cgen_aggregate(s->b, type, (cgen_value[]){first, second}, 2);
}

static void padded_arrays_cast_without_their_padding(scene *s) {
    cgen_type row = cgen_array(s->rig.context, u(s, 3), 2);
    cgen_type square = cgen_array(s->rig.context, row, 2);
    for (uint64_t step = 0; step < 2; step++) {
        cgen_value elements[4];
        for (size_t index = 0; index < 4; index++) {
            elements[index] = operand(s, 3, step * (index + 1));
        }
        cgen_value first = pair(s, row, elements[0], elements[1]);
        cgen_value whole = pair(s, square, first, pair(s, row, elements[2], elements[3]));
        expect(s, cgen_bitcast(s->b, u(s, 12), whole), step * 0x8D1);
    }
}

static void integer_is_cut_into_lanes(scene *s) {
    static const int64_t lanes[] = {7, -1, -8};
    cgen_type type = cgen_vector(s->rig.context, i(s, 4), 3);
    cgen_value vector = cgen_bitcast(s->b, type, operand(s, 12, 0x8F7));
    for (size_t lane = 0; lane < 3; lane++) {
        expect_signed(s, cgen_extract(s->b, vector, lane), lanes[lane]);
    }
}

static void expect_round_trip(scene *s, uint32_t bits, uint64_t value) {
    cgen_type type = cgen_float(s->rig.context, bits);
    cgen_value slot = cgen_slot(s->b, type, 0);
    cgen_value number = cgen_bitcast(s->b, type, operand(s, bits, value));
    expect(s, cgen_bitcast(s->b, u(s, bits), number), value);
    cgen_store(s->b, type, slot, number, CGEN_VOLATILE);
    expect(s, cgen_bitcast(s->b, u(s, bits), cgen_load(s->b, type, slot, CGEN_VOLATILE)), value);
}

static void signalling_nan_keeps_its_bits(scene *s) {
    expect_round_trip(s, 32, 0x7FA00001);
    expect_round_trip(s, 16, 0x7D01);
}

static void zero_of_each_float_has_no_bit_set(scene *s) {
    static const uint32_t widths[] = {16, 32, 64, 80, 128};
    for (size_t index = 0; index < COUNT_OF(widths); index++) {
        cgen_type type = cgen_float(s->rig.context, widths[index]);
        cgen_type bits = u(s, widths[index]);
        cgen_value slot = cgen_slot_bytes(s->b, 16, cgen_align(16));
        cgen_store(s->b, u(s, 128), slot, cgen_sext(s->b, u(s, 128), operand(s, 8, 0xFF)), 0);
        cgen_store(s->b, type, slot, cgen_const_zero(s->b, type), CGEN_VOLATILE);
        cgen_value found = cgen_bitcast(s->b, bits, cgen_load(s->b, type, slot, CGEN_VOLATILE));
        expect(s, cgen_compare(s->b, CGEN_EQ, found, cgen_const_zero(s->b, bits)), 1);
    }
}

static void packed_fields_start_at_the_lowest_bit(scene *s) {
    cgen_type type = cgen_packed_struct(s->rig.context, (cgen_type[]){u(s, 3), u(s, 2)}, 2);
    cgen_value first = operand(s, 3, 5);
    cgen_value bits = cgen_bitcast(s->b, u(s, 5), pair(s, type, first, operand(s, 2, 2)));
    expect(s, bits, 21);
    cgen_value back = cgen_bitcast(s->b, type, bits);
    expect(s, cgen_extract(s->b, back, 0), 5);
    expect(s, cgen_extract(s->b, back, 1), 2);
}

static void expect_exchange(scene *s, uint32_t bits, cgen_value memory, uint64_t expected,
                            uint64_t found) {
    cgen_value succeeded;
    cgen_value wanted = operand(s, bits, expected);
    cgen_value old = cgen_cmpxchg(s->b, u(s, bits), memory, wanted, operand(s, bits, 5),
                                  CGEN_SEQ_CST, CGEN_SEQ_CST, &succeeded, 0);
    expect(s, succeeded, found == expected);
    expect(s, old, found);
    expect_stored(s, u(s, bits), memory, found == expected ? 5 : found);
}

static void compare_exchange_ignores_spare_bits(scene *s) {
    static const uint32_t widths[] = {4, 17};
    for (size_t index = 0; index < COUNT_OF(widths); index++) {
        uint32_t bits = widths[index];
        cgen_value memory = memory_holding(s, u(s, bits), low_mask(bits));
        update(s, CGEN_RMW_ADD, u(s, bits), memory, operand(s, bits, 1));
        expect_exchange(s, bits, memory, 0, 0);
        expect_exchange(s, bits, filled_memory(s, 0xFF), low_mask(bits), low_mask(bits));
    }
}

static void failed_compare_exchange_reports_the_old_value(scene *s) {
    expect_exchange(s, 32, memory_holding(s, u(s, 32), 7), 8, 7);
}

static void signed_byte_maximum_extends_both_sides(scene *s) {
    for (int64_t offset = 0; offset < 4; offset++) {
        cgen_value word = filled_memory(s, 0xF0);
        cgen_value byte = cgen_ptr_offset(s->b, word, offset);
        expect(s, update(s, CGEN_RMW_MAX, i(s, 8), byte, operand(s, 8, 0x3C)), 0xF0);
        for (int64_t other = 0; other < 4; other++) {
            expect_stored(s, u(s, 8), cgen_ptr_offset(s->b, word, other),
                          other == offset ? 0x3C : 0xF0);
        }
    }
}

static void unsigned_byte_minimum_ignores_upper_bits(scene *s) {
    cgen_value memory = filled_memory(s, 9);
    update(s, CGEN_RMW_UMIN, u(s, 8), memory, cgen_trunc(s->b, u(s, 8), operand(s, 16, 0x7705)));
    expect_stored(s, u(s, 8), memory, 5);
}

static void atomic_subtraction_gives_the_old_value(scene *s) {
    cgen_value memory = memory_holding(s, u(s, 32), 10);
    expect(s, update(s, CGEN_RMW_SUB, u(s, 32), memory, operand(s, 32, 3)), 10);
    expect_stored(s, u(s, 32), memory, 7);
}

static void nand_works_with_no_register_to_spare(scene *s) {
    cgen_value live[40];
    for (size_t index = 0; index < COUNT_OF(live); index++) {
        live[index] = operand(s, 32, 1000 + index);
    }
    cgen_value memory = filled_memory(s, 0xF0);
    update(s, CGEN_RMW_NAND, u(s, 8), memory, operand(s, 8, 0x3C));
    expect_stored(s, u(s, 8), memory, 0xCF);
    for (size_t index = 0; index < COUNT_OF(live); index++) {
        expect(s, live[index], 1000 + index);
    }
}

static cgen_value opaque_pointer(scene *s, cgen_value pointer) {
    cgen_type type = cgen_ptr(s->rig.context);
    cgen_value slot = cgen_slot(s->b, type, 0);
    cgen_store(s->b, type, slot, pointer, CGEN_VOLATILE);
    return cgen_load(s->b, type, slot, CGEN_VOLATILE);
}

/* An operation may read its operand where it lies, but not after that has been written. */
static void wide_operand_outlives_its_memory(scene *s) {
    for (uint32_t bits = 128; bits <= 1024; bits *= 2) {
        cgen_type wide = u(s, bits);
        cgen_value three = cgen_zext(s->b, wide, operand(s, 8, 3));
        cgen_value memory = opaque_pointer(s, cgen_slot(s->b, wide, 0));
        cgen_variable variable = cgen_variable_new(s->b, wide);
        cgen_store(s->b, wide, memory, cgen_unary(s->b, CGEN_OP_NEG, three, 0), 0);
        cgen_set(s->b, variable, three);
        cgen_value addend = cgen_load(s->b, wide, memory, 0);
        cgen_value factor = cgen_load(s->b, wide, memory, 0);
        cgen_store(s->b, wide, memory, three, 0);
        expect(s,
               cgen_compare(s->b, CGEN_EQ, cgen_add(s->b, three, addend, 0),
                            cgen_const_zero(s->b, wide)),
               1);
        cgen_value earlier = cgen_get(s->b, variable);
        cgen_set(s->b, variable, cgen_mul(s->b, three, factor, 0));
        cgen_value sum = cgen_add(s->b, cgen_get(s->b, variable), earlier, 0);
        expect(s, cgen_compare(s->b, CGEN_EQ, sum, cgen_const_int(s->b, wide, -6)), 1);
    }
}

/* The counters are hot, so they take every register that a loop may keep. */
static void long_carry_works_with_no_register_to_spare(scene *s) {
    cgen_variable counters[24];
    for (size_t index = 0; index < COUNT_OF(counters); index++) {
        counters[index] = cgen_variable_new(s->b, u(s, 32));
    }
    cgen_type wide = u(s, 512);
    cgen_value slot = cgen_slot(s->b, wide, 0);
    cgen_store(s->b, wide, slot, cgen_sext(s->b, wide, operand(s, 8, 0xFE)), CGEN_VOLATILE);
    cgen_value far = opaque_pointer(s, slot);
    cgen_block loop = cgen_block_new(s->b);
    cgen_block done = cgen_block_new(s->b);
    cgen_jump(s->b, loop);
    cgen_set_block(s->b, loop);
    cgen_value sum = cgen_load(s->b, wide, slot, CGEN_VOLATILE);
    sum = cgen_add(s->b, sum, cgen_load(s->b, wide, far, 0), 0);
    cgen_store(s->b, wide, slot, sum, CGEN_VOLATILE);
    cgen_value count = cgen_const_uint(s->b, u(s, 32), 1);
    for (size_t index = 0; index < COUNT_OF(counters); index++) {
        count = cgen_add(s->b, cgen_get(s->b, counters[index]), count, 0);
        cgen_set(s->b, counters[index], count);
    }
    cgen_value first = cgen_get(s->b, counters[0]);
    cgen_branch(s->b, cgen_compare(s->b, CGEN_ULT, first, operand(s, 32, 2)), loop, done, 0);
    cgen_set_block(s->b, done);
    expect(s, count, COUNT_OF(counters) + 1);
    sum = cgen_load(s->b, wide, slot, CGEN_VOLATILE);
    expect(s, cgen_compare(s->b, CGEN_EQ, sum, cgen_const_int(s->b, wide, -8)), 1);
}

static void bit_is_set_and_tested_at_a_computed_index(scene *s) {
    cgen_value memory = memory_holding(s, u(s, 32), 0x01);
    for (uint64_t round = 0; round < 2; round++) {
        cgen_value index = cgen_zext(s->b, u(s, 32), operand(s, 8, 5));
        cgen_value bit =
            cgen_binary(s->b, CGEN_OP_SHL, cgen_const_uint(s->b, u(s, 32), 1), index, 0);
        cgen_value old = update(s, CGEN_RMW_OR, u(s, 32), memory, bit);
        old = cgen_binary(s->b, CGEN_OP_AND, old, bit, 0);
        expect(s, cgen_compare(s->b, CGEN_NE, old, cgen_const_zero(s->b, u(s, 32))), round);
        expect_stored(s, u(s, 32), memory, 0x21);
    }
}

#define CASE(name) {#name, name}

static const struct {
    const char *name;
    void (*build)(scene *s);
} cases[] = {
    CASE(narrow_difference_is_compared_unsigned),
    CASE(unsigned_result_is_not_sign_extended),
    CASE(load_ignores_spare_bits),
    CASE(reloaded_sum_keeps_its_sign),
    CASE(packed_flags_leave_rubbish_behind),
    CASE(padded_arrays_cast_without_their_padding),
    CASE(integer_is_cut_into_lanes),
    CASE(signalling_nan_keeps_its_bits),
    CASE(zero_of_each_float_has_no_bit_set),
    CASE(packed_fields_start_at_the_lowest_bit),
    CASE(compare_exchange_ignores_spare_bits),
    CASE(failed_compare_exchange_reports_the_old_value),
    CASE(signed_byte_maximum_extends_both_sides),
    CASE(unsigned_byte_minimum_ignores_upper_bits),
    CASE(atomic_subtraction_gives_the_old_value),
    CASE(nand_works_with_no_register_to_spare),
    CASE(wide_operand_outlives_its_memory),
    CASE(long_carry_works_with_no_register_to_spare),
    CASE(bit_is_set_and_tested_at_a_computed_index),
};

/* Each case is a function of one module, so that a row is linked once. */
static void test_known_faults(void **state) {
    scene s = {.rig = rig_new(*state)};
    cgen_type signature = cgen_signature(s.rig.context, cgen_void(s.rig.context), NULL, 0, 0);
    cgen_builder *entry = rig_begin(&s.rig);
    for (size_t index = 0; index < 2 * COUNT_OF(cases); index++) {
        cgen_symbol function = cgen_declare_function(s.rig.module, NULL, signature, 0);
        s.name = cases[index / 2].name;
        s.uses_constants = index % 2;
        s.b = cgen_function_begin(s.rig.module, function);
        cases[index / 2].build(&s);
        rig_end(s.b);
        cgen_call(entry, function, NULL, 0, 0);
    }
    rig_end(entry);
    const uint8_t *output = rig_run(&s.rig, 8 * s.count);
    for (size_t index = 0; index < s.count; index++) {
        uint64_t found = rig_read(&s.rig, output + 8 * index, 8);
        if (found != s.expected[index].value) {
            fail_msg("%s, on %s: %#" PRIx64 ", not %#" PRIx64, s.expected[index].name,
                     s.expected[index].uses_constants ? "constants" : "run-time values", found,
                     s.expected[index].value);
        }
    }
    rig_free(&s.rig);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_known_faults)};
    return rig_run_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*") != 0;
}
