/* ELF objects, linked by GNU ld and by lld, and run. */
#include "code/builder.h"
#include "support/command.h"
#include "support/linkage.h"
#include "support/little_endian.h"
#include "support/test.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const linkers[] = {"cc -fuse-ld=bfd -Wl,--fatal-warnings",
                                      "clang-22 -fuse-ld=lld -Wl,--fatal-warnings"};

static const char sample_host[] = "#include <pthread.h>\n"
                                  "#include <stdint.h>\n"
                                  "#include <stdio.h>\n"
                                  "uint64_t sample_check(void), host_data[2] = {12, 13};\n"
                                  "_Thread_local uint64_t host_thread = 14;\n"
                                  "uint64_t host_function(void) { return 11; }\n"
                                  "void host_note(uint64_t n) { printf(\"%d\", (int)n); }\n"
                                  "static void *run(void *unused) {\n"
                                  "    printf(\"[%d]\", (int)sample_check());\n"
                                  "    return unused;\n"
                                  "}\n"
                                  "int main(void) {\n"
                                  "    pthread_t thread;\n"
                                  "    pthread_create(&thread, 0, run, run(0));\n"
                                  "    return pthread_join(thread, 0);\n"
                                  "}\n";

static bool write_to_file(void *file, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, file) == size;
}

/* Writes the object both ways, which must agree, and frees the code. */
static void save(cgen_code *code, const char *path) {
    FILE *file = fopen(path, "wb");
    assert_true(cgen_code_write_object(code, write_to_file, file, 0, NULL));
    assert_int_equal(fclose(file), 0);
    size_t size;
    char *written = file_read(path, &size), *copy = malloc(size + 1);
    assert_int_equal(cgen_code_object_size(code, 0, NULL), size);
    memset(copy, 0xA5, size + 1);
    assert_true(cgen_code_copy_object(code, copy + 1, size, 0, NULL));
    assert_memory_equal(written, copy + 1, size);
    free(written);
    free(copy);
    cgen_code_free(code);
}

static void assert_prints(const char *command, const char *expected) {
    char *output = command_output("%s", command);
    assert_string_equal(output, expected);
    free(output);
}

static int make_sample(void **state) {
    int status = folder_enter(state);
    fixture f = fixture_new("native");
    linkage_add_sample(&f);
    save(linkage_compile(&f), "sample.o");
    file_write_text("host.c", sample_host);
    command_quiet("cc -c -fPIC host.c");
    return status;
}

static void sample_runs_in_executables_and_libraries(void **state) {
    (void)state;
    static const char *const modes[] = {"-pie", "-no-pie", "-pie -Wl,--gc-sections"};
    for (size_t i = 0; i < COUNT_OF(linkers); i++) {
        for (size_t j = 0; j < COUNT_OF(modes); j++) {
            command_quiet("%s %s -Wl,-z,text host.o sample.o -o program", linkers[i], modes[j]);
            assert_prints("./program", "1234[0][0]5678");
        }
        command_quiet("%s -shared -Wl,-z,text sample.o -o libsample.so", linkers[i]);
        command_quiet("%s host.o ./libsample.so -o program", linkers[i]);
        assert_prints("./program", "1234[0][0]5678");
        assert_prints("readelf -lW libsample.so | grep GNU_STACK | grep -c ' RW '", "1\n");
        assert_prints("nm -D libsample.so | grep -a -E -o '(local|hidden|exported|weak)_data'",
                      "exported_data\nweak_data\n");
    }
}

static void object_lists_only_what_it_needs(void **state) {
    (void)state;
    command_quiet("readelf -aW sample.o >listing");
    assert_prints("nm -u sample.o | awk '{print $2}' | LC_ALL=C sort | xargs",
                  "__tls_get_addr absent_data absent_function host_data host_function host_note "
                  "host_thread\n");
    /* Of the anonymous symbols only the thread-local one, which its relocation needs. */
    assert_prints("readelf -sW sample.o | awk '/^ *[0-9]+:/ && NF == 7 {print $4}' | xargs",
                  "NOTYPE TLS\n");
    assert_prints("readelf -rW sample.o | grep -a -E -o '(local|hidden|exported)_function' | uniq",
                  "exported_function\n");
    assert_prints("readelf -SW sample.o | grep -c -E ' \\.(bss|bss.named|tbss) +NOBITS'", "3\n");
}

