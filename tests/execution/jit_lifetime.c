/* A JIT that lives long: reuse of memory, many units, threads and forks. */
#include "support/allocator.h"
#include "support/loading.h"
#include "support/random.h"
#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREAD_COUNT = 4,
    CHURN = 5000 /* rounds that are enough for freed code to be reused */
};

/* Code whose function "value" returns `value`. */
static cgen_code *value_code(uint64_t value, bool has_data) {
    fixture f = fixture_new("native");
    linkage_constant(&f, "value", CGEN_EXPORT, value);
    if (has_data) {
        linkage_word(&f, NULL, 0, 1);
        linkage_word(&f, NULL, CGEN_READ_ONLY, 1);
    }
    return linkage_compile(&f);
}

/* Loads, calls and frees; returns whether every call gave `value`. */
static bool churn(cgen_jit *jit, const cgen_code *code, uint64_t value, int rounds) {
    bool is_right = true;
    for (int i = 0; i < rounds && is_right; i++) {
        cgen_unit *unit = cgen_jit_load(jit, code, NULL, NULL);
        is_right = unit && unit_call(unit, "value") == value;
        cgen_unit_free(unit);
    }
    return is_right;
}

static cgen_jit *jit_with(cgen_allocator allocator) {
    return cgen_jit_new(&(cgen_jit_options){sizeof(cgen_jit_options), 0, allocator}, NULL);
}

static void a_million_rounds_leave_memory_flat(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_jit *jit = jit_with(test_allocator_of(&counter));
    cgen_code *code = value_code(1, true);
    assert_true(churn(jit, code, 1, CHURN));
    size_t peak = counter.peak_bytes;
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (int i = 0; i < 1000000; i++) {
        cgen_unit *unit = cgen_jit_load(jit, code, NULL, NULL);
        uintptr_t address = (uintptr_t)cgen_unit_function(unit, "value");
        lowest = address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
        cgen_unit_free(unit);
    }
    assert_int_equal(counter.peak_bytes, peak);
    assert_in_range(highest - lowest, 1, 64 << 10);
    cgen_code_free(code);
    cgen_jit_free(jit);
    assert_int_equal(counter.live_blocks, 0);
}

static void small_units_share_mappings(void **state) {
    enum {
        COUNT = 100000
    };
    static cgen_unit *units[COUNT];
    cgen_code *code = value_code(2, false);
    size_t before = read_mappings(0).count, shared_pages = 0;
    for (size_t i = 0; i < COUNT; i++) {
        units[i] = cgen_jit_load(*state, code, NULL, NULL);
    }
    assert_in_range(read_mappings(0).count, before, before + 100);
    uintptr_t previous = 0;
    for (size_t i = 0; i < COUNT; i++) {
        uintptr_t page = (uintptr_t)cgen_unit_function(units[i], "value") / 4096;
        shared_pages += page == previous;
        previous = page;
        assert_int_equal(unit_call(units[i], "value"), 2);
    }
    assert_true(shared_pages > COUNT - COUNT / 50);
    uintptr_t first = (uintptr_t)cgen_unit_function(units[0], "value");
    for (size_t i = 0; i < COUNT; i++) {
        cgen_unit_free(units[i]);
    }
    assert_int_not_equal(read_mappings(first).permissions[2], 'x');
    cgen_code_free(code);
}

