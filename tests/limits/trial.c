/* The library works on a small stack. Only the compiled program gets a large one. */
#include "limits/trial.h"

#include "support/allocator.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SMALL_STACK = 256 << 10,
    LARGE_STACK = 64 << 20
};

static const uint64_t seed = SHAPE_SEED;

static void run_on_stack(size_t size, void *(*work)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, size) ||
        pthread_create(&thread, &attributes, work, argument) || pthread_join(thread, NULL)) {
        abort();
    }
    pthread_attr_destroy(&attributes);
}

static double thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

typedef struct call {
    uint64_t (*entry)(uint64_t);
    uint64_t result;
} call;

static void *make_call(void *argument) {
    call *it = argument;
    it->result = it->entry(seed);
    return NULL;
}

static void load_and_call(trial *t, const cgen_code *code) {
    cgen_jit *jit = cgen_jit_new(NULL, &t->error);
    cgen_unit *unit = jit ? cgen_jit_load(jit, code, NULL, &t->error) : NULL;
    if (unit) {
        call it = {.entry = (uint64_t (*)(uint64_t))cgen_unit_function(unit, "entry")};
        run_on_stack(LARGE_STACK, make_call, &it);
        t->returned = it.result;
    }
    cgen_jit_free(jit);
}

static void evaluate(trial *t, cgen_module *module, cgen_symbol entry) {
    cgen_eval_options options = {
        .size = sizeof options, .fuel = UINT64_MAX, .memory_limit = UINT64_C(2) << 30};
    cgen_evaluator *evaluator = cgen_evaluator_new(module, &options);
    if (cgen_eval(evaluator, entry, &seed, 1, &t->evaluated) > CGEN_EVAL_ERROR) {
        t->error.code = CGEN_ERROR_INTERNAL;
        snprintf(t->error.message, sizeof t->error.message, "trap: %s",
                 cgen_eval_last_trap(evaluator)->message);
    }
    cgen_evaluator_free(evaluator);
}

static bool discard(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes, (void)size;
    return true;
}

/* Callgrind counts inside this function, by its name. */
static void *take_through(void *argument) {
    trial *t = argument;
    test_allocator counter = {0};
    double start = thread_milliseconds();
    cgen_context *context = test_allocator_context(&counter, t->target);
    cgen_module *module = cgen_module_new(context, t->kind->name);
    cgen_symbol entry = shape_build(t->kind, module, t->size);
    cgen_compile_options options = {.size = sizeof options, .level = t->level, .flags = t->flags};
    cgen_code *code = cgen_compile(module, &options);
    bool is_written = code && cgen_code_write_object(code, discard, NULL, 0, &t->error);
    t->milliseconds = thread_milliseconds() - start;
    t->peak_bytes = counter.peak_bytes;
    if (is_written && t->runs) {
        load_and_call(t, code);
        evaluate(t, module, entry);
    }
    if (cgen_context_error(context)->code != CGEN_OK) {
        t->error = *cgen_context_error(context);
    }
    cgen_code_free(code);
    cgen_context_free(context);
    t->leaked_bytes = counter.live_bytes;
    return NULL;
}

void trial_run(trial *t) {
    run_on_stack(SMALL_STACK, take_through, t);
}