static void one_definition_wins(void **state) {
    (void)state;
    for (uint64_t copy = 0; copy < 2; copy++) {
        fixture f = fixture_new("native");
        cgen_symbol helper = linkage_constant(&f, NULL, 0, 10 + copy);
        cgen_symbol shared = linkage_caller(&f, "shared", helper, 0);
        cgen_set_comdat(f.module, helper, copy ? "other" : "helper");
        cgen_set_comdat(f.module, shared, "shared");
        cgen_symbol chosen = linkage_constant(&f, "chosen", copy ? CGEN_EXPORT : CGEN_WEAK, copy);
        linkage_caller(&f, copy ? "second" : "first", copy ? shared : chosen, 0);
        save(linkage_compile(&f), copy ? "second.o" : "first.o");
    }
    file_write_text("main.c", "long first(void), second(void);\n"
                              "int main(void) { return first() != 1 || second() != 10; }\n");
    command_quiet("cc -c main.c");
    for (size_t i = 0; i < COUNT_OF(linkers); i++) {
        command_quiet("%s main.o first.o second.o -o program && ./program", linkers[i]);
    }
}

static void empty_module_links(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    save(linkage_compile(&f), "empty.o");
    for (size_t i = 0; i < COUNT_OF(linkers); i++) {
        command_quiet("%s -shared empty.o -o empty.so", linkers[i]);
    }
}

/* Around the count at which section numbers no longer fit the header, and well past it. */
static void many_sections(void **state) {
    (void)state;
    static const uint32_t counts[] = {SHN_LORESERVE - 6, SHN_LORESERVE - 5, 66000};
    file_write_text("main.c", "long *last(void);\n"
                              "int main(void) { return *last() != 77; }\n");
    command_quiet("cc -c main.c");
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        fixture f = fixture_new("native");
        cgen_symbol last = {0};
        for (uint32_t j = counts[i]; j > 0; j--) {
            char name[32];
            snprintf(name, sizeof name, ".data.%u", j);
            last = linkage_word(&f, j == 2 ? "named" : NULL, 0, 76 + j);
            cgen_set_section(f.module, last, name);
        }
        linkage_address(&f, "last", last);
        save(linkage_compile(&f), "many.o");
        for (size_t j = 0; j < COUNT_OF(linkers); j++) {
            command_quiet("%s main.o many.o -o program && ./program", linkers[j]);
            assert_prints("nm program | grep -c 'd named'", "1\n");
        }
    }
}

static bool apply_absolute_32(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    store_little_endian(field, target, 4);
    return true;
}

static bool apply_relative_32(uint8_t *field, uint64_t target, uint64_t place) {
    return apply_absolute_32(field, target - place, 0);
}

/* Section "from" holds a pointer into section "to", the distance there, and a pointer to an import.
 */
static cgen_code *assemble_references(const code_format *format) {
    cgen_error error = {0};
    const heap memory = heap_make(NULL, &error);
    code_builder code;
    code_builder_start(&code, &memory, &(code_target){.name = "test", .format = format});
    uint32_t from = code_add_section(&code, "from", CGEN_SECTION_DATA, CODE_NONE);
    uint32_t to = code_add_section(&code, "to", CGEN_SECTION_DATA, CODE_NONE);
    uint64_t offset;
    memset(code_append(&code, from, 12, 4, &offset), 0, 12);
    memset(code_append(&code, to, 8, 4, &offset), 0, 8);
    code_define_symbol(&code, 1, to, 4, 4);
    assert_true(code_reserve_symbols(&code, 3));
    code.symbols.items[2] = (code_draft_symbol){.name = "import", .name_length = 6};
    code_add_relocation(&code, from, 0, 0, 1, 1);
    code_add_relocation(&code, from, 4, 1, 1, -2);
    code_add_relocation(&code, from, 8, 0, 2, 3);
    cgen_code *finished = code_finish(&code);
    code_builder_end(&code);
    assert_non_null(finished);
    return finished;
}

