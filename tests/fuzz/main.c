/* Each row must compute, from random programs, what the evaluator does. A failure is shrunk and
 * printed, unless $FUZZ_NO_SHRINKING is set. usage: fuzz_programs [ROWS [FUNCTIONS [SEED]]] */
#include "fuzz/batch.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 128,
    FUNCTIONS_IN_PROGRAM = 3, /* on average */
    MAX_SHRINKING_TRIALS = 3000
};

static uint64_t wanted_functions = 150, first_seed = 1;
static part_list omitted;
static trial latest, smallest;

/* Narrows a batch that fails down to one program, unless it takes several to fail. */
static void find_culprit(batch *programs) {
    if (latest.outcome == OUTCOME_DIFFERS) {
        batch alone = *programs;
        alone.first_seed += latest.culprit;
        alone.count = 1;
        batch_try(&alone, false, &latest);
        *programs = latest.outcome == OUTCOME_AGREES ? *programs : alone;
    }
    for (uint32_t side = 0; programs->count > 1 && side < 2;) {
        batch half = *programs;
        half.first_seed += side ? programs->count / 2 : 0;
        half.count = (programs->count + side) / 2;
        batch_try(&half, false, &latest);
        *programs = latest.outcome == OUTCOME_AGREES ? *programs : half;
        side = latest.outcome == OUTCOME_AGREES ? side + 1 : 0;
    }
}

/* Leaves out each part, the outer ones first, without which the failure stays the same. */
static void shrink(const batch *programs) {
    batch_try(programs, false, &smallest);
    uint32_t trials = 0;
    for (uint32_t before = UINT32_MAX; smallest.made.count < before;) {
        before = smallest.made.count;
        for (uint32_t i = 0; i < smallest.made.count && trials++ < MAX_SHRINKING_TRIALS;) {
            omitted.keys[omitted.count++] = smallest.made.keys[i];
            batch_try(programs, false, &latest);
            if (latest.outcome == smallest.outcome) {
                smallest = latest;
            } else {
                omitted.count--;
                i++;
            }
        }
    }
}

static void report(batch programs) {
    static const char *const causes[] = {[OUTCOME_AGREES] = "fails only at times",
                                         [OUTCOME_NOT_BUILT] = "cannot be built",
                                         [OUTCOME_NOT_EVALUATED] = "cannot be evaluated",
                                         [OUTCOME_NOT_RUN] = "does not compile or run",
                                         [OUTCOME_DIFFERS] = "gives a wrong result"};
    /* A failure may not come again, so it is first named as it came. */
    print_error("On %s, a program from seed %" PRIu64 " on %s\n", programs.row->name,
                programs.first_seed, causes[latest.outcome]);
    if (getenv("FUZZ_NO_SHRINKING")) {
        fail();
    }
    find_culprit(&programs);
    print_error("Seed %" PRIu64 " fails on %s, in a batch of %u\n", programs.first_seed,
                programs.row->name, programs.count);
    if (programs.count == 1) {
        shrink(&programs);
    }
    batch_try(&programs, true, &latest);
    omitted.count = 0;
    fail_msg("the program of %u parts %s", latest.made.count, causes[latest.outcome]);
}

static void agrees_with_the_evaluator(void **state) {
    batch programs = {*state, first_seed, .omitted = &omitted};
    uint64_t done = 0;
    while (done < wanted_functions) {
        /* A batch ends at a multiple of its size, so that a seed always has the same flags. */
        uint64_t room = BATCH_SIZE - programs.first_seed % BATCH_SIZE;
        uint64_t needed = 1 + (wanted_functions - done) / FUNCTIONS_IN_PROGRAM;
        programs.count = (uint32_t)(needed < room ? needed : room);
        test_random random = {programs.first_seed / BATCH_SIZE};
        programs.is_for_debugging = random.state % 4 == 3;
        programs.is_compiled_again = random.state % 8 == 2;
        /* Each pass must cope with what the others would have taken away. */
        programs.skipped_passes = random.state % 4 == 1 ? random_next(&random) : 0;
        programs.skipped_passes &= random_next(&random);
        batch_try(&programs, false, &latest);
        if (latest.outcome != OUTCOME_AGREES) {
            report(programs);
        }
        done += latest.function_count;
        programs.first_seed += programs.count;
    }
    print_message("%s: %" PRIu64 " functions agree, from seeds %" PRIu64 " to %" PRIu64 "\n",
                  programs.row->name, done, first_seed, programs.first_seed - 1);
}

static bool compiles(const rig_row *row) {
    return row->run != rig_run_evaluator;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_evaluator)};
    wanted_functions = argc > 2 ? strtoull(argv[2], NULL, 10) : wanted_functions;
    first_seed = argc > 3 ? strtoull(argv[3], NULL, 10) : first_seed;
    return rig_run_tests_where(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*", compiles) != 0;
}
