/* A unit with a chunk of its own registers its .eh_frame. Small units cannot: before GCC 13 the
 * unwinder keeps its tables in a list, so each removal and each frame of each exception in the
 * process would cost as much as there are units.
 *
 * So a shared chunk registers an index instead: a fixed FDE, without instructions, for each granule
 * of its code. No two functions share a granule. Loading a function writes a CIE that holds all of
 * its instructions, and points the FDEs of its granules there. The unwinder sorts and searches only
 * by the fields that never change, and reads a CIE only for code that is running.
 *
 * The index is registered in strips, as the chunk fills. It is private, so a fork copies it. */
#include "jit/jit.h"

#include "code/unwind.h"
#include "support/little_endian.h"

#include <dlfcn.h>
#include <link.h>

enum {
    DW_CFA_SET_LOC = 0x01,
    DW_CFA_UNDEFINED = 0x07,
    GRANULE = CODE_UNWOUND_ALIGNMENT,
    /* Strips double in granules between these, which bounds the pause for registering one. */
    FIRST_STRIP_LOG = 6,
    LARGEST_STRIP_LOG = 13,
    MAX_CIE_SIZE = 32
};

/* An FDE under the CIE of code/unwind.c, whose addresses are four bytes and relative. */
typedef struct fde {
    uint32_t length;
    int32_t cie; /* backward from this field */
    int32_t start;
    uint32_t size;
    uint8_t augmentation_size, instructions[3];
} fde;

typedef struct strip {
    uint8_t blank[MAX_CIE_SIZE]; /* a CIE at which a walk ends */
    fde entries[];               /* then a length of zero */
} strip;

enum {
    STRIP_OVERHEAD = sizeof(strip) + sizeof(void *)
};

/* The program's own unwinder, if it was linked with one. */
extern void linked_add(const void *table, void *record) __asm__("__register_frame_info")
    __attribute__((weak));
extern void *linked_remove(const void *table) __asm__("__deregister_frame_info")
    __attribute__((weak));
extern const void *linked_find(void *address, void *bases) __asm__("_Unwind_Find_FDE")
    __attribute__((weak));

static const char library_name[] = "libgcc_s.so.1";

static int is_unwinder_library(struct dl_phdr_info *library, size_t size, void *user) {
    (void)size;
    (void)user;
    const char *slash = strrchr(library->dlpi_name, '/');
    return slash && strcmp(slash + 1, library_name) == 0;
}

/* It is the library that backtrace() loads, and that later C++ libraries will use. */
static jit_unwinder_calls load_unwinder(void) {
    void *library = dlopen(library_name, RTLD_LAZY | RTLD_NODELETE);
    if (!library) {
        (void)dlerror();
        return (jit_unwinder_calls){0};
    }
    jit_unwinder_calls calls = {
        (void (*)(const void *, void *))(uintptr_t)dlsym(library, "__register_frame_info"),
        (void *(*)(const void *))(uintptr_t)dlsym(library, "__deregister_frame_info"),
        (const void *(*)(void *, void *))(uintptr_t)dlsym(library, "_Unwind_Find_FDE")};
    dlclose(library);
    return calls;
}

static bool is_complete(const jit_unwinder_calls *calls) {
    return calls->add && calls->remove && calls->find;
}

/* Loading the library takes many times as long as a small compile. So code that calls nothing, and
 * through which only a signal handler could unwind, makes do with one that is there already. */
bool jit_unwinder_find(cgen_jit *jit, const cgen_code *code) {
    jit_unwinder *unwinder = &jit->unwinder;
    jit_unwinder_state state = unwinder->state;
    if (state >= JIT_UNWINDER_MISSING || (state == JIT_UNWINDER_NOT_LOADED && !code->has_calls)) {
        return state == JIT_UNWINDER_FOUND;
    }
    jit_unwinder_calls calls = {linked_add, linked_remove, linked_find};
    state = JIT_UNWINDER_NOT_LOADED;
    if (!is_complete(&calls) && (code->has_calls || dl_iterate_phdr(is_unwinder_library, NULL))) {
        calls = load_unwinder();
        state = JIT_UNWINDER_MISSING;
    }
    state = is_complete(&calls) ? JIT_UNWINDER_FOUND : state;
    jit_lock(jit);
    if (state > unwinder->state) {
        unwinder->calls = calls;
        unwinder->state = state;
    }
    jit_unlock(jit);
    return state == JIT_UNWINDER_FOUND;
}

