/* How much sooner a compilation ends on two threads. Two processes at once show what the machine
 * allows: its two processors may be halves of one core. */
#include "bench/bench.h"

#include <stdlib.h>

enum {
    ONE_THREAD,
    TWO_THREADS,
    TWO_PROCESSES,
    WAYS
};

void section_threads(const bench *b, const char *form) {
    row milliseconds[WAYS] = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        text compile = corpus_compile_command(b, 0, b->programs.names[p], form);
        const text commands[WAYS] = {
            text_format("%s -O2", compile.chars), text_format("%s -O2 --threads=2", compile.chars),
            text_format("(%s -O2 2>/dev/null & %s -O2; wait)", compile.chars, compile.chars)};
        for (unsigned run = 0; run < WAYS * b->runs; run++) {
            char *output = measure_output(commands[run % WAYS].chars);
            measure_keep_best(&milliseconds[run % WAYS].of[p], run / WAYS,
                              measure_figure(output, "compile_ms="));
            free(output);
        }
        milliseconds[TWO_PROCESSES].of[p] /= 2;
    }
    table_begin(b, "%s form: threads, at -O2", form);
    table_row(b, "one thread, ms", milliseconds[ONE_THREAD]);
    table_row(b, "one thread over two",
              row_ratio(b, milliseconds[ONE_THREAD], milliseconds[TWO_THREADS]));
    table_row(b, "the gain of two whole processes",
              row_ratio(b, milliseconds[ONE_THREAD], milliseconds[TWO_PROCESSES]));
}
