/* A file's footer. Opening parses the schema and finds where each column chunk's entry starts;
 * an entry is decoded only when asked for. All bytes are lent by the footer. */
#ifndef BT_PARQUET_METADATA_H
#define BT_PARQUET_METADATA_H

#include "format_api/reader.h"
#include "format_api/schema_codec.h"
#include "parquet/schema_tree.h"

/* One field of the Arrow schema, and where it lies among the levels. The tree has the structure of
 * the Arrow schema (a list or map has one child), except that a dictionary is a leaf, and that an
 * empty struct keeps its BT_PQ_EMPTY_STRUCT_CHILD. */
typedef struct bt_pq_field {
    const batten_schema *schema;
    const bt_pq_node *node; /* It covers the same columns. */
    const struct bt_pq_field *parent;
    struct bt_pq_field *children;
    size_t child_count;
    uint8_t list_depth; /* The lists around it: the repetition level that starts its next value. */
    uint8_t slot_level; /* From this definition level on it has a value, null or not. */
    /* From this definition level on, that value is not null. A list has elements from the next
     * level on. */
    uint8_t valid_level;
} bt_pq_field;

/* Whether a user would name the field, unlike the root and the element of a list. */
static inline bool bt_pq_is_named(const bt_pq_field *field) {
    return field->parent && field->list_depth == field->parent->list_depth;
}

typedef struct bt_pq_column {
    const bt_pq_node *node;
    const bt_pq_field *field;
    bt_pq_order order;
} bt_pq_column;

typedef struct bt_pq_row_group {
    uint32_t start, size; /* Of the whole RowGroup struct, within the entries. */
    int64_t row_count;
} bt_pq_row_group;

/* A field of FileMetaData. `value` is what follows the field's header. */
typedef struct bt_pq_footer_field {
    int32_t id;
    bt_thrift_type type;
    batten_bytes value;
} bt_pq_footer_field;

typedef struct bt_pq_metadata {
    batten_bytes footer;
    const bt_pq_footer_field *footer_fields; /* In stored order, unknown ones too. */
    size_t footer_field_count;
    batten_bytes created_by;
    const batten_key_value *pairs; /* As stored, ARROW:schema too. */
    size_t pair_count;

    bt_pq_node root;
    bt_pq_column *columns;
    size_t column_count;
    const bt_pq_row_group *row_groups;
    size_t row_group_count;
    /* Row groups and chunks are located within the entries: the footer that was parsed first, and
     * then the row groups that later footers of the same file added. */
    batten_bytes first_footer;
    bt_shared_vec added_entries;
    bt_shared_vec row_group_storage;
    bt_shared_vec chunk_starts; /* A uint32_t for each column of each row group. */

    batten_schema *schema; /* This and `fields` are set by bt_pq_metadata_link(). */
    bt_pq_field fields;
    batten_schema *empty_struct_child; /* In `fields` but not in `schema`, so kept alive here. */
    bt_arena arena;
} bt_pq_metadata;

/* `out` must stay where it is, and `footer` must outlive it. End it on failure too. */
batten_status bt_pq_metadata_parse(batten_bytes footer, bt_pq_metadata *out, batten_error *err);
/* The same for a footer that leaves out the row groups of `earlier`, and has only those in `added`.
 * The first footer of `earlier` must outlive `out` too. */
batten_status bt_pq_metadata_continue(const bt_pq_metadata *earlier, batten_bytes footer,
                                      batten_bytes added, bt_pq_metadata *out, batten_error *err);
/* Lends bytes that start with a ColumnChunk struct. */
batten_bytes bt_pq_chunk_entry(const bt_pq_metadata *metadata, size_t row_group, size_t column);
/* Lends a row group's RowGroup struct. */
batten_bytes bt_pq_row_group_entry(const bt_pq_metadata *metadata, size_t row_group);
void bt_pq_metadata_end(bt_pq_metadata *metadata);

/* Lends the metadata of a reader from bt_parquet_open(). Its batches are the row groups. */
const bt_pq_metadata *bt_pq_metadata_of(const bt_reader *reader);

/* A bound that is absent has NULL data. */
typedef struct bt_pq_statistics {
    batten_bytes min, max;
    batten_bytes legacy_min, legacy_max;
    int64_t null_count; /* Negative if unknown. */
    bool has_no_nan;    /* It states a count of NaNs, which is zero. */
} bt_pq_statistics;

/* An extent that the footer does not give has offset 0. */
typedef struct bt_pq_chunk {
    int32_t codec;
    uint32_t encodings; /* One bit for each. */
    int64_t value_count;
    int64_t plain_size;
    int64_t string_bytes;      /* Of its byte arrays, decoded; 0 if unknown. */
    bt_extent pages;           /* As claimed, from the dictionary page on. */
    uint64_t data_page_offset; /* Some writers give the dictionary page's here. */
    bt_extent offset_index, column_index;
    bt_extent bloom_filter; /* Its size may be 0, for unknown. */
    bt_pq_statistics statistics;
    bool is_elsewhere;   /* It names another file, as the entries of a `_metadata` summary do. */
    batten_bytes digest; /* Under BT_PQ_DIGEST_KEY. */
    batten_bytes terms;  /* Under BT_TERMS_KEY. */
} bt_pq_chunk;

batten_status bt_pq_chunk_parse(const bt_pq_metadata *metadata, size_t row_group, size_t column,
                                bt_pq_chunk *out, batten_error *err);

/* The bytes of one plain value; 0 for booleans and byte arrays. */
size_t bt_pq_physical_width(const bt_pq_node *leaf);

/* Passes `status` on, with the column's name before a failure's message. */
batten_status bt_pq_in_column(batten_status status, const bt_pq_column *column, batten_error *err);

#endif
