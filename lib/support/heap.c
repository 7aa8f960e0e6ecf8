/* Blocks, vectors and arenas. Growth is geometric, so total work is linear. */
#include "support/heap.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* First blocks are small, since each fresh page costs more than compiling a small function. */
    FIRST_VECTOR_CAPACITY = 16,
    LARGE_ITEM_SIZE = 32,
    FIRST_CAPACITY_FOR_LARGE_ITEMS = 4,
    LONGEST_EXACT_VECTOR = 64,
    FIRST_CHUNK_SIZE = 1024,
    LARGEST_CHUNK_STEP = 1 << 20
};

/* For the instrumented tests: each block of an arena, and each item of a short vector, is a request
 * of its own. A sanitizer then sees its bounds, and the allocator can refuse it. */
#ifdef CGEN_EXACT_ALLOCATION
static const bool is_exact = true;
#else
static const bool is_exact = false;
#endif

typedef struct arena_chunk {
    struct arena_chunk *previous;
    uint64_t size;
    uint64_t bytes[];
} arena_chunk;

static void *system_reallocate(void *user, void *block, size_t size) {
    (void)user;
    if (size == 0) {
        free(block);
        return NULL;
    }
    return realloc(block, size);
}

static void *out_of_memory(const heap *memory) {
    error_set(memory->error, CGEN_ERROR_MEMORY, "out of memory");
    return NULL;
}

heap heap_make(const cgen_allocator *allocator, cgen_error *error) {
    if (allocator && allocator->reallocate) {
        return (heap){*allocator, error};
    }
    return (heap){{system_reallocate, NULL}, error};
}

void *heap_resize(const heap *memory, void *block, size_t size) {
    void *resized = memory->allocator.reallocate(memory->allocator.user, block, size ? size : 1);
    return resized ? resized : out_of_memory(memory);
}

void *heap_allocate(const heap *memory, size_t size) {
    return heap_resize(memory, NULL, size);
}

void *heap_allocate_zeroed(const heap *memory, size_t size) {
    void *block = heap_allocate(memory, size);
    return block ? memset(block, 0, size) : NULL;
}

void heap_free(const heap *memory, void *block) {
    if (block) {
        memory->allocator.reallocate(memory->allocator.user, block, 0);
    }
}

static uint64_t next_capacity(uint64_t capacity, size_t item_size) {
    if (item_size < LARGE_ITEM_SIZE) {
        return capacity * 2 > FIRST_VECTOR_CAPACITY ? capacity * 2 : FIRST_VECTOR_CAPACITY;
    }
    /* Large items, such as symbols, would leave much unused if their room doubled. */
    return capacity == 0                          ? FIRST_CAPACITY_FOR_LARGE_ITEMS
           : capacity < FIRST_VECTOR_CAPACITY / 2 ? FIRST_VECTOR_CAPACITY
                                                  : capacity + capacity / 2;
}

bool vector_grow(const heap *memory, void *items, uint32_t *capacity, uint64_t needed,
                 size_t item_size) {
    uint64_t wanted = next_capacity(*capacity, item_size);
    if (wanted < needed || wanted > UINT32_MAX || (is_exact && needed <= LONGEST_EXACT_VECTOR)) {
        wanted = needed;
    }
    if (wanted > UINT32_MAX || wanted > SIZE_MAX / item_size) {
        out_of_memory(memory);
        return false;
    }
    void *block;
    memcpy((void *)&block, items, sizeof block);
    block = heap_resize(memory, block, (size_t)wanted * item_size);
    if (!block) {
        return false;
    }
    memcpy(items, (const void *)&block, sizeof block);
    *capacity = (uint32_t)wanted;
    return true;
}

/* Takes the first spare chunk that is large enough. Smaller ones on the way are freed, so that
 * kept memory stays in proportion to the largest use. */
static arena_chunk *take_spare(arena *pool, uint64_t size) {
    while (pool->spare) {
        arena_chunk *chunk = pool->spare;
        pool->spare = chunk->previous;
        if (chunk->size >= size) {
            return chunk;
        }
        heap_free(pool->memory, chunk);
    }
    return NULL;
}

static arena_chunk *new_chunk(const arena *pool, uint64_t size) {
    uint64_t step = pool->chunk ? align_up(pool->chunk->size * 3 / 2, 16) : FIRST_CHUNK_SIZE;
    step = step < LARGEST_CHUNK_STEP ? step : LARGEST_CHUNK_STEP;
    size = size > step || is_exact ? size : step;
    if (size > SIZE_MAX / 2) {
        return out_of_memory(pool->memory);
    }
    arena_chunk *chunk = heap_allocate(pool->memory, sizeof *chunk + (size_t)size);
    if (chunk) {
        chunk->size = size;
    }
    return chunk;
}

void *arena_allocate_slow(arena *pool, uint64_t size) {
    arena_chunk *chunk = take_spare(pool, size);
    chunk = chunk ? chunk : new_chunk(pool, size);
    if (!chunk) {
        return NULL;
    }
    chunk->previous = pool->chunk;
    pool->chunk = chunk;
    pool->next = (char *)chunk->bytes + size;
    pool->left = (size_t)(chunk->size - size);
    return chunk->bytes;
}

void *arena_allocate_zeroed(arena *pool, uint64_t size) {
    void *block = arena_allocate(pool, size);
    return block ? memset(block, 0, (size_t)size) : NULL;
}

void *arena_copy(arena *pool, const void *bytes, size_t size) {
    void *block = arena_allocate(pool, size);
    return block && size ? memcpy(block, bytes, size) : block;
}

bool arena_grow_vector(arena *pool, void *items, uint32_t *capacity, uint64_t wanted,
                       size_t item_size) {
    void *grown = wanted <= UINT32_MAX ? arena_allocate(pool, wanted * item_size)
                                       : out_of_memory(pool->memory);
    if (!grown) {
        return false;
    }
    if (*capacity) {
        void *old;
        memcpy((void *)&old, items, sizeof old);
        memcpy(grown, old, *capacity * item_size);
    }
    memcpy(items, (const void *)&grown, sizeof grown);
    *capacity = (uint32_t)wanted;
    return true;
}

char *arena_copy_string(arena *pool, const char *text) {
    return arena_copy(pool, text, strlen(text) + 1);
}

void arena_restore(arena *pool, arena_mark mark) {
    while (pool->chunk != mark.chunk) {
        arena_chunk *chunk = pool->chunk;
        pool->chunk = chunk->previous;
        chunk->previous = pool->spare;
        pool->spare = chunk;
    }
    pool->next = mark.next;
    pool->left = mark.left;
    if (is_exact) {
        take_spare(pool, UINT64_MAX);
    }
}

void arena_free(arena *pool) {
    arena_restore(pool, (arena_mark){0});
    take_spare(pool, UINT64_MAX);
}
