/* A wrong bound makes a filter lose rows in silence, so whatever is doubtful counts as unknown. */
#include "parquet/read/statistics.h"

#include "base/utf8.h"
#include "parquet/read/convert.h"
#include "parquet/read/fixed.h"
#include "parquet/read/leaf.h"
#include "parquet/read/page_index.h"

/* As stored. The bounds' data is NULL where they are unknown. */
typedef struct zone {
    batten_bytes bounds[2];
    int64_t first_row, null_count;
} zone;

enum { LOWER, UPPER };

static bool is_byte_array(const bt_pq_node *node) {
    return node->physical == BT_PQ_BYTE_ARRAY || node->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY;
}

/* Whether its order is that of signed numbers, the only one that early writers knew. */
static bool has_signed_order(const bt_pq_column *column) {
    return !is_byte_array(column->node) && column->node->physical != BT_PQ_INT96 &&
           !bt_is_unsigned(column->field->schema->type);
}

static bool has_order(const bt_pq_column *column) {
    bt_pq_logical_kind kind = column->node->logical.kind;
    return kind != BT_PQ_LOGICAL_OTHER && kind != BT_PQ_LOGICAL_INTERVAL &&
           kind != BT_PQ_LOGICAL_NULL;
}

static bool writer_can_order(const bt_pq_quirks *quirks, const bt_pq_column *column) {
    batten_type type = column->field->schema->type;
    if (is_byte_array(column->node) && !quirks->has_sound_byte_bounds) return false;
    /* Decimals of varying length are misordered even by current writers. */
    if (bt_is_decimal(type) && is_byte_array(column->node) &&
        (quirks->misorders_fixed_decimals || column->node->physical == BT_PQ_BYTE_ARRAY)) {
        return false;
    }
    return !quirks->orders_only_signed_integers || (has_signed_order(column) && !bt_is_float(type));
}

/* For `min_value` and `max_value`, and for the page index. */
static bool trusts_bounds(const bt_pq_reader *reader, const bt_pq_column *column) {
    if (!has_order(column) || !writer_can_order(&reader->quirks, column)) return false;
    bool is_int96 = column->node->physical == BT_PQ_INT96;
    switch (column->order) {
    case BT_PQ_ORDER_UNSTATED: return has_signed_order(column);
    case BT_PQ_ORDER_OF_TYPE: return !is_int96;
    case BT_PQ_ORDER_IEEE_754: return bt_is_float(column->field->schema->type);
    case BT_PQ_ORDER_INT96: return is_int96;
    default: return false;
    }
}

/* Equal bounds hold in any order. */
static bool trusts_legacy_bounds(const bt_pq_reader *reader, const bt_pq_column *column,
                                 const bt_pq_statistics *stored) {
    if (!has_order(column) || column->node->physical == BT_PQ_INT96) return false;
    if (has_signed_order(column)) return writer_can_order(&reader->quirks, column);
    return reader->quirks.has_sound_byte_bounds && !bt_is_decimal(column->field->schema->type) &&
           !bt_is_float(column->field->schema->type) &&
           bt_bytes_equal(stored->legacy_min, stored->legacy_max);
}

static int64_t trusted_null_count(const bt_pq_reader *reader, const bt_pq_column *column,
                                  int64_t stored, int64_t most) {
    const bt_pq_field *leaf = column->field;
    if (leaf->schema->type == BATTEN_TYPE_NULL) return most;
    if (leaf->valid_level == 0) return 0;
    bool is_simple = !leaf->parent->parent && leaf->schema->type != BATTEN_TYPE_DICTIONARY;
    if (reader->quirks.miscounts_nulls && !is_simple) return -1;
    return stored >= 0 && stored <= most ? stored : -1;
}

/* Makes a lower bound of zero -0.0 and an upper one +0.0, so that both zeros lie within. Returns
 * false for a NaN. */
static bool normalize_float(uint8_t *value, size_t width, int side) {
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * width - 1);
    uint64_t infinity = width == 2 ? 0x7C00 : width == 4 ? 0x7F800000 : UINT64_C(0x7FF) << 52;
    memcpy(&bits, value, width);
    if ((bits & ~sign) == 0) bits = side == LOWER ? sign : 0;
    memcpy(value, &bits, width);
    return (bits & ~sign) <= infinity;
}

