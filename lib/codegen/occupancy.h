/* At which points of a function each register is spoken for. A register has a bit for each point,
 * and two levels of summaries keep a long range from costing much more than a short one. */
#ifndef CODEGEN_OCCUPANCY_H
#define CODEGEN_OCCUPANCY_H

#include "codegen/record.h"

typedef struct occupancy {
    uint64_t *points;    /* by word of 64 points, then by register; set only where `words` says */
    register_set *words; /* the registers that have any point in each word */
    register_set *pages; /* likewise, in each 64 words */
    uint32_t register_count;
} occupancy;

/* Failure is left in the arena's error. */
static inline void occupancy_start(occupancy *map, uint32_t last_point, register_set registers,
                                   arena *scratch) {
    uint32_t words = last_point / 64 + 1;
    map->register_count = highest_bit(registers) + 1;
    map->points = ARENA_ARRAY(scratch, uint64_t, (uint64_t)words * map->register_count);
    map->words = ARENA_ZEROED(scratch, register_set, words + words / 64 + 1);
    map->pages = map->words ? map->words + words : NULL;
}

static inline register_set occupancy_in_word(const occupancy *map, register_set among,
                                             uint32_t word, uint64_t points) {
    const uint64_t *row = &map->points[(size_t)word * map->register_count];
    register_set found = 0;
    for (among &= map->words[word]; among; among &= among - 1) {
        found |= row[lowest_bit(among)] & points ? among & -among : 0;
    }
    return found;
}

/* Those of `among` that are spoken for at any point from `start` through `end`. */
static inline register_set occupancy_read(const occupancy *map, register_set among, uint32_t start,
                                          uint32_t end) {
    uint64_t from_start = UINT64_MAX << start % 64;
    uint64_t to_end = low_mask(end % 64 + 1);
    if (start / 64 == end / 64) {
        return occupancy_in_word(map, among, start / 64, from_start & to_end);
    }
    register_set found = 0;
    for (uint32_t word = start / 64 + 1; word < end / 64;) {
        bool is_page = word % 64 == 0 && word + 64 <= end / 64;
        found |= is_page ? map->pages[word / 64] : map->words[word];
        word += is_page ? 64 : 1;
    }
    found |= occupancy_in_word(map, among & ~found, start / 64, from_start);
    return (found & among) | occupancy_in_word(map, among & ~found, end / 64, to_end);
}

static inline void occupancy_claim(occupancy *map, uint32_t number, uint32_t start, uint32_t end) {
    uint64_t points = UINT64_MAX << start % 64;
    for (uint32_t word = start / 64; word <= end / 64; word++, points = UINT64_MAX) {
        uint64_t *own = &map->points[(size_t)word * map->register_count + number];
        points &= word == end / 64 ? low_mask(end % 64 + 1) : UINT64_MAX;
        *own = map->words[word] & register_bit(number) ? *own | points : points;
        map->words[word] |= register_bit(number);
        map->pages[word / 64] |= register_bit(number);
    }
}

#endif
