/* Alias analysis by base and offset, by object, and by the front end's tags. */
#include "passes/optimize/memory.h"

#include "passes/optimize/program.h"

enum {
    MAX_STEPS = 8,
    MAX_INDEX_BITS = 20
};

static const ir_symbol *symbol_at(const graph *self, uint32_t object) {
    return &self->builder.module->symbols.items[object & ~MEMORY_SYMBOL];
}

static memory_origin origin_of_symbol(const graph *self, uint32_t object) {
    return symbol_at(self, object)->state == IR_ALIAS        ? ORIGIN_OUTSIDE
           : symbol_at(self, object)->flags & CGEN_READ_ONLY ? ORIGIN_CONSTANT
                                                             : ORIGIN_GLOBAL;
}

static ALWAYS_INLINE memory_origin origin_of(graph *self, ir_ref object) {
    const ir_instruction *it = graph_at(self, object);
    uint32_t flags = self->nodes[object].flags;
    switch (it->opcode) {
    case IR_PARAM:
    case IR_SLOT:
        return flags & NODE_IS_PRIVATE                             ? ORIGIN_PRIVATE
               : it->opcode == IR_SLOT || flags & NODE_IS_NO_ALIAS ? ORIGIN_LOCAL
                                                                   : ORIGIN_ARGUMENT;
    case IR_SYMBOL:
        return origin_of_symbol(self, it->a);
    case IR_CALL:
        return program_call_traits(self, it) & TRAIT_FRESH_RESULT ? ORIGIN_LOCAL : ORIGIN_OUTSIDE;
    case IR_LOAD:
    case IR_INT_TO_PTR:
    case IR_THREAD_LOCAL:
        return ORIGIN_OUTSIDE;
    default:
        return ORIGIN_ANY;
    }
}

/* The value that a pointer steps on from, if it is a phi of that and of steps from itself. */
static ir_ref start_of_steps(graph *self, ir_ref phi) {
    ir_ref start = 0;
    uint32_t left = MAX_STEPS;
    for (uint32_t at = graph_at(self, phi)->a; at; at = self->inputs.items[at].next_of_phi) {
        ir_ref value = graph_resolve(self, self->inputs.items[at].value);
        const ir_instruction *step = graph_at(self, value);
        if (!left--) {
            return 0;
        }
        if (value && ((step->opcode != IR_PTR_OFFSET && step->opcode != IR_PTR_INDEX) ||
                      graph_resolve(self, step->a) != phi)) {
            if (start) {
                return 0;
            }
            start = value;
        }
    }
    return start;
}

static void add_index(graph *self, const ir_instruction *index, location *found) {
    uint64_t most = graph_ones(self, graph_resolve(self, index->b));
    if (most >> MAX_INDEX_BITS == 0) {
        found->high += (int64_t)(most * index->c);
        return;
    }
    /* Only an index that is far from wrapping round is known to go forward. */
    found->high = MEMORY_UNBOUNDED;
    found->low =
        most <= INT32_MAX && graph_type(self, index->b) == IR_U64 ? found->low : -MEMORY_UNBOUNDED;
}

/* Gives the pointer from which no more steps lead back. */
static ir_ref follow_indices(graph *self, ir_ref pointer, location *found) {
    for (uint32_t step = 0; step < MAX_STEPS; step++) {
        const ir_instruction *it = graph_at(self, pointer);
        ir_ref source = it->a;
        if (it->opcode == IR_PTR_OFFSET) {
            found->low += (int32_t)it->b;
            found->high += (int32_t)it->b;
        } else if (it->opcode == IR_PTR_INDEX) {
            add_index(self, it, found);
        } else if (it->opcode == IR_PHI && (source = start_of_steps(self, pointer)) != 0) {
            found->low = -MEMORY_UNBOUNDED;
            found->high = MEMORY_UNBOUNDED;
        } else {
            break;
        }
        pointer = graph_resolve(self, source);
    }
    return pointer;
}

int64_t memory_size_of(graph *self, const ir_instruction *access) {
    if (access->opcode == IR_LOAD || access->opcode == IR_STORE) {
        const ir_type *type = ir_type_of(
            self->context, access->opcode == IR_LOAD ? access->type : graph_type(self, access->b));
        return (int64_t)(UNLIKELY(access->c & IR_EXACT_BYTES) ? (type->bits + 7) / 8 : type->size);
    }
    uint64_t size;
    return graph_constant(self, graph_resolve(self, graph_list(self, access).items[1]), &size) &&
                   size <= INT32_MAX
               ? (int64_t)size
               : MEMORY_UNBOUNDED;
}

