/* Explores the light blocks at the top of a function, and finds the gate: the last block that every
 * path to a heavy one passes. What is reached without passing the gate is copied to the front, on
 * registers of its own, so that the allocator keeps it out of the preserved ones. */
#include "codegen/early_exits.h"

enum {
    MAX_EXPLORED = 32,
    MAX_DEFINITIONS = 64,
    MAX_REPEATED_RECORDS = 10,
    MIN_EXIT_RUNS = ENTRY_FREQUENCY / 4,
    MAX_DEFERRED_FRAME = 1024 /* a larger one may need registers to be made */
};

/* The sets have a bit for each explored block, or for each definition. */
typedef struct explored {
    uint32_t block;
    uint32_t label; /* of its copy */
    uint32_t dominators;
    uint64_t defined; /* on every path to it */
    bool is_heavy;
    bool is_early;  /* reached without passing the gate */
    bool is_shared; /* and by passing it too */
} explored;

typedef struct wrapper {
    machine_function *function;
    const heap *memory;
    flow graph;
    explored blocks[MAX_EXPLORED]; /* ascending */
    vreg definitions[MAX_DEFINITIONS];
    uint32_t count, definition_count;
    uint64_t defined, used_later;
    uint8_t *definition_numbers; /* by virtual register, from 1 */
    vreg first_copy;
    explored *gate;
    record *out;
} wrapper;

/* Calls `visit` on each operand of `item`. */
static ALWAYS_INLINE void visit_operands(wrapper *work, record *item,
                                         void (*visit)(wrapper *work, vreg *value,
                                                       bool is_result)) {
    if (item->flags & RECORD_LISTED) {
        operand *operands = work->function->operands.items + item->list.first;
        for (uint32_t i = 0; i < item->list.count; i++) {
            visit(work, &operands[i].value, operands[i].role != OPERAND_USE);
        }
        return;
    }
    for (uint32_t i = 0; i < RECORD_USES; i++) {
        if (item->uses[i]) {
            visit(work, &item->uses[i], false);
        }
    }
    if (item->result) {
        visit(work, &item->result, true);
    }
}

static explored *find(wrapper *work, uint32_t block) {
    explored *item = work->blocks;
    while (item < work->blocks + work->count && item->block < block) {
        item++;
    }
    return item;
}

static explored *find_early(wrapper *work, uint32_t block) {
    explored *item = find(work, block);
    return item < work->blocks + work->count && item->block == block && item->is_early ? item
                                                                                       : NULL;
}

static record *first_record(const wrapper *work, uint32_t block) {
    return &work->function->records[work->graph.blocks[block].first];
}

