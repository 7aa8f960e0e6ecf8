/* x86-64's encoders against llvm-mc: each opcode with random registers and addresses, each record
 * that is more than one instruction, and each kind of branch at the ends of its reach. */
#include "encoders/common/comparison.h"
#include "support/random.h"
#include "support/test.h"
#include "targets/x86_64/assemble.h"
#include "targets/x86_64/vector.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 60,
    XMM = 16 /* as the size of an operand */
};

typedef struct operand_text {
    char text[64];
} operand_text;

static operand_text name_register(uint32_t number, uint32_t size) {
    static const char *const names[][8] = {
        [1] = {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"},
        [2] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"},
        [4] = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"},
        [8] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"}};
    static const char *const suffixes[] = {[1] = "b", [2] = "w", [4] = "d", [8] = ""};
    operand_text name;
    if (size == XMM) {
        (void)snprintf(name.text, sizeof name.text, "%%xmm%u", number % 16);
    } else if (number < 8) {
        (void)snprintf(name.text, sizeof name.text, "%%%s", names[size][number]);
    } else {
        (void)snprintf(name.text, sizeof name.text, "%%r%u%s", number, suffixes[size]);
    }
    return name;
}

static operand_text name_memory(x86_memory memory) {
    operand_text name;
    if (memory.index == X86_RSP) {
        (void)snprintf(name.text, sizeof name.text, "%d(%.8s)", memory.offset,
                       name_register(memory.base, 8).text);
    } else {
        (void)snprintf(name.text, sizeof name.text, "%d(%.8s,%.8s,%d)", memory.offset,
                       name_register(memory.base, 8).text, name_register(memory.index, 8).text,
                       1 << memory.shift);
    }
    return name;
}

static uint32_t random_register(test_random *random, uint32_t size) {
    return (uint32_t)random_below(random, 16) + (size == XMM ? X86_XMM0 : 0);
}

static x86_memory random_memory(test_random *random) {
    static const int32_t offsets[] = {0, 0, 1, 127, 128, -128, -129, INT32_MAX, INT32_MIN};
    x86_memory memory =
        x86_at(random_register(random, 8), offsets[random_below(random, COUNT_OF(offsets))]);
    memory.index = random_below(random, 2) ? X86_RSP : (uint8_t)random_register(random, 8);
    memory.shift = memory.index == X86_RSP ? 0 : (uint8_t)random_below(random, 4);
    return memory;
}

enum instruction_trait {
    TO_RM = 1,
    MEMORY_ONLY = 2,
    REGISTER_ONLY = 4
};

typedef struct instruction {
    const char *mnemonic;
    uint32_t opcode;
    uint8_t reg_size, rm_size, traits;
} instruction;

static void add_instruction(comparison *cases, test_random *random, instruction row) {
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint8_t code[32];
        uint32_t reg = random_register(random, row.reg_size);
        uint32_t rm = random_register(random, row.rm_size);
        x86_memory memory = random_memory(random);
        bool in_memory = (row.traits & MEMORY_ONLY) || (round % 3 && !(row.traits & REGISTER_ONLY));
        uint8_t *end = in_memory ? x86_put_memory(code, row.opcode, reg, memory)
                                 : x86_put_registers(code, row.opcode, reg, rm);
        operand_text operands[2] = {in_memory ? name_memory(memory)
                                              : name_register(rm, row.rm_size),
                                    name_register(reg, row.reg_size)};
        comparison_add(cases, code, end, "%s %s, %s", row.mnemonic,
                       operands[row.traits & TO_RM].text, operands[!(row.traits & TO_RM)].text);
    }
}

static void finish(comparison *cases) {
    comparison_end(cases, SAME_DISASSEMBLY, "-triple=x86_64");
}

static void encodes_two_operands(void **state) {
    (void)state;
    static const instruction sized[] = {
        {"add", X86_ALU_FROM_RM + 8 * X86_ADD, 0, 0, 0},
        {"or", X86_ALU_FROM_RM + 8 * X86_OR, 0, 0, 0},
        {"adc", X86_ALU_FROM_RM + 8 * X86_ADC, 0, 0, 0},
        {"sbb", X86_ALU_FROM_RM + 8 * X86_SBB, 0, 0, 0},
        {"and", X86_ALU_TO_RM + 8 * X86_AND, 0, 0, TO_RM},
        {"sub", X86_ALU_TO_RM + 8 * X86_SUB, 0, 0, TO_RM},
        {"xor", X86_ALU_TO_RM + 8 * X86_XOR, 0, 0, TO_RM},
        {"cmp", X86_ALU_FROM_RM + 8 * X86_CMP, 0, 0, 0},
        {"test", X86_TEST, 0, 0, TO_RM},
        {"mov", X86_MOV_TO_RM, 0, 0, TO_RM},
        {"mov", X86_MOV_FROM_RM, 0, 0, 0},
        {"xchg", X86_XCHG, 0, 0, TO_RM | MEMORY_ONLY},
        {"lock xadd", X86_XADD | X86_LOCK, 0, 0, TO_RM | MEMORY_ONLY},
        {"lock cmpxchg", X86_CMPXCHG | X86_LOCK, 0, 0, TO_RM | MEMORY_ONLY}};
    static const instruction others[] = {
        {"movslq", X86_MOVSXD, 8, 4, 0},
        {"movzbl", X86_MOVZX_8, 4, 1, 0},
        {"movzwl", X86_MOVZX_16, 4, 2, 0},
        {"movsbq", X86_MOVSX_8 | X86_WIDE, 8, 1, 0},
        {"movswq", X86_MOVSX_16 | X86_WIDE, 8, 2, 0},
        {"lea", X86_LEA | X86_WIDE, 8, 8, MEMORY_ONLY},
        {"imul", X86_IMUL, 4, 4, 0},
        {"cmovg", X86_CMOV + X86_G, 4, 4, 0},
        {"bt", X86_BT | X86_WIDE, 8, 8, TO_RM},
        {"bsf", X86_BSF, 4, 4, 0},
        {"bsr", X86_BSR | X86_WIDE, 8, 8, 0},
        {"tzcnt", X86_BSF | X86_F3, 4, 4, 0},
        {"lzcnt", X86_BSR | X86_F3 | X86_WIDE, 8, 8, 0},
        {"popcnt", X86_POPCNT_OPCODE, 4, 4, 0},
        {"movups", X86_MOVUPS, XMM, XMM, 0},
        {"movss", X86_MOVUPS | X86_F3, XMM, XMM, 0},
        {"movsd", X86_MOVUPS_TO_RM | X86_F2, XMM, XMM, TO_RM},
        {"movaps", X86_MOVAPS, XMM, XMM, 0},
        {"movlhps", X86_MOVLHPS, XMM, XMM, REGISTER_ONLY},
        {"andps", X86_ANDPS, XMM, XMM, 0},
        {"xorps", X86_XORPS, XMM, XMM, 0},
        {"addsd", X86_FLOAT_ADD | X86_F2, XMM, XMM, 0},
        {"subss", X86_FLOAT_SUB | X86_F3, XMM, XMM, 0},
        {"mulsd", X86_FLOAT_MUL | X86_F2, XMM, XMM, 0},
        {"divss", X86_FLOAT_DIV | X86_F3, XMM, XMM, 0},
        {"sqrtsd", X86_SQRT | X86_F2, XMM, XMM, 0},
        {"ucomisd", X86_UCOMISS | X86_66, XMM, XMM, 0},
        {"cvtss2sd", X86_FLOAT_CONVERT | X86_F3, XMM, XMM, 0},
        {"cvtsi2sdq", X86_INTEGER_TO_FLOAT | X86_F2 | X86_WIDE, XMM, 8, 0},
        {"cvttss2si", X86_FLOAT_TO_INTEGER | X86_F3, 4, XMM, 0},
        {"movd", X86_MOVD, XMM, 4, 0},
        {"movq", X86_MOVD_TO_RM | X86_WIDE, XMM, 8, TO_RM | REGISTER_ONLY}};
    comparison cases = comparison_begin("");
    test_random random = {1};
    for (ir_type_id type = IR_U8; type <= IR_U64; type++) {
        for (size_t i = 0; i < COUNT_OF(sized); i++) {
            instruction row = sized[i];
            row.opcode = x86_sized(row.opcode, type);
            row.reg_size = row.rm_size = (uint8_t)(1 << (type - IR_U8));
            add_instruction(&cases, &random, row);
        }
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        add_instruction(&cases, &random, others[i]);
    }
    finish(&cases);
}

/* Spills are at -16 from rbp. */
static void add_record(comparison *cases, record item, const operand *operands, const char *text) {
    machine_function function = {.operands.items = (operand *)operands};
    emitter emit = {.function = &function, .areas[AREA_SPILLS] = {X86_RBP, -16}};
    uint8_t code[MAX_RECORD_SIZE];
    comparison_add(cases, code, x86_encoders[item.form](&emit, code, &item), "%s", text);
}

#define SLOT UINT32_C(0xFFFFFFF8) /* slot_location(-8) */

static void encodes_plain_records(void **state) {
    (void)state;
    static const struct {
        const char *text;
        record item;
    } rows[] = {
        {"xor %r9d, %r9d", {X86_CONSTANT, IR_U64, .result = X86_R9}},
        {"mov $7, %r9d", {X86_CONSTANT, IR_U64, .result = X86_R9, .offset = 7}},
        {"mov $-7, %rsi", {X86_CONSTANT, IR_U64, .result = X86_RSI, .offset = -7, .immediate = -1}},
        {"movabs $0x100000002, %r15",
         {X86_CONSTANT, IR_U64, .result = X86_R15, .offset = 2, .immediate = 1}},
        {"movq $5, -24(%rbp)", {X86_CONSTANT, IR_U64, .result = SLOT, .offset = 5}},
        {"movsd %xmm15, -24(%rbp)", {FORM_MOVE, IR_F64, .result = SLOT, .uses = {X86_XMM15}}},
        {"lea (%r13,%r12), %ecx",
         {X86_BINARY, IR_U32, .mode = X86_DIRECT, .detail = X86_ALU_FROM_RM, .result = X86_RCX,
          .uses = {X86_R13, X86_R12}}},
        {"mov -24(%rbp), %ecx; sar $3, %ecx",
         {X86_IMMEDIATE, IR_U32, X86_SAR, .detail = X86_SHIFT_IMMEDIATE, .result = X86_RCX,
          .uses = {SLOT}, .immediate = 3}},
        {"shr %edx",
         {X86_IMMEDIATE, IR_U32, X86_SHR, .detail = X86_SHIFT_ONCE, .result = X86_RDX,
          .uses = {X86_RDX}}},
        {"neg %r8",
         {X86_IMMEDIATE, IR_U64, X86_NEG, .detail = X86_GROUP_3 | X86_WIDE, .result = X86_R8,
          .uses = {X86_R8}}},
        {"imul $300, %r10d, %ebx",
         {X86_UNARY_IMMEDIATE, IR_U32, .mode = X86_DIRECT, .detail = X86_IMUL_IMMEDIATE,
          .result = X86_RBX, .uses = {0, X86_R10}, .immediate = 300}},
        {"roundss $9, %xmm15, %xmm0",
         {X86_UNARY_IMMEDIATE, IR_F32, .mode = X86_DIRECT, .detail = X86_ROUNDSS,
          .result = X86_XMM0, .uses = {0, X86_XMM15}, .immediate = 9}},
        {"movw $-2, 4(%r12,%r9,8)",
         {X86_IMMEDIATE_TO_MEMORY, IR_U16,
          .mode = BASE_REGISTER | X86_INDEXED | 3 << X86_SCALE_SHIFT,
          .detail = X86_MOV_IMMEDIATE | X86_66, .uses = {0, X86_R12, X86_R9}, .offset = 4,
          .immediate = -2}},
        {"bswap %r14", {X86_BYTE_SWAP, IR_U64, .result = X86_R14, .uses = {X86_R14}}},
        {"shrx %r9, %r10, %r11",
         {X86_VEX, IR_U64, .detail = X86_SHIFTX | X86_F2 | X86_WIDE, .result = X86_R11,
          .uses = {X86_R9, X86_R10}}},
        {"vfmadd231ss %xmm15, %xmm2, %xmm0",
         {X86_FUSED_MULTIPLY_ADD, IR_F32, .detail = X86_VFMADD231, .result = X86_XMM0,
          .uses = {X86_XMM0, X86_XMM15, X86_XMM0 + 2}}},
        {"bsf %esi, %edi; jne 1f; mov $32, %edi; 1:",
         {X86_BIT_SCAN, IR_U32, .mode = X86_DIRECT, .detail = X86_BSF, .result = X86_RDI,
          .uses = {0, X86_RSI}, .immediate = 32}},
        {"test %esi, %esi; setl %dil; movzbl %dil, %edi",
         {X86_SET, IR_U1, X86_L, X86_DIRECT | X86_AGAINST_ITSELF, .detail = X86_ALU_IMMEDIATE_8,
          .result = X86_RDI, .uses = {0, X86_RSI}}},
        {"cmp $9, %ecx; mov %r8, %rdx; cmova %r9, %rdx",
         {X86_CHOOSE, IR_U64, X86_A, X86_DIRECT | X86_AGAINST_IMMEDIATE,
          .detail = X86_ALU_IMMEDIATE_8, .result = X86_RDX, .uses = {0, X86_RCX, X86_R9, X86_R8},
          .immediate = 9}},
        {"ucomiss %xmm15, %xmm0; jp 2f; je 1f; 2: ud2; 1:",
         {X86_TRAP_IF, IR_VOID, X86_NE_OR_P, X86_DIRECT, .detail = X86_UCOMISS,
          .uses = {X86_XMM0, X86_XMM15}}},
        {"add %r8, %rsi",
         {X86_BINARY, IR_U64, .mode = X86_DIRECT,
          .detail = X86_ALU_FROM_RM | X86_WIDE | X86_BYTE_RM, .result = X86_RSI,
          .uses = {X86_RSI, X86_R8}}},
        {"mov %r9, %rsi; sbb 16(%rdi), %rsi",
         {X86_BINARY, IR_U64, .mode = BASE_REGISTER,
          .detail = (X86_ALU_FROM_RM + 8 * X86_SBB) | X86_WIDE | X86_BYTE_RM, .result = X86_RSI,
          .uses = {X86_R9, X86_RDI}, .offset = 16}},
        {"cmp %r8, %rsi",
         {X86_SET_FLAGS, IR_U64, .mode = X86_DIRECT,
          .detail = (X86_ALU_FROM_RM + 8 * X86_CMP) | X86_WIDE, .uses = {X86_RSI, X86_R8}}},
        {"jmp *%r11", {FORM_GOTO, .uses = {X86_R11}}}};
    comparison cases = comparison_begin("");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        add_record(&cases, rows[i].item, NULL, rows[i].text);
    }
    finish(&cases);
}

