/* Making, naming and comparing types. */
#include "types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *name_function(Compiler *compiler, const Type *type) {
    const char *parameters = "";
    for (size_t i = 0; i < type->count; i++) {
        parameters = format_text(compiler, "%.200s%s%.80s", parameters, i ? ", " : "",
                                 type->members[i]->name);
    }
    return format_text(compiler, "fn (%s%s) %.80s", parameters,
                       type->qualifiers & QUALIFIER_VARIADIC ? ", ..." : "", type->element->name);
}

/* Names are for messages, so those of deep types are cut short. */
static const char *name_type(Compiler *compiler, const Type *type) {
    switch (type->kind) {
    case TYPE_INTEGER:
        return format_text(compiler, "%c%" PRIu32, type->is_signed ? 'i' : 'u', type->bits);
    case TYPE_FLOAT:
        return format_text(compiler, "f%" PRIu32, type->bits);
    case TYPE_POINTER:
        return format_text(compiler, "%s%s%s%.80s", is_many_pointer(type) ? "[*]" : "*",
                           type->qualifiers & QUALIFIER_CONST ? "const " : "",
                           type->qualifiers & QUALIFIER_VOLATILE ? "volatile " : "",
                           type->element->name);
    case TYPE_ARRAY:
        return format_text(compiler, "[%" PRIu64 "]%.80s", type->count, type->element->name);
    case TYPE_VECTOR:
        return format_text(compiler, "@Vector(%" PRIu64 ", %s)", type->count, type->element->name);
    case TYPE_FUNCTION:
        return name_function(compiler, type);
    default:
        return type->kind == TYPE_BOOL ? "bool" : "void";
    }
}

static bool are_equal(const Type *a, const Type *b) {
    return a->kind == b->kind && a->bits == b->bits && a->is_signed == b->is_signed &&
           a->qualifiers == b->qualifiers && a->element == b->element && a->count == b->count &&
           (!a->members || memcmp(a->members, b->members, a->count * sizeof(Type *)) == 0);
}

Type *intern_type(Compiler *compiler, Type pattern) {
    Type **link = &compiler->types;
    while (*link && !are_equal(*link, &pattern)) {
        link = &(*link)->next;
    }
    if (!*link) {
        pattern.name = name_type(compiler, &pattern);
        *link = NEW(compiler, Type);
        **link = pattern;
    }
    return *link;
}

Type *void_type(Compiler *compiler) {
    return intern_type(compiler, (Type){.kind = TYPE_VOID});
}

Type *bool_type(Compiler *compiler) {
    return intern_type(compiler, (Type){.kind = TYPE_BOOL, .bits = 1});
}

Type *integer_type(Compiler *compiler, bool is_signed, uint32_t bits) {
    return intern_type(compiler,
                       (Type){.kind = TYPE_INTEGER, .is_signed = is_signed, .bits = bits});
}

Type *float_type(Compiler *compiler, uint32_t bits) {
    return intern_type(compiler, (Type){.kind = TYPE_FLOAT, .bits = bits});
}

Type *usize_type(Compiler *compiler) {
    uint64_t bits = cgen_type_bits(compiler->context, cgen_usize(compiler->context));
    return integer_type(compiler, false, (uint32_t)bits);
}

Type *pointer_type(Compiler *compiler, Type *pointee, unsigned qualifiers) {
    return intern_type(compiler,
                       (Type){.kind = TYPE_POINTER, .element = pointee, .qualifiers = qualifiers});
}

Type *sequence_type(Compiler *compiler, TypeKind array_or_vector, Type *element, uint64_t count) {
    return intern_type(compiler,
                       (Type){.kind = array_or_vector, .element = element, .count = count});
}

Type *find_primitive(Compiler *compiler, const char *name, Position position) {
    if (strcmp(name, "void") == 0) {
        return void_type(compiler);
    }
    if (strcmp(name, "bool") == 0) {
        return bool_type(compiler);
    }
    if (strcmp(name, "usize") == 0 || strcmp(name, "isize") == 0) {
        return integer_type(compiler, name[0] == 'i', usize_type(compiler)->bits);
    }
    if (!strchr("uif", name[0]) || !name[1] || name[1 + strspn(name + 1, "0123456789")]) {
        return NULL;
    }
    unsigned long bits = strtoul(name + 1, NULL, 10);
    if (name[0] == 'f') {
        bool exists = bits == 16 || bits == 32 || bits == 64 || bits == 80 || bits == 128;
        return exists ? float_type(compiler, (uint32_t)bits) : NULL;
    }
    if (bits < 1 || bits > CGEN_MAX_INTEGER_BITS) {
        fail(compiler, position, "an integer has 1 to %d bits", CGEN_MAX_INTEGER_BITS);
    }
    return integer_type(compiler, name[0] == 'i', (uint32_t)bits);
}

static bool pointer_converts(const Type *from, const Type *to) {
    if (from->qualifiers & ~to->qualifiers & (QUALIFIER_CONST | QUALIFIER_VOLATILE)) {
        return false;
    }
    if (to->element->kind == TYPE_VOID) {
        return true;
    }
    if (is_many_pointer(to) && !is_many_pointer(from)) {
        return from->element->kind == TYPE_ARRAY && from->element->element == to->element;
    }
    return from->element == to->element;
}

bool converts_implicitly(const Type *from, const Type *to) {
    if (from == to) {
        return true;
    }
    if (from->kind != to->kind) {
        return to->kind == TYPE_VECTOR && converts_implicitly(from, to->element);
    }
    if (to->kind == TYPE_POINTER) {
        return pointer_converts(from, to);
    }
    return is_number(to) && to->bits > from->bits && (to->is_signed || !from->is_signed);
}
