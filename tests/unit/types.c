/* Types: layout against the host's C compiler and the psABI, interning, names and misuse. */
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdarg.h>
#include <stdlib.h>

#define TYPES(...)                                                                                 \
    (const cgen_type[]){__VA_ARGS__}, sizeof((cgen_type[]){__VA_ARGS__}) / sizeof(cgen_type)

static int make_context(void **state) {
    *state = cgen_context_new("x86_64-linux", NULL);
    return cgen_context_error(*state)->code;
}

static int free_context(void **state) {
    int code = cgen_context_error(*state)->code;
    cgen_context_free(*state);
    return code;
}

static void assert_layout(cgen_context *c, cgen_type type, uint64_t size, uint64_t alignment) {
    assert_no_error(c);
    assert_int_equal(cgen_type_size(c, type), size);
    assert_int_equal(cgen_type_alignment(c, type), alignment);
}

static void assert_name(cgen_context *c, cgen_type type, const char *expected) {
    char name[128];
    assert_string_equal(cgen_type_name(c, type, name, sizeof name), expected);
}

static void assert_refused(cgen_context *c, cgen_type type, cgen_error_code code,
                           const char *part) {
    assert_int_equal(type.id, 0);
    assert_error(c, code, part);
}

static void integers_follow_the_psabi(void **state) {
    static const uint32_t rows[][3] = {{1, 1, 1},    {4, 1, 1},    {8, 1, 1},    {9, 2, 2},
                                       {16, 2, 2},   {17, 4, 4},   {32, 4, 4},   {33, 8, 8},
                                       {64, 8, 8},   {65, 16, 8},  {127, 16, 8}, {128, 16, 16},
                                       {129, 24, 8}, {200, 32, 8}, {257, 40, 8}, {65535, 8192, 8}};
    cgen_context *c = *state;
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        assert_layout(c, cgen_uint(c, rows[i][0]), rows[i][1], rows[i][2]);
        assert_layout(c, cgen_int(c, rows[i][0]), rows[i][1], rows[i][2]);
    }
}

static void every_width_is_a_type_of_its_own(void **state) {
    cgen_context *c = *state;
    for (uint32_t bits = 1; bits <= CGEN_MAX_INTEGER_BITS; bits++) {
        cgen_type type = cgen_int(c, bits);
        assert_int_equal(cgen_type_kind(c, type), CGEN_KIND_INT);
        assert_int_equal(cgen_type_kind(c, cgen_uint(c, bits)), CGEN_KIND_UINT);
        assert_int_equal(cgen_type_bits(c, type), bits);
        assert_int_equal(cgen_int(c, bits).id, type.id);
    }
    assert_int_equal(cgen_bool(c).id, cgen_uint(c, 1).id);
    assert_int_equal(cgen_usize(c).id, cgen_uint(c, 64).id);
}

static void layout_is_the_host_compilers(void **state) {
    (void)state;
    typedef float four_floats __attribute__((vector_size(16)));
    struct inner {
        uint16_t half;
        uint8_t bytes[3];
    };
    union either {
        struct inner three[3];
        double real;
    };
    struct outer {
        uint8_t tag;
        union either choice;
        uint8_t gap;
        four_floats vector;
        struct inner inner;
        void *pointer;
        float last;
    };
    cgen_context *c = cgen_context_new("native", NULL);
    cgen_type u8 = cgen_uint(c, 8);
    cgen_type f32 = cgen_float(c, 32);
    cgen_type inner = cgen_struct(c, TYPES(cgen_uint(c, 16), cgen_array(c, u8, 3)));
    cgen_type either = cgen_union(c, TYPES(cgen_array(c, inner, 3), cgen_float(c, 64)));
    cgen_type outer =
        cgen_struct(c, TYPES(u8, either, u8, cgen_vector(c, f32, 4), inner, cgen_ptr(c), f32));
    assert_layout(c, inner, sizeof(struct inner), _Alignof(struct inner));
    assert_layout(c, either, sizeof(union either), _Alignof(union either));
    assert_layout(c, outer, sizeof(struct outer), _Alignof(struct outer));
    assert_layout(c, cgen_va_list(c), sizeof(va_list), _Alignof(va_list));
    const size_t offsets[] = {offsetof(struct outer, tag),   offsetof(struct outer, choice),
                              offsetof(struct outer, gap),   offsetof(struct outer, vector),
                              offsetof(struct outer, inner), offsetof(struct outer, pointer),
                              offsetof(struct outer, last)};
    for (size_t i = 0; i < sizeof offsets / sizeof offsets[0]; i++) {
        assert_int_equal(cgen_type_offset(c, outer, i), offsets[i]);
    }
    assert_int_equal(cgen_type_offset(c, either, 1), 0);
    assert_int_equal(cgen_type_member(c, outer, 4).id, inner.id);
    cgen_context_free(c);
}

