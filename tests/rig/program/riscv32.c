/* The program around a rig's module on QEMU's RV32 machine, with picolibc. It races against the
 * timer interrupt, and has the library that +atomic-calls needs. */
#include "race.h"

#include <semihost.h>
#include <stdint.h>
#include <unistd.h>

#define TIME (*(volatile uint32_t *)0x200BFF8)
#define TIME_LIMIT ((volatile uint32_t *)0x2004000)

enum {
    INTERRUPTS_ON = 8,
    TIMER_ON = 0x80,
    FLOATS_ON = 0x2000,
    ILLEGAL_INSTRUCTION = 2,
    TRAP_STATUS = 132,
    FAULT_STATUS = 100
};

extern void rig_main(void);
extern const uint8_t rig_output[];
extern const uint32_t rig_output_size;

static unsigned (*volatile racing)(unsigned side);

/* The period varies, so that the interrupt strikes at every instruction of the other side. Now and
 * then it is long, or a retry loop around soft floats would never get through. */
static void set_timer(void) {
    static uint32_t ticks;
    TIME_LIMIT[0] = TIME + 8 + ticks % 13 + (ticks % 16 ? 0 : 64);
    ticks++;
    TIME_LIMIT[1] = 0;
}

__attribute__((interrupt, aligned(4))) static void on_trap(void) {
    int32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if (cause >= 0) {
        _exit(cause == ILLEGAL_INSTRUCTION ? TRAP_STATUS : FAULT_STATUS + cause);
    }
    racing(1);
    set_timer();
}

void rig_race(unsigned (*step)(unsigned side)) {
    racing = step;
    set_timer();
    __asm__ volatile("csrs mie, %0; csrsi mstatus, %1"
                     :
                     : "r"(TIMER_ON), "i"(INTERRUPTS_ON)
                     : "memory");
    while (step(0)) {
    }
    __asm__ volatile("csrci mstatus, %0" : : "i"(INTERRUPTS_ON) : "memory");
}

static uint32_t lock(void) {
    uint32_t status;
    __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(INTERRUPTS_ON) : "memory");
    return status & INTERRUPTS_ON;
}

static void unlock(uint32_t status) {
    __asm__ volatile("csrs mstatus, %0" : : "r"(status) : "memory");
}

#include "atomic_library.h"

int main(void) {
    /* The start-up code leaves the FPU off if the ABI passes nothing in it. */
    __asm__ volatile("csrs mstatus, %0; csrw mtvec, %1" : : "r"(FLOATS_ON), "r"(on_trap));
    rig_main();
    int console = sys_semihost_open(":tt", SH_OPEN_W);
    return sys_semihost_write(console, rig_output, rig_output_size) != 0;
}
