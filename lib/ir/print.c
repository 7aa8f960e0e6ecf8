/* Prints modules and functions for people. It trusts them to be valid, and allocates nothing.
 *
 * An instruction is printed from its row of the operation table. Small constants and symbols are
 * written where they are used. Users' names are escaped, so one line is always one entity. */
#include "ir/print.h"
#include "ir/handle.h"
#include "support/text.h"

#include <cgen/print.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    BUFFER_SIZE = 1024,
    SHOWN_BYTES = 256 /* of data, or of a constant's image */
};

typedef struct printer {
    text_writer out;
    const cgen_module *module;
    const ir_function *function;
    const char *separator; /* what goes before the next item of the line */
    char buffer[BUFFER_SIZE];
} printer;

typedef struct flag_name {
    uint32_t flag;
    char name[24];
} flag_name;

static void printer_start(printer *self, cgen_module *module, cgen_write_callback write,
                          void *user) {
    module->open_marks++;
    self->out = (text_writer){
        .buffer = self->buffer, .capacity = sizeof self->buffer, .write = write, .user = user};
    self->module = module;
}

/* Starts the next item of a list, and gives the writer for it. */
static text_writer *item(printer *self) {
    text_write(&self->out, self->separator);
    self->separator = ", ";
    return &self->out;
}

static void print_type(printer *self, ir_type_id type) {
    text_write(&self->out, ir_type_describe(self->module->context, type).text);
}

static void print_quoted(text_writer *out, const char *text) {
    text_write(out, "\"");
    text_escape(out, text, strlen(text));
    text_write(out, "\"");
}

static void print_bytes(text_writer *out, const void *bytes, uint64_t size) {
    text_write(out, "\"");
    text_escape(out, bytes, size < SHOWN_BYTES ? (size_t)size : SHOWN_BYTES);
    text_write(out, size > SHOWN_BYTES ? "\"..." : "\"");
}

static void print_address(printer *self, uint32_t index, int64_t addend) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$";
    const char *name = self->module->symbols.items[index].name;
    text_write(&self->out, "@");
    if (!name) {
        text_format(&self->out, "#%" PRIu32, index);
    } else if (name[strspn(name, plain)] == '\0') {
        text_write(&self->out, name);
    } else {
        print_quoted(&self->out, name);
    }
    if (addend != 0) {
        text_format(&self->out, "%+" PRId64, addend);
    }
}

static void print_flag_names(printer *self, uint32_t flags, const flag_name *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (flags & names[i].flag) {
            text_write(item(self), names[i].name);
        }
    }
}

/* A finite f32 or f64 in decimal. False for any other constant. */
static bool print_decimal(text_writer *out, ir_type_id type, uint64_t bits) {
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    /* The exponent's bits are tested, since comparing a signalling NaN raises an exception. */
    uint64_t exponent = type == IR_F32 ? UINT64_C(0xFF) << 23 : UINT64_C(0x7FF) << 52;
    if ((type != IR_F32 && type != IR_F64) || (bits & exponent) == exponent) {
        return false;
    }
    char text[40];
    (void)snprintf(text, sizeof text, "%.*g", type == IR_F32 ? 9 : 17,
                   type == IR_F32 ? (double)narrow.value : wide.value);
    char *comma = strchr(text, ','); /* the decimal point of the host's locale */
    if (comma) {
        *comma = '.';
    }
    text_write(out, text);
    return true;
}

static void print_constant(printer *self, const ir_instruction *constant) {
    const ir_type *type = ir_type_of(self->module->context, constant->type);
    uint64_t bits = ir_constant_bits(constant);
    print_type(self, constant->type);
    text_write(&self->out, " ");
    if (ir_is_integer_kind(type)) {
        text_format(&self->out, "%" PRId64,
                    type->bits == 1 ? (int64_t)bits : sign_extend(bits, (uint32_t)type->bits));
    } else if (!print_decimal(&self->out, constant->type, bits)) {
        text_format(&self->out, "0x%" PRIX64, bits);
    }
}

static bool is_written_at_uses(const ir_instruction *instruction) {
    return instruction->opcode == IR_NONE || instruction->opcode == IR_CONST ||
           instruction->opcode == IR_SYMBOL;
}

