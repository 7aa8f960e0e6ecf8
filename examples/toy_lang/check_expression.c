/* Checking expressions. Types flow up from the operands, and hints flow down to the literals. */
#include "check.h"

#include <inttypes.h>

Type *wrap(Expression *e, ExpressionKind kind, Type *type) {
    Expression *operand = NEW(type->compiler, Expression);
    *operand = *e;
    *e = (Expression){kind, e->position, .left = operand, .next = e->next, .type = type};
    return type;
}

static Type *convert(Expression *e, Type *type) {
    REQUIRE(converts_implicitly(e->type, type), e->position, "expected %s, found %s", type->name,
            e->type->name);
    return e->type == type ? type : wrap(e, EXPRESSION_CONVERT, type);
}

void check_as(Checker *c, Expression *e, Type *type) {
    check_expression(c, e, type);
    convert(e, type);
}

Type *check_integer(Checker *c, Expression *e) {
    Type *type = check_expression(c, e, c->compiler->usize);
    REQUIRE(type->kind == TYPE_INTEGER, e->position, "expected an integer, found %s", type->name);
    return type;
}

/* Names and places */

static Type *check_name(Checker *c, Expression *e) {
    REQUIRE(!denotes_type(c, e), e->position, "expected a value, found the type '%s'", e->name);
    Declaration *d = e->declaration = look_up(c, e);
    REQUIRE(d, e->position, "'%s' is not declared", e->name);
    if (d->function && c->is_comptime) { /* a local has no storage yet, but may have a value */
        REQUIRE(d->kind == DECLARATION_CONST && d->is_comptime_known, e->position,
                "'%s' is not known at compile time", e->name);
        e->kind = EXPRESSION_CONVERT;
        e->left = d->value;
        return d->type;
    }
    REQUIRE(!is_main(d), e->position, "a program cannot refer to 'main'");
    e->is_place = d->kind != DECLARATION_FUNCTION;
    e->qualifiers = d->kind == DECLARATION_CONST ? IS_CONST : 0;
    return d->type;
}

/* Makes `e` the place that `pointer` points at, and returns its type. */
static Type *point_at(Expression *e, const Type *pointer) {
    REQUIRE(pointer->kind == TYPE_POINTER && pointer->element->kind != TYPE_VOID, e->position,
            "%s does not point at a value", pointer->name);
    e->is_place = true;
    e->qualifiers = pointer->qualifiers & (IS_CONST | IS_VOLATILE);
    return pointer->element;
}

/* Checks the left of `a.b` or `a[b]`, following a pointer to one aggregate. */
static Type *check_container(Checker *c, Expression *e) {
    Type *type = check_expression(c, e->left, NULL);
    if (type->kind == TYPE_POINTER && !(type->qualifiers & IS_MANY) &&
        is_aggregate(type->element)) {
        wrap(e->left, EXPRESSION_DEREFERENCE, type->element);
        type = point_at(e->left, type);
    }
    e->is_place = e->left->is_place;
    e->qualifiers = e->left->qualifiers;
    return type;
}

static Type *check_index(Checker *c, Expression *e) {
    Type *container = check_container(c, e);
    check_integer(c, e->right);
    if (container->qualifiers & IS_MANY) {
        return point_at(e, container);
    }
    REQUIRE(is_sequence(container), e->position, "%s cannot be indexed", container->name);
    return container->element;
}

/* Sets `e->index` to that of the field `e->name`, and returns its type. */
static Type *find_field(Expression *e, Type *type) {
    ir_type(type);
    const Declaration *field = type->definition ? type->definition->members : NULL;
    for (; field && !equals(field->name, e->name); field = field->next) {
        e->index++;
    }
    REQUIRE(field, e->position, "%s has no field '%s'", type->name, e->name);
    return field->type;
}

static Type *check_field(Checker *c, Expression *e, Type *hint) {
    Type *container = check_container(c, e);
    if (is_sequence(container) && equals(e->name, "len")) {
        return replace_with_size(c, e, container->count, hint);
    }
    e->qualifiers |= container->qualifiers & IS_PACKED;
    return find_field(e, container);
}

static Type *check_address(Checker *c, Expression *place) {
    if (check_expression(c, place, NULL)->kind == TYPE_FUNCTION && !place->is_place &&
        place->kind == EXPRESSION_NAME) {
        return place->type; /* &f is f */
    }
    REQUIRE(place->is_place && !(place->qualifiers & IS_PACKED), place->position,
            "%s has no address", place->is_place ? "a field of a packed struct" : "this value");
    if (place->kind == EXPRESSION_NAME) {
        place->declaration->is_address_taken = true;
    }
    return pointer_to(place->type, place->qualifiers);
}

