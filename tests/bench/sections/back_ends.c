/* The targets c and llvm: the corpus through each, and the toy samples through cgen and through
 * LLVM from the same builder calls. */
#include "bench/bench.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

void section_back_ends(const bench *b, const char *form) {
    bench through = *b;
    through.compiler_count = 1;
    through.compilers[0] =
        (compiler){"through llvm", "'" BIN_DIR "/cgen-llc' -O2 --target=llvm", NULL};
    section_run(&through, form);

    row times = {0};
    through.compilers[0].command = "'" BIN_DIR "/cgen-llc' --time --target=c";
    for (size_t p = 0; p < b->programs.count; p++) {
        for (unsigned run = 0; run < b->runs; run++) {
            char *output = measure_output(
                corpus_compile_command(&through, 0, b->programs.names[p], form).chars);
            measure_keep_best(&times.of[p], run,
                              1e6 * measure_figure(output, "compile_ms=") /
                                  measure_figure(output, "insts="));
            free(output);
        }
    }
    table_row(b, "writing C, ns per LLVM instruction", times);
}

/* `cgen-toy --time` prints each step's milliseconds before its name. */
static double step_microseconds(const char *output, const char *step) {
    const char *at = output ? strstr(output, text_format(" ms  %s\n", step).chars) : NULL;
    while (at && at > output && at[-1] != ' ' && at[-1] != '\n') {
        at--;
    }
    return at ? 1e3 * strtod(at, NULL) : measure_failed(step, "cgen-toy did not time it");
}

static void time_samples(const bench *b, const char *target, row *compile, row *running) {
    for (size_t p = 0; p < b->programs.count; p++) {
        for (unsigned run = 0; run < b->runs; run++) {
            char *output = measure_output(
                text_format("{ '" BIN_DIR "/cgen-toy' run --time -O%u --target=%s '" CORPUS_DIR
                            "/../../examples/toy_lang/samples/%s.toy' >/dev/null; }",
                            b->level, target, b->programs.names[p])
                    .chars);
            measure_keep_best(&compile->of[p], run, step_microseconds(output, "compile"));
            measure_keep_best(&running->of[p], run, step_microseconds(output, "run"));
            free(output);
        }
    }
}

void section_toy(const bench *b, const char *form) {
    (void)form;
    glob_t found;
    if (glob(CORPUS_DIR "/../../examples/toy_lang/samples/*.toy", 0, NULL, &found) != 0) {
        measure_failed("toy", "there are no samples");
        return;
    }
    bench samples = *b;
    samples.programs.count = found.gl_pathc < LIST_CAPACITY ? found.gl_pathc : LIST_CAPACITY;
    for (size_t p = 0; p < samples.programs.count; p++) {
        *strrchr(found.gl_pathv[p], '.') = '\0';
        samples.programs.names[p] = strrchr(found.gl_pathv[p], '/') + 1;
    }
    row compile[2] = {0}, running[2] = {0};
    time_samples(&samples, "native", &compile[0], &running[0]);
    time_samples(&samples, "llvm,+native", &compile[1], &running[1]);
    table_begin(&samples, "Toy samples");
    table_row(&samples, "cgen compiles, us", compile[0]);
    table_row(&samples, "llvm compiles, us", compile[1]);
    table_row(&samples, "compile time, llvm over cgen",
              row_ratio(&samples, compile[1], compile[0]));
    table_row(&samples, "run time, cgen over llvm", row_ratio(&samples, running[0], running[1]));
    globfree(&found);
}
