/* Invariant motion, from the inner loops outward.
 *
 * Harmless instructions move from blocks that run on every turn, and from any block of a small
 * loop. A load or a division moves only if the first turn is sure to reach it, or its memory is
 * always there and aligned. A load of what the loop itself stores becomes a phi of the stored
 * values. */
#include "passes/optimize/loops.h"
#include "passes/optimize/memory.h"
#include "passes/optimize/ssa.h"

enum {
    SMALL_LOOP_BLOCKS = 12,
    MAX_WATCHED_BLOCKS = 200,
    MAX_PLAIN_LOOP_BLOCKS = 48,
    MAX_HOISTED = 40,
    MAX_CARRIED = 6
};

typedef struct hoister {
    graph *self;
    ssa_solver solver;
    loop_shape loop;
    ir_ref end; /* of the preheader */
    uint32_t hoisted, carried;
    bool goes_on; /* nothing so far can end the first turn */
    bool is_sure; /* so that turn gets to the current instruction */
    bool knows_writes;
    loop_writes writes;
    uint32_t located; /* of those writes */
    location written[MEMORY_MAX_LOOP_WRITES];
} hoister;

/* These cost nothing where they are used, so they move only for the sake of a user. */
static bool is_lazy(const ir_instruction *it) {
    return graph_is_free(it->opcode) || it->opcode == IR_COMPARE || it->opcode == IR_FCOMPARE;
}

static bool is_outside(const hoister *work, ir_ref value) {
    return loop_is_invariant(work->self, work->loop.header, graph_resolve(work->self, value));
}

static bool can_be_outside(const hoister *work, ir_ref value) {
    const ir_instruction *it = graph_at(work->self, graph_resolve(work->self, value));
    return is_outside(work, value) || (is_lazy(it) && is_outside(work, it->a) &&
                                       (graph_is_free(it->opcode) || is_outside(work, it->b)));
}

static bool has_invariant_operands(const hoister *work, const ir_instruction *it) {
    const ir_operation operation = ir_operations[it->opcode];
    return (operation.a != IR_FIELD_VALUE || can_be_outside(work, it->a)) &&
           operation.b != IR_FIELD_LIST &&
           (operation.b != IR_FIELD_VALUE || can_be_outside(work, it->b)) &&
           (operation.c != IR_FIELD_VALUE || can_be_outside(work, it->c));
}

static ir_ref bring_out(void *state, ir_ref value) {
    const hoister *work = state;
    value = graph_resolve(work->self, value);
    if (!is_outside(work, value)) {
        graph_unlink(work->self, value);
        graph_insert(work->self, value, work->end);
    }
    return value;
}

static void hoist(hoister *work, ir_ref value) {
    graph_map_operands(work->self, value, work, bring_out);
    bring_out(work, value);
    work->hoisted++;
}

static ALWAYS_INLINE bool is_same_access(graph *self, ir_ref access, const location *place,
                                         ir_type_id type) {
    const ir_instruction *it = graph_at(self, access);
    if ((it->opcode != IR_LOAD && it->opcode != IR_STORE) || it->c & IR_VOLATILE ||
        (it->opcode == IR_LOAD ? it->type : graph_type(self, it->b)) != type) {
        return false;
    }
    memory_start start = memory_start_of(self, it->a);
    return start.base == place->base && start.offset == place->offset &&
           (it->opcode == IR_STORE || (it->c & IR_ALIAS_TAGS) == place->tags);
}

/* The stores stay, so memory is right wherever the loop is left. */
static void carry(hoister *work, ir_ref load, const location *place) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, load);
    uint32_t variable = ssa_new_variable(&work->solver, it.type);
    ir_ref first = graph_emit(self, work->end,
                              (ir_instruction){IR_LOAD, it.type, bring_out(work, it.a), 0, it.c});
    ssa_write(&work->solver, variable, graph_block_of(self, first), first);
    const graph_block *top = graph_block_at(self, work->loop.header);
    for (uint32_t position = top->position; position < top->loop_end; position++) {
        uint32_t block = self->order.items[position];
        for (ir_ref at = graph_block_at(self, block)->first; at; at = self->nodes[at].next) {
            graph_spend(self, 1);
            if (graph_opcode(self, at) < IR_LOAD || !is_same_access(self, at, place, it.type)) {
                continue;
            }
            if (graph_opcode(self, at) == IR_STORE) {
                ssa_write(&work->solver, variable, block, graph_at(self, at)->b);
            } else {
                graph_unlink(self, at);
                graph_replace(self, at, ssa_read(&work->solver, variable, block, 0));
            }
        }
    }
    work->carried++;
    work->located = 0; /* the load may have given an address */
    self->needs |= NEEDS_TOUCHING_UP | NEEDS_PRUNING;
}

