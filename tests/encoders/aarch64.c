/* AArch64's encoders against llvm-mc: each template with random registers, every logical immediate,
 * offsets at the ends of each form, and each kind of branch at the ends of its reach. */
#include "codegen/match.h"
#include "encoders/common/comparison.h"
#include "support/random.h"
#include "support/test.h"
#include "targets/aarch64/assemble.h"

#include <inttypes.h>
#include <string.h>

enum {
    ROUNDS = 12
};

static void add_word(comparison *cases, uint32_t word, const char *text) {
    uint8_t code[A64_INSTRUCTION_SIZE];
    comparison_add(cases, code, put_32(code, word), "%s", text);
}

static void finish(comparison *cases) {
    comparison_end(cases, SAME_BYTES, "-triple=aarch64 -mattr=+lse");
}

/* In `text`, D, N, M and A stand for the numbers in those fields, and R and F for the two letters.
 */
static void add_template(comparison *cases, test_random *random, uint32_t template,
                         const char *text, const char letters[2]) {
    static const char fields[] = "DNMA";
    static const uint8_t positions[] = {0, 5, 16, 10};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        char line[96];
        char *end = line;
        uint32_t word = template;
        /* They differ, as some instructions need. */
        uint32_t first = (uint32_t)random_below(random, 31);
        uint32_t step = 1 + (uint32_t)random_below(random, 30);
        for (const char *next = text; *next; next++) {
            const char *field = strchr(fields, *next);
            if (field) {
                uint32_t number = (first + step * (uint32_t)(field - fields)) % 31;
                word |= number << positions[field - fields];
                end += snprintf(end, 3, "%u", number);
            } else {
                *end++ = *(*next == 'R' ? &letters[0] : *next == 'F' ? &letters[1] : next);
            }
        }
        *end = '\0';
        add_word(cases, word, line);
    }
}

typedef struct row {
    uint32_t word;
    const char *text;
} row;

