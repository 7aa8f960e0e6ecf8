/* Calls in general: finding and checking the callee, arguments in memory, and the host. */
#include "eval/routine.h"

#include <inttypes.h>
#include <string.h>

/* A call whose arguments have been gathered. */
typedef struct pending_call {
    uint32_t symbol;
    ir_type_id signature; /* the caller's */
    uint64_t *arguments;
    uint64_t *result;
} pending_call;

void eval_extend_words(const ir_type *type, uint64_t *words) {
    if (type->kind == CGEN_KIND_INT) {
        uint32_t bits = (uint32_t)type->bits;
        wide_resize(words, wide_word_count(bits) * 64, words, bits, true);
    }
}

void eval_trim_words(const ir_type *type, uint64_t *words) {
    if (meaning_is_image(type)) {
        memset((uint8_t *)words + type->size, 0,
               (size_t)(meaning_word_count(type) * 8 - type->size));
    } else if (type->bits != 0) {
        wide_trim(words, (uint32_t)type->bits);
    } else {
        *words = 0;
    }
}

static void convert_arguments(const cgen_context *context, const pending_call *call,
                              void (*convert)(const ir_type *, uint64_t *)) {
    const ir_type *signature = ir_type_of(context, call->signature);
    uint64_t *words = call->arguments;
    for (uint64_t i = 0; i < signature->count; i++) {
        const ir_type *type = ir_type_of(context, eval_parameter_type(signature, i));
        convert(type, words);
        words += meaning_word_count(type);
    }
}

bool eval_make_slots(cgen_evaluator *evaluator, eval_frame *frame) {
    const eval_routine *routine = frame->routine;
    for (const eval_slot *slot = routine->slots; slot < routine->slots + routine->slot_count;
         slot++) {
        uint8_t *bytes = memset(frame->registers + slot->room, 0, 2 * (size_t)slot->size);
        frame->registers[slot->address] =
            eval_allocate(evaluator, EVAL_STACK, slot->size, slot->alignment, bytes);
        if (!frame->registers[slot->address]) {
            return false;
        }
    }
    frame->first_alloca = evaluator->areas[EVAL_STACK].objects.count;
    return true;
}

/* Replaces the address of a parameter that is passed by address with that of a copy. */
static bool copy_parameter(cgen_evaluator *evaluator, enum eval_area_index area,
                           ir_member parameter, uint64_t *address) {
    const ir_type *type = ir_type_of(evaluator->context, parameter.type);
    uint32_t alignment = max_u32(type->alignment, ir_stated_alignment(parameter.offset));
    uint64_t original = *address;
    *address = eval_allocate(evaluator, area, type->size, alignment, NULL);
    return *address && eval_copy(evaluator, *address, original, type->size, 1) &&
           eval_spend(evaluator, type->size / EVAL_BYTES_PER_FUEL);
}

/* Writes one extra argument at `address`, in the form that eval_frame describes. */
static bool pack_extra(cgen_evaluator *evaluator, uint64_t address, ir_member extra,
                       const uint64_t *value) {
    const ir_type *type = ir_type_of(evaluator->context, extra.type);
    eval_view view = eval_access(evaluator, address, sizeof(uint64_t) + type->size, 1, true);
    wide_to_bytes(view.bytes, sizeof(uint64_t), false, &type->size, 64, false);
    if (extra.offset & CGEN_BY_ADDRESS) {
        return eval_copy(evaluator, address + sizeof(uint64_t), *value, type->size, 1);
    }
    view = (eval_view){view.bytes + sizeof(uint64_t), view.marks + sizeof(uint64_t)};
    return eval_store(evaluator, view, extra.type, meaning_is_signed(evaluator->context, type),
                      value, type->size);
}

