/* A rig's life, and the engines that run its module: the evaluator, the JIT and a linked program.
 */
#include "rig/rig.h"

#include "ir/context.h"
#include "rig/program/race.h"
#include "support/command.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The row that is being tested, since cmocka gives a group's setup no argument. */
static const rig_row *current_row;

static int set_up_row(void **state) {
    int status = folder_enter(state);
    if (status == 0 && current_row->prepare) {
        command_quiet("%s", current_row->prepare);
    }
    return status;
}

static int run_row(const rig_row *row, const struct CMUnitTest *tests, size_t count) {
    struct CMUnitTest *group = calloc(count, sizeof *group);
    if (!group) {
        return 1;
    }
    for (size_t i = 0; i < count; i++) {
        group[i] = tests[i];
        group[i].initial_state = (void *)row;
    }
    print_message("Row %s\n", row->name);
    current_row = row;
    int failures = _cmocka_run_group_tests(row->name, group, count, set_up_row, folder_leave);
    current_row = NULL;
    free(group);
    return failures;
}

int rig_run_tests_where(const struct CMUnitTest *tests, size_t count, const char *pattern,
                        rig_filter *filter) {
    int failures = 0;
    bool has_run = false;
    setenv("RIG", TEST_SOURCE_DIR "/rig", 1);
    for (size_t index = 0; rig_row_at(index); index++) {
        const rig_row *listed = rig_row_at(index);
        if (listed->is_for_soak && !getenv("RIG_SOAK")) {
            continue;
        }
        char name[64];
        snprintf(name, sizeof name, "%s-O2", listed->name);
        rig_row optimized = *listed;
        optimized.name = name;
        optimized.level = 2;
        const rig_row *levels[] = {listed, listed->link ? &optimized : NULL, NULL};
        for (const rig_row **row = levels; *row; row++) {
            if (fnmatch(pattern, (*row)->name, FNM_EXTMATCH) == 0 && (!filter || filter(*row))) {
                failures += run_row(*row, tests, count);
                has_run = true;
            }
        }
    }
    return has_run ? failures : 1;
}

int rig_run_tests(const struct CMUnitTest *tests, size_t count, const char *pattern) {
    return rig_run_tests_where(tests, count, pattern, NULL);
}

/* LLVM is loaded on demand, since it brings an unwinder and a C++ run-time into the process. */
cgen_context *rig_context_new(const char *target) {
    cgen_context_options options = {.size = sizeof options};
#ifdef LLVM_LIBRARY
    if (strncmp(target, "llvm", 4) == 0) {
        void *library = dlopen(LLVM_LIBRARY, RTLD_NOW);
        assert_non_null(library);
        uintptr_t function = (uintptr_t)dlsym(library, "cgen_llvm_back_end");
        options.back_end = ((const cgen_back_end *(*)(void))function)();
    }
#endif
    return cgen_context_new(target, &options);
}

rig rig_new(const rig_row *row) {
    rig r = {.row = row, .context = rig_context_new(row->target)};
    assert_no_error(r.context);
    if (row->adjust) {
        row->adjust(&r.context->target);
        assert_true(ir_types_start(r.context));
    }
    r.is_big_endian = r.context->target.layout.is_big_endian;
    r.module = cgen_module_new(r.context, row->name);
    cgen_type signature = cgen_signature(r.context, cgen_void(r.context), NULL, 0, 0);
    r.entry = cgen_declare_function(r.module, "rig_main", signature, CGEN_EXPORT);
    r.output = cgen_declare_data(r.module, "rig_output", CGEN_EXPORT | cgen_align(16));
    assert_no_error(r.context);
    return r;
}

void rig_free(rig *r) {
    free(r->results);
    cgen_context_free(r->context);
}

cgen_builder *rig_begin(rig *r) {
    return cgen_function_begin(r->module, r->entry);
}

void rig_end(cgen_builder *builder) {
    const cgen_context *context = cgen_builder_context(builder);
    cgen_ret_void(builder);
    cgen_function_end(builder);
    assert_no_error(context);
}

cgen_symbol rig_data(rig *r, const void *bytes, size_t size) {
    cgen_symbol data = cgen_declare_data(r->module, NULL, cgen_align(16));
    cgen_define_data(r->module, data, bytes, size);
    return data;
}

const uint8_t *rig_try(rig *r, size_t size) {
    cgen_define_data(r->module, r->output, NULL, size);
    assert_no_error(r->context);
    r->results = malloc(size + 1);
    assert_non_null(r->results);
    return r->row->run(r, size) ? r->results : NULL;
}

const uint8_t *rig_run(rig *r, size_t size) {
    const uint8_t *results = rig_try(r, size);
    if (!results) {
        fail_msg("the module trapped on %s", r->row->name);
    }
    return results;
}

/* Where byte `rank` of an integer, counting from the least significant, lies. */
static size_t byte_place(const rig *r, size_t rank, size_t size) {
    return r->is_big_endian ? size - 1 - rank : rank;
}

uint64_t rig_read(const rig *r, const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t rank = 0; rank < size; rank++) {
        value |= (uint64_t)bytes[byte_place(r, rank, size)] << 8 * rank;
    }
    return value;
}

