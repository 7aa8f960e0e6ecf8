/* Reads or fills a struct of any age. */
#include "support/options.h"

#include <string.h>

enum {
    /* A larger size was never set, and reading that far could fault. */
    LARGEST_OPTIONS = 4096
};

static bool is_plausible(size_t size) {
    return size != 0 && size <= LARGEST_OPTIONS && size % sizeof(size_t) == 0;
}

bool options_read(void *options, size_t size, const void *given, cgen_error *error,
                  const char *call) {
    memset(options, 0, size);
    if (!given) {
        return true;
    }
    size_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (!is_plausible(given_size)) {
        return error_set(error, CGEN_ERROR_ARGUMENT,
                         "%s: the options' size is %zu; set it to the size of the struct", call,
                         given_size);
    }
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i] != 0) {
            return error_set(error, CGEN_ERROR_ARGUMENT,
                             "%s: the options set a field that this version of cgen lacks", call);
        }
    }
    memcpy(options, given, given_size < size ? given_size : size);
    return true;
}

bool options_write(void *given, const void *info, size_t size) {
    size_t given_size = 0;
    if (given) {
        memcpy(&given_size, given, sizeof given_size);
    }
    if (!is_plausible(given_size)) {
        return false;
    }
    memset(given, 0, given_size);
    memcpy(given, info, given_size < size ? given_size : size);
    memcpy(given, &given_size, sizeof given_size);
    return true;
}
