/* The instructions that RISC-V gets for atomics, as objdump reads them: an emulator shows neither a
 * missing fence nor a loop that breaks the rules for lr and sc. Also, what its targets refuse. */
#include "rig/listing.h"

#include "support/bits.h"
#include "support/command.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TEXT_SIZE = 96
};

static const listing_reader reader = {.objdump = "riscv64-linux-gnu-objdump",
                                      .ignored = "$1 == \"mv\" || $1 == \"sext.w\" || /sp/",
                                      .last = "$1 == \"ret\"",
                                      .shown = "$1 ($1 == \"fence\" ? \" \" $2 : \"\")"};

static rig rig_for(void **state, rig_row *row, const char *target) {
    *row = *(const rig_row *)*state;
    row->target = target;
    return rig_new(row);
}

static void add_update(sheet *s, uint32_t bits, cgen_rmw operation, cgen_ordering ordering,
                       const char *expected) {
    cgen_type type = cgen_uint(s->rig.context, bits);
    sheet_begin(s, type, expected);
    sheet_end(s, cgen_atomicrmw(s->b, operation, type, cgen_param(s->b, 0), cgen_param(s->b, 1),
                                ordering, 0));
}

static void add_exchange(sheet *s, uint32_t bits, cgen_ordering success, cgen_ordering failure,
                         const char *expected) {
    cgen_type type = cgen_uint(s->rig.context, bits);
    sheet_begin(s, type, expected);
    cgen_value value = cgen_param(s->b, 1);
    sheet_end(
        s, cgen_cmpxchg(s->b, type, cgen_param(s->b, 0), value, value, success, failure, NULL, 0));
}

static void test_orderings_follow_the_psabi(void **state) {
    static const struct {
        cgen_ordering ordering;
        const char *amo, *lr, *sc;
    } orders[] = {{CGEN_RELAXED, "", "", ""},
                  {CGEN_ACQUIRE, ".aq", ".aq", ""},
                  {CGEN_RELEASE, ".rl", "", ".rl"},
                  {CGEN_ACQ_REL, ".aqrl", ".aq", ".rl"},
                  {CGEN_SEQ_CST, ".aqrl", ".aqrl", ".rl"}};
    static const char *const amos[] = {[CGEN_RMW_XCHG] = "amoswap",    [CGEN_RMW_ADD] = "amoadd",
                                       [CGEN_RMW_SUB] = "neg, amoadd", [CGEN_RMW_AND] = "amoand",
                                       [CGEN_RMW_OR] = "amoor",        [CGEN_RMW_XOR] = "amoxor",
                                       [CGEN_RMW_MAX] = "amomax",      [CGEN_RMW_MIN] = "amomin",
                                       [CGEN_RMW_UMAX] = "amomaxu",    [CGEN_RMW_UMIN] = "amominu"};
    static char texts[MAX_LISTINGS][TEXT_SIZE];
    sheet s = {.rig = rig_new(*state)};
    for (size_t i = 0; i < 2 * COUNT_OF(orders); i++) {
        uint32_t bits = i % 2 ? 64 : 32;
        char size = "wd"[i % 2];
        cgen_ordering ordering = orders[i / 2].ordering;
        const char *lr = orders[i / 2].lr, *sc = orders[i / 2].sc;
        for (cgen_rmw operation = 0; operation < COUNT_OF(amos); operation++) {
            char *text = texts[s.count];
            if (operation == CGEN_RMW_NAND) {
                (void)snprintf(text, TEXT_SIZE, "lr.%c%s, and, not, sc.%c%s, bnez", size, lr, size,
                               sc);
            } else {
                (void)snprintf(text, TEXT_SIZE, "%s.%c%s", amos[operation], size,
                               orders[i / 2].amo);
            }
            add_update(&s, bits, operation, ordering, text);
        }
        (void)snprintf(texts[s.count], TEXT_SIZE, "lr.%c%s, bne, sc.%c%s, bnez", size, lr, size,
                       sc);
        add_exchange(&s, bits, ordering, CGEN_RELAXED, texts[s.count]);
    }
    add_exchange(&s, 32, CGEN_RELEASE, CGEN_ACQUIRE, "lr.w.aq, bne, sc.w.rl, bnez");
    sheet_check(&s, &reader);
}

