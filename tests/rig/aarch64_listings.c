/* The instructions that AArch64 gets for atomics and for what it can fuse, as objdump reads them.
 * An emulator shows neither a missing barrier nor a spill inside an exclusive pair. */
#include "rig/listing.h"

#include "support/bits.h"
#include "support/command.h"

#include <stdio.h>

/* Moves are left out, but no access to memory is. */
static const listing_reader reader = {"aarch64-linux-gnu-objdump", "$1 == \"mov\"", "$1 == \"ret\"",
                                      "$1 ($1 == \"dmb\" ? \" \" $2 : \"\")"};

/* A sheet, and room for what it expects. */
typedef struct page {
    sheet sheet;
    rig_row row;
    char texts[MAX_LISTINGS][96];
} page;

static sheet *start(page *p, void **state, const char *target) {
    p->row = *(const rig_row *)*state;
    p->row.target = target;
    p->sheet = (sheet){.rig = rig_new(&p->row)};
    return &p->sheet;
}

/* Begins a function on `bits`. In `pattern`, A and L stand for the letters of an acquire and of a
 * release if `ordering` has them, and S for that of the size. */
static cgen_type begin(page *p, uint32_t bits, cgen_ordering ordering, const char *pattern) {
    char *text = p->texts[p->sheet.count % MAX_LISTINGS];
    char *end = text;
    for (; *pattern; pattern++) {
        const char *part = *pattern == 'A'
                               ? (ordering == CGEN_ACQUIRE || ordering >= CGEN_ACQ_REL ? "a" : "")
                           : *pattern == 'L' ? (ordering >= CGEN_RELEASE ? "l" : "")
                           : *pattern == 'S' ? (bits == 8    ? "b"
                                                : bits == 16 ? "h"
                                                             : "")
                                             : pattern;
        *end = *part;
        end += *part != '\0';
    }
    *end = '\0';
    cgen_type type = cgen_uint(p->sheet.rig.context, bits);
    sheet_begin(&p->sheet, type, text);
    return type;
}

/* No status and no result goes to the zero register. */
static void check_atomics(sheet *s) {
    sheet_check(s, &reader);
    command_quiet("! grep -E '\\s(stl?x[rp][bh]?\\s+wzr|(ld[a-z]+|swp[a-z]*)\\s+[wx][0-9]+, "
                  "[wx]zr)' listing.txt");
}

static const struct {
    cgen_rmw operation;
    const char *step, *lse;
} updates[] = {
    {CGEN_RMW_XCHG, "", "swpALS"},
    {CGEN_RMW_ADD, "add, ", "ldaddALS"},
    {CGEN_RMW_SUB, "sub, ", "neg, ldaddALS"},
    {CGEN_RMW_AND, "and, ", "mvn, ldclrALS"},
    {CGEN_RMW_OR, "orr, ", "ldsetALS"},
    {CGEN_RMW_XOR, "eor, ", "ldeorALS"},
    {CGEN_RMW_NAND, "and, mvn, ", "ldAxrS, and, mvn, stLxrS, cbnz"},
    {CGEN_RMW_MAX, "cmp, csel, ", "ldsmaxALS"},
    {CGEN_RMW_MIN, "cmp, csel, ", "ldsminALS"},
    {CGEN_RMW_UMAX, "cmp, csel, ", "ldumaxALS"},
    {CGEN_RMW_UMIN, "cmp, csel, ", "lduminALS"},
};

static void add_update(page *p, size_t index, uint32_t bits, cgen_ordering ordering, bool has_lse) {
    cgen_rmw operation = updates[index].operation;
    const char *extension = bits >= 32 || operation < CGEN_RMW_MAX ? ""
                            : operation <= CGEN_RMW_MIN            ? "sxtS, "
                                                                   : "uxtS, ";
    char loop[64];
    snprintf(loop, sizeof loop, "%sldAxrS, %sstLxrS, cbnz", extension, updates[index].step);
    cgen_type type = begin(p, bits, ordering, has_lse ? updates[index].lse : loop);
    cgen_builder *b = p->sheet.b;
    cgen_value old =
        cgen_atomicrmw(b, operation, type, cgen_param(b, 0), cgen_param(b, 1), ordering, 0);
    /* A narrow result would be extended on its way out. */
    sheet_end(&p->sheet, bits >= 32 && p->sheet.count % 2 ? old : cgen_const_zero(b, type));
}

