/* An allocator that counts, and that fails on request. One thread uses it at a time. */
#ifndef TESTS_SUPPORT_ALLOCATOR_H
#define TESTS_SUPPORT_ALLOCATOR_H

#include <cgen/base.h>

/* Start one as `test_allocator counter = {0}`, or `{.fail_at = N}`. */
typedef struct test_allocator {
    size_t fail_at;  /* the request that fails, counting from 1; zero for none */
    bool stay_empty; /* whether every later request fails too */
    size_t limit;    /* of `live_bytes`; zero for none */
    size_t requests; /* to allocate or resize, failed ones included */
    size_t failures;
    size_t live_blocks;
    size_t live_bytes;
    size_t peak_bytes;
} test_allocator;

/* An allocator that reports to `counter`, which must outlive every block. */
cgen_allocator test_allocator_of(test_allocator *counter);

/* A context for `target` that allocates through `counter`. */
cgen_context *test_allocator_context(test_allocator *counter, const char *target);

#endif
