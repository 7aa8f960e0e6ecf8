/* Checks every Xtensa instruction against llvm-mc, with each operand at its ends and in between.
 * It lacks SALT and SALTU, so QEMU's disassembler reads every encoding of those. */
#include "encoders/common/comparison.h"

#include "support/bits.h"
#include "support/test.h"
#include "targets/xtensa/instructions.h"

#include <string.h>

static const char *const texts[XT_OPCODE_COUNT] = {
#define INSTRUCTION(name, bits, layout, text) text,
#include "targets/xtensa/instructions.def"
#undef INSTRUCTION
};

/* The values of an operand: `count` of them, `step` apart. With none, it is always 0. */
typedef struct range {
    int32_t lowest, count, step;
} range;

#define REGISTER {0, 16, 1}
#define NEAR {-124, 256, 1}

static const range ranges[][3] = {
    [LAYOUT_BYTES] = {REGISTER, REGISTER, {0, 256, 1}},
    [LAYOUT_HALVES] = {REGISTER, REGISTER, {0, 256, 2}},
    [LAYOUT_WORDS] = {REGISTER, REGISTER, {0, 256, 4}},
    [LAYOUT_WORDS_NARROW] = {REGISTER, REGISTER, {0, 16, 4}},
    [LAYOUT_R] = {REGISTER},
    [LAYOUT_S] = {REGISTER},
    [LAYOUT_RS] = {REGISTER, REGISTER},
    [LAYOUT_RT] = {REGISTER, REGISTER},
    [LAYOUT_TS] = {REGISTER, REGISTER},
    [LAYOUT_RST] = {REGISTER, REGISTER, REGISTER},
    [LAYOUT_SPECIAL] = {REGISTER, {XT_SCOMPARE1, 2, XT_PS - XT_SCOMPARE1}},
    [LAYOUT_MOVI] = {REGISTER, {0}, {-2048, 4096, 1}},
    [LAYOUT_MOVI_NARROW] = {REGISTER, {0}, {-32, 128, 1}},
    [LAYOUT_ADDI_NARROW] = {REGISTER, REGISTER, {-1, 17, 1}},
    [LAYOUT_ADDMI] = {REGISTER, REGISTER, {-32768, 256, 256}},
    [LAYOUT_SEXT] = {REGISTER, REGISTER, {7, 16, 1}},
    [LAYOUT_EXTUI] = {REGISTER, REGISTER, {0, 32, 1}},
    [LAYOUT_SSAI] = {{0, 32, 1}},
    [LAYOUT_SLLI] = {REGISTER, REGISTER, {1, 31, 1}},
    [LAYOUT_SRAI] = {REGISTER, REGISTER, {0, 32, 1}},
    [LAYOUT_SRLI] = {REGISTER, REGISTER, {0, 16, 1}},
    [LAYOUT_ENTRY] = {{0, 4, 1}, {0, 4096, 8}},
    [LAYOUT_L32R] = {REGISTER, {0}, {4 - (256 << 10), 65535, 4}},
    [LAYOUT_JUMP] = {{0}, {0}, {4 - (128 << 10), 256 << 10, 1}},
    [LAYOUT_CALL] = {{0}, {0}, {4 - (512 << 10), 256 << 10, 4}},
    [LAYOUT_BRANCH] = {REGISTER, REGISTER, NEAR},
    [LAYOUT_BRANCH_SIGNED] = {REGISTER, {0, 16, 1}, NEAR},
    [LAYOUT_BRANCH_UNSIGNED] = {REGISTER, {0, 16, 1}, NEAR},
    [LAYOUT_BRANCH_BIT] = {REGISTER, {0, 32, 1}, NEAR},
    [LAYOUT_BRANCH_BOOLEAN] = {REGISTER, {0}, NEAR},
    [LAYOUT_BRANCH_ZERO] = {REGISTER, {0}, {-2044, 4096, 1}},
    [LAYOUT_BRANCH_NARROW] = {REGISTER, {0}, {4, 64, 1}},
};

enum {
    CASES = 34 /* of each instruction: two ends, and every value of a field of five bits */
};

