/* The targets c and llvm: their names, refusals and files, and what the rig's rows do not reach. */
#include "rig/rig.h"
#include "support/allocator.h"
#include "support/bits.h"
#include "support/command.h"
#include "support/linkage.h"

#include <stdlib.h>
#include <string.h>

static fixture start(const char *target) {
    fixture f = {.context = rig_context_new(target),
                 .options = {.size = sizeof f.options, .flags = CGEN_COMPILE_CHECK}};
    f.module = cgen_module_new(f.context, "test");
    assert_no_error(f.context);
    return f;
}

static void save(fixture *f, const char *path) {
    cgen_code *code = linkage_compile(f);
    assert_true(cgen_code_save_object(code, path, 0, NULL));
    cgen_code_free(code);
}

static void assert_refused(fixture *f, cgen_error_code code, const char *part) {
    assert_no_error(f->context);
    assert_null(cgen_compile(f->module, NULL));
    assert_error(f->context, code, part);
    fixture_free(f);
}

static void a_machine_is_a_feature(void **state) {
    (void)state;
    static const char *const names[][2] = {
        {"c", "c,+x86_64-linux"},
        {"c,+popcnt,+x86_64-pc-linux-gnu", "c,+x86_64-linux,+popcnt"},
        {"c,+big-endian,+32-bit", "c,+32-bit,+big-endian"},
        {"llvm,+bmi", "llvm,+x86_64-linux,+bmi"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cgen_context *context = rig_context_new(names[i][0]);
        assert_string_equal(cgen_context_target(context), names[i][1]);
        cgen_context_free(context);
    }
    static const char *const faults[][2] = {{"c,+vax", "or + and one machine"},
                                            {"c,+32-bit,+64-bit", "more than one layout"},
                                            {"c,+x86_64-linux,+32-bit", "more than one layout"},
                                            {"c,", "unknown feature"},
                                            {"llvm", "unknown target"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        cgen_context *context = cgen_context_new(faults[i][0], NULL);
        assert_contains(cgen_context_error(context)->message, faults[i][1]);
        cgen_context_free(context);
    }
}

static void c_asserts_its_layout(void **state) {
    (void)state;
    static const char *const targets[] = {"c,+32-bit", "c,+64-bit,+big-endian"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        fixture f = start(targets[i]);
        save(&f, "empty.c");
        command_quiet("gcc -fsyntax-only empty.c 2>&1 | grep -q 'generated for another'");
    }
}

/* Without __GNUC__, an ordinary module has no attribute, builtin or assembler label left. */
static void c_is_plain_where_it_can_be(void **state) {
    (void)state;
    fixture f = start("c");
    linkage_caller(&f, "outer", linkage_declare(&f, "imported", 0), 1);
    linkage_address(&f, "where", linkage_word(&f, "word", CGEN_EXPORT, 5));
    save(&f, "plain.c");
    command_quiet("gcc -std=c11 -Wall -Wextra -Wpedantic -c plain.c && "
                  "sed '/#include/d' plain.c | gcc -E -P -undef - >plain.i && "
                  "grep -q outer plain.i && ! grep __ plain.i");
}

static void c_keeps_names_and_strings_as_text(void **state) {
    (void)state;
    static const char text[] = "\"; int oops; /* ?\?/\n\\ \xff\0"
                               "7%n$a";
    static const char *const exported[] = {"int",    "v1",          "u32",    "memset_", "size_t",
                                           "a.b$c",  "_x",          "cg_top", "NULL",    "linux",
                                           "va_arg", "unreachable", "rax",    "abort",   "weak"};
    fixture f = start("c");
    cgen_symbol local = linkage_constant(&f, text, 0, 7);
    for (size_t i = 0; i < COUNT_OF(exported); i++) {
        linkage_caller(&f, exported[i], local, i);
    }
    cgen_define_data(f.module, cgen_declare_data(f.module, "text", CGEN_EXPORT), text, sizeof text);
    save(&f, "names.c");
    file_write("text", text, sizeof text);
    command_quiet(
        "clang-22 -std=c23 -Wall -Wextra -c names.c && gcc -std=c11 -Wall -Wextra -c names.c && "
        "objcopy -O binary -j .data names.o data && cmp -n %zu data text",
        sizeof text);
    char *names = command_output("echo $(nm -gj names.o) .");
    for (size_t i = 0; i < COUNT_OF(exported); i++) {
        const char *found = strstr(names, exported[i]);
        assert_true(found && (found == names || found[-1] == ' ') &&
                    found[strlen(exported[i])] == ' ');
    }
    free(names);

    f = start("c");
    linkage_constant(&f, "a\n.byte 1", CGEN_EXPORT, 1);
    assert_refused(&f, CGEN_ERROR_TARGET, "cannot spell");
    f = start("c");
    cgen_set_section(f.module, linkage_constant(&f, NULL, 0, 1), "a,\"ax\" #");
    assert_refused(&f, CGEN_ERROR_TARGET, "cannot spell");
}

static void c_refuses_names_that_it_would_confuse(void **state) {
    (void)state;
    static const char *const names[] = {"cg_1_x", "cg_2", "cg_1.part.0", ".text",
                                        ".L2",    ".",    "f.cold",      "f.localalias"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        fixture f = start("c");
        const char *name = names[i / 2];
        linkage_caller(
            &f, "f",
            i % 2 ? linkage_declare(&f, name, 0) : linkage_constant(&f, name, CGEN_EXPORT, 1), 0);
        assert_refused(&f, CGEN_ERROR_TARGET, "keeps for itself");
    }
}

static void c_refuses_what_compilers_reject(void **state) {
    (void)state;
    fixture f = start("c");
    linkage_word(&f, "word", CGEN_EXPORT | cgen_align(1 << 29), 1);
    assert_refused(&f, CGEN_ERROR_TARGET, "cannot align");
    f = start("c");
    cgen_set_section(f.module, linkage_constant(&f, "f", CGEN_EXPORT, 1), "both");
    cgen_set_section(f.module, linkage_word(&f, "word", CGEN_READ_ONLY, 1), "both");
    assert_refused(&f, CGEN_ERROR_TARGET, "mix code and data");
    f = start("c");
    cgen_set_section(f.module, linkage_word(&f, "word", 0, 1), ".rodata.word");
    assert_refused(&f, CGEN_ERROR_TARGET, "section is read-only");
}

static void both_refuse_sections_that_cannot_be(void **state) {
    (void)state;
    static const char *const targets[] = {"c", "llvm"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        fixture f = start(targets[i]);
        cgen_set_section(f.module, linkage_caller(&f, "f", linkage_declare(&f, "both", 0), 0),
                         "both");
        assert_refused(&f, CGEN_ERROR_TARGET, "name of a section");
        f = start(targets[i]);
        cgen_set_section(f.module, linkage_word(&f, "word", 0, 1), ".bss.word");
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "only zeros");
        f = start(targets[i]);
        cgen_set_section(f.module, linkage_word(&f, "word", 0, 1), ".symtab");
        assert_refused(&f, CGEN_ERROR_TARGET, "keeps for itself");
        f = start(targets[i]);
        cgen_set_section(f.module, linkage_word(&f, "word", 0, 1), "both");
        cgen_set_section(f.module, linkage_word(&f, "own", CGEN_THREAD_LOCAL, 1), "both");
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "section of its own");
    }
    fixture f = start("llvm");
    cgen_set_section(f.module, linkage_word(&f, "word", CGEN_EXPORT, 1), "llvm.metadata");
    assert_refused(&f, CGEN_ERROR_TARGET, "keeps for itself");
}