static size_t first_granule(uint32_t strip_number) {
    uint32_t doublings = LARGEST_STRIP_LOG - FIRST_STRIP_LOG;
    if (strip_number > doublings) {
        return (size_t)(strip_number - doublings) << LARGEST_STRIP_LOG;
    }
    return strip_number ? (size_t)1 << (FIRST_STRIP_LOG + strip_number - 1) : 0;
}

static uint32_t strip_number_of(size_t granule) {
    if (granule >> LARGEST_STRIP_LOG) {
        return (uint32_t)(granule >> LARGEST_STRIP_LOG) + LARGEST_STRIP_LOG - FIRST_STRIP_LOG;
    }
    return granule >> FIRST_STRIP_LOG ? highest_bit(granule) - FIRST_STRIP_LOG + 1 : 0;
}

size_t jit_frames_index_size(uint32_t strip_count) {
    return (size_t)strip_count * STRIP_OVERHEAD + first_granule(strip_count) * sizeof(fde);
}

static strip *strip_at(const jit_frames *frames, uint32_t number) {
    return (strip *)(frames->index + jit_frames_index_size(number));
}

uint32_t jit_frames_strip_count(size_t code_size) {
    return strip_number_of(code_size / GRANULE);
}

/* Of a CIE or an FDE. */
static uint32_t entry_size(const uint8_t *entry) {
    return (uint32_t)load_little_endian(entry, 4) + 4;
}

/* Each FDE has one relocation, and gives up more header than DW_CFA_set_loc takes. */
uint64_t jit_frames_table_size(const code_section *table) {
    return table->size + (uint64_t)table->relocations.count * entry_size(table->bytes);
}

static int32_t distance(const void *from, const void *to) {
    return (int32_t)((intptr_t)to - (intptr_t)from);
}

/* Pads the CIE that runs from `cie` to `end`, and fills in its length. Gives its size. */
static uint32_t end_cie(uint8_t *cie, uint8_t *end) {
    uint32_t size = (uint32_t)align_up((uint64_t)(end - cie), 4);
    memset(end, 0, (size_t)(cie + size - end));
    store_little_endian(cie, size - 4, 4);
    return size;
}

/* Having the unwinder sort it now keeps that from racing with a load, and out of signal handlers.
 */
static void add_strip(jit_frames *frames, const cgen_code *code, const uint8_t *common) {
    strip *added = strip_at(frames, frames->strip_count);
    uint8_t *end = mempcpy(added->blank, common, entry_size(common));
    *end++ = DW_CFA_UNDEFINED;
    *end++ = code->target.format->frames->return_column;
    end_cie(added->blank, end);

    const uint8_t *start = frames->code + first_granule(frames->strip_count) * GRANULE;
    size_t count = first_granule(frames->strip_count + 1) - first_granule(frames->strip_count);
    for (size_t i = 0; i < count; i++) {
        fde *entry = &added->entries[i];
        *entry = (fde){.length = sizeof *entry - 4,
                       .cie = distance(added->blank, &entry->cie),
                       .start = distance(&entry->start, start + i * GRANULE),
                       .size = GRANULE};
    }
    jit_unwinder *unwinder = frames->unwinder;
    void *bases[JIT_UNWINDER_RECORD_WORDS];
    unwinder->is_in_call = true;
    unwinder->calls.add(added->entries, &frames->records[frames->strip_count]);
    unwinder->calls.find((void *)start, (void *)bases);
    frames->strip_count++;
    unwinder->is_in_call = false;
}