static void units_of_mixed_sizes_never_overlap(void **state) {
    enum {
        KINDS = 40,
        LIVE = 200
    };
    test_random random = {1};
    cgen_code *codes[KINDS];
    for (uint64_t i = 0; i < KINDS; i++) {
        fixture f = fixture_new("native");
        uint64_t size = 8 + random_below(&random, UINT64_C(1) << i / 2);
        linkage_constant(&f, "value", cgen_align(UINT64_C(1) << i % 13), i);
        cgen_define_data(f.module, cgen_declare_data(f.module, "data", 0), NULL, size);
        linkage_word(&f, "size", CGEN_READ_ONLY, size);
        codes[i] = linkage_compile(&f);
    }
    cgen_unit *units[LIVE] = {0};
    uint8_t kinds[LIVE] = {0};
    for (int round = 0; round < 20000; round++) {
        size_t slot = random_below(&random, LIVE);
        bool is_new = !units[slot];
        if (is_new) {
            kinds[slot] = (uint8_t)random_below(&random, KINDS);
            units[slot] = cgen_jit_load(*state, codes[kinds[slot]], NULL, NULL);
        }
        assert_int_equal(unit_call(units[slot], "value"), kinds[slot]);
        uint8_t *first = cgen_unit_data(units[slot], "data");
        uint8_t *last = first + *(uint64_t *)cgen_unit_data(units[slot], "size") - 1;
        assert_int_equal(*first + *last, is_new ? 0 : 2 * (slot + 1));
        *first = *last = (uint8_t)(slot + 1);
        if (!is_new) {
            cgen_unit_free(units[slot]);
            units[slot] = NULL;
        }
    }
    for (size_t i = 0; i < KINDS; i++) {
        cgen_code_free(codes[i]);
    }
}

/* A thread that publishes a provider, which imports "base", and runs a unit that imports that. */
typedef struct worker {
    pthread_t thread;
    cgen_jit *jit;
    cgen_code *provider, *user;
    uint64_t value;
    atomic_bool should_stop;
    atomic_int rounds, faults;
} worker;

static void *work(void *user) {
    worker *self = user;
    cgen_jit_load_options publish = {.size = sizeof publish, .flags = CGEN_JIT_LOAD_PUBLISH};
    while (!self->should_stop) {
        cgen_unit *provider = cgen_jit_load(self->jit, self->provider, &publish, NULL);
        cgen_unit *unit = cgen_jit_load(self->jit, self->user, NULL, NULL);
        cgen_unit_free(provider);
        uint64_t *own = cgen_unit_data(unit, "own");
        self->faults += !own || (*own)++ != 5 || unit_call(unit, "value") != self->value;
        cgen_unit_free(unit);
        self->rounds++;
    }
    return NULL;
}

static void start_workers(cgen_jit *jit, worker *workers) {
    fixture f = fixture_new("native");
    linkage_constant(&f, "base", CGEN_EXPORT, 100);
    load_fixture(jit, &f, CGEN_JIT_LOAD_PUBLISH);
    for (uint64_t i = 0; i < THREAD_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "provider_%d", (int)i);
        f = fixture_new("native");
        linkage_caller(&f, name, linkage_declare(&f, "base", 0), i);
        workers[i] = (worker){.jit = jit, .provider = linkage_compile(&f), .value = 100 + i};
        f = fixture_new("native");
        linkage_caller(&f, "value", linkage_declare(&f, name, 0), 0);
        linkage_word(&f, "own", CGEN_THREAD_LOCAL, 5);
        workers[i].user = linkage_compile(&f);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
}

static void stop_workers(worker *workers) {
    int faults = 0;
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        while (workers[i].rounds < CHURN) {
            usleep(1000);
        }
        workers[i].should_stop = true;
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
        faults += workers[i].faults;
        cgen_code_free(workers[i].provider);
        cgen_code_free(workers[i].user);
    }
    assert_int_equal(faults, 0);
}

static void threads_share_a_jit(void **state) {
    worker workers[THREAD_COUNT];
    start_workers(*state, workers);
    stop_workers(workers);
}

static void *touch_thread_data(void *unit) {
    return cgen_unit_data(unit, "own");
}

static void dead_threads_give_their_data_back(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_jit *jit = jit_with(test_allocator_of(&counter));
    fixture f = fixture_new("native");
    linkage_word(&f, "own", CGEN_THREAD_LOCAL, 5);
    cgen_unit *unit = load_fixture(jit, &f, 0);
    uint64_t *own = cgen_unit_data(unit, "own");
    *own = 6;
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        void *data;
        assert_int_equal(pthread_create(&thread, NULL, touch_thread_data, unit), 0);
        assert_int_equal(pthread_join(thread, &data), 0);
        assert_non_null(data);
    }
    assert_true(counter.live_blocks < 100);
    assert_ptr_equal(cgen_unit_data(unit, "own"), own);
    assert_int_equal(*own, 6);
    cgen_jit_free(jit);
}