static void c_turns_locations_into_lines(void **state) {
    (void)state;
    fixture f = start("c");
    cgen_symbol callee = linkage_declare(&f, "callee", 0);
    cgen_builder *b = cgen_function_begin(f.module, linkage_declare(&f, "f", CGEN_EXPORT));
    cgen_set_location(b, cgen_source_file(f.module, "my \"file\".toy"), 4321, 1);
    cgen_ret(b, cgen_call(b, callee, NULL, 0, 0));
    cgen_function_end(b);
    save(&f, "lines.c");
    command_quiet("gcc -g -c lines.c && objdump -WL lines.o | grep -q 'my \"file\".toy  *4321'");
}

static void c_survives_the_optimizer_of_gcc(void **state) {
    (void)state;
    fixture f = start("c");
    cgen_symbol table = cgen_declare_data(f.module, NULL, CGEN_READ_ONLY);
    cgen_define_data(f.module, table, NULL, 8);
    cgen_data_pointer(f.module, table, 0, cgen_string(f.module, "abc", 3), 1);
    cgen_define_alias(f.module, cgen_declare_data(f.module, "other", CGEN_EXPORT),
                      linkage_word(&f, "word", CGEN_EXPORT, 1), 0);
    cgen_type u32 = cgen_uint(f.context, 32);
    cgen_builder *b = fixture_begin(&f, "main", u32, NULL, 0);
    cgen_value text = cgen_load(b, cgen_ptr(f.context), cgen_address(b, table), 0);
    cgen_ret(b, cgen_zext(b, u32, cgen_load(b, cgen_uint(f.context, 8), text, 0)));
    cgen_function_end(b);
    save(&f, "inner.c");
    command_quiet("gcc -O2 -Wall -Wextra inner.c");
    assert_int_equal(command_run(NULL, "./a.out"), 'b');
}

