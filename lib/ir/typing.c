/* The typing rules: first those that operations.def names, then each special operation's. */
#include "ir/typing.h"
#include "ir/system.h"

#include <cgen/arithmetic.h>

#define REQUIRE(condition, fault) ((condition) ? NULL : (fault))
#define ORDERING_BIT(ordering) (1U << (ordering))

static ir_type_id type_of(const ir_typing_scope *scope, ir_ref value) {
    return scope->instructions[value].type;
}

static const ir_type *layout_of(const ir_typing_scope *scope, ir_ref value) {
    return ir_type_of(scope->context, type_of(scope, value));
}

static ir_span list_of(const ir_typing_scope *scope, const ir_instruction *instruction) {
    return (ir_span){&scope->lists[instruction->b + 1], scope->lists[instruction->b]};
}

static bool all_are(const ir_typing_scope *scope, ir_span values, ir_type_id type) {
    for (uint32_t i = 0; i < values.count; i++) {
        if (type_of(scope, values.items[i]) != type) {
            return false;
        }
    }
    return true;
}

/* 0 for anything but a vector. */
static uint64_t lane_count(const cgen_context *context, ir_type_id type) {
    const ir_type *layout = ir_type_of(context, type);
    return layout->kind == CGEN_KIND_VECTOR ? layout->count : 0;
}

static bool is_condition_for(const cgen_context *context, ir_type_id condition, ir_type_id type) {
    return ir_lane_of(context, condition)->value_type == IR_U1 &&
           lane_count(context, condition) == lane_count(context, type);
}

ir_type_id ir_type_shaped_like(cgen_context *context, ir_type_id lane, ir_type_id shape) {
    uint64_t count = lane_count(context, shape);
    return count ? ir_vector_type(context, lane, (uint32_t)count) : lane;
}

bool ir_ordering_is_legal(ir_opcode opcode, uint32_t ordering) {
    uint32_t legal = ORDERING_BIT(CGEN_SEQ_CST);
    legal |= opcode != IR_FENCE ? ORDERING_BIT(CGEN_RELAXED) : 0;
    legal |= opcode != IR_ATOMIC_STORE ? ORDERING_BIT(CGEN_ACQUIRE) : 0;
    legal |= opcode != IR_ATOMIC_LOAD ? ORDERING_BIT(CGEN_RELEASE) : 0;
    legal |= opcode == IR_ATOMIC_LOAD || opcode == IR_ATOMIC_STORE ? ORDERING_BIT(CGEN_UNORDERED)
                                                                   : ORDERING_BIT(CGEN_ACQ_REL);
    return ordering <= CGEN_SEQ_CST && (legal >> ordering & 1);
}

static bool operands_match(const ir_typing_scope *scope, const ir_instruction *instruction) {
    const ir_operation *operation = &ir_operations[instruction->opcode];
    ir_type_id type = type_of(scope, instruction->a);
    return (operation->b != IR_FIELD_VALUE || type_of(scope, instruction->b) == type) &&
           (operation->c != IR_FIELD_VALUE || type_of(scope, instruction->c) == type);
}

static const char *arithmetic_fault(const ir_typing_scope *scope, const ir_instruction *instruction,
                                    ir_rule rule) {
    ir_type_id type = type_of(scope, instruction->a);
    const ir_type *lane = ir_lane_of(scope->context, type);
    if (!operands_match(scope, instruction)) {
        return "the operands must have one type";
    }
    if (rule == IR_RULE_FLOAT || rule == IR_RULE_FLOAT_COMPARE) {
        if (lane->kind != CGEN_KIND_FLOAT) {
            return "the operation is for floats";
        }
    } else if (rule == IR_RULE_COMPARE) {
        if (!ir_is_integer_kind(lane) && lane->kind != CGEN_KIND_POINTER) {
            return "the predicate is for integers and pointers";
        }
    } else if (!ir_is_integer_kind(lane)) {
        return "the operation is for integers";
    }
    if (instruction->opcode == IR_BYTE_SWAP && lane->bits % 8 != 0) {
        return "the width must be a multiple of 8";
    }
    if (rule == IR_RULE_INTEGER || rule == IR_RULE_FLOAT) {
        return REQUIRE(instruction->type == type, "the result must have the operands' type");
    }
    if (rule != IR_RULE_OVERFLOW && (instruction->c > CGEN_FUNORDERED ||
                                     (instruction->c >= CGEN_FEQ) != (rule != IR_RULE_COMPARE))) {
        return "the predicate does not suit the operation";
    }
    return REQUIRE(is_condition_for(scope->context, instruction->type, type),
                   "the result must be a u1 for each lane");
}