static void assert_child_succeeds(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Each side frees a unit that the other still runs, and then loads enough to reuse its memory. */
static void parent_and_child_do_not_harm_each_other(void **state) {
    cgen_jit *jit = *state;
    cgen_code *codes[] = {value_code(0, false), value_code(1, false), value_code(2, false)};
    assert_true(churn(jit, codes[0], 0, CHURN));
    cgen_unit *for_child = cgen_jit_load(jit, codes[0], NULL, NULL);
    cgen_unit *for_parent = cgen_jit_load(jit, codes[0], NULL, NULL);
    int parent_is_done[2];
    assert_int_equal(pipe(parent_is_done), 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        close(parent_is_done[1]);
        bool is_right = read(parent_is_done[0], &byte, 1) == 0;
        cgen_unit_free(for_parent);
        is_right = is_right && churn(jit, codes[2], 2, CHURN) && unit_call(for_child, "value") == 0;
        cgen_jit_free(jit);
        _exit(!is_right);
    }
    cgen_unit_free(for_child);
    bool is_right = churn(jit, codes[1], 1, CHURN);
    cgen_unit *later = cgen_jit_load(jit, codes[1], NULL, NULL);
    close(parent_is_done[0]);
    close(parent_is_done[1]);
    assert_child_succeeds(child);
    assert_true(is_right);
    assert_int_equal(unit_call(for_parent, "value"), 0);
    assert_int_equal(unit_call(later, "value"), 1);
    for (size_t i = 0; i < 3; i++) {
        cgen_code_free(codes[i]);
    }
}

/* A sanitizer's allocator, unlike the C library's, can be left locked by a fork. So the next test
 * holds this around both, and a fork can fall anywhere else. */
static pthread_mutex_t allocator_lock = PTHREAD_MUTEX_INITIALIZER;

static void *reallocate_between_forks(void *user, void *block, size_t size) {
    (void)user;
    void *resized = NULL;
    pthread_mutex_lock(&allocator_lock);
    if (size) {
        resized = realloc(block, size);
    } else {
        free(block);
    }
    pthread_mutex_unlock(&allocator_lock);
    return resized;
}

static void fork_may_catch_threads_inside_the_jit(void **state) {
    (void)state;
    cgen_jit *jit = jit_with((cgen_allocator){reallocate_between_forks, NULL});
    fixture f = fixture_new("native");
    linkage_caller(&f, "value", linkage_declare(&f, "base", 0), 1);
    cgen_code *code = linkage_compile(&f);
    worker workers[THREAD_COUNT];
    start_workers(jit, workers);
    for (int i = 0; i < 40; i++) {
        pthread_mutex_lock(&allocator_lock);
        pid_t child = fork();
        pthread_mutex_unlock(&allocator_lock);
        if (child == 0) {
            alarm(60);
            bool is_right = churn(jit, code, 101, 10);
            cgen_jit_free(jit);
            _exit(!is_right);
        }
        assert_child_succeeds(child);
    }
    stop_workers(workers);
    cgen_code_free(code);
    cgen_jit_free(jit);
}

/* An argument is a wildcard that chooses tests. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_rounds_leave_memory_flat),
        JIT_TEST(small_units_share_mappings, jit_setup),
        JIT_TEST(units_of_mixed_sizes_never_overlap, jit_setup),
        JIT_TEST(threads_share_a_jit, jit_setup),
        cmocka_unit_test(dead_threads_give_their_data_back),
        JIT_TEST(parent_and_child_do_not_harm_each_other, jit_setup),
        cmocka_unit_test(fork_may_catch_threads_inside_the_jit),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
