/* RISC-V in machine mode: CSRs, and the entry code of an image. That code starts with the reset
 * routine, and uses no compressed instruction. */
#include "ir/system.h"
#include "code/boot.h"
#include "targets/riscv/assemble.h"
#include "targets/riscv/select.h"

enum csr {
    FCSR = 0x003,
    MSTATUS = 0x300,
    MTVEC = 0x305,
    MCAUSE = 0x342,
    FIRST_READ_ONLY = 0xC00,
    MHARTID = 0xF14,
    CSR_COUNT = 0x1000
};

/* clang-format off */
static const ir_special_register registers[] = {
    {"fcsr", FCSR}, {"fflags", 0x001}, {"frm", 0x002}, {"mcause", MCAUSE}, {"mcycle", 0xB00},
    {"mcycleh", 0xB80}, {"mepc", 0x341}, {"mhartid", MHARTID}, {"mie", 0x304}, {"minstret", 0xB02},
    {"minstreth", 0xB82}, {"mip", 0x344}, {"misa", 0x301}, {"mscratch", 0x340},
    {"mstatus", MSTATUS}, {"mtval", 0x343}, {"mtvec", MTVEC}, {"", 0}};
/* clang-format on */

enum instruction {
    CSRRW = RISCV_PATTERN(0x73, 1, 0),
    MRET = 0x30200073,
    WFI = 0x10500073
};

void riscv_select_system(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t number = instruction->b << 20;
    if (instruction->opcode == IR_READ_REGISTER) {
        riscv_registers(select, RISCV_CSRRS | number, result, 0, 0);
    } else if (instruction->opcode == IR_WRITE_REGISTER) {
        riscv_registers(select, CSRRW | number, 0, riscv_use(select, instruction->a), 0);
    } else {
        riscv_registers(select, WFI, 0, 0, 0);
    }
}

enum label {
    HAS_STACK = BOOT_ROUTINE_COUNT,
    PARK,
    FAULT,
    INTERRUPT,
    HANDLERS,
    VECTORS
};

enum {
    INTERRUPT_COUNT = 32,
    VECTORS_ALIGNMENT = 256, /* some chips ask this much, and have only the vectored mode */
    VECTORED = 1,
    FLOATS_ON = 1 << 13,
    FINISHER = 0x100000, /* the devices of the emulator's board */
    FINISH_WITH_STATUS = 0x3333,
    UART = 0x10000000,
    UART_STATUS = 5,
    UART_IS_EMPTY = 0x20
};

typedef struct assembler {
    boot_plan *plan;
    uint8_t *first, *next;
} assembler;

static void put(assembler *as, uint32_t pattern, uint32_t result, uint32_t left, int32_t constant) {
    as->next = put_32(as->next, pattern | riscv_rd(result) | riscv_rs1(left) |
                                    riscv_low_i((uint32_t)constant));
}

static void put_constant(assembler *as, uint32_t result, uint32_t value) {
    put(as, RISCV_LUI | riscv_high(value), result, 0, 0);
    put(as, RISCV_ADDI, result, result, (int32_t)value);
}

static void put_access(assembler *as, uint32_t pattern, uint32_t value, uint32_t base,
                       uint32_t offset) {
    if (riscv_is_store(pattern)) {
        put(as, pattern | riscv_rs2(value) | riscv_low_s(offset), 0, base, 0);
    } else {
        put(as, pattern, value, base, (int32_t)offset);
    }
}

/* `test` is 0 for a jump, else a branch without its distance. */
static void put_branch(assembler *as, uint32_t test, uint32_t offset) {
    riscv_write_branch(as->next, test ? RISCV_PLAIN_BRANCH : RISCV_JUMP, test,
                       (int32_t)(as->first + offset - as->next));
    as->next += 4;
}

static uint32_t test_of(riscv_condition condition, uint32_t left, uint32_t right) {
    return RISCV_BRANCH_OPCODE | condition << 12 | riscv_rs1(left) | riscv_rs2(right);
}

static uint32_t here(const assembler *as) {
    return (uint32_t)(as->next - as->first);
}

