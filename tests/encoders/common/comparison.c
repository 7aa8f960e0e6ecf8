/* Both sides become an object with one section a case, and the dumps of the two must be equal. */
#include "encoders/common/comparison.h"

#include "support/test.h"

#include <stdlib.h>

comparison comparison_begin(const char *directives) {
    comparison cases = {fopen("text.s", "w"), fopen("bytes.s", "w"), 0};
    assert_non_null(cases.text);
    assert_non_null(cases.bytes);
    (void)fprintf(cases.text, "%s\n", directives);
    return cases;
}

void comparison_add(comparison *cases, const uint8_t *start, const uint8_t *end, const char *format,
                    ...) {
    static const char section[] = "\n.section .text.case_%u_,\"ax\"\n";
    (void)fprintf(cases->text, section, cases->count);
    (void)fprintf(cases->bytes, section, cases->count++);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(cases->text, format, arguments);
    va_end(arguments);
    for (const uint8_t *byte = start; byte < end; byte++) {
        (void)fprintf(cases->bytes, ".byte %u\n", *byte);
    }
}

static void dump(const char *side, comparison_kind kind, const char *options) {
    command_quiet("llvm-mc-22 %s -filetype=obj %s.s -o %s.o", options, side, side);
    command_quiet("llvm-objdump-22 %s %s.o > all.txt && sed -n '/ section /h; G; "
                  "/\\n.* .text.case_/{s/\\n.*//; s/  *# .*//; /./p}' all.txt > %s.txt",
                  kind == SAME_BYTES ? "-s" : "-dz --no-show-raw-insn --no-leading-addr", side,
                  side);
}

void comparison_end(comparison *cases, comparison_kind kind, const char *options) {
    (void)fputc('\n', cases->text);
    assert_int_equal(fclose(cases->text), 0);
    assert_int_equal(fclose(cases->bytes), 0);
    dump("text", kind, options);
    dump("bytes", kind, options);
    command_quiet("test %u -gt 0 -a $(grep -c ' section ' text.txt) = %u", cases->count,
                  cases->count);
    if (command_run(NULL, "cmp -s text.txt bytes.txt") != 0) {
        char *report = command_output(
            "diff -U0 -F 'case_' text.txt bytes.txt | head -40 | tee differences.txt; "
            "grep -o 'case_[0-9]*_' differences.txt | grep -A1 -Ff - text.s || true");
        print_error("- is the assembler's, + the encoder's:\n%s", report);
        free(report);
        fail();
    }
}
