/* The parser: recursive descent with one token of lookahead, and precedence climbing. */
#include "lexer.h"

#include <string.h>

typedef struct Parser {
    Compiler *compiler;
    Lexer lexer;
    Token token;           /* the next one */
    Position previous_end; /* just after the last one */
} Parser;

static Expression *parse_expression(Parser *p);
static Expression *parse_type(Parser *p);
static Statement *parse_statement(Parser *p);

/* Tokens */

static Token take(Parser *p) {
    Token taken = p->token;
    p->previous_end = p->lexer.position;
    p->token = next_token(&p->lexer);
    return taken;
}

static bool at(const Parser *p, const char *text) {
    return *p->token.text == *text && p->token.length == strlen(text) &&
           memcmp(p->token.text, text, p->token.length) == 0;
}

static bool accept(Parser *p, const char *text) {
    bool is_there = at(p, text);
    if (is_there) {
        take(p);
    }
    return is_there;
}

static _Noreturn void fail_expected(Parser *p, Position position, const char *wanted) {
    if (p->token.kind == TOKEN_END) {
        fail(p->compiler, p->previous_end, "expected %s, found the end of the file", wanted);
    }
    fail(p->compiler, position, "expected %s, found '%.*s'", wanted,
         p->token.length < 40 ? (int)p->token.length : 40, p->token.text);
}

/* Punctuation that was forgotten at the end of a line is reported there, not on the next line. */
static void expect(Parser *p, const char *text) {
    if (!accept(p, text)) {
        bool is_new_line = p->token.position.line != p->previous_end.line;
        fail_expected(p, is_new_line ? p->previous_end : p->token.position,
                      format_text(p->compiler, "'%s'", text));
    }
}

static const char *take_text(Parser *p) {
    Token token = take(p);
    return memcpy(allocate(p->compiler, token.length + 1, 1), token.text, token.length);
}

static const char *parse_name(Parser *p) {
    if (p->token.kind != TOKEN_NAME) {
        fail_expected(p, p->token.position, "a name");
    }
    return take_text(p);
}

/* Steps through a list whose items have commas between them, and perhaps one after them. */
static bool list_goes_on(Parser *p, size_t items_so_far, const char *closer) {
    if (items_so_far > 0 && !accept(p, ",")) {
        expect(p, closer);
        return false;
    }
    return !accept(p, closer);
}

/* Nodes, which start at the next token */

static Expression *new_expression(Parser *p, ExpressionKind kind, Expression *left) {
    Expression *e = NEW(p->compiler, Expression);
    *e = (Expression){.kind = kind, .position = p->token.position, .left = left};
    return e;
}

static Statement *new_statement(Parser *p, StatementKind kind) {
    Statement *s = NEW(p->compiler, Statement);
    *s = (Statement){.kind = kind, .position = p->token.position};
    return s;
}

static Declaration *parse_declared_name(Parser *p, DeclarationKind kind) {
    Declaration *d = NEW(p->compiler, Declaration);
    *d = (Declaration){.kind = kind, .position = p->token.position};
    d->name = parse_name(p);
    return d;
}

/* Types */

/* `name: type, ...` up to `closer`: the fields of a struct, or the parameters of a function. */
static void parse_members(Parser *p, Expression *type, const char *closer) {
    for (Declaration **link = &type->members; list_goes_on(p, type->count, closer); type->count++) {
        if (type->kind == EXPRESSION_FUNCTION_TYPE && accept(p, "...")) {
            type->qualifiers = QUALIFIER_VARIADIC;
            expect(p, closer);
            return;
        }
        *link = parse_declared_name(p, DECLARATION_CONST);
        expect(p, ":");
        (*link)->annotation = parse_type(p);
        link = &(*link)->next;
    }
}

static Expression *parse_signature(Parser *p) {
    Expression *type = new_expression(p, EXPRESSION_FUNCTION_TYPE, NULL);
    expect(p, "(");
    parse_members(p, type, ")");
    type->left = parse_type(p);
    return type;
}

static Expression *parse_struct(Parser *p) {
    Expression *type = new_expression(p, EXPRESSION_STRUCT_TYPE, NULL);
    type->qualifiers = accept(p, "packed") ? QUALIFIER_PACKED : 0;
    expect(p, "struct");
    expect(p, "{");
    parse_members(p, type, "}");
    return type;
}

