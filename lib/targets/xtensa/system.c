/* Xtensa without an operating system: special registers, and the entry code of an image.
 *
 * That code starts with a jump over its literals, and ends with the vectors, at
 * VECTORS. Registers here have the hardware's numbers. */
#include "ir/system.h"
#include "code/boot.h"
#include "support/little_endian.h"
#include "targets/xtensa/encode.h"
#include "targets/xtensa/select.h"

enum special_register {
    SAR = 3,
    BR = 4,
    WINDOWBASE = 72,
    WINDOWSTART = 73,
    EPC1 = 177,
    EXCSAVE1 = 209,
    INTERRUPT = 226,
    INTENABLE = 228,
    VECBASE = 231,
    EXCCAUSE = 232,
    PRID = 235
};

/* clang-format off */
static const ir_special_register registers[] = {
    {"atomctl", 99}, {"ccompare0", 240}, {"ccompare1", 241}, {"ccompare2", 242}, {"ccount", 234},
    {"cpenable", 224}, {"depc", 192}, {"epc1", EPC1}, {"exccause", EXCCAUSE}, {"excvaddr", 238},
    {"intclear", 227}, {"intenable", INTENABLE}, {"interrupt", INTERRUPT}, {"intset", INTERRUPT},
    {"misc0", 244}, {"misc1", 245}, {"prid", PRID}, {"ps", XT_PS}, {"vecbase", VECBASE}, {"", 0}};
/* clang-format on */

void xtensa_select_system(selector *select, const ir_instruction *instruction, vreg result) {
    if (instruction->opcode == IR_WAIT) {
        xtensa_emit(select, XTENSA_SYSTEM, XT_WAITI, 0, 0, 0);
        return;
    }
    bool reads = instruction->opcode == IR_READ_REGISTER;
    vreg value = reads ? 0 : select_use(select, instruction->a);
    result = reads ? select_result_or_temporary(select, result, IR_U32) : 0;
    xtensa_emit(select, XTENSA_SYSTEM, reads ? XT_RSR : XT_WSR, result, value, 0)->immediate =
        (int32_t)instruction->b;
}

uint8_t *xtensa_encode_system(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    if (item->detail == XT_WAITI) {
        return xtensa_put(code, XT_WAITI, 0, 0, 0);
    }
    bool reads = item->detail == XT_RSR;
    code = xtensa_put(code, item->detail, hardware(reads ? item->result : item->uses[0]),
                      (uint32_t)item->immediate, 0);
    return reads ? code : xtensa_put(code, XT_RSYNC, 0, 0, 0);
}

/* Instructions that only the entry code has. */
enum instruction {
    CALLX4 = 0x0000D0,
    L32E = 0x090000,
    S32E = 0x490000,
    RFE = 0x003000,
    RFWO = 0x003400,
    RFWU = 0x003500,
    ROTW_BACK = 0x4080F0,
    SIMCALL = 0x005100,
    WUR_THREADPTR = 0xF3E700,
    MULUH_TOP = 0xA2, /* the last byte; that of MULSH has bit 4 too */
    SIGNED_PRODUCT_BIT = 4
};

enum label {
    STOP = BOOT_ROUTINE_COUNT, /* with the status in a2 */
    PARK,
    EXCEPTION,
    MOVED_STACK,
    DISPATCH,
    RESUME,
    TRAMPOLINE
};

/* Offsets in the entry code. */
enum place {
    LITERAL_VECTORS = 4,
    LITERAL_STACK_TOP = 8,
    LITERAL_STRIDE = 12,
    LITERAL_START = 16,
    LITERAL_STATE = 20,
    LITERAL_TRAMPOLINE = 24,
    LITERAL_HANDLERS = 28,
    LITERAL_FAULT = 32,
    HANDLERS = 36,
    VECTORS = 1024,
    VECTOR_SIZE = 64,
    KERNEL_VECTOR = 12,
    USER_VECTOR = 13,
    VECTOR_COUNT = 16
};

