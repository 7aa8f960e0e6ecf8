/* Counters: widens those that are extended to index memory, and reduces the strength of addresses
 * that take several operations to compute from one, by giving them a pointer that steps.
 * If that leaves a counter nothing to do but end the loop, the pointer does that too.
 *
 * A value is linear if it is a counter of the loop, or sums and scales linear values and invariant
 * ones. It is found by looking a few operands deep. The mark of a narrow value is its wide twin. */
#include "passes/optimize/loops.h"

enum {
    MAX_DEPTH = 4,
    MAX_POINTERS = 6,
    MAX_PHIS_COMPARED = 8,
    MULTIPLY_COST = 3,
    NOT_LINEAR = 1000
};

typedef struct inducer {
    graph *self;
    loop_shape loop;
    ir_ref end; /* of the preheader */
    uint32_t pointers;
    /* The first pointer that stands for `base[counter]`, and how many do for any base. */
    ir_ref pointer;
    ir_instruction element;
    uint32_t elements;
} inducer;

static bool is_fixed(const inducer *work, ir_ref value) {
    return loop_is_invariant(work->self, work->loop.header, value);
}

/* The ADD of an invariant amount that gives the next value of `phi`, or 0. */
static ir_ref next_of(const inducer *work, ir_ref phi) {
    if (graph_block_of(work->self, phi) != work->loop.header) {
        return 0;
    }
    ir_ref next = graph_input_on(work->self, phi, work->loop.back);
    const ir_instruction it = graph_resolved(work->self, next);
    return it.opcode == IR_ADD && it.a == phi && is_fixed(work, it.b) ? next : 0;
}

