/* Chooses the target for a module, and refuses one that the module was not made for.
 *
 * cgen has one set of features for a whole module, where LLVM has one for each function. Only those
 * that all functions share are safe: a function with more is usually called after a test of the
 * processor. */
#include "importer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FEATURES = 64
};

typedef struct short_name {
    char text[64];
} short_name;

static short_name name_of(const char *text, size_t length) {
    short_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, text ? text : "");
    return name;
}

static bool begins(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether the comma-separated `list` has `sign` and `word`. A word that ends in '-' is a prefix. */
static bool lists(const char *list, size_t length, char sign, const char *word) {
    size_t word_length = strlen(word);
    for (const char *end = list + length; list < end;) {
        const char *comma = memchr(list, ',', (size_t)(end - list));
        size_t rest = (size_t)((comma ? comma : end) - list) - 1;
        if (*list == sign &&
            (word[word_length - 1] == '-' ? rest > word_length : rest == word_length) &&
            memcmp(list + 1, word, word_length) == 0) {
            return true;
        }
        list = comma ? comma + 1 : end;
    }
    return false;
}

static bool attribute_lists(LLVMAttributeRef attribute, char sign, const char *word) {
    unsigned length = 0;
    const char *list = LLVMGetStringAttributeValue(attribute, &length);
    return lists(list, length, sign, word);
}

/* The next attribute `key` of a definition from `*function` on that is not `last`, or NULL. */
static LLVMAttributeRef next_attribute(LLVMValueRef *function, const char *key,
                                       LLVMAttributeRef last) {
    for (; *function; *function = LLVMGetNextFunction(*function)) {
        LLVMAttributeRef attribute =
            LLVMIsDeclaration(*function)
                ? NULL
                : LLVMGetStringAttributeAtIndex(*function, LLVMAttributeFunctionIndex, key,
                                                (unsigned)strlen(key));
        if (attribute && attribute != last) {
            return attribute;
        }
    }
    return NULL;
}

static LLVMAttributeRef first_attribute(LLVMModuleRef source, const char *key) {
    LLVMValueRef function = LLVMGetFirstFunction(source);
    return next_attribute(&function, key, NULL);
}

/* Empty if the module states none. */
static short_name stated_abi(LLVMModuleRef source) {
    static const char key[] = "target-abi";
    LLVMMetadataRef flag = LLVMGetModuleFlag(source, key, sizeof key - 1);
    unsigned length = 0;
    const char *text =
        flag ? LLVMGetMDString(LLVMMetadataAsValue(LLVMGetModuleContext(source), flag), &length)
             : NULL;
    return name_of(text, length);
}

/* An Xtensa triple need not name the chip, and LLVM has windows only by a chip or a feature. */
static short_name default_target(LLVMModuleRef source) {
    const char *triple = *LLVMGetTarget(source) ? LLVMGetTarget(source) : "native";
    if (!begins(triple, "xtensa") || strstr(triple, "esp32") || strstr(triple, "linux")) {
        return name_of(triple, strlen(triple));
    }
    LLVMAttributeRef core = first_attribute(source, "target-cpu");
    LLVMAttributeRef features = first_attribute(source, "target-features");
    unsigned length = 0;
    const char *chip = core ? LLVMGetStringAttributeValue(core, &length) : "";
    short_name name = name_of(chip, length);
    if (name.text[0] && strcmp(name.text, "generic") != 0) {
        return name;
    }
    return features && attribute_lists(features, '+', "windowed") ? (short_name){"esp32"}
                                                                  : (short_name){"esp32,+call0"};
}

/* Bit i of each set stands for cgen_target_feature(machine, i). */
typedef struct feature_sets {
    uint64_t shared, denied; /* by all lists, and by any */
    bool are_listed;
} feature_sets;

static feature_sets features_of(LLVMModuleRef source, const char *machine) {
    feature_sets sets = {.shared = UINT64_MAX};
    LLVMValueRef function = LLVMGetFirstFunction(source);
    for (LLVMAttributeRef list = NULL;
         (list = next_attribute(&function, "target-features", list));) {
        for (size_t i = 0; i < MOST_FEATURES && cgen_target_feature(machine, i); i++) {
            const char *feature = cgen_target_feature(machine, i);
            sets.shared &= ~((uint64_t)!attribute_lists(list, '+', feature) << i);
            sets.denied |= (uint64_t)attribute_lists(list, '-', feature) << i;
        }
        sets.are_listed = true;
    }
    return sets;
}

/* RISC-V's letters are on by default. On a bare machine, those that are not listed are absent. */
static void write_features(FILE *stream, LLVMModuleRef source, const char *machine) {
    feature_sets sets = features_of(source, machine);
    bool has_letters = begins(machine, "riscv") && begins(LLVMGetTarget(source), "riscv");
    for (size_t i = 0; sets.are_listed && i < MOST_FEATURES && cgen_target_feature(machine, i);
         i++) {
        const char *feature = cgen_target_feature(machine, i);
        if (sets.shared >> i & 1) {
            fprintf(stream, ",+%s", feature);
        } else if (has_letters && !feature[1] &&
                   (sets.denied >> i & 1 || begins(machine, "riscv32"))) {
            fprintf(stream, ",-%s", feature);
        }
    }
}

/* On RV64 the ABI follows the extensions. */
static void write_abi(FILE *stream, const char *abi, const char *machine, const char *target) {
    if (begins(machine, "riscv64")) {
        fputs(strcmp(abi, "lp64") == 0 ? ",-f,-d" : strcmp(abi, "lp64f") == 0 ? ",-d" : "", stream);
    } else if (begins(machine, "riscv32") && !strstr(target, ",+ilp32") &&
               (strcmp(abi, "ilp32") == 0 || strcmp(abi, "ilp32f") == 0 ||
                strcmp(abi, "ilp32d") == 0)) {
        fprintf(stream, ",+%s", abi);
    }
}

/* `target` with the module's features put before its own, which so have the last word. A chip has
 * what it has, whatever the module says. NULL if memory is out. */
static char *add_features(const char *target, const char *machine, LLVMModuleRef source) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return NULL;
    }
    size_t name_length = strcspn(target, ",");
    fwrite(target, 1, name_length, stream);
    if (!begins(machine, "esp32")) {
        write_features(stream, source, machine);
        write_abi(stream, stated_abi(source).text, machine, target);
    }
    fputs(target + name_length, stream);
    fclose(stream);
    return text;
}

