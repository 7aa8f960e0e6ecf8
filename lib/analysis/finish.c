/* The steps of finishing a function: analyse the flow, make one allocation, write the blocks, copy
 * the instructions, and add what only some functions have. */
#include "analysis/finish.h"

#include "analysis/finisher.h"
#include "ir/legality.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool finish_fail(const ir_builder *builder, ir_ref near, const char *format, ...) {
    char cause[200], place[64] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    uint32_t location = builder->origins[near].location;
    if (location) {
        (void)snprintf(place, sizeof place, ", line %" PRIu32,
                       builder->module->locations.items[location].line);
    }
    return error_set(&builder->context->error, CGEN_ERROR_STRUCTURE,
                     "cgen_function_end in function '%s'%s: %s (blocks are numbered as they were "
                     "made, and the entry is 0)",
                     ir_symbol_describe(builder->module, builder->symbol).text, place, cause);
}

bool finish_fail_dominance(const ir_builder *builder, ir_ref user, ir_ref value, uint32_t block) {
    const ir_instruction *definition = ir_at(builder, value);
    return finish_fail(builder, user,
                       "the %s in block %" PRIu32 " uses the %s %s of block %" PRIu32
                       ", which does not dominate block %" PRIu32,
                       ir_opcode_name(ir_at(builder, user)->opcode), builder->origins[user].block,
                       ir_type_describe(builder->context, definition->type).text,
                       ir_opcode_name(definition->opcode), builder->origins[value].block, block);
}

bool finish_check_terminated(const ir_builder *builder, uint32_t block) {
    return builder->blocks.items[block].terminator ||
           finish_fail(builder, 0, "block %" PRIu32 " has no terminator", block);
}

/* The sweep checks the terminators of reachable blocks. */
static bool check_unreachable_blocks(const flow_graph *graph) {
    const ir_builder *builder = graph->builder;
    for (uint32_t block = 0; block < builder->blocks.count; block++) {
        if (graph->node_of[block] != &graph->unreachable ||
            !builder->blocks.items[block].run.first) {
            continue;
        }
        ir_span targets = flow_targets(builder, block);
        bool is_sound = finish_check_terminated(builder, block);
        for (uint32_t i = 0; is_sound && i < targets.count; i++) {
            is_sound = finish_check_terminated(builder, targets.items[i]);
        }
        if (!is_sound) {
            return false;
        }
    }
    return true;
}

static bool analyse(flow_graph *graph, const ir_builder *builder) {
    if (!flow_order_blocks(graph, builder) || !flow_find_dominators(graph) ||
        (graph->node_count < builder->blocks.count && !check_unreachable_blocks(graph))) {
        return false;
    }
    if (graph->nodes->incoming) {
        return finish_fail(builder, 0, "block %" PRIu32 " goes to the entry block",
                           graph->nodes->incoming->source->block);
    }
    return flow_group_loops(graph);
}

static bool has_locations(const ir_builder *builder) {
    for (ir_ref i = 0; builder->module->locations.count > 1 && i < builder->instructions.count;
         i++) {
        if (builder->origins[i].location) {
            return true;
        }
    }
    return false;
}

/* Lists keep their places, and those of the phis follow. What unreachable blocks hold is the only
 * slack. */
static bool allocate(finisher *self) {
    const ir_builder *builder = self->builder;
    const ir_function_room room = {.instructions = builder->instructions.count,
                                   .blocks = self->graph.node_count,
                                   .successors = builder->successors.count,
                                   .predecessors = self->graph.edge_count,
                                   .lists = (uint64_t)builder->lists.count + builder->inputs.count +
                                            builder->phi_count,
                                   .words = builder->words.count,
                                   .labels = builder->labels.count,
                                   .has_locations = has_locations(builder)};
    const ir_function header = {.list_count = (uint32_t)room.lists,
                                .word_count = builder->words.count,
                                .block_count = self->graph.node_count,
                                .label_count = builder->labels.count,
                                .symbol = builder->symbol,
                                .signature = builder->signature,
                                .flags = builder->flags};
    self->renamed = ARENA_ARRAY(self->graph.scratch, ir_ref, 2 * room.instructions);
    if (!self->renamed) {
        return false;
    }
    self->function = ir_function_allocate(&builder->context->memory, header, room, &self->out);
    if (!self->function) {
        return false;
    }
    if (room.words) {
        memcpy(self->out.words, builder->words.items, (size_t)room.words * sizeof(uint64_t));
    }
    self->list_users = self->renamed + room.instructions;
    self->out.lists[0] = 0;
    self->list_count = builder->lists.count;
    self->list_capacity = (uint32_t)room.lists;
    return true;
}

/* Everything of the blocks but where their instructions start. */
static NEVER_INLINE void write_blocks(const finisher *self) {
    const flow_graph *graph = &self->graph;
    ir_block *block = self->out.blocks;
    uint32_t predecessor_count = 0, successor_count = 0;
    for (uint32_t position = 0; position < graph->node_count; position++, block++) {
        flow_node *node = graph->order[position];
        block->first_predecessor = node->cursor = predecessor_count;
        predecessor_count += node->predecessor_count;
        block->dominator = node->dominator->position;
        block->loop_end = node->loop_size ? position + node->loop_size : 0;
        block->loop_depth = (uint16_t)min_u32(node->loop_depth, UINT16_MAX);
        block->flags = 0;
    }
    for (uint32_t position = 0; position < graph->node_count; position++) {
        const flow_node *node = graph->order[position];
        ir_span targets = flow_targets(self->builder, node->block);
        self->out.blocks[position].first_successor = successor_count;
        for (uint32_t i = 0; i < targets.count; i++) {
            flow_node *target = graph->node_of[targets.items[i]];
            self->out.successors[successor_count++] = target->position;
            if (target->last_predecessor != position + 1) {
                target->last_predecessor = position + 1;
                self->out.predecessors[target->cursor++] = position;
            }
        }
    }
    *block = (ir_block){.first_successor = successor_count, .first_predecessor = predecessor_count};
}

