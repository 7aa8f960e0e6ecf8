/* The lexer. The text has no NUL but the one at its end, so looking ahead is always safe. */
#include "lexer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const keywords[] = {
    "and",    "break",  "comptime", "const",       "continue", "else",        "export", "extern",
    "false",  "fn",     "for",      "if",          "null",     "or",          "packed", "return",
    "struct", "switch", "true",     "threadlocal", "var",      "unreachable", "while",  "volatile"};

/* All but the binary operators. Each comes before its prefixes. */
static const char *const punctuation[] = {"...", "..", ".*", "=>", "(", ")", "{", "}", "[",
                                          "]",   ",",  ";",  ":",  ".", "=", "!", "~"};

static bool starts_with(const char *text, const char *prefix) {
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_digit(char byte) {
    return isdigit((unsigned char)byte);
}

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

/* More than any base if `byte` is not a digit. */
static unsigned digit_value(char byte) {
    if (!isxdigit((unsigned char)byte)) {
        return 16;
    }
    return is_digit(byte) ? byte - '0' : tolower(byte) - 'a' + 10;
}

static void skip(Lexer *lexer, size_t count) {
    for (; count > 0; count--) {
        if (*lexer->cursor++ == '\n') {
            lexer->position.line++;
            lexer->position.column = 1;
        } else if (starts_character(*lexer->cursor)) {
            lexer->position.column++;
        }
    }
}

static void skip_blanks_and_comments(Lexer *lexer) {
    skip(lexer, strspn(lexer->cursor, " \t\r\n"));
    while (starts_with(lexer->cursor, "//")) {
        skip(lexer, strcspn(lexer->cursor, "\r\n"));
        skip(lexer, strspn(lexer->cursor, " \t\r\n"));
    }
}

static void skip_word(Lexer *lexer) {
    while (is_word_byte(*lexer->cursor)) {
        skip(lexer, 1);
    }
}

static TokenKind read_word(Lexer *lexer) {
    const char *start = lexer->cursor;
    skip_word(lexer);
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (starts_with(start, keywords[i]) && start + strlen(keywords[i]) == lexer->cursor) {
            return TOKEN_KEYWORD;
        }
    }
    return TOKEN_NAME;
}

/* number = number * base + digit */
static void append_digit(Literal *number, unsigned base, unsigned digit) {
    uint64_t carry = digit;
    for (size_t i = 0; i < number->length; i++) {
        uint64_t low = (number->words[i] & UINT32_MAX) * base + carry;
        uint64_t high = (number->words[i] >> 32) * base + (low >> 32);
        number->words[i] = high << 32 | (low & UINT32_MAX);
        carry = high >> 32;
    }
    if (carry) {
        number->words[number->length++] = carry;
    }
}

static void convert_integer(Lexer *lexer, Token *token, const char *digits) {
    unsigned base = 10;
    if (digits[0] == '0' && digits[1] && strchr("xob", digits[1]) && digits[2]) {
        base = digits[1] == 'x' ? 16 : digits[1] == 'o' ? 8 : 2;
        digits += 2;
    }
    token->literal.words = allocate(lexer->compiler, strlen(digits) / 16 + 1, sizeof(uint64_t));
    for (; *digits; digits++) {
        if (digit_value(*digits) >= base) {
            fail(lexer->compiler, token->position, "'%c' is not a digit in base %u", *digits, base);
        }
        append_digit(&token->literal, base, digit_value(*digits));
        if (token->literal.length > CGEN_MAX_INTEGER_BITS / 64 + 1) {
            fail(lexer->compiler, token->position, "this number is too large for any type");
        }
    }
}

static void convert_float(Lexer *lexer, Token *token, const char *digits) {
    char *end = NULL;
    token->literal.real = strtod(digits, &end);
    if (*end || isinf(token->literal.real)) {
        fail(lexer->compiler, token->position, "this is not a number that an f64 can hold");
    }
}

static TokenKind read_number(Lexer *lexer, Token *token) {
    bool is_hex = starts_with(lexer->cursor, "0x");
    skip_word(lexer);
    if (lexer->cursor[0] == '.' && is_digit(lexer->cursor[1])) {
        skip(lexer, 1);
        skip_word(lexer);
    }
    bool has_sign = *lexer->cursor == '+' || *lexer->cursor == '-';
    if (!is_hex && has_sign && tolower(lexer->cursor[-1]) == 'e') {
        skip(lexer, 1);
        skip_word(lexer);
    }

    char *digits = allocate(lexer->compiler, lexer->cursor - token->text + 1, 1);
    size_t count = 0;
    for (const char *each = token->text; each < lexer->cursor; each++) {
        if (*each != '_') {
            digits[count++] = *each;
        }
    }
    if (!is_hex && strpbrk(digits, ".eE")) {
        convert_float(lexer, token, digits);
        return TOKEN_FLOAT;
    }
    convert_integer(lexer, token, digits);
    return TOKEN_INTEGER;
}

