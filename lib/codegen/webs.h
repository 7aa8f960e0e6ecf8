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

typedef struct web {
    frequency reads, writes;
    uint32_t segments; /* the first; they ascend */
    vreg next_member;  /* a ring */
} web;

typedef struct webs {
    web *items; /* by virtual register; one that stands for no web has no segments */
    VECTOR(segment) segments;
    /* The points at which virtual register v appears start at points[first_points[v]], and ascend.
     */
    uint32_t *points, *first_points;
    uint32_t *position_blocks;
} webs;

/* Calls `visit` on each operand of `item`: first the uses, then the results. */
static ALWAYS_INLINE void visit_operands(const machine_function *function, record *item, void *user,
                                         void (*visit)(void *user, vreg *value, bool is_result)) {
    if (!(item->flags & RECORD_LISTED)) {
        for (uint32_t i = 0; i < RECORD_USES; i++) {
            if (item->uses[i]) {
                visit(user, &item->uses[i], false);
            }
        }
        if (item->result) {
            visit(user, &item->result, true);
        }
        return;
    }
    operand *operands = function->operands.items + item->list.first;
    for (uint32_t are_results = 0; are_results < 2; are_results++) {
        for (uint32_t i = 0; i < item->list.count; i++) {
            if ((operands[i].role != OPERAND_USE) == are_results) {
                visit(user, &operands[i].value, are_results);
            }
        }
    }
}

/* Finds where each virtual register is live, as a web of its own. False when memory is out, or
 * when so much is live at once that the work would not stay linear. The caller frees `segments`. */
bool find_liveness(webs *all, const machine_function *function, const flow *graph, arena *scratch);

/* Joins webs across moves, the most frequent first, and renames the records' operands. False when
 * memory is out. */
bool coalesce_webs(webs *all, machine_function *function, const flow *graph, arena *scratch);

#endif
