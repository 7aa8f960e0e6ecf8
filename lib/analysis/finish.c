/* Copies a builder's instructions into their final order. One sweep over the blocks renumbers,
 * checks dominance and counts uses. Phis get their inputs afterwards, since those may come later
 * in the order. */
#include "analysis/finish.h"

#include "analysis/flow.h"
#include "ir/legality.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Which fields the sweep renumbers. */
enum shape {
    SHAPE_A = 1 << 0,
    SHAPE_B = 1 << 1,
    SHAPE_C = 1 << 2,
    SHAPE_LIST = 1 << 3,
    SHAPE_APART = 1 << 4 /* a leaf or a phi, which is not placed where it was made */
};

static const uint8_t shapes[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    ((effects) & IR_LEAF) || IR_##opcode == IR_PHI                                                 \
        ? SHAPE_APART                                                                              \
        : (IR_FIELD_##a == IR_FIELD_VALUE) * SHAPE_A |                                             \
              (IR_FIELD_##b == IR_FIELD_VALUE) * SHAPE_B |                                         \
              (IR_FIELD_##c == IR_FIELD_VALUE) * SHAPE_C |                                         \
              (IR_FIELD_##b == IR_FIELD_LIST) * SHAPE_LIST,
#include "ir/operations.def"
#undef OPERATION
};

typedef struct finisher {
    const ir_builder *builder;
    flow_graph graph;
    ir_ref *renamed; /* set for the leaves, and for each instruction once it is placed */
    ir_ref *list_users;
    ir_function *function;
    /* The function's arrays, while they can be written. */
    ir_instruction *instructions;
    uint16_t *use_counts;
    ir_block *blocks;
    uint32_t *successors, *predecessors, *lists, *locations;
    ir_label *labels;
    uint32_t list_count, list_capacity;
} finisher;

/* Blocks are named as the front end knows them: by the order in which it made them. */
__attribute__((cold, format(printf, 3, 4))) static bool fail(const ir_builder *builder, ir_ref near,
                                                             const char *format, ...) {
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

__attribute__((cold)) static bool fail_dominance(const ir_builder *builder, ir_ref user,
                                                 ir_ref value, uint32_t block) {
    const ir_instruction *definition = ir_at(builder, value);
    return fail(builder, user,
                "the %s in block %" PRIu32 " uses the %s %s of block %" PRIu32
                ", which does not dominate block %" PRIu32,
                ir_opcode_name(ir_at(builder, user)->opcode), builder->origins[user].block,
                ir_type_describe(builder->context, definition->type).text,
                ir_opcode_name(definition->opcode), builder->origins[value].block, block);
}

static bool check_terminated(const ir_builder *builder, uint32_t block) {
    return builder->blocks.items[block].terminator ||
           fail(builder, 0, "block %" PRIu32 " has no terminator", block);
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
        bool is_sound = check_terminated(builder, block);
        for (uint32_t i = 0; is_sound && i < targets.count; i++) {
            is_sound = check_terminated(builder, targets.items[i]);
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
        return fail(builder, 0, "block %" PRIu32 " goes to the entry block",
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
    self->use_counts = (uint16_t *)(void *)next;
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

/* What renumbering an operand needs, apart so that it stays in registers. */
typedef struct renamer {
    const ir_origin *origins;
    flow_node *const *node_of;
    ir_ref *renamed;
    uint16_t *use_counts;
} renamer;

static ALWAYS_INLINE renamer renamer_of(const finisher *self) {
    return (renamer){self->builder->origins, self->graph.node_of, self->renamed, self->use_counts};
}

/* Renumbers and counts `*operand`, or leaves it and gives false if it does not reach the node with
 * tree number `number`. Within a block, values are made before their users. */
static ALWAYS_INLINE bool use(renamer with, uint32_t number, ir_ref *operand) {
    const flow_node *home = with.node_of[with.origins[*operand].block];
    if (UNLIKELY(number - home->number >= home->span)) {
        return false;
    }
    *operand = with.renamed[*operand];
    with.use_counts[*operand]++; /* may wrap: see recount_uses() */
    return true;
}

static ALWAYS_INLINE void place(renamer with, size_t made, size_t next) {
    with.renamed[made] = (ir_ref)next;
    with.use_counts[next] = 0;
}

static NEVER_INLINE bool copy_lists(const finisher *self, const ir_ref *users_end) {
    const ir_builder *builder = self->builder;
    const renamer with = renamer_of(self);
    for (const ir_ref *user = self->list_users; user != users_end; user++) {
        uint32_t number = with.node_of[with.origins[*user].block]->number;
        uint32_t list = ir_at(builder, *user)->b;
        const uint32_t *from = &builder->lists.items[list], *end = from + *from;
        uint32_t *to = &self->lists[list];
        *to = *from;
        while (from != end) {
            *++to = *++from;
            if (!use(with, number, to)) {
                return fail_dominance(builder, *user, *to, with.origins[*user].block);
            }
        }
    }
    return true;
}

/* Where the sweep writes next. */
typedef struct sweep {
    ir_instruction *to;
    size_t next;
    ir_ref *list_user; /* lists are left for later, which keeps this loop within the registers */
} sweep;

/* Gives NULL, or the operand that is not dominated, in the instruction at `at->to`. */
static ALWAYS_INLINE const ir_ref *copy_run(const ir_instruction *from, renamer with,
                                            uint32_t number, const ir_run *run, sweep *at) {
    for (size_t made = run->first, end = run->end; made != end; made++) {
        uint32_t shape = shapes[from[made].opcode];
        if (shape & SHAPE_APART) {
            continue;
        }
        ir_instruction *to = at->to;
        *to = from[made];
        if ((shape & SHAPE_A) && !use(with, number, &to->a)) {
            return &to->a;
        }
        if (shape > SHAPE_A) {
            if ((shape & SHAPE_B) && !use(with, number, &to->b)) {
                return &to->b;
            }
            if (shape & SHAPE_LIST) {
                *at->list_user++ = (ir_ref)made;
            } else if (UNLIKELY(shape & SHAPE_C) && !use(with, number, &to->c)) {
                return &to->c;
            }
        }
        place(with, made, at->next++);
        at->to++;
    }
    return NULL;
}

/* Finds the first user of `value` among the single operands of `block`, to report it. */
__attribute__((cold)) static bool fail_in_block(const ir_builder *builder, uint32_t block,
                                                ir_ref value) {
    ir_ref user = value + 1;
    for (;; user++) {
        const ir_instruction *it = ir_at(builder, user);
        uint32_t shape = builder->origins[user].block == block ? shapes[it->opcode] : 0;
        if (((shape & SHAPE_A) && it->a == value) || ((shape & SHAPE_B) && it->b == value) ||
            ((shape & SHAPE_C) && it->c == value)) {
            return fail_dominance(builder, user, value, block);
        }
    }
}

static NEVER_INLINE bool copy_instructions(const finisher *self) {
    const ir_builder *builder = self->builder;
    const ir_instruction *from = builder->instructions.items;
    const renamer with = renamer_of(self);
    sweep at = {self->instructions, 0, self->list_users};
    for (const ir_ref *leaf = builder->leaves, *end = leaf + builder->leaf_count; leaf != end;
         leaf++) {
        *at.to++ = from[*leaf];
        place(with, *leaf, at.next++);
    }
    ir_block *block = self->blocks;
    for (flow_node **node = self->graph.order, **end = node + self->graph.node_count; node != end;
         node++) {
        const ir_draft_block *draft = &builder->blocks.items[(*node)->block];
        if (UNLIKELY(!draft->terminator)) {
            return check_terminated(builder, (*node)->block);
        }
        block++->first = (ir_ref)at.next;
        for (ir_ref phi = draft->first_phi; phi; phi = from[phi].c, at.to++) {
            place(with, phi, at.next++);
        }
        for (const ir_run *run = &draft->run;; run = &builder->runs.items[run->next]) {
            const ir_ref *stray = copy_run(from, with, (*node)->number, run, &at);
            if (UNLIKELY(stray)) {
                return fail_in_block(builder, (*node)->block, *stray);
            }
            if (LIKELY(!run->next)) {
                break;
            }
        }
    }
    self->function->instruction_count = block->first = (ir_ref)at.next;
    return copy_lists(self, at.list_user);
}

/* Whether `value` is the same as the one that was renumbered to `earlier`. */
static bool repeats(const finisher *self, ir_ref earlier, ir_ref value) {
    const ir_builder *builder = self->builder;
    if (earlier < builder->leaf_count) {
        return ir_same_value(builder, builder->leaves[earlier], value);
    }
    const flow_node *home = self->graph.node_of[builder->origins[value].block];
    return home != &self->graph.unreachable && self->renamed[value] == earlier;
}

/* Each predecessor of `node` has it as its visitor, and its own place in `inputs` as its cursor.
 * `inputs` starts as zeros. */
static bool gather_inputs(const finisher *self, const flow_node *node, ir_ref phi, ir_ref *inputs) {
    const ir_builder *builder = self->builder;
    const renamer with = renamer_of(self);
    for (uint32_t link = ir_at(builder, phi)->a; link;) {
        const ir_draft_input *input = &builder->inputs.items[link - 1];
        const flow_node *source = with.node_of[input->predecessor];
        ir_ref value = input->value;
        link = input->previous;
        if (UNLIKELY(source->visitor != node)) {
            if (source == &self->graph.unreachable) {
                continue;
            }
            return fail(builder, phi,
                        "a phi in block %" PRIu32 " has an input from block %" PRIu32
                        ", which is not a predecessor",
                        node->block, source->block);
        }
        if (UNLIKELY(inputs[source->cursor])) {
            if (repeats(self, inputs[source->cursor], value)) {
                continue;
            }
            return fail(builder, phi,
                        "a phi in block %" PRIu32 " has two different inputs from block %" PRIu32,
                        node->block, source->block);
        }
        if (!use(with, source->number, &value)) {
            return fail_dominance(builder, phi, value, source->block);
        }
        inputs[source->cursor] = value;
    }
    return true;
}

static bool write_phi(finisher *self, const flow_node *node, ir_ref phi) {
    uint32_t count = node->predecessor_count, list = self->list_count;
    /* Only a phi that lacks inputs can overrun the lists; it is gathered to say which. */
    uint32_t *inputs = count < self->list_capacity - list
                           ? &self->lists[list + 1]
                           : ARENA_ARRAY(self->graph.scratch, uint32_t, count);
    if (!inputs) {
        return false;
    }
    inputs[0] = inputs[count - 1] = 0;
    if (count > 2) {
        memset(inputs, 0, count * sizeof *inputs);
    }
    if (!gather_inputs(self, node, phi, inputs)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (UNLIKELY(!inputs[i])) {
            uint32_t position = ir_predecessors(self->function, node->position).items[i];
            return fail(self->builder, phi,
                        "a phi in block %" PRIu32
                        " has no input from its predecessor, block %" PRIu32,
                        node->block, self->graph.order[position]->block);
        }
    }
    self->lists[list] = count;
    self->list_count += count + 1;
    self->instructions[self->renamed[phi]] =
        (ir_instruction){IR_PHI, ir_value_type(self->builder, phi), 0, list, 0};
    return true;
}

static NEVER_INLINE bool write_phis(finisher *self) {
    const ir_builder *builder = self->builder;
    const flow_graph *graph = &self->graph;
    if (builder->blocks.items[0].first_phi) {
        return fail(builder, builder->blocks.items[0].first_phi,
                    "block 0 has a phi, but no predecessors");
    }
    for (const flow_node *node = graph->nodes; node != graph->end; node++) {
        ir_ref phi = builder->blocks.items[node->block].first_phi;
        if (!phi) {
            continue;
        }
        ir_span sources = ir_predecessors(self->function, node->position);
        for (uint32_t i = 0; i < sources.count; i++) {
            graph->order[sources.items[i]]->visitor = node;
            graph->order[sources.items[i]]->cursor = i;
        }
        for (; phi; phi = ir_at(builder, phi)->c) {
            if (!write_phi(self, node, phi)) {
                return false;
            }
        }
    }
    return true;
}

static void count_use(uint16_t *counts, ir_ref value) {
    counts[value] += counts[value] != IR_MANY_USES;
}

/* The sweep lets counts wrap, so a function with enough operands for that is counted again. */
static void recount_uses(const finisher *self) {
    const ir_function *function = self->function;
    memset(self->use_counts, 0, function->instruction_count * sizeof *self->use_counts);
    for (ir_ref user = ir_leaf_count(function); user < function->instruction_count; user++) {
        const ir_instruction *it = &self->instructions[user];
        uint32_t shape = it->opcode == IR_PHI ? SHAPE_LIST : shapes[it->opcode];
        const ir_ref fields[] = {it->a, it->b, it->c};
        for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
            if (shape & SHAPE_A << i) {
                count_use(self->use_counts, fields[i]);
            }
        }
        ir_span list = shape & SHAPE_LIST ? ir_list(function, it) : (ir_span){NULL, 0};
        for (uint32_t i = 0; i < list.count; i++) {
            count_use(self->use_counts, list.items[i]);
        }
    }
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
        if (node != &self->graph.unreachable) {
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
    self->function->flags |= abi && !abi->is_direct ? IR_NEEDS_LEGALIZE : 0;
    return abi != NULL;
}

static bool write_function(finisher *self) {
    const ir_builder *builder = self->builder;
    write_blocks(self);
    if (!copy_instructions(self) || (builder->phi_count && !write_phis(self))) {
        return false;
    }
    if (UINT64_C(3) * builder->instructions.count + self->list_count > IR_MANY_USES) {
        recount_uses(self);
    }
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
    if (ir_failed(context)) {
        return NULL;
    }
    arena_mark mark = arena_save(&context->scratch);
    finisher self;
    self.builder = builder;
    self.function = NULL;
    bool succeeded = analyse(&self.graph, builder) && allocate(&self) && write_function(&self);
    arena_restore(&context->scratch, mark);
    if (!succeeded) {
        heap_free(&context->memory, self.function);
        return NULL;
    }
    return self.function;
}
