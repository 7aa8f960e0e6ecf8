/* Exceptions and backtraces in a JIT whose units come and go. */
#include "production/frames.h"

#include "production/peers/catcher.h"
#include "support/loading.h"
#include "support/random.h"

#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static _Thread_local cgen_function entered;

void frames_enter(void) {
    entered();
}

static cgen_code *frames_code_with(cgen_compile_options options, uint64_t data_size) {
    rig r = rig_new(&(rig_row){.name = "frames", .target = "native"});
    frames_build(&r, cgen_declare_function(r.module, "innermost", frames_signature(&r), 0));
    cgen_define_data(r.module, r.output, NULL, data_size);
    options.size = sizeof options;
    cgen_code *code = cgen_compile(r.module, &options);
    assert_no_error(r.context);
    rig_free(&r);
    return code;
}

static cgen_code *frames_code(uint64_t level, uint64_t data_size) {
    return frames_code_with((cgen_compile_options){.level = level}, data_size);
}

static int set_up(void **state) {
    return jit_setup(state) || !cgen_jit_define_function(*state, "innermost", innermost, NULL);
}

static bool catches(const cgen_unit *unit) {
    entered = cgen_unit_function(unit, "frames_enter");
    return entered && peer_check();
}

static void exceptions_pass_through_small_and_large_units(void **state) {
    for (uint64_t i = 0; i < 4; i++) {
        cgen_code *code = frames_code(i & 2, i & 1 ? 1 << 20 : 64);
        cgen_unit *unit = cgen_jit_load(*state, code, NULL, NULL);
        cgen_code_free(code);
        assert_true(catches(unit));
        cgen_unit_free(unit);
    }
}

typedef struct churner {
    cgen_jit *jit;
    cgen_code *codes[2];
    atomic_int seed, faults;
} churner;

/* The units fill several strips and chunks, and take the places of units of the other level. */
static void *churn(void *user) {
    enum {
        LIVE = 600
    };
    churner *shared = user;
    test_random random = {(uint64_t)++shared->seed};
    cgen_unit *units[LIVE] = {0};
    for (int round = 0; round < 4 * LIVE; round++) {
        cgen_unit **unit = &units[random_below(&random, LIVE)];
        shared->faults += *unit && !catches(*unit);
        cgen_unit_free(*unit);
        *unit = cgen_jit_load(shared->jit, shared->codes[random_below(&random, 2)], NULL, NULL);
        shared->faults += !catches(*unit);
    }
    return NULL;
}

static void threads_throw_while_units_come_and_go(void **state) {
    churner shared = {*state, .codes = {frames_code(0, 64), frames_code(2, 64)}};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, churn, &shared), 0);
    churn(&shared);
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_int_equal(shared.faults, 0);
    cgen_code_free(shared.codes[0]);
    cgen_code_free(shared.codes[1]);
}

