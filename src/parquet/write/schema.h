/* From an Arrow schema to the footer of a Parquet file that has no rows yet. */
#ifndef BT_PARQUET_WRITE_SCHEMA_H
#define BT_PARQUET_WRITE_SCHEMA_H

#include "format_api/schema_codec.h"

/* Appends a whole FileMetaData. BATTEN_UNSUPPORTED names a field that Parquet cannot hold. */
batten_status bt_pqw_empty_footer(const batten_schema *schema, const bt_schema_codec *codec,
                                  bt_vec *out, batten_error *err);

/* A categorical is a dictionary of strings or bytes. Readers give back no other kind as a
 * dictionary, so others are stored as their values. */
static inline bool bt_pqw_is_categorical(const batten_schema *field) {
    if (field->type != BATTEN_TYPE_DICTIONARY) return false;
    bt_layout values = bt_layout_of(field->children[0]);
    return values == BT_LAYOUT_BYTES || values == BT_LAYOUT_VIEWS;
}

#endif
