/* The evaluator's public calls, apart from those that export results. */
#include "eval/routine.h"
#include "support/options.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_FUEL = 1000000000,
    DEFAULT_MEMORY_LIMIT = 256 << 20,
    NATURAL_ALIGNMENT = 16
};

static bool read_options(cgen_context *context, const cgen_eval_options *given,
                         cgen_eval_options *options) {
    if (!options_read(options, sizeof *options, given, &context->error, "cgen_evaluator_new") ||
        !ir_check_flags(context, "cgen_evaluator_new", options->flags, CGEN_EVAL_HIDE_ADDRESSES)) {
        return false;
    }
    /* Fuel can then go below zero, and an object fit with its marks, without overflow. */
    const uint64_t most_fuel = INT64_MAX;
    const uint64_t most_memory = SIZE_MAX / 4;
    options->fuel = options->fuel ? options->fuel : DEFAULT_FUEL;
    options->fuel = options->fuel < most_fuel ? options->fuel : most_fuel - 1;
    options->memory_limit = options->memory_limit ? options->memory_limit : DEFAULT_MEMORY_LIMIT;
    options->memory_limit =
        options->memory_limit < most_memory ? options->memory_limit : most_memory;
    return true;
}

cgen_evaluator *cgen_evaluator_new(cgen_module *module, const cgen_eval_options *options) {
    cgen_eval_options chosen = {0};
    if (!ir_module_is_ready(module) || !read_options(module->context, options, &chosen)) {
        return NULL;
    }
    cgen_evaluator *evaluator = heap_allocate_zeroed(&module->context->memory, sizeof *evaluator);
    if (!evaluator) {
        return NULL;
    }
    evaluator->context = module->context;
    evaluator->module = module;
    evaluator->memory = module->context->memory;
    evaluator->stack.memory = &evaluator->memory;
    evaluator->storage.memory = &evaluator->memory;
    evaluator->options = chosen;
    evaluator->fuel = (int64_t)chosen.fuel;
    evaluator->memory_left = chosen.memory_limit;
    eval_start_memory(evaluator);
    return evaluator;
}

void cgen_evaluator_free(cgen_evaluator *evaluator) {
    if (!evaluator) {
        return;
    }
    heap memory = evaluator->memory;
    eval_free_memory(evaluator);
    arena_free(&evaluator->stack);
    arena_free(&evaluator->storage);
    heap_free(&memory, evaluator->symbols.items);
    heap_free(&memory, (void *)evaluator->type_marks.items);
    heap_free(&memory, evaluator->result.items);
    heap_free(&memory, evaluator);
}

static bool check_pointer(cgen_evaluator *evaluator, const char *call, const void *pointer,
                          size_t count) {
    return pointer || count == 0 ||
           error_set(&evaluator->context->error, CGEN_ERROR_ARGUMENT, "%s: the array is NULL",
                     call);
}

/* The signature of the function to evaluate, or IR_VOID with an error. */
static ir_type_id check_call(cgen_evaluator *evaluator, uint32_t symbol, size_t count) {
    cgen_context *context = evaluator->context;
    const ir_symbol *function = &evaluator->module->symbols.items[symbol];
    if (function->kind != IR_SYMBOL_FUNCTION) {
        return error_set(&context->error, CGEN_ERROR_ARGUMENT,
                         "cgen_eval: \"%s\" is not a function",
                         ir_symbol_describe(evaluator->module, symbol).text);
    }
    const ir_type *signature = ir_type_of(context, function->signature);
    uint64_t expected = eval_parameter_words(context, signature, signature->count);
    if (count != expected || expected > EVAL_MAX_REGISTERS) {
        return error_set(&context->error, CGEN_ERROR_ARGUMENT,
                         "cgen_eval: \"%s\" takes %" PRIu64 " words of arguments, not %zu",
                         ir_symbol_describe(evaluator->module, symbol).text, expected, count);
    }
    return function->signature;
}