/* i386 stands for the REL formats, and x32 for 32-bit RELA. */
static void elf32_with_rel_and_rela(void **state) {
    (void)state;
    for (int is_x32 = 0; is_x32 < 2; is_x32++) {
        const code_relocation_type types[] = {
            {.name = "32", .elf_type = is_x32 ? R_X86_64_32 : R_386_32, .apply = apply_absolute_32},
            {.name = "PC32, which both number alike",
             .elf_type = R_386_PC32,
             .apply = apply_relative_32}};
        const code_format format = {.elf_machine = is_x32 ? EM_X86_64 : EM_386,
                                    .pointer_size = 4,
                                    .has_addends = is_x32,
                                    .relocations = types};
        save(assemble_references(&format), "small.o");
        for (int is_lld = 0; is_lld < 2; is_lld++) {
            command_quiet("%s -m %s -e 0 --defsym import=0x700 --section-start from=0x10000000 "
                          "--section-start to=0x10000100 small.o -o small",
                          is_lld ? "ld.lld-22" : "ld.bfd", is_x32 ? "elf32_x86_64" : "elf_i386");
            assert_prints("objcopy -O binary -j from small small.bin && od -An -tx4 small.bin",
                          " 10000105 000000fe 00000703\n");
        }
    }
}

static void eval_only_function_is_an_import(void **state) {
    (void)state;
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_module *module = cgen_module_new(context, "module");
    cgen_type i32 = cgen_int(context, 32), signature = cgen_signature(context, i32, NULL, 0, 0);
    cgen_symbol answer = cgen_declare_function(module, "answer", signature, CGEN_EVAL_ONLY);
    cgen_builder *b = cgen_function_begin(module, answer);
    cgen_ret(b, cgen_const_int(b, i32, 42));
    cgen_function_end(b);
    cgen_symbol caller = cgen_declare_function(module, "caller", signature, CGEN_EXPORT);
    b = cgen_function_begin(module, caller);
    cgen_ret(b, cgen_call(b, answer, NULL, 0, 0));
    cgen_function_end(b);

    cgen_evaluator *evaluator = cgen_evaluator_new(module, NULL);
    uint64_t result = 0;
    cgen_eval(evaluator, caller, NULL, 0, &result);
    cgen_evaluator_free(evaluator);
    assert_int_equal(result, 42);
    save(cgen_compile(module, NULL), "caller.o");
    assert_prints("nm -uj caller.o", "answer\n");

    cgen_define_alias(module, cgen_declare_function(module, "alias", signature, 0), answer, 0);
    assert_null(cgen_compile(module, NULL));
    assert_error(context, CGEN_ERROR_STRUCTURE, "does not define");
    cgen_context_free(context);
}

static void saving_replaces_a_file_or_says_why_not(void **state) {
    (void)state;
    cgen_error error;
    command_quiet("mkdir saved && echo old >saved/file && ln -s file saved/link");
    assert_true(cgen_save_file("saved/file", "first", 5, &error));
    assert_prints("cat saved/file && chmod 600 saved/file", "first");
    assert_true(cgen_save_file("saved/file", "again", 5, &error));
    assert_prints("stat -c %a saved/file", "600\n");
    assert_true(cgen_save_file("saved/link", "second", 6, &error));
    assert_prints("cat saved/file && test -L saved/link && ls -A saved", "secondfile\nlink\n");
    assert_false(cgen_save_file("saved/missing/file", "", 0, &error));
    assert_contains(error.message, "cannot write 'saved/missing/file': No such file");
    assert_false(cgen_save_file(NULL, "", 0, &error));
    assert_false(cgen_code_save_object(NULL, "saved/file", 0, &error));
    assert_prints("cat saved/file", "second");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_only_function_is_an_import),
        cmocka_unit_test(saving_replaces_a_file_or_says_why_not),
        cmocka_unit_test(sample_runs_in_executables_and_libraries),
        cmocka_unit_test(object_lists_only_what_it_needs),
        cmocka_unit_test(one_definition_wins),
        cmocka_unit_test(empty_module_links),
        cmocka_unit_test(many_sections),
        cmocka_unit_test(elf32_with_rel_and_rela),
    };
    return cmocka_run_group_tests(tests, make_sample, folder_leave);
}
