/* The driver's options for bare images, and booting one in an emulator. */
#ifndef TOY_BARE_H
#define TOY_BARE_H

#include "compiler.h"

enum {
    MAX_BARE_OPTIONS = 16 /* of each kind */
};

typedef struct Bare {
    bool is_wanted, has_options;
    cgen_image_options options;
    cgen_region regions[MAX_BARE_OPTIONS];
    cgen_section_rule rules[MAX_BARE_OPTIONS];
    cgen_register_setting settings[MAX_BARE_OPTIONS];
} Bare;

/* The values that getopt_long() gives for them. */
typedef enum BareOption {
    OPTION_BARE = 256,
    OPTION_FLAT,
    OPTION_REGION,
    OPTION_PLACE,
    OPTION_STACK,
    OPTION_REGISTER
} BareOption;

/* Keeps, and may change, `text`. Returns NULL, or what the option should have looked like. */
const char *apply_bare_option(Bare *bare, BareOption option, char *text);

/* Becomes the emulator, which `command` starts on `path`. It returns only if that fails. */
void become_emulator(const char *command, const char *path);

#endif