const char *llvm_import_machine(const cgen_context *context) {
    const char *target = cgen_context_target(context), *next = strchr(target, ',');
    next = next && strncmp(next, ",+text", 6) == 0 ? strchr(next + 1, ',') : next;
    for (size_t i = 0; next && cgen_target_name(i); i++) {
        size_t length = strlen(cgen_target_name(i));
        if (strcspn(next + 2, ",") == length &&
            memcmp(next + 2, cgen_target_name(i), length) == 0) {
            return next + 2;
        }
    }
    return target;
}

bool forbids_library_calls(LLVMModuleRef source) {
    return first_attribute(source, "no-builtins") || first_attribute(source, "no-builtin-memset") ||
           first_attribute(source, "no-builtin-memcpy");
}

cgen_context *llvm_import_context(LLVMModuleRef source, const char *target,
                                  const cgen_context_options *options) {
    const short_name fallback = target ? (short_name){""} : default_target(source);
    target = target ? target : fallback.text;
    cgen_context *context = cgen_context_new(target, options);
    if (cgen_context_error(context)->code != CGEN_OK) {
        return context;
    }
    const char *machine = llvm_import_machine(context);
    char *extended = add_features(target, name_of(machine, strcspn(machine, ",")).text, source);
    if (!extended || strcmp(extended, target) != 0) {
        cgen_context_free(context);
        context = extended ? cgen_context_new(extended, options) : NULL;
    }
    free(extended);

    return context;
}

static bool target_lists(const importer *in, char sign, const char *feature) {
    const char *target = llvm_import_machine(in->context);
    return lists(target, strlen(target), sign, feature);
}

static const char *riscv_abi(const importer *in) {
    if (target_is(in, "riscv64")) {
        return target_lists(in, '-', "f") ? "lp64" : target_lists(in, '-', "d") ? "lp64f" : "lp64d";
    }
    static const char *const choices[][2] = {{"ilp32", "ilp32"},
                                             {"ilp32f", "ilp32f"},
                                             {"ilp32d", "ilp32d"},
                                             {"d", "ilp32d"},
                                             {"f", "ilp32f"}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (target_lists(in, '+', choices[i][0])) {
            return choices[i][1];
        }
    }
    return "ilp32";
}

/* A front end has cut its arguments for one ABI, and other objects expect that one. */
static void check_abi(importer *in) {
    const char *triple = LLVMGetTarget(in->source);
    const char *target = cgen_context_target(in->context);
    short_name abi = stated_abi(in->source);
    bool is_riscv = target_is(in, "riscv") || target_is(in, "esp32c3");
    if (is_riscv && begins(triple, "riscv") && abi.text[0] &&
        strcmp(abi.text, riscv_abi(in)) != 0) {
        refuse(in, "a module for the ABI %s on %s, whose ABI is %s,", abi.text, target,
               riscv_abi(in));
    }
    bool is_arm = target_is(in, "arm-") || target_is(in, "cortex-m");
    bool is_hard = strstr(triple, "eabihf");
    if (is_arm && strstr(triple, "eabi") && is_hard == target_is(in, "cortex-m3")) {
        refuse(in, "a module that passes floats in %s registers on %s", is_hard ? "float" : "core",
               target);
    }
}

void check_target(importer *in) {
    /* What a module may forbid, and cgen would do all the same. */
    static const char *const bans[][2] = {{"", "+reserve-"},     {"", "+strict-align"},
                                          {"", "+execute-only"}, {"x86_64", "+soft-float"},
                                          {"x86_64", "-sse2"},   {"aarch64", "-fp-armv8"}};
    check_abi(in);
    LLVMValueRef function = LLVMGetFirstFunction(in->source);
    for (LLVMAttributeRef list = NULL;
         (list = next_attribute(&function, "target-features", list));) {
        for (size_t i = 0; i < COUNT_OF(bans); i++) {
            if (target_is(in, bans[i][0]) && attribute_lists(list, bans[i][1][0], bans[i][1] + 1)) {
                refuse(in, "the target feature %s on %s", bans[i][1],
                       cgen_context_target(in->context));
            }
        }
    }
}
