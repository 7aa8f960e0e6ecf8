/* Every import is given an address, which nothing follows. */
#include "survival/consume.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_OUTPUT = 4 << 20, /* what is larger only takes time */
    FIRST_ADDRESS = 1 << 20
};

void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        abort();
    }
}

void require_sound(const cgen_error *error) {
    require(memchr(error->message, 0, sizeof error->message), "a message is terminated");
    require((error->code == CGEN_OK) == !*error->message, "an error has a message");
    require(error->code != CGEN_ERROR_INTERNAL, error->message);
}

bool outcome_note(outcome *result, const cgen_error *error) {
    require_sound(error);
    if (result->error.code == CGEN_OK) {
        result->error = *error;
    }
    return result->error.code == CGEN_OK;
}

/* FNV-1a. */
__attribute__((no_sanitize("undefined"))) bool outcome_write(void *result, const void *bytes,
                                                             size_t size) {
    uint64_t digest = ((outcome *)result)->digest;
    for (size_t i = 0; i < size; i++) {
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001B3);
    }
    ((outcome *)result)->digest = digest;
    return true;
}

static bool note_call(outcome *result, bool has_succeeded, const cgen_error *error) {
    require(has_succeeded == (error->code == CGEN_OK), "a call fails exactly when it says why");
    return outcome_note(result, error);
}

static bool resolve_any(void *user, const char *name, uint64_t *address) {
    (void)user;
    *address = FIRST_ADDRESS / 2;
    return strcmp(name, "core_main") != 0;
}

typedef struct survey {
    uint64_t size;
    bool has_initializers;
} survey;

static survey survey_sections(const cgen_code *code) {
    survey found = {0};
    cgen_section_info section = {.size = sizeof section};
    for (size_t i = 0; cgen_code_section(code, i, &section); i++) {
        found.size += section.length + section.alignment;
        found.has_initializers |=
            section.kind == CGEN_SECTION_CONSTRUCTORS || section.kind == CGEN_SECTION_DESTRUCTORS;
        cgen_relocation_info field = {.size = sizeof field};
        cgen_symbol_info symbol = {.size = sizeof symbol};
        for (size_t j = 0; cgen_code_relocation(code, i, j, &field); j++) {
            require(field.offset < section.length, "a relocation lies in its section");
            require(cgen_code_symbol(code, field.symbol, &symbol), "a relocation has a symbol");
        }
    }
    return found;
}

static bool relocate(const cgen_code *code, outcome *result) {
    size_t count = cgen_code_section_count(code);
    cgen_placement *placements = calloc(count + 1, sizeof *placements);
    require(placements, "the test has memory");
    cgen_section_info section = {.size = sizeof section};
    uint64_t address = FIRST_ADDRESS;
    for (size_t i = 0; cgen_code_section(code, i, &section); i++) {
        address = (address + section.alignment - 1) & -section.alignment;
        placements[i].memory = section.length ? malloc(section.length) : NULL;
        placements[i].address = section.kind == CGEN_SECTION_DEBUG ? 0 : address;
        address += section.length;
    }
    cgen_error error;
    cgen_relocate_options options = {.size = sizeof options, .resolve = resolve_any};
    bool is_done = cgen_code_relocate(code, placements, count, &options, &error);
    for (size_t i = 0; i < count; i++) {
        free(placements[i].memory);
    }
    free(placements);
    /* A target that writes source has nothing to relocate or load. */
    return error.code != CGEN_ERROR_TARGET && note_call(result, is_done, &error);
}

static void load(const cgen_code *code, uint64_t jit_flags, cgen_allocator allocator,
                 outcome *result) {
    cgen_error error;
    cgen_jit_options options = {.size = sizeof options, .flags = jit_flags, .allocator = allocator};
    cgen_jit *jit = cgen_jit_new(&options, &error);
    cgen_jit_load_options how = {
        .size = sizeof how, .flags = CGEN_JIT_LOAD_PUBLISH, .resolve = resolve_any};
    note_call(result, jit && cgen_jit_load(jit, code, &how, &error), &error);
    cgen_jit_free(jit);
}

static void link_image(const cgen_code *code, outcome *result) {
    cgen_error error;
    cgen_image_options options = {
        .size = sizeof options, .flags = CGEN_IMAGE_EMULATED, .resolve = resolve_any};
    note_call(result, cgen_link_image(&code, 1, &options, outcome_write, result, &error), &error);
}

/* Whether the context's code is for this machine; `*is_bare` says whether for one without a system.
 */
static bool is_for_host(const cgen_context *context, bool *is_bare) {
    cgen_context *host = cgen_context_new("native", NULL);
    const char *own = cgen_context_target(context), *hosts = cgen_context_target(host);
    bool is_same = strncmp(own, hosts, strcspn(hosts, ",")) == 0;
    cgen_context_free(host);
    cgen_context *twin = cgen_context_new(own, NULL);
    *is_bare = cgen_emulator_command(twin) != NULL;
    cgen_context_free(twin);
    return is_same;
}

void consume(cgen_module *module, const cgen_compile_options *options, uint64_t jit_flags,
             cgen_allocator allocator, outcome *result) {
    const cgen_context *context = cgen_module_context(module);
    cgen_code *code = cgen_compile(module, options);
    if (!note_call(result, code, cgen_context_error(context))) {
        cgen_code_free(code);
        return;
    }
    survey found = survey_sections(code);
    cgen_error error;
    if (found.size <= LARGEST_OUTPUT &&
        note_call(result, cgen_code_write_object(code, outcome_write, result, 0, &error), &error) &&
        relocate(code, result)) {
        bool is_bare;
        if (is_for_host(context, &is_bare) && !found.has_initializers) {
            load(code, jit_flags, allocator, result);
        } else if (is_bare) {
            link_image(code, result);
        }
    }
    cgen_code_free(code);
}