static void logical_bits_ignore_padding(void **state) {
    cgen_context *c = *state;
    cgen_type padded = cgen_array(c, cgen_uint(c, 24), 2);
    assert_layout(c, padded, 8, 4);
    assert_int_equal(cgen_type_bits(c, padded), 48);
    assert_int_equal(cgen_type_offset(c, padded, 1), 4);
    assert_int_equal(cgen_type_bits(c, cgen_array(c, cgen_array(c, cgen_int(c, 3), 2), 2)), 12);
    assert_layout(c, cgen_float(c, 80), 16, 16);
    assert_int_equal(cgen_type_bits(c, cgen_float(c, 80)), 80);
    assert_layout(c, cgen_vector(c, cgen_uint(c, 2), 3), 4, 4);
    assert_int_equal(cgen_type_bits(c, cgen_vector(c, cgen_uint(c, 2), 3)), 6);
    assert_int_equal(cgen_type_bits(c, cgen_ptr(c)), 64);
    assert_int_equal(cgen_type_bits(c, cgen_array(c, cgen_ptr(c), 2)), 0);
    assert_int_equal(cgen_type_bits(c, cgen_struct(c, TYPES(cgen_bool(c)))), 0);
}

static void packed_types_are_stored_as_integers(void **state) {
    cgen_context *c = *state;
    cgen_type packed = cgen_packed_struct(
        c, TYPES(cgen_uint(c, 4), cgen_int(c, 13), cgen_bool(c), cgen_void(c), cgen_uint(c, 22)));
    assert_layout(c, packed, 8, 8);
    assert_int_equal(cgen_type_bits(c, packed), 40);
    assert_int_equal(cgen_type_offset(c, packed, 2), 17);
    assert_int_equal(cgen_type_offset(c, packed, 4), 18);
    cgen_type either = cgen_packed_union(c, TYPES(packed, cgen_int(c, 40)));
    assert_int_equal(cgen_type_bits(c, either), 40);
    assert_int_equal(cgen_type_offset(c, either, 1), 0);
    assert_layout(c, cgen_packed_struct(c, TYPES(either, cgen_float(c, 80))), 16, 8);
}

static void types_may_take_no_room(void **state) {
    cgen_context *c = *state;
    cgen_type empty = cgen_struct(c, NULL, 0);
    cgen_type none = cgen_array(c, cgen_uint(c, 64), 0);
    assert_layout(c, cgen_void(c), 0, 1);
    assert_layout(c, empty, 0, 1);
    assert_layout(c, none, 0, 8);
    assert_layout(c, cgen_union(c, NULL, 0), 0, 1);
    assert_layout(c, cgen_packed_struct(c, NULL, 0), 0, 1);
    assert_layout(c, cgen_array(c, empty, UINT64_MAX), 0, 1);
    assert_layout(c, cgen_struct(c, TYPES(cgen_bool(c), none, cgen_void(c))), 8, 8);
}

