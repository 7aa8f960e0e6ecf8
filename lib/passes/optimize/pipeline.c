/* The order of the optimizer's passes within one function. */
#include "passes/optimize/passes.h"

enum {
    MAX_PROMOTIONS = 3,
    MAX_INLINING_ROUNDS = 4,
    MAX_UNROLLED_DEPTH = 3
};

static graph_pass *const passes[] = {[PASS_INLINE] = optimize_inline,
                                     [PASS_PROMOTE] = optimize_promote,
                                     [PASS_SIMPLIFY] = optimize_simplify,
                                     [PASS_THREAD] = optimize_thread,
                                     [PASS_IF_CONVERT] = optimize_if_convert,
                                     [PASS_ROTATE] = optimize_rotate,
                                     [PASS_UNROLL] = optimize_unroll,
                                     [PASS_HOIST] = optimize_hoist,
                                     [PASS_INDUCTION] = optimize_induction,
                                     [PASS_IDIOMS] = optimize_idioms,
                                     [PASS_DEAD_STORES] = optimize_dead_stores,
                                     [PASS_SIBLING_CALLS] = optimize_sibling_calls,
                                     [PASS_PLACE] = optimize_place};

static void run(graph *self, pass_row_index row) {
    pass_manager *manager = self->program->manager;
    if (!pass_is_on(manager, row)) {
        return;
    }
    arena_mark mark = arena_save(&self->context->scratch);
    uint64_t began = pass_begin(manager);
    passes[row](self);
    pass_count_time(manager, row, began);
    if (pass_is_watched(manager)) {
        ir_function *function = graph_show(self);
        bool is_sound = function && pass_show(manager, row, function);
        heap_free(&self->context->memory, function);
        graph_require(self, is_sound);
    }
    arena_restore(&self->context->scratch, mark);
}

static void run_if(graph *self, uint32_t need, pass_row_index row) {
    if (self->needs & need) {
        self->needs &= ~need;
        run(self, row);
    }
}

/* Simplifying can turn a call through a pointer into one that can be inlined. */
static void settle(graph *self) {
    uint32_t round = 0;
    do {
        run_if(self, NEEDS_INLINING, PASS_INLINE);
        for (uint32_t i = 0; i < MAX_PROMOTIONS; i++) {
            run_if(self, NEEDS_PROMOTION, PASS_PROMOTE);
        }
        for (uint32_t block = 0; self->needs & NEEDS_SIMPLIFYING && block < self->blocks.count;
             block++) {
            graph_block_at(self, block)->is_settled = false;
        }
        run_if(self, NEEDS_SIMPLIFYING | NEEDS_TOUCHING_UP, PASS_SIMPLIFY);
    } while (self->needs & (NEEDS_INLINING | NEEDS_PROMOTION) && ++round < MAX_INLINING_ROUNDS);
    self->calls.count = 0;
}

static void improve_loops(graph *self) {
    self->keeps_preheaders = true;
    run(self, PASS_ROTATE);
    for (uint32_t depth = 0; depth < MAX_UNROLLED_DEPTH; depth++) {
        uint32_t before = self->size;
        run(self, PASS_UNROLL);
        if (self->size == before) {
            break;
        }
        settle(self);
        run(self, PASS_THREAD);
    }
    run(self, PASS_HOIST);
    run(self, PASS_INDUCTION);
    run(self, PASS_IDIOMS);
    self->keeps_preheaders = false;
    self->needs |= NEEDS_PRUNING;
}

static void improve(graph *self) {
    settle(self);
    if (self->blocks.count > 1) {
        run(self, PASS_THREAD);
        run(self, PASS_IF_CONVERT);
        if (self->has_loops) {
            improve_loops(self);
        }
        settle(self);
    }
    graph_prune(self);
    run(self, PASS_DEAD_STORES);
    run(self, PASS_SIBLING_CALLS);
    run(self, PASS_PLACE);
}

static NEVER_INLINE ir_function *try_function(graph *self, const ir_function *source) {
    if (setjmp(self->escape)) {
        return NULL;
    }
    graph_import(self, source);
    improve(self);
    return graph_export(self);
}

ir_function *optimize_function(program *whole, graph *self, const ir_function *source) {
    if (!graph_open(self, whole->module, source->symbol, source->signature)) {
        return NULL;
    }
    arena_mark mark = arena_save(&self->context->scratch);
    ir_function *result = try_function(self, source);
    graph_close(self);
    arena_restore(&self->context->scratch, mark);
    return result;
}