static void test_loads_stores_and_fences(void **state) {
    static const struct {
        cgen_ordering ordering;
        const char *load, *store, *fence;
    } table[] = {{CGEN_RELAXED, "lw", "sw", NULL},
                 {CGEN_ACQUIRE, "lw, fence r,rw", NULL, "fence r,rw"},
                 {CGEN_RELEASE, NULL, "fence rw,w, sw", "fence rw,w"},
                 {CGEN_ACQ_REL, NULL, NULL, "fence.tso"},
                 {CGEN_SEQ_CST, "fence rw,rw, lw, fence r,rw", "fence rw,w, sw, fence rw,rw",
                  "fence rw,rw"}};
    sheet s = {.rig = rig_new(*state)};
    cgen_type u32 = cgen_uint(s.rig.context, 32);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i].load) {
            sheet_begin(&s, u32, table[i].load);
            sheet_end(&s, cgen_atomic_load(s.b, u32, cgen_param(s.b, 0), table[i].ordering, 0));
        }
        if (table[i].store) {
            sheet_begin(&s, u32, table[i].store);
            cgen_atomic_store(s.b, u32, cgen_param(s.b, 0), cgen_param(s.b, 1), table[i].ordering,
                              0);
            sheet_end(&s, cgen_param(s.b, 1));
        }
        if (table[i].fence) {
            sheet_begin(&s, u32, table[i].fence);
            cgen_fence(s.b, table[i].ordering, 0);
            sheet_end(&s, cgen_param(s.b, 1));
        }
    }
    sheet_check(&s, &reader);
}

/* Whatever surrounds them, lr and sc have only the comparison between them. */
static void test_bytes_and_halfwords_keep_the_loop_constrained(void **state) {
    static const listing_reader loops = {
        .objdump = "riscv64-linux-gnu-objdump",
        .ignored =
            "{ was = inside; inside = $1 ~ /^lr/ || (inside && $1 != \"bnez\") } !was && !inside",
        .last = "0",
        .shown = "$1"};
    sheet s = {.rig = rig_new(*state)};
    static const cgen_rmw operations[] = {CGEN_RMW_XCHG, CGEN_RMW_ADD, CGEN_RMW_SUB,
                                          CGEN_RMW_NAND, CGEN_RMW_MAX, CGEN_RMW_UMIN};
    const char *loop = "lr.w.aqrl, bne, sc.w.rl, bnez";
    for (uint32_t bits = 8; bits <= 16; bits *= 2) {
        for (size_t i = 0; i < COUNT_OF(operations); i++) {
            add_update(&s, bits, operations[i], CGEN_SEQ_CST, loop);
        }
        add_exchange(&s, bits, CGEN_SEQ_CST, CGEN_SEQ_CST, loop);
    }
    sheet_check(&s, &loops);
}

static void test_interrupts_are_masked_without_atomics(void **state) {
    rig_row row;
    sheet s = {.rig = rig_for(state, &row, "esp32c3")};
    add_update(&s, 32, CGEN_RMW_ADD, CGEN_SEQ_CST, "csrrc, lw, add, sw, and, csrs");
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_RELAXED, "csrrc, lw, sw, and, csrs");
    add_update(&s, 8, CGEN_RMW_OR, CGEN_RELAXED, "csrrc, lbu, or, sb, and, csrs, zext.b");
    add_exchange(&s, 32, CGEN_SEQ_CST, CGEN_SEQ_CST, "csrrc, lw, bne, sw, and, csrs");
    sheet_check(&s, &reader);
}