static void encodes_listed_records(void **state) {
    (void)state;
    static const struct {
        const char *text;
        record item;
        location places[4];
    } rows[] = {{"cqto; idivq -24(%rbp)",
                 {X86_ON_OPERAND, IR_U64, X86_IDIV, X86_SIGN_TO_RDX,
                  .detail = X86_GROUP_3 | X86_WIDE, .list.count = 1},
                 {SLOT}},
                {"mulq -8(%r8)",
                 {X86_ON_OPERAND, IR_U64, X86_MUL, X86_THROUGH_OPERAND,
                  .detail = X86_GROUP_3 | X86_WIDE, .list.count = 1, .offset = -8},
                 {X86_R8}},
                {"rol %cl, %r8d",
                 {X86_ON_OPERAND, IR_U32, X86_ROL, .detail = X86_SHIFT_CL, .list.count = 1},
                 {X86_R8}},
                {"shld %cl, %r9, %rsi",
                 {X86_DOUBLE_SHIFT, IR_U64, .detail = X86_SHLD_CL | X86_WIDE, .list.count = 4},
                 {X86_RCX, X86_R9, X86_RSI, X86_RSI}},
                {"shrd %cl, %eax, %r8d",
                 {X86_DOUBLE_SHIFT, IR_U32, .detail = X86_SHRD_CL, .list.count = 4},
                 {X86_RCX, X86_RAX, X86_R8, X86_R8}},
                {"lock cmpxchg16b (%r12)",
                 {X86_ATOMIC, IR_U64, .detail = X86_CMPXCHG16B | X86_LOCK, .list.count = 2},
                 {X86_R12}},
                {"movzbl (%rdi), %eax; 1: mov %esi, %ecx; cmp %sil, %al; cmova %eax, %ecx\n"
                 "lock cmpxchg %cl, (%rdi); jne 1b",
                 {X86_ATOMIC_LOOP, IR_U8, CGEN_RMW_UMAX, .list.count = 4},
                 {X86_RDI, X86_RSI, X86_RAX, X86_RCX}},
                {"fldt -24(%rbp); fsqrt; fstpl -24(%rbp)",
                 {X86_X87, IR_F64, .mode = IR_F80, .list.count = 2, .immediate = 0xFAD9},
                 {SLOT, SLOT}}};
    comparison cases = comparison_begin("");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        operand operands[COUNT_OF(rows[i].places)] = {{0}};
        for (size_t j = 0; j < COUNT_OF(operands); j++) {
            operands[j].where = rows[i].places[j];
        }
        add_record(&cases, rows[i].item, operands, rows[i].text);
    }
    finish(&cases);
}