enum {
    INTERRUPT_COUNT = 32,
    CAUSE_INTERRUPT = 4,
    CAUSE_ALLOCA = 5,
    PS_ALL_LEVELS = 15,
    PS_USER = 1 << 5,
    PS_OLD_WINDOW_SHIFT = 8,
    PS_WINDOWS = 1 << 18,
    PRID_SECOND_CORE_BIT = 13, /* the chips' cores are 0xCDCD and 0xABAB */
    SIMCALL_EXIT = 1,
    SIMCALL_WRITE = 4,
    STATUS_LOST = 99,
    /* An exception's frame. Its top 32 bytes are for spilled windows. */
    SAVED_SPECIALS = 64,
    SAVED_PC = SAVED_SPECIALS + 4,
    SAVED_FLOATS = 96,
    FRAME_SIZE = 256
};

typedef struct assembler {
    boot_plan *plan;
    uint8_t *first, *next;
    bool is_windowed;
} assembler;

static void put(assembler *as, xtensa_opcode opcode, uint32_t x, uint32_t y, int32_t z) {
    as->next = xtensa_put(as->next, opcode, x, y, z);
}

static void put_bits(assembler *as, uint32_t bits) {
    as->next = store_little_endian(as->next, bits, 3);
}

/* An instruction that refers to `offset`. */
static void put_to(assembler *as, xtensa_opcode opcode, uint32_t x, uint32_t y, uint32_t offset) {
    put(as, opcode, x, y, (int32_t)(as->first + offset - as->next));
}

static void put_jump(assembler *as, uint32_t label) {
    put_to(as, XT_J, 0, 0, as->plan->labels[label]);
}

static void mark(assembler *as, uint32_t label) {
    as->plan->labels[label] = (uint32_t)(as->next - as->first);
}

static void begin_function(assembler *as, uint32_t label, uint32_t frame_size) {
    as->next += -(as->next - as->first) & 3;
    mark(as, label);
    if (as->is_windowed) {
        put(as, XT_ENTRY, SP, frame_size, 0);
    }
}

static void put_literals(assembler *as) {
    const boot_plan *plan = as->plan;
    const uint32_t literals[] = {plan->origin + VECTORS,
                                 plan->stack_top,
                                 plan->stack_stride,
                                 plan->start,
                                 PS_USER | (as->is_windowed ? PS_WINDOWS : 0),
                                 plan->origin + plan->labels[TRAMPOLINE],
                                 plan->origin + HANDLERS,
                                 plan->fault};
    as->next = as->first + LITERAL_VECTORS;
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        as->next = put_32(as->next, literals[i]);
    }
    for (size_t i = 0; i < INTERRUPT_COUNT; i++) {
        as->next = put_32(as->next, plan->handlers[i] ? plan->handlers[i] : plan->fault);
    }
}

