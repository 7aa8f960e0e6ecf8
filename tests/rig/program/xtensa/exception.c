/* The exception handler. It is always call0, and calls no library. It stands in for MULUH and
 * MULSH, which no core of QEMU's has. Any other fault ends the program with 100 plus its cause. */
#include <stdint.h>

enum {
    CAUSE_ILLEGAL = 0,
    CAUSE_INTERRUPT = 4,
    CAUSE_MOVSP = 5,
    MULUH = 0xA2,
    MULSH = 0xB2
};

extern void handle_timer(void) __attribute__((weak));
void handle_exception(uint32_t *registers);

static uint32_t high_product(uint32_t left, uint32_t right) {
    uint32_t middle = (left >> 16) * (right & 0xFFFF) + ((left & 0xFFFF) * (right & 0xFFFF) >> 16);
    uint32_t other = (left & 0xFFFF) * (right >> 16) + (middle & 0xFFFF);
    return (left >> 16) * (right >> 16) + (middle >> 16) + (other >> 16);
}

/* The caller's spilled registers lie below the stack pointer, and must move with it. */
static void move_stack(uint32_t *stack, uint32_t value) {
    const volatile uint32_t *from = (uint32_t *)*stack;
    volatile uint32_t *to = (uint32_t *)value;
    uint32_t words[] = {from[-1], from[-2], from[-3], from[-4]};
    for (int i = 0; i < 4; i++) {
        to[-1 - i] = words[i];
    }
    *stack = value;
}

/* A real MULUH makes older frames leave the registers that it names. An illegal one does not, so
 * the handler sends the program here first, and takes it back at the ILL. */
__asm__(".pushsection .text; spill: _or a15, a15, a15; spilled: ill; .popsection");
extern const uint8_t spill[], spilled[];

/* The core has eight groups of four registers. The bytes are RSR of WINDOWBASE and WINDOWSTART. */
static int window_overlaps_older_frame(void) {
    register uint32_t base __asm__("a2");
    register uint32_t starts __asm__("a3");
    __asm__ volatile(".byte 0x20, 72, 3, 0x30, 73, 3" : "=r"(base), "=r"(starts));
    return ((starts | starts << 8) >> (base + 1) & 7) != 0;
}

void handle_exception(uint32_t *registers) {
    static const uint8_t *waiting[2]; /* by core: the instruction to come back to */
    uint32_t core;
    __asm__ volatile("rsr.prid %0" : "=r"(core));
    uint32_t cause;
    const uint8_t *code;
    __asm__ volatile("rsr.exccause %0; rsr.epc1 %1" : "=r"(cause), "=r"(code));
    if (cause == CAUSE_INTERRUPT) {
        handle_timer();
        return;
    }
    code = code == spilled ? waiting[core] : code;
    if (cause == CAUSE_MOVSP) {
        move_stack(&registers[code[0] >> 4], registers[code[1] & 15]);
    } else if (cause == CAUSE_ILLEGAL && !(code[0] & 15) &&
               (code[2] == MULUH || code[2] == MULSH)) {
        if (window_overlaps_older_frame()) {
            waiting[core] = code;
            __asm__ volatile("wsr.epc1 %0" : : "r"(spill));
            return;
        }
        uint32_t left = registers[code[1] & 15];
        uint32_t right = registers[code[0] >> 4];
        uint32_t signs = code[2] == MULSH ? (left >> 31) * right + (right >> 31) * left : 0;
        registers[code[1] >> 4] = high_product(left, right) - signs;
    } else {
        __asm__ volatile("mov a3, %0; movi a2, 1; simcall" : : "r"(100 + cause) : "a2", "a3");
    }
    __asm__ volatile("wsr.epc1 %0" : : "r"(code + 3));
}
