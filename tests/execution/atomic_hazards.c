/* Faults of atomics that other code generators have had, and that only racing threads show. */
#include "support/fixture.h"
#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    STEPS = 100000
};

typedef struct racer {
    cgen_function function;
    void *shared;
    uint8_t held;
    size_t side;
} racer;

/* Runs `run` on both racers at once. */
static void race(void *(*run)(void *), racer racers[2]) {
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, run, &racers[1]), 0);
    run(&racers[0]);
    assert_int_equal(pthread_join(other, NULL), 0);
}

static void *call_repeatedly(void *argument) {
    const racer *self = argument;
    for (int step = 0; step < STEPS; step++) {
        ((void (*)(void *))self->function)(self->shared);
    }
    return NULL;
}

static cgen_builder *begin_step(fixture *f) {
    cgen_type pointer = cgen_ptr(f->context);
    return fixture_begin(f, "step", cgen_void(f->context), &pointer, 1);
}

static void race_steps(fixture *f, cgen_builder *b, void *shared) {
    cgen_ret_void(b);
    cgen_function_end(b);
    racer both = {.function = fixture_function(f, "step"), .shared = shared};
    race(call_repeatedly, (racer[]){both, both});
    fixture_free(f);
}

static void test_float_additions_are_not_lost(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    cgen_type f64 = cgen_float(f.context, 64);
    cgen_builder *b = begin_step(&f);
    cgen_value one = cgen_const_float(b, f64, 1.0);
    cgen_atomicrmw(b, CGEN_RMW_FADD, f64, cgen_param(b, 0), one, CGEN_RELAXED, 0);
    double total = 0;
    race_steps(&f, b, &total);
    assert_true(total == 2.0 * STEPS);
}

static void test_compare_exchange_counters_are_not_lost(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    cgen_type u32 = cgen_uint(f.context, 32);
    cgen_builder *b = begin_step(&f);
    cgen_value counter = cgen_param(b, 0);
    cgen_block retry = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_jump(b, retry);
    cgen_set_block(b, retry);
    cgen_value old = cgen_atomic_load(b, u32, counter, CGEN_RELAXED, 0);
    cgen_value next = cgen_add(b, old, cgen_const_uint(b, u32, 1), 0);
    cgen_value succeeded;
    cgen_cmpxchg(b, u32, counter, old, next, CGEN_RELAXED, CGEN_RELAXED, &succeeded, 0);
    cgen_branch(b, succeeded, done, retry, 0);
    cgen_set_block(b, done);
    uint32_t total = 0;
    race_steps(&f, b, &total);
    assert_int_equal(total, 2 * STEPS);
}

static void *keep_swapping(void *argument) {
    racer *self = argument;
    for (int step = 0; step < STEPS; step++) {
        self->held = ((uint8_t (*)(void *, uint8_t))self->function)(self->shared, self->held);
    }
    return NULL;
}

static void test_byte_exchanges_lose_no_value(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    cgen_type u8 = cgen_uint(f.context, 8);
    cgen_builder *b = fixture_begin(&f, "swap", u8, (cgen_type[]){cgen_ptr(f.context), u8}, 2);
    cgen_value pointer = cgen_param(b, 0);
    cgen_ret(b, cgen_atomicrmw(b, CGEN_RMW_XCHG, u8, pointer, cgen_param(b, 1), CGEN_RELAXED, 0));
    cgen_function_end(b);
    uint8_t byte = 0;
    cgen_function swap = fixture_function(&f, "swap");
    racer racers[] = {{swap, &byte, 1, 0}, {swap, &byte, 2, 1}};
    race(keep_swapping, racers);
    assert_int_equal(1 << byte | 1 << racers[0].held | 1 << racers[1].held, 7);
    fixture_free(&f);
}

/* Each round has flags of its own, so that nothing has to be reset between rounds. */
typedef struct rounds {
    uint32_t word;
    uint8_t flags[2][STEPS], seen[2][STEPS];
    atomic_int arrived[2];
} rounds;

static void *signal_and_look(void *argument) {
    const racer *self = argument;
    rounds *all = self->shared;
    size_t side = self->side;
    for (int round = 0; round < STEPS; round++) {
        /* The threads keep in step while both run, but neither waits long for a core. */
        atomic_store_explicit(&all->arrived[side], round, memory_order_relaxed);
        for (int spin = 0; spin < 200 && atomic_load(&all->arrived[!side]) < round; spin++) {
        }
        all->seen[side][round] = ((uint8_t (*)(void *, void *, void *))self->function)(
            &all->flags[side][round], &all->word, &all->flags[!side][round]);
    }
    return NULL;
}

static void test_update_that_changes_nothing_still_orders(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    cgen_type u8 = cgen_uint(f.context, 8);
    cgen_type u32 = cgen_uint(f.context, 32);
    cgen_type pointer = cgen_ptr(f.context);
    cgen_builder *b = fixture_begin(&f, "look", u8, (cgen_type[]){pointer, pointer, pointer}, 3);
    cgen_value one = cgen_const_uint(b, u8, 1);
    cgen_value zero = cgen_const_zero(b, u32);
    cgen_atomic_store(b, u8, cgen_param(b, 0), one, CGEN_RELAXED, 0);
    cgen_atomicrmw(b, CGEN_RMW_ADD, u32, cgen_param(b, 1), zero, CGEN_ACQ_REL, 0);
    cgen_ret(b, cgen_atomic_load(b, u8, cgen_param(b, 2), CGEN_RELAXED, 0));
    cgen_function_end(b);
    static rounds all;
    cgen_function look = fixture_function(&f, "look");
    race(signal_and_look, (racer[]){{look, &all, 0, 0}, {look, &all, 0, 1}});
    for (int round = 0; round < STEPS; round++) {
        assert_true(all.seen[0][round] || all.seen[1][round]);
    }
    fixture_free(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_float_additions_are_not_lost),
        cmocka_unit_test(test_compare_exchange_counters_are_not_lost),
        cmocka_unit_test(test_byte_exchanges_lose_no_value),
        cmocka_unit_test(test_update_that_changes_nothing_still_orders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
