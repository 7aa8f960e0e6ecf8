/* cgen_function_end(), which lives here because it is the one builder call that needs analysis. */
#include "analysis/finish.h"
#include "ir/api_call.h"

#include <cgen/builder.h>

bool cgen_function_end(cgen_builder *builder) {
    if (!builder || !builder->open) {
        api_start(&(api_call){0}, builder, __func__);
        return false;
    }
    api_call call = {builder->open, __func__};
    if (builder->open->has_failed) {
        api_fail(&call, CGEN_ERROR_STRUCTURE,
                 "an earlier call failed, or was skipped because of an error");
    }
    ir_function *function =
        ir_module_may_change(builder->module, __func__) ? ir_finish(builder->open) : NULL;
    builder->module->symbols.items[builder->symbol].function = function;
    api_close(builder, function ? IR_DEFINED : IR_FAILED);
    return function != NULL;
}
