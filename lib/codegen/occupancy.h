/* Which registers are spoken for at each point of a function. Points are summed up in groups, those
 * in larger groups, and so on, so a range costs a few steps for each level however long it is. */
#ifndef CODEGEN_OCCUPANCY_H
#define CODEGEN_OCCUPANCY_H

#include "codegen/record.h"

enum {
    GROUP_SIZE = 8,
    MAX_GROUP_LEVELS = 10 /* enough for 2^32 points */
};

typedef struct claims {
    register_set taken;  /* as a home */
    register_set wanted; /* by a record, or by a value that a record wants there */
} claims;

typedef struct point_group {
    claims throughout; /* claimed for the group as a whole; its members do not hear of it */
    claims
        members[GROUP_SIZE]; /* claimed anywhere in each: a point, or a group of the level below */
} point_group;

typedef struct occupancy {
    point_group *levels[MAX_GROUP_LEVELS + 1];
} occupancy;

/* Failure is left in the arena's error. */
static inline void occupancy_start(occupancy *map, uint32_t last_point, arena *scratch) {
    uint32_t level = 0;
    do {
        last_point /= GROUP_SIZE;
        map->levels[level++] = ARENA_ZEROED(scratch, point_group, (uint64_t)last_point + 1);
    } while (last_point && level < MAX_GROUP_LEVELS);
    map->levels[level] = NULL;
}

static inline void add_claims(claims *sum, claims more) {
    sum->taken |= more.taken;
    sum->wanted |= more.wanted;
}

static inline claims *occupancy_member(point_group *groups, uint32_t index) {
    return &groups[index / GROUP_SIZE].members[index % GROUP_SIZE];
}

/* Adds what holds at any point from `start` through `end` to `sum`. At each level, the members from
 * `low` up to `high` lie wholly in the range and have yet to be counted. */
static inline void occupancy_read(const occupancy *map, uint32_t start, uint32_t end, claims *sum) {
    uint32_t low = start, high = end + 1;
    for (point_group *const *level = map->levels; *level; level++) {
        for (; low < high && (low % GROUP_SIZE || !level[1]); low++) {
            add_claims(sum, *occupancy_member(*level, low));
        }
        while (low < high && high % GROUP_SIZE) {
            add_claims(sum, *occupancy_member(*level, --high));
        }
        low /= GROUP_SIZE, high /= GROUP_SIZE, start /= GROUP_SIZE, end /= GROUP_SIZE;
        add_claims(sum, (*level)[start].throughout);
        add_claims(sum, (*level)[end].throughout);
    }
}

static inline void occupancy_claim_whole(occupancy *map, point_group **level, uint32_t member,
                                         claims more) {
    add_claims(occupancy_member(*level, member), more);
    if (level != map->levels) {
        add_claims(&level[-1][member].throughout, more);
    }
}

static inline void occupancy_claim(occupancy *map, uint32_t start, uint32_t end, claims more) {
    uint32_t low = start, high = end + 1;
    for (point_group **level = map->levels; *level; level++) {
        add_claims(occupancy_member(*level, start), more);
        add_claims(occupancy_member(*level, end), more);
        for (; low < high && (low % GROUP_SIZE || !level[1]); low++) {
            occupancy_claim_whole(map, level, low, more);
        }
        while (low < high && high % GROUP_SIZE) {
            occupancy_claim_whole(map, level, --high, more);
        }
        low /= GROUP_SIZE, high /= GROUP_SIZE, start /= GROUP_SIZE, end /= GROUP_SIZE;
    }
}

#endif