static void c_is_only_a_file(void **state) {
    (void)state;
    fixture f = start("c");
    cgen_code *code = linkage_compile(&f);
    cgen_error error;
    cgen_jit *jit = cgen_jit_new(NULL, &error);
    assert_null(cgen_jit_load(jit, code, NULL, &error));
    assert_contains(error.message, "can only be written to a file");
    assert_false(cgen_code_relocate(code, NULL, 0, NULL, &error));
    assert_contains(error.message, "can only be written to a file");
    cgen_jit_free(jit);
    cgen_code_free(code);
}

static void c_survives_each_allocation_failure(void **state) {
    (void)state;
    test_allocator counter = {0};
    fixture f = {.context = test_allocator_context(&counter, "c")};
    f.module = cgen_module_new(f.context, "test");
    linkage_add_sample(&f);
    cgen_code *code = NULL;
    for (size_t allowed = 1; !code; allowed++) {
        counter.fail_at = counter.requests + allowed;
        code = cgen_compile(f.module, NULL);
        if (!code) {
            assert_error(f.context, CGEN_ERROR_MEMORY, "memory");
        }
    }
    assert_true(counter.failures > 10);
    cgen_code_free(code);
    cgen_context_free(f.context);
    assert_int_equal(counter.live_blocks, 0);
}

static void both_refuse_what_machines_refuse(void **state) {
    (void)state;
    static const char *const targets[] = {"c", "llvm"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        fixture f = start(targets[i]);
        linkage_caller(&f, "f", linkage_declare(&f, NULL, 0), 0);
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "never defined");

        f = start(targets[i]);
        cgen_symbol function = linkage_declare(&f, "f", CGEN_EXPORT);
        cgen_declare_label(f.module, function);
        cgen_builder *b = cgen_function_begin(f.module, function);
        cgen_trap(b);
        cgen_function_end(b);
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "never bound");

        f = start(targets[i]);
        cgen_symbol ring[] = {cgen_declare_data(f.module, "a", 0),
                              cgen_declare_data(f.module, "b", 0)};
        cgen_define_alias(f.module, ring[0], ring[1], 0);
        cgen_define_alias(f.module, ring[1], ring[0], 0);
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "cycle");
    }
}

/* f(n) makes n allocas of a KiB and gives each back; then it counts down by tail calls. */
static void add_stack_user(fixture *f) {
    cgen_type u64 = cgen_uint(f->context, 64);
    cgen_type signature = cgen_signature(f->context, u64, &u64, 1, 0);
    cgen_symbol down = cgen_declare_function(f->module, "down", signature, 0);
    cgen_builder *b = cgen_function_begin(f->module, down);
    cgen_value one = cgen_const_int(b, u64, 1);
    cgen_block again = cgen_block_new(b), done = cgen_block_new(b);
    cgen_branch(b, cgen_compare(b, CGEN_EQ, cgen_param(b, 0), one), done, again, 0);
    cgen_set_block(b, again);
    cgen_call(b, down, (cgen_value[]){cgen_sub(b, cgen_param(b, 0), one, 0)}, 1, CGEN_TAIL_CALL);
    cgen_set_block(b, done);
    cgen_ret(b, cgen_const_int(b, u64, 42));
    cgen_function_end(b);

    b = fixture_begin(f, "f", u64, &u64, 1);
    cgen_variable count = cgen_variable_new(b, u64);
    again = cgen_block_new(b);
    done = cgen_block_new(b);
    cgen_jump(b, again);
    cgen_set_block(b, again);
    cgen_value mark = cgen_stack_save(b);
    cgen_value memory = cgen_alloca(b, cgen_const_int(b, u64, 1024), cgen_align(64));
    cgen_store(b, u64, memory, cgen_add(b, cgen_get(b, count), cgen_const_int(b, u64, 1), 0),
               CGEN_VOLATILE);
    cgen_set(b, count, cgen_load(b, u64, memory, CGEN_VOLATILE));
    cgen_stack_restore(b, mark);
    cgen_branch(b, cgen_compare(b, CGEN_EQ, cgen_get(b, count), cgen_param(b, 0)), done, again, 0);
    cgen_set_block(b, done);
    cgen_ret(b, cgen_call(b, down, (cgen_value[]){cgen_get(b, count)}, 1, 0));
    cgen_function_end(b);
}

