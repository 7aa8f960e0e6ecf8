/* The optimizing tier's last step before encoding: the order of the allocated blocks. */
#ifndef CODEGEN_LAYOUT_H
#define CODEGEN_LAYOUT_H

#include "codegen/record.h"

/* Copies `allocated` to `ordered` so that frequent edges fall through and cold code comes last.
 * Jumps to jumps are shortened, a short computed goto is repeated where it is jumped to, and the
 * labels of hot loops get `variant` 1, for alignment. False when memory is out. */
bool lay_out_blocks(machine_function *function, const record_list *allocated, arena *scratch,
                    record_list *ordered);

#endif