static void copy_blocks(const finisher *self, const ir_function *source) {
    const ir_block *sentinel = &source->blocks[source->block_count];
    memcpy(self->out.blocks, source->blocks, (source->block_count + (size_t)1) * sizeof(ir_block));
    memcpy(self->out.successors, source->successors, sentinel->first_successor * sizeof(uint32_t));
    memcpy(self->out.predecessors, source->predecessors,
           sentinel->first_predecessor * sizeof(uint32_t));
}

static void write_locations(const finisher *self) {
    const ir_builder *builder = self->builder;
    for (ir_ref made = 0; made < builder->instructions.count; made++) {
        if (self->graph.node_of[builder->origins[made].block] != &self->graph.unreachable) {
            self->out.locations[self->renamed[made]] = builder->origins[made].location;
        }
    }
}

static void write_labels(const finisher *self) {
    for (uint32_t i = 0; i < self->builder->labels.count; i++) {
        const ir_label *label = &self->builder->labels.items[i];
        const flow_node *node = self->graph.node_of[label->block];
        self->out.labels[i] = (ir_label){label->symbol, node->position};
        if (node != &self->graph.unreachable &&
            node->position != 0) { /* nothing goes to the entry */
            self->out.blocks[node->position].flags |= IR_BLOCK_HAS_LABEL;
        }
    }
}

static void mark_goto_targets(const finisher *self) {
    const ir_function *function = self->function;
    for (uint32_t block = 0; block < function->block_count; block++) {
        ir_span targets = ir_successors(function, block);
        bool is_goto = function->instructions[ir_terminator(function, block)].opcode == IR_GOTO;
        for (uint32_t i = 0; is_goto && i < targets.count; i++) {
            self->out.blocks[targets.items[i]].flags |= IR_BLOCK_GOTO_TARGET;
        }
    }
}

/* A leaf of a type that the target lacks calls for a pass if it is used. If not, it is blanked, so
 * that a function that needs no pass holds no such type. */
static void settle_odd_leaves(const finisher *self) {
    for (ir_ref leaf = 1; leaf < self->builder->leaf_count; leaf++) {
        uint32_t work = ir_work_for(self->builder->context, self->out.instructions,
                                    &self->out.instructions[leaf]);
        if (self->out.use_counts[leaf]) {
            self->function->flags |= work;
        } else if (work) {
            self->out.instructions[leaf] = (ir_instruction){.opcode = IR_CONST, .type = IR_U1};
        }
    }
}

static bool note_own_abi(const finisher *self) {
    if (self->function->flags & IR_FUNCTION_PARTS) {
        return true;
    }
    const ir_abi *abi = ir_signature_abi(self->builder->context, self->builder->signature);
    self->function->flags |= abi ? ir_work_for_abi(abi) : 0;
    return abi != NULL;
}

static bool write_function(finisher *self, const ir_function *same_flow) {
    const ir_builder *builder = self->builder;
    if (same_flow) {
        copy_blocks(self, same_flow);
    } else {
        write_blocks(self);
    }
    if (!finish_copy_instructions(self) || (builder->phi_count && !finish_write_phis(self))) {
        return false;
    }
    if (UINT64_C(3) * builder->instructions.count + self->list_count > IR_MANY_USES) {
        finish_recount_uses(self);
    }
    finish_release_bypassed(self);
    write_labels(self);
    if (self->out.locations) {
        write_locations(self);
    }
    if (builder->has_goto) {
        mark_goto_targets(self);
    }
    if (builder->has_odd_leaves) {
        settle_odd_leaves(self);
    }
    return note_own_abi(self);
}

/* `same_flow` is NULL, or a function that has the builder's blocks and edges. */
static ir_function *finish(ir_builder *builder, const ir_function *same_flow) {
    cgen_context *context = builder->context;
    ir_ref false_leaf = builder->bypassed.count ? ir_const(builder, IR_U1, 0) : 0;
    if (ir_failed(context)) {
        return NULL;
    }
    arena_mark mark = arena_save(&context->scratch);
    finisher self;
    self.builder = builder;
    self.false_leaf = false_leaf;
    self.function = NULL;
    bool succeeded = (same_flow ? flow_take_over(&self.graph, builder, same_flow)
                                : analyse(&self.graph, builder)) &&
                     allocate(&self) && write_function(&self, same_flow);
    arena_restore(&context->scratch, mark);
    if (!succeeded) {
        heap_free(&context->memory, self.function);
        return NULL;
    }
    return self.function;
}

ir_function *ir_finish(ir_builder *builder) {
    return finish(builder, NULL);
}

ir_function *ir_finish_rewrite(ir_builder *builder, const ir_function *source) {
    return finish(builder, flow_is_that_of(builder, source) ? source : NULL);
}
