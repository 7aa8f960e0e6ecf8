/* What QEMU cannot tell of Arm code: its barriers, that nothing comes between ldrex and strex,
 * which instructions are chosen, and what an object says about itself. GNU binutils read them. */
#include "rig/listing.h"

#include "support/bits.h"
#include "support/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether an instruction is short, and so sets the flags, depends on its registers. */
#define PLAIN_NAMES                                                                                \
    "{ sub(/\\.[nw]$/, \"\", $1); if ($1 ~ /^(add|adc|sub|and|orr|eor|mvn|mov)s$/) sub(/s$/, "     \
    "\"\", $1) } "

/* Spills and reloads are listed, so that one inside a loop shows. */
static const listing_reader reader = {.objdump = "arm-linux-gnueabihf-objdump",
                                      .ignored = PLAIN_NAMES "$1 ~ /^(mov|push|stmdb|[su]xt[bh])$/",
                                      .last = "$1 == \"bx\" || $1 == \"pop\" || $1 ~ /^ldmia/",
                                      .shown = "$1 ($1 == \"dmb\" ? \" \" $2 : \"\")"};

static const cgen_ordering orderings[] = {CGEN_RELAXED, CGEN_ACQUIRE, CGEN_RELEASE, CGEN_ACQ_REL,
                                          CGEN_SEQ_CST};

typedef struct atomic_sheet {
    sheet sheet;
    char texts[MAX_LISTINGS][120];
} atomic_sheet;

static bool is_linux(const rig_row *row) {
    return strcmp(row->target, "arm-linux") == 0;
}

/* Opens a function of `access`, with the barriers that `ordering` needs around it. In `access`,
 * each
 * `?` stands for the suffix of the type's size. */
static cgen_type begin_ordered(atomic_sheet *a, uint32_t bits, cgen_ordering ordering,
                               const char *access) {
    const char *barrier = is_linux(a->sheet.rig.row) ? "dmb ish" : "dmb sy";
    const char *suffix = bits == 8 ? "b" : bits == 16 ? "h" : bits == 32 ? "" : "d";
    FILE *text = fmemopen(a->texts[a->sheet.count], sizeof *a->texts, "w");
    assert_non_null(text);
    (void)fprintf(text, "%s%s", ordering >= CGEN_RELEASE ? barrier : "",
                  ordering >= CGEN_RELEASE ? ", " : "");
    for (const char *at = access; *at; at++) {
        (void)(*at == '?' ? fputs(suffix, text) : fputc(*at, text));
    }
    if (ordering == CGEN_ACQUIRE || ordering >= CGEN_ACQ_REL) {
        (void)fprintf(text, ", %s", barrier);
    }
    assert_int_equal(fclose(text), 0);
    cgen_type type = cgen_uint(a->sheet.rig.context, bits);
    sheet_begin(&a->sheet, cgen_uint(a->sheet.rig.context, 32), a->texts[a->sheet.count]);
    return type;
}

static cgen_value narrowed(const sheet *s, cgen_type type) {
    cgen_value value = cgen_param(s->b, 1);
    return cgen_type_bits(s->rig.context, type) < 32 ? cgen_trunc(s->b, type, value) : value;
}

