/* Option structs that begin with their size, so that callers and the library may differ in age. */
#ifndef SUPPORT_OPTIONS_H
#define SUPPORT_OPTIONS_H

#include "support/error.h"

/* Copies `given`, which may be NULL, into the library's struct of `size` bytes. Fields that the
 * caller lacks become zero, and those that the library lacks must be zero. On failure it records
 * an error that names `call`, and leaves all zeros. */
bool options_read(void *options, size_t size, const void *given, cgen_error *error,
                  const char *call);

/* Fills the caller's struct `given` from the library's `info`, of `size` bytes. Fields that the
 * caller lacks are left out, and those that the library lacks become zero. False if `given` is NULL
 * or its size was never set. */
bool options_write(void *given, const void *info, size_t size);

#endif
