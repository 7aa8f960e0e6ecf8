/* Builds the standard helpers that compiled code calls, by name.
 *
 * A float helper is just its operation: the link's context claims to have no float library, so
 * legalize generates the arithmetic. Integer helpers avoid the operation that they stand for. */
#include "image/routine.h"

#include <stdio.h>

static bool equals(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static cgen_value binary(const routine *self, cgen_op op, cgen_value left, cgen_value right) {
    return cgen_binary(self->builder, op, left, right, 0);
}

/* Memory. Pointers are taken as words, which the conventions pass alike. */

static void fill_or_copy(const routine *self, cgen_value first, cgen_value end, int64_t step,
                         cgen_value fill) {
    cgen_type type = step == IMAGE_WORD ? self->word : cgen_uint(self->context, 8);
    routine_loop loop = routine_loop_begin(self, first, end, step);
    cgen_value offset = step < 0 ? loop.next : loop.index;
    cgen_value value =
        fill.id ? cgen_convert(self->builder, CGEN_OP_TRUNC, type, fill, 0)
                : routine_load(self, type,
                               binary(self, CGEN_OP_ADD, cgen_param(self->builder, 1), offset));
    routine_store(self, binary(self, CGEN_OP_ADD, cgen_param(self->builder, 0), offset), value);
    routine_loop_end(self, loop);
}

/* Whole words where the addresses allow it, then bytes. */
static cgen_value build_block_move(const routine *self, const char *name) {
    cgen_builder *builder = self->builder;
    cgen_value to = cgen_param(builder, 0), from = cgen_param(builder, 1);
    cgen_value size = cgen_param(builder, 2), zero = routine_word(self, 0), fill = {0}, both = to;
    if (equals(name, "memset")) {
        fill = routine_with(self, CGEN_OP_AND, from, UINT8_MAX);
        fill = binary(self, CGEN_OP_OR, fill, routine_with(self, CGEN_OP_SHL, fill, 8));
        fill = binary(self, CGEN_OP_OR, fill, routine_with(self, CGEN_OP_SHL, fill, 16));
    } else {
        both = binary(self, CGEN_OP_OR, to, from);
    }
    if (equals(name, "memmove")) {
        cgen_block forward = routine_if(
            self, cgen_compare(builder, CGEN_ULT, binary(self, CGEN_OP_SUB, to, from), size));
        fill_or_copy(self, size, zero, -1, fill);
        cgen_ret(builder, to);
        cgen_set_block(builder, forward);
    }
    cgen_value is_aligned =
        routine_test(self, CGEN_EQ, routine_with(self, CGEN_OP_AND, both, IMAGE_WORD - 1), 0);
    cgen_value in_words =
        cgen_select(builder, is_aligned, routine_with(self, CGEN_OP_AND, size, -IMAGE_WORD), zero);
    fill_or_copy(self, zero, in_words, IMAGE_WORD, fill);
    fill_or_copy(self, in_words, size, 1, fill);
    return to;
}

static cgen_value build_memcmp(const routine *self) {
    cgen_builder *builder = self->builder;
    cgen_value zero = routine_word(self, 0), bytes[2];
    routine_loop loop = routine_loop_begin(self, zero, cgen_param(builder, 2), 1);
    for (size_t i = 0; i < 2; i++) {
        cgen_value address = binary(self, CGEN_OP_ADD, cgen_param(builder, i), loop.index);
        bytes[i] = routine_load(self, cgen_uint(self->context, 8), address);
        bytes[i] = cgen_convert(builder, CGEN_OP_ZEXT, self->word, bytes[i], 0);
    }
    cgen_block same = routine_if(self, cgen_compare(builder, CGEN_NE, bytes[0], bytes[1]));
    cgen_ret(builder, binary(self, CGEN_OP_SUB, bytes[0], bytes[1]));
    cgen_set_block(builder, same);
    routine_loop_end(self, loop);
    return zero;
}

static bool try_memory(routine *self, const char *name) {
    bool compares = equals(name, "memcmp");
    if (!compares && !equals(name, "memcpy") && !equals(name, "memmove") &&
        !equals(name, "memset")) {
        return false;
    }
    routine_begin(self, name, 0, self->word, (cgen_type[5]){self->word, self->word, self->word});
    routine_end(self, compares ? build_memcmp(self) : build_block_move(self, name));
    return true;
}

/* Integers. */

static cgen_value bit_length(const routine *self, cgen_value value, int64_t bits) {
    cgen_value zeros = cgen_unary(self->builder, CGEN_OP_CLZ, value, 0);
    zeros = cgen_convert(self->builder, CGEN_OP_TRUNC, self->word, zeros, 0);
    return binary(self, CGEN_OP_SUB, routine_word(self, bits), zeros);
}

static cgen_variable variable_from(const routine *self, cgen_value value) {
    cgen_variable variable =
        cgen_variable_new(self->builder, cgen_value_type(self->builder, value));
    cgen_set(self->builder, variable, value);
    return variable;
}

static void shift_once(const routine *self, cgen_op op, cgen_variable variable) {
    cgen_set(self->builder, variable, routine_with(self, op, cgen_get(self->builder, variable), 1));
}

static void update(const routine *self, cgen_op op, cgen_variable variable, cgen_value operand) {
    cgen_set(self->builder, variable, binary(self, op, cgen_get(self->builder, variable), operand));
}

/* It counts no leading zeros, since that may take a product. */
static cgen_value build_product(const routine *self, cgen_type type, cgen_value x, cgen_value y) {
    cgen_builder *builder = self->builder;
    cgen_variable sum = cgen_variable_new(builder, type);
    cgen_variable left = variable_from(self, x);
    cgen_variable right = variable_from(self, y);
    cgen_block again = cgen_block_new(builder);
    routine_join(self, again);
    cgen_value bits = cgen_get(builder, right);
    cgen_block done = routine_if(self, routine_test(self, CGEN_NE, bits, 0));
    cgen_block shift =
        routine_if(self, routine_test(self, CGEN_NE, routine_with(self, CGEN_OP_AND, bits, 1), 0));
    update(self, CGEN_OP_ADD, sum, cgen_get(builder, left));
    routine_join(self, shift);
    shift_once(self, CGEN_OP_SHL, left);
    shift_once(self, CGEN_OP_LSHR, right);
    cgen_jump(builder, again);
    cgen_set_block(builder, done);
    return cgen_get(builder, sum);
}

/* One step for each bit that the quotient can have. */
static cgen_value build_quotient(const routine *self, cgen_type type, cgen_value x, cgen_value y) {
    cgen_builder *builder = self->builder;
    int64_t bits = (int64_t)cgen_type_bits(self->context, type);
    cgen_trap_if(builder, routine_test(self, CGEN_EQ, y, 0));
    if (bits > 32) {
        cgen_block wide = routine_if(
            self, routine_test(self, CGEN_ULE, binary(self, CGEN_OP_OR, x, y), UINT32_MAX));
        cgen_value low = cgen_convert(builder, CGEN_OP_TRUNC, self->word, x, 0);
        low =
            binary(self, CGEN_OP_UDIV, low, cgen_convert(builder, CGEN_OP_TRUNC, self->word, y, 0));
        cgen_ret(builder, cgen_convert(builder, CGEN_OP_ZEXT, type, low, 0));
        cgen_set_block(builder, wide);
    }
    cgen_value count = bit_length(self, x, bits);
    count = routine_with(self, CGEN_OP_MAX,
                         binary(self, CGEN_OP_SUB, count, bit_length(self, y, bits)), 0);
    cgen_variable quotient = cgen_variable_new(builder, type);
    cgen_variable rest = variable_from(self, x);
    cgen_variable divisor = variable_from(
        self, binary(self, CGEN_OP_SHL, y, cgen_convert(builder, CGEN_OP_ZEXT, type, count, 0)));
    routine_loop loop = routine_loop_begin(self, count, routine_word(self, -1), -1);
    shift_once(self, CGEN_OP_SHL, quotient);
    cgen_value step = cgen_get(builder, divisor);
    cgen_block next =
        routine_if(self, cgen_compare(builder, CGEN_UGE, cgen_get(builder, rest), step));
    update(self, CGEN_OP_SUB, rest, step);
    update(self, CGEN_OP_OR, quotient, cgen_const_int(builder, type, 1));
    routine_join(self, next);
    shift_once(self, CGEN_OP_LSHR, divisor);
    routine_loop_end(self, loop);
    return cgen_get(builder, quotient);
}

static cgen_value build_integer(const routine *self, cgen_op op, cgen_type type) {
    cgen_builder *builder = self->builder;
    cgen_value x = cgen_param(builder, 0), y = cgen_param(builder, 1);
    if (op == CGEN_OP_MUL || op == CGEN_OP_UDIV) {
        return (op == CGEN_OP_MUL ? build_product : build_quotient)(self, type, x, y);
    }
    if (op != CGEN_OP_SDIV) {
        cgen_value quotient = binary(self, op == CGEN_OP_SREM ? CGEN_OP_SDIV : CGEN_OP_UDIV, x, y);
        return binary(self, CGEN_OP_SUB, x, binary(self, CGEN_OP_MUL, quotient, y));
    }
    cgen_value size = cgen_unary(builder, CGEN_OP_ABS, x, 0);
    size = binary(self, CGEN_OP_UDIV, size, cgen_unary(builder, CGEN_OP_ABS, y, 0));
    cgen_value is_negative = routine_test(self, CGEN_SLT, binary(self, CGEN_OP_XOR, x, y), 0);
    return cgen_select(builder, is_negative, cgen_unary(builder, CGEN_OP_NEG, size, 0), size);
}

/* Floats. */

/* The name is "__", the stem, then modes: the operand's, and for a conversion the result's. */
static const struct operation {
    char stem[8];
    uint8_t op;        /* a cgen_op, or 0 for a comparison */
    uint8_t predicate; /* if it holds, the result is `outcome`, else one more */
    int8_t outcome;
} operations[] = {
    {"mul", CGEN_OP_MUL, 0, 0},
    {"div", CGEN_OP_SDIV, 0, 0},
    {"udiv", CGEN_OP_UDIV, 0, 0},
    {"mod", CGEN_OP_SREM, 0, 0},
    {"umod", CGEN_OP_UREM, 0, 0},
    {"add", CGEN_OP_FADD, 0, 0},
    {"sub", CGEN_OP_FSUB, 0, 0},
    {"mul", CGEN_OP_FMUL, 0, 0},
    {"div", CGEN_OP_FDIV, 0, 0},
    {"extend", CGEN_OP_FLOAT_CONVERT, 0, 0},
    {"trunc", CGEN_OP_FLOAT_CONVERT, 0, 0},
    {"float", CGEN_OP_INT_TO_FLOAT, 0, 0},
    {"floatun", CGEN_OP_UINT_TO_FLOAT, 0, 0},
    {"fix", CGEN_OP_FLOAT_TO_INT, 0, 0},
    {"fixuns", CGEN_OP_FLOAT_TO_UINT, 0, 0},
    {"eq", 0, CGEN_FEQ, 0},
    {"ne", 0, CGEN_FEQ, 0},
    {"lt", 0, CGEN_FLT, -1},
    {"le", 0, CGEN_FLE, 0},
    {"gt", 0, CGEN_FNOT_GT, 0},
    {"ge", 0, CGEN_FNOT_GE, -1},
    {"unord", 0, CGEN_FORDERED, 0},
};

/* Reads a mode at `*text`, if it is of the kind that `is_float` says. Invalid otherwise. */
static cgen_type take_mode(const routine *self, const char **text, bool is_float) {
    static const char sizes[] = "sdt";
    const char *size = **text ? strchr(sizes, **text) : NULL;
    if (!size || (*text)[1] != (is_float ? 'f' : 'i') || (!is_float && *size == 't')) {
        return (cgen_type){0};
    }
    *text += 2;
    return (is_float ? cgen_float : cgen_uint)(self->context, 32U << (size - sizes));
}

/* The type in which a helper takes or gives a `type`. */
static cgen_type passed_as(const routine *self, cgen_type type) {
    return self->context->target.helpers_take_integers
               ? cgen_uint(self->context, (uint32_t)cgen_type_bits(self->context, type))
               : type;
}

static cgen_value build_float(const routine *self, const struct operation *row, cgen_type from,
                              cgen_type to) {
    cgen_builder *builder = self->builder;
    cgen_value x = cgen_bitcast(builder, from, cgen_param(builder, 0));
    if (row->op >= CGEN_OP_FLOAT_CONVERT) {
        return cgen_convert(builder, row->op, to, x, 0);
    }
    cgen_value y = cgen_bitcast(builder, from, cgen_param(builder, 1));
    if (row->op) {
        return binary(self, row->op, x, y);
    }
    cgen_value fails = cgen_compare(builder, row->predicate ^ 1, x, y);
    return routine_with(self, CGEN_OP_ADD, cgen_convert(builder, CGEN_OP_ZEXT, to, fails, 0),
                        row->outcome);
}

static bool try_arithmetic(routine *self, const char *name, const struct operation *row) {
    cgen_op op = row->op;
    const char *rest = name + strlen("__") + strlen(row->stem);
    bool is_integer = op && op < CGEN_OP_FADD, converts = op >= CGEN_OP_FLOAT_CONVERT;
    bool takes_integer = op == CGEN_OP_INT_TO_FLOAT || op == CGEN_OP_UINT_TO_FLOAT;
    cgen_type from = take_mode(self, &rest, !is_integer && !takes_integer);
    cgen_type to = converts ? take_mode(self, &rest, op < CGEN_OP_FLOAT_TO_INT)
                   : op     ? from
                            : self->word;
    const char *suffix = op > CGEN_OP_FLOAT_CONVERT ? "" : converts || !op ? "2" : "3";
    if (!from.id || !to.id || !equals(rest, suffix)) {
        return false;
    }
    cgen_type operand = passed_as(self, from), result = passed_as(self, to);
    routine_begin(self, name, 0, result,
                  (cgen_type[5]){operand, converts ? (cgen_type){0} : operand});
    cgen_value value =
        is_integer ? build_integer(self, op, from) : build_float(self, row, from, to);
    routine_end(self, cgen_bitcast(self->builder, result, value));
    return true;
}

/* Atomics, with interrupts masked. That is enough only for one core. */

enum atomic_kind {
    ATOMIC_LOAD,
    ATOMIC_STORE,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_EXCHANGE
};

static const struct atomic {
    char name[17];
    uint8_t op;
} atomics[] = {{"load", 0},
               {"store", 0},
               {"exchange", 0},
               {"compare_exchange", 0},
               {"fetch_add", CGEN_OP_ADD},
               {"fetch_sub", CGEN_OP_SUB},
               {"fetch_and", CGEN_OP_AND},
               {"fetch_or", CGEN_OP_OR},
               {"fetch_xor", CGEN_OP_XOR},
               {"fetch_nand", CGEN_OP_NOT}};

static void build_atomic(const boot *target, routine *self, const char *name, size_t kind,
                         cgen_type type) {
    bool compares = kind == ATOMIC_COMPARE_EXCHANGE;
    routine_begin(
        self, name, 0, compares ? self->word : type,
        (cgen_type[5]){self->word, compares ? self->word : type, compares ? type : self->word});
    cgen_builder *builder = self->builder;
    cgen_value address = cgen_param(builder, 0), value = cgen_param(builder, 1 + compares);
    cgen_value state = cgen_read_register(builder, target->mask_register);
    cgen_value masked = routine_with(self, CGEN_OP_OR, state, target->mask_set);
    masked = routine_with(self, CGEN_OP_AND, masked, ~(int64_t)target->mask_clear);
    cgen_write_register(builder, target->mask_register, masked);
    cgen_value old = routine_load(self, type, address), result = old;
    if (compares) {
        cgen_value expected = routine_load(self, type, cgen_param(builder, 1));
        cgen_value hits = cgen_compare(builder, CGEN_EQ, old, expected);
        routine_store(self, cgen_param(builder, 1), old);
        value = cgen_select(builder, hits, value, old);
        result = cgen_convert(builder, CGEN_OP_ZEXT, self->word, hits, 0);
    } else if (atomics[kind].op == CGEN_OP_NOT) {
        value = cgen_unary(builder, CGEN_OP_NOT, binary(self, CGEN_OP_AND, old, value), 0);
    } else if (atomics[kind].op) {
        value = binary(self, atomics[kind].op, old, value);
    }
    if (kind != ATOMIC_LOAD) {
        routine_store(self, address, value);
    }
    cgen_write_register(builder, target->mask_register, state);
    routine_end(self, result);
}

static bool try_atomic(const image *link, routine *self, const char *name) {
    for (size_t kind = 0; link->plan.core_count == 1 && kind < COUNT_OF(atomics); kind++) {
        for (unsigned size = 1; size <= 8; size *= 2) {
            char own[40];
            (void)snprintf(own, sizeof own, "__atomic_%.16s_%u", atomics[kind].name, size);
            if (equals(own, name)) {
                build_atomic(link->boot, self, name, kind, cgen_uint(self->context, 8 * size));
                return true;
            }
        }
    }
    return false;
}

bool image_build_helper(const image *link, cgen_module *module, const char *name) {
    if (ir_failed(link->context)) {
        return false;
    }
    routine self = routine_for(module);
    if (strncmp(name, "__", 2) != 0) {
        return try_memory(&self, name);
    }
    for (const struct operation *row = operations; row < operations + COUNT_OF(operations); row++) {
        if (strncmp(name + 2, row->stem, strlen(row->stem)) == 0 &&
            try_arithmetic(&self, name, row)) {
            return true;
        }
    }
    return try_atomic(link, &self, name);
}