static void encodes_sums_of_products(void **state) {
    (void)state;
    const operand operands[] = {{.where = X86_RSI, .role = OPERAND_USE},
                                {.where = X86_RSI, .role = OPERAND_TIED_RESULT},
                                {.where = X86_R9, .role = OPERAND_USE},
                                {.where = X86_R9, .role = OPERAND_TIED_RESULT},
                                {.where = X86_R10, .role = OPERAND_EARLY_RESULT},
                                {.where = X86_RAX, .role = OPERAND_USE},
                                {.where = SLOT, .role = OPERAND_USE}};
    record item = {X86_MULTIPLY_ADD,
                   IR_U64,
                   X86_MUL,
                   X86_AS_IS,
                   .detail = X86_GROUP_3 | X86_WIDE,
                   .list.count = COUNT_OF(operands)};
    comparison cases = comparison_begin("");
    add_record(&cases, item, operands,
               "xor %r10d, %r10d; mulq -24(%rbp); add %rax, %rsi; adc %rdx, %r9; adc $0, %r10");
    finish(&cases);
}

static void add_branch(comparison *cases, uint32_t kind, uint32_t data, const char *mnemonic) {
    const branch_kind *shape = &x86_branch_kinds[kind];
    bool is_short = shape->shorter == kind;
    int32_t distances[] = {is_short ? shape->lowest : -200, is_short ? shape->highest : 1 << 30};
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        uint8_t code[16];
        x86_write_branch(code, kind, data, distances[i]);
        comparison_add(cases, code, code + shape->size, "1: %s 1b%+d; 2:", mnemonic, distances[i]);
    }
}

