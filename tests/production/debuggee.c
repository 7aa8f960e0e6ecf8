/* Builds the module that debuggee.h shows. */
#include "production/debuggee.h"

#include "production/frames.h"

#include <string.h>

typedef struct program {
    rig *r;
    cgen_module *module;
    cgen_file file;
    cgen_type i32, i64, pointer;
    cgen_debug_type int_type, long_type, point, point_pointer;
    cgen_symbol counter, leaf, middle;
} program;

static cgen_debug_type new_type(const program *p, cgen_debug_type_info info) {
    info.size = sizeof info;
    return cgen_debug_type_new(p->module, &info);
}

static void add_member(const program *p, cgen_debug_type owner, cgen_debug_member_info info) {
    info.size = sizeof info;
    cgen_debug_member(p->module, owner, &info);
}

static void describe_types(program *p) {
    typedef cgen_debug_type_info type;
    typedef cgen_debug_member_info member;
    p->int_type = new_type(p, (type){.kind = CGEN_DEBUG_SIGNED, .name = "int", .bytes = 4});
    p->long_type = new_type(p, (type){.kind = CGEN_DEBUG_SIGNED, .name = "long long", .bytes = 8});
    cgen_debug_type natural =
        new_type(p, (type){.kind = CGEN_DEBUG_UNSIGNED, .name = "unsigned", .bytes = 4});
    cgen_debug_type color =
        new_type(p, (type){.kind = CGEN_DEBUG_ENUM, .name = "color", .base = natural, .bytes = 4});
    add_member(p, color, (member){.name = "RED"});
    add_member(p, color, (member){.name = "GREEN", .value = 1});
    p->point = new_type(p, (type){.kind = CGEN_DEBUG_STRUCT, .name = "point", .bytes = 24});
    p->point_pointer = new_type(p, (type){.kind = CGEN_DEBUG_POINTER, .base = p->point});
    add_member(p, p->point, (member){.name = "x", .type = p->int_type});
    add_member(p, p->point,
               (member){.name = "flags", .type = natural, .bit_offset = 33, .bits = 3});
    add_member(p, p->point, (member){.name = "color", .type = color, .bit_offset = 64});
    add_member(p, p->point, (member){.name = "next", .type = p->point_pointer, .bit_offset = 128});
}

static cgen_debug_declaration declared(const program *p, const char *name, cgen_debug_type type,
                                       uint64_t line) {
    return (cgen_debug_declaration){sizeof(cgen_debug_declaration), .name = name, .type = type,
                                    .file = p->file, .line = line};
}

static cgen_scope describe_function(const program *p, cgen_symbol function, const char *name,
                                    cgen_debug_type result, uint64_t line) {
    cgen_debug_declaration info = declared(p, name, result, line);
    return cgen_debug_function(p->module, function, &info);
}

/* Gives the variable's slot. */
static cgen_value variable(const program *p, cgen_builder *b, const char *name,
                           cgen_debug_type type, cgen_value value, uint64_t flags) {
    cgen_debug_declaration info = declared(p, name, type, 0);
    info.flags = flags;
    cgen_type stored = cgen_value_type(b, value);
    cgen_value slot = cgen_slot(b, stored, strcmp(name, "inner") == 0 ? cgen_align(64) : 0);
    cgen_debug_variable(b, slot, &info);
    cgen_store(b, stored, slot, value, 0);
    return slot;
}

static void at(const program *p, cgen_builder *b, uint32_t line) {
    cgen_set_location(b, p->file, line, 5);
}

static cgen_value number(const program *p, cgen_builder *b, int64_t value) {
    return cgen_const_int(b, p->i32, value);
}

static void set_counter(const program *p, cgen_builder *b, cgen_value value) {
    cgen_store(b, p->i32, cgen_address(b, p->counter), value, CGEN_VOLATILE);
}

static void build_leaf(const program *p) {
    cgen_scope scope = describe_function(p, p->leaf, "leaf", p->int_type, 10);
    cgen_builder *b = cgen_function_begin(p->module, p->leaf);
    cgen_value a = variable(p, b, "a", p->int_type, cgen_param(b, 0), CGEN_DEBUG_PARAMETER);
    variable(p, b, "b", p->long_type, cgen_param(b, 1), CGEN_DEBUG_PARAMETER);
    at(p, b, 11);
    cgen_value counter = cgen_load(b, p->i32, cgen_address(b, p->counter), CGEN_VOLATILE);
    cgen_value sum =
        variable(p, b, "sum", p->int_type, cgen_add(b, cgen_load(b, p->i32, a, 0), counter, 0), 0);
    cgen_set_scope(b, cgen_debug_block(p->module, scope));
    at(p, b, 12);
    cgen_value twice = cgen_mul(b, cgen_load(b, p->i32, sum, 0), number(p, b, 2), 0);
    cgen_value inner = variable(p, b, "inner", p->int_type, twice, 0);
    at(p, b, 13);
    set_counter(p, b, cgen_load(b, p->i32, inner, 0));
    cgen_set_scope(b, scope);
    at(p, b, 14);
    cgen_ret(b, cgen_load(b, p->i32, sum, 0));
    cgen_function_end(b);
}

