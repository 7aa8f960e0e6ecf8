/* Memory for units, with no system call on the warm path.
 *
 * A chunk is three adjacent areas: code (executable), constants (read-only) and data (private and
 * writable). The first two are a memory file that is mapped a second time, writable, elsewhere.
 * So no mapping is writable and executable, and none changes its protection while code runs.
 * The index of its frames, if it has one, follows the data.
 *
 * Small units share pooled chunks, in blocks of a few size classes; a large unit gets a chunk of
 * its own. A chunk is unmapped when its last unit goes, unless it is the newest of the pool.
 *
 * gdb cannot put a breakpoint in shared memory. So for it the code area is private instead, and
 * each unit has whole pages of it, which are writable until they are sealed.
 *
 * A fork shares the memory files. The child never writes to those. The parent must not overwrite
 * code that a child may still run, so a freed block waits until the next look for a fork, which
 * is made once for many blocks. A block that was live at a fork is never reused. */
#include "jit/jit.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRANULE = 16,
    LARGEST_POOLED = 256 << 10, /* also the size of the first chunk's areas */
    LARGEST_AREA = 4 << 20,
    CLASS_COUNT = 52, /* up to LARGEST_POOLED */
    /* Together, at most a thousand frees for each look for a fork. */
    MOST_WAITING = 64 << 10,
    LEAST_WAITING_COST = 64
};

typedef struct jit_block {
    struct jit_block *next;
    uint64_t epoch; /* in which it was allocated */
    size_t offset, size;
    jit_area area;
} jit_block;

typedef struct jit_chunk {
    struct jit_chunk *next; /* in the pool */
    uint8_t *run[JIT_AREA_COUNT], *write[JIT_AREA_COUNT];
    size_t size[JIT_AREA_COUNT], used[JIT_AREA_COUNT];
    size_t index_size;
    jit_frames frames;
    jit_reservation *reservation; /* with JIT_HAS_EXCEPTION_INDEX, unless the loader refused */
    jit_exception_index exceptions;
    bool has_private_code;
    size_t unit_count;
    uint64_t generation; /* the memory's own if the chunk is in the pool */
    jit_block *waiting;
    jit_block *free[JIT_AREA_COUNT][CLASS_COUNT];
    jit_unwinder_record records[];
} jit_chunk;

bool jit_system_error(cgen_error *error, const char *name) {
    return error_set(error, errno == ENOMEM ? CGEN_ERROR_MEMORY : CGEN_ERROR_SYSTEM,
                     "the JIT's call of %s failed: %s", name, strerror(errno));
}

/* Sizes go up by granules, then by quarters of a power of two. This is the step's logarithm. */
static uint32_t class_shift(size_t size) {
    return size <= 8 * GRANULE ? lowest_bit(GRANULE) : highest_bit(size - 1) - 2;
}

static uint32_t class_of(size_t size) {
    uint32_t shift = class_shift(size);
    return (shift - lowest_bit(GRANULE)) * 4 + (uint32_t)((size - 1) >> shift);
}

static size_t shared_size(const jit_chunk *chunk) {
    return chunk->size[JIT_CODE] + chunk->size[JIT_CONSTANTS];
}

static size_t run_size(const jit_chunk *chunk) {
    return shared_size(chunk) + chunk->size[JIT_DATA] + chunk->index_size;
}

static bool is_reserved(const jit_chunk *chunk) {
    return JIT_HAS_EXCEPTION_INDEX && chunk->reservation;
}

static void unmap_chunk(const heap *records, jit_chunk *chunk) {
    if (!jit_frames_end(&chunk->frames)) {
        return;
    }
    if (is_reserved(chunk)) {
        jit_reservation_retire(chunk->reservation);
    } else if (chunk->run[JIT_CODE]) {
        munmap(chunk->run[JIT_CODE], run_size(chunk));
    }
    if (chunk->write[JIT_CODE]) {
        munmap(chunk->write[JIT_CODE], shared_size(chunk));
    }
    heap_free(records, chunk);
}

