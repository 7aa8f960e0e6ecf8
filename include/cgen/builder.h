/** @file
 * Building a function: blocks, constants, variables, phis and control flow.
 *
 * Instructions go to the end of the current block. Blocks are filled in any order, may be
 * resumed, and each ends in one terminator. Several builders may be open at once. Constants,
 * parameters, slots and symbol addresses belong to no block, and can be used in all of them.
 * Error messages number blocks as they were made, from 0 for the entry.
 */
#ifndef CGEN_BUILDER_H
#define CGEN_BUILDER_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Starts the definition of `function`, with its entry block current. The module owns the
 * builder; using it after its function has ended is an error. */
CGEN_API cgen_builder *cgen_function_begin(cgen_module *module, cgen_symbol function);
/** Checks and finishes the function: every block that was entered or is branched to has a
 * terminator, every phi has one input for each predecessor, and definitions dominate their uses.
 * Unreachable blocks are dropped. A function that fails here is left undefined, and its module
 * does not compile until the function is built again. Returns whether it succeeded. */
CGEN_API bool cgen_function_end(cgen_builder *builder);
/** Discards the builder's work, even after an error. The function is as if only declared. */
CGEN_API void cgen_function_abandon(cgen_builder *builder);
/** The context that `builder` belongs to. */
CGEN_API cgen_context *cgen_builder_context(const cgen_builder *builder);
/** The module that `builder` belongs to. */
CGEN_API cgen_module *cgen_builder_module(const cgen_builder *builder);
/** The function that `builder` defines. */
CGEN_API cgen_symbol cgen_builder_function(const cgen_builder *builder);

/** Parameter `index` of the function. */
CGEN_API cgen_value cgen_param(cgen_builder *builder, size_t index);
/** The type of `value`. Integers and integer lanes are reported as unsigned. */
CGEN_API cgen_type cgen_value_type(cgen_builder *builder, cgen_value value);
/** Whether `value` is a scalar constant of up to 64 bits, as it was made or as the builder folded
 * it. If so, and `bits` is not NULL, this stores its bits there, zero-extended. How much is folded
 * may grow between releases. */
CGEN_API bool cgen_value_is_constant(cgen_builder *builder, cgen_value value, uint64_t *bits);
/** Gives the instructions that follow a source position. Line 0 means none. */
CGEN_API void cgen_set_location(cgen_builder *builder, cgen_file file, uint32_t line,
                                uint32_t column);

/** Makes an empty block. */
CGEN_API cgen_block cgen_block_new(cgen_builder *builder);
/** Makes `block` current. */
CGEN_API void cgen_set_block(cgen_builder *builder, cgen_block block);
/** The current block. */
CGEN_API cgen_block cgen_current_block(cgen_builder *builder);
/** Whether the current block has its terminator. */
CGEN_API bool cgen_is_terminated(cgen_builder *builder);
/** Defines `label`, from cgen_declare_label(), as the address of `block`. */
CGEN_API void cgen_bind_label(cgen_builder *builder, cgen_symbol label, cgen_block block);

/** An integer constant, or a vector of it: `value`, sign-extended or cut to the type. */
CGEN_API cgen_value cgen_const_int(cgen_builder *builder, cgen_type type, int64_t value);
/** An integer constant, or a vector of it: `value`, zero-extended or cut to the type. */
CGEN_API cgen_value cgen_const_uint(cgen_builder *builder, cgen_type type, uint64_t value);
/** A float constant, or a vector of it: `value`, rounded to the type. */
CGEN_API cgen_value cgen_const_float(cgen_builder *builder, cgen_type type, double value);
/** An integer, float, pointer or packed type from its bits: `count` words, the least significant
 * first, zero-extended or cut to the type. */
CGEN_API cgen_value cgen_const_bits(cgen_builder *builder, cgen_type type, const uint64_t *words,
                                    size_t count);
/** A value of any type from its image in target memory. `size` must be the type's size. */
CGEN_API cgen_value cgen_const_bytes(cgen_builder *builder, cgen_type type, const void *bytes,
                                     size_t size);
/** The value of any type whose bits are all zero, such as the null pointer. */
CGEN_API cgen_value cgen_const_zero(cgen_builder *builder, cgen_type type);
/** The address of `symbol`. That of thread-local data is an instruction of the current block. */
CGEN_API cgen_value cgen_address(cgen_builder *builder, cgen_symbol symbol);

/** Makes a variable, which can be assigned many times and holds zero until then. */
CGEN_API cgen_variable cgen_variable_new(cgen_builder *builder, cgen_type type);
/** The value that `variable` holds here. */
CGEN_API cgen_value cgen_get(cgen_builder *builder, cgen_variable variable);
/** Assigns `value` to `variable`. */
CGEN_API void cgen_set(cgen_builder *builder, cgen_variable variable, cgen_value value);

/** A value chosen by the predecessor that control came from. It goes to the start of the
 * current block, after the phis that are there. */
CGEN_API cgen_value cgen_phi(cgen_builder *builder, cgen_type type);
/** Says that `phi` is `value` when control comes from `predecessor`. It can be called at any time
 * before the function ends. Naming a predecessor again with the same value changes nothing. */
CGEN_API void cgen_phi_input(cgen_builder *builder, cgen_value phi, cgen_block predecessor,
                             cgen_value value);

/** Terminator: goes to `target`. No terminator may go to the entry block. */
CGEN_API void cgen_jump(cgen_builder *builder, cgen_block target);
/** Terminator: goes one of two ways by a `u1`. Flags: #CGEN_LIKELY or #CGEN_UNLIKELY. */
CGEN_API void cgen_branch(cgen_builder *builder, cgen_value condition, cgen_block if_true,
                          cgen_block if_false, uint64_t flags);
/** Terminator: goes to `targets[i]` when the integer `value` equals `cases[i]`, else to
 * `otherwise`. The cases are distinct constants of the value's width. No flags are defined. */
CGEN_API void cgen_switch(cgen_builder *builder, cgen_value value, cgen_block otherwise,
                          const cgen_value *cases, const cgen_block *targets, size_t count,
                          uint64_t flags);
/** Terminator: goes to `address`, which must be that of a label bound to one of `targets`. */
CGEN_API void cgen_goto(cgen_builder *builder, cgen_value address, const cgen_block *targets,
                        size_t count);
/** Terminator: returns `value`. */
CGEN_API void cgen_ret(cgen_builder *builder, cgen_value value);
/** Terminator: returns from a function without a result. */
CGEN_API void cgen_ret_void(cgen_builder *builder);
/** Terminator: promises that control never gets here. */
CGEN_API void cgen_unreachable(cgen_builder *builder);
/** Terminator: stops the program with the target's trap instruction. */
CGEN_API void cgen_trap(cgen_builder *builder);
/** Traps when the `u1` `condition` is true, else goes on in the same block. */
CGEN_API void cgen_trap_if(cgen_builder *builder, cgen_value condition);

#ifdef __cplusplus
}
#endif

#endif
