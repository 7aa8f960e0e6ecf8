/* The calls of <cgen/debug.h>. Each checks all of its arguments before it changes anything. */
#include "ir/api_call.h"
#include "ir/debug.h"
#include "support/options.h"

#include <cgen/types.h>

enum {
    DW_LANG_C11 = 0x1D
};

/* One call. After a failed check the helpers give 0, and the first error stands. */
typedef struct debug_call {
    cgen_module *module;
    ir_debug *debug;
    const char *name;
} debug_call;

static bool is_ok(const debug_call *call) {
    return !ir_failed(call->module->context);
}

static bool require(const debug_call *call, bool holds, const char *fault) {
    return holds || error_set(&call->module->context->error, CGEN_ERROR_ARGUMENT, "%s: %s",
                              call->name, fault);
}

static bool start(debug_call *call, cgen_module *module, const char *name) {
    if (!ir_module_may_change(module, name)) {
        return false;
    }
    *call = (debug_call){module, module->debug, name};
    return module->debug || error_set(&module->context->error, CGEN_ERROR_STRUCTURE,
                                      "%s: cgen_debug_unit has not been called", name);
}

static bool read_info(const debug_call *call, void *info, size_t size, const void *given) {
    return require(call, given != NULL, "the description is NULL") &&
           options_read(info, size, given, &call->module->context->error, call->name);
}

static void check_flags(const debug_call *call, uint64_t flags, uint64_t allowed) {
    (void)ir_check_flags(call->module->context, call->name, flags, allowed);
}

static const char *copy_text(const debug_call *call, const char *text) {
    return text && *text ? arena_copy_string(&call->module->storage, text) : NULL;
}

static uint32_t find(const debug_call *call, const char *noun, uint64_t id, uint64_t base,
                     uint32_t count) {
    if (id - base - 1 >= count - 1) {
        ir_bad_handle(call->module->context, call->name, noun, "module", id);
        return 0;
    }
    return (uint32_t)(id - base);
}

static uint32_t find_type(const debug_call *call, cgen_debug_type type) {
    return find(call, "source type", type.id, call->debug->type_base, call->debug->types.count);
}

static uint32_t find_type_or_void(const debug_call *call, cgen_debug_type type) {
    return type.id ? find_type(call, type) : 0;
}

static uint32_t find_scope(const debug_call *call, cgen_scope scope) {
    return find(call, "scope", scope.id, call->debug->scope_base, call->debug->scopes.count);
}

static uint32_t find_file(const debug_call *call, cgen_file file) {
    uint32_t index = 0;
    (void)ir_check_file(call->module, call->name, file, &index);
    return index;
}

static cgen_scope scope_handle(const debug_call *call, uint32_t scope) {
    return (cgen_scope){is_ok(call) ? call->debug->scope_base + scope : 0};
}

void cgen_debug_unit(cgen_module *module, const cgen_debug_unit_info *info) {
    debug_call call = {module, NULL, __func__};
    cgen_debug_unit_info given;
    if (!ir_module_may_change(module, __func__) || !read_info(&call, &given, sizeof given, info)) {
        return;
    }
    check_flags(&call, given.flags, 0);
    require(&call, !module->debug, "it has been called for this module already");
    require(&call, given.language <= UINT16_MAX, "the language is not a DW_LANG_ number");
    const ir_debug debug = {.directory = copy_text(&call, given.directory),
                            .producer = copy_text(&call, given.producer),
                            .file = find_file(&call, given.file),
                            .language = given.language ? (uint32_t)given.language : DW_LANG_C11,
                            .type_base = ir_new_stamp(module->context),
                            .scope_base = ir_new_stamp(module->context)};
    ir_debug *made = is_ok(&call) ? arena_copy(&module->storage, &debug, sizeof debug) : NULL;
    if (!made) {
        return;
    }
    const heap *memory = &module->context->memory;
    module->debug = made;
    if (!VECTOR_PUSH(memory, &made->types, (ir_debug_type){0}) ||
        !VECTOR_PUSH(memory, &made->members, (ir_debug_member){0}) ||
        !VECTOR_PUSH(memory, &made->scopes, (ir_scope){0}) ||
        !VECTOR_PUSH(memory, &made->variables, (ir_debug_variable){0})) {
        ir_debug_free(module);
    }
}

static void check_type(const debug_call *call, const cgen_debug_type_info *type) {
    uint64_t kind = type->kind;
    bool may_be_incomplete =
        kind == CGEN_DEBUG_ARRAY || (kind >= CGEN_DEBUG_STRUCT && kind <= CGEN_DEBUG_ENUM);
    require(call, kind <= CGEN_DEBUG_FUNCTION, "the kind is unknown");
    check_flags(call, type->flags,
                (may_be_incomplete ? CGEN_DEBUG_INCOMPLETE : 0) |
                    (kind == CGEN_DEBUG_FUNCTION ? CGEN_VARIADIC : 0));
    require(call,
            (kind > CGEN_DEBUG_COMPLEX && kind != CGEN_DEBUG_ALIAS) || (type->name && *type->name),
            "a number or an alias needs a name");
    require(call, type->bytes <= ir_max_object_size(call->module->context),
            "it is larger than any object");
    require(call, type->bits <= type->bytes * 8, "it has more bits than its bytes hold");
    require(call, (kind != CGEN_DEBUG_ARRAY && kind != CGEN_DEBUG_VECTOR) || type->base.id,
            "an array or a vector needs a base");
}