static void equal_types_have_equal_ids(void **state) {
    cgen_context *c = *state;
    const cgen_type fields[] = {cgen_uint(c, 8), cgen_uint(c, 32)};
    const uint64_t natural[] = {0, 4};
    const uint64_t by_address[] = {0, CGEN_BY_ADDRESS};
    cgen_type variadic = cgen_signature(c, fields[0], fields, 1, CGEN_VARIADIC);
    const cgen_type all[] = {cgen_struct(c, fields, 2),
                             cgen_struct(c, fields, 1),
                             cgen_struct_at(c, fields, natural, 2, 8, 8),
                             cgen_struct_at(c, fields, natural, 2, 12, 4),
                             cgen_union(c, fields, 2),
                             cgen_packed_struct(c, fields, 2),
                             cgen_array(c, fields[0], 2),
                             cgen_array(c, cgen_int(c, 8), 2),
                             cgen_vector(c, fields[0], 2),
                             cgen_vector(c, cgen_int(c, 8), 2),
                             cgen_signature(c, fields[0], fields, 2, 0),
                             cgen_signature(c, fields[1], fields, 2, 0),
                             cgen_signature(c, fields[0], fields, 2, CGEN_LOWERED),
                             cgen_signature(c, fields[0], fields, 2, CGEN_VARIADIC),
                             cgen_signature_with(c, fields[0], fields, by_address, 2, 0),
                             cgen_signature_extend(c, variadic, &fields[1], NULL, 1)};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        for (size_t k = 0; k < i; k++) {
            assert_int_not_equal(all[i].id, all[k].id);
        }
    }
    assert_int_equal(cgen_struct_at(c, fields, natural, 2, 8, 4).id, all[0].id);
    assert_int_equal(cgen_signature_extend(c, variadic, NULL, NULL, 0).id, variadic.id);
    assert_int_equal(cgen_type_result(c, variadic).id, fields[0].id);
}

static void names_read_well(void **state) {
    cgen_context *c = *state;
    cgen_type u8 = cgen_uint(c, 8);
    cgen_type pair[] = {cgen_ptr(c), cgen_int(c, 32)};
    const uint64_t attributes[] = {CGEN_RESULT_ADDRESS, CGEN_BY_ADDRESS | cgen_align(32)};
    const uint64_t offsets[] = {1, 9};
    cgen_type variadic = cgen_signature(c, pair[1], pair, 1, CGEN_VARIADIC);
    assert_name(c, cgen_array(c, cgen_array(c, cgen_uint(c, 5), 3), 2), "[2][3]u5");
    assert_name(c, cgen_vector(c, cgen_float(c, 16), 4), "<4 x f16>");
    assert_name(c, cgen_union(c, TYPES(cgen_struct(c, pair, 2), cgen_struct(c, NULL, 0))),
                "union {{ptr, i32}, {}}");
    assert_name(c, cgen_packed_struct(c, TYPES(u8, cgen_void(c))), "packed {u8, void}");
    assert_name(c, cgen_struct_at(c, pair, offsets, 2, 13, 1),
                "{1: ptr, 9: i32; size 13, align 1}");
    assert_name(c, variadic, "fn(ptr, ...) -> i32");
    assert_name(c, cgen_signature_extend(c, variadic, &u8, NULL, 1), "fn(ptr, ..., u8) -> i32");
    assert_name(c, cgen_signature_with(c, cgen_void(c), pair, attributes, 2, CGEN_LOWERED),
                "lowered fn(result ptr, by_address align 32 i32) -> void");
    char small[8];
    assert_string_equal(cgen_type_name(c, variadic, small, sizeof small), "fn(p...");
    assert_string_equal(cgen_type_name(c, variadic, small, 1), "");
}

