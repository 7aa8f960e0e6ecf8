/* The Thumb-2 assembler against llvm-mc: each instruction with random operands, so that its 16-bit
 * and 32-bit forms both come up, and each kind of branch at the ends of its reach. */
#include "encoders/common/comparison.h"
#include "support/random.h"
#include "support/test.h"
#include "targets/arm/forms.h"

enum {
    ROUNDS = 40
};

typedef struct named {
    uint32_t value;
    const char *name;
} named;

typedef struct trial {
    comparison cases;
    test_random random;
    uint8_t code[32];
} trial;

static const char *const conditions[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs",
                                         "vc", "hi", "ls", "ge", "lt", "gt", "le"};
static const char *const shifts[] = {"lsl", "lsr", "asr", "ror"};

static trial begin(void) {
    return (trial){.cases = comparison_begin(".syntax unified"), .random = {1}};
}

static void finish(trial *t) {
    comparison_end(&t->cases, SAME_BYTES, "-triple=thumbv7 -mcpu=cortex-a15");
}

#define ADD(t, end, ...) comparison_add(&(t)->cases, (t)->code, end, __VA_ARGS__)

static uint32_t below(trial *t, uint32_t bound) {
    return (uint32_t)random_below(&t->random, bound);
}

/* Often one of a few low ones, so that operands coincide. */
static uint32_t core(trial *t) {
    static const uint8_t bounds[] = {2, 8, 8, 12};
    return below(t, bounds[below(t, COUNT_OF(bounds))]);
}

/* The encoder may set the flags where that is shorter. It says so by taking two bytes. */
static const char *flags(const trial *t, const uint8_t *end) {
    return end - t->code == 2 ? "s" : "";
}

static uint32_t immediate(trial *t) {
    static const uint32_t patterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
    uint32_t byte = below(t, below(t, 2) ? 8 : 256);
    return below(t, 3) ? byte * patterns[below(t, 2) * below(t, 4)] : byte << below(t, 25);
}

static void add_operation(trial *t, named operation) {
    uint32_t to = core(t), left = core(t), right = core(t);
    uint32_t kind = below(t, 4), count = 1 + below(t, 31), value = immediate(t);
    uint8_t *end = thumb_operate(t->code, operation.value, to, left, right, 0);
    if (operation.value == THUMB_ADD && end - t->code == 2 && !thumb_are_low(to | left | right)) {
        ADD(t, end, "add r%u, r%u", to, to == left ? right : left);
    } else {
        ADD(t, end, "%s%s%s r%u, r%u, r%u", operation.name,
            operation.value & THUMB_SETS_FLAGS ? "s" : flags(t, end),
            end - t->code == 4 && operation.value != THUMB_ORN ? ".w" : "", to, left, right);
    }
    const char *sets = operation.value & THUMB_SETS_FLAGS ? "s" : "";
    ADD(t, thumb_operate(t->code, operation.value, to, left, right, thumb_shift(kind, count)),
        "%s%s r%u, r%u, r%u, %s #%u", operation.name, sets, to, left, right, shifts[kind], count);
    end = thumb_operate_immediate(t->code, operation.value, to, left, value);
    if (end - t->code == 2 && to == left && operation.value != THUMB_RSB) {
        ADD(t, end, "%ss r%u, #%u", operation.name, to, value);
    } else {
        ADD(t, end, "%s%s r%u, r%u, #%u", operation.name, *sets ? sets : flags(t, end), to, left,
            value);
    }
}

static void add_comparisons(trial *t) {
    static const named tests[] = {{THUMB_CMP, "cmp"}, {THUMB_CMN, "cmn"}, {THUMB_TST, "tst"}};
    for (const named *test = tests; test < tests + COUNT_OF(tests); test++) {
        uint32_t left = core(t), right = core(t), value = immediate(t);
        ADD(t, thumb_operate(t->code, test->value, ARM_PC, left, right, 0), "%s r%u, r%u",
            test->name, left, right);
        ADD(t, thumb_operate_immediate(t->code, test->value, ARM_PC, left, value), "%s r%u, #%u",
            test->name, left, value);
    }
}

