/* Gives every section of an image its address, and then every symbol.
 *
 * A region holds its sections by phase, and within a phase by name. Phases start and end on whole
 * words, so the start code needs no smaller access, which some instruction memories lack. The data
 * region ends with the heap, then for each core a stack and its thread-local block. */
#include "image/image.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    STACK_ALIGNMENT = 16,
    SMALLEST_STACK = 512
};

static image_phase phase_of(cgen_section_kind kind, const char *name) {
    static const uint8_t phases[] = {[CGEN_SECTION_CODE] = IMAGE_CODE,
                                     [CGEN_SECTION_READ_ONLY] = IMAGE_CONSTANTS,
                                     [CGEN_SECTION_RELOCATED] = IMAGE_CONSTANTS,
                                     [CGEN_SECTION_DATA] = IMAGE_DATA,
                                     [CGEN_SECTION_ZERO] = IMAGE_ZEROS,
                                     [CGEN_SECTION_THREAD_DATA] = IMAGE_THREAD_TEMPLATE,
                                     [CGEN_SECTION_THREAD_ZERO] = IMAGE_THREAD_TEMPLATE,
                                     [CGEN_SECTION_CONSTRUCTORS] = IMAGE_CONSTRUCTORS,
                                     [CGEN_SECTION_DESTRUCTORS] = IMAGE_DESTRUCTORS,
                                     [CGEN_SECTION_ADDRESSES] = IMAGE_CONSTANTS,
                                     [CGEN_SECTION_STUBS] = IMAGE_CODE,
                                     [CGEN_SECTION_UNWIND] = IMAGE_CONSTANTS,
                                     [CGEN_SECTION_DEBUG] = IMAGE_DEBUG};
    return kind == CGEN_SECTION_ZERO && code_has_stem(name, ".noinit") ? IMAGE_UNTOUCHED
                                                                       : phases[kind];
}

/* The number of regions if there is none. */
static uint32_t find_region(const image *link, const char *name) {
    uint32_t index = 0;
    while (index < link->region_count && strcmp(link->regions[index].given.name, name) != 0) {
        index++;
    }
    return index;
}

static bool check_rules(const image *link) {
    for (size_t i = 0; i < link->options.rule_count; i++) {
        const cgen_section_rule *rule = &link->options.rules[i];
        if (!rule->section || !rule->region ||
            find_region(link, rule->region) == link->region_count) {
            return error_set(link->memory.error, CGEN_ERROR_ARGUMENT,
                             IMAGE_CALL ": rule %zu %s \"%s\"", i,
                             rule->section ? "names the unknown region" : "has no section for",
                             code_describe(rule->region).text);
        }
    }
    return true;
}

/* The start code takes each of its tables as one run, so rules do not move those. */
static uint32_t region_for(const image *link, const image_unit *unit, const image_piece *piece) {
    if (piece->phase == IMAGE_DEBUG) {
        return link->region_count;
    }
    bool is_table = piece->phase >= IMAGE_CONSTRUCTORS && piece->phase <= IMAGE_THREAD_TEMPLATE;
    for (size_t i = 0; !is_table && !unit->is_start && i < link->options.rule_count; i++) {
        if (code_has_stem(piece->name, link->options.rules[i].section)) {
            return find_region(link, link->options.rules[i].region);
        }
    }
    return piece->phase == IMAGE_CODE  ? link->code_region
           : piece->phase < IMAGE_DATA ? link->constant_region
                                       : link->data_region;
}

static image_piece *add_piece(image *link, image_unit *unit, uint32_t index) {
    const code_section *section = &unit->code->sections.items[index];
    image_piece *piece = &link->pieces[link->piece_count];
    *piece = (image_piece){.name = code_name(unit->code, section->name),
                           .unit = unit,
                           .size = section->size,
                           .section = index,
                           .alignment = section->alignment,
                           .priority = code_is_initializers(section->kind) ? section->priority : 0,
                           .order = link->piece_count++};
    piece->phase = (uint8_t)phase_of(section->kind, piece->name);
    piece->region = (uint8_t)region_for(link, unit, piece);
    return piece;
}

