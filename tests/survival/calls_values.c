/* Steps that add an instruction, or a constant, to the open function. */
#include "survival/session.h"

static cgen_value draw_like(session *s, cgen_value model) {
    return draw_typed(s, cgen_value_type(s->b, model));
}

static cgen_value draw_pointer(session *s) {
    return draw_of_kind(s, CGEN_KIND_POINTER);
}

static cgen_value draw_word(session *s) {
    return draw_typed(s, cgen_usize(s->context));
}

static void constant(session *s) {
    cgen_type type = draw_type(s);
    const uint64_t words[MAX_LIST] = {draw_number(s), ~UINT64_C(0), 1};
    uint64_t size = cgen_type_size(s->context, type);
    switch (draw(s) % 5) {
    case 0:
        keep_value(s, cgen_const_int(s->b, type, (int64_t)words[0]));
        break;
    case 1:
        keep_value(s, cgen_const_float(s->b, type, (double)(int64_t)words[0] / 4));
        break;
    case 2:
        keep_value(s, cgen_const_bits(s->b, type, words, draw_count(s)));
        break;
    case 3:
        keep_value(s, cgen_const_bytes(s->b, type, words, size % sizeof words));
        break;
    default:
        keep_value(s, cgen_const_zero(s->b, type));
    }
}

static void binary(session *s) {
    cgen_op op = (cgen_op)(draw(s) % 50);
    cgen_value left = draw_value(s), right = draw_like(s, left);
    keep_value(s, cgen_binary(s->b, op, left, right, draw_flags(s)));
}

static void float_arithmetic(session *s) {
    uint8_t choice = draw(s);
    cgen_value left = draw_of_kind(s, choice & 128 ? CGEN_KIND_VECTOR : CGEN_KIND_FLOAT);
    cgen_value right = draw_like(s, left);
    choice %= 20;
    keep_value(s, choice < 10   ? cgen_binary(s->b, CGEN_OP_FADD + choice, left, right, 0)
                  : choice < 18 ? cgen_unary(s->b, CGEN_OP_FNEG + choice - 10, left, 0)
                                : cgen_fma(s->b, left, right, draw_like(s, left), draw_flags(s)));
}

static void unary(session *s) {
    uint8_t choice = draw(s);
    cgen_op op = (cgen_op)(choice < HOSTILE ? CGEN_OP_NEG + choice % 8U : draw_number(s));
    cgen_value value = draw_value(s);
    keep_value(s, cgen_unary(s->b, op, value, draw_flags(s)));
}

/* It tries the operation that the step names, or else the one that suits the kinds of its types. */
static void convert(session *s) {
    cgen_value value = draw_value(s);
    cgen_type to = draw_type(s), from = cgen_value_type(s->b, value);
    uint8_t choice = draw(s);
    bool is_wider = cgen_type_bits(s->context, to) > cgen_type_bits(s->context, from);
    bool is_from_float = cgen_type_kind(s->context, from) == CGEN_KIND_FLOAT;
    cgen_op op = choice >= 160 ? CGEN_OP_TRUNC + choice % 11U
                 : cgen_type_kind(s->context, to) == CGEN_KIND_FLOAT
                     ? is_from_float ? CGEN_OP_FLOAT_CONVERT : CGEN_OP_INT_TO_FLOAT + choice % 2U
                 : is_from_float ? CGEN_OP_FLOAT_TO_INT + choice % 2U
                 : is_wider      ? CGEN_OP_ZEXT + choice % 2U
                                 : CGEN_OP_TRUNC;
    keep_value(s, cgen_convert(s->b, op, to, value, draw_flags(s)));
}

static void bitcast(session *s) {
    cgen_type type = draw_type(s);
    cgen_type bits = cgen_uint(s->context, (uint32_t)cgen_type_bits(s->context, type));
    uint8_t choice = draw(s) % 3;
    cgen_value value = choice == 2 ? draw_value(s) : draw_typed(s, choice ? type : bits);
    keep_value(s, cgen_bitcast(s->b, choice == 1 ? bits : type, value));
}

static void compare(session *s) {
    cgen_value left = draw_value(s), right = draw_like(s, left);
    keep_value(s, cgen_compare(s->b, (cgen_predicate)(draw(s) % 25), left, right));
}

static void choose(session *s) {
    cgen_value condition = draw(s) % 8 ? draw_typed(s, cgen_bool(s->context)) : draw_value(s);
    cgen_value first = draw_value(s);
    keep_value(s, cgen_select(s->b, condition, first, draw_like(s, first)));
}

