/* Tiered compilation. A function is compiled at level 0 on its first call. Once it is hot, another
 * thread compiles the same module at level 2 and swaps that in, while the calls go on. */
#include <cgen/cgen.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    HOT_CALLS = 100
};

typedef uint64_t sum_function(uint64_t);

typedef struct tiered {
    cgen_jit *jit;
    cgen_module *module;
    cgen_replaceable *entry;
    atomic_bool is_settled;
    atomic_int loaded_count;
} tiered;

/* u64 body(u64 n) { sum = 0; while (n != 0) { sum += n * n; n -= 1; } return sum; } */
static void build_body(cgen_module *module, cgen_type signature, cgen_type u64) {
    cgen_builder *b =
        cgen_function_begin(module, cgen_declare_function(module, "body", signature, 0));
    cgen_block test = cgen_block_new(b), step = cgen_block_new(b), done = cgen_block_new(b);
    cgen_variable n = cgen_variable_new(b, u64), sum = cgen_variable_new(b, u64);
    cgen_set(b, n, cgen_param(b, 0));
    cgen_jump(b, test);

    cgen_set_block(b, test);
    cgen_value left = cgen_get(b, n);
    cgen_branch(b, cgen_compare(b, CGEN_NE, left, cgen_const_zero(b, u64)), step, done, 0);

    cgen_set_block(b, step);
    cgen_set(b, sum, cgen_add(b, cgen_get(b, sum), cgen_mul(b, left, left, 0), 0));
    cgen_set(b, n, cgen_sub(b, left, cgen_const_int(b, u64, 1), 0));
    cgen_jump(b, test);

    cgen_set_block(b, done);
    cgen_ret(b, cgen_get(b, sum));
    cgen_function_end(b);
}

static cgen_function load_at(tiered *function, uint64_t level) {
    cgen_compile_options options = {.size = sizeof options, .level = level};
    cgen_code *code = cgen_compile(function->module, &options);
    cgen_error error = *cgen_context_error(cgen_module_context(function->module));
    cgen_unit *unit = code ? cgen_jit_load(function->jit, code, NULL, &error) : NULL;
    cgen_code_free(code);
    if (!unit) {
        fprintf(stderr, "%s\n", error.message);
        return NULL;
    }
    printf("compiled at level %" PRIu64 "\n", level);
    function->loaded_count++;
    return cgen_unit_function(unit, "body");
}

static cgen_function compile_on_first_call(void *user, cgen_replaceable *entry) {
    (void)entry;
    return load_at(user, 0);
}

/* The first tier's unit stays loaded, since a call may still be running in it. */
static void *optimize(void *user) {
    tiered *function = user;
    cgen_function optimized = load_at(function, 2);
    if (optimized) {
        cgen_replaceable_set(function->entry, optimized);
    }
    function->is_settled = true;
    return NULL;
}

static bool run(tiered *function) {
    sum_function *sum_of_squares = (sum_function *)cgen_replaceable_function(function->entry);
    bool is_right = true;
    for (int calls = 0; calls < HOT_CALLS; calls++) {
        is_right &= sum_of_squares(100) == 338350;
    }
    pthread_t optimizer;
    if (pthread_create(&optimizer, NULL, optimize, function) != 0) {
        return false;
    }
    while (!function->is_settled) {
        is_right &= sum_of_squares(100) == 338350;
    }
    pthread_join(optimizer, NULL);
    uint64_t sum = sum_of_squares(1000);
    printf("sum_of_squares(1000) = %" PRIu64 "\n", sum);
    return is_right && sum == 333833500 && function->loaded_count == 2;
}

int main(void) {
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_type u64 = cgen_uint(context, 64);
    cgen_type signature = cgen_signature(context, u64, &u64, 1, 0);
    tiered function = {.jit = cgen_jit_new(NULL, NULL), .module = cgen_module_new(context, "sums")};
    build_body(function.module, signature, u64);

    cgen_replaceable_options lazily = {
        .size = sizeof lazily, .compile = compile_on_first_call, .user = &function};
    function.entry =
        cgen_replaceable_new(function.jit, context, "sum_of_squares", signature, &lazily);
    if (!function.entry) {
        fprintf(stderr, "%s\n", cgen_context_error(context)->message);
    }
    bool is_right = function.entry && run(&function);
    cgen_jit_free(function.jit);
    cgen_context_free(context);
    return is_right ? 0 : 1;
}
