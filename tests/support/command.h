/* Temporary folders, files and shell commands. Any failure of the system fails the test. */
#ifndef TESTS_SUPPORT_COMMAND_H
#define TESTS_SUPPORT_COMMAND_H

#include <stddef.h>

#define TEST_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* A cmocka setup and teardown, for a group or one test. The first makes an empty folder and enters
 * it, so that tests name their files without a path; the second leaves and removes it. */
int folder_enter(void **state);
int folder_leave(void **state);

void file_write(const char *path, const void *bytes, size_t size);
void file_write_text(const char *path, const char *text);

/* The file's bytes, then a NUL. `size` may be NULL. Free the result. */
char *file_read(const char *path, size_t *size);

/* Runs a shell command, and returns its status: 128 + N if signal N ended it. Unless `output` is
 * NULL, it receives standard output and standard error together; free it. */
int command_run(char **output, const char *format, ...) TEST_PRINTF(2);

/* Runs a shell command that must succeed, and returns its output likewise. */
char *command_output(const char *format, ...) TEST_PRINTF(1);

/* Runs a shell command that must succeed and print nothing, not even a warning. */
void command_quiet(const char *format, ...) TEST_PRINTF(1);

#endif
