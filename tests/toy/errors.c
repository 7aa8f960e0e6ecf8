/* What cgen-toy says about programs that are wrong, that trap, or that are saved in odd ways. */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The text starts line 2, so columns can be counted in it. */
#define MAIN(text) "fn main() void {\n" text "\n}\n"

typedef struct fault {
    const char *source, *report;
} fault;

static const fault mistakes[] = {
    {MAIN("const x = 1"), ":2:12: error: expected ';'"},
    {"fn main() void {", ":1:17: error: expected '}', but the file ends"},
    {MAIN("@print(\"a);"), ":2:8: error: the closing quote is missing"},
    {MAIN("_ = \"\\q\";"), ":2:6: error: unknown escape"},
    {MAIN("_ = 'ab';"), "single quotes hold one byte"},
    {MAIN("_ = 0b12;"), "'2' is not a digit in base 2"},
    {MAIN("_ = 1e999;"), "not a number that an f64 can hold"},
    {MAIN("var \xC3\xA9 = 1;"), ":2:5: error: unexpected byte 0xC3"},
    {MAIN("_ = true && false;"), ":2:10: error: write 'and' or 'or'"},
    {MAIN("var p: ?*u8 = null;"), "there are no optionals"},
    {MAIN("var s: []u8;"), "there are no slices"},
    {MAIN("const x: u8 = 256;"), ":2:15: error: this number does not fit in u8"},
    {MAIN("const x: u8 = 1 - 2;"), "does not fit in u8"},
    {MAIN("const x: i8 = 1 << 7;"), "does not fit in i8"},
    {MAIN("_ = 1 << 70000;"), "this shift is too large"},
    {MAIN("_ = 1 << -1;"), "does not fit"},
    {MAIN("_ = 1 / 0;"), ":2:7: error: at compile time: the divisor is zero"},
    {MAIN("var x: u0 = 0;"), "an integer has 1 to 65535 bits"},
    {MAIN("var x: u65536 = 0;"), "an integer has 1 to 65535 bits"},
    {MAIN("y = 1;"), ":2:1: error: 'y' is not declared"},
    {MAIN("var x = 1; { var x = 2; }"), ":2:18: error: 'x' is already declared"},
    {MAIN("const x: u8 = 1; x = 2;"), "cannot be assigned"},
    {MAIN("for ([1]u8{ 1 }) |*x| x.* = 2;"), "cannot be assigned"},
    {MAIN("for (5) |x| {}"), "expected a range, an array or a vector, found i32"},
    {MAIN("var a: u32 = 1; var b: i32 = 1; _ = a + b;"), "expected u32, found i32"},
    {MAIN("var a: u16 = 1; const b: u8 = a;"), "expected u8, found u16"},
    {MAIN("if (1) {}"), "expected bool, found i32"},
    {MAIN("var a: u8 = 1; _ = -a;"), "'-' does not apply to u8"},
    {MAIN("var a = 1; a + 1;"), "this value is not used"},
    {MAIN("break;"), "not inside a loop"},
    {MAIN("var n = 1; var a: [n]u8;"), "'n' is not known at compile time"},
    {MAIN("var a: [-1]u8;"), "does not fit"},
    {MAIN("_ = [2]u8{ 1 };"), "[2]u8 has 2 elements, not 1"},
    {MAIN("_ = @bitCast(u8, @as(u9, 1));"), "u9 has 9 bits to cast, but u8 has 8"},
    {MAIN("_ = @intCast(1);"), "write the type before it"},
    {MAIN("_ = @sizeOf();"), "expected 1 argument, found 0"},
    {MAIN("@nothing();"), "there is no builtin '@nothing'"},
    {MAIN("var a = 1; _ = @atomicLoad(&a, .release);"), "(release) is not allowed here"},
    {MAIN("var a = 1; _ = @atomicLoad(u8, &a, .acquire);"), "expected u8, found i32"},
    {MAIN("var a: u200; _ = @atomicLoad(&a, .acquire);"), "widest atomic access"},
    {MAIN("var a = 1.0; @atomicRmw(&a, .Xor, 1, .seq_cst);"), "expected one of .xchg .add"},
    {MAIN("switch (1) { 1 => {}, 1 => {} }"), ":2:1: error: "},
    {MAIN("@print(\"{} {}\", 1);"), "more {} than there are values"},
    {MAIN("@print(\"{}\", 1, 2);"), ":2:17: error: the format has no {} for this value"},
    {MAIN("@print(\"{q}\", 1);"), "expected a format such as"},
    {MAIN("@print(\"{s}\", 1);"), "i32 cannot be printed that way"},
    {MAIN("comptime @print(\"x\");"), "at compile time: "},
    {"fn f(a: u8) void {}\n" MAIN("f();"), "expected 1 argument, found 0"},
    {"fn f(a: bool) u8 { if (a) return 1; }", ":1:37: error: 'f' can end without returning u8"},
    {"fn main(a: u8) void {}", "'main' must be"},
    {"const a = b; const b = a;", "depends on itself"},
    {"const a: u8 = f(); fn f() u8 { return a; }", "depends on itself"},
    {"const S = struct { s: S };", "'S' contains itself"},
    {"const S = packed struct(u8) { a: u3 };", "the fields have 3 bits"},
    {"const S = packed struct { a: u3 }; var s: S; const p = &s.a;", "has no address"},
    {"const S = struct { a: u8 }; const s = S{ .b = 1 };", "S has no field 'b'"},
    {"const p = f(); fn f() *u8 { var x: u8 = 1; return &x; }", "cannot be kept for run time"},
    {"var x: u8; const a = @intFromPtr(&x);", "an address has no integer value until run time"},
    {"fn f() u8 { return f(); } const x = f();", "at compile time: "},
};

