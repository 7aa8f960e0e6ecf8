/* Boots toy programs as bare images under QEMU. An argument is a pattern of tests to run. */
#include "emulator.h"
#include "support/command.h"
#include "support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAMS "'" TEST_SOURCE_DIR "/firmware/programs'/"
#define SAMPLES TEST_SOURCE_DIR "/../examples/toy_lang/samples/"
#define GATE "'" SAMPLES "atomics.toy'"
/* Without this, interrupts come only between QEMU's blocks, and no update is ever lost. */
#define COUNTED "-icount shift=3,sleep=off"

static const char exact[] = "add true, swap true, byte true, plain loses true\n";

typedef struct machine {
    const char *target, *family;
    unsigned ram;
    bool is_main; /* the others run at one level, except in the gate and the soak */
} machine;

static const machine machines[] = {
    {"esp32", "xtensa", 0x1000000, true},    {"esp32s3,+call0", "xtensa", 0x1000000, false},
    {"esp32s2", "xtensa", 0x1000000, false}, {"riscv32-none", "riscv", 0x81000000, true},
    {"esp32c3", "riscv", 0x81000000, false}, {"riscv32-none,+d,-m", "riscv", 0x81000000, false},
    {"cortex-m3", "arm", 0x20000000, false}, {"cortex-m4", "arm", 0x20000000, true},
};

typedef void trial(const machine *on, int level);

static void for_each_machine(trial *run, bool needs_both_levels) {
    needs_both_levels |= getenv("RIG_SOAK") != NULL;
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        for (int level = 0; level <= 2; level += 2) {
            if (needs_both_levels || machines[i].is_main || (size_t)level == i % 2 * 2) {
                run(&machines[i], level);
            }
        }
    }
}

static void build(const char *target, int level, const char *arguments) {
    command_quiet(TOY " build --bare --check -O%d --target=%s %s -o IMAGE", level, target,
                  arguments);
}

static void assert_matches_host(const char *target, int level, const char *program) {
    char *expected = command_output(TOY " run %s", program);
    assert_true(strlen(expected) > 0);
    build(target, level, program);
    assert_boots(target, "", 0, expected);
    free(expected);
}

static void try_gate(const machine *on, int level) {
    assert_matches_host(on->target, level, GATE);
}

static void gate_prints_what_the_host_does(void **state) {
    (void)state;
    for_each_machine(try_gate, true);
}

static void gate_traps_without_atomctl(void **state) {
    (void)state;
    enum {
        LOAD_STORE_ERROR = 103
    };
    char *expected = file_read(SAMPLES "atomics.out", NULL);
    for (int level = 0; level <= 2; level += 2) {
        build("esp32", level, "--register=atomctl=none " GATE);
        assert_boots("esp32", "", LOAD_STORE_ERROR, "");
    }
    build("esp32", 0, "--register=atomctl=0x29 " GATE);
    assert_boots("esp32", "", 0, expected);
    free(expected);
    file_write_text("p.toy", "fn main() i32 { return @cast(i32, @readRegister(\"atomctl\")); }");
    build("esp32", 0, "p.toy");
    assert_boots("esp32", "", 0x15, "");
}

static void build_with_timer(const machine *on, int level, const char *program) {
    command_quiet("cat " PROGRAMS "%s " PROGRAMS "%s_timer.toy >p.toy", program, on->family);
    build(on->target, level, "p.toy");
}

static void try_timer_race(const machine *on, int level) {
    build_with_timer(on, level, "race.toy");
    assert_boots(on->target, COUNTED, 0, exact);
}

static void counters_are_exact_against_a_timer(void **state) {
    (void)state;
    for_each_machine(try_timer_race, true);
    try_timer_race(&(machine){.target = "esp32,+psram", .family = "xtensa"}, 0);
    try_timer_race(&(machine){.target = "esp32c3,+atomic-calls", .family = "riscv"}, 2);
}

