/* The builtins: calls that begin with `@`. A table says what each takes, so that one function
 * checks them all. cgen refuses an atomic whose type or ordering does not suit it or the target. */
#include "generate.h"

#include <strings.h>

typedef enum BuiltinKind {
    BUILTIN_PRINT,
    BUILTIN_ASSERT,
    BUILTIN_AS,
    BUILTIN_CAST,
    BUILTIN_INT_CAST,
    BUILTIN_BIT_CAST,
    BUILTIN_SIZE_OF,
    BUILTIN_ALIGN_OF,
    BUILTIN_BIT_SIZE_OF,
    BUILTIN_REDUCE,
    BUILTIN_SELECT,
    BUILTIN_ATOMIC_LOAD,
    BUILTIN_ATOMIC_STORE,
    BUILTIN_ATOMIC_RMW,
    BUILTIN_CMPXCHG,
    BUILTIN_FENCE,
    BUILTIN_READ_REGISTER,
    BUILTIN_WRITE_REGISTER,
    BUILTIN_WAIT
} BuiltinKind;

/* Most builtins work on one type, T, which is also that of their result. It may be written as an
 * extra first argument. Otherwise it comes from an operand, or from what the context expects. */
typedef enum Parameter {
    VECTOR = 1, /* a T, which is a vector */
    SOURCE,     /* a pointer to T */
    TARGET,     /* the same, but not const */
    VALUE,      /* converts to T */
    CASTABLE,   /* can be cast to T */
    INTEGER,    /* is an integer, as T is */
    SAME_BITS,  /* has as many bits as T */
    CONDITION,
    ANYTHING,
    ORDERING, /* from here on, tags such as `.add` */
    UPDATE,
    REDUCTION,
    REGISTER /* a string or a number */
} Parameter;

static const struct Builtin {
    const char *name;
    BuiltinKind kind;
    size_t count;
    Parameter parameters[5];
    const char *type; /* T, if it is fixed */
} builtins[] = {
    {"@print", BUILTIN_PRINT, 0, {0}, "void"},
    {"@assert", BUILTIN_ASSERT, 1, {CONDITION}, "void"},
    {"@as", BUILTIN_AS, 1, {VALUE}, NULL},
    {"@splat", BUILTIN_AS, 1, {VALUE}, NULL},
    {"@cast", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@truncate", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@floatCast", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@floatFromInt", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@intFromFloat", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@ptrCast", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@ptrFromInt", BUILTIN_CAST, 1, {CASTABLE}, NULL},
    {"@intFromPtr", BUILTIN_CAST, 1, {CASTABLE}, "usize"},
    {"@intFromBool", BUILTIN_CAST, 1, {CONDITION}, "u1"},
    {"@intCast", BUILTIN_INT_CAST, 1, {INTEGER}, NULL},
    {"@bitCast", BUILTIN_BIT_CAST, 1, {SAME_BITS}, NULL},
    {"@sizeOf", BUILTIN_SIZE_OF, 0, {0}, NULL},
    {"@alignOf", BUILTIN_ALIGN_OF, 0, {0}, NULL},
    {"@bitSizeOf", BUILTIN_BIT_SIZE_OF, 0, {0}, NULL},
    {"@reduce", BUILTIN_REDUCE, 2, {REDUCTION, VECTOR}, NULL},
    {"@select", BUILTIN_SELECT, 3, {ANYTHING, VECTOR, VALUE}, NULL},
    {"@atomicLoad", BUILTIN_ATOMIC_LOAD, 2, {SOURCE, ORDERING}, NULL},
    {"@atomicStore", BUILTIN_ATOMIC_STORE, 3, {TARGET, VALUE, ORDERING}, NULL},
    {"@atomicRmw", BUILTIN_ATOMIC_RMW, 4, {TARGET, UPDATE, VALUE, ORDERING}, NULL},
    {"@cmpxchg", BUILTIN_CMPXCHG, 5, {TARGET, VALUE, VALUE, ORDERING, ORDERING}, NULL},
    {"@fence", BUILTIN_FENCE, 1, {ORDERING}, "void"},
    {"@readRegister", BUILTIN_READ_REGISTER, 1, {REGISTER}, "usize"},
    {"@writeRegister", BUILTIN_WRITE_REGISTER, 2, {REGISTER, VALUE}, "usize"},
    {"@waitForInterrupt", BUILTIN_WAIT, 0, {0}, "void"},
};

