/* The operation table, as data. */
#include "ir/operations.h"

const ir_operation ir_operations[IR_OPCODE_COUNT] = {
#define OPERATION(opcode, name, a, b, c, effects, rule)                                            \
    {IR_FIELD_##a, IR_FIELD_##b, IR_FIELD_##c, IR_RULE_##rule, effects},
#include "ir/operations.def"
#undef OPERATION
};

const char *ir_opcode_name(ir_opcode opcode) {
    /* Arrays rather than pointers, which the dynamic linker would have to relocate. */
    static const char names[IR_OPCODE_COUNT][24] = {
#define OPERATION(opcode, name, a, b, c, effects, rule) name,
#include "ir/operations.def"
#undef OPERATION
    };
    return opcode < IR_OPCODE_COUNT ? names[opcode] : "unknown";
}