static void encodes_branches(void **state) {
    (void)state;
    static const char *const jumps[] = {"jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja",
                                        "js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg"};
    comparison cases = comparison_begin("");
    for (uint32_t condition = 0; condition < COUNT_OF(jumps); condition++) {
        add_branch(&cases, X86_SHORT_BRANCH, condition, jumps[condition]);
        add_branch(&cases, X86_NEAR_BRANCH, condition, jumps[condition]);
    }
    add_branch(&cases, X86_SHORT_JUMP, 0, "jmp");
    add_branch(&cases, X86_NEAR_JUMP, 0, "jmp");
    add_branch(&cases, X86_SHORT_IF_EQUAL, X86_E, "jp 2f; je");
    add_branch(&cases, X86_NEAR_IF_EQUAL, X86_E, "jp 2f; je");
    uint8_t code[16];
    x86_write_branch(code, X86_LABEL_ADDRESS, X86_R10, 100);
    comparison_add(&cases, code, code + 7, "1: lea 1b+100(%%rip), %%r10");
    for (int32_t size = 1; size <= 8; size++) {
        x86_write_branch(code, X86_PADDING, 0, size);
        comparison_add(&cases, code, code + size, ".nops %d", size);
    }
    comparison_end(&cases, SAME_BYTES, "-triple=x86_64");
}

