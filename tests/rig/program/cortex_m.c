/* The program around a rig's module on QEMU's MPS2 boards, with picolibc. It races against
 * SysTick. */
#include "race.h"

#include <semihost.h>
#include <stdint.h>
#include <unistd.h>

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define VECTOR_TABLE (*(volatile uintptr_t *)0xE000ED08)
#define FAULT_CAUSES (*(volatile uint32_t *)0xE000ED28)

enum {
    CONTROL = 0,
    RELOAD = 1,
    COUNT = 2,
    TICKING = 7,
    LEAST_PERIOD = 200,
    HARD_FAULT = 3,
    TICK = 15,
    UNDEFINED_INSTRUCTION = 1 << 16,
    TRAP_STATUS = 132,
    FAULT_STATUS = 100
};

extern void rig_main(void);
extern const uint8_t rig_output[];
extern const uint32_t rig_output_size;

static unsigned (*volatile racing)(unsigned side);

static void on_fault(void) {
    _exit(FAULT_CAUSES == UNDEFINED_INSTRUCTION ? TRAP_STATUS : FAULT_STATUS);
}

/* The period varies, so that the interrupt strikes at every instruction of the other side. */
static void on_tick(void) {
    static uint32_t ticks;
    if (!racing) {
        return;
    }
    SYSTICK[CONTROL] = 0;
    racing(1);
    SYSTICK[RELOAD] = LEAST_PERIOD + ticks++ % 97;
    SYSTICK[COUNT] = 0;
    SYSTICK[CONTROL] = TICKING;
}

void rig_race(unsigned (*step)(unsigned side)) {
    racing = step;
    SYSTICK[RELOAD] = LEAST_PERIOD;
    SYSTICK[CONTROL] = TICKING;
    while (step(0)) {
    }
    racing = NULL;
    SYSTICK[CONTROL] = 0;
}

int main(void) {
    static _Alignas(256) void (*const vectors[])(void) = {[HARD_FAULT] = on_fault,
                                                          [TICK] = on_tick};
    VECTOR_TABLE = (uintptr_t)vectors;
    rig_main();
    int output = sys_semihost_open(":tt", SH_OPEN_W);
    return sys_semihost_write(output, rig_output, rig_output_size) != 0;
}
