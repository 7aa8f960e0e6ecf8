/* What a bare target says of its special registers and interrupts. */
#ifndef IR_SYSTEM_H
#define IR_SYSTEM_H

#include "ir/context.h"

typedef struct ir_special_register {
    char name[12];
    uint16_t number;
} ir_special_register;

typedef struct ir_system {
    const ir_special_register *registers; /* ends with an empty name */
    /* Numbers below these can be read, and written, even without a name. */
    uint16_t readable_count, writable_count;
    uint16_t first_interrupt, interrupt_limit;
    const struct boot *boot; /* code/boot.h */
} ir_system;

/* The name under which a handler is exported, which is how an image finds it. */
typedef struct ir_handler_name {
    char text[32];
} ir_handler_name;

ir_handler_name ir_name_handler(uint32_t interrupt);

/* The target's system, or NULL with an error that names `call`. */
const ir_system *ir_require_system(cgen_context *context, const char *call);

/* Why the target cannot run READ_REGISTER, WRITE_REGISTER or WAIT `instruction`, or NULL. */
const char *ir_system_fault(const cgen_context *context, const ir_instruction *instruction);

#endif
