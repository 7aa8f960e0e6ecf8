/* For the shared libraries that the JIT makes in memory, for the dynamic loader. */
#ifndef JIT_LIBRARY_H
#define JIT_LIBRARY_H

#include <link.h>
#include <stddef.h>
#include <stdint.h>

/* The header of a library for this process, whose segments follow it. */
static inline ElfW(Ehdr)
    jit_library_header(uint16_t machine, uint32_t flags, uint16_t segment_count) {
    return (ElfW(Ehdr)){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
                                    sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB,
                                    EV_CURRENT},
                        .e_type = ET_DYN,
                        .e_machine = machine,
                        .e_version = EV_CURRENT,
                        .e_phoff = sizeof(ElfW(Ehdr)),
                        .e_flags = flags,
                        .e_ehsize = sizeof(ElfW(Ehdr)),
                        .e_phentsize = sizeof(ElfW(Phdr)),
                        .e_phnum = segment_count};
}

#endif
