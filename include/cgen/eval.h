/** @file
 * The evaluator: runs a module's functions at compile time, with the target's layout and byte
 * order, on any host. Other functions may still be under construction.
 *
 * @code
 * cgen_evaluator *evaluator = cgen_evaluator_new(module, NULL);
 * uint64_t product;
 * if (cgen_eval(evaluator, multiply, (uint64_t[]){6, 7}, 2, &product) != CGEN_EVAL_OK) {
 *     puts(cgen_eval_last_trap(evaluator)->message);
 * }
 * cgen_evaluator_free(evaluator);
 * @endcode
 *
 * Values cross this interface as 64-bit *words*, one value after another.
 * - An integer, float, pointer or packed type is its bits, the lowest word first: one word, up to
 *   64 bits. Spare bits are ignored coming in, and extended by the type's sign going out.
 * - Any other type is its image in target memory, padded to whole words, at least one.
 * - A #CGEN_BY_ADDRESS parameter is a pointer.
 *
 * Pointers are addresses in the evaluator's own memory, never the host's, and every access is
 * checked. A fault of the evaluated program is a *trap*: it ends the evaluation, but sets no error
 * in the context, and the evaluator can be used again.
 */
#ifndef CGEN_EVAL_H
#define CGEN_EVAL_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The memory and the state of evaluations in one module. */
typedef struct cgen_evaluator cgen_evaluator;

/** How an evaluation ended. */
typedef enum cgen_eval_status {
    CGEN_EVAL_OK = 0,                /**< It returned. */
    CGEN_EVAL_ERROR = 1,             /**< The context has an error: see cgen_context_error(). */
    CGEN_EVAL_TRAP = 2,              /**< cgen_trap(), cgen_trap_if() or a trapping operation. */
    CGEN_EVAL_UNREACHABLE = 3,       /**< It got to cgen_unreachable(). */
    CGEN_EVAL_DIVISION_BY_ZERO = 4,  /**< A divisor was zero. */
    CGEN_EVAL_DIVISION_OVERFLOW = 5, /**< The least signed integer was divided by -1. */
    CGEN_EVAL_SHIFT_RANGE = 6,       /**< An unchecked shift was by the width or more. */
    CGEN_EVAL_CONVERSION_RANGE = 7,  /**< An unchecked conversion's float did not fit. */
    CGEN_EVAL_NULL = 8,              /**< An access or call went through a null pointer. */
    CGEN_EVAL_OUT_OF_BOUNDS = 9,     /**< An access was not within one object. */
    CGEN_EVAL_DANGLING = 10,         /**< Memory was used after its function returned or it was
                                          released. */
    CGEN_EVAL_READ_ONLY = 11,        /**< Read-only data was written. */
    CGEN_EVAL_MISALIGNED = 12,       /**< An address lacked the alignment that its access states. */
    CGEN_EVAL_OVERLAP = 13,          /**< The ranges of a cgen_memcpy() partly overlapped. */
    CGEN_EVAL_BAD_CALL = 14,         /**< A callee or a variadic argument had the wrong type. */
    CGEN_EVAL_BAD_ADDRESS = 15,      /**< A goto, stack restore or release got a wrong address. */
    CGEN_EVAL_UNDEFINED = 16,        /**< A symbol or a special register is missing. */
    CGEN_EVAL_OUT_OF_FUEL = 17,      /**< The fuel ran out. */
    CGEN_EVAL_MEMORY_LIMIT = 18,     /**< The limit on memory or on nesting was passed. */
    CGEN_EVAL_STOPPED = 19,          /**< A callback called cgen_eval_stop(). */
    CGEN_EVAL_BROKEN_PROMISE = 20,   /**< A promise of no overflow or no remainder was broken. */
    CGEN_EVAL_HIDDEN_ADDRESS = 21    /**< See #CGEN_EVAL_HIDE_ADDRESSES. */
} cgen_eval_status;

/** What ended an evaluation, and where. The module owns the names. It may gain fields. */
typedef struct cgen_eval_trap {
    cgen_eval_status status;   /**< #CGEN_EVAL_OK when nothing trapped. */
    cgen_symbol function;      /**< The function that was running, or an invalid handle. */
    const char *function_name; /**< Its name, or NULL. */
    const char *file;          /**< The path from cgen_set_location(), or NULL. */
    uint32_t line;             /**< The line, or 0. */
    uint32_t column;           /**< The column, or 0. */
    char message[256];         /**< The cause, without the place. Always terminated. */
} cgen_eval_trap;

/** A call to a function that the module does not define. Valid until the callback returns.
 * It may gain fields. */
typedef struct cgen_eval_call {
    cgen_symbol function;      /**< The callee. */
    const char *name;          /**< Its name; empty when it is anonymous. */
    cgen_type signature;       /**< That of the call, with the types of any extra arguments. */
    const uint64_t *arguments; /**< The words of all arguments. */
    size_t argument_words;     /**< How many there are. */
    uint64_t *result;          /**< Zeros, to be replaced by the words of the result. */
    size_t result_words;       /**< How many there are: at least one. */
} cgen_eval_call;

/** Builds or defines `symbol`, which an evaluation needs, or returns false to decline. */
typedef bool (*cgen_eval_define_callback)(void *user, cgen_evaluator *evaluator, cgen_symbol symbol,
                                          const char *name);
/** Performs `call`, or returns false. */
typedef bool (*cgen_eval_call_callback)(void *user, cgen_evaluator *evaluator,
                                        const cgen_eval_call *call);

/** Evaluator flag: converting the address of one of its objects to an integer is a trap. Set it
 * when results are kept for run time, where that integer would mean nothing. */
#define CGEN_EVAL_HIDE_ADDRESSES (1ULL << 0)

