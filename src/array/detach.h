/* Giving a table its own copy of the bytes that it borrows, from a mapped file above all. */
#ifndef BT_ARRAY_DETACH_H
#define BT_ARRAY_DETACH_H

#include "batten/table.h"

/* As batten_table_detach(), with no default limit. It also says how many bytes it copied. */
batten_status bt_table_detach(const batten_table *table, uint64_t max_bytes, batten_table **out,
                              uint64_t *copied, batten_error *err);

#endif
