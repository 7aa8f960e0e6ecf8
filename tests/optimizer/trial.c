/* Building and running trials. */
#include "optimizer/trial.h"

#include "support/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUNS = 48
};

typedef uint32_t trial_function(uint32_t, uint32_t, void *, void *);

static uint32_t observed;

static uint32_t host_observe(uint32_t value) {
    observed = observed * 31 + value + 1;
    return observed >> 3;
}

static void define(trial *t, cgen_symbol symbol, trial_body *build) {
    t->self = symbol;
    t->b = cgen_function_begin(t->f.module, symbol);
    t->x = cgen_param(t->b, 0);
    t->y = cgen_param(t->b, 1);
    t->p = cgen_param(t->b, 2);
    t->q = cgen_param(t->b, 3);
    cgen_value result = build(t);
    if (!cgen_is_terminated(t->b)) {
        cgen_ret(t->b, result);
    }
    cgen_function_end(t->b);
    assert_no_error(t->f.context);
}

void trial_build(trial *t, cgen_context *context, trial_body *build, uint64_t variant) {
    *t = (trial){.f = {.context = context, .module = cgen_module_new(context, "trial")},
                 .u8 = cgen_uint(context, 8),
                 .u32 = cgen_uint(context, 32),
                 .u64 = cgen_uint(context, 64),
                 .ptr = cgen_ptr(context),
                 .variant = variant};
    t->signature =
        cgen_signature(context, t->u32, (cgen_type[]){t->u32, t->u32, t->ptr, t->ptr}, 4, 0);
    t->observe = cgen_declare_function(t->f.module, "observe",
                                       cgen_signature(context, t->u32, &t->u32, 1, 0), 0);
    define(t, cgen_declare_function(t->f.module, "f", t->signature, CGEN_EXPORT), build);
}

cgen_symbol trial_helper(const trial *t, const char *name, uint64_t flags, trial_body *build) {
    trial inner = *t;
    define(&inner, cgen_declare_function(t->f.module, name, t->signature, flags), build);
    return inner.self;
}

void trial_free(trial *t) {
    fixture_free(&t->f);
    free(t->text);
}

void trial_use_passes(const trial *t, const char *const *names) {
    for (size_t i = 0; cgen_pass_is_optional(t->f.context, i); i++) {
        cgen_pass_enable(t->f.context, cgen_pass_name(t->f.context, i), false);
    }
    for (; *names; names++) {
        cgen_pass_enable(t->f.context, *names, true);
    }
}

static bool append_text(void *user, const void *bytes, size_t size) {
    trial *t = user;
    char *grown = realloc(t->text, t->length + size + 1);
    assert_non_null(grown);
    t->text = grown;
    memcpy(grown + t->length, bytes, size);
    t->length += size;
    grown[t->length] = '\0';
    return true;
}

static void keep_text(void *user, const cgen_pass_run *run) {
    if (strcmp(cgen_pass_run_name(run), "codegen") == 0) {
        cgen_pass_run_print(run, append_text, user);
    }
}

static trial_function *load_at_level(trial *t, uint64_t level) {
    t->f.options = (cgen_compile_options){.size = sizeof t->f.options,
                                          .flags = CGEN_COMPILE_CHECK,
                                          .level = level,
                                          .after_pass = level ? keep_text : NULL,
                                          .user = t};
    cgen_code *code = fixture_compile(&t->f);
    cgen_unit *unit = cgen_jit_load(t->f.jit, code, NULL, NULL);
    cgen_code_free(code);
    assert_non_null(unit);
    return (trial_function *)cgen_unit_function(unit, "f");
}

static void compare_runs(const trial *t, trial_function *const functions[2]) {
    test_random random = {1};
    for (unsigned run = 0; run < RUNS; run++) {
        uint32_t memory[2][2 * TRIAL_WORDS], results[2], calls[2];
        uint32_t x = (uint32_t)(run % 2 ? random_edgy(&random) : random_below(&random, 12));
        uint32_t y = (uint32_t)(run % 4 < 2 ? random_edgy(&random) : random_below(&random, 12));
        size_t distance = t->keeps_apart || run % 3 == 0 ? TRIAL_WORDS : run % 3 - 1;
        random_bytes(&random, memory[0], sizeof memory[0]);
        memcpy(memory[1], memory[0], sizeof memory[0]);
        for (int i = 0; i < 2; i++) {
            observed = 0;
            results[i] = functions[i](x, y, memory[i], memory[i] + distance);
            calls[i] = observed;
        }
        if (results[0] != results[1] || calls[0] != calls[1] ||
            memcmp(memory[0], memory[1], sizeof memory[0]) != 0) {
            fail_msg("variant %llu: f(%u, %u) gave %u for %u, or its effects differ:\n%s",
                     (unsigned long long)t->variant, x, y, results[1], results[0], t->text);
        }
    }
}

void trial_compare(trial *t) {
    t->f.jit = cgen_jit_new(NULL, NULL);
    assert_true(cgen_jit_define_function(t->f.jit, "observe", (cgen_function)host_observe, NULL));
    trial_function *optimized = load_at_level(t, 2);
    trial_use_passes(t, (const char *[]){NULL});
    compare_runs(t, (trial_function *const[]){load_at_level(t, 0), optimized});
}