static uint8_t *map(void *address, size_t size, int protection, int flags, int file,
                    size_t offset) {
    void *mapped = mmap(address, size, protection, flags, file, (off_t)offset);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* These two map the shared areas in both places, and give the system call that failed, or NULL. */

static const char *share_by_file(jit_chunk *chunk, int file) {
    size_t code = chunk->size[JIT_CODE], shared = shared_size(chunk);
    uint8_t *run = chunk->run[JIT_CODE];
    if (ftruncate(file, (off_t)shared) != 0) {
        return "ftruncate";
    }
    chunk->write[JIT_CODE] = map(NULL, shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return chunk->write[JIT_CODE] &&
                   map(run, code, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0) &&
                   map(run + code, shared - code, PROT_READ, MAP_SHARED | MAP_FIXED, file, code)
               ? NULL
               : "mmap";
}

/* perf reads its map only for code that has no file. Emulators lack this way of duplicating a
 * mapping, so it is not the default. */
static const char *share_anonymously(jit_chunk *chunk) {
    size_t shared = shared_size(chunk);
    uint8_t *run = chunk->run[JIT_CODE];
    uint8_t *write = map(NULL, shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    chunk->write[JIT_CODE] = write;
    if (!write || mremap(write, 0, shared, MREMAP_MAYMOVE | MREMAP_FIXED, run) == MAP_FAILED) {
        return write ? "mremap" : "mmap";
    }
    return mprotect(run, shared, PROT_READ) == 0 &&
                   mprotect(run, chunk->size[JIT_CODE], PROT_READ | PROT_EXEC) == 0
               ? NULL
               : "mprotect";
}

static bool map_areas(jit_chunk *chunk, bool is_anonymous, cgen_error *error) {
    /* The data's mapping first covers all areas, which reserves them side by side. */
    chunk->run[JIT_CODE] = map(
        chunk->run[JIT_CODE], run_size(chunk), PROT_READ | PROT_WRITE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (is_reserved(chunk) ? MAP_FIXED : 0), -1, 0);
    if (!chunk->run[JIT_CODE]) {
        return jit_system_error(error, "mmap");
    }
    int file = is_anonymous ? -1 : memfd_create("cgen-jit", MFD_CLOEXEC);
    const char *failed = is_anonymous ? share_anonymously(chunk)
                         : file < 0   ? "memfd_create"
                                      : share_by_file(chunk, file);
    if (!failed && chunk->has_private_code &&
        !map(chunk->run[JIT_CODE], chunk->size[JIT_CODE], PROT_READ | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) {
        failed = "mmap";
    }
    bool succeeded = !failed || jit_system_error(error, failed);
    if (file >= 0) {
        close(file);
    }
    return succeeded;
}

static jit_chunk *map_chunk(const jit_memory *memory, const heap *records,
                            const size_t sizes[JIT_AREA_COUNT], uint32_t strip_count) {
    jit_chunk *chunk = heap_allocate_zeroed(records, sizeof *chunk + max_u32(strip_count, 1) *
                                                                         sizeof *chunk->records);
    if (!chunk) {
        return NULL;
    }
    uint64_t page = (uint64_t)getpagesize();
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        chunk->size[area] = (size_t)align_up(sizes[area] ? sizes[area] : 1, page);
    }
    chunk->index_size = jit_frames_index_size(strip_count);
    if (JIT_HAS_EXCEPTION_INDEX) {
        chunk->index_size = jit_exception_index_size(chunk->size[JIT_CODE]);
        chunk->reservation = run_size(chunk) > JIT_EXCEPTION_INDEX_REACH
                                 ? NULL
                                 : jit_reserve(memory->jit, run_size(chunk), chunk->index_size,
                                               &chunk->run[JIT_CODE]);
    }
    chunk->has_private_code = memory->jit->flags & CGEN_JIT_GDB;
    if (!map_areas(chunk, memory->jit->flags & CGEN_JIT_PERF_MAP, records->error)) {
        unmap_chunk(records, chunk);
        return NULL;
    }
    uint8_t *data = chunk->run[JIT_CODE] + shared_size(chunk);
    chunk->run[JIT_CONSTANTS] = chunk->run[JIT_CODE] + chunk->size[JIT_CODE];
    chunk->write[JIT_CONSTANTS] = chunk->write[JIT_CODE] + chunk->size[JIT_CODE];
    chunk->run[JIT_DATA] = chunk->write[JIT_DATA] = data;
    chunk->frames.code = chunk->run[JIT_CODE];
    chunk->frames.records = chunk->records;
    chunk->frames.index = strip_count ? data + chunk->size[JIT_DATA] : NULL;
    chunk->exceptions.code = chunk->run[JIT_CODE];
    chunk->exceptions.entries = (void *)(data + chunk->size[JIT_DATA]);
    return chunk;
}

static void drop_list(const heap *records, jit_block *block) {
    while (block) {
        jit_block *next = block->next;
        heap_free(records, block);
        block = next;
    }
}

/* Takes the chunk that `link` points at out of the pool, and unmaps it unless units remain. */
static void leave_pool(jit_memory *memory, const heap *records, jit_chunk **link) {
    jit_chunk *chunk = *link;
    *link = chunk->next;
    memory->last_used = memory->pool;
    drop_list(records, chunk->waiting);
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        for (uint32_t i = 0; i < CLASS_COUNT; i++) {
            drop_list(records, chunk->free[area][i]);
        }
    }
    if (chunk->unit_count == 0) {
        unmap_chunk(records, chunk);
    }
}

static void make_free(jit_chunk *chunk, jit_block *block) {
    jit_block **list = &chunk->free[block->area][class_of(block->size)];
    block->next = *list;
    *list = block;
}

/* Looks for a fork, and frees the waiting blocks that no child can be running. */
static void end_epoch(jit_memory *memory, const heap *records) {
    memory->epoch++;
    if (jit_fork_watch_renew(&memory->watch)) {
        memory->safe_epoch = memory->epoch;
    }
    memory->waiting = 0;
    for (jit_chunk *chunk = memory->pool; chunk; chunk = chunk->next) {
        while (chunk->waiting) {
            jit_block *block = chunk->waiting;
            chunk->waiting = block->next;
            if (block->epoch >= memory->safe_epoch) {
                make_free(chunk, block);
            } else {
                heap_free(records, block);
            }
        }
    }
}

static jit_chunk *grow_pool(jit_memory *memory, const heap *records) {
    size_t size = memory->pool ? min_u32((uint32_t)memory->area_size * 2, LARGEST_AREA)
                               : (size_t)LARGEST_POOLED;
    jit_chunk *chunk =
        map_chunk(memory, records, (size_t[]){size, size, size}, jit_frames_strip_count(size));
    if (!chunk) {
        return NULL;
    }
    if (memory->pool) {
        /* Blocks from before the first look are never reused, so it must not come late. */
        end_epoch(memory, records);
        if (memory->pool->unit_count == 0) {
            leave_pool(memory, records, &memory->pool);
        }
    }
    chunk->generation = memory->generation;
    chunk->next = memory->pool;
    memory->pool = chunk;
    memory->area_size = size;
    return chunk;
}

static bool has_room(const jit_chunk *chunk, const size_t sizes[JIT_AREA_COUNT]) {
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        if (sizes[area] > chunk->size[area] - chunk->used[area] &&
            !chunk->free[area][class_of(sizes[area])]) {
            return false;
        }
    }
    return true;
}

/* Whether a unit would take only blocks that were used before. */
static bool can_reuse(const jit_chunk *chunk, const size_t sizes[JIT_AREA_COUNT]) {
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        if (sizes[area] && !chunk->free[area][class_of(sizes[area])]) {
            return false;
        }
    }
    return true;
}

