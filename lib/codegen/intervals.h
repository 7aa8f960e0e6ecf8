/* Live intervals for the fast tier, and the registers that the most used ones keep throughout.
 *
 * A position is a record's index. A register is taken to be live from its first definition to its
 * last appearance, and on to the end of any loop that the appearance is in and the definition is
 * not. A region is the stretch between two labels that are gone to: it is entered only at its top.
 */
#ifndef CODEGEN_INTERVALS_H
#define CODEGEN_INTERVALS_H

#include "codegen/machine.h"

enum interval_flag {
    INTERVAL_GLOBAL = 1 << 0, /* it spans regions, so it needs one home for all its life */
    INTERVAL_CROSSES_CALL = 1 << 1,
    INTERVAL_PINNED = 1 << 2,     /* that home is the register `home` */
    INTERVAL_HINTED = 1 << 3,     /* `home` is where a record would like it */
    INTERVAL_IN_REGISTER = 1 << 4 /* the allocator has it in `current` */
};

typedef struct interval {
    uint32_t start, end;
    uint32_t weight; /* its appearances, with those in loops counting for more */
    union {
        uint32_t loop; /* while intervals are found: the innermost around its last appearance */
        location slot; /* from then on: its spill slot, if is_slot() */
    };
    uint8_t flags, home, current;
} interval;

/* Finds the interval of each virtual register, in `scratch`, and pins what it can. A move whose
 * source can be computed straight into its result is turned into FORM_NOTHING. NULL when memory
 * is out. */
interval *find_intervals(machine_function *function, const register_file *file, arena *scratch);

#endif
