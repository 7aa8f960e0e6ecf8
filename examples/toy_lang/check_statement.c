/* Checking declarations and statements. A function that returns a bool says whether control can
 * reach the end of its statement, which is how a missing return is found. */
#include "check.h"

#include <string.h>

static bool check_statement(Checker *c, Statement *s);

void fail_redeclared(Compiler *compiler, const Declaration *d) {
    fail(compiler, d->position, "'%s' is already declared", d->name);
}

static void check_name_is_free(Checker *c, const Declaration *d) {
    if (find_primitive(c->compiler, d->name, d->position)) {
        fail(c->compiler, d->position, "'%s' is the name of a type", d->name);
    }
    for (const Declaration *local = c->locals; local; local = local->outer) {
        if (strcmp(local->name, d->name) == 0) {
            fail_redeclared(c->compiler, d);
        }
    }
}

static void infer_type(Checker *c, Declaration *d) {
    bool needs_no_storage = d->kind == DECLARATION_CONST && !d->symbol_flags;
    bool is_number = d->value->kind == EXPRESSION_INTEGER || d->value->kind == EXPRESSION_FLOAT;
    if (needs_no_storage && is_number) {
        d->kind = DECLARATION_NUMBER;
    } else if (needs_no_storage && denotes_type(c, d->value)) {
        d->kind = DECLARATION_TYPE;
        d->type = check_type(c, d->value);
    } else {
        d->type = check_expression(c, d->value, NULL);
        if (d->type->kind == TYPE_VOID) {
            fail(c->compiler, d->value->position, "this has no value");
        }
    }
}

void check_declared_type(Checker *c, Declaration *d) {
    check_name_is_free(c, d);
    if (d->is_extern && d->value) {
        fail(c->compiler, d->position, "'%s' is extern, so its value is set elsewhere", d->name);
    }
    if (d->annotation) {
        d->type = check_value_type(c, d->annotation);
    } else if (d->value) {
        infer_type(c, d);
    } else {
        fail(c->compiler, d->position, "'%s' needs a type or a value", d->name);
    }
}

void check_initial_value(Checker *c, Declaration *d) {
    if (d->annotation && d->value) {
        check_as(c, d->value, d->type);
    }
}

/* The name `_` is never in scope, so it can be declared many times. */
static void add_local(Checker *c, Declaration *d) {
    if (strcmp(d->name, "_") != 0) {
        check_name_is_free(c, d);
        d->owner = c;
        d->outer = c->locals;
        c->locals = d;
    }
}

static bool check_block(Checker *c, Statement *block) {
    Declaration *outer = c->locals;
    bool reaches_end = true;
    for (Statement *s = block->body; s; s = s->next) {
        reaches_end &= check_statement(c, s);
    }
    c->locals = outer;
    return reaches_end;
}

static void check_assignment(Checker *c, Statement *s) {
    Type *type = check_expression(c, s->target, NULL);
    if (!s->target->is_place || s->target->qualifiers & QUALIFIER_CONST) {
        fail(c->compiler, s->target->position, "this is constant, so it cannot be assigned");
    }
    if (s->op) {
        check_operator(c, s->op, type, s->position);
    }
    if (s->op && s->op->kind == OPERATOR_SHIFT) {
        check_integer(c, s->value);
    } else {
        check_as(c, s->value, type);
    }
}

static void check_expression_statement(Checker *c, Expression *e) {
    const Type *type = check_expression(c, e, NULL);
    if (type->kind != TYPE_VOID && e->kind != EXPRESSION_CALL && e->kind != EXPRESSION_BUILTIN) {
        fail(c->compiler, e->position, "this value is not used");
    }
}

/* Returns whether the loop has a break. */
static bool check_loop_body(Checker *c, Statement *body) {
    bool *outer = c->loop_has_break;
    bool has_break = false;
    c->loop_has_break = &has_break;
    check_statement(c, body);
    c->loop_has_break = outer;
    return has_break;
}

static bool check_while(Checker *c, Statement *s) {
    check_as(c, s->value, bool_type(c->compiler));
    if (s->other) {
        check_statement(c, s->other);
    }
    bool is_endless = s->value->kind == EXPRESSION_BOOL && s->value->index;
    return check_loop_body(c, s->body) || !is_endless;
}

static void check_for(Checker *c, Statement *s) {
    Declaration *counter = s->declaration, *outer = c->locals;
    counter->type = check_pair(c, counter->value, s->value, usize_type(c->compiler));
    if (counter->type->kind != TYPE_INTEGER) {
        fail(c->compiler, s->position, "a range is of integers, not %s", counter->type->name);
    }
    add_local(c, counter);
    check_loop_body(c, s->body);
    c->locals = outer;
}

static bool check_switch(Checker *c, Statement *s) {
    check_integer(c, s->value);
    bool reaches_end = false;
    for (Statement *each = s->body; each; each = each->next) {
        for (Expression *value = each->value; value; value = value->next) {
            check_as(COMPTIME_CHECKER(c), value, s->value->type);
        }
        reaches_end |= check_statement(c, each->body);
    }
    return (s->other && check_statement(c, s->other)) || reaches_end;
}

static void check_return(Checker *c, Statement *s) {
    if (s->value) {
        check_as(c, s->value, c->result);
    } else if (c->result->kind != TYPE_VOID) {
        fail(c->compiler, s->position, "this function must return %s", c->result->name);
    }
}

static bool check_by_kind(Checker *c, Statement *s) {
    switch (s->kind) {
    case STATEMENT_BLOCK:
        return check_block(c, s);
    case STATEMENT_DECLARATION:
        check_declared_type(c, s->declaration);
        check_initial_value(c, s->declaration);
        add_local(c, s->declaration);
        return true;
    case STATEMENT_EXPRESSION:
        check_expression_statement(c, s->value);
        return true;
    case STATEMENT_ASSIGN:
        check_assignment(c, s);
        return true;
    case STATEMENT_IF: {
        check_as(c, s->value, bool_type(c->compiler));
        bool body_ends = check_statement(c, s->body);
        return !s->other || check_statement(c, s->other) || body_ends;
    }
    case STATEMENT_WHILE:
        return check_while(c, s);
    case STATEMENT_FOR:
        check_for(c, s);
        return true;
    case STATEMENT_SWITCH:
        return check_switch(c, s);
    case STATEMENT_RETURN:
        check_return(c, s);
        return false;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        if (!c->loop_has_break) {
            fail(c->compiler, s->position, "this is not inside a loop");
        }
        *c->loop_has_break |= s->kind == STATEMENT_BREAK;
        return false;
    default:
        return false;
    }
}

static bool check_statement(Checker *c, Statement *s) {
    enter(c->compiler, s->position);
    bool reaches_end = check_by_kind(c, s);
    leave(c->compiler);
    return reaches_end;
}

void check_function(Checker *c, Declaration *function) {
    if (function->type->qualifiers & QUALIFIER_VARIADIC) {
        fail(c->compiler, function->position, "only an extern function can take '...'");
    }
    c->result = function->type->element;
    for (Declaration *each = function->annotation->members; each; each = each->next) {
        add_local(c, each);
    }
    if (check_block(c, function->body) && c->result->kind != TYPE_VOID) {
        fail(c->compiler, function->body->position, "'%s' can end without returning %s",
             function->name, c->result->name);
    }
}
