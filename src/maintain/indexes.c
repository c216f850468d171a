#include "maintain/indexes.h"

#include <inttypes.h>
#include <math.h>

#include "dataset/rows.h"
#include "filter/match.h"

/* Some rows of a batch, and the way through their structs to one field. */
typedef struct descent {
    const bt_reader *reader;
    int64_t batch, first_row;
    size_t depth;
    size_t path[BATTEN_MAX_DEPTH];
    const batten_array *levels[BATTEN_MAX_DEPTH + 1];
} descent;

/* Turns a row into its index in the field's array. False if a struct on the way is null. */
static bool descend(const descent *way, int64_t *index) {
    for (size_t i = 0; i < way->depth; i++) {
        if (bt_array_is_null(way->levels[i], *index)) return false;
        *index += way->levels[i]->offset;
    }
    return true;
}

/* The array that holds the field's value in row `*index`, which it updates; NULL for a null. */
static const batten_array *find_value(const descent *way, int64_t *index) {
    if (!descend(way, index)) return NULL;
    const batten_array *values = bt_array_resolve(way->levels[way->depth], index);
    return bt_array_is_null(values, *index) ? NULL : values;
}

static batten_status contradiction(const descent *way, int64_t row, const char *index,
                                   batten_error *err) {
    return bt_corrupt(err,
                      "field '%s': row %" PRId64 " of batch %" PRId64
                      " contradicts its %s, so filters may miss rows",
                      way->levels[way->depth]->schema->name, row, way->batch, index);
}

static bt_key_kind kind_of(const batten_schema *type) {
    if (bt_comparison_class(type) == BT_CLASS_BINARY) return BT_KEY_BYTES;
    return bt_is_float(type->type) ? BT_KEY_REAL : BT_KEY_INTEGER;
}

static bt_key key_at(bt_key_kind kind, const batten_array *values, int64_t index) {
    if (kind == BT_KEY_BYTES) return (bt_key){.bytes = bt_array_bytes_at(values, index)};
    if (kind == BT_KEY_REAL) return (bt_key){.real = bt_real_at(values, index)};
    return (bt_key){.integer = bt_wide_at(values, index)};
}

static int64_t zone_start(const bt_zones *zones, int64_t zone) {
    return bt_load_signed(zones->row_starts.data, sizeof(int64_t), zone);
}

/* The first row of the zone that contradicts it, or -1. */
static int64_t find_outlier(const descent *way, const bt_zones *zones, int64_t zone) {
    bt_key_kind kind = kind_of(zones->lower->schema);
    bt_key_order order = bt_key_order_of(kind);
    bool has_lower = !bt_array_is_null(zones->lower, zone),
         has_upper = !bt_array_is_null(zones->upper, zone);
    bt_key lower = key_at(kind, zones->lower, zone), upper = key_at(kind, zones->upper, zone);
    int64_t start = zone_start(zones, zone), end = zone_start(zones, zone + 1);
    int64_t nulls = bt_load_signed(zones->null_counts.data, sizeof nulls, zone);
    int64_t last = BT_MIN(end, way->first_row + way->levels[0]->length);
    for (int64_t row = BT_MAX(start, way->first_row); row < last; row++) {
        int64_t index = row - way->first_row;
        const batten_array *values = find_value(way, &index);
        if (nulls == (values ? end - start : 0)) return row;
        if (!values) continue;
        bt_key key = key_at(kind, values, index);
        if (kind == BT_KEY_REAL && isnan(key.real)) {
            if (zones->has_no_nan) return row;
            continue;
        }
        if ((has_lower && order(&key, &lower) < 0) || (has_upper && order(&key, &upper) > 0))
            return row;
    }
    return -1;
}

static batten_status check_zones(const descent *way, bool by_page, batten_error *err) {
    bt_zones zones = {0};
    bt_field_path field = {way->depth, way->path};
    BT_TRY(way->reader->ops->zones(way->reader, way->batch, field, by_page, &zones, err));
    int64_t outlier = -1;
    for (int64_t zone = 0; zone < zones.count && outlier < 0; zone++)
        outlier = find_outlier(way, &zones, zone);
    bt_zones_release(&zones);
    if (outlier < 0) return BATTEN_OK;
    return contradiction(way, outlier, by_page ? "page index" : "statistics", err);
}

/* Asks about a few values at a time, since each question takes far more memory than its value. */
static batten_status check_bloom_filter(const descent *way, batten_error *err) {
    enum { STEP = 1 << 14 };
    const bt_reader *reader = way->reader;
    const batten_array *values = way->levels[way->depth];
    bool answers[STEP];
    bt_span asked = {0};
    for (int64_t row = 0; reader->ops->may_contain && row < way->levels[0]->length; row++) {
        int64_t index = row;
        if (!descend(way, &index)) continue;
        if (index >= bt_span_end(asked)) {
            asked = (bt_span){index, BT_MIN(STEP, values->length - index)};
            batten_array *some;
            BT_TRY(batten_array_slice(values, asked.start, asked.count, &some, err));
            batten_status status = reader->ops->may_contain(
                reader, way->batch, (bt_field_path){way->depth, way->path}, some, answers, err);
            batten_array_release(some);
            BT_TRY(status);
        }
        if (!answers[index - asked.start])
            return contradiction(way, way->first_row + row, "Bloom filter", err);
    }
    return BATTEN_OK;
}

static batten_status check_fields(descent *way, batten_error *err) {
    const batten_array *array = way->levels[way->depth];
    if (bt_is_ordered(array->schema)) {
        BT_TRY(check_zones(way, false, err));
        BT_TRY(check_zones(way, true, err));
        return check_bloom_filter(way, err);
    }
    for (size_t i = 0; array->schema->type == BATTEN_TYPE_STRUCT && i < array->schema->child_count;
         i++) {
        way->path[way->depth++] = i;
        way->levels[way->depth] = array->children[i];
        BT_TRY(check_fields(way, err));
        way->depth--;
    }
    return BATTEN_OK;
}

static batten_status check_range(const bt_reader *reader, bt_row_range range, batten_error *err) {
    if (range.count == 0) return BATTEN_OK;
    bt_read_request request = {
        .schema = reader->schema, .ranges = &range, .range_count = 1, .is_scan = true};
    descent way = {reader, range.batch, range.start};
    bt_array_list arrays = {0};
    batten_status status = reader->ops->read(reader, &request, &arrays, err);
    for (size_t i = 0; i < arrays.count && status == BATTEN_OK; i++) {
        way.levels[0] = arrays.items[i];
        status = check_fields(&way, err);
        way.first_row += arrays.items[i]->length;
    }
    bt_array_list_free(&arrays);
    return status;
}

batten_status bt_check_indexes(const bt_reader *reader, bt_row_range range, batten_error *err) {
    if (!reader->ops->zones) return BATTEN_OK;
    /* Only part of a batch is found through the offset index. */
    int64_t half = range.count / 2;
    BT_TRY(check_range(reader, (bt_row_range){range.batch, range.start, half}, err));
    return check_range(reader, (bt_row_range){range.batch, range.start + half, range.count - half},
                       err);
}
