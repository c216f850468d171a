/* The trends of a dataset. One scan finds the range of x, unless x is the row's number and there is
 * no filter. A second scan puts each field's values in the bins of that range. */
#include <math.h>

#include "dataset/read/selection.h"
#include "trend/bins.h"
#include "type/class.h"
#include "type/type_text.h"

enum { DEFAULT_BINS = 16, LEAST_VALUES_IN_BATCH = 80 };

struct batten_trends {
    bt_vec items;    /* Of bt_trend. */
    bt_query *query; /* Its schema lends the fields and their names. */
    bt_arena arena;
};

/* What the two scans share. */
typedef struct survey {
    batten_trends *trends;
    batten_trend_options options;
    batten_selection selection;
    int64_t first_row;  /* The x of the first row, where there is no field for x. */
    int64_t rows;       /* That have an x. */
    double start, stop; /* The range of x. */
    size_t bin_count;
    bt_places places;
    bt_numbers y;
} survey;

static size_t count_of(const batten_trends *trends) {
    return BT_VEC_COUNT(&trends->items, bt_trend);
}

static bt_trend *trend_at(const batten_trends *trends, size_t index) {
    return BT_VEC_ITEMS(&trends->items, bt_trend) + index;
}

static void end_trends(void *object) {
    batten_trends *trends = object;
    for (size_t i = 0; i < count_of(trends); i++) bt_trend_free(trend_at(trends, i));
    bt_vec_free(&trends->items);
    bt_release(trends->query);
    bt_arena_free(&trends->arena);
}

/* Choosing the fields. */

/* Adds the fields in `record`, to which the first `depth` of `names` lead. */
static batten_status list_fields(batten_trends *trends, const batten_schema *record,
                                 const char **names, size_t depth, bool is_ambiguous,
                                 batten_error *err) {
    for (size_t i = 0, found; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        names[depth] = field->name;
        bool shares_name = is_ambiguous || batten_schema_find(record, field->name, &found, NULL);
        if (field->type == BATTEN_TYPE_STRUCT && bt_class_of(field) == BT_CLASS_RECORD)
            BT_TRY(list_fields(trends, field, names, depth + 1, shares_name, err));
        if (!bt_holds_quantities(field)) continue;
        const char **path = bt_arena_alloc(&trends->arena, depth + 1, sizeof *path);
        if (!path) return bt_no_memory(err);
        memcpy((void *)path, (const void *)names, (depth + 1) * sizeof *path);
        bt_trend trend = {.result = {.path = {path, depth + 1}, .field = field}};
        if (shares_name) trend.result.blank = BATTEN_TREND_SAME_NAME;
        bt_vec_append(&trends->items, &trend, sizeof trend);
    }
    return bt_vec_check(&trends->items, err);
}

static batten_status check_x(const batten_schema *field, batten_field_path x, batten_error *err) {
    for (size_t i = 0, child; i < x.depth && field->type == BATTEN_TYPE_STRUCT; i++) {
        BT_TRY(batten_schema_find(field, x.names[i], &child, err));
        field = field->children[child];
        if (i == x.depth - 1 && (bt_holds_quantities(field) || bt_holds_instants(field)))
            return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_SCHEMA, "field '%s': x must be a number or a time, not %s",
                   field->name, bt_label(field).text);
}

/* How many fields `max_values` allows. Counting batches may open every file, so that comes last. */
static batten_status count_affordable(const survey *self, uint64_t *out, batten_error *err) {
    const bt_query *query = self->trends->query;
    uint64_t most = self->options.max_values;
    uint64_t files = batten_dataset_num_files(query->dataset);
    uint64_t cost = BT_MAX((uint64_t)query->rows.count, files * LEAST_VALUES_IN_BATCH);
    int64_t batches = 0;
    if (cost <= most) BT_TRY(batten_dataset_num_batches(query->dataset, &batches, err));
    cost = BT_MAX(cost, (uint64_t)batches * LEAST_VALUES_IN_BATCH);
    *out = most > 0 ? most / BT_MAX(cost, 1) : UINT64_MAX;
    return BATTEN_OK;
}

/* Scanning. */

/* Takes the rows of `span`, whose x is in `places`. */
typedef batten_status (*block_reader)(survey *self, const batten_array *rows, bt_span span,
                                      batten_error *err);

/* `*number` is that of the first of the rows, and moves past them. */
static batten_status read_blocks(survey *self, const batten_array *rows, int64_t *number,
                                 block_reader read_block, batten_error *err) {
    bt_numbers *x = &self->places.x;
    for (bt_span span = {0}; span.start < rows->length; span.start += span.count) {
        span.count = BT_MIN(rows->length - span.start, BT_NUMBERS_BLOCK);
        if (self->options.x) {
            bt_numbers_load(rows, *self->options.x, span, x);
        } else {
            for (int64_t i = 0; i < span.count; i++) x->values[i] = (double)(*number)++;
        }
        BT_TRY(read_block(self, rows, span, err));
    }
    return BATTEN_OK;
}

static batten_status scan(survey *self, const batten_field_path *paths, size_t count,
                          block_reader read_block, batten_error *err) {
    self->selection.columns = paths;
    self->selection.column_count = count;
    batten_scanner *scanner;
    BT_TRY(batten_dataset_scan(self->trends->query->dataset, &self->selection, &scanner, err));
    batten_status status;
    batten_table *rows;
    int64_t number = self->first_row;
    while ((status = batten_scanner_next(scanner, &rows, err)) == BATTEN_OK && rows) {
        for (size_t i = 0; status == BATTEN_OK && i < batten_table_num_chunks(rows); i++)
            status = read_blocks(self, batten_table_chunk(rows, i), &number, read_block, err);
        batten_table_release(rows);
        if (status != BATTEN_OK) break;
    }
    batten_scanner_close(scanner);
    return status;
}

