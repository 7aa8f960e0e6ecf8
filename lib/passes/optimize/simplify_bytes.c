/* Merges the loads that C uses to read an integer in a given byte order, piece by piece. */
#include "passes/optimize/simplify.h"

enum {
    MAX_PIECES = 8,
    MAX_DISTANCE = 48
};

typedef struct piece {
    ir_ref load;
    uint32_t position, size; /* in the result, in bytes */
    location place;
} piece;

/* Whether `value` is a plain load that is only extended and shifted by whole bytes. */
static bool match_piece(graph *self, ir_ref value, piece *found) {
    ir_ref shifted;
    uint64_t count = 0;
    bool is_shifted = simplify_match(self, value, IR_SHL, &shifted, &count);
    const ir_instruction *extension = graph_at(self, is_shifted ? shifted : value);
    if (extension->opcode != IR_ZEXT || (is_shifted && (count % 8 || count >= 64))) {
        return false;
    }
    const ir_instruction *load = graph_at(self, extension->a);
    if (load->opcode != IR_LOAD || load->c & IR_VOLATILE || !memory_is_plain(load->type) ||
        !simplify_has_one_use(self, extension->a)) {
        return false;
    }
    *found = (piece){.load = extension->a,
                     .position = is_shifted ? (uint32_t)count / 8 : 0,
                     .size = graph_bits(self, load->type) / 8};
    memory_locate_access(self, found->load, &found->place);
    return true;
}

/* Gives how many pieces the tree of ORs joins, or 0 if it has anything else. */
static uint32_t find_pieces(graph *self, const ir_instruction *root, piece *pieces) {
    ir_ref pending[MAX_PIECES] = {root->a, root->b};
    uint32_t height = 2, count = 0;
    while (height) {
        ir_ref value = pending[--height];
        const ir_instruction *it = graph_at(self, value);
        if (it->opcode == IR_OR && height + count + 2 <= MAX_PIECES) {
            pending[height++] = it->a;
            pending[height++] = it->b;
        } else if (!match_piece(self, value, &pieces[count++])) {
            return 0;
        }
    }
    return count;
}

/* Whether all the loads come shortly before the current instruction, with no effect after them. */
static bool are_recent(const simplifier *work, const piece *pieces, uint32_t count) {
    const graph *self = work->self;
    uint32_t missing = count;
    ir_ref at = self->nodes[work->position].previous;
    for (uint32_t step = 0;
         step < MAX_DISTANCE && missing && at && !ir_has_effect(graph_opcode(self, at), IR_EFFECT);
         step++) {
        for (uint32_t i = 0; i < count; i++) {
            missing -= pieces[i].load == at;
        }
        at = self->nodes[at].previous;
    }
    return missing == 0;
}

ir_ref simplify_bytes(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    piece pieces[MAX_PIECES];
    const ir_target *target = &self->context->target;
    uint32_t count = target->has_unaligned_access && !target->layout.is_big_endian
                         ? find_pieces(self, &it, pieces)
                         : 0;
    const piece *first = pieces;
    uint32_t size = 0, covered = 0;
    for (const piece *each = pieces; each < pieces + count; each++) {
        first = each->place.offset < first->place.offset ? each : first;
        size += each->size;
        covered |= (uint32_t)low_mask(each->size) << each->position;
    }
    if (!is_power_of_two(size) || size > target->layout.pointer_size ||
        8 * size > graph_bits(self, it.type) || covered != low_mask(size)) {
        return 0;
    }
    ir_type_id type = IR_U8 + lowest_bit(size);
    bool is_straight = true, is_swapped = graph_is_native(self, IR_BYTE_SWAP, type);
    for (const piece *each = pieces; each < pieces + count; each++) {
        int64_t distance =
            each->place.base == first->place.base ? each->place.offset - first->place.offset : -1;
        is_straight &= distance == each->position;
        is_swapped &= each->size == 1 && distance == size - 1 - each->position;
    }
    if ((!is_straight && !is_swapped) || !are_recent(work, pieces, count)) {
        return 0;
    }
    ir_instruction load = {IR_LOAD, type, graph_at(self, first->load)->a, 0, ir_aligned(1)};
    ir_ref whole = graph_emit(self, work->position, load);
    return simplify_resize(
        work, it.type, is_straight ? whole : simplify_unary(work, IR_BYTE_SWAP, whole), IR_ZEXT);
}