/* Works on copies, as `arguments` may be the last result and nested evaluations replace that. */
static bool evaluate(cgen_evaluator *evaluator, uint32_t symbol, ir_type_id signature,
                     const uint64_t *arguments, size_t count) {
    ir_type_id result_type = ir_type_of(evaluator->context, signature)->element;
    const ir_type *type = ir_type_of(evaluator->context, result_type);
    uint64_t word_count = meaning_word_count(type);
    if (word_count > evaluator->memory_left / sizeof(uint64_t)) {
        return eval_over_memory_limit(evaluator);
    }
    uint64_t *copy = arena_copy(&evaluator->stack, arguments, count * sizeof *arguments);
    uint64_t *result = ARENA_ZEROED(&evaluator->stack, uint64_t, word_count);
    uint64_t address = eval_symbol_address(evaluator, symbol);
    if (!copy || !result || !address ||
        !eval_call_from_host(evaluator, address, signature, copy, result)) {
        return false;
    }
    evaluator->result.count = 0;
    if (!VECTOR_RESERVE(&evaluator->memory, &evaluator->result, word_count)) {
        return false;
    }
    eval_extend_words(type, result);
    memcpy(evaluator->result.items, result, (size_t)word_count * sizeof *result);
    evaluator->result.count = (uint32_t)word_count;
    evaluator->result_type = result_type;
    return true;
}

static bool check_and_evaluate(cgen_evaluator *evaluator, cgen_symbol function,
                               const uint64_t *arguments, size_t count) {
    uint32_t symbol = ir_check_symbol(evaluator->module, "cgen_eval", function);
    ir_type_id signature = symbol ? check_call(evaluator, symbol, count) : IR_VOID;
    if (signature == IR_VOID || !check_pointer(evaluator, "cgen_eval", arguments, count)) {
        return false;
    }
    if (evaluator->running++ == 0) {
        evaluator->fuel = (int64_t)evaluator->options.fuel;
    }
    arena_mark mark = arena_save(&evaluator->stack);
    bool ok = evaluate(evaluator, symbol, signature, arguments, count);
    arena_restore(&evaluator->stack, mark);
    evaluator->running--;
    return ok;
}

cgen_eval_status cgen_eval(cgen_evaluator *evaluator, cgen_symbol function,
                           const uint64_t *arguments, size_t count, uint64_t *result) {
    bool ok = false;
    if (evaluator) {
        eval_clear_trap(evaluator);
        ok = eval_is_ready(evaluator) && check_and_evaluate(evaluator, function, arguments, count);
        evaluator->result.count = ok ? evaluator->result.count : 0;
    }
    if (result) {
        *result = ok ? evaluator->result.items[0] : 0;
    }
    if (evaluator && ir_failed(evaluator->context)) {
        eval_trap(evaluator, CGEN_EVAL_ERROR, "%s", evaluator->context->error.message);
    }
    return cgen_eval_last_trap(evaluator)->status;
}

const cgen_eval_trap *cgen_eval_last_trap(const cgen_evaluator *evaluator) {
    static const cgen_eval_trap missing = {.status = CGEN_EVAL_ERROR,
                                           .message = "there is no evaluator"};
    return evaluator ? &evaluator->trap : &missing;
}

uint64_t cgen_eval_fuel_used(const cgen_evaluator *evaluator) {
    if (!evaluator) {
        return 0;
    }
    return evaluator->options.fuel - (evaluator->fuel > 0 ? (uint64_t)evaluator->fuel : 0);
}

const uint64_t *cgen_eval_result(const cgen_evaluator *evaluator, size_t *count) {
    size_t word_count = evaluator ? evaluator->result.count : 0;
    if (count) {
        *count = word_count;
    }
    return word_count ? evaluator->result.items : NULL;
}

uint64_t cgen_eval_address(cgen_evaluator *evaluator, cgen_symbol symbol) {
    uint32_t index =
        eval_is_ready(evaluator) ? ir_check_symbol(evaluator->module, __func__, symbol) : 0;
    return index ? eval_symbol_address(evaluator, index) : 0;
}

