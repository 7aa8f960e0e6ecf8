/* The names of types, such as `[2]u5`, `<4 x f32>`, `{u8, ptr}` and `fn(ptr, ...) -> i32`.
 * A name can be exponentially longer than its type, so the walk ends when the buffer is full. */
#include "ir/handle.h"
#include "support/text.h"

#include <cgen/print.h>
#include <inttypes.h>

/* A type whose name is partly written. */
typedef struct open_type {
    ir_type_id type;
    uint32_t next; /* the next of its inner types */
} open_type;

static void write_start(text_writer *writer, const ir_type *type) {
    static const char words[][16] = {[CGEN_KIND_VOID] = "void",
                                     [CGEN_KIND_UINT] = "u",
                                     [CGEN_KIND_INT] = "i",
                                     [CGEN_KIND_FLOAT] = "f",
                                     [CGEN_KIND_POINTER] = "ptr",
                                     [CGEN_KIND_STRUCT] = "{",
                                     [CGEN_KIND_UNION] = "union {",
                                     [CGEN_KIND_PACKED_STRUCT] = "packed {",
                                     [CGEN_KIND_PACKED_UNION] = "packed union {",
                                     [CGEN_KIND_SIGNATURE] = "fn("};
    text_write(writer, type->flags & CGEN_LOWERED ? "lowered " : "");
    text_write(writer, words[type->kind]);
    if (ir_is_integer_kind(type) || type->kind == CGEN_KIND_FLOAT) {
        text_format(writer, "%" PRIu64, type->bits);
    } else if (type->kind == CGEN_KIND_ARRAY) {
        text_format(writer, "[%" PRIu64 "]", type->count);
    } else if (type->kind == CGEN_KIND_VECTOR) {
        text_format(writer, "<%" PRIu64 " x ", type->count);
    }
}

/* Writes what comes before parameter `index`, or before the result if there is no such one. */
static void write_before_param(text_writer *writer, const ir_type *signature, uint32_t index) {
    bool has_dots = (signature->flags & CGEN_VARIADIC) && index == signature->fixed_count;
    if (has_dots) {
        text_write(writer, index > 0 ? ", ..." : "...");
    }
    if (index == signature->count) {
        text_write(writer, ") -> ");
        return;
    }
    uint64_t attributes = signature->members[index].offset;
    text_write(writer, index > 0 || has_dots ? ", " : "");
    text_write(writer, attributes & CGEN_RESULT_ADDRESS ? "result " : "");
    text_write(writer, attributes & CGEN_BY_ADDRESS ? "by_address " : "");
    if (ir_stated_alignment(attributes)) {
        text_format(writer, "align %" PRIu32 " ", ir_stated_alignment(attributes));
    }
}

/* Writes what comes before inner type `index`, and gives that type. */
static ir_type_id write_before_inner(text_writer *writer, const ir_type *type, uint32_t index) {
    if (type->kind == CGEN_KIND_SIGNATURE) {
        write_before_param(writer, type, index);
    } else if (index > 0) {
        text_write(writer, ", ");
    }
    if (type->has_explicit_layout) {
        text_format(writer, "%" PRIu64 ": ", type->members[index].offset);
    }
    return type->members && index < type->count ? type->members[index].type : type->element;
}

static void write_end(text_writer *writer, const ir_type *type) {
    if (type->kind == CGEN_KIND_VECTOR) {
        text_write(writer, ">");
    } else if (type->has_explicit_layout) {
        text_format(writer, "; size %" PRIu64 ", align %" PRIu32 "}", type->size, type->alignment);
    } else if (type->members && type->kind != CGEN_KIND_SIGNATURE) {
        text_write(writer, "}");
    }
}

static uint64_t inner_count(const ir_type *type) {
    if (!type->members) {
        return type->depth > 0;
    }
    return type->count + (type->kind == CGEN_KIND_SIGNATURE);
}

static void write_name(const cgen_context *context, ir_type_id id, char *buffer, size_t size) {
    text_writer writer = text_into(buffer, size);
    open_type stack[IR_MAX_TYPE_DEPTH + 2]; /* with room for a signature and a scalar */
    uint32_t height = 1;
    stack[0] = (open_type){id, 0};
    while (height > 0 && !writer.is_stopped) {
        open_type *top = &stack[height - 1];
        const ir_type *type = ir_type_of(context, top->type);
        if (top->next == 0) {
            write_start(&writer, type);
        }
        if (top->next < inner_count(type)) {
            stack[height++] = (open_type){write_before_inner(&writer, type, top->next++), 0};
        } else {
            write_end(&writer, type);
            height--;
        }
    }
    text_terminate(&writer);
}

ir_type_text ir_type_describe(const cgen_context *context, ir_type_id type) {
    ir_type_text name = {"invalid"};
    if (type < context->types.count) {
        write_name(context, type, name.text, sizeof name.text);
    }
    return name;
}

const char *cgen_type_name(cgen_context *context, cgen_type type, char *buffer, size_t size) {
    if (!buffer || size == 0) {
        return buffer;
    }
    buffer[0] = '\0';
    /* It works while an error stands, which is when a front end wants names most. */
    ir_type_id id;
    if (context && ir_check_type(context, __func__, type, &id)) {
        write_name(context, id, buffer, size);
    }
    return buffer;
}
