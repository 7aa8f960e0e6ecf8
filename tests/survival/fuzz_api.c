/* Sequences of API calls; see session.h. A function in which a call fails never compiles, so the
 * steps are taken again without those that were refused, until none is. The module is then
 * printed, evaluated and compiled at both levels. */
#include "support/allocator.h"
#include "support/bits.h"
#include "survival/fuzzer.h"
#include "survival/session.h"

#include <stdio.h>

enum {
    MAX_STEPS = 400,
    MAX_ROUNDS = 5,
    FUEL = 3000,
    EVALUATOR_MEMORY = 1 << 20,
    SINK_SIZE = 8192
};

static session_call *call_at(uint8_t byte) {
    session_call *const *table = byte < 48 ? module_calls : byte < 88 ? flow_calls : value_calls;
    size_t count = 1;
    while (table[count]) {
        count++;
    }
    return table[byte % count];
}

static void add_types(session *s) {
    cgen_context *context = s->context;
    cgen_type u8 = cgen_uint(context, 8), i32 = cgen_int(context, 32), u64 = cgen_uint(context, 64);
    cgen_type f32 = cgen_float(context, 32), f64 = cgen_float(context, 64);
    const cgen_type types[] = {cgen_ptr(context),
                               u64,
                               i32,
                               f64,
                               u8,
                               f32,
                               cgen_bool(context),
                               cgen_int(context, 16),
                               cgen_void(context),
                               cgen_float(context, 16),
                               cgen_float(context, 80),
                               cgen_float(context, 128),
                               cgen_uint(context, 128),
                               cgen_int(context, 13),
                               cgen_vector(context, i32, 4),
                               cgen_vector(context, f64, 2),
                               cgen_array(context, u8, 3),
                               cgen_struct(context, (cgen_type[]){f32, u64}, 2),
                               cgen_va_list(context),
                               cgen_usize(context),
                               u64,
                               i32};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        keep(s, TYPES, types[i].id);
    }
    keep(s, SIGNATURES, cgen_signature(context, cgen_void(context), NULL, 0, 0).id);
    keep(s, SIGNATURES, cgen_signature(context, i32, types, 1, CGEN_VARIADIC).id);
    keep(s, SIGNATURES, cgen_signature(context, u64, types, 4, 0).id);
}

static bool answer_call(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)user;
    call->result[call->result_words - 1] = call->argument_words ? call->arguments[0] : 1;
    return *call->name != 'a' || cgen_eval_stop(evaluator, call->name);
}

static void start(session *s, bool is_debugged) {
    s->module = cgen_module_new(s->context, "session");
    cgen_eval_options options = {.size = sizeof options,
                                 .fuel = FUEL,
                                 .memory_limit = EVALUATOR_MEMORY,
                                 .call = answer_call};
    s->evaluator = cgen_evaluator_new(s->module, &options);
    add_types(s);
    if (is_debugged) {
        cgen_debug_unit_info unit = {.size = sizeof unit, .file = cgen_source_file(s->module, "a")};
        cgen_debug_unit(s->module, &unit);
        keep(s, FILES, unit.file.id);
        cgen_debug_type_info type = {
            .size = sizeof type, .kind = CGEN_DEBUG_SIGNED, .name = "int", .bytes = 4};
        keep(s, DEBUG_TYPES, cgen_debug_type_new(s->module, &type).id);
    }
    s->sink = cgen_declare_data(s->module, "sink", CGEN_EXPORT | cgen_align(64));
    cgen_define_data(s->module, s->sink, NULL, SINK_SIZE);
    cgen_type signature = {s->pools[SIGNATURES].ids[2]};
    cgen_symbol first = cgen_declare_function(s->module, "first", signature, CGEN_EXPORT);
    keep(s, FUNCTIONS, first.id);
    begin_function(s, first);
}

/* Gives whether there was no error, and clears it. */
static bool settle(const session *s) {
    bool is_well = !has_failed(s);
    require_sound(cgen_context_error(s->context));
    cgen_context_clear_error(s->context);
    return is_well;
}

static void evaluate_all(session *s) {
    const uint64_t arguments[MAX_LIST] = {cgen_eval_address(s->evaluator, s->sink), 3, 1};
    for (size_t i = 0; i < s->pools[FUNCTIONS].count; i++) {
        cgen_symbol function = {s->pools[FUNCTIONS].ids[i]};
        uint64_t count = cgen_type_count(s->context, cgen_symbol_signature(s->module, function));
        cgen_eval(s->evaluator, function, arguments, count % MAX_LIST, NULL);
        settle(s);
    }
}

static void finish(session *s, uint8_t choice, test_allocator *counter) {
    end_function(s);
    settle(s);
    if (choice % 16 == 0) {
        cgen_print_module(s->module, outcome_write, &(outcome){0});
        settle(s);
    }
    evaluate_all(s);
    uint64_t flags = CGEN_COMPILE_NO_UNWIND_TABLES | CGEN_COMPILE_FRAME_POINTERS;
    for (uint64_t level = 0; level <= 2; level += 2) {
        cgen_compile_options options = {.size = sizeof options,
                                        .flags = (choice & flags) |
                                                 (choice % 3 ? CGEN_COMPILE_CHECK : 0),
                                        .level = level};
        consume(s->module, &options, choice % 7 ? 0 : CGEN_JIT_GDB, test_allocator_of(counter),
                &(outcome){0});
        settle(s);
    }
}

typedef struct target_name {
    char text[128];
} target_name;

static target_name choose_target(const uint8_t *header) {
    target_name name;
    const char *base = cgen_target_name(header[1] % 16);
    base = base ? base : "native";
    const char *feature = cgen_target_feature(base, header[2] / 2 % 16);
    snprintf(name.text, sizeof name.text, "%s%s%s", base,
             !feature        ? ""
             : header[2] % 2 ? ",+"
                             : ",-",
             feature ? feature : "");
    return name;
}

/* The first step's bytes are a header. Steps that fail are marked in `is_refused`. Gives whether
 * all were accepted. */
static bool take_steps(const uint8_t *data, size_t count, bool *is_refused, size_t fail_at,
                       bool always_finishes) {
    bool is_accepted = true;
    test_allocator counter = {.limit = FUZZER_MEMORY, .fail_at = fail_at};
    session s = {.context = test_allocator_context(&counter, choose_target(data).text)};
    start(&s, data[6] % 3 == 0);
    if (settle(&s)) {
        for (size_t i = 1; i < count; i++) {
            if (!is_refused[i]) {
                s.step = data + i * STEP_SIZE;
                s.used = 0;
                call_at (*s.step)(&s);
                is_refused[i] = !settle(&s);
                is_accepted &= !is_refused[i];
            }
        }
        s.step = data;
        if (is_accepted || always_finishes) {
            finish(&s, data[3], &counter);
        }
    }
    if (data[4] % 2) {
        cgen_context_reset(s.context);
    }
    cgen_context_free(s.context);
    cgen_evaluator_free(s.evaluator);
    require(counter.live_blocks == 0, "nothing leaks");
    return is_accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t count = size / STEP_SIZE < MAX_STEPS ? size / STEP_SIZE : MAX_STEPS;
    bool is_refused[MAX_STEPS] = {0};
    for (size_t round = 1; count && round <= MAX_ROUNDS; round++) {
        if (take_steps(data, count, is_refused, 0, round == MAX_ROUNDS || data[7] >= 240)) {
            break;
        }
    }
    if (count && data[0] >= 224) {
        take_steps(data, count, is_refused, data[5] + 256U * (data[0] % 8), true);
    }
    return 0;
}
