/* Builds Euclid's algorithm with variables and a loop, prints its IR, and runs it in the JIT. */
#include <cgen/cgen.h>
#include <inttypes.h>
#include <stdio.h>

/* u64 gcd(u64 x, u64 y) { while (y != 0) { rest = x % y; x = y; y = rest; } return x; } */
static void build_gcd(cgen_context *context, cgen_module *module) {
    cgen_type u64 = cgen_uint(context, 64);
    cgen_type signature = cgen_signature(context, u64, (cgen_type[]){u64, u64}, 2, 0);
    cgen_symbol gcd = cgen_declare_function(module, "gcd", signature, CGEN_EXPORT);

    cgen_builder *b = cgen_function_begin(module, gcd);
    cgen_block test = cgen_block_new(b), step = cgen_block_new(b), done = cgen_block_new(b);
    cgen_variable x = cgen_variable_new(b, u64), y = cgen_variable_new(b, u64);
    cgen_set(b, x, cgen_param(b, 0));
    cgen_set(b, y, cgen_param(b, 1));
    cgen_jump(b, test);

    cgen_set_block(b, test);
    cgen_value divisor = cgen_get(b, y);
    cgen_branch(b, cgen_compare(b, CGEN_NE, divisor, cgen_const_zero(b, u64)), step, done, 0);

    cgen_set_block(b, step);
    cgen_set(b, y, cgen_binary(b, CGEN_OP_UREM, cgen_get(b, x), divisor, 0));
    cgen_set(b, x, divisor);
    cgen_jump(b, test);

    cgen_set_block(b, done);
    cgen_ret(b, cgen_get(b, x));
    cgen_function_end(b);
}

int main(void) {
    cgen_context *context = cgen_context_new("native", NULL);
    cgen_module *module = cgen_module_new(context, "demo");
    build_gcd(context, module);
    cgen_print_module(module, cgen_write_to_file, stdout);
    cgen_code *code = cgen_compile(module, NULL);
    cgen_error error = *cgen_context_error(context); /* one check covers every call so far */
    cgen_context_free(context);

    cgen_jit *jit = code ? cgen_jit_new(NULL, &error) : NULL;
    cgen_unit *unit = jit ? cgen_jit_load(jit, code, NULL, &error) : NULL;
    cgen_code_free(code);

    uint64_t result = 0;
    if (unit) {
        typedef uint64_t gcd_function(uint64_t, uint64_t);
        result = ((gcd_function *)cgen_unit_function(unit, "gcd"))(1071, 462);
        printf("gcd(1071, 462) = %" PRIu64 "\n", result);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    cgen_jit_free(jit);
    return result == 21 ? 0 : 1;
}