static void both_give_stack_back(void **state) {
    (void)state;
    fixture f = start("llvm");
    add_stack_user(&f);
    assert_int_equal(((uint64_t (*)(uint64_t))fixture_function(&f, "f"))(2000000), 42);
    fixture_free(&f);

    f = start("c");
    add_stack_user(&f);
    save(&f, "stack.c");
    file_write_text("main.c", "unsigned long long f(unsigned long long);\n"
                              "int main(void) { return f(2000000) != 42; }");
    command_quiet("clang-22 -Wall -Wextra stack.c main.c && ./a.out");
}

static void llvm_keeps_odd_integers_but_not_in_memory(void **state) {
    (void)state;
    static const uint32_t widths[] = {1, 13, 24, 40, 77, 200};
    fixture f = start("llvm,+text");
    cgen_type pointer = cgen_ptr(f.context);
    cgen_builder *b = fixture_begin(&f, "f", cgen_void(f.context), &pointer, 1);
    for (size_t i = 0; i < 2 * COUNT_OF(widths); i++) {
        cgen_type type = cgen_int(f.context, widths[i / 2]);
        uint64_t flags = i % 2 ? CGEN_EXACT_BYTES : 0;
        cgen_variable kept = cgen_variable_new(b, type);
        cgen_set(b, kept, cgen_load(b, type, cgen_param(b, 0), flags));
        cgen_value value = cgen_get(b, kept);
        cgen_store(b, type, cgen_param(b, 0), cgen_mul(b, value, value, 0), flags);
    }
    rig_end(b);
    save(&f, "module.ll");
    command_quiet("for n in 13 24 40 77 200; do grep -q \"mul i$n \" module.ll || exit 1; done");
    char *types = command_output("grep -oE '(load|store) i[0-9]+' module.ll | cut -di -f2 | "
                                 "sort -nu | xargs");
    assert_string_equal(types, "8 16 32 64 128 256\n");
    free(types);
}

static uint64_t notes;

static uint64_t host_function(void) {
    return 11;
}

static void host_note(uint64_t note) {
    notes = notes * 10 + note;
}

static void llvm_loads_every_kind_of_symbol(void **state) {
    (void)state;
    for (uint64_t level = 0; level <= 2; level += 2) {
        cgen_error error;
        cgen_jit *jit = cgen_jit_new(NULL, &error);
        cgen_jit_define_function(jit, "host_function", (cgen_function)host_function, &error);
        cgen_jit_define_function(jit, "host_note", (cgen_function)host_note, &error);
        fixture host = start("native"), f = start("llvm");
        linkage_word(&host, "host_thread", CGEN_EXPORT | CGEN_THREAD_LOCAL, 14);
        cgen_define_data(host.module, cgen_declare_data(host.module, "host_data", CGEN_EXPORT),
                         (uint64_t[]){12, 13}, 16);
        f.options.level = level;
        linkage_add_sample(&f);
        linkage_caller(&f, "llvm.trap", linkage_constant(&f, "memcpy", 0, 5), 1);
        cgen_code *codes[] = {linkage_compile(&host), linkage_compile(&f)};
        cgen_jit_load_options options = {.size = sizeof options, .flags = CGEN_JIT_LOAD_PUBLISH};
        notes = 0;
        assert_non_null(cgen_jit_load(jit, codes[0], &options, &error));
        cgen_unit *unit = cgen_jit_load(jit, codes[1], NULL, &error);
        assert_string_equal(error.message, "");
        assert_int_equal(((uint64_t (*)(void))cgen_unit_function(unit, "sample_check"))(), 0);
        assert_int_equal(((uint64_t (*)(void))cgen_unit_function(unit, "llvm.trap"))(), 6);
        cgen_jit_free(jit);
        assert_int_equal(notes, 12345678);
        cgen_code_free(codes[0]);
        cgen_code_free(codes[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_machine_is_a_feature),
        cmocka_unit_test(c_asserts_its_layout),
        cmocka_unit_test(c_is_plain_where_it_can_be),
        cmocka_unit_test(c_keeps_names_and_strings_as_text),
        cmocka_unit_test(c_refuses_names_that_it_would_confuse),
        cmocka_unit_test(c_refuses_what_compilers_reject),
        cmocka_unit_test(both_refuse_sections_that_cannot_be),
        cmocka_unit_test(c_turns_locations_into_lines),
        cmocka_unit_test(c_survives_the_optimizer_of_gcc),
        cmocka_unit_test(c_is_only_a_file),
        cmocka_unit_test(c_survives_each_allocation_failure),
        cmocka_unit_test(both_refuse_what_machines_refuse),
        cmocka_unit_test(both_give_stack_back),
        cmocka_unit_test(llvm_keeps_odd_integers_but_not_in_memory),
        cmocka_unit_test(llvm_loads_every_kind_of_symbol),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
