/* Steps on types, symbols, debug information and the evaluator. */
#include "survival/session.h"

static const uint8_t some_bytes[256] = "\x01\x80\xFF text, and then zeros";

static size_t draw_types(session *s, cgen_type *types) {
    size_t count = draw_count(s);
    for (size_t i = 0; i < count; i++) {
        types[i] = draw_type(s);
    }
    return count;
}

static void scalar_type(session *s) {
    cgen_type (*const makers[])(cgen_context *, uint32_t) = {cgen_uint, cgen_int, cgen_float};
    uint8_t choice = draw(s);
    keep(s, TYPES, makers[choice % 3](s->context, (uint32_t)draw_number(s)).id);
}

static void sequence_type(session *s) {
    cgen_type element = draw_type(s);
    uint64_t count = draw_number(s);
    keep(s, TYPES,
         draw(s) % 2 ? cgen_array(s->context, element, count).id
                     : cgen_vector(s->context, element, (uint32_t)count).id);
}

static void record_type(session *s) {
    cgen_type (*const makers[])(cgen_context *, const cgen_type *, size_t) = {
        cgen_struct, cgen_union, cgen_packed_struct, cgen_packed_union};
    uint8_t choice = draw(s);
    cgen_type fields[MAX_LIST];
    size_t count = draw_types(s, fields);
    keep(s, TYPES, makers[choice % 4](s->context, choice < HOSTILE ? fields : NULL, count).id);
}

static void placed_type(session *s) {
    cgen_type fields[MAX_LIST];
    uint64_t offsets[MAX_LIST], end = 0, alignment = UINT64_C(1) << draw(s) % 8;
    size_t count = draw_types(s, fields);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = end + draw_number(s);
        end = offsets[i] + cgen_type_size(s->context, fields[i]);
    }
    end = (end + alignment - 1) & -alignment;
    keep(s, TYPES,
         cgen_struct_at(s->context, fields, offsets, count, end, alignment + draw_slip(s)).id);
}

static void signature(session *s) {
    uint8_t choice = draw(s);
    cgen_type result = draw_type(s), types[MAX_LIST];
    uint64_t flags = draw_flags(s), attributes[MAX_LIST];
    size_t count = draw_types(s, types);
    for (size_t i = 0; i < count; i++) {
        attributes[i] = choice % 2 ? draw_flags(s) : 0;
    }
    cgen_type made = choice % 8 > 5
                         ? cgen_signature_extend(s->context, (cgen_type){draw_id(s, SIGNATURES)},
                                                 types, attributes, count)
                         : cgen_signature_with(s->context, result, types, attributes, count, flags);
    keep(s, SIGNATURES, made.id);
}

static void ask_about_type(session *s) {
    cgen_type type = {draw_id(s, draw(s) % 4 ? TYPES : SIGNATURES)};
    char name[64];
    cgen_type_name(s->context, type, name, draw(s) % sizeof name);
    cgen_type_flags(s->context, type);
    cgen_type_fixed_count(s->context, type);
    cgen_type_attributes(s->context, type, 0);
    cgen_type_alignment(s->context, type);
    uint64_t index = draw_number(s);
    keep(s, TYPES, cgen_type_member(s->context, type, index).id);
    cgen_type_offset(s->context, type, index);
}

static void declare_function(session *s) {
    const char *name = draw_name(s);
    cgen_type type = {draw_id(s, SIGNATURES)};
    uint64_t flags = draw(s) % 2 && name ? CGEN_EXPORT : 0;
    keep(s, FUNCTIONS, cgen_declare_function(s->module, name, type, flags | draw_flags(s)).id);
}

static void declare_data(session *s) {
    const char *name = draw_name(s);
    keep(s, DATA, cgen_declare_data(s->module, name, draw_flags(s)).id);
}

static void define_data(session *s) {
    cgen_symbol data = {draw_id(s, DATA)};
    uint64_t size = draw_number(s);
    cgen_define_data(s->module, data, size % 4 && size < sizeof some_bytes ? some_bytes : NULL,
                     size);
}