static void test_wide_atomics_are_refused_or_called(void **state) {
    static const char *const targets[] = {"riscv32-none", "esp32c3", "riscv64-linux"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        rig_row row;
        sheet s = {.rig = rig_for(state, &row, targets[i])};
        uint32_t bits = 16 * (uint32_t)cgen_type_size(s.rig.context, cgen_ptr(s.rig.context));
        cgen_type type = cgen_uint(s.rig.context, bits);
        sheet_begin(&s, type, "");
        cgen_atomic_load(s.b, type, cgen_param(s.b, 0), CGEN_RELAXED, 0);
        assert_contains(cgen_context_error(s.rig.context)->message, "atomic");
        rig_free(&s.rig);
    }
    rig_row row;
    sheet s = {.rig = rig_for(state, &row, "esp32c3,+atomic-calls")};
    add_update(&s, 64, CGEN_RMW_ADD, CGEN_SEQ_CST, "li, auipc, jalr");
    add_update(&s, 32, CGEN_RMW_XCHG, CGEN_SEQ_CST, "li, auipc, jalr");
    sheet_check(&s, &reader);
    command_quiet(
        "test $(nm -u module.o | grep -c '__atomic_fetch_add_8$\\|__atomic_exchange_4$') = 2");
}

static void test_features_reach_the_object(void **state) {
    static const char *const table[][3] = {
        {"riscv64gc-unknown-linux-gnu", "RVC, double-float ABI",
         "rv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_"},
        {"riscv32-unknown-elf", "RVC, soft-float ABI", "rv32i2p1_m2p0_a2p1_c2p0_"},
        {"riscv32-esp-elf", "RVC, soft-float ABI", "rv32i2p1_m2p0_c2p0_"},
        {"riscv32imc-unknown-none-elf,+f", "RVC, single-float ABI", "rv32i2p1_m2p0_f2p2_c2p0_"},
        {"riscv32-none,-m,-a,-c,+d", "0x4, double-float ABI", "rv32i2p1_f2p2_d2p2_z"},
        {"esp32c3,+ilp32f", "RVC, single-float ABI", "_m2p0_f2p2_c2p0_"},
        {"riscv32-none,+ilp32d", "RVC, double-float ABI", "_f2p2_d2p2_"},
        {"riscv64-linux,-f", "RVC, soft-float ABI", "_a2p1_c2p0_"},
        {"riscv32-none,+d,+ilp32", "RVC, soft-float ABI", "_f2p2_d2p2_"}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        rig_row row;
        rig r = rig_for(state, &row, table[i][0]);
        rig_end(rig_begin(&r));
        rig_write_object(&r, "module.o");
        char *headers = command_output("riscv64-linux-gnu-readelf -hA module.o");
        assert_contains(headers, table[i][1]);
        assert_contains(headers, table[i][2]);
        free(headers);
        rig_free(&r);
    }
}

static void test_contradicting_features_are_refused(void **state) {
    (void)state;
    static const char *const table[][2] = {{"riscv64-linux,+ilp32", "unknown feature"},
                                           {"riscv32-none,+d,+ilp32,+ilp32d", "only one of"},
                                           {"riscv32-unknown-linux-gnu", "unknown target"}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        cgen_context *context = cgen_context_new(table[i][0], NULL);
        assert_contains(cgen_context_error(context)->message, table[i][1]);
        cgen_context_free(context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_orderings_follow_the_psabi),
        cmocka_unit_test(test_loads_stores_and_fences),
        cmocka_unit_test(test_bytes_and_halfwords_keep_the_loop_constrained),
        cmocka_unit_test(test_interrupts_are_masked_without_atomics),
        cmocka_unit_test(test_wide_atomics_are_refused_or_called),
        cmocka_unit_test(test_features_reach_the_object),
        cmocka_unit_test(test_contradicting_features_are_refused)};
    return rig_run_tests(tests, COUNT_OF(tests), "riscv64-linux?(-O2)") != 0;
}
