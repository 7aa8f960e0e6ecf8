/* The fixture for tests that run generated code. */
#include "support/fixture.h"

#include "support/test.h"

#include <stdlib.h>

fixture fixture_new(const char *target) {
    fixture f = {.context = cgen_context_new(target, NULL),
                 .options = {.size = sizeof f.options,
                             .flags = CGEN_COMPILE_CHECK,
                             .level = getenv("CGEN_TEST_OPTIMIZED") ? 2 : 0}};
    if (f.options.level) { /* tests of linking need their calls and their local functions */
        cgen_pass_enable(f.context, "inline", false);
        cgen_pass_enable(f.context, "remove-unused", false);
    }
    f.module = cgen_module_new(f.context, "test");
    assert_no_error(f.context);
    return f;
}

void fixture_free(fixture *f) {
    cgen_jit_free(f->jit);
    cgen_context_free(f->context);
}

cgen_builder *fixture_begin(fixture *f, const char *name, cgen_type result,
                            const cgen_type *parameters, size_t count) {
    cgen_type signature = cgen_signature(f->context, result, parameters, count, 0);
    cgen_symbol function = cgen_declare_function(f->module, name, signature, CGEN_EXPORT);
    cgen_builder *builder = cgen_function_begin(f->module, function);
    assert_no_error(f->context);
    return builder;
}

cgen_code *fixture_compile(fixture *f) {
    cgen_code *code = cgen_compile(f->module, &f->options);
    assert_no_error(f->context);
    return code;
}

static void load(fixture *f) {
    cgen_code *code = fixture_compile(f);
    cgen_error error;
    f->jit = cgen_jit_new(NULL, &error);
    f->unit = f->jit ? cgen_jit_load(f->jit, code, NULL, &error) : NULL;
    cgen_code_free(code);
    if (!f->unit) {
        fail_msg("cannot load the module: %s", error.message);
    }
}

cgen_function fixture_function(fixture *f, const char *name) {
    if (!f->unit) {
        load(f);
    }
    cgen_function entry = cgen_unit_function(f->unit, name);
    if (!entry) {
        fail_msg("the module exports no function %s", name);
    }
    return entry;
}