static void put_reset(assembler *as) {
    boot_plan *plan = as->plan;
    put(as, RISCV_CSRRCI | RISCV_MSTATUS_MIE << 15, 0, 0, MSTATUS);
    put_constant(as, RISCV_T0, plan->origin + plan->labels[VECTORS] + VECTORED);
    put(as, CSRRW, 0, RISCV_T0, MTVEC);
    if (riscv_float_size(plan->features)) {
        put_constant(as, RISCV_T0, FLOATS_ON);
        put(as, RISCV_CSRRS, 0, RISCV_T0, MSTATUS);
        put(as, CSRRW, 0, 0, FCSR);
    }
    put(as, RISCV_CSRRS, RISCV_A0, 0, MHARTID);
    put(as, RISCV_SLTIU, RISCV_T0, RISCV_A0, (int32_t)plan->core_count);
    put_branch(as, test_of(RISCV_EQ, RISCV_T0, 0), plan->labels[PARK]);
    put_constant(as, RISCV_SP, plan->stack_top);
    put_constant(as, RISCV_T0, plan->stack_stride);
    put(as, RISCV_ADDI, RISCV_T1, RISCV_A0, 0);
    uint32_t again = here(as);
    put_branch(as, test_of(RISCV_EQ, RISCV_T1, 0), plan->labels[HAS_STACK]);
    put(as, RISCV_SUB | riscv_rs2(RISCV_T0), RISCV_SP, RISCV_SP, 0);
    put(as, RISCV_ADDI, RISCV_T1, RISCV_T1, -1);
    put_branch(as, 0, again);
    plan->labels[HAS_STACK] = here(as);
    put(as, RISCV_ADDI, RISCV_TP, RISCV_SP, 0);
    put(as, RISCV_ADDI, RISCV_A1, RISCV_SP, 0);
    put_constant(as, RISCV_T0, plan->start);
    put(as, RISCV_JALR, RISCV_RA, RISCV_T0, 0);
}

static void put_exit(assembler *as) {
    as->plan->labels[BOOT_EXIT] = here(as);
    put(as, RISCV_CSRRCI | RISCV_MSTATUS_MIE << 15, 0, 0, MSTATUS);
    if (as->plan->is_emulated) {
        put(as, RISCV_SLLI, RISCV_A0, RISCV_A0, 16);
        put_constant(as, RISCV_T0, FINISH_WITH_STATUS);
        put(as, RISCV_OR | riscv_rs2(RISCV_T0), RISCV_A0, RISCV_A0, 0);
        put_constant(as, RISCV_T0, FINISHER);
        put_access(as, riscv_sized(RISCV_STORE, 4), RISCV_A0, RISCV_T0, 0);
    }
    as->plan->labels[PARK] = here(as);
    put(as, WFI, 0, 0, 0);
    put_branch(as, 0, as->plan->labels[PARK]);
}

static void put_putchar(assembler *as) {
    as->plan->labels[BOOT_PUTCHAR] = here(as);
    put_constant(as, RISCV_T0, UART);
    uint32_t again = here(as);
    put_access(as, RISCV_LOAD, RISCV_T1, RISCV_T0, UART_STATUS);
    put(as, RISCV_ANDI, RISCV_T1, RISCV_T1, UART_IS_EMPTY);
    put_branch(as, test_of(RISCV_EQ, RISCV_T1, 0), again);
    put_access(as, RISCV_STORE, RISCV_A0, RISCV_T0, 0);
    put(as, RISCV_JALR, 0, RISCV_RA, 0);
}

/* Stores or loads what a call may change. How many floats that is depends on the ABI, so it takes
 * them all. */
static void put_state(assembler *as, uint32_t pattern) {
    uint32_t float_size = riscv_float_size(as->plan->features), offset = 0;
    for (uint32_t number = RISCV_A5; number < RISCV_REGISTER_COUNT; number++) {
        if (number < RISCV_S0 || number == RISCV_T6 || number == RISCV_RA) {
            put_access(as, riscv_sized(pattern, 4), number, RISCV_SP, offset);
            offset += 4;
        } else if (number >= RISCV_FA5 && float_size) {
            put_access(as, riscv_sized(pattern | RISCV_FLOAT_ACCESS, float_size), number, RISCV_SP,
                       offset);
            offset += float_size;
        }
    }
}

