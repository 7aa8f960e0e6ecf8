/* Checking expressions. Types flow up from the operands, and hints flow down to the literals. */
#include "builtins.h"
#include "check.h"
#include "program.h"

#include <inttypes.h>
#include <string.h>

/* Puts a new node in the place of `e`, with the old one as its operand. */
static void wrap(Checker *c, Expression *e, ExpressionKind kind, Type *type) {
    Expression *operand = NEW(c->compiler, Expression);
    *operand = *e;
    *e = (Expression){
        .kind = kind, .position = e->position, .left = operand, .next = e->next, .type = type};
}

static void convert(Checker *c, Expression *e, Type *type) {
    if (!converts_implicitly(e->type, type)) {
        fail(c->compiler, e->position, "expected %s, found %s", type->name, e->type->name);
    }
    if (e->type != type) {
        wrap(c, e, EXPRESSION_CONVERT, type);
    }
}

void check_as(Checker *c, Expression *e, Type *type) {
    check_expression(c, e, type);
    convert(c, e, type);
}

void check_integer(Checker *c, Expression *e) {
    if (check_expression(c, e, usize_type(c->compiler))->kind != TYPE_INTEGER) {
        fail(c->compiler, e->position, "expected an integer, found %s", e->type->name);
    }
}

/* Literals */

static size_t bits_needed(const Literal *number, bool is_signed) {
    if (number->length == 0) {
        return 1;
    }
    size_t bits = 64 * number->length - __builtin_clzll(number->words[number->length - 1]);
    size_t ones = 0;
    for (size_t i = 0; i < number->length; i++) {
        ones += __builtin_popcountll(number->words[i]);
    }
    bool is_least = number->is_negative && ones == 1; /* -128 needs no more bits than 128 */
    return bits + (is_signed && !is_least);
}

static Type *scalar_hint(Type *hint) {
    return hint && hint->kind == TYPE_VECTOR ? hint->element : hint;
}

static Type *check_integer_literal(Checker *c, Expression *e, Type *hint) {
    Literal *number = &e->literal;
    Type *type = scalar_hint(hint);
    number->is_negative &= number->length > 0;
    if (type && type->kind == TYPE_FLOAT) {
        for (size_t i = number->length; i-- > 0;) {
            number->real = number->real * 0x1p64 + (double)number->words[i];
        }
        e->kind = EXPRESSION_FLOAT;
        return type;
    }
    if (!type || type->kind != TYPE_INTEGER) {
        uint32_t bits = 32;
        while (bits < bits_needed(number, true) && bits <= CGEN_MAX_INTEGER_BITS / 2) {
            bits *= 2;
        }
        type = integer_type(c->compiler, true, bits);
    }
    if (bits_needed(number, type->is_signed) > type->bits ||
        (number->is_negative && !type->is_signed)) {
        fail(c->compiler, e->position, "this number does not fit in %s", type->name);
    }
    return type;
}

static Type *check_float_literal(Checker *c, Type *hint) {
    Type *type = scalar_hint(hint);
    return type && type->kind == TYPE_FLOAT ? type : float_type(c->compiler, 64);
}

Type *replace_with_size(Checker *c, Expression *e, uint64_t value, Type *hint) {
    e->kind = EXPRESSION_INTEGER;
    e->literal = (Literal){.words = NEW(c->compiler, uint64_t), .length = value != 0};
    e->literal.words[0] = value;
    return check_integer_literal(c, e, hint && is_number(hint) ? hint : usize_type(c->compiler));
}

static Type *check_string(Checker *c, const Expression *e) {
    Type *byte = integer_type(c->compiler, false, 8);
    Type *bytes = sequence_type(c->compiler, TYPE_ARRAY, byte, e->literal.length);
    return pointer_type(c->compiler, bytes, QUALIFIER_CONST);
}

/* Names and places */

