/* A switch on an integer that is not in a register class becomes a tree of switches on its words.
 *
 * Each node takes the cases that agree in the words above some place. It checks at once the further
 * words in which they all agree, and switches on the next. There are fewer than two nodes a case.
 */
#include "passes/lower_int/values.h"

#include "support/sort.h"

#include <string.h>

/* The cases `order[first]` onward, whose lowest `words` words are still to be tested in `block`. */
typedef struct node {
    uint32_t block, first, count, words;
} node;

typedef struct tree {
    lowering *pass;
    number value;
    ir_span cases, successors;
    uint32_t otherwise;
    ranked *order, *sorting; /* items are places in `cases` */
    node *pending;
    uint32_t pending_count;
    ir_ref *keys; /* these two are for one switch at a time */
    uint32_t *targets;
} tree;

static uint64_t case_word(const tree *all, uint32_t position, uint32_t index) {
    return value_constant_word(all->pass, all->cases.items[all->order[position].item], index);
}

static bool agree_in(const tree *all, node group, uint32_t index) {
    for (uint32_t i = 1; i < group.count; i++) {
        if (case_word(all, group.first + i, index) != case_word(all, group.first, index)) {
            return false;
        }
    }
    return true;
}

static void sort_by_word(const tree *all, node group, uint32_t index) {
    for (uint32_t shift = 0; shift < all->pass->word_bits; shift += 32) {
        for (uint32_t i = 0; i < group.count; i++) {
            uint32_t key = (uint32_t)(case_word(all, group.first + i, index) >> shift);
            all->sorting[i] = (ranked){~key, all->order[group.first + i].item};
        }
        memcpy(&all->order[group.first], sort_ranked(all->sorting, group.count),
               group.count * sizeof(ranked));
    }
}

/* The words of `value` from `low` up to `end`. */
static number words_of(lowering *pass, number value, uint32_t low, uint32_t end) {
    uint32_t offset = low * pass->word_bits;
    uint32_t bits = min_u32(end * pass->word_bits, value.bits) - offset;
    return bits == value.bits ? value : number_extract(pass, value, offset, bits);
}

static uint32_t target_of(const tree *all, uint32_t position) {
    return rewriter_edge(&all->pass->sweep, all->successors.items[all->order[position].item + 1]);
}

/* Goes to `target` if the untested words from `low` up are those of the group's first case. */
static void check_words(const tree *all, node group, uint32_t low, uint32_t target) {
    lowering *pass = all->pass;
    number wanted = value_get(pass, all->cases.items[all->order[group.first].item], EXTENDED_NONE);
    number found = words_of(pass, all->value, low, group.words);
    ir_ref matches = number_compare(pass, CGEN_EQ, found, words_of(pass, wanted, low, group.words));
    ir_branch(pass->builder, matches, target, all->otherwise);
}

static void switch_on_word(tree *all, node group, uint32_t index) {
    lowering *pass = all->pass;
    ir_ref key =
        number_extend(pass, words_of(pass, all->value, index, index + 1), EXTENDED_ZERO).words[0];
    sort_by_word(all, group, index);
    uint32_t count = 0;
    for (uint32_t first = group.first, next; first < group.first + group.count; first = next) {
        uint64_t word = case_word(all, first, index);
        for (next = first + 1;
             next < group.first + group.count && case_word(all, next, index) == word;) {
            next++;
        }
        uint32_t target = index == 0 ? target_of(all, first) : ir_new_block(pass->builder);
        if (index != 0) {
            all->pending[all->pending_count++] = (node){target, first, next - first, index};
        }
        all->keys[count] = word_constant(pass, key, word);
        all->targets[++count] = target;
    }
    all->targets[0] = all->otherwise;
    ir_terminate(pass->builder, IR_SWITCH, key, ir_emit_list(pass->builder, all->keys, count), 0,
                 all->targets, count + 1);
}

static void lower_node(tree *all, node group) {
    ir_builder *builder = all->pass->builder;
    if (group.count == 1) {
        check_words(all, group, 0, target_of(all, group.first));
        return;
    }
    /* Cases are distinct, so they differ in some word. */
    uint32_t index = group.words - 1;
    while (agree_in(all, group, index)) {
        index--;
    }
    if (index + 1 < group.words) {
        uint32_t next = ir_new_block(builder);
        check_words(all, group, index + 1, next);
        ir_set_block(builder, next);
    }
    switch_on_word(all, group, index);
}

void control_lower_switch(lowering *pass, ir_ref old) {
    rewriter *sweep = &pass->sweep;
    arena *scratch = &sweep->context->scratch;
    const ir_instruction *instruction = rewriter_old(sweep, old);
    tree all = {.pass = pass,
                .value = value_get(pass, instruction->a, EXTENDED_ZERO),
                .cases = ir_list(sweep->source, instruction),
                .successors = ir_successors(sweep->source, sweep->block)};
    uint32_t count = all.cases.count;
    all.otherwise = rewriter_edge(sweep, all.successors.items[0]);
    if (count == 0) {
        ir_jump(pass->builder, all.otherwise);
        return;
    }
    all.order = ARENA_ARRAY(scratch, ranked, 3 * (uint64_t)count);
    all.pending = ARENA_ARRAY(scratch, node, count);
    all.keys = ARENA_ARRAY(scratch, ir_ref, count);
    all.targets = ARENA_ARRAY(scratch, uint32_t, count + 1);
    if (!all.order || !all.pending || !all.keys || !all.targets) {
        return;
    }
    all.sorting = all.order + count;
    for (uint32_t i = 0; i < count; i++) {
        all.order[i].item = i;
    }
    lower_node(&all, (node){.count = count, .words = all.value.count});
    while (all.pending_count > 0 && !ir_failed(sweep->context)) {
        node next = all.pending[--all.pending_count];
        slots_end_instruction(pass);
        ir_set_block(pass->builder, next.block);
        lower_node(&all, next);
    }
}
