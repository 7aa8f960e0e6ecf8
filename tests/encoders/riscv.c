/* RISC-V's encoders against llvm-mc, on RV32 with and without C, and on RV64: each
 * instruction with random operands, each record that is more than one instruction, and each kind of
 * branch at every bit of its reach. The assembler compresses by itself, so the bytes must be equal.
 */
#include "code/format.h"
#include "encoders/common/comparison.h"
#include "support/random.h"
#include "support/test.h"
#include "targets/riscv/assemble.h"

#include <string.h>

enum {
    ROUNDS = 48
};

typedef struct bench {
    comparison cases;
    emitter emit;
    test_random random;
    bool is_64, is_compressed;
    uint8_t code[MAX_RECORD_SIZE];
} bench;

static bench begin(void **state) {
    uint64_t features = *(const uint64_t *)*state;
    return (bench){.cases = comparison_begin(""),
                   .emit = {.features = features},
                   .random = {features},
                   .is_64 = features & RISCV_64,
                   .is_compressed = features & RISCV_C};
}

static void finish(bench *b) {
    char options[64];
    (void)snprintf(options, sizeof options, "-triple=riscv%d -mattr=+m,+a,+f,+d%s",
                   b->is_64 ? 64 : 32, b->is_compressed ? ",+c" : "");
    comparison_end(&b->cases, SAME_BYTES, options);
}

/* By riscv_register, so that the table of hardware numbers is checked too. */
static const char *const names[RISCV_REGISTER_COUNT] = {
    "zero", "a5",  "a4",  "a3",  "a2",  "a1",  "a0",  "a6",  "a7",  "t0",  "t1",   "t2",   "t3",
    "t4",   "t5",  "s0",  "s1",  "s2",  "s3",  "s4",  "s5",  "s6",  "s7",  "s8",   "s9",   "s10",
    "s11",  "t6",  "ra",  "sp",  "gp",  "tp",  "fa5", "fa4", "fa3", "fa2", "fa1",  "fa0",  "fa6",
    "fa7",  "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "ft8", "ft9",  "ft10", "ft11",
    "fs0",  "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11"};

/* Mostly one that compressed forms can name, and often `usual`. Never x0. */
static uint32_t pick_register(bench *b, bool is_float, uint32_t usual) {
    uint32_t first = is_float ? RISCV_FA5 : RISCV_A5;
    switch (random_below(&b->random, 3)) {
    case 0:
        return first + (uint32_t)random_below(&b->random, is_float ? 32 : 31);
    case 1:
        return usual ? usual : first;
    default:
        return first + (uint32_t)random_below(&b->random, 6);
    }
}

/* Of any size that twelve bits hold, and mostly a multiple of `unit`. */
static int32_t pick_immediate(bench *b, int32_t unit) {
    int32_t value = (int32_t)random_below(&b->random, UINT64_C(8) << random_below(&b->random, 9));
    value -= random_below(&b->random, 5) ? value % unit : 0;
    return random_below(&b->random, 4) ? value : -value - unit % 2;
}

static uint8_t *encode(bench *b, uint32_t form, uint32_t pattern, record item) {
    item.offset = (int32_t)pattern;
    return riscv_encoders[form](&b->emit, b->code, &item);
}

/* `kinds` has an x or an f for each operand; `rest` follows them. */
static void add_registers(bench *b, const char *mnemonic, uint32_t pattern, const char *kinds,
                          const char *rest) {
    for (uint32_t round = 0; round < (strchr(kinds, 'f') ? ROUNDS / 8 : ROUNDS); round++) {
        uint32_t numbers[4] = {0};
        char operands[64] = "";
        for (size_t i = 0; kinds[i]; i++) {
            numbers[i] = pick_register(b, kinds[i] == 'f', kinds[i] == kinds[0] ? numbers[0] : 0);
            size_t used = strlen(operands);
            (void)snprintf(operands + used, sizeof operands - used, "%s%s", i ? ", " : "",
                           names[numbers[i]]);
        }
        record item = {.result = numbers[0], .uses = {numbers[1], numbers[2], numbers[3]}};
        comparison_add(&b->cases, b->code, encode(b, RISCV_REGISTERS, pattern, item), "%s %s%s",
                       mnemonic, operands, rest);
    }
}