static batten_status widen_range(survey *self, const batten_array *rows, bt_span span,
                                 batten_error *err) {
    (void)rows, (void)err;
    for (int64_t i = 0; i < span.count; i++) {
        double x = self->places.x.values[i];
        if (!isfinite(x)) continue;
        self->start = BT_MIN(self->start, x);
        self->stop = BT_MAX(self->stop, x);
        self->rows++;
    }
    return BATTEN_OK;
}

static batten_status find_range(survey *self, batten_error *err) {
    static const batten_field_path no_fields[1];
    const batten_field_path *x = self->options.x;
    bt_span rows = self->trends->query->rows;
    if (x || self->selection.filter) {
        self->start = INFINITY;
        self->stop = -INFINITY;
        BT_TRY(scan(self, x ? x : no_fields, x != NULL, widen_range, err));
    } else {
        self->first_row = rows.start;
        self->rows = rows.count;
    }
    if (!x) {
        self->start = (double)self->first_row;
        self->stop = self->start + (double)self->rows;
    }
    self->bin_count = x ? self->options.bins : BT_MIN(self->options.bins, (uint64_t)self->rows);
    return BATTEN_OK;
}

static size_t bin_of(const survey *self, double x) {
    if (!isfinite(x)) return SIZE_MAX;
    /* Multiplying before dividing is exact for whole numbers. Halving keeps differences finite. */
    double bins = (double)self->bin_count, offset = x / 2 - self->start / 2;
    double width = self->stop / 2 - self->start / 2;
    double place = width < 0x1p64 ? offset * bins / width : offset / width * bins;
    return place > 0 ? (size_t)BT_MIN(place, bins - 1) : 0;
}

static batten_status fill_bins(survey *self, const batten_array *rows, bt_span span,
                               batten_error *err) {
    bt_places *places = &self->places;
    for (int64_t i = 0; i < span.count; i++) places->bins[i] = bin_of(self, places->x.values[i]);
    for (size_t i = 0; i < count_of(self->trends); i++) {
        bt_trend *trend = trend_at(self->trends, i);
        if (!trend->bins) continue;
        bt_numbers_load(rows, trend->result.path, span, &self->y);
        BT_TRY(bt_trend_add(trend, places, &self->y, self->options.positive_only, err));
    }
    return BATTEN_OK;
}

static batten_status read_trends(survey *self, batten_error *err) {
    batten_trends *trends = self->trends;
    uint64_t affordable;
    BT_TRY(count_affordable(self, &affordable, err));
    if (affordable > 0) BT_TRY(find_range(self, err));
    batten_field_path *paths = bt_arena_alloc(&trends->arena, count_of(trends) + 1, sizeof *paths);
    if (!paths) return bt_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < count_of(trends); i++) {
        bt_trend *trend = trend_at(trends, i);
        if (trend->result.blank) continue;
        if (count == affordable || self->rows == 0) {
            trend->result.blank =
                count == affordable ? BATTEN_TREND_TOO_LARGE : BATTEN_TREND_NO_ROWS;
            continue;
        }
        trend->bins = bt_arena_alloc(&trends->arena, self->bin_count, sizeof *trend->bins);
        if (!trend->bins) return bt_no_memory(err);
        trend->result.bin_count = self->bin_count;
        trend->result.x_start = self->start;
        trend->result.x_stop = self->stop;
        paths[count++] = trend->result.path;
    }
    if (count == 0) return BATTEN_OK;
    if (self->options.x) paths[count++] = *self->options.x;
    return scan(self, paths, count, fill_bins, err);
}

static batten_status make_trends(survey *self, const batten_dataset *dataset, batten_error *err) {
    batten_trends *trends = self->trends;
    const char *names[BATTEN_MAX_DEPTH];
    if (self->options.bins == 0) self->options.bins = DEFAULT_BINS;
    if (self->options.x) BT_TRY(check_x(dataset->schema, *self->options.x, err));
    BT_TRY(list_fields(trends, trends->query->kept.schema, names, 0, false, err));
    if (count_of(trends) > 0) BT_TRY(read_trends(self, err));
    for (size_t i = 0; i < count_of(trends); i++)
        BT_TRY(bt_trend_finish(trend_at(trends, i), &trends->arena, err));
    return BATTEN_OK;
}

batten_status batten_dataset_trends(const batten_dataset *dataset,
                                    const batten_selection *selection,
                                    const batten_trend_options *options, batten_trends **out,
                                    batten_error *err) {
    *out = NULL;
    survey self = {.trends = bt_shared_new(sizeof(batten_trends), end_trends)};
    if (!self.trends) return bt_no_memory(err);
    batten_status status;
    BT_TRY_OR_DONE(bt_options_copy(&self.options, sizeof self.options, options, err));
    BT_TRY_OR_DONE(bt_options_copy(&self.selection, sizeof self.selection, selection, err));
    self.selection.struct_size = sizeof self.selection;
    BT_TRY_OR_DONE(bt_query_new(dataset, selection, &self.trends->query, err));
    BT_TRY_OR_DONE(make_trends(&self, dataset, err));
    *out = bt_retain(self.trends);
done:
    bt_release(self.trends);
    return bt_in_dataset(status, dataset, err);
}

const batten_trend *batten_trends_at(const batten_trends *trends, size_t index) {
    return index < count_of(trends) ? &trend_at(trends, index)->result : NULL;
}

void batten_trends_release(const batten_trends *trends) {
    bt_release(trends);
}
