/* Checking declarations and statements. A function that returns a bool says whether control can
 * reach the end of its statement, which is how a missing return is found. */
#include "check.h"

static bool check_statement(Checker *c, Statement *s);

void check_declared_type(Checker *c, Declaration *d) {
    REQUIRE(d->annotation || d->value, d->position, "'%s' needs a type or a value", d->name);
    REQUIRE(!d->is_extern || !d->value, d->position, "the value of an extern is set elsewhere");
    bool needs_no_storage = d->kind == DECLARATION_CONST && !d->symbol_flags;
    if (d->annotation) {
        d->type = check_value_type(c, d->annotation);
    } else if (needs_no_storage && fold_to_literal(c, d->value)) {
        d->kind = DECLARATION_NUMBER;
    } else if (needs_no_storage && denotes_type(c, d->value)) {
        d->kind = DECLARATION_TYPE;
        d->type = check_type(c, d->value);
    } else {
        d->type = check_expression(c, d->value, NULL);
        REQUIRE(d->type->kind != TYPE_VOID, d->value->position, "this has no value");
    }
}

void check_initial_value(Checker *c, Declaration *d) {
    if (d->annotation && d->value) {
        check_as(c, d->value, d->type);
    }
}

/* The name `_` is never in scope, so it can be declared many times. */
static void add_local(Checker *c, Declaration *d) {
    if (!equals(d->name, "_")) {
        d->function = c->function;
        d->outer = c->locals;
        c->locals = d;
        add_to_scope(d);
    }
}

static void end_scope(Checker *c, const Declaration *outer) {
    for (; c->locals != outer; c->locals = c->locals->outer) {
        remove_from_scope(c->locals);
    }
}

static void check_local(Checker *c, Declaration *d) {
    d->is_comptime_known =
        d->value && (fold_to_literal(c, d->value) || d->value->kind == EXPRESSION_COMPTIME);
    check_declared_type(c, d);
    check_initial_value(c, d);
    add_local(c, d);
}

static bool check_block(Checker *c, Statement *block) {
    const Declaration *outer = c->locals;
    bool reaches_end = true;
    for (Statement *s = block->body; s; s = s->next) {
        reaches_end &= check_statement(c, s);
    }
    end_scope(c, outer);
    return reaches_end;
}

static void check_assignment(Checker *c, Statement *s) {
    Type *type = check_expression(c, s->target, NULL);
    REQUIRE(s->target->is_place && !(s->target->qualifiers & IS_CONST), s->target->position,
            "this is constant, so it cannot be assigned");
    if (s->op) {
        check_operator(s->op, type, s->position);
    }
    if (s->op && s->op->kind == OPERATOR_SHIFT) {
        check_integer(c, s->value);
    } else {
        check_as(c, s->value, type);
    }
}

static void check_expression_statement(Checker *c, Expression *e) {
    const Type *type = check_expression(c, e, NULL);
    REQUIRE(type->kind == TYPE_VOID || e->kind == EXPRESSION_CALL || e->kind == EXPRESSION_BUILTIN,
            e->position, "this value is not used");
}

/* Returns whether the loop has a break. */
static bool check_loop_body(Checker *c, Statement *body) {
    bool has_break = false, *outer = c->loop_has_break;
    c->loop_has_break = &has_break;
    check_statement(c, body);
    c->loop_has_break = outer;
    return has_break;
}

static bool check_while(Checker *c, Statement *s) {
    check_as(c, s->value, c->compiler->bool_type);
    check_statement(c, s->other);
    bool is_endless = s->value->kind == EXPRESSION_BOOL && s->value->index;
    return check_loop_body(c, s->body) || !is_endless;
}

static void check_for(Checker *c, Statement *s) {
    Declaration *counter = s->declaration, *outer = c->locals;
    counter->type = check_pair(c, counter->value, s->value, c->compiler->usize);
    REQUIRE(counter->type->kind == TYPE_INTEGER, s->position, "a range is of integers, not %s",
            counter->type->name);
    add_local(c, counter);
    check_loop_body(c, s->body);
    end_scope(c, outer);
}

