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

/* Qualifiers */
enum {
    IS_CONST = 1,     /* pointers and places */
    IS_VOLATILE = 2,  /* pointers and places */
    IS_MANY = 4,      /* pointers that can be indexed */
    IS_PACKED = 8,    /* structs, and the places of their fields */
    IS_VARIADIC = 16, /* functions */
    IS_SIGNED = 32    /* integers */
};

struct Type {
    TypeKind kind;
    unsigned qualifiers;
    uint32_t bits;          /* of an integer or a float */
    uint64_t count;         /* of elements, lanes, parameters or fields */
    Type *element;          /* the pointee, element, lane or result */
    Type **members;         /* the parameters or fields */
    Expression *definition; /* a struct's syntax */

    Compiler *compiler;
    const char *name;
    cgen_type ir; /* see ir_type() */
    bool is_being_laid_out;
    Type *next;
    cgen_debug_type debug; /* for -g */
    Type *next_to_describe;
};

/* Fills in the types that `compiler` keeps at hand. */
void start_types(Compiler *compiler);
/* The one type that equals `pattern` in the first group of members. */
Type *intern_type(Compiler *compiler, Type pattern);
Type *integer_type(Compiler *compiler, bool is_signed, uint32_t bits);
Type *pointer_to(Type *pointee, unsigned qualifiers);
Type *sequence_of(TypeKind array_or_vector, Type *element, uint64_t count);
/* `lane`, or a vector of it if `type` is a vector. */
Type *with_lane(Type *type, Type *lane);
/* The built-in type called `name`, such as "u13", or NULL. */
Type *find_primitive(const char *name, Position position);
/* Whether every value of `from` is also one of `to`, so that it converts without a cast. */
bool converts_implicitly(const Type *from, const Type *to);

/* A vector's lane type; any other type itself. */
static inline Type *lane_of(Type *type) {
    return type->kind == TYPE_VECTOR ? type->element : type;
}

static inline bool is_signed(const Type *type) {
    return type->qualifiers & IS_SIGNED;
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

#endif
