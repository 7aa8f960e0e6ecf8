/* A function `u32 f(u32 x, u32 y, ptr p, ptr q)` that a test builds. It is compiled at level 2 in
 * checking mode, and must do what it does at level 0: give the same result, leave the same memory
 * and make the same calls of `observe`. `p` and `q` each point at TRIAL_WORDS words, which may be
 * the same or overlap. */
#ifndef TESTS_OPTIMIZER_TRIAL_H
#define TESTS_OPTIMIZER_TRIAL_H

#include "support/fixture.h"
#include "support/test.h"

enum {
    TRIAL_WORDS = 64
};

typedef struct trial {
    fixture f;
    cgen_builder *b;
    cgen_type u8, u32, u64, ptr, signature;
    cgen_value x, y, p, q;
    cgen_symbol self;
    cgen_symbol observe; /* u32 observe(u32), an import */
    uint64_t variant;    /* of the case being built */
    bool keeps_apart;    /* `p` and `q` must not overlap */
    char *text;          /* all the functions, as code generation got them */
    size_t length;
} trial;

/* Builds the body of `f`, and gives what it returns. */
typedef cgen_value trial_body(trial *t);

/* With every pass on, the module has `count` lines with `pattern`. With `pass` off it has another
 * number of them, which shows that the pass did it. After "loop:" the pattern counts only from the
 * header of a loop on, and after "late:" only from the first branch on. */
typedef struct trial_case {
    trial_body *build;
    uint64_t variant;
    const char *pass, *pattern;
    unsigned count;
} trial_case;

void trial_check_cases(const trial_case *cases, size_t count);
#define TRIAL_CHECK(cases) trial_check_cases(cases, sizeof(cases) / sizeof *(cases))

/* Makes the module in `context`, which the trial then owns. */
void trial_build(trial *t, cgen_context *context, trial_body *build, uint64_t variant);
/* Compiles at both levels, and compares the runs. */
void trial_compare(trial *t);
/* How often `pattern`, as in a trial_case, is in the text. */
unsigned trial_count(const trial *t, const char *pattern);
void trial_free(trial *t);
/* Switches on only the passes named, up to NULL. */
void trial_use_passes(const trial *t, const char *const *names);

/* Another function with the signature of `f`, built at once. */
cgen_symbol trial_helper(const trial *t, const char *name, uint64_t flags, trial_body *build);

cgen_value number(const trial *t, int64_t value);
cgen_value apply(const trial *t, cgen_op op, cgen_value left, cgen_value right);
/* These two take a constant of the type of `left`. */
cgen_value apply_to(const trial *t, cgen_op op, cgen_value left, int64_t right);
cgen_value test(const trial *t, cgen_predicate predicate, cgen_value left, int64_t right);
cgen_value observe(const trial *t, cgen_value value);
cgen_value call(const trial *t, cgen_symbol helper, cgen_value x, cgen_value y);
/* The address of word `index`, which is a signed u32. */
cgen_value word_at(const trial *t, cgen_value base, cgen_value index);

/* How a word is accessed. Cases that take one as their variant show what ordering forbids. */
typedef enum access {
    PLAIN,
    VOLATILE,
    ATOMIC
} access;

cgen_value load(const trial *t, cgen_value base, int word, access how);
void store(const trial *t, cgen_value base, int word, cgen_value value, access how);

typedef struct choice {
    cgen_block otherwise, after;
} choice;

choice begin_if(const trial *t, cgen_value condition, uint64_t flags);
void begin_else(const trial *t, choice *open);
void end_if(const trial *t, choice *open);

/* for (i = 0; i < count; i++), signed and without overflow. */
typedef struct loop {
    cgen_block top, after;
    cgen_variable counter;
    cgen_value i;
} loop;

loop begin_loop(const trial *t, cgen_value count);
void end_loop(const trial *t, const loop *open);

/* A u32 variable that starts as `value`. */
cgen_variable variable(const trial *t, cgen_value value);
/* Mixes `value` into the variable, so that order and repetition show. */
void mix(const trial *t, cgen_variable into, cgen_value value);

/* The tests. The state of each is how many times its usual number of random cases to run. */
void calls_are_optimized(void **state);
void tiny_functions_are_inlined(void **state);
void hints_are_checked(void **state);
void values_are_simplified(void **state);
void divisions_by_constants_are_exact(void **state);
void memory_is_optimized(void **state);
void flow_is_optimized(void **state);
void random_programs_keep_their_meaning(void **state);
void each_pass_keeps_ordered_accesses(void **state);
void each_allocation_may_fail(void **state);
void work_stays_linear(void **state);

#endif
