/* cgen-llc as a command: its options, its errors, and the files that it leaves. */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char answer[] = "; A comment\n"
                             "define i32 @main() {\n"
                             "  %sum = add i32 40, 2\n"
                             "  ret i32 %sum\n"
                             "}\n";

static void expect_output(const char *arguments, int status, const char *part) {
    char *output = NULL;
    int actual = command_run(&output, CGEN_LLC " %s", arguments);
    assert_contains(output, part);
    assert_int_equal(actual, status);
    free(output);
}

/* The command fails, and leaves an earlier object as it was. */
static void expect_error(const char *arguments, const char *part) {
    file_write_text("out.o", "earlier");
    expect_output(arguments, 1, part);
    command_quiet("test \"$(cat out.o*)\" = earlier");
}

static int set_up(void **state) {
    int status = folder_enter(state);
    file_write_text("answer.ll", answer);
    return status;
}

static void describes_itself(void **state) {
    (void)state;
    expect_output("--help", 0, "Targets: native, ");
    expect_output("--version", 0, "(LLVM 22.");
}

static void refuses_bad_arguments(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-o out.o", "no input file"},
        {"answer.ll", "give -o FILE"},
        {"answer.ll -o", "'-o' needs a value"},
        {"answer.ll other.ll -o out.o", "more than one input"},
        {"answer.ll --fast -o out.o", "unknown option '--fast'"},
        {"answer.ll -O7 -o out.o", "unknown level -O7"},
        {"answer.ll --target=vax -o out.o", "vax"},
        {"missing.ll -o out.o", "cannot read 'missing.ll': No such file"},
        {"answer.ll -o ./answer.ll", "would overwrite the input"},
        {". -o out.o", "cannot read '.'"},
        {"answer.ll -o missing/out.o", "cannot write 'missing/out.o': No such file"},
        {"answer.ll -o /dev/full", "cannot write '/dev/full': No space"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_error(cases[i][0], cases[i][1]);
    }
}

static void refuses_bad_modules(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "'in.ll' is empty"},
        {"\xFF\xFE;", "UTF-16"},
        {"int main(void);", "in.ll:1:1"},
        {"define void @f() {\n  ret void\n", "in.ll:3:1"},
        {"define i8 @f() { %a = add i8 %b, 1\n %b = add i8 1, 1\n ret i8 %a }", "dominate"},
        {"target triple = \"sparc-sun-solaris\"", "sparc-sun-solaris"},
        {"target datalayout = \"E\"", "big-endian"},
        {"target datalayout = \"e-p:16:16\"", "16-bit pointers"},
        {"module asm \"nop\"", "module-level assembly `nop`"},
        {"define void @f() { call void asm \"nop\", \"\"()\n ret void }",
         "in @f: the inline assem"},
        {"define i64 @f() { %a = call i64 asm \"syscall\", \"={rax},{rdi}\"(i64 1)\n ret i64 %a }",
         "the inline assembly"},
        {"define bfloat @f() { ret bfloat 0.0 }", "the type `bfloat` is not supported"},
        {"define void @f(i65536 %x) { ret void }", "the type `i65536`"},
        {"define void @f(ptr addrspace(256) %x) { ret void }", "addrspace(256)"},
        {"define void @f(<vscale x 2 x i8> %x) { ret void }", "vscale"},
        {"define void @f(ptr nest %x) { ret void }", "the attribute `nest`"},
        {"define void @f(double alignstack(16) %x) { ret void }", "`alignstack`"},
        {"define void @f() naked { unreachable }", "the attribute `naked`"},
        {"define win64cc void @f() { ret void }", "the calling convention `cc 79`"},
        {"define fastcc void @f() { ret void }", "not local"},
        {"define void @f(...) { musttail call void (...) @f(...)\n ret void }", "`musttail`"},
        {"define i64 @f() { %a = call i64 @llvm.readcyclecounter()\n ret i64 %a }",
         "the intrinsic `llvm.readcyclecounter`"},
        {"define void @f(ptr %p) { call void @llvm.memset.element.unordered.atomic.p0.i8(\n"
         "ptr align 1 %p, i8 0, i8 1, i32 1)\n ret void }",
         "llvm.memset.element"},
        {"declare void @g()\n"
         "define void @f() personality ptr @f { invoke void @g() to label %a unwind label %b\n"
         "a: ret void\n b: landingpad i8 cleanup\n ret void }",
         "`invoke`, in a module whose import @g may unwind"},
        {"@f = ifunc void (), ptr @g\n define ptr @g() { ret ptr null }", "in @f: an ifunc"},
        {"@a = global i16 ptrtoint (ptr @a to i16)", "in @a: the initializer `i16 ptrtoint"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        file_write_text("in.ll", cases[i][0]);
        expect_error("in.ll -o out.o", cases[i][1]);
    }
}

