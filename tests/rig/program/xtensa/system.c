/* What picolibc asks of a system, and the helpers that Debian's libgcc leaves out. All is call0,
 * and weak, because test programs define what they like. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

enum {
    CALL_EXIT = 1,
    CALL_READ = 3,
    CALL_WRITE = 4,
    CALL_OPEN = 5,
    CALL_CLOSE = 6,
    CALL_SEEK = 19,
    CALL_ARGUMENT_SIZE = 1001,
    CALL_ARGUMENTS = 1002
};

static long simulate(long number, long first, long second, long third) {
    register long result __asm__("a2") = number;
    register long a3 __asm__("a3") = first;
    register long a4 __asm__("a4") = second;
    register long a5 __asm__("a5") = third;
    __asm__ volatile("simcall" : "+r"(result), "+r"(a3) : "r"(a4), "r"(a5) : "memory");
    return result;
}

char **program_arguments(void);

char **program_arguments(void) {
    static char *space[256];
    if (simulate(CALL_ARGUMENT_SIZE, 0, 0, 0) <= (long)sizeof space) {
        simulate(CALL_ARGUMENTS, (long)space, 0, 0);
    }
    return space;
}

/* Files can only be read. */
WEAK int open(const char *path, int flags, ...) {
    return flags == 0 ? simulate(CALL_OPEN, (long)path, 0, 0) : -1;
}

WEAK ssize_t read(int file, void *bytes, size_t size) {
    return simulate(CALL_READ, file, (long)bytes, (long)size);
}

WEAK ssize_t write(int file, const void *bytes, size_t size) {
    return simulate(CALL_WRITE, file, (long)bytes, (long)size);
}

WEAK off_t lseek(int file, off_t offset, int origin) {
    return simulate(CALL_SEEK, file, offset, origin);
}

WEAK int close(int file) {
    return simulate(CALL_CLOSE, file, 0, 0);
}

static __attribute__((used)) int refuse(void) {
    return -1;
}

__asm__(".irp name, unlink, gettimeofday, times, getpid, kill\n"
        ".weak \\name\n.set \\name, refuse\n.endr");

WEAK void _exit(int status) {
    for (;;) {
        simulate(CALL_EXIT, status, 0, 0);
    }
}

WEAK void abort(void) {
    _exit(134);
}

/* picolibc's would write one byte at a time. */
WEAK size_t fwrite(const void *bytes, size_t size, size_t count, FILE *stream) {
    (void)stream;
    return size && count ? simulate(CALL_WRITE, 1, (long)bytes, size * count) / size : 0;
}

static int put(char byte, FILE *stream) {
    return fwrite(&byte, 1, 1, stream) == 1 ? (unsigned char)byte : EOF;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

static uint32_t lock(void) {
    uint32_t status;
    __asm__ volatile("rsil %0, 15" : "=r"(status) : : "memory");
    return status;
}

static void unlock(uint32_t status) {
    __asm__ volatile("wsr.ps %0; rsync" : : "r"(status) : "memory");
}

#include "../atomic_library.h"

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
