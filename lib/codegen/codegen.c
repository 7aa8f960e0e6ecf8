/* The steps from legal IR to machine code: select, allocate, emit. */
#include "codegen/codegen.h"

#include "codegen/allocate.h"
#include "codegen/check.h"
#include "codegen/describe.h"
#include "codegen/early_exits.h"
#include "codegen/layout.h"
#include "codegen/select.h"

struct prepared_function {
    const ir_function *source;
    const ir_abi *abi;
    const machine_function *function;
    record_list records;
    const dwarf_slot *slots;
    uint32_t slot_count;
};

struct codegen {
    selector select;
    spill_slots slots;
    record_list allocated, ordered;
    emitter emit;
    register_file registers;
    code_builder *code;
    dwarf_writer *dwarf;
    const cgen_compile_options *options;
    prepared_function prepared;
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
                 .features = context->features},
        .code = code,
        .dwarf = dwarf,
        .options = options,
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

void codegen_make_far_calls(codegen *generator) {
    generator->select.makes_far_calls = true;
}

codegen *codegen_new_like(const codegen *original, cgen_module *module) {
    codegen *copy =
        codegen_new(module, original->select.machine, original->options, NULL, original->dwarf);
    if (copy) {
        copy->select.makes_far_calls = original->select.makes_far_calls;
    }
    return copy;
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

bool codegen_select(codegen *generator, const ir_function *function) {
    return select_records(&generator->select, function);
}

const prepared_function *codegen_prepare(codegen *generator) {
    selector *select = &generator->select;
    arena *scratch = &select->context->scratch;
    /* Layout then works in memory that is mapped already, and cached. */
    arena_mark mark = arena_save(scratch);
    bool is_allocated = allocate(generator);
    arena_restore(scratch, mark);
    if (!is_allocated ||
        (select->optimizes &&
         !lay_out_blocks(&select->output, &generator->allocated, scratch, &generator->ordered))) {
        return NULL;
    }
    prepared_function *prepared = &generator->prepared;
    *prepared = (prepared_function){.source = select->function,
                                    .abi = select->abi,
                                    .function = &select->output,
                                    .records = select->optimizes ? generator->ordered
                                                                 : generator->allocated};
    if (UNLIKELY(generator->dwarf)) {
        dwarf_slot *slots = ARENA_ARRAY(scratch, dwarf_slot, ir_leaf_count(select->function));
        prepared->slots = slots;
        prepared->slot_count = slots ? describe_slots(select, slots) : 0;
    }
    return ir_failed(select->context) ? NULL : prepared;
}

prepared_function *codegen_keep(const prepared_function *prepared, arena *storage) {
    prepared_function *copy = arena_copy(storage, prepared, sizeof *copy);
    machine_function *function = arena_copy(storage, prepared->function, sizeof *function);
    if (!copy || !function) {
        return NULL;
    }
    copy->function = function;
    copy->slots = arena_copy(storage, copy->slots, copy->slot_count * sizeof(dwarf_slot));
    function->operands.items =
        arena_copy(storage, function->operands.items, function->operands.count * sizeof(operand));
    function->tables.items =
        arena_copy(storage, function->tables.items, function->tables.count * sizeof(jump_table));
    function->table_labels.items = arena_copy(storage, function->table_labels.items,
                                              function->table_labels.count * sizeof(uint32_t));
    function->addressed_labels = function->addressed_labels
                                     ? arena_copy(storage, function->addressed_labels,
                                                  copy->source->block_count * sizeof(uint32_t))
                                     : NULL;
    function->records = NULL;
    function->traits.items = NULL;
    function->label_uses.items = NULL;
    copy->records.items =
        arena_copy(storage, copy->records.items, copy->records.count * sizeof(record));
    return storage->memory->error->code == CGEN_OK ? copy : NULL;
}

bool codegen_emit(codegen *generator, const prepared_function *prepared, uint32_t section) {
    emitter *emit = &generator->emit;
    uint32_t alignment = max_u32(emit->module->symbols.items[prepared->source->symbol].alignment,
                                 emit->machine->function_alignment[generator->select.optimizes]);
    emit->function = prepared->function;
    emit->abi = prepared->abi;
    if (emit_function(emit, prepared->source, &prepared->records, generator->code, section,
                      alignment) &&
        UNLIKELY(generator->dwarf) && !ir_failed(emit->module->context)) {
        describe_function(generator->dwarf, emit, prepared->slots, prepared->slot_count);
    }
    return !ir_failed(emit->module->context);
}

bool codegen_function(codegen *generator, const ir_function *function, uint32_t section) {
    cgen_context *context = generator->select.context;
    arena_mark mark = arena_save(&context->scratch);
    const prepared_function *prepared =
        codegen_select(generator, function) ? codegen_prepare(generator) : NULL;
    bool succeeded = prepared && codegen_emit(generator, prepared, section);
    arena_restore(&context->scratch, mark);
    return succeeded;
}