static void nesting_is_limited_and_cheap(void **state) {
    enum {
        NAME_SIZE = 1 << 16
    };
    cgen_context *c = *state;
    cgen_type doubled = cgen_void(c);
    for (int depth = 0; depth < 256; depth++) {
        doubled = cgen_struct(c, TYPES(doubled, doubled));
    }
    cgen_type signature = cgen_signature(c, doubled, &doubled, 1, 0);
    assert_no_error(c);
    char *name = malloc(NAME_SIZE);
    assert_contains(cgen_type_name(c, signature, name, NAME_SIZE), "{{void, void}, {void, void}}");
    free(name);
    assert_refused(c, cgen_array(c, doubled, 1), CGEN_ERROR_LIMIT,
                   "cgen_array: types may be nested at most 256 deep");
}

static void sizes_are_limited(void **state) {
    cgen_context *c = *state;
    cgen_type largest = cgen_array(c, cgen_uint(c, 8), UINT64_C(1) << 48);
    assert_int_equal(cgen_type_bits(c, largest), UINT64_C(1) << 51);
    assert_refused(c, cgen_array(c, largest, 2), CGEN_ERROR_LIMIT, "at most");
    assert_refused(c, cgen_array(c, largest, 1 << 16), CGEN_ERROR_LIMIT, "at most");
    assert_refused(c, cgen_struct(c, TYPES(largest, cgen_bool(c))), CGEN_ERROR_LIMIT,
                   "cgen_struct");
    assert_refused(c, cgen_struct_at(c, NULL, NULL, 0, UINT64_MAX, 1), CGEN_ERROR_LIMIT, "at most");
    assert_refused(c, cgen_struct(c, &largest, SIZE_MAX), CGEN_ERROR_LIMIT, "fields");
    assert_refused(c, cgen_signature(c, largest, &largest, 65536, 0), CGEN_ERROR_LIMIT, "65535");
    assert_refused(c, cgen_signature(c, largest, NULL, 0, 0), CGEN_ERROR_LIMIT, "the result");
    assert_refused(c, cgen_packed_struct(c, TYPES(cgen_uint(c, 65535), cgen_bool(c))),
                   CGEN_ERROR_LIMIT, "not 65536");
}

static void bad_types_are_refused(void **state) {
    cgen_context *c = *state;
    cgen_type u8 = cgen_uint(c, 8);
    cgen_type bytes = cgen_array(c, u8, 2);
    cgen_type signature = cgen_signature(c, u8, &u8, 1, 0);
    assert_refused(c, cgen_uint(c, 0), CGEN_ERROR_ARGUMENT, "cgen_uint");
    assert_refused(c, cgen_int(c, 65536), CGEN_ERROR_ARGUMENT, "65536");
    assert_refused(c, cgen_float(c, 24), CGEN_ERROR_ARGUMENT, "not 24");
    assert_refused(c, cgen_array(c, signature, 1), CGEN_ERROR_TYPE, "fn(u8) -> u8");
    assert_refused(c, cgen_array(c, (cgen_type){0}, 1), CGEN_ERROR_HANDLE, "cgen_array");
    assert_refused(c, cgen_vector(c, bytes, 2), CGEN_ERROR_TYPE, "[2]u8 cannot be a lane");
    assert_refused(c, cgen_vector(c, cgen_void(c), 2), CGEN_ERROR_TYPE, "void");
    assert_refused(c, cgen_vector(c, u8, 0), CGEN_ERROR_ARGUMENT, "lanes");
    assert_refused(c, cgen_struct(c, NULL, 1), CGEN_ERROR_ARGUMENT, "NULL");
    assert_refused(c, cgen_packed_struct(c, &bytes, 1), CGEN_ERROR_TYPE, "cannot be packed");
    assert_refused(c, cgen_packed_struct(c, TYPES(cgen_ptr(c))), CGEN_ERROR_TYPE, "ptr");
    assert_refused(c, cgen_packed_union(c, TYPES(u8, cgen_bool(c))), CGEN_ERROR_TYPE,
                   "field 1 (u1)");
    assert_refused(c, cgen_type_member(c, bytes, 2), CGEN_ERROR_ARGUMENT, "no member 2");
    assert_refused(c, cgen_type_result(c, u8), CGEN_ERROR_TYPE, "not a signature");
    assert_int_equal(cgen_type_offset(c, signature, 0), 0);
    assert_error(c, CGEN_ERROR_TYPE, "no offsets");
}