/* For each operation, the mnemonic of each lane size that it has. A suffix says which operand is a
 * general register, and its size; or what the immediate is, if the operation fixes it. */
static const char *const vector_mnemonics[SIMD_OPERATION_COUNT] = {
    [IR_ADD] = "paddb paddw paddd paddq",
    [IR_SUB] = "psubb psubw psubd psubq",
    [IR_MUL] = "pmullw pmulld",
    [IR_AND] = "pand pand pand pand",
    [IR_OR] = "por por por por",
    [IR_XOR] = "pxor pxor pxor pxor",
    [IR_MIN] = "pminsb pminsw pminsd",
    [IR_MAX] = "pmaxsb pmaxsw pmaxsd",
    [IR_UMIN] = "pminub pminuw pminud",
    [IR_UMAX] = "pmaxub pmaxuw pmaxud",
    [IR_SMULH] = "pmulhw",
    [IR_UMULH] = "pmulhuw",
    [IR_SADD_SAT] = "paddsb paddsw",
    [IR_UADD_SAT] = "paddusb paddusw",
    [IR_SSUB_SAT] = "psubsb psubsw",
    [IR_USUB_SAT] = "psubusb psubusw",
    [IR_ABS] = "pabsb pabsw pabsd",
    [IR_FADD] = "addps addpd",
    [IR_FSUB] = "subps subpd",
    [IR_FMUL] = "mulps mulpd",
    [IR_FDIV] = "divps divpd",
    [IR_SQRT] = "sqrtps sqrtpd",
    [IR_FLOOR] = "roundps$9 roundpd$9",
    [IR_CEIL] = "roundps$10 roundpd$10",
    [IR_FTRUNC] = "roundps$11 roundpd$11",
    [IR_ROUND_EVEN] = "roundps$8 roundpd$8",
    [IR_FMA] = "fmadd231ps fmadd231pd",
    [IR_INT_TO_FLOAT] = "cvtdq2ps",
    [IR_FLOAT_TO_INT_UNCHECKED] = "cvttps2dq",
    [SIMD_AND_NOT] = "pandn pandn pandn pandn",
    [SIMD_EQUAL] = "pcmpeqb pcmpeqw pcmpeqd pcmpeqq",
    [SIMD_GREATER] = "pcmpgtb pcmpgtw pcmpgtd pcmpgtq",
    [SIMD_FEQUAL] = "cmpps$0 cmppd$0",
    [SIMD_FLESS] = "cmpps$1 cmppd$1",
    [SIMD_FLESS_EQUAL] = "cmpps$2 cmppd$2",
    [SIMD_FLESS_OR_GREATER] = "cmpps$12 cmppd$12",
    [SIMD_FORDERED] = "cmpps$7 cmppd$7",
    [SIMD_MUL_HALVES] = "pmuludq",
    [SIMD_SHL_ALL] = "psllw pslld psllq",
    [SIMD_LSHR_ALL] = "psrlw psrld psrlq",
    [SIMD_ASHR_ALL] = "psraw psrad",
    [SIMD_PACK] = "packsswb packssdw shufps$136",
    [SIMD_INTERLEAVE_LOW] = "punpcklbw punpcklwd punpckldq punpcklqdq",
    [SIMD_INTERLEAVE_HIGH] = "punpckhbw punpckhwd punpckhdq punpckhqdq",
    [SIMD_EVENS] = "shufps$136",
    [SIMD_ODDS] = "shufps$221",
    [SIMD_REPLACE_FIRST] = "movss movsd",
    [SIMD_LOOK_UP] = "pshufb",
    [SIMD_PICK_PAIRS] = "shufps",
    [SIMD_SLIDE] = "palignr",
    [SIMD_INSERT] = "pinsrb<4 pinsrw<4 pinsrd<4 pinsrq<8",
    [SIMD_FROM_INTEGER] = "movd<4 movq<8",
    [SIMD_FROM_FLOAT] = "movaps movaps",
    [SIMD_TO_INTEGER] = "movd>4 movq>8",
    [SIMD_TO_FLOAT] = "movaps movaps",
    [SIMD_SIGN_BITS] = "pmovmskb>4 movmskps>4 movmskpd>4",
    [SIMD_ZEXT_LOW] = "pmovzxbw pmovzxwd pmovzxdq",
    [SIMD_SEXT_LOW] = "pmovsxbw pmovsxwd pmovsxdq",
    [SIMD_FLOAT_TO_DOUBLE] = "cvtps2pd",
    [SIMD_INT_TO_DOUBLE] = "cvtdq2pd",
    [SIMD_DOUBLE_TO_FLOAT] = "cvtpd2ps",
    [SIMD_DOUBLE_TO_INT] = "cvttpd2dq",
    [SIMD_SHL_BY] = "psllw pslld psllq",
    [SIMD_LSHR_BY] = "psrlw psrld psrlq",
    [SIMD_ASHR_BY] = "psraw psrad",
    [SIMD_EXTRACT] = "pextrb>4 pextrw>4 pextrd>4 pextrq>8",
    [SIMD_PICK_LOW] = "pshuflw pshufd",
    [SIMD_PICK_HIGH] = "pshufhw",
    [SIMD_SLIDE_DOWN] = "psrldq"};

