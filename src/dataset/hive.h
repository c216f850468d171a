/* How a hive layout writes values in its `key=value` folder names, and how the files that Batten
 * puts there remember the keys' types, which the names alone would lose. */
#ifndef BT_DATASET_HIVE_H
#define BT_DATASET_HIVE_H

#include "array/array.h"

#define BT_HIVE_NULL "__HIVE_DEFAULT_PARTITION__"
/* File metadata: the keys' positions among the columns, ascending and each followed by ',', and
 * then their fields as an IPC schema message in base64. */
#define BT_HIVE_RECORD_KEY "batten:partitions"
/* Field metadata of a key whose empty value, as in `key=/`, is a null. */
#define BT_HIVE_EMPTY_KEY "batten:empty_partition"

/* Whether a column of this type, which is not encoded, can be a key. */
bool bt_hive_can_partition_by(const batten_schema *type);
/* Appends the value's text, not yet escaped. BATTEN_SCHEMA if it would not read back. */
batten_status bt_hive_value_to_text(const batten_array *values, int64_t index, bt_vec *out,
                                    batten_error *err);
/* Appends `key=value/` such that it is one visible folder name, whatever either holds. */
void bt_hive_append_folder(const char *key, batten_bytes value, bt_vec *path);
/* The value as an array of length 1. BATTEN_SCHEMA unless that would be written as `text` again. */
batten_status bt_hive_parse(batten_bytes text, const batten_schema *type, batten_array **out,
                            batten_error *err);
/* The same for a value that another library may have written in another way, such as `1.0E3`. */
batten_status bt_hive_parse_any_form(batten_bytes text, const batten_schema *type,
                                     batten_array **out, batten_error *err);

typedef struct bt_hive_record {
    batten_schema *keys; /* A struct; NULL if there is no record. */
    bt_vec positions;    /* A size_t for each key. */
} bt_hive_record;

/* `stored` with the record in its metadata. */
batten_status bt_hive_record_write(const bt_hive_record *record, const batten_schema *stored,
                                   batten_schema **out, batten_error *err);
/* Free `*out` after a failure too. */
batten_status bt_hive_record_read(const batten_schema *stored, bt_hive_record *out,
                                  batten_error *err);
void bt_hive_record_free(bt_hive_record *record);

#endif
