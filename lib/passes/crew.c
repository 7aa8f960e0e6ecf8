/* The crew's schedule. One lock guards it; jobs run outside the lock. The calling thread works like
 * any other, and whoever finds the first unfinished job due takes care of it. */
#include "passes/crew.h"

#include "ir/builder.h"

#include <pthread.h>
#include <signal.h>

enum {
    MAX_THREADS = 64,
    LOOKAHEAD = 256, /* waiting jobs that are tried for readiness */
    MAX_ATTEMPTS = 3,
    HEAVY_SHARE = 32, /* of what one thread has to do */
    SPARE_SYMBOLS = 64
};

static const uint32_t NO_JOB = UINT32_MAX;

typedef enum job_state {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_FAILED,
    JOB_DONE
} job_state;

typedef struct job_record {
    uint32_t next; /* in the list of waiting jobs, or of failed ones */
    uint8_t state, attempts;
} job_record;

typedef struct member {
    crew_worker worker;
    struct crew *crew;
    pthread_t thread;
} member;

typedef struct crew {
    pass_manager *manager;
    const crew_task *task;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_record *jobs;
    member *members;
    uint32_t member_count;
    uint32_t waiting, failed; /* lists; one that has been redone since may still be in either */
    uint32_t due;             /* the first job that is not finished */
    uint32_t running, running_heavy;
    uint64_t heavy_weight; /* a job above this is heavy */
    bool is_finishing;
} crew;

/* Shows the workers, which are at rest, what has been added. */
static void refresh_views(crew *team) {
    cgen_module *module = team->manager->module;
    for (member *one = team->members; one < team->members + team->member_count; one++) {
        crew_worker *worker = &one->worker;
        arena storage = worker->module.storage;
        worker->module = *module;
        worker->module.context = &worker->context;
        worker->module.storage = storage;
        worker->context.types = module->context->types;
        worker->context.type_table = module->context->type_table;
    }
}

static void start_member(crew *team, member *one) {
    crew_worker *worker = &one->worker;
    cgen_context *context = &worker->context;
    *one =
        (member){.worker = {.context = *team->manager->module->context, .passes = *team->manager},
                 .crew = team};
    context->memory.error = &context->error;
    context->scratch = context->storage = worker->module.storage =
        (arena){.memory = &context->memory};
    context->idle_builders = NULL;
    context->is_frozen = true;
    worker->passes.module = &worker->module;
    worker->passes.latest = NULL;
}

static void end_member(const crew *team, crew_worker *worker) {
    if (worker->tools) {
        team->task->free_tools(worker);
    }
    heap_free(&worker->context.memory, worker->passes.latest);
    ir_builder_free_pool(&worker->context);
    arena_free(&worker->context.scratch);
    arena_free(&worker->context.storage);
    arena_free(&worker->module.storage);
}

static void push(crew *team, uint32_t *list, uint32_t job) {
    team->jobs[job].next = *list;
    *list = job;
}

static bool is_heavy(const crew *team, uint32_t job) {
    return team->task->weights && team->task->weights[job] > team->heavy_weight;
}

static void list_jobs(crew *team) {
    const crew_task *task = team->task;
    uint64_t total = 0;
    for (uint32_t job = 0; task->weights && job < task->count; job++) {
        total += task->weights[job];
    }
    team->heavy_weight = total / HEAVY_SHARE / team->member_count;
    for (uint32_t takes_heavy = 0; takes_heavy < 2; takes_heavy++) {
        for (uint32_t job = task->count; job-- > 0;) {
            if (is_heavy(team, job) == takes_heavy) {
                push(team, &team->waiting, job);
            }
        }
    }
}

static uint32_t take_job(crew *team) {
    const crew_task *task = team->task;
    uint32_t *link = &team->waiting;
    for (uint32_t tried = 0; *link != NO_JOB && tried < LOOKAHEAD; tried++) {
        uint32_t job = *link;
        if (job < team->due || !task->is_ready || task->is_ready(task->user, job)) {
            *link = team->jobs[job].next;
            if (job >= team->due && team->jobs[job].state == JOB_WAITING) {
                return job;
            }
        } else {
            link = &team->jobs[job].next;
        }
    }
    return NO_JOB;
}