static void add_exchange(page *p, uint32_t bits, cgen_ordering ordering, bool has_lse) {
    const char *pair = has_lse ? "caspAL" : "ldAxp, cmp, ccmp, csel, csel, stLxp, cbnz";
    const char *single = has_lse ? "casALS" : "ldAxrS, cmp, b.ne, stLxrS, cbnz";
    cgen_type type = begin(p, bits, ordering, bits == 128 ? pair : single);
    cgen_builder *b = p->sheet.b;
    cgen_cmpxchg(b, type, cgen_param(b, 0), cgen_param(b, 1), cgen_param(b, 1), ordering,
                 CGEN_RELAXED, NULL, 0);
    sheet_end(&p->sheet, cgen_const_zero(b, type));
}

static void test_updates(void **state) {
    static page p;
    for (int has_lse = 0; has_lse < 2; has_lse++) {
        sheet *s = start(&p, state, has_lse ? "aarch64-linux,+lse" : "aarch64-linux");
        for (cgen_ordering ordering = CGEN_RELAXED; ordering <= CGEN_SEQ_CST; ordering++) {
            for (uint32_t bits = 8; bits <= 128; bits *= 2) {
                for (size_t i = 0; bits < 128 && i < COUNT_OF(updates); i++) {
                    add_update(&p, i, bits, ordering, has_lse);
                }
                add_exchange(&p, bits, ordering, has_lse);
            }
        }
        check_atomics(s);
    }
}

static void test_accesses_and_fences(void **state) {
    static page p;
    sheet *s = start(&p, state, "aarch64-linux");
    for (uint32_t i = 0; i < 12; i++) {
        static const cgen_ordering loads[] = {CGEN_RELAXED, CGEN_ACQUIRE, CGEN_SEQ_CST};
        static const cgen_ordering stores[] = {CGEN_RELAXED, CGEN_RELEASE, CGEN_SEQ_CST};
        cgen_type type =
            begin(&p, 8U << i / 3, CGEN_RELAXED, i % 3 ? "ldarS, stlrS" : "ldrS, strS");
        cgen_value value = cgen_atomic_load(s->b, type, cgen_param(s->b, 0), loads[i % 3], 0);
        cgen_atomic_store(s->b, type, cgen_param(s->b, 0), value, stores[i % 3], 0);
        sheet_end(s, cgen_const_zero(s->b, type));
    }
    for (cgen_ordering ordering = CGEN_ACQUIRE; ordering <= CGEN_SEQ_CST; ordering++) {
        begin(&p, 64, ordering, ordering == CGEN_ACQUIRE ? "dmb ishld" : "dmb ish");
        cgen_fence(s->b, ordering, 0);
        sheet_end(s, cgen_param(s->b, 1));
    }
    /* A pair is atomic only as a whole exchange. */
    cgen_type wide = begin(&p, 128, CGEN_ACQUIRE, "ldaxp, cmp, ccmp, csel, csel, stxp, cbnz");
    sheet_end(s, cgen_atomic_load(s->b, wide, cgen_param(s->b, 0), CGEN_ACQUIRE, 0));
    check_atomics(s);
}

/* With more values alive than there are registers, the pair is still free of spills. */
static void test_loops_under_pressure(void **state) {
    static page p;
    sheet *s = start(&p, state, "aarch64-linux");
    cgen_type type = begin(&p, 64, CGEN_RELAXED, "");
    cgen_value memory = cgen_param(s->b, 0), live[40];
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        live[i] = cgen_load(s->b, type, memory, CGEN_VOLATILE);
    }
    cgen_value sum = cgen_atomicrmw(s->b, CGEN_RMW_NAND, type, memory, live[0], CGEN_SEQ_CST, 0);
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        sum = cgen_add(s->b, sum, live[i], 0);
    }
    sheet_end(s, sum);
    rig_write_object(&s->rig, "module.o");
    rig_free(&s->rig);
    command_quiet(
        "%s -d --no-addresses --no-show-raw-insn module.o | awk '{ printf \"%%s \", $1 }' | "
        "grep -q 'ldaxr and mvn stlxr cbnz'",
        reader.objdump);
}

/* A callee keeps only the low halves of v8 to v15, which serve an f64 but not an f128. */
static void test_floats_across_calls(void **state) {
    for (uint32_t bits = 64; bits <= 128; bits *= 2) {
        sheet s = {.rig = rig_new(*state)};
        cgen_type type = cgen_float(s.rig.context, bits);
        cgen_type plain = cgen_signature(s.rig.context, cgen_void(s.rig.context), NULL, 0, 0);
        sheet_begin(&s, type, "");
        for (int i = 0; i < 8; i++) {
            cgen_call_indirect(s.b, plain, cgen_param(s.b, 0), NULL, 0, 0);
            cgen_store(s.b, type, cgen_param(s.b, 0), cgen_param(s.b, 1), CGEN_VOLATILE);
        }
        sheet_end(&s, cgen_param(s.b, 1));
        rig_write_object(&s.rig, "module.o");
        rig_free(&s.rig);
        command_quiet("%s -d module.o > listing.txt && %s grep -q '\\s[dqv]8\\b' listing.txt",
                      reader.objdump, bits == 64 ? "" : "!");
    }
}