static void refuses_truncated_bitcode(void **state) {
    (void)state;
    command_quiet("llvm-as-22 answer.ll");
    size_t size = 0;
    char *bytes = file_read("answer.bc", &size);
    const size_t lengths[] = {2, 4, 30, 101, size / 2};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        file_write("cut.bc", bytes, lengths[i]);
        expect_error("cut.bc -o out.o", "'cut.bc' is not a valid LLVM module");
    }
    free(bytes);
}

static void reads_text_as_editors_save_it(void **state) {
    (void)state;
    static const char *const filters[] = {"sed 's/$/\\r/'", "sed '1s/^/\\xEF\\xBB\\xBF/'",
                                          "head -c -1"};
    command_quiet("cp answer.ll in.ll && " CGEN_LLC " in.ll -o expected.o");
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
        command_quiet("%s answer.ll >in.ll && ! cmp -s answer.ll in.ll", filters[i]);
        command_quiet(CGEN_LLC " in.ll -o actual.o && cmp expected.o actual.o");
    }
}

static void works_in_a_pipe(void **state) {
    (void)state;
    command_quiet("llvm-as-22 <answer.ll | " CGEN_LLC " - -o - >piped.o && cc piped.o -o piped");
    assert_int_equal(command_run(NULL, "./piped"), 42);
}

static void reports_on_request(void **state) {
    (void)state;
    expect_output("--time answer.ll -o /dev/null", 0, "insts=2 read_ms=");
    expect_output("--memory answer.ll -o /dev/null", 0, " peak_bytes=");
    expect_output("--dump-ir answer.ll", 0, "main");
}

static void runs_main(void **state) {
    (void)state;
    file_write_text("echo.c", "#include <stdio.h>\n#include <stdlib.h>\n"
                              "static void handler(void) { puts(\"handler\"); }\n"
                              "__attribute__((destructor)) void last(void) { puts(\"last\"); }\n"
                              "int main(int count, char **words) {\n"
                              "    atexit(handler);\n"
                              "    while (*words) puts(*words++);\n"
                              "    return count;\n"
                              "}\n");
    command_quiet("clang-22 -c -emit-llvm echo.c");
    expect_output("--run echo.bc -- -o 'a b'", 3, "echo.bc\n-o\na b\nhandler\nlast\n");
    expect_output("echo.bc --run", 1, "echo.bc\nhandler\nlast\n");
    file_write_text("in.ll", "@x = global i8 0");
    expect_error("--run in.ll", "no function 'main'");
    file_write_text("in.ll", "declare i32 @absent()\n"
                             "define i32 @main() { %a = call i32 @absent()\n ret i32 %a }");
    expect_error("--run in.ll", "absent");
}

static void runs_what_needs_the_static_library(void **state) {
    (void)state;
    file_write_text("objects.cc",
                    "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                    "struct noisy { const char *name; ~noisy() { puts(name); } };\n"
                    "noisy global{\"global\"};\n"
                    "thread_local noisy own{\"own\"};\n"
                    "int main() {\n"
                    "    return !own.name + pthread_atfork(0, 0, 0) + at_quick_exit(abort);\n"
                    "}\n");
    command_quiet("clang-22 -fno-exceptions -c -emit-llvm objects.cc");
    expect_output("--run objects.bc", 0, "own\nglobal\n");
}

