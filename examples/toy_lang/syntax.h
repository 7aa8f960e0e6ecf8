/* Tokens, operators and the syntax tree. The parser builds the tree, and the checker fills in what
 * it means. Types are expressions, as in Zig. Lists are linked through `next`. */
#ifndef TOY_SYNTAX_H
#define TOY_SYNTAX_H

#include "types.h"

/* lexer.c */

typedef struct Literal {
    uint64_t *words; /* an integer's magnitude, lowest first, with no zero word on top */
    char *bytes;     /* a string */
    size_t length;   /* of either */
    double real;     /* a float's magnitude */
    bool is_negative;
} Literal;

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_KEYWORD,
    TOKEN_BUILTIN, /* @name */
    TOKEN_PUNCTUATION,
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_STRING
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Position position;
    const char *text; /* as written */
    Literal literal;
} Token;

typedef struct Lexer {
    Compiler *compiler;
    const char *cursor;
    Position position; /* of the cursor */
} Lexer;

/* Fails unless the source is text. */
Lexer start_lexer(Source *source);
Token next_token(Lexer *lexer);

/* operators.c */

typedef enum OperatorKind {
    OPERATOR_LOGICAL,
    OPERATOR_EQUALITY,
    OPERATOR_ORDER,
    OPERATOR_BITWISE,
    OPERATOR_SHIFT,
    OPERATOR_TOTAL,   /* has a result for any numbers */
    OPERATOR_COUNT,   /* counts bits */
    OPERATOR_CHECKED, /* traps when an integer overflows */
    OPERATOR_DIVISION
} OperatorKind;

/* A cgen integer has no sign, so the front end picks each operation by its own type. The members
 * are all cgen_op, cgen_predicate or cgen_rmw values, or NONE. */
typedef struct Choice {
    int if_signed, if_unsigned, if_float;
} Choice;

#define NONE (-1)

typedef struct Operator {
    const char *text;
    size_t operand_count;
    int precedence; /* between its operands; the higher, the tighter */
    OperatorKind kind;
    Choice choice;
} Operator;

/* The operator that is spelled as the first `length` bytes of `text`, or NULL. */
const Operator *find_operator(const char *text, size_t length, size_t operand_count);
bool is_comparison(const Operator *op);
/* The member of `choice` for `type`, or for its lanes. Bools and pointers count as unsigned. */
int choose(Choice choice, Type *type);

/* parser.c */

typedef enum ExpressionKind {
    EXPRESSION_INTEGER,
    EXPRESSION_FLOAT,
    EXPRESSION_STRING,
    EXPRESSION_BOOL, /* `index` is its value */
    EXPRESSION_NULL,
    EXPRESSION_NAME,
    EXPRESSION_TAG,         /* .name; in an aggregate, .name = left */
    EXPRESSION_UNARY,       /* op left */
    EXPRESSION_BINARY,      /* left op right */
    EXPRESSION_ADDRESS,     /* &left */
    EXPRESSION_COMPTIME,    /* comptime left */
    EXPRESSION_IF,          /* if (items) left else right */
    EXPRESSION_CALL,        /* left(items) */
    EXPRESSION_BUILTIN,     /* @name(items) */
    EXPRESSION_INDEX,       /* left[right] */
    EXPRESSION_FIELD,       /* left.name */
    EXPRESSION_DEREFERENCE, /* left.* */
    EXPRESSION_AGGREGATE,   /* left{items}, or .{items} */
    EXPRESSION_RANGE,       /* left...right, in a switch */
    EXPRESSION_CONVERT,     /* left, as this type; made by the checker */
    /* The rest are types. */
    EXPRESSION_POINTER_TYPE,  /* *left, or [*]left */
    EXPRESSION_ARRAY_TYPE,    /* [right]left */
    EXPRESSION_VECTOR_TYPE,   /* @Vector(right, left) */
    EXPRESSION_FUNCTION_TYPE, /* fn (members) left */
    EXPRESSION_STRUCT_TYPE    /* struct(right) { members } */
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
    Declaration *declaration; /* what a name refers to */
    size_t index;             /* of a field or a builtin; the cgen value of a tag */
    bool is_folded;           /* see fold_to_literal() */
    bool is_place;            /* it names storage, not just a value */
};

static inline bool is_number_literal(const Expression *e) {
    return e->kind == EXPRESSION_INTEGER || e->kind == EXPRESSION_FLOAT;
}

typedef enum StatementKind {
    STATEMENT_BLOCK,       /* { body... } */
    STATEMENT_DECLARATION, /* var declaration; */
    STATEMENT_EXPRESSION,  /* value; */
    STATEMENT_ASSIGN,      /* target op= value; */
    STATEMENT_IF,          /* if (value) body else other */
    STATEMENT_WHILE,       /* while (value) : (other) body */
    STATEMENT_FOR,         /* for (declaration->value..value) |declaration| body */
    STATEMENT_FOR_EACH,    /* for (value, 0..) |declaration, declaration->next| body */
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
    size_t case_count;     /* the values of all of a switch's cases */
    bool captures_pointer; /* |*element| */
};

typedef enum DeclarationKind {
    DECLARATION_VAR,
    DECLARATION_CONST, /* also a parameter or a field */
    DECLARATION_FUNCTION,
    /* The checker finds that some constants are really one of these. */
    DECLARATION_TYPE,
    DECLARATION_NUMBER /* a name for a literal, which takes its type from each use */
} DeclarationKind;

/* How far some work on demand has come. Needing it while it is under way is a cycle. */
typedef enum Progress {
    NOT_BEGUN,
    UNDER_WAY,
    DONE
} Progress;

struct Declaration {
    DeclarationKind kind;
    Position position;
    const char *name;
    Expression *annotation, *value; /* the type as written, and the value; either may be NULL */
    Statement *body;
    Declaration *next;
    bool is_extern;
    uint64_t symbol_flags;
    Expression *section, *interrupt; /* of a global, as written; or NULL */

    Type *type;
    Progress resolving, defining;
    Declaration *function;      /* that a local is in; NULL for a global */
    Declaration *outer;         /* the local that came into scope before this one */
    Declaration *next_in_scope; /* with the same hash */
    bool is_address_taken;
    bool is_comptime_known; /* a local whose value is a literal or `comptime` */

    /* It is stored in one of these. */
    cgen_symbol symbol;
    cgen_variable variable;
    cgen_value slot;
};

/* Fills in `source->globals`. */
void parse_source(Source *source);

#endif
