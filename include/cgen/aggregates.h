/** @file
 * Arrays, structs, unions, packed types and vectors as values.
 */
#ifndef CGEN_AGGREGATES_H
#define CGEN_AGGREGATES_H

#include <cgen/arithmetic.h>
#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An array, vector, struct or packed struct from all of its members, in order. */
CGEN_API cgen_value cgen_aggregate(cgen_builder *builder, cgen_type type, const cgen_value *members,
                                   size_t count);
/** Element, lane or field `index` of `aggregate`. */
CGEN_API cgen_value cgen_extract(cgen_builder *builder, cgen_value aggregate, uint64_t index);
/** `aggregate` with member `index` replaced. A union keeps its bytes beyond that member. */
CGEN_API cgen_value cgen_insert(cgen_builder *builder, cgen_value aggregate, uint64_t index,
                                cgen_value member);

/** The lane of `vector` at the unsigned integer `index`; zero if there is no such lane. */
CGEN_API cgen_value cgen_extract_lane(cgen_builder *builder, cgen_value vector, cgen_value index);
/** `vector` with the lane at the unsigned integer `index` replaced, if there is such a lane. */
CGEN_API cgen_value cgen_insert_lane(cgen_builder *builder, cgen_value vector, cgen_value index,
                                     cgen_value lane);
/** The vector `type` with `lane` in every lane. */
CGEN_API cgen_value cgen_splat(cgen_builder *builder, cgen_type type, cgen_value lane);
/** A vector of `count` lanes, picked by `indices` from the lanes of `first`, then of `second`.
 * Both have the same type. */
CGEN_API cgen_value cgen_shuffle(cgen_builder *builder, cgen_value first, cgen_value second,
                                 const uint32_t *indices, size_t count);
/** Combines the lanes from first to last with add, mul, and, or, xor, fadd, fmul, or any minimum
 * or maximum. No flags are defined. */
CGEN_API cgen_value cgen_reduce(cgen_builder *builder, cgen_op op, cgen_value vector,
                                uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