typedef struct instruction {
    const char *mnemonic;
    uint32_t pattern;
    bool needs_64;
} instruction;

static void encodes_integer_registers(void **state) {
    static const instruction table[] = {{"add", RISCV_ADD, false},
                                        {"sub", RISCV_SUB, false},
                                        {"sll", RISCV_SLL, false},
                                        {"slt", RISCV_SLT, false},
                                        {"sltu", RISCV_SLTU, false},
                                        {"xor", RISCV_XOR, false},
                                        {"srl", RISCV_SRL, false},
                                        {"sra", RISCV_SRA, false},
                                        {"or", RISCV_OR, false},
                                        {"and", RISCV_AND, false},
                                        {"mul", RISCV_MUL, false},
                                        {"mulh", RISCV_MULH, false},
                                        {"mulhu", RISCV_MULHU, false},
                                        {"div", RISCV_DIV, false},
                                        {"divu", RISCV_DIVU, false},
                                        {"rem", RISCV_REM, false},
                                        {"remu", RISCV_REMU, false},
                                        {"addw", RISCV_ADD | RISCV_W, true},
                                        {"subw", RISCV_SUB | RISCV_W, true},
                                        {"sllw", RISCV_SLL | RISCV_W, true},
                                        {"srlw", RISCV_SRL | RISCV_W, true},
                                        {"sraw", RISCV_SRA | RISCV_W, true},
                                        {"mulw", RISCV_MUL | RISCV_W, true},
                                        {"divw", RISCV_DIV | RISCV_W, true},
                                        {"divuw", RISCV_DIVU | RISCV_W, true},
                                        {"remw", RISCV_REM | RISCV_W, true},
                                        {"remuw", RISCV_REMU | RISCV_W, true}};
    bench b = begin(state);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (b.is_64 || !table[i].needs_64) {
            add_registers(&b, table[i].mnemonic, table[i].pattern, "xxx", "");
        }
    }
    finish(&b);
}

/* A shift's `mask` bounds its count. */
static void add_immediates(bench *b, const instruction *row, int32_t mask) {
    bool is_sum = row->pattern == RISCV_ADDI;
    for (uint32_t round = 0; round < (is_sum ? 16 : 1) * ROUNDS; round++) {
        uint32_t result = pick_register(b, false, is_sum ? RISCV_SP : 0);
        uint32_t left = pick_register(b, false, is_sum && round % 2 ? RISCV_SP : result);
        left = is_sum && round % 7 == 0 ? RISCV_ZERO : left;
        int32_t immediate = pick_immediate(b, is_sum ? 1 << round % 5 : 1) & mask;
        record item = {.result = result, .uses = {left}, .immediate = immediate};
        comparison_add(&b->cases, b->code, encode(b, RISCV_IMMEDIATE, row->pattern, item),
                       "%s %s, %s, %d", row->mnemonic, names[result], names[left], immediate);
    }
}

