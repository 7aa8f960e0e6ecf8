/* The instructions that x86-64 gets for atomics, carry chains and casts, as objdump reads them. */
#include "rig/listing.h"

#include "support/bits.h"

static const listing_reader reader = {.objdump = "objdump -M intel",
                                      .ignored = "$1 ~ /^(mov|push|pop|leave)/ || $2 ~ /^rsp,/",
                                      .last = "$1 == \"ret\"",
                                      .shown = "$1 ($1 == \"lock\" ? \" \" $2 : \"\")"};

static void test_read_modify_writes(void **state) {
    static const struct {
        cgen_rmw operation;
        const char *used, *unused;
    } table[] = {
        {CGEN_RMW_XCHG, "xchg", NULL},
        {CGEN_RMW_ADD, "lock xadd", "lock add"},
        {CGEN_RMW_SUB, "neg, lock xadd", "lock sub"},
        {CGEN_RMW_AND, "and, lock cmpxchg, jne", "lock and"},
        {CGEN_RMW_OR, "or, lock cmpxchg, jne", "lock or"},
        {CGEN_RMW_XOR, "xor, lock cmpxchg, jne", "lock xor"},
        {CGEN_RMW_NAND, "and, not, lock cmpxchg, jne", NULL},
        {CGEN_RMW_MAX, "cmp, cmovg, lock cmpxchg, jne", NULL},
        {CGEN_RMW_MIN, "cmp, cmovle, lock cmpxchg, jne", NULL},
        {CGEN_RMW_UMAX, "cmp, cmova, lock cmpxchg, jne", NULL},
        {CGEN_RMW_UMIN, "cmp, cmovbe, lock cmpxchg, jne", NULL},
    };
    sheet s = {.rig = rig_new(*state)};
    for (size_t i = 0; i < 2 * COUNT_OF(table); i++) {
        bool is_used = i % 2;
        const char *unused = table[i / 2].unused;
        for (uint32_t bits = 8; bits <= 64; bits *= 2) {
            cgen_type type = cgen_uint(s.rig.context, bits);
            cgen_ordering ordering = CGEN_RELAXED + s.count % 5;
            sheet_begin(&s, type, is_used || !unused ? table[i / 2].used : unused);
            cgen_value operand = cgen_param(s.b, 1);
            cgen_value old = cgen_atomicrmw(s.b, table[i / 2].operation, type, cgen_param(s.b, 0),
                                            operand, ordering, s.count % 3 ? 0 : CGEN_VOLATILE);
            sheet_end(&s, is_used ? old : operand);
        }
    }
    sheet_check(&s, &reader);
}

static void test_other_atomics(void **state) {
    rig_row row = *(const rig_row *)*state;
    row.target = "x86_64-linux,+cx16";
    sheet s = {.rig = rig_new(&row)};
    cgen_type u64 = cgen_uint(s.rig.context, 64);
    for (uint32_t bits = 8; bits <= 128; bits *= 2) {
        cgen_type type = cgen_uint(s.rig.context, bits);
        sheet_begin(&s, type, bits == 128 ? "lock cmpxchg16b" : "lock cmpxchg");
        cgen_value value = cgen_param(s.b, 1);
        cgen_cmpxchg(s.b, type, cgen_param(s.b, 0), value, value, CGEN_RELAXED, CGEN_SEQ_CST, NULL,
                     0);
        sheet_end(&s, value);
    }
    for (cgen_ordering ordering = CGEN_RELEASE; ordering <= CGEN_SEQ_CST; ordering += 2) {
        sheet_begin(&s, u64, ordering == CGEN_SEQ_CST ? "xchg, lock or" : "");
        cgen_atomic_store(s.b, u64, cgen_param(s.b, 0), cgen_param(s.b, 1), ordering, 0);
        cgen_fence(s.b, ordering, 0);
        sheet_end(&s, cgen_atomic_load(s.b, u64, cgen_param(s.b, 0), CGEN_SEQ_CST, 0));
    }
    /* An update that changes nothing is still a write, and equal ones are not merged. */
    sheet_begin(&s, u64, "lock add, lock add");
    for (int repeat = 0; repeat < 2; repeat++) {
        cgen_atomicrmw(s.b, CGEN_RMW_ADD, u64, cgen_param(s.b, 0), cgen_const_zero(s.b, u64),
                       CGEN_ACQ_REL, 0);
    }
    sheet_end(&s, cgen_param(s.b, 1));
    sheet_check(&s, &reader);
}

