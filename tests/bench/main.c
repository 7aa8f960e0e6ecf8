/* The benchmark's command line, and its table of sections. */
#include "bench/bench.h"

#include <cgen/cgen.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*measure)(const bench *b, const char *form);
    bool for_each_form;
} sections[] = {
    {"compile", section_compile, true},
    {"debug", section_debug, false},
    {"features", section_features, false},
    {"output", section_output, true},
    {"commands", section_commands, true},
    {"size", section_size, true},
    {"run", section_run, true},
    {"memory", section_memory, true},
    {"builder", section_builder, false},
    {"kernels", section_kernels, false},
    {"targets", section_targets, true},
    {"latency", section_latency, false},
    {"evaluator", section_evaluator, true},
    {"threads", section_threads, true},
    {"library", section_library, false},
    {"back-ends", section_back_ends, true},
    {"toy", section_toy, false},
    {"scaling", section_scaling, false},
};

enum {
    SECTION_COUNT = sizeof sections / sizeof *sections
};

static const char help[] =
    "usage: ./dev bench [OPTION...]\n"
    "Measures cgen beside LLVM's back end. A LIST has commas between its names.\n"
    "  --sections LIST      of compile, debug, features, output, commands, size, run, memory,\n"
    "                       builder, kernels, targets, latency, evaluator, threads, library,\n"
    "                       back-ends, toy and scaling; default all\n"
    "  --programs LIST      of tests/corpus/programs.txt; default all\n"
    "  --targets LIST       of tests/corpus/targets.txt; default all that are built in\n"
    "  --forms LIST         of SSA, O0, O2, vector and plain; default the first three\n"
    "  --level 0|2          of cgen, and of LLVM's back end; default 0\n"
    "  --runs N             take the best of N runs; default 5\n"
    "  --quick              run the tests' short workloads, and smaller inputs\n"
    "  --counts             count host instructions with callgrind, in place of timing\n"
    "  --no-llvm            leave out LLVM's back end\n"
    "  --peer NAME=COMMAND  add a peer. `COMMAND IN.bc -o OUT.o` must print compile_ms=NUMBER,\n"
    "                       and runs in a temporary folder\n"
    "  --counted PATTERN    the function in which --counts measures the peer before this option\n";