static void encodes_immediates(void **state) {
    static const instruction table[] = {{"addi", RISCV_ADDI, false},
                                        {"slti", RISCV_SLTI, false},
                                        {"sltiu", RISCV_SLTIU, false},
                                        {"xori", RISCV_XORI, false},
                                        {"ori", RISCV_ORI, false},
                                        {"andi", RISCV_ANDI, false},
                                        {"addiw", RISCV_ADDI | RISCV_W, true}};
    static const instruction shifts[] = {
        {"slli", RISCV_SLLI, false},           {"srli", RISCV_SRLI, false},
        {"srai", RISCV_SRAI, false},           {"slliw", RISCV_SLLI | RISCV_W, true},
        {"srliw", RISCV_SRLI | RISCV_W, true}, {"sraiw", RISCV_SRAI | RISCV_W, true}};
    bench b = begin(state);
    for (size_t i = 0; i < COUNT_OF(table) - !b.is_64; i++) {
        add_immediates(&b, &table[i], -1);
    }
    for (size_t i = 0; i < COUNT_OF(shifts) && (b.is_64 || !shifts[i].needs_64); i++) {
        add_immediates(&b, &shifts[i], b.is_64 && !shifts[i].needs_64 ? 63 : 31);
    }
    static const int32_t highs[] = {1, 31, 32, 0x7FFFF, 0x80000, 0xFFFDF, 0xFFFE0, 0xFFFFF};
    for (size_t i = 0; i < COUNT_OF(highs); i++) {
        record item = {.result = RISCV_T0, .immediate = (int32_t)(((uint32_t)highs[i] << 12) - 5)};
        comparison_add(&b.cases, b.code, encode(&b, RISCV_CONSTANT, 0, item),
                       "lui t0, %d; addi%s t0, t0, -5", highs[i], b.is_64 ? "w" : "");
    }
    finish(&b);
}

static void add_accesses(bench *b, const char *mnemonic, uint32_t kind, uint32_t size) {
    uint32_t pattern = riscv_sized(kind, size);
    for (uint32_t round = 0; round <= (size < 4 ? 1 : 4) * ROUNDS; round++) {
        uint32_t value = pick_register(b, kind & RISCV_FLOAT_ACCESS, 0);
        uint32_t base = round ? pick_register(b, false, RISCV_SP) : RISCV_S0 + 1;
        int32_t offset = pick_immediate(b, (int32_t)size);
        uint8_t *end = riscv_put_access(&b->emit, b->code, pattern, value, base,
                                        offset + (round ? 0 : 0x12345000));
        comparison_add(&b->cases, b->code, end, "%s%s %s, %d(%s)",
                       round ? "" : "lui t6, 0x12345; add t6, t6, s1; ", mnemonic, names[value],
                       offset, round ? names[base] : "t6");
    }
}

static void encodes_accesses(void **state) {
    bench b = begin(state);
    for (uint32_t size = 1; size <= 8; size *= 2) {
        const char letter = "bhwd"[lowest_bit(size)];
        uint32_t word = riscv_word_size(b.emit.features);
        if (size <= word) {
            add_accesses(&b, (char[]){'l', letter, 0}, RISCV_LOAD, size);
            add_accesses(&b, (char[]){'s', letter, 0}, RISCV_STORE, size);
        }
        if (size < word) {
            add_accesses(&b, (char[]){'l', letter, 'u', 0}, RISCV_LOAD | RISCV_UNSIGNED_LOAD, size);
        }
        if (size >= 4) {
            add_accesses(&b, (char[]){'f', 'l', letter, 0}, RISCV_LOAD | RISCV_FLOAT_ACCESS, size);
            add_accesses(&b, (char[]){'f', 's', letter, 0}, RISCV_STORE | RISCV_FLOAT_ACCESS, size);
        }
    }
    finish(&b);
}

