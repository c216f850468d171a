/* The elements of .npy arrays as Arrow types and values. */
#ifndef BT_NPY_VALUES_H
#define BT_NPY_VALUES_H

#include "batten/builder.h"
#include "batten/types.h"
#include "npy/header.h"

/* Elements of `field`'s type in memory. The shape may have more axes than the field has. */
typedef struct bt_npy_view {
    const bt_npy_field *field;
    const uint8_t *data;
    int32_t rank;
    int64_t shape[BATTEN_MAX_RANK + 1], strides[BATTEN_MAX_RANK + 1];
} bt_npy_view;

/* All of a field, laid out in C or Fortran order. */
bt_npy_view bt_npy_view_of(const bt_npy_field *field, const uint8_t *data, bool is_fortran);

/* The type of a value that has the field's axes from `first_axis` on. With `keep_shape` the type
 * itself holds the shape, for when there is no row to hold it. */
batten_status bt_npy_schema(const bt_npy_field *field, int32_t first_axis, bool keep_shape,
                            batten_schema **out, batten_error *err);

/* Gives the builder a column, inside batten_builder_begin_columns(). The view's first axis is the
 * rows. The builder may borrow its memory. */
batten_status bt_npy_build_column(batten_builder *builder, const bt_npy_view *rows,
                                  batten_error *err);
/* The same for each field of a view of records with one axis, each after its key. */
batten_status bt_npy_build_fields(batten_builder *builder, const bt_npy_view *rows,
                                  batten_error *err);
/* How many of the values and lists that building the field takes have no bytes behind them. */
double bt_npy_count_hollow(const bt_npy_field *field);

#endif
