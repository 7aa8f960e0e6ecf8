/* Each NAME.toy among the samples and in programs/ must print its NAME.out.
 *
 * With no argument, they go through `run`, `eval` and `build` on the host. With a wildcard, they
 * are built for each matching row of the rig that links programs. */
#include "rig/rig.h"
#include "support/command.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OUTPUT_SIZE = 8192
};

static glob_t programs;

static char *expected_output(const char *program) {
    char path[4096];
    snprintf(path, sizeof path, "%.*s.out", (int)(strlen(program) - strlen(".toy")), program);
    return file_read(path, NULL);
}

static bool mentions(const char *program, const char *word) {
    char *text = file_read(program, NULL);
    bool is_there = strstr(text, word);
    free(text);
    return is_there;
}

static bool needs_threads(const char *program) {
    return mentions(program, "pthread_create");
}

static void assert_each_prints(const char *command, bool has_threads) {
    for (size_t i = 0; i < programs.gl_pathc; i++) {
        const char *program = programs.gl_pathv[i];
        if (has_threads || !needs_threads(program)) {
            char *expected = expected_output(program);
            char *output = command_output("file='%s'; %s", program, command);
            assert_string_equal(output, expected);
            free(output);
            free(expected);
        }
    }
}

static void programs_run(void **state) {
    (void)state;
    assert_each_prints(TOY " run --check -O0 \"$file\"", true);
    assert_each_prints(TOY " run --check -O2 \"$file\"", true);
}

static void programs_evaluate(void **state) {
    (void)state;
    assert_each_prints(TOY " eval \"$file\"", false);
}

static void programs_build(void **state) {
    (void)state;
    assert_each_prints(TOY " build \"$file\" -o p.o && cc p.o -lm -o p && ./p", true);
}

static void build_module(const rig_row *row, const char *name) {
    command_quiet(TOY " build --check -O%d --target=%s %s.toy", (int)row->level, row->target, name);
}

/* Starting an emulator is slow, so all programs are linked into one, each with its `main` renamed.
 * A last module calls them in turn, and supplies the `putchar` that fills the rig's output. */
static void programs_run_on_the_row(void **state) {
    const rig_row *row = *state;
    FILE *caller = fopen("module.toy", "w"), *expected = fopen("expected", "w");
    assert_true(caller && expected);
    fprintf(caller,
            "export const rig_output_size: u32 = %d;\n"
            "export var rig_output: [rig_output_size]u8;\n"
            "var used: usize = 0;\n"
            "export fn putchar(byte: i32) i32 {\n"
            "    rig_output[used] = @intCast(byte);\n"
            "    used += 1;\n"
            "    return byte;\n"
            "}\n",
            OUTPUT_SIZE);
    char calls[4096] = "";
    for (size_t i = 0; i < programs.gl_pathc; i++) {
        const char *program = programs.gl_pathv[i];
        if ((needs_threads(program) && !strstr(row->target, "linux")) ||
            (row->lacks_floats && mentions(program, "f64"))) {
            continue;
        }
        char name[32], *output = expected_output(program);
        snprintf(name, sizeof name, "module%zu", i);
        command_quiet("sed 's/^fn main(/export fn %s(/' '%s' >%s.toy", name, program, name);
        build_module(row, name);
        fprintf(caller, "extern fn %s() void;\n", name);
        snprintf(calls + strlen(calls), sizeof calls - strlen(calls), "%s(); ", name);
        fputs(output, expected);
        free(output);
    }
    fprintf(caller, "export fn rig_main() void { %s}\n", calls);
    assert_true(fclose(caller) == 0 && fclose(expected) == 0);
    build_module(row, "module");
    command_quiet("%s", row->link);
    free(command_output("timeout 120 %s >output", row->launch));
    command_quiet("tr -d '\\0' <output | diff expected -");
}

static bool links_programs(const rig_row *row) {
    return row->link && !row->adjust;
}

int main(int argc, char **argv) {
    const struct CMUnitTest on_host[] = {
        cmocka_unit_test(programs_run),
        cmocka_unit_test(programs_evaluate),
        cmocka_unit_test(programs_build),
    };
    const struct CMUnitTest on_rows[] = {cmocka_unit_test(programs_run_on_the_row)};
    if (glob(TEST_SOURCE_DIR "/../examples/toy_lang/samples/*.toy", 0, NULL, &programs) != 0 ||
        glob(TEST_SOURCE_DIR "/toy/programs/*.toy", GLOB_APPEND, NULL, &programs) != 0) {
        fputs("the programs are missing\n", stderr);
        return 1;
    }
    int failures = argc > 1 ? rig_run_tests_where(on_rows, 1, argv[1], links_programs)
                            : cmocka_run_group_tests(on_host, folder_enter, folder_leave);
    globfree(&programs);
    return failures;
}
