/* The size of the machine code: all the .text sections of an object. */
#include "bench/bench.h"

void section_size(const bench *b, const char *form) {
    table_begin(b, "%s form: code, KiB", form);
    row sizes = {0};
    for (size_t c = 0; c < b->compiler_count; c++) {
        for (size_t p = 0; p < b->programs.count; p++) {
            sizes.of[p] =
                measure_code_kibibytes(corpus_object(b, c, b->programs.names[p], form).chars);
        }
        table_row(b, b->compilers[c].name, sizes);
    }
    for (size_t p = 0; p < b->programs.count; p++) {
        sizes.of[p] =
            measure_code_kibibytes(corpus_ask("make %s clang-O2.o", b->programs.names[p]).chars);
    }
    table_row(b, "clang -O2", sizes);
}