/* One byte between quotes, which may be written as an escape. */
static char read_quoted_byte(Lexer *lexer, const Token *token) {
    static const char escapes[] = "nrt0\\'\"", meanings[] = "\n\r\t\0\\'\"";
    const char *text = lexer->cursor;
    if (strchr("\r\n", text[0])) {
        fail(lexer->compiler, token->position, "the closing quote is missing");
    }
    if (text[0] != '\\') {
        skip(lexer, 1);
        return text[0];
    }
    if (text[1] == 'x' && digit_value(text[2]) < 16 && digit_value(text[3]) < 16) {
        skip(lexer, 4);
        return (char)(digit_value(text[2]) * 16 + digit_value(text[3]));
    }
    const char *escape = text[1] ? strchr(escapes, text[1]) : NULL;
    if (!escape) {
        fail(lexer->compiler, lexer->position, "unknown escape sequence");
    }
    skip(lexer, 2);
    return meanings[escape - escapes];
}

static TokenKind read_string(Lexer *lexer, Token *token) {
    skip(lexer, 1);
    Literal *string = &token->literal;
    for (Lexer scout = *lexer; *scout.cursor != '"'; string->length++) {
        read_quoted_byte(&scout, token);
    }
    string->bytes = allocate(lexer->compiler, string->length + 1, 1);
    for (size_t i = 0; i < string->length; i++) {
        string->bytes[i] = read_quoted_byte(lexer, token);
    }
    skip(lexer, 1);
    return TOKEN_STRING;
}

static TokenKind read_character(Lexer *lexer, Token *token) {
    skip(lexer, 1);
    token->literal.words = NEW(lexer->compiler, uint64_t);
    append_digit(&token->literal, 0, (unsigned char)read_quoted_byte(lexer, token));
    if (*lexer->cursor != '\'') {
        fail(lexer->compiler, token->position, "single quotes hold one byte");
    }
    skip(lexer, 1);
    return TOKEN_INTEGER;
}

/* Zero if there is none. An operator takes a following `=` with it, as in `+=`. */
static size_t punctuation_length(const char *text) {
    for (size_t length = 2; length > 0; length--) {
        const Operator *op = find_operator(text, length);
        if (op) {
            return length + (!is_comparison(op) && text[length] == '=');
        }
    }
    for (size_t i = 0; i < COUNT_OF(punctuation); i++) {
        if (starts_with(text, punctuation[i])) {
            return strlen(punctuation[i]);
        }
    }
    return 0;
}

static TokenKind read_token(Lexer *lexer, Token *token) {
    unsigned char first = *lexer->cursor;
    switch (first) {
    case '\0':
        return TOKEN_END;
    case '"':
        return read_string(lexer, token);
    case '\'':
        return read_character(lexer, token);
    case '@':
        skip(lexer, 1);
        skip_word(lexer);
        return TOKEN_BUILTIN;
    }
    if (is_word_byte(*lexer->cursor)) {
        return isdigit(first) ? read_number(lexer, token) : read_word(lexer);
    }
    size_t length = punctuation_length(lexer->cursor);
    if (length == 0 && isprint(first)) {
        fail(lexer->compiler, token->position, "unexpected character '%c'", first);
    }
    if (length == 0) {
        fail(lexer->compiler, token->position,
             "unexpected byte 0x%02X; outside strings and comments, write plain ASCII", first);
    }
    skip(lexer, length);
    return TOKEN_PUNCTUATION;
}

Lexer start_lexer(Compiler *compiler, Source *source) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (starts_with(source->text, "\xFF\xFE") || starts_with(source->text, "\xFE\xFF")) {
        fail(compiler, (Position){.source = source}, "the file is UTF-16; save it as UTF-8");
    }
    if (strlen(source->text) != source->size) {
        fail(compiler, (Position){.source = source}, "this is a binary file, not toy source");
    }
    if (starts_with(source->text, byte_order_mark)) {
        source->text += strlen(byte_order_mark);
        source->size -= strlen(byte_order_mark);
    }
    return (Lexer){compiler, source->text, {source, 1, 1}};
}

Token next_token(Lexer *lexer) {
    skip_blanks_and_comments(lexer);
    Token token = {.position = lexer->position, .text = lexer->cursor};
    token.kind = read_token(lexer, &token);
    token.length = lexer->cursor - token.text;
    return token;
}
