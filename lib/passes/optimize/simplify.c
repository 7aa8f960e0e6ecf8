/* Simplify: one sweep in reverse postorder that folds constants and branches, applies algebra,
 * numbers values and forwards loads. Whatever it replaces is left for pruning to collect. */
#include "passes/optimize/simplify.h"

#include "ir/builder_algebra.h"
#include "ir/meaning.h"
#include "passes/optimize/conditions.h"

enum {
    MAX_DEPTH = 10
};

/* Sets of the types below IR_CLASS_OTHER_INTEGER, which stands for all others too. */
enum {
    ANY = UINT16_MAX,
    NUMBERS = 1 << IR_U8 | 1 << IR_U16 | 1 << IR_U32 | 1 << IR_U64,
    INTEGERS = NUMBERS | 1 << IR_U1
};

/* Those for integers take no operand but an integer or a pointer. */
static const struct {
    simplify_rule *apply;
    uint16_t types;
} rules[IR_LOAD] = {
    [IR_ADD] = {simplify_add, NUMBERS},          [IR_SUB] = {simplify_subtract, NUMBERS},
    [IR_MUL] = {simplify_multiply, NUMBERS},     [IR_SDIV] = {simplify_divide, NUMBERS},
    [IR_UDIV] = {simplify_divide, NUMBERS},      [IR_SREM] = {simplify_divide, NUMBERS},
    [IR_UREM] = {simplify_divide, NUMBERS},      [IR_AND] = {simplify_and, INTEGERS},
    [IR_OR] = {simplify_or, INTEGERS},           [IR_XOR] = {simplify_or, INTEGERS},
    [IR_SHL] = {simplify_shift, NUMBERS},        [IR_LSHR] = {simplify_shift, NUMBERS},
    [IR_ASHR] = {simplify_shift, NUMBERS},       [IR_NOT] = {simplify_not, INTEGERS},
    [IR_NEG] = {simplify_negate, NUMBERS},       [IR_TRUNC] = {simplify_truncate, INTEGERS},
    [IR_ZEXT] = {simplify_extend, INTEGERS},     [IR_SEXT] = {simplify_extend, INTEGERS},
    [IR_COMPARE] = {simplify_compare, INTEGERS}, [IR_SELECT] = {simplify_select, ANY},
    [IR_PTR_OFFSET] = {simplify_offset, ANY},    [IR_PTR_INDEX] = {simplify_index, ANY},
    [IR_PTR_TO_INT] = {simplify_convert, ANY},   [IR_INT_TO_PTR] = {simplify_convert, ANY},
    [IR_BITCAST] = {simplify_convert, ANY},      [IR_EXTRACT] = {simplify_extract, ANY},
    [IR_FADD] = {simplify_float_sum, ANY},       [IR_FSUB] = {simplify_float_sum, ANY},
    [IR_FDIV] = {simplify_float_divide, ANY},    [IR_FCOMPARE] = {simplify_float_compare, ANY}};

/* A phi that is only ever cut to an odd width takes that width, so that no turn of a loop has to
 * mask it. C makes such phis of `_BitInt` variables, from the containers that they have in memory.
 */
static ir_ref narrow_phi(graph *self, ir_ref phi, ir_type_id type) {
    ir_ref narrow = graph_new_phi(self, graph_block_of(self, phi), type);
    for (uint32_t at = graph_at(self, phi)->a; at; at = self->inputs.items[at].next_of_phi) {
        const graph_input input = self->inputs.items[at];
        if (input.value) {
            graph_block *from = graph_block_at(self, graph_edge_at(self, input.edge)->from);
            from->is_settled = false;
            ir_ref cut =
                graph_emit(self, from->last, (ir_instruction){IR_TRUNC, type, input.value, 0, 0});
            graph_add_input(self, narrow, input.edge, cut);
        }
    }
    self->needs |= NEEDS_TOUCHING_UP;
    return narrow;
}

