/* cgen_compile(): checks the module, runs the passes on each function, and hands the result to a
 * back end. Whatever the compilation adds to the module is taken away again. */
#include "codegen/codegen.h"
#include "codegen/machine.h"
#include "codegen/module_layout.h"
#include "driver/parallel.h"
#include "passes/crew.h"
#include "support/options.h"
#include "targets/back_end.h"

/* Takes one function as legal IR. False with an error on failure. */
typedef bool back_end_function(void *back_end, const ir_function *function);

/* The part that every back end shares. Passes may add functions, which the loop then reaches. */
static bool compile_functions(pass_manager *passes, back_end_function *generate, void *back_end) {
    const cgen_module *module = passes->module;
    if (!pass_manager_optimize(passes)) {
        return false;
    }
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const ir_function *body = pass_manager_body(passes, i);
        if (i + 2 < module->symbols.count) {
            pass_prefetch(pass_manager_body(passes, i + 1), pass_manager_body(passes, i + 2));
        }
        if (!body) {
            continue;
        }
        const ir_function *legal = pass_manager_run(passes, body);
        if (!legal) {
            return false;
        }
        uint64_t began = pass_begin(passes);
        if (!generate(back_end, legal)) {
            return false;
        }
        pass_codegen_end(passes, legal, began);
        if (passes->bodies) {
            pass_manager_release(passes, i);
        }
    }
    return true;
}

typedef struct machine_back_end {
    code_builder code;
    module_layout layout;
    codegen *generator;
} machine_back_end;

static bool generate_machine_code(void *back_end, const ir_function *function) {
    machine_back_end *state = back_end;
    uint32_t section = module_layout_section(&state->layout, function->symbol);
    return section != CODE_NONE && codegen_function(state->generator, function, section);
}

static cgen_code *compile_for_machine(pass_manager *passes, bool makes_far_calls) {
    cgen_module *module = passes->module;
    const cgen_context *context = module->context;
    const target_entry *entry = context->registry_entry;
    const code_target target = {entry->name, entry->format, context->features, entry->detect_host};
    passes->index_scales = entry->machine->index_scales | entry->machine->matched_scales;
    passes->has_long_constants = entry->machine->has_long_constants;
    passes->sign_extends_u32 = entry->machine->sign_extends_u32;
    machine_back_end state;
    cgen_code *code = NULL;
    code_builder_start(&state.code, &context->memory, &target);
    if (!(passes->options->flags & CGEN_COMPILE_NO_UNWIND_TABLES)) {
        state.code.unwinding = (code_unwinding)entry->unwinding;
    }
    state.code.is_debugged = module->debug != NULL;
    dwarf_writer *dwarf = module->debug ? dwarf_new(module, &state.code) : NULL;
    state.generator = module_layout_start(&state.layout, module, &state.code) && !ir_failed(context)
                          ? codegen_new(module, entry->machine, passes->options, &state.code, dwarf)
                          : NULL;
    if (state.generator) {
        if (makes_far_calls) {
            codegen_make_far_calls(state.generator);
        }
        bool has_functions = crew_is_wanted(passes)
                                 ? compile_in_parallel(passes, state.generator, &state.layout)
                                 : compile_functions(passes, generate_machine_code, &state);
        /* Freed first, so that the data can reuse its memory. */
        codegen_free(state.generator);
        if (has_functions && module_layout_finish(&state.layout)) {
            if (dwarf) {
                dwarf_finish(dwarf);
            }
            code = code_finish(&state.code);
        }
    }
    if (dwarf) {
        dwarf_free(dwarf);
    }
    module_layout_end(&state.layout);
    code_builder_end(&state.code);
    return code;
}

static bool hand_over(void *back_end, const ir_function *function) {
    back_end_job *job = back_end;
    back_end_note_function(job, function);
    job->module->context->back_end->add_function(job, function);
    return !ir_failed(job->module->context);
}

static cgen_code *compile_for_back_end(pass_manager *passes, const cgen_compile_options *options) {
    const cgen_context *context = passes->module->context;
    const cgen_back_end *back_end = context->back_end;
    back_end_job job = {
        .module = passes->module, .options = options, .storage.memory = &context->memory};
    code_builder_start(&job.code, &context->memory, &(code_target){.name = back_end->name});
    passes->index_scales = 1 | 2 | 4 | 8;
    job.state = arena_allocate_zeroed(&job.storage, back_end->state_size);
    cgen_code *code = NULL;
    if (job.state && back_end_place_symbols(&job)) {
        back_end->begin(&job);
        if (!ir_failed(context) && compile_functions(passes, hand_over, &job) &&
            back_end_check_labels(&job)) {
            back_end->finish(&job);
            code = code_finish(&job.code);
        }
        back_end->end(&job);
    }
    code_builder_end(&job.code);
    arena_free(&job.storage);
    return code;
}

static bool read_options(cgen_compile_options *chosen, const cgen_compile_options *options,
                         cgen_error *error) {
    if (!options_read(chosen, sizeof *chosen, options, error, "cgen_compile") ||
        !code_check_flags(chosen->flags,
                          CGEN_COMPILE_CHECK | CGEN_COMPILE_TIME | CGEN_COMPILE_NO_UNWIND_TABLES |
                              CGEN_COMPILE_FRAME_POINTERS,
                          "cgen_compile", error)) {
        return false;
    }
    if (chosen->level != 0 && chosen->level != 2) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "cgen_compile: the level is %llu, not 0 or 2",
                         (unsigned long long)chosen->level);
    }
    return true;
}

static cgen_code *compile(cgen_module *module, const cgen_compile_options *options,
                          bool makes_far_calls) {
    ir_module_mark mark = ir_module_save(module);
    pass_manager passes;
    const cgen_back_end *back_end = module->context->back_end;
    cgen_compile_options for_passes = *options;
    for_passes.level = back_end && back_end->optimizes ? 0 : options->level;
    cgen_code *code = NULL;
    if (pass_manager_start(&passes, module, &for_passes)) {
        code = back_end ? compile_for_back_end(&passes, options)
                        : compile_for_machine(&passes, makes_far_calls);
    }
    pass_manager_end(&passes);
    ir_module_truncate(module, mark);
    return code;
}

static bool needs_far_calls(const cgen_context *context, const cgen_code *code) {
    uint32_t reach = context->back_end ? 0 : context->registry_entry->machine->call_reach;
    uint64_t size = 0;
    cgen_section_info section = {.size = sizeof section};
    for (size_t i = 0; reach && cgen_code_section(code, i, &section); i++) {
        bool is_code = section.kind == CGEN_SECTION_CODE || section.kind == CGEN_SECTION_STUBS;
        size += is_code ? align_up(section.length, section.alignment) : 0;
    }
    return size > reach;
}

cgen_code *cgen_compile(cgen_module *module, const cgen_compile_options *options) {
    cgen_compile_options chosen;
    if (!ir_module_may_change(module, __func__) ||
        !read_options(&chosen, options, &module->context->error) || !module_layout_check(module)) {
        return NULL;
    }
    cgen_code *code = compile(module, &chosen, false);
    if (code && needs_far_calls(module->context, code)) {
        cgen_code_free(code);
        code = compile(module, &chosen, true);
    }
    return code;
}
