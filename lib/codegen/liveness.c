/* Liveness. One sweep numbers the virtual registers densely and lists their appearances, which
 * settles those that stay in one block. The others are traced 64 at a time, a bit each, from their
 * uses back to their definitions. */
#include "codegen/webs.h"

enum {
    BATCH_SIZE = 64,
    STEPS_PER_RECORD = 32,
    FREE_STEPS = 1 << 20
};

/* Sets of the current batch; all are empty between batches. */
typedef struct block_sets {
    uint64_t appears, defined, live_in, live_out;
} block_sets;

typedef struct member {
    web *life;
    uint32_t next_appearance;
    uint32_t start, last; /* of its open segment, so far */
} member;

typedef struct tracer {
    webs *all;
    const flow *graph;
    arena *scratch;
    block_sets *sets;
    uint64_t *pending;        /* a bit for each block whose predecessors have yet to hear */
    uint32_t lowest, highest; /* the range of blocks that have a set */
    int64_t steps_left;
    member batch[BATCH_SIZE];
} tracer;

typedef struct lister {
    web *items;
    appearance *appearances;
    vreg *numbers;
    const uint8_t *old_traits;
    uint8_t *traits;
    frequency runs;
    uint32_t count, appearance_count;
} lister;

static ALWAYS_INLINE void note(lister *work, vreg *field, uint32_t point) {
    vreg value = work->numbers[*field];
    if (!value) {
        value = work->numbers[*field] = work->count++;
        work->traits[value] = work->old_traits[*field];
        work->items[value] = (web){.next_member = value, .last = point};
    }
    web *life = &work->items[value];
    *(point % 2 ? &life->writes : &life->reads) += work->runs;
    work->appearances[work->appearance_count] = (appearance){field, point, life->appearances};
    life->appearances = work->appearance_count++;
    *field = value;
}

static ALWAYS_INLINE void note_if_any(lister *work, vreg *field, uint32_t point) {
    if (*field) {
        note(work, field, point);
    }
}

static ALWAYS_INLINE void note_record(lister *work, const machine_function *function, record *item,
                                      uint32_t position) {
    if (item->flags & RECORD_LISTED) {
        operand *first = function->operands.items + item->list.first;
        for (uint32_t i = 0; i < item->list.count; i++) {
            if (first[i].role != OPERAND_USE) {
                note(work, &first[i].value, 2 * position + 1);
            }
        }
        for (uint32_t i = 0; i < item->list.count; i++) {
            if (first[i].role == OPERAND_USE) {
                note(work, &first[i].value, 2 * position);
            }
        }
        return;
    }
    note_if_any(work, &item->result, 2 * position + 1);
    note_if_any(work, &item->uses[0], 2 * position);
    note_if_any(work, &item->uses[1], 2 * position);
    if (item->uses[2] | item->uses[3]) {
        note_if_any(work, &item->uses[2], 2 * position);
        note_if_any(work, &item->uses[3], 2 * position);
    }
}

static NEVER_INLINE bool list_appearances(webs *all, machine_function *function, const flow *graph,
                                          arena *scratch) {
    uint64_t most = (uint64_t)function->record_count * (RECORD_USES + 1) + function->operands.count;
    lister work = {.items = all->items,
                   .appearances = ARENA_ARRAY(scratch, appearance, most + 1),
                   .numbers = ARENA_ZEROED(scratch, vreg, function->traits.count),
                   .old_traits =
                       arena_copy(scratch, function->traits.items, function->traits.count),
                   .traits = function->traits.items,
                   .count = 1,
                   .appearance_count = 1};
    if (!work.appearances || !work.numbers || !work.old_traits) {
        return false;
    }
    work.appearances[0] = (appearance){.point = UINT32_MAX};
    record *item = function->records + function->record_count;
    for (uint32_t block = graph->block_count, position = function->record_count; block-- > 0;) {
        work.runs = graph->blocks[block].runs;
        for (uint32_t first = graph->blocks[block].first; position > first;) {
            all->position_blocks[--position] = block;
            note_record(&work, function, --item, position);
        }
    }
    all->appearances = work.appearances;
    function->traits.count = work.count;
    return true;
}

static bool grow_segments(const tracer *work, uint64_t capacity) {
    webs *all = work->all;
    return arena_grow_vector(work->scratch, (void *)&all->segments.items, &all->segments.capacity,
                             capacity, sizeof(segment));
}

static ALWAYS_INLINE void add_segment(tracer *work, web *life, uint32_t start, uint32_t end) {
    webs *all = work->all;
    uint32_t index = all->segments.count;
    if (LIKELY(index < all->segments.capacity) || grow_segments(work, UINT64_C(2) * index)) {
        all->segments.items[index] = (segment){start, end, 0};
        all->segments.count = index + 1;
        *(life->segments ? &all->segments.items[life->last].next : &life->segments) = index;
        life->last = index;
    }
}

static inline void make_pending(tracer *work, uint32_t block) {
    work->pending[block / 64] |= UINT64_C(1) << block % 64;
}

static void mark_appearances(tracer *work, uint32_t index) {
    const webs *all = work->all;
    uint64_t bit = UINT64_C(1) << index;
    for (const appearance *one = &all->appearances[work->batch[index].next_appearance];
         one != all->appearances; one = &all->appearances[one->next]) {
        uint32_t block = all->position_blocks[one->point / 2];
        block_sets *sets = &work->sets[block];
        if (one->point % 2) {
            sets->defined |= bit;
        } else if (!(sets->appears & bit)) {
            sets->live_in |= bit;
            make_pending(work, block);
        }
        sets->appears |= bit;
        work->lowest = min_u32(work->lowest, block);
        work->highest = max_u32(work->highest, block);
    }
}