static void parse_pointee(Parser *p, Expression *type, unsigned qualifiers) {
    qualifiers |= accept(p, "const") ? QUALIFIER_CONST : 0;
    qualifiers |= accept(p, "volatile") ? QUALIFIER_VOLATILE : 0;
    type->kind = EXPRESSION_POINTER_TYPE;
    type->qualifiers = qualifiers;
    type->left = parse_type(p);
}

static Expression *parse_type(Parser *p) {
    enter(p->compiler, p->token.position);
    Expression *type = new_expression(p, EXPRESSION_NAME, NULL);
    if (p->token.kind == TOKEN_NAME) {
        type->name = take_text(p);
    } else if (accept(p, "*")) {
        parse_pointee(p, type, 0);
    } else if (accept(p, "fn")) {
        type = parse_signature(p);
    } else if (accept(p, "@Vector")) {
        type->kind = EXPRESSION_VECTOR_TYPE;
        expect(p, "(");
        type->right = parse_expression(p);
        expect(p, ",");
        type->left = parse_type(p);
        expect(p, ")");
    } else if (!accept(p, "[")) {
        fail_expected(p, p->token.position, "a type");
    } else if (accept(p, "*")) {
        expect(p, "]");
        parse_pointee(p, type, QUALIFIER_MANY);
    } else {
        type->kind = EXPRESSION_ARRAY_TYPE;
        type->right = parse_expression(p);
        expect(p, "]");
        type->left = parse_type(p);
    }
    leave(p->compiler);
    return type;
}

/* Expressions */

static Expression *parse_items(Parser *p, Expression *e, const char *opener, const char *closer) {
    expect(p, opener);
    for (Expression **link = &e->items; list_goes_on(p, e->count, closer); e->count++) {
        *link = parse_expression(p);
        link = &(*link)->next;
    }
    return e;
}

static Expression *parse_parenthesized(Parser *p) {
    expect(p, "(");
    Expression *e = parse_expression(p);
    expect(p, ")");
    return e;
}

/* `.{...}`, `.name` or `.name = value` */
static Expression *parse_dotted(Parser *p) {
    Expression *e = new_expression(p, EXPRESSION_AGGREGATE, NULL);
    expect(p, ".");
    if (at(p, "{")) {
        return parse_items(p, e, "{", "}");
    }
    e->kind = EXPRESSION_TAG;
    e->name = p->token.kind == TOKEN_KEYWORD ? take_text(p) : parse_name(p);
    if (accept(p, "=")) {
        e->kind = EXPRESSION_NAMED_ITEM;
        e->left = parse_expression(p);
    }
    return e;
}

static Expression *parse_if_expression(Parser *p) {
    Expression *e = new_expression(p, EXPRESSION_IF, NULL);
    expect(p, "if");
    e->items = parse_parenthesized(p);
    e->left = parse_expression(p);
    expect(p, "else");
    e->right = parse_expression(p);
    return e;
}

static Expression *parse_literal(Parser *p, ExpressionKind kind) {
    Expression *e = new_expression(p, kind, NULL);
    e->index = at(p, "true");
    e->literal = take(p).literal;
    return e;
}

static Expression *parse_primary(Parser *p) {
    if (p->token.kind == TOKEN_NAME || at(p, "*") || at(p, "[") || at(p, "fn") ||
        at(p, "@Vector")) {
        Expression *named = parse_type(p);
        if (!at(p, "{")) {
            return named;
        }
        return parse_items(p, new_expression(p, EXPRESSION_AGGREGATE, named), "{", "}");
    }
    switch (p->token.kind) {
    case TOKEN_INTEGER:
        return parse_literal(p, EXPRESSION_INTEGER);
    case TOKEN_FLOAT:
        return parse_literal(p, EXPRESSION_FLOAT);
    case TOKEN_STRING:
        return parse_literal(p, EXPRESSION_STRING);
    case TOKEN_BUILTIN: {
        Expression *e = new_expression(p, EXPRESSION_BUILTIN, NULL);
        e->name = take_text(p);
        return parse_items(p, e, "(", ")");
    }
    default:
        break;
    }
    if (at(p, "true") || at(p, "false") || at(p, "null")) {
        return parse_literal(p, at(p, "null") ? EXPRESSION_NULL : EXPRESSION_BOOL);
    }
    if (at(p, "(")) {
        return parse_parenthesized(p);
    }
    if (at(p, ".")) {
        return parse_dotted(p);
    }
    if (at(p, "if")) {
        return parse_if_expression(p);
    }
    fail_expected(p, p->token.position, "an expression");
}