static void put_interrupt(assembler *as) {
    boot_plan *plan = as->plan;
    int32_t frame_size = 16 * 4 + 32 * (int32_t)riscv_float_size(plan->features);
    plan->labels[INTERRUPT] = here(as);
    put(as, RISCV_ADDI, RISCV_SP, RISCV_SP, -frame_size);
    put_state(as, RISCV_STORE);
    put(as, RISCV_CSRRS, RISCV_A0, 0, MCAUSE);
    put(as, RISCV_ANDI, RISCV_A0, RISCV_A0, INTERRUPT_COUNT - 1);
    put(as, RISCV_SLLI, RISCV_T0, RISCV_A0, 2);
    put_constant(as, RISCV_T1, plan->origin + plan->labels[HANDLERS]);
    put(as, RISCV_ADD | riscv_rs2(RISCV_T1), RISCV_T0, RISCV_T0, 0);
    put_access(as, riscv_sized(RISCV_LOAD, 4), RISCV_T0, RISCV_T0, 0);
    put(as, RISCV_JALR, RISCV_RA, RISCV_T0, 0);
    put_state(as, RISCV_LOAD);
    if (plan->features & RISCV_A) {
        /* The handler's plain stores need not break a reservation, but any sc does. */
        put(as, riscv_atomic_pattern(RISCV_SC, 4), 0, RISCV_SP, 0);
    }
    put(as, RISCV_ADDI, RISCV_SP, RISCV_SP, frame_size);
    put(as, MRET, 0, 0, 0);
}

/* The stack may be the cause, and nothing returns, so it starts again from the top. */
static void put_fault(assembler *as) {
    as->plan->labels[FAULT] = here(as);
    put(as, RISCV_ADDI, RISCV_SP, RISCV_TP, 0);
    put(as, RISCV_CSRRS, RISCV_A0, 0, MCAUSE);
    put_constant(as, RISCV_T0, as->plan->fault);
    put(as, RISCV_JALR, RISCV_RA, RISCV_T0, 0);
}

static uint32_t write_entry(boot_plan *plan, uint8_t code[BOOT_MAX_SIZE]) {
    assembler as = {plan, code, code};
    plan->alignment = VECTORS_ALIGNMENT;
    put_reset(&as);
    put_exit(&as);
    if (plan->is_emulated) {
        put_putchar(&as);
    }
    put_interrupt(&as);
    put_fault(&as);
    plan->labels[HANDLERS] = here(&as);
    for (uint32_t i = 0; i < INTERRUPT_COUNT; i++) {
        as.next = put_32(as.next, plan->handlers[i] ? plan->handlers[i] : plan->fault);
    }
    plan->labels[VECTORS] = (uint32_t)align_up(here(&as), VECTORS_ALIGNMENT);
    as.next = code + plan->labels[VECTORS];
    for (uint32_t i = 0; i < INTERRUPT_COUNT; i++) {
        put_branch(&as, 0, plan->labels[i ? INTERRUPT : FAULT]);
    }
    return here(&as);
}

#define EMULATOR "qemu-system-riscv32 -M virt -bios none -display none -serial stdio -kernel IMAGE"

static const char *emulator_command(uint64_t features) {
    return features & (RISCV_A | RISCV_F | RISCV_D) ? EMULATOR " -smp 2"
                                                    : EMULATOR " -cpu rv32,a=false,f=false,d=false";
}

static const boot riscv_boot = {
    .write_entry = write_entry,
    .mask_register = MSTATUS,
    .mask_clear = RISCV_MSTATUS_MIE,
    .max_cores = 64,
    .multicore_features = RISCV_A,
    .emulated_regions = {BOOT_FLASH(0x80000000, 16 << 20), BOOT_RAM(0x81000000, 64 << 20)},
    .emulator_command = emulator_command,
};

/* Vector 0 is that of exceptions. */
const ir_system riscv_system = {registers, CSR_COUNT,       FIRST_READ_ONLY,
                                1,         INTERRUPT_COUNT, &riscv_boot};
