/* Insertion into short runs, then a bottom-up merge sort. */
#include "support/sort.h"

#include <stddef.h>

enum {
    RUN_LENGTH = 8
};

static void sort_runs(ranked *items, uint32_t count) {
    for (uint32_t next = 1; next < count; next++) {
        ranked item = items[next];
        uint32_t hole = next;
        for (; hole % RUN_LENGTH && items[hole - 1].key < item.key; hole--) {
            items[hole] = items[hole - 1];
        }
        items[hole] = item;
    }
}

static void merge(const ranked *left, const ranked *middle, const ranked *end, ranked *out) {
    const ranked *right = middle;
    while (left < middle && right < end) {
        bool takes_left = left->key >= right->key;
        *out++ = *(takes_left ? left : right);
        left += takes_left;
        right += !takes_left;
    }
    for (const ranked *rest = left < middle ? left : right, *stop = left < middle ? middle : end;
         rest < stop; rest++) {
        *out++ = *rest;
    }
}

ranked *sort_ranked(ranked *items, uint32_t count) {
    ranked *spare = items + count;
    sort_runs(items, count);
    for (size_t width = RUN_LENGTH; width < count; width *= 2) {
        for (size_t first = 0; first < count; first += 2 * width) {
            size_t middle = first + width < count ? first + width : count;
            size_t end = middle + width < count ? middle + width : count;
            merge(items + first, items + middle, items + end, spare + first);
        }
        ranked *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}
