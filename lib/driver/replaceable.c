/* A replaceable function is a small unit, built from its signature so that it needs no code of any
 * target's own:
 *
 *     name(arguments)  { tail call state.target(arguments) }
 *     first(arguments) { tail call resolve(&state)(arguments) }
 *
 * The state is the unit's data, and so lasts as long as anything imports the function. */
#include "ir/handle.h"
#include "support/options.h"

#include <cgen/cgen.h>

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct cgen_replaceable {
    _Atomic cgen_function target;
    cgen_function entry, first, fallback;
    cgen_replaceable_callback compile;
    void *user;
    cgen_unit *unit;
    /* The process that is running `compile`, or 0. In the child of a fork, nobody is. */
    atomic_int compiler;
};

static void lock_compiler(cgen_replaceable *state) {
    int self = getpid();
    while (atomic_exchange(&state->compiler, self) == self) {
        syscall(SYS_futex, &state->compiler, FUTEX_WAIT_PRIVATE, self, NULL);
    }
}

static void unlock_compiler(cgen_replaceable *state) {
    state->compiler = 0;
    syscall(SYS_futex, &state->compiler, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* NULL if there is nothing to call. A function that was set meanwhile wins. */
static cgen_function resolve(cgen_replaceable *state) {
    int saved_errno = errno;
    lock_compiler(state);
    cgen_function target = state->target;
    if (target == state->first) {
        cgen_function made = state->compile ? state->compile(state->user, state) : NULL;
        if (made && atomic_compare_exchange_strong(&state->target, &target, made)) {
            target = made;
        } else if (!made) {
            target = state->target;
        }
    }
    unlock_compiler(state);
    errno = saved_errno;
    return target == state->first ? state->fallback : target;
}

static void end_with_tail_call(cgen_builder *builder, cgen_type signature, cgen_value callee) {
    cgen_context *context = cgen_builder_context(builder);
    size_t count = (size_t)cgen_type_count(context, signature);
    cgen_value *arguments =
        context ? heap_allocate(&context->memory, count * sizeof *arguments) : NULL;
    for (size_t i = 0; arguments && i < count; i++) {
        arguments[i] = cgen_param(builder, i);
    }
    cgen_call_indirect(builder, signature, callee, arguments, count, CGEN_TAIL_CALL);
    cgen_function_end(builder);
    if (arguments) {
        heap_free(&context->memory, arguments);
    }
}

static void build_first(cgen_module *module, cgen_symbol first, cgen_type signature,
                        cgen_symbol state) {
    cgen_context *context = cgen_module_context(module);
    cgen_type pointer = cgen_ptr(context);
    cgen_builder *builder = cgen_function_begin(module, first);
    const uint64_t resolver = (uintptr_t)resolve;
    cgen_value argument = cgen_address(builder, state);
    cgen_value callee = cgen_call_indirect(
        builder, cgen_signature(context, pointer, &pointer, 1, 0),
        cgen_const_bytes(builder, pointer, &resolver, sizeof(void *)), &argument, 1, 0);
    cgen_trap_if(builder,
                 cgen_compare(builder, CGEN_EQ, callee, cgen_const_zero(builder, pointer)));
    end_with_tail_call(builder, signature, callee);
}

/* The state's name only has to differ from the function's. */
static const char *state_name(const char *name) {
    return name && strcmp(name, "state") == 0 ? "state." : "state";
}

static cgen_code *compile_unit(cgen_context *context, const char *name, cgen_type signature,
                               const cgen_replaceable_options *options) {
    cgen_module *module = cgen_module_new(context, "replaceable");
    cgen_symbol entry = cgen_declare_function(module, name, signature, name ? CGEN_EXPORT : 0);
    cgen_symbol first = cgen_declare_function(module, NULL, signature, 0);
    cgen_symbol state = cgen_declare_data(module, state_name(name), 0);
    cgen_replaceable image;
    memset(&image, 0, sizeof image);
    image.target = image.fallback = options->function;
    image.compile = options->compile;
    image.user = options->user;
    bool starts_lazy = options->compile || !options->function;
    if (starts_lazy) {
        image.target = NULL;
    }
    cgen_define_data(module, state, &image, sizeof image);
    cgen_data_pointer(module, state, offsetof(cgen_replaceable, entry), entry, 0);
    cgen_data_pointer(module, state, offsetof(cgen_replaceable, first), first, 0);
    if (starts_lazy) {
        cgen_data_pointer(module, state, offsetof(cgen_replaceable, target), first, 0);
    }
    cgen_builder *builder = cgen_function_begin(module, entry);
    end_with_tail_call(builder, signature,
                       cgen_atomic_load(builder, cgen_ptr(context), cgen_address(builder, state),
                                        CGEN_ACQUIRE, 0));
    build_first(module, first, signature, state);
    cgen_code *code = cgen_compile(module, NULL);
    cgen_module_free(module);
    return code;
}

static bool check_arguments(const cgen_jit *jit, cgen_context *context, cgen_type signature,
                            const char *call) {
    ir_type_id type;
    if (!ir_check_type(context, call, signature, &type)) {
        return false;
    }
    const ir_type *layout = ir_type_of(context, type);
    const char *fault = !jit                                  ? "the JIT is NULL"
                        : layout->kind != CGEN_KIND_SIGNATURE ? "the type is not a signature"
                        : layout->flags & CGEN_VARIADIC       ? "the signature is variadic"
                                                              : NULL;
    return !fault || error_set(&context->error, CGEN_ERROR_ARGUMENT, "%s: %s", call, fault);
}

cgen_replaceable *cgen_replaceable_new(cgen_jit *jit, cgen_context *context, const char *name,
                                       cgen_type signature,
                                       const cgen_replaceable_options *options) {
    cgen_replaceable_options chosen;
    if (!ir_context_is_ready(context) || !check_arguments(jit, context, signature, __func__) ||
        !options_read(&chosen, sizeof chosen, options, &context->error, __func__) ||
        !ir_check_flags(context, __func__, chosen.flags, 0)) {
        return NULL;
    }
    cgen_code *code = compile_unit(context, name, signature, &chosen);
    const cgen_jit_load_options publish = {.size = sizeof publish, .flags = CGEN_JIT_LOAD_PUBLISH};
    cgen_unit *unit = code ? cgen_jit_load(jit, code, &publish, &context->error) : NULL;
    cgen_code_free(code);
    cgen_replaceable *state = cgen_unit_data(unit, state_name(name));
    if (state) {
        state->unit = unit;
    }
    return state;
}

cgen_function cgen_replaceable_function(const cgen_replaceable *replaceable) {
    return replaceable ? replaceable->entry : NULL;
}

cgen_function cgen_replaceable_set(cgen_replaceable *replaceable, cgen_function function) {
    if (!replaceable) {
        return NULL;
    }
    cgen_function old =
        atomic_exchange(&replaceable->target, function ? function : replaceable->first);
    return old == replaceable->first ? NULL : old;
}

void cgen_replaceable_free(cgen_replaceable *replaceable) {
    cgen_unit_free(replaceable ? replaceable->unit : NULL);
}
