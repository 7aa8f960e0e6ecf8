/* Toy's types. They know what cgen's do not: what a pointer points at, and the names of fields.
 * Equal types are the same object. All layout comes from cgen, so no target is assumed. */
#ifndef TOY_TYPES_H
#define TOY_TYPES_H

#include "compiler.h"

typedef enum TypeKind {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_FUNCTION, /* its values are pointers to code */
    TYPE_ARRAY,
    TYPE_VECTOR,
    TYPE_STRUCT
} TypeKind;

enum {
    QUALIFIER_CONST = 1,    /* pointers and places */
    QUALIFIER_VOLATILE = 2, /* pointers and places */
    QUALIFIER_MANY = 4,     /* pointers that can be indexed */
    QUALIFIER_PACKED = 8,   /* structs, and the places of their fields */
    QUALIFIER_VARIADIC = 16 /* functions */
};

/* How far some work on demand has come. Needing it while it is under way is a cycle. */
typedef enum Progress {
    NOT_BEGUN,
    UNDER_WAY,
    DONE
} Progress;

struct Type {
    TypeKind kind;
    uint32_t bits; /* of an integer or a float */
    bool is_signed;
    unsigned qualifiers;
    Type *element;          /* the pointee, element, lane or result */
    uint64_t count;         /* of elements, lanes, parameters or fields */
    Type **members;         /* the parameters or fields */
    Expression *definition; /* a struct's syntax */

    const char *name;
    cgen_type ir; /* see ir_type() */
    Progress layout;
    Type *next;
};

/* The one type that equals `pattern` in the first group of members. */
Type *intern_type(Compiler *compiler, Type pattern);

Type *void_type(Compiler *compiler);
Type *bool_type(Compiler *compiler);
Type *integer_type(Compiler *compiler, bool is_signed, uint32_t bits);
Type *float_type(Compiler *compiler, uint32_t bits);
Type *usize_type(Compiler *compiler);
Type *pointer_type(Compiler *compiler, Type *pointee, unsigned qualifiers);
Type *sequence_type(Compiler *compiler, TypeKind array_or_vector, Type *element, uint64_t count);

/* The built-in type called `name`, such as "u13", or NULL. */
Type *find_primitive(Compiler *compiler, const char *name, Position position);

/* Whether every value of `from` is also one of `to`, so that it converts without a cast. */
bool converts_implicitly(const Type *from, const Type *to);

/* A vector's lane type; any other type itself. */
static inline const Type *lane_of(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->element : type;
}

static inline bool is_number(const Type *type) {
    return type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT;
}

static inline bool is_address(const Type *type) {
    return type->kind == TYPE_POINTER || type->kind == TYPE_FUNCTION;
}

static inline bool is_sequence(const Type *type) {
    return type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR;
}

static inline bool is_aggregate(const Type *type) {
    return is_sequence(type) || type->kind == TYPE_STRUCT;
}

static inline bool is_many_pointer(const Type *type) {
    return type->kind == TYPE_POINTER && type->qualifiers & QUALIFIER_MANY;
}

#endif