static void a_child_unwinds_through_what_its_parent_freed(void **state) {
    cgen_code *code = frames_code(0, 64);
    cgen_unit *unit = cgen_jit_load(*state, code, NULL, NULL);
    int is_freed[2];
    assert_int_equal(pipe(is_freed), 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        close(is_freed[1]);
        _exit(read(is_freed[0], &byte, 1) != 0 || !catches(unit) ||
              !catches(cgen_jit_load(*state, code, NULL, NULL)));
    }
    cgen_unit_free(unit);
    close(is_freed[0]);
    close(is_freed[1]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    cgen_code_free(code);
}

static int walked_count;

static void count_frames(void) {
    void *addresses[64];
    walked_count = backtrace(addresses, 64);
}

static int walk_through_frames(cgen_jit *jit, uint64_t flags) {
    cgen_code *code = frames_code_with((cgen_compile_options){.flags = flags}, 64);
    cgen_unit *unit = cgen_jit_load(jit, code, NULL, NULL);
    cgen_unit_function(unit, "frames_enter")();
    cgen_unit_free(unit);
    cgen_code_free(code);
    return walked_count;
}

/* In time, units of each kind take the places of the other's. */
static void a_walk_ends_only_at_code_without_tables(void **state) {
    assert_true(cgen_jit_define_function(*state, "innermost", count_frames, NULL));
    count_frames();
    int own = walked_count;
    for (int round = 0; round < 200; round++) {
        assert_true(walk_through_frames(*state, 0) >= own + FRAME_COUNT - 1);
        assert_in_range(walk_through_frames(*state, CGEN_COMPILE_NO_UNWIND_TABLES), 1, 3);
    }
}

/* Each unit has a mapping of its own, and may be a library to the loader. */
static void large_units_hold_no_descriptor(void **state) {
    cgen_code *code = frames_code(0, 1 << 20);
    cgen_unit *units[8];
    int before = dup(STDERR_FILENO);
    close(before);
    for (size_t i = 0; i < 8; i++) {
        units[i] = cgen_jit_load(*state, code, NULL, NULL);
    }
    int after = dup(STDERR_FILENO);
    close(after);
    assert_int_equal(after, before);
    for (size_t i = 0; i < 8; i++) {
        assert_true(catches(units[i]));
        cgen_unit_free(units[i]);
    }
    cgen_code_free(code);
}

/* An exception index holds only at calls, and libcgen itself has none. */
#ifndef __ARM_EABI__
static sigjmp_buf landing;

static void walk_and_land(int signal_number) {
    void *addresses[64];
    walked_count = backtrace(addresses, 64);
    siglongjmp(landing, signal_number);
}

/* How many frames a signal handler finds when a leaf traps. */
static int walk_from_a_trap(cgen_jit *jit, uint64_t flags) {
    fixture f = fixture_new("native");
    f.options.flags = flags;
    cgen_builder *b = fixture_begin(&f, "leaf", cgen_void(f.context), NULL, 0);
    cgen_trap(b);
    cgen_function_end(b);
    cgen_unit *unit = load_fixture(jit, &f, 0);
    struct sigaction action = {.sa_handler = walk_and_land}, illegal, trap;
    sigaction(SIGILL, &action, &illegal);
    sigaction(SIGTRAP, &action, &trap);
    if (sigsetjmp(landing, 1) == 0) {
        cgen_unit_function(unit, "leaf")();
    }
    sigaction(SIGILL, &illegal, NULL);
    sigaction(SIGTRAP, &trap, NULL);
    return walked_count;
}

static void a_walk_from_a_signal_ends_only_at_code_without_tables(void **state) {
    void *addresses[64];
    int own = backtrace(addresses, 64);
    int described = walk_from_a_trap(*state, 0);
    int undescribed = walk_from_a_trap(*state, CGEN_COMPILE_NO_UNWIND_TABLES);
    assert_true(described >= own + 3);
    assert_in_range(undescribed, 3, 4);
}

static void *outermost;

static void note_outermost_frame(void) {
    void *addresses[64];
    outermost = addresses[backtrace(addresses, 64) - 1];
}

/* These walks pass through libcgen, most of which may be built without tables. */
static void a_walk_from_a_constructor_or_destructor_gets_through(void **state) {
    assert_true(cgen_jit_define_function(*state, "note", note_outermost_frame, NULL));
    fixture f = fixture_new("native");
    cgen_builder *b = fixture_begin(&f, "walker", cgen_void(f.context), NULL, 0);
    cgen_symbol walker = cgen_builder_function(b);
    cgen_type signature = cgen_symbol_signature(f.module, walker);
    cgen_call(b, cgen_declare_function(f.module, "note", signature, 0), NULL, 0, 0);
    cgen_ret_void(b);
    cgen_function_end(b);
    cgen_add_constructor(f.module, walker, 0);
    cgen_add_destructor(f.module, walker, 0);

    note_outermost_frame();
    void *expected = outermost;
    outermost = NULL;
    cgen_unit *unit = load_fixture(*state, &f, 0);
    assert_ptr_equal(outermost, expected);
    outermost = NULL;
    cgen_unit_free(unit);
    assert_ptr_equal(outermost, expected);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        JIT_TEST(exceptions_pass_through_small_and_large_units, set_up),
        JIT_TEST(threads_throw_while_units_come_and_go, set_up),
        JIT_TEST(a_child_unwinds_through_what_its_parent_freed, set_up),
        JIT_TEST(a_walk_ends_only_at_code_without_tables, jit_setup),
        JIT_TEST(large_units_hold_no_descriptor, set_up),
#ifndef __ARM_EABI__
        JIT_TEST(a_walk_from_a_signal_ends_only_at_code_without_tables, set_up),
        JIT_TEST(a_walk_from_a_constructor_or_destructor_gets_through, set_up),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
