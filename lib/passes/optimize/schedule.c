/* Optimizes a module: gives its functions their turns, takes those on one thread or several, and
 * finds the functions that are still needed afterwards. */
#include "passes/crew.h"
#include "passes/optimize/passes.h"

enum {
    /* Callers gain next to nothing from the result of a larger function, so they need not wait. */
    MAX_AWAITED_SIZE = 1500
};

static const uint32_t LAST_TURN = UINT32_MAX - 1;

typedef struct visit {
    uint32_t symbol, host;
    ir_ref leaf; /* the last one that was followed */
} visit;

/* A function that another refers to. Need 0 is none. */
typedef struct need {
    uint32_t symbol, next;
} need;

typedef struct schedule {
    program whole;
    graph own;
    visit *stack;
    uint32_t *turns, *weights; /* by turn: the function, and its size */
    uint32_t turn_count;
    uint32_t *first_needs; /* by host; NULL for one thread */
    VECTOR(need) needs;
} schedule;

typedef struct worker_tools {
    program whole;
    graph own;
} worker_tools;

/* False if there is an error, or the turn came too early. */
static bool optimize(program *whole, graph *self, uint32_t symbol) {
    const program_function *source = &whole->functions[symbol];
    program_function result = *source;
    whole->is_too_early = false;
    /* A second return would find values where the first one left none. */
    ir_function *body = source->body->flags & IR_HAS_RETURNS_TWICE
                            ? NULL
                            : optimize_function(whole, self, source->body);
    result.is_optimized = true;
    result.is_absorbed = result.can_be_inlined = false;
    if (body) {
        result.body = body;
        program_measure(whole, symbol, &result);
    }
    if (whole->is_too_early || ir_failed(self->context)) {
        heap_free(&self->context->memory, body);
        return false;
    }
    whole->results[symbol].function = result;
    atomic_store_explicit(&whole->results[symbol].is_made, true, memory_order_release);
    return true;
}

static bool is_made(const program *whole, uint32_t symbol) {
    return atomic_load_explicit(&whole->results[symbol].is_made, memory_order_acquire);
}

static const ir_function *latest_body(const program *whole, uint32_t symbol) {
    return is_made(whole, symbol) ? whole->results[symbol].function.body
                                  : whole->functions[symbol].body;
}

/* The next function that the visited one refers to, or 0. */
static uint32_t next_reference(const program *whole, visit *at) {
    const ir_function *body = latest_body(whole, at->symbol);
    while (body->instructions[++at->leaf].opcode <= IR_VARIABLE) {
        const ir_instruction *leaf = &body->instructions[at->leaf];
        if (leaf->opcode == IR_SYMBOL && whole->functions[leaf->a].body &&
            body->use_counts[at->leaf]) {
            return leaf->a;
        }
    }
    return 0;
}

static visit enter(program *whole, const visit *from, uint32_t symbol) {
    program_function *it = &whole->functions[symbol], *host = &whole->functions[from->host];
    it->is_reached = true;
    it->is_absorbed = it->references == 1 && !it->is_root && it->call_word &&
                      pass_is_on(whole->manager, PASS_INLINE) &&
                      inline_absorbs(whole, from->host, from->symbol, symbol);
    if (it->is_absorbed) {
        host->hosted_size += it->size;
        host->hosted_frame += it->frame;
    }
    return (visit){symbol, it->is_absorbed ? from->host : symbol, 0};
}

static void give_turn(schedule *work, uint32_t symbol) {
    program_function *it = &work->whole.functions[symbol];
    uint32_t size = it->size + it->hosted_size;
    bool is_awaited = size <= MAX_AWAITED_SIZE ||
                      (work->whole.module->symbols.items[symbol].flags & CGEN_ALWAYS_INLINE);
    work->turns[work->turn_count] = symbol;
    work->weights[work->turn_count++] = size;
    it->shown_from = is_awaited ? work->turn_count : LAST_TURN;
}

static bool note_need(schedule *work, uint32_t host, uint32_t symbol) {
    if (!work->first_needs) {
        return true;
    }
    need item = {symbol, work->first_needs[host]};
    work->first_needs[host] = work->needs.count;
    return VECTOR_PUSH(&work->whole.module->context->memory, &work->needs, item);
}

static bool plan_from(schedule *work, uint32_t root) {
    program *whole = &work->whole;
    uint32_t height = 1;
    whole->functions[root].is_reached = true;
    work->stack[0] = (visit){root, root, 0};
    while (height) {
        visit *top = &work->stack[height - 1];
        uint32_t next = next_reference(whole, top);
        if (!next) {
            height--;
            if (top->host == top->symbol) {
                give_turn(work, top->symbol);
            }
        } else if (!note_need(work, top->host, next)) {
            return false;
        } else if (!whole->functions[next].is_reached) {
            work->stack[height++] = enter(whole, top, next);
        }
    }
    return true;
}

