/* The intrinsics on floats, and on vectors of them. Those without a cgen operation call libm. */
#include "intrinsics.h"

#include <stdio.h>
#include <string.h>

/* The bits of llvm.is.fpclass's mask. Each positive class mirrors its negative one. */
enum {
    CLASS_SIGNALING_NAN = 1 << 0,
    CLASS_QUIET_NAN = 1 << 1,
    CLASS_NAN = CLASS_SIGNALING_NAN | CLASS_QUIET_NAN,
    FIRST_NEGATIVE_CLASS = 2,
    LAST_POSITIVE_CLASS = 9
};

/* In the order of the negative classes. */
typedef enum magnitude {
    INFINITE,
    NORMAL,
    SUBNORMAL,
    ZERO,
    MAGNITUDE_COUNT
} magnitude;

typedef struct float_fields {
    cgen_value exponent, largest_exponent, zero;
    cgen_value fraction; /* moved to the top */
} float_fields;

static cgen_value fused_multiply_add(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_value left = operand(in, call, 0);
    cgen_value right = operand(in, call, 1);
    return cgen_fma(in->builder, left, right, operand(in, call, 2), 0);
}

static cgen_value multiply_add(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_value product = binary_intrinsic(in, call, row);
    return cgen_binary(in->builder, CGEN_OP_FADD, product, operand(in, call, 2), 0);
}

/* A product with one makes a signalling NaN quiet, and changes nothing else. */
static cgen_value canonicalize(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_value one = cgen_const_float(in->builder, value_type(in, type_of(in, call)), 1);
    return cgen_binary(in->builder, row->op, operand(in, call, 0), one, 0);
}

/* C's FLT_ROUNDS. cgen's code runs in the default mode, to nearest, which is 1. */
static cgen_value rounding_mode(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    return cgen_const_int(in->builder, value_type(in, type_of(in, call)), 1);
}

static cgen_value saturating_conversion(importer *in, LLVMValueRef call, const intrinsic *row) {
    cgen_type type = value_type(in, type_of(in, call));
    return cgen_convert(in->builder, row->op, type, operand(in, call, 0), 0);
}

static float_fields split_float(importer *in, cgen_type type, cgen_value bits, uint32_t width) {
    cgen_builder *builder = in->builder;
    uint32_t exponent_bits = width == 16 ? 5 : width == 32 ? 8 : width == 64 ? 11 : 15;
    /* An f80 stores its leading one, which is no part of the fraction. */
    uint32_t above_fraction = 1 + exponent_bits + (width == 80);
    float_fields fields = {.zero = cgen_const_zero(builder, type)};
    fields.largest_exponent = cgen_const_uint(builder, type, (1U << exponent_bits) - 1);
    cgen_value top = cgen_binary(builder, CGEN_OP_LSHR, bits,
                                 cgen_const_uint(builder, type, width - 1 - exponent_bits), 0);
    fields.exponent = cgen_binary(builder, CGEN_OP_AND, top, fields.largest_exponent, 0);
    fields.fraction =
        cgen_binary(builder, CGEN_OP_SHL, bits, cgen_const_uint(builder, type, above_fraction), 0);
    return fields;
}

/* `condition`, and `value` compared with `other`. */
static cgen_value and_compare(importer *in, cgen_value condition, cgen_predicate predicate,
                              cgen_value value, cgen_value other) {
    cgen_value second = cgen_compare(in->builder, predicate, value, other);
    return cgen_binary(in->builder, CGEN_OP_AND, condition, second, 0);
}

static cgen_value has_magnitude(importer *in, const float_fields *fields, magnitude wanted) {
    cgen_value exponent = wanted == INFINITE ? fields->largest_exponent : fields->zero;
    cgen_value test =
        cgen_compare(in->builder, wanted == NORMAL ? CGEN_NE : CGEN_EQ, fields->exponent, exponent);
    if (wanted == NORMAL) {
        return and_compare(in, test, CGEN_NE, fields->exponent, fields->largest_exponent);
    }
    return and_compare(in, test, wanted == SUBNORMAL ? CGEN_NE : CGEN_EQ, fields->fraction,
                       fields->zero);
}