static void encodes_floats(void **state) {
    /* A question mark stands for the precision. `other` is what a conversion has for rs2. */
    static const struct {
        const char *mnemonic, *kinds, *rest;
        uint8_t operation, funct3, other;
    } table[] = {{"fadd.?", "fff", "", RISCV_FADD, RISCV_DYNAMIC, 0},
                 {"fsub.?", "fff", "", RISCV_FSUB, RISCV_DYNAMIC, 0},
                 {"fmul.?", "fff", "", RISCV_FMUL, RISCV_DYNAMIC, 0},
                 {"fdiv.?", "fff", "", RISCV_FDIV, RISCV_DYNAMIC, 0},
                 {"fsqrt.?", "ff", "", RISCV_FSQRT, RISCV_DYNAMIC, 0},
                 {"fsgnj.?", "fff", "", RISCV_FSIGN, RISCV_SIGN_COPY, 0},
                 {"fsgnjn.?", "fff", "", RISCV_FSIGN, RISCV_SIGN_NEGATE, 0},
                 {"fsgnjx.?", "fff", "", RISCV_FSIGN, RISCV_SIGN_XOR, 0},
                 {"fmin.?", "fff", "", RISCV_FEXTREME, RISCV_FMIN, 0},
                 {"fmax.?", "fff", "", RISCV_FEXTREME, RISCV_FMAX, 0},
                 {"feq.?", "xff", "", RISCV_FCOMPARE, RISCV_FEQ, 0},
                 {"flt.?", "xff", "", RISCV_FCOMPARE, RISCV_FLT, 0},
                 {"fle.?", "xff", "", RISCV_FCOMPARE, RISCV_FLE, 0},
                 {"fcvt.w.?", "xf", ", rtz", RISCV_FTO_INTEGER, RISCV_TOWARD_ZERO, 0},
                 {"fcvt.wu.?", "xf", ", rtz", RISCV_FTO_INTEGER, RISCV_TOWARD_ZERO, 1},
                 {"fcvt.l.?", "xf", ", rtz", RISCV_FTO_INTEGER, RISCV_TOWARD_ZERO, 2},
                 {"fcvt.lu.?", "xf", ", rtz", RISCV_FTO_INTEGER, RISCV_TOWARD_ZERO, 3},
                 {"fcvt.?.w", "fx", ", rne", RISCV_FFROM_INTEGER, RISCV_EXACT, 0},
                 {"fcvt.?.wu", "fx", ", dyn", RISCV_FFROM_INTEGER, RISCV_DYNAMIC, 1},
                 {"fcvt.?.l", "fx", "", RISCV_FFROM_INTEGER, RISCV_DYNAMIC, 2},
                 {"fcvt.?.lu", "fx", "", RISCV_FFROM_INTEGER, RISCV_DYNAMIC, 3}};
    bench b = begin(state);
    for (size_t i = 0; i < 2 * COUNT_OF(table); i++) {
        char mnemonic[16];
        (void)snprintf(mnemonic, sizeof mnemonic, "%s", table[i / 2].mnemonic);
        *strchr(mnemonic, '?') = "sd"[i % 2];
        uint32_t pattern = riscv_float_pattern(table[i / 2].operation, table[i / 2].funct3, i % 2);
        if (b.is_64 || table[i / 2].other < 2) {
            add_registers(&b, mnemonic, pattern | (uint32_t)table[i / 2].other << 20,
                          table[i / 2].kinds, table[i / 2].rest);
        }
    }
    add_registers(&b, "fcvt.d.s", riscv_float_pattern(RISCV_FCONVERT, RISCV_EXACT, true), "ff", "");
    add_registers(&b, "fcvt.s.d",
                  riscv_float_pattern(RISCV_FCONVERT, RISCV_DYNAMIC, false) | 1 << 20, "ff", "");
    add_registers(&b, "fmadd.s", RISCV_PATTERN(RISCV_FMADD, RISCV_DYNAMIC, 0), "ffff", "");
    add_registers(&b, "fmadd.d", RISCV_PATTERN(RISCV_FMADD, RISCV_DYNAMIC, 1), "ffff", "");
    for (uint32_t is_double = 0; is_double <= b.is_64; is_double++) {
        add_registers(&b, is_double ? "fmv.x.d" : "fmv.x.w",
                      riscv_float_pattern(RISCV_FTO_BITS, 0, is_double), "xf", "");
        add_registers(&b, is_double ? "fmv.d.x" : "fmv.w.x",
                      riscv_float_pattern(RISCV_FFROM_BITS, 0, is_double), "fx", "");
    }
    finish(&b);
}

