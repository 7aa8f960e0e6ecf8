/* Builds what the entry code calls. Until memory is set up, that uses no data and no helper. */
#include "image/routine.h"

enum {
    FAULT_STATUS = 100,
    MEMORY_IS_READY = 0x5EADC0DE /* the other cores may look before the flag is cleared */
};

static cgen_value mark(const image *link, const routine *self, image_mark index) {
    const char *name = image_mark_name(link, index);
    cgen_symbol symbol = cgen_declare_data(self->module, name, 0);
    return cgen_convert(self->builder, CGEN_OP_PTR_TO_INT, self->word,
                        cgen_address(self->builder, symbol), 0);
}

/* Calls the function `name`, of `count` words, which is imported unless it is there. */
static cgen_value call(const routine *self, const char *name, cgen_type result, cgen_value first,
                       size_t count) {
    cgen_symbol callee = cgen_module_find(self->module, name);
    if (!callee.id) {
        cgen_type signature =
            cgen_signature(self->context, result, (cgen_type[]){self->word, self->word}, count, 0);
        callee = cgen_declare_function(self->module, name, signature, 0);
    }
    return cgen_call(self->builder, callee, (cgen_value[]){first, first}, count, 0);
}

static void call_table(const image *link, const routine *self, image_mark first, bool is_backward) {
    cgen_value start = mark(link, self, first + is_backward);
    cgen_value end = mark(link, self, first + !is_backward);
    routine_loop loop =
        routine_loop_begin(self, start, end, is_backward ? -IMAGE_WORD : IMAGE_WORD);
    cgen_value callee = routine_load(self, self->pointer, is_backward ? loop.next : loop.index);
    cgen_call_indirect(self->builder, cgen_signature(self->context, self->nothing, NULL, 0, 0),
                       callee, NULL, 0, 0);
    routine_loop_end(self, loop);
}

static void set_register(const routine *self, const char *name, uint64_t value) {
    uint32_t number = cgen_register_number(self->context, name);
    if (value != CGEN_LEAVE_REGISTER) {
        cgen_write_register(self->builder, number, routine_word(self, (int64_t)value));
    }
}

static void set_registers(const image *link, const routine *self) {
    const cgen_image_options *options = &link->options;
    for (size_t i = 0; i < COUNT_OF(link->boot->settings); i++) {
        const boot_setting *usual = &link->boot->settings[i];
        bool applies = usual->features & link->plan.features;
        for (size_t j = 0; applies && j < options->setting_count; j++) {
            applies = strcmp(options->settings[j].name, usual->name) != 0;
        }
        if (applies) {
            set_register(self, usual->name, usual->value);
        }
    }
    for (size_t i = 0; i < options->setting_count; i++) {
        set_register(self, options->settings[i].name, options->settings[i].value);
    }
}

/* Copies the words from `start` to `end`, to or from those at `other`. */
static void copy_words(const routine *self, cgen_value start, cgen_value end, cgen_value other,
                       bool is_source) {
    cgen_value distance = cgen_binary(self->builder, CGEN_OP_SUB, other, start, 0);
    routine_loop loop = routine_loop_begin(self, start, end, IMAGE_WORD);
    cgen_value twin = cgen_binary(self->builder, CGEN_OP_ADD, loop.index, distance, 0);
    routine_store(self, is_source ? twin : loop.index,
                  routine_load(self, self->word, is_source ? loop.index : twin));
    routine_loop_end(self, loop);
}

static void set_up_regions(const image *link, const routine *self) {
    const int64_t row_size = (int64_t)ROW_WORDS * IMAGE_WORD;
    cgen_value table = mark(link, self, MARK_REGIONS);
    routine_loop rows = routine_loop_begin(
        self, table, routine_with(self, CGEN_OP_ADD, table, link->region_count * row_size),
        row_size);
    cgen_value row[ROW_WORDS];
    for (int64_t i = 0; i < ROW_WORDS; i++) {
        row[i] = routine_load(self, self->word,
                              routine_with(self, CGEN_OP_ADD, rows.index, i * IMAGE_WORD));
    }
    copy_words(self, row[ROW_START], row[ROW_ZEROS], row[ROW_SOURCE], false);
    routine_loop zeros = routine_loop_begin(self, row[ROW_ZEROS], row[ROW_END], IMAGE_WORD);
    routine_store(self, zeros.index, routine_word(self, 0));
    routine_loop_end(self, zeros);
    routine_loop_end(self, rows);
}