static bool needs_frame(const record *item) {
    return item->form == FORM_NOTHING || (item->flags & (RECORD_CALL | RECORD_TABLE));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors write it. */
static void note_definition(wrapper *work, vreg *value, bool is_result) {
    uint8_t *number = &work->definition_numbers[*value];
    if (is_result && !*number) {
        work->definitions[work->definition_count++] = *value;
        *number = (uint8_t)work->definition_count;
    }
    work->defined |= is_result ? UINT64_C(1) << (*number - 1) : 0;
}

static bool is_light(const wrapper *work, uint32_t block) {
    uint32_t results = work->definition_count;
    for (const record *item = first_record(work, block); item < first_record(work, block + 1);
         item++) {
        results += item->flags & RECORD_LISTED ? item->list.count : item->result != 0;
        if (needs_frame(item) || results > MAX_DEFINITIONS) {
            return false;
        }
    }
    return !flow_is_header(&work->graph, block) && work->count + 2 <= MAX_EXPLORED;
}

/* Until it is explored, a block's `dominators` leave out itself. */
static void reach(wrapper *work, uint32_t block, uint32_t dominators) {
    explored *item = find(work, block);
    if (item == work->blocks + work->count || item->block != block) {
        for (explored *moved = &work->blocks[work->count++]; moved > item; moved--) {
            *moved = moved[-1];
        }
        *item = (explored){.block = block, .dominators = dominators, .defined = work->defined};
    }
    item->dominators &= dominators;
    item->defined &= work->defined;
}

/* Gives the blocks that dominate every heavy one; 0 if there is no use for them. */
static uint32_t explore(wrapper *work) {
    uint32_t common = UINT32_MAX;
    work->count = 1;
    for (uint32_t index = 0; index < work->count; index++) {
        explored *item = &work->blocks[index];
        const flow_block *block = &work->graph.blocks[item->block];
        item->dominators |= 1U << index;
        item->is_heavy = !is_light(work, item->block);
        if (item->is_heavy) {
            common &= item->dominators;
            continue;
        }
        work->defined = item->defined;
        for (uint32_t position = block->first; position < block[1].first; position++) {
            visit_operands(work, &work->function->records[position], note_definition);
        }
        for (uint32_t edge = block->first_edge; edge < block[1].first_edge; edge++) {
            if (work->graph.edges[edge].to <= item->block) {
                return 0;
            }
            reach(work, work->graph.edges[edge].to, item->dominators);
        }
    }
    return common == UINT32_MAX ? 0 : common;
}

/* Marks the early blocks, and gives whether enough runs leave by them for what is repeated. */
static bool mark_early(wrapper *work) {
    const flow *graph = &work->graph;
    uint32_t gate_bit = 1U << (work->gate - work->blocks);
    frequency entering = 0;
    uint32_t repeated = 0;
    for (explored *item = work->blocks; item < work->blocks + work->count; item++) {
        const flow_block *block = &graph->blocks[item->block];
        item->is_early = !(item->dominators & gate_bit);
        for (uint32_t i = block->first_predecessor; i < block[1].first_predecessor; i++) {
            const explored *before = find_early(work, graph->predecessors[i]);
            item->is_shared |= !before || before->is_shared;
        }
        for (uint32_t i = block->first_edge; item->is_early && i < block[1].first_edge; i++) {
            entering += graph->edges[i].to == work->gate->block ? graph->edges[i].runs : 0;
        }
        repeated += item->is_early && item->is_shared ? block[1].first - block->first : 0;
    }
    return entering + MIN_EXIT_RUNS <= ENTRY_FREQUENCY && repeated <= MAX_REPEATED_RECORDS;
}

static uint32_t new_label(const wrapper *work) {
    machine_function *function = work->function;
    return VECTOR_PUSH(work->memory, &function->label_uses, 1) ? function->label_uses.count - 1 : 0;
}

static void rename_operand(wrapper *work, vreg *value, bool is_result) {
    (void)is_result;
    *value = work->first_copy + work->definition_numbers[*value] - 1;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors write it. */
static void note_later_use(wrapper *work, vreg *value, bool is_result) {
    uint32_t number = work->definition_numbers[*value];
    work->used_later |= number && !is_result ? UINT64_C(1) << (number - 1) : 0;
}

static void copy_record(wrapper *work, record item) {
    machine_function *function = work->function;
    if (item.flags & RECORD_LISTED) {
        if (!VECTOR_RESERVE(work->memory, &function->operands, item.list.count)) {
            return;
        }
        for (uint32_t i = 0; i < item.list.count; i++) {
            function->operands.items[function->operands.count++] =
                function->operands.items[item.list.first + i];
        }
        item.list.first = function->operands.count - item.list.count;
    }
    if (item.flags & RECORD_BRANCH) {
        item.target = find(work, work->graph.label_blocks[item.target])->label;
    }
    visit_operands(work, &item, rename_operand);
    *work->out++ = item;
}

static void add_label(wrapper *work, uint32_t label) {
    *work->out++ = (record){.form = FORM_LABEL, .target = label};
}

static void add_jump(wrapper *work, uint32_t label) {
    *work->out++ =
        (record){.form = FORM_JUMP, .flags = RECORD_BRANCH | RECORD_ENDS, .target = label};
}

static void copy_block(wrapper *work, const explored *early) {
    const record *end = first_record(work, early->block + 1);
    if (early->block) {
        add_label(work, early->label);
    }
    for (const record *item = first_record(work, early->block); item < end; item++) {
        if (item->form != FORM_LABEL) {
            copy_record(work, *item);
        }
    }
    if (!(end[-1].flags & RECORD_ENDS)) {
        add_jump(work, find(work, early->block + 1)->label);
    }
}

static bool stays(wrapper *work, uint32_t block) {
    const explored *early = find_early(work, block);
    return !early || early->is_shared;
}

/* What is not defined on every path to the gate cannot be live there. */
static void add_prologue(wrapper *work, uint32_t gate_label) {
    for (uint32_t block = 0; block < work->graph.block_count; block++) {
        record *end =
            stays(work, block) ? first_record(work, block + 1) : first_record(work, block);
        for (record *item = first_record(work, block); item < end; item++) {
            visit_operands(work, item, note_later_use);
        }
    }
    add_label(work, work->gate->label);
    *work->out++ = (record){.form = FORM_PROLOGUE};
    for (uint64_t left = work->gate->defined & work->used_later; left; left &= left - 1) {
        vreg value = work->definitions[lowest_bit(left)];
        *work->out++ = (record){.form = FORM_MOVE,
                                .type = work->function->traits.items[value] & VREG_TYPE_MASK,
                                .flags = RECORD_TIED | RECORD_SPLITS,
                                .result = value,
                                .uses = {work->first_copy + lowest_bit(left)}};
    }
    add_jump(work, gate_label);
}

static void rewrite(wrapper *work) {
    machine_function *function = work->function;
    work->first_copy = function->traits.count;
    for (uint32_t i = 0; i < work->definition_count; i++) {
        function->traits.items[function->traits.count++] =
            function->traits.items[work->definitions[i]];
    }
    for (uint32_t i = 1; i < work->count; i++) {
        work->blocks[i].label = new_label(work);
    }
    for (uint32_t i = 0; i < work->count; i++) {
        if (work->blocks[i].is_early) {
            copy_block(work, &work->blocks[i]);
        }
    }
    uint32_t gate_label = new_label(work);
    add_prologue(work, gate_label);
    for (uint32_t block = 0; block < work->graph.block_count; block++) {
        if (block == work->gate->block) {
            add_label(work, gate_label);
        }
        record *end =
            stays(work, block) ? first_record(work, block + 1) : first_record(work, block);
        for (const record *item = first_record(work, block); item < end; item++) {
            *work->out++ = *item;
        }
    }
}

/* A quick test, which spares most functions the search. */
static bool may_exit_early(const machine_function *function) {
    const frame *shape = &function->frame;
    const record *item = function->records;
    while (!needs_frame(item) && !(item->flags & (RECORD_BRANCH | RECORD_ENDS))) {
        item++;
    }
    return (item->flags & RECORD_BRANCH) && shape->has_calls && !shape->has_alloca &&
           !shape->is_exposed && !shape->saves_arguments && !shape->keeps_slots &&
           shape->locals_size < MAX_DEFERRED_FRAME;
}

bool separate_early_exits(machine_function *function, flow *graph, arena *scratch) {
    if (!may_exit_early(function)) {
        return true;
    }
    wrapper work = {.function = function,
                    .memory = scratch->memory,
                    .graph = *graph,
                    .definition_numbers = ARENA_ZEROED(scratch, uint8_t, function->traits.count)};
    if (!work.definition_numbers) {
        return false;
    }
    work.gate = &work.blocks[highest_bit(explore(&work) | 1)];
    if (work.gate == work.blocks || !mark_early(&work)) {
        return true;
    }
    record *records = ARENA_ARRAY(scratch, record,
                                  (uint64_t)function->record_count + MAX_REPEATED_RECORDS +
                                      MAX_DEFINITIONS + 2 * (uint64_t)MAX_EXPLORED + 4);
    if (!records || !VECTOR_RESERVE(work.memory, &function->traits, work.definition_count)) {
        return false;
    }
    work.out = records;
    rewrite(&work);
    function->records = records;
    function->record_count = (uint32_t)(work.out - records);
    function->defers_prologue = true;
    return work.memory->error->code == CGEN_OK &&
           flow_build(graph, function, records, function->record_count, scratch);
}

static bool is_in_frame(const register_file *file, location where) {
    return is_slot(where) || (file->preserved & register_bit(where));
}

static bool touches_frame(const machine_function *function, const record *item,
                          const register_file *file) {
    bool is_listed = item->flags & RECORD_LISTED;
    bool touches = is_listed ? (record_clobbers(item) & file->preserved) != 0
                             : is_in_frame(file, item->result);
    for (uint32_t i = 0; i < (is_listed ? item->list.count : RECORD_USES); i++) {
        touches |= is_in_frame(
            file, is_listed ? function->operands.items[item->list.first + i].where : item->uses[i]);
    }
    return touches;
}

void confirm_early_exits(machine_function *function, const record_list *allocated,
                         const register_file *file) {
    function->defers_prologue &=
        function->frame.spills_size + function->frame.outgoing_size < MAX_DEFERRED_FRAME / 2;
    for (const record *item = allocated->items;
         function->defers_prologue && item->form != FORM_PROLOGUE; item++) {
        function->defers_prologue = !touches_frame(function, item, file);
    }
}