static const fault traps[] = {
    {MAIN("var a: u3 = 7; a += 1;"), ":2:18: error: the result does not fit"},
    {MAIN("var a: i200 = -1 << 199; a = -a;"), ":2:30: error: the result does not fit"},
    {MAIN("var a: u32 = 0; a = 1 / a;"), "the divisor is zero"},
    {MAIN("var a: i8 = -128; a /= -1;"), "the quotient does not fit"},
    {MAIN("var a: [2]u8; var i = -1; a[i] = 1;"), ":2:28: error: the index is out of range"},
    {MAIN("var a: [2]u8; var i: u70 = 1 << 64; a[i] = 1;"), "the index is out of range"},
    {MAIN("var a: u24 = 1; a <<= 24;"), "the shift count is out of range"},
    {MAIN("var a: i8 = -1; _ = @intCast(u16, a);"), "does not fit the new type"},
    {MAIN("var a: u16 = 0xff80; _ = @intCast(i8, a);"), "does not fit the new type"},
    {MAIN("var a: u16 = 256; _ = @intCast(u8, a);"), "does not fit the new type"},
    {MAIN("var v = @Vector(2, u8){ 1, 255 }; v += 1;"), "the result does not fit"},
    {MAIN("var a = 9; switch (a) { 1, 2...8 => {} }"), "no case matches"},
    {MAIN("@assert(1 > 2);"), ":2:1: error: the assertion is false"},
    {MAIN("unreachable;"), "meant to be unreachable"},
};

static void assert_fails(const char *arguments, const char *report) {
    char *output = NULL;
    int status = command_run(&output, TOY " %s t.toy", arguments);
    assert_contains(output, report);
    assert_int_equal(status, 1);
    free(output);
}

static void mistakes_are_named_and_leave_no_object(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        file_write_text("t.toy", mistakes[i].source);
        assert_fails("build", mistakes[i].report);
    }
    command_quiet("test ! -e t.o");
}

