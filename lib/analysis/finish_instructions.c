/* Copies a builder's instructions into their final order. One sweep over the blocks renumbers,
 * checks dominance and counts uses. */
#include "analysis/finisher.h"

#include <string.h>

enum {
    PLACED_APART = IR_USES_END /* a leaf or a phi, which is not placed where it was made */
};

/* Which fields the sweep renumbers. */
static const uint8_t shapes[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    ((effects) & IR_LEAF) || IR_##opcode == IR_PHI ? PLACED_APART : IR_USES_OF(a, b, c),
#include "ir/operations.def"
#undef OPERATION
};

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
        uint32_t *to = &self->out.lists[list];
        *to = *from;
        while (from != end) {
            *++to = *++from;
            if (!finish_use(with, number, to)) {
                return finish_fail_dominance(builder, *user, *to, with.origins[*user].block);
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
        if (shape & PLACED_APART) {
            continue;
        }
        ir_instruction *to = at->to;
        *to = from[made];
        if ((shape & IR_USES_A) && !finish_use(with, number, &to->a)) {
            return &to->a;
        }
        if (shape > IR_USES_A) {
            if ((shape & IR_USES_B) && !finish_use(with, number, &to->b)) {
                return &to->b;
            }
            if (shape & IR_USES_LIST) {
                *at->list_user++ = (ir_ref)made;
            } else if (UNLIKELY(shape & IR_USES_C) && !finish_use(with, number, &to->c)) {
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
        if (((shape & IR_USES_A) && it->a == value) || ((shape & IR_USES_B) && it->b == value) ||
            ((shape & IR_USES_C) && it->c == value)) {
            return finish_fail_dominance(builder, user, value, block);
        }
    }
}

bool finish_copy_instructions(const finisher *self) {
    const ir_builder *builder = self->builder;
    const ir_instruction *from = builder->instructions.items;
    const renamer with = renamer_of(self);
    sweep at = {self->out.instructions, 0, self->list_users};
    for (const ir_ref *leaf = builder->leaves, *end = leaf + builder->leaf_count; leaf != end;
         leaf++) {
        *at.to++ = from[*leaf];
        place(with, *leaf, at.next++);
    }
    ir_block *block = self->out.blocks;
    for (flow_node **node = self->graph.order, **end = node + self->graph.node_count; node != end;
         node++) {
        const ir_draft_block *draft = &builder->blocks.items[(*node)->block];
        if (UNLIKELY(!draft->terminator)) {
            return finish_check_terminated(builder, (*node)->block);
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

static void count_use(uint16_t *counts, ir_ref value) {
    counts[value] += counts[value] != IR_MANY_USES;
}

void finish_recount_uses(const finisher *self) {
    const ir_function *function = self->function;
    memset(self->out.use_counts, 0, function->instruction_count * sizeof *self->out.use_counts);
    for (ir_ref user = ir_leaf_count(function); user < function->instruction_count; user++) {
        const ir_instruction *it = &self->out.instructions[user];
        uint32_t shape = it->opcode == IR_PHI ? IR_USES_LIST : shapes[it->opcode];
        const ir_ref fields[] = {it->a, it->b, it->c};
        for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
            if (shape & IR_USES_A << i) {
                count_use(self->out.use_counts, fields[i]);
            }
        }
        ir_span list = shape & IR_USES_LIST ? ir_list(function, it) : (ir_span){NULL, 0};
        for (uint32_t i = 0; i < list.count; i++) {
            count_use(self->out.use_counts, list.items[i]);
        }
    }
}

/* Gives false if the count is saturated, so that the true one is unknown. */
static bool discount_use(uint16_t *counts, ir_ref value) {
    bool is_exact = counts[value] != IR_MANY_USES;
    counts[value] -= is_exact;
    return is_exact;
}

void finish_release_bypassed(const finisher *self) {
    const ir_builder *builder = self->builder;
    bool is_exact = true;
    for (uint32_t i = builder->bypassed.count; i-- > 0;) {
        ir_ref made = builder->bypassed.items[i];
        if (self->graph.node_of[builder->origins[made].block] == &self->graph.unreachable ||
            self->out.use_counts[self->renamed[made]]) {
            continue;
        }
        ir_instruction *dead = &self->out.instructions[self->renamed[made]];
        is_exact &= discount_use(self->out.use_counts, dead->a);
        if (shapes[dead->opcode] & IR_USES_B) {
            is_exact &= discount_use(self->out.use_counts, dead->b);
        }
        *dead = (ir_instruction){IR_NOT, IR_U1, self->renamed[self->false_leaf], 0, 0};
        count_use(self->out.use_counts, dead->a);
    }
    if (!is_exact) {
        finish_recount_uses(self);
    }
}