static const struct Tag {
    Parameter parameter;
    const char *name;
    Choice choice;
} tags[] = {
    {ORDERING, "relaxed", {CGEN_RELAXED, CGEN_RELAXED, CGEN_RELAXED}},
    {ORDERING, "monotonic", {CGEN_RELAXED, CGEN_RELAXED, CGEN_RELAXED}},
    {ORDERING, "acquire", {CGEN_ACQUIRE, CGEN_ACQUIRE, CGEN_ACQUIRE}},
    {ORDERING, "release", {CGEN_RELEASE, CGEN_RELEASE, CGEN_RELEASE}},
    {ORDERING, "acq_rel", {CGEN_ACQ_REL, CGEN_ACQ_REL, CGEN_ACQ_REL}},
    {ORDERING, "seq_cst", {CGEN_SEQ_CST, CGEN_SEQ_CST, CGEN_SEQ_CST}},
    {UPDATE, "xchg", {CGEN_RMW_XCHG, CGEN_RMW_XCHG, CGEN_RMW_XCHG}},
    {UPDATE, "add", {CGEN_RMW_ADD, CGEN_RMW_ADD, CGEN_RMW_FADD}},
    {UPDATE, "sub", {CGEN_RMW_SUB, CGEN_RMW_SUB, CGEN_RMW_FSUB}},
    {UPDATE, "and", {CGEN_RMW_AND, CGEN_RMW_AND, NONE}},
    {UPDATE, "or", {CGEN_RMW_OR, CGEN_RMW_OR, NONE}},
    {UPDATE, "xor", {CGEN_RMW_XOR, CGEN_RMW_XOR, NONE}},
    {UPDATE, "nand", {CGEN_RMW_NAND, CGEN_RMW_NAND, NONE}},
    {UPDATE, "min", {CGEN_RMW_MIN, CGEN_RMW_UMIN, CGEN_RMW_FMIN}},
    {UPDATE, "max", {CGEN_RMW_MAX, CGEN_RMW_UMAX, CGEN_RMW_FMAX}},
    {REDUCTION, "add", {CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_FADD}},
    {REDUCTION, "mul", {CGEN_OP_MUL, CGEN_OP_MUL, CGEN_OP_FMUL}},
    {REDUCTION, "and", {CGEN_OP_AND, CGEN_OP_AND, NONE}},
    {REDUCTION, "or", {CGEN_OP_OR, CGEN_OP_OR, NONE}},
    {REDUCTION, "xor", {CGEN_OP_XOR, CGEN_OP_XOR, NONE}},
    {REDUCTION, "min", {CGEN_OP_MIN, CGEN_OP_UMIN, CGEN_OP_FMIN}},
    {REDUCTION, "max", {CGEN_OP_MAX, CGEN_OP_UMAX, CGEN_OP_FMAX}},
};

/* Sets `e->index` to what the tag `e` means for a `type`. */
static void check_tag(Checker *c, Expression *e, Parameter parameter, Type *type) {
    const char *known = "";
    for (const struct Tag *tag = tags; tag < tags + COUNT_OF(tags); tag++) {
        if (tag->parameter != parameter || choose(tag->choice, type) == NONE) {
            continue;
        }
        if (e->kind == EXPRESSION_TAG && !e->left && strcasecmp(tag->name, e->name) == 0) {
            e->index = choose(tag->choice, type);
            return;
        }
        known = format_text(c->compiler, "%s .%s", known, tag->name);
    }
    fail(e->position, "expected one of%s", known);
}

uint32_t small_literal(const Expression *e, const char *alternative) {
    const Literal *number = &e->literal;
    REQUIRE(e->kind == EXPRESSION_INTEGER && !number->is_negative &&
                (number->length == 0 || (number->length == 1 && number->words[0] <= UINT16_MAX)),
            e->position, "expected a literal from 0 to 65535, or %s", alternative);
    return number->length ? (uint32_t)number->words[0] : 0;
}

/* Sets `e->index` to the number of the special register `e`. */
static void check_register(Checker *c, Expression *e) {
    e->index = e->kind == EXPRESSION_STRING
                   ? cgen_register_number(c->compiler->context, e->literal.bytes)
                   : small_literal(e, "a register's name in quotes");
    fail_if_refused(e->position);
}

static bool can_cast(const Type *from, const Type *to) {
    if (from->kind == TYPE_VECTOR && to->kind == TYPE_VECTOR) {
        return from->count == to->count && can_cast(from->element, to->element);
    }
    if (is_address(from) || is_address(to)) {
        return (is_address(from) || from->kind == TYPE_INTEGER) &&
               (is_address(to) || to->kind == TYPE_INTEGER);
    }
    return (is_number(from) || from->kind == TYPE_BOOL) && is_number(to);
}

