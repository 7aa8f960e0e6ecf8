/* `comptime` and the `eval` command. Toy has no interpreter of its own: an expression becomes a
 * small function, and cgen's evaluator runs that, with the target's sizes and every access checked.
 */
#include "generate.h"

enum {
    COMPTIME_FUEL = 200000000, /* for each expression; about one unit an instruction */
    EVALUATOR_DEPTH = 10       /* its frames take the stack of this many enter() calls */
};

/* cgen says where a trap happened. This says what a trap there means. */
typedef struct Hazard {
    Position position;
    const char *meaning;
    struct Hazard *next;
} Hazard;

void note_hazard(Generator *g, const char *meaning) {
    Hazard *hazard = NEW(g->compiler, Hazard);
    *hazard = (Hazard){g->position, meaning, g->compiler->hazards};
    g->compiler->hazards = hazard;
}

/* Gives up the evaluator, and fails if anything went wrong in it. */
static void finish(cgen_evaluator *evaluator, Position at, const char *prefix) {
    Compiler *compiler = at.source->compiler;
    cgen_eval_trap trap = *cgen_eval_last_trap(evaluator);
    if (evaluator != compiler->calculator) {
        cgen_evaluator_free(evaluator);
    }
    fail_if_refused(at);
    if (trap.status == CGEN_EVAL_OK) {
        return;
    }
    if (trap.line > 0 && equals(trap.file, compiler->program.path)) {
        at = (Position){&compiler->program, trap.line, trap.column};
    }
    for (const Hazard *each = compiler->hazards; each; each = each->next) {
        if (trap.status == CGEN_EVAL_TRAP && memcmp(&each->position, &at, sizeof at) == 0) {
            fail(at, "%s%s", prefix, each->meaning);
        }
    }
    fail(at, "%s%s", prefix, trap.message);
}

/* Compile time */

static void define_step(Compiler *compiler, void *global) {
    compiler->depth += EVALUATOR_DEPTH;
    define_global(global);
    compiler->depth -= EVALUATOR_DEPTH;
}

/* The evaluator has come to a function or data that is not built yet. An error must not jump
 * over cgen's frames, so it is caught here, and finish() raises it again. */
static bool define_on_demand(void *compiler, cgen_evaluator *evaluator, cgen_symbol symbol,
                             const char *name) {
    (void)evaluator, (void)symbol;
    Declaration *global = find_by_symbol_name(compiler, name);
    return global && !global->is_extern && attempt(compiler, define_step, global);
}

/* Each expression must see the globals' initial values, so one that names any gets an evaluator of
 * its own. That costs time in proportion to the module, which the others are spared. */
static cgen_evaluator *choose_evaluator(Compiler *compiler, bool names_globals) {
    cgen_eval_options options = {.size = sizeof options,
                                 .fuel = COMPTIME_FUEL,
                                 .define = define_on_demand,
                                 .user = compiler,
                                 .flags = CGEN_EVAL_HIDE_ADDRESSES};
    if (!compiler->calculator) {
        compiler->calculator = cgen_evaluator_new(compiler->module, &options);
    }
    return names_globals ? cgen_evaluator_new(compiler->module, &options) : compiler->calculator;
}

/* Runs `e`. The evaluator holds its value until finish(). */
static cgen_evaluator *start(const Expression *e) {
    Compiler *compiler = e->type->compiler;
    cgen_type signature = cgen_signature(compiler->context, ir_type(e->type), NULL, 0, 0);
    cgen_symbol thunk = cgen_declare_function(compiler->module, NULL, signature, CGEN_EVAL_ONLY);
    Generator g = {compiler, cgen_function_begin(compiler->module, thunk), .position = e->position};
    /* The whole thunk runs at compile time, so a leading `comptime` has nothing to add. */
    generate_return(&g, e->kind == EXPRESSION_COMPTIME ? e->left : e);
    cgen_function_end(g.b);

    cgen_evaluator *evaluator = choose_evaluator(compiler, g.names_globals);
    if (cgen_eval(evaluator, thunk, NULL, 0, NULL) != CGEN_EVAL_OK) {
        finish(evaluator, e->position, "at compile time: ");
    }
    return evaluator;
}

static const char cannot_keep[] = "this value cannot be kept for run time: ";

uint64_t *evaluate_words(const Expression *e) {
    if (e->kind == EXPRESSION_INTEGER && !e->literal.is_negative) {
        return e->literal.words;
    }
    size_t count = (e->type->bits + 63) / 64;
    uint64_t *words = allocate(e->type->compiler, count, sizeof *words);
    cgen_evaluator *evaluator = start(e);
    memcpy(words, cgen_eval_result(evaluator, NULL), count * sizeof *words);
    finish(evaluator, e->position, "");
    return words;
}

cgen_value evaluate_constant(Generator *g, const Expression *e) {
    if (e->kind == EXPRESSION_INTEGER) {
        return generate_expression(g, e);
    }
    cgen_evaluator *evaluator = start(e);
    bool has_value = e->type->kind != TYPE_VOID;
    cgen_value value = has_value ? cgen_eval_constant(evaluator, g->b) : (cgen_value){0};
    finish(evaluator, e->position, cannot_keep);
    return value;
}

void evaluate_data(const Declaration *global) {
    const Compiler *compiler = global->type->compiler;
    if (global->value) {
        cgen_evaluator *evaluator = start(global->value);
        cgen_eval_define_data(evaluator, global->symbol);
        finish(evaluator, global->value->position, cannot_keep);
    } else {
        uint64_t size = cgen_type_size(compiler->context, ir_type(global->type));
        cgen_define_data(compiler->module, global->symbol, NULL, size);
    }
}

/* The `eval` command */

/* All that a program can import. */
static bool call_putchar(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)user, (void)evaluator;
    if (!equals(call->name, "putchar") || call->argument_words != 1) {
        return false;
    }
    call->result[0] = (uint64_t)putchar((unsigned char)call->arguments[0]);
    return true;
}

static void evaluate_main(Compiler *compiler, void *status) {
    cgen_eval_options options = {.size = sizeof options, .fuel = UINT64_MAX, .call = call_putchar};
    cgen_evaluator *evaluator = cgen_evaluator_new(compiler->module, &options);
    uint64_t result = 0;
    cgen_eval(evaluator, cgen_module_find(compiler->module, "main"), NULL, 0, &result);
    *(int *)status = (int)result;
    finish(evaluator, (Position){.source = &compiler->program}, "");
}

bool evaluate_program(Compiler *compiler, int *status) {
    return attempt(compiler, evaluate_main, status);
}