/* Points the registered granules of `size` bytes at `offset` at `cie`, or if NULL at the blank. */
static void point_granules(const jit_frames *frames, size_t offset, size_t size,
                           const uint8_t *cie) {
    size_t granule = offset / GRANULE, end = (offset + size + GRANULE - 1) / GRANULE;
    for (uint32_t number = strip_number_of(granule); granule < end && number < frames->strip_count;
         number++) {
        strip *current = strip_at(frames, number);
        size_t first = first_granule(number), next = first_granule(number + 1);
        for (; granule < end && granule < next; granule++) {
            fde *entry = &current->entries[granule - first];
            entry->cie = distance(cie ? cie : current->blank, &entry->cie);
        }
    }
}

static void index_range(jit_frames *frames, const cgen_code *code, const uint8_t *common,
                        uint64_t address, size_t size, const uint8_t *cie) {
    size_t offset = (size_t)(address - (uintptr_t)frames->code);
    while (first_granule(frames->strip_count) * GRANULE < offset + size) {
        add_strip(frames, code, common);
    }
    point_granules(frames, offset, size, cie);
}

/* Writes the CIEs over the linked table, from the code's own copy of it. */
static void index_functions(jit_frames *frames, const cgen_code *code,
                            const cgen_placement *placements, uint32_t table) {
    const code_section *section = &code->sections.items[table];
    const uint8_t *common = section->bytes;
    const uint8_t *run = (const uint8_t *)(uintptr_t)placements[table].address;
    uint8_t *written = placements[table].memory;
    size_t used = entry_size(common);
    for (uint32_t i = 0; i < section->relocations.count; i++) {
        const code_relocation *start = &section->relocations.items[i];
        const uint8_t *entry = section->bytes + start->offset - offsetof(fde, start);
        uint64_t address =
            placements[code->symbols[start->symbol].section].address + (uint64_t)start->addend;
        uint8_t *end = mempcpy(written + used, common, entry_size(common));
        *end++ = DW_CFA_SET_LOC;
        end = store_little_endian(end, address - (uintptr_t)(run + (end - written)), 4);
        end = mempcpy(end, entry + offsetof(fde, instructions),
                      entry_size(entry) - offsetof(fde, instructions));
        uint32_t size = end_cie(written + used, end);
        index_range(frames, code, common, address,
                    (size_t)load_little_endian(entry + offsetof(fde, size), 4), run + used);
        used += size;
    }
    /* A stub leaves the frame as it is at a function's start, which the common CIE describes. */
    if (code->stubs_section != CODE_NONE) {
        index_range(frames, code, common, placements[code->stubs_section].address,
                    (size_t)code->sections.items[code->stubs_section].size, run);
    }
}

void jit_frames_add(jit_frames *frames, jit_unwinder *unwinder, const cgen_code *code,
                    const cgen_placement *placements, uint32_t table) {
    if (unwinder->is_in_call) {
        return;
    }
    frames->unwinder = unwinder;
    if (frames->index) {
        index_functions(frames, code, placements, table);
        return;
    }
    /* The chunk is fresh, so a zero length follows the table. */
    unwinder->is_in_call = true;
    frames->table = (const void *)(uintptr_t)placements[table].address;
    unwinder->calls.add(frames->table, frames->records);
    unwinder->is_in_call = false;
}

void jit_frames_remove(const jit_frames *frames, size_t offset, size_t size) {
    if (frames->strip_count) {
        point_granules(frames, offset, size, NULL);
    }
}

bool jit_frames_end(jit_frames *frames) {
    jit_unwinder *unwinder = frames->unwinder;
    if (!unwinder || unwinder->is_in_call) {
        return !unwinder;
    }
    unwinder->is_in_call = true;
    if (frames->table) {
        unwinder->calls.remove(frames->table);
    }
    while (frames->strip_count) {
        unwinder->calls.remove(strip_at(frames, --frames->strip_count)->entries);
    }
    unwinder->is_in_call = false;
    return true;
}
