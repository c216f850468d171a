/* Prints Arrow values as JSON. */
#ifndef BT_JSON_PRINT_H
#define BT_JSON_PRINT_H

#include "base/vec.h"
#include "batten/json.h"

typedef struct bt_json_printer {
    bt_vec text;
    /* Called whenever the text has reached `full_size`, even within a value. A failure ends the
     * printing. */
    batten_status (*when_full)(struct bt_json_printer *printer);
    size_t full_size;
    void *context;
    batten_error *err;
} bt_json_printer;

/* What comes before each value of a row, such as `,"name":`. It is escaped once for all rows. */
typedef struct bt_json_keys {
    bt_vec text;
    bt_vec ends; /* A size_t for each field. */
} bt_json_keys;

/* End `*out` on failure too. */
batten_status bt_json_keys_of(const batten_schema *schema, bt_json_keys *out, batten_error *err);
void bt_json_keys_free(bt_json_keys *keys);

/* Adds one object and a newline. */
batten_status bt_json_print_row(bt_json_printer *out, const bt_json_keys *keys, batten_value row);
batten_status bt_json_print_value(bt_json_printer *out, batten_value value);

#endif
