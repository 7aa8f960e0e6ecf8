/* Turns a loop that only fills or copies an array, going forward, into a MEMSET or MEMCPY. The loop
 * then starts at its last turn and runs once, which leaves the values that follow it as they were.
 */
#include "passes/optimize/conditions.h"
#include "passes/optimize/loops.h"
#include "passes/optimize/memory.h"

enum {
    MAX_INSTRUCTIONS = 24
};

typedef struct idiom {
    graph *self;
    loop_shape loop;
    ir_ref end; /* of the preheader */
    ir_ref store, load;
    /* The loop goes on while `tested`, which is `counter` or its next value, compares so. */
    ir_ref counter, tested, bound;
    uint32_t predicate;
} idiom;

static bool is_fixed(const idiom *work, ir_ref value) {
    return loop_is_invariant(work->self, work->loop.header, value);
}

/* The constant by which `value` steps if it is a phi of the loop, else 0. */
static int64_t step_of(const idiom *work, ir_ref value) {
    graph *self = work->self;
    if (graph_opcode(self, value) != IR_PHI || is_fixed(work, value) ||
        graph_type(self, value) > IR_POINTER) {
        return 0;
    }
    const ir_instruction next =
        graph_resolved(work->self, graph_input_on(self, value, work->loop.back));
    uint64_t amount;
    if (next.opcode == IR_PTR_OFFSET) {
        return next.a == value ? (int32_t)next.b : 0;
    }
    return next.opcode == IR_ADD && next.a == value && graph_constant(self, next.b, &amount)
               ? sign_extend(amount, graph_bits(self, next.type))
               : 0;
}

static bool find_accesses(idiom *work) {
    const graph *self = work->self;
    const graph_block *block = graph_block_at(self, work->loop.header);
    uint32_t count = 0;
    for (ir_ref at = block->first; at != block->last; at = self->nodes[at].next) {
        const ir_instruction *it = graph_at(self, at);
        ir_ref *role = it->opcode == IR_STORE  ? &work->store
                       : it->opcode == IR_LOAD ? &work->load
                                               : NULL;
        if (++count > MAX_INSTRUCTIONS ||
            (role ? *role || it->c & IR_VOLATILE : !graph_is_harmless(it))) {
            return false;
        }
        if (role) {
            *role = at;
        }
    }
    for (ir_ref phi = work->store ? block->phis : 0; phi; phi = self->nodes[phi].next) {
        if (!self->nodes[phi].replacement && !step_of(work, phi)) {
            return false;
        }
    }
    return work->store != 0;
}

static bool find_test(idiom *work) {
    graph *self = work->self;
    const ir_instruction test = graph_resolved(
        work->self, graph_resolved(work->self, graph_block_at(self, work->loop.header)->last).a);
    if (test.opcode != IR_COMPARE || !is_fixed(work, test.b) || is_fixed(work, test.a)) {
        return false;
    }
    const ir_instruction tested = graph_resolved(work->self, test.a);
    work->tested = test.a;
    work->counter = tested.opcode == IR_ADD || tested.opcode == IR_PTR_OFFSET ? tested.a : test.a;
    work->bound = test.b;
    work->predicate =
        test.c ^ (work->loop.back != graph_block_at(self, work->loop.header)->first_edge);
    int64_t step = step_of(work, work->counter);
    if (!step ||
        (work->counter != test.a &&
         graph_input_on(self, work->counter, work->loop.back) != test.a) ||
        (tested.type == IR_POINTER ? step < 0 : step != 1 && step != -1) || tested.type < IR_U32 ||
        graph_bits(self, tested.type) > graph_bits(self, IR_POINTER)) {
        return false;
    }
    return work->predicate == CGEN_NE || work->predicate == (step > 0 ? CGEN_SLT : CGEN_SGT) ||
           work->predicate == (step > 0 ? CGEN_ULT : CGEN_UGT);
}

/* A narrow index must be the counter itself, and be unable to wrap round. */
static ir_ref counter_of_index(const idiom *work, ir_ref index) {
    const ir_instruction it = graph_resolved(work->self, index);
    uint64_t start;
    bool is_safe =
        it.opcode == IR_ZEXT && it.a == work->counter && work->predicate == CGEN_ULT &&
        work->tested != it.a &&
        graph_constant(work->self, graph_input_on(work->self, it.a, work->loop.entry), &start) &&
        start <= INT32_MAX;
    return is_safe ? it.a : index;
}

/* The address of `access` without its offset. */
static ir_ref base_of(const idiom *work, ir_ref access, int32_t *offset) {
    ir_ref pointer = graph_resolved(work->self, access).a;
    const ir_instruction it = graph_resolved(work->self, pointer);
    *offset = it.opcode == IR_PTR_OFFSET ? (int32_t)it.b : 0;
    return it.opcode == IR_PTR_OFFSET ? it.a : pointer;
}

static bool walks_forward(const idiom *work, ir_ref access, int64_t size) {
    int32_t offset;
    ir_ref base = base_of(work, access, &offset);
    const ir_instruction it = graph_resolved(work->self, base);
    return it.opcode == IR_PTR_INDEX ? is_fixed(work, it.a) && it.c == size &&
                                           step_of(work, counter_of_index(work, it.b)) == 1
                                     : step_of(work, base) == size;
}

static ir_ref first_address(const idiom *work, ir_ref access) {
    graph *self = work->self;
    int32_t offset;
    ir_ref base = base_of(work, access, &offset);
    const ir_instruction it = *graph_at(self, base);
    ir_ref start = graph_input_on(self, it.opcode == IR_PHI ? base : counter_of_index(work, it.b),
                                  work->loop.entry);
    if (it.opcode != IR_PHI) {
        start = ir_resize(&self->builder, ir_word_type(self->context), start, false);
        start = ir_emit(&self->builder, IR_PTR_INDEX, IR_POINTER, it.a, start, it.c);
    }
    return graph_adopt(self, work->end, ir_offset(&self->builder, start, offset));
}