/* Whether some callee of `unit` lies outside the image, and so may be out of reach. */
static bool calls_outside(const image *link, const image_unit *unit) {
    const cgen_code *code = unit->code;
    for (uint32_t i = code->local_count; i < code->listed_count; i++) {
        const image_definition *found = image_find(link, code_name(code, code->symbols[i].name));
        if (code->symbols[i].stub != CODE_NONE && (!found || (!found->unit && !found->mark))) {
            return true;
        }
    }
    return false;
}

/* Stubs take room, so an image has them only if calls can be far. */
static void add_stubs(image *link, image_unit *unit, uint32_t all_code_regions) {
    uint32_t stubs = unit->code->stubs_section;
    if (stubs != CODE_NONE && (!is_power_of_two(all_code_regions) || calls_outside(link, unit))) {
        for (uint32_t left = unit->code_regions; left; left &= left - 1) {
            add_piece(link, unit, stubs)->region = (uint8_t)lowest_bit(left);
        }
    }
}

static int compare_pieces(const void *first, const void *second) {
    const image_piece *a = first, *b = second;
    int order = a->region != b->region ? a->region - b->region : a->phase - b->phase;
    order = order ? order : (int)a->priority - (int)b->priority;
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : a->order < b->order ? -1 : a->order > b->order;
}

static bool gather_pieces(image *link) {
    uint64_t most = 1;
    for (const image_unit *unit = link->units; unit; unit = unit->next) {
        most += unit->code->sections.count + link->region_count;
    }
    link->pieces = ARENA_ZEROED(&link->storage, image_piece, most);
    if (!link->pieces) {
        return false;
    }
    link->piece_count = 1; /* the entry code, which measure_entry() fills in */
    uint32_t code_regions = 0;
    for (image_unit *unit = link->units; unit; unit = unit->next) {
        for (uint32_t i = 0; i < unit->code->sections.count; i++) {
            if (i != unit->code->stubs_section && !image_leaves_out(unit, i)) {
                const image_piece *piece = add_piece(link, unit, i);
                unit->code_regions |= (uint32_t)(piece->phase == IMAGE_CODE) << piece->region;
            }
        }
        code_regions |= unit->code_regions;
    }
    for (image_unit *unit = link->units; unit; unit = unit->next) {
        add_stubs(link, unit, code_regions);
    }
    return true;
}

/* The table of regions follows the entry code. */
static void measure_entry(image *link) {
    boot_plan *plan = &link->plan;
    for (uint32_t i = 0; i < BOOT_MAX_INTERRUPTS; i++) {
        plan->handler_count =
            image_find(link, ir_name_handler(i).text) ? i + 1 : plan->handler_count;
    }
    uint8_t code[BOOT_MAX_SIZE] = {0};
    link->marks[MARK_REGIONS] = align_up(link->boot->write_entry(plan, code), IMAGE_WORD);
    link->pieces[0] = (image_piece){.name = ".entry",
                                    .size = link->marks[MARK_REGIONS] +
                                            (uint64_t)link->region_count * ROW_WORDS * IMAGE_WORD,
                                    .alignment = plan->alignment,
                                    .region = (uint8_t)link->code_region,
                                    .phase = IMAGE_ENTRY};
}

static bool check_fit(const image *link, const image_region *region, uint64_t end, const char *noun,
                      const char *name) {
    uint64_t limit = region->given.address + region->given.length;
    return end <= limit ||
           error_set(link->memory.error, CGEN_ERROR_LIMIT,
                     IMAGE_CALL ": region \"%s\" overflows by %" PRIu64 " bytes, with %s%s",
                     code_describe(region->given.name).text, end - limit, noun,
                     code_describe(name).text);
}

static bool check_piece(const image *link, const image_piece *piece) {
    const image_region *region = &link->regions[piece->region];
    uint64_t differing = piece->address ^ link->regions[link->code_region].given.address;
    const char *fault = NULL;
    if (piece->phase >= IMAGE_DATA && region->given.flags & CGEN_REGION_READ_ONLY) {
        fault = "is writable, but its region is read-only:";
    } else if (piece->phase == IMAGE_CODE && differing & link->plan.shared_bits) {
        fault = "is too far from the other code for a return, in region";
    }
    return !fault ||
           error_set(link->memory.error, CGEN_ERROR_ARGUMENT,
                     IMAGE_CALL ": section \"%s\" %s \"%s\"", code_describe(piece->name).text,
                     fault, code_describe(region->given.name).text);
}

