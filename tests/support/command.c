/* Temporary folders, files and shell commands. */
#include "support/command.h"

#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[64];
static char *previous_folder;

int folder_enter(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "%s/cgen-test-XXXXXX", P_tmpdir);
    previous_folder = getcwd(NULL, 0);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int folder_leave(void **state) {
    (void)state;
    int status = chdir(previous_folder);
    free(previous_folder);
    return status | nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void file_write(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void file_write_text(const char *path, const char *text) {
    file_write(path, text, strlen(text));
}

static char *read_all(FILE *file, size_t *size) {
    char *bytes = NULL;
    size_t length = 0;
    FILE *copy = open_memstream(&bytes, &length);
    assert_non_null(copy);
    char piece[4096];
    for (size_t count; (count = fread(piece, 1, sizeof piece, file)) > 0;) {
        fwrite(piece, 1, count, copy);
    }
    assert_int_equal(fclose(copy), 0);
    if (size) {
        *size = length;
    }
    return bytes;
}

char *file_read(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        fail_msg("cannot open %s", path);
    }
    char *bytes = read_all(file, size);
    fclose(file);
    return bytes;
}

typedef enum expectation {
    EXPECT_NOTHING,
    EXPECT_SUCCESS,
    EXPECT_SILENCE
} expectation;

__attribute__((format(printf, 3, 0))) static int run(expectation expected, char **output,
                                                     const char *format, va_list arguments) {
    char *command = NULL;
    char *script = NULL;
    assert_true(vasprintf(&command, format, arguments) >= 0);
    assert_true(asprintf(&script, "exec 2>&1; %s", command) >= 0);
    FILE *pipe = popen(script, "r");
    assert_non_null(pipe);
    char *text = read_all(pipe, NULL);
    int status = pclose(pipe);
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if ((expected != EXPECT_NOTHING && status != 0) || (expected == EXPECT_SILENCE && *text)) {
        fail_msg("%s\nended with status %d, and printed:\n%s", command, status, text);
    }
    free(script);
    free(command);
    if (output) {
        *output = text;
    } else {
        free(text);
    }
    return status;
}

int command_run(char **output, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int status = run(EXPECT_NOTHING, output, format, arguments);
    va_end(arguments);
    return status;
}

char *command_output(const char *format, ...) {
    char *output = NULL;
    va_list arguments;
    va_start(arguments, format);
    run(EXPECT_SUCCESS, &output, format, arguments);
    va_end(arguments);
    return output;
}

void command_quiet(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    run(EXPECT_SILENCE, NULL, format, arguments);
    va_end(arguments);
}