static void encodes_integer_templates(void **state) {
    (void)state;
    const row sized[] = {
        {A64_ADD, "add RD, RN, RM"},
        {A64_SUB | a64_shifted(SHIFT_RIGHT_SIGNED, 31), "sub RD, RN, RM, asr 31"},
        {A64_ADD | A64_SETS_FLAGS | a64_shifted(SHIFT_RIGHT, 1), "adds RD, RN, RM, lsr 1"},
        {A64_ADD | A64_EXTENDED | a64_extending(IR_U8, true) | a64_shifted(SHIFT_LEFT, 4),
         "add RD, RN, wM, sxtb 4"},
        {A64_CMP | A64_EXTENDED | a64_extending(IR_U16, false), "cmp RN, wM, uxth"},
        {A64_CMP, "cmp RN, RM"},
        {a64_add_immediate(4095), "add RD, RN, 4095"},
        {a64_add_immediate(-0xFFF000), "sub RD, RN, 4095, lsl 12"},
        {A64_ADC | A64_SETS_FLAGS, "adcs RD, RN, RM"},
        {A64_ADC | A64_SUBTRACTS, "sbc RD, RN, RM"},
        {A64_AND | A64_INVERTED, "bic RD, RN, RM"},
        {A64_ORR | a64_shifted(SHIFT_ROTATE_RIGHT, 9), "orr RD, RN, RM, ror 9"},
        {A64_EOR, "eor RD, RN, RM"},
        {A64_TST, "tst RN, RM"},
        {A64_MADD, "madd RD, RN, RM, RA"},
        {A64_MADD | A64_NEGATED, "msub RD, RN, RM, RA"},
        {A64_UDIV, "udiv RD, RN, RM"},
        {A64_SDIV, "sdiv RD, RN, RM"},
        {A64_LSLV, "lsl RD, RN, RM"},
        {A64_LSRV, "lsr RD, RN, RM"},
        {A64_ASRV, "asr RD, RN, RM"},
        {A64_RORV, "ror RD, RN, RM"},
        {A64_RBIT, "rbit RD, RN"},
        {A64_REV16, "rev16 RD, RN"},
        {A64_CLZ, "clz RD, RN"},
        {A64_CSEL | a64_condition(NZCV_HI), "csel RD, RN, RM, hi"},
        {A64_CSINC | a64_condition(NZCV_LT), "csinc RD, RN, RM, lt"},
        {A64_CSINV | a64_condition(NZCV_VS), "csinv RD, RN, RM, vs"},
        {A64_CSNEG | a64_condition(NZCV_MI), "csneg RD, RN, RM, mi"},
        {A64_CCMP | a64_condition(NZCV_LS) | 4, "ccmp RN, RM, 4, ls"},
        {A64_CCMN | A64_CCMP_IMMEDIATE | a64_condition(NZCV_GE), "ccmn RN, M, 0, ge"},
    };
    const row fixed[] = {
        {a64_long_multiply(true), "smaddl xD, wN, wM, xA"},
        {a64_long_multiply(false) | A64_NEGATED, "umsubl xD, wN, wM, xA"},
        {A64_SMULH | A64_WIDE, "smulh xD, xN, xM"},
        {A64_UMULH | A64_WIDE, "umulh xD, xN, xM"},
        {A64_REV32, "rev wD, wN"},
        {A64_REV64 | A64_WIDE, "rev xD, xN"},
        {a64_bit_field(A64_SBFM, IR_U64, 63, 62), "sbfm xD, xN, 63, 62"},
        {a64_bit_field(A64_UBFM, IR_U32, -3U, 4), "ubfiz wD, wN, 3, 5"},
        {a64_bit_field(A64_BFM, IR_U64, -40U, 7), "bfi xD, xN, 40, 8"},
        {a64_bit_field(A64_EXTR, IR_U64, 0, 33), "extr xD, xN, xM, 33"},
        {A64_BR, "br xN"},
        {A64_BLR, "blr xN"},
        {A64_RET, "ret"},
        {A64_NOP, "nop"},
        {A64_UDF, "udf 0"},
        {A64_DMB_ISH, "dmb ish"},
        {A64_DMB_ISHLD, "dmb ishld"},
        {A64_MRS_THREAD_POINTER, "mrs xD, tpidr_el0"},
        {A64_MOVI_ZERO, "movi dD, 0"},
        {A64_ORR_16B, "orr vD.16b, vN.16b, vM.16b"},
        {A64_BSL_8B, "bsl vD.8b, vN.8b, vM.8b"},
        {A64_MOVI_BYTES, "movi vD.16b, 0"},
        {A64_DUP_HALVES, "dup vD.2d, xN"},
        {A64_INS_HIGH_HALF, "mov vD.d[1], xN"},
        {A64_CNT_8B, "cnt vD.8b, vN.8b"},
        {A64_ADDV_8B, "addv bD, vN.8b"},
        {A64_LDXP | A64_WIDE | A64_ORDERED, "ldaxp xD, xA, [xN]"},
        {A64_STXP | A64_WIDE, "stxp wM, xD, xA, [xN]"},
        {a64_ordered_swap(A64_CASP_64, A64_ACQUIRES) | a64_fields(2, 0, 6),
         "caspa x6, x7, x2, x3, [xN]"},
        {a64_ordered_swap(A64_CASP_64, A64_RELEASES) | a64_fields(2, 0, 0),
         "caspl x0, x1, x2, x3, [xN]"},
    };
    test_random random = {1};
    comparison cases = comparison_begin("");
    for (size_t i = 0; i < COUNT_OF(sized); i++) {
        add_template(&cases, &random, a64_sized(sized[i].word, IR_U32), sized[i].text, "w");
        add_template(&cases, &random, a64_sized(sized[i].word, IR_U64), sized[i].text, "x");
    }
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        add_template(&cases, &random, fixed[i].word, fixed[i].text, "x");
    }
    finish(&cases);
}

