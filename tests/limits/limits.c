/* Large programs: `limits_test quick|full TARGET...` takes each shape at a tenth of its size, and
 * at all of it; a quick run takes only the basic ones that far. For "native" the code is run, and
 * must agree with the evaluator. */
#include "limits/trial.h"
#include "support/test.h"

#include <malloc.h>
#include <string.h>

enum {
    MAX_SHAPES = 64,
    MOST_GROWTH = 15 /* of memory, for ten times the size */
};

static bool is_quick;
static char **targets;

static size_t peak_bytes_of(trial t) {
    trial_run(&t);
    if (t.error.code != CGEN_OK || t.returned != t.evaluated) {
        fail_msg("size %u for %s at level %d: %s", t.size, t.target, (int)t.level,
                 t.error.code != CGEN_OK ? t.error.message : "the evaluator disagrees");
    }
    assert_int_equal(t.leaked_bytes, 0);
    return t.peak_bytes;
}

static void grows_linearly(void **state) {
    const shape *kind = *state;
    for (char **target = targets; *target; target++) {
        for (uint64_t level = 0; level <= 2; level += 2) {
            trial large = {.kind = kind,
                           .size = kind->full_size,
                           .target = *target,
                           .level = level,
                           .runs = strcmp(*target, "native") == 0};
            trial small = large;
            small.size /= 10;
            size_t few = peak_bytes_of(small);
            size_t many = is_quick && !kind->is_basic ? few : peak_bytes_of(large);
            if (many > MOST_GROWTH * few) {
                fail_msg("%s at level %d: %zu bytes, then %zu", *target, (int)level, few, many);
            }
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 3) {
        return 2;
    }
    /* Fresh pages would cost more than all the rest, so the C library keeps those that it has. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    is_quick = strcmp(argv[1], "quick") == 0;
    targets = argv + 2;
    struct CMUnitTest tests[MAX_SHAPES];
    size_t count = 0;
    for (; count < MAX_SHAPES && shape_at(count); count++) {
        tests[count] = (struct CMUnitTest){.name = shape_at(count)->name,
                                           .test_func = grows_linearly,
                                           .initial_state = (void *)shape_at(count)};
    }
    return _cmocka_run_group_tests("limits", tests, count, NULL, NULL);
}
