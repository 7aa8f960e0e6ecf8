/* -g: describes the program's types, functions and variables to a debugger. The lines need nothing
 * more, since every node sets its location for the sake of errors. */
#include "generate.h"

#include <unistd.h>

void describe_program(Compiler *compiler) {
    char directory[4096];
    cgen_debug_unit_info info = {.size = sizeof info,
                                 .file = compiler->program.file,
                                 .directory = getcwd(directory, sizeof directory),
                                 .producer = "cgen-toy"};
    cgen_debug_unit(compiler->module, &info);
}

static cgen_debug_type debug_type(Type *type);

static cgen_debug_type new_type(const Type *type, cgen_debug_type_info info) {
    info.size = sizeof info;
    return cgen_debug_type_new(type->compiler->module, &info);
}

static uint64_t size_of(Type *type) {
    return cgen_type_size(type->compiler->context, ir_type(type));
}

/* Its fields wait for describe_structs(): a chain of pointers can be of any length. */
static cgen_debug_type describe_struct(Type *type) {
    Compiler *compiler = type->compiler;
    type->next_to_describe = compiler->structs_to_describe;
    compiler->structs_to_describe = type;
    return new_type(type, (cgen_debug_type_info){.kind = CGEN_DEBUG_STRUCT,
                                                 .name = type->name,
                                                 .bytes = size_of(type)});
}

/* gdb shows a pointer to bytes as a string only if they are characters. */
static cgen_debug_type describe_pointer(Type *type) {
    cgen_debug_type_info info = {.kind = CGEN_DEBUG_POINTER};
    if (type->element == type->compiler->u8 && type->qualifiers & IS_MANY) {
        info.base =
            new_type(type, (cgen_debug_type_info){
                               .kind = CGEN_DEBUG_UNSIGNED_CHARACTER, .name = "u8", .bytes = 1});
    } else if (type->kind == TYPE_POINTER &&
               (type->element->ir.id || !type->element->is_being_laid_out)) {
        info.base = debug_type(type->element);
    }
    return new_type(type, info);
}

static cgen_debug_type describe_type(Type *type) {
    cgen_debug_type_info info = {.name = type->name};
    switch (type->kind) {
    case TYPE_VOID:
        return (cgen_debug_type){0};
    case TYPE_POINTER:
    case TYPE_FUNCTION:
        return describe_pointer(type);
    case TYPE_STRUCT:
        return describe_struct(type);
    case TYPE_ARRAY:
    case TYPE_VECTOR:
        return new_type(type, (cgen_debug_type_info){.kind = CGEN_DEBUG_ARRAY,
                                                     .base = debug_type(type->element),
                                                     .count = type->count});
    case TYPE_INTEGER:
        info.kind = is_signed(type) ? CGEN_DEBUG_SIGNED : CGEN_DEBUG_UNSIGNED;
        break;
    default:
        info.kind = type->kind == TYPE_BOOL ? CGEN_DEBUG_BOOLEAN : CGEN_DEBUG_FLOAT;
    }
    info.bytes = size_of(type);
    return new_type(type, info);
}

static cgen_debug_type debug_type(Type *type) {
    if (!type->debug.id) {
        Position nowhere = {&type->compiler->program, 0, 0};
        enter(nowhere);
        type->debug = describe_type(type);
        leave(nowhere);
    }
    return type->debug;
}

static void describe_fields(Type *type) {
    Compiler *compiler = type->compiler;
    bool is_packed = type->qualifiers & IS_PACKED;
    size_t index = 0;
    for (const Declaration *each = type->definition->members; each; each = each->next, index++) {
        Type *field = type->members[index];
        uint64_t offset = cgen_type_offset(compiler->context, ir_type(type), index);
        cgen_debug_member_info info = {
            .size = sizeof info,
            .name = each->name,
            .type = debug_type(field),
            .bit_offset = is_packed ? offset : offset * 8,
            .bits = is_packed ? cgen_type_bits(compiler->context, ir_type(field)) : 0};
        cgen_debug_member(compiler->module, type->debug, &info);
    }
}

void describe_structs(Compiler *compiler) {
    while (compiler->structs_to_describe) {
        Type *type = compiler->structs_to_describe;
        compiler->structs_to_describe = type->next_to_describe;
        describe_fields(type);
    }
}

static cgen_debug_declaration declaration_of(const Declaration *d, Type *type) {
    return (cgen_debug_declaration){.size = sizeof(cgen_debug_declaration),
                                    .name = d->name,
                                    .type = debug_type(type),
                                    .file = d->position.source->file,
                                    .line = d->position.line};
}

cgen_scope describe_definition(const Declaration *function) {
    cgen_debug_declaration info = declaration_of(function, function->type->element);
    return cgen_debug_function(function->type->compiler->module, function->symbol, &info);
}

void describe_local(Generator *g, const Declaration *local, uint64_t flags) {
    cgen_debug_declaration info = declaration_of(local, local->type);
    info.flags = flags;
    cgen_debug_variable(g->b, local->slot, &info);
}

void describe_global(const Declaration *global) {
    cgen_debug_declaration info = declaration_of(global, global->type);
    cgen_debug_data(global->type->compiler->module, global->symbol, &info);
}