static cgen_value is_float_class(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    cgen_builder *builder = in->builder;
    cgen_value number = operand(in, call, 0);
    uint64_t mask = immediate(call, 1);
    if (mask == CLASS_NAN) {
        return cgen_compare(builder, CGEN_FUNORDERED, number, number);
    }
    type_info *info = type_of(in, LLVMGetOperand(call, 0));
    uint32_t width = lane_of(info)->bits;
    cgen_type type = shaped_like(in, info, cgen_uint(in->context, width));
    cgen_value bits = cgen_bitcast(builder, type, number);
    float_fields fields = split_float(in, type, bits, width);
    cgen_value result = cgen_const_zero(builder, value_type(in, type_of(in, call)));
    if (mask & CLASS_NAN) {
        static const cgen_predicate by_mask[] = {
            [CLASS_SIGNALING_NAN] = CGEN_SGT, [CLASS_QUIET_NAN] = CGEN_SLT, [CLASS_NAN] = CGEN_NE};
        result = cgen_compare(builder, CGEN_EQ, fields.exponent, fields.largest_exponent);
        result = and_compare(in, result, by_mask[mask & CLASS_NAN], fields.fraction, fields.zero);
    }
    for (magnitude each = INFINITE; each < MAGNITUDE_COUNT; each++) {
        bool negative = (mask >> (FIRST_NEGATIVE_CLASS + each)) & 1;
        bool positive = (mask >> (LAST_POSITIVE_CLASS - each)) & 1;
        if (!negative && !positive) {
            continue;
        }
        cgen_value test = has_magnitude(in, &fields, each);
        if (negative != positive) {
            test = and_compare(in, test, negative ? CGEN_SLT : CGEN_SGE, bits, fields.zero);
        }
        result = cgen_binary(builder, CGEN_OP_OR, result, test, 0);
    }
    return result;
}

/* The name of the library's function `stem` for floats of `width` bits. */
static void name_function(const importer *in, char *name, size_t size, const char *stem,
                          uint32_t width) {
    if (strcmp(stem, "powi") == 0) {
        const char *mode = width <= 32 ? "s" : width == 64 ? "d" : width == 80 ? "x" : "t";
        snprintf(name, size, "__powi%sf2", mode);
    } else if (width == 128 && target_is(in, "x86")) {
        snprintf(name, size, "%sf128", stem); /* its long double is another type */
    } else {
        snprintf(name, size, "%s%s", stem, width <= 32 ? "f" : width == 64 ? "" : "l");
    }
}

/* The type in which libm takes or gives a scalar: it has no functions on halves. */
static cgen_type library_type(importer *in, type_info *info) {
    if (info->kind == LLVMIntegerTypeKind) {
        return cgen_int(in->context, info->bits);
    }
    return info->kind == LLVMHalfTypeKind ? cgen_float(in->context, 32) : value_type(in, info);
}

static cgen_value from_library(importer *in, type_info *info, cgen_value value) {
    if (info->kind == LLVMHalfTypeKind) {
        return cgen_convert(in->builder, CGEN_OP_FLOAT_CONVERT, value_type(in, info), value, 0);
    }
    return value;
}

/* Calls `stem` on one lane of the arguments of `call`. If `out` is valid it is passed last. */
static cgen_value call_on_lane(importer *in, LLVMValueRef call, const char *stem, size_t lane,
                               cgen_type result, cgen_value out) {
    cgen_type types[3];
    cgen_value arguments[3];
    unsigned count = 0;
    for (; count < LLVMGetNumArgOperands(call) && count < 2; count++) {
        type_info *info = type_of(in, LLVMGetOperand(call, count));
        cgen_value value = operand(in, call, count);
        value = is_vector(info) ? cgen_extract(in->builder, value, lane) : value;
        types[count] = library_type(in, lane_of(info));
        if (lane_of(info)->kind == LLVMHalfTypeKind) {
            value = cgen_convert(in->builder, CGEN_OP_FLOAT_CONVERT, types[count], value, 0);
        }
        arguments[count] = value;
    }
    if (out.id) {
        types[count] = in->pointer;
        arguments[count++] = out;
    }
    char name[32];
    name_function(in, name, sizeof name, stem, lane_of(type_of(in, LLVMGetOperand(call, 0)))->bits);
    return call_library(in, name, result, types, arguments, count, 0);
}

static size_t lane_count(const type_info *info) {
    return is_vector(info) ? info->count : 1;
}

static cgen_value from_lanes(importer *in, type_info *info, const cgen_value *lanes) {
    return is_vector(info) ? cgen_aggregate(in->builder, value_type(in, info), lanes, info->count)
                           : lanes[0];
}

static cgen_value call_on_lanes(importer *in, LLVMValueRef call, const char *stem,
                                type_info *info) {
    cgen_value *lanes = scratch_values(in, lane_count(info));
    cgen_type result = library_type(in, lane_of(info));
    for (size_t i = 0; i < lane_count(info); i++) {
        lanes[i] = from_library(in, lane_of(info),
                                call_on_lane(in, call, stem, i, result, (cgen_value){0}));
    }
    return from_lanes(in, info, lanes);
}

static cgen_value library_call(importer *in, LLVMValueRef call, const intrinsic *row) {
    return call_on_lanes(in, call, row->name, type_of(in, call));
}

