/* Chooses the target for a module. cgen has one set of features for a whole module, where LLVM has
 * one for each function. Only those that all functions share are safe: a function with more is
 * usually called after a test of the processor. */
#include "llvm_import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FEATURES = 64
};

/* Whether the comma-separated `list` has "+feature". */
static bool enables(const char *list, size_t length, const char *feature) {
    size_t feature_length = strlen(feature);
    for (const char *end = list + length; list < end;) {
        const char *comma = memchr(list, ',', (size_t)(end - list));
        const char *stop = comma ? comma : end;
        if (*list == '+' && (size_t)(stop - list) == feature_length + 1 &&
            memcmp(list + 1, feature, feature_length) == 0) {
            return true;
        }
        list = comma ? comma + 1 : end;
    }
    return false;
}

/* Bit i stands for cgen_target_feature(target, i). */
static uint64_t features_in(LLVMAttributeRef attribute, const char *target) {
    unsigned length = 0;
    const char *list = LLVMGetStringAttributeValue(attribute, &length);
    uint64_t features = 0;
    for (size_t i = 0; i < MOST_FEATURES && cgen_target_feature(target, i); i++) {
        features |= (uint64_t)enables(list, length, cgen_target_feature(target, i)) << i;
    }
    return features;
}

static uint64_t shared_features(LLVMModuleRef source, const char *target) {
    static const char key[] = "target-features";
    LLVMAttributeRef last = NULL;
    uint64_t shared = UINT64_MAX;
    for (LLVMValueRef function = LLVMGetFirstFunction(source); function && shared;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function)) {
            continue;
        }
        LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
            function, LLVMAttributeFunctionIndex, key, sizeof key - 1);
        if (attribute && attribute != last) {
            shared &= features_in(attribute, target);
            last = attribute;
        }
    }
    return last ? shared : 0;
}

/* `target` with `features` put before its own, which so have the last word. NULL if memory is out.
 */
static char *add_features(const char *target, const char *name, uint64_t features) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return NULL;
    }
    size_t name_length = strcspn(target, ",");
    fwrite(target, 1, name_length, stream);
    for (size_t i = 0; i < MOST_FEATURES; i++) {
        if ((features >> i) & 1) {
            fprintf(stream, ",+%s", cgen_target_feature(name, i));
        }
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

cgen_context *llvm_import_context(LLVMModuleRef source, const char *target,
                                  const cgen_context_options *options) {
    if (!target) {
        target = *LLVMGetTarget(source) ? LLVMGetTarget(source) : "native";
    }
    cgen_context *context = cgen_context_new(target, options);
    if (cgen_context_error(context)->code != CGEN_OK) {
        return context;
    }
    char name[64];
    const char *full_name = llvm_import_machine(context);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(full_name, ","), full_name);
    uint64_t features = shared_features(source, name);
    if (!features) {
        return context;
    }
    cgen_context_free(context);
    char *extended = add_features(target, name, features);
    context = extended ? cgen_context_new(extended, options) : NULL;
    free(extended);
    return context;
}
