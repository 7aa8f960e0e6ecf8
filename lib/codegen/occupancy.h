/* At which points of a function each register is spoken for. A register has a bit for each point,
 * and two levels of summaries keep a long range from costing much more than a short one. */
#ifndef CODEGEN_OCCUPANCY_H
#define CODEGEN_OCCUPANCY_H

#include "codegen/record.h"

enum {
    WORD_POINTS = 32,
    PAGE_WORDS = 64,
    GROUP_REGISTERS = 16 /* that are tested at once, in a loop that compilers vectorize */
};

typedef struct occupancy {
    uint32_t *points;    /* by word, then by register */
    register_set *words; /* the registers that have any point in each word */
    register_set *pages; /* likewise, in each page */
    uint32_t register_count;
} occupancy;

/* Failure is left in the arena's error. */
static inline void occupancy_start(occupancy *map, uint32_t last_point, register_set registers,
                                   arena *scratch) {
    uint32_t words = last_point / WORD_POINTS + 1;
    map->register_count = (uint32_t)align_up(highest_bit(registers) + 1, GROUP_REGISTERS);
    map->points = ARENA_ZEROED(scratch, uint32_t, (uint64_t)words * map->register_count);
    map->words = ARENA_ZEROED(scratch, register_set, words + words / PAGE_WORDS + 1);
    map->pages = map->words ? map->words + words : NULL;
}

static inline uint32_t *occupancy_row(const occupancy *map, uint32_t word) {
    return &map->points[(size_t)word * map->register_count];
}

static inline uint32_t points_from(uint32_t start) {
    return UINT32_MAX << start % WORD_POINTS;
}

static inline uint32_t points_through(uint32_t end) {
    return UINT32_MAX >> (WORD_POINTS - 1 - end % WORD_POINTS);
}

/* Those of `among` that are spoken for at any point from `start` through `end`. */
static ALWAYS_INLINE register_set occupancy_read(const occupancy *map, register_set among,
                                                 uint32_t start, uint32_t end) {
    static const uint32_t bits[GROUP_REGISTERS] = {
        1 << 0, 1 << 1, 1 << 2,  1 << 3,  1 << 4,  1 << 5,  1 << 6,  1 << 7,
        1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};
    uint32_t first = start / WORD_POINTS, last = end / WORD_POINTS;
    register_set found = 0;
    for (uint32_t word = first + 1; word < last;) {
        bool is_page = word % PAGE_WORDS == 0 && word + PAGE_WORDS <= last;
        found |= is_page ? map->pages[word / PAGE_WORDS] : map->words[word];
        word += is_page ? PAGE_WORDS : 1;
    }
    uint32_t is_apart = first != last ? UINT32_MAX : 0;
    uint32_t in_first = points_from(start) & (points_through(end) | is_apart);
    uint32_t in_last = points_through(end) & is_apart;
    for (register_set left = among & ~found & (map->words[first] | map->words[last]); left;) {
        uint32_t group = lowest_bit(left) / GROUP_REGISTERS * GROUP_REGISTERS, taken = 0;
        const uint32_t *head = occupancy_row(map, first) + group;
        const uint32_t *tail = occupancy_row(map, last) + group;
#pragma GCC unroll 4
        for (uint32_t i = 0; i < GROUP_REGISTERS; i++) {
            taken |= bits[i] & -(uint32_t)(((head[i] & in_first) | (tail[i] & in_last)) != 0);
        }
        found |= (register_set)taken << group;
        left &= ~(low_mask(GROUP_REGISTERS) << group);
    }
    return found & among;
}

static ALWAYS_INLINE void occupancy_claim_in_word(occupancy *map, uint32_t number, uint32_t word,
                                                  uint32_t points) {
    occupancy_row(map, word)[number] |= points;
    map->words[word] |= register_bit(number);
    map->pages[word / PAGE_WORDS] |= register_bit(number);
}

static ALWAYS_INLINE void occupancy_claim(occupancy *map, uint32_t number, uint32_t start,
                                          uint32_t end) {
    uint32_t word = start / WORD_POINTS, points = points_from(start);
    for (; word < end / WORD_POINTS; word++, points = UINT32_MAX) {
        occupancy_claim_in_word(map, number, word, points);
    }
    occupancy_claim_in_word(map, number, word, points & points_through(end));
}

#endif
