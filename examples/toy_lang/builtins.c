/* The builtins. Each is a row of the table at the end, with a function to check it and one to
 * generate it. Most come down to one cgen call. */
#include "builtins.h"

#include <string.h>

typedef struct Builtin {
    const char *name;
    size_t argument_count; /* zero for any number */
    Type *(*check)(Checker *c, Expression *e, Type *hint);
    cgen_value (*generate)(Generator *g, const Expression *e);
    Choice choice;
} Builtin;

/* What an argument such as `.add` can be. A list of them ends with a NULL name. */
typedef struct Tag {
    const char *name;
    Choice choice;
} Tag;

static const Tag orderings[] = {
    {"relaxed", {.if_unsigned = CGEN_RELAXED}}, {"acquire", {.if_unsigned = CGEN_ACQUIRE}},
    {"release", {.if_unsigned = CGEN_RELEASE}}, {"acq_rel", {.if_unsigned = CGEN_ACQ_REL}},
    {"seq_cst", {.if_unsigned = CGEN_SEQ_CST}}, {0}};

static const Tag updates[] = {{"xchg", {CGEN_RMW_XCHG, CGEN_RMW_XCHG, CGEN_RMW_XCHG}},
                              {"add", {CGEN_RMW_ADD, CGEN_RMW_ADD, CGEN_RMW_FADD}},
                              {"sub", {CGEN_RMW_SUB, CGEN_RMW_SUB, CGEN_RMW_FSUB}},
                              {"and", {CGEN_RMW_AND, CGEN_RMW_AND, NO_CHOICE}},
                              {"or", {CGEN_RMW_OR, CGEN_RMW_OR, NO_CHOICE}},
                              {"xor", {CGEN_RMW_XOR, CGEN_RMW_XOR, NO_CHOICE}},
                              {"nand", {CGEN_RMW_NAND, CGEN_RMW_NAND, NO_CHOICE}},
                              {"min", {CGEN_RMW_MIN, CGEN_RMW_UMIN, CGEN_RMW_FMIN}},
                              {"max", {CGEN_RMW_MAX, CGEN_RMW_UMAX, CGEN_RMW_FMAX}},
                              {0}};

static const Tag reductions[] = {{"add", {CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_FADD}},
                                 {"mul", {CGEN_OP_MUL, CGEN_OP_MUL, CGEN_OP_FMUL}},
                                 {"and", {CGEN_OP_AND, CGEN_OP_AND, NO_CHOICE}},
                                 {"or", {CGEN_OP_OR, CGEN_OP_OR, NO_CHOICE}},
                                 {"xor", {CGEN_OP_XOR, CGEN_OP_XOR, NO_CHOICE}},
                                 {"min", {CGEN_OP_MIN, CGEN_OP_UMIN, CGEN_OP_FMIN}},
                                 {"max", {CGEN_OP_MAX, CGEN_OP_UMAX, CGEN_OP_FMAX}},
                                 {0}};

static Expression *argument(const Expression *e, size_t index) {
    Expression *item = e->items;
    for (; index > 0; index--) {
        item = item->next;
    }
    return item;
}

static cgen_value generate_argument(Generator *g, const Expression *e, size_t index) {
    return generate_expression(g, argument(e, index));
}

static _Noreturn void fail_for_type(Checker *c, const Expression *e, const Type *type) {
    fail(c->compiler, e->position, "'%s' does not apply to %s", e->name, type->name);
}

/* Sets `e->index` to what the tag `e` means for a `type`. */
static void check_tag(Checker *c, Expression *e, const Tag *tags, const Type *type) {
    for (const Tag *tag = tags; tag->name && e->kind == EXPRESSION_TAG; tag++) {
        if (strcmp(tag->name, e->name) == 0) {
            if (choose(tag->choice, type) == NO_CHOICE) {
                fail_for_type(c, e, type);
            }
            e->index = choose(tag->choice, type);
            return;
        }
    }
    const char *known = "";
    for (const Tag *tag = tags; tag->name; tag++) {
        known = format_text(c->compiler, "%s .%s", known, tag->name);
    }
    fail(c->compiler, e->position, "expected one of%s", known);
}

