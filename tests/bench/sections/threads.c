/* How much sooner a compilation ends on two threads. */
#include "bench/bench.h"

#include <stdlib.h>

void section_threads(const bench *b, const char *form) {
    row milliseconds[2] = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        text command = corpus_compile_command(b, 0, b->programs.names[p], form);
        for (unsigned run = 0; run < 2 * b->runs; run++) {
            char *output = measure_output(
                text_format("%s -O2 --threads=%u", command.chars, run % 2 + 1).chars);
            measure_keep_best(&milliseconds[run % 2].of[p], run / 2,
                              measure_figure(output, "compile_ms="));
            free(output);
        }
    }
    table_begin(b, "%s form: threads, at -O2", form);
    table_row(b, "one thread, ms", milliseconds[0]);
    table_row(b, "one thread over two", row_ratio(b, milliseconds[0], milliseconds[1]));
}
