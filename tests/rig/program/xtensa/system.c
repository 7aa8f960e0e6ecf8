/* What picolibc asks of a system, and the helpers that Debian's libgcc leaves out. All is call0,
 * and weak, because test programs define what they like. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

enum {
    CALL_EXIT = 1,
    CALL_WRITE = 4
};

static size_t call_simulator(int number, int first, const void *bytes, size_t size) {
    register size_t result __asm__("a2") = number;
    register int a3 __asm__("a3") = first;
    register const void *a4 __asm__("a4") = bytes;
    register size_t a5 __asm__("a5") = size;
    __asm__ volatile("simcall" : "+r"(result), "+r"(a3) : "r"(a4), "r"(a5) : "memory");
    return result;
}

WEAK void _exit(int status) {
    for (;;) {
        call_simulator(CALL_EXIT, status, NULL, 0);
    }
}

WEAK void abort(void) {
    _exit(134);
}

/* picolibc's would write one byte at a time. */
WEAK size_t fwrite(const void *bytes, size_t size, size_t count, FILE *stream) {
    (void)stream;
    return size && count ? call_simulator(CALL_WRITE, 1, bytes, size * count) / size : 0;
}

static int put(char byte, FILE *stream) {
    return fwrite(&byte, 1, 1, stream) == 1 ? (unsigned char)byte : EOF;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

uint64_t __umulsidi3(uint32_t left, uint32_t right);
uint64_t __udivmoddi4(uint64_t left, uint64_t right, uint64_t *remainder);
int64_t __divmoddi4(int64_t left, int64_t right, int64_t *remainder);

WEAK uint64_t __muldi3(uint64_t left, uint64_t right) {
    uint32_t cross =
        (uint32_t)left * (uint32_t)(right >> 32) + (uint32_t)(left >> 32) * (uint32_t)right;
    return __umulsidi3((uint32_t)left, (uint32_t)right) + ((uint64_t)cross << 32);
}

WEAK int64_t __divdi3(int64_t left, int64_t right) {
    int64_t remainder;
    return __divmoddi4(left, right, &remainder);
}

WEAK uint64_t __udivdi3(uint64_t left, uint64_t right) {
    return __udivmoddi4(left, right, NULL);
}

WEAK uint64_t __umoddi3(uint64_t left, uint64_t right) {
    uint64_t remainder;
    __udivmoddi4(left, right, &remainder);
    return remainder;
}
