/* Finding the whole row groups of a Parquet file that has lost its footer. */
#ifndef BT_PARQUET_SALVAGE_SALVAGE_H
#define BT_PARQUET_SALVAGE_SALVAGE_H

#include "format_api/reader.h"
#include "format_api/schema_codec.h"

typedef struct bt_parquet_salvage_input {
    const bt_file *file; /* Only read. */
    /* Batten's own files begin with their schema, and need neither of these. For the others,
     * `sibling` is a Parquet file from the same writer, and `schema` is what pyarrow was given. */
    const bt_reader *sibling;
    const batten_schema *schema;
    bt_read_options options;
} bt_parquet_salvage_input;

typedef struct bt_parquet_salvage_report {
    uint64_t kept_end;  /* Where the last row group that was kept ends. */
    const char *reason; /* Static text: why nothing after that was kept. NULL if nothing follows. */
    /* The rest has a damaged record of an edit, so the schema may be an old one. */
    bool misses_edit;
} bt_parquet_salvage_report;

/* A reader of the leading row groups that are whole beyond doubt, of which there may be none.
 * Read it with checksums: pages that are all there may yet be damaged. A file that cannot be mapped
 * is read into memory whole. BATTEN_INVALID if the file needs a schema or a sibling and has
 * neither. */
batten_status bt_parquet_salvage(const bt_parquet_salvage_input *input,
                                 const bt_schema_codec *codec, bt_reader **out,
                                 bt_parquet_salvage_report *report, batten_error *err);

#endif
