/* What threads may do at once. It checks results in any build, and is meant for ThreadSanitizer.
 * The threads take no lock of their own while they work, which could hide a race. */
#include "limits/shapes.h"
#include "support/test.h"
#include "survival/consume.h"

#include <pthread.h>

enum {
    THREAD_COUNT = 8,
    SHAPE_SIZE = 16
};

typedef struct worker {
    cgen_jit *jit;           /* shared */
    const cgen_code *shared; /* likewise */
    cgen_context *context;   /* made by another thread */
    outcome result;
    size_t wrong_results;
} worker;

static uint64_t call_entry(cgen_jit *jit, const cgen_code *code, outcome *result) {
    cgen_error error;
    cgen_unit *unit = cgen_jit_load(jit, code, NULL, &error);
    uint64_t value = outcome_note(result, &error)
                         ? ((uint64_t (*)(uint64_t))cgen_unit_function(unit, "entry"))(SHAPE_SEED)
                         : 0;
    cgen_unit_free(unit);
    return value;
}

static void compile_for_other_target(worker *w, size_t number,
                                     const cgen_compile_options *options) {
    size_t count = 1;
    while (cgen_target_name(count)) {
        count++;
    }
    cgen_context *context = cgen_context_new(cgen_target_name(number % count), NULL);
    cgen_module *module = cgen_module_new(context, "other");
    shape_build(shape_at(number), module, SHAPE_SIZE);
    cgen_print_module(module, outcome_write, &w->result);
    /* Only the shared JIT talks to gdb. ThreadSanitizer does not see the dynamic loader unmap one
     * JIT's list and map the next one's in its place, and would take the two for a race. */
    consume(module, options, 0, (cgen_allocator){0}, &w->result);
    cgen_context_free(context);
}

static void compile_and_run(worker *w, size_t number, const cgen_compile_options *options) {
    cgen_context_reset(w->context);
    cgen_module *module = cgen_module_new(w->context, "own");
    cgen_symbol entry = shape_build(shape_at(number), module, SHAPE_SIZE);
    cgen_evaluator *evaluator = cgen_evaluator_new(module, NULL);
    uint64_t expected;
    cgen_eval(evaluator, entry, &(uint64_t){SHAPE_SEED}, 1, &expected);
    cgen_evaluator_free(evaluator);
    cgen_code *code = cgen_compile(module, options);
    outcome_note(&w->result, cgen_context_error(w->context));
    w->wrong_results += call_entry(w->jit, code, &w->result) != expected;
    cgen_code_free(code);
}

static void *work(void *argument) {
    worker *w = argument;
    for (size_t i = 0; shape_at(i / 2); i++) {
        cgen_compile_options options = {.size = sizeof options,
                                        .flags = i % 3 ? CGEN_COMPILE_CHECK : CGEN_COMPILE_TIME,
                                        .level = i % 2 * 2,
                                        .threads = 3};
        compile_for_other_target(w, i / 2, &options);
        compile_and_run(w, i / 2, &options);
        uint64_t value = call_entry(w->jit, w->shared, &w->result);
        outcome_write(&w->result, &value, sizeof value);
        cgen_code_write_object(w->shared, outcome_write, &w->result, 0, NULL);
    }
    return NULL;
}

static void threads_get_what_one_thread_gets(void **state) {
    (void)state;
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_module *module = cgen_module_new(context, "shared");
    shape_build(shape_at(0), module, SHAPE_SIZE);
    cgen_code *shared = cgen_compile(module, NULL);
    assert_no_error(context);
    cgen_jit_options options = {.size = sizeof options, .flags = CGEN_JIT_GDB};
    cgen_jit *jit = cgen_jit_new(&options, NULL);

    worker workers[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        workers[i] =
            (worker){.jit = jit, .shared = shared, .context = cgen_context_new("native", NULL)};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        cgen_context_free(workers[i].context);
    }
    worker alone = {.jit = jit, .shared = shared, .context = context};
    work(&alone);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        assert_string_equal(workers[i].result.error.message, "");
        assert_int_equal(workers[i].wrong_results, 0);
        assert_int_equal(workers[i].result.digest, alone.result.digest);
    }
    cgen_jit_free(jit);
    cgen_code_free(shared);
    cgen_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_get_what_one_thread_gets)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
