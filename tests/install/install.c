/* Packages the build, unpacks it in a temporary folder, and uses it as a user would. */
#include "support/command.h"
#include "support/test.h"

#include <stdlib.h>

#define EXAMPLE "'" TEST_SOURCE_DIR "/../examples/api_example.c'"
#define EXAMPLE_SHA256 "4323805c75d32d043ce50398f1186ded36d679856ddb4030e931df58b2231c97"
#define EXAMPLE_OUTPUT "old 7, new 554\n"
#define DEB "cgen_" VERSION "_*.deb"
#define LIB "prefix/" LIBDIR
#define PKG_CONFIG "PKG_CONFIG_LIBDIR=" LIB "/pkgconfig pkg-config"

/* The tarball's tree is moved, so a path that was baked in fails the tests. */
static int unpack(void **state) {
    int status = folder_enter(state);
    if (status == 0) {
        free(command_output("'" CPACK "' --config '" BUILD_DIR "/CPackConfig.cmake' -B \"$PWD\""));
        command_quiet("tar xf cgen-" VERSION "-*.tar.gz && mv cgen-" VERSION "-*/ prefix");
        command_quiet("dpkg-deb -x " DEB " root");
        command_quiet("cp -r '" TEST_SOURCE_DIR "/install/consumer' . && cp " EXAMPLE " consumer");
    }
    return status;
}

static void assert_prints(const char *command, const char *expected) {
    char *output = command_output("%s", command);
    assert_string_equal(output, expected);
    free(output);
}

static void libraries_export_the_declared_functions_alone(void **state) {
    (void)state;
    command_quiet("cat prefix/include/cgen/*.h | tr -d '\\n' |"
                  "grep -oP 'CGEN_API [\\w *]*\\K\\bcgen_\\w+(?=\\()' | sort >declared");
    command_quiet("grep -q '^cgen_compile$' declared");
    command_quiet("nm -Dj --defined-only " LIB "/libcgen.so | grep -vx CGEN_0 |"
                  "sed 's/@@CGEN_0$//' | sort | diff declared -");
    command_quiet("nm -gj --defined-only " LIB "/libcgen.a | sort | diff declared -");
}

static void shared_library_has_a_soname_and_needs_only_libc_and_libm(void **state) {
    (void)state;
    assert_prints("objdump -p " LIB "/libcgen.so | awk '/SONAME|NEEDED/ { print $1, $2 }' |"
                  "grep -vx 'NEEDED libm.so.6'",
                  "NEEDED libc.so.6\nSONAME libcgen.so.0\n");
    command_quiet("ldd -r " LIB "/libcgen.so | sed -n '/undefined/p'");
}

static void library_cannot_abort_exit_print_or_jump_out(void **state) {
    (void)state;
    command_quiet("nm -uj " LIB "/libcgen.a >imports && grep -qx realloc imports");
    command_quiet("! grep -xE 'abort|_*(quick_)?[eE]xit|.*assert.*|(__)?v?printf(_chk)?|"
                  "puts|putchar|perror|stdout|stderr' imports");
    /* The optimizer jumps within itself, to its own entry, when memory is out. */
    assert_prints("cd '" BUILD_DIR "' && nm -uA libcgen_internal.a | grep longjmp | cut -d: -f2",
                  "graph.c.o\n");
}

static void library_has_no_mutable_globals(void **state) {
    (void)state;
    command_quiet("size -A " LIB "/libcgen.a >sections && grep -q '^.text' sections");
    command_quiet("awk '/^\\.t?(data|bss)/ && !/^\\.data\\.rel\\.ro/ && $2 > 0' sections");
}

static void each_header_compiles_alone_as_c99_and_cpp(void **state) {
    (void)state;
    const char *strict = "-fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Iprefix/include";
    command_quiet("'" CC "' -x c -std=c99 %s prefix/include/cgen/*.h", strict);
    command_quiet("c++ -x c++ -std=c++11 %s prefix/include/cgen/*.h", strict);
}

static void main_header_includes_every_other(void **state) {
    (void)state;
    command_quiet("cd prefix/include && ls cgen/*.h | grep -v cgen/cgen.h | sort >../../headers &&"
                  "grep -oP '#include <\\K[^>]*' cgen/cgen.h | sort | diff ../../headers -");
}

static void cpp_links_every_function(void **state) {
    (void)state;
    command_quiet("{ echo '#include <cgen/cgen.h>'; echo 'void *all[] = {';"
                  "nm -gj --defined-only " LIB "/libcgen.a | sed 's/.*/(void *)&,/';"
                  "echo '}; int main() {}'; } >all.cpp");
    command_quiet("c++ all.cpp $(" PKG_CONFIG " --cflags --libs cgen)");
}

static void api_example_is_unchanged(void **state) {
    (void)state;
    assert_prints("sha256sum <" EXAMPLE, EXAMPLE_SHA256 "  -\n");
}

static void api_example_builds_with_pkg_config(void **state) {
    (void)state;
    assert_prints(PKG_CONFIG " --modversion cgen", VERSION "\n");
    command_quiet("'" CC "' " EXAMPLE " $(" PKG_CONFIG " --cflags --libs cgen)");
    assert_prints("LD_LIBRARY_PATH=" LIB " ./a.out", EXAMPLE_OUTPUT);
}

static void write_llvm_example(void) {
    command_quiet("sed -e '1i #include <cgen-llvm.h>' -e 's/cgen_context_new(\"native\", NULL)/"
                  "({ cgen_context_options o = {sizeof o, .back_end = cgen_llvm_back_end()};"
                  " cgen_context_new(\"llvm\", \\&o); })/' " EXAMPLE " >llvm.c && "
                  "grep -q cgen_llvm_back_end llvm.c");
}