static operand_text random_vector_rm(test_random *random, uint32_t size, bool in_memory,
                                     record *item) {
    x86_memory memory = random_memory(random);
    memory.base = in_memory ? memory.base : (uint8_t)random_register(random, size);
    item->uses[1] = memory.base;
    item->mode = X86_DIRECT;
    if (!in_memory) {
        return name_register(memory.base, size);
    }
    item->mode = (uint8_t)(BASE_REGISTER | X86_INDEXED | memory.shift << X86_SCALE_SHIFT);
    item->uses[2] = memory.index;
    item->offset = memory.offset;
    return name_memory(memory);
}

/* `name` starts with a mnemonic of the table. */
static void add_vector(comparison *cases, test_random *random, uint32_t entry, const char *name,
                       bool has_first, bool has_vex) {
    x86_vector_layout layout = x86_layout_of(entry);
    int length = (int)strcspn(name, " <>$");
    uint32_t number = (uint32_t)strtoul(name + length + (name[length] != 0), NULL, 10);
    uint32_t result_size = name[length] == '>' ? number : XMM;
    record item = {X86_VECTOR, IR_F128, .detail = (uint16_t)entry, .immediate = (int32_t)entry,
                   .result = random_register(random, result_size)};
    item.variant = name[length] == '$' ? 0 : (uint8_t)random_below(random, 256);
    item.uses[0] = !has_first ? 0 : has_vex ? random_register(random, XMM) : item.result;
    /* From memory, the size of a few would have to be in their name. */
    bool in_memory = layout <= X86_VECTOR_UNARY && !strstr(name, "pd2") && random_below(random, 2);
    operand_text rm =
        random_vector_rm(random, name[length] == '<' ? number : XMM, in_memory, &item);
    if (has_vex && layout == X86_VECTOR_COMMUTES && !in_memory) {
        item.uses[0] |= item.uses[1] & 8; /* else the assembler swaps them, to save a byte */
    }
    if (item.detail == X86_MOVAPS && item.result == item.uses[1]) {
        return;
    }
    char operands[128] = "";
    char *end = operands;
    if (entry & X86_TAKES_IMMEDIATE) {
        end += snprintf(end, 8, "$%u,", name[length] == '$' ? number & UINT8_MAX : item.variant);
    }
    if (layout != X86_VECTOR_BY_DIGIT) {
        end += snprintf(end, 66, "%s,", rm.text);
    }
    if (has_first && has_vex) {
        (void)snprintf(end, 10, "%.8s,", name_register(item.uses[0], XMM).text);
    }
    if (layout == X86_VECTOR_FUSED) {
        item.form = X86_FUSED_MULTIPLY_ADD;
        item.uses[2] = item.uses[0];
        item.uses[0] = item.result;
    }
    emitter emit = {.features = has_vex ? X86_AVX : 0};
    uint8_t code[MAX_RECORD_SIZE];
    comparison_add(cases, code, x86_encoders[item.form](&emit, code, &item), "%s%.*s %s%s",
                   has_vex ? "v" : "", length, name, operands,
                   name_register(item.result, result_size).text);
}

