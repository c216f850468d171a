/* cmocka, and what most C tests need beside it. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "batten/base.h"

/* Pass `&test_error` to the call under test. */
extern _Thread_local batten_error test_error;

#define assert_ok(call) check_status((call), BATTEN_OK, "", __FILE__, __LINE__)
/* The call must fail with `status`, and with `words` in its message. */
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)

void check_status(batten_status got, batten_status wanted, const char *words, const char *file,
                  int line);

/* The number in the environment variable `name`, if that is set. */
uint64_t test_setting(const char *name, uint64_t otherwise);

/* The next number of a seeded sequence. */
uint64_t test_random(uint64_t *state);

#endif
