/* cgen-toy: has the compiler build a module, then evaluates it, runs it, or writes an object. */
#include "options.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* All that must be freed. An error exits at once, and leaves that to the system. */
static struct {
    Options options;
    char *text;
    Compiler compiler;
    cgen_code *code;
    cgen_jit *jit;
} job;

static void die_if_failed(const cgen_error *error) {
    if (error->code != CGEN_OK) {
        die("%s", error->message);
    }
}

static void die_of_source_error(void) {
    fflush(stdout);
    print_error(&job.compiler, stderr);
    exit(EXIT_FAILURE);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void report_time(const char *indent, const char *step, double duration) {
    if (job.options.time) {
        fprintf(stderr, "%8.3f ms  %s%s\n", duration, indent, step);
    }
}

/* Reads into `job.text`, and returns the size. It stops after a NUL, which no source has. */
static size_t read_text(const char *path) {
    FILE *file = fopen(path, "rb");
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&job.text, &capacity, '\0', file) : -1;
    if (size < 0 && !(file && feof(file))) {
        die("cannot read '%s': %s", path, strerror(errno));
    }
    fclose(file);
    return size < 0 ? 0 : (size_t)size;
}

static void build_module(void) {
    double start = milliseconds();
    size_t size = read_text(job.options.input);
    compiler_start(&job.compiler, job.options.target);
    die_if_failed(cgen_context_error(job.compiler.context));
    if (!compile_program(&job.compiler, job.options.input, size ? job.text : "", size)) {
        die_of_source_error();
    }
    report_time("", "front end", milliseconds() - start);

    if (job.options.dump_ir) {
        cgen_print_module(job.compiler.module, cgen_write_to_file, stdout);
    }
    if (job.options.command != COMMAND_BUILD && !cgen_module_find(job.compiler.module, "main").id) {
        die("'%s' has no function 'main'", job.options.input);
    }
}

static bool is_dumped_after(const char *pass) {
    return strcmp(job.options.dump_after, "all") == 0 || strcmp(job.options.dump_after, pass) == 0;
}

static void check_dumped_pass(const cgen_context *context) {
    char known[256] = "all";
    for (size_t i = 0; cgen_pass_name(context, i); i++) {
        if (is_dumped_after(cgen_pass_name(context, i))) {
            return;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, ", %s", cgen_pass_name(context, i));
    }
    die("there is no pass '%s'; choose from %s", job.options.dump_after, known);
}

static void dump_pass(void *user, const cgen_pass_run *run) {
    (void)user;
    if (is_dumped_after(cgen_pass_run_name(run))) {
        printf("\n; after %s\n", cgen_pass_run_name(run));
        cgen_pass_run_print(run, cgen_write_to_file, stdout);
    }
}

static void compile_module(void) {
    const cgen_context *context = job.compiler.context;
    cgen_compile_options options = {.size = sizeof options, .level = job.options.level};
    options.flags |= job.options.time ? CGEN_COMPILE_TIME : 0;
    options.flags |= job.options.check ? CGEN_COMPILE_CHECK : 0;
    if (job.options.dump_after) {
        check_dumped_pass(context);
        options.after_pass = dump_pass;
    }
    double start = milliseconds();
    job.code = cgen_compile(job.compiler.module, &options);
    die_if_failed(cgen_context_error(context));
    report_time("", "compile", milliseconds() - start);
    for (size_t i = 0; cgen_pass_name(context, i); i++) {
        double duration = (double)cgen_pass_nanoseconds(context, i) / 1e6;
        report_time("  ", cgen_pass_name(context, i), duration);
    }
}

static int evaluate(void) {
    double start = milliseconds();
    int status = 0;
    if (!evaluate_program(&job.compiler, &status)) {
        die_of_source_error();
    }
    report_time("", "evaluate", milliseconds() - start);
    return status;
}

/* Keeps what the program has printed. The signal is reset on entry, so it then ends the process. */
static void report_fault(int number) {
    fflush(stdout);
    fprintf(stderr, "cgen-toy: error: the program %s; 'cgen-toy eval' shows where\n",
            number == SIGSEGV || number == SIGBUS ? "used a bad address or ran out of stack"
                                                  : "trapped");
    raise(number);
}

static void catch_faults(void) {
    static char stack[1 << 16]; /* the program may have used up its own */
    static const int faults[] = {SIGILL, SIGTRAP, SIGFPE, SIGSEGV, SIGBUS};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report_fault, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        sigaction(faults[i], &action, NULL);
    }
}

static int run(void) {
    compile_module();
    double start = milliseconds();
    cgen_error error;
    job.jit = cgen_jit_new(NULL, &error);
    die_if_failed(&error);
    cgen_unit *unit = cgen_jit_load(job.jit, job.code, NULL, &error);
    die_if_failed(&error);
    report_time("", "load", milliseconds() - start);

    catch_faults();
    return ((int (*)(void))cgen_unit_function(unit, "main"))();
}

/* dir/name.toy gives name.o */
static const char *default_output(void) {
    static char path[FILENAME_MAX];
    const char *slash = strrchr(job.options.input, '/');
    const char *name = slash ? slash + 1 : job.options.input;
    const char *dot = strrchr(name, '.');
    snprintf(path, sizeof path, "%.*s.o", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    return path;
}

static bool are_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int build(void) {
    compile_module();
    double start = milliseconds();
    const char *path = job.options.output ? job.options.output : default_output();
    if (are_same_file(path, job.options.input)) {
        die("the output would overwrite the source, '%s'", path);
    }
    FILE *file = fopen(path, "wb");
    if (!file) {
        die("cannot write '%s': %s", path, strerror(errno));
    }
    cgen_error error;
    bool is_written = cgen_code_write_object(job.code, cgen_write_to_file, file, 0, &error);
    bool is_refused = !is_written && !ferror(file);
    if (fclose(file) != 0 || !is_written) {
        const char *cause = is_refused ? error.message : strerror(errno);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            unlink(path); /* no half-written object is left */
        }
        die("cannot write '%s': %s", path, cause);
    }
    report_time("", "write", milliseconds() - start);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    static int (*const commands[])(void) = {
        [COMMAND_RUN] = run, [COMMAND_EVAL] = evaluate, [COMMAND_BUILD] = build};
    job.options = parse_options(argc, argv);
    build_module();
    int status = commands[job.options.command]();
    if (fflush(stdout) != 0) {
        die("cannot write the output: %s", strerror(errno));
    }
    cgen_jit_free(job.jit);
    cgen_code_free(job.code);
    compiler_free(&job.compiler);
    free(job.text);
    return status;
}