/* The largest alignment in the run of pieces from `first` that share its region and phase. */
static uint32_t run_alignment(const image *link, const image_piece *first) {
    uint32_t alignment = IMAGE_WORD;
    for (const image_piece *piece = first;
         piece < link->pieces + link->piece_count && piece->region == first->region &&
         piece->phase == first->phase;
         piece++) {
        alignment = max_u32(alignment, piece->alignment);
    }
    return alignment;
}

static void enter_piece(image *link, image_piece *piece) {
    image_unit *unit = piece->unit;
    bool continues = piece != link->pieces && piece[-1].region == piece->region &&
                     piece[-1].phase == piece->phase && strcmp(piece[-1].name, piece->name) == 0;
    piece->output = link->output_count += !continues;
    if (unit && piece->section == unit->code->stubs_section) {
        unit->stubs[piece->region] = piece;
    } else if (unit) {
        unit->pieces[piece->section] = piece;
        /* DWARF refers to offsets in its sections, each of which is the same name's pieces. */
        uint64_t offset = continues ? piece[-1].unit->placements[piece[-1].section].address +
                                          piece->address - piece[-1].address
                                    : 0;
        unit->placements[piece->section].address =
            piece->phase == IMAGE_DEBUG ? offset : piece->address;
    }
}

/* Takes the pieces of region `index` from `*next`. */
static bool fill_region(image *link, uint32_t index, image_piece **next) {
    image_region *region = &link->regions[index];
    image_piece *piece = *next, *end = link->pieces + link->piece_count;
    uint64_t address = region->given.address;
    const char *first_over = NULL;
    for (uint32_t phase = 0; phase <= IMAGE_PHASE_COUNT; phase++) {
        bool has_pieces = piece < end && piece->region == index && piece->phase == phase;
        address = align_up(address, has_pieces ? run_alignment(link, piece) : IMAGE_WORD);
        region->bounds[phase] = address;
        for (; piece < end && piece->region == index && piece->phase == phase; piece++) {
            piece->address = align_up(address, piece->alignment);
            address = piece->address + piece->size;
            bool is_over =
                align_up(address, IMAGE_WORD) > region->given.address + region->given.length;
            first_over = is_over && !first_over ? piece->name : first_over;
            enter_piece(link, piece);
            if (!check_piece(link, piece)) {
                return false;
            }
        }
    }
    *next = piece;
    region->stored_at = region->bounds[IMAGE_ENTRY];
    return !first_over || check_fit(link, region, address, "section ", first_over);
}

static bool store_writable_regions(image *link) {
    const image_region *flash = &link->regions[link->code_region];
    uint64_t end = flash->bounds[IMAGE_PHASE_COUNT];
    for (uint32_t i = 0; flash->given.flags & CGEN_REGION_READ_ONLY && i < link->region_count;
         i++) {
        image_region *region = &link->regions[i];
        if (!(region->given.flags & CGEN_REGION_READ_ONLY)) {
            region->stored_at = end;
            end += image_contents_size(region);
        }
    }
    return check_fit(link, flash, end, "the contents of the writable regions", "");
}

static bool place_stacks(image *link) {
    const image_region *ram = &link->regions[link->data_region];
    uint32_t alignment = STACK_ALIGNMENT;
    for (const image_piece *piece = link->pieces; piece < link->pieces + link->piece_count;
         piece++) {
        alignment =
            max_u32(alignment, piece->phase == IMAGE_THREAD_TEMPLATE ? piece->alignment : 0);
    }
    uint64_t mask = ~(uint64_t)(alignment - 1), cores = link->plan.core_count;
    uint64_t block =
        align_up(link->marks[MARK_TEMPLATE_END] - link->marks[MARK_TEMPLATE], alignment);
    uint64_t bottom = align_up(ram->bounds[IMAGE_PHASE_COUNT], alignment);
    uint64_t top = (ram->given.address + ram->given.length) & mask;
    uint64_t asked = link->options.stack_size;
    uint64_t stride = block + align_up(asked ? asked : SMALLEST_STACK, alignment);
    if (!check_fit(link, ram, bottom + cores * stride, "the stack", "")) {
        return false;
    }
    stride = asked ? stride : (top - bottom) / cores & mask;
    link->plan.stack_top = (uint32_t)(top - block);
    link->plan.stack_stride = (uint32_t)stride;
    link->marks[MARK_HEAP] = bottom;
    link->marks[MARK_HEAP_END] = top - cores * stride;
    return true;
}

