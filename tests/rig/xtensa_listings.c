/* The instructions that each ESP32 chip gets, as llvm-objdump reads them, and what it is refused.
 */
#include "rig/listing.h"

#include "support/bits.h"
#include "support/command.h"

#include <stdio.h>

/* That disassembler lacks SALT and SALTU, and shows them as unknown. */
static const listing_reader reader = {.objdump = "llvm-objdump-22 --mcpu=esp32",
                                      .ignored = "$1 ~ /^(mov|movi|wfr|rfr|entry)(\\.n)?$/",
                                      .last = "$1 ~ /^ret/",
                                      .shown = "$1 ($1 == \"wsr\" ? \" \" $3 : \"\")"};

/* The sheet points to `row`. */
static sheet sheet_for(rig_row *row, const char *target) {
    row->target = target;
    return (sheet){.rig = rig_new(row)};
}

static void add_update(sheet *s, uint32_t bits, cgen_rmw operation, cgen_ordering ordering,
                       uint64_t flags, const char *expected) {
    cgen_type type = cgen_uint(s->rig.context, bits);
    sheet_begin(s, type, expected);
    sheet_end(s, cgen_atomicrmw(s->b, operation, type, cgen_param(s->b, 0), cgen_param(s->b, 1),
                                ordering, flags));
}

static void add_exchange(sheet *s, uint32_t bits, cgen_ordering failure, const char *expected) {
    cgen_type type = cgen_uint(s->rig.context, bits);
    sheet_begin(s, type, expected);
    sheet_end(s, cgen_cmpxchg(s->b, type, cgen_param(s->b, 0), cgen_const_zero(s->b, type),
                              cgen_param(s->b, 1), CGEN_RELAXED, failure, NULL, 0));
}

static const struct {
    cgen_rmw operation;
    const char *step;
} updates[] = {{CGEN_RMW_XCHG, ""},      {CGEN_RMW_ADD, "add.n, "}, {CGEN_RMW_SUB, "sub, "},
               {CGEN_RMW_AND, "and, "},  {CGEN_RMW_OR, "or, "},     {CGEN_RMW_XOR, "xor, "},
               {CGEN_RMW_MAX, "max, "},  {CGEN_RMW_MIN, "min, "},   {CGEN_RMW_UMAX, "maxu, "},
               {CGEN_RMW_UMIN, "minu, "}};

static void test_updates_retry_and_exchanges_do_not(void **state) {
    rig_row row = *(const rig_row *)*state;
    sheet s = sheet_for(&row, "esp32");
    char texts[COUNT_OF(updates)][64];
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        snprintf(texts[i], sizeof texts[i], "l32i.n, wsr scompare1, %ss32c1i, bne",
                 updates[i].step);
        add_update(&s, 32, updates[i].operation, CGEN_RELAXED, 0, texts[i]);
    }
    add_exchange(&s, 32, CGEN_RELAXED, "wsr scompare1, s32c1i");
    sheet_check(&s, &reader);
}

static void test_barriers(void **state) {
    rig_row row = *(const rig_row *)*state;
    sheet s = sheet_for(&row, "esp32s3");
#define SWAP "l32i.n, wsr scompare1, s32c1i, bne"
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_ACQUIRE, 0, SWAP ", memw");
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_RELEASE, 0, "memw, " SWAP);
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_ACQ_REL, 0, "memw, " SWAP ", memw");
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_SEQ_CST, 0, "memw, " SWAP ", memw");
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_SEQ_CST, CGEN_SINGLE_THREAD, SWAP);
    add_exchange(&s, 32, CGEN_ACQUIRE, "wsr scompare1, s32c1i, memw");

    cgen_type u32 = cgen_uint(s.rig.context, 32);
    sheet_begin(&s, u32, "memw, s32i.n, memw, l32i.n, memw");
    cgen_atomic_store(s.b, u32, cgen_param(s.b, 0), cgen_param(s.b, 1), CGEN_RELEASE, 0);
    cgen_fence(s.b, CGEN_SEQ_CST, 0);
    cgen_fence(s.b, CGEN_SEQ_CST, CGEN_SINGLE_THREAD);
    sheet_end(&s, cgen_atomic_load(s.b, u32, cgen_param(s.b, 0), CGEN_ACQUIRE, 0));
    sheet_begin(&s, u32, "memw, s32i.n, memw, l32i.n");
    cgen_store(s.b, u32, cgen_param(s.b, 0), cgen_param(s.b, 1), CGEN_VOLATILE);
    sheet_end(&s, cgen_load(s.b, u32, cgen_param(s.b, 0), CGEN_VOLATILE));
    sheet_check(&s, &reader);
}

