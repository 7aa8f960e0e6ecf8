/* The parser: recursive descent with one token of lookahead, and precedence climbing. */
#include "syntax.h"

typedef struct Parser {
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
    return equals(p->token.text, text);
}

static bool accept(Parser *p, const char *text) {
    bool is_there = at(p, text);
    if (is_there) {
        take(p);
    }
    return is_there;
}

static _Noreturn void fail_expected(Parser *p, Position position, const char *wanted) {
    REQUIRE(p->token.kind != TOKEN_END, p->previous_end, "expected %s, but the file ends", wanted);
    fail(position, "expected %s, found '%.40s'", wanted, p->token.text);
}

/* Punctuation that was forgotten at the end of a line is reported there, not on the next line. */
static void expect(Parser *p, const char *text) {
    if (!accept(p, text)) {
        bool is_new_line = p->token.position.line != p->previous_end.line;
        fail_expected(p, is_new_line ? p->previous_end : p->token.position,
                      format_text(p->lexer.compiler, "'%s'", text));
    }
}

static const char *parse_name(Parser *p) {
    if (p->token.kind != TOKEN_NAME) {
        fail_expected(p, p->token.position, "a name");
    }
    return take(p).text;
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
    Expression *e = NEW(p->lexer.compiler, Expression);
    *e = (Expression){.kind = kind, .position = p->token.position, .left = left};
    return e;
}

static Statement *new_statement(Parser *p, StatementKind kind) {
    Statement *s = NEW(p->lexer.compiler, Statement);
    *s = (Statement){.kind = kind, .position = p->token.position};
    return s;
}

static Declaration *new_declaration(Parser *p, DeclarationKind kind) {
    Declaration *d = NEW(p->lexer.compiler, Declaration);
    *d = (Declaration){.kind = kind, .position = p->token.position, .name = "_"};
    return d;
}

static Declaration *parse_declared_name(Parser *p, DeclarationKind kind) {
    Declaration *d = new_declaration(p, kind);
    d->name = parse_name(p);
    return d;
}

static Expression *parse_between(Parser *p, const char *opener, const char *closer) {
    expect(p, opener);
    Expression *e = parse_expression(p);
    expect(p, closer);
    return e;
}

/* Types */

/* `name: type`, or a type alone. */
static Declaration *parse_member(Parser *p, bool needs_name) {
    Declaration *d = new_declaration(p, DECLARATION_CONST);
    d->annotation = parse_type(p);
    if (d->annotation->kind == EXPRESSION_NAME && accept(p, ":")) {
        d->name = d->annotation->name;
        d->annotation = parse_type(p);
    } else {
        REQUIRE(!needs_name, d->position, "expected 'name: type'");
    }
    return d;
}

/* The fields of a struct, or the parameters of a function. */
static void parse_members(Parser *p, Expression *type, const char *opener, const char *closer) {
    expect(p, opener);
    for (Declaration **link = &type->members; list_goes_on(p, type->count, closer); type->count++) {
        if (type->kind == EXPRESSION_FUNCTION_TYPE && accept(p, "...")) {
            type->qualifiers = IS_VARIADIC;
            expect(p, closer);
            return;
        }
        *link = parse_member(p, type->kind == EXPRESSION_STRUCT_TYPE);
        link = &(*link)->next;
    }
}

static Expression *parse_signature(Parser *p) {
    Expression *type = new_expression(p, EXPRESSION_FUNCTION_TYPE, NULL);
    parse_members(p, type, "(", ")");
    type->left = parse_type(p);
    return type;
}

static Expression *parse_struct(Parser *p, const char *name) {
    Expression *type = new_expression(p, EXPRESSION_STRUCT_TYPE, NULL);
    type->name = name;
    type->qualifiers = !accept(p, "extern") && accept(p, "packed") ? IS_PACKED : 0;
    expect(p, "struct");
    type->right = type->qualifiers && at(p, "(") ? parse_between(p, "(", ")") : NULL;
    parse_members(p, type, "{", "}");
    return type;
}

static void parse_pointee(Parser *p, Expression *type, unsigned qualifiers) {
    qualifiers |= accept(p, "const") ? IS_CONST : 0;
    qualifiers |= accept(p, "volatile") ? IS_VOLATILE : 0;
    type->kind = EXPRESSION_POINTER_TYPE;
    type->qualifiers = qualifiers;
    type->left = parse_type(p);
}