/* The builder folds constants of every type, and has the identities that hold for all. */
static NEVER_INLINE ir_ref ask_builder(simplifier *work, ir_instruction *it) {
    graph *self = work->self;
    uint64_t left, right, result;
    if (graph_is_integer(it->type) && ir_operations[it->opcode].rule == IR_RULE_INTEGER &&
        graph_constant(self, it->a, &left) && graph_constant(self, it->b, &right) &&
        meaning_narrow(it->opcode, &result, left, right, graph_bits(self, it->type))) {
        return graph_const(self, it->type, result);
    }
    if (it->opcode == IR_TRUNC && graph_opcode(self, it->a) == IR_PHI &&
        graph_is_integer(graph_type(self, it->a)) && simplify_has_one_use(self, it->a)) {
        return narrow_phi(self, it->a, it->type);
    }
    return graph_adopt(self, work->position, ir_simplify(&self->builder, it));
}

static ALWAYS_INLINE ir_ref apply_rules(simplifier *work, ir_instruction *it) {
    graph *self = work->self;
    ir_opcode opcode = it->opcode;
    if (UNLIKELY(!graph_shapes[opcode].a)) {
        return opcode == IR_AGGREGATE ? ask_builder(work, it) : 0;
    }
    uint32_t class = it->type;
    if (UNLIKELY(ir_is_constant(graph_at(self, it->a)) ||
                 graph_type(self, it->a) >= IR_CLASS_OTHER_INTEGER ||
                 class >= IR_CLASS_OTHER_INTEGER)) {
        ir_ref equal = ask_builder(work, it);
        if (equal) {
            return equal;
        }
        opcode = it->opcode;
        class = min_u32(it->type, IR_CLASS_OTHER_INTEGER);
    }
    uint32_t types = rules[opcode].types;
    if (UNLIKELY(!(types >> class & 1) || work->depth == MAX_DEPTH ||
                 graph_type(self, it->a) > (types == ANY ? UINT32_MAX : IR_POINTER))) {
        return 0;
    }
    work->depth++;
    ir_ref equal = rules[opcode].apply(work, *it);
    work->depth--;
    return equal;
}

/* The entry that holds an equal instruction, or the empty one where it belongs. */
static ALWAYS_INLINE ir_ref *find_value(const simplifier *work, const ir_instruction *it) {
    uint64_t key = (uint64_t)(it->a + it->b + it->opcode * 977U) << 32 | ((it->a ^ it->b) + it->c);
    for (uint32_t at = (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> work->value_shift);; at++) {
        ir_ref *entry = &work->values[at & work->value_mask];
        const ir_instruction *held = graph_at(work->self, *entry);
        if (!*entry ||
            (held->opcode == it->opcode && held->type == it->type && held->c == it->c &&
             ((held->a == it->a && held->b == it->b) ||
              (held->a == it->b && held->b == it->a && ir_has_effect(it->opcode, IR_COMMUTES))))) {
            return entry;
        }
        graph_spend(work->self, 1);
    }
}

static ALWAYS_INLINE bool is_in_reach(const simplifier *work, ir_ref value) {
    return value && graph_dominates(work->self, graph_block_of(work->self, value), work->block);
}

ir_ref simplify_find(const simplifier *work, ir_instruction it) {
    ir_ref found = *find_value(work, &it);
    return is_in_reach(work, found) ? found : 0;
}

/* Gives an equal value, or else 0 and what is needed to enter the instruction. */
static ALWAYS_INLINE ir_ref find_equal(simplifier *work, ir_instruction *it, ir_ref **entry,
                                       uint64_t *zeros) {
    graph *self = work->self;
    ir_ref equal = apply_rules(work, it);
    if (equal) {
        return equal;
    }
    *entry = find_value(work, it);
    if (is_in_reach(work, **entry)) {
        return **entry;
    }
    if (it->opcode > IR_SEXT || it->opcode == IR_COMPARE) {
        return 0;
    }
    *zeros = graph_is_integer(it->type) ? simplify_zeros(self, *it) : 0;
    return *zeros && (~*zeros & graph_mask(it->type)) == 0 ? graph_const(self, it->type, 0) : 0;
}

static ALWAYS_INLINE void enter_value(simplifier *work, ir_ref value, ir_ref *entry,
                                      uint64_t zeros) {
    work->self->nodes[value].zeros |= zeros;
    if (*entry || work->value_room) {
        work->value_room -= !*entry;
        *entry = value;
    }
}

static ALWAYS_INLINE ir_ref add_use(void *self, ir_ref operand) {
    ((graph *)self)->nodes[operand].uses++;
    return operand;
}

