/* Recording traps. A later one replaces an earlier one, which a callback has then dealt with. */
#include "eval/routine.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void locate(const cgen_module *module, const eval_frame *frame, cgen_eval_trap *trap) {
    const ir_function *function = frame->routine->function;
    trap->function = ir_symbol_handle(module, function->symbol);
    trap->function_name = module->symbols.items[function->symbol].name;
    uint32_t index = function->locations ? function->locations[frame->step->source] : 0;
    if (index != 0) {
        const ir_location *location = &module->locations.items[index];
        trap->file = module->files.items[location->file];
        trap->line = location->line;
        trap->column = location->column;
    }
}

bool eval_trap(cgen_evaluator *evaluator, cgen_eval_status status, const char *format, ...) {
    /* The arguments may point into the last trap's message. */
    cgen_eval_trap trap = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trap.message, sizeof trap.message, format, arguments);
    va_end(arguments);
    if (evaluator->frame) {
        locate(evaluator->module, evaluator->frame, &trap);
    }
    evaluator->trap = trap;
    return false;
}

void eval_clear_trap(cgen_evaluator *evaluator) {
    if (evaluator->trap.status != CGEN_EVAL_OK) {
        evaluator->trap = (cgen_eval_trap){0};
    }
}

bool eval_out_of_fuel(cgen_evaluator *evaluator) {
    evaluator->fuel = -1;
    return eval_trap(evaluator, CGEN_EVAL_OUT_OF_FUEL,
                     "the evaluation used up its %" PRIu64 " units of fuel",
                     evaluator->options.fuel);
}

bool eval_over_memory_limit(cgen_evaluator *evaluator) {
    return eval_trap(evaluator, CGEN_EVAL_MEMORY_LIMIT,
                     "the evaluation needs more than its %" PRIu64 " bytes of memory",
                     evaluator->options.memory_limit);
}