static void counters_are_exact_on_two_cores(void **state) {
    (void)state;
    static const char *const targets[] = {"esp32", "esp32s3,+call0", "riscv32-none"};
    command_quiet("cat " PROGRAMS "race.toy " PROGRAMS "second_core.toy >p.toy");
    for (int i = 0; i < 6; i++) {
        build(targets[i / 2], i % 2 * 2, "p.toy");
        assert_boots(targets[i / 2], "", 0, exact);
    }
}

static void try_interrupted_work(const machine *on, int level) {
    command_quiet("sed '/Interrupt/d; /_rival()/d; /while .*ticks/d' " PROGRAMS
                  "state.toy >host.toy");
    char *expected = command_output(TOY " run host.toy");
    build_with_timer(on, level, "state.toy");
    assert_boots(on->target, COUNTED, 0, expected);
    free(expected);
}

static void interrupts_keep_the_state(void **state) {
    (void)state;
    for_each_machine(try_interrupted_work, false);
}

static void try_helpers(const machine *on, int level) {
    assert_matches_host(on->target, level, PROGRAMS "helpers.toy");
}

static void helpers_agree_with_the_host(void **state) {
    (void)state;
    for_each_machine(try_helpers, false);
    assert_matches_host("esp32,+atomic-calls", 0, PROGRAMS "library_atomics.toy");
    assert_matches_host("esp32c3,+atomic-calls", 2, PROGRAMS "library_atomics.toy");
}

/* RAM starts full of 'U', as a chip's is not clear at reset. */
static void try_memory(const machine *on, int level) {
    build(on->target, level, "--stack=4K --place=.fast=ram " PROGRAMS "memory.toy");
    command_quiet("head -c 8192 /dev/zero | tr '\\0' U >junk");
    command_quiet("llvm-nm-22 IMAGE | grep -q '^%05x... T choose$'", on->ram >> 12);
    char options[128];
    snprintf(options, sizeof options, "-device loader,file=junk,addr=%u,force-raw=on", on->ram);
    assert_boots(
        on->target, options, 42,
        "0 { 1, 2, 3, 4, 5 } 55555555\n12345678 5 16b424bc cafef010 2c 4d 2 0 true true\n");
}

static void memory_is_set_up(void **state) {
    (void)state;
    for_each_machine(try_memory, false);
}

static void faults_end_the_program(void **state) {
    (void)state;
    static const struct {
        const char *target;
        int status;
    } rows[] = {{"esp32", 100}, {"esp32s2,+call0", 100}, {"esp32c3", 102}, {"cortex-m3", 103}};
    file_write_text("p.toy", "interrupt(.fault) fn report() void { @print(\"fault\"); }\n"
                             "var zero: u32 = 0;\n"
                             "fn main() void { @print(\"a \"); @assert(zero == 1); }");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        build(rows[i].target, 0, "p.toy");
        assert_boots(rows[i].target, "", rows[i].status, "a fault");
    }
}

static void flat_binaries_boot(void **state) {
    (void)state;
    char *expected = file_read(SAMPLES "atomics.out", NULL);
    build("cortex-m3", 0, "--flat " GATE);
    assert_boots("cortex-m3", "", 0, expected);
    build("esp32c3", 0, "--flat --region=all,0x80000000,64K,code,constants,data " GATE);
    assert_boots("esp32c3", "", 0, expected);
    build("esp32", 0, "--flat " GATE);
    char *output = command_output(
        "timeout 120 qemu-system-xtensa -M sim -cpu de233_fpu -display none -semihosting"
        " -device loader,file=IMAGE,addr=0x100000,cpu-num=0,force-raw=on");
    assert_string_equal(output, expected);
    free(output);
    free(expected);
}

/* It uses nothing that is only for emulators: the program brings its own console and exit. */
static void images_for_chips_boot(void **state) {
    (void)state;
    command_quiet("cat " GATE " " PROGRAMS "riscv_console.toy >p.toy && " TOY
                  " build --bare=chip --target=esp32c3 p.toy -o IMAGE"
                  " --region=iram,0x80000000,32K,code --region=dram,0x80010000,8K,constants,data");
    char *expected = file_read(SAMPLES "atomics.out", NULL);
    assert_boots("esp32c3", "", 0, expected);
    free(expected);
}