/* The multipliers are odd, so no two operands move together and none misses a value. */
static int32_t pick(range values, uint32_t number, uint32_t position) {
    static const uint32_t multipliers[] = {1, 139, 40507};
    if (values.count == 0) {
        return 0;
    }
    uint32_t count = (uint32_t)values.count;
    uint32_t index = number < 2 ? number * (count - 1) : number * multipliers[position] % count;
    return values.lowest + (int32_t)index * values.step;
}

/* Constant `index` among those that xtensa_branch_takes(). */
static int32_t branch_constant(int32_t index, bool is_unsigned) {
    for (int32_t constant = -300; constant <= 65536; constant += constant < 512 ? 1 : constant) {
        if (xtensa_branch_takes(constant, is_unsigned) && index-- == 0) {
            return constant;
        }
    }
    fail_msg("there are fewer than 16 branch constants");
    return 0;
}

static void add_case(comparison *cases, xtensa_opcode opcode, uint32_t number) {
    xtensa_layout layout = xtensa_layout_of(opcode);
    int32_t x = pick(ranges[layout][0], number, 0);
    int32_t y = pick(ranges[layout][1], number, 1);
    int32_t z = pick(ranges[layout][2], number, 2);
    int32_t width = 0;
    uint32_t start = 0;
    if (layout == LAYOUT_BRANCH_SIGNED || layout == LAYOUT_BRANCH_UNSIGNED) {
        y = branch_constant(y, layout == LAYOUT_BRANCH_UNSIGNED);
    } else if (layout == LAYOUT_L32R || layout == LAYOUT_CALL) {
        start = number % 4; /* these round their own address */
        z -= (int32_t)start;
    } else if (layout == LAYOUT_EXTUI) {
        width = (int32_t)min_u32(number % 16 + 1, 32 - (uint32_t)z);
    } else if (opcode == XT_ADDI) {
        z -= 128;
    } else if (opcode == XT_ADDI_N && z == 0) {
        return;
    }
    uint8_t code[8] = {0};
    uint8_t *end = xtensa_put(code + start, opcode, (uint32_t)x, (uint32_t)y,
                              width ? xtensa_field((uint32_t)z, (uint32_t)width) : z);
    char text[64];
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    snprintf(text, sizeof text, texts[opcode], x, y, z, width);
    /* After .skip, llvm-mc loses track of an instruction's alignment. */
    comparison_add(cases, code, end, ".rept %u\n.byte 0\n.endr\n%s\n", start, text);
}

static void test_instructions(void **state) {
    (void)state;
    comparison cases = comparison_begin("");
    for (xtensa_opcode opcode = 0; opcode < XT_OPCODE_COUNT; opcode++) {
        for (uint32_t number = 0; number < CASES && opcode != XT_SALT && opcode != XT_SALTU;
             number++) {
            add_case(&cases, opcode, number);
        }
    }
    comparison_end(&cases, SAME_BYTES, "-triple=xtensa -mcpu=esp32");
}

static void test_comparisons_by_disassembly(void **state) {
    (void)state;
    enum {
        COUNT = 2 * 16 * 16 * 16
    };
    static uint8_t code[3 * COUNT + 4];
    uint8_t *end = code;
    FILE *expected = fopen("expected.txt", "w");
    assert_non_null(expected);
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t x = i >> 8 & 15, y = i >> 4 & 15, z = i & 15;
        end = xtensa_put(end, i >> 12 ? XT_SALT : XT_SALTU, x, y, (int32_t)z);
        (void)fprintf(expected, "%s\ta%u, a%u, a%u\n", i >> 12 ? "salt" : "saltu", x, y, z);
    }
    assert_int_equal(fclose(expected), 0);
    file_write("code.bin", code, (size_t)(end - code));
    command_quiet("printf 'xp /%di 0x100000\\nquit\\n' | timeout 60 qemu-system-xtensa -M sim "
                  "-cpu de233_fpu -nodefaults -display none -S -monitor stdio "
                  "-device loader,file=code.bin,addr=0x100000,force-raw=on >monitor.txt && "
                  "tr -d '\\r' <monitor.txt | sed -n 's/^0x[0-9a-f]*: *//p' | cmp - expected.txt",
                  COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_instructions),
                                       cmocka_unit_test(test_comparisons_by_disassembly)};
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