static void encodes_float_templates(void **state) {
    (void)state;
    const row rows[] = {
        {A64_FMUL, "fmul FD, FN, FM"},
        {A64_FDIV, "fdiv FD, FN, FM"},
        {A64_FADD, "fadd FD, FN, FM"},
        {A64_FSUB, "fsub FD, FN, FM"},
        {A64_FMAX, "fmax FD, FN, FM"},
        {A64_FMIN, "fmin FD, FN, FM"},
        {A64_FMAXNM, "fmaxnm FD, FN, FM"},
        {A64_FMINNM, "fminnm FD, FN, FM"},
        {A64_FMOV, "fmov FD, FN"},
        {A64_FABS, "fabs FD, FN"},
        {A64_FNEG, "fneg FD, FN"},
        {A64_FSQRT, "fsqrt FD, FN"},
        {A64_FCVT | a64_precision(IR_F16) << 15, "fcvt hD, FN"},
        {A64_FRINTN, "frintn FD, FN"},
        {A64_FRINTP, "frintp FD, FN"},
        {A64_FRINTM, "frintm FD, FN"},
        {A64_FRINTZ, "frintz FD, FN"},
        {A64_FRINTA, "frinta FD, FN"},
        {A64_FMADD, "fmadd FD, FN, FM, FA"},
        {A64_FNMADD | A64_NEGATED, "fnmsub FD, FN, FM, FA"},
        {A64_FCMP, "fcmp FN, FM"},
        {A64_FCMP_ZERO, "fcmp FN, 0.0"},
        {A64_FCCMP | a64_condition(NZCV_VC), "fccmp FN, FM, 0, vc"},
        {A64_FCSEL | a64_condition(NZCV_GT), "fcsel FD, FN, FM, gt"},
        {A64_SCVTF, "scvtf FD, wN"},
        {A64_UCVTF | A64_WIDE, "ucvtf FD, xN"},
        {A64_FCVTZS | A64_WIDE, "fcvtzs xD, FN"},
        {A64_FCVTZU, "fcvtzu wD, FN"},
    };
    test_random random = {2};
    comparison cases = comparison_begin("");
    for (ir_type_id type = IR_F32; type <= IR_F64; type++) {
        const char *letters = type == IR_F32 ? "ws" : "xd";
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            add_template(&cases, &random, a64_float(rows[i].word, type), rows[i].text, letters);
        }
        add_template(&cases, &random, a64_transfer(A64_FMOV_TO_INTEGER, type), "fmov RD, FN",
                     letters);
        add_template(&cases, &random, a64_transfer(A64_FMOV_FROM_INTEGER, type), "fmov FD, RN",
                     letters);
    }
    finish(&cases);
}

static void encodes_atomic_templates(void **state) {
    (void)state;
    const row rows[] = {
        {A64_LDXR, "ldxrF RD, [xN]"},
        {A64_LDXR | A64_ORDERED, "ldaxrF RD, [xN]"},
        {A64_STXR | A64_ORDERED, "stlxrF wM, RD, [xN]"},
        {A64_LDAR, "ldarF RD, [xN]"},
        {A64_STLR, "stlrF RD, [xN]"},
        {a64_ordered_swap(A64_CAS, A64_ACQUIRES), "casaF RM, RD, [xN]"},
        {a64_ordered_swap(A64_CAS, A64_RELEASES), "caslF RM, RD, [xN]"},
        {A64_LDADD | A64_UPDATE_ACQUIRES, "ldaddaF RM, RD, [xN]"},
        {A64_LDCLR | A64_UPDATE_RELEASES, "ldclrlF RM, RD, [xN]"},
        {A64_LDEOR, "ldeorF RM, RD, [xN]"},
        {A64_LDSET, "ldsetF RM, RD, [xN]"},
        {A64_LDSMAX, "ldsmaxF RM, RD, [xN]"},
        {A64_LDSMIN, "ldsminF RM, RD, [xN]"},
        {A64_LDUMAX, "ldumaxF RM, RD, [xN]"},
        {A64_LDUMIN, "lduminF RM, RD, [xN]"},
        {A64_SWP, "swpF RM, RD, [xN]"},
        {A64_STUR | A64_LOADS | A64_INDEXED | a64_extending(IR_U32, true),
         "ldrF RD, [xN, wM, sxtw]"},
        {A64_STUR | A64_INDEXED | a64_extending(IR_U64, false), "strF RD, [xN, xM]"},
    };
    static const char *const letters[] = {
        [IR_U8] = "wb", [IR_U16] = "wh", [IR_U32] = "w ", [IR_U64] = "x "};
    test_random random = {3};
    comparison cases = comparison_begin("");
    for (ir_type_id type = IR_U8; type <= IR_U64; type++) {
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            add_template(&cases, &random, a64_accessing(rows[i].word, type), rows[i].text,
                         letters[type]);
        }
    }
    finish(&cases);
}