void memory_locate_access(graph *self, ir_ref access, location *found) {
    const ir_instruction *it = graph_at(self, access);
    memory_start start = memory_start_of(self, it->a);
    int64_t size = memory_size_of(self, it);
    *found = (location){start.base,   start.base,          start.offset,          size,
                        start.offset, start.offset + size, it->c & IR_ALIAS_TAGS, 0};
    if (start.base & MEMORY_SYMBOL) {
        found->origin = origin_of_symbol(self, start.base);
        return;
    }
    ir_opcode opcode = graph_opcode(self, start.base);
    if (opcode == IR_PTR_INDEX || opcode == IR_PHI || opcode == IR_PTR_OFFSET) {
        found->object = follow_indices(self, start.base, found);
    }
    found->origin = origin_of(self, found->object);
    it = graph_at(self, found->object);
    if (it->opcode == IR_SYMBOL) {
        found->object = it->a | MEMORY_SYMBOL;
        found->low += (int32_t)it->b;
        found->high += (int32_t)it->b;
    }
}

static bool tags_differ(uint32_t one, uint32_t other, uint32_t field) {
    return one & field && other & field && (one ^ other) & field;
}

/* Bit j of row i: different objects of origins i and j never overlap. */
static const uint8_t are_apart[] = {[ORIGIN_ANY] = 0,
                                    [ORIGIN_OUTSIDE] = 1 << ORIGIN_PRIVATE,
                                    [ORIGIN_ARGUMENT] = 1 << ORIGIN_LOCAL | 1 << ORIGIN_PRIVATE,
                                    [ORIGIN_GLOBAL] = 1 << ORIGIN_GLOBAL | 1 << ORIGIN_LOCAL |
                                                      1 << ORIGIN_PRIVATE,
                                    [ORIGIN_LOCAL] = 0xFF << ORIGIN_ARGUMENT & 0xFF,
                                    [ORIGIN_PRIVATE] = 0xFF << ORIGIN_OUTSIDE & 0xFF};

bool memory_may_overlap(const location *one, const location *other) {
    if (one->origin == ORIGIN_CONSTANT || other->origin == ORIGIN_CONSTANT) {
        return false;
    }
    if (one->base == other->base) {
        return one->offset < other->offset + other->size && other->offset < one->offset + one->size;
    }
    if (one->object == other->object ? one->low >= other->high || other->low >= one->high
                                     : are_apart[one->origin] >> other->origin & 1) {
        return false;
    }
    return !tags_differ(one->tags, other->tags, IR_TYPE_TAG) &&
           !tags_differ(one->tags, other->tags, IR_MEMBER_TAG);
}

static bool is_defined_data(const ir_symbol *symbol) {
    return symbol->kind == IR_SYMBOL_DATA && symbol->state == IR_DEFINED &&
           !(symbol->flags & (CGEN_WEAK | CGEN_EVAL_ONLY));
}

bool memory_is_always_there(const graph *self, const location *place, uint32_t alignment) {
    uint64_t size = 0, start = (uint64_t)place->offset; /* the low bits that its address may have */
    if (place->base & MEMORY_SYMBOL) {
        const ir_symbol *data = symbol_at(self, place->base);
        size = is_defined_data(data) ? data->size : 0;
        start |= data->alignment;
    } else if (graph_opcode(self, place->base) == IR_SLOT) {
        size = graph_at(self, place->base)->a;
        start |= graph_at(self, place->base)->b;
    }
    return size && place->offset >= 0 && (uint64_t)(place->offset + place->size) <= size &&
           (start & (alignment - 1)) == 0;
}

memory_writing memory_writing_of(const graph *self, const ir_instruction *it) {
    if (it->opcode >= IR_STORE && it->opcode <= IR_MEMSET) {
        return WRITES_ONE_PLACE;
    }
    bool writes = it->opcode == IR_CALL ? !(program_call_traits(self, it) & TRAIT_NO_WRITES)
                                        : ir_has_effect(it->opcode, IR_WRITES);
    return writes ? WRITES_ALL_BUT_PRIVATE : WRITES_NOTHING;
}

bool memory_may_write(graph *self, ir_ref writer, const location *place) {
    if (graph_opcode(self, writer) > IR_MEMSET) {
        return place->origin < ORIGIN_PRIVATE;
    }
    location written;
    memory_locate_access(self, writer, &written);
    return memory_may_overlap(&written, place);
}

