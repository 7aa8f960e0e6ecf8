/* Workers lower, select and allocate. Encoding depends on where earlier functions went, so it
 * happens in order; it is a small part of the work. */
#include "driver/parallel.h"

#include "passes/crew.h"

typedef struct function_job {
    uint32_t symbol;
    prepared_function *prepared; /* from a worker, in `storage`; NULL if it was redone */
    ir_function *lowered;        /* a heap block that it refers to, or NULL */
    arena storage;
} function_job;

typedef struct batch {
    pass_manager *passes;
    codegen *generator;
    module_layout *layout;
    function_job *jobs;
    arena_mark scratch; /* before the function that is being redone */
} batch;

static void drop(const heap *memory, function_job *job) {
    job->storage.memory = memory;
    arena_free(&job->storage);
    heap_free(memory, job->lowered);
    *job = (function_job){.symbol = job->symbol};
}

static bool select_job(pass_manager *passes, codegen *generator, const function_job *job) {
    const ir_function *legal = pass_manager_run(passes, pass_manager_body(passes, job->symbol));
    return legal && codegen_select(generator, legal);
}

static bool attempt(void *user, crew_worker *worker, uint32_t index) {
    const batch *work = user;
    function_job *job = &work->jobs[index];
    cgen_context *context = &worker->context;
    if (!worker->tools) {
        worker->tools = codegen_new_like(work->generator, &worker->module);
    }
    arena_mark mark = arena_save(&context->scratch);
    job->storage.memory = &context->memory;
    if (worker->tools && select_job(&worker->passes, worker->tools, job)) {
        const prepared_function *prepared = codegen_prepare(worker->tools);
        job->prepared = prepared ? codegen_keep(prepared, &job->storage) : NULL;
    }
    job->lowered = worker->passes.latest;
    worker->passes.latest = NULL;
    arena_restore(&context->scratch, mark);
    if (!job->prepared || ir_failed(context)) {
        drop(&context->memory, job);
    }
    return job->prepared != NULL;
}

/* Only the steps up to selection add anything; the rest can wait for the workers to go on. */
static bool redo(void *user, uint32_t index) {
    batch *work = user;
    work->scratch = arena_save(&work->passes->module->context->scratch);
    return select_job(work->passes, work->generator, &work->jobs[index]);
}

static bool finish(void *user, uint32_t index) {
    const batch *work = user;
    function_job *job = &work->jobs[index];
    cgen_context *context = work->passes->module->context;
    arena_mark mark = job->prepared ? arena_save(&context->scratch) : work->scratch;
    const prepared_function *prepared =
        job->prepared ? job->prepared : codegen_prepare(work->generator);
    uint32_t section = prepared ? module_layout_section(work->layout, job->symbol) : CODE_NONE;
    bool succeeded = section != CODE_NONE && codegen_emit(work->generator, prepared, section);
    arena_restore(&context->scratch, mark);
    drop(&context->memory, job);
    pass_manager_release(work->passes, job->symbol);
    return succeeded;
}

static void free_tools(crew_worker *worker) {
    codegen_free(worker->tools);
}

static bool compile_range(batch *work, uint32_t first, uint32_t end) {
    cgen_context *context = work->passes->module->context;
    work->jobs = ARENA_ARRAY(&context->scratch, function_job, end - first);
    uint32_t *weights = ARENA_ARRAY(&context->scratch, uint32_t, end - first);
    if (!work->jobs || !weights) {
        return false;
    }
    crew_task task = {.user = work,
                      .weights = weights,
                      .attempt = attempt,
                      .redo = redo,
                      .finish = finish,
                      .free_tools = free_tools};
    for (uint32_t symbol = first; symbol < end; symbol++) {
        const ir_function *body = pass_manager_body(work->passes, symbol);
        if (body) {
            work->jobs[task.count] = (function_job){.symbol = symbol};
            weights[task.count++] = body->instruction_count;
        }
    }
    bool succeeded = crew_run(work->passes, &task);
    for (uint32_t i = 0; i < task.count; i++) {
        drop(&context->memory, &work->jobs[i]);
    }
    return succeeded;
}

bool compile_in_parallel(pass_manager *passes, codegen *generator, module_layout *layout) {
    const cgen_module *module = passes->module;
    batch work = {.passes = passes, .generator = generator, .layout = layout};
    arena_mark mark = arena_save(&module->context->scratch);
    bool succeeded = pass_manager_optimize(passes);
    for (uint32_t first = 1, end; succeeded && first < module->symbols.count; first = end) {
        end = module->symbols.count;
        succeeded = compile_range(&work, first, end);
    }
    arena_restore(&module->context->scratch, mark);
    return succeeded;
}
