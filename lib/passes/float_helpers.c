/* The names of libgcc's float helpers. legalize/soft_float.c generates the others. */
#include "passes/float_helpers.h"

#include "passes/emit.h"

#include <string.h>

/* A comparison helper gives an integer that stands to zero as its operands stand to each other,
 * and for a NaN one that fails its own test. A row serves a predicate and its opposite. */
static const struct {
    char name[6];
    uint8_t test;
} comparisons[] = {[0] = {"eq", CGEN_EQ},
                   [(CGEN_FLT - CGEN_FEQ) / 2] = {"lt", CGEN_SLT},
                   [(CGEN_FLE - CGEN_FEQ) / 2] = {"le", CGEN_SLE},
                   [(CGEN_FGT - CGEN_FEQ) / 2] = {"gt", CGEN_SGT},
                   [(CGEN_FGE - CGEN_FEQ) / 2] = {"ge", CGEN_SGE},
                   [(CGEN_FORDERED - CGEN_FEQ) / 2] = {"unord", CGEN_EQ}};

/* GCC's name for the machine mode of `type`. */
static const char *mode_of(const ir_builder *builder, ir_type_id type) {
    static const char floats[][3] = {"hf", "sf", "df", "xf", "tf"};
    uint64_t bits = ir_type_of(builder->context, type)->bits;
    if (type >= IR_F16 && type <= IR_F128) {
        return floats[type - IR_F16];
    }
    return bits == 32 ? "si" : bits == 64 ? "di" : "ti";
}

static ir_ref helper_named(ir_builder *builder, const char *stem, const char *first_mode,
                           const char *second_mode, const char *operand_count) {
    char name[sizeof "__floatuntidf2"] = "__";
    stpcpy(stpcpy(stpcpy(stpcpy(name + 2, stem), first_mode), second_mode), operand_count);
    return pass_standard_helper(builder, name);
}

ir_ref pass_standard_float_helper(ir_builder *builder, ir_opcode opcode, ir_type_id result,
                                  ir_type_id operand, cgen_predicate predicate) {
    static const char arithmetic[][4] = {"add", "sub", "mul", "div"};
    static const char conversions[][8] = {"float", "floatun", "fix", "fixuns", "fix", "fixuns"};
    _Static_assert(IR_INT_TO_FLOAT + COUNT_OF(conversions) - 1 == IR_FLOAT_TO_UINT_UNCHECKED,
                   "the names follow the operation table");
    const char *from = mode_of(builder, operand);
    const char *to = mode_of(builder, result);
    if (opcode <= IR_FDIV) {
        return helper_named(builder, arithmetic[opcode - IR_FADD], from, "", "3");
    }
    if (opcode == IR_FCOMPARE) {
        return helper_named(builder, comparisons[(predicate - CGEN_FEQ) / 2].name, from, "", "2");
    }
    if (opcode == IR_FLOAT_CONVERT) {
        return helper_named(builder, result > operand ? "extend" : "trunc", from, to, "2");
    }
    return helper_named(builder, conversions[opcode - IR_INT_TO_FLOAT], from, to, "");
}

ir_ref pass_float_test(ir_builder *builder, cgen_predicate predicate, ir_ref order) {
    uint32_t test = comparisons[(predicate - CGEN_FEQ) / 2].test;
    return pass_compare_with(builder, test ^ (predicate & 1), order, 0);
}