/* `words` are those of the arguments of `signature` from `first` on. */
static bool pack_extras(cgen_evaluator *evaluator, eval_frame *frame, const ir_type *signature,
                        uint64_t first, const uint64_t *words) {
    const cgen_context *context = evaluator->context;
    uint64_t size = 0;
    for (uint64_t i = first; i < signature->count && size <= evaluator->memory_left; i++) {
        size += sizeof(uint64_t) + ir_type_of(context, signature->members[i].type)->size;
    }
    uint64_t address = frame->extras = eval_allocate(evaluator, EVAL_STACK, size, 1, NULL);
    for (uint64_t i = first; address && i < signature->count; i++) {
        if (!pack_extra(evaluator, address, signature->members[i], words)) {
            return false;
        }
        address += sizeof(uint64_t) + ir_type_of(context, signature->members[i].type)->size;
        words += meaning_word_count(ir_type_of(context, eval_parameter_type(signature, i)));
    }
    return address && eval_spend(evaluator, size / EVAL_BYTES_PER_FUEL);
}

static bool bind_arguments(cgen_evaluator *evaluator, eval_frame *frame, const pending_call *call) {
    const cgen_context *context = evaluator->context;
    const ir_type *own = ir_type_of(context, frame->routine->function->signature);
    uint32_t word_count = frame->routine->parameter_words;
    uint64_t *words = memcpy(frame->registers, call->arguments, word_count * sizeof *words);
    for (uint64_t i = 0; i < own->count; i++) {
        if (own->members[i].offset & CGEN_BY_ADDRESS &&
            !copy_parameter(evaluator, EVAL_STACK, own->members[i], words)) {
            return false;
        }
        words += meaning_word_count(ir_type_of(context, eval_parameter_type(own, i)));
    }
    if (own->flags & CGEN_VARIADIC &&
        !pack_extras(evaluator, frame, ir_type_of(context, call->signature), own->count,
                     call->arguments + word_count)) {
        return false;
    }
    return eval_make_slots(evaluator, frame);
}

static bool are_alike(const cgen_context *context, ir_type_id left, ir_type_id right) {
    return ir_type_of(context, left)->value_type == ir_type_of(context, right)->value_type;
}

/* As on a machine, a caller may pass more than the callee takes, and may ignore a result. */
static bool can_call(const cgen_context *context, const ir_type *caller, const ir_type *callee) {
    if (caller->count < callee->count ||
        (caller->element != IR_VOID && !are_alike(context, caller->element, callee->element))) {
        return false;
    }
    for (uint64_t i = 0; i < callee->count; i++) {
        ir_member passed = caller->members[i];
        ir_member taken = callee->members[i];
        if (!are_alike(context, passed.type, taken.type) ||
            (passed.offset ^ taken.offset) & CGEN_BY_ADDRESS) {
            return false;
        }
    }
    return true;
}

/* Finds the function at `address`, which the `define` callback may supply, also as an alias. */
static uint32_t find_callee(cgen_evaluator *evaluator, uint64_t address) {
    const cgen_module *module = evaluator->module;
    uint32_t symbol = eval_symbol_at(evaluator, address);
    if (!symbol || module->symbols.items[symbol].kind != IR_SYMBOL_FUNCTION) {
        return address ? eval_trap(evaluator, CGEN_EVAL_BAD_CALL,
                                   "call to 0x%" PRIx64 ", which is not a function", address)
                       : eval_trap(evaluator, CGEN_EVAL_NULL, "call through a null pointer");
    }
    for (uint32_t hops = 0; eval_request(evaluator, symbol); hops++) {
        const ir_symbol *found = &module->symbols.items[symbol];
        if (found->state != IR_ALIAS) {
            return eval_symbol_address(evaluator, symbol) ? symbol : 0;
        }
        if (found->size != 0 || hops == module->symbols.count ||
            module->symbols.items[found->target].kind != IR_SYMBOL_FUNCTION) {
            return eval_undefined(evaluator, symbol);
        }
        symbol = found->target;
    }
    return 0;
}