static bool uses_popcnt(const char *second_features, const char *options) {
    char text[512];
    snprintf(text, sizeof text,
             "target triple = \"x86_64-pc-linux-gnu\"\n"
             "define i32 @f(i32 %%x) \"target-features\"=\"+sse,+popcnt\" {\n"
             "  %%n = call i32 @llvm.ctpop.i32(i32 %%x)\n  ret i32 %%n\n}\n"
             "define void @g() \"target-features\"=\"%s\" { ret void }\n",
             second_features);
    file_write_text("in.ll", text);
    char *listing = command_output(CGEN_LLC " %s in.ll -o - | llvm-objdump-22 -d -", options);
    bool is_used = strstr(listing, "popcnt");
    free(listing);
    return is_used;
}

static void takes_the_features_that_all_functions_share(void **state) {
    (void)state;
    assert_true(uses_popcnt("+popcnt,+unknown", ""));
    assert_true(uses_popcnt("+popcnt", "--target=x86_64-linux"));
    assert_false(uses_popcnt("+sse,-popcnt", ""));
    assert_false(uses_popcnt("+popcnt", "--target=x86_64-linux,-popcnt"));
}

static void keeps_functions_marked_as_used(void **state) {
    (void)state;
    file_write_text("in.ll", "@llvm.compiler.used = appending global [1 x ptr] [ptr @kept]\n"
                             "define internal void @kept() { ret void }\n"
                             "define internal void @dropped() { ret void }\n");
    char *symbols = command_output(CGEN_LLC " -O2 in.ll -o - | llvm-nm-22 -");
    assert_contains(symbols, "t kept");
    assert_null(strstr(symbols, "dropped"));
    free(symbols);
}

static bool fills_by_call(const char *attribute) {
    char text[512];
    snprintf(text, sizeof text,
             "define void @f(ptr %%p, i64 %%n) %s {\n"
             "entry:\n  br label %%loop\n"
             "loop:\n  %%i = phi i64 [0, %%entry], [%%next, %%loop]\n"
             "  %%at = getelementptr i8, ptr %%p, i64 %%i\n  store i8 0, ptr %%at\n"
             "  %%next = add i64 %%i, 1\n  %%more = icmp ult i64 %%next, %%n\n"
             "  br i1 %%more, label %%loop, label %%done\n"
             "done:\n  ret void\n}\n",
             attribute);
    file_write_text("in.ll", text);
    char *symbols = command_output(CGEN_LLC " -O2 in.ll -o - | llvm-nm-22 -");
    bool is_called = strstr(symbols, "U memset");
    free(symbols);
    return is_called;
}

static void keeps_freestanding_loops(void **state) {
    (void)state;
    assert_true(fills_by_call(""));
    assert_false(fills_by_call("\"no-builtins\""));
    assert_false(fills_by_call("\"no-builtin-memset\""));
}

static bool returns_before_prologue(const char *early_result) {
    char text[512];
    snprintf(text, sizeof text,
             "target triple = \"x86_64-pc-linux-gnu\"\n"
             "declare i32 @g(i32)\n"
             "define i32 @f(i32 %%x) {\n"
             "  %%is_small = icmp ult i32 %%x, 2\n"
             "  br i1 %%is_small, label %%early, label %%late\n"
             "early:\n  %%e = %s\n  %%r = xor i32 %%e, %%x\n  ret i32 %%r\n"
             "late:\n  %%y = call i32 @g(i32 5)\n  %%z = mul i32 %%y, %%x\n  ret i32 %%z\n}\n",
             early_result);
    file_write_text("in.ll", text);
    char *listing = command_output(CGEN_LLC " -O2 --check in.ll -o - | llvm-objdump-22 -d -");
    assert_contains(listing, "push");
    assert_contains(listing, "ret");
    bool is_before = strstr(listing, "ret") < strstr(listing, "push");
    free(listing);
    return is_before;
}

