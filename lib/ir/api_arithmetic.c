/* Arithmetic, comparisons and conversions. The trap flags become tests and TRAP_IF. */
#include "ir/api_call.h"
#include "ir/builder_algebra.h"

typedef enum form {
    FORM_NONE,
    FORM_BINARY,
    FORM_UNARY,
    FORM_CONVERSION
} form;

enum {
    FLAG_SHIFT = 32 /* the flags of arithmetic all lie in the byte from this bit up */
};

typedef struct public_operation {
    uint8_t opcode, form;
    uint8_t flags;        /* those that it takes, less FLAG_SHIFT bits */
    ir_class_set classes; /* for a binary one: operands whose result is of their own type */
    uint8_t signed_test, unsigned_test; /* the opcodes that tell when it overflows */
} public_operation;

#define TRAP_OVERFLOW (CGEN_TRAP_SIGNED | CGEN_TRAP_UNSIGNED)
#define NO_OVERFLOW (CGEN_NO_SIGNED_OVERFLOW | CGEN_NO_UNSIGNED_OVERFLOW)
/* The flags that stay on the instruction. */
#define KEPT_FLAGS (CGEN_UNCHECKED | NO_OVERFLOW | CGEN_NO_REMAINDER)
_Static_assert(KEPT_FLAGS >> FLAG_SHIFT == (IR_UNCHECKED | IR_PROMISES), "the flags correspond");

