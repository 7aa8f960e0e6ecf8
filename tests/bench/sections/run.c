/* The run time of each compiler's code, over that of clang -O2, on the corpus and on kernels. Every
 * run must print what clang's build prints. */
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

/* Runs the reference and each compiler's command in turn, for the figures of column `p`. */
static void run_in_turns(const bench *b, const char *reference, const text *commands, size_t p,
                         row *clang, row *costs) {
    for (unsigned run = 0; run < b->runs; run++) {
        char *expected;
        measure_keep_best(&clang->of[p], run, run_once(b, reference, &expected));
        for (size_t c = 0; c < b->compiler_count; c++) {
            measure_keep_best(&costs[c].of[p], run,
                              run_and_compare(b, commands[c].chars, expected));
        }
        free(expected);
    }
}

static void run_program(const bench *b, const char *form, size_t p, row *clang, row *costs) {
    const char *program = b->programs.names[p];
    const char *build = strcmp(form, "vector") == 0 ? form : "O2";
    text reference = run_command(b, program, corpus_ask("make %s clang-%s", program, build).chars);
    text commands[LIST_CAPACITY];
    for (size_t c = 0; c < b->compiler_count; c++) {
        text executable = link_object(corpus_object(b, c, program, form).chars);
        commands[c] = run_command(b, program, executable.chars);
    }
    run_in_turns(b, reference.chars, commands, p, clang, costs);
}

static void print_rows(const bench *b, row clang, const row *costs) {
    table_row(b, b->counts ? "clang -O2, million host instructions" : "clang -O2, ms", clang);
    for (size_t c = 0; c < b->compiler_count; c++) {
        table_row(b, text_format("%s over clang -O2", b->compilers[c].name).chars,
                  row_ratio(b, costs[c], clang));
    }
}

void section_run(const bench *b, const char *form) {
    row clang = {0};
    row costs[LIST_CAPACITY] = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        run_program(b, form, p, &clang, costs);
    }
    table_begin(b, "%s form: run", form);
    print_rows(b, clang, costs);
}

static text kernel_command(const bench *b, const char *executable, const char *kernel) {
    return text_format("exec %s ./%s %s %d", b->counts ? measure_counter(NULL).chars : "",
                       executable, kernel, is_quick(b) ? 2000 : 300000);
}

static void run_kernels(bench b, const char *title, name_list kernels) {
    row clang = {0};
    row costs[LIST_CAPACITY] = {0};
    b.programs = kernels;
    for (size_t p = 0; p < kernels.count; p++) {
        text commands[LIST_CAPACITY];
        for (size_t c = 0; c < b.compiler_count; c++) {
            commands[c] = kernel_command(&b, text_format("kernels%zu", c).chars, kernels.names[p]);
        }
        run_in_turns(&b, kernel_command(&b, "kernels", kernels.names[p]).chars, commands, p, &clang,
                     costs);
    }
    table_begin(&b, "Kernels: %s", title);
    print_rows(&b, clang, costs);
}

void section_kernels(const bench *b, const char *form) {
    (void)form;
    free(measure_output("clang-22 -O2 -fno-vectorize -fno-slp-vectorize -c -emit-llvm '" CORPUS_DIR
                        "/../bench/kernels/kernels.c' && clang-22 -O2 kernels.bc -o kernels"));
    for (size_t c = 0; c < b->compiler_count; c++) {
        free(measure_output(text_format("%s kernels.bc -o kernels.o && cc kernels.o -o kernels%zu",
                                        b->compilers[c].command, c)
                                .chars));
    }
    static const struct {
        const char *title;
        name_list kernels;
    } tables[] = {
        {"sums", {{"add128", "add256", "add512", "add1024", "add4096"}, 5}},
        {"constant shifts", {{"mix128", "mix256", "mix512", "mix1024", "mix4096"}, 5}},
        {"variable shifts", {{"shift128", "shift256", "shift512", "shift1024", "shift4096"}, 5}},
        {"comparisons", {{"less128", "less256", "less512", "less1024", "less4096"}, 5}},
        {"products", {{"mul128", "mul256", "mul512", "mul1024", "mul4096"}, 5}},
        {"quotients and odd widths", {{"div128", "div256", "odd13"}, 3}},
        {"bit casts and atomics", {{"lanes", "flags", "reals", "rmw", "cmpxchg"}, 5}},
    };
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        run_kernels(*b, tables[i].title, tables[i].kernels);
    }
}
