/** @file
 * Firmware: special registers, interrupt handlers, and images that boot without a linker.
 *
 * All of it is for bare targets, those without an operating system. Elsewhere a call fails with
 * #CGEN_ERROR_UNSUPPORTED.
 */
#ifndef CGEN_FIRMWARE_H
#define CGEN_FIRMWARE_H

#include <cgen/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The number of the special register or CSR called `name`, in lower case. An unknown name is an
 * error that lists the known ones. */
CGEN_API uint32_t cgen_register_number(cgen_context *context, const char *name);
/** Reads special register `number`, a pointer-wide integer. Like the next two, it happens exactly
 * once, no memory access or call moves across it, and it traps in the evaluator. */
CGEN_API cgen_value cgen_read_register(cgen_builder *builder, uint32_t number);
/** Writes special register `number`. The next instruction sees the new value. */
CGEN_API void cgen_write_register(cgen_builder *builder, uint32_t number, cgen_value value);
/** Sleeps until an interrupt comes. It may wake early. */
CGEN_API void cgen_wait_for_interrupt(cgen_builder *builder);

/** In place of an interrupt's number: any fault, or an interrupt that has no handler. The program
 * ends when this handler returns. */
#define CGEN_FAULT 0xFFFFFFFFU

/** Makes an image call `function` for `interrupt`. It is an ordinary function of this module, with
 * no parameter and no result: the image's entry code saves the interrupted state. */
CGEN_API void cgen_set_interrupt_handler(cgen_module *module, cgen_symbol function,
                                         uint32_t interrupt);

/** Region flag: code goes here. Of each of these three, the first region that has it counts. */
#define CGEN_REGION_CODE (1ULL << 0)
/** Region flag: constants go here. */
#define CGEN_REGION_CONSTANTS (1ULL << 1)
/** Region flag: writable data and the stacks go here. */
#define CGEN_REGION_DATA (1ULL << 2)
/** Region flag: it is flash or ROM. If the region for code is, it also stores the contents of every
 * writable region, and the entry code copies them. Otherwise a loader must put them in place. */
#define CGEN_REGION_READ_ONLY (1ULL << 3)

/** A range of memory. */
typedef struct cgen_region {
    const char *name; /**< Unique. */
    uint64_t address; /**< Where it starts. */
    uint64_t length;  /**< In bytes. */
    uint64_t flags;   /**< The region flags above. */
} cgen_region;

/** Sends sections to a region, whatever they hold. */
typedef struct cgen_section_rule {
    const char *section; /**< Matches this name, and this name followed by a dot and more. */
    const char *region;  /**< The name of a region. */
} cgen_section_rule;

/** As the value of a cgen_register_setting: do not write the register at all. */
#define CGEN_LEAVE_REGISTER 0xFFFFFFFFFFFFFFFFULL

/** A special register that each core writes as it starts, in place of any default for it. */
typedef struct cgen_register_setting {
    const char *name; /**< As for cgen_register_number(). */
    uint64_t value;   /**< A word, or #CGEN_LEAVE_REGISTER. */
} cgen_register_setting;

/** Image flag: a flat binary that starts at the lowest stored address, and not an ELF file. */
#define CGEN_IMAGE_FLAT (1ULL << 0)
/** Image flag: it is for the machine of cgen_emulator_command(). `putchar` then writes to standard
 * output, `_exit` ends the emulator, and the regions may be left out. */
#define CGEN_IMAGE_EMULATED (1ULL << 1)

/** Options for cgen_link_image(). */
typedef struct cgen_image_options {
    size_t size;                           /**< `sizeof(cgen_image_options)`. */
    uint64_t flags;                        /**< The image flags above. */
    uint64_t stack_size;                   /**< Of each core. 0 shares out all that is left. */
    uint64_t core_count;                   /**< 0 means two if `core_main` is defined, else one. */
    const cgen_region *regions;            /**< At most 16, which do not overlap. */
    size_t region_count;                   /**< How many. */
    const cgen_section_rule *rules;        /**< The first that matches a section counts. */
    size_t rule_count;                     /**< How many. */
    const cgen_register_setting *settings; /**< Written in order, after the defaults. */
    size_t setting_count;                  /**< How many. */
    /** Asked for names that no code defines, such as a ROM's. May be NULL. */
    cgen_resolve_callback resolve;
    void *user; /**< Passed to `resolve`. */
} cgen_image_options;

/** Links `count` codes of one target into a bootable image, and passes it to `write` in one piece.
 * The image gains entry code, which sets up memory, runs constructors and calls `int main(void)`,
 * and the standard helpers that the codes import. Cores after the first call
 * `void core_main(size_t core)`. Memory comes from the first code's allocator.
 *
 * Fails if regions overlap or overflow, or a symbol is unresolved or defined twice. `error` is
 * cleared first, and may be NULL. */
CGEN_API bool cgen_link_image(const cgen_code *const *codes, size_t count,
                              const cgen_image_options *options, cgen_write_callback write,
                              void *user, cgen_error *error);
/** Likewise, but writes the file `path`, as cgen_save_file() does. */
CGEN_API bool cgen_save_image(const cgen_code *const *codes, size_t count,
                              const cgen_image_options *options, const char *path,
                              cgen_error *error);

/** The QEMU command that boots an ELF image with #CGEN_IMAGE_EMULATED: words with spaces between
 * them, in which `IMAGE` stands for the file. NULL on failure. The string is static. */
CGEN_API const char *cgen_emulator_command(cgen_context *context);

#ifdef __cplusplus
}
#endif

#endif
