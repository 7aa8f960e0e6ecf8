/* The command line of cgen-toy. */
#ifndef TOY_OPTIONS_H
#define TOY_OPTIONS_H

#include "compiler.h"

typedef enum Command {
    COMMAND_RUN,
    COMMAND_EVAL,
    COMMAND_BUILD
} Command;

typedef struct Options {
    Command command;
    const char *input, *output, *target;
    unsigned level;
    bool dump_ir;
    const char *dump_after; /* the name of a pass, "all", or NULL */
    bool time, check;
} Options;

/* Exits after --help and the like, or if the command line is wrong. */
Options parse_options(int argc, char **argv);

/* Exits with an error that has no place in the source. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);

#endif
