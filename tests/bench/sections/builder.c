/* The cost of a builder call, over a mix like that of C code. It includes each function's share of
 * cgen_function_begin() and cgen_function_end(), which checks the function. */
#include "bench/bench.h"
#include "bench/common/clock.h"

#include <cgen/cgen.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>

enum {
    FUNCTIONS = 2000,
    STEPS = 8,
    CALLS_PER_STEP = 19, /* in build_step() */
    CALLS_AROUND = 5,    /* in build_functions(), for each function */
    CALLS = FUNCTIONS * (STEPS * CALLS_PER_STEP + CALLS_AROUND)
};

typedef struct workload {
    cgen_module *module;
    cgen_type word;
    cgen_symbol functions[FUNCTIONS]; /* u64 (pointer, u64) */
} workload;

/* x += p[offset]; if (x < 100) { y = callee(p, x); p[x] = y; x = y; } return x; */
static cgen_value build_step(cgen_builder *b, const workload *w, cgen_value p, cgen_value x,
                             int64_t offset) {
    cgen_block before = cgen_current_block(b);
    cgen_block then = cgen_block_new(b);
    cgen_block after = cgen_block_new(b);
    x = cgen_add(b, x, cgen_load(b, w->word, cgen_ptr_offset(b, p, offset), 0), 0);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, x, cgen_const_int(b, w->word, 100)), then, after, 0);

    cgen_set_block(b, then);
    cgen_value y = cgen_call(b, w->functions[0], (cgen_value[]){p, x}, 2, 0);
    cgen_store(b, w->word, cgen_ptr_index(b, p, x, 8), y, 0);
    cgen_jump(b, after);

    cgen_set_block(b, after);
    cgen_value merged = cgen_phi(b, w->word);
    cgen_phi_input(b, merged, before, x);
    cgen_phi_input(b, merged, then, y);
    return merged;
}

/* Callgrind counts inside this function, by its name. */
__attribute__((noinline)) static void build_functions(const workload *w) {
    for (size_t i = 0; i < FUNCTIONS; i++) {
        cgen_builder *b = cgen_function_begin(w->module, w->functions[i]);
        cgen_value p = cgen_param(b, 0);
        cgen_value x = cgen_param(b, 1);
        for (int64_t step = 1; step <= STEPS; step++) {
            x = build_step(b, w, p, x, 8 * step);
        }
        cgen_ret(b, x);
        cgen_function_end(b);
    }
}

static double time_once(void) {
    cgen_context *context = cgen_context_new("native", NULL);
    workload w = {.module = cgen_module_new(context, "builder"), .word = cgen_uint(context, 64)};
    cgen_type parameters[] = {cgen_ptr(context), w.word};
    cgen_type signature = cgen_signature(context, w.word, parameters, 2, 0);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        w.functions[i] = cgen_declare_function(w.module, NULL, signature, 0);
    }
    double start = clock_elapsed();
    build_functions(&w);
    double nanoseconds = 1e6 * (clock_elapsed() - start);
    if (cgen_context_error(context)->code != CGEN_OK) {
        nanoseconds = measure_failed("builder", cgen_context_error(context)->message);
    }
    cgen_context_free(context);
    return nanoseconds;
}

void section_builder(const bench *b, const char *form) {
    (void)form;
    if (b->counts) {
        double count = measure_command_count("'" BIN_DIR "/cgen-bench' --sections builder --runs 1",
                                             "build_functions*");
        table_line("Builder call, host instructions", count / CALLS);
        return;
    }
    /* The heap keeps its pages from here on, so only the first run has to fault them in. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    table_line("Builder call in a fresh heap, ns", time_once() / CALLS);
    double best = 0;
    for (unsigned run = 0; run < b->runs; run++) {
        measure_keep_best(&best, run, time_once());
    }
    table_line("Builder call, ns", best / CALLS);
}
