/* Liveness, one virtual register at a time: from each use, walk back to the definitions. The work
 * is proportional to the size of the answer. */
#include "codegen/webs.h"

enum {
    STEPS_PER_RECORD = 128,
    FREE_STEPS = 1 << 20
};

/* Each field names the last register for which it was true. */
typedef struct block_marks {
    vreg defines, is_live_in, is_live_out;
} block_marks;

typedef struct tracer {
    webs *all;
    const flow *graph;
    const heap *memory;
    block_marks *marks;
    uint64_t *touched; /* a bit for each block in which the current register is live */
    uint32_t *stack;
    uint32_t lowest, highest; /* the range of those blocks */
    uint32_t last_segment;
    uint32_t position;
    int64_t steps_left;
} tracer;

static inline void count_point(void *user, vreg *value, bool is_result) {
    (void)is_result;
    ((tracer *)user)->all->first_points[*value + 2]++;
}

static inline void note_point(void *user, vreg *value, bool is_result) {
    const tracer *work = user;
    work->all->points[work->all->first_points[*value + 1]++] = 2 * work->position + is_result;
}

static bool list_points(tracer *work, const machine_function *function, arena *scratch) {
    webs *all = work->all;
    for (uint32_t position = 0; position < function->record_count; position++) {
        visit_operands(function, &function->records[position], work, count_point);
    }
    for (vreg value = 0; value < function->traits.count; value++) {
        all->first_points[value + 2] += all->first_points[value + 1];
    }
    all->points = ARENA_ARRAY(scratch, uint32_t, all->first_points[function->traits.count + 1]);
    for (uint32_t block = 0; all->points && block < work->graph->block_count; block++) {
        for (; work->position < work->graph->blocks[block + 1].first; work->position++) {
            all->position_blocks[work->position] = block;
            visit_operands(function, &function->records[work->position], work, note_point);
        }
    }
    return all->points != NULL;
}

static inline void touch(tracer *work, uint32_t block) {
    work->touched[block / 64] |= UINT64_C(1) << block % 64;
    work->lowest = min_u32(work->lowest, block);
    work->highest = max_u32(work->highest, block);
}

static void walk_back(tracer *work, vreg value, uint32_t depth) {
    const flow *graph = work->graph;
    while (depth) {
        const flow_block *block = &graph->blocks[work->stack[--depth]];
        work->steps_left -= block[1].first_predecessor - block->first_predecessor;
        for (uint32_t i = block->first_predecessor; i < block[1].first_predecessor; i++) {
            uint32_t before = graph->predecessors[i];
            block_marks *marks = &work->marks[before];
            marks->is_live_out = value;
            if (marks->defines != value && marks->is_live_in != value) {
                marks->is_live_in = value;
                touch(work, before);
                work->stack[depth++] = before;
            }
        }
    }
}

/* A segment that a definition starts stays apart from the one before, whose value dies. */
static inline void add_segment(tracer *work, vreg value, uint32_t start, uint32_t end) {
    webs *all = work->all;
    segment *last = &all->segments.items[work->last_segment];
    if (work->last_segment && last->end + 1 == start && start % 2 == 0) {
        last->end = end;
    } else if (VECTOR_PUSH(work->memory, &all->segments, (segment){start, end, 0})) {
        *(work->last_segment ? &all->segments.items[work->last_segment].next
                             : &all->items[value].segments) = all->segments.count - 1;
        work->last_segment = all->segments.count - 1;
    }
}

/* Adds the segments within one block, and gives the first point past it. */
static inline const uint32_t *trace_block(tracer *work, vreg value, uint32_t index,
                                          const uint32_t *point, const uint32_t *end) {
    const flow_block *block = &work->graph->blocks[index];
    web *life = &work->all->items[value];
    bool is_open = work->marks[index].is_live_in == value;
    uint32_t start = 2 * block->first;
    uint32_t last = start;
    for (; point < end && *point < 2 * block[1].first; point++) {
        *(*point % 2 ? &life->writes : &life->reads) += block->runs;
        if (*point % 2) {
            if (is_open) {
                add_segment(work, value, start, last);
            }
            is_open = true;
            start = *point;
        }
        last = *point;
    }
    add_segment(work, value, start,
                work->marks[index].is_live_out == value ? 2 * block[1].first - 1 : last);
    return point;
}

static void trace(tracer *work, vreg value, const uint32_t *first, const uint32_t *end) {
    const uint32_t *blocks = work->all->position_blocks;
    work->last_segment = 0;
    work->all->items[value].next_member = value;
    if (*first % 2 && blocks[*first / 2] == blocks[end[-1] / 2]) {
        trace_block(work, value, blocks[*first / 2], first, end);
        return;
    }
    uint32_t depth = 0;
    work->lowest = UINT32_MAX;
    work->highest = 0;
    for (const uint32_t *point = first; point < end; point++) {
        block_marks *marks = &work->marks[blocks[*point / 2]];
        touch(work, blocks[*point / 2]);
        if (*point % 2) {
            marks->defines = value;
        } else if (marks->defines != value && marks->is_live_in != value) {
            marks->is_live_in = value;
            work->stack[depth++] = blocks[*point / 2];
        }
    }
    walk_back(work, value, depth);
    work->steps_left -= (work->highest - work->lowest) / 256;
    for (uint32_t word = work->lowest / 64; word <= work->highest / 64; word++) {
        for (; work->touched[word]; work->touched[word] &= work->touched[word] - 1) {
            first =
                trace_block(work, value, 64 * word + lowest_bit(work->touched[word]), first, end);
        }
    }
}

bool find_liveness(webs *all, const machine_function *function, const flow *graph, arena *scratch) {
    *all = (webs){
        .items = ARENA_ZEROED(scratch, web, function->traits.count),
        .first_points = ARENA_ZEROED(scratch, uint32_t, (uint64_t)function->traits.count + 2),
        .position_blocks = ARENA_ARRAY(scratch, uint32_t, function->record_count),
    };
    tracer work = {
        .all = all,
        .graph = graph,
        .memory = scratch->memory,
        .marks = ARENA_ZEROED(scratch, block_marks, graph->block_count),
        .touched = ARENA_ZEROED(scratch, uint64_t, graph->block_count / 64 + 1),
        .stack = ARENA_ARRAY(scratch, uint32_t, graph->block_count),
        .steps_left = (int64_t)function->record_count * STEPS_PER_RECORD + FREE_STEPS,
    };
    if (!all->items || !all->first_points || !all->position_blocks || !work.marks ||
        !work.touched || !work.stack ||
        !VECTOR_RESERVE(work.memory, &all->segments, function->record_count + 1) ||
        !list_points(&work, function, scratch)) {
        return false;
    }
    all->segments.items[all->segments.count++] = (segment){UINT32_MAX, UINT32_MAX, 0};
    for (vreg value = 1; value < function->traits.count && work.steps_left > 0; value++) {
        if (all->first_points[value] != all->first_points[value + 1]) {
            trace(&work, value, all->points + all->first_points[value],
                  all->points + all->first_points[value + 1]);
        }
    }
    return work.steps_left > 0 && work.memory->error->code == CGEN_OK;
}
