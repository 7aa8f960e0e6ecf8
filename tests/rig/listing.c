/* Builds a sheet's functions, and compares their disassembly with what is expected. */
#include "rig/listing.h"

#include "support/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sheet_begin(sheet *s, cgen_type type, const char *expected) {
    cgen_context *context = s->rig.context;
    char name[16];
    snprintf(name, sizeof name, "f%zu", s->count);
    assert_true(s->count < MAX_LISTINGS);
    s->expected[s->count++] = expected;
    cgen_type signature =
        cgen_signature(context, type, (cgen_type[]){cgen_ptr(context), type}, 2, 0);
    s->b = cgen_function_begin(s->rig.module,
                               cgen_declare_function(s->rig.module, name, signature, CGEN_EXPORT));
}

void sheet_end(const sheet *s, cgen_value result) {
    cgen_ret(s->b, result);
    cgen_function_end(s->b);
}

void sheet_check(sheet *s, const listing_reader *reader) {
    rig_write_object(&s->rig, "module.o");
    char *output =
        command_output("%s -d --no-addresses --no-show-raw-insn module.o > listing.txt && awk '"
                       "/^<f[0-9]+>:/ { if (started++) print line; line = \"\"; done = 0; next }"
                       "!started || done || /^$/ || /^</ { next }"
                       "%s { done = 1; next }"
                       "%s { next }"
                       "{ line = line (line == \"\" ? \"\" : \", \") %s }"
                       "END { print line }' listing.txt",
                       reader->objdump, reader->last, reader->ignored, reader->shown);
    char *rest = output;
    for (size_t i = 0; i < s->count; i++) {
        const char *found = strsep(&rest, "\n");
        if (!found || strcmp(found, s->expected[i]) != 0) {
            fail_msg("f%zu is \"%s\", not \"%s\"", i, found ? found : "", s->expected[i]);
        }
    }
    free(output);
    rig_free(&s->rig);
}