static Type *check_name(Checker *c, Expression *e, Type *hint) {
    if (denotes_type(c, e)) {
        fail(c->compiler, e->position, "expected a value, found the type '%s'", e->name);
    }
    Declaration *d = e->declaration = look_up(c, e);
    if (!d) {
        fail(c->compiler, e->position, "'%s' is not declared", e->name);
    }
    if (d->kind == DECLARATION_NUMBER) {
        e->kind = d->value->kind;
        e->literal = d->value->literal;
        return check_expression(c, e, hint);
    }
    if (d->owner && d->owner != c) {
        fail(c->compiler, e->position, "'%s' is not known at compile time", e->name);
    }
    if (!d->owner && is_main(c->compiler, d)) {
        fail(c->compiler, e->position, "a program cannot refer to 'main'");
    }
    e->is_place = d->kind != DECLARATION_FUNCTION;
    e->qualifiers = d->kind == DECLARATION_CONST ? QUALIFIER_CONST : 0;
    return d->type;
}

/* Makes `e` the place that `pointer` points at, and returns its type. */
static Type *point_at(Checker *c, Expression *e, const Type *pointer) {
    if (pointer->kind != TYPE_POINTER || pointer->element->kind == TYPE_VOID) {
        fail(c->compiler, e->position, "%s does not point at a value", pointer->name);
    }
    e->is_place = true;
    e->qualifiers = pointer->qualifiers & (QUALIFIER_CONST | QUALIFIER_VOLATILE);
    return pointer->element;
}

/* Checks the left of `a.b` or `a[b]`, following a pointer to one aggregate. */
static Type *check_container(Checker *c, Expression *e) {
    Type *type = check_expression(c, e->left, NULL);
    if (type->kind == TYPE_POINTER && !is_many_pointer(type) && is_aggregate(type->element)) {
        wrap(c, e->left, EXPRESSION_DEREFERENCE, type->element);
        e->left->position = e->position;
        type = point_at(c, e->left, type);
    }
    e->is_place = e->left->is_place;
    e->qualifiers = e->left->qualifiers;
    return type;
}

static Type *check_index(Checker *c, Expression *e) {
    Type *container = check_container(c, e);
    check_integer(c, e->right);
    if (is_many_pointer(container)) {
        return point_at(c, e, container);
    }
    if (!is_sequence(container)) {
        fail(c->compiler, e->position, "%s cannot be indexed", container->name);
    }
    return container->element;
}

/* Sets `e->index` to that of the field `e->name`, and returns its type. */
static Type *find_field(Checker *c, Expression *e, Type *type) {
    if (type->kind == TYPE_STRUCT) {
        ir_type(c->compiler, type);
        for (const Declaration *field = type->definition->members; field; field = field->next) {
            if (strcmp(field->name, e->name) == 0) {
                return field->type;
            }
            e->index++;
        }
    }
    fail(c->compiler, e->position, "%s has no field '%s'", type->name, e->name);
}

static Type *check_field(Checker *c, Expression *e, Type *hint) {
    Type *container = check_container(c, e);
    if (is_sequence(container) && strcmp(e->name, "len") == 0) {
        e->is_place = false;
        return replace_with_size(c, e, container->count, hint);
    }
    e->qualifiers |= container->qualifiers & QUALIFIER_PACKED;
    return find_field(c, e, container);
}

static Type *check_address(Checker *c, Expression *e) {
    Expression *place = e->left;
    check_expression(c, place, NULL);
    if (!place->is_place || place->qualifiers & QUALIFIER_PACKED) {
        fail(c->compiler, e->position, "%s has no address",
             place->is_place ? "a field of a packed struct" : "this value");
    }
    if (place->kind == EXPRESSION_NAME) {
        place->declaration->is_address_taken = true;
    }
    return pointer_type(c->compiler, place->type, place->qualifiers);
}

/* Operators */

typedef enum Freedom {
    FIXED_TYPE,
    ANY_FLOAT,
    ANY_TYPE
} Freedom;

