/* The table of targets, and the reading of a target string against it. The build defines
 * CGEN_TARGET_<FOLDER> for each folder that it compiles in. */
#include "targets/registry.h"
#include "support/text.h"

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

enum {
    LONGEST_NAME = 127,
    LIST_SIZE = 320
};

const target_entry *target_at(size_t index) {
    return index < COUNT_OF(targets) ? targets[index] : NULL;
}

const char *cgen_target_name(size_t index) {
    const target_entry *entry = target_at(index);
    return entry ? entry->name : NULL;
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
    for (size_t i = 0; entry && entry->feature_names[i]; i++) {
        if (i == index) {
            return entry->feature_names[i];
        }
    }
    return NULL;
}

static bool unknown_target(const char *name, size_t length, cgen_error *error) {
    char list[LIST_SIZE];
    text_writer writer = text_into(list, sizeof list);
    text_write(&writer, find_target("native") ? " native" : "");
    for (const target_entry *const *entry = targets; *entry; entry++) {
        text_format(&writer, " %s", (*entry)->name);
    }
    text_terminate(&writer);
    return error_set(error, CGEN_ERROR_TARGET, "unknown target \"%s\"; the known ones are:%s",
                     text_excerpt_of(name, length).text, list);
}

static bool unknown_feature(const target_entry *entry, const char *word, size_t length,
                            cgen_error *error) {
    char list[LIST_SIZE];
    text_writer writer = text_into(list, sizeof list);
    for (const char *const *name = entry->feature_names; *name; name++) {
        text_format(&writer, " %s", *name);
    }
    text_terminate(&writer);
    return error_set(error, CGEN_ERROR_TARGET, "unknown feature \"%s\"; %s takes + or - and:%s",
                     text_excerpt_of(word, length).text, entry->name, list);
}

/* Applies `word`, which should be a sign and the name of a feature. */
static bool apply_feature(target_choice *choice, const char *word, size_t length,
                          cgen_error *error) {
    const char *const *names = choice->entry->feature_names;
    bool has_sign = word[0] == '+' || word[0] == '-';
    for (uint32_t i = 0; has_sign && names[i]; i++) {
        if (strlen(names[i]) == length - 1 && memcmp(names[i], word + 1, length - 1) == 0) {
            uint64_t bit = UINT64_C(1) << i;
            choice->features = word[0] == '+' ? choice->features | bit : choice->features & ~bit;
            return true;
        }
    }
    return unknown_feature(choice->entry, word, length, error);
}

bool target_parse(const char *text, target_choice *choice, cgen_error *error) {
    size_t length = strcspn(text, ",");
    if (length > LONGEST_NAME) {
        return unknown_target(text, length, error);
    }
    char name[LONGEST_NAME + 1];
    memcpy(name, text, length);
    name[length] = '\0';
    const target_entry *entry = find_target(name);
    if (!entry) {
        return unknown_target(text, length, error);
    }
    bool is_native = strcmp(name, "native") == 0;
    *choice = (target_choice){entry, is_native ? entry->detect_host() : entry->default_features};
    while (text[length] == ',') {
        text += length + 1;
        length = strcspn(text, ",");
        if (!apply_feature(choice, text, length, error)) {
            return false;
        }
    }
    return true;
}

const char *target_spell(target_choice choice, arena *storage) {
    const target_entry *entry = choice.entry;
    uint64_t changed = choice.features ^ entry->default_features;
    size_t size = strlen(entry->name) + 1;
    for (uint64_t left = changed; left; left &= left - 1) {
        size += strlen(",+") + strlen(entry->feature_names[lowest_bit(left)]);
    }
    char *text = arena_allocate(storage, size);
    if (!text) {
        return NULL;
    }
    text_writer writer = text_into(text, size);
    text_write(&writer, entry->name);
    for (uint64_t left = changed; left; left &= left - 1) {
        text_write(&writer, choice.features >> lowest_bit(left) & 1 ? ",+" : ",-");
        text_write(&writer, entry->feature_names[lowest_bit(left)]);
    }
    text_terminate(&writer);
    return text;
}