static void add_moves(trial *t) {
    uint32_t to = core(t), from = core(t), kind = below(t, 4), count = 1 + below(t, 31);
    uint32_t value = immediate(t), half = below(t, 1 << 16);
    ADD(t, thumb_move(t->code, to, from), "mov r%u, r%u", to, from);
    uint8_t *end = thumb_operate(t->code, THUMB_ORR, to, ARM_PC, from, thumb_shift(kind, count));
    ADD(t, end, "%s%s r%u, r%u, #%u", shifts[kind], flags(t, end), to, from, count);
    end = thumb_operate(t->code, THUMB_ORN, to, ARM_PC, from, 0);
    ADD(t, end, "mvn%s r%u, r%u", flags(t, end), to, from);
    end = thumb_constant(t->code, to, value);
    ADD(t, end, "mov%s r%u, #%u", end - t->code == 2 ? "s" : ".w", to, value);
    ADD(t, thumb_constant(t->code, to, ~(1 + half % 99)), "mvn r%u, #%u", to, 1 + half % 99);
    ADD(t, thumb_constant(t->code, to, 0x12340000 | half), "movw r%u, #%u; movt r%u, #0x1234", to,
        half, to);
    uint32_t step = 4 * (1 + below(t, below(t, 2) ? 200 : 1023));
    ADD(t, thumb_add(t->code, to, ARM_SP, (int32_t)step), "add r%u, sp, #%u", to, step);
    ADD(t, thumb_add(t->code, ARM_SP, ARM_SP, -(int32_t)step), "sub sp, #%u", step);
    ADD(t, thumb_add(t->code, ARM_SP, ARM_SP, -4100), "movw ip, #4100; sub sp, sp, ip");
}

static void encodes_data_processing(void **state) {
    (void)state;
    static const named operations[] = {
        {THUMB_AND, "and"},     {THUMB_BIC, "bic"},     {THUMB_ORR, "orr"},
        {THUMB_ORN, "orn"},     {THUMB_EOR, "eor"},     {THUMB_ADD, "add"},
        {THUMB_SUB, "sub"},     {THUMB_RSB, "rsb"},     {THUMB_ADD | 1, "add"},
        {THUMB_SUB | 1, "sub"}, {THUMB_ADC | 1, "adc"}, {THUMB_SBC | 1, "sbc"}};
    trial t = begin();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(operations); i++) {
            add_operation(&t, operations[i]);
        }
        add_comparisons(&t);
        add_moves(&t);
    }
    finish(&t);
}

static void add_products(trial *t) {
    uint32_t to = core(t), left = core(t), right = core(t), third = (to + 1 + below(t, 10)) % 12;
    uint32_t kind = below(t, 4);
    uint8_t *code = t->code;
    uint8_t *end = thumb_compute(code, THUMB_MUL, to, left, right, 0);
    ADD(t, end, "mul%s r%u, r%u, r%u", flags(t, end), to, left, right);
    end = thumb_compute(code, THUMB_SHIFT | kind << 21, to, left, right, 0);
    ADD(t, end, "%s%s r%u, r%u, r%u", shifts[kind], flags(t, end), to, left, right);
    ADD(t, thumb_compute(code, kind % 2 ? THUMB_MLA : THUMB_MLS, to, left, right, third),
        "%s r%u, r%u, r%u, r%u", kind % 2 ? "mla" : "mls", to, left, right, third);
    ADD(t, thumb_compute(code, kind % 2 ? THUMB_SMULL : THUMB_UMULL, to, left, right, third),
        "%cmull r%u, r%u, r%u, r%u", "us"[kind % 2], third, to, left, right);
    ADD(t, thumb_compute(code, kind % 2 ? THUMB_SDIV : THUMB_UDIV, to, left, right, 0),
        "%cdiv r%u, r%u, r%u", "us"[kind % 2], to, left, right);
}

