/* A context's life. One whose set-up failed has no registry entry, and keeps its error for good,
 * so no other code ever sees a context without a target. */
#include "ir/builder.h"
#include "ir/handle.h"
#include "support/options.h"
#include "targets/back_end.h"

#define QUOTE(number) #number
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *cgen_version(void) {
    return VERSION_TEXT(CGEN_VERSION_MAJOR, CGEN_VERSION_MINOR, CGEN_VERSION_PATCH);
}

static void set_target(cgen_context *context, const char *target, const cgen_back_end *added) {
    target_choice choice;
    if (!target_parse(target ? target : "", added, &choice, &context->error) ||
        (choice.entry->describe &&
         !choice.entry->describe(choice.features, &context->target, &context->error)) ||
        (choice.back_end &&
         !choice.back_end->describe(choice, &context->target, &context->error))) {
        return;
    }
    context->target_name = target_spell(choice, &context->storage);
    if (context->target_name && ir_types_start(context)) {
        context->registry_entry = choice.entry;
        context->back_end = choice.back_end;
        context->features = choice.features;
        context->kept_storage = arena_save(&context->storage);
    }
}

cgen_context *cgen_context_new(const char *target, const cgen_context_options *options) {
    cgen_context_options chosen;
    cgen_error refusal;
    error_clear(&refusal);
    bool has_options = options_read(&chosen, sizeof chosen, options, &refusal, __func__);
    heap memory = heap_make(&chosen.allocator, NULL);
    cgen_context *context = heap_allocate_zeroed(&memory, sizeof *context);
    if (!context) {
        return NULL;
    }
    context->memory = heap_make(&chosen.allocator, &context->error);
    context->scratch.memory = context->storage.memory = &context->memory;
    ir_seed_stamps(context);
    if (has_options) {
        set_target(context, target, chosen.back_end);
    } else {
        context->error = refusal;
    }
    if (context->error.code == CGEN_ERROR_MEMORY) {
        cgen_context_free(context);
        return NULL;
    }
    return context;
}

/* Frees all of them or none. */
static bool free_modules(cgen_context *context, const char *call) {
    for (const cgen_module *module = context->modules; module; module = module->next) {
        if (!ir_module_may_be_freed(module, call)) {
            return false;
        }
    }
    while (context->modules) {
        cgen_module_free(context->modules);
    }
    return true;
}

void cgen_context_free(cgen_context *context) {
    if (!context || !free_modules(context, __func__)) {
        return;
    }
    ir_builder_free_pool(context);
    heap memory = context->memory;
    string_table_free(&memory, &context->type_table);
    heap_free(&memory, (void *)context->types.items);
    heap_free(&memory, context->passes);
    arena_free(&context->scratch);
    arena_free(&context->storage);
    heap_free(&memory, context);
}

void cgen_context_reset(cgen_context *context) {
    if (!context || !context->registry_entry || !free_modules(context, __func__)) {
        return;
    }
    ir_types_reset(context);
    arena_restore(&context->storage, context->kept_storage);
    cgen_context_clear_error(context);
}

const cgen_error *cgen_context_error(const cgen_context *context) {
    static const cgen_error no_context = {CGEN_ERROR_MEMORY, "out of memory: the context is NULL"};
    return context ? &context->error : &no_context;
}

void cgen_context_clear_error(cgen_context *context) {
    if (context && context->registry_entry && ir_failed(context)) {
        error_clear(&context->error);
        context->error_epoch++;
    }
}

const char *cgen_context_target(const cgen_context *context) {
    return context ? context->target_name : NULL;
}
