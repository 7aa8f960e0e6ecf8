/* Exact liveness for the optimizing tier, and the joining of virtual registers into webs.
 *
 * Record p reads at point 2p and writes at point 2p + 1. A web is a set of virtual registers that
 * moves connect and that are never live together; one of them stands for it. */
#ifndef CODEGEN_WEBS_H
#define CODEGEN_WEBS_H

#include "codegen/flow.h"

/* The points from `start` through `end`. Segment 0 is none. */
typedef struct segment {
    uint32_t start, end;
    uint32_t next;
} segment;

/* Appearance 0 is none. */
typedef struct appearance {
    vreg *operand;
    uint32_t point;
    uint32_t next;
} appearance;

typedef struct web {
    frequency reads, writes;
    uint32_t segments;    /* the first; they ascend */
    uint32_t last;        /* segment; until it has one, the last point */
    uint32_t appearances; /* the first of the register's own; they ascend */
    vreg next_member;     /* a ring */
} web;

typedef struct webs {
    web *items;               /* by virtual register; one that stands for no web has no segments */
    VECTOR(segment) segments; /* in scratch memory, as is the rest */
    appearance *appearances;
    uint32_t *position_blocks;
} webs;

/* Renumbers the virtual registers, and finds where each is live, as a web of its own. False when
 * memory is out, or when so much is live at once that the work would not stay linear. */
bool find_liveness(webs *all, machine_function *function, const flow *graph, arena *scratch);

/* Joins webs across moves, the most frequent first, and renames the records' operands. False when
 * memory is out. */
bool coalesce_webs(webs *all, machine_function *function, const flow *graph, arena *scratch);

#endif
