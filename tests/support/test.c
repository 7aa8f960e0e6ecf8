/* Assertions that say what went wrong. */
#include "support/test.h"

#include <cgen/context.h>
#include <string.h>

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is missing from:\n%s", part, text);
    }
}

void assert_no_error(const cgen_context *context) {
    const cgen_error *error = cgen_context_error(context);
    if (error->code != CGEN_OK) {
        fail_msg("unexpected error %d: %s", (int)error->code, error->message);
    }
}

void assert_error(cgen_context *context, cgen_error_code code, const char *part) {
    const cgen_error *error = cgen_context_error(context);
    if (error->code != code) {
        fail_msg("expected error %d, got %d: %s", (int)code, (int)error->code, error->message);
    }
    assert_contains(error->message, part);
    cgen_context_clear_error(context);
}