/* Operators */

typedef enum Freedom {
    FIXED_TYPE,
    ANY_FLOAT,
    ANY_TYPE
} Freedom;

/* How far the type of `e`, which is not checked yet, is up to its context. */
static Freedom freedom_of(Checker *c, Expression *e) {
    Freedom freedom = FIXED_TYPE;
    enter(e->position);
    if (fold_to_literal(c, e)) {
        freedom = e->kind == EXPRESSION_FLOAT ? ANY_FLOAT : ANY_TYPE;
    } else if (e->kind == EXPRESSION_NULL || (e->kind == EXPRESSION_BUILTIN && e->count == 1)) {
        freedom = ANY_TYPE; /* such as @sizeOf(T) and @splat(x) */
    } else if (e->kind == EXPRESSION_UNARY || (e->op && e->op->kind == OPERATOR_SHIFT)) {
        freedom = freedom_of(c, e->left);
    } else if (e->kind == EXPRESSION_BINARY || e->kind == EXPRESSION_IF) {
        Freedom right = freedom_of(c, e->right);
        Freedom left = right == FIXED_TYPE ? FIXED_TYPE : freedom_of(c, e->left);
        freedom = left < right ? left : right;
    }
    leave(e->position);
    return freedom;
}

/* In `1 + x`, x is checked first, so that the literal can take its type. */
static void check_both(Checker *c, Expression *left, Expression *right, Type *hint) {
    bool right_leads = freedom_of(c, right) < freedom_of(c, left);
    Expression *leader = right_leads ? right : left, *follower = right_leads ? left : right;
    check_expression(c, follower, check_expression(c, leader, hint));
}

static Type *unify(Expression *left, Expression *right) {
    bool takes_right =
        converts_implicitly(left->type, right->type) && right->type->kind != TYPE_ARRAY;
    return takes_right ? convert(left, right->type) : convert(right, left->type);
}

Type *check_pair(Checker *c, Expression *left, Expression *right, Type *hint) {
    check_both(c, left, right, hint);
    return unify(left, right);
}

/* Integers of opposite signs are compared in a type that holds both. */
static void check_compared(Checker *c, Expression *left, Expression *right) {
    check_both(c, left, right, NULL);
    Type *a = left->type, *b = right->type;
    if (a->kind == TYPE_INTEGER && b->kind == TYPE_INTEGER && !converts_implicitly(a, b) &&
        !converts_implicitly(b, a)) {
        convert(left, integer_type(c->compiler, true, (a->bits > b->bits ? a : b)->bits + 1));
    }
    unify(left, right);
}

void check_operator(const Operator *op, Type *type, Position position) {
    const Type *lane = lane_of(type);
    bool applies = is_number(lane) && op->kind != OPERATOR_LOGICAL;
    if (lane->kind == TYPE_BOOL) {
        applies = op->kind == OPERATOR_LOGICAL || op->kind == OPERATOR_BITWISE;
    }
    bool has_identity = lane->kind == TYPE_BOOL || is_address(lane) || lane->qualifiers & IS_PACKED;
    applies |= has_identity && op->kind == OPERATOR_EQUALITY;
    REQUIRE(applies && choose(op->choice, type) != NONE, position, "'%s' does not apply to %s",
            op->text, type->name);
}

/* As in Zig, a count of bits has the smallest type that holds it, and @abs is unsigned. */
static Type *check_unary(Checker *c, Expression *e, Type *hint) {
    bool is_count = e->op->kind == OPERATOR_COUNT, is_abs = e->op->choice.if_signed == CGEN_OP_ABS;
    bool keeps_type = (!is_count && !is_abs) || (hint && hint->kind == TYPE_FLOAT);
    Type *type = check_expression(c, e->left, keeps_type ? hint : NULL);
    check_operator(e->op, type, e->position);
    if (lane_of(type)->kind != TYPE_INTEGER || (!is_count && !is_abs)) {
        return type;
    }
    uint32_t bits =
        is_count ? 32 - (uint32_t)__builtin_clz(lane_of(type)->bits) : lane_of(type)->bits;
    return with_lane(type, integer_type(c->compiler, false, bits));
}

static Type *check_binary(Checker *c, Expression *e, Type *hint) {
    Type *boolean = c->compiler->bool_type;
    if (e->op->kind == OPERATOR_LOGICAL) {
        check_as(c, e->left, boolean);
        check_as(c, e->right, boolean);
    } else if (e->op->kind == OPERATOR_SHIFT) {
        check_expression(c, e->left, hint);
        check_integer(c, e->right);
    } else if (is_comparison(e->op)) {
        check_compared(c, e->left, e->right);
    } else {
        check_pair(c, e->left, e->right, hint);
    }
    Type *type = e->left->type;
    check_operator(e->op, type, e->position);
    return is_comparison(e->op) ? with_lane(type, boolean) : type;
}