static void string(session *s) {
    keep(s, DATA, cgen_string(s->module, (const char *)some_bytes, draw(s)).id);
}

static void relate_symbols(session *s) {
    uint8_t choice = draw(s) % 4;
    cgen_symbol symbol = draw_symbol(s), target = draw_symbol(s);
    uint64_t offset = draw_number(s);
    int64_t addend = (int64_t)draw_number(s);
    if (choice == 0) {
        cgen_define_alias(s->module, symbol, target, offset);
    } else if (choice == 1) {
        uint32_t size = 4U << draw(s) % 2;
        cgen_data_difference(s->module, symbol, offset, size, target, draw_symbol(s), addend);
    } else {
        cgen_data_pointer(s->module, symbol, offset, target, addend);
    }
}

static void place_symbol(session *s) {
    cgen_symbol symbol = draw_symbol(s);
    uint8_t choice = draw(s);
    (choice % 2 ? cgen_set_section : cgen_set_comdat)(s->module, symbol, draw_name(s));
}

static void enlist_function(session *s) {
    void (*const calls[])(cgen_module *, cgen_symbol, uint32_t) = {
        cgen_add_constructor, cgen_add_destructor, cgen_set_interrupt_handler};
    cgen_symbol function = {draw_id(s, FUNCTIONS)};
    uint8_t choice = draw(s) % 4;
    if (choice == 3) {
        cgen_set_no_alias(s->module, function, draw_number(s));
    } else {
        calls[choice](s->module, function, (uint32_t)draw_number(s));
    }
}

static void ask_about_symbol(session *s) {
    cgen_symbol symbol = draw_symbol(s);
    cgen_module_find(s->module, draw_name(s));
    cgen_symbol_name(s->module, symbol);
    cgen_symbol_is_defined(s->module, symbol);
    cgen_print_function(s->module, symbol, outcome_write, &(outcome){0});
}

static void switch_pass(session *s) {
    const char *name = cgen_pass_name(s->context, draw(s) % 24);
    cgen_pass_enable(s->context, name, draw(s) % 2);
}

static void debug_unit(session *s) {
    cgen_debug_unit_info info = {.size = sizeof info - draw_slip(s)};
    keep(s, FILES, cgen_source_file(s->module, draw_name(s)).id);
    info.file.id = draw_id(s, FILES);
    info.directory = draw_name(s);
    info.language = draw_number(s);
    if (draw(s) % 4) {
        cgen_debug_unit(s->module, &info);
    }
}

static void debug_type(session *s) {
    cgen_debug_type_info info = {.size = sizeof info, .kind = draw(s) % 20};
    info.name = draw_name(s);
    info.base.id = draw_id(s, DEBUG_TYPES);
    info.bytes = draw_number(s);
    info.bits = draw_number(s);
    info.count = draw_number(s);
    info.flags = draw_flags(s) | draw_slip(s);
    keep(s, DEBUG_TYPES, cgen_debug_type_new(s->module, &info).id);
}

static void debug_member(session *s) {
    cgen_debug_member_info info = {.size = sizeof info, .name = draw_name(s)};
    info.type.id = draw_id(s, DEBUG_TYPES);
    info.bit_offset = draw_number(s);
    info.bits = draw_number(s);
    info.value = (int64_t)draw_number(s);
    cgen_debug_member(s->module, (cgen_debug_type){draw_id(s, DEBUG_TYPES)}, &info);
}

static void debug_declaration(session *s) {
    uint8_t choice = draw(s);
    cgen_debug_declaration info = {.size = sizeof info, .name = draw_name(s)};
    info.type.id = draw_id(s, DEBUG_TYPES);
    info.file.id = draw_id(s, FILES);
    info.line = draw_number(s);
    info.scope.id = choice & 64 ? draw_id(s, SCOPES) : 0;
    if (choice % 4 == 0) {
        cgen_symbol function = {choice & 8 ? s->function.id : draw_id(s, FUNCTIONS)};
        keep(s, SCOPES,
             cgen_debug_function(s->module, choice & 4 ? function : (cgen_symbol){0}, &info).id);
    } else if (choice % 4 == 1) {
        cgen_debug_data(s->module, (cgen_symbol){draw_id(s, DATA)}, &info);
    } else {
        info.flags = choice & 4 ? CGEN_DEBUG_PARAMETER : 0;
        cgen_debug_variable(s->b, draw_of_kind(s, CGEN_KIND_POINTER), &info);
    }
}

