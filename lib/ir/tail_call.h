/* The rules for calls that take their caller's place, as legalize and selection apply them.
 *
 * In the IR such a call is an ordinary one with IR_CALL_TAIL or IR_CALL_SIBLING, followed by the
 * return of its result. So whatever ignores the flag still computes the same. */
#ifndef IR_TAIL_CALL_H
#define IR_TAIL_CALL_H

#include "ir/abi.h"
#include "ir/module.h"

/* Whether the CALL `call` is followed by nothing but its RESULTs and a RETURN of just those.
 * Returning a result's address counts too: whether the callee is given it is checked elsewhere. */
bool ir_is_in_tail_position(const cgen_context *context, const ir_function *function, ir_ref call);

/* Why the result or the stack arguments of `callee` cannot stand for those of `caller`, or NULL. */
const char *ir_tail_call_fault(const ir_abi *caller, const ir_abi *callee);

/* Records that `function` cannot make its guaranteed tail call `call`. */
void ir_refuse_tail_call(const cgen_module *module, const ir_function *function, ir_ref call,
                         const char *fault);

#endif
