/* Cortex-M: special registers, and the entry code of an image. That code starts with the vector
 * table. The processor itself saves the interrupted state, so the table names handlers directly. */
#include "ir/system.h"
#include "code/boot.h"
#include "targets/arm/select.h"

enum special_register {
    IPSR = 5,
    PRIMASK = 16
};

/* clang-format off */
static const ir_special_register registers[] = {
    {"apsr", 0}, {"basepri", 17}, {"basepri_max", 18}, {"control", 20}, {"faultmask", 19},
    {"ipsr", IPSR}, {"msp", 8}, {"primask", PRIMASK}, {"psp", 9}, {"xpsr", 3}, {"", 0}};
/* clang-format on */

#define MRS 0xF3EF8000U
#define MSR 0xF3808800U
#define DSB 0xF3BF8F4FU
#define ISB 0xF3BF8F6FU
#define VECTOR_TABLE_OFFSET 0xE000ED08U
#define COPROCESSOR_ACCESS 0xE000ED88U

enum {
    CPSID_I = 0xB672,
    HOST_CALL = 0xBEAB,
    WFI = 0xBF30,
    JUMP_BACK_ONE = 0xE7FD,
    FLOATS_ON = 15 << 20,
    FIRST_EXCEPTION = 2,
    FEWEST_VECTORS = 64,
    UNHANDLED = BOOT_ROUTINE_COUNT /* a label */
};

enum semihosting {
    HOST_OPEN = 1,
    HOST_CLOSE = 2,
    HOST_WRITE = 5,
    HOST_EXIT_WITH_STATUS = 0x20,
    HOST_APPLICATION_EXIT = 0x20026,
    HOST_FOR_WRITING = 4,
    HOST_CONSOLE = ':' | 't' << 8 | 't' << 16
};

void arm_select_system(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = instruction->opcode == IR_WRITE_REGISTER ? select_use(select, instruction->a) : 0;
    if (instruction->opcode == IR_READ_REGISTER) {
        result = select_result_or_temporary(select, result, IR_U32);
    }
    arm_emit(select, ARM_SYSTEM, IR_U32, result, instruction->b, value, 0)->detail =
        instruction->opcode;
}

uint8_t *arm_encode_system(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    uint32_t number = (uint32_t)item->immediate;
    if (item->detail == IR_READ_REGISTER) {
        return thumb_wide(code, MRS | item->result << 8 | number);
    }
    return item->detail == IR_WAIT
               ? put_16(thumb_wide(code, DSB), WFI)
               : thumb_wide(thumb_wide(code, MSR | item->uses[0] << 16 | number), ISB);
}

/* Of a fixed size, unlike thumb_constant(). */
static uint8_t *put_address(uint8_t *code, uint32_t to, uint32_t value) {
    return thumb_move_half(thumb_move_half(code, THUMB_MOVW, to, value), THUMB_MOVT, to,
                           value >> 16);
}

static uint8_t *put_poke(uint8_t *code, uint32_t where, uint32_t value) {
    return thumb_memory(put_address(put_address(code, 0, value), 1, where), THUMB_WORD, 0, 1, 0);
}

static uint8_t *put_go(uint8_t *code, uint32_t function) {
    return thumb_high(put_address(code, 2, function), THUMB_BX, 0, 2);
}

/* It sets the stack and the table too, for a loader that only jumps here. */
static uint8_t *put_reset(const boot_plan *plan, uint8_t *code) {
    code = put_poke(code, VECTOR_TABLE_OFFSET, plan->origin);
    if (plan->features & ARM_SINGLES) {
        code = put_poke(code, COPROCESSOR_ACCESS, FLOATS_ON);
    }
    code = thumb_wide(thumb_wide(code, DSB), ISB);
    code = thumb_move(put_address(code, 1, plan->stack_top), ARM_SP, 1);
    return put_go(thumb_constant(code, 0, 0), plan->start);
}

/* Its arguments are on top of the stack. */
static uint8_t *put_host_call(uint8_t *code, uint32_t operation) {
    return put_16(thumb_move(thumb_constant(code, 0, operation), 1, ARM_SP), HOST_CALL);
}

static uint8_t *put_exit(const boot_plan *plan, uint8_t *code) {
    code = put_16(code, CPSID_I);
    if (plan->is_emulated) {
        code = thumb_constant(thumb_move(code, 1, 0), 0, HOST_APPLICATION_EXIT);
        code = put_host_call(thumb_push(code, 3), HOST_EXIT_WITH_STATUS);
    }
    return put_16(put_16(code, WFI), JUMP_BACK_ONE);
}

/* The call that writes a character goes to standard error, so this opens the console instead. */
static uint8_t *put_putchar(uint8_t *code) {
    code = thumb_move(thumb_push(thumb_constant(code, 1, HOST_CONSOLE), 3), 3, ARM_SP);
    code = thumb_constant(thumb_add(code, 0, 3, 4), 1, HOST_FOR_WRITING);
    code = put_host_call(thumb_push(thumb_constant(code, 2, sizeof ":tt" - 1), 7), HOST_OPEN);
    code = thumb_push(thumb_constant(thumb_move(code, 1, 3), 2, 1), 7);
    code = put_host_call(put_host_call(code, HOST_WRITE), HOST_CLOSE);
    return thumb_high(thumb_pop(thumb_move(code, ARM_SP, 3), 3), THUMB_BX, 0, ARM_LR);
}

static uint32_t write_entry(boot_plan *plan, uint8_t first[BOOT_MAX_SIZE]) {
    uint32_t *labels = plan->labels;
    uint32_t count = max_u32(plan->handler_count, FEWEST_VECTORS);
    plan->alignment = 4 * (uint32_t)next_power_of_two(count);
    uint8_t *code = put_32(put_32(first, plan->stack_top), plan->origin + labels[BOOT_RESET] + 1);
    for (uint32_t i = FIRST_EXCEPTION; i < count; i++) {
        code = put_32(code,
                      plan->handlers[i] ? plan->handlers[i] : plan->origin + labels[UNHANDLED] + 1);
    }
    labels[BOOT_RESET] = (uint32_t)(code - first);
    code = put_reset(plan, code);
    labels[UNHANDLED] = (uint32_t)(code - first);
    code = put_go(thumb_wide(code, MRS | IPSR), plan->fault);
    labels[BOOT_EXIT] = (uint32_t)(code - first);
    code = put_exit(plan, code);
    labels[BOOT_OWN] = (uint32_t)(code - first);
    code = thumb_high(put_address(code, 0, plan->stack_top), THUMB_BX, 0, ARM_LR);
    labels[BOOT_PUTCHAR] = (uint32_t)(code - first);
    return (uint32_t)((plan->is_emulated ? put_putchar(code) : code) - first);
}

#define EMULATOR(board) "qemu-system-arm -M " board " -display none -semihosting -kernel IMAGE"

static const char *emulator_command(uint64_t features) {
    return features & ARM_SINGLES ? EMULATOR("mps2-an386") : EMULATOR("mps2-an385");
}

static const boot arm_boot = {
    .write_entry = write_entry,
    .own_routine = "__aeabi_read_tp",
    .mask_register = PRIMASK,
    .mask_set = 1,
    .max_cores = 1,
    .emulated_regions = {BOOT_FLASH(0, 4 << 20), BOOT_RAM(0x20000000, 4 << 20)},
    .emulator_command = emulator_command,
};

const ir_system arm_system = {registers, 0, 0, FIRST_EXCEPTION, BOOT_MAX_INTERRUPTS, &arm_boot};
