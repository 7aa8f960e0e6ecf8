/* Replaceable and lazily compiled functions, and perf's map. */
#include "support/allocator.h"
#include "support/command.h"
#include "support/loading.h"
#include "support/test.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREAD_COUNT = 4
};

static uint64_t one(void) {
    return 1;
}

static uint64_t two(void) {
    return 2;
}

/* A linkage_function. */
static cgen_replaceable *replaceable_new(cgen_jit *jit, const char *name,
                                         cgen_replaceable_options options) {
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_type signature = cgen_signature(context, cgen_uint(context, 64), NULL, 0, 0);
    options.size = sizeof options;
    cgen_replaceable *made = cgen_replaceable_new(jit, context, name, signature, &options);
    assert_no_error(context);
    cgen_context_free(context);
    return made;
}

static uint64_t call(const cgen_replaceable *replaceable) {
    return ((linkage_function *)cgen_replaceable_function(replaceable))();
}

static void importers_follow_the_target_and_keep_it_alive(void **state) {
    cgen_replaceable *value = replaceable_new(
        *state, "state", (cgen_replaceable_options){.function = (cgen_function)one});
    assert_true(cgen_jit_function(*state, "state") == cgen_replaceable_function(value));
    fixture f = fixture_new("native");
    linkage_caller(&f, "user", linkage_declare(&f, "state", 0), 10);
    cgen_unit *user = load_fixture(*state, &f, 0);
    assert_int_equal(unit_call(user, "user"), 11);
    assert_true(cgen_replaceable_set(value, (cgen_function)two) == (cgen_function)one);
    assert_int_equal(unit_call(user, "user"), 12);
    cgen_replaceable_free(value);
    assert_null(cgen_jit_function(*state, "state"));
    assert_int_equal(unit_call(user, "user"), 12);
}

typedef struct compiler {
    cgen_jit *jit;
    int count; /* not atomic, so that ThreadSanitizer sees two at once */
    bool fails;
} compiler;

/* Each compile gives a function that returns 100 more. */
static cgen_function compile(void *user, cgen_replaceable *replaceable) {
    (void)replaceable;
    compiler *self = user;
    errno = ENOMEM;
    self->count++;
    if (self->fails) {
        return NULL;
    }
    usleep(1000); /* lets other callers arrive */
    fixture f = fixture_new("native");
    linkage_constant(&f, "body", 0, 100 * (uint64_t)self->count);
    return cgen_unit_function(load_fixture(self->jit, &f, 0), "body");
}

static void a_failed_compile_falls_back_and_is_tried_again(void **state) {
    compiler lazy = {*state, .fails = true};
    cgen_replaceable *value =
        replaceable_new(*state, NULL,
                        (cgen_replaceable_options){
                            .function = (cgen_function)one, .compile = compile, .user = &lazy});
    assert_int_equal(lazy.count, 0);
    errno = EDOM;
    assert_int_equal(call(value), 1);
    assert_int_equal(errno, EDOM);
    lazy.fails = false;
    assert_int_equal(call(value), 200);
    assert_int_equal(call(value), 200);
    assert_non_null(cgen_replaceable_set(value, NULL));
    assert_int_equal(call(value), 300);
}

static void a_call_with_nothing_to_go_to_traps(void **state) {
    cgen_replaceable *value = replaceable_new(*state, NULL, (cgen_replaceable_options){0});
    pid_t child = fork();
    if (child == 0) {
        signal(SIGILL, _exit);
        signal(SIGTRAP, _exit);
        call(value);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WEXITSTATUS(status) == SIGILL || WEXITSTATUS(status) == SIGTRAP);
    assert_null(cgen_replaceable_set(value, (cgen_function)two));
    assert_int_equal(call(value), 2);
}

typedef struct triple {
    int64_t members[3];
} triple;

typedef triple mixer(int8_t, double, triple, int64_t, int64_t, int64_t, int64_t, int64_t, float);

