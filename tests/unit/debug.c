/* The calls of <cgen/debug.h>: misuse, lack of memory, and what a compile leaves behind. */
#include "support/allocator.h"
#include "support/test.h"

#include <cgen/cgen.h>

#include <stdlib.h>
#include <string.h>

#define TYPE(...) (&(cgen_debug_type_info){sizeof(cgen_debug_type_info), __VA_ARGS__})
#define MEMBER(...) (&(cgen_debug_member_info){sizeof(cgen_debug_member_info), __VA_ARGS__})
#define DECLARED(...) (&(cgen_debug_declaration){sizeof(cgen_debug_declaration), __VA_ARGS__})

typedef struct sample {
    cgen_context *context;
    cgen_module *module;
    cgen_file file;
    cgen_type signature;
    cgen_debug_type number;
} sample;

static sample sample_new(cgen_context *context, bool is_described) {
    sample s = {context, .module = cgen_module_new(context, "sample")};
    s.file = cgen_source_file(s.module, "sample.src");
    s.signature = cgen_signature(context, cgen_void(context), NULL, 0, 0);
    if (is_described) {
        cgen_debug_unit(s.module,
                        &(cgen_debug_unit_info){sizeof(cgen_debug_unit_info), .file = s.file});
        s.number = cgen_debug_type_new(s.module,
                                       TYPE(.kind = CGEN_DEBUG_SIGNED, .name = "int", .bytes = 4));
    }
    return s;
}

/* A function with `depth` scopes, one within the other, each with a variable and a line. */
static void add_nest(const sample *s, uint32_t depth) {
    cgen_symbol function = cgen_declare_function(s->module, "nest", s->signature, CGEN_EXPORT);
    cgen_scope scope = cgen_debug_function(s->module, function, DECLARED(.name = "nest"));
    cgen_scope callee = cgen_debug_function(s->module, (cgen_symbol){0}, DECLARED(.name = "inner"));
    cgen_builder *b = cgen_function_begin(s->module, function);
    cgen_type i32 = cgen_int(s->context, 32);
    for (uint32_t line = 1; line <= depth; line++) {
        scope = line % 2 ? cgen_debug_block(s->module, scope)
                         : cgen_debug_inlined(s->module, callee, scope, s->file, line, 1);
        cgen_set_scope(b, scope);
        cgen_set_location(b, s->file, line, 1);
        cgen_value slot = cgen_slot(b, i32, 0);
        cgen_debug_variable(b, slot, DECLARED(.name = "x", .type = s->number));
        cgen_store(b, i32, slot, cgen_const_int(b, i32, line), CGEN_VOLATILE);
    }
    cgen_ret_void(b);
    cgen_function_end(b);
}

/* NULL on failure. Free the result. */
static char *object_of(const sample *s, uint64_t level, size_t *size) {
    cgen_code *code = cgen_compile(
        s->module, &(cgen_compile_options){sizeof(cgen_compile_options), .level = level});
    *size = cgen_code_object_size(code, 0, NULL);
    char *object = code ? malloc(*size) : NULL;
    assert_true(!code || cgen_code_copy_object(code, object, *size, 0, NULL));
    cgen_code_free(code);
    return object;
}

static void descriptions_are_checked(void **state) {
    (void)state;
    cgen_context *context = cgen_context_new("native", NULL);
    sample plain = sample_new(context, false), other = sample_new(context, true);
    sample s = sample_new(context, true);
    cgen_debug_type_new(plain.module, TYPE(.kind = CGEN_DEBUG_POINTER));
    assert_error(context, CGEN_ERROR_STRUCTURE, "cgen_debug_unit has not been called");
    cgen_debug_unit(s.module,
                    &(cgen_debug_unit_info){sizeof(cgen_debug_unit_info), .file = s.file});
    assert_error(context, CGEN_ERROR_ARGUMENT, "already");
    cgen_debug_type_new(s.module, NULL);
    assert_error(context, CGEN_ERROR_ARGUMENT, "NULL");
    cgen_debug_type_new(s.module, TYPE(.kind = 99));
    assert_error(context, CGEN_ERROR_ARGUMENT, "the kind is unknown");
    cgen_debug_type_new(s.module, TYPE(.kind = CGEN_DEBUG_ARRAY));
    assert_error(context, CGEN_ERROR_ARGUMENT, "needs a base");
    cgen_debug_type_new(s.module, TYPE(.kind = CGEN_DEBUG_POINTER, .base = other.number));
    assert_error(context, CGEN_ERROR_HANDLE, "of another module");
    cgen_debug_member(s.module, s.number, MEMBER(.type = s.number));
    assert_error(context, CGEN_ERROR_ARGUMENT, "has members");
    cgen_debug_block(s.module, (cgen_scope){0});
    assert_error(context, CGEN_ERROR_HANDLE, "scope");

    cgen_symbol first = cgen_declare_function(s.module, "first", s.signature, 0);
    cgen_debug_data(s.module, first, DECLARED(.name = "x", .type = s.number));
    assert_error(context, CGEN_ERROR_ARGUMENT, "not data");
    cgen_scope scope = cgen_debug_function(s.module, first, DECLARED(.name = "first"));
    cgen_symbol second = cgen_declare_function(s.module, "second", s.signature, 0);
    cgen_builder *b = cgen_function_begin(s.module, second);
    cgen_set_scope(b, scope);
    assert_error(context, CGEN_ERROR_ARGUMENT, "in another function");
    cgen_function_abandon(b);
    b = cgen_function_begin(s.module, second);
    cgen_debug_variable(b, cgen_const_int(b, cgen_int(context, 32), 1),
                        DECLARED(.name = "x", .type = s.number));
    assert_error(context, CGEN_ERROR_TYPE, "cgen_debug_variable");
    cgen_context_free(context);
}

static void deep_scopes_compile_to_equal_bytes_each_time(void **state) {
    (void)state;
    sample s = sample_new(cgen_context_new("native", NULL), true);
    add_nest(&s, 20000);
    size_t sizes[4];
    char *objects[4];
    for (uint64_t i = 0; i < 4; i++) {
        objects[i] = object_of(&s, i % 2 * 2, &sizes[i]);
        assert_no_error(s.context);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_non_null(memmem(objects[i], sizes[i], ".debug_info", 11));
        assert_int_equal(sizes[i], sizes[i + 2]);
        assert_memory_equal(objects[i], objects[i + 2], sizes[i]);
        free(objects[i]);
        free(objects[i + 2]);
    }
    cgen_context_free(s.context);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t nth = 1, failures = 1; failures; nth++) {
        test_allocator counter = {.fail_at = nth};
        sample s = sample_new(test_allocator_context(&counter, "native"), true);
        cgen_symbol data = cgen_declare_data(s.module, "data", CGEN_EXPORT);
        cgen_define_data(s.module, data, NULL, 4);
        cgen_debug_type record =
            cgen_debug_type_new(s.module, TYPE(.kind = CGEN_DEBUG_STRUCT, .bytes = 4));
        cgen_debug_member(s.module, record, MEMBER(.name = "field", .type = s.number));
        cgen_debug_data(s.module, data, DECLARED(.name = "data", .type = record));
        add_nest(&s, 40);
        size_t size;
        free(object_of(&s, 0, &size));
        free(object_of(&s, 2, &size));
        failures = counter.failures;
        assert_int_equal(cgen_context_error(s.context)->code,
                         failures ? CGEN_ERROR_MEMORY : CGEN_OK);
        cgen_context_free(s.context);
        assert_int_equal(counter.live_blocks, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptions_are_checked),
        cmocka_unit_test(deep_scopes_compile_to_equal_bytes_each_time),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
