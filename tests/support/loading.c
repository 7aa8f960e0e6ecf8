/* Loading test modules into a JIT, and watching the process's mappings. */
#include "support/loading.h"

#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int jit_setup(void **state) {
    *state = cgen_jit_new(NULL, NULL);
    return *state ? 0 : -1;
}

int jit_teardown(void **state) {
    cgen_jit_free(*state);
    return 0;
}

cgen_unit *load_fixture(cgen_jit *jit, fixture *f, uint64_t flags) {
    cgen_code *code = linkage_compile(f);
    cgen_error error;
    cgen_jit_load_options options = {.size = sizeof options, .flags = flags};
    cgen_unit *unit = cgen_jit_load(jit, code, &options, &error);
    cgen_code_free(code);
    assert_string_equal(error.message, "");
    assert_non_null(unit);
    return unit;
}

uint64_t unit_call(const cgen_unit *unit, const char *name) {
    return ((linkage_function *)cgen_unit_function(unit, name))();
}

mappings read_mappings(uintptr_t address) {
    mappings result = {0};
    FILE *file = fopen("/proc/self/maps", "r");
    assert_non_null(file);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        const char *permissions = rest + 1;
        result.count++;
        result.writable_code_count += permissions[1] == 'w' && permissions[2] == 'x';
        if (start <= address && address < end) {
            memcpy(result.permissions, permissions, sizeof result.permissions - 1);
        }
    }
    free(line);
    fclose(file);
    return result;
}
