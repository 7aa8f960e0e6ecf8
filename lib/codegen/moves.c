/* Orders a parallel move. A destination is written once no pending move reads it. */
#include "codegen/moves.h"

static register_set pending_sources(const parallel_move *moves) {
    register_set sources = 0;
    for (register_set left = moves->pending; left; left &= left - 1) {
        location from = moves->sources[lowest_bit(left)];
        sources |= is_slot(from) ? 0 : register_bit(from);
    }
    return sources;
}

record *parallel_move_drain(parallel_move *moves, record *out) {
    for (register_set ready; (ready = moves->pending & ~pending_sources(moves)) != 0;) {
        moves->pending &= ~ready;
        for (; ready; ready &= ready - 1) {
            uint32_t to = lowest_bit(ready);
            write_move(out++, moves->types[to], to, moves->sources[to]);
        }
    }
    return out;
}

/* What is left after draining is plain cycles, so exactly one move reads `held`. */
static uint32_t reader_of(const parallel_move *moves, uint32_t held) {
    register_set left = moves->pending;
    while (moves->sources[lowest_bit(left)] != held) {
        left &= left - 1;
    }
    return lowest_bit(left);
}

ir_type_id parallel_move_held_type(const parallel_move *moves, uint32_t held) {
    return moves->types[reader_of(moves, held)];
}

void parallel_move_break(parallel_move *moves, uint32_t held, location spare, record *out) {
    uint32_t reader = reader_of(moves, held);
    moves->sources[reader] = spare;
    write_move(out, moves->types[reader], spare, held);
}
