/* The calling convention test: the random cases, cgen's side of them, and the run.
 *
 *     abi_test ROWS CASES [SEED]
 *
 * ROWS is a shell wildcard for the rig's rows; those with peers are run. */
#include "abi.h"
#include "program/driver.h"

#include "support/bits.h"
#include "support/command.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_BUFFER = (MAX_PARAMS + 1) * MAX_TYPE_SIZE
};

static struct {
    uint64_t seed;
    uint32_t cases;
} settings;

static bool suits(const abi_world *world, const abi_case *test, const abi_type *type) {
    uint32_t limit = test->fixed_count < test->count ? world->peers->variadic_alignment : 0;
    /* gcc's calls align the stack for an empty argument, but its va_arg does not. */
    if (type->size == 0 &&
        (world->peers->counts_empty_members || test->fixed_count < test->count)) {
        limit = 4;
    }
    return type->is_argument &&
           (!limit || cgen_type_alignment(world->rig.context, type->type) <= limit);
}

static abi_value pick_value(abi_world *world, abi_case *test, bool may_be_promoted) {
    abi_value value = {.offset = test->size};
    const abi_type *type;
    do {
        /* Plain floats come first in the pool. They must often use up their registers too. */
        uint32_t bounds[] = {2, world->scalar_count, world->type_count, world->type_count};
        value.type = pick(world, bounds[pick(world, 4)]);
        type = &world->types[value.type];
    } while (!suits(world, test, type) || (type->is_promoted && !may_be_promoted));
    test->size += (type->size + VALUE_ALIGNMENT - 1) / VALUE_ALIGNMENT * VALUE_ALIGNMENT;
    return value;
}

static abi_case make_case(abi_world *world, uint32_t number) {
    abi_case test = {.number = number, .count = pick(world, MAX_PARAMS + 1)};
    bool is_variadic = test.count > 1 && world->language != DIALECT_LLVM && pick(world, 3) == 0;
    test.fixed_count = is_variadic ? 1 + pick(world, test.count - 1) : test.count;
    for (uint32_t i = 0; i < test.count; i++) {
        test.params[i] = pick_value(world, &test, !is_variadic || i + 1 < test.fixed_count);
        uint32_t size = world->types[test.params[i].type].size;
        bool is_mishandled =
            world->language == DIALECT_LLVM && world->peers->loses_partial_words && size % 4 != 0;
        test.params[i].by_address = pick(world, 8) == 0 && !is_mishandled;
    }
    test.has_result = pick(world, 8) != 0;
    if (test.has_result) {
        test.result = pick_value(world, &test, true);
    }
    return test;
}

static cgen_symbol declare(abi_world *world, const char *stem, const abi_case *test,
                           cgen_type signature) {
    char name[32];
    snprintf(name, sizeof name, "%s_%u", stem, test->number);
    return cgen_declare_function(world->rig.module, name, signature,
                                 strncmp(stem, "cgen", 4) == 0 ? CGEN_EXPORT : 0);
}

/* The callee's signature, or with `is_call` that of the call, with its extra arguments. */
static cgen_type signature_of(abi_world *world, const abi_case *test, bool is_call) {
    cgen_context *context = world->rig.context;
    cgen_type types[MAX_PARAMS] = {{0}};
    uint64_t attributes[MAX_PARAMS] = {0};
    for (uint32_t i = 0; i < test->count; i++) {
        types[i] = world->types[test->params[i].type].type;
        attributes[i] = test->params[i].by_address ? CGEN_BY_ADDRESS : 0;
    }
    uint32_t fixed = test->fixed_count;
    cgen_type result = test->has_result ? world->types[test->result.type].type : cgen_void(context);
    uint64_t flags = (fixed < test->count ? CGEN_VARIADIC : 0) |
                     (world->language == DIALECT_LLVM ? CGEN_LOWERED : 0);
    cgen_type signature = cgen_signature_with(context, result, types, attributes, fixed, flags);
    return is_call && fixed < test->count
               ? cgen_signature_extend(context, signature, types + fixed, attributes + fixed,
                                       test->count - fixed)
               : signature;
}