/* Casts and sizes */

static Type *check_as_builtin(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *type = check_value_type(c, argument(e, 0));
    check_as(c, argument(e, 1), type);
    return type;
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

static Type *check_cast(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *to = check_value_type(c, argument(e, 0));
    Type *from = check_expression(c, argument(e, 1), NULL);
    if (!can_cast(from, to)) {
        fail(c->compiler, e->position, "cannot cast %s to %s", from->name, to->name);
    }
    return to;
}

static cgen_value generate_cast(Generator *g, const Expression *e) {
    return generate_conversion(g, generate_argument(g, e, 1), argument(e, 1)->type, e->type);
}

static Type *check_bit_cast(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *to = check_value_type(c, argument(e, 0));
    /* A literal has as many bits as it takes. */
    uint64_t bits = cgen_type_bits(c->compiler->context, ir_type(c->compiler, to));
    bool is_integer_width = bits >= 1 && bits <= CGEN_MAX_INTEGER_BITS;
    Type *as_integer = is_integer_width ? integer_type(c->compiler, false, (uint32_t)bits) : NULL;
    check_expression(c, argument(e, 1), as_integer);
    return to;
}

static cgen_value generate_bit_cast(Generator *g, const Expression *e) {
    return cgen_bitcast(g->b, ir_type(g->compiler, e->type), generate_argument(g, e, 1));
}

static Type *check_measure(Checker *c, Expression *e, Type *hint,
                           uint64_t (*measure)(cgen_context *, cgen_type)) {
    cgen_type type = ir_type(c->compiler, check_type(c, argument(e, 0)));
    return replace_with_size(c, e, measure(c->compiler->context, type), hint);
}

static Type *check_size_of(Checker *c, Expression *e, Type *hint) {
    return check_measure(c, e, hint, cgen_type_size);
}

static Type *check_align_of(Checker *c, Expression *e, Type *hint) {
    return check_measure(c, e, hint, cgen_type_alignment);
}

static Type *check_bit_size_of(Checker *c, Expression *e, Type *hint) {
    return check_measure(c, e, hint, cgen_type_bits);
}

/* Arithmetic and vectors */

static Type *check_arithmetic(Checker *c, Expression *e, Type *hint) {
    Type *type = e->count == 1 ? check_expression(c, argument(e, 0), hint)
                               : check_pair(c, argument(e, 0), argument(e, 1), hint);
    if (!is_number(lane_of(type)) || choose(e->builtin->choice, type) == NO_CHOICE) {
        fail_for_type(c, e, type);
    }
    return type;
}

static cgen_value generate_arithmetic(Generator *g, const Expression *e) {
    cgen_op op = choose(e->builtin->choice, e->type);
    cgen_value first = generate_argument(g, e, 0);
    return e->count == 1 ? cgen_unary(g->b, op, first, 0)
                         : cgen_binary(g->b, op, first, generate_argument(g, e, 1), 0);
}

static Type *check_reduce(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *vector = check_expression(c, argument(e, 1), NULL);
    if (vector->kind != TYPE_VECTOR) {
        fail_for_type(c, e, vector);
    }
    check_tag(c, argument(e, 0), reductions, vector);
    return vector->element;
}

static cgen_value generate_reduce(Generator *g, const Expression *e) {
    return cgen_reduce(g->b, argument(e, 0)->index, generate_argument(g, e, 1), 0);
}

static Type *check_select(Checker *c, Expression *e, Type *hint) {
    Type *vector = check_pair(c, argument(e, 1), argument(e, 2), hint);
    if (vector->kind != TYPE_VECTOR) {
        fail_for_type(c, e, vector);
    }
    Type *mask = sequence_type(c->compiler, TYPE_VECTOR, bool_type(c->compiler), vector->count);
    check_as(c, argument(e, 0), mask);
    return vector;
}

static cgen_value generate_select(Generator *g, const Expression *e) {
    cgen_value mask = generate_argument(g, e, 0), if_true = generate_argument(g, e, 1);
    return cgen_select(g->b, mask, if_true, generate_argument(g, e, 2));
}

static Type *check_assert(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    check_as(c, argument(e, 0), bool_type(c->compiler));
    return void_type(c->compiler);
}

static cgen_value generate_assert(Generator *g, const Expression *e) {
    cgen_trap_if(g->b, cgen_unary(g->b, CGEN_OP_NOT, generate_argument(g, e, 0), 0));
    return (cgen_value){0};
}

/* Atomics. cgen refuses a type or an ordering that does not suit the operation or the target. */

/* Checks the first argument, and returns the type that it points at. */
static Type *check_atomic_pointer(Checker *c, Expression *e, bool writes) {
    Type *pointer = check_expression(c, argument(e, 0), NULL);
    if (pointer->kind != TYPE_POINTER || (writes && pointer->qualifiers & QUALIFIER_CONST)) {
        fail_for_type(c, e, pointer);
    }
    return pointer->element;
}

static void check_ordering(Checker *c, Expression *e, size_t index) {
    check_tag(c, argument(e, index), orderings, void_type(c->compiler));
}

static cgen_type atomic_type(Generator *g, const Expression *e) {
    return ir_type(g->compiler, argument(e, 0)->type->element);
}

static uint64_t atomic_flags(const Expression *e) {
    return argument(e, 0)->type->qualifiers & QUALIFIER_VOLATILE ? CGEN_VOLATILE : 0;
}

static Type *check_atomic_load(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *type = check_atomic_pointer(c, e, false);
    check_ordering(c, e, 1);
    return type;
}

static cgen_value generate_atomic_load(Generator *g, const Expression *e) {
    return cgen_atomic_load(g->b, atomic_type(g, e), generate_argument(g, e, 0),
                            argument(e, 1)->index, atomic_flags(e));
}

static Type *check_atomic_store(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    check_as(c, argument(e, 1), check_atomic_pointer(c, e, true));
    check_ordering(c, e, 2);
    return void_type(c->compiler);
}

static cgen_value generate_atomic_store(Generator *g, const Expression *e) {
    cgen_value pointer = generate_argument(g, e, 0), value = generate_argument(g, e, 1);
    cgen_atomic_store(g->b, atomic_type(g, e), pointer, value, argument(e, 2)->index,
                      atomic_flags(e));
    return (cgen_value){0};
}

static Type *check_atomic_rmw(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *type = check_atomic_pointer(c, e, true);
    check_tag(c, argument(e, 1), updates, type);
    check_as(c, argument(e, 2), type);
    check_ordering(c, e, 3);
    return type;
}

static cgen_value generate_atomic_rmw(Generator *g, const Expression *e) {
    cgen_value pointer = generate_argument(g, e, 0), operand = generate_argument(g, e, 2);
    return cgen_atomicrmw(g->b, argument(e, 1)->index, atomic_type(g, e), pointer, operand,
                          argument(e, 3)->index, atomic_flags(e));
}

static Type *check_cmpxchg(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    Type *type = check_atomic_pointer(c, e, true);
    check_as(c, argument(e, 1), type);
    check_as(c, argument(e, 2), type);
    check_ordering(c, e, 3);
    check_ordering(c, e, 4);
    return type;
}

static cgen_value generate_cmpxchg(Generator *g, const Expression *e) {
    cgen_value pointer = generate_argument(g, e, 0);
    cgen_value expected = generate_argument(g, e, 1), desired = generate_argument(g, e, 2);
    return cgen_cmpxchg(g->b, atomic_type(g, e), pointer, expected, desired, argument(e, 3)->index,
                        argument(e, 4)->index, NULL, atomic_flags(e));
}

static Type *check_fence(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    check_ordering(c, e, 0);
    return void_type(c->compiler);
}

static cgen_value generate_fence(Generator *g, const Expression *e) {
    cgen_fence(g->b, argument(e, 0)->index, 0);
    return (cgen_value){0};
}

#define ARITHMETIC(name, count, ...)                                                               \
    {                                                                                              \
        name, count, check_arithmetic, generate_arithmetic, {                                      \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const Builtin builtins[] = {
    {"@print", 0, check_print, generate_print, {0}},
    {"@assert", 1, check_assert, generate_assert, {0}},
    {"@as", 2, check_as_builtin, generate_cast, {0}},
    {"@cast", 2, check_cast, generate_cast, {0}},
    {"@bitCast", 2, check_bit_cast, generate_bit_cast, {0}},
    {"@sizeOf", 1, check_size_of, NULL, {0}}, /* these three become literals */
    {"@alignOf", 1, check_align_of, NULL, {0}},
    {"@bitSizeOf", 1, check_bit_size_of, NULL, {0}},
    {"@reduce", 2, check_reduce, generate_reduce, {0}},
    {"@select", 3, check_select, generate_select, {0}},
    {"@atomicLoad", 2, check_atomic_load, generate_atomic_load, {0}},
    {"@atomicStore", 3, check_atomic_store, generate_atomic_store, {0}},
    {"@atomicRmw", 4, check_atomic_rmw, generate_atomic_rmw, {0}},
    {"@cmpxchg", 5, check_cmpxchg, generate_cmpxchg, {0}},
    {"@fence", 1, check_fence, generate_fence, {0}},
    ARITHMETIC("@min", 2, CGEN_OP_MIN, CGEN_OP_UMIN, CGEN_OP_FMIN),
    ARITHMETIC("@max", 2, CGEN_OP_MAX, CGEN_OP_UMAX, CGEN_OP_FMAX),
    ARITHMETIC("@abs", 1, CGEN_OP_ABS, NO_CHOICE, CGEN_OP_FABS),
    ARITHMETIC("@sqrt", 1, NO_CHOICE, NO_CHOICE, CGEN_OP_SQRT),
    ARITHMETIC("@rotl", 2, NO_CHOICE, CGEN_OP_ROTL, NO_CHOICE),
    ARITHMETIC("@rotr", 2, NO_CHOICE, CGEN_OP_ROTR, NO_CHOICE),
    ARITHMETIC("@clz", 1, NO_CHOICE, CGEN_OP_CLZ, NO_CHOICE),
    ARITHMETIC("@ctz", 1, NO_CHOICE, CGEN_OP_CTZ, NO_CHOICE),
    ARITHMETIC("@popCount", 1, NO_CHOICE, CGEN_OP_POPCOUNT, NO_CHOICE),
    ARITHMETIC("@byteSwap", 1, CGEN_OP_BYTE_SWAP, CGEN_OP_BYTE_SWAP, NO_CHOICE),
    ARITHMETIC("@bitReverse", 1, CGEN_OP_BIT_REVERSE, CGEN_OP_BIT_REVERSE, NO_CHOICE),
};

Type *check_builtin(Checker *c, Expression *e, Type *hint) {
    for (size_t i = 0; i < COUNT_OF(builtins) && !e->builtin; i++) {
        e->builtin = strcmp(builtins[i].name, e->name) == 0 ? &builtins[i] : NULL;
    }
    if (!e->builtin) {
        fail(c->compiler, e->position, "there is no builtin '%s'", e->name);
    }
    size_t expected = e->builtin->argument_count;
    if (expected && e->count != expected) {
        fail(c->compiler, e->position, "'%s' takes %zu argument%s, not %zu", e->name, expected,
             expected == 1 ? "" : "s", e->count);
    }
    return e->builtin->check(c, e, hint);
}

cgen_value generate_builtin(Generator *g, const Expression *e) {
    return e->builtin->generate(g, e);
}
