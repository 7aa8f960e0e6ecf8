/* Text for the toy language. What parses is checked and compiled, for a target that its length
 * chooses. */
#include "support/allocator.h"
#include "survival/consume.h"
#include "survival/fuzzer.h"
#include "survival/toy.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    require(text, "the test has memory");
    memcpy(text, size ? (const char *)data : "", size);
    test_allocator counter = {.limit = FUZZER_MEMORY};
    const char *target = cgen_target_name(size % 13);
    cgen_context *context = test_allocator_context(&counter, target ? target : "native");
    cgen_module *module = toy_build(context, text, size, size % 3 == 0);
    require_sound(cgen_context_error(context));
    if (module) {
        cgen_compile_options options = {
            .size = sizeof options, .flags = CGEN_COMPILE_CHECK, .level = size % 2 * 2};
        consume(module, &options, 0, test_allocator_of(&counter), &(outcome){0});
    }
    cgen_context_free(context);
    free(text);
    require(counter.live_blocks == 0, "nothing leaks");
    return 0;
}