void memory_find_loop_writes(graph *self, uint32_t header, loop_writes *found) {
    const graph_block *loop = graph_block_at(self, header);
    found->count = 0;
    found->has_barrier = false;
    for (uint32_t position = loop->position; position < loop->loop_end; position++) {
        uint32_t steps = 1;
        for (ir_ref at = graph_block_at(self, self->order.items[position])->first; at;
             at = self->nodes[at].next, steps++) {
            const ir_instruction *it = graph_at(self, at);
            memory_writing writing =
                it->opcode < IR_STORE ? WRITES_NOTHING : memory_writing_of(self, it);
            found->has_barrier |= writing == WRITES_ALL_BUT_PRIVATE;
            if (writing == WRITES_ONE_PLACE) {
                if (++found->count > MEMORY_MAX_LOOP_WRITES) {
                    return;
                }
                found->stores[found->count - 1] = at;
            }
        }
        graph_spend(self, steps);
    }
}

static ir_type_id integer_like(const graph *self, ir_type_id type) {
    return IR_U8 + lowest_bit(ir_type_of(self->context, type)->size);
}

static ir_ref to_integer(graph *self, ir_ref value) {
    ir_type_id type = graph_type(self, value);
    return ir_emit(&self->builder, type == IR_POINTER ? IR_PTR_TO_INT : IR_BITCAST,
                   integer_like(self, type), value, 0, 0);
}

static ir_ref from_integer(graph *self, ir_ref value, ir_type_id type) {
    return ir_emit(&self->builder, type == IR_POINTER ? IR_INT_TO_PTR : IR_BITCAST, type, value, 0,
                   0);
}

static ir_ref shift_bytes(graph *self, ir_opcode opcode, ir_ref value, uint32_t bytes) {
    ir_type_id type = graph_type(self, value);
    return ir_emit(&self->builder, opcode, type, value,
                   ir_const(&self->builder, type, UINT64_C(8) * bytes), IR_UNCHECKED);
}

ir_ref memory_extract(graph *self, ir_ref whole, uint32_t offset, ir_type_id type) {
    ir_ref shifted = shift_bytes(self, IR_LSHR, to_integer(self, whole), offset);
    return from_integer(self, ir_resize(&self->builder, integer_like(self, type), shifted, false),
                        type);
}

ir_ref memory_deposit(graph *self, ir_ref whole, uint32_t offset, ir_ref part) {
    ir_builder *builder = &self->builder;
    ir_type_id type = graph_type(self, whole), integer = integer_like(self, type);
    uint64_t field = graph_mask(integer_like(self, graph_type(self, part))) << 8 * offset;
    ir_ref bits = to_integer(self, whole);
    ir_ref kept = ir_binary(builder, IR_AND, bits, ir_const(builder, integer, ~field));
    ir_ref placed = shift_bytes(self, IR_SHL,
                                ir_resize(builder, integer, to_integer(self, part), false), offset);
    return from_integer(self, ir_binary(builder, IR_OR, kept, placed), type);
}

ir_ref memory_read_constant(graph *self, ir_ref load) {
    location place;
    memory_locate_access(self, load, &place);
    ir_type_id type = graph_type(self, load);
    ir_symbol *data = &self->builder.module->symbols.items[place.base & ~MEMORY_SYMBOL];
    if (!(data->flags & CGEN_READ_ONLY) || !memory_is_plain(type) ||
        !memory_is_always_there(self, &place, 1)) {
        return 0;
    }
    uint64_t start = (uint64_t)place.offset, size = (uint64_t)place.size, bits = 0;
    const ir_data_reference *reference = ir_reference_within(data, start, start + size);
    if (reference) {
        bool is_address = type == IR_POINTER && reference->offset == start && !reference->base &&
                          fits_signed(reference->addend, 32);
        return is_address
                   ? graph_leaf(self, (ir_instruction){IR_SYMBOL, IR_POINTER, reference->target,
                                                       (uint32_t)reference->addend, 0})
                   : 0;
    }
    for (uint64_t i = 0; data->bytes && i < size; i++) {
        uint64_t rank = self->context->target.layout.is_big_endian ? size - 1 - i : i;
        bits |= (uint64_t)data->bytes[start + i] << 8 * rank;
    }
    return graph_const(self, type, bits);
}
