/* @print. The format is taken apart at compile time, into calls of the functions in prelude.toy. */
#include "generate.h"

#include <stdlib.h>

enum {
    DEFAULT_DECIMALS = 6,
    MAX_DECIMALS = 20, /* print_float's integer has room for this many */
    MAX_WIDTH = 1000,
    LIMB_BITS = 15 /* it divides CGEN_MAX_INTEGER_BITS, so every width can be rounded up */
};

/* What stands between a pair of braces. */
typedef struct Style {
    char letter; /* one of "dxbcs", or none */
    char fill;
    unsigned long width, decimals;
    bool has_decimals;
} Style;

static void call_prelude(Generator *g, const char *name, const cgen_value *arguments) {
    Declaration *function = find_name(&g->compiler->prelude, NULL, name);
    resolve_global(function);
    cgen_call(g->b, function->symbol, arguments, function->type->count, 0);
}

static cgen_value generate_usize(Generator *g, uint64_t value) {
    return generate_uint(g, g->compiler->usize, value);
}

static void print_text(Generator *g, const char *text, size_t length) {
    if (length > 0) {
        cgen_value address = cgen_address(g->b, cgen_string(g->compiler->module, text, length));
        call_prelude(g, "print_bytes", (cgen_value[]){address, generate_usize(g, length)});
    }
}

/* A bit cast cuts an integer of any width into limbs. The prelude also needs room for digits. */
static void print_integer(Generator *g, cgen_value value, Type *type, Style style) {
    cgen_value is_negative = generate_uint(g, g->compiler->bool_type, false);
    if (is_signed(type)) {
        is_negative = cgen_compare(g->b, CGEN_SLT, value, generate_uint(g, type, 0));
        value = cgen_unary(g->b, CGEN_OP_ABS, value, 0);
    }
    unsigned base = style.letter == 'x' ? 16 : style.letter == 'b' ? 2 : 10;
    uint32_t count = (type->bits + LIMB_BITS - 1) / LIMB_BITS;
    Type *limbs = sequence_of(TYPE_ARRAY, integer_type(g->compiler, false, LIMB_BITS), count);
    value = cgen_zext(g->b, cgen_uint(g->compiler->context, count * LIMB_BITS), value);
    cgen_value arguments[8];
    arguments[0] = spill(g, limbs, cgen_bitcast(g->b, ir_type(limbs), value)).address;
    arguments[1] = generate_usize(g, count);
    arguments[2] = is_negative;
    arguments[3] = generate_uint(g, g->compiler->u8, base);
    arguments[4] = cgen_slot_bytes(g->b, type->bits / (base == 2 ? 1 : 3) + 4, cgen_align(1));
    arguments[5] = generate_usize(g, 0);
    arguments[6] = generate_usize(g, style.width);
    arguments[7] = generate_uint(g, g->compiler->u8, (unsigned char)style.fill);
    call_prelude(g, "print_digits", arguments);
}

static void print_float(Generator *g, cgen_value value, Type *type, Style style) {
    cgen_value arguments[4];
    arguments[0] = generate_conversion(g, value, type, g->compiler->f64);
    arguments[1] = generate_usize(g, style.has_decimals ? style.decimals : DEFAULT_DECIMALS);
    arguments[2] = generate_usize(g, style.width);
    arguments[3] = generate_uint(g, g->compiler->u8, (unsigned char)style.fill);
    call_prelude(g, "print_float", arguments);
}

static void print_value(Generator *g, cgen_value value, Type *type, Style style);

static void print_sequence(Generator *g, cgen_value value, Type *type, Style style) {
    cgen_value first = spill(g, type, value).address;
    print_text(g, "{", 1);
    cgen_value zero = generate_usize(g, 0), count = generate_usize(g, type->count);
    CountedLoop counted = begin_counted_loop(g, g->compiler->usize, zero, count);
    call_prelude(g, "print_separator", &counted.counter);
    Place element = element_place(g, first, type->element, counted.counter);
    print_value(g, load(g, element), type->element, style);
    end_counted_loop(g, counted);
    print_text(g, " }", 2);
}