static bool decode_bound(const bt_pq_field *leaf, batten_bytes stored, int side, uint8_t *out) {
    const bt_pq_node *node = leaf->node;
    size_t width = bt_pq_decoded_width(leaf);
    if (stored.size != BT_MAX(bt_pq_physical_width(node), 1)) return false;
    /* A narrow unsigned number stored as a negative one may have been ordered as such. */
    if (bt_is_unsigned(leaf->schema->type) && width < 4 && bt_load_i32(stored.data) < 0)
        return false;
    bt_pq_encoded value = {BT_PQ_PLAIN, stored, 1};
    return bt_pq_decode_fixed(leaf, value, NULL, NULL, out, NULL) == BATTEN_OK &&
           (!bt_is_float(leaf->schema->type) || normalize_float(out, width, side));
}

/* Rewrites a number so that its bytes compare as it does. */
static void make_comparable(batten_type type, uint8_t *number, size_t width) {
    bool is_inverted = bt_is_float(type) && number[width - 1] & 0x80;
    if (!is_inverted && !bt_is_unsigned(type)) number[width - 1] ^= 0x80;
    for (size_t i = 0; is_inverted && i < width; i++) number[i] = (uint8_t)~number[i];
    for (size_t i = 0, k = width - 1; i < k; i++, k--) {
        uint8_t low = number[i];
        number[i] = number[k];
        number[k] = low;
    }
}

/* If one bound is invalid, such as a NaN or a cut character, neither is trusted. Bounds in the
 * wrong order come from a writer that mistook signed for unsigned, or the reverse. */
static bool are_usable(const bt_pq_field *leaf, const zone *item) {
    enum { WIDEST_NUMBER = 32 };
    batten_type type = leaf->schema->type;
    size_t width = bt_pq_decoded_width(leaf);
    uint8_t numbers[2][WIDEST_NUMBER];
    batten_bytes keys[] = {item->bounds[LOWER], item->bounds[UPPER]};
    for (int side = LOWER; side <= UPPER; side++) {
        batten_bytes stored = keys[side];
        if (!stored.data || (type == BATTEN_TYPE_FIXED_BINARY && stored.size != width) ||
            (bt_is_string(type) && !bt_utf8_is_valid(stored.data, stored.size))) {
            return false;
        }
        if (width == 0 || type == BATTEN_TYPE_FIXED_BINARY) continue;
        if (!decode_bound(leaf, stored, side, numbers[side])) return false;
        make_comparable(type, numbers[side], width);
        keys[side] = (batten_bytes){numbers[side], width};
    }
    int order =
        memcmp(keys[LOWER].data, keys[UPPER].data, BT_MIN(keys[LOWER].size, keys[UPPER].size));
    return order < 0 || (order == 0 && keys[LOWER].size <= keys[UPPER].size);
}

static batten_status fixed_bounds(const bt_pq_nesting *nesting, const zone *zones, int side,
                                  bt_pq_budget *budget, batten_array **out, batten_error *err) {
    size_t width = bt_pq_decoded_width(nesting->field);
    bt_buffer values;
    BT_TRY(bt_pq_allocate(budget, (uint64_t)nesting->length, width, &values, err));
    uint8_t *value = memset(bt_pq_writable(&values), 0, values.size);
    for (int64_t i = 0; i < nesting->length; i++, value += width) {
        if (zones[i].bounds[side].data)
            decode_bound(nesting->field, zones[i].bounds[side], side, value);
    }
    batten_status status = bt_pq_leaf_of_fixed(nesting, &values, out, err);
    bt_buffer_release(&values);
    return status;
}

