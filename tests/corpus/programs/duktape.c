/* Duktape as one module: `duktape SCRIPT ROUNDS` runs a script with the global `rounds` set. */
#include "/usr/share/duktape/duktape.c"

static duk_ret_t print(duk_context *context) {
    duk_push_string(context, " ");
    duk_insert(context, 0);
    duk_join(context, duk_get_top(context) - 1);
    puts(duk_safe_to_string(context, -1));
    return 0;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: duktape SCRIPT ROUNDS\n", stderr);
        return 2;
    }
    size_t size = fread(script, 1, sizeof script, file);
    fclose(file);

    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, print, DUK_VARARGS);
    duk_put_global_string(context, "print");
    duk_push_int(context, atoi(argv[2]));
    duk_put_global_string(context, "rounds");
    int failed = duk_peval_lstring(context, script, size);
    if (failed) {
        fprintf(stderr, "%s\n", duk_safe_to_stacktrace(context, -1));
    }
    duk_destroy_heap(context);
    return failed;
}
