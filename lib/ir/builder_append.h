/* The builder's innermost steps, inline so that the API's common calls make no call of their own.
 * Nothing here folds or grows an array, and appending notes no pass: callers see to that. */
#ifndef IR_BUILDER_APPEND_H
#define IR_BUILDER_APPEND_H

#include "ir/builder.h"
#include "ir/legality.h"

/* Whether one more instruction can be put in the current block at once. */
static ALWAYS_INLINE bool ir_has_room(const ir_builder *builder) {
    return LIKELY(builder->instructions.count < builder->limit);
}

static ALWAYS_INLINE bool ir_has_leaf_room(const ir_builder *builder) {
    return LIKELY(builder->instructions.count < builder->instructions.capacity);
}

static inline bool ir_is_terminated(const ir_builder *builder) {
    return builder->limit == 0;
}

/* Makes room for one more instruction or leaf. False once the context has an error. */
bool ir_make_room(ir_builder *builder);

/* For a short path whose result may differ from the general one's. How far the arrays have grown
 * depends on the thread's earlier work, and must not choose between the two. */
static ALWAYS_INLINE bool ir_finds_room(ir_builder *builder) {
    return ir_has_room(builder) || ir_make_room(builder);
}

/* Passes on whether a step succeeded, and remembers if not. */
static inline bool ir_note_outcome(ir_builder *builder, bool succeeded) {
    if (UNLIKELY(!succeeded)) {
        builder->has_failed = true;
    }
    return succeeded;
}

#define IR_RESERVE(builder, vector, extra)                                                         \
    ir_note_outcome(builder, VECTOR_RESERVE(&(builder)->context->memory, &(builder)->vector, extra))

#define IR_HAS_SPACE(builder, vector, extra)                                                       \
    LIKELY((extra) <= (builder)->vector.capacity - (builder)->vector.count)

static ALWAYS_INLINE ir_ref ir_append(ir_builder *builder, ir_opcode opcode, ir_type_id type,
                                      uint32_t a, uint32_t b, uint32_t c) {
    ir_ref made = builder->instructions.count++;
    builder->origins[made] = (ir_origin){builder->block, builder->location};
    builder->instructions.items[made] = (ir_instruction){opcode, type, a, b, c};
    return made;
}

/* Notes the pass that the instruction `made` calls for, and gives `made`. */
static ALWAYS_INLINE ir_ref ir_note_work(ir_builder *builder, ir_ref made) {
    if (builder->possible_work) {
        uint32_t work =
            ir_work_for(builder->context, builder->instructions.items, ir_at(builder, made));
        builder->flags |= work;
        builder->possible_work &= ~work;
    }
    return made;
}

static ALWAYS_INLINE ir_ref ir_append_leaf(ir_builder *builder, ir_opcode opcode, ir_type_id type,
                                           uint32_t a, uint32_t b) {
    ir_ref made = builder->instructions.count++;
    builder->leaves[builder->leaf_count++] = made;
    builder->origins[made] = (ir_origin){0, 0};
    builder->instructions.items[made] = (ir_instruction){opcode, type, a, b, 0};
    return made;
}

/* A CONST, ZERO or SYMBOL: a recent equal one, else a new one. */
static ALWAYS_INLINE ir_ref ir_share_leaf(ir_builder *builder, ir_opcode opcode, ir_type_id type,
                                          uint32_t a, uint32_t b) {
    uint32_t hash = (a + b * 1021 + type * 65599) * UINT32_C(0x9E3779B1);
    ir_ref *entry = &builder->leaf_cache[hash >> (32 - IR_LEAF_CACHE_BITS)];
    if (*entry < builder->instructions.count) {
        const ir_instruction *leaf = ir_at(builder, *entry);
        if (leaf->a == a && leaf->b == b && leaf->opcode == opcode && leaf->type == type) {
            return *entry;
        }
    }
    return *entry = ir_append_leaf(builder, opcode, type, a, b);
}

static ALWAYS_INLINE uint32_t ir_append_block(ir_builder *builder) {
    builder->blocks.items[builder->blocks.count] = (ir_draft_block){0};
    return builder->blocks.count++;
}

/* Makes a block that was never entered current. The last one must be terminated or suspended. */
static ALWAYS_INLINE void ir_enter_block(ir_builder *builder, uint32_t block) {
    builder->blocks.items[block].run.first = builder->instructions.count;
    builder->block = block;
    builder->limit = builder->instructions.capacity;
}

/* Ends the current run of instructions of `block`, the current block. */
static ALWAYS_INLINE void ir_end_run(ir_builder *builder, ir_draft_block *block) {
    ir_run *run = UNLIKELY(block->last_run) ? &builder->runs.items[block->last_run] : &block->run;
    run->end = builder->instructions.count;
}

/* Ends the current block, and gives the place for its `count` successors. */
static ALWAYS_INLINE uint32_t *ir_append_terminator(ir_builder *builder, ir_opcode opcode,
                                                    uint32_t a, uint32_t b, uint32_t c,
                                                    uint32_t count) {
    ir_draft_block *block = &builder->blocks.items[builder->block];
    block->terminator = ir_append(builder, opcode, IR_VOID, a, b, c);
    ir_end_run(builder, block);
    builder->limit = 0;
    uint32_t first = builder->successors.count;
    builder->successors.count = first + count;
    block->first_successor = first;
    block->successor_count = count;
    return &builder->successors.items[first];
}

static ALWAYS_INLINE ir_ref ir_append_phi(ir_builder *builder, ir_type_id type) {
    ir_draft_block *block = &builder->blocks.items[builder->block];
    ir_ref phi = ir_append(builder, IR_PHI, type, 0, 0, 0);
    if (block->last_phi) {
        builder->instructions.items[block->last_phi].c = phi;
    } else {
        block->first_phi = phi;
    }
    block->last_phi = phi;
    builder->phi_count++;
    return phi;
}

static ALWAYS_INLINE void ir_append_input(ir_builder *builder, ir_ref phi, uint32_t predecessor,
                                          ir_ref value) {
    uint32_t *latest = &builder->instructions.items[phi].a;
    uint32_t index = builder->inputs.count++;
    builder->inputs.items[index] = (ir_draft_input){predecessor, value, *latest};
    *latest = index + 1;
}

#endif