static uint32_t scaling_cost(const inducer *work, uint32_t scale) {
    return !is_power_of_two(scale)                              ? MULTIPLY_COST
           : work->self->program->manager->index_scales & scale ? 0
           : scale == 1                                         ? 1
                                                                : 2;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */

/* What it costs to compute `value` from the counters: NOT_LINEAR or more if it is not linear, or
 * some step lacks one of the `promises`. */
static uint32_t cost_of(const inducer *work, ir_ref value, uint32_t promises, uint32_t depth) {
    if (is_fixed(work, value)) {
        return 0;
    }
    const ir_instruction it = graph_resolved(work->self, value);
    if (it.opcode == IR_PHI) {
        ir_ref next = next_of(work, value);
        return next && (graph_at(work->self, next)->c & promises) == promises ? 0 : NOT_LINEAR;
    }
    uint32_t own = NOT_LINEAR;
    if (it.opcode == IR_ADD || it.opcode == IR_SUB) {
        own = 1;
    } else if (it.opcode == IR_MUL && (is_fixed(work, it.a) || is_fixed(work, it.b))) {
        own = MULTIPLY_COST;
    } else if (it.opcode == IR_SHL && graph_opcode(work->self, it.b) == IR_CONST) {
        own = graph_at(work->self, it.b)->a < 31 && !graph_at(work->self, it.b)->b ? 1 : NOT_LINEAR;
    } else if (it.opcode == IR_PTR_INDEX) {
        own = scaling_cost(work, it.c) + (is_fixed(work, it.a) ? 0 : 1);
    }
    if (own == NOT_LINEAR || !depth || (it.c & promises) != promises) {
        return NOT_LINEAR;
    }
    return own + cost_of(work, it.a, promises, depth - 1) +
           cost_of(work, it.b, promises, depth - 1);
}

static ir_ref emit(const inducer *work, ir_ref position, ir_instruction it) {
    graph *self = work->self;
    ir_ref made =
        graph_adopt(self, position, ir_emit(&self->builder, it.opcode, it.type, it.a, it.b, it.c));
    self->nodes[made].uses++;
    return made;
}

static ir_ref extend_outside(const inducer *work, ir_ref value) {
    return emit(work, work->end, (ir_instruction){IR_SEXT, IR_U64, value, 0, 0});
}

/* Makes `narrow` the low half of `wide`. */
static ir_ref cut(graph *self, ir_ref narrow, ir_ref wide, ir_ref position) {
    ir_ref low = graph_emit(self, position, (ir_instruction){IR_TRUNC, IR_U32, wide, 0, 0});
    self->nodes[wide].zeros = graph_is_never_negative(self, narrow) ? ~(uint64_t)INT32_MAX : 0;
    self->nodes[low].zeros = self->nodes[narrow].zeros;
    self->nodes[low].mark = wide;
    graph_replace(self, narrow, low);
    return low;
}

static ir_ref widen_counter(const inducer *work, ir_ref phi) {
    graph *self = work->self;
    ir_ref next = next_of(work, phi), wide = graph_new_phi(self, work->loop.header, IR_U64);
    ir_ref start = extend_outside(work, graph_input_on(self, phi, work->loop.entry));
    ir_ref step = extend_outside(work, graph_at(self, next)->b);
    ir_ref wide_next =
        graph_emit(self, next, (ir_instruction){IR_ADD, IR_U64, wide, step, IR_NO_SIGNED_OVERFLOW});
    graph_add_input(self, wide, work->loop.entry, start);
    graph_add_input(self, wide, work->loop.back, wide_next);
    self->nodes[wide_next].uses = 2;
    cut(self, phi, wide, graph_block_at(self, work->loop.header)->first);
    cut(self, next, wide_next, next);
    graph_unlink(self, next);
    return wide;
}

/* Like cost_of() for a narrow value that cannot overflow, some of whose parts are widened. */
static bool can_widen(const inducer *work, ir_ref value, uint32_t depth) {
    if (is_fixed(work, value) || work->self->nodes[value].mark) {
        return true;
    }
    const ir_instruction it = graph_resolved(work->self, value);
    if (it.opcode == IR_PHI) {
        return cost_of(work, value, IR_NO_SIGNED_OVERFLOW, 0) == 0;
    }
    bool is_exact = (it.opcode == IR_ADD || it.opcode == IR_SUB || it.opcode == IR_MUL ||
                     (it.opcode == IR_SHL && graph_opcode(work->self, it.b) == IR_CONST &&
                      graph_at(work->self, it.b)->a < 32)) &&
                    it.c & IR_NO_SIGNED_OVERFLOW;
    return is_exact && depth && can_widen(work, it.a, depth - 1) &&
           can_widen(work, it.b, depth - 1);
}

static ir_ref widen(const inducer *work, ir_ref value) {
    graph *self = work->self;
    value = graph_resolve(self, value);
    if (is_fixed(work, value)) {
        return extend_outside(work, value);
    }
    if (self->nodes[value].mark) {
        return self->nodes[value].mark;
    }
    const ir_instruction it = *graph_at(self, value);
    if (it.opcode == IR_PHI) {
        return widen_counter(work, value);
    }
    ir_ref left = widen(work, it.a), right = widen(work, it.b);
    if (self->nodes[value].replacement) {
        return self->nodes[graph_resolve(self, value)].mark;
    }
    ir_ref wide = emit(work, value,
                       (ir_instruction){it.opcode, IR_U64, left, right,
                                        it.c & ~(uint32_t)IR_NO_UNSIGNED_OVERFLOW});
    return self->nodes[value].mark = wide;
}

static void visit_extension(inducer *work, ir_ref at) {
    graph *self = work->self;
    const ir_instruction it = graph_resolved(work->self, at);
    if (it.type == IR_U64 && graph_type(self, it.a) == IR_U32 && !is_fixed(work, it.a) &&
        (it.opcode == IR_SEXT || graph_is_never_negative(self, it.a) ||
         graph_ones(self, at) <= INT32_MAX) &&
        can_widen(work, it.a, MAX_DEPTH)) {
        graph_replace(self, at, widen(work, it.a));
        graph_unlink(self, at);
        self->needs |= NEEDS_TOUCHING_UP | NEEDS_PRUNING;
    }
}

/* Extending both sides by their sign keeps every order. */
static void visit_comparison(inducer *work, ir_ref at) {
    graph *self = work->self;
    const ir_instruction it = graph_resolved(work->self, at);
    if (graph_opcode(self, it.a) == IR_TRUNC && self->nodes[it.a].mark && !is_fixed(work, it.a) &&
        is_fixed(work, it.b)) {
        ir_ref bound = extend_outside(work, it.b);
        *graph_at(self, at) =
            (ir_instruction){IR_COMPARE, IR_U1, self->nodes[it.a].mark, bound, it.c};
    }
}

/* The linear `value` in the first turn. */
static ir_ref start_of(const inducer *work, ir_ref value) {
    ir_instruction it = *graph_at(work->self, value);
    if (is_fixed(work, value) || it.opcode == IR_PHI) {
        return is_fixed(work, value) ? value : graph_input_on(work->self, value, work->loop.entry);
    }
    it.a = start_of(work, it.a);
    it.b = start_of(work, it.b);
    it.c &= it.opcode == IR_PTR_INDEX ? UINT32_MAX : IR_UNCHECKED;
    return emit(work, work->end, it);
}

/* By how much the linear `value` changes in each turn. */
static ir_ref step_of(const inducer *work, ir_ref value) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, value);
    ir_type_id word = ir_word_type(self->context);
    if (is_fixed(work, value) || it.opcode == IR_PHI) {
        return is_fixed(work, value) ? graph_const(self, word, 0)
                                     : graph_at(self, next_of(work, value))->b;
    }
    bool scales = it.opcode == IR_MUL || it.opcode == IR_SHL;
    ir_ref left = scales && !is_fixed(work, it.b) ? it.a : step_of(work, it.a);
    ir_ref right = scales && is_fixed(work, it.b) ? it.b : step_of(work, it.b);
    if (it.opcode == IR_PTR_INDEX) {
        right = emit(work, work->end,
                     (ir_instruction){IR_MUL, word, right, graph_const(self, word, it.c), 0});
    }
    return emit(
        work, work->end,
        (ir_instruction){it.opcode == IR_PTR_INDEX ? IR_ADD : it.opcode, word, left, right, 0});
}

