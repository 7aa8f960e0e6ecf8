/* The toy language's front end, whose own header cannot share a file with cmocka's. */
#ifndef TESTS_SURVIVAL_TOY_H
#define TESTS_SURVIVAL_TOY_H

#include <cgen/cgen.h>

/* Builds a module from `size` bytes of `text` that a NUL follows. NULL if the text is wrong, or the
 * context has an error. Evaluation at compile time gets little fuel. */
cgen_module *toy_build(cgen_context *context, const char *text, size_t size, bool is_debugged);

#endif
