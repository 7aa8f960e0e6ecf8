/* A map from LLVM's objects to one word each, by open addressing. An entry counts only if it has
 * the map's epoch, so emptying a map touches no entry. */
#ifndef POINTER_MAP_H
#define POINTER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct map_entry {
    const void *key;
    union {
        uint64_t id; /* of a cgen handle */
        void *pointer;
    };
    uint64_t epoch;
} map_entry;

typedef struct pointer_map {
    map_entry *entries;
    uint64_t epoch;
    size_t room; /* how many keys can be added before it must grow */
    size_t mask; /* the entries in use, less one: a small function stays in a few cache lines */
    size_t allocated; /* entries */
} pointer_map;

/* Empties the map, which starts as all zeros, and sizes it for about `count` keys.
 * This and map_grow() return false when memory is out. */
bool map_reset(pointer_map *map, size_t count);
bool map_grow(pointer_map *map);
void map_free(pointer_map *map);

static inline bool map_holds(const pointer_map *map, const map_entry *entry) {
    return entry->epoch == map->epoch;
}

/* The entry that holds `key`, or the free one where it would go. LLVM's readers allocate objects
 * one after another, so the first try keeps their order: neighbours then share cache lines and
 * never collide. Further tries are scattered, which keeps any pattern of addresses from piling up.
 */
static inline map_entry *map_probe(const pointer_map *map, const void *key) {
    size_t index = (uintptr_t)key >> 5;
    map_entry *entry = &map->entries[index & map->mask];
    while (map_holds(map, entry) && __builtin_expect(entry->key != key, 0)) {
        index += (size_t)(((uint64_t)(uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32) | 1;
        entry = &map->entries[index & map->mask];
    }
    return entry;
}

/* Gives `key` the free `entry` that map_probe() found. The map must have room. */
static inline void map_claim(pointer_map *map, map_entry *entry, const void *key) {
    entry->key = key;
    entry->epoch = map->epoch;
    map->room--;
}

#endif
