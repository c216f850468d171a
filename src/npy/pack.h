/* Lays Arrow values out as the elements of one NumPy array. A header must state shapes and string
 * widths, so every value is measured before any is packed. */
#ifndef BT_NPY_PACK_H
#define BT_NPY_PACK_H

#include "batten/value.h"
#include "npy/header.h"

/* A field, and what is known so far of its values. Its children are packers too. */
typedef struct bt_npy_packer {
    bt_npy_field field; /* An axis is -1 until it is seen. */
    int32_t list_rank;  /* The axes that lists make. A tensor's come after them. */
    bool has_tensors, has_seen_tensor;
    bool has_final_zero; /* NumPy would take it for padding. */
    uint64_t least_size; /* Of bytes. */
} bt_npy_packer;

/* Failures name the field. A file's rows are records whatever their columns are called, which
 * `is_row` says. */
batten_status bt_npy_packer_new(const batten_schema *schema, bool is_row, bt_arena *arena,
                                bt_npy_packer **out, batten_error *err);
batten_status bt_npy_measure(bt_npy_packer *packer, batten_value value, batten_error *err);
/* After the last value is measured, completes `field`. */
batten_status bt_npy_finish_measuring(bt_npy_packer *packer, batten_error *err);
batten_status bt_npy_pack(bt_npy_packer *packer, batten_value value, bt_vec *out,
                          batten_error *err);

#endif
