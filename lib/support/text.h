/* Writing text through a fixed buffer, without allocating. With a callback the buffer is flushed
 * when full; without one the text is cut there. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <cgen/base.h>

typedef struct text_writer {
    char *buffer;
    size_t capacity, used;
    cgen_write_callback write; /* or NULL */
    void *user;
    bool is_stopped; /* the text was cut, or the callback refused: the rest is dropped */
} text_writer;

/* A writer that fills `buffer`, of at least one byte. End it with text_terminate(). */
text_writer text_into(char *buffer, size_t size);
/* Terminates the text, which ends in "..." if it was cut. */
void text_terminate(text_writer *writer);
/* Hands what is buffered to the callback. Gives whether all text so far was taken. */
bool text_flush(text_writer *writer);

void text_write(text_writer *writer, const char *text);
/* For numbers and short words: the result must be under 128 bytes. */
__attribute__((format(printf, 2, 3))) void text_format(text_writer *writer, const char *format,
                                                       ...);
/* Writes any bytes as printable ASCII that can stand between double quotes. */
void text_escape(text_writer *writer, const void *bytes, size_t size);

/* A user's string, escaped and cut to fit in a message. */
typedef struct text_excerpt {
    char text[160];
} text_excerpt;

text_excerpt text_excerpt_of(const char *bytes, size_t size);

bool text_starts_with(const char *text, const char *prefix);

#endif
