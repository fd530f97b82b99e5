/* What every C test shares: a context, a scratch directory, and checks on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <tnio/format.h>

#include "support/buffer.h"
#include "support/checked.h"
#include "support/scoped.h"

/* Fresh for each test, which runs inside its own empty directory. Pass `&error` to the library. */
extern tnio_context *context;
extern tnio_error *error;

int harness_set_up(void **state);
int harness_tear_down(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, harness_set_up, harness_tear_down)

/* OK(tnio_save(..., &error)) fails the test with the library's message. */
#define OK(call) check_ok(call, __FILE__, __LINE__)
/* Expects this status and a message that contains `text`, then clears the error. */
#define FAILS(call, status, text) check_fails(call, status, text, __FILE__, __LINE__)
void check_ok(tnio_status status, const char *file, int line);
void check_fails(tnio_status status, tnio_status expected, const char *text, const char *file,
                 int line);

/* OPTIONS("format=npz", "sync=false") lives until the test ends. Notes go to `notes`, a line each.
 */
#define OPTIONS(...) make_options((const char *const[]){__VA_ARGS__, NULL})
tnio_options *make_options(const char *const *settings);
extern buffer notes;
/* For tnio_options_on_progress. */
int32_t cancel_at_once(void *user, int64_t done, int64_t total);

void read_file(const char *path, buffer *out);
void write_file(const char *path, const void *data, int64_t size);
void assert_same_files(const char *a, const char *b);
/* Fails the test with the differences. */
void assert_same_documents(const tnio_document *a, const tnio_document *b);
void assert_contains(const char *text, const char *part);
/* The entries of a directory. */
int64_t count_entries(const char *directory);