static void bad_layouts_are_refused(void **state) {
    cgen_context *c = *state;
    const cgen_type fields[] = {cgen_uint(c, 32), cgen_uint(c, 16)};
    const uint64_t offsets[][2] = {{0, 4}, {0, 3}, {0, UINT64_MAX}};
    assert_refused(c, cgen_struct_at(c, fields, offsets[0], 2, 5, 1), CGEN_ERROR_ARGUMENT, "past");
    assert_refused(c, cgen_struct_at(c, fields, offsets[1], 2, 8, 1), CGEN_ERROR_ARGUMENT,
                   "before");
    assert_refused(c, cgen_struct_at(c, fields, offsets[2], 2, 8, 1), CGEN_ERROR_ARGUMENT, "past");
    assert_refused(c, cgen_struct_at(c, fields, offsets[0], 2, 6, 4), CGEN_ERROR_ARGUMENT,
                   "multiple");
    assert_refused(c, cgen_struct_at(c, fields, offsets[0], 2, 6, 3), CGEN_ERROR_ARGUMENT, "power");
    assert_refused(c, cgen_struct_at(c, fields, offsets[0], 2, 6, 0), CGEN_ERROR_ARGUMENT, "power");
    assert_refused(c, cgen_struct_at(c, fields, NULL, 2, 8, 4), CGEN_ERROR_ARGUMENT, "NULL");
}

static void bad_signatures_are_refused(void **state) {
    cgen_context *c = *state;
    cgen_type ptr = cgen_ptr(c);
    cgen_type none = cgen_void(c);
    const uint64_t attributes[] = {CGEN_RESULT_ADDRESS, cgen_align(8),
                                   CGEN_BY_ADDRESS | cgen_align(3),
                                   CGEN_BY_ADDRESS | CGEN_RESULT_ADDRESS};
    for (size_t i = 0; i < sizeof attributes / sizeof attributes[0]; i++) {
        assert_refused(c, cgen_signature_with(c, ptr, &ptr, &attributes[i], 1, 0),
                       CGEN_ERROR_ARGUMENT, "cgen_signature_with");
    }
    assert_refused(c, cgen_signature(c, ptr, &none, 1, 0), CGEN_ERROR_TYPE, "void");
    assert_refused(c, cgen_signature(c, ptr, NULL, 0, 1), CGEN_ERROR_ARGUMENT, "convention 1");
    assert_refused(c, cgen_signature(c, ptr, NULL, 0, UINT64_C(1) << 40), CGEN_ERROR_ARGUMENT,
                   "0x10000000000");
    assert_refused(c, cgen_signature_extend(c, cgen_signature(c, ptr, NULL, 0, 0), &ptr, NULL, 1),
                   CGEN_ERROR_TYPE, "not a variadic signature");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_context, free_context)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(integers_follow_the_psabi),
                                       TEST(every_width_is_a_type_of_its_own),
                                       TEST(layout_is_the_host_compilers),
                                       TEST(logical_bits_ignore_padding),
                                       TEST(packed_types_are_stored_as_integers),
                                       TEST(types_may_take_no_room),
                                       TEST(equal_types_have_equal_ids),
                                       TEST(names_read_well),
                                       TEST(nesting_is_limited_and_cheap),
                                       TEST(sizes_are_limited),
                                       TEST(bad_types_are_refused),
                                       TEST(bad_layouts_are_refused),
                                       TEST(bad_signatures_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