static void build_values(const program *p, cgen_builder *b) {
    cgen_debug_type array = new_type(
        p, (cgen_debug_type_info){.kind = CGEN_DEBUG_ARRAY, .base = p->int_type, .count = 3});
    cgen_debug_declaration info = declared(p, "values", array, 21);
    cgen_value values = cgen_alloca(b, cgen_const_int(b, cgen_usize(p->r->context), 12), 0);
    cgen_debug_variable(b, values, &info);
    for (int64_t i = 0; i < 3; i++) {
        cgen_store(b, p->i32, cgen_ptr_offset(b, values, 4 * i), number(p, b, i + 1), 0);
    }
}

static void build_middle(const program *p) {
    cgen_scope scope = describe_function(p, p->middle, "middle", p->int_type, 20);
    cgen_scope helper = describe_function(p, (cgen_symbol){0}, "helper", p->int_type, 4);
    cgen_builder *b = cgen_function_begin(p->module, p->middle);
    cgen_value slot = variable(p, b, "p", p->point_pointer, cgen_param(b, 0), CGEN_DEBUG_PARAMETER);
    at(p, b, 21);
    build_values(p, b);
    at(p, b, 22);
    cgen_value x = cgen_load(b, p->i32, cgen_load(b, p->pointer, slot, 0), 0);
    cgen_set_scope(b, cgen_debug_inlined(p->module, helper, scope, p->file, 22, 18));
    at(p, b, 5);
    variable(p, b, "x", p->int_type, x, CGEN_DEBUG_PARAMETER);
    cgen_value arguments[] = {x, cgen_const_int(b, p->i64, INT64_C(1) << 40)};
    cgen_value result = cgen_call(b, p->leaf, arguments, 2, 0);
    cgen_set_scope(b, scope);
    at(p, b, 22);
    variable(p, b, "result", p->int_type, result, 0);
    at(p, b, 23);
    set_counter(p, b, result);
    at(p, b, 24);
    cgen_ret(b, cgen_add(b, result, number(p, b, 1), 0));
    cgen_function_end(b);
}

static void build_main(const program *p) {
    cgen_symbol idle = cgen_declare_function(p->module, "idle", frames_signature(p->r), 0);
    rig_end(cgen_function_begin(p->module, idle));
    cgen_symbol frames = frames_build(p->r, idle);

    describe_function(p, p->r->entry, "rig_main", (cgen_debug_type){0}, 30);
    cgen_builder *b = rig_begin(p->r);
    at(p, b, 31);
    cgen_debug_declaration info = declared(p, "origin", p->point, 31);
    cgen_value origin = cgen_slot_bytes(b, 24, 0);
    cgen_debug_variable(b, origin, &info);
    cgen_store(b, p->i32, origin, number(p, b, 5), 0);
    cgen_store(b, p->i32, cgen_ptr_offset(b, origin, 4), number(p, b, 6 << 1 | 0x11), 0);
    cgen_store(b, p->i32, cgen_ptr_offset(b, origin, 8), number(p, b, 1), 0);
    cgen_store(b, p->pointer, cgen_ptr_offset(b, origin, 16), origin, 0);
    at(p, b, 32);
    set_counter(p, b, cgen_call(b, p->middle, &origin, 1, 0));
    at(p, b, 33);
    frames_call(p->r, b, frames);
    at(p, b, 34);
    set_counter(p, b, number(p, b, 0));
    rig_end(b);
}

void debuggee_build(rig *r) {
    cgen_context *context = r->context;
    program p = {r,
                 r->module,
                 cgen_source_file(r->module, "shapes.c"),
                 cgen_int(context, 32),
                 cgen_int(context, 64),
                 .pointer = cgen_ptr(context)};
    cgen_debug_unit(p.module,
                    &(cgen_debug_unit_info){sizeof(cgen_debug_unit_info), .file = p.file});
    describe_types(&p);
    p.counter = cgen_declare_data(p.module, "counter", 0);
    cgen_define_data(p.module, p.counter, (uint8_t[4]){7}, 4);
    cgen_debug_declaration info = declared(&p, "counter", p.int_type, 2);
    cgen_debug_data(p.module, p.counter, &info);
    p.leaf = cgen_declare_function(
        p.module, "leaf", cgen_signature(context, p.i32, (cgen_type[]){p.i32, p.i64}, 2, 0), 0);
    p.middle = cgen_declare_function(p.module, "middle",
                                     cgen_signature(context, p.i32, &p.pointer, 1, 0), 0);
    build_leaf(&p);
    build_middle(&p);
    assert_no_error(context);
    build_main(&p);
}
