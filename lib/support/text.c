/* Buffered text. Once a writer has stopped, it drops everything. */
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

text_writer text_into(char *buffer, size_t size) {
    buffer[0] = '\0';
    return (text_writer){.buffer = buffer, .capacity = size - 1};
}

void text_terminate(text_writer *writer) {
    const size_t dots = 3;
    if (writer->is_stopped && writer->used > dots) {
        memset(writer->buffer + writer->used - dots, '.', dots);
    }
    writer->buffer[writer->used] = '\0';
}

bool text_flush(text_writer *writer) {
    if (!writer->is_stopped && writer->used > 0) {
        writer->is_stopped = !writer->write(writer->user, writer->buffer, writer->used);
        writer->used = 0;
    }
    return !writer->is_stopped;
}

static void put(text_writer *writer, char character) {
    if (writer->used == writer->capacity && !(writer->write && text_flush(writer))) {
        writer->is_stopped = true;
    }
    if (!writer->is_stopped) {
        writer->buffer[writer->used++] = character;
    }
}

void text_write(text_writer *writer, const char *text) {
    for (; *text; text++) {
        put(writer, *text);
    }
}

void text_format(text_writer *writer, const char *format, ...) {
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_write(writer, text);
}

void text_escape(text_writer *writer, const void *bytes, size_t size) {
    for (size_t i = 0; i < size && !writer->is_stopped; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        if (byte < ' ' || byte > '~') {
            text_format(writer, "\\x%02X", byte);
            continue;
        }
        if (byte == '"' || byte == '\\') {
            put(writer, '\\');
        }
        put(writer, (char)byte);
    }
}

text_excerpt text_excerpt_of(const char *bytes, size_t size) {
    text_excerpt excerpt;
    text_writer writer = text_into(excerpt.text, sizeof excerpt.text);
    text_escape(&writer, bytes, size);
    text_terminate(&writer);
    return excerpt;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