static ALWAYS_INLINE ir_ref drop_use(void *self, ir_ref operand) {
    uint32_t *uses = &((graph *)self)->nodes[operand].uses;
    *uses -= *uses != 0;
    return operand;
}

ir_ref simplify_emit(simplifier *work, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
                     uint32_t c) {
    ir_instruction it = {opcode, type, a, b, c};
    ir_ref *entry = NULL;
    uint64_t zeros = 0;
    ir_ref value = find_equal(work, &it, &entry, &zeros);
    if (!value) {
        value = graph_emit(work->self, work->position, it);
        graph_map_operands(work->self, value, work->self, add_use);
        enter_value(work, value, entry, zeros);
    }
    return value;
}

ir_ref simplify_binary(simplifier *work, ir_opcode opcode, ir_ref left, ir_ref right) {
    return simplify_emit(work, opcode, graph_type(work->self, left), left, right, 0);
}

ir_ref simplify_unary(simplifier *work, ir_opcode opcode, ir_ref left) {
    return simplify_binary(work, opcode, left, 0);
}

ir_ref simplify_with_constant(simplifier *work, ir_opcode opcode, ir_ref left, uint64_t right) {
    ir_type_id type = graph_type(work->self, left);
    return simplify_emit(work, opcode, type, left, graph_const(work->self, type, right),
                         opcode >= IR_SHL && opcode <= IR_ASHR ? IR_UNCHECKED : 0);
}

ir_ref simplify_resize(simplifier *work, ir_type_id type, ir_ref value, ir_opcode extension) {
    ir_type_id from = graph_type(work->self, value);
    return from == type
               ? value
               : simplify_emit(work, type < from ? IR_TRUNC : extension, type, value, 0, 0);
}

static NEVER_INLINE void replace(simplifier *work, ir_ref old, ir_ref value) {
    graph *self = work->self;
    graph_map_operands(self, old, self, drop_use);
    graph_replace(self, old, value);
    graph_unlink(self, old);
    self->needs |= NEEDS_PRUNING;
}

static ALWAYS_INLINE void number_value(simplifier *work, ir_ref at) {
    ir_ref *entry = find_value(work, graph_at(work->self, at));
    if (is_in_reach(work, *entry)) {
        replace(work, at, *entry);
    } else {
        enter_value(work, at, entry, 0);
    }
}

static NEVER_INLINE void visit_pure(simplifier *work, ir_ref at) {
    ir_instruction it = *graph_at(work->self, at);
    ir_ref *entry = NULL;
    uint64_t zeros = 0;
    ir_ref equal = find_equal(work, &it, &entry, &zeros);
    if (equal) {
        replace(work, at, equal);
    } else {
        *graph_at(work->self, at) = it;
        enter_value(work, at, entry, zeros);
    }
}

/* Nothing after `at` ever runs. */
static void end_after(simplifier *work, ir_ref at, ir_opcode ending) {
    graph *self = work->self;
    ir_ref last = graph_block_at(self, work->block)->last;
    if (self->nodes[at].next != last || graph_opcode(self, last) != ending) {
        self->nodes[at].next = last;
        self->nodes[last].previous = at;
        graph_end_block(self, work->block, (ir_instruction){.opcode = ending});
    }
}

/* Without arguments, equal calls are equal instructions. One that awaits inlining has to stay. */
static void number_call(simplifier *work, ir_ref at) {
    graph *self = work->self;
    ir_ref equal = simplify_find(work, *graph_at(self, at));
    if (!equal) {
        enter_value(work, at, find_value(work, graph_at(self, at)), 0);
    } else if (!self->calls.count || self->calls.items[self->calls.count - 1] != at) {
        replace(work, at, equal);
    }
}

static NEVER_INLINE void visit_call(simplifier *work, ir_ref at) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, at);
    if (graph_opcode(self, it->a) == IR_SYMBOL && !(self->nodes[at].flags & NODE_WAS_DIRECT)) {
        self->nodes[at].flags |= NODE_WAS_DIRECT;
        graph_note_call(self, at);
    }
    if (it->b == 0 && it->type != IR_VOID && program_call_is_arithmetic(self, it)) {
        number_call(work, at);
        return;
    }
    if (program_call_traits(self, it) & TRAIT_NO_RETURN) {
        end_after(work, at, IR_UNREACHABLE);
    }
    simplify_write(work);
}

