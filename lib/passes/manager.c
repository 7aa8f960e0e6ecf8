/* The pipeline's table, the loop that runs it, and the public controls over it. */
#include "passes/manager.h"

#include "ir/print.h"
#include "ir/verify.h"
#include "passes/inline_tiny.h"

#include <string.h>
#include <time.h>

typedef struct pass_row {
    const char *name;
    pass_function *run;  /* NULL for the rows that the optimizer or the driver runs */
    uint32_t wake_flags; /* the function flags that call for it */
    /* In their place, whether it has work in a function. */
    bool (*is_due)(const pass_manager *manager, const ir_function *function);
    bool is_for_fast_tier; /* an optional row is on by default at just one level */
} pass_row;

/* Legalize leaves integers of any width behind, so lower-int comes after it. Neither leaves work
 * for an earlier row, so one sweep of each is enough. optimize/pipeline.c repeats some rows. */
static const pass_row pipeline[PASS_ROW_COUNT] = {
    [PASS_INLINE] = {.name = "inline"},
    [PASS_PROMOTE] = {.name = "promote"},
    [PASS_SIMPLIFY] = {.name = "simplify"},
    [PASS_THREAD] = {.name = "thread"},
    [PASS_IF_CONVERT] = {.name = "if-convert"},
    [PASS_ROTATE] = {.name = "rotate"},
    [PASS_UNROLL] = {.name = "unroll"},
    [PASS_HOIST] = {.name = "hoist"},
    [PASS_INDUCTION] = {.name = "induction"},
    [PASS_IDIOMS] = {.name = "idioms"},
    [PASS_DEAD_STORES] = {.name = "dead-stores"},
    [PASS_SIBLING_CALLS] = {.name = "sibling-calls"},
    [PASS_PLACE] = {.name = "place"},
    [PASS_REMOVE_UNUSED] = {.name = "remove-unused"},
    [PASS_INLINE_TINY] = {.name = "inline-tiny",
                          .run = pass_inline_tiny,
                          .is_due = inline_tiny_is_due,
                          .is_for_fast_tier = true},
    [PASS_LEGALIZE] = {.name = "legalize", .run = pass_legalize, .wake_flags = IR_NEEDS_LEGALIZE},
    [PASS_LOWER_INT] = {.name = "lower-int",
                        .run = pass_lower_int,
                        .wake_flags = IR_NEEDS_LOWER_INT},
    [PASS_CODEGEN] = {.name = "codegen"},
};

_Static_assert(PASS_ROW_COUNT <= 32, "sets of rows are 32-bit masks");