cgen_symbol cgen_eval_symbol_at(cgen_evaluator *evaluator, uint64_t address) {
    if (!eval_is_ready(evaluator)) {
        return (cgen_symbol){0};
    }
    return ir_symbol_handle(evaluator->module, eval_symbol_at(evaluator, address));
}

/* Work that a callback does for an evaluation takes its fuel, which the next block checks. */
static void note_work(cgen_evaluator *evaluator, uint64_t size) {
    if (evaluator->running != 0 && evaluator->fuel >= 0) {
        evaluator->fuel -= (int64_t)(size / EVAL_BYTES_PER_FUEL);
    }
}

uint64_t cgen_eval_allocate(cgen_evaluator *evaluator, uint64_t size, uint64_t flags) {
    if (!eval_is_ready(evaluator) ||
        !ir_check_flags(evaluator->context, __func__, flags, IR_ALIGN_MASK)) {
        return 0;
    }
    uint32_t alignment = flags ? ir_stated_alignment(flags) : NATURAL_ALIGNMENT;
    uint64_t address = eval_allocate(evaluator, EVAL_HEAP, size, alignment, NULL);
    note_work(evaluator, address ? size : 0);
    return address;
}

bool cgen_eval_release(cgen_evaluator *evaluator, uint64_t address) {
    return eval_is_ready(evaluator) && (address == 0 || eval_release(evaluator, address));
}

static eval_view access_for_host(cgen_evaluator *evaluator, const char *call, uint64_t address,
                                 const void *bytes, size_t size, bool is_write) {
    if (!eval_is_ready(evaluator) || !check_pointer(evaluator, call, bytes, size)) {
        return (eval_view){0};
    }
    eval_view view = eval_access(evaluator, address, size, 1, is_write);
    note_work(evaluator, view.bytes ? size : 0);
    return view;
}

bool cgen_eval_read(cgen_evaluator *evaluator, uint64_t address, void *bytes, size_t size) {
    eval_view view = access_for_host(evaluator, __func__, address, bytes, size, false);
    if (view.bytes && size != 0) {
        memcpy(bytes, view.bytes, size);
    }
    return view.bytes != NULL;
}

bool cgen_eval_write(cgen_evaluator *evaluator, uint64_t address, const void *bytes, size_t size) {
    eval_view view = access_for_host(evaluator, __func__, address, bytes, size, true);
    if (view.bytes && size != 0) {
        memmove(view.bytes, bytes, size);
        memset(view.marks, 0, size);
    }
    return view.bytes != NULL;
}

bool cgen_eval_write_pointer(cgen_evaluator *evaluator, uint64_t address, uint64_t pointer) {
    return eval_is_ready(evaluator) && eval_write_pointer(evaluator, address, pointer);
}

bool cgen_eval_copy(cgen_evaluator *evaluator, uint64_t destination, uint64_t source,
                    uint64_t size) {
    if (!eval_is_ready(evaluator) || !eval_copy(evaluator, destination, source, size, 1)) {
        return false;
    }
    note_work(evaluator, size);
    return true;
}

const char *cgen_eval_string(cgen_evaluator *evaluator, uint64_t address) {
    if (!eval_is_ready(evaluator)) {
        return NULL;
    }
    const uint8_t *text = eval_access(evaluator, address, 1, 1, false).bytes;
    if (!text) {
        return NULL;
    }
    const eval_window *window = eval_window_at(evaluator, address);
    size_t room = (size_t)(window->address + window->size - address);
    if (!memchr(text, 0, room)) {
        eval_trap(evaluator, CGEN_EVAL_OUT_OF_BOUNDS,
                  "a string has no NUL in the %zu bytes to the end of its object", room);
        return NULL;
    }
    return (const char *)text;
}

bool cgen_eval_stop(cgen_evaluator *evaluator, const char *message) {
    return eval_is_ready(evaluator) &&
           eval_trap(evaluator, CGEN_EVAL_STOPPED, "%s", message ? message : "stopped");
}