static verdict decide(simplifier *work, ir_ref value) {
    graph *self = work->self;
    condition asked = condition_of(self, value);
    if (graph_opcode(self, value) == IR_CONST) {
        return graph_at(self, value)->a ? VERDICT_TRUE : VERDICT_FALSE;
    }
    bool was_asked = asked.left != value && graph_block_of(self, value) == work->block;
    verdict found = !was_asked && self->nodes[asked.left].tests
                        ? condition_in_block(self, &asked, work->block)
                        : VERDICT_OPEN;
    self->nodes[asked.left].tests++;
    self->nodes[asked.right].tests++;
    return found;
}

static bool is_dead_end(const graph *self, uint32_t block) {
    return graph_opcode(self, graph_block_at(self, block)->first) == IR_UNREACHABLE;
}

/* The two edges change places, which their blocks' lists cannot do, so they are made again. */
static void swap_ways(graph *self, uint32_t block) {
    uint32_t first = graph_block_at(self, block)->first_edge;
    graph_block_at(self, block)->edge_count = 0;
    for (uint32_t old = first + 1; old + 1 > first; old--) {
        graph_move_inputs(self, graph_new_edge(self, block, graph_edge_at(self, old)->to), old);
        graph_redirect(self, old, 0);
    }
}

static void visit_branch(simplifier *work, ir_ref at) {
    graph *self = work->self;
    ir_instruction *it = graph_at(self, at);
    if (graph_opcode(self, it->a) == IR_NOT) {
        it->a = graph_at(self, it->a)->a;
        it->c = ir_opposite_odds(it->c);
        swap_ways(self, work->block);
    }
    verdict found = is_dead_end(self, graph_successor(self, work->block, 0)) ? VERDICT_FALSE
                    : is_dead_end(self, graph_successor(self, work->block, 1))
                        ? VERDICT_TRUE
                        : decide(work, it->a);
    if (found) {
        graph_keep_only_edge(self, condition_edge_for(self, work->block, found == VERDICT_TRUE));
    }
}

static void visit_switch(simplifier *work, ir_ref at) {
    graph *self = work->self;
    const graph_block *block = graph_block_at(self, work->block);
    ir_ref value = graph_at(self, at)->a;
    uint64_t constant;
    self->nodes[value].tests++;
    if (block->edge_count == 1) {
        graph_keep_only_edge(self, block->first_edge);
    } else if (graph_constant(self, value, &constant)) {
        graph_keep_only_edge(self, condition_edge_for(self, work->block, constant));
    } else if (graph_list(self, graph_at(self, at)).count == 1) {
        /* The first edge is the default's. */
        ir_ref only = graph_list(self, graph_at(self, at)).items[0];
        ir_ref differs = simplify_emit(work, IR_COMPARE, IR_U1, value, only, CGEN_NE);
        *graph_at(self, at) = (ir_instruction){IR_BRANCH, IR_VOID, differs, 0, 0};
        self->needs |= NEEDS_PRUNING;
        visit_branch(work, at);
    }
}

static NEVER_INLINE void visit_effect(simplifier *work, ir_ref at) {
    switch (graph_opcode(work->self, at)) {
    case IR_SWITCH:
        visit_switch(work, at);
        break;
    case IR_TRAP_IF:
        if (decide(work, graph_at(work->self, at)->a) == VERDICT_FALSE) {
            replace(work, at, 0);
        }
        break;
    default:
        if (!simplify_write(work)) {
            replace(work, at, 0);
        }
    }
}

static void visit_load(simplifier *work, ir_ref at) {
    ir_ref equal = simplify_load(work);
    if (equal) {
        replace(work, at, equal);
    }
}