static cgen_value address_in(abi_world *world, cgen_builder *b, const char *buffer,
                             abi_value value) {
    cgen_value start = cgen_address(b, cgen_module_find(world->rig.module, buffer));
    return cgen_ptr_offset(b, start, value.offset);
}

static cgen_value read_given(abi_world *world, cgen_builder *b, abi_value value) {
    cgen_value address = address_in(world, b, "given", value);
    return value.by_address ? address : cgen_load(b, world->types[value.type].type, address, 0);
}

static void keep(abi_world *world, cgen_builder *b, abi_value place, cgen_value value) {
    cgen_store(b, world->types[place.type].type, address_in(world, b, "seen", place), value, 0);
}

static void build_callee(abi_world *world, const abi_case *test) {
    cgen_symbol callee = declare(world, "cgen_callee", test, signature_of(world, test, false));
    cgen_builder *b = cgen_function_begin(world->rig.module, callee);
    cgen_value list = cgen_slot(b, cgen_va_list(world->rig.context), 0);
    if (test->fixed_count < test->count) {
        cgen_va_start(b, list);
    }
    for (uint32_t i = 0; i < test->count; i++) {
        abi_value param = test->params[i];
        cgen_type type = world->types[param.type].type;
        keep(world, b, param,
             i >= test->fixed_count ? cgen_va_arg(b, type, list)
             : param.by_address     ? cgen_load(b, type, cgen_param(b, i), 0)
                                    : cgen_param(b, i));
    }
    if (test->has_result) {
        cgen_ret(b, read_given(world, b, test->result));
    } else {
        cgen_ret_void(b);
    }
    cgen_function_end(b);
}

static cgen_symbol build_caller(abi_world *world, const abi_case *test, cgen_type plain) {
    cgen_symbol callee = declare(world, "peer_callee", test, signature_of(world, test, false));
    cgen_symbol caller = declare(world, "cgen_caller", test, plain);
    cgen_builder *b = cgen_function_begin(world->rig.module, caller);
    cgen_value arguments[MAX_PARAMS] = {{0}};
    for (uint32_t i = 0; i < test->count; i++) {
        arguments[i] = read_given(world, b, test->params[i]);
    }
    cgen_value result = cgen_call_indirect(b, signature_of(world, test, true),
                                           cgen_address(b, callee), arguments, test->count, 0);
    if (test->has_result) {
        keep(world, b, test->result, result);
    }
    cgen_ret_void(b);
    cgen_function_end(b);
    return caller;
}

static cgen_symbol mask_of(abi_world *world, const abi_case *test) {
    char mask[MAX_BUFFER] = {0};
    for (uint32_t i = 0; i < test->count + test->has_result; i++) {
        abi_value value = i < test->count ? test->params[i] : test->result;
        memcpy(&mask[value.offset], world->types[value.type].mask, world->types[value.type].size);
    }
    return cgen_string(world->rig.module, mask, test->size);
}

static void build_cases(abi_world *world, uint32_t count) {
    cgen_context *context = world->rig.context;
    cgen_module *module = world->rig.module;
    cgen_type pointer = cgen_ptr(context);
    cgen_type u32 = cgen_uint(context, 32);
    cgen_type plain = cgen_signature(context, cgen_void(context), NULL, 0, 0);
    cgen_type check_params[] = {u32, pointer, pointer, u32};
    cgen_symbol check = cgen_declare_function(
        module, "check_call", cgen_signature(context, cgen_void(context), check_params, 4, 0), 0);
    cgen_declare_data(module, "given", 0);
    cgen_declare_data(module, "seen", 0);
    cgen_builder *b = rig_begin(&world->rig);
    for (uint32_t number = 0; number < count; number++) {
        abi_case test = make_case(world, number);
        write_case(world, &test);
        build_callee(world, &test);
        cgen_symbol callers[] = {build_caller(world, &test, plain),
                                 declare(world, "peer_caller", &test, plain)};
        cgen_value mask = cgen_address(b, mask_of(world, &test));
        for (uint32_t side = 0; side < 2; side++) {
            cgen_value arguments[] = {cgen_const_uint(b, u32, 2 * number + side),
                                      cgen_address(b, callers[side]), mask,
                                      cgen_const_uint(b, u32, test.size)};
            cgen_call(b, check, arguments, 4, 0);
        }
    }
    rig_end(b);
}