static void encodes_atomics(void **state) {
    static const char *const operations[] = {
        [RISCV_AMOADD] = "amoadd",  [RISCV_AMOSWAP] = "amoswap", [RISCV_SC] = "sc",
        [RISCV_AMOXOR] = "amoxor",  [RISCV_AMOOR] = "amoor",     [RISCV_AMOAND] = "amoand",
        [RISCV_AMOMIN] = "amomin",  [RISCV_AMOMAX] = "amomax",   [RISCV_AMOMINU] = "amominu",
        [RISCV_AMOMAXU] = "amomaxu"};
    static const char *const orders[] = {"", ".rl", ".aq", ".aqrl"};
    bench b = begin(state);
    for (uint32_t i = 0; i < 8 * COUNT_OF(operations); i++) {
        uint32_t size = i & 4 ? 8 : 4;
        if (operations[i / 8] && (b.is_64 || size == 4)) {
            uint32_t pattern = riscv_atomic_pattern(i / 8, size) | (i & 1 ? RISCV_RELEASE : 0) |
                               (i & 2 ? RISCV_ACQUIRE : 0);
            record item = {.result = RISCV_S11, .uses = {RISCV_A7, RISCV_T1}};
            comparison_add(&b.cases, b.code, encode(&b, RISCV_REGISTERS, pattern, item),
                           "%s.%c%s s11, t1, (a7)", operations[i / 8], size == 8 ? 'd' : 'w',
                           orders[i % 4]);
        }
    }
    record loop = {.result = RISCV_A0,
                   .uses = {RISCV_A1, RISCV_A2, RISCV_A3},
                   .immediate = (int32_t)riscv_atomic_pattern(RISCV_SC, 4)};
    uint32_t load = riscv_atomic_pattern(RISCV_LR, 4) | RISCV_ACQUIRE;
    comparison_add(&b.cases, b.code, encode(&b, RISCV_EXCHANGE_LOOP, load, loop),
                   "1: lr.w.aq a0, (a1); bne a0, a2, 2f; sc.w t6, a3, (a1); bnez t6, 1b; 2:");
    comparison_add(
        &b.cases, b.code, encode(&b, RISCV_NAND_LOOP, load, loop),
        "1: lr.w.aq a0, (a1); and t6, a0, a2; not t6, t6; sc.w t6, t6, (a1); bnez t6, 1b");
    finish(&b);
}