static const char *select_fault(const ir_typing_scope *scope, const ir_instruction *select) {
    ir_type_id condition = type_of(scope, select->a);
    if (type_of(scope, select->b) != select->type || type_of(scope, select->c) != select->type) {
        return "the two choices must have one type";
    }
    if (select->type == IR_VOID) {
        return "the choices must not be void";
    }
    return REQUIRE(condition == IR_U1 || is_condition_for(scope->context, condition, select->type),
                   "the condition must be a u1, or a vector with a u1 for each lane");
}

typedef struct conversion_rule {
    uint8_t from, to; /* cgen_kind */
    char fault[62];
} conversion_rule;

static const conversion_rule conversion_rules[] = {
    [IR_RULE_NARROW] = {CGEN_KIND_UINT, CGEN_KIND_UINT, "it takes an integer to a narrower one"},
    [IR_RULE_WIDEN] = {CGEN_KIND_UINT, CGEN_KIND_UINT, "it takes an integer to a wider one"},
    [IR_RULE_FLOAT_TO_FLOAT] = {CGEN_KIND_FLOAT, CGEN_KIND_FLOAT, "it takes a float to another"},
    [IR_RULE_INTEGER_TO_FLOAT] = {CGEN_KIND_UINT, CGEN_KIND_FLOAT,
                                  "it takes an integer to a float"},
    [IR_RULE_FLOAT_TO_INTEGER] = {CGEN_KIND_FLOAT, CGEN_KIND_UINT,
                                  "it takes a float to an integer"},
    [IR_RULE_POINTER_TO_INTEGER] = {CGEN_KIND_POINTER, CGEN_KIND_UINT,
                                    "it takes a pointer to an integer"},
    [IR_RULE_INTEGER_TO_POINTER] = {CGEN_KIND_UINT, CGEN_KIND_POINTER,
                                    "it takes an integer to a pointer"}};

static bool widths_suit(ir_rule rule, uint64_t from, uint64_t to) {
    switch (rule) {
    case IR_RULE_NARROW:
        return to < from;
    case IR_RULE_WIDEN:
        return to > from;
    case IR_RULE_FLOAT_TO_FLOAT:
        return to != from;
    case IR_RULE_POINTER_TO_INTEGER:
    case IR_RULE_INTEGER_TO_POINTER:
        return to == from;
    default:
        return true;
    }
}

static const char *conversion_fault(const ir_typing_scope *scope, const ir_instruction *instruction,
                                    ir_rule rule) {
    const cgen_context *context = scope->context;
    ir_type_id source = type_of(scope, instruction->a);
    const ir_type *from = ir_lane_of(context, source), *to = ir_lane_of(context, instruction->type);
    const conversion_rule *row = &conversion_rules[rule];
    if (from->kind != row->from || to->kind != row->to ||
        !widths_suit(rule, from->bits, to->bits)) {
        return row->fault;
    }
    return REQUIRE(lane_count(context, source) == lane_count(context, instruction->type),
                   "both types must have the same lanes");
}

static const char *bitcast_fault(const ir_typing_scope *scope, const ir_instruction *cast) {
    const ir_type *from = layout_of(scope, cast->a), *to = ir_type_of(scope->context, cast->type);
    if (!from->is_castable || !to->is_castable) {
        return "pointers and unpacked structs and unions have no logical bits to cast";
    }
    return REQUIRE(from->bits == to->bits, "the bit counts must be equal");
}

