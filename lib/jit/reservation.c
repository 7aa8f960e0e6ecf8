/* A reservation is a library with one page of headers, and zeros that a chunk is mapped over.
 *
 * The loader holds its own lock while constructors run, and those may use the JIT. So it is never
 * called with the JIT's lock held. */
#include "jit/jit.h"
#include "jit/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct jit_reservation {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[5];
    ElfW(Dyn) dynamic[3];
    ElfW(Sym) no_symbol;
    /* These are set in the loaded copy. */
    void *library;
    jit_reservations *all;
    jit_reservation *next;
};

enum {
    MAX_PATH_SIZE = 192
};

/* The zeros are read-only here, so that no garbage collector takes them for roots. */
static jit_reservation describe(size_t size, size_t index_size, size_t page) {
    jit_reservation image = {
        .dynamic = {{DT_SYMTAB, {offsetof(jit_reservation, no_symbol)}},
                    {DT_STRTAB, {offsetof(jit_reservation, no_symbol)}}},
        .segments = {
            {.p_type = PT_LOAD,
             .p_flags = PF_R | PF_W,
             .p_filesz = sizeof image,
             .p_memsz = sizeof image,
             .p_align = page},
            {.p_type = PT_LOAD, .p_flags = PF_R, .p_vaddr = page, .p_memsz = size, .p_align = page},
            {.p_type = PT_DYNAMIC,
             .p_flags = PF_R | PF_W,
             .p_offset = offsetof(jit_reservation, dynamic),
             .p_vaddr = offsetof(jit_reservation, dynamic),
             .p_filesz = sizeof image.dynamic,
             .p_memsz = sizeof image.dynamic},
            {.p_type = PT_ARM_EXIDX,
             .p_flags = PF_R,
             .p_vaddr = page + size - index_size,
             .p_memsz = index_size},
            {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}}};
    image.header = jit_library_header(EM_ARM, EF_ARM_EABI_VER5, COUNT_OF(image.segments));
    return image;
}

/* The loader tells libraries apart by name, and the descriptors will be closed and reused. So the
 * path spells the file's inode in steps that lead nowhere. It goes through `folder` so that later,
 * when a debugger opens it, it names nothing rather than some file of the program's. */
static void write_path(char path[MAX_PATH_SIZE], int folder, int file, uint64_t inode) {
    char *at = path + snprintf(path, MAX_PATH_SIZE, "/proc/self/fd/%d/", folder);
    for (; inode; inode >>= 1) {
        at = stpcpy(at, inode & 1 ? "./" : "/");
    }
    (void)snprintf(at, (size_t)(path + MAX_PATH_SIZE - at), "%d", file);
}

static void *open_library(int file) {
    struct stat64 status;
    int folder = fstat64(file, &status) == 0 ? open("/proc/self/fd", O_PATH | O_CLOEXEC) : -1;
    if (folder < 0) {
        return NULL;
    }
    char path[MAX_PATH_SIZE];
    write_path(path, folder, file, status.st_ino);
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        (void)dlerror();
    }
    close(folder);
    return library;
}

static jit_reservation *load(const jit_reservation *image) {
    int file = memfd_create("cgen-exception-index", MFD_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    void *library = write(file, image, sizeof *image) == sizeof *image ? open_library(file) : NULL;
    close(file);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0) {
        return NULL;
    }
    jit_reservation *loaded = (jit_reservation *)map->l_addr;
    loaded->library = library;
    return loaded;
}

jit_reservation *jit_reserve(cgen_jit *jit, size_t size, size_t index_size, uint8_t **address) {
    jit_reservations *all = &jit->reservations;
    if (all->is_stuck) {
        return NULL;
    }
    size_t page = (size_t)getpagesize();
    const jit_reservation image = describe(size, index_size, page);
    jit_unlock(jit);
    all->calls++;
    jit_reservation *loaded = load(&image);
    all->calls--;
    jit_lock(jit);
    if (loaded) {
        loaded->all = all;
        *address = (uint8_t *)loaded + page;
    }
    return loaded;
}

void jit_reservation_retire(jit_reservation *reservation) {
    reservation->next = reservation->all->retired;
    reservation->all->retired = reservation;
}

void jit_reservations_close(jit_reservations *all, jit_reservation *retired) {
    all->calls++;
    while (retired && !all->is_stuck) {
        void *library = retired->library;
        retired = retired->next;
        dlclose(library);
    }
    all->calls--;
}