static triple mix(int8_t a, double b, triple c, int64_t d, int64_t e, int64_t f, int64_t g,
                  int64_t h, float i) {
    return (triple){{a + (int64_t)(b * i), c.members[0] - c.members[2], d + e * f - g * h}};
}

static cgen_function give_mix(void *user, cgen_replaceable *replaceable) {
    (void)replaceable;
    snprintf(user, 32, "%f %f", 1.5, 2.5); /* uses registers of both kinds */
    return (cgen_function)mix;
}

static void arguments_of_every_kind_outlive_the_compile(void **state) {
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_type i64 = cgen_int(context, 64);
    cgen_type three = cgen_struct(context, (cgen_type[]){i64, i64, i64}, 3);
    cgen_type parameters[] = {
        cgen_int(context, 8),   cgen_float(context, 64), three, i64, i64, i64, i64, i64,
        cgen_float(context, 32)};
    char text[32];
    cgen_replaceable_options options = {sizeof options, .compile = give_mix, .user = text};
    mixer *function = (mixer *)cgen_replaceable_function(cgen_replaceable_new(
        *state, context, NULL, cgen_signature(context, three, parameters, 9, 0), &options));
    assert_no_error(context);
    cgen_context_free(context);
    for (int round = 0; round < 2; round++) {
        triple result = function(-3, 2.5, (triple){{9, 8, 7}}, 1, 2, 3, 4, 5, 4);
        assert_memory_equal(&result, &((triple){{7, 2, -13}}), sizeof result);
    }
}

typedef struct race {
    cgen_replaceable *value;
    atomic_bool should_stop;
    atomic_int first_calls, faults, seen[3];
} race;

static void *keep_calling(void *user) {
    race *shared = user;
    shared->faults += call(shared->value) != 100;
    shared->first_calls++;
    while (!shared->should_stop) {
        uint64_t value = call(shared->value) % 100;
        (value < 3 ? &shared->seen[value] : &shared->faults)[0]++;
    }
    return NULL;
}

static void threads_compile_once_and_call_through_swaps(void **state) {
    compiler lazy = {.jit = *state};
    race shared = {
        .value = replaceable_new(*state, NULL,
                                 (cgen_replaceable_options){.compile = compile, .user = &lazy})};
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, keep_calling, &shared), 0);
    }
    while (shared.first_calls < THREAD_COUNT) {
        usleep(100);
    }
    for (int i = 0; i < 10000 || !shared.seen[1] || !shared.seen[2]; i++) {
        cgen_replaceable_set(shared.value, (cgen_function)(i % 2 ? one : two));
    }
    shared.should_stop = true;
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    assert_int_equal(shared.faults, 0);
    assert_int_equal(lazy.count, 1);
}

static void misuse_is_an_error_of_the_context(void **state) {
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_type none = cgen_void(context), plain = cgen_signature(context, none, NULL, 0, 0);
    assert_null(cgen_replaceable_new(NULL, context, "f", plain, NULL));
    assert_error(context, CGEN_ERROR_ARGUMENT, "the JIT is NULL");
    assert_null(cgen_replaceable_new(*state, context, "f", none, NULL));
    assert_error(context, CGEN_ERROR_ARGUMENT, "not a signature");
    assert_null(cgen_replaceable_new(*state, context, "f",
                                     cgen_signature(context, none, NULL, 0, CGEN_VARIADIC), NULL));
    assert_error(context, CGEN_ERROR_ARGUMENT, "variadic");
    assert_non_null(cgen_replaceable_new(*state, context, "f", plain, NULL));
    assert_null(cgen_replaceable_new(*state, context, "f", plain, NULL));
    assert_error(context, CGEN_ERROR_SYMBOL, "already defined");
    assert_null(cgen_replaceable_new(*state, NULL, "f", plain, NULL));
    assert_null(cgen_replaceable_set(NULL, NULL));
    cgen_replaceable_free(NULL);
    cgen_context_free(context);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t nth = 1, failures = 1; failures; nth++) {
        test_allocator counter = {.fail_at = nth};
        cgen_jit_options jit_options = {sizeof jit_options, CGEN_JIT_GDB,
                                        test_allocator_of(&counter)};
        cgen_jit *jit = cgen_jit_new(&jit_options, NULL);
        cgen_context *context = test_allocator_context(&counter, "native");
        cgen_replaceable_options options = {sizeof options, .function = (cgen_function)two};
        cgen_replaceable *value = cgen_replaceable_new(
            jit, context, "f", cgen_signature(context, cgen_uint(context, 64), NULL, 0, 0),
            &options);
        failures = counter.failures;
        assert_true(failures ? !value : call(value) == 2);
        cgen_context_free(context);
        cgen_jit_free(jit);
        assert_int_equal(counter.live_blocks, 0);
    }
}