#define ROW(name, form, flags, classes)                                                            \
    [CGEN_OP_##name] = {IR_##name, form, (uint64_t)(flags) >> FLAG_SHIFT, classes, 0, 0}
#define INTEGER(name, flags) ROW(name, FORM_BINARY, flags, API_INTEGER_CLASSES)
#define WRAPPING(name, flags)                                                                      \
    [CGEN_OP_##name] = {IR_##name,                                                                 \
                        FORM_BINARY,                                                               \
                        (TRAP_OVERFLOW | NO_OVERFLOW | (flags)) >> FLAG_SHIFT,                     \
                        API_INTEGER_CLASSES,                                                       \
                        IR_S##name##_OVERFLOWS,                                                    \
                        IR_U##name##_OVERFLOWS}
#define TEST(name) ROW(name, FORM_BINARY, 0, 0)
#define FLOAT(name) ROW(name, FORM_BINARY, 0, API_FLOAT_CLASSES)
#define UNARY(name) ROW(name, FORM_UNARY, 0, 0)
#define CONVERSION(name, flags) ROW(name, FORM_CONVERSION, flags, 0)

static const public_operation operations[] = {
    WRAPPING(ADD, 0),
    WRAPPING(SUB, 0),
    WRAPPING(MUL, 0),
    WRAPPING(SHL, CGEN_UNCHECKED),
    INTEGER(SDIV, CGEN_TRAP_INVALID | CGEN_NO_REMAINDER),
    INTEGER(UDIV, CGEN_TRAP_INVALID | CGEN_NO_REMAINDER),
    INTEGER(SREM, CGEN_TRAP_INVALID),
    INTEGER(UREM, CGEN_TRAP_INVALID),
    INTEGER(AND, 0),
    INTEGER(OR, 0),
    INTEGER(XOR, 0),
    INTEGER(LSHR, CGEN_UNCHECKED),
    INTEGER(ASHR, CGEN_UNCHECKED),
    INTEGER(ROTL, 0),
    INTEGER(ROTR, 0),
    INTEGER(MIN, 0),
    INTEGER(MAX, 0),
    INTEGER(UMIN, 0),
    INTEGER(UMAX, 0),
    INTEGER(SMULH, 0),
    INTEGER(UMULH, 0),
    INTEGER(SADD_SAT, 0),
    INTEGER(UADD_SAT, 0),
    INTEGER(SSUB_SAT, 0),
    INTEGER(USUB_SAT, 0),
    INTEGER(SMUL_SAT, 0),
    INTEGER(UMUL_SAT, 0),
    INTEGER(SSHL_SAT, 0),
    INTEGER(USHL_SAT, 0),
    TEST(SADD_OVERFLOWS),
    TEST(UADD_OVERFLOWS),
    TEST(SSUB_OVERFLOWS),
    TEST(USUB_OVERFLOWS),
    TEST(SMUL_OVERFLOWS),
    TEST(UMUL_OVERFLOWS),
    TEST(SSHL_OVERFLOWS),
    TEST(USHL_OVERFLOWS),
    FLOAT(FADD),
    FLOAT(FSUB),
    FLOAT(FMUL),
    FLOAT(FDIV),
    FLOAT(FREM),
    FLOAT(FMIN),
    FLOAT(FMAX),
    FLOAT(FMINIMUM),
    FLOAT(FMAXIMUM),
    FLOAT(COPYSIGN),
    ROW(NEG, FORM_UNARY, TRAP_OVERFLOW, 0),
    UNARY(NOT),
    UNARY(ABS),
    UNARY(CLZ),
    UNARY(CTZ),
    UNARY(POPCOUNT),
    UNARY(BYTE_SWAP),
    UNARY(BIT_REVERSE),
    UNARY(FNEG),
    UNARY(FABS),
    UNARY(SQRT),
    UNARY(FLOOR),
    UNARY(CEIL),
    UNARY(FTRUNC),
    UNARY(ROUND),
    UNARY(ROUND_EVEN),
    CONVERSION(TRUNC, TRAP_OVERFLOW),
    CONVERSION(ZEXT, 0),
    CONVERSION(SEXT, 0),
    CONVERSION(FLOAT_CONVERT, 0),
    CONVERSION(INT_TO_FLOAT, 0),
    CONVERSION(UINT_TO_FLOAT, 0),
    CONVERSION(FLOAT_TO_INT, CGEN_UNCHECKED | CGEN_TRAP_INVALID),
    CONVERSION(FLOAT_TO_UINT, CGEN_UNCHECKED | CGEN_TRAP_INVALID),
    CONVERSION(PTR_TO_INT, 0),
    CONVERSION(INT_TO_PTR, 0)};

static ALWAYS_INLINE const public_operation *row_of(cgen_op op) {
    return &operations[(uint32_t)op < COUNT_OF(operations) ? op : 0];
}

static ALWAYS_INLINE uint64_t flags_of(const public_operation *row) {
    return (uint64_t)row->flags << FLAG_SHIFT;
}

ir_opcode api_opcode(cgen_op op) {
    return row_of(op)->opcode;
}

/* Starts a call that takes an operation of the `wanted` form. */
static bool start(api_call *call, cgen_builder *shell, const char *name, cgen_op op, form wanted,
                  uint64_t flags) {
    static const char *const nouns[] = {NULL, "an operation on two operands",
                                        "an operation on one operand", "a conversion"};
    if (!api_start_in_block(call, shell, name)) {
        return false;
    }
    const public_operation *row = row_of(op);
    if (row->form != wanted) {
        return api_fail(call, CGEN_ERROR_ARGUMENT, "operation %u (%s) is not %s", (unsigned)op,
                        row->form ? ir_opcode_name(row->opcode) : "unknown", nouns[wanted]);
    }
    return api_check_flags(call, flags, flags_of(row));
}

static void trap_if_any(ir_builder *builder, ir_ref condition) {
    if (ir_value_type(builder, condition) != IR_U1) {
        condition = ir_emit(builder, IR_REDUCE, IR_U1, condition, 0, IR_OR);
    }
    ir_emit(builder, IR_TRAP_IF, IR_VOID, condition, 0, 0);
}

static void trap_overflow(ir_builder *builder, const public_operation *row, ir_ref left,
                          ir_ref right, uint64_t flags) {
    if (flags & CGEN_TRAP_SIGNED) {
        trap_if_any(builder, ir_binary(builder, row->signed_test, left, right));
    }
    if (flags & CGEN_TRAP_UNSIGNED) {
        trap_if_any(builder, ir_binary(builder, row->unsigned_test, left, right));
    }
}

static void trap_division(ir_builder *builder, ir_opcode opcode, ir_ref left, ir_ref right) {
    ir_ref zero = ir_zero(builder, ir_value_type(builder, left));
    trap_if_any(builder, ir_compare(builder, CGEN_EQ, right, zero));
    if (opcode == IR_SDIV || opcode == IR_SREM) {
        ir_ref is_least = ir_binary(builder, IR_SSUB_OVERFLOWS, zero, left);
        ir_ref is_minus_one = ir_compare(builder, CGEN_EQ, ir_unary(builder, IR_NOT, right), zero);
        trap_if_any(builder, ir_binary(builder, IR_AND, is_least, is_minus_one));
    }
}

static NEVER_INLINE cgen_value checked_binary(cgen_builder *shell, cgen_op op, cgen_value left,
                                              cgen_value right, uint64_t flags, const char *name) {
    api_call call;
    if (!start(&call, shell, name, op, FORM_BINARY, flags)) {
        return (cgen_value){0};
    }
    ir_builder *builder = call.builder;
    const public_operation *row = row_of(op);
    ir_ref a = api_value(&call, left), b = api_value(&call, right);
    ir_type_id type = ir_value_type(builder, a);
    if (ir_operations[row->opcode].rule == IR_RULE_OVERFLOW) {
        type = ir_type_shaped_like(builder->context, IR_U1, type);
    }
    uint32_t detail = (uint32_t)((flags & KEPT_FLAGS) >> FLAG_SHIFT);
    if (!api_check(&call, (ir_instruction){row->opcode, type, a, b, detail})) {
        return (cgen_value){0};
    }
    trap_overflow(builder, row, a, b, flags);
    if (flags & CGEN_TRAP_INVALID) {
        trap_division(builder, row->opcode, a, b);
    }
    return api_result(&call, ir_emit(builder, row->opcode, type, a, b, detail));
}

static ALWAYS_INLINE cgen_value binary(cgen_builder *shell, cgen_op op, cgen_value left,
                                       cgen_value right, uint64_t flags, const char *name) {
    const public_operation *row = row_of(op);
    ir_ref a, b;
    if (api_can_append(shell) && LIKELY((flags & ~(flags_of(row) & KEPT_FLAGS)) == 0) &&
        api_find_value(shell->open, left, &a)) {
        ir_builder *builder = shell->open;
        ir_type_id type = ir_value_type(builder, a);
        if (api_find_typed(builder, right, type, &b) &&
            api_is_native(builder, row->opcode, type, row->classes)) {
            uint32_t detail = (uint32_t)(flags >> FLAG_SHIFT);
            if (ir_binary_may_simplify(row->opcode, ir_at(builder, a), ir_at(builder, b))) {
                return api_emit_folding(builder, row->opcode, type, a, b, detail);
            }
            return api_handle(builder, ir_append(builder, row->opcode, type, a, b, detail));
        }
    }
    return checked_binary(shell, op, left, right, flags, name);
}

cgen_value cgen_binary(cgen_builder *builder, cgen_op op, cgen_value left, cgen_value right,
                       uint64_t flags) {
    return binary(builder, op, left, right, flags, __func__);
}

cgen_value cgen_add(cgen_builder *builder, cgen_value left, cgen_value right, uint64_t flags) {
    return binary(builder, CGEN_OP_ADD, left, right, flags, __func__);
}

cgen_value cgen_sub(cgen_builder *builder, cgen_value left, cgen_value right, uint64_t flags) {
    return binary(builder, CGEN_OP_SUB, left, right, flags, __func__);
}

cgen_value cgen_mul(cgen_builder *builder, cgen_value left, cgen_value right, uint64_t flags) {
    return binary(builder, CGEN_OP_MUL, left, right, flags, __func__);
}

cgen_value cgen_unary(cgen_builder *builder, cgen_op op, cgen_value value, uint64_t flags) {
    api_call call;
    if (!start(&call, builder, __func__, op, FORM_UNARY, flags)) {
        return (cgen_value){0};
    }
    ir_ref a = api_value(&call, value);
    ir_type_id type = ir_value_type(call.builder, a);
    if (!api_check(&call, (ir_instruction){api_opcode(op), type, a, 0, 0})) {
        return (cgen_value){0};
    }
    if (flags) {
        trap_overflow(call.builder, row_of(CGEN_OP_SUB), ir_zero(call.builder, type), a, flags);
    }
    return api_result(&call, ir_unary(call.builder, api_opcode(op), a));
}

/* Changes the width of an integer, or of each lane. */
static ir_ref resize(const api_call *call, ir_opcode opcode, ir_type_id type, ir_ref value) {
    bool is_integer = ir_lane_of(call->builder->context, type)->kind == CGEN_KIND_UINT;
    if (is_integer && ir_value_type(call->builder, value) == type) {
        return value;
    }
    return api_emit(call, (ir_instruction){opcode, type, value, 0, 0});
}

static ir_ref truncate_with_traps(const api_call *call, ir_type_id type, ir_ref value,
                                  uint64_t flags) {
    ir_builder *builder = call->builder;
    ir_type_id source = ir_value_type(builder, value);
    ir_ref narrow = resize(call, IR_TRUNC, type, value);
    if (narrow != value && (flags & CGEN_TRAP_SIGNED)) {
        trap_if_any(builder,
                    ir_compare(builder, CGEN_NE, value, resize(call, IR_SEXT, source, narrow)));
    }
    if (narrow != value && (flags & CGEN_TRAP_UNSIGNED)) {
        trap_if_any(builder,
                    ir_compare(builder, CGEN_NE, value, resize(call, IR_ZEXT, source, narrow)));
    }
    return narrow;
}

/* Pointers convert at their own width, so the integer side is resized. A side that is not an
 * integer is left for the conversion to refuse. */
static ir_ref convert_pointer(const api_call *call, ir_opcode opcode, ir_type_id type,
                              ir_ref value) {
    cgen_context *context = call->builder->context;
    ir_type_id integer = opcode == IR_PTR_TO_INT ? type : ir_value_type(call->builder, value);
    const ir_type *lane = ir_lane_of(context, integer);
    ir_type_id word = ir_word_type(context);
    if (lane->kind != CGEN_KIND_UINT || lane->value_type == word) {
        return api_emit(call, (ir_instruction){opcode, type, value, 0, 0});
    }
    bool is_narrow = lane->bits < api_layout(call, word)->bits;
    word = ir_type_shaped_like(context, word, integer);
    if (opcode == IR_PTR_TO_INT) {
        value = api_emit(call, (ir_instruction){opcode, word, value, 0, 0});
        return resize(call, is_narrow ? IR_TRUNC : IR_ZEXT, type, value);
    }
    value = resize(call, is_narrow ? IR_ZEXT : IR_TRUNC, word, value);
    return api_emit(call, (ir_instruction){opcode, type, value, 0, 0});
}

static ir_ref spread(ir_builder *builder, ir_type_id type, ir_ref lane) {
    return ir_value_type(builder, lane) == type ? lane
                                                : ir_emit(builder, IR_SPLAT, type, lane, 0, 0);
}

/* A float fits if it is below 2^N or 2^(N-1), and less than 1 below the least integer. The bounds
 * are powers of two, so they are exact or infinite, and near the lower one subtraction is exact. */
static void trap_out_of_range(ir_builder *builder, ir_type_id type, ir_ref value, bool is_signed) {
    ir_type_id source = ir_value_type(builder, value);
    ir_type_id real = ir_lane_of(builder->context, source)->value_type;
    const ir_type *integer = ir_lane_of(builder->context, type);
    ir_ref one = ir_const(builder, integer->value_type, 1);
    ir_ref top_bit =
        ir_binary(builder, IR_SHL, one, ir_const(builder, integer->value_type, integer->bits - 1));
    ir_ref half = ir_emit(builder, IR_UINT_TO_FLOAT, real, top_bit, 0, 0);
    ir_ref limit = is_signed ? half : ir_binary(builder, IR_FADD, half, half);
    trap_if_any(builder, ir_compare(builder, CGEN_FNOT_LT, value, spread(builder, source, limit)));
    ir_ref excess =
        is_signed ? ir_binary(builder, IR_FADD, value, spread(builder, source, half)) : value;
    ir_ref minus_one =
        ir_unary(builder, IR_FNEG, ir_emit(builder, IR_UINT_TO_FLOAT, real, one, 0, 0));
    trap_if_any(builder,
                ir_compare(builder, CGEN_FNOT_GT, excess, spread(builder, source, minus_one)));
}

static ir_ref convert_to_integer(const api_call *call, bool is_signed, ir_type_id type,
                                 ir_ref value, uint64_t flags) {
    ir_opcode opcode = is_signed ? IR_FLOAT_TO_INT : IR_FLOAT_TO_UINT;
    if (!api_check(call, (ir_instruction){opcode, type, value, 0, 0})) {
        return 0;
    }
    if (flags & CGEN_TRAP_INVALID) {
        trap_out_of_range(call->builder, type, value, is_signed);
    }
    ir_opcode unchecked = is_signed ? IR_FLOAT_TO_INT_UNCHECKED : IR_FLOAT_TO_UINT_UNCHECKED;
    return ir_emit(call->builder, flags ? unchecked : opcode, type, value, 0, 0);
}

static ir_ref expand_conversion(const api_call *call, ir_opcode opcode, ir_type_id type,
                                ir_ref value, uint64_t flags) {
    switch (opcode) {
    case IR_TRUNC:
        return truncate_with_traps(call, type, value, flags);
    case IR_ZEXT:
    case IR_SEXT:
        return resize(call, opcode, type, value);
    case IR_PTR_TO_INT:
    case IR_INT_TO_PTR:
        return convert_pointer(call, opcode, type, value);
    case IR_FLOAT_TO_INT:
    case IR_FLOAT_TO_UINT:
        return convert_to_integer(call, opcode == IR_FLOAT_TO_INT, type, value, flags);
    default:
        break;
    }
    if (opcode == IR_FLOAT_CONVERT && ir_value_type(call->builder, value) == type &&
        ir_lane_of(call->builder->context, type)->kind == CGEN_KIND_FLOAT) {
        return value;
    }
    return api_emit(call, (ir_instruction){opcode, type, value, 0, 0});
}

static NEVER_INLINE cgen_value checked_convert(cgen_builder *shell, cgen_op op, cgen_type handle,
                                               cgen_value value, uint64_t flags, const char *name) {
    api_call call;
    if (!start(&call, shell, name, op, FORM_CONVERSION, flags)) {
        return (cgen_value){0};
    }
    ir_type_id type = api_layout(&call, api_type(&call, handle))->value_type;
    return api_result(
        &call, expand_conversion(&call, api_opcode(op), type, api_value(&call, value), flags));
}

/* Whether `op` is a conversion between integers and pointers that needs no check or pass. The ids
 * of the integer classes ascend with their width. */
static ALWAYS_INLINE bool is_plain_conversion(const ir_builder *builder, cgen_op op, ir_type_id to,
                                              const ir_instruction *value) {
    ir_type_id from = value->type;
    switch (op) {
    case CGEN_OP_TRUNC:
        return to < from && api_is_in_register(builder, from, API_INTEGER_CLASSES) &&
               api_is_in_register(builder, to, API_INTEGER_CLASSES);
    case CGEN_OP_ZEXT:
    case CGEN_OP_SEXT:
        return to > from && api_is_in_register(builder, to, API_INTEGER_CLASSES) &&
               api_is_in_register(builder, from, API_INTEGER_CLASSES);
    case CGEN_OP_PTR_TO_INT:
        return from == IR_POINTER && to == ir_word_type(builder->context) &&
               value->opcode != IR_INT_TO_PTR;
    case CGEN_OP_INT_TO_PTR:
        return to == IR_POINTER && from == ir_word_type(builder->context);
    default:
        return false;
    }
}

static ALWAYS_INLINE cgen_value convert(cgen_builder *shell, cgen_op op, cgen_type handle,
                                        cgen_value value, uint64_t flags, const char *name) {
    ir_type_id type;
    ir_ref a;
    if (api_can_append(shell) && LIKELY(flags == 0) && api_find_type(shell->open, handle, &type) &&
        api_find_value(shell->open, value, &a)) {
        ir_builder *builder = shell->open;
        type = ir_type_of(builder->context, type)->value_type;
        if (LIKELY(is_plain_conversion(builder, op, type, ir_at(builder, a)))) {
            if (ir_resize_may_simplify(ir_at(builder, a))) {
                return api_emit_folding(builder, operations[op].opcode, type, a, 0, 0);
            }
            return api_handle(builder, ir_append(builder, operations[op].opcode, type, a, 0, 0));
        }
    }
    return checked_convert(shell, op, handle, value, flags, name);
}

cgen_value cgen_convert(cgen_builder *builder, cgen_op op, cgen_type type, cgen_value value,
                        uint64_t flags) {
    return convert(builder, op, type, value, flags, __func__);
}

cgen_value cgen_trunc(cgen_builder *builder, cgen_type type, cgen_value value) {
    return convert(builder, CGEN_OP_TRUNC, type, value, 0, __func__);
}

cgen_value cgen_zext(cgen_builder *builder, cgen_type type, cgen_value value) {
    return convert(builder, CGEN_OP_ZEXT, type, value, 0, __func__);
}

cgen_value cgen_sext(cgen_builder *builder, cgen_type type, cgen_value value) {
    return convert(builder, CGEN_OP_SEXT, type, value, 0, __func__);
}

static NEVER_INLINE cgen_value checked_compare(cgen_builder *shell, cgen_predicate predicate,
                                               cgen_value left, cgen_value right) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_compare")) {
        return (cgen_value){0};
    }
    if ((uint32_t)predicate > CGEN_FUNORDERED) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "predicate %u is unknown", (unsigned)predicate);
    }
    ir_ref a = api_value(&call, left), b = api_value(&call, right);
    ir_type_id type =
        ir_type_shaped_like(call.builder->context, IR_U1, ir_value_type(call.builder, a));
    ir_opcode opcode = predicate < CGEN_FEQ ? IR_COMPARE : IR_FCOMPARE;
    return api_result(&call, api_emit(&call, (ir_instruction){opcode, type, a, b, predicate}));
}

