/* Compile time for each LLVM instruction. Every run is a new process, and compilers take turns,
 * so that a drifting machine slows all of them alike. */
#include "bench/bench.h"
#include "bench/common/llvm_input.h"

#include <stdlib.h>
#include <string.h>

/* The function of cgen-llc that import_ms covers. */
#define IMPORTER "llvm_import"
/* cgen-llc asks for them itself, so its peers get them too. */
#define HUGE_PAGES "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

/* Costs are nanoseconds, or host instructions. */
typedef struct costs {
    row instructions;
    row compile[LIST_CAPACITY];
    row with_import; /* of cgen */
} costs;

static void count_program(const bench *b, const char *form, size_t p, costs *all) {
    for (size_t c = 0; c < b->compiler_count; c++) {
        text command = corpus_compile_command(b, c, b->programs.names[p], form);
        all->compile[c].of[p] = measure_command_count(command.chars, b->compilers[c].counted);
        if (c == 0) {
            all->with_import.of[p] =
                all->compile[c].of[p] + measure_command_count(command.chars, IMPORTER);
        }
    }
}

static void time_program(const bench *b, const char *form, size_t p, costs *all) {
    for (unsigned run = 0; run < b->runs; run++) {
        for (size_t c = 0; c < b->compiler_count; c++) {
            text command = corpus_compile_command(b, c, b->programs.names[p], form);
            char *output =
                measure_output(text_format("%s %s", c ? HUGE_PAGES : "", command.chars).chars);
            double compile = 1e6 * measure_figure(output, "compile_ms=");
            measure_keep_best(&all->compile[c].of[p], run, compile);
            if (c == 0) {
                measure_keep_best(&all->with_import.of[p], run,
                                  compile + 1e6 * measure_figure(output, "import_ms="));
            }
            free(output);
        }
    }
}

static void print_against_ssa(const bench *b, const char *form, row cost) {
    static row ssa_cost;
    if (strcmp(form, "SSA") == 0) {
        ssa_cost = cost;
    } else if (ssa_cost.of[0] != 0) {
        table_row(b, "cgen, over its cost in SSA form", row_ratio(b, cost, ssa_cost));
    }
}

void measure_compiles(const bench *b, const char *form, row each[LIST_CAPACITY]) {
    costs all = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        llvm_input input = llvm_input_read(corpus_input(b->programs.names[p], form).chars);
        all.instructions.of[p] = input.instructions;
        llvm_input_free(&input);
        (b->counts ? count_program : time_program)(b, form, p, &all);
    }

    table_begin(b, "%s form: compile", form);
    table_row(b, "LLVM instructions", all.instructions);
    const char *unit = b->counts ? "host instructions each" : "ns each";
    for (size_t c = 0; c < b->compiler_count; c++) {
        table_row(b, text_format("%s, %s", b->compilers[c].name, unit).chars,
                  row_ratio(b, all.compile[c], all.instructions));
    }
    table_row(b, text_format("cgen and import, %s", unit).chars,
              row_ratio(b, all.with_import, all.instructions));
    for (size_t c = 1; c < b->compiler_count; c++) {
        table_row(b, text_format("%s over cgen", b->compilers[c].name).chars,
                  row_ratio(b, all.compile[c], all.compile[0]));
        table_row(b, text_format("%s over cgen and import", b->compilers[c].name).chars,
                  row_ratio(b, all.compile[c], all.with_import));
    }
    for (size_t c = 0; c < b->compiler_count; c++) {
        each[c] = row_ratio(b, all.compile[c], all.instructions);
    }
}

void section_compile(const bench *b, const char *form) {
    row each[LIST_CAPACITY];
    measure_compiles(b, form, each);
    print_against_ssa(b, form, each[0]);
}

/* Debug records are no instructions, so both forms have as many. */
void section_debug(const bench *b, const char *form) {
    (void)form;
    row without[LIST_CAPACITY], with[LIST_CAPACITY];
    measure_compiles(b, "O0", without);
    measure_compiles(b, "debug", with);
    for (size_t c = 0; c < b->compiler_count; c++) {
        table_row(b, text_format("%s, with -g over without", b->compilers[c].name).chars,
                  row_ratio(b, with[c], without[c]));
    }
}