static const struct option options[] = {
    {"sections", required_argument, NULL, 's'},
    {"programs", required_argument, NULL, 'p'},
    {"forms", required_argument, NULL, 'f'},
    {"level", required_argument, NULL, 'l'},
    {"runs", required_argument, NULL, 'r'},
    {"quick", no_argument, NULL, 'q'},
    {"counts", no_argument, NULL, 'c'},
    {"no-llvm", no_argument, NULL, 'n'},
    {"peer", required_argument, NULL, 'P'},
    {"counted", required_argument, NULL, 'C'},
    {"targets", required_argument, NULL, 't'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* cgen and LLVM's back end, at levels 0 and 2. */
#define CGEN_COUNTED "cgen_compile cgen_code_*object*"
static const compiler built_in[2][2] = {
    {{"cgen", "'" BIN_DIR "/cgen-llc' --time -O0", CGEN_COUNTED},
     {"LLVM -O0", "'" BIN_DIR "/llvm-back-end' -O0", "timed_emit*"}},
    {{"cgen", "'" BIN_DIR "/cgen-llc' --time -O2", CGEN_COUNTED},
     {"LLVM -O2", "'" BIN_DIR "/llvm-back-end' -O2", "timed_emit*"}},
};

/* Cuts `names` up in place. */
static name_list split(char *names) {
    name_list list = {0};
    while (names) {
        if (list.count == LIST_CAPACITY) {
            errx(2, "a list has more than %d names", LIST_CAPACITY);
        }
        list.names[list.count++] = strsep(&names, ", ");
    }
    return list;
}

static bool contains(const name_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static name_list choose(const char *kind, char *names, const name_list *known) {
    name_list chosen = split(names);
    for (size_t i = 0; i < chosen.count; i++) {
        if (!contains(known, chosen.names[i])) {
            errx(2, "unknown %s \"%s\"; see --help", kind, chosen.names[i]);
        }
    }
    return chosen;
}

static unsigned parse_runs(const char *digits) {
    char *end;
    unsigned long runs = strtoul(digits, &end, 10);
    if (*end || runs < 1 || runs > 1000) {
        errx(2, "--runs takes a number from 1 to 1000");
    }
    return (unsigned)runs;
}

static void add_peer(bench *b, char *command) {
    const char *name = strsep(&command, "=");
    if (!command || b->compiler_count == LIST_CAPACITY) {
        errx(2, "--peer takes NAME=COMMAND, at most %d times", LIST_CAPACITY - 2);
    }
    b->compilers[b->compiler_count++] = (compiler){name, command, NULL};
}

/* Fills the two places before the peers. */
static void add_built_in(bench *b) {
    memcpy(b->compilers, built_in[b->level / 2], sizeof *built_in);
    if (!b->with_llvm) {
        b->compiler_count--;
        memmove(b->compilers + 1, b->compilers + 2, (b->compiler_count - 1) * sizeof(compiler));
    }
    for (size_t c = 0; b->counts && c < b->compiler_count; c++) {
        if (!b->compilers[c].counted) {
            errx(2, "--counts needs --counted after the peer %s", b->compilers[c].name);
        }
    }
}

/* `b` and `chosen` hold the defaults, which for programs and sections are all that are known. */
static void parse_options(int argc, char **argv, bench *b, name_list *chosen) {
    const name_list forms = {{"SSA", "O0", "O2", "vector", "plain"}, 5};
    const name_list levels = {{"0", "2"}, 2};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            *chosen = choose("section", optarg, chosen);
            break;
        case 'p':
            b->programs = choose("program", optarg, &b->programs);
            break;
        case 't':
            b->targets = choose("target", optarg, &b->targets);
            break;
        case 'f':
            b->forms = choose("form", optarg, &forms);
            break;
        case 'l':
            b->level = (unsigned)(*choose("level", optarg, &levels).names[0] - '0');
            break;
        case 'r':
            b->runs = parse_runs(optarg);
            break;
        case 'q':
            b->workload = "quick";
            break;
        case 'c':
            b->counts = true;
            break;
        case 'n':
            b->with_llvm = false;
            break;
        case 'P':
            add_peer(b, optarg);
            break;
        case 'C':
            b->compilers[b->compiler_count - 1].counted = optarg;
            break;
        default:
            fputs(help, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    if (optind < argc) {
        errx(2, "unexpected argument \"%s\"; see --help", argv[optind]);
    }
    if (b->counts) {
        b->runs = 1;
    }
    add_built_in(b);
}

static name_list built_in_targets(char *names) {
    name_list listed = split(names);
    name_list built = {0};
    for (size_t i = 0; i < listed.count; i++) {
        if (cgen_target_feature(listed.names[i], 0)) {
            built.names[built.count++] = listed.names[i];
        }
    }
    return built;
}

static void leave_folder(void) {
    folder_leave(NULL);
}

int main(int argc, char **argv) {
    text programs = corpus_ask("list | xargs");
    text targets = corpus_ask("targets | xargs");
    bench b = {.programs = split(programs.chars),
               .targets = built_in_targets(targets.chars),
               .forms = {{"SSA", "O0", "O2"}, 3},
               .compiler_count = 2,
               .workload = "full",
               .with_llvm = true,
               .runs = 5};
    name_list chosen = {.count = SECTION_COUNT};
    for (size_t s = 0; s < SECTION_COUNT; s++) {
        chosen.names[s] = sections[s].name;
    }
    parse_options(argc, argv, &b, &chosen);

    if (folder_enter(NULL) != 0 || atexit(leave_folder) != 0) {
        err(1, "cannot make a temporary folder");
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("cgen at -O%u, %s workloads, %s\n", b.level, b.workload,
           b.counts ? "counted by callgrind" : text_format("best of %u", b.runs).chars);
    for (size_t s = 0; s < SECTION_COUNT; s++) {
        size_t forms = sections[s].for_each_form ? b.forms.count : 1;
        for (size_t f = 0; f < forms && contains(&chosen, sections[s].name); f++) {
            sections[s].measure(&b, b.forms.names[f]);
        }
    }
    return measure_any_failed();
}