cgen_debug_type cgen_debug_type_new(cgen_module *module, const cgen_debug_type_info *info) {
    debug_call call;
    cgen_debug_type_info given;
    if (!start(&call, module, __func__) || !read_info(&call, &given, sizeof given, info)) {
        return (cgen_debug_type){0};
    }
    check_type(&call, &given);
    ir_debug_type type = {.name = copy_text(&call, given.name),
                          .bytes = given.bytes,
                          .bits = given.bits,
                          .count = given.count,
                          .kind = (uint32_t)given.kind,
                          .flags = (uint32_t)given.flags,
                          .base = find_type_or_void(&call, given.base)};
    if (!is_ok(&call) || !VECTOR_PUSH(&module->context->memory, &call.debug->types, type)) {
        return (cgen_debug_type){0};
    }
    return (cgen_debug_type){call.debug->type_base + call.debug->types.count - 1};
}

/* `last_link` is the `next` of the list's last item, or of item 0. */
static void append(ir_debug_list *list, uint32_t *last_link, uint32_t item) {
    *(list->last ? last_link : &list->first) = item;
    list->last = item;
}

void cgen_debug_member(cgen_module *module, cgen_debug_type owner,
                       const cgen_debug_member_info *info) {
    debug_call call;
    cgen_debug_member_info given;
    if (!start(&call, module, __func__) || !read_info(&call, &given, sizeof given, info)) {
        return;
    }
    ir_debug *debug = call.debug;
    ir_debug_type *whole = &debug->types.items[find_type(&call, owner)];
    bool is_value = whole->kind == CGEN_DEBUG_ENUM;
    check_flags(&call, given.flags, 0);
    require(&call, whole->kind >= CGEN_DEBUG_STRUCT && !(whole->flags & CGEN_DEBUG_INCOMPLETE),
            "only a complete struct, union or enum, or a function type, has members");
    require(&call, !is_value || (given.name && *given.name), "an enum's value needs a name");
    require(&call, given.bits || given.bit_offset % 8 == 0,
            "only a bit-field starts within a byte");
    ir_debug_member member = {.name = copy_text(&call, given.name),
                              .bit_offset = given.bit_offset,
                              .bits = given.bits,
                              .value = given.value,
                              .type = is_value ? 0 : find_type(&call, given.type)};
    if (is_ok(&call) && VECTOR_PUSH(&module->context->memory, &debug->members, member)) {
        append(&whole->members, &debug->members.items[whole->members.last].next,
               debug->members.count - 1);
    }
}

static ir_declaration declare(const debug_call *call, const cgen_debug_declaration *given,
                              uint64_t allowed_flags) {
    check_flags(call, given->flags, allowed_flags);
    require(call, given->name && *given->name, "it needs a name");
    require(call, given->line <= UINT32_MAX, "the line takes more than 32 bits");
    return (ir_declaration){.name = copy_text(call, given->name),
                            .type = find_type_or_void(call, given->type),
                            .file = given->line ? find_file(call, given->file) : 0,
                            .line = (uint32_t)given->line};
}

static uint32_t find_symbol(const debug_call *call, cgen_symbol handle, ir_symbol_kind kind) {
    uint32_t symbol = ir_check_symbol(call->module, call->name, handle);
    require(call, call->module->symbols.items[symbol].kind == kind,
            kind == IR_SYMBOL_DATA ? "the symbol is not data" : "the symbol is not a function");
    return symbol;
}

cgen_scope cgen_debug_function(cgen_module *module, cgen_symbol function,
                               const cgen_debug_declaration *info) {
    debug_call call;
    cgen_debug_declaration given;
    if (!start(&call, module, __func__) || !read_info(&call, &given, sizeof given, info)) {
        return (cgen_scope){0};
    }
    ir_declaration declared = declare(&call, &given, 0);
    require(&call, !given.scope.id, "a function lies in no scope");
    uint32_t symbol = function.id ? find_symbol(&call, function, IR_SYMBOL_FUNCTION) : 0;
    uint32_t scope = !is_ok(&call) ? 0
                     : symbol      ? ir_function_scope(module, symbol)
                                   : ir_add_scope(module, (ir_scope){.kind = IR_SCOPE_FUNCTION});
    if (scope) {
        call.debug->scopes.items[scope].declared = declared;
    }
    return scope_handle(&call, scope);
}