static void set_marks(image *link) {
    uint64_t origin = link->regions[link->code_region].bounds[IMAGE_ENTRY];
    link->plan.origin = (uint32_t)origin;
    link->marks[MARK_REGIONS] += origin;
    for (uint32_t i = 0; i < BOOT_ROUTINE_COUNT; i++) {
        link->marks[i] = origin + link->plan.labels[i] + link->format->function_bit;
    }
    /* A table ends with its last piece, which may be before the next phase's padding. */
    for (uint32_t phase = IMAGE_CONSTRUCTORS; phase <= IMAGE_THREAD_TEMPLATE; phase++) {
        uint64_t *marks = &link->marks[MARK_CONSTRUCTORS + 2 * (phase - IMAGE_CONSTRUCTORS)];
        marks[0] = marks[1] = link->regions[link->constant_region].bounds[phase];
        for (uint32_t i = 0; i < link->piece_count; i++) {
            if (link->pieces[i].phase == phase) {
                marks[1] = align_up(link->pieces[i].address + link->pieces[i].size, IMAGE_WORD);
            }
        }
    }
}

/* That of thread-local data is its offset in a core's block. */
static uint64_t own_address(const image *link, const image_unit *unit, uint32_t index) {
    const code_symbol *symbol = &unit->code->symbols[index];
    if (!unit->pieces[symbol->section]) {
        return 0;
    }
    return code_own_binding(symbol, unit->placements, 0).address -
           (symbol->flags & CGEN_THREAD_LOCAL ? link->marks[MARK_TEMPLATE] : 0);
}

static uint64_t address_of(const image *link, const image_definition *found) {
    if (!found) {
        return 0;
    }
    return found->unit   ? own_address(link, found->unit, found->symbol)
           : found->mark ? *found->mark
                         : found->address;
}

/* Goes on after an unresolved symbol, so that the message lists them all. */
static bool bind(const image *link, const image_unit *unit, bool *is_complete) {
    const cgen_code *code = unit->code;
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        if (i < code->local_count || i >= code->listed_count) {
            unit->bindings[i].address = own_address(link, unit, i);
            continue;
        }
        const char *name = code_name(code, symbol->name);
        const image_definition *found = image_find(link, name);
        uint32_t flags = found && found->unit ? found->unit->code->symbols[found->symbol].flags : 0;
        unit->bindings[i].address = address_of(link, found);
        if (!found && !(symbol->flags & CGEN_WEAK)) {
            code_report_unresolved(link->memory.error, IMAGE_CALL, name);
            *is_complete = false;
        } else if (found && (flags ^ symbol->flags) & CGEN_THREAD_LOCAL) {
            return error_set(link->memory.error, CGEN_ERROR_SYMBOL,
                             IMAGE_CALL ": \"%s\" is thread-local in one place and not in another",
                             code_describe(name).text);
        }
    }
    return true;
}

static bool bind_all(image *link) {
    boot_plan *plan = &link->plan;
    plan->start = (uint32_t)address_of(link, image_find(link, "__cgen_start"));
    plan->fault = (uint32_t)address_of(link, image_find(link, "__cgen_fault"));
    for (uint32_t i = 0; i < plan->handler_count; i++) {
        plan->handlers[i] = (uint32_t)address_of(link, image_find(link, ir_name_handler(i).text));
    }
    bool is_complete = true;
    for (const image_unit *unit = link->units; unit; unit = unit->next) {
        if (!bind(link, unit, &is_complete)) {
            return false;
        }
    }
    return is_complete;
}

bool image_lay_out(image *link) {
    if (!check_rules(link) || !gather_pieces(link)) {
        return false;
    }
    measure_entry(link);
    qsort(link->pieces, link->piece_count, sizeof *link->pieces, compare_pieces);
    link->regions[link->region_count].given = (cgen_region){"debug", .length = UINT32_MAX};
    image_piece *next = link->pieces;
    for (uint32_t i = 0; i <= link->region_count; i++) {
        if (!fill_region(link, i, &next)) {
            return false;
        }
    }
    set_marks(link);
    return store_writable_regions(link) && place_stacks(link) && bind_all(link);
}