static Expression *parse_postfix(Parser *p) {
    Expression *e = parse_primary(p);
    for (;;) {
        if (at(p, "(")) {
            e = parse_items(p, new_expression(p, EXPRESSION_CALL, e), "(", ")");
            e->position = e->left->position;
        } else if (at(p, "[")) {
            e = new_expression(p, EXPRESSION_INDEX, e);
            take(p);
            e->right = parse_expression(p);
            expect(p, "]");
        } else if (at(p, ".*")) {
            e = new_expression(p, EXPRESSION_DEREFERENCE, e);
            take(p);
        } else if (accept(p, ".")) {
            e = new_expression(p, EXPRESSION_FIELD, e);
            e->name = parse_name(p);
        } else {
            return e;
        }
    }
}

static Expression *parse_prefix(Parser *p);

static Expression *parse_prefixed(Parser *p, ExpressionKind kind) {
    Expression *e = new_expression(p, kind, NULL);
    take(p);
    bool is_number = p->token.kind == TOKEN_INTEGER || p->token.kind == TOKEN_FLOAT;
    if (kind == EXPRESSION_NEGATE && is_number) {
        /* -128 is one literal, since 128 is not an i8. */
        e->kind = p->token.kind == TOKEN_INTEGER ? EXPRESSION_INTEGER : EXPRESSION_FLOAT;
        e->literal = take(p).literal;
        e->literal.is_negative = true;
        return e;
    }
    enter(p->compiler, e->position);
    e->left = parse_prefix(p);
    leave(p->compiler);
    return e;
}

static Expression *parse_prefix(Parser *p) {
    static const struct {
        const char *text;
        ExpressionKind kind;
    } prefixes[] = {{"-", EXPRESSION_NEGATE},
                    {"!", EXPRESSION_NOT},
                    {"~", EXPRESSION_COMPLEMENT},
                    {"&", EXPRESSION_ADDRESS},
                    {"comptime", EXPRESSION_COMPTIME}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (at(p, prefixes[i].text)) {
            return parse_prefixed(p, prefixes[i].kind);
        }
    }
    return parse_postfix(p);
}

/* Operands, joined by operators whose precedence is above `floor`. */
static Expression *parse_binary(Parser *p, int floor) {
    enter(p->compiler, p->token.position);
    Expression *e = parse_prefix(p);
    const Operator *op = NULL;
    while ((op = find_operator(p->token.text, p->token.length)) && op->precedence > floor) {
        e = new_expression(p, EXPRESSION_BINARY, e);
        e->op = op;
        take(p);
        e->right = parse_binary(p, op->precedence);
    }
    leave(p->compiler);
    return e;
}

static Expression *parse_expression(Parser *p) {
    return parse_binary(p, 0);
}

/* Statements */

/* `var name: type = value;` or `const name = struct {...};` */
static Declaration *parse_variable(Parser *p) {
    DeclarationKind kind = at(p, "var") ? DECLARATION_VAR : DECLARATION_CONST;
    take(p);
    Declaration *d = parse_declared_name(p, kind);
    if (accept(p, ":")) {
        d->annotation = parse_type(p);
    }
    if (accept(p, "=")) {
        d->value = at(p, "struct") || at(p, "packed") ? parse_struct(p) : parse_expression(p);
        if (d->value->kind == EXPRESSION_STRUCT_TYPE) {
            d->value->name = d->name;
        }
    }
    expect(p, ";");
    return d;
}

/* A statement that a semicolon usually ends, without the semicolon. */
static Statement *parse_simple_statement(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_EXPRESSION);
    if (accept(p, "return")) {
        s->kind = STATEMENT_RETURN;
        s->value = at(p, ";") || at(p, ",") || at(p, "}") ? NULL : parse_expression(p);
    } else if (accept(p, "break")) {
        s->kind = STATEMENT_BREAK;
    } else if (accept(p, "continue")) {
        s->kind = STATEMENT_CONTINUE;
    } else if (accept(p, "unreachable")) {
        s->kind = STATEMENT_UNREACHABLE;
    } else {
        s->value = parse_expression(p);
        if (p->token.kind == TOKEN_PUNCTUATION && p->token.text[p->token.length - 1] == '=') {
            s->kind = STATEMENT_ASSIGN;
            s->position = p->token.position;
            s->op = find_operator(p->token.text, p->token.length - 1);
            take(p);
            s->target = s->value;
            s->value = parse_expression(p);
        }
    }
    return s;
}

