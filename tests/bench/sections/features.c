/* The compile time of wide integers, bit casts, vectors and atomics, in a module of one function
 * and in one of many. */
#include "bench/bench.h"

#include <stdlib.h>

static const struct {
    const char *name, *definition;
} features[] = {{"u13", "BITS=13"},     {"u128", "BITS=128"},     {"u256", "BITS=256"},
                {"u1024", "BITS=1024"}, {"bitcasts", "BITCASTS"}, {"4xi32", "LANES=4"},
                {"16xi32", "LANES=16"}, {"atomics", "ATOMICS"}};

static void measure_size(const bench *b, const char *size, const char *definition) {
    bench own = *b;
    own.programs.count = sizeof features / sizeof *features;
    for (size_t p = 0; p < own.programs.count; p++) {
        own.programs.names[p] = features[p].name;
        free(measure_output(text_format("clang-22 -O1 -c -emit-llvm -D%s -D%s '" CORPUS_DIR
                                        "/../bench/kernels/features.c' -o %s-%s.bc",
                                        features[p].definition, definition, features[p].name, size)
                                .chars));
    }
    row costs[LIST_CAPACITY];
    measure_compiles(&own, size, costs);
}

void section_features(const bench *b, const char *form) {
    (void)form;
    measure_size(b, "Small", "SMALL");
    if (!is_quick(b)) {
        measure_size(b, "Large", "LARGE");
    }
}
