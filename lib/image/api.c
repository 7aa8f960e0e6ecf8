/* cgen_link_image(): checks the request, and runs the steps of image/image.h. */
#include "image/image.h"
#include "support/options.h"
#include "targets/registry.h"

const char *cgen_emulator_command(cgen_context *context) {
    const ir_system *system = ir_require_system(context, __func__);
    return system ? system->boot->emulator_command(context->features) : NULL;
}

static bool refuse(const image *link, const char *fault) {
    return error_set(link->memory.error, CGEN_ERROR_ARGUMENT, IMAGE_CALL ": %s", fault);
}

static bool open_context(image *link, const code_target *target) {
    target_choice choice;
    if (!target_parse(target->name, NULL, &choice, link->memory.error)) {
        return false;
    }
    choice.features = link->plan.features = target->features;
    const char *name = target_spell(choice, &link->storage);
    cgen_context_options options = {.size = sizeof options, .allocator = link->memory.allocator};
    link->context = name ? cgen_context_new(name, &options) : NULL;
    const ir_system *system = ir_require_system(link->context, IMAGE_CALL);
    if (!system) {
        const cgen_error *cause = cgen_context_error(link->context);
        return error_set(link->memory.error, cause->code, "%s", cause->message);
    }
    link->boot = system->boot;
    link->format = target->format;
    return true;
}

static bool add_region(image *link, const cgen_region *region) {
    const uint64_t limit = UINT64_C(1) << 32;
    if (!region->name) {
        return refuse(link, "a region has no name");
    }
    const char *fault = NULL, *other = NULL;
    if (region->address >= limit || region->length > limit - region->address) {
        fault = "passes the end of the address space";
    } else if (region->flags >= CGEN_REGION_READ_ONLY << 1) {
        fault = "has unknown flags";
    } else if (region->flags & CGEN_REGION_DATA && region->flags & CGEN_REGION_READ_ONLY) {
        fault = "is read-only, so it cannot be for data";
    }
    for (uint32_t i = 0; !fault && i < link->region_count; i++) {
        const cgen_region *earlier = &link->regions[i].given;
        if (strcmp(earlier->name, region->name) == 0) {
            fault = "is given twice";
        } else if (region->address < earlier->address + earlier->length &&
                   earlier->address < region->address + region->length) {
            fault = "overlaps region ";
            other = earlier->name;
        }
    }
    link->regions[link->region_count++].given = *region;
    const char *quote = other ? "\"" : "";
    return !fault ||
           error_set(link->memory.error, CGEN_ERROR_ARGUMENT, IMAGE_CALL ": region \"%s\" %s%s%s%s",
                     code_describe(region->name).text, fault, quote,
                     code_describe(other ? other : "").text, quote);
}

static bool choose_region(const image *link, uint64_t flag, const char *fault, uint32_t *index) {
    for (*index = 0; *index < link->region_count; ++*index) {
        if (link->regions[*index].given.flags & flag) {
            return true;
        }
    }
    return refuse(link, fault);
}

static bool read_regions(image *link) {
    const cgen_region *regions = link->options.regions;
    size_t count = link->options.region_count;
    if (count == 0 && link->plan.is_emulated) {
        regions = link->boot->emulated_regions;
        count = COUNT_OF(link->boot->emulated_regions);
    }
    if (count == 0 || count > IMAGE_MAX_REGIONS || !regions) {
        return refuse(link, "an image needs 1 to 16 regions, unless it is emulated");
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_region(link, &regions[i])) {
            return false;
        }
    }
    return choose_region(link, CGEN_REGION_CODE, "no region is for code", &link->code_region) &&
           choose_region(link, CGEN_REGION_CONSTANTS, "no region is for constants",
                         &link->constant_region) &&
           choose_region(link, CGEN_REGION_DATA, "no region is for data", &link->data_region);
}

static bool read_options(image *link, const cgen_image_options *given) {
    cgen_image_options *options = &link->options;
    if (!options_read(options, sizeof *options, given, link->memory.error, IMAGE_CALL) ||
        !code_check_flags(options->flags, CGEN_IMAGE_FLAT | CGEN_IMAGE_EMULATED, IMAGE_CALL,
                          link->memory.error)) {
        return false;
    }
    link->plan.is_emulated = options->flags & CGEN_IMAGE_EMULATED;
    if ((options->rule_count && !options->rules) ||
        (options->setting_count && !options->settings)) {
        return refuse(link, "the rules or the settings are NULL");
    }
    for (size_t i = 0; i < options->setting_count; i++) {
        uint64_t value = options->settings[i].value;
        if (!options->settings[i].name || (value > UINT32_MAX && value != CGEN_LEAVE_REGISTER)) {
            return refuse(link, "a register setting needs a name, and a value that fits a word");
        }
    }
    return options->stack_size <= UINT32_MAX ? read_regions(link)
                                             : refuse(link, "the stack is larger than memory");
}

static bool add_codes(image *link, const cgen_code *const *codes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!codes[i]) {
            return refuse(link, "a code is NULL");
        }
        if (codes[i]->target.name != codes[0]->target.name ||
            codes[i]->target.features != codes[0]->target.features) {
            return error_set(link->memory.error, CGEN_ERROR_TARGET,
                             IMAGE_CALL ": code %zu is not for %s, as code 0 is", i,
                             cgen_context_target(link->context));
        }
        if (!image_add_code(link, codes[i])) {
            return false;
        }
    }
    return true;
}

static bool count_cores(image *link) {
    uint64_t count = link->options.core_count;
    count = count ? count : image_find(link, "core_main") ? 2 : 1;
    uint32_t most =
        link->plan.features & link->boot->multicore_features ? link->boot->max_cores : 1;
    link->plan.core_count = (uint32_t)count;
    return count <= most ||
           error_set(link->memory.error, CGEN_ERROR_UNSUPPORTED,
                     IMAGE_CALL ": the image is for %llu cores, and %s can have %u",
                     (unsigned long long)count, cgen_context_target(link->context), most);
}

bool cgen_link_image(const cgen_code *const *codes, size_t count, const cgen_image_options *options,
                     cgen_write_callback write, void *user, cgen_error *error) {
    error_clear(error);
    if (count == 0 || !codes || !codes[0] || !write) {
        return error_set(error, CGEN_ERROR_ARGUMENT,
                         IMAGE_CALL ": there is no code or no callback");
    }
    image link = {.memory = {codes[0]->allocator, error}};
    link.storage.memory = &link.memory;
    link.last_unit = &link.units;
    bool succeeded = code_check_sections(codes[0], IMAGE_CALL, error) &&
                     open_context(&link, &codes[0]->target) && read_options(&link, options) &&
                     add_codes(&link, codes, count) && count_cores(&link) &&
                     image_complete(&link) && image_lay_out(&link) &&
                     image_write(&link, write, user);
    for (const image_unit *unit = link.units; unit; unit = unit->next) {
        cgen_code_free(unit->owned);
    }
    cgen_context_free(link.context);
    string_table_free(&link.memory, &link.definitions);
    string_table_free(&link.memory, &link.groups);
    arena_free(&link.storage);
    return succeeded;
}
