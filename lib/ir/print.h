/* Printing a function that need not be its symbol's own, such as the output of a pass. */
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/module.h"

/* False if `write` stopped it, which is not an error of the context. Allocates nothing. */
bool ir_print_function(cgen_module *module, const ir_function *function, cgen_write_callback write,
                       void *user);

#endif