static void test_read_modify_writes(void **state) {
    static const struct {
        cgen_rmw operation;
        const char *loop;
    } table[] = {
        {CGEN_RMW_XCHG, "ldrex?, strex?, cmp, bne"},
        {CGEN_RMW_ADD, "ldrex?, add, strex?, cmp, bne"},
        {CGEN_RMW_SUB, "ldrex?, sub, strex?, cmp, bne"},
        {CGEN_RMW_AND, "ldrex?, and, strex?, cmp, bne"},
        {CGEN_RMW_OR, "ldrex?, orr, strex?, cmp, bne"},
        {CGEN_RMW_XOR, "ldrex?, eor, strex?, cmp, bne"},
        {CGEN_RMW_NAND, "ldrex?, and, mvn, strex?, cmp, bne"},
        {CGEN_RMW_MAX, "ldrex?, cmp, it, movlt, strex?, cmp, bne"},
        {CGEN_RMW_MIN, "ldrex?, cmp, it, movgt, strex?, cmp, bne"},
        {CGEN_RMW_UMAX, "ldrex?, cmp, it, movcc, strex?, cmp, bne"},
        {CGEN_RMW_UMIN, "ldrex?, cmp, it, movhi, strex?, cmp, bne"},
    };
    atomic_sheet a = {.sheet.rig = rig_new(*state)};
    sheet *s = &a.sheet;
    for (size_t i = 0; i < COUNT_OF(table) * COUNT_OF(orderings); i++) {
        size_t row = i / COUNT_OF(orderings);
        cgen_ordering ordering = orderings[i % COUNT_OF(orderings)];
        for (uint32_t bits = 8; bits <= 32; bits *= 2) {
            cgen_type type = begin_ordered(&a, bits, ordering, table[row].loop);
            cgen_atomicrmw(s->b, table[row].operation, type, cgen_param(s->b, 0), narrowed(s, type),
                           ordering, 0);
            sheet_end(s, cgen_param(s->b, 1));
        }
    }
    sheet_check(s, &reader);
}

/* The barrier after a compare-exchange follows the clrex, where a mismatch lands. */
static void test_other_atomics(void **state) {
    atomic_sheet a = {.sheet.rig = rig_new(*state)};
    sheet *s = &a.sheet;
    for (size_t i = 0; i < COUNT_OF(orderings); i++) {
        cgen_ordering ordering = orderings[i];
        for (uint32_t bits = 8; bits <= (is_linux(*state) ? 64 : 32); bits *= 2) {
            cgen_type type =
                begin_ordered(&a, bits, ordering,
                              bits == 64 ? "ldrexd, cmp, it, cmpeq, bne, strexd, cmp, bne, clrex"
                                         : "ldrex?, cmp, bne, strex?, cmp, bne, clrex");
            cgen_value address = cgen_param(s->b, 0);
            cgen_cmpxchg(s->b, type, address, cgen_const_uint(s->b, type, 1),
                         cgen_const_uint(s->b, type, 2), ordering, CGEN_RELAXED, NULL, 0);
            sheet_end(s, cgen_const_zero(s->b, cgen_uint(s->rig.context, 32)));
            if (ordering != CGEN_RELEASE && ordering != CGEN_ACQ_REL) {
                begin_ordered(&a, bits, ordering == CGEN_RELAXED ? ordering : CGEN_ACQUIRE,
                              bits == 64 ? "ldrexd, clrex" : "ldr?");
                cgen_atomic_load(s->b, type, cgen_param(s->b, 0), ordering, 0);
                sheet_end(s, cgen_const_zero(s->b, cgen_uint(s->rig.context, 32)));
            }
            if (ordering != CGEN_ACQUIRE && ordering != CGEN_ACQ_REL && bits < 64) {
                begin_ordered(&a, bits, ordering, "str?");
                cgen_atomic_store(s->b, type, cgen_param(s->b, 0), narrowed(s, type), ordering, 0);
                sheet_end(s, cgen_param(s->b, 1));
            }
        }
        if (ordering != CGEN_RELAXED) {
            sheet_begin(s, cgen_uint(s->rig.context, 32), is_linux(*state) ? "dmb ish" : "dmb sy");
            cgen_fence(s->b, ordering, 0);
            cgen_fence(s->b, ordering, CGEN_SINGLE_THREAD);
            sheet_end(s, cgen_param(s->b, 1));
        }
    }
    sheet_check(s, &reader);
}

static void test_only_linux_has_wide_atomics(void **state) {
    rig r = rig_new(*state);
    cgen_builder *b = rig_begin(&r);
    cgen_atomic_load(b, cgen_uint(r.context, 64), cgen_address(b, r.output), CGEN_RELAXED, 0);
    const cgen_error *error = cgen_context_error(r.context);
    assert_int_equal(error->code != CGEN_OK, !is_linux(*state));
    assert_int_equal(strstr(error->message, "atomic") != NULL, !is_linux(*state));
    rig_free(&r);
}

