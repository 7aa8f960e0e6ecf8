/* Making and freeing a JIT, and its lock, which is also where a child finds out about a fork. */
#include "jit/jit.h"

#include "support/options.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

/* A page that reads as zeros in the child of a fork. On Linux, that is an unlocked mutex. */
typedef struct jit_process_page {
    pthread_mutex_t lock;
    bool is_known; /* this process has used the JIT before */
    /* 0 if the kernel wipes the page. Else the process whose page it is, negated while it wipes. */
    _Atomic pid_t owner;
} jit_process_page;

static jit_process_page *map_process_page(cgen_error *error) {
    jit_process_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        jit_system_error(error, "mmap");
        return NULL;
    }
    if (madvise(page, sizeof *page, MADV_WIPEONFORK) != 0) {
        jit_system_error(error, "madvise");
        munmap(page, sizeof *page);
        return NULL;
    }
    /* QEMU's user mode accepts any advice, even one that does not exist, and ignores it. */
    bool is_ignored = madvise(page, sizeof *page, -1) == 0;
    *page = (jit_process_page){PTHREAD_MUTEX_INITIALIZER, true, is_ignored ? getpid() : 0};
    return page;
}

/* Does the kernel's work in a new process. Its other threads wait until that is done. */
static NEVER_INLINE void wipe_after_fork(jit_process_page *page) {
    const pid_t self = getpid();
    for (pid_t owner = page->owner; owner != self; owner = page->owner) {
        if (owner != -self && atomic_compare_exchange_strong(&page->owner, &owner, -self)) {
            page->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
            page->is_known = false;
            page->owner = self;
        } else {
            sched_yield();
        }
    }
}

static NEVER_INLINE void leave_parent(cgen_jit *jit, bool is_torn) {
    const heap memory = {jit->allocator, NULL};
    jit->reservations.is_stuck |= jit->reservations.calls != 0;
    jit_memory_leave_parent(&jit->memory, &memory, is_torn);
    if (is_torn) {
        cgen_unit *newer = NULL;
        for (cgen_unit *unit = jit->newest; unit; newer = unit, unit = unit->older) {
            unit->newer = newer;
        }
        jit->names = (string_table){0};
        jit->needs_names = true;
        if (jit->debugger) {
            jit_debugger_mend(jit->debugger);
        }
    }
    jit->process->is_known = true;
}

void jit_lock(cgen_jit *jit) {
    if (UNLIKELY(atomic_load_explicit(&jit->process->owner, memory_order_relaxed))) {
        wipe_after_fork(jit->process);
    }
    pthread_mutex_lock(&jit->process->lock);
    bool was_busy = atomic_exchange(&jit->is_busy, true);
    if (UNLIKELY(!jit->process->is_known)) {
        leave_parent(jit, was_busy);
    }
    if (UNLIKELY(jit->needs_names)) {
        jit->needs_names = !jit_rebuild_names(jit);
    }
}

void jit_unlock(cgen_jit *jit) {
    jit_reservation *retired =
        JIT_HAS_EXCEPTION_INDEX ? atomic_exchange(&jit->reservations.retired, NULL) : NULL;
    atomic_store_explicit(&jit->is_busy, false, memory_order_release);
    pthread_mutex_unlock(&jit->process->lock);
    if (retired) {
        jit_reservations_close(&jit->reservations, retired);
    }
}

cgen_jit *cgen_jit_new(const cgen_jit_options *options, cgen_error *error) {
    error_clear(error);
    cgen_jit_options chosen;
    if (!options_read(&chosen, sizeof chosen, options, error, __func__) ||
        !code_check_flags(chosen.flags,
                          CGEN_JIT_NO_PROCESS_SYMBOLS | CGEN_JIT_GDB | CGEN_JIT_PERF_MAP, __func__,
                          error)) {
        return NULL;
    }
    const heap memory = heap_make(&chosen.allocator, error);
    cgen_jit *jit = heap_allocate_zeroed(&memory, sizeof *jit);
    jit_process_page *process = jit ? map_process_page(error) : NULL;
    if (!process) {
        heap_free(&memory, jit);
        return NULL;
    }
    jit->allocator = memory.allocator;
    jit->flags = chosen.flags;
    jit->process = process;
    jit_lock(jit);
    bool has_memory = jit_memory_start(&jit->memory, &memory, jit);
    jit_unlock(jit);
    if (!has_memory) {
        cgen_jit_free(jit);
        return NULL;
    }
    return jit;
}

void cgen_jit_free(cgen_jit *jit) {
    if (!jit) {
        return;
    }
    /* A unit imports only from older ones, so nothing that is listed holds the newest. */
    for (;;) {
        jit_lock(jit);
        cgen_unit *unit = jit->newest;
        if (unit) {
            unit->reference_count = 1;
        }
        jit_unlock(jit);
        if (!unit) {
            break;
        }
        cgen_unit_free(unit);
    }
    const heap memory = {jit->allocator, NULL};
    jit_debugger_free(jit->debugger, &memory);
    jit_threads_end(&jit->threads, &memory);
    jit_lock(jit);
    jit_memory_end(&jit->memory, &memory);
    jit_unlock(jit);
    string_table_free(&memory, &jit->names);
    pthread_mutex_destroy(&jit->process->lock);
    munmap(jit->process, sizeof *jit->process);
    heap_free(&memory, jit);
}
