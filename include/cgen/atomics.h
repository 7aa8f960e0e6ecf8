/** @file
 * Atomic memory operations. Each runs exactly once, whether or not its result is used.
 *
 * The type is an integer, a pointer, a packed type or a float whose size the target can access
 * atomically; an odd width works on its own bits alone. An illegal ordering, a width that the
 * target lacks, and an alignment below the size are refused.
 * Flags: #CGEN_VOLATILE, #CGEN_SINGLE_THREAD and cgen_align().
 */
#ifndef CGEN_ATOMICS_H
#define CGEN_ATOMICS_H

#include <cgen/base.h>
#include <cgen/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Orders only against signal and interrupt handlers of the same thread. */
#define CGEN_SINGLE_THREAD (1ULL << 27)
/** For cgen_cmpxchg(): it may fail although the values are equal. */
#define CGEN_MAY_FAIL (1ULL << 28)

/** A memory ordering, as in C11. */
typedef enum cgen_ordering {
    CGEN_UNORDERED = 1, /**< Loads and stores only: never torn, and no more. */
    CGEN_RELAXED = 2,   /**< One order for each address. LLVM's `monotonic`. */
    CGEN_ACQUIRE = 3,   /**< Later accesses stay after it. Not for stores. */
    CGEN_RELEASE = 4,   /**< Earlier accesses stay before it. Not for loads. */
    CGEN_ACQ_REL = 5,   /**< Both. Not for loads or stores. */
    CGEN_SEQ_CST = 6    /**< Both, and in one total order with its like. */
} cgen_ordering;

/** What cgen_atomicrmw() leaves in memory, from the old value `o` and the operand `v`. */
typedef enum cgen_rmw {
    CGEN_RMW_XCHG = 0,             /**< `v`, of any atomic type. */
    CGEN_RMW_ADD = 1,              /**< Integers: `o + v`. */
    CGEN_RMW_SUB = 2,              /**< `o - v`. */
    CGEN_RMW_AND = 3,              /**< `o & v`. */
    CGEN_RMW_OR = 4,               /**< `o | v`. */
    CGEN_RMW_XOR = 5,              /**< `o ^ v`. */
    CGEN_RMW_NAND = 6,             /**< `~(o & v)`. */
    CGEN_RMW_MAX = 7,              /**< The signed larger. */
    CGEN_RMW_MIN = 8,              /**< The signed smaller. */
    CGEN_RMW_UMAX = 9,             /**< The unsigned larger. */
    CGEN_RMW_UMIN = 10,            /**< The unsigned smaller. */
    CGEN_RMW_UINC_WRAP = 11,       /**< `o >= v ? 0 : o + 1`, unsigned. */
    CGEN_RMW_UDEC_WRAP = 12,       /**< `o == 0 || o > v ? v : o - 1`, unsigned. */
    CGEN_RMW_USUB_COND = 13,       /**< `o >= v ? o - v : o`, unsigned. */
    CGEN_RMW_USUB_SAT = 14,        /**< `o >= v ? o - v : 0`, unsigned. */
    CGEN_RMW_FADD = 15,            /**< Floats: `o + v`. */
    CGEN_RMW_FSUB = 16,            /**< `o - v`. */
    CGEN_RMW_FMAX = 17,            /**< As #CGEN_OP_FMAX, which is also IEEE's maximumNumber. */
    CGEN_RMW_FMIN = 18,            /**< As #CGEN_OP_FMIN, which is also IEEE's minimumNumber. */
    CGEN_RMW_FMAXIMUM = 19,        /**< As #CGEN_OP_FMAXIMUM. */
    CGEN_RMW_FMINIMUM = 20,        /**< As #CGEN_OP_FMINIMUM. */
    CGEN_RMW_FMAXIMUM_NUMBER = 21, /**< IEEE's maximumNumber; gives what #CGEN_RMW_FMAX gives. */
    CGEN_RMW_FMINIMUM_NUMBER = 22  /**< IEEE's minimumNumber; gives what #CGEN_RMW_FMIN gives. */
} cgen_rmw;

/** Reads a `type` atomically. */
CGEN_API cgen_value cgen_atomic_load(cgen_builder *builder, cgen_type type, cgen_value pointer,
                                     cgen_ordering ordering, uint64_t flags);
/** Writes `value` as a `type` atomically. */
CGEN_API void cgen_atomic_store(cgen_builder *builder, cgen_type type, cgen_value pointer,
                                cgen_value value, cgen_ordering ordering, uint64_t flags);
/** Updates a `type` atomically, and gives its old value. */
CGEN_API cgen_value cgen_atomicrmw(cgen_builder *builder, cgen_rmw operation, cgen_type type,
                                   cgen_value pointer, cgen_value operand, cgen_ordering ordering,
                                   uint64_t flags);
/** Writes `desired` if the bits of the `type` at `pointer` equal those of `expected`, and gives
 * the old value. `*succeeded`, unless NULL, receives a `u1`. `failure` is relaxed, acquire or
 * seq_cst, and may be the stronger ordering. It also takes #CGEN_MAY_FAIL. */
CGEN_API cgen_value cgen_cmpxchg(cgen_builder *builder, cgen_type type, cgen_value pointer,
                                 cgen_value expected, cgen_value desired, cgen_ordering success,
                                 cgen_ordering failure, cgen_value *succeeded, uint64_t flags);
/** A fence, acquire or stronger. Flags: #CGEN_SINGLE_THREAD. */
CGEN_API void cgen_fence(cgen_builder *builder, cgen_ordering ordering, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
