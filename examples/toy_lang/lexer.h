/* The lexer: cuts text into tokens, one at a time. */
#ifndef TOY_LEXER_H
#define TOY_LEXER_H

#include "syntax.h"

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
    const char *text; /* as written; not terminated */
    size_t length;
    Literal literal;
} Token;

typedef struct Lexer {
    Compiler *compiler;
    const char *cursor;
    Position position; /* of the cursor */
} Lexer;

/* Fails unless the source is text. */
Lexer start_lexer(Compiler *compiler, Source *source);

Token next_token(Lexer *lexer);

#endif