/* One for each member or parameter of `type`, as far as there is room. */
static size_t draw_members(session *s, cgen_type type, cgen_value *values) {
    uint64_t count = cgen_type_count(s->context, type) % MAX_LIST;
    for (size_t i = 0; i < count; i++) {
        cgen_type member = cgen_type_member(s->context, type, i);
        values[i] = draw(s) % 16 ? draw_typed(s, member) : draw_pointer(s);
    }
    return count ? count - draw_slip(s) : 0;
}

static void aggregate(session *s) {
    cgen_type type = draw_type(s);
    cgen_value members[MAX_LIST];
    size_t count = draw_members(s, type, members);
    keep_value(s, cgen_aggregate(s->b, type, members, count));
}

static void member(session *s) {
    cgen_value whole = draw_of_kind(s, CGEN_KIND_ARRAY + draw(s) % 6);
    uint64_t index = draw_number(s);
    cgen_type type = cgen_value_type(s->b, whole);
    uint64_t count = cgen_type_count(s->context, type);
    index = count && !draw_slip(s) ? index % count : index;
    keep_value(s, draw(s) % 2
                      ? cgen_extract(s->b, whole, index)
                      : cgen_insert(s->b, whole, index,
                                    draw_typed(s, cgen_type_member(s->context, type, index))));
}

static void lanes(session *s) {
    uint8_t choice = draw(s) % 5;
    cgen_value vector = draw_of_kind(s, CGEN_KIND_VECTOR), index = draw_of_kind(s, CGEN_KIND_UINT);
    cgen_type type = cgen_value_type(s->b, vector);
    cgen_value lane = draw_typed(s, cgen_type_member(s->context, type, 0));
    if (choice == 4) {
        uint32_t indices[MAX_LIST];
        size_t count = draw_count(s);
        for (size_t i = 0; i < count; i++) {
            indices[i] = (uint32_t)draw_number(s);
        }
        keep_value(s, cgen_shuffle(s->b, vector, draw_typed(s, type), indices, count));
        return;
    }
    keep_value(s, choice == 0   ? cgen_extract_lane(s->b, vector, index)
                  : choice == 1 ? cgen_insert_lane(s->b, vector, index, lane)
                  : choice == 2 ? cgen_splat(s->b, type, lane)
                                : cgen_reduce(s->b, (cgen_op)(draw(s) % 70), vector, 0));
}

static void storage(session *s) {
    uint64_t flags = draw_flags(s);
    switch (draw(s) % 12) {
    case 0:
        keep_value(s, cgen_slot_bytes(s->b, draw_number(s), flags));
        break;
    case 1:
        keep_value(s, cgen_alloca(s->b, draw_word(s), flags));
        break;
    case 2:
        keep_value(s, cgen_stack_save(s->b));
        break;
    case 3:
        cgen_stack_restore(s->b, draw_pointer(s));
        break;
    case 4:
        keep_value(s, (flags ? cgen_frame_address : cgen_return_address)(s->b));
        break;
    case 5:
    case 6:
    case 7:
        keep_value(s, cgen_address(s->b, draw_symbol(s)));
        break;
    default:
        keep_value(s, cgen_slot(s->b, draw_type(s), flags));
    }
}

static void derive_pointer(session *s) {
    cgen_value pointer = draw_pointer(s);
    uint64_t number = draw_number(s);
    uint8_t choice = draw(s) % 3;
    keep_value(s, choice == 0   ? cgen_ptr_offset(s->b, pointer, (int64_t)number)
                  : choice == 1 ? cgen_ptr_index(s->b, pointer, draw_word(s), number)
                                : cgen_ptr_member(s->b, draw_type(s), pointer, number));
}

static void load(session *s) {
    cgen_type type = draw_type(s);
    cgen_value pointer = draw_pointer(s);
    keep_value(s, cgen_load(s->b, type, pointer, draw_flags(s)));
}

static void store(session *s) {
    cgen_value value = draw_value(s), pointer = draw_pointer(s);
    cgen_type type = draw(s) % 8 ? cgen_value_type(s->b, value) : draw_type(s);
    cgen_store(s->b, type, pointer, value, draw_flags(s));
}

static void bit_field(session *s) {
    cgen_type host = draw_type(s), type = draw_type(s);
    cgen_value pointer = draw_pointer(s);
    uint32_t offset = (uint32_t)draw_number(s);
    uint64_t flags = draw_flags(s);
    if (draw(s) % 2) {
        keep_value(s, cgen_load_bits(s->b, type, host, pointer, offset, flags));
    } else {
        cgen_store_bits(s->b, host, pointer, offset, draw_typed(s, type), flags);
    }
}

