/* The pipeline's table, the loop that runs it, and the public controls over it. */
#include "passes/manager.h"

#include "ir/print.h"
#include "ir/verify.h"

#include <string.h>
#include <time.h>

typedef struct pass_row {
    const char *name;
    pass_function *run; /* NULL for code generation, which the driver runs */
    bool is_optional;
    uint8_t lowest_level;
    uint32_t wake_flags; /* the function flags that call for it; 0 for every function */
} pass_row;

/* Legalize leaves integers of any width behind, so lower-int comes after it. Neither leaves work
 * for an earlier row, so one sweep of each is enough. */
static const pass_row pipeline[] = {
    {.name = "simplify", .run = pass_simplify, .is_optional = true, .lowest_level = 2},
    {.name = "legalize", .run = pass_legalize, .wake_flags = IR_NEEDS_LEGALIZE},
    {.name = "lower-int", .run = pass_lower_int, .wake_flags = IR_NEEDS_LOWER_INT},
    {.name = "codegen"},
};

enum {
    ROW_COUNT = COUNT_OF(pipeline),
    CODEGEN_ROW = ROW_COUNT - 1
};

_Static_assert(ROW_COUNT <= 32, "sets of rows are 32-bit masks");

typedef struct pass_settings {
    uint32_t switched;    /* the rows that cgen_pass_enable() has named */
    uint32_t switched_on; /* those of them that are on */
    uint64_t nanoseconds[ROW_COUNT];
} pass_settings;

struct cgen_pass_run {
    const char *name;
    cgen_module *module;
    const ir_function *function;
};

/* NULL when memory is out. */
static pass_settings *settings_of(cgen_context *context) {
    if (!context->passes) {
        context->passes = heap_allocate_zeroed(&context->memory, sizeof *context->passes);
    }
    return context->passes;
}

static bool is_on(const pass_settings *settings, uint32_t row, uint64_t level) {
    if (settings && settings->switched >> row & 1) {
        return (settings->switched_on >> row & 1) != 0;
    }
    return level >= pipeline[row].lowest_level;
}

static bool is_checking(const pass_manager *manager) {
    return (manager->options->flags & CGEN_COMPILE_CHECK) != 0;
}

static bool is_timing(const pass_manager *manager) {
    return (manager->options->flags & CGEN_COMPILE_TIME) != 0;
}

bool pass_manager_start(pass_manager *manager, cgen_module *module,
                        const cgen_compile_options *options) {
    *manager = (pass_manager){
        .module = module, .options = options, .first_added_symbol = module->symbols.count};
    manager->sees_everything = is_checking(manager);
    for (uint32_t row = 0; row < CODEGEN_ROW; row++) {
        if (is_on(module->context->passes, row, options->level)) {
            manager->enabled |= 1U << row;
            manager->wake_flags |= pipeline[row].wake_flags;
            manager->sees_everything |= pipeline[row].wake_flags == 0;
        }
    }
    if (is_timing(manager)) {
        pass_settings *settings = settings_of(module->context);
        if (!settings) {
            return false;
        }
        memset(settings->nanoseconds, 0, sizeof settings->nanoseconds);
    }
    return true;
}

static void keep_latest(pass_manager *manager, ir_function *function) {
    heap_free(&manager->module->context->memory, manager->latest);
    manager->latest = function;
}

void pass_manager_end(pass_manager *manager) {
    keep_latest(manager, NULL);
}

static uint64_t read_clock(const pass_manager *manager) {
    struct timespec now = {0};
    if (is_timing(manager)) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void report_run(pass_manager *manager, uint32_t row, const ir_function *function,
                       uint64_t began) {
    cgen_context *context = manager->module->context;
    if (is_timing(manager)) {
        context->passes->nanoseconds[row] += read_clock(manager) - began;
    }
    if (manager->options->after_pass && !ir_failed(context)) {
        cgen_pass_run run = {pipeline[row].name, manager->module, function};
        manager->options->after_pass(manager->options->user, &run);
    }
}

static bool has_work(const pass_manager *manager, uint32_t row, const ir_function *function) {
    uint32_t wake_flags = pipeline[row].wake_flags;
    return manager->enabled >> row & 1 && (wake_flags == 0 || function->flags & wake_flags);
}

/* Says which pass made the function that the verifier has just refused. */
static void blame(cgen_context *context, uint32_t row) {
    cgen_error found = context->error;
    if (found.code == CGEN_ERROR_INTERNAL) {
        error_clear(&context->error);
        error_set(&context->error, found.code, "after %s: %s", pipeline[row].name, found.message);
    }
}

const ir_function *pass_manager_run_slow(pass_manager *manager, const ir_function *function) {
    cgen_module *module = manager->module;
    if (is_checking(manager) && !ir_verify(module, function)) {
        return NULL;
    }
    for (uint32_t row = 0; row < CODEGEN_ROW; row++) {
        if (!has_work(manager, row, function)) {
            continue;
        }
        uint64_t began = read_clock(manager);
        keep_latest(manager, pipeline[row].run(manager, function));
        function = manager->latest;
        if (!function) {
            return NULL;
        }
        report_run(manager, row, function, began);
        if (is_checking(manager) && !ir_verify(module, function)) {
            blame(module->context, row);
            return NULL;
        }
    }
    return is_checking(manager) && !ir_verify_legal(module, function) ? NULL : function;
}

uint64_t pass_codegen_begin(const pass_manager *manager) {
    return read_clock(manager);
}

void pass_codegen_end(pass_manager *manager, const ir_function *function, uint64_t began) {
    report_run(manager, CODEGEN_ROW, function, began);
}

const char *cgen_pass_name(const cgen_context *context, size_t index) {
    return ir_context_is_ready(context) && index < ROW_COUNT ? pipeline[index].name : NULL;
}

bool cgen_pass_is_optional(const cgen_context *context, size_t index) {
    return ir_context_is_ready(context) && index < ROW_COUNT && pipeline[index].is_optional;
}

void cgen_pass_enable(cgen_context *context, const char *name, bool enabled) {
    if (!ir_context_is_ready(context)) {
        return;
    }
    uint32_t row = 0;
    while (row < ROW_COUNT && (!name || strcmp(name, pipeline[row].name) != 0)) {
        row++;
    }
    if (row == ROW_COUNT || !pipeline[row].is_optional) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT, "cgen_pass_enable: \"%.64s\" is %s",
                  name ? name : "", row == ROW_COUNT ? "not a pass" : "not optional");
        return;
    }
    pass_settings *settings = settings_of(context);
    if (settings) {
        settings->switched |= 1U << row;
        settings->switched_on = (settings->switched_on & ~(1U << row)) | (uint32_t)enabled << row;
    }
}

uint64_t cgen_pass_nanoseconds(const cgen_context *context, size_t index) {
    bool is_known = ir_context_is_ready(context) && context->passes && index < ROW_COUNT;
    return is_known ? context->passes->nanoseconds[index] : 0;
}

const char *cgen_pass_run_name(const cgen_pass_run *run) {
    return run ? run->name : NULL;
}

const char *cgen_pass_run_function(const cgen_pass_run *run) {
    if (!run) {
        return NULL;
    }
    const char *name = run->module->symbols.items[run->function->symbol].name;
    return name ? name : "";
}

bool cgen_pass_run_print(const cgen_pass_run *run, cgen_write_callback write, void *user) {
    return run && write && ir_print_function(run->module, run->function, write, user);
}
