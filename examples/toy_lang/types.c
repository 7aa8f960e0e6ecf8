/* Making, naming and comparing types. */
#include "syntax.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *name_function(Compiler *compiler, const Type *type) {
    const char *list = "";
    for (size_t i = 0; i < type->count; i++) {
        list = format_text(compiler, "%.200s%s%.80s", list, i ? ", " : "", type->members[i]->name);
    }
    return format_text(compiler, "fn (%s%s) %.80s", list,
                       type->qualifiers & IS_VARIADIC ? ", ..." : "", type->element->name);
}

/* Names are for messages, so those of deep types are cut short. */
static const char *name_type(Compiler *compiler, const Type *type) {
    switch (type->kind) {
    case TYPE_INTEGER:
        return format_text(compiler, "%c%u", is_signed(type) ? 'i' : 'u', type->bits);
    case TYPE_FLOAT:
        return format_text(compiler, "f%u", type->bits);
    case TYPE_POINTER:
        return format_text(compiler, "%s%s%s%.80s", type->qualifiers & IS_MANY ? "[*]" : "*",
                           type->qualifiers & IS_CONST ? "const " : "",
                           type->qualifiers & IS_VOLATILE ? "volatile " : "", type->element->name);
    case TYPE_ARRAY:
        return format_text(compiler, "[%" PRIu64 "]%.80s", type->count, type->element->name);
    case TYPE_VECTOR:
        return format_text(compiler, "@Vector(%" PRIu64 ", %s)", type->count, type->element->name);
    case TYPE_FUNCTION:
        return name_function(compiler, type);
    case TYPE_STRUCT:
        return type->definition->name;
    default:
        return type->kind == TYPE_BOOL ? "bool" : "void";
    }
}

static bool are_equal(const Type *a, const Type *b) {
    return a->kind == b->kind && a->qualifiers == b->qualifiers && a->bits == b->bits &&
           a->count == b->count && a->element == b->element && a->definition == b->definition &&
           (!a->members || memcmp(a->members, b->members, a->count * sizeof(Type *)) == 0);
}

Type *intern_type(Compiler *compiler, Type pattern) {
    Type **link = &compiler->types;
    while (*link && !are_equal(&pattern, *link)) {
        link = &(*link)->next;
    }
    if (!*link) {
        pattern.compiler = compiler;
        pattern.name = name_type(compiler, &pattern);
        *link = NEW(compiler, Type);
        **link = pattern;
    }
    return *link;
}

Type *integer_type(Compiler *compiler, bool is_signed, uint32_t bits) {
    Type pattern = {.kind = TYPE_INTEGER, .qualifiers = is_signed ? IS_SIGNED : 0, .bits = bits};
    return intern_type(compiler, pattern);
}

Type *pointer_to(Type *pointee, unsigned qualifiers) {
    Type pattern = {.kind = TYPE_POINTER, .qualifiers = qualifiers, .element = pointee};
    return intern_type(pointee->compiler, pattern);
}

Type *sequence_of(TypeKind array_or_vector, Type *element, uint64_t count) {
    Type pattern = {.kind = array_or_vector, .count = count, .element = element};
    return intern_type(element->compiler, pattern);
}

Type *with_lane(Type *type, Type *lane) {
    return type->kind == TYPE_VECTOR ? sequence_of(TYPE_VECTOR, lane, type->count) : lane;
}

void start_types(Compiler *compiler) {
    uint32_t pointer_bits = cgen_type_bits(compiler->context, cgen_ptr(compiler->context));
    compiler->void_type = intern_type(compiler, (Type){.kind = TYPE_VOID});
    compiler->bool_type = intern_type(compiler, (Type){.kind = TYPE_BOOL, .bits = 1});
    compiler->u8 = integer_type(compiler, false, 8);
    compiler->i32 = integer_type(compiler, true, 32);
    compiler->usize = integer_type(compiler, false, pointer_bits);
    compiler->f64 = intern_type(compiler, (Type){.kind = TYPE_FLOAT, .bits = 64});
}

Type *find_primitive(const char *name, Position position) {
    Compiler *compiler = position.source->compiler;
    if (equals(name, "void") || equals(name, "anyopaque")) {
        return compiler->void_type;
    }
    if (equals(name, "bool") || equals(name, "c_int")) {
        return equals(name, "bool") ? compiler->bool_type : compiler->i32;
    }
    if (equals(name, "usize") || equals(name, "isize")) {
        return integer_type(compiler, name[0] == 'i', compiler->usize->bits);
    }
    if (!strchr("uif", name[0]) || !name[1] || name[1 + strspn(name + 1, "0123456789")]) {
        return NULL;
    }
    unsigned long bits = strtoul(name + 1, NULL, 10);
    if (name[0] == 'f') {
        bool exists = bits == 16 || bits == 32 || bits == 64 || bits == 80 || bits == 128;
        return exists ? intern_type(compiler, (Type){.kind = TYPE_FLOAT, .bits = bits}) : NULL;
    }
    REQUIRE(bits >= 1 && bits <= CGEN_MAX_INTEGER_BITS, position, "an integer has 1 to %d bits",
            CGEN_MAX_INTEGER_BITS);
    return integer_type(compiler, name[0] == 'i', bits);
}

static bool pointer_converts(const Type *from, const Type *to) {
    if (from->qualifiers & ~to->qualifiers & (IS_CONST | IS_VOLATILE)) {
        return false;
    }
    if (to->qualifiers & ~from->qualifiers & IS_MANY) {
        return from->element->kind == TYPE_ARRAY && from->element->element == to->element;
    }
    return from->element == to->element || to->element->kind == TYPE_VOID;
}

bool converts_implicitly(const Type *from, const Type *to) {
    if (is_sequence(from) && is_sequence(to)) {
        return from->count == to->count && from->element == to->element;
    }
    if (from->kind != to->kind) {
        return to->kind == TYPE_VECTOR && converts_implicitly(from, to->element);
    }
    if (to->kind == TYPE_POINTER) {
        return pointer_converts(from, to);
    }
    return from == to || (to->bits > from->bits && is_signed(to) >= is_signed(from));
}
