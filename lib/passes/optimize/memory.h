/* Which accesses can touch the same bytes, and how values lie in memory. */
#ifndef PASSES_OPTIMIZE_MEMORY_H
#define PASSES_OPTIMIZE_MEMORY_H

#include "passes/optimize/graph.h"

/* What is known of the object that a pointer was derived from. */
typedef enum memory_origin {
    ORIGIN_ANY,      /* a phi or a select, which may stand for any other */
    ORIGIN_OUTSIDE,  /* it was loaded, returned or converted, so it is not private */
    ORIGIN_ARGUMENT, /* nor is it anything that this call has made */
    ORIGIN_GLOBAL,   /* this one and those below are objects of their own */
    ORIGIN_LOCAL,
    ORIGIN_PRIVATE, /* no call changes this one or the next */
    ORIGIN_CONSTANT
} memory_origin;

/* A base or an object is a value, or this and the number of a symbol. */
#define MEMORY_SYMBOL (UINT32_C(1) << 31)
#define MEMORY_UNBOUNDED (INT64_C(1) << 56)

typedef struct location {
    uint32_t base, object;
    int64_t offset, size; /* from `base` */
    int64_t low, high;    /* from `object`: the bytes lie within these */
    uint32_t tags;
    memory_origin origin;
} location;

/* Where an access starts: the part of its location that is cheap to find. */
typedef struct memory_start {
    uint32_t base;
    int64_t offset;
} memory_start;

static ALWAYS_INLINE memory_start memory_start_of(graph *self, ir_ref pointer) {
    pointer = graph_resolve(self, pointer);
    const ir_instruction *it = graph_at(self, pointer);
    bool is_offset = it->opcode == IR_PTR_OFFSET;
    memory_start start = {graph_resolve(self, is_offset ? it->a : pointer),
                          is_offset ? (int32_t)it->b : 0};
    it = graph_at(self, start.base);
    return it->opcode == IR_SYMBOL
               ? (memory_start){it->a | MEMORY_SYMBOL, start.offset + (int32_t)it->b}
               : start;
}

/* The bytes that a LOAD or STORE touches, or that a MEMCPY, MEMMOVE or MEMSET may write. */
int64_t memory_size_of(graph *self, const ir_instruction *access);
/* That of such an access. */
void memory_locate_access(graph *self, ir_ref access, location *found);
/* One of the two is written, so neither is read-only data if they do. */
bool memory_may_overlap(const location *one, const location *other);

/* Whether the place is within a slot or within data that this module defines, and is sure to have
 * that alignment. */
bool memory_is_always_there(const graph *self, const location *place, uint32_t alignment);

typedef enum memory_writing {
    WRITES_NOTHING,
    WRITES_ONE_PLACE,
    WRITES_ALL_BUT_PRIVATE /* or lets another thread's writes be seen */
} memory_writing;

memory_writing memory_writing_of(const graph *self, const ir_instruction *it);
/* `writer` writes something. */
bool memory_may_write(graph *self, ir_ref writer, const location *place);

enum {
    MEMORY_MAX_LOOP_WRITES = 48
};

typedef struct loop_writes {
    uint32_t count; /* above the most if there are more, and then nothing else holds */
    bool has_barrier;
    ir_ref stores[MEMORY_MAX_LOOP_WRITES]; /* those that write one place */
} loop_writes;

void memory_find_loop_writes(graph *self, uint32_t header, loop_writes *found);

/* Whether all of a `type`'s bytes hold its bits, and it fits in 64 of them. */
static inline bool memory_is_plain(ir_type_id type) {
    return (type >= IR_U8 && type <= IR_POINTER) || type == IR_F32 || type == IR_F64;
}

/* These take plain types, in little-endian order, and leave what they emit to be adopted. */

/* What a load of `type` would find `offset` bytes into `whole`. */
ir_ref memory_extract(graph *self, ir_ref whole, uint32_t offset, ir_type_id type);
/* `whole` after a store of `part` at `offset`. */
ir_ref memory_deposit(graph *self, ir_ref whole, uint32_t offset, ir_ref part);

/* What `load`, whose base is a symbol, finds if that is read-only data; else 0. */
ir_ref memory_read_constant(graph *self, ir_ref load);

#endif
