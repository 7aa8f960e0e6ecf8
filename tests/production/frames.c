/* The shapes: plain, with every preserved register in use, probed, realigned, with alloca, and
 * with an epilogue before its call. */
#include "production/frames.h"

enum shape {
    PLAIN,
    CROWDED,
    PROBED,
    REALIGNED,
    DYNAMIC,
    EARLY_EXIT
};

enum {
    CROWD = 14
};

cgen_type frames_signature(const rig *r) {
    return cgen_signature(r->context, cgen_void(r->context), NULL, 0, 0);
}

static cgen_value new_cell(const rig *r, cgen_builder *b, cgen_symbol target) {
    cgen_symbol cell = cgen_declare_data(r->module, NULL, 0);
    cgen_define_data(r->module, cell, (uint8_t[8]){0}, 8);
    if (target.id) {
        cgen_data_pointer(r->module, cell, 0, target, 0);
    }
    return cgen_address(b, cell);
}

void frames_call(const rig *r, cgen_builder *b, cgen_symbol function) {
    cgen_value callee = cgen_load(b, cgen_ptr(r->context), new_cell(r, b, function), CGEN_VOLATILE);
    cgen_call_indirect(b, frames_signature(r), callee, NULL, 0, 0);
}

static void call_in_a_crowd(const rig *r, cgen_builder *b, cgen_value cell, cgen_symbol callee) {
    cgen_type types[] = {cgen_usize(r->context), cgen_float(r->context, 32)};
    cgen_value held[2 * CROWD];
    for (size_t i = 0; i < 2 * CROWD; i++) {
        held[i] = cgen_load(b, types[i % 2], cell, CGEN_VOLATILE);
    }
    frames_call(r, b, callee);
    for (size_t i = 0; i < 2 * CROWD; i++) {
        cgen_store(b, types[i % 2], cell, held[i], CGEN_VOLATILE);
    }
}

static void leave_unless_zero(cgen_builder *b, cgen_value value) {
    cgen_block leave = cgen_block_new(b), stay = cgen_block_new(b);
    cgen_value zero = cgen_const_zero(b, cgen_value_type(b, value));
    cgen_branch(b, cgen_compare(b, CGEN_NE, value, zero), leave, stay, 0);
    cgen_set_block(b, leave);
    cgen_ret_void(b);
    cgen_set_block(b, stay);
}

static void build_frame(const rig *r, cgen_symbol function, enum shape shape, cgen_symbol callee) {
    cgen_type usize = cgen_usize(r->context), pointer = cgen_ptr(r->context);
    cgen_builder *b = cgen_function_begin(r->module, function);
    int64_t offset = (int64_t)(shape * cgen_type_size(r->context, pointer));
    cgen_store(b, pointer, cgen_ptr_offset(b, cgen_address(b, r->output), offset),
               cgen_return_address(b), CGEN_VOLATILE);
    cgen_value cell = new_cell(r, b, (cgen_symbol){0});
    cgen_value zero = cgen_load(b, usize, cell, CGEN_VOLATILE);
    cgen_value memory =
        shape == PROBED      ? cgen_slot_bytes(b, 20000, 0)
        : shape == REALIGNED ? cgen_slot_bytes(b, 64, cgen_align(256))
        : shape == DYNAMIC ? cgen_alloca(b, cgen_add(b, zero, cgen_const_int(b, usize, 5000), 0), 0)
                           : cell;
    if (shape == EARLY_EXIT) {
        leave_unless_zero(b, zero);
    }
    if (shape == CROWDED) {
        call_in_a_crowd(r, b, cell, callee);
    } else {
        frames_call(r, b, callee);
    }
    cgen_store(b, usize, memory, zero, CGEN_VOLATILE);
    rig_end(b);
}

cgen_symbol frames_build(const rig *r, cgen_symbol innermost) {
    static const char *const names[FRAME_COUNT] = {"plain",     "crowded", "probed",
                                                   "realigned", "dynamic", "frames_enter"};
    cgen_symbol callee = innermost;
    for (enum shape shape = PLAIN; shape <= EARLY_EXIT; shape++) {
        cgen_symbol function =
            cgen_declare_function(r->module, names[shape], frames_signature(r), CGEN_EXPORT);
        if (shape == PROBED) {
            cgen_set_comdat(r->module, function, names[shape]);
        }
        build_frame(r, function, shape, callee);
        callee = function;
    }
    return callee;
}