static const char *constant_fault(const ir_typing_scope *scope, const ir_instruction *constant) {
    const ir_type *type = ir_type_of(scope->context, constant->type);
    if (constant->opcode == IR_ZERO || constant->opcode == IR_IMAGE) {
        return REQUIRE(ir_is_value_kind(type) && !ir_is_bits_kind(type),
                       "the type must be an array, a vector, a struct or a union");
    }
    bool is_wide = constant->opcode == IR_WIDE_CONST;
    if (!ir_is_bits_kind(type) || is_wide != (type->bits > 64)) {
        return "the type must be a scalar or packed, of a width that suits the operation";
    }
    uint64_t top =
        is_wide ? scope->words[constant->a + (type->bits - 1) / 64] : ir_constant_bits(constant);
    return REQUIRE((type->bits && type->bits % 64 == 0) || top >> type->bits % 64 == 0,
                   "spare bits must be zero");
}

static bool member_has_type(const ir_typing_scope *scope, ir_type_id whole, uint32_t index,
                            ir_type_id type) {
    ir_type_id member = ir_type_member(scope->context, whole, index).type;
    return ir_type_of(scope->context, member)->value_type == type;
}

static const char *member_fault(const ir_typing_scope *scope, ir_type_id whole, uint32_t index,
                                ir_type_id type) {
    const ir_type *layout = ir_type_of(scope->context, whole);
    if (layout->type_class != IR_CLASS_VECTOR && layout->type_class != IR_CLASS_AGGREGATE) {
        return "the operand must have members";
    }
    if (index >= layout->count) {
        return "the index must be below the number of members";
    }
    return REQUIRE(member_has_type(scope, whole, index, type), "the member has another type");
}

static const char *aggregate_fault(const ir_typing_scope *scope, const ir_instruction *aggregate) {
    const ir_type *type = ir_type_of(scope->context, aggregate->type);
    ir_span members = list_of(scope, aggregate);
    if (type->kind != CGEN_KIND_ARRAY && type->kind != CGEN_KIND_VECTOR &&
        type->kind != CGEN_KIND_STRUCT && type->kind != CGEN_KIND_PACKED_STRUCT) {
        return "the type must be an array, a vector, a struct or a packed struct";
    }
    if (members.count != type->count) {
        return "there must be one value for each member";
    }
    for (uint32_t i = 0; i < members.count; i++) {
        if (!member_has_type(scope, aggregate->type, i, type_of(scope, members.items[i]))) {
            return "each value must have its member's type";
        }
    }
    return NULL;
}

static const char *lane_fault(const ir_typing_scope *scope, ir_type_id vector, ir_type_id lane) {
    if (!lane_count(scope->context, vector)) {
        return "the operation is for vectors";
    }
    return REQUIRE(ir_lane_of(scope->context, vector)->value_type == lane,
                   "the lanes have another type");
}

static const char *shuffle_fault(const ir_typing_scope *scope, const ir_instruction *shuffle) {
    ir_type_id source = type_of(scope, shuffle->a);
    uint64_t source_lanes = lane_count(scope->context, source);
    if (!source_lanes || !operands_match(scope, shuffle)) {
        return "the operands must be vectors of one type";
    }
    for (uint64_t i = 0; i < lane_count(scope->context, shuffle->type); i++) {
        if (scope->words[shuffle->c + i] >= 2 * source_lanes) {
            return "each index must name a lane of an operand";
        }
    }
    return lane_fault(scope, shuffle->type, ir_lane_of(scope->context, source)->value_type);
}

static const char *reduce_fault(const ir_typing_scope *scope, const ir_instruction *reduce) {
    static const uint8_t combiners[] = {IR_ADD,  IR_MUL,  IR_AND,  IR_OR,       IR_XOR,
                                        IR_MIN,  IR_MAX,  IR_UMIN, IR_UMAX,     IR_FADD,
                                        IR_FMUL, IR_FMIN, IR_FMAX, IR_FMINIMUM, IR_FMAXIMUM};
    uint32_t kind = ir_type_of(scope->context, reduce->type)->kind;
    for (size_t i = 0; i < COUNT_OF(combiners); i++) {
        bool is_float = ir_operations[combiners[i]].rule == IR_RULE_FLOAT;
        if (combiners[i] == reduce->c && kind == (is_float ? CGEN_KIND_FLOAT : CGEN_KIND_UINT)) {
            return lane_fault(scope, type_of(scope, reduce->a), reduce->type);
        }
    }
    return "the operation cannot combine such lanes";
}

