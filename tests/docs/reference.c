/* The reference covers the API: Doxygen renders the headers, and docs/ir.md has each operation. */
#include "support/command.h"
#include "support/test.h"

#define ROOT "'" TEST_SOURCE_DIR "/..'"

static void doxygen_renders_every_function_without_a_warning(void **state) {
    (void)state;
    command_quiet("cp -r " ROOT "/Doxyfile " ROOT "/include . && doxygen");
    command_quiet("cat include/cgen/*.h | tr -d '\\n' |"
                  "grep -oP 'CGEN_API [\\w *]*\\K\\bcgen_\\w+(?=\\()' | sort >declared");
    command_quiet("grep -qx cgen_compile declared && grep -ohP '>\\Kcgen_\\w+(?=</a> \\()'"
                  " build-docs/html/*_8h.html | sort -u | comm -23 declared -");
}

/* A failure lists the names that the page lacks. */
static void ir_page_names_every_operation(void **state) {
    (void)state;
    command_quiet("(cd " ROOT "/include/cgen &&"
                  "grep -ohP '^ +CGEN_(OP_|RMW_)?\\K\\w+(?= =)' arithmetic.h atomics.h &&"
                  "grep -ohP 'CGEN_API \\w+ \\K\\w+' aggregates.h arithmetic.h atomics.h calls.h"
                  " memory.h) | sort -u >operations");
    command_quiet("grep -qx SDIV operations && grep -qx cgen_load operations");
    command_quiet("grep -oP '`\\K\\w+(?=`)' " ROOT "/docs/ir.md | sort -u | comm -23 operations -");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doxygen_renders_every_function_without_a_warning),
        cmocka_unit_test(ir_page_names_every_operation),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