static cgen_value with(const sheet *s, cgen_op operation, cgen_value left, uint64_t constant) {
    return cgen_binary(s->b, operation, left,
                       cgen_const_uint(s->b, cgen_uint(s->rig.context, 32), constant), 0);
}

static cgen_value word_at(const sheet *s, int64_t offset) {
    return cgen_load(s->b, cgen_uint(s->rig.context, 32),
                     cgen_ptr_offset(s->b, cgen_param(s->b, 0), offset), 0);
}

static void test_selection(void **state) {
    sheet s = {.rig = rig_new(*state)};
    cgen_type u32 = cgen_uint(s.rig.context, 32), u64 = cgen_uint(s.rig.context, 64);
    sheet_begin(&s, u32, "ldr, eor");
    sheet_end(&s, cgen_binary(s.b, CGEN_OP_XOR, word_at(&s, 4000),
                              with(&s, CGEN_OP_LSHR, cgen_param(s.b, 1), 7), 0));
    sheet_begin(&s, u32, "orr");
    sheet_end(&s, with(&s, CGEN_OP_OR, cgen_param(s.b, 1), 0x3F003F00));
    sheet_begin(&s, u32, "ubfx");
    sheet_end(&s, with(&s, CGEN_OP_AND, with(&s, CGEN_OP_LSHR, cgen_param(s.b, 1), 5), 0x7FF));
    sheet_begin(&s, u32, "ldr, bfi");
    cgen_value field = with(&s, CGEN_OP_SHL, with(&s, CGEN_OP_AND, cgen_param(s.b, 1), 0x3F), 4);
    sheet_end(
        &s, cgen_binary(s.b, CGEN_OP_OR, with(&s, CGEN_OP_AND, word_at(&s, 0), ~0x3F0U), field, 0));
    sheet_begin(&s, u32, "ldr, mla");
    cgen_value product = cgen_binary(s.b, CGEN_OP_MUL, word_at(&s, 0), cgen_param(s.b, 1), 0);
    sheet_end(&s, cgen_add(s.b, product, cgen_param(s.b, 1), 0));
    sheet_begin(&s, u32, "ldr");
    sheet_end(
        &s, cgen_load(s.b, u32, cgen_ptr_index(s.b, cgen_param(s.b, 0), cgen_param(s.b, 1), 4), 0));
    sheet_begin(&s, u64, "ldrd, add, adc");
    cgen_value pair = cgen_load(s.b, u64, cgen_ptr_offset(s.b, cgen_param(s.b, 0), 8), 0);
    sheet_end(&s, cgen_add(s.b, cgen_param(s.b, 1), pair, 0));
    sheet_begin(&s, u64, "strd");
    cgen_store(s.b, u64, cgen_param(s.b, 0), cgen_param(s.b, 1), 0);
    sheet_end(&s, cgen_param(s.b, 1));
    sheet_begin(&s, u64, "umull");
    cgen_value low = cgen_zext(s.b, u64, cgen_trunc(s.b, u32, cgen_param(s.b, 1)));
    sheet_end(&s, cgen_binary(s.b, CGEN_OP_MUL, low, low, 0));
    sheet_check(&s, &reader);
}

static void assert_printed(const char *options, const char *expected) {
    char *output = command_output("arm-linux-gnueabihf-readelf module.o %s | tr -s ' '", options);
    if (!strstr(output, expected)) {
        fail_msg("no \"%s\" in:\n%s", expected, output);
    }
    free(output);
}