static const char *indexed_lane_fault(const ir_typing_scope *scope, const ir_instruction *access,
                                      ir_type_id lane) {
    if (layout_of(scope, access->b)->kind != CGEN_KIND_UINT) {
        return "the index must be an integer";
    }
    return lane_fault(scope, type_of(scope, access->a), lane);
}

static const char *rmw_fault(cgen_rmw operation, uint32_t kind) {
    if (operation > CGEN_RMW_FMINIMUM_NUMBER) {
        return "the operation is unknown";
    }
    if (operation >= CGEN_RMW_FADD) {
        return REQUIRE(kind == CGEN_KIND_FLOAT, "the operation is for floats");
    }
    return REQUIRE(operation == CGEN_RMW_XCHG || kind == CGEN_KIND_UINT,
                   "the operation is for integers");
}

static const char *atomic_fault(const ir_typing_scope *scope, const ir_instruction *atomic) {
    ir_type_id type = atomic->opcode == IR_ATOMIC_STORE ? type_of(scope, atomic->b) : atomic->type;
    const ir_type *layout = ir_type_of(scope->context, type);
    if (!ir_is_atomic_type(layout)) {
        return "the type must be an integer, a pointer, a packed type, or a float other than f80";
    }
    if (ir_access_alignment(atomic->c) < layout->size) {
        return "the alignment must be at least the size";
    }
    if (atomic->opcode == IR_CMPXCHG) {
        ir_span values = list_of(scope, atomic);
        return REQUIRE(values.count == 2 && all_are(scope, values, type),
                       "the expected and desired values must have the accessed type");
    }
    if (atomic->opcode != IR_ATOMIC_RMW) {
        return NULL;
    }
    return type_of(scope, atomic->b) != type ? "the operand must have the accessed type"
                                             : rmw_fault(ir_access_rmw(atomic->c), layout->kind);
}

static const char *block_memory_fault(const ir_typing_scope *scope, const ir_instruction *access) {
    ir_span values = list_of(scope, access);
    if (values.count != 2 || type_of(scope, values.items[1]) != ir_word_type(scope->context)) {
        return "the size must be a pointer-wide integer";
    }
    ir_type_id source = type_of(scope, values.items[0]);
    return access->opcode == IR_MEMSET
               ? REQUIRE(source == IR_U8, "the byte must be 8 bits wide")
               : REQUIRE(source == IR_POINTER, "the source must be a pointer");
}

static bool match_parts(const ir_typing_scope *scope, ir_span values, const ir_part *parts,
                        uint32_t count) {
    for (uint32_t i = 0; i < values.count && i < count; i++) {
        if (type_of(scope, values.items[i]) != parts[i].type) {
            return false;
        }
    }
    return values.count == count;
}

static const char *call_fault(const ir_typing_scope *scope, const ir_instruction *call) {
    cgen_context *context = scope->context;
    ir_type_id id = ir_call_signature(call);
    if (id >= context->types.count || ir_type_of(context, id)->kind != CGEN_KIND_SIGNATURE) {
        return "a call needs a signature";
    }
    ir_span arguments = list_of(scope, call);
    if (ir_call_flags(call) & IR_CALL_PARTS) {
        const ir_abi *abi = ir_signature_abi(context, id);
        return REQUIRE(abi && call->type == IR_VOID &&
                           match_parts(scope, arguments, abi->params, abi->param_count),
                       "the call must be void, and its arguments the parts of the ABI");
    }
    const ir_type *signature = ir_type_of(context, id);
    bool is_match = arguments.count == signature->count &&
                    call->type == ir_type_of(context, signature->element)->value_type;
    for (uint32_t i = 0; is_match && i < arguments.count; i++) {
        is_match = type_of(scope, arguments.items[i]) == ir_param_type(context, signature, i);
    }
    return REQUIRE(is_match, "the arguments and the result must match the signature");
}

static const char *result_fault(const ir_typing_scope *scope, const ir_instruction *result) {
    const ir_instruction *source = &scope->instructions[result->a];
    bool is_match = false;
    if (ir_has_effect(source->opcode, IR_MANY_RESULTS)) {
        is_match = result->b < list_of(scope, source).count / 2 &&
                   result->type == ir_word_type(scope->context);
    } else if (source->opcode == IR_CALL && (ir_call_flags(source) & IR_CALL_PARTS)) {
        const ir_abi *abi = ir_signature_abi(scope->context, ir_call_signature(source));
        is_match =
            abi && result->b < abi->result_count && result->type == abi->results[result->b].type;
    }
    return REQUIRE(is_match, "the operand has no such result");
}

