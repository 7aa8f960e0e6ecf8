/* Removes a plain store when, later in its block and before anything could read it, its bytes are
 * all written again or its slot ends with the function. */
#include "passes/optimize/memory.h"
#include "passes/optimize/passes.h"

enum {
    MAX_WATCHED = 32
};

/* What is known to be dead at some point of a block, going backward. */
typedef struct sweep {
    graph *self;
    uint32_t count;
    bool are_slots_dead;
    location places[MAX_WATCHED];
} sweep;

static bool is_in_slot(const graph *self, const location *place) {
    return !(place->object & MEMORY_SYMBOL) && graph_opcode(self, place->object) == IR_SLOT;
}

static bool is_dead(const sweep *work, const location *place) {
    for (const location *later = work->places; later < work->places + work->count; later++) {
        if (later->base == place->base && later->offset <= place->offset &&
            place->offset + place->size <= later->offset + later->size) {
            return true;
        }
    }
    return work->are_slots_dead && is_in_slot(work->self, place);
}

static void note_read(sweep *work, ir_ref load) {
    location place;
    memory_locate_access(work->self, load, &place);
    /* An earlier store may have other tags than the later one that hides it. */
    place.tags = 0;
    work->are_slots_dead &= place.origin == ORIGIN_ARGUMENT || place.object & MEMORY_SYMBOL;
    for (uint32_t i = work->count; i-- > 0;) {
        if (memory_may_overlap(&work->places[i], &place)) {
            work->places[i] = work->places[--work->count];
        }
    }
}

/* A store leaves the padding of a float, a vector or an aggregate as it was. */
static bool writes_every_byte(const graph *self, const ir_instruction *write) {
    if (write->opcode == IR_MEMSET) {
        return true;
    }
    const ir_type *type = ir_type_of(self->context, graph_type(self, write->b));
    return type->is_dense || type->kind == CGEN_KIND_POINTER || ir_is_integer_kind(type);
}

static void note_write(sweep *work, ir_ref write) {
    location place;
    memory_locate_access(work->self, write, &place);
    if (is_dead(work, &place)) {
        graph_unlink(work->self, write);
    } else if (work->count < MAX_WATCHED && place.size != MEMORY_UNBOUNDED &&
               writes_every_byte(work->self, graph_at(work->self, write))) {
        work->places[work->count++] = place;
    }
}

static bool ends_slots(const graph *self, ir_ref terminator) {
    return self->slots.count && graph_opcode(self, terminator) == IR_RETURN;
}

static void visit_block(graph *self, ir_ref last) {
    sweep work;
    work.self = self;
    work.count = 0;
    work.are_slots_dead = ends_slots(self, last);
    for (ir_ref at = self->nodes[last].previous; at; at = self->nodes[at].previous) {
        const ir_instruction *it = graph_at(self, at);
        if (it->opcode < IR_ALLOCA) {
            continue;
        }
        bool is_plain = !(it->c & IR_VOLATILE);
        if (is_plain && (it->opcode == IR_STORE || it->opcode == IR_MEMSET)) {
            note_write(&work, at);
        } else if (is_plain && it->opcode == IR_LOAD) {
            if (work.count || work.are_slots_dead) {
                note_read(&work, at);
            }
        } else {
            work.count = 0;
            work.are_slots_dead = false;
        }
    }
}

/* A bit for each byte of a write. Different bytes may share one. */
static uint64_t fingerprint_of(graph *self, const ir_instruction *write) {
    memory_start start = memory_start_of(self, write->a);
    int64_t size = memory_size_of(self, write);
    uint64_t bytes = size >= 64 ? UINT64_MAX : (UINT64_C(1) << size) - 1;
    uint32_t turn = ((start.base * UINT32_C(0x9E3779B1) >> 26) + (uint32_t)start.offset) % 64;
    return bytes << turn | bytes >> (64 - turn) % 64;
}

/* A quick test, which spares most blocks the search. */
static bool may_overwrite(graph *self, ir_ref last) {
    uint64_t written = 0;
    for (ir_ref at = self->nodes[last].previous; at; at = self->nodes[at].previous) {
        const ir_instruction *it = graph_at(self, at);
        if (it->opcode == IR_STORE || it->opcode == IR_MEMSET) {
            uint64_t bytes = fingerprint_of(self, it);
            if (!(bytes & ~written)) {
                return true;
            }
            written |= bytes;
        }
        written = it->opcode > IR_MEMSET ? 0 : written;
    }
    return false;
}

void optimize_dead_stores(graph *self) {
    for (uint32_t block = 0; block < self->blocks.count; block++) {
        ir_ref last = graph_block_at(self, block)->last;
        if (last && (ends_slots(self, last) || may_overwrite(self, last))) {
            visit_block(self, last);
        }
    }
}