/* Prefers freed blocks to fresh pages. There is one chunk for megabytes, so the search is short. */
static jit_chunk *choose_pooled(jit_memory *memory, const heap *records,
                                const size_t sizes[JIT_AREA_COUNT]) {
    if (memory->last_used && can_reuse(memory->last_used, sizes)) {
        return memory->last_used;
    }
    jit_chunk *roomy = NULL;
    for (jit_chunk *chunk = memory->pool; chunk; chunk = chunk->next) {
        if (can_reuse(chunk, sizes)) {
            memory->last_used = chunk;
            return chunk;
        }
        roomy = has_room(chunk, sizes) ? chunk : roomy;
    }
    return roomy ? roomy : grow_pool(memory, records);
}

static bool is_pooled(const jit_memory *memory, const jit_chunk *chunk) {
    return chunk->generation == memory->generation;
}

static jit_block *take_block(const jit_memory *memory, const heap *records, jit_chunk *chunk,
                             jit_area area, size_t size, bool *is_fresh) {
    jit_block **list = is_pooled(memory, chunk) ? &chunk->free[area][class_of(size)] : NULL;
    jit_block *block = list ? *list : NULL;
    *is_fresh = !block;
    if (block) {
        *list = block->next;
    } else {
        block = heap_allocate(records, sizeof *block);
        if (!block) {
            return NULL;
        }
        *block = (jit_block){.offset = chunk->used[area], .size = size, .area = area};
        chunk->used[area] += size;
    }
    block->epoch = memory->epoch;
    return block;
}

/* The size of each block, with slack for alignment. False if one cannot be mapped at all. */
static bool size_blocks(const jit_memory *memory, const jit_extent extents[JIT_AREA_COUNT],
                        size_t sizes[JIT_AREA_COUNT], bool *is_small) {
    *is_small = true;
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        uint64_t slack = extents[area].alignment > GRANULE ? extents[area].alignment - GRANULE : 0;
        if (extents[area].size + slack > SIZE_MAX / 8) {
            return false;
        }
        size_t size = (size_t)(extents[area].size + slack);
        if (area == JIT_CODE && memory->jit->flags & CGEN_JIT_GDB) {
            size = (size_t)align_up(size, (uint64_t)getpagesize());
        }
        *is_small &= size <= LARGEST_POOLED;
        sizes[area] =
            size > LARGEST_POOLED ? size : (size_t)align_up(size, 1U << class_shift(size));
    }
    return true;
}