/** Options for cgen_evaluator_new().
 *
 * A callback may use the whole API, nested cgen_eval() included, but must not free the evaluator.
 * An attempt to free its module, or to free or reset its context, is refused with an error. When it
 * returns true, the evaluation goes on. When it returns false after a call on the evaluator has
 * trapped, that trap ends the evaluation. */
typedef struct cgen_eval_options {
    size_t size; /**< `sizeof(cgen_eval_options)`. */
    /** The work that one outermost cgen_eval() may do: about a unit for an instruction, and more
     * for one on large values. Zero means 1,000,000,000; `UINT64_MAX` means no limit. */
    uint64_t fuel;
    /** The most bytes of data, allocations and stack. Zero means 256 MiB. */
    uint64_t memory_limit;
    /** Asked first, when undefined data is accessed or an undefined function called. May be NULL.
     */
    cgen_eval_define_callback define;
    /** Asked next, for a function that is still undefined. May be NULL. */
    cgen_eval_call_callback call;
    void *user;     /**< Passed to the callbacks. */
    uint64_t flags; /**< #CGEN_EVAL_HIDE_ADDRESSES. */
} cgen_eval_options;

/** Makes an evaluator, or gives NULL with an error in the context. It has its own copy of the
 * module's data, taken when each symbol is first accessed and kept between evaluations. It runs no
 * constructors. Once the module is freed, only cgen_evaluator_free() may be called on it. */
CGEN_API cgen_evaluator *cgen_evaluator_new(cgen_module *module, const cgen_eval_options *options);
/** Frees the evaluator and its memory. */
CGEN_API void cgen_evaluator_free(cgen_evaluator *evaluator);

/** Calls `function`. `arguments` are the `count` words of its parameters; any other count is an
 * error. `*result`, unless NULL, receives the first word of the result, or zero. */
CGEN_API cgen_eval_status cgen_eval(cgen_evaluator *evaluator, cgen_symbol function,
                                    const uint64_t *arguments, size_t count, uint64_t *result);
/** The last trap since cgen_eval() was last called. Never NULL. The evaluator owns it. */
CGEN_API const cgen_eval_trap *cgen_eval_last_trap(const cgen_evaluator *evaluator);
/** The fuel that the running or last outermost cgen_eval() has used. */
CGEN_API uint64_t cgen_eval_fuel_used(const cgen_evaluator *evaluator);

/** All words of the last cgen_eval()'s result, valid until the next; NULL if it did not return.
 * `*count`, unless NULL, receives their number. */
CGEN_API const uint64_t *cgen_eval_result(const cgen_evaluator *evaluator, size_t *count);
/** The last result as a value of `builder`, which builds a function of the same module.
 *
 * A pointer into a symbol stays one. Memory from cgen_eval_allocate() that the result reaches
 * becomes anonymous data, once, as it is now. A dangling pointer is a trap, and gives an invalid
 * handle. A value with pointers in it may be an instruction of the current block. */
CGEN_API cgen_value cgen_eval_constant(cgen_evaluator *evaluator, cgen_builder *builder);
/** Defines the declared `data` as the last result, with pointers as for cgen_eval_constant().
 * Returns false after a trap or an error. */
CGEN_API bool cgen_eval_define_data(cgen_evaluator *evaluator, cgen_symbol data);
/** Like cgen_eval_define_data(), for the `size` bytes at `address`. */
CGEN_API bool cgen_eval_define_from_memory(cgen_evaluator *evaluator, cgen_symbol data,
                                           uint64_t address, uint64_t size);

/** The address of `symbol`, or 0 after a trap or an error. */
CGEN_API uint64_t cgen_eval_address(cgen_evaluator *evaluator, cgen_symbol symbol);
/** The symbol at exactly `address`, such as a function pointer's target, or an invalid handle. */
CGEN_API cgen_symbol cgen_eval_symbol_at(cgen_evaluator *evaluator, uint64_t address);
/** The address of `size` zeroed bytes, or 0 after a trap or an error. They last until released, or
 * as long as the evaluator. Flags: cgen_align(); the natural alignment is 16. */
CGEN_API uint64_t cgen_eval_allocate(cgen_evaluator *evaluator, uint64_t size, uint64_t flags);
/** Releases what cgen_eval_allocate() gave; 0 is ignored. Returns false after a trap. */
CGEN_API bool cgen_eval_release(cgen_evaluator *evaluator, uint64_t address);
/** Copies `size` bytes out of the evaluator's memory. Returns false after a trap. */
CGEN_API bool cgen_eval_read(cgen_evaluator *evaluator, uint64_t address, void *bytes, size_t size);
/** Copies `size` bytes, none of them pointers, into its memory. Returns false after a trap. */
CGEN_API bool cgen_eval_write(cgen_evaluator *evaluator, uint64_t address, const void *bytes,
                              size_t size);
/** Stores `pointer` at `address`. Returns false after a trap. */
CGEN_API bool cgen_eval_write_pointer(cgen_evaluator *evaluator, uint64_t address,
                                      uint64_t pointer);
/** Copies within its memory, pointers included, as `memmove` does. Returns false after a trap. */
CGEN_API bool cgen_eval_copy(cgen_evaluator *evaluator, uint64_t destination, uint64_t source,
                             uint64_t size);
/** The NUL-terminated text at `address`, in place and valid while that memory is; NULL after a
 * trap. */
CGEN_API const char *cgen_eval_string(cgen_evaluator *evaluator, uint64_t address);
/** Traps with #CGEN_EVAL_STOPPED and `message`. Gives false, for the callback to return. */
CGEN_API bool cgen_eval_stop(cgen_evaluator *evaluator, const char *message);

#ifdef __cplusplus
}
#endif

#endif
