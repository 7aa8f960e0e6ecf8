/* Live intervals for the fast tier, and the registers that the most used ones keep throughout.
 *
 * A position is a record's index. A register is taken to be live from its first definition to its
 * last appearance, and on to the end of any loop that the appearance is in and the definition is
 * not. A region is the stretch between two labels that are gone to: it is entered only at its top.
 */
#ifndef CODEGEN_INTERVALS_H
#define CODEGEN_INTERVALS_H

#include "codegen/placement.h"

/* Finds the interval of each virtual register, in `scratch`, and pins what it can. A move whose
 * source can be computed straight into its result is turned into FORM_NOTHING. NULL when memory
 * is out. */
interval *find_intervals(machine_function *function, const register_file *file, arena *scratch);

#endif
