/** @file
 * What a front end can tell the optimizer. Correct code means the same with and without these.
 *
 * Some are only advice. The others are promises: if one is broken, optimized code may go wrong.
 */
#ifndef CGEN_HINTS_H
#define CGEN_HINTS_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Function flag, advice: inline its calls at level 2, whatever its size. */
#define CGEN_ALWAYS_INLINE (1ULL << 16)
/** Function flag: never inline its calls. */
#define CGEN_NEVER_INLINE (1ULL << 17)
/** Function flag, advice: inline it at a larger size than others, as C's `inline` suggests. */
#define CGEN_PREFER_INLINE (1ULL << 18)
/** Function flag, advice: paths that call it are rarely taken. */
#define CGEN_COLD (1ULL << 19)
/** Function flag, promise: it never returns. */
#define CGEN_NO_RETURN (1ULL << 20)
/** Function flag, promise: it returns, and has no effect but its result. It may read memory. */
#define CGEN_PURE (1ULL << 21)
/** Function flag, promise: it is pure, and its result depends on its arguments' values alone. */
#define CGEN_NO_MEMORY (1ULL << 22)
/** Function flag, promise: it returns null or a new object, as `malloc` does. */
#define CGEN_FRESH_RESULT (1ULL << 23)

/** Flag of cgen_branch(), advice: the condition is nearly always true. */
#define CGEN_LIKELY (1ULL << 48)
/** Flag of cgen_branch(), advice: the condition is nearly always false. */
#define CGEN_UNLIKELY (1ULL << 49)

/** For add, sub, mul and shl, promise: the signed result fits. The evaluator checks it. */
#define CGEN_NO_SIGNED_OVERFLOW (1ULL << 37)
/** For add, sub, mul and shl, promise: the unsigned result fits. The evaluator checks it. */
#define CGEN_NO_UNSIGNED_OVERFLOW (1ULL << 38)
/** For sdiv and udiv, promise: the remainder is zero. The evaluator checks it. */
#define CGEN_NO_REMAINDER (1ULL << 39)

/** Promises that while `function` runs, memory that is written at all, and is accessed through the
 * pointer parameter `index`, is accessed only through pointers derived from it: C's `restrict`. */
CGEN_API void cgen_set_no_alias(cgen_module *module, cgen_symbol function, size_t index);

/** Flag bits for cgen_load() and cgen_store(). They promise that two accesses do not overlap if
 * both have a `type` and these differ, or if both have a `member` and these differ. Zero is none.
 * A front end numbers its scalar types and the members of its structs as it likes; consecutive
 * numbers are told apart best. */
CGEN_API uint64_t cgen_alias_tags(uint64_t type, uint64_t member);

#ifdef __cplusplus
}
#endif

#endif