static void check_verdicts(const char *source, const uint8_t *verdicts, uint32_t count) {
    uint32_t failures = 0;
    for (uint32_t call = 0; call < count; call++) {
        if (verdicts[call] != VERDICT_PASSED && failures++ < 20) {
            print_error("%s: %s_callee_%u: the value at offset %u is wrong\n", source,
                        call % 2 ? "cgen" : "peer", call / 2,
                        verdicts[call] * (unsigned)VALUE_ALIGNMENT);
        }
    }
    assert_int_equal(failures, 0);
}

static void run_batch(const rig_row *row, dialect language, const char *flags, uint32_t count,
                      uint64_t batch) {
    const char *source = language == DIALECT_LLVM ? "peer.ll" : "peer.c";
    abi_world *world = malloc(sizeof *world);
    assert_non_null(world);
    *world = (abi_world){.peers = row->peers,
                         .language = language,
                         .rig = rig_new(row),
                         .random = {2 * settings.seed + (row->level != 0) + (batch << 32)},
                         .source = fopen(source, "w")};
    assert_non_null(world->source);
    write_preamble(world);
    make_types(world);
    build_cases(world, count);
    assert_int_equal(fclose(world->source), 0);

    command_quiet(
        "[ -e module_driver.o ] || %s -O1 -c '%s/abi/program/driver.c' -o module_driver.o",
        row->peers->gcc, TEST_SOURCE_DIR);
    command_quiet("%s %s -w -Wno-psabi -fno-strict-aliasing -c %s -o module_peer.o",
                  language == DIALECT_C ? row->peers->gcc : row->peers->clang, flags, source);
    check_verdicts(language == DIALECT_BIT_INT ? "_BitInt" : source,
                   rig_run(&world->rig, 2 * (size_t)count), 2 * count);
    rig_free(&world->rig);
    free(world);
}

/* Xtensa's assembler takes far more than linear time on a long file. */
static void run_against(const rig_row *row, dialect language, const char *flags, uint32_t count) {
    enum {
        BATCH_SIZE = 250
    };
    for (uint32_t done = 0; done < count; done += BATCH_SIZE) {
        uint32_t left = count - done;
        run_batch(row, language, flags, left < BATCH_SIZE ? left : BATCH_SIZE, done / BATCH_SIZE);
    }
}

static void agrees_with_peers(void **state) {
    const rig_row *row = *state;
    run_against(row, DIALECT_C, "-O0", settings.cases);
    if (row->peers->clang) {
        run_against(row, DIALECT_LLVM, "-O0", 1 + settings.cases / 8);
    }
    if (row->peers->widest_bit_int > 0) {
        /* Optimized, so that clang relies on arguments being extended. */
        run_against(row, DIALECT_BIT_INT, "-O1", 1 + settings.cases / 8);
    }
}

static bool has_peers(const rig_row *row) {
    return row->peers != NULL;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: abi_test ROWS CASES [SEED]\n", stderr);
        return 2;
    }
    settings.cases = (uint32_t)strtoul(argv[2], NULL, 10);
    settings.seed = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_peers)};
    return rig_run_tests_where(tests, COUNT_OF(tests), argv[1], has_peers) != 0;
}