static batten_status string_bounds(const bt_pq_nesting *nesting, const zone *zones, int side,
                                   bt_pq_budget *budget, batten_array **out, batten_error *err) {
    size_t count = (size_t)nesting->length, size = 0;
    for (size_t i = 0; i < count; i++) size += zones[i].bounds[side].size;
    bt_pq_strings strings = {.budget = budget};
    bt_buffer offsets = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_allocate(budget, size, 1, &strings.data, err));
    BT_TRY_OR_DONE(bt_pq_allocate(budget, count + 1, 4, &offsets, err));
    uint32_t *ends = bt_pq_writable(&offsets);
    ends[0] = 0;
    for (size_t i = 0; i < count; i++) {
        batten_bytes bound = zones[i].bounds[side];
        bt_copy((uint8_t *)bt_pq_writable(&strings.data) + strings.size, bound.data, bound.size);
        ends[i + 1] = (uint32_t)(strings.size += bound.size);
    }
    status = bt_pq_leaf_of_strings(nesting, &offsets, &strings, NULL, out, err);
done:
    bt_buffer_release(&offsets);
    bt_buffer_release(&strings.data);
    return status;
}

static batten_status make_bounds(const bt_pq_field *leaf, zone *zones, bt_zones *out,
                                 batten_error *err) {
    bt_pq_nesting nesting = {leaf, out->count};
    uint8_t *validity = bt_buffer_new_zeroed(bt_bitmap_size(out->count), &nesting.validity);
    if (!validity) return bt_no_memory(err);
    for (int64_t i = 0; i < out->count; i++) {
        bool is_known = are_usable(leaf, &zones[i]);
        if (!is_known) zones[i].bounds[LOWER] = zones[i].bounds[UPPER] = (batten_bytes){0};
        bt_bit_set(validity, i, is_known);
    }
    bt_pq_budget budget = {BT_GIB};
    bool is_fixed = bt_pq_decoded_width(leaf) > 0 || leaf->schema->type == BATTEN_TYPE_NULL;
    batten_status status = BATTEN_OK;
    for (int side = LOWER; side <= UPPER && status == BATTEN_OK; side++) {
        status = (is_fixed ? fixed_bounds : string_bounds)(
            &nesting, zones, side, &budget, side == LOWER ? &out->lower : &out->upper, err);
    }
    bt_buffer_release(&nesting.validity);
    return status;
}

static batten_status make_zones(const bt_pq_field *field, zone *zones, size_t count,
                                int64_t row_count, bt_zones *out, batten_error *err) {
    *out = (bt_zones){.count = (int64_t)count};
    const batten_schema *schema = field->schema;
    batten_schema plan = schema->type == BATTEN_TYPE_DICTIONARY ? *schema->children[0] : *schema;
    plan.nullable = true;
    batten_schema *nullable = NULL;
    int64_t *starts = bt_buffer_new((count + 1) * sizeof *starts, &out->row_starts);
    int64_t *null_counts = bt_buffer_new(count * sizeof *null_counts, &out->null_counts);
    batten_status status;
    BT_TRY_OR_DONE(starts && null_counts ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) {
        starts[i] = zones[i].first_row;
        null_counts[i] = zones[i].null_count;
    }
    starts[count] = row_count;
    BT_TRY_OR_DONE(bt_schema_new(&plan, &nullable, err));
    status = make_bounds(&(bt_pq_field){nullable, field->node}, zones, out, err);
done:
    bt_release(nullable);
    if (status != BATTEN_OK) bt_zones_release(out);
    return status;
}

batten_status bt_pq_chunk_zone(const bt_pq_reader *reader, size_t row_group,
                               const bt_pq_column *column, const bt_pq_chunk *chunk, bt_zones *out,
                               batten_error *err) {
    const bt_pq_statistics *stored = &chunk->statistics;
    int64_t rows = reader->metadata.row_groups[row_group].row_count;
    int64_t most = column->field->list_depth > 0 ? chunk->value_count : rows;
    zone whole = {.null_count = trusted_null_count(reader, column, stored->null_count, most)};
    if (stored->min.data && trusts_bounds(reader, column)) {
        whole.bounds[LOWER] = stored->min;
        whole.bounds[UPPER] = stored->max;
    } else if (trusts_legacy_bounds(reader, column, stored)) {
        whole.bounds[LOWER] = stored->legacy_min;
        whole.bounds[UPPER] = stored->legacy_max;
    }
    BT_TRY(make_zones(column->field, &whole, 1, rows, out, err));
    out->has_no_nan = stored->has_no_nan && bt_is_float(out->lower->schema->type);
    return BATTEN_OK;
}