static void encodes_other_records(void **state) {
    static const struct {
        const char *text;
        uint32_t form, pattern;
        record item;
    } table[] = {
        {"fence r, rw", RISCV_REGISTERS, RISCV_FENCE_R_RW, {0}},
        {"fence rw, w", RISCV_REGISTERS, RISCV_FENCE_RW_W, {0}},
        {"fence rw, rw", RISCV_REGISTERS, RISCV_FENCE_RW_RW, {0}},
        {"fence.tso", RISCV_REGISTERS, RISCV_FENCE_TSO, {0}},
        {"csrrci a0, mstatus, 8",
         RISCV_REGISTERS,
         RISCV_CSRRCI | RISCV_MSTATUS | RISCV_MSTATUS_MIE << 15,
         {.result = RISCV_A0}},
        {"csrs mstatus, a1", RISCV_REGISTERS, RISCV_CSRRS | RISCV_MSTATUS, {.uses = {RISCV_A1}}},
        {"neg a0, a0", RISCV_REGISTERS, RISCV_SUB, {.result = RISCV_A0, .uses = {0, RISCV_A0}}},
        {"add a0, zero, s4",
         RISCV_REGISTERS,
         RISCV_ADD,
         {.result = RISCV_A0, .uses = {0, RISCV_S0 + 4}}},
        {"unimp", FORM_TRAP, 0, {0}},
        {"jr t1", FORM_GOTO, 0, {.uses = {RISCV_T1}}},
        {"jalr a5", RISCV_CALL, 0, {.mode = RISCV_A5}},
        {"ret", FORM_RETURN, 0, {0}},
        {"mv s11, a7", FORM_MOVE, 0, {.result = RISCV_S11, .uses = {RISCV_A7}}},
        {"fmv.d fs11, fa0",
         FORM_MOVE,
         0,
         {.type = IR_F64, .result = RISCV_FS11, .uses = {RISCV_FA0}}},
        {"fmv.s fa0, fa7",
         FORM_MOVE,
         0,
         {.type = IR_F32, .result = RISCV_FA0, .uses = {RISCV_FA7}}},
        {"bgeu a0, a1, 1f; unimp; 1:",
         RISCV_GUARD,
         RISCV_UNIMP,
         {.variant = RISCV_LTU, .uses = {RISCV_A0, RISCV_A1}}},
        {"bnez a0, 1f; sb a3, (a2); 1:",
         RISCV_GUARD,
         RISCV_STORE,
         {.uses = {RISCV_A0, 0, RISCV_A2, RISCV_A3}}},
        {"mv a0, a3; blt a1, a2, 1f; li a0, 0; 1:",
         RISCV_CHOOSE,
         0,
         {.variant = RISCV_LT, .result = RISCV_A0, .uses = {RISCV_A1, RISCV_A2, RISCV_A3, 0}}},
        {"bnez a1, 1f; mv a0, a3; 1:",
         RISCV_CHOOSE,
         0,
         {.result = RISCV_A0, .uses = {RISCV_A1, 0, RISCV_A3, RISCV_A0}}},
        {"bge a0, a1, 1f; mv a0, a3; j 2f; 1: mv a0, a2; 2:",
         RISCV_CHOOSE,
         0,
         {.variant = RISCV_GE,
          .result = RISCV_A0,
          .uses = {RISCV_A0, RISCV_A1, RISCV_A2, RISCV_A3}}},
    };
    bench b = begin(state);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        comparison_add(&b.cases, b.code, encode(&b, table[i].form, table[i].pattern, table[i].item),
                       "%s", table[i].text);
    }
    finish(&b);
}

/* Gives the emitter what frames and relocations need. */
static cgen_context *attach(bench *b, const frame *shape) {
    cgen_context *context = cgen_context_new("riscv32-none", NULL);
    b->emit.memory = &context->memory;
    b->emit.machine = &riscv_machine;
    b->emit.frame = shape;
    b->emit.buffer.items = b->code;
    return context;
}

static void detach(bench *b, cgen_context *context) {
    b->emit.buffer.items = NULL;
    emitter_free(&b->emit);
    cgen_context_free(context);
    finish(b);
}

#define PROBES(bottom)                                                                             \
    "mv t6, sp; 1: lb zero, -1(t6); addi t6, t6, -2048; bltu " bottom                              \
    ", t6, 1b; lb zero, 0(" bottom "); mv sp, " bottom

