/* cgen_code_relocate(), into memory that the test fills in one place and runs in another. */
#include "support/bits.h"
#include "support/linkage.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_SECTIONS = 32,
    SECTION_ROOM = 1 << 17,
    THREAD_ROOM = 256, /* for each thread-local section, and for the import after them */
    THREAD_MODULE = 77
};

/* The sample, with each section in a room of its own. */
typedef struct image {
    cgen_code *code;
    size_t count;
    uint8_t *staging, *running;
    cgen_placement placements[MOST_SECTIONS];
} image;

static _Alignas(THREAD_ROOM) uint8_t thread_block[(MOST_SECTIONS + 1) * THREAD_ROOM];
static uint64_t host_data[] = {12, 13};

static uint64_t host_function(void) {
    return 11;
}

static void *thread_address(const uintptr_t *index) {
    assert_int_equal(index[0], THREAD_MODULE);
    return thread_block + index[1];
}

static bool resolve(void *user, const char *name, uint64_t *address) {
    (void)user;
    const struct {
        const char *name;
        uintptr_t address;
    } known[] = {{"host_function", (uintptr_t)host_function},
                 {"host_note", (uintptr_t)host_function},
                 {"host_data", (uintptr_t)host_data},
                 {"host_thread", MOST_SECTIONS * THREAD_ROOM},
                 {"__tls_get_addr", (uintptr_t)thread_address}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            *address = known[i].address;
            return true;
        }
    }
    return false;
}

static const cgen_relocate_options options = {
    .size = sizeof options, .resolve = resolve, .thread_module = THREAD_MODULE};

static cgen_section_kind kind_of(const image *sample, size_t index) {
    cgen_section_info section = {.size = sizeof section};
    assert_true(cgen_code_section(sample->code, index, &section));
    return section.kind;
}

static int place_sample(void **state) {
    fixture f = fixture_new("native");
    linkage_add_sample(&f);
    image *sample = *state = malloc(sizeof *sample);
    sample->code = linkage_compile(&f);
    sample->count = cgen_code_section_count(sample->code);
    assert_in_range(sample->count, 1, MOST_SECTIONS);
    size_t size = sample->count * SECTION_ROOM;
    sample->staging = memset(malloc(size), 0xA5, size);
    sample->running = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < sample->count; i++) {
        cgen_section_kind kind = kind_of(sample, i);
        sample->placements[i] =
            kind == CGEN_SECTION_THREAD_DATA || kind == CGEN_SECTION_THREAD_ZERO
                ? (cgen_placement){thread_block + i * THREAD_ROOM, i * THREAD_ROOM}
                : (cgen_placement){sample->staging + i * SECTION_ROOM,
                                   (uintptr_t)sample->running + i * SECTION_ROOM};
    }
    return 0;
}

static int free_sample(void **state) {
    image *sample = *state;
    munmap(sample->running, sample->count * SECTION_ROOM);
    cgen_code_free(sample->code);
    free(sample->staging);
    free(sample);
    return 0;
}

static int protection_of(cgen_section_kind kind) {
    if (kind == CGEN_SECTION_CODE || kind == CGEN_SECTION_STUBS) {
        return PROT_READ | PROT_EXEC;
    }
    return kind == CGEN_SECTION_DATA || kind == CGEN_SECTION_ZERO ? PROT_READ | PROT_WRITE
                                                                  : PROT_READ;
}

static void sample_runs_far_from_its_imports(void **state) {
    const image *sample = *state;
    assert_false(fits_signed((int64_t)((uintptr_t)sample->running - (uintptr_t)host_function), 32));
    assert_true(
        cgen_code_relocate(sample->code, sample->placements, sample->count, &options, NULL));
    memcpy(sample->running, sample->staging, sample->count * SECTION_ROOM);
    for (size_t i = 0; i < sample->count; i++) {
        int protection = protection_of(kind_of(sample, i));
        assert_int_equal(mprotect(sample->running + i * SECTION_ROOM, SECTION_ROOM, protection), 0);
    }
    thread_block[MOST_SECTIONS * THREAD_ROOM] = 14;
    cgen_symbol_info symbol = linkage_find(sample->code, "sample_check");
    uint64_t address = sample->placements[symbol.section].address + symbol.offset;
    assert_int_equal(((linkage_function *)(uintptr_t)address)(), 0);
}

static void assert_refused(const image *sample, size_t count, const cgen_relocate_options *chosen,
                           cgen_error_code code, const char *part) {
    cgen_error error;
    assert_false(cgen_code_relocate(sample->code, sample->placements, count, chosen, &error));
    assert_contains(error.message, part);
    assert_int_equal(error.code, code);
    assert_false(cgen_code_relocate(sample->code, sample->placements, count, chosen, NULL));
}

static void refuses_bad_placements(void **state) {
    image *sample = *state;
    size_t count = sample->count;
    cgen_placement *text = &sample->placements[0];
    assert_refused(sample, count - 1, &options, CGEN_ERROR_ARGUMENT, "placements for");
    assert_refused(sample, count, NULL, CGEN_ERROR_SYMBOL,
                   "unresolved symbol \"host_function\", \"host_data\"");
    text->address += UINT64_C(1) << 32;
    assert_refused(sample, count, &options, CGEN_ERROR_SYMBOL, "out of reach");
    text->address = (uint64_t)-256;
    assert_refused(sample, count, &options, CGEN_ERROR_ARGUMENT, "end of the address space");
    text->address = 1;
    assert_refused(sample, count, &options, CGEN_ERROR_ARGUMENT, "(\".text\") is not aligned");
    text->memory = NULL;
    assert_refused(sample, count, &options, CGEN_ERROR_ARGUMENT, "has no memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(sample_runs_far_from_its_imports, place_sample,
                                        free_sample),
        cmocka_unit_test_setup_teardown(refuses_bad_placements, place_sample, free_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