/* Returns a `long long` where a `long` would not hold the result. */
static cgen_value round_to_integer(importer *in, LLVMValueRef call, const intrinsic *row) {
    type_info *info = type_of(in, call);
    if (lane_of(info)->bits != 32 && lane_of(info)->bits != 64) {
        refuse_value(in, "the result type of", call);
    }
    char stem[16];
    snprintf(stem, sizeof stem, "%s%s", lane_of(info)->bits > in->pointer_bits ? "ll" : "l",
             row->name + strspn(row->name, "l"));
    return call_on_lanes(in, call, stem, info);
}

static cgen_value sine_and_cosine(importer *in, LLVMValueRef call, const intrinsic *row) {
    (void)row;
    type_info *info = type_of(in, LLVMGetOperand(call, 0));
    cgen_value sine = call_on_lanes(in, call, "sin", info);
    return pair_result(in, call, sine, call_on_lanes(in, call, "cos", info));
}

/* frexp and modf, whose second result comes through a pointer. */
static cgen_value library_pair(importer *in, LLVMValueRef call, const intrinsic *row) {
    type_info *first = type_of(in, call)->fields[0].type;
    type_info *second = type_of(in, call)->fields[1].type;
    if (lane_of(second)->kind == LLVMIntegerTypeKind && lane_of(second)->bits != 32) {
        refuse_value(in, "the result type of", call);
    }
    cgen_type first_type = library_type(in, lane_of(first));
    cgen_type second_type = library_type(in, lane_of(second));
    cgen_value out = cgen_slot(in->builder, second_type, 0);
    size_t count = lane_count(first);
    cgen_value *lanes = scratch_values(in, 2 * count);
    for (size_t i = 0; i < count; i++) {
        lanes[i] =
            from_library(in, lane_of(first), call_on_lane(in, call, row->name, i, first_type, out));
        lanes[count + i] =
            from_library(in, lane_of(second), cgen_load(in->builder, second_type, out, 0));
    }
    cgen_value whole_first = from_lanes(in, first, lanes);
    return pair_result(in, call, whole_first, from_lanes(in, second, lanes + count));
}

const intrinsic float_intrinsics[] = {
    {"fabs", unary_intrinsic, .op = CGEN_OP_FABS},
    {"sqrt", unary_intrinsic, .op = CGEN_OP_SQRT},
    {"floor", unary_intrinsic, .op = CGEN_OP_FLOOR},
    {"ceil", unary_intrinsic, .op = CGEN_OP_CEIL},
    {"trunc", unary_intrinsic, .op = CGEN_OP_FTRUNC},
    {"round", unary_intrinsic, .op = CGEN_OP_ROUND},
    {"roundeven", unary_intrinsic, .op = CGEN_OP_ROUND_EVEN},
    {"copysign", binary_intrinsic, .op = CGEN_OP_COPYSIGN},
    {"minnum", binary_intrinsic, .op = CGEN_OP_FMIN},
    {"maxnum", binary_intrinsic, .op = CGEN_OP_FMAX},
    {"minimumnum", binary_intrinsic, .op = CGEN_OP_FMIN},
    {"maximumnum", binary_intrinsic, .op = CGEN_OP_FMAX},
    {"minimum", binary_intrinsic, .op = CGEN_OP_FMINIMUM},
    {"maximum", binary_intrinsic, .op = CGEN_OP_FMAXIMUM},
    {"fmuladd", multiply_add, .op = CGEN_OP_FMUL},
    {"canonicalize", canonicalize, .op = CGEN_OP_FMUL},
    {"fptosi.sat", saturating_conversion, .op = CGEN_OP_FLOAT_TO_INT},
    {"fptoui.sat", saturating_conversion, .op = CGEN_OP_FLOAT_TO_UINT},
    {.name = "fma", fused_multiply_add},
    {.name = "get.rounding", rounding_mode},
    {.name = "is.fpclass", is_float_class},
    {.name = "sin", library_call},
    {.name = "cos", library_call},
    {.name = "tan", library_call},
    {.name = "asin", library_call},
    {.name = "acos", library_call},
    {.name = "atan", library_call},
    {.name = "atan2", library_call},
    {.name = "sinh", library_call},
    {.name = "cosh", library_call},
    {.name = "tanh", library_call},
    {.name = "exp", library_call},
    {.name = "exp2", library_call},
    {.name = "exp10", library_call},
    {.name = "log", library_call},
    {.name = "log2", library_call},
    {.name = "log10", library_call},
    {.name = "pow", library_call},
    {.name = "powi", library_call},
    {.name = "ldexp", library_call},
    {.name = "rint", library_call},
    {.name = "nearbyint", library_call},
    {.name = "lrint", round_to_integer},
    {.name = "llrint", round_to_integer},
    {.name = "lround", round_to_integer},
    {.name = "llround", round_to_integer},
    {.name = "sincos", sine_and_cosine},
    {.name = "frexp", library_pair},
    {.name = "modf", library_pair},
    {0},
};
