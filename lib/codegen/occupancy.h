/* Which registers are spoken for at each point of a function. Points are summed up in groups, so a
 * range costs a step for each group that it covers and for each point at its ends. */
#ifndef CODEGEN_OCCUPANCY_H
#define CODEGEN_OCCUPANCY_H

#include "codegen/record.h"

enum {
    GROUP_POINTS = 8
};

typedef struct claims {
    register_set taken;  /* as a home */
    register_set wanted; /* by a record, or by a value that a record wants there */
} claims;

typedef struct point_group {
    claims throughout, anywhere;
    claims points[GROUP_POINTS];
} point_group;

static inline void add_claims(claims *sum, claims more) {
    sum->taken |= more.taken;
    sum->wanted |= more.wanted;
}

/* Adds what holds at any point from `start` through `end` to `sum`. */
static inline void occupancy_read(const point_group *groups, uint32_t start, uint32_t end,
                                  claims *sum) {
    while (start <= end) {
        const point_group *group = &groups[start / GROUP_POINTS];
        uint32_t stop = min_u32(end, start | (GROUP_POINTS - 1)) + 1;
        bool is_whole = stop - start == GROUP_POINTS;
        add_claims(sum, is_whole ? group->anywhere : group->throughout);
        for (start = is_whole ? stop : start; start < stop; start++) {
            add_claims(sum, group->points[start % GROUP_POINTS]);
        }
    }
}

static inline void occupancy_claim(point_group *groups, uint32_t start, uint32_t end, claims more) {
    while (start <= end) {
        point_group *group = &groups[start / GROUP_POINTS];
        uint32_t stop = min_u32(end, start | (GROUP_POINTS - 1)) + 1;
        add_claims(&group->anywhere, more);
        if (stop - start == GROUP_POINTS) {
            add_claims(&group->throughout, more);
            start = stop;
        }
        for (; start < stop; start++) {
            add_claims(&group->points[start % GROUP_POINTS], more);
        }
    }
}

#endif