static void images_have_lines_for_a_debugger(void **state) {
    (void)state;
    build("cortex-m3", 0, "-g " GATE);
    command_quiet("llvm-dwarfdump-22 --verify --quiet IMAGE && llvm-symbolizer-22 -e IMAGE"
                  " 0x$(llvm-nm-22 IMAGE | sed -n 's/ T main$//p') | grep -q 'atomics.toy:[89]:'");
}

static glob_t samples;

static void try_samples(const machine *on, int level) {
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        char *text = file_read(samples.gl_pathv[i], NULL), quoted[4096];
        snprintf(quoted, sizeof quoted, "'%s'", samples.gl_pathv[i]);
        if (!strstr(text, "pthread_create")) {
            assert_matches_host(on->target, level, quoted);
        }
        free(text);
    }
}

static void samples_boot(void **state) {
    (void)state;
    assert_int_equal(glob(SAMPLES "*.toy", 0, NULL, &samples), 0);
    assert_int_equal(glob(TEST_SOURCE_DIR "/toy/programs/*.toy", GLOB_APPEND, NULL, &samples), 0);
    if (getenv("RIG_SOAK")) {
        for_each_machine(try_samples, true);
    } else {
        try_samples(&machines[0], 0);
    }
    globfree(&samples);
}

static void driver_refuses_clearly(void **state) {
    (void)state;
    static const char *const rows[][3] = {
        {"build --bare --target=riscv64-linux", "", "without an operating system"},
        {"build --flat --target=esp32", "", "go with build --bare"},
        {"run --bare=chip --target=esp32", "", "neither --flat nor"},
        {"build --bare=chip --target=esp32", "", "needs 1 to 16 regions"},
        {"build --bare --target=esp32 --region=ram,12,-1", "", "--region=NAME,ADDRESS"},
        {"build --bare --target=esp32 --register=nope=1", "", "unknown register \"nope\""},
        {"build --bare=chip --target=esp32 --region=m,0,1M,code,constants,data", "@print(\"a\");",
         "unresolved symbol \"putchar\""},
        {"build --target=riscv64-linux", "@readRegister(\"mie\");", "without an operating system"},
        {"build --target=esp32", "@readRegister(1.5);", "a register's name in quotes"},
        {"build --target=esp32c3", "@writeRegister(\"mhartid\", 1);", "read-only"},
        {"build --target=cortex-m3", "@readRegister(4);", "no register of that number"},
        {"eval --target=esp32", "@readRegister(\"ps\");", "needs the machine itself"},
        {"build --target=esp32", "} interrupt(32) fn f() void {", "go from 0 to 31"},
        {"build --target=esp32", "} interrupt(3) fn f(x: u8) void {", "with no parameter"},
        {"build --target=esp32", "} interrupt(3) fn f() void {} interrupt(3) fn g() void {",
         "already has a handler"},
        {"build --bare --target=esp32s2", "} export fn core_main(n: usize) void {", "can have 1"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        char *output = NULL, text[256];
        snprintf(text, sizeof text, "fn main() void { %s }", rows[i][1]);
        file_write_text("bad.toy", text);
        assert_int_equal(command_run(&output, TOY " %s bad.toy", rows[i][0]), 1);
        assert_contains(output, rows[i][2]);
        free(output);
    }
    command_quiet("test \"$(ls bad.*)\" = bad.toy");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gate_prints_what_the_host_does),
        cmocka_unit_test(gate_traps_without_atomctl),
        cmocka_unit_test(counters_are_exact_against_a_timer),
        cmocka_unit_test(counters_are_exact_on_two_cores),
        cmocka_unit_test(interrupts_keep_the_state),
        cmocka_unit_test(helpers_agree_with_the_host),
        cmocka_unit_test(memory_is_set_up),
        cmocka_unit_test(faults_end_the_program),
        cmocka_unit_test(flat_binaries_boot),
        cmocka_unit_test(images_for_chips_boot),
        cmocka_unit_test(images_have_lines_for_a_debugger),
        cmocka_unit_test(samples_boot),
        cmocka_unit_test(driver_refuses_clearly),
    };
    if (argc > 1) {
        cmocka_set_test_filter(argv[1]);
    }
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