unsigned trial_count(const trial *t, const char *pattern) {
    const char *at = t->text, *colon = strchr(pattern, ':');
    if (colon) {
        at = strstr(at, pattern[1] == 'o' ? "a loop" : "branch");
        pattern = colon + 1;
        assert_non_null(at);
    }
    unsigned count = 0;
    for (; (at = strstr(at, pattern)) != NULL; at++) {
        count++;
    }
    return count;
}

static void check_case(const trial_case *it, size_t index, bool is_on) {
    trial t;
    trial_build(&t, cgen_context_new("native", NULL), it->build, it->variant);
    if (!is_on) {
        cgen_pass_enable(t.f.context, it->pass, false);
    }
    trial_compare(&t);
    unsigned count = trial_count(&t, it->pattern);
    if ((count == it->count) != is_on) {
        fail_msg("case %zu, with %s %s: \"%s\" is there %u times in\n%s", index,
                 is_on ? "every pass" : it->pass, is_on ? "on" : "off", it->pattern, count, t.text);
    }
    trial_free(&t);
}

void trial_check_cases(const trial_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check_case(&cases[i], i, true);
        if (cases[i].pass) {
            check_case(&cases[i], i, false);
        }
    }
}

cgen_value number(const trial *t, int64_t value) {
    return cgen_const_int(t->b, t->u32, value);
}

cgen_value apply(const trial *t, cgen_op op, cgen_value left, cgen_value right) {
    return cgen_binary(t->b, op, left, right, 0);
}

cgen_value apply_to(const trial *t, cgen_op op, cgen_value left, int64_t right) {
    return apply(t, op, left, cgen_const_int(t->b, cgen_value_type(t->b, left), right));
}

cgen_value test(const trial *t, cgen_predicate predicate, cgen_value left, int64_t right) {
    return cgen_compare(t->b, predicate, left,
                        cgen_const_int(t->b, cgen_value_type(t->b, left), right));
}

cgen_value observe(const trial *t, cgen_value value) {
    return cgen_call(t->b, t->observe, &value, 1, 0);
}

cgen_value call(const trial *t, cgen_symbol helper, cgen_value x, cgen_value y) {
    return cgen_call(t->b, helper, (cgen_value[]){x, y, t->p, t->q}, 4, 0);
}

cgen_value word_at(const trial *t, cgen_value base, cgen_value index) {
    return cgen_ptr_index(t->b, base, cgen_sext(t->b, cgen_usize(t->f.context), index), 4);
}

cgen_value load(const trial *t, cgen_value base, int word, access how) {
    cgen_value pointer = cgen_ptr_offset(t->b, base, INT64_C(4) * word);
    return how == ATOMIC ? cgen_atomic_load(t->b, t->u32, pointer, CGEN_ACQUIRE, 0)
                         : cgen_load(t->b, t->u32, pointer, how == VOLATILE ? CGEN_VOLATILE : 0);
}

void store(const trial *t, cgen_value base, int word, cgen_value value, access how) {
    cgen_value pointer = cgen_ptr_offset(t->b, base, INT64_C(4) * word);
    if (how == ATOMIC) {
        cgen_atomic_store(t->b, t->u32, pointer, value, CGEN_RELEASE, 0);
    } else {
        cgen_store(t->b, t->u32, pointer, value, how == VOLATILE ? CGEN_VOLATILE : 0);
    }
}

static void go_on_to(const trial *t, cgen_block target, cgen_block next) {
    if (!cgen_is_terminated(t->b)) {
        cgen_jump(t->b, target);
    }
    cgen_set_block(t->b, next);
}

choice begin_if(const trial *t, cgen_value condition, uint64_t flags) {
    cgen_block then = cgen_block_new(t->b), otherwise = cgen_block_new(t->b);
    cgen_branch(t->b, condition, then, otherwise, flags);
    cgen_set_block(t->b, then);
    return (choice){otherwise, otherwise};
}

void begin_else(const trial *t, choice *open) {
    open->after = cgen_block_new(t->b);
    go_on_to(t, open->after, open->otherwise);
}

void end_if(const trial *t, choice *open) {
    go_on_to(t, open->after, open->after);
}

loop begin_loop(const trial *t, cgen_value count) {
    loop open = {.top = cgen_block_new(t->b), .counter = variable(t, number(t, 0))};
    go_on_to(t, open.top, open.top);
    open.i = cgen_get(t->b, open.counter);
    open.after = begin_if(t, cgen_compare(t->b, CGEN_SLT, open.i, count), 0).after;
    return open;
}

void end_loop(const trial *t, const loop *open) {
    cgen_set(t->b, open->counter, cgen_add(t->b, open->i, number(t, 1), CGEN_NO_SIGNED_OVERFLOW));
    go_on_to(t, open->top, open->after);
}

cgen_variable variable(const trial *t, cgen_value value) {
    cgen_variable made = cgen_variable_new(t->b, t->u32);
    cgen_set(t->b, made, value);
    return made;
}

void mix(const trial *t, cgen_variable into, cgen_value value) {
    cgen_set(t->b, into,
             apply(t, CGEN_OP_XOR, apply_to(t, CGEN_OP_ROTL, cgen_get(t->b, into), 5), value));
}