cgen_scope cgen_debug_block(cgen_module *module, cgen_scope parent) {
    debug_call call;
    if (!start(&call, module, __func__)) {
        return (cgen_scope){0};
    }
    ir_scope block = {.kind = IR_SCOPE_BLOCK, .parent = find_scope(&call, parent)};
    return scope_handle(&call, is_ok(&call) ? ir_add_scope(module, block) : 0);
}

cgen_scope cgen_debug_inlined(cgen_module *module, cgen_scope callee, cgen_scope caller,
                              cgen_file file, uint32_t line, uint32_t column) {
    debug_call call;
    if (!start(&call, module, __func__)) {
        return (cgen_scope){0};
    }
    ir_scope inlined = {.kind = IR_SCOPE_INLINED, .callee = find_scope(&call, callee)};
    inlined.parent = find_scope(&call, caller);
    require(&call, call.debug->scopes.items[inlined.callee].kind == IR_SCOPE_FUNCTION,
            "the callee is not the scope of a function");
    ir_location site = {find_file(&call, file), line, column, inlined.parent};
    inlined.call = is_ok(&call) ? ir_add_location(module, site) : 0;
    return scope_handle(&call, inlined.call ? ir_add_scope(module, inlined) : 0);
}

static uint32_t find_own_scope(const debug_call *call, const cgen_builder *builder,
                               cgen_scope handle) {
    uint32_t scope = find_scope(call, handle);
    require(call, call->debug->scopes.items[scope].symbol == builder->symbol,
            "the scope is in another function");
    return scope;
}

uint32_t api_current_scope(cgen_builder *shell) {
    if (!shell->scope) {
        shell->scope = ir_function_scope(shell->module, shell->symbol);
    }
    return shell->scope;
}

void cgen_set_scope(cgen_builder *builder, cgen_scope scope) {
    api_call building;
    debug_call call;
    if (!api_start(&building, builder, __func__)) {
        return;
    }
    uint32_t index =
        start(&call, builder->module, __func__) ? find_own_scope(&call, builder, scope) : 0;
    ir_location current = builder->module->locations.items[building.builder->location];
    if (api_is_ok(&building)) {
        builder->scope = index;
        if (current.line && current.scope != index) {
            current.scope = index;
            building.builder->location = ir_add_location(builder->module, current);
        }
    }
    api_result(&building, 0);
}

/* Gives its index, or 0 if anything has failed. */
static uint32_t add_variable(const debug_call *call, ir_debug_variable variable) {
    ir_debug *debug = call->debug;
    require(call, variable.declared.type != 0, "a variable needs a type");
    if (!is_ok(call) || !VECTOR_PUSH(&call->module->context->memory, &debug->variables, variable)) {
        return 0;
    }
    ir_debug_list *list = &debug->scopes.items[variable.scope].variables;
    append(list, &debug->variables.items[list->last].next, debug->variables.count - 1);
    return debug->variables.count - 1;
}

static void add_local(const debug_call *call, const api_call *building, ir_debug_variable variable,
                      ir_ref address) {
    ir_builder *builder = building->builder;
    ir_ref slot = address;
    variable.is_indirect = ir_at(builder, address)->opcode != IR_SLOT;
    if (variable.is_indirect && is_ok(call) && api_check_block_is_open(building)) {
        uint32_t size = builder->context->target.layout.pointer_size;
        slot = ir_slot(builder, size, size);
        ir_store(builder, slot, address, ir_aligned(size));
    }
    variable.in_same_slot = ir_at(builder, slot)->c;
    uint32_t index = add_variable(call, variable);
    if (index) {
        builder->instructions.items[slot].c = index;
    }
}

void cgen_debug_variable(cgen_builder *builder, cgen_value address,
                         const cgen_debug_declaration *info) {
    api_call building;
    debug_call call;
    cgen_debug_declaration given;
    if (!api_start(&building, builder, __func__)) {
        return;
    }
    if (start(&call, builder->module, __func__) && read_info(&call, &given, sizeof given, info)) {
        ir_debug_variable variable = {.declared = declare(&call, &given, CGEN_DEBUG_PARAMETER),
                                      .is_parameter = given.flags & CGEN_DEBUG_PARAMETER};
        variable.scope = given.scope.id ? find_own_scope(&call, builder, given.scope)
                                        : api_current_scope(builder);
        require(&call,
                !variable.is_parameter ||
                    call.debug->scopes.items[variable.scope].kind != IR_SCOPE_BLOCK,
                "a block has no parameters");
        add_local(&call, &building, variable, api_pointer(&building, address));
    }
    api_result(&building, 0);
}

void cgen_debug_data(cgen_module *module, cgen_symbol data, const cgen_debug_declaration *info) {
    debug_call call;
    cgen_debug_declaration given;
    if (start(&call, module, __func__) && read_info(&call, &given, sizeof given, info)) {
        ir_debug_variable variable = {.declared = declare(&call, &given, 0)};
        variable.data = find_symbol(&call, data, IR_SYMBOL_DATA);
        variable.scope = given.scope.id ? find_scope(&call, given.scope) : 0;
        add_variable(&call, variable);
    }
}
