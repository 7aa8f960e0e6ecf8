/* Homogeneous aggregates, which several conventions pass in float registers: types whose bytes are
 * all floats of one format, or all vectors of one size, at any depth and without padding. A float,
 * and a vector of 8 or 16 bytes, is one by itself. */
#ifndef IR_HOMOGENEOUS_H
#define IR_HOMOGENEOUS_H

#include "ir/context.h"

/* What ir_type.homogeneous holds, if not the class of a float. */
enum {
    IR_HOMOGENEOUS_EMPTY = IR_VOID, /* it goes with any other */
    IR_HOMOGENEOUS_VECTOR_8 = IR_F128 + 1,
    IR_HOMOGENEOUS_VECTOR_16,
    IR_HOMOGENEOUS_NOT
};

/* Works out that field for a new type, from those of its members. */
uint8_t ir_find_homogeneous(const cgen_context *context, const ir_type *type);

typedef struct ir_homogeneous {
    uint32_t count;  /* of members: 0 if the type is not homogeneous, or has more than `most` */
    uint32_t size;   /* of each */
    ir_type_id type; /* the float of that size, which holds a member */
} ir_homogeneous;

ir_homogeneous ir_homogeneous_of(const ir_type *type, uint32_t most);

#endif
