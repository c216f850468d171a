#include "parquet/write/inherit.h"

#include "parquet/sort_keys.h"

/* Leaves out the levels of lists, which writers name in different ways. */
static void put_field_path(const bt_pq_field *field, bt_vec *out) {
    if (!field->parent) return;
    put_field_path(field->parent, out);
    if (bt_pq_is_named(field)) bt_vec_append(out, field->node->name, strlen(field->node->name) + 1);
}

static void put_column_path(const batten_schema *field, const bt_pqw_column *column, bt_vec *out) {
    for (size_t depth = 0; depth < column->leaf_depth; depth++) {
        const batten_schema *parent = bt_schema_decoded(field);
        field = parent->children[column->path[depth].child];
        if (parent->type == BATTEN_TYPE_STRUCT)
            bt_vec_append(out, field->name, strlen(field->name) + 1);
    }
}

/* Sets `*out` to the encoder's column that has the path of a stored one, or else to SIZE_MAX. The
 * search starts at the stored column's own number, where it nearly always ends. */
static batten_status find_column(const bt_pqw_encoder *encoder, const bt_pq_metadata *file,
                                 size_t stored, size_t *out, batten_error *err) {
    bt_vec wanted = {0}, path = {0};
    put_field_path(file->columns[stored].field, &wanted);
    *out = SIZE_MAX;
    for (size_t i = 0; i < encoder->column_count && *out == SIZE_MAX; i++) {
        size_t column = (stored + i) % encoder->column_count;
        path.size = 0;
        put_column_path(encoder->base.schema, &encoder->columns[column], &path);
        if (bt_bytes_equal(bt_vec_bytes(&path), bt_vec_bytes(&wanted))) *out = column;
    }
    bool failed = wanted.failed || path.failed;
    bt_vec_free(&wanted);
    bt_vec_free(&path);
    return failed ? bt_no_memory(err) : BATTEN_OK;
}

batten_status bt_pqw_stored_sort_keys(bt_pqw_encoder *encoder, const bt_pq_metadata *file,
                                      size_t row_group, bt_vec *out, batten_error *err) {
    BT_ASSERT(out->size == 0);
    BT_TRY(bt_pq_sort_keys_parse(file, row_group, out, err));
    for (size_t i = 0; i < BT_VEC_COUNT(out, bt_pq_sort_key); i++) {
        bt_pq_sort_key *key = &BT_VEC_ITEMS(out, bt_pq_sort_key)[i];
        BT_TRY(find_column(encoder, file, key->column, &key->column, err));
        if (key->column == SIZE_MAX) out->size = i * sizeof *key;
    }
    return BATTEN_OK;
}

/* A damaged entry is for whoever reads its chunk to report. */
static bool has_bloom_filter(const bt_pq_metadata *file, bt_span groups, size_t column) {
    for (int64_t i = groups.start; i < groups.start + groups.count; i++) {
        bt_pq_chunk chunk;
        if (bt_pq_chunk_parse(file, (size_t)i, column, &chunk, NULL) == BATTEN_OK &&
            chunk.bloom_filter.offset > 0) {
            return true;
        }
    }
    return false;
}

/* Where row groups differ, the first to state the most keys is followed. */
static batten_status inherit_sort_keys(bt_pqw_encoder *encoder, const bt_pq_metadata *file,
                                       size_t row_group, batten_error *err) {
    bt_vec keys = {0};
    batten_status status = bt_pqw_stored_sort_keys(encoder, file, row_group, &keys, err);
    if (status == BATTEN_OK && keys.size > encoder->sort_keys.size) {
        bt_vec_free(&encoder->sort_keys);
        encoder->sort_keys = keys;
    } else {
        bt_vec_free(&keys);
    }
    return status;
}

batten_status bt_pqw_inherit(bt_encoder *base, const bt_reader *source, bt_span batches,
                             batten_error *err) {
    if (source->format != BATTEN_FORMAT_PARQUET) return BATTEN_OK;
    bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    const bt_pq_metadata *file = bt_pq_metadata_of(source);
    for (size_t i = 0, column; i < file->column_count; i++) {
        if (!has_bloom_filter(file, batches, i)) continue;
        BT_TRY(find_column(encoder, file, i, &column, err));
        if (column != SIZE_MAX) encoder->columns[column].options->bloom_filter = true;
    }
    for (int64_t i = 0; i < batches.count && !encoder->has_given_sort_keys; i++)
        BT_TRY(inherit_sort_keys(encoder, file, (size_t)(batches.start + i), err));
    return BATTEN_OK;
}