static void add_logical_immediate(comparison *cases, ir_type_id type, uint64_t bits) {
    static const row rows[] = {{A64_AND, "and"}, {A64_ORR, "orr"}, {A64_EOR, "eor"}};
    row chosen = rows[cases->count % COUNT_OF(rows)];
    char letter = type == IR_U32 ? 'w' : 'x';
    uint8_t code[A64_INSTRUCTION_SIZE];
    comparison_add(cases, code, put_32(code, a64_logical_immediate(chosen.word, type, bits)),
                   "%s %c0, %c0, 0x%" PRIx64, chosen.text, letter, letter, bits);
}

static void encodes_every_logical_immediate(void **state) {
    (void)state;
    comparison cases = comparison_begin("");
    for (uint32_t size = 2; size <= 64; size *= 2) {
        for (uint32_t ones = 1; ones < size; ones++) {
            uint64_t bits = low_mask(ones) * (UINT64_MAX / low_mask(size));
            for (uint32_t turn = 0; turn < size; turn++, bits = bits << 1 | bits >> 63) {
                add_logical_immediate(&cases, IR_U64, bits);
                if (size <= 32) {
                    add_logical_immediate(&cases, IR_U32, (uint32_t)bits);
                }
            }
        }
    }
    finish(&cases);
    static const uint64_t others[] = {0, UINT64_MAX, 5, 0x0101, UINT64_C(0x0000000F000000F0)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_int_equal(a64_logical_immediate(A64_AND, IR_U64, others[i]), 0);
    }
    assert_int_equal(a64_logical_immediate(A64_AND, IR_U32, UINT32_MAX), 0);
}

static void encodes_constants(void **state) {
    (void)state;
    static const struct {
        uint64_t bits;
        const char *text;
    } integers[] = {
        {0, "mov w3, 0"},
        {0xFFFF0000, "movz w3, 0xFFFF, lsl 16"},
        {0xFFFFFFFE, "mov w3, -2"},
        {UINT64_MAX, "mov x3, -1"},
        {0x00FF00FF, "mov w3, 0x00FF00FF"},
        {0x12345678, "mov w3, 0x5678; movk w3, 0x1234, lsl 16"},
        {0xFFFF1234FFFF5678, "movn x3, 0xA987; movk x3, 0x1234, lsl 32"},
        {0x0001000200030004,
         "mov x3, 4; movk x3, 3, lsl 16; movk x3, 2, lsl 32; movk x3, 1, lsl 48"},
    };
    comparison cases = comparison_begin("");
    uint8_t code[MAX_RECORD_SIZE];
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        comparison_add(&cases, code, a64_put_constant(code, 3, integers[i].bits), "%s",
                       integers[i].text);
    }
    for (uint32_t i = 0; i < 256; i++) {
        double value = (i & 128 ? -1.0 : 1.0) * (16 + i % 16) * (1 << (i >> 4 & 7)) / 128;
        float single = (float)value;
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        record item = {.type = IR_F64, .result = A64_V0 + 7, .immediate = (int32_t)(bits >> 32)};
        comparison_add(&cases, code, a64_encoders[A64_CONSTANT](NULL, code, &item), "fmov d7, %.8f",
                       value);
        item = (record){.type = IR_F32, .result = A64_V0 + 30};
        memcpy(&item.offset, &single, sizeof single);
        comparison_add(&cases, code, a64_encoders[A64_CONSTANT](NULL, code, &item),
                       "fmov s30, %.8f", value);
    }
    finish(&cases);
}

