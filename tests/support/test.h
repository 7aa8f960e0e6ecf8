/* cmocka, with the headers that it needs before it. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cgen/base.h>

/* Fails the test unless `text` contains `part`. */
void assert_contains(const char *text, const char *part);

/* Fails the test, with the message, if the context has an error. */
void assert_no_error(const cgen_context *context);

/* Fails the test unless the context's error has `code` and mentions `part`. Clears the error. */
void assert_error(cgen_context *context, cgen_error_code code, const char *part);

#endif
