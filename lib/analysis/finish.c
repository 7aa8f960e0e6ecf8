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

static ALWAYS_INLINE void *take(char **next, uint64_t size) {
    void *block = *next;
    *next += size;
    return block;
}

/* Lists keep their places, and those of the phis follow. What unreachable blocks hold is the only
 * slack. */
static bool allocate(finisher *self) {
    const ir_builder *builder = self->builder;
    uint64_t count = builder->instructions.count;
    uint64_t list_count =
        (uint64_t)builder->lists.count + builder->inputs.count + builder->phi_count;
    uint64_t header = align_up(sizeof(ir_function), sizeof(uint64_t));
    uint64_t words = builder->words.count * (uint64_t)sizeof(uint64_t);
    uint64_t blocks = (self->graph.node_count + UINT64_C(1)) * sizeof(ir_block);
    uint64_t successors = builder->successors.count * (uint64_t)sizeof(uint32_t);
    uint64_t predecessors = self->graph.edge_count * (uint64_t)sizeof(uint32_t);
    uint64_t labels = builder->labels.count * (uint64_t)sizeof(ir_label);
    uint64_t locations = has_locations(builder) ? count * sizeof(uint32_t) : 0;
    uint64_t size = header + words + blocks + successors + predecessors + labels + locations +
                    list_count * sizeof(uint32_t) +
                    count * (sizeof(ir_instruction) + sizeof(uint16_t));
    if (size > SIZE_MAX / 2 || list_count > UINT32_MAX) {
        return error_set(&builder->context->error, CGEN_ERROR_MEMORY, "out of memory");
    }
    self->renamed = ARENA_ARRAY(self->graph.scratch, ir_ref, 2 * count);
    char *next = self->renamed ? heap_allocate(&builder->context->memory, (size_t)size) : NULL;
    if (!next) {
        return false;
    }
    self->list_users = self->renamed + count;
    self->function = take(&next, header);
    uint64_t *word_array = take(&next, words);
    if (words) {
        memcpy(word_array, builder->words.items, (size_t)words);
    }
    self->instructions = take(&next, count * sizeof(ir_instruction));
    self->blocks = take(&next, blocks);
    self->successors = take(&next, successors);
    self->predecessors = take(&next, predecessors);
    self->lists = take(&next, list_count * sizeof(uint32_t));
    self->labels = take(&next, labels);
    self->locations = locations ? take(&next, locations) : NULL;
    self->use_counts = take(&next, count * sizeof(uint16_t));
    self->lists[0] = 0;
    self->list_count = builder->lists.count;
    self->list_capacity = (uint32_t)list_count;
    *self->function = (ir_function){.instructions = self->instructions,
                                    .use_counts = self->use_counts,
                                    .locations = self->locations,
                                    .blocks = self->blocks,
                                    .successors = self->successors,
                                    .predecessors = self->predecessors,
                                    .lists = self->lists,
                                    .words = word_array,
                                    .labels = self->labels,
                                    .list_count = (uint32_t)list_count,
                                    .word_count = builder->words.count,
                                    .block_count = self->graph.node_count,
                                    .label_count = builder->labels.count,
                                    .symbol = builder->symbol,
                                    .signature = builder->signature,
                                    .flags = builder->flags};
    return true;
}

/* Everything of the blocks but where their instructions start. */
static NEVER_INLINE void write_blocks(const finisher *self) {
    const flow_graph *graph = &self->graph;
    ir_block *block = self->blocks;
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
        self->blocks[position].first_successor = successor_count;
        for (uint32_t i = 0; i < targets.count; i++) {
            flow_node *target = graph->node_of[targets.items[i]];
            self->successors[successor_count++] = target->position;
            if (target->last_predecessor != position + 1) {
                target->last_predecessor = position + 1;
                self->predecessors[target->cursor++] = position;
            }
        }
    }
    *block = (ir_block){.first_successor = successor_count, .first_predecessor = predecessor_count};
}

static void write_locations(const finisher *self) {
    const ir_builder *builder = self->builder;
    for (ir_ref made = 0; made < builder->instructions.count; made++) {
        if (self->graph.node_of[builder->origins[made].block] != &self->graph.unreachable) {
            self->locations[self->renamed[made]] = builder->origins[made].location;
        }
    }
}

static void write_labels(const finisher *self) {
    for (uint32_t i = 0; i < self->builder->labels.count; i++) {
        const ir_label *label = &self->builder->labels.items[i];
        const flow_node *node = self->graph.node_of[label->block];
        self->labels[i] = (ir_label){label->symbol, node->position};
        if (node != &self->graph.unreachable &&
            node->position != 0) { /* nothing goes to the entry */
            self->blocks[node->position].flags |= IR_BLOCK_HAS_LABEL;
        }
    }
}

static void mark_goto_targets(const finisher *self) {
    const ir_function *function = self->function;
    for (uint32_t block = 0; block < function->block_count; block++) {
        ir_span targets = ir_successors(function, block);
        bool is_goto = function->instructions[ir_terminator(function, block)].opcode == IR_GOTO;
        for (uint32_t i = 0; is_goto && i < targets.count; i++) {
            self->blocks[targets.items[i]].flags |= IR_BLOCK_GOTO_TARGET;
        }
    }
}

/* A leaf of a type that the target lacks calls for a pass if it is used. If not, it is blanked, so
 * that a function that needs no pass holds no such type. */
static void settle_odd_leaves(const finisher *self) {
    for (ir_ref leaf = 1; leaf < self->builder->leaf_count; leaf++) {
        uint32_t work =
            ir_work_for(self->builder->context, self->instructions, &self->instructions[leaf]);
        if (self->use_counts[leaf]) {
            self->function->flags |= work;
        } else if (work) {
            self->instructions[leaf] = (ir_instruction){.opcode = IR_CONST, .type = IR_U1};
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

static bool write_function(finisher *self) {
    const ir_builder *builder = self->builder;
    write_blocks(self);
    if (!finish_copy_instructions(self) || (builder->phi_count && !finish_write_phis(self))) {
        return false;
    }
    if (UINT64_C(3) * builder->instructions.count + self->list_count > IR_MANY_USES) {
        finish_recount_uses(self);
    }
    finish_release_bypassed(self);
    write_labels(self);
    if (self->locations) {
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

ir_function *ir_finish(ir_builder *builder) {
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
    bool succeeded = analyse(&self.graph, builder) && allocate(&self) && write_function(&self);
    arena_restore(&context->scratch, mark);
    if (!succeeded) {
        heap_free(&context->memory, self.function);
        return NULL;
    }
    return self.function;
}
