/* Thread-local data for units, in the general-dynamic model. */
#ifndef JIT_THREAD_LOCAL_H
#define JIT_THREAD_LOCAL_H

#include "jit/memory.h"

#include <cgen/jit.h>

#include <pthread.h>
#include <stdatomic.h>

/* The thread-local data of one unit, or of one library of the process. */
typedef struct jit_thread_module jit_thread_module;

/* The two words that code passes to __tls_get_addr. */
typedef struct jit_thread_index {
    const jit_thread_module *module; /* NULL for a weak import that was not found */
    uintptr_t offset;
} jit_thread_index;

/* All zeros until a unit has thread-local data. */
typedef struct jit_threads {
    pthread_key_t key; /* to the calling thread's record */
    atomic_bool has_key;
    struct jit_thread *_Atomic records;
    size_t record_count, sweep_count; /* at `sweep_count` records, those of dead threads go */
    jit_thread_module *_Atomic idle;  /* freed modules, kept for their slots */
    _Atomic uint32_t slot_count;
} jit_threads;

/* The units' __tls_get_addr. NULL when memory is out. The caller does not hold the lock. */
void *jit_thread_address(const jit_thread_index *index);

/* If `address` is the calling thread's copy of thread-local data of the process, sets `index` and
 * adds a module to the list `modules`. Otherwise false, with an error only if memory is out. */
bool jit_thread_find_in_process(const heap *memory, uintptr_t address, jit_thread_module **modules,
                                jit_thread_index *index);

/* For these the caller holds the lock. */

/* Each thread's block starts as `image_size` bytes of `image`, then zeros. NULL with an error. */
jit_thread_module *jit_thread_module_new(cgen_jit *jit, const heap *memory, const uint8_t *image,
                                         size_t image_size, jit_extent block);
/* Frees a list of modules, with every thread's blocks for them. */
void jit_thread_modules_free(jit_threads *threads, const heap *memory, jit_thread_module *modules);
void jit_threads_end(jit_threads *threads, const heap *memory);

#endif
