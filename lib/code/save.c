/* Writing files whole or not at all. */
#include "support/error.h"

#include <cgen/code.h>
#include <cgen/firmware.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Closes `file`, which may be NULL. */
static bool write_all(FILE *file, const void *bytes, size_t size) {
    if (!file) {
        return false;
    }
    bool is_written = size == 0 || fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && is_written;
}

/* The bytes go to a new file beside `path`, which takes its name once it is complete. The address
 * of a local keeps the names of a process's threads apart. `old` is NULL for a new name. */
static bool replace_file(const char *path, const void *bytes, size_t size, const struct stat *old) {
    char temporary[PATH_MAX + 64];
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    if (snprintf(temporary, sizeof temporary, "%.*s.cgen-%ld-%p.tmp", folder_length, path,
                 (long)getpid(), (void *)&slash) >= (int)sizeof temporary) {
        errno = ENAMETOOLONG;
        return false;
    }
    FILE *file = fopen(temporary, "wbxe");
    bool is_created = file;
    if (file && old) {
        /* Some file systems have no permissions, and the file is good without them. */
        (void)fchmod(fileno(file), old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    }
    bool is_replaced = write_all(file, bytes, size) && rename(temporary, path) == 0;
    int cause = errno;
    if (is_created && !is_replaced) {
        unlink(temporary);
    }
    errno = cause;
    return is_replaced;
}

bool cgen_save_file(const char *path, const void *bytes, size_t size, cgen_error *error) {
    error_clear(error);
    if (!path || (!bytes && size > 0)) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the path or the bytes are NULL",
                         __func__);
    }
    struct stat status;
    const struct stat *old = lstat(path, &status) == 0 ? &status : NULL;
    bool is_saved = old && !S_ISREG(old->st_mode) ? write_all(fopen(path, "wbe"), bytes, size)
                                                  : replace_file(path, bytes, size, old);
    return is_saved ||
           error_set(error, CGEN_ERROR_SYSTEM, "cannot write '%.300s': %s", path, strerror(errno));
}

typedef struct destination {
    const char *path;
    cgen_error *error;
} destination;

/* The writers pass the whole file at once, and keep the first error. */
static bool save_whole(void *user, const void *bytes, size_t size) {
    const destination *to = user;
    return cgen_save_file(to->path, bytes, size, to->error);
}

bool cgen_code_save_object(const cgen_code *code, const char *path, uint64_t flags,
                           cgen_error *error) {
    if (!code) {
        error_clear(error);
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the code is NULL", __func__);
    }
    return cgen_code_write_object(code, save_whole, &(destination){path, error}, flags, error);
}

bool cgen_save_image(const cgen_code *const *codes, size_t count, const cgen_image_options *options,
                     const char *path, cgen_error *error) {
    return cgen_link_image(codes, count, options, save_whole, &(destination){path, error}, error);
}
