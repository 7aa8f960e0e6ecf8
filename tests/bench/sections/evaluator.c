/* The evaluator beside LLVM's interpreter, in processor time. Both must give the same results. */
#include "bench/bench.h"
#include "bench/common/clock.h"
#include "bench/common/llvm_input.h"
#include "llvm_import.h"

#include <cgen/cgen.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double interpret(size_t program, unsigned rounds, double *result) {
    double start = clock_children();
    char *output = measure_output(
        text_format("exec lli-22 -force-interpreter interpreted.bc %zu %u", program, rounds).chars);
    double cost = clock_children() - start;
    *result = measure_figure(output, "result=");
    free(output);
    return cost;
}

/* With a new evaluator, so that translating the functions counts. */
static double evaluate(cgen_module *module, size_t program, unsigned rounds, double expected) {
    clock_t start = clock();
    cgen_evaluator *evaluator = cgen_evaluator_new(module, NULL);
    uint64_t result = 0;
    cgen_eval_status status = cgen_eval(evaluator, cgen_module_find(module, "run"),
                                        (uint64_t[]){program, rounds}, 2, &result);
    double cost = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
    if (status != CGEN_EVAL_OK) {
        cost = measure_failed("evaluator", cgen_eval_last_trap(evaluator)->message);
    } else if ((double)result != expected) {
        cost = measure_failed("evaluator", "the result differs from that of LLVM's interpreter");
    }
    cgen_evaluator_free(evaluator);
    return cost;
}

static void measure_programs(bench b, cgen_module *module, const char *form) {
    b.programs = (name_list){{"calls", "sieve", "crc", "sort", "matrix"}, 5};
    unsigned rounds = strcmp(b.workload, "quick") == 0 ? 4 : 200;
    row own = {0};
    row peer = {0};
    double start_up = 0;
    double result;
    for (unsigned run = 0; run < b.runs; run++) {
        measure_keep_best(&start_up, run, interpret(0, 0, &result));
        for (size_t p = 0; p < b.programs.count; p++) {
            measure_keep_best(&peer.of[p], run, interpret(p, rounds, &result));
            measure_keep_best(&own.of[p], run, evaluate(module, p, rounds, result));
        }
    }
    for (size_t p = 0; p < b.programs.count; p++) {
        peer.of[p] -= start_up;
    }
    table_begin(&b, "%s form: evaluator", form);
    table_row(&b, "cgen_eval, ms", own);
    table_row(&b, "lli -force-interpreter over cgen_eval", row_ratio(&b, peer, own));
}

void section_evaluator(const bench *b, const char *form) {
    /* LLVM's interpreter lacks many of the intrinsics that its optimizer brings in. */
    if (strcmp(form, "O2") == 0) {
        return;
    }
    free(measure_output(
        text_format(
            "clang-22 -O0 -Xclang -disable-O0-optnone -ffp-contract=off -c -emit-llvm '" CORPUS_DIR
            "/../bench/kernels/interpreted.c' && opt-22 -passes=%s interpreted.bc "
            "-o interpreted.bc",
            strcmp(form, "SSA") == 0 ? "sroa" : "verify")
            .chars));
    llvm_input input = llvm_input_read("interpreted.bc");
    cgen_context *context = llvm_import_context(input.module, NULL, NULL);
    cgen_module *module = cgen_module_new(context, "interpreted");
    cgen_error error = {0};
    if (llvm_import(input.module, module, 0, &error)) {
        measure_programs(*b, module, form);
    } else {
        measure_failed("evaluator", error.message);
    }
    cgen_context_free(context);
    llvm_input_free(&input);
}