static void check_same_bits(Checker *c, Expression *e, Type *to) {
    unsigned long long bits = cgen_type_bits(c->compiler->context, ir_type(to));
    Type *literal =
        bits > 0 && bits <= CGEN_MAX_INTEGER_BITS ? integer_type(c->compiler, false, bits) : NULL;
    Type *from = check_expression(c, e, literal);
    unsigned long long given = cgen_type_bits(c->compiler->context, ir_type(from));
    REQUIRE(given == bits, e->position, "%s has %llu bits to cast, but %s has %llu", from->name,
            given, to->name, bits);
}

/* Takes T as it is known so far, and returns it as it is known afterwards. */
static Type *check_argument(Checker *c, Expression *e, Parameter parameter, Type *type) {
    REQUIRE(type || parameter < VALUE || parameter > SAME_BITS, e->position,
            "nothing says what type this should become; write the type before it");
    switch (parameter) {
    case VECTOR:
        type = check_expression(c, e, NULL);
        REQUIRE(type->kind == TYPE_VECTOR, e->position, "expected a vector, found %s", type->name);
        return type;
    case SOURCE:
    case TARGET:
        type = check_expression(c, e, NULL);
        REQUIRE(type->kind == TYPE_POINTER &&
                    (parameter == SOURCE || !(type->qualifiers & IS_CONST)),
                e->position, "expected a pointer to a variable, found %s", type->name);
        return type->element;
    case VALUE:
    case CONDITION:
        check_as(c, e, parameter == VALUE ? type : c->compiler->bool_type);
        return type;
    case CASTABLE:
        check_expression(c, e, NULL);
        REQUIRE(can_cast(e->type, type), e->position, "cannot cast %s to %s", e->type->name,
                type->name);
        return type;
    case INTEGER:
        check_expression(c, e, NULL);
        REQUIRE(e->type->kind == TYPE_INTEGER && type->kind == TYPE_INTEGER, e->position,
                "expected two integer types, found %s and %s", type->name, e->type->name);
        return type;
    case SAME_BITS:
        check_same_bits(c, e, type);
        return type;
    case ANYTHING:
        check_expression(c, e, NULL);
        return type;
    default: /* a tag, which waits until T is known */
        return type;
    }
}

static Parameter parameter_of(const Expression *call, size_t index) {
    const struct Builtin *builtin = &builtins[call->index];
    return builtin->kind == BUILTIN_PRINT ? ANYTHING : builtin->parameters[index];
}

/* Leaves in `e->items` the operands alone. Returns T if it is fixed or written, else NULL. */
static Type *arrange_arguments(Checker *c, Expression *e) {
    const struct Builtin *builtin = &builtins[e->index];
    Expression *first = e->items;
    if (builtin->kind == BUILTIN_PRINT) {
        const Expression *tuple = e->count == 2 ? first->next : NULL;
        if (tuple && tuple->kind == EXPRESSION_AGGREGATE && !tuple->left) {
            first->next = tuple->items;
            e->count = 1 + tuple->count;
        }
    } else if (!builtin->type && e->count == builtin->count + 1) {
        e->items = first->next;
        e->count--;
        return check_value_type(c, first);
    } else {
        size_t count = builtin->count || builtin->type ? builtin->count : 1;
        REQUIRE(e->count == count, e->position, "expected %zu argument%s, found %zu", count,
                count == 1 ? "" : "s", e->count);
    }
    return builtin->type ? find_primitive(builtin->type, e->position) : NULL;
}

/* Returns T. */
static Type *check_arguments(Checker *c, Expression *e, Type *hint) {
    Type *written = arrange_arguments(c, e), *type = written ? written : hint;
    size_t i = 0;
    for (Expression *item = e->items; item; item = item->next) {
        type = check_argument(c, item, parameter_of(e, i++), type);
    }
    REQUIRE(!written || written == type || written == lane_of(type), e->position,
            "expected %s, found %s", written->name, type->name);
    i = 0;
    for (Expression *item = e->items; item; item = item->next, i++) {
        if (parameter_of(e, i) == REGISTER) {
            check_register(c, item);
        } else if (parameter_of(e, i) >= ORDERING) {
            check_tag(c, item, parameter_of(e, i), type);
        }
    }
    return type;
}