static void makes_no_frame_on_early_exits(void **state) {
    (void)state;
    assert_true(returns_before_prologue("add i32 %x, 7"));
    assert_false(returns_before_prologue("call i32 @g(i32 7)"));
}

typedef struct target_case {
    const char *triple, *attributes, *abi, *options;
    const char *outcome; /* part of the error, or of what llvm-readelf and llvm-objdump print */
} target_case;

static const target_case target_cases[] = {
#ifdef CGEN_TARGET_RISCV
#define RV32_WITH_FLOATS "riscv32", "\"target-features\"=\"+m,+a,+f,+d,+c\""
    {RV32_WITH_FLOATS, "ilp32", "", "0x1, RVC\n"},
    {RV32_WITH_FLOATS, "ilp32f", "", "RVC, single-float ABI"},
    {RV32_WITH_FLOATS, "ilp32d", "", "amoadd.w"},
    {RV32_WITH_FLOATS, "ilp32", "--target=esp32c3", "csrrci"},
    {RV32_WITH_FLOATS, "ilp32d", "--target=esp32c3", "ABI ilp32d on esp32c3, whose ABI is ilp32,"},
    {RV32_WITH_FLOATS, "ilp32", "--target=riscv32-none,+ilp32f", "whose ABI is ilp32f,"},
    {"riscv32", "\"target-features\"=\"+m,+c\"", "ilp32", "", "csrrci"},
    {"riscv32", "", "ilp32e", "", "ABI ilp32e"},
    {"riscv64-linux-gnu", "\"target-features\"=\"+f,+d\"", "lp64", "", "0x1, RVC\n"},
    {"riscv64-linux-gnu", "\"target-features\"=\"-c\"", "lp64d", "", "0x4, double-float ABI"},
    {"riscv64-linux-gnu", "", "lp64d", "--target=riscv64-linux,-d", "whose ABI is lp64f,"},
#endif
#ifdef CGEN_TARGET_ARM
    {"thumbv7em-none-eabihf", "", "", "--target=cortex-m3", "floats in float registers"},
    {"thumbv7em-none-eabi", "", "", "--target=cortex-m4", "floats in core registers"},
    {"thumbv7m-none-eabi", "\"target-features\"=\"+strict-align\"", "", "", "+strict-align"},
#endif
#ifdef CGEN_TARGET_AARCH64
    {"aarch64-linux-gnu", "\"target-features\"=\"+neon,+reserve-x18\"", "", "", "+reserve-"},
#endif
#ifdef CGEN_TARGET_XTENSA
    {"xtensa", "", "", "--target=esp32", "entry"},
    {"xtensa", "\"target-features\"=\"+windowed\"", "", "", "entry"},
    {"xtensa", "", "", "", "ret.n"},
    {"xtensa-none-elf", "\"target-cpu\"=\"esp32s2\"", "", "", "rsil"},
    {"xtensa-none-elf", "\"target-cpu\"=\"esp8266\"", "", "", "unknown target \"esp8266\""},
#endif
    {"x86_64-linux-gnu", "\"target-features\"=\"-sse,-sse2\"", "", "", "feature -sse2"},
};

static void follows_the_abi_and_features_or_refuses(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof target_cases / sizeof *target_cases; i++) {
        const target_case *it = &target_cases[i];
        char text[512];
        snprintf(text, sizeof text,
                 "target triple = \"%s\"\n"
                 "define i32 @f(ptr %%p) %s {\n"
                 "  %%n = atomicrmw add ptr %%p, i32 1 monotonic\n  ret i32 %%n\n}\n"
                 "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"target-abi\", !\"%s\"}\n",
                 it->triple, it->attributes, it->abi);
        file_write_text("in.ll", text);
        char *output = NULL;
        command_run(&output,
                    CGEN_LLC
                    " %s in.ll -o out.o && llvm-readelf-22 -h out.o && llvm-objdump-22 -d %s out.o",
                    it->options,
                    strstr(it->triple, "xtensa") ? "--mattr=+density,+windowed,+s32c1i,+interrupt"
                                                 : "");
        assert_contains(output, it->outcome);
        free(output);
    }
}

