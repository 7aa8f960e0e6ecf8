/* The bytes that cgen asks its allocator for. An object's share is what freeing it gives back. */
#include "bench/bench.h"
#include "bench/common/llvm_input.h"
#include "llvm_import.h"
#include "support/allocator.h"

#include <cgen/cgen.h>

typedef struct usage {
    row instructions;
    row largest_function;
    row module;  /* IR, symbols and data */
    row scratch; /* the peak, less the module and the code */
} usage;

static void measure_program(const bench *b, const char *form, size_t p, usage *all) {
    llvm_input input = llvm_input_read(corpus_input(b->programs.names[p], form).chars);
    all->instructions.of[p] = input.instructions;
    all->largest_function.of[p] = input.largest_function;

    test_allocator counter = {0};
    cgen_context_options counted = {.size = sizeof counted,
                                    .allocator = test_allocator_of(&counter)};
    cgen_context *context = llvm_import_context(input.module, NULL, &counted);
    cgen_module *module = cgen_module_new(context, "memory");
    cgen_error error = {0};
    cgen_code *code = NULL;
    if (llvm_import(input.module, module, b->level, &error)) {
        cgen_compile_options options = {.size = sizeof options, .level = b->level};
        code = cgen_compile(module, &options);
        error = *cgen_context_error(context);
    }
    size_t with_both = counter.live_bytes;
    cgen_module_free(module);
    all->module.of[p] = (double)(with_both - counter.live_bytes);
    cgen_code_free(code);
    all->scratch.of[p] = (double)(counter.peak_bytes - (with_both - counter.live_bytes));
    if (error.code != CGEN_OK) {
        all->module.of[p] = all->scratch.of[p] =
            measure_failed(b->programs.names[p], error.message);
    }
    cgen_context_free(context);
    llvm_input_free(&input);
}

void section_memory(const bench *b, const char *form) {
    usage all = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        measure_program(b, form, p, &all);
    }
    table_begin(b, "%s form: cgen's memory", form);
    table_row(b, "kept, bytes per LLVM instruction", row_ratio(b, all.module, all.instructions));
    table_row(b, "largest function, LLVM instructions", all.largest_function);
    table_row(b, "peak scratch, bytes for each of those",
              row_ratio(b, all.scratch, all.largest_function));
    for (size_t p = 0; p < b->programs.count; p++) {
        all.scratch.of[p] /= 1024;
    }
    table_row(b, "peak scratch, KiB", all.scratch);
}