static void encodes_offsets(void **state) {
    (void)state;
    static const char *const loads[] = {[IR_U8] = "ldrb w", [IR_U16] = "ldrh w", [IR_U32] = "ldr w",
                                        [IR_U64] = "ldr x", [IR_F16] = "ldr h",  [IR_F32] = "ldr s",
                                        [IR_F64] = "ldr d", [IR_F128] = "ldr q"};
    comparison cases = comparison_begin("");
    uint8_t code[MAX_RECORD_SIZE];
    for (ir_type_id type = IR_U8; type <= IR_F128; type++) {
        int32_t size = 1 << a64_size_log(type);
        const struct {
            int32_t offset, rest;
            const char *base;
        } places[] = {{0, 0, NULL},
                      {-256, -256, NULL},
                      {255, 255, NULL},
                      {4095 * size, 4095 * size, NULL},
                      {65536 + size, size, "add x16, sp, 65536"},
                      {-272, 4096 - 272, "sub x16, sp, 4096"},
                      {0x1000000, 0, "mov w16, 0x1000000; add x16, sp, w16, sxtw"}};
        for (size_t i = 0; loads[type] && i < COUNT_OF(places); i++) {
            uint32_t word = a64_accessing(A64_STUR | A64_LOADS | 5, type);
            comparison_add(&cases, code, a64_put_access(code, word, type, A64_SP, places[i].offset),
                           "%s\n%s5, [%s, %d]", places[i].base ? places[i].base : "", loads[type],
                           places[i].base ? "x16" : "sp", places[i].rest);
        }
    }
    add_word(&cases, a64_pair(A64_STP, IR_U32, 1, 2, 3, 252), "stp w1, w2, [x3, 252]");
    add_word(&cases, a64_pair(A64_STP | A64_LOADS, IR_F128, 1, 2, 3, -1024),
             "ldp q1, q2, [x3, -1024]");
    add_word(&cases, a64_pair(A64_STP_BEFORE, IR_U64, 29, 30, 31, -512),
             "stp x29, x30, [sp, -512]!");
    add_word(&cases, a64_pair(A64_STP_AFTER | A64_LOADS, IR_F64, 8, 9, 31, 504),
             "ldp d8, d9, [sp], 504");
    comparison_add(&cases, code, a64_put_sum(code, 1, 2, -4097), "sub x1, x2, 4096; sub x1, x1, 1");
    comparison_add(&cases, code, a64_put_sum(code, A64_SP, A64_SP, 4112),
                   "mov w17, 4112; add sp, sp, w17, sxtw");
    finish(&cases);
}

static void encodes_branches(void **state) {
    (void)state;
    const struct {
        a64_branch_kind kind;
        uint32_t word;
        const char *text;
    } rows[] = {{A64_KIND_JUMP, A64_B, "b"},
                {A64_KIND_CONDITION, A64_B_CONDITION | NZCV_LE, "b.le"},
                {A64_KIND_CONDITION, A64_CBZ | A64_WIDE | A64_IF_NONZERO | 4, "cbnz x4,"},
                {A64_KIND_BIT, a64_test_bit(63) | 28, "tbz x28, 63,"},
                {A64_KIND_TABLE, A64_ADR | A64_IP0, "adr x16,"},
                {A64_KIND_FAR_CONDITION, A64_B_CONDITION | NZCV_HS, "b.lo 8; b -4 +"},
                {A64_KIND_FAR_CONDITION, A64_CBZ | 1, "cbnz w1, 8; b -4 +"},
                {A64_KIND_FAR_BIT, a64_test_bit(5) | A64_IF_NONZERO, "tbz w0, 5, 8; b -4 +"}};
    comparison cases = comparison_begin("");
    uint8_t code[MAX_RECORD_SIZE];
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        const branch_kind *kind = &a64_branch_kinds[rows[i / 2].kind];
        int32_t distance = i % 2 ? kind->highest : kind->lowest;
        a64_write_branch(code, rows[i / 2].kind, rows[i / 2].word, distance);
        comparison_add(&cases, code, code + kind->size, "%s %d", rows[i / 2].text, distance);
    }
    a64_write_branch(code, A64_KIND_FAR_TABLE, A64_ADR | A64_IP0, 0x1234FFFC);
    comparison_add(&cases, code, code + a64_branch_kinds[A64_KIND_FAR_TABLE].size,
                   "adr x16, 0xFFFC; mov w17, 0x12340000; add x16, x16, x17");
    finish(&cases);
}

/* T stands for the arrangement, W for that of twice the lane size, H for that of half a register,
 * L for the lane's letter, G for that of a general register and I for the immediate. A digit
 * in place of the operands is that many registers of T. */
