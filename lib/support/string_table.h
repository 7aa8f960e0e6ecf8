/* A hash table keyed by strings of bytes. It borrows its keys, which must outlive their entries.
 * The order of entries depends on the host, so it must never reach any output. */
#ifndef SUPPORT_STRING_TABLE_H
#define SUPPORT_STRING_TABLE_H

#include "support/heap.h"

typedef struct string_key {
    const char *bytes; /* never NULL in a key; NULL in an empty entry */
    uint32_t length, hash;
} string_key;

typedef struct string_entry {
    string_key key;
    union {
        uint32_t index;
        void *pointer;
    } value;
} string_entry;

/* All zeros is empty. */
typedef struct string_table {
    string_entry *entries;
    uint32_t count, capacity;
} string_table;

/* `length` is below 2^32. */
string_key string_key_of(const void *bytes, size_t length);
/* The key of a terminated string, less its terminator. */
string_key string_key_of_text(const char *text);

/* The entry of `key`, or NULL. Entries move when the table changes. */
string_entry *string_table_find(const string_table *table, string_key key);
/* Makes sure that `extra` more additions cannot fail. False when memory is out. */
bool string_table_reserve(const heap *memory, string_table *table, uint32_t extra);
/* Adds `key`, which is absent, and gives its entry for the caller to set the value.
 * NULL when memory is out. */
string_entry *string_table_add(const heap *memory, string_table *table, string_key key);
void string_table_remove(string_table *table, string_entry *entry);
/* Leaves the table empty. */
void string_table_free(const heap *memory, string_table *table);

#endif