/* Whether `style` has no letter, or one of `letters`. */
static bool allows(Style style, const char *letters) {
    return strchr(letters, style.letter);
}

static void print_value(Generator *g, cgen_value value, Type *type, Style style) {
    Type *string = pointer_to(g->compiler->u8, IS_MANY | IS_CONST);
    bool is_plain = !style.width && !style.has_decimals;
    if (type->kind == TYPE_ARRAY && type->element == g->compiler->u8 && style.letter == 's') {
        print_value(g, spill(g, type, value).address, pointer_to(type, 0), style);
    } else if (is_sequence(type)) {
        print_sequence(g, value, type, style);
    } else if (type->kind == TYPE_INTEGER && allows(style, "dxb") && !style.has_decimals) {
        print_integer(g, value, type, style);
    } else if (type->kind == TYPE_INTEGER && allows(style, "c") && is_plain) {
        value = generate_conversion(g, value, type, g->compiler->i32);
        call_prelude(g, "putchar", &value);
    } else if (type->kind == TYPE_FLOAT && allows(style, "d")) {
        print_float(g, value, type, style);
    } else if (type->kind == TYPE_BOOL && allows(style, "") && is_plain) {
        call_prelude(g, "print_bool", &value);
    } else if (converts_implicitly(type, string) && allows(style, "s") && is_plain) {
        uint64_t limit = type->qualifiers & IS_MANY ? UINT64_MAX : type->element->count;
        call_prelude(g, "print_string", (cgen_value[]){value, generate_usize(g, limit)});
    } else {
        fail(g->position, "%s cannot be printed%s", type->name,
             style.letter || !is_plain ? " that way" : "");
    }
}

/* Reads from after a `{` through its `}`, and returns what follows. */
static char *parse_style(Generator *g, char *text, Style *style) {
    *style = (Style){.fill = ' '};
    if (starts_with(text, "any")) {
        text += strlen("any");
    } else if (*text && strchr("dxbcs", *text)) {
        style->letter = *text++;
    }
    if (*text == ':') {
        if (*++text && *text != '}' && text[1] == '>') {
            style->fill = *text++;
        } else if (*text == '0') {
            style->fill = '0';
        }
        style->width = strtoul(text + (*text == '>'), &text, 10);
    }
    if (*text == '.') {
        style->has_decimals = true;
        style->decimals = strtoul(text + 1, &text, 10);
    }
    REQUIRE(*text == '}', g->position, "expected a format such as {}, {x:0>8} or {d:.3}, or {{");
    REQUIRE(style->width <= MAX_WIDTH && style->decimals <= MAX_DECIMALS, g->position,
            "a format has a width of at most %d, and at most %d decimals", MAX_WIDTH, MAX_DECIMALS);
    return text + 1;
}

void generate_print(Generator *g, const Expression *e, const cgen_value *values) {
    const Expression *argument = e->items;
    REQUIRE(argument && argument->kind == EXPRESSION_STRING, e->position,
            "@print needs a string literal first");
    char *text = argument->literal.bytes, *unprinted = text;
    const char *end = text + argument->literal.length;
    while (text < end) {
        if ((text[0] == '{' || text[0] == '}') && text[1] == text[0]) {
            print_text(g, unprinted, text + 1 - unprinted);
            unprinted = text += 2;
        } else if (text[0] == '{') {
            print_text(g, unprinted, text - unprinted);
            Style style;
            unprinted = text = parse_style(g, text + 1, &style);
            argument = argument->next;
            REQUIRE(argument, e->position, "the format has more {} than there are values");
            Position outer = begin_node(g, argument->position);
            print_value(g, *++values, argument->type, style);
            end_node(g, outer);
        } else {
            text++;
        }
    }
    REQUIRE(!argument->next, argument->next->position, "the format has no {} for this value");
    print_text(g, unprinted, end - unprinted);
}