static bool call_external(cgen_evaluator *evaluator, const pending_call *call) {
    const cgen_context *context = evaluator->context;
    const ir_type *signature = ir_type_of(context, call->signature);
    const ir_type *result_type = ir_type_of(context, signature->element);
    const char *name = evaluator->module->symbols.items[call->symbol].name;
    if (!evaluator->options.call) {
        return eval_undefined(evaluator, call->symbol);
    }
    if (!eval_may_call_back(evaluator)) {
        return false;
    }
    cgen_eval_call request = {ir_symbol_handle(evaluator->module, call->symbol),
                              name ? name : "",
                              ir_type_handle(context, call->signature),
                              call->arguments,
                              (size_t)eval_parameter_words(context, signature, signature->count),
                              call->result,
                              (size_t)meaning_word_count(result_type)};
    convert_arguments(context, call, eval_extend_words);
    memset(request.result, 0, request.result_words * sizeof *request.result);
    fenv_t *host_floats = eval_before_callback(evaluator);
    bool agreed = evaluator->options.call(evaluator->options.user, evaluator, &request);
    if (!eval_after_callback(evaluator, host_floats, agreed)) {
        return false;
    }
    eval_trim_words(result_type, call->result);
    return agreed || eval_undefined(evaluator, call->symbol);
}

/* Pushes the callee's frame, or makes the whole call if the callee is external. */
static bool start_call(cgen_evaluator *evaluator, const pending_call *call) {
    const cgen_context *context = evaluator->context;
    const ir_symbol *callee = &evaluator->module->symbols.items[call->symbol];
    if (callee->state != IR_DEFINED) {
        return call_external(evaluator, call);
    }
    if (!can_call(context, ir_type_of(context, call->signature),
                  ir_type_of(context, callee->signature))) {
        return eval_trap(evaluator, CGEN_EVAL_BAD_CALL, "call as %s to \"%s\", which is %s",
                         ir_type_describe(context, call->signature).text,
                         ir_symbol_describe(evaluator->module, call->symbol).text,
                         ir_type_describe(context, callee->signature).text);
    }
    const eval_routine *routine = eval_routine_of(evaluator, call->symbol);
    eval_frame *frame = routine ? eval_push_frame(evaluator, routine) : NULL;
    return frame && bind_arguments(evaluator, frame, call);
}

static uint64_t *gather_arguments(cgen_evaluator *evaluator, const eval_frame *frame,
                                  const eval_site *site, uint64_t count) {
    if (count > evaluator->memory_left / sizeof(uint64_t) || count > EVAL_MAX_REGISTERS) {
        eval_over_memory_limit(evaluator);
        return NULL;
    }
    uint64_t *words = ARENA_ARRAY(&evaluator->stack, uint64_t, count);
    uint64_t *next = words;
    for (uint32_t i = 0; words && i < site->argument_count; i++) {
        eval_range argument = site->arguments[i];
        memcpy(next, frame->registers + argument.first, argument.count * sizeof *next);
        next += argument.count;
    }
    return words;
}

bool eval_call(cgen_evaluator *evaluator, eval_frame *frame) {
    const eval_step *step = frame->step;
    eval_site *site = &frame->routine->sites[step->c];
    uint64_t address = frame->registers[step->a];
    uint64_t no_result;
    pending_call call = {find_callee(evaluator, address),
                         ir_call_signature(&frame->routine->function->instructions[step->source]),
                         NULL, step->b ? frame->registers + step->result : &no_result};
    const ir_type *signature = ir_type_of(evaluator->context, call.signature);
    uint64_t count = eval_parameter_words(evaluator->context, signature, signature->count);
    arena_mark mark = arena_save(&evaluator->stack);
    call.arguments = call.symbol ? gather_arguments(evaluator, frame, site, count) : NULL;
    if (!call.arguments || !start_call(evaluator, &call)) {
        return false;
    }
    if (evaluator->frame == frame) {
        arena_restore(&evaluator->stack, mark);
        return true;
    }
    const eval_routine *routine = evaluator->frame->routine;
    evaluator->frame->mark = mark;
    if (!routine->has_memory_arguments && routine->parameter_words == count) {
        site->address = address;
        site->routine = routine;
    }
    return true;
}

