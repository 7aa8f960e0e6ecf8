/* gdb looks for the interface's two symbols in every file of the process. Were they libcgen's, they
 * would be global state, clash with those of other JITs, and vanish from a stripped program. So
 * each JIT makes a tiny shared library that has just them, in a memory file, and loads it. */
#include "jit/debugger.h"

#include "code/elf_object.h"
#include "jit/library.h"
#include "jit/memory.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These three are gdb's. */
enum action {
    JIT_REGISTER_FN = 1,
    JIT_UNREGISTER_FN = 2
};

struct jit_debug_entry {
    jit_debug_entry *_Atomic next;
    jit_debug_entry *previous;
    const uint8_t *object;
    uint64_t object_size;
};

typedef struct descriptor {
    uint32_t version, action;
    jit_debug_entry *relevant;
    jit_debug_entry *_Atomic first;
} descriptor;

struct jit_debugger {
    void *library;
    int file; /* gdb reads the library by its name in /proc, so this stays open */
    descriptor *list;
    void (*notify)(void);
};

static const char names[] = "\0.text\0.data\0.symtab\0.strtab\0"
                            "__jit_debug_register_code\0__jit_debug_descriptor";

enum name {
    NAME_TEXT = 1,
    NAME_DATA = NAME_TEXT + sizeof ".text",
    NAME_SYMBOLS = NAME_DATA + sizeof ".data",
    NAME_STRINGS = NAME_SYMBOLS + sizeof ".symtab",
    NAME_NOTIFY = NAME_STRINGS + sizeof ".strtab",
    NAME_DESCRIPTOR = NAME_NOTIFY + sizeof "__jit_debug_register_code"
};

enum section {
    SECTION_TEXT = 1,
    SECTION_DATA,
    SECTION_SYMBOLS,
    SECTION_STRINGS,
    SECTION_COUNT
};

enum {
    MAX_STUB_SIZE = 64,
    /* The file is mapped twice: as code at 0, and as data here, past any size of page. */
    DATA_ADDRESS = 64 << 10
};

typedef struct library {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[4];
    ElfW(Shdr) sections[SECTION_COUNT];
    ElfW(Sym) symbols[3];
    char names[sizeof names];
    _Alignas(MAX_STUB_SIZE) uint8_t code[MAX_STUB_SIZE];
    ElfW(Dyn) dynamic[3];
    descriptor list;
} library;

#define PLACE(member) .sh_offset = offsetof(library, member), .sh_size = sizeof image->member

static void do_nothing(void) {
}

static void describe_file(library *image, const cgen_code *code) {
    const code_format *format = code->target.format;
    image->header = jit_library_header(
        format->elf_machine, format->elf_flags ? format->elf_flags(code->target.features) : 0,
        COUNT_OF(image->segments));
    image->header.e_shoff = offsetof(library, sections);
    image->header.e_shentsize = sizeof *image->sections;
    image->header.e_shnum = SECTION_COUNT;
    image->header.e_shstrndx = SECTION_STRINGS;
}

static ElfW(Phdr) segment(uint32_t type, uint32_t flags, size_t offset, size_t end) {
    size_t address = offset + (flags & PF_W ? DATA_ADDRESS : 0);
    return (ElfW(Phdr)){.p_type = type,
                        .p_flags = flags,
                        .p_offset = offset,
                        .p_vaddr = address,
                        .p_paddr = address,
                        .p_filesz = end - offset,
                        .p_memsz = end - offset,
                        .p_align = type == PT_LOAD ? DATA_ADDRESS : sizeof(void *)};
}

/* What the dynamic loader reads. With no hash table, it finds no symbol here. */
static void describe_segments(library *image) {
    size_t data = offsetof(library, dynamic);
    image->segments[0] = segment(PT_LOAD, PF_R | PF_X, 0, data);
    image->segments[1] = segment(PT_LOAD, PF_R | PF_W, data, sizeof *image);
    image->segments[2] = segment(PT_DYNAMIC, PF_R | PF_W, data, offsetof(library, list));
    image->segments[3] = (ElfW(Phdr)){.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W};
    image->dynamic[0] = (ElfW(Dyn)){DT_SYMTAB, {offsetof(library, symbols)}};
    image->dynamic[1] = (ElfW(Dyn)){DT_STRTAB, {offsetof(library, names)}};
}