static void attempt(crew *team, crew_worker *worker, uint32_t job) {
    job_record *record = &team->jobs[job];
    record->state = JOB_RUNNING;
    team->running++;
    team->running_heavy += is_heavy(team, job);
    pthread_mutex_unlock(&team->lock);
    bool succeeded = team->task->attempt(team->task->user, worker, job);
    error_clear(&worker->context.error);
    pthread_mutex_lock(&team->lock);
    team->running--;
    team->running_heavy -= is_heavy(team, job);
    record->state = succeeded ? JOB_DONE : JOB_FAILED;
    if (!succeeded && ++record->attempts < MAX_ATTEMPTS) {
        push(team, &team->failed, job);
    }
}

/* What the job adds may be just what the failed ones lacked. */
static bool redo(crew *team) {
    cgen_module *module = team->manager->module;
    bool succeeded = (team->jobs[team->due].state == JOB_DONE ||
                      team->task->redo(team->task->user, team->due)) &&
                     VECTOR_RESERVE(&module->context->memory, &module->symbols, SPARE_SYMBOLS);
    team->jobs[team->due].state = JOB_DONE;
    refresh_views(team);
    while (team->failed != NO_JOB) {
        uint32_t job = team->failed;
        team->failed = team->jobs[job].next;
        if (job > team->due) {
            team->jobs[job].state = JOB_WAITING;
            push(team, &team->waiting, job);
        }
    }
    return succeeded;
}

static bool finish(crew *team) {
    const crew_task *task = team->task;
    uint32_t job = team->due;
    if (!task->finish) {
        return true;
    }
    team->is_finishing = true;
    pthread_mutex_unlock(&team->lock);
    bool succeeded = task->finish(task->user, job);
    pthread_mutex_lock(&team->lock);
    team->is_finishing = false;
    return succeeded;
}

/* Takes one step, or gives false if there is none to take now. */
static bool step(crew *team, crew_worker *worker) {
    const cgen_module *module = team->manager->module;
    job_state state = team->is_finishing ? JOB_RUNNING : team->jobs[team->due].state;
    if (state == JOB_DONE && module->symbols.count < module->symbols.capacity) {
        team->due = finish(team) ? team->due + 1 : team->task->count;
        return true;
    }
    /* A redo needs all at rest. Behind a heavy job that wait is long, so work goes on meanwhile. */
    bool comes_to_rest = (state == JOB_DONE || state == JOB_FAILED) && !team->running_heavy;
    uint32_t job = comes_to_rest ? NO_JOB : take_job(team);
    if (job != NO_JOB) {
        attempt(team, worker, job);
        return true;
    }
    if (state == JOB_RUNNING || team->running) {
        return false;
    }
    team->due = redo(team) ? team->due : team->task->count;
    return true;
}

static void *work(void *argument) {
    member *self = argument;
    crew *team = self->crew;
    pthread_mutex_lock(&team->lock);
    while (team->due < team->task->count) {
        if (step(team, &self->worker)) {
            pthread_cond_broadcast(&team->changed);
        } else {
            pthread_cond_wait(&team->changed, &team->lock);
        }
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* The host's signal handlers stay on the host's threads. Gives how many members now work. */
static uint32_t start_threads(crew *team) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    uint32_t count = 1;
    while (count < team->member_count &&
           pthread_create(&team->members[count].thread, NULL, work, &team->members[count]) == 0) {
        count++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

bool crew_run(pass_manager *manager, const crew_task *task) {
    cgen_context *context = manager->module->context;
    uint64_t threads = manager->options->threads;
    crew team = {.manager = manager,
                 .task = task,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .member_count = min_u32(threads < MAX_THREADS ? (uint32_t)threads : MAX_THREADS,
                                         max_u32(task->count, 1)),
                 .waiting = NO_JOB,
                 .failed = NO_JOB};
    team.jobs = ARENA_ZEROED(&context->scratch, job_record, task->count);
    team.members = ARENA_ARRAY(&context->scratch, member, team.member_count);
    if (!team.jobs || !team.members) {
        return false;
    }
    for (uint32_t i = 0; i < team.member_count; i++) {
        start_member(&team, &team.members[i]);
    }
    refresh_views(&team);
    list_jobs(&team);
    uint32_t started = start_threads(&team);
    work(team.members);
    for (uint32_t i = 0; i < team.member_count; i++) {
        if (i > 0 && i < started) {
            pthread_join(team.members[i].thread, NULL);
        }
        end_member(&team, &team.members[i].worker);
    }
    return !ir_failed(context);
}
