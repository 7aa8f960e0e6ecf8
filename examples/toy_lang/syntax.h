/* The syntax tree. The parser builds it, and the checker fills in what it means.
 * Types are expressions, as in Zig. Lists are linked through `next`. */
#ifndef TOY_SYNTAX_H
#define TOY_SYNTAX_H

#include "operators.h"

typedef struct Literal {
    uint64_t *words; /* an integer's magnitude, lowest first, with no zero word on top */
    char *bytes;     /* a string */
    size_t length;   /* of either */
    double real;     /* a float's magnitude */
    bool is_negative;
} Literal;

typedef enum ExpressionKind {
    EXPRESSION_INTEGER,
    EXPRESSION_FLOAT,
    EXPRESSION_STRING,
    EXPRESSION_BOOL, /* `index` is its value */
    EXPRESSION_NULL,
    EXPRESSION_NAME,
    EXPRESSION_TAG,         /* .name */
    EXPRESSION_NEGATE,      /* -left */
    EXPRESSION_NOT,         /* !left */
    EXPRESSION_COMPLEMENT,  /* ~left */
    EXPRESSION_ADDRESS,     /* &left */
    EXPRESSION_COMPTIME,    /* comptime left */
    EXPRESSION_BINARY,      /* left op right */
    EXPRESSION_IF,          /* if (items) left else right */
    EXPRESSION_CALL,        /* left(items) */
    EXPRESSION_BUILTIN,     /* @name(items) */
    EXPRESSION_INDEX,       /* left[right] */
    EXPRESSION_FIELD,       /* left.name */
    EXPRESSION_DEREFERENCE, /* left.* */
    EXPRESSION_AGGREGATE,   /* left{items}, or .{items} */
    EXPRESSION_NAMED_ITEM,  /* .name = left, in an aggregate */
    EXPRESSION_CONVERT,     /* left, as this type; made by the checker */
    /* The rest are types. */
    EXPRESSION_POINTER_TYPE,  /* *left, or [*]left */
    EXPRESSION_ARRAY_TYPE,    /* [right]left */
    EXPRESSION_VECTOR_TYPE,   /* @Vector(right, left) */
    EXPRESSION_FUNCTION_TYPE, /* fn (members) left */
    EXPRESSION_STRUCT_TYPE    /* struct { members } */
} ExpressionKind;

struct Expression {
    ExpressionKind kind;
    Position position;
    Expression *left, *right, *items, *next;
    Declaration *members;
    size_t count; /* of items or members */
    const char *name;
    const Operator *op;
    Literal literal;
    unsigned qualifiers; /* of a type or a place */

    Type *type;
    Declaration *declaration;      /* what a name refers to */
    const struct Builtin *builtin; /* what a builtin's name refers to */
    size_t index;                  /* of a field; the cgen value of a tag */
    bool is_place;                 /* it names storage, not just a value */
};

typedef enum StatementKind {
    STATEMENT_BLOCK,       /* { body... } */
    STATEMENT_DECLARATION, /* var declaration; */
    STATEMENT_EXPRESSION,  /* value; */
    STATEMENT_ASSIGN,      /* target op= value; */
    STATEMENT_IF,          /* if (value) body else other */
    STATEMENT_WHILE,       /* while (value) : (other) body */
    STATEMENT_FOR,         /* for (declaration->value..value) |declaration| body */
    STATEMENT_SWITCH,      /* switch (value) { body..., else => other } */
    STATEMENT_CASE,        /* value... => body */
    STATEMENT_RETURN,      /* return value; */
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_UNREACHABLE
} StatementKind;

struct Statement {
    StatementKind kind;
    Position position;
    Expression *target, *value;
    const Operator *op;
    Declaration *declaration;
    Statement *body, *other, *next;
    size_t case_count; /* the values of all of a switch's cases */
};

typedef enum DeclarationKind {
    DECLARATION_VAR,
    DECLARATION_CONST, /* also a parameter or a field */
    DECLARATION_FUNCTION,
    /* The checker finds that some constants are really one of these. */
    DECLARATION_TYPE,
    DECLARATION_NUMBER /* a name for a literal, which takes its type from each use */
} DeclarationKind;

struct Declaration {
    DeclarationKind kind;
    Position position;
    const char *name;
    Expression *annotation; /* the type as written, or NULL */
    Expression *value;      /* or NULL */
    Statement *body;
    Declaration *next;
    bool is_extern;
    uint64_t symbol_flags;

    Type *type;
    Progress resolving, defining;
    const struct Checker *owner; /* NULL for a global */
    Declaration *outer;          /* the local that was in scope before this one */
    bool is_address_taken;

    /* It is stored in one of these. */
    cgen_symbol symbol;
    cgen_variable variable;
    cgen_value slot;
};

/* Fills in `source->declarations`. */
void parse_source(Compiler *compiler, Source *source);

#endif