#ifdef CGEN_TARGET_XTENSA
#define XTENSA_RIG "'" TEST_SOURCE_DIR "/rig/program/xtensa'"

static void reads_extra_arguments_as_clang_means_on_xtensa(void **state) {
    (void)state;
    file_write_text("extra.c", "#include <stdarg.h>\n"
                               "struct pair { char x; long long y; } pair = {2, 30};\n"
                               "int sum(int n, ...) {\n"
                               "    va_list list;\n"
                               "    va_start(list, n);\n"
                               "    pair.y = 0;\n"
                               "    TYPE read = va_arg(list, TYPE);\n"
                               "    return n + read.x + read.y + va_arg(list, int);\n"
                               "}\n"
                               "int main(void) { return sum(1, pair, 9) != 42; }\n");
    command_quiet("clang-22 --target=xtensa -DTYPE='struct pair' -c -emit-llvm extra.c && " CGEN_LLC
                  " extra.bc -o extra.o && " XTENSA_RIG "/link call0 extra.o -o extra && "
                  "timeout 60 " XTENSA_RIG "/run call0 extra");
    command_quiet(
        "echo 'typedef char bytes __attribute__((ext_vector_type(8)));' | cat - extra.c | "
        "clang-22 --target=xtensa -DTYPE=bytes -c -emit-llvm -x c - -o extra.bc");
    expect_error("extra.bc -o out.o", "on Xtensa, the vector of");
}
#endif

#if defined CGEN_TARGET_ARM && defined CGEN_TARGET_AARCH64
/* The float registers are full, so `first` is on the stack. AArch64's frame takes 16 bytes. */
static void aligns_floats_on_the_stack_as_their_struct(void **state) {
    (void)state;
    static const char *const cases[][3] = {{"thumbv7em-none-eabihf", "8", "[sp, #0x8]"},
                                           {"aarch64-linux-gnu", "16", "sp, #0x20"}};
    file_write_text("in.c", "typedef struct { double a, b, c, d; } four;\n"
                            "typedef struct { _Alignas(N) float a; float b[N / 4 - 1]; } aligned;\n"
                            "float f(four x, four y, float first, aligned v) { return v.a; }\n");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        command_quiet("clang-22 --target=%s -DN=%s -O2 -emit-llvm -c in.c && " CGEN_LLC
                      " -O2 in.bc -o out.o",
                      cases[i][0], cases[i][1]);
        char *listing = command_output("llvm-objdump-22 -d out.o");
        assert_contains(listing, cases[i][2]);
        free(listing);
    }
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_itself),
        cmocka_unit_test(refuses_bad_arguments),
        cmocka_unit_test(refuses_bad_modules),
        cmocka_unit_test(refuses_truncated_bitcode),
        cmocka_unit_test(reads_text_as_editors_save_it),
        cmocka_unit_test(works_in_a_pipe),
        cmocka_unit_test(reports_on_request),
        cmocka_unit_test(runs_main),
        cmocka_unit_test(runs_what_needs_the_static_library),
        cmocka_unit_test(takes_the_features_that_all_functions_share),
        cmocka_unit_test(keeps_functions_marked_as_used),
        cmocka_unit_test(keeps_freestanding_loops),
        cmocka_unit_test(makes_no_frame_on_early_exits),
        cmocka_unit_test(follows_the_abi_and_features_or_refuses),
#if defined CGEN_TARGET_ARM && defined CGEN_TARGET_AARCH64
        cmocka_unit_test(aligns_floats_on_the_stack_as_their_struct),
#endif
#ifdef CGEN_TARGET_XTENSA
        cmocka_unit_test(reads_extra_arguments_as_clang_means_on_xtensa),
#endif
    };
    return cmocka_run_group_tests(tests, set_up, folder_leave);
}
