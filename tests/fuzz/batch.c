/* The module around random programs: a loop that gives each its inputs and records all it wrote. */
#include "fuzz/batch.h"

#include "ir/context.h"
#include "ir/system.h"
#include "support/command.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 4,
    ROUND_STRIDE = 16, /* through the program's table */
    /* A record holds the entry's own memory, the global, the thread-local, the result, the trace.
     */
    RESULT_OFFSET = 3 * OBJECT_SIZE,
    RECORD_SIZE = RESULT_OFFSET + 16,
    PROGRAM_SIZE = ROUNDS * RECORD_SIZE
};

static cgen_symbol zeroed_data(const rig *r, const char *name, uint64_t size, uint64_t flags) {
    cgen_symbol data = cgen_declare_data(r->module, name, flags | cgen_align(16));
    cgen_define_data(r->module, data, NULL, size);
    return data;
}

static bool has_tail_calls(const rig_row *row) {
    rig r = rig_new(row);
    cgen_builder *b = rig_begin(&r);
    cgen_call(b, r.entry, NULL, 0, CGEN_TAIL_CALL);
    cgen_function_end(b);
    cgen_code *code = cgen_compile(r.module, NULL);
    bool has_compiled = code != NULL;
    cgen_code_free(code);
    rig_free(&r);
    return has_compiled;
}

static cgen_symbol add_allocator(const rig *r) {
    cgen_type word = cgen_usize(r->context);
    cgen_type signature = cgen_signature(r->context, cgen_ptr(r->context), &word, 1, 0);
    cgen_symbol function = cgen_declare_function(r->module, "allocate", signature,
                                                 CGEN_FRESH_RESULT | CGEN_NEVER_INLINE);
    cgen_symbol objects = zeroed_data(r, "objects", (uint64_t)MAX_ALLOCATIONS * OBJECT_SIZE, 0);
    cgen_builder *b = cgen_function_begin(r->module, function);
    cgen_ret(b, cgen_ptr_index(b, cgen_address(b, objects), cgen_param(b, 0), OBJECT_SIZE));
    cgen_function_end(b);
    return function;
}

static fuzz_world new_world(const rig *r) {
    const ir_target *target = &r->context->target;
    cgen_type signature = cgen_signature(r->context, cgen_void(r->context), NULL, 0, 0);
    fuzz_world world = {.module = r->module,
                        .widest_atomic = target->max_atomic_size,
                        .special_register =
                            target->system ? target->system->registers[0].name : NULL,
                        .has_tail_calls = r->row->run != rig_run_simulated &&
                                          !r->row->is_handed_over && has_tail_calls(r->row),
                        .has_variadics = target->convention->next_argument != NULL};
    world.global = zeroed_data(r, "global", OBJECT_SIZE, 0);
    /* Picolibc's linker script misaligns the thread-locals of a program in which all are zeros. */
    world.thread_local =
        cgen_declare_data(r->module, "thread_local", CGEN_THREAD_LOCAL | cgen_align(16));
    cgen_define_data(r->module, world.thread_local, (const uint8_t[OBJECT_SIZE]){1}, OBJECT_SIZE);
    world.trace = zeroed_data(r, "trace", 4, 0);
    world.allocate = add_allocator(r);
    world.stop = cgen_declare_function(r->module, "stop", signature, CGEN_NO_RETURN);
    cgen_builder *b = cgen_function_begin(r->module, world.stop);
    cgen_trap(b);
    cgen_function_end(b);
    return world;
}

