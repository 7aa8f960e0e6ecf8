/* The public headers keep the recorded ABI. Edited copies of them show that each kind of break is
 * noticed, and that additions are not. */
#include "support/command.h"
#include "support/test.h"

#include <stdlib.h>

#define CHECK "python3 '" TEST_SOURCE_DIR "/api/abi_record.py' check"

/* Applies a script of sed to the copy of one header, which it must change. */
static void edit(const char *header, const char *script) {
    command_quiet("sed -i.old -E '%s' include/cgen/%s && ! cmp -s include/cgen/%s.old"
                  " include/cgen/%s",
                  script, header, header, header);
}

static void copy_headers(void) {
    command_quiet("cp -r '" TEST_SOURCE_DIR "/../include' .");
}

static void headers_keep_the_abi(void **state) {
    (void)state;
    free(command_output(CHECK));
}

static void additions_pass(void **state) {
    (void)state;
    copy_headers();
    edit("jit.h", "s/^\\} cgen_jit_load_options;/uint64_t added; &/");
    edit("eval.h", "s/^\\} cgen_eval_trap;/uint64_t added; &/");
    edit("atomics.h", "s/^\\} cgen_ordering;/, CGEN_ADDED = 99 &/");
    edit("print.h", "s/^#define CGEN_PRINT_H/&\\n#define CGEN_ADDED_FLAG 4/");
    edit("context.h", "s/^\\} cgen_context_options;/& CGEN_API void cgen_added(int count);/");
    free(command_output(CHECK " --include include"));
}

static void breaks_fail(void **state) {
    static const struct {
        const char *header, *script, *culprit;
    } breaks[] = {
        {"builder.h", "s/cgen_ret_void\\(/cgen_return(/", "cgen_ret_void"},
        {"types.h", "s/(cgen_uint\\(.*)uint32_t/\\1uint64_t/", "cgen_uint"},
        {"memory.h", "s/(define CGEN_VOLATILE).*/\\1 1/", "CGEN_VOLATILE"},
        {"debug.h", "s/(CGEN_DEBUG_UNION =) 16/\\1 99/", "CGEN_DEBUG_UNION"},
        {"jit.h", "s/^    cgen_function function;/void *added; &/", "cgen_replaceable_options"},
        {"code.h", "s/^\\} cgen_placement;/uint64_t added; &/", "cgen_placement"},
        {"compile.h", "s/(cgen_pass_callback\\)\\()/\\1int added, /", "cgen_pass_callback"},
        {"compile.h", "s/^    uint64_t threads;/uint64_t added; &/", "threads"},
        {"compile.h", "s/ level;/ tier;/", "level"},
        {"compile.h", "s/cgen_pass_callback/cgen_pass_hook/", "cgen_pass_callback"},
        {"context.h", "s/\\(const cgen_context \\*/(cgen_context */", "cgen_context_target"},
        {"module.h", "s/(CGEN_EXPORT .)1ULL/\\11/", "CGEN_EXPORT"},
        {"code.h", "s/^\\} cgen_relocation_info;/uint32_t added; &/", "old padding"},
        {"jit.h", "s/^\\} cgen_replaceable_options;/void *added; &/", "old padding"},
    };
    (void)state;
    for (size_t i = 0; i < sizeof breaks / sizeof *breaks; i++) {
        copy_headers();
        edit(breaks[i].header, breaks[i].script);
        char *output;
        assert_int_equal(command_run(&output, CHECK " --include include"), 1);
        assert_contains(output, "break the recorded ABI");
        assert_contains(output, breaks[i].culprit);
        free(output);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_keep_the_abi),
        cmocka_unit_test(additions_pass),
        cmocka_unit_test(breaks_fail),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
