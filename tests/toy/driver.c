/* cgen-toy's command line, and its objects beside C. */
#include "support/command.h"
#include "support/test.h"

#include <cgen/context.h>
#include <stdlib.h>

static int write_program(void **state) {
    int status = folder_enter(state);
    file_write_text("p.toy",
                    "var wide: u200 = 1 << 199;\n"
                    "fn main() i32 { @print(\"hello\\n\"); return @intCast(wide >> 197); }");
    return status;
}

static void assert_answers(const char *arguments, int status, const char *part) {
    char *output = NULL;
    int given = command_run(&output, TOY " %s", arguments);
    assert_contains(output, part);
    assert_int_equal(given, status);
    free(output);
}

static void result_of_main_is_the_status(void **state) {
    (void)state;
    assert_answers("run p.toy", 4, "hello\n");
    assert_answers("eval p.toy", 4, "hello\n");
    assert_answers("build p.toy && cc p.o -o p && ./p", 4, "hello\n");
}

static void options_show_the_work(void **state) {
    (void)state;
    assert_answers("--help", 0, "Usage: cgen-toy");
    assert_answers("--version", 0, cgen_version());
    assert_answers("build --dump-ir p.toy", 0, "function @main");
    assert_answers("build --dump-ir=lower-int p.toy", 0, "; after lower-int\nfunction @main");
    assert_answers("build --dump-ir=all p.toy", 0, "; after lower-int\n");
    assert_answers("build --time p.toy", 0, " ms    lower-int\n");
}

static void every_listed_target_builds_and_evaluates(void **state) {
    (void)state;
    for (size_t i = 0; cgen_target_name(i); i++) {
        const char *name = cgen_target_name(i), *feature = cgen_target_feature(name, 0);
        command_quiet(TOY " --list-targets | grep -qE '^%s ?[+]?%s'", name,
                      feature ? feature : "$");
        command_quiet("rm -f p.o && " TOY " build --target=%s p.toy -o p.o && test -s p.o", name);
        assert_int_equal(command_run(NULL, TOY " eval --target=%s p.toy >output", name), 4);
    }
}

static void misuse_is_explained(void **state) {
    (void)state;
    assert_answers("", 1, "expected the command run, eval or build");
    assert_answers("run", 1, "expected one input file");
    assert_answers("run --nothing p.toy", 1, "--nothing");
    assert_answers("run -O7 p.toy", 1, "unknown level -O7");
    assert_answers("run p.toy -o p.o", 1, "only build writes a file");
    assert_answers("run missing.toy", 1, "cannot read 'missing.toy': No such file");
    assert_answers("run .", 1, "cannot read '.': Is a directory");
    assert_answers("build --target=vax p.toy", 1, cgen_target_name(0));
    assert_answers("build --dump-ir=nothing p.toy", 1, "there is no pass 'nothing'");
    assert_answers("build p.toy -o missing/p.o", 1, "cannot write 'missing/p.o'");
    assert_answers("build p.toy -o ./p.toy", 1, "would overwrite the source");
    command_quiet(
        "! " TOY " build --dump-ir '" TEST_SOURCE_DIR
        "/toy/programs/language.toy' >/dev/full 2>errors && grep -q 'cannot write' errors");
    file_write_text("import.toy", "extern fn absent() void; fn main() void { absent(); }");
    assert_answers("run import.toy", 1, "absent");
    assert_answers("eval import.toy", 1, "import.toy:1:43: error: ");
}

static void output_survives_a_trap(void **state) {
    (void)state;
    file_write_text("trap.toy", "fn main() void { @print(\"before\\n\"); unreachable; }");
    command_quiet("ulimit -c 0; (" TOY " run trap.toy; true) 2>errors | grep -qx before");
    assert_answers("eval trap.toy", 1, "before\ntrap.toy:1:38: error: ");
}

static void printing_imports_putchar_alone(void **state) {
    (void)state;
    command_quiet(TOY " build p.toy && test \"$(nm -uj p.o)\" = putchar");
}

static void c_and_toy_call_each_other(void **state) {
    (void)state;
    file_write_text("library.toy",
                    "const Pair = extern struct { whole: i16, part: f64 };\n"
                    "extern fn scale(pair: Pair, by: i8) Pair;\n"
                    "extern var factor: i8;\n"
                    "export var calls: u32 = 10;\n"
                    "export fn twice(p: Pair) Pair { calls += 1; return scale(p, 2 * factor); }\n");
    file_write_text(
        "user.c",
        "#include <stdio.h>\n"
        "typedef struct { short whole; double part; } Pair;\n"
        "signed char factor = -3;\n"
        "extern unsigned calls;\n"
        "Pair twice(Pair);\n"
        "Pair scale(Pair p, signed char by) { return (Pair){p.whole * by, p.part * by}; }\n"
        "int main(void) {\n"
        "    Pair p = twice((Pair){7, 0.25});\n"
        "    printf(\"%d %g %u\\n\", p.whole, p.part, calls);\n"
        "}\n");
    assert_answers("build library.toy && cc user.c library.o -o user && ./user", 0,
                   "-42 -1.5 11\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(result_of_main_is_the_status),
        cmocka_unit_test(options_show_the_work),
        cmocka_unit_test(every_listed_target_builds_and_evaluates),
        cmocka_unit_test(misuse_is_explained),
        cmocka_unit_test(output_survives_a_trap),
        cmocka_unit_test(printing_imports_putchar_alone),
        cmocka_unit_test(c_and_toy_call_each_other),
    };
    return cmocka_run_group_tests(tests, write_program, folder_leave);
}
