/* Memory for units. The caller holds the JIT's lock. See memory.c for how it is laid out. */
#ifndef JIT_MEMORY_H
#define JIT_MEMORY_H

#include "jit/exception_index.h"
#include "jit/fork_watch.h"
#include "jit/frames.h"
#include "support/heap.h"

typedef enum jit_area {
    JIT_CODE,
    JIT_CONSTANTS,
    JIT_DATA,
    JIT_AREA_COUNT
} jit_area;

/* How much of one area a unit needs. The size may be zero. */
typedef struct jit_extent {
    uint64_t size, alignment;
} jit_extent;

/* One unit's memory. Its areas lie near each other. All zeros holds nothing. */
typedef struct jit_allocation {
    struct jit_chunk *chunk;
    struct jit_block *blocks[JIT_AREA_COUNT];
} jit_allocation;

/* Where a new allocation is. */
typedef struct jit_addresses {
    uint8_t *run[JIT_AREA_COUNT];    /* as the program sees it */
    uint8_t *write[JIT_AREA_COUNT];  /* the same bytes, writable */
    jit_frames *frames;              /* of its chunk */
    jit_exception_index *exceptions; /* likewise; NULL if it has none */
    bool is_data_zero;
} jit_addresses;

typedef struct jit_memory {
    struct jit_chunk *pool; /* the chunks that small units share, the newest first */
    struct jit_chunk *last_used;
    size_t area_size;    /* of the newest of them; 0 before the first */
    uint64_t generation; /* rises in the child of a fork */
    size_t waiting;      /* bytes freed since the last look for a fork */
    uint64_t epoch;      /* counts those looks */
    uint64_t safe_epoch; /* no child can see a block that was allocated in this epoch or later */
    jit_fork_watch watch;
    cgen_jit *jit;
} jit_memory;

/* Maps the first chunk. False with an error; jit_memory_end() is due either way. */
bool jit_memory_start(jit_memory *memory, const heap *records, cgen_jit *jit);
/* Every allocation has been released by now. */
void jit_memory_end(jit_memory *memory, const heap *records);

/* False, with an error, on failure. `allocation` is to be released either way. This may give up the
 * lock for a while. */
bool jit_memory_allocate(jit_memory *memory, const heap *records,
                         const jit_extent extents[JIT_AREA_COUNT], jit_allocation *allocation,
                         jit_addresses *addresses);
/* Once the code is written, and before it runs. This needs no lock. False with an error. */
bool jit_memory_seal(const jit_allocation *allocation, cgen_error *error);
void jit_memory_release(jit_memory *memory, const heap *records, const jit_allocation *allocation);

/* In a child: stops writing to what the parent shares. `is_torn` says that the fork caught another
 * thread changing the lists, which then cannot be followed. */
void jit_memory_leave_parent(jit_memory *memory, const heap *records, bool is_torn);

/* Records a CGEN_ERROR_SYSTEM for the system call `name`, from errno. Always false. */
bool jit_system_error(cgen_error *error, const char *name);

#endif
