/* What a bare target gives lib/image: its entry code, and the emulated machine that is nearest.
 *
 * The entry code is the part of starting up that IR cannot say. It gives each core its stack, with
 * the core's thread-local block just above, and calls `start(core, block)`. On an interrupt it
 * saves what a call may change and calls the handler; on anything else it calls `fault(cause)`. */
#ifndef CODE_BOOT_H
#define CODE_BOOT_H

#include <cgen/firmware.h>

enum {
    BOOT_MAX_SIZE = 2048,
    BOOT_MAX_INTERRUPTS = 256,
    BOOT_MAX_LABELS = 12
};

/* The labels that the image exports. A target numbers its own from BOOT_ROUTINE_COUNT. */
typedef enum boot_routine {
    BOOT_RESET,
    BOOT_EXIT,    /* masks interrupts and stops the core, or ends the emulator with a status */
    BOOT_PUTCHAR, /* only when emulated */
    BOOT_OWN,     /* see `own_routine` */
    BOOT_ROUTINE_COUNT
} boot_routine;

typedef struct boot_plan {
    uint64_t features;
    bool is_emulated;
    uint32_t core_count;
    uint32_t handler_count; /* one more than the highest interrupt that has a handler */

    /* Addresses, which are all 0 while the code is only measured. */
    uint32_t origin;                  /* of the entry code itself */
    uint32_t stack_top, stack_stride; /* core n's stack ends at `stack_top - n * stack_stride` */
    uint32_t start, fault;
    uint32_t handlers[BOOT_MAX_INTERRUPTS]; /* 0 for none */

    /* Set by the target. */
    uint32_t labels[BOOT_MAX_LABELS]; /* offsets, kept from measuring for forward references */
    uint32_t alignment;
    uint32_t shared_bits; /* the address bits in which all functions must agree */
} boot_plan;

/* A default cgen_register_setting, for targets with any of `features`. */
typedef struct boot_setting {
    const char *name;
    uint32_t value;
    uint64_t features;
} boot_setting;

typedef struct boot {
    /* Writes the entry code over zeros, and gives its size, which depends on no address. */
    uint32_t (*write_entry)(boot_plan *plan, uint8_t code[BOOT_MAX_SIZE]);
    const char *own_routine; /* a helper that only this target calls, or NULL */
    boot_setting settings[2];
    /* Interrupts are masked by setting and clearing these bits of a special register. */
    uint32_t mask_register, mask_set, mask_clear;
    uint32_t max_cores;
    uint64_t multicore_features; /* without these, atomics hold only on one core */
    cgen_region emulated_regions[2];
    const char *(*emulator_command)(uint64_t features);
} boot;

#define BOOT_FLASH(address, length)                                                                \
    {"flash", address, length, CGEN_REGION_CODE | CGEN_REGION_CONSTANTS | CGEN_REGION_READ_ONLY}
#define BOOT_RAM(address, length) {"ram", address, length, CGEN_REGION_DATA}

#endif