/* Calls `entry` once, with inputs from `inputs`. */
static void run_round(cgen_builder *b, const fuzz_world *world, cgen_value entry, cgen_value inputs,
                      cgen_value record) {
    cgen_context *context = cgen_builder_context(b);
    cgen_type u32 = cgen_uint(context, 32), u64 = cgen_uint(context, 64);
    cgen_value size = cgen_const_uint(b, cgen_usize(context), OBJECT_SIZE);
    cgen_value trace = cgen_address(b, world->trace);
    const cgen_value objects[] = {record, cgen_address(b, world->global),
                                  cgen_address(b, world->thread_local)};
    cgen_type params[1 + ENTRY_NUMBERS] = {cgen_ptr(context)};
    cgen_value arguments[1 + ENTRY_NUMBERS] = {record};
    for (int64_t i = 0; i < ENTRY_NUMBERS; i++) {
        params[i + 1] = u64;
        arguments[i + 1] = cgen_load(b, u64, cgen_ptr_offset(b, inputs, 120 + 8 * i), 0);
    }
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        cgen_memcpy(b, objects[i], cgen_ptr_offset(b, inputs, 40 * (int64_t)i), size, 0);
    }
    cgen_store(b, u32, trace, cgen_const_zero(b, u32), 0);
    cgen_type signature = cgen_signature(context, u32, params, COUNT_OF(params), 0);
    cgen_value result = cgen_call_indirect(b, signature, entry, arguments, COUNT_OF(arguments), 0);
    for (size_t i = 1; i < COUNT_OF(objects); i++) {
        cgen_memcpy(b, cgen_ptr_offset(b, record, OBJECT_SIZE * (int64_t)i), objects[i], size, 0);
    }
    cgen_store(b, u32, cgen_ptr_offset(b, record, RESULT_OFFSET), result, 0);
    cgen_store(b, u32, cgen_ptr_offset(b, record, RESULT_OFFSET + 4), cgen_load(b, u32, trace, 0),
               0);
}

/* `list` has an entry and a table for each program. */
static void build_driver(rig *r, const fuzz_world *world, cgen_symbol list, uint32_t count) {
    cgen_builder *b = rig_begin(r);
    cgen_type word = cgen_usize(r->context), pointer = cgen_ptr(r->context);
    uint64_t size = cgen_type_size(r->context, pointer);
    cgen_variable done = cgen_variable_new(b, word);
    cgen_block turn = cgen_block_new(b), end = cgen_block_new(b);
    cgen_jump(b, turn);
    cgen_set_block(b, turn);
    cgen_value index = cgen_get(b, done), rounds = cgen_const_uint(b, word, ROUNDS);
    cgen_value row = cgen_ptr_index(b, cgen_address(b, list),
                                    cgen_binary(b, CGEN_OP_UDIV, index, rounds, 0), 2 * size);
    cgen_value table = cgen_load(b, pointer, cgen_ptr_offset(b, row, (int64_t)size), 0);
    cgen_value inputs =
        cgen_ptr_index(b, table, cgen_binary(b, CGEN_OP_UREM, index, rounds, 0), ROUND_STRIDE);
    cgen_value record = cgen_ptr_index(b, cgen_address(b, r->output), index, RECORD_SIZE);
    run_round(b, world, cgen_load(b, pointer, row, 0), inputs, record);
    cgen_value next = cgen_add(b, index, cgen_const_uint(b, word, 1), 0);
    cgen_set(b, done, next);
    cgen_value total = cgen_const_uint(b, word, (uint64_t)count * ROUNDS);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, next, total), turn, end, 0);
    cgen_set_block(b, end);
    rig_end(b);
}

rig batch_build(const batch *programs, trial *notes) {
    rig r = rig_new(programs->row);
    for (size_t i = 0; cgen_pass_name(r.context, i); i++) {
        if (programs->skipped_passes >> i % 64 & 1 && cgen_pass_is_optional(r.context, i)) {
            cgen_pass_enable(r.context, cgen_pass_name(r.context, i), false);
        }
    }
    fuzz_world world = new_world(&r);
    if (programs->is_for_debugging) {
        r.compile_flags = CGEN_COMPILE_FRAME_POINTERS;
        world.file = cgen_source_file(r.module, "random");
    }
    world.omitted = programs->omitted;
    world.made = &notes->made;
    notes->made.count = 0;
    uint64_t size = cgen_type_size(r.context, cgen_ptr(r.context));
    cgen_symbol list = zeroed_data(&r, "programs", 2 * size * programs->count, 0);
    for (uint64_t i = 0; i < programs->count; i++) {
        fuzz_program made = generate_program(&world, programs->first_seed + i);
        cgen_data_pointer(r.module, list, 2 * i * size, made.entry, 0);
        cgen_data_pointer(r.module, list, (2 * i + 1) * size, made.table, 0);
    }
    build_driver(&r, &world, list, programs->count);
    notes->function_count = world.function_count;
    return r;
}

