/* The latency of the JIT on `a + b`, which latency/latency.c measures. Once as a C program is, and
 * once with an unwinder in the process, as a C++ program has, so that frames are registered. */
#include "bench/bench.h"

#include <stdlib.h>

enum {
    ROUNDS = 20000,
    QUICK_ROUNDS = 200,
    PROCESSES_PER_RUN = 4
};

static void measure_latency(const bench *b, const char *environment, const char *label) {
    int rounds = is_quick(b) ? QUICK_ROUNDS : ROUNDS;
    text command = text_format("'" BIN_DIR "/cgen-latency' %d", rounds);
    if (b->counts) {
        text counter = measure_counter("run_batch*");
        free(measure_output(
            text_format("%s %s %s", environment, counter.chars, command.chars).chars));
        table_line(text_format("%s, warm, host instructions", label).chars,
                   measure_count() / rounds);
        return;
    }
    double set_up = 0, first = 0, warm = 0;
    for (unsigned run = 0; run < b->runs * PROCESSES_PER_RUN; run++) {
        char *output = measure_output(text_format("%s %s", environment, command.chars).chars);
        measure_keep_best(&set_up, run, measure_figure(output, "set_up_us="));
        measure_keep_best(&first, run, measure_figure(output, "first_us="));
        measure_keep_best(&warm, run, measure_figure(output, "warm_us="));
        free(output);
    }
    table_line(text_format("%s, set-up, us", label).chars, set_up);
    table_line(text_format("%s, first, us", label).chars, first);
    table_line(text_format("%s, warm, us", label).chars, warm);
}

void section_latency(const bench *b, const char *form) {
    (void)form;
    measure_latency(b, "", "JIT a + b");
    measure_latency(b, "LD_PRELOAD=libgcc_s.so.1", "JIT a + b beside an unwinder");
}