static bool protect_private_code(const jit_allocation *allocation, int protection,
                                 cgen_error *error) {
    const jit_block *block = allocation->blocks[JIT_CODE];
    return !allocation->chunk->has_private_code || !block ||
           mprotect(allocation->chunk->run[JIT_CODE] + block->offset, block->size, protection) ==
               0 ||
           jit_system_error(error, "mprotect");
}

bool jit_memory_seal(const jit_allocation *allocation, cgen_error *error) {
    return protect_private_code(allocation, PROT_READ | PROT_EXEC, error);
}

bool jit_memory_allocate(jit_memory *memory, const heap *records,
                         const jit_extent extents[JIT_AREA_COUNT], jit_allocation *allocation,
                         jit_addresses *addresses) {
    size_t sizes[JIT_AREA_COUNT];
    bool is_small;
    if (!size_blocks(memory, extents, sizes, &is_small)) {
        return error_set(records->error, CGEN_ERROR_MEMORY,
                         "cgen_jit_load: the code is larger than the address space");
    }
    jit_chunk *chunk =
        is_small ? choose_pooled(memory, records, sizes) : map_chunk(memory, records, sizes, 0);
    if (!chunk) {
        return false;
    }
    chunk->unit_count++;
    *allocation = (jit_allocation){.chunk = chunk};
    addresses->frames = &chunk->frames;
    addresses->exceptions = is_reserved(chunk) ? &chunk->exceptions : NULL;
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        size_t offset = 0;
        bool is_fresh = true;
        if (sizes[area]) {
            jit_block *block = take_block(memory, records, chunk, area, sizes[area], &is_fresh);
            if (!block) {
                jit_memory_release(memory, records, allocation);
                *allocation = (jit_allocation){0};
                return false;
            }
            allocation->blocks[area] = block;
            uintptr_t start = (uintptr_t)chunk->run[area];
            offset = (size_t)(align_up(start + block->offset, extents[area].alignment) - start);
        }
        addresses->run[area] = chunk->run[area] + offset;
        addresses->write[area] = chunk->write[area] + offset;
        if (area == JIT_DATA) {
            addresses->is_data_zero = is_fresh;
        }
    }
    if (chunk->has_private_code) {
        addresses->write[JIT_CODE] = addresses->run[JIT_CODE];
    }
    return protect_private_code(allocation, PROT_READ | PROT_WRITE, records->error);
}

static void release_block(jit_memory *memory, const heap *records, jit_chunk *chunk,
                          jit_block *block) {
    if (block->area == JIT_CODE && is_reserved(chunk)) {
        jit_exception_index_remove(&chunk->exceptions, block->offset, block->size);
    } else if (block->area == JIT_CODE) {
        jit_frames_remove(&chunk->frames, block->offset, block->size);
    }
    if (!is_pooled(memory, chunk)) {
        heap_free(records, block);
    } else if (block->area == JIT_DATA) {
        make_free(chunk, block); /* private, so a child has its own copy */
    } else {
        block->next = chunk->waiting;
        chunk->waiting = block;
        memory->waiting += max_u32((uint32_t)block->size, LEAST_WAITING_COST);
    }
}

void jit_memory_release(jit_memory *memory, const heap *records, const jit_allocation *allocation) {
    jit_chunk *chunk = allocation->chunk;
    if (!chunk) {
        return;
    }
    for (jit_area area = 0; area < JIT_AREA_COUNT; area++) {
        if (allocation->blocks[area]) {
            release_block(memory, records, chunk, allocation->blocks[area]);
        }
    }
    chunk->unit_count--;
    if (chunk->unit_count == 0 && !is_pooled(memory, chunk)) {
        unmap_chunk(records, chunk);
    } else if (chunk->unit_count == 0 && chunk != memory->pool) {
        jit_chunk **link = &memory->pool;
        while (*link != chunk) {
            link = &(*link)->next;
        }
        leave_pool(memory, records, link);
    }
    if (memory->waiting >= MOST_WAITING) {
        end_epoch(memory, records);
    }
}

static void empty_pool(jit_memory *memory, const heap *records) {
    while (memory->pool) {
        leave_pool(memory, records, &memory->pool);
    }
}

bool jit_memory_start(jit_memory *memory, const heap *records, cgen_jit *jit) {
    *memory = (jit_memory){.generation = 1, .jit = jit};
    return grow_pool(memory, records) != NULL;
}

void jit_memory_end(jit_memory *memory, const heap *records) {
    empty_pool(memory, records);
    jit_fork_watch_end(&memory->watch);
}

void jit_memory_leave_parent(jit_memory *memory, const heap *records, bool is_torn) {
    if (!is_torn) {
        empty_pool(memory, records);
    }
    /* The parent's watch stays mapped: that is how the parent knows of this process. */
    *memory = (jit_memory){.generation = memory->generation + 1, .jit = memory->jit};
}