static void print_value(printer *self, ir_ref value) {
    const ir_instruction *instruction = &self->function->instructions[value];
    text_writer *out = item(self);
    if (instruction->opcode == IR_CONST) {
        print_constant(self, instruction);
    } else if (instruction->opcode == IR_SYMBOL) {
        print_address(self, instruction->a, (int32_t)instruction->b);
    } else if (instruction->opcode == IR_NONE) {
        text_write(out, "none");
    } else {
        text_format(out, "%%%" PRIu32, value);
    }
}

static void print_flags(printer *self, const ir_instruction *instruction) {
    static const flag_name names[] = {{IR_UNCHECKED, "unchecked"},
                                      {IR_NO_SIGNED_OVERFLOW, "no_signed_overflow"},
                                      {IR_NO_UNSIGNED_OVERFLOW, "no_unsigned_overflow"},
                                      {IR_NO_REMAINDER, "no_remainder"},
                                      {IR_VOLATILE, "volatile"},
                                      {IR_EXACT_BYTES, "exact_bytes"},
                                      {IR_SIGNED, "signed"},
                                      {IR_SINGLE_THREAD, "single_thread"}};
    static const char orderings[][10] = {"",        "unordered", "relaxed", "acquire",
                                         "release", "acq_rel",   "seq_cst"};
    static const char updates[IR_RMW_COUNT][16] = {"xchg",
                                                   "add",
                                                   "sub",
                                                   "and",
                                                   "or",
                                                   "xor",
                                                   "nand",
                                                   "max",
                                                   "min",
                                                   "umax",
                                                   "umin",
                                                   "uinc_wrap",
                                                   "udec_wrap",
                                                   "usub_cond",
                                                   "usub_sat",
                                                   "fadd",
                                                   "fsub",
                                                   "fmax",
                                                   "fmin",
                                                   "fmaximum",
                                                   "fminimum",
                                                   "fmaximum_number",
                                                   "fminimum_number"};
    uint32_t flags = instruction->c;
    if (instruction->opcode == IR_ATOMIC_RMW) {
        text_write(item(self), updates[ir_access_rmw(flags)]);
    }
    if (ir_access_ordering(flags)) {
        text_write(item(self), orderings[ir_access_ordering(flags)]);
    }
    /* That bit is a promise on arithmetic. */
    if (ir_has_effect(instruction->opcode, IR_READS) && flags & IR_ONLY_READS) {
        text_write(item(self), "only_reads");
        flags ^= IR_ONLY_READS;
    }
    print_flag_names(self, flags, names, COUNT_OF(names));
    if (ir_has_effect(instruction->opcode, IR_READS | IR_WRITES) &&
        instruction->opcode != IR_FENCE) {
        text_format(item(self), "align %" PRIu32, ir_access_alignment(flags));
    }
    if (flags & IR_ALIAS_TAGS) {
        text_format(item(self), "tags %" PRIu32 " %" PRIu32, flags >> IR_TYPE_TAG_SHIFT,
                    (flags & IR_MEMBER_TAG) >> IR_MEMBER_TAG_SHIFT);
    }
}

static void print_odds(printer *self, ir_odds odds) {
    static const char names[][8] = {"", "", "rarely", "usually", "seldom", "often", "?", "?"};
    if (odds != IR_ODDS_UNKNOWN) {
        text_write(item(self), names[odds & 7]);
    }
}

static void print_wide_constant(text_writer *out, const uint64_t *words, uint64_t bits) {
    uint64_t top = (bits - 1) / 64;
    while (top > 0 && words[top] == 0) {
        top--;
    }
    text_format(out, "0x%" PRIX64, words[top]);
    while (top > 0) {
        text_format(out, "_%016" PRIX64, words[--top]);
    }
}

static void print_call_word(printer *self, const ir_instruction *call) {
    static const flag_name names[] = {{IR_CALL_PARTS, "parts"},
                                      {IR_CALL_TAIL, "tail"},
                                      {IR_CALL_SIBLING, "sibling"},
                                      {IR_CALL_COLD, "cold"},
                                      {IR_CALL_RETURNS_TWICE, "returns_twice"}};
    item(self);
    print_type(self, ir_call_signature(call));
    print_flag_names(self, ir_call_flags(call), names, COUNT_OF(names));
}

