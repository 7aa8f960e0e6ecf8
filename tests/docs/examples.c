/* Follows the page of docs/ that its argument names, as a reader would. Each fenced block is:
 *
 *   c     added to the file that the last block with a comment as its first line named
 *   sh    run, and must succeed
 *   zig   a toy program, run at both levels
 *   text  what the block before it must have printed
 *
 * Blocks of other kinds are only for reading. With a second argument, `fragments`, the C blocks are
 * only compiled, each alone, and the others are passed over. */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    char file[64];
    char *output;
    int checks;
} reader;

static bool has_fragments;

/* Lets `pkg-config` find the build, and makes any warning an error. */
static void describe_library(void) {
    file_write_text("cgen.pc",
                    "Name: cgen\nDescription: the build\nVersion: 0\n"
                    "Cflags: -std=c11 -Wall -Wextra -Werror -I" TEST_SOURCE_DIR "/../include\n"
                    "Libs: -L" LIBRARY_DIR " -Wl,-rpath," LIBRARY_DIR " -lcgen\n");
    setenv("PKG_CONFIG_PATH", ".", 1);
}

static void add_to_file(reader *r, const char *text) {
    sscanf(text, "/* %63s", r->file);
    FILE *file = fopen(r->file, "a");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void follow_block(reader *r, const char *kind, const char *text) {
    if (strcmp(kind, "c") == 0) {
        add_to_file(r, text);
    } else if (strcmp(kind, "sh") == 0) {
        file_write_text("block.sh", text);
        free(r->output);
        r->output = command_output("sh -e block.sh");
    } else if (strcmp(kind, "zig") == 0) {
        file_write_text("block.toy", text);
        free(r->output);
        r->output = command_output("'" CGEN_TOY "' run --check block.toy");
        char *optimized = command_output("'" CGEN_TOY "' run --check -O2 block.toy");
        assert_string_equal(optimized, r->output);
        free(optimized);
    } else if (strcmp(kind, "text") == 0) {
        assert_non_null(r->output);
        assert_string_equal(r->output, text);
        r->checks++;
    }
}

static void compile_fragment(reader *r, const char *kind, const char *text) {
    if (strcmp(kind, "c") == 0) {
        file_write_text("fragment.c", text);
        command_quiet("cc -c fragment.c $(pkg-config --cflags cgen)");
        r->checks++;
    }
}

static void examples_print_what_the_page_says(void **state) {
    char path[4096];
    snprintf(path, sizeof path, TEST_SOURCE_DIR "/../docs/%s", (const char *)*state);
    char *page = file_read(path, NULL);
    reader r = {0};
    describe_library();
    for (char *fence = strstr(page, "\n```"); fence; fence = strstr(fence, "\n```")) {
        char *kind = fence + strlen("\n```"), *text = strchr(kind, '\n');
        assert_non_null(text);
        fence = strstr(text, "\n```\n");
        assert_non_null(fence);
        *text = fence[1] = '\0';
        fence += 2;
        (has_fragments ? compile_fragment : follow_block)(&r, kind, text + 1);
    }
    assert_true(r.checks > 0);
    free(r.output);
    free(page);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(examples_print_what_the_page_says, argv[1]),
    };
    has_fragments = argc == 3 && strcmp(argv[2], "fragments") == 0;
    return argc == 2 || has_fragments ? cmocka_run_group_tests(tests, folder_enter, folder_leave)
                                      : 2;
}
