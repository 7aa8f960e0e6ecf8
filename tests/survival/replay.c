/* Stands in for libFuzzer: `PROGRAM COUNT [FILE...]` runs the files, and then seeds COUNT to 1.
 * Those give random bytes, or if there are files, pieces of them spliced together. */
#include "support/random.h"
#include "survival/fuzzer.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_INPUT = 1 << 14,
    LONGEST_RANDOM = 1500,
    LONGEST_PIECE = 24
};

typedef struct input {
    uint8_t bytes[LONGEST_INPUT];
    size_t size;
} input;

static void read_input(const char *path, input *it) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        err(2, "%s", path);
    }
    it->size = fread(it->bytes, 1, sizeof it->bytes, file);
    fclose(file);
}

/* Puts a piece of `source` in the place of a piece of `it`. */
static void splice(test_random *random, input *it, const input *source) {
    size_t at = random_below(random, it->size + 1), from = random_below(random, source->size + 1);
    size_t removed = random_below(random, LONGEST_PIECE) % (it->size - at + 1);
    size_t added = random_below(random, LONGEST_PIECE) % (source->size - from + 1);
    if (it->size + added <= sizeof it->bytes) {
        memmove(it->bytes + at + added, it->bytes + at + removed, it->size - at - removed);
        memcpy(it->bytes + at, source->bytes + from, added);
        it->size += added - removed;
    }
}

static char current[32]; /* says which input is running */

static void name_input(int number) {
    if (write(STDERR_FILENO, current, strlen(current)) >= 0) {
        raise(number);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        errx(2, "usage: %s COUNT [FILE...]", argv[0]);
    }
    struct sigaction action = {.sa_handler = name_input, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGABRT, &action, NULL);
    static input it, other;
    size_t file_count = (size_t)argc - 2;
    for (size_t i = 0; i < file_count; i++) {
        read_input(argv[2 + i], &it);
        LLVMFuzzerTestOneInput(it.bytes, it.size);
    }
    for (unsigned long seed = strtoul(argv[1], NULL, 10); seed > 0; seed--) {
        snprintf(current, sizeof current, "in seed %lu\n", seed);
        test_random random = {seed};
        if (file_count) {
            read_input(argv[2 + random_below(&random, file_count)], &it);
            read_input(argv[2 + random_below(&random, file_count)], &other);
            splice(&random, &it, &other);
        } else {
            it.size = random_below(&random, LONGEST_RANDOM);
            random_bytes(&random, it.bytes, it.size);
        }
        LLVMFuzzerTestOneInput(it.bytes, it.size);
    }
    return 0;
}