static void add_fields(trial *t) {
    uint32_t to = core(t), from = core(t), position = below(t, 32);
    uint32_t width = 1 + below(t, 32 - position);
    const named fields[] = {{THUMB_UBFX | thumb_extracted(position, width), "ubfx"},
                            {THUMB_SBFX | thumb_extracted(position, width), "sbfx"},
                            {THUMB_BFI | thumb_inserted(position, width), "bfi"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        ADD(t, thumb_compute(t->code, fields[i].value, to, from, 0, 0), "%s r%u, r%u, #%u, #%u",
            fields[i].name, to, from, position, width);
    }
    ADD(t, thumb_compute(t->code, THUMB_BFC | thumb_inserted(position, width), to, 0, 0, 0),
        "bfc r%u, #%u, #%u", to, position, width);
    ADD(t, thumb_compute(t->code, THUMB_SSAT | position, to, from, 0, 0), "ssat r%u, #%u, r%u", to,
        position + 1, from);
    ADD(t, thumb_compute(t->code, THUMB_USAT | position, to, from, 0, 0), "usat r%u, #%u, r%u", to,
        position, from);
}

static void encodes_other_arithmetic(void **state) {
    (void)state;
    static const named unary[] = {
        {THUMB_SXTB, "sxtb"}, {THUMB_SXTH, "sxth"},   {THUMB_UXTB, "uxtb"}, {THUMB_UXTH, "uxth"},
        {THUMB_REV, "rev"},   {THUMB_REV16, "rev16"}, {THUMB_RBIT, "rbit"}, {THUMB_CLZ, "clz"}};
    trial t = begin();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(unary); i++) {
            uint32_t to = core(&t), from = core(&t);
            ADD(&t, thumb_unary(t.code, unary[i].value, to, from), "%s r%u, r%u", unary[i].name, to,
                from);
        }
        add_products(&t);
        add_fields(&t);
    }
    finish(&t);
}

static void add_access(trial *t, named access) {
    static const char *const scales[] = {"", ", lsl #1", ", lsl #2", ", lsl #3"};
    static const int32_t spans[] = {32, 128, 1024, 4096};
    uint32_t value = core(t), base = below(t, 4) ? core(t) : ARM_SP, index = core(t);
    uint32_t shift = below(t, 2) * below(t, 4);
    int32_t offset =
        below(t, 6) ? (int32_t)below(t, spans[below(t, 4)]) : -1 - (int32_t)below(t, 255);
    offset = offset > 0 && below(t, 3) ? offset & ~3 : offset;
    ADD(t, thumb_memory(t->code, access.value, value, base, offset), "%s r%u, [r%u, #%d]",
        access.name, value, base, offset);
    ADD(t, thumb_memory(t->code, access.value, value, base, 4097),
        "movw ip, #4097; %s r%u, [r%u, ip]", access.name, value, base);
    ADD(t, thumb_indexed(t->code, access.value, value, base, index, shift), "%s r%u, [r%u, r%u%s]",
        access.name, value, base, index, scales[shift]);
}

static void add_pairs(trial *t) {
    static const named exclusives[] = {{THUMB_BYTE, "b"}, {THUMB_HALF, "h"}, {THUMB_WORD, ""}};
    uint32_t low = core(t), high = (low + 1 + below(t, 10)) % 12, base = core(t);
    uint32_t loads = below(t, 2), single = below(t, 32),
             list = 1 + below(t, below(t, 2) ? 15 : 255);
    int32_t offset = 4 * (int32_t)below(t, 511) - 1020;
    const char *verb = loads ? "ldr" : "str";
    const char *status = loads ? "" : "ip,";
    ADD(t, thumb_pair(t->code, loads, low, high, base, offset), "%sd r%u, r%u, [r%u, #%d]", verb,
        low, high, base, offset);
    ADD(t, thumb_memory(t->code, THUMB_SINGLE | loads, ARM_S0 + single, base, offset),
        "v%s s%u, [r%u, #%d]", verb, single, base, offset);
    ADD(t, thumb_memory(t->code, THUMB_DOUBLE | loads, ARM_S0 + single / 2 * 2, base, 1025),
        "addw ip, r%u, #1025; v%s d%u, [ip]", base, verb, single / 2);
    named size = exclusives[below(t, 3)];
    ADD(t, thumb_exclusive(t->code, size.value | loads, low, 0, base), "%sex%s %s r%u, [r%u]", verb,
        size.name, status, low, base);
    ADD(t, thumb_exclusive(t->code, THUMB_DOUBLE | loads, low, high, base),
        "%sexd %s r%u, r%u, [r%u]", verb, status, low, high, base);
    char names[64] = "";
    for (uint32_t left = list, length = 0; left; left &= left - 1) {
        length +=
            (uint32_t)snprintf(names + length, sizeof names - length, "r%u,", 4 + lowest_bit(left));
    }
    ADD(t, thumb_push(t->code, list << 4 | 1U << ARM_LR), "push {%s lr}", names);
    ADD(t, thumb_pop(t->code, list << 4 | 1U << (ARM_LR + loads)), "pop {%s r%u}", names,
        ARM_LR + loads);
    ADD(t, thumb_float_stack(t->code, loads, 1 + single % 8), "%s {d8-d%u}",
        loads ? "vpop" : "vpush", 8 + single % 8);
}