static ALWAYS_INLINE void visit(simplifier *work, ir_ref at) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, at);
    ir_opcode opcode = it->opcode;
    work->position = at;
    self->nodes[at].tests = 0;
    graph_resolve_operands(self, at);
    /* The commonest instruction has no rule but those of the builder, and no known bits. */
    if (opcode == IR_PTR_OFFSET && it->b && !ir_offset_may_simplify(graph_at(self, it->a))) {
        number_value(work, at);
    } else if (opcode == IR_LOAD) {
        visit_load(work, at);
    } else if (!(ir_operations[opcode].effects & ~(uint32_t)(IR_COMMUTES | IR_PRECONDITION))) {
        visit_pure(work, at);
    } else if (opcode == IR_BRANCH) {
        visit_branch(work, at);
    } else if (opcode == IR_CALL) {
        visit_call(work, at);
    } else if (opcode != IR_JUMP) {
        visit_effect(work, at);
    }
}

/* A count that starts at zero or above, and rises without overflowing, is never negative. */
static uint64_t zeros_of_input(graph *self, ir_ref phi, ir_ref value) {
    const ir_instruction *it = graph_at(self, value);
    bool rises = it->opcode == IR_ADD && (it->c & IR_NO_SIGNED_OVERFLOW) &&
                 graph_resolve(self, it->a) == phi && graph_is_never_negative(self, it->b);
    return value == phi ? UINT64_MAX
                        : self->nodes[value].zeros | (rises ? graph_sign_bit(it->type) : 0);
}

static void visit_phis(simplifier *work) {
    graph *self = work->self;
    if (graph_remove_plain_phis(self, work->block)) {
        self->needs |= NEEDS_PRUNING;
    }
    for (ir_ref phi = graph_block_at(self, work->block)->phis; phi; phi = self->nodes[phi].next) {
        uint64_t zeros = graph_is_integer(graph_type(self, phi)) ? UINT64_MAX : 0;
        for (uint32_t at = graph_at(self, phi)->a; at && zeros;
             at = self->inputs.items[at].next_of_phi) {
            ir_ref value = self->inputs.items[at].value;
            zeros &= value ? zeros_of_input(self, phi, graph_resolve(self, value)) : UINT64_MAX;
        }
        self->nodes[phi].zeros |= zeros;
        self->nodes[phi].tests = 0;
    }
}

/* Whether the edges that are left may still lead to the block. `*is_entered` says whether one of
 * them comes from an earlier block, as one does unless the flow is irreducible. */
static bool is_reachable(const graph *self, uint32_t block, bool *is_entered) {
    const graph_block *it = graph_block_at(self, block);
    bool may_be = false;
    *is_entered = false;
    for (uint32_t edge = it->incoming; edge && !*is_entered;
         edge = graph_edge_at(self, edge)->next) {
        *is_entered =
            graph_block_at(self, graph_edge_at(self, edge)->from)->position < it->position;
        may_be |= *is_entered || !graph_is_back_edge(self, edge);
    }
    return may_be || block == 0;
}

static void visit_block(simplifier *work, uint32_t block) {
    graph *self = work->self;
    bool is_entered;
    work->block = block;
    if (!is_reachable(self, block, &is_entered)) {
        graph_remove_block(self, block);
        return;
    }
    if (graph_block_at(self, block)->is_settled) {
        simplify_forget_memory(work);
        graph_block_at(self, block)->mark = work->state;
        return;
    }
    if (graph_block_at(self, block)->phis && is_entered) {
        visit_phis(work);
    }
    const graph_block *it = graph_block_at(self, block);
    if (it->incoming_count == 1 && is_entered) {
        work->state = graph_block_at(self, graph_edge_at(self, it->incoming)->from)->mark;
    } else {
        simplify_enter_memory(work);
    }
    for (ir_ref at = graph_block_at(self, block)->first; at; at = self->nodes[at].next) {
        visit(work, at);
    }
    graph_block_at(self, block)->mark = work->state;
    graph_block_at(self, block)->is_settled = true;
}

void optimize_simplify(graph *self) {
    graph_analyse(self);
    uint32_t size = (uint32_t)next_power_of_two(min_u32(self->node_count, 1 << 28) + UINT64_C(32));
    simplifier work = {.self = self,
                       .values = GRAPH_ARRAY(self, ir_ref, size),
                       .value_mask = size - 1,
                       .value_shift = 64 - lowest_bit(size),
                       .value_room = size / 4 * 3};
    simplify_start_memory(&work);
    for (uint32_t position = 0; position < self->order.count; position++) {
        visit_block(&work, self->order.items[position]);
    }
}