typedef struct pass_settings {
    uint32_t switched;    /* the rows that cgen_pass_enable() has named */
    uint32_t switched_on; /* those of them that are on */
    uint64_t nanoseconds[PASS_ROW_COUNT];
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
    return row >= PASS_LEGALIZE || pipeline[row].is_for_fast_tier == (level == 0);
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
    for (uint32_t row = 0; row < PASS_CODEGEN; row++) {
        if (is_on(module->context->passes, row, options->level)) {
            manager->enabled |= 1U << row;
            manager->wake_flags |= pipeline[row].wake_flags;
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

void pass_manager_release(pass_manager *manager, uint32_t symbol) {
    if (manager->bodies && symbol < manager->first_added_symbol) {
        if (manager->bodies[symbol] != manager->module->symbols.items[symbol].function) {
            heap_free(&manager->module->context->memory, (void *)manager->bodies[symbol]);
        }
        manager->bodies[symbol] = NULL;
    }
}

bool pass_manager_optimize(pass_manager *manager) {
    cgen_module *module = manager->module;
    if (!(manager->enabled & low_mask(PASS_INLINE_TINY))) {
        /* A debugger should find every call, and another back end does its own inlining. */
        return !pass_is_on(manager, PASS_INLINE_TINY) || module->debug ||
               module->context->back_end || inline_tiny_survey(manager);
    }
    for (uint32_t i = 1; is_checking(manager) && i < module->symbols.count; i++) {
        const ir_function *function = module->symbols.items[i].function;
        if (function && !ir_verify(module, function)) {
            return false;
        }
    }
    manager->bodies = (const ir_function **)heap_allocate_zeroed(
        &module->context->memory, module->symbols.count * sizeof *manager->bodies);
    return manager->bodies && pass_optimize_module(manager);
}

void pass_manager_end(pass_manager *manager) {
    for (uint32_t i = 1; manager->bodies && i < manager->first_added_symbol; i++) {
        pass_manager_release(manager, i);
    }
    heap_free(&manager->module->context->memory, (void *)manager->bodies);
    heap_free(&manager->module->context->memory, manager->wants_inlining);
    keep_latest(manager, NULL);
}

uint64_t pass_begin(const pass_manager *manager) {
    struct timespec now = {0};
    if (is_timing(manager)) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void pass_count_time(const pass_manager *manager, pass_row_index row, uint64_t began) {
    if (is_timing(manager)) {
        manager->module->context->passes->nanoseconds[row] += pass_begin(manager) - began;
    }
}

static void call_back(const pass_manager *manager, uint32_t row, const ir_function *function) {
    if (manager->options->after_pass && !ir_failed(manager->module->context)) {
        cgen_pass_run run = {pipeline[row].name, manager->module, function};
        manager->options->after_pass(manager->options->user, &run);
    }
}

/* Says which pass made the function that the verifier has just refused. */
static void blame(cgen_context *context, uint32_t row) {
    cgen_error found = context->error;
    if (found.code == CGEN_ERROR_INTERNAL) {
        error_clear(&context->error);
        error_set(&context->error, found.code, "after %s: %s", pipeline[row].name, found.message);
    }
}

bool pass_show(pass_manager *manager, pass_row_index row, const ir_function *function) {
    call_back(manager, row, function);
    if (is_checking(manager) && !ir_verify(manager->module, function)) {
        blame(manager->module->context, row);
    }
    return !ir_failed(manager->module->context);
}

static bool is_due(const pass_manager *manager, pass_row_index row, const ir_function *function) {
    return pipeline[row].is_due ? pipeline[row].is_due(manager, function)
                                : (function->flags & pipeline[row].wake_flags) != 0;
}

const ir_function *pass_manager_run_slow(pass_manager *manager, const ir_function *function) {
    cgen_module *module = manager->module;
    const ir_target *target = &module->context->target;
    if (is_checking(manager) && !ir_verify(module, function)) {
        return NULL;
    }
    for (pass_row_index row = PASS_INLINE_TINY; row < PASS_CODEGEN; row++) {
        if (!is_due(manager, row, function)) {
            continue;
        }
        if (row == PASS_LOWER_INT && target->keeps_integers &&
            target->keeps_integers(module->context, function)) {
            return function;
        }
        uint64_t began = pass_begin(manager);
        keep_latest(manager, pipeline[row].run(manager, function));
        function = manager->latest;
        pass_count_time(manager, row, began);
        if (!function || !pass_show(manager, row, function)) {
            return NULL;
        }
    }
    return is_checking(manager) && !ir_verify_legal(module, function) ? NULL : function;
}

void pass_codegen_end(pass_manager *manager, const ir_function *function, uint64_t began) {
    pass_count_time(manager, PASS_CODEGEN, began);
    call_back(manager, PASS_CODEGEN, function);
}

const char *cgen_pass_name(const cgen_context *context, size_t index) {
    return ir_context_is_ready(context) && index < PASS_ROW_COUNT ? pipeline[index].name : NULL;
}

bool cgen_pass_is_optional(const cgen_context *context, size_t index) {
    return ir_context_is_ready(context) && index < PASS_LEGALIZE;
}

void cgen_pass_enable(cgen_context *context, const char *name, bool enabled) {
    if (!ir_context_is_ready(context)) {
        return;
    }
    uint32_t row = 0;
    while (row < PASS_ROW_COUNT && (!name || strcmp(name, pipeline[row].name) != 0)) {
        row++;
    }
    if (row >= PASS_LEGALIZE) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT, "cgen_pass_enable: \"%.64s\" is %s",
                  name ? name : "", row == PASS_ROW_COUNT ? "not a pass" : "not optional");
        return;
    }
    pass_settings *settings = settings_of(context);
    if (settings) {
        settings->switched |= 1U << row;
        settings->switched_on = (settings->switched_on & ~(1U << row)) | (uint32_t)enabled << row;
    }
}

uint64_t cgen_pass_nanoseconds(const cgen_context *context, size_t index) {
    bool is_known = ir_context_is_ready(context) && context->passes && index < PASS_ROW_COUNT;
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