static void encodes_memory_accesses(void **state) {
    (void)state;
    static const named accesses[] = {{THUMB_BYTE, "strb"},
                                     {THUMB_HALF, "strh"},
                                     {THUMB_WORD, "str"},
                                     {THUMB_BYTE | THUMB_LOADS, "ldrb"},
                                     {THUMB_HALF | THUMB_LOADS, "ldrh"},
                                     {THUMB_WORD | THUMB_LOADS, "ldr"},
                                     {THUMB_BYTE | THUMB_LOADS | THUMB_SIGNED, "ldrsb"},
                                     {THUMB_HALF | THUMB_LOADS | THUMB_SIGNED, "ldrsh"}};
    trial t = begin();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(accesses); i++) {
            add_access(&t, accesses[i]);
        }
        add_pairs(&t);
    }
    ADD(&t, thumb_pop(t.code, 1U << ARM_LR), "ldr lr, [sp], #4");
    ADD(&t, thumb_wide(thumb_wide(thumb_wide(t.code, THUMB_DMB_ISH), THUMB_DMB_SY), THUMB_CLREX),
        "dmb ish; dmb sy; clrex");
    finish(&t);
}

static void add_floats(trial *t, uint32_t is_double) {
    static const named binary[] = {{VFP_ADD, "vadd"},
                                   {VFP_SUB, "vsub"},
                                   {VFP_MUL, "vmul"},
                                   {VFP_DIV, "vdiv"},
                                   {VFP_FMA, "vfma"}};
    static const named unary[] = {{VFP_MOV, "vmov"},
                                  {VFP_ABS, "vabs"},
                                  {VFP_NEG, "vneg"},
                                  {VFP_SQRT, "vsqrt"},
                                  {VFP_CMP, "vcmp"}};
    uint32_t size = is_double * VFP_DOUBLE, bits = 32U << is_double, single = below(t, 32);
    uint32_t a = below(t, 32 >> is_double), b = below(t, 32 >> is_double), c = below(t, 16);
    uint32_t to = a << is_double, left = b << is_double, right = c << is_double;
    char bank = "sd"[is_double];
    for (size_t i = 0; i < COUNT_OF(binary); i++) {
        ADD(t, thumb_float(t->code, binary[i].value | size, to, left, right),
            "%s.f%u %c%u, %c%u, %c%u", binary[i].name, bits, bank, a, bank, b, bank, c);
        ADD(t, thumb_float(t->code, unary[i].value | size, to, 0, left), "%s.f%u %c%u, %c%u",
            unary[i].name, bits, bank, a, bank, b);
    }
    bool is_signed = below(t, 2);
    ADD(t,
        thumb_float(t->code, (is_signed ? VFP_FROM_SIGNED : VFP_FROM_UNSIGNED) | size, to, 0,
                    single),
        "vcvt.f%u.%c32 %c%u, s%u", bits, "us"[is_signed], bank, a, single);
    ADD(t,
        thumb_float(t->code, (is_signed ? VFP_TO_SIGNED : VFP_TO_UNSIGNED) | size, single, 0, to),
        "vcvt.%c32.f%u s%u, %c%u", "us"[is_signed], bits, single, bank, a);
    ADD(t, thumb_float(t->code, VFP_TO_OTHER_FLOAT | size, c << !is_double, 0, to),
        "vcvt.f%u.f%u %c%u, %c%u", 96 - bits, bits, "ds"[is_double], c, bank, a);
    ADD(t, thumb_wide(thumb_float(t->code, VFP_CMP_ZERO | size, to, 0, 0), VFP_READ_FLAGS),
        "vcmp.f%u %c%u, #0; vmrs APSR_nzcv, fpscr", bits, bank, a);
    ADD(t, thumb_float(t->code, VFP_TO_CORE | c % 12 << 12, 0, single, 0), "vmov r%u, s%u", c % 12,
        single);
    ADD(t, thumb_float(t->code, VFP_FROM_CORE | c % 12 << 12, 0, single, 0), "vmov s%u, r%u",
        single, c % 12);
}