static Type *check_if(Checker *c, Expression *e, Type *hint) {
    check_as(c, e->items, c->compiler->bool_type);
    check_both(c, e->left, e->right, hint);
    const Type *left = e->left->type;
    if (left != e->right->type && is_address(left)) { /* such as strings of two lengths */
        bool is_array = left->kind == TYPE_POINTER && left->element->kind == TYPE_ARRAY;
        if (hint && is_address(hint)) {
            convert(e->left, hint);
        } else if (is_array) {
            convert(e->left, pointer_to(left->element->element, left->qualifiers | IS_MANY));
        }
    }
    Type *type = unify(e->left, e->right);
    REQUIRE(type->kind != TYPE_VOID, e->position, "the branches of this 'if' have no value");
    return type;
}

/* Calls and aggregates */

/* C's default promotions. */
static void check_extra_argument(Checker *c, Expression *e) {
    Type *type = check_expression(c, e, NULL);
    REQUIRE(type->kind != TYPE_VOID, e->position, "this has no value");
    Type *promoted = type->kind == TYPE_FLOAT ? c->compiler->f64 : c->compiler->i32;
    if ((is_number(type) || type->kind == TYPE_BOOL) && type->bits < promoted->bits) {
        wrap(e, EXPRESSION_CONVERT, promoted);
    }
}

static Type *check_call(Checker *c, Expression *e) {
    Type *callee = check_expression(c, e->left, NULL);
    REQUIRE(callee->kind == TYPE_FUNCTION, e->position, "%s cannot be called", callee->name);
    REQUIRE(callee->qualifiers & IS_VARIADIC ? e->count >= callee->count
                                             : e->count == callee->count,
            e->position, "expected %" PRIu64 " argument%s, found %zu", callee->count,
            callee->count == 1 ? "" : "s", e->count);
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
        REQUIRE(item->kind == EXPRESSION_TAG && item->left, item->position,
                "expected '.field = value'");
        check_as(c, item->left, find_field(item, type));
        REQUIRE(!is_given[item->index], item->position, "'%s' is given twice", item->name);
        is_given[item->index] = true;
    }
}

static Type *check_aggregate(Checker *c, Expression *e, Type *hint) {
    Expression *length = e->left && e->left->kind == EXPRESSION_ARRAY_TYPE ? e->left->right : NULL;
    if (length && length->kind == EXPRESSION_NAME && equals(length->name, "_")) {
        replace_with_integer(c, length, e->count);
    }
    Type *type = e->left ? check_type(c, e->left) : hint;
    REQUIRE(type && is_aggregate(type), e->position, "expected a struct, array or vector type");
    if (type->kind == TYPE_STRUCT) {
        check_named_items(c, e, type);
        return type;
    }
    REQUIRE(e->count == type->count || e->count == 0, e->position,
            "%s has %" PRIu64 " elements, not %zu", type->name, type->count, e->count);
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
        return hint && lane_of(hint)->kind == TYPE_FLOAT ? lane_of(hint) : c->compiler->f64;
    case EXPRESSION_STRING:
        return pointer_to(sequence_of(TYPE_ARRAY, c->compiler->u8, e->literal.length), IS_CONST);
    case EXPRESSION_BOOL:
        return c->compiler->bool_type;
    case EXPRESSION_NULL:
        return hint && is_address(hint) ? hint : pointer_to(c->compiler->void_type, 0);
    case EXPRESSION_NAME:
        return check_name(c, e);
    case EXPRESSION_UNARY:
        return check_unary(c, e, hint);
    case EXPRESSION_BINARY:
        return check_binary(c, e, hint);
    case EXPRESSION_ADDRESS:
        return check_address(c, e->left);
    case EXPRESSION_COMPTIME:
        return check_expression(AT_COMPTIME(c), e->left, hint);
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
        return point_at(e, check_expression(c, e->left, NULL));
    case EXPRESSION_AGGREGATE:
        return check_aggregate(c, e, hint);
    default:
        fail(e->position, "expected a value, found a %s",
             e->kind == EXPRESSION_TAG ? "tag" : "type");
    }
}

Type *check_expression(Checker *c, Expression *e, Type *hint) {
    enter(e->position);
    fold_to_literal(c, e);
    e->type = check_by_kind(c, e, hint);
    leave(e->position);
    return e->type;
}