static void test_only_tested_updates_use_their_flags(void **state) {
    static const struct {
        cgen_rmw operation;
        int64_t change;
        cgen_op then; /* of the old value and `operand` */
        int64_t operand;
        cgen_predicate predicate;
        int64_t bound;
        const char *listing;
    } table[] = {
        {CGEN_RMW_SUB, 1, CGEN_OP_ADD, 0, CGEN_EQ, 1, "lock sub, sete"},
        {CGEN_RMW_ADD, -1, CGEN_OP_ADD, 0, CGEN_SLE, 1, "lock sub, setle"},
        {CGEN_RMW_ADD, 300, CGEN_OP_ADD, 300, CGEN_SLT, 0, "lock add, sets"},
        {CGEN_RMW_SUB, 3, CGEN_OP_SUB, 3, CGEN_SLT, 0, "lock add, sets"},
        {CGEN_RMW_AND, 6, CGEN_OP_AND, 6, CGEN_EQ, 0, "lock and, sete"},
        {CGEN_RMW_OR, 8, CGEN_OP_AND, 8, CGEN_NE, 0, "lock bts, setb"},
        {CGEN_RMW_AND, ~8, CGEN_OP_AND, 8, CGEN_EQ, 0, "lock btr, setae"},
        {CGEN_RMW_XOR, 8, CGEN_OP_AND, 8, CGEN_NE, 0, "lock btc, setb"},
        {CGEN_RMW_OR, 0, CGEN_OP_ADD, 0, CGEN_EQ, 5, "xor, lock xadd, cmp, sete"},
        {CGEN_RMW_AND, 0, CGEN_OP_ADD, 0, CGEN_EQ, 5, "xor, xchg, cmp, sete"},
    };
    sheet s = {.rig = rig_new(*state)};
    for (size_t i = 0; i < 3 * COUNT_OF(table); i++) {
        cgen_type type = cgen_uint(s.rig.context, 16U << i % 3);
        sheet_begin(&s, type, table[i / 3].listing);
        cgen_value value =
            cgen_atomicrmw(s.b, table[i / 3].operation, type, cgen_param(s.b, 0),
                           cgen_const_int(s.b, type, table[i / 3].change), CGEN_ACQ_REL, 0);
        value = cgen_binary(s.b, table[i / 3].then, value,
                            cgen_const_int(s.b, type, table[i / 3].operand), 0);
        value = cgen_compare(s.b, table[i / 3].predicate, value,
                             cgen_const_int(s.b, type, table[i / 3].bound));
        sheet_end(&s, cgen_zext(s.b, type, value));
    }
    sheet_check(&s, &reader);
}

static void test_flags_go_straight_to_their_users(void **state) {
    sheet s = {.rig = rig_new(*state)};
    cgen_type u64 = cgen_uint(s.rig.context, 64), u192 = cgen_uint(s.rig.context, 192);
    sheet_begin(&s, u64, "lock cmpxchg, sete");
    cgen_value succeeded;
    cgen_cmpxchg(s.b, u64, cgen_param(s.b, 0), cgen_param(s.b, 1), cgen_param(s.b, 1), CGEN_SEQ_CST,
                 CGEN_SEQ_CST, &succeeded, 0);
    sheet_end(&s, cgen_zext(s.b, u64, succeeded));
    for (int chooses = 0; chooses < 2; chooses++) {
        sheet_begin(&s, u64, chooses ? "cmp, sbb, sbb, cmovb, cmovb, cmovb" : "cmp, sbb, sbb, adc");
        cgen_value memory = cgen_param(s.b, 0);
        cgen_value left = cgen_load(s.b, u192, memory, 0);
        cgen_value right = cgen_load(s.b, u192, cgen_ptr_offset(s.b, memory, 64), 0);
        cgen_value result = cgen_param(s.b, 1);
        if (chooses) {
            cgen_store(s.b, u192, memory, cgen_binary(s.b, CGEN_OP_UMIN, left, right, 0), 0);
        } else {
            cgen_value is_less = cgen_compare(s.b, CGEN_ULT, left, right);
            result = cgen_add(s.b, result, cgen_zext(s.b, u64, is_less), 0);
        }
        sheet_end(&s, result);
    }
    sheet_check(&s, &reader);
}

/* Three checks fail by a call that does not return, and two of them pass it the same number. */
static void test_equal_dead_ends_are_one(void **state) {
    static const listing_reader calls = {
        .objdump = "objdump", .ignored = "$1 != \"call\"", .last = "0", .shown = "$1"};
    sheet s = {.rig = rig_new(*state)};
    cgen_type u64 = cgen_uint(s.rig.context, 64);
    cgen_type signature = cgen_signature(s.rig.context, cgen_void(s.rig.context), &u64, 1, 0);
    cgen_symbol report = cgen_declare_function(s.rig.module, "report", signature, CGEN_NO_RETURN);
    sheet_begin(&s, u64, "call, call");
    for (int64_t i = 0; i < 3; i++) {
        cgen_block fails = cgen_block_new(s.b), passes = cgen_block_new(s.b);
        cgen_value word = cgen_load(s.b, u64, cgen_ptr_offset(s.b, cgen_param(s.b, 0), 8 * i), 0);
        cgen_branch(s.b, cgen_compare(s.b, CGEN_ULT, word, cgen_param(s.b, 1)), passes, fails, 0);
        cgen_set_block(s.b, fails);
        cgen_call(s.b, report, (cgen_value[]){cgen_const_int(s.b, u64, i % 2)}, 1, 0);
        cgen_unreachable(s.b);
        cgen_set_block(s.b, passes);
    }
    sheet_end(&s, cgen_param(s.b, 1));
    sheet_check(&s, &calls);
}

