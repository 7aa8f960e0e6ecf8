/* Moves between locations, one at a time or all at once. */
#ifndef CODEGEN_MOVES_H
#define CODEGEN_MOVES_H

#include "codegen/machine.h"

static inline void write_move(record *out, ir_type_id type, location to, location from) {
    *out = (record){.form = FORM_MOVE, .type = (uint8_t)type, .result = to, .uses = {from}};
}

/* Moves into distinct registers, which all read their sources before any writes. */
typedef struct parallel_move {
    register_set pending; /* the destinations */
    location sources[MAX_REGISTERS];
    uint8_t types[MAX_REGISTERS];
} parallel_move;

static inline void parallel_move_add(parallel_move *moves, ir_type_id type, uint32_t to,
                                     location from) {
    moves->pending |= (register_set)(to != from) << to;
    moves->sources[to] = from;
    moves->types[to] = (uint8_t)type;
}

/* Writes the moves that no cycle holds up at `out`, and gives their end. */
record *parallel_move_drain(parallel_move *moves, record *out);
/* Opens a cycle by saving the pending destination `held` in `spare`. Writes that move. */
void parallel_move_break(parallel_move *moves, uint32_t held, location spare, record *out);
/* The type of what the pending destination `held` now holds for another move. */
ir_type_id parallel_move_held_type(const parallel_move *moves, uint32_t held);

#endif
