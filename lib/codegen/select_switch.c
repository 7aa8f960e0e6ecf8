/* Shared selection of switches. Sorted cases are merged into ranges, ranges are grouped into
 * clusters (a table, bit tests or one range), and a binary search finds the cluster. */
#include "codegen/select_internal.h"

#include <stdlib.h>

enum {
    MIN_TABLE_RANGES = 4,
    TABLE_ENTRIES_PER_RANGE = 6,
    SPARE_TABLE_ENTRIES = 16,
    MIN_BIT_TEST_RANGES = 3,
    MAX_BIT_TEST_LABELS = 2,
    MAX_LINEAR_CLUSTERS = 3,
    MAX_SEARCH_DEPTH = 32
};

typedef struct case_range {
    uint64_t low, high;
    uint32_t label;
} case_range;

typedef enum cluster_kind {
    CLUSTER_RANGE,
    CLUSTER_BITS,
    CLUSTER_TABLE
} cluster_kind;

typedef struct cluster {
    const case_range *ranges;
    uint32_t count;
    cluster_kind kind;
} cluster;

typedef struct dispatch {
    selector *select;
    vreg value;
    uint32_t otherwise;
} dispatch;

static int compare_ranges(const void *left, const void *right) {
    uint64_t first = ((const case_range *)left)->low;
    uint64_t second = ((const case_range *)right)->low;
    return (first > second) - (first < second);
}

static uint32_t merge_ranges(case_range *ranges, uint32_t count) {
    uint32_t sorted = 1;
    while (sorted < count && ranges[sorted - 1].low < ranges[sorted].low) {
        sorted++;
    }
    if (sorted < count) {
        qsort(ranges, count, sizeof *ranges, compare_ranges);
    }
    uint32_t merged = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (merged && ranges[merged - 1].label == ranges[i].label &&
            ranges[merged - 1].high + 1 == ranges[i].low) {
            ranges[merged - 1].high = ranges[i].high;
        } else {
            ranges[merged++] = ranges[i];
        }
    }
    return merged;
}

static uint32_t table_extent(const case_range *ranges, uint32_t count) {
    uint64_t covered = 0;
    for (uint32_t i = 0; i < count; i++) {
        covered += ranges[i].high - ranges[i].low + TABLE_ENTRIES_PER_RANGE;
        if (ranges[i].high - ranges[0].low > covered + SPARE_TABLE_ENTRIES) {
            return i;
        }
    }
    return count;
}

static uint32_t bit_test_extent(const selector *select, const case_range *ranges, uint32_t count) {
    uint32_t second_label = ranges[0].label;
    for (uint32_t i = 0; i < count; i++) {
        second_label = second_label == ranges[0].label ? ranges[i].label : second_label;
        if (ranges[i].high - ranges[0].low >= select_bits(select, select->word) ||
            (ranges[i].label != ranges[0].label && ranges[i].label != second_label)) {
            return i;
        }
    }
    return count;
}

static cluster next_cluster(const selector *select, const case_range *ranges, uint32_t count) {
    uint32_t table = table_extent(ranges, count);
    uint32_t bits = select->machine->branch_bit ? bit_test_extent(select, ranges, count) : 0;
    if (bits >= MIN_BIT_TEST_RANGES && bits >= table) {
        return (cluster){ranges, bits, CLUSTER_BITS};
    }
    return table >= MIN_TABLE_RANGES ? (cluster){ranges, table, CLUSTER_TABLE}
                                     : (cluster){ranges, 1, CLUSTER_RANGE};
}

static uint64_t cluster_high(const cluster *group) {
    return group->ranges[group->count - 1].high;
}

static vreg distance_from(const dispatch *work, uint64_t low) {
    selector *select = work->select;
    if (low == 0) {
        return work->value;
    }
    vreg distance = select_temporary(select, select->word);
    select->machine->operate(select, IR_ADD, distance, work->value,
                             sign_extend(0 - low, select_bits(select, select->word)));
    return distance;
}

static void test_bits(const dispatch *work, const cluster *group, vreg index) {
    uint64_t masks[MAX_BIT_TEST_LABELS] = {0};
    uint32_t labels[MAX_BIT_TEST_LABELS] = {0};
    for (const case_range *range = group->ranges; range < group->ranges + group->count; range++) {
        uint32_t which = range->label != group->ranges[0].label;
        labels[which] = range->label;
        masks[which] |= low_mask((uint32_t)(range->high - range->low + 1))
                        << (range->low - group->ranges[0].low);
    }
    for (uint32_t i = 0; i < MAX_BIT_TEST_LABELS && masks[i]; i++) {
        work->select->machine->branch_bit(work->select, index, masks[i], labels[i]);
    }
}

static void jump_by_table(const dispatch *work, const cluster *group, vreg index) {
    uint64_t low = group->ranges[0].low;
    uint32_t *labels =
        select_new_table(work->select, (uint32_t)(cluster_high(group) - low + 1), true);
    if (!labels) {
        return;
    }
    uint64_t entry = 0;
    for (const case_range *range = group->ranges; range < group->ranges + group->count; range++) {
        for (; entry <= range->high - low; entry++) {
            labels[entry] = entry < range->low - low ? work->otherwise : range->label;
        }
    }
    select_use_table(work->select, work->select->machine->jump_table(work->select, index));
}

/* Goes to the cluster's labels. Gives whether other values go on to the next record; those of the
 * last cluster may go to the default instead. */
