#include "json/slices.h"

#include "base/parallel.h"
#include "builder/tape.h"
#include "json/build.h"

/* Of the parser's tape. The builder's is about as large. */
#define SLICE_SIZE (384 * BT_KIB)
/* Matching the fields of slices that differ takes time for every pair of them, whereas one builder
 * takes linear time. So slices that change the schema may have only this many keys. */
enum { MOST_KEYS_TO_MATCH = 256 };

typedef struct slicing {
    const bt_json_records *records;
    const bt_json_survey *survey;
    bt_finish_options options;
    size_t slice_records;
    batten_array **slices;
} slicing;

static batten_status add_records(const slicing *self, size_t index, bt_json_survey *survey,
                                 batten_builder *builder, batten_error *err) {
    size_t first = index * self->slice_records;
    size_t end = BT_MIN(first + self->slice_records, bt_json_records_waiting(self->records));
    for (size_t i = first; i < end; i++) {
        BT_TRY(bt_json_build(builder, bt_json_records_value(self->records, i), self->options.schema,
                             survey, err));
    }
    return BATTEN_OK;
}

static batten_status build_slice(void *context, size_t index, batten_error *err) {
    const slicing *self = context;
    batten_array **out = &self->slices[index];
    batten_builder *builder = NULL;
    bt_json_survey survey = {0};
    batten_status status;
    if (self->survey) BT_TRY_OR_DONE(bt_json_survey_borrow(self->survey, &survey, err));
    BT_TRY_OR_DONE(batten_builder_new(&builder, err));
    BT_TRY_OR_DONE(add_records(self, index, self->survey ? &survey : NULL, builder, err));
    size_t key_count = bt_names_count(&builder->keys);
    BT_TRY_OR_DONE(bt_builder_finish(builder, self->options, out, err));
    if (key_count > MOST_KEYS_TO_MATCH && (*out)->schema != self->options.schema)
        status = bt_fail(err, BATTEN_LIMIT, "the records have too many keys to be built in slices");
done:
    batten_builder_free(builder);
    bt_vec_free(&survey.name);
    return status;
}

static batten_status join(const slicing *self, size_t count, batten_array **out,
                          batten_error *err) {
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, err));
    for (size_t i = 0; i < count; i++)
        batten_builder_values(builder, self->slices[i], 0, self->slices[i]->length);
    batten_status status = bt_builder_finish(builder, self->options, out, err);
    batten_builder_free(builder);
    return status;
}

batten_status bt_json_build_in_slices(const bt_json_records *records, const bt_json_survey *survey,
                                      bt_finish_options options, batten_array **out,
                                      batten_error *err) {
    *out = NULL;
    size_t waiting = bt_json_records_waiting(records), size = 0;
    for (size_t i = 0; i < waiting; i++) size += bt_json_records_at(records, i)->size;
    if (size < 2 * SLICE_SIZE || waiting < 2) return BATTEN_OK;

    slicing self = {records, survey, options, BT_MAX(waiting / (size / SLICE_SIZE), 1)};
    size_t count = (waiting + self.slice_records - 1) / self.slice_records;
    self.slices = bt_alloc_zeroed(count, sizeof *self.slices);
    if (!self.slices) return bt_no_memory(err);
    batten_status status = bt_parallel_for(0, count, build_slice, &self, err);
    if (status == BATTEN_OK) status = join(&self, count, out, err);
    bt_arrays_free(self.slices, count);
    return status;
}
