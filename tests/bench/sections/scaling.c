/* What ten times the size costs, for each shape of tests/limits: building it, compiling it and
 * writing the object. */
#include "bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUICK_SIZE = 100
};

typedef struct cost {
    double work; /* milliseconds of CPU time, or millions of host instructions */
    double mebibytes;
} cost;

static cost measure_shape(const bench *b, const char *shape, unsigned long size,
                          const char *target) {
    text command = text_format("%s '" BIN_DIR "/cgen-scale' %s %lu %s %u",
                               b->counts ? measure_counter("take_through*").chars : "", shape, size,
                               target, b->level);
    cost best = {0};
    for (unsigned run = 0; run < b->runs; run++) {
        char *output = measure_output(command.chars);
        measure_keep_best(&best.work, run,
                          b->counts ? measure_count() / 1e6 : measure_figure(output, "cpu_ms="));
        best.mebibytes = measure_figure(output, "peak_bytes=") / (1 << 20);
        free(output);
    }
    return best;
}

static void measure_target(const bench *b, const char *target) {
    printf("\n%-20s %10s %10s %10s %10s %10s\n", target, "size", b->counts ? "millions" : "CPU ms",
           "by a tenth", "peak MiB", "by a tenth");
    char *list = measure_output("'" BIN_DIR "/cgen-scale'");
    for (char *rest = list; rest && *rest;) {
        const char *shape = strsep(&rest, " ");
        unsigned long size = strtoul(strsep(&rest, "\n"), NULL, 10);
        size = is_quick(b) && size > QUICK_SIZE ? QUICK_SIZE : size;
        cost small = measure_shape(b, shape, size / 10, target);
        cost large = measure_shape(b, shape, size, target);
        printf("  %-18s %10lu %10.1f %10.1f %10.1f %10.1f\n", shape, size, large.work,
               large.work / small.work, large.mebibytes, large.mebibytes / small.mebibytes);
    }
    free(list);
}

/* The host, and the first of the other targets. */
void section_scaling(const bench *b, const char *form) {
    (void)form;
    measure_target(b, "native");
    if (b->targets.count) {
        measure_target(b, b->targets.names[0]);
    }
}
