/* The lexer. The text has no NUL but the one at its end, so looking ahead is always safe. */
#include "syntax.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static const char *const keywords[] = {
    "and",       "break",       "comptime", "const",    "continue", "else",        "export",
    "extern",    "false",       "fn",       "for",      "if",       "null",        "or",
    "packed",    "pub",         "return",   "struct",   "switch",   "threadlocal", "true",
    "undefined", "unreachable", "var",      "volatile", "while"};

/* All but the binary operators. Each comes before its prefixes. */
static const char *const punctuation[] = {"...", "..", ".*", "=>", "(", ")", "{", "}", "[",
                                          "]",   ",",  ";",  ":",  ".", "=", "!", "~"};

/* More than any base if `byte` is not a digit. */
static unsigned digit_value(unsigned char byte) {
    return isdigit(byte) ? byte - '0' : isxdigit(byte) ? tolower(byte) - 'a' + 10 : 16;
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

/* Skips one byte, and the letters and digits that follow it. */
static void skip_word(Lexer *lexer) {
    do {
        skip(lexer, 1);
    } while (isalnum((unsigned char)*lexer->cursor) || *lexer->cursor == '_');
}

static TokenKind read_word(Lexer *lexer) {
    const char *start = lexer->cursor;
    skip_word(lexer);
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (starts_with(start, keywords[i]) && start + strlen(keywords[i]) == lexer->cursor) {
            return TOKEN_KEYWORD;
        }
    }
    return *start == '@' ? TOKEN_BUILTIN : TOKEN_NAME;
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
        REQUIRE(digit_value(*digits) < base, token->position, "'%c' is not a digit in base %u",
                *digits, base);
        append_digit(&token->literal, base, digit_value(*digits));
        REQUIRE(token->literal.length <= CGEN_MAX_INTEGER_BITS / 64 + 1, token->position,
                "this number is too large for any type");
    }
}

static TokenKind read_number(Lexer *lexer, Token *token) {
    const char *start = lexer->cursor;
    bool is_hex = starts_with(start, "0x");
    skip_word(lexer);
    if (lexer->cursor[0] == '.' && digit_value(lexer->cursor[1]) < 10) {
        skip_word(lexer);
    }
    if (!is_hex && tolower(lexer->cursor[-1]) == 'e' && strspn(lexer->cursor, "+-") > 0) {
        skip_word(lexer);
    }
    char *digits = allocate(lexer->compiler, lexer->cursor - start + 1, 1), *end = digits;
    for (const char *each = start; each < lexer->cursor; each++) {
        if (*each != '_') {
            *end++ = *each;
        }
    }
    if (is_hex || !strpbrk(digits, ".eE")) {
        convert_integer(lexer, token, digits);
        return TOKEN_INTEGER;
    }
    token->literal.real = strtod(digits, &end);
    REQUIRE(!*end && !isinf(token->literal.real), token->position,
            "this is not a number that an f64 can hold");
    return TOKEN_FLOAT;
}

/* One byte between quotes, which may be written as an escape. */
static char read_quoted_byte(Lexer *lexer, const Token *token) {
    static const char escapes[] = "nrt0\\'\"", meanings[] = "\n\r\t\0\\'\"";
    const char *text = lexer->cursor;
    REQUIRE(!strchr("\r\n", text[0]), token->position, "the closing quote is missing");
    if (text[0] != '\\') {
        skip(lexer, 1);
        return text[0];
    }
    if (text[1] == 'x' && digit_value(text[2]) < 16 && digit_value(text[3]) < 16) {
        skip(lexer, 4);
        return (char)(digit_value(text[2]) * 16 + digit_value(text[3]));
    }
    REQUIRE(text[1] && strchr(escapes, text[1]), lexer->position, "unknown escape sequence");
    skip(lexer, 2);
    return meanings[strchr(escapes, text[1]) - escapes];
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
    REQUIRE(*lexer->cursor == '\'', token->position, "single quotes hold one byte");
    skip(lexer, 1);
    return TOKEN_INTEGER;
}

/* An operator takes a following `=` with it, as in `+=`. */
static size_t punctuation_length(const Lexer *lexer) {
    const char *text = lexer->cursor;
    REQUIRE(!starts_with(text, "&&") && !starts_with(text, "||"), lexer->position,
            "write 'and' or 'or'");
    for (size_t length = 2; length > 0; length--) {
        const Operator *op = find_operator(text, length, 2);
        if (op) {
            return length + (!is_comparison(op) && text[length] == '=');
        }
    }
    for (size_t i = 0; i < COUNT_OF(punctuation); i++) {
        if (starts_with(text, punctuation[i])) {
            return strlen(punctuation[i]);
        }
    }
    unsigned char byte = *text;
    REQUIRE(byte != '?', lexer->position, "there are no optionals; any pointer can be null");
    REQUIRE(!isprint(byte), lexer->position, "unexpected character '%c'", byte);
    fail(lexer->position, "unexpected byte 0x%02X; outside strings and comments, write ASCII",
         byte);
}

static TokenKind read_token(Lexer *lexer, Token *token) {
    unsigned char first = *lexer->cursor;
    if (first == '"' || first == '\'') {
        return first == '"' ? read_string(lexer, token) : read_character(lexer, token);
    }
    if (isalnum(first) || first == '_' || first == '@') {
        return isdigit(first) ? read_number(lexer, token) : read_word(lexer);
    }
    skip(lexer, punctuation_length(lexer));
    return TOKEN_PUNCTUATION;
}

Lexer start_lexer(Source *source) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    Position file = {.source = source};
    REQUIRE(!starts_with(source->text, "\xFF\xFE") && !starts_with(source->text, "\xFE\xFF"), file,
            "the file is UTF-16; save it as UTF-8");
    REQUIRE(strlen(source->text) == source->size, file, "this is a binary file, not UTF-8 text");
    source->text += starts_with(source->text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    return (Lexer){source->compiler, source->text, {source, 1, 1}};
}

Token next_token(Lexer *lexer) {
    skip_blanks_and_comments(lexer);
    const char *start = lexer->cursor;
    Token token = {.position = lexer->position};
    token.kind = *start ? read_token(lexer, &token) : TOKEN_END;
    size_t length = lexer->cursor - start;
    token.text = memcpy(allocate(lexer->compiler, length + 1, 1), start, length);
    return token;
}
