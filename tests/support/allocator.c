/* The counting allocator. A header before each block remembers its size. */
#include "support/allocator.h"

#include <cgen/context.h>
#include <stdlib.h>

typedef union block_header {
    size_t size;
    max_align_t alignment;
} block_header;

static bool refuses(test_allocator *counter, size_t old_size, size_t size) {
    counter->requests++;
    bool refused = counter->requests == counter->fail_at ||
                   (counter->stay_empty && counter->failures > 0) ||
                   size > SIZE_MAX - sizeof(block_header) ||
                   (counter->limit && size > counter->limit - (counter->live_bytes - old_size));
    counter->failures += refused;
    return refused;
}

static void *reallocate(void *user, void *block, size_t size) {
    test_allocator *counter = user;
    block_header *header = block ? (block_header *)block - 1 : NULL;
    size_t old_size = header ? header->size : 0;
    if (size == 0) {
        counter->live_blocks -= old_size != 0;
        counter->live_bytes -= old_size;
        free(header);
        return NULL;
    }
    header = refuses(counter, old_size, size) ? NULL : realloc(header, sizeof *header + size);
    if (!header) {
        return NULL;
    }
    header->size = size;
    counter->live_blocks += old_size == 0;
    counter->live_bytes += size - old_size;
    if (counter->live_bytes > counter->peak_bytes) {
        counter->peak_bytes = counter->live_bytes;
    }
    return header + 1;
}

cgen_allocator test_allocator_of(test_allocator *counter) {
    return (cgen_allocator){reallocate, counter};
}

cgen_context *test_allocator_context(test_allocator *counter, const char *target) {
    cgen_context_options options = {.size = sizeof options,
                                    .allocator = test_allocator_of(counter)};
    return cgen_context_new(target, &options);
}