static void test_objects_describe_themselves(void **state) {
    rig r = rig_new(*state);
    cgen_builder *b = rig_begin(&r);
    cgen_symbol counter = cgen_declare_data(r.module, "counter", CGEN_THREAD_LOCAL);
    cgen_store(b, cgen_ptr(r.context), cgen_address(b, counter), cgen_slot_bytes(b, 600, 0), 0);
    rig_end(b);
    rig_write_object(&r, "module.o");
    assert_printed("-s", " 00000000 0 NOTYPE LOCAL DEFAULT 1 $t\n");
    assert_printed("-s", " NOTYPE LOCAL DEFAULT 1 $d\n");
    assert_printed("-s | grep rig_main", " 00000001 ");
    if (is_linux(r.row)) {
        assert_printed("-A", "profile: Application\n");
        assert_printed("-A", "Tag_FP_arch: VFPv3-D16\n");
        assert_printed("-u", "vsp = vsp + 6");
        assert_printed("-u", "r14}\n");
    } else {
        assert_printed("-A", "profile: Microcontroller\n");
    }
    bool is_soft = strcmp(r.row->target, "cortex-m3") == 0;
    assert_printed("-h", is_soft ? "Version5 EABI, soft-float" : "Version5 EABI, hard-float");
    rig_free(&r);
}

/* The inner function reads its caller's return address from the chain, through its own record. */
static void test_frame_pointers_form_a_chain(void **state) {
    rig r = rig_new(*state);
    cgen_type pointer = cgen_ptr(r.context);
    cgen_symbol inner = cgen_declare_function(
        r.module, "inner", cgen_signature(r.context, pointer, NULL, 0, 0), CGEN_WEAK | CGEN_EXPORT);
    cgen_builder *b = cgen_function_begin(r.module, inner);
    cgen_value outer = cgen_load(b, pointer, cgen_frame_address(b), 0);
    cgen_ret(b, cgen_load(b, pointer, cgen_ptr_offset(b, outer, 4), 0));
    cgen_function_end(b);
    b = rig_begin(&r);
    cgen_value is_same =
        cgen_compare(b, CGEN_EQ, cgen_call(b, inner, NULL, 0, 0), cgen_return_address(b));
    cgen_store(b, cgen_bool(r.context), cgen_address(b, r.output), is_same, 0);
    rig_end(b);
    r.compile_flags = CGEN_COMPILE_FRAME_POINTERS;
    assert_int_equal(*rig_run(&r, 1), 1);
    rig_free(&r);
}

static void test_triples(void **state) {
    (void)state;
    static const char *const table[][2] = {
        {"arm-linux-gnueabihf", "arm-linux"},
        {"armv7-unknown-linux-musleabihf", "arm-linux"},
        {"thumbv7neon-unknown-linux-gnueabihf", "arm-linux"},
        {"thumbv7m-none-eabi", "cortex-m3"},
        {"thumbv7em-unknown-none-eabi", "cortex-m3"},
        {"thumbv7em-none-eabihf", "cortex-m4"},
        {"armv7-unknown-linux-gnueabi", NULL},
        {"armv6-unknown-linux-gnueabihf", NULL},
        {"armeb-linux-gnueabihf", NULL},
        {"armv7eb-linux-gnueabihf", NULL},
        {"thumbv7em-linux-gnueabihf", NULL},
        {"thumbv6m-none-eabi", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        cgen_context *context = cgen_context_new(table[i][0], NULL);
        if (table[i][1]) {
            assert_string_equal(cgen_context_target(context), table[i][1]);
        } else {
            assert_int_equal(cgen_context_error(context)->code, CGEN_ERROR_TARGET);
        }
        cgen_context_free(context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_read_modify_writes),
                                       cmocka_unit_test(test_other_atomics),
                                       cmocka_unit_test(test_only_linux_has_wide_atomics),
                                       cmocka_unit_test(test_selection),
                                       cmocka_unit_test(test_objects_describe_themselves),
                                       cmocka_unit_test(test_frame_pointers_form_a_chain),
                                       cmocka_unit_test(test_triples)};
    return rig_run_tests(tests, COUNT_OF(tests), "@(arm-linux|cortex-m?)?(-O2)") != 0;
}