static Statement *parse_block(Parser *p) {
    Statement *block = new_statement(p, STATEMENT_BLOCK);
    expect(p, "{");
    for (Statement **link = &block->body; p->token.kind != TOKEN_END && !at(p, "}");
         link = &(*link)->next) {
        if (at(p, "var") || at(p, "const")) {
            *link = new_statement(p, STATEMENT_DECLARATION);
            (*link)->declaration = parse_variable(p);
        } else {
            *link = parse_statement(p);
        }
    }
    block->position = p->token.position; /* where a missing return is reported */
    expect(p, "}");
    return block;
}

static Statement *parse_if(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_IF);
    expect(p, "if");
    s->value = parse_parenthesized(p);
    s->body = parse_statement(p);
    s->other = accept(p, "else") ? parse_statement(p) : NULL;
    return s;
}

static Statement *parse_while(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_WHILE);
    expect(p, "while");
    s->value = parse_parenthesized(p);
    if (accept(p, ":")) {
        expect(p, "(");
        s->other = parse_simple_statement(p);
        expect(p, ")");
    }
    s->body = parse_statement(p);
    return s;
}

static Statement *parse_for(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_FOR);
    expect(p, "for");
    expect(p, "(");
    Expression *first = parse_expression(p);
    expect(p, "..");
    s->value = parse_expression(p);
    expect(p, ")");
    expect(p, "|");
    s->declaration = parse_declared_name(p, DECLARATION_CONST);
    s->declaration->value = first;
    expect(p, "|");
    s->body = parse_statement(p);
    return s;
}

static Statement *parse_case_body(Parser *p) {
    return at(p, "{") ? parse_block(p) : parse_simple_statement(p);
}

static Statement *parse_switch(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_SWITCH);
    expect(p, "switch");
    s->value = parse_parenthesized(p);
    expect(p, "{");
    for (Statement **link = &s->body; list_goes_on(p, s->case_count, "}"); link = &(*link)->next) {
        if (accept(p, "else")) {
            expect(p, "=>");
            s->other = parse_case_body(p);
            accept(p, ",");
            expect(p, "}");
            break;
        }
        *link = new_statement(p, STATEMENT_CASE);
        Expression **value = &(*link)->value;
        do {
            *value = parse_expression(p);
            value = &(*value)->next;
            s->case_count++;
        } while (accept(p, ","));
        expect(p, "=>");
        (*link)->body = parse_case_body(p);
    }
    return s;
}

static Statement *parse_statement(Parser *p) {
    enter(p->compiler, p->token.position);
    Statement *s = NULL;
    if (at(p, "{")) {
        s = parse_block(p);
    } else if (at(p, "if")) {
        s = parse_if(p);
    } else if (at(p, "while")) {
        s = parse_while(p);
    } else if (at(p, "for")) {
        s = parse_for(p);
    } else if (at(p, "switch")) {
        s = parse_switch(p);
    } else {
        s = parse_simple_statement(p);
        expect(p, ";");
    }
    leave(p->compiler);
    return s;
}

/* The top level */

static Declaration *parse_global(Parser *p) {
    bool is_extern = accept(p, "extern");
    uint64_t flags = !is_extern && accept(p, "export") ? CGEN_EXPORT : 0;
    flags |= accept(p, "threadlocal") ? CGEN_THREAD_LOCAL : 0;
    Declaration *d = NULL;
    if (at(p, "var") || at(p, "const")) {
        d = parse_variable(p);
    } else if (accept(p, "fn")) {
        d = parse_declared_name(p, DECLARATION_FUNCTION);
        d->annotation = parse_signature(p);
        if (is_extern) {
            expect(p, ";");
        } else {
            d->body = parse_block(p);
        }
    } else {
        fail_expected(p, p->token.position, "'fn', 'const' or 'var'");
    }
    d->is_extern = is_extern;
    d->symbol_flags = flags;
    return d;
}

void parse_source(Compiler *compiler, Source *source) {
    Parser p = {.compiler = compiler, .lexer = start_lexer(compiler, source)};
    take(&p);
    for (Declaration **link = &source->declarations; p.token.kind != TOKEN_END;
         link = &(*link)->next) {
        *link = parse_global(&p);
        source->declaration_count++;
    }
}
