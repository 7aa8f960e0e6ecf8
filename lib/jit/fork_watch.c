/* The watch is an empty memory file with one writable mapping, which a child inherits. The kernel
 * refuses to seal a file against writes while any process has such a mapping. So once ours is
 * gone, a refusal means a child that has neither exited nor called exec. */
#include "jit/fork_watch.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

static jit_fork_watch new_watch(void) {
    int file = memfd_create("cgen-fork-watch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0) {
        return (jit_fork_watch){0};
    }
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED) {
        close(file);
        return (jit_fork_watch){0};
    }
    return (jit_fork_watch){mapping, file};
}

bool jit_fork_watch_renew(jit_fork_watch *watch) {
    jit_fork_watch old = *watch;
    *watch = new_watch(); /* first, so that no fork falls between the two */
    if (!old.mapping) {
        return true;
    }
    munmap(old.mapping, 1);
    bool has_child = fcntl(old.file, F_ADD_SEALS, F_SEAL_WRITE) != 0;
    close(old.file);
    return has_child;
}

void jit_fork_watch_end(jit_fork_watch *watch) {
    if (watch->mapping) {
        munmap(watch->mapping, 1);
        close(watch->file);
    }
    *watch = (jit_fork_watch){0};
}