static void llvm_library_is_used_through_pkg_config(void **state) {
    (void)state;
    if (!HAS_LLC) {
        command_quiet("! ls " LIB "/pkgconfig | grep llvm");
        return;
    }
    assert_prints("nm -Dj --defined-only " LIB "/libcgen-llvm.so",
                  "CGEN_0\ncgen_llvm_back_end@@CGEN_0\n");
    write_llvm_example();
    command_quiet("'" CC "' llvm.c $(" PKG_CONFIG " --cflags --libs cgen-llvm)");
    assert_prints("LD_LIBRARY_PATH=" LIB " ./a.out", EXAMPLE_OUTPUT);
}

static void static_library_leaves_its_internal_names_to_the_user(void **state) {
    (void)state;
    command_quiet("nm --defined-only " LIB "/libcgen.a |"
                  "awk '$2 == \"t\" && $3 ~ /^[a-z][a-z0-9_]*$/ { print \"int\", $3, \"= 1;\" }' |"
                  "sort -u >names.c && grep -q ' heap_' names.c");
    command_quiet("'" CC "' -w " EXAMPLE " names.c -Wl,-Bstatic $(" PKG_CONFIG
                  " --cflags --libs cgen) -Wl,-Bdynamic -lm");
    assert_prints("./a.out", EXAMPLE_OUTPUT);
}

static void cmake_package_gives_every_library(void **state) {
    (void)state;
    write_llvm_example();
    free(command_output("'" CMAKE "' -S consumer -B build -DCMAKE_C_COMPILER='" CC "'"
                        " -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" %s && '" CMAKE "' --build build",
                        HAS_LLC ? "-DLLVM_EXAMPLE=\"$PWD/llvm.c\"" : ""));
    assert_prints("build/with_cgen", EXAMPLE_OUTPUT);
    assert_prints("build/with_cgen_static", EXAMPLE_OUTPUT);
    if (HAS_LLC) {
        assert_prints("build/with_cgen_llvm", EXAMPLE_OUTPUT);
    }
}

static void api_example_links_into_a_static_program(void **state) {
    (void)state;
    /* The C library warns of dlopen(), which the JIT can do without. */
    free(command_output("'" CC "' -static " EXAMPLE " $(" PKG_CONFIG
                        " --static --cflags --libs cgen)"));
    assert_prints("./a.out", EXAMPLE_OUTPUT);
}

static void every_way_to_install_gives_the_same_files(void **state) {
    (void)state;
    free(command_output("'" CMAKE "' --install '" BUILD_DIR "' --prefix \"$PWD/installed\""));
    command_quiet("for package in *.deb; do dpkg-deb -x $package all; done");
    command_quiet("(cd prefix && find . | sort) >files && grep -q /libcgen.so.0$ files");
    command_quiet("(cd installed && find . | sort) | diff files -");
    command_quiet("(cd all/usr && find . | sort) | diff files -");
}

static void debian_package_works_with_libc_alone(void **state) {
    (void)state;
    assert_prints("dpkg-deb -f " DEB " Depends | sed 's/ (>= 2\\.[0-9]*)//'", "libc6\n");
    command_quiet("dpkg-deb -I " DEB " postinst | grep -q ldconfig");
    command_quiet("objdump -p root/usr/bin/* root/usr/" LIBDIR "/*.so | sed -n '/NEEDED.*LLVM/p'");
    command_quiet("'" CC "' " EXAMPLE " $(PKG_CONFIG_LIBDIR=root/usr/" LIBDIR "/pkgconfig"
                  " pkg-config --cflags --libs cgen)");
    assert_prints("LD_LIBRARY_PATH=root/usr/" LIBDIR " ./a.out", EXAMPLE_OUTPUT);
    command_quiet("cd '" TEST_SOURCE_DIR "/../examples/toy_lang/samples' &&"
                  "\"$OLDPWD/root/usr/bin/cgen-toy\" run demo.toy | diff demo.out -");
}

#if HAS_LLC
static void installed_program_finds_its_library(void **state) {
    (void)state;
    char *output = command_output("prefix/bin/cgen-llc --version && ldd prefix/bin/cgen-llc");
    assert_contains(output, VERSION);
    assert_contains(output, "prefix/bin/../");
    free(output);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_export_the_declared_functions_alone),
        cmocka_unit_test(shared_library_has_a_soname_and_needs_only_libc_and_libm),
        cmocka_unit_test(library_cannot_abort_exit_print_or_jump_out),
        cmocka_unit_test(library_has_no_mutable_globals),
        cmocka_unit_test(each_header_compiles_alone_as_c99_and_cpp),
        cmocka_unit_test(main_header_includes_every_other),
        cmocka_unit_test(cpp_links_every_function),
        cmocka_unit_test(api_example_is_unchanged),
        cmocka_unit_test(api_example_builds_with_pkg_config),
        cmocka_unit_test(llvm_library_is_used_through_pkg_config),
        cmocka_unit_test(static_library_leaves_its_internal_names_to_the_user),
        cmocka_unit_test(cmake_package_gives_every_library),
        cmocka_unit_test(api_example_links_into_a_static_program),
        cmocka_unit_test(every_way_to_install_gives_the_same_files),
        cmocka_unit_test(debian_package_works_with_libc_alone),
#if HAS_LLC
        cmocka_unit_test(installed_program_finds_its_library),
#endif
    };
    return cmocka_run_group_tests(tests, unpack, folder_leave);
}