/* Sends each core but the first off to wait for `flag`, and then to `core_main`. */
static cgen_value divert_other_cores(const routine *self, const cgen_value template[2]) {
    cgen_builder *builder = self->builder;
    cgen_symbol data = cgen_declare_data(self->module, NULL, 0);
    cgen_define_data(self->module, data, NULL, IMAGE_WORD);
    cgen_value flag = cgen_address(builder, data), core = cgen_param(builder, 0);
    cgen_block first_core = routine_if(self, routine_test(self, CGEN_NE, core, 0));
    cgen_block waiting = cgen_block_new(builder), ready = cgen_block_new(builder);
    routine_join(self, waiting);
    cgen_value state = cgen_atomic_load(builder, self->word, flag, CGEN_ACQUIRE, 0);
    cgen_branch(builder, routine_test(self, CGEN_EQ, state, MEMORY_IS_READY), ready, waiting, 0);
    cgen_set_block(builder, ready);
    copy_words(self, template[0], template[1], cgen_param(builder, 1), true);
    call(self, "core_main", self->nothing, core, 1);
    cgen_block idle = cgen_block_new(builder);
    routine_join(self, idle);
    cgen_wait_for_interrupt(builder);
    cgen_jump(builder, idle);
    cgen_set_block(builder, first_core);
    return flag;
}

static void build_start(const image *link, routine *self) {
    routine_begin(self, "__cgen_start", 0, self->nothing, (cgen_type[5]){self->word, self->word});
    set_registers(link, self);
    cgen_value template[2], flag = {0};
    template[0] = mark(link, self, MARK_TEMPLATE);
    template[1] = mark(link, self, MARK_TEMPLATE_END);
    if (link->plan.core_count > 1) {
        flag = divert_other_cores(self, template);
    }
    set_up_regions(link, self);
    copy_words(self, template[0], template[1], cgen_param(self->builder, 1), true);
    call_table(link, self, MARK_CONSTRUCTORS, false);
    if (flag.id) {
        /* Not an atomic store, which some targets leave to a library. */
        cgen_fence(self->builder, CGEN_RELEASE, 0);
        cgen_store(self->builder, self->word, flag, routine_word(self, MEMORY_IS_READY),
                   CGEN_VOLATILE);
    }
    /* A C program's `main` sees no arguments. */
    call(self, "exit", self->nothing, call(self, "main", self->word, routine_word(self, 0), 2), 1);
    routine_end(self, (cgen_value){0});
}

void image_build_start(const image *link, cgen_module *module) {
    routine self = routine_for(module);
    routine_begin(&self, "exit", CGEN_WEAK, self.nothing, (cgen_type[5]){self.word});
    call_table(link, &self, MARK_DESTRUCTORS, true);
    call(&self, "_exit", self.nothing, cgen_param(self.builder, 0), 1);
    routine_end(&self, (cgen_value){0});

    routine_begin(&self, "__cgen_fault", 0, self.nothing, (cgen_type[5]){self.word});
    ir_handler_name handler = ir_name_handler(CGEN_FAULT);
    if (image_find(link, handler.text)) {
        call(&self, handler.text, self.nothing, (cgen_value){0}, 0);
    }
    /* No cause may wrap round to a status that means success. */
    cgen_value status = routine_with(&self, CGEN_OP_ADD, cgen_param(self.builder, 0), FAULT_STATUS);
    call(&self, "_exit", self.nothing, routine_with(&self, CGEN_OP_UMIN, status, UINT8_MAX), 1);
    routine_end(&self, (cgen_value){0});

    build_start(link, &self);
}
