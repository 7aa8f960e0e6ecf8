/* From an IR module to a code builder: everything but the instructions of its functions.
 *
 * Symbols keep their numbers. The module may gain symbols until module_layout_finish().
 * Failures are recorded in the context's error. */
#ifndef CODEGEN_MODULE_LAYOUT_H
#define CODEGEN_MODULE_LAYOUT_H

#include "code/builder.h"
#include "ir/module.h"

enum {
    LAYOUT_KIND_COUNT = CGEN_SECTION_DESTRUCTORS + 1
};

typedef struct module_layout {
    cgen_module *module;
    code_builder *code;
    arena keys;
    uint32_t usual_sections[LAYOUT_KIND_COUNT]; /* by kind; CODE_NONE until used */
    string_table other_sections;                /* by group and name */
    string_table groups;
} module_layout;

/* Refuses a module with a function that is open or failed, or with an alias that leads to no
 * definition. */
bool module_layout_check(const cgen_module *module);

/* module_layout_end() is due whether or not this succeeds. */
bool module_layout_start(module_layout *layout, cgen_module *module, code_builder *code);
void module_layout_end(module_layout *layout);

/* The section for defined function or data `symbol`, or CODE_NONE on failure. */
uint32_t module_layout_section(module_layout *layout, uint32_t symbol);
/* The section for constructors or destructors, in the group called `comdat` if that is not NULL. */
uint32_t module_layout_initializer_section(module_layout *layout, const ir_initializer *initializer,
                                           const char *comdat);

/* The kind with which the named section of `symbol` starts, if that is the first in it. */
cgen_section_kind module_layout_first_kind(const ir_symbol *symbol);
/* Widens the `kind` of the section `name` so that it can hold `symbol`. False if nothing can. */
bool module_layout_admit(const cgen_module *module, uint32_t symbol, const char *name,
                         cgen_section_kind *kind, cgen_error *error);

/* Once every function is placed: adds the data, aliases and constructors, and names the symbols. */
bool module_layout_finish(module_layout *layout);

#endif
