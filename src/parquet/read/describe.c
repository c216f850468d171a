#include "parquet/read/describe.h"

#include "batten/builder.h"
#include "batten/value.h"
#include "parquet/read/page.h"
#include "parquet/read/statistics.h"
#include "parquet/sort_keys.h"
#include "scalar/number_text.h"
#include "scalar/time_text.h"

static void format_number(const batten_array *bound, bt_vec *text) {
    char digits[BATTEN_DECIMAL_TEXT_SIZE];
    batten_type type = bound->schema->type;
    size_t size, width = bt_value_width(bound->schema);
    if (bt_is_decimal(type)) {
        size = batten_value_decimal(batten_array_at(bound, 0), digits);
    } else if (bt_is_float(type)) {
        uint64_t bits = 0;
        memcpy(&bits, bound->values.data, width);
        batten_dtype dtype = width == 2   ? BATTEN_DTYPE_FLOAT16
                             : width == 4 ? BATTEN_DTYPE_FLOAT32
                                          : BATTEN_DTYPE_FLOAT64;
        size = bt_float_to_text(bits, dtype, digits);
    } else if (bt_is_unsigned(type)) {
        size = bt_unsigned_to_text((uint64_t)bt_array_integer_at(bound, 0), digits);
    } else {
        size = bt_signed_to_text(bt_array_integer_at(bound, 0), digits);
    }
    bt_vec_append(text, digits, size);
}

static void format_bound(const batten_array *bound, bt_vec *text) {
    batten_type type = bound->schema->type;
    if (type == BATTEN_TYPE_BOOL) {
        bt_vec_printf(text, "%s", bt_bit(bound->values.data, 0) ? "true" : "false");
    } else if (bt_is_temporal(type)) {
        bt_temporal_to_text(bound->schema, bt_array_integer_at(bound, 0), text);
    } else if (bt_is_string(type)) {
        batten_bytes bytes = bt_array_bytes_at(bound, 0);
        bt_vec_append(text, bytes.data, bytes.size);
    } else if (bt_is_binary(type)) {
        batten_bytes bytes = bt_array_bytes_at(bound, 0);
        bt_vec_printf(text, "0x");
        for (size_t i = 0; i < bytes.size; i++) bt_vec_printf(text, "%02x", bytes.data[i]);
    } else {
        format_number(bound, text);
    }
}

static batten_status add_bound(const batten_array *bound, batten_builder *out, batten_error *err) {
    if (bt_array_is_null(bound, 0)) {
        batten_builder_null(out);
        return BATTEN_OK;
    }
    bt_vec text = {0};
    format_bound(bound, &text);
    batten_status status = bt_vec_check(&text, err);
    batten_builder_string_sized(out, text.data ? (const char *)text.data : "", text.size);
    bt_vec_free(&text);
    return status;
}

static batten_status add_statistics(const bt_pq_chunk_source *chunk, batten_builder *out,
                                    batten_error *err) {
    bt_zones zone;
    BT_TRY(bt_pq_chunk_zone(chunk->reader, chunk->row_group, chunk->column, &chunk->footer, &zone,
                            err));
    int64_t nulls = bt_load_i64(zone.null_counts.data);
    batten_builder_key(out, "nulls");
    if (nulls < 0) {
        batten_builder_null(out);
    } else {
        batten_builder_int(out, nulls);
    }
    batten_status status = add_bound(zone.lower, batten_builder_key(out, "min"), err);
    if (status == BATTEN_OK) status = add_bound(zone.upper, batten_builder_key(out, "max"), err);
    bt_zones_release(&zone);
    return status;
}

static void add_page(uint64_t offset, const bt_pq_page_header *header, batten_builder *out) {
    static const char *const kinds[] = {"data", "index", "dictionary", "data v2", "unknown"};
    batten_builder_begin_record(out);
    batten_builder_string(batten_builder_key(out, "type"), kinds[BT_MIN(header->type, 4)]);
    batten_builder_uint(batten_builder_key(out, "offset"), offset);
    batten_builder_int(batten_builder_key(out, "stored_bytes"), header->stored_size);
    batten_builder_int(batten_builder_key(out, "plain_bytes"), header->plain_size);
    batten_builder_int(batten_builder_key(out, "values"), header->value_count);
    batten_builder_string(batten_builder_key(out, "encoding"),
                          bt_pq_encoding_name(header->encoding));
    batten_builder_bool(batten_builder_key(out, "has_checksum"), header->has_crc);
    batten_builder_end(out);
}