/* How far the type of `e`, which is not checked yet, is up to its context. */
static Freedom freedom_of(Checker *c, const Expression *e) {
    Freedom freedom = FIXED_TYPE;
    enter(c->compiler, e->position);
    if (e->kind == EXPRESSION_INTEGER || e->kind == EXPRESSION_NULL) {
        freedom = ANY_TYPE;
    } else if (e->kind == EXPRESSION_FLOAT) {
        freedom = ANY_FLOAT;
    } else if (e->kind == EXPRESSION_NAME) {
        const Declaration *d = look_up(c, e);
        freedom = d && d->kind == DECLARATION_NUMBER ? freedom_of(c, d->value) : FIXED_TYPE;
    } else if (e->kind == EXPRESSION_NEGATE || e->kind == EXPRESSION_COMPLEMENT ||
               (e->kind == EXPRESSION_BINARY && e->op->kind == OPERATOR_SHIFT)) {
        freedom = freedom_of(c, e->left);
    } else if (e->kind == EXPRESSION_BINARY || e->kind == EXPRESSION_IF) {
        Freedom right = freedom_of(c, e->right);
        Freedom left = right == FIXED_TYPE ? FIXED_TYPE : freedom_of(c, e->left);
        freedom = left < right ? left : right;
    }
    leave(c->compiler);
    return freedom;
}

Type *check_pair(Checker *c, Expression *left, Expression *right, Type *hint) {
    bool right_leads = freedom_of(c, right) < freedom_of(c, left);
    Expression *leader = right_leads ? right : left;
    Expression *follower = right_leads ? left : right;
    check_expression(c, follower, check_expression(c, leader, hint));
    if (converts_implicitly(leader->type, follower->type)) {
        convert(c, leader, follower->type);
    } else {
        convert(c, follower, leader->type);
    }
    return leader->type;
}

void check_operator(Checker *c, const Operator *op, const Type *type, Position position) {
    const Type *lane = lane_of(type);
    bool applies = is_number(lane) && choose(op->choice, type) != NO_CHOICE;
    applies |= lane->kind == TYPE_BOOL && op->kind == OPERATOR_BITWISE;
    applies |= (lane->kind == TYPE_BOOL || is_address(lane)) && op->kind == OPERATOR_EQUALITY;
    if (!applies) {
        fail(c->compiler, position, "'%s' does not apply to %s", op->text, type->name);
    }
}

static Type *check_binary(Checker *c, Expression *e, Type *hint) {
    Type *boolean = bool_type(c->compiler);
    if (e->op->kind == OPERATOR_LOGICAL) {
        check_as(c, e->left, boolean);
        check_as(c, e->right, boolean);
        return boolean;
    }
    if (e->op->kind == OPERATOR_SHIFT) {
        check_expression(c, e->left, hint);
        check_integer(c, e->right);
    } else {
        check_pair(c, e->left, e->right, is_comparison(e->op) ? NULL : hint);
    }
    Type *type = e->left->type;
    check_operator(c, e->op, type, e->position);
    if (!is_comparison(e->op)) {
        return type;
    }
    return type->kind == TYPE_VECTOR ? sequence_type(c->compiler, TYPE_VECTOR, boolean, type->count)
                                     : boolean;
}

static Type *check_unary(Checker *c, Expression *e, Type *hint) {
    Type *type = check_expression(c, e->left, hint);
    const Type *lane = lane_of(type);
    bool applies = e->kind == EXPRESSION_NEGATE
                       ? lane->is_signed || lane->kind == TYPE_FLOAT
                       : lane->kind == (e->kind == EXPRESSION_NOT ? TYPE_BOOL : TYPE_INTEGER);
    if (!applies) {
        fail(c->compiler, e->position, "this operator does not apply to %s", type->name);
    }
    return type;
}

static Type *check_if(Checker *c, Expression *e, Type *hint) {
    check_as(c, e->items, bool_type(c->compiler));
    if (hint && is_address(hint)) { /* strings of two lengths have only the hint in common */
        check_as(c, e->left, hint);
        check_as(c, e->right, hint);
        return hint;
    }
    if (check_pair(c, e->left, e->right, hint)->kind == TYPE_VOID) {
        fail(c->compiler, e->position, "the branches of this 'if' have no value");
    }
    return e->left->type;
}

/* Calls and aggregates */

/* C's default promotions. */
static void check_extra_argument(Checker *c, Expression *e) {
    Type *type = check_expression(c, e, NULL);
    if (type->kind == TYPE_FLOAT && type->bits < 64) {
        wrap(c, e, EXPRESSION_CONVERT, float_type(c->compiler, 64));
    } else if ((type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL) && type->bits < 32) {
        wrap(c, e, EXPRESSION_CONVERT, integer_type(c->compiler, true, 32));
    }
}

