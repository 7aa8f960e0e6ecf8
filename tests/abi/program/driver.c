/* The main program of the calling convention test, compiled for the target. See ../abi.h. */
#include <stdint.h>
#include <stdio.h>

enum {
    BUFFER_SIZE = 4096
};

_Alignas(64) unsigned char given[BUFFER_SIZE], seen[BUFFER_SIZE];

/* Made by cgen: calls check_call() twice for each case. */
void run_cases(void);
void check_call(const char *name, void (*caller)(void), const unsigned char *mask, uint32_t size);

static unsigned passed, failed;

void check_call(const char *name, void (*caller)(void), const unsigned char *mask, uint32_t size) {
    static uint32_t state = 1;
    for (uint32_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        given[i] = state >> 24 & mask[i];
        seen[i] = ~given[i];
    }
    caller();
    for (uint32_t i = 0; i < size; i++) {
        if ((given[i] ^ seen[i]) & mask[i]) {
            printf("%s: byte %u is %02x, not %02x\n", name, (unsigned)i, seen[i], given[i]);
            fflush(stdout);
            failed++;
            return;
        }
    }
    passed++;
}

int main(void) {
    run_cases();
    printf("%u calls passed\n", passed);
    return failed != 0;
}
