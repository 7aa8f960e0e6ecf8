/* Formats error messages into their fixed buffer. */
#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(cgen_error *error, cgen_error_code code, const char *format, ...) {
    if (!error || error->code != CGEN_OK) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    return false;
}
