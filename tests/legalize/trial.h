/* Trials: small functions on random inputs, whose outputs on a row of the rig must be those that
 * the evaluator gives for the unlowered IR.
 *
 *     cgen_builder *b = trial_begin(s, 20, "negate f%u", bits);
 *     trial_output(s, type, cgen_unary(b, CGEN_OP_FNEG, trial_input(s, type), 0));
 *     trial_end(s);
 */
#ifndef TESTS_LEGALIZE_TRIAL_H
#define TESTS_LEGALIZE_TRIAL_H

#include "rig/rig.h"
#include "support/bits.h"
#include "support/command.h"
#include "support/random.h"

typedef struct suite {
    rig rig;
    cgen_context *context;
    test_random random;
    cgen_builder *main, *builder; /* of the entry, and of the open trial */
    cgen_value sample;            /* the open trial's parameter */
    uint32_t samples;
    char label[120];
    struct trial_data *data; /* every input and output, in order */
    size_t data_count, output_size;
} suite;

/* The number of rounds, each with its own seed. Above 1, no row thins its trials out. */
extern uint32_t trial_effort;

/* Builds the trials twice, runs them on `row` and in the evaluator, and compares. */
void suite_check(const rig_row *row, void (*populate)(suite *s));
uint32_t suite_pick(suite *s, uint32_t bound);
/* Whether a quick run on this row leaves out the next trial. */
bool suite_skips(suite *s);
/* Whether the output is full: a row may have little memory. */
bool suite_is_full(const suite *s);

/* Opens a function that will run for about `samples` sets of inputs. */
cgen_builder *trial_begin(suite *s, uint32_t samples, const char *format, ...) TEST_PRINTF(3);
void trial_end(suite *s);
/* The address of a random `type`, rich in edge cases. */
cgen_value trial_input_address(suite *s, cgen_type type);
cgen_value trial_input(suite *s, cgen_type type);
/* A random constant. */
cgen_value trial_constant(suite *s, cgen_type type);
/* Every bit but padding must agree. Of a union, only the first member is compared. */
void trial_output(suite *s, cgen_type type, cgen_value value);
/* The same, except that any two NaNs agree. */
void trial_computed(suite *s, cgen_type type, cgen_value value);

/* The groups of tests. Each takes a rig_row as its state. */
void test_float_arithmetic(void **state);
void test_float_conversions(void **state);
void test_float_atomics(void **state);
void test_vectors(void **state);
void test_aggregate_programs(void **state);
void test_random_casts(void **state);
void test_worked_casts(void **state);

#endif
