/* The optimizing tier's plan: which webs are in which registers where paths join.
 *
 * A join is a block that starts from this plan rather than from its one predecessor's state. There,
 * each resident is in its register, and every other live web is in its slot. Any plan gives correct
 * code; a good one gives few moves. */
#ifndef CODEGEN_HOMES_H
#define CODEGEN_HOMES_H

#include "codegen/occupancy.h"
#include "codegen/placement.h"
#include "codegen/webs.h"

typedef struct resident {
    const struct resident *next;
    vreg value;
    uint32_t home;
} resident;

typedef struct home_plan {
    interval *intervals;        /* by web: its flags, home and weight */
    bool *is_join;              /* by block */
    const resident **residents; /* by block, a list */
    register_set taken;         /* the registers that are home to anything */
    occupancy homes;
} home_plan;

/* False when memory is out. */
bool plan_homes(home_plan *plan, const machine_function *function, const flow *graph,
                const webs *all, const register_file *file, arena *scratch);

#endif