/* NOLINTEND(misc-no-recursion) */

/* In base[invariant + varying], the first part of the address can leave the loop. */
static void split_index(inducer *work, ir_ref address) {
    graph *self = work->self;
    const ir_instruction it = graph_resolved(work->self, address),
                         sum = graph_resolved(work->self, it.b);
    if (sum.opcode != IR_ADD || !is_fixed(work, it.a) ||
        is_fixed(work, sum.a) == is_fixed(work, sum.b) || graph_opcode(self, sum.b) == IR_CONST ||
        work->pointers == MAX_POINTERS ||
        (graph_opcode(self, sum.a) == IR_PHI && next_of(work, sum.a) == it.b)) {
        return;
    }
    bool is_first = is_fixed(work, sum.a);
    ir_ref base =
        emit(work, work->end,
             (ir_instruction){IR_PTR_INDEX, IR_POINTER, it.a, is_first ? sum.a : sum.b, it.c});
    *graph_at(self, address) =
        (ir_instruction){IR_PTR_INDEX, IR_POINTER, base, is_first ? sum.b : sum.a, it.c};
    work->pointers++;
    self->needs |= NEEDS_PRUNING;
}

/* Whether the loop is one block, each turn accesses memory at `pointer`, and only the test ends it.
 * Then the pointer stays within an object, so it cannot wrap round and meet its last value early.
 */
static bool pointer_is_bounded(const inducer *work) {
    graph *self = work->self;
    const graph_block *top = graph_block_at(self, work->loop.header);
    bool is_accessed = false;
    for (ir_ref at = top->first; at != top->last; at = self->nodes[at].next) {
        const ir_instruction it = graph_resolved(self, at);
        if (it.opcode == IR_LOAD || it.opcode == IR_STORE) {
            const ir_instruction *address = graph_at(self, it.a);
            is_accessed |= (address->opcode == IR_PTR_OFFSET ? address->a : it.a) == work->pointer;
        } else if (!graph_is_harmless(&it)) {
            return false;
        }
    }
    return is_accessed && top->loop_end == top->position + 1;
}

static void test_pointer(const inducer *work) {
    graph *self = work->self;
    ir_ref branch = graph_block_at(self, work->loop.header)->last;
    if (graph_opcode(self, branch) != IR_BRANCH) {
        return;
    }
    const ir_instruction test = graph_resolved(self, graph_resolved(self, branch).a);
    ir_instruction last = work->element;
    ir_ref next = next_of(work, last.b);
    uint64_t step;
    if (test.opcode == IR_COMPARE && test.c <= CGEN_NE && test.a == next &&
        is_fixed(work, test.b) && graph_constant(self, graph_at(self, next)->b, &step) &&
        step == 1 && self->nodes[last.b].uses <= work->elements + 1 &&
        self->nodes[next].uses <= 2 && pointer_is_bounded(work)) {
        last.b = test.b;
        ir_ref bound = emit(work, work->end, last);
        ir_ref stepped = graph_input_on(self, work->pointer, work->loop.back);
        ir_ref ends =
            emit(work, branch, (ir_instruction){IR_COMPARE, IR_U1, stepped, bound, test.c});
        graph_at(self, branch)->a = ends;
    }
}

/* Of two instructions in one block. */
static bool precedes(graph *self, ir_ref one, ir_ref other) {
    while (one && one != other) {
        graph_spend(self, 1);
        one = self->nodes[one].next;
    }
    return one != 0;
}

/* Puts the counter `kept` in the place of `twin`, if the two start and step alike. */
static bool merge_counter(const inducer *work, ir_ref kept, ir_ref twin) {
    graph *self = work->self;
    ir_ref next = next_of(work, kept), other = next_of(work, twin);
    if (graph_at(self, next)->b != graph_at(self, other)->b ||
        graph_block_of(self, next) != graph_block_of(self, other) ||
        graph_input_on(self, kept, work->loop.entry) !=
            graph_input_on(self, twin, work->loop.entry)) {
        return false;
    }
    bool is_first = precedes(self, next, other);
    ir_ref earlier = is_first ? next : other, later = is_first ? other : next;
    graph_at(self, earlier)->c &= graph_at(self, later)->c;
    graph_replace(self, twin, kept);
    graph_replace(self, later, earlier);
    graph_unlink(self, later);
    self->nodes[kept].uses--;
    self->nodes[earlier].uses--;
    self->needs |= NEEDS_PRUNING;
    return true;
}

