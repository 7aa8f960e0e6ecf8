/* gdb runs without the user's settings, and asks no server for symbols. */
#include "support/debugger.h"

#include "support/command.h"
#include "support/test.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *debugger_run(const char *arguments, const char *script) {
    file_write_text("script.gdb", script);
    char *output = NULL;
    command_run(&output,
                "DEBUGINFOD_URLS= timeout 120 gdb-multiarch -nx -batch -iex 'set auto-load off' "
                "-iex 'set debug-file-directory' -iex 'set breakpoint pending on' "
                "-iex 'set width 0' -x script.gdb %s </dev/null",
                arguments);
    return output;
}

void debugger_expect(char *output, const char *expected) {
    char *lines = strdup(output), *patterns = strdup(expected);
    char *rest = lines, *wanted = patterns;
    for (const char *pattern; (pattern = strsep(&wanted, "\n")) && *pattern;) {
        const char *line;
        while ((line = strsep(&rest, "\n")) && fnmatch(pattern, line, 0) != 0) {
        }
        if (!line) {
            (void)fputs(output, stderr);
            fail_msg("gdb printed no further line like: %s", pattern);
        }
    }
    free(patterns);
    free(lines);
    free(output);
}

void debugger_verify(const char *path) {
    char *report = command_output("llvm-dwarfdump-22 --verify '%s' && "
                                  "llvm-dwarfdump-22 -r 0 '%s'",
                                  path, path);
    assert_contains(report, "No errors.");
    assert_contains(report, "version = 0x0005");
    assert_null(strstr(report, "warning"));
    free(report);
}
