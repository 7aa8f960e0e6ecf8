/* See emulator.h. */
#include "emulator.h"

#include "support/command.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdlib.h>
#include <string.h>

void assert_boots(const char *target, const char *options, int status, const char *expected) {
    cgen_context *context = cgen_context_new(target, NULL);
    const char *command = cgen_emulator_command(context);
    assert_no_error(context);
    cgen_context_free(context);
    char *errors = NULL;
    int found = command_run(&errors, "timeout 120 %s %s >console </dev/null", command, options);
    size_t size = 0;
    char *console = file_read("console", &size);
    if (found != status || size != strlen(expected) || strcmp(console, expected) != 0) {
        fail_msg("%s: status %d, not %d; it printed\n%s\nand not\n%s\n%s", target, found, status,
                 console, expected, errors);
    }
    free(console);
    free(errors);
}
