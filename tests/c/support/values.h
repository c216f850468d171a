/* Writing values as text, and reading them back as text, through the public API alone. */
#ifndef TESTS_SUPPORT_VALUES_H
#define TESTS_SUPPORT_VALUES_H

#include "batten/batten.h"
#include "support/check.h"

/* Adds values such as `{a:1,b:[2.5,null,'text',true]}`, with commas between them. `<2x3>` is a
 * float32 tensor of that shape that counts from 0. */
void add_values(batten_builder *builder, const char *text);
/* Those values as an array, of the inferred type if `schema` is NULL. */
batten_array *array_of(const char *text, const batten_schema *schema);

/* The array's values, printed as above; a tensor is its shape and then its elements. */
void check_values(const batten_array *array, const char *wanted, const char *file, int line);
#define assert_values(array, wanted) check_values((array), (wanted), __FILE__, __LINE__)
/* Releases the tensor. */
void check_tensor(batten_tensor *tensor, const char *wanted, const char *file, int line);
#define assert_tensor(tensor, wanted) check_tensor((tensor), (wanted), __FILE__, __LINE__)
/* By batten_schema_value_text(). */
void check_type(const batten_schema *schema, const char *wanted, const char *file, int line);
#define assert_type(schema, wanted) check_type((schema), (wanted), __FILE__, __LINE__)

/* Runs `work` with each of its allocations failing in turn, which it must report, and then whole.
 */
void fail_each_allocation(batten_status (*work)(void *context), void *context);

#endif