static bool test_cluster(const dispatch *work, const cluster *group, bool is_last) {
    selector *select = work->select;
    uint64_t low = group->ranges[0].low;
    uint64_t span = cluster_high(group) - low;
    if (span == 0) {
        select->machine->branch_constant(select, CGEN_EQ, work->value, low, group->ranges[0].label);
        return true;
    }
    vreg index = distance_from(work, low);
    if (group->kind == CLUSTER_RANGE) {
        select->machine->branch_constant(select, CGEN_ULE, index, span, group->ranges[0].label);
        return true;
    }
    uint32_t outside = is_last ? work->otherwise : select_new_label(select);
    select->machine->branch_constant(select, CGEN_UGT, index, span, outside);
    (group->kind == CLUSTER_BITS ? test_bits : jump_by_table)(work, group, index);
    if (!is_last) {
        select_place_label(select, outside);
    }
    return !is_last || group->kind == CLUSTER_BITS;
}

/* Leaves the last jump to the default to the caller, and gives whether it is needed. */
static bool search(const dispatch *work, const cluster *clusters, uint32_t count) {
    selector *select = work->select;
    struct {
        uint32_t end, label;
    } upper_halves[MAX_SEARCH_DEPTH];
    uint32_t depth = 0;
    for (uint32_t next = 0, end = count;;) {
        while (end - next > MAX_LINEAR_CLUSTERS) {
            upper_halves[depth].end = end;
            upper_halves[depth].label = select_new_label(select);
            end = next + (end - next) / 2;
            select->machine->branch_constant(select, CGEN_UGT, work->value,
                                             cluster_high(&clusters[end - 1]),
                                             upper_halves[depth++].label);
        }
        bool goes_on = true;
        for (; next < end; next++) {
            goes_on = test_cluster(work, &clusters[next], next + 1 == end);
        }
        if (depth == 0) {
            return goes_on;
        }
        if (goes_on) {
            select_jump_to(select, work->otherwise);
        }
        end = upper_halves[--depth].end;
        select_place_label(select, upper_halves[depth].label);
    }
}

/* For the length of one switch, `destinations` sends each successor that has phis to a new label,
 * where its moves will be. */
typedef struct detour {
    uint32_t block, label, destination;
} detour;

static uint32_t open_detours(selector *select, ir_span successors, detour *detours) {
    uint32_t first_label = select->output.label_uses.count;
    uint32_t count = 0;
    for (uint32_t i = 0; i < successors.count; i++) {
        uint32_t block = successors.items[i];
        if (select->destinations[block] < first_label && select_edge_has_moves(select, block)) {
            detours[count] = (detour){block, select_new_label(select), select->destinations[block]};
            select->destinations[block] = detours[count++].label;
        }
    }
    return count;
}

static uint32_t successor_for(const selector *select, ir_span cases, uint64_t value) {
    for (uint32_t i = 0; i < cases.count; i++) {
        if (ir_constant_bits(select_at(select, cases.items[i])) == value) {
            return i + 1;
        }
    }
    return 0;
}

static bool any_edge_starts_phis(const selector *select, ir_span successors) {
    for (uint32_t i = 0; i < successors.count; i++) {
        if (select_edge_starts_phis(select, successors.items[i])) {
            return true;
        }
    }
    return false;
}

void select_switch(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span successors = ir_successors(select->function, select->block);
    ir_span cases = ir_list(select->function, instruction);
    const ir_instruction *chooser = select_at(select, instruction->a);
    if (chooser->opcode == IR_CONST && !any_edge_starts_phis(select, successors)) {
        select_edge(select,
                    successors.items[successor_for(select, cases, ir_constant_bits(chooser))],
                    true);
        return;
    }
    arena *scratch = &select->context->scratch;
    case_range *ranges = ARENA_ARRAY(scratch, case_range, cases.count);
    cluster *clusters = ARENA_ARRAY(scratch, cluster, cases.count);
    detour *detours = ARENA_ARRAY(scratch, detour, successors.count);
    if (!ranges || !clusters || !detours) {
        return;
    }
    uint32_t detour_count = open_detours(select, successors, detours);
    bool is_signed = chooser->type == select->signed_type;
    dispatch work = {select, select_extended(select, instruction->a, is_signed),
                     select->destinations[successors.items[0]]};
    uint32_t range_count = 0;
    for (uint32_t i = 0; i < cases.count; i++) {
        uint64_t value = ir_constant_bits(select_at(select, cases.items[i]));
        value = is_signed ? (uint64_t)sign_extend(value, 32) : value;
        ranges[range_count] =
            (case_range){value, value, select->destinations[successors.items[i + 1]]};
        range_count += ranges[range_count].label != work.otherwise;
    }
    range_count = merge_ranges(ranges, range_count);
    uint32_t cluster_count = 0;
    for (uint32_t i = 0; i < range_count; i += clusters[cluster_count++].count) {
        clusters[cluster_count] = next_cluster(select, &ranges[i], range_count - i);
    }
    bool goes_on = search(&work, clusters, cluster_count);
    if (goes_on && work.otherwise != (detour_count ? detours[0].label : select->next_label)) {
        select_jump_to(select, work.otherwise);
    }
    for (uint32_t i = 0; i < detour_count; i++) {
        select->destinations[detours[i].block] = detours[i].destination;
        select_place_label(select, detours[i].label);
        select_edge(select, detours[i].block, i + 1 == detour_count);
    }
}