static const char *param_fault(const ir_typing_scope *scope, const ir_instruction *param) {
    const ir_type *signature = ir_type_of(scope->context, scope->signature);
    bool is_match;
    if (scope->flags & IR_FUNCTION_PARTS) {
        const ir_abi *abi = ir_signature_abi(scope->context, scope->signature);
        is_match = abi && param->a < abi->param_count && param->type == abi->params[param->a].type;
    } else {
        is_match = param->a < signature->count &&
                   param->type == ir_param_type(scope->context, signature, param->a);
    }
    return REQUIRE(is_match, "the function has no such parameter");
}

static const char *return_fault(const ir_typing_scope *scope, const ir_instruction *instruction) {
    cgen_context *context = scope->context;
    ir_span values = list_of(scope, instruction);
    if (scope->flags & IR_FUNCTION_PARTS) {
        const ir_abi *abi = ir_signature_abi(context, scope->signature);
        return REQUIRE(abi && match_parts(scope, values, abi->results, abi->result_count),
                       "the values must be the parts of the ABI's result");
    }
    ir_type_id result =
        ir_type_of(context, ir_type_of(context, scope->signature)->element)->value_type;
    return REQUIRE(values.count == (result != IR_VOID) && all_are(scope, values, result),
                   "the value must have the function's result type");
}

static const char *switch_fault(const ir_typing_scope *scope, const ir_instruction *instruction) {
    ir_span cases = list_of(scope, instruction);
    if (layout_of(scope, instruction->a)->kind != CGEN_KIND_UINT) {
        return "the value must be an integer";
    }
    for (uint32_t i = 0; i < cases.count; i++) {
        if (!ir_has_effect(scope->instructions[cases.items[i]].opcode, IR_CONSTANT)) {
            return "each case must be a constant";
        }
    }
    return REQUIRE(all_are(scope, cases, type_of(scope, instruction->a)),
                   "each case must have the value's width");
}

static const char *words_fault(const ir_typing_scope *scope, const ir_instruction *instruction) {
    ir_span words = list_of(scope, instruction);
    bool has_count = instruction->opcode == IR_CMPXCHG_WORDS ? words.count == 4
                                                             : words.count && words.count % 2 == 0;
    return REQUIRE(has_count && all_are(scope, words, ir_word_type(scope->context)),
                   "the list must hold two equally long runs of machine words");
}

static const char *variable_fault(const ir_typing_scope *scope, ir_ref variable, ir_type_id type) {
    return REQUIRE(scope->instructions[variable].opcode == IR_VARIABLE &&
                       type_of(scope, variable) == type,
                   "the value must have the variable's type");
}

/* What many special operations demand of their first operand and their result. */
enum demand {
    TAKES_POINTER = 1 << 0,
    TAKES_CONDITION = 1 << 1,
    GIVES_POINTER = 1 << 2,
    GIVES_NOTHING = 1 << 3,
    GIVES_VALUE = 1 << 4,
    IS_ORDERED = 1 << 5
};