/* Leaves `s->value` a pointer to the sequence. */
static void check_for_each(Checker *c, Statement *s) {
    Declaration *element = s->declaration, *index = element->next, *outer = c->locals;
    Type *type = check_expression(c, s->value, NULL), *pointer = type;
    if (type->kind != TYPE_POINTER) {
        unsigned qualifiers = s->value->is_place ? s->value->qualifiers : IS_CONST;
        pointer = wrap(s->value, EXPRESSION_ADDRESS, pointer_to(type, qualifiers));
    }
    REQUIRE(is_sequence(pointer->element) && !(pointer->qualifiers & IS_MANY), s->value->position,
            "expected a range, an array or a vector, found %s", type->name);
    type = pointer->element->element;
    element->type = s->captures_pointer ? pointer_to(type, pointer->qualifiers) : type;
    add_local(c, element);
    if (index) {
        index->type = c->compiler->usize;
        add_local(c, index);
    }
    check_loop_body(c, s->body);
    end_scope(c, outer);
}

static bool check_switch(Checker *c, Statement *s) {
    Type *type = check_integer(c, s->value);
    bool reaches_end = false;
    for (Statement *arm = s->body; arm; arm = arm->next) {
        for (Expression *value = arm->value; value; value = value->next) {
            if (value->kind == EXPRESSION_RANGE) {
                check_as(AT_COMPTIME(c), value->left, type);
                check_as(AT_COMPTIME(c), value->right, type);
            } else {
                check_as(AT_COMPTIME(c), value, type);
            }
        }
        reaches_end |= check_statement(c, arm->body);
    }
    return (s->other && check_statement(c, s->other)) || reaches_end;
}

static void check_return(Checker *c, Statement *s) {
    Type *result = c->function->type->element;
    if (s->value) {
        check_as(c, s->value, result);
    } else {
        REQUIRE(result->kind == TYPE_VOID, s->position, "expected a result, of %s", result->name);
    }
}

static bool check_by_kind(Checker *c, Statement *s) {
    switch (s->kind) {
    case STATEMENT_BLOCK:
        return check_block(c, s);
    case STATEMENT_DECLARATION:
        check_local(c, s->declaration);
        return true;
    case STATEMENT_EXPRESSION:
        check_expression_statement(c, s->value);
        return true;
    case STATEMENT_ASSIGN:
        check_assignment(c, s);
        return true;
    case STATEMENT_IF: {
        check_as(c, s->value, c->compiler->bool_type);
        bool body_reaches_end = check_statement(c, s->body);
        return check_statement(c, s->other) || body_reaches_end;
    }
    case STATEMENT_WHILE:
        return check_while(c, s);
    case STATEMENT_FOR:
        check_for(c, s);
        return true;
    case STATEMENT_FOR_EACH:
        check_for_each(c, s);
        return true;
    case STATEMENT_SWITCH:
        return check_switch(c, s);
    case STATEMENT_RETURN:
        check_return(c, s);
        return false;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        REQUIRE(c->loop_has_break, s->position, "this is not inside a loop");
        *c->loop_has_break |= s->kind == STATEMENT_BREAK;
        return false;
    default:
        return false;
    }
}

/* `s` may be NULL. */
static bool check_statement(Checker *c, Statement *s) {
    if (!s) {
        return true;
    }
    enter(s->position);
    bool reaches_end = check_by_kind(c, s);
    leave(s->position);
    return reaches_end;
}

void check_function(Checker *c, Declaration *function) {
    const Type *result = function->type->element;
    REQUIRE(!(function->type->qualifiers & IS_VARIADIC), function->position,
            "only an extern function can take '...'");
    c->function = function;
    for (Declaration *each = function->annotation->members; each; each = each->next) {
        add_local(c, each);
    }
    bool reaches_end = check_block(c, function->body);
    REQUIRE(!reaches_end || result->kind == TYPE_VOID, function->body->position,
            "'%s' can end without returning %s", function->name, result->name);
    end_scope(c, NULL);
}