static const char *const vector_texts[SIMD_OPERATION_COUNT] = {
    [IR_ADD] = "add 3",
    [IR_SUB] = "sub 3",
    [IR_MUL] = "mul 3",
    [IR_AND] = "and vD.16b, vN.16b, vM.16b",
    [IR_OR] = "orr vD.16b, vN.16b, vM.16b",
    [IR_XOR] = "eor vD.16b, vN.16b, vM.16b",
    [IR_MIN] = "smin 3",
    [IR_MAX] = "smax 3",
    [IR_UMIN] = "umin 3",
    [IR_UMAX] = "umax 3",
    [IR_SADD_SAT] = "sqadd 3",
    [IR_UADD_SAT] = "uqadd 3",
    [IR_SSUB_SAT] = "sqsub 3",
    [IR_USUB_SAT] = "uqsub 3",
    [IR_NEG] = "neg 2",
    [IR_NOT] = "mvn vD.16b, vN.16b",
    [IR_ABS] = "abs 2",
    [IR_CLZ] = "clz 2",
    [IR_POPCOUNT] = "cnt 2",
    [IR_BIT_REVERSE] = "rbit 2",
    [IR_FADD] = "fadd 3",
    [IR_FSUB] = "fsub 3",
    [IR_FMUL] = "fmul 3",
    [IR_FDIV] = "fdiv 3",
    [IR_FMINIMUM] = "fmin 3",
    [IR_FMAXIMUM] = "fmax 3",
    [IR_FNEG] = "fneg 2",
    [IR_FABS] = "fabs 2",
    [IR_SQRT] = "fsqrt 2",
    [IR_FLOOR] = "frintm 2",
    [IR_CEIL] = "frintp 2",
    [IR_FTRUNC] = "frintz 2",
    [IR_ROUND] = "frinta 2",
    [IR_ROUND_EVEN] = "frintn 2",
    [IR_FMA] = "fmla 3",
    [IR_INT_TO_FLOAT] = "scvtf 2",
    [IR_UINT_TO_FLOAT] = "ucvtf 2",
    [IR_FLOAT_TO_INT] = "fcvtzs 2",
    [IR_FLOAT_TO_UINT] = "fcvtzu 2",
    [IR_FLOAT_TO_INT_UNCHECKED] = "fcvtzs 2",
    [IR_FLOAT_TO_UINT_UNCHECKED] = "fcvtzu 2",
    [SIMD_BLEND] = "bsl 3",
    [SIMD_AND_NOT] = "bic vD.16b, vN.16b, vM.16b",
    [SIMD_EQUAL] = "cmeq 3",
    [SIMD_GREATER] = "cmgt 3",
    [SIMD_ABOVE] = "cmhi 3",
    [SIMD_FEQUAL] = "fcmeq 3",
    [SIMD_FLESS] = "fcmgt 3",
    [SIMD_FLESS_EQUAL] = "fcmge 3",
    [SIMD_FMIN_QUIET] = "fminnm 3",
    [SIMD_FMAX_QUIET] = "fmaxnm 3",
    [SIMD_UMUL_LOW] = "umull vD.W, vN.H, vM.H",
    [SIMD_UMUL_HIGH] = "umull2 vD.W, vN.T, vM.T",
    [SIMD_SMUL_LOW] = "smull vD.W, vN.H, vM.H",
    [SIMD_SMUL_HIGH] = "smull2 vD.W, vN.T, vM.T",
    [SIMD_SHIFT_EACH] = "ushl 3",
    [SIMD_SHIFT_EACH_SIGNED] = "sshl 3",
    [SIMD_PACK] = "uzp1 3",
    [SIMD_INTERLEAVE_LOW] = "zip1 3",
    [SIMD_INTERLEAVE_HIGH] = "zip2 3",
    [SIMD_EVENS] = "uzp1 3",
    [SIMD_ODDS] = "uzp2 3",
    [SIMD_TRANSPOSE_EVENS] = "trn1 3",
    [SIMD_TRANSPOSE_ODDS] = "trn2 3",
    [SIMD_REPLACE_FIRST] = "mov vD.L[0], vN.L[0]",
    [SIMD_LOOK_UP] = "tbl vD.T, {vN.T}, vM.T",
    [SIMD_SLIDE] = "ext vD.T, vN.T, vM.T, I",
    [SIMD_INSERT] = "mov vD.L[I], GN",
    [SIMD_FROM_INTEGER] = "fmov LD, GN",
    [SIMD_FROM_FLOAT] = "fmov LD, LN",
    [SIMD_TO_INTEGER] = "fmov GD, LN",
    [SIMD_TO_FLOAT] = "fmov LD, LN",
    [SIMD_REVERSE_IN_2] = "rev16 2",
    [SIMD_REVERSE_IN_4] = "rev32 2",
    [SIMD_REVERSE_IN_8] = "rev64 2",
    [SIMD_ADD_PAIRS] = "uaddlp vD.W, vN.T",
    [SIMD_ZEXT_LOW] = "uxtl vD.W, vN.H",
    [SIMD_ZEXT_HIGH] = "uxtl2 vD.W, vN.T",
    [SIMD_SEXT_LOW] = "sxtl vD.W, vN.H",
    [SIMD_SEXT_HIGH] = "sxtl2 vD.W, vN.T",
    [SIMD_FLOAT_TO_DOUBLE] = "fcvtl vD.W, vN.H",
    [SIMD_DOUBLE_TO_FLOAT] = "fcvtn vD.H, vN.W",
    [SIMD_SHL_BY] = "shl vD.T, vN.T, I",
    [SIMD_LSHR_BY] = "ushr vD.T, vN.T, I",
    [SIMD_ASHR_BY] = "sshr vD.T, vN.T, I",
    [SIMD_EXTRACT] = "umov GD, vN.L[I]",
    [SIMD_DUPLICATE] = "dup vD.T, vN.L[I]"};