static void traps_stop_every_engine(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof traps / sizeof *traps; i++) {
        file_write_text("t.toy", traps[i].source);
        assert_fails("eval", traps[i].report);
        for (int level = 0; level <= 2; level += 2) {
            char *output = NULL;
            assert_true(command_run(&output, "ulimit -c 0; " TOY " run -O%d t.toy", level) > 128);
            assert_contains(output, "the program trapped");
            free(output);
        }
    }
}

static void caret_stands_under_the_fault(void **state) {
    (void)state;
    file_write_text("t.toy",
                    "\xEF\xBB\xBF// x\r\nfn main() void {\r\n\t_ = \"\xC3\xA9\" + y;\r\n}");
    assert_fails("run", "t.toy:3:12: error: 'y' is not declared\n"
                        "\t_ = \"\xC3\xA9\" + y;\n"
                        "\t          ^\n");
}

static void deep_programs_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *start, *repeated, *end;
    } shapes[] = {
        {"const x = ", "(", ""},
        {"const x = ", "-", "1;"},
        {"const x = ", "comptime ", "1;"},
        {"const x = ", ".{", ""},
        {"const x = ", "1 + ", "1;"},
        {"var y = 1; const x = ", "y + ", "1;"},
        {"var y = 1; const x = y", "[0]", ";"},
        {"const x: ", "*", "u8;"},
        {"const x: ", "[1]", "u8;"},
        {"const x: ", "fn (", ""},
        {"fn main() void ", "{", ""},
        {"fn main() void { ", "if (true) {} else ", "{} }"},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        FILE *file = fopen("t.toy", "w");
        assert_non_null(file);
        fputs(shapes[i].start, file);
        for (int depth = 0; depth < 20000; depth++) {
            fputs(shapes[i].repeated, file);
        }
        fputs(shapes[i].end, file);
        assert_int_equal(fclose(file), 0);
        assert_fails("run", "deep; split it up");
    }
    command_quiet("seq 20000 | awk '{ print \"const c\" $1 \" = c\" $1 + 1 \";\" }' >t.toy");
    assert_fails("run", "deep; split it up");
    command_quiet("seq 2000 | awk '{ print \"const c\" $1 \": u8 = c\" $1 + 1 \";\" }' >t.toy");
    assert_fails("run", "deep; split it up");
}

static void files_that_are_not_text_are_refused(void **state) {
    (void)state;
    command_quiet("cp " TOY " t.toy");
    assert_fails("run", "t.toy: error: this is a binary file");
    file_write("t.toy",
               "\xFF\xFE"
               "f\0n\0",
               6);
    assert_fails("run", "t.toy: error: the file is UTF-16");
    file_write_text("t.toy", "\x89PNG\r\n\x1A\n");
    assert_fails("run", "t.toy:1:1: error: unexpected byte 0x89");
    file_write_text("t.toy", "");
    assert_fails("run", "has no function 'main'");
}

static void the_way_a_file_is_saved_changes_nothing(void **state) {
    (void)state;
    static const char *const filters[] = {
        "sed 's/$/\\r/'",     "sed '1s/^/\\xEF\\xBB\\xBF/'",
        "sed 's/    /\\t/g'", "sed 's|;$|; // \\xE2\\x82\\xAC \\xE9|'",
        "head -c -1",
    };
    const char *sample = TEST_SOURCE_DIR "/../examples/toy_lang/samples/demo";
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
        command_quiet("%s <'%s.toy' >t.toy && ! cmp -s t.toy '%s.toy'", filters[i], sample, sample);
        command_quiet(TOY " run t.toy | diff '%s.out' -", sample);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_named_and_leave_no_object),
        cmocka_unit_test(traps_stop_every_engine),
        cmocka_unit_test(caret_stands_under_the_fault),
        cmocka_unit_test(deep_programs_are_refused),
        cmocka_unit_test(files_that_are_not_text_are_refused),
        cmocka_unit_test(the_way_a_file_is_saved_changes_nothing),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
