/* Number literals. They have no type until they are used, and arithmetic on them alone is exact. */
#include "generate.h"

static size_t bits_needed(const Literal *number, bool is_signed) {
    if (number->length == 0) {
        return 1;
    }
    size_t bits = 64 * number->length - __builtin_clzll(number->words[number->length - 1]);
    size_t ones = 0;
    for (size_t i = 0; i < number->length; i++) {
        ones += __builtin_popcountll(number->words[i]);
    }
    bool is_least = number->is_negative && ones == 1; /* -128 needs no more bits than 128 */
    return bits + (is_signed && !is_least);
}

/* The first of i32, i64, i128... that has `bits`, or else the widest type. */
static Type *signed_type_for(Compiler *compiler, uint64_t bits) {
    uint32_t width = 32;
    while (width < bits && width < CGEN_MAX_INTEGER_BITS) {
        width *= 2;
    }
    return integer_type(compiler, true,
                        width < CGEN_MAX_INTEGER_BITS ? width : CGEN_MAX_INTEGER_BITS);
}

Type *check_integer_literal(Checker *c, Expression *e, Type *hint) {
    const Literal *number = &e->literal;
    Type *wanted = hint ? lane_of(hint) : c->compiler->void_type;
    Type *type = e->type = wanted->kind == TYPE_INTEGER
                               ? wanted
                               : signed_type_for(c->compiler, bits_needed(number, true));
    bool sign_fits = is_signed(type) || !number->is_negative || number->length == 0;
    REQUIRE(sign_fits && bits_needed(number, is_signed(type)) <= type->bits, e->position,
            "this number does not fit in %s", type->name);
    return wanted->kind == TYPE_FLOAT ? wrap(e, EXPRESSION_CONVERT, wanted) : type;
}

static void replace_with_literal(Expression *e, ExpressionKind kind, Literal literal) {
    *e = (Expression){kind, e->position, .next = e->next, .literal = literal};
}

void replace_with_integer(Checker *c, Expression *e, uint64_t value) {
    Literal literal = {.words = NEW(c->compiler, uint64_t), .length = value != 0};
    literal.words[0] = value;
    replace_with_literal(e, EXPRESSION_INTEGER, literal);
}

Type *replace_with_size(Checker *c, Expression *e, uint64_t value, Type *hint) {
    replace_with_integer(c, e, value);
    return check_integer_literal(c, e, hint && is_number(hint) ? hint : c->compiler->usize);
}

/* A type in which the operator `e` loses nothing of its literal operands. */
static Type *exact_type(Compiler *compiler, const Expression *e) {
    const Expression *left = e->left, *right = e->right ? e->right : left;
    if (left->kind == EXPRESSION_FLOAT || right->kind == EXPRESSION_FLOAT) {
        return compiler->f64;
    }
    uint64_t more = bits_needed(&right->literal, true);
    if (e->op->kind == OPERATOR_SHIFT) {
        more = more <= 32 ? right->literal.words[0] : UINT32_MAX;
        REQUIRE(bits_needed(&left->literal, true) + more <= CGEN_MAX_INTEGER_BITS, e->position,
                "this shift is too large for any type");
    }
    return signed_type_for(compiler, bits_needed(&left->literal, true) + more);
}

/* From two's complement to a sign and a magnitude. */
static Literal literal_from_words(uint64_t *words, size_t count) {
    Literal number = {.words = words, .is_negative = words[count - 1] >> 63};
    for (size_t i = 0; i < count; i++) {
        if (number.is_negative) {
            words[i] = number.length == 0 ? -words[i] : ~words[i];
        }
        number.length = words[i] ? i + 1 : number.length;
    }
    return number;
}

static void compute(Checker *c, Expression *e) {
    const Type *type = check_expression(c, e, exact_type(c->compiler, e));
    uint64_t *words = evaluate_words(e);
    if (type->kind == TYPE_FLOAT) {
        replace_with_literal(e, EXPRESSION_FLOAT, (Literal){0});
        memcpy(&e->literal.real, words, sizeof e->literal.real);
    } else {
        replace_with_literal(e, EXPRESSION_INTEGER,
                             literal_from_words(words, (type->bits + 63) / 64));
    }
}

static bool is_exact(const Operator *op) {
    return op->kind == OPERATOR_CHECKED || op->kind == OPERATOR_DIVISION ||
           op->kind == OPERATOR_SHIFT || op->kind == OPERATOR_BITWISE;
}

bool fold_to_literal(Checker *c, Expression *e) {
    if (!e->is_folded) {
        e->is_folded = true;
        enter(e->position);
        const Declaration *d = e->kind == EXPRESSION_NAME ? look_up(c, e) : NULL;
        if (d && d->kind == DECLARATION_NUMBER) {
            replace_with_literal(e, d->value->kind, d->value->literal);
        } else if (e->op && is_exact(e->op) && fold_to_literal(c, e->left) &&
                   (!e->right || fold_to_literal(c, e->right))) {
            compute(c, e);
        }
        leave(e->position);
    }
    return is_number_literal(e);
}
