/* The sort of ranked items, against qsort. */
#include "support/sort.h"
#include "support/random.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

/* Items are numbered in their first order, which equal keys must keep. */
static int compare(const void *left, const void *right) {
    const ranked *one = left, *other = right;
    return one->key != other->key ? (one->key < other->key) - (one->key > other->key)
                                  : (one->item > other->item) - (one->item < other->item);
}

static void every_length_sorts_stably(void **state) {
    (void)state;
    test_random random = {1};
    for (uint32_t count = 0; count <= 600; count++) {
        size_t size = count * sizeof(ranked);
        ranked *items = malloc(2 * size + 1), *expected = malloc(size + 1);
        assert_true(items && expected);
        uint64_t bound = UINT64_C(1) << random_below(&random, 33);
        for (uint32_t i = 0; i < count; i++) {
            items[i] = expected[i] = (ranked){~(uint32_t)random_below(&random, bound), i};
        }
        qsort(expected, count, sizeof *expected, compare);
        assert_memory_equal(sort_ranked(items, count), expected, size);
        free(items);
        free(expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_length_sorts_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