/* A NUMBER field, whose meaning depends on the operation. */
static void print_number(printer *self, const ir_instruction *instruction, uint32_t number) {
    static const char predicates[][16] = {
        "eq",  "ne",      "slt", "sge",     "sgt",       "sle",           "ult",      "uge",
        "ugt", "ule",     "feq", "fne",     "flt",       "fnot_lt",       "fle",      "fnot_le",
        "fgt", "fnot_gt", "fge", "fnot_ge", "flt_or_gt", "fnot_lt_or_gt", "fordered", "funordered"};
    const ir_type *type = ir_type_of(self->module->context, instruction->type);
    switch (instruction->opcode) {
    case IR_WIDE_CONST:
        print_wide_constant(item(self), &self->function->words[number], type->bits);
        break;
    case IR_IMAGE:
        print_bytes(item(self), &self->function->words[number], type->size);
        break;
    case IR_SHUFFLE:
        for (uint64_t i = 0; i < type->count; i++) {
            text_format(item(self), "%" PRIu64, self->function->words[number + i]);
        }
        break;
    case IR_COMPARE:
    case IR_FCOMPARE:
        text_write(item(self), predicates[number]);
        break;
    case IR_REDUCE:
        text_write(item(self), ir_opcode_name((ir_opcode)number));
        break;
    case IR_PTR_OFFSET:
        text_format(item(self), "%" PRId32, (int32_t)number);
        break;
    case IR_ALLOCA:
        text_format(item(self), "align %" PRIu32, number);
        break;
    case IR_THREAD_LOCAL:
        item(self);
        print_address(self, number, 0);
        break;
    case IR_VA_ARG:
        item(self);
        print_type(self, number);
        break;
    case IR_CALL:
        print_call_word(self, instruction);
        break;
    default:
        text_format(item(self), "%" PRIu32, number);
    }
}

/* The inputs of a phi and the cases of a switch each come with their block. */
static void print_list(printer *self, const ir_instruction *instruction, uint32_t block) {
    ir_span values = ir_list(self->function, instruction);
    for (uint32_t i = 0; i < values.count; i++) {
        print_value(self, values.items[i]);
        if (instruction->opcode == IR_PHI) {
            text_format(&self->out, " from block%" PRIu32,
                        ir_predecessors(self->function, block).items[i]);
        } else if (instruction->opcode == IR_SWITCH) {
            text_format(&self->out, " to block%" PRIu32,
                        ir_successors(self->function, block).items[i + 1]);
        }
    }
}

static void print_field(printer *self, const ir_instruction *instruction, uint32_t block,
                        ir_field field, uint32_t content) {
    if (field == IR_FIELD_VALUE) {
        print_value(self, content);
    } else if (field == IR_FIELD_LIST) {
        print_list(self, instruction, block);
    } else if (field == IR_FIELD_NUMBER) {
        print_number(self, instruction, content);
    } else if (field == IR_FIELD_FLAGS && instruction->opcode == IR_BRANCH) {
        print_odds(self, content);
    } else if (field == IR_FIELD_FLAGS) {
        print_flags(self, instruction);
    }
}

static void print_blocks(printer *self, ir_span blocks) {
    for (uint32_t i = 0; i < blocks.count; i++) {
        text_format(item(self), "block%" PRIu32, blocks.items[i]);
    }
}

static void print_location(printer *self, ir_ref ref) {
    if (!self->function->locations || !self->function->locations[ref]) {
        return;
    }
    const ir_location *location = &self->module->locations.items[self->function->locations[ref]];
    const char *path = self->module->files.items[location->file];
    text_write(&self->out, "  ; ");
    text_escape(&self->out, path, strlen(path));
    text_format(&self->out, ":%" PRIu32 ":%" PRIu32, location->line, location->column);
}