/* What gdb reads. */
static void describe_symbols(library *image, const code_format *format) {
    ElfW(Shdr) *sections = image->sections;
    sections[SECTION_TEXT] = (ElfW(Shdr)){NAME_TEXT, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                                          offsetof(library, code), PLACE(code)};
    sections[SECTION_DATA] = (ElfW(Shdr)){NAME_DATA, SHT_PROGBITS, SHF_ALLOC | SHF_WRITE,
                                          DATA_ADDRESS + offsetof(library, list), PLACE(list)};
    sections[SECTION_SYMBOLS] = (ElfW(Shdr)){NAME_SYMBOLS,   SHT_SYMTAB,
                                             PLACE(symbols), .sh_link = SECTION_STRINGS,
                                             .sh_info = 1,   .sh_entsize = sizeof *image->symbols};
    sections[SECTION_STRINGS] = (ElfW(Shdr)){NAME_STRINGS, SHT_STRTAB, PLACE(names)};
    image->symbols[1] =
        (ElfW(Sym)){.st_name = NAME_NOTIFY,
                    .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_FUNC),
                    .st_shndx = SECTION_TEXT,
                    .st_value = sections[SECTION_TEXT].sh_addr + format->function_bit,
                    .st_size = format->stub_size};
    image->symbols[2] = (ElfW(Sym)){.st_name = NAME_DESCRIPTOR,
                                    .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                    .st_shndx = SECTION_DATA,
                                    .st_value = sections[SECTION_DATA].sh_addr,
                                    .st_size = sizeof image->list};
    memcpy(image->names, names, sizeof names);
}

static bool load_library(jit_debugger *debugger, const library *image, cgen_error *error) {
    debugger->file = memfd_create("cgen-debugger", MFD_CLOEXEC);
    if (debugger->file < 0) {
        return jit_system_error(error, "memfd_create");
    }
    if (write(debugger->file, image, sizeof *image) != sizeof *image) {
        return jit_system_error(error, "write");
    }
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), debugger->file);
    debugger->library = dlopen(path, RTLD_NOW);
    struct link_map *map;
    if (!debugger->library || dlinfo(debugger->library, RTLD_DI_LINKMAP, (void *)&map) != 0) {
        return error_set(error, CGEN_ERROR_SYSTEM, "the JIT cannot load gdb's interface: %s",
                         dlerror());
    }
    debugger->notify = (void (*)(void))(map->l_addr + image->symbols[1].st_value);
    debugger->list = (descriptor *)(map->l_addr + image->symbols[2].st_value);
    return true;
}

jit_debugger *jit_debugger_new(const heap *memory, const cgen_code *code) {
    library image;
    memset(&image, 0, sizeof image);
    image.list.version = 1;
    describe_file(&image, code);
    describe_segments(&image);
    describe_symbols(&image, code->target.format);
    code->target.format->write_stub(image.code, (uintptr_t)do_nothing);
    jit_debugger *debugger = heap_allocate_zeroed(memory, sizeof *debugger);
    if (debugger && !load_library(debugger, &image, memory->error)) {
        jit_debugger_free(debugger, memory);
        return NULL;
    }
    return debugger;
}

void jit_debugger_free(jit_debugger *debugger, const heap *memory) {
    if (!debugger) {
        return;
    }
    if (debugger->library) {
        dlclose(debugger->library);
    }
    if (debugger->file >= 0) {
        close(debugger->file);
    }
    heap_free(memory, debugger);
}

jit_debug_entry *jit_debug_entry_new(const heap *memory, const cgen_code *code,
                                     const cgen_placement *placements) {
    /* A back end's own file cannot say where the sections were placed. */
    cgen_code listed = *code;
    listed.file.items = NULL;
    size_t size = cgen_code_object_size(&listed, 0, memory->error);
    jit_debug_entry *entry = size ? heap_allocate(memory, sizeof *entry + size) : NULL;
    if (!entry || !code_copy_placed_object(&listed, placements, entry + 1, memory->error)) {
        heap_free(memory, entry);
        return NULL;
    }
    *entry = (jit_debug_entry){.object = (const uint8_t *)(entry + 1), .object_size = size};
    return entry;
}

static void notify(const jit_debugger *debugger, enum action action, jit_debug_entry *entry) {
    debugger->list->action = action;
    debugger->list->relevant = entry;
    debugger->notify();
}

void jit_debugger_add(const jit_debugger *debugger, jit_debug_entry *entry) {
    entry->next = debugger->list->first;
    debugger->list->first = entry;
    if (entry->next) {
        entry->next->previous = entry;
    }
    notify(debugger, JIT_REGISTER_FN, entry);
}

void jit_debugger_remove(const jit_debugger *debugger, jit_debug_entry *entry) {
    *(entry->previous ? &entry->previous->next : &debugger->list->first) = entry->next;
    if (entry->next) {
        entry->next->previous = entry->previous;
    }
    notify(debugger, JIT_UNREGISTER_FN, entry);
}

void jit_debugger_mend(const jit_debugger *debugger) {
    jit_debug_entry *previous = NULL;
    for (jit_debug_entry *entry = debugger->list->first; entry; entry = entry->next) {
        entry->previous = previous;
        previous = entry;
    }
}