/* The byte that the loop fills with, or 0. */
static ir_ref byte_of(const idiom *work, ir_ref value) {
    ir_type_id type = graph_type(work->self, value);
    uint64_t bits;
    if (type == IR_U8 || !graph_constant(work->self, value, &bits)) {
        return type == IR_U8 && is_fixed(work, value) ? value : 0;
    }
    bool repeats = bits == ((bits & UINT8_MAX) * UINT64_C(0x0101010101010101) &
                            low_mask(graph_bits(work->self, type)));
    return repeats ? graph_const(work->self, IR_U8, bits) : 0;
}

static bool copies_apart(const idiom *work, int64_t size) {
    location from, to;
    memory_locate_access(work->self, work->load, &from);
    memory_locate_access(work->self, work->store, &to);
    return walks_forward(work, work->load, size) && from.object != to.object &&
           !memory_may_overlap(&from, &to);
}

static ir_ref advanced(ir_builder *builder, ir_ref value, ir_ref turns, int64_t step) {
    ir_type_id type = ir_value_type(builder, value);
    turns =
        ir_resize(builder, type == IR_POINTER ? ir_value_type(builder, turns) : type, turns, false);
    ir_ref distance = ir_binary(builder, IR_MUL, turns,
                                ir_const_signed(builder, ir_value_type(builder, turns), step));
    return type == IR_POINTER ? ir_emit(builder, IR_PTR_INDEX, type, value, distance, 1)
                              : ir_binary(builder, IR_ADD, value, distance);
}

/* How often the loop goes back to its header, as a word. */
static ir_ref count_returns(const idiom *work) {
    graph *self = work->self;
    ir_builder *builder = &self->builder;
    ir_type_id word = ir_word_type(self->context);
    int64_t step = step_of(work, work->counter);
    ir_ref first = graph_input_on(self, work->counter, work->loop.entry), bound = work->bound;
    first = advanced(builder, first, ir_const(builder, word, work->tested != work->counter), step);
    ir_ref goes_on = ir_compare(builder, work->predicate, first, bound);
    if (ir_value_type(builder, first) == IR_POINTER) {
        first = ir_emit(builder, IR_PTR_TO_INT, word, first, 0, 0);
        bound = ir_emit(builder, IR_PTR_TO_INT, word, bound, 0, 0);
    }
    ir_ref count = ir_resize(
        builder, word,
        ir_binary(builder, IR_SUB, step > 0 ? bound : first, step > 0 ? first : bound), false);
    if (step > 1) {
        count = ir_binary(builder, IR_ADD, count, ir_const_signed(builder, word, step - 1));
        count = ir_binary(builder, IR_UDIV, count, ir_const_signed(builder, word, step));
    }
    return graph_adopt(self, work->end, ir_select(builder, goes_on, count, ir_zero(builder, word)));
}

static void replace_loop(const idiom *work, ir_ref byte, int64_t size) {
    graph *self = work->self;
    ir_builder *builder = &self->builder;
    ir_ref returns = count_returns(work), to = first_address(work, work->store);
    ir_ref from = byte ? byte : first_address(work, work->load);
    ir_ref one = ir_const_signed(builder, ir_word_type(self->context), size);
    ir_block_memory(builder, byte ? IR_MEMSET : IR_MEMCPY, to, from,
                    advanced(builder, one, returns, size), ir_aligned(1));
    graph_adopt(self, work->end, 0);
    graph_unlink(self, work->store);
    for (uint32_t at = graph_edge_at(self, work->loop.entry)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        graph_input *input = &self->inputs.items[at];
        if (graph_input_is_live(self, input)) {
            ir_ref last = advanced(builder, graph_resolve(self, input->value), returns,
                                   step_of(work, input->phi));
            input->value = graph_adopt(self, work->end, last);
        }
    }
    uint32_t first = graph_block_at(self, work->loop.header)->first_edge;
    graph_keep_only_edge(self, first + (work->loop.back == first));
    self->needs |= NEEDS_TOUCHING_UP;
}

/* In a module that defines these functions, the loop may be the one that does their work. */
static bool defines(const graph *self, const char *name) {
    const cgen_module *module = self->builder.module;
    uint32_t symbol = ir_find_symbol(module, name);
    return symbol && module->symbols.items[symbol].state != IR_DECLARED;
}

static void visit_loop(graph *self, uint32_t header) {
    idiom work = {.self = self, .loop = loop_shape_of(self, header)};
    work.end = loop_preheader_end(self, &work.loop);
    if (!work.end || !work.loop.back || graph_terminator(self, header)->opcode != IR_BRANCH ||
        !find_accesses(&work) || !find_test(&work)) {
        return;
    }
    ir_ref value = graph_resolved(self, work.store).b;
    ir_type_id type = graph_type(self, value);
    int64_t size = (int64_t)ir_type_of(self->context, type)->size;
    if (!memory_is_plain(type) || !walks_forward(&work, work.store, size)) {
        return;
    }
    ir_ref byte = work.load ? 0 : byte_of(&work, value);
    if ((byte || (value == work.load && copies_apart(&work, size))) && !defines(self, "memset") &&
        !defines(self, "memcpy")) {
        replace_loop(&work, byte, size);
    }
}

void optimize_idioms(graph *self) {
    loop_make_preheaders(self);
    for (uint32_t position = 1; self->has_loops && position < self->order.count; position++) {
        if (graph_block_at(self, self->order.items[position])->loop_end == position + 1) {
            visit_loop(self, self->order.items[position]);
        }
    }
}
