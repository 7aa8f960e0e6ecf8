/* The other targets: compile cost beside the host's on the same program, and code beside GCC's. */
#include "bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OBJECT "target.o"

/* The benchmark with only the programs that `target` has. */
static bench narrowed(const bench *b, const char *target) {
    text listed = text_format(" %s ", corpus_ask("--target=%s list | xargs", target).chars);
    bench fewer = *b;
    fewer.programs.count = 0;
    for (size_t p = 0; p < b->programs.count; p++) {
        if (strstr(listed.chars, text_format(" %s ", b->programs.names[p]).chars)) {
            fewer.programs.names[fewer.programs.count++] = b->programs.names[p];
        }
    }
    return fewer;
}

static double compile_cost(const bench *b, size_t index, const char *command) {
    if (b->counts) {
        return measure_command_count(command, b->compilers[index].counted) / 1e6;
    }
    char *output = measure_output(command);
    double milliseconds = measure_figure(output, "compile_ms=");
    free(output);
    return milliseconds;
}

static void print_against_gcc(const bench *b, const char *target, row sizes, unsigned level) {
    row theirs = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        theirs.of[p] = measure_code_kibibytes(
            corpus_ask("--target=%s make %s gcc-O%u.o", target, b->programs.names[p], level).chars);
    }
    table_row(b, text_format("code over GCC -O%u's", level).chars, row_ratio(b, sizes, theirs));
}

static void measure_target(const bench *b, const char *target, const char *form) {
    row costs = {0};
    row host_costs = {0};
    row llvm_costs = {0};
    row sizes = {0};
    /* LLVM's back end for Xtensa is experimental, and aborts on ordinary code. */
    bool has_llvm = b->with_llvm && strncmp(target, "esp32", 5) != 0;
    for (size_t p = 0; p < b->programs.count; p++) {
        const char *program = b->programs.names[p];
        text on_host = corpus_compile_command(b, 0, program, form);
        text input = corpus_ask("--target=%s make %s %s.bc", target, program, form);
        text on_target = text_format("%s --target=%s '%s' -o " OBJECT, b->compilers[0].command,
                                     target, input.chars);
        for (unsigned run = 0; run < b->runs; run++) {
            measure_keep_best(&host_costs.of[p], run, compile_cost(b, 0, on_host.chars));
            measure_keep_best(&costs.of[p], run, compile_cost(b, 0, on_target.chars));
            if (has_llvm) {
                text by_llvm =
                    text_format("%s '%s' -o llvm.o", b->compilers[1].command, input.chars);
                measure_keep_best(&llvm_costs.of[p], run, compile_cost(b, 1, by_llvm.chars));
            }
        }
        sizes.of[p] = measure_code_kibibytes(OBJECT);
        (void)remove(OBJECT);
    }
    table_begin(b, "%s form: %s", form, target);
    table_row(b, b->counts ? "compile, millions of host instructions" : "compile, ms", costs);
    table_row(b, "compile cost over the host's", row_ratio(b, costs, host_costs));
    if (has_llvm) {
        table_row(b, text_format("%s over cgen", b->compilers[1].name).chars,
                  row_ratio(b, llvm_costs, costs));
    }
    table_row(b, "code, KiB", sizes);
    print_against_gcc(b, target, sizes, 0);
    if (b->level == 2) {
        print_against_gcc(b, target, sizes, 2);
    }
}

void section_targets(const bench *b, const char *form) {
    for (size_t t = 0; t < b->targets.count; t++) {
        bench fewer = narrowed(b, b->targets.names[t]);
        if (fewer.programs.count) {
            measure_target(&fewer, b->targets.names[t], form);
        }
    }
}
