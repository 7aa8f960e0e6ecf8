/* From the syntax of a type to a Type, and from there to a cgen_type. */
#include "generate.h"

Declaration *look_up(Checker *c, const Expression *e) {
    Declaration *d = find_name(e->position.source, c->function, e->name);
    if (d && !d->function) {
        resolve_global(d);
    }
    return d;
}

/* NULL if the name `e` is not that of a type. */
static Type *find_named_type(Checker *c, const Expression *e) {
    const Declaration *d = look_up(c, e);
    return !d ? find_primitive(e->name, e->position) : d->kind == DECLARATION_TYPE ? d->type : NULL;
}

bool denotes_type(Checker *c, const Expression *e) {
    return e->kind >= EXPRESSION_POINTER_TYPE ||
           (e->kind == EXPRESSION_NAME && find_named_type(c, e));
}

static Type *check_sequence_type(Checker *c, Expression *e) {
    Position length = e->right->position;
    REQUIRE(check_integer(AT_COMPTIME(c), e->right)->bits <= 64, length, "a length has 64 bits");
    uint64_t count = evaluate_words(e->right)[0];
    REQUIRE(count <= INT64_MAX, length, "this length is negative or too large");
    Type *element = check_value_type(c, e->left);
    if (e->kind == EXPRESSION_ARRAY_TYPE) {
        return sequence_of(TYPE_ARRAY, element, count);
    }
    REQUIRE(count >= 1 && count <= UINT16_MAX && (is_number(element) || element->kind == TYPE_BOOL),
            e->position, "a vector holds 1 to 65535 integers, floats or bools");
    return sequence_of(TYPE_VECTOR, element, count);
}

/* The types of the parameters or fields in `e`. */
static Type **check_members(Checker *c, const Expression *e) {
    Type **types = allocate(c->compiler, e->count, sizeof(Type *));
    size_t count = 0;
    for (Declaration *d = e->members; d; d = d->next) {
        for (const Declaration *earlier = e->members; earlier != d; earlier = earlier->next) {
            REQUIRE(!equals(earlier->name, d->name) || equals(d->name, "_"), d->position,
                    "'%s' is already declared", d->name);
        }
        types[count++] = d->type = check_value_type(c, d->annotation);
    }
    return types;
}

static Type *check_by_kind(Checker *c, Expression *e) {
    Type pattern = {.qualifiers = e->qualifiers, .count = e->count};
    switch (e->kind) {
    case EXPRESSION_NAME:
        REQUIRE(denotes_type(c, e), e->position, "'%s' is not a type", e->name);
        return find_named_type(c, e);
    case EXPRESSION_POINTER_TYPE:
        pattern.element = check_type(c, e->left);
        return pattern.element->kind == TYPE_FUNCTION && e->qualifiers == IS_CONST
                   ? pattern.element /* Zig's spelling of a function pointer */
                   : pointer_to(pattern.element, e->qualifiers);
    case EXPRESSION_ARRAY_TYPE:
    case EXPRESSION_VECTOR_TYPE:
        return check_sequence_type(c, e);
    case EXPRESSION_FUNCTION_TYPE:
        pattern.kind = TYPE_FUNCTION;
        pattern.members = check_members(c, e);
        pattern.element = check_type(c, e->left);
        return intern_type(c->compiler, pattern);
    case EXPRESSION_STRUCT_TYPE:
        /* The fields wait until the layout is needed, so that they can point at their struct. */
        REQUIRE(!c->function, e->position, "declare structs outside functions");
        pattern.kind = TYPE_STRUCT;
        pattern.definition = e;
        return intern_type(c->compiler, pattern);
    default:
        fail(e->position, "expected a type, found a value");
    }
}

Type *check_type(Checker *c, Expression *e) {
    enter(e->position);
    Type *type = check_by_kind(c, e);
    leave(e->position);
    return type;
}

Type *check_value_type(Checker *c, Expression *e) {
    Type *type = check_type(c, e);
    REQUIRE(type->kind != TYPE_VOID, e->position, "void has no values");
    return type;
}

static cgen_type *ir_members(const Type *type) {
    cgen_type *members = allocate(type->compiler, type->count, sizeof *members);
    for (size_t i = 0; i < type->count; i++) {
        members[i] = ir_type(type->members[i]);
    }
    return members;
}

static cgen_type lay_out_struct(cgen_context *context, Type *type) {
    Position position = type->definition->position;
    REQUIRE(!type->is_being_laid_out, position, "'%s' contains itself", type->name);
    type->is_being_laid_out = true;
    Checker checker = {.compiler = type->compiler};
    type->members = check_members(&checker, type->definition);
    cgen_type *fields = ir_members(type);
    cgen_type result = type->qualifiers & IS_PACKED
                           ? cgen_packed_struct(context, fields, type->count)
                           : cgen_struct(context, fields, type->count);
    fail_if_refused(position);
    Expression *backing = type->definition->right;
    unsigned bits = (unsigned)cgen_type_bits(context, result);
    REQUIRE(!backing || check_type(&checker, backing)->bits == bits, backing->position,
            "the fields have %u bits", bits);
    return result;
}

static cgen_type lay_out(cgen_context *context, Type *type) {
    switch (type->kind) {
    case TYPE_VOID:
        return cgen_void(context);
    case TYPE_BOOL:
        return cgen_bool(context);
    case TYPE_INTEGER:
        return is_signed(type) ? cgen_int(context, type->bits) : cgen_uint(context, type->bits);
    case TYPE_FLOAT:
        return cgen_float(context, type->bits);
    case TYPE_ARRAY:
        return cgen_array(context, ir_type(type->element), type->count);
    case TYPE_VECTOR:
        return cgen_vector(context, ir_type(type->element), type->count);
    case TYPE_STRUCT:
        return lay_out_struct(context, type);
    default:
        return cgen_ptr(context);
    }
}

cgen_type ir_type(Type *type) {
    Compiler *compiler = type->compiler;
    if (!type->ir.id) {
        enter(type->definition ? type->definition->position : (Position){&compiler->program, 0, 0});
        type->ir = lay_out(compiler->context, type);
        compiler->depth--; /* not leave(): the caller knows better where to report a refusal */
    }
    return type->ir;
}

cgen_type ir_signature(const Type *function) {
    cgen_type result = ir_type(function->element);
    uint64_t flags = function->qualifiers & IS_VARIADIC ? CGEN_VARIADIC : 0;
    return cgen_signature(function->compiler->context, result, ir_members(function),
                          function->count, flags);
}
