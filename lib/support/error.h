/* Recording failures. The first error wins: a later one never overwrites it. */
#ifndef SUPPORT_ERROR_H
#define SUPPORT_ERROR_H

#include <cgen/base.h>

/* Records a failure unless `error` is NULL or already holds one. Always returns false. */
__attribute__((cold, format(printf, 3, 4))) bool error_set(cgen_error *error, cgen_error_code code,
                                                           const char *format, ...);

static inline void error_clear(cgen_error *error) {
    if (error) {
        error->code = CGEN_OK;
        error->message[0] = '\0';
    }
}

#endif
