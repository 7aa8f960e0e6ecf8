/* Fails each allocation in turn, once and from then on, while programs are built, evaluated,
 * compiled, written and loaded. Each run must end in the error for memory and leak nothing; after
 * a single failure, the same context must then give the same bytes as if nothing had happened.
 *
 * `survival_exhaustion quick|full|distinct [TARGET]`. With CGEN_EXACT_ALLOCATION there are too many
 * requests to fail them all, so `distinct`, like `quick`, takes only the first from each chain of
 * callers. */
#include "limits/shapes.h"
#include "support/allocator.h"
#include "support/bits.h"
#include "support/command.h"
#include "support/linkage.h"
#include "support/test.h"
#include "survival/consume.h"
#include "survival/toy.h"

#include <execinfo.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHAPE_SIZE = 8,
    CALLER_COUNT = 7,
    CHAIN_BITS = 24,
    MAX_REQUESTS = 1 << 20
};

typedef struct workload {
    const char *name, *target;
    const shape *kind;    /* or */
    const char *toy_text; /* or else the sample of support/linkage.h */
    uint64_t level;
    bool is_checked; /* and has debug information, if it is a toy program */
} workload;

static bool is_quick, is_distinct;
static const char *only_target;
static size_t failed_runs;
static bool is_chosen[MAX_REQUESTS];

static cgen_module *build(const workload *w, cgen_context *context) {
    if (w->toy_text) {
        return toy_build(context, w->toy_text, strlen(w->toy_text), w->is_checked);
    }
    cgen_module *module = cgen_module_new(context, w->name);
    if (w->kind) {
        cgen_symbol entry = shape_build(w->kind, module, SHAPE_SIZE);
        cgen_evaluator *evaluator = cgen_evaluator_new(module, NULL);
        cgen_eval(evaluator, entry, &(uint64_t){SHAPE_SEED}, 1, NULL);
        cgen_evaluator_free(evaluator);
    } else {
        linkage_add_sample(&(fixture){.context = context, .module = module});
    }
    return module;
}

static outcome run(const workload *w, cgen_context *context, cgen_allocator allocator) {
    outcome result = {0};
    cgen_module *module = context ? build(w, context) : NULL;
    cgen_print_module(module, outcome_write, &(outcome){0});
    if (outcome_note(&result, cgen_context_error(context)) && module) {
        cgen_compile_options options = {.size = sizeof options,
                                        .level = w->level,
                                        .flags = w->is_checked ? CGEN_COMPILE_CHECK : 0};
        consume(module, &options, CGEN_JIT_GDB, allocator, &result);
    }
    return result;
}

static bool is_new_chain(void) {
    static uint8_t seen[1 << CHAIN_BITS];
    void *callers[CALLER_COUNT + 2] = {0};
    backtrace(callers, COUNT_OF(callers));
    outcome hash = {0};
    outcome_write(&hash, (const void *)callers, sizeof callers);
    uint8_t *entry = &seen[(hash.digest ^ hash.digest >> CHAIN_BITS) % sizeof seen];
    bool is_new = !*entry;
    *entry = 1;
    return is_new;
}

static void *choose_and_reallocate(void *user, void *block, size_t size) {
    test_allocator *counter = user;
    if (size && counter->requests + 1 < MAX_REQUESTS) {
        is_chosen[counter->requests + 1] = !is_distinct || is_new_chain();
    }
    return test_allocator_of(counter).reallocate(user, block, size);
}

static void fail_request(const workload *w, size_t request, bool stays, const outcome *expected) {
    test_allocator counter = {.fail_at = request, .stay_empty = stays};
    cgen_context *context = test_allocator_context(&counter, w->target);
    outcome result = run(w, context, test_allocator_of(&counter));
    const char *fault = result.error.code != CGEN_ERROR_MEMORY ? "no error for memory" : NULL;
    if (!stays && !fault && cgen_context_target(context) && *cgen_context_target(context)) {
        cgen_context_reset(context);
        result = run(w, context, test_allocator_of(&counter));
        fault = result.error.code != expected->error.code || result.digest != expected->digest
                    ? "it does not recover"
                    : NULL;
    }
    cgen_context_free(context);
    if (fault || counter.live_blocks) {
        fail_msg("%s for %s at level %d, request %zu%s: %s (%s)", w->name, w->target, (int)w->level,
                 request, stays ? " on" : "", fault ? fault : "a leak", result.error.message);
    }
    failed_runs++;
}

static void exhaust(const workload *w) {
    test_allocator counter = {0};
    cgen_context_options options = {.size = sizeof options,
                                    .allocator = {choose_and_reallocate, &counter}};
    cgen_context *context = cgen_context_new(w->target, &options);
    outcome expected = run(w, context, options.allocator);
    cgen_context_free(context);
    /* A program may be one that the target refuses; what comes before the refusal still counts. */
    for (size_t request = 1; request <= counter.requests && request < MAX_REQUESTS; request++) {
        if (is_chosen[request]) {
            fail_request(w, request, false, &expected);
            fail_request(w, request, true, &expected);
        }
    }
}

/* A quick run takes each program for one target, and at one level. */
static void exhaust_everywhere(workload w, size_t number) {
    size_t target_count = 0;
    while (cgen_target_name(target_count)) {
        target_count++;
    }
    for (size_t i = 0; i < target_count; i++) {
        w.target = cgen_target_name(i);
        for (size_t variant = 0; variant < 4; variant++) {
            w.level = variant & 2;
            w.is_checked = variant & 1;
            if ((!only_target || strcmp(only_target, w.target) == 0) &&
                (!is_quick || (i == number % target_count && variant == (number + 3) % 4))) {
                exhaust(&w);
            }
        }
    }
}

static void shapes(void **state) {
    (void)state;
    for (size_t i = 0; shape_at(i); i++) {
        exhaust_everywhere((workload){.name = shape_at(i)->name, .kind = shape_at(i)}, i);
    }
}

static void toy_programs(void **state) {
    (void)state;
    glob_t found;
    assert_int_equal(glob(TEST_SOURCE_DIR "/../examples/toy_lang/samples/*.toy", 0, NULL, &found),
                     0);
    for (size_t i = 0; i < found.gl_pathc; i += is_quick ? 5 : 1) {
        char *text = command_output("cat '%s'", found.gl_pathv[i]);
        exhaust_everywhere((workload){.name = found.gl_pathv[i], .toy_text = text}, i);
        free(text);
    }
    globfree(&found);
}

static void every_kind_of_symbol(void **state) {
    (void)state;
    exhaust_everywhere((workload){.name = "the linkage sample"}, 0);
}

int main(int argc, char **argv) {
    is_quick = argc < 2 || strcmp(argv[1], "quick") == 0;
    is_distinct = is_quick || strcmp(argv[1], "distinct") == 0;
    only_target = argc > 2 ? argv[2] : NULL;
    const struct CMUnitTest tests[] = {cmocka_unit_test(shapes), cmocka_unit_test(toy_programs),
                                       cmocka_unit_test(every_kind_of_symbol)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    print_message("%zu runs with a failed allocation\n", failed_runs);
    return failures || !failed_runs;
}