static void encodes_frames(void **state) {
    bench b = begin(state);
    (void)fputs(b.is_64 ? ".set W, 8; .macro save r, at; sd \\r, \\at(sp); .endm; .macro take r, "
                          "at; ld \\r, \\at(sp); .endm\n"
                        : ".set W, 4; .macro save r, at; sw \\r, \\at(sp); .endm; .macro take r, "
                          "at; lw \\r, \\at(sp); .endm\n",
                b.cases.text);
    frame shape = {.locals_size = 32,
                   .locals_alignment = 1,
                   .has_calls = true,
                   .saved = register_bit(RISCV_S11)};
    cgen_context *context = attach(&b, &shape);
    const record none = {0};
    comparison_add(&b.cases, b.code, encode(&b, FORM_ENTRY, 0, none),
                   "addi sp, sp, -48; save ra, 48-W; save s11, 48-2*W");
    comparison_add(&b.cases, b.code, encode(&b, FORM_TAIL_CALL, 0, (record){.mode = RISCV_T1}),
                   "take ra, 48-W; take s11, 48-2*W; addi sp, sp, 48; jr t1");
    shape = (frame){.locals_size = 1 << 20,
                    .locals_alignment = 1,
                    .has_alloca = true,
                    .reserved = register_bit(RISCV_S0)};
    comparison_add(&b.cases, b.code, encode(&b, FORM_ENTRY, 0, none),
                   "addi sp, sp, -16; save ra, 16-W; save s0, 16-2*W; addi s0, sp, 16; lui t6, "
                   "0xFFF00; add t1, sp, t6;" PROBES("t1"));
    comparison_add(&b.cases, b.code, encode(&b, FORM_RETURN, 0, none),
                   "addi sp, s0, -16; take ra, 16-W; take s0, 16-2*W; addi sp, sp, 16; ret");
    shape.outgoing_size = 16;
    record grow = {.result = RISCV_A0, .uses = {RISCV_A1}, .immediate = 64};
    comparison_add(
        &b.cases, b.code, encode(&b, RISCV_ALLOCA, 0, grow),
        "sub a0, sp, a1; addi a0, a0, 16; li t6, -64; and a0, a0, t6; addi a0, a0, -16;" PROBES(
            "a0") "; addi a0, a0, 16");
    detach(&b, context);
}

/* Applies the record's relocations as if it were at 0, and the symbol at 0x12345 pages less 5. */
static void add_relocated(bench *b, uint32_t form, uint32_t pattern, record item,
                          const char *text) {
    uint8_t *end = encode(b, form, pattern, item);
    for (uint32_t i = 0; i < b->emit.relocations.count; i++) {
        const pending_relocation *relocation = &b->emit.relocations.items[i];
        assert_true(riscv_elf64_format.relocations[relocation->kind].apply(
            b->code + relocation->mark.position, 0x12345000 - 5, 0));
    }
    b->emit.relocations.count = 0;
    comparison_add(&b->cases, b->code, end, "%s", text);
}

static void encodes_symbols(void **state) {
    bench b = begin(state);
    cgen_context *context = attach(&b, NULL);
    (void)fputs(b.is_64 ? ".macro high r; auipc \\r, 0x12345; .endm\n"
                        : ".macro high r; lui \\r, 0x12345; .endm\n",
                b.cases.text);
    record load = {.mode = BASE_SYMBOL, .result = RISCV_T1};
    record store = {.mode = BASE_SYMBOL, .uses = {0, RISCV_FA0}};
    add_relocated(&b, RISCV_ACCESS, riscv_sized(RISCV_LOAD, 2), load, "high t1; lh t1, -5(t1)");
    add_relocated(&b, RISCV_ACCESS, riscv_sized(RISCV_STORE | RISCV_FLOAT_ACCESS, 8), store,
                  "high t6; fsd fa0, -5(t6)");
    if (b.is_64) {
        add_relocated(&b, RISCV_FROM_GOT, 0, load, "high t1; ld t1, -5(t1)");
    } else {
        add_relocated(&b, RISCV_THREAD_OFFSET, 0, load,
                      "high t1; add t1, t1, tp; .option norvc; addi t1, t1, -5");
    }
    detach(&b, context);
}

/* `text` is followed by the destination. Each bit of the distance is tried, and both ends. */
static void add_branch(bench *b, uint32_t kind, uint32_t data, const char *text) {
    const branch_kind *reach = &riscv_branch_kinds[kind];
    for (int64_t step = 2; step <= 4 * (int64_t)reach->highest; step *= 2) {
        int32_t distance = step <= reach->highest                ? (int32_t)step
                           : step <= 2 * (int64_t)reach->highest ? reach->highest
                                                                 : reach->lowest;
        riscv_write_branch(b->code, kind, data, distance);
        int32_t last = reach->size <= 4 ? distance : distance - (reach->size % 4 ? 2 : 4);
        if (kind != RISCV_AT_LABEL && reach->highest < 1 << 30) {
            comparison_add(&b->cases, b->code, b->code + reach->size, "%s %d", text, last);
            continue;
        }
        last = reach->size == 8 ? distance : last;
        int32_t low = (int32_t)sign_extend((uint32_t)last, 12);
        comparison_add(&b->cases, b->code, b->code + reach->size, "%s auipc t6, %u; %s, %d(t6)",
                       text, (uint32_t)(last - low) >> 12,
                       kind == RISCV_AT_LABEL ? "lw a0" : "jalr zero", low);
    }
}

