/* A fuzz target, which libFuzzer calls, or replay.c in its place. It aborts on a fault. */
#ifndef TESTS_SURVIVAL_FUZZER_H
#define TESTS_SURVIVAL_FUZZER_H

#include <stddef.h>
#include <stdint.h>

enum {
    FUZZER_MEMORY = 32 << 20 /* the allocator refuses more */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
