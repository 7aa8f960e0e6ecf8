/* cgen-latency ROUNDS: builds, compiles, loads, calls and frees `a + b`, in a process of its own.
 *
 * All rounds use one context and one JIT, whose making is timed too. The warm time is that of the
 * best of some batches of rounds. */
#include "bench/common/clock.h"

#include <cgen/cgen.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCHES = 10
};

static void run_once(cgen_context *context, cgen_jit *jit) {
    cgen_module *module = cgen_module_new(context, "latency");
    cgen_type i32 = cgen_int(context, 32);
    cgen_type signature = cgen_signature(context, i32, (cgen_type[]){i32, i32}, 2, 0);
    cgen_builder *b =
        cgen_function_begin(module, cgen_declare_function(module, "add", signature, CGEN_EXPORT));
    cgen_ret(b, cgen_add(b, cgen_param(b, 0), cgen_param(b, 1), 0));
    cgen_function_end(b);
    cgen_code *code = cgen_compile(module, NULL);
    cgen_error error;
    cgen_unit *unit = cgen_jit_load(jit, code, NULL, &error);
    if (!unit || ((int32_t (*)(int32_t, int32_t))cgen_unit_function(unit, "add"))(50, -8) != 42) {
        errx(1, "a + b failed: %s %s", cgen_context_error(context)->message, error.message);
    }
    cgen_unit_free(unit);
    cgen_code_free(code);
    cgen_module_free(module);
}

/* Callgrind counts inside this function, by its name. */
__attribute__((noinline)) static void run_batch(cgen_context *context, cgen_jit *jit, long rounds) {
    for (long i = 0; i < rounds; i++) {
        run_once(context, jit);
    }
}

int main(int argc, char **argv) {
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) / BATCHES : 0;
    if (rounds < 1) {
        errx(2, "usage: cgen-latency ROUNDS, at least %d", BATCHES);
    }
    clock_elapsed(); /* the clock's own first call is slow */
    double start = clock_elapsed();
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_jit *jit = cgen_jit_new(NULL, NULL);
    double set_up = clock_elapsed() - start;
    run_once(context, jit);
    double first = clock_elapsed() - start - set_up, warm = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        start = clock_elapsed();
        run_batch(context, jit, rounds);
        double each = (clock_elapsed() - start) / (double)rounds;
        warm = batch == 0 || each < warm ? each : warm;
    }
    printf("set_up_us=%.3f first_us=%.3f warm_us=%.3f\n", set_up * 1e3, first * 1e3, warm * 1e3);
    cgen_jit_free(jit);
    cgen_context_free(context);
    return 0;
}