bool rig_evaluate(rig *r, size_t size, const cgen_eval_options *options) {
    cgen_evaluator *evaluator = cgen_evaluator_new(r->module, options);
    cgen_eval_status status = cgen_eval(evaluator, r->entry, NULL, 0, NULL);
    assert_no_error(r->context);
    if (status == CGEN_EVAL_OK) {
        uint64_t output = cgen_eval_address(evaluator, r->output);
        assert_true(cgen_eval_read(evaluator, output, r->results, size));
    } else if (status != CGEN_EVAL_TRAP) {
        const cgen_eval_trap *trap = cgen_eval_last_trap(evaluator);
        fail_msg("in %s: %s", trap->function_name ? trap->function_name : "?", trap->message);
    }
    cgen_evaluator_free(evaluator);
    return status == CGEN_EVAL_OK;
}

bool rig_run_evaluator(rig *r, size_t size) {
    return rig_evaluate(r, size,
                        &(cgen_eval_options){sizeof(cgen_eval_options), .fuel = UINT64_MAX});
}

static cgen_code *compile(rig *r) {
    cgen_compile_options options = {.size = sizeof options,
                                    .flags = CGEN_COMPILE_CHECK | r->compile_flags,
                                    .level = r->row->level};
    cgen_code *code = cgen_compile(r->module, &options);
    assert_no_error(r->context);
    return code;
}

static int64_t divide(int64_t left, int64_t right) {
    return left / right;
}

static int64_t divide_remainder(int64_t left, int64_t right) {
    return left % right;
}

static uint64_t divide_unsigned(uint64_t left, uint64_t right) {
    return left / right;
}

static uint64_t divide_unsigned_remainder(uint64_t left, uint64_t right) {
    return left % right;
}

static uint64_t multiply(uint64_t left, uint64_t right) {
    return left * right;
}

/* rig_race(), and the helpers that a 64-bit host's run-time library lacks, since only an adjusted
 * target calls them. */
static bool resolve_import(void *user, const char *name, uint64_t *address) {
    (void)user;
    static const struct {
        const char *name;
        cgen_function function;
    } helpers[] = {
        {"__divdi3", (cgen_function)divide},
        {"__moddi3", (cgen_function)divide_remainder},
        {"__udivdi3", (cgen_function)divide_unsigned},
        {"__umoddi3", (cgen_function)divide_unsigned_remainder},
        {"__muldi3", (cgen_function)multiply},
        {"rig_race", (cgen_function)rig_race},
    };
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        if (strcmp(name, helpers[i].name) == 0) {
            *address = (uintptr_t)helpers[i].function;
            return true;
        }
    }
    return false;
}

static sigjmp_buf trap_landing;

static void land(int signal_number) {
    siglongjmp(trap_landing, signal_number);
}

/* Whether `function` returns rather than traps. */
static bool call_guarded(cgen_function function) {
    static const int signals[] = {SIGILL, SIGTRAP};
    struct sigaction previous[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i], &(struct sigaction){.sa_handler = land}, &previous[i]);
    }
    volatile bool has_returned = false;
    if (sigsetjmp(trap_landing, 1) == 0) {
        function();
        has_returned = true;
    }
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i], &previous[i], NULL);
    }
    return has_returned;
}

bool rig_run_jit(rig *r, size_t size) {
    cgen_code *code = compile(r);
    cgen_error error;
    cgen_jit_load_options options = {.size = sizeof options, .resolve = resolve_import};
    cgen_jit *jit = cgen_jit_new(NULL, &error);
    cgen_unit *unit = jit ? cgen_jit_load(jit, code, &options, &error) : NULL;
    cgen_code_free(code);
    if (!unit) {
        fail_msg("cannot load the module: %s", error.message);
    }
    bool has_returned = call_guarded(cgen_unit_function(unit, "rig_main"));
    memcpy(r->results, cgen_unit_data(unit, "rig_output"), size);
    cgen_jit_free(jit);
    return has_returned;
}

void rig_write_object(rig *r, const char *path) {
    cgen_code *code = compile(r);
    cgen_error error;
    size_t size = cgen_code_object_size(code, 0, &error);
    void *object = malloc(size + 1);
    if (!cgen_code_copy_object(code, object, size, 0, &error)) {
        fail_msg("cannot write the object: %s", error.message);
    }
    file_write(path, object, size);
    free(object);
    cgen_code_free(code);
}

bool rig_run_program(rig *r, size_t size) {
    uint8_t size_bytes[4];
    for (size_t rank = 0; rank < sizeof size_bytes; rank++) {
        size_bytes[byte_place(r, rank, sizeof size_bytes)] = (uint8_t)(size >> 8 * rank);
    }
    cgen_define_data(r->module, cgen_declare_data(r->module, "rig_output_size", CGEN_EXPORT),
                     size_bytes, sizeof size_bytes);
    rig_write_object(r, "module.o");
    command_quiet("%s && { [ -z \"$RIG_KEEP\" ] || cp -r . \"$RIG_KEEP\"; }", r->row->link);

    char *messages = NULL;
    int status = command_run(&messages, "ulimit -c 0; timeout 120 %s > output", r->row->launch);
    if (status != 0 && status != r->row->trap_status) {
        fail_msg("%s ended with status %d: %s", r->row->launch, status, messages);
    }
    free(messages);
    if (status == 0) {
        size_t length = 0;
        char *output = file_read("output", &length);
        assert_int_equal(length, size);
        memcpy(r->results, output, size);
        free(output);
    }
    return status == 0;
}