static void print_instruction(printer *self, ir_ref ref, uint32_t block) {
    const ir_instruction *instruction = &self->function->instructions[ref];
    const ir_operation *operation = &ir_operations[instruction->opcode];
    text_write(&self->out, "    ");
    if (instruction->type != IR_VOID) {
        text_format(&self->out, "%%%" PRIu32 ": ", ref);
        print_type(self, instruction->type);
        text_write(&self->out, " = ");
    } else if (self->function->use_counts[ref] > 0) {
        text_format(&self->out, "%%%" PRIu32 " = ", ref);
    }
    text_write(&self->out, ir_opcode_name(instruction->opcode));
    self->separator = " ";
    if (instruction->opcode == IR_SLOT) {
        text_format(item(self), "size %" PRIu32 ", align %" PRIu32, instruction->a, instruction->b);
    } else {
        print_field(self, instruction, block, operation->a, instruction->a);
        print_field(self, instruction, block, operation->b, instruction->b);
        print_field(self, instruction, block, operation->c, instruction->c);
    }
    if (instruction->opcode == IR_SWITCH) {
        text_format(item(self), "else block%" PRIu32,
                    ir_successors(self->function, block).items[0]);
    } else if (operation->effects & IR_TERMINATOR) {
        print_blocks(self, ir_successors(self->function, block));
    }
    print_location(self, ref);
    text_write(&self->out, "\n");
}

static void print_block(printer *self, uint32_t block) {
    const ir_block *record = &self->function->blocks[block];
    text_format(&self->out, "block%" PRIu32 ":", block);
    self->separator = "  ; from ";
    print_blocks(self, ir_predecessors(self->function, block));
    if (record->loop_end) {
        text_format(&self->out, "; a loop to block%" PRIu32, record->loop_end - 1);
    }
    text_write(&self->out, "\n");
    for (ir_ref ref = record->first; ref < record[1].first && !self->out.is_stopped; ref++) {
        print_instruction(self, ref, block);
    }
}

static void print_body(printer *self, const ir_function *function) {
    self->function = function;
    text_write(&self->out, function->flags & IR_FUNCTION_PARTS ? " parts {\n" : " {\n");
    for (uint32_t i = 0; i < function->label_count; i++) {
        text_write(&self->out, "    label ");
        print_address(self, function->labels[i].symbol, 0);
        if (function->labels[i].block) {
            text_format(&self->out, " at block%" PRIu32, function->labels[i].block);
        }
        text_write(&self->out, "\n");
    }
    for (ir_ref ref = 0; ref < ir_leaf_count(function); ref++) {
        if (!is_written_at_uses(&function->instructions[ref])) {
            print_instruction(self, ref, 0);
        }
    }
    for (uint32_t block = 0; block < function->block_count; block++) {
        print_block(self, block);
    }
    text_write(&self->out, "}\n");
}

static void print_group(printer *self, const char *what, const char *name) {
    if (name) {
        text_write(item(self), what);
        print_quoted(&self->out, name);
    }
}

static void print_declaration(printer *self, uint32_t index, ir_type_id signature) {
    static const flag_name names[] = {{CGEN_EXPORT, "export"},
                                      {CGEN_HIDDEN, "hidden"},
                                      {CGEN_WEAK, "weak"},
                                      {CGEN_THREAD_LOCAL, "thread_local"},
                                      {CGEN_READ_ONLY, "read_only"},
                                      {CGEN_RETURNS_TWICE, "returns_twice"},
                                      {CGEN_EVAL_ONLY, "eval_only"},
                                      {CGEN_ALWAYS_INLINE, "always_inline"},
                                      {CGEN_NEVER_INLINE, "never_inline"},
                                      {CGEN_PREFER_INLINE, "prefer_inline"},
                                      {CGEN_COLD, "cold"},
                                      {CGEN_NO_RETURN, "no_return"},
                                      {CGEN_PURE, "pure"},
                                      {CGEN_NO_MEMORY, "no_memory"},
                                      {CGEN_FRESH_RESULT, "fresh_result"}};
    const ir_symbol *symbol = &self->module->symbols.items[index];
    text_write(&self->out, symbol->kind == IR_SYMBOL_DATA ? "data " : "function ");
    print_address(self, index, 0);
    self->separator = ": ";
    if (signature != IR_VOID) {
        item(self);
        print_type(self, signature);
    }
    print_flag_names(self, symbol->flags, names, COUNT_OF(names));
    for (uint32_t left = symbol->no_alias; left; left &= left - 1) {
        text_format(item(self), "no_alias %" PRIu32, lowest_bit(left));
    }
    if (symbol->alignment) {
        text_format(item(self), "align %" PRIu32, symbol->alignment);
    }
    print_group(self, "section ", symbol->section);
    print_group(self, "comdat ", symbol->comdat);
}