/* A function that was to be absorbed, but is still called, is optimized now. */
static bool keep_from(schedule *work, uint32_t root) {
    program *whole = &work->whole;
    uint32_t height = 0;
    for (uint32_t next = root; next || height;) {
        if (next && !whole->functions[next].is_reached) {
            if (!is_made(whole, next) && !optimize(whole, &work->own, next)) {
                return false;
            }
            whole->functions[next].is_reached = true;
            whole->functions[next].shown_from = LAST_TURN;
            work->stack[height++] = (visit){next, next, 0};
        }
        next = next_reference(whole, &work->stack[height - 1]);
        height -= next == 0;
    }
    return true;
}

static bool search(schedule *work, bool (*from)(schedule *work, uint32_t root)) {
    uint32_t count = work->whole.module->symbols.count;
    for (uint32_t i = 1; i < count; i++) {
        work->whole.functions[i].is_reached = false;
    }
    for (uint32_t i = 1; i < count; i++) {
        const program_function *it = &work->whole.functions[i];
        if (it->body && it->is_root && !it->is_reached && !from(work, i)) {
            return false;
        }
    }
    return true;
}

static bool take_turn(void *user, uint32_t turn) {
    schedule *work = user;
    const program_function *functions = work->whole.functions;
    if (turn + 2 < work->turn_count) {
        pass_prefetch(functions[work->turns[turn + 1]].body, functions[work->turns[turn + 2]].body);
    }
    work->whole.turn = turn;
    return optimize(&work->whole, &work->own, work->turns[turn]);
}

/* Only as far as the sources tell: inlining can bring in calls of other functions. */
static bool is_ready(void *user, uint32_t turn) {
    const schedule *work = user;
    uint32_t *first = &work->first_needs[work->turns[turn]];
    for (; *first; *first = work->needs.items[*first].next) {
        uint32_t symbol = work->needs.items[*first].symbol;
        if (work->whole.functions[symbol].shown_from - 1 < turn && !is_made(&work->whole, symbol)) {
            return false;
        }
    }
    return true;
}

static bool attempt(void *user, crew_worker *worker, uint32_t turn) {
    const schedule *work = user;
    if (!worker->tools) {
        worker->tools = heap_allocate_zeroed(&worker->context.memory, sizeof(worker_tools));
    }
    worker_tools *tools = worker->tools;
    if (!tools) {
        return false;
    }
    tools->whole = (program){&worker->passes,
                             &worker->module,
                             work->whole.functions,
                             work->whole.results,
                             work->whole.natures,
                             turn,
                             false};
    tools->own.context = &worker->context;
    tools->own.program = &tools->whole;
    return optimize(&tools->whole, &tools->own, work->turns[turn]);
}

static void free_tools(crew_worker *worker) {
    worker_tools *tools = worker->tools;
    graph_free(&tools->own);
    heap_free(&worker->context.memory, tools);
}

static bool take_turns(schedule *work) {
    if (work->first_needs) {
        crew_task task = {.user = work,
                          .count = work->turn_count,
                          .weights = work->weights,
                          .is_ready = is_ready,
                          .attempt = attempt,
                          .redo = take_turn,
                          .free_tools = free_tools};
        return crew_run(work->whole.manager, &task);
    }
    uint32_t turn = 0;
    while (turn < work->turn_count && take_turn(work, turn)) {
        turn++;
    }
    return turn == work->turn_count;
}

/* Hands the bodies that are needed to the manager, and frees the others. */
static void hand_over(const program *whole) {
    for (uint32_t i = 1; i < whole->module->symbols.count; i++) {
        whole->manager->bodies[i] = latest_body(whole, i);
        if (!whole->functions[i].is_reached) {
            pass_manager_release(whole->manager, i);
        }
    }
}

bool pass_optimize_module(pass_manager *manager) {
    cgen_module *module = manager->module;
    cgen_context *context = module->context;
    arena *scratch = &context->scratch;
    arena_mark mark = arena_save(scratch);
    uint32_t count = module->symbols.count;
    schedule work = {.whole = {.manager = manager,
                               .module = module,
                               .functions = ARENA_ZEROED(scratch, program_function, count),
                               .results = ARENA_ZEROED(scratch, program_result, count),
                               .natures = ARENA_ARRAY(scratch, program_nature, IR_OPCODE_COUNT)},
                     .own = {.context = context, .program = &work.whole},
                     .stack = ARENA_ARRAY(scratch, visit, count),
                     .turns = ARENA_ARRAY(scratch, uint32_t, count),
                     .weights = ARENA_ARRAY(scratch, uint32_t, count)};
    /* With debug information, each inlined call adds to the module's scopes. */
    if (crew_is_wanted(manager) && !module->debug &&
        VECTOR_PUSH(&context->memory, &work.needs, (need){0})) {
        work.first_needs = ARENA_ZEROED(scratch, uint32_t, count);
    }
    if (!ir_failed(context)) {
        program_survey(&work.whole);
        if (search(&work, plan_from) && take_turns(&work)) {
            work.whole.turn = LAST_TURN;
            search(&work, keep_from);
        }
        graph_free(&work.own);
        hand_over(&work.whole);
    }
    heap_free(&context->memory, work.needs.items);
    arena_restore(scratch, mark);
    return !ir_failed(context);
}
