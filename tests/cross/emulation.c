/* Makes QEMU behave more as a real machine does, for the JIT's tests.
 *
 * The emulator keeps what it has translated
 * when code is overwritten through another mapping, as a real cache does, but ignores the flush. It
 * does drop the translations of pages that become writable. So with this in the place of the flush,
 * the tests that reuse memory pass only if the JIT flushes all that it writes. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker sends GCC's two forms of __builtin___clear_cache() to these. */
void flush(char *start, char *end) __asm__("__wrap___clear_cache");
int flush_riscv(char *start, char *end, unsigned long flags) __asm__("__wrap___riscv_flush_icache");

void flush(char *start, char *end) {
    char *page = start - (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t size = (size_t)(end - page);
    if (start != end && (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
                         mprotect(page, size, PROT_READ | PROT_EXEC) != 0)) {
        abort();
    }
}

int flush_riscv(char *start, char *end, unsigned long flags) {
    (void)flags;
    flush(start, end);
    return 0;
}

/* The emulator maps memory right after the program, where no call would need a stub. */
__attribute__((constructor)) static void keep_mappings_far(void) {
    size_t gap = (size_t)1 << (sizeof(void *) == 8 ? 33 : 28);
    if (mmap(NULL, gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) ==
        MAP_FAILED) {
        abort();
    }
}