static batten_status add_pages(const bt_pq_chunk_source *chunk, batten_builder *out,
                               batten_error *err) {
    batten_builder_begin_list(batten_builder_key(out, "pages"));
    uint64_t offset = chunk->footer.pages.offset;
    for (int64_t left = chunk->footer.value_count; left > 0;) {
        bt_pq_page_header header;
        BT_TRY(bt_pq_read_page_header(chunk, offset, &header, err));
        add_page(offset, &header, out);
        if (bt_pq_is_data_page(&header)) left -= header.value_count;
        offset += (uint64_t)header.header_size + (uint64_t)header.stored_size;
    }
    batten_builder_end(out);
    return BATTEN_OK;
}

static void add_path(const bt_pq_field *field, batten_builder *out) {
    if (!field->parent) return;
    add_path(field->parent, out);
    if (bt_pq_is_named(field)) batten_builder_string(out, field->node->name);
}

static void add_sort_key(const bt_vec *keys, size_t column, batten_builder *out) {
    batten_builder_key(out, "sorted");
    for (size_t i = 0; i < BT_VEC_COUNT(keys, bt_pq_sort_key); i++) {
        bt_pq_sort_key key = BT_VEC_ITEMS(keys, bt_pq_sort_key)[i];
        if (key.column != column) continue;
        batten_builder_begin_record(out);
        batten_builder_uint(batten_builder_key(out, "key"), i + 1);
        batten_builder_bool(batten_builder_key(out, "descending"), key.descending);
        batten_builder_bool(batten_builder_key(out, "nulls_first"), key.nulls_first);
        batten_builder_end(out);
        return;
    }
    batten_builder_null(out);
}

static batten_status add_column(const bt_pq_chunk_source *chunk, const bt_vec *sort_keys,
                                bool with_pages, batten_builder *out, batten_error *err) {
    const bt_pq_chunk *footer = &chunk->footer;
    batten_builder_begin_record(out);
    batten_builder_uint(batten_builder_key(out, "batch"), chunk->row_group);
    const bt_pq_metadata *file = &chunk->reader->metadata;
    batten_builder_int(batten_builder_key(out, "rows"),
                       file->row_groups[chunk->row_group].row_count);
    batten_builder_begin_list(batten_builder_key(out, "column"));
    add_path(chunk->column->field, out);
    batten_builder_end(out);
    batten_builder_uint(batten_builder_key(out, "offset"), footer->pages.offset);
    batten_builder_uint(batten_builder_key(out, "stored_bytes"), footer->pages.size);
    batten_builder_int(batten_builder_key(out, "plain_bytes"), footer->plain_size);
    batten_builder_string(batten_builder_key(out, "codec"), bt_pq_codec_name(footer->codec));
    batten_builder_int(batten_builder_key(out, "values"), footer->value_count);
    batten_builder_begin_list(batten_builder_key(out, "encodings"));
    for (int32_t i = 0; i < 32; i++) {
        if (footer->encodings >> i & 1) batten_builder_string(out, bt_pq_encoding_name(i));
    }
    batten_builder_end(out);
    BT_TRY(add_statistics(chunk, out, err));
    batten_builder_bool(batten_builder_key(out, "has_bloom_filter"),
                        footer->bloom_filter.offset > 0);
    add_sort_key(sort_keys, (size_t)(chunk->column - file->columns), out);
    if (with_pages) BT_TRY(add_pages(chunk, out, err));
    batten_builder_end(out);
    return batten_builder_check(out, err);
}

batten_status bt_pq_describe(const bt_reader *base, int64_t batch, bool with_pages,
                             batten_builder *out, batten_error *err) {
    const bt_pq_reader *reader = (const bt_pq_reader *)base;
    bt_vec keys = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_sort_keys_parse(&reader->metadata, (size_t)batch, &keys, err));
    for (size_t i = 0; i < reader->metadata.column_count; i++) {
        /* bt_pq_chunk_open() would refuse an unsupported codec, which does not matter here. */
        bt_pq_chunk_source chunk = {reader, (size_t)batch, &reader->metadata.columns[i]};
        BT_TRY_OR_DONE(bt_pq_chunk_parse(&reader->metadata, (size_t)batch, i, &chunk.footer, err));
        BT_TRY_OR_DONE(
            bt_pq_in_chunk(add_column(&chunk, &keys, with_pages, out, err), &chunk, err));
    }
done:
    bt_vec_free(&keys);
    return status;
}