static void copy_or_fill(session *s) {
    uint8_t choice = draw(s) % 3;
    cgen_value destination = draw_pointer(s), size = draw_word(s);
    cgen_value source = choice ? draw_pointer(s) : draw_typed(s, cgen_uint(s->context, 8));
    (choice == 0   ? cgen_memset
     : choice == 1 ? cgen_memcpy
                   : cgen_memmove)(s->b, destination, source, size, draw_flags(s));
}

static void atomic(session *s) {
    uint8_t choice = draw(s);
    cgen_ordering ordering = (cgen_ordering)(draw(s) % 8);
    cgen_type type = draw_type(s);
    cgen_value pointer = draw_pointer(s), value = draw_typed(s, type), succeeded = {0};
    uint64_t flags = draw_flags(s);
    switch (choice % 32) {
    case 24:
    case 25:
        keep_value(s, cgen_atomic_load(s->b, type, pointer, ordering, flags));
        break;
    case 26:
    case 27:
        cgen_atomic_store(s->b, type, pointer, value, ordering, flags);
        break;
    case 28:
        cgen_fence(s->b, ordering, flags);
        break;
    case 29:
    case 30:
    case 31:
        keep_value(s, cgen_cmpxchg(s->b, type, pointer, value, draw_typed(s, type), ordering,
                                   (cgen_ordering)(choice / 32), &succeeded, flags));
        keep_value(s, succeeded);
        break;
    default:
        keep_value(s, cgen_atomicrmw(s->b, choice % 32, type, pointer, value, ordering, flags));
    }
}

static void call(session *s) {
    uint8_t choice = draw(s);
    cgen_symbol function = {draw_id(s, FUNCTIONS)};
    cgen_type signature = choice % 4 ? cgen_symbol_signature(s->module, function)
                                     : (cgen_type){draw_id(s, SIGNATURES)};
    uint64_t flags = draw_flags(s);
    cgen_value arguments[MAX_LIST];
    size_t count = draw_members(s, signature, arguments);
    if (choice % 4 == 0) {
        cgen_value callee = choice % 8 ? cgen_address(s->b, function) : draw_pointer(s);
        keep_value(s, cgen_call_indirect(s->b, signature, callee, arguments, count, flags));
    } else if (choice % 8 == 1) {
        arguments[count] = draw_value(s);
        const cgen_type extras[] = {cgen_value_type(s->b, arguments[count]), {0}};
        keep_value(s, cgen_call_variadic(s->b, function, arguments, count + 1, extras, flags));
    } else {
        keep_value(s, cgen_call(s->b, function, arguments, count, flags));
    }
}

static void use_list(session *s) {
    cgen_value list = draw_pointer(s);
    uint8_t choice = draw(s) % 4;
    if (choice == 0) {
        cgen_va_start(s->b, list);
    } else if (choice == 1) {
        cgen_va_copy(s->b, list, draw_pointer(s));
    } else {
        keep_value(s, cgen_va_arg(s->b, draw_type(s), list));
    }
}

static void use_system(session *s) {
    uint8_t choice = draw(s);
    uint32_t number =
        choice & 4 ? cgen_register_number(s->context, draw_name(s)) : (uint32_t)draw_number(s);
    if (choice % 4 == 0) {
        cgen_wait_for_interrupt(s->b);
    } else if (choice % 4 == 1) {
        cgen_write_register(s->b, number, draw_word(s));
    } else {
        keep_value(s, cgen_read_register(s->b, number));
    }
}

static void use_variable(session *s) {
    cgen_variable variable = {draw_id(s, VARIABLES)};
    uint8_t choice = draw(s) % 5;
    if (choice == 0 || !s->pools[VARIABLES].count) {
        keep(s, VARIABLES, cgen_variable_new(s->b, cgen_value_type(s->b, draw_value(s))).id);
    } else if (choice % 2) {
        keep_value(s, cgen_get(s->b, variable));
    } else {
        cgen_set(s->b, variable, draw_like(s, cgen_get(s->b, variable)));
    }
}

session_call *const value_calls[] = {
    constant, binary,     binary,       binary,       float_arithmetic, unary,     convert,
    convert,  bitcast,    compare,      compare,      choose,           aggregate, member,
    member,   lanes,      storage,      storage,      derive_pointer,   load,      load,
    store,    store,      bit_field,    copy_or_fill, atomic,           call,      call,
    use_list, use_system, use_variable, use_variable, use_variable,     NULL};
