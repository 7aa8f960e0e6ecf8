/* Each thread has a record for each JIT, with one slot for each unit that has thread-local data.
 * A block is made when the thread first uses it, and found without the lock from then on.
 *
 * Records have no key destructor, since one could run while the JIT is being freed, or after the
 * library is unloaded. Instead new threads now and then clear away the records of dead ones. */
#include "jit/jit.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_SWEEP_COUNT = 8
};

/* The argument of the system's __tls_get_addr. */
typedef struct system_index {
    uintptr_t module, offset;
} system_index;

struct jit_thread_module {
    jit_thread_module *next;
    cgen_jit *jit; /* NULL for a library of the process */
    const uint8_t *image;
    size_t image_size, size, alignment;
    uint32_t slot;
    /* For a library of the process: */
    void *(*system_address)(const system_index *index);
    uintptr_t system_module;
};

typedef struct jit_thread {
    struct jit_thread *_Atomic next;
    pid_t process, thread;
    /* Only the record's own thread grows these, with the lock held. Blocks are not yet aligned. */
    void **_Atomic blocks;
    _Atomic uint32_t slot_count;
} jit_thread;

static void free_record(const heap *memory, jit_thread *record) {
    for (uint32_t i = 0; i < record->slot_count; i++) {
        heap_free(memory, record->blocks[i]);
    }
    heap_free(memory, (void *)record->blocks);
    heap_free(memory, record);
}

/* A record from before a fork stays: the thread that forked lives on under another number. */
static void sweep_dead_threads(jit_threads *threads, const heap *memory) {
    pid_t process = getpid();
    threads->record_count = 0;
    for (jit_thread *_Atomic *link = &threads->records; *link;) {
        jit_thread *record = *link;
        if (record->process == process && tgkill(process, record->thread, 0) != 0 &&
            errno == ESRCH) {
            *link = record->next;
            free_record(memory, record);
        } else {
            link = &record->next;
            threads->record_count++;
        }
    }
    threads->sweep_count = 2 * threads->record_count + FIRST_SWEEP_COUNT;
}

static jit_thread *own_record(jit_threads *threads, const heap *memory) {
    jit_thread *record = pthread_getspecific(threads->key);
    if (record) {
        return record;
    }
    if (threads->record_count >= threads->sweep_count) {
        sweep_dead_threads(threads, memory);
    }
    record = heap_allocate_zeroed(memory, sizeof *record);
    if (!record || pthread_setspecific(threads->key, record) != 0) {
        heap_free(memory, record);
        return NULL;
    }
    record->process = getpid();
    record->thread = gettid();
    record->next = threads->records;
    threads->records = record;
    threads->record_count++;
    return record;
}

static bool reach_slot(const heap *memory, jit_thread *record, uint32_t slot) {
    if (slot < record->slot_count) {
        return true;
    }
    uint32_t count = (uint32_t)next_power_of_two(slot + 1);
    void **old = record->blocks;
    void **blocks = (void **)heap_allocate_zeroed(memory, count * sizeof *blocks);
    if (!blocks) {
        return false;
    }
    for (uint32_t i = 0; i < record->slot_count; i++) {
        blocks[i] = old[i];
    }
    record->blocks = blocks;
    record->slot_count = count;
    heap_free(memory, (void *)old);
    return true;
}

static uint8_t *aligned_start(const jit_thread_module *module, void *block) {
    return (uint8_t *)block + (align_up((uintptr_t)block, module->alignment) - (uintptr_t)block);
}

static NEVER_INLINE void *new_block(const jit_thread_module *module) {
    int saved_errno = errno; /* to the program this is an address, not a call */
    cgen_jit *jit = module->jit;
    const heap memory = {jit->allocator, NULL};
    jit_lock(jit);
    jit_thread *record = own_record(&jit->threads, &memory);
    void *block = record && reach_slot(&memory, record, module->slot)
                      ? heap_allocate_zeroed(&memory, module->size + module->alignment - 1)
                      : NULL;
    if (block) {
        memcpy(aligned_start(module, block), module->image, module->image_size);
        record->blocks[module->slot] = block;
    }
    jit_unlock(jit);
    errno = saved_errno;
    return block;
}

