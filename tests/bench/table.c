/* Prints the tables, a row at a time, so that a long run shows its progress. */
#include "bench/bench.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LABEL_WIDTH = 42,
    COLUMN_WIDTH = 9
};

/* At least three significant digits, for figures of 1 and more. */
static void print_figure(double figure) {
    if (isnan(figure)) {
        printf(" %*s", COLUMN_WIDTH, "failed");
    } else {
        printf(" %*.*f", COLUMN_WIDTH, (figure < 10) + (figure < 100), figure);
    }
}

void table_begin(const bench *b, const char *format, ...) {
    putchar('\n');
    va_list arguments;
    va_start(arguments, format);
    int length = vprintf(format, arguments);
    va_end(arguments);
    if (length > LABEL_WIDTH) {
        putchar('\n');
        length = 0;
    }
    printf("%*s", LABEL_WIDTH - length, "");
    for (size_t p = 0; p < b->programs.count; p++) {
        printf(" %*s", COLUMN_WIDTH, b->programs.names[p]);
    }
    printf(" %*s\n", COLUMN_WIDTH, "geomean");
}

void table_row(const bench *b, const char *label, row figures) {
    printf("  %-*s", LABEL_WIDTH - 2, label);
    double logarithms = 0;
    for (size_t p = 0; p < b->programs.count; p++) {
        print_figure(figures.of[p]);
        logarithms += log(figures.of[p]);
    }
    print_figure(exp(logarithms / (double)b->programs.count));
    putchar('\n');
}

void table_line(const char *label, double figure) {
    printf("\n%-*s", LABEL_WIDTH, label);
    print_figure(figure);
    putchar('\n');
}

row row_ratio(const bench *b, row top, row bottom) {
    for (size_t p = 0; p < b->programs.count; p++) {
        top.of[p] /= bottom.of[p];
    }
    return top;
}
