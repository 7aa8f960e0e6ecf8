/* A chunk's index has one entry for each granule of its code, and a unit uses those of its own
 * granules. Each entry that is written names an address within its unit, or else its own granule.
 * One that is still zeros names itself, which is above all the code. So a binary search for running
 * code takes the right turn at any entry of another unit, even while that is being written. */
#include "jit/exception_index.h"

#include "code/unwind.h"
#include "support/bits.h"

enum {
    GRANULE = CODE_UNWOUND_ALIGNMENT,
    CANNOT_UNWIND = 1,
    OFFSET_BITS = 31
};

/* `frame` is CANNOT_UNWIND, or has its top bit set and holds instructions, or is an offset too. */
typedef struct jit_exception_entry {
    _Atomic uint32_t start, frame;
} entry;

static uint32_t offset_to(const _Atomic uint32_t *field, uintptr_t target) {
    return (uint32_t)((target - (uintptr_t)field) & low_mask(OFFSET_BITS));
}

static uintptr_t target_of(const _Atomic uint32_t *field) {
    return (uintptr_t)field + (uintptr_t)sign_extend(*field, OFFSET_BITS);
}

static void put(entry *to, uintptr_t start, uint32_t frame) {
    atomic_store_explicit(&to->start, offset_to(&to->start, start), memory_order_relaxed);
    atomic_store_explicit(&to->frame, frame, memory_order_relaxed);
}

static void copy(entry *to, const entry *from) {
    uint32_t frame = from->frame;
    bool is_offset = frame != CANNOT_UNWIND && !(frame >> OFFSET_BITS);
    put(to, target_of(&from->start),
        is_offset ? offset_to(&to->frame, target_of(&from->frame)) : frame);
}

static size_t granules_in(size_t size) {
    return (size + GRANULE - 1) / GRANULE;
}

size_t jit_exception_index_size(size_t code_size) {
    return granules_in(code_size) * sizeof(entry);
}

static bool is_code(const code_section *section) {
    return section->kind == CGEN_SECTION_CODE || section->kind == CGEN_SECTION_STUBS;
}

static size_t own_entry_count(const cgen_code *code, const code_section *section) {
    return section->linked == CODE_NONE
               ? 0
               : (size_t)code->sections.items[section->linked].size / sizeof(entry);
}

/* Each section starts with an entry that ends the function before it. */
uint64_t jit_exception_index_room(const cgen_code *code) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < code->sections.count; i++) {
        const code_section *section = &code->sections.items[i];
        count += is_code(section) ? 1 + own_entry_count(code, section) : 0;
    }
    return count * GRANULE;
}

static void blank(const jit_exception_index *index, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        put(&index->entries[i], (uintptr_t)index->code + i * GRANULE, CANNOT_UNWIND);
    }
}

/* Of several entries for one address, the search finds the last. */
void jit_exception_index_add(jit_exception_index *index, const cgen_code *code,
                             const cgen_placement *placements, const uint8_t *start, size_t size) {
    size_t first = (size_t)(start - index->code) / GRANULE, end = first + granules_in(size);
    blank(index, index->filled, first);
    index->filled = end > index->filled ? end : index->filled;
    entry *next = &index->entries[first];
    for (uint32_t i = 0; i < code->sections.count; i++) {
        const code_section *section = &code->sections.items[i];
        if (!is_code(section)) {
            continue;
        }
        put(next++, (uintptr_t)placements[i].address, CANNOT_UNWIND);
        for (size_t own = 0; own < own_entry_count(code, section); own++) {
            copy(next++, (const entry *)(uintptr_t)placements[section->linked].address + own);
        }
    }
    for (; next < &index->entries[end]; next++) {
        copy(next, next - 1);
    }
}

void jit_exception_index_remove(jit_exception_index *index, size_t offset, size_t size) {
    size_t end = granules_in(offset + size);
    blank(index, offset / GRANULE, end < index->filled ? end : index->filled);
}
