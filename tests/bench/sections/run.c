/* The run time of each compiler's code, over that of clang -O2. Every run must print what clang's
 * build prints. */
#include "bench/bench.h"
#include "bench/common/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The shell command that runs `executable` on a program's workload. */
static text run_command(const bench *b, const char *program, const char *executable) {
    return text_format("program=$(realpath '%s') && cd '" CORPUS_DIR "/programs' && "
                       "exec %s \"$program\" %s",
                       executable, b->counts ? measure_counter(NULL).chars : "",
                       corpus_ask("arguments %s %s", program, b->workload).chars);
}

/* Returns milliseconds, or millions of host instructions. */
static double run_once(const bench *b, const char *command, char **output) {
    double start = clock_children();
    *output = measure_output(command);
    double cost = b->counts ? measure_count() / 1e6 : clock_children() - start;
    return *output ? cost : NAN;
}

static double run_and_compare(const bench *b, const char *command, const char *expected) {
    char *output;
    double cost = run_once(b, command, &output);
    if (output && expected && strcmp(output, expected) != 0) {
        cost = measure_failed(command, "the output differs from that of clang's build");
    }
    free(output);
    return cost;
}

static text link_object(const char *object) {
    text executable = text_format("%s.program", object);
    free(measure_output(
        text_format("'" CORPUS_DIR "/corpus' link %s -o %s", object, executable.chars).chars));
    return executable;
}

static void run_program(const bench *b, const char *form, size_t p, row *clang, row *costs) {
    const char *program = b->programs.names[p];
    text reference = run_command(b, program, corpus_ask("make %s clang-O2", program).chars);
    text commands[LIST_CAPACITY];
    for (size_t c = 0; c < b->compiler_count; c++) {
        text executable = link_object(corpus_object(b, c, program, form).chars);
        commands[c] = run_command(b, program, executable.chars);
    }
    for (unsigned run = 0; run < b->runs; run++) {
        char *expected;
        measure_keep_best(&clang->of[p], run, run_once(b, reference.chars, &expected));
        for (size_t c = 0; c < b->compiler_count; c++) {
            measure_keep_best(&costs[c].of[p], run,
                              run_and_compare(b, commands[c].chars, expected));
        }
        free(expected);
    }
}

void section_run(const bench *b, const char *form) {
    row clang = {0};
    row costs[LIST_CAPACITY] = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        run_program(b, form, p, &clang, costs);
    }
    table_begin(b, "%s form: run", form);
    table_row(b, b->counts ? "clang -O2, million host instructions" : "clang -O2, ms", clang);
    for (size_t c = 0; c < b->compiler_count; c++) {
        table_row(b, text_format("%s over clang -O2", b->compilers[c].name).chars,
                  row_ratio(b, costs[c], clang));
    }
}