static Expression *parse_type(Parser *p) {
    Expression *type = new_expression(p, EXPRESSION_NAME, NULL);
    enter(type->position);
    if (p->token.kind == TOKEN_NAME) {
        type->name = take(p).text;
    } else if (accept(p, "*")) {
        parse_pointee(p, type, 0);
    } else if (accept(p, "fn")) {
        type = parse_signature(p);
    } else if (accept(p, "@Vector")) {
        type->kind = EXPRESSION_VECTOR_TYPE;
        type->right = parse_between(p, "(", ",");
        type->left = parse_type(p);
        expect(p, ")");
    } else if (!accept(p, "[")) {
        fail_expected(p, p->token.position, "a type");
    } else if (accept(p, "*")) {
        expect(p, "]");
        parse_pointee(p, type, IS_MANY);
    } else {
        REQUIRE(!at(p, "]"), type->position, "there are no slices; use [*]T and a length");
        type->kind = EXPRESSION_ARRAY_TYPE;
        type->right = parse_expression(p);
        expect(p, "]");
        type->left = parse_type(p);
    }
    leave(type->position);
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

/* `.{...}`, `.name` or `.name = value`, after the dot. */
static Expression *parse_dotted(Parser *p, Expression *e) {
    if (at(p, "{")) {
        e->kind = EXPRESSION_AGGREGATE;
        return parse_items(p, e, "{", "}");
    }
    e->kind = EXPRESSION_TAG;
    e->name = p->token.kind == TOKEN_KEYWORD ? take(p).text : parse_name(p);
    e->left = accept(p, "=") ? parse_expression(p) : NULL;
    return e;
}

/* Some builtins, such as `@min(a, b)`, are operators in all but their looks. */
static Expression *parse_builtin(Parser *p, Expression *e) {
    e->kind = EXPRESSION_BUILTIN;
    e->name = take(p).text;
    parse_items(p, e, "(", ")");
    e->op = find_operator(e->name, strlen(e->name), e->count);
    if (e->op) {
        e->kind = e->count == 1 ? EXPRESSION_UNARY : EXPRESSION_BINARY;
        e->left = e->items;
        e->right = e->items->next;
    }
    return e;
}

static Expression *parse_primary(Parser *p) {
    static const ExpressionKind literals[] = {[TOKEN_INTEGER] = EXPRESSION_INTEGER,
                                              [TOKEN_FLOAT] = EXPRESSION_FLOAT,
                                              [TOKEN_STRING] = EXPRESSION_STRING};
    TokenKind first = p->token.kind;
    Expression *e = new_expression(p, EXPRESSION_AGGREGATE, NULL);
    if (first == TOKEN_NAME || at(p, "*") || at(p, "[") || at(p, "fn") || at(p, "@Vector")) {
        e->left = parse_type(p);
        e = at(p, "{") ? parse_items(p, e, "{", "}") : e->left;
    } else if (first == TOKEN_INTEGER || first == TOKEN_FLOAT || first == TOKEN_STRING) {
        e->kind = literals[first];
        e->literal = take(p).literal;
    } else if (at(p, "true") || at(p, "false") || at(p, "null")) {
        e->kind = at(p, "null") ? EXPRESSION_NULL : EXPRESSION_BOOL;
        e->index = equals(take(p).text, "true");
    } else if (first == TOKEN_BUILTIN) {
        e = parse_builtin(p, e);
    } else if (at(p, "(")) {
        e = parse_between(p, "(", ")");
    } else if (accept(p, ".")) {
        e = parse_dotted(p, e);
    } else if (accept(p, "comptime")) {
        e->kind = EXPRESSION_COMPTIME;
        e->left = parse_expression(p);
    } else if (accept(p, "if")) {
        e->kind = EXPRESSION_IF;
        e->items = parse_between(p, "(", ")");
        e->left = parse_expression(p);
        expect(p, "else");
        e->right = parse_expression(p);
    } else {
        fail_expected(p, p->token.position, "an expression");
    }
    return e;
}

static Expression *parse_postfix(Parser *p) {
    for (Expression *e = parse_primary(p);;) {
        if (at(p, "(")) {
            e = parse_items(p, new_expression(p, EXPRESSION_CALL, e), "(", ")");
            e->position = e->left->position;
        } else if (at(p, "[")) {
            e = new_expression(p, EXPRESSION_INDEX, e);
            e->right = parse_between(p, "[", "]");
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

static Expression *parse_prefix(Parser *p) {
    if (!at(p, "-") && !at(p, "!") && !at(p, "~") && !at(p, "&")) {
        return parse_postfix(p);
    }
    Expression *e = new_expression(p, at(p, "&") ? EXPRESSION_ADDRESS : EXPRESSION_UNARY, NULL);
    const char *prefix = take(p).text;
    enter(e->position);
    e->left = parse_prefix(p);
    leave(e->position);
    e->op = find_operator(prefix, strlen(prefix), 1);
    if (equals(prefix, "-") && is_number_literal(e->left)) {
        *e = (Expression){e->left->kind, e->position, .literal = e->left->literal};
        e->literal.is_negative = !e->literal.is_negative;
    }
    return e;
}

/* Operands, joined by operators whose precedence is above `floor`. */
static Expression *parse_binary(Parser *p, int floor) {
    enter(p->token.position);
    Expression *e = parse_prefix(p);
    for (;;) {
        const Operator *op = find_operator(p->token.text, strlen(p->token.text), 2);
        if (!op || op->precedence <= floor) {
            leave(e->position);
            return e;
        }
        e = new_expression(p, EXPRESSION_BINARY, e);
        e->op = op;
        take(p);
        e->right = parse_binary(p, op->precedence);
    }
}

static Expression *parse_expression(Parser *p) {
    return parse_binary(p, 0);
}

/* Statements */

/* `var name: type = value;` or `const name = struct {...};` */
static Declaration *parse_variable(Parser *p) {
    DeclarationKind kind = equals(take(p).text, "var") ? DECLARATION_VAR : DECLARATION_CONST;
    Declaration *d = parse_declared_name(p, kind);
    d->annotation = accept(p, ":") ? parse_type(p) : NULL;
    if (accept(p, "=") && !accept(p, "undefined")) {
        bool is_struct = at(p, "struct") || at(p, "packed") || at(p, "extern");
        d->value = is_struct ? parse_struct(p, d->name) : parse_expression(p);
    }
    expect(p, ";");
    return d;
}

/* A statement that a semicolon usually ends, without the semicolon. */
static Statement *parse_simple_statement(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_EXPRESSION);
    if (accept(p, "return")) {
        s->kind = STATEMENT_RETURN;
        bool is_bare = at(p, ";") || at(p, ",") || at(p, "}") || at(p, "else");
        s->value = is_bare ? NULL : parse_expression(p);
    } else if (at(p, "_")) { /* `_ = value` declares a constant that nothing can name */
        s->kind = STATEMENT_DECLARATION;
        s->declaration = parse_declared_name(p, DECLARATION_CONST);
        expect(p, "=");
        s->declaration->value = parse_expression(p);
    } else if (accept(p, "break")) {
        s->kind = STATEMENT_BREAK;
    } else if (accept(p, "continue")) {
        s->kind = STATEMENT_CONTINUE;
    } else if (accept(p, "unreachable")) {
        s->kind = STATEMENT_UNREACHABLE;
    } else {
        s->value = parse_expression(p);
        size_t length = strlen(p->token.text);
        if (p->token.kind == TOKEN_PUNCTUATION && p->token.text[length - 1] == '=') {
            *s = (Statement){STATEMENT_ASSIGN, p->token.position, .target = s->value};
            s->op = find_operator(take(p).text, length - 1, 2);
            s->value = parse_expression(p);
        }
    }
    return s;
}

static Statement *parse_block(Parser *p) {
    Statement *block = new_statement(p, STATEMENT_BLOCK), **link = &block->body;
    expect(p, "{");
    for (; p->token.kind != TOKEN_END && !at(p, "}"); link = &(*link)->next) {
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

/* `value` or `low...high` */
static Expression *parse_case_value(Parser *p) {
    Expression *e = parse_expression(p);
    if (accept(p, "...")) {
        e = new_expression(p, EXPRESSION_RANGE, e);
        e->right = parse_expression(p);
    }
    return e;
}

/* The next four begin after their keyword. */

static void parse_if(Parser *p, Statement *s) {
    s->kind = STATEMENT_IF;
    s->value = parse_between(p, "(", ")");
    s->body = parse_statement(p);
    s->other = accept(p, "else") ? parse_statement(p) : NULL;
}

static void parse_while(Parser *p, Statement *s) {
    s->kind = STATEMENT_WHILE;
    s->value = parse_between(p, "(", ")");
    if (accept(p, ":")) {
        expect(p, "(");
        s->other = at(p, "{") ? parse_block(p) : parse_simple_statement(p);
        expect(p, ")");
    }
    s->body = parse_statement(p);
}

static void parse_for(Parser *p, Statement *s) {
    expect(p, "(");
    Expression *first = parse_expression(p);
    s->kind = accept(p, "..") ? STATEMENT_FOR : STATEMENT_FOR_EACH;
    s->value = s->kind == STATEMENT_FOR ? parse_expression(p) : first;
    bool has_index = s->kind == STATEMENT_FOR_EACH && accept(p, ",");
    if (has_index) {
        expect(p, "0");
        expect(p, "..");
    }
    expect(p, ")");
    expect(p, "|");
    s->captures_pointer = s->kind == STATEMENT_FOR_EACH && accept(p, "*");
    s->declaration = parse_declared_name(p, DECLARATION_CONST);
    s->declaration->value = s->kind == STATEMENT_FOR ? first : NULL;
    if (has_index) {
        expect(p, ",");
        s->declaration->next = parse_declared_name(p, DECLARATION_CONST);
    }
    expect(p, "|");
    s->body = parse_statement(p);
}

static void parse_switch(Parser *p, Statement *s) {
    s->kind = STATEMENT_SWITCH;
    s->value = parse_between(p, "(", ")");
    expect(p, "{");
    for (Statement **link = &s->body; list_goes_on(p, s->case_count || s->other, "}");) {
        REQUIRE(!s->other, p->token.position, "'else' must be the last case");
        Statement **body = &s->other;
        if (!accept(p, "else")) {
            Statement *arm = *link = new_statement(p, STATEMENT_CASE);
            link = &arm->next;
            body = &arm->body;
            for (Expression **value = &arm->value; !arm->value || accept(p, ","); s->case_count++) {
                *value = parse_case_value(p);
                value = &(*value)->next;
            }
        }
        expect(p, "=>");
        *body = at(p, "{") ? parse_block(p) : parse_simple_statement(p);
    }
}

static Statement *parse_statement(Parser *p) {
    Statement *s = new_statement(p, STATEMENT_BLOCK);
    enter(s->position);
    if (at(p, "{")) {
        s = parse_block(p);
    } else if (accept(p, "if")) {
        parse_if(p, s);
    } else if (accept(p, "while")) {
        parse_while(p, s);
    } else if (accept(p, "for")) {
        parse_for(p, s);
    } else if (accept(p, "switch")) {
        parse_switch(p, s);
    } else {
        s = parse_simple_statement(p);
        if (!at(p, "else")) {
            expect(p, ";");
        }
    }
    leave(s->position);
    return s;
}

/* The top level */

static Declaration *parse_function(Parser *p, bool is_extern) {
    if (!accept(p, "fn")) {
        fail_expected(p, p->token.position, "'fn', 'const' or 'var'");
    }
    Declaration *d = parse_declared_name(p, DECLARATION_FUNCTION);
    d->annotation = parse_signature(p);
    if (is_extern) {
        expect(p, ";");
    } else {
        d->body = parse_block(p);
    }
    return d;
}

static Declaration *parse_global(Parser *p) {
    Expression *section = accept(p, "linksection") ? parse_between(p, "(", ")") : NULL;
    Expression *interrupt = accept(p, "interrupt") ? parse_between(p, "(", ")") : NULL;
    accept(p, "pub");
    bool is_extern = accept(p, "extern");
    uint64_t flags = !is_extern && accept(p, "export") ? CGEN_EXPORT : 0;
    flags |= accept(p, "threadlocal") ? CGEN_THREAD_LOCAL : 0;
    bool is_variable = at(p, "var") || at(p, "const");
    Declaration *d = is_variable ? parse_variable(p) : parse_function(p, is_extern);
    d->is_extern = is_extern;
    d->symbol_flags = flags;
    d->section = section;
    d->interrupt = interrupt;
    return d;
}

void parse_source(Source *source) {
    Parser p = {.lexer = start_lexer(source)};
    take(&p);
    for (Declaration **link = &source->globals; p.token.kind != TOKEN_END; link = &(*link)->next) {
        *link = parse_global(&p);
    }
}
