/* A bottom-up merge sort. */
#include "support/sort.h"

#include <stddef.h>

ranked *sort_ranked(ranked *items, uint32_t count) {
    ranked *spare = items + count;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t first = 0; first < count; first += 2 * width) {
            size_t middle = first + width < count ? first + width : count;
            size_t end = middle + width < count ? middle + width : count;
            for (size_t out = first, left = first, right = middle; out < end; out++) {
                bool takes_left =
                    right == end || (left < middle && items[left].key >= items[right].key);
                spare[out] = items[takes_left ? left++ : right++];
            }
        }
        ranked *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}