static void debug_place(session *s) {
    cgen_scope scope = {draw_id(s, SCOPES)}, other = {draw_id(s, SCOPES)};
    cgen_file file = {draw_id(s, FILES)};
    uint32_t line = (uint32_t)draw_number(s), column = (uint32_t)draw_number(s);
    switch (draw(s) % 5) {
    case 0:
        keep(s, SCOPES, cgen_debug_block(s->module, scope).id);
        break;
    case 1:
        keep(s, SCOPES, cgen_debug_inlined(s->module, scope, other, file, line, column).id);
        break;
    case 2:
        cgen_set_scope(s->b, scope);
        break;
    default:
        cgen_set_location(s->b, file, line, column);
    }
}

/* Calls a function, and may turn its result into a constant or into data. */
static void evaluate(session *s) {
    cgen_symbol function = {draw_id(s, FUNCTIONS)};
    uint64_t arguments[MAX_LIST];
    for (size_t i = 0; i < MAX_LIST; i++) {
        arguments[i] = draw(s) % 4 ? draw_number(s) : s->address;
    }
    uint8_t choice = draw(s);
    size_t count = cgen_type_count(s->context, cgen_symbol_signature(s->module, function));
    cgen_eval(s->evaluator, function, arguments, (count + choice / 128) % MAX_LIST, &s->address);
    if (choice % 4 == 0) {
        keep_value(s, cgen_eval_constant(s->evaluator, s->b));
    } else if (choice % 4 == 1) {
        cgen_eval_define_data(s->evaluator, (cgen_symbol){draw_id(s, DATA)});
    }
}

static void use_evaluator_memory(session *s) {
    uint64_t number = draw_number(s), address = s->address + draw_number(s) / 4;
    uint8_t bytes[sizeof some_bytes];
    switch (draw(s) % 10) {
    case 0:
        s->address = cgen_eval_address(s->evaluator, draw_symbol(s));
        break;
    case 1:
        s->address = cgen_eval_allocate(s->evaluator, number, draw_flags(s));
        break;
    case 2:
        cgen_eval_release(s->evaluator, address);
        break;
    case 3:
        cgen_eval_read(s->evaluator, address, bytes, number % sizeof bytes);
        break;
    case 4:
        cgen_eval_write(s->evaluator, address, some_bytes, number % sizeof some_bytes);
        break;
    case 5:
        cgen_eval_write_pointer(s->evaluator, address, s->address + number);
        break;
    case 6:
        cgen_eval_copy(s->evaluator, address, s->address, number);
        break;
    case 7:
        cgen_eval_string(s->evaluator, address);
        break;
    case 8:
        cgen_eval_symbol_at(s->evaluator, address);
        break;
    default:
        cgen_eval_define_from_memory(s->evaluator, (cgen_symbol){draw_id(s, DATA)}, address,
                                     number);
    }
}

session_call *const module_calls[] = {scalar_type,
                                      sequence_type,
                                      record_type,
                                      placed_type,
                                      signature,
                                      signature,
                                      declare_function,
                                      declare_function,
                                      declare_data,
                                      define_data,
                                      string,
                                      relate_symbols,
                                      place_symbol,
                                      enlist_function,
                                      ask_about_type,
                                      ask_about_symbol,
                                      switch_pass,
                                      debug_unit,
                                      debug_type,
                                      debug_member,
                                      debug_declaration,
                                      debug_place,
                                      evaluate,
                                      use_evaluator_memory,
                                      NULL};
