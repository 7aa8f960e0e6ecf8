/* Builds cgen as a part of a user's project, which FetchContent clones from a local repository.
 * Only a soak compiles it, with the host's target alone and unoptimized. */
#include "support/command.h"
#include "support/test.h"

#include <stdlib.h>

#define ROOT "'" TEST_SOURCE_DIR "/..'"
#define CONFIGURE "'" CMAKE "' -S consumer -G Ninja -DCMAKE_C_COMPILER='" CC "'"

/* The repository is made here, since the checkout may have changes, or no history. */
static int fetch(void **state) {
    int status = folder_enter(state);
    if (status == 0) {
        command_quiet("git init -q -b main origin && cd " ROOT " && cp -r CMakeLists.txt cmake"
                      " examples include lib tests \"$OLDPWD/origin\"");
        command_quiet("cd origin && git add . && git -c user.name=test -c user.email=test@localhost"
                      " -c commit.gpgsign=false commit -qm Import");
        command_quiet("cp -r origin/tests/install/consumer . &&"
                      "cp origin/examples/api_example.c consumer");
        free(command_output(CONFIGURE " -B build -DCGEN_URL=\"file://$PWD/origin\""
                                      " -DCGEN_TARGETS=" HOST));
    }
    return status;
}

static void both_libraries_work(void **state) {
    (void)state;
    free(command_output("ninja -C build"));
    char *output = command_output("build/with_cgen && build/with_cgen_static");
    assert_string_equal(output, "old 7, new 554\nold 7, new 554\n");
    free(output);
}

static void parent_keeps_its_flags(void **state) {
    (void)state;
    command_quiet("ninja -C build -t commands with_cgen | grep -e '-c .*api_example.c' >command");
    command_quiet("grep -q -e ' -I[^ ]*/include ' command");
    command_quiet("! grep -E -e ' -(D|O|W|f|g|std|I[^ ]*/lib )' command");
}

/* A failure lists the settings of CMake that differ from those of a project without cgen. */
static void parent_keeps_its_settings(void **state) {
    (void)state;
    command_quiet("mkdir plain && head -n 5 consumer/CMakeLists.txt >plain/CMakeLists.txt");
    free(command_output(CONFIGURE " -S plain -B plain/build"));
    const char *settings = "grep -P '^(CMAKE|CPACK)_\\w+:(?!INTERNAL|STATIC)'";
    command_quiet("%s plain/build/CMakeCache.txt >expected && grep -q BUILD_TYPE expected",
                  settings);
    command_quiet("%s build/CMakeCache.txt | diff expected -", settings);
    command_quiet("find build -maxdepth 1 -name 'CPack*' -o -name compile_commands.json");
}

static void parent_gains_no_test_program_or_installed_file(void **state) {
    (void)state;
    char *output = command_output("'" CTEST "' --test-dir build -N");
    assert_contains(output, "Total Tests: 0");
    free(output);
    command_quiet("ninja -C build -t targets all >targets && grep -q libcgen.so targets");
    command_quiet("! grep -E 'cgen-build/(examples|tests)/' targets");
    free(command_output("'" CMAKE "' --install build --prefix \"$PWD/prefix\" && ! ls prefix"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parent_keeps_its_flags),
        cmocka_unit_test(parent_keeps_its_settings),
        cmocka_unit_test(parent_gains_no_test_program_or_installed_file),
    };
    const struct CMUnitTest soak[] = {cmocka_unit_test(both_libraries_work)};
    return getenv("RIG_SOAK") ? cmocka_run_group_tests(soak, fetch, folder_leave)
                              : cmocka_run_group_tests(tests, fetch, folder_leave);
}
