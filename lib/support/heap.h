/* Allocation through the user's allocator: single blocks, growing vectors and arenas.
 * Every failure is recorded in the heap's error, so callers only have to stop. */
#ifndef SUPPORT_HEAP_H
#define SUPPORT_HEAP_H

#include "support/bits.h"
#include "support/error.h"

typedef struct heap {
    cgen_allocator allocator;
    cgen_error *error; /* may be NULL */
} heap;

/* A NULL or zeroed `allocator` means the C library's. */
heap heap_make(const cgen_allocator *allocator, cgen_error *error);
void *heap_allocate(const heap *memory, size_t size);
void *heap_allocate_zeroed(const heap *memory, size_t size);
/* On failure `block` stays valid. */
void *heap_resize(const heap *memory, void *block, size_t size);
void heap_free(const heap *memory, void *block);

/* A growing array. All zeros is empty. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }

/* Grows the block that `items` points at to hold at least `needed` items. */
bool vector_grow(const heap *memory, void *items, uint32_t *capacity, uint64_t needed,
                 size_t item_size);

/* Makes room for `extra` more items; false when memory is out. */
#define VECTOR_RESERVE(memory, vector, extra)                                                      \
    (LIKELY((uint64_t)(vector)->count + (extra) <= (vector)->capacity) ||                          \
     vector_grow(memory, (void *)&(vector)->items, &(vector)->capacity,                            \
                 (uint64_t)(vector)->count + (extra), sizeof *(vector)->items))

/* Appends one item; false when memory is out. */
#define VECTOR_PUSH(memory, vector, ...)                                                           \
    (VECTOR_RESERVE(memory, vector, 1) &&                                                          \
     ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

/* Bump allocation, freed all at once. Blocks are 8-byte aligned and never move. */
typedef struct arena {
    const heap *memory;
    struct arena_chunk *chunk; /* the one in use; older ones hang from it */
    struct arena_chunk *spare; /* released, and kept for reuse */
    char *next;
    size_t left;
} arena;

/* A point to which an arena can be rolled back. */
typedef struct arena_mark {
    struct arena_chunk *chunk;
    char *next;
    size_t left;
} arena_mark;

void *arena_allocate_slow(arena *pool, uint64_t size);

/* NULL only when memory is out, even for size zero. */
static inline void *arena_allocate(arena *pool, uint64_t size) {
    size = align_up(size, 8);
    if (UNLIKELY(size >= pool->left)) {
        return arena_allocate_slow(pool, size);
    }
    void *block = pool->next;
    pool->next += size;
    pool->left -= (size_t)size;
    return block;
}

void *arena_allocate_zeroed(arena *pool, uint64_t size);
void *arena_copy(arena *pool, const void *bytes, size_t size);
/* Moves the items of a full vector whose room is in `pool` to room for `wanted`. The other
 * arguments are as for vector_grow(). */
bool arena_grow_vector(arena *pool, void *items, uint32_t *capacity, uint64_t wanted,
                       size_t item_size);
char *arena_copy_string(arena *pool, const char *text);

#define ARENA_ARRAY(pool, type, count)                                                             \
    ((type *)arena_allocate(pool, sizeof(type) * (uint64_t)(count)))
#define ARENA_ZEROED(pool, type, count)                                                            \
    ((type *)arena_allocate_zeroed(pool, sizeof(type) * (uint64_t)(count)))

static inline arena_mark arena_save(const arena *pool) {
    return (arena_mark){pool->chunk, pool->next, pool->left};
}

/* Releases what was allocated since `mark`, keeping the memory for reuse. */
void arena_restore(arena *pool, arena_mark mark);
/* Returns all memory to the heap. The arena can be used again. */
void arena_free(arena *pool);

#endif
