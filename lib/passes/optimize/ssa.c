/* One variable at a time: its iterated dominance frontier says where it may need phis, and each
 * read climbs the dominator tree to the nearest write or such place. Once the climbs grow long,
 * those places are sorted and searched instead. */
#include "passes/optimize/ssa.h"

#include "support/sort.h"

enum {
    STEPS_PER_SOURCE = 32 /* what sorting one is taken to cost */
};

/* What is known of one block. A field that names a variable says whose the value beside it is. */
typedef struct ssa_block {
    uint32_t frontier; /* a list of accesses, of which only the blocks count */
    uint32_t known_for;
    ir_ref at_end;
    uint32_t joined_for;
    ir_ref phi;
} ssa_block;

typedef struct search {
    ssa_solver *solver;
    graph *self;
    ssa_block *blocks;
    uint32_t *stack, height;
    uint32_t variable;
    /* The blocks that write the variable or join its values. Once sorted, each is listed where its
     * part of the dominator tree starts, and the source above it where that part ends. */
    ranked *sources;
    const ranked *sorted;
    uint32_t source_count;
    int64_t steps_left; /* until they are sorted */
} search;

ssa_solver ssa_start(graph *self) {
    ssa_solver solver = {.self = self};
    GRAPH_PUSH(self, &solver.variables, (ssa_variable){0});
    GRAPH_PUSH(self, &solver.accesses, (ssa_access){0});
    return solver;
}

uint32_t ssa_new_variable(ssa_solver *solver, ir_type_id type) {
    return GRAPH_PUSH(solver->self, &solver->variables,
                      (ssa_variable){.type = type, .block = UINT32_MAX});
}

static inline void add_access(ssa_solver *solver, uint32_t *list, uint32_t block, ir_ref value) {
    uint32_t next = *list;
    *list = GRAPH_PUSH(solver->self, &solver->accesses, (ssa_access){block, value, next});
}

void ssa_write(ssa_solver *solver, uint32_t variable, uint32_t block, ir_ref value) {
    ssa_variable *it = &solver->variables.items[variable];
    it->block = block;
    it->value = value;
    if (it->writes && solver->accesses.items[it->writes].block == block) {
        solver->accesses.items[it->writes].value = value;
    } else {
        add_access(solver, &it->writes, block, value);
    }
}

ir_ref ssa_read(ssa_solver *solver, uint32_t variable, uint32_t block, ir_ref stand_in) {
    ssa_variable *it = &solver->variables.items[variable];
    if (it->block != block) {
        it->block = block;
        it->value = stand_in ? stand_in
                             : graph_make(solver->self, (ir_instruction){IR_GET, it->type, 0, 0, 0},
                                          (ir_origin){block, 0});
        add_access(solver, &it->reads, block, it->value);
    }
    return it->value;
}

static void find_frontiers(search *work) {
    graph *self = work->self;
    work->blocks = GRAPH_ARRAY(self, ssa_block, self->blocks.count);
    work->stack = GRAPH_ARRAY(self, uint32_t, UINT64_C(2) * self->order.count);
    work->sources =
        arena_allocate(&self->context->scratch, sizeof(ranked) * 4 * self->blocks.count);
    graph_require(self, work->sources != NULL);
    for (uint32_t position = 1; position < self->order.count; position++) {
        uint32_t join = self->order.items[position];
        const graph_block *it = graph_block_at(self, join);
        for (uint32_t edge = it->incoming_count > 1 ? it->incoming : 0; edge;
             edge = graph_edge_at(self, edge)->next) {
            for (uint32_t at = graph_edge_at(self, edge)->from;
                 at != it->dominator &&
                 work->solver->accesses.items[work->blocks[at].frontier].block != join;
                 at = graph_block_at(self, at)->dominator) {
                graph_spend(self, 8);
                add_access(work->solver, &work->blocks[at].frontier, join, 0);
            }
        }
    }
}

static void add_source(search *work, uint32_t block) {
    const ssa_block *it = &work->blocks[block];
    if (it->known_for != work->variable && it->joined_for != work->variable) {
        work->sources[work->source_count++].item = block;
        work->stack[work->height++] = block;
        work->steps_left += STEPS_PER_SOURCE;
    }
}

/* The deepest block that writes the variable and lies above all its reads, or else the entry. No
 * phi is needed but below it, which spares a loop's counter the loops around its own. */
static uint32_t find_home(const search *work, const ssa_variable *it) {
    const ssa_access *accesses = work->solver->accesses.items;
    uint32_t lowest = UINT32_MAX, highest = 0, home = 0;
    for (uint32_t at = it->reads; at; at = accesses[at].next) {
        lowest = min_u32(lowest, graph_block_at(work->self, accesses[at].block)->number);
        highest = max_u32(highest, graph_block_at(work->self, accesses[at].block)->number);
    }
    for (uint32_t at = it->writes; at; at = accesses[at].next) {
        const graph_block *writer = graph_block_at(work->self, accesses[at].block);
        if (writer->number < lowest && highest - writer->number < writer->span &&
            graph_dominates(work->self, home, accesses[at].block)) {
            home = accesses[at].block;
        }
    }
    return home;
}