static void test_the_s2_masks_interrupts(void **state) {
    rig_row row = *(const rig_row *)*state;
    sheet s = sheet_for(&row, "esp32s2");
    char texts[COUNT_OF(updates)][64];
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        snprintf(texts[i], sizeof texts[i], "rsil, l32i.n, %ss32i.n, wsr ps, rsync",
                 updates[i].step);
        add_update(&s, 32, updates[i].operation, CGEN_RELAXED, 0, texts[i]);
    }
    add_update(&s, 8, CGEN_RMW_OR, CGEN_RELAXED, 0, "rsil, l8ui, or, s8i, wsr ps, rsync, extui");
    add_update(&s, 16, CGEN_RMW_OR, CGEN_RELAXED, 0, "rsil, l16ui, or, s16i, wsr ps, rsync, extui");
    add_exchange(&s, 32, CGEN_RELAXED, "rsil, l32i.n, bne, s32i.n, wsr ps, rsync");
    sheet_check(&s, &reader);
}

static void test_the_library_does_atomics_on_request(void **state) {
    static const char *const targets[] = {"esp32,+psram", "esp32s3,+atomic-calls"};
    for (uint32_t i = 0; i < COUNT_OF(targets); i++) {
        rig_row row = *(const rig_row *)*state;
        sheet s = sheet_for(&row, targets[i]);
        add_update(&s, 32, CGEN_RMW_ADD, CGEN_SEQ_CST, 0, "l32r, callx8");
        add_update(&s, 32U << i, CGEN_RMW_XCHG, CGEN_RELAXED, 0, "l32r, callx8");
        sheet_check(&s, &reader);
        command_quiet("[ \"$(llvm-nm-22 -uj module.o | xargs)\" = "
                      "'__atomic_exchange_%u __atomic_fetch_add_4' ]",
                      4U << i);
    }
}

static void test_wide_atomics_are_refused(void **state) {
    (void)state;
    static const char *const targets[] = {"esp32", "esp32s2", "esp32s3", "esp32,+psram"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        rig_row row = {0};
        sheet s = sheet_for(&row, targets[i]);
        add_update(&s, 64, CGEN_RMW_ADD, CGEN_RELAXED, 0, "");
        assert_error(s.rig.context, CGEN_ERROR_UNSUPPORTED, "widest atomic access is 4");
        rig_free(&s.rig);
    }
}

/* QEMU's core has more than any chip, so running cannot show that a chip gets only its own. */
static void test_each_chip_keeps_to_its_options(void **state) {
    static const struct {
        const char *target, *less, *single_sum;
    } chips[] = {{"esp32", "bgeu", "add.s"},
                 {"esp32s2", "<unknown>", "l32r, callx8"},
                 {"esp32s3", "<unknown>", "add.s"}};
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        rig_row row = *(const rig_row *)*state;
        sheet s = sheet_for(&row, chips[i].target);
        for (uint32_t bits = 32; bits <= 64; bits *= 2) {
            sheet_begin(&s, cgen_float(s.rig.context, bits),
                        bits == 32 ? chips[i].single_sum : "l32r, callx8");
            sheet_end(&s,
                      cgen_binary(s.b, CGEN_OP_FADD, cgen_param(s.b, 1), cgen_param(s.b, 1), 0));
        }
        cgen_type u32 = cgen_uint(s.rig.context, 32);
        sheet_begin(&s, u32, chips[i].less);
        cgen_value pointer = cgen_convert(s.b, CGEN_OP_PTR_TO_INT, u32, cgen_param(s.b, 0), 0);
        sheet_end(&s,
                  cgen_zext(s.b, u32, cgen_compare(s.b, CGEN_ULT, pointer, cgen_param(s.b, 1))));
        sheet_check(&s, &reader);
    }
}