/* Each of its lists must have one entry for each page. */
static bool parse_column_index(batten_bytes bytes, zone *zones, size_t count) {
    bt_thrift in = bt_thrift_over(bytes);
    const uint8_t *null_pages = NULL;
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id < 1 || field.id == 4 || field.id > 5) {
            bt_thrift_skip(&in, field.type);
            continue;
        }
        bt_thrift_type element;
        if (bt_thrift_list(&in, field.type, &element) != count) return false;
        if (field.id == 1) null_pages = bt_thrift_take(&in, count);
        for (size_t i = 0; field.id > 1 && i < count; i++) {
            if (field.id == 5) {
                zones[i].null_count = bt_thrift_i64(&in, element);
            } else {
                zones[i].bounds[field.id == 2 ? LOWER : UPPER] = bt_thrift_binary(&in, element);
            }
        }
    }
    for (size_t i = 0; null_pages && i < count; i++) {
        if (null_pages[i] == BT_THRIFT_TRUE) zones[i].bounds[LOWER] = (batten_bytes){0};
    }
    return null_pages && !in.failed;
}

static batten_status zones_of_index(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                    batten_bytes column_index, bt_zones *out, batten_error *err) {
    size_t count = index->page_count;
    zone *zones = bt_alloc_zeroed(count, sizeof *zones);
    if (!zones) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        zones[i] = (zone){.first_row = index->pages[i].first_row, .null_count = -1};
    }
    batten_status status = BATTEN_OK;
    if (parse_column_index(column_index, zones, count)) {
        for (size_t i = 0; i < count; i++) {
            int64_t rows = index->pages[i + 1].first_row - zones[i].first_row;
            zones[i].null_count =
                trusted_null_count(chunk->reader, chunk->column, zones[i].null_count, rows);
            if (!trusts_bounds(chunk->reader, chunk->column)) zones[i].bounds[LOWER].data = NULL;
        }
        status = make_zones(chunk->column->field, zones, count, chunk->row_count, out, err);
    }
    bt_free(zones);
    return status;
}

static batten_status page_zones(bt_pq_chunk_source *chunk, bt_zones *out, batten_error *err) {
    const bt_source *source = chunk->reader->base.source;
    bt_extent stored = chunk->footer.column_index;
    if (stored.offset == 0 || chunk->footer.offset_index.offset == 0 || chunk->row_count == 0 ||
        !bt_fits(stored.offset, stored.size, source->size)) {
        return BATTEN_OK;
    }
    bt_pq_page_index *index;
    bt_buffer bytes = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_page_index_get(chunk, &index, err));
    if (!index->is_from_offset_index) goto done;
    BT_TRY_OR_DONE(bt_source_get(source, stored, &bytes, err));
    status = zones_of_index(chunk, index, bt_buffer_bytes(&bytes), out, err);
done:
    bt_buffer_release(&bytes);
    bt_release(index);
    return status;
}

batten_status bt_pq_zones(const bt_reader *base, int64_t batch, bt_field_path field, bool by_page,
                          bt_zones *out, batten_error *err) {
    *out = (bt_zones){0};
    const bt_pq_reader *reader = (const bt_pq_reader *)base;
    const bt_pq_field *leaf = bt_pq_field_at(reader, field);
    if (!leaf || !leaf->node->is_leaf || leaf->child_count > 0) return BATTEN_OK;
    bt_pq_budget budget = {base->options.max_decoded_bytes};
    bt_pq_chunk_source chunk;
    BT_TRY(bt_pq_chunk_open(reader, (size_t)batch, leaf->node->first_column, &budget, &chunk, err));
    batten_status status =
        by_page ? page_zones(&chunk, out, err)
                : bt_pq_chunk_zone(reader, (size_t)batch, chunk.column, &chunk.footer, out, err);
    bt_pq_chunk_close(&chunk);
    return bt_pq_in_chunk(status, &chunk, err);
}
