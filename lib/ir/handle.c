/* The seed of the stamps, the encoding of alignments, and the errors for bad handles and flags. */
#include "ir/handle.h"

#include <inttypes.h>
#include <time.h>

void ir_seed_stamps(cgen_context *context) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    const uint64_t seed[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uintptr_t)context};
    context->last_stamp = (uint64_t)string_key_of(seed, sizeof seed).hash << 32;
}

void ir_bad_handle(cgen_context *context, const char *call, const char *noun, const char *owner,
                   uint64_t id) {
    if (id == 0) {
        error_set(&context->error, CGEN_ERROR_HANDLE, "%s: the %s handle is invalid (zero)", call,
                  noun);
    } else {
        error_set(&context->error, CGEN_ERROR_HANDLE, "%s: the %s is stale, or of another %s", call,
                  noun, owner);
    }
}

void ir_bad_flags(cgen_context *context, const char *call, uint64_t flags, uint64_t allowed) {
    if (flags & ~allowed) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: the flag bits 0x%" PRIx64 " are unknown, or do not apply here", call,
                  flags & ~allowed);
    } else if ((flags & IR_ALIGN_MASK) != IR_ALIGN_MASK) {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: the flags hold the plain number %u; state an alignment with cgen_align()",
                  call, (unsigned)(flags & IR_ALIGN_MASK));
    } else {
        error_set(&context->error, CGEN_ERROR_ARGUMENT,
                  "%s: the alignment is not a power of two up to 2^%d", call, IR_MAX_ALIGNMENT_LOG);
    }
}

uint64_t cgen_align(uint64_t bytes) {
    if (bytes == 0) {
        return 0;
    }
    bool is_valid = is_power_of_two(bytes) && lowest_bit(bytes) <= IR_MAX_ALIGNMENT_LOG;
    return is_valid ? lowest_bit(bytes) + IR_ALIGN_BYTE : IR_ALIGN_MASK;
}
