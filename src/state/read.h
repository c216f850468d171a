/* Reading a part of a state whose tensors may share memory with others that were not read. */
#ifndef BT_STATE_READ_H
#define BT_STATE_READ_H

#include "batten/dataset.h"
#include "batten/state.h"

/* The rest of the part's record. */
typedef struct bt_state_surroundings {
    batten_field_path part; /* Where the part is in the record. */
    /* Gives another field's value in that record, as an array of length 1, or BATTEN_NOT_FOUND. */
    batten_status (*read)(const void *context, batten_field_path field, batten_array **out,
                          batten_error *err);
    const void *context;
} bt_state_surroundings;

/* As batten_value_state(), which passes no `surroundings`. */
batten_status bt_state_read(batten_value value, const bt_state_surroundings *surroundings,
                            batten_state **out, batten_error *err);

#endif