/* A front end that unrolls loops leaves one counter for the index and one for the turns. */
static void merge_counters(const inducer *work) {
    const graph *self = work->self;
    ir_ref counters[MAX_PHIS_COMPARED];
    uint32_t count = 0;
    for (ir_ref phi = graph_block_at(self, work->loop.header)->phis;
         phi && count < MAX_PHIS_COMPARED; phi = self->nodes[phi].next) {
        bool is_new = !self->nodes[phi].replacement && next_of(work, phi);
        for (uint32_t i = 0; is_new && i < count; i++) {
            is_new = !merge_counter(work, counters[i], phi);
        }
        counters[count] = phi;
        count += is_new;
    }
}

static void visit_address(inducer *work, ir_ref at) {
    graph *self = work->self;
    if (scaling_cost(work, graph_at(self, at)->c) == 0 &&
        graph_dominates(self, graph_block_of(self, at), work->loop.latches)) {
        split_index(work, at);
    }
    uint32_t cost = cost_of(work, at, 0, MAX_DEPTH);
    const ir_instruction it = *graph_at(self, at);
    if (cost < 2 || cost >= NOT_LINEAR || work->pointers == MAX_POINTERS ||
        (is_fixed(work, it.a) && is_fixed(work, it.b)) ||
        !graph_dominates(self, graph_block_of(self, at), work->loop.latches)) {
        return;
    }
    ir_ref start = start_of(work, at), step = step_of(work, at);
    ir_ref phi = graph_new_phi(self, work->loop.header, IR_POINTER);
    ir_ref next = emit(work, graph_block_at(self, work->loop.latches)->last,
                       (ir_instruction){IR_PTR_INDEX, IR_POINTER, phi, step, 1});
    graph_add_input(self, phi, work->loop.entry, start);
    graph_add_input(self, phi, work->loop.back, next);
    graph_replace(self, at, phi);
    graph_unlink(self, at);
    if (is_fixed(work, it.a) && graph_opcode(self, it.b) == IR_PHI) {
        if (!work->pointer) {
            work->pointer = phi;
            work->element = it;
        }
        work->elements += it.b == work->element.b;
    }
    work->pointers++;
    self->needs |= NEEDS_TOUCHING_UP | NEEDS_PRUNING;
}

/* Visits the loop's own instructions with opcodes from `least` to `most`. */
static void visit_each(inducer *work, ir_opcode least, ir_opcode most,
                       void (*visit)(inducer *, ir_ref)) {
    graph *self = work->self;
    const graph_block *top = graph_block_at(self, work->loop.header);
    for (uint32_t position = top->position; position < top->loop_end;) {
        const graph_block *it = graph_block_at(self, self->order.items[position]);
        bool is_inner = it->loop != work->loop.header;
        for (ir_ref at = is_inner ? 0 : it->first; at; at = self->nodes[at].next) {
            if (graph_opcode(self, at) >= least && graph_opcode(self, at) <= most) {
                visit(work, at);
            }
        }
        position = is_inner ? it->loop_end : position + 1;
    }
}

static bool has_counter(const inducer *work) {
    const graph *self = work->self;
    ir_ref phi = graph_block_at(self, work->loop.header)->phis;
    while (phi && (self->nodes[phi].replacement || !next_of(work, phi))) {
        phi = self->nodes[phi].next;
    }
    return phi != 0;
}

void optimize_induction(graph *self) {
    loop_make_preheaders(self);
    bool has_begun = false;
    for (uint32_t position = self->order.count; self->has_loops && position-- > 1;) {
        if (!graph_block_at(self, self->order.items[position])->loop_end) {
            continue;
        }
        inducer work = {.self = self, .loop = loop_shape_of(self, self->order.items[position])};
        work.end = loop_preheader_end(self, &work.loop);
        if (!work.end || !work.loop.back || !has_counter(&work)) {
            continue;
        }
        if (!has_begun) {
            graph_clear_marks(self);
            has_begun = true;
        }
        if (ir_word_type(self->context) == IR_U64) {
            visit_each(&work, IR_ZEXT, IR_SEXT, visit_extension);
            visit_each(&work, IR_COMPARE, IR_COMPARE, visit_comparison);
        }
        merge_counters(&work);
        visit_each(&work, IR_PTR_INDEX, IR_PTR_INDEX, visit_address);
        if (work.pointer) {
            test_pointer(&work);
        }
    }
}
