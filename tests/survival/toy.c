/* The linker sends the front end's calls of cgen_evaluator_new() here. */
#include "survival/toy.h"

#include "compiler.h"

enum {
    FUEL = 300000
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming,misc-use-*) */
cgen_evaluator *__real_cgen_evaluator_new(cgen_module *module, const cgen_eval_options *options);
cgen_evaluator *__wrap_cgen_evaluator_new(cgen_module *module, const cgen_eval_options *options);

cgen_evaluator *__wrap_cgen_evaluator_new(cgen_module *module, const cgen_eval_options *options) {
    cgen_eval_options limited = options ? *options : (cgen_eval_options){.size = sizeof limited};
    limited.fuel = FUEL;
    return __real_cgen_evaluator_new(module, &limited);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming,misc-use-*) */

cgen_module *toy_build(cgen_context *context, const char *text, size_t size, bool is_debugged) {
    Compiler compiler;
    bool is_built = compile_program(&compiler, context, "input.toy", text, size, is_debugged);
    char message[2048];
    FILE *stream = is_built ? NULL : fmemopen(message, sizeof message, "w");
    if (stream) {
        print_diagnostic(&compiler, stream);
        fclose(stream);
    }
    cgen_module *module = is_built ? compiler.module : NULL;
    free_compiler(&compiler);
    return module;
}