static const loop_writes *writes_of(hoister *work) {
    const graph_block *top = graph_block_at(work->self, work->loop.header);
    if (!work->knows_writes) {
        work->knows_writes = true;
        work->located = 0;
        work->writes.count = MEMORY_MAX_LOOP_WRITES + 1;
        work->writes.has_barrier = true;
        if (top->loop_end - top->position <= MAX_WATCHED_BLOCKS) {
            memory_find_loop_writes(work->self, work->loop.header, &work->writes);
        }
    }
    return &work->writes;
}

static void visit_load(hoister *work, ir_ref load) {
    graph *self = work->self;
    ir_type_id type = graph_type(self, load);
    location place;
    memory_locate_access(self, load, &place);
    if (!work->is_sure &&
        !memory_is_always_there(self, &place, ir_access_alignment(graph_at(self, load)->c))) {
        return;
    }
    const loop_writes *writes = writes_of(work);
    if (writes->count > MEMORY_MAX_LOOP_WRITES ||
        (writes->has_barrier && place.origin < ORIGIN_PRIVATE)) {
        return;
    }
    bool is_stored = false;
    for (uint32_t i = 0; i < writes->count; i++) {
        if (i == work->located) {
            memory_locate_access(self, writes->stores[i], &work->written[work->located++]);
        }
        if (memory_may_overlap(&work->written[i], &place)) {
            if (!is_same_access(self, writes->stores[i], &place, type)) {
                return;
            }
            is_stored = true;
        }
    }
    if (!is_stored) {
        hoist(work, load);
    } else if (work->carried < MAX_CARRIED && memory_is_plain(type)) {
        carry(work, load, &place);
    }
}

/* Only arguments could make a call that is sure to return go wrong. */
static void visit_call(hoister *work, ir_ref call) {
    const ir_instruction *it = graph_at(work->self, call);
    ir_span arguments = graph_list(work->self, it);
    bool can_move = work->is_sure || arguments.count == 0;
    for (uint32_t i = 0; can_move && i < arguments.count; i++) {
        can_move = can_be_outside(work, arguments.items[i]);
    }
    if (can_move && program_call_is_arithmetic(work->self, it)) {
        hoist(work, call);
    }
}

static ALWAYS_INLINE bool may_stop(const graph *self, const ir_instruction *it) {
    return it->opcode == IR_CALL
               ? !(program_call_traits(self, it) & TRAIT_REMOVABLE)
               : it->opcode == IR_TRAP_IF || (ir_has_effect(it->opcode, IR_READS | IR_WRITES) &&
                                              it->opcode <= IR_FENCE && it->c & IR_VOLATILE);
}

static void visit_block(hoister *work, uint32_t block) {
    graph *self = work->self;
    for (ir_ref at = graph_block_at(self, block)->first, next; at && work->hoisted < MAX_HOISTED;
         at = next) {
        const ir_instruction *it = graph_at(self, at);
        next = self->nodes[at].next;
        if (it->opcode == IR_CALL && !may_stop(self, it)) {
            visit_call(work, at);
        } else if (ir_has_effect(it->opcode, IR_EFFECT | IR_READS_VARIABLE) || may_stop(self, it)) {
            work->goes_on &= !may_stop(self, it);
            work->is_sure &= work->goes_on;
        } else if (self->nodes[at].replacement || is_lazy(it) ||
                   !has_invariant_operands(work, it)) {
            continue;
        } else if (it->opcode == IR_LOAD) {
            visit_load(work, at);
        } else if (work->is_sure || graph_is_harmless(it)) {
            hoist(work, at);
        }
    }
}

static void visit_loop(hoister *work, uint32_t header) {
    graph *self = work->self;
    const graph_block *top = graph_block_at(self, header);
    work->loop = loop_shape_of(self, header);
    work->end = loop_preheader_end(self, &work->loop);
    work->hoisted = work->carried = 0;
    work->knows_writes = false;
    work->goes_on = true;
    /* Without calls, a larger loop still has the registers to keep what is hoisted. */
    uint32_t size = top->loop_end - top->position;
    bool is_small = size <= SMALL_LOOP_BLOCKS ||
                    (size <= MAX_PLAIN_LOOP_BLOCKS && !writes_of(work)->has_barrier);
    for (uint32_t position = top->position; work->end && position < top->loop_end;) {
        uint32_t block = self->order.items[position];
        const graph_block *it = graph_block_at(self, block);
        bool is_inner = it->loop != header,
             runs_always = graph_dominates(self, block, work->loop.latches);
        work->is_sure = work->goes_on && runs_always;
        if (!is_inner && (runs_always || is_small)) {
            visit_block(work, block);
            work->goes_on &= !loop_is_left_from(self, header, block);
        } else {
            work->goes_on = false;
        }
        position = is_inner ? it->loop_end : position + 1;
    }
}

void optimize_hoist(graph *self) {
    loop_make_preheaders(self);
    hoister work;
    work.self = self;
    work.solver = ssa_start(self);
    for (uint32_t position = self->order.count; self->has_loops && position-- > 1;) {
        if (graph_block_at(self, self->order.items[position])->loop_end) {
            visit_loop(&work, self->order.items[position]);
        }
    }
    ssa_solve(&work.solver);
}
