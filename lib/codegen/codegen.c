/* The steps from legal IR to machine code: select, allocate, emit. */
#include "codegen/codegen.h"

#include "codegen/allocate.h"
#include "codegen/check.h"
#include "codegen/describe.h"
#include "codegen/early_exits.h"
#include "codegen/layout.h"
#include "codegen/select.h"

struct codegen {
    selector select;
    spill_slots slots;
    record_list allocated, ordered;
    emitter emit;
    register_file registers;
    code_builder *code;
    dwarf_writer *dwarf;
    bool checks;
};

codegen *codegen_new(cgen_module *module, const machine *target,
                     const cgen_compile_options *options, code_builder *code, dwarf_writer *dwarf) {
    cgen_context *context = module->context;
    codegen *generator = heap_allocate(&context->memory, sizeof *generator);
    if (!generator) {
        return NULL;
    }
    machine_function *function = &generator->select.output;
    *generator = (codegen){
        .select = {.machine = target,
                   .registers = &generator->registers,
                   .context = context,
                   .module = module,
                   .features = context->features,
                   .word = ir_word_type(context),
                   .optimizes = options->level != 0,
                   .signed_type = target->sign_extends_u32 && ir_word_type(context) == IR_U64
                                      ? IR_U32
                                      : IR_VOID},
        .slots = {.memory = &context->memory},
        .emit = {.machine = target,
                 .module = module,
                 .memory = &context->memory,
                 .features = context->features,
                 .function = function,
                 .frame = &function->frame},
        .code = code,
        .dwarf = dwarf,
        .checks = (options->flags & CGEN_COMPILE_CHECK) != 0,
    };
    function->follows_source = dwarf && !generator->select.optimizes;
    target->describe_registers(context->features, &generator->registers);
    if ((options->flags & CGEN_COMPILE_FRAME_POINTERS) ||
        (options->level == 0 && generator->registers.prefers_frame_pointer)) {
        generator->select.always_reserved = generator->registers.frame_pointer;
    }
    return generator;
}

void codegen_free(codegen *generator) {
    if (!generator) {
        return;
    }
    const heap *memory = generator->slots.memory;
    selector_free(&generator->select);
    spill_slots_free(&generator->slots);
    emitter_free(&generator->emit);
    heap_free(memory, generator->allocated.items);
    heap_free(memory, generator->ordered.items);
    heap_free(memory, generator);
}

/* When a call returns again, preserved registers are as they were at its first return, or on some
 * targets as the last call left them. So such a function keeps nothing in them. */
static register_file without_preserved(const register_file *file) {
    register_file fewer = *file;
    if (file->saving_is_free) {
        fewer.preserved = 0; /* parameters and results may be in them, so they must stay usable */
        return fewer;
    }
    fewer.integers &= ~file->preserved;
    fewer.floats &= ~file->preserved;
    return fewer;
}

static bool prove(codegen *generator, const machine_function *before) {
    const selector *select = &generator->select;
    allocation_fault fault = check_allocation(before, &select->output, &generator->allocated,
                                              generator->slots.file, &select->context->scratch);
    return !fault.reason ||
           error_set(&select->context->error, CGEN_ERROR_INTERNAL,
                     "cgen_compile: function %s is allocated wrongly at record %u, of form %u: %s",
                     ir_symbol_describe(select->module, select->function->symbol).text,
                     fault.position, generator->allocated.items[fault.position].form, fault.reason);
}

/* Only the slots of the IR are known to be addressed where they are marked, and a variable could
 * be read before it is set. */
static bool can_defer_prologue(const selector *select) {
    return select->machine->can_defer_prologue && select->function->label_count == 0 &&
           !select->output.frame.saves_arguments &&
           select->output.frame.locals_size == select->slots_size &&
           select->instructions == select->function->instructions;
}

static bool has_wide_floats(const machine_function *function) {
    for (vreg value = 0; value < function->traits.count; value++) {
        if ((function->traits.items[value] & VREG_TYPE_MASK) == IR_F128) {
            return true;
        }
    }
    return false;
}

static bool allocate(codegen *generator) {
    machine_function *function = &generator->select.output;
    if (generator->registers.half_preserved && function->frame.has_calls &&
        has_wide_floats(function)) {
        function->frame.reserved |= generator->registers.half_preserved;
    }
    register_file file = function->frame.keeps_slots ? without_preserved(&generator->registers)
                                                     : generator->registers;
    file.integers &= ~function->frame.reserved;
    file.floats &= ~function->frame.reserved;
    generator->slots.file = &file;
    arena *scratch = &generator->select.context->scratch;
    bool is_global = generator->select.optimizes && !function->frame.keeps_slots;
    machine_function before;
    flow graph;
    if (is_global &&
        (!flow_build(&graph, function, function->records, function->record_count, scratch) ||
         (can_defer_prologue(&generator->select) &&
          !separate_early_exits(function, &graph, scratch)))) {
        return false;
    }
    if ((generator->checks && !check_remember(&before, function, scratch)) ||
        !(is_global
              ? allocate_global(function, &graph, &generator->slots, scratch, &generator->allocated)
              : allocate_fast(function, &generator->slots, scratch, &generator->allocated))) {
        return false;
    }
    if (function->defers_prologue) {
        confirm_early_exits(function, &generator->allocated, &file);
    }
    return !generator->checks || prove(generator, &before);
}

static bool emit_allocated(codegen *generator, const ir_function *function, uint32_t section) {
    const selector *select = &generator->select;
    uint32_t alignment = max_u32(select->module->symbols.items[function->symbol].alignment,
                                 select->machine->function_alignment[generator->select.optimizes]);
    generator->emit.abi = select->abi;
    if (generator->select.optimizes &&
        !lay_out_blocks(&generator->select.output, &generator->allocated, &select->context->scratch,
                        &generator->ordered)) {
        return false;
    }
    return emit_function(&generator->emit, function,
                         generator->select.optimizes ? &generator->ordered : &generator->allocated,
                         generator->code, section, alignment);
}

bool codegen_function(codegen *generator, const ir_function *function, uint32_t section) {
    cgen_context *context = generator->select.context;
    arena_mark mark = arena_save(&context->scratch);
    bool succeeded = select_records(&generator->select, function) && allocate(generator) &&
                     emit_allocated(generator, function, section);
    if (UNLIKELY(generator->dwarf) && succeeded && !ir_failed(context)) {
        describe_function(generator->dwarf, &generator->select, &generator->emit);
    }
    arena_restore(&context->scratch, mark);
    return succeeded && !ir_failed(context);
}
