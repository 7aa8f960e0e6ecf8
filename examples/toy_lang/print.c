/* @print. The format is taken apart at compile time, into calls of the functions in prelude.toy. */
#include "builtins.h"
#include "program.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DECIMALS = 6,
    MAX_DECIMALS = 20 /* print_float's integer has room for this many */
};

/* What stands between a pair of braces. */
typedef struct Style {
    char letter; /* 'x', 'c', 's', '.' or none */
    unsigned decimals;
} Style;

Type *check_print(Checker *c, Expression *e, Type *hint) {
    (void)hint;
    if (!e->items || e->items->kind != EXPRESSION_STRING) {
        fail(c->compiler, e->position, "@print needs a string literal first");
    }
    for (Expression *each = e->items->next; each; each = each->next) {
        check_expression(c, each, NULL);
    }
    return void_type(c->compiler);
}

static void call_prelude(Generator *g, const char *name, const cgen_value *arguments) {
    Declaration *function = find_global(&g->compiler->prelude, name);
    resolve_global(g->compiler, function);
    cgen_call(g->b, function->symbol, arguments, function->type->count, 0);
}

static cgen_value text_address(Generator *g, const char *text, size_t length) {
    return cgen_address(g->b, cgen_string(g->compiler->module, text, length));
}

static void print_text(Generator *g, const char *text, size_t length) {
    if (length > 0) {
        cgen_value address = text_address(g, text, length);
        call_prelude(g, "print_bytes", (cgen_value[]){address, generate_usize(g, length)});
    }
}

/* The prelude sees an integer of any width as bytes, and needs room for its digits. */
static void print_integer(Generator *g, cgen_value value, Type *type, unsigned base) {
    cgen_context *context = g->compiler->context;
    cgen_value arguments[5];
    arguments[0] = spill(g, type, value).address;
    arguments[1] = generate_usize(g, (type->bits + 7) / 8);
    arguments[2] = cgen_const_uint(g->b, cgen_bool(context), type->is_signed);
    arguments[3] = cgen_const_uint(g->b, cgen_uint(context, 32), base);
    arguments[4] = cgen_slot_bytes(g->b, type->bits / 3 + 8, cgen_align(1));
    call_prelude(g, "print_integer", arguments);
}

static void print_float(Generator *g, cgen_value value, Type *type, unsigned decimals) {
    value = generate_conversion(g, value, type, float_type(g->compiler, 64));
    call_prelude(g, "print_float", (cgen_value[]){value, generate_usize(g, decimals)});
}

static void print_value(Generator *g, cgen_value value, Type *type, Style style);

static void print_sequence(Generator *g, cgen_value value, Type *type, Style style) {
    Place sequence = spill(g, type, value);
    print_text(g, "{", 1);
    cgen_value zero = generate_usize(g, 0), count = generate_usize(g, type->count);
    CountedLoop counted = begin_counted_loop(g, usize_type(g->compiler), zero, count);
    call_prelude(g, "print_separator", &counted.counter);
    Place element = element_place(g, sequence, type->element, counted.counter);
    print_value(g, load(g, element), type->element, style);
    end_counted_loop(g, counted);
    print_text(g, " }", 2);
}

/* Returns false if `type` is not a pointer to bytes. */
static bool print_string(Generator *g, cgen_value value, const Type *type) {
    Type *byte = integer_type(g->compiler, false, 8);
    if (!converts_implicitly(type,
                             pointer_type(g->compiler, byte, QUALIFIER_MANY | QUALIFIER_CONST))) {
        return false;
    }
    uint64_t limit = is_many_pointer(type) ? UINT64_MAX : type->element->count;
    call_prelude(g, "print_string", (cgen_value[]){value, generate_usize(g, limit)});
    return true;
}

static void print_value(Generator *g, cgen_value value, Type *type, Style style) {
    if (is_sequence(type)) {
        print_sequence(g, value, type, style);
    } else if (type->kind == TYPE_INTEGER && (!style.letter || style.letter == 'x')) {
        print_integer(g, value, type, style.letter ? 16 : 10);
    } else if (type->kind == TYPE_INTEGER && style.letter == 'c') {
        value = generate_conversion(g, value, type, integer_type(g->compiler, false, 8));
        call_prelude(g, "print_byte", &value);
    } else if (type->kind == TYPE_FLOAT && (!style.letter || style.letter == '.')) {
        print_float(g, value, type, style.decimals);
    } else if (type->kind == TYPE_BOOL && !style.letter) {
        call_prelude(g, "print_bool", &value);
    } else if ((style.letter && style.letter != 's') || !print_string(g, value, type)) {
        fail(g->compiler, g->position, "%s cannot be printed%s", type->name,
             style.letter ? " in this format" : "");
    }
}

/* Reads from a `{` through its `}`, and returns what follows. */
static const char *parse_style(Generator *g, const char *text, Style *style) {
    *style = (Style){.decimals = DEFAULT_DECIMALS};
    if (*++text && strchr("xcs.", *text)) {
        style->letter = *text++;
    }
    if (style->letter == '.') {
        for (style->decimals = 0;
             isdigit((unsigned char)*text) && style->decimals <= MAX_DECIMALS;) {
            style->decimals = style->decimals * 10 + (*text++ - '0');
        }
    }
    if (*text != '}' || style->decimals > MAX_DECIMALS) {
        fail(g->compiler, g->position, "expected {}, {x}, {c}, {s}, {.0} to {.%d}, or {{",
             MAX_DECIMALS);
    }
    return text + 1;
}

cgen_value generate_print(Generator *g, const Expression *e) {
    /* All arguments come first, since they may print too. */
    cgen_value *values = allocate(g->compiler, e->count, sizeof *values), *value = values;
    for (const Expression *each = e->items->next; each; each = each->next) {
        *values++ = generate_expression(g, each);
    }

    const Expression *argument = e->items->next;
    const char *text = e->items->literal.bytes, *end = text + e->items->literal.length;
    const char *unprinted = text;
    while (text < end) {
        if ((text[0] == '{' || text[0] == '}') && text[1] == text[0]) {
            print_text(g, unprinted, text + 1 - unprinted);
            unprinted = text += 2;
        } else if (text[0] == '{') {
            print_text(g, unprinted, text - unprinted);
            Style style;
            unprinted = text = parse_style(g, text, &style);
            if (!argument) {
                fail(g->compiler, e->position, "the format has more {} than there are values");
            }
            Position outer = begin_node(g, argument->position);
            print_value(g, *value++, argument->type, style);
            end_node(g, outer);
            argument = argument->next;
        } else {
            text++;
        }
    }
    if (argument) {
        fail(g->compiler, argument->position, "the format has no {} for this value");
    }
    print_text(g, unprinted, end - unprinted);
    return (cgen_value){0};
}
