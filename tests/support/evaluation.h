/* A module that a test builds and evaluates, in one of several layouts. */
#ifndef TESTS_SUPPORT_EVALUATION_H
#define TESTS_SUPPORT_EVALUATION_H

#include "support/test.h"

#include <cgen/cgen.h>

typedef struct evaluation {
    cgen_context *context;
    cgen_module *module;
    cgen_evaluator *evaluator; /* made by the first run, with `options`, whose user is this */
    cgen_eval_options options;
    cgen_symbol function; /* the latest to be begun */
    cgen_type none, u8, u32, u64, ptr, word;
    uint32_t pointer_size;
    bool is_big_endian;
} evaluation;

/* Runs the tests with 64- and 32-bit pointers in both byte orders. Each is declared with
 * EVALUATION_TEST, and its state is a fresh evaluation. Gives the number of failures. */
int evaluation_run_tests(struct CMUnitTest *tests, size_t count);
int evaluation_set_up(void **state);
int evaluation_tear_down(void **state);

#define EVALUATION_TEST(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, evaluation_set_up, evaluation_tear_down)

/* Declares a function, which may be anonymous, and makes it the latest. */
cgen_symbol evaluation_declare(evaluation *e, const char *name, cgen_type result,
                               const cgen_type *parameters, size_t count);
/* Begins an anonymous function. */
cgen_builder *evaluation_begin(evaluation *e, cgen_type result, const cgen_type *parameters,
                               size_t count);
/* Returns `value`, and ends the function. */
void evaluation_end(cgen_builder *builder, cgen_value value);
cgen_symbol evaluation_data(evaluation *e, const void *bytes, uint64_t size, uint64_t flags);

/* The evaluator, made if need be. */
cgen_evaluator *evaluation_evaluator(evaluation *e);
/* The first word of the latest function's result. A trap fails the test. */
uint64_t evaluation_run(evaluation *e, const uint64_t *arguments, size_t count);
/* Fails the test unless the latest function traps with `status` and a message that has `part`. */
void evaluation_expect_trap(evaluation *e, const uint64_t *arguments, size_t count,
                            cgen_eval_status status, const char *part);

#endif
