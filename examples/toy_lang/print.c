/* @print. The format is taken apart at compile time, into calls of the functions in prelude.toy. */
#include "generate.h"

#include <stdlib.h>

enum {
    DEFAULT_DECIMALS = 6,
    MAX_DECIMALS = 20, /* print_float's integer has room for this many */
    LIMB_BITS = 15     /* it divides CGEN_MAX_INTEGER_BITS, so every width can be rounded up */
};

/* What stands between a pair of braces. */
typedef struct Style {
    char letter; /* 'x', 'c', 's', '.' or none */
    unsigned long decimals;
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
static void print_integer(Generator *g, cgen_value value, Type *type, unsigned base) {
    if (is_signed(type)) {
        cgen_value is_negative = cgen_compare(g->b, CGEN_SLT, value, generate_uint(g, type, 0));
        call_prelude(g, "print_sign", &is_negative);
        value = cgen_unary(g->b, CGEN_OP_ABS, value, 0);
    }
    uint32_t count = (type->bits + LIMB_BITS - 1) / LIMB_BITS;
    Type *limbs = sequence_of(TYPE_ARRAY, integer_type(g->compiler, false, LIMB_BITS), count);
    value = cgen_zext(g->b, cgen_uint(g->compiler->context, count * LIMB_BITS), value);
    cgen_value arguments[5];
    arguments[0] = spill(g, limbs, cgen_bitcast(g->b, ir_type(limbs), value)).address;
    arguments[1] = generate_usize(g, count);
    arguments[2] = generate_uint(g, g->compiler->u8, base);
    arguments[3] = cgen_slot_bytes(g->b, type->bits / 3 + 4, cgen_align(1));
    arguments[4] = generate_usize(g, 0);
    call_prelude(g, "print_digits", arguments);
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

static void print_value(Generator *g, cgen_value value, Type *type, Style style) {
    Type *string = pointer_to(g->compiler->u8, IS_MANY | IS_CONST);
    if (is_sequence(type)) {
        print_sequence(g, value, type, style);
    } else if (type->kind == TYPE_INTEGER && (!style.letter || style.letter == 'x')) {
        print_integer(g, value, type, style.letter ? 16 : 10);
    } else if (type->kind == TYPE_INTEGER && style.letter == 'c') {
        value = generate_conversion(g, value, type, g->compiler->i32);
        call_prelude(g, "putchar", &value);
    } else if (type->kind == TYPE_FLOAT && (!style.letter || style.letter == '.')) {
        value = generate_conversion(g, value, type, g->compiler->f64);
        call_prelude(g, "print_float", (cgen_value[]){value, generate_usize(g, style.decimals)});
    } else if (type->kind == TYPE_BOOL && !style.letter) {
        call_prelude(g, "print_bool", &value);
    } else if (converts_implicitly(type, string) && (!style.letter || style.letter == 's')) {
        uint64_t limit = type->qualifiers & IS_MANY ? UINT64_MAX : type->element->count;
        call_prelude(g, "print_string", (cgen_value[]){value, generate_usize(g, limit)});
    } else {
        fail(g->position, "%s cannot be printed%s", type->name, style.letter ? " that way" : "");
    }
}

/* Reads from after a `{` through its `}`, and returns what follows. */
static char *parse_style(Generator *g, char *text, Style *style) {
    *style = (Style){.decimals = DEFAULT_DECIMALS};
    if (*text && strchr("xcs.", *text)) {
        style->letter = *text++;
    }
    if (style->letter == '.') {
        style->decimals = strtoul(text, &text, 10);
    }
    REQUIRE(*text == '}' && style->decimals <= MAX_DECIMALS, g->position,
            "expected {}, {x}, {c}, {s}, {.0} to {.%d}, or {{", MAX_DECIMALS);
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
