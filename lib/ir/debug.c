/* The tree of scopes, and how inlining grows it. */
#include "ir/debug.h"

void ir_debug_free(cgen_module *module) {
    const heap *memory = &module->context->memory;
    ir_debug *debug = module->debug;
    heap_free(memory, debug->types.items);
    heap_free(memory, debug->members.items);
    heap_free(memory, debug->scopes.items);
    heap_free(memory, debug->variables.items);
    heap_free(memory, debug->function_scopes.items);
    module->debug = NULL;
}

uint32_t ir_add_location(cgen_module *module, ir_location location) {
    return VECTOR_PUSH(&module->context->memory, &module->locations, location)
               ? module->locations.count - 1
               : 0;
}

uint32_t ir_add_scope(cgen_module *module, ir_scope scope) {
    ir_debug *debug = module->debug;
    uint32_t index = debug->scopes.count;
    const ir_scope *parent = &debug->scopes.items[scope.parent];
    scope.frame = scope.kind == IR_SCOPE_BLOCK ? parent->frame : index;
    if (scope.kind != IR_SCOPE_FUNCTION) {
        scope.depth = parent->depth + 1;
        scope.symbol = parent->symbol;
    }
    return VECTOR_PUSH(&module->context->memory, &debug->scopes, scope) ? index : 0;
}

uint32_t ir_function_scope(cgen_module *module, uint32_t symbol) {
    ir_debug *debug = module->debug;
    while (debug->function_scopes.count <= symbol) {
        if (!VECTOR_PUSH(&module->context->memory, &debug->function_scopes, 0)) {
            return 0;
        }
    }
    uint32_t *scope = &debug->function_scopes.items[symbol];
    if (!*scope) {
        *scope = ir_add_scope(module, (ir_scope){.kind = IR_SCOPE_FUNCTION, .symbol = symbol});
    }
    return *scope;
}

/* The copy of `frame` that was made for `site`, if that is its latest; else 0. The link may be left
 * from an earlier compilation, so the copy has to confirm it. */
static uint32_t copy_for(const ir_debug *debug, uint32_t frame, uint32_t site) {
    uint32_t copy = debug->scopes.items[frame].copy;
    const ir_scope *found = &debug->scopes.items[copy < debug->scopes.count ? copy : 0];
    return found->original == frame && found->site == site ? copy : 0;
}

/* Copies `frame` into `parent`, which is the copy of the frame around it, or the scope of `site`.
 */
static uint32_t copy_frame(cgen_module *module, uint32_t frame, uint32_t parent, uint32_t site) {
    const ir_scope *original = &module->debug->scopes.items[frame];
    ir_scope copy = {.kind = IR_SCOPE_INLINED,
                     .parent = parent,
                     .callee = original->kind == IR_SCOPE_INLINED ? original->callee : frame,
                     .call = original->kind == IR_SCOPE_INLINED ? original->call : site,
                     .original = frame,
                     .site = site};
    uint32_t index = ir_add_scope(module, copy);
    module->debug->scopes.items[frame].copy = index;
    return index;
}

/* Blocks are left out of the copy, since an inlined function's variables are. */
uint32_t ir_inlined_location(cgen_module *module, uint32_t callee_location,
                             uint32_t call_location) {
    ir_debug *debug = module->debug;
    ir_location inner = module->locations.items[callee_location];
    uint32_t outer = module->locations.items[call_location].scope;
    if (!debug) {
        return callee_location;
    }
    if (!inner.scope || !outer) {
        return call_location;
    }
    /* Going outward, `copy` links each frame that has none yet to the one within it. */
    uint32_t pending = 0, copy = 0;
    uint32_t frame = debug->scopes.items[inner.scope].frame;
    while (frame && !(copy = copy_for(debug, frame, call_location))) {
        debug->scopes.items[frame].copy = pending;
        pending = frame;
        frame = debug->scopes.items[debug->scopes.items[frame].parent].frame;
    }
    inner.scope = frame ? copy : outer;
    while (pending) {
        uint32_t next = debug->scopes.items[pending].copy;
        inner.scope = copy_frame(module, pending, inner.scope, call_location);
        pending = next;
    }
    return ir_add_location(module, inner);
}
