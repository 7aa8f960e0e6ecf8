/* The builder's blocks, phis and terminators. A block's instructions stay where they were made,
 * and the block lists their runs; ir_finish() puts them in order. */
#include "ir/builder_append.h"

uint32_t ir_new_block(ir_builder *builder) {
    return IR_RESERVE(builder, blocks, 1) ? ir_append_block(builder) : 0;
}

static void resume_block(ir_builder *builder, ir_draft_block *block) {
    if (!IR_RESERVE(builder, runs, 1)) {
        return;
    }
    uint32_t run = builder->runs.count++;
    builder->runs.items[run] = (ir_run){.first = builder->instructions.count};
    (block->last_run ? &builder->runs.items[block->last_run] : &block->run)->next = run;
    block->last_run = run;
}

void ir_set_block(ir_builder *builder, uint32_t block) {
    if (block == builder->block) {
        return;
    }
    if (!ir_is_terminated(builder)) {
        ir_end_run(builder, &builder->blocks.items[builder->block]);
    }
    ir_draft_block *next = &builder->blocks.items[block];
    if (!next->run.first) {
        ir_enter_block(builder, block);
        return;
    }
    builder->block = block;
    builder->limit = next->terminator ? 0 : builder->instructions.capacity;
    if (!next->terminator) {
        resume_block(builder, next);
    }
}

void ir_bind_label(ir_builder *builder, uint32_t symbol, uint32_t block) {
    if (IR_RESERVE(builder, labels, 1)) {
        builder->labels.items[builder->labels.count++] = (ir_label){symbol, block};
    }
}

ir_ref ir_phi(ir_builder *builder, ir_type_id type) {
    return ir_make_room(builder) ? ir_note_work(builder, ir_append_phi(builder, type)) : 0;
}

void ir_phi_input(ir_builder *builder, ir_ref phi, uint32_t predecessor, ir_ref value) {
    if (phi && IR_RESERVE(builder, inputs, 1)) {
        ir_append_input(builder, phi, predecessor, value);
    }
}

void ir_terminate(ir_builder *builder, ir_opcode opcode, uint32_t a, uint32_t b, uint32_t c,
                  const uint32_t *successors, uint32_t count) {
    if (!ir_make_room(builder) || !IR_RESERVE(builder, successors, (uint64_t)count + 1)) {
        return;
    }
    uint32_t *place = ir_append_terminator(builder, opcode, a, b, c, count);
    for (uint32_t i = 0; i < count; i++) {
        place[i] = successors[i];
    }
    builder->has_goto = builder->has_goto || opcode == IR_GOTO;
    if (opcode == IR_SWITCH) {
        builder->successors.items[builder->successors.count++] = successors[0];
        builder->blocks.items[builder->block].layout_shift = 1;
        ir_note_work(builder, builder->instructions.count - 1);
    }
}

void ir_jump(ir_builder *builder, uint32_t target) {
    ir_terminate(builder, IR_JUMP, 0, 0, 0, &target, 1);
}

void ir_branch(ir_builder *builder, ir_ref condition, uint32_t if_true, uint32_t if_false) {
    ir_terminate(builder, IR_BRANCH, condition, 0, 0, (const uint32_t[]){if_true, if_false}, 2);
}
