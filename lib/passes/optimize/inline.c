/* Which calls are inlined.
 *
 * A local function with one call is absorbed: its source goes into its caller, so that it is
 * optimized once. Any other callee has been optimized already, and is judged by its size then. */
#include "passes/optimize/passes.h"

/* Sizes are as in program_function. A limit is on what the caller grows by. */
enum {
    USUAL_LIMIT = 16,
    PREFERRED_LIMIT = 40,
    LOOP_FACTOR = 3,
    MANY_BLOCKS = 100,
    CALL_SIZE = 3,
    CONSTANT_ARGUMENT_GAIN = 3,
    SMALL_CALLER = 30,
    MAX_UNFOLDED_SIZE = 24,
    MAX_ABSORBED_SIZE = 1000,
    MAX_HOSTED_SIZE = 6000,
    MAX_ADDED_FRAME = 1024,
    /* A function may grow to GROWTH_FACTOR times its size and FREE_GROWTH more; by order of its
     * front end, up to MAX_SIZE. */
    GROWTH_FACTOR = 3,
    FREE_GROWTH = 600,
    MAX_SIZE = 100000
};

static bool fits_call(const program_function *callee, uint32_t call_word) {
    const ir_instruction call = {.c = call_word};
    return callee->can_be_inlined && ir_call_signature(&call) == callee->signature &&
           !(ir_call_flags(&call) & IR_CALL_TAIL);
}

bool inline_absorbs(const program *whole, uint32_t host, uint32_t caller, uint32_t callee) {
    const program_function *home = &whole->functions[host], *it = &whole->functions[callee];
    const ir_function *body = whole->functions[caller].body;
    if (body->flags & IR_HAS_RETURNS_TWICE || !fits_call(it, it->call_word) ||
        it->traits & (TRAIT_COLD | TRAIT_NO_RETURN)) {
        return false;
    }
    /* A small function with several callers is worth more for staying small. */
    uint32_t limit = home->references + home->is_root > 1 && home->size <= SMALL_CALLER
                         ? SMALL_CALLER
                         : MAX_ABSORBED_SIZE;
    return it->size <= limit && home->hosted_size + it->size <= MAX_HOSTED_SIZE &&
           home->hosted_frame + it->frame <= MAX_ADDED_FRAME;
}

static uint32_t gain_of(const graph *self, const ir_instruction *call) {
    ir_span arguments = graph_list(self, call);
    uint32_t gain = CALL_SIZE + arguments.count;
    for (uint32_t i = 0; i < arguments.count; i++) {
        gain += graph_opcode(self, arguments.items[i]) <= IR_SLOT ? CONSTANT_ARGUMENT_GAIN : 0;
    }
    return gain;
}

static bool is_worth_it(const graph *self, ir_ref call, uint32_t symbol) {
    const program_function *callee = program_function_of(self->program, symbol);
    const program_function *own = &self->program->functions[self->builder.symbol];
    const ir_symbol *symbols = self->builder.module->symbols.items;
    if (symbols[symbol].flags & CGEN_ALWAYS_INLINE) {
        return self->size + callee->size <= MAX_SIZE;
    }
    const graph_block *block = graph_block_at(self, graph_block_of(self, call));
    uint32_t limit = symbols[symbol].flags & CGEN_PREFER_INLINE ? PREFERRED_LIMIT : USUAL_LIMIT;
    if ((callee->traits | own->traits) & (TRAIT_COLD | TRAIT_NO_RETURN) ||
        graph_opcode(self, block->last) >= IR_UNREACHABLE ||
        self->size > (uint64_t)(own->size + own->hosted_size) * GROWTH_FACTOR + FREE_GROWTH) {
        limit = 0;
    }
    /* Few of the many ways round a large loop are taken often. */
    bool is_hot = block->loop_depth > (own->body->block_count > MANY_BLOCKS);
    limit = limit * (is_hot ? LOOP_FACTOR : 1) / optimize_thrift(self);
    return callee->size <= limit + gain_of(self, graph_at(self, call)) &&
           self->frame + callee->frame <= MAX_ADDED_FRAME;
}

/* A small function that calls itself saves half its calls by taking in its own source once. That
 * must not hold the only call of another. */
static bool unfolds(const graph *self, ir_ref call, ir_ref first_inlined) {
    const program_function *own = &self->program->functions[self->builder.symbol];
    return call < first_inlined && self->size <= GROWTH_FACTOR * own->size && !own->hosted_size &&
           !own->frame && own->size <= MAX_UNFOLDED_SIZE / optimize_thrift(self);
}

/* The last call comes first, so that what follows a call changes its block only once. */
void optimize_inline(graph *self) {
    ir_ref first_inlined = self->node_count;
    while (self->calls.count) {
        ir_ref call = self->calls.items[--self->calls.count];
        uint32_t symbol = ir_callee(self->builder.instructions.items, graph_at(self, call));
        const program_function *callee = program_function_of(self->program, symbol);
        if (!fits_call(callee, graph_at(self, call)->c) ||
            !graph_block_at(self, graph_block_of(self, call))->last) {
            continue;
        }
        bool is_source = symbol == self->builder.symbol
                             ? unfolds(self, call, first_inlined)
                             : callee->is_absorbed && self->size <= MAX_SIZE;
        if (is_source || (callee->is_optimized && is_worth_it(self, call, symbol))) {
            self->size += callee->size;
            self->frame += callee->frame;
            graph_inline(self, call, callee->body, is_source);
        }
    }
    self->needs &= ~(uint32_t)NEEDS_INLINING;
}
