/* rig_race(). Under call0 the other side is the timer interrupt, and else the second core. */
#include "../race.h"

static unsigned (*volatile other_side)(unsigned side);

#ifdef __XTENSA_CALL0_ABI__

enum {
    TIMER_INTERRUPT = 1 << 6
};

void handle_timer(void);

/* Uneven gaps make it strike everywhere. */
static void set_timer(void) {
    static unsigned ticks;
    unsigned now;
    __asm__ volatile("rsr.ccount %0" : "=r"(now));
    __asm__ volatile("wsr.ccompare0 %0" : : "r"(now + 40 + (ticks++ * 7 & 63)));
}

void handle_timer(void) {
    other_side(1);
    set_timer();
}

void rig_race(unsigned (*step)(unsigned side)) {
    other_side = step;
    set_timer();
    __asm__ volatile("wsr.intenable %0" : : "r"(TIMER_INTERRUPT) : "memory");
    while (step(0)) {
    }
    __asm__ volatile("wsr.intenable %0; rsync" : : "r"(0) : "memory");
}

#else

static volatile int is_over;

void race_on_second_core(void);

void race_on_second_core(void) {
    for (;;) {
        while (!other_side) {
        }
        while (!is_over) {
            other_side(1);
        }
        other_side = 0;
    }
}

void rig_race(unsigned (*step)(unsigned side)) {
    is_over = 0;
    other_side = step;
    while (step(0)) {
    }
    is_over = 1;
    while (other_side) {
    }
}

#endif
