/* The standard helpers that compiled code calls. The JIT has them whatever the process exports.
 * Those of the compiler's run-time library are linked into this one statically. */
#include "jit/jit.h"

#include <string.h>

/* Only their addresses are taken, so one type does for all, under names that clash with none. */
#define HELPER(name) void jit_helper_##name(void) __asm__(#name);
#include "jit/helpers.def"
#undef HELPER

static const struct {
    const char *name;
    cgen_function address;
} helpers[] = {
#define HELPER(name) {#name, jit_helper_##name},
#include "jit/helpers.def"
#undef HELPER
};

cgen_function jit_standard_helper(const char *name) {
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        if (helpers[i].name[0] == name[0] && strcmp(helpers[i].name, name) == 0) {
            return helpers[i].address;
        }
    }
    return NULL;
}
