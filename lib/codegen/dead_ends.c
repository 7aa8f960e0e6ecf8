/* Equal dead ends: see dead_ends.h. */
#include "codegen/dead_ends.h"

#include <string.h>

enum {
    BLOCKS_PER_BUCKET = 8,
    PROBES = 3
};

static bool are_equal(const machine_function *function, const record *one, const record *other) {
    record same_list = *other;
    if (one->flags & RECORD_LISTED) {
        same_list.list.first = one->list.first;
    }
    if (memcmp(one, &same_list, sizeof same_list) != 0) {
        return false;
    }
    for (uint32_t i = 0; (one->flags & RECORD_LISTED) && i < one->list.count; i++) {
        const operand *mine = &function->operands.items[one->list.first + i];
        const operand *theirs = &function->operands.items[other->list.first + i];
        if (mine->where != theirs->where || mine->role != theirs->role) {
            return false;
        }
    }
    return true;
}

uint32_t dead_end_twin(dead_ends *seen, uint32_t block, const record *first, const record *last) {
    uint32_t buckets = seen->block_count / BLOCKS_PER_BUCKET + 1;
    seen->known =
        seen->known ? seen->known : ARENA_ZEROED(seen->scratch, dead_end, buckets + PROBES);
    if (!seen->known) {
        return block;
    }
    uint32_t hash = 0;
    for (const record *item = first; item <= last; item++) {
        hash = (hash + item->target + (uint32_t)item->offset * 31 + item->result * 977 +
                (item->flags & RECORD_LISTED ? 0 : item->uses[0])) *
               UINT32_C(0x9E3779B1);
    }
    dead_end *entry = &seen->known[(uint64_t)hash * buckets >> 32];
    for (uint32_t probe = 0; probe < PROBES && entry->first; probe++, entry++) {
        /* The other's call ends the comparison, if it is the shorter. */
        const record *other = entry->first;
        for (const record *item = first; are_equal(seen->function, item, other); item++, other++) {
            if (item == last) {
                return entry->block;
            }
        }
    }
    *entry = (dead_end){first, block};
    return block;
}
