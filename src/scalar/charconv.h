/* C++17's <charconv>, for C. Unlike printf() and strtod(), it knows the shortest text of a float,
 * ignores the locale, and takes no lock. Only the calls for floats are used: those for integers are
 * templates, whose instances this library would export. */
#ifndef BT_SCALAR_CHARCONV_H
#define BT_SCALAR_CHARCONV_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each writes no NUL, and returns the text's length. `room` is enough. A float is written as
 * d.ddde+dd: with the fewest digits that read back as itself, or else with `precision` digits after
 * the point. */
size_t bt_chars_of_float(float value, char *out, size_t room);
size_t bt_chars_of_double(double value, char *out, size_t room);
size_t bt_chars_with_precision(double value, int precision, char *out, size_t room);

/* The double nearest to a number with no plus before it. False if a finite number would become an
 * infinity, or one that is not zero would become zero. */
bool bt_double_of_chars(const char *text, size_t size, double *out);

#ifdef __cplusplus
}
#endif

#endif
