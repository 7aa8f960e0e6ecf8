/* What follows cgen_compile(): writing the object, and loading the code into a new JIT. LLVM's JIT
 * links that same object. */
#include "bench/bench.h"
#include "bench/common/clock.h"
#include "bench/common/llvm_input.h"
#include "llvm_import.h"

#include <cgen/cgen.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <stdlib.h>

/* In microseconds. */
typedef struct costs {
    row compile, copy, save, load, llvm_load;
} costs;

static double microseconds_since(double start) {
    return 1e3 * (clock_elapsed() - start);
}

static double time_copy(const cgen_code *code) {
    cgen_error error;
    double start = clock_elapsed();
    size_t size = cgen_code_object_size(code, 0, &error);
    void *object = malloc(size);
    bool is_copied = cgen_code_copy_object(code, object, size, 0, &error);
    double cost = microseconds_since(start);
    free(object);
    return is_copied ? cost : measure_failed("writing an object", error.message);
}

static double time_save(const cgen_code *code) {
    cgen_error error;
    double start = clock_elapsed();
    return cgen_code_save_object(code, "output.o", 0, &error)
               ? microseconds_since(start)
               : measure_failed("saving an object", error.message);
}

static double time_load(const cgen_code *code) {
    cgen_error error;
    cgen_jit *jit = cgen_jit_new(NULL, &error);
    double start = clock_elapsed();
    double cost = cgen_unit_function(cgen_jit_load(jit, code, NULL, &error), "main")
                      ? microseconds_since(start)
                      : measure_failed("loading", error.message);
    cgen_jit_free(jit);
    return cost;
}

static double time_llvm_load(void) {
    size_t size;
    char *bytes = file_read("output.o", &size);
    LLVMOrcLLJITRef jit = NULL;
    LLVMOrcExecutorAddress address;
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&jit, NULL);
    double start = clock_elapsed();
    error = error ? error
                  : LLVMOrcLLJITAddObjectFile(
                        jit, LLVMOrcLLJITGetMainJITDylib(jit),
                        LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "output.o", false));
    error = error ? error : LLVMOrcLLJITLookup(jit, &address, "main");
    double cost = microseconds_since(start);
    if (error) {
        char *message = LLVMGetErrorMessage(error);
        cost = measure_failed("LLVM's JIT", message);
        LLVMDisposeErrorMessage(message);
    }
    LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
    free(bytes);
    return cost;
}

static void measure_module(const bench *b, cgen_module *module, size_t p, costs *all) {
    for (unsigned run = 0; run < b->runs; run++) {
        double start = clock_elapsed();
        cgen_code *code = cgen_compile(
            module, &(cgen_compile_options){sizeof(cgen_compile_options), .level = b->level});
        measure_keep_best(&all->compile.of[p], run, microseconds_since(start));
        measure_keep_best(&all->copy.of[p], run, time_copy(code));
        measure_keep_best(&all->save.of[p], run, time_save(code));
        measure_keep_best(&all->load.of[p], run, time_load(code));
        if (b->with_llvm && code) {
            measure_keep_best(&all->llvm_load.of[p], run, time_llvm_load());
        }
        cgen_code_free(code);
    }
}

void section_output(const bench *b, const char *form) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    costs all = {0};
    for (size_t p = 0; p < b->programs.count; p++) {
        llvm_input input = llvm_input_read(corpus_input(b->programs.names[p], form).chars);
        cgen_context *context = llvm_import_context(input.module, NULL, NULL);
        cgen_module *module = cgen_module_new(context, "output");
        cgen_error error;
        if (!llvm_import(input.module, module, b->level, &error)) {
            measure_failed(b->programs.names[p], error.message);
        }
        measure_module(b, module, p, &all);
        cgen_context_free(context);
        llvm_input_free(&input);
    }
    table_begin(b, "%s form: output", form);
    table_row(b, "cgen_compile, us", all.compile);
    table_row(b, "object into memory, us", all.copy);
    table_row(b, "object into a file, us", all.save);
    table_row(b, "JIT load, us", all.load);
    if (b->with_llvm) {
        table_row(b, "LLVM's JIT over cgen's", row_ratio(b, all.llvm_load, all.load));
    }
}
