/* The storage and the values of graph.h. The arrays are kept from one function to the next. */
#include "passes/optimize/graph.h"

#include "ir/legality.h"

#include <string.h>

enum {
    LEAST_LEAF_TABLE_SIZE = 64,
    MOST_EXPECTED_LEAVES = 1 << 20,
    FIRST_SCRATCH_CAPACITY = 32
};

const graph_shape graph_shapes[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    {-(IR_FIELD_##a == IR_FIELD_VALUE), -(IR_FIELD_##b == IR_FIELD_VALUE),                         \
     IR_FIELD_##b == IR_FIELD_LIST || IR_FIELD_##c == IR_FIELD_VALUE,                              \
     ((effects) & IR_EFFECT) != 0 && IR_##opcode != IR_CALL},
#include "ir/operations.def"
#undef OPERATION
};

void graph_give_up(graph *self) {
    longjmp(self->escape, 1);
}

void *graph_allocate(graph *self, uint64_t count, size_t size) {
    void *block = arena_allocate_zeroed(&self->context->scratch, count * size);
    graph_require(self, block != NULL);
    return block;
}

void graph_grow_vector(graph *self, void *items, uint32_t *capacity, size_t item_size) {
    uint64_t wanted = *capacity ? (uint64_t)*capacity * 2 : FIRST_SCRATCH_CAPACITY;
    graph_require(self,
                  arena_grow_vector(&self->context->scratch, items, capacity, wanted, item_size));
}

static void empty_leaf_table(graph *self, uint32_t size) {
    self->leaf_table.count = 0;
    graph_require(self, VECTOR_RESERVE(&self->context->memory, &self->leaf_table, size));
    memset(self->leaf_table.items, 0, size * sizeof(ir_ref));
    self->leaf_mask = size - 1;
    self->leaf_shift = 64 - lowest_bit(size);
}

void graph_reserve_nodes(graph *self, uint32_t count) {
    ir_builder *builder = &self->builder;
    uint32_t made = builder->instructions.count;
    /* The builder grows only when it is full. */
    while ((uint64_t)made + count > builder->instructions.capacity) {
        builder->instructions.count = builder->instructions.capacity;
        graph_require(self, ir_make_room(builder));
    }
    builder->instructions.count = made;
    uint32_t capacity = builder->instructions.capacity;
    if (capacity > self->node_room) {
        graph_require(self, vector_grow(&self->context->memory, (void *)&self->nodes,
                                        &self->node_room, capacity, sizeof *self->nodes));
    }
    self->node_capacity = capacity;
}

bool graph_open(graph *self, cgen_module *module, uint32_t symbol, ir_type_id signature) {
    self->context = module->context;
    self->lender = ir_builder_acquire(module, symbol, signature);
    if (self->lender) {
        self->builder = *self->lender;
        /* An old entry could chance on an imported leaf, and so change how nodes are numbered. */
        memset(self->builder.leaf_cache, 0, sizeof self->builder.leaf_cache);
    }
    return self->lender != NULL;
}

void graph_close(graph *self) {
    *self->lender = self->builder;
    ir_builder_release(self->lender);
}

void graph_start(graph *self, uint32_t expected_leaves) {
    self->blocks.count = self->edges.count = self->inputs.count = self->slots.count = 0;
    self->calls.count = self->size = self->frame = 0;
    self->has_loops = self->is_irreducible = self->keeps_preheaders = false;
    self->needs = NEEDS_SIMPLIFYING | NEEDS_PRUNING | NEEDS_TIDYING | NEEDS_ANALYSIS;
    self->fuel = 0;
    graph_reserve_nodes(self, 0);
    self->node_count = self->leaf_count = 1;
    self->nodes[0] = (graph_node){.flags = NODE_IS_LEAF};
    uint32_t entries = LEAST_LEAF_TABLE_SIZE + 4 * min_u32(expected_leaves, MOST_EXPECTED_LEAVES);
    empty_leaf_table(self, (uint32_t)next_power_of_two(entries));
    GRAPH_KEEP(self, edges, (graph_edge){0});
    GRAPH_KEEP(self, inputs, (graph_input){0});
    graph_new_block(self);
}

/* `items` points at a vector's pointer, as for vector_grow(). */
static NEVER_INLINE void copy_items(graph *self, void *items, uint32_t *capacity, const void *from,
                                    uint32_t count, size_t size) {
    graph_require(self, count <= *capacity ||
                            vector_grow(&self->context->memory, items, capacity, count, size));
    if (count) {
        void *to;
        memcpy((void *)&to, items, sizeof to);
        memcpy(to, from, count * size);
    }
}

/* Makes a vector of `self` equal to that of `original`. */
#define COPY_VECTOR(vector)                                                                        \
    copy_items(self, (void *)&self->vector.items, &self->vector.capacity, original->vector.items,  \
               self->vector.count = original->vector.count, sizeof *self->vector.items)

/* It leaves out what only passes need. */
__attribute__((cold)) void graph_duplicate(graph *self, const graph *original) {
    graph_reserve_nodes(self, original->node_count);
    self->node_count = original->node_count;
    self->leaf_count = original->leaf_count;
    memcpy(self->nodes, original->nodes, self->node_count * sizeof *self->nodes);
    memcpy(self->builder.origins, original->builder.origins, self->node_count * sizeof(ir_origin));
    COPY_VECTOR(builder.instructions);
    COPY_VECTOR(builder.lists);
    COPY_VECTOR(builder.words);
    COPY_VECTOR(builder.labels);
    COPY_VECTOR(blocks);
    COPY_VECTOR(edges);
    COPY_VECTOR(inputs);
    COPY_VECTOR(order);
    self->builder.flags = original->builder.flags;
    self->needs = original->needs;
    self->fuel = INT64_MAX;
}

void graph_free(graph *self) {
    void *blocks[] = {self->nodes,        self->blocks.items,    self->edges.items,
                      self->inputs.items, self->order.items,     self->slots.items,
                      self->calls.items,  self->leaf_table.items};
    for (size_t i = 0; self->context && i < COUNT_OF(blocks); i++) {
        heap_free(&self->context->memory, blocks[i]);
    }
}

ir_ref graph_resolve_slow(graph *self, ir_ref value) {
    graph_node *nodes = self->nodes;
    ir_ref next = nodes[value].replacement;
    while (nodes[next].replacement) {
        nodes[value].replacement = nodes[next].replacement;
        value = next;
        next = nodes[next].replacement;
    }
    return next;
}

ir_instruction graph_resolved(graph *self, ir_ref value) {
    if (graph_opcode(self, value) != IR_PHI) {
        graph_resolve_operands(self, value);
    }
    return *graph_at(self, value);
}

void graph_insert(graph *self, ir_ref value, ir_ref position) {
    uint32_t block = graph_block_of(self, position);
    ir_ref previous = self->nodes[position].previous;
    self->builder.origins[value].block = block;
    graph_block_at(self, block)->is_settled = false;
    self->nodes[value].next = position;
    self->nodes[value].previous = previous;
    self->nodes[position].previous = value;
    *(previous ? &self->nodes[previous].next : &graph_block_at(self, block)->first) = value;
}

ir_ref graph_emit(graph *self, ir_ref position, ir_instruction instruction) {
    ir_builder *builder = &self->builder;
    builder->flags |= ir_work_for(self->context, builder->instructions.items, &instruction);
    ir_ref made = graph_make(self, instruction, builder->origins[position]);
    graph_insert(self, made, position);
    return made;
}

ir_ref graph_clone(graph *self, ir_ref original, uint32_t block) {
    ir_instruction it = *graph_at(self, original);
    if (ir_operations[it.opcode].b == IR_FIELD_LIST) {
        uint32_t count = graph_list(self, &it).count, list = graph_new_list(self, count);
        memcpy(&self->builder.lists.items[list + 1], graph_list(self, &it).items,
               count * sizeof(ir_ref));
        it.b = list;
    }
    ir_ref made =
        graph_make(self, it, (ir_origin){block, self->builder.origins[original].location});
    self->nodes[made].uses = self->nodes[original].uses;
    self->nodes[made].flags = self->nodes[original].flags & NODE_WAS_DIRECT;
    self->nodes[made].zeros = self->nodes[original].zeros;
    graph_map_operands(self, made, self, graph_marked_or_itself);
    return made;
}

/* The entry that holds a leaf equal to `leaf`, or the empty one where it belongs. */
static ALWAYS_INLINE ir_ref *find_leaf(const graph *self, const ir_instruction *leaf) {
    uint64_t key = leaf->a + (leaf->b + leaf->type * 65599U) * UINT64_C(0xFFF1000B);
    for (uint32_t at = (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> self->leaf_shift);; at++) {
        ir_ref *entry = &self->leaf_table.items[at & self->leaf_mask];
        const ir_instruction *held = graph_at(self, *entry);
        if (!*entry || (held->a == leaf->a && held->b == leaf->b && held->type == leaf->type &&
                        held->opcode == leaf->opcode)) {
            return entry;
        }
    }
}

static NEVER_INLINE void grow_leaf_table(graph *self) {
    uint32_t size = self->leaf_mask + 1, count = self->leaf_table.count;
    const ir_ref *old =
        arena_copy(&self->context->scratch, self->leaf_table.items, size * sizeof(ir_ref));
    graph_require(self, old != NULL);
    empty_leaf_table(self, 4 * size);
    self->leaf_table.count = count;
    for (uint32_t i = 0; i < size; i++) {
        if (old[i]) {
            *find_leaf(self, graph_at(self, old[i])) = old[i];
        }
    }
}

static ALWAYS_INLINE ir_ref note_leaf(graph *self, ir_ref leaf) {
    self->nodes[leaf].flags = NODE_IS_LEAF;
    self->leaf_count++;
    return leaf;
}

ir_ref graph_make_leaf(graph *self, ir_instruction leaf) {
    return note_leaf(self, graph_make(self, leaf, (ir_origin){0, 0}));
}

static ALWAYS_INLINE ir_ref enter_leaf(graph *self, ir_ref *entry, ir_ref leaf) {
    const ir_instruction *it = graph_at(self, leaf);
    self->nodes[leaf].zeros = it->opcode == IR_CONST ? ~ir_constant_bits(it) : 0;
    *entry = leaf;
    if (UNLIKELY(++self->leaf_table.count > self->leaf_mask / 2)) {
        grow_leaf_table(self);
    }
    return leaf;
}

ir_ref graph_leaf(graph *self, ir_instruction leaf) {
    ir_ref *entry = find_leaf(self, &leaf);
    return *entry ? *entry : enter_leaf(self, entry, graph_make_leaf(self, leaf));
}

ir_ref graph_const(graph *self, ir_type_id type, uint64_t bits) {
    bits &= low_mask(graph_bits(self, type));
    return graph_leaf(self,
                      (ir_instruction){IR_CONST, type, (uint32_t)bits, (uint32_t)(bits >> 32), 0});
}

ir_ref graph_zero(graph *self, ir_type_id type) {
    return graph_adopt(self, 0, ir_zero(&self->builder, type));
}

void graph_note_slot(graph *self, ir_ref slot) {
    GRAPH_KEEP(self, slots, slot);
    self->needs |= NEEDS_PROMOTION;
}

void graph_note_call(graph *self, ir_ref call) {
    GRAPH_KEEP(self, calls, call);
    self->needs |= NEEDS_INLINING;
}

static void adopt_leaf(graph *self, ir_ref leaf) {
    ir_opcode opcode = graph_opcode(self, leaf);
    if (opcode == IR_SLOT || opcode == IR_VARIABLE) {
        graph_note_slot(self, leaf);
    } else if (opcode == IR_CONST || opcode == IR_ZERO || opcode == IR_SYMBOL) {
        ir_ref *entry = find_leaf(self, graph_at(self, leaf));
        if (*entry) {
            self->nodes[leaf].replacement = *entry;
            return;
        }
        enter_leaf(self, entry, leaf);
    }
    note_leaf(self, leaf);
}

ir_ref graph_adopt(graph *self, ir_ref position, ir_ref value) {
    ir_builder *builder = &self->builder;
    graph_require(self, !ir_failed(self->context));
    if (builder->instructions.count > self->node_capacity) {
        graph_reserve_nodes(self, 0);
    }
    for (; self->node_count < builder->instructions.count; self->node_count++) {
        ir_ref made = self->node_count;
        self->nodes[made] = (graph_node){.uses = made != value};
        if (graph_is_leaf(self, made)) {
            adopt_leaf(self, made);
        } else {
            builder->origins[made].location = builder->origins[position].location;
            graph_insert(self, made, position);
        }
    }
    builder->bypassed.count = 0;
    return graph_resolve(self, value);
}

uint32_t graph_new_list(graph *self, uint32_t count) {
    ir_builder *builder = &self->builder;
    if (count == 0) {
        return 0;
    }
    graph_require(self, IR_RESERVE(builder, lists, (uint64_t)count + 1));
    uint32_t list = builder->lists.count;
    builder->lists.items[list] = count;
    builder->lists.count += count + 1;
    return list;
}

void graph_clear_marks(graph *self) {
#pragma GCC unroll 4
    for (graph_node *node = self->nodes, *end = node + self->node_count; node != end; node++) {
        node->mark = 0;
    }
}