static Type *check_call(Checker *c, Expression *e) {
    Type *callee = check_expression(c, e->left, NULL);
    if (callee->kind != TYPE_FUNCTION) {
        fail(c->compiler, e->position, "%s cannot be called", callee->name);
    }
    if (e->count < callee->count ||
        (e->count > callee->count && !(callee->qualifiers & QUALIFIER_VARIADIC))) {
        fail(c->compiler, e->position, "expected %" PRIu64 " argument%s, found %zu", callee->count,
             callee->count == 1 ? "" : "s", e->count);
    }
    size_t index = 0;
    for (Expression *argument = e->items; argument; argument = argument->next) {
        if (index < callee->count) {
            check_as(c, argument, callee->members[index++]);
        } else {
            check_extra_argument(c, argument);
        }
    }
    return callee->element;
}

static void check_named_items(Checker *c, Expression *e, Type *type) {
    bool *is_given = allocate(c->compiler, type->count, sizeof *is_given);
    for (Expression *item = e->items; item; item = item->next) {
        if (item->kind != EXPRESSION_NAMED_ITEM) {
            fail(c->compiler, item->position, "expected '.field = value'");
        }
        check_as(c, item->left, find_field(c, item, type));
        if (is_given[item->index]) {
            fail(c->compiler, item->position, "'%s' is given twice", item->name);
        }
        is_given[item->index] = true;
    }
}

static Type *check_aggregate(Checker *c, Expression *e, Type *hint) {
    Type *type = e->left ? check_type(c, e->left) : hint;
    if (!type || !is_aggregate(type)) {
        fail(c->compiler, e->position, "these braces need a struct, array or vector type");
    }
    if (type->kind == TYPE_STRUCT) {
        check_named_items(c, e, type);
        return type;
    }
    if (e->count != type->count && e->count != 0) {
        fail(c->compiler, e->position, "%s has %" PRIu64 " elements, not %zu", type->name,
             type->count, e->count);
    }
    for (Expression *item = e->items; item; item = item->next) {
        check_as(c, item, type->element);
    }
    return type;
}

static Type *check_by_kind(Checker *c, Expression *e, Type *hint) {
    switch (e->kind) {
    case EXPRESSION_INTEGER:
        return check_integer_literal(c, e, hint);
    case EXPRESSION_FLOAT:
        return check_float_literal(c, hint);
    case EXPRESSION_STRING:
        return check_string(c, e);
    case EXPRESSION_BOOL:
        return bool_type(c->compiler);
    case EXPRESSION_NULL:
        return hint && is_address(hint) ? hint
                                        : pointer_type(c->compiler, void_type(c->compiler), 0);
    case EXPRESSION_NAME:
        return check_name(c, e, hint);
    case EXPRESSION_NEGATE:
    case EXPRESSION_NOT:
    case EXPRESSION_COMPLEMENT:
        return check_unary(c, e, hint);
    case EXPRESSION_ADDRESS:
        return check_address(c, e);
    case EXPRESSION_COMPTIME:
        return check_expression(COMPTIME_CHECKER(c), e->left, hint);
    case EXPRESSION_BINARY:
        return check_binary(c, e, hint);
    case EXPRESSION_IF:
        return check_if(c, e, hint);
    case EXPRESSION_CALL:
        return check_call(c, e);
    case EXPRESSION_BUILTIN:
        return check_builtin(c, e, hint);
    case EXPRESSION_INDEX:
        return check_index(c, e);
    case EXPRESSION_FIELD:
        return check_field(c, e, hint);
    case EXPRESSION_DEREFERENCE:
        return point_at(c, e, check_expression(c, e->left, NULL));
    case EXPRESSION_AGGREGATE:
        return check_aggregate(c, e, hint);
    case EXPRESSION_TAG:
    case EXPRESSION_NAMED_ITEM:
        fail(c->compiler, e->position, "expected a value, found '.%s'", e->name);
    default:
        fail(c->compiler, e->position, "expected a value, found a type");
    }
}

Type *check_expression(Checker *c, Expression *e, Type *hint) {
    enter(c->compiler, e->position);
    e->type = check_by_kind(c, e, hint);
    fail_if_refused(c->compiler, e->position);
    leave(c->compiler);
    return e->type;
}