/* Notes the writes, and the blocks where they meet. */
static void mark_joins(search *work, const ssa_variable *it) {
    const ssa_access *accesses = work->solver->accesses.items;
    uint32_t home = find_home(work, it);
    work->sorted = NULL;
    work->source_count = 0;
    work->steps_left = STEPS_PER_SOURCE;
    for (uint32_t at = it->writes; at; at = accesses[at].next) {
        add_source(work, accesses[at].block);
        work->blocks[accesses[at].block].known_for = work->variable;
        work->blocks[accesses[at].block].at_end = accesses[at].value;
    }
    while (work->height) {
        for (uint32_t at = work->blocks[work->stack[--work->height]].frontier; at;
             at = accesses[at].next) {
            ssa_block *join = &work->blocks[accesses[at].block];
            graph_spend(work->self, 1);
            if (join->joined_for != work->variable && accesses[at].block != home &&
                graph_dominates(work->self, home, accesses[at].block)) {
                add_source(work, accesses[at].block);
                join->joined_for = work->variable;
                join->phi = 0;
            }
        }
    }
}

static ir_ref phi_of(search *work, const ssa_variable *it, uint32_t block) {
    if (!work->blocks[block].phi) {
        work->blocks[block].phi = graph_new_phi(work->self, block, it->type);
        work->stack[work->height++] = block;
    }
    return work->blocks[block].phi;
}

/* Keys are complemented, so that the sort leaves the tree's numbers rising. A mark is 2n + 1 at the
 * start of number n, and 2n at the end of a part before it. */
static void sort_sources(search *work) {
    const graph *self = work->self;
    uint32_t count = work->source_count;
    for (uint32_t i = 0; i < count; i++) {
        const graph_block *it = graph_block_at(self, work->sources[i].item);
        work->sources[i].key = ~(2 * it->number + 1);
        work->sources[count + i] = (ranked){~(2 * (it->number + it->span)), 0};
    }
    ranked *marks = sort_ranked(work->sources, 2 * count);
    uint32_t *open = work->stack + self->order.count, depth = 0;
    for (ranked *mark = marks; mark < marks + 2 * (size_t)count; mark++) {
        if (~mark->key % 2) {
            open[depth++] = mark->item;
        } else {
            mark->item = --depth ? open[depth - 1] : 0;
        }
    }
    work->sorted = marks;
}

/* The nearest source that dominates `block`, or else the entry. */
static uint32_t search_sources(search *work, uint32_t block) {
    if (!work->sorted) {
        sort_sources(work);
    }
    uint32_t key = ~(2 * graph_block_at(work->self, block)->number + 1);
    uint32_t low = 0;
    for (uint32_t high = 2 * work->source_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (work->sorted[middle].key >= key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? work->sorted[low - 1].item : 0;
}

static ir_ref value_at_end(search *work, const ssa_variable *it, uint32_t block) {
    graph *self = work->self;
    ssa_block *blocks = work->blocks;
    uint32_t top = block;
    while (blocks[top].known_for != work->variable && blocks[top].joined_for != work->variable &&
           top != 0) {
        if (work->steps_left-- <= 0) {
            top = block = search_sources(work, top);
            break;
        }
        top = graph_block_at(self, top)->dominator;
    }
    ir_ref value = blocks[top].known_for == work->variable ? blocks[top].at_end
                   : top == 0                              ? graph_zero(self, it->type)
                                                           : phi_of(work, it, top);
    for (; block != top; block = graph_block_at(self, block)->dominator) {
        blocks[block].known_for = work->variable;
        blocks[block].at_end = value;
    }
    return value;
}

static ir_ref value_at_start(search *work, const ssa_variable *it, uint32_t block) {
    if (block == 0) {
        return graph_zero(work->self, it->type);
    }
    return work->blocks[block].joined_for == work->variable
               ? phi_of(work, it, block)
               : value_at_end(work, it, graph_block_at(work->self, block)->dominator);
}

/* Settles the reads that a lone write dominates, and leaves the others in the list. */
static void read_lone_write(ssa_solver *solver, ssa_variable *it) {
    const ssa_access *write = &solver->accesses.items[it->writes];
    for (uint32_t *link = &it->reads; it->writes && !write->next && *link;) {
        ssa_access *read = &solver->accesses.items[*link];
        if (read->block != write->block &&
            graph_dominates(solver->self, write->block, read->block)) {
            graph_replace(solver->self, read->value, write->value);
            *link = read->next;
        } else {
            link = &read->next;
        }
    }
}

static void solve_variable(search *work, const ssa_variable *it) {
    graph *self = work->self;
    if (!work->blocks) {
        find_frontiers(work);
    }
    mark_joins(work, it);
    const ssa_access *accesses = work->solver->accesses.items;
    for (uint32_t at = it->reads; at; at = accesses[at].next) {
        graph_replace(self, accesses[at].value, value_at_start(work, it, accesses[at].block));
    }
    while (work->height) {
        uint32_t block = work->stack[--work->height];
        for (uint32_t edge = graph_block_at(self, block)->incoming; edge;
             edge = graph_edge_at(self, edge)->next) {
            ir_ref value = value_at_end(work, it, graph_edge_at(self, edge)->from);
            graph_spend(self, 8);
            graph_add_input(self, work->blocks[block].phi, edge, value);
            self->nodes[value].uses++;
        }
    }
}

void ssa_solve(ssa_solver *solver) {
    search work = {.solver = solver, .self = solver->self};
    for (work.variable = 1; work.variable < solver->variables.count; work.variable++) {
        ssa_variable *it = &solver->variables.items[work.variable];
        read_lone_write(solver, it);
        if (it->reads) {
            solve_variable(&work, it);
        }
    }
}