static const uint8_t demands[IR_OPCODE_COUNT] = {
    [IR_NONE] = GIVES_NOTHING,
    [IR_SYMBOL] = GIVES_POINTER,
    [IR_SLOT] = GIVES_POINTER,
    [IR_VARIABLE] = GIVES_VALUE,
    [IR_PHI] = GIVES_VALUE,
    [IR_SET] = GIVES_NOTHING,
    [IR_ADD_WORDS] = GIVES_NOTHING,
    [IR_SUB_WORDS] = GIVES_NOTHING,
    [IR_COMPARE_WORDS] = GIVES_VALUE,
    [IR_SIMD] = GIVES_VALUE,
    [IR_PTR_OFFSET] = TAKES_POINTER | GIVES_POINTER,
    [IR_PTR_INDEX] = TAKES_POINTER | GIVES_POINTER,
    [IR_THREAD_LOCAL] = GIVES_POINTER,
    [IR_ALLOCA] = GIVES_POINTER,
    [IR_STACK_SAVE] = GIVES_POINTER,
    [IR_STACK_RESTORE] = TAKES_POINTER | GIVES_NOTHING,
    [IR_FRAME_ADDRESS] = GIVES_POINTER,
    [IR_RETURN_ADDRESS] = GIVES_POINTER,
    [IR_LOAD] = TAKES_POINTER | GIVES_VALUE,
    [IR_STORE] = TAKES_POINTER | GIVES_NOTHING,
    [IR_MEMCPY] = TAKES_POINTER | GIVES_NOTHING,
    [IR_MEMMOVE] = TAKES_POINTER | GIVES_NOTHING,
    [IR_MEMSET] = TAKES_POINTER | GIVES_NOTHING,
    [IR_ATOMIC_LOAD] = TAKES_POINTER | IS_ORDERED,
    [IR_ATOMIC_STORE] = TAKES_POINTER | GIVES_NOTHING | IS_ORDERED,
    [IR_ATOMIC_RMW] = TAKES_POINTER | IS_ORDERED,
    [IR_CMPXCHG] = TAKES_POINTER | IS_ORDERED,
    [IR_CMPXCHG_WORDS] = TAKES_POINTER | GIVES_NOTHING | IS_ORDERED,
    [IR_FENCE] = GIVES_NOTHING | IS_ORDERED,
    [IR_WRITE_REGISTER] = GIVES_NOTHING,
    [IR_WAIT] = GIVES_NOTHING,
    [IR_CALL] = TAKES_POINTER,
    [IR_VA_START] = TAKES_POINTER | GIVES_NOTHING,
    [IR_VA_ARG] = TAKES_POINTER | GIVES_VALUE,
    [IR_TRAP_IF] = TAKES_CONDITION | GIVES_NOTHING,
    [IR_JUMP] = GIVES_NOTHING,
    [IR_BRANCH] = TAKES_CONDITION | GIVES_NOTHING,
    [IR_SWITCH] = GIVES_NOTHING,
    [IR_GOTO] = TAKES_POINTER | GIVES_NOTHING,
    [IR_RETURN] = GIVES_NOTHING,
    [IR_UNREACHABLE] = GIVES_NOTHING,
    [IR_TRAP] = GIVES_NOTHING};

static const char *demand_fault(const ir_typing_scope *scope, const ir_instruction *instruction) {
    uint32_t demand = demands[instruction->opcode];
    if ((demand & TAKES_POINTER) && type_of(scope, instruction->a) != IR_POINTER) {
        return "the address must be a pointer";
    }
    if ((demand & TAKES_CONDITION) && type_of(scope, instruction->a) != IR_U1) {
        return "the condition must be a u1";
    }
    if ((demand & GIVES_POINTER) && instruction->type != IR_POINTER) {
        return "the result must be a pointer";
    }
    if ((demand & GIVES_NOTHING) && instruction->type != IR_VOID) {
        return "the result must be void";
    }
    if ((demand & GIVES_VALUE) &&
        !ir_is_value_kind(ir_type_of(scope->context, instruction->type))) {
        return "the type must not be void or a signature";
    }
    return REQUIRE(
        !(demand & IS_ORDERED) ||
            ir_ordering_is_legal(instruction->opcode, ir_access_ordering(instruction->c)),
        "the ordering is not allowed here");
}

static const char *member_operation_fault(const ir_typing_scope *scope, const ir_instruction *it) {
    ir_type_id whole = it->opcode == IR_SPLAT ? it->type : type_of(scope, it->a);
    if ((it->opcode == IR_INSERT || it->opcode == IR_INSERT_LANE) && it->type != whole) {
        return "the result must have the operand's type";
    }
    switch (it->opcode) {
    case IR_EXTRACT:
        return member_fault(scope, whole, it->b, it->type);
    case IR_INSERT:
        return member_fault(scope, whole, it->c, type_of(scope, it->b));
    case IR_EXTRACT_LANE:
        return indexed_lane_fault(scope, it, it->type);
    case IR_INSERT_LANE:
        return indexed_lane_fault(scope, it, type_of(scope, it->c));
    default:
        return lane_fault(scope, whole, type_of(scope, it->a));
    }
}