static void test_accesses_share_a_literal(void **state) {
    rig_row row = *(const rig_row *)*state;
    sheet s = sheet_for(&row, "esp32");
    cgen_type u32 = cgen_uint(s.rig.context, 32);
    sheet_begin(&s, u32, "l32r, l32i.n, xor, s32i.n, l32r, s32i.n");
    cgen_value object = cgen_address(s.b, s.rig.output);
    cgen_value value =
        cgen_binary(s.b, CGEN_OP_XOR, cgen_load(s.b, u32, object, 0), cgen_param(s.b, 1), 0);
    cgen_store(s.b, u32, cgen_ptr_offset(s.b, object, 4), value, 0);
    cgen_store(s.b, u32, cgen_ptr_offset(s.b, object, 2048), value, 0);
    sheet_end(&s, value);
    sheet_check(&s, &reader);
}

static void test_wide_shifts_use_the_funnel(void **state) {
    rig_row row = *(const rig_row *)*state;
    sheet s = sheet_for(&row, "esp32");
    cgen_type u64 = cgen_uint(s.rig.context, 64);
    sheet_begin(&s, u64, "l32i.n, ssl, sll, ssl, src, bbci, bbci");
    cgen_value count =
        cgen_zext(s.b, u64, cgen_load(s.b, cgen_uint(s.rig.context, 32), cgen_param(s.b, 0), 0));
    sheet_end(&s, cgen_binary(s.b, CGEN_OP_SHL, cgen_param(s.b, 1), count, 0));
    sheet_check(&s, &reader);
}

static void put_word(rig *r, cgen_builder *b, uint32_t index, cgen_value value) {
    cgen_store(b, cgen_value_type(b, value),
               cgen_ptr_offset(b, cgen_address(b, r->output), 4 * (int64_t)index), value, 0);
}

/* A windowed return address has lost its top two bits. It must lie just within the caller. */
static void test_return_addresses_and_thread_locals(void **state) {
    rig r = rig_new(*state);
    cgen_type u32 = cgen_uint(r.context, 32);
    cgen_symbol local = cgen_declare_data(r.module, NULL, CGEN_THREAD_LOCAL);
    cgen_define_data(r.module, local, (uint8_t[]){1, 0, 0, 0, 42, 0, 0, 0}, 8);
    cgen_symbol callee = cgen_declare_function(
        r.module, "callee", cgen_signature(r.context, cgen_void(r.context), NULL, 0, 0), CGEN_WEAK);
    cgen_builder *b = cgen_function_begin(r.module, callee);
    put_word(&r, b, 0, cgen_return_address(b));
    rig_end(b);
    b = rig_begin(&r);
    cgen_call(b, callee, NULL, 0, 0);
    put_word(&r, b, 1, cgen_address(b, r.entry));
    put_word(&r, b, 2, cgen_load(b, u32, cgen_ptr_offset(b, cgen_address(b, local), 4), 0));
    rig_end(b);
    const uint8_t *output = rig_run(&r, 12);
    assert_in_range(rig_read(&r, output, 4) - rig_read(&r, output + 4, 4), 6, 20);
    assert_int_equal(rig_read(&r, output + 8, 4), 42);
    rig_free(&r);
}

int main(void) {
    const struct CMUnitTest listings[] = {
        cmocka_unit_test(test_updates_retry_and_exchanges_do_not),
        cmocka_unit_test(test_barriers),
        cmocka_unit_test(test_the_s2_masks_interrupts),
        cmocka_unit_test(test_the_library_does_atomics_on_request),
        cmocka_unit_test(test_wide_atomics_are_refused),
        cmocka_unit_test(test_each_chip_keeps_to_its_options),
        cmocka_unit_test(test_accesses_share_a_literal),
        cmocka_unit_test(test_wide_shifts_use_the_funnel)};
    const struct CMUnitTest runs[] = {cmocka_unit_test(test_return_addresses_and_thread_locals)};
    return rig_run_tests(listings, COUNT_OF(listings), "esp32?(-O2)") +
               rig_run_tests(runs, COUNT_OF(runs), "esp32?(s2-call0)") !=
           0;
}
