/* production_unwinding [ROWS]: the program's own unwinder passes through generated frames. */
#include "production/frames.h"

#include "support/bits.h"
#include "support/command.h"

#include <stdio.h>
#include <string.h>

#define PEERS "'" TEST_SOURCE_DIR "/production/peers'"

enum {
    WALK_OFFSET = 64,
    MOST_WALKED = 16,
    OUTPUT_SIZE = WALK_OFFSET + 8 * MOST_WALKED
};

static void build_walker(const rig *r, cgen_symbol walker) {
    cgen_type i32 = cgen_int(r->context, 32);
    cgen_type signature =
        cgen_signature(r->context, i32, (cgen_type[]){cgen_ptr(r->context), i32}, 2, 0);
    cgen_builder *b = cgen_function_begin(r->module, walker);
    cgen_value output = cgen_address(b, r->output);
    cgen_value arguments[] = {cgen_ptr_offset(b, output, WALK_OFFSET),
                              cgen_const_int(b, i32, MOST_WALKED)};
    cgen_value count =
        cgen_call(b, cgen_declare_function(r->module, "backtrace", signature, 0), arguments, 2, 0);
    cgen_store(b, i32, cgen_ptr_offset(b, output, WALK_OFFSET - 4), count, 0);
    rig_end(b);
}

/* The walk starts with the walker's call, or a sanitizer's, then the return to the first frame.
 * The lowest bit of an address may say which instruction set is there. */
static void backtrace_lists_every_frame(void **state) {
    rig r = rig_new(*state);
    cgen_symbol walker = cgen_declare_function(r.module, "walker", frames_signature(&r), 0);
    build_walker(&r, walker);
    cgen_symbol outermost = frames_build(&r, walker);
    cgen_builder *b = rig_begin(&r);
    frames_call(&r, b, outermost);
    cgen_store(b, cgen_bool(r.context), cgen_slot_bytes(b, 1, 0),
               cgen_const_zero(b, cgen_bool(r.context)), CGEN_VOLATILE);
    rig_end(b);
    const uint8_t *output = rig_run(&r, OUTPUT_SIZE);
    size_t word = cgen_type_size(r.context, cgen_ptr(r.context));
    const uint8_t *walk = output + WALK_OFFSET + 2 * word;
    walk += (rig_read(&r, walk, word) | 1) == (rig_read(&r, output, word) | 1) ? 0 : word;
    for (size_t i = 0; i < FRAME_COUNT; i++) {
        assert_int_equal(rig_read(&r, walk + i * word, word) | 1,
                         rig_read(&r, output + i * word, word) | 1);
    }
    assert_true(rig_read(&r, output + WALK_OFFSET - 4, 4) >= FRAME_COUNT + 2);
    rig_free(&r);
}

/* The peer defines `innermost`, which does not return, and `peer_check`, which calls the frames. */
static void assert_peer_unwinds(const rig_row *row) {
    rig r = rig_new(row);
    cgen_type i32 = cgen_int(r.context, 32);
    frames_build(&r, cgen_declare_function(r.module, "innermost", frames_signature(&r), 0));
    cgen_symbol check = cgen_declare_function(r.module, "peer_check",
                                              cgen_signature(r.context, i32, NULL, 0, 0), 0);
    cgen_builder *b = rig_begin(&r);
    cgen_store(b, i32, cgen_ptr_offset(b, cgen_address(b, r.output), WALK_OFFSET),
               cgen_call(b, check, NULL, 0, 0), 0);
    rig_end(b);
    assert_int_equal(rig_read(&r, rig_run(&r, OUTPUT_SIZE) + WALK_OFFSET, 4), 1);
    assert_int_equal(remove("module_peer.o"), 0);
    rig_free(&r);
}

static void a_thread_exit_restores_preserved_registers(void **state) {
    const rig_row *row = *state;
    command_quiet("%s -O2 -fexceptions -c " PEERS "/canceller.c -o module_peer.o", row->peers->gcc);
    assert_peer_unwinds(row);
}

static void a_cpp_exception_passes_through_an_object(void **state) {
    rig_row row = *(const rig_row *)*state;
    char link[256];
    snprintf(link, sizeof link, "%s -lstdc++", row.link);
    row.link = link;
    command_quiet("c++ -O2 -c " PEERS "/catcher.cpp -o module_peer.o");
    assert_peer_unwinds(&row);
}

static bool is_linux_program(const rig_row *row) {
    return row->link && row->peers && strstr(row->target, "-linux");
}

static bool is_host_program(const rig_row *row) {
    return is_linux_program(row) && strcmp(row->launch, "./program") == 0;
}

static bool has_backtrace(const rig_row *row) {
    return is_linux_program(row) || (row->run == rig_run_jit && !row->adjust);
}

int main(int argc, char **argv) {
    const struct CMUnitTest walk = cmocka_unit_test(backtrace_lists_every_frame);
    const struct CMUnitTest leave = cmocka_unit_test(a_thread_exit_restores_preserved_registers);
    const struct CMUnitTest throw = cmocka_unit_test(a_cpp_exception_passes_through_an_object);
    const char *pattern = argc > 1 ? argv[1] : "*";
    return rig_run_tests_where(&walk, 1, pattern, has_backtrace) +
               rig_run_tests_where(&leave, 1, pattern, is_linux_program) +
               rig_run_tests_where(&throw, 1, "*", is_host_program) !=
           0;
}
