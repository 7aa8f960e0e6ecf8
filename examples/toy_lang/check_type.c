/* From the syntax of a type to a Type, and from there to a cgen_type. */
#include "check.h"
#include "evaluate.h"
#include "program.h"

#include <string.h>

Declaration *look_up(Checker *c, const Expression *e) {
    for (Declaration *local = c->locals; local; local = local->outer) {
        if (strcmp(local->name, e->name) == 0) {
            return local;
        }
    }
    Declaration *global = find_global(e->position.source, e->name);
    if (global) {
        resolve_global(c->compiler, global);
    }
    return global;
}

/* NULL if the name `e` is not that of a type. */
static Type *find_named_type(Checker *c, const Expression *e) {
    const Declaration *d = look_up(c, e);
    if (d) {
        return d->kind == DECLARATION_TYPE ? d->type : NULL;
    }
    return find_primitive(c->compiler, e->name, e->position);
}

bool denotes_type(Checker *c, const Expression *e) {
    return e->kind >= EXPRESSION_POINTER_TYPE ||
           (e->kind == EXPRESSION_NAME && find_named_type(c, e));
}

static Type *check_sequence_type(Checker *c, Expression *e) {
    check_as(COMPTIME_CHECKER(c), e->right, usize_type(c->compiler));
    uint64_t count = evaluate_integer(c->compiler, e->right);
    Type *element = check_value_type(c, e->left);
    if (e->kind == EXPRESSION_ARRAY_TYPE) {
        return sequence_type(c->compiler, TYPE_ARRAY, element, count);
    }
    if (count < 1 || count > UINT16_MAX || (!is_number(element) && element->kind != TYPE_BOOL)) {
        fail(c->compiler, e->position, "a vector holds 1 to 65535 integers, floats or bools");
    }
    return sequence_type(c->compiler, TYPE_VECTOR, element, count);
}

/* The types of the parameters or fields in `e`. */
static Type **check_members(Checker *c, const Expression *e) {
    Type **types = allocate(c->compiler, e->count, sizeof(Type *));
    size_t count = 0;
    for (Declaration *member = e->members; member; member = member->next) {
        for (const Declaration *earlier = e->members; earlier != member; earlier = earlier->next) {
            if (strcmp(earlier->name, member->name) == 0) {
                fail_redeclared(c->compiler, member);
            }
        }
        types[count++] = member->type = check_value_type(c, member->annotation);
    }
    return types;
}

static Type *check_function_type(Checker *c, Expression *e) {
    Type pattern = {.kind = TYPE_FUNCTION, .qualifiers = e->qualifiers, .count = e->count};
    pattern.members = check_members(c, e);
    pattern.element = check_type(c, e->left);
    return intern_type(c->compiler, pattern);
}

/* The fields wait until the layout is needed, so that they can point at their own struct. */
static Type *check_struct_type(Checker *c, Expression *e) {
    if (c->result) {
        fail(c->compiler, e->position, "declare structs outside functions");
    }
    Type *type = NEW(c->compiler, Type);
    *type = (Type){.kind = TYPE_STRUCT,
                   .qualifiers = e->qualifiers,
                   .count = e->count,
                   .definition = e,
                   .name = e->name};
    return type;
}

static Type *check_type_by_kind(Checker *c, Expression *e) {
    switch (e->kind) {
    case EXPRESSION_NAME: {
        Type *type = find_named_type(c, e);
        if (!type) {
            fail(c->compiler, e->position, "'%s' is not a type", e->name);
        }
        return type;
    }
    case EXPRESSION_POINTER_TYPE:
        return pointer_type(c->compiler, check_type(c, e->left), e->qualifiers);
    case EXPRESSION_ARRAY_TYPE:
    case EXPRESSION_VECTOR_TYPE:
        return check_sequence_type(c, e);
    case EXPRESSION_FUNCTION_TYPE:
        return check_function_type(c, e);
    case EXPRESSION_STRUCT_TYPE:
        return check_struct_type(c, e);
    default:
        fail(c->compiler, e->position, "expected a type, found a value");
    }
}

Type *check_type(Checker *c, Expression *e) {
    enter(c->compiler, e->position);
    Type *type = check_type_by_kind(c, e);
    leave(c->compiler);
    return type;
}

Type *check_value_type(Checker *c, Expression *e) {
    Type *type = check_type(c, e);
    if (type->kind == TYPE_VOID) {
        fail(c->compiler, e->position, "void has no values");
    }
    return type;
}

static cgen_type *ir_members(Compiler *compiler, const Type *type) {
    cgen_type *members = allocate(compiler, type->count, sizeof *members);
    for (size_t i = 0; i < type->count; i++) {
        members[i] = ir_type(compiler, type->members[i]);
    }
    return members;
}

static cgen_type lay_out_struct(Compiler *compiler, Type *type) {
    Position position = type->definition->position;
    if (type->layout == UNDER_WAY) {
        fail(compiler, position, "the layout of '%s' depends on itself", type->name);
    }
    type->layout = UNDER_WAY;
    type->members = check_members(&(Checker){.compiler = compiler}, type->definition);
    cgen_type *fields = ir_members(compiler, type);
    cgen_type result = type->qualifiers & QUALIFIER_PACKED
                           ? cgen_packed_struct(compiler->context, fields, type->count)
                           : cgen_struct(compiler->context, fields, type->count);
    fail_if_refused(compiler, position);
    return result;
}

static cgen_type lay_out(Compiler *compiler, Type *type) {
    cgen_context *context = compiler->context;
    switch (type->kind) {
    case TYPE_VOID:
        return cgen_void(context);
    case TYPE_BOOL:
        return cgen_bool(context);
    case TYPE_INTEGER:
        return type->is_signed ? cgen_int(context, type->bits) : cgen_uint(context, type->bits);
    case TYPE_FLOAT:
        return cgen_float(context, type->bits);
    case TYPE_ARRAY:
        return cgen_array(context, ir_type(compiler, type->element), type->count);
    case TYPE_VECTOR:
        return cgen_vector(context, ir_type(compiler, type->element), (uint32_t)type->count);
    case TYPE_STRUCT:
        return lay_out_struct(compiler, type);
    default:
        return cgen_ptr(context);
    }
}

cgen_type ir_type(Compiler *compiler, Type *type) {
    if (type->layout != DONE) {
        enter(compiler, type->definition ? type->definition->position
                                         : (Position){.source = &compiler->program});
        type->ir = lay_out(compiler, type);
        type->layout = DONE;
        leave(compiler);
    }
    return type->ir;
}

cgen_type ir_signature(Compiler *compiler, const Type *function) {
    cgen_type result = ir_type(compiler, function->element);
    uint64_t flags = function->qualifiers & QUALIFIER_VARIADIC ? CGEN_VARIADIC : 0;
    return cgen_signature(compiler->context, result, ir_members(compiler, function),
                          function->count, flags);
}
