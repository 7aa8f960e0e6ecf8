/* Target names. One that is accepted must spell itself the same again, and must compile. */
#include "limits/shapes.h"
#include "support/allocator.h"
#include "survival/consume.h"
#include "survival/fuzzer.h"

#include <stdlib.h>
#include <string.h>

static void use_target(cgen_context *context, test_allocator *counter, size_t choice) {
    cgen_context *twin = cgen_context_new(cgen_context_target(context), NULL);
    require(cgen_context_error(twin)->code == CGEN_OK &&
                strcmp(cgen_context_target(twin), cgen_context_target(context)) == 0,
            "a target's full name means that target");
    cgen_context_free(twin);

    cgen_module *module = cgen_module_new(context, "target");
    shape_build(shape_at(choice) ? shape_at(choice) : shape_at(0), module, 8);
    cgen_compile_options options = {
        .size = sizeof options, .flags = CGEN_COMPILE_CHECK, .level = choice % 3 ? 0 : 2};
    consume(module, &options, 0, test_allocator_of(counter), &(outcome){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *name = strndup(size ? (const char *)data : "", size);
    require(name, "the test has memory");
    cgen_target_feature(name, size % 8);
    test_allocator counter = {.limit = FUZZER_MEMORY};
    cgen_context *context = test_allocator_context(&counter, name);
    const cgen_error *error = cgen_context_error(context);
    require_sound(error);
    if (error->code == CGEN_OK) {
        use_target(context, &counter, size % 64);
    } else {
        cgen_context_clear_error(context);
        cgen_context_reset(context);
        require(!cgen_module_new(context, name) && error->code == CGEN_ERROR_TARGET,
                "a context without a target stays failed");
    }
    cgen_context_free(context);
    free(name);
    require(counter.live_blocks == 0, "nothing leaks");
    return 0;
}
