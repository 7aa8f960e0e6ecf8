/* The size of libcgen.so without its symbols, as a package has it. */
#include "bench/bench.h"

#include <stdlib.h>

void section_library(const bench *b, const char *form) {
    (void)b;
    (void)form;
    char *output = measure_output("strip -o stripped '" LIBRARY "' && stat -c bytes=%s stripped");
    table_line("Stripped libcgen.so, KiB", measure_figure(output, "bytes=") / 1024);
    free(output);
}
