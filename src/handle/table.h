/* Tables and filters as bytes. Arrays go buffer by buffer, and come back as checked views. */
#ifndef BT_HANDLE_TABLE_H
#define BT_HANDLE_TABLE_H

#include "batten/filter.h"
#include "batten/table.h"
#include "wire/wire.h"

batten_status bt_put_table(bt_vec *out, const batten_table *table, batten_error *err);
/* `filter` may be NULL. */
batten_status bt_put_filter(bt_vec *out, const batten_filter *filter, batten_error *err);

batten_status bt_get_table(bt_wire *wire, batten_table **out, batten_error *err);
/* Free `*out` on failure too. */
batten_status bt_get_filter(bt_wire *wire, batten_filter **out, batten_error *err);

#endif
