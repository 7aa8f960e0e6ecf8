/* Turns a switch that only picks among small constants into a shift of one word that holds all. */
#include "passes/optimize/passes.h"

enum {
    MIN_CASES = 4,
    MAX_ENTRIES = 64
};

typedef struct table {
    uint64_t low, count, all_ones;
    uint64_t entries[MAX_ENTRIES];
} table;

/* The only input of `edge` if that goes to `target` and the input is an integer constant. */
static graph_input *constant_input(graph *self, uint32_t edge, uint32_t target,
                                   uint64_t *constant) {
    graph_input *found = NULL;
    for (uint32_t at = graph_edge_at(self, edge)->inputs; at;
         at = self->inputs.items[at].next_of_edge) {
        if (graph_input_is_live(self, &self->inputs.items[at])) {
            if (found) {
                return NULL;
            }
            found = &self->inputs.items[at];
        }
    }
    return found && graph_edge_at(self, edge)->to == target &&
                   graph_is_integer(graph_type(self, found->phi)) &&
                   graph_constant(self, graph_resolve(self, found->value), constant)
               ? found
               : NULL;
}

/* The gaps between the cases take the default's constant, so then it must have one. */
static bool fill_table(graph *self, uint32_t block, table *made) {
    const ir_instruction *terminator = graph_terminator(self, block);
    ir_span cases = graph_list(self, terminator);
    uint32_t first = graph_block_at(self, block)->first_edge,
             target = graph_successor(self, block, 1);
    uint64_t high = 0, otherwise = 0;
    made->low = UINT64_MAX;
    for (uint32_t i = 0; i < cases.count; i++) {
        uint64_t value = ir_constant_bits(graph_at(self, cases.items[i]));
        made->low = value < made->low ? value : made->low;
        high = value > high ? value : high;
    }
    made->count = high - made->low + 1;
    if (cases.count < MIN_CASES || high - made->low >= MAX_ENTRIES ||
        (made->count != cases.count && !constant_input(self, first, target, &otherwise))) {
        return false;
    }
    for (uint64_t i = 0; i < made->count; i++) {
        made->entries[i] = otherwise;
    }
    made->all_ones = otherwise | 1;
    for (uint32_t i = 0; i < cases.count; i++) {
        uint64_t *entry =
            &made->entries[ir_constant_bits(graph_at(self, cases.items[i])) - made->low];
        if (!constant_input(self, first + self->builder.lists.items[terminator->c + 2 + i], target,
                            entry)) {
            return false;
        }
        made->all_ones |= *entry;
    }
    return true;
}

static ir_ref with_constant(ir_builder *builder, ir_opcode opcode, ir_ref left, uint64_t right) {
    return ir_binary(builder, opcode, left, ir_const(builder, ir_value_type(builder, left), right));
}

bool switch_to_table(graph *self, uint32_t block) {
    graph_block *it = graph_block_at(self, block);
    ir_ref value = graph_resolved(self, it->last).a;
    ir_type_id word = ir_word_type(self->context);
    table made;
    if (!graph_is_integer(graph_type(self, value)) || it->edge_count < 2 ||
        !fill_table(self, block, &made)) {
        return false;
    }
    uint64_t width = highest_bit(made.all_ones) + 1, packed = 0, unused;
    if (width * made.count > graph_bits(self, word)) {
        return false;
    }
    for (uint64_t i = 0; i < made.count; i++) {
        packed |= made.entries[i] << i * width;
    }
    ir_builder *builder = &self->builder;
    graph_input *input =
        constant_input(self, it->first_edge + 1, graph_successor(self, block, 1), &unused);
    ir_ref index = with_constant(builder, IR_SUB, value, made.low);
    ir_ref is_outside = ir_compare(builder, CGEN_UGT, index,
                                   ir_const(builder, graph_type(self, value), made.count - 1));
    ir_ref shift = with_constant(builder, IR_MUL, ir_resize(builder, word, index, false), width);
    ir_ref entry = ir_binary(builder, IR_LSHR, ir_const(builder, word, packed), shift);
    entry = with_constant(builder, IR_AND, entry, low_mask((uint32_t)width));
    input->value =
        graph_adopt(self, it->last, ir_resize(builder, graph_type(self, input->phi), entry, false));
    for (; it->edge_count > 2; it->edge_count--) {
        graph_redirect(self, it->first_edge + it->edge_count - 1, 0);
    }
    *graph_at(self, it->last) = (ir_instruction){IR_BRANCH, IR_VOID, is_outside, 0, 0};
    return true;
}