static void test_sums_are_one_carry_chain(void **state) {
    static const struct {
        uint32_t bits;
        const char *listing;
    } table[] = {{128, "add, adc"},
                 {256, "add, adc, adc, adc"},
                 {512, "add, adc, adc, adc, adc, adc, adc, adc"}};
    sheet s = {.rig = rig_new(*state)};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        cgen_type type = cgen_uint(s.rig.context, table[i].bits);
        sheet_begin(&s, cgen_uint(s.rig.context, 64), table[i].listing);
        cgen_value memory = cgen_param(s.b, 0);
        cgen_value left = cgen_load(s.b, type, memory, 0);
        cgen_value right = cgen_load(s.b, type, cgen_ptr_offset(s.b, memory, 64), 0);
        cgen_store(s.b, type, memory, cgen_add(s.b, left, right, 0), 0);
        sheet_end(&s, cgen_param(s.b, 1));
    }
    sheet_check(&s, &reader);
}

static void test_orders_are_one_borrow_chain(void **state) {
    sheet s = {.rig = rig_new(*state)};
    cgen_type u64 = cgen_uint(s.rig.context, 64);
    for (uint32_t bits = 128; bits <= 512; bits *= 4) {
        cgen_type type = cgen_uint(s.rig.context, bits);
        sheet_begin(&s, u64,
                    bits == 128 ? "cmp, sbb, setge"
                                : "cmp, sbb, sbb, sbb, sbb, sbb, sbb, sbb, setb");
        cgen_value left = cgen_load(s.b, type, cgen_param(s.b, 0), 0);
        cgen_value right = cgen_load(s.b, type, cgen_ptr_offset(s.b, cgen_param(s.b, 0), 64), 0);
        cgen_value order = cgen_compare(s.b, bits == 128 ? CGEN_SLE : CGEN_ULT, left, right);
        sheet_end(&s, cgen_convert(s.b, CGEN_OP_ZEXT, u64, order, 0));
    }
    sheet_check(&s, &reader);
}

static void test_casts_without_padding_only_move(void **state) {
    sheet s = {.rig = rig_new(*state)};
    cgen_context *c = s.rig.context;
    cgen_type u8 = cgen_uint(c, 8), u64 = cgen_uint(c, 64), f32 = cgen_float(c, 32);
    const cgen_type pairs[][2] = {
        {cgen_array(c, u8, 8), u64},
        {cgen_array(c, u8, 16), cgen_uint(c, 128)},
        {cgen_array(c, f32, 4), cgen_vector(c, cgen_int(c, 32), 4)},
        {cgen_array(c, u8, 64), cgen_array(c, u64, 8)},
        {cgen_vector(c, u8, 16), cgen_vector(c, u64, 2)},
        {cgen_array(c, cgen_array(c, cgen_uint(c, 16), 4), 4), cgen_uint(c, 256)},
        {cgen_packed_struct(c, (cgen_type[]){cgen_uint(c, 3), cgen_int(c, 29)}, 2), f32},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        cgen_type from = pairs[i / 2][i % 2], to = pairs[i / 2][1 - i % 2];
        sheet_begin(&s, u64, "");
        cgen_value memory = cgen_param(s.b, 0);
        cgen_value cast = cgen_bitcast(s.b, to, cgen_load(s.b, from, memory, 0));
        cgen_store(s.b, to, cgen_ptr_offset(s.b, memory, 64), cast, 0);
        sheet_end(&s, cgen_param(s.b, 1));
    }
    sheet_check(&s, &reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_read_modify_writes),
                                       cmocka_unit_test(test_other_atomics),
                                       cmocka_unit_test(test_sums_are_one_carry_chain),
                                       cmocka_unit_test(test_orders_are_one_borrow_chain),
                                       cmocka_unit_test(test_casts_without_padding_only_move)};
    const struct CMUnitTest optimized[] = {
        cmocka_unit_test(test_only_tested_updates_use_their_flags),
        cmocka_unit_test(test_flags_go_straight_to_their_users),
        cmocka_unit_test(test_equal_dead_ends_are_one)};
    return rig_run_tests(tests, COUNT_OF(tests), "x86_64-linux?(-O2)") +
               rig_run_tests(optimized, COUNT_OF(optimized), "x86_64-linux-O2") !=
           0;
}
