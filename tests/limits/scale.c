/* Measures one shape, for the benchmark's section `scaling` and for profilers. */
#include "limits/trial.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 1 && shape_at(i); i++) {
        printf("%s %u\n", shape_at(i)->name, shape_at(i)->full_size);
    }
    if (argc == 1) {
        return 0;
    }
    trial t = {0};
    for (size_t i = 0; shape_at(i); i++) {
        t.kind = strcmp(shape_at(i)->name, argv[1]) == 0 ? shape_at(i) : t.kind;
    }
    if (argc < 5 || !t.kind || (t.size = (uint32_t)strtoul(argv[2], NULL, 10)) == 0) {
        errx(2, "usage: cgen-scale [SHAPE SIZE TARGET LEVEL [check]]; alone, it lists the shapes");
    }
    t.target = argv[3];
    t.level = strtoul(argv[4], NULL, 10);
    t.flags = argc > 5 ? CGEN_COMPILE_CHECK : 0;
    trial_run(&t);
    if (t.error.code != CGEN_OK) {
        errx(1, "%s", t.error.message);
    }
    printf("cpu_ms=%.3f peak_bytes=%zu\n", t.milliseconds, t.peak_bytes);
    return 0;
}
