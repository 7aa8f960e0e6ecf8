/* production_debugging [ROWS]: a real gdb on the program of debuggee.h.
 *
 * An emulated program is reached through qemu's stub, on a socket in the test's folder. For the
 * JIT, gdb runs this program again, with `--load ROW`. */
#include "production/debuggee.h"

#include "support/bits.h"
#include "support/command.h"
#include "support/debugger.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OUTPUT_SIZE = 64
};

static const char *const source_script = "break shapes.c:13\n"
                                         "continue\n"
                                         "backtrace\n"
                                         "delete\n";
static const char *const source_lines = "Breakpoint *, leaf (*) at shapes.c:13\n"
                                        "#0 *leaf (*) at shapes.c:13\n"
                                        "#1 *helper (*) at shapes.c:5\n"
                                        "#2 *middle (*) at shapes.c:22\n"
                                        "#3 *rig_main () at shapes.c:32\n"
                                        "#4 *\n";

static const char *const variable_script = "break leaf\n"
                                           "continue\n"
                                           "delete\n"
                                           "print counter\n"
                                           "next\n"
                                           "print sum\n"
                                           "next\n"
                                           "print inner\n"
                                           "set var sum = 40\n"
                                           "up\n"
                                           "up\n"
                                           "print values\n"
                                           "print *p->next\n"
                                           "up\n"
                                           "ptype origin\n"
                                           "frame 0\n"
                                           "next\n"
                                           "info locals\n"
                                           "finish\n"
                                           "tbreak 24\n"
                                           "continue\n"
                                           "print result\n";
static const char *const variable_lines =
    "Breakpoint *, leaf (a=5, b=1099511627776) at shapes.c:11\n"
    "$1 = 7\n"
    "12\t*\n"
    "$2 = 12\n"
    "13\t*\n"
    "$3 = 24\n"
    "#1 *helper (x=5) at shapes.c:5\n"
    "$4 = {1, 2, 3}\n"
    "$5 = {x = 5, flags = 6, color = GREEN, next = 0x*}\n"
    "    unsigned* flags : 3;\n"
    "    struct point \\*next;\n"
    "14\t*\n"
    "sum = 40\n"
    "Value returned is $6 = 40\n"
    "$7 = 40\n";

static const char *const step_script = "tbreak shapes.c:32\n"
                                       "continue\n"
                                       "step\n"
                                       "next\n"
                                       "step\n";
static const char *const step_lines = "*rig_main () at shapes.c:32\n"
                                      "middle (p=0x*) at shapes.c:21\n"
                                      "22\t*\n"
                                      "helper (*) at shapes.c:5\n";

/* At every instruction of every shape of frame, the walk must reach rig_main as it was. */
static const char *const walk_script =
    "tbreak *frames_enter\n"
    "continue\n"
    "up-silently\n"
    "set $return = $pc\n"
    "set $stack = $sp\n"
    "down-silently\n"
    "set $steps = 0\n"
    "set $faults = 0\n"
    "while $pc != $return\n"
    "  select-frame function rig_main\n"
    "  set $faults += $pc != $return || $sp != $stack\n"
    "  select-frame 0\n"
    "  with print frame-info short-location -- stepi\n"
    "  set $steps += 1\n"
    "end\n"
    "printf \"walked %d, %d faults\\n\", $steps > 100, $faults\n";
static const char *const walk_lines = "walked 1, 0 faults\n";

static int load_and_run(const char *row_name) {
    const rig_row *row;
    for (size_t i = 0; strcmp((row = rig_row_at(i))->name, row_name) != 0; i++) {
    }
    rig r = rig_new(row);
    debuggee_build(&r);
    cgen_define_data(r.module, r.output, NULL, OUTPUT_SIZE);
    cgen_code *code = cgen_compile(
        r.module, &(cgen_compile_options){sizeof(cgen_compile_options), .level = row->level});
    cgen_error error;
    cgen_jit *jit =
        cgen_jit_new(&(cgen_jit_options){sizeof(cgen_jit_options), .flags = CGEN_JIT_GDB}, &error);
    /* gdb must forget the first unit, or it would set each breakpoint twice. */
    cgen_unit_free(cgen_jit_load(jit, code, NULL, &error));
    cgen_unit *unit = cgen_jit_load(jit, code, NULL, &error);
    if (!unit) {
        fail_msg("%s", error.message);
    }
    cgen_unit_function(unit, "rig_main")();
    return 0;
}

