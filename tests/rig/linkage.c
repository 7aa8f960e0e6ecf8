/* The sample of every kind of symbol and data, in an object of its own that the row's linker joins
 * to the module: directly, and on Linux also as a shared library. */
#include "rig/rig.h"

#include "support/bits.h"
#include "support/command.h"
#include "support/linkage.h"

#include <string.h>

static void write_sample(const rig_row *row, const char *path) {
    fixture f = {
        .context = rig_context_new(row->target),
        .options = {.size = sizeof f.options, .flags = CGEN_COMPILE_CHECK, .level = row->level}};
    f.module = cgen_module_new(f.context, "sample");
    linkage_add_sample(&f);
    cgen_code *code = linkage_compile(&f);
    assert_true(cgen_code_save_object(code, path, 0, NULL));
    cgen_code_free(code);
}

/* Each note becomes the next decimal digit of the output's second word. */
static void define_imports(const rig *r) {
    const fixture f = {.context = r->context, .module = r->module};
    cgen_type u64 = cgen_uint(r->context, 64);
    linkage_constant(&f, "host_function", CGEN_EXPORT, 11);
    linkage_word(&f, "host_thread", CGEN_EXPORT | CGEN_THREAD_LOCAL, 14);
    const uint64_t data[] = {12, 13};
    cgen_define_data(r->module,
                     cgen_declare_data(r->module, "host_data", CGEN_EXPORT | cgen_align(8)), data,
                     sizeof data);

    cgen_type signature = cgen_signature(r->context, cgen_void(r->context), &u64, 1, 0);
    cgen_builder *b = cgen_function_begin(
        r->module, cgen_declare_function(r->module, "host_note", signature, CGEN_EXPORT));
    cgen_value notes = cgen_ptr_offset(b, cgen_address(b, r->output), 8);
    cgen_value shifted = cgen_mul(b, cgen_load(b, u64, notes, 0), cgen_const_int(b, u64, 10), 0);
    cgen_store(b, u64, notes, cgen_add(b, shifted, cgen_param(b, 0), 0), 0);
    rig_end(b);
}

static void run_sample(const rig_row *row) {
    rig r = rig_new(row);
    define_imports(&r);
    const fixture f = {.context = r.context, .module = r.module};
    cgen_symbol check = linkage_declare(&f, "sample_check", 0);
    cgen_builder *b = rig_begin(&r);
    cgen_store(b, cgen_uint(r.context, 64), cgen_address(b, r.output),
               cgen_call(b, check, NULL, 0, 0), 0);
    rig_end(b);
    const uint8_t *output = rig_run(&r, 16);
    assert_int_equal(rig_read(&r, output, 8), 0);
    assert_int_equal(rig_read(&r, output + 8, 8), 1234);
    rig_free(&r);
}

static void test_in_the_program(void **state) {
    write_sample(*state, "module_sample.o");
    run_sample(*state);
}

/* The library has an object's name, so that the row's link command takes it. */
static void test_in_a_shared_library(void **state) {
    const rig_row *row = *state;
    write_sample(row, "sample.o");
    command_quiet("%s -shared -Wl,-z,text,--fatal-warnings,-soname,./module_sample.o sample.o -o "
                  "module_sample.o",
                  row->peers->gcc);
    run_sample(row);
}

/* The sample's data is little-endian, and adds an odd number to a function, which llvm refuses for
 * Thumb code. */
static bool has_runtime(const rig_row *row) {
    return row->link && !strstr(row->target, "big-endian") && !strstr(row->target, "llvm,+arm") &&
           !strstr(row->target, "llvm,+cortex");
}

static bool has_libraries(const rig_row *row) {
    return has_runtime(row) && row->peers && strstr(row->target, "-linux");
}

int main(int argc, char **argv) {
    const struct CMUnitTest direct[] = {cmocka_unit_test(test_in_the_program)};
    const struct CMUnitTest shared[] = {cmocka_unit_test(test_in_a_shared_library)};
    const char *rows = argc > 1 ? argv[1] : "*";
    return rig_run_tests_where(direct, COUNT_OF(direct), rows, has_runtime) +
               rig_run_tests_where(shared, COUNT_OF(shared), rows, has_libraries) !=
           0;
}
