/* gdb on what cgen-llc makes of clang's debug information, and on cgen-toy -g. */
#include "support/command.h"
#include "support/debugger.h"
#include "support/test.h"

#define SOURCES "'" TEST_SOURCE_DIR "/production/sources'"

static const char c_script[] = "break wander\n"
                               "run\n"
                               "print *at\n"
                               "tbreak 22 if i == 1\n"
                               "continue\n"
                               "info locals\n"
                               "print lengths[0]\n"
                               "step\n"
                               "print calls\n"
                               "print greeting\n"
                               "backtrace\n";
static const char c_lines[] =
    "Breakpoint 1, wander (at=0x*, copy=..., mood=GLUM, count=2) at *program.c:17\n"
    "$1 = {next = 0x*, grid = {{1, 2, 3}, {4, 5, 6}}, low = 5, high = 300}\n"
    "is_last = true\n"
    "i = 1\n"
    "mixed = {real = 1.5, bits = 1069547520}\n"
    "function = 0x* <twice>\n"
    "$2 = -2\n"
    "twice (number=300) at *program.c:12\n"
    "$3 = 41\n"
    "$4 = 0x* \"hello\"\n"
    "#2 * main () at *program.c:29\n";

static void link_c(const char *clang_options, const char *level) {
    command_quiet("clang-22 -g %s -c -emit-llvm " SOURCES "/program.c && " LLC
                  " --check %s program.bc -o program.o && cc program.o -o program && ./program",
                  clang_options, level);
    debugger_verify("program.o");
    debugger_verify("program");
}

static void clang_variables_come_across(void **state) {
    (void)state;
    link_c("", "-O0");
    debugger_expect(debugger_run("program", c_script), c_lines);
    debugger_expect(debugger_run("program", "break wander\nrun\nprint own\nprint copy\n"),
                    "$1 = 11\n$2 = {words = {1, 2, 3, 4, 5}}\n");
    debugger_expect(debugger_run("--args " LLC " --run program.bc", c_script), c_lines);
}

static void variadic_functions_are_described_as_such(void **state) {
    (void)state;
    file_write_text("more.c", "int first(int n, ...) { return n; }\nint main(void) {}\n");
    command_quiet("clang-22 -g -c -emit-llvm more.c && " LLC
                  " more.bc -o more.o && cc more.o -o more");
    debugger_verify("more");
    debugger_expect(debugger_run("more", "ptype first\n"), "type = int (int, ...)\n");
}

static void inlined_frames_come_across(void **state) {
    (void)state;
    static const char *const options[] = {"-O2", "-O2 -Xclang -disable-llvm-passes"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        link_c(options[i], "-O2");
        debugger_expect(
            debugger_run("program", "break program.c:12\nrun\ncontinue\nbacktrace\ninfo frame\n"),
            "#0 *twice (*) at *program.c:12\n"
            "#1 *wander (*) at *program.c:22\n"
            "#2 *main () at *program.c:29\n"
            " inlined into frame 1\n");
    }
}

static const char toy_script[] = "break wander\n"
                                 "run\n"
                                 "print *node\n"
                                 "tbreak 10 if i == 2\n"
                                 "continue\n"
                                 "info locals\n"
                                 "print/x total\n"
                                 "finish\n"
                                 "print name\n";
static const char toy_lines[] =
    "Breakpoint 1, wander (node=0x*, scale=-7) at *program.toy:7\n"
    "$1 = {next = 0x*, weights = {0, 2.5}, flags = {ready = true, level = 21 *, delta = -3}}\n"
    "step = 2\n"
    "i = 2\n"
    "sum = -7\n"
    "$2 = 0x10000000000000000000000000\n"
    "Value returned is $3 = -21\n"
    "$4 = *0x* \"toy\"\n";

static void toy_describes_its_programs(void **state) {
    (void)state;
    command_quiet(TOY " build -g --check " SOURCES "/program.toy -o program.o && "
                      "cc program.o -o program && ./program");
    debugger_verify("program.o");
    debugger_expect(debugger_run("program", toy_script), toy_lines);
    debugger_expect(debugger_run("--args " TOY " run -g " SOURCES "/program.toy", toy_script),
                    toy_lines);
}

static void toy_samples_run_the_same_when_described(void **state) {
    (void)state;
    command_quiet("for sample in '" TEST_SOURCE_DIR
                  "'/../examples/toy_lang/samples/demo.toy '" TEST_SOURCE_DIR
                  "'/toy/programs/*.toy; do for level in 0 2; do " TOY
                  " run \"$sample\" >plain && " TOY
                  " run -g --check -O$level \"$sample\" | cmp - plain && " TOY
                  " build -g -O$level \"$sample\" -o sample.o && "
                  "llvm-dwarfdump-22 --verify --quiet sample.o || exit; done; done");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clang_variables_come_across),
        cmocka_unit_test(variadic_functions_are_described_as_such),
        cmocka_unit_test(inlined_frames_come_across),
        cmocka_unit_test(toy_describes_its_programs),
        cmocka_unit_test(toy_samples_run_the_same_when_described),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
