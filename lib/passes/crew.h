/* Runs a list of jobs on several threads, with the outcome that one thread would give.
 *
 * A worker attempts a job on frozen views of the context and the module, where adding a type or a
 * symbol is an error. A job that fails, for that or any other reason, is redone in its turn on the
 * real ones while all workers rest. So whatever is added is added in the jobs' order, and the first
 * error is the one that a single thread meets. */
#ifndef PASSES_CREW_H
#define PASSES_CREW_H

#include "passes/manager.h"

typedef struct crew_worker {
    cgen_context context;
    cgen_module module;
    pass_manager passes;
    void *tools; /* the task's own; NULL at first */
} crew_worker;

typedef struct crew_task {
    void *user;
    uint32_t count;
    /* By job, or NULL. Those that are heavy beside the rest are attempted first. */
    const uint32_t *weights;
    /* Whether the earlier jobs that this one reads have got that far. May be NULL. */
    bool (*is_ready)(void *user, uint32_t job);
    bool (*attempt)(void *user, crew_worker *worker, uint32_t job);
    /* These two run in the jobs' order, and give false with an error. `finish` may be NULL. It runs
     * beside workers, so it may add nothing but one symbol without a name. */
    bool (*redo)(void *user, uint32_t job);
    bool (*finish)(void *user, uint32_t job);
    void (*free_tools)(crew_worker *worker);
} crew_task;

/* Whether the compilation's options ask for threads, and allow them. In the fast tier, handing a
 * function over costs more than compiling it. */
static inline bool crew_is_wanted(const pass_manager *manager) {
    const cgen_compile_options *options = manager->options;
    return options->threads > 1 && options->level != 0 && !options->after_pass &&
           !(options->flags & CGEN_COMPILE_TIME);
}

/* False with an error. Threads that the system refuses are done without. */
bool crew_run(pass_manager *manager, const crew_task *task);

#endif