/* Debian's gdb has no Xtensa architecture, and LLVM cannot relocate that
 * target's objects. So there both only read the linked program. */
static bool can_only_be_read(const rig_row *row) {
    return row->link && strstr(row->launch, "xtensa");
}

static void link_program(const rig_row *row) {
    rig r = rig_new(row);
    debuggee_build(&r);
    rig_run(&r, OUTPUT_SIZE);
    rig_free(&r);
    debugger_verify(can_only_be_read(row) ? "program" : "module.o");
}

/* Fills `arguments` with gdb's, and gives the commands that stop the program at rig_main. */
static const char *prepare(const rig_row *row, char *arguments, size_t size) {
    if (!row->link) {
        snprintf(arguments, size, "--args /proc/%d/exe --load %s", getpid(), row->name);
        return "tbreak rig_main\nrun\n";
    }
    link_program(row);
    snprintf(arguments, size, "program");
    if (strcmp(row->launch, "./program") == 0) {
        return "tbreak rig_main\nrun >output\n";
    }
    command_quiet("rm -f gdb.socket; QEMU_GDB=gdb.socket timeout 120 %s >output 2>&1 </dev/null & "
                  "while [ ! -S gdb.socket ] && kill -0 $!; do sleep 0.01; done",
                  row->launch);
    /* Each read through the stub is a round trip, so gdb takes code from the file. */
    return "set auto-solib-add off\nset trust-readonly-sections on\n"
           "target remote gdb.socket\ntbreak rig_main\ncontinue\n";
}

static void debug(const rig_row *row, const char *commands, const char *more_commands,
                  const char *lines, const char *more_lines) {
    char arguments[128], *script, *expected;
    const char *start = prepare(row, arguments, sizeof arguments);
    assert_true(asprintf(&script, "%s%s%skill\n", start, commands, more_commands) > 0);
    assert_true(asprintf(&expected, "%s%s", lines, more_lines) > 0);
    debugger_expect(debugger_run(arguments, script), expected);
    free(script);
    free(expected);
}

static void gdb_finds_lines_and_frames(void **state) {
    if (!can_only_be_read(*state)) {
        debug(*state, source_script, walk_script, source_lines, walk_lines);
        return;
    }
    link_program(*state);
    debugger_expect(debugger_run("program", "info line shapes.c:13\nprint 'shapes.c'::counter\n"),
                    "Line 13 of \"shapes.c\" * at address 0x*\n$1 = 7\n");
}

static void gdb_steps_and_prints_variables(void **state) {
    debug(*state, step_script, variable_script, step_lines, variable_lines);
}

static bool is_machine(const rig_row *row) {
    return !row->is_handed_over && (row->link || (row->run == rig_run_jit && !row->adjust));
}

static bool is_unoptimized(const rig_row *row) {
    return is_machine(row) && row->level == 0 && !can_only_be_read(row);
}

int main(int argc, char **argv) {
    if (argc == 3) {
        return load_and_run(argv[2]);
    }
    const struct CMUnitTest frames = cmocka_unit_test(gdb_finds_lines_and_frames);
    const struct CMUnitTest variables = cmocka_unit_test(gdb_steps_and_prints_variables);
    const char *pattern = argc > 1 ? argv[1] : "*";
    return rig_run_tests_where(&frames, 1, pattern, is_machine) +
               rig_run_tests_where(&variables, 1, pattern, is_unoptimized) !=
           0;
}
