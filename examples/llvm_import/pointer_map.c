/* Sizing and growing a pointer map. It is never more than half full. */
#include "pointer_map.h"

#include <stdlib.h>

bool map_reset(pointer_map *map, size_t count) {
    size_t size = 64;
    while (size / 2 < count) {
        size *= 2;
    }
    if (size > map->allocated) {
        map_entry *entries = calloc(size, sizeof *entries);
        if (!entries) {
            return false;
        }
        free(map->entries);
        map->entries = entries;
        map->allocated = size;
    }
    map->epoch++;
    map->mask = size - 1;
    map->room = size / 2;
    return true;
}

bool map_grow(pointer_map *map) {
    map_entry *kept = malloc((map->mask + 1) / 2 * sizeof *kept);
    if (!kept) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i <= map->mask; i++) {
        if (map_holds(map, &map->entries[i])) {
            kept[count++] = map->entries[i];
        }
    }
    bool has_grown = map_reset(map, count * 4);
    if (has_grown) {
        for (size_t i = 0; i < count; i++) {
            kept[i].epoch = map->epoch;
            *map_probe(map, kept[i].key) = kept[i];
        }
        map->room -= count;
    }
    free(kept);
    return has_grown;
}

void map_free(pointer_map *map) {
    free(map->entries);
}