cgen_value cgen_compare(cgen_builder *builder, cgen_predicate predicate, cgen_value left,
                        cgen_value right) {
    ir_ref a, b;
    if (api_can_append(builder) && LIKELY((uint32_t)predicate < CGEN_FEQ) &&
        api_find_value(builder->open, left, &a)) {
        ir_builder *open = builder->open;
        ir_type_id type = ir_value_type(open, a);
        if (api_find_typed(open, right, type, &b) &&
            api_is_in_register(open, type, API_INTEGER_CLASSES | IR_CLASS_BIT(IR_POINTER))) {
            if (ir_compare_may_simplify(open, ir_at(open, a))) {
                return api_emit_folding(open, IR_COMPARE, IR_U1, a, b, predicate);
            }
            return api_handle(open, ir_append(open, IR_COMPARE, IR_U1, a, b, predicate));
        }
    }
    return checked_compare(builder, predicate, left, right);
}

/* Makes a SELECT or an FMA. Either has the type of its second operand. */
static NEVER_INLINE cgen_value checked_ternary(cgen_builder *shell, cgen_value first,
                                               cgen_value second, cgen_value third, uint64_t flags,
                                               ir_opcode opcode) {
    api_call call;
    if (!api_start_in_block(&call, shell, opcode == IR_FMA ? "cgen_fma" : "cgen_select") ||
        !api_check_flags(&call, flags, 0)) {
        return (cgen_value){0};
    }
    ir_ref a = api_value(&call, first), b = api_value(&call, second), c = api_value(&call, third);
    return api_result(
        &call, api_emit(&call, (ir_instruction){opcode, ir_value_type(call.builder, b), a, b, c}));
}