Type *check_builtin(Checker *c, Expression *e, Type *hint) {
    while (!equals(builtins[e->index].name, e->name)) {
        REQUIRE(++e->index < COUNT_OF(builtins), e->position,
                "there is no builtin '%s' that takes %zu argument%s", e->name, e->count,
                e->count == 1 ? "" : "s");
    }
    Type *type = check_arguments(c, e, hint);
    cgen_context *context = c->compiler->context;
    switch (builtins[e->index].kind) {
    case BUILTIN_SIZE_OF:
        return replace_with_size(c, e, cgen_type_size(context, ir_type(type)), hint);
    case BUILTIN_ALIGN_OF:
        return replace_with_size(c, e, cgen_type_alignment(context, ir_type(type)), hint);
    case BUILTIN_BIT_SIZE_OF:
        return replace_with_size(c, e, cgen_type_bits(context, ir_type(type)), hint);
    case BUILTIN_REDUCE:
        return type->element;
    case BUILTIN_ATOMIC_STORE:
    case BUILTIN_WRITE_REGISTER:
        return c->compiler->void_type;
    default:
        return type;
    }
}

/* The value fits if it survives the way back, and keeps its sign. */
static cgen_value generate_int_cast(Generator *g, cgen_value value, Type *from, Type *to) {
    cgen_value result = generate_conversion(g, value, from, to);
    note_hazard(g, "the value does not fit the new type");
    cgen_trap_if(g->b,
                 cgen_compare(g->b, CGEN_NE, generate_conversion(g, result, to, from), value));
    if (is_signed(from) != is_signed(to)) {
        cgen_value zero = generate_uint(g, is_signed(from) ? from : to, 0);
        cgen_trap_if(g->b, cgen_compare(g->b, CGEN_SLT, is_signed(from) ? value : result, zero));
    }
    return result;
}

/* Each argument is in `value` or in `tag`. */
static cgen_value generate_atomic(Generator *g, const Expression *e, const cgen_value *value,
                                  const int *tag) {
    const Type *pointer = e->items->type;
    cgen_type type = ir_type(pointer->element);
    uint64_t flags = pointer->qualifiers & IS_VOLATILE ? CGEN_VOLATILE : 0;
    switch (builtins[e->index].kind) {
    case BUILTIN_ATOMIC_LOAD:
        return cgen_atomic_load(g->b, type, value[0], tag[1], flags);
    case BUILTIN_ATOMIC_STORE:
        cgen_atomic_store(g->b, type, value[0], value[1], tag[2], flags);
        return (cgen_value){0};
    case BUILTIN_ATOMIC_RMW:
        return cgen_atomicrmw(g->b, tag[1], type, value[0], value[2], tag[3], flags);
    default:
        return cgen_cmpxchg(g->b, type, value[0], value[1], value[2], tag[3], tag[4], NULL, flags);
    }
}

cgen_value generate_builtin(Generator *g, const Expression *e) {
    cgen_value *value = allocate(g->compiler, e->count, sizeof *value);
    int *tag = allocate(g->compiler, e->count, sizeof *tag);
    size_t i = 0;
    for (const Expression *item = e->items; item; item = item->next, i++) {
        if (parameter_of(e, i) >= ORDERING) {
            tag[i] = (int)item->index;
        } else {
            value[i] = generate_expression(g, item);
        }
    }
    switch (builtins[e->index].kind) {
    case BUILTIN_PRINT:
        generate_print(g, e, value);
        return (cgen_value){0};
    case BUILTIN_ASSERT:
        note_hazard(g, "the assertion is false");
        cgen_trap_if(g->b, cgen_unary(g->b, CGEN_OP_NOT, value[0], 0));
        return (cgen_value){0};
    case BUILTIN_AS:
    case BUILTIN_CAST:
        return generate_conversion(g, value[0], e->items->type, e->type);
    case BUILTIN_INT_CAST:
        return generate_int_cast(g, value[0], e->items->type, e->type);
    case BUILTIN_BIT_CAST:
        return cgen_bitcast(g->b, ir_type(e->type), value[0]);
    case BUILTIN_REDUCE:
        return cgen_reduce(g->b, tag[0], value[1], 0);
    case BUILTIN_SELECT:
        return cgen_select(g->b, value[0], value[1], value[2]);
    case BUILTIN_FENCE:
        cgen_fence(g->b, tag[0], 0);
        return (cgen_value){0};
    case BUILTIN_READ_REGISTER:
        return cgen_read_register(g->b, tag[0]);
    case BUILTIN_WRITE_REGISTER:
        cgen_write_register(g->b, tag[0], value[1]);
        return (cgen_value){0};
    case BUILTIN_WAIT:
        cgen_wait_for_interrupt(g->b);
        return (cgen_value){0};
    default:
        return generate_atomic(g, e, value, tag);
    }
}
