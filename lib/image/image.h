/* Linking a bootable image. The steps run in this order, and each is false after an error:
 *
 *   symbols.c  enters the codes, then adds the start code and helpers, compiled from IR
 *   layout.c   gives every section an address, and binds every symbol
 *   output.c   relocates into an ELF file or a flat binary
 *
 * Every bare target has 32-bit addresses. All working memory is in one arena. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "code/boot.h"
#include "code/link.h"
#include "ir/system.h"

#define IMAGE_CALL "cgen_link_image"

enum {
    IMAGE_MAX_REGIONS = 16,
    IMAGE_WORD = 4
};

/* The order of sections within a region. Those before IMAGE_ZEROS have contents. */
typedef enum image_phase {
    IMAGE_ENTRY,
    IMAGE_CODE,
    IMAGE_CONSTANTS,
    IMAGE_CONSTRUCTORS,
    IMAGE_DESTRUCTORS,
    IMAGE_THREAD_TEMPLATE,
    IMAGE_DATA,
    IMAGE_DEBUG,
    IMAGE_ZEROS,
    IMAGE_UNTOUCHED,
    IMAGE_PHASE_COUNT
} image_phase;

/* Addresses that the link itself defines, after the routines of the entry code. The first six
 * follow the order of the phases. */
typedef enum image_mark {
    MARK_CONSTRUCTORS = BOOT_ROUTINE_COUNT,
    MARK_CONSTRUCTORS_END,
    MARK_DESTRUCTORS,
    MARK_DESTRUCTORS_END,
    MARK_TEMPLATE,
    MARK_TEMPLATE_END,
    MARK_REGIONS, /* for each region, an image_row */
    MARK_HEAP,
    MARK_HEAP_END,
    MARK_COUNT
} image_mark;

/* The words of a row: the start code copies up to ROW_ZEROS, and then clears. */
enum image_row {
    ROW_SOURCE,
    ROW_START,
    ROW_ZEROS,
    ROW_END,
    ROW_WORDS
};

/* A section with its place. A code's stubs get one in each region where it has instructions. */
typedef struct image_piece {
    const char *name;
    struct image_unit *unit; /* NULL for the entry code */
    uint64_t address, size;
    uint32_t section, alignment, priority, order;
    uint32_t output; /* the ELF section that it is part of */
    uint8_t region, phase;
} image_piece;

typedef struct image_unit {
    const cgen_code *code;
    struct image_unit *next;
    cgen_code *owned;      /* `code`, if the link compiled it */
    bool is_start;         /* it runs before anything is copied, so no rule moves it */
    bool *is_repeated;     /* by group: an earlier unit has it */
    image_piece **pieces;  /* by section; NULL if it is left out */
    uint32_t code_regions; /* a bit for each region where it has instructions */
    image_piece *stubs[IMAGE_MAX_REGIONS + 1];
    cgen_placement *placements;
    code_binding *bindings;
} image_unit;

typedef struct image_definition {
    const image_unit *unit; /* NULL for a mark, or for the caller's `address` */
    uint32_t symbol;
    const uint64_t *mark;
    uint64_t address;
} image_definition;

typedef struct image_region {
    cgen_region given;
    uint64_t bounds[IMAGE_PHASE_COUNT + 1]; /* where each phase starts, and the last ends */
    uint64_t stored_at, file_offset;        /* of its contents */
} image_region;

typedef struct image {
    heap memory;
    arena storage;
    cgen_image_options options;
    cgen_context *context; /* for the same target as the codes */
    const boot *boot;
    const code_format *format;

    image_unit *units, **last_unit;
    string_table definitions, groups;
    uint64_t marks[MARK_COUNT];
    boot_plan plan;

    /* One more than the caller's holds debug sections, which have no place in memory. */
    image_region regions[IMAGE_MAX_REGIONS + 1];
    uint32_t region_count;
    uint32_t code_region, constant_region, data_region;
    image_piece *pieces; /* by region, then address */
    uint32_t piece_count, output_count;
} image;

static inline uint64_t image_contents_size(const image_region *region) {
    return region->bounds[IMAGE_ZEROS] - region->bounds[IMAGE_ENTRY];
}

/* Whether `section` of `unit` belongs to a group that an earlier unit has. */
static inline bool image_leaves_out(const image_unit *unit, uint32_t section) {
    uint32_t group = unit->code->sections.items[section].group;
    return group != CODE_NONE && unit->is_repeated[group];
}

/* What `name` stands for, or NULL. */
const image_definition *image_find(const image *link, const char *name);
/* NULL if this image lacks the mark. */
const char *image_mark_name(const image *link, uint32_t mark);

bool image_add_code(image *link, const cgen_code *code);
bool image_complete(image *link);
bool image_lay_out(image *link);
bool image_write(image *link, cgen_write_callback write, void *user);

/* Builds `__cgen_start`, `__cgen_fault` and a weak `exit`. */
void image_build_start(const image *link, cgen_module *module);
/* Builds the standard helper `name`, if there is one. Returns whether there is. */
bool image_build_helper(const image *link, cgen_module *module, const char *name);

#endif
