/* Joins the two sides of each move whose lives do not overlap, so that the move disappears. */
#include "codegen/webs.h"
#include "support/sort.h"

enum {
    STEPS_PER_RECORD = 256,
    FREE_STEPS = 1 << 16
};

typedef struct coalescer {
    webs *all;
    vreg *leaders;     /* toward the register that stands for the web; 0 for itself */
    uint32_t *fingers; /* by web: the segment where the last search ended; the next may be near */
    int64_t steps_left;
} coalescer;

static inline vreg leader_of(const coalescer *work, vreg value) {
    vreg *leaders = work->leaders;
    while (leaders[value]) {
        vreg next = leaders[value];
        leaders[value] = leaders[next] ? leaders[next] : next;
        value = next;
    }
    return value;
}

static bool overlap(coalescer *work, uint32_t one, uint32_t other) {
    const segment *segments = work->all->segments.items;
    for (; one && other; work->steps_left--) {
        if (segments[one].end < segments[other].start) {
            one = segments[one].next;
        } else if (segments[other].end < segments[one].start) {
            other = segments[other].next;
        } else {
            return true;
        }
    }
    return false;
}

/* Puts the list `other` into the list that goes on after the segment `before`. */
static void merge(segment *segments, uint32_t before, uint32_t other) {
    uint32_t *link = &segments[before].next;
    uint32_t one = *link;
    while (one && other) {
        uint32_t *earlier = segments[one].start < segments[other].start ? &one : &other;
        *link = *earlier;
        link = &segments[*earlier].next;
        *earlier = *link;
    }
    *link = one ? one : other;
}

/* False if they overlap. The search starts as late in the earlier web as is known to be safe. */
static bool merge_segments(coalescer *work, vreg kept, vreg absorbed) {
    web *items = work->all->items;
    segment *segments = work->all->segments.items;
    bool is_first = segments[items[kept].segments].start < segments[items[absorbed].segments].start;
    vreg earlier = is_first ? kept : absorbed;
    uint32_t added = items[is_first ? absorbed : kept].segments;
    uint32_t from =
        segments[items[earlier].last].start < segments[added].start      ? items[earlier].last
        : segments[work->fingers[earlier]].start < segments[added].start ? work->fingers[earlier]
                                                                         : items[earlier].segments;
    for (; segments[segments[from].next].start < segments[added].start; work->steps_left--) {
        from = segments[from].next;
    }
    work->fingers[earlier] = from;
    if (overlap(work, from, added)) {
        return false;
    }
    merge(segments, from, added);
    items[kept].segments = items[earlier].segments;
    work->fingers[kept] = added;
    return true;
}

static void join(coalescer *work, vreg kept, vreg absorbed) {
    web *into = &work->all->items[kept];
    web *from = &work->all->items[absorbed];
    segment *segments = work->all->segments.items;
    if (kept == absorbed || !merge_segments(work, kept, absorbed)) {
        return;
    }
    into->last = segments[into->last].end < segments[from->last].end ? from->last : into->last;
    into->reads += from->reads;
    into->writes += from->writes;
    from->segments = 0;
    vreg member = into->next_member;
    into->next_member = from->next_member;
    from->next_member = member;
    work->leaders[absorbed] = kept;
}

static void rename_absorbed(const coalescer *work, uint32_t count) {
    const appearance *appearances = work->all->appearances;
    for (vreg value = 1; value < count; value++) {
        if (work->leaders[value]) {
            vreg leader = leader_of(work, value);
            for (uint32_t i = work->all->items[value].appearances; i; i = appearances[i].next) {
                *appearances[i].operand = leader;
            }
        }
    }
}

/* A move within a web stays as a record, since a segment ends at it, but costs nothing. */
static void drop_move(const coalescer *work, record *move, frequency runs) {
    if (move->result == move->uses[0] && !(move->flags & RECORD_SPLITS)) {
        work->all->items[move->result].reads -= runs;
        work->all->items[move->result].writes -= runs;
        *move = (record){.form = FORM_NOTHING};
    }
}

/* Makes one segment of two where only a vanished move, or the edge of a block, was between. */
static void mend(webs *all, const machine_function *function, web *life) {
    segment *segments = all->segments.items;
    segment *one = &segments[life->segments];
    while (one->next) {
        const segment *next = &segments[one->next];
        if (one->end + 1 == next->start &&
            (next->start % 2 == 0 || function->records[next->start / 2].form == FORM_NOTHING)) {
            one->end = next->end;
            one->next = next->next;
        } else {
            one = &segments[one->next];
        }
    }
    life->last = (uint32_t)(one - segments);
}

bool coalesce_webs(webs *all, machine_function *function, const flow *graph, arena *scratch) {
    coalescer work = {all, ARENA_ZEROED(scratch, vreg, function->traits.count),
                      ARENA_ZEROED(scratch, uint32_t, function->traits.count),
                      (int64_t)function->record_count * STEPS_PER_RECORD + FREE_STEPS};
    ranked *moves = ARENA_ARRAY(scratch, ranked, 2 * (uint64_t)function->record_count);
    if (!work.leaders || !work.fingers || !moves) {
        return false;
    }
    uint32_t count = 0;
    for (uint32_t position = 0, end = function->record_count; position < end; position++) {
        const record *item = &function->records[position];
        moves[count].item = position;
        count += item->form == FORM_MOVE;
    }
    for (ranked *move = moves; move < moves + count; move++) {
        *move = rank(graph->blocks[all->position_blocks[move->item]].runs, move->item);
    }
    moves = sort_ranked(moves, count);
    for (uint32_t i = 0; i < count && work.steps_left > 0; i++) {
        const record *move = &function->records[moves[i].item];
        if (!(move->flags & RECORD_SPLITS)) {
            vreg result = leader_of(&work, move->result);
            join(&work, result, leader_of(&work, move->uses[0]));
        }
    }
    rename_absorbed(&work, function->traits.count);
    for (uint32_t i = 0; i < count; i++) {
        drop_move(&work, &function->records[moves[i].item],
                  graph->blocks[all->position_blocks[moves[i].item]].runs);
    }
    for (vreg value = 1; value < function->traits.count; value++) {
        if (all->items[value].segments && all->items[value].segments != all->items[value].last) {
            mend(all, function, &all->items[value]);
        }
    }
    return true;
}