static void encodes_floats(void **state) {
    (void)state;
    trial t = begin();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        add_floats(&t, round % 2);
    }
    finish(&t);
}

/* `text` goes to `target`. Label 2 follows it. */
static void add_branch(trial *t, arm_branch_kind kind, uint32_t data, const char *text) {
    const branch_kind *facts = &arm_branch_kinds[kind];
    bool is_unlimited = facts->highest == INT32_MAX;
    const int32_t distances[] = {is_unlimited ? 0x12345678 : facts->highest, facts->lowest == 0 ? 4
                                                                             : is_unlimited
                                                                                 ? -0x12345678
                                                                                 : facts->lowest};
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        arm_write_branch(t->code, kind, data, distances[i]);
        ADD(t, t->code + facts->size,
            ".p2align 2; .set target%u, . + %d; .irp target, target%u; %s; .endr; 2:",
            t->cases.count, distances[i], t->cases.count, text);
    }
}

#define FAR(number)                                                                                \
    "movw " number ", :lower16:(\\target - 3f - 4); movt " number                                  \
    ", :upper16:(\\target - 3f - 4); 3:"

static void encodes_branches(void **state) {
    (void)state;
    trial t = begin();
    for (uint32_t condition = 0; condition < COUNT_OF(conditions); condition++) {
        const char *holds = conditions[condition], *fails = conditions[condition ^ 1];
        char text[160];
        (void)snprintf(text, sizeof text, "b%s \\target", holds);
        add_branch(&t, ARM_IF_SHORT, condition, text);
        add_branch(&t, ARM_IF_WIDE, condition, text);
        (void)snprintf(text, sizeof text, "b%s 2f; b.w \\target", fails);
        add_branch(&t, ARM_IF_LONG, condition, text);
        (void)snprintf(text, sizeof text, "b%s 2f; " FAR("ip") " add pc, ip", fails);
        add_branch(&t, ARM_IF_FAR, condition, text);
        ADD(&t, thumb_move(thumb_move(thumb_if_else(t.code, condition), 1, 2), 1, 3),
            "ite %s; mov%s r1, r2; mov%s r1, r3", holds, holds, fails);
        ADD(&t, thumb_constant(thumb_if(t.code, condition), 1, 2), "it %s; mov%s r1, #2", holds,
            holds);
    }
    add_branch(&t, ARM_JUMP_SHORT, 0, "b \\target");
    add_branch(&t, ARM_JUMP_WIDE, 0, "b \\target");
    add_branch(&t, ARM_JUMP_FAR, 0, FAR("ip") "add pc, ip");
    add_branch(&t, ARM_ZERO_FUSED, arm_branch_data(NZCV_EQ, 5), "cbz r5, \\target");
    add_branch(&t, ARM_ZERO_FUSED, arm_branch_data(NZCV_NE, 2), "cbnz r2, \\target");
    add_branch(&t, ARM_ZERO_SHORT, arm_branch_data(NZCV_NE, 2), "cmp r2, #0; bne \\target");
    add_branch(&t, ARM_ZERO_WIDE, arm_branch_data(NZCV_NE, 2), "cmp r2, #0; bne \\target");
    add_branch(&t, ARM_ZERO_LONG, arm_branch_data(NZCV_NE, 2), "cmp r2, #0; beq 2f; b.w \\target");
    add_branch(&t, ARM_ADR_SHORT, arm_branch_data(0, 3), "adr r3, \\target");
    add_branch(&t, ARM_HIGH_ADR_WIDE, arm_branch_data(0, 9), "adr r9, \\target");
    add_branch(&t, ARM_ADR_FAR, arm_branch_data(0, 3), FAR("r3") "add r3, pc");
    uint32_t d5 = arm_branch_data(0, ARM_S0 + 10);
    add_branch(&t, ARM_VLDR_NEAR, d5, "vldr d5, \\target");
    add_branch(&t, ARM_VLDR_LONG, d5, "adr ip, \\target; vldr d5, [ip]");
    add_branch(&t, ARM_VLDR_FAR, d5, FAR("ip") "add ip, pc; vldr d5, [ip]");
    finish(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_data_processing), cmocka_unit_test(encodes_other_arithmetic),
        cmocka_unit_test(encodes_memory_accesses), cmocka_unit_test(encodes_floats),
        cmocka_unit_test(encodes_branches)};
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
