/* See bare.h. */
#include "bare.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Takes decimal or 0x, then perhaps K or M. */
static bool read_number(const char *text, uint64_t *number) {
    char *end = NULL;
    if (!text || !isdigit((unsigned char)*text)) {
        return false;
    }
    *number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
    bool is_small = *number <= UINT64_C(1) << 32;
    *number <<= equals(end, "K") ? 10 : equals(end, "M") ? 20 : 0;
    return is_small && (!*end || equals(end, "K") || equals(end, "M"));
}

static bool read_region(cgen_region *region, char *text) {
    static const char *const uses[] = {"code", "constants", "data", "read-only"};
    static const uint64_t flags[] = {CGEN_REGION_CODE, CGEN_REGION_CONSTANTS, CGEN_REGION_DATA,
                                     CGEN_REGION_READ_ONLY};
    region->name = strsep(&text, ",");
    bool is_good = read_number(strsep(&text, ","), &region->address) &&
                   read_number(strsep(&text, ","), &region->length);
    while (is_good && text) {
        const char *use = strsep(&text, ",");
        is_good = false;
        for (size_t i = 0; i < COUNT_OF(uses); i++) {
            is_good |= equals(use, uses[i]);
            region->flags |= equals(use, uses[i]) ? flags[i] : 0;
        }
    }
    return is_good;
}

static bool read_rule(cgen_section_rule *rule, char *text) {
    rule->section = strsep(&text, "=");
    rule->region = text;
    return text;
}

static bool read_setting(cgen_register_setting *setting, char *text) {
    setting->name = strsep(&text, "=");
    setting->value = CGEN_LEAVE_REGISTER;
    return text && (equals(text, "none") || read_number(text, &setting->value));
}

const char *apply_bare_option(Bare *bare, BareOption option, char *text) {
    cgen_image_options *options = &bare->options;
    options->size = sizeof *options;
    options->regions = bare->regions;
    options->rules = bare->rules;
    options->settings = bare->settings;
    bare->has_options = true;
    switch (option) {
    case OPTION_BARE:
        bare->is_wanted = true;
        options->flags |= text ? 0 : CGEN_IMAGE_EMULATED;
        return !text || equals(text, "chip") ? NULL : "--bare or --bare=chip";
    case OPTION_FLAT:
        options->flags |= CGEN_IMAGE_FLAT;
        return NULL;
    case OPTION_REGION:
        return options->region_count < MAX_BARE_OPTIONS &&
                       read_region(&bare->regions[options->region_count++], text)
                   ? NULL
                   : "up to 16 of "
                     "--region=NAME,ADDRESS,LENGTH[,code][,constants][,data][,read-only]";
    case OPTION_PLACE:
        return options->rule_count < MAX_BARE_OPTIONS &&
                       read_rule(&bare->rules[options->rule_count++], text)
                   ? NULL
                   : "up to 16 of --place=SECTION=REGION";
    case OPTION_STACK:
        return read_number(text, &options->stack_size) ? NULL : "--stack=BYTES";
    default:
        return options->setting_count < MAX_BARE_OPTIONS &&
                       read_setting(&bare->settings[options->setting_count++], text)
                   ? NULL
                   : "up to 16 of --register=NAME=VALUE or --register=NAME=none";
    }
}

void become_emulator(const char *command, const char *path) {
    char line[1024] = "", *words[64] = {NULL};
    size_t used = 0;
    for (const char *mark; (mark = strstr(command, "IMAGE")); command = mark + strlen("IMAGE")) {
        used += snprintf(line + used, sizeof line - used, "%.*s%s", (int)(mark - command), command,
                         path);
    }
    snprintf(line + used, sizeof line - used, "%s", command);
    char *rest = line;
    for (size_t i = 0; rest && i + 1 < COUNT_OF(words); i++) {
        words[i] = strsep(&rest, " ");
    }
    fflush(stdout);
    execvp(line, words);
}