#ifdef UNDER_QEMU
/* The emulator cannot duplicate an anonymous mapping. */
static void the_perf_map_is_refused(void **state) {
    (void)state;
    cgen_error error;
    cgen_jit *jit = cgen_jit_new(
        &(cgen_jit_options){sizeof(cgen_jit_options), .flags = CGEN_JIT_PERF_MAP}, &error);
    fixture f = fixture_new("native");
    linkage_constant(&f, "five", 0, 5);
    cgen_code *code = linkage_compile(&f);
    assert_true(!jit || !cgen_jit_load(jit, code, NULL, &error));
    assert_contains(error.message, "mremap");
    cgen_code_free(code);
    cgen_jit_free(jit);
}
#else
static void the_perf_map_lists_functions(void **state) {
    (void)state;
    char path[32], line[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    cgen_jit *jit = cgen_jit_new(
        &(cgen_jit_options){sizeof(cgen_jit_options), .flags = CGEN_JIT_PERF_MAP}, NULL);
    fixture f = fixture_new("native");
    linkage_constant(&f, "two\nlines", 0, 5);
    cgen_code *code = linkage_compile(&f);
    cgen_error error;
    cgen_unit *unit = cgen_jit_load(jit, code, NULL, &error);
    assert_int_equal(unit_call(unit, "two\nlines"), 5);
    uintptr_t address = (uintptr_t)cgen_unit_function(unit, "two\nlines");
    assert_string_equal(read_mappings(address).permissions, "r-xs");
    snprintf(line, sizeof line, "%zx %zx two\\", (size_t)address,
             (size_t)linkage_find(code, "two\nlines").length);
    char *map = file_read(path, NULL);
    assert_int_equal(unlink(path), 0);
    assert_contains(map, line);
    free(map);

    assert_int_equal(symlink("/dev/null", path), 0);
    unit = cgen_jit_load(jit, code, NULL, &error);
    assert_int_equal(unlink(path), 0);
    assert_null(unit);
    assert_contains(error.message, path);
    cgen_code_free(code);
    cgen_jit_free(jit);
}
#endif

/* An argument is a wildcard that chooses tests. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        JIT_TEST(importers_follow_the_target_and_keep_it_alive, jit_setup),
        JIT_TEST(a_failed_compile_falls_back_and_is_tried_again, jit_setup),
        JIT_TEST(a_call_with_nothing_to_go_to_traps, jit_setup),
        JIT_TEST(arguments_of_every_kind_outlive_the_compile, jit_setup),
        JIT_TEST(threads_compile_once_and_call_through_swaps, jit_setup),
        JIT_TEST(misuse_is_an_error_of_the_context, jit_setup),
        cmocka_unit_test(any_allocation_may_fail),
#ifdef UNDER_QEMU
        cmocka_unit_test(the_perf_map_is_refused),
#else
        cmocka_unit_test(the_perf_map_lists_functions),
#endif
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