static void put_reset(assembler *as) {
    const boot_plan *plan = as->plan;
    xtensa_put(as->first, XT_J, 0, 0, (int32_t)(as->next - as->first));
    put(as, XT_MOVI, 2, 0, 1);
    put(as, XT_MOVI, 3, 0, 0);
    put(as, XT_WSR, 3, INTENABLE, 0);
    put(as, XT_WSR, 2, WINDOWSTART, 0);
    put(as, XT_WSR, 3, WINDOWBASE, 0);
    put(as, XT_RSYNC, 0, 0, 0);
    put_to(as, XT_L32R, 2, 0, LITERAL_VECTORS);
    put(as, XT_WSR, 2, VECBASE, 0);
    put_to(as, XT_L32R, 2, 0, LITERAL_STATE);
    put(as, XT_WSR, 2, XT_PS, 0);
    put(as, XT_RSYNC, 0, 0, 0);

    uint32_t core = as->is_windowed ? 10 : 2, block = core + 1;
    put(as, XT_MOVI, core, 0, 0);
    if (plan->is_emulated) {
        put(as, XT_RSR, core, PRID, 0);
    } else if (plan->core_count > 1) {
        put(as, XT_RSR, core, PRID, 0);
        put(as, XT_EXTUI, core, core, xtensa_field(PRID_SECOND_CORE_BIT, 1));
    }
    put_to(as, XT_BGEI, core, plan->core_count, plan->labels[PARK]);
    put_to(as, XT_L32R, 4, 0, LITERAL_STRIDE);
    put(as, XT_MULL, 4, 4, (int32_t)core);
    put_to(as, XT_L32R, block, 0, LITERAL_STACK_TOP);
    put(as, XT_SUB, block, block, 4);
    put_bits(as, WUR_THREADPTR | block << 4);
    /* A spill of the outermost window looks for its caller's stack pointer. */
    put(as, XT_ADDI, SP, block, -32);
    put(as, XT_ADDI, 4, SP, -12);
    put(as, XT_S32I, block, 4, 0);
    put(as, XT_MOVI, A0, 0, 0);
    put_to(as, XT_L32R, 4, 0, LITERAL_START);
    put(as, as->is_windowed ? XT_CALLX8 : XT_CALLX0, 4, 0, 0);
}

static void put_exit(assembler *as) {
    begin_function(as, BOOT_EXIT, 32);
    mark(as, STOP);
    if (as->plan->is_emulated) {
        put(as, XT_MOV_N, 3, 2, 0);
        put(as, XT_MOVI, 2, 0, SIMCALL_EXIT);
        put_bits(as, SIMCALL);
    }
    mark(as, PARK);
    put(as, XT_WAITI, PS_ALL_LEVELS, 0, 0);
    put_jump(as, PARK);
}

static void put_putchar(assembler *as) {
    int32_t room = as->is_windowed ? 0 : 16;
    begin_function(as, BOOT_PUTCHAR, 32);
    if (room) {
        put(as, XT_ADDI, SP, SP, -room);
    }
    put(as, XT_S32I, 2, SP, 0);
    put(as, XT_MOVI, 2, 0, SIMCALL_WRITE);
    put(as, XT_MOVI, 3, 0, 1);
    put(as, XT_MOV_N, 4, SP, 0);
    put(as, XT_MOVI, 5, 0, 1);
    put_bits(as, SIMCALL);
    put(as, XT_L8UI, 2, SP, 0);
    if (room) {
        put(as, XT_ADDI, SP, SP, room);
    }
    put(as, as->is_windowed ? XT_RETW_N : XT_RET_N, 0, 0, 0);
}

static void put_spill(assembler *as, uint32_t opcode, uint32_t reg, uint32_t base, int32_t offset) {
    put_bits(as, opcode | (uint32_t)(offset + 64) / 4 << 12 | base << 8 | reg << 4);
}

/* Spills or reloads a window of `size` registers. a0 to a3 lie just below the callee's stack
 * pointer, and the rest below the 16 bytes that end at the caller's. */
static void put_window_handler(assembler *as, uint32_t size, bool reloads) {
    uint32_t opcode = reloads ? L32E : S32E, base = reloads ? size - 1 : A0;
    for (int32_t reg = 0; reg < 4; reg++) {
        put_spill(as, opcode, (uint32_t)reg, size + SP, 4 * reg - 16);
    }
    if (size > 4) {
        put_spill(as, L32E, base, SP, -12);
    }
    for (int32_t reg = 4; reg < (int32_t)size; reg++) {
        put_spill(as, opcode, (uint32_t)reg, base, 4 * (reg - (int32_t)size) - 16);
    }
    put_bits(as, reloads ? RFWU : RFWO);
}