static const char *memory_fault(const ir_typing_scope *scope, const ir_instruction *it) {
    const cgen_context *context = scope->context;
    switch (it->opcode) {
    case IR_SLOT:
        return REQUIRE(is_power_of_two(it->b), "the alignment must be a power of two");
    case IR_PTR_INDEX:
        return REQUIRE(type_of(scope, it->b) == ir_word_type(context) && it->c - 1 < INT32_MAX,
                       "the index must be a pointer-wide integer");
    case IR_ALLOCA:
        return REQUIRE(type_of(scope, it->a) == ir_word_type(context) && is_power_of_two(it->b),
                       "the size must be a pointer-wide integer");
    case IR_STORE:
        return REQUIRE(type_of(scope, it->b) != IR_VOID, "the value must not be void");
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        return block_memory_fault(scope, it);
    case IR_ATOMIC_LOAD:
    case IR_ATOMIC_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        return atomic_fault(scope, it);
    case IR_VA_START:
        return REQUIRE(ir_type_of(context, scope->signature)->flags & CGEN_VARIADIC,
                       "the function must be variadic");
    case IR_VA_ARG:
        return REQUIRE(it->c < context->types.count &&
                           ir_type_of(context, it->c)->value_type == it->type,
                       "the result must have the declared type");
    default:
        return NULL;
    }
}

static const char *system_fault(const ir_typing_scope *scope, const ir_instruction *it) {
    ir_type_id type = it->opcode == IR_WRITE_REGISTER ? type_of(scope, it->a) : it->type;
    return it->opcode == IR_WAIT || type == ir_word_type(scope->context)
               ? ir_system_fault(scope->context, it)
               : "a special register is a pointer-wide integer";
}

static const char *special_fault(const ir_typing_scope *scope, const ir_instruction *it) {
    switch (it->opcode) {
    case IR_CONST:
    case IR_WIDE_CONST:
    case IR_ZERO:
    case IR_IMAGE:
        return constant_fault(scope, it);
    case IR_PARAM:
        return param_fault(scope, it);
    case IR_PHI:
        return REQUIRE(all_are(scope, list_of(scope, it), it->type),
                       "each input must have the phi's type");
    case IR_GET:
        return variable_fault(scope, it->a, it->type);
    case IR_SET:
        return variable_fault(scope, it->a, type_of(scope, it->b));
    case IR_RESULT:
        return result_fault(scope, it);
    case IR_ADD_WORDS:
    case IR_SUB_WORDS:
    case IR_COMPARE_WORDS:
    case IR_CMPXCHG_WORDS:
        return words_fault(scope, it);
    case IR_AGGREGATE:
        return aggregate_fault(scope, it);
    case IR_EXTRACT:
    case IR_INSERT:
    case IR_EXTRACT_LANE:
    case IR_INSERT_LANE:
    case IR_SPLAT:
        return member_operation_fault(scope, it);
    case IR_SHUFFLE:
        return shuffle_fault(scope, it);
    case IR_REDUCE:
        return reduce_fault(scope, it);
    case IR_READ_REGISTER:
    case IR_WRITE_REGISTER:
    case IR_WAIT:
        return system_fault(scope, it);
    case IR_CALL:
        return call_fault(scope, it);
    case IR_SWITCH:
        return switch_fault(scope, it);
    case IR_RETURN:
        return return_fault(scope, it);
    default:
        return memory_fault(scope, it);
    }
}

const char *ir_typing_fault(const ir_typing_scope *scope, const ir_instruction *instruction) {
    if (ir_type_of(scope->context, instruction->type)->value_type != instruction->type) {
        return "a value's type has no sign";
    }
    ir_rule rule = ir_operations[instruction->opcode].rule;
    switch (rule) {
    case IR_RULE_SPECIAL: {
        const char *fault = demand_fault(scope, instruction);
        return fault ? fault : special_fault(scope, instruction);
    }
    case IR_RULE_INTEGER:
    case IR_RULE_FLOAT:
    case IR_RULE_OVERFLOW:
    case IR_RULE_COMPARE:
    case IR_RULE_FLOAT_COMPARE:
        return arithmetic_fault(scope, instruction, rule);
    case IR_RULE_SELECT:
        return select_fault(scope, instruction);
    case IR_RULE_BITCAST:
        return bitcast_fault(scope, instruction);
    default:
        return conversion_fault(scope, instruction, rule);
    }
}