static void print_pass(void *file, const cgen_pass_run *run) {
    fprintf(file, "after %s\n", cgen_pass_run_name(run));
    cgen_pass_run_print(run, cgen_write_to_file, file);
    fflush(file);
}

static void keep_evidence(rig *r) {
    FILE *file = fopen("passes.txt", "w");
    assert_non_null(file);
    cgen_compile_options options = {.size = sizeof options,
                                    .flags = r->compile_flags,
                                    .level = r->row->level,
                                    .after_pass = print_pass,
                                    .user = file};
    cgen_code *code = cgen_compile(r->module, &options);
    cgen_code_save_object(code, "fuzz.o", 0, NULL);
    cgen_code_free(code);
    fclose(file);
    command_quiet("cp passes.txt fuzz.o \"$RIG_KEEP\" 2>/dev/null; :");
    cgen_context_clear_error(r->context);
}

static void *object_of(const rig *r, uint64_t flags, uint64_t threads, size_t *size) {
    cgen_compile_options options = {.size = sizeof options,
                                    .flags = r->compile_flags | flags,
                                    .level = r->row->level,
                                    .threads = threads};
    cgen_code *code = cgen_compile(r->module, &options);
    assert_no_error(r->context);
    *size = cgen_code_object_size(code, 0, NULL);
    void *object = malloc(*size + 1);
    assert_true(cgen_code_copy_object(code, object, *size, 0, NULL));
    cgen_code_free(code);
    return object;
}

/* What runs is compiled in checking mode, and users' code is not. */
static void compile_again(const rig *r) {
    size_t size, other_size;
    void *checked = object_of(r, CGEN_COMPILE_CHECK, 0, &size);
    void *other = object_of(r, 0, 2, &other_size);
    if (size != other_size || memcmp(checked, other, size) != 0) {
        fail_msg("checking mode or threads change the object");
    }
    free(checked);
    free(other);
}

/* The outcome is always that of the step in hand, should this process end there. */
static void judge(const batch *programs, bool explains, trial *result) {
    size_t size = (size_t)programs->count * PROGRAM_SIZE;
    result->outcome = OUTCOME_NOT_BUILT;
    rig r = batch_build(programs, result);
    if (explains) {
        cgen_print_module(r.module, cgen_write_to_file, stderr);
    }
    result->outcome = OUTCOME_NOT_EVALUATED;
    r.row = &(rig_row){.name = "evaluator", .run = rig_run_evaluator};
    const uint8_t *expected = rig_run(&r, size);
    result->outcome = OUTCOME_NOT_RUN;
    r.row = programs->row;
    r.results = malloc(size);
    if (explains && getenv("RIG_KEEP")) {
        keep_evidence(&r);
    }
    if (programs->is_compiled_again && r.row->run != rig_run_simulated && !r.row->is_handed_over) {
        compile_again(&r);
    }
    if (!r.results || !r.row->run(&r, size)) {
        fail_msg("the code trapped");
    }
    result->outcome = OUTCOME_AGREES;
    for (size_t at = 0; at < size && result->outcome == OUTCOME_AGREES; at++) {
        if (expected[at] != r.results[at]) {
            result->outcome = OUTCOME_DIFFERS;
            result->culprit = (uint32_t)(at / PROGRAM_SIZE);
            fprintf(stderr,
                    "round %zu, byte %zu of the record: 0x%02x, but the evaluator has 0x%02x\n",
                    at / RECORD_SIZE % ROUNDS, at % RECORD_SIZE, r.results[at], expected[at]);
        }
    }
}

/* A failed assertion or a crash ends the child, and a limit on its time ends a hang. */
static void become_child(const batch *programs, bool is_quiet) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        signal(signals[i], SIG_DFL);
    }
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    rlim_t seconds =
        programs->row->is_handed_over ? 20 + programs->count : 2 + programs->count / 24;
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (is_quiet && (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "w", stderr))) {
        abort();
    }
}

void batch_try(const batch *programs, bool explains, trial *result) {
    trial *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    shared->outcome = OUTCOME_NOT_BUILT;
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        become_child(programs, !explains);
        judge(programs, explains, shared);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status) && (explains || programs->count > 1)) {
        fprintf(stderr, "\nended by signal %d\n", WTERMSIG(status));
    }
    *result = *shared;
    munmap(shared, sizeof *shared);
}