/* A double exception, or an interrupt above level 1, stops the program. */
static void put_vectors(assembler *as) {
    for (size_t i = 0; i < VECTOR_COUNT; i++) {
        as->next = as->first + VECTORS + i * VECTOR_SIZE;
        if (i < 6) {
            put_window_handler(as, 4 + (uint32_t)i / 2 * 4, i % 2);
        } else if (i == KERNEL_VECTOR || i == USER_VECTOR) {
            put(as, XT_WSR, A0, EXCSAVE1, 0);
            put_jump(as, EXCEPTION);
        } else {
            put(as, XT_MOVI, 2, 0, STATUS_LOST);
            put_jump(as, STOP);
        }
    }
}

/* MOVSP found its caller spilled. This turns back to the caller's window and goes on as an
 * underflow, which returns to the MOVSP. */
static void put_moved_stack(assembler *as) {
    mark(as, MOVED_STACK);
    put(as, XT_RSR, A0, WINDOWBASE, 0);
    put_bits(as, ROTW_BACK);
    put(as, XT_RSR, 2, XT_PS, 0);
    put(as, XT_EXTUI, 3, 2, xtensa_field(PS_OLD_WINDOW_SHIFT, 4));
    put(as, XT_XOR, 3, 3, 4);
    put(as, XT_RSR, 4, EXCSAVE1, 0);
    put(as, XT_SLLI, 3, 3, PS_OLD_WINDOW_SHIFT);
    put(as, XT_XOR, 2, 2, 3);
    put(as, XT_WSR, 2, XT_PS, 0);
    put(as, XT_RSYNC, 0, 0, 0);
    /* The top bits of the return address give the size of the call. */
    for (uint32_t step = 0; step < 3; step++) {
        if (step < 2) {
            put(as, XT_BBSI, 4 + 4 * step, 31 - step, 6);
        }
        put_to(as, XT_J, 0, 0, VECTORS + (2 * step + 1) * VECTOR_SIZE);
        if (step < 2) {
            put_bits(as, ROTW_BACK);
        }
    }
}

/* Saves or restores all but a0 to a15, through a2, in the frame at a0. */
static void put_state(assembler *as, bool restores) {
    uint64_t features = as->plan->features;
    const uint8_t specials[] = {XT_PS, EPC1, SAR, features & XTENSA_S32C1I ? XT_SCOMPARE1 : 0,
                                features & XTENSA_FP ? BR : 0};
    for (int32_t i = 0; i < (int32_t)COUNT_OF(specials); i++) {
        if (specials[i] && restores) {
            put(as, XT_L32I, 2, A0, SAVED_SPECIALS + 4 * i);
            put(as, XT_WSR, 2, specials[i], 0);
            put(as, XT_RSYNC, 0, 0, 0);
        } else if (specials[i]) {
            put(as, XT_RSR, 2, specials[i], 0);
            put(as, XT_S32I, 2, A0, SAVED_SPECIALS + 4 * i);
        }
    }
    for (int32_t i = 0; features & XTENSA_FP && i < 16; i++) {
        put(as, restores ? XT_LSI : XT_SSI, (uint32_t)i, A0, SAVED_FLOATS + 4 * i);
    }
}

/* No core of the emulator's has MULUH or MULSH, so the illegal instruction is done here, on the
 * saved registers. Writing a15 spills any older window that the result may land in. */
