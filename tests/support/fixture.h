/* A module that a test builds, then compiles in checking mode and runs in the JIT.
 *
 *     fixture f = fixture_new("native");
 *     cgen_builder *b = fixture_begin(&f, "twice", u32, &u32, 1);
 *     ...
 *     cgen_function_end(b);
 *     uint32_t (*twice)(uint32_t) = (uint32_t (*)(uint32_t))fixture_function(&f, "twice");
 *     fixture_free(&f);
 *
 * Any error of the library fails the test, with its message. The level is 0, or 2 if the
 * environment has CGEN_TEST_OPTIMIZED.
 */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include <cgen/cgen.h>

typedef struct fixture {
    cgen_context *context;
    cgen_module *module;
    cgen_compile_options options; /* may be changed until the module is loaded */
    cgen_jit *jit;                /* NULL until the module is loaded */
    cgen_unit *unit;              /* likewise */
} fixture;

fixture fixture_new(const char *target);
void fixture_free(fixture *f);

/* Declares an exported function, and opens its builder. */
cgen_builder *fixture_begin(fixture *f, const char *name, cgen_type result,
                            const cgen_type *parameters, size_t count);

/* Compiles the module. Free the result with cgen_code_free(). */
cgen_code *fixture_compile(fixture *f);

/* The exported function `name`. The first call compiles and loads the module. */
cgen_function fixture_function(fixture *f, const char *name);

#endif
