/* widths [ROWS [soak|WIDTH]]
 *
 * ROWS is a shell wildcard for the rig's rows. `soak` takes every check, with more samples, widths
 * and seeds; a number does that for one width. */
#include "widths/widths.h"

#include "support/bits.h"

#include <stdlib.h>

enum {
    DENSE_WIDTHS = 130,
    SOAK_ROUNDS = 4
};

static bool is_thorough;
static uint32_t only_width;

/* Each side of the places where a number takes one more word, or moves to memory. */
static const uint32_t spread[] = {159, 160, 191, 192, 193, 255, 256, 257,  288,  320,
                                  383, 448, 511, 512, 513, 576, 777, 1024, 2049, 4096};
static const uint32_t widest[] = {16385, 32768, CGEN_MAX_INTEGER_BITS};

/* Each row has its own seed, so that together they see more operands. */
static uint64_t seed_of(const rig_row *row, uint64_t round) {
    uint64_t seed = round;
    for (const char *letter = row->name; *letter; letter++) {
        seed = seed * 131 + (uint8_t)*letter;
    }
    return seed;
}

static void run(const rig_row *row, void (*sweep)(const rig_row *, const sweep_plan *),
                const uint32_t *widths, size_t count, uint32_t thinning) {
    sweep_plan plan = {only_width ? &only_width : widths, only_width ? 1 : count, 0, 96, 1};
    if (!is_thorough) {
        plan.samples = 24;
        plan.thinning = thinning * max_u32(row->thinning, 1) * (row->is_handed_over ? 4 : 1);
    }
    for (uint64_t round = 0; round < (is_thorough ? SOAK_ROUNDS : 1); round++) {
        plan.seed = seed_of(row, round);
        sweep(row, &plan);
    }
}

static void test_every_narrow_width(void **state) {
    uint32_t widths[DENSE_WIDTHS];
    for (uint32_t i = 0; i < DENSE_WIDTHS; i++) {
        widths[i] = i + 1;
    }
    run(*state, sweep_values, widths, DENSE_WIDTHS, 1);
}

static void test_a_spread_of_wide_ones(void **state) {
    run(*state, sweep_values, spread, COUNT_OF(spread), 1);
}

static void test_the_widest(void **state) {
    run(*state, sweep_values, widest, COUNT_OF(widest), 2);
}

static void test_traps(void **state) {
    static const uint32_t widths[] = {1, 7, 8, 16, 31, 32, 33, 64, 65, 128, 200, 600};
    const rig_row *row = *state;
    /* Each trap takes a module of its own, and so a link. */
    run(row, sweep_traps, widths, COUNT_OF(widths), row->link ? 3 : 1);
}

int main(int argc, char **argv) {
    is_thorough = argc > 2;
    only_width = is_thorough ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_traps),
        cmocka_unit_test(test_every_narrow_width),
        cmocka_unit_test(test_a_spread_of_wide_ones),
        cmocka_unit_test(test_the_widest),
    };
    return rig_run_tests(tests, only_width ? 2 : COUNT_OF(tests), argc > 1 ? argv[1] : "*") != 0;
}