static void encodes_branches(void **state) {
    static const char *const conditions[] = {
        "beq a0, s11,", "bne a0, s11,",  NULL,           NULL, "blt a0, s11,",
        "bge a0, s11,", "bltu a0, s11,", "bgeu a0, s11,"};
    bench b = begin(state);
    uint32_t on_a0 = RISCV_BRANCH_OPCODE | riscv_rs1(RISCV_A0);
    uint32_t on_two = on_a0 | riscv_rs2(RISCV_S11);
    if (b.is_compressed) {
        add_branch(&b, RISCV_COMPRESSED_JUMP, 0, "c.j");
        add_branch(&b, RISCV_COMPRESSED_BRANCH, on_a0, "c.beqz a0,");
        add_branch(&b, RISCV_COMPRESSED_BRANCH, on_a0 | RISCV_NE << 12, "c.bnez a0,");
        add_branch(&b, RISCV_SHORT_LONG_BRANCH, on_a0,
                   ".option rvc; c.bnez a0, 6; .option norvc; j");
        add_branch(&b, RISCV_SHORT_FAR_BRANCH, on_a0, ".option rvc; c.bnez a0, 10; .option norvc;");
    }
    (void)fputs("\n.option norvc\n", b.cases.text);
    for (uint32_t condition = 0; condition < COUNT_OF(conditions); condition++) {
        if (conditions[condition]) {
            add_branch(&b, RISCV_PLAIN_BRANCH, on_two | condition << 12, conditions[condition]);
        }
    }
    add_branch(&b, RISCV_SHORT_BRANCH, on_a0, "beqz a0,");
    add_branch(&b, RISCV_JUMP, 0, "j");
    add_branch(&b, RISCV_SHORT_JUMP, 0, "j");
    add_branch(&b, RISCV_NEAR_CALL, RISCV_JAL | riscv_rd(RISCV_RA), "jal");
    add_branch(&b, RISCV_LONG_BRANCH, on_two, "bne a0, s11, 8; j");
    add_branch(&b, RISCV_FAR_BRANCH, on_two, "bne a0, s11, 12;");
    add_branch(&b, RISCV_FAR_JUMP, 0, "");
    add_branch(&b, RISCV_SHORT_FAR_JUMP, 0, "");
    add_branch(&b, RISCV_AT_LABEL, riscv_sized(RISCV_LOAD, 4) | riscv_rd(RISCV_A0), "");
    finish(&b);
}

int main(void) {
    static uint64_t variants[] = {0, RISCV_C, RISCV_64 | RISCV_C};
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(encodes_integer_registers, &variants[i]),
            cmocka_unit_test_prestate(encodes_immediates, &variants[i]),
            cmocka_unit_test_prestate(encodes_accesses, &variants[i]),
            cmocka_unit_test_prestate(encodes_floats, &variants[i]),
            cmocka_unit_test_prestate(encodes_atomics, &variants[i]),
            cmocka_unit_test_prestate(encodes_other_records, &variants[i]),
            cmocka_unit_test_prestate(encodes_frames, &variants[i]),
            cmocka_unit_test_prestate(encodes_symbols, &variants[i]),
            cmocka_unit_test_prestate(encodes_branches, &variants[i])};
        failures += cmocka_run_group_tests(tests, folder_enter, folder_leave);
    }
    return failures != 0;
}
