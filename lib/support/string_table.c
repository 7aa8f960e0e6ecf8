/* Open addressing with linear probing. The capacity is a power of two, and at most three quarters
 * are in use, so every probe ends at an empty entry. Removal leaves no tombstones. */
#include "support/string_table.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

string_key string_key_of(const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    uint64_t hash = mix(0, length);
    size_t left = length;
    for (; left >= sizeof(uint64_t); left -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    uint64_t tail = 0;
    while (left > 0) {
        tail = tail << 8 | next[--left];
    }
    return (string_key){bytes, (uint32_t)length, (uint32_t)mix(mix(hash, tail), 0)};
}

string_key string_key_of_text(const char *text) {
    return string_key_of(text, strlen(text));
}

string_entry *string_table_find(const string_table *table, string_key key) {
    if (table->count == 0) {
        return NULL;
    }
    uint32_t mask = table->capacity - 1;
    for (uint32_t at = key.hash & mask; table->entries[at].key.bytes; at = (at + 1) & mask) {
        const string_key *found = &table->entries[at].key;
        if (found->hash == key.hash && found->length == key.length &&
            memcmp(found->bytes, key.bytes, key.length) == 0) {
            return &table->entries[at];
        }
    }
    return NULL;
}

static string_entry *first_empty(const string_table *table, uint32_t hash) {
    uint32_t mask = table->capacity - 1;
    uint32_t at = hash & mask;
    while (table->entries[at].key.bytes) {
        at = (at + 1) & mask;
    }
    return &table->entries[at];
}

static bool grow(const heap *memory, string_table *table, uint64_t needed) {
    uint64_t capacity = next_power_of_two(needed < FIRST_CAPACITY ? FIRST_CAPACITY : needed);
    string_table grown = {.count = table->count};
    if (capacity > UINT32_MAX || capacity > SIZE_MAX / sizeof(string_entry)) {
        return error_set(memory->error, CGEN_ERROR_MEMORY, "out of memory");
    }
    grown.capacity = (uint32_t)capacity;
    grown.entries = heap_allocate_zeroed(memory, grown.capacity * sizeof(string_entry));
    if (!grown.entries) {
        return false;
    }
    for (uint32_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].key.bytes) {
            *first_empty(&grown, table->entries[i].key.hash) = table->entries[i];
        }
    }
    heap_free(memory, table->entries);
    *table = grown;
    return true;
}

bool string_table_reserve(const heap *memory, string_table *table, uint32_t extra) {
    uint64_t needed = (((uint64_t)table->count + extra) * 4 + 2) / 3;
    return needed <= table->capacity || grow(memory, table, needed);
}

string_entry *string_table_add(const heap *memory, string_table *table, string_key key) {
    if (!string_table_reserve(memory, table, 1)) {
        return NULL;
    }
    string_entry *entry = first_empty(table, key.hash);
    entry->key = key;
    table->count++;
    return entry;
}

void string_table_remove(string_table *table, string_entry *entry) {
    uint32_t mask = table->capacity - 1;
    uint32_t hole = (uint32_t)(entry - table->entries);
    for (uint32_t at = (hole + 1) & mask; table->entries[at].key.bytes; at = (at + 1) & mask) {
        /* An entry moves back only if the hole lies on its probe path. */
        if (((at - table->entries[at].key.hash) & mask) >= ((at - hole) & mask)) {
            table->entries[hole] = table->entries[at];
            hole = at;
        }
    }
    table->entries[hole] = (string_entry){0};
    table->count--;
}

void string_table_free(const heap *memory, string_table *table) {
    heap_free(memory, table->entries);
    *table = (string_table){0};
}