static cgen_value with(const sheet *s, cgen_op op, cgen_value value, uint64_t constant) {
    return cgen_binary(s->b, op, value,
                       cgen_const_uint(s->b, cgen_value_type(s->b, value), constant), 0);
}

static cgen_value word_at(const sheet *s, int64_t offset, uint64_t flags) {
    return cgen_load(s->b, cgen_uint(s->rig.context, 64),
                     cgen_ptr_offset(s->b, cgen_param(s->b, 0), offset), flags);
}

/* Begins a function, and gives its u64 parameter. */
static cgen_value begin_word(sheet *s, const char *expected) {
    sheet_begin(s, cgen_uint(s->rig.context, 64), expected);
    return cgen_param(s->b, 1);
}

static void test_fused_arithmetic(void **state) {
    sheet whole = {.rig = rig_new(*state)}, *s = &whole;
    cgen_value x = begin_word(s, "add");
    sheet_end(s, cgen_add(s->b, with(s, CGEN_OP_LSHR, x, 7), x, 0));
    x = begin_word(s, "eor");
    sheet_end(s, with(s, CGEN_OP_XOR, x, UINT64_C(0x00FF00FF00FF00FF)));
    x = begin_word(s, "ubfx");
    sheet_end(s, with(s, CGEN_OP_AND, with(s, CGEN_OP_LSHR, x, 5), 0x3F));
    x = begin_word(s, "sbfx");
    sheet_end(s, with(s, CGEN_OP_ASHR, with(s, CGEN_OP_SHL, x, 5), 20));
    x = begin_word(s, "ldr, bfi");
    cgen_value base = with(s, CGEN_OP_AND, word_at(s, 0, 0), ~UINT64_C(0xF00));
    sheet_end(s, cgen_binary(s->b, CGEN_OP_OR, base,
                             with(s, CGEN_OP_SHL, with(s, CGEN_OP_AND, x, 15), 8), 0));
    x = begin_word(s, "ldr, msub");
    base = word_at(s, 0, 0);
    sheet_end(s, cgen_sub(s->b, base, cgen_mul(s->b, x, x, 0), 0));
    x = begin_word(s, "ldr, cmp, csinc");
    base = word_at(s, 0, 0);
    cgen_value next = with(s, CGEN_OP_ADD, base, 1);
    sheet_end(s, cgen_select(s->b, cgen_compare(s->b, CGEN_ULT, x, base), x, next));
    sheet_begin(s, cgen_uint(s->rig.context, 128), "adds, adc");
    sheet_end(s, with(s, CGEN_OP_ADD, cgen_param(s->b, 1), 3));
    sheet_check(s, &reader);
}

static void test_fused_accesses(void **state) {
    sheet whole = {.rig = rig_new(*state)}, *s = &whole;
    cgen_type u32 = cgen_uint(s->rig.context, 32), u64 = cgen_uint(s->rig.context, 64);
    cgen_value index = begin_word(s, "ldrsw");
    index = cgen_sext(s->b, u64, cgen_trunc(s->b, u32, index));
    cgen_value place = cgen_ptr_index(s->b, cgen_param(s->b, 0), index, 4);
    sheet_end(s, cgen_sext(s->b, u64, cgen_load(s->b, u32, place, 0)));
    for (int is_volatile = 0; is_volatile < 2; is_volatile++) {
        begin_word(s, is_volatile ? "ldr, ldr, add" : "ldp, add");
        cgen_value first = word_at(s, 16, is_volatile ? CGEN_VOLATILE : 0);
        sheet_end(s, cgen_add(s->b, first, word_at(s, 24, 0), 0));
    }
    cgen_value size = begin_word(s, "ldp, stp, ldp, stp");
    cgen_memcpy(s->b, cgen_param(s->b, 0), cgen_ptr_offset(s->b, cgen_param(s->b, 0), 64),
                cgen_const_uint(s->b, u64, 64), 0);
    sheet_end(s, size);
    sheet_check(s, &reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_updates),
                                       cmocka_unit_test(test_accesses_and_fences),
                                       cmocka_unit_test(test_loops_under_pressure),
                                       cmocka_unit_test(test_floats_across_calls),
                                       cmocka_unit_test(test_fused_arithmetic),
                                       cmocka_unit_test(test_fused_accesses)};
    return rig_run_tests(tests, COUNT_OF(tests), "aarch64-linux?(-O2)") != 0;
}
