/* That vector operations become vector instructions, by target and feature, as objdump reads them.
 */
#include "rig/listing.h"

#include "support/bits.h"

#include <string.h>

typedef enum instruction_set {
    SSE2,
    SSE4_1,
    AVX,
    NEON,
    SET_COUNT
} instruction_set;

typedef enum work {
    BINARY,   /* with the vector in memory */
    BY_THREE, /* with a constant */
    LESSER,   /* a comparison and a selection */
    REVERSE,
    INTERLEAVE,
    SUM_OF_LANES,
    SIGN_BITS
} work;

typedef struct vector_case {
    work work;
    cgen_op op;
    uint32_t bits, count;
    const char *expected[SET_COUNT];
} vector_case;

static const vector_case cases[] = {
    {BINARY, CGEN_OP_ADD, 32, 4, {"paddd", "paddd", "vpaddd", "add"}},
    {BINARY,
     CGEN_OP_ADD,
     16,
     32,
     {"paddw, paddw, paddw, paddw", "paddw, paddw, paddw, paddw", "vpaddw, vpaddw, vpaddw, vpaddw",
      "add, add, add, add"}},
    {BINARY, CGEN_OP_SUB, 32, 2, {"psubd", "psubd", "vpsubd", "sub"}},
    {BINARY, CGEN_OP_UADD_SAT, 8, 4, {"paddusb", "paddusb", "vpaddusb", "uqadd"}},
    {BINARY, CGEN_OP_FMUL, 64, 2, {"mulpd", "mulpd", "vmulpd", "fmul"}},
    {BINARY,
     CGEN_OP_MUL,
     32,
     4,
     {"pmuludq, pshufd, pshufd, pmuludq, pshufd, pshufd, punpckldq", "pmulld", "vpmulld", "mul"}},
    {BINARY, CGEN_OP_MAX, 8, 16, {"pcmpgtb, pxor, pand, pxor", "pmaxsb", "vpmaxsb", "smax"}},
    {BY_THREE, CGEN_OP_ASHR, 16, 8, {"psraw", "psraw", "vpsraw", "sshr"}},
    {LESSER,
     0,
     32,
     4,
     {"pcmpgtd, pand, pandn, por", "pcmpgtd, pand, pandn, por", "vpcmpgtd, vpand, vpandn, vpor",
      "cmgt, bsl"}},
    {REVERSE, 0, 64, 2, {"pshufd", "pshufd", "vpshufd", "ext"}},
    {REVERSE, 0, 16, 4, {"pshuflw", "pshuflw", "vpshuflw", "rev64"}},
    {INTERLEAVE, 0, 8, 16, {"punpcklbw", "punpcklbw", "vpunpcklbw", "zip1"}},
    {SUM_OF_LANES,
     0,
     32,
     4,
     {"pshufd, paddd, pshufd, paddd", "pshufd, paddd, pshufd, paddd",
      "vpshufd, vpaddd, vpshufd, vpaddd", "dup, add, dup, add"}},
    {SIGN_BITS, 0, 8, 16, {"pcmpeqb, pmovmskb", "pcmpeqb, pmovmskb", "vpcmpeqb, vpmovmskb", NULL}},
};

static cgen_value build(cgen_builder *b, const vector_case *item, cgen_type *type, cgen_value left,
                        cgen_value right) {
    uint32_t indices[16];
    switch (item->work) {
    case BINARY:
        return cgen_binary(b, item->op, left, right, 0);
    case BY_THREE:
        return cgen_binary(b, item->op, left, cgen_const_int(b, *type, 3), 0);
    case LESSER:
        return cgen_select(b, cgen_compare(b, CGEN_SGE, left, right), right, left);
    case SUM_OF_LANES:
        *type = cgen_uint(cgen_builder_context(b), item->bits);
        return cgen_reduce(b, CGEN_OP_ADD, left, 0);
    case SIGN_BITS:
        *type = cgen_uint(cgen_builder_context(b), item->count);
        return cgen_bitcast(b, *type, cgen_compare(b, CGEN_EQ, left, right));
    default:
        for (uint32_t i = 0; i < item->count; i++) {
            indices[i] = item->work == REVERSE ? item->count - 1 - i : i / 2 + i % 2 * item->count;
        }
        return cgen_shuffle(b, left, right, indices, item->count);
    }
}

static void check_set(rig_row row, const char *target, instruction_set set) {
    static const listing_reader x86_64 = {"objdump -M intel",
                                          "$1 ~ /^(v?mov|push|pop|leave)/ || $2 ~ /^rsp,/",
                                          "$1 == \"ret\"", "$1"};
    static const listing_reader aarch64 = {"aarch64-linux-gnu-objdump", "$1 ~ /^(f?mov|ld|st)/",
                                           "$1 == \"ret\"", "$1"};
    row.target = target;
    sheet s = {.rig = rig_new(&row)};
    cgen_context *context = s.rig.context;
    for (const vector_case *item = cases; item < cases + COUNT_OF(cases); item++) {
        if (!item->expected[set]) {
            continue;
        }
        cgen_type lane = (item->op == CGEN_OP_FMUL ? cgen_float : cgen_uint)(context, item->bits);
        cgen_type type = cgen_vector(context, lane, item->count);
        sheet_begin(&s, cgen_ptr(context), item->expected[set]);
        cgen_value left = cgen_load(s.b, type, cgen_param(s.b, 0), 0);
        cgen_value right = cgen_load(s.b, type, cgen_param(s.b, 1), 0);
        cgen_value result = build(s.b, item, &type, left, right);
        cgen_store(s.b, type, cgen_param(s.b, 0), result, 0);
        sheet_end(&s, cgen_param(s.b, 0));
    }
    sheet_check(&s, set == NEON ? &aarch64 : &x86_64);
}

static void test_vector_instructions(void **state) {
    const rig_row *row = *state;
    if (strcmp(row->target, "aarch64-linux") == 0) {
        check_set(*row, row->target, NEON);
    } else {
        check_set(*row, row->target, SSE2);
        check_set(*row, "x86_64-linux,+sse4.1", SSE4_1);
        check_set(*row, "x86_64-linux,+avx", AVX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_vector_instructions)};
    return rig_run_tests(tests, COUNT_OF(tests), "@(x86_64|aarch64)-linux?(-O2)") != 0;
}