/* The last pending block goes first, so that most blocks are visited once for each loop level. */
static void propagate(tracer *work) {
    const flow *graph = work->graph;
    for (uint32_t word = work->highest / 64; work->pending[word] || word > work->lowest / 64;) {
        work->steps_left--;
        if (!work->pending[word]) {
            word--;
            continue;
        }
        uint32_t block = 64 * word + highest_bit(work->pending[word]);
        work->pending[word] &= ~(UINT64_C(1) << block % 64);
        uint64_t live = work->sets[block].live_in;
        for (uint32_t i = graph->blocks[block].first_predecessor;
             i < graph->blocks[block + 1].first_predecessor; i++) {
            uint32_t before = graph->predecessors[i];
            block_sets *sets = &work->sets[before];
            sets->live_out |= live;
            if (live & ~(sets->defined | sets->live_in)) {
                sets->live_in |= live & ~sets->defined;
                make_pending(work, before);
                word = max_u32(word, before / 64);
                work->lowest = min_u32(work->lowest, before);
                work->highest = max_u32(work->highest, before);
            }
        }
    }
}

/* Takes a member through its appearances before the point `end`. Each definition starts a segment,
 * since the value before it dies. */
static inline void pass_appearances(tracer *work, member *one, bool is_open, uint32_t end) {
    const appearance *appearances = work->all->appearances;
    for (; appearances[one->next_appearance].point < end;
         one->next_appearance = appearances[one->next_appearance].next) {
        uint32_t point = appearances[one->next_appearance].point;
        if (point % 2) {
            if (is_open) {
                add_segment(work, one->life, one->start, one->last);
            }
            is_open = true;
            one->start = point;
        }
        one->last = point;
    }
}

/* Only what changes from one block to the next costs anything. */
static void cut_segments(tracer *work) {
    uint64_t open = 0;
    for (uint32_t block = work->lowest; block <= work->highest + 1; block++) {
        block_sets sets = work->sets[block];
        work->sets[block] = (block_sets){0};
        uint32_t start = 2 * work->graph->blocks[block].first;
        for (uint64_t left = open ^ sets.live_in; left; left &= left - 1) {
            member *one = &work->batch[lowest_bit(left)];
            if (open & left & -left) {
                add_segment(work, one->life, one->start, start - 1);
            }
            one->start = start;
        }
        for (uint64_t left = sets.appears; left; left &= left - 1) {
            member *one = &work->batch[lowest_bit(left)];
            pass_appearances(work, one, sets.live_in & left & -left,
                             2 * work->graph->blocks[block + 1].first);
            if (!(sets.live_out & left & -left)) {
                add_segment(work, one->life, one->start, one->last);
            }
        }
        open = sets.live_out;
    }
}

static void trace_batch(tracer *work, uint32_t count) {
    work->lowest = UINT32_MAX;
    work->highest = 0;
    for (uint32_t i = 0; i < count; i++) {
        mark_appearances(work, i);
    }
    propagate(work);
    uint32_t segments = work->all->segments.count;
    cut_segments(work);
    work->steps_left -= (work->highest - work->lowest) / 4 + (work->all->segments.count - segments);
}

static void trace_all(tracer *work, uint32_t value_count) {
    const webs *all = work->all;
    uint32_t count = 0;
    for (web *life = all->items + 1; life < all->items + value_count && work->steps_left > 0;
         life++) {
        uint32_t first = all->appearances[life->appearances].point;
        uint32_t block = all->position_blocks[first / 2];
        if (first % 2 && block == all->position_blocks[life->last / 2] &&
            life->writes == work->graph->blocks[block].runs) {
            add_segment(work, life, first, life->last);
            continue;
        }
        work->batch[count++] = (member){.life = life, .next_appearance = life->appearances};
        if (count == BATCH_SIZE) {
            trace_batch(work, count);
            count = 0;
        }
    }
    if (count) {
        trace_batch(work, count);
    }
}

bool find_liveness(webs *all, machine_function *function, const flow *graph, arena *scratch) {
    *all = (webs){.items = ARENA_ARRAY(scratch, web, function->traits.count),
                  .position_blocks = ARENA_ARRAY(scratch, uint32_t, function->record_count)};
    tracer work;
    work.all = all;
    work.graph = graph;
    work.scratch = scratch;
    work.sets = ARENA_ZEROED(scratch, block_sets, (uint64_t)graph->block_count + 1);
    work.pending = ARENA_ZEROED(scratch, uint64_t, graph->block_count / 64 + 1);
    work.steps_left = (int64_t)function->record_count * STEPS_PER_RECORD + FREE_STEPS;
    if (!all->items || !all->position_blocks || !work.sets || !work.pending ||
        !grow_segments(&work, function->record_count + UINT64_C(1)) ||
        !list_appearances(all, function, graph, scratch)) {
        return false;
    }
    all->segments.items[all->segments.count++] = (segment){UINT32_MAX, UINT32_MAX, 0};
    trace_all(&work, function->traits.count);
    return work.steps_left > 0 && scratch->memory->error->code == CGEN_OK;
}