static void encodes_vector_instructions(void **state) {
    (void)state;
    comparison cases = comparison_begin("");
    test_random random = {2};
    for (uint32_t operation = 0; operation < SIMD_OPERATION_COUNT; operation++) {
        const char *name = vector_mnemonics[operation] ? vector_mnemonics[operation] : "";
        for (uint32_t size = 0; size < SIMD_SIZE_COUNT; size++) {
            uint32_t entry = x86_vector_instructions[operation][size];
            x86_vector_layout layout = x86_layout_of(entry);
            bool has_first = layout == X86_VECTOR_BY_DIGIT ||
                             (operation < SIMD_FIRST_UNARY && layout != X86_VECTOR_UNARY);
            for (uint32_t round = 0; entry && round < 12; round++) {
                assert_true(*name);
                add_vector(&cases, &random, entry, name, has_first,
                           round % 2 || (entry & (X86_NEEDS_AVX | X86_NEEDS_FMA)));
            }
            name += entry ? strcspn(name, " ") : 0;
            name += *name == ' ';
        }
        assert_string_equal(name, "");
    }
    finish(&cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_two_operands),   cmocka_unit_test(encodes_plain_records),
        cmocka_unit_test(encodes_listed_records), cmocka_unit_test(encodes_sums_of_products),
        cmocka_unit_test(encodes_branches),       cmocka_unit_test(encodes_vector_instructions)};
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