static void print_data(printer *self, const ir_symbol *data) {
    text_format(item(self), "size %" PRIu64 " = ", data->size);
    if (data->bytes) {
        print_bytes(&self->out, data->bytes, data->size);
    } else {
        text_write(&self->out, "zeros");
    }
    text_write(&self->out, "\n");
    for (const ir_data_reference *next = data->references; next; next = next->next) {
        text_format(&self->out, "    at %" PRIu64 ", size %" PRIu32 ": ", next->offset, next->size);
        print_address(self, next->target, next->addend);
        if (next->base) {
            text_write(&self->out, " - ");
            print_address(self, next->base, 0);
        }
        text_write(&self->out, "\n");
    }
}

static void print_symbol(printer *self, uint32_t index) {
    static const char states[][12] = {
        [IR_DECLARED] = "import\n", [IR_BUILDING] = "building\n", [IR_FAILED] = "failed\n"};
    const ir_symbol *symbol = &self->module->symbols.items[index];
    if (symbol->kind == IR_SYMBOL_LABEL) {
        return; /* its function lists it */
    }
    text_write(&self->out, symbol->function ? "\n" : "");
    print_declaration(self, index, symbol->signature);
    if (symbol->function) {
        print_body(self, symbol->function);
    } else if (symbol->state == IR_ALIAS) {
        text_write(item(self), "alias of ");
        print_address(self, symbol->target, (int64_t)symbol->size);
        text_write(&self->out, "\n");
    } else if (symbol->state != IR_DEFINED) {
        text_write(item(self), states[symbol->state]);
    } else if (symbol->kind == IR_SYMBOL_DATA) {
        print_data(self, symbol);
    } else {
        text_write(&self->out, "\n");
    }
}

static bool printer_end(printer *self, cgen_module *module) {
    bool is_taken = text_flush(&self->out);
    module->open_marks--;
    return is_taken && !ir_failed(module->context);
}

bool ir_print_function(cgen_module *module, const ir_function *function, cgen_write_callback write,
                       void *user) {
    printer self;
    printer_start(&self, module, write, user);
    print_declaration(&self, function->symbol, function->signature);
    print_body(&self, function);
    return printer_end(&self, module);
}

static bool may_print(const cgen_module *module, const char *call, cgen_write_callback write) {
    return ir_module_is_ready(module) &&
           (write || error_set(&module->context->error, CGEN_ERROR_ARGUMENT,
                               "%s: the callback is NULL", call));
}

bool cgen_print_function(cgen_module *module, cgen_symbol function, cgen_write_callback write,
                         void *user) {
    uint32_t index =
        may_print(module, __func__, write) ? ir_check_symbol(module, __func__, function) : 0;
    if (!index) {
        return false;
    }
    const ir_function *body = module->symbols.items[index].function;
    if (!body) {
        return error_set(&module->context->error, CGEN_ERROR_STRUCTURE,
                         "%s: \"%s\" is not a finished function", __func__,
                         ir_symbol_describe(module, index).text);
    }
    return ir_print_function(module, body, write, user);
}

bool cgen_print_module(cgen_module *module, cgen_write_callback write, void *user) {
    if (!may_print(module, __func__, write)) {
        return false;
    }
    printer self;
    printer_start(&self, module, write, user);
    text_write(&self.out, "module ");
    print_quoted(&self.out, module->name);
    text_write(&self.out, " for ");
    text_write(&self.out, module->context->target_name);
    text_write(&self.out, "\n");
    for (uint32_t i = 0; i < module->initializers.count; i++) {
        const ir_initializer *initializer = &module->initializers.items[i];
        text_write(&self.out, initializer->is_destructor ? "destructor " : "constructor ");
        print_address(&self, initializer->function, 0);
        text_format(&self.out, ": priority %" PRIu32 "\n", initializer->priority);
    }
    for (uint32_t i = 1; i < module->symbols.count && !self.out.is_stopped; i++) {
        print_symbol(&self, i);
    }
    return printer_end(&self, module);
}

bool cgen_write_to_file(void *user, const void *bytes, size_t size) {
    return user && fwrite(bytes, 1, size, user) == size;
}