cgen_value cgen_select(cgen_builder *builder, cgen_value condition, cgen_value if_true,
                       cgen_value if_false) {
    ir_ref a, b, c;
    if (api_can_append(builder) && api_find_typed(builder->open, condition, IR_U1, &a) &&
        api_find_value(builder->open, if_true, &b)) {
        ir_builder *open = builder->open;
        ir_type_id type = ir_value_type(open, b);
        if (api_find_typed(open, if_false, type, &c) && !ir_is_constant(ir_at(open, a)) &&
            api_is_native(open, IR_SELECT, type, API_SCALAR_CLASSES)) {
            return api_handle(open, ir_append(open, IR_SELECT, type, a, b, c));
        }
    }
    return checked_ternary(builder, condition, if_true, if_false, 0, IR_SELECT);
}

cgen_value cgen_fma(cgen_builder *builder, cgen_value left, cgen_value right, cgen_value addend,
                    uint64_t flags) {
    return checked_ternary(builder, left, right, addend, flags, IR_FMA);
}

cgen_value cgen_bitcast(cgen_builder *builder, cgen_type type, cgen_value value) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id to = api_type(&call, type);
    ir_ref a = api_value(&call, value);
    ir_type_id from = ir_value_type(call.builder, a);
    const ir_instruction cast = {IR_BITCAST, api_layout(&call, to)->value_type, a, 0, 0};
    const char *fault = api_typing_fault(&call, &cast);
    if (fault) {
        api_fail(&call, CGEN_ERROR_TYPE, "cannot cast %s (%llu bits) to %s (%llu bits): %s",
                 api_describe(&call, from).text, (unsigned long long)api_layout(&call, from)->bits,
                 api_describe(&call, to).text, (unsigned long long)api_layout(&call, to)->bits,
                 fault);
    }
    if (api_layout(&call, to)->bits == 0 && !fault) {
        return api_result(&call, ir_zero(call.builder, to));
    }
    return api_result(&call, ir_emit(call.builder, IR_BITCAST, cast.type, a, 0, 0));
}
