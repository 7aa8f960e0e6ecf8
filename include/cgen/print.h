/** @file
 * Printing IR and types for people. The format may change, and nothing reads it back.
 *
 * A callback that returns false ends the printing, which fails but leaves no error in the context.
 * Its attempt to change or free the module, or to free or reset its context, is refused with one.
 */
#ifndef CGEN_PRINT_H
#define CGEN_PRINT_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Prints the module's symbols and finished functions. Returns whether it succeeded. */
CGEN_API bool cgen_print_module(cgen_module *module, cgen_write_callback write, void *user);
/** Prints one finished function. Returns whether it succeeded. */
CGEN_API bool cgen_print_function(cgen_module *module, cgen_symbol function,
                                  cgen_write_callback write, void *user);
/** Writes the name of `type`, such as "[2]u5", into `buffer`: cut to `size`, and terminated.
 * Returns `buffer`. */
CGEN_API const char *cgen_type_name(cgen_context *context, cgen_type type, char *buffer,
                                    size_t size);
/** A #cgen_write_callback that writes to the `FILE *` given as `user`. */
CGEN_API bool cgen_write_to_file(void *user, const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