static void put_high_product(assembler *as) {
    enum {
        HALF = 16 << 8 /* as a width in xtensa_field() */
    };
    static const struct {
        uint8_t opcode, x, y;
        int16_t z;
    } steps[] = {{XT_ADDI, 3, 3, 3},
                 {XT_S32I, 3, A0, SAVED_PC},
                 {XT_SRLI, 3, 4, 4},
                 {XT_ADDX4, 3, 3, A0},
                 {XT_L32I, 3, 3, 0},
                 {XT_EXTUI, 2, 5, 4 << 8},
                 {XT_ADDX4, 2, 2, A0},
                 {XT_L32I, 2, 2, 0},
                 {XT_SRLI, 5, 5, 4},
                 {XT_ADDX4, 5, 5, A0},
                 /* a15 = what a signed product has less */
                 {XT_SRAI, 15, 2, 31},
                 {XT_AND, 15, 15, 3},
                 {XT_SRAI, 7, 3, 31},
                 {XT_AND, 7, 7, 2},
                 {XT_ADD_N, 15, 15, 7},
                 {XT_EXTUI, 6, 6, 1 << 8 | 4},
                 {XT_MULL, 15, 15, 6},
                 /* The halves: a2:a6 times a3:a7. */
                 {XT_EXTUI, 6, 2, HALF},
                 {XT_EXTUI, 2, 2, HALF | 16},
                 {XT_EXTUI, 7, 3, HALF},
                 {XT_EXTUI, 3, 3, HALF | 16},
                 {XT_MULL, 8, 6, 7},
                 {XT_EXTUI, 8, 8, HALF | 16},
                 {XT_MULL, 7, 2, 7},
                 {XT_ADD_N, 8, 8, 7},
                 {XT_MULL, 6, 6, 3},
                 {XT_EXTUI, 7, 8, HALF},
                 {XT_ADD_N, 6, 6, 7},
                 {XT_EXTUI, 8, 8, HALF | 16},
                 {XT_EXTUI, 6, 6, HALF | 16},
                 {XT_MULL, 2, 2, 3},
                 {XT_ADD_N, 2, 2, 8},
                 {XT_ADD_N, 2, 2, 6},
                 {XT_SUB, 2, 2, 15},
                 {XT_S32I, 2, 5, 0}};
    uint32_t dispatch = as->plan->labels[DISPATCH];
    put_to(as, XT_BNEZ, 2, 0, dispatch);
    put(as, XT_L32I, 3, A0, SAVED_PC);
    for (int32_t i = 0; i < 3; i++) {
        put(as, XT_L8UI, 4 + (uint32_t)i, 3, i);
    }
    put(as, XT_MOVI, 7, 0, 0xFF ^ 1 << SIGNED_PRODUCT_BIT);
    put(as, XT_AND, 7, 7, 6);
    put(as, XT_MOVI, 8, 0, MULUH_TOP);
    put(as, XT_XOR, 7, 7, 8);
    put(as, XT_EXTUI, 8, 4, xtensa_field(0, 4));
    put(as, XT_OR, 7, 7, 8);
    put_to(as, XT_BNEZ, 7, 0, dispatch);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        put(as, steps[i].opcode, steps[i].x, steps[i].y, steps[i].z);
    }
    put_jump(as, RESUME);
}

/* With the cause in a2, calls the fault routine or the handler of the highest pending interrupt.
 * A windowed function has room for a CALL4 at any point, as long as its stack pointer stays. */
static void put_dispatch(assembler *as) {
    mark(as, DISPATCH);
    put_to(as, XT_L32R, 7, 0, LITERAL_FAULT);
    uint8_t *skip = as->next;
    as->next += xtensa_size_of(XT_BNEI);
    put(as, XT_RSR, 3, INTERRUPT, 0);
    put(as, XT_RSR, 4, INTENABLE, 0);
    put(as, XT_AND, 3, 3, 4);
    put_to(as, XT_BEQZ, 3, 0, as->plan->labels[RESUME]);
    put(as, XT_NSAU, 3, 3, 0);
    put(as, XT_NEG, 3, 3, 0);
    put_to(as, XT_L32R, 4, 0, LITERAL_HANDLERS);
    put(as, XT_ADDX4, 4, 3, 4);
    put(as, XT_L32I, 7, 4, 4 * (INTERRUPT_COUNT - 1));
    xtensa_put(skip, XT_BNEI, 2, CAUSE_INTERRUPT, (int32_t)(as->next - skip));
    if (as->is_windowed) {
        put(as, XT_MOV_N, 6, 2, 0);
        put_to(as, XT_L32R, 3, 0, LITERAL_TRAMPOLINE);
        put_bits(as, CALLX4 | 3 << 8);
    } else {
        put(as, XT_MOV_N, SP, A0, 0);
        put(as, XT_CALLX0, 7, 0, 0);
        put(as, XT_MOV_N, A0, SP, 0);
    }
}