void *jit_thread_address(const jit_thread_index *index) {
    const jit_thread_module *module = index->module;
    if (!module) {
        return NULL;
    }
    if (!module->jit) {
        return module->system_address(&(system_index){module->system_module, index->offset});
    }
    jit_thread *record = pthread_getspecific(module->jit->threads.key);
    void *block = record && module->slot < record->slot_count ? record->blocks[module->slot] : NULL;
    block = LIKELY(block) ? block : new_block(module);
    return block ? aligned_start(module, block) + index->offset : NULL;
}

jit_thread_module *jit_thread_module_new(cgen_jit *jit, const heap *memory, const uint8_t *image,
                                         size_t image_size, jit_extent block) {
    jit_threads *threads = &jit->threads;
    if (block.size > CODE_MAX_CONTENTS) {
        error_set(memory->error, CGEN_ERROR_LIMIT,
                  "cgen_jit_load: thread-local data takes 2 GiB or more");
        return NULL;
    }
    if (!threads->has_key) {
        errno = pthread_key_create(&threads->key, NULL);
        if (errno != 0) {
            jit_system_error(memory->error, "pthread_key_create");
            return NULL;
        }
        threads->has_key = true;
    }
    jit_thread_module *module = threads->idle;
    if (module) {
        threads->idle = module->next;
    } else {
        module = heap_allocate(memory, sizeof *module);
        if (!module) {
            return NULL;
        }
        module->slot = threads->slot_count++;
    }
    *module = (jit_thread_module){.jit = jit,
                                  .image = image,
                                  .image_size = image_size,
                                  .size = (size_t)block.size,
                                  .alignment = (size_t)block.alignment,
                                  .slot = module->slot};
    return module;
}

static void free_blocks(const jit_threads *threads, const heap *memory, uint32_t slot) {
    for (jit_thread *record = threads->records; record; record = record->next) {
        if (slot < record->slot_count) {
            void *block = record->blocks[slot];
            record->blocks[slot] = NULL;
            heap_free(memory, block);
        }
    }
}

void jit_thread_modules_free(jit_threads *threads, const heap *memory, jit_thread_module *modules) {
    while (modules) {
        jit_thread_module *module = modules;
        modules = module->next;
        if (module->jit) {
            free_blocks(threads, memory, module->slot);
            module->next = threads->idle;
            threads->idle = module;
        } else {
            heap_free(memory, module);
        }
    }
}

void jit_threads_end(jit_threads *threads, const heap *memory) {
    while (threads->records) {
        jit_thread *record = threads->records;
        threads->records = record->next;
        free_record(memory, record);
    }
    while (threads->idle) {
        jit_thread_module *module = threads->idle;
        threads->idle = module->next;
        heap_free(memory, module);
    }
    if (threads->has_key) {
        pthread_key_delete(threads->key);
    }
}

typedef struct library_search {
    uintptr_t address, module;
} library_search;

static int find_library(struct dl_phdr_info *library, size_t size, void *user) {
    (void)size;
    library_search *search = user;
    for (size_t i = 0; library->dlpi_tls_data && i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_TLS &&
            search->address - (uintptr_t)library->dlpi_tls_data < library->dlpi_phdr[i].p_memsz) {
            search->module = library->dlpi_tls_modid;
            return 1;
        }
    }
    return 0;
}

bool jit_thread_find_in_process(const heap *memory, uintptr_t address, jit_thread_module **modules,
                                jit_thread_index *index) {
    library_search search = {.address = address};
    /* Linking to it would make the library depend on the dynamic loader. */
    uintptr_t system_address = (uintptr_t)dlsym(RTLD_DEFAULT, "__tls_get_addr");
    jit_thread_module *module = system_address && dl_iterate_phdr(find_library, &search)
                                    ? heap_allocate(memory, sizeof *module)
                                    : NULL;
    if (!module) {
        return false;
    }
    *module = (jit_thread_module){
        .next = *modules,
        .system_address = (void *(*)(const system_index *))system_address,
        .system_module = search.module,
    };
    *modules = module;
    /* Some targets bias their offsets, so the system says where offset 0 is. */
    *index = (jit_thread_index){module, 0};
    index->offset = address - (uintptr_t)jit_thread_address(index);
    return true;
}
