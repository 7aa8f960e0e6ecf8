/* A bottom-up merge sort. Runs are of nearly equal length, so a merge can work from both ends at
 * once, with no test for the end of a run and no branch on the keys. */
#include "support/sort.h"

#include <stddef.h>

/* By arithmetic, since compilers would make a branch of a conditional. */
static ALWAYS_INLINE ranked either(bool takes_second, const ranked *first, const ranked *second) {
    return *(const ranked *)((const char *)first + (((const char *)second - (const char *)first) &
                                                    -(ptrdiff_t)takes_second));
}

/* Neither run is empty, and their lengths differ by at most one. */
static ALWAYS_INLINE void merge(const ranked *left, const ranked *right, const ranked *end,
                                ranked *out) {
    const ranked *left_end = right;
    ranked *out_end = out + (end - left);
    while (out_end - out > 1) {
        bool takes_right = left->key < right->key;
        *out++ = either(takes_right, left, right);
        left += !takes_right;
        right += takes_right;
        takes_right = left_end[-1].key >= end[-1].key;
        *--out_end = either(takes_right, left_end - 1, end - 1);
        left_end -= !takes_right;
        end -= takes_right;
    }
    if (out != out_end) {
        *out = either(left >= left_end, left, right);
    }
}

ranked *sort_ranked(ranked *items, uint32_t count) {
    if (count < 2) {
        return items;
    }
    /* At each level, run i starts at i * count / 2^level. The first runs have one item or two. */
    uint32_t level = highest_bit(count - 1);
    uint64_t end = (uint64_t)count << level;
    for (uint64_t at = 0; at < end; at += count) {
        ranked *first = &items[at >> level], *last = &items[(at + count) >> level] - 1;
        bool swaps = first->key < last->key;
        ranked heavier = either(swaps, first, last);
        *last = either(swaps, last, first);
        *first = heavier;
    }
    for (ranked *spare = items + count; level; level--, end /= 2) {
        for (uint64_t at = 0; at < end; at += UINT64_C(2) * count) {
            merge(&items[at >> level], &items[(at + count) >> level],
                  &items[(at + UINT64_C(2) * count) >> level], &spare[at >> level]);
        }
        ranked *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}