static void add_vector(comparison *cases, test_random *random, uint32_t operation, uint32_t log) {
    static const char *const wholes[] = {"16b", "8h", "4s", "2d", ""};
    static const char *const halves[] = {"8b", "4h", "2s", ""};
    static const char *const letters[] = {"b", "h", "s", "d"};
    static const char marks[] = "TWHLGI";
    const char *text = vector_texts[operation];
    assert_non_null(text);
    char pattern[64];
    size_t length = strcspn(text, " ");
    (void)snprintf(pattern, sizeof pattern, "%.*s%s", (int)length, text,
                   text[length + 1] == '2'   ? " vD.T, vN.T"
                   : text[length + 1] == '3' ? " vD.T, vN.T, vM.T"
                                             : text + length);
    bool is_shift = operation >= SIMD_SHL_BY && operation <= SIMD_ASHR_BY;
    uint32_t limit = !strchr(text, 'I') ? 1 : is_shift ? 8U << log : 16U >> log;
    for (uint32_t immediate = is_shift; immediate < limit; immediate += max_u32(limit / 2 - 1, 1)) {
        char number[12];
        char line[96] = "";
        char *end = line;
        (void)snprintf(number, sizeof number, "%u", immediate);
        const char *meanings[] = {wholes[log],  wholes[log + 1],      halves[log],
                                  letters[log], log == 3 ? "x" : "w", number};
        for (const char *next = pattern; *next; next++) {
            const char *mark = strchr(marks, *next);
            end = mark ? stpcpy(end, meanings[mark - marks]) : stpncpy(end, next, 1);
        }
        add_template(cases, random, a64_vector_template(operation, log, immediate), line, "  ");
    }
}

static void encodes_vector_templates(void **state) {
    (void)state;
    comparison cases = comparison_begin("");
    test_random random = {4};
    for (uint32_t operation = 0; operation < SIMD_OPERATION_COUNT; operation++) {
        for (uint32_t log = 0; log < SIMD_SIZE_COUNT; log++) {
            if (a64_vector_instructions[operation][log]) {
                add_vector(&cases, &random, operation, log);
            }
        }
    }
    finish(&cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(encodes_integer_templates),
                                       cmocka_unit_test(encodes_float_templates),
                                       cmocka_unit_test(encodes_atomic_templates),
                                       cmocka_unit_test(encodes_every_logical_immediate),
                                       cmocka_unit_test(encodes_constants),
                                       cmocka_unit_test(encodes_offsets),
                                       cmocka_unit_test(encodes_branches),
                                       cmocka_unit_test(encodes_vector_templates)};
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