/* Puts what a tail call passes by address out of the way of the frame's end, on the heap; or, if
 * `releases`, ends the life of those copies. */
static bool move_by_address(cgen_evaluator *evaluator, const pending_call *call, bool releases) {
    const ir_type *signature = ir_type_of(evaluator->context, call->signature);
    uint64_t *words = call->arguments;
    for (uint64_t i = 0; i < signature->count; i++) {
        ir_member parameter = signature->members[i];
        if (parameter.offset & CGEN_BY_ADDRESS &&
            !(releases ? eval_release(evaluator, *words)
                       : copy_parameter(evaluator, EVAL_HEAP, parameter, words))) {
            return false;
        }
        words +=
            meaning_word_count(ir_type_of(evaluator->context, eval_parameter_type(signature, i)));
    }
    return true;
}

static bool replace_frame(cgen_evaluator *evaluator, const pending_call *call) {
    bool returns_to_host = evaluator->frame->returns_to_host;
    if (!move_by_address(evaluator, call, false)) {
        return false;
    }
    eval_pop_frame(evaluator);
    if (!start_call(evaluator, call)) {
        return false;
    }
    evaluator->frame->returns_to_host = returns_to_host;
    return move_by_address(evaluator, call, true);
}

/* An external callee, or one of the wrong type, is left to the ordinary call. */
static bool can_replace(const cgen_evaluator *evaluator, const pending_call *call) {
    const cgen_context *context = evaluator->context;
    const ir_symbol *callee = &evaluator->module->symbols.items[call->symbol];
    const ir_type *used = ir_type_of(context, call->signature);
    const ir_type *actual = ir_type_of(context, callee->signature);
    return callee->state == IR_DEFINED && can_call(context, used, actual) &&
           are_alike(context, used->element, actual->element);
}

bool eval_tail_call(cgen_evaluator *evaluator, eval_frame *frame) {
    const eval_step *step = frame->step;
    pending_call call = {find_callee(evaluator, frame->registers[step->a]),
                         ir_call_signature(&frame->routine->function->instructions[step->source]),
                         NULL, NULL};
    if (!call.symbol) {
        return false;
    }
    if (!can_replace(evaluator, &call)) {
        bool is_called = eval_call(evaluator, frame);
        frame->step += is_called && evaluator->frame == frame;
        return is_called;
    }
    const ir_type *signature = ir_type_of(evaluator->context, call.signature);
    uint64_t count = eval_parameter_words(evaluator->context, signature, signature->count);
    const uint64_t *gathered =
        gather_arguments(evaluator, frame, &frame->routine->sites[step->c], count);
    size_t size = (size_t)count * sizeof *gathered;
    call.arguments = gathered ? heap_allocate(&evaluator->memory, size) : NULL;
    if (!call.arguments) {
        return false;
    }
    memcpy(call.arguments, gathered, size);
    bool is_replaced = eval_spend(evaluator, step[1].cost) && replace_frame(evaluator, &call);
    heap_free(&evaluator->memory, call.arguments);
    return is_replaced;
}

bool eval_call_from_host(cgen_evaluator *evaluator, uint64_t address, ir_type_id signature,
                         uint64_t *arguments, uint64_t *result) {
    const eval_frame *outer = evaluator->frame;
    pending_call call = {find_callee(evaluator, address), signature, arguments, result};
    convert_arguments(evaluator->context, &call, eval_trim_words);
    bool ok = call.symbol && start_call(evaluator, &call);
    if (ok && evaluator->frame != outer) {
        fenv_t host_floats;
        fegetenv(&host_floats);
        fesetenv(FE_DFL_ENV);
        evaluator->host_floats = &host_floats;
        ok = eval_run(evaluator, result);
        evaluator->host_floats = NULL;
        fesetenv(&host_floats);
    }
    while (evaluator->frame != outer) {
        eval_pop_frame(evaluator);
    }
    return ok;
}
