/* The targets c and llvm: the corpus through each, and the toy samples through cgen and through
 * LLVM from the same builder calls. */
#include "bench/bench.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLES CORPUS_DIR "/../../examples/toy_lang/samples"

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
                text_format("{ '" BIN_DIR "/cgen-toy' run --time -O%u --target=%s '" SAMPLES
                            "/%s.toy' >/dev/null; }",
                            b->level, target, b->programs.names[p])
                    .chars);
            measure_keep_best(&compile->of[p], run, step_microseconds(output, "compile"));
            measure_keep_best(&running->of[p], run, step_microseconds(output, "run"));
            free(output);
        }
    }
}

static row time_commands(const bench *b, const char *arguments) {
    row costs = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        text command = text_format("'" BIN_DIR "/cgen-toy' %s '" SAMPLES "/%s.toy'", arguments,
                                   b->programs.names[p]);
        for (unsigned run = 0; run < b->runs; run++) {
            measure_keep_best(&costs.of[p], run, measure_process(b, command.chars));
        }
    }
    return costs;
}

static void print_commands(const bench *b) {
    const char *unit = b->counts ? "millions" : "ms";
    text build = text_format("build -O%u -o toy.o", b->level);
    row built = time_commands(b, build.chars);
    table_row(b, text_format("whole `cgen-toy build`, %s", unit).chars, built);
    table_row(
        b, "the same, llvm over cgen",
        row_ratio(b, time_commands(b, text_format("%s --target=llvm", build.chars).chars), built));
    table_row(b, text_format("whole `cgen-toy run`, %s", unit).chars,
              time_commands(b, text_format("run -O%u", b->level).chars));
    /* Some samples start threads, which the evaluator cannot. */
    bench demo = *b;
    demo.programs = (name_list){{"demo"}, 1};
    table_line(text_format("Whole `cgen-toy eval` of the demo, %s", unit).chars,
               time_commands(&demo, "eval").of[0]);
}

void section_toy(const bench *b, const char *form) {
    (void)form;
    glob_t found;
    if (glob(is_quick(b) ? SAMPLES "/demo.toy" : SAMPLES "/*.toy", 0, NULL, &found) != 0) {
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
    print_commands(&samples);
    globfree(&found);
}
