/* `comptime` and the `eval` command. Toy has no interpreter of its own: an expression becomes a
 * small function, and cgen's evaluator runs that, with the target's sizes and every access checked.
 */
#include "evaluate.h"

#include "generate.h"
#include "program.h"

#include <string.h>

static void define_step(Compiler *compiler, void *global) {
    define_global(compiler, global);
}

/* The evaluator has come to a function or data that is not built yet. An error must not jump
 * over cgen's frames, so it is caught here, and finish() raises it again. */
static bool define_on_demand(void *user, cgen_evaluator *evaluator, cgen_symbol symbol,
                             const char *name) {
    (void)evaluator, (void)symbol;
    Declaration *global = find_global_by_symbol(user, name);
    return global && !global->is_extern && attempt(user, define_step, global);
}

/* All that a program under `eval` can import. */
static bool call_putchar(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)user, (void)evaluator;
    if (strcmp(call->name, "putchar") != 0 || call->argument_words != 1) {
        return false;
    }
    call->result[0] = (uint64_t)putchar((unsigned char)call->arguments[0]);
    return true;
}

/* Frees the evaluator, and fails if anything went wrong in it. */
static void finish(Compiler *compiler, cgen_evaluator *evaluator, Position position,
                   const char *prefix) {
    cgen_eval_trap trap = *cgen_eval_last_trap(evaluator);
    cgen_evaluator_free(evaluator);
    fail_if_refused(compiler, position);
    if (trap.status == CGEN_EVAL_OK) {
        return;
    }
    if (trap.line) {
        bool is_in_program = strcmp(trap.file, compiler->program.path) == 0;
        Source *source = is_in_program ? &compiler->program : &compiler->prelude;
        position = (Position){source, trap.line, trap.column};
    }
    fail(compiler, position, "%s%s", prefix, trap.message);
}

static cgen_symbol generate_thunk(Compiler *compiler, const Expression *e) {
    cgen_type result = ir_type(compiler, e->type);
    cgen_type signature = cgen_signature(compiler->context, result, NULL, 0, 0);
    cgen_symbol thunk = cgen_declare_function(compiler->module, NULL, signature, 0);
    Generator g = {.compiler = compiler,
                   .b = cgen_function_begin(compiler->module, thunk),
                   .position = e->position};
    /* The whole thunk runs at compile time, so a leading `comptime` has nothing to add. */
    cgen_value value = generate_expression(&g, e->kind == EXPRESSION_COMPTIME ? e->left : e);
    if (e->type->kind == TYPE_VOID) {
        cgen_ret_void(g.b);
    } else {
        cgen_ret(g.b, value);
    }
    cgen_function_end(g.b);
    return thunk;
}

/* Runs `e`. The evaluator holds its value until finish_comptime(). */
static cgen_evaluator *start_comptime(Compiler *compiler, const Expression *e, uint64_t *word) {
    cgen_symbol thunk = generate_thunk(compiler, e);
    cgen_eval_options options = {.size = sizeof options,
                                 .fuel = compiler->comptime_fuel,
                                 .define = define_on_demand,
                                 .user = compiler};
    cgen_evaluator *evaluator = cgen_evaluator_new(compiler->module, &options);
    if (cgen_eval(evaluator, thunk, NULL, 0, word) != CGEN_EVAL_OK) {
        finish(compiler, evaluator, e->position, "at compile time: ");
    }
    return evaluator;
}

static void finish_comptime(Compiler *compiler, cgen_evaluator *evaluator, const Expression *e) {
    finish(compiler, evaluator, e->position, "this value cannot be kept for run time: ");
}

uint64_t evaluate_integer(Compiler *compiler, const Expression *e) {
    if (e->kind == EXPRESSION_INTEGER) {
        return e->literal.words[0];
    }
    uint64_t value = 0;
    finish_comptime(compiler, start_comptime(compiler, e, &value), e);
    return value;
}

cgen_value evaluate_constant(Compiler *compiler, const Expression *e, cgen_builder *builder) {
    cgen_evaluator *evaluator = start_comptime(compiler, e, NULL);
    cgen_value value = {0};
    if (e->type->kind != TYPE_VOID) {
        value = cgen_eval_constant(evaluator, builder);
    }
    finish_comptime(compiler, evaluator, e);
    return value;
}

void evaluate_data(Compiler *compiler, const Declaration *global) {
    if (!global->value) {
        uint64_t size = cgen_type_size(compiler->context, ir_type(compiler, global->type));
        cgen_define_data(compiler->module, global->symbol, NULL, size);
        return;
    }
    cgen_evaluator *evaluator = start_comptime(compiler, global->value, NULL);
    cgen_eval_define_data(evaluator, global->symbol);
    finish_comptime(compiler, evaluator, global->value);
}

static void evaluate_main(Compiler *compiler, void *status) {
    cgen_eval_options options = {.size = sizeof options, .fuel = UINT64_MAX, .call = call_putchar};
    cgen_evaluator *evaluator = cgen_evaluator_new(compiler->module, &options);
    uint64_t result = 0;
    cgen_eval(evaluator, cgen_module_find(compiler->module, "main"), NULL, 0, &result);
    *(int *)status = (int)result;
    finish(compiler, evaluator, (Position){.source = &compiler->program}, "");
}

bool evaluate_program(Compiler *compiler, int *status) {
    return attempt(compiler, evaluate_main, status);
}
