/* The table of targets, and the reading of a target string against it. The build defines
 * CGEN_TARGET_<FOLDER> for each folder that it compiles in. */
#include "targets/registry.h"
#include "support/text.h"
#include "targets/back_end.h"

#include <cgen/context.h>
#include <string.h>

extern const target_entry x86_64_linux;
extern const target_entry aarch64_linux;
extern const target_entry arm_linux, arm_cortex_m3, arm_cortex_m4;
extern const target_entry riscv64_linux, riscv32_none, riscv_esp32c3;
extern const target_entry xtensa_esp32, xtensa_esp32s2, xtensa_esp32s3;

static const target_entry *const targets[] = {
#ifdef CGEN_TARGET_X86_64
    &x86_64_linux,
#endif
#ifdef CGEN_TARGET_AARCH64
    &aarch64_linux,
#endif
#ifdef CGEN_TARGET_RISCV
    &riscv64_linux,
    &riscv32_none,
    &riscv_esp32c3,
#endif
#ifdef CGEN_TARGET_XTENSA
    &xtensa_esp32,
    &xtensa_esp32s2,
    &xtensa_esp32s3,
#endif
#ifdef CGEN_TARGET_ARM
    &arm_linux,
    &arm_cortex_m3,
    &arm_cortex_m4,
#endif
    NULL};

extern const cgen_back_end c_back_end;

static const cgen_back_end *const back_ends[] = {
#ifdef CGEN_TARGET_C
    &c_back_end,
#endif
    NULL};

enum {
    LONGEST_NAME = 127,
    LIST_SIZE = 320
};

const target_entry *target_at(size_t index) {
    return index < COUNT_OF(targets) ? targets[index] : NULL;
}

const char *cgen_target_name(size_t index) {
    const target_entry *entry = target_at(index);
    if (entry) {
        return entry->name;
    }
    index -= COUNT_OF(targets) - 1;
    return index < COUNT_OF(back_ends) && back_ends[index] ? back_ends[index]->name : NULL;
}

static bool is_called(const cgen_back_end *back_end, const char *name, size_t length) {
    return strlen(back_end->name) == length && memcmp(back_end->name, name, length) == 0;
}

static const cgen_back_end *find_back_end(const char *name, size_t length,
                                          const cgen_back_end *added) {
    for (const cgen_back_end *const *back_end = back_ends; *back_end; back_end++) {
        if (is_called(*back_end, name, length)) {
            return *back_end;
        }
    }
    return added && is_called(added, name, length) ? added : NULL;
}

/* The target that `name` means: its own name, "native" or a triple. */
static const target_entry *find_target(const char *name) {
    bool is_native = strcmp(name, "native") == 0;
    for (const target_entry *const *entry = targets; *entry; entry++) {
        if (is_native ? (*entry)->detect_host != NULL : strcmp(name, (*entry)->name) == 0) {
            return *entry;
        }
    }
    for (const target_entry *const *entry = targets; *entry; entry++) {
        if ((*entry)->matches_triple && (*entry)->matches_triple(name)) {
            return *entry;
        }
    }
    return NULL;
}

const char *cgen_target_feature(const char *target, size_t index) {
    const target_entry *entry = target ? find_target(target) : NULL;
    const cgen_back_end *back_end = target ? find_back_end(target, strlen(target), NULL) : NULL;
    const char *const *names = entry      ? entry->feature_names
                               : back_end ? back_end->feature_names
                                          : NULL;
    for (size_t i = 0; names && names[i]; i++) {
        if (i == index) {
            return names[i];
        }
    }
    return NULL;
}

static bool unknown_target(const char *name, size_t length, const cgen_back_end *added,
                           cgen_error *error) {
    char list[LIST_SIZE];
    text_writer writer = text_into(list, sizeof list);
    text_write(&writer, find_target("native") ? " native" : "");
    for (size_t i = 0; cgen_target_name(i); i++) {
        text_format(&writer, " %s", cgen_target_name(i));
    }
    if (added) {
        text_format(&writer, " %s", added->name);
    }
    text_terminate(&writer);
    return error_set(error, CGEN_ERROR_TARGET, "unknown target \"%s\"; the known ones are:%s",
                     text_excerpt_of(name, length).text, list);
}

