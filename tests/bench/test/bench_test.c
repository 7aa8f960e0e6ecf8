/* Runs the benchmark on its smallest program, with peers whose figures are known. */
#include "support/command.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdlib.h>
#include <string.h>

#define BENCH "'" BIN_DIR "/cgen-bench' --programs xxhash --forms SSA --runs 1 --quick "
/* One is enough, since GCC has to compile for each. */
#define OTHER_TARGET "riscv64-linux"

/* The first figure of the first row that starts with `label`. */
static double figure(const char *output, const char *label) {
    assert_contains(output, label);
    return strtod(strstr(output, label) + strlen(label), NULL);
}

static void assert_figures(const char *output, const char *const *labels) {
    for (; *labels; labels++) {
        assert_true(figure(output, *labels) > 0);
    }
}

static void quick_sections_give_figures(void **state) {
    (void)state;
    char *output = command_output(
        BENCH "--sections compile,debug,output,commands,size,run,memory,builder,targets,latency,"
              "evaluator,threads,library,toy %s",
        cgen_target_feature(OTHER_TARGET, 0) ? "--targets " OTHER_TARGET : "");
    assert_figures(
        output,
        (const char *[]){
            "  cgen, ns each", "  LLVM -O0 over cgen and import", "  cgen, with -g over without",
            "  object into a file, us", "  LLVM's JIT over cgen's", "  llc over cgen-llc",
            "  cgen   ", "  cgen over clang -O2", "  kept, bytes per LLVM instruction",
            "  peak scratch, KiB", "Builder call, ns", "  compile time, llvm over cgen",
            "Whole `cgen-toy eval` of the demo, ms", "Stripped libcgen.so, KiB", "  cgen_eval, ms",
            "JIT a + b, first, us", "JIT a + b beside an unwinder, warm, us", NULL});
    if (cgen_target_feature(OTHER_TARGET, 0)) {
        assert_true(figure(output, "  compile cost over the host's") > 0);
        assert_true(figure(output, "  code over GCC -O0's") < 1);
    }
    free(output);
}

/* These wait for clang and LLVM's optimizer. */
static void slow_sections_give_figures(void **state) {
    (void)state;
    char *output = command_output(BENCH "--sections features,kernels,back-ends,scaling");
    assert_figures(output, (const char *[]){"  LLVM -O0 over cgen", "  through llvm over clang -O2",
                                            "  writing C, ns per LLVM instruction", NULL});
    assert_contains(output, "Kernels: products");
    assert_true(figure(strstr(output, "Kernels: products"), "  cgen over clang -O2") > 0);
    free(output);
}

static void quick_a_peer_is_shown_per_instruction_that_cgen_llc_counts(void **state) {
    (void)state;
    char *output = command_output(BENCH "--sections compile --no-llvm "
                                        "--peer 'fixed=echo compile_ms=100'");
    char *timing = command_output("'" BIN_DIR "/cgen-llc' --time -o out.o \"$('" TEST_SOURCE_DIR
                                  "/corpus/corpus' make xxhash SSA.bc)\"");
    double instructions = figure(timing, "insts=");
    assert_int_equal(figure(output, "  LLVM instructions"), instructions);
    assert_float_equal(figure(output, "  fixed, ns each"), 100e6 / instructions, 1);
    free(timing);
    free(output);
}

static void quick_a_wrong_program_gets_no_run_time(void **state) {
    (void)state;
    file_write_text("wrong.c", "int main(void) { return 0; }");
    file_write_text("wrong.sh", "cc -c \"${0%.sh}.c\" -o \"$3\"");
    char *output;
    assert_int_equal(
        command_run(&output, BENCH "--sections run --no-llvm --peer \"wrong=sh $PWD/wrong.sh\""),
        1);
    assert_contains(output, "the output differs");
    assert_contains(strstr(output, "wrong over clang -O2"), "failed");
    free(output);
}

static void quick_callgrind_counts(void **state) {
    (void)state;
    char *output = command_output(BENCH "--sections latency --counts");
    assert_true(figure(output, "JIT a + b, warm, host instructions") > 1000);
    free(output);
}

static void slow_callgrind_finds_the_counted_functions(void **state) {
    (void)state;
    char *output = command_output(BENCH "--sections compile --no-llvm --counts");
    assert_true(figure(output, "  cgen and import, host instructions each") >
                figure(output, "  cgen, host instructions each"));
    free(output);
}

static void quick_bad_options_are_refused(void **state) {
    (void)state;
    const char *options[] = {"--programs perl", "--forms O3", "--level 1",
                             "--runs 0",        "--peer cc",  "--peer a=b --counts"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        assert_int_equal(command_run(NULL, BENCH "%s", options[i]), 2);
    }
}

/* An argument is a wildcard that chooses tests. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_sections_give_figures),
        cmocka_unit_test(slow_sections_give_figures),
        cmocka_unit_test(quick_callgrind_counts),
        cmocka_unit_test(quick_a_peer_is_shown_per_instruction_that_cgen_llc_counts),
        cmocka_unit_test(quick_a_wrong_program_gets_no_run_time),
        cmocka_unit_test(slow_callgrind_finds_the_counted_functions),
        cmocka_unit_test(quick_bad_options_are_refused),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
