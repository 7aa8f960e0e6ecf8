/* IR that more than one pass emits: loops, and calls to standard and generated helpers. */
#ifndef PASSES_EMIT_H
#define PASSES_EMIT_H

#include "ir/builder.h"
#include "passes/manager.h"

/* `value` and a constant of its type, sign-extended or cut, under a binary operation. */
static inline ir_ref pass_binary_with(ir_builder *builder, ir_opcode opcode, ir_ref value,
                                      int64_t constant) {
    ir_ref right = ir_const_signed(builder, ir_value_type(builder, value), constant);
    return ir_binary(builder, opcode, value, right);
}

/* Likewise under a comparison. */
static inline ir_ref pass_compare_with(ir_builder *builder, cgen_predicate predicate, ir_ref value,
                                       int64_t constant) {
    ir_ref right = ir_const_signed(builder, ir_value_type(builder, value), constant);
    return ir_compare(builder, predicate, value, right);
}

/* The bits that SHL or LSHR of `word` by `amount`, modulo its width, pushes into the next word. It
 * takes two steps, since the distance is the whole width when `amount` is zero. */
static inline ir_ref pass_shifted_out(ir_builder *builder, ir_opcode opcode, ir_ref word,
                                      ir_ref amount) {
    ir_opcode away = opcode == IR_SHL ? IR_LSHR : IR_SHL;
    word = pass_binary_with(builder, away, word, 1);
    return ir_binary(builder, away, word, ir_unary(builder, IR_NOT, amount));
}

static inline ir_ref pass_word(ir_builder *builder, uint64_t value) {
    return ir_const(builder, ir_word_type(builder->context), value);
}

static inline ir_ref pass_symbol_address(ir_builder *builder, uint32_t symbol) {
    return ir_emit(builder, IR_SYMBOL, IR_POINTER, symbol, 0, 0);
}

/* A variable that holds `value` from here on. */
static inline ir_ref pass_variable(ir_builder *builder, ir_ref value) {
    ir_ref variable = ir_emit(builder, IR_VARIABLE, ir_value_type(builder, value), 0, 0, 0);
    ir_emit(builder, IR_SET, IR_VOID, variable, value, 0);
    return variable;
}

static inline ir_ref pass_get(ir_builder *builder, ir_ref variable) {
    return ir_emit(builder, IR_GET, ir_value_type(builder, variable), variable, 0, 0);
}

static inline void pass_set(ir_builder *builder, ir_ref variable, ir_ref value) {
    ir_emit(builder, IR_SET, IR_VOID, variable, value, 0);
}

/* The address of a read-only copy of `bytes`, which this compilation adds to the module. */
ir_ref pass_constant_data(ir_builder *builder, const void *bytes, uint64_t size,
                          uint32_t alignment);

typedef struct pass_loop {
    ir_ref index;
    uint32_t header, exit, step;
} pass_loop;

/* Opens `for (index = first; index + step - 1 < end; index += step)`, on unsigned integers of one
 * register type. Other values are carried round it in variables. */
pass_loop pass_loop_begin_steps(ir_builder *builder, ir_ref first, ir_ref end, uint32_t step);

static inline pass_loop pass_loop_begin(ir_builder *builder, ir_ref first, ir_ref end) {
    return pass_loop_begin_steps(builder, first, end, 1);
}

/* Closes the body, and makes `exit` current. The body may also branch to `exit` itself. */
void pass_loop_end(ir_builder *builder, pass_loop loop);

/* The address of the standard helper `name`, such as __divdi3. */
ir_ref pass_standard_helper(ir_builder *builder, const char *name);

/* Starts the local helper function `name`, and sets `*symbol`. Gives NULL if this compilation has
 * it already, or on failure. Else the caller builds the body from any IR, and ends it. The driver
 * runs it through the pipeline later. `name` is short, and says all that the body depends on. */
ir_builder *pass_helper_begin(pass_manager *manager, const char *name, ir_type_id signature,
                              uint32_t *symbol);
void pass_helper_end(ir_builder *helper);

/* A call that is legal as it stands, whether or not the ABI is direct. Each parameter, and the
 * result, is of a register class, or else an integer of two words or a soft float. `words` has one
 * value for each of the former and each word of the latter, the low word first; so does `results`.
 */
void pass_call_words(ir_builder *builder, ir_type_id signature, ir_ref callee, const ir_ref *words,
                     ir_ref *results, uint32_t call_flags);
/* Which of the words of such a `type` `part` holds. */
uint32_t pass_word_of_part(const cgen_context *context, ir_type_id type, const ir_part *part);
/* These cast a word of a double, or of a value of `type`, that travels in a single's register. They
 * leave any other as it is. */
ir_ref pass_word_to_part(ir_builder *builder, const ir_part *part, ir_ref word);
ir_ref pass_part_to_word(ir_builder *builder, ir_type_id type, ir_ref value);

#endif