static bool unknown_feature(target_choice choice, const char *word, size_t length,
                            cgen_error *error) {
    char list[LIST_SIZE];
    text_writer writer = text_into(list, sizeof list);
    const cgen_back_end *back_end = choice.back_end;
    for (size_t i = 0; back_end && back_end->feature_names[i]; i++) {
        text_format(&writer, " %s", back_end->feature_names[i]);
    }
    for (const char *const *name = choice.entry->feature_names; *name; name++) {
        text_format(&writer, " %s", *name);
    }
    text_write(&writer, back_end ? ", or + and one machine target" : "");
    text_terminate(&writer);
    return error_set(error, CGEN_ERROR_TARGET, "unknown feature \"%s\"; %s takes + or - and:%s",
                     text_excerpt_of(word, length).text,
                     back_end ? back_end->name : choice.entry->name, list);
}

/* Applies `word`, if it is a sign and one of `names`. */
static bool apply_feature(const char *const *names, uint64_t *features, const char *word,
                          size_t length) {
    bool has_sign = word[0] == '+' || word[0] == '-';
    for (uint32_t i = 0; has_sign && names[i]; i++) {
        if (strlen(names[i]) == length - 1 && memcmp(names[i], word + 1, length - 1) == 0) {
            uint64_t bit = UINT64_C(1) << i;
            *features = word[0] == '+' ? *features | bit : *features & ~bit;
            return true;
        }
    }
    return false;
}

/* Chooses the machine that the first `length` bytes of `text` name, if there is one. */
static bool choose_machine(const char *text, size_t length, target_choice *choice) {
    char name[LONGEST_NAME + 1] = "";
    memcpy(name, text, length > LONGEST_NAME ? 0 : length);
    const target_entry *entry = find_target(name);
    if (entry) {
        choice->entry = entry;
        choice->features =
            strcmp(name, "native") == 0 ? entry->detect_host() : entry->default_features;
    }
    return entry != NULL;
}

/* strcspn() would bring in two more pages of the C library. */
static size_t word_length(const char *text) {
    return (size_t)(strchrnul(text, ',') - text);
}

/* A back end stands on the machine among its `features`, whose place this gives. Without one it
 * stands on the host's, unless its own features describe another. */
static const char *choose_ground(const char *features, target_choice *choice) {
    static const char *const no_names[] = {NULL};
    static const target_entry no_machine = {.name = "", .feature_names = no_names};
    for (const char *word = strchr(features, ','); word; word = strchr(word, ',')) {
        size_t length = word_length(++word);
        if (word[0] == '+' && choose_machine(word + 1, length - 1, choice)) {
            return word;
        }
        apply_feature(choice->back_end->feature_names, &choice->back_end_features, word, length);
    }
    bool is_described = (choice->back_end_features & choice->back_end->layout_features) != 0;
    const target_entry *host = is_described ? NULL : find_target("native");
    choice->entry = host ? host : &no_machine;
    choice->features = choice->entry->default_features;
    return NULL;
}

bool target_parse(const char *text, const cgen_back_end *added, target_choice *choice,
                  cgen_error *error) {
    if (added && added->stamp != BACK_END_STAMP) {
        return error_set(error, CGEN_ERROR_TARGET,
                         "the registered back end comes from another build of cgen");
    }
    size_t length = word_length(text);
    *choice = (target_choice){.back_end = find_back_end(text, length, added)};
    const char *machine_word = choice->back_end ? choose_ground(text, choice) : NULL;
    if (!choice->back_end && !choose_machine(text, length, choice)) {
        return unknown_target(text, length, added, error);
    }
    while (text[length] == ',') {
        text += length + 1;
        length = word_length(text);
        if (text != machine_word &&
            !apply_feature(choice->entry->feature_names, &choice->features, text, length) &&
            !(choice->back_end && apply_feature(choice->back_end->feature_names,
                                                &choice->back_end_features, text, length))) {
            return unknown_feature(*choice, text, length, error);
        }
    }
    return true;
}

static void spell_features(text_writer *writer, const char *const *names, uint64_t features,
                           uint64_t changed) {
    for (uint64_t left = changed; left; left &= left - 1) {
        text_write(writer, features >> lowest_bit(left) & 1 ? ",+" : ",-");
        text_write(writer, names[lowest_bit(left)]);
    }
}

const char *target_spell(target_choice choice, arena *storage) {
    const target_entry *entry = choice.entry;
    char text[LIST_SIZE];
    text_writer writer = text_into(text, sizeof text);
    if (choice.back_end) {
        text_write(&writer, choice.back_end->name);
        spell_features(&writer, choice.back_end->feature_names, choice.back_end_features,
                       choice.back_end_features);
        text_write(&writer, entry->describe ? ",+" : "");
    }
    text_write(&writer, entry->name);
    spell_features(&writer, entry->feature_names, choice.features,
                   choice.features ^ entry->default_features);
    text_terminate(&writer);
    return arena_copy_string(storage, text);
}
