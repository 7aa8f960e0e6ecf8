/* What the benchmark's sections share. A section is a file in sections/ and a row in main.c.
 *
 * The benchmark works in a temporary folder. A figure that could not be measured is NAN: it is
 * reported on standard error, shown as "failed", and makes the exit status 1.
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "support/command.h"

#include <stdbool.h>
#include <string.h>

enum {
    LIST_CAPACITY = 32,
    TEXT_CAPACITY = 4096
};

/* A short string, passed by value. */
typedef struct text {
    char chars[TEXT_CAPACITY];
} text;

typedef struct name_list {
    const char *names[LIST_CAPACITY];
    size_t count;
} name_list;

/* `COMMAND IN.bc -o OUT.o` makes an object, and prints `compile_ms=NUMBER`. */
typedef struct compiler {
    const char *name;
    const char *command;
    const char *counted; /* patterns, between spaces, of the functions that compile_ms covers */
} compiler;

typedef struct bench {
    name_list programs;
    name_list forms;
    name_list targets;                 /* other than the host */
    compiler compilers[LIST_CAPACITY]; /* cgen, then its peers */
    size_t compiler_count;
    const char *workload; /* "quick" or "full" */
    unsigned level;
    unsigned runs;
    bool with_llvm; /* which is then compiler 1 */
    bool counts;    /* count host instructions with callgrind, in place of timing */
} bench;

/* One figure for each of the chosen programs. */
typedef struct row {
    double of[LIST_CAPACITY];
} row;

void section_compile(const bench *b, const char *form);
void section_debug(const bench *b, const char *form);
void section_features(const bench *b, const char *form);
void section_output(const bench *b, const char *form);
void section_commands(const bench *b, const char *form);
void section_size(const bench *b, const char *form);
void section_targets(const bench *b, const char *form);
void section_run(const bench *b, const char *form);
void section_kernels(const bench *b, const char *form);
void section_evaluator(const bench *b, const char *form);
void section_threads(const bench *b, const char *form);
void section_memory(const bench *b, const char *form);
void section_latency(const bench *b, const char *form);
void section_back_ends(const bench *b, const char *form);
void section_toy(const bench *b, const char *form);
void section_library(const bench *b, const char *form);
void section_builder(const bench *b, const char *form);
void section_scaling(const bench *b, const char *form);

static inline bool is_quick(const bench *b) {
    return strcmp(b->workload, "quick") == 0;
}

/* sections/compile.c: prints the table, and gives each compiler's cost an instruction. */
void measure_compiles(const bench *b, const char *form, row each[LIST_CAPACITY]);

/* measure.c */

text text_format(const char *format, ...) TEST_PRINTF(1);

/* Reports a figure that could not be measured, and returns NAN. */
double measure_failed(const char *what, const char *detail);
bool measure_any_failed(void);

/* Runs a shell command, and returns its output, which the caller frees, or NULL if it failed. */
char *measure_output(const char *command);

/* The number that follows `key` in `output`, which may be NULL. */
double measure_figure(const char *output, const char *key);

/* Keeps in `*best` the least figure of runs 0 to `run`. One failed run fails them all. */
void measure_keep_best(double *best, unsigned run, double figure);

/* What to put before a command so that callgrind counts inside the `counted` functions, or
 * everywhere if that is NULL. After the command, measure_count() gives the total. */
text measure_counter(const char *counted);
double measure_count(void);

/* Both in one, for a command whose output does not matter. */
double measure_command_count(const char *command, const char *counted);

/* The processor time of a command in milliseconds, or its millions of host instructions. The
 * command is a program and its arguments. */
double measure_process(const bench *b, const char *command);

/* The size of all the .text sections of an object. */
double measure_code_kibibytes(const char *object);

/* corpus.c */

/* The first line that `corpus ARGUMENTS` prints. Ends the benchmark if that fails. */
text corpus_ask(const char *format, ...) TEST_PRINTF(1);

/* The path of a program's bitcode. A section may make its own, as PROGRAM-FORM.bc. */
text corpus_input(const char *program, const char *form);

/* The command by which compiler `index` makes its object of a program. */
text corpus_compile_command(const bench *b, size_t index, const char *program, const char *form);

/* The path of that object, made if need be. The file is missing if the compiler failed. */
text corpus_object(const bench *b, size_t index, const char *program, const char *form);

/* table.c */

/* Starts a table with a column for each program, and one for the geometric mean. */
void table_begin(const bench *b, const char *format, ...) TEST_PRINTF(2);
void table_row(const bench *b, const char *label, row figures);

/* Prints a figure that belongs to no program. */
void table_line(const char *label, double figure);

/* `top / bottom`, for each program. */
row row_ratio(const bench *b, row top, row bottom);

#endif