/* The old a0 is in EXCSAVE1. Handlers run with every interrupt masked. */
static void put_exception(assembler *as) {
    const boot_plan *plan = as->plan;
    mark(as, EXCEPTION);
    if (as->is_windowed) {
        put(as, XT_RSR, A0, EXCCAUSE, 0);
        put_to(as, XT_BEQI, A0, CAUSE_ALLOCA, plan->labels[MOVED_STACK]);
    }
    put(as, XT_ADDMI, A0, SP, -FRAME_SIZE);
    for (int32_t reg = SP; reg < 16; reg++) {
        put(as, XT_S32I_N, (uint32_t)reg, A0, 4 * reg);
    }
    put(as, XT_RSR, 2, EXCSAVE1, 0);
    put(as, XT_S32I_N, 2, A0, 0);
    put_state(as, false);
    put(as, XT_RSR, 2, EXCCAUSE, 0);
    put_to(as, XT_L32R, 3, 0, LITERAL_STATE);
    put(as, XT_ADDI, 3, 3, PS_ALL_LEVELS);
    put(as, XT_WSR, 3, XT_PS, 0);
    put(as, XT_RSYNC, 0, 0, 0);
    if (plan->is_emulated && plan->features & XTENSA_MUL32_HIGH) {
        put_high_product(as);
    }
    put_dispatch(as);
    mark(as, RESUME);
    put_state(as, true);
    for (int32_t reg = 15; reg >= A0; reg--) {
        put(as, XT_L32I_N, (uint32_t)reg, A0, 4 * reg);
    }
    put_bits(as, RFE);
    if (as->is_windowed) {
        begin_function(as, TRAMPOLINE, FRAME_SIZE);
        put(as, XT_MOV_N, 10, 2, 0);
        put(as, XT_CALLX8, 3, 0, 0);
        put(as, XT_RETW_N, 0, 0, 0);
    }
}

static uint32_t write_entry(boot_plan *plan, uint8_t code[BOOT_MAX_SIZE]) {
    assembler as = {plan, code, code, !(plan->features & XTENSA_CALL0)};
    plan->alignment = VECTORS;
    /* A windowed return keeps the top two bits of the program counter. */
    plan->shared_bits = as.is_windowed ? UINT32_C(3) << 30 : 0;
    put_literals(&as);
    put_reset(&as);
    put_exit(&as);
    if (plan->is_emulated) {
        put_putchar(&as);
    }
    put_moved_stack(&as);
    put_exception(&as);
    put_vectors(&as);
    return (uint32_t)(as.next - code);
}

/* An image for one core parks the second. */
static const char *emulator_command(uint64_t features) {
    (void)features;
    return "qemu-system-xtensa -M sim -cpu de233_fpu -smp 2 -display none -semihosting"
           " -device loader,file=IMAGE,cpu-num=0 -device loader,file=IMAGE,cpu-num=1";
}

/* S32C1I traps on memory whose field of ATOMCTL is 0, and 1 suits every kind. */
static const boot xtensa_boot = {
    .write_entry = write_entry,
    .settings = {{"cpenable", 1, XTENSA_FP}, {"atomctl", 0x15, XTENSA_S32C1I}},
    .mask_register = XT_PS,
    .mask_set = PS_ALL_LEVELS,
    .max_cores = 2,
    .multicore_features = XTENSA_S32C1I,
    .emulated_regions = {BOOT_FLASH(0x100000, 15 << 20), BOOT_RAM(0x1000000, 64 << 20)},
    .emulator_command = emulator_command,
};

const ir_system xtensa_system = {registers, 256, 256, 0, INTERRUPT_COUNT, &xtensa_boot};
